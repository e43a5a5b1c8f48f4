//! The values that go round the loop.

use planish_analysis::{Affine, LaneOperation, Recurrence};
use planish_ir::{Code, Flags, InstId, Int, Opcode, Type, Value};
use smallvec::SmallVec;

use super::Lowering;
use crate::vectorize::cycles::{FloatInduction, Reduction, Search};
use crate::vectorize::graph::{
    Carried, Finish, Kind, Node, NodeId, Payload, Pick, PickKey, Reduce, Slot, Start,
};
use crate::vectorize::{Refusal, because};

/// A search counts its trips in lanes of 32 bits.
const MAX_SEARCH_TRIPS: u64 = i32::MAX as u64 - 1;

/// A carried vector, and its node at the top of the body.
struct OpenCycle {
    carried: usize,
    node: NodeId,
}

impl Lowering<'_, '_> {
    /// Gives a slot to each phi of the header that has no formula.
    pub(super) fn declare_phis(&mut self) {
        for phi in self.f.phis(self.lp.header) {
            if self
                .cycles
                .inductions
                .iter()
                .all(|induction| induction.phi != phi)
            {
                let value = self.lp.next_value(self.f, phi);
                self.graph.slots.push(Slot {
                    phi: Some(phi),
                    value,
                });
            }
        }
    }

    fn slot_of(&self, phi: InstId) -> usize {
        let mut slots = self.graph.slots.iter();
        slots
            .position(|slot| slot.phi == Some(phi))
            .expect("a phi with a slot")
    }

    /// A carried vector whose next value is not known yet.
    fn open_cycle(&mut self, start: Start, ty: Type) -> OpenCycle {
        let carried = self.graph.carried.len();
        let node = self.graph.add(Kind::Carried(carried), ty, &[]);
        self.graph.carried.push(Carried {
            start,
            next: node,
            is_last_only: false,
        });
        OpenCycle { carried, node }
    }

    /// Has a slot end as the last lane of a node.
    fn carry_last(&mut self, slot: usize, next: NodeId) -> usize {
        let carried = self.graph.carried.len();
        self.graph.carried.push(Carried {
            start: Start::Slot(slot),
            next,
            is_last_only: true,
        });
        self.graph.finishes.push(Finish::LastLane { slot, carried });
        carried
    }

    /// The node of a phi that has a slot.
    pub(super) fn lower_header_phi(&mut self, phi: InstId) -> Result<NodeId, Refusal> {
        let cycles = self.cycles;
        let slot = self.slot_of(phi);
        let ty = self.f.op(phi).ty;
        if let Some(reduction) = cycles
            .reductions
            .iter()
            .find(|reduction| reduction.phi == phi)
        {
            return Ok(self
                .open_cycle(Start::Neutral(reduction.operation, slot), ty)
                .node);
        }
        if cycles.partial.contains(&phi) {
            return Ok(self.open_cycle(Start::FrozenSlot(slot), ty).node);
        }
        if let Some(&induction) = cycles
            .float_inductions
            .iter()
            .find(|induction| induction.phi == phi)
        {
            return self.lower_float_induction(induction, slot);
        }
        let source = self.value(self.graph.slots[slot].value)?;
        let carried = self.carry_last(slot, source);
        Ok(self.graph.add(Kind::Previous(carried), ty, &[source]))
    }

    fn lower_float_induction(
        &mut self,
        induction: FloatInduction,
        slot: usize,
    ) -> Result<NodeId, Refusal> {
        let ty = self.f.op(induction.phi).ty;
        let mut step = self.value(induction.step)?;
        if induction.subtracts {
            step = self
                .graph
                .compute(LaneOperation::plain(Opcode::FNeg, ty), &[step]);
        }
        Ok(self.graph.push(Node::twin_of(
            induction.phi,
            Kind::FloatInduction(slot),
            ty,
            &[step],
        )))
    }

    /// Gives the carried vector of a phi its next value.
    fn close(&mut self, phi: InstId) -> Result<usize, Refusal> {
        let node = self.value(phi.into())?;
        let Kind::Carried(carried) = self.graph.node(node).kind else {
            return Err(because!("a search depends on another"));
        };
        self.graph.carried[carried].next = self.value(self.lp.next_value(self.f, phi))?;
        Ok(carried)
    }

    pub(super) fn close_cycles(&mut self) -> Result<(), Refusal> {
        let cycles = self.cycles;
        for reduction in &cycles.reductions {
            self.close_reduction(reduction)?;
        }
        for search in &cycles.searches {
            let is_invariant = |chosen| self.lp.is_invariant(self.f, chosen);
            if search.key.is_none()
                && search
                    .payloads
                    .iter()
                    .all(|update| is_invariant(update.chosen))
            {
                self.close_flag(search)?;
            } else {
                self.close_search(search)?;
            }
        }
        for induction in &cycles.float_inductions {
            let next = self.value(self.lp.next_value(self.f, induction.phi))?;
            self.carry_last(self.slot_of(induction.phi), next);
        }
        for &phi in &cycles.delays {
            self.value(phi.into())?;
        }
        Ok(())
    }

