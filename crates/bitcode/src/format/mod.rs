//! The numbers that the format gives to blocks, records and the words of the language.

pub(crate) mod attributes;
pub(crate) mod codes;
pub(crate) mod nodes;
pub(crate) mod words;

pub(crate) const MAGIC: [u8; 4] = *b"BC\xc0\xde";
/// Starts a header of five words: this, a version, the offset and the size of the bitcode, and a
/// CPU.
pub(crate) const WRAPPER_MAGIC: [u8; 4] = 0x0b17_c0de_u32.to_le_bytes();

/// What the abbreviation ids that every block has stand for.
pub(crate) mod entry {
    pub(crate) const END_BLOCK: u64 = 0;
    pub(crate) const ENTER_BLOCK: u64 = 1;
    pub(crate) const DEFINE_ABBREVIATION: u64 = 2;
    pub(crate) const UNABBREVIATED: u64 = 3;
    pub(crate) const FIRST_ABBREVIATION: u64 = 4;
}

/// How an abbreviation stores one operand.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Encoding {
    Literal(u64),
    Fixed(u32),
    /// In chunks of this many bits, of which the highest says that another follows.
    Variable(u32),
    /// A count, and that many elements in the encoding that comes next.
    Array,
    Char6,
    Blob,
}

/// A signed number with its sign in the lowest bit.
#[inline]
pub(crate) fn encode_signed(value: i64) -> u64 {
    value.unsigned_abs() << 1 | u64::from(value < 0)
}

#[inline]
pub(crate) fn decode_signed(bits: u64) -> i64 {
    match bits {
        1 => i64::MIN,
        _ if bits & 1 == 0 => (bits >> 1) as i64,
        _ => -((bits >> 1) as i64),
    }
}

/// How the name of the producer starts in what planish writes.
pub(crate) const PRODUCER: &str = "planish";
