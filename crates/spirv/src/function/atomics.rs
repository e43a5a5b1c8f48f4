//! Atomics, fences and barriers, from instructions and from builtins.

use planish_ir::{AtomicOrdering, Code, Opcode, RmwOp, SyncScope, Type, Value};
use planish_pointee::Typed;
use spirv::{Capability, MemorySemantics, Op, Scope, StorageClass};

use super::calls::Operands;
use super::{Word, Writer};
use crate::builtins::atomic_type;
use crate::grammar::float_atomic;
use crate::legality::{ODD_ATOMIC, is_machine_width};

const ALL_MEMORY: MemorySemantics =
    MemorySemantics::WORKGROUP_MEMORY.union(MemorySemantics::CROSS_WORKGROUP_MEMORY);

/// By the value of a `memory_scope`.
const SCOPES: [Scope; 5] = [
    Scope::Invocation,
    Scope::Workgroup,
    Scope::Device,
    Scope::CrossDevice,
    Scope::Subgroup,
];

fn order(ordering: AtomicOrdering) -> MemorySemantics {
    match ordering {
        AtomicOrdering::Acquire => MemorySemantics::ACQUIRE,
        AtomicOrdering::Release => MemorySemantics::RELEASE,
        AtomicOrdering::AcqRel => MemorySemantics::ACQUIRE_RELEASE,
        AtomicOrdering::SeqCst => MemorySemantics::SEQUENTIALLY_CONSISTENT,
        _ => MemorySemantics::RELAXED,
    }
}

/// The order of a successful exchange may be no weaker than that of a failed one.
fn at_least(success: MemorySemantics, failure: MemorySemantics) -> MemorySemantics {
    match success | failure {
        both if both.contains(MemorySemantics::SEQUENTIALLY_CONSISTENT) => {
            MemorySemantics::SEQUENTIALLY_CONSISTENT
        }
        both if both.bits().count_ones() > 1 => MemorySemantics::ACQUIRE_RELEASE,
        one => one,
    }
}

/// Instructions of the IR.
impl Writer<'_> {
    pub(super) fn require_atomic(&mut self, op: Op, ty: Type) {
        if matches!(
            op,
            Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT
        ) {
            match float_atomic(op == Op::AtomicFAddEXT, ty) {
                Some(capability) => self.require(capability),
                None => _ = self.fail("atomic arithmetic on floats needs 32 or 64 bits"),
            }
        } else if self.module.bit_size(ty) == 64 {
            self.require(Capability::Int64Atomics);
        }
    }

    /// An atomic that orders anything orders all memory.
    fn semantics(&mut self, order: MemorySemantics) -> Word {
        self.word(if order.is_empty() {
            0
        } else {
            (order | ALL_MEMORY).bits()
        })
    }

    fn sync_scope(&mut self, scope: SyncScope) -> Word {
        let scope = match self.module.sync_scope_name(scope) {
            b"singlethread" | b"work_item" => Scope::Invocation,
            b"subgroup" | b"sub_group" | b"wavefront" => Scope::Subgroup,
            b"workgroup" => Scope::Workgroup,
            b"device" | b"agent" => Scope::Device,
            _ => Scope::CrossDevice,
        };
        self.word(scope as u32)
    }

    pub(super) fn atomic_instruction(&mut self) -> Word {
        let (op, access) = (self.f.op(self.inst), self.f.op(self.inst).access());
        let (scope, failure) = (
            self.sync_scope(access.scope),
            order(access.failure_ordering),
        );
        let semantics = self.semantics(at_least(order(access.ordering), failure));
        if op.opcode == Opcode::Fence {
            return self.statement(Op::MemoryBarrier, &[scope, semantics]);
        }
        let is_store = op.opcode == Opcode::Store;
        self.check_writable(self.f.operand(self.inst, is_store.into()));
        let mut operands = Operands::from_slice(&[self.operand(is_store.into()), scope, semantics]);
        let value =
            (op.opcode != Opcode::Load).then(|| self.f.operand(self.inst, usize::from(!is_store)));
        let ty = value.map_or(op.ty, |value| self.f.ty(value));
        operands.extend(value.map(|value| self.value(value)));
        let atomic = match (op.opcode, access.rmw) {
            _ if ty.is_vector() => return self.fail("SPIR-V has no atomics on vectors"),
            (Opcode::Load, _) => Op::AtomicLoad,
            (Opcode::Store, _) => Op::AtomicStore,
            (Opcode::CmpXchg, _) => Op::AtomicCompareExchange,
            (_, RmwOp::Add) => Op::AtomicIAdd,
            (_, RmwOp::Sub) => Op::AtomicISub,
            (_, RmwOp::And) => Op::AtomicAnd,
            (_, RmwOp::Or) => Op::AtomicOr,
            (_, RmwOp::Xor) => Op::AtomicXor,
            (_, RmwOp::Max) => Op::AtomicSMax,
            (_, RmwOp::Min) => Op::AtomicSMin,
            (_, RmwOp::UMax) => Op::AtomicUMax,
            (_, RmwOp::UMin) => Op::AtomicUMin,
            (_, RmwOp::FAdd) => Op::AtomicFAddEXT,
            (_, RmwOp::FMax) => Op::AtomicFMaxEXT,
            (_, RmwOp::FMin) => Op::AtomicFMinEXT,
            _ => Op::AtomicExchange,
        };
        self.require_atomic(atomic, ty);
        match op.opcode {
            Opcode::Store => self.statement(atomic, &operands),
            Opcode::CmpXchg => {
                operands.insert_from_slice(3, &[self.semantics(failure), self.operand(2)]);
                let old = self.emit(atomic, ty, &operands);
                let swapped = self.emit(Op::IEqual, Type::I1, &[old, operands[5]]);
                self.result(Op::CompositeConstruct, &[old, swapped])
            }
            _ => self.result(atomic, &operands),
        }
    }
}

