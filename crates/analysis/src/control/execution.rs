//! Whether an instruction is sure to run, and what runs between two.

use planish_ir::{BlockId, Code, Constant, Dominators, Editor, InstId, Opcode, Value, View};

/// How many instructions are followed.
const MAX_DISTANCE: usize = 100;

/// The instructions that are sure to run once `first` does, in order and starting with it.
pub fn sure_to_run_from<'f>(f: &'f Editor, first: InstId) -> impl Iterator<Item = InstId> + 'f {
    let next = move |&inst: &InstId| match f.view(inst) {
        View::Br(target) => f.first_inst(target),
        _ => f
            .next_inst(inst)
            .filter(|_| f.effects(inst).falls_through()),
    };
    std::iter::successors(Some(first), next).take(MAX_DISTANCE)
}

/// Whether `later` runs whenever `earlier` does.
pub fn is_sure_to_follow(f: &Editor, earlier: InstId, later: InstId) -> bool {
    sure_to_run_from(f, earlier).any(|inst| inst == later)
}

/// The instructions that run right before `inst`, nearest first, as far as there is only one way to
/// it.
pub fn only_way_to<'f>(f: &'f Editor, inst: InstId) -> impl Iterator<Item = InstId> + 'f {
    let previous = move |&inst: &InstId| {
        f.previous_inst(inst)
            .or_else(|| f.last_inst(f.only_predecessor(f.block_of(inst))?))
    };
    std::iter::successors(previous(&inst), previous).take(MAX_DISTANCE)
}

/// The one block that a branch or a switch goes to, if `known` gives a constant for what it tests.
pub fn only_target<'m>(
    f: &impl Code<'m>,
    terminator: InstId,
    known: impl Fn(Value) -> Option<Value>,
) -> Option<BlockId> {
    let module = f.module();
    match f.view(terminator) {
        View::CondBr {
            condition,
            if_true,
            if_false,
        } => match known(condition)? {
            Value::TRUE => Some(if_true),
            Value::FALSE => Some(if_false),
            _ => None,
        },
        View::Switch {
            value,
            default,
            cases,
        } => {
            let number = known(value).filter(|&number| module.as_int(number).is_some())?;
            Some(cases.block_for(number).unwrap_or(default))
        }
        _ if f.opcode(terminator) == Opcode::IndirectBr => {
            let address = known(f.operand(terminator, 0))?;
            let &Constant::BlockAddress { function, slot } = module.as_constant(address)? else {
                return None;
            };
            let mut targets = f.successors(f.block_of(terminator));
            targets.find(|&target| function == f.id() && f.block(target).address == Some(slot))
        }
        _ => None,
    }
}

/// Whether a block is nothing but `unreachable`.
pub fn is_dead_end(f: &Editor, block: BlockId) -> bool {
    f.first_inst(block)
        .is_some_and(|first| f.opcode(first) == Opcode::Unreachable)
}

/// Whether an edge leads back to the block, in a natural loop or any other cycle.
#[inline]
pub fn is_cycle_head(tree: &Dominators, block: BlockId) -> bool {
    tree.predecessors(block)
        .last()
        .is_some_and(|&last| tree.position(last) >= tree.position(block))
}

pub fn has_cycle(tree: &Dominators) -> bool {
    tree.order().iter().any(|&block| is_cycle_head(tree, block))
}

/// The reachable instructions, block by block in the preorder of the dominator tree. Each comes
/// after all that dominate it, as a [`super::ScopedTable`] needs.
pub fn in_dominator_order<'f>(f: &'f Editor) -> impl Iterator<Item = InstId> + 'f {
    let blocks = f.dominator_tree().preorder().iter();
    blocks.flat_map(|&block| f.insts(block))
}
