//! Blocks and records, from bits.
//!
//! Reading past the end of the input gives zeros, and is noticed when the record ends. No count is
//! believed before it is compared with the bits that its block has left.

use planish_ir::{Align, Fault, Origin, limits};

use crate::format::codes::{block, minor};
use crate::format::{Encoding, entry};

pub(super) type Decoded<T> = Result<T, Fault>;

#[cold]
pub(super) fn invalid<T>(cause: impl Into<String>) -> Decoded<T> {
    Err(Fault::new(Origin::UNKNOWN, cause))
}

/// Turns an absent value into a fault.
pub(super) trait OrInvalid<T> {
    fn or_invalid(self, cause: &'static str) -> Decoded<T>;
}

impl<T> OrInvalid<T> for Option<T> {
    #[inline(always)]
    fn or_invalid(self, cause: &'static str) -> Decoded<T> {
        match self {
            Some(value) => Ok(value),
            None => invalid(cause),
        }
    }
}

#[inline(always)]
pub(super) fn require(condition: bool, cause: &'static str) -> Decoded<()> {
    if condition { Ok(()) } else { invalid(cause) }
}

#[derive(Clone, Copy)]
pub(super) struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Bits<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Bits<'a> {
        Bits { bytes, position: 0 }
    }

    /// The next 57 bits at least.
    #[inline(always)]
    fn peek(&self) -> u64 {
        let start = self.position / 8;
        let word = match self
            .bytes
            .get(start..start + 8)
            .and_then(|word| word.first_chunk())
        {
            Some(&word) => u64::from_le_bytes(word),
            None => last_word(self.bytes, start),
        };
        word >> (self.position % 8)
    }

    /// A number of at most 32 bits.
    #[inline(always)]
    fn fixed(&mut self, width: u32) -> u64 {
        let value = self.peek() & ((1 << width) - 1);
        self.position += width as usize;
        value
    }

    /// A number in chunks of `WIDTH` bits. Up to four are joined without a branch on how many there
    /// are.
    #[inline(always)]
    pub(super) fn variable<const WIDTH: u32>(&mut self) -> u64 {
        let (word, more) = (self.peek(), 1 << (WIDTH - 1));
        let last_chunks =
            !word & (more | more << WIDTH | more << (2 * WIDTH) | more << (3 * WIDTH));
        if last_chunks == 0 {
            let value;
            (value, self.position) = self.long_variable(WIDTH);
            return value;
        }
        self.position += last_chunks.trailing_zeros() as usize + 1;
        let word = word & (last_chunks ^ (last_chunks - 1));
        let chunk = |index: u32| word >> index & (more - 1) << (index * (WIDTH - 1));
        chunk(0) | chunk(1) | chunk(2) | chunk(3)
    }

    /// The number and the position after it. Bits past the 64th are dropped.
    fn long_variable(mut self, width: u32) -> (u64, usize) {
        let (mut value, mut shift, more) = (0, 0u32, 1 << (width - 1));
        loop {
            let chunk = self.fixed(width);
            value |= (chunk & (more - 1)).unbounded_shl(shift);
            if chunk & more == 0 {
                return (value, self.position);
            }
            shift = shift.saturating_add(width - 1);
        }
    }

    #[inline(always)]
    fn scalar(&mut self, encoding: Encoding) -> u64 {
        const CHARACTERS: &[u8; 64] =
            b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match encoding {
            Encoding::Fixed(width) => self.fixed(width),
            Encoding::Variable(6) => self.variable::<6>(),
            Encoding::Variable(8) => self.variable::<8>(),
            Encoding::Variable(width) => {
                let value;
                (value, self.position) = self.long_variable(width);
                value
            }
            Encoding::Literal(value) => value,
            Encoding::Char6 | Encoding::Array | Encoding::Blob => {
                CHARACTERS[self.fixed(6) as usize].into()
            }
        }
    }

    /// A count of things that take at least a bit each, and must end by `end`.
    #[inline(always)]
    fn count(&mut self, end: usize) -> Decoded<usize> {
        let count = self.variable::<6>();
        require(
            count <= end.saturating_sub(self.position) as u64,
            "a record is longer than its block",
        )?;
        Ok(count as usize)
    }

    fn align(&mut self) {
        self.position = self.position.next_multiple_of(32);
    }
}

#[cold]
fn last_word(bytes: &[u8], start: usize) -> u64 {
    bytes
        .iter()
        .skip(start)
        .rev()
        .fold(0, |word, &byte| word << 8 | u64::from(byte))
}

#[derive(Clone)]
struct Abbreviation {
    code: Encoding,
    scalars: Box<[Encoding]>,
    /// `Blob`, or the encoding of the elements of an array.
    tail: Option<Encoding>,
}

