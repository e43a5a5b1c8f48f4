//! Joins the words of the functions into a module, and defines what they share.
//!
//! Ids are given out in the module's order, and within a function in order of first use.

mod constants;
mod decorations;
mod entry_points;
mod globals;
mod types;

use std::collections::BTreeSet;

use planish_ir::{EntityRef, Fault, Field, GlobalId, HashMap, Md, Module, Origin, Type, Value};
use planish_pointee::Typed;
use spirv::{AddressingModel, BuiltIn, Capability, Decoration, MemoryModel, Op, SourceLanguage};

pub(crate) use decorations::{attachment, parameter_decorations};
pub(crate) use globals::{is_data, variable_type};

use crate::function::{Fragment, Key, Word};
use crate::grammar::{self, INSTRUCTION_WORDS};
use crate::legality::Legality;
use crate::{Context, refuse, refuse_global};

/// An id, or why the thing has none.
type Defined = Result<u32, String>;

/// The highest bound on ids that every consumer takes.
const ID_BOUND: u32 = 0x3f_ffff;

/// The parts of a module that are written in any order, as they follow each other.
#[derive(Clone, Copy)]
enum Section {
    EntryPoints,
    ExecutionModes,
    Sources,
    Names,
    Decorations,
    Definitions,
    Imports,
}

struct Assembler<'a> {
    context: &'a Context<'a>,
    module: &'a Module,
    legality: Legality,
    next_id: u32,
    sections: [Vec<u32>; Section::Imports as usize + 1],
    capabilities: BTreeSet<Capability>,
    extensions: BTreeSet<&'static str>,
    library: Option<u32>,
    /// The types and constants that are the same if their words are.
    interned: HashMap<Vec<u32>, u32>,
    types: HashMap<Typed, u32>,
    /// How many aggregate types are being defined, and the pointers that are only promised so far.
    nesting: u32,
    promised: Vec<(u32, spirv::StorageClass, Typed)>,
    constants: HashMap<(Value, Typed), u32>,
    /// The id of each function and variable that has one.
    globals: Vec<Option<u32>>,
    inputs: HashMap<BuiltIn, u32>,
    specialized: HashMap<(u32, Value), u32>,
    files: HashMap<Md, u32>,
    /// The functions and variables that each function and variable names, by their ids.
    mentions: HashMap<u32, Vec<u32>>,
    /// Whether each variable is an input.
    variables: HashMap<u32, bool>,
}

pub(crate) fn assemble(context: &Context, fragments: &[Fragment]) -> Result<Vec<u32>, Fault> {
    let (program, module) = (context.program, &context.program.module);
    let mut assembler = Assembler::new(context);
    assembler.source();
    assembler.define_variables()?;
    let mut shared = Vec::with_capacity(fragments.len());
    for (f, fragment) in program.functions().zip(fragments) {
        let own = assembler
            .function(f.id)
            .map_err(|cause| refuse_global(module, f.id, &cause))?;
        let resolve = |&(key, inst)| {
            assembler
                .resolve(key, own)
                .map_err(|cause| refuse(&f, inst, &cause))
        };
        shared.push(
            fragment
                .keys
                .iter()
                .map(resolve)
                .collect::<Result<Vec<_>, _>>()?,
        );
    }
    assembler.entry_points()?;
    let mut firsts = Vec::with_capacity(fragments.len());
    for (fragment, shared) in fragments.iter().zip(&shared) {
        let first = assembler.next_id;
        let place = |word: &Word| word.place(first, shared);
        assembler.sections[Section::Names as usize].extend(fragment.names.iter().map(place));
        assembler.sections[Section::Decorations as usize]
            .extend(fragment.decorations.iter().map(place));
        firsts.push(first);
        assembler.next_id += fragment.local_count;
        if assembler.next_id > ID_BOUND {
            return Err(Fault::new(
                Origin::UNKNOWN,
                format!("the module needs more than SPIR-V's {ID_BOUND} ids"),
            ));
        }
    }
    let mut words = assembler.finish(fragments.iter().map(|fragment| fragment.code.len()).sum());
    for ((fragment, shared), first) in fragments.iter().zip(&shared).zip(firsts) {
        words.extend(fragment.code.iter().map(|word| word.place(first, shared)));
    }
    Ok(words)
}

