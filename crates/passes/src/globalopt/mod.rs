//! Looks at every use of each local variable. One that is never written becomes a constant; one
//! that is never read loses its stores; one whose address is never learnt becomes `unnamed_addr`.
//!
//! ```text
//! @limit = internal global i32 10             @limit = internal unnamed_addr constant i32 10
//! ```
//!
//! What is then unreachable is deleted. Linear in the size of the module.

use planish_analysis::Mentions;
use planish_fold::constant_base;
use planish_ir::{
    Captured, Code, Editor, GlobalId, InstId, Module, Opcode, Program, SecondaryMap, Threads,
    UnnamedAddr, Use, Value,
};
use planish_transform::remove_unreachable_globals;

use crate::Options;
use crate::function_attrs::usage::Usage;

fn is_candidate(module: &Module, id: GlobalId) -> bool {
    let global = module.global(id);
    global.linkage.is_local()
        && global.section.is_none()
        && module.definitive_initializer(id).is_some()
}

/// The candidate that an operand points into.
fn variable_of(module: &Module, operand: Value) -> Option<GlobalId> {
    let base = operand
        .is_constant()
        .then(|| constant_base(module, operand).0)?;
    base.as_global().filter(|&id| is_candidate(module, id))
}

fn usages_in(f: &Editor, mentions: &mut Mentions) -> Vec<(GlobalId, Usage)> {
    let mut usages = Vec::new();
    for user in f.all_insts() {
        for (index, &operand) in f
            .operands(user)
            .iter()
            .enumerate()
            .filter(|operand| operand.1.is_constant())
        {
            match variable_of(f.module, operand) {
                Some(id) => usages.push((id, Usage::of(f, std::iter::once(Use { user, index })))),
                None => mentions.visit(f.module, operand, |id| usages.push((id, Usage::ANY))),
            }
        }
    }
    usages
}

pub(crate) fn run(program: &mut Program, _: &Options, threads: Threads) {
    remove_unreachable_globals(program, threads, |_| true);
    let mut usages = SecondaryMap::with_default(Usage::NONE);
    let in_bodies = program.edit_functions(
        threads,
        |_| true,
        Mentions::default,
        |mentions, f| usages_in(f, mentions),
    );
    in_bodies
        .into_iter()
        .flatten()
        .for_each(|(id, usage)| usages[id].add(usage));
    let (module, mut mentions) = (&mut program.module, Mentions::default());
    for operand in module
        .globals()
        .iter()
        .flat_map(|&id| module.global(id).operands())
    {
        mentions.visit(module, operand, |id| usages[id] = Usage::ANY);
    }
    let captured = |id: GlobalId| usages[id].captures.by_return | usages[id].captures.otherwise;
    let is_contained = |id: GlobalId| !captured(id).intersects(Captured::PROVENANCE);
    let contained: Vec<_> = module
        .globals()
        .iter()
        .copied()
        .filter(|&id| is_candidate(module, id) && is_contained(id))
        .collect();
    for &id in &contained {
        let global = module.global_mut(id);
        if captured(id).is_empty() {
            global.unnamed_addr = Some(UnnamedAddr::Global);
        }
        global.as_variable_mut().expect("a variable").constant |= !usages[id].access.writes();
    }
    let is_unread = |id: GlobalId| is_contained(id) && !usages[id].access.reads();
    if contained.into_iter().any(is_unread) {
        let stores_to_unread =
            |module: &Module, address| variable_of(module, address).is_some_and(is_unread);
        let wanted = |f: planish_ir::FunctionRef| {
            !f.attrs().has(planish_ir::Attr::OptNone)
                && f.all_operands()
                    .iter()
                    .any(|&operand| stores_to_unread(f.module, operand))
        };
        program.edit_functions(
            threads,
            wanted,
            || (),
            |(), f| {
                let is_dead = |&store: &InstId| {
                    f.opcode(store) == Opcode::Store
                        && stores_to_unread(f.module, f.operand(store, 1))
                };
                f.all_insts()
                    .filter(is_dead)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|store| f.erase_with_operands(store));
            },
        );
        remove_unreachable_globals(program, threads, |_| true);
    }
}
