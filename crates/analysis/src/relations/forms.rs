//! Values and comparisons as forms over all integers, and the arithmetic of inequalities.
//!
//! ```text
//! %j = add nuw i64 %i, 3
//! %c = icmp ult i64 %j, %n                    unsigned(%n) - unsigned(%i) - 4 >= 0
//! ```

use std::cmp::Ordering;

use num_integer::gcd;
use planish_ir::{Code, Editor, Flags, GepStep, InstId, Int, Intrinsic, Opcode, Value, View};

use super::definitions::Side;
use crate::{Affine, Comparison, LinearStep, Term, Widening, tracked_width};

/// The width of all forms. The values in them have at most half as many bits.
pub(super) const WIDTH: u32 = 128;
/// How many instructions of one value are taken apart.
const MAX_STEPS: u32 = 8;

/// How the bits of a value are read as a number.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Sign {
    Signed,
    Unsigned,
}

impl Sign {
    pub(super) fn widening(self) -> Widening {
        match self {
            Sign::Signed => Widening::signed(WIDTH),
            Sign::Unsigned => Widening {
                signed_to: 0,
                width: WIDTH,
            },
        }
    }

    /// A value that is sign-extended part of the way counts as unsigned.
    pub(super) fn of(widening: Widening) -> Sign {
        if widening.signed_to == WIDTH {
            Sign::Signed
        } else {
            Sign::Unsigned
        }
    }

    pub(super) fn other(self) -> Sign {
        match self {
            Sign::Signed => Sign::Unsigned,
            Sign::Unsigned => Sign::Signed,
        }
    }

    /// The flag of arithmetic that is exact when read so.
    pub(super) fn no_wrap(self) -> Flags {
        match self {
            Sign::Signed => Flags::NSW,
            Sign::Unsigned => Flags::NUW,
        }
    }

    pub(super) fn least(self, width: u32) -> i128 {
        match self {
            Sign::Signed => -(1 << (width - 1)),
            Sign::Unsigned => 0,
        }
    }

    pub(super) fn greatest(self, width: u32) -> i128 {
        self.least(width) + (1 << width) - 1
    }
}

pub(super) fn number(value: i128) -> Int {
    Int::from_signed(WIDTH, value)
}

/// Whether a bound on one reading of a value is one on another, whatever the value's sign. All
/// readings agree on a value that is not negative. Otherwise the signed one is the least, and the
/// more bits an unsigned one has, the greater it is.
pub(super) fn bound_carries_over(from: Widening, to: Widening, side: Side) -> bool {
    let rank = |widening: Widening| match Sign::of(widening) {
        Sign::Signed => None,
        Sign::Unsigned => Some(widening.signed_to),
    };
    match side {
        Side::Lower => rank(from) <= rank(to),
        Side::Upper => rank(from) >= rank(to),
    }
}

/// The width of a single integer or pointer that a form can have as a term.
pub(super) fn width_of(f: &Editor, value: Value) -> Option<u32> {
    let ty = f.ty(value);
    let is_stable_pointer = || {
        let layout = f.module.pointer_layout(ty);
        ty.is_pointer() && layout.is_some_and(|layout| !layout.is_unstable)
    };
    tracked_width(f, value).filter(|_| ty.is_int() || is_stable_pointer())
}

pub(super) fn form_of(f: &Editor, value: Value, sign: Sign) -> Affine {
    let mut form = Affine::zero(WIDTH);
    add_value(f, &mut form, value, sign, 1);
    form
}

/// Adds `factor` times a value, taken apart as far as its arithmetic cannot wrap.
pub(super) fn add_value(f: &Editor, form: &mut Affine, value: Value, sign: Sign, factor: i128) {
    let term = Term {
        value,
        widening: sign.widening(),
        factor: number(factor),
    };
    let mut expansion = Expansion {
        f,
        steps_left: MAX_STEPS,
    };
    expansion.add(form, term);
}

struct Expansion<'a, 'm> {
    f: &'a Editor<'m>,
    steps_left: u32,
}

impl Expansion<'_, '_> {
    fn take_step(&mut self) -> bool {
        self.steps_left = self.steps_left.saturating_sub(1);
        self.steps_left > 0
    }

