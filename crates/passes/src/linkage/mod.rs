//! Passes that change only what the linker sees.
//!
//! ```text
//! define void @helper() { ... }               define internal void @helper() { ... }
//! ```

use planish_analysis::{Mentions, comdat_of};
use planish_ir::{
    DllStorage, GlobalId, GlobalKind, HashSet, Linkage, Module, Program, Threads, Visibility,
};

use crate::Options;

/// Symbols that back ends refer to by name.
const RUNTIME_NAMES: [&[u8]; 3] = [
    b"__stack_chk_fail",
    b"__stack_chk_guard",
    b"__ssp_canary_word",
];

/// Makes every definition internal, but for those named by `preserve-gv` or `@llvm.used`, exports
/// of a DLL, and the other members of their comdats.
pub(crate) fn internalize(program: &mut Program, options: &Options, _: Threads) {
    let preserved: HashSet<_> = options
        .values("preserve-gv")
        .filter_map(|name| program.module.find_global(name))
        .collect();
    internalize_where(&mut program.module, |id| !preserved.contains(&id));
}

/// What the pass `internalize` does, to those globals alone that `is_candidate` picks.
pub fn internalize_where(module: &mut Module, is_candidate: impl Fn(GlobalId) -> bool) {
    let mut kept: HashSet<GlobalId> = RUNTIME_NAMES
        .iter()
        .filter_map(|name| module.find_global(name))
        .collect();
    for list in module
        .find_global("llvm.used")
        .into_iter()
        .flat_map(|id| module.global(id).operands())
    {
        Mentions::default().visit(module, list, |id| _ = kept.insert(id));
    }
    let is_kept = |&id: &GlobalId| {
        let global = module.global(id);
        kept.contains(&id)
            || !is_candidate(id)
            || global.is_declaration()
            || matches!(
                global.linkage,
                Linkage::AvailableExternally | Linkage::Appending
            )
            || global.dll_storage == Some(DllStorage::Export)
            || global
                .as_variable()
                .is_some_and(|variable| variable.externally_initialized)
    };
    let (outer, inner): (Vec<_>, Vec<_>) = module.globals().iter().copied().partition(is_kept);
    let comdats: HashSet<_> = outer
        .iter()
        .filter_map(|&id| comdat_of(module, id))
        .collect();
    for id in inner {
        if !comdat_of(module, id).is_some_and(|comdat| comdats.contains(&comdat)) {
            let global = module.global_mut(id);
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
    pinned.extend(
        program.select_functions(|f| f.blocks().any(|block| f.block(block).address.is_some())),
    );
    let is_available = |id: &GlobalId| {
        module.global(*id).linkage == Linkage::AvailableExternally && !pinned.contains(id)
    };
    for id in module
        .globals()
        .iter()
        .copied()
        .filter(is_available)
        .collect::<Vec<_>>()
    {
        if !matches!(
            program.module.global(id).kind,
            GlobalKind::Alias(_) | GlobalKind::IFunc(_)
        ) {
            program.make_declaration(id);
        }
    }
}
