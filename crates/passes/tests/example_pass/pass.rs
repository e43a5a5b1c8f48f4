use planish_analysis::{Cost, can_hoist};
use planish_ir::{BlockId, Editor, InstId};
use planish_transform::hoist;

/// How many instructions at the start of a block are looked at.
const MAX_INSTRUCTIONS: usize = 8;

pub(crate) fn run(f: &mut Editor) {
    let dominators = f.dominators();
    for &block in dominators.order() {
        if let Some(predecessor) = f.only_predecessor(block) {
            hoist_into(f, block, predecessor);
        }
    }
}

fn hoist_into(f: &mut Editor, block: BlockId, predecessor: BlockId) {
    let branch = f.terminator(predecessor);
    let candidates: Vec<InstId> = f.insts(block).take(MAX_INSTRUCTIONS).collect();
    for inst in candidates {
        let is_cheap = Cost::of(f, inst).time <= Cost::CHEAP.time;
        if is_cheap && let Some(permit) = can_hoist(f, inst, branch) {
            hoist(f, permit);
        }
    }
}
