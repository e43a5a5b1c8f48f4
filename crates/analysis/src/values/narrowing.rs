//! What one condition or one edge says about the bits and the ranges of a value.
//!
//! ```text
//! %low = and i32 %x, 3
//! %aligned = icmp eq i32 %low, 0             ; where this holds, the low two bits of %x are clear
//! ```

use planish_ir::{Code, Editor, IntPredicate, Opcode, Value, View};

use super::context::Edge;
use super::definition::of_constant;
use super::int_facts::either;
use super::{Comparison, Contradiction, Facts, Inferred, IntFacts, KnownBits, Logic, Region};

/// How many `and`, `or` and `not` are looked through.
pub(super) const MAX_LOGIC_DEPTH: u32 = 4;

/// A larger switch says nothing about its value.
const MAX_CASES: usize = 96;

/// A boolean, and the value that it is known to have.
#[derive(Clone, Copy)]
pub(crate) struct Condition {
    pub(crate) value: Value,
    pub(crate) truth: bool,
}

/// Whose facts may be asked for, when a value is compared with another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lookup {
    AnyValue,
    /// This is cheaper, and cannot lead around a loop.
    ConstantsOnly,
}

impl Condition {
    /// Asks about the condition, and about each part of it whose value follows, until there is an
    /// answer. If `a && b` is true, then so are `a` and `b`.
    #[inline]
    pub(crate) fn find_in_parts<Answer>(
        self,
        f: &Editor,
        ask: &mut impl FnMut(Condition) -> Option<Answer>,
    ) -> Option<Answer> {
        self.find_in_parts_within(f, MAX_LOGIC_DEPTH, ask)
    }

    #[inline]
    pub(super) fn find_in_parts_within<Answer>(
        self,
        f: &Editor,
        depth: u32,
        ask: &mut impl FnMut(Condition) -> Option<Answer>,
    ) -> Option<Answer> {
        let answer = ask(self);
        if answer.is_some() || depth == 0 {
            return answer;
        }
        let mut search =
            |value, truth| Condition { value, truth }.find_in_parts_within(f, depth - 1, ask);
        match (Logic::of(f, self.value), self.truth) {
            (Logic::Not(inner), truth) => search(inner, !truth),
            (Logic::And(first, second), true) | (Logic::Or(first, second), false) => {
                search(first, self.truth).or_else(|| search(second, self.truth))
            }
            _ => None,
        }
    }
}

/// Whether narrowing left any number. Most conditions are about other values, so facts are narrowed
/// in place.
pub(super) type Narrowed = Result<(), Contradiction>;

impl Facts {
    /// Adds what taking the edge says to the facts of `value`.
    #[inline]
    pub(super) fn narrow_by_edge(
        &self,
        f: &Editor,
        value: Value,
        facts: &mut IntFacts,
        edge: Edge,
        lookup: Lookup,
    ) -> Narrowed {
        if let Some(condition) = edge.condition(f) {
            self.narrow_by_condition(f, value, facts, condition, lookup)?;
        } else if f.opcode(edge.terminator) == Opcode::Switch {
            *facts = narrow_by_switch(f, value, *facts, edge)?;
        }
        Ok(())
    }

    /// Adds what the condition says to the facts of `value`.
    #[inline]
    pub(super) fn narrow_by_condition(
        &self,
        f: &Editor,
        value: Value,
        facts: &mut IntFacts,
        condition: Condition,
        lookup: Lookup,
    ) -> Narrowed {
        match condition.find_in_parts(f, &mut |part| {
            self.narrow_by_part(f, value, facts, part, lookup).err()
        }) {
            Some(contradiction) => Err(contradiction),
            None => Ok(()),
        }
    }

