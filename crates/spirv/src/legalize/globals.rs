//! Legalises what is outside function bodies: aliases, kernels that are called, and initialisers.

use planish_ir::{
    CallingConv, Code, Constant, Fault, GlobalId, GlobalKind, HashMap, Linkage, Module, Op, Opcode,
    Program, Type, Value, limits,
};

use crate::legality::{COMPOSITE_MEMBERS, Legality};
use crate::{is_kernel, refuse_global};

pub(super) fn run(program: &mut Program) -> Result<(), Fault> {
    let (mut legality, mut depths) = (Legality::default(), HashMap::default());
    for &id in program.module.globals() {
        if alias_depth(&program.module, id.into(), limits::NESTING, &mut depths).is_none() {
            let cause = format!(
                "its aliases and expressions nest more than {} deep",
                limits::NESTING
            );
            return Err(refuse_global(&program.module, id, &cause));
        }
    }
    for id in program.module.globals().to_vec() {
        match program.module.global(id).kind {
            GlobalKind::Alias(aliasee) => define_alias(program, id, aliasee),
            GlobalKind::IFunc(_) => {
                return Err(refuse_global(&program.module, id, "SPIR-V has no ifuncs"));
            }
            GlobalKind::Variable(_) if crate::module::is_data(&program.module, id) => {
                reshape_variable(&mut program.module, id, &mut legality)?;
            }
            _ => {}
        }
    }
    copy_called_kernels(program);
    Ok(())
}

/// How deep a constant nests once aliases give way to what they stand for; `None` if deeper than
/// `room`.
fn alias_depth(
    module: &Module,
    value: Value,
    room: u32,
    known: &mut HashMap<Value, u32>,
) -> Option<u32> {
    let parts = match value.as_global().map(|id| &module.global(id).kind) {
        Some(GlobalKind::Alias(aliasee)) => std::slice::from_ref(aliasee),
        _ => module
            .as_constant(value)
            .map_or(&[][..], Constant::operands),
    };
    if let Some(&depth) = known.get(&value) {
        return (depth <= room).then_some(depth);
    }
    let mut depth = 0;
    for &part in parts {
        depth = depth.max(1 + alias_depth(module, part, room.checked_sub(1)?, known)?);
        known.insert(value, depth);
    }
    Some(depth)
}

/// A function has only one name, so an alias of one becomes a copy. Other aliases go where they are
/// used.
fn define_alias(program: &mut Program, alias: GlobalId, mut aliasee: Value) {
    while let Some(&GlobalKind::Alias(next)) = aliasee
        .as_global()
        .map(|id| &program.module.global(id).kind)
    {
        aliasee = next;
    }
    if let Some(original) = aliasee.as_global().and_then(|id| program.function(id)) {
        let (body, original) = (
            original.body.clone(),
            program.module.global(original.id).clone(),
        );
        let copy = program.module.global_mut(alias);
        (copy.kind, copy.value_type, copy.metadata) =
            (original.kind, original.value_type, original.metadata);
        program.set_body(alias, Some(body));
    }
}

/// An entry point cannot be called, so calls go to a copy that is an ordinary function.
fn copy_called_kernels(program: &mut Program) {
    let mut calls = Vec::new();
    let names_kernel = |operand: &Value| {
        operand
            .as_global()
            .is_some_and(|id| is_kernel(&program.module, id))
    };
    for f in program
        .functions()
        .filter(|f| f.all_operands().iter().any(names_kernel))
    {
        let calls_kernel =
            |&inst: &_| f.callee(inst).is_some() && names_kernel(&f.operand(inst, 0));
        calls.extend(
            f.all_insts()
                .filter(calls_kernel)
                .map(|inst| (f.id, inst, f.operand(inst, 0))),
        );
    }
    let (mut copies, mut originals) = (HashMap::default(), Vec::new());
    for kernel in calls.iter().filter_map(|call| call.2.as_global()) {
        copies.entry(Value::from(kernel)).or_insert_with(|| {
            let mut global = program.module.global(kernel).clone();
            global.linkage = Linkage::Internal;
            global.as_function_mut().expect("a kernel").convention = CallingConv::SPIR_FUNC;
            let name = [program.module.global_name(kernel), b".callable"].concat();
            let copy = program.module.add_global(name, global);
            originals.push((kernel, copy));
            copy
        });
    }
    for calls in calls.chunk_by(|first, second| first.0 == second.0) {
        let body = program.bodies[calls[0].0].as_mut().expect("a caller");
        planish_ir::Editor::edit(
            &program.module,
            calls[0].0,
            body,
            &mut Default::default(),
            |f| {
                calls.iter().for_each(|&(_, call, kernel)| {
                    f.replace_operand(call, 0, copies[&kernel].into())
                });
            },
        );
    }
    for (kernel, copy) in originals {
        program.set_body(copy, program.bodies[kernel].as_deref().cloned());
    }
}

