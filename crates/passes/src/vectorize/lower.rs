//! Turns the blocks of a loop into one list of operations on lanes.
//!
//! ```text
//! if (x < 0) y = a[i]; else y = 0;        mask = x < 0; y = select(mask, masked load a[i], 0)
//! ```
//!
//! An operation is listed when something first needs it, so the computations of addresses and of
//! counted tests are left out. Loads and stores keep their order where they can; the plan checks
//! the order that results. The depth of the recursion is limited by the size of the loop.

use planish_analysis::{
    Affine, Assumptions, Exits, LaneOperation, Loop, Recurrence, VectorCosts, is_speculatable,
};
use planish_ir::{
    BlockId, Code, Editor, FloatPredicate, HashMap, InstId, Int, IntPredicate, Op, Opcode, Type,
    Value, View,
};
use smallvec::SmallVec;

use super::cycles::{Cycles, Reduction, Search, keep_valid_flags};
use super::graph::{
    Carried, Finish, Graph, Kind, Node, NodeId, Payload, Pick, PickKey, Slot, Start,
};
use super::memory::{Memory, Pattern};
use super::{Refusal, because};

/// A search counts its trips in lanes of 32 bits.
const MAX_SEARCH_TRIPS: u64 = i32::MAX as u64 - 1;
const MAX_CASES: usize = 8;

/// The lanes that run a block; `None` for all.
type Mask = Option<NodeId>;

/// The parts of a loop that have been analysed.
#[derive(Clone, Copy)]
pub(super) struct Parts<'a, 'm> {
    pub(super) f: &'a Editor<'m>,
    pub(super) lp: &'a Loop,
    pub(super) assumptions: &'a Assumptions,
    pub(super) exits: &'a Exits,
    pub(super) cycles: &'a Cycles,
    pub(super) memory: &'a Memory,
    pub(super) costs: &'a VectorCosts<'m>,
}

pub(super) struct Lowered {
    pub(super) graph: Graph,
    /// For each access, a number that rises in the order in which the vector loop does them.
    pub(super) positions: Vec<u32>,
    /// The loads that are done on trips that would not have done them.
    pub(super) speculated: Vec<bool>,
    /// The vector loops may do no more trips than this.
    pub(super) max_trips: u64,
}

struct Lowering<'a, 'm> {
    parts: Parts<'a, 'm>,
    f: &'a Editor<'m>,
    out: Lowered,
    /// `None` while the value's operands are being listed.
    nodes: HashMap<Value, Option<NodeId>>,
    masks: HashMap<BlockId, Mask>,
    /// Whether the nodes that are listed now also run for trips after the one that leaves the loop.
    is_before_exit: bool,
    next_position: u32,
}

/// `results` are the values whose last the code after the loop needs.
pub(super) fn lower(parts: Parts, results: &[Value]) -> Result<Lowered, Refusal> {
    let accesses = parts.memory.ops.len();
    let out = Lowered {
        graph: Graph::default(),
        positions: vec![0; accesses],
        speculated: vec![false; accesses],
        max_trips: u64::MAX,
    };
    let mut lowering = Lowering {
        parts,
        f: parts.f,
        out,
        nodes: HashMap::default(),
        masks: HashMap::default(),
        is_before_exit: false,
        next_position: 0,
    };
    lowering.declare_phis();
    lowering.add_bail()?;
    lowering.add_stores()?;
    lowering.close_cycles()?;
    for &value in results {
        lowering.add_result(value)?;
    }
    Ok(lowering.out)
}

/// The values that go round the loop.
impl Lowering<'_, '_> {
    fn add_slot(&mut self, phi: InstId) -> usize {
        let value = self.parts.lp.next_value(self.f, phi);
        self.out.graph.slots.push(Slot {
            phi: Some(phi),
            value,
        });
        self.out.graph.slots.len() - 1
    }

    fn slot_of(&self, phi: InstId) -> usize {
        self.out
            .graph
            .slots
            .iter()
            .position(|slot| slot.phi == Some(phi))
            .expect("a phi with a slot")
    }

    /// A carried vector whose next value is not known yet.
    fn add_carried(&mut self, start: Start, ty: Type) -> (usize, NodeId) {
        let graph = &mut self.out.graph;
        let node = graph.add(Kind::Carried(graph.carried.len()), ty, &[]);
        graph.carried.push(Carried {
            start,
            next: node,
            is_last_only: false,
        });
        (graph.carried.len() - 1, node)
    }

