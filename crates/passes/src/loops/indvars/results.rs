//! Gives the code after a loop its results directly, if the loop is then unneeded.
//!
//! ```text
//! for (i = 0; i != n; i++) total += 3;        total += 3 * n;
//! ```

use planish_analysis::{Assumptions, Loop, Recurrence};
use planish_ir::{Editor, InstId};
use planish_transform::Expander;

pub(super) fn compute_before_loop(f: &mut Editor, lp: &Loop) {
    if lp.exits.len() != 1 || !lp.is_idle(f) {
        return;
    }
    let results: Vec<InstId> = lp
        .insts(f)
        .filter(|&inst| lp.is_needed_outside(f, inst))
        .collect();
    let recurrences: Option<Vec<Recurrence>> = results
        .iter()
        .map(|&result| Recurrence::of(f, lp, result.into()))
        .collect();
    let Some(recurrences) = recurrences.filter(|_| !results.is_empty()) else {
        return;
    };
    let Some(count) = lp.back_edge_count(f) else {
        return;
    };

    let assumptions = Assumptions::default();
    let mut expander = Expander::new(f, lp, &assumptions);
    let last_trip = expander.count(f, &count);
    for (result, recurrence) in results.into_iter().zip(recurrences) {
        let values = expander.progression(f, &recurrence);
        let last = values.on_trip(&mut expander.builder(f), last_trip);
        f.replace_uses_if(result, last, |f, one| !lp.contains(f.block_of(one.user)));
    }
}
