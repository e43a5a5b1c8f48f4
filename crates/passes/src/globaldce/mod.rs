//! Deletes the globals that nothing outside the module can reach.
//!
//! ```text
//! @table = internal constant ptr @unused
//! define internal void @unused() { ... }      (both go)
//! ```
//!
//! A comdat stays or goes whole. Metadata keeps nothing alive. Linear in the size of the module.

use planish_ir::{
    Comdat, Constant, EntitySet, GlobalId, GlobalKind, HashMap, HashSet, MdKind, Module, Program, Threads,
    Value,
};

use crate::Options;

pub(crate) fn run(program: &mut Program, _: &Options, threads: Threads) {
    remove_unreachable(program, threads, |_| true);
}

/// Finds the globals in constants, each constant once.
#[derive(Default)]
pub(crate) struct Mentions {
    seen: HashSet<Value>,
    pending: Vec<Value>,
}

impl Mentions {
    /// Calls `found` for each global in `value`, except in constants that were visited before.
    pub(crate) fn visit(&mut self, module: &Module, value: Value, mut found: impl FnMut(GlobalId)) {
        self.pending.push(value);
        while let Some(value) = self.pending.pop() {
            match (value.as_global(), module.as_constant(value)) {
                (Some(id), _) | (_, Some(&Constant::BlockAddress { function: id, .. })) => found(id),
                // An argument of a call cannot become null, as an entry of a node does.
                (_, Some(&Constant::Metadata(md))) => self.pending.extend(module.as_md_constant(md)),
                (_, Some(constant)) if !constant.operands().is_empty() && self.seen.insert(value) => {
                    self.pending.extend_from_slice(constant.operands());
                }
                _ => {}
            }
        }
    }
}

/// The comdat that a global is in. An alias is in that of its target.
pub(crate) fn comdat_of(module: &Module, id: GlobalId) -> Option<Comdat> {
    const LONGEST_CHAIN: usize = 64;
    let target = |&id: &GlobalId| match module.global(id).kind {
        GlobalKind::Alias(target) => planish_fold::constant_base(module, target).0.as_global(),
        _ => None,
    };
    std::iter::successors(Some(id), target).take(LONGEST_CHAIN).find_map(|id| module.global(id).comdat)
}

/// Removes those unreachable globals that `may_go` picks.
pub(crate) fn remove_unreachable(program: &mut Program, threads: Threads, may_go: impl Fn(GlobalId) -> bool) {
    let module = &program.module;
    let is_root = |&id: &GlobalId| {
        let global = module.global(id);
        !may_go(id) || !(global.linkage.is_discardable() || global.is_declaration())
    };
    let mut pending: Vec<_> = module.globals().iter().copied().filter(is_root).collect();
    if pending.len() == module.globals().len() {
        return;
    }
    let mut comdats = HashMap::<_, Vec<GlobalId>>::default();
    for (&id, comdat) in module.globals().iter().filter_map(|id| Some((id, comdat_of(module, *id)?))) {
        comdats.entry(comdat.name).or_default().push(id);
    }
    let (mut live, mut mentions) = (EntitySet::new(), Mentions::default());
    while let Some(id) = pending.pop() {
        if !live.insert(id) {
            continue;
        }
        let global = module.global(id);
        pending.extend(global.comdat.and_then(|comdat| comdats.remove(&comdat.name)).unwrap_or_default());
        let in_body = program.bodies[id].iter().flat_map(|body| body.all_operands()).copied();
        let implied = global
            .metadata
            .iter()
            .filter(|entry| [MdKind::IMPLICIT_REF, MdKind::ASSOCIATED].contains(&entry.0));
        let implied = implied
            .flat_map(|entry| module.tuple_operands(entry.1))
            .filter_map(|&md| module.as_md_constant(md));
        for value in in_body.filter(|value| value.is_constant()).chain(global.operands()).chain(implied) {
            mentions.visit(module, value, |id| pending.extend((!live.contains(id)).then_some(id)));
        }
    }
    program.remove_globals(|id| !live.contains(id));
    forget_in_records(program, threads, |id| !live.contains(id));
}

fn forget_in_records(program: &mut Program, threads: Threads, is_gone: impl Fn(GlobalId) -> bool + Sync) {
    program.map_bodies(
        threads,
        |f| f.has_records(),
        || (),
        |(), module, _, body| {
            for value in
                body.records_mut().flat_map(|record| record.values_mut()).filter(|value| value.is_constant())
            {
                let mut names_gone = false;
                Mentions::default().visit(module, *value, |id| names_gone |= is_gone(id));
                if names_gone {
                    *value = Value::poison(module.constant_type(*value));
                }
            }
        },
    );
}
