//! Blocks and records, to bits.

use crate::format::codes::{block, constant, inst, minor};
use crate::format::{Encoding, entry};

/// The records that get an abbreviation in the blocks of one id. It only saves the code and the
/// count: every operand is in chunks of six bits, as without one.
pub(super) struct Shapes {
    id: u32,
    width: u32,
    /// Each code with a number of operands.
    fixed: &'static [(u32, usize)],
    /// Each code with a number of operands, which bytes follow. These come after `fixed`.
    texts: &'static [(u32, usize)],
    /// The abbreviation id by code and number of operands.
    ids: [[u8; 8]; 72],
}

impl Shapes {
    const fn new(
        id: u32,
        fixed: &'static [(u32, usize)],
        texts: &'static [(u32, usize)],
    ) -> Shapes {
        let (mut ids, mut index) = ([[entry::UNABBREVIATED as u8; 8]; 72], 0);
        while index < fixed.len() {
            ids[fixed[index].0 as usize][fixed[index].1] =
                (entry::FIRST_ABBREVIATION as usize + index) as u8;
            index += 1;
        }
        let last_id = entry::UNABBREVIATED as usize + fixed.len() + texts.len();
        Shapes {
            id,
            width: last_id.ilog2() + 1,
            fixed,
            texts,
            ids,
        }
    }
}

#[rustfmt::skip]
pub(super) static FUNCTION: Shapes = Shapes::new(block::FUNCTION, &[
    (inst::LOAD, 4), (inst::STORE, 4), (inst::CAST, 3), (inst::BINARY, 3), (inst::BINARY, 4), (inst::GEP, 4),
    (inst::GEP, 5), (inst::BR, 1), (inst::BR, 3), (inst::RET, 0), (inst::RET, 1), (inst::COMPARE, 3),
    (inst::ALLOCA, 4), (inst::LOCATION, 4), (inst::SAME_LOCATION, 0), (inst::CALL, 4), (inst::CALL, 5),
    (inst::CALL, 6), (inst::CALL, 7), (inst::PHI, 5), (inst::PHI, 7), (inst::SELECT, 3),
    (inst::EXTRACT_VALUE, 2), (inst::UNREACHABLE, 0), (inst::BLOCK_COUNT, 1), (inst::SIMPLE_DEBUG_VALUE, 4),
    (inst::INVOKE, 7), (inst::INSERT_VALUE, 3),
], &[]);

pub(super) static CONSTANTS: Shapes = Shapes::new(
    block::CONSTANTS,
    &[
        (constant::SET_TYPE, 1),
        (constant::INTEGER, 1),
        (constant::NULL, 0),
    ],
    &[(constant::STRING, 0)],
);

pub(super) static NAMES: Shapes = Shapes::new(
    block::NAMES,
    &[],
    &[(minor::VALUE_NAME, 1), (minor::BLOCK_NAME, 1)],
);

/// For every other block. The ids have room for a few abbreviations of its own.
pub(super) static PLAIN: Shapes = Shapes {
    width: 3,
    ..Shapes::new(block::INFO, &[], &[])
};

/// Outside all blocks.
static FILE: Shapes = Shapes::new(block::INFO, &[], &[]);

/// The bits that do not fill a byte yet, and where that byte is.
#[derive(Clone, Copy, Default)]
struct Cursor {
    position: usize,
    bits: u64,
    count: u32,
}

impl Cursor {
    /// At most 56 bits. A whole word is stored each time, so that nothing depends on how full it
    /// is.
    #[inline(always)]
    fn fixed(&mut self, bytes: &mut [u8], value: u64, width: u32) {
        self.bits |= value << self.count;
        self.count += width;
        bytes[self.position..self.position + 8].copy_from_slice(&self.bits.to_le_bytes());
        self.position += self.count as usize / 8;
        self.bits >>= self.count & !7;
        self.count &= 7;
    }

