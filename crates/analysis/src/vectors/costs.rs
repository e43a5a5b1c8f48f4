//! What an operation costs on scalars and on vectors, in simple instructions.

use std::rc::Rc;

use planish_ir::{AttrSet, Code, Editor, Flags, HashMap, Intrinsic, Module, Opcode, Type};
use planish_target::{Lane, Subtargets, Target, VectorOp, VectorUnit};

use super::LaneOperation;

const INTEGER_DIVISION: u32 = 8;
const LIBRARY_CALL: u32 = 16;
/// The cycles that a product, or arithmetic on floats, takes.
const SLOW_LATENCY: u32 = 3;

/// The vector units of the functions of one module. Each is worked out once.
#[derive(Default)]
pub struct VectorUnits {
    subtargets: Subtargets,
    by_attributes: HashMap<AttrSet, Option<Rc<VectorUnit>>>,
}

impl VectorUnits {
    /// `None` if the function may not use vectors, or planish knows none for its target.
    pub fn costs_for<'m>(&mut self, f: &Editor<'m>) -> Option<VectorCosts<'m>> {
        let module = f.module;
        let target = Target::of(module);
        if !target.has_vectors() || !f.may_add_float_code() {
            return None;
        }
        let attributes = f.header().attributes.function;
        let unit = self.by_attributes.entry(attributes).or_insert_with(|| {
            // An Arm function in streaming mode has no NEON.
            let is_streaming =
                |&(key, _): &(_, _)| module.text(key).starts_with(b"aarch64_pstate_sm");
            if f.attrs().strings().iter().any(is_streaming) {
                return None;
            }
            let preferred = f.attrs().string(module, "prefer-vector-width");
            let preferred = preferred.and_then(|text| std::str::from_utf8(text).ok()?.parse().ok());
            VectorUnit::of(target, self.subtargets.of(module, attributes), preferred).map(Rc::new)
        });
        Some(VectorCosts {
            module,
            unit: unit.clone()?,
        })
    }
}

/// How the lanes of an operand differ.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Variation {
    /// One constant, which is a power of two.
    PowerOfTwo,
    Constant,
    Uniform,
    Varying,
}

#[derive(Clone, Copy, Debug)]
pub struct Operand {
    /// The type of a lane.
    pub ty: Type,
    pub variation: Variation,
}

impl Operand {
    pub fn varying(ty: Type) -> Operand {
        Operand {
            ty,
            variation: Variation::Varying,
        }
    }

    /// One value in all lanes.
    pub fn uniform(f: &Editor, value: planish_ir::Value) -> Operand {
        let variation = match f.module.as_int(value) {
            Some(number) if number.is_power_of_two() => Variation::PowerOfTwo,
            Some(_) => Variation::Constant,
            None => Variation::Uniform,
        };
        Operand {
            ty: f.ty(value),
            variation,
        }
    }
}

#[derive(Clone)]
pub struct VectorCosts<'m> {
    module: &'m Module,
    pub unit: Rc<VectorUnit>,
}

