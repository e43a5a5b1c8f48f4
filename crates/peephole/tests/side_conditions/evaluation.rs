//! Plain evaluation of expressions on integers of at most four bits, with poison and `undef`.

use planish_fold::scalar::{self, Scalar};
use planish_fold::{Failure, Outcome};
use planish_ir::{Attr, Code, Editor, InstId, Int, Opcode, Type, Value, View};
use smallvec::SmallVec;

/// All that a value may be on one input. Each use of an `undef` chooses for itself.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(crate) struct Possible {
    /// One bit for each number.
    numbers: u16,
    pub(crate) poison: bool,
    /// Computing it may be undefined behaviour.
    pub(crate) traps: bool,
}

impl Possible {
    const POISON: Possible = Possible {
        numbers: 0,
        poison: true,
        traps: false,
    };

    fn number(number: Int) -> Possible {
        Possible {
            numbers: 1 << number.unsigned(),
            ..Possible::default()
        }
    }

    fn undef(width: u32) -> Possible {
        Possible {
            numbers: u16::MAX >> (16 - (1 << width)),
            ..Possible::default()
        }
    }

    fn or(self, other: Possible) -> Possible {
        Possible {
            numbers: self.numbers | other.numbers,
            poison: self.poison || other.poison,
            traps: self.traps || other.traps,
        }
    }

    pub(crate) fn numbers(self, width: u32) -> impl Iterator<Item = Int> {
        let mut left = self.numbers;
        std::iter::from_fn(move || {
            let lowest = Some(left.trailing_zeros()).filter(|_| left != 0)?;
            left &= left - 1;
            Some(Int::new(width, lowest.into()))
        })
    }

    pub(crate) fn varies(self) -> bool {
        self.numbers.count_ones() > 1
    }

    /// Whether it is sure to be this boolean.
    pub(crate) fn is(self, truth: bool) -> bool {
        self == Possible::number(Int::new(1, truth.into()))
    }

    pub(crate) fn refines(self, original: Possible) -> bool {
        original.traps
            || (!self.traps
                && (original.poison || (!self.poison && self.numbers & !original.numbers == 0)))
    }
}

/// A value for each parameter.
pub(crate) type Input = Vec<Possible>;

pub(crate) fn width(f: &Editor, value: Value) -> u32 {
    f.ty(value).int_width().unwrap()
}

/// Every input that the attributes of the parameters allow.
pub(crate) fn inputs(f: &Editor, with_undef: bool) -> Vec<Input> {
    let mut inputs = vec![Input::new()];
    for param in f.params().map(Value::from) {
        let attrs = f.param_attrs(param).unwrap();
        let is_in_range = |number: &Int| {
            attrs.range().is_none_or(|(lower, upper)| {
                let (lower, upper) = (
                    f.module.as_int(lower).unwrap(),
                    f.module.as_int(upper).unwrap(),
                );
                (*number - lower).unsigned() < (upper - lower).unsigned()
            })
        };
        let undef = Possible::undef(width(f, param));
        let mut choices: Vec<_> = undef
            .numbers(width(f, param))
            .filter(is_in_range)
            .map(Possible::number)
            .collect();
        if !attrs.has(Attr::NoUndef) {
            choices.push(Possible::POISON);
            if with_undef && attrs.range().is_none() {
                choices.push(undef);
            }
        }
        inputs = inputs
            .iter()
            .flat_map(|start| choices.iter().map(|&last| [start, &[last][..]].concat()))
            .collect();
    }
    inputs
}

