//! Replaces a tree of `and`, `or`, `xor`, `not` and selects of `i1`s over three values by the
//! shortest formula with the same truth table.
//!
//! ```text
//! %both = and i32 %a, %b
//! %either = or i32 %a, %b
//! %r = xor i32 %both, %either          %r = xor i32 %a, %b
//! ```
//!
//! Tables have a row for each way in which the three bits can be 0, 1, `undef` or poison. A formula
//! is taken only if it refines the tree in every row that can occur.

use planish_ir::{InstId, Op, Opcode, Value};
use smallvec::SmallVec;

use super::truth_table::{
    Function, LEAVES, OPCODES, Rows, State, Step, Table, apply, rows_where, shortest_step,
};
use crate::instcombine::{Combiner, Rewrite};

/// The most instructions in a tree.
const MAX_NODES: usize = 14;

/// How deep a tree is taken apart, in the order tried. A shallower tree has other leaves, and
/// perhaps few enough.
const DEPTHS: [u32; 3] = [5, 3, 2];

/// How many instructions deep a shared part of a tree is checked for flags.
const MAX_FLAG_DEPTH: u32 = 3;

/// How `and` and `or` of booleans are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::instcombine) enum LogicForm {
    Bitwise,
    /// As a select on the first operand, which can keep poison in the second from spreading.
    Select,
}

/// A bitwise operation in one of its forms. An `xor` has only the plain one.
#[derive(Clone, Copy)]
pub(in crate::instcombine) struct Junction {
    pub(in crate::instcombine) opcode: Opcode,
    pub(in crate::instcombine) form: LogicForm,
}

/// How all binary steps of a formula are written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Bitwise,
    SelectOnFirst,
    SelectOnSecond,
}

impl Style {
    fn form(self) -> LogicForm {
        match self {
            Style::Bitwise => LogicForm::Bitwise,
            Style::SelectOnFirst | Style::SelectOnSecond => LogicForm::Select,
        }
    }

    fn order(self, first: Function, second: Function) -> [Function; 2] {
        match self {
            Style::SelectOnSecond => [second, first],
            Style::Bitwise | Style::SelectOnFirst => [first, second],
        }
    }
}

/// A value that a formula gets for free: a leaf, or an instruction that has other uses.
#[derive(Clone, Copy)]
struct Available {
    value: Value,
    table: Table,
    function: Function,
}

/// A way to compute a function.
struct Formula {
    table: Table,
    /// How many instructions it takes.
    cost: u32,
}

#[derive(Default)]
struct Tree {
    leaves: SmallVec<[Value; LEAVES]>,
    available: SmallVec<[Available; 8]>,
    nodes: usize,
    /// How many instructions go away.
    replaced: u32,
    max_depth: u32,
}

/// Searching for a formula.
impl Tree {
    fn add_available(&mut self, value: Value, table: Table) {
        self.available.push(Available {
            value,
            table,
            function: table.function(),
        });
    }

    fn find_available(&self, function: Function) -> Option<&Available> {
        self.available.iter().find(|each| each.function == function)
    }

    /// The last steps worth a try: the shortest from the leaves, a `not`, and any operation on two
    /// available values or their opposites.
    fn last_steps(&self, function: Function) -> SmallVec<[Step; 8]> {
        let mut steps = SmallVec::from_slice(&[shortest_step(function), Step::Not(!function)]);
        let available = self.available.iter();
        let operands = available.flat_map(|each| [each.function, !each.function]);
        for first in operands.clone() {
            for second in operands.clone() {
                for opcode in OPCODES {
                    if apply(opcode, first, second) == function {
                        steps.push(Step::Binary(opcode, first, second));
                    }
                }
            }
        }
        steps
    }

    /// What [`Combiner::build_function`] would make. `None` if that needs a leaf that the tree has
    /// not.
    fn formula_for(&self, function: Function, style: Style) -> Option<Formula> {
        if let Some(&Available { table, .. }) = self.find_available(function) {
            return Some(Formula { table, cost: 0 });
        }
        if let Some(opposite) = self.find_available(!function) {
            let table = opposite.table.not();
            return Some(Formula { table, cost: 1 });
        }
        self.formula_ending_in(shortest_step(function), style)
    }

