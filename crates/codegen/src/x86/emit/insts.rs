//! Single instructions: their tied operands, their addresses, and the allocator's moves.

use super::Emitter;
use crate::buffer::Label;
use crate::code::{CodeRelocation, Referent, RelocationKind};
use crate::machine::{Address, Anchor, FIRST, Inst, Kind, Reg, SECOND, THIRD, Traits};
use crate::regalloc::{Location, Move};
use crate::x86::encode::{Hole, encode, encode_constant};
use crate::x86::features::Features;
use crate::x86::registers::{RBP, RSP, VECTOR};
use crate::x86::table::{Form, Mnemonic, Spec};

/// Added to the opcode of a fused product that overwrites its first factor, it gives the one that
/// overwrites its addend.
const OVERWRITES_ADDEND: u8 = 0x20;

impl Emitter<'_> {
    /// `keeps_flags` says whether the flags hold something after it.
    #[inline]
    pub(super) fn write_inst(&mut self, mut inst: Inst, keeps_flags: bool) {
        let spec = Spec::of(&inst);
        if inst.has(Traits::TIED) && inst.result.is_some() {
            if inst.has(Traits::HAS_UNTIED_FORM)
                && !keeps_flags
                && !inst.uses.contains(&inst.result)
            {
                return self.add_by_address(&inst);
            }
            self.tie(&mut inst);
        }
        if spec.has_condition && inst.has(Traits::SWAPPED) {
            inst.condition ^= 1;
        }
        match spec.form {
            Form::Pseudo => return self.write_pseudo(&inst, keeps_flags),
            Form::Merging => self.break_dependency(&mut inst),
            Form::Fused => self.order_fused(&mut inst),
            Form::Arithmetic if compares_register_with_zero(&inst) => {
                let register = inst.uses[SECOND];
                inst = Mnemonic::Test
                    .sized(inst.size)
                    .first(register)
                    .second(register);
            }
            Form::Unary
                if spec.mnemonic == Mnemonic::Movaps && inst.result == inst.uses[SECOND] =>
            {
                return;
            }
            Form::Unary if self.context.is_optimizing && waits_for_own_result(&inst) => {
                self.clear(inst.result)
            }
            _ => {}
        }
        self.encode(inst);
    }

    fn add_by_address(&mut self, add: &Inst) {
        let sum = Address {
            index: add.uses[SECOND],
            offset: if add.has(Traits::IMMEDIATE) {
                add.immediate
            } else {
                0
            },
            ..Address::based_on(add.uses[FIRST])
        };
        self.encode(Mnemonic::Lea.sized(add.size).to(add.result).memory(sum));
    }

    /// Brings the first operand to the register of the result.
    #[inline]
    fn tie(&mut self, inst: &mut Inst) {
        if inst.result == inst.uses[FIRST] {
            return;
        }
        if inst.result == inst.uses[SECOND] {
            debug_assert!(inst.has(Traits::SWAPPABLE) && !inst.has(Traits::MEMORY));
            return inst.swap_operands();
        }
        self.copy(inst.result, inst.uses[FIRST], inst.size);
        inst.uses[FIRST] = inst.result;
    }

    /// Copies at least so many bytes.
    #[inline]
    pub(super) fn copy(&mut self, to: Reg, from: Reg, size: u8) {
        let copy = if VECTOR.contains(to) {
            Mnemonic::Movaps.sized(size)
        } else {
            Mnemonic::Mov.sized(size.max(4))
        };
        self.encode(copy.to(to).second(from));
    }

    /// For a general register, this changes the flags.
    pub(super) fn clear(&mut self, register: Reg) {
        let xor = if VECTOR.contains(register) {
            Mnemonic::Xorps.sized(16)
        } else {
            Mnemonic::Xor.sized(4)
        };
        self.encode(xor.to(register).first(register).second(register));
    }

    pub(super) fn load_number(&mut self, register: Reg, number: i64) {
        encode_constant(register, number, &mut self.memory.buffer.bytes);
    }

    /// The instruction keeps the upper lanes of a register, and so would wait for what wrote them.
    fn break_dependency(&mut self, inst: &mut Inst) {
        let source = inst.uses[SECOND];
        let can_merge_with_source =
            source == inst.result || self.context.features.contains(Features::AVX);
        if !inst.has(Traits::MEMORY) && VECTOR.contains(source) && can_merge_with_source {
            inst.uses[FIRST] = source;
        } else {
            self.clear(inst.result);
            inst.uses[FIRST] = inst.result;
        }
    }

    /// Leaves the operand that is not overwritten, nor in memory, as the first.
    fn order_fused(&mut self, inst: &mut Inst) {
        if inst.result == inst.uses[SECOND] && !inst.has(Traits::MEMORY) {
            inst.swap_operands();
        }
        if inst.result == inst.uses[FIRST] {
            inst.uses[FIRST] = inst.uses[THIRD];
            return;
        }
        if inst.result != inst.uses[THIRD] {
            self.copy(inst.result, inst.uses[THIRD], inst.size);
        }
        inst.condition = OVERWRITES_ADDEND;
    }

    #[inline]
    pub(super) fn write_move(&mut self, step: &Move, keeps_flags: bool) {
        let slot_address = |slot| Address::at(Anchor::Slot(slot));
        match (step.from, step.to) {
            (Location::Register(from), Location::Register(to)) => {
                self.copy(to, from, step.kind.bytes())
            }
            (Location::Slot(slot), Location::Register(to)) => {
                self.load(to, slot_address(slot), step.kind)
            }
            (Location::Register(from), Location::Slot(slot)) => {
                self.store(slot_address(slot), from, step.kind)
            }
            (Location::Recipe(constant), Location::Register(to)) => {
                let recipe = self.function.recipe(constant).expect("a constant");
                self.write_inst(recipe.to(to), keeps_flags);
            }
            _ => unreachable!("one end of a move is a register"),
        }
    }

    #[inline]
    pub(super) fn load(&mut self, register: Reg, address: Address, kind: Kind) {
        let mnemonic = match kind {
            Kind::General => Mnemonic::Mov,
            Kind::Float => Mnemonic::MovsdLoad,
            Kind::Vector16 | Kind::Vector32 => Mnemonic::Movups,
        };
        self.encode(mnemonic.sized(kind.bytes()).to(register).memory(address));
    }

    #[inline]
    pub(super) fn store(&mut self, address: Address, register: Reg, kind: Kind) {
        let mnemonic = match kind {
            Kind::General => Mnemonic::MovStore,
            Kind::Float => Mnemonic::MovsdStore,
            Kind::Vector16 | Kind::Vector32 => Mnemonic::MovupsStore,
        };
        self.encode(mnemonic.sized(kind.bytes()).first(register).memory(address));
    }

    /// The place that is so many bytes below the frame's address.
    #[inline]
    pub(super) fn in_frame(&self, distance: u32) -> Address {
        let (base, own_distance) = if self.unwinding == super::Unwinding::Frameless {
            (RSP, 8)
        } else if self.frame.has_pointer {
            (RBP, 16)
        } else {
            (RSP, self.frame.bytes)
        };
        Address::based_on(base).plus(own_distance as i32 - distance as i32)
    }

    /// Writes an instruction as it is.
    #[inline]
    pub(super) fn encode(&mut self, inst: Inst) {
        self.encode_for(inst, self.context.features);
    }

    pub(super) fn encode_for(&mut self, mut inst: Inst, features: Features) {
        let start = match inst.anchor() {
            Anchor::Slot(slot) => Some(self.in_frame(self.frame.distance_of(slot))),
            Anchor::Incoming => Some(self.in_frame(0)),
            Anchor::AboveOutgoing => {
                Some(Address::based_on(RSP).plus(self.frame.outgoing_bytes as i32))
            }
            _ => None,
        };
        if let Some(start) = start {
            let address = inst.address();
            inst = inst.memory(
                Address {
                    anchor: Anchor::None,
                    base: start.base,
                    ..address
                }
                .plus(start.offset),
            );
        }
        if let Some(hole) = encode(&inst, features, &mut self.memory.buffer.bytes) {
            self.fill_hole(&inst, hole);
        }
    }

    fn fill_hole(&mut self, inst: &Inst, hole: Hole) {
        let to_end = hole.distance_to_end();
        let (kind, referent) = match inst.anchor() {
            Anchor::Constant(index) => (hole.address_kind(), Referent::Constant(index)),
            Anchor::ForeignBlock(index) => (
                hole.address_kind(),
                Referent::Block(self.function.foreign_blocks[index as usize]),
            ),
            Anchor::Block(slot) => {
                // Nothing jumps to a block that is gone, so any address will do.
                let label = self.block_labels.get(&slot).copied().unwrap_or(Label(0));
                let buffer = &mut self.memory.buffer;
                return buffer.set_distance(buffer.mark_before(to_end), buffer.mark(), label);
            }
            anchor => {
                let reference = hole.reference_to_global(anchor);
                let (kind, id) = reference.expect("the frame has no holes");
                (kind, Referent::Global(id))
            }
        };
        self.relocate(to_end, kind, referent, hole.addend(inst));
    }

    /// For a field that starts so many bytes back.
    pub(super) fn relocate(
        &mut self,
        bytes_back: u32,
        kind: RelocationKind,
        referent: Referent,
        addend: i32,
    ) {
        let relocation = CodeRelocation {
            offset: 0,
            kind,
            referent,
            addend,
        };
        self.memory
            .relocations
            .push((self.memory.buffer.mark_before(bytes_back), relocation));
    }
}

fn compares_register_with_zero(inst: &Inst) -> bool {
    Mnemonic::of(inst) == Mnemonic::Cmp
        && inst.has(Traits::IMMEDIATE)
        && inst.immediate == 0
        && !inst.has(Traits::MEMORY)
}

/// Older processors wait for the register that these instructions overwrite.
fn waits_for_own_result(inst: &Inst) -> bool {
    matches!(
        Mnemonic::of(inst),
        Mnemonic::Popcnt | Mnemonic::Lzcnt | Mnemonic::Tzcnt
    ) && !inst.uses.contains(&inst.result)
}
