//! Numbers phis, and moves operations through them.
//!
//! ```text
//! %p = phi i32 [ 5, %a ], [ 7, %b ]
//! %q = mul i32 %p, 3                      %q = phi i32 [ 15, %a ], [ 21, %b ]
//! ```

use crate::merge::can_merge;
use planish_ir::{BlockId, Code, InstId, Op, Opcode, Type, Value};
use smallvec::SmallVec;

use super::Level;
use super::equalities::Operands;
use super::keys::Key;
use super::simplify::simplify;
use super::sweep::{Exits, Sweep};
use planish_analysis::TableSlot;

/// How many phis that feed each other are looked through.
const WEB: usize = 16;
/// The most edges that an operation is moved along.
const EDGES: usize = 8;

type Incoming = SmallVec<[(Value, BlockId); EDGES]>;

impl Sweep<'_, '_> {
    pub(super) fn live_incoming(
        &self,
        phi: InstId,
    ) -> impl Iterator<Item = (Value, BlockId)> + Clone {
        let block = self.f.block_of(phi);
        let live = self
            .f
            .incoming(phi)
            .iter()
            .filter(move |edge| self.is_live(edge.1, block));
        live.map(|(value, source)| (self.number(value), source))
    }

    pub(super) fn visit_phi(&mut self, phi: InstId) {
        if self.is_trial && self.follow_guess(phi) {
            return;
        }
        if let Some(value) = self.only_input(phi).or_else(|| self.only_input_of_web(phi)) {
            return self.replace(phi, value);
        }
        if !self.is_trial && self.gvn.level >= Level::Congruence {
            for index in 0..self.f.incoming(phi).len() {
                let (value, source) = self.f.incoming(phi).get(index);
                if self.is_live(source, self.block) {
                    let simplest = self.on_edge(value, source, self.block);
                    self.f.replace_operand(phi, 2 * index, simplest);
                }
            }
        }
        let slot = self.slot_of_phi(self.block, &mut self.live_incoming(phi).collect());
        let leader = self.gvn.leaders.visible(slot, &self.scope).next();
        match leader {
            Some(leader) => self.follow(phi, leader),
            None => self.gvn.leaders.insert(slot, &self.scope, phi),
        }
    }

    fn slot_of_phi(&mut self, block: BlockId, incoming: &mut Incoming) -> TableSlot<Key> {
        incoming.sort_unstable_by_key(|edge| edge.1);
        self.gvn.leaders.slot(self.gvn.keys.of_phi(block, incoming))
    }

    /// Whether a value is defined before a block is entered.
    pub(super) fn is_above(&self, value: Value, block: BlockId) -> bool {
        self.f.as_inst(value).is_none_or(|inst| {
            let own = self.f.block_of(inst);
            let is_terminator = self.f.opcode(inst).is_terminator();
            let normal = || {
                self.f
                    .successors(own)
                    .next()
                    .is_some_and(|normal| self.tree.edge_dominates((own, normal), block))
            };
            own != block && self.tree.dominates(own, block) && (!is_terminator || normal())
        })
    }

    /// The one value that a phi has on every live edge, apart from itself and undefined values.
    pub(super) fn only_input(&self, phi: InstId) -> Option<Value> {
        let inputs = self.live_incoming(phi).filter(|edge| edge.0 != phi.into());
        let defined = inputs.clone().filter(|edge| !edge.0.is_undef_or_poison());
        let has_undef = || inputs.clone().any(|edge| edge.0.is_undef());
        let Some((first, _)) = defined.clone().next() else {
            let ty = self.f.op(phi).ty;
            return Some(if has_undef() {
                Value::undef(ty)
            } else {
                Value::poison(ty)
            });
        };
        if inputs.clone().all(|edge| edge.0 == first) {
            return Some(first);
        }
        let is_always = |candidate: Value| {
            defined.clone().all(|(value, source)| {
                value == candidate
                    || (candidate.is_constant() || value.is_constant())
                        && self.on_edge(value, source, self.block)
                            == self.on_edge(candidate, source, self.block)
            }) && self.is_above(candidate, self.block)
                && (!has_undef() || self.gvn.facts.never_poison(self.f, candidate, phi))
        };
        let other_kind = defined
            .clone()
            .map(|edge| edge.0)
            .find(|value| value.is_constant() != first.is_constant());
        let (constant, local) = if first.is_constant() {
            (Some(first), other_kind)
        } else {
            (other_kind, Some(first))
        };
        constant
            .filter(|&constant| is_always(constant))
            .or(local.filter(|&local| is_always(local)))
    }

    /// The one value that goes into a few phis that feed each other.
    fn only_input_of_web(&self, phi: InstId) -> Option<Value> {
        let is_entry = |edge: &(Value, BlockId)| self.exits(edge.1) != Exits::NotVisited;
        if self.gvn.level < Level::Congruence || self.live_incoming(phi).all(|edge| is_entry(&edge))
        {
            return None;
        }
        let entry = self.live_incoming(phi).find(is_entry)?.0;
        let (mut input, mut has_undef) = (
            Some(entry).filter(|entry| !entry.is_undef_or_poison()),
            false,
        );
        let (mut web, mut next) = (SmallVec::<[InstId; WEB]>::from_slice(&[phi]), 0);
        while let Some(&member) = web.get(next) {
            next += 1;
            if self.f.incoming(member).len() > WEB {
                return None;
            }
            for (value, _) in self.live_incoming(member) {
                match self.f.defined_by(value, Opcode::Phi) {
                    _ if Some(value) == input || value.is_undef_or_poison() => {
                        has_undef |= value.is_undef()
                    }
                    Some(other) if web.contains(&other) => {}
                    Some(other) if web.len() < WEB => web.push(other),
                    None if input.is_none() => input = Some(value),
                    _ => return None,
                }
            }
        }
        // A phi that comes before the input may hold the one of an earlier trip.
        input.filter(|&input| {
            web.iter()
                .all(|&member| self.is_above(input, self.f.block_of(member)))
                && (!has_undef || self.gvn.facts.never_poison(self.f, input, phi))
        })
    }

