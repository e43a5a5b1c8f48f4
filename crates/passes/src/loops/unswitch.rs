//! `simple-loop-unswitch`: makes a test that would leave a loop on its first trip, or never, before
//! the loop.
//!
//! ```text
//! do { if (stop) break; work(); } while (c);      if (!stop) do { work(); } while (c);
//! ```
//!
//! Nothing is copied: the test must be reached from the header with no effect and no other choice.

use planish_ir::{BlockId, Code, Editor, InstId, MdKind, Name, Opcode, View};
use smallvec::SmallVec;

use super::{Loop, loops_of};
use crate::cfg::{fold_branch, set_terminator};

/// How many blocks from the header on are looked at.
const REACH: usize = 8;

pub(crate) fn run(f: &mut Editor) {
    let plans: Vec<_> = loops_of(f)
        .into_iter()
        .map(|lp| (fixed_tests(f, &lp), lp))
        .collect();
    for (tests, lp) in plans {
        let mut preheader = lp.preheader;
        for (block, stay) in tests {
            let (branch, below) = (
                f.terminator(block),
                f.split_edge(preheader, lp.header, Name::NONE),
            );
            let mut operands = f.copy_operands(branch);
            operands
                .iter_mut()
                .filter(|operand| **operand == stay.into())
                .for_each(|operand| *operand = below.into());
            let hoisted = set_terminator(f, preheader, Opcode::CondBr, &operands, Some(block));
            f.set_attachment(hoisted, MdKind::PROF, f.attachment(branch, MdKind::PROF));
            fold_branch(f, block, stay);
            preheader = below;
        }
    }
}

/// The blocks whose branches can be hoisted, in order, each with the successor that is in the loop.
fn fixed_tests(f: &Editor, lp: &Loop) -> SmallVec<[(BlockId, BlockId); 2]> {
    let (mut tests, mut passed, mut block) = (
        SmallVec::new(),
        SmallVec::<[BlockId; REACH]>::new(),
        lp.header,
    );
    let is_quiet = |inst: InstId| {
        !f.effects(inst).is_observable() && !f.opcode(inst).is_call()
            || f.intrinsic(inst).is_some() && planish_analysis::is_speculatable(f, inst)
    };
    while passed.len() < REACH
        && !passed.contains(&block)
        && lp.owns(block)
        && f.insts(block).all(is_quiet)
    {
        passed.push(block);
        block = match f.view(f.terminator(block)) {
            View::Br(next) => next,
            View::CondBr {
                condition,
                if_true,
                if_false,
            } if !condition.is_constant() && lp.is_invariant(f, condition) => {
                let (stay, exit) = if lp.contains(if_true) {
                    (if_true, if_false)
                } else {
                    (if_false, if_true)
                };
                let is_fixed = |phi| {
                    f.incoming(phi)
                        .value_for(block)
                        .is_some_and(|value| lp.is_invariant(f, value))
                };
                // What the path computes must not be needed after this exit or an earlier one.
                let is_local = |inst| {
                    lp.later_uses(f, inst).all(|one| {
                        stay != lp.header && lp.tree().dominates(stay, f.block_of_use(one))
                    })
                };
                if lp.contains(exit)
                    || !f.phis(exit).all(is_fixed)
                    || !passed
                        .iter()
                        .flat_map(|&above| f.insts(above))
                        .all(is_local)
                {
                    break;
                }
                tests.push((block, stay));
                stay
            }
            _ => break,
        };
    }
    tests
}
