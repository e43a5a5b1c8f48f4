//! Folds operations on the addresses of globals.

use planish_ir::{Flags, GlobalKind, Int, Linkage, Module, Op, Opcode, Type, Value, limits};

/// A constant pointer as a base that is no constant GEP, an offset in bytes, and the flags that
/// hold for the whole way.
pub fn constant_base(module: &Module, mut pointer: Value) -> (Value, i64, Flags) {
    let (mut offset, mut flags) = (0i64, Opcode::Gep.allowed_flags());
    while let Some(gep) = module
        .as_expression(pointer)
        .filter(|expr| expr.op.opcode == Opcode::Gep && expr.op.ty.is_pointer())
        && let Some(step) = module.constant_offset(gep.op.source_type(), &gep.operands[1..])
    {
        offset = module.wrap_offset(gep.op.ty, offset.wrapping_add(step));
        (pointer, flags) = (gep.operands[0], flags & gep.op.flags);
    }
    (pointer, offset, flags)
}

/// The size of the global that a base is, if it is sure to be one object of its own of that size.
fn object_size(module: &Module, base: Value) -> Option<u64> {
    let id = base.as_global()?;
    let global = module.global(id);
    match global.kind {
        _ if module.is_interposable(id) => None,
        GlobalKind::Variable(_) => module
            .fixed_alloc_size(global.value_type)
            .filter(|&size| size > 0),
        GlobalKind::Function(_) => Some(1),
        _ => None,
    }
}

/// Whether a constant pointer is in a global that is sure to have an address other than null.
pub fn is_non_null(module: &Module, pointer: Value) -> bool {
    let (base, _, flags) = constant_base(module, pointer);
    let present = base
        .as_global()
        .map(|id| module.global(id))
        .is_some_and(|global| {
            let is_object = matches!(
                global.kind,
                GlobalKind::Variable(_) | GlobalKind::Function(_)
            );
            let is_absolute = global
                .attachment(planish_ir::MdKind::ABSOLUTE_SYMBOL)
                .is_some();
            is_object
                && !is_absolute
                && global.linkage != Linkage::ExternWeak
                && global.address_space == 0
        });
    present && flags.intersects(Flags::INBOUNDS | Flags::NUW)
}

/// The canonical form is one `getelementptr i8` on a base that is not one.
pub(crate) fn fold_gep(module: &Module, op: Op, operands: &[Value]) -> Option<Value> {
    if operands.iter().any(|operand| operand.is_poison()) {
        return Some(Value::poison(op.ty));
    }
    (!module.is_scalable(op.source_type())).then_some(())?;
    let step = module.constant_offset(op.source_type(), &operands[1..]);
    let Some(step) = step.filter(|_| op.ty.is_pointer() && module.index_width(op.ty) <= 64) else {
        return expression(module, op, operands);
    };
    let (base, offset, inner_flags) = constant_base(module, operands[0]);
    let offset = module.wrap_offset(op.ty, offset.wrapping_add(step));
    if offset == 0 || base.is_undef() {
        return Some(base);
    }
    let mut flags = op.flags & inner_flags;
    if object_size(module, base)
        .zip(u64::try_from(offset).ok())
        .is_some_and(|(size, offset)| offset <= size)
    {
        flags |= Flags::WITHIN_OBJECT;
    }
    // Without `inbounds`, the sum of two offsets that do not wrap may do so.
    if !flags.contains(Flags::INBOUNDS) && base != operands[0] {
        flags -= Flags::NUSW;
    }
    flags |= Flags::NUW.when(flags.contains(Flags::NUSW) && offset > 0);
    let index = module.int(Type::int(module.index_width(op.ty)), offset);
    Some(module.expression(Op::gep(Type::I8, op.ty, flags), &[base, index]))
}

