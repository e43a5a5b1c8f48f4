//! From where on the rest of the program may hold a pointer to a local object.
//!
//! Only provenance counts: code that merely learns an address cannot touch the object with it.

use std::ops::ControlFlow;
use std::rc::Rc;

use planish_ir::{
    Attr, BlockId, Captured, Code, Dominators, Editor, InstId, ModRef, Opcode, SecondaryMap, Value,
};

use super::objects::Source;
use super::reach::{Blocks, Reach};
use super::{Aliases, Location, PassedOn, PointerUse, Role, walk_pointer_uses};
use crate::Analyses;

/// How many uses of one object are looked at.
const MAX_USES: usize = 400;

impl Aliases {
    /// Whether code outside the function may get to touch a [`super::is_local_object`], during the
    /// call or after it.
    pub fn escapes(&self, f: &Editor, object: Value) -> bool {
        let Some(object) = object.as_local() else {
            return true;
        };
        let exposure = self.escapes.borrow_mut().exposure(f, object);
        exposure.is_returned || exposure.to_reads.first.is_some()
    }

    /// Whether code outside the function may be able to touch a [`super::is_local_object`] by the
    /// time that `inst` is done.
    pub fn escapes_by(&self, f: &Editor, object: Value, inst: InstId) -> bool {
        self.exposure_at(f, object, inst) != ModRef::None
    }

    /// What other code may be able to do to a local object by the time that `inst` is done.
    pub(super) fn exposure_at(&self, f: &Editor, object: Value, inst: InstId) -> ModRef {
        let Some(object) = object.as_local() else {
            return ModRef::ReadWrite;
        };
        let mut escapes = self.escapes.borrow_mut();
        let exposure = escapes.exposure(f, object);
        if !escapes.has_happened(f, exposure.to_reads, inst) {
            ModRef::None
        } else if !escapes.has_happened(f, exposure.to_writes, inst) {
            ModRef::Read
        } else {
            ModRef::ReadWrite
        }
    }

    /// Whether the location is in an object that no other code can reach by the time `inst` is
    /// done.
    pub(super) fn is_private(&self, f: &Editor, location: &Location, inst: InstId) -> bool {
        location.source == Source::Local && !self.escapes_by(f, location.object, inst)
    }

    /// Whether anything can read an underlying object once `call` has left the function by
    /// unwinding or by `longjmp`.
    pub fn is_visible_on_unwind(&self, f: &Editor, object: Value, call: InstId) -> bool {
        if f.calls_setjmp() {
            return true;
        }
        match f.param_attrs(object) {
            Some(attrs) => !attrs.has_any(&[Attr::ByVal, Attr::DeadOnUnwind, Attr::DeadOnReturn]),
            None if f.defined_by(object, Opcode::Alloca).is_some() => self.outlives_body(f, object),
            None => Source::of(f, object) != Source::Local || self.escapes_by(f, object, call),
        }
    }

    /// Whether an alloca can still be read after a `ret`. That of a coroutine is part of its frame,
    /// and the promise is read from there.
    pub fn outlives_body(&self, f: &Editor, alloca: Value) -> bool {
        f.attrs().has(Attr::PresplitCoroutine) && self.escapes(f, alloca)
    }

    /// Whether a block may run more than once in a call.
    pub fn may_repeat(&self, f: &Editor, block: BlockId) -> bool {
        let mut escapes = self.escapes.borrow_mut();
        let tree = escapes.follow_edges(f);
        escapes.calls_setjmp
            || !tree.is_reachable(block)
            || escapes.reach.cycle_start(tree.position(block)).is_some()
    }

    /// Whether `second` may run after `first` has.
    pub fn may_follow(&self, f: &Editor, first: InstId, second: InstId) -> bool {
        let mut escapes = self.escapes.borrow_mut();
        escapes.follow_edges(f);
        let (Some(from), Some(to)) = (Point::of(f, first), Point::of(f, second)) else {
            return false;
        };
        if escapes.calls_setjmp {
            return true;
        }
        let reach = &escapes.reach;
        let is_later = match reach.cycle_start(from.block) {
            Some(start) => to.block >= start,
            None => to > from,
        };
        is_later && reach.onward(from.block) & reach.only(to.block) != 0
    }
}

/// A place in the function. Places are ordered by reverse post-order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Point {
    /// The position of the block.
    block: u32,
    rank: u64,
}

impl Point {
    /// `None` if the instruction is erased or unreachable.
    #[inline]
    fn of(f: &Editor, inst: InstId) -> Option<Point> {
        let tree = f.dominator_tree();
        let is_reachable = f.is_placed(inst) && tree.is_reachable(f.block_of(inst));
        is_reachable.then(|| Point {
            block: tree.position(f.block_of(inst)),
            rank: f.rank(inst),
        })
    }
}