    fn formula_ending_in(&self, step: Step, style: Style) -> Option<Formula> {
        match step {
            Step::Leaf(_) => None,
            Step::Constant(is_set) => Some(Formula {
                table: Table::constant(is_set),
                cost: 0,
            }),
            Step::Not(function) => {
                let opposite = self.formula_for(function, style)?;
                Some(Formula {
                    table: opposite.table.not(),
                    cost: opposite.cost + 1,
                })
            }
            Step::Binary(opcode, first, second) => {
                let [first, second] = style.order(first, second);
                let first = self.formula_for(first, style)?;
                let second = self.formula_for(second, style)?;
                let table = match style.form() {
                    LogicForm::Bitwise => first.table.bitwise(opcode, second.table),
                    LogicForm::Select => first.table.short_circuit(opcode, second.table),
                };
                let cost = first.cost + second.cost + 1;
                Some(Formula { table, cost })
            }
        }
    }
}

/// Reading a tree.
impl Combiner<'_, '_> {
    /// The instruction that `value` is, if each of its bits is a function of that bit of the
    /// operands.
    #[inline]
    fn as_logic(&self, value: Value) -> Option<InstId> {
        let inst = value.as_local()?;
        let is_logic = match self.f.opcode(inst) {
            Opcode::Select => self.ty(self.f.operand(inst, 0)) == self.ty(value),
            opcode => opcode.is_bitwise(),
        };
        is_logic.then_some(inst)
    }

    /// The table of a value. `None` if the tree has too many leaves or instructions.
    fn read_tree(
        &self,
        tree: &mut Tree,
        value: Value,
        user_dies: bool,
        depth: u32,
    ) -> Option<Table> {
        if let Some(constant) = self.int(value)
            && (constant.is_zero() || constant.is_all_ones())
        {
            return Some(Table::constant(!constant.is_zero()));
        }
        let Some(inst) = self.as_logic(value) else {
            return self.read_leaf(tree, value);
        };
        // A `not` never needs a leaf more, so it is taken apart at any depth.
        let is_too_deep = depth >= tree.max_depth && self.as_not(value).is_none();
        if is_too_deep || tree.leaves.contains(&value) {
            return self.read_leaf(tree, value);
        }
        if tree.nodes == MAX_NODES {
            return None;
        }
        tree.nodes += 1;
        let dies = user_dies && (depth == 0 || self.f.use_count(inst) == 1);
        if dies {
            tree.replaced += 1;
        }
        let mut operand =
            |index| self.read_tree(tree, self.f.operand(inst, index), dies, depth + 1);
        let table = match self.f.opcode(inst) {
            Opcode::Select => operand(0)?.select(operand(1)?, operand(2)?),
            opcode => operand(0)?.bitwise(opcode, operand(1)?),
        };
        if !dies && !self.has_hidden_poison(inst, MAX_FLAG_DEPTH) {
            tree.add_available(value, table);
        }
        Some(table)
    }

    /// Whether an instruction may be poison in more rows than its table says: through a flag, or a
    /// constant with poison lanes.
    fn has_hidden_poison(&self, inst: InstId, depth: u32) -> bool {
        if depth == 0 || !self.f.op(inst).flags.is_empty() {
            return true;
        }
        let hides_poison = |&operand: &Value| match self.as_logic(operand) {
            Some(inner) => self.has_hidden_poison(inner, depth - 1),
            None => operand.is_constant() && !self.never_poison(operand),
        };
        self.f.operands(inst).iter().any(hides_poison)
    }

    fn read_leaf(&self, tree: &mut Tree, value: Value) -> Option<Table> {
        for (index, &leaf) in tree.leaves.iter().enumerate() {
            if leaf == value {
                return Some(Table::leaf(index));
            }
            if self.are_opposite_leaves(leaf, value) {
                let table = Table::leaf(index).not();
                tree.add_available(value, table);
                return Some(table);
            }
        }
        if tree.leaves.len() == LEAVES {
            return None;
        }
        let table = Table::leaf(tree.leaves.len());
        tree.leaves.push(value);
        tree.add_available(value, table);
        Some(table)
    }

    /// Whether two values are complementary constants, or opposite comparisons of the same
    /// operands.
    fn are_opposite_leaves(&self, first: Value, second: Value) -> bool {
        if let (Some(own), Some(other)) = (self.int(first), self.int(second)) {
            return own == !other && self.never_poison(first) && self.never_poison(second);
        }
        let (Some(first), Some(second)) = (self.f.as_inst(first), self.f.as_inst(second)) else {
            return false;
        };
        self.f.opcode(first).is_compare()
            && self.f.op(first).inverse_compare() == self.f.op(second)
            && self.f.operands(first) == self.f.operands(second)
    }
}

