//! Chooses the section of each global, by the names that linkers know.

use planish_ir::{Align, Constant, Global, GlobalId, Module, UnnamedAddr, Value};

use super::assembly::{Assembler, plain_name};
use super::{Contents, GroupId, Section, SectionFlags, SectionId};
use crate::Addressing;

/// What a program does with a global.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Usage {
    Code,
    Constant,
    String,
    /// A constant that the loader must write addresses to.
    Relocated,
    Variable,
    Zeros,
    ThreadVariable,
    ThreadZeros,
    Exceptions,
}

impl Usage {
    pub(super) const COUNT: usize = Usage::Exceptions as usize + 1;

    fn section(self) -> (&'static str, Contents, SectionFlags) {
        let writable = SectionFlags::WRITABLE;
        let (name, contents, flags) = match self {
            Usage::Code => (".text", Contents::Bytes, SectionFlags::EXECUTABLE),
            Usage::Constant => (".rodata", Contents::Bytes, SectionFlags::empty()),
            Usage::String => (".rodata.str1.1", Contents::Strings, SectionFlags::empty()),
            Usage::Relocated => (".data.rel.ro", Contents::Bytes, writable),
            Usage::Variable => (".data", Contents::Bytes, writable),
            Usage::Zeros => (".bss", Contents::Zeros, writable),
            Usage::ThreadVariable => (
                ".tdata",
                Contents::Bytes,
                writable | SectionFlags::THREAD_LOCAL,
            ),
            Usage::ThreadZeros => (
                ".tbss",
                Contents::Zeros,
                writable | SectionFlags::THREAD_LOCAL,
            ),
            Usage::Exceptions => (".gcc_except_table", Contents::Bytes, SectionFlags::empty()),
        };
        (name, contents, flags | SectionFlags::LOADED)
    }
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct SectionKey {
    name: Vec<u8>,
    group: Option<GroupId>,
    is_retained: bool,
}

/// Whether a section's name is this, or starts with it and a dot.
fn has_stem(name: &[u8], stem: &str) -> bool {
    name.strip_prefix(stem.as_bytes())
        .is_some_and(|rest| matches!(rest, [] | [b'.', ..]))
}

/// What assemblers give a section of this name, unless they are told more.
pub(super) fn usual_for_name(name: &[u8]) -> (Contents, SectionFlags) {
    use Usage::*;
    let usages = [Code, Constant, Variable, Zeros, ThreadVariable, ThreadZeros];
    let mut usual = usages.into_iter().map(Usage::section);
    let contents = contents_by_name(name);
    let flags = match usual.find(|(stem, ..)| has_stem(name, stem)) {
        Some((.., flags)) => flags,
        None if matches!(contents, Contents::Bytes | Contents::Notes) => SectionFlags::empty(),
        None => SectionFlags::LOADED | SectionFlags::WRITABLE,
    };
    (contents, flags)
}

/// What linkers expect in a section, by the name that it has or starts with.
fn contents_by_name(name: &[u8]) -> Contents {
    let stems = [
        (".bss", Contents::Zeros),
        (".tbss", Contents::Zeros),
        (".init_array", Contents::Constructors),
        (".fini_array", Contents::Destructors),
        (".preinit_array", Contents::EarlyConstructors),
        (".note", Contents::Notes),
    ];
    stems
        .into_iter()
        .find(|(stem, _)| has_stem(name, stem))
        .map_or(Contents::Bytes, |(_, contents)| contents)
}

/// The section that a global names, or that `#pragma clang section` names for its usage.
fn stated_section<'m>(
    module: &'m Module,
    global: &Global,
    usage: Usage,
) -> Option<(&'m [u8], Contents)> {
    if let Some(stated) = global.section.filter(|_| usage != Usage::Exceptions) {
        let name = module.text(stated);
        return Some((name, contents_by_name(name)));
    }
    let (attribute, contents) = match usage {
        Usage::Constant | Usage::String => ("rodata-section", Contents::Bytes),
        Usage::Relocated => ("relro-section", Contents::Bytes),
        Usage::Variable => ("data-section", Contents::Bytes),
        Usage::Zeros => ("bss-section", Contents::Zeros),
        _ => return None,
    };
    let attrs = module.attrs(global.as_variable()?.attributes);
    Some((attrs.string(module, attribute)?, contents))
}

fn has_addresses(module: &Module, constant: Value) -> bool {
    match module.as_constant(constant) {
        None => constant.as_global().is_some(),
        Some(Constant::BlockAddress { .. }) => true,
        Some(constant) => constant
            .operands()
            .iter()
            .any(|&operand| has_addresses(module, operand)),
    }
}

