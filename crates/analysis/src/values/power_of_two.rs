//! Whether a value has just one bit set. Known bits cannot say so of `1 << n`, but its shape does.

use planish_ir::{Code, Constant, Editor, InstId, Intrinsic, Opcode, Value, View};

use super::Facts;

/// How many instructions deep the operands are followed.
const MAX_DEPTH: u32 = 3;

impl Facts {
    /// Whether exactly one bit is set or, with `or_zero`, at most one.
    pub fn is_power_of_two(&self, f: &Editor, value: Value, or_zero: bool, at: InstId) -> bool {
        self.has_one_bit_at_most(f, value, at, MAX_DEPTH)
            && (or_zero || self.is_non_zero(f, value, at) || is_shifted_end_bit(f, value))
    }

    fn has_one_bit_at_most(&self, f: &Editor, value: Value, at: InstId, depth: u32) -> bool {
        if let Some(constant) = f.module.as_splat_int(value) {
            return constant.count_ones() <= 1;
        }
        let has_one_bit =
            |value: Value| depth > 0 && self.has_one_bit_at_most(f, value, at, depth - 1);
        if let Some(Constant::Aggregate(lanes)) = f.module.as_constant(value) {
            return lanes
                .iter()
                .all(|&lane| lane.is_poison() || has_one_bit(lane));
        }
        let by_shape = match f.def(value) {
            View::Binary {
                opcode: Opcode::Shl | Opcode::LShr,
                lhs: source,
                ..
            }
            | View::Cast {
                opcode: Opcode::ZExt | Opcode::Trunc,
                value: source,
            } => has_one_bit(source),
            // `x & -x` is the lowest set bit of `x`.
            View::Binary {
                opcode: Opcode::And,
                lhs,
                rhs,
            } => {
                has_one_bit(rhs)
                    || has_one_bit(lhs)
                    || self.is_negation_of(f, lhs, rhs, at)
                    || self.is_negation_of(f, rhs, lhs, at)
            }
            View::Binary {
                opcode: Opcode::Mul,
                lhs,
                rhs,
            } => has_one_bit(lhs) && has_one_bit(rhs),
            View::Select {
                if_true, if_false, ..
            } => has_one_bit(if_true) && has_one_bit(if_false),
            View::Call { .. } => match f.as_intrinsic(value) {
                Some((
                    Intrinsic::UMin | Intrinsic::UMax | Intrinsic::SMin | Intrinsic::SMax,
                    &[lhs, rhs],
                )) => has_one_bit(lhs) && has_one_bit(rhs),
                Some((Intrinsic::BSwap | Intrinsic::BitReverse, &[source])) => has_one_bit(source),
                _ => false,
            },
            _ => false,
        };
        by_shape
            || self
                .known(f, value, at)
                .is_some_and(|known| known.possible_ones().count_ones() <= 1)
    }

    fn is_negation_of(&self, f: &Editor, negation: Value, value: Value, at: InstId) -> bool {
        let View::Binary {
            opcode: Opcode::Sub,
            lhs,
            rhs,
        } = f.def(negation)
        else {
            return false;
        };
        f.module.is_zero(lhs) && rhs == value && self.never_undef(f, value, at)
    }
}

/// Whether the value is the lowest bit shifted left or the highest shifted right. No valid amount
/// loses it.
fn is_shifted_end_bit(f: &Editor, value: Value) -> bool {
    let View::Binary { opcode, lhs, .. } = f.def(value) else {
        return false;
    };
    let Some(bit) = f.module.as_splat_int(lhs) else {
        return false;
    };
    match opcode {
        Opcode::Shl => bit.is_one(),
        Opcode::LShr => bit.is_signed_min(),
        _ => false,
    }
}
