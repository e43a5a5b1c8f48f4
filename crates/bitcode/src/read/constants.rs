//! A block of constants. Those made of others are built when it ends, since they may refer ahead.

use num_bigint::{BigInt, BigUint};
use planish_ir::{
    ConstExpr, Constant, Flags, FloatKind, FloatPredicate, InlineAsm, IntPredicate, Module, Op,
    Opcode, Type, Value, limits, low_bits, typing,
};
use smallvec::SmallVec;

use super::attributes::range;
use super::scope::{Loader, Operand};
use super::stream::{Block, Decoded, Fields, OrInvalid, invalid, require, text};
use super::types::{Typed, integer_type};
use crate::format::codes::constant;
use crate::format::decode_signed;
use crate::format::words::{CASTS, FIRST_INT_PREDICATE, binary_opcode, decode_flags};

type Ids = SmallVec<[u64; 4]>;

#[derive(Clone, Copy)]
enum Form {
    Aggregate,
    Expression(Op, Option<(i64, i64)>),
    BlockAddress(u64),
    DsoLocalEquivalent,
    NoCfi,
    PtrAuth,
}

/// A constant that waits for its operands. Until then its value is pending, with the index of this.
pub(super) struct Recipe {
    id: usize,
    form: Form,
    operands: Ids,
    /// How many operands are known to be built.
    ready: usize,
    started: bool,
}

const WRONG_TYPE: &str = "a constant does not suit its type";

/// The unsigned number with these words, each of which has its sign in the lowest bit.
pub(super) fn wide_integer(words: &[u64]) -> BigInt {
    let bytes: Vec<u8> = words
        .iter()
        .flat_map(|&word| decode_signed(word).to_le_bytes())
        .collect();
    BigUint::from_bytes_le(&bytes).into()
}

/// `value` wrapped to an integer type.
pub(super) fn integer(module: &Module, ty: Type, value: &BigInt) -> Decoded<Value> {
    let constant = module.big_int(ty, value);
    match module.as_big_int(module.unsplat(constant)) {
        Some(wrapped) if wrapped.bits() > limits::CONSTANT_BITS => invalid(format!(
            "an integer constant has at most {} bits",
            limits::CONSTANT_BITS
        )),
        _ => Ok(constant),
    }
}

/// An `icmp` or an `fcmp` that gives a `ty`.
#[inline]
pub(super) fn comparison(predicate: u64, ty: Type) -> Decoded<Op> {
    match predicate.checked_sub(FIRST_INT_PREDICATE) {
        Some(index) => IntPredicate::ALL
            .get(index as usize)
            .map(|&predicate| Op::icmp(predicate, ty)),
        None => FloatPredicate::ALL
            .get(predicate as usize)
            .map(|&predicate| Op::fcmp(predicate, ty)),
    }
    .or_invalid("a predicate is unknown")
}

/// A binary operation on `ty`, from its number and its flags.
#[inline(always)]
pub(super) fn binary(module: &Module, ty: Type, code: u64, flags: u64) -> Decoded<Op> {
    let opcode = binary_opcode(code, !ty.is_int() && module.scalar_type(ty).is_float());
    let opcode = opcode.or_invalid("a binary operation is unknown")?;
    Ok(Op::new(opcode, ty).with_flags(decode_flags(opcode, flags)))
}

/// The integers that a bitcast between address spaces, which LLVM 3.3 allowed, goes through today.
#[inline]
pub(super) fn detour(module: &Module, op: Op, from: Type) -> Option<Type> {
    let [from, to] = (op.opcode == Opcode::Bitcast && from != op.ty)
        .then(|| [from, op.ty].map(|ty| module.scalar_type(ty)))?;
    (from.is_pointer() && to.is_pointer() && from != to)
        .then(|| module.with_element(op.ty, Type::I64))
}

