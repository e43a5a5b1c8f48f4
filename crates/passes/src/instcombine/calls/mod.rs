//! Calls: of intrinsics, of the C library, and of any function.

mod assume;
mod callee;
mod library;
mod markers;
mod math;
mod sve;
mod target_intrinsics;
mod vectors;
mod x86;

use planish_analysis::{allocation, freed_pointer};
use planish_fold::int::checked_operation;
use planish_ir::{Attr, Code, InstId, Intrinsic, Opcode, TailKind, Value};

use super::{Combiner, Rewrite};
pub(super) use callee::{Callee, Callees};
pub(super) use markers::Scopes;

impl Combiner<'_, '_> {
    pub(super) fn call(&mut self, call: InstId) -> Rewrite {
        let op = self.f.op(call);
        if op.tail() == TailKind::MustTail {
            return None;
        }
        if let Some(intrinsic) = self.f.intrinsic(call) {
            return self.intrinsic(call, intrinsic);
        }
        if self.is_invalid_address(self.f.operand(call, 0)) {
            return self.undefined_behaviour();
        }
        if op.opcode == Opcode::Call
            && let Some(result) = self.by_name(call)
        {
            return Some(result);
        }
        if op.ty.is_pointer() && allocation(self.f, call).is_some() {
            self.worklist.allocations.push(call);
        }
        if self.frees_null(call) {
            self.erase_call_or_inst(call);
            return Some(call.into());
        }
        self.promised_arguments(call)
    }

    fn by_name(&mut self, call: InstId) -> Rewrite {
        match self.callee(call) {
            Callee::Library => self.library_call(call),
            Callee::Math => self.math_call(call),
            Callee::X86(operation) => self.x86_call(call, operation),
            Callee::Target => self.target_call(call),
            Callee::Other => None,
        }
    }

    fn frees_null(&self, call: InstId) -> bool {
        let Some(&first) = self.f.args(call).first() else {
            return false;
        };
        first.is_constant()
            && self.module.is_zero(first)
            && self.f.use_count(call) == 0
            && freed_pointer(self.f, call) == Some(first)
    }

    /// Uses what the attributes of a call say about its arguments and its result.
    fn promised_arguments(&mut self, call: InstId) -> Rewrite {
        let (attributes, is_used) = (self.f.call_attributes(call), self.f.use_count(call) != 0);
        for (index, &arg) in self.f.args(call).iter().enumerate() {
            let has = |kind: Attr| {
                attributes
                    .iter()
                    .any(|attributes| self.module.param(attributes.params, index).has(kind))
            };
            if is_used
                && self.ty(arg) == self.f.op(call).ty
                && has(Attr::Returned)
                && !has(Attr::ByVal)
            {
                self.f.replace_uses(call, arg);
                return Some(call.into());
            } else if let Some(pointer) = self.without_null(arg).filter(|_| has(Attr::NonNull)) {
                return self.replace_operand(index + 1, pointer);
            }
        }
        None
    }

    fn intrinsic(&mut self, call: InstId, intrinsic: Intrinsic) -> Rewrite {
        use Intrinsic::*;
        let (op, args) = (self.f.op(call), self.f.args(call));
        match intrinsic {
            LifetimeStart => None,
            LifetimeEnd => self.erase_empty_stretch(call, LifetimeStart),
            VaEnd => self.erase_empty_stretch(call, VaStart),
            StackRestore => self.stack_restore(call),
            NoAliasScopeDecl => self.scope_declaration(call),
            AtomicMemcpy | AtomicMemmove | AtomicMemset if self.module.is_zero(args[2]) => {
                self.erase()
            }
            AtomicMemcpy | AtomicMemmove | AtomicMemset => None,
            MaskedLoad | MaskedStore | MaskedGather | MaskedScatter | MaskedExpandLoad
            | MaskedCompressStore => self.masked_access(call, intrinsic),
            VectorReverse if let Some([source]) = self.arguments(args[0], VectorReverse) => {
                Some(source)
            }
            Assume => self.assume(call),
            _ if intrinsic.is_copy() || intrinsic.is_fill() => self.transfer(call, intrinsic),
            IsConstant => self.is_literal(args[0]).then_some(Value::TRUE),
            ObjectSize => planish_transform::exact_object_size(self.f, call),
            IsFpClass => self.computation(call),
            FShl | FShr | BSwap => self.computation(call).or_else(|| self.permutation(call)),
            _ if checked_operation(intrinsic).is_some() && op.ty.is_struct() => self
                .apply_rules(call)
                .or_else(|| self.checked_arithmetic(call, intrinsic))
                .or_else(|| self.symmetric_choice(call)),
            _ if intrinsic.is_float_function() => self
                .computation(call)
                .or_else(|| self.math_intrinsic(call, intrinsic)),
            _ if intrinsic.is_lanewise() => self.computation(call),
            _ if args.iter().all(|arg| arg.is_constant()) => {
                planish_fold::fold_call_in(&*self.f, intrinsic, op.flags, op.ty, args)
            }
            _ if intrinsic.is_reduction() => self.reduction(call, intrinsic),
            _ => None,
        }
    }

    /// Arithmetic whose overflow is known, or is not looked at.
    ///
    /// ```text
    /// uadd.with.overflow(x & 7, 1)        { (x & 7) + 1, false }
    /// ```
    fn checked_arithmetic(&mut self, call: InstId, intrinsic: Intrinsic) -> Rewrite {
        let (opcode, flag) = checked_operation(intrinsic)?;
        let &[lhs, rhs] = self.f.args(call) else {
            return None;
        };
        let (left, right) = (self.known(lhs)?, self.known(rhs)?);
        let proven =
            left.no_wrap(opcode, &right) | self.facts.no_wrap(self.f, opcode, lhs, rhs, call);
        let never_overflows = proven.contains(flag) || opcode == Opcode::Sub && lhs == rhs;
        let always_overflows = left.always_wraps(opcode, &right).contains(flag);
        if !never_overflows && !always_overflows && !self.ignores_overflow(call) {
            return None;
        }
        let ty = self.f.op(call).ty;
        let overflows = self.module.splat(
            self.module.member_type(ty, 1)?,
            Value::bool(!never_overflows),
        );
        let pair = self
            .module
            .aggregate(ty, &[Value::poison(self.ty(lhs)), overflows]);
        let result = self.binary_with(opcode, flag.when(never_overflows), lhs, rhs);
        Some(self.build().insert_value(pair, result, &[0]))
    }

    fn ignores_overflow(&self, call: InstId) -> bool {
        const MAX_USES: usize = 4;
        let takes_result = |user: InstId| {
            self.f.opcode(user) == Opcode::ExtractValue
                && self.module.is_zero(self.f.operand(user, 1))
        };
        self.f.use_count(call) <= MAX_USES && self.f.users(call).all(takes_result)
    }
}