fn is_string(module: &Module, constant: Value) -> bool {
    let Some(Constant::Bytes(bytes)) = module.as_constant(constant) else {
        return false;
    };
    module.constant_type(constant).is_array()
        && bytes.iter().position(|&byte| byte == 0) == Some(bytes.len() - 1)
}

impl Assembler<'_> {
    /// For a variable that is defined here.
    pub(super) fn usage_of(&self, global: &Global, is_zero: bool, align: Align) -> Usage {
        let variable = global.as_variable().expect("a variable");
        let initializer = variable.initializer.expect("a definition");
        let may_be_merged = global.unnamed_addr == Some(UnnamedAddr::Global)
            && global.linkage.is_local()
            && global.section.is_none()
            && global.comdat.is_none()
            && align == Align::ONE;
        match (global.thread_local.is_some(), variable.constant) {
            (true, _) if is_zero => Usage::ThreadZeros,
            (true, _) => Usage::ThreadVariable,
            (false, false) if is_zero => Usage::Zeros,
            (false, false) => Usage::Variable,
            _ if may_be_merged && is_string(self.module, initializer) => Usage::String,
            _ if self.linking.addressing != Addressing::Fixed
                && has_addresses(self.module, initializer) =>
            {
                Usage::Relocated
            }
            _ => Usage::Constant,
        }
    }

    pub(super) fn section_of(&mut self, id: GlobalId, usage: Usage) -> Result<SectionId, String> {
        let module = self.module;
        let global = module.global(id);
        if global
            .metadata
            .iter()
            .any(|&(kind, _)| module.md_kind_name(kind) == b"associated")
        {
            return Err("'!associated' is not supported".into());
        }
        let group = self.group_of(global)?;
        let (stem, contents, mut flags) = usage.section();
        let is_retained = self.retained.contains(&id) && usage != Usage::Exceptions;
        flags.set(SectionFlags::RETAINED, is_retained);
        if let Some((name, contents)) = stated_section(module, global, usage) {
            if name.contains(&0) {
                return Err("the name of its section has a zero byte".into());
            }
            return Ok(self.named_section(name, group, contents, flags));
        }
        let is_separate = match usage {
            Usage::Code | Usage::Exceptions => self.options.function_sections,
            Usage::String => false,
            _ => self.options.data_sections,
        };
        if !is_separate && !is_retained && group.is_none() {
            return Ok(self.common_section(usage));
        }
        let name = [stem.as_bytes(), b".", plain_name(module.global_name(id))].concat();
        Ok(self.add_section(&name, group, contents, flags))
    }

    pub(super) fn common_section(&mut self, usage: Usage) -> SectionId {
        if let Some(known) = self.common_sections[usage as usize] {
            return known;
        }
        let (name, contents, flags) = usage.section();
        let id = match usage {
            // Nothing else may get in among these.
            Usage::String => self.add_section(name.as_bytes(), None, contents, flags),
            _ => self.named_section(name.as_bytes(), None, contents, flags),
        };
        *self.common_sections[usage as usize].insert(id)
    }

    /// A section allows all that any global in it needs.
    pub(super) fn named_section(
        &mut self,
        name: &[u8],
        group: Option<GroupId>,
        contents: Contents,
        flags: SectionFlags,
    ) -> SectionId {
        let key = SectionKey {
            name: name.to_vec(),
            group,
            is_retained: flags.contains(SectionFlags::RETAINED),
        };
        if let Some(&known) = self.sections.get(&key) {
            self.image.section_mut(known).flags |= flags;
            return known;
        }
        let id = self.add_section(name, group, contents, flags);
        self.sections.insert(key, id);
        id
    }

    pub(super) fn add_section(
        &mut self,
        name: &[u8],
        group: Option<GroupId>,
        contents: Contents,
        flags: SectionFlags,
    ) -> SectionId {
        // The section of its relocations has the same name, with a prefix.
        let prefixed = self.image.add_name(&[super::elf::RELOCATIONS_PREFIX, name]);
        self.image.sections.push(Section {
            name: super::Name(prefixed.0 + super::elf::RELOCATIONS_PREFIX.len() as u32),
            contents,
            flags,
            align: Align::ONE,
            group,
            size: 0,
            bytes: Vec::new(),
            relocations: Vec::new(),
        });
        SectionId(self.image.sections.len() as u32 - 1)
    }
}