impl Loader<'_> {
    pub(super) fn constants(&mut self, mut block: Block) -> Decoded<()> {
        let mut record = std::mem::take(&mut self.scope.record);
        let (mut typed, mut recipes) = (Typed::plain(Type::I32), Vec::new());
        while let Some(code) = block.next_record(&mut record)? {
            let mut fields = Fields(&record);
            if code == constant::SET_TYPE {
                typed = self.tables.types.of_value(fields.take()?)?;
                continue;
            }
            let value = match self.leaf(code, typed.ty, fields)? {
                Some(value) => value,
                None => {
                    let (form, operands) = self.recipe(code, typed.ty, fields)?;
                    recipes.push(Recipe {
                        id: self.scope.values.len(),
                        form,
                        operands,
                        ready: 0,
                        started: false,
                    });
                    Value::pending(recipes.len() as u32 - 1)
                }
            };
            self.scope.define(value, typed);
        }
        self.scope.record = record;
        self.build_all(&mut recipes)
    }

    /// A constant that refers to no other; `None` for other records.
    #[inline]
    fn leaf(&self, code: u32, ty: Type, mut fields: Fields) -> Decoded<Option<Value>> {
        let module = self.module;
        let of_integers = || require(module.scalar_type(ty).is_int(), WRONG_TYPE);
        Ok(Some(match code {
            constant::INTEGER => of_integers()
                .and(fields.take())
                .map(|bits| module.int(ty, decode_signed(bits)))?,
            constant::NULL => require(ty != Type::X86_AMX, WRONG_TYPE).map(|()| module.zero(ty))?,
            constant::UNDEF => Value::undef(ty),
            constant::POISON => Value::poison(ty),
            constant::WIDE_INTEGER => {
                of_integers().and_then(|()| integer(module, ty, &wide_integer(fields.0)))?
            }
            constant::FLOAT => {
                let kind = module.scalar_type(ty).float_kind().or_invalid(WRONG_TYPE)?;
                let (first, second) = (u128::from(fields.take()?), u128::from(fields.or_zero()));
                let bits = if kind == FloatKind::X86Fp80 {
                    first << 16 | second & 0xffff
                } else {
                    second << 64 | first
                };
                module.float(ty, bits & low_bits(kind.bits()))
            }
            constant::STRING | constant::C_STRING => {
                let mut bytes = text(fields.0);
                bytes.extend((code == constant::C_STRING).then_some(0));
                Some(module.bytes(&bytes))
                    .filter(|&bytes| module.constant_type(bytes) == ty)
                    .or_invalid(WRONG_TYPE)?
            }
            constant::DATA => self.data(ty, fields.0)?,
            constant::ASSEMBLY
            | constant::ASSEMBLY_13
            | constant::ASSEMBLY_12
            | constant::ASSEMBLY_3 => {
                require(ty.is_pointer(), WRONG_TYPE)?;
                fields.several((code == constant::ASSEMBLY).into())?;
                self.assembly(ty, fields)?
            }
            _ => return Ok(None),
        }))
    }

    fn data(&self, ty: Type, elements: &[u64]) -> Decoded<Value> {
        let module = self.module;
        let fits = |element: &Type| {
            !ty.is_struct()
                && module.member_count(ty) == Some(elements.len() as u64)
                && (element.is_int() || element.is_float())
        };
        let element = module
            .member_type(ty, 0)
            .filter(fits)
            .or_invalid(WRONG_TYPE)?;
        let member = |&bits: &u64| match element.float_kind() {
            Some(kind) => module.float(element, u128::from(bits) & low_bits(kind.bits())),
            None => module.int(element, bits as i64),
        };
        Ok(module.aggregate(ty, &elements.iter().map(member).collect::<Vec<_>>()))
    }

    fn assembly(&self, ty: Type, mut fields: Fields) -> Decoded<Value> {
        let bits = fields.take()?;
        let mut string = || {
            fields
                .take()
                .and_then(|length| fields.several(length))
                .map(text)
        };
        let (mut code, constraints) = (string()?, self.module.symbol(string()?));
        // Old releases of clang wrote this comment with a sign that AArch64 assembly has no use
        // for.
        if code.starts_with(b"mov\tfp, fp\t\t# marker for objc_retainAutoreleaseReturnValue") {
            code["mov\tfp, fp\t\t".len()] = b';';
        }
        let code = self.module.symbol(code);
        let [side_effects, align_stack, intel_dialect, can_unwind] =
            [1, 2, 4, 8].map(|bit| bits & bit != 0);
        let asm = InlineAsm {
            code,
            constraints,
            side_effects,
            align_stack,
            intel_dialect,
            can_unwind,
        };
        Ok(self.module.constant(ty, Constant::InlineAsm(Box::new(asm))))
    }

    fn recipe(&self, code: u32, ty: Type, fields: Fields) -> Decoded<(Form, Ids)> {
        let ids = Ids::from_slice;
        let operation = |opcode| Form::Expression(Op::new(opcode, ty), None);
        Ok(match (code, fields.0) {
            (constant::AGGREGATE, members) => (Form::Aggregate, ids(members)),
            (constant::BINARY, &[opcode, lhs, rhs, ref flags @ ..]) => {
                let op = binary(self.module, ty, opcode, flags.first().copied().unwrap_or(0))?;
                (
                    Form::Expression(op.with_flags(op.flags - Flags::FAST), None),
                    ids(&[lhs, rhs]),
                )
            }
            (constant::CAST, &[opcode, _, value, ..]) => (
                operation(*CASTS.get(opcode as usize).or_invalid("a cast is unknown")?),
                ids(&[value]),
            ),
            (
                constant::GEP
                | constant::INRANGE_GEP
                | constant::GEP_18
                | constant::INBOUNDS_GEP_18
                | constant::INRANGE_GEP_18,
                _,
            ) => self.gep_recipe(code, ty, fields)?,
            (constant::NEGATE, &[_, value]) => (operation(Opcode::FNeg), ids(&[value])),
            (constant::SELECT, operands) => (operation(Opcode::Select), ids(operands)),
            (constant::EXTRACT_ELEMENT, &[_, vector, .., index]) => {
                (operation(Opcode::ExtractElement), ids(&[vector, index]))
            }
            (constant::INSERT_ELEMENT, &[vector, element, .., index]) => (
                operation(Opcode::InsertElement),
                ids(&[vector, element, index]),
            ),
            (constant::SHUFFLE, operands) | (constant::RESIZING_SHUFFLE, [_, operands @ ..]) => {
                (operation(Opcode::ShuffleVector), ids(operands))
            }
            (constant::COMPARE, &[_, lhs, rhs, predicate]) => (
                Form::Expression(comparison(predicate, ty)?, None),
                ids(&[lhs, rhs]),
            ),
            (constant::BLOCK_ADDRESS, &[_, function, block]) => {
                (Form::BlockAddress(block), ids(&[function]))
            }
            (constant::DSO_LOCAL_EQUIVALENT, &[_, function]) => {
                (Form::DsoLocalEquivalent, ids(&[function]))
            }
            (constant::NO_CFI, &[_, function]) => (Form::NoCfi, ids(&[function])),
            (
                constant::PTRAUTH | constant::PTRAUTH_21,
                operands @ ([_, _, _, _] | [_, _, _, _, _]),
            ) => (Form::PtrAuth, ids(operands)),
            _ => {
                return invalid(format!(
                    "a constant has a malformed or unknown record, of kind {code}"
                ));
            }
        })
    }

    fn gep_recipe(&self, code: u32, ty: Type, mut fields: Fields) -> Decoded<(Form, Ids)> {
        let (module, types) = (self.module, &self.tables.types);
        let is_oldest = matches!(code, constant::GEP_18 | constant::INBOUNDS_GEP_18);
        let source = match fields.0 {
            [base, ..] if is_oldest && fields.0.len().is_multiple_of(2) => {
                types.pointee(types.get(*base)?.written)?
            }
            _ => types.get(fields.take()?)?,
        };
        let flags = match code {
            _ if is_oldest => (code == constant::INBOUNDS_GEP_18).into(),
            // The rest marks an index as in range. Dropping the mark is sound.
            constant::INRANGE_GEP_18 => fields.take()? & 1,
            _ => fields.take()?,
        };
        let mut in_range = None;
        if code == constant::INRANGE_GEP {
            let [start, end] = range(module, integer_type(fields.take()?)?, &mut fields)?
                .map(|bound| module.as_i64(bound));
            in_range = start.zip(end).filter(|(start, end)| start < end);
        }
        let op = Op::gep(source.ty, ty, decode_flags(Opcode::Gep, flags));
        Ok((
            Form::Expression(op, in_range),
            fields.0.iter().skip(1).step_by(2).copied().collect(),
        ))
    }

    /// Builds each recipe after those that it refers to.
    fn build_all(&mut self, recipes: &mut [Recipe]) -> Decoded<()> {
        let mut path = SmallVec::<[usize; 8]>::new();
        for root in 0..recipes.len() {
            path.extend((!recipes[root].started).then_some(root));
            while let Some(&index) = path.last() {
                let recipe = &mut recipes[index];
                recipe.started = true;
                let Some(&next) = recipe.operands.get(recipe.ready) else {
                    self.build(recipe)?;
                    path.pop();
                    continue;
                };
                recipe.ready += 1;
                if let Some(waiting) = self.scope.operand(next)?.value.as_pending() {
                    require(
                        !recipes[waiting as usize].started,
                        "a constant contains itself",
                    )?;
                    path.push(waiting as usize);
                }
            }
        }
        Ok(())
    }

    fn build(&mut self, recipe: &Recipe) -> Decoded<()> {
        let (module, ty) = (self.module, self.scope.values[recipe.id].ty);
        let parts = recipe
            .operands
            .iter()
            .map(|&id| self.scope.values[id as usize]);
        let values: SmallVec<[Value; 8]> = parts.clone().map(|part| part.value).collect();
        let types: SmallVec<[Type; 8]> = parts.clone().map(|part| part.ty).collect();
        let bulk = Operand::bulk_of(parts)?;
        require(
            values.iter().all(|&value| value.is_constant()),
            "a constant refers to a local value",
        )?;
        require(
            values
                .iter()
                .all(|&value| module.as_inline_asm(value).is_none()),
            "inline assembly can only be called",
        )?;
        let global = || {
            values[0]
                .as_global()
                .or_invalid("a constant needs a global, and has something else")
        };
        let value = match recipe.form {
            Form::Aggregate => {
                let fits = |(index, &member): (usize, &Type)| {
                    module.member_type(ty, index as u64) == Some(member)
                };
                require(
                    module.member_count(ty) == Some(types.len() as u64)
                        && types.iter().enumerate().all(fits),
                    WRONG_TYPE,
                )?;
                module.aggregate(ty, &values)
            }
            Form::Expression(op, in_range) => expression(module, op, &types, &values, in_range)?,
            Form::BlockAddress(block) => {
                let (function, slot) = (global()?, block.min(u32::MAX.into()) as u32);
                self.scope.findings.addressed_blocks.push((function, slot));
                module.constant(types[0], Constant::BlockAddress { function, slot })
            }
            Form::DsoLocalEquivalent => {
                module.constant(types[0], Constant::DsoLocalEquivalent(global()?.into()))
            }
            Form::NoCfi => module.constant(types[0], Constant::NoCfi(global()?.into())),
            Form::PtrAuth => {
                let part = |index| values.get(index).copied().unwrap_or(module.zero(Type::PTR));
                module.constant(types[0], Constant::PtrAuth(std::array::from_fn(part)))
            }
        };
        require(module.constant_type(value) == ty, WRONG_TYPE)?;
        let operand = &mut self.scope.values[recipe.id];
        (operand.value, operand.bulk) = (value, bulk);
        Ok(())
    }
}