pub(crate) fn evaluate(f: &Editor, value: Value, input: &Input) -> Possible {
    let Some(inst) = value.as_local() else {
        return match f.module.as_int(value) {
            Some(number) => Possible::number(number),
            None if value.is_poison() => Possible::POISON,
            None => Possible::undef(width(f, value)),
        };
    };
    if let Some(index) = f.param_index(value) {
        return input[index];
    }
    match f.view(inst) {
        View::Select {
            condition,
            if_true,
            if_false,
        } => {
            let condition = evaluate(f, condition, input);
            let arms = [evaluate(f, if_false, input), evaluate(f, if_true, input)];
            let traps = condition.traps || arms[0].traps || arms[1].traps;
            let chosen = condition
                .numbers(1)
                .map(|bit| arms[bit.unsigned() as usize]);
            chosen.fold(
                Possible {
                    numbers: 0,
                    poison: condition.poison,
                    traps,
                },
                Possible::or,
            )
        }
        View::Freeze(operand) => {
            let operand = evaluate(f, operand, input);
            let width = width(f, value);
            let chosen = operand
                .numbers(width)
                .last()
                .unwrap_or(Int::all_ones(width));
            Possible {
                traps: operand.traps,
                ..Possible::number(chosen)
            }
        }
        View::ExtractValue { aggregate, .. } => {
            operation(f, inst, f.as_intrinsic(aggregate).unwrap().1, input)
        }
        View::Call { args, .. } => operation(f, inst, args, input),
        _ => operation(f, inst, f.operands(inst), input),
    }
}

/// An instruction that is poison if any operand is.
fn operation(f: &Editor, inst: InstId, operands: &[Value], input: &Input) -> Possible {
    let possible: SmallVec<[Possible; 3]> = operands
        .iter()
        .map(|&operand| evaluate(f, operand, input))
        .collect();
    let mut result = Possible::default();
    for operand in &possible {
        result = result.or(Possible {
            numbers: 0,
            ..*operand
        });
    }
    if f.opcode(inst).is_division() {
        // A poison dividend may be the least number.
        let is_signed = matches!(f.opcode(inst), Opcode::SDiv | Opcode::SRem);
        let is_unsafe = |divisor: Int| {
            divisor.is_zero() || (is_signed && possible[0].poison && divisor.is_all_ones())
        };
        result.traps |=
            possible[1].poison || possible[1].numbers(width(f, operands[1])).any(is_unsafe);
    }
    result.or(on_each_choice(
        f,
        inst,
        operands,
        &possible,
        &mut SmallVec::new(),
    ))
}

fn on_each_choice(
    f: &Editor,
    inst: InstId,
    operands: &[Value],
    possible: &[Possible],
    chosen: &mut SmallVec<[Scalar; 3]>,
) -> Possible {
    let next = chosen.len();
    if next == operands.len() {
        return match compute(f, inst, chosen) {
            Ok(Scalar::Int(number)) => Possible::number(number),
            Err(Failure::Poison) => Possible::POISON,
            Err(Failure::Undefined(_)) => Possible {
                traps: true,
                ..Possible::default()
            },
            _ => panic!("cannot evaluate {:?}", f.op(inst)),
        };
    }
    let mut result = Possible::default();
    for number in possible[next].numbers(width(f, operands[next])) {
        chosen.push(Scalar::Int(number));
        result = result.or(on_each_choice(f, inst, operands, possible, chosen));
        chosen.pop();
    }
    result
}

/// An instruction, a call of an intrinsic or a field of its result, on numbers.
pub(crate) fn compute(f: &Editor, inst: InstId, operands: &[Scalar]) -> Outcome<Scalar> {
    let op = f.op(inst);
    if let View::ExtractValue { aggregate, indices } = f.view(inst) {
        let (intrinsic, args) = f.as_intrinsic(aggregate).unwrap();
        let pair = scalar::paired_intrinsic(intrinsic, [f.ty(args[0]), Type::I1], operands)?;
        return Ok(pair[f.module.as_u64(indices[0]).unwrap() as usize].clone());
    }
    match f.intrinsic(inst) {
        Some(intrinsic) => scalar::intrinsic(intrinsic, op.flags, op.ty, operands),
        None => scalar::instruction(op, op.ty, operands),
    }
}
