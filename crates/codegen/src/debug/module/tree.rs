//! The tree of entries in `.debug_info`.
//!
//! An entry can be referred to as soon as it has a parent. Its attributes are encoded later, at any
//! time, and it takes its turn among its siblings when it is attached. At the end, one walk copies
//! the entries into place and numbers the abbreviations.

use std::num::NonZeroU32;

use gimli::constants::{self as dw, DwAt, DwForm, DwTag};
use planish_ir::HashMap;

use super::sections::{Chunk, Link, SectionKind, Sections, Target};
use crate::debug::{ADDRESS_BYTES, Version};
use crate::image::{write_signed, write_unsigned};
use crate::machine::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct EntryId(NonZeroU32);

impl EntryId {
    fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

#[derive(Default)]
struct Entry {
    parent: Option<EntryId>,
    first_child: Option<EntryId>,
    last_child: Option<EntryId>,
    next: Option<EntryId>,
    is_attached: bool,
    unit: u32,
    /// In [`Tree::shapes`].
    shape: u32,
    /// Its attributes, in [`Tree::values`].
    bytes: Span,
    links: Span,
    /// Where it and its attributes are in the section.
    offset: u32,
    values_offset: u32,
}

/// An attribute that names another entry.
struct Reference {
    from: EntryId,
    /// In [`Tree::values`].
    position: u32,
    to: EntryId,
}

#[derive(Default)]
pub(super) struct Tree {
    entries: Vec<Entry>,
    values: Chunk,
    references: Vec<Reference>,
    /// Each is an abbreviation without its code and its flag for children: a tag, then the name and
    /// the form of each attribute.
    shapes: Vec<Box<[u16]>>,
    shape_numbers: HashMap<Box<[u16]>, u32>,
    /// The entry that is being given attributes, and its shape so far.
    open: Option<EntryId>,
    shape: Vec<u16>,
}

/// The structure.
impl Tree {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    fn push(&mut self, entry: Entry) -> EntryId {
        let id = NonZeroU32::MIN.saturating_add(self.entries.len() as u32);
        self.entries.push(entry);
        EntryId(id)
    }

    pub(super) fn add_root(&mut self, unit: usize) -> EntryId {
        self.push(Entry {
            unit: unit as u32,
            ..Entry::default()
        })
    }

    /// It must be attached later.
    pub(super) fn add(&mut self, parent: EntryId) -> EntryId {
        self.push(Entry {
            parent: Some(parent),
            unit: self.entries[parent.index()].unit,
            ..Entry::default()
        })
    }

    pub(super) fn add_last_child(&mut self, parent: EntryId) -> EntryId {
        let id = self.add(parent);
        self.attach(id);
        id
    }

    /// Makes an entry its parent's last child, unless it has its turn already.
    pub(super) fn attach(&mut self, id: EntryId) {
        let entry = &mut self.entries[id.index()];
        if std::mem::replace(&mut entry.is_attached, true) {
            return;
        }
        let parent = entry.parent.expect("a parent").index();
        match self.entries[parent].last_child.replace(id) {
            Some(previous) => self.entries[previous.index()].next = Some(id),
            None => self.entries[parent].first_child = Some(id),
        }
    }

    pub(super) fn parent(&self, id: EntryId) -> Option<EntryId> {
        self.entries[id.index()].parent
    }

    pub(super) fn unit(&self, id: EntryId) -> usize {
        self.entries[id.index()].unit as usize
    }
}

/// The attributes of the open entry.
impl Tree {
    pub(super) fn open(&mut self, id: EntryId, tag: DwTag) {
        debug_assert!(self.open.is_none());
        self.open = Some(id);
        self.shape.clear();
        self.shape.push(tag.0);
        let entry = &mut self.entries[id.index()];
        let (bytes, links) = (self.values.bytes.len(), self.values.links.len());
        entry.bytes = Span::new(bytes..bytes);
        entry.links = Span::new(links..links);
    }

    pub(super) fn close(&mut self) {
        let entry = &mut self.entries[self.open.take().expect("an open entry").index()];
        entry.bytes = Span::new(entry.bytes.start()..self.values.bytes.len());
        entry.links = Span::new(entry.links.start()..self.values.links.len());
        entry.shape = match self.shape_numbers.get(&self.shape[..]) {
            Some(&known) => known,
            None => {
                let number = self.shapes.len() as u32;
                self.shapes.push(self.shape[..].into());
                self.shape_numbers.insert(self.shape[..].into(), number);
                number
            }
        };
    }

    pub(super) fn open_unit(&self) -> usize {
        self.unit(self.open.expect("an open entry"))
    }

    /// Its value must be written next.
    #[inline]
    pub(super) fn attribute(&mut self, name: DwAt, form: DwForm) -> &mut Chunk {
        self.shape.extend([name.0, form.0]);
        &mut self.values
    }

    #[inline]
    pub(super) fn flag(&mut self, name: DwAt, is_set: bool) {
        if is_set {
            self.attribute(name, dw::DW_FORM_flag_present);
        }
    }

    #[inline]
    pub(super) fn unsigned(&mut self, name: DwAt, number: u64) {
        self.attribute(name, dw::DW_FORM_udata).number(number);
    }

    /// Nothing for zero.
    #[inline]
    pub(super) fn nonzero(&mut self, name: DwAt, number: u64) {
        if number != 0 {
            self.unsigned(name, number);
        }
    }

