//! Reads an instruction by its likeness to an earlier one.
//!
//! ```text
//! %5 = load ptr, ptr %2, align 8, !dbg !40, !tbaa !7
//! %9 = load ptr, ptr %3, align 8, !dbg !44, !tbaa !7       the same, but for its *holes*: %3 and !44
//! ```
//!
//! Nine lines in ten repeat one before them in this way. The parser still decides what every line
//! means: a line becomes a template only if the parser has read exactly its text, took exactly its
//! holes for operands and a location, and asked nothing else about the function.

use std::ops::Range;

use planish_ir::keyword::Word;
use planish_ir::{Attachments, Md, Notes, Op, Origin, Type, Value};
use wide::u8x16;

use super::cursor::{Cursor, Id, Parsed};
use super::metadata::FIRST_INLINE_KEY;
use super::parser::Parser;
use crate::spelling::{NAME, run_length};

/// Longer lines are always parsed. A piece is up to 16 bytes.
const MOST_PIECES: usize = 64;
const MOST_HOLES: usize = 32;
/// When there are this many, all are forgotten.
const MOST_TEMPLATES: usize = 4000;

/// The name or the number after a sigil.
#[derive(Clone, Copy, Default)]
struct Hole {
    /// Where the sigil is, or for a location its `!dbg`.
    start: u32,
    /// Zero for a number.
    name_length: u32,
    number: u32,
}

/// The line that is being read.
struct Line {
    /// Its text without the holes. A piece ends early at a hole, and is filled with zeros.
    pieces: [u128; MOST_PIECES],
    piece_count: usize,
    /// A bit for each piece that a hole follows.
    holes: u64,
    hash: u64,
    locals: [Hole; MOST_HOLES],
    local_count: usize,
    location: Option<Hole>,
    /// Where the next statement starts.
    end: usize,
}

#[derive(Clone, Copy)]
enum Operand {
    Constant(Value),
    Hole(Type),
}

struct Template {
    op: Op,
    attachments: Attachments,
    names_pointee: bool,
    holes: u64,
    pieces: Range<u32>,
    operands: Range<u32>,
}

pub(super) struct Templates {
    line: Line,
    /// By hash, the index of the newest template. Empty if templates are not used.
    slots: Vec<u16>,
    known: Vec<Template>,
    pieces: Vec<u128>,
    operands: Vec<Operand>,
    /// Each local that the parser has read in this statement, with its type; and its location, as
    /// `void`.
    taken: Vec<(Origin, Type)>,
    is_spoilt: bool,
}

impl Line {
    /// Splits the line at the cursor, if it is short and the next one clearly starts another
    /// statement.
    #[inline]
    fn split(&mut self, mut cursor: Cursor) -> Option<()> {
        let (mut hash, mut bang) = (0u64, b'!');
        (self.holes, self.local_count, self.location) = (0, 0, None);
        for (index, piece) in self.pieces.iter_mut().enumerate() {
            let chunk = *cursor.rest().first_chunk::<16>()?;
            let among = |byte| u8x16::from_array(chunk).simd_eq(u8x16::splat(byte));
            let stops = (among(b'%') | among(b'\n') | among(bang)).to_bitmask();
            let last = (stops | 1 << 15).trailing_zeros() as usize;
            *piece = Word::prefix(&chunk, last + 1).head();
            let product = u128::from(*piece as u64 ^ hash ^ 0x9e37_79b9_7f4a_7c15)
                * u128::from((*piece >> 64) as u64 ^ 0xe703_7ed1_a0b4_28db);
            hash = product as u64 ^ (product >> 64) as u64;
            cursor.position += last + 1;
            match chunk[last] {
                _ if stops == 0 => {}
                b'%' => {
                    if let Some(hole) = local(&mut cursor) {
                        *self.locals.get_mut(self.local_count)? = hole;
                        self.local_count += 1;
                        self.holes |= 1 << index;
                    }
                }
                // A location comes before all other attachments.
                b'!' => {
                    (self.location, bang) = (location(&mut cursor), b'%');
                    self.holes |= u64::from(self.location.is_some()) << index;
                }
                // LLVM indents the rest of an `invoke` or a `landingpad` so.
                _ if cursor.rest().starts_with(b"          ") => {}
                _ => {
                    (self.piece_count, self.hash, self.end) =
                        (index + 1, hash, next_statement(cursor)?);
                    return Some(());
                }
            }
        }
        None
    }