    /// Whether a phi is used only by a few instructions without effects, which nothing else uses.
    pub(super) fn is_dead_cycle(&self, phi: InstId) -> bool {
        let (mut cycle, mut next) = (SmallVec::<[InstId; WEB]>::from_slice(&[phi]), 0);
        while let Some(&member) = cycle.get(next) {
            next += 1;
            for user in self.f.users(member) {
                if self.f.use_count(member) > WEB
                    || cycle.len() == WEB
                    || !self.f.is_removable(user)
                {
                    return false;
                }
                if !cycle.contains(&user) {
                    cycle.push(user);
                }
            }
        }
        true
    }

    /// The join that an operation could be moved up to: that of its phi operands or, if it
    /// `was_computed` on some other path, the nearest.
    fn join_for(&self, operands: &[Value], was_computed: bool) -> Option<BlockId> {
        let phis = operands
            .iter()
            .filter_map(|&operand| self.f.defined_by(operand, Opcode::Phi));
        let join = phis
            .map(|phi| self.f.block_of(phi))
            .max_by_key(|&block| self.tree.depth(block));
        let join = join.or(was_computed.then_some(self.block))?;
        let is_ready =
            |&operand: &Value| self.phi_in(operand, join).is_some() || self.is_above(operand, join);
        let edges = self.tree.predecessors(join).len();
        ((2..=EDGES).contains(&edges) && operands.iter().all(is_ready)).then_some(join)
    }

    fn phi_in(&self, value: Value, block: BlockId) -> Option<InstId> {
        self.f
            .defined_by(value, Opcode::Phi)
            .filter(|&phi| self.f.block_of(phi) == block)
    }

    /// A phi, old or new, for an operation whose result is known on every edge into a join.
    pub(super) fn through_phis(
        &mut self,
        inst: InstId,
        operands: &[Value],
        was_computed: bool,
    ) -> Option<Value> {
        let op = self.f.op(inst);
        let join = self
            .join_for(operands, was_computed)
            .filter(|_| op.opcode != Opcode::Freeze && op.ty != Type::VOID)?;
        let (tree, mut incoming, mut leaders) = (
            self.tree.clone(),
            Incoming::new(),
            SmallVec::<[Value; EDGES]>::new(),
        );
        // The last edge comes first: if it leads back, it is the likeliest to fail.
        for &source in tree.predecessors(join).iter().rev() {
            if !self.is_live(source, join) {
                continue;
            }
            let translate = |&operand: &Value| match self.phi_in(operand, join) {
                Some(phi) => self.f.incoming(phi).value_for(source),
                None => Some(operand),
            };
            let translated: Operands = operands.iter().map(translate).collect::<Option<_>>()?;
            let has_new_constant = translated
                .iter()
                .zip(operands)
                .any(|(new, old)| new != old && new.is_constant());
            let simplified = has_new_constant
                .then(|| {
                    simplify(
                        self.f,
                        &self.gvn.facts,
                        op,
                        &translated,
                        self.f.terminator(source),
                    )
                })
                .flatten();
            let value = simplified.or_else(|| {
                let leader = self.leader_at_end(inst, &translated, source)?;
                leaders.push(leader);
                Some(leader)
            })?;
            incoming.push((value, source));
        }
        let value = self.phi_of(inst, join, incoming, &leaders)?;
        leaders
            .into_iter()
            .for_each(|leader| self.weaken(leader, inst));
        Some(value)
    }

    fn leader_at_end(&mut self, inst: InstId, operands: &[Value], block: BlockId) -> Option<Value> {
        let slot = self
            .gvn
            .leaders
            .slot(self.gvn.keys.of(self.f, self.f.op(inst), operands));
        let leader = self.gvn.leaders.at_end(slot, &self.tree.subtree(block))?;
        can_merge(self.f, leader, inst).then_some(leader.into())
    }

    /// The value that has these inputs at a join, to stand for `inst`.
    fn phi_of(
        &mut self,
        inst: InstId,
        join: BlockId,
        mut incoming: Incoming,
        leaders: &[Value],
    ) -> Option<Value> {
        let Op { opcode, ty, .. } = self.f.op(inst);
        let first = incoming.first()?.0;
        if incoming.iter().all(|edge| edge.0 == first) && self.is_above(first, join) {
            return Some(first);
        }
        let slot = self.slot_of_phi(join, &mut incoming);
        let known = self.gvn.leaders.visible(slot, &self.scope).next();
        if let Some(phi) = known {
            self.weaken(phi.into(), inst);
            return Some(phi.into());
        }
        // A condition costs nothing where it is used, but a register on the way there.
        let frees_a_phi =
            self.f.operands(inst).iter().any(|&operand| {
                self.phi_in(operand, join).is_some() && self.f.has_one_use(operand)
            });
        if opcode.is_compare() && !leaders.is_empty() && !frees_a_phi {
            return None;
        }
        let phi = self.f.add_phi(join, ty, self.f.notes(inst).name);
        self.f.notes_mut(phi).location = self.f.notes(inst).location;
        let sources: SmallVec<[BlockId; EDGES]> = self.f.predecessors(join).collect();
        for source in sources {
            let value = incoming
                .iter()
                .find(|edge| edge.1 == source)
                .map_or(Value::poison(ty), |edge| edge.0);
            self.f.add_incoming(phi, value, source);
        }
        self.gvn.leaders.insert(slot, &self.scope, phi);
        Some(phi.into())
    }
}
