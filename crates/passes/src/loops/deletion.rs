//! `loop-deletion`: skips a loop that has no effect and no result, and is sure to end.

use planish_ir::{Attr, BlockId, Code, Editor, EntitySet, Intrinsic, Opcode};

use super::{Loop, loops_of};
use crate::cfg::remove_unreachable;

pub(crate) fn run(f: &mut Editor) {
    let (mut loops, mut finite) = (loops_of(f), EntitySet::<BlockId>::new());
    let must_end = f.attrs().has_any(&[Attr::MustProgress, Attr::WillReturn]);
    loops.retain(|lp| {
        let is_counted = || {
            lp.exits.iter().any(|edge| lp.count_at(f, edge.0).is_some())
                && lp
                    .blocks
                    .iter()
                    .all(|&block| !lp.has_inner_cycle_at(block) || finite.contains(block))
        };
        let ends = is_idle(f, lp)
            && (must_end || lp.hint(f, "llvm.loop.mustprogress").is_some() || is_counted());
        ends && finite.insert(lp.header) && has_no_result(f, lp)
    });
    for lp in &loops {
        let (from, exit) = lp.exits[0];
        for phi in f.copy_phis(exit) {
            f.add_incoming(
                phi,
                f.incoming(phi)
                    .value_for(from)
                    .expect("an entry for each edge"),
                lp.preheader,
            );
        }
        f.retarget(lp.preheader, lp.header, exit);
    }
    if !loops.is_empty() {
        remove_unreachable(f);
    }
}

/// Whether nothing in the loop has an effect.
pub(super) fn is_idle(f: &Editor, lp: &Loop) -> bool {
    lp.insts(f).all(|inst| {
        matches!(f.opcode(inst), Opcode::Br | Opcode::CondBr | Opcode::Switch)
            || f.is_removable(inst)
            || matches!(
                f.intrinsic(inst),
                Some(Intrinsic::Assume | Intrinsic::NoAliasScopeDecl)
            )
    })
}

/// Whether what follows is the same whichever way the loop is left.
fn has_no_result(f: &Editor, lp: &Loop) -> bool {
    let [exit] = lp.exit_blocks()[..] else {
        return false;
    };
    let agrees = |phi| {
        let mut values = f
            .incoming(phi)
            .iter()
            .filter(|entry| lp.contains(entry.1))
            .map(|entry| entry.0);
        values
            .next()
            .is_some_and(|first| values.all(|value| value == first))
    };
    f.phis(exit).all(agrees) && !lp.insts(f).any(|inst| lp.is_needed_outside(f, inst))
}
