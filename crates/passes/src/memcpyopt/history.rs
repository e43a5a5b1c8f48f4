//! What last wrote a location, by a memory SSA that outlasts the edits of the pass.
//!
//! Memory SSA stays right while writes are rewritten in place or erased. Two edits need more. After
//! a write is added it is built again, and the start of a lifetime that has moved is noted here.

use std::cell::OnceCell;
use std::rc::Rc;

use planish_analysis::{
    Aliases, Analyses, Contents, Location, MemorySsa, MemoryState, Walk, allocation,
};
use planish_ir::{Editor, HashMap, InstId, Value};
use smallvec::SmallVec;

use super::accesses::starts_life_of;

/// Memory SSA may be built again for so many instructions in all, but at least so many times.
const MAX_REBUILT_INSTS: usize = 1 << 16;
const MIN_REBUILDS: usize = 8;

pub(super) struct History {
    /// Built for the first question.
    memory: OnceCell<Rc<MemorySsa>>,
    rebuilds_left: usize,
    /// For each alloca, the starts of its life that `memory` does not have.
    new_starts: HashMap<Value, SmallVec<[InstId; 1]>>,
}

impl History {
    pub(super) fn new(f: &Editor) -> History {
        History {
            memory: OnceCell::new(),
            rebuilds_left: (MAX_REBUILT_INSTS / f.inst_count()).max(MIN_REBUILDS),
            new_starts: HashMap::default(),
        }
    }

    pub(super) fn may_add_write(&self) -> bool {
        self.rebuilds_left > 0
    }

    pub(super) fn note_new_write(&mut self) {
        self.rebuilds_left -= 1;
        self.memory.take();
        self.new_starts.clear();
    }

    pub(super) fn note_new_start(&mut self, alloca: Value, start: InstId) {
        self.new_starts.entry(alloca).or_default().push(start);
    }

    /// The write that a location has its bytes from when `inst` runs, if it is one on every path.
    pub(super) fn last_write(
        &self,
        f: &Editor,
        aliases: &Aliases,
        location: &Location,
        inst: InstId,
    ) -> Option<InstId> {
        match self.walk(f, aliases, location, inst, None) {
            Walk::Write(write) if !self.may_restart_after(f, location, write) => Some(write),
            _ => None,
        }
    }

    /// Whether nothing writes a location between `earlier` and `inst`, which it dominates.
    pub(super) fn is_unchanged(
        &self,
        f: &Editor,
        aliases: &Aliases,
        location: &Location,
        earlier: InstId,
        inst: InstId,
    ) -> bool {
        self.walk(f, aliases, location, inst, Some(earlier)) == Walk::Clear
            && !self.may_restart_after(f, location, earlier)
    }

    /// Whether nothing has been written to a location since its object came to life, when `inst`
    /// runs.
    pub(super) fn is_uninitialized(
        &self,
        f: &Editor,
        aliases: &Aliases,
        location: &Location,
        inst: InstId,
    ) -> bool {
        let Some(object) = f.as_inst(location.object) else {
            return false;
        };
        let starts_undefined =
            allocation(f, object).is_some_and(|new| new.contents == Contents::Uninitialized);
        if !starts_undefined || f.opcode(object).is_terminator() {
            return false;
        }
        match self.walk(f, aliases, location, inst, Some(object)) {
            Walk::Clear => true,
            Walk::Write(write) => starts_life_of(f, write) == Some(location.object),
            Walk::Blocked => false,
        }
    }

    /// Walks from `inst` back to right after `since`, or to the entry.
    fn walk(
        &self,
        f: &Editor,
        aliases: &Aliases,
        location: &Location,
        inst: InstId,
        since: Option<InstId>,
    ) -> Walk {
        let memory = self.memory.get_or_init(|| f.memory_ssa());
        let stop = since.map_or(MemoryState::ENTRY, |since| memory.after(f, since));
        memory.clobber(f, aliases, location, memory.before(inst), stop, |_| false)
    }

    /// Whether a start that the walks do not see may wipe the location after `earlier`.
    fn may_restart_after(&self, f: &Editor, location: &Location, earlier: InstId) -> bool {
        let Some(starts) = self.new_starts.get(&location.object) else {
            return false;
        };
        let may_follow =
            |&start: &InstId| f.is_placed(start) && !f.is_available(start.into(), earlier);
        starts.iter().any(may_follow)
    }
}