    fn declare_phis(&mut self) {
        let cycles = self.parts.cycles;
        let searched = cycles.searches.iter().flat_map(|search| {
            let key = search.key.map(|(phi, _)| phi);
            key.into_iter()
                .chain(search.payloads.iter().map(|&(phi, _)| phi))
        });
        let reduced = cycles.reductions.iter().map(|reduction| reduction.phi);
        for phi in reduced.chain(searched).chain(cycles.delays.iter().copied()) {
            self.add_slot(phi);
        }
    }

    /// The node of a phi of the header that is no induction.
    fn lower_header_phi(&mut self, phi: InstId) -> Result<NodeId, Refusal> {
        let slot = self.slot_of(phi);
        let ty = self.f.op(phi).ty;
        if self.parts.cycles.partial.contains(&phi) {
            let reduction = self
                .parts
                .cycles
                .reductions
                .iter()
                .find(|reduction| reduction.phi == phi);
            let start = reduction.map_or(Start::Slot(slot), |reduction| {
                Start::Neutral(reduction.operation, slot)
            });
            return Ok(self.add_carried(start, ty).1);
        }
        let source = self.value(self.out.graph.slots[slot].value)?;
        let carried = self.carry_last(slot, source);
        Ok(self.out.graph.add(Kind::Previous(carried), ty, &[source]))
    }

    /// Has a slot end as the last lane of a node.
    fn carry_last(&mut self, slot: usize, next: NodeId) -> usize {
        let graph = &mut self.out.graph;
        let carried = graph.carried.len();
        graph.carried.push(Carried {
            start: Start::Slot(slot),
            next,
            is_last_only: true,
        });
        graph.finishes.push(Finish::LastLane { slot, carried });
        carried
    }

    /// Gives the carried vector of a phi its next value.
    fn close(&mut self, phi: InstId) -> Result<usize, Refusal> {
        let node = self.value(phi.into())?;
        let Kind::Carried(carried) = self.out.graph.node(node).kind else {
            unreachable!("a phi of a cycle")
        };
        self.out.graph.carried[carried].next = self.value(self.parts.lp.next_value(self.f, phi))?;
        Ok(carried)
    }

    fn close_cycles(&mut self) -> Result<(), Refusal> {
        let cycles = self.parts.cycles;
        for reduction in &cycles.reductions {
            self.close_reduction(reduction)?;
        }
        for search in &cycles.searches {
            self.close_search(search)?;
        }
        for &phi in &cycles.delays {
            self.value(phi.into())?;
        }
        Ok(())
    }

    fn close_reduction(&mut self, reduction: &Reduction) -> Result<(), Refusal> {
        let slot = self.slot_of(reduction.phi);
        let carried = self.close(reduction.phi)?;
        self.out.graph.finishes.push(Finish::Reduce {
            slot,
            carried,
            operation: reduction.operation,
        });
        if let Some(store) = reduction.store {
            if self.out.graph.has_bail() {
                return Err(because!("it stores a running result, and may end early"));
            }
            let access = self.access_of(store);
            self.take_position(access);
            self.out.graph.finishes.push(Finish::Store { slot, access });
        }
        Ok(())
    }

    fn close_search(&mut self, search: &Search) -> Result<(), Refusal> {
        let mut pick = Pick {
            key: None,
            trips: None,
            payloads: Vec::new(),
        };
        if let Some((phi, ranking)) = search.key {
            pick.key = Some(PickKey {
                slot: self.slot_of(phi),
                carried: self.close(phi)?,
                ranking,
            });
        }
        if !search.payloads.is_empty() || !search.ignores_ties {
            pick.trips = Some(self.track_chosen_trips(search)?);
        }
        for &(phi, chosen) in &search.payloads {
            let slot = self.slot_of(phi);
            pick.payloads.push(match self.formula_of(chosen) {
                Some(formula) => Payload::Formula {
                    slot,
                    formula: self.out.graph.add_formula(formula),
                },
                None if self.f.op(phi).ty.is_pointer() => {
                    return Err(because!("it searches for a pointer"));
                }
                None => Payload::Carried {
                    slot,
                    carried: self.close(phi)?,
                },
            });
        }
        self.out.graph.finishes.push(Finish::Pick(pick));
        Ok(())
    }

