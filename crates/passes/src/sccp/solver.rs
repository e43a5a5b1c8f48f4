//! Finds the values that are constant and the blocks that can run. It only reads.
//!
//! The state of a value changes at most four times, so the work is linear in the number of uses.

use planish_analysis::{fold_assuming, only_target};
use planish_ir::{
    BlockId, Code, Editor, EntitySet, HashSet, InstId, Opcode, SecondaryMap, Value, View,
};

/// A phi with more entries is taken to vary, since it is evaluated again for each of them.
const MAX_PHI_ENTRIES: usize = 64;

/// What is known of a value so far.
#[derive(Clone, Copy, PartialEq, Default)]
enum State {
    /// It has not been found to run.
    #[default]
    Unvisited,
    /// Perhaps `undef` or poison.
    Constant(Value),
    Overdefined,
}

impl State {
    /// The state of a value that may be either.
    fn join(self, other: State, f: &Editor) -> State {
        match (self, other) {
            (State::Unvisited, state) | (state, State::Unvisited) => state,
            (State::Constant(own), State::Constant(others)) if refines(f, own, others) => self,
            (State::Constant(own), State::Constant(others)) if refines(f, others, own) => other,
            _ => State::Overdefined,
        }
    }
}

/// Whether `constant` may take the place of `other`. Anything may take that of poison, and what is
/// surely no poison that of `undef`.
fn refines(f: &Editor, constant: Value, other: Value) -> bool {
    if other.is_undef() && constant != other {
        // A lane or a constant expression could be poison.
        return f.ty(constant).is_scalar()
            && !constant.is_poison()
            && f.module.as_expression(constant).is_none();
    }
    constant == other || other.is_poison()
}

/// Whether an operation gives this operand, whatever the other one is.
fn is_absorbing(f: &Editor, opcode: Opcode, constant: Value) -> bool {
    match opcode {
        Opcode::And | Opcode::Mul => f.module.is_zero(constant),
        Opcode::Or => {
            let number = f.module.as_splat_int(constant);
            number.is_some_and(|number| number.is_all_ones())
        }
        _ => false,
    }
}

#[derive(Default)]
pub(super) struct Solver {
    states: SecondaryMap<InstId, State>,
    executable_blocks: EntitySet<BlockId>,
    executable_edges: HashSet<(BlockId, BlockId)>,
    pending: Vec<InstId>,
    /// The instructions that have gone from one constant to another. Each may do that once.
    revised: EntitySet<InstId>,
}

impl Solver {
    pub(super) fn solve(&mut self, f: &Editor) {
        self.states.clear();
        self.executable_blocks.clear();
        self.revised.clear();
        // Clearing it would take time in the size of the largest function so far.
        self.executable_edges = HashSet::default();

        for param in f.params() {
            self.states[param] = State::Overdefined;
        }
        self.executable_blocks.insert(f.entry());
        self.pending.extend(f.insts_backwards(f.entry()));
        while let Some(inst) = self.pending.pop() {
            if f.opcode(inst).is_terminator() {
                self.follow_edges(f, f.block_of(inst));
            }
            self.update(f, inst);
        }
    }

    pub(super) fn is_executable(&self, block: BlockId) -> bool {
        self.executable_blocks.contains(block)
    }

    pub(super) fn constant(&self, value: Value) -> Option<Value> {
        match self.state(value) {
            State::Constant(constant) => Some(constant),
            State::Unvisited | State::Overdefined => None,
        }
    }

    /// The one successor that a block's branch or switch goes to, if it tests a constant.
    pub(super) fn only_target(&self, f: &Editor, block: BlockId) -> Option<BlockId> {
        only_target(f, f.terminator(block), |value| self.constant(value))
    }

    fn state(&self, value: Value) -> State {
        match value.as_local() {
            Some(inst) => self.states[inst],
            None => State::Constant(value),
        }
    }

    fn follow_edges(&mut self, f: &Editor, block: BlockId) {
        if let Some(target) = self.only_target(f, block) {
            self.follow_edge(f, block, target);
            return;
        }
        for successor in f.successors(block) {
            self.follow_edge(f, block, successor);
        }
    }

    fn follow_edge(&mut self, f: &Editor, from: BlockId, to: BlockId) {
        if !self.executable_edges.insert((from, to)) {
            return;
        }
        if self.executable_blocks.insert(to) {
            self.pending.extend(f.insts_backwards(to));
        } else {
            self.pending.extend(f.phis(to));
        }
    }

    /// Evaluates an instruction again, and queues its users if its state changes.
    fn update(&mut self, f: &Editor, inst: InstId) {
        let old = self.states[inst];
        if old == State::Overdefined {
            return;
        }
        let evaluated = self.evaluate(f, inst);
        if evaluated == old {
            return;
        }
        // An operand may have gone from `undef` to a number. What followed from `undef` is then
        // forgotten rather than joined, but only once, so that the search ends.
        let may_revise = old != State::Unvisited && f.opcode(inst) != Opcode::Phi;
        let new = if may_revise && self.revised.insert(inst) {
            evaluated
        } else {
            old.join(evaluated, f)
        };
        if new != old {
            self.states[inst] = new;
            self.queue_users(f, inst);
        }
    }

    fn queue_users(&mut self, f: &Editor, inst: InstId) {
        for user in f.users(inst) {
            // Any other unvisited user gets its turn with its block, after all its operands.
            let is_due = self.states[user] != State::Unvisited
                || (f.opcode(user) == Opcode::Phi && self.is_executable(f.block_of(user)));
            if is_due {
                self.pending.push(user);
            }
        }
    }

    fn evaluate(&self, f: &Editor, inst: InstId) -> State {
        match f.view(inst) {
            View::Phi(_) => self.evaluate_phi(f, inst),
            View::Select {
                condition,
                if_true,
                if_false,
            } => match self.constant(condition) {
                Some(Value::TRUE) => self.state(if_true),
                Some(Value::FALSE) => self.state(if_false),
                _ => self.state(if_true).join(self.state(if_false), f),
            },
            View::Binary { opcode, lhs, rhs } => {
                let mut constants = [lhs, rhs]
                    .into_iter()
                    .filter_map(|operand| self.constant(operand));
                match constants.find(|&constant| is_absorbing(f, opcode, constant)) {
                    Some(absorbing) => State::Constant(absorbing),
                    None => self.fold(f, inst),
                }
            }
            _ => self.fold(f, inst),
        }
    }

    fn evaluate_phi(&self, f: &Editor, phi: InstId) -> State {
        let incoming = f.incoming(phi);
        if incoming.len() > MAX_PHI_ENTRIES {
            return State::Overdefined;
        }
        let mut state = State::Unvisited;
        for (value, source) in incoming.iter() {
            if self.executable_edges.contains(&(source, f.block_of(phi))) {
                state = state.join(self.state(value), f);
            }
        }
        state
    }

    fn fold(&self, f: &Editor, inst: InstId) -> State {
        let result = fold_assuming(f, inst, |operand| self.constant(operand));
        result.map_or(State::Overdefined, State::Constant)
    }
}
