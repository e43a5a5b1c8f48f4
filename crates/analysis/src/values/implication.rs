//! What the outcome of one condition says about another.
//!
//! ```text
//! %small = icmp ult i32 %x, 10
//! %huge = icmp ugt i32 %x, 1000              ; false wherever %small is true
//! ```

use std::cmp::Ordering;

use planish_ir::{
    Code, Editor, Flags, FloatPredicate, InstId, IntPredicate, Intrinsic, Opcode, Value, View,
};

use super::Region;
use super::narrowing::{Condition, MAX_LOGIC_DEPTH};

/// A boolean, taken apart.
#[derive(Clone, Copy, Debug)]
pub enum Logic {
    Not(Value),
    /// An `and`, or a `select` that stands for one.
    And(Value, Value),
    Or(Value, Value),
    Other,
}

impl Logic {
    /// `condition` is an `i1` or a vector of them.
    #[inline]
    pub fn of(f: &Editor, condition: Value) -> Logic {
        let is = |value: Value, truth: bool| f.module.unsplat(value) == Value::bool(truth);
        match f.def(condition) {
            View::Binary {
                opcode: Opcode::And,
                lhs,
                rhs,
            } => Logic::And(lhs, rhs),
            View::Binary {
                opcode: Opcode::Or,
                lhs,
                rhs,
            } => Logic::Or(lhs, rhs),
            View::Binary {
                opcode: Opcode::Xor,
                lhs,
                rhs,
            } if is(rhs, true) => Logic::Not(lhs),
            View::Select {
                condition,
                if_true,
                if_false,
            } if f.ty(condition) == f.ty(if_true) => {
                if is(if_false, false) {
                    Logic::And(condition, if_true)
                } else if is(if_true, true) {
                    Logic::Or(condition, if_false)
                } else {
                    Logic::Other
                }
            }
            _ => Logic::Other,
        }
    }
}

/// An integer comparison that holds, with any constant on the right.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub predicate: IntPredicate,
    pub lhs: Value,
    pub rhs: Value,
    /// The operands have the same sign, so the order holds as signed and as unsigned.
    pub same_sign: bool,
}

impl Comparison {
    #[inline]
    pub fn new(predicate: IntPredicate, lhs: Value, rhs: Value) -> Comparison {
        let comparison = Comparison {
            predicate,
            lhs,
            rhs,
            same_sign: false,
        };
        if lhs.is_constant() {
            comparison.swapped()
        } else {
            comparison
        }
    }

    /// What holds if `condition` is an `icmp` with the result `truth`.
    #[inline]
    pub fn of(f: &Editor, condition: Value, truth: bool) -> Option<Comparison> {
        let compare = f.defined_by(condition, Opcode::ICmp)?;
        let op = f.op(compare);
        let predicate = if truth {
            op.int_predicate()
        } else {
            op.int_predicate().inverse()
        };
        let comparison = Comparison::new(predicate, f.operand(compare, 0), f.operand(compare, 1));
        Some(Comparison {
            same_sign: op.flags.contains(Flags::SAMESIGN),
            ..comparison
        })
    }

    #[inline]
    pub fn swapped(self) -> Comparison {
        Comparison {
            predicate: self.predicate.swapped(),
            lhs: self.rhs,
            rhs: self.lhs,
            ..self
        }
    }

    /// The value that is compared with a constant, below any constant that is added to it, and
    /// where the comparison holds.
    pub fn region(self, f: &Editor) -> Option<(Value, Region)> {
        let region = Region::of(self.predicate, f.module.as_splat_int(self.rhs)?);
        if let View::Binary {
            opcode: Opcode::Add,
            lhs,
            rhs,
        } = f.def(self.lhs)
            && let Some(offset) = f.module.as_splat_int(rhs)
        {
            return Some((lhs, region.shifted(-offset)));
        }
        Some((self.lhs, region))
    }

    /// Whether `asked` holds, given that this does.
    pub fn implies(self, f: &Editor, mut asked: Comparison) -> Option<bool> {
        let mut given = self;
        if given.lhs == asked.rhs || given.rhs == asked.lhs {
            asked = asked.swapped();
        }
        if given.same_sign && !asked.predicate.is_equality() {
            given.predicate = given.predicate.with_sign(asked.predicate.is_signed());
        }
        if given.lhs == asked.lhs && given.rhs == asked.rhs {
            predicate_implies(given.predicate, asked.predicate)
                .or_else(|| given.implies_by_regions(f, asked))
        } else if given.rhs.is_constant() && asked.rhs.is_constant() {
            given.implies_by_regions(f, asked)
        } else {
            given.implies_by_order(f, asked)
        }
    }

