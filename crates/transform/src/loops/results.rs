//! Computes before a loop the values that it leaves for the code after it.

use planish_analysis::{Loop, Recurrence};
use planish_ir::{Editor, InstId, Value};

use super::Expander;

/// All that a loop with one exit computes for later code.
pub struct LoopResults(Vec<(InstId, Recurrence)>);

impl LoopResults {
    /// `None` unless each has a formula.
    pub fn of(f: &Editor, lp: &Loop) -> Option<LoopResults> {
        let needed = lp.insts(f).filter(|&inst| lp.is_needed_outside(f, inst));
        let results = needed.map(|inst| Some((inst, Recurrence::of(f, lp, inst.into())?)));
        results.collect::<Option<_>>().map(LoopResults)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Gives later code the values of the trip with this number, which must be the last.
    pub fn compute(self, f: &mut Editor, lp: &Loop, expander: &mut Expander, last_trip: Value) {
        for (result, recurrence) in self.0 {
            let values = expander.progression(f, &recurrence);
            let last = values.on_trip(&mut expander.builder(f), last_trip);
            f.replace_uses_if(result, last, |f, one| !lp.contains(f.block_of(one.user)));
        }
    }
}