impl Abbreviation {
    /// `None` if no record can have this shape.
    fn new(encodings: &[Encoding]) -> Option<Abbreviation> {
        let is_scalar = |encoding: &Encoding| !matches!(encoding, Encoding::Array | Encoding::Blob);
        let (scalars, tail) = match *encodings {
            [.., Encoding::Array, Encoding::Literal(_)] => return None,
            [ref scalars @ .., Encoding::Array, element] if is_scalar(&element) => {
                (scalars, Some(element))
            }
            [ref scalars @ .., Encoding::Blob] => (scalars, Some(Encoding::Blob)),
            ref scalars => (scalars, None),
        };
        let (&code, rest) = scalars.split_first()?;
        scalars.iter().all(is_scalar).then(|| Abbreviation {
            code,
            scalars: rest.into(),
            tail,
        })
    }
}

/// One that is malformed is a fault only if a record uses it: Zig defines such a one in every
/// module.
type Definition = Option<Abbreviation>;

/// The abbreviations that all blocks of one id start with.
#[derive(Default)]
pub(super) struct BlockInfo([Vec<Definition>; 32]);

impl BlockInfo {
    pub(super) fn read(bytes: &[u8], span: Span) -> Decoded<BlockInfo> {
        let (mut info, mut record, mut target) = (BlockInfo::default(), Vec::new(), None);
        let mut block = Block::bare(bytes, span);
        loop {
            let next = block.next(&mut record)?;
            if let Some(list) = target.and_then(|id: u64| info.0.get_mut(id as usize)) {
                list.append(&mut block.own);
            }
            block.own.clear();
            match next {
                Entry::Record(minor::SET_BLOCK) => target = record.first().copied(),
                Entry::End => return Ok(info),
                _ => {}
            }
        }
    }

    #[inline]
    pub(super) fn open<'a>(&'a self, bytes: &'a [u8], span: Span) -> Block<'a> {
        Block {
            inherited: self.0.get(span.id as usize).map_or(&[], Vec::as_slice),
            ..Block::bare(bytes, span)
        }
    }
}

/// Where the contents of a block are, in bits.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) id: u32,
    width: u32,
    start: usize,
    end: usize,
}

impl Span {
    /// All that follows the magic number, as if it were a block.
    pub(super) fn file(bytes: &[u8]) -> Span {
        Span {
            id: block::INFO,
            width: 2,
            start: 32,
            end: 8 * bytes.len(),
        }
    }

    pub(super) fn bytes(self) -> usize {
        (self.end - self.start) / 8
    }
}

pub(super) enum Entry {
    /// A record with this code.
    Record(u32),
    /// A block inside this one, which has been stepped over.
    Block(Span),
    End,
}

pub(super) struct Block<'a> {
    bits: Bits<'a>,
    width: u32,
    end: usize,
    inherited: &'a [Definition],
    own: Vec<Definition>,
    /// The blob of the last record that had one.
    pub(super) blob: &'a [u8],
}