/// The first place that can run once an object has escaped. It holds no rank, since ranks change.
#[derive(Clone, Copy)]
enum Onset {
    At(InstId),
    /// The start of the block at this position.
    From(u32),
}

impl Onset {
    fn point(self, f: &Editor) -> Option<Point> {
        match self {
            Onset::At(inst) => Point::of(f, inst),
            Onset::From(block) => Some(Point { block, rank: 0 }),
        }
    }
}

/// The places from which on other code may access an object in one way.
#[derive(Clone, Copy, Default)]
struct Escape {
    first: Option<Onset>,
    /// The blocks that can run afterwards.
    blocks: Blocks,
}

impl Escape {
    const EVERYWHERE: Escape = Escape {
        first: Some(Onset::From(0)),
        blocks: Blocks::MAX,
    };

    fn add(&mut self, f: &Editor, onset: Onset, blocks: Blocks) {
        if self
            .first
            .is_none_or(|first| onset.point(f) < first.point(f))
        {
            self.first = Some(onset);
        }
        self.blocks |= blocks;
    }
}

#[derive(Clone, Copy)]
struct Exposure {
    object: InstId,
    to_reads: Escape,
    /// A part of `to_reads`.
    to_writes: Escape,
    is_returned: bool,
}

#[derive(Default)]
pub(super) struct Escapes {
    /// The index of each object's entry in `known`, if the entry there agrees.
    indices: SecondaryMap<InstId, u32>,
    known: Vec<Exposure>,
    tree: Option<Rc<Dominators>>,
    reach: Reach,
    /// If so, any instruction may run again after any other.
    calls_setjmp: bool,
}

impl Escapes {
    pub(super) fn clear(&mut self) {
        self.known.clear();
    }

    /// Drops the answers if the edges have changed since, and gives the dominator tree.
    fn follow_edges<'f>(&mut self, f: &'f Editor) -> &'f Dominators {
        let tree = f.dominator_tree();
        if !self
            .tree
            .as_ref()
            .is_some_and(|known| Rc::ptr_eq(known, tree))
        {
            self.known.clear();
            self.reach.build(tree);
            self.calls_setjmp = f.calls_setjmp();
            self.tree = Some(tree.clone());
        }
        tree
    }

    fn exposure(&mut self, f: &Editor, object: InstId) -> Exposure {
        self.follow_edges(f);
        if let Some(&known) = self.known.get(self.indices[object] as usize)
            && known.object == object
        {
            return known;
        }
        let exposure = self.search(f, object);
        self.indices[object] = self.known.len() as u32;
        self.known.push(exposure);
        exposure
    }

    fn search(&self, f: &Editor, object: InstId) -> Exposure {
        let mut exposure = Exposure {
            object,
            to_reads: Escape::default(),
            to_writes: Escape::default(),
            is_returned: false,
        };
        let mut budget = MAX_USES;
        let is_complete = walk_pointer_uses(f, f.uses(object), &mut budget, |one| {
            self.add_use(f, one, &mut exposure);
            ControlFlow::Continue(())
        });
        if !is_complete {
            exposure.to_reads = Escape::EVERYWHERE;
            exposure.to_writes = Escape::EVERYWHERE;
        }
        exposure
    }

    #[inline]
    fn add_use(&self, f: &Editor, one: PointerUse, exposure: &mut Exposure) {
        exposure.is_returned |= one.role == Role::Returned;
        if !one.lets_escape() {
            return;
        }
        let Some(point) = Point::of(f, one.site.user) else {
            return;
        };
        let onset = self
            .reach
            .cycle_start(point.block)
            .map_or(Onset::At(one.site.user), Onset::From);
        let blocks = self.reach.onward(point.block);
        exposure.to_reads.add(f, onset, blocks);
        if one.passed_on == PassedOn::Perhaps || one.captured.contains(Captured::PROVENANCE) {
            exposure.to_writes.add(f, onset, blocks);
        }
    }

    /// Whether an escape may have happened by the time that `inst` is done.
    fn has_happened(&self, f: &Editor, escape: Escape, inst: InstId) -> bool {
        let Some(first) = escape.first else {
            return false;
        };
        let Some(here) = Point::of(f, inst).filter(|_| !self.calls_setjmp) else {
            return true;
        };
        escape.blocks & self.reach.only(here.block) != 0
            && first.point(f).is_none_or(|first| here >= first)
    }
}
