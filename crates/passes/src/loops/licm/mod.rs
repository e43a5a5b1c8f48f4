//! `licm`: computes before a loop what is the same on every trip, and keeps memory that only one
//! address reaches in a value.
//!
//! ```text
//! loop: %n = load i32, ptr %count             %n = load i32, ptr %count
//!       %i = phi ...                          loop: %i = phi ...
//! ```
//!
//! Inner loops come first, so an instruction moves out one level at a time. Questions about
//! aliasing are paid from a budget that is linear in the size of each loop.

mod promote;

use planish_analysis::{Analyses, Loop, LoopAccesses, can_hoist_from_loop};
use planish_ir::Editor;
use planish_transform::ssa::Ssa;
use planish_transform::{hoist, simplified_loops};

use crate::FunctionPass;

#[derive(Default)]
pub(crate) struct Licm {
    ssa: Ssa,
}

impl FunctionPass for Licm {
    fn run(&mut self, f: &mut Editor) {
        let loops = simplified_loops(f);
        if loops.is_empty() {
            return;
        }
        let aliases = f.aliases();
        for lp in loops.iter() {
            let mut summary = LoopAccesses::new(f, lp, aliases.clone());
            hoist_invariants(f, lp, &summary);
            summary
                .accesses
                .retain(|&access| lp.contains(f.block_of(access)));
            promote::promote_places(f, lp, &summary, &mut self.ssa);
        }
    }
}

fn hoist_invariants(f: &mut Editor, lp: &Loop, summary: &LoopAccesses) {
    // What stayed in an inner loop is not invariant in this one either.
    for &block in lp.blocks.iter().filter(|&&block| lp.owns(block)) {
        let mut next = f.first_non_phi(block);
        while let Some(inst) = next {
            next = f.next_inst(inst);
            if let Some(permit) = can_hoist_from_loop(f, lp, summary, inst) {
                hoist(f, permit);
            }
        }
    }
}
