//! Adds instructions, and keeps track of which upper bits of each general register are zero.

use super::Selector;
use super::values::Computation;
use crate::machine::{Constraints, FIRST, Inst, Kind, Pin, Reg, RegSet, SECOND, Span, Traits};
use crate::x86::features::Features;
use crate::x86::registers::Condition;
use crate::x86::table::{Family, Form, Immediate, Memory, Mnemonic, Spec};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Operand {
    Register(Reg),
    Number(i64),
}

impl Operand {
    /// For an operand that is sure to be a number.
    #[inline]
    pub(super) fn number(self) -> i64 {
        match self {
            Operand::Number(number) => number,
            Operand::Register(_) => unreachable!("an immediate"),
        }
    }
}

impl From<Reg> for Operand {
    #[inline]
    fn from(register: Reg) -> Operand {
        Operand::Register(register)
    }
}

impl From<i64> for Operand {
    #[inline]
    fn from(number: i64) -> Operand {
        Operand::Number(number)
    }
}

impl From<Condition> for Operand {
    #[inline]
    fn from(condition: Condition) -> Operand {
        Operand::Number(condition.0.into())
    }
}

/// `emit!(self, Add, 8, a, 1)` adds an instruction, with operands as in a rule, and gives its result.
macro_rules! emit {
    ($selector:expr, $mnemonic:ident, $size:expr $(, $operand:expr)*) => {{
        let operands = [$($crate::x86::select::emitting::Operand::from($operand)),*];
        $selector.apply($crate::x86::table::Mnemonic::$mnemonic, $size, &operands)
    }};
}
pub(super) use emit;

/// The bits of a register from `start` up to `end` are zero. This is a fact about the register,
/// and so holds of poison too.
#[derive(Clone, Copy)]
pub(super) struct ZeroBits {
    pub(super) start: u8,
    pub(super) end: u8,
}

impl ZeroBits {
    #[inline]
    pub(super) fn above(bits: u32) -> ZeroBits {
        ZeroBits {
            start: bits.min(64) as u8,
            end: 64,
        }
    }
}

