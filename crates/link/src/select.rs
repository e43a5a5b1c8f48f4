//! Finds the globals of the source that the result needs.
//!
//! Debug info keeps nothing alive, so `-g` does not change what is linked. Other metadata does.

use planish_ir::{
    Constant, EntitySet, GlobalId, HashMap, Linkage, Md, Module, Program, Seen, Symbol, Value,
};

use crate::resolve::{Fate, Plan};

#[derive(Default)]
struct Search {
    found: EntitySet<GlobalId>,
    pending: Vec<GlobalId>,
    constants: Seen,
    nodes: Seen,
    attachments: Seen,
}

impl Search {
    fn global(&mut self, id: GlobalId) {
        if self.found.insert(id) {
            self.pending.push(id);
        }
    }

    fn value(&mut self, module: &Module, value: Value) {
        if let Some(id) = value.as_global() {
            return self.global(id);
        }
        match module.as_constant(value) {
            _ if !value
                .as_interned()
                .is_some_and(|id| self.constants.is_new(id.index())) => {}
            Some(&Constant::BlockAddress { function, .. }) => self.global(function),
            Some(&Constant::Metadata(md)) => self.metadata(module, md),
            constant => constant
                .into_iter()
                .flat_map(Constant::operands)
                .for_each(|&part| self.value(module, part)),
        }
    }

    fn metadata(&mut self, module: &Module, root: Md) {
        let mut pending = vec![root];
        while let Some(md) = pending.pop() {
            if let Some(value) = module.as_md_constant(md) {
                self.value(module, value);
            } else if md
                .node_index()
                .is_some_and(|index| self.nodes.is_new(index))
            {
                pending.extend(module.tuple_operands(md));
            }
        }
    }

    fn contents(&mut self, source: &Program, plan: &Plan, id: GlobalId) {
        let (module, global) = (&source.module, source.module.global(id));
        match global.linkage {
            Linkage::Appending => kept_entries(module, plan, id)
                .into_iter()
                .for_each(|entry| self.value(module, entry)),
            _ => global
                .operands()
                .for_each(|operand| self.value(module, operand)),
        }
        global
            .metadata
            .iter()
            .for_each(|attachment| self.metadata(module, attachment.1));
        let Some(f) = source.function(id) else { return };
        f.all_operands()
            .iter()
            .for_each(|&operand| self.value(module, operand));
        for list in f.all_insts().map(|inst| f.notes(inst).attachments) {
            if self.attachments.is_new(list.index()) {
                module
                    .attachments(list)
                    .iter()
                    .for_each(|attachment| self.metadata(module, attachment.1));
            }
        }
    }
}

/// The entries of an `appending` array, without the constructors of data whose definition is not
/// taken.
pub(crate) fn kept_entries(module: &Module, plan: &Plan, id: GlobalId) -> Vec<Value> {
    let lists_constructors = matches!(
        module.global_name(id),
        b"llvm.global_ctors" | b"llvm.global_dtors"
    );
    let data = |entry| {
        module
            .member(entry, 2)
            .filter(|_| lists_constructors)?
            .as_global()
    };
    let is_kept = |&entry: &Value| data(entry).is_none_or(|data| plan.fates[data].is_taken());
    module
        .entries(id)
        .unwrap_or_default()
        .into_iter()
        .filter(is_kept)
        .collect()
}

/// In the source's order.
pub(crate) fn needed(source: &Program, plan: &Plan) -> Vec<GlobalId> {
    let (module, mut search) = (&source.module, Search::default());
    let mut comdats = HashMap::<Symbol, Vec<GlobalId>>::default();
    for &id in module.globals() {
        if plan.fates[id] == Fate::Root || plan.counterparts[id].is_some() {
            search.global(id);
        }
        if let Some(comdat) = module
            .global(id)
            .comdat
            .filter(|_| plan.fates[id].is_taken())
        {
            comdats.entry(comdat.name).or_default().push(id);
        }
    }
    module
        .all_named_metadata()
        .iter()
        .flat_map(|list| &list.1)
        .for_each(|&md| search.metadata(module, md));
    while let Some(id) = search.pending.pop() {
        if plan.fates[id].is_taken() {
            search.contents(source, plan, id);
            let fellows = module
                .global(id)
                .comdat
                .and_then(|comdat| comdats.remove(&comdat.name));
            fellows
                .into_iter()
                .flatten()
                .for_each(|fellow| search.global(fellow));
        }
    }
    module
        .globals()
        .iter()
        .copied()
        .filter(|&id| search.found.contains(id))
        .collect()
}
