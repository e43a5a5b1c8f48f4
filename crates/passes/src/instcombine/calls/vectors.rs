//! Reductions and masked accesses.

use planish_ir::{Align, Code, Flags, InstId, Intrinsic, Value};
use planish_transform::{change_operand, set_argument_alignment};

use crate::instcombine::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    /// The order of the lanes does not matter to a reduction, and for most neither do repeats.
    ///
    /// ```text
    /// reduce.add(reverse(v))      reduce.add(v)
    /// reduce.umax(splat(x))       x
    /// ```
    pub(super) fn reduction(&mut self, call: InstId, intrinsic: Intrinsic) -> Rewrite {
        use Intrinsic::{ReduceAdd, ReduceFAdd, ReduceFMul, ReduceMul, ReduceXor};
        if matches!(intrinsic, ReduceFAdd | ReduceFMul) {
            return self.rounding_reduction(call);
        }
        let vector = self.f.args(call)[0];
        let counts_repeats = matches!(intrinsic, ReduceAdd | ReduceMul | ReduceXor);
        let is_on_integers = self.width(vector) != 0;
        if is_on_integers
            && !counts_repeats
            && let Some(scalar) = self.as_splat(vector)
        {
            return Some(scalar);
        }
        self.change_operand_keeping_flags(1, self.before_permutation(vector)?)
    }

    /// A sum or a product of floats may take its lanes in another order only with `reassoc`. It
    /// then loses `ninf` and `nnan`, since the new order may overflow where the old one did not.
    fn rounding_reduction(&mut self, call: InstId) -> Rewrite {
        if !self.f.op(call).flags.contains(Flags::REASSOC) {
            return None;
        }
        // The first argument is the start value.
        let vector = self.f.args(call)[1];
        self.change_operand(2, self.before_permutation(vector)?)
    }

    /// The vector whose lanes this one has, each once, in another order.
    fn before_permutation(&self, vector: Value) -> Option<Value> {
        if let Some([source]) = self.arguments(vector, Intrinsic::VectorReverse) {
            return Some(source);
        }
        let mut shuffle = self.as_shuffle(vector)?;
        let [source, _] = shuffle.sources;
        shuffle.mask.sort_unstable();
        let count = shuffle.mask.len() as u32;
        let takes_each_lane_once = shuffle.mask.into_iter().eq((0..count).map(Some));
        (takes_each_lane_once && self.ty(source) == self.ty(vector)).then_some(source)
    }

    /// The alignment that a call states for one of its arguments.
    fn stated_alignment(&self, call: InstId, argument: usize) -> Option<Align> {
        let [at_call, _] = self.f.arg_attrs(call, argument);
        at_call.align()
    }

    /// ```text
    /// masked.load(p, none, v)     v
    /// masked.load(p, all, v)      load p
    /// ```
    pub(super) fn masked_load(&mut self, call: InstId, intrinsic: Intrinsic) -> Rewrite {
        let &[address, mask, passed_through] = self.f.args(call) else {
            return None;
        };
        if self.int(mask)?.is_zero() {
            return Some(passed_through);
        }
        if intrinsic != Intrinsic::MaskedLoad {
            return None;
        }
        let ty = self.f.op(call).ty;
        let align = self.stated_alignment(call, 0).unwrap_or(Align::ONE);
        Some(self.build().load(ty, address, align).into())
    }

    /// ```text
    /// masked.store(v, p, none)    (erased)
    /// masked.store(v, p, all)     store v, p
    /// ```
    pub(super) fn masked_store(&mut self, call: InstId, intrinsic: Intrinsic) -> Rewrite {
        let &[value, address, mask] = self.f.args(call) else {
            return None;
        };
        if self.int(mask)?.is_zero() {
            return self.erase();
        }
        if intrinsic != Intrinsic::MaskedStore {
            return None;
        }
        let align = self.stated_alignment(call, 1).unwrap_or(Align::ONE);
        self.build().store(value, address, align);
        self.erase()
    }

    /// ```text
    /// %x = masked.load(p, %mask, v)
    /// select %mask, %x, w         masked.load(p, %mask, w)
    /// ```
    pub(in crate::instcombine) fn select_of_masked_load(
        &mut self,
        condition: Value,
        loaded: Value,
        other: Value,
    ) -> Rewrite {
        let load = self.single(loaded)?;
        let (Intrinsic::MaskedLoad | Intrinsic::MaskedGather, &[_, mask, _]) =
            self.f.as_intrinsic(loaded)?
        else {
            return None;
        };
        if mask != condition || !self.f.is_available(other, load) {
            return None;
        }
        // The load's promises need not hold for the new lanes, but its address stays the same.
        let align = self.stated_alignment(load, 0);
        change_operand(self.f, load, 3, other);
        if let Some(align) = align {
            set_argument_alignment(self.f, load, 0, align);
        }
        Some(loaded)
    }
}