fn push_instruction(words: &mut Vec<u32>, op: Op, operands: &[&[u32]]) {
    words.push(grammar::header(
        op,
        operands.iter().map(|part| part.len()).sum(),
    ));
    operands
        .iter()
        .for_each(|part| words.extend_from_slice(part));
}

impl<'a> Assembler<'a> {
    fn new(context: &'a Context<'a>) -> Assembler<'a> {
        let module = &context.program.module;
        Assembler {
            context,
            module,
            legality: Legality::default(),
            next_id: 1,
            sections: Default::default(),
            capabilities: [Capability::Addresses, Capability::Kernel].into(),
            extensions: BTreeSet::new(),
            library: None,
            interned: HashMap::default(),
            types: HashMap::default(),
            nesting: 0,
            promised: Vec::new(),
            constants: HashMap::default(),
            globals: vec![None; module.global_count()],
            inputs: HashMap::default(),
            specialized: HashMap::default(),
            files: HashMap::default(),
            mentions: HashMap::default(),
            variables: HashMap::default(),
        }
    }

    fn fresh_id(&mut self) -> u32 {
        self.next_id += 1;
        self.next_id - 1
    }

    fn require(&mut self, capability: Capability) -> Result<(), String> {
        if self.capabilities.insert(capability) {
            self.extensions
                .extend(self.context.target.provide(capability)?);
        }
        Ok(())
    }

    fn extend(&mut self, extension: &'static str) -> Result<(), String> {
        self.extensions
            .insert(self.context.target.grant(extension)?);
        Ok(())
    }

    /// Appends an instruction, whose operands come in parts.
    fn write(&mut self, section: Section, op: Op, operands: &[&[u32]]) -> Result<(), String> {
        if operands.iter().map(|part| part.len()).sum::<usize>() >= INSTRUCTION_WORDS {
            return Err(format!("its Op{op:?} would be longer than SPIR-V allows"));
        }
        push_instruction(&mut self.sections[section as usize], op, operands);
        grammar::describe(op)
            .and_then(|row| row.1)
            .map_or(Ok(()), |capability| self.require(capability))
    }

    /// A new type, or a new value of type `ty`.
    fn define(&mut self, op: Op, ty: Option<u32>, operands: &[u32]) -> Defined {
        let id = self.fresh_id();
        self.write(Section::Definitions, op, &[ty.as_slice(), &[id], operands])
            .map(|()| id)
    }

    /// Like [`Assembler::define`], unless the same words were defined before.
    fn intern(&mut self, op: Op, ty: Option<u32>, operands: &[u32]) -> Defined {
        let words = [&[op as u32], ty.as_slice(), operands].concat();
        if let Some(&id) = self.interned.get(&words) {
            return Ok(id);
        }
        let id = self.define(op, ty, operands)?;
        self.interned.insert(words, id);
        Ok(id)
    }

    fn decorate(
        &mut self,
        id: u32,
        decoration: Decoration,
        operands: &[u32],
    ) -> Result<(), String> {
        self.write(
            Section::Decorations,
            Op::Decorate,
            &[&[id, decoration as u32], operands],
        )
    }

    fn name(&mut self, id: u32, text: &[u8]) {
        if !text.is_empty() {
            push_instruction(
                &mut self.sections[Section::Names as usize],
                Op::Name,
                &[&[id], &grammar::name_words(text)],
            );
        }
    }

    /// The id for a key of the function `user`.
    fn resolve(&mut self, key: Key, user: u32) -> Defined {
        let id = match key {
            Key::Type(typed) => return self.value_type(typed),
            Key::Private(held) => return self.pointer_type(spirv::StorageClass::Function, held),
            Key::Sampler(bits) => return self.sampler(bits),
            Key::Specialized(number, default) => return self.specialized(number, default),
            Key::Capability(capability) => return self.require(capability).map(|()| 0),
            Key::AnyFormat => {
                return self
                    .extend("SPV_EXT_relaxed_printf_string_address_space")
                    .map(|()| 0);
            }
            Key::File(file) => return Ok(self.file(file)),
            Key::Library => {
                self.library = self.library.or_else(|| Some(self.fresh_id()));
                return Ok(self.library.expect("an import"));
            }
            Key::Constant(value, typed) => {
                let id = self.operand(value, typed)?;
                let Some(variable) = value.as_global().and_then(|id| self.global_id(id)) else {
                    return Ok(id);
                };
                self.mentions.entry(user).or_default().push(variable);
                return Ok(id);
            }
            Key::Function(function) => self.function(function)?,
            Key::Variable(variable) => self.input(variable)?,
        };
        self.mentions.entry(user).or_default().push(id);
        Ok(id)
    }

    fn file(&mut self, file: Md) -> u32 {
        if let Some(&id) = self.files.get(&file) {
            return id;
        }
        let text = |field| {
            self.module
                .as_md_text(self.module.field(file, field))
                .unwrap_or_default()
        };
        let (folder, name) = (text(Field::Directory), text(Field::Filename));
        let path = if folder.is_empty() || name.starts_with(b"/") {
            name.to_vec()
        } else {
            [folder, b"/", name].concat()
        };
        let id = self.fresh_id();
        push_instruction(
            &mut self.sections[Section::Sources as usize],
            Op::String,
            &[&[id], &grammar::name_words(&path)],
        );
        self.files.insert(file, id);
        id
    }

    /// The numbers in the first node of some named metadata.
    fn named_numbers(&self, name: &str) -> Vec<u32> {
        self.module
            .named_metadata(name)
            .first()
            .map_or(Vec::new(), |&node| self.numbers(node))
    }

    /// The numbers among the operands of a node.
    fn numbers(&self, node: Md) -> Vec<u32> {
        self.module
            .tuple_operands(node)
            .iter()
            .filter_map(|&it| Some(self.module.as_md_u64(it)? as u32))
            .collect()
    }

    fn source(&mut self) {
        let operands = match (
            &self.named_numbers("spirv.Source")[..],
            &self.named_numbers("opencl.ocl.version")[..],
        ) {
            (&[language, version, ..], _) if language <= SourceLanguage::OpenCL_CPP as u32 => {
                [language, version]
            }
            (_, &[major @ ..100, minor @ ..100]) => [
                SourceLanguage::OpenCL_C as u32,
                100_000 * major + 1000 * minor,
            ],
            _ => [SourceLanguage::Unknown as u32, 0],
        };
        push_instruction(
            &mut self.sections[Section::Sources as usize],
            Op::Source,
            &[&operands],
        );
    }

    /// All that comes before the bodies, with room for so many more words.
    fn finish(mut self, room: usize) -> Vec<u32> {
        let target = self.context.target;
        if self.sections[Section::EntryPoints as usize].is_empty() {
            self.capabilities.insert(Capability::Linkage);
        }
        if self.capabilities.contains(&Capability::Float16) {
            self.capabilities.remove(&Capability::Float16Buffer);
        }
        let mut words =
            Vec::with_capacity(256 + room + self.sections.iter().map(Vec::len).sum::<usize>());
        words.extend([
            spirv::MAGIC_NUMBER,
            1 << 16 | u32::from(target.version.0) << 8,
            0,
            self.next_id,
            0,
        ]);
        for &capability in &self.capabilities {
            push_instruction(&mut words, Op::Capability, &[&[capability as u32]]);
        }
        for extension in &self.extensions {
            push_instruction(
                &mut words,
                Op::Extension,
                &[&grammar::string_words(extension.as_bytes())],
            );
        }
        if let Some(id) = self.library {
            push_instruction(
                &mut words,
                Op::ExtInstImport,
                &[&[id], &grammar::string_words(b"OpenCL.std")],
            );
        }
        let addressing = if target.size == Type::I64 {
            AddressingModel::Physical64
        } else {
            AddressingModel::Physical32
        };
        push_instruction(
            &mut words,
            Op::MemoryModel,
            &[&[addressing as u32, MemoryModel::OpenCL as u32]],
        );
        self.sections
            .iter()
            .for_each(|section| words.extend_from_slice(section));
        words
    }

    fn global_id(&self, id: GlobalId) -> Option<u32> {
        self.globals[id.index()]
    }
}
