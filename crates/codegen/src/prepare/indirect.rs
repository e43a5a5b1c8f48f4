//! Leaves a function with at most one `indirectbr`.
//!
//! A block has one address, so only one edge into it can be taken by a computed jump and have moves
//! of its own. The emitter copies the jump back to the blocks that lead to it.
//!
//! The one jump seems to lead from every source to every target. A value that only some sources
//! have is then brought to its uses by a phi, which is undefined on the paths that never run.

use planish_ir::{
    BlockId, Code, Editor, FunctionRef, HashMap, InstId, Name, Op, Opcode, Position, Type, Value,
};
use planish_transform::ssa::Ssa;
use planish_transform::{add_phi_of, remove_unreachable};

fn indirect_branches<'f, 'm>(f: &'f impl Code<'m>) -> impl Iterator<Item = InstId> {
    f.blocks()
        .map(|block| f.terminator(block))
        .filter(|&inst| f.opcode(inst) == Opcode::IndirectBr)
}

pub(crate) fn has_several_indirect_branches(f: FunctionRef) -> bool {
    indirect_branches(&f).nth(1).is_some()
}

pub(crate) fn merge_indirect_branches(f: &mut Editor) {
    if indirect_branches(f).nth(1).is_none() {
        return;
    }
    // The targets of a jump that nothing reaches must not come to life.
    remove_unreachable(f);
    let branches: Vec<InstId> = indirect_branches(f).collect();
    if branches.len() > 1 {
        copy_results_of_invokes(f);
        share_one_jump(f, branches);
        restore_dominance(f);
    }
}

/// The result of an invoke exists on only one of its edges. A phi on that edge stands in for it.
fn copy_results_of_invokes(f: &mut Editor) {
    let invokes: Vec<InstId> = f
        .blocks()
        .map(|block| f.terminator(block))
        .filter(|&inst| f.opcode(inst) == Opcode::Invoke && f.use_count(inst) > 0)
        .collect();
    for invoke in invokes {
        let block = f.block_of(invoke);
        let normal = f.successors(block).next().expect("a normal destination");
        let after = f.split_edge(block, normal, Name::NONE);
        let copy = f.add_phi(after, f.op(invoke).ty, Name::NONE);
        f.replace_uses(invoke, copy.into());
        f.add_incoming(copy, invoke.into(), block);
    }
}

fn restore_dominance(f: &mut Editor) {
    let tree = f.dominator_tree();
    let mut ssa = Ssa::default();
    for inst in f.all_insts() {
        let own = f.block_of(inst);
        if f.uses(inst)
            .any(|site| !tree.dominates(own, f.block_of_use(site)))
        {
            ssa.merge_copies(f, inst, &[]);
        }
    }
    ssa.finish(f, |_, _, _| {});
}

fn share_one_jump(f: &mut Editor, branches: Vec<InstId>) {
    let sources: Vec<BlockId> = branches.iter().map(|&branch| f.block_of(branch)).collect();
    let position_of: HashMap<BlockId, usize> = sources.iter().copied().zip(0..).collect();
    let mut targets: Vec<BlockId> = sources
        .iter()
        .flat_map(|&source| f.successors(source))
        .collect();
    targets.sort_unstable();
    targets.dedup();
    let dispatch = f.add_block(f.last_block(), Name::NONE);

    // The phis of different targets often bring the same values, and then share one here.
    let mut merged: HashMap<Vec<Value>, InstId> = HashMap::default();
    for &target in &targets {
        let phis = f.copy_phis(target);
        let mut values_of_phis = Vec::new();
        for &phi in &phis {
            let ty = f.op(phi).ty;
            let mut values = vec![Value::poison(ty); sources.len()];
            for (value, from) in f.incoming(phi).iter() {
                if let Some(&position) = position_of.get(&from) {
                    values[position] = value;
                }
            }
            let add_phi = |values: &Vec<Value>| {
                add_phi_of(
                    f,
                    dispatch,
                    ty,
                    Name::NONE,
                    values.iter().copied().zip(sources.iter().copied()),
                )
            };
            values_of_phis.push(*merged.entry(values).or_insert_with_key(add_phi));
        }
        f.retain_incoming(target, |from| !position_of.contains_key(&from));
        for (phi, value) in phis.into_iter().zip(values_of_phis) {
            f.add_incoming(phi, value.into(), dispatch);
        }
    }

    let addresses: Vec<(Value, BlockId)> = branches
        .iter()
        .map(|&branch| (f.operand(branch, 0), f.block_of(branch)))
        .collect();
    let address = add_phi_of(f, dispatch, f.ty(addresses[0].0), Name::NONE, addresses);
    let operands: Vec<Value> = std::iter::once(address.into())
        .chain(targets.into_iter().map(Value::from))
        .collect();
    f.insert(
        Position::End(dispatch),
        Op::new(Opcode::IndirectBr, Type::VOID),
        &operands,
        Default::default(),
    );
    for (branch, source) in branches.into_iter().zip(sources) {
        let notes = f.place_of(branch);
        f.erase(branch);
        f.add_branch(source, dispatch, notes);
    }
}