    #[inline]
    fn pieces(&self) -> &[u128] {
        &self.pieces[..self.piece_count]
    }
}

/// Steps over what follows a `%`, unless that looks like the name of a type.
#[inline]
fn local(cursor: &mut Cursor) -> Option<Hole> {
    let (start, rest) = (cursor.position as u32 - 1, cursor.rest());
    if let Some((number, length)) = cursor.peek_digits(0) {
        let number = u32::try_from(number)
            .ok()
            .filter(|&number| number != u32::MAX)?;
        cursor.position += length;
        return Some(Hole {
            start,
            name_length: 0,
            number,
        });
    }
    let is_type =
        rest.starts_with(b"struct.") || rest.starts_with(b"class.") || rest.starts_with(b"union.");
    let length = Some(run_length::<NAME>(rest))
        .filter(|&length| length != 0 && !is_type && !rest[0].is_ascii_digit())?;
    cursor.position += length;
    Some(Hole {
        start,
        name_length: length as u32,
        number: 0,
    })
}

/// Steps over the `dbg !N` after a `!`.
#[inline]
fn location(cursor: &mut Cursor) -> Option<Hole> {
    let (start, kind) = (cursor.position as u32 - 1, b"dbg !");
    cursor.rest().starts_with(kind).then_some(())?;
    let (number, end) = cursor
        .peek_digits(kind.len())
        .filter(|found| found.0 < FIRST_INLINE_KEY.into())?;
    cursor.position += end;
    Some(Hole {
        start,
        name_length: 0,
        number: number as u32,
    })
}

/// The first token from the start of a line on, unless it might be more of the instruction before.
#[inline]
fn next_statement(mut cursor: Cursor) -> Option<usize> {
    let is_clear = |rest: &[u8]| match rest {
        [b'%' | b'}', ..] => true,
        _ => matches!(
            rest.first_chunk(),
            Some(
                b"stor"
                    | b"call"
                    | b"br l"
                    | b"br i"
                    | b"ret "
                    | b"#dbg"
                    | b"invo"
                    | b"swit"
                    | b"unre"
                    | b"tail"
            )
        ),
    };
    if cursor.rest().strip_prefix(b"  ").is_some_and(is_clear) {
        return Some(cursor.position + 2);
    }
    cursor.seek(cursor.position);
    // A label could be called `addrspace`, which goes on a type.
    (is_clear(cursor.rest())
        || cursor.peek().is_ascii_alphanumeric()
            && !cursor.at_word("addrspace")
            && cursor.at_label())
    .then_some(cursor.position)
}

impl Templates {
    /// For about this many bytes of bodies; with none, no template is ever made.
    pub(super) fn new(bytes: usize) -> Templates {
        let line = Line {
            pieces: [0; _],
            piece_count: 0,
            holes: 0,
            hash: 0,
            locals: [Hole::default(); _],
            local_count: 0,
            location: None,
            end: 0,
        };
        let slot_count = if bytes == 0 {
            0
        } else {
            (bytes / 32).min(4 * MOST_TEMPLATES).next_power_of_two()
        };
        let (known, pieces, operands, taken) = Default::default();
        Templates {
            line,
            slots: vec![u16::MAX; slot_count],
            known,
            pieces,
            operands,
            taken,
            is_spoilt: true,
        }
    }

    /// The parser has read a local of this type or, with `void`, a location.
    #[inline]
    pub(super) fn note(&mut self, origin: Origin, ty: Type) {
        if !self.is_spoilt {
            self.taken.push((origin, ty));
        }
    }

    /// The statement depends on more than its text, or does more than give an instruction.
    #[inline]
    pub(super) fn spoil(&mut self) {
        self.is_spoilt = true;
    }

    #[inline]
    fn slot(&self) -> usize {
        self.line.hash as usize & (self.slots.len() - 1)
    }

    /// The index of the template for the line at the cursor.
    #[inline]
    fn find(&mut self, cursor: Cursor) -> Option<usize> {
        self.is_spoilt = true;
        (!self.slots.is_empty()).then(|| self.line.split(cursor))??;
        let (index, line) = (usize::from(self.slots[self.slot()]), self.line.pieces());
        let is_alike = |template: &Template| {
            let known = &self.pieces[template.pieces.start as usize..template.pieces.end as usize];
            template.holes == self.line.holes
                && known.len() == line.len()
                && known.iter().zip(line).all(|(known, piece)| known == piece)
        };
        self.is_spoilt = self.known.get(index).is_some_and(is_alike);
        self.taken.clear();
        self.is_spoilt.then_some(index)
    }

