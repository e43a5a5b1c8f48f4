//! Before LLVM 7, `!invariant.group` named one of many groups. Now all tags mean the same one.
//!
//! Where several groups occur among defined functions that refer to each other, only the most used
//! one keeps its tags. Dropping a tag is always sound.

use planish_ir::{Code, EntityRef, FunctionRef, HashMap, InstId, Md, MdKind, Program};

fn tags<'a>(f: &'a FunctionRef) -> impl Iterator<Item = (InstId, Md)> + 'a {
    f.all_insts()
        .filter_map(|inst| Some((inst, f.attachment(inst, MdKind::INVARIANT_GROUP)?)))
}

/// For each global, a number that it shares with all functions that it is connected with.
fn components(program: &Program) -> Vec<usize> {
    fn root(parents: &mut [usize], mut index: usize) -> usize {
        while parents[index] != index {
            parents[index] = parents[parents[index]];
            index = parents[index];
        }
        index
    }
    let mut parents: Vec<_> = (0..program.module.global_count()).collect();
    for f in program.functions() {
        let globals = f
            .all_operands()
            .iter()
            .filter_map(|operand| operand.as_global());
        for callee in globals.filter(|&id| program.bodies[id].is_some()) {
            let joined = root(&mut parents, callee.index());
            parents[joined] = root(&mut parents, f.id.index());
        }
    }
    (0..parents.len())
        .map(|index| root(&mut parents, index))
        .collect()
}

pub(crate) fn upgrade(program: &mut Program) {
    let mut groups = program
        .module
        .all_attachments()
        .filter(|entry| entry.0 == MdKind::INVARIANT_GROUP);
    if groups
        .next()
        .is_none_or(|first| groups.all(|other| other == first))
    {
        return;
    }
    drop(groups);
    let components = components(program);
    let mut counts = HashMap::<(usize, Md), usize>::default();
    // The count and the group that lead in each component. Of equals, the first to get there wins.
    let mut leaders = vec![(0, Md::NULL); components.len()];
    let mut tagged = Vec::new();
    for f in program.functions() {
        let component = components[f.id.index()];
        for (inst, group) in tags(&f) {
            let count = counts.entry((component, group)).or_default();
            *count += 1;
            if *count > leaders[component].0 {
                leaders[component] = (*count, group);
            }
            tagged.push((f.id, inst, group));
        }
    }
    for (id, inst, group) in tagged {
        if let Some(body) = &mut program.bodies[id]
            && group != leaders[components[id.index()]].1
        {
            let list = &mut body.notes_mut(inst).attachments;
            *list = program
                .module
                .with_attachment(*list, MdKind::INVARIANT_GROUP, None);
        }
    }
}