impl VectorCosts<'_> {
    /// `None` for a type that no vector unit has, which includes `i1`.
    pub fn lane(&self, ty: Type) -> Option<Lane> {
        match ty {
            Type::FLOAT => Some(Lane::F32),
            Type::DOUBLE => Some(Lane::F64),
            _ if ty.is_int() || (ty.is_pointer() && self.module.is_just_bits(ty)) => {
                Lane::integer(self.module.bit_size(ty) as u32)
            }
            _ => None,
        }
    }

    /// The lane that a value takes up. The width of a mask follows from its use; this is the usual
    /// one.
    pub(super) fn stored_lane(&self, ty: Type) -> Lane {
        self.lane(ty).unwrap_or(Lane::I32)
    }

    /// How many values of this type a register holds.
    pub fn lanes_per_register(&self, ty: Type) -> u32 {
        self.unit.lanes_per_register(self.stored_lane(ty))
    }

    pub fn registers(&self, ty: Type, lanes: u32) -> u32 {
        self.unit.registers_for(self.stored_lane(ty), lanes)
    }

    /// The cost of one class of operation; `None` if it has to be done lane by lane.
    pub fn of_class(&self, op: VectorOp, ty: Type, lanes: u32) -> Option<u32> {
        self.unit.cost(op, self.stored_lane(ty), lanes)
    }

    /// Of moving one lane to or from a scalar.
    pub fn move_lane(&self, ty: Type) -> u32 {
        self.of_class(VectorOp::MoveLane, ty, 1).unwrap_or(2)
    }

    /// Of putting the lanes of a vector in another order.
    pub fn permute(&self, ty: Type, lanes: u32) -> u32 {
        self.of_class(VectorOp::Permute, ty, lanes).unwrap_or(lanes)
    }

    /// Of taking every `factor`th lane of `factor` vectors, or of spreading one vector so.
    pub fn interleave(&self, ty: Type, lanes: u32, factor: u32) -> u32 {
        let (class, steps) = if factor.is_power_of_two() {
            (VectorOp::InterleaveEven, factor.ilog2())
        } else {
            (VectorOp::InterleaveOdd, factor - 1)
        };
        steps * self.of_class(class, ty, lanes).unwrap_or(lanes)
    }

    /// Of combining all lanes of a vector into a scalar.
    pub fn reduce(&self, operation: LaneOperation, lanes: u32) -> u32 {
        let ty = operation.result();
        let in_register = lanes.min(self.unit.lanes_per_register(self.stored_lane(ty)));
        let step = self.vector(operation, &[Operand::varying(ty); 2], in_register);
        (self.registers(ty, lanes) - 1) * step + in_register.ilog2() * (step + 1) + 1
    }

    /// About how many cycles pass before the result is there, with one lane or more.
    pub fn latency(&self, operation: LaneOperation, operands: &[Operand], lanes: u32) -> u32 {
        let ty = operation.result();
        let cost = match lanes {
            1 => self.scalar(operation, operands),
            _ => self.vector(operation, operands, lanes.min(self.lanes_per_register(ty))),
        };
        match operation.opcode() {
            Opcode::Mul if lanes > 1 => cost + 2 * SLOW_LATENCY,
            Opcode::Mul => SLOW_LATENCY,
            Opcode::FNeg | Opcode::Select => cost,
            _ if ty.is_float() => cost + SLOW_LATENCY,
            _ => cost,
        }
    }

    pub fn scalar(&self, operation: LaneOperation, operands: &[Operand]) -> u32 {
        use Intrinsic::*;
        let ty = operation.result();
        let on_one_lane = |class| self.of_class(class, ty, 1);
        let Some(id) = operation.intrinsic() else {
            return match (
                operation.opcode(),
                operands.last().map(|operand| operand.variation),
            ) {
                (Opcode::Trunc | Opcode::Freeze | Opcode::PtrToInt, _) => 0,
                (Opcode::UDiv | Opcode::URem, Some(Variation::PowerOfTwo)) => 1,
                (opcode, Some(Variation::PowerOfTwo | Variation::Constant))
                    if opcode.is_division() =>
                {
                    4
                }
                (opcode, _) if opcode.is_division() => INTEGER_DIVISION,
                (Opcode::FDiv, _) => on_one_lane(VectorOp::Divide).unwrap_or(INTEGER_DIVISION),
                (Opcode::FRem, _) => LIBRARY_CALL,
                (Opcode::Select, _) if ty.is_float() => on_one_lane(VectorOp::Select).unwrap_or(1),
                _ => 1,
            };
        };
        match id {
            SMin | SMax | UMin | UMax | Abs | CopySign => 2,
            SAddSat | SSubSat | UAddSat | USubSat | SCmp | UCmp | Ctlz | Cttz => 3,
            CtPop => on_one_lane(VectorOp::CountScalarBits).unwrap_or(1),
            FpToSiSat | FpToUiSat | BitReverse | IsFpClass => 6,
            _ if ty.is_float() => self
                .vector_intrinsic(id, operation, operands, 1)
                .unwrap_or(LIBRARY_CALL),
            _ => 1,
        }
    }

    pub fn vector(&self, operation: LaneOperation, operands: &[Operand], lanes: u32) -> u32 {
        let direct = match operation.intrinsic() {
            Some(id) => self.vector_intrinsic(id, operation, operands, lanes),
            None => self.vector_instruction(operation, operands, lanes),
        };
        direct.unwrap_or_else(|| {
            let varying = operands
                .iter()
                .filter(|operand| operand.variation == Variation::Varying);
            let moves: u32 = varying.map(|operand| self.move_lane(operand.ty)).sum();
            lanes * (self.scalar(operation, operands) + moves + self.move_lane(operation.result()))
        })
    }

    fn vector_instruction(
        &self,
        operation: LaneOperation,
        operands: &[Operand],
        lanes: u32,
    ) -> Option<u32> {
        use Opcode::*;
        let ty = operation.result();
        let of = |class| self.of_class(class, ty, lanes);
        let first = operands[0];
        let last = operands[operands.len() - 1];
        let is_constant = matches!(last.variation, Variation::Constant | Variation::PowerOfTwo);
        match operation.opcode() {
            Freeze | Bitcast => Some(0),
            _ if ty == Type::I1 && first.ty == Type::I1 => of(VectorOp::Simple),
            Add | Sub | And | Or | Xor | FAdd | FSub | FNeg => of(VectorOp::Simple),
            Mul | UDiv | URem if last.variation == Variation::PowerOfTwo => of(VectorOp::Shift),
            Mul | FMul => of(VectorOp::Multiply),
            SDiv | SRem if last.variation == Variation::PowerOfTwo => {
                Some(2 * of(VectorOp::ArithmeticShift)? + 2 * of(VectorOp::Simple)?)
            }
            UDiv | SDiv if is_constant => of(VectorOp::DivideByConstant),
            URem | SRem if is_constant => Some(
                of(VectorOp::DivideByConstant)? + of(VectorOp::Multiply)? + of(VectorOp::Simple)?,
            ),
            FDiv => of(VectorOp::Divide),
            Shl | LShr | AShr if last.variation == Variation::Varying => of(VectorOp::ShiftByLane),
            Shl | LShr => of(VectorOp::Shift),
            AShr => of(VectorOp::ArithmeticShift),
            ICmp | FCmp => self.of_class(comparison_class(operation), first.ty, lanes),
            Select => of(VectorOp::Select),
            ZExt | SExt if first.ty == Type::I1 => of(VectorOp::Simple),
            Trunc if ty == Type::I1 => Some(2 * self.of_class(VectorOp::Simple, first.ty, lanes)?),
            ZExt | SExt | Trunc | PtrToInt => {
                self.resize(self.lane(first.ty)?.bits(), self.lane(ty)?.bits(), lanes)
            }
            FpExt => of(VectorOp::Extend),
            FpTrunc => self.of_class(VectorOp::Truncate, first.ty, lanes),
            SiToFp | UiToFp => self.convert(first.ty, ty, operation, lanes),
            FpToSi | FpToUi => self.convert(ty, first.ty, operation, lanes),
            _ => None,
        }
    }

    /// Of changing the width of integers, by a factor of two at a time.
    pub fn resize(&self, from: u32, to: u32, lanes: u32) -> Option<u32> {
        if from < to
            && let Some(direct) =
                self.unit
                    .cost(VectorOp::ExtendDirectly, Lane::integer(to)?, lanes)
        {
            // The upper parts of a register have to be moved down first.
            let parts = self.unit.registers_for(Lane::integer(to)?, lanes)
                - self.unit.registers_for(Lane::integer(from)?, lanes);
            return Some(direct + parts);
        }
        let class = if from < to {
            VectorOp::Extend
        } else {
            VectorOp::Truncate
        };
        let mut cost = 0;
        let mut bits = from.max(to);
        while bits > from.min(to) {
            cost += self.unit.cost(class, Lane::integer(bits)?, lanes)?;
            bits /= 2;
        }
        Some(cost)
    }

    /// Narrow integers go by way of `i32`.
    fn convert(
        &self,
        integer: Type,
        float: Type,
        operation: LaneOperation,
        lanes: u32,
    ) -> Option<u32> {
        let bits = integer.int_width()?.max(8);
        let is_unsigned = matches!(operation.opcode(), Opcode::UiToFp | Opcode::FpToUi)
            && !operation.flags().contains(Flags::NNEG);
        let class = if is_unsigned && bits >= 32 {
            VectorOp::ConvertUnsigned
        } else {
            VectorOp::Convert
        };
        let lane = Lane::integer(bits.max(32))?;
        let registers = self
            .registers(float, lanes)
            .max(self.unit.registers_for(lane, lanes));
        Some(self.resize(bits, bits.max(32), lanes)? + registers * self.unit.cost(class, lane, 1)?)
    }

    fn vector_intrinsic(
        &self,
        id: Intrinsic,
        operation: LaneOperation,
        operands: &[Operand],
        lanes: u32,
    ) -> Option<u32> {
        use Intrinsic::*;
        let ty = operation.result();
        let of = |class| self.of_class(class, ty, lanes);
        match id {
            Abs | FAbs => of(VectorOp::Abs),
            SMin | SMax => of(VectorOp::MinMax),
            UMin | UMax => of(VectorOp::UnsignedMinMax),
            MinNum | MaxNum if operation.flags().contains(Flags::NNAN) => of(VectorOp::Simple),
            MinNum | MaxNum | Minimum | Maximum | MinimumNum | MaximumNum => of(VectorOp::MinMax),
            SAddSat | SSubSat | UAddSat | USubSat => of(VectorOp::Saturating),
            CtPop | BitReverse => of(VectorOp::CountBits),
            Ctlz | Cttz => Some(2 * of(VectorOp::CountBits)?),
            BSwap => of(VectorOp::ByteSwap),
            FShl | FShr if operands[2].variation == Variation::Varying => {
                Some(2 * of(VectorOp::ShiftByLane)? + 3 * of(VectorOp::Simple)?)
            }
            FShl | FShr => Some(2 * of(VectorOp::Shift)? + of(VectorOp::Simple)?),
            CopySign => Some(3 * of(VectorOp::Simple)?),
            Fma => of(VectorOp::FusedMultiplyAdd),
            FMulAdd => of(VectorOp::FusedMultiplyAdd).or(Some(2 * of(VectorOp::Simple)?)),
            Floor | Ceil | Trunc | Rint | NearbyInt | RoundEven => of(VectorOp::Round),
            Round => Some(of(VectorOp::Round)? + 3 * of(VectorOp::Simple)?),
            Sqrt => of(VectorOp::Sqrt),
            IsFpClass => Some(3 * self.of_class(VectorOp::Order, operands[0].ty, lanes)?),
            _ => None,
        }
    }
}

fn comparison_class(operation: LaneOperation) -> VectorOp {
    match operation {
        LaneOperation::Instruction(op) if op.opcode == Opcode::ICmp => match op.int_predicate() {
            predicate if predicate.is_equality() => VectorOp::Equal,
            predicate if predicate.is_unsigned() && !op.flags.contains(Flags::SAMESIGN) => {
                VectorOp::UnsignedOrder
            }
            _ => VectorOp::Order,
        },
        _ => VectorOp::Order,
    }
}
