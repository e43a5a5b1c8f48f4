//! What the reader and the writer must agree on: classes of bytes, flags, and floats written as
//! doubles.

use planish_fold::float::Float;
use planish_ir::{Flags, FloatKind, keywords, low_bits};
use wide::u8x16;

pub(crate) const DIGIT: u8 = 1;
/// May be in a keyword.
pub(crate) const WORD: u8 = 2;
/// May be in a name without quotes.
pub(crate) const NAME: u8 = 4;
/// White space, or the start of a comment.
pub(crate) const TRIVIA: u8 = 8;

static CLASSES: [u8; 256] = {
    let (mut classes, mut byte) = ([0; 256], 0);
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'0'..=b'9' => DIGIT | WORD | NAME,
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => WORD | NAME,
            b'-' | b'$' | b'.' => NAME,
            b' ' | b'\t' | b'\r' | b'\n' | b';' | b'/' => TRIVIA,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline(always)]
pub(crate) fn is(byte: u8, class: u8) -> bool {
    CLASSES[byte as usize] & class != 0
}

/// How many bytes at the start of `text` are of class [`WORD`] or [`NAME`].
#[inline(always)]
pub(crate) fn run_length<const CLASS: u8>(text: &[u8]) -> usize {
    let mut length = 0;
    while let Some(&chunk) = text[length..].first_chunk::<16>() {
        let bytes = u8x16::from_array(chunk);
        let within = |bytes: u8x16, first: u8, last: u8| {
            let above = bytes - u8x16::splat(first);
            above.min(u8x16::splat(last - first)).simd_eq(above)
        };
        let mut members = within(bytes | u8x16::splat(0x20), b'a', b'z')
            | within(bytes, b'0', b'9')
            | bytes.simd_eq(u8x16::splat(b'_'));
        if CLASS == NAME {
            members |= within(bytes, b'-', b'.') | bytes.simd_eq(u8x16::splat(b'$'));
        }
        let run = members.to_bitmask().trailing_ones() as usize;
        length += run;
        if run < 16 {
            return length;
        }
    }
    length
        + text[length..]
            .iter()
            .take_while(|&&byte| is(byte, CLASS))
            .count()
}

keywords! {
    /// In the order in which they are printed.
    pub(crate) enum FlagWord {
        Fast = "fast", Reassoc = "reassoc", NNan = "nnan", NInf = "ninf", Nsz = "nsz", Arcp = "arcp",
        Contract = "contract", Afn = "afn", InBounds = "inbounds", Nusw = "nusw", Nuw = "nuw", Nsw = "nsw",
        Exact = "exact", Disjoint = "disjoint", NNeg = "nneg", SameSign = "samesign",
    }
}

impl FlagWord {
    #[inline]
    pub(crate) fn flags(self) -> Flags {
        use Flags as F;
        [
            F::FAST,
            F::REASSOC,
            F::NNAN,
            F::NINF,
            F::NSZ,
            F::ARCP,
            F::CONTRACT,
            F::AFN,
            F::WITHIN_OBJECT,
            F::NUSW,
            F::NUW,
            F::NSW,
            F::EXACT,
            F::DISJOINT,
            F::NNEG,
            F::SAMESIGN,
        ][self as usize]
    }
}

/// The bits below the exponent, in formats that can be written as a `double`.
fn fraction_bits(kind: FloatKind) -> Option<u32> {
    [10, 7, 23, 52].get(kind as usize).copied()
}

/// The value in another format, if nothing is lost. A NaN keeps its payload, and stays signalling.
pub(crate) fn convert_exactly(value: Float, kind: FloatKind) -> Option<Float> {
    let (from, to) = (fraction_bits(value.kind)?, fraction_bits(kind)?);
    if kind == FloatKind::Float && f64::from(value.to_f64() as f32) == value.to_f64() {
        return Some(Float::from_f32(value.to_f64() as f32));
    }
    if !value.to_f64().is_nan() {
        return Some(value.convert(kind))
            .filter(|converted| converted.1)
            .map(|converted| converted.0);
    }
    let aligned = (value.bits & low_bits(from)) << (52 - from);
    let bits = low_bits(kind.bits() - 1) & !low_bits(to) | aligned >> (52 - to);
    (aligned & low_bits(52 - to) == 0).then(|| Float { kind, bits }.with_sign(value.is_negative()))
}
