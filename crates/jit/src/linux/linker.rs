//! Binds the symbols of an image, writes their slots, and applies the relocations.

use std::sync::Arc;

use planish_codegen::image::{
    Binding, Definition, Image, Place, Referent, Relocation, RelocationKind, Symbol, SymbolKind,
};

use super::layout::{Layout, SLOT_BYTES};
use super::threads::{self, Template};

/// A slot starts with a word for the address, and the stub follows.
const STUB_OFFSET: usize = 8;
/// An error names no more.
const MAX_MISSING_NAMES: usize = 10;

const JUMP_THROUGH_WORD: [u8; 2] = [0xff, 0x25];
const CLEAR_SECOND_ARGUMENT: [u8; 2] = [0x31, 0xf6];
/// Each is followed by the 64 bits that it loads.
const SET_SECOND_ARGUMENT: [u8; 2] = [0x48, 0xbe];
const SET_THIRD_ARGUMENT: [u8; 2] = [0x48, 0xba];
const SET_FOURTH_ARGUMENT: [u8; 2] = [0x48, 0xb9];
const SET_RAX: [u8; 2] = [0x48, 0xb8];
const JUMP_TO_RAX: [u8; 2] = [0xff, 0xe0];

/// The names through which code registers handlers under its module's address.
pub(super) const NAMES_OF_OWNER: [&str; 4] =
    ["__dso_handle", "atexit", "at_quick_exit", "pthread_atfork"];

// Only their addresses are taken.
unsafe extern "C" {
    fn __cxa_at_quick_exit();
    fn __register_atfork();
}

pub(super) struct Linker<'a> {
    image: &'a Image,
    layout: &'a Layout,
    memory: &'a mut [u8],
    base: usize,
    template: Option<&'a Arc<Template>>,
    /// By symbol. That of a thread-local variable is in the template.
    addresses: Vec<usize>,
}

