//! The record of each instruction.

use planish_ir::{Access, Code, InstId, Op, Opcode, TailKind, Type, Value};

use super::body::BodyWriter;
use crate::format::codes::{alloca, call, inst, mark};
use crate::format::encode_signed;
use crate::format::words::{FIRST_INT_PREDICATE, encode_align, encode_flags, opcode_number};

#[inline]
pub(super) fn predicate(op: Op) -> u64 {
    if op.opcode == Opcode::ICmp {
        FIRST_INT_PREDICATE + op.int_predicate() as u64
    } else {
        op.float_predicate() as u64
    }
}

impl BodyWriter<'_> {
    /// Pushes the operands of the record, and gives its code.
    #[inline(always)]
    pub(super) fn instruction(&mut self, inst: InstId) -> u32 {
        let (op, operands) = (self.f.op(inst), self.f.body.operands(inst));
        match (op.opcode, operands) {
            (Opcode::Load, &[address]) => {
                self.push_any(address);
                self.push_type(op.ty);
                if self.push_access(op) {
                    inst::ATOMIC_LOAD
                } else {
                    inst::LOAD
                }
            }
            (Opcode::Store, &[value, address]) => {
                self.push_any(address);
                self.push_any(value);
                if self.push_access(op) {
                    inst::ATOMIC_STORE
                } else {
                    inst::STORE
                }
            }
            (Opcode::Gep, _) => {
                self.push(encode_flags(Opcode::Gep, op.flags));
                self.push_type(op.source_type());
                operands.iter().for_each(|&operand| self.push_any(operand));
                inst::GEP
            }
            (Opcode::Br, _) => {
                self.push_blocks(operands);
                inst::BR
            }
            (Opcode::CondBr, &[condition, ref targets @ ..]) => {
                self.push_blocks(targets);
                self.push_implied(condition);
                inst::BR
            }
            (Opcode::Call | Opcode::Invoke | Opcode::CallBr, _) => self.call(inst),
            (Opcode::Alloca, &[count]) => self.alloca(op, count),
            (Opcode::Fence | Opcode::CmpXchg | Opcode::AtomicRmw, _) => self.atomic(op, operands),
            (opcode, _) if opcode.is_pure() || opcode == Opcode::Phi => {
                let code = self.operation(op, operands);
                if !op.flags.is_empty() {
                    self.push(encode_flags(opcode, op.flags));
                }
                code
            }
            _ => self.control(op, operands),
        }
    }

    /// All of the record but its flags.
    #[inline]
    fn operation(&mut self, op: Op, operands: &[Value]) -> u32 {
        let (module, opcode) = (self.f.module, op.opcode);
        if opcode == Opcode::Phi {
            self.push_type(op.ty);
            for &[value, block] in operands.as_chunks().0 {
                let distance = i64::from(self.next) - i64::from(self.id(value));
                self.push(encode_signed(distance));
                self.push_blocks(&[block]);
            }
            return inst::PHI;
        }
        self.push_any(operands[usize::from(opcode == Opcode::Select)]);
        match (opcode, operands) {
            (_, &[_, rhs]) if opcode.is_binary() || opcode.is_compare() => {
                self.push_implied(rhs);
                self.push(if opcode.is_binary() {
                    opcode_number(opcode)
                } else {
                    predicate(op)
                });
                if opcode.is_binary() {
                    inst::BINARY
                } else {
                    inst::COMPARE
                }
            }
            _ if opcode.is_cast() => {
                self.push_type(op.ty);
                self.push(opcode_number(opcode));
                inst::CAST
            }
            (Opcode::Select, &[last, _, implied])
            | (Opcode::InsertElement | Opcode::ShuffleVector, &[_, implied, last]) => {
                self.push_implied(implied);
                self.push_any(last);
                match opcode {
                    Opcode::Select => inst::SELECT,
                    Opcode::InsertElement => inst::INSERT_ELEMENT,
                    _ => inst::SHUFFLE,
                }
            }
            (Opcode::ExtractElement, &[_, index]) => {
                self.push_any(index);
                inst::EXTRACT_ELEMENT
            }
            (Opcode::ExtractValue | Opcode::InsertValue, _) => {
                let (member, indices) =
                    operands[1..].split_at((opcode == Opcode::InsertValue).into());
                member.iter().for_each(|&member| self.push_any(member));
                indices
                    .iter()
                    .for_each(|&index| self.push(module.as_u64(index).unwrap_or_default()));
                if member.is_empty() {
                    inst::EXTRACT_VALUE
                } else {
                    inst::INSERT_VALUE
                }
            }
            (Opcode::FNeg, _) => {
                self.push(0);
                inst::NEGATE
            }
            _ => inst::FREEZE,
        }
    }

    fn alloca(&mut self, op: Op, count: Value) -> u32 {
        let (module, align) = (self.f.module, encode_align(Some(op.align())));
        let marks = [
            (op.is_inalloca(), alloca::INALLOCA),
            (op.is_swifterror(), alloca::SWIFTERROR),
            (true, alloca::HAS_TYPE),
        ];
        self.push_type(op.source_type());
        self.push_type(self.f.ty(count));
        let count = self.id(count);
        self.push(count.into());
        self.push(
            align & 31
                | align >> 5 << 8
                | marks
                    .iter()
                    .filter(|mark| mark.0)
                    .map(|mark| mark.1)
                    .sum::<u64>(),
        );
        let space = module.as_typed_pointer(op.ty).map(|pointer| pointer.1);
        self.scratch.record.extend(
            space
                .filter(|&space| space != module.layout().alloca_space)
                .map(u64::from),
        );
        inst::ALLOCA
    }

    /// What ends the record of a load or a store. Says whether that is atomic.
    #[inline(always)]
    fn push_access(&mut self, op: Op) -> bool {
        self.push(encode_align(Some(op.align())));
        if op.is_simple() {
            self.push(0);
            return false;
        }
        self.push(op.access().volatile.into());
        if op.access().is_atomic() {
            self.push_order(op.access());
        }
        op.access().is_atomic()
    }

    fn push_order(&mut self, access: Access) {
        self.push(access.ordering as u64);
        self.push(self.numbering.sync_scope(access.scope));
    }

    fn atomic(&mut self, op: Op, operands: &[Value]) -> u32 {
        let (access, is_old) = (op.access(), !self.numbering.release.has_atomic_alignment());
        let &[address, value, ref new @ ..] = operands else {
            self.push_order(access);
            return inst::FENCE;
        };
        self.push_any(address);
        if is_old && new.is_empty() {
            self.push_implied(value)
        } else {
            self.push_any(value)
        }
        match *new {
            [new] => self.push_implied(new),
            _ => self.push(access.rmw as u64),
        }
        self.push(access.volatile.into());
        self.push_order(access);
        if !new.is_empty() {
            self.scratch
                .record
                .extend([access.failure_ordering as u64, access.weak.into()]);
        }
        self.scratch
            .record
            .extend((!is_old).then(|| encode_align(Some(op.align()))));
        match op.opcode {
            Opcode::CmpXchg => inst::CMPXCHG,
            _ if is_old => inst::OLD_ATOMIC_RMW,
            _ => inst::ATOMIC_RMW,
        }
    }

    /// The remaining terminators, pads, and `va_arg`.
    fn control(&mut self, op: Op, operands: &[Value]) -> u32 {
        match (op.opcode, operands) {
            (Opcode::Ret | Opcode::Resume | Opcode::Unreachable, _) => {
                operands.iter().for_each(|&value| self.push_any(value))
            }
            (Opcode::LandingPad, clauses) => {
                self.push_type(op.ty);
                self.scratch
                    .record
                    .extend([op.is_cleanup().into(), clauses.len() as u64]);
                for &clause in clauses {
                    self.push(self.f.ty(clause).is_array().into());
                    self.push_any(clause);
                }
            }
            (Opcode::Switch | Opcode::IndirectBr | Opcode::VaArg, &[first, ref rest @ ..]) => {
                self.push_type(self.f.ty(first));
                self.push_implied(first);
                for &operand in rest {
                    let number = operand
                        .as_block()
                        .map_or_else(|| self.id(operand), |block| block.as_u32());
                    self.push(number.into());
                }
                if op.opcode == Opcode::VaArg {
                    self.push_type(op.ty);
                }
            }
            (opcode, _) => {
                let rest = &operands[1..];
                self.push_implied(operands[0]);
                if opcode.is_pad() {
                    self.push(
                        rest.len() as u64
                            - u64::from(opcode == Opcode::CatchSwitch && op.unwinds_to_block()),
                    );
                }
                if opcode.is_terminator() {
                    self.push_blocks(rest)
                } else {
                    rest.iter().for_each(|&argument| self.push_any(argument))
                }
            }
        }
        match op.opcode {
            Opcode::Ret => inst::RET,
            Opcode::Resume => inst::RESUME,
            Opcode::LandingPad => inst::LANDING_PAD,
            Opcode::Switch => inst::SWITCH,
            Opcode::IndirectBr => inst::INDIRECT_BR,
            Opcode::VaArg => inst::VA_ARG,
            Opcode::CatchPad => inst::CATCH_PAD,
            Opcode::CleanupPad => inst::CLEANUP_PAD,
            Opcode::CatchSwitch => inst::CATCH_SWITCH,
            Opcode::CatchRet => inst::CATCH_RET,
            Opcode::CleanupRet => inst::CLEANUP_RET,
            _ => inst::UNREACHABLE,
        }
    }

    fn call(&mut self, call: InstId) -> u32 {
        let f = self.f;
        let (op, operands, site, args) = (
            f.op(call),
            f.operands(call),
            f.call_site(call),
            f.args(call),
        );
        if op.has_bundles() {
            self.bundles(call);
        }
        let (numbers, convention) = (
            self.numbering.sites[op.call_site().index()],
            u64::from(site.convention.0),
        );
        self.push(numbers.attributes.into());
        let code = if op.opcode == Opcode::Call {
            let tail = match op.tail() {
                TailKind::None => 0,
                TailKind::Tail => call::TAIL,
                TailKind::MustTail => call::TAIL | call::MUST_TAIL,
                TailKind::NoTail => call::NO_TAIL,
            };
            self.push(
                convention << 1
                    | tail
                    | call::HAS_TYPE
                    | if op.flags.is_empty() {
                        0
                    } else {
                        call::HAS_FLAGS
                    },
            );
            self.scratch
                .record
                .extend((!op.flags.is_empty()).then(|| encode_flags(Opcode::Call, op.flags)));
            inst::CALL
        } else {
            self.push_targets(op.opcode, convention, operands)
        };
        self.push(numbers.function_type.into());
        match operands[0].as_interned().and_then(|_| {
            self.scratch
                .constants
                .assembly_id(operands[0], site.function_type)
        }) {
            Some(assembly) => self.push(self.back_to(assembly)),
            None => self.push_any(operands[0]),
        }
        let params = &f.module.signature(site.function_type).params;
        for (index, &argument) in args.iter().enumerate() {
            match params.get(index) {
                Some(&Type::METADATA) => self.push_metadata(argument),
                Some(_) => self.push_implied(argument),
                None => self.push_any(argument),
            }
        }
        code
    }

    /// The convention and the blocks of an invoke or a callbr. Gives the code of the record.
    fn push_targets(&mut self, opcode: Opcode, convention: u64, operands: &[Value]) -> u32 {
        let count = operands
            .iter()
            .rev()
            .take_while(|operand| operand.as_block().is_some())
            .count();
        let (normal, others) = operands[operands.len() - count..].split_at(1);
        let is_invoke = opcode == Opcode::Invoke;
        self.push(if is_invoke {
            convention | mark::INVOKE_HAS_TYPE
        } else {
            convention << 1 | call::HAS_TYPE
        });
        self.push_blocks(normal);
        self.scratch
            .record
            .extend((!is_invoke).then_some(others.len() as u64));
        self.push_blocks(others);
        if is_invoke {
            inst::INVOKE
        } else {
            inst::CALL_BR
        }
    }

    fn push_metadata(&mut self, value: Value) {
        let id = self.wrap(value);
        self.push(self.back_to(id as u32));
    }

    /// Writes the records that come before that of a call with bundles.
    fn bundles(&mut self, call: InstId) {
        let f = self.f;
        for (tag, operands) in f.bundles(call) {
            self.push(self.numbering.bundle_tags.position(tag));
            for &operand in operands {
                if f.module.as_metadata(operand).is_some() {
                    self.push(mark::METADATA_IN_BUNDLE);
                    self.push_metadata(operand);
                } else {
                    self.push_any(operand);
                }
            }
            self.scratch.code.record(inst::BUNDLE, &self.scratch.record);
            self.scratch.record.clear();
        }
    }
}
