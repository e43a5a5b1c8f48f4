//! The analyses of the function that an editor has open, computed on demand and shared by all
//! passes.
//!
//! No pass has to say what it has invalidated. The editor counts its edits and drops its dominator
//! tree when an edge changes, and each entry here remembers the count or the tree that it was
//! computed for.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use planish_ir::{Dominators, Editor, InstId, Md};
use smallvec::SmallVec;

use crate::census::Census;
use crate::{Aliases, Facts, Loop, LoopForest, MemorySsa, PostDominators};

/// Gives an [`Editor`] its analyses.
///
/// Each handle describes the function as it was when it was asked for. A pass may hold one while it
/// edits, as far as the type's documentation allows, and asks again to get one that is up to date.
pub trait Analyses {
    /// Known bits, ranges and the like. This handle stays right through any edit.
    fn facts(&self) -> Rc<Facts>;

    fn aliases(&self) -> Rc<Aliases>;

    fn memory_ssa(&self) -> Rc<MemorySsa>;

    fn post_dominators(&self) -> Rc<PostDominators>;

    fn loop_forest(&self) -> Rc<LoopForest>;

    /// The loops that have a preheader and one latch, each before those that it is in.
    fn loops(&self) -> Rc<[Loop]>;

    /// Whether the function calls one that returns twice. Any later call may then lead back there,
    /// by an edge that no block has.
    fn calls_setjmp(&self) -> bool;

    /// Whether any instruction depends on which threads run it together. The blocks at which paths
    /// meet again are then part of the function's meaning.
    fn has_convergent_calls(&self) -> bool;

    /// The instructions that declare an alias scope, or did until they were erased.
    fn scope_declarations(&self, scope: Md) -> SmallVec<[InstId; 2]>;
}

#[derive(Default)]
struct Cache {
    /// The [`Editor::generation`] that the rest is about.
    generation: Cell<u64>,
    census: RefCell<Census>,
    facts: Rc<Facts>,
    aliases: Rc<Aliases>,
    aliases_stamp: EditStamp,
    memory_ssa: RefCell<Rc<MemorySsa>>,
    memory_ssa_stamp: EditStamp,
    post_dominators: UntilEdgesChange<PostDominators>,
    loop_forest: UntilEdgesChange<LoopForest>,
    loops: UntilEdgesChange<[Loop]>,
}

/// The count of edits that an analysis was computed for.
#[derive(Default)]
struct EditStamp(Cell<Option<u64>>);

impl EditStamp {
    /// Takes today's count, and says whether that is another.
    fn renew(&self, f: &Editor) -> bool {
        self.0.replace(Some(f.edits())) != Some(f.edits())
    }
}

/// An analysis that holds as long as the dominator tree does.
struct UntilEdgesChange<Analysis: ?Sized>(RefCell<Option<(Rc<Dominators>, Rc<Analysis>)>>);

impl<Analysis: ?Sized> Default for UntilEdgesChange<Analysis> {
    fn default() -> Self {
        UntilEdgesChange(RefCell::new(None))
    }
}

impl<Analysis: ?Sized> UntilEdgesChange<Analysis> {
    fn get(&self, f: &Editor, compute: impl FnOnce() -> Rc<Analysis>) -> Rc<Analysis> {
        if let Some((tree, analysis)) = &*self.0.borrow()
            && Rc::ptr_eq(tree, f.dominator_tree())
        {
            return analysis.clone();
        }
        let analysis = compute();
        self.0.replace(Some((f.dominators(), analysis.clone())));
        analysis
    }
}

#[inline]
fn cache<'f>(f: &'f Editor) -> &'f Cache {
    let cache = f.attached::<Cache>();
    if cache.generation.replace(f.generation()) != f.generation() {
        cache.forget();
    }
    cache
}

impl Cache {
    fn forget(&self) {
        self.census.take();
        self.facts.forget_function();
        self.aliases_stamp.0.set(None);
        self.memory_ssa_stamp.0.set(None);
    }
}

impl Analyses for Editor<'_> {
    fn facts(&self) -> Rc<Facts> {
        let cache = cache(self);
        cache
            .facts
            .note_assumptions(cache.census.borrow_mut().has_assumptions(self));
        cache.facts.clone()
    }

    fn aliases(&self) -> Rc<Aliases> {
        let cache = cache(self);
        if cache.aliases_stamp.renew(self) {
            cache.aliases.forget_escapes();
        }
        cache.aliases.clone()
    }

    fn memory_ssa(&self) -> Rc<MemorySsa> {
        let cache = cache(self);
        let mut memory = cache.memory_ssa.borrow_mut();
        if cache.memory_ssa_stamp.renew(self) {
            // The old tables are used again, unless a pass still holds them.
            let mut tables = Rc::get_mut(&mut memory)
                .map(std::mem::take)
                .unwrap_or_default();
            tables.build(self);
            *memory = Rc::new(tables);
        }
        memory.clone()
    }

    fn post_dominators(&self) -> Rc<PostDominators> {
        cache(self).post_dominators.get(self, || {
            Rc::new(PostDominators::new(self, self.dominator_tree()))
        })
    }

    fn loop_forest(&self) -> Rc<LoopForest> {
        cache(self)
            .loop_forest
            .get(self, || Rc::new(LoopForest::new(self.dominators())))
    }

    fn loops(&self) -> Rc<[Loop]> {
        cache(self).loops.get(self, || {
            let forest = self.loop_forest();
            forest
                .loops()
                .filter_map(|index| Loop::new(self, &forest, index))
                .collect()
        })
    }

    fn calls_setjmp(&self) -> bool {
        cache(self).census.borrow_mut().calls_setjmp(self)
    }

    fn has_convergent_calls(&self) -> bool {
        cache(self).census.borrow_mut().has_convergent_calls(self)
    }

    fn scope_declarations(&self, scope: Md) -> SmallVec<[InstId; 2]> {
        SmallVec::from_slice(cache(self).census.borrow_mut().declarations_of(self, scope))
    }
}
