//! Does eight steps of a cyclic redundancy check with one look-up (Sarwate, 1988).
//!
//! ```text
//! for (k = 0; k < 8; k++)                     crc = table[crc & 255] ^ crc >> 8;
//!   crc = crc >> 1 ^ (crc & 1 ? POLY : 0);
//! ```
//!
//! The inner loop has been unrolled by now, so the steps are found as a chain that ends in the next
//! value of a phi.

use planish_analysis::{Comparison, Loop};
use planish_builder::Build;
use planish_ir::{Attr, Code, Editor, Int, IntPredicate, Opcode, Type, Value, View};
use planish_transform::{load_from_table, may_add_tables, supersede};

const STEPS: u32 = 8;

/// Shifts by one, and adds the polynomial if the bit that is shifted out is set.
#[derive(Clone, Copy, PartialEq)]
struct Step {
    /// `LShr` or `Shl`.
    shift: Opcode,
    polynomial: Int,
}

/// `base ^ (condition == applies_if ? constant : 0)`.
struct ConditionalXor {
    base: Value,
    constant: Int,
    condition: Value,
    applies_if: bool,
}

pub(super) fn use_tables(f: &mut Editor, lp: &Loop) {
    for phi in f.copy_phis(lp.header) {
        if !f.is_placed(phi) || !matches!(f.op(phi).ty.int_width(), Some(8 | 16 | 32 | 64)) {
            continue;
        }
        let result = lp.next_value(f, phi);
        if let Some((step, input)) = whole_byte(f, result)
            && may_add_tables(f)
            && !f.attrs().has_any(&[Attr::OptSize, Attr::MinSize])
        {
            replace(f, result, step, input);
        }
    }
}

/// The step that gives a value when it is done eight times, and what it starts from.
fn whole_byte(f: &Editor, result: Value) -> Option<(Step, Value)> {
    let (step, mut input) = Step::of(f, result)?;
    for _ in 1..STEPS {
        (_, input) = Step::of(f, input).filter(|&(earlier, _)| earlier == step)?;
    }
    Some((step, input))
}

fn replace(f: &mut Editor, result: Value, step: Step, input: Value) {
    let width = step.polynomial.width();
    let entry = |byte| {
        let byte = Int::new(width, byte);
        let first = if step.shift == Opcode::Shl {
            byte.shift_left(width - STEPS)
        } else {
            byte
        };
        f.module
            .int_value((0..STEPS).fold(first, |value, _| step.apply(value)))
    };
    let table: Vec<Value> = (0..1 << STEPS).map(entry).collect();

    let last = result.as_local().expect("a step");
    let builder = &mut f.before(last);
    // A load needs a defined address.
    let input = builder.freeze(input);
    let leaving = if step.shift == Opcode::Shl {
        builder.binary_by(Opcode::LShr, input, (width - STEPS).into())
    } else {
        input
    };
    let index = builder.resize(leaving, Type::I8, false);
    let mut value = load_from_table(builder, "crc", &table, index);
    if width > STEPS {
        let rest = builder.binary_by(step.shift, input, STEPS.into());
        value = builder.binary(Opcode::Xor, value, rest);
    }
    supersede(f, last, value);
}

impl Step {
    /// The step that computes a value, and its input.
    fn of(f: &Editor, value: Value) -> Option<(Step, Value)> {
        let xor = ConditionalXor::of(f, value)?;
        let View::Binary {
            opcode: shift,
            lhs: input,
            rhs: amount,
        } = f.def(xor.base)
        else {
            return None;
        };
        let leaving_bit = match shift {
            Opcode::LShr => 0,
            Opcode::Shl => xor.constant.width() - 1,
            _ => return None,
        };
        let is_step = f.module.as_u64(amount) == Some(1)
            && bit_that_is_set(f, xor.condition, xor.applies_if) == Some((input, leaving_bit));
        is_step.then_some((
            Step {
                shift,
                polynomial: xor.constant,
            },
            input,
        ))
    }

    fn apply(self, value: Int) -> Int {
        let (shifted, is_set) = if self.shift == Opcode::Shl {
            (value.shift_left(1), value.is_negative())
        } else {
            (value.lshr(1), value.trailing_zeros() == 0)
        };
        if is_set {
            shifted ^ self.polynomial
        } else {
            shifted
        }
    }
}

impl ConditionalXor {
    fn of(f: &Editor, value: Value) -> Option<ConditionalXor> {
        match f.def(value) {
            View::Select { .. } => ConditionalXor::of_select(f, value, |base, changed| {
                let View::Binary {
                    opcode: Opcode::Xor,
                    lhs,
                    rhs,
                } = f.def(changed)
                else {
                    return None;
                };
                f.module.as_int(rhs).filter(|_| are_twins(f, lhs, base))
            }),
            View::Binary {
                opcode: Opcode::Xor,
                lhs,
                rhs,
            } => {
                let constant_or_zero =
                    |zero, constant| f.module.as_int(constant).filter(|_| f.module.is_zero(zero));
                [(lhs, rhs), (rhs, lhs)]
                    .into_iter()
                    .find_map(|(base, select)| {
                        let choice = ConditionalXor::of_select(f, select, constant_or_zero)?;
                        Some(ConditionalXor { base, ..choice })
                    })
            }
            _ => None,
        }
    }

    /// `difference` gives the constant by which its second argument differs from its first.
    fn of_select(
        f: &Editor,
        select: Value,
        difference: impl Fn(Value, Value) -> Option<Int>,
    ) -> Option<ConditionalXor> {
        let View::Select {
            condition,
            if_true,
            if_false,
        } = f.def(select)
        else {
            return None;
        };
        let ways = [(if_false, if_true, true), (if_true, if_false, false)];
        ways.into_iter().find_map(|(base, changed, applies_if)| {
            Some(ConditionalXor {
                base,
                constant: difference(base, changed)?,
                condition,
                applies_if,
            })
        })
    }
}

/// The value and the position of a bit that is set exactly if a condition has this truth.
fn bit_that_is_set(f: &Editor, condition: Value, truth: bool) -> Option<(Value, u32)> {
    if let Some(trunc) = f.defined_by(condition, Opcode::Trunc) {
        return truth.then(|| (f.operand(trunc, 0), 0));
    }
    let test = Comparison::of(f, condition, truth)?;
    let bound = f.module.as_int(test.rhs)?;
    let sign = (test.lhs, bound.width() - 1);
    match (test.predicate, f.def(test.lhs)) {
        (IntPredicate::Slt, _) if bound.is_zero() => Some(sign),
        (IntPredicate::Sle, _) if bound.is_all_ones() => Some(sign),
        (
            IntPredicate::Ne,
            View::Binary {
                opcode: Opcode::And,
                lhs,
                rhs,
            },
        ) if bound.is_zero() => {
            let mask = f.module.as_int(rhs).filter(|mask| mask.is_power_of_two())?;
            Some((lhs, mask.trailing_zeros()))
        }
        _ => None,
    }
}

/// Whether two values are the same, or come from the same operation on the same operands.
fn are_twins(f: &Editor, first: Value, second: Value) -> bool {
    let Some((first, second)) = f.as_inst(first).zip(f.as_inst(second)) else {
        return false;
    };
    f.opcode(first).is_binary()
        && f.opcode(first) == f.opcode(second)
        && f.operands(first) == f.operands(second)
}
