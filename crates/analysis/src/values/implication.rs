//! What the outcome of one condition says about another.

use std::cmp::Ordering;

use planish_ir::{Code, Editor, Flags, IntPredicate, Intrinsic, Opcode, Value, View};

use super::Region;

/// How many `and`, `or` and `not` are looked through.
pub(super) const LOGIC_DEPTH: u32 = 4;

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
            View::Binary { opcode: Opcode::And, lhs, rhs } => Logic::And(lhs, rhs),
            View::Binary { opcode: Opcode::Or, lhs, rhs } => Logic::Or(lhs, rhs),
            View::Binary { opcode: Opcode::Xor, lhs, rhs } if is(rhs, true) => Logic::Not(lhs),
            View::Select { condition, if_true, if_false } if f.ty(condition) == f.ty(if_true) => match () {
                _ if is(if_false, false) => Logic::And(condition, if_true),
                _ if is(if_true, true) => Logic::Or(condition, if_false),
                _ => Logic::Other,
            },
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
        let comparison = Comparison { predicate, lhs, rhs, same_sign: false };
        if lhs.is_constant() { comparison.swapped() } else { comparison }
    }

    /// What holds if `condition` is an `icmp` with the result `truth`.
    #[inline]
    pub fn of(f: &Editor, condition: Value, truth: bool) -> Option<Comparison> {
        let compare = f.defined_by(condition, Opcode::ICmp)?;
        let op = f.op(compare);
        let predicate = if truth { op.int_predicate() } else { op.int_predicate().inverse() };
        let comparison = Comparison::new(predicate, f.operand(compare, 0), f.operand(compare, 1));
        Some(Comparison { same_sign: op.flags.contains(Flags::SAMESIGN), ..comparison })
    }

    #[inline]
    pub fn swapped(self) -> Comparison {
        Comparison { predicate: self.predicate.swapped(), lhs: self.rhs, rhs: self.lhs, ..self }
    }

    /// The value that is compared with a constant, below any constant that is added to it, and where
    /// the comparison holds.
    pub fn region(self, f: &Editor) -> Option<(Value, Region)> {
        let region = Region::of(self.predicate, f.module.as_splat_int(self.rhs)?);
        Some(match f.def(self.lhs) {
            View::Binary { opcode: Opcode::Add, lhs, rhs }
                if let Some(offset) = f.module.as_splat_int(rhs) =>
            {
                (lhs, region.shifted(-offset))
            }
            _ => (self.lhs, region),
        })
    }

    /// Whether `other` holds, given that this does.
    pub fn implies(self, f: &Editor, other: Comparison) -> Option<bool> {
        let other = if self.lhs == other.rhs || self.rhs == other.lhs { other.swapped() } else { other };
        let predicate = match self.same_sign && !other.predicate.is_equality() {
            true => self.predicate.with_sign(other.predicate.is_signed()),
            false => self.predicate,
        };
        if (self.lhs, self.rhs) == (other.lhs, other.rhs) {
            if let Some(truth) = predicate_implies(predicate, other.predicate) {
                return Some(truth);
            }
        } else if !self.rhs.is_constant() || !other.rhs.is_constant() {
            return Comparison { predicate, ..self }.implies_by_order(f, other);
        }
        let ((value, given), (other_value, asked)) =
            (Comparison { predicate, ..self }.region(f)?, other.region(f)?);
        let holds = (value == other_value).then(|| asked.includes(given))?;
        (holds || asked.complement().includes(given)).then_some(holds)
    }

    /// The same order written with `<` or `<=`.
    fn ascending(self) -> Comparison {
        if self.predicate.accepts(Ordering::Greater) { self.swapped() } else { self }
    }

    /// `a < b` gives `a' < b'` where `a' <= a` and `b <= b'` show in how they are computed.
    fn implies_by_order(self, f: &Editor, other: Comparison) -> Option<bool> {
        let shares_operand = self.lhs == other.lhs || self.rhs == other.rhs;
        if !shares_operand || self.predicate.is_equality() || other.predicate.is_equality() {
            return None;
        }
        let (given, signed) = (self.ascending(), self.predicate.is_signed());
        [true, false].into_iter().find(|&truth| {
            let predicate = if truth { other.predicate } else { other.predicate.inverse() };
            let asked = Comparison { predicate, ..other }.ascending();
            predicate_implies(given.predicate, asked.predicate) == Some(true)
                && is_at_most(f, signed, asked.lhs, given.lhs)
                && is_at_most(f, signed, given.rhs, asked.rhs)
        })
    }
}

