//! Applies the rules in `../rules/`, and has what their generated code calls.

use planish_ir::{
    Code, Flags, FloatPredicate, InstId, IntPredicate, Intrinsic, Module, Opcode, Type, Value, View,
};

use super::emitting::Operand;
use super::values::{Computation, Parts};
use super::{Selector, operation_size};
use crate::machine::{Address, Reg};
use crate::x86::features::Features;
use crate::x86::shapes::Shape;
use crate::x86::table::Mnemonic;

/// How many instructions are looked through, to find the bits that decide a value.
const MAX_DEPTH: u32 = 3;

#[allow(unused, clippy::all, reason = "it is generated")]
pub(super) mod generated {
    use std::cmp::min;

    use super::*;
    use crate::x86::registers::Condition;

    fn is_short(number: i64) -> bool {
        i32::try_from(number).is_ok()
    }

    include!(concat!(env!("OUT_DIR"), "/x86_rules.rs"));
}

pub(crate) use generated::for_intrinsic;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Plain(Opcode),
    ICmp(IntPredicate),
    FCmp(FloatPredicate),
    Intrinsic(Intrinsic),
    Splat,
}

impl Operation {
    /// With its operands.
    #[inline]
    fn of<'f, 'm>(f: &'f impl Code<'m>, inst: InstId) -> (Operation, &'f [Value]) {
        let op = f.op(inst);
        let operation = match op.opcode {
            Opcode::ICmp => Operation::ICmp(op.int_predicate()),
            Opcode::FCmp => Operation::FCmp(op.float_predicate()),
            opcode => match f.intrinsic(inst) {
                Some(intrinsic) => return (Operation::Intrinsic(intrinsic), f.args(inst)),
                None => Operation::Plain(opcode),
            },
        };
        (operation, f.operands(inst))
    }

    fn is_comparison(self) -> bool {
        matches!(self, Operation::ICmp(_) | Operation::FCmp(_))
    }
}

bitflags::bitflags! {
    /// The types that rules tell apart.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(crate) struct Types: u32 {
        const I1 = 1;
        const I8 = 1 << 1;
        const I16 = 1 << 2;
        const I32 = 1 << 3;
        const I64 = 1 << 4;
        /// Any other integer of less than 64 bits.
        const ODD = 1 << 5;
        const F16 = 1 << 6;
        const F32 = 1 << 7;
        const F64 = 1 << 8;
        const F128 = 1 << 9;
        const VI1 = 1 << 10;
        const VI8 = 1 << 11;
        const VI16 = 1 << 12;
        const VI32 = 1 << 13;
        const VI64 = 1 << 14;
        const VF32 = 1 << 15;
        const VF64 = 1 << 16;
        const OTHER = 1 << 17;

        const WORD = Self::I32.bits() | Self::I64.bits();
        const INT = Self::I1.bits() | Self::I8.bits() | Self::I16.bits() | Self::WORD.bits() | Self::ODD.bits();
        const VINT = Self::VI8.bits() | Self::VI16.bits() | Self::VI32.bits() | Self::VI64.bits();
        const VFLOAT = Self::VF32.bits() | Self::VF64.bits();
    }
}

impl Types {
    #[inline]
    pub(crate) fn of(module: &Module, ty: Type, features: Features) -> Types {
        match (Shape::of(module, ty, features), ty) {
            (Shape::Int(32), _) => Types::I32,
            (Shape::Int(64), _) => Types::I64,
            (Shape::Int(1), _) => Types::I1,
            (Shape::Int(8), _) => Types::I8,
            (Shape::Int(16), _) => Types::I16,
            (Shape::Int(_), _) => Types::ODD,
            (_, Type::DOUBLE) => Types::F64,
            (_, Type::FLOAT) => Types::F32,
            (_, Type::HALF) => Types::F16,
            (Shape::Float(16), _) => Types::F128,
            (Shape::Vector(vector), _) => match vector.element {
                Type::I1 => Types::VI1,
                Type::FLOAT => Types::VF32,
                Type::DOUBLE => Types::VF64,
                element if element.is_float() || !vector.is_plain() => Types::OTHER,
                _ => Types::of_lanes(vector.lane_bytes),
            },
            _ => Types::OTHER,
        }
    }

