//! Folds instructions and intrinsics whose operands are constants of a module.
//!
//! The result may be more defined than the operation: `undef` is taken as whichever value suits,
//! and undefined behaviour becomes poison.

use planish_ir::{Flags, Intrinsic, Module, Op, Opcode, Type, Value, limits};
use smallvec::SmallVec;

use crate::float::Float;
use crate::scalar::{self, Reduction, Scalar};
use crate::{Failure, Outcome, Wide, memory, pointer};

/// The number that a constant is, unless it is too wide to compute with.
#[inline]
pub fn to_scalar(module: &Module, value: Value) -> Option<Scalar> {
    module.as_int(value).map(Scalar::Int).or_else(|| {
        let ty = value.as_interned().map(|_| module.constant_type(value))?;
        match ty.int_width() {
            Some(width @ ..=limits::FOLDED_BITS) => {
                Some(Scalar::Wide(Wide::new(width, module.as_big_int(value)?)))
            }
            _ => to_float(module, value).map(Scalar::Float),
        }
    })
}

/// A scalar float, or the one in every lane of a vector.
#[inline]
pub fn to_float(module: &Module, value: Value) -> Option<Float> {
    let lane = module.unsplat(value);
    Some(Float {
        bits: module.as_float(lane)?,
        kind: module.constant_type(lane).float_kind()?,
    })
}

pub fn from_scalar(module: &Module, scalar: &Scalar) -> Value {
    match scalar {
        Scalar::Int(int) => module.int_value(*int),
        Scalar::Wide(wide) => {
            module.big_int(Type::int(crate::int::Bits::width(wide)), wide.signed())
        }
        Scalar::Float(float) => module.float(Type::float(float.kind), float.bits),
    }
}

fn settle(module: &Module, ty: Type, outcome: Outcome<Scalar>) -> Option<Value> {
    match outcome {
        Ok(scalar) => Some(from_scalar(module, &scalar)),
        Err(Failure::Poison | Failure::Undefined(_)) => Some(Value::poison(ty)),
        Err(Failure::Unknown) => None,
    }
}

/// The numbers that constants are, with `undef` taken as `filler`.
fn scalars(module: &Module, values: &[Value], filler: i64) -> Option<SmallVec<[Scalar; 3]>> {
    let number = |&value: &Value| match value.is_undef().then(|| module.constant_type(value)) {
        Some(ty) if ty.is_float() => {
            to_scalar(module, module.float(ty, Float::nan(ty.float_kind()?).bits))
        }
        Some(ty) if ty.is_int() => to_scalar(module, module.int(ty, filler)),
        _ => to_scalar(module, value),
    };
    values.iter().map(number).collect()
}

fn is_affordable(module: &Module, ty: Type) -> bool {
    module
        .scalar_width(ty)
        .is_none_or(|width| width <= limits::FOLDED_BITS)
}

/// Applies `fold` to each lane if `ty` is a vector. Operands that are no vectors go to every lane.
fn lanewise(
    module: &Module,
    ty: Type,
    operands: &[Value],
    fold: impl Fn(Type, &[Value]) -> Option<Value>,
) -> Option<Value> {
    let Some(vector) = module.as_vector(ty) else {
        return fold(ty, operands);
    };
    let is_vector = |value: Value| module.constant_type(value).is_vector();
    let lane = |index: u64| {
        let pick = |&operand: &Value| {
            if is_vector(operand) {
                module.member(operand, index)
            } else {
                Some(operand)
            }
        };
        fold(
            vector.element,
            &operands
                .iter()
                .map(pick)
                .collect::<Option<SmallVec<[_; 3]>>>()?,
        )
    };
    if operands
        .iter()
        .all(|&operand| operand.is_undef_or_poison() || !is_vector(module.unsplat(operand)))
    {
        return Some(module.splat(ty, lane(0)?));
    }
    let lanes = Some(vector.lanes.into())
        .filter(|&lanes| !vector.scalable && lanes <= limits::EXPANDED_ELEMENTS)?;
    Some(module.aggregate(
        ty,
        &(0..lanes).map(lane).collect::<Option<SmallVec<[_; 8]>>>()?,
    ))
}