    fn add(&mut self, form: &mut Affine, term: Term) {
        let f = self.f;
        if f.ty(term.value).is_pointer() {
            return self.add_pointer(form, term);
        }
        if let Some(cast) = f.defined_by(term.value, Opcode::PtrToInt)
            && let value = f.operand(cast, 0)
            && width_of(f, value) == width_of(f, term.value)
        {
            return self.add_pointer(form, Term { value, ..term });
        }
        self.add_integer(form, term);
    }

    fn add_integer(&mut self, form: &mut Affine, term: Term) {
        let f = self.f;
        let mut descend = |inst, _| width_of(f, f.operand(inst, 0)).is_some() && self.take_step();
        form.add_widened(f, term, &mut descend);
    }

    fn add_pointer(&mut self, form: &mut Affine, mut term: Term) {
        let f = self.f;
        while term.widening == Sign::Unsigned.widening()
            && let Some(gep) = f.defined_by(term.value, Opcode::Gep)
            && self.take_step()
            && self.add_offset(form, gep, term.factor)
        {
            term.value = f.operand(gep, 0);
        }
        if !f.module.is_zero(term.value) {
            form.add_term(term);
        }
    }

    /// Adds `factor` times what a GEP adds to its base, if that cannot wrap. Says whether it did.
    fn add_offset(&mut self, form: &mut Affine, gep: InstId, factor: Int) -> bool {
        let f = self.f;
        let op = f.op(gep);
        let width = f.module.index_width(op.ty);
        let is_unsigned = op.flags.contains(Flags::NUW);
        let steps = || f.module.gep_steps(op.source_type(), &f.operands(gep)[1..]);
        let is_plain = |(index, step)| match step {
            GepStep::Field(bytes) | GepStep::Stride(bytes) => {
                bytes >> (width - 1) == 0 && width_of(f, index).is_some_and(|own| own <= width)
            }
            GepStep::Scalable => false,
        };
        if !(is_unsigned || op.flags.contains(Flags::NUSW)) || !steps().all(is_plain) {
            return false;
        }
        for (index, step) in steps() {
            let (GepStep::Field(bytes) | GepStep::Stride(bytes)) = step else {
                continue;
            };
            let Some(factor) = factor.mul_nsw(number(bytes.into())) else {
                form.is_exact = false;
                break;
            };
            if matches!(step, GepStep::Field(_)) {
                form.add_constant(factor, number(1));
                continue;
            }
            // A narrow index is sign-extended before `nuw` reads it as unsigned.
            let is_read_signed = !is_unsigned
                || (op.flags.contains(Flags::NUSW) && width_of(f, index) != Some(width));
            let widening = Widening {
                signed_to: if is_read_signed { WIDTH } else { width },
                width: WIDTH,
            };
            let term = Term {
                value: index,
                widening,
                factor,
            };
            self.add_integer(form, term);
        }
        true
    }
}

/// `-form`.
pub(super) fn negative(form: &Affine) -> Affine {
    let mut result = Affine::zero(WIDTH);
    result.add_multiple(form, number(-1));
    result
}

pub(super) fn plus(mut form: Affine, constant: i128) -> Affine {
    form.add_constant(number(constant), number(1));
    form
}

/// The inequality that holds where this one does not.
pub(super) fn negation(inequality: &Affine) -> Affine {
    plus(negative(inequality), -1)
}

/// `multiple` times a form, with `limit` in the place of `multiple` times the value of one of its
/// terms.
pub(super) fn substitute(form: &Affine, term: Term, multiple: i128, limit: &Affine) -> Affine {
    let mut result = without(form, term);
    if multiple != 1 {
        let rest = std::mem::replace(&mut result, Affine::zero(WIDTH));
        result.add_multiple(&rest, number(multiple));
    }
    result.add_multiple(limit, term.factor);
    result
}

pub(super) fn without(form: &Affine, term: Term) -> Affine {
    let mut rest = form.clone();
    rest.terms.retain(|other| *other != term);
    rest
}