    /// Makes a template of the line, if the parser, which is now at `end`, has seen it as
    /// [`Line::split`] did.
    fn learn(
        &mut self,
        end: usize,
        (op, operands): (Op, &[Value]),
        attachments: Attachments,
        names_pointee: bool,
    ) {
        let (line, holes) = (
            &self.line,
            operands
                .iter()
                .filter(|operand| !operand.is_constant())
                .count(),
        );
        let places = line.locals[..line.local_count].iter().chain(&line.location);
        let agrees = end == line.end
            && holes == line.local_count
            && places
                .map(|hole| Origin::at(hole.start as usize))
                .eq(self.taken.iter().map(|taken| taken.0));
        if std::mem::replace(&mut self.is_spoilt, true) || !agrees {
            return;
        }
        if self.known.len() == MOST_TEMPLATES {
            self.known.clear();
            self.pieces.clear();
            self.operands.clear();
        }
        let (first_piece, first_operand) = (self.pieces.len() as u32, self.operands.len() as u32);
        let mut types = self.taken.iter().map(|taken| Operand::Hole(taken.1));
        let describe = |&value: &Value| {
            if value.is_constant() {
                Some(Operand::Constant(value))
            } else {
                types.next()
            }
        };
        self.operands.extend(operands.iter().filter_map(describe));
        self.pieces.extend_from_slice(line.pieces());
        let (pieces, operands) = (
            first_piece..self.pieces.len() as u32,
            first_operand..self.operands.len() as u32,
        );
        let slot = self.slot();
        self.slots[slot] = self.known.len() as u16;
        self.known.push(Template {
            op,
            attachments,
            names_pointee,
            holes: line.holes,
            pieces,
            operands,
        });
    }
}

impl<'a> Parser<'a, '_> {
    /// [`Parser::instruction`] and [`Parser::attachments`], by a template if there is one.
    #[inline]
    pub(super) fn statement(
        &mut self,
        notes: &mut Notes,
        personality: &mut Option<Value>,
    ) -> Parsed<Option<Op>> {
        match self.templates.find(self.cursor) {
            Some(index) => self.repeat(index, notes).map(Some),
            None => self.new_statement(notes, personality),
        }
    }

    #[inline(never)]
    fn new_statement(
        &mut self,
        notes: &mut Notes,
        personality: &mut Option<Value>,
    ) -> Parsed<Option<Op>> {
        let pointees = self.locals.named_pointees;
        let Some(op) = self.instruction(notes, personality)? else {
            return Ok(None);
        };
        self.attachments(notes)?;
        let names_pointee = self.locals.named_pointees != pointees;
        self.templates.learn(
            self.cursor.position,
            (op, self.body.open_operands()),
            notes.attachments,
            names_pointee,
        );
        Ok(Some(op))
    }

    #[inline]
    fn repeat(&mut self, index: usize, notes: &mut Notes) -> Parsed<Op> {
        let Template {
            op,
            attachments,
            names_pointee,
            ref operands,
            ..
        } = self.templates.known[index];
        let mut holes = 0;
        for position in operands.clone() {
            let value = match self.templates.operands[position as usize] {
                Operand::Constant(value) => value,
                Operand::Hole(ty) => {
                    let Hole {
                        start,
                        name_length,
                        number,
                    } = self.templates.line.locals[holes];
                    let name =
                        || self.cursor.source[start as usize + 1..][..name_length as usize].into();
                    let id = if name_length == 0 {
                        Id::Number(number)
                    } else {
                        Id::Name(name())
                    };
                    holes += 1;
                    self.local_named(id, ty, Origin::at(start as usize))?
                }
            };
            self.body.push_operand(value);
        }
        if let Some((hole, definitions)) = self.templates.line.location.zip(self.definitions) {
            let origin = Origin::at(hole.start as usize + "!dbg ".len());
            notes.location = definitions
                .metadata
                .resolve(Md::pending(hole.number), origin)?;
        }
        self.locals.named_pointees += usize::from(names_pointee);
        (self.cursor.position, notes.attachments) = (self.templates.line.end, attachments);
        Ok(op)
    }
}
