//! Stores and fences that change nothing, and stores that two blocks have in common.

use planish_analysis::have_same_type_tag;
use planish_ir::{AtomicOrdering, Attachments, Code, InstId, Opcode, Value, View};
use planish_transform::{retype_store, sink_common};

use super::contents::Contents;
use crate::instcombine::{Combiner, Rewrite};

/// Whether a fence with one ordering does all that a fence with the other does.
fn is_at_least_as_strong(ordering: AtomicOrdering, other: AtomicOrdering) -> bool {
    match ordering {
        AtomicOrdering::SeqCst => true,
        AtomicOrdering::AcqRel => other != AtomicOrdering::SeqCst,
        _ => ordering == other,
    }
}

impl Combiner<'_, '_> {
    pub(in crate::instcombine) fn store(&mut self, store: InstId) -> Rewrite {
        let View::Store { value, address } = self.f.view(store) else {
            return None;
        };
        if !self.f.op(store).is_unordered() {
            return None;
        }
        if self.f.is_empty_access(store) {
            return self.erase();
        }
        if self.is_invalid_address(address) {
            return self.undefined_behaviour();
        }
        // Whatever memory holds refines poison. It does not refine `undef`, as it may be poison.
        if value.is_poison()
            || self.is_in_constant_global(address)
            || self.stores_what_is_there(store, value, address)
        {
            return self.erase();
        }
        self.store_without_cast(store, value)
            .or_else(|| self.erase_overwritten_store(store, value, address))
            .or_else(|| self.access_without_null(1))
    }

    /// ```text
    /// %x = load i32, ptr %p
    /// store i32 %x, ptr %p            (erased)
    /// ```
    fn stores_what_is_there(&mut self, store: InstId, value: Value, address: Value) -> bool {
        let Some(load) = self.f.defined_by(value, Opcode::Load) else {
            return false;
        };
        let is_same_address =
            self.bytes_after(self.f.operand(load, 0), self.split_address(address)) == Some(0);
        if !is_same_address || !self.f.op(store).is_simple() {
            return false;
        }
        // With another tag, the store gives the memory another type.
        let tags = |access| self.f.notes(access).attachments;
        if !have_same_type_tag(self.module, tags(load), tags(store)) {
            return false;
        }
        let contents = self.contents_at(address, self.ty(value), Attachments::NONE);
        matches!(contents, Some(Contents::Value { access, .. }) if access == load)
    }

    /// ```text
    /// %y = bitcast float %x to i32
    /// store i32 %y, ptr %p            store float %x, ptr %p
    /// ```
    fn store_without_cast(&mut self, store: InstId, value: Value) -> Rewrite {
        let source = self.source(value, Opcode::Bitcast)?;
        if !self.can_retype_access(store, self.ty(value), self.ty(source)) {
            return None;
        }
        retype_store(self.f, store, source);
        Some(store.into())
    }

    /// Erases an earlier store to the same address, if only stores lie between the two.
    ///
    /// ```text
    /// store i8 1, ptr %p              (erased)
    /// store i32 2, ptr %p
    /// ```
    fn erase_overwritten_store(&mut self, store: InstId, value: Value, address: Value) -> Rewrite {
        let address = self.split_address(address);
        let size = self.module.fixed_store_size(self.ty(value))?;
        let is_unordered_store =
            |&inst: &InstId| self.f.opcode(inst) == Opcode::Store && self.f.op(inst).is_unordered();
        let is_overwritten = |&earlier: &InstId| {
            if self.bytes_after(self.f.operand(earlier, 1), address) != Some(0) {
                return false;
            }
            let earlier_type = self.ty(self.f.operand(earlier, 0));
            let earlier_size = self.module.fixed_store_size(earlier_type);
            let loses_atomicity = self.f.op(store).is_simple() && !self.f.op(earlier).is_simple();
            earlier_size.is_some_and(|earlier_size| earlier_size <= size) && !loses_atomicity
        };
        let overwritten = self
            .earlier_accesses()
            .take_while(is_unordered_store)
            .find(is_overwritten)?;
        self.f.erase(overwritten);
        Some(store.into())
    }

    /// If the two predecessors of a block end with a store to one address, the block does the
    /// store. `branch` ends one of them.
    ///
    /// ```text
    /// a: store i32 1, ptr %p          join: %v = phi i32 [ 1, %a ], [ 2, %b ]
    /// b: store i32 2, ptr %p                store i32 %v, ptr %p
    /// ```
    pub(in crate::instcombine) fn merge_stores(&mut self, branch: InstId) -> Rewrite {
        let last = self.f.previous_inst(branch)?;
        if self.f.opcode(last) != Opcode::Store || !self.f.op(last).is_simple() {
            return None;
        }
        let join = self.f.operand(branch, 0).block();
        if self.f.predecessor_count(join) != 2 || !sink_common(self.f, join, |_, _| true) {
            return None;
        }
        // The stores before those may be alike too.
        for predecessor in self.f.predecessors(join) {
            self.worklist.push(self.f.terminator(predecessor));
        }
        Some(branch.into())
    }

    /// Erases a fence right next to one that is at least as strong.
    ///
    /// ```text
    /// fence acquire                   (erased)
    /// fence seq_cst
    /// ```
    pub(in crate::instcombine) fn fence(&mut self, fence: InstId) -> Rewrite {
        // Metadata may narrow what a fence orders.
        let is_plain_fence = |inst: InstId| {
            self.f.opcode(inst) == Opcode::Fence
                && self.f.notes(inst).attachments == Attachments::NONE
        };
        let own = self.f.op(fence).access();
        let covers = |neighbour: InstId| {
            if !is_plain_fence(neighbour) {
                return false;
            }
            let other = self.f.op(neighbour).access();
            other.scope == own.scope && is_at_least_as_strong(other.ordering, own.ordering)
        };
        let is_covered = self.f.next_inst(fence).is_some_and(covers)
            || self.f.previous_inst(fence).is_some_and(covers);
        if is_covered && is_plain_fence(fence) {
            return self.erase();
        }
        None
    }
}
