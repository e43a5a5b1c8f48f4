//! Instructions as rules see them: intrinsics are operators like any other, and constants are on
//! the right.

use planish_analysis::has_poison_attributes;
use planish_builder::Builder;
use planish_ir::{
    Attr, Code, Editor, Flags, FloatKind, FloatPredicate, InstId, IntPredicate, Intrinsic, Module,
    Op, Opcode, Type, Value, typing,
};
use planish_rules::{Operator, Role, predicate};

/// An operation that exists, or that a rule plans.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Node {
    pub(crate) operator: Operator,
    /// As in [`planish_rules::predicate`]; 0 unless this is a comparison.
    pub(crate) predicate: u8,
    pub(crate) flags: Flags,
    pub(crate) ty: Type,
    /// Those that the operator does not have are `false`.
    pub(crate) operands: [Value; 3],
}

/// What an operator is in the IR.
#[derive(Clone, Copy)]
pub(crate) enum Spelling {
    Instruction(Opcode),
    Call(Intrinsic),
    /// One field of what an intrinsic returns.
    Field(Intrinsic, u32),
}

macro_rules! spellings {
    ([$($opcode:ident)*] [$($intrinsic:ident)*] [$($result:ident $overflow:ident),*]) => {
        #[inline]
        fn of_opcode(opcode: Opcode) -> Option<Operator> {
            match opcode { $(Opcode::$opcode => Some(Operator::$opcode),)* _ => None }
        }

        #[inline]
        fn of_intrinsic(intrinsic: Intrinsic, field: Option<i32>) -> Option<Operator> {
            Some(match (intrinsic, field) {
                $((Intrinsic::$intrinsic, None) => Operator::$intrinsic,)*
                (Intrinsic::Trunc, None) => Operator::FTrunc,
                $((Intrinsic::$overflow, Some(0)) => Operator::$result,)*
                $((Intrinsic::$overflow, Some(1)) => Operator::$overflow,)*
                _ => return None,
            })
        }

        #[inline]
        pub(crate) fn spelling(operator: Operator) -> Spelling {
            match operator {
                $(Operator::$opcode => Spelling::Instruction(Opcode::$opcode),)*
                Operator::AsInt | Operator::AsFloat => Spelling::Instruction(Opcode::Bitcast),
                $(Operator::$intrinsic => Spelling::Call(Intrinsic::$intrinsic),)*
                Operator::FTrunc => Spelling::Call(Intrinsic::Trunc),
                $(Operator::$result => Spelling::Field(Intrinsic::$overflow, 0),)*
                $(Operator::$overflow => Spelling::Field(Intrinsic::$overflow, 1),)*
                _ => unreachable!("{operator:?} is no instruction"),
            }
        }
    };
}

spellings! {
    [Add Sub Mul UDiv SDiv URem SRem Shl LShr AShr And Or Xor FAdd FSub FMul FDiv FNeg Trunc ZExt SExt FpTrunc
     FpExt FpToUi FpToSi UiToFp SiToFp ICmp FCmp Select Freeze]
    [SMax SMin UMax UMin SAddSat UAddSat SSubSat USubSat SShlSat UShlSat SCmp UCmp Abs Ctlz Cttz CtPop BitReverse
     BSwap FShl FShr MinNum MaxNum Minimum Maximum Fma FMulAdd FAbs CopySign Sqrt Floor Ceil Rint NearbyInt Round
     RoundEven IsFpClass]
    [SAddResult SAddOverflow, UAddResult UAddOverflow, SSubResult SSubOverflow, USubResult USubOverflow,
     SMulResult SMulOverflow, UMulResult UMulOverflow]
}

pub(crate) fn predicate_number(predicate: IntPredicate) -> u8 {
    [1, 6, 2, 3, 4, 5, 10, 11, 12, 13][predicate as usize]
}

/// The predicate with this number, or the result if it accepts all outcomes or none.
#[inline]
pub(crate) fn int_predicate(number: u8) -> Result<IntPredicate, bool> {
    use IntPredicate::*;
    match number & 7 {
        0 => Err(false),
        7 => Err(true),
        outcomes => Ok([Eq, Ugt, Uge, Ult, Ule, Ne][usize::from(outcomes) - 1]
            .with_sign(number & predicate::SIGNED != 0)),
    }
}

