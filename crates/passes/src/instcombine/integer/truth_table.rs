//! Functions of three bits: their truth tables, and a shortest formula for each. Nothing here knows
//! of instructions.

use std::sync::LazyLock;

use planish_ir::Opcode;

/// The number of inputs.
pub(super) const LEAVES: usize = 3;

pub(super) const OPCODES: [Opcode; 3] = [Opcode::And, Opcode::Or, Opcode::Xor];

/// A function of well-defined inputs. Bit `a + 2 * b + 4 * c` is its result for `a`, `b` and `c`.
pub(super) type Function = u8;

/// A set of the 64 rows of a [`Table`]. Row `a + 4 * b + 16 * c` is for inputs in those states.
pub(super) type Rows = u64;

/// What an input is in one row.
#[derive(Clone, Copy)]
pub(super) enum State {
    Clear = 0,
    Set = 1,
    Undef = 2,
    Poison = 3,
}

/// The rows in which an input is in this state.
pub(super) fn rows_where(leaf: usize, state: State) -> Rows {
    const WHERE_CLEAR: [Rows; LEAVES] = [0x1111_1111_1111_1111, 0x000f_000f_000f_000f, 0xffff];
    let stride = 1 << (2 * leaf);
    WHERE_CLEAR[leaf] << (state as u32 * stride)
}

/// What a bit can be for each way in which the inputs can be 0, 1, `undef` or poison.
#[derive(Clone, Copy)]
pub(super) struct Table {
    may_be_clear: Rows,
    may_be_set: Rows,
    is_poison: Rows,
}

impl Table {
    pub(super) fn leaf(index: usize) -> Table {
        let undef = rows_where(index, State::Undef);
        Table {
            may_be_clear: rows_where(index, State::Clear) | undef,
            may_be_set: rows_where(index, State::Set) | undef,
            is_poison: rows_where(index, State::Poison),
        }
    }

    pub(super) fn constant(is_set: bool) -> Table {
        let may_be_set = if is_set { Rows::MAX } else { 0 };
        Table {
            may_be_clear: !may_be_set,
            may_be_set,
            is_poison: 0,
        }
    }

    pub(super) fn not(self) -> Table {
        Table {
            may_be_clear: self.may_be_set,
            may_be_set: self.may_be_clear,
            is_poison: self.is_poison,
        }
    }

    pub(super) fn select(self, if_set: Table, if_clear: Table) -> Table {
        let pick =
            |first: Rows, second: Rows| (self.may_be_set & first) | (self.may_be_clear & second);
        Table {
            may_be_clear: pick(if_set.may_be_clear, if_clear.may_be_clear),
            may_be_set: pick(if_set.may_be_set, if_clear.may_be_set),
            is_poison: self.is_poison | pick(if_set.is_poison, if_clear.is_poison),
        }
    }

    /// The select that stands for an operation. It is not poison where this operand decides alone.
    pub(super) fn short_circuit(self, opcode: Opcode, other: Table) -> Table {
        match opcode {
            Opcode::And => self.select(other, Table::constant(false)),
            Opcode::Or => self.select(Table::constant(true), other),
            _ => self.select(other.not(), other),
        }
    }

    pub(super) fn bitwise(self, opcode: Opcode, other: Table) -> Table {
        let mut table = self.short_circuit(opcode, other);
        table.is_poison |= other.is_poison;
        table
    }

    /// The eight rows without `undef` or poison.
    pub(super) fn function(self) -> Function {
        const WELL_DEFINED_ROWS: [u32; 8] = [0, 1, 4, 5, 16, 17, 20, 21];
        let mut function = 0;
        for (bit, row) in WELL_DEFINED_ROWS.into_iter().enumerate() {
            function |= ((self.may_be_set >> row) as u8 & 1) << bit;
        }
        function
    }

    /// The rows in which this is no refinement of `original`.
    pub(super) fn rows_not_refining(self, original: Table) -> Rows {
        let new_ones = self.may_be_set & !original.may_be_set;
        let new_zeros = self.may_be_clear & !original.may_be_clear;
        (self.is_poison | new_ones | new_zeros) & !original.is_poison
    }
}

/// The last step of a formula.
#[derive(Clone, Copy)]
pub(super) enum Step {
    Leaf(usize),
    Constant(bool),
    Not(Function),
    Binary(Opcode, Function, Function),
}

pub(super) fn apply(opcode: Opcode, first: Function, second: Function) -> Function {
    match opcode {
        Opcode::And => first & second,
        Opcode::Or => first | second,
        _ => first ^ second,
    }
}

/// The last step of a formula for the function that has the fewest steps.
pub(super) fn shortest_step(function: Function) -> Step {
    static STEPS: LazyLock<[Option<Step>; 256]> = LazyLock::new(find_shortest_steps);
    STEPS[usize::from(function)].expect("every function has a formula")
}

/// Finds the functions of one step, then those of two, and so on.
fn find_shortest_steps() -> [Option<Step>; 256] {
    let mut steps = [None; 256];
    steps[0x00] = Some(Step::Constant(false));
    steps[0xff] = Some(Step::Constant(true));
    let mut leaves = Vec::new();
    for index in 0..LEAVES {
        let function = Table::leaf(index).function();
        steps[usize::from(function)] = Some(Step::Leaf(index));
        leaves.push(function);
    }
    let mut by_cost = vec![leaves];
    while steps.iter().any(Option::is_none) {
        let mut found = Vec::new();
        offer_next_steps(&by_cost, |function, step| {
            let best = &mut steps[usize::from(function)];
            if best.is_none() {
                *best = Some(step);
                found.push(function);
            }
        });
        by_cost.push(found);
    }
    steps
}

/// Offers each formula that has one step more than the longest in `by_cost`.
fn offer_next_steps(by_cost: &[Vec<Function>], mut offer: impl FnMut(Function, Step)) {
    let operand_cost = by_cost.len() - 1;
    for &function in &by_cost[operand_cost] {
        offer(!function, Step::Not(function));
    }
    for opcode in OPCODES {
        for second_cost in 0..=operand_cost / 2 {
            for &first in &by_cost[operand_cost - second_cost] {
                for &second in &by_cost[second_cost] {
                    let step = Step::Binary(opcode, first, second);
                    offer(apply(opcode, first, second), step);
                }
            }
        }
    }
}