/// Whether the index of a lane is poison, or an `undef` that can be past the last lane of the
/// vector type.
pub fn is_lane_index_poison(module: &Module, vector: Type, index: Value) -> bool {
    if !index.is_undef() {
        return index.is_poison();
    }
    let most_lanes = module.fixed_lanes(vector).map_or(u64::MAX, u64::from);
    let index_bits = module.constant_type(index).int_width().unwrap_or(0);
    index_bits >= 64 || most_lanes < 1 << index_bits
}

/// The constant that an instruction gives, if planish can tell. All operands must be constants.
pub fn fold(module: &Module, op: Op, operands: &[Value]) -> Option<Value> {
    let index = |value: Value| {
        module
            .as_big_uint(value)
            .map(|index| u64::try_from(index).unwrap_or(u64::MAX))
    };
    let lane_in = |vector: Value, position: Value| {
        let shape = module.as_vector(module.constant_type(vector))?;
        let position = if is_lane_index_poison(module, module.constant_type(vector), position) {
            u64::MAX
        } else if position.is_undef() {
            0
        } else {
            index(position)?
        };
        if position < shape.lanes.into() {
            Some(Some(position))
        } else {
            (!shape.scalable).then_some(None)
        }
    };
    match (op.opcode, operands) {
        (Opcode::Bitcast, &[value]) => memory::bitcast(module, value, op.ty),
        (Opcode::Gep, _) => pointer::fold_gep(module, op, operands),
        (Opcode::Freeze, &[value]) => freeze(module, value),
        (Opcode::ExtractElement, &[vector, position]) => match lane_in(vector, position)? {
            Some(lane) => module.member(vector, lane),
            None => Some(Value::poison(op.ty)),
        },
        (Opcode::InsertElement, &[vector, element, position]) => match lane_in(vector, position)? {
            Some(lane) => with_member(module, vector, lane, |_| Some(element)),
            None => Some(Value::poison(op.ty)),
        },
        (Opcode::ShuffleVector, &[first, second, mask]) => {
            shuffle(module, op.ty, [first, second], mask)
        }
        (Opcode::ExtractValue, &[aggregate, ref path @ ..]) => {
            path.iter().try_fold(aggregate, |aggregate, &step| {
                module.member(aggregate, module.as_u64(step)?)
            })
        }
        (Opcode::InsertValue, &[aggregate, member, ref path @ ..]) => {
            insert(module, aggregate, member, path)
        }
        (Opcode::Select, &[condition, if_true, if_false])
            if module.constant_type(condition) == Type::I1 =>
        {
            select(op.ty, &[condition, if_true, if_false])
        }
        (Opcode::Select, _) => lanewise(module, op.ty, operands, select),
        (opcode, _) if opcode.is_pure() && is_affordable(module, op.ty) => {
            lanewise(module, op.ty, operands, |ty, lanes| {
                fold_lane(module, op.with_type(ty), lanes)
            })
        }
        _ => None,
    }
}

/// A constant expression in the form that folding its instructions would have given. Readers keep
/// them as they are written.
pub fn refold(module: &Module, value: Value) -> Value {
    fn within(module: &Module, value: Value, depth: u32) -> Value {
        let Some(expr) = module
            .as_expression(value)
            .filter(|expr| depth > 0 && expr.in_range.is_none())
        else {
            return value;
        };
        let operands: SmallVec<[Value; 4]> = expr
            .operands
            .iter()
            .map(|&operand| within(module, operand, depth - 1))
            .collect();
        fold(module, expr.op, &operands).unwrap_or(value)
    }
    within(module, value, 4)
}

