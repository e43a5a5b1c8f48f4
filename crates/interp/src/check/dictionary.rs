//! The numbers that inputs are drawn from: boundary values, the constants of the functions, the
//! values at which their comparisons change, the neighbours of all those, and random bits.

use fastrand::Rng;
use planish_fold::float::Float;
use planish_ir::{Code, FloatKind, FunctionRef, Module, Opcode, Value, View, low_bits};

use crate::version::Version;

/// How many operations are undone on the way from a comparison to an input.
const LONGEST_CHAIN: usize = 6;
/// How many of a function's callees give their constants too.
const MOST_CALLEES: usize = 4;

#[derive(Default)]
pub(super) struct Dictionary {
    integers: Vec<i128>,
    floats: Vec<f64>,
    /// Values of an input at which some comparison is likely to change.
    limits: Vec<i128>,
}

impl Dictionary {
    pub(super) fn of(versions: [Version; 2], pair: [FunctionRef; 2]) -> Dictionary {
        let mut dictionary = Dictionary::default();
        for (version, f) in versions.into_iter().zip(pair) {
            dictionary.add_function(f);
            let callees = f
                .all_insts()
                .filter_map(|inst| version.function(f.callee(inst)?.0));
            for callee in callees.take(MOST_CALLEES) {
                dictionary.add_function(callee);
            }
        }
        for numbers in [&mut dictionary.integers, &mut dictionary.limits] {
            numbers.sort_unstable();
            numbers.dedup();
        }
        dictionary
    }

    fn add_function(&mut self, f: FunctionRef) {
        for &operand in f.all_operands() {
            self.add_constant(f.module, operand);
        }
        for inst in f.all_insts() {
            match f.view(inst) {
                View::ICmp { lhs, rhs, .. } => {
                    self.add_limits(f, lhs, rhs);
                    self.add_limits(f, rhs, lhs);
                }
                View::Switch { value, cases, .. } => {
                    for (case, _) in cases.iter() {
                        self.add_limits(f, value, case);
                    }
                }
                _ => {}
            }
        }
    }

    fn add_constant(&mut self, module: &Module, value: Value) {
        let members = module
            .as_constant(value)
            .map_or(&[][..], |constant| constant.operands());
        for &value in members.iter().take(16).chain([&value]) {
            self.integers
                .extend(module.as_int(value).map(|int| int.signed()));
            self.floats
                .extend(planish_fold::to_float(module, value).map(Float::to_f64));
        }
    }

    /// Solves `value == bound` for what `value` is computed from: `2 * x + 1 < 40` changes at 19.
    fn add_limits(&mut self, f: FunctionRef, mut value: Value, bound: Value) {
        let constant = |value| f.module.as_int(value).map(|int| int.signed());
        let Some(mut limit) = constant(bound) else {
            return;
        };
        for _ in 0..LONGEST_CHAIN {
            match f.def(value) {
                View::Cast { value: source, .. } | View::Freeze(source) => value = source,
                View::Binary { opcode, lhs, rhs } if let Some(operand) = constant(rhs) => {
                    (value, limit) = (lhs, undone(opcode, limit, operand));
                }
                View::Binary {
                    opcode: Opcode::Sub,
                    lhs,
                    rhs,
                } if let Some(operand) = constant(lhs) => {
                    (value, limit) = (rhs, operand.wrapping_sub(limit));
                }
                _ => break,
            }
        }
        self.limits.push(limit);
    }

    pub(super) fn integer(&self, random: &mut Rng, width: u32) -> u128 {
        let mention = |random: &mut Rng| {
            random
                .choice(&self.integers)
                .map_or(0, |&number| number as u128)
        };
        let near = |random: &mut Rng, number: u128| {
            number.wrapping_add_signed([0, 0, 1, -1][random.usize(..4)])
        };
        let limit = random.choice(&self.limits).filter(|_| random.u8(..5) == 0);
        let number = match random.u8(..18) {
            _ if let Some(&limit) = limit => near(random, limit as u128),
            0 => 0,
            1 => u128::MAX,
            16 => 1 << (width - 1),
            2 | 3 => near(random, 1 << (width - 1)),
            4 | 5 => random.i128(-4..9) as u128,
            6 => random.u32(..=width).into(),
            7..=9 => mention(random).wrapping_add(near(random, 0)),
            10 | 17 => match (mention(random), mention(random), random.u8(..6)) {
                (a, b, 4) => near(random, a.checked_div(b).unwrap_or(a)),
                (a, b, 5) => near(random, a >> (b as u32 % width)),
                (a, b, 0) => near(random, a.wrapping_sub(b)),
                (a, b, 1) => near(random, a.wrapping_mul(b)),
                (a, b, 2) => near(random, a.wrapping_shl(b as u32 % width)),
                (a, ..) => near(random, a.wrapping_neg()),
            },
            11 => near(random, 0).wrapping_add(1 << random.u32(..width)),
            12 => (random.i128(..) >> (127 - random.u32(..width))) as u128,
            13 => random.u128(..) << random.u32(..width),
            _ => random.u128(..),
        };
        number & low_bits(width)
    }

    pub(super) fn float(&self, random: &mut Rng, kind: FloatKind) -> u128 {
        const SPECIAL: [f64; 8] = [0.0, 0.0, 1.0, 0.5, 2.0, 1.5, f64::INFINITY, f64::NAN];
        let is_plain = kind != FloatKind::X86Fp80 && kind != FloatKind::PpcFp128;
        let nearest = |value: f64| Float::nearest(kind, value);
        let value = match random.u8(..12) {
            0..=3 => nearest(SPECIAL[random.usize(..SPECIAL.len())]),
            4 | 5 => nearest(random.choice(&self.floats).copied().unwrap_or(3.0)),
            6 => nearest(random.u32(..64).into()),
            7 if is_plain => Float {
                kind,
                bits: random.u128(..3) + 1,
            },
            8 if is_plain => Float {
                kind,
                bits: nearest(f64::INFINITY).bits - 1,
            },
            9 if is_plain => Float {
                kind,
                bits: random.u128(..) & low_bits(kind.bits()),
            },
            _ => nearest(random.f64() * f64::from(1 << random.u32(..20)) / 16.0),
        };
        if random.u8(..3) == 0 {
            value.negated()
        } else {
            value
        }
        .bits
    }
}

/// A number that gives `result`, or one near it, as the first operand of the operation.
fn undone(opcode: Opcode, result: i128, operand: i128) -> i128 {
    match opcode {
        Opcode::Add => result.wrapping_sub(operand),
        Opcode::Sub => result.wrapping_add(operand),
        Opcode::Xor => result ^ operand,
        Opcode::Mul => result.checked_div(operand).unwrap_or(result),
        Opcode::UDiv | Opcode::SDiv => result.wrapping_mul(operand),
        Opcode::Shl => result.wrapping_shr(operand as u32),
        Opcode::LShr | Opcode::AShr => result.wrapping_shl(operand as u32),
        _ => result,
    }
}
