//! The analyses of the function that an editor has open, computed on demand and shared by all passes.

use std::cell::{Cell, RefCell};

use planish_ir::{Editor, InstId, Md};
use smallvec::SmallVec;

use crate::census::Census;

#[derive(Default)]
struct Cache {
    /// The [`Editor::generation`] that the rest is about.
    generation: Cell<u64>,
    census: RefCell<Census>,
}

#[inline]
fn cache<'f>(f: &'f Editor) -> &'f Cache {
    let cache = f.attached::<Cache>();
    if cache.generation.replace(f.generation()) != f.generation() {
        cache.census.take();
    }
    cache
}

/// Gives an [`Editor`] its analyses.
pub trait Analyses {
    /// Whether the function calls one that returns twice. Any later call may then lead back there, by an
    /// edge that no block has.
    fn calls_setjmp(&self) -> bool;

    /// Whether any instruction depends on which threads run it together. The blocks at which paths meet
    /// again are then part of the function's meaning.
    fn has_convergent_calls(&self) -> bool;

    /// The instructions that declare an alias scope, or did until they were erased.
    fn scope_declarations(&self, scope: Md) -> SmallVec<[InstId; 2]>;
}

impl Analyses for Editor<'_> {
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
