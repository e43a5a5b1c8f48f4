//! The types of the operands and of the result of each instruction but phis and calls.

use planish_ir::{
    Arch, AtomicOrdering, Flags, HashSet, InstId, Module, Op, Opcode, RmwOp, SyncScope, Type,
    Value, typing,
};

use super::Walk;
use crate::Check;

pub(super) fn flags(module: &Module, op: Op) -> Check {
    ensure!(
        op.opcode.allowed_flags().contains(op.flags),
        "'{}' cannot have these flags",
        op.opcode.name()
    );
    if matches!(op.opcode, Opcode::Select | Opcode::Phi | Opcode::Call)
        && op.flags.intersects(Flags::FAST)
    {
        ensure!(
            typing::takes_fast_math(module, op.ty),
            "fast-math flags need a floating-point result"
        );
    }
    Ok(())
}

fn pure(module: &Module, op: Op, types: &[Type], operands: &[Value]) -> Check {
    match typing::check_operation(module, op, types, operands) {
        Ok(ty) => ensure!(
            ty == op.ty,
            "the result does not have the type that the operands give"
        ),
        Err(cause) => refuse!("{cause}"),
    }
    Ok(())
}

/// Whether a GEP on one pointer is sure to be well formed. It spares nearly all the general check.
#[inline]
fn is_plain_gep(module: &Module, op: Op, types: &[Type], operands: &[Value]) -> bool {
    let mut ty = Some(op.source_type());
    for &index in operands.iter().skip(2) {
        ty = ty.and_then(|ty| match ty.is_struct() {
            true => module.member_type(
                ty,
                module
                    .as_int(index)
                    .filter(|field| field.width() == 32)?
                    .to_u64()?,
            ),
            false => module.member_type(ty, 0),
        });
    }
    matches!(types, [base, indices @ ..] if *base == op.ty && base.is_pointer() && indices.iter().all(|index| index.is_int()))
        && ty.is_some()
}

fn atomic_size(module: &Module, ty: Type) -> Check {
    let bits = module.bit_size(ty);
    let is_plain = module.scalar_type(ty).is_scalar() && !module.is_scalable(ty);
    ensure!(
        is_plain && bits >= 8 && bits.is_power_of_two(),
        "an atomic access is of integers, floats or pointers, and of a power of two of bytes"
    );
    Ok(())
}

/// A load or a store of `ty`.
#[inline]
fn access(module: &Module, op: Op, ty: Type, address: Type) -> Check {
    ensure!(address.is_pointer(), "an address must be a pointer");
    ensure!(
        module.is_sized(ty),
        "only a type with a size can be loaded or stored"
    );
    if op.is_simple() {
        return Ok(());
    }
    let wrong_way = if op.opcode == Opcode::Load {
        AtomicOrdering::Release
    } else {
        AtomicOrdering::Acquire
    };
    match op.access().ordering {
        AtomicOrdering::NotAtomic => {
            ensure!(
                op.access().scope == SyncScope::SYSTEM,
                "only an atomic access has a 'syncscope'"
            )
        }
        ordering if ordering == wrong_way || ordering == AtomicOrdering::AcqRel => {
            refuse!("a {} cannot be '{}'", op.opcode.name(), ordering.name())
        }
        _ => atomic_size(module, ty)?,
    }
    Ok(())
}

fn atomic(module: &Module, op: Op, types: &[Type]) -> Check {
    use AtomicOrdering::*;
    let access = op.access();
    ensure!(
        if op.opcode == Opcode::Fence {
            access.ordering.synchronises()
        } else {
            access.ordering.is_ordered()
        },
        "the ordering is too weak for '{}'",
        op.opcode.name()
    );
    match (op.opcode, types) {
        (Opcode::Fence, []) => Ok(()),
        (Opcode::CmpXchg, &[address, ty, new]) if address.is_pointer() && ty == new => {
            ensure!(
                matches!(access.failure_ordering, Monotonic | Acquire | SeqCst),
                "a 'cmpxchg' that fails is 'monotonic', 'acquire' or 'seq_cst'"
            );
            ensure!(
                ty.is_int() || ty.is_pointer(),
                "'cmpxchg' works on integers or pointers"
            );
            ensure!(
                op.ty == module.struct_type(&[ty, Type::I1], false),
                "'cmpxchg' gives the old value and an 'i1'"
            );
            atomic_size(module, ty)
        }
        (Opcode::AtomicRmw, &[address, ty]) if address.is_pointer() && ty == op.ty => {
            let fits = match access.rmw {
                RmwOp::Xchg => ty.is_scalar(),
                rmw if rmw.is_float() => module.scalar_type(ty).is_float(),
                _ => ty.is_int(),
            };
            ensure!(
                fits,
                "'atomicrmw {}' cannot work on this type",
                access.rmw.name()
            );
            atomic_size(module, ty)
        }
        _ => refuse!(
            "'{}' takes a pointer, and then values of one type",
            op.opcode.name()
        ),
    }
}

