//! Reductions and masked accesses.

use planish_ir::{Code, Flags, InstId, Intrinsic, MdKind, Opcode, Value};

use crate::instcombine::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    /// The order of the lanes does not matter to a reduction, and for most neither do repeats.
    pub(super) fn reduction(&mut self, call: InstId, intrinsic: Intrinsic) -> Rewrite {
        let is_ordered = matches!(intrinsic, Intrinsic::ReduceFAdd | Intrinsic::ReduceFMul);
        let index = 1 + usize::from(is_ordered);
        let vector = Some(self.f.operand(call, index))
            .filter(|_| !is_ordered || self.f.op(call).flags.contains(Flags::REASSOC))?;
        let counts_repeats = is_ordered
            || matches!(intrinsic, Intrinsic::ReduceAdd | Intrinsic::ReduceMul | Intrinsic::ReduceXor);
        if let Some(scalar) = self.as_splat(vector).filter(|_| !counts_repeats && self.width(vector) != 0) {
            return Some(scalar);
        } else if let Some([source]) = self.arguments(vector, Intrinsic::VectorReverse) {
            return self.set_operand(index, source);
        }
        let ([source, _], mut mask) = self.as_shuffle(vector)?;
        mask.sort_unstable();
        (self.ty(source) == self.ty(vector)
            && (0..).map(Some).zip(mask).all(|(position, lane)| position == lane))
        .then(|| self.set_operand(index, source))?
    }

    /// A masked access of no lane, or of all.
    pub(super) fn masked_access(&mut self, call: InstId, intrinsic: Intrinsic) -> Rewrite {
        let &[first, second, third] = self.f.args(call) else { return None };
        let reads = matches!(
            intrinsic,
            Intrinsic::MaskedLoad | Intrinsic::MaskedGather | Intrinsic::MaskedExpandLoad
        );
        let is_taken = self.int(if reads { second } else { third })?.is_one();
        let (ty, align) = (self.f.op(call).ty, self.argument_alignment(call, usize::from(!reads)));
        match intrinsic {
            _ if !is_taken => {
                if reads {
                    Some(third)
                } else {
                    self.erase()
                }
            }
            Intrinsic::MaskedLoad => Some(self.build().load(ty, first, align).into()),
            Intrinsic::MaskedStore => {
                self.build().store(first, second, align);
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
        let load = self.single(loaded).filter(|&load| self.f.opcode(load) == Opcode::Call)?;
        let is_masked = matches!(self.f.intrinsic(load)?, Intrinsic::MaskedLoad | Intrinsic::MaskedGather)
            && self.f.operand(load, 2) == condition;
        let promises = self.f.attachment(load, MdKind::RANGE).is_some()
            || !self.f.value_attrs(loaded)[0].is_empty()
            || is_masked && !self.f.arg_attrs(load, 2)[0].is_empty()
            || !self.flags(loaded).is_empty();
        (is_masked && !promises && self.f.is_available(other, load)).then(|| {
            self.f.set_operand(load, 3, other);
            loaded
        })
    }
}
