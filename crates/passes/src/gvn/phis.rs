//! Removes the phis that have only one value, equal another phi, or serve only each other.
//!
//! ```text
//! %p = phi i32 [ %x, %a ], [ %x, %b ]     ; its uses go to %x
//! %q = phi i32 [ 1, %a ], [ 2, %b ]       %q = phi i32 [ 1, %a ], [ 2, %b ]
//! %r = phi i32 [ 2, %b ], [ 1, %a ]       ; its uses go to %q
//! ```

use planish_analysis::{TableSlot, is_cycle_head};
use planish_ir::{BlockId, Code, InstId, Opcode, Value};
use smallvec::{SmallVec, smallvec};

use super::edges::Exits;
use super::keys::Key;
use super::sweep::Sweep;

/// The most members of a web of phis or of a dead cycle, and the most inputs or uses of each.
const MAX_WEB: usize = 16;

/// What a phi gets on one edge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Input {
    pub(super) value: Value,
    pub(super) source: BlockId,
}

pub(super) type Inputs = SmallVec<[Input; 8]>;

type Web = SmallVec<[InstId; MAX_WEB]>;

impl Sweep<'_, '_> {
    /// The inputs on the edges that can be taken, with the values that stand for them now.
    pub(super) fn live_inputs(&self, phi: InstId) -> impl Iterator<Item = Input> + Clone {
        let block = self.f.block_of(phi);
        let incoming = self.f.incoming(phi).iter();
        incoming
            .filter(move |&(_, source)| self.is_live(source, block))
            .map(|(value, source)| Input {
                value: self.number(value),
                source,
            })
    }

    pub(super) fn visit_phi(&mut self, phi: InstId) {
        if self.is_trial && self.follow_guess(phi) {
            return;
        }
        if let Some(value) = self.only_input(phi).or_else(|| self.only_input_of_web(phi)) {
            self.replace(phi, value);
            return;
        }
        if !self.is_trial && self.level.looks_past_dominators() {
            self.substitute_inputs(phi);
        }
        let mut inputs: Inputs = self.live_inputs(phi).collect();
        let slot = self.slot_of_phi(self.block, &mut inputs);
        match self.nearest_leader(slot) {
            Some(leader) => self.replace_by_leader(phi, leader),
            None => self.tables.leaders.insert(slot, &self.scope, phi),
        }
    }

    /// Gives a phi the simplest value that it can have on each edge.
    fn substitute_inputs(&mut self, phi: InstId) {
        for index in 0..self.f.incoming(phi).len() {
            let (value, source) = self.f.incoming(phi).get(index);
            if self.is_live(source, self.block) {
                let simplest = self.simplest_on_edge(value, source, self.block);
                self.f.replace_operand(phi, 2 * index, simplest);
            }
        }
    }

    /// Where the table of leaders has a phi with these inputs, which this sorts.
    pub(super) fn slot_of_phi(&mut self, block: BlockId, inputs: &mut [Input]) -> TableSlot<Key> {
        inputs.sort_unstable_by_key(|input| input.source);
        let values = inputs.iter().map(|input| input.value);
        let key = self.tables.keys.of_phi(block, values);
        self.tables.leaders.slot(key)
    }

    /// Whether a value is defined before a block is entered.
    pub(super) fn is_defined_above(&self, value: Value, block: BlockId) -> bool {
        let Some(inst) = self.f.as_inst(value) else {
            return true;
        };
        let home = self.f.block_of(inst);
        if home == block || !self.tree.dominates(home, block) {
            return false;
        }
        if !self.f.opcode(inst).is_terminator() {
            return true;
        }
        // An invoke has a result only on its normal edge.
        let normal = self.f.successors(home).next();
        normal.is_some_and(|normal| self.tree.edge_dominates((home, normal), block))
    }

    /// The one value that a phi has on every live edge, apart from itself and undefined values.
    ///
    /// ```text
    /// a: %c = icmp eq i32 %x, 0
    ///    br i1 %c, label %join, label %b
    /// join: %p = phi i32 [ 0, %a ], [ %x, %b ]        %x
    /// ```
    fn only_input(&self, phi: InstId) -> Option<Value> {
        let inputs = self
            .live_inputs(phi)
            .filter(|input| input.value != phi.into());
        let defined = inputs
            .clone()
            .filter(|input| !input.value.is_undef_or_poison());
        let has_undef = || inputs.clone().any(|input| input.value.is_undef());
        let Some(Input { value: first, .. }) = defined.clone().next() else {
            let ty = self.f.op(phi).ty;
            return Some(if has_undef() {
                Value::undef(ty)
            } else {
                Value::poison(ty)
            });
        };
        if inputs.clone().all(|input| input.value == first) {
            return Some(first);
        }

        let serves_every_edge = |&candidate: &Value| {
            defined.clone().all(|input| self.is_equal_on_edge(candidate, input))
                && self.is_defined_above(candidate, self.block)
                // Poison would be worse than `undef`.
                && (!has_undef() || self.facts.never_poison(self.f, candidate, phi))
        };
        // The candidates are the first constant, and then the first value that is none.
        let mut values = defined.clone().map(|input| input.value);
        let of_other_kind = values.find(|value| value.is_constant() != first.is_constant());
        let candidates = if first.is_constant() {
            [Some(first), of_other_kind]
        } else {
            [of_other_kind, Some(first)]
        };
        candidates.into_iter().flatten().find(serves_every_edge)
    }