impl<'a> Linker<'a> {
    pub(super) fn new(
        image: &'a Image,
        layout: &'a Layout,
        memory: &'a mut [u8],
        template: Option<&'a Arc<Template>>,
    ) -> Linker<'a> {
        Linker {
            image,
            layout,
            base: memory.as_mut_ptr() as usize,
            memory,
            template,
            addresses: Vec::with_capacity(image.symbols.len()),
        }
    }

    pub(super) fn into_addresses(self) -> Vec<usize> {
        self.addresses
    }

    /// `find` is asked for each name that is used and not defined.
    pub(super) fn bind(&mut self, find: impl Fn(&[u8]) -> Option<usize>) -> Result<(), String> {
        let mut missing = Vec::new();
        for (symbol, places) in self.image.symbols.iter().zip(&self.layout.symbols) {
            let address = match (symbol.definition, places.slot, places.storage) {
                (Definition::At(_), Some(slot), Some(word)) => self.bind_ifunc(slot, word),
                (Definition::At(place), slot, _) => self.bind_own(symbol, place, slot),
                (Definition::Common(_), slot, Some(storage)) => {
                    self.fill_slot(slot, self.base + storage)
                }
                (Definition::Elsewhere, Some(slot), _) => {
                    let name = self.image.name(symbol.name);
                    if symbol.kind == SymbolKind::ThreadLocal {
                        return Err(format!(
                            "the thread-local variable '{}' of another module is not supported",
                            name.escape_ascii()
                        ));
                    }
                    let found = self.provide(name, slot).or_else(|| find(name));
                    if found.is_none() && symbol.binding != Binding::Weak {
                        missing.push(name);
                    }
                    self.bind_import(slot, found.unwrap_or(0))
                }
                // Nothing that is loaded refers to it.
                _ => 0,
            };
            self.addresses.push(address);
        }
        if missing.is_empty() {
            Ok(())
        } else {
            Err(describe_missing(&missing))
        }
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) {
        self.memory[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    /// Gives the address again.
    fn fill_slot(&mut self, slot: Option<usize>, address: usize) -> usize {
        if let Some(slot) = slot {
            self.write(slot, &address.to_le_bytes());
        }
        address
    }

    /// Writes a stub that jumps to the address which `word` holds.
    fn write_jump(&mut self, slot: usize, word: usize) {
        let field = slot + STUB_OFFSET + JUMP_THROUGH_WORD.len();
        let distance = word.wrapping_sub(field + size_of::<u32>()) as u32;
        self.write(slot + STUB_OFFSET, &JUMP_THROUGH_WORD);
        self.write(field, &distance.to_le_bytes());
    }

    /// The stub stands for the ifunc everywhere, so that it has one address.
    fn bind_ifunc(&mut self, slot: usize, word: usize) -> usize {
        self.write_jump(slot, word);
        self.fill_slot(Some(slot), self.base + slot + STUB_OFFSET)
    }

    fn bind_own(&mut self, symbol: &Symbol, place: Place, slot: Option<usize>) -> usize {
        let offset = self.layout.offset_of(place);
        let address = self.base.wrapping_add(offset);
        match (symbol.kind, slot, self.template) {
            (SymbolKind::ThreadLocal, Some(slot), Some(template)) => {
                let request = threads::request(template, offset - self.layout.template.start);
                self.write(slot, request.as_flattened());
                address
            }
            _ => self.fill_slot(slot, address),
        }
    }

    fn bind_import(&mut self, slot: usize, address: usize) -> usize {
        let has_own_stub = address == self.base + slot + STUB_OFFSET;
        if !has_own_stub {
            self.write_jump(slot, slot);
        }
        self.fill_slot(Some(slot), address)
    }

    /// What a linker and the C library's start files would define in each module.
    fn provide(&mut self, name: &[u8], slot: usize) -> Option<usize> {
        let (setup, target): (&[[u8; 2]], *const ()) = match name {
            b"__dso_handle" => return Some(self.base),
            b"__tls_get_addr" => return Some(threads::find_variable as *const () as usize),
            b"atexit" => (
                &[CLEAR_SECOND_ARGUMENT, SET_THIRD_ARGUMENT],
                super::__cxa_atexit as _,
            ),
            b"at_quick_exit" => (&[SET_SECOND_ARGUMENT], __cxa_at_quick_exit as _),
            b"pthread_atfork" => (&[SET_FOURTH_ARGUMENT], __register_atfork as _),
            _ => return self.edge_of_section(name),
        };
        // The stub adds the module's address as the last argument.
        let stub = [
            setup.as_flattened(),
            &self.base.to_le_bytes(),
            &SET_RAX,
            &(target as usize).to_le_bytes(),
            &JUMP_TO_RAX,
        ]
        .concat();
        assert!(STUB_OFFSET + stub.len() <= SLOT_BYTES);
        self.write(slot + STUB_OFFSET, &stub);
        Some(self.base + slot + STUB_OFFSET)
    }

    /// For `__start_NAME` and `__stop_NAME`.
    fn edge_of_section(&self, name: &[u8]) -> Option<usize> {
        let starting = name.strip_prefix(b"__start_");
        let wanted = starting.or_else(|| name.strip_prefix(b"__stop_"))?;
        let sections = self.layout.sections(self.image);
        let named = sections.filter(|(section, _)| self.image.name(section.name) == wanted);
        let offset = match starting {
            Some(_) => named.map(|(_, offset)| offset).min(),
            None => named
                .map(|(section, offset)| offset + section.size as usize)
                .max(),
        };
        Some(self.base + offset?)
    }

    pub(super) fn write_sections(&mut self) -> Result<(), String> {
        for (section, offset) in self.layout.sections(self.image) {
            self.write(offset, &section.bytes);
            for relocation in &section.relocations {
                self.apply(relocation, offset + relocation.offset as usize)
                    .map_err(|cause| {
                        let name = match relocation.referent {
                            Referent::Symbol(id) => self.image.symbol(id).name,
                            Referent::Section(id) => self.image.section(id).name,
                        };
                        let name = self.image.name(name).escape_ascii();
                        format!("a reference to '{name}' {cause}")
                    })?;
            }
        }
        Ok(())
    }

    fn apply(&mut self, relocation: &Relocation, field: usize) -> Result<(), &'static str> {
        const UNSUPPORTED: &str = "is of a kind that is not supported";
        let (target, slot) = match relocation.referent {
            Referent::Symbol(id) => (
                self.addresses[id.0 as usize],
                self.layout.symbols[id.0 as usize].slot,
            ),
            Referent::Section(section) => {
                let start = Place { section, offset: 0 };
                (self.base + self.layout.offset_of(start), None)
            }
        };
        let slot = slot.map(|slot| self.base + slot);
        let absolute = |address: usize| (address as i64).wrapping_add(relocation.addend);
        let relative = |address: usize| absolute(address).wrapping_sub((self.base + field) as i64);
        let (value, size) = match relocation.kind {
            RelocationKind::Absolute(size) => (absolute(target), size),
            RelocationKind::AbsoluteSigned32 => (absolute(target), 4),
            RelocationKind::Relative(size) => (relative(target), size),
            RelocationKind::Call => match slot {
                Some(slot) if !fits(relative(target), 4) => (relative(slot + STUB_OFFSET), 4),
                _ => (relative(target), 4),
            },
            RelocationKind::TableEntry(_) | RelocationKind::ThreadLookup => {
                (relative(slot.ok_or(UNSUPPORTED)?), 4)
            }
            _ => return Err(UNSUPPORTED),
        };
        if !fits(value, size) {
            return Err("does not fit in its field");
        }
        self.write(field, &value.to_le_bytes()[..size.into()]);
        Ok(())
    }
}

/// Whether so many bytes hold the number with its sign.
fn fits(number: i64, size: u8) -> bool {
    matches!(number >> (8 * size - 1), 0 | -1)
}

fn describe_missing(names: &[&[u8]]) -> String {
    let shown = names.iter().take(MAX_MISSING_NAMES);
    let quoted: Vec<_> = shown.map(|it| format!("'{}'", it.escape_ascii())).collect();
    let list = quoted.join(", ");
    let message = match (names.len(), names.len() - quoted.len()) {
        (1, _) => format!("the symbol {list} is not found"),
        (_, 0) => format!("the symbols {list} are not found"),
        (_, more) => format!("the symbols {list} and {more} more are not found"),
    };
    if super::host::IS_STATIC {
        message + ", and this program is linked statically, so it cannot search libraries"
    } else {
        message
    }
}