/// Whether `asked` holds of two operands of which `given` does.
fn predicate_implies(given: IntPredicate, asked: IntPredicate) -> Option<bool> {
    if !given.is_equality() && !asked.is_equality() && given.is_signed() != asked.is_signed() {
        return None;
    }
    let orders = [Ordering::Less, Ordering::Equal, Ordering::Greater];
    let mut outcomes =
        orders.into_iter().filter(|&order| given.accepts(order)).map(|order| asked.accepts(order));
    let first = outcomes.next()?;
    outcomes.all(|outcome| outcome == first).then_some(first)
}

/// Whether `low <= high` follows from the one being computed from the other.
pub(super) fn is_at_most(f: &Editor, signed: bool, low: Value, high: Value) -> bool {
    if let Some((low, high)) = f.module.as_splat_int(low).zip(f.module.as_splat_int(high)) {
        return IntPredicate::Ule.with_sign(signed).holds(low, high);
    }
    let moves = |result: Value, from: Value, up: bool| {
        let Some(inst) = f.as_inst(result).filter(|&inst| f.operands(inst).contains(&from)) else {
            return false;
        };
        let flags = f.op(inst).flags;
        match (f.view(inst), signed) {
            (View::Binary { opcode: Opcode::Add, rhs, .. }, true) => {
                flags.contains(Flags::NSW)
                    && f.module.as_splat_int(rhs).is_some_and(|step| step.is_negative() != up)
                    && rhs != from
            }
            (View::Binary { opcode, lhs, .. }, false) => match opcode {
                Opcode::Or => up,
                Opcode::Add => up && flags.contains(Flags::NUW),
                Opcode::And => !up,
                Opcode::LShr | Opcode::UDiv | Opcode::URem => !up && lhs == from,
                Opcode::Sub => !up && lhs == from && flags.contains(Flags::NUW),
                _ => false,
            },
            (View::Call { .. }, _) => {
                let extremes = [[Intrinsic::UMin, Intrinsic::UMax], [Intrinsic::SMin, Intrinsic::SMax]];
                f.intrinsic(inst) == Some(extremes[usize::from(signed)][usize::from(up)])
            }
            _ => false,
        }
    };
    low == high || moves(high, low, true) || moves(low, high, false)
}

/// The value of `asked` wherever `given` has the value `truth`, unless `asked` is poison there.
/// Vectors go lane by lane.
pub fn implies(f: &Editor, given: Value, truth: bool, asked: Value) -> Option<bool> {
    (f.ty(given) == f.ty(asked)).then(|| implies_within(f, given, truth, asked, LOGIC_DEPTH))?
}

fn implies_within(f: &Editor, given: Value, truth: bool, asked: Value, depth: u32) -> Option<bool> {
    let either = |first: Value, second: Value, decisive: bool| match [first, second]
        .map(|part| implies_within(f, given, truth, part, depth - 1))
    {
        [Some(first), Some(second)] if first == second => Some(first),
        parts => parts.contains(&Some(decisive)).then_some(decisive),
    };
    match Logic::of(f, asked) {
        _ if given == asked => Some(truth),
        Logic::Not(inner) if depth > 0 => {
            implies_within(f, given, truth, inner, depth - 1).map(|truth| !truth)
        }
        Logic::And(first, second) if depth > 0 => either(first, second, false),
        Logic::Or(first, second) if depth > 0 => either(first, second, true),
        _ => find_in_parts(f, given, truth, depth, &mut |part, truth| match (f.def(part), f.def(asked)) {
            _ if part == asked => Some(truth),
            (View::FCmp { predicate, lhs, rhs }, View::FCmp { predicate: other, lhs: left, rhs: right }) => {
                let given = if truth { predicate } else { predicate.inverse() } as u8;
                let asked = match () {
                    _ if (lhs, rhs) == (left, right) => other,
                    _ if (lhs, rhs) == (right, left) => other.swapped(),
                    _ => return None,
                } as u8;
                (given & asked == given || given & asked == 0).then_some(given & asked != 0)
            }
            _ => Comparison::of(f, part, truth)?.implies(f, Comparison::of(f, asked, true)?),
        }),
    }
}

/// Asks about `condition`, and about each part of it whose value follows from its being `truth`,
/// until there is an answer.
#[inline]
pub(super) fn find_in_parts<Answer>(
    f: &Editor,
    condition: Value,
    truth: bool,
    depth: u32,
    ask: &mut impl FnMut(Value, bool) -> Option<Answer>,
) -> Option<Answer> {
    ask(condition, truth).or_else(|| match (Logic::of(f, condition), truth) {
        _ if depth == 0 => None,
        (Logic::Not(inner), _) => find_in_parts(f, inner, !truth, depth - 1, ask),
        (Logic::And(first, second), true) | (Logic::Or(first, second), false) => {
            find_in_parts(f, first, truth, depth - 1, ask)
                .or_else(|| find_in_parts(f, second, truth, depth - 1, ask))
        }
        _ => None,
    })
}
