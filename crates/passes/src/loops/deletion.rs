//! `loop-deletion`: skips a loop that has no effect and no result, and is sure to end.
//!
//! ```text
//! for (i = 0; i != n; i++) {}  return x;          return x;
//! ```

use planish_analysis::Loop;
use planish_ir::{BlockId, Code, Editor, EntitySet};
use planish_transform::{confine_scopes, redirect_edges, remove_unreachable, simplified_loops};

pub(crate) fn run(f: &mut Editor) {
    let loops = simplified_loops(f);
    // The headers of the idle loops that end. Inner loops come first.
    let mut finite = EntitySet::new();
    let mut useless = Vec::new();
    for lp in loops.iter() {
        if lp.is_idle(f) && (lp.must_progress(f) || is_counted(f, lp, &finite)) {
            finite.insert(lp.header);
            if has_no_result(f, lp) {
                useless.push(lp);
            }
        }
    }
    confine_scopes(f, useless.iter().map(|lp| &lp.blocks[..]));
    for lp in &useless {
        let exit = lp.exits[0];
        redirect_edges(f, lp.preheader, lp.header, exit.to, exit.from);
    }
    if !useless.is_empty() {
        remove_unreachable(f);
    }
}

fn is_counted(f: &Editor, lp: &Loop, finite: &EntitySet<BlockId>) -> bool {
    let ends = |&block: &BlockId| !lp.has_inner_cycle_at(block) || finite.contains(block);
    lp.exits
        .iter()
        .any(|edge| lp.count_at(f, edge.from).is_some())
        && lp.blocks.iter().all(ends)
}

/// Whether what follows is the same whichever way the loop is left.
fn has_no_result(f: &Editor, lp: &Loop) -> bool {
    let [exit] = lp.exit_blocks()[..] else {
        return false;
    };
    let has_one_value = |phi| {
        let first = f.incoming(phi).value_for(lp.exits[0].from);
        f.incoming(phi)
            .iter()
            .all(|(value, from)| !lp.contains(from) || Some(value) == first)
    };
    f.phis(exit).all(has_one_value) && !lp.insts(f).any(|inst| lp.is_needed_outside(f, inst))
}
