//! The records of operations, phis and terminators.

use num_bigint::BigInt;
use planish_ir::{Op, Opcode, Type, limits, typing};
use smallvec::SmallVec;

use super::body::{BodyReader, Made};
use super::constants::{binary, comparison, detour, integer, wide_integer};
use super::stream::{Decoded, Fields, OrInvalid, invalid, require};
use super::types::{Typed, Written};
use crate::format::codes::{inst, mark};
use crate::format::decode_signed;
use crate::format::words::{CASTS, decode_flags};

#[inline(always)]
fn without_result(opcode: Opcode) -> Made {
    (Op::new(opcode, Type::VOID), Written::UNKNOWN)
}

/// The operation with the flags that end its record, if any do.
#[inline(always)]
fn flagged(op: Op, fields: &mut Fields) -> Op {
    fields
        .optional()
        .map_or(op, |bits| op.with_flags(decode_flags(op.opcode, bits)))
}

impl BodyReader<'_> {
    /// Pushes the operands, and gives the rest; `None` for what turned out to be a debug record.
    #[inline(always)]
    pub(super) fn instruction(&mut self, code: u32, fields: &mut Fields) -> Decoded<Option<Made>> {
        Ok(Some(match code {
            inst::LOAD | inst::ATOMIC_LOAD => self.load(code, fields)?,
            inst::STORE | inst::ATOMIC_STORE | inst::OLD_STORE | inst::OLD_ATOMIC_STORE => {
                self.store(code, fields)?
            }
            inst::CALL | inst::INVOKE | inst::CALL_BR => return self.call(code, fields),
            inst::GEP | inst::OLD_GEP | inst::OLD_INBOUNDS_GEP => self.gep(code, fields)?,
            inst::ALLOCA => self.alloca(fields)?,
            inst::BR => self.branch(fields)?,
            inst::CAST => self.cast(fields)?,
            inst::PHI => self.phi(fields)?,
            inst::BINARY => {
                let lhs = self.push_any(fields)?;
                self.push_implied(fields, lhs.typed())?;
                (
                    binary(self.module, lhs.ty, fields.take()?, fields.or_zero())?,
                    Written::UNKNOWN,
                )
            }
            inst::COMPARE | inst::OLD_COMPARE => {
                let lhs = self.push_any(fields)?;
                self.push_implied(fields, lhs.typed())?;
                let op = comparison(fields.take()?, self.module.with_element(lhs.ty, Type::I1))?;
                (flagged(op, fields), Written::UNKNOWN)
            }
            inst::RET => {
                if !fields.is_empty() {
                    self.push_any(fields)?;
                }
                without_result(Opcode::Ret)
            }
            inst::UNREACHABLE => without_result(Opcode::Unreachable),
            inst::SWITCH => self.switch(fields)?,
            inst::FENCE
            | inst::CMPXCHG
            | inst::OLD_CMPXCHG
            | inst::ATOMIC_RMW
            | inst::OLD_ATOMIC_RMW => self.atomic(code, fields)?,
            inst::RESUME
            | inst::LANDING_PAD
            | inst::OLD_LANDING_PAD
            | inst::CLEANUP_RET..=inst::CATCH_SWITCH => self.exception(code, fields)?,
            inst::INDIRECT_BR | inst::VA_ARG => {
                let typed = self.tables.types.of_value(fields.take()?)?;
                self.push_implied(fields, typed)?;
                if code == inst::INDIRECT_BR {
                    fields
                        .0
                        .iter()
                        .try_for_each(|&target| self.push_block(target))?;
                    return Ok(Some(without_result(Opcode::IndirectBr)));
                }
                let result = self.tables.types.of_value(fields.take()?)?;
                (Op::new(Opcode::VaArg, result.ty), result.written)
            }
            _ => self.operation(code, fields)?,
        }))
    }

    /// The operations whose types follow from those of their operands.
    fn operation(&mut self, code: u32, fields: &mut Fields) -> Decoded<Made> {
        let opcode = match code {
            inst::NEGATE => Opcode::FNeg,
            inst::FREEZE => Opcode::Freeze,
            inst::SELECT | inst::OLD_SELECT => Opcode::Select,
            inst::EXTRACT_ELEMENT => Opcode::ExtractElement,
            inst::INSERT_ELEMENT => Opcode::InsertElement,
            inst::SHUFFLE => Opcode::ShuffleVector,
            inst::EXTRACT_VALUE => Opcode::ExtractValue,
            inst::INSERT_VALUE => Opcode::InsertValue,
            _ => return invalid(format!("instructions of kind {code} are unknown")),
        };
        let (module, table, first) = (self.module, &self.tables.types, self.push_any(fields)?);
        let (mut types, mut written) = (
            SmallVec::<[Type; 4]>::from_slice(&[first.ty]),
            first.written,
        );
        match opcode {
            Opcode::FNeg => require(fields.take()? == 0, "a unary operation is unknown")?,
            Opcode::Select | Opcode::ShuffleVector => {
                types.push(self.push_implied(fields, first.typed())?.ty)
            }
            Opcode::InsertElement => {
                let element = Typed {
                    ty: module.scalar_type(first.ty),
                    written: table.member(written, 0),
                };
                types.push(self.push_implied(fields, element)?.ty)
            }
            Opcode::ExtractElement => written = table.member(written, 0),
            _ => {}
        }
        match code {
            inst::NEGATE | inst::FREEZE | inst::EXTRACT_VALUE => {}
            inst::OLD_SELECT => types.push(self.push_implied(fields, Typed::plain(Type::I1))?.ty),
            _ => types.push(self.push_any(fields)?.ty),
        }
        if opcode == Opcode::Select {
            types.rotate_right(1);
            self.body.open_operands().rotate_right(1);
        }
        while let Some(index) = matches!(opcode, Opcode::ExtractValue | Opcode::InsertValue)
            .then(|| fields.optional())
            .flatten()
        {
            self.body.push_operand(
                module.int(
                    Type::I32,
                    u32::try_from(index)
                        .ok()
                        .or_invalid("an index is too large")?
                        .into(),
                ),
            );
            types.push(Type::I32);
            written = if opcode == Opcode::ExtractValue {
                table.member(written, index)
            } else {
                written
            };
        }
        let op = flagged(Op::new(opcode, Type::VOID), fields);
        Ok((
            op.with_type(
                typing::check_operation(module, op, &types, self.body.open_operands())
                    .or_else(invalid)?,
            ),
            written,
        ))
    }

    #[inline]
    fn cast(&mut self, fields: &mut Fields) -> Decoded<Made> {
        let (from, to) = (
            self.push_any(fields)?,
            self.tables.types.of_value(fields.take()?)?,
        );
        let op = flagged(
            Op::new(fields.among(&CASTS, "a cast is unknown")?, to.ty),
            fields,
        );
        let Some(integers) = detour(self.module, op, from.ty) else {
            return Ok((op, to.written));
        };
        self.push_step(Op::new(Opcode::PtrToInt, integers));
        Ok((Op::new(Opcode::IntToPtr, to.ty), to.written))
    }

    #[inline]
    fn gep(&mut self, code: u32, fields: &mut Fields) -> Decoded<Made> {
        let (module, types) = (self.module, &self.tables.types);
        let flags = if code == inst::GEP {
            fields.take()?
        } else {
            (code == inst::OLD_INBOUNDS_GEP).into()
        };
        let source = if code == inst::GEP {
            Some(types.get(fields.take()?)?)
        } else {
            None
        };
        let base = self.push_any(fields)?;
        let source = source.map_or_else(|| types.pointee(base.written), Ok)?;
        let mut ty = base.ty;
        while !fields.is_empty() {
            ty = typing::gep_type(module, ty, [self.push_any(fields)?.ty]);
        }
        let mut written = Written::UNKNOWN;
        if types.has_typed_pointers {
            let field = |&index| {
                module
                    .as_splat_int(index)
                    .and_then(|field| field.to_u64())
                    .unwrap_or(0)
            };
            let path = self.body.open_operands().iter().skip(2).map(field);
            written = path
                .fold(source.written, |whole, field| types.member(whole, field))
                .pointer();
        }
        Ok((
            Op::gep(source.ty, ty, decode_flags(Opcode::Gep, flags)),
            written,
        ))
    }

    #[inline]
    fn phi(&mut self, fields: &mut Fields) -> Decoded<Made> {
        let typed = self.tables.types.of_value(fields.take()?)?;
        let (pairs, flags) = fields.0.as_chunks();
        for &[value, block] in pairs {
            let id = self.absolute(if self.tables.version == 0 {
                value
            } else {
                decode_signed(value) as u64
            });
            self.push_numbered(id, typed)?;
            self.push_block(block)?;
        }
        Ok((
            flagged(Op::new(Opcode::Phi, typed.ty), &mut Fields(flags)),
            typed.written,
        ))
    }

    #[inline]
    fn branch(&mut self, fields: &mut Fields) -> Decoded<Made> {
        match *fields.0 {
            [target] => self.push_block(target).map(|()| without_result(Opcode::Br)),
            [if_true, if_false, condition] => {
                self.push_numbered(self.absolute(condition), Typed::plain(Type::I1))?;
                self.push_block(if_true)?;
                self.push_block(if_false)
                    .map(|()| without_result(Opcode::CondBr))
            }
            _ => invalid("a branch is malformed"),
        }
    }

    fn switch(&mut self, fields: &mut Fields) -> Decoded<Made> {
        let has_ranges = fields
            .0
            .first()
            .is_some_and(|first| first >> 16 == mark::SWITCH_WITH_RANGES);
        fields.several(has_ranges.into())?;
        let typed = self.tables.types.of_value(fields.take()?)?;
        self.push_implied(fields, typed)?;
        self.push_block(fields.take()?)?;
        if has_ranges {
            (0..fields.take()?).try_for_each(|_| self.case_ranges(typed.ty, fields))?;
        }
        while let Some(case) = fields.optional() {
            self.push_numbered(case as u32, typed)?;
            self.push_block(fields.take()?)?;
        }
        Ok(without_result(Opcode::Switch))
    }

    /// The cases that lead to one block, which LLVM 3.2 and 3.3 wrote as ranges of numbers.
    fn case_ranges(&mut self, ty: Type, fields: &mut Fields) -> Decoded<()> {
        let width = ty
            .int_width()
            .or_invalid("a switch is on something other than an integer")?;
        let bound = |fields: &mut Fields| -> Decoded<BigInt> {
            let count = if width > 64 { fields.take()? } else { 1 };
            Ok(wide_integer(fields.several(count)?))
        };
        let mut cases = Vec::new();
        for _ in 0..fields.take()? {
            let (is_single, low) = (fields.take()? != 0, bound(fields)?);
            let steps = if is_single {
                Ok(0)
            } else {
                u64::try_from(bound(fields)? - &low)
            };
            let steps = steps
                .ok()
                .filter(|&steps| steps < limits::EXPANDED_ELEMENTS)
                .or_invalid("a range of cases is too long")?;
            for step in 0..=steps {
                cases.push(integer(self.module, ty, &(&low + step))?);
            }
        }
        let target = fields.take()?;
        cases.into_iter().try_for_each(|case| {
            self.body.push_operand(case);
            self.push_block(target)
        })
    }

    fn exception(&mut self, code: u32, fields: &mut Fields) -> Decoded<Made> {
        match code {
            inst::RESUME => {
                return self
                    .push_any(fields)
                    .map(|_| without_result(Opcode::Resume));
            }
            inst::LANDING_PAD | inst::OLD_LANDING_PAD => return self.landing_pad(code, fields),
            _ => self.push_implied(fields, Typed::plain(Type::TOKEN))?,
        };
        let op = match (code, fields.0) {
            (inst::CATCH_RET, [_]) => Op::new(Opcode::CatchRet, Type::VOID),
            (inst::CLEANUP_RET, [] | [_]) => Op::new(Opcode::CleanupRet, Type::VOID),
            (inst::CATCH_SWITCH, [handlers, blocks @ ..])
                if (blocks.len() as u64).wrapping_sub(*handlers) <= 1 =>
            {
                Op::catch_switch(blocks.len() as u64 > fields.take()?)
            }
            (inst::CATCH_PAD | inst::CLEANUP_PAD, _) => {
                (0..fields.take()?).try_for_each(|_| self.push_any(fields).map(drop))?;
                let opcode = if code == inst::CATCH_PAD {
                    Opcode::CatchPad
                } else {
                    Opcode::CleanupPad
                };
                return Ok((Op::new(opcode, Type::TOKEN), Written::UNKNOWN));
            }
            _ => return invalid("an instruction that handles exceptions is malformed"),
        };
        fields
            .0
            .iter()
            .try_for_each(|&block| self.push_block(block))?;
        Ok((op, Written::UNKNOWN))
    }

    fn landing_pad(&mut self, code: u32, fields: &mut Fields) -> Decoded<Made> {
        let typed = self.tables.types.of_value(fields.take()?)?;
        if code == inst::OLD_LANDING_PAD {
            let personality = self.any(fields)?.value;
            let agrees = personality.is_constant()
                && *self.personality.get_or_insert(personality) == personality;
            require(agrees, "the landing pads have different personalities")?;
        }
        let cleanup = fields.take()? != 0;
        for _ in 0..fields.take()? {
            let is_filter = fields.take()? != 0;
            require(
                self.push_any(fields)?.ty.is_array() == is_filter,
                "a filter takes an array, and a catch anything else",
            )?;
        }
        Ok((Op::landing_pad(typed.ty, cleanup), typed.written))
    }
}
