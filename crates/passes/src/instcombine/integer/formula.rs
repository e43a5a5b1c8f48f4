//! Replaces a tree of `and`, `or`, `xor`, `not` and selects of `i1`s over three values by the
//! shortest formula with the same truth table.
//!
//! ```text
//! %both = and i32 %a, %b
//! %either = or i32 %a, %b
//! %r = xor i32 %both, %either          %r = xor i32 %a, %b
//! ```
//!
//! Tables have a row for each way in which the three bits can be 0, 1, `undef` or poison, and a
//! formula is taken only if it refines the tree in all 64.

use std::sync::LazyLock;

use planish_ir::{InstId, Op, Opcode, Value};
use smallvec::SmallVec;

use crate::instcombine::{Combiner, Rewrite};

const LEAVES: usize = 3;
const NODES: usize = 14;

/// The rows in which a bit may be clear, may be set, and is poison.
#[derive(Clone, Copy)]
struct Table {
    clear: u64,
    set: u64,
    poison: u64,
}

/// The rows in which the leaf with this index is in this one of its four states.
const fn rows(leaf: usize, state: u32) -> u64 {
    [0x1111_1111_1111_1111, 0x000f_000f_000f_000f, 0xffff][leaf] << (state << (2 * leaf))
}

impl Table {
    fn leaf(index: usize) -> Table {
        Table {
            clear: rows(index, 0) | rows(index, 2),
            set: rows(index, 1) | rows(index, 2),
            poison: rows(index, 3),
        }
    }

    fn constant(set: bool) -> Table {
        Table {
            clear: if set { 0 } else { !0 },
            set: if set { !0 } else { 0 },
            poison: 0,
        }
    }

    fn not(self) -> Table {
        Table {
            clear: self.set,
            set: self.clear,
            ..self
        }
    }

    fn select(self, if_set: Table, if_clear: Table) -> Table {
        let pick = |first: u64, second: u64| self.set & first | self.clear & second;
        Table {
            clear: pick(if_set.clear, if_clear.clear),
            set: pick(if_set.set, if_clear.set),
            poison: self.poison | pick(if_set.poison, if_clear.poison),
        }
    }

    /// With `guards`, the select that stands for the operation.
    fn binary(self, opcode: Opcode, other: Table, guards: bool) -> Table {
        let table = match opcode {
            Opcode::And => self.select(other, Table::constant(false)),
            Opcode::Or => self.select(Table::constant(true), other),
            _ => self.select(other.not(), other),
        };
        Table {
            poison: table.poison | if guards { 0 } else { other.poison },
            ..table
        }
    }

    /// The eight rows without `undef` or poison.
    fn function(self) -> u8 {
        (0..8)
            .map(|row: u32| {
                ((self.set >> (row & 1 | (row & 2) << 1 | (row & 4) << 2) & 1) as u8) << row
            })
            .sum()
    }

    /// The rows in which this is no refinement of `tree`.
    fn strays_from(self, tree: Table) -> u64 {
        !tree.poison & (self.poison | self.set & !tree.set | self.clear & !tree.clear)
    }
}

/// The last step of a formula, on the functions with these eight-row tables.
#[derive(Clone, Copy)]
enum Step {
    Leaf(usize),
    Constant(bool),
    Not(u8),
    Binary(Opcode, u8, u8),
}

fn apply(opcode: Opcode, first: u8, second: u8) -> u8 {
    match opcode {
        Opcode::And => first & second,
        Opcode::Or => first | second,
        _ => first ^ second,
    }
}

const OPCODES: [Opcode; 3] = [Opcode::And, Opcode::Or, Opcode::Xor];

