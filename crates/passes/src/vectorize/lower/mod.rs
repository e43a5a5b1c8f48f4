//! Turns the blocks of a loop into one list of operations on lanes.
//!
//! ```text
//! if (x < 0) y = a[i]; else y = 0;        mask = x < 0; y = select(mask, masked load a[i], 0)
//! ```
//!
//! An operation is listed when something first needs it, so the computations of addresses and of
//! counted tests are left out. Loads and stores keep their order where they can; the plan checks
//! the order that results. The depth of the recursion is limited by the size of the loop.

mod accesses;
mod masks;
mod phis;

use planish_analysis::{
    Analyses, Assumptions, Exits, LaneOperation, Loop, Recurrence, TripCount, VectorCosts,
    is_speculatable,
};
use planish_ir::{
    BlockId, Code, Editor, Flags, FloatPredicate, HashMap, InstId, Intrinsic, Op, Opcode, Type,
    Value, View,
};

use super::cycles::{Cycles, Search, keep_valid_flags};
use super::graph::{Graph, Kind, Node, NodeId, Operands};
use super::memory::Memory;
use super::plan::formula;
use super::{Refusal, because};
use accesses::Accesses;
use masks::Mask;

/// What has been found out about a loop.
#[derive(Clone, Copy)]
pub(super) struct Analysed<'a, 'm> {
    pub(super) f: &'a Editor<'m>,
    pub(super) lp: &'a Loop,
    pub(super) assumptions: &'a Assumptions,
    pub(super) exits: &'a Exits,
    pub(super) cycles: &'a Cycles,
    pub(super) costs: &'a VectorCosts<'m>,
    /// It makes no more trips than this.
    pub(super) most_trips: u64,
}

pub(super) struct Lowered {
    pub(super) graph: Graph,
    /// For each access, a number that rises in the order in which the vector loop does them.
    pub(super) positions: Vec<u32>,
    /// The vector loops may do no more trips than this, or than any of the `limits`.
    pub(super) max_trips: u64,
    pub(super) limits: Vec<TripCount>,
    /// Whether a limit holds only once the loop has done one whole trip.
    pub(super) needs_trial_trip: bool,
}

struct Lowering<'a, 'm> {
    analysed: Analysed<'a, 'm>,
    f: &'a Editor<'m>,
    lp: &'a Loop,
    cycles: &'a Cycles,
    memory: &'a Memory,
    graph: Graph,
    /// `None` while the value's operands are being listed.
    nodes: HashMap<Value, Option<NodeId>>,
    masks: HashMap<BlockId, Mask>,
    accesses: Accesses,
    /// Whether the nodes that are listed now also run for trips after the one that leaves the loop.
    is_before_exit: bool,
    max_trips: u64,
}

/// `results` are the values whose last the code after the loop needs.
pub(super) fn lower(
    analysed: Analysed,
    memory: &Memory,
    results: &[Value],
) -> Result<Lowered, Refusal> {
    let mut lowering = Lowering {
        analysed,
        f: analysed.f,
        lp: analysed.lp,
        cycles: analysed.cycles,
        memory,
        graph: Graph::default(),
        nodes: HashMap::default(),
        masks: HashMap::default(),
        accesses: Accesses::new(memory),
        is_before_exit: false,
        max_trips: u64::MAX,
    };
    lowering.declare_phis();
    lowering.add_bail()?;
    lowering.add_stores()?;
    lowering.close_cycles()?;
    for &value in results {
        lowering.add_result(value)?;
    }
    let Accesses {
        positions,
        limits,
        needs_trial_trip,
        ..
    } = lowering.accesses;
    Ok(Lowered {
        graph: lowering.graph.pruned(),
        positions,
        max_trips: lowering.max_trips,
        limits,
        needs_trial_trip,
    })
}

impl Lowering<'_, '_> {
    /// Leaves the vector loop if a lane would leave the old one by a test that cannot be counted,
    /// or would give a NaN to a minimum or a maximum.
    fn add_bail(&mut self) -> Result<(), Refusal> {
        let tests = &self.analysed.exits.unknown;
        let mut reasons = Vec::new();
        self.is_before_exit = !tests.is_empty();
        for test in tests {
            let condition = self.value(test.condition)?;
            reasons.push(if test.stays_if {
                self.not(condition)
            } else {
                condition
            });
        }
        for &choice in self
            .cycles
            .reductions
            .iter()
            .flat_map(|reduction| &reduction.wary_of_nan)
        {
            let args = self.f.args(choice);
            let operands = [self.value(args[0])?, self.value(args[1])?];
            let is_unordered = LaneOperation::Instruction(Op::fcmp(FloatPredicate::Uno, Type::I1));
            reasons.push(self.graph.compute(is_unordered, &operands));
        }
        self.is_before_exit = false;
        let mut any = None;
        for reason in reasons {
            // A lane after the one that leaves may be poison.
            let reason = self.freeze(reason);
            any = Some(any.map_or(reason, |any| self.logic(Opcode::Or, &[any, reason])));
        }
        if let Some(any) = any {
            self.graph.add(Kind::Bail, Type::VOID, &[any]);
        }
        Ok(())
    }