    fn track_chosen_trips(&mut self, search: &Search) -> Result<usize, Refusal> {
        let condition = self.value(search.condition)?;
        // The lanes of the count are as wide as those that are compared, so that one mask serves
        // both.
        let compared = self
            .f
            .as_inst(search.condition)
            .filter(|&inst| self.f.opcode(inst).is_compare());
        let is_wide = compared
            .is_some_and(|inst| self.f.module.bit_size(self.f.ty(self.f.operand(inst, 0))) == 64);
        let ty = if is_wide { Type::I64 } else { Type::I32 };
        let one = Affine::constant(Int::one(64));
        let formula = self.out.graph.add_formula(Recurrence {
            root: None,
            start: one.clone(),
            stride: one,
            counters: SmallVec::new(),
        });
        let number = self.out.graph.add(Kind::Induction(formula), ty, &[]);
        let (carried, earlier) = self.add_carried(Start::Zero, ty);
        let arms = if search.chooses_if {
            [number, earlier]
        } else {
            [earlier, number]
        };
        self.out.graph.carried[carried].next = self.select(condition, arms[0], arms[1]);
        self.out.max_trips = self.out.max_trips.min(MAX_SEARCH_TRIPS);
        Ok(carried)
    }

    fn add_result(&mut self, value: Value) -> Result<(), Refusal> {
        if self.out.graph.slots.iter().all(|slot| slot.value != value) {
            let node = self.value(value)?;
            self.out.graph.slots.push(Slot { phi: None, value });
            self.carry_last(self.out.graph.slots.len() - 1, node);
        }
        Ok(())
    }

    /// Leaves the vector loop if a lane would leave the old one by a test that cannot be counted,
    /// or would give a NaN to a minimum or a maximum.
    fn add_bail(&mut self) -> Result<(), Refusal> {
        let mut reasons = Vec::new();
        self.is_before_exit = !self.parts.exits.unknown.is_empty();
        for test in &self.parts.exits.unknown {
            let condition = self.value(test.condition)?;
            reasons.push(if test.stays_if {
                self.not(condition)
            } else {
                condition
            });
        }
        for &choice in self
            .parts
            .cycles
            .reductions
            .iter()
            .flat_map(|reduction| &reduction.wary_of_nan)
        {
            let args = self.f.args(choice);
            let operands = [self.value(args[0])?, self.value(args[1])?];
            let is_unordered = LaneOperation::Instruction(Op::fcmp(FloatPredicate::Uno, Type::I1));
            reasons.push(self.out.graph.compute(is_unordered, &operands));
        }
        self.is_before_exit = false;
        // A lane after the one that leaves may be poison.
        let frozen: Vec<NodeId> = reasons
            .into_iter()
            .map(|reason| self.logic(Opcode::Freeze, &[reason]))
            .collect();
        if let Some(any) = frozen
            .into_iter()
            .reduce(|any, reason| self.logic(Opcode::Or, &[any, reason]))
        {
            self.out.graph.add(Kind::Bail, Type::VOID, &[any]);
        }
        Ok(())
    }
}

/// Loads and stores.
impl Lowering<'_, '_> {
    fn access_of(&self, inst: InstId) -> usize {
        self.parts
            .memory
            .ops
            .iter()
            .position(|op| op.inst == inst)
            .expect("an access of the loop")
    }

    /// The members of a group are loaded with the first of them, and stored with the last.
    fn take_position(&mut self, access: usize) {
        self.next_position += 1;
        let op = &self.parts.memory.ops[access];
        let Pattern::Field { group, .. } = op.pattern else {
            self.out.positions[access] = self.next_position;
            return;
        };
        if op.is_store || self.out.positions[access] == 0 {
            for &member in &self.parts.memory.groups[group].members {
                self.out.positions[member] = self.next_position;
            }
        }
    }

    /// Lists each store after the loads that came before it, and then the other loads.
    fn add_stores(&mut self) -> Result<(), Refusal> {
        let mut waiting_loads = Vec::new();
        for (access, op) in self.parts.memory.ops.iter().enumerate() {
            if !op.is_store {
                waiting_loads.push(op.inst);
                continue;
            }
            if self
                .parts
                .cycles
                .reductions
                .iter()
                .any(|reduction| reduction.store == Some(op.inst))
            {
                continue;
            }
            let mut operands =
                SmallVec::<[NodeId; 3]>::from_slice(&[self.value(self.f.operand(op.inst, 0))?]);
            self.add_index_and_mask(access, &mut operands)?;
            for load in waiting_loads.drain(..) {
                self.value(load.into())?;
            }
            self.take_position(access);
            self.out.graph.push(Node {
                kind: Kind::Store(access),
                ty: op.ty,
                operands,
                origin: Some(op.inst),
                is_origin: false,
            });
        }
        for load in waiting_loads {
            self.value(load.into())?;
        }
        Ok(())
    }

