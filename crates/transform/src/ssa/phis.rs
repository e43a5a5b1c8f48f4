//! Decides which of the planned phis to make, and makes them.

use planish_analysis::Analyses;
use planish_ir::{Editor, InstId, Value};

use super::{Ssa, Variable};

/// How often the needed phis are searched for trivial ones. Each further search frees those of one
/// more enclosing loop.
const SEARCHES: usize = 8;

impl Ssa {
    /// Lists the joins that a use leads to, and finds their incoming values.
    pub(super) fn find_needed(&mut self, f: &Editor) {
        self.needed.clear();
        self.incoming.clear();
        for index in 0..self.replaced.len() {
            if f.use_count(self.replaced[index]) != 0 {
                self.need(self.replaced[index].into());
            }
        }
        (0..self.operands.len()).for_each(|index| self.need(self.operands[index].1));
        let mut done = 0;
        while let Some(&join) = self.needed.get(done) {
            let (block, variable) = (
                self.joins[join as usize].block,
                self.joins[join as usize].variable,
            );
            let start = self.incoming.len();
            for source in f.predecessors(block) {
                let value = self.value_in(f, variable, source, false);
                self.need(value);
                self.incoming.extend([value, source.into()]);
            }
            self.joins[join as usize].incoming = Some(start..self.incoming.len());
            done += 1;
        }
    }

    #[inline]
    fn need(&mut self, value: Value) {
        if let Some(join) = self.resolve(value).as_pending()
            && self.joins[join as usize].incoming.is_none()
        {
            self.joins[join as usize].incoming = Some(0..0);
            self.needed.push(join);
        }
    }

    /// Gives each join that has only one real incoming value that value.
    pub(super) fn skip_trivial(&mut self, f: &Editor) {
        let tree = f.dominator_tree();
        self.needed
            .sort_unstable_by_key(|&join| (tree.position(self.joins[join as usize].block), join));
        let mut needed = std::mem::take(&mut self.needed);
        for _ in 0..SEARCHES {
            let before = needed.len();
            needed.retain(|&join| {
                let only = self.only_value(f, join);
                self.joins[join as usize].outcome = only;
                only.is_none()
            });
            if needed.len() == before {
                break;
            }
        }
        self.needed = needed;
    }

    fn only_value(&mut self, f: &Editor, join: u32) -> Option<Value> {
        let (mut only, mut has_undef, mut has_poison) = (None, false, false);
        for slot in self.joins[join as usize].incoming.clone()?.step_by(2) {
            match self.resolve(self.incoming[slot]) {
                value if value == Value::pending(join) => {}
                value if value.is_undef() => has_undef = true,
                value if value.is_poison() => has_poison = true,
                value if *only.get_or_insert(value) != value => return None,
                _ => {}
            }
        }
        let join = &self.joins[join as usize];
        let ty = self.variables[join.variable.0 as usize].ty;
        let Some(only) = only else {
            return Some(if has_undef {
                Value::undef(ty)
            } else {
                Value::poison(ty)
            });
        };
        // Where an edge brings nothing, the value must be there all the same, and be no worse than
        // that.
        let top = f.first_inst(join.block)?;
        let is_fit = match only.as_pending() {
            _ if !has_undef && !has_poison => true,
            Some(other) => {
                let other = self.joins[other as usize].block;
                !has_undef && other != join.block && f.dominator_tree().dominates(other, join.block)
            }
            None => {
                f.is_available(only, top) && (!has_undef || f.facts().never_poison(f, only, top))
            }
        };
        is_fit.then_some(only)
    }

    pub(super) fn make_phis(
        &mut self,
        f: &mut Editor,
        mut made: impl FnMut(&mut Editor, Variable, InstId),
    ) {
        // The phis name each other, so all are made before any gets its values.
        for &join in &self.needed {
            let join = &mut self.joins[join as usize];
            let variable = &self.variables[join.variable.0 as usize];
            let name = f.derived_name(variable.name, format_args!(".0"));
            join.outcome = Some(f.add_phi(join.block, variable.ty, name).into());
        }
        for slot in (0..self.incoming.len()).step_by(2) {
            self.incoming[slot] = self.resolve(self.incoming[slot]);
        }
        for join in self.needed.iter().map(|&join| &self.joins[join as usize]) {
            if let (Some(phi), Some(incoming)) =
                (join.outcome.and_then(Value::as_local), &join.incoming)
            {
                f.push_operands(phi, &self.incoming[incoming.clone()]);
                made(f, join.variable, phi);
            }
        }
    }
}