    /// In chunks of six bits, four of them at a time.
    #[inline(always)]
    fn variable(&mut self, bytes: &mut [u8], mut value: u64) {
        const MORE: u64 = 0x82_0820;
        const WIDTHS: [u8; 32] = *b"\x06\x06\x06\x06\x06\x0c\x0c\x0c\x0c\x0c\x12\x12\x12\x12\x12\x18\x18\x18\x18\x18\0\0\0\0\0\0\0\0\0\0\0\0";
        let spread = |value: u64| {
            value & 31 | value << 1 & 31 << 6 | value << 2 & 31 << 12 | value << 3 & 31 << 18
        };
        while value >> 20 != 0 {
            self.fixed(bytes, spread(value) | MORE, 24);
            value >>= 20;
        }
        let width = u32::from(WIDTHS[(value as u32 | 1).ilog2() as usize]);
        self.fixed(
            bytes,
            spread(value) | MORE & ((1 << (width - 1)) - 1),
            width,
        );
    }
}

pub(super) struct Stream {
    /// Longer than what has been written.
    bytes: Vec<u8>,
    cursor: Cursor,
    shapes: &'static Shapes,
    /// How many bytes [`Stream::leave_out`] was told of.
    left_out: usize,
}

impl Default for Stream {
    fn default() -> Stream {
        Stream::inside(&FILE)
    }
}

impl Stream {
    /// A stream for a part of a block, which [`Stream::append`] puts in its place.
    pub(super) fn inside(shapes: &'static Shapes) -> Stream {
        Stream {
            bytes: Vec::new(),
            cursor: Cursor::default(),
            shapes,
            left_out: 0,
        }
    }

    /// What has been written, but for a last byte that is not full.
    pub(super) fn written(&self) -> &[u8] {
        &self.bytes[..self.cursor.position]
    }

    pub(super) fn clear(&mut self) {
        self.cursor = Cursor::default();
    }

    #[inline(always)]
    pub(super) fn reserve(&mut self, bytes: usize) {
        let needed = self.cursor.position + bytes + 32;
        if needed > self.bytes.len() {
            self.grow(needed);
        }
    }

    #[cold]
    fn grow(&mut self, needed: usize) {
        self.bytes.resize(needed + 4096, 0);
    }

    pub(super) fn fixed(&mut self, value: u64, width: u32) {
        self.reserve(0);
        self.cursor.fixed(&mut self.bytes, value, width);
    }

    pub(super) fn variable(&mut self, mut value: u64, width: u32) {
        let more = 1 << (width - 1);
        while value >= more {
            self.fixed(value & (more - 1) | more, width);
            value >>= width - 1;
        }
        self.fixed(value, width);
    }

    pub(super) fn align(&mut self) {
        self.fixed(
            0,
            (self.cursor.position as u32 % 4 * 8 + self.cursor.count).wrapping_neg() % 32,
        );
    }

    pub(super) fn raw(&mut self, bytes: &[u8]) {
        self.reserve(bytes.len());
        let mut cursor = self.cursor;
        if cursor.count == 0 {
            self.bytes[cursor.position..][..bytes.len()].copy_from_slice(bytes);
            self.cursor.position += bytes.len();
            return;
        }
        let (chunks, rest) = bytes.as_chunks();
        chunks
            .iter()
            .for_each(|&chunk| cursor.fixed(&mut self.bytes, u32::from_le_bytes(chunk).into(), 32));
        rest.iter()
            .for_each(|&byte| cursor.fixed(&mut self.bytes, byte.into(), 8));
        self.cursor = cursor;
    }

    /// Counts whole blocks as part of the open ones without copying them, and gives the place where
    /// they belong.
    pub(super) fn leave_out(&mut self, bytes: usize) -> usize {
        self.left_out += bytes;
        self.cursor.position
    }

    pub(super) fn append(&mut self, other: &Stream) {
        self.raw(other.written());
        self.fixed(other.cursor.bits, other.cursor.count);
    }

    #[inline]
    pub(super) fn record(&mut self, code: u32, operands: &[u64]) {
        self.reserve(10 * operands.len());
        let (mut cursor, bytes, shapes) = (self.cursor, &mut self.bytes[..], self.shapes);
        let listed = shapes
            .ids
            .get(code as usize)
            .and_then(|ids| ids.get(operands.len()));
        let id = listed.map_or(entry::UNABBREVIATED, |&id| id.into());
        cursor.fixed(bytes, id, shapes.width);
        if id == entry::UNABBREVIATED {
            cursor.variable(bytes, code.into());
            cursor.variable(bytes, operands.len() as u64);
        }
        for &operand in operands {
            cursor.variable(bytes, operand);
        }
        self.cursor = cursor;
    }

