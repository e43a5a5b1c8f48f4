//! Gives loops the form that loop passes rely on.
//!
//! Each gets a preheader, one latch, and exits that only it leads to. Edges into a pad or out of an
//! `indirectbr` or a `callbr` cannot be split, so their loops may stay without.

use std::rc::Rc;

use planish_analysis::{Analyses, Loop, LoopForest, LoopIndex, has_cycle};
use planish_ir::{BlockId, Editor, InstId, Opcode, Type};
use smallvec::SmallVec;

use crate::ssa::Ssa;
use crate::{add_phi_of, gather_edges, remove_unreachable};

/// Each split of an edge is linear in the number of edges at both its ends.
const MAX_EDGES: usize = 2048;
/// How many operands the phis that close one loop may have.
const MAX_CLOSING_OPERANDS: usize = 1 << 18;

/// The loops that could be given the whole form, each before those that it is in.
pub fn simplified_loops(f: &mut Editor) -> Rc<[Loop]> {
    if add_preheaders_and_latches(f) {
        let forest = f.loop_forest();
        add_exits(f, &forest);
    }
    f.loops()
}

/// Like [`simplified_loops`], but an exit may also be reached from elsewhere. Most functions stay
/// as they are.
pub fn loops_with_preheaders(f: &mut Editor) -> Rc<[Loop]> {
    add_preheaders_and_latches(f);
    f.loops()
}

/// Says whether the function has any cycle.
fn add_preheaders_and_latches(f: &mut Editor) -> bool {
    if !has_cycle(f.dominator_tree()) {
        return false;
    }
    remove_unreachable(f);
    let forest = f.loop_forest();
    for index in forest.loops() {
        let header = forest.header(index);
        let sources = forest.tree().predecessors(header).iter().copied();
        let (latches, entries): (SmallVec<[BlockId; 4]>, SmallVec<[BlockId; 4]>) =
            sources.partition(|&source| forest.contains(index, source));
        if entries.len() > 1 || f.opcode(f.terminator(entries[0])) != Opcode::Br {
            gather_edges(
                f,
                header,
                &entries,
                f.previous_block(header),
                "preheader",
                MAX_EDGES,
            );
        }
        if let [_, .., last] = latches[..] {
            gather_edges(f, header, &latches, last, "backedge", MAX_EDGES);
        }
    }
    true
}

fn add_exits(f: &mut Editor, forest: &LoopForest) {
    for &block in forest.tree().order() {
        let sources = forest.tree().predecessors(block);
        if !(2..=MAX_EDGES).contains(&sources.len()) {
            continue;
        }
        let mut leaving = SmallVec::<[(LoopIndex, BlockId); 4]>::new();
        for &source in sources {
            if let Some(index) = forest
                .innermost(source)
                .filter(|&index| !forest.contains(index, block))
            {
                leaving.push((index, source));
            }
        }
        leaving.sort_by_key(|&(index, _)| index);
        for of_one_loop in leaving.chunk_by(|first, second| first.0 == second.0) {
            let (index, _) = of_one_loop[0];
            if !sources.iter().all(|&source| forest.contains(index, source)) {
                let exiting: SmallVec<[BlockId; 4]> =
                    of_one_loop.iter().map(|&(_, source)| source).collect();
                gather_edges(
                    f,
                    block,
                    &exiting,
                    f.previous_block(block),
                    "loopexit",
                    MAX_EDGES,
                );
            }
        }
    }
}

/// Lets values leave a loop only through phis at its exits, so that the loop can be copied. Says
/// whether that was possible. Tokens cannot go through phis, and stay as they are.
///
/// ```text
/// exit: ret i32 %sum                      exit: %sum.lcssa = phi i32 [ %sum, %loop ]
///                                               ret i32 %sum.lcssa
/// ```
pub fn close_loop(f: &mut Editor, lp: &Loop, ssa: &mut Ssa) -> bool {
    let leaves =
        |&inst: &InstId| f.op(inst).ty != Type::TOKEN && lp.later_uses(f, inst).next().is_some();
    let leaving: Vec<InstId> = lp.insts(f).filter(leaves).collect();
    let exits = lp.exit_blocks();
    let edge_count: usize = exits.iter().map(|&exit| f.predecessor_count(exit)).sum();
    if leaving.len() * edge_count > MAX_CLOSING_OPERANDS {
        return false;
    }
    let mut phis = Vec::new();
    for inst in leaving {
        let first = phis.len();
        for &exit in &exits {
            if f.is_available(inst.into(), f.terminator(exit)) {
                let name = f.derived_name(f.notes(inst).name, format_args!(".lcssa"));
                let entries = lp
                    .tree()
                    .predecessors(exit)
                    .iter()
                    .map(|&source| (inst.into(), source));
                phis.push(add_phi_of(f, exit, f.op(inst).ty, name, entries));
            }
        }
        ssa.merge_copies(f, inst, &phis[first..]);
    }
    ssa.finish(f, |_, _, _| {});
    for phi in phis {
        f.erase_if_dead(phi.into());
    }
    true
}
