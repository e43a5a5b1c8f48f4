//! Holds a checked run to the promises that are about more than one value.
//!
//! Passes rely on attributes and metadata, so an input on which the first version breaks one is no
//! counterexample. If only the second version breaks one, a pass has made or kept it wrongly. Where
//! the machine cannot tell, [`Role::Before`] takes a promise as broken, which costs a trial, and
//! [`Role::After`] takes it as kept. [`Role::Program`] is not monitored.
//!
//! | File | Promises |
//! |---|---|
//! | `calls` | `memory`, `willreturn`, `norecurse`, `nofree`, `nosync`, `returned`, a `noalias` result, `tail` |
//! | `params` | `noalias`, `captures`, `readonly` and its like, `initializes`, `dead_on_return` and its like |
//! | `scopes` | `!alias.scope` and `!noalias` |
//! | `types` | `!tbaa` and `!tbaa.struct` |
//! | `invariants` | `!invariant.load`, `!invariant.group`, constant type tags, `llvm.invariant.start` |
//! | `progress` | `mustprogress`, of functions and of loops |

mod calls;
mod invariants;
mod params;
mod progress;
mod scopes;
mod types;

use std::ops::Range;

use planish_ir::{AtomicOrdering, Attr, Code, FunctionRef, Intrinsic, Md, MdKind, ModRef, Op};

pub(crate) use params::ParamId;

use super::{Machine, Role};
use crate::lane::Lane;
use crate::memory::{Kind, ObjectId};
use crate::stop::{Flow, undefined};

#[derive(Default)]
pub(super) struct Monitor {
    calls: Vec<calls::PromisingCall>,
    params: params::Params,
    scopes: Vec<scopes::ScopedFrame>,
    types: types::TypeRelation,
    invariants: invariants::Invariants,
    progress: progress::Progress,
}

impl Monitor {
    pub(super) fn reset(&mut self) {
        *self = Monitor {
            types: std::mem::take(&mut self.types),
            ..Monitor::default()
        };
    }
}

/// Which promises about memory the instructions of a function make.
#[derive(Clone, Copy, Default)]
pub(super) struct MetadataUse {
    has_scopes: bool,
    has_invariants: bool,
}

impl MetadataUse {
    pub(super) fn of(f: FunctionRef) -> MetadataUse {
        let mut found = MetadataUse::default();
        for inst in f.all_insts() {
            found.has_invariants |= f.intrinsic(inst) == Some(Intrinsic::InvariantStart);
            for &(kind, node) in f.module.attachments(f.notes(inst).attachments) {
                found.has_scopes |= kind == MdKind::ALIAS_SCOPE || kind == MdKind::NOALIAS;
                found.has_invariants |= kind == MdKind::INVARIANT_LOAD
                    || kind == MdKind::INVARIANT_GROUP
                    || kind == MdKind::TBAA && types::is_constant_tag(f.module, node);
            }
        }
        found
    }
}

/// Some bytes of an object that are read or written through a pointer.
pub(crate) struct Access {
    pub(crate) pointer: Lane,
    pub(crate) object: ObjectId,
    pub(crate) span: Range<usize>,
    pub(crate) writes: bool,
}

/// How a frame ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Return,
    Unwind,
    LongJump,
}

fn overlap(first: &Range<usize>, second: &Range<usize>) -> bool {
    first.start < second.end && second.start < first.end
}

