//! A module's code and data in sections, with symbols and relocations. An object file is one way to
//! write it.
//!
//! | File | Job |
//! |---|---|
//! | `assembly` | Puts each global in a section, and resolves what needs no linker |
//! | `sections` | Chooses the section of a global |
//! | `data` | The bytes of an initialiser |
//! | `lists` | Constructors, destructors and other lists that the linker reads |
//! | `module_asm` | What `module asm` defines |
//! | `unwinding`, `exceptions` | `.eh_frame`, and the tables that personality routines read |
//! | `debug_info` | The sections for debuggers |
//! | `elf` | The object file |
//! | `text` | The same as assembly |

mod assembly;
mod data;
mod debug_info;
mod elf;
mod exceptions;
mod lists;
mod module_asm;
mod sections;
mod text;
mod unwinding;

use planish_ir::{Align, Visibility};

pub(crate) use self::assembly::{assemble, plain_name};
pub use crate::code::{Relaxation, RelocationKind};

/// A position in [`Image::sections`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct SectionId(pub u32);

/// A position in [`Image::symbols`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct SymbolId(pub u32);

/// A position in [`Image::groups`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct GroupId(pub u32);

/// See [`Image::name`].
#[derive(Clone, Copy, Debug)]
pub struct Name(u32);

/// What a section holds.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Contents {
    Bytes,
    /// It takes no room in a file.
    Zeros,
    /// Strings that end in a zero, of which the linker may keep one copy.
    Strings,
    Constructors,
    Destructors,
    EarlyConstructors,
    Notes,
    Unwinding,
    /// The names of libraries that the linker is to add.
    Libraries,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct SectionFlags: u8 {
        /// It is in memory when the program runs.
        const LOADED = 1;
        const WRITABLE = 1 << 1;
        const EXECUTABLE = 1 << 2;
        const THREAD_LOCAL = 1 << 3;
        /// The linker keeps it even if nothing refers to it.
        const RETAINED = 1 << 4;
    }
}

pub struct Section {
    pub name: Name,
    pub contents: Contents,
    pub flags: SectionFlags,
    pub align: Align,
    pub group: Option<GroupId>,
    pub size: u64,
    /// Empty for [`Contents::Zeros`].
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// Sections that the linker keeps or drops together.
pub struct Group {
    pub signature: SymbolId,
    /// Whether it keeps only one of the groups that have this signature.
    pub is_deduplicated: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Place {
    pub section: SectionId,
    pub offset: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Definition {
    Elsewhere,
    At(Place),
    /// The linker gives it zeros, unless another file defines it.
    Common(Align),
    /// It only names a group.
    OfGroup(GroupId),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Binding {
    /// Local, and listed only if a relocation cannot do without.
    Private,
    Local,
    Global,
    Weak,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum SymbolKind {
    Unknown,
    Function,
    Object,
    ThreadLocal,
    /// The loader calls it, and takes the result as the symbol's address.
    Resolver,
}

#[derive(Clone, Copy, Debug)]
pub struct Symbol {
    pub name: Name,
    pub definition: Definition,
    pub size: u64,
    pub kind: SymbolKind,
    pub binding: Binding,
    pub visibility: Visibility,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Referent {
    Symbol(SymbolId),
    /// Its start.
    Section(SectionId),
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u64,
    pub kind: RelocationKind,
    pub referent: Referent,
    pub addend: i64,
}

pub struct Image {
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
    pub groups: Vec<Group>,
    pub source_file: Name,
    /// Each ends in a zero, and the first is empty.
    names: Vec<u8>,
}

impl Image {
    fn new(source_file: &[u8]) -> Image {
        let mut image = Image {
            sections: Vec::new(),
            symbols: Vec::new(),
            groups: Vec::new(),
            source_file: Name(0),
            names: vec![0],
        };
        image.source_file = image.add_name(&[source_file]);
        image
    }

    /// The name that is these pieces, one after another.
    fn add_name(&mut self, pieces: &[&[u8]]) -> Name {
        let name = Name(self.names.len() as u32);
        for piece in pieces {
            self.names.extend_from_slice(piece);
        }
        self.names.push(0);
        name
    }

    pub fn name(&self, name: Name) -> &[u8] {
        let rest = &self.names[name.0 as usize..];
        rest.split(|&byte| byte == 0).next().unwrap_or(rest)
    }

    pub fn section(&self, id: SectionId) -> &Section {
        &self.sections[id.0 as usize]
    }

    fn section_mut(&mut self, id: SectionId) -> &mut Section {
        &mut self.sections[id.0 as usize]
    }

    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.symbols[id.0 as usize]
    }

    fn symbol_mut(&mut self, id: SymbolId) -> &mut Symbol {
        &mut self.symbols[id.0 as usize]
    }

    fn add_symbol(&mut self, symbol: Symbol) -> SymbolId {
        self.symbols.push(symbol);
        SymbolId(self.symbols.len() as u32 - 1)
    }

    /// Adds so many zeros to a section. What pads code traps.
    fn reserve(&mut self, id: SectionId, size: u64, align: Align) -> Place {
        let section = self.section_mut(id);
        let offset = align.round_up(section.size);
        section.align = section.align.max(align);
        section.size = offset + size;
        if section.contents != Contents::Zeros {
            let padding = if section.flags.contains(SectionFlags::EXECUTABLE) {
                0xcc
            } else {
                0
            };
            section.bytes.resize(offset as usize, padding);
            section.bytes.resize(section.size as usize, 0);
        }
        Place {
            section: id,
            offset,
        }
    }

    fn append(&mut self, id: SectionId, bytes: &[u8], align: Align) -> Place {
        let place = self.reserve(id, 0, align);
        let section = self.section_mut(id);
        section.bytes.extend_from_slice(bytes);
        section.size += bytes.len() as u64;
        place
    }

    fn write(&mut self, place: Place, bytes: &[u8]) {
        self.section_mut(place.section).bytes[place.offset as usize..][..bytes.len()]
            .copy_from_slice(bytes);
    }

    /// Has a field refer to a place. A distance within a section is written at once.
    fn refer_to_place(&mut self, field: Place, kind: RelocationKind, target: Place, addend: i64) {
        let addend = addend.wrapping_add(target.offset as i64);
        let size = match kind {
            RelocationKind::Call => Some(4),
            RelocationKind::Relative(size) => Some(usize::from(size)),
            _ => None,
        };
        match size.filter(|_| field.section == target.section) {
            Some(size) => self.write(
                field,
                &addend.wrapping_sub(field.offset as i64).to_le_bytes()[..size],
            ),
            None => self.relocate(field, kind, Referent::Section(target.section), addend),
        }
    }

    fn relocate(&mut self, field: Place, kind: RelocationKind, referent: Referent, addend: i64) {
        let offset = field.offset;
        self.section_mut(field.section)
            .relocations
            .push(Relocation {
                offset,
                kind,
                referent,
                addend,
            });
    }
}

impl Place {
    pub(crate) fn plus(self, bytes: u64) -> Place {
        Place {
            offset: self.offset.wrapping_add(bytes),
            ..self
        }
    }
}

/// Numbers as DWARF writes them: seven bits in each byte, the lowest first.
pub(crate) fn write_unsigned(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

pub(crate) fn write_signed(bytes: &mut Vec<u8>, mut number: i64) {
    while !(-0x40..0x40).contains(&number) {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8 & 0x7f);
}
