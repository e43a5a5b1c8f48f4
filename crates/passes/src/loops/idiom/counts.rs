//! Loops that only count how long it takes for something to become zero.
//!
//! ```text
//! for (n = 0; s[n]; n++) {}                   n = strlen(s);
//! for (n = 0; x; n++) x &= x - 1;             n = ctpop(x);
//! for (n = 0; x; n++) x >>= 1;                n = 32 - ctlz(x);
//! ```

use planish_analysis::{Assumptions, Comparison, Edge, Loop, Recurrence, offset_type};
use planish_ir::{
    Code, Editor, GlobalId, InstId, IntPredicate, Intrinsic, Opcode, Type, Value, View,
};
use planish_target::{LibFunction, Library};
use planish_transform::{Expander, LoopResults, call_reader, library_callee};

/// How often the loop's back edge is taken.
enum Count {
    /// Once for each byte before the first zero.
    Length {
        strlen: GlobalId,
        address: Box<Recurrence>,
    },
    Bits(Bits),
}

/// A phi that loses one of its bits on each trip, until it is zero.
struct Bits {
    phi: InstId,
    loss: Loss,
    /// Whether the test is of what the phi will be on the next trip.
    tests_next: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Loss {
    LowestOne,
    ShiftRight,
    ShiftLeft,
}

/// Says whether the loop is now unneeded, so that it may leave by its one exit at once.
pub(super) fn compute_results(f: &mut Editor, lp: &Loop, exit: Edge) -> bool {
    let Some(test) = lp
        .exit_test(f, exit.from)
        .and_then(|test| test.comparison(f, lp))
    else {
        return false;
    };
    let bits = Bits::of(f, lp, test);
    let address = string_address(f, lp, test);
    if (bits.is_none() && address.is_none()) || !lp.is_idle(f) {
        return false;
    }
    let Some(results) = LoopResults::of(f, lp) else {
        return false;
    };
    let Some(count) = bits.map(Count::Bits).or_else(|| length(f, address?)) else {
        return false;
    };
    let assumptions = Assumptions::default();
    let mut expander = Expander::new(f, lp, &assumptions);
    let last_trip = match count {
        Count::Length { strlen, address } => {
            let string = expander.first_value(f, &address);
            call_reader(&mut expander.builder(f), strlen, &[string]).into()
        }
        Count::Bits(bits) => bits.count(f, lp, &expander),
    };
    results.compute(f, lp, &mut expander, last_trip);
    true
}

/// The value that a test asks to be other than zero.
fn non_zero_value(f: &Editor, test: Comparison) -> Option<Value> {
    (test.predicate == IntPredicate::Ne && f.module.is_zero(test.rhs)).then_some(test.lhs)
}

fn string_address(f: &Editor, lp: &Loop, test: Comparison) -> Option<Recurrence> {
    let load = f.defined_by(non_zero_value(f, test)?, Opcode::Load)?;
    let pointer = f.operand(load, 0);
    if f.op(load).ty != Type::I8 || f.ty(pointer) != Type::PTR {
        return None;
    }
    Recurrence::of(f, lp, pointer).filter(|address| address.constant_stride() == Some(1))
}

fn length(f: &Editor, address: Recurrence) -> Option<Count> {
    // In a funclet, a call needs a bundle that names the funclet.
    if !Library::of(f).may_call(LibFunction::Strlen) || f.header().personality.is_some() {
        return None;
    }
    let size_type = offset_type(f, address.root?);
    let strlen = library_callee(f, LibFunction::Strlen.name(), size_type, &[Type::PTR])?;
    Some(Count::Length {
        strlen,
        address: Box::new(address),
    })
}

impl Bits {
    fn of(f: &Editor, lp: &Loop, test: Comparison) -> Option<Bits> {
        f.ty(test.lhs).int_width().filter(|&width| width >= 8)?;
        let of_phi = |phi, tests_next| {
            Some(Bits {
                phi,
                loss: Loss::of(f, lp, phi)?,
                tests_next,
            })
        };
        let Some(tested) = non_zero_value(f, test) else {
            // `x > 1` is the usual spelling of `x >> 1 != 0`.
            let is_above_one = matches!(
                (test.predicate, f.module.as_u64(test.rhs)),
                (IntPredicate::Ugt, Some(1)) | (IntPredicate::Uge, Some(2))
            );
            let bits = of_phi(lp.header_phi(f, test.lhs)?, true)?;
            return (is_above_one && bits.loss == Loss::ShiftRight).then_some(bits);
        };
        if let Some(phi) = lp.header_phi(f, tested) {
            return of_phi(phi, false);
        }
        let step = f
            .as_inst(tested)
            .filter(|&step| f.opcode(step).is_binary())?;
        let mut phis = f
            .operands(step)
            .iter()
            .filter_map(|&operand| lp.header_phi(f, operand));
        of_phi(phis.find(|&phi| lp.next_value(f, phi) == tested)?, true)
    }

    fn count(&self, f: &mut Editor, lp: &Loop, expander: &Expander) -> Value {
        let first = lp.initial_value(f, self.phi);
        let width = f.ty(first).int_width().expect("an integer");
        let builder = &mut expander.builder(f);
        let mut bits_besides = |zeros| {
            let zeros = builder.apply(zeros, &[first, Value::FALSE]);
            builder.binary(Opcode::Sub, builder.int_like(first, width.into()), zeros)
        };
        let bits = match self.loss {
            Loss::ShiftRight => bits_besides(Intrinsic::Ctlz),
            Loss::ShiftLeft => bits_besides(Intrinsic::Cttz),
            Loss::LowestOne => builder.apply(Intrinsic::CtPop, &[first]),
        };
        if self.tests_next {
            builder.apply(Intrinsic::USubSat, &[bits, builder.int_like(bits, 1)])
        } else {
            bits
        }
    }
}

impl Loss {
    fn of(f: &Editor, lp: &Loop, phi: InstId) -> Option<Loss> {
        let View::Binary { opcode, lhs, rhs } = f.def(lp.next_value(f, phi)) else {
            return None;
        };
        let phi = Value::from(phi);
        let is_one_less = |value| {
            matches!(f.def(value), View::Binary { opcode: Opcode::Add, lhs, rhs }
                if lhs == phi && f.module.as_i64(rhs) == Some(-1))
        };
        let shifts_by_one = lhs == phi && f.module.as_u64(rhs) == Some(1);
        match opcode {
            Opcode::LShr if shifts_by_one => Some(Loss::ShiftRight),
            Opcode::Shl if shifts_by_one => Some(Loss::ShiftLeft),
            Opcode::And if lhs == phi && is_one_less(rhs) => Some(Loss::LowestOne),
            Opcode::And if rhs == phi && is_one_less(lhs) => Some(Loss::LowestOne),
            _ => None,
        }
    }
}
