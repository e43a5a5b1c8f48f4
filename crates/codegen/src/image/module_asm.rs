//! Adds what `module asm` defines to an image: code, data, and facts about symbols.
//!
//! Each name in it is a global, which is declared if the module has none of that name. So code of
//! either kind can refer to the other.

use planish_ir::{Align, GlobalId, Module, Visibility};

use super::assembly::Assembler;
use super::sections::Usage;
use super::{
    Binding, Contents, Definition, Place, SectionFlags, SectionId, Symbol, SymbolId, SymbolKind,
};
use crate::code::{CodeRelocation, Referent};
use crate::x86::asm::lines::{self, whole_name};
use crate::x86::asm::{self, Destination, Dialect, Item, Listing, global_named};

/// What must wait until all symbols have their places.
#[derive(Default)]
pub(super) struct Pending {
    /// With the places that their offsets count from.
    relocations: Vec<(Place, CodeRelocation)>,
    /// Each symbol, and the one that it is equal to.
    aliases: Vec<(SymbolId, SymbolId)>,
    /// Each symbol, and its name with a version.
    versions: Vec<(SymbolId, String)>,
    /// The symbols that are named by `.globl` or `.weak`.
    exported: planish_ir::HashSet<SymbolId>,
    defined: Vec<SymbolId>,
    /// Those whose names only this module can define.
    private: Vec<SymbolId>,
}

struct Placer<'p, 'a> {
    assembler: &'p mut Assembler<'a>,
    section: SectionId,
    /// The sections that `.pushsection` has left.
    outer: Vec<SectionId>,
    pending: Pending,
}

pub(super) fn read(module: &Module) -> Result<Listing, String> {
    let text = str::from_utf8(&module.inline_asm).map_err(|_| "'module asm' is not UTF-8")?;
    asm::assemble(module, text, Dialect::Att, &[])
}

impl Assembler<'_> {
    /// The functions and the variables have their places by now.
    pub(super) fn place_module_asm(&mut self, listing: Listing) -> Result<Pending, String> {
        if listing.items.is_empty() {
            return Ok(Pending::default());
        }
        let mut placer = Placer {
            section: self.common_section(Usage::Code),
            assembler: self,
            outer: Vec::new(),
            pending: Pending::default(),
        };
        for item in listing.items {
            placer.add(item)?;
        }
        Ok(placer.pending)
    }

    /// The aliases have their places too.
    pub(super) fn finish_module_asm(&mut self, pending: Pending) -> Result<(), String> {
        for (alias, target) in pending.aliases {
            let target = *self.image.symbol(target);
            if !matches!(target.definition, Definition::At(_)) {
                return Err(self.blame_symbol(alias, "it must name a place in this module"));
            }
            let symbol = self.image.symbol_mut(alias);
            symbol.definition = target.definition;
            symbol.kind = target.kind;
            symbol.size = target.size;
        }
        for id in pending.defined {
            let is_private = self
                .image
                .name(self.image.symbol(id).name)
                .starts_with(b".L");
            if !pending.exported.contains(&id) {
                self.image.symbol_mut(id).binding = if is_private {
                    Binding::Private
                } else {
                    Binding::Local
                };
            }
        }
        for id in pending.private {
            if self.image.symbol(id).definition == Definition::Elsewhere {
                return Err(self.blame_symbol(id, "there is no such label"));
            }
        }
        for (id, name) in pending.versions {
            self.add_version(id, &name);
        }
        for (start, relocation) in pending.relocations {
            if let Referent::Global(id) = relocation.referent {
                let field = start.plus(relocation.offset.into());
                self.refer(field, relocation.kind, id, relocation.addend.into());
            }
        }
        Ok(())
    }

    fn blame_symbol(&self, id: SymbolId, cause: &str) -> String {
        let name = self.image.name(self.image.symbol(id).name);
        lines::blame(&String::from_utf8_lossy(name), cause)
    }

    /// A definition gets a second name. A reference asks for that version.
    fn add_version(&mut self, id: SymbolId, name: &str) {
        let symbol = *self.image.symbol(id);
        if symbol.definition == Definition::Elsewhere {
            let name = name.replace("@@@", "@");
            self.image.symbol_mut(id).name = self.image.add_name(&[name.as_bytes()]);
        } else if name.contains("@@@") {
            let name = name.replace("@@@", "@@");
            self.image.symbol_mut(id).name = self.image.add_name(&[name.as_bytes()]);
        } else {
            let name = self.image.add_name(&[name.as_bytes()]);
            self.image.add_symbol(Symbol { name, ..symbol });
        }
    }
}

