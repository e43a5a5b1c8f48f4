//! Sets the frame up and takes it down. The rules for unwinding are right at every instruction.

use super::Emitter;
use crate::code::FrameRule;
use crate::machine::{Address, Kind, Reg};
use crate::x86::registers::{Condition, RBP, RSP, dwarf_number};
use crate::x86::table::Mnemonic;

/// What the rules for unwinding say at the end of the code so far.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unwinding {
    Frameless,
    Framed,
    /// After an epilogue. The registers are said to be saved still, which is true until the return,
    /// since nothing overwrites the red zone.
    Left,
}

impl Emitter<'_> {
    fn add_rule(&mut self, rule: FrameRule) {
        self.memory
            .frame_rules
            .push((self.memory.buffer.mark(), rule));
    }

    fn frame_is_above(&mut self, register: Reg, offset: u32) {
        let register = dwarf_number(register);
        self.add_rule(FrameRule::FrameAddress { register, offset });
    }

    /// The stack pointer is now so many bytes below the frame's address.
    fn note_depth(&mut self, depth: u32) {
        if !self.frame.has_pointer {
            self.frame_is_above(RSP, depth);
        }
    }

    fn note_saved(&mut self, register: Reg, below: u32) {
        let register = dwarf_number(register);
        self.add_rule(FrameRule::Saved { register, below });
    }

    /// The general registers that the frame holds, with their distances from its address.
    fn pushed_registers(&self) -> impl Iterator<Item = (Reg, u32)> + use<> {
        let pointer = self.frame.has_pointer.then_some(RBP);
        pointer
            .into_iter()
            .chain(self.frame.pushed)
            .zip((16..).step_by(8))
    }

    /// Makes the rules those of the inside of a block.
    pub(super) fn start_piece(&mut self, block: usize) {
        let wanted = if self.frame.is_frameless[block] {
            Unwinding::Frameless
        } else {
            Unwinding::Framed
        };
        let old = std::mem::replace(&mut self.unwinding, wanted);
        if old == wanted || self.frame.bytes == 8 {
            return;
        }
        if wanted == Unwinding::Frameless {
            self.frame_is_above(RSP, 8);
            for (register, _) in self.pushed_registers() {
                let register = dwarf_number(register);
                self.add_rule(FrameRule::Unchanged { register });
            }
            return;
        }
        if self.frame.has_pointer {
            self.frame_is_above(RBP, 16);
        }
        self.note_depth(self.frame.bytes);
        if old == Unwinding::Frameless {
            for (register, below) in self.pushed_registers() {
                self.note_saved(register, below);
            }
        }
    }

    fn move_stack(&mut self, mnemonic: Mnemonic, bytes: u32) {
        self.encode(mnemonic.sized(8).to(RSP).first(RSP).immediate(bytes as i32));
    }

    pub(super) fn write_prologue(&mut self) {
        let frame = self.frame;
        for (register, depth) in self.pushed_registers() {
            self.encode(Mnemonic::Push.sized(8).first(register));
            let is_pointer = frame.has_pointer && register == RBP;
            if is_pointer {
                self.frame_is_above(RSP, depth);
            }
            self.note_depth(depth);
            self.note_saved(register, depth);
            if is_pointer {
                self.copy(RBP, RSP, 8);
                self.frame_is_above(RBP, depth);
            }
        }
        let rest = frame.bytes - frame.pushed_bytes;
        if let Some((bottom, interval)) = frame.probe_register.zip(self.context.probe_interval) {
            self.encode(
                Mnemonic::Lea
                    .sized(8)
                    .to(bottom)
                    .memory(Address::based_on(RSP).plus(-(rest as i32))),
            );
            if !frame.has_pointer {
                self.frame_is_above(bottom, frame.bytes);
            }
            self.probe_down_to(bottom, interval);
            self.note_depth(frame.bytes);
        } else if rest > 0 {
            self.move_stack(Mnemonic::Sub, rest);
            self.note_depth(frame.bytes);
        }
        self.align_stack();
        self.unwinding = Unwinding::Framed;
        for &(register, distance) in &frame.saved_vectors {
            self.store(self.in_frame(distance), register, self.widest_vector());
        }
    }

    fn widest_vector(&self) -> Kind {
        Kind::vector(self.context.features.vector_bytes())
    }

    /// For calls whose arguments on the stack need more than the usual alignment.
    pub(super) fn align_stack(&mut self) {
        if let Some(align) = self.frame.extra_align {
            self.move_stack(Mnemonic::And, align.wrapping_neg());
        }
    }

    /// Moves the stack pointer down to a register, and reads at each interval on the way, so that
    /// no guard page is skipped.
    pub(super) fn probe_down_to(&mut self, bottom: Reg, interval: u32) {
        let touch = Mnemonic::Test
            .sized(8)
            .first(RSP)
            .memory(Address::based_on(RSP));
        let again = self.memory.buffer.new_label();
        self.memory.buffer.bind(again);
        self.encode(touch);
        self.move_stack(Mnemonic::Sub, interval);
        self.encode(Mnemonic::Cmp.sized(8).first(RSP).second(bottom));
        self.branch(Condition::ABOVE, again);
        self.copy(RSP, bottom, 8);
        self.encode(touch);
    }

    pub(super) fn write_epilogue(&mut self) {
        let frame = self.frame;
        if self.unwinding == Unwinding::Frameless {
            return;
        }
        for &(register, distance) in &frame.saved_vectors {
            self.load(register, self.in_frame(distance), self.widest_vector());
        }
        if frame.is_dynamic {
            self.encode(
                Mnemonic::Lea
                    .sized(8)
                    .to(RSP)
                    .memory(self.in_frame(frame.pushed_bytes)),
            );
        } else if frame.bytes > frame.pushed_bytes {
            self.move_stack(Mnemonic::Add, frame.bytes - frame.pushed_bytes);
            self.note_depth(frame.pushed_bytes);
        }
        let pushed: smallvec::SmallVec<[(Reg, u32); 8]> = self.pushed_registers().collect();
        for (register, depth) in pushed.into_iter().rev() {
            self.encode(Mnemonic::Pop.sized(8).first(register));
            if !frame.has_pointer || register == RBP {
                self.frame_is_above(RSP, depth - 8);
            }
        }
        self.unwinding = Unwinding::Left;
    }
}