    pub(super) fn signed(&mut self, name: DwAt, number: i64) {
        write_signed(&mut self.attribute(name, dw::DW_FORM_sdata).bytes, number);
    }

    pub(super) fn block(&mut self, name: DwAt, bytes: &[u8]) {
        self.counted(name, dw::DW_FORM_block, bytes.len())
            .extend(bytes);
    }

    pub(super) fn expression(&mut self, name: DwAt, code: &[u8]) {
        self.counted(name, dw::DW_FORM_exprloc, code.len())
            .extend(code);
    }

    pub(super) fn linked_expression(&mut self, name: DwAt, code: &Chunk) {
        self.counted(name, dw::DW_FORM_exprloc, code.bytes.len())
            .append(code);
    }

    fn counted(&mut self, name: DwAt, form: DwForm, length: usize) -> &mut Chunk {
        let value = self.attribute(name, form);
        value.number(length as u64);
        value
    }

    #[inline]
    pub(super) fn link(&mut self, name: DwAt, target: Target) {
        let form = match target {
            Target::Offset(SectionKind::Strings, _) => dw::DW_FORM_strp,
            Target::Offset(..) => dw::DW_FORM_sec_offset,
            _ => dw::DW_FORM_addr,
        };
        self.attribute(name, form).link(target);
    }

    pub(super) fn reference(&mut self, name: DwAt, to: EntryId) {
        let from = self.open.expect("an open entry");
        let form = if self.unit(from) == self.unit(to) {
            dw::DW_FORM_ref4
        } else {
            dw::DW_FORM_ref_addr
        };
        let position = self.values.bytes.len() as u32;
        self.references.push(Reference { from, position, to });
        self.attribute(name, form).extend(&[0; 4]);
    }
}

/// Gives each shape a code when it is first used, one with children and one without.
struct Abbreviations {
    codes: Vec<[u32; 2]>,
    count: u32,
    bytes: Vec<u8>,
}

impl Abbreviations {
    fn code(&mut self, shapes: &[Box<[u16]>], entry: &Entry) -> u32 {
        let has_children = u8::from(entry.first_child.is_some());
        let code = &mut self.codes[entry.shape as usize][usize::from(has_children)];
        if *code == 0 {
            self.count += 1;
            *code = self.count;
            write_unsigned(&mut self.bytes, self.count.into());
            let shape = &shapes[entry.shape as usize];
            write_unsigned(&mut self.bytes, shape[0].into());
            self.bytes.push(has_children);
            for &number in shape[1..].iter().chain(&[0, 0]) {
                write_unsigned(&mut self.bytes, number.into());
            }
        }
        *code
    }
}

/// Writing it.
impl Tree {
    /// Gives the offset of each unit.
    pub(super) fn write(mut self, roots: &[EntryId], sections: &mut Sections) -> Vec<u32> {
        let version = sections.version;
        let mut abbreviations = Abbreviations {
            codes: vec![[0; 2]; self.shapes.len()],
            count: 0,
            bytes: Vec::new(),
        };
        let section = &mut sections[SectionKind::Entries];
        section
            .bytes
            .reserve(self.values.bytes.len() + 2 * self.entries.len());
        section.links.reserve(self.values.links.len() + roots.len());
        let mut unit_offsets = Vec::new();
        for &root in roots {
            let start = section.start_length();
            write_unit_header(version, section);
            self.write_entries(root, &mut abbreviations, section);
            section.end_length(start);
            unit_offsets.push(start as u32);
        }
        self.resolve_references(&unit_offsets, section);
        abbreviations.bytes.push(0);
        sections[SectionKind::Abbreviations].bytes = abbreviations.bytes;
        unit_offsets
    }

    fn write_entries(
        &mut self,
        root: EntryId,
        abbreviations: &mut Abbreviations,
        section: &mut Chunk,
    ) {
        let mut id = root;
        loop {
            let entry = &mut self.entries[id.index()];
            entry.offset = section.bytes.len() as u32;
            section.number(abbreviations.code(&self.shapes, entry).into());
            entry.values_offset = section.bytes.len() as u32;
            section.append_part(&self.values, entry.bytes.range(), entry.links.range());
            let mut next = entry.first_child.or(entry.next);
            while next.is_none() {
                let Some(parent) = self.parent(id) else {
                    return;
                };
                // A zero ends the children.
                section.push(0);
                id = parent;
                next = self.entries[id.index()].next;
            }
            id = next.expect("an entry");
        }
    }

    fn resolve_references(&self, unit_offsets: &[u32], section: &mut Chunk) {
        for reference in &self.references {
            let from = &self.entries[reference.from.index()];
            let to = &self.entries[reference.to.index()];
            let position = (from.values_offset + reference.position) as usize - from.bytes.start();
            if from.unit == to.unit {
                section.set_word(position, to.offset - unit_offsets[to.unit as usize]);
            } else {
                let target = Target::Offset(SectionKind::Entries, to.offset);
                section.links.push(Link { position, target });
            }
        }
    }
}

/// After the length.
fn write_unit_header(version: Version, section: &mut Chunk) {
    let abbreviations = Target::Offset(SectionKind::Abbreviations, 0);
    section.extend(&(version as u16).to_le_bytes());
    if version == Version::Five {
        section.extend(&[dw::DW_UT_compile.0, ADDRESS_BYTES]);
        section.link(abbreviations);
    } else {
        section.link(abbreviations);
        section.push(ADDRESS_BYTES);
    }
}
