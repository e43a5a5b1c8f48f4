//! Which slots are still to be looked at, and what the others wait for.

use planish_analysis::strip_constant_offset;
use planish_ir::{Editor, EntitySet, InstId, Opcode, Value};

use super::pieces::CopiedBytes;

/// A slot that cannot be split as long as an instruction stays as it is.
#[derive(Clone, Copy)]
pub(super) struct Blocked {
    slot: InstId,
    blocker: InstId,
    /// How many operands of the blocker were no constants.
    variable_operands: usize,
    /// Whether all that writes the slot is known.
    pub(super) is_only_read: bool,
}

fn count_variable_operands(f: &Editor, inst: InstId) -> usize {
    let operands = f.operands(inst).iter();
    operands.filter(|operand| !operand.is_constant()).count()
}

impl Blocked {
    /// Anything may be done to the slot through `blocker`.
    pub(super) fn by_escape(f: &Editor, slot: InstId, blocker: InstId) -> Blocked {
        Blocked {
            slot,
            blocker,
            variable_operands: count_variable_operands(f, blocker),
            is_only_read: false,
        }
    }

    /// Any part of the slot may be read through `blocker`.
    pub(super) fn by_reader(f: &Editor, slot: InstId, blocker: InstId) -> Blocked {
        Blocked {
            is_only_read: true,
            ..Blocked::by_escape(f, slot, blocker)
        }
    }

    /// Whether the blocker has gone, or one of its indices or sizes may have become known.
    fn is_worth_retrying(&self, f: &Editor) -> bool {
        !f.is_placed(self.blocker)
            || count_variable_operands(f, self.blocker) < self.variable_operands
    }
}

#[derive(Default)]
pub(super) struct Worklist {
    stack: Vec<InstId>,
    is_on_stack: EntitySet<InstId>,
    /// Slots that wait for the ones that they are copied to and from.
    postponed: Vec<InstId>,
    /// Whether those get their turn in this round.
    takes_postponed: bool,
    blocked: Vec<Blocked>,
}

impl Worklist {
    pub(super) fn push(&mut self, slot: InstId) {
        if self.is_on_stack.insert(slot) {
            self.stack.push(slot);
        }
    }

    /// Pushes the slot that a pointer leads into, if it does.
    pub(super) fn push_slot_of(&mut self, f: &Editor, pointer: Value) {
        let (mut base, _, _) = strip_constant_offset(f, pointer);
        if let Some(cast) = f.defined_by(base, Opcode::AddrSpaceCast) {
            (base, _, _) = strip_constant_offset(f, f.operand(cast, 0));
        }
        if let Some(slot) = f.defined_by(base, Opcode::Alloca)
            && f.block_of(slot) == f.entry()
        {
            self.push(slot);
        }
    }

    /// Has a slot looked at again when there is nothing else to do.
    pub(super) fn postpone(&mut self, slot: InstId) {
        self.postponed.push(slot);
    }

    /// Says whether there is anything to do.
    pub(super) fn start_round(&mut self) -> bool {
        self.takes_postponed = self.stack.is_empty();
        !self.stack.is_empty() || !self.postponed.is_empty()
    }

    /// The next slot of this round, and whether it may still be postponed.
    pub(super) fn pop(&mut self) -> Option<(InstId, CopiedBytes)> {
        if let Some(slot) = self.stack.pop() {
            self.is_on_stack.remove(slot);
            return Some((slot, CopiedBytes::MayWait));
        }
        if !self.takes_postponed {
            return None;
        }
        Some((self.postponed.pop()?, CopiedBytes::DecideNow))
    }

    pub(super) fn add_blocked(&mut self, blocked: Blocked) {
        self.blocked.push(blocked);
    }

    pub(super) fn blocked_count(&self) -> usize {
        self.blocked.len()
    }

    /// Pushes the slots whose blockers have changed.
    pub(super) fn retry_blocked(&mut self, f: &Editor) {
        let mut blocked = std::mem::take(&mut self.blocked);
        for freed in blocked.extract_if(.., |blocked| blocked.is_worth_retrying(f)) {
            self.push(freed.slot);
        }
        self.blocked = blocked;
    }

    /// Forgets all blocked slots, and gives those that only readers have blocked.
    pub(super) fn take_slots_with_readers(&mut self, f: &Editor) -> Vec<InstId> {
        let mut slots: Vec<InstId> = self
            .blocked
            .drain(..)
            .filter(|blocked| blocked.is_only_read && f.is_placed(blocked.slot))
            .map(|blocked| blocked.slot)
            .collect();
        slots.sort_unstable();
        slots.dedup();
        slots
    }
}
