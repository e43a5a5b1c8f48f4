//! Erases a store of what memory holds already.
//!
//! ```text
//! %v = load i32, ptr %p                   %v = load i32, ptr %p
//! store i32 %v, ptr %p
//! ```
//!
//! A store may give memory a new type. So `!tbaa` does not show that the stores before it went
//! elsewhere, and it is needed if the same bits were there under another type.

use planish_analysis::{MemoryState, Walk, tags};
use planish_ir::{Attachments, Code, InstId, Intrinsic, Value};

use super::available::{Available, Written};
use super::contents::{Access, Evidence, Hit};
use super::sweep::Sweep;

impl Sweep<'_, '_> {
    pub(super) fn visit_store(&mut self, store: InstId, value: Value, address: Value) {
        let mut access = self.access(store, address, self.f.ty(value));
        access.location = access.location.untyped();
        // The later loads of an invariant group may need the store to get their value from.
        let may_go = access.op.is_unordered() && access.invariant_group.is_none();
        if may_go && self.holds_already(&access, self.memory.before(store), value) {
            self.state_mut(store).number = Some(value);
            if self.is_trial {
                self.tables.trial.numbered.push(store);
            } else {
                self.f.erase(store);
            }
            return;
        }
        let state = self.memory.after(self.f, store);
        self.enter_content(&access, value, Evidence::Stored, state);
        if access.is_long() {
            self.note_long_write(address);
        }
    }

    fn holds_already(&self, store: &Access, state: MemoryState, value: Value) -> bool {
        let is_exact = |hit: &Hit| hit.content.evidence != Evidence::Forwarded;
        let Some(Hit { content, available }) = self.hits(store, state).find(is_exact) else {
            return self.f.module.is_zero(value) && self.holds_zero(store, state, value);
        };
        let has_no_type = content.evidence == Evidence::Stored && content.tags == Attachments::NONE;
        available.as_value(self.f, store.op.ty) == Some(value)
            && (has_no_type
                || tags::have_same_type_tag(self.f.module, content.tags, store.location.tags))
            && self.clobber(store, state, content.state, None) == Walk::Clear
    }

    /// Whether the bytes of a store were allocated or filled with zeros. They then have no type
    /// yet.
    fn holds_zero(&self, store: &Access, state: MemoryState, zero: Value) -> bool {
        let f = &*self.f;
        let is_zero = |available: Available| available.as_value(f, store.op.ty) == Some(zero);
        let is_untyped_fill = |write| {
            f.intrinsic(write).is_some_and(Intrinsic::is_fill)
                && !tags::has_type_tag(f.module, f.notes(write).attachments)
        };
        let Some(beginning) = self.beginning_of(store.location.object, store.op.ty) else {
            return false;
        };
        match self.clobber(store, state, beginning.state, None) {
            Walk::Clear => beginning.available.is_some_and(is_zero),
            Walk::Write(fill) if is_untyped_fill(fill) => {
                let written = Written::by(f, &self.aliases, fill, &store.location, store.op);
                matches!(written, Some(Written::Available(available)) if is_zero(available))
            }
            Walk::Write(_) | Walk::Blocked => false,
        }
    }
}