    fn of_lanes(bytes: u8) -> Types {
        match bytes {
            1 => Types::VI8,
            2 => Types::VI16,
            4 => Types::VI32,
            _ => Types::VI64,
        }
    }
}

/// What a rule applies to whatever the operands are.
pub(crate) struct Coverage {
    result: Types,
    /// The type of the first.
    operand: Types,
    features: Features,
}

/// The rules of one operation.
pub(crate) struct Rules {
    select: fn(&mut Selector, &Site) -> Option<Reg>,
    coverage: &'static [Coverage],
}

impl Rules {
    pub(crate) fn are_available(&self, features: Features) -> bool {
        self.coverage
            .iter()
            .any(|rule| features.contains(rule.features))
    }
}

/// Where rules are tried: one part of one instruction.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    operands: &'a [Value],
    ty: Types,
    /// Of the type, or of a lane.
    bits: u32,
    size: u8,
    part: usize,
    flags: Flags,
}

impl Site<'_> {
    /// For a macro that is called from Rust.
    pub(super) fn for_lanes(lane_bytes: u8, size: u8) -> Site<'static> {
        Site {
            operands: &[],
            ty: Types::of_lanes(lane_bytes),
            bits: 8 * u32::from(lane_bytes),
            size,
            part: 0,
            flags: Flags::NONE,
        }
    }

    #[inline]
    fn with_size(self, size: u8) -> Self {
        Site { size, ..self }
    }
}

/// Whether a rule applies to an instruction, whatever is known of its operands.
#[inline]
pub(crate) fn covers<'m>(f: &impl Code<'m>, inst: InstId, features: Features) -> bool {
    let (operation, operands) = Operation::of(f, inst);
    let Some(rules) = generated::for_operation(operation) else {
        return false;
    };
    let operand = Types::of(f.module(), f.ty(operands[0]), features);
    let result = if operation.is_comparison() {
        operand
    } else {
        Types::of(f.module(), f.op(inst).ty, features)
    };
    rules.coverage.iter().any(|rule| {
        rule.result.contains(result)
            && rule.operand.contains(operand)
            && features.contains(rule.features)
    })
}

/// Whether a shift or a funnel shift of vectors has a count that rules cover for all lane types
/// that they have any instruction for.
pub(crate) fn covers_count<'m>(f: &impl Code<'m>, inst: InstId, features: Features) -> bool {
    let (operation, operands) = Operation::of(f, inst);
    let ty = Types::of(f.module(), f.op(inst).ty, features);
    let count = operands[operands.len() - 1];
    let is_constant = f.module().as_splat_int(count).is_some();
    match operation {
        Operation::Intrinsic(_) => is_constant && (Types::VINT - Types::VI8).contains(ty),
        _ if is_constant => Types::VINT.contains(ty),
        _ if splat_source(f, count).is_none() => false,
        Operation::Plain(Opcode::AShr) => (Types::VI16 | Types::VI32).contains(ty),
        _ => (Types::VINT - Types::VI8).contains(ty),
    }
}

/// The scalar that all lanes of a vector are, as a list of one.
fn splat_source<'f, 'm>(f: &'f impl Code<'m>, vector: Value) -> Option<&'f [Value]> {
    let View::Shuffle { first, mask, .. } = f.def(vector) else {
        return None;
    };
    let insert = f.defined_by(first, Opcode::InsertElement)?;
    let is_splat = f.module().is_zero(mask) && f.module().is_zero(f.operand(insert, 2));
    is_splat.then(|| &f.operands(insert)[1..2])
}

