//! What the definition of a value says about it: a constant, or an instruction and the facts of its
//! operands.

use planish_ir::{
    Attr, Code, Constant, Editor, Flags, GepStep, GlobalKind, InstId, Intrinsic, Module, Opcode,
    Type, Value, View,
};

use super::int_facts::either;
use super::narrowing::{Condition, Lookup};
use super::{
    Contradiction, Facts, Inferred, IntFacts, KnownBits, low_mask, promises, tracked_width,
};

#[inline]
pub(super) fn of_constant(f: &Editor, constant: Value, width: u32) -> IntFacts {
    match constant.as_small_int() {
        Some(small) => IntFacts::exactly(width, i64::from(small) as u64),
        // Nothing is said of a constant that is poison. Folding deals with those.
        None => of_large_constant(f, constant, width).unwrap_or(IntFacts::any(width)),
    }
}

fn of_large_constant(f: &Editor, constant: Value, width: u32) -> Inferred {
    let module = f.module;
    if let Some(int) = module.as_splat_int(constant) {
        return Ok(IntFacts::exactly(width, int.unsigned() as u64));
    }
    if module.is_zero(constant) {
        return Ok(IntFacts::exactly(width, 0));
    }
    if let Some(Constant::Aggregate(lanes)) = module.as_constant(constant) {
        let mut all_lanes = Err(Contradiction);
        for &lane in lanes.iter().filter(|lane| !lane.is_poison()) {
            all_lanes = either(all_lanes, Ok(of_constant(f, lane, width)));
        }
        return all_lanes;
    }
    if let Some(cast) = module.as_expression(constant)
        && cast.op.opcode == Opcode::IntToPtr
        && let Some(address) = module.as_u64(cast.operands[0])
    {
        return Ok(IntFacts::exactly(width, address));
    }
    // An address within a variable has the low bits of its offset.
    let (base, offset, _) = planish_fold::constant_base(module, constant);
    let mut facts = IntFacts::any(width);
    facts.note_non_zero(planish_fold::is_non_null(module, constant));
    facts.with_bits(KnownBits::exactly(offset as u64).masked(variable_alignment(module, base) - 1))
}

/// The alignment in bytes of a global variable, and 1 for any other constant.
fn variable_alignment(module: &Module, constant: Value) -> u64 {
    let Some(id) = constant.as_global() else {
        return 1;
    };
    let global = module.global(id);
    if !matches!(global.kind, GlobalKind::Variable(_)) {
        return 1;
    }
    match global.align {
        Some(align) => align.bytes(),
        None if module.is_sized(global.value_type) => module.abi_align(global.value_type).bytes(),
        None => 1,
    }
}

impl Facts {
    /// The facts of an instruction or a parameter, from those of its operands where it stands.
    pub(super) fn of_instruction(&self, f: &Editor, inst: InstId, width: u32) -> Inferred {
        let operand = |value: Value| self.facts_at(f, value, width, inst);
        let (op, any) = (f.op(inst), IntFacts::any(width));
        match f.view(inst) {
            View::Binary {
                opcode: Opcode::Mul,
                lhs,
                rhs,
            } if lhs == rhs => self.of_square(f, inst, lhs, width),
            View::Binary { opcode, lhs, rhs } => {
                operand(lhs)?.binary(opcode, op.flags, &operand(rhs)?)
            }
            View::Cast { value, .. } => self.of_cast(f, inst, value, width),
            View::Select {
                condition,
                if_true,
                if_false,
            } => either(
                self.of_arm(
                    f,
                    inst,
                    if_true,
                    Condition {
                        value: condition,
                        truth: true,
                    },
                    width,
                ),
                self.of_arm(
                    f,
                    inst,
                    if_false,
                    Condition {
                        value: condition,
                        truth: false,
                    },
                    width,
                ),
            ),
            View::Phi(incoming) => self.of_phi(f, inst, incoming, width),
            View::Freeze(value) if self.never_poison(f, value, inst) => operand(value),
            View::ExtractElement { vector, .. } => operand(vector),
            View::InsertElement {
                vector: first,
                element: second,
                ..
            }
            | View::Shuffle { first, second, .. } => {
                let lanes = |part: Value| {
                    if part.is_poison() {
                        Err(Contradiction)
                    } else {
                        operand(part)
                    }
                };
                either(lanes(first), lanes(second))
            }
            View::ExtractValue {
                aggregate,
                indices: &[index],
            } if f.module.is_zero(index)
                && let Some((intrinsic, &[lhs, rhs])) = f.as_intrinsic(aggregate)
                && let Some((opcode, _)) = planish_fold::int::checked_operation(intrinsic) =>
            {
                operand(lhs)?.binary(opcode, Flags::NONE, &operand(rhs)?)
            }
            View::Gep { .. } => self.of_gep(f, inst, width),
            View::Alloca { .. } => {
                let mut address = any;
                address.note_non_zero(!f.null_is_valid(op.ty.address_space().unwrap_or(0)));
                address.with_bits(KnownBits::low_zeros(op.align().log2().into()))
            }
            View::Load { .. } => promises::by_metadata(f, inst, any),
            View::Call { args, .. } => {
                let computed = match f.intrinsic(inst) {
                    Some(intrinsic) => self.of_intrinsic(f, inst, intrinsic, args, width)?,
                    None => any,
                };
                promises::by_attributes(f, inst, promises::by_metadata(f, inst, computed)?)
            }
            _ if op.opcode == Opcode::Param => promises::by_attributes(f, inst, any),
            _ => Ok(any),
        }
    }

