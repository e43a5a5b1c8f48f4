//! Integers and addresses as a constant plus multiples of other values.
//!
//! ```text
//! %a = add nsw i32 %i, 1
//! %w = sext i32 %a to i64
//! %p = getelementptr [4 x i8], ptr %base, i64 %w          offset of %p = 4 * sext(%i) + 4
//! ```
//!
//! [`LinearStep`] is the one place that knows which instructions are linear, and [`Widening`] when
//! an extension may move to their operands. [`Affine`] adds up the steps of a whole expression.

use std::ops::RangeInclusive;

use planish_ir::{
    Code, Editor, Flags, GepStep, InstId, Int, Module, Opcode, Type, Value, View, typing,
};
use smallvec::SmallVec;

use crate::Facts;

/// How a value gets to another width: it is sign-extended to `signed_to` bits if it has fewer, and
/// then zero-extended or truncated to `width`. Every chain of extensions has this form.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Widening {
    pub signed_to: u32,
    pub width: u32,
}

impl Widening {
    /// What a GEP does to an index. It leaves a value of this width as it is.
    #[inline]
    pub fn signed(width: u32) -> Widening {
        Widening {
            signed_to: width,
            width,
        }
    }

    /// Zero extension, or truncation.
    #[inline]
    pub fn unsigned(width: u32) -> Widening {
        Widening {
            signed_to: 0,
            width,
        }
    }

    #[inline]
    pub fn extension(width: u32, is_signed: bool) -> Widening {
        if is_signed {
            Widening::signed(width)
        } else {
            Widening::unsigned(width)
        }
    }

    #[inline]
    pub fn apply(self, int: Int) -> Int {
        int.sext(self.signed_to.max(int.width())).zext(self.width)
    }

    /// The flags that an operation on `own` bits needs, for the widening to move to its operands.
    #[inline]
    pub fn needs(self, own: u32) -> Flags {
        Flags::NSW.when(own < self.signed_to)
            | Flags::NUW.when(own.max(self.signed_to) < self.width)
    }

    /// The widening that does the work of a cast and then of this one, as it applies to the cast's
    /// operand.
    pub fn before_cast(self, f: &Editor, cast: InstId) -> Option<Widening> {
        let op = f.op(cast);
        let own = op.ty.int_width()?;
        match op.opcode {
            Opcode::SExt => Some(Widening {
                signed_to: self.signed_to.max(own.min(self.width)),
                ..self
            }),
            Opcode::ZExt => Some(Widening {
                signed_to: 0,
                ..self
            }),
            // A truncation under an extension can be passed only if it loses nothing.
            Opcode::Trunc => {
                let needs = self.needs(own);
                let signed_to = if needs == Flags::NSW { self.width } else { 0 };
                (needs != Flags::NO_WRAP && op.flags.contains(needs))
                    .then_some(Widening { signed_to, ..self })
            }
            _ => None,
        }
    }

    /// One spelling for each thing that can be done to a value of `own` bits.
    fn normalized(self, own: u32) -> Widening {
        if own >= self.width {
            Widening::signed(self.width)
        } else if own >= self.signed_to {
            Widening {
                signed_to: 0,
                ..self
            }
        } else {
            self
        }
    }
}

/// The integer that a constant has in every lane that is not poison.
#[inline]
pub fn common_int(module: &Module, value: Value) -> Option<Int> {
    if !value.is_constant() {
        return None;
    }
    match module.as_constant(value) {
        Some(planish_ir::Constant::Aggregate(lanes)) if module.constant_type(value).is_vector() => {
            let mut defined = lanes.iter().copied().filter(|lane| !lane.is_poison());
            let first = defined.next()?;
            if defined.all(|lane| lane == first) {
                module.as_int(first)
            } else {
                None
            }
        }
        _ => module.as_splat_int(value),
    }
}

/// One instruction as a sum of multiples of its operands.
#[derive(Clone, Copy, Debug)]
pub enum LinearStep {
    /// `add`, or `or disjoint`.
    Sum(Value, Value),
    /// `sub`, or `xor` with all ones, which subtracts from -1.
    Difference(Value, Value),
    /// `mul` by a constant, which has the operand's width.
    Product(Value, Int),
    /// `shl` by a constant. Unlike a product's, its factor is positive even if it is the sign bit.
    Shifted(Value, u32),
}