    /// For two comparisons of one value with constants.
    fn implies_by_regions(self, f: &Editor, asked: Comparison) -> Option<bool> {
        // Most pairs are about unrelated values, and need no arithmetic to show it.
        let is_sum = |value| f.defined_by(value, Opcode::Add).is_some();
        if self.lhs != asked.lhs && !is_sum(self.lhs) && !is_sum(asked.lhs) {
            return None;
        }
        let (value, possible) = self.region(f)?;
        let (asked_value, passing) = asked.region(f)?;
        if value != asked_value {
            None
        } else if passing.includes(possible) {
            Some(true)
        } else if passing.complement().includes(possible) {
            Some(false)
        } else {
            None
        }
    }

    /// For two orders that share an operand.
    fn implies_by_order(self, f: &Editor, asked: Comparison) -> Option<bool> {
        let shares_operand = self.lhs == asked.lhs || self.rhs == asked.rhs;
        if !shares_operand || self.predicate.is_equality() || asked.predicate.is_equality() {
            None
        } else if self.widens_to(f, asked) {
            Some(true)
        } else if self.widens_to(
            f,
            Comparison {
                predicate: asked.predicate.inverse(),
                ..asked
            },
        ) {
            Some(false)
        } else {
            None
        }
    }

    /// `a < b` gives `a' < b'` where `a' <= a` and `b <= b'` show in how they are computed.
    fn widens_to(self, f: &Editor, asked: Comparison) -> bool {
        let (given, asked) = (self.ascending(), asked.ascending());
        let signed = given.predicate.is_signed();
        predicate_implies(given.predicate, asked.predicate) == Some(true)
            && is_at_most(f, signed, asked.lhs, given.lhs)
            && is_at_most(f, signed, given.rhs, asked.rhs)
    }

    /// The same order written with `<` or `<=`.
    fn ascending(self) -> Comparison {
        if self.predicate.accepts(Ordering::Greater) {
            self.swapped()
        } else {
            self
        }
    }
}

/// Whether `asked` holds of two operands of which `given` does.
fn predicate_implies(given: IntPredicate, asked: IntPredicate) -> Option<bool> {
    let are_orders = !given.is_equality() && !asked.is_equality();
    if are_orders && given.is_signed() != asked.is_signed() {
        return None;
    }
    let orders = [Ordering::Less, Ordering::Equal, Ordering::Greater];
    only_outcome(
        orders
            .into_iter()
            .filter(|&order| given.accepts(order))
            .map(|order| asked.accepts(order)),
    )
}

/// The same for floats, which may also be unordered.
fn float_predicate_implies(given: FloatPredicate, asked: FloatPredicate) -> Option<bool> {
    let orders = [
        Some(Ordering::Less),
        Some(Ordering::Equal),
        Some(Ordering::Greater),
        None,
    ];
    only_outcome(
        orders
            .into_iter()
            .filter(|&order| given.accepts(order))
            .map(|order| asked.accepts(order)),
    )
}

#[inline]
fn only_outcome(mut outcomes: impl Iterator<Item = bool>) -> Option<bool> {
    let first = outcomes.next()?;
    outcomes.all(|outcome| outcome == first).then_some(first)
}

/// Whether `low <= high` follows from the one being computed from the other.
pub(super) fn is_at_most(f: &Editor, signed: bool, low: Value, high: Value) -> bool {
    if let Some(low) = f.module.as_splat_int(low)
        && let Some(high) = f.module.as_splat_int(high)
    {
        return IntPredicate::Ule.with_sign(signed).holds(low, high);
    }
    low == high
        || direction_from(f, signed, low, high) == Some(Direction::Up)
        || direction_from(f, signed, high, low) == Some(Direction::Down)
}

/// Which way an operation moves its operand, if it does at all.
#[derive(PartialEq, Eq)]
enum Direction {
    Up,
    Down,
}

