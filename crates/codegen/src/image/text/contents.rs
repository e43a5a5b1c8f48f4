//! The labels, the instructions and the data of a section.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::{Range, RangeInclusive};

use super::names::{self, Names};
use super::{Printer, statement};
use crate::image::{
    Binding, Contents, Definition, Image, Place, Referent, Relaxation, Relocation, RelocationKind,
    SectionFlags, SectionId, SymbolId, SymbolKind,
};
use crate::x86::disassembly::{self, Decoded};

/// How many bytes go on a line of text, and on one of numbers.
const TEXT_LINE: usize = 64;
const NUMBER_LINE: usize = 16;
/// Fewer bytes are not taken for text.
const MIN_TEXT: usize = 3;
/// So many equal bytes are written as one.
const MIN_RUN: usize = 8;

/// The names of one offset.
#[derive(Default)]
struct Marks {
    symbols: Vec<SymbolId>,
    /// Whether something refers to it that cannot name one of the symbols.
    has_label: bool,
}

/// What is where in a section.
#[derive(Default)]
pub(super) struct Outline {
    marks: BTreeMap<u64, Marks>,
    /// The end of each function, by its start.
    code: BTreeMap<u64, u64>,
    relocations: BTreeMap<u64, Relocation>,
}

/// What is written as one statement, or as data from one label or relocation to the next.
enum Piece {
    Instruction(Box<Decoded>),
    /// A field that has a relocation.
    Field(Relocation),
    Bytes,
}

/// What an operand or a field of data refers to.
struct Reference {
    referent: Referent,
    offset: i64,
    /// It says what the linker is to compute.
    suffix: &'static str,
}

pub(super) fn outline(image: &Image, names: &Names) -> Vec<Outline> {
    let mut outlines: Vec<Outline> = image.sections.iter().map(|_| Outline::default()).collect();
    for (id, symbol) in (0..).map(SymbolId).zip(&image.symbols) {
        let Definition::At(Place { section, offset }) = symbol.definition else {
            continue;
        };
        let outline = &mut outlines[section.0 as usize];
        outline.marks.entry(offset).or_default().symbols.push(id);
        let section = image.section(section);
        let is_code = symbol.kind == SymbolKind::Function
            && section.flags.contains(SectionFlags::EXECUTABLE)
            && section.contents != Contents::Zeros;
        if is_code && offset < section.size {
            let end = outline.code.entry(offset).or_default();
            *end = (offset + symbol.size.min(section.size - offset)).max(*end);
        }
    }
    let mut labels = Vec::new();
    for (id, section) in (0..).map(SectionId).zip(&image.sections) {
        let outline = &mut outlines[id.0 as usize];
        // An alias into a function has its size, and so may reach beyond its instructions.
        let mut covered = 0;
        outline.code.retain(|&start, &mut end| {
            let is_own = start >= covered;
            if is_own {
                covered = end;
            }
            is_own
        });
        outline.relocations = section
            .relocations
            .iter()
            .map(|&it| (it.offset, it))
            .collect();
        let mut offset = 0;
        while offset < section.size {
            let (piece, end) = outline.piece_at(image, id, offset);
            let reference = match &piece {
                Piece::Instruction(decoded) => outline.reference_of(id, decoded, end),
                Piece::Field(relocation) => Some(Reference::of(relocation)),
                Piece::Bytes => None,
            };
            labels.extend(reference.and_then(|it| it.place(image)));
            offset = end;
        }
    }
    for place in labels {
        let marks = outlines[place.section.0 as usize]
            .marks
            .entry(place.offset)
            .or_default();
        marks.has_label = marks.local_symbol(image, names).is_none();
    }
    outlines
}

impl Marks {
    /// One that is sure to mean this place.
    fn local_symbol(&self, image: &Image, names: &Names) -> Option<SymbolId> {
        self.symbols.iter().copied().find(|&id| {
            let symbol = image.symbol(id);
            matches!(symbol.binding, Binding::Private | Binding::Local)
                && symbol.kind != SymbolKind::Resolver
                && names.is_plain(id)
        })
    }
}