    fn close_reduction(&mut self, reduction: &Reduction) -> Result<(), Refusal> {
        let slot = self.slot_of(reduction.phi);
        let carried = self.close(reduction.phi)?;
        let has_bail = self.graph.has_bail();
        let may_be_idle = reduction.is_conditional || has_bail;
        let mut operation = reduction.operation;
        if may_be_idle {
            // What the steps promise says nothing of a first value that none has seen.
            operation = operation.with_flags(operation.flags() & Flags::REASSOC);
        }
        self.graph.finishes.push(Finish::Reduce(Reduce {
            slot,
            carried,
            operation,
            extension: None,
            may_be_idle,
        }));
        if let Some(store) = reduction.store {
            if has_bail {
                return Err(because!("it stores a running result, and may end early"));
            }
            let access = self.memory.position_of(store);
            self.accesses.take_position(&[access]);
            self.graph.finishes.push(Finish::Store { slot, access });
        }
        Ok(())
    }

    /// For a search where it only matters whether any trip is chosen.
    ///
    /// ```text
    /// if (a[i] < 0) found = 1;                any |= a[i:4] < 0;
    /// ```
    fn close_flag(&mut self, search: &Search) -> Result<(), Refusal> {
        let mut is_chosen = self.value(search.condition)?;
        if !search.chooses_if {
            is_chosen = self.not(is_chosen);
        }
        // The mask most likely has the lanes of the narrowest array.
        let bytes = self.memory.ops.iter().map(|op| op.size as u32).min();
        let ty = bytes.map_or(Type::I32, |bytes| Type::int(8 * bytes));
        let flags = self
            .graph
            .compute(LaneOperation::plain(Opcode::SExt, ty), &[is_chosen]);
        let OpenCycle { carried, node } = self.open_cycle(Start::Zero, ty);
        self.graph.carried[carried].next = self
            .graph
            .compute(LaneOperation::plain(Opcode::Or, ty), &[node, flags]);
        let outcomes = search
            .payloads
            .iter()
            .map(|update| (self.slot_of(update.phi), update.chosen))
            .collect();
        self.graph.finishes.push(Finish::Any { carried, outcomes });
        Ok(())
    }

    fn close_search(&mut self, search: &Search) -> Result<(), Refusal> {
        let mut pick = Pick {
            key: None,
            trips: None,
            payloads: Vec::new(),
        };
        if let Some(key) = search.key {
            pick.key = Some(PickKey {
                slot: self.slot_of(key.phi),
                carried: self.close(key.phi)?,
                ranking: key.ranking,
            });
        }
        if !search.payloads.is_empty() || search.key.is_some_and(|key| !key.ignores_ties) {
            pick.trips = Some(self.track_chosen_trips(search)?);
        }
        for update in &search.payloads {
            let slot = self.slot_of(update.phi);
            pick.payloads.push(match self.formula_of(update.chosen) {
                Some(formula) => Payload::Formula {
                    slot,
                    formula: self.graph.add_formula(formula),
                },
                None if self.f.ty(update.chosen).is_pointer() => {
                    return Err(because!("it searches for a pointer"));
                }
                None => Payload::Carried {
                    slot,
                    carried: self.close(update.phi)?,
                },
            });
        }
        self.graph.finishes.push(Finish::Pick(pick));
        Ok(())
    }

    fn track_chosen_trips(&mut self, search: &Search) -> Result<usize, Refusal> {
        let f = self.f;
        let condition = self.value(search.condition)?;
        // The lanes of the count are as wide as those that are compared, so that one mask serves
        // both.
        let comparison = f
            .as_inst(search.condition)
            .filter(|&inst| f.opcode(inst).is_compare());
        let is_wide =
            comparison.is_some_and(|inst| f.module.bit_size(f.ty(f.operand(inst, 0))) == 64);
        let ty = if is_wide { Type::I64 } else { Type::I32 };
        let one = Affine::constant(Int::one(64));
        let from_one = Recurrence {
            root: None,
            start: one.clone(),
            stride: one,
            counters: SmallVec::new(),
        };
        let formula = self.graph.add_formula(from_one);
        let number = self.graph.add(Kind::Induction(formula), ty, &[]);
        let OpenCycle {
            carried,
            node: earlier,
        } = self.open_cycle(Start::Zero, ty);
        self.graph.carried[carried].next = if search.chooses_if {
            self.select(condition, number, earlier)
        } else {
            self.select(condition, earlier, number)
        };
        self.max_trips = self.max_trips.min(MAX_SEARCH_TRIPS);
        Ok(carried)
    }

    pub(super) fn add_result(&mut self, value: Value) -> Result<(), Refusal> {
        if self.graph.slots.iter().all(|slot| slot.value != value) {
            let node = self.value(value)?;
            self.graph.slots.push(Slot { phi: None, value });
            self.carry_last(self.graph.slots.len() - 1, node);
        }
        Ok(())
    }
}
