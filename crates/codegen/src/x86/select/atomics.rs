//! Atomic operations on integers and pointers.
//!
//! On x86 every load acquires and every store releases. What is left to do is to keep a store before
//! a later load. Accesses that no instruction makes atomic go to the compiler's `libatomic`.

use planish_ir::{Align, AtomicOrdering, Code, InstId, Op, RmwOp, SyncScope, Type, Value};

use super::emitting::{emit, pin};
use super::values::Parts;
use super::{Selector, operation_size};
use crate::machine::{Address, Anchor, Reg, Traits};
use crate::x86::registers::{Condition, RAX, RBX, RCX, RDX, RSP};
use crate::x86::table::Mnemonic;

/// C's number for `memory_order_seq_cst`, which serves for all orderings.
const SEQUENTIAL: i64 = 5;

impl Selector<'_> {
    /// Whether one plain instruction makes the access.
    pub(super) fn is_native_atomic(&self, op: Op, ty: Type) -> bool {
        self.module.store_size(ty) <= op.align().bytes().min(8)
    }

    fn size_of(&self, value: Value) -> u8 {
        self.module.store_size(self.f.ty(value)) as u8
    }

    /// Says whether it has selected anything. If not, a plain store does.
    pub(super) fn select_atomic_store(&mut self, inst: InstId) -> bool {
        let op = self.f.op(inst);
        let [value, pointer] = [0, 1].map(|index| self.f.operand(inst, index));
        if !self.is_native_atomic(op, self.f.ty(value)) {
            let copy = self.copy_on_stack(value);
            let copy = self.address_in_register(copy);
            self.call_atomic("__atomic_store", self.f.ty(value), pointer, &[copy]);
            return true;
        }
        if op.access().ordering != AtomicOrdering::SeqCst {
            return false;
        }
        let address = self.access_address(pointer);
        let exchange = self
            .inst(Mnemonic::Xchg, self.size_of(value))
            .first(self.reg(value));
        self.compute(exchange.memory(address));
        true
    }

    pub(super) fn select_fence(&mut self, inst: InstId) {
        let access = self.f.op(inst).access();
        let fence =
            if access.ordering == AtomicOrdering::SeqCst && access.scope == SyncScope::SYSTEM {
                // This is quicker than `mfence`, and changes nothing.
                let top = Address::based_on(RSP);
                Mnemonic::Or
                    .sized(4)
                    .memory(top)
                    .immediate(0)
                    .with(Traits::ATOMIC | Traits::EFFECT)
            } else {
                Mnemonic::Barrier.sized(0)
            };
        self.push(fence);
    }

    pub(super) fn select_read_modify_write(&mut self, inst: InstId) {
        let [pointer, value] = [0, 1].map(|index| self.f.operand(inst, index));
        let size = self.size_of(value);
        let address = self.access_address(pointer);
        let mut operand = self.reg(value);
        let is_used = self.local(inst).use_count > 0;
        let mnemonic = match self.f.op(inst).access().rmw {
            RmwOp::Xchg => Mnemonic::Xchg,
            RmwOp::Add if is_used => Mnemonic::Xadd,
            RmwOp::Sub if is_used => {
                operand = emit!(self, Neg, operation_size(8 * u32::from(size)), operand);
                Mnemonic::Xadd
            }
            RmwOp::Add => Mnemonic::Add,
            RmwOp::Sub => Mnemonic::Sub,
            RmwOp::And => Mnemonic::And,
            RmwOp::Or => Mnemonic::Or,
            RmwOp::Xor => Mnemonic::Xor,
            _ => unreachable!("the others have become loops"),
        };
        if matches!(mnemonic, Mnemonic::Xchg | Mnemonic::Xadd) {
            // An exchange is locked by itself.
            let lock = if mnemonic == Mnemonic::Xadd {
                Traits::ATOMIC
            } else {
                Traits::empty()
            };
            let old = self.compute(
                self.inst(mnemonic, size)
                    .first(operand)
                    .memory(address)
                    .with(lock),
            );
            return self.define(inst, old);
        }
        let update = mnemonic
            .sized(size)
            .memory(address)
            .with(Traits::ATOMIC | Traits::EFFECT);
        self.push(match self.as_immediate(operand.into(), size) {
            Some(immediate) => update.immediate(immediate),
            None => update.first(operand),
        });
    }

    pub(super) fn select_compare_exchange(&mut self, inst: InstId) {
        let [pointer, expected, new] = [0, 1, 2].map(|index| self.f.operand(inst, index));
        let ty = self.f.ty(expected);
        if !crate::x86::legality::has_compare_exchange(
            self.module,
            self.f.op(inst),
            ty,
            self.features,
        ) {
            return self.compare_exchange_by_library(inst);
        }
        let size = self.size_of(expected);
        let address = self.access_address(pointer);
        let [expected, new] = [expected, new].map(|value| self.parts(value));
        let locked = |mnemonic: Mnemonic| {
            mnemonic
                .sized(size.min(8))
                .memory(address)
                .with(Traits::ATOMIC)
        };
        let mut results = if size == 16 {
            let inputs = [
                pin(expected[0], RAX),
                pin(expected[1], RDX),
                pin(new[0], RBX),
                pin(new[1], RCX),
            ];
            Parts::from_slice(&self.compute_pinned(
                locked(Mnemonic::Cmpxchg16b),
                &inputs,
                [RAX, RDX],
            ))
        } else {
            // If it succeeds it does not write the register, so the upper half is not cleared.
            let expected = self.zero_extend(expected[0], 8 * u32::from(size.max(4)), 8);
            let exchange = locked(Mnemonic::Cmpxchg).first(new[0]);
            Parts::from_slice(&self.compute_pinned(exchange, &[pin(expected, RAX)], [RAX]))
        };
        results.push(self.boolean(Condition::EQUAL));
        self.define_parts(inst, &results);
    }

    fn slot_for(&mut self, ty: Type) -> Address {
        let size = self.module.store_size(ty) as u32;
        Address::at(Anchor::Slot(
            self.function.add_slot(size, Align::from_log2(4)),
        ))
    }

    fn copy_on_stack(&mut self, value: Value) -> Address {
        let address = self.slot_for(self.f.ty(value));
        self.store_operand(address, value);
        address
    }

    /// These functions take the size, the address, pointers to the values, and orderings.
    fn call_atomic(&mut self, name: &str, ty: Type, pointer: Value, values: &[Reg]) -> Reg {
        let mut arguments = Parts::new();
        arguments.push(self.number_in_register(self.module.store_size(ty) as i64));
        arguments.push(self.reg(pointer));
        arguments.extend_from_slice(values);
        arguments.extend(values.iter().map(|_| self.number_in_register(SEQUENTIAL)));
        self.call_library(name, &arguments)
    }

    pub(super) fn load_by_library(&mut self, inst: InstId) {
        let ty = self.f.op(inst).ty;
        let slot = self.slot_for(ty);
        let pointer = self.address_in_register(slot);
        self.call_atomic("__atomic_load", ty, self.f.operand(inst, 0), &[pointer]);
        let parts = self.load_value(slot, ty, Align::ONE);
        self.define_parts(inst, &parts);
    }

    fn compare_exchange_by_library(&mut self, inst: InstId) {
        let ty = self.f.ty(self.f.operand(inst, 1));
        let slots = [1, 2].map(|index| self.copy_on_stack(self.f.operand(inst, index)));
        let pointers = slots.map(|slot| self.address_in_register(slot));
        let succeeded = self.call_atomic(
            "__atomic_compare_exchange",
            ty,
            self.f.operand(inst, 0),
            &pointers,
        );
        let mut parts = self.load_value(slots[0], ty, Align::ONE);
        parts.push(succeeded);
        self.define_parts(inst, &parts);
    }
}
