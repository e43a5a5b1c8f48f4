//! Joins two conditions on one value into one.
//!
//! ```text
//! %above = icmp sgt i32 %x, 4          %moved = add i32 %x, -5
//! %below = icmp slt i32 %x, 9
//! %both = and i1 %above, %below        %both = icmp ult i32 %moved, 4
//! ```
//!
//! An `or` is handled as the opposite of the `and` of the opposites. The new test is built from the tested
//! value alone, which is poison only if the first condition is: so this serves the select forms too.

use planish_analysis::{Comparison, Logic, Region, implies, implies_poison};
use planish_ir::{Flags, Int, IntPredicate, Opcode, Type, Value};

use crate::instcombine::{Combiner, Rewrite};

/// Whether `value & mask == bits`, or with `equal` false, whether it is not.
#[derive(Clone, Copy)]
struct Masked {
    value: Value,
    mask: Int,
    bits: Int,
    equal: bool,
}

impl Masked {
    /// A test of one bit is written as an equality.
    fn normalised(self) -> Masked {
        match !self.equal && self.mask.is_power_of_two() {
            true => Masked { bits: self.bits ^ self.mask, equal: true, ..self },
            false => self,
        }
    }

    /// The one test that passes where both do; the inner `None` if that is nowhere.
    fn and(self, other: Masked) -> Option<Option<Masked>> {
        let conflicts = (self.bits ^ other.bits) & self.mask & other.mask;
        match (self.equal, other.equal) {
            (true, true) => Some(conflicts.is_zero().then_some(Masked {
                mask: self.mask | other.mask,
                bits: self.bits | other.bits,
                ..self
            })),
            (true, false) if !conflicts.is_zero() => Some(Some(self)),
            (true, false) => {
                let rest = other.mask & !self.mask;
                let rest = Masked { mask: rest, bits: other.bits & rest, ..other }.normalised();
                if rest.mask.is_zero() { Some(None) } else { rest.equal.then(|| self.and(rest))? }
            }
            (false, true) => other.and(self),
            (false, false) if self.mask == other.mask && conflicts.is_power_of_two() => {
                Some(Some(Masked { mask: self.mask ^ conflicts, bits: self.bits & !conflicts, ..self }))
            }
            (false, false) => {
                let shared = self.mask & other.mask;
                [self, other].into_iter().find(|test| test.mask == shared && conflicts.is_zero()).map(Some)
            }
        }
    }
}

impl Combiner<'_, '_> {
    /// `first` and `second` are the operands of an `and`, `or` or `xor`, or of its `guarded` select form.
    pub(in crate::instcombine) fn join_conditions(
        &mut self,
        opcode: Opcode,
        first: Value,
        second: Value,
        guarded: bool,
    ) -> Rewrite {
        if opcode == Opcode::Xor {
            return self
                .differing_regions(first, second)
                .or_else(|| self.join_float_tests(opcode, first, second));
        }
        self.join_two(opcode, first, second, guarded)
            .or_else(|| self.join_with_equality(opcode, first, second, guarded))
            .or_else(|| (!guarded).then(|| self.join_with_equality(opcode, second, first, false))?)
            .or_else(|| self.join_two_of_three(opcode, first, second, guarded))
    }

