//! Joins two conditions, where one decides the other or both compare parts of the same two values.
//!
//! ```text
//! %less = icmp ult i32 %x, %y
//! %differ = icmp ne i32 %x, %y
//! %both = and i1 %less, %differ        %both = icmp ult i32 %x, %y
//! ```
//!
//! An `or` is handled as the opposite of the `and` of the opposites. Pairs of a fixed shape are
//! rules.

use std::ops::Range;

use planish_analysis::{Comparison, Logic, implies, implies_poison};
use planish_ir::{Int, IntPredicate, Opcode, Type, Value};

use crate::instcombine::integer::{Junction, LogicForm};
use crate::instcombine::{Combiner, Rewrite};

/// A run of bits of a wider value.
struct Part {
    whole: Value,
    bits: Range<u32>,
}

/// That two values agree in a run of bits.
struct EqualParts {
    wholes: [Value; 2],
    bits: Range<u32>,
}

impl Junction {
    /// The value of an operand that leaves the result to the other: true for `and`, false for `or`.
    fn neutral(self) -> bool {
        self.opcode == Opcode::And
    }
}

impl Combiner<'_, '_> {
    /// `first` and `second` are the operands of an `and` or an `or` of booleans.
    pub(in crate::instcombine) fn join_conditions(
        &mut self,
        junction: Junction,
        first: Value,
        second: Value,
    ) -> Rewrite {
        self.join_two(junction, first, second)
            .or_else(|| self.join_two_of_three(junction, first, second))
    }

    /// Joins one operand with a part of the other, in `(a && b) && c` or `a && (b && c)`.
    fn join_two_of_three(
        &mut self,
        mut junction: Junction,
        first: Value,
        second: Value,
    ) -> Rewrite {
        // With the order of all three kept, selects are right whatever the two operations were.
        let is_select = |value: Value| self.f.defined_by(value, Opcode::Select).is_some();
        if is_select(first) || is_select(second) {
            junction.form = LogicForm::Select;
        }
        if let Some([a, b]) = self.operands_of_same_junction(junction, first) {
            if let Some(joined) = self.join_two(junction, b, second) {
                return Some(self.build_junction(junction, a, joined));
            }
            if let Some(joined) = self.join_two(junction, a, second) {
                return Some(self.build_junction(junction, joined, b));
            }
        }
        let [b, c] = self.operands_of_same_junction(junction, second)?;
        if let Some(joined) = self.join_two(junction, first, b) {
            return Some(self.build_junction(junction, joined, c));
        }
        let joined = self.join_two(junction, first, c)?;
        Some(self.build_junction(junction, joined, b))
    }

    /// The operands of an `and` within an `and`, or an `or` within an `or`, that has no other use.
    fn operands_of_same_junction(&self, outer: Junction, value: Value) -> Option<[Value; 2]> {
        self.single(value)?;
        match (Logic::of(self.f, value), outer.opcode) {
            (Logic::And(first, second), Opcode::And) | (Logic::Or(first, second), Opcode::Or) => {
                Some([first, second])
            }
            _ => None,
        }
    }

    fn join_two(&mut self, junction: Junction, first: Value, second: Value) -> Rewrite {
        let neutral = junction.neutral();
        if let Some(outcome) = implies(self.f, first, neutral, second) {
            return Some(if outcome == neutral {
                first
            } else {
                self.boolean(!neutral)
            });
        }
        // In a select, the second operand may be poison where the first decides alone.
        let is_bitwise = junction.form == LogicForm::Bitwise;
        if let Some(outcome) = implies(self.f, second, neutral, first) {
            if outcome != neutral && (is_bitwise || self.flags(second).is_empty()) {
                return Some(self.boolean(!neutral));
            }
            if outcome == neutral && (is_bitwise || implies_poison(self.f, second, first)) {
                return Some(second);
            }
        }
        self.join_equal_parts(neutral, first, second)
    }

    /// Two values that are equal in two adjacent runs of bits are so in the run that spans them.
    /// `truth` is what the conditions are where the parts are equal.
    ///
    /// ```text
    /// (i8) x == (i8) y && (i8) (x >> 8) == (i8) (y >> 8)          (i16) x == (i16) y
    /// ```
    fn join_equal_parts(&mut self, truth: bool, first: Value, second: Value) -> Rewrite {
        let first = self.as_equal_parts(first, truth)?;
        let second = self.as_equal_parts(second, truth)?;
        let [x, y] = first.wholes;
        let are_same_values = second.wholes == [x, y] || second.wholes == [y, x];
        let are_adjacent =
            first.bits.end == second.bits.start || second.bits.end == first.bits.start;
        if !are_same_values || !are_adjacent {
            return None;
        }
        let start = first.bits.start.min(second.bits.start);
        let end = first.bits.end.max(second.bits.end);
        let [lhs, rhs] = first.wholes.map(|whole| {
            let ty = self
                .module
                .with_element(self.ty(whole), Type::int(end - start));
            let moved = self.build().binary_by(Opcode::LShr, whole, start.into());
            self.build().resize(moved, ty, false)
        });
        let predicate = if truth {
            IntPredicate::Eq
        } else {
            IntPredicate::Ne
        };
        Some(self.icmp(predicate, lhs, rhs))
    }

    fn as_equal_parts(&self, condition: Value, truth: bool) -> Option<EqualParts> {
        let comparison = Comparison::of(self.f, condition, truth)?;
        if comparison.predicate != IntPredicate::Eq || !self.f.has_one_use(condition) {
            return None;
        }
        let left = self.as_part(comparison.lhs)?;
        let right = self.as_part(comparison.rhs)?;
        (left.bits == right.bits).then_some(EqualParts {
            wholes: [left.whole, right.whole],
            bits: left.bits,
        })
    }

    /// A truncation with one use, perhaps of a shift.
    fn as_part(&self, value: Value) -> Option<Part> {
        let wide = self.source(value, Opcode::Trunc)?;
        let whole_width = self.width(wide);
        if !self.f.has_one_use(value) || whole_width > Int::MAX_WIDTH {
            return None;
        }
        let (whole, start) = match self.with_int(wide, Opcode::LShr) {
            Some((source, amount)) if let Some(start) = amount.shift_amount() => (source, start),
            _ => (wide, 0),
        };
        let end = whole_width.min(start + self.width(value));
        Some(Part {
            whole,
            bits: start..end,
        })
    }
}