    /// A square that does not overflow is not negative, if both uses of the root see the same
    /// number.
    fn of_square(&self, f: &Editor, square: InstId, root: Value, width: u32) -> Inferred {
        let flags = f.op(square).flags;
        let factor = self.facts_at(f, root, width, square)?;
        let product = factor.binary(Opcode::Mul, flags, &factor)?;
        if flags.contains(Flags::NSW) && self.never_undef(f, root, square) {
            return product.with_signed_range(0, i64::MAX);
        }
        Ok(product)
    }

    #[inline]
    fn of_cast(&self, f: &Editor, cast: InstId, value: Value, width: u32) -> Inferred {
        let Some(source_width) = tracked_width(f, value) else {
            return Ok(IntFacts::any(width));
        };
        let source = self.facts_at(f, value, source_width, cast)?;
        let op = f.op(cast);
        match op.opcode {
            Opcode::Trunc => source.trunc(width, op.flags),
            Opcode::SExt => Ok(source.sext(width)),
            Opcode::ZExt if op.flags.contains(Flags::NNEG) => {
                Ok(source.with_signed_range(0, i64::MAX)?.zext(width))
            }
            Opcode::PtrToInt | Opcode::IntToPtr if width < source_width => {
                source.trunc(width, Flags::NONE)
            }
            Opcode::ZExt | Opcode::PtrToInt | Opcode::IntToPtr => Ok(source.zext(width)),
            _ => Ok(IntFacts::any(width)),
        }
    }

    /// The facts of an arm of a select, where it is the one that is chosen.
    fn of_arm(
        &self,
        f: &Editor,
        select: InstId,
        arm: Value,
        chosen_if: Condition,
        width: u32,
    ) -> Inferred {
        let plain = self.facts_at(f, arm, width, select)?;
        if arm.is_constant() {
            return Ok(plain);
        }
        let mut facts = plain;
        let narrowed = self
            .narrow_by_condition(f, arm, &mut facts, chosen_if, Lookup::ConstantsOnly)
            .map(|()| facts);
        // Undefined bits could pass the test, and then be read as something else.
        if narrowed != Ok(plain) && self.never_undef(f, arm, select) {
            narrowed
        } else {
            Ok(plain)
        }
    }