    #[inline]
    fn narrow_by_part(
        &self,
        f: &Editor,
        value: Value,
        facts: &mut IntFacts,
        part: Condition,
        lookup: Lookup,
    ) -> Narrowed {
        let is_lowest_bit = part.value == value
            || f.defined_by(part.value, Opcode::Trunc)
                .is_some_and(|trunc| f.operand(trunc, 0) == value);
        if is_lowest_bit {
            *facts = facts.with_bits(KnownBits::exactly(part.truth.into()).masked(1))?;
        } else if let Some(comparison) = Comparison::of(f, part.value, part.truth) {
            if comparison.lhs == value {
                *facts = self.narrow_by_comparison(f, *facts, comparison, lookup)?;
            } else if comparison.rhs == value {
                *facts = self.narrow_by_comparison(f, *facts, comparison.swapped(), lookup)?;
            } else if let Some(inst) = comparison.lhs.as_local()
                && f.operands(inst).first() == Some(&value)
            {
                *facts = narrow_through_operation(f, *facts, comparison)?;
            }
        }
        Ok(())
    }

    /// `facts` are those of the left side.
    fn narrow_by_comparison(
        &self,
        f: &Editor,
        facts: IntFacts,
        comparison: Comparison,
        lookup: Lookup,
    ) -> Inferred {
        let Comparison {
            predicate,
            rhs,
            same_sign,
            ..
        } = comparison;
        let other = if lookup == Lookup::AnyValue || rhs.is_constant() {
            self.own_facts(f, rhs, facts.width())?
        } else {
            IntFacts::any(facts.width())
        };
        let narrowed = facts.satisfying(predicate, &other)?;
        if same_sign {
            return narrowed.satisfying(predicate.with_sign(!predicate.is_signed()), &other);
        }
        Ok(narrowed)
    }
}

/// The value of a switch is one of the cases that lead along the edge, unless the default does too.
fn narrow_by_switch(f: &Editor, value: Value, facts: IntFacts, edge: Edge) -> Inferred {
    let View::Switch {
        value: tested,
        default,
        cases,
    } = f.view(edge.terminator)
    else {
        return Ok(facts);
    };
    if tested != value || default == edge.to || cases.len() > MAX_CASES {
        return Ok(facts);
    }
    let mut taken = Err(Contradiction);
    for (case, target) in cases.iter() {
        if target == edge.to {
            taken = either(taken, Ok(of_constant(f, case, facts.width())));
        }
    }
    facts.intersection(&taken?)
}

/// The facts of `x`, given a comparison of `x op operand` with `result`, where both are constants.
fn narrow_through_operation(f: &Editor, facts: IntFacts, comparison: Comparison) -> Inferred {
    let as_number = |constant: Value| f.module.as_splat_int(constant)?.to_u64();
    let View::Binary { opcode, rhs, .. } = f.def(comparison.lhs) else {
        return Ok(facts);
    };
    let (Some(operand), Some(result)) = (as_number(rhs), as_number(comparison.rhs)) else {
        return Ok(facts);
    };
    let result_bits = KnownBits::exactly(result).masked(facts.mask());
    // A larger shift amount is poison.
    let amount = operand.min(63);
    match (opcode, comparison.predicate) {
        (Opcode::Add, _)
            if let Some((_, Region::Between { start, end })) = comparison.region(f) =>
        {
            let last = end - end.with(1);
            let range = IntFacts::wrapping_range(
                facts.width(),
                start.unsigned() as u64,
                last.unsigned() as u64,
            )?;
            facts.intersection(&range)
        }
        (Opcode::And, IntPredicate::Eq) => facts.with_bits(result_bits.masked(operand)),
        (Opcode::And, IntPredicate::Ne) if result == 0 && operand.is_power_of_two() => facts
            .with_bits(KnownBits {
                zero: 0,
                one: operand,
            }),
        (Opcode::And, IntPredicate::Ne) if result == 0 => facts.without_zero(),
        (Opcode::Or, IntPredicate::Eq) => facts.with_bits(result_bits.masked(!operand)),
        (Opcode::LShr | Opcode::AShr, IntPredicate::Eq) => {
            facts.with_bits(result_bits.moved(|bits| bits << amount))
        }
        (Opcode::Shl, IntPredicate::Eq) => {
            facts.with_bits(result_bits.moved(|bits| bits >> amount))
        }
        _ => Ok(facts),
    }
}