/// Builtins.
impl Writer<'_> {
    /// A `memory_order`. One that is missing, or not constant, is the strongest.
    fn order_argument(&self, arg: Option<&Value>) -> MemorySemantics {
        order(match arg.and_then(|&arg| self.module.as_u64(arg)) {
            Some(0) => AtomicOrdering::Monotonic,
            Some(1 | 2) => AtomicOrdering::Acquire,
            Some(3) => AtomicOrdering::Release,
            Some(4) => AtomicOrdering::AcqRel,
            _ => AtomicOrdering::SeqCst,
        })
    }

    pub(super) fn word_by(&mut self, op: Op, lhs: Word, rhs: u32) -> Word {
        let rhs = self.word(rhs);
        self.emit(op, Type::I32, &[lhs, rhs])
    }

    fn scope_argument(&mut self, arg: Option<&Value>, default: Scope) -> Word {
        let Some(&arg) = arg else {
            return self.word(default as u32);
        };
        if let Some(number) = self.module.as_u64(arg) {
            return self.word(*SCOPES.get(number as usize).unwrap_or(&Scope::CrossDevice) as u32);
        }
        let nibbles = SCOPES
            .iter()
            .rev()
            .fold(0, |nibbles, &scope| nibbles << 4 | scope as u32);
        let (nibbles, number) = (self.word(nibbles), self.value(arg));
        let shift = self.word_by(Op::ShiftLeftLogical, number, 2);
        let shifted = self.emit(Op::ShiftRightLogical, Type::I32, &[nibbles, shift]);
        self.word_by(Op::BitwiseAnd, shifted, 15)
    }

    /// The flags for local and global memory move up by eight bits, and that for images by nine.
    fn fence_semantics(&mut self, flags: Value, order: MemorySemantics) -> Word {
        if let Some(flags) = self.module.as_u64(flags).map(|flags| flags as u32) {
            return self.word((flags & 3) << 8 | (flags & 4) << 9 | order.bits());
        }
        let flags = self.value(flags);
        let parts = [(3, 8), (4, 9)].map(|(mask, shift)| {
            let masked = self.word_by(Op::BitwiseAnd, flags, mask);
            self.word_by(Op::ShiftLeftLogical, masked, shift)
        });
        let memory = self.emit(Op::BitwiseOr, Type::I32, &parts);
        self.word_by(Op::BitwiseOr, memory, order.bits())
    }

    pub(super) fn barrier(&mut self, scope: Scope, args: &[Value]) -> Word {
        let semantics = self.fence_semantics(args[0], MemorySemantics::SEQUENTIALLY_CONSISTENT);
        let operands = [
            self.word(scope as u32),
            self.scope_argument(args.get(1), scope),
            semantics,
        ];
        self.statement(Op::ControlBarrier, &operands)
    }

    pub(super) fn fence(&mut self, order: Option<MemorySemantics>, args: &[Value]) -> Word {
        let order = order.unwrap_or_else(|| self.order_argument(args.get(1)));
        let operands = [
            self.scope_argument(args.get(2), Scope::Workgroup),
            self.fence_semantics(args[0], order),
        ];
        self.statement(Op::MemoryBarrier, &operands)
    }

    pub(super) fn fence_flags(&mut self, pointer: Value) -> Word {
        if self.storage_class(pointer) != Some(StorageClass::Generic) {
            return self.fail("its argument must be a generic pointer");
        }
        let pointer = self.value(pointer);
        let semantics = self.emit(Op::GenericPtrMemSemantics, Type::I32, &[pointer]);
        self.word_by(Op::ShiftRightLogical, semantics, 8)
    }

    /// The atomics of OpenCL 1.2 are relaxed; those of C11 have their order and scope last.
    pub(super) fn atomic_builtin(&mut self, mut op: Op, is_c11: bool, args: &[Value]) -> Word {
        if op == Op::AtomicCompareExchange {
            return self.compare_exchange(is_c11, args);
        }
        let takes_value = !matches!(
            op,
            Op::AtomicLoad
                | Op::AtomicIIncrement
                | Op::AtomicIDecrement
                | Op::AtomicFlagTestAndSet
                | Op::AtomicFlagClear
        );
        let (ty, rest) = (
            atomic_type(self.f, self.inst, op, args.get(1)),
            &args[1 + usize::from(takes_value)..],
        );
        let order = if is_c11 {
            self.order_argument(rest.first())
        } else {
            MemorySemantics::RELAXED
        };
        let mut operands = Operands::from_slice(&[
            self.argument(0),
            self.scope_argument(rest.get(1), Scope::Device),
            self.semantics(order),
        ]);
        operands.extend(takes_value.then(|| self.value(args[1])));
        if op == Op::AtomicISub && ty.is_float() {
            (op, operands[3]) = (
                Op::AtomicFAddEXT,
                self.emit(Op::FNegate, ty, &operands[3..]),
            );
        }
        self.require_atomic(op, ty);
        match op {
            Op::AtomicStore | Op::AtomicFlagClear => self.statement(op, &operands),
            Op::AtomicFlagTestAndSet => {
                let was_set = self.emit(op, Type::I1, &operands);
                self.truth_result(was_set)
            }
            _ => self.result(op, &operands),
        }
    }

    /// That of C11 has the expected value in memory, and says whether it found it.
    fn compare_exchange(&mut self, is_c11: bool, args: &[Value]) -> Word {
        let (given, mut new) = (self.f.ty(args[2]), self.value(args[2]));
        let Some(bits) = u32::try_from(self.module.bit_size(given))
            .ok()
            .filter(|&bits| is_machine_width(bits))
        else {
            return self.fail(ODD_ATOMIC);
        };
        let ty = Type::int(bits);
        if given != ty && is_c11 {
            new = self.emit(Op::Bitcast, ty, &[new]);
        }
        self.require_atomic(Op::AtomicCompareExchange, ty);
        let (object, scope) = (
            self.pointer_to(args[0], Typed::new(ty)),
            self.scope_argument(args.get(5), Scope::Device),
        );
        if !is_c11 {
            let (relaxed, expected) = (self.word(0), self.value(args[1]));
            return self.result(
                Op::AtomicCompareExchange,
                &[object, scope, relaxed, relaxed, new, expected],
            );
        }
        let failure = match self.order_argument(args.get(4)) {
            MemorySemantics::RELEASE => MemorySemantics::RELAXED,
            MemorySemantics::ACQUIRE_RELEASE => MemorySemantics::ACQUIRE,
            order => order,
        };
        let [success, failure] = [at_least(self.order_argument(args.get(3)), failure), failure]
            .map(|order| self.semantics(order));
        let slot = self.pointer_to(args[1], Typed::new(ty));
        let expected = self.emit(Op::Load, ty, &[slot]);
        let old = self.emit(
            Op::AtomicCompareExchange,
            ty,
            &[object, scope, success, failure, new, expected],
        );
        let swapped = self.emit(Op::IEqual, Type::I1, &[old, expected]);
        if self.is_private(args[1]) {
            self.statement(Op::Store, &[slot, old]);
        } else {
            // An exchange that succeeds may hand the slot to another work-item, as a push onto a
            // list does.
            let (failed, merge) = (self.fresh_label(), self.fresh_label());
            self.statement(Op::BranchConditional, &[swapped, merge, failed]);
            self.begin(failed);
            self.statement(Op::Store, &[slot, old]);
            self.statement(Op::Branch, &[merge]);
            self.begin(merge);
        }
        self.truth_result(swapped)
    }

    /// Whether a pointer is known to be to memory that no other work-item can reach.
    fn is_private(&self, pointer: Value) -> bool {
        let cast = self.f.defined_by(pointer, Opcode::AddrSpaceCast);
        let pointer = cast.map_or(pointer, |cast| self.f.operand(cast, 0));
        self.storage_class(pointer) == Some(StorageClass::Function)
    }
}
