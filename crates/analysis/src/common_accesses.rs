//! Whether the loads or the stores of several arms may become one, outside the arms.
//!
//! Unlike the rest of the [test of mobility](crate::can_merge), this asks the alias analysis, so an
//! access may pass others on its way. The arms may each compute the address for themselves.

use planish_ir::{BlockId, Code, Editor, InstId, Intrinsic, ModRef, Opcode, Value, View};
use smallvec::SmallVec;

use crate::{Aliases, Location, can_choose_operand, can_merge, is_speculatable};

/// How many instructions of an address are compared.
const MAX_COMPARED: u32 = 10;
/// How many instructions an access may pass.
pub const MAX_ACCESS_DISTANCE: usize = 32;

/// One instruction of each arm.
pub type Counterparts = SmallVec<[InstId; 4]>;

/// A permit to do one store at the start of `join`, in place of one in each of its predecessors.
#[derive(Debug)]
#[non_exhaustive]
pub struct CommonStore {
    pub stores: Counterparts,
    pub join: BlockId,
}

/// A permit to do one load right before `branch`, in place of one in each of its successors.
#[derive(Debug)]
#[non_exhaustive]
pub struct CommonLoad {
    pub loads: Counterparts,
    pub branch: InstId,
}

/// Whether two simple loads, or two simple stores, on different paths access the same bytes as the
/// same type.
pub fn access_alike(f: &Editor, first: InstId, second: InstId) -> bool {
    let (first_address, second_address) = match (f.view(first), f.view(second)) {
        (View::Load { address }, View::Load { address: other })
            if f.op(first).ty == f.op(second).ty =>
        {
            (address, other)
        }
        (
            View::Store { value, address },
            View::Store {
                value: other_value,
                address: other,
            },
        ) if f.ty(value) == f.ty(other_value) => (address, other),
        _ => return false,
    };
    let mut steps_left = MAX_COMPARED;
    f.op(first).is_simple()
        && f.op(second).is_simple()
        && are_computed_alike(f, first_address, second_address, &mut steps_left)
}

/// Whether two values are one, or come from the same values by the same steps, all of which may be
/// repeated anywhere.
fn are_computed_alike(f: &Editor, first: Value, second: Value, steps_left: &mut u32) -> bool {
    if first == second {
        return true;
    }
    let (Some(first), Some(second)) = (f.as_inst(first), f.as_inst(second)) else {
        return false;
    };
    // A copy of a `freeze` may choose another value.
    if *steps_left == 0 || f.opcode(first) == Opcode::Freeze || !can_merge(f, first, second) {
        return false;
    }
    *steps_left -= 1;
    let mut operands = f.operands(first).iter().zip(f.operands(second));
    (f.opcode(first).is_pure() || f.intrinsic(first).is_some())
        && operands.all(|(&own, &other)| are_computed_alike(f, own, other, steps_left))
        && is_speculatable(f, first)
        && is_speculatable(f, second)
}

/// Whether an access may change places with an instruction, as far as that is not a matter of the
/// bytes that they touch. A call that writes may free memory or declare an alias scope, and so end
/// what the access promises.
fn may_pass(f: &Editor, inst: InstId) -> bool {
    let effects = f.effects(inst);
    let is_writing_call = f.opcode(inst).is_call()
        && effects.writes()
        && f.intrinsic(inst) != Some(Intrinsic::Assume);
    effects.falls_through() && !is_writing_call
}

/// Whether the store may be the last instruction before its block's jump.
fn can_store_last(f: &Editor, aliases: &Aliases, store: InstId) -> bool {
    let location = Location::of(f, store).expect("a store");
    let later = std::iter::successors(f.next_inst(store), |&inst| f.next_inst(inst));
    let mut obstacles = later.take(MAX_ACCESS_DISTANCE).filter(|&inst| {
        f.opcode(inst).is_terminator()
            || !may_pass(f, inst)
            || aliases.effect_on(f, inst, &location) != ModRef::None
    });
    obstacles
        .next()
        .is_some_and(|first| f.opcode(first) == Opcode::Br)
}

/// Whether the load may be the first instruction of its block.
fn can_load_first(f: &Editor, aliases: &Aliases, load: InstId) -> bool {
    let location = Location::of(f, load).expect("a load").typed();
    let is_harmless = |inst| {
        may_pass(f, inst)
            && !(f.effects(inst).writes() && aliases.effect_on(f, inst, &location).writes())
    };
    let earlier = f.insts(f.block_of(load)).take(MAX_ACCESS_DISTANCE);
    let mut obstacles = earlier.filter(|&inst| inst == load || !is_harmless(inst));
    obstacles.next() == Some(load)
}

/// Whether the instructions are in different blocks, and each accesses what the first does.
fn are_counterparts(f: &Editor, accesses: &[InstId]) -> bool {
    let is_in_new_block = |index: usize| {
        let block = f.block_of(accesses[index]);
        accesses[..index]
            .iter()
            .all(|&earlier| f.block_of(earlier) != block)
    };
    accesses.len() >= 2
        && (1..accesses.len())
            .all(|index| is_in_new_block(index) && access_alike(f, accesses[0], accesses[index]))
}

/// Whether these stores may become one at the start of the block that their blocks jump to. Nothing
/// else may lead there, and it must not start a cycle.
pub fn can_sink_stores(f: &Editor, aliases: &Aliases, stores: &[InstId]) -> Option<CommonStore> {
    let join = f.successors(f.block_of(stores[0])).next()?;
    let reaches_join = |&store: &InstId| {
        f.opcode(store) == Opcode::Store
            && f.successors(f.block_of(store)).eq([join])
            && can_choose_operand(f, store, 0)
            && can_store_last(f, aliases, store)
    };
    let is_allowed = f.predecessor_count(join) == stores.len()
        && !crate::is_cycle_head(f.dominator_tree(), join)
        && are_counterparts(f, stores)
        && stores.iter().all(reaches_join);
    is_allowed.then(|| CommonStore {
        stores: stores.into(),
        join,
    })
}

/// Whether these loads may become one before the branch that alone leads to their blocks, and
/// leads nowhere else.
pub fn can_hoist_loads(f: &Editor, aliases: &Aliases, loads: &[InstId]) -> Option<CommonLoad> {
    let head = f.only_predecessor(f.block_of(loads[0]))?;
    let branch = f.terminator(head);
    let reaches_head = |&load: &InstId| {
        let arm = f.block_of(load);
        f.opcode(load) == Opcode::Load
            && f.only_predecessor(arm) == Some(head)
            && f.phis(arm).next().is_none()
            && !f.is_swifterror(f.operand(load, 0))
            && can_load_first(f, aliases, load)
    };
    let is_covered = |arm| loads.iter().any(|&load| f.block_of(load) == arm);
    let is_allowed = matches!(f.opcode(branch), Opcode::CondBr | Opcode::Switch)
        && f.successors(head).all(is_covered)
        && are_counterparts(f, loads)
        && loads.iter().all(reaches_head);
    is_allowed.then(|| CommonLoad {
        loads: loads.into(),
        branch,
    })
}