    fn of_intrinsic(
        &self,
        f: &Editor,
        call: InstId,
        intrinsic: Intrinsic,
        args: &[Value],
        width: u32,
    ) -> Inferred {
        // For the arguments that have the width of the result.
        let arg = |index: usize| self.facts_at(f, args[index], width, call);
        let any = IntFacts::any(width);
        match intrinsic {
            Intrinsic::UMin | Intrinsic::UMax | Intrinsic::SMin | Intrinsic::SMax => {
                arg(0)?.min_or_max(intrinsic, &arg(1)?)
            }
            Intrinsic::Abs => arg(0)?.abs(args[1] == Value::TRUE),
            Intrinsic::CtPop => arg(0)?.ctpop(),
            Intrinsic::Ctlz => arg(0)?.ctlz(args[1] == Value::TRUE),
            Intrinsic::Cttz => arg(0)?.cttz(args[1] == Value::TRUE),
            Intrinsic::BSwap => arg(0)?.bswap(),
            Intrinsic::BitReverse => arg(0)?.bitreverse(),
            Intrinsic::UAddSat => arg(0)?.unsigned_saturating(Opcode::Add, &arg(1)?),
            Intrinsic::USubSat => arg(0)?.unsigned_saturating(Opcode::Sub, &arg(1)?),
            Intrinsic::SAddSat => arg(0)?.signed_saturating(Opcode::Add, &arg(1)?),
            Intrinsic::SSubSat => arg(0)?.signed_saturating(Opcode::Sub, &arg(1)?),
            Intrinsic::FShl | Intrinsic::FShr
                if let Some(amount) = f.module.as_splat_int(args[2]) =>
            {
                let amount = (amount.unsigned() % u128::from(width)) as u32;
                let to_the_left = if intrinsic == Intrinsic::FShl {
                    amount
                } else {
                    width - amount
                };
                arg(0)?.funnel_shift_left(&arg(1)?, to_the_left)
            }
            Intrinsic::SCmp | Intrinsic::UCmp => any.with_signed_range(-1, 1),
            Intrinsic::Expect
            | Intrinsic::LaunderInvariantGroup
            | Intrinsic::StripInvariantGroup => arg(0),
            Intrinsic::PtrMask if tracked_width(f, args[1]) == Some(width) => {
                arg(0)?.binary(Opcode::And, Flags::NONE, &arg(1)?)
            }
            Intrinsic::VScale => {
                // The attribute holds the least value above the greatest, which is 0 if there is
                // none.
                let bounds = f.attrs().value(Attr::VscaleRange).unwrap_or(1 << 32);
                let (least, greatest) = (bounds >> 32, bounds & low_mask(32));
                any.with_unsigned_range(least, if greatest == 0 { u64::MAX } else { greatest })
            }
            _ => Ok(any),
        }
    }

    /// The low bits of a GEP, and whether it can be null.
    fn of_gep(&self, f: &Editor, gep: InstId, width: u32) -> Inferred {
        let (op, operands) = (f.op(gep), f.operands(gep));
        let base = self.facts_at(f, operands[0], width, gep)?;
        let mut known_count = base.bits.trailing_known();
        let mut low_bits = base.bits.one;
        for (index, step) in f.module.gep_steps(op.source_type(), &operands[1..]) {
            if known_count == 0 {
                break;
            }
            match step {
                GepStep::Field(offset) => low_bits = low_bits.wrapping_add(offset),
                GepStep::Stride(stride) if let Some(index) = f.module.as_i64(index) => {
                    low_bits = low_bits.wrapping_add(stride.wrapping_mul(index as u64));
                }
                GepStep::Stride(stride) => {
                    let index_zeros = match tracked_width(f, index) {
                        Some(index_width) => {
                            self.facts_at(f, index, index_width, gep)?.trailing_zeros()
                        }
                        None => 0,
                    };
                    known_count = known_count.min(stride.trailing_zeros() + index_zeros);
                }
                GepStep::Scalable => known_count = 0,
            }
        }
        let mut address = IntFacts::any(width);
        address.note_non_zero(
            (base.is_non_zero() || moves_forward(f, gep, width)) && stays_off_null(f, gep),
        );
        address.with_bits(KnownBits::exactly(low_bits).masked(low_mask(known_count)))
    }
}

/// Whether a GEP adds a constant number of bytes that is more than zero.
#[inline]
fn moves_forward(f: &Editor, gep: InstId, width: u32) -> bool {
    let &[_, bytes] = f.operands(gep) else {
        return false;
    };
    f.op(gep).source_type() == Type::I8
        && bytes.as_small_int().is_some_and(|bytes| bytes > 0)
        && f.ty(bytes) == Type::int(width)
}

/// Whether the GEP cannot make null of another pointer, or from a positive offset.
pub(super) fn stays_off_null(f: &Editor, gep: InstId) -> bool {
    let op = f.op(gep);
    let space = || f.module.scalar_type(op.ty).address_space().unwrap_or(0);
    op.flags.contains(Flags::NUW)
        || (op.flags.contains(Flags::INBOUNDS) && !f.null_is_valid(space()))
}
