//! Passes that change only what the linker sees.

use planish_analysis::{Mentions, comdat_of};
use planish_ir::{
    Comdat, DllStorage, FunctionRef, Global, GlobalId, GlobalKind, HashSet, Linkage, Module,
    Program, Threads, Visibility,
};

use crate::Options;

/// Symbols that back ends refer to by name.
const RUNTIME_NAMES: [&str; 3] = ["__stack_chk_fail", "__stack_chk_guard", "__ssp_canary_word"];

/// Makes every definition internal, but for those named by `preserve-gv` or `@llvm.used`, exports
/// of a DLL, and the other members of their comdats.
///
/// ```text
/// define void @helper() { ... }               define internal void @helper() { ... }
/// ```
pub(crate) fn internalize(program: &mut Program, options: &Options, _: Threads) {
    let names = options.values("preserve-gv");
    let preserved: HashSet<GlobalId> = names
        .filter_map(|name| program.module.find_global(name))
        .collect();
    internalize_where(&mut program.module, |id| !preserved.contains(&id));
}

/// What the pass `internalize` does, to those globals alone that `is_candidate` picks.
pub fn internalize_where(module: &mut Module, is_candidate: impl Fn(GlobalId) -> bool) {
    let mut named_outside = named_by(module, module.find_global("llvm.used"));
    named_outside.extend(
        RUNTIME_NAMES
            .iter()
            .filter_map(|name| module.find_global(name)),
    );
    let may_hide = |&id: &GlobalId| {
        is_candidate(id) && !named_outside.contains(&id) && !needs_its_linkage(module.global(id))
    };
    let (hidden, kept): (Vec<GlobalId>, Vec<GlobalId>) =
        module.globals().iter().copied().partition(may_hide);

    // The linker keeps or drops a comdat as a whole.
    let kept_comdats: HashSet<Comdat> = kept
        .iter()
        .filter_map(|&id| comdat_of(module, id))
        .collect();
    for id in hidden {
        if comdat_of(module, id).is_some_and(|comdat| kept_comdats.contains(&comdat)) {
            continue;
        }
        let global = module.global_mut(id);
        // In a comdat, it could still be dropped in favour of another module's.
        global.comdat = None;
        if !global.linkage.is_local() {
            global.linkage = Linkage::Internal;
            global.visibility = Visibility::Default;
        }
    }
}

/// Whether something outside the module defines the global, adds to it, fills it or imports it.
fn needs_its_linkage(global: &Global) -> bool {
    global.is_declaration()
        || matches!(
            global.linkage,
            Linkage::AvailableExternally | Linkage::Appending
        )
        || global
            .as_variable()
            .is_some_and(|variable| variable.externally_initialized)
        || global.dll_storage == Some(DllStorage::Export)
}

/// The globals in the initialisers or targets of these.
fn named_by(module: &Module, holders: impl IntoIterator<Item = GlobalId>) -> HashSet<GlobalId> {
    let mut named = HashSet::default();
    let mut mentions = Mentions::default();
    for holder in holders {
        for operand in module.global(holder).operands() {
            mentions.visit(module, operand, |id| {
                named.insert(id);
            });
        }
    }
    named
}

/// Drops the bodies and initialisers that were there only to be inlined or folded.
///
/// ```text
/// define available_externally i32 @abs(i32) { ... }       declare i32 @abs(i32)
/// ```
pub(crate) fn drop_available(program: &mut Program, _: &Options, _: Threads) {
    let module = &program.module;
    let globals = || module.globals().iter().copied();
    let is_alias = |id: GlobalId| {
        matches!(
            module.global(id).kind,
            GlobalKind::Alias(_) | GlobalKind::IFunc(_)
        )
    };
    let has_block_address =
        |f: FunctionRef| f.blocks().any(|block| f.block(block).address.is_some());

    // An alias needs its target's definition, and a block address its body.
    let mut needed = named_by(module, globals().filter(|&id| is_alias(id)));
    needed.extend(program.select_functions(has_block_address));
    let may_go = |&id: &GlobalId| {
        module.global(id).linkage == Linkage::AvailableExternally
            && !is_alias(id)
            && !needed.contains(&id)
    };
    let dropped: Vec<GlobalId> = globals().filter(may_go).collect();
    for id in dropped {
        program.make_declaration(id);
    }
}
