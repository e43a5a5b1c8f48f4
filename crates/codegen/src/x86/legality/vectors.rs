//! Operations on vectors that the selector does not take. Lane by lane is the last resort.

use planish_builder::Builder;
use planish_expand::{lane_count, width, with_width};
use planish_ir::{Code, Family, Flags, InstId, IntPredicate, Intrinsic, Opcode, Type, Value};
use planish_legalize::vectors::{regroup, scalarize, select_lane, with_word_index};
use planish_legalize::{Rewrite, Rewritten, expand_intrinsic, integers};

use super::Legality;
use crate::prepare::division;
use crate::x86::features::Features;
use crate::x86::select::rules::{self, Types};
use crate::x86::shapes::Shape;

impl Legality {
    /// For an instruction other than a call.
    pub(super) fn plan_lanewise<'m>(&self, f: &impl Code<'m>, inst: InstId) -> Option<Rewrite> {
        use Opcode::*;
        let opcode = f.opcode(inst);
        let (Shape::Vector(from), Shape::Vector(to)) = (
            self.shape(f, f.operand(inst, 0)),
            self.shape(f, inst.into()),
        ) else {
            return Some(scalarize);
        };
        let is_integer =
            |shape: crate::x86::shapes::VectorShape| shape.is_plain() && shape.element.is_int();
        Some(match opcode {
            Trunc if to.is_mask() && from.is_plain() => lowest_bits,
            Trunc | ZExt | SExt | PtrToInt | PtrToAddr | IntToPtr
                if to.is_plain() && (from.is_plain() || from.is_mask()) =>
            {
                return None;
            }
            FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp
                if self.is_native_conversion(f, inst) =>
            {
                return None;
            }
            UiToFp | SiToFp if matches!(to.element, Type::FLOAT | Type::DOUBLE) => {
                match from.element.int_width() {
                    Some(1 | 8 | 16) => from_wider_integers,
                    Some(32) if opcode == UiToFp => from_wider_integers,
                    _ => scalarize,
                }
            }
            FpToUi | FpToSi if matches!(to.element, Type::I8 | Type::I16) => to_wider_integers,
            _ if opcode.is_cast() => scalarize,
            And | Or | Xor | Select if to.is_mask() => return None,
            ICmp if from.is_mask() => return None,
            _ if rules::covers(f, inst, self.features) => return None,
            Shl | LShr | AShr if rules::covers_count(f, inst, self.features) => return None,
            Shl | LShr | AShr
                if is_integer(to)
                    && to.lane_bytes < 4
                    && self.features.contains(Features::AVX2) =>
            {
                shift_words
            }
            _ if opcode.is_division() && is_integer(to) && division::suits_vectors(f, inst) => {
                division::by_constant
            }
            _ if opcode.is_int_binary() && !to.is_plain() => integers::widen,
            _ => scalarize,
        })
    }

    pub(super) fn plan_bitcast<'m>(&self, f: &impl Code<'m>, inst: InstId) -> Option<Rewrite> {
        let is_as_in_memory = |shape| match shape {
            Shape::Vector(vector) => vector.is_plain(),
            shape => shape != Shape::Members,
        };
        let is_short_mask =
            |shape| matches!(shape, Shape::Vector(it) if it.is_mask() && it.lanes <= 64);
        let [from, to] = [f.operand(inst, 0), inst.into()].map(|it| self.shape(f, it));
        Some(match (from, to) {
            _ if f.ty(f.operand(inst, 0)) == f.op(inst).ty => return None,
            _ if is_as_in_memory(from) && is_as_in_memory(to) => return None,
            (_, Shape::Int(_)) if is_short_mask(from) => return None,
            (Shape::Int(..=32), _) if is_short_mask(to) => spread_bits,
            _ => regroup,
        })
    }
}

/// For one whose first argument is a vector.
pub(super) fn plan_intrinsic<'m>(
    f: &impl Code<'m>,
    call: InstId,
    intrinsic: Intrinsic,
    features: Features,
) -> Rewrite {
    use Intrinsic::*;
    let module = f.module();
    let ty = f.ty(f.args(call)[0]);
    let types = Types::of(module, ty, features);
    let lanes = module.fixed_lanes(ty).unwrap_or(0);
    match intrinsic {
        Ctlz | Cttz if Types::VINT.contains(types) => count_zeros,
        _ if intrinsic.family() == Family::Integer && Types::VINT.contains(types) => {
            expand_intrinsic
        }
        Minimum | Maximum | MinimumNum | MaximumNum | IsFpClass | Canonicalize
            if Types::VFLOAT.contains(types) =>
        {
            expand_intrinsic
        }
        FpToSiSat | FpToUiSat if Types::VFLOAT.contains(types) => expand_intrinsic,
        ReduceOr | ReduceAnd if types == Types::VI1 && lanes <= 64 => reduce_mask,
        _ if intrinsic.family() == Family::IntReduction && lanes.is_power_of_two() => {
            reduce_by_halves
        }
        ReduceFMax | ReduceFMin | ReduceFMaximum | ReduceFMinimum if lanes.is_power_of_two() => {
            reduce_by_halves
        }
        PtrMask => expand_intrinsic,
        _ if intrinsic.is_lanewise() => scalarize,
        _ => expand_intrinsic,
    }
}

/// `llvm.vector.reduce.fadd` and `fmul` have their vector second, and keep the order of its lanes
/// unless they may reassociate.
pub(super) fn may_reduce_by_halves<'m>(f: &impl Code<'m>, call: InstId) -> bool {
    let lanes = f.module().fixed_lanes(f.ty(f.args(call)[1]));
    f.op(call).flags.contains(Flags::REASSOC) && lanes.is_some_and(u32::is_power_of_two)
}