fn fold_lane(module: &Module, op: Op, operands: &[Value]) -> Option<Value> {
    if operands.iter().any(|operand| operand.is_poison()) {
        return Some(Value::poison(op.ty));
    }
    if operands.iter().any(|operand| operand.is_undef()) {
        let by_undef = operands.get(1).is_some_and(|operand| operand.is_undef());
        match op.opcode {
            Opcode::Add | Opcode::Sub | Opcode::Xor | Opcode::Trunc | Opcode::FNeg => {
                return Some(Value::undef(op.ty));
            }
            Opcode::ICmp if op.int_predicate().is_equality() => return Some(Value::undef(op.ty)),
            Opcode::ICmp => {
                return Some(Value::bool(
                    op.int_predicate().accepts(std::cmp::Ordering::Equal),
                ));
            }
            Opcode::Shl | Opcode::LShr | Opcode::AShr if by_undef => {
                return Some(Value::poison(op.ty));
            }
            Opcode::PtrToInt | Opcode::PtrToAddr | Opcode::IntToPtr => {
                return Some(module.zero(op.ty));
            }
            Opcode::FpToUi | Opcode::FpToSi => return Some(Value::poison(op.ty)),
            _ => {}
        }
    }
    match scalars(
        module,
        operands,
        if op.opcode == Opcode::Or { -1 } else { 0 },
    ) {
        Some(numbers) if !op.ty.is_pointer() => {
            settle(module, op.ty, scalar::instruction(op, op.ty, &numbers))
        }
        _ => pointer::fold_lane(module, op, operands),
    }
}

fn select(ty: Type, operands: &[Value]) -> Option<Value> {
    match *operands {
        // This comes before poison, since `a && b` was often two branches: with `b` false, both
        // ways of the first led to one place, and real programs count on that.
        [_, if_true, if_false] if if_true == if_false => Some(if_true),
        [condition, ..] if condition.is_poison() => Some(Value::poison(ty)),
        [Value::TRUE, chosen, _] | [Value::FALSE, _, chosen] => Some(chosen),
        [condition, if_true, if_false] if condition.is_undef() => {
            Some(if if_true.is_undef_or_poison() {
                if_true
            } else {
                if_false
            })
        }
        _ => None,
    }
}

fn freeze(module: &Module, value: Value) -> Option<Value> {
    let ty = module.constant_type(value);
    match module.as_constant(value) {
        _ if value.is_undef_or_poison() => (!ty.is_target()).then(|| module.zero(ty)),
        Some(planish_ir::Constant::Expr(_)) => None,
        Some(constant) => {
            let members: Vec<_> = constant
                .operands()
                .iter()
                .map(|&member| freeze(module, member))
                .collect::<Option<_>>()?;
            Some(module.rebuild_constant(value, ty, &members))
        }
        None => Some(value),
    }
}

fn with_member(
    module: &Module,
    aggregate: Value,
    index: u64,
    change: impl FnOnce(Value) -> Option<Value>,
) -> Option<Value> {
    let mut members = module.members(aggregate)?;
    members[index as usize] = change(members[index as usize])?;
    Some(module.aggregate(module.constant_type(aggregate), &members))
}

/// Whether the constants, written out in full, have at most so many parts. Folding a chain of
/// instructions that each use a value twice would double the text at each step.
pub(crate) fn have_few_parts(module: &Module, constants: &[Value], most: u64) -> bool {
    fn left_after(module: &Module, constants: &[Value], left: u64) -> Option<u64> {
        constants.iter().try_fold(left, |left, &value| {
            left_after(
                module,
                module
                    .as_constant(value)
                    .map_or(&[], |whole| whole.operands()),
                left.checked_sub(1)?,
            )
        })
    }
    left_after(module, constants, most).is_some()
}

fn insert(module: &Module, aggregate: Value, member: Value, path: &[Value]) -> Option<Value> {
    /// Each insertion copies the aggregate, so a chain of them into a large one would be quadratic.
    const LARGEST: u64 = 256;
    let Some((&step, rest)) = path.split_first() else {
        return have_few_parts(module, &[member], LARGEST).then_some(member);
    };
    module
        .member_count(module.constant_type(aggregate))
        .filter(|&count| count <= LARGEST)?;
    with_member(module, aggregate, module.as_u64(step)?, |inner| {
        insert(module, inner, member, rest)
    })
}

