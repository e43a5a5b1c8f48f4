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

use planish_analysis::{Comparison, Logic, implies, implies_poison};
use planish_ir::{Int, IntPredicate, Opcode, Type, Value};

use crate::instcombine::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    /// `first` and `second` are the operands of an `and` or an `or`, or of its `guarded` select
    /// form.
    pub(in crate::instcombine) fn join_conditions(
        &mut self,
        opcode: Opcode,
        first: Value,
        second: Value,
        guarded: bool,
    ) -> Rewrite {
        self.join_two(opcode, first, second, guarded)
            .or_else(|| self.join_two_of_three(opcode, first, second, guarded))
    }

    fn join_two_of_three(
        &mut self,
        opcode: Opcode,
        first: Value,
        second: Value,
        guarded: bool,
    ) -> Rewrite {
        let parts = |value: Value| match (Logic::of(self.f, value), opcode) {
            (Logic::And(left, right), Opcode::And) | (Logic::Or(left, right), Opcode::Or)
                if self.f.has_one_use(value) =>
            {
                Some((left, right))
            }
            _ => None,
        };
        // With the order of all three kept, selects are right whatever the two operations were.
        let any_guarded = guarded
            || [first, second]
                .iter()
                .any(|&side| self.f.defined_by(side, Opcode::Select).is_some());
        let (inner_first, inner_second) = (parts(first), parts(second));
        let mut orders = inner_first
            .map(|(a, b)| [a, b, second])
            .into_iter()
            .chain(inner_second.map(|(b, c)| [first, b, c]));
        orders.find_map(|[a, b, c]| {
            let (left, right) = match () {
                _ if c == second
                    && let Some(joined) = self.join_two(opcode, b, c, any_guarded) =>
                {
                    (a, joined)
                }
                _ if a == first
                    && let Some(joined) = self.join_two(opcode, a, b, any_guarded) =>
                {
                    (joined, c)
                }
                _ => (self.join_two(opcode, a, c, any_guarded)?, b),
            };
            Some(self.logic(opcode, left, right, any_guarded))
        })
    }

    fn join_two(&mut self, opcode: Opcode, first: Value, second: Value, guarded: bool) -> Rewrite {
        let truth = opcode == Opcode::And;
        match implies(self.f, first, truth, second) {
            Some(same) => {
                return Some(if same == truth {
                    first
                } else {
                    self.boolean(!truth)
                });
            }
            None => match implies(self.f, second, truth, first) {
                Some(same) if same != truth && (!guarded || self.flags(second).is_empty()) => {
                    return Some(self.boolean(!truth));
                }
                Some(same)
                    if same == truth && (!guarded || implies_poison(self.f, second, first)) =>
                {
                    return Some(second);
                }
                _ => {}
            },
        }
        self.join_equal_parts(truth, [first, second])
    }

    /// A value that is some bits of a wider one, as that and the first and the end of the bits.
    fn as_part(&self, value: Value) -> Option<(Value, u32, u32)> {
        let wide = self
            .source(value, Opcode::Trunc)
            .filter(|&wide| self.f.has_one_use(value) && self.width(wide) <= Int::MAX_WIDTH)?;
        let shifted = self
            .with_int(wide, Opcode::LShr)
            .and_then(|(source, amount)| Some((source, amount.shift_amount()?)));
        let (source, start) = shifted.unwrap_or((wide, 0));
        Some((
            source,
            start,
            (start + self.width(value)).min(self.width(source)),
        ))
    }

    /// Two values that are equal in two adjacent runs of bits are so in the run that spans them.
    fn join_equal_parts(&mut self, truth: bool, conditions: [Value; 2]) -> Rewrite {
        let [first, second] = conditions.map(|condition| {
            let equality = Comparison::of(self.f, condition, truth).filter(|test| {
                test.predicate == IntPredicate::Eq && self.f.has_one_use(condition)
            })?;
            let ((lhs, start, end), (rhs, other_start, other_end)) =
                (self.as_part(equality.lhs)?, self.as_part(equality.rhs)?);
            ((start, end) == (other_start, other_end)).then_some(([lhs, rhs], start, end))
        });
        let ((wholes, start, end), (others, other_start, other_end)) = first.zip(second)?;
        let is_same = wholes == others || wholes == [others[1], others[0]];
        (is_same && (end == other_start || other_end == start)).then(|| {
            let (start, end) = (start.min(other_start), end.max(other_end));
            let [lhs, rhs] = wholes.map(|whole| {
                let ty = self
                    .module
                    .with_element(self.ty(whole), Type::int(end - start));
                let moved = self.build().binary_by(Opcode::LShr, whole, start.into());
                self.build().resize(moved, ty, false)
            });
            self.icmp(
                if truth {
                    IntPredicate::Eq
                } else {
                    IntPredicate::Ne
                },
                lhs,
                rhs,
            )
        })
    }
}
