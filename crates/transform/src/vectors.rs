//! Builds the vector twins of operations on scalars.

use planish_analysis::{AccessGroup, LaneOperation, accessed_pointer, accessed_type};
use planish_builder::{Build, Builder};
use planish_ir::{
    About, Code, Editor, Flags, InstId, Intrinsic, Op, Opcode, Position, Type, Value,
};
use smallvec::SmallVec;

use crate::{add_flags, notes_for_all};

/// Applies an operation to vectors with the same number of lanes, or to scalars.
pub fn apply_to_lanes(
    builder: &mut Builder,
    operation: LaneOperation,
    operands: &[Value],
) -> Value {
    let shape = builder.f.ty(operands[operands.len() - 1]);
    let ty = builder.module.with_element(shape, operation.result());
    match operation {
        LaneOperation::Instruction(op) => builder.emit(op.with_type(ty), operands),
        LaneOperation::Intrinsic {
            id,
            flags,
            immediate,
            ..
        } => {
            let args: SmallVec<[Value; 4]> = operands.iter().copied().chain(immediate).collect();
            call_with_flags(builder, id, ty, &args, flags)
        }
    }
}

/// A call of an intrinsic, whose overloads follow from the types.
pub fn call_with_flags(
    builder: &mut Builder,
    id: Intrinsic,
    result: Type,
    args: &[Value],
    flags: Flags,
) -> Value {
    let module = builder.module;
    let params: SmallVec<[Type; 4]> = args.iter().map(|&arg| builder.f.ty(arg)).collect();
    let overloads = id.overloads(module, module.function_type(result, &params, false));
    let value = builder.intrinsic(id, &overloads.expect("types that suit the intrinsic"), args);
    if let Some(call) = value.as_local() {
        add_flags(builder.f, call, flags);
    }
    value
}

/// Combines all lanes of a vector in any order, with an operation that has a
/// [reduction](LaneOperation::reduction).
pub fn reduce_lanes(builder: &mut Builder, operation: LaneOperation, vector: Value) -> Value {
    let id = operation.reduction().expect("an associative operation");
    let ty = operation.result();
    let mut args = SmallVec::<[Value; 2]>::new();
    if ty.is_float() {
        args.extend(neutral_element(builder, operation));
    }
    args.push(vector);
    let flags = operation.flags().when(ty.is_float());
    call_with_flags(builder, id, ty, &args, flags)
}

/// The operand with which a sum, a product or an `xor` changes nothing. `None` for the other
/// reductions, to which it does no harm to see a value twice.
pub fn neutral_element(builder: &mut Builder, operation: LaneOperation) -> Option<Value> {
    let (module, ty) = (builder.module, operation.result());
    match operation.opcode() {
        Opcode::Add | Opcode::Xor => Some(module.zero(ty)),
        Opcode::Mul => Some(module.int(ty, 1)),
        Opcode::FAdd => Some(builder.emit(Op::new(Opcode::FNeg, ty), &[module.zero(ty)])),
        Opcode::FMul => Some(builder.cast(Opcode::UiToFp, Value::TRUE, ty)),
        _ => None,
    }
}

/// Joins vectors of one type, end to end.
pub fn concatenate(builder: &mut Builder, vectors: &[Value]) -> Value {
    let [first, rest @ ..] = vectors else {
        panic!("no vectors to join")
    };
    if rest.is_empty() {
        return *first;
    }
    let (low, high) = vectors.split_at(vectors.len().next_power_of_two() / 2);
    let low = concatenate(builder, low);
    let mut high = concatenate(builder, high);
    let lanes_of = |builder: &Builder, vector| {
        builder
            .module
            .fixed_lanes(builder.f.ty(vector))
            .expect("a vector")
    };
    let (low_lanes, high_lanes) = (lanes_of(builder, low), lanes_of(builder, high));
    if high_lanes < low_lanes {
        let padded: Vec<Option<u32>> = (0..low_lanes)
            .map(|lane| (lane < high_lanes).then_some(lane))
            .collect();
        high = builder.shuffle(high, None, &padded);
    }
    let all: Vec<Option<u32>> = (0..low_lanes + high_lanes).map(Some).collect();
    builder.shuffle(low, Some(high), &all)
}

/// Loads all that a group of loads does, as `ty`. The position is next to its anchor. The caller
/// deals with the members.
pub fn load_group(f: &mut Editor, group: &AccessGroup, position: Position, ty: Type) -> InstId {
    access_group(f, group, position, |builder, address| {
        builder.load(ty, address, group.align)
    })
}

/// Like [`load_group`], for stores.
pub fn store_group(
    f: &mut Editor,
    group: &AccessGroup,
    position: Position,
    value: Value,
) -> InstId {
    access_group(f, group, position, |builder, address| {
        builder.store(value, address, group.align)
    })
}

fn access_group(
    f: &mut Editor,
    group: &AccessGroup,
    position: Position,
    access: impl FnOnce(&mut Builder, Value) -> InstId,
) -> InstId {
    let lowest = group.members[0];
    let mut address = accessed_pointer(f, lowest);
    // That address may not have been computed yet.
    if f.comes_before(group.anchor, lowest) {
        let below = group
            .members
            .iter()
            .take_while(|&&member| member != group.anchor);
        let distance: u64 = below
            .map(|&member| f.module.store_size(accessed_type(f, member)))
            .sum();
        let known = accessed_pointer(f, group.anchor);
        address =
            f.at(position, f.place_of(group.anchor))
                .offset(known, -(distance as i64), Flags::NONE);
    }
    let mut notes = notes_for_all(f, &group.members);
    notes.attachments = f
        .module
        .surviving_attachments(notes.attachments, About::EXTENT);
    access(&mut f.at(position, notes), address)
}
