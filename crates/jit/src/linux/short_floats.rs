//! The conversions of `half` and `bfloat` that the back end calls. GCC's library has the first
//! since version 12, and the second since 13.
//!
//! Rust has none of these types, so each is passed as one that the ABI puts in the same place.

use std::arch::x86_64::__m128i;

use planish_fold::float::Float;
use planish_ir::FloatKind::{self, BFloat, Double, Fp128, Half, X86Fp80};
use planish_ir::low_bits;

/// An `x86_fp80`. With three words it is passed on the stack, as that is.
#[repr(C)]
struct Extended([u64; 3]);

/// A `half` or a `bfloat` is in the low bits of the result.
fn convert(kind: FloatKind, bits: u128, result: FloatKind) -> f32 {
    let bits = bits & low_bits(kind.bits());
    let (converted, _is_exact) = Float { kind, bits }.convert(result);
    f32::from_bits(converted.bits as u32)
}

extern "C" fn extend_half(value: f32) -> f32 {
    convert(Half, value.to_bits().into(), FloatKind::Float)
}

fn truncate<const IS_HALF: bool>(kind: FloatKind, bits: u128) -> f32 {
    convert(kind, bits, if IS_HALF { Half } else { BFloat })
}

extern "C" fn from_float<const IS_HALF: bool>(value: f32) -> f32 {
    truncate::<IS_HALF>(FloatKind::Float, value.to_bits().into())
}

extern "C" fn from_double<const IS_HALF: bool>(value: f64) -> f32 {
    truncate::<IS_HALF>(Double, value.to_bits().into())
}

extern "C" fn from_extended<const IS_HALF: bool>(Extended([low, high, _]): Extended) -> f32 {
    truncate::<IS_HALF>(X86Fp80, u128::from(high) << 64 | u128::from(low))
}

#[allow(improper_ctypes_definitions, reason = "it is passed as an fp128 is")]
extern "C" fn from_quad<const IS_HALF: bool>(value: __m128i) -> f32 {
    // SAFETY: any 128 bits are a number.
    truncate::<IS_HALF>(Fp128, unsafe {
        std::mem::transmute::<__m128i, u128>(value)
    })
}

pub(super) fn find(name: &[u8]) -> Option<usize> {
    let function: *const () = match name {
        b"__extendhfsf2" => extend_half as _,
        b"__truncsfhf2" => from_float::<true> as _,
        b"__truncdfhf2" => from_double::<true> as _,
        b"__truncxfhf2" => from_extended::<true> as _,
        b"__trunctfhf2" => from_quad::<true> as _,
        b"__truncsfbf2" => from_float::<false> as _,
        b"__truncdfbf2" => from_double::<false> as _,
        b"__truncxfbf2" => from_extended::<false> as _,
        b"__trunctfbf2" => from_quad::<false> as _,
        _ => return None,
    };
    Some(function as usize)
}
