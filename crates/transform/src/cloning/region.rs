//! Copies a set of blocks that is entered at one of them, such as a loop.

use planish_ir::{BlockId, Code, Editor, InstId, Opcode, Position, Value};
use smallvec::SmallVec;

use super::Copier;

/// Copies `blocks`, each of which comes after its dominators, and lays the copies out after
/// `previous`. In the copy, `entry_values` take the place of the first block's phis.
///
/// Edges among the blocks lead to the copies, with the properties of their loops. Edges to other
/// blocks go there still, and the phis there get entries for them; no other use outside may name a
/// value of the region. The copies of the edges to the first block lead to that block itself, whose
/// phis are not told: the caller leads them on.
///
/// Alias scopes that are declared in the region are new ones in the copy.
pub fn clone_region(
    f: &mut Editor,
    blocks: &[BlockId],
    mut previous: BlockId,
    entry_values: &[Value],
) -> Copier {
    let mut copier = Copier::default();
    let entry = blocks[0];
    for &block in blocks {
        let name = f.derived_name(f.block(block).name, format_args!(""));
        previous = f.add_block(previous, name);
        copier.map(block.into(), previous.into());
    }
    for (phi, &value) in f.phis(entry).zip(entry_values) {
        copier.map(phi.into(), value);
    }

    let mut inner_phis = Vec::new();
    let insts: Vec<InstId> = blocks.iter().flat_map(|&block| f.insts(block)).collect();
    for inst in insts {
        let block = f.block_of(inst);
        let at = Position::End(copier.block(block));
        if f.opcode(inst) != Opcode::Phi {
            copier.copy(f, inst, at);
        } else if block != entry {
            inner_phis.push((inst, copier.copy_with(f, inst, at, &[])));
        }
    }
    for (phi, copy) in inner_phis {
        f.push_operands(copy, &copier.operands(f, phi));
    }

    for &block in blocks {
        let own = copier.block(block);
        let successors: SmallVec<[BlockId; 4]> = f.successors(block).collect();
        for next in successors {
            if next == entry {
                f.retarget(own, copier.block(entry), entry);
                continue;
            }
            f.set_back_edge_id(own, copier.block(next), f.back_edge_id(block, next));
            if copier.block(next) == next {
                add_exit_entries(f, &copier, block, next);
            }
        }
    }
    copier
}

/// Tells the phis of `exit` of the copy of one edge from `from`.
fn add_exit_entries(f: &mut Editor, copier: &Copier, from: BlockId, exit: BlockId) {
    for phi in f.copy_phis(exit) {
        // The entries of the original come first, however many copies have added theirs.
        let value = f
            .incoming(phi)
            .value_for(from)
            .expect("an entry for each edge");
        f.add_incoming(phi, copier.get(value), copier.block(from));
    }
}
