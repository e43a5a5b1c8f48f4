//! Before LLVM 8, the reference counting of Objective-C was calls of its runtime, not intrinsics.
//!
//! Bitcode that was compiled with it is known by a list that names a marker for return values.

use planish_ir::{Code, FunctionRef, IntrinsicSpec, Module, Opcode, Program, Threads};

const MARKER: &str = "clang.arc.retainAutoreleasedReturnValueMarker";

/// Turns the list into a module flag, and says whether there was one.
fn move_marker(module: &mut Module) -> bool {
    let list = module
        .named_metadata(MARKER)
        .first()
        .and_then(|&node| module.tuple_operands(node).first());
    let Some(mut code) = list
        .and_then(|&code| module.as_md_text(code))
        .map(<[u8]>::to_vec)
    else {
        return false;
    };
    // The comment after the instruction is now written with `;`.
    if let [comment] = code
        .iter_mut()
        .filter(|byte| **byte == b'#')
        .collect::<Vec<_>>()
        .as_mut_slice()
    {
        **comment = b';';
    }
    let flag = crate::module_flags::flag(
        module,
        planish_ir::metadata::FlagBehaviour::Error,
        MARKER.as_bytes(),
        module.md_string(code),
    );
    let name = module.symbol(MARKER);
    module
        .all_named_metadata_mut()
        .retain(|entry| entry.0 != name);
    module.named_metadata_mut("llvm.module.flags").push(flag);
    true
}

/// The functions of the runtime that have become intrinsics, after `objc_`, in the order in which
/// LLVM declares those.
const RUNTIME: &str = "autorelease autoreleasePoolPop autoreleasePoolPush autoreleaseReturnValue copyWeak destroyWeak \
    initWeak loadWeak loadWeakRetained moveWeak release retain retainAutorelease retainAutoreleaseReturnValue \
    retainAutoreleasedReturnValue retainBlock storeStrong storeWeak unsafeClaimAutoreleasedReturnValue retainedObject \
    unretainedObject unretainedPointer retain_autorelease sync_enter sync_exit arc_annotation_topdown_bbstart \
    arc_annotation_topdown_bbend arc_annotation_bottomup_bbstart arc_annotation_bottomup_bbend";

/// Calls the intrinsic in place of the function of this name, wherever that is called with its
/// type.
fn call_intrinsic(
    program: &mut Program,
    name: &str,
    intrinsic: &str,
    threads: Threads,
) -> Option<()> {
    let old = program.module.find_global(name)?;
    let new = IntrinsicSpec::lookup(format!("llvm.objc.{intrinsic}").as_bytes())?
        .declare(&program.module, &[]);
    let site = planish_ir::CallSite::new(program.module.global(new).value_type, Default::default());
    let uses_old = |f: FunctionRef| f.all_operands().contains(&old.into());
    program.edit_functions(
        threads,
        uses_old,
        || (),
        |(), f| {
            for call in f.all_insts().collect::<Vec<_>>() {
                if f.opcode(call) == Opcode::Call
                    && f.operand(call, 0) == old.into()
                    && f.call_site(call).function_type == site.function_type
                    && !f.op(call).has_bundles()
                {
                    f.replace_op(
                        call,
                        f.module
                            .call_op(Opcode::Call, &site)
                            .with_tail(f.op(call).tail()),
                    );
                    f.replace_operand(call, 0, new.into());
                }
            }
        },
    );
    if !program.functions().any(uses_old)
        && !crate::constants::globals_in_constants(&program.module).contains(old)
        && program.bodies[old].is_none()
    {
        program.remove_globals(|id| id == old);
    }
    Some(())
}

pub(crate) fn upgrade(program: &mut Program, threads: Threads) {
    call_intrinsic(program, "clang.arc.use", "clang.arc.use", threads);
    if move_marker(&mut program.module) {
        for name in RUNTIME.split(' ') {
            call_intrinsic(
                program,
                &format!("objc_{name}"),
                &name.replace('_', "."),
                threads,
            );
        }
    }
}
