//! Decides which of the planned phis to make, and makes them.

use planish_analysis::Analyses;
use planish_ir::{BlockId, Editor, InstId, Value};

use super::{PlannedPhi, Ssa, Variable};

/// How often the needed phis are searched for trivial ones. Each further search frees those of one
/// more enclosing loop.
const MAX_SEARCHES: usize = 8;

/// What the edges that bring a phi no defined value bring instead.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Undefined {
    /// There are no such edges.
    Nothing,
    OnlyPoison,
    /// At least one brings `undef`.
    Undef,
}

impl Ssa {
    /// Lists the planned phis that a use leads to, and finds their operands.
    pub(super) fn find_needed_phis(&mut self, f: &Editor) {
        self.needed_phis.clear();
        self.phi_operands.clear();
        for index in 0..self.replaced.len() {
            let inst = self.replaced[index];
            if f.use_count(inst) != 0 {
                self.need(inst.into());
            }
        }
        for index in 0..self.operand_changes.len() {
            self.need(self.operand_changes[index].value);
        }

        let mut next = 0;
        while let Some(&phi) = self.needed_phis.get(next) {
            next += 1;
            let PlannedPhi {
                block, variable, ..
            } = self.planned_phis[phi];
            let start = self.phi_operands.len();
            for source in f.predecessors(block) {
                let value = self.at_bottom(f, variable, source);
                self.need(value);
                self.phi_operands.extend([value, source.into()]);
            }
            self.planned_phis[phi].operands = start..self.phi_operands.len();
        }
    }

    /// Notes that a value is used, in case it is a planned phi.
    #[inline]
    fn need(&mut self, value: Value) {
        let Some(phi) = self.resolve(value).as_pending() else {
            return;
        };
        let planned = &mut self.planned_phis[phi as usize];
        if !planned.is_needed {
            planned.is_needed = true;
            self.needed_phis.push(phi as usize);
        }
    }

    /// Lets each phi that has only one real input be that value.
    ///
    /// ```text
    /// %x = phi [ %a, %entry ], [ %x, %loop ]          %a
    /// ```
    pub(super) fn skip_trivial_phis(&mut self, f: &Editor) {
        let tree = f.dominator_tree();
        let mut needed = std::mem::take(&mut self.needed_phis);
        // In reverse post-order, a phi comes after those that feed it, but for back edges.
        needed.sort_unstable_by_key(|&phi| (tree.position(self.planned_phis[phi].block), phi));
        for _ in 0..MAX_SEARCHES {
            let count_before = needed.len();
            needed.retain(|&phi| {
                let only = self.only_value(f, phi);
                self.planned_phis[phi].outcome = only;
                only.is_none()
            });
            if needed.len() == count_before {
                break;
            }
        }
        self.needed_phis = needed;
    }

    /// The value that can stand for a phi, if it has at most one besides itself and undefined ones.
    fn only_value(&mut self, f: &Editor, phi: usize) -> Option<Value> {
        let mut only = None;
        let mut undefined = Undefined::Nothing;
        for index in self.planned_phis[phi].operands.clone().step_by(2) {
            let value = self.resolve(self.phi_operands[index]);
            if value.is_undef() {
                undefined = Undefined::Undef;
            } else if value.is_poison() {
                if undefined == Undefined::Nothing {
                    undefined = Undefined::OnlyPoison;
                }
            } else if value != Value::pending(phi as u32) {
                if only.is_some_and(|only| only != value) {
                    return None;
                }
                only = Some(value);
            }
        }
        let PlannedPhi {
            block, variable, ..
        } = self.planned_phis[phi];
        let ty = self.variables[variable.index()].ty;
        match (only, undefined) {
            (None, Undefined::Undef) => Some(Value::undef(ty)),
            (None, _) => Some(Value::poison(ty)),
            (Some(only), Undefined::Nothing) => Some(only),
            (Some(only), _) => self.can_fill_in(f, only, block, undefined).then_some(only),
        }
    }

    /// Whether a value can also stand for the edges into `join` that bring none. It must be there
    /// on those too, and be no worse than what they bring.
    fn can_fill_in(&self, f: &Editor, value: Value, join: BlockId, undefined: Undefined) -> bool {
        let may_be_poison = undefined == Undefined::OnlyPoison;
        if let Some(phi) = value.as_pending() {
            let home = self.planned_phis[phi as usize].block;
            return may_be_poison && home != join && f.dominator_tree().dominates(home, join);
        }
        f.first_inst(join).is_some_and(|top| {
            f.is_available(value, top) && (may_be_poison || f.facts().never_poison(f, value, top))
        })
    }

    pub(super) fn make_phis(
        &mut self,
        f: &mut Editor,
        mut made: impl FnMut(&mut Editor, Variable, InstId),
    ) {
        // The phis name each other, so all are made before any gets its operands.
        for &phi in &self.needed_phis {
            let planned = &mut self.planned_phis[phi];
            let variable = &self.variables[planned.variable.index()];
            let name = f.derived_name(variable.name, format_args!(".0"));
            planned.outcome = Some(f.add_phi(planned.block, variable.ty, name).into());
        }
        for index in (0..self.phi_operands.len()).step_by(2) {
            self.phi_operands[index] = self.resolve(self.phi_operands[index]);
        }
        for &phi in &self.needed_phis {
            let planned = &self.planned_phis[phi];
            let inst = planned
                .outcome
                .and_then(Value::as_local)
                .expect("a phi that was just made");
            f.push_operands(inst, &self.phi_operands[planned.operands.clone()]);
            made(f, planned.variable, inst);
        }
    }
}