/// Replacing a tree.
impl Combiner<'_, '_> {
    #[inline]
    pub(in crate::instcombine) fn shortest_formula(&mut self, root: InstId) -> Rewrite {
        self.as_logic(root.into())?;
        let is_logic = |&operand: &Value| self.as_logic(operand).is_some();
        if !self.f.operands(root).iter().any(is_logic) {
            return None;
        }
        let mut nodes_tried = None;
        for max_depth in DEPTHS {
            let mut tree = Tree {
                max_depth,
                ..Tree::default()
            };
            let Some(table) = self.read_tree(&mut tree, root.into(), true, 0) else {
                continue;
            };
            if nodes_tried == Some(tree.nodes) {
                continue;
            }
            nodes_tried = Some(tree.nodes);
            if let Some(shorter) = self.replace_tree(&tree, table) {
                return Some(shorter);
            }
        }
        None
    }

    fn replace_tree(&mut self, tree: &Tree, table: Table) -> Rewrite {
        let function = table.function();
        let refines = |new: Table| !self.can_occur(tree, new.rows_not_refining(table));
        if let Some(available) = tree.find_available(function)
            && refines(available.table)
        {
            return Some(available.value);
        }
        let styles: &[Style] = if self.width(self.at.into()) == 1 {
            &[Style::Bitwise, Style::SelectOnFirst, Style::SelectOnSecond]
        } else {
            &[Style::Bitwise]
        };
        let steps = tree.last_steps(function);
        let mut best = None;
        let mut cost_to_beat = tree.replaced;
        for &style in styles {
            for &step in &steps {
                if let Some(formula) = tree.formula_ending_in(step, style)
                    && formula.cost < cost_to_beat
                    && refines(formula.table)
                {
                    best = Some((step, style));
                    cost_to_beat = formula.cost;
                }
            }
        }
        let (step, style) = best?;
        Some(self.build_step(tree, step, style))
    }

    /// Whether any of these rows is left, once those are taken out in which a leaf is `undef` or
    /// poison and is known not to be.
    fn can_occur(&self, tree: &Tree, mut rows: Rows) -> bool {
        for (index, &leaf) in tree.leaves.iter().enumerate() {
            let undef = rows_where(index, State::Undef);
            if rows & undef != 0 && self.never_undef(leaf) {
                rows &= !undef;
            }
            let poison = rows_where(index, State::Poison);
            if rows & poison != 0 && self.never_poison(leaf) {
                rows &= !poison;
            }
        }
        rows != 0
    }

    /// The function with this truth table, if it takes one instruction at most or folds.
    pub(in crate::instcombine) fn ternary_logic(
        &mut self,
        function: Function,
        leaves: [Value; LEAVES],
    ) -> Rewrite {
        let mut tree = Tree {
            leaves: leaves.into(),
            ..Tree::default()
        };
        for (index, &leaf) in leaves.iter().enumerate() {
            tree.add_available(leaf, Table::leaf(index));
        }
        let is_number = |&leaf: &Value| self.is_literal(leaf) && self.never_undef(leaf);
        if !leaves.iter().all(is_number) && tree.formula_for(function, Style::Bitwise)?.cost > 1 {
            return None;
        }
        Some(self.build_function(&tree, function, Style::Bitwise))
    }

    fn build_function(&mut self, tree: &Tree, function: Function, style: Style) -> Value {
        if let Some(available) = tree.find_available(function) {
            return available.value;
        }
        if let Some(opposite) = tree.find_available(!function) {
            return self.not(opposite.value);
        }
        self.build_step(tree, shortest_step(function), style)
    }

    fn build_step(&mut self, tree: &Tree, step: Step, style: Style) -> Value {
        let ty = self.f.op(self.at).ty;
        match step {
            Step::Leaf(index) => tree.leaves[index],
            Step::Constant(false) => self.module.zero(ty),
            Step::Constant(true) => self.module.int(ty, -1),
            Step::Not(function) => {
                let opposite = self.build_function(tree, function, style);
                self.not(opposite)
            }
            Step::Binary(opcode, first, second) => {
                let [first, second] = style.order(first, second);
                let first = self.build_function(tree, first, style);
                let second = self.build_function(tree, second, style);
                let form = style.form();
                self.build_junction(Junction { opcode, form }, first, second)
            }
        }
    }

    pub(in crate::instcombine) fn build_junction(
        &mut self,
        junction: Junction,
        first: Value,
        second: Value,
    ) -> Value {
        let ty = self.ty(first);
        let operands = match (junction.form, junction.opcode) {
            (LogicForm::Select, Opcode::And) => [first, second, self.module.zero(ty)],
            (LogicForm::Select, Opcode::Or) => [first, self.module.int(ty, 1), second],
            (_, opcode) => return self.binary(opcode, first, second),
        };
        self.emit(Op::new(Opcode::Select, ty), &operands)
    }
}
