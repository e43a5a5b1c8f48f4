//! Sorts the phis of a loop's header by how each trip depends on the one before.
//!
//! ```text
//! i += 2                                  an induction: it has a formula
//! if (c) sum += x                         a reduction: each lane sums its own trips
//! if (x > top) top = x, best = i          a search: each lane finds its own best
//! use(last); last = x                     a delay: the vector of x, moved by one lane
//! ```

mod reductions;
mod searches;

use planish_analysis::{Assumptions, Loop, Recurrence};
use planish_fold::keeps_subnormals;
use planish_ir::{Code, Editor, Flags, HashSet, InstId, Opcode, Type, Value, View};

use super::plan::formula;
use super::{Refusal, because};
pub(super) use reductions::{Reduction, keep_valid_flags};
pub(super) use searches::{Ranking, Search};

#[derive(Default)]
pub(super) struct Cycles {
    pub(super) inductions: Vec<Induction>,
    pub(super) float_inductions: Vec<FloatInduction>,
    pub(super) reductions: Vec<Reduction>,
    pub(super) searches: Vec<Search>,
    /// The others. They can be vectorised if their next values do not depend on them.
    pub(super) delays: Vec<InstId>,
    /// The instructions of reductions and searches, of which a lane sees only its own trips.
    pub(super) partial: HashSet<InstId>,
}

pub(super) struct Induction {
    pub(super) phi: InstId,
    pub(super) formula: Recurrence,
}

/// A float to which each trip adds an invariant, or from which it subtracts one, with `reassoc`.
#[derive(Clone, Copy)]
pub(super) struct FloatInduction {
    pub(super) phi: InstId,
    pub(super) step: Value,
    pub(super) subtracts: bool,
}

impl Cycles {
    pub(super) fn find(
        f: &Editor,
        lp: &Loop,
        assumptions: &Assumptions,
    ) -> Result<Cycles, Refusal> {
        let mut cycles = Cycles::default();
        for phi in f.phis(lp.header) {
            // No vector counts in lanes of one bit.
            let formula =
                formula(f, lp, assumptions, phi.into()).filter(|_| f.op(phi).ty != Type::I1);
            if let Some(formula) = formula {
                cycles.inductions.push(Induction { phi, formula });
            } else if !cycles.partial.contains(&phi) {
                cycles.classify(f, lp, phi)?;
            }
        }
        // The key of a search may have come before the phi that shows it to be one.
        let Cycles {
            delays, partial, ..
        } = &mut cycles;
        delays.retain(|phi| !partial.contains(phi));
        if cycles.compares_floats(f) && !keeps_subnormals(f) {
            return Err(because!(
                "it looks for an extreme float, and subnormals may be flushed"
            ));
        }
        Ok(cycles)
    }

    fn classify(&mut self, f: &Editor, lp: &Loop, phi: InstId) -> Result<(), Refusal> {
        if let Some(reduction) = Reduction::of(f, lp, phi) {
            if reduction.depends_on_order() {
                return Err(because!(
                    "it combines floats, and their flags do not allow another order"
                ));
            }
            self.partial.extend(&reduction.members);
            self.reductions.push(reduction);
        } else if let Some(search) = Search::of(f, lp, phi)
            && search
                .members()
                .all(|member| !self.partial.contains(&member))
        {
            self.partial.extend(search.members());
            self.searches.push(search);
        } else if let Some(induction) = FloatInduction::of(f, lp, phi) {
            self.float_inductions.push(induction);
        } else {
            self.delays.push(phi);
        }
        Ok(())
    }

    /// Whether lanes of floats have to be combined by their exact minimum or maximum.
    fn compares_floats(&self, f: &Editor) -> bool {
        let mut keys = self.searches.iter().filter_map(|search| search.key);
        let mut operations = self.reductions.iter().map(|reduction| reduction.operation);
        keys.any(|key| f.op(key.phi).ty.is_float())
            || operations
                .any(|step| step.result().is_float() && !step.flags().contains(Flags::REASSOC))
    }
}

impl FloatInduction {
    fn of(f: &Editor, lp: &Loop, phi: InstId) -> Option<FloatInduction> {
        let next = f.as_inst(lp.next_value(f, phi))?;
        let View::Binary { opcode, lhs, rhs } = f.view(next) else {
            return None;
        };
        let step = match opcode {
            Opcode::FAdd | Opcode::FSub if lhs == phi.into() => rhs,
            Opcode::FAdd if rhs == phi.into() => lhs,
            _ => return None,
        };
        let is_induction = lp.is_invariant(f, step) && f.op(next).flags.contains(Flags::REASSOC);
        is_induction.then_some(FloatInduction {
            phi,
            step,
            subtracts: opcode == Opcode::FSub,
        })
    }
}

fn users_in_loop<'f>(
    f: &'f Editor,
    lp: &'f Loop,
    inst: InstId,
) -> impl Iterator<Item = InstId> + 'f {
    f.users(inst).filter(|&user| lp.contains(f.block_of(user)))
}