impl LinearStep {
    /// Also gives the senses, of `NSW` and `NUW`, in which the result is the exact one or poison.
    #[inline]
    pub fn of<'m>(f: &impl Code<'m>, inst: InstId) -> Option<(LinearStep, Flags)> {
        let View::Binary { opcode, lhs, rhs } = f.view(inst) else {
            return None;
        };
        let flags = f.op(inst).flags;
        let constant = || common_int(f.module(), rhs);
        Some(match opcode {
            Opcode::Add => (LinearStep::Sum(lhs, rhs), flags),
            Opcode::Or if flags.contains(Flags::DISJOINT) => {
                (LinearStep::Sum(lhs, rhs), Flags::NO_WRAP)
            }
            Opcode::Sub => (LinearStep::Difference(lhs, rhs), flags),
            Opcode::Xor if constant()?.is_all_ones() => {
                (LinearStep::Difference(rhs, lhs), Flags::NO_WRAP)
            }
            Opcode::Mul => (LinearStep::Product(lhs, constant()?), flags),
            Opcode::Shl => (LinearStep::Shifted(lhs, constant()?.shift_amount()?), flags),
            _ => return None,
        })
    }

    /// The operands with their factors, once the result has been widened so.
    #[inline]
    pub fn terms(self, widening: Widening) -> impl Iterator<Item = (Value, Int)> {
        let one = Int::one(widening.width);
        let (first, second) = match self {
            LinearStep::Sum(lhs, rhs) => ((lhs, one), Some((rhs, one))),
            LinearStep::Difference(lhs, rhs) => ((lhs, one), Some((rhs, -one))),
            LinearStep::Product(value, factor) => ((value, widening.apply(factor)), None),
            LinearStep::Shifted(value, amount) if amount < widening.width => {
                ((value, one.shift_left(amount)), None)
            }
            LinearStep::Shifted(value, _) => ((value, one.with(0)), None),
        };
        std::iter::once(first).chain(second)
    }
}

/// `factor` times a widened value.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Term {
    pub value: Value,
    pub widening: Widening,
    /// Not zero.
    pub factor: Int,
}

impl Term {
    /// The widened value itself.
    #[inline]
    pub fn once(value: Value, widening: Widening) -> Term {
        Term {
            value,
            widening,
            factor: Int::one(widening.width),
        }
    }
}

/// A constant and a sum of terms, all of one width and modulo that.
#[derive(Clone, Debug)]
pub struct Affine {
    pub constant: Int,
    pub terms: SmallVec<[Term; 4]>,
    /// Whether the sum is also right over all integers, with each number in it taken as signed.
    pub is_exact: bool,
}

/// Says whether to take apart an instruction, which is so many steps below the root of the
/// expression.
pub trait Descent: FnMut(InstId, u32) -> bool {}

impl<Decide: FnMut(InstId, u32) -> bool> Descent for Decide {}

impl Affine {
    pub fn zero(width: u32) -> Affine {
        Affine {
            constant: Int::zero(width),
            terms: SmallVec::new(),
            is_exact: true,
        }
    }

    pub fn constant(constant: Int) -> Affine {
        Affine {
            constant,
            terms: SmallVec::new(),
            is_exact: true,
        }
    }

    #[inline]
    pub fn width(&self) -> u32 {
        self.constant.width()
    }

    pub fn as_constant(&self) -> Option<Int> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The difference of two forms of the same width.
    pub fn minus(&self, other: &Affine) -> Affine {
        let mut difference = self.clone();
        difference.add_multiple(other, Int::all_ones(self.width()));
        difference
    }

    /// `other - self`, if that is a constant.
    pub fn distance_to(&self, other: &Affine) -> Option<Int> {
        let is_shared = |own: &Term| other.terms.contains(own);
        let has_same_terms = self.width() == other.width()
            && self.terms.len() == other.terms.len()
            && self.terms.iter().all(is_shared);
        has_same_terms.then(|| other.constant - self.constant)
    }

    /// Whether a power of two divides the sum, whatever its terms are.
    pub fn is_multiple_of(&self, number: u64) -> bool {
        let divides = |factor: Int| factor.unsigned().is_multiple_of(number.into());
        let survives_wrapping = number.is_power_of_two() || self.terms.is_empty();
        survives_wrapping
            && divides(self.constant)
            && self.terms.iter().all(|term| divides(term.factor))
    }

    /// The least and the greatest sum over all integers, by what is known of the terms at `at`. The
    /// form's value is one of those numbers, modulo its width.
    pub fn bounds(&self, f: &Editor, facts: &Facts, at: InstId) -> Option<RangeInclusive<i128>> {
        let mut least = self.constant.signed();
        let mut most = least;
        for term in &self.terms {
            if !f.ty(term.value).is_int() || !f.is_available(term.value, at) {
                return None;
            }
            let known = facts.known(f, term.value, at)?;
            let ends = match term.widening.needs(known.width()) {
                Flags::NUW => [known.umin(), known.umax()].map(i128::from),
                Flags::NO_WRAP => return None,
                _ => [known.smin(), known.smax()].map(i128::from),
            };
            let [first, second] = ends.map(|end| end.checked_mul(term.factor.signed()));
            least = least.checked_add(first?.min(second?))?;
            most = most.checked_add(first?.max(second?))?;
        }
        Some(least..=most)
    }

    fn sum(&mut self, first: Int, second: Int) -> Int {
        self.is_exact &= first.add_nsw(second).is_some();
        first + second
    }

    fn product(&mut self, first: Int, second: Int) -> Int {
        self.is_exact &= first.mul_nsw(second).is_some();
        first * second
    }