impl Placer<'_, '_> {
    fn add(&mut self, item: Item) -> Result<(), String> {
        let mut bytes = Vec::new();
        let relocation = match item {
            Item::Label(name) => {
                let place = self.here();
                let id = self.define(&name).map_err(|it| lines::blame(&name, &it))?;
                self.assembler.image.symbol_mut(id).definition = Definition::At(place);
                return Ok(());
            }
            Item::Directive { name, arguments } => {
                let blame = |cause: String| lines::blame(&format!("{name} {arguments}"), &cause);
                return self
                    .directive(&name, &lines::split_arguments(&arguments))
                    .map_err(blame);
            }
            Item::Align(align) => return self.align(align),
            Item::Bytes(bytes) => return self.append(&bytes),
            Item::Anchored(anchored) => anchored.write(&mut bytes),
            Item::Branch(transfer, Destination::Global(id)) => transfer.write(id, &mut bytes),
            Item::Branch(transfer, Destination::Name(name)) => {
                transfer.write(global_named(self.assembler.module, &name), &mut bytes)
            }
        };
        if let Referent::Global(id) = relocation.referent {
            self.note_reference(id);
        }
        self.pending.relocations.push((self.here(), relocation));
        self.append(&bytes)
    }

    fn note_reference(&mut self, id: GlobalId) {
        if self.assembler.module.global_name(id).starts_with(b".L") {
            self.pending.private.push(self.assembler.symbol_of(id));
        }
    }

    fn here(&self) -> Place {
        Place {
            section: self.section,
            offset: self.assembler.image.section(self.section).size,
        }
    }

    fn append(&mut self, bytes: &[u8]) -> Result<(), String> {
        let image = &mut self.assembler.image;
        let section = image.section(self.section);
        if section.size + bytes.len() as u64 > super::data::MAX_BYTES {
            return Err("a section of the assembly would be larger than 2 GB".into());
        }
        if section.contents != Contents::Zeros {
            image.append(self.section, bytes, Align::ONE);
        } else if bytes.iter().all(|&byte| byte == 0) {
            image.reserve(self.section, bytes.len() as u64, Align::ONE);
        } else {
            return Err("a section of the assembly can hold only zeros".into());
        }
        Ok(())
    }

    /// Code may run through the padding.
    fn align(&mut self, align: Align) -> Result<(), String> {
        let section = self.assembler.image.section(self.section);
        if section.flags.contains(SectionFlags::EXECUTABLE) {
            let count = align.round_up(section.size) - section.size;
            self.append(&asm::padding(count as u32))?;
        }
        self.assembler.image.reserve(self.section, 0, align);
        Ok(())
    }

    fn symbol_id(&mut self, name: &str) -> SymbolId {
        let id = global_named(self.assembler.module, name);
        self.assembler.symbol_of(id)
    }

    fn symbol(&mut self, argument: &str) -> Result<&mut Symbol, String> {
        let id = self.symbol_id(whole_name(argument)?);
        Ok(self.assembler.image.symbol_mut(id))
    }

    fn define(&mut self, name: &str) -> Result<SymbolId, String> {
        let module = self.assembler.module;
        let id = self.symbol_id(name);
        let is_defined = self.assembler.image.symbol(id).definition != Definition::Elsewhere
            || !crate::linking::is_defined_elsewhere(module.global(global_named(module, name)));
        if is_defined {
            return Err("the symbol is defined twice".into());
        }
        self.pending.defined.push(id);
        Ok(id)
    }

