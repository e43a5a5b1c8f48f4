//! Lays out a function's stack frame, and finds the blocks that can run before it is set up.
//!
//! ```text
//! arguments on the stack
//! ------------------------------ the frame's address, a multiple of 16
//! return address
//! the caller's rbp, if that is the frame pointer
//! saved general registers
//! saved vector registers
//! the stack protector's secret, and the buffers that it watches
//! other slots
//! what alloca takes at run time
//! arguments for calls
//! ------------------------------ rsp
//! ```

use planish_ir::{Attr, Code, FunctionRef};

use super::Context;
use super::abi::Assigner;
use super::registers::{GENERAL, R11, RBP, RBX, RSP, VECTOR};
use crate::FramePointer;
use crate::machine::{
    Anchor, Exit, Function, Inst, Reg, RegSet, SlotId, SlotRole, StackSlot, Traits,
};
use crate::regalloc::{Allocation, Location, Move, refill};
use crate::x86::table::Mnemonic;

pub(crate) const STACK_ALIGN: u32 = 16;
pub(crate) const PAGE_BYTES: u32 = 4096;
/// DWARF's numbers.
pub(crate) const STACK_POINTER_COLUMN: u8 = 7;
pub(crate) const RETURN_ADDRESS_COLUMN: u8 = 16;

/// A function that calls none may use so many bytes below the stack pointer.
const RED_ZONE: u32 = 128;
/// Offsets in the frame must fit 32 bits, with those of addresses added.
const MAX_FRAME_BYTES: u64 = 3 << 29;
/// Slots up to this size go nearest to the register that they are addressed by.
const SMALL_SLOT: u32 = 32;
/// How many copies of the prologue there may be.
const MAX_PROLOGUES: usize = 3;

/// What selection has found that bears on the frame.
#[derive(Default)]
pub(crate) struct FrameNeeds {
    pub(crate) has_calls: bool,
    pub(crate) needs_pointer: bool,
    pub(crate) uses_wide_vectors: bool,
    /// The registers of the function's result.
    pub(crate) results: RegSet,
    has_moving_stack: bool,
    outgoing_bytes: u32,
    outgoing_align: u32,
}

impl FrameNeeds {
    pub(crate) fn note_moving_stack(&mut self) {
        self.has_moving_stack = true;
        self.needs_pointer = true;
    }

    pub(crate) fn note_arguments(&mut self, arguments: &Assigner) {
        self.outgoing_bytes = self.outgoing_bytes.max(arguments.stack_bytes);
        self.outgoing_align = self.outgoing_align.max(arguments.stack_align);
        self.needs_pointer |= arguments.stack_align > STACK_ALIGN;
    }

    pub(crate) fn has_pointer(&self, context: &Context) -> bool {
        match context.frame_pointer {
            FramePointer::None => self.needs_pointer,
            FramePointer::NonLeaf => self.needs_pointer || self.has_calls,
            FramePointer::All => true,
        }
    }
}

/// Distances count down from the frame's address.
#[derive(Default)]
pub(crate) struct Frame {
    pub(super) has_pointer: bool,
    /// Without the frame pointer.
    pub(super) pushed: RegSet,
    pub(super) saved_vectors: Vec<(Reg, u32)>,
    /// The distance of the last register that is pushed.
    pub(super) pushed_bytes: u32,
    /// The distance of the stack pointer after the prologue.
    pub(super) bytes: u32,
    pub(super) outgoing_bytes: u32,
    /// What the stack pointer is rounded down to, if that is more than usual.
    pub(super) extra_align: Option<u32>,
    /// Whether the stack pointer is not always `bytes` below the frame's address.
    pub(super) is_dynamic: bool,
    /// A register that the prologue may use to touch each page, or none if it need not.
    pub(super) probe_register: Option<Reg>,
    /// For each block, whether it runs before the prologue.
    pub(super) is_frameless: Vec<bool>,
    slot_distances: Vec<u32>,
}

impl Frame {
    pub(super) fn lay_out(
        &mut self,
        f: FunctionRef,
        context: &Context,
        needs: &FrameNeeds,
        function: &Function,
        allocation: &Allocation,
    ) -> Result<(), &'static str> {
        self.has_pointer = needs.has_pointer(context);
        self.extra_align = (needs.outgoing_align > STACK_ALIGN).then_some(needs.outgoing_align);
        self.is_dynamic = needs.has_moving_stack || self.extra_align.is_some();
        self.outgoing_bytes = needs.outgoing_bytes.next_multiple_of(STACK_ALIGN);

        let scratch = if context.convention.arguments.contains(&R11) {
            RBX
        } else {
            R11
        };
        let mut written = allocation.written;
        if context.probe_interval.is_some() {
            written.insert(scratch);
        }
        let mut saved = (written & context.convention.preserved) - needs.results;
        if self.has_pointer {
            saved.remove(RBP);
        }
        self.pushed = saved & GENERAL;
        self.pushed_bytes = 8 * self.pushed.len() as u32 + if self.has_pointer { 16 } else { 8 };
        let mut distance = self.pushed_bytes;
        self.saved_vectors.clear();
        for register in saved & VECTOR {
            distance += u32::from(context.features.vector_bytes());
            self.saved_vectors.push((register, distance));
        }

