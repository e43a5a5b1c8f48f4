//! Constants.

use planish_ir::{ConstExpr, Constant, Op, Opcode, Type, Value, ValueKind, limits};

use super::{Retyper, is_redeclared};
use crate::instructions::older_operation;
use crate::{Expressed, needs, refuse};

impl Retyper<'_> {
    /// What a constant becomes, and its new type.
    pub(super) fn constant(&mut self, value: Value) -> Expressed<(Value, Type)> {
        if value.as_small_int().is_some() {
            return Ok((value, self.module.constant_type(value)));
        }
        if let Some(&known) = self.memory.constants.get(&value) {
            return Ok(known);
        }
        let new = self.convert(value)?;
        self.memory.constants.insert(value, new);
        Ok(new)
    }

    /// What a constant becomes where it must have the new type `wanted`.
    pub(super) fn constant_as(&mut self, value: Value, wanted: Type) -> Expressed<Value> {
        let (module, (new, ty)) = (self.module, self.constant(value)?);
        Ok(match (value.kind(), module.as_constant(value)) {
            _ if ty == wanted => new,
            (ValueKind::Zero(_), _) => module.zero(wanted),
            (ValueKind::Undef(_), _) => Value::undef(wanted),
            (ValueKind::Poison(_), _) => Value::poison(wanted),
            (_, Some(Constant::Aggregate(members))) => self.aggregate(wanted, members)?,
            _ => module.expression(Op::new(Opcode::Bitcast, wanted), &[new]),
        })
    }

    fn aggregate(&mut self, ty: Type, members: &[Value]) -> Expressed<Value> {
        let member = |(index, &member)| {
            self.new_member(ty, index)
                .and_then(|wanted| self.constant_as(member, wanted))
        };
        let members: Box<[Value]> = (0..).zip(members).map(member).collect::<Expressed<_>>()?;
        Ok(self.module.constant(ty, Constant::Aggregate(members)))
    }

    fn convert(&mut self, value: Value) -> Expressed<(Value, Type)> {
        let (module, release) = (self.module, self.target.release);
        if let Some(id) = value.as_global() {
            if self.target.pointees.is_some() && is_redeclared(module, id) {
                return refuse(format_args!(
                    "the address of '@{}'",
                    module.display_name(id)
                ));
            }
            return self
                .value_type(id)
                .map(|held| (value, self.pointer(held, module.global(id).address_space)));
        }
        let ty = self.ty(module.constant_type(value))?;
        let new = match (value.kind(), module.as_constant(value)) {
            (ValueKind::Zero(_), _) => module.zero(ty),
            (ValueKind::Undef(_), _) => Value::undef(ty),
            (ValueKind::Poison(_), _) => Value::poison(ty),
            (_, Some(Constant::Aggregate(members))) => self.aggregate(ty, members)?,
            (_, Some(&Constant::Splat(lane))) => self.splat(ty, lane)?,
            (_, Some(Constant::Expr(expr))) => return self.expression(expr),
            (
                _,
                Some(constant @ &(Constant::DsoLocalEquivalent(global) | Constant::NoCfi(global))),
            ) => {
                let (since, word) = if matches!(constant, Constant::NoCfi(_)) {
                    (14, "'no_cfi'")
                } else {
                    (13, "'dso_local_equivalent'")
                };
                let ty = needs(release, since, word)
                    .and_then(|()| self.constant(global))?
                    .1;
                return Ok((module.constant(ty, constant.clone()), ty));
            }
            (_, Some(Constant::PtrAuth(parts))) => {
                needs(
                    release,
                    if module.is_zero(parts[4]) { 19 } else { 22 },
                    "this 'ptrauth' constant",
                )?;
                let parts: Vec<Value> = parts
                    .iter()
                    .map(|&part| Ok(self.constant(part)?.0))
                    .collect::<Expressed<_>>()?;
                module.rebuild_constant(value, ty, &parts)
            }
            (_, Some(Constant::InlineAsm(asm))) if asm.can_unwind => {
                needs(release, 13, "assembly that can unwind").map(|()| value)?
            }
            (_, Some(&Constant::Metadata(md))) => {
                module.constant(ty, Constant::Metadata(self.metadata_operand(md)))
            }
            _ => value,
        };
        Ok((new, ty))
    }

    /// Before LLVM 19 a splat is spelled out.
    fn splat(&mut self, ty: Type, lane: Value) -> Expressed<Value> {
        let (module, lane) = (
            self.module,
            self.constant_as(lane, self.module.scalar_type(ty))?,
        );
        Ok(match module.fixed_lanes(ty) {
            _ if !self.target.release.predates(19) => module.constant(ty, Constant::Splat(lane)),
            Some(lanes) if lanes > limits::SPELLED_LANES => {
                return refuse(format_args!("a splat of {lanes} lanes"));
            }
            Some(lanes) => {
                module.constant(ty, Constant::Aggregate(vec![lane; lanes as usize].into()))
            }
            None => module.splat_expression(ty, lane),
        })
    }

    fn expression(&mut self, expr: &ConstExpr) -> Expressed<(Value, Type)> {
        let (module, release) = (self.module, self.target.release);
        let (mut op, mut operands) = (
            older_operation(module, release, expr.op),
            expr.operands.to_vec(),
        );
        if op.opcode == Opcode::Gep && self.target.layout.moves(op.source_type()) {
            let Some(offset) = module.constant_offset(op.source_type(), &operands[1..]) else {
                return refuse("a computed address in a type whose layout differs");
            };
            (op, operands) = (
                op.with_source_type(Type::I8),
                vec![operands[0], module.int(Type::I64, offset)],
            );
        }
        let mut types: Vec<Type> = operands
            .iter()
            .map(|&operand| Ok(self.constant(operand)?.1))
            .collect::<Expressed<_>>()?;
        op.ty = self.ty(op.ty)?;
        match op.opcode {
            Opcode::Gep => {
                let source = self.ty(op.source_type())?;
                (op, types[0]) = self.gep(
                    op.with_source_type(source),
                    module.constant_type(operands[0]),
                    &operands[1..],
                )?;
            }
            Opcode::AddrSpaceCast
                if let (Some((pointee, _)), Some(space)) =
                    (module.as_typed_pointer(types[0]), op.ty.address_space()) =>
            {
                op.ty = self.pointer(pointee, space)
            }
            Opcode::InsertElement | Opcode::ShuffleVector | Opcode::ExtractElement => {
                types = operands
                    .iter()
                    .map(|&operand| self.ty(module.constant_type(operand)))
                    .collect::<Expressed<_>>()?
            }
            _ => {}
        }
        let operands = operands
            .into_iter()
            .zip(types)
            .map(|(operand, ty)| self.constant_as(operand, ty))
            .collect::<Expressed<_>>()?;
        let in_range = expr.in_range.filter(|_| !release.predates(19));
        Ok((
            module.constant(
                op.ty,
                Constant::Expr(Box::new(ConstExpr {
                    op,
                    operands,
                    in_range,
                })),
            ),
            op.ty,
        ))
    }

    /// A GEP whose source has been converted, with the type of its result, and the type that its
    /// base needs.
    pub(super) fn gep(&mut self, op: Op, base: Type, indices: &[Value]) -> Expressed<(Op, Type)> {
        let module = self.module;
        let space = module.scalar_type(base).address_space().expect("a pointer");
        let mut reached = op.source_type();
        for &index in indices.iter().skip(1) {
            let field = module
                .as_u64(module.unsplat(index))
                .filter(|_| reached.is_struct());
            reached = self.new_member(reached, field.unwrap_or(0))?;
        }
        let [result, base] = [(op.ty, reached), (base, op.source_type())]
            .map(|(shape, pointee)| module.with_element(shape, self.pointer(pointee, space)));
        Ok((op.with_type(result), base))
    }
}
