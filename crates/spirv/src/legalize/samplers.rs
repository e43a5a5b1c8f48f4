//! Gives the samplers that a kernel takes as `i32`, as in SPIR 1.2, the type that the host passes.
//!
//! The type follows them into the functions that they are passed to. Any other integer that gets to
//! a sampler's place is the bits of a constant one.

use planish_builder::Build;
use planish_ir::{
    Code, Editor, EditorMemory, EntityRef, Fault, FunctionRef, GlobalId, HashSet, InstId, Opcode,
    Program, Threads, Type, Use, Value,
};

use super::call_builtin;
use crate::builtins::{Handle, argument_text, takes_integer_sampler};
use crate::{is_kernel, refuse};

/// A function, and the position of one of its parameters.
type Parameter = (GlobalId, usize);

pub(super) fn run(program: &mut Program) -> Result<(), Fault> {
    let module = &program.module;
    let readers: HashSet<_> = module
        .globals()
        .iter()
        .filter(|&&id| takes_integer_sampler(module, id))
        .map(|&id| Value::from(id))
        .collect();
    if readers.is_empty() {
        return Ok(());
    }
    let sampler = Handle::type_named(module, "sampler").expect("a handle");
    let mut pending: Vec<_> = program
        .functions()
        .flat_map(|f| kernel_samplers(f, &readers))
        .collect();
    let mut retyped = HashSet::default();
    while let Some((id, index)) = pending.pop() {
        let (module, old) = (
            &program.module,
            program
                .module
                .signature(program.module.global(id).value_type),
        );
        if old.params.get(index) != Some(&Type::I32) {
            continue;
        }
        let mut params = old.params.to_vec();
        params[index] = sampler;
        let signature = module.function_type(old.result, &params, old.variadic);
        if let Some(body) = program.bodies[id].as_mut() {
            Editor::edit(module, id, body, &mut EditorMemory::default(), |f| {
                follow(f, InstId::new(index), sampler, &readers, &mut pending)
            })?;
        }
        program.module.global_mut(id).value_type = signature;
        retyped.insert(id);
    }
    program.map_bodies(
        Threads::ONE,
        |_| true,
        EditorMemory::default,
        |memory, module, id, body| {
            Editor::edit(module, id, body, memory, |f| {
                adapt_calls(f, &retyped, sampler)
            });
        },
    );
    Ok(())
}

/// The parameters that are samplers by their metadata, or by a read of an image.
fn kernel_samplers(f: FunctionRef, readers: &HashSet<Value>) -> Vec<Parameter> {
    if !is_kernel(f.module, f.id) {
        return Vec::new();
    }
    let is_declared = |&index: &usize| {
        let kinds = ["kernel_arg_base_type", "kernel_arg_type"];
        kinds
            .iter()
            .any(|kind| argument_text(f.module, f.id, kind, index) == Some("sampler_t"))
    };
    let reads = f
        .all_insts()
        .filter(|&inst| f.opcode(inst) == Opcode::Call && readers.contains(&f.operand(inst, 0)));
    let used = reads.filter_map(|read| f.param_index(*f.args(read).get(1)?));
    (0..f.params().len())
        .filter(is_declared)
        .chain(used)
        .map(|index| (f.id, index))
        .collect()
}

/// Changes the type of a parameter, and notes the parameters that it is passed to.
fn follow(
    f: &mut Editor,
    param: InstId,
    sampler: Type,
    readers: &HashSet<Value>,
    pending: &mut Vec<Parameter>,
) -> Result<(), Fault> {
    f.users(param)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|user| bypass_slot(f, user, param));
    f.replace_op(param, f.op(param).with_type(sampler));
    for Use { user, index } in f.uses(param) {
        let callee = f.operand(user, 0);
        match callee
            .as_global()
            .filter(|_| f.opcode(user) == Opcode::Call)
        {
            Some(_) if readers.contains(&callee) && index == 2 => {}
            Some(id)
                if f.module
                    .global(id)
                    .as_function()
                    .is_some_and(|it| it.intrinsic.is_none()) =>
            {
                pending.push((id, index - 1));
            }
            _ => {
                return Err(refuse(
                    f,
                    user,
                    "a sampler from the host can only be passed on",
                ));
            }
        }
    }
    Ok(())
}

/// Unoptimised code keeps a parameter in a slot, which nothing else is stored to.
fn bypass_slot(f: &mut Editor, store: InstId, param: InstId) {
    let slot = f
        .defined_by(store.into(), Opcode::Store)
        .and_then(|_| f.defined_by(f.operand(store, 1), Opcode::Alloca));
    let Some(slot) = slot else { return };
    let loads: Vec<_> = f.users(slot).filter(|&user| user != store).collect();
    if loads
        .iter()
        .all(|&load| f.opcode(load) == Opcode::Load && f.op(load).ty == Type::I32)
    {
        loads
            .into_iter()
            .for_each(|load| f.replace(load, param.into()));
        f.erase(store);
    }
}

fn adapt_calls(f: &mut Editor, retyped: &HashSet<GlobalId>, sampler: Type) {
    let module = f.module;
    for call in f
        .all_insts()
        .filter(|&inst| f.opcode(inst) == Opcode::Call)
        .collect::<Vec<_>>()
    {
        let callee = f
            .operand(call, 0)
            .as_global()
            .filter(|callee| retyped.contains(callee));
        let wanted = callee.map_or(&[][..], |callee| {
            &module.signature(module.global(callee).value_type).params
        });
        for (position, &ty) in (1..=f.args(call).len()).zip(wanted) {
            let bits = f.operand(call, position);
            if ty == sampler && f.ty(bits) == Type::I32 {
                let constant =
                    call_builtin(&mut f.before(call), "ConstantSampler", sampler, &[bits]);
                f.replace_operand(call, position, constant);
            }
        }
        let mut types: Vec<_> = f.args(call).iter().map(|&arg| f.ty(arg)).collect();
        let old = module.signature(f.call_site(call).function_type);
        types.truncate(old.params.len());
        let signature = module.function_type(old.result, &types, old.variadic);
        f.replace_op(
            call,
            module.change_call_site(f.op(call), |site| site.function_type = signature),
        );
    }
}