/// Which way `result` lies from `operand`, if it is computed from that.
#[inline]
fn direction_from(f: &Editor, signed: bool, operand: Value, result: Value) -> Option<Direction> {
    let inst = f
        .as_inst(result)
        .filter(|&inst| f.operands(inst).contains(&operand))?;
    if signed {
        signed_direction(f, inst, operand)
    } else {
        unsigned_direction(f, inst, operand)
    }
}

fn signed_direction(f: &Editor, inst: InstId, operand: Value) -> Option<Direction> {
    match f.view(inst) {
        View::Binary {
            opcode: Opcode::Add,
            lhs,
            rhs,
        } if lhs == operand && f.op(inst).flags.contains(Flags::NSW) => {
            let step = f.module.as_splat_int(rhs)?;
            Some(if step.is_negative() {
                Direction::Down
            } else {
                Direction::Up
            })
        }
        View::Call { args, .. } if args.contains(&operand) => match f.intrinsic(inst)? {
            Intrinsic::SMax => Some(Direction::Up),
            Intrinsic::SMin => Some(Direction::Down),
            _ => None,
        },
        _ => None,
    }
}

fn unsigned_direction(f: &Editor, inst: InstId, operand: Value) -> Option<Direction> {
    let cannot_wrap = f.op(inst).flags.contains(Flags::NUW);
    match f.view(inst) {
        View::Binary { opcode, lhs, .. } => match opcode {
            Opcode::Or => Some(Direction::Up),
            Opcode::Add if cannot_wrap => Some(Direction::Up),
            Opcode::And => Some(Direction::Down),
            Opcode::LShr | Opcode::UDiv | Opcode::URem if lhs == operand => Some(Direction::Down),
            Opcode::Sub if lhs == operand && cannot_wrap => Some(Direction::Down),
            _ => None,
        },
        View::Call { args, .. } if args.contains(&operand) => match f.intrinsic(inst)? {
            Intrinsic::UMax => Some(Direction::Up),
            Intrinsic::UMin => Some(Direction::Down),
            _ => None,
        },
        _ => None,
    }
}

/// The value of `asked` wherever `given` has the value `truth`, unless `asked` is poison there.
/// Vectors go lane by lane.
pub fn implies(f: &Editor, given: Value, truth: bool, asked: Value) -> Option<bool> {
    if f.ty(given) != f.ty(asked) {
        return None;
    }
    implies_within(
        f,
        Condition {
            value: given,
            truth,
        },
        asked,
        MAX_LOGIC_DEPTH,
    )
}

/// Takes `asked` apart, and then `given`.
fn implies_within(f: &Editor, given: Condition, asked: Value, depth: u32) -> Option<bool> {
    if given.value == asked {
        return Some(given.truth);
    }
    let decide = |part: Value| implies_within(f, given, part, depth - 1);
    match Logic::of(f, asked) {
        Logic::Not(inner) if depth > 0 => decide(inner).map(|truth| !truth),
        Logic::And(first, second) if depth > 0 => match (decide(first), decide(second)) {
            (Some(false), _) | (_, Some(false)) => Some(false),
            (Some(true), Some(true)) => Some(true),
            _ => None,
        },
        Logic::Or(first, second) if depth > 0 => match (decide(first), decide(second)) {
            (Some(true), _) | (_, Some(true)) => Some(true),
            (Some(false), Some(false)) => Some(false),
            _ => None,
        },
        _ => given.find_in_parts_within(f, depth, &mut |part| part_implies(f, part, asked)),
    }
}

/// Looks into neither condition.
#[inline]
fn part_implies(f: &Editor, given: Condition, asked: Value) -> Option<bool> {
    if given.value == asked {
        return Some(given.truth);
    }
    if let Some(comparison) = Comparison::of(f, given.value, given.truth) {
        return comparison.implies(f, Comparison::of(f, asked, true)?);
    }
    let View::FCmp {
        predicate,
        lhs,
        rhs,
    } = f.def(given.value)
    else {
        return None;
    };
    let View::FCmp {
        predicate: asked_predicate,
        lhs: asked_lhs,
        rhs: asked_rhs,
    } = f.def(asked)
    else {
        return None;
    };
    let holding = if given.truth {
        predicate
    } else {
        predicate.inverse()
    };
    if lhs == asked_lhs && rhs == asked_rhs {
        float_predicate_implies(holding, asked_predicate)
    } else if lhs == asked_rhs && rhs == asked_lhs {
        float_predicate_implies(holding, asked_predicate.swapped())
    } else {
        None
    }
}