    fn lower_load(&mut self, load: InstId) -> Result<NodeId, Refusal> {
        let access = self.access_of(load);
        let op = &self.parts.memory.ops[access];
        let mut operands = SmallVec::new();
        let needs_guard = op.is_conditional || self.is_before_exit;
        let is_alone = !matches!(op.pattern, Pattern::Field { .. });
        if let Some(trips) = op
            .trips_within_object(self.f)
            .filter(|_| needs_guard && is_alone)
        {
            self.out.max_trips = self.out.max_trips.min(trips);
            self.out.speculated[access] = true;
        } else if self.is_before_exit {
            return Err(because!(
                "it may end early, and the memory after that point may not exist"
            ));
        } else {
            self.add_index_and_mask(access, &mut operands)?;
        }
        self.take_position(access);
        Ok(self.out.graph.push(Node {
            kind: Kind::Load(access),
            ty: op.ty,
            operands,
            origin: Some(load),
            is_origin: true,
        }))
    }

    fn add_index_and_mask(
        &mut self,
        access: usize,
        operands: &mut SmallVec<[NodeId; 3]>,
    ) -> Result<(), Refusal> {
        let op = &self.parts.memory.ops[access];
        if let Pattern::Indexed { gep, operand } = op.pattern {
            operands.push(self.value(self.f.operand(gep, operand))?);
        }
        if op.is_conditional {
            if !matches!(op.pattern, Pattern::Consecutive | Pattern::Reversed) {
                return Err(because!(
                    "a conditional access does not go through an array"
                ));
            }
            operands.extend(self.block_mask(self.f.block_of(op.inst))?);
        }
        Ok(())
    }
}

/// Values and masks.
impl Lowering<'_, '_> {
    fn value(&mut self, value: Value) -> Result<NodeId, Refusal> {
        match self.nodes.get(&value) {
            Some(&Some(node)) => return Ok(node),
            Some(None) => {
                return Err(because!(
                    "a value depends on what it was on the trip before"
                ));
            }
            None => {}
        }
        let ty = self.f.ty(value);
        if ty != Type::I1 && self.parts.costs.lane(ty).is_none() {
            return Err(because!("it computes a type that vectors do not have"));
        }
        self.nodes.insert(value, None);
        let mut node = match self
            .f
            .as_inst(value)
            .filter(|_| !self.parts.lp.is_invariant(self.f, value))
        {
            Some(inst) => self.lower_inst(inst)?,
            None => self.out.graph.add(Kind::Invariant(value), ty, &[]),
        };
        // A later trip may replace what a poison condition has left, and that trip is in another
        // lane.
        if self
            .parts
            .cycles
            .searches
            .iter()
            .any(|search| search.key.is_none() && search.condition == value)
        {
            node = self.logic(Opcode::Freeze, &[node]);
        }
        self.nodes.insert(value, Some(node));
        Ok(node)
    }

    fn formula_of(&self, value: Value) -> Option<Recurrence> {
        let assumptions = Assumptions {
            counters_do_not_wrap: false,
            ..self.parts.assumptions.clone()
        };
        Recurrence::assuming(self.f, self.parts.lp, value, &assumptions)
    }

    fn lower_inst(&mut self, inst: InstId) -> Result<NodeId, Refusal> {
        let f = self.f;
        let op = f.op(inst);
        let is_partial = self.parts.cycles.partial.contains(&inst);
        if op.opcode == Opcode::Load {
            return self.lower_load(inst);
        }
        if op.ty != Type::I1
            && !is_partial
            && let Some(formula) = self.formula_of(inst.into())
        {
            let kind = Kind::Induction(self.out.graph.add_formula(formula));
            return Ok(self.out.graph.push(Node {
                kind,
                ty: op.ty,
                operands: SmallVec::new(),
                origin: Some(inst),
                is_origin: true,
            }));
        }
        if op.opcode == Opcode::Phi {
            return if f.block_of(inst) == self.parts.lp.header {
                self.lower_header_phi(inst)
            } else {
                self.blend(inst)
            };
        }
        let (mut operation, operands) =
            LaneOperation::of(f, inst).ok_or(because!("an instruction has no twin on vectors"))?;
        let mut operands: SmallVec<[NodeId; 3]> = operands
            .iter()
            .map(|&operand| self.value(operand))
            .collect::<Result<_, _>>()?;
        if is_partial {
            operation = keep_valid_flags(operation);
        }
        if op.opcode.is_division() && !is_speculatable(f, inst) {
            operands[1] = self.safe_divisor(inst, operands[1])?;
        }
        let kind = Kind::Compute(operation);
        Ok(self.out.graph.push(Node {
            kind,
            ty: op.ty,
            operands,
            origin: Some(inst),
            is_origin: !is_partial,
        }))
    }

