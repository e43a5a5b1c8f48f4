//! Reductions and masked accesses.

use planish_ir::{Code, Flags, InstId, Intrinsic, MdKind, Opcode, Value};

use crate::instcombine::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    /// The order of the lanes does not matter to a reduction, and for most neither do repeats.
    ///
    /// ```text
    /// reduce.add(reverse(v))      reduce.add(v)
    /// reduce.umax(splat(x))       x
    /// ```
    pub(super) fn reduction(&mut self, call: InstId, intrinsic: Intrinsic) -> Rewrite {
        let has_start_value = matches!(intrinsic, Intrinsic::ReduceFAdd | Intrinsic::ReduceFMul);
        if has_start_value && !self.f.op(call).flags.contains(Flags::REASSOC) {
            return None;
        }
        let index = if has_start_value { 2 } else { 1 };
        let vector = self.f.operand(call, index);
        let counts_repeats = has_start_value
            || matches!(
                intrinsic,
                Intrinsic::ReduceAdd | Intrinsic::ReduceMul | Intrinsic::ReduceXor
            );
        if !counts_repeats
            && self.width(vector) != 0
            && let Some(scalar) = self.as_splat(vector)
        {
            return Some(scalar);
        }
        if let Some([source]) = self.arguments(vector, Intrinsic::VectorReverse) {
            return self.change_operand_keeping_flags(index, source);
        }
        let ([source, _], mut mask) = self.as_shuffle(vector)?;
        mask.sort_unstable();
        let takes_each_lane_once = (0..)
            .zip(mask)
            .all(|(position, lane)| lane == Some(position));
        if !takes_each_lane_once || self.ty(source) != self.ty(vector) {
            return None;
        }
        self.change_operand_keeping_flags(index, source)
    }

    /// A masked access of no lane, or of all.
    pub(super) fn masked_access(&mut self, call: InstId, intrinsic: Intrinsic) -> Rewrite {
        use Intrinsic::*;
        match (intrinsic, self.f.args(call)) {
            (MaskedLoad | MaskedGather | MaskedExpandLoad, &[address, mask, passed_through]) => {
                if !self.int(mask)?.is_one() {
                    return Some(passed_through);
                }
                let (ty, align) = (self.f.op(call).ty, self.argument_alignment(call, 0));
                (intrinsic == MaskedLoad).then(|| self.build().load(ty, address, align).into())
            }
            (_, &[value, address, mask]) => {
                if self.int(mask)?.is_one() {
                    if intrinsic != MaskedStore {
                        return None;
                    }
                    let align = self.argument_alignment(call, 1);
                    self.build().store(value, address, align);
                }
                self.erase()
            }
            _ => None,
        }
    }

    /// A select gives a masked load's own pass-through lanes.
    pub(in crate::instcombine) fn select_of_masked_load(
        &mut self,
        condition: Value,
        loaded: Value,
        other: Value,
    ) -> Rewrite {
        let load = self
            .single(loaded)
            .filter(|&load| self.f.opcode(load) == Opcode::Call)?;
        let is_masked = matches!(
            self.f.intrinsic(load)?,
            Intrinsic::MaskedLoad | Intrinsic::MaskedGather
        ) && self.f.operand(load, 2) == condition;
        if !is_masked || !self.f.is_available(other, load) {
            return None;
        }
        // What the load promises need not hold for the new lanes.
        let has_promises = self.f.attachment(load, MdKind::RANGE).is_some()
            || !self.f.value_attrs(loaded)[0].is_empty()
            || !self.f.arg_attrs(load, 2)[0].is_empty()
            || !self.flags(loaded).is_empty();
        if has_promises {
            return None;
        }
        self.f.replace_operand(load, 3, other);
        Some(loaded)
    }
}