/// Whether the types are both scalars, or vectors of as many lanes.
#[inline]
pub(crate) fn same_shape(module: &Module, first: Type, second: Type) -> bool {
    let shape = |ty| {
        module
            .as_vector(ty)
            .map(|vector| (vector.lanes, vector.scalable))
    };
    first == second || shape(first) == shape(second)
}

impl Node {
    #[inline]
    pub(crate) fn new(operator: Operator, ty: Type, operands: &[Value]) -> Node {
        let operand = |index: usize| operands.get(index).copied().unwrap_or(Value::FALSE);
        Node {
            operator,
            predicate: 0,
            flags: Flags::NONE,
            ty,
            operands: [operand(0), operand(1), operand(2)],
        }
    }

    /// The instruction that `value` is, if rules know it.
    #[inline]
    pub(crate) fn defining(f: &Editor, value: Value) -> Option<Node> {
        let inst = value.as_local()?;
        let op = f.op(inst);
        if op.opcode.is_pure() && op.opcode != Opcode::Gep || op.opcode == Opcode::Call {
            Node::of(f, op, f.operands(inst))
        } else {
            None
        }
    }

    #[inline]
    pub(crate) fn of(f: &Editor, op: Op, operands: &[Value]) -> Option<Node> {
        let node = match of_opcode(op.opcode) {
            Some(operator) => Node::new(operator, op.ty, operands),
            None => Node::of_other(f, op, operands)?,
        };
        let predicate = match op.opcode {
            Opcode::ICmp => predicate_number(op.int_predicate()),
            Opcode::FCmp => op.float_predicate() as u8,
            _ => 0,
        };
        // The rules for floats are proved for IEEE formats.
        let is_pair = |ty: Type| f.module.scalar_type(ty).float_kind() == Some(FloatKind::PpcFp128);
        let is_integer = op.opcode.is_int_binary() || op.opcode == Opcode::ICmp;
        (is_integer || !(is_pair(op.ty) || is_pair(f.ty(node.operands[0])))).then(|| {
            Node {
                predicate,
                flags: op.flags,
                ..node
            }
            .ordered()
        })
    }

    fn of_other(f: &Editor, op: Op, operands: &[Value]) -> Option<Node> {
        let module = f.module;
        match (op.opcode, operands) {
            (Opcode::Call, [_, args @ ..]) => {
                let operator = of_intrinsic(called_intrinsic(f, op, operands)?, None)?;
                Some(Node::new(operator, op.ty, args))
            }
            (Opcode::ExtractValue, &[aggregate, field]) => {
                let (intrinsic, args) = f.as_intrinsic(aggregate)?;
                Some(Node::new(
                    of_intrinsic(intrinsic, field.as_small_int())?,
                    op.ty,
                    args,
                ))
            }
            // The rules that see through such a cast turn work on integers into work on floats.
            (Opcode::Bitcast, &[value])
                if same_shape(module, op.ty, f.ty(value)) && f.may_add_float_code() =>
            {
                let (from, to) = (module.scalar_type(f.ty(value)), module.scalar_type(op.ty));
                let operator = if to.is_int() {
                    Operator::AsInt
                } else {
                    Operator::AsFloat
                };
                (from.is_int() && to.is_float() || from.is_float() && to.is_int())
                    .then(|| Node::new(operator, op.ty, operands))
            }
            _ => None,
        }
    }

    /// With a constant on the right, if the operands can be exchanged.
    #[inline]
    pub(crate) fn ordered(mut self) -> Node {
        if self.operands[0].is_constant()
            && !self.operands[1].is_constant()
            && (self.operator.is_compare() || self.operator.role() == Role::Commutative)
        {
            self.operands.swap(0, 1);
            self.predicate = predicate::swapped(self.predicate);
        }
        self
    }

    #[inline]
    pub(crate) fn values(&self) -> &[Value] {
        &self.operands[..self.operator.arity() - usize::from(self.operator.is_compare())]
    }

    /// Whether the two differ in their flags at most.
    pub(crate) fn computes_as(&self, other: &Node) -> bool {
        *self
            == Node {
                flags: self.flags,
                ..*other
            }
    }

