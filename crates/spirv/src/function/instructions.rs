//! The instructions that compute, and those that load and store.

use planish_ir::{
    Align, Code, Flags, FloatPredicate, IntPredicate, MdKind, Opcode, Type, Value, View,
};
use smallvec::SmallVec;
use spirv::{Decoration, FPFastMathMode, MemoryAccess, Op};

use super::Word::Literal;
use super::{Word, Writer};
use crate::Version;
use crate::builtins::Handle;
use crate::grammar::{alignment, equivalent};

#[rustfmt::skip]
const INT_COMPARISONS: [Op; IntPredicate::COUNT] = [
    Op::IEqual, Op::INotEqual, Op::UGreaterThan, Op::UGreaterThanEqual, Op::ULessThan, Op::ULessThanEqual,
    Op::SGreaterThan, Op::SGreaterThanEqual, Op::SLessThan, Op::SLessThanEqual,
];

/// By [`FloatPredicate`], without `false` and `true`.
#[rustfmt::skip]
const FLOAT_COMPARISONS: [Op; FloatPredicate::COUNT - 2] = [
    Op::FOrdEqual, Op::FOrdGreaterThan, Op::FOrdGreaterThanEqual, Op::FOrdLessThan, Op::FOrdLessThanEqual,
    Op::FOrdNotEqual, Op::Ordered, Op::Unordered, Op::FUnordEqual, Op::FUnordGreaterThan,
    Op::FUnordGreaterThanEqual, Op::FUnordLessThan, Op::FUnordLessThanEqual, Op::FUnordNotEqual,
];

