//! Deletes the globals that nothing outside the module can reach.
//!
//! A comdat stays or goes whole. Metadata keeps nothing alive. Linear in the size of the module.

use planish_analysis::{Mentions, comdat_of, references_of};
use planish_ir::{EntitySet, GlobalId, HashMap, Program, Symbol, Threads, Value};

/// Removes those unreachable globals that `may_go` picks.
pub fn remove_unreachable_globals(
    program: &mut Program,
    threads: Threads,
    may_go: impl Fn(GlobalId) -> bool,
) {
    let module = &program.module;
    let is_root = |&id: &GlobalId| {
        let global = module.global(id);
        !may_go(id) || !(global.linkage.is_discardable() || global.is_declaration())
    };
    let roots: Vec<GlobalId> = module.globals().iter().copied().filter(is_root).collect();
    if roots.len() == module.globals().len() {
        return;
    }
    let live = reachable_from(program, roots);
    program.remove_globals(|id| !live.contains(id));
    forget_in_debug_records(program, threads);
}

fn reachable_from(program: &Program, mut pending: Vec<GlobalId>) -> EntitySet<GlobalId> {
    let module = &program.module;
    let mut comdat_members = HashMap::<Symbol, Vec<GlobalId>>::default();
    for &id in module.globals() {
        if let Some(comdat) = comdat_of(module, id) {
            comdat_members.entry(comdat.name).or_default().push(id);
        }
    }
    let mut live = EntitySet::new();
    let mut mentions = Mentions::default();
    while let Some(id) = pending.pop() {
        if !live.insert(id) {
            continue;
        }
        let global = module.global(id);
        if let Some(members) = global
            .comdat
            .and_then(|comdat| comdat_members.remove(&comdat.name))
        {
            pending.extend(members);
        }
        let operands = program.bodies[id]
            .iter()
            .flat_map(|body| body.all_operands())
            .copied();
        for value in operands
            .filter(|value| value.is_constant())
            .chain(references_of(module, global))
        {
            mentions.visit(module, value, |named| {
                if !live.contains(named) {
                    pending.push(named);
                }
            });
        }
    }
    live
}

/// Debug records are no uses, so they may still name what has gone.
fn forget_in_debug_records(program: &mut Program, threads: Threads) {
    program.map_bodies(
        threads,
        |f| f.has_records(),
        || (),
        |(), module, _, body| {
            for value in body.records_mut().flat_map(|record| record.values_mut()) {
                if value.is_constant() && module.names_removed_global(*value) {
                    *value = Value::poison(module.constant_type(*value));
                }
            }
        },
    );
}
