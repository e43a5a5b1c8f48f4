//! Gives the code after a loop its results directly, if the loop is then unneeded.
//!
//! ```text
//! for (i = 0; i != n; i++) total += 3;        total += 3 * n;
//! ```

use planish_analysis::{Assumptions, Loop};
use planish_ir::Editor;
use planish_transform::{Expander, LoopResults};

pub(super) fn compute_before_loop(f: &mut Editor, lp: &Loop) {
    if lp.exits.len() == 1
        && lp.is_idle(f)
        && let Some(results) = LoopResults::of(f, lp)
        && !results.is_empty()
        && let Some(count) = lp.back_edge_count(f)
    {
        let assumptions = Assumptions::default();
        let mut expander = Expander::new(f, lp, &assumptions);
        let last_trip = expander.count(f, &count);
        results.compute(f, lp, &mut expander, last_trip);
    }
}