impl Writer<'_> {
    pub(super) fn instruction(&mut self) -> Word {
        let (f, module, op) = (self.f, self.module, self.f.op(self.inst));
        match f.view(self.inst) {
            View::Load { .. } | View::Store { .. } if op.access().is_atomic() => {
                self.atomic_instruction()
            }
            View::Load { .. } => {
                let (address, [mask, align]) = (
                    self.operand(0),
                    self.memory_operands(op.access().volatile, op.align()),
                );
                self.result(Op::Load, &[address, mask, align])
            }
            View::Store { address, .. } => {
                self.check_writable(address);
                let (value, address) = (self.operand(0), self.operand(1));
                let [mask, align] = self.memory_operands(op.access().volatile, op.align());
                self.statement(Op::Store, &[address, value, mask, align])
            }
            View::Binary { opcode, .. } => self.binary(opcode, op.flags),
            View::Cast { opcode, value } => self.cast(opcode, value),
            View::FNeg(_) => self.with_operands(Op::FNegate),
            // Legalisation has made the operand definite.
            View::Freeze(value) => self.value_as(value, self.type_of(self.inst.into())),
            View::ICmp {
                predicate,
                lhs,
                rhs,
            } => self.compare(predicate, lhs, rhs),
            View::FCmp {
                predicate: FloatPredicate::False,
                ..
            } => self.int(op.ty, 0),
            View::FCmp {
                predicate: FloatPredicate::True,
                ..
            } => self.int(op.ty, 1),
            View::FCmp { predicate, .. } => {
                self.with_operands(FLOAT_COMPARISONS[predicate as usize - 1])
            }
            View::Select { condition, .. } => {
                let operands = [
                    self.broadcast(condition, op.ty),
                    self.operand(1),
                    self.operand(2),
                ];
                let typed = self.type_of(self.inst.into());
                if Handle::of(module, typed).is_none() {
                    return self.emit_typed(Op::Select, typed, &operands);
                }
                self.choose(typed, &operands[1..], |writer, labels| {
                    writer.statement(Op::BranchConditional, &[operands[0], labels[0], labels[1]]);
                })
            }
            View::Gep {
                base, indices: [], ..
            } => self.value_as(base, self.type_of(self.inst.into())),
            View::Gep { .. } if op.flags.contains(Flags::INBOUNDS) => {
                self.with_operands(Op::InBoundsPtrAccessChain)
            }
            View::Gep { .. } => self.with_operands(Op::PtrAccessChain),
            View::ExtractElement { index, .. } if module.as_int(index).is_none() => {
                self.with_operands(Op::VectorExtractDynamic)
            }
            View::InsertElement { index, .. } if module.as_int(index).is_none() => {
                self.with_operands(Op::VectorInsertDynamic)
            }
            View::ExtractElement { .. } | View::ExtractValue { .. } => {
                self.with_path(Op::CompositeExtract, &[0])
            }
            View::InsertElement { .. } | View::InsertValue { .. } => {
                self.with_path(Op::CompositeInsert, &[1, 0])
            }
            View::Shuffle {
                first,
                second,
                mask,
            } => {
                let lanes = module.mask_lanes(mask).unwrap_or_default();
                let mut operands =
                    SmallVec::<[Word; 18]>::from_slice(&[self.value(first), self.value(second)]);
                operands.extend(
                    lanes
                        .into_iter()
                        .map(|lane| Literal(lane.unwrap_or(u32::MAX))),
                );
                self.result(Op::VectorShuffle, &operands)
            }
            view if op.opcode.is_terminator() => self.terminator(view),
            View::Call { args, .. } => self.call(args),
            _ if matches!(
                op.opcode,
                Opcode::Fence | Opcode::CmpXchg | Opcode::AtomicRmw
            ) =>
            {
                self.atomic_instruction()
            }
            _ => self.fail("SPIR-V has no such instruction"),
        }
    }

    /// An instruction with the operands of the current one.
    #[inline]
    fn with_operands(&mut self, op: Op) -> Word {
        let count = self.f.operands(self.inst).len();
        let operands: SmallVec<[Word; 6]> =
            (0..count).map(|position| self.operand(position)).collect();
        self.result(op, &operands)
    }

    /// The first operands in this order, and the rest as literals.
    fn with_path(&mut self, op: Op, order: &[usize]) -> Word {
        let f = self.f;
        let mut operands: SmallVec<[Word; 6]> = order
            .iter()
            .map(|&position| self.operand(position))
            .collect();
        operands.extend(
            f.operands(self.inst)[order.len()..]
                .iter()
                .map(|&index| Literal(self.literal(index))),
        );
        self.result(op, &operands)
    }

    #[inline]
    pub(super) fn memory_operands(&self, volatile: bool, align: Align) -> [Word; 2] {
        let mut mask = MemoryAccess::ALIGNED;
        mask.set(MemoryAccess::VOLATILE, volatile);
        mask.set(
            MemoryAccess::NONTEMPORAL,
            self.f.attachment(self.inst, MdKind::NONTEMPORAL).is_some(),
        );
        [Literal(mask.bits()), Literal(alignment(align))]
    }

    fn binary(&mut self, opcode: Opcode, flags: Flags) -> Word {
        if opcode.is_bitwise() && self.module.scalar_type(self.result_type()) == Type::I1 {
            let logical = [Op::LogicalAnd, Op::LogicalOr, Op::LogicalNotEqual];
            return self.with_operands(logical[opcode as usize - Opcode::And as usize]);
        }
        let result = self.with_operands(equivalent(opcode));
        if !flags.is_empty() {
            self.promise(result, flags);
        }
        result
    }

    fn promise(&mut self, result: Word, flags: Flags) {
        for (flag, decoration) in [
            (Flags::NSW, Decoration::NoSignedWrap),
            (Flags::NUW, Decoration::NoUnsignedWrap),
        ] {
            if flags.contains(flag) && self.context.target.version >= Version(4) {
                self.decorate(result, decoration, &[]);
            }
        }
        let mut mode = FPFastMathMode::NONE;
        mode.set(FPFastMathMode::NOT_NAN, flags.contains(Flags::NNAN));
        mode.set(FPFastMathMode::NOT_INF, flags.contains(Flags::NINF));
        mode.set(FPFastMathMode::NSZ, flags.contains(Flags::NSZ));
        mode.set(FPFastMathMode::ALLOW_RECIP, flags.contains(Flags::ARCP));
        mode.set(FPFastMathMode::FAST, flags.contains(Flags::FAST));
        if !mode.is_empty() {
            self.decorate(result, Decoration::FPFastMathMode, &[mode.bits()]);
        }
    }

    fn compare(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Word {
        let ty = self.f.ty(lhs);
        if self.module.scalar_type(ty) == Type::I1 {
            return self.with_operands(if predicate == IntPredicate::Eq {
                Op::LogicalEqual
            } else {
                Op::LogicalNotEqual
            });
        }
        let operands = [lhs, rhs].map(|side| {
            if ty.is_pointer() {
                self.address_of(side, self.context.target.size)
            } else {
                self.value(side)
            }
        });
        self.result(INT_COMPARISONS[predicate as usize], &operands)
    }

    /// A pointer as an integer.
    fn address_of(&mut self, pointer: Value, ty: Type) -> Word {
        if Handle::of(self.module, self.type_of(pointer)).is_some() {
            return self.fail("an image, a sampler or an event has no address");
        }
        let word = self.value(pointer);
        self.emit(Op::ConvertPtrToU, ty, &[word])
    }

    fn cast(&mut self, opcode: Opcode, value: Value) -> Word {
        let (module, from, to) = (self.module, self.f.ty(value), self.result_type());
        let op = match opcode {
            Opcode::Trunc if module.scalar_type(to) == Type::I1 => {
                let operands = [self.value(value), self.int(from, 1)];
                let operands = [self.emit(Op::BitwiseAnd, from, &operands), self.zero(from)];
                return self.result(Op::INotEqual, &operands);
            }
            Opcode::ZExt | Opcode::SExt if module.scalar_type(from) == Type::I1 => {
                let condition = self.value(value);
                return self.bool_to_int(condition, to, opcode == Opcode::SExt);
            }
            Opcode::Bitcast if from == to => return self.operand(0),
            Opcode::AddrSpaceCast => return self.cast_space(value),
            Opcode::PtrToInt | Opcode::PtrToAddr => return self.address_of(value, to),
            _ => equivalent(opcode),
        };
        let result = self.with_operands(op);
        self.decorate_conversion(result);
        result
    }

    pub(super) fn bool_to_int(&mut self, condition: Word, ty: Type, all_ones: bool) -> Word {
        let operands = [
            condition,
            self.int(ty, if all_ones { -1 } else { 1 }),
            self.zero(ty),
        ];
        self.emit(Op::Select, ty, &operands)
    }

    fn cast_space(&mut self, pointer: Value) -> Word {
        let [from, to] =
            [self.f.ty(pointer), self.result_type()].map(|ty| ty.address_space().unwrap_or(0));
        match self.context.target.space_cast(from, to) {
            Some(op) => self.with_operands(op),
            None => {
                let address = self.address_of(pointer, self.context.target.size);
                self.result(Op::ConvertUToPtr, &[address])
            }
        }
    }
}