impl Selector<'_> {
    #[inline]
    pub(super) fn new_value(&mut self, kind: Kind) -> Reg {
        self.selection.frame.uses_wide_vectors |= kind == Kind::Vector32;
        self.memory.zero_bits.push(ZeroBits::above(64));
        self.function.add_value(kind, self.block)
    }

    #[inline]
    pub(super) fn inst(&self, mnemonic: Mnemonic, size: u8) -> Inst {
        mnemonic.for_features(size, self.features)
    }

    #[inline]
    pub(super) fn push(&mut self, mut inst: Inst) {
        if inst.has(Traits::WRITES_FLAGS) {
            self.flags.note_write(&inst);
        }
        inst.source = self.source;
        self.function.insts.push(inst);
    }

    /// Gives the instruction a new register for its result.
    #[inline]
    pub(super) fn compute(&mut self, inst: Inst) -> Reg {
        let spec = Spec::of(&inst);
        let result = if spec.gives_general {
            let result = self.new_value(Kind::General);
            self.memory.zero_bits[result.index()] = ZeroBits::above(self.result_bits(&inst, spec));
            result
        } else {
            self.new_value(Kind::vector(inst.size))
        };
        self.push(inst.to(result));
        result
    }

    /// The instruction with operands and results in particular registers.
    pub(super) fn constrained(
        &mut self,
        mut inst: Inst,
        inputs: &[Pin],
        outputs: &[Pin],
        mut clobbers: RegSet,
    ) -> Inst {
        let pins = &mut self.function.pins;
        let start = pins.len();
        pins.extend_from_slice(inputs);
        let middle = pins.len();
        pins.extend_from_slice(outputs);
        for output in outputs {
            clobbers.insert(output.register);
        }
        inst.constraints = self.function.constraints.len() as u32;
        self.function.constraints.push(Constraints {
            inputs: Span::new(start..middle),
            outputs: Span::new(middle..pins.len()),
            clobbers,
        });
        inst.with(Traits::CONSTRAINED)
    }

    /// Adds an instruction whose results are in particular general registers, and gives them.
    pub(super) fn compute_pinned<const N: usize>(
        &mut self,
        inst: Inst,
        inputs: &[Pin],
        outputs: [Reg; N],
    ) -> [Reg; N] {
        let outputs = outputs.map(|register| pin(self.new_value(Kind::General), register));
        if inst.size == 4 {
            for output in outputs {
                self.memory.zero_bits[output.value.index()] = ZeroBits::above(32);
            }
        }
        let inst = self.constrained(inst, inputs, &outputs, RegSet::EMPTY);
        self.push(inst);
        outputs.map(|output| output.value)
    }

    #[inline]
    pub(super) fn in_register(&mut self, operand: Operand) -> Reg {
        self.sized_register(operand, 8)
    }

    #[inline]
    fn sized_register(&mut self, operand: Operand, size: u8) -> Reg {
        match operand {
            Operand::Register(register) => register,
            Operand::Number(number) if size <= 4 => self.number_in_register((number as u32).into()),
            Operand::Number(number) => self.number_in_register(number),
        }
    }

    /// The operand as the immediate of an instruction of this size, if it can be one.
    #[inline]
    pub(super) fn as_immediate(&self, operand: Operand, size: u8) -> Option<i32> {
        let number = match operand {
            Operand::Number(number) => number,
            Operand::Register(register) => self.known_number(register)?,
        };
        let unused = 64 - 8 * u32::from(size);
        i32::try_from(number << unused >> unused).ok()
    }

    /// Adds an instruction, with operands as in a rule. Gives its result, if it has one.
    pub(super) fn apply(&mut self, mnemonic: Mnemonic, size: u8, mut operands: &[Operand]) -> Reg {
        let spec = mnemonic.spec();
        if size == 32 && spec.family == Family::Packed && !self.has(Features::AVX2) {
            return self.apply_to_halves(mnemonic, operands);
        }
        let mut inst = self.inst(mnemonic, size);
        let mut last = || *operands.split_off_last().expect("an operand");
        if spec.has_condition {
            inst.condition = last().number() as u8;
        }
        if spec.immediate != Immediate::None {
            inst = inst.immediate(last().number() as i32);
        }
        if spec.pinned.is_some() {
            let input = pin(self.in_register(last()), spec.pinned);
            inst = self.constrained(inst, &[input], &[], RegSet::EMPTY);
        }
        inst = match (spec.form, operands) {
            (Form::Arithmetic, &[lhs, rhs]) => self.with_arithmetic_operands(inst, lhs, rhs),
            (Form::Update | Form::Short | Form::Extract, &[only]) => {
                inst.first(self.sized_register(only, size))
            }
            (_, &[only]) => inst.second(self.sized_register(only, size)),
            (_, [first, second, third @ ..]) => {
                let third = third.first().map_or(Reg::NONE, |&it| self.in_register(it));
                let first = self.sized_register(*first, size);
                inst.first(first)
                    .second(self.sized_register(*second, size))
                    .third(third)
            }
            (_, []) => inst,
        };
        if mnemonic == Mnemonic::Cmp || matches!(spec.form, Form::Pair | Form::Single | Form::Bare)
        {
            self.push(inst);
            return Reg::NONE;
        }
        if self.is_shuffling {
            self.compute_once(inst)
        } else {
            self.compute(inst)
        }
    }

    fn compute_once(&mut self, inst: Inst) -> Reg {
        if let Some(&known) = self.shuffles.get(&inst) {
            return known;
        }
        let result = self.compute(inst);
        self.shuffles.insert(inst, result);
        result
    }

    #[inline]
    fn with_arithmetic_operands(&mut self, inst: Inst, mut lhs: Operand, mut rhs: Operand) -> Inst {
        let compares = Mnemonic::of(&inst) == Mnemonic::Cmp;
        if !compares && inst.has(Traits::SWAPPABLE) && self.as_immediate(lhs, inst.size).is_some() {
            std::mem::swap(&mut lhs, &mut rhs);
        }
        let lhs = self.sized_register(lhs, inst.size);
        match self.as_immediate(rhs, inst.size) {
            Some(immediate) if compares => inst.second(lhs).immediate(immediate),
            Some(immediate) => inst.first(lhs).immediate(immediate),
            None => inst.first(lhs).second(self.sized_register(rhs, inst.size)),
        }
    }

    /// AVX has 32-byte registers, but works on integers only in their lower halves.
    fn apply_to_halves(&mut self, mnemonic: Mnemonic, operands: &[Operand]) -> Reg {
        let mut upper = operands.to_vec();
        for (position, operand) in upper.iter_mut().enumerate() {
            let is_count = position == SECOND && mnemonic.spec().memory == Memory::Bytes(16);
            if let Operand::Register(register) = operand
                && !is_count
            {
                *register = self.upper_half(*register);
            }
        }
        let low = self.apply(mnemonic, 16, operands);
        let high = self.apply(mnemonic, 16, &upper);
        self.join_halves(low, high)
    }

    pub(super) fn upper_half(&mut self, register: Reg) -> Reg {
        if self.is_zero_vector(register) {
            return register;
        }
        self.one_once(Computation::UpperHalf(register), |selector| {
            if let Some(half) = selector.load_again(register, 16, 16) {
                return half;
            }
            let result = selector.new_value(Kind::Vector16);
            let extract = selector.inst(Mnemonic::Vextractf128, 32);
            selector.push(extract.to(result).first(register).immediate(1));
            result
        })
    }

    pub(super) fn join_halves(&mut self, low: Reg, high: Reg) -> Reg {
        emit!(self, Vinsertf128, 32, low, high, 1)
    }

    /// How many low bits of a register may be set, among those of an operation of this size.
    #[inline]
    pub(super) fn significant_bits(&self, register: Reg, size: u8) -> u32 {
        let all = 8 * size;
        if !register.is_virtual() {
            return all.into();
        }
        let zero = self.memory.zero_bits[register.index()];
        u32::from(if zero.end >= all {
            zero.start.min(all)
        } else {
            all
        })
    }

    #[inline]
    fn result_bits(&self, inst: &Inst, spec: &Spec) -> u32 {
        use Mnemonic::*;
        let size = inst.size;
        let whole = match spec.family {
            _ if spec.is_vector() => {
                if spec.is_wide {
                    64
                } else {
                    32
                }
            }
            _ if size == 4 => 32,
            // The rest of the register stays as it was.
            _ if size < 4 => return 64,
            _ => 64,
        };
        let first = || self.significant_bits(inst.uses[FIRST], size);
        let second = || match inst.traits {
            traits if traits.contains(Traits::MEMORY) => whole,
            traits if traits.contains(Traits::IMMEDIATE) => {
                64 - i64::from(inst.immediate).leading_zeros()
            }
            _ => self.significant_bits(inst.uses[SECOND], size),
        };
        whole.min(match spec.mnemonic {
            Set => 1,
            Popcnt | Lzcnt => 7,
            MovzxByte | Pextrb | Movmskps | Movmskpd => 8,
            MovzxWord | Pextrw => 16,
            Pmovmskb => size.into(),
            Mov => second(),
            And => first().min(second()),
            Or | Xor | Cmov => first().max(second()),
            Add => first().max(second()) + 1,
            ShrImm => first().saturating_sub(inst.immediate as u32 % whole),
            ShlImm => first() + inst.immediate as u32 % whole,
            // With an operand of zero, these write nothing.
            Bsf | Bsr => return 64,
            Tzcnt if !self.has(Features::BMI) => return 64,
            _ => whole,
        })
    }
}

#[inline]
pub(super) fn pin(value: Reg, register: Reg) -> Pin {
    Pin { value, register }
}