/// A cast, a comparison or arithmetic on scalars of which some are addresses.
pub(crate) fn fold_lane(module: &Module, op: Op, operands: &[Value]) -> Option<Value> {
    let cast_of = |value: Value, opcode: Opcode| {
        module
            .as_expression(value)
            .filter(|expr| expr.op.opcode == opcode)
            .map(|expr| expr.operands[0])
    };

    let folded = match (op.opcode, operands) {
        (Opcode::IntToPtr, &[value]) if module.is_zero(value) => Some(module.zero(op.ty)),
        (Opcode::PtrToInt | Opcode::PtrToAddr, &[pointer])
            if module.is_just_address(module.constant_type(pointer)) =>
        {
            as_number(module, pointer).and_then(|number| {
                Some(
                    module.int_value(number.zext(op.ty.int_width().filter(|&width| width <= 128)?)),
                )
            })
        }
        (Opcode::AddrSpaceCast, &[pointer]) => {
            cast_of(pointer, Opcode::AddrSpaceCast).filter(|&inner| {
                module.constant_type(inner) == op.ty
                    && module.bit_size(module.constant_type(pointer)) >= module.bit_size(op.ty)
            })
        }
        (Opcode::Trunc, &[value]) => cast_of(value, Opcode::PtrToInt)
            .map(|pointer| module.expression(Op::new(Opcode::PtrToInt, op.ty), &[pointer])),
        (Opcode::Add | Opcode::Sub | Opcode::Xor, &[lhs, rhs]) if module.is_zero(rhs) => Some(lhs),
        (Opcode::Sub, &[lhs, rhs]) => cast_of(lhs, Opcode::PtrToInt)
            .zip(cast_of(rhs, Opcode::PtrToInt))
            .and_then(|(lhs, rhs)| {
                let ((base, to, _), (other, from, _)) =
                    (constant_base(module, lhs), constant_base(module, rhs));
                let fits =
                    op.ty.int_width()? <= module.index_width(module.constant_type(lhs)).min(64);
                (base == other && fits && module.is_just_bits(module.constant_type(lhs)))
                    .then(|| module.int(op.ty, to.wrapping_sub(from)))
            }),
        (Opcode::ICmp, &[lhs, rhs]) if module.constant_type(lhs).is_pointer() => {
            return compare(module, op, lhs, rhs).map(Value::bool);
        }
        (Opcode::ICmp, &[lhs, rhs]) => {
            let ty = [lhs, rhs]
                .into_iter()
                .find_map(|side| cast_of(side, Opcode::PtrToInt));
            let ty = ty
                .map(|pointer| module.constant_type(pointer))
                .filter(|&ty| {
                    module.is_just_address(ty)
                        && module.bit_size(ty) == module.bit_size(module.constant_type(lhs))
                })?;
            let pointer = |side: Value| match module.is_zero(side) {
                true => Some(module.zero(ty)),
                false => cast_of(side, Opcode::PtrToInt)
                    .filter(|&pointer| module.constant_type(pointer) == ty),
            };
            return compare(module, op, pointer(lhs)?, pointer(rhs)?).map(Value::bool);
        }
        _ => None,
    };
    folded.or_else(|| {
        crate::is_expression_opcode(op.opcode)
            .then(|| expression(module, op.with_flags(Flags::NONE), operands))?
    })
}

fn expression(module: &Module, op: Op, operands: &[Value]) -> Option<Value> {
    crate::constant::have_few_parts(module, operands, limits::EXPRESSION_PARTS)
        .then(|| module.expression(op, operands))
}

/// The address of a pointer that is built from null or from a number.
fn as_number(module: &Module, pointer: Value) -> Option<Int> {
    let (base, offset, _) = constant_base(module, pointer);
    let ty = module.constant_type(pointer);
    let width = Some(module.index_width(ty))
        .filter(|&width| width <= 64 && u64::from(width) == module.bit_size(ty))?;
    let start = match module.as_expression(base) {
        Some(cast) if cast.op.opcode == Opcode::IntToPtr && module.is_just_bits(ty) => {
            module.as_int(cast.operands[0])?.zext(width)
        }
        _ => module.is_zero(base).then(|| Int::zero(width))?,
    };
    Some(start + Int::from_signed(width, offset.into()))
}

fn compare(module: &Module, op: Op, lhs: Value, rhs: Value) -> Option<bool> {
    let predicate = op.int_predicate();
    if let Some((lhs, rhs)) = as_number(module, lhs).zip(as_number(module, rhs)) {
        return Some(predicate.holds(lhs, rhs));
    }
    let [
        (left, left_offset, left_flags),
        (right, right_offset, right_flags),
    ] = [lhs, rhs].map(|side| constant_base(module, side));
    let inside = |base: Value, offset: i64| {
        object_size(module, base).is_some_and(|size| (offset as u64) < size)
    };
    let keeps_address = |base: Value| {
        base.as_global().is_some_and(|id| {
            module.global(id).unnamed_addr != Some(planish_ir::UnnamedAddr::Global)
        })
    };
    let order = if left == right
        && (predicate.is_equality() || (left_flags & right_flags).contains(Flags::INBOUNDS))
    {
        left_offset.cmp(&right_offset)
    } else if module.is_zero(rhs) && is_non_null(module, lhs) {
        std::cmp::Ordering::Greater
    } else if module.is_zero(lhs) && is_non_null(module, rhs)
        || predicate.is_equality()
            && inside(left, left_offset)
            && inside(right, right_offset)
            && keeps_address(left)
            && keeps_address(right)
    {
        std::cmp::Ordering::Less
    } else {
        return None;
    };
    (!predicate.is_signed() && !left.is_undef()).then(|| predicate.accepts(order))
}
