//! Replaces an operation by a phi, if its result is known on every edge into a join above it.
//!
//! ```text
//! %p = phi i32 [ 5, %a ], [ 7, %b ]
//! %q = mul i32 %p, 3                      %q = phi i32 [ 15, %a ], [ 21, %b ]
//! ```
//!
//! On each edge, the operands that are phis of the join are taken to be their inputs. The operation
//! must then simplify, or have a leader at the end of the edge's source. At `Level::Paths` it may
//! be missing on one edge, which [`super::partial`] then sees to.

use planish_analysis::{TableSlot, can_reuse};
use planish_ir::{BlockId, Code, InstId, Opcode, Type, Value};
use planish_transform::add_phi_of;
use smallvec::SmallVec;

use super::equalities::Operands;
use super::keys::Key;
use super::phis::{Input, Inputs};
use super::simplify::simplify;
use super::sweep::Sweep;

/// The most edges that an operation is moved along.
const MAX_EDGES: usize = 8;

/// The result of an operation on each live edge into a join.
#[derive(Default)]
struct EdgeResults {
    inputs: Inputs,
    /// The instructions among them that are the same operation.
    leaders: SmallVec<[InstId; MAX_EDGES]>,
    missing: Option<MissingResult>,
}

/// An edge on which the operation has not been done.
struct MissingResult {
    source: BlockId,
    operands: Operands,
}

impl Sweep<'_, '_> {
    /// A phi, old or new, that can replace an operation. `slot` is that of the operation's key.
    pub(super) fn through_phis(
        &mut self,
        inst: InstId,
        operands: &[Value],
        slot: TableSlot<Key>,
    ) -> Option<Value> {
        let op = self.f.op(inst);
        if op.opcode == Opcode::Freeze || op.ty == Type::VOID {
            return None;
        }
        let join = self.join_for(operands, slot)?;
        let mut results = self.results_on_edges(inst, operands, join)?;
        if let Some(missing) = results.missing.take() {
            if let [leader] = results.leaders[..]
                && let Some(value) = self.hoist_leader(inst, leader)
            {
                self.tables.leaders.insert(slot, &self.scope, leader);
                return Some(value);
            }
            if results.leaders.is_empty() {
                return None;
            }
            let MissingResult { source, operands } = missing;
            let value = self.compute_at_end(inst, source, &operands)?;
            results.inputs.push(Input { value, source });
        }
        let value = self.joined_result(inst, join, &mut results)?;
        for leader in results.leaders {
            self.prepare_leader(leader, inst);
        }
        Some(value)
    }

    /// The join that an operation could be moved up to: the nearest that has a phi among its
    /// operands or, if it was computed on some other path, the current block.
    fn join_for(&self, operands: &[Value], slot: TableSlot<Key>) -> Option<BlockId> {
        let nearest_with_phi = operands
            .iter()
            .filter_map(|&operand| self.f.defined_by(operand, Opcode::Phi))
            .map(|phi| self.f.block_of(phi))
            .max_by_key(|&block| self.tree.depth(block));
        let join = match nearest_with_phi {
            Some(block) => block,
            None if self.tables.leaders.has_more_than(slot, 0) => self.block,
            None => return None,
        };
        let is_known_on_edges = |&operand: &Value| {
            self.phi_in(operand, join).is_some() || self.is_defined_above(operand, join)
        };
        let edge_count = self.tree.predecessors(join).len();
        let is_suitable =
            (2..=MAX_EDGES).contains(&edge_count) && operands.iter().all(is_known_on_edges);
        is_suitable.then_some(join)
    }

    fn phi_in(&self, value: Value, block: BlockId) -> Option<InstId> {
        self.f
            .defined_by(value, Opcode::Phi)
            .filter(|&phi| self.f.block_of(phi) == block)
    }

    fn results_on_edges(
        &mut self,
        inst: InstId,
        operands: &[Value],
        join: BlockId,
    ) -> Option<EdgeResults> {
        let op = self.f.op(inst);
        let tree = self.tree.clone();
        let mut results = EdgeResults::default();
        // The last edge comes first: if it is a back edge, it is the likeliest to fail.
        for &source in tree.predecessors(join).iter().rev() {
            if !self.is_live(source, join) {
                continue;
            }
            let mut translated = Operands::from_slice(operands);
            let mut has_new_constant = false;
            for operand in &mut translated {
                if let Some(phi) = self.phi_in(*operand, join) {
                    *operand = self.f.incoming(phi).value_for(source)?;
                    has_new_constant |= operand.is_constant();
                }
            }
            let end = self.f.terminator(source);
            if has_new_constant
                && let Some(value) = simplify(self.f, &self.facts, op, &translated, end)
            {
                results.inputs.push(Input { value, source });
                continue;
            }
            let slot = self.slot_of_expression(op, &translated);
            let Some(leader) = self.tables.leaders.at_end(slot, &tree.subtree(source)) else {
                if results.missing.is_some() || !self.may_move_to_edge(inst, join) {
                    return None;
                }
                results.missing = Some(MissingResult {
                    source,
                    operands: translated,
                });
                continue;
            };
            if !can_reuse(self.f, leader, inst) {
                return None;
            }
            let value = leader.into();
            results.inputs.push(Input { value, source });
            results.leaders.push(leader);
        }
        Some(results)
    }

    /// The value that has these results on the edges into a join, unless a new phi would not pay.
    fn joined_result(
        &mut self,
        inst: InstId,
        join: BlockId,
        results: &mut EdgeResults,
    ) -> Option<Value> {
        let first = results.inputs.first()?.value;
        let is_uniform = results.inputs.iter().all(|input| input.value == first);
        if is_uniform && self.is_defined_above(first, join) {
            return Some(first);
        }
        let slot = self.slot_of_phi(join, &mut results.inputs);
        if let Some(phi) = self.nearest_leader(slot) {
            self.prepare_leader(phi, inst);
            return Some(phi.into());
        }
        // A condition costs nothing where it is used, but a phi of conditions takes a register.
        let is_costly = self.f.opcode(inst).is_compare() && !results.leaders.is_empty();
        if is_costly && !self.is_last_user_of_a_phi(inst, join) {
            return None;
        }
        let phi = self.add_phi_for(inst, join, &results.inputs);
        self.tables.leaders.insert(slot, &self.scope, phi);
        Some(phi.into())
    }

    fn is_last_user_of_a_phi(&self, inst: InstId, join: BlockId) -> bool {
        let mut operands = self.f.operands(inst).iter();
        operands.any(|&operand| self.phi_in(operand, join).is_some() && self.f.has_one_use(operand))
    }

    /// A new phi with the name and the location of `inst`. It is poison on the dead edges.
    fn add_phi_for(&mut self, inst: InstId, join: BlockId, inputs: &[Input]) -> InstId {
        let ty = self.f.op(inst).ty;
        let notes = *self.f.notes(inst);
        let entry_for = |source| {
            let input = inputs.iter().find(|input| input.source == source);
            (input.map_or(Value::poison(ty), |input| input.value), source)
        };
        let entries: SmallVec<[_; MAX_EDGES]> = self.f.predecessors(join).map(entry_for).collect();
        let phi = add_phi_of(self.f, join, ty, notes.name, entries);
        self.f.set_location(phi, notes.location);
        phi
    }
}