    pub fn add_constant(&mut self, constant: Int, factor: Int) {
        let product = self.product(constant, factor);
        self.constant = self.sum(self.constant, product);
    }

    /// Adds a term as it is.
    pub fn add_term(&mut self, term: Term) {
        let is_alike = |known: &Term| known.value == term.value && known.widening == term.widening;
        let Some(position) = self.terms.iter().position(is_alike) else {
            if !term.factor.is_zero() {
                self.terms.push(term);
            }
            return;
        };
        let factor = self.sum(self.terms[position].factor, term.factor);
        if factor.is_zero() {
            self.terms.remove(position);
        } else {
            self.terms[position].factor = factor;
        }
    }

    /// Adds `factor` times another form of the same width.
    pub fn add_multiple(&mut self, other: &Affine, factor: Int) {
        self.is_exact &= other.is_exact;
        self.add_constant(other.constant, factor);
        for &term in &other.terms {
            let factor = self.product(term.factor, factor);
            self.add_term(Term { factor, ..term });
        }
    }

    /// Adds `factor` times an integer, which is sign-extended or truncated to the width of the
    /// form.
    pub fn add_value(&mut self, f: &Editor, value: Value, factor: Int, descend: &mut impl Descent) {
        let widening = Widening::signed(self.width());
        self.expand(
            f,
            Term {
                value,
                widening,
                factor,
            },
            0,
            descend,
        );
    }

    /// Adds a term, and takes apart as much of it as `descend` allows.
    pub fn add_widened(&mut self, f: &Editor, term: Term, descend: &mut impl Descent) {
        self.expand(f, term, 0, descend);
    }

    /// The depth is bounded by `descend`.
    fn expand(&mut self, f: &Editor, term: Term, depth: u32, descend: &mut impl Descent) {
        let Term {
            value,
            widening,
            factor,
        } = term;
        let own = f.module.scalar_width(f.ty(value)).expect("an integer");
        self.is_exact &= own <= widening.width;
        if let Some(constant) = common_int(f.module, value) {
            return self.add_constant(widening.apply(constant), factor);
        }
        if let Some(inst) = f.as_inst(value).filter(|_| own <= Int::MAX_WIDTH) {
            if let Some((step, no_wrap)) = LinearStep::of(f, inst) {
                if no_wrap.contains(widening.needs(own)) && descend(inst, depth) {
                    // Under an extension, the flags that it needs have shown this already.
                    self.is_exact &= own < widening.width || no_wrap.contains(Flags::NSW);
                    self.is_exact &=
                        !matches!(step, LinearStep::Shifted(_, by) if by + 1 >= widening.width);
                    for (value, times) in step.terms(widening) {
                        let factor = self.product(times, factor);
                        self.expand(
                            f,
                            Term {
                                value,
                                widening,
                                factor,
                            },
                            depth + 1,
                            descend,
                        );
                    }
                    return;
                }
            } else if let Some(mut inner) = widening.before_cast(f, inst)
                && descend(inst, depth)
            {
                // Of the two extensions that `nneg` allows, the signed one is what indices mostly
                // have.
                if f.op(inst).flags.contains(Flags::NNEG) {
                    inner = Widening::signed(widening.width);
                }
                let value = f.operand(inst, 0);
                return self.expand(
                    f,
                    Term {
                        value,
                        widening: inner,
                        factor,
                    },
                    depth + 1,
                    descend,
                );
            }
        }
        self.add_term(Term {
            widening: widening.normalized(own),
            ..term
        });
    }

    /// Adds `factor` times the bytes that a GEP on one pointer adds. The form must have the width
    /// of its offsets. Says whether that was possible, and otherwise adds nothing.
    pub fn add_gep(
        &mut self,
        f: &Editor,
        gep: InstId,
        factor: Int,
        descend: &mut impl Descent,
    ) -> bool {
        let op = f.op(gep);
        let steps = || f.module.gep_steps(op.source_type(), &f.operands(gep)[1..]);
        if !op.ty.is_pointer() || steps().any(|(_, step)| step == GepStep::Scalable) {
            return false;
        }
        self.is_exact &= op.flags.contains(Flags::NUSW);
        for (index, step) in steps() {
            let (GepStep::Field(bytes) | GepStep::Stride(bytes)) = step else {
                continue;
            };
            let size = factor.with(bytes.into());
            self.is_exact &= size.signed() == i128::from(bytes);
            if matches!(step, GepStep::Field(_)) {
                self.add_constant(size, factor);
            } else {
                let stride = self.product(size, factor);
                self.add_value(f, index, stride, descend);
            }
        }
        true
    }
}

/// The type whose size an operand of a GEP counts in, unless that operand picks a field or a lane.
pub fn indexed_type(f: &Editor, gep: InstId, position: usize) -> Option<Type> {
    let source = f.op(gep).source_type();
    if position == 1 {
        return Some(source);
    }
    let outer = typing::indexed_type(f.module, source, &f.operands(gep)[1..position])?;
    let (element, _) = f.module.as_array(outer)?;
    Some(element)
}