fn expression(
    module: &Module,
    op: Op,
    types: &[Type],
    operands: &[Value],
    in_range: Option<(i64, i64)>,
) -> Decoded<Value> {
    if let Some(integers) = types.first().and_then(|&from| detour(module, op, from)) {
        let address = expression(
            module,
            Op::new(Opcode::PtrToInt, integers),
            types,
            operands,
            None,
        )?;
        return expression(
            module,
            Op::new(Opcode::IntToPtr, op.ty),
            &[integers],
            &[address],
            None,
        );
    }
    require(
        typing::check_operation(module, op, types, operands).or_else(invalid)? == op.ty,
        WRONG_TYPE,
    )?;
    Ok(match in_range {
        Some(_) => module.constant(
            op.ty,
            Constant::Expr(Box::new(ConstExpr {
                op,
                operands: operands.into(),
                in_range,
            })),
        ),
        None => planish_fold::written_expression(module, op, operands),
    })
}

/// How large a constant is when it is spelled out.
#[derive(Clone, Copy, Default)]
pub(super) struct Bulk {
    depth: u16,
    /// About how many parts it has, as the high half of an `f32`.
    parts: u16,
}

impl Operand {
    /// The bulk of a constant made of `parts`. A file can share parts, so a short one could
    /// describe a constant that no walk would get through.
    fn bulk_of(parts: impl Iterator<Item = Operand>) -> Decoded<Bulk> {
        let add = |(depth, count): (u16, f64),
                   Bulk {
                       depth: part_depth,
                       parts,
                   }| {
            (
                depth.max(part_depth),
                count + 1.0 + f64::from(f32::from_bits(u32::from(parts) << 16)),
            )
        };
        let (depth, count) = parts.map(|part| part.bulk).fold((0, 0.0), add);
        if u32::from(depth) >= limits::NESTING {
            return invalid(format!("constants nest more than {} deep", limits::NESTING));
        }
        if count > f64::from(limits::CONSTANT_PARTS) {
            return invalid(format!(
                "a constant has more than {} parts",
                limits::CONSTANT_PARTS
            ));
        }
        Ok(Bulk {
            depth: depth + 1,
            parts: ((count as f32).to_bits() >> 16) as u16,
        })
    }
}