    /// Lanes that would not have divided do so by one.
    fn safe_divisor(&mut self, division: InstId, divisor: NodeId) -> Result<NodeId, Refusal> {
        if self.is_before_exit {
            return Err(because!("it may end early, and divides before it knows"));
        }
        let Some(mask) = self.block_mask(self.f.block_of(division))? else {
            return Ok(divisor);
        };
        let one = self.value(self.f.module.int(self.f.op(division).ty, 1))?;
        Ok(self.select(mask, divisor, one))
    }

    /// A phi where branches meet becomes a chain of selects.
    fn blend(&mut self, phi: InstId) -> Result<NodeId, Refusal> {
        let block = self.f.block_of(phi);
        let mut blended = None;
        for (value, from) in self.f.incoming(phi).iter() {
            let value = self.value(value)?;
            blended = Some(match blended {
                Some(others) if others != value => match self.edge_mask(from, block)? {
                    Some(mask) => self.select(mask, value, others),
                    None => value,
                },
                _ => value,
            });
        }
        Ok(blended.expect("a phi with entries"))
    }

    fn block_mask(&mut self, block: BlockId) -> Result<Mask, Refusal> {
        let lp = self.parts.lp;
        if lp.tree().dominates(block, lp.latch) {
            return Ok(None);
        }
        if let Some(&mask) = self.masks.get(&block) {
            return Ok(mask);
        }
        let mut any: Option<NodeId> = None;
        for &from in lp.tree().predecessors(block) {
            let edge = self.edge_mask(from, block)?;
            let edge = edge.map_or_else(|| self.value(Value::TRUE), Ok)?;
            any = Some(any.map_or(edge, |any| self.logic(Opcode::Or, &[any, edge])));
        }
        self.masks.insert(block, any);
        Ok(any)
    }

    fn edge_mask(&mut self, from: BlockId, to: BlockId) -> Result<Mask, Refusal> {
        let reached = self.block_mask(from)?;
        let is_exit_test = self
            .f
            .successors(from)
            .any(|next| !self.parts.lp.contains(next));
        let taken = match self.f.view(self.f.terminator(from)) {
            View::CondBr {
                condition,
                if_true,
                if_false,
            } if if_true != if_false && !is_exit_test => {
                let condition = self.value(condition)?;
                if if_true == to {
                    condition
                } else {
                    self.not(condition)
                }
            }
            View::Switch {
                value,
                default,
                cases,
            } => {
                if cases.len() > MAX_CASES {
                    return Err(because!("it has a switch with many cases"));
                }
                // The default is taken unless a case goes elsewhere.
                let listed = cases
                    .iter()
                    .filter(|&(_, target)| (target == to) != (default == to));
                let matches = self.matches_any(value, listed.map(|(case, _)| case))?;
                if default == to {
                    self.not(matches)
                } else {
                    matches
                }
            }
            _ => return Ok(reached),
        };
        // In the lanes that do not reach the branch, its condition may be poison.
        let Some(reached) = reached else {
            return Ok(Some(taken));
        };
        let nowhere = self.value(Value::FALSE)?;
        Ok(Some(self.select(reached, taken, nowhere)))
    }

    fn matches_any(
        &mut self,
        value: Value,
        cases: impl Iterator<Item = Value>,
    ) -> Result<NodeId, Refusal> {
        let value = self.value(value)?;
        let mut any: Option<NodeId> = None;
        for case in cases {
            let case = self.value(case)?;
            let is_equal = self.out.graph.compute(
                LaneOperation::Instruction(Op::icmp(IntPredicate::Eq, Type::I1)),
                &[value, case],
            );
            any = Some(any.map_or(is_equal, |any| self.logic(Opcode::Or, &[any, is_equal])));
        }
        any.map_or_else(|| self.value(Value::FALSE), Ok)
    }

    fn logic(&mut self, opcode: Opcode, operands: &[NodeId]) -> NodeId {
        self.out
            .graph
            .compute(LaneOperation::plain(opcode, Type::I1), operands)
    }

    fn not(&mut self, mask: NodeId) -> NodeId {
        let all = self
            .out
            .graph
            .add(Kind::Invariant(Value::TRUE), Type::I1, &[]);
        self.logic(Opcode::Xor, &[mask, all])
    }

    fn select(&mut self, mask: NodeId, if_true: NodeId, if_false: NodeId) -> NodeId {
        let ty = self.out.graph.node(if_true).ty;
        self.out.graph.compute(
            LaneOperation::plain(Opcode::Select, ty),
            &[mask, if_true, if_false],
        )
    }
}