impl Walk<'_> {
    #[inline]
    pub(super) fn operation(&mut self, inst: InstId, op: Op, types: &[Type]) -> Check {
        let (module, operands) = (self.module, self.f.operands(inst));
        match (op.opcode, types) {
            (Opcode::Load, &[address]) => access(module, op, op.ty, address),
            (Opcode::Store, &[ty, address]) if op.ty == Type::VOID => {
                access(module, op, ty, address)
            }
            (Opcode::Call, _) => self.call(inst, types),
            (Opcode::Gep, _) => {
                let source = op.source_type();
                ensure!(
                    module.is_sized(source),
                    "a getelementptr needs a type with a size"
                );
                ensure!(
                    !source.is_struct() || !module.is_scalable(source),
                    "a getelementptr cannot index a struct of scalable vectors"
                );
                if is_plain_gep(module, op, types, operands) {
                    Ok(())
                } else {
                    pure(module, op, types, operands)
                }
            }
            (Opcode::Alloca, &[count]) => self.alloca(inst, count),
            (Opcode::ICmp, &[lhs, rhs])
                if lhs == rhs && op.ty == Type::I1 && (lhs.is_int() || lhs.is_pointer()) =>
            {
                Ok(())
            }
            (opcode, &[lhs, rhs])
                if opcode.is_int_binary() && lhs == rhs && lhs == op.ty && lhs.is_int() =>
            {
                Ok(())
            }
            (Opcode::ZExt | Opcode::SExt, &[from])
                if from.is_int() && from.int_width() < op.ty.int_width() =>
            {
                Ok(())
            }
            (Opcode::Trunc, &[from]) if op.ty.is_int() && from.int_width() > op.ty.int_width() => {
                Ok(())
            }
            (opcode, _) if opcode.is_pure() => pure(module, op, types, operands),
            (opcode, _) if opcode.is_terminator() => self.terminator(inst, types),
            (Opcode::Fence | Opcode::CmpXchg | Opcode::AtomicRmw, _) => atomic(module, op, types),
            (Opcode::VaArg, &[list])
                if typing::is_member_type(list) && typing::is_member_type(op.ty) =>
            {
                Ok(())
            }
            (opcode, _) if opcode.is_pad() => self.exception_instruction(inst, types),
            (opcode, _) => refuse!("'{}' cannot have these operands", opcode.name()),
        }
    }

    fn alloca(&mut self, inst: InstId, count: Type) -> Check {
        let (module, op) = (self.module, self.f.op(inst));
        ensure!(
            count.is_int() && op.ty.is_pointer(),
            "the number of elements of an alloca is an integer"
        );
        ensure!(
            module.is_sized(op.source_type())
                && crate::globals::can_hold(module, op.source_type(), false),
            "an alloca cannot hold this type"
        );
        let is_amd = matches!(module.triple.arch(), Arch::Amdgcn | Arch::R600);
        ensure!(
            !is_amd || op.ty == Type::pointer(5),
            "on AMD GPUs, an alloca is in address space 5"
        );
        if op.is_swifterror() {
            self.features.swifterror = true;
            ensure!(
                op.source_type().is_pointer() && module.as_u64(self.f.operand(inst, 0)) == Some(1),
                "a 'swifterror' alloca holds one pointer"
            );
        }
        Ok(())
    }

    #[inline]
    fn terminator(&mut self, inst: InstId, types: &[Type]) -> Check {
        let (f, opcode) = (self.f, self.f.opcode(inst));
        ensure!(
            f.next_inst(inst).is_none(),
            "a terminator must come last in its block"
        );
        ensure!(
            !f.operands(inst).contains(&f.entry().into()),
            "nothing can branch to the entry block"
        );
        let is_block = |value: &Value| value.as_block().is_some();
        match (opcode, f.operands(inst)) {
            (Opcode::Br, [target]) if is_block(target) => {}
            (Opcode::CondBr, [_, if_true, if_false]) if is_block(if_true) && is_block(if_false) => {
                ensure!(
                    types[0] == Type::I1,
                    "the condition of a branch must be an 'i1'"
                );
            }
            (Opcode::Ret, [] | [_]) => {
                let result = self
                    .module
                    .signature(self.module.global(f.id).value_type)
                    .result;
                ensure!(
                    types.first() == Some(&result).filter(|&&ty| ty != Type::VOID),
                    "this does not return the function's result type"
                );
            }
            (Opcode::Switch, [_, default, cases @ ..]) if is_block(default) => {
                self.switch(types, cases)?
            }
            (Opcode::IndirectBr, [_, targets @ ..]) if targets.iter().all(is_block) => {
                ensure!(types[0].is_pointer(), "'indirectbr' takes a pointer");
            }
            (Opcode::Unreachable, []) => {}
            (Opcode::Invoke | Opcode::CallBr, _) => self.call(inst, types)?,
            (Opcode::Resume | Opcode::CatchSwitch | Opcode::CatchRet | Opcode::CleanupRet, _) => {
                self.exception_instruction(inst, types)?
            }
            _ => refuse!("'{}' cannot have these operands", opcode.name()),
        }
        Ok(())
    }

    fn switch(&self, types: &[Type], cases: &[Value]) -> Check {
        /// Up to this many cases are compared with each other, which is quicker than hashing them.
        const FEW: usize = 16;
        let (cases, rest) = cases.as_chunks::<2>();
        ensure!(
            types[0].is_int() && rest.is_empty(),
            "a switch is on an integer"
        );
        let mut seen = HashSet::default();
        for (index, &[case, target]) in cases.iter().enumerate() {
            let is_number = case.as_small_int().is_some() || self.module.as_big_int(case).is_some();
            ensure!(
                is_number && types[2 + 2 * index] == types[0] && target.as_block().is_some(),
                "each case of a switch is a constant integer of the type of its value"
            );
            let is_new = if cases.len() > FEW {
                seen.insert(case)
            } else {
                cases[..index].iter().all(|earlier| earlier[0] != case)
            };
            ensure!(is_new, "this switch has the same case twice");
        }
        Ok(())
    }
}
