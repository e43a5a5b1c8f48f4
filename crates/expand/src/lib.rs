//! Spells intrinsics and atomic operations with simpler instructions, for targets that lack them.
//!
//! ```text
//! %m = call i32 @llvm.smax.i32(i32 %a, i32 %b)      %1 = icmp sgt i32 %a, %b
//!                                                   %m = select i1 %1, i32 %a, i32 %b
//! ```
//!
//! Each function builds before the instruction, and gives the value that takes its place. That may
//! use other intrinsics, so a caller goes on until none that it lacks is left.

mod atomics;
mod floats;
mod integers;
mod loops;
mod matrices;
mod vectors;

use planish_builder::Builder;
use planish_ir::{Code, Family, Flags, InstId, Intrinsic, Module, Opcode, Type, Value, limits};

pub use atomics::{exchange_loop, on_integers};
pub use floats::{Format, INFINITE, negate};
pub use integers::{is_negative, negate_if, width, with_width};
pub use loops::{count_up, repeat};
pub use vectors::{build, lane, lane_count, reduction_step, scalarize};

/// What a call of an intrinsic computes; `None` if there is no expansion that suits every target.
pub fn intrinsic(b: &mut Builder, call: InstId) -> Option<Value> {
    let intrinsic = b.f.intrinsic(call)?;
    let mut types =
        b.f.operands(call)
            .iter()
            .map(|&operand| b.f.ty(operand))
            .chain([b.f.op(call).ty]);
    match intrinsic.family() {
        Family::Integer | Family::FixedPoint => integers::intrinsic(b, call, intrinsic),
        _ if intrinsic.is_lanewise() => floats::intrinsic(b, call, intrinsic),
        _ if intrinsic == Intrinsic::PtrMask => Some(mask_pointer(b, call)),
        _ if types.any(|ty| !has_few_lanes(b.module, ty)) => None,
        Family::IntReduction | Family::FloatReduction => Some(vectors::reduce(b, call, intrinsic)),
        Family::Permutation => Some(vectors::permute(b, call, intrinsic)),
        Family::Matrix => matrices::intrinsic(b, call, intrinsic),
        _ => None,
    }
}

/// Whether code for each lane of the type is affordable.
pub fn has_few_lanes(module: &Module, ty: Type) -> bool {
    !module.is_scalable(ty)
        && u64::from(module.fixed_lanes(ty).unwrap_or(1)) <= limits::EXPANDED_ELEMENTS
}

/// A struct of two members.
pub fn pair(b: &mut Builder, ty: Type, first: Value, second: Value) -> Value {
    let half = b.insert_value(Value::poison(ty), first, &[0]);
    b.insert_value(half, second, &[1])
}

/// Steps back by the bits that the mask clears, so the result still comes from the pointer.
fn mask_pointer(b: &mut Builder, call: InstId) -> Value {
    let (pointer, mask) = (b.f.args(call)[0], b.f.args(call)[1]);
    let address = b.cast(Opcode::PtrToInt, pointer, b.f.ty(mask));
    let masked = b.binary(Opcode::And, address, mask);
    let offset = b.binary(Opcode::Sub, masked, address);
    b.gep(Type::I8, Flags::NONE, pointer, &[offset])
}
