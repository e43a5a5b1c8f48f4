//! What the language leaves open in floating-point results: the sign and the payload of a NaN, the
//! sign of a zero under `nsz`, the last bits of `sin` and its like, and everything under `reassoc`.
//!
//! [`Role::Before`] marks those bits as undefined, so that any allowed result refines its own.

use planish_fold::float::Float;
use planish_ir::{Flags, FloatKind, FpClass, Intrinsic, Opcode, Type, low_bits};

use super::arithmetic::{Operand, Operation};
use crate::lane::{Lane, Lanes, lane_widths, number_width};
use crate::machine::{Machine, Role};
use crate::stop::Flow;

/// The flags that allow another result altogether.
const REWRITES: Flags = Flags::REASSOC
    .union(Flags::ARCP)
    .union(Flags::CONTRACT)
    .union(Flags::AFN);
const POISONS: Flags = Flags::NNAN.union(Flags::NINF);

/// How many units in the last place a function of the maths library may be off by.
const LIBRARY_ERROR: u128 = 2;

fn sign_bits(kind: FloatKind) -> u128 {
    Float { kind, bits: 0 }.negated().bits
}

pub(super) fn with_either_sign(ty: Type, lane: Lane) -> Lane {
    lane.loosened(ty.float_kind().map_or(0, sign_bits))
}

/// The value with its undefined bits clear. If that is a NaN, so is every other choice.
fn float_of(operand: &Operand) -> Option<Float> {
    Some(Float {
        kind: operand.0.float_kind()?,
        bits: operand.1[0].bits,
    })
}

/// Whether the operation works on the bits of a float, and so keeps those of a NaN.
pub(super) fn is_bitwise(operation: Operation) -> bool {
    use Intrinsic::*;
    operation.opcode() == Opcode::FNeg
        || matches!(
            operation.intrinsic(),
            Some(FAbs | CopySign | IsFpClass | ArithmeticFence)
        )
}

pub(super) fn varies_in_sign_alone(operands: &[Operand]) -> bool {
    operands
        .iter()
        .all(|(ty, lanes)| lanes[0].undef & !ty.float_kind().map_or(0, sign_bits) == 0)
}

/// Settles the operands that are sure to be NaNs, and under `nsz` opens the sign of those that are
/// zero.
pub(super) fn prepare(role: Role, operation: Operation, operands: &mut [Operand]) {
    for operand in operands {
        let Some(value) = float_of(operand) else {
            continue;
        };
        if operand.1[0].undef != 0 && value.is_nan() && !is_bitwise(operation) {
            operand.1[0].undef = 0;
        } else if role == Role::Before && operation.flags().contains(Flags::NSZ) && value.is_zero()
        {
            operand.1[0] = operand.1[0].loosened(sign_bits(value.kind));
        }
    }
}

/// Whether an `x86_fp80` has a leading bit that does not fit its exponent. Processors disagree on
/// those.
fn is_malformed(value: Float) -> bool {
    let (has_exponent, has_leading_bit) =
        (value.bits >> 64 & 0x7fff != 0, value.bits >> 63 & 1 != 0);
    value.kind == FloatKind::X86Fp80 && has_exponent != has_leading_bit
}

/// Any quiet NaN.
fn any_nan(kind: FloatKind) -> Lane {
    let nan = Float::nan(kind).bits;
    let payload = if kind == FloatKind::PpcFp128 {
        u128::MAX << 64
    } else {
        0
    } | low_bits(nan.trailing_zeros());
    Lane::new(nan).loosened(payload | sign_bits(kind))
}

/// Marks the bits of a result that are left open.
pub(super) fn open_up(operation: Operation, ty: Type, operands: &[Operand], result: &mut Lanes) {
    let (flags, inputs) = (operation.flags(), || operands.iter().filter_map(float_of));
    let value = ty.float_kind().map(|kind| Float {
        kind,
        bits: result[0].bits,
    });
    let computes = !is_bitwise(operation);
    let is_arbitrary = computes
        && (value.is_some()
            && (flags.intersects(REWRITES)
                || inputs().any(|input| input.class() == FpClass::SNAN))
            || inputs().any(is_malformed)
            || operation.intrinsic() == Some(Intrinsic::PowI)
            || operation.intrinsic() == Some(Intrinsic::Frexp)
                && value.is_none()
                && !inputs().all(Float::is_finite));
    if is_arbitrary {
        let open = |width| {
            if flags.intersects(POISONS) {
                Lane::POISON
            } else {
                Lane::undef(width)
            }
        };
        *result = lane_widths(number_width(ty)).map(open).collect();
    } else if let Some(value) = value {
        let lane = &mut result[0];
        if computes && value.is_nan() {
            *lane = any_nan(value.kind).loosened(lane.undef);
        } else if let Some(other) = alternative(operation, value, &inputs().collect::<Vec<_>>()) {
            *lane = lane.merged(other);
        }
        if flags.contains(Flags::NSZ) && value.is_zero() {
            *lane = lane.loosened(sign_bits(value.kind));
        }
    }
}

/// The other results that an intrinsic may have.
fn alternative(operation: Operation, value: Float, inputs: &[Float]) -> Option<Lane> {
    use Intrinsic::*;
    match (operation.intrinsic()?, inputs) {
        (FMulAdd, &[a, b, c]) => {
            let unfused = a.arithmetic(Opcode::FMul, b).arithmetic(Opcode::FAdd, c);
            Some(match unfused.checked(operation.flags()) {
                Ok(_) if unfused.is_nan() => any_nan(value.kind),
                Ok(_) => Lane::new(unfused.bits),
                Err(_) => Lane::POISON,
            })
        }
        (MinNum | MaxNum, &[a, b]) if a.is_zero() && b.is_zero() => {
            Some(Lane::new(a.bits).merged(Lane::new(b.bits)))
        }
        (intrinsic, _)
            if (intrinsic.family() == planish_ir::Family::Transcendental
                || intrinsic == SinCos)
                && value.is_finite()
                && !value.is_zero() =>
        {
            let spread = value.bits.saturating_sub(LIBRARY_ERROR) ^ (value.bits + LIBRARY_ERROR);
            Some(Lane::new(value.bits).loosened(low_bits(128 - spread.leading_zeros())))
        }
        _ => None,
    }
}

impl Machine<'_> {
    /// Applies the flags of a `select`, a `phi` or a call to its result.
    pub(crate) fn apply_fast_math(
        &mut self,
        flags: Flags,
        ty: Type,
        lanes: &mut [Lane],
    ) -> Flow<()> {
        if flags.is_empty() {
            return Ok(());
        }
        for (part, lane) in self
            .shapes
            .get(ty)?
            .parts
            .iter()
            .zip(lanes)
            .filter(|(_, lane)| !lane.poison)
        {
            let Some(kind) = part.ty.float_kind() else {
                continue;
            };
            let value = Float {
                kind,
                bits: self.choose(*lane).bits,
            };
            let is_open =
                self.role == Role::Before && lane.undef & !sign_bits(kind) != 0 && !value.is_nan();
            if value.checked(flags).is_err() || is_open && flags.intersects(POISONS) {
                *lane = Lane::POISON;
            } else if self.role == Role::Before && flags.contains(Flags::NSZ) && value.is_zero() {
                *lane = lane.loosened(sign_bits(kind));
            }
        }
        Ok(())
    }
}
