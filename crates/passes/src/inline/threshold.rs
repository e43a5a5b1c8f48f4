//! How much a callee may cost at one call. The numbers are in the units of [`super::plan`], where
//! an instruction costs 5.

use planish_ir::{Attr, Code, Editor, InstId, Opcode};

use crate::pass::Callee;

pub(super) const DEFAULT_THRESHOLD: i64 = 225;
/// Keeps sums of thresholds and bonuses far from overflow.
pub(super) const MAX_THRESHOLD: u64 = 1 << 30;
const HINTED_THRESHOLD: i64 = 325;
const OPT_SIZE_THRESHOLD: i64 = 50;
const MIN_SIZE_THRESHOLD: i64 = 5;
const COLD_THRESHOLD: i64 = 45;

/// The threshold for one call, given the pass's own.
pub(super) fn threshold_at(f: &Editor, call: InstId, callee: Callee, base: i64) -> i64 {
    if leads_to_unreachable(f, call) {
        return 0;
    }
    let threshold = if f.attrs().has(Attr::MinSize) {
        base.min(MIN_SIZE_THRESHOLD)
    } else if f.attrs().has(Attr::OptSize) {
        base.min(OPT_SIZE_THRESHOLD)
    } else if base >= DEFAULT_THRESHOLD && callee.attrs().has(Attr::InlineHint) {
        base.max(HINTED_THRESHOLD)
    } else {
        base
    };
    if is_cold(f, call) {
        threshold.min(COLD_THRESHOLD)
    } else {
        threshold
    }
}

/// Whether a call is on a path that is seldom taken.
pub(super) fn is_rare(f: &Editor, call: InstId) -> bool {
    is_cold(f, call) || leads_to_unreachable(f, call)
}

/// Such a call runs at most once, or is on the way to an error.
fn leads_to_unreachable(f: &Editor, call: InstId) -> bool {
    let mut block = f.block_of(call);
    if f.opcode(call) == Opcode::Invoke {
        block = f.successors(block).next().expect("a normal block");
    }
    f.opcode(f.terminator(block)) == Opcode::Unreachable
}

fn is_cold(f: &Editor, call: InstId) -> bool {
    let first = f.first_non_phi(f.block_of(call));
    let handles_exception = first.is_some_and(|first| f.opcode(first).is_pad());
    handles_exception || f.call_has(call, Attr::Cold)
}