fn shuffle(module: &Module, ty: Type, sources: [Value; 2], mask: Value) -> Option<Value> {
    if mask.is_undef_or_poison() {
        return Some(Value::poison(ty));
    }
    if module.is_zero(mask) {
        return Some(module.splat(ty, module.member(sources[0], 0)?));
    }
    let lanes = module.fixed_lanes(module.constant_type(sources[0]))?;
    let pick = |lane: Option<u32>| match lane {
        Some(lane) => module.member(sources[usize::from(lane >= lanes)], (lane % lanes).into()),
        None => Some(Value::poison(module.scalar_type(ty))),
    };
    Some(
        module.aggregate(
            ty,
            &module
                .mask_lanes(mask)?
                .into_iter()
                .map(pick)
                .collect::<Option<Vec<_>>>()?,
        ),
    )
}

pub(crate) fn fold_intrinsic(
    module: &Module,
    intrinsic: Intrinsic,
    flags: Flags,
    ty: Type,
    args: &[Value],
) -> Option<Value> {
    let on_numbers =
        |ty: Type, args: &[Value], compute: &dyn Fn(&[Scalar]) -> Outcome<Scalar>| match args
            .iter()
            .any(|arg| arg.is_poison())
        {
            true => Some(Value::poison(ty)),
            false => settle(module, ty, compute(&scalars(module, args, 0)?)),
        };
    if let Some(reduction) = Reduction::of(intrinsic) {
        let (&vector, start) = args.split_last()?;
        let lanes = [start, &module.members(vector)?].concat();
        return on_numbers(ty, &lanes, &|lanes| {
            reduction.apply(flags, ty, lanes.iter().cloned())
        });
    }
    match (intrinsic, module.as_struct(ty).map(|body| &body.fields[..])) {
        (Intrinsic::VectorReverse, _) => Some(
            module.aggregate(
                ty,
                &module
                    .members(args[0])?
                    .into_iter()
                    .rev()
                    .collect::<Vec<_>>(),
            ),
        ),
        _ if !intrinsic.is_lanewise() || !is_affordable(module, ty) => None,
        (_, Some(&[first, second])) => {
            let types = [first, second].map(|ty| module.scalar_type(ty));
            let part = |index: usize, ty: Type| {
                let compute = |args: &[Scalar]| {
                    Ok(scalar::paired_intrinsic(intrinsic, types, args)?[index].clone())
                };
                lanewise(module, ty, args, |ty, args| on_numbers(ty, args, &compute))
            };
            Some(module.aggregate(ty, &[part(0, first)?, part(1, second)?]))
        }
        _ => lanewise(module, ty, args, |ty, args| {
            on_numbers(ty, args, &|args| {
                scalar::intrinsic(intrinsic, flags, ty, args)
            })
        }),
    }
}

/// Whether LLVM 22 still has constant expressions with this opcode.
pub fn is_expression_opcode(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(
        opcode,
        Add | Sub | Xor | Trunc | Gep | ExtractElement | InsertElement | ShuffleVector
    ) || matches!(
        opcode,
        PtrToInt | PtrToAddr | IntToPtr | Bitcast | AddrSpaceCast
    )
}

/// A constant expression as a reader builds it: folded only where neither the data layout nor any
/// global matters, as in LLVM's readers.
pub fn written_expression(module: &Module, op: Op, operands: &[Value]) -> Value {
    let first = operands[0];
    let same_type = module.constant_type(first) == op.ty;
    let is_number =
        |value: Value| value.is_poison() || to_scalar(module, module.unsplat(value)).is_some();
    let folded = match op.opcode {
        Opcode::Bitcast if same_type => Some(first),
        Opcode::Gep => {
            (same_type && operands[1..].iter().all(|&index| module.is_zero(index))).then_some(first)
        }
        Opcode::Bitcast | Opcode::IntToPtr | Opcode::PtrToInt | Opcode::PtrToAddr
            if module.is_zero(first) =>
        {
            (op.ty != Type::X86_AMX).then(|| module.zero(op.ty))
        }
        Opcode::Bitcast if op.ty.is_vector() || module.constant_type(first).is_vector() => None,
        Opcode::IntToPtr | Opcode::AddrSpaceCast => None,
        Opcode::ExtractElement | Opcode::InsertElement | Opcode::ShuffleVector => {
            fold(module, op, operands)
        }
        _ if operands.iter().all(|&operand| is_number(operand)) => {
            fold(module, op.with_flags(Flags::NONE), operands)
        }
        _ => None,
    };
    folded.unwrap_or_else(|| module.expression(op, operands))
}