impl<'a> Block<'a> {
    /// A block that inherits no abbreviations.
    #[inline]
    pub(super) fn bare(bytes: &'a [u8], span: Span) -> Block<'a> {
        let bits = Bits {
            bytes,
            position: span.start,
        };
        Block {
            bits,
            width: span.width,
            end: span.end,
            inherited: &[],
            own: Vec::new(),
            blob: &[],
        }
    }

    /// The next entry. The operands of a record are left in `record`, by plain loops: a closure
    /// would keep the position in memory.
    #[inline(always)]
    pub(super) fn next(&mut self, record: &mut Vec<u64>) -> Decoded<Entry> {
        let mut bits = self.bits;
        let mut id = bits.fixed(self.width);
        if id < entry::UNABBREVIATED {
            if let Some(entry) = self.structure()? {
                return Ok(entry);
            }
            bits = self.bits;
            id = bits.fixed(self.width);
        }
        record.clear();
        let code = if id == entry::UNABBREVIATED {
            let code = bits.variable::<6>();
            let count = bits.count(self.end)?;
            for _ in 0..count {
                record.push(bits.variable::<6>());
            }
            code
        } else {
            let index = (id - entry::FIRST_ABBREVIATION) as usize;
            let abbreviation = self
                .inherited
                .get(index)
                .or_else(|| self.own.get(index - self.inherited.len()));
            let abbreviation = abbreviation
                .and_then(Option::as_ref)
                .or_invalid("a record has an abbreviation that is not defined, or is malformed")?;
            let code = bits.scalar(abbreviation.code);
            for &encoding in &abbreviation.scalars {
                record.push(bits.scalar(encoding));
            }
            match abbreviation.tail {
                None => {}
                Some(Encoding::Blob) => (self.blob, bits) = blob(bits, self.end)?,
                Some(element) => {
                    let count = bits.count(self.end)?;
                    for _ in 0..count {
                        record.push(bits.scalar(element));
                    }
                }
            }
            code
        };
        self.bits = bits;
        require(
            bits.position <= self.end,
            "a record is longer than its block",
        )?;
        Ok(Entry::Record(code.min(u32::MAX.into()) as u32))
    }

    /// The code of the next record, past any inner block; `None` at the end.
    #[inline]
    pub(super) fn next_record(&mut self, record: &mut Vec<u64>) -> Decoded<Option<u32>> {
        loop {
            match self.next(record)? {
                Entry::Record(code) => return Ok(Some(code)),
                Entry::Block(_) => {}
                Entry::End => return Ok(None),
            }
        }
    }

    /// Takes in the abbreviations that are defined next. Gives what follows them, unless it is a
    /// record.
    fn structure(&mut self) -> Decoded<Option<Entry>> {
        loop {
            let before = self.bits;
            let id = self.bits.fixed(self.width);
            require(self.bits.position <= self.end, "a block has no end")?;
            match id {
                entry::END_BLOCK => return Ok(Some(Entry::End)),
                entry::ENTER_BLOCK => {
                    return self.inner_block().map(|span| Some(Entry::Block(span)));
                }
                entry::DEFINE_ABBREVIATION => self.define_abbreviation()?,
                _ => {
                    self.bits = before;
                    return Ok(None);
                }
            }
        }
    }

    fn inner_block(&mut self) -> Decoded<Span> {
        let (id, width) = (self.bits.variable::<8>(), self.bits.variable::<4>());
        self.bits.align();
        let words = self.bits.fixed(32) as usize;
        let (start, end) = (self.bits.position, self.bits.position + 32 * words);
        require(end <= self.end, "a block is cut short")?;
        require(
            (1..=32).contains(&width),
            "the abbreviation ids of a block have no possible width",
        )?;
        self.bits.position = end;
        Ok(Span {
            id: id.min(u32::MAX.into()) as u32,
            width: width as u32,
            start,
            end,
        })
    }

    fn define_abbreviation(&mut self) -> Decoded<()> {
        const MALFORMED: &str = "an abbreviation is malformed";
        let bits = &mut self.bits;
        let count = bits.variable::<5>();
        require(count <= limits::ABBREVIATION_OPERANDS, MALFORMED)?;
        let encoding = |_| {
            if bits.fixed(1) == 1 {
                return Some(Encoding::Literal(bits.variable::<8>()));
            }
            let kind = bits.fixed(3);
            match (kind, if kind < 3 { bits.variable::<5>() } else { 0 }) {
                (1 | 2, 0) => Some(Encoding::Literal(0)),
                (1, width @ ..=32) => Some(Encoding::Fixed(width as u32)),
                (2, width @ 2..=32) => Some(Encoding::Variable(width as u32)),
                (3, _) => Some(Encoding::Array),
                (4, _) => Some(Encoding::Char6),
                (5, _) => Some(Encoding::Blob),
                _ => None,
            }
        };
        let encodings: Vec<Encoding> = (0..count)
            .map(encoding)
            .collect::<Option<_>>()
            .or_invalid(MALFORMED)?;
        self.own.push(Abbreviation::new(&encodings));
        Ok(())
    }
}

fn blob(mut bits: Bits<'_>, end: usize) -> Decoded<(&[u8], Bits<'_>)> {
    let length = bits.count(end)?;
    bits.align();
    let start = bits.position / 8;
    bits.position += 8 * length;
    bits.align();
    Ok((
        bits.bytes
            .get(start..start + length)
            .or_invalid("a record is longer than its block")?,
        bits,
    ))
}

/// The operands of a record that have not been taken yet.
#[derive(Clone, Copy)]
pub(super) struct Fields<'r>(pub(super) &'r [u64]);

impl<'r> Fields<'r> {
    #[inline(always)]
    pub(super) fn take(&mut self) -> Decoded<u64> {
        self.optional().or_invalid("a record has too few operands")
    }

    #[inline(always)]
    pub(super) fn optional(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    /// An operand that older releases did not write.
    #[inline(always)]
    pub(super) fn or_zero(&mut self) -> u64 {
        self.optional().unwrap_or(0)
    }

    pub(super) fn several(&mut self, count: u64) -> Decoded<&'r [u64]> {
        self.0
            .split_off(..count as usize)
            .or_invalid("a record has too few operands")
    }

    /// The word of the language whose position in `all` the next operand is.
    #[inline(always)]
    pub(super) fn among<T: Copy>(&mut self, all: &[T], cause: &'static str) -> Decoded<T> {
        all.get(self.take()? as usize).copied().or_invalid(cause)
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

pub(super) fn text(characters: &[u64]) -> Vec<u8> {
    characters
        .iter()
        .map(|&character| character as u8)
        .collect()
}

/// A name that text could spell too.
pub(super) fn valid_name<Name: AsRef<[u8]>>(name: Name) -> Decoded<Name> {
    require(!name.as_ref().contains(&0), "a name has a zero byte").map(|()| name)
}

#[inline(always)]
pub(super) fn decode_align(code: u64) -> Decoded<Option<Align>> {
    require(
        code <= u64::from(Align::MAX.log2()) + 1,
        "an alignment is too large",
    )?;
    Ok((code != 0).then(|| Align::from_log2(code as u32 - 1)))
}

pub(super) fn address_space(number: u64) -> Decoded<u32> {
    require(
        number <= limits::ADDRESS_SPACE.into(),
        "an address space is too large",
    )
    .map(|()| number as u32)
}
