//! Removes an operation that has been computed on some of the paths to it: partial redundancy
//! elimination for scalars.
//!
//! ```text
//! a:    %x = mul i32 %p, %q               a:    %x = mul i32 %p, %q
//! b:                                      b:    %y.pre = mul i32 %r, %q
//! join: %s = phi [ %p, %a ], [ %r, %b ]
//!       %y = mul i32 %s, %q               join: %y = phi [ %x, %a ], [ %y.pre, %b ]
//! ```
//!
//! No path gets longer, the function gets no more operations, and no edge is split.
//! [`super::through_phis`] finds the results on the other edges.

use planish_analysis::{Cost, can_compute_on_edge, can_hoist, is_cycle_head};
use planish_ir::{BlockId, InstId, Opcode, Value};
use planish_transform::{compute_on_edge, hoist};

use super::Level;
use super::sweep::Sweep;

impl Sweep<'_, '_> {
    /// Whether it would be worth a phi not to do an operation on some paths.
    pub(super) fn may_move_to_edge(&self, inst: InstId, join: BlockId) -> bool {
        // A phi of conditions takes a register, and what is free gains nothing. The back edge of a
        // loop has not been visited yet.
        self.level == Level::Paths
            && self.f.block_of(inst) == join
            && !is_cycle_head(&self.tree, join)
            && !self.f.opcode(inst).is_compare()
            && Cost::of(self.f, inst).size > 0
    }

    /// Moves an operation from one arm of a branch to before it, if each arm leads straight to
    /// `inst`, which is the same operation. That needs no phi.
    ///
    /// ```text
    /// br i1 %c, label %then, label %join      %x = mul i32 %p, %q
    /// then: %x = mul i32 %p, %q               br i1 %c, label %then, label %join
    /// join: %y = mul i32 %p, %q
    /// ```
    pub(super) fn hoist_leader(&mut self, inst: InstId, leader: InstId) -> Option<Value> {
        let f = &*self.f;
        let join = f.block_of(inst);
        let head = self.tree.parent(join)?;
        let branch = f.terminator(head);
        let leads_to_join = |arm| arm == join || f.successors(arm).eq([join]);
        if f.opcode(branch) != Opcode::CondBr
            || f.operands(leader) != f.operands(inst)
            || !f.successors(head).all(leads_to_join)
        {
            return None;
        }
        let permit = can_hoist(f, leader, branch)?;
        hoist(self.f, permit);
        self.prepare_leader(leader, inst);
        Some(leader.into())
    }

    /// Does an operation of a join at the end of one block that jumps there, with the operands that
    /// it has on that edge.
    pub(super) fn compute_at_end(
        &mut self,
        inst: InstId,
        source: BlockId,
        operands: &[Value],
    ) -> Option<Value> {
        let permit = can_compute_on_edge(self.f, inst, source)?;
        let copy = compute_on_edge(self.f, permit, operands);
        let slot = self.slot_of_expression(self.f.op(copy), operands);
        let scope = self.tree.subtree(source);
        self.tables.leaders.insert(slot, &scope, copy);
        Some(copy.into())
    }
}
