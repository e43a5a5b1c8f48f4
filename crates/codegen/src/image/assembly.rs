//! Puts the functions and the variables of a module into an image.
//!
//! All get their places first, so that what refers to them can be resolved as it is written.

use planish_ir::{
    Align, ComdatKind, EntityRef, Fault, Global, GlobalId, GlobalKind, HashMap, HashSet, Linkage,
    Module, Origin, Value, Visibility,
};
use planish_legalize::refuse_global;

use super::sections::{SectionKey, Usage};
use super::{
    Binding, Contents, Definition, Group, GroupId, Image, Place, Referent, RelocationKind,
    SectionId, Symbol, SymbolId, SymbolKind,
};
use crate::Options;
use crate::code::{self, FunctionCode};
use crate::linking::{Linking, is_defined_elsewhere};
use crate::machine::PoolConstant;
use crate::symbolic::{Symbolic, Target};

pub(super) struct Assembler<'a> {
    pub(super) module: &'a Module,
    pub(super) options: &'a Options,
    pub(super) linking: Linking,
    pub(super) image: Image,
    pub(super) sections: HashMap<SectionKey, SectionId>,
    /// The sections that have no name of their own and no group.
    pub(super) common_sections: [Option<SectionId>; Usage::COUNT],
    /// The globals in `llvm.used`.
    pub(super) retained: HashSet<GlobalId>,
    /// By global.
    symbols: Vec<Option<SymbolId>>,
    groups: HashMap<planish_ir::Symbol, GroupId>,
    constants: HashMap<PoolConstant, Place>,
    /// The words that hold the addresses of globals.
    pointers: HashMap<GlobalId, Place>,
    /// For each function that has them, the offsets of the blocks with addresses.
    block_addresses: HashMap<GlobalId, &'a HashMap<u32, u32>>,
}

pub(crate) fn assemble(
    module: &Module,
    functions: Vec<FunctionCode>,
    options: &Options,
    linking: Linking,
) -> Result<Image, Fault> {
    let blame_module = |cause| {
        Fault::new(
            Origin::UNKNOWN,
            format!("cannot compile the module: {cause}"),
        )
    };
    let listing = super::module_asm::read(module).map_err(blame_module)?;
    let mut assembler = Assembler {
        module,
        options,
        linking,
        image: Image::new(&module.source_filename),
        sections: HashMap::default(),
        common_sections: [None; Usage::COUNT],
        retained: super::lists::retained_globals(module),
        symbols: vec![None; module.global_count()],
        groups: HashMap::default(),
        constants: HashMap::default(),
        pointers: HashMap::default(),
        block_addresses: HashMap::default(),
    };
    let blame = |id| move |cause: String| refuse_global(module, id, &cause);
    let mut starts = Vec::with_capacity(functions.len());
    for code in &functions {
        starts.push(assembler.place_function(code).map_err(blame(code.id))?);
    }
    let mut initializers = Vec::new();
    for &id in module.globals() {
        if let Some(place) = assembler.place_variable(id).map_err(blame(id))? {
            initializers.push((id, place));
        }
    }
    let pending = assembler.place_module_asm(listing).map_err(blame_module)?;
    for &id in module.globals() {
        assembler.place_alias(id).map_err(blame(id))?;
    }
    assembler.finish_module_asm(pending).map_err(blame_module)?;
    for (code, &start) in functions.iter().zip(&starts) {
        assembler
            .relocate_code(code, start)
            .map_err(blame(code.id))?;
    }
    for (id, place) in initializers {
        assembler.write_initializer(id, place).map_err(blame(id))?;
    }
    assembler.write_lists()?;
    assembler.write_unwinding(&functions, &starts)?;
    assembler
        .write_debug_info(&functions, &starts)
        .map_err(blame_module)?;
    Ok(assembler.image)
}

/// A name that starts with this byte is not to be changed for the target.
pub(crate) fn plain_name(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"\x01").unwrap_or(name)
}

fn binding_of(global: &Global) -> Binding {
    match global.linkage {
        Linkage::Private => Binding::Private,
        Linkage::Internal => Binding::Local,
        Linkage::External | Linkage::AvailableExternally | Linkage::Common | Linkage::Appending => {
            Binding::Global
        }
        _ => Binding::Weak,
    }
}

