//! `sccp`: sparse conditional constant propagation (Wegman and Zadeck, 1991). A value is taken to
//! be constant, and an edge to be dead, until something shows otherwise.
//!
//! ```text
//! loop: %x = phi [1, %entry], [%y, %loop]
//!       %y = mul i32 %x, %x
//!       call void @use(i32 %y)                loop: call void @use(i32 1)
//! ```
//!
//! [`solver`] finds the constants, and this file puts them in. What only ranges decide is then left
//! to [`fold_by_ranges`]. [`interprocedural`] carries constants from one function to another.

pub(crate) mod interprocedural;
mod solver;

use planish_ir::{BlockId, Editor, EntityRef, InstId};
use planish_transform::{fold_branch, fold_by_ranges, remove_unreachable};

use crate::FunctionPass;
use solver::Solver;

#[derive(Default)]
pub(crate) struct Sccp {
    solver: Solver,
}

impl FunctionPass for Sccp {
    fn run(&mut self, f: &mut Editor) {
        self.propagate_constants(f);
        let edits_before = f.edits();
        fold_by_ranges(f);
        if f.edits() != edits_before {
            self.propagate_constants(f);
        }
    }
}

impl Sccp {
    pub(crate) fn propagate_constants(&mut self, f: &mut Editor) {
        self.solver.solve(f);
        self.fold_decided_branches(f);
        self.replace_constant_values(f);
        remove_unreachable(f);
        remove_phis_with_one_entry(f);
    }

    fn fold_decided_branches(&self, f: &mut Editor) {
        let decided: Vec<(BlockId, BlockId)> = f
            .blocks()
            .filter(|&block| self.solver.is_executable(block))
            .filter_map(|block| Some((block, self.solver.only_target(f, block)?)))
            .collect();
        for (block, target) in decided {
            fold_branch(f, block, target);
        }
    }

    fn replace_constant_values(&self, f: &mut Editor) {
        for inst in (0..f.inst_count()).map(InstId::new) {
            if let Some(constant) = self.solver.constant(inst.into())
                && f.is_placed(inst)
            {
                f.replace(inst, constant);
            }
        }
    }
}

fn remove_phis_with_one_entry(f: &mut Editor) {
    let phis: Vec<InstId> = f
        .blocks()
        .filter(|&block| f.predecessor_count(block) == 1)
        .flat_map(|block| f.phis(block))
        .collect();
    for phi in phis {
        f.replace(phi, f.operand(phi, 0));
    }
}