/// Divides an inequality by the common factor of its terms. That rounds the constant down, so
/// `2x - 1 >= 0` becomes `x - 1 >= 0`.
pub(super) fn reduce(inequality: &mut Affine) {
    let sizes = || {
        let factors = inequality.terms.iter().map(|term| term.factor.signed());
        factors.map(i128::unsigned_abs)
    };
    if sizes().any(|size| size == 1 || size > u64::MAX.into()) {
        return;
    }
    let divisor = i128::from(sizes().map(|size| size as u64).fold(0, gcd));
    if divisor <= 1 {
        return;
    }
    for term in &mut inequality.terms {
        term.factor = number(term.factor.signed() / divisor);
    }
    inequality.constant = number(inequality.constant.signed().div_euclid(divisor));
}

/// That `low` is at most `high`, or less than it.
#[derive(Clone, Copy)]
pub(super) struct Order {
    pub(super) low: Value,
    pub(super) high: Value,
    pub(super) is_strict: bool,
    pub(super) sign: Sign,
}

impl Order {
    /// For any comparison but an equality.
    pub(super) fn of(mut comparison: Comparison) -> Order {
        if comparison.predicate.accepts(Ordering::Greater) {
            comparison = comparison.swapped();
        }
        Order {
            low: comparison.lhs,
            high: comparison.rhs,
            is_strict: !comparison.predicate.accepts(Ordering::Equal),
            sign: if comparison.predicate.is_signed() {
                Sign::Signed
            } else {
                Sign::Unsigned
            },
        }
    }

    /// `rhs <= lhs` and `lhs <= rhs`, for the operands of a comparison.
    pub(super) fn between(Comparison { lhs, rhs, .. }: Comparison, sign: Sign) -> [Order; 2] {
        [(rhs, lhs), (lhs, rhs)].map(|(low, high)| Order {
            low,
            high,
            is_strict: false,
            sign,
        })
    }

    pub(super) fn strict(self) -> Order {
        Order {
            is_strict: true,
            ..self
        }
    }

    pub(super) fn loose(self) -> Order {
        Order {
            is_strict: false,
            ..self
        }
    }

    pub(super) fn with_other_sign(self) -> Order {
        Order {
            sign: self.sign.other(),
            ..self
        }
    }

    /// Whether the other sign would let an operand be taken apart that this one does not.
    pub(super) fn depends_on_sign(self, f: &Editor) -> bool {
        [self.low, self.high]
            .into_iter()
            .any(|operand| preferred_sign(f, operand) == Some(self.sign.other()))
    }

    pub(super) fn inequality(self, f: &Editor) -> Affine {
        let mut form = Affine::constant(number(if self.is_strict { -1 } else { 0 }));
        add_value(f, &mut form, self.high, self.sign, 1);
        add_value(f, &mut form, self.low, self.sign, -1);
        form
    }

    /// If this says `a <=u a + b`, the inequality that the sum does not wrap.
    pub(super) fn as_carry_test(self, f: &Editor) -> Option<Affine> {
        let sum = f.defined_by(self.high, Opcode::Add)?;
        let is_test = self.sign == Sign::Unsigned
            && !f.op(sum).flags.contains(Flags::NUW)
            && f.operands(sum).contains(&self.low);
        if !is_test {
            return None;
        }
        let mut room = Affine::constant(number(self.sign.greatest(width_of(f, self.high)?)));
        for &operand in f.operands(sum) {
            add_value(f, &mut room, operand, self.sign, -1);
        }
        Some(room)
    }
}

/// The one sign under which a value can be taken apart, if it cannot under both.
fn preferred_sign(f: &Editor, value: Value) -> Option<Sign> {
    let inst = f.as_inst(value)?;
    if f.opcode(inst) == Opcode::SExt {
        return Some(Sign::Signed);
    }
    let (_, flags) = LinearStep::of(f, inst)?;
    match flags & Flags::NO_WRAP {
        Flags::NSW => Some(Sign::Signed),
        Flags::NUW => Some(Sign::Unsigned),
        _ => None,
    }
}