impl Reference {
    fn of(relocation: &Relocation) -> Reference {
        Reference {
            referent: relocation.referent,
            offset: relocation.addend,
            suffix: "",
        }
    }

    /// For a reference into a section: the nearest place there.
    fn place(&self, image: &Image) -> Option<Place> {
        let Referent::Section(section) = self.referent else {
            return None;
        };
        let offset = self.offset.clamp(0, image.section(section).size as i64) as u64;
        Some(Place { section, offset })
    }
}

/// What follows a symbol in an operand, and whether that counts from the end of the instruction.
/// `None` for a kind that only data has.
fn operand_form(kind: RelocationKind) -> Option<(&'static str, bool)> {
    match kind {
        RelocationKind::AbsoluteSigned32 => Some(("", false)),
        RelocationKind::ThreadOffset => Some(("@TPOFF", false)),
        RelocationKind::Relative(4) => Some(("", true)),
        RelocationKind::Call => Some(("@PLT", true)),
        RelocationKind::TableEntry(_) => Some(("@GOTPCREL", true)),
        RelocationKind::ThreadOffsetEntry => Some(("@GOTTPOFF", true)),
        RelocationKind::ThreadLookup => Some(("@TLSGD", true)),
        _ => None,
    }
}

/// For `.reloc`, which says what no expression in data does.
fn relocation_name(kind: RelocationKind) -> String {
    let ending = match kind {
        RelocationKind::Absolute(size) => &(8 * size).to_string(),
        RelocationKind::Relative(size) => &format!("PC{}", 8 * size),
        RelocationKind::AbsoluteSigned32 => "32S",
        RelocationKind::Call => "PLT32",
        RelocationKind::TableEntry(Relaxation::Plain) => "GOTPCRELX",
        RelocationKind::TableEntry(Relaxation::Prefixed) => "REX_GOTPCRELX",
        RelocationKind::ThreadOffset => "TPOFF32",
        RelocationKind::ThreadOffsetEntry => "GOTTPOFF",
        RelocationKind::ThreadLookup => "TLSGD",
        RelocationKind::ThreadBlockOffset => "DTPOFF64",
    };
    format!("R_X86_64_{ending}")
}

fn size_of(kind: RelocationKind) -> u64 {
    match kind {
        RelocationKind::Absolute(size) | RelocationKind::Relative(size) => size.into(),
        RelocationKind::AbsoluteSigned32
        | RelocationKind::Call
        | RelocationKind::TableEntry(_)
        | RelocationKind::ThreadOffset
        | RelocationKind::ThreadOffsetEntry
        | RelocationKind::ThreadLookup => 4,
        RelocationKind::ThreadBlockOffset => 8,
    }
}

impl Outline {
    /// With its end.
    fn piece_at(&self, image: &Image, id: SectionId, offset: u64) -> (Piece, u64) {
        let section = image.section(id);
        if let Some(&relocation) = self.relocations.get(&offset) {
            return (Piece::Field(relocation), offset + size_of(relocation.kind));
        }
        let next_relocation = self.relocations.range(offset..).next().map(|(&it, _)| it);
        let function = self.code.range(..=offset).next_back();
        let Some((_, &code_end)) = function.filter(|&(_, &end)| offset < end) else {
            let next_code = self.code.range(offset + 1..).next().map(|(&it, _)| it);
            let ends = [next_relocation, next_code].into_iter().flatten();
            return (Piece::Bytes, ends.fold(section.size, u64::min));
        };
        let bytes = &section.bytes[offset as usize..code_end as usize];
        let Some(decoded) = disassembly::decode(bytes, offset).filter(|it| !it.is_padded) else {
            return (Piece::Bytes, offset + 1);
        };
        let end = offset + decoded.length;
        let fits_field = |(_, relocation): (&u64, &Relocation)| {
            let form = operand_form(relocation.kind).zip(decoded.field);
            form.is_some_and(|((_, is_relative), field)| {
                field.offset == relocation.offset
                    && field.target.is_some() == is_relative
                    && field.is_branch == (relocation.kind == RelocationKind::Call)
            })
        };
        if self.relocations.range(offset..end).all(fits_field) {
            (Piece::Instruction(Box::new(decoded)), end)
        } else {
            (
                Piece::Bytes,
                next_relocation.expect("one that does not fit"),
            )
        }
    }