    fn directive(&mut self, name: &str, arguments: &[&str]) -> Result<(), String> {
        match (name, arguments) {
            (".text", []) => self.section = self.assembler.common_section(Usage::Code),
            (".data", []) => self.section = self.assembler.common_section(Usage::Variable),
            (".bss", []) => self.section = self.assembler.common_section(Usage::Zeros),
            (".section", _) => self.section = self.section_named(arguments)?,
            (".pushsection", _) => {
                self.outer.push(self.section);
                self.section = self.section_named(arguments)?;
            }
            (".popsection", []) => self.section = self.outer.pop().ok_or("none was pushed")?,
            (".globl" | ".global", _) => self.export(arguments, Binding::Global)?,
            (".weak", _) => self.export(arguments, Binding::Weak)?,
            (".hidden", [name]) => self.symbol(name)?.visibility = Visibility::Hidden,
            (".protected", [name]) => self.symbol(name)?.visibility = Visibility::Protected,
            (".type", [name, kind]) => self.symbol(name)?.kind = symbol_kind(kind)?,
            (".size", [name, size]) => self.symbol(name)?.size = self.size_of(name, size)?,
            (".set" | ".equ", [name, target]) => {
                let alias = self.define(whole_name(name)?)?;
                let target = self.symbol_id(whole_name(target)?);
                self.pending.aliases.push((alias, target));
            }
            (".symver", [name, versioned])
                if versioned.contains('@') && !versioned.contains('\0') =>
            {
                let id = self.symbol_id(whole_name(name)?);
                self.pending
                    .versions
                    .push((id, versioned.trim_matches('"').into()));
            }
            (".ident", [_]) => {
                let flags = SectionFlags::empty();
                let section =
                    self.assembler
                        .named_section(b".comment", None, Contents::Strings, flags);
                let text = lines::strings(arguments, b"\0")?;
                self.assembler.image.append(section, &text, Align::ONE);
            }
            _ => return Err("this directive is not supported".into()),
        }
        Ok(())
    }

    fn export(&mut self, names: &[&str], binding: Binding) -> Result<(), String> {
        for name in names {
            let id = self.symbol_id(whole_name(name)?);
            let symbol = self.assembler.image.symbol_mut(id);
            if symbol.binding != Binding::Weak {
                symbol.binding = binding;
            }
            self.pending.exported.insert(id);
        }
        Ok(())
    }

    /// A number, or the distance from the symbol to here or to a label.
    fn size_of(&mut self, name: &str, size: &str) -> Result<u64, String> {
        if let Ok(number) = size.parse() {
            return Ok(number);
        }
        let start = self.symbol(name)?.definition;
        let end = match size
            .split_once('-')
            .map(|(end, start)| (end.trim(), start.trim()))
        {
            Some((".", start)) if start == name => Definition::At(self.here()),
            Some((label, start)) if start == name => self.symbol(label)?.definition,
            _ => Definition::Elsewhere,
        };
        match (start, end) {
            (Definition::At(start), Definition::At(end)) if start.section == end.section => {
                Ok(end.offset.saturating_sub(start.offset))
            }
            _ => Err("this form of size is not supported".into()),
        }
    }

    /// For `name, "flags", @type`.
    fn section_named(&mut self, arguments: &[&str]) -> Result<SectionId, String> {
        let (name, rest) = arguments.split_first().ok_or("expected a name")?;
        let name = name.trim_matches('"');
        let (mut contents, mut flags) = super::sections::usual_for_name(name.as_bytes());
        for letter in lines::strings(&rest[..rest.len().min(1)], b"")? {
            flags |= match letter {
                b'a' => SectionFlags::LOADED,
                b'w' => SectionFlags::WRITABLE,
                b'x' => SectionFlags::EXECUTABLE,
                b'T' => SectionFlags::THREAD_LOCAL,
                b'R' => SectionFlags::RETAINED,
                _ => return Err("only the flags a, w, x, T and R are supported".into()),
            };
        }
        match rest.get(1..).unwrap_or_default() {
            _ if name.contains(['\0', '\\']) => return Err("this name is not supported".into()),
            [] | ["@progbits" | "%progbits"] => {}
            ["@nobits" | "%nobits"] => contents = Contents::Zeros,
            ["@note" | "%note"] => contents = Contents::Notes,
            _ => return Err("this type of section is not supported".into()),
        }
        Ok(self
            .assembler
            .named_section(name.as_bytes(), None, contents, flags))
    }
}

fn symbol_kind(name: &str) -> Result<SymbolKind, String> {
    match name.trim_start_matches(['@', '%']) {
        "function" | "STT_FUNC" => Ok(SymbolKind::Function),
        "object" | "STT_OBJECT" => Ok(SymbolKind::Object),
        "tls_object" | "STT_TLS" => Ok(SymbolKind::ThreadLocal),
        "gnu_indirect_function" | "STT_GNU_IFUNC" => Ok(SymbolKind::Resolver),
        _ => Err("this type of symbol is not supported".into()),
    }
}