    /// Whether a value is equal to an input of a phi in the current block, on that input's edge.
    fn is_equal_on_edge(&self, value: Value, input: Input) -> bool {
        if value == input.value {
            return true;
        }
        let on_edge = |value| self.simplest_on_edge(value, input.source, self.block);
        (value.is_constant() || input.value.is_constant()) && on_edge(value) == on_edge(input.value)
    }

    /// The one value that goes into a few phis that feed each other.
    ///
    /// ```text
    /// loop:  %p = phi i32 [ %x, %entry ], [ %q, %latch ]      %x
    /// latch: %q = phi i32 [ %p, %a ], [ %x, %b ]
    /// ```
    fn only_input_of_web(&self, phi: InstId) -> Option<Value> {
        // If all inputs have been visited, any phi among them that has one value is gone.
        let is_visited = |input: &Input| self.exits(input.source) != Exits::NotVisited;
        if !self.level.looks_past_dominators()
            || self.live_inputs(phi).all(|input| is_visited(&input))
        {
            return None;
        }
        let entry = self.live_inputs(phi).find(is_visited)?.value;
        let mut only = if entry.is_undef_or_poison() {
            None
        } else {
            Some(entry)
        };
        let mut has_undef = false;
        let mut web: Web = smallvec![phi];
        let mut next = 0;
        while let Some(&member) = web.get(next) {
            next += 1;
            if self.f.incoming(member).len() > MAX_WEB {
                return None;
            }
            for Input { value, .. } in self.live_inputs(member) {
                if Some(value) == only || value.is_undef_or_poison() {
                    has_undef |= value.is_undef();
                    continue;
                }
                match self.f.defined_by(value, Opcode::Phi) {
                    Some(other) if web.contains(&other) => {}
                    Some(other) if web.len() < MAX_WEB => web.push(other),
                    None if only.is_none() => only = Some(value),
                    _ => return None,
                }
            }
        }
        let only = only?;
        // A phi that comes before the value may hold what it was on an earlier trip.
        let is_above = |&member: &InstId| self.is_defined_above(only, self.f.block_of(member));
        let can_replace =
            web.iter().all(is_above) && (!has_undef || self.facts.never_poison(self.f, only, phi));
        can_replace.then_some(only)
    }

    /// Looks at the phis of loops again, now that their back edges have been visited. Says whether
    /// any was replaced.
    pub(super) fn revisit_loop_phis(&mut self) -> bool {
        let tree = self.tree.clone();
        let mut has_replaced = false;
        for &block in tree.order() {
            if !is_cycle_head(&tree, block) || self.exits(block) == Exits::None {
                continue;
            }
            self.turn_to(block);
            for phi in self.f.copy_phis(block) {
                if !self.f.is_placed(phi) {
                    continue;
                }
                if let Some(value) = self.only_input(phi) {
                    self.replace(phi, value);
                    has_replaced = true;
                } else if let Some(cycle) = self.dead_cycle(phi) {
                    for member in cycle {
                        self.f.erase(member);
                    }
                }
            }
        }
        has_replaced
    }

    /// A phi and all that depends on it, if those are a few instructions without effects.
    ///
    /// ```text
    /// %n = phi i32 [ 0, %entry ], [ %n.next, %loop ]
    /// %n.next = add i32 %n, 1                 ; no other use
    /// ```
    fn dead_cycle(&self, phi: InstId) -> Option<Web> {
        let mut cycle: Web = smallvec![phi];
        let mut next = 0;
        while let Some(&member) = cycle.get(next) {
            next += 1;
            if self.f.use_count(member) > MAX_WEB {
                return None;
            }
            for user in self.f.users(member) {
                if cycle.len() == MAX_WEB || !self.f.is_removable(user) {
                    return None;
                }
                if !cycle.contains(&user) {
                    cycle.push(user);
                }
            }
        }
        Some(cycle)
    }
}