    /// A record that ends in the bytes of `text`.
    pub(super) fn text(&mut self, code: u32, operands: &[u64], text: &[u8]) {
        let Some(index) = self
            .shapes
            .texts
            .iter()
            .position(|&shape| shape == (code, operands.len()))
        else {
            return self.record(
                code,
                &operands
                    .iter()
                    .copied()
                    .chain(text.iter().map(|&byte| byte.into()))
                    .collect::<Vec<_>>(),
            );
        };
        self.fixed(
            entry::FIRST_ABBREVIATION + (self.shapes.fixed.len() + index) as u64,
            self.shapes.width,
        );
        self.reserve(10 * operands.len());
        operands
            .iter()
            .for_each(|&operand| self.cursor.variable(&mut self.bytes, operand));
        self.cursor.variable(&mut self.bytes, text.len() as u64);
        self.raw(text);
    }

    /// A record that ends in a blob. It must be the only one of its block that does.
    pub(super) fn blob(&mut self, code: u32, operands: &[u64], blob: &[u8]) {
        self.define(code, operands.len(), &[Encoding::Blob]);
        self.fixed(entry::FIRST_ABBREVIATION, self.shapes.width);
        operands
            .iter()
            .chain(&[blob.len() as u64])
            .for_each(|&operand| self.variable(operand, 6));
        self.align();
        self.raw(blob);
        self.align();
    }

    /// Defines an abbreviation for a code, `count` operands in chunks of six bits, and `tail`.
    fn define(&mut self, code: u32, count: usize, tail: &[Encoding]) {
        self.fixed(entry::DEFINE_ABBREVIATION, self.shapes.width);
        self.variable((1 + count + tail.len()) as u64, 5);
        let operands = std::iter::repeat_n(Encoding::Variable(6), count);
        for encoding in [Encoding::Literal(code.into())]
            .into_iter()
            .chain(operands)
            .chain(tail.iter().copied())
        {
            let (kind, width) = match encoding {
                Encoding::Literal(value) => {
                    self.fixed(1, 1);
                    self.variable(value, 8);
                    continue;
                }
                Encoding::Fixed(width) => (1, Some(width)),
                Encoding::Variable(width) => (2, Some(width)),
                Encoding::Array => (3, None),
                Encoding::Char6 => (4, None),
                Encoding::Blob => (5, None),
            };
            self.fixed(kind << 1, 4);
            width
                .into_iter()
                .for_each(|width| self.variable(width.into(), 5));
        }
    }

    /// The block that defines the abbreviations of all [`Shapes`].
    pub(super) fn block_info(&mut self) {
        self.block(block::INFO, |stream| {
            for shapes in [&FUNCTION, &CONSTANTS, &NAMES] {
                stream.record(minor::SET_BLOCK, &[shapes.id.into()]);
                shapes
                    .fixed
                    .iter()
                    .for_each(|&(code, count)| stream.define(code, count, &[]));
                shapes.texts.iter().for_each(|&(code, count)| {
                    stream.define(code, count, &[Encoding::Array, Encoding::Fixed(8)])
                });
            }
        });
    }

    /// A block with what `contents` writes. It ends at a multiple of 32 bits.
    #[inline]
    pub(super) fn block(&mut self, id: u32, contents: impl FnOnce(&mut Stream)) {
        let shapes = [&FUNCTION, &CONSTANTS, &NAMES]
            .into_iter()
            .find(|shapes| shapes.id == id)
            .unwrap_or(&PLAIN);
        self.fixed(entry::ENTER_BLOCK, self.shapes.width);
        self.variable(id.into(), 8);
        self.variable(shapes.width.into(), 4);
        self.align();
        self.fixed(0, 32);
        let (start, outer) = (
            self.cursor.position,
            std::mem::replace(&mut self.shapes, shapes),
        );
        let left_out = self.left_out;
        contents(self);
        self.fixed(entry::END_BLOCK, shapes.width);
        self.align();
        let words = (self.cursor.position - start + self.left_out - left_out) as u32 / 4;
        self.bytes[start - 4..start].copy_from_slice(&words.to_le_bytes());
        self.shapes = outer;
    }
}
