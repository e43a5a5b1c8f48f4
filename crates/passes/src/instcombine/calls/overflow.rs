//! Arithmetic with an overflow flag, where the flag is known or nothing looks at it.

use planish_fold::int::checked_operation;
use planish_ir::{Code, InstId, Intrinsic, Opcode, Value};

use crate::instcombine::{Combiner, Rewrite};

/// The most uses of a result that are looked at.
const MAX_USES: usize = 4;

impl Combiner<'_, '_> {
    /// ```text
    /// uadd.with.overflow(x & 7, 1)        { (x & 7) + 1, false }
    /// ```
    pub(super) fn checked_arithmetic(&mut self, call: InstId, intrinsic: Intrinsic) -> Rewrite {
        let (opcode, no_wrap) = checked_operation(intrinsic)?;
        let &[lhs, rhs] = self.f.args(call) else {
            return None;
        };
        let left = self.known(lhs)?;
        let right = self.known(rhs)?;
        let proven = self.facts.no_wrap(self.f, opcode, lhs, rhs, call);
        let never_overflows = proven.contains(no_wrap) || (opcode == Opcode::Sub && lhs == rhs);
        let always_overflows = left.always_wraps(opcode, &right).contains(no_wrap);
        if !never_overflows && !always_overflows && !self.ignores_overflow(call) {
            return None;
        }

        let module = self.module;
        let ty = self.f.op(call).ty;
        let overflows = module.splat(module.member_type(ty, 1)?, Value::bool(!never_overflows));
        let only_flag = module.aggregate(ty, &[Value::poison(self.ty(lhs)), overflows]);
        let result = self.binary_with(opcode, no_wrap.when(never_overflows), lhs, rhs);
        Some(self.build().insert_value(only_flag, result, &[0]))
    }

    fn ignores_overflow(&self, call: InstId) -> bool {
        let takes_result = |user: InstId| {
            self.f.opcode(user) == Opcode::ExtractValue
                && self.module.is_zero(self.f.operand(user, 1))
        };
        self.f.use_count(call) <= MAX_USES && self.f.users(call).all(takes_result)
    }
}