/// For each function, the last step of a formula with the fewest.
static SHORTEST: LazyLock<[Option<Step>; 256]> = LazyLock::new(|| {
    let mut steps = [None; 256];
    let leaves = (0..LEAVES).map(|index| Table::leaf(index).function());
    let mut by_cost: Vec<Vec<u8>> = vec![leaves.collect()];
    by_cost[0]
        .iter()
        .enumerate()
        .for_each(|(index, &function)| steps[usize::from(function)] = Some(Step::Leaf(index)));
    (steps[0], steps[255]) = (Some(Step::Constant(false)), Some(Step::Constant(true)));
    while steps.iter().any(Option::is_none) {
        let (last, mut found) = (by_cost.len() - 1, Vec::new());
        let mut offer = |function: u8, step: Step| {
            if steps[usize::from(function)].is_none() {
                steps[usize::from(function)] = Some(step);
                found.push(function);
            }
        };
        by_cost[last]
            .iter()
            .for_each(|&function| offer(!function, Step::Not(function)));
        for (opcode, split) in OPCODES
            .into_iter()
            .flat_map(|opcode| (0..=last / 2).map(move |split| (opcode, split)))
        {
            for (&first, &second) in by_cost[last - split]
                .iter()
                .flat_map(|first| by_cost[split].iter().map(move |second| (first, second)))
            {
                offer(
                    apply(opcode, first, second),
                    Step::Binary(opcode, first, second),
                );
            }
        }
        by_cost.push(found);
    }
    steps
});

#[derive(Default)]
struct Tree {
    leaves: SmallVec<[Value; LEAVES]>,
    /// Leaves, and instructions that have other uses: all that a formula gets for free.
    free: SmallVec<[(Value, Table); 8]>,
    nodes: usize,
    /// How many instructions go away.
    replaced: u32,
    /// How many instructions deep the tree is taken apart.
    depth: u32,
}

/// How `and` and `or` are written: plainly, or as selects on their first or their second operand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Guard {
    None,
    First,
    Second,
}

impl Tree {
    fn free(&self, function: u8) -> Option<(Value, Table)> {
        self.free
            .iter()
            .copied()
            .find(|entry| entry.1.function() == function)
    }

    fn step(function: u8) -> Step {
        SHORTEST[usize::from(function)].expect("every function has a formula")
    }

    /// The last steps worth a try.
    fn candidates(&self, function: u8) -> impl Iterator<Item = Step> {
        let functions = self
            .free
            .iter()
            .map(|entry| entry.1.function())
            .flat_map(|function| [function, !function]);
        let pairs = functions
            .clone()
            .flat_map(move |first| functions.clone().map(move |second| (first, second)));
        let binaries =
            pairs.flat_map(|(first, second)| OPCODES.map(|opcode| (opcode, first, second)));
        let binaries = binaries
            .filter(move |&(opcode, first, second)| apply(opcode, first, second) == function);
        [Tree::step(function), Step::Not(!function)]
            .into_iter()
            .chain(binaries.map(|(opcode, first, second)| Step::Binary(opcode, first, second)))
    }

    fn part(&self, function: u8, guard: Guard) -> Option<(Table, u32)> {
        match (self.free(function), self.free(!function)) {
            (Some((_, table)), _) => Some((table, 0)),
            (_, Some((_, table))) => Some((table.not(), 1)),
            _ => self.evaluate(Tree::step(function), guard),
        }
    }

    /// The table and the cost of a formula; `None` if it has a leaf that the tree has not.
    fn evaluate(&self, step: Step, guard: Guard) -> Option<(Table, u32)> {
        Some(match step {
            Step::Leaf(_) => return None,
            Step::Constant(set) => (Table::constant(set), 0),
            Step::Not(function) => self
                .part(function, guard)
                .map(|(table, cost)| (table.not(), cost + 1))?,
            Step::Binary(opcode, first, second) => {
                let (first, second) = if guard == Guard::Second {
                    (second, first)
                } else {
                    (first, second)
                };
                let (first, second) = (self.part(first, guard)?, self.part(second, guard)?);
                (
                    first.0.binary(opcode, second.0, guard != Guard::None),
                    first.1 + second.1 + 1,
                )
            }
        })
    }
}