/// The sign that says the most about the operands of an equality, which holds under either.
pub(super) fn natural_sign(f: &Editor, comparison: Comparison) -> Sign {
    let is_negative = f
        .module
        .as_int(comparison.rhs)
        .is_some_and(Int::is_negative);
    let by_default = if is_negative {
        Sign::Signed
    } else {
        Sign::Unsigned
    };
    preferred_sign(f, comparison.lhs)
        .or_else(|| preferred_sign(f, comparison.rhs))
        .unwrap_or(by_default)
}

/// The operand of a `zext nneg`.
pub(super) fn non_negative_source(f: &Editor, value: Value) -> Option<Value> {
    let cast = f.defined_by(value, Opcode::ZExt)?;
    f.op(cast)
        .flags
        .contains(Flags::NNEG)
        .then(|| f.operand(cast, 0))
}

/// Whether a comparison may bear on others, or they on it.
pub(super) fn is_relation(f: &Editor, comparison: Comparison) -> bool {
    let is_null_test = f.ty(comparison.lhs).is_pointer() && f.module.is_zero(comparison.rhs);
    !is_null_test && !is_isolated(f, comparison) && width_of(f, comparison.lhs).is_some()
}

/// Whether an operand of a comparison is related to nothing else: it is loaded, or the result of a
/// call, and used only here. Most comparisons are of this kind.
pub fn is_isolated(f: &Editor, comparison: Comparison) -> bool {
    /// How many steps such as a cast may come between the load and the comparison.
    const MAX_DEPTH: usize = 3;

    let is_unrelated = |mut value: Value| {
        for _ in 0..MAX_DEPTH {
            if !f.has_one_use(value) {
                return false;
            }
            value = match f.def(value) {
                View::Load { .. } => return true,
                View::Call { .. } => return f.as_intrinsic(value).is_none(),
                View::Cast { value, .. } => value,
                View::Binary { lhs, rhs, .. } if rhs.is_constant() => lhs,
                _ => return false,
            };
        }
        false
    };
    is_unrelated(comparison.lhs) || is_unrelated(comparison.rhs)
}

/// A call of an intrinsic that also says whether its linear arithmetic overflows.
#[derive(Clone, Copy)]
pub struct CheckedArithmetic {
    pub(super) step: LinearStep,
    pub(super) sign: Sign,
    width: u32,
}

impl CheckedArithmetic {
    /// The call whose overflow flag `value` is.
    pub fn of_flag(f: &Editor, value: Value) -> Option<CheckedArithmetic> {
        Self::of_member(f, value, 1)
    }

    /// The call whose result `value` is.
    pub(super) fn of_result(f: &Editor, value: Value) -> Option<CheckedArithmetic> {
        Self::of_member(f, value, 0)
    }

    fn of_member(f: &Editor, value: Value, member: u64) -> Option<CheckedArithmetic> {
        use Intrinsic::*;
        let View::ExtractValue {
            aggregate,
            indices: &[index],
        } = f.def(value)
        else {
            return None;
        };
        let (intrinsic, &[lhs, rhs]) = f.as_intrinsic(aggregate)? else {
            return None;
        };
        let step = match intrinsic {
            SAddOverflow | UAddOverflow => LinearStep::Sum(lhs, rhs),
            SSubOverflow | USubOverflow => LinearStep::Difference(lhs, rhs),
            SMulOverflow | UMulOverflow => LinearStep::Product(lhs, f.module.as_int(rhs)?),
            _ => return None,
        };
        let sign = match intrinsic {
            SAddOverflow | SSubOverflow | SMulOverflow => Sign::Signed,
            _ => Sign::Unsigned,
        };
        let width = width_of(f, lhs)?;
        (f.module.as_u64(index) == Some(member)).then_some(CheckedArithmetic { step, sign, width })
    }

    /// The two inequalities that hold if it does not overflow.
    pub(super) fn stays_in_range(self, f: &Editor) -> [Affine; 2] {
        let mut exact = Affine::zero(WIDTH);
        for (operand, factor) in self.step.terms(self.sign.widening()) {
            add_value(f, &mut exact, operand, self.sign, factor.signed());
        }
        [
            plus(exact.clone(), -self.sign.least(self.width)),
            plus(negative(&exact), self.sign.greatest(self.width)),
        ]
    }
}
