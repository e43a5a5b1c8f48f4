//! Gives the old loop, or the code after it, the values that the vector loops have come to.

use planish_analysis::{Comparison, Recurrence};
use planish_builder::Builder;
use planish_ir::{Editor, HashMap, InstId, Opcode, Value};
use planish_transform::{Expander, LastTrip, LoopPrefix, PhiValues, Progression, latch_results};

use super::{Progress, Setup};
use crate::vectorize::plan::{Ending, formula};

pub(super) struct Handover<'a> {
    setup: &'a Setup<'a>,
    /// The values of the old loop that are needed, and have formulas.
    progressions: HashMap<Value, Progression>,
    /// What holds at the latch while the loop goes on, if a vector loop may do the last trip.
    latch_tests: Vec<Comparison>,
}

impl<'a> Handover<'a> {
    pub(super) fn new(
        f: &mut Editor,
        expander: &mut Expander,
        setup: &'a Setup<'a>,
    ) -> Handover<'a> {
        let Setup { lp, plan, .. } = *setup;
        let mut needed: Vec<(Value, Recurrence)> = Vec::new();
        needed.extend(
            plan.inductions
                .iter()
                .map(|induction| (induction.phi.into(), induction.formula.clone())),
        );
        let mut latch_tests = Vec::new();
        if plan.ending == Ending::EitherLoop {
            let at_latch = plan
                .exits
                .counted
                .iter()
                .filter(|exit| exit.test.block == lp.latch);
            latch_tests.extend(at_latch.filter_map(|exit| exit.test.comparison(f, lp)));
            let varies = |&value: &Value| !lp.is_invariant(f, value);
            for side in latch_tests
                .iter()
                .flat_map(|test| [test.lhs, test.rhs])
                .filter(varies)
            {
                let recurrence = Recurrence::assuming(f, lp, side, &plan.assumptions);
                needed.push((side, recurrence.expect("a counted test")));
            }
            for result in latch_results(f, lp).into_iter().filter(varies) {
                needed.extend(
                    formula(f, lp, &plan.assumptions, result)
                        .map(|recurrence| (result, recurrence)),
                );
            }
        }
        let mut progressions = HashMap::default();
        for (value, recurrence) in needed {
            progressions
                .entry(value)
                .or_insert_with(|| expander.progression(f, &recurrence));
        }
        Handover {
            setup,
            progressions,
            latch_tests,
        }
    }

    pub(super) fn finish(self, f: &mut Editor, prefix: LoopPrefix, progress: &Progress) {
        let phis = f.copy_phis(self.setup.lp.header);
        let builder = &mut prefix.builder(f);
        let next_values: PhiValues = phis
            .into_iter()
            .map(|phi| self.on_next_trip(builder, phi, progress))
            .collect();
        let may_be_done = self.setup.plan.ending == Ending::EitherLoop;
        let last_trip = may_be_done.then(|| self.last_trip(builder, progress));
        prefix.finish(f, &next_values, last_trip);
    }

    fn on_next_trip(&self, builder: &mut Builder, phi: InstId, progress: &Progress) -> Value {
        let mut slots = self.setup.plan.graph.slots.iter();
        match slots.position(|slot| slot.phi == Some(phi)) {
            Some(slot) => progress.slots[slot],
            None => self.progressions[&phi.into()].on_trip(builder, progress.trips),
        }
    }

    /// What the latch would have seen on the last trip that the vector loops have done.
    fn last_trip(&self, builder: &mut Builder, progress: &Progress) -> LastTrip {
        let Setup { lp, plan, .. } = *self.setup;
        let number = builder.binary_by(Opcode::Add, progress.trips, -1);
        let value_of = |builder: &mut Builder, value: Value| {
            if lp.is_invariant(builder.f, value) {
                return value;
            }
            if let Some(values) = self.progressions.get(&value) {
                return values.on_trip(builder, number);
            }
            let slot = plan.graph.slots.iter().position(|slot| slot.value == value);
            progress.slots[slot.expect("a result without a formula")]
        };
        let mut stays = Value::TRUE;
        for test in &self.latch_tests {
            let lhs = value_of(builder, test.lhs);
            let rhs = value_of(builder, test.rhs);
            let holds = builder.icmp(test.predicate, lhs, rhs);
            stays = if stays == Value::TRUE {
                holds
            } else {
                builder.select(stays, holds, Value::FALSE)
            };
        }
        let stays_if = lp
            .exit_test(builder.f, lp.latch)
            .is_none_or(|test| test.stays_if);
        let condition = if stays_if { stays } else { builder.not(stays) };
        let results = latch_results(builder.f, lp);
        LastTrip {
            condition,
            results: results
                .into_iter()
                .map(|result| value_of(builder, result))
                .collect(),
        }
    }
}
