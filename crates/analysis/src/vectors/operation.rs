//! An operation on scalars that has a twin on vectors.

use planish_ir::{Attr, Code, Editor, Flags, InstId, Intrinsic, Op, Opcode, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum LaneOperation {
    Instruction(Op),
    Intrinsic {
        id: Intrinsic,
        result: Type,
        flags: Flags,
        /// A last argument that stays a scalar.
        immediate: Option<Value>,
    },
}

impl LaneOperation {
    /// The operation of an instruction, and the operands that become vectors.
    pub fn of<'f>(f: &'f Editor, inst: InstId) -> Option<(LaneOperation, &'f [Value])> {
        if !f.op(inst).ty.is_scalar() {
            return None;
        }
        LaneOperation::in_any_shape(f, inst)
            .filter(|(_, operands)| operands.iter().all(|&operand| f.ty(operand).is_scalar()))
    }

    /// What an instruction on vectors does in each lane, and its operands, which have the same number of lanes.
    pub fn of_vectors<'f>(f: &'f Editor, inst: InstId) -> Option<(LaneOperation, &'f [Value])> {
        let ty = f.op(inst).ty;
        let lanes = f.module.fixed_lanes(ty)?;
        let (operation, operands) = LaneOperation::in_any_shape(f, inst)?;
        let are_alike = operands
            .iter()
            .all(|&operand| f.module.fixed_lanes(f.ty(operand)) == Some(lanes));
        are_alike.then(|| (operation.with_result(f.module.scalar_type(ty)), operands))
    }

    fn in_any_shape<'f>(f: &'f Editor, inst: InstId) -> Option<(LaneOperation, &'f [Value])> {
        let op = f.op(inst);
        let (operation, operands) = match op.opcode {
            Opcode::Call => LaneOperation::of_call(f, inst)?,
            // A pointer's bits may be unstable, and its provenance is lost in an integer.
            Opcode::Gep | Opcode::IntToPtr | Opcode::PtrToAddr | Opcode::AddrSpaceCast => {
                return None;
            }
            Opcode::PtrToInt if !f.module.is_just_address(f.ty(f.operand(inst, 0))) => return None,
            opcode if opcode.is_lanewise() || opcode == Opcode::Bitcast => {
                (LaneOperation::Instruction(op), f.operands(inst))
            }
            _ => return None,
        };
        Some((operation, operands))
    }

    fn of_call<'f>(f: &'f Editor, call: InstId) -> Option<(LaneOperation, &'f [Value])> {
        use Intrinsic::*;
        let id = f
            .intrinsic(call)
            .filter(|id| id.is_lanewise() && id.is_speculatable())?;
        let op = f.op(call);
        if op.has_bundles() || f.call_has(call, Attr::StrictFp) {
            return None;
        }
        let args = f.args(call);
        let (operands, immediate) = match id {
            Abs | Ctlz | Cttz | IsFpClass | PowI if args[1].is_constant() => {
                (&args[..1], Some(args[1]))
            }
            _ if id.is_float_function() || id.family() == planish_ir::Family::Integer => {
                (args, None)
            }
            FpToSiSat | FpToUiSat | LRint | LLRint => (args, None),
            _ => return None,
        };
        Some((
            LaneOperation::Intrinsic {
                id,
                result: op.ty,
                flags: op.flags,
                immediate,
            },
            operands,
        ))
    }

    pub fn plain(opcode: Opcode, result: Type) -> LaneOperation {
        LaneOperation::Instruction(Op::new(opcode, result))
    }

    pub fn call(id: Intrinsic, result: Type) -> LaneOperation {
        LaneOperation::Intrinsic {
            id,
            result,
            flags: Flags::NONE,
            immediate: None,
        }
    }

    pub fn opcode(self) -> Opcode {
        match self {
            LaneOperation::Instruction(op) => op.opcode,
            LaneOperation::Intrinsic { .. } => Opcode::Call,
        }
    }

    pub fn intrinsic(self) -> Option<Intrinsic> {
        match self {
            LaneOperation::Instruction(_) => None,
            LaneOperation::Intrinsic { id, .. } => Some(id),
        }
    }

    /// Whether its first two operands may change places.
    pub fn is_commutative(self) -> bool {
        match self {
            LaneOperation::Instruction(op) if op.opcode.is_compare() => op.swapped_compare() == op,
            LaneOperation::Instruction(op) => op.opcode.is_commutative(),
            LaneOperation::Intrinsic { id, .. } => id.is_commutative(),
        }
    }

    pub fn result(self) -> Type {
        match self {
            LaneOperation::Instruction(op) => op.ty,
            LaneOperation::Intrinsic { result, .. } => result,
        }
    }

    pub fn flags(self) -> Flags {
        match self {
            LaneOperation::Instruction(op) => op.flags,
            LaneOperation::Intrinsic { flags, .. } => flags,
        }
    }

    pub fn with_flags(mut self, new: Flags) -> LaneOperation {
        match &mut self {
            LaneOperation::Instruction(op) => op.flags = new,
            LaneOperation::Intrinsic { flags, .. } => *flags = new,
        }
        self
    }

    pub fn with_result(mut self, new: Type) -> LaneOperation {
        match &mut self {
            LaneOperation::Instruction(op) => op.ty = new,
            LaneOperation::Intrinsic { result, .. } => *result = new,
        }
        self
    }

    /// For the operation on other values than it had.
    pub fn without_poison_flags(self) -> LaneOperation {
        self.with_flags(self.flags() - Flags::POISON)
    }

    /// The intrinsic that combines all lanes of a vector with this operation. For floats, other
    /// than by their minimum or maximum, it also takes a start value, and keeps the order unless it
    /// has `reassoc`.
    pub fn reduction(self) -> Option<Intrinsic> {
        use Intrinsic::*;
        Some(match (self.opcode(), self.intrinsic()) {
            (Opcode::Add, _) => ReduceAdd,
            (Opcode::Mul, _) => ReduceMul,
            (Opcode::And, _) => ReduceAnd,
            (Opcode::Or, _) => ReduceOr,
            (Opcode::Xor, _) => ReduceXor,
            (Opcode::FAdd, _) => ReduceFAdd,
            (Opcode::FMul, _) => ReduceFMul,
            (_, Some(SMax)) => ReduceSMax,
            (_, Some(SMin)) => ReduceSMin,
            (_, Some(UMax)) => ReduceUMax,
            (_, Some(UMin)) => ReduceUMin,
            (_, Some(MaxNum)) => ReduceFMax,
            (_, Some(MinNum)) => ReduceFMin,
            (_, Some(Maximum)) => ReduceFMaximum,
            (_, Some(Minimum)) => ReduceFMinimum,
            _ => return None,
        })
    }
}
