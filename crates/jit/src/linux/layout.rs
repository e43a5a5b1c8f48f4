//! Gives each section its offset in the mapping.
//!
//! ```text
//! executable    code and constants, the first values of thread-local variables, slots
//! writable      variables, common symbols, the results of resolvers
//! ```
//!
//! A slot has what code needs to reach a symbol that may be far away: its address, and a stub that
//! jumps there. Constants share the pages of the code, so that a small module takes one.

use std::ops::Range;

use planish_codegen::image::{
    Contents, Definition, Image, Place, Referent, RelocationKind, Section, SectionFlags, SymbolKind,
};

use super::pages::PAGE_BYTES;

pub(super) const SLOT_BYTES: usize = 32;
/// Code reaches no farther.
const MAX_BYTES: usize = 1 << 31;
/// A linker joins these to code or to lists of its own.
const UNSUPPORTED_SECTIONS: [&[u8]; 4] = [b".ctors", b".dtors", b".init", b".fini"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Fixed,
    ThreadLocal,
    Writable,
}

impl Part {
    fn of(section: &Section) -> Part {
        if section.flags.contains(SectionFlags::THREAD_LOCAL) {
            Part::ThreadLocal
        } else if section.flags.contains(SectionFlags::WRITABLE) {
            Part::Writable
        } else {
            Part::Fixed
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct SymbolPlaces {
    pub(super) slot: Option<usize>,
    /// The bytes of a common symbol, or the word for what the resolver of an ifunc gives.
    pub(super) storage: Option<usize>,
}

/// All places are offsets from the start of the mapping.
#[derive(Default)]
pub(super) struct Layout {
    /// By section. `None` for one that is not loaded.
    pub(super) offsets: Vec<Option<usize>>,
    /// By symbol.
    pub(super) symbols: Vec<SymbolPlaces>,
    /// What each thread's variables are copied from.
    pub(super) template: Range<usize>,
    /// Zero if there are no thread-local variables.
    pub(super) template_align: usize,
    /// Of the pages that become executable.
    pub(super) fixed_size: usize,
    pub(super) size: usize,
    pub(super) align: usize,
}

impl Layout {
    pub(super) fn of(image: &Image) -> Result<Layout, String> {
        let mut layout = Layout {
            offsets: vec![None; image.sections.len()],
            symbols: vec![SymbolPlaces::default(); image.symbols.len()],
            align: PAGE_BYTES,
            ..Layout::default()
        };
        let order = order_of_sections(image)?;
        let members = |part| {
            let is_member = move |&index: &usize| Part::of(&image.sections[index]) == part;
            order.iter().copied().filter(is_member)
        };

        layout.place_sections(image, members(Part::Fixed));
        let aligns = members(Part::ThreadLocal).map(|it| image.sections[it].align.bytes() as usize);
        layout.template_align = aligns.max().unwrap_or(0);
        let template_start = layout.reserve(0, layout.template_align.max(1));
        layout.place_sections(image, members(Part::ThreadLocal));
        layout.template = template_start..layout.size;
        layout.place_slots(image);
        layout.fixed_size = layout.reserve(0, PAGE_BYTES);

        layout.place_sections(image, members(Part::Writable));
        layout.place_storage(image);
        if layout.size >= MAX_BYTES {
            return Err("its code and data must be smaller than 2 GB".into());
        }
        Ok(layout)
    }

    fn reserve(&mut self, size: usize, align: usize) -> usize {
        let offset = self.size.next_multiple_of(align);
        self.size = offset + size;
        self.align = self.align.max(align);
        offset
    }

    fn place_sections(&mut self, image: &Image, indices: impl Iterator<Item = usize>) {
        for index in indices {
            let section = &image.sections[index];
            let offset = self.reserve(section.size as usize, section.align.bytes() as usize);
            self.offsets[index] = Some(offset);
            if section.contents == Contents::Unwinding {
                // The unwinder reads entries until one has a length of zero.
                self.reserve(size_of::<u32>(), 1);
            }
        }
    }

    fn place_slots(&mut self, image: &Image) {
        let loaded = image.sections.iter().filter(|section| is_loaded(section));
        for relocation in loaded.flat_map(|section| &section.relocations) {
            let Referent::Symbol(id) = relocation.referent else {
                continue;
            };
            let is_indirect = matches!(
                relocation.kind,
                RelocationKind::TableEntry(_) | RelocationKind::ThreadLookup
            );
            if is_indirect || image.symbol(id).definition == Definition::Elsewhere {
                self.place_slot(id.0 as usize);
            }
        }
        for (index, symbol) in image.symbols.iter().enumerate() {
            if symbol.kind == SymbolKind::Resolver {
                self.place_slot(index);
            }
        }
    }

    fn place_slot(&mut self, symbol: usize) {
        if self.symbols[symbol].slot.is_none() {
            self.symbols[symbol].slot = Some(self.reserve(SLOT_BYTES, SLOT_BYTES));
        }
    }

    fn place_storage(&mut self, image: &Image) {
        const WORD: usize = size_of::<usize>();
        for (index, symbol) in image.symbols.iter().enumerate() {
            self.symbols[index].storage = match (symbol.definition, symbol.kind) {
                (Definition::Common(align), _) => {
                    Some(self.reserve(symbol.size as usize, align.bytes() as usize))
                }
                (_, SymbolKind::Resolver) => Some(self.reserve(WORD, WORD)),
                _ => None,
            };
        }
    }

    /// Those that are loaded, each with its offset.
    pub(super) fn sections<'i>(
        &self,
        image: &'i Image,
    ) -> impl Iterator<Item = (&'i Section, usize)> {
        let all = image.sections.iter().zip(&self.offsets);
        all.filter_map(|(section, &offset)| Some((section, offset?)))
    }

    /// A place in a section that is not loaded is at the start, as a linker has it.
    pub(super) fn offset_of(&self, place: Place) -> usize {
        let start = self.offsets[place.section.0 as usize].unwrap_or(0);
        start.wrapping_add(place.offset as usize)
    }
}

fn is_loaded(section: &Section) -> bool {
    section.flags.contains(SectionFlags::LOADED)
}

/// Sections that share a name without a dot come together, since programs walk them as one array.
fn order_of_sections(image: &Image) -> Result<Vec<usize>, String> {
    let mut order = Vec::with_capacity(image.sections.len());
    for (index, section) in image.sections.iter().enumerate() {
        let name = image.name(section.name);
        let refuse = |cause| Err(format!("the section '{}' {cause}", name.escape_ascii()));
        if UNSUPPORTED_SECTIONS.contains(&name) {
            return refuse("is not supported");
        }
        if section
            .flags
            .contains(SectionFlags::WRITABLE | SectionFlags::EXECUTABLE)
        {
            return refuse("would be both writable and executable");
        }
        if is_loaded(section) {
            order.push(index);
        }
    }
    order.sort_by_cached_key(|&index| {
        Some(image.name(image.sections[index].name)).filter(|name| !name.starts_with(b"."))
    });
    Ok(order)
}