    /// With those of `flags` that the operation can have.
    pub(crate) fn with_flags(self, module: &Module, flags: Flags) -> Node {
        let allowed = match spelling(self.operator) {
            Spelling::Instruction(opcode) => opcode.allowed_flags(),
            _ => Flags::FAST,
        };
        let is_float = self.operator == Operator::FCmp || typing::takes_fast_math(module, self.ty);
        Node {
            flags: flags & (allowed - Flags::FAST.when(!is_float)),
            ..self
        }
    }

    pub(crate) fn op(&self, opcode: Opcode) -> Op {
        match (opcode, int_predicate(self.predicate)) {
            (Opcode::ICmp, Ok(predicate)) => Op::icmp(predicate, self.ty),
            (Opcode::FCmp, _) => {
                Op::fcmp(FloatPredicate::ALL[usize::from(self.predicate)], self.ty)
            }
            _ => Op::new(opcode, self.ty),
        }
        .with_flags(self.flags)
    }

    /// The constant that it gives because its operands are constants, or one is poison.
    #[inline]
    pub(crate) fn fold(&self, f: &Editor) -> Option<Value> {
        let passes_poison = !matches!(self.operator, Operator::Select | Operator::Freeze);
        if passes_poison && self.operands.iter().any(|operand| operand.is_poison()) {
            return Some(Value::poison(self.ty));
        }
        self.operands
            .iter()
            .all(|operand| operand.is_constant())
            .then(|| self.fold_constants(f))?
    }

    fn fold_constants(&self, f: &Editor) -> Option<Value> {
        let (module, args) = (f.module, self.values());
        match spelling(self.operator) {
            Spelling::Instruction(opcode) => planish_fold::fold_in(f, self.op(opcode), args),
            Spelling::Call(intrinsic) => {
                planish_fold::fold_call_in(f, intrinsic, self.flags, self.ty, args)
            }
            Spelling::Field(intrinsic, field) => {
                let number = module.constant_type(args[0]);
                let pair =
                    module.struct_type(&[number, module.with_element(number, Type::I1)], false);
                module.member(
                    planish_fold::fold_call_in(f, intrinsic, Flags::NONE, pair, args)?,
                    field.into(),
                )
            }
        }
    }

    /// Makes the instruction. The operands must exist.
    pub(crate) fn emit(&self, builder: &mut Builder) -> Value {
        let (args, operand_type) = (self.values(), builder.f.ty(self.operands[0]));
        match spelling(self.operator) {
            Spelling::Instruction(opcode) => builder.insert(self.op(opcode), args).into(),
            Spelling::Call(intrinsic @ (Intrinsic::SCmp | Intrinsic::UCmp)) => {
                builder.intrinsic(intrinsic, &[self.ty, operand_type], args)
            }
            Spelling::Call(intrinsic) => {
                let call = builder.apply(intrinsic, args);
                call.as_local()
                    .into_iter()
                    .for_each(|call| builder.f.set_flags(call, self.flags));
                call
            }
            Spelling::Field(intrinsic, field) => {
                let pair = builder.apply(intrinsic, args);
                builder.extract_value(pair, &[field])
            }
        }
    }
}

/// Whether the instruction can be poison by an attribute or an attachment, which its [`Node`] does
/// not show.
pub(crate) fn has_hidden_promises(f: &Editor, inst: InstId) -> bool {
    // The node of an `extractvalue` stands for the call that it reads.
    let call = if f.opcode(inst) == Opcode::ExtractValue {
        f.operand(inst, 0).as_local()
    } else {
        Some(inst)
    };
    call.is_some_and(|call| has_poison_attributes(f, call))
}

/// The intrinsic that a call names, unless the call means more than the intrinsic does.
#[inline]
pub(crate) fn called_intrinsic(f: &Editor, op: Op, operands: &[Value]) -> Option<Intrinsic> {
    let module = f.module;
    let intrinsic = module
        .global(operands[0].as_global()?)
        .as_function()?
        .intrinsic?;
    let is_strict = || {
        module
            .attrs(module.call_site(op).attributes.function)
            .has(Attr::StrictFp)
    };
    (intrinsic.is_speculatable()
        && !op.has_bundles()
        && op.tail() != planish_ir::TailKind::MustTail
        && !is_strict())
    .then_some(intrinsic)
}
