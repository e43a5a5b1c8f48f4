//! `indvars`: simplifies the counters of loops, and what depends on them.

mod comparisons;
mod results;
mod widening;

use planish_analysis::Analyses;
use planish_ir::Editor;
use planish_transform::simplified_loops;

pub(crate) fn run(f: &mut Editor) {
    let loops = simplified_loops(f);
    if loops.is_empty() {
        return;
    }
    let facts = f.facts();
    let mut findings = Vec::new();
    for lp in loops.iter() {
        comparisons::examine(f, &facts, lp, &mut findings);
    }
    for finding in findings {
        finding.apply(f);
    }
    for lp in loops.iter() {
        results::compute_before_loop(f, lp);
    }
    // Outer loops first, so that an inner counter may start from a wide one.
    for lp in loops.iter().rev() {
        widening::widen_counters(f, lp);
    }
}
