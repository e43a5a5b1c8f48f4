//! Calls, returns, and what else is one instruction to the allocator but several to the processor.

use planish_ir::GlobalId;

use super::{Emitter, InvokeMarks};
use crate::code::{Referent, RelocationKind};
use crate::machine::{Address, Anchor, FIRST, Inst, Kind, SECOND, Traits};
use crate::x86::encode::{CALL, JUMP, RETURN};
use crate::x86::registers::{Condition, R11, RAX, RBP, RCX, RDX, RSP};
use crate::x86::table::Mnemonic;

/// `lea rdi, [rip + variable]` and `call`, with the padding by which a linker knows the pair.
const THREAD_LOOKUP_ADDRESS: [u8; 8] = [0x66, 0x48, 0x8d, 0x3d, 0, 0, 0, 0];
const THREAD_LOOKUP_PADDING: [u8; 3] = [0x66, 0x66, 0x48];

impl Emitter<'_> {
    pub(super) fn write_pseudo(&mut self, inst: &Inst, keeps_flags: bool) {
        let result = inst.result;
        match Mnemonic::of(inst) {
            Mnemonic::Entry | Mnemonic::End | Mnemonic::Barrier => {}
            Mnemonic::Asm => self.write_statement(&self.statements[inst.immediate as usize]),
            Mnemonic::MovImm if inst.long_immediate_value() == 0 && !keeps_flags => {
                self.clear(result)
            }
            Mnemonic::MovImm => self.load_number(result, inst.long_immediate_value()),
            Mnemonic::Zero => self.clear(result),
            Mnemonic::Ones => self.encode(
                Mnemonic::Pcmpeqd
                    .sized(inst.size)
                    .to(result)
                    .first(result)
                    .second(result),
            ),
            Mnemonic::Set => {
                self.load_number(result, 0);
                let mut set = Mnemonic::SetByte.sized(1).second(result);
                set.condition = inst.condition;
                self.encode(set);
            }
            Mnemonic::MoveIf => self.unless(!Condition(inst.condition), |emitter| {
                emitter.copy(result, inst.uses[SECOND], inst.size)
            }),
            Mnemonic::CheckGuard => {
                self.unless(Condition::EQUAL, |emitter| emitter.transfer_to(CALL, inst))
            }
            Mnemonic::Ret => {
                self.clear_upper_halves(inst);
                self.write_epilogue();
                self.memory.buffer.bytes.push(RETURN);
            }
            Mnemonic::TailCall => self.write_tail_call(inst),
            Mnemonic::GrowStack => self.grow_stack(inst),
            Mnemonic::LongJump => {
                self.copy(RBP, RCX, 8);
                self.copy(RSP, RDX, 8);
                self.encode(Mnemonic::JmpIndirect.sized(8).second(RAX));
            }
            other => unreachable!("{other:?} is written as a call"),
        }
    }

    /// Jumps over what `write` writes, if the condition holds.
    fn unless(&mut self, condition: Condition, write: impl FnOnce(&mut Self)) {
        let after = self.memory.buffer.new_label();
        self.branch(condition, after);
        write(self);
        self.memory.buffer.bind(after);
    }

    /// Code without VEX is slow while the upper halves of the vector registers are in use.
    fn clear_upper_halves(&mut self, exit: &Inst) {
        let mut passed = self.function.pinned_inputs(exit).iter();
        if self.clears_upper_halves
            && passed.all(|pin| self.function.kind(pin.value) != Kind::Vector32)
        {
            self.encode(Mnemonic::Vzeroupper.sized(16));
        }
    }

    /// A call or a jump to the global that is an instruction's anchor.
    fn transfer_to(&mut self, opcode: u8, inst: &Inst) {
        self.transfer_to_global(opcode, callee_of(inst));
    }

    fn transfer_to_global(&mut self, opcode: u8, id: GlobalId) {
        self.memory.buffer.bytes.extend([opcode, 0, 0, 0, 0]);
        self.relocate(4, RelocationKind::Call, Referent::Global(id), -4);
    }

    /// For an instruction that is a call to the allocator, or that has an edge for exceptions.
    pub(super) fn write_call(&mut self, inst: &Inst, block: usize) {
        self.clear_upper_halves(inst);
        let start = self.memory.buffer.mark();
        match Mnemonic::of(inst) {
            Mnemonic::Call => self.transfer_to(CALL, inst),
            Mnemonic::CallIndirect => self.encode(*inst),
            Mnemonic::ThreadLookup => {
                self.memory.buffer.bytes.extend(THREAD_LOOKUP_ADDRESS);
                self.relocate(
                    4,
                    RelocationKind::ThreadLookup,
                    Referent::Global(callee_of(inst)),
                    -4,
                );
                self.memory.buffer.bytes.extend(THREAD_LOOKUP_PADDING);
                self.transfer_to_global(CALL, self.context.library_function("__tls_get_addr"));
            }
            Mnemonic::SetJump => self.write_set_jump(),
            _ => return,
        }
        let may_extend = std::mem::replace(&mut self.may_extend_invoke, inst.has(Traits::INVOKE));
        if !inst.has(Traits::INVOKE) {
            return;
        }
        let end = self.memory.buffer.mark();
        let edge = self.function.blocks[block].edges.end() - 1;
        let last_pad = self
            .memory
            .invokes
            .last()
            .map(|last| self.label_of_edge(last.edge));
        let has_same_pad = last_pad == Some(self.label_of_edge(edge));
        match self.memory.invokes.last_mut() {
            Some(last) if may_extend && has_same_pad => last.end = end,
            _ => self.memory.invokes.push(InvokeMarks { start, end, edge }),
        }
    }

    fn write_tail_call(&mut self, inst: &Inst) {
        self.clear_upper_halves(inst);
        self.write_epilogue();
        let jump = Mnemonic::JmpIndirect.sized(8);
        match inst.anchor() {
            Anchor::Global(_) => self.transfer_to(JUMP, inst),
            Anchor::None => self.encode(jump.second(inst.uses[SECOND])),
            _ => self.encode(jump.memory(inst.address())),
        }
    }

    /// The buffer is in rcx. The result is zero at first, and one after a jump back.
    fn write_set_jump(&mut self) {
        let [resumed, after] = [(); 2].map(|()| self.memory.buffer.new_label());
        self.load_address_of_label(RAX, resumed);
        self.store(Address::based_on(RCX).plus(8), RAX, Kind::General);
        self.clear(RAX);
        self.memory.buffer.branch(None, after);
        self.memory.buffer.bind(resumed);
        self.load_number(RAX, 1);
        self.memory.buffer.bind(after);
    }

    fn grow_stack(&mut self, inst: &Inst) {
        let subtract = |from| {
            Mnemonic::Sub
                .sized(8)
                .to(from)
                .first(from)
                .second(inst.uses[FIRST])
        };
        if let Some(interval) = self.context.probe_interval {
            self.copy(R11, RSP, 8);
            self.encode(subtract(R11));
            self.probe_down_to(R11, interval);
        } else {
            self.encode(subtract(RSP));
        }
        self.align_stack();
    }
}

fn callee_of(inst: &Inst) -> GlobalId {
    match inst.anchor() {
        Anchor::Global(id) => id,
        _ => unreachable!("a direct call"),
    }
}