impl Combiner<'_, '_> {
    #[inline]
    fn is_formula(&self, value: Value) -> bool {
        value
            .as_local()
            .is_some_and(|inst| match self.f.opcode(inst) {
                Opcode::Select => self.ty(self.f.operand(inst, 0)) == self.ty(value),
                opcode => opcode.is_bitwise(),
            })
    }

    fn read_tree(&self, tree: &mut Tree, value: Value, dies: bool, depth: u32) -> Option<Table> {
        if let Some(int) = self
            .int(value)
            .filter(|int| int.is_zero() || int.is_all_ones())
        {
            return Some(Table::constant(!int.is_zero()));
        }
        let is_node = depth < tree.depth || self.as_not(value).is_some();
        let Some(inst) = value
            .as_local()
            .filter(|_| is_node && self.is_formula(value) && !tree.leaves.contains(&value))
        else {
            return self.read_leaf(tree, value);
        };
        let dies = dies && (depth == 0 || self.f.use_count(inst) == 1);
        tree.nodes += 1;
        tree.replaced += u32::from(dies);
        let mut operand = |index: usize| {
            (tree.nodes <= NODES)
                .then(|| self.read_tree(tree, self.f.operand(inst, index), dies, depth + 1))?
        };
        let table = match self.f.opcode(inst) {
            Opcode::Select => operand(0)?.select(operand(1)?, operand(2)?),
            opcode => operand(0)?.binary(opcode, operand(1)?, false),
        };
        if !dies && !self.has_hidden_poison(inst, depth) {
            tree.free.push((value, table));
        }
        Some(table)
    }

    /// Whether the instruction may be poison in more rows than its table says.
    fn has_hidden_poison(&self, inst: InstId, depth: u32) -> bool {
        let mut parts = self.f.operands(inst).iter();
        !self.f.op(inst).flags.is_empty()
            || depth > 8
            || parts.any(|&part| match part.as_local() {
                Some(inner) => self.is_formula(part) && self.has_hidden_poison(inner, depth + 3),
                None => !self.never_poison(part),
            })
    }

    fn read_leaf(&self, tree: &mut Tree, value: Value) -> Option<Table> {
        let is_opposite = |leaf: Value| match (
            self.int(leaf).zip(self.int(value)),
            self.f.as_inst(leaf).zip(self.f.as_inst(value)),
        ) {
            (Some((first, second)), _) => {
                first == !second && self.never_poison(leaf) && self.never_poison(value)
            }
            (_, Some((first, second))) => {
                self.f.opcode(first).is_compare()
                    && self.f.op(first).inverse_compare() == self.f.op(second)
                    && self.f.operands(first) == self.f.operands(second)
            }
            _ => false,
        };
        let table = match tree
            .leaves
            .iter()
            .position(|&leaf| leaf == value || is_opposite(leaf))
        {
            Some(index) if tree.leaves[index] == value => return Some(Table::leaf(index)),
            Some(index) => Table::leaf(index).not(),
            None => {
                (tree.leaves.len() < LEAVES).then(|| tree.leaves.push(value))?;
                Table::leaf(tree.leaves.len() - 1)
            }
        };
        tree.free.push((value, table));
        Some(table)
    }

    #[inline]
    pub(in crate::instcombine) fn shortest_formula(&mut self, root: InstId) -> Rewrite {
        if !self.is_formula(root.into())
            || !self
                .f
                .operands(root)
                .iter()
                .any(|&operand| self.is_formula(operand))
        {
            return None;
        }
        let mut last_size = usize::MAX;
        [5, 3, 2].into_iter().find_map(|depth| {
            let mut tree = Tree {
                depth,
                ..Tree::default()
            };
            let table = self.read_tree(&mut tree, root.into(), true, 0)?;
            (std::mem::replace(&mut last_size, tree.nodes) != tree.nodes)
                .then(|| self.replace_tree(&tree, table))?
        })
    }

