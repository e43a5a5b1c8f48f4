//! Arithmetic on floats that were converted from integers is done on the integers, if nothing
//! rounds or wraps.
//!
//! ```text
//! %a = uitofp i32 %byte to float          %next = add nuw nsw i32 %byte, 1
//! %b = fadd float %a, 1.0                 %b = uitofp nneg i32 %next to float
//! ```
//!
//! The operands must be exact as floats. The result need not be: both forms round the same exact
//! number once.

use planish_analysis::IntFacts;
use planish_fold::{fold, to_float};
use planish_ir::{Code, Flags, FloatKind, InstId, Op, Opcode, Type, Value, View};

use super::{Combiner, Rewrite};

/// Integers are followed up to two to this power, which fits an `i64` with either sign.
const MAX_DIGITS: u32 = 62;

/// How integers are turned into floats.
#[derive(Clone, Copy)]
struct Conversion {
    /// `sitofp` or `uitofp`.
    opcode: Opcode,
    from: Type,
    to: FloatKind,
}

/// An integer that stands for a float operand.
struct Whole {
    value: Value,
    known: IntFacts,
}

impl Conversion {
    fn is_exact_for(self, known: &IntFacts) -> bool {
        let digits = self.to.significand_bits().min(MAX_DIGITS);
        if self.opcode == Opcode::SiToFp {
            known.smin() >= -1 << digits && known.smax() <= 1 << digits
        } else {
            known.umax() <= 1 << digits
        }
    }
}

/// A float product of zero and a negative number is a negative zero, which no integer gives.
fn may_give_negative_zero(lhs: &IntFacts, rhs: &IntFacts) -> bool {
    (lhs.smin() < 0 && !rhs.is_non_zero()) || (rhs.smin() < 0 && !lhs.is_non_zero())
}

impl Combiner<'_, '_> {
    pub(super) fn on_whole_numbers(&mut self, inst: InstId) -> Rewrite {
        let op = self.f.op(inst);
        let opcode = match op.opcode {
            Opcode::FAdd => Opcode::Add,
            Opcode::FSub => Opcode::Sub,
            Opcode::FMul => Opcode::Mul,
            _ => return None,
        };
        let [lhs, rhs] = self.parts(inst.into(), op.opcode)?;
        let (_, source) = self.as_converted_integer(lhs)?;
        if !self.f.has_one_use(lhs) && !self.f.has_one_use(rhs) {
            return None;
        }
        let kind = self.plain_float_kind(lhs)?;
        for (cast, no_wrap) in [(Opcode::SiToFp, Flags::NSW), (Opcode::UiToFp, Flags::NUW)] {
            let conversion = Conversion {
                opcode: cast,
                from: self.ty(source),
                to: kind,
            };
            let Some(lhs) = self.as_whole(lhs, conversion) else {
                continue;
            };
            let Some(rhs) = self.as_whole(rhs, conversion) else {
                continue;
            };
            let is_signed_product = opcode == Opcode::Mul && cast == Opcode::SiToFp;
            if is_signed_product && may_give_negative_zero(&lhs.known, &rhs.known) {
                continue;
            }
            if lhs.known.no_wrap(opcode, &rhs.known).contains(no_wrap) {
                let result = self.binary_with(opcode, no_wrap, lhs.value, rhs.value);
                return Some(self.build().cast(cast, result, op.ty));
            }
        }
        None
    }

    /// The opcode and the operand of a `sitofp` or a `uitofp`.
    fn as_converted_integer(&self, float: Value) -> Option<(Opcode, Value)> {
        match self.f.def(float) {
            View::Cast { opcode, value } if matches!(opcode, Opcode::SiToFp | Opcode::UiToFp) => {
                Some((opcode, value))
            }
            _ => None,
        }
    }

    /// The integer from which `conversion` gives exactly this float.
    fn as_whole(&self, float: Value, conversion: Conversion) -> Option<Whole> {
        let (own_opcode, value) = match self.as_converted_integer(float) {
            Some(converted) => converted,
            None => (conversion.opcode, self.whole_constant(float, conversion)?),
        };
        if self.ty(value) != conversion.from {
            return None;
        }
        let known = self.known(value)?;
        // The two conversions differ only for numbers with the sign bit.
        let converts_alike = own_opcode == conversion.opcode || known.is_non_negative();
        (converts_alike && conversion.is_exact_for(&known)).then_some(Whole { value, known })
    }

    fn whole_constant(&self, constant: Value, conversion: Conversion) -> Option<Value> {
        let float = to_float(self.module, constant)?;
        if float.is_zero() {
            return None;
        }
        let number = self.module.big_int(conversion.from, &float.to_integer()?);
        let back = Op::new(conversion.opcode, self.ty(constant));
        (fold(self.module, back, &[number]) == Some(constant)).then_some(number)
    }
}
