//! Passes that change only what the linker sees.
//!
//! ```text
//! define void @helper() { ... }               define internal void @helper() { ... }
//! ```

use planish_ir::{DllStorage, GlobalId, HashSet, Linkage, Program, Threads, Visibility};

use crate::Options;
use crate::globaldce::Mentions;

/// Symbols that back ends refer to by name.
const RUNTIME_NAMES: [&[u8]; 3] = [b"__stack_chk_fail", b"__stack_chk_guard", b"__ssp_canary_word"];

/// Makes every definition internal, but for those named by `preserve-gv` or `@llvm.used`, exports of a
/// DLL, and the other members of their comdats.
pub(crate) fn internalize(program: &mut Program, options: &Options, _: Threads) {
    let module = &mut program.module;
    let names = options.values("preserve-gv").map(str::as_bytes).chain(RUNTIME_NAMES);
    let mut kept: HashSet<GlobalId> = names.filter_map(|name| module.find_global(name)).collect();
    for list in module.find_global("llvm.used").into_iter().flat_map(|id| module.global(id).operands()) {
        Mentions::default().visit(module, list, |id| _ = kept.insert(id));
    }
    let is_kept = |&id: &GlobalId| {
        let global = module.global(id);
        kept.contains(&id)
            || global.is_declaration()
            || matches!(global.linkage, Linkage::AvailableExternally | Linkage::Appending)
            || global.dll_storage == Some(DllStorage::Export)
            || global.as_variable().is_some_and(|variable| variable.externally_initialized)
    };
    let (outer, inner): (Vec<_>, Vec<_>) = module.globals().iter().copied().partition(is_kept);
    let comdats: HashSet<_> = outer.iter().filter_map(|&id| module.global(id).comdat).collect();
    for id in inner {
        let global = module.global_mut(id);
        if !global.comdat.is_some_and(|comdat| comdats.contains(&comdat)) {
            // In a comdat, it could still be dropped in favour of another module's.
            global.comdat = None;
            if !global.linkage.is_local() {
                (global.linkage, global.visibility) = (Linkage::Internal, Visibility::Default);
            }
        }
    }
}

/// Drops the bodies and initialisers that were there only to be inlined or folded.
pub(crate) fn drop_available(program: &mut Program, _: &Options, _: Threads) {
    let module = &program.module;
    let mut pinned = HashSet::default();
    // An alias needs its target's definition, and a block address its body.
    let aliases = module
        .globals()
        .iter()
        .map(|&id| module.global(id))
        .filter(|global| global.as_function().is_none() && global.as_variable().is_none());
    aliases
        .flat_map(|alias| alias.operands())
        .for_each(|target| Mentions::default().visit(module, target, |id| _ = pinned.insert(id)));
    pinned.extend(program.select_functions(|f| f.blocks().any(|block| f.block(block).address.is_some())));
    let is_available =
        |id: &GlobalId| module.global(*id).linkage == Linkage::AvailableExternally && !pinned.contains(id);
    for id in module.globals().iter().copied().filter(is_available).collect::<Vec<_>>() {
        let global = program.module.global_mut(id);
        if let Some(variable) = global.as_variable_mut() {
            variable.initializer = None;
        } else if let Some(function) = global.as_function_mut() {
            (function.personality, function.prefix, function.prologue) = (None, None, None);
            global.metadata.clear();
            program.set_body(id, None);
        } else {
            continue;
        }
        program.module.global_mut(id).linkage = Linkage::External;
    }
}