        let distance = self.place_slots(function, distance.into()) + u64::from(self.outgoing_bytes);
        if distance > MAX_FRAME_BYTES {
            return Err("its stack frame is larger than 1.5 GB");
        }
        let distance = distance as u32;
        let is_leaf = !needs.has_calls && !self.is_dynamic;
        let room = if f.attrs().has(Attr::NoRedZone) {
            0
        } else {
            RED_ZONE
        };
        self.bytes = if is_leaf && distance <= self.pushed_bytes + room {
            self.pushed_bytes
        } else {
            distance.next_multiple_of(STACK_ALIGN)
        };
        let is_probed = context
            .probe_interval
            .is_some_and(|it| self.bytes - self.pushed_bytes >= it);
        self.probe_register = is_probed.then_some(scratch);

        refill(&mut self.is_frameless, function.blocks.len(), false);
        if context.is_optimizing && self.bytes > 8 && !needs.needs_pointer && !is_probed {
            self.find_frameless_blocks(function, allocation, saved);
        }
        Ok(())
    }

    /// Gives the distance of the last.
    fn place_slots(&mut self, function: &Function, mut distance: u64) -> u64 {
        refill(&mut self.slot_distances, function.slots.len(), 0);
        let has_pointer = self.has_pointer;
        let rank = |slot: &StackSlot| match slot.role {
            SlotRole::Guard => 0,
            SlotRole::Buffer => 1,
            SlotRole::Plain if (slot.size <= SMALL_SLOT) == has_pointer => 2,
            SlotRole::Plain => 3,
        };
        let has_guard = function
            .slots
            .iter()
            .any(|slot| slot.role == SlotRole::Guard);
        for turn in if has_guard { 0..4 } else { 2..4 } {
            for (index, slot) in function.slots.iter().enumerate() {
                if rank(slot) == turn && slot.owner.index() == index {
                    distance = slot.align.round_up(distance + u64::from(slot.size));
                    self.slot_distances[index] = distance as u32;
                }
            }
        }
        for (index, slot) in function.slots.iter().enumerate() {
            self.slot_distances[index] = self.slot_distances[slot.owner.index()];
        }
        distance
    }

    #[inline]
    pub(crate) fn distance_of(&self, slot: SlotId) -> u32 {
        self.slot_distances[slot.index()]
    }

    /// Such a block needs no frame, nor does anything before it, and it can lead to a return that
    /// needs none.
    fn find_frameless_blocks(
        &mut self,
        function: &Function,
        allocation: &Allocation,
        saved: RegSet,
    ) {
        let marks = &mut self.is_frameless;
        let is_free = |step: &Move| !move_needs_frame(function, step, saved);
        for (position, block) in function.blocks.iter().enumerate() {
            let comes_without = |&edge: &usize| {
                marks[function.edges[edge].from] && allocation.moves_on(edge).iter().all(is_free)
            };
            marks[position] = function.edges_into(position).iter().all(comes_without)
                && function.insts[block.insts]
                    .iter()
                    .all(|inst| !needs_frame(function, inst, saved))
                && allocation
                    .edits_in(block.insts)
                    .iter()
                    .all(|edit| is_free(&edit.step));
            if !marks[0] {
                return;
            }
        }
        let mut prologues = 0;
        for (position, block) in function.blocks.iter().enumerate().rev() {
            let edges = &function.edges[block.edges];
            let framed = edges.iter().filter(|edge| !marks[edge.to]).count();
            let returns = block.exit == Exit::Leave
                && Mnemonic::of(&function.insts[block.insts.end() - 1]) != Mnemonic::End;
            marks[position] &= returns || framed < edges.len();
            if marks[position] {
                prologues += framed;
            }
        }
        if prologues > MAX_PROLOGUES {
            marks.fill(false);
        }
    }
}

fn needs_frame(function: &Function, inst: &Inst, saved: RegSet) -> bool {
    let reserved = saved | RegSet::only(RSP);
    let clobbers = function
        .constraints_of(inst)
        .map_or(RegSet::EMPTY, |it| it.clobbers);
    inst.has(Traits::CALL | Traits::INVOKE)
        || matches!(inst.anchor(), Anchor::Slot(_) | Anchor::AboveOutgoing)
        || reserved.contains(inst.result)
        || inst.uses.contains(&RSP)
        || reserved.meets(clobbers)
}

fn move_needs_frame(function: &Function, step: &Move, saved: RegSet) -> bool {
    [step.from, step.to]
        .into_iter()
        .any(|location| match location {
            Location::Register(register) => saved.contains(register),
            Location::Slot(_) => true,
            Location::Recipe(constant) => function
                .recipe(constant)
                .is_some_and(|it| needs_frame(function, it, saved)),
        })
}