impl<'a> Assembler<'a> {
    /// Only what is defined or referred to has one.
    pub(super) fn symbol_of(&mut self, id: GlobalId) -> SymbolId {
        // Assembly declares globals as it goes.
        if id.index() >= self.symbols.len() {
            self.symbols.resize(id.index() + 1, None);
        }
        if let Some(known) = self.symbols[id.index()] {
            return known;
        }
        let global = self.module.global(id);
        let prefix: &[u8] = if global.linkage == Linkage::Private {
            b".L"
        } else {
            b""
        };
        let name = match self.module.global_name(id) {
            [] => self.image.add_name(&[
                prefix,
                format!("__unnamed_{}", self.image.symbols.len()).as_bytes(),
            ]),
            name => self.image.add_name(&[prefix, plain_name(name)]),
        };
        let symbol = self.image.add_symbol(Symbol {
            name,
            definition: Definition::Elsewhere,
            size: 0,
            kind: if global.thread_local.is_some() {
                SymbolKind::ThreadLocal
            } else {
                SymbolKind::Unknown
            },
            binding: binding_of(global),
            visibility: global.visibility,
        });
        self.symbols[id.index()] = Some(symbol);
        symbol
    }

    fn define(&mut self, id: GlobalId, definition: Definition, size: u64, kind: SymbolKind) {
        let symbol = self.symbol_of(id);
        let symbol = self.image.symbol_mut(symbol);
        symbol.definition = definition;
        symbol.size = size;
        if symbol.kind == SymbolKind::Unknown {
            symbol.kind = kind;
        }
    }

    /// The group of a global's comdat, if it has one.
    pub(super) fn group_of(&mut self, global: &Global) -> Result<Option<GroupId>, String> {
        let Some(comdat) = global.comdat else {
            return Ok(None);
        };
        if let Some(&known) = self.groups.get(&comdat.name) {
            return Ok(Some(known));
        }
        if !matches!(comdat.kind, ComdatKind::Any | ComdatKind::NoDeduplicate) {
            return Err(format!(
                "ELF has no comdat of the kind '{}'",
                comdat.kind.name()
            ));
        }
        let id = GroupId(self.image.groups.len() as u32);
        let name = self.module.text(comdat.name);
        let namesake = self
            .module
            .find_global(name)
            .filter(|&it| self.module.global(it).linkage != Linkage::Private);
        let signature = match namesake {
            Some(global) => self.symbol_of(global),
            None => {
                let name = self.image.add_name(&[plain_name(name)]);
                self.image.add_symbol(Symbol {
                    name,
                    definition: Definition::OfGroup(id),
                    size: 0,
                    kind: SymbolKind::Unknown,
                    binding: Binding::Local,
                    visibility: Visibility::Default,
                })
            }
        };
        let is_deduplicated = comdat.kind == ComdatKind::Any;
        self.image.groups.push(Group {
            signature,
            is_deduplicated,
        });
        self.groups.insert(comdat.name, id);
        Ok(Some(id))
    }

    fn place_function(&mut self, code: &'a FunctionCode) -> Result<Place, String> {
        let section = self.section_of(code.id, Usage::Code)?;
        if self.image.section(section).contents == Contents::Zeros {
            return Err("its section can hold only zeros".into());
        }
        let start = self.image.append(section, &code.bytes, code.align);
        self.define(
            code.id,
            Definition::At(start),
            code.instructions_end.into(),
            SymbolKind::Function,
        );
        if !code.block_addresses.is_empty() {
            self.block_addresses.insert(code.id, &code.block_addresses);
        }
        Ok(start)
    }

    /// Gives the place of a variable whose initialiser must be written.
    fn place_variable(&mut self, id: GlobalId) -> Result<Option<Place>, String> {
        let module = self.module;
        let global = module.global(id);
        let Some(variable) = global
            .as_variable()
            .filter(|_| !is_defined_elsewhere(global))
        else {
            return Ok(None);
        };
        if super::lists::is_list(module, id)? {
            return Ok(None);
        }
        let initializer = variable.initializer.expect("a definition");
        let is_zero = initializer.is_undef_or_poison() || module.is_zero(initializer);
        let size = super::data::size_of(module, global)?;
        let align = super::data::align_of(module, global, size);
        if global.linkage == Linkage::Common
            && global.thread_local.is_none()
            && global.section.is_none()
        {
            self.define(
                id,
                Definition::Common(align),
                size.max(1),
                SymbolKind::Object,
            );
            return Ok(None);
        }
        let section = self.section_of(id, self.usage_of(global, is_zero, align))?;
        if self.image.section(section).contents == Contents::Zeros && !is_zero {
            return Err("its section can hold only zeros".into());
        }
        if self.image.section(section).size + size > super::data::MAX_BYTES {
            return Err("its section would be larger than 2 GB".into());
        }
        let place = self.image.reserve(section, size, align);
        self.define(id, Definition::At(place), size, SymbolKind::Object);
        Ok((!is_zero).then_some(place))
    }