impl Machine<'_> {
    #[inline]
    pub(crate) fn is_monitored(&self) -> bool {
        self.role != Role::Program
    }

    /// Whether a promise that may be broken counts as broken.
    fn is_strict(&self) -> bool {
        self.role == Role::Before
    }

    /// An attachment of the instruction that runs.
    fn current_attachment(&self, kind: MdKind) -> Option<Md> {
        self.frames
            .last()?
            .code
            .function
            .attachment(self.current, kind)
    }

    /// What the calls in progress may do to an object through this pointer.
    fn allowed_access(&self, pointer: &Lane, object: ObjectId) -> ModRef {
        self.allowed_by_params(pointer, object) & self.allowed_by_calls(pointer, object)
    }

    /// Takes note of a write that is about to be made.
    pub(crate) fn observe_write(&mut self, access: &Access) -> Flow<()> {
        if !self
            .allowed_by_params(&access.pointer, access.object)
            .writes()
        {
            return undefined("a write through a parameter that is readonly or readnone");
        }
        if !self
            .allowed_by_calls(&access.pointer, access.object)
            .writes()
        {
            return undefined(
                "a write that the memory attribute of a call in progress does not allow",
            );
        }
        self.keep_for_progress(access.object);
        self.forget_stored_pointers(access.object, access.span.clone());
        self.observe(access)
    }

    /// Takes note of a read, and says whether it gives the bytes that are there. If not, it gives
    /// poison.
    pub(crate) fn observe_read(&mut self, access: &Access) -> Flow<bool> {
        let allowed = self.allowed_access(&access.pointer, access.object);
        // Memory that may only be written can be read back once it is.
        let may_be_written =
            allowed.writes() && !self.is_strict() && self.memory[access.object].dirty;
        let is_visible = (allowed.reads() || may_be_written) && !self.is_uninitialized(access);
        self.observe(access)?;
        Ok(is_visible)
    }

    fn observe(&mut self, access: &Access) -> Flow<()> {
        self.hold_to_tail_calls(access.object)?;
        self.hold_to_noalias(access)?;
        self.hold_to_scopes(access)?;
        self.hold_to_types(access)?;
        self.hold_to_invariants(access)
    }

    /// Takes note of a volatile or atomic access, or a fence.
    pub(crate) fn observe_ordering(&mut self, op: Op) -> Flow<()> {
        use AtomicOrdering::{Monotonic, NotAtomic, Unordered};
        self.note_progress();
        let orders = !matches!(op.access().ordering, NotAtomic | Unordered | Monotonic);
        if orders && self.is_promised(Attr::NoSync) {
            return undefined("a nosync function synchronises");
        }
        Ok(())
    }

    /// Takes note of a block that is about to be freed.
    pub(crate) fn observe_free(&mut self, pointer: &Lane, object: ObjectId) -> Flow<()> {
        if !self.calls_may_free(object) || !self.params_may_free(pointer) {
            return undefined("memory is freed in spite of nofree");
        }
        let span = 0..self.memory[object].size as usize;
        self.observe_write(&Access {
            pointer: *pointer,
            object,
            span,
            writes: true,
        })
    }

    /// What an unknown function may do through an argument, by the promises around the call.
    pub(crate) fn allowed_to_unknown(&self, pointer: &Lane) -> ModRef {
        self.allowed_by_params(pointer, pointer.object)
    }

    /// Takes note of a read by an unknown function, whose result cannot be made poison.
    pub(crate) fn observe_unknown_read(&mut self, access: &Access) -> Flow<()> {
        if !self.allowed_access(&access.pointer, access.object).reads() {
            return undefined("a call may read memory that the attributes around it rule out");
        }
        self.observe(access)
    }

    /// Whether metadata or a `noalias` parameter keeps the current call from memory that is not
    /// passed to it.
    pub(crate) fn is_call_confined(&self) -> bool {
        self.is_in_scoped_call()
            || self.current_attachment(MdKind::TBAA).is_some()
            || self.has_noalias_params()
    }

    /// Starts to monitor the newest frame. `args` are the lanes of its parameters.
    pub(super) fn observe_entry(&mut self, args: &mut [Lane]) -> Flow<()> {
        let attributes = self.entry_attributes();
        self.start_call(attributes, args)?;
        self.start_params(attributes, args)?;
        self.start_scopes();
        Ok(())
    }

    /// Ends the monitoring of the newest frame, whose stack slots are gone.
    pub(super) fn observe_exit(&mut self, exit: Exit, result: &mut [Lane]) -> Flow<()> {
        self.end_params(exit, result)?;
        self.end_call(exit, result)?;
        self.end_scopes();
        self.end_progress();
        Ok(())
    }

    /// Whether nothing can change the object, so that no attribute limits reading it.
    fn is_constant_variable(&self, id: ObjectId) -> bool {
        matches!(self.memory[id].kind, Kind::Variable(_)) && !self.memory[id].writable
    }
}