/// Gives a variable that SPIR-V cannot hold or initialise a type that it can, with the same bytes.
fn reshape_variable(
    module: &mut Module,
    id: GlobalId,
    legality: &mut Legality,
) -> Result<(), Fault> {
    let global = module.global(id);
    let Some(old) = global
        .as_variable()
        .and_then(|variable| variable.initializer)
    else {
        return Ok(());
    };
    let new = storable(module, legality, old)
        .ok_or_else(|| refuse_global(module, id, "its initialiser has no form in SPIR-V"))?;
    if new != old {
        let (align, ty) = (
            global.align.unwrap_or(module.abi_align(global.value_type)),
            module.constant_type(new),
        );
        let global = module.global_mut(id);
        (global.align, global.value_type) = (Some(align), ty);
        global.map_operands(|_| new);
    }
    Ok(())
}

/// A constant with the bytes of `value` and of its padding.
fn storable(module: &Module, legality: &mut Legality, value: Value) -> Option<Value> {
    let ty = module.constant_type(value);
    let (class, size) = (legality.class(module, ty), module.alloc_size(ty));
    let is_uniform = module.is_zero(value) || value.is_undef_or_poison();
    if class.storable && (is_uniform || !class.long) {
        return Some(value);
    }
    if is_uniform {
        let bytes = if size == 0 {
            module.struct_type(&[], true)
        } else {
            module.array_type(Type::I8, size)
        };
        return Some(if module.is_zero(value) {
            module.zero(bytes)
        } else {
            Value::undef(bytes)
        });
    }
    if !ty.is_aggregate() && !class.holds_pointer {
        return bytes_of(module, value, size);
    }
    let (mut pieces, mut end) = (Vec::new(), 0);
    let padding = |bytes| (bytes != 0).then(|| module.zero(module.array_type(Type::I8, bytes)));
    for index in 0..module.member_count(ty)? {
        let (offset, piece) = (
            module.member_offset(ty, index),
            storable(module, legality, module.member(value, index)?)?,
        );
        pieces.extend(padding(offset.checked_sub(end)?).into_iter().chain([piece]));
        end = offset + module.alloc_size(module.constant_type(piece));
    }
    pieces.extend(padding(size.checked_sub(end)?));
    Some(concatenate(module, &pieces))
}

fn bytes_of(module: &Module, value: Value, size: u64) -> Option<Value> {
    let width = module.bit_size(module.constant_type(value));
    let bits = (width <= limits::FOLDED_BITS.into()).then(|| Type::int(width as u32))?;
    let number = match module.as_constant(value) {
        Some(Constant::Aggregate(_) | Constant::Splat(_) | Constant::Float(_)) => {
            planish_fold::fold(module, Op::new(Opcode::Bitcast, bits), &[value])?
        }
        _ => value,
    };
    let mut bytes = module.as_big_uint(number)?.to_bytes_le();
    bytes.resize(size as usize, 0);
    Some(module.bytes(&bytes))
}

/// The constants one after the other, without padding, in composites that are short enough.
fn concatenate(module: &Module, pieces: &[Value]) -> Value {
    /// A struct may have fewer members than an array.
    const RUN: usize = COMPOSITE_MEMBERS / 8;
    if pieces.len() > RUN {
        return concatenate(
            module,
            &pieces
                .chunks(RUN)
                .map(|run| concatenate(module, run))
                .collect::<Vec<_>>(),
        );
    }
    let types: Vec<_> = pieces
        .iter()
        .map(|&piece| module.constant_type(piece))
        .collect();
    let ty = match types
        .first()
        .filter(|&first| types.iter().all(|ty| ty == first))
    {
        Some(&element) => module.array_type(element, types.len() as u64),
        None => module.struct_type(&types, true),
    };
    module.aggregate(ty, pieces)
}
