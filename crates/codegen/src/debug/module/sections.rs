//! The bytes of the sections, with the fields that the linker fills in.

use std::ops::{Index, IndexMut, Range};

use gimli::constants as dw;
use planish_ir::{GlobalId, Module, Symbol};

use crate::debug::{ADDRESS_BYTES, Version};
use crate::image::{Place, write_unsigned};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum SectionKind {
    Abbreviations,
    Entries,
    Lines,
    Strings,
    Ranges,
    Locations,
    /// For each unit, its code.
    UnitRanges,
    Macros,
}

impl SectionKind {
    pub(crate) const ALL: [SectionKind; 8] = {
        use SectionKind::*;
        [
            Abbreviations,
            Entries,
            Lines,
            Strings,
            Ranges,
            Locations,
            UnitRanges,
            Macros,
        ]
    };

    fn name(self, version: Version) -> &'static str {
        match (self, version) {
            (SectionKind::Abbreviations, _) => ".debug_abbrev",
            (SectionKind::Entries, _) => ".debug_info",
            (SectionKind::Lines, _) => ".debug_line",
            (SectionKind::Strings, _) => ".debug_str",
            (SectionKind::Ranges, Version::Four) => ".debug_ranges",
            (SectionKind::Ranges, Version::Five) => ".debug_rnglists",
            (SectionKind::Locations, Version::Four) => ".debug_loc",
            (SectionKind::Locations, Version::Five) => ".debug_loclists",
            (SectionKind::UnitRanges, _) => ".debug_aranges",
            (SectionKind::Macros, Version::Four) => ".debug_macinfo",
            (SectionKind::Macros, Version::Five) => ".debug_macro",
        }
    }
}

/// What a field holds once it is linked.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    /// An offset in one of these sections, in four bytes. All others take eight.
    Offset(SectionKind, u32),
    Code(Place),
    Global(GlobalId),
    /// The offset of a variable among the thread-local ones of its executable or library.
    ThreadLocal(GlobalId),
}

#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub(crate) position: usize,
    pub(crate) target: Target,
}

/// A section, or a part of one.
#[derive(Default)]
pub(crate) struct Chunk {
    pub(crate) bytes: Vec<u8>,
    pub(crate) links: Vec<Link>,
}

impl Chunk {
    pub(super) fn push(&mut self, byte: u8) {
        self.bytes.push(byte);
    }

    pub(super) fn extend(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    pub(super) fn number(&mut self, number: u64) {
        write_unsigned(&mut self.bytes, number);
    }

    /// With a zero after it, and none in it.
    pub(super) fn text(&mut self, text: &[u8]) {
        let length = if text.contains(&0) {
            text.iter().take_while(|&&byte| byte != 0).count()
        } else {
            text.len()
        };
        self.extend(&text[..length]);
        self.push(0);
    }

    pub(super) fn link(&mut self, target: Target) {
        let position = self.bytes.len();
        self.links.push(Link { position, target });
        match target {
            Target::Offset(..) => self.extend(&[0; 4]),
            _ => self.extend(&[0; ADDRESS_BYTES as usize]),
        }
    }

    /// Copies some bytes of another chunk, and the links that are in them.
    pub(super) fn append_part(&mut self, other: &Chunk, bytes: Range<usize>, links: Range<usize>) {
        let start = self.bytes.len();
        self.links
            .extend(other.links[links].iter().map(|link| Link {
                position: start + link.position - bytes.start,
                target: link.target,
            }));
        self.extend(&other.bytes[bytes]);
    }

    pub(super) fn append(&mut self, other: &Chunk) {
        self.append_part(other, 0..other.bytes.len(), 0..other.links.len());
    }

    pub(super) fn set_word(&mut self, position: usize, word: u32) {
        self.bytes[position..][..4].copy_from_slice(&word.to_le_bytes());
    }

    /// Leaves room for the length of what follows, and gives its position.
    pub(super) fn start_length(&mut self) -> usize {
        self.extend(&[0; 4]);
        self.bytes.len() - 4
    }

    pub(super) fn end_length(&mut self, position: usize) {
        self.set_word(position, (self.bytes.len() - position - 4) as u32);
    }
}

pub(super) struct Sections {
    pub(super) version: Version,
    chunks: [Chunk; SectionKind::ALL.len()],
    /// By symbol, where its text is among the strings. Zero if it is not.
    string_offsets: Vec<u32>,
}

impl Index<SectionKind> for Sections {
    type Output = Chunk;

    fn index(&self, kind: SectionKind) -> &Chunk {
        &self.chunks[kind as usize]
    }
}

impl IndexMut<SectionKind> for Sections {
    fn index_mut(&mut self, kind: SectionKind) -> &mut Chunk {
        &mut self.chunks[kind as usize]
    }
}

impl Sections {
    pub(super) fn new(module: &Module, version: Version) -> Sections {
        let mut sections = Sections {
            version,
            chunks: Default::default(),
            string_offsets: vec![0; module.symbol_count()],
        };
        sections[SectionKind::Strings].push(0);
        sections
    }