impl Selector<'_> {
    /// For an instruction that the legaliser has found to be covered.
    #[inline]
    pub(super) fn select_by_rules(&mut self, inst: InstId) {
        let is_selected = self.try_rules(inst);
        assert!(is_selected, "no rule for '{}'", self.f.opcode(inst).name());
    }

    /// Says whether a rule has applied.
    #[inline]
    pub(super) fn try_rules(&mut self, inst: InstId) -> bool {
        let f = self.f;
        let (operation, operands) = Operation::of(&f, inst);
        let Some(rules) = generated::for_operation(operation) else {
            return false;
        };
        let op = f.op(inst);
        let ty = if operation.is_comparison() {
            f.ty(operands[0])
        } else {
            op.ty
        };
        let mut site = Site {
            operands,
            ty: Types::of(self.module, ty, self.features),
            bits: 0,
            size: 0,
            part: 0,
            flags: op.flags,
        };
        let mut shape = match self.shape(ty) {
            Shape::Vector(shape) => shape,
            Shape::Int(bits) => {
                return self.try_on_scalar(
                    inst,
                    rules,
                    Site {
                        bits,
                        size: operation_size(bits),
                        ..site
                    },
                );
            }
            Shape::Float(bytes) => {
                let bits = 8 * u32::from(bytes);
                return self.try_on_scalar(
                    inst,
                    rules,
                    Site {
                        bits,
                        size: bytes.max(8),
                        ..site
                    },
                );
            }
            _ => return false,
        };
        if shape.is_mask() {
            let is_held_mask = |&&it: &&Value| it.as_local().is_some() && f.ty(it) == ty;
            shape = operands
                .iter()
                .find(is_held_mask)
                .map_or(shape, |&it| self.held_shape(it));
            site.ty = Types::of_lanes(shape.lane_bytes);
        }
        site.bits = 8 * u32::from(shape.lane_bytes);
        site.size = shape.part_bytes();
        let select_part = |part| (rules.select)(self, &Site { part, ..site });
        let Some(parts) = (0..shape.part_count())
            .map(select_part)
            .collect::<Option<Parts>>()
        else {
            return false;
        };
        self.define_vector(inst, shape, &parts);
        true
    }

    #[inline]
    fn try_on_scalar(&mut self, inst: InstId, rules: &Rules, site: Site) -> bool {
        let Some(result) = (rules.select)(self, &site) else {
            return false;
        };
        self.define(inst, result);
        true
    }

    /// An intrinsic of x86 that has rules.
    pub(super) fn select_target_intrinsic(&mut self, call: InstId, rules: &Rules) {
        let f = self.f;
        let types = f
            .args(call)
            .iter()
            .map(|&arg| f.ty(arg))
            .chain([f.op(call).ty]);
        let sizes = types
            .filter(|&ty| ty != Type::VOID)
            .map(|ty| self.module.store_size(ty));
        let size = sizes.max().unwrap_or(0).max(4) as u8;
        let site = Site {
            operands: f.args(call),
            ty: Types::OTHER,
            bits: 8 * u32::from(size),
            size,
            part: 0,
            flags: Flags::NONE,
        };
        if !self.try_on_scalar(call, rules, site) {
            self.refuse("an argument must be a constant");
        }
    }
}

/// What patterns call.
impl<'a> Selector<'a> {
    #[inline]
    pub(super) fn number(&self, value: Value) -> Option<i64> {
        match value.as_small_int() {
            Some(number) => Some(number.into()),
            None if value.is_constant() => self.module.as_splat_int(value)?.to_i64(),
            None => None,
        }
    }

    #[inline]
    fn type_of(&self, value: Value) -> Types {
        Types::of(self.module, self.f.ty(value), self.features)
    }

    #[inline]
    fn operands_of(&self, value: Value, operation: Operation) -> Option<&[Value]> {
        if operation == Operation::Splat {
            return splat_source(&self.f, value);
        }
        let (own, operands) = Operation::of(&self.f, self.absorbable(value)?);
        (own == operation).then_some(operands)
    }

    /// How many low bits of an integer, or of each lane, may be set.
    pub(super) fn unsigned_bits(&self, value: Value) -> i64 {
        // A lane of a mask has all its bits set, however wide it is held.
        if self.type_of(value) == Types::VI1 {
            return i64::BITS.into();
        }
        self.deciding_bits(value, false, 0)
    }

    /// How many low bits the others are the sign extension of.
    pub(super) fn signed_bits(&self, value: Value) -> i64 {
        self.deciding_bits(value, true, 0)
            .min(self.unsigned_bits(value) + 1)
    }