    fn reference_of(&self, section: SectionId, decoded: &Decoded, end: u64) -> Option<Reference> {
        let field = decoded.field?;
        let Some(relocation) = self.relocations.get(&field.offset) else {
            return Some(Reference {
                referent: Referent::Section(section),
                offset: field.target? as i64,
                suffix: "",
            });
        };
        let (suffix, is_relative) = operand_form(relocation.kind)?;
        let mut reference = Reference::of(relocation);
        if is_relative {
            reference.offset += (end - field.offset) as i64;
        }
        if relocation.kind != RelocationKind::Call
            || matches!(reference.referent, Referent::Symbol(_))
        {
            reference.suffix = suffix;
        }
        Some(reference)
    }
}

impl Printer<'_> {
    pub(super) fn write_contents(&mut self, id: SectionId) {
        let size = self.image.section(id).size;
        let mut offset = 0;
        while offset < size {
            let (piece, end) = self.outline(id).piece_at(self.image, id, offset);
            match piece {
                Piece::Instruction(decoded) => self.write_instruction(id, &decoded, offset..end),
                Piece::Field(relocation) => self.write_field(id, &relocation),
                Piece::Bytes => self.write_data(id, offset..end),
            }
            offset = end;
        }
        self.write_marks(id, size..=u64::MAX);
    }

    fn outline(&self, id: SectionId) -> &Outline {
        &self.outlines[id.0 as usize]
    }

    /// Defines the names of some offsets, at the first of them.
    fn write_marks(&mut self, section: SectionId, offsets: RangeInclusive<u64>) {
        let here = *offsets.start();
        let mut definitions = Vec::new();
        for (&offset, marks) in self.outline(section).marks.range(offsets) {
            let distance = offset.wrapping_sub(here) as i64;
            for &id in &marks.symbols {
                definitions.push((
                    Some(id),
                    self.names.symbols[id.0 as usize].clone(),
                    distance,
                ));
            }
            if marks.has_label {
                definitions.push((None, self.names.label(Place { section, offset }), distance));
            }
        }
        for (symbol, name, distance) in definitions {
            if let Some(id) = symbol {
                self.describe(id);
            }
            match distance {
                0 => self.text.extend([&name, ":\n"]),
                _ => statement!(self, ".set\t{name}, .{distance:+}"),
            }
        }
    }

    fn expression(&self, reference: &Reference) -> String {
        let (name, rest) = match (reference.referent, reference.place(self.image)) {
            (Referent::Symbol(id), _) => {
                (self.names.symbols[id.0 as usize].clone(), reference.offset)
            }
            (_, place) => {
                let place = place.expect("a section has places");
                let marks = &self.outline(place.section).marks[&place.offset];
                let name = match marks.local_symbol(self.image, &self.names) {
                    Some(id) => self.names.symbols[id.0 as usize].clone(),
                    None => self.names.label(place),
                };
                (name, reference.offset.wrapping_sub(place.offset as i64))
            }
        };
        match rest {
            0 => format!("{name}{}", reference.suffix),
            _ => format!("{name}{}{rest:+}", reference.suffix),
        }
    }

    fn can_name(&self, referent: Referent) -> bool {
        match referent {
            Referent::Symbol(id) => self.names.is_plain(id),
            Referent::Section(_) => true,
        }
    }

    fn is_in_section(&self, referent: Referent, id: SectionId) -> bool {
        match referent {
            Referent::Section(section) => section == id,
            Referent::Symbol(symbol) => {
                let definition = self.image.symbol(symbol).definition;
                matches!(definition, Definition::At(place) if place.section == id)
            }
        }
    }

    fn write_instruction(&mut self, id: SectionId, decoded: &Decoded, offsets: Range<u64>) {
        self.write_marks(id, offsets.start..=offsets.end - 1);
        let reference = self.outline(id).reference_of(id, decoded, offsets.end);
        let referent = reference.as_ref().map(|it| it.referent);
        if !referent.is_none_or(|it| self.can_name(it))
            || !self.disassembler.can_write(decoded, referent.is_some())
        {
            return self.write_as_bytes(id, decoded, offsets, reference);
        }
        let symbol = reference.map(|it| self.expression(&it));
        let is_nearby = referent.is_some_and(|it| self.is_in_section(it, id));
        self.text.push('\t');
        self.disassembler
            .write(decoded, symbol.as_deref(), is_nearby, &mut self.text);
        self.text.push('\n');
    }

    /// With the instruction as a comment.
    fn write_as_bytes(
        &mut self,
        id: SectionId,
        decoded: &Decoded,
        offsets: Range<u64>,
        reference: Option<Reference>,
    ) {
        let symbol = reference.as_ref().map(|it| self.expression(it));
        let relocation = self.outline(id).relocations.range(offsets.clone()).next();
        if let (Some((_, &relocation)), Some(reference)) = (relocation, reference) {
            // The label is where the instruction refers to, which is not where the addend points.
            let shift = relocation.addend - reference.offset;
            let target = self.expression(&Reference {
                suffix: "",
                ..reference
            });
            let kind = relocation_name(relocation.kind);
            let distance = relocation.offset - offsets.start;
            statement!(self, ".reloc\t.+{distance}, {kind}, {target}{shift:+}");
        }
        let bytes = &self.image.section(id).bytes[offsets.start as usize..offsets.end as usize];
        _ = write!(self.text, "\t.byte\t{}\t# ", numbers(bytes));
        self.disassembler
            .write(decoded, symbol.as_deref(), false, &mut self.text);
        self.text.push('\n');
    }

    fn write_field(&mut self, id: SectionId, relocation: &Relocation) {
        let size = size_of(relocation.kind);
        self.write_marks(id, relocation.offset..=relocation.offset + size - 1);
        let target = self.expression(&Reference::of(relocation));
        let directive = match size {
            1 => ".byte",
            2 => ".short",
            4 => ".long",
            _ => ".quad",
        };
        match (relocation.kind, self.can_name(relocation.referent)) {
            (RelocationKind::Absolute(_), true) => statement!(self, "{directive}\t{target}"),
            (RelocationKind::Relative(_), true) => statement!(self, "{directive}\t{target}-."),
            (kind, _) => {
                statement!(self, ".reloc\t., {}, {target}", relocation_name(kind));
                statement!(self, "{directive}\t0");
            }
        }
    }

    fn write_data(&mut self, id: SectionId, mut offsets: Range<u64>) {
        let section = self.image.section(id);
        while !offsets.is_empty() {
            self.write_marks(id, offsets.start..=offsets.start);
            let next = self
                .outline(id)
                .marks
                .range(offsets.start + 1..offsets.end)
                .next();
            let end = next.map_or(offsets.end, |(&offset, _)| offset);
            if section.contents == Contents::Zeros {
                statement!(self, ".zero\t{}", end - offsets.start);
            } else {
                self.write_bytes(&section.bytes[offsets.start as usize..end as usize]);
            }
            offsets.start = end;
        }
    }

    fn write_bytes(&mut self, mut bytes: &[u8]) {
        while let [first, ..] = *bytes {
            let run = bytes.iter().take_while(|&&byte| byte == first).count();
            let line = &bytes[..bytes.len().min(TEXT_LINE)];
            let is_readable = |byte: &&u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
            let length = if run >= MIN_RUN {
                match first {
                    0 => statement!(self, ".zero\t{run}"),
                    _ => statement!(self, ".fill\t{run}, 1, {first:#x}"),
                }
                run
            } else if line.len() >= MIN_TEXT
                && 3 * line.iter().filter(is_readable).count() >= 2 * line.len()
            {
                statement!(self, ".ascii\t{}", names::quote(line));
                line.len()
            } else {
                let line = &line[..line.len().min(NUMBER_LINE)];
                statement!(self, ".byte\t{}", numbers(line));
                line.len()
            };
            bytes = &bytes[length..];
        }
    }
}

fn numbers(bytes: &[u8]) -> String {
    let numbers: Vec<String> = bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
    numbers.join(", ")
}
