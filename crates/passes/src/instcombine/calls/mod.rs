//! Calls: of intrinsics, of the C library, and of any function.
//!
//! | Files | Job |
//! |---|---|
//! | `callee` | What kind of function a name stands for |
//! | `library/`, `math` | The C library |
//! | `assume`, `markers`, `overflow`, `vectors` | Intrinsics of all targets |
//! | `x86/`, `sve`, `target_intrinsics` | Intrinsics of one target |

mod assume;
mod callee;
mod library;
mod markers;
mod math;
mod overflow;
mod sve;
mod target_intrinsics;
mod vectors;
mod x86;

use planish_analysis::{allocation, freed_pointer};
use planish_fold::int::checked_operation;
use planish_ir::{Attr, Code, InstId, Intrinsic, Opcode, TailKind, Value};
use planish_transform::{erase_keeping_edges, exact_object_size};

use super::{Combiner, Rewrite};
pub(super) use callee::{Callee, Callees};

impl Combiner<'_, '_> {
    pub(super) fn call(&mut self, call: InstId) -> Rewrite {
        let op = self.f.op(call);
        if op.tail() == TailKind::MustTail {
            return None;
        }
        if let Some(intrinsic) = self.f.intrinsic(call) {
            return self.intrinsic_call(call, intrinsic);
        }
        if self.is_invalid_address(self.f.operand(call, 0)) {
            return self.undefined_behaviour();
        }
        if op.opcode == Opcode::Call
            && let Some(result) = self.call_by_name(call)
        {
            return Some(result);
        }
        if op.ty.is_pointer() && allocation(self.f, call).is_some() {
            self.worklist.allocations.push(call);
        }
        if self.frees_null(call) {
            erase_keeping_edges(self.f, call);
            return Some(call.into());
        }
        self.use_argument_attributes(call)
    }

    fn call_by_name(&mut self, call: InstId) -> Rewrite {
        match self.callee(call) {
            Callee::Library => self.library_call(call),
            Callee::Math => self.math_call(call),
            Callee::X86(operation) => self.x86_call(call, operation),
            Callee::Target => self.target_call(call),
            Callee::Other => None,
        }
    }

    /// Freeing null does nothing.
    fn frees_null(&self, call: InstId) -> bool {
        let Some(&first) = self.f.args(call).first() else {
            return false;
        };
        first.is_constant()
            && self.module.is_zero(first)
            && self.f.use_count(call) == 0
            && freed_pointer(self.f, call) == Some(first)
    }

    /// ```text
    /// %r = call ptr @f(ptr returned %p)           the uses of %r get %p
    ///
    /// %q = select i1 %c, ptr null, ptr %p
    /// call void @f(ptr nonnull %q)                call void @f(ptr nonnull %p)
    /// ```
    fn use_argument_attributes(&mut self, call: InstId) -> Rewrite {
        let [at_call, at_callee] = self.f.call_attributes(call);
        let is_used = self.f.use_count(call) != 0;
        for (index, &arg) in self.f.args(call).iter().enumerate() {
            let has = |kind: Attr| {
                self.module.param(at_call.params, index).has(kind)
                    || self.module.param(at_callee.params, index).has(kind)
            };
            // With `byval`, the callee returns the address of its own copy.
            let has_result_type = is_used && self.ty(arg) == self.f.op(call).ty;
            if has_result_type && has(Attr::Returned) && !has(Attr::ByVal) {
                self.f.replace_uses(call, arg);
                return Some(call.into());
            }
            if let Some(pointer) = self.without_null(arg)
                && has(Attr::NonNull)
            {
                return self.replace_operand(index + 1, pointer);
            }
        }
        None
    }

    fn intrinsic_call(&mut self, call: InstId, intrinsic: Intrinsic) -> Rewrite {
        use Intrinsic::*;
        let op = self.f.op(call);
        let args = self.f.args(call);
        match intrinsic {
            LifetimeStart => None,
            LifetimeEnd => self.erase_empty_range(call, LifetimeStart),
            VaEnd => self.erase_empty_range(call, VaStart),
            StackRestore => self.stack_restore(call),
            NoAliasScopeDecl => self.scope_declaration(call),
            Assume => self.assume(call),
            IsConstant => self.is_literal(args[0]).then_some(Value::TRUE),
            ObjectSize => exact_object_size(self.f, call),

            _ if intrinsic.is_copy() || intrinsic.is_fill() => self.transfer(call, intrinsic),
            AtomicMemcpy | AtomicMemmove | AtomicMemset if self.module.is_zero(args[2]) => {
                self.erase()
            }
            AtomicMemcpy | AtomicMemmove | AtomicMemset => None,
            MaskedLoad | MaskedGather | MaskedExpandLoad => self.masked_load(call, intrinsic),
            MaskedStore | MaskedScatter | MaskedCompressStore => self.masked_store(call, intrinsic),

            VectorReverse if let Some([source]) = self.arguments(args[0], VectorReverse) => {
                Some(source)
            }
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
}
