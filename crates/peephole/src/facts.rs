//! The words of a guard that ask about values. Each answer holds unless the values are poison.

use planish_analysis::{IntFacts, implies, implies_poison};
use planish_fold::keeps_subnormals;
use planish_ir::{Code, FpClass, Int, Module, Opcode, Type, Value};
use planish_rules::Operator;
use planish_rules::table::Term;

use crate::node::{Node, has_hidden_promises, int_predicate};
use crate::numbers::truth;
use crate::registers::{scalar_number, splat_number};
use crate::search::{Goal, Match, Search};
use crate::tables;

/// How many instructions deep a value is replaced by an equal one.
const SUBSTITUTION_DEPTH: u32 = 3;

impl Search<'_, '_> {
    pub(crate) fn fact(&mut self, found: &Match, term: Term, lane: u8) -> Option<Int> {
        let (f, facts, at) = (self.f, self.facts, self.at);
        let [first, second, third, _] = term.operands;
        match term.operator {
            Operator::Decided => return self.decided(found, tables::term(first)).map(truth),
            Operator::NoWrap => return self.cannot_wrap(found, tables::term(first)).map(truth),
            Operator::KeepsSubnormals => return Some(truth(keeps_subnormals(f))),
            Operator::Suits => {
                let [to, from] =
                    [first, second].map(|index| self.full_type(found, tables::term(index)));
                let widths = from.int_width().zip(to.int_width());
                return Some(truth(
                    widths.is_none_or(|(from, to)| is_fit_width(self.module, from, to)),
                ));
            }
            _ => {}
        }
        let value = self.subject(found, first)?;
        Some(truth(match term.operator {
            Operator::NonZero => facts.is_non_zero(f, value, at),
            Operator::PowerOfTwo => {
                facts.is_power_of_two(f, value, self.holds(found, second, lane), at)
            }
            Operator::Disjoint => facts.are_disjoint(f, value, self.subject(found, second)?, at),
            Operator::Implied => implies(
                f,
                value,
                self.number(found, second, lane)?.is_one(),
                self.subject(found, third)?,
            )?,
            Operator::NotPoison => facts.never_poison(f, value, at),
            Operator::NotUndef => facts.never_undef(f, value, at),
            Operator::Poisons => Some(self.subject(found, second)?).is_some_and(|result| {
                crate::node::same_shape(self.module, f.ty(value), f.ty(result))
                    && implies_poison(f, value, result)
            }),
            Operator::IsConstant => value.is_constant(),
            Operator::Classes => {
                return Some(Int::new(
                    32,
                    (facts.float_classes(f, value) & FpClass::all())
                        .bits()
                        .into(),
                ));
            }
            Operator::Evaluated => {
                let (old, new) = (self.subject(found, second)?, self.subject(found, third)?);
                let constant = self.evaluated(value, old, new, SUBSTITUTION_DEPTH)?;
                let is_vector = f.ty(constant).is_vector();
                let own = if is_vector && found.lanes > 1 {
                    self.module.member(constant, lane.into())?
                } else {
                    constant
                };
                return scalar_number(self.module, self.module.unsplat(own));
            }
            operator => {
                return Some(bound(
                    operator,
                    self.width(found, term)?,
                    facts.known(f, value, at),
                ));
            }
        }))
    }

    /// The type of a term, with as many lanes as the part of the pattern that it comes from.
    fn full_type(&self, found: &Match, term: Term) -> Type {
        match term.operator {
            Operator::Variable => self.f.ty(found.variable(term.operands[0]).value()),
            _ if term.ty < Term::FIXED => self.f.ty(found.variable(term.ty.into()).value()),
            _ => self.lane_type(found, term),
        }
    }

    /// A value of the pattern, or a constant.
    pub(crate) fn subject(&mut self, found: &Match, index: u16) -> Option<Value> {
        let term = tables::term(index);
        match term.operator {
            Operator::Variable => found.variable(term.operands[0]).value,
            _ => term
                .is_constant
                .then(|| self.constant(found, index, self.full_type(found, term)))?,
        }
    }

    /// Two operands of one type, of which the second may be a constant.
    pub(crate) fn subjects(
        &mut self,
        found: &Match,
        first: u16,
        second: u16,
    ) -> Option<(Value, Value)> {
        let lhs = self.subject(found, first)?;
        let rhs = match tables::term(second).is_constant {
            true => self.constant(found, second, self.f.ty(lhs))?,
            false => self.subject(found, second)?,
        };
        (self.f.ty(lhs) == self.f.ty(rhs)).then_some((lhs, rhs))
    }

