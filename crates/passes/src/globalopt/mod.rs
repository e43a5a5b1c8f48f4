//! Looks at every use of each local variable. One that is never written becomes a constant; one
//! that is never read loses its stores; one whose address is never learnt becomes `unnamed_addr`.
//!
//! ```text
//! @limit = internal global i32 10             @limit = internal unnamed_addr constant i32 10
//! @log = internal global i32 0
//! store i32 1, ptr @log                       (both go)
//! ```
//!
//! What is then unreachable is deleted. Linear in the size of the module.

use planish_analysis::{Mentions, Usage};
use planish_fold::constant_base;
use planish_ir::{
    Attr, Captured, Code, Editor, EntitySet, FunctionRef, GlobalId, InstId, Module, Program,
    SecondaryMap, Threads, UnnamedAddr, Use, Value, View,
};
use planish_transform::remove_unreachable_globals;

use crate::Options;

pub(crate) fn run(program: &mut Program, _: &Options, threads: Threads) {
    remove_unreachable_globals(program, threads, |_| true);
    let usages = usages_of_globals(program, threads);

    // Only of these is every access known.
    let module = &mut program.module;
    let is_contained = |&id: &GlobalId| {
        is_candidate(module, id) && !usages[id].captured().intersects(Captured::PROVENANCE)
    };
    let contained: Vec<GlobalId> = module
        .globals()
        .iter()
        .copied()
        .filter(is_contained)
        .collect();

    let mut unread = EntitySet::new();
    for id in contained {
        let usage = usages[id];
        let global = module.global_mut(id);
        if usage.captured().is_empty() {
            global.unnamed_addr = Some(UnnamedAddr::Global);
        }
        if !usage.access.writes() {
            global.as_variable_mut().expect("a variable").constant = true;
        }
        if !usage.access.reads() {
            unread.insert(id);
        }
    }
    if !unread.is_empty() {
        erase_stores_to(program, threads, &unread);
        remove_unreachable_globals(program, threads, |_| true);
    }
}

/// Whether only this module's code can reach a variable. One in a named section can be found by
/// the section's bounds.
fn is_candidate(module: &Module, id: GlobalId) -> bool {
    let global = module.global(id);
    global.linkage.is_local()
        && global.section.is_none()
        && module.definitive_initializer(id).is_some()
}

/// The global that an operand points into, at a constant offset.
fn base_global(module: &Module, operand: Value) -> Option<GlobalId> {
    if !operand.is_constant() {
        return None;
    }
    let (base, _, _) = constant_base(module, operand);
    base.as_global()
}

/// What the whole module does with each candidate.
fn usages_of_globals(program: &mut Program, threads: Threads) -> SecondaryMap<GlobalId, Usage> {
    let mut usages = SecondaryMap::with_default(Usage::NONE);
    let by_function = program.edit_functions(
        threads,
        |_| true,
        Mentions::default,
        |mentions, f| usages_in(f, mentions),
    );
    for (id, usage) in by_function.into_iter().flatten() {
        usages[id].add(usage);
    }
    // An address in an initialiser or an alias may be used in any way.
    let module = &program.module;
    let mut mentions = Mentions::default();
    for &holder in module.globals() {
        for operand in module.global(holder).operands() {
            mentions.visit(module, operand, |id| usages[id] = Usage::ANY);
        }
    }
    usages
}

fn usages_in(f: &Editor, mentions: &mut Mentions) -> Vec<(GlobalId, Usage)> {
    let module = f.module;
    let mut usages = Vec::new();
    for user in f.all_insts() {
        for (index, &operand) in f.operands(user).iter().enumerate() {
            if !operand.is_constant() {
                continue;
            }
            match base_global(module, operand) {
                Some(id) if is_candidate(module, id) => {
                    usages.push((id, Usage::of(f, std::iter::once(Use { user, index }))));
                }
                _ => mentions.visit(module, operand, |id| usages.push((id, Usage::ANY))),
            }
        }
    }
    usages
}

/// Erases the stores that name one of these variables. None of them is volatile or orders other
/// accesses, since that would count as a read.
fn erase_stores_to(program: &mut Program, threads: Threads, variables: &EntitySet<GlobalId>) {
    let is_unread = |module: &Module, address| {
        base_global(module, address).is_some_and(|id| variables.contains(id))
    };
    let may_have_stores = |f: FunctionRef| {
        !f.attrs().has(Attr::OptNone)
            && f.all_operands()
                .iter()
                .any(|&operand| is_unread(f.module, operand))
    };
    let erase_stores = |_: &mut (), f: &mut Editor| {
        let is_dead_store = |&inst: &InstId| match f.view(inst) {
            View::Store { address, .. } => is_unread(f.module, address),
            _ => false,
        };
        let stores: Vec<InstId> = f.all_insts().filter(is_dead_store).collect();
        for store in stores {
            f.erase_with_operands(store);
        }
    };
    program.edit_functions(threads, may_have_stores, || (), erase_stores);
}
