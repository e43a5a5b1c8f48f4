//! `lcssa`: a value leaves its loop only through a phi at an exit, so that the loop can be copied.
//!
//! ```text
//! exit: ret i32 %sum                          exit: %sum.lcssa = phi [%sum, %loop]
//!                                                   ret i32 %sum.lcssa
//! ```

use planish_ir::{Editor, InstId, Type};

use super::{Loop, loops_of};
use crate::FunctionPass;
use planish_transform::ssa::Ssa;

/// How many operands the new phis of one loop may have.
const OPERANDS: usize = 1 << 18;

#[derive(Default)]
pub(crate) struct Lcssa {
    ssa: Ssa,
}

impl FunctionPass for Lcssa {
    fn run(&mut self, f: &mut Editor) {
        loops_of(f)
            .iter()
            .for_each(|lp| _ = close(f, lp, &mut self.ssa));
    }
}

/// Says whether that was possible. Tokens cannot go through phis, and stay as they are.
pub(super) fn close(f: &mut Editor, lp: &Loop, ssa: &mut Ssa) -> bool {
    let leaves =
        |&inst: &InstId| f.op(inst).ty != Type::TOKEN && lp.later_uses(f, inst).next().is_some();
    let (leaving, exits): (Vec<_>, _) = (lp.insts(f).filter(leaves).collect(), lp.exit_blocks());
    if leaving.len()
        * exits
            .iter()
            .map(|&exit| f.predecessor_count(exit))
            .sum::<usize>()
        > OPERANDS
    {
        return false;
    }
    let mut phis = Vec::new();
    for inst in leaving {
        let first = phis.len();
        for &exit in &exits {
            if f.is_available(inst.into(), f.terminator(exit)) {
                let name = f.derived_name(f.notes(inst).name, format_args!(".lcssa"));
                let phi = f.add_phi(exit, f.op(inst).ty, name);
                lp.tree()
                    .predecessors(exit)
                    .iter()
                    .for_each(|&from| f.add_incoming(phi, inst.into(), from));
                phis.push(phi);
            }
        }
        ssa.merge_copies(f, inst, &phis[first..]);
    }
    ssa.finish(f, |_, _, _| {});
    phis.into_iter().for_each(|phi| f.erase_if_dead(phi.into()));
    true
}