    /// The place of what is written next.
    pub(super) fn end_of(&self, kind: SectionKind) -> Target {
        Target::Offset(kind, self[kind].bytes.len() as u32)
    }

    pub(super) fn string(&mut self, module: &Module, symbol: Symbol) -> Target {
        let offset = &mut self.string_offsets[symbol.index() as usize];
        if *offset == 0 {
            let strings = &mut self.chunks[SectionKind::Strings as usize];
            *offset = strings.bytes.len() as u32;
            strings.text(crate::image::plain_name(module.text(symbol)));
        }
        Target::Offset(SectionKind::Strings, *offset)
    }

    /// In DWARF 5, all lists of a kind share one header.
    fn start_list(&mut self, kind: SectionKind) -> Target {
        if self.version == Version::Five && self[kind].bytes.is_empty() {
            self[kind].start_length();
            self[kind].extend(&[5, 0, ADDRESS_BYTES, 0, 0, 0, 0, 0]);
        }
        self.end_of(kind)
    }

    fn end_list(&mut self, kind: SectionKind) {
        match self.version {
            Version::Four => self[kind].extend(&[0; 2 * ADDRESS_BYTES as usize]),
            Version::Five => {
                self[kind].push(0);
                self[kind].end_length(0);
            }
        }
    }

    /// A list of ranges or of locations, in the function that starts at `base`. Each item is a
    /// range of offsets, and for a location its expression.
    pub(super) fn add_list<'c>(
        &mut self,
        kind: SectionKind,
        base: Place,
        items: impl Iterator<Item = (Range<u32>, Option<&'c [u8]>)>,
    ) -> Target {
        let start = self.start_list(kind);
        let version = self.version;
        let list = &mut self[kind];
        match (version, kind) {
            (Version::Four, _) => list.extend(&u64::MAX.to_le_bytes()),
            (Version::Five, SectionKind::Ranges) => list.push(dw::DW_RLE_base_address.0),
            (Version::Five, _) => list.push(dw::DW_LLE_base_address.0),
        }
        list.link(Target::Code(base));
        for (offsets, code) in items {
            let bounds = [offsets.start, offsets.end].map(u64::from);
            if version == Version::Five {
                // Both kinds of list have the same number for this.
                list.push(dw::DW_RLE_offset_pair.0);
                for number in bounds.into_iter().chain(code.map(|it| it.len() as u64)) {
                    list.number(number);
                }
            } else if code.is_none_or(|it| it.len() <= u16::MAX.into()) {
                list.extend(bounds.map(u64::to_le_bytes).as_flattened());
                if let Some(code) = code {
                    list.extend(&(code.len() as u16).to_le_bytes());
                }
            } else {
                continue;
            }
            list.extend(code.unwrap_or_default());
        }
        self.end_list(kind);
        start
    }

    /// A list of ranges that may be in several sections.
    pub(super) fn add_scattered_ranges(&mut self, extents: &[Extent]) -> Target {
        let start = self.start_list(SectionKind::Ranges);
        let version = self.version;
        let list = &mut self[SectionKind::Ranges];
        for extent in extents {
            if version == Version::Five {
                list.push(dw::DW_RLE_start_length.0);
                list.link(Target::Code(extent.start));
                list.number(extent.size);
            } else {
                list.link(Target::Code(extent.start));
                list.link(Target::Code(extent.start.plus(extent.size)));
            }
        }
        self.end_list(SectionKind::Ranges);
        start
    }

    /// Lets a reader find the unit of an address without reading the units.
    pub(super) fn add_unit_ranges(&mut self, unit: Target, extents: &[Extent]) {
        const TABLE_VERSION: u16 = 2;
        let table = &mut self[SectionKind::UnitRanges];
        let length = table.start_length();
        table.extend(&TABLE_VERSION.to_le_bytes());
        table.link(unit);
        // No segments, and padding to the size of a pair.
        table.extend(&[ADDRESS_BYTES, 0, 0, 0, 0, 0]);
        for extent in extents {
            table.link(Target::Code(extent.start));
            table.extend(&extent.size.to_le_bytes());
        }
        table.extend(&[0; 2 * ADDRESS_BYTES as usize]);
        table.end_length(length);
    }

    /// Those that are not empty, with their names.
    pub(super) fn finish(self) -> Result<Vec<Section>, String> {
        if self
            .chunks
            .iter()
            .any(|chunk| chunk.bytes.len() > i32::MAX as usize)
        {
            return Err("a section of its debug info would be larger than 2 GB".into());
        }
        let sections = SectionKind::ALL.into_iter().zip(self.chunks);
        Ok(sections
            .filter(|(_, chunk)| !chunk.bytes.is_empty())
            .map(|(kind, chunk)| Section {
                kind,
                name: kind.name(self.version),
                chunk,
            })
            .collect())
    }
}

pub(crate) struct Section {
    pub(crate) kind: SectionKind,
    pub(crate) name: &'static str,
    pub(crate) chunk: Chunk,
}

/// Code without a gap.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    pub(super) start: Place,
    pub(super) size: u64,
}