    fn freeze(&mut self, node: NodeId) -> NodeId {
        let ty = self.graph.node(node).ty;
        self.graph
            .compute(LaneOperation::plain(Opcode::Freeze, ty), &[node])
    }

    fn value(&mut self, value: Value) -> Result<NodeId, Refusal> {
        if let Some(&known) = self.nodes.get(&value) {
            return known.ok_or(because!(
                "a value depends on what it was on the trip before"
            ));
        }
        let ty = self.f.ty(value);
        if ty != Type::I1 && self.analysed.costs.lane(ty).is_none() {
            return Err(because!("it computes a type that vectors do not have"));
        }
        self.nodes.insert(value, None);
        let mut node = match self.f.as_inst(value) {
            Some(inst) if !self.lp.is_invariant(self.f, value) => self.lower_inst(inst)?,
            _ => self.graph.add(Kind::Invariant(value), ty, &[]),
        };
        // The lanes of a search are compared with each other in the end. One that is poison or
        // `undef` could then spoil what a later trip has chosen.
        let decides =
            |search: &Search| search.key.map_or(search.condition, |key| key.candidate) == value;
        if self.cycles.searches.iter().any(decides) {
            node = self.freeze(node);
        }
        self.nodes.insert(value, Some(node));
        Ok(node)
    }

    fn formula_of(&self, value: Value) -> Option<Recurrence> {
        formula(self.f, self.lp, self.analysed.assumptions, value)
    }

    fn lower_inst(&mut self, inst: InstId) -> Result<NodeId, Refusal> {
        let op = self.f.op(inst);
        if op.opcode == Opcode::Load {
            return self.lower_load(inst);
        }
        if op.ty != Type::I1
            && !self.cycles.partial.contains(&inst)
            && let Some(formula) = self.formula_of(inst.into())
        {
            let kind = Kind::Induction(self.graph.add_formula(formula));
            return Ok(self.graph.push(Node::twin_of(inst, kind, op.ty, &[])));
        }
        match op.opcode {
            Opcode::Phi if self.f.block_of(inst) == self.lp.header => self.lower_header_phi(inst),
            Opcode::Phi => self.blend(inst),
            _ => self.lower_operation(inst),
        }
    }

    fn lower_operation(&mut self, inst: InstId) -> Result<NodeId, Refusal> {
        let f = self.f;
        let (mut operation, operands) =
            LaneOperation::of(f, inst).ok_or(because!("an instruction has no twin on vectors"))?;
        let mut operands: Operands = operands
            .iter()
            .map(|&operand| self.value(operand))
            .collect::<Result<_, _>>()?;
        if self.subtracts_at_most_once(inst) {
            return Ok(self.small_remainder(inst, operands[0], operands[1]));
        }
        if operation.opcode().is_division() && !is_speculatable(f, inst) {
            operands[1] = self.safe_divisor(inst, operands[1])?;
        }
        let is_partial = self.cycles.partial.contains(&inst);
        if is_partial {
            operation = keep_valid_flags(operation);
        }
        if self
            .cycles
            .reductions
            .iter()
            .any(|reduction| reduction.wary_of_nan.contains(&inst))
        {
            // The vector loop is left before such a result counts.
            operation = operation.with_flags(operation.flags() | Flags::NNAN);
        }
        let node = Node::twin_of(
            inst,
            Kind::Compute(operation),
            operation.result(),
            &operands,
        );
        Ok(self.graph.push(Node {
            is_origin: !is_partial,
            ..node
        }))
    }

    /// Whether an instruction is a remainder whose quotient is zero or one.
    fn subtracts_at_most_once(&self, inst: InstId) -> bool {
        let View::Binary {
            opcode: Opcode::URem,
            lhs,
            rhs,
        } = self.f.view(inst)
        else {
            return false;
        };
        let known = |value| self.f.facts().known(self.f, value, inst);
        known(lhs)
            .zip(known(rhs))
            .is_some_and(|(dividend, divisor)| dividend.umax() / 2 < divisor.umin())
    }

    /// ```text
    /// (letter + 13) % 26                      x = letter + 13; umin(x, x - 26)
    /// ```
    fn small_remainder(&mut self, remainder: InstId, dividend: NodeId, divisor: NodeId) -> NodeId {
        let ty = self.f.op(remainder).ty;
        let dividend = self.freeze(dividend);
        let reduced = self
            .graph
            .compute(LaneOperation::plain(Opcode::Sub, ty), &[dividend, divisor]);
        let least = Kind::Compute(LaneOperation::call(Intrinsic::UMin, ty));
        self.graph
            .push(Node::twin_of(remainder, least, ty, &[dividend, reduced]))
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
}
