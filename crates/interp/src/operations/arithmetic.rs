//! Arithmetic on one element, some of whose bits may be undefined.
//!
//! The operation is computed at the corners of what its operands may be: the least and the greatest
//! value of each, unsigned and signed. That is where an overflow or a division by zero shows. For
//! bitwise operations and comparisons, the bits in which the corners differ are exactly the
//! undefined ones; for the rest, more bits are taken as undefined than may be.

use planish_fold::scalar::{self, Scalar};
use planish_fold::{Failure, Outcome};
use planish_ir::{Flags, Intrinsic, Op, Opcode, Type, low_bits};
use smallvec::SmallVec;

use super::subnormals::{Flushing, SubnormalModes, is_subnormal};
use super::{Element, floats};
use crate::lane::{Lane, Lanes, from_scalar, lane_widths, number_width, to_scalar};
use crate::machine::{Machine, Role};
use crate::stop::{Flow, undefined, unsupported};

#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Instruction(Op),
    Intrinsic(Intrinsic, Flags),
    /// One of the two results of an intrinsic, whose element types are given.
    Paired(Intrinsic, usize, [Type; 2]),
}

impl Operation {
    pub(crate) fn plain(opcode: Opcode) -> Operation {
        Operation::Instruction(Op::new(opcode, Type::VOID))
    }

    pub(super) fn flags(self) -> Flags {
        match self {
            Operation::Instruction(op) => op.flags,
            Operation::Intrinsic(_, flags) => flags,
            Operation::Paired(..) => Flags::NONE,
        }
    }

    pub(super) fn opcode(self) -> Opcode {
        if let Operation::Instruction(op) = self {
            op.opcode
        } else {
            Opcode::Call
        }
    }

    pub(super) fn intrinsic(self) -> Option<Intrinsic> {
        match self {
            Operation::Instruction(_) => None,
            Operation::Intrinsic(intrinsic, _) | Operation::Paired(intrinsic, ..) => {
                Some(intrinsic)
            }
        }
    }

    pub(super) fn apply(self, ty: Type, operands: &[Scalar]) -> Outcome<Scalar> {
        match self {
            Operation::Instruction(op) => scalar::instruction(op, ty, operands),
            Operation::Intrinsic(intrinsic, flags) => {
                scalar::intrinsic(intrinsic, flags, ty, operands)
            }
            Operation::Paired(intrinsic, index, types) => {
                Ok(scalar::paired_intrinsic(intrinsic, types, operands)?[index].clone())
            }
        }
    }

    /// Whether the corners show every way in which the result can vary.
    fn is_decided_at_corners(self, operands: &[Operand]) -> bool {
        use {Intrinsic::*, Opcode::*};
        let is_defined = |operand: &Operand| operand.1.iter().all(Lane::is_defined);
        let open_bits = |operand: &Operand| {
            operand
                .1
                .iter()
                .map(|lane| lane.undef.count_ones())
                .sum::<u32>()
        };
        operands.iter().all(|operand| open_bits(operand) <= 1)
            || match (self, self.opcode(), self.intrinsic()) {
                (Operation::Instruction(op), ICmp, _) if op.int_predicate().is_equality() => {
                    let differ =
                        |(a, b): (&Lane, &Lane)| (a.bits ^ b.bits) & !(a.undef | b.undef) != 0;
                    operands[0].1.iter().zip(&operands[1].1).any(differ)
                }
                (_, Shl | LShr | AShr, _) | (_, _, Some(FShl | FShr)) => {
                    operands.last().is_some_and(is_defined)
                }
                (_, And | Or | Xor | Opcode::Trunc | ZExt | SExt | FNeg | ICmp, _) => true,
                (_, _, intrinsic) => {
                    matches!(intrinsic, Some(FAbs | CopySign | BSwap | BitReverse))
                }
            }
    }
}

/// The type and the lanes of an element.
pub(super) type Operand = (Type, Lanes);

/// The value of an operand at one of its four corners.
fn corner((ty, lanes): &Operand, corner: usize) -> Scalar {
    let sign = 1 << ((number_width(*ty) - 1) % 128);
    let fill = if corner & 1 == 0 { 0 } else { u128::MAX };
    let flips = |index: usize| {
        if corner & 2 != 0 && index + 1 == lanes.len() {
            sign
        } else {
            0
        }
    };
    to_scalar(
        *ty,
        &lanes
            .iter()
            .enumerate()
            .map(|(index, lane)| lane.settled(fill ^ flips(index)))
            .collect::<Lanes>(),
    )
}

fn poison(ty: Type) -> Lanes {
    lane_widths(number_width(ty))
        .map(|_| Lane::POISON)
        .collect()
}