/// Combines the two halves of the vector, until one lane is left. Within a register, the lanes that
/// are done with stay, since a narrower vector would take no less work.
pub(super) fn reduce_by_halves(b: &mut Builder, call: InstId) -> Rewritten {
    let intrinsic = b.f.intrinsic(call).expect("an intrinsic");
    let args = b.f.args(call).to_vec();
    let mut vector = args[args.len() - 1];
    let mut count = lane_count(b, vector);
    while count > 1 {
        count /= 2;
        let is_split = b.module.bit_size(b.f.ty(vector)) > 128 && count > 1;
        let length = if is_split {
            count
        } else {
            lane_count(b, vector)
        };
        let half = |start: u32| -> Vec<Option<u32>> {
            (0..length)
                .map(|it| (it < count).then_some(start + it))
                .collect()
        };
        let low = if is_split {
            b.shuffle(vector, None, &half(0))
        } else {
            vector
        };
        let high = b.shuffle(vector, None, &half(count));
        vector = planish_expand::reduction_step(b, intrinsic, low, high);
        if let Some(step) = b.f.as_inst(vector) {
            b.f.set_flags(step, b.f.op(call).flags);
        }
    }
    let total = b.extract_element(vector, 0);
    Ok(match args[..] {
        [start, _] => planish_expand::reduction_step(b, intrinsic, start, total),
        _ => total,
    })
}

/// Sets just the bits that `llvm.ctlz` or `llvm.cttz` counts, and counts those.
///
/// ```text
/// cttz(x) = ctpop(~x & (x - 1))       ctlz(x) = ctpop(~(x | x >> 1 | x >> 2 | ...))
/// ```
fn count_zeros(b: &mut Builder, call: InstId) -> Rewritten {
    let mut value = b.f.args(call)[0];
    let counted = if b.f.intrinsic(call) == Some(Intrinsic::Cttz) {
        let (below, clear) = (b.binary_by(Opcode::Add, value, -1), b.not(value));
        b.binary(Opcode::And, below, clear)
    } else {
        for step in 0..width(b, value).ilog2() {
            let shifted = b.binary_by(Opcode::LShr, value, 1 << step);
            value = b.binary(Opcode::Or, value, shifted);
        }
        b.not(value)
    };
    Ok(b.apply(Intrinsic::CtPop, &[counted]))
}

fn reduce_mask(b: &mut Builder, call: InstId) -> Rewritten {
    let mask = b.f.args(call)[0];
    let bits = b.cast(Opcode::Bitcast, mask, Type::int(lane_count(b, mask)));
    Ok(match b.f.intrinsic(call) {
        Some(Intrinsic::ReduceOr) => b.icmp(IntPredicate::Ne, bits, b.int_like(bits, 0)),
        _ => b.icmp(IntPredicate::Eq, bits, b.int_like(bits, -1)),
    })
}

fn lowest_bits(b: &mut Builder, inst: InstId) -> Rewritten {
    let bits = b.binary_by(Opcode::And, b.f.operand(inst, 0), 1);
    Ok(b.icmp(IntPredicate::Eq, bits, b.int_like(bits, 1)))
}

/// A bitcast of an integer to a mask: each lane gets the integer, and tests its own bit.
fn spread_bits(b: &mut Builder, inst: InstId) -> Rewritten {
    let module = b.module;
    let value = b.f.operand(inst, 0);
    let count = width(b, value);
    let element = integers::container(count);
    let ty = module.vector_type(element, count);
    let own_bits: Vec<Value> = (0..count)
        .map(|lane| module.int(element, 1 << lane))
        .collect();
    let own_bits = module.aggregate(ty, &own_bits);
    let value = b.resize(value, element, false);
    let copies = b.splat(ty, value);
    let kept = b.binary(Opcode::And, copies, own_bits);
    Ok(b.icmp(IntPredicate::Eq, kept, own_bits))
}

fn from_wider_integers(b: &mut Builder, inst: InstId) -> Rewritten {
    let op = b.f.op(inst);
    let value = b.f.operand(inst, 0);
    let (bits, opcode) = if width(b, value) < 32 {
        (32, Opcode::SiToFp)
    } else {
        (64, op.opcode)
    };
    let wider = with_width(b, value, bits, op.opcode == Opcode::SiToFp);
    Ok(b.cast(opcode, wider, op.ty))
}

fn to_wider_integers(b: &mut Builder, inst: InstId) -> Rewritten {
    let ty = b.f.op(inst).ty;
    let wider = b.cast(
        Opcode::FpToSi,
        b.f.operand(inst, 0),
        b.module.with_element(ty, Type::I32),
    );
    Ok(b.resize(wider, ty, false))
}

/// Only lanes of 32 and 64 bits can each be shifted by a count of their own.
fn shift_words(b: &mut Builder, inst: InstId) -> Rewritten {
    let op = b.f.op(inst);
    let value = with_width(b, b.f.operand(inst, 0), 32, op.opcode == Opcode::AShr);
    let count = with_width(b, b.f.operand(inst, 1), 32, false);
    let shifted = b.binary(op.opcode, value, count);
    Ok(b.resize(shifted, op.ty, false))
}

/// For an index that is not constant, into a vector whose lanes are held one by one.
pub(super) fn select_any_lane(b: &mut Builder, inst: InstId) -> Rewritten {
    let operands = b.f.operands(inst);
    if width(b, operands[operands.len() - 1]) < 32 {
        with_word_index(b, inst)
    } else {
        select_lane(b, inst)
    }
}