    fn replace_tree(&mut self, tree: &Tree, table: Table) -> Rewrite {
        let is_possible = |stray: u64| {
            let excluded = tree.leaves.iter().enumerate().map(|(index, &leaf)| {
                let unless = |state: u32, never: &dyn Fn() -> bool| {
                    if stray & rows(index, state) != 0 && never() {
                        rows(index, state)
                    } else {
                        0
                    }
                };
                unless(2, &|| self.never_undef(leaf)) | unless(3, &|| self.never_poison(leaf))
            });
            stray & !excluded.fold(0, |all, rows| all | rows) != 0
        };
        let function = table.function();
        if let Some((value, _)) = tree
            .free(function)
            .filter(|free| !is_possible(free.1.strays_from(table)))
        {
            return Some(value);
        }
        let guards =
            &[Guard::None, Guard::First, Guard::Second][..if self.width(self.at.into()) == 1 {
                3
            } else {
                1
            }];
        let options = guards
            .iter()
            .flat_map(|&guard| tree.candidates(function).map(move |step| (step, guard)));
        let shorter = options.filter_map(|(step, guard)| {
            let (new, cost) = tree.evaluate(step, guard)?;
            (cost < tree.replaced && !is_possible(new.strays_from(table)))
                .then_some((cost, step, guard))
        });
        let (_, step, guard) = shorter.min_by_key(|option| option.0)?;
        Some(self.build_step(tree, step, guard))
    }

    /// The function with this truth table, if it takes one instruction at most or folds.
    pub(in crate::instcombine) fn ternary_logic(
        &mut self,
        function: u8,
        leaves: [Value; LEAVES],
    ) -> Rewrite {
        let free = leaves
            .iter()
            .enumerate()
            .map(|(index, &leaf)| (leaf, Table::leaf(index)))
            .collect();
        let tree = Tree {
            leaves: leaves.into(),
            free,
            ..Tree::default()
        };
        let folds = leaves
            .iter()
            .all(|&leaf| self.is_literal(leaf) && self.never_undef(leaf));
        (folds || tree.part(function, Guard::None)?.1 <= 1)
            .then(|| self.build_part(&tree, function, Guard::None))
    }

    fn build_part(&mut self, tree: &Tree, function: u8, guard: Guard) -> Value {
        match (tree.free(function), tree.free(!function)) {
            (Some((value, _)), _) => value,
            (_, Some((value, _))) => self.not(value),
            _ => self.build_step(tree, Tree::step(function), guard),
        }
    }

    fn build_step(&mut self, tree: &Tree, step: Step, guard: Guard) -> Value {
        let ty = self.f.op(self.at).ty;
        match step {
            Step::Leaf(index) => tree.leaves[index],
            Step::Constant(set) => self.module.int(ty, -i64::from(set)),
            Step::Not(function) => {
                let opposite = self.build_part(tree, function, guard);
                self.not(opposite)
            }
            Step::Binary(opcode, first, second) => {
                let (first, second) = if guard == Guard::Second {
                    (second, first)
                } else {
                    (first, second)
                };
                let [first, second] =
                    [first, second].map(|function| self.build_part(tree, function, guard));
                self.logic(opcode, first, second, guard != Guard::None)
            }
        }
    }

    /// A bitwise operation or, if `guarded`, the select that keeps poison in `second` from
    /// spreading.
    pub(in crate::instcombine) fn logic(
        &mut self,
        opcode: Opcode,
        first: Value,
        second: Value,
        guarded: bool,
    ) -> Value {
        let ty = self.ty(first);
        match opcode {
            Opcode::And if guarded => self.emit(
                Op::new(Opcode::Select, ty),
                &[first, second, self.module.zero(ty)],
            ),
            Opcode::Or if guarded => self.emit(
                Op::new(Opcode::Select, ty),
                &[first, self.module.int(ty, 1), second],
            ),
            _ => self.binary(opcode, first, second),
        }
    }
}
