//! Calls: of intrinsics, of the C library, and of any function.

mod assume;

use planish_analysis::{allocation, freed_pointer, object_size, strip_constant_offset};
use planish_fold::int::checked_operation;
use planish_ir::{Attr, Code, Flags, InstId, Intrinsic, Opcode, TailKind, Value};

use super::{Combiner, Rewrite};

/// How many instructions are searched for the start of a range that an intrinsic ends.
const RANGE_INSTS: usize = 16;

impl Combiner<'_, '_> {
    pub(super) fn call(&mut self, call: InstId) -> Rewrite {
        let op = self.f.op(call);
        if op.tail() == TailKind::MustTail {
            return None;
        } else if let Some(intrinsic) = self.f.intrinsic(call) {
            return self.intrinsic(call, intrinsic);
        } else if self.is_invalid_address(self.f.operand(call, 0)) {
            return self.undefined_behaviour();
        }
        if op.ty.is_pointer() && allocation(self.f, call).is_some() {
            self.worklist.allocations.push(call);
        }
        let frees_null = self.f.args(call).first().is_some_and(|&first| {
            first.is_constant()
                && self.module.is_zero(first)
                && self.f.use_count(call) == 0
                && freed_pointer(self.f, call) == Some(first)
        });
        if frees_null {
            self.erase_call_or_inst(call);
            return Some(call.into());
        }
        self.promised_arguments(call)
    }

    /// Uses what the attributes of a call say about its arguments and its result.
    fn promised_arguments(&mut self, call: InstId) -> Rewrite {
        let (attributes, is_used) = (self.f.call_attributes(call), self.f.use_count(call) != 0);
        for (index, &arg) in self.f.args(call).iter().enumerate() {
            let has = |kind: Attr| {
                attributes.iter().any(|attributes| self.module.param(attributes.params, index).has(kind))
            };
            if is_used && self.ty(arg) == self.f.op(call).ty && has(Attr::Returned) && !has(Attr::ByVal) {
                self.f.replace_uses(call, arg);
                return Some(call.into());
            } else if let Some(pointer) = self.without_null(arg).filter(|_| has(Attr::NonNull)) {
                return self.set_operand(index + 1, pointer);
            }
        }
        None
    }

    fn intrinsic(&mut self, call: InstId, intrinsic: Intrinsic) -> Rewrite {
        use Intrinsic::*;
        let (op, args) = (self.f.op(call), self.f.args(call));
        match intrinsic {
            LifetimeStart => None,
            LifetimeEnd => self.erase_empty_range(call, LifetimeStart),
            VaEnd => self.erase_empty_range(call, VaStart),
            Assume => self.assume(call),
            _ if intrinsic.is_copy() || intrinsic.is_fill() => self.transfer(call, intrinsic),
            IsConstant => self.is_literal(args[0]).then_some(Value::TRUE),
            ObjectSize => self.remaining_size(call),
            IsFpClass => self.class_test(call).or_else(|| self.computation(call)),
            FShl | FShr | BSwap => self.computation(call).or_else(|| self.permutation(call)),
            _ if checked_operation(intrinsic).is_some() && op.ty.is_struct() => {
                self.apply_rules(call).or_else(|| self.checked_arithmetic(call, intrinsic))
            }
            _ if intrinsic.is_lanewise() => self.computation(call),
            _ if args.iter().all(|arg| arg.is_constant()) => {
                planish_fold::fold_intrinsic(self.module, intrinsic, op.flags, op.ty, args)
            }
            _ => None,
        }
    }

    /// Erases the end of a lifetime or an argument list together with its start, if nothing is between them.
    fn erase_empty_range(&mut self, end: InstId, starts: Intrinsic) -> Rewrite {
        let earlier = std::iter::successors(self.f.previous_inst(end), |&inst| self.f.previous_inst(inst))
            .take(RANGE_INSTS);
        let is_inert = |inst: &InstId| {
            self.f.opcode(*inst).is_pure()
                || self.f.intrinsic(*inst).is_some_and(|other| other == starts || other.is_lifetime_marker())
        };
        let start = earlier
            .take_while(is_inert)
            .find(|&inst| self.f.opcode(inst) == Opcode::Call && self.f.args(inst) == self.f.args(end))?;
        // A sanitiser checks accesses against the markers, and without both ends the object would be live.
        let is_checked = self.f.attrs().has_any(&[
            Attr::SanitizeAddress,
            Attr::SanitizeMemory,
            Attr::SanitizeHwAddress,
            Attr::SanitizeMemtag,
        ]);
        (self.f.intrinsic(start) == Some(starts) && !is_checked).then(|| {
            self.f.erase(start);
            self.erase()
        })?
    }

    fn remaining_size(&self, call: InstId) -> Option<Value> {
        let (object, offset, _) = strip_constant_offset(self.f, self.f.args(call)[0]);
        let remaining = object_size(self.f, object)?.saturating_sub(offset as u64);
        let fits = u64::BITS - remaining.leading_zeros() < self.width(call.into());
        fits.then(|| self.module.int(self.f.op(call).ty, remaining as i64))
    }

    /// Arithmetic whose overflow is known, or is not looked at.
    fn checked_arithmetic(&mut self, call: InstId, intrinsic: Intrinsic) -> Rewrite {
        let ((opcode, flag), &[lhs, rhs]) = (checked_operation(intrinsic)?, self.f.args(call)) else {
            return None;
        };
        let (left, right) = self.known(lhs).zip(self.known(rhs))?;
        let never = (left.no_wrap(opcode, &right) | self.facts.no_wrap(self.f, opcode, lhs, rhs, call))
            .contains(flag)
            || opcode == Opcode::Sub && lhs == rhs;
        let is_ignored = || {
            self.f.use_count(call) <= 4
                && self.f.users(call).all(|user| {
                    self.f.opcode(user) == Opcode::ExtractValue
                        && self.module.is_zero(self.f.operand(user, 1))
                })
        };
        if !never && !left.always_wraps(opcode, &right).contains(flag) && !is_ignored() {
            return None;
        }
        let (ty, result) = (self.f.op(call).ty, self.binary_with(opcode, Flags::when(flag, never), lhs, rhs));
        let overflows = self.module.splat(self.module.member_type(ty, 1)?, Value::bool(!never));
        let pair = self.module.aggregate(ty, &[Value::poison(self.ty(lhs)), overflows]);
        Some(self.build().insert_value(pair, result, &[0]))
    }
}