impl Machine<'_> {
    pub(crate) fn arithmetic(
        &mut self,
        operation: Operation,
        ty: Type,
        elements: &[Element],
    ) -> Flow<Lanes> {
        let opcode = operation.opcode();
        if opcode.is_division() && elements[1].lanes[0].poison {
            return undefined("division by poison");
        }
        if number_width(elements[0].ty).max(number_width(ty)) > planish_ir::limits::FOLDED_BITS {
            return unsupported(format!(
                "arithmetic on more than {} bits",
                planish_ir::limits::FOLDED_BITS
            ));
        }
        let mut operands: SmallVec<[Operand; 3]> = SmallVec::new();
        let is_poison = elements.iter().any(|element| element.lanes[0].poison);
        if is_poison && !opcode.is_division() {
            return Ok(poison(ty));
        }
        for element in elements {
            // A dividend that is poison may be the one that overflows.
            let open = lane_widths(number_width(element.ty)).map(Lane::undef);
            let lanes = element
                .lanes
                .iter()
                .zip(open)
                .map(|(&lane, open)| self.choose(if lane.poison { open } else { lane }));
            operands.push((element.ty, lanes.collect()));
        }
        floats::prepare(self.role, operation, &mut operands);
        let mut result = if self.subnormal_modes() == SubnormalModes::default()
            || floats::is_bitwise(operation)
        {
            at_corners(operation, ty, &operands)?
        } else {
            self.flushing_subnormals(operation, ty, &mut operands)?
        };
        if self.role == Role::Before
            && (ty.is_float() || elements[0].ty.is_float())
            && !result[0].poison
        {
            floats::open_up(operation, ty, &operands, &mut result);
        }
        Ok(if is_poison { poison(ty) } else { result })
    }

    /// Computes in a function that takes some subnormal numbers as zero.
    fn flushing_subnormals(
        &mut self,
        operation: Operation,
        ty: Type,
        operands: &mut [Operand],
    ) -> Flow<Lanes> {
        let modes = self.subnormal_modes();
        let unflushed = at_corners(operation, ty, operands)?[0];
        for (ty, lanes) in operands.iter_mut() {
            let (flushing, unflushed) = (modes.for_type(*ty).input, lanes[0]);
            lanes[0] = flushing.apply(*ty, unflushed);
            // Negations are moved across arithmetic, which changes the zero that an operand
            // becomes.
            if self.role == Role::Before
                && flushing == Flushing::ToPositiveZero
                && is_subnormal(*ty, unflushed)
            {
                lanes[0] = floats::with_either_sign(*ty, lanes[0]);
            }
        }
        floats::prepare(self.role, operation, operands);
        let mut result = at_corners(operation, ty, operands)?;
        let flushed = modes.for_type(ty).output.apply(ty, result[0]);
        match self.role {
            Role::Before => {
                result[0] = result[0].merged(flushed);
                // An operation that only hands a number on may be left out, and then flushes
                // nothing.
                if is_subnormal(ty, unflushed) || operation.opcode() == Opcode::FpExt {
                    result[0] = result[0].merged(unflushed);
                }
            }
            Role::After if self.choices.bool() => {}
            Role::After | Role::Program => result[0] = flushed,
        }
        Ok(result)
    }
}

fn at_corners(operation: Operation, ty: Type, operands: &[Operand]) -> Flow<Lanes> {
    let corners = |operand: &Operand| {
        if operand.1.iter().all(Lane::is_defined) {
            1
        } else {
            4
        }
    };
    let (count, mut result, mut may_be_poison) =
        (operands.iter().map(corners).product(), Lanes::new(), false);
    for mut number in 0..count {
        let pick = |operand: &Operand| {
            let chosen = number % corners(operand);
            number /= corners(operand);
            corner(operand, chosen)
        };
        match operation.apply(ty, &operands.iter().map(pick).collect::<SmallVec<[_; 3]>>()) {
            Ok(scalar) if result.is_empty() => result = from_scalar(&scalar),
            Ok(scalar) => result
                .iter_mut()
                .zip(from_scalar(&scalar))
                .for_each(|(lane, other)| *lane = lane.merged(other)),
            Err(Failure::Poison) => may_be_poison = true,
            Err(Failure::Undefined(cause)) if count > 1 => {
                return undefined(format!("{cause}, for some value of undefined bits"));
            }
            Err(Failure::Undefined(cause)) => return undefined(cause),
            Err(Failure::Unknown) => {
                let name = operation
                    .intrinsic()
                    .map_or(operation.opcode().name(), Intrinsic::name);
                return unsupported(format!("'{name}' of these operands"));
            }
        }
    }
    let is_decided = operation.is_decided_at_corners(operands);
    let hides_poison = operation
        .flags()
        .intersects(Flags::EXACT | Flags::NNAN | Flags::NINF);
    if may_be_poison
        || count > 1
            && hides_poison
            && (!is_decided || ty.is_float() && !floats::varies_in_sign_alone(operands))
    {
        return Ok(poison(ty));
    }
    if !is_decided {
        // A carry only goes upwards.
        let carries = matches!(operation.opcode(), Opcode::Add | Opcode::Sub | Opcode::Mul)
            && result.len() == 1;
        let lowest = operands
            .iter()
            .map(|operand| operand.1[0].undef.trailing_zeros())
            .min()
            .filter(|_| carries);
        for (lane, width) in result.iter_mut().zip(lane_widths(number_width(ty))) {
            *lane = lane.loosened(low_bits(width) & !low_bits(lowest.unwrap_or(0)));
        }
    }
    Ok(result)
}