    fn join_two_of_three(&mut self, opcode: Opcode, first: Value, second: Value, guarded: bool) -> Rewrite {
        let parts = |value: Value| match (Logic::of(self.f, value), opcode) {
            (Logic::And(left, right), Opcode::And) | (Logic::Or(left, right), Opcode::Or)
                if self.f.has_one_use(value) =>
            {
                Some((left, right))
            }
            _ => None,
        };
        // With the order of all three kept, selects are right whatever the two operations were.
        let any_guarded =
            guarded || [first, second].iter().any(|&side| self.f.defined_by(side, Opcode::Select).is_some());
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
            Some(same) => return Some(if same == truth { first } else { self.boolean(!truth) }),
            None => match implies(self.f, second, truth, first) {
                Some(same) if same != truth && (!guarded || self.flags(second).is_empty()) => {
                    return Some(self.boolean(!truth));
                }
                Some(same) if same == truth && (!guarded || implies_poison(self.f, second, first)) => {
                    return Some(second);
                }
                _ => {}
            },
        }
        self.join_integer_tests(truth, [first, second])
            .or_else(|| self.join_float_tests(opcode, first, second))
            .or_else(|| self.join_equal_parts(truth, [first, second]))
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
        Some((source, start, (start + self.width(value)).min(self.width(source))))
    }

    /// Two values that are equal in two adjacent runs of bits are so in the run that spans them.
    fn join_equal_parts(&mut self, truth: bool, conditions: [Value; 2]) -> Rewrite {
        let [first, second] = conditions.map(|condition| {
            let equality = Comparison::of(self.f, condition, truth)
                .filter(|test| test.predicate == IntPredicate::Eq && self.f.has_one_use(condition))?;
            let ((lhs, start, end), (rhs, other_start, other_end)) =
                (self.as_part(equality.lhs)?, self.as_part(equality.rhs)?);
            ((start, end) == (other_start, other_end)).then_some(([lhs, rhs], start, end))
        });
        let ((wholes, start, end), (others, other_start, other_end)) = first.zip(second)?;
        let is_same = wholes == others || wholes == [others[1], others[0]];
        (is_same && (end == other_start || other_end == start)).then(|| {
            let (start, end) = (start.min(other_start), end.max(other_end));
            let [lhs, rhs] = wholes.map(|whole| {
                let ty = self.module.with_element(self.ty(whole), Type::int(end - start));
                let moved = self.build().binary_by(Opcode::LShr, whole, start.into());
                self.build().resize(moved, ty, false)
            });
            self.icmp(if truth { IntPredicate::Eq } else { IntPredicate::Ne }, lhs, rhs)
        })
    }

    /// How many instructions go away with a condition: itself, and what it applies to the tested value.
    fn cost_of(&self, condition: Value, tested: Value) -> u32 {
        let operand = self.single(condition).map(|inst| self.f.operand(inst, 0));
        operand.map_or(0, |operand| 1 + u32::from(operand != tested && self.f.has_one_use(operand)))
    }

    fn join_integer_tests(&mut self, truth: bool, conditions: [Value; 2]) -> Rewrite {
        let budget =
            |tested: Value| 1 + self.cost_of(conditions[0], tested) + self.cost_of(conditions[1], tested);
        let regions = conditions.map(|condition| Comparison::of(self.f, condition, truth)?.region(self.f));
        if let [Some((value, first)), Some((other, second))] = regions
            && value == other
            && let Some(both) = first.intersection(second)
            && (budget(value) > 1 || both.as_comparison().is_none_or(|parts| parts.2.is_zero()))
        {
            return Some(self.in_region(value, if truth { both } else { both.complement() }));
        }
        let [first, second] = conditions.map(|condition| self.as_masked(condition, truth));
        let (first, second) = first.zip(second).filter(|(first, second)| first.value == second.value)?;
        let Some(Masked { value, mask, bits, equal }) = first.and(second)? else {
            return Some(self.boolean(!truth));
        };
        (budget(value) > 1).then(|| {
            let masked = self.binary_by(Opcode::And, value, mask);
            self.icmp(
                if equal == truth { IntPredicate::Eq } else { IntPredicate::Ne },
                masked,
                self.constant(value, bits),
            )
        })
    }

    /// The test of bits that passes where `condition` is `truth`.
    fn as_masked(&self, condition: Value, truth: bool) -> Option<Masked> {
        if let Some(value) =
            self.source(condition, Opcode::Trunc).filter(|&value| self.width(value) <= Int::MAX_WIDTH)
        {
            let one = Int::one(self.width(value));
            return Some(Masked { value, mask: one, bits: one.with(truth.into()), equal: true });
        }
        let Comparison { predicate, lhs, rhs, .. } = Comparison::of(self.f, condition, truth)?;
        let region = Region::of(predicate, self.int(rhs)?);
        // An aligned run of a power of two numbers is those with the same high bits.
        let (mask, bits, equal) =
            [(region, true), (region.complement(), false)].into_iter().find_map(|(region, equal)| {
                let Region::Between { start, end } = region else { return None };
                let size = end - start;
                (size.is_power_of_two() && start.trailing_zeros() >= size.trailing_zeros())
                    .then_some((-size, start, equal))
            })?;
        let (value, mask) =
            self.with_int(lhs, Opcode::And).map_or((lhs, mask), |(value, inner)| (value, mask & inner));
        let test = match self.source(value, Opcode::Trunc).filter(|&wide| self.width(wide) <= Int::MAX_WIDTH)
        {
            Some(wide) => Masked {
                value: wide,
                mask: mask.zext(self.width(wide)),
                bits: bits.zext(self.width(wide)),
                equal,
            },
            None => Masked { value, mask, bits, equal },
        };
        (test.bits & !test.mask).is_zero().then(|| test.normalised())
    }

    fn differing_regions(&mut self, first: Value, second: Value) -> Rewrite {
        let [Some((value, left)), Some((other, right))] =
            [first, second].map(|side| Comparison::of(self.f, side, true)?.region(self.f))
        else {
            return None;
        };
        if value != other || !self.f.has_one_use(first) && !self.f.has_one_use(second) {
            return None;
        }
        let differing =
            left.intersection(right.complement())?.union(right.intersection(left.complement())?)?;
        Some(self.in_region(value, differing))
    }

    /// `x == c && test(x)` becomes `x == c && test(c)`.
    fn join_with_equality(&mut self, opcode: Opcode, first: Value, second: Value, guarded: bool) -> Rewrite {
        let given = Comparison::of(self.f, first, opcode == Opcode::And)?;
        let is_usable = given.predicate == IntPredicate::Eq
            && given.rhs.is_constant()
            && self.facts.is_well_defined(self.f, given.rhs, self.at);
        let compare =
            self.f.defined_by(second, Opcode::ICmp).filter(|_| is_usable && !given.lhs.is_constant())?;
        // What is simplified for one value of `x` may be poison for the others.
        if let Some(simpler) = self.substituted(second, given.lhs, given.rhs, 3) {
            return Some(self.logic(opcode, first, simpler, true));
        }
        let mut operands = self.f.copy_operands(compare);
        *operands.iter_mut().find(|operand| **operand == given.lhs && self.f.use_count(compare) == 1)? =
            given.rhs;
        let with_constant = self.emit(self.f.op(compare).with_flags(Flags::NONE), &operands);
        Some(self.logic(opcode, first, with_constant, guarded))
    }
}
