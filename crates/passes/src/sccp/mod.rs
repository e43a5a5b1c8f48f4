//! Sparse conditional constant propagation (Wegman and Zadeck, 1991): a value is taken to be
//! constant, and an edge to be dead, until something shows otherwise.
//!
//! ```text
//! loop: %x = phi [1, %entry], [%y, %loop]
//!       %y = mul i32 %x, %x                   (%x and %y are 1)
//! ```
//!
//! What ranges decide is then left to [`crate::correlated`]. A value changes at most four times.

mod across;

use planish_ir::{
    BlockId, Code, Editor, EntitySet, HashSet, InstId, Opcode, SecondaryMap, Value, View,
};

use crate::FunctionPass;
use crate::cfg::{fold_branch, remove_unreachable};
use crate::correlated::Correlated;
pub(crate) use across::run as across_functions;

/// A phi with more entries than this is taken to vary, since it is looked at again for each.
const PHI_ENTRIES: usize = 64;

#[derive(Clone, Copy, PartialEq, Default)]
enum State {
    #[default]
    Unseen,
    Constant(Value),
    Varies,
}

impl State {
    /// Poison may stand for anything, and `undef` for anything but poison.
    fn join(self, other: State, f: &Editor) -> State {
        let covers = |constant: Value, vague: Value| {
            vague.is_poison()
                || vague.is_undef()
                    && f.ty(constant).is_scalar()
                    && !constant.is_poison()
                    && f.module.as_expression(constant).is_none()
        };
        match (self, other) {
            (State::Unseen, state) | (state, State::Unseen) => state,
            (State::Constant(first), State::Constant(second))
                if first == second || covers(first, second) =>
            {
                self
            }
            (State::Constant(first), State::Constant(second)) if covers(second, first) => other,
            _ => State::Varies,
        }
    }
}

#[derive(Default)]
pub(crate) struct Sccp {
    states: SecondaryMap<InstId, State>,
    reached: EntitySet<BlockId>,
    edges: HashSet<(BlockId, BlockId)>,
    pending: Vec<InstId>,
    revised: EntitySet<InstId>,
    ranges: Correlated,
}

impl FunctionPass for Sccp {
    fn run(&mut self, f: &mut Editor) {
        self.propagate_constants(f);
        let edits = f.edits();
        self.ranges.run(f);
        if f.edits() != edits {
            self.propagate_constants(f);
        }
    }
}

impl Sccp {
    pub(crate) fn propagate_constants(&mut self, f: &mut Editor) {
        self.states.clear();
        self.reached.clear();
        self.revised.clear();
        self.edges = HashSet::default();
        f.params()
            .for_each(|param| self.states[param] = State::Varies);
        self.reached.insert(f.entry());
        self.pending.extend(f.insts_backwards(f.entry()));
        while let Some(inst) = self.pending.pop() {
            self.visit(f, inst);
        }
        let insts: Vec<_> = f
            .all_insts()
            .filter(|&inst| self.reached.contains(f.block_of(inst)))
            .collect();
        let targets = insts
            .iter()
            .filter_map(|&inst| Some((f.block_of(inst), self.only_target(f, inst)?)));
        targets
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|(block, target)| fold_branch(f, block, target));
        for inst in insts {
            if let (State::Constant(constant), true) = (self.states[inst], f.is_placed(inst)) {
                f.replace(inst, constant);
            }
        }
        remove_unreachable(f);
        let lone = f
            .blocks()
            .filter(|&block| f.predecessor_count(block) == 1)
            .flat_map(|block| f.phis(block));
        lone.collect::<Vec<_>>()
            .into_iter()
            .for_each(|phi| f.replace(phi, f.operand(phi, 0)));
    }

    fn state(&self, value: Value) -> State {
        value
            .as_local()
            .map_or(State::Constant(value), |inst| self.states[inst])
    }

    fn constant(&self, value: Value) -> Option<Value> {
        if let State::Constant(constant) = self.state(value) {
            Some(constant)
        } else {
            None
        }
    }

    fn only_target(&self, f: &Editor, terminator: InstId) -> Option<BlockId> {
        crate::cfg::only_target(f, terminator, |value| self.constant(value))
    }

    fn visit(&mut self, f: &Editor, inst: InstId) {
        let block = f.block_of(inst);
        if f.opcode(inst).is_terminator() {
            let only = self.only_target(f, inst);
            for successor in f
                .successors(block)
                .filter(|&successor| only.is_none_or(|only| only == successor))
            {
                if self.edges.insert((block, successor)) {
                    match self.reached.insert(successor) {
                        true => self.pending.extend(f.insts_backwards(successor)),
                        false => self.pending.extend(f.phis(successor)),
                    }
                }
            }
        }
        let old = self.states[inst];
        if old != State::Varies {
            let new = self.evaluate(f, inst);
            // What followed from an operand that was `undef` gives way, once, to what follows from
            // its value.
            let gives_way = old != new && f.opcode(inst) != Opcode::Phi && old != State::Unseen;
            self.states[inst] = if gives_way && self.revised.insert(inst) {
                new
            } else {
                old.join(new, f)
            };
            if self.states[inst] != old {
                // A user that is still unseen waits for its turn in its block, after its other
                // operands.
                let is_due = |&user: &InstId| {
                    self.states[user] != State::Unseen
                        || f.opcode(user) == Opcode::Phi && self.reached.contains(f.block_of(user))
                };
                self.pending.extend(f.users(inst).filter(is_due));
            }
        }
    }

    fn evaluate(&self, f: &Editor, inst: InstId) -> State {
        match f.view(inst) {
            View::Phi(incoming) if incoming.len() <= PHI_ENTRIES => {
                let taken = incoming
                    .iter()
                    .filter(|entry| self.edges.contains(&(entry.1, f.block_of(inst))));
                taken.fold(State::Unseen, |all, entry| all.join(self.state(entry.0), f))
            }
            View::Select {
                condition,
                if_true,
                if_false,
            } => match self.constant(condition) {
                Some(Value::TRUE) => self.state(if_true),
                Some(Value::FALSE) => self.state(if_false),
                _ => self.state(if_true).join(self.state(if_false), f),
            },
            View::Binary { opcode, lhs, rhs }
                if let Some(constant) = [lhs, rhs]
                    .into_iter()
                    .filter_map(|operand| self.constant(operand))
                    .find(|&constant| absorbs(f, opcode, constant)) =>
            {
                State::Constant(constant)
            }
            _ => planish_analysis::fold_assuming(f, inst, |value| self.constant(value))
                .map_or(State::Varies, State::Constant),
        }
    }
}

/// Whether an operation gives this operand, whatever the other is.
fn absorbs(f: &Editor, opcode: Opcode, constant: Value) -> bool {
    match opcode {
        Opcode::And | Opcode::Mul => f.module.is_zero(constant),
        Opcode::Or => f
            .module
            .as_splat_int(constant)
            .is_some_and(|number| number.is_all_ones()),
        _ => false,
    }
}