    fn decided(&mut self, found: &Match, condition: Term) -> Option<bool> {
        let [first, second, third, _] = condition.operands;
        match condition.operator {
            Operator::ICmp => {
                let predicate = int_predicate(self.uniform(found, first)?.unsigned() as u8).ok()?;
                let (lhs, rhs) = self.subjects(found, second, third)?;
                self.facts.compare(self.f, predicate, lhs, rhs, self.at)
            }
            Operator::Variable => self
                .facts
                .truth(self.f, found.variable(first).value(), self.at),
            _ => None,
        }
    }

    fn cannot_wrap(&mut self, found: &Match, operation: Term) -> Option<bool> {
        let opcode = match operation.operator {
            Operator::Add => Opcode::Add,
            Operator::Sub => Opcode::Sub,
            Operator::Mul => Opcode::Mul,
            Operator::Shl => Opcode::Shl,
            _ => return None,
        };
        let (lhs, rhs) = self.subjects(found, operation.operands[0], operation.operands[1])?;
        // Proofs take a yes to mean that the operation makes no poison, which a shift by too much
        // does.
        if opcode == Opcode::Shl {
            let amount = self.facts.known(self.f, rhs, self.at);
            if amount.is_none_or(|amount| amount.umax() >= amount.width().into()) {
                return Some(false);
            }
        }
        Some(
            self.facts
                .no_wrap(self.f, opcode, lhs, rhs, self.at)
                .contains(self.flags(found, operation)),
        )
    }

    /// Exactly what `value` is where `old` is the constant `new`, if it depends on nothing else.
    fn evaluated(&self, value: Value, old: Value, new: Value, depth: u32) -> Option<Value> {
        if value == old || value.is_constant() {
            let constant = if value == old { new } else { value };
            return splat_number(self.module, constant).and(Some(constant));
        }
        let mut node = Node::defining(self.f, value).filter(|_| depth > 0)?;
        // Neither a `freeze` nor a float has just one right result.
        if node.operator == Operator::Freeze
            || self.module.scalar_type(node.ty).is_float()
            || has_hidden_promises(self.f, value.as_local()?)
        {
            return None;
        }
        for operand in &mut node.operands {
            *operand = self.evaluated(*operand, old, new, depth - 1)?;
        }
        node.fold(self.f)
            .filter(|result| !result.is_undef_or_poison())
    }

    /// A value that refines `value` in the lanes where `old` equals `new`, unless that is `value`
    /// itself.
    pub(crate) fn given(&mut self, value: Value, old: Value, new: Value) -> Option<Value> {
        let result = self.substituted(value, old, new, SUBSTITUTION_DEPTH);
        (result != value && self.facts.never_undef(self.f, new, self.at)).then_some(result)
    }

    fn substituted(&mut self, value: Value, old: Value, new: Value, depth: u32) -> Value {
        let node = Node::defining(self.f, value)
            .filter(|node| depth > 0 && node.operator != Operator::Freeze);
        match node {
            _ if value == old && !value.is_constant() => new,
            Some(node) => {
                let mut operands = node.operands;
                for operand in operands.iter_mut().filter(|operand| !operand.is_constant()) {
                    *operand = self.substituted(*operand, old, new, depth - 1);
                }
                let changed =
                    Some(Node { operands, ..node }.ordered()).filter(|_| operands != node.operands);
                changed
                    .and_then(|changed| self.find(&changed, Goal::EXISTING_VALUE))
                    .unwrap_or(value)
            }
            None => value,
        }
    }
}

/// Whether arithmetic of width `from` may move to `to`: not away from the target's widths, unless
/// to a usual one.
pub fn is_fit_width(module: &Module, from: u32, to: u32) -> bool {
    let is_native = |width| width == 1 || module.layout().is_native_width(width);
    let is_usual = |width| matches!(width, 8 | 16 | 32);
    is_native(to) || (to < from && (is_usual(to) || !(is_native(from) || is_usual(from))))
}

/// The bits or the end of a range that `operator` asks for.
fn bound(operator: Operator, width: u32, known: Option<IntFacts>) -> Int {
    let (zero, least) = (Int::zero(width), Int::signed_min(width));
    let signed = |number: i64| Int::from_signed(width, number.into());
    match operator {
        Operator::Zeros => known.map_or(zero, |known| known.known_zero()),
        Operator::Ones => known.map_or(zero, |known| known.known_one()),
        Operator::SignBits => zero.with(known.map_or(1, |known| known.sign_bits()).into()),
        Operator::ULeast => known.map_or(zero, |known| zero.with(known.umin().into())),
        Operator::UMost => known.map_or(!zero, |known| zero.with(known.umax().into())),
        Operator::SLeast => known.map_or(least, |known| signed(known.smin())),
        Operator::SMost => known.map_or(!least, |known| signed(known.smax())),
        _ => unreachable!("{operator:?} is no fact"),
    }
}
