//! Defines constants. Only initialisers still have expressions, which become `OpSpecConstantOp`.

use planish_ir::{ConstExpr, Constant, Flags, Opcode, Type, Value, ValueKind};
use planish_pointee::{Shape, Typed, takes_any_type};
use smallvec::SmallVec;
use spirv::{Decoration, Op};

use super::{Assembler, Defined};
use crate::builtins::{Handle, function_behind};
use crate::grammar;

/// Whether the driver computes any part of a constant.
fn is_deferred(module: &planish_ir::Module, value: Value) -> bool {
    value.as_global().is_some()
        || module.as_constant(value).is_some_and(|constant| {
            matches!(constant, Constant::Expr(_))
                || constant
                    .operands()
                    .iter()
                    .any(|&part| is_deferred(module, part))
        })
}

impl Assembler<'_> {
    /// A constant that an instruction uses.
    pub(super) fn operand(&mut self, value: Value, typed: Typed) -> Defined {
        let ty = self.value_type(typed)?;
        if value.is_undef_or_poison() {
            self.intern(Op::Undef, Some(ty), &[])
        } else {
            self.constant(value, typed)
        }
    }

    /// A constant that is no pointer.
    pub(super) fn number(&mut self, value: Value) -> Defined {
        self.constant(value, Typed::new(self.module.constant_type(value)))
    }

    /// A constant with this type, cast if it is a pointer to something else. What is undefined is
    /// zero.
    pub(super) fn constant(&mut self, value: Value, typed: Typed) -> Defined {
        if let Some(&id) = self.constants.get(&(value, typed)) {
            return Ok(id);
        }
        let (module, ty) = (self.module, self.ty(typed)?);
        let id = match (value.kind(), module.as_constant(value)) {
            _ if takes_any_type(value) => self.null(typed, ty)?,
            _ if module.constant_type(value).is_pointer() => self.pointer(value, typed, ty)?,
            _ if value == Value::TRUE => self.intern(Op::ConstantTrue, Some(ty), &[])?,
            _ if value == Value::FALSE => self.intern(Op::ConstantFalse, Some(ty), &[])?,
            (_, Some(Constant::Expr(expr))) => self.expression(expr, ty)?,
            (ValueKind::SmallInt(_), _) | (_, Some(Constant::Int(_) | Constant::Float(_))) => self
                .define(
                    Op::Constant,
                    Some(ty),
                    &self.number_words(value).expect("a number"),
                )?,
            _ => self.composite(value, ty)?,
        };
        self.constants.insert((value, typed), id);
        Ok(id)
    }

    fn null(&mut self, typed: Typed, ty: u32) -> Defined {
        let has_null = !matches!(
            Handle::of(self.module, typed),
            Some(
                Handle::Image(_)
                    | Handle::SampledImage(_)
                    | Handle::Pipe(_)
                    | Handle::Plain(Op::TypeSampler | Op::TypePipeStorage)
            )
        );
        self.intern(
            if has_null {
                Op::ConstantNull
            } else {
                Op::Undef
            },
            Some(ty),
            &[],
        )
    }

    fn number_words(&self, value: Value) -> Option<SmallVec<[u32; 2]>> {
        let bits = self
            .module
            .as_float(value)
            .map(|bits| bits as u64)
            .or(self.module.as_u64(value))?;
        let count = self
            .module
            .bit_size(self.module.constant_type(value))
            .div_ceil(32);
        Some(
            [bits as u32, (bits >> 32) as u32]
                .into_iter()
                .take(count as usize)
                .collect(),
        )
    }

    fn composite(&mut self, value: Value, ty: u32) -> Defined {
        let (module, whole) = (self.module, self.module.constant_type(value));
        let member = |index| {
            let member = module
                .member(value, index)
                .ok_or("SPIR-V has no such constant")?;
            let typed = self.context.pointees.member(module, whole, index);
            let id = self.constant(member, typed)?;
            if !self.variables.contains_key(&id) {
                return Ok(id);
            }
            // A variable is no constant, but what is computed from its address is.
            let (ty, zero) = (self.ty(typed)?, self.number(module.zero(Type::I32))?);
            self.computed(Op::InBoundsPtrAccessChain, ty, &[id, zero])
        };
        let count = module
            .member_count(whole)
            .ok_or("SPIR-V has no such constant")?;
        let members = (0..count).map(member).collect::<Result<Vec<_>, _>>()?;
        self.define(
            if is_deferred(module, value) {
                Op::SpecConstantComposite
            } else {
                Op::ConstantComposite
            },
            Some(ty),
            &members,
        )
    }

    fn computed(&mut self, op: Op, ty: u32, operands: &[u32]) -> Defined {
        self.intern(
            Op::SpecConstantOp,
            Some(ty),
            &[&[op as u32], operands].concat(),
        )
    }

    /// A pointer of the type `from`, as one of the type with the id `to`.
    fn cast(&mut self, pointer: u32, from: Typed, to: u32) -> Defined {
        if self.ty(from)? == to {
            Ok(pointer)
        } else {
            self.computed(Op::Bitcast, to, &[pointer])
        }
    }

    fn pointer(&mut self, value: Value, typed: Typed, ty: u32) -> Defined {
        let module = self.module;
        let Shape::Pointer { space, pointee } = typed.shape() else {
            unreachable!("a pointer has a pointer's type")
        };
        if let Some(function) = function_behind(module, value) {
            // The struct of a block names its function, but clang always calls that directly.
            return match module
                .global_name(function)
                .windows(12)
                .any(|part| part == b"block_invoke")
            {
                true => self.null(typed, ty),
                false => Err(format!(
                    "OpenCL has no function pointers, and this is one to @{}",
                    module.display_name(function)
                )),
            };
        }
        if let Some(global) = value.as_global() {
            if let planish_ir::GlobalKind::Alias(aliasee) = module.global(global).kind {
                return self.constant(aliasee, typed);
            }
            let (mut pointer, own) = (
                self.variable(global)?,
                self.context.pointees.of_constant(module, value),
            );
            if self.context.target.storage_class(space) == Some(spirv::StorageClass::Generic) {
                let generic = self.ty(own)?;
                pointer = self.computed(Op::PtrCastToGeneric, generic, &[pointer])?;
            }
            return self.cast(pointer, own, ty);
        }
        let expr = module
            .as_expression(value)
            .ok_or("SPIR-V has no such pointer constant")?;
        let base = expr.operands[0];
        match (expr.op.opcode, module.constant_type(base).address_space()) {
            (Opcode::Gep, _) => {
                let offset = module
                    .constant_offset(expr.op.source_type(), &expr.operands[1..])
                    .ok_or("an index is not known")?;
                let bytes = Typed::BYTE.pointer(space);
                let operands = [
                    self.constant(base, bytes)?,
                    self.number(module.int(self.context.target.size, offset))?,
                ];
                let op = if expr.op.flags.contains(Flags::INBOUNDS) {
                    Op::InBoundsPtrAccessChain
                } else {
                    Op::PtrAccessChain
                };
                let bytes_id = self.ty(bytes)?;
                let address = self.computed(op, bytes_id, &operands)?;
                self.cast(address, bytes, ty)
            }
            (_, Some(_)) if module.is_zero(base) => self.null(typed, ty),
            (_, Some(from)) => {
                let pointer = self.constant(base, pointee.pointer(from))?;
                if let Some(op) = self.context.target.space_cast(from, space) {
                    return self.computed(op, ty, &[pointer]);
                }
                let size = self.ty(Typed::new(self.context.target.size))?;
                let address = self.computed(Op::ConvertPtrToU, size, &[pointer])?;
                self.computed(Op::ConvertUToPtr, ty, &[address])
            }
            _ => self.expression(expr, ty),
        }
    }

    fn expression(&mut self, expr: &ConstExpr, ty: u32) -> Defined {
        let module = self.module;
        let mut is_plain = |ty: Type| !ty.is_vector() && self.legality.is_storable(module, ty);
        let opcode = expr.op.opcode;
        let is_arithmetic =
            opcode.is_binary() || (opcode.is_cast() && opcode != Opcode::AddrSpaceCast);
        if !is_arithmetic
            || !expr
                .operands
                .iter()
                .all(|&it| is_plain(module.constant_type(it)))
        {
            return Err(format!(
                "SPIR-V has no constant '{}' of this type",
                expr.op.opcode.name()
            ));
        }
        let operands = expr
            .operands
            .iter()
            .map(|&it| self.constant(it, self.context.pointees.of_constant(module, it)));
        let operands = operands.collect::<Result<Vec<_>, _>>()?;
        self.computed(grammar::equivalent(expr.op.opcode), ty, &operands)
    }

    /// `bits` are those of `CLK_NORMALIZED_COORDS_`, `CLK_ADDRESS_` and `CLK_FILTER_`.
    pub(super) fn sampler(&mut self, bits: u32) -> Defined {
        let ty = self.ty(Typed::new(
            Handle::type_named(self.module, "sampler").expect("a handle"),
        ))?;
        let addressing = spirv::SamplerAddressingMode::from_u32(bits >> 1 & 7)
            .ok_or("the sampler has no valid addressing mode")?;
        self.intern(
            Op::ConstantSampler,
            Some(ty),
            &[addressing as u32, bits & 1, bits >> 5 & 1],
        )
    }

    pub(super) fn specialized(&mut self, number: u32, default: Value) -> Defined {
        if let Some(&id) = self.specialized.get(&(number, default)) {
            return Ok(id);
        }
        let words = self
            .number_words(default)
            .ok_or("its default must be a constant number")?;
        let ty = Some(self.value_type(Typed::new(self.module.constant_type(default)))?);
        let id = match default {
            Value::TRUE => self.define(Op::SpecConstantTrue, ty, &[]),
            Value::FALSE => self.define(Op::SpecConstantFalse, ty, &[]),
            _ => self.define(Op::SpecConstant, ty, &words),
        }?;
        self.specialized.insert((number, default), id);
        self.decorate(id, Decoration::SpecId, &[number])
            .map(|()| id)
    }
}
