//! The rules that give and check the types of operations, for readers, the verifier and builders.

use crate::{Constant, Fault, Module, Op, Opcode, Origin, Type, Value, VectorType, limits};

/// Whether `opcode` can turn a `from` into a `to`.
pub fn cast_is_valid(module: &Module, opcode: Opcode, from: Type, to: Type) -> bool {
    if from.is_aggregate() || to.is_aggregate() {
        return false;
    }
    let shape = |ty| {
        module
            .as_vector(ty)
            .map(|vector| (vector.lanes, vector.scalable))
    };
    let (source, target) = (module.scalar_type(from), module.scalar_type(to));
    let (source_bits, target_bits) = (module.bit_size(source), module.bit_size(target));
    let (ints, floats) = (
        source.is_int() && target.is_int(),
        source.is_float() && target.is_float(),
    );
    let lanes_fit = match opcode {
        Opcode::Trunc => ints && source_bits > target_bits,
        Opcode::ZExt | Opcode::SExt => ints && source_bits < target_bits,
        Opcode::FpTrunc => floats && source_bits > target_bits,
        Opcode::FpExt => floats && source_bits < target_bits,
        Opcode::FpToUi | Opcode::FpToSi => source.is_float() && target.is_int(),
        Opcode::UiToFp | Opcode::SiToFp => source.is_int() && target.is_float(),
        Opcode::PtrToInt => source.is_pointer() && target.is_int(),
        Opcode::PtrToAddr => source.is_pointer() && target == Type::int(module.index_width(source)),
        Opcode::IntToPtr => source.is_int() && target.is_pointer(),
        Opcode::AddrSpaceCast => source.is_pointer() && target.is_pointer() && source != target,
        Opcode::Bitcast if source.is_pointer() || target.is_pointer() => {
            return source == target
                && shape(from).unwrap_or((1, false)) == shape(to).unwrap_or((1, false));
        }
        Opcode::Bitcast => {
            let has_bits = |ty: Type| ty.is_scalar() || ty == Type::X86_AMX;
            let size = |ty| (module.bit_size(ty), module.is_scalable(ty));
            return has_bits(source) && has_bits(target) && size(from) == size(to)
                || (from == to && from.is_target());
        }
        _ => false,
    };
    lanes_fit && shape(from) == shape(to)
}

/// The type of a GEP with operands of these types: a pointer, or a vector if any of them is one.
#[inline]
pub fn gep_type(module: &Module, base: Type, indices: impl IntoIterator<Item = Type>) -> Type {
    match indices.into_iter().find(|index| index.is_vector()) {
        Some(shape) if !base.is_vector() => module.with_element(shape, base),
        _ => base,
    }
}

/// The type that a GEP's indices lead to, if each one into a struct is a constant field number.
pub fn indexed_type(module: &Module, source: Type, indices: &[Value]) -> Option<Type> {
    indices.iter().skip(1).try_fold(source, |ty, &index| {
        let is_field = |field: &crate::Int| {
            field.width() == 32 && !module.is_scalable(module.constant_type(index))
        };
        let field = || module.as_splat_int(index).filter(is_field)?.to_u64();
        module.member_type(ty, if ty.is_struct() { field()? } else { 0 })
    })
}

/// The type that the indices of an `extractvalue` or an `insertvalue` lead to.
pub fn member_type(module: &Module, aggregate: Type, indices: &[Value]) -> Option<Type> {
    indices.iter().try_fold(aggregate, |ty, &index| {
        let index = module
            .as_u64(index)
            .filter(|&index| ty.is_aggregate() && Some(index) < module.member_count(ty))?;
        module.member_type(ty, index)
    })
}

/// The type of a `shufflevector`.
fn shuffle_type(module: &Module, operand: Type, mask: Type) -> Option<Type> {
    Some(module.any_vector_type(VectorType {
        element: module.as_vector(operand)?.element,
        ..module.as_vector(mask)?
    }))
}

/// Whether an operation with this result may have fast-math flags.
pub fn takes_fast_math(module: &Module, mut ty: Type) -> bool {
    if let Some(body) = module
        .as_struct(ty)
        .filter(|_| module.as_named_struct(ty).is_none())
    {
        let uniform = body
            .fields
            .first()
            .filter(|&first| body.fields.iter().all(|field| field == first));
        return uniform.is_some_and(|&field| module.scalar_type(field).is_float());
    }
    while let Some((element, _)) = module.as_array(ty) {
        ty = element;
    }
    module.scalar_type(ty).is_float()
}

/// Whether arrays and structs can hold the type.
pub fn is_member_type(ty: Type) -> bool {
    !matches!(ty, Type::VOID | Type::LABEL | Type::METADATA | Type::TOKEN) && !ty.is_function()
}

/// Refuses structs that contain themselves, and any of `roots` that nests past [`limits::NESTING`].
/// After this, code may recurse on the members of types.
pub fn check_nesting(module: &Module, roots: impl IntoIterator<Item = Type>) -> Result<(), Fault> {
    const OPEN: u32 = u32::MAX;
    let mut depths = vec![0; module.type_count()];
    let mut path = Vec::new();
    for root in roots {
        let origin = module
            .as_named_struct(root)
            .and_then(|named| named.body.get())
            .map_or(Origin::UNKNOWN, |body| body.1);
        path.push((root, false));
        while let Some((ty, members_done)) = path.pop() {
            let Some(index) = ty.index() else { continue };
            if members_done {
                let deepest = module
                    .subtypes(ty)
                    .filter_map(Type::index)
                    .map(|member| depths[member])
                    .max();
                depths[index] = 1 + deepest.unwrap_or(0);
                if depths[index] > limits::NESTING {
                    return Err(Fault::new(
                        origin,
                        format!("types nest more than {} deep", limits::NESTING),
                    ));
                }
            } else if depths[index] == OPEN {
                return Err(Fault::new(origin, "a struct type cannot contain itself"));
            } else if depths[index] == 0 {
                depths[index] = OPEN;
                path.push((ty, true));
                path.extend(module.subtypes(ty).map(|member| (member, false)));
            }
        }
    }
    Ok(())
}