    /// Also for an ifunc, which is placed at its resolver.
    fn place_alias(&mut self, id: GlobalId) -> Result<(), String> {
        let global = self.module.global(id);
        let (target, mut kind) = match global.kind {
            _ if is_defined_elsewhere(global) => return Ok(()),
            GlobalKind::Alias(target) if global.value_type.is_function() => {
                (target, SymbolKind::Function)
            }
            GlobalKind::Alias(target) => (target, SymbolKind::Object),
            GlobalKind::IFunc(resolver) => (resolver, SymbolKind::Resolver),
            _ => return Ok(()),
        };
        let (base, offset) = self
            .aliased_object(target, &mut kind)
            .ok_or("it must name a place in this module")?;
        let place = self
            .place_of(Target::Global(base))
            .ok_or("it must name a place in this module")?;
        let base = self.symbol_of(base);
        let base = *self.image.symbol(base);
        if base.kind == SymbolKind::Function && kind == SymbolKind::Object {
            kind = base.kind;
        }
        let size = if self.module.is_sized(global.value_type) {
            self.module.alloc_size(global.value_type)
        } else {
            base.size
        };
        self.define(id, Definition::At(place.plus(offset as u64)), size, kind);
        Ok(())
    }

    /// Follows aliases to a function or a variable. An alias of an ifunc is one too.
    fn aliased_object(&self, mut target: Value, kind: &mut SymbolKind) -> Option<(GlobalId, i64)> {
        let mut total = 0i64;
        for _ in 0..self.module.global_count() {
            let Symbolic {
                plus: Some(Target::Global(id)),
                minus: None,
                offset,
            } = Symbolic::of(self.module, target)?
            else {
                return None;
            };
            total = total.wrapping_add(offset);
            target = match self.module.global(id).kind {
                GlobalKind::Alias(next) => next,
                GlobalKind::IFunc(resolver) => {
                    *kind = SymbolKind::Resolver;
                    resolver
                }
                _ => return Some((id, total)),
            };
        }
        None
    }

    /// Where this module defines a target.
    pub(super) fn place_of(&self, target: Target) -> Option<Place> {
        match target {
            Target::Global(id) => match self.image.symbol(self.symbols[id.index()]?).definition {
                Definition::At(place) => Some(place),
                _ => None,
            },
            // Nothing jumps to a block that is gone, so any address will do.
            Target::Block { function, slot } => {
                let offset = self
                    .block_addresses
                    .get(&function)
                    .and_then(|it| it.get(&slot));
                Some(
                    self.place_of(Target::Global(function))?
                        .plus(offset.map_or(0, |&it| it.into())),
                )
            }
        }
    }

    /// Has a field refer to a global: by its place, if no other definition can take over.
    pub(super) fn refer(&mut self, field: Place, kind: RelocationKind, id: GlobalId, addend: i64) {
        let symbol_id = self.symbol_of(id);
        let symbol = self.image.symbol(symbol_id);
        let is_own = matches!(symbol.binding, Binding::Private | Binding::Local)
            || self.linking.is_bound_to_place(self.module.global(id));
        let takes_address = matches!(
            kind,
            RelocationKind::Absolute(_)
                | RelocationKind::AbsoluteSigned32
                | RelocationKind::Relative(_)
                | RelocationKind::Call
        );
        match symbol.definition {
            // The linker moves strings, and must be told which one is meant.
            Definition::At(place)
                if is_own
                    && takes_address
                    && symbol.kind != SymbolKind::Resolver
                    && self.image.section(place.section).contents != Contents::Strings =>
            {
                self.image.refer_to_place(field, kind, place, addend);
            }
            _ => self
                .image
                .relocate(field, kind, Referent::Symbol(symbol_id), addend),
        }
    }

    fn relocate_code(&mut self, code: &FunctionCode, start: Place) -> Result<(), String> {
        for relocation in &code.relocations {
            let field = start.plus(relocation.offset.into());
            let addend = relocation.addend.into();
            let place = match relocation.referent {
                code::Referent::Global(id) => {
                    self.refer(field, relocation.kind, id, addend);
                    continue;
                }
                code::Referent::Constant(index) => self.constant(code.constants[index as usize]),
                code::Referent::Block(block) => self
                    .place_of(block)
                    .ok_or("it takes the address of a block that is not compiled here")?,
            };
            self.image
                .refer_to_place(field, relocation.kind, place, addend);
        }
        Ok(())
    }

    fn constant(&mut self, constant: PoolConstant) -> Place {
        if let Some(&known) = self.constants.get(&constant) {
            return known;
        }
        let section = self.common_section(Usage::Constant);
        let align = Align::from_log2(constant.size.ilog2());
        let place = self
            .image
            .append(section, &constant.bytes[..constant.size.into()], align);
        self.constants.insert(constant, place);
        place
    }

    /// A word that holds the address of a global, for tables that the loader cannot write to.
    pub(super) fn pointer_to(&mut self, id: GlobalId) -> Place {
        if let Some(&known) = self.pointers.get(&id) {
            return known;
        }
        let section = self.common_section(Usage::Relocated);
        let place = self.image.reserve(section, 8, Align::from_log2(3));
        self.refer(place, RelocationKind::Absolute(8), id, 0);
        self.pointers.insert(id, place);
        place
    }
}