    fn deciding_bits(&self, value: Value, is_signed: bool, depth: u32) -> i64 {
        let width_of = |value| {
            self.module
                .bit_size(self.module.scalar_type(self.f.ty(value))) as i64
        };
        let all = width_of(value);
        if let Some(int) = self.module.as_splat_int(value) {
            let spare = if is_signed {
                int.sign_bits() - 1
            } else {
                int.leading_zeros()
            };
            return all - i64::from(spare);
        }
        let inner = |value| self.deciding_bits(value, is_signed, depth + 1);
        if let Some(&[scalar]) = splat_source(&self.f, value) {
            return inner(scalar);
        }
        let [extension, shift] = if is_signed {
            [Opcode::SExt, Opcode::AShr]
        } else {
            [Opcode::ZExt, Opcode::LShr]
        };
        match self.f.def(value) {
            _ if depth >= MAX_DEPTH => all,
            View::Cast { opcode, value } if opcode == extension => inner(value),
            View::Binary { opcode, rhs, .. } if opcode == shift => {
                all - self
                    .number(rhs)
                    .filter(|by| (0..all).contains(by))
                    .unwrap_or(0)
            }
            View::Binary {
                opcode: Opcode::And,
                lhs,
                rhs,
            } if !is_signed => inner(lhs).min(inner(rhs)),
            _ => all,
        }
    }
}

/// What results call.
impl Selector<'_> {
    #[inline]
    fn input(&mut self, at: &Site, value: Value) -> Operand {
        if !self.f.ty(value).is_vector() {
            return self.operand(value);
        }
        let Shape::Vector(mut shape) = self.shape_of(value) else {
            return self.reg(value).into();
        };
        if shape.is_mask() {
            shape = shape.with_lane_bytes((at.bits / 8) as u8);
        }
        if value.is_constant() {
            self.part_of_constant(value, shape, at.part).into()
        } else {
            self.vector_parts(value, shape)[at.part].into()
        }
    }

    /// A scalar, as a number if it is one.
    #[inline]
    pub(super) fn operand(&mut self, value: Value) -> Operand {
        match self.number(value) {
            Some(number) => Operand::Number(number),
            None => Operand::Register(self.reg(value)),
        }
    }

    fn zext(&mut self, at: &Site, value: Value) -> Operand {
        if !self.f.ty(value).is_vector() {
            return self.extended(value, at.size, false).into();
        }
        self.zero_extended_lanes(value, (at.bits / 8) as u8)[at.part].into()
    }

    fn sext(&mut self, at: &Site, value: Value) -> Operand {
        self.extended(value, at.size, true).into()
    }

    fn shift_count(&mut self, size: u8, [count]: [Operand; 1]) -> Reg {
        let count = self.in_register(count);
        self.one_once(Computation::ShiftCount(count), |selector| {
            selector.apply(Mnemonic::Movd, size, &[count.into()])
        })
    }

    fn splat8(&mut self, size: u8, [lane]: [Operand; 1]) -> Reg {
        self.repeated_bytes(size, &lane.number().to_le_bytes()[..1])
    }

    fn splat16(&mut self, size: u8, [lane]: [Operand; 1]) -> Reg {
        self.repeated_bytes(size, &lane.number().to_le_bytes()[..2])
    }

    fn splat32(&mut self, size: u8, [lane]: [Operand; 1]) -> Reg {
        self.repeated_bytes(size, &lane.number().to_le_bytes()[..4])
    }

    fn splat64(&mut self, size: u8, [lane]: [Operand; 1]) -> Reg {
        self.repeated_bytes(size, &lane.number().to_le_bytes())
    }

    fn lanes64(&mut self, size: u8, lanes: [Operand; 2]) -> Reg {
        let lanes = lanes.map(|lane| lane.number().to_le_bytes());
        self.repeated_bytes(size, lanes.as_flattened())
    }

    pub(super) fn sum(&mut self, size: u8, [base, index, shift, offset]: [Operand; 4]) -> Reg {
        let address = Address {
            base: self.in_register(base),
            index: self.in_register(index),
            shift: shift.number() as u8,
            offset: offset.number() as i32,
            ..Address::ZERO
        };
        self.compute(Mnemonic::Lea.sized(size).memory(address))
    }
}