/// The type that an operation up to `insertvalue` gives, or why its operands do not suit it. Only a
/// cast's `op.ty` is looked at. Of `operands`, only indices and masks are.
#[inline]
pub fn check_operation(
    module: &Module,
    op: Op,
    types: &[Type],
    operands: &[Value],
) -> Result<Type, &'static str> {
    let require = |holds: bool, ty: Type, cause| if holds { Ok(ty) } else { Err(cause) };
    let scalar = |ty: Type| module.scalar_type(ty);
    let truth = |ty: Type| module.with_element(ty, Type::I1);
    match (op.opcode, types) {
        (opcode, &[lhs, rhs]) if (opcode.is_binary() || opcode.is_compare()) && lhs != rhs => {
            Err("the two operands must have the same type")
        }
        (opcode, &[ty, _]) if opcode.is_int_binary() => {
            require(scalar(ty).is_int(), ty, "the operands must be integers")
        }
        (opcode, &[ty, _]) if opcode.is_float_binary() => {
            require(scalar(ty).is_float(), ty, "the operands must be floats")
        }
        (opcode, &[from]) if opcode.is_cast() => require(
            cast_is_valid(module, opcode, from, op.ty),
            op.ty,
            "this kind of cast cannot go between these types",
        ),
        (Opcode::FNeg, &[ty]) => require(scalar(ty).is_float(), ty, "the operand must be a float"),
        (Opcode::Freeze, &[ty]) => require(
            is_member_type(ty),
            ty,
            "a value of this type cannot be frozen",
        ),
        (Opcode::ICmp, &[ty, _]) => require(
            scalar(ty).is_int() || scalar(ty).is_pointer(),
            truth(ty),
            "'icmp' compares integers or pointers",
        ),
        (Opcode::FCmp, &[ty, _]) => {
            require(scalar(ty).is_float(), truth(ty), "'fcmp' compares floats")
        }
        (Opcode::Select, &[condition, ty, other]) => {
            require(
                ty == other && is_member_type(ty),
                ty,
                "a select chooses between two values of one type, which is no token",
            )?;
            require(
                condition == Type::I1 || condition == truth(ty),
                ty,
                "the condition must be 'i1', or one 'i1' for each lane",
            )
        }
        (Opcode::Gep, &[base, ref indices @ ..]) => {
            let ty = gep_type(module, base, indices.iter().copied());
            require(
                scalar(base).is_pointer(),
                ty,
                "the base of a getelementptr must be a pointer",
            )?;
            require(
                indices.iter().all(|&index| scalar(index).is_int()),
                ty,
                "the indices of a getelementptr must be integers",
            )?;
            let lanes_agree = indices
                .iter()
                .all(|&index| !index.is_vector() || truth(index) == truth(ty));
            require(
                lanes_agree,
                ty,
                "the vectors in a getelementptr must have the same number of lanes",
            )?;
            let leads_somewhere = indexed_type(module, op.source_type(), &operands[1..]).is_some();
            require(
                leads_somewhere,
                ty,
                "the indices do not fit the type: a struct takes a constant 'i32' that is a field's number",
            )
        }
        (Opcode::ExtractElement, &[vector, index]) => require(
            vector.is_vector() && index.is_int(),
            scalar(vector),
            "'extractelement' takes a vector and an integer",
        ),
        (Opcode::InsertElement, &[vector, element, index]) => {
            let fits = vector.is_vector() && element == scalar(vector) && index.is_int();
            require(
                fits,
                vector,
                "'insertelement' takes a vector, one of its elements and an integer",
            )
        }
        (Opcode::ShuffleVector, &[first, second, mask]) => {
            let ty = shuffle_type(module, first, mask)
                .filter(|_| first == second && scalar(mask) == Type::I32);
            let ty =
                ty.ok_or("'shufflevector' takes two vectors of one type and a vector of 'i32'")?;
            require(
                mask_is_valid(module, first, operands[2]),
                ty,
                "the mask must be a constant whose lanes are in range",
            )
        }
        (Opcode::ExtractValue, &[aggregate, _, ..]) => {
            member_type(module, aggregate, &operands[1..]).ok_or("the aggregate has no such member")
        }
        (Opcode::InsertValue, &[aggregate, member, _, ..]) => {
            let expected = member_type(module, aggregate, &operands[2..])
                .ok_or("the aggregate has no such member")?;
            require(
                member == expected,
                aggregate,
                "the value does not have the type of the member that it replaces",
            )
        }
        _ => Err("the number of operands is wrong"),
    }
}

fn mask_is_valid(module: &Module, source: Type, mask: Value) -> bool {
    let Some(vector) = module.as_vector(source).filter(|_| mask.is_constant()) else {
        return false;
    };
    let in_range = |&lane: &Value| {
        lane.is_undef_or_poison()
            || module
                .as_u64(lane)
                .is_some_and(|lane| lane < 2 * u64::from(vector.lanes))
    };
    module
        .as_vector(module.constant_type(mask))
        .is_some_and(|shape| shape.scalable == vector.scalable)
        && match module.as_constant(mask) {
            Some(lanes @ (Constant::Aggregate(_) | Constant::Splat(_))) => {
                !vector.scalable && lanes.operands().iter().all(in_range)
            }
            other => other.is_none(),
        }
}
