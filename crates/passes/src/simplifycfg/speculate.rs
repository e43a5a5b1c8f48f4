//! Removes a branch by running the code behind it on every path.

use planish_analysis::{Cost, Hoist, StoreSpeculation, can_speculate, can_speculate_store};
use planish_builder::Build;
use planish_ir::{BlockId, Code, Editor, Flags, InstId, Intrinsic, Opcode, Value, View};
use planish_transform::{
    BranchWeights, add_flags, can_bypass, closes_loop_with_properties, copy_outcome_hints, hoist,
    invert_comparison, set_terminator, set_weights, speculate_store,
};
use smallvec::SmallVec;

use super::MAX_EDGES;

/// How much time the speculated arms of a branch may take. It is half of this if other paths lead
/// to the join too, since that block then stays.
const MAX_COST: u32 = 4;
/// How many instructions the arms may have, free ones included.
const MAX_SPECULATED: usize = 8;
const MAX_SELECTS: u32 = 3;
/// How many instructions more than their bonus cost allows may stand between two branches that are
/// joined: the condition, and free ones.
const MAX_EXTRA_JOINED: usize = 4;

/// A conditional branch, taken apart.
#[derive(Clone, Copy)]
struct Branch {
    inst: InstId,
    condition: Value,
    if_true: BlockId,
    if_false: BlockId,
}

impl Branch {
    fn at_end_of(f: &Editor, block: BlockId) -> Option<Branch> {
        let inst = f.terminator(block);
        match f.view(inst) {
            View::CondBr {
                condition,
                if_true,
                if_false,
            } => Some(Branch {
                inst,
                condition,
                if_true,
                if_false,
            }),
            _ => None,
        }
    }

    /// A branch that nearly always goes one way is cheaper than running both.
    fn is_predictable(self, f: &Editor) -> bool {
        BranchWeights::of(f, self.inst).is_some_and(|weights| weights.is_predictable())
    }

    /// Builds a select right before the branch that chooses as the branch does.
    fn select(self, f: &mut Editor, if_true: Value, if_false: Value, flags: Flags) -> Value {
        if if_true == if_false {
            return if_true;
        }
        let chosen = f
            .before(self.inst)
            .select(self.condition, if_true, if_false);
        if let Some(select) = f.as_inst(chosen) {
            add_flags(f, select, flags);
            copy_outcome_hints(f, select, self.inst);
        }
        chosen
    }
}

/// A branch whose two ways meet again after at most one block each, which is called an arm.
struct Diamond {
    head: BlockId,
    branch: Branch,
    /// The block from which each way enters the join: its arm, or the head if it has none.
    true_source: BlockId,
    false_source: BlockId,
    join: BlockId,
}

/// Permits for all the code in the arms of a diamond.
#[derive(Default)]
struct Speculation {
    hoists: SmallVec<[Hoist; MAX_SPECULATED]>,
    /// It comes after all others.
    store: Option<StoreSpeculation>,
}

impl Diamond {
    fn at(f: &Editor, head: BlockId) -> Option<Diamond> {
        let branch = Branch::at_end_of(f, head)?;
        let after_arm = |arm: BlockId| {
            let is_arm = f.predecessor_count(arm) == 1 && f.block(arm).address.is_none();
            match f.view(f.terminator(arm)) {
                View::Br(next) if is_arm => Some(next),
                _ => None,
            }
        };
        let Branch {
            if_true, if_false, ..
        } = branch;
        let (true_source, false_source, join) = match (after_arm(if_true), after_arm(if_false)) {
            (Some(join), Some(other)) if join == other => (if_true, if_false, join),
            (Some(join), _) if join == if_false => (if_true, head, join),
            (_, Some(join)) if join == if_true => (head, if_false, join),
            _ => return None,
        };
        Some(Diamond {
            head,
            branch,
            true_source,
            false_source,
            join,
        })
    }

    fn arms(&self) -> SmallVec<[BlockId; 2]> {
        let sources = [self.true_source, self.false_source].into_iter();
        sources.filter(|&source| source != self.head).collect()
    }

    /// What a phi of the join gets if the condition is true, and if it is false.
    fn choices(&self, f: &Editor, phi: InstId) -> [Value; 2] {
        [self.true_source, self.false_source].map(|source| {
            let value = f.incoming(phi).value_for(source);
            value.expect("an entry for each edge")
        })
    }

    /// `None` if the arms cannot run before the branch, or take more time than `budget`.
    fn plan(&self, f: &Editor, budget: u32) -> Option<Speculation> {
        let arms = self.arms();
        let mut plan = Speculation::default();
        let mut cost = 0;
        for inst in arms.iter().flat_map(|&arm| f.insts(arm)) {
            // Assumptions stay behind, and are deleted with the arms.
            if f.opcode(inst).is_terminator() || serves_assumption(f, inst) {
                continue;
            }
            cost += Cost::of(f, inst).time;
            if cost > budget || plan.hoists.len() == MAX_SPECULATED || plan.store.is_some() {
                return None;
            }
            if f.opcode(inst) == Opcode::Store && arms.len() == 1 {
                plan.store = Some(can_speculate_store(f, inst, self.branch.inst)?);
            } else {
                plan.hoists.push(can_speculate(f, inst, self.branch.inst)?);
            }
        }
        Some(plan)
    }

    fn count_selects(&self, f: &Editor) -> usize {
        let choices = f.phis(self.join).map(|phi| self.choices(f, phi));
        choices
            .filter(|[if_true, if_false]| if_true != if_false)
            .count()
    }

    fn hoist_arms(&self, f: &mut Editor, plan: Speculation) {
        for permit in plan.hoists {
            hoist(f, permit);
        }
        if let Some(permit) = plan.store {
            let new = f.operand(permit.store, 0);
            let value = if self.true_source == self.head {
                self.branch.select(f, permit.old_value, new, Flags::NONE)
            } else {
                self.branch.select(f, new, permit.old_value, Flags::NONE)
            };
            speculate_store(f, permit, value);
        }
    }

    /// Gives each phi of the join one select, for both ways.
    fn select_results(&self, f: &mut Editor) {
        for phi in f.copy_phis(self.join) {
            let [if_true, if_false] = self.choices(f, phi);
            let chosen = self.branch.select(f, if_true, if_false, f.op(phi).flags);
            for source in [self.true_source, self.false_source] {
                let entry = f.find_incoming(phi, source);
                f.replace_operand(phi, 2 * entry.expect("an entry for each edge"), chosen);
            }
        }
    }
}

/// Whether an instruction is an assumption, or only computes the condition of one in its block.
fn serves_assumption(f: &Editor, inst: InstId) -> bool {
    let is_assumption = |inst| f.intrinsic(inst) == Some(Intrinsic::Assume);
    let feeds_assumption = f
        .only_user(inst)
        .is_some_and(|user| is_assumption(user) && f.block_of(user) == f.block_of(inst));
    is_assumption(inst) || (feeds_assumption && f.is_removable(inst))
}

/// Runs both arms of a short branch, and selects between their results.
///
/// ```text
/// br i1 %c, label %then, label %join          %b = add i32 %a, 1
/// then: %b = add i32 %a, 1                    %r = select i1 %c, i32 %b, i32 %a
/// join: %r = phi [%b, %then], [%a, %head]     br label %join
/// ```
pub(super) fn flatten(f: &mut Editor, block: BlockId) -> bool {
    let Some(diamond) = Diamond::at(f, block) else {
        return false;
    };
    let budget = match f.predecessor_count(diamond.join) {
        2 => MAX_COST,
        ..=MAX_EDGES => MAX_COST / 2,
        _ => return false,
    };
    let Some(plan) = diamond.plan(f, budget) else {
        return false;
    };
    let has_code = !plan.hoists.is_empty() || plan.store.is_some();
    if diamond.count_selects(f) > MAX_SELECTS.min(budget) as usize
        || (has_code && diamond.branch.is_predictable(f))
    {
        return false;
    }

    diamond.hoist_arms(f, plan);
    diamond.select_results(f);
    set_terminator(
        f,
        block,
        Opcode::Br,
        &[diamond.join.into()],
        &diamond.arms(),
    );
    true
}

/// Joins a block's branch with that of its only predecessor, if they have a destination in common.
///
/// ```text
/// br i1 %a, label %second, label %no          %b = icmp eq i32 %x, 0
/// second: %b = icmp eq i32 %x, 0              %both = select i1 %a, i1 %b, i1 false
///         br i1 %b, label %yes, label %no     br i1 %both, label %yes, label %no
/// ```
pub(super) fn join_with_predecessor(f: &mut Editor, block: BlockId, bonus_cost: u32) -> bool {
    let Some(source) = f.only_predecessor(block) else {
        return false;
    };
    let (Some(first), Some(second)) = (Branch::at_end_of(f, source), Branch::at_end_of(f, block))
    else {
        return false;
    };
    let common = if first.if_true == block {
        first.if_false
    } else {
        first.if_true
    };
    let has_common_target = common == second.if_true || common == second.if_false;
    if !has_common_target || !can_join_edges(f, source, block, common) || first.is_predictable(f) {
        return false;
    }
    let Some(permits) = plan_bonus_code(f, first, second, bonus_cost) else {
        return false;
    };

    for permit in permits {
        hoist(f, permit);
    }
    let condition = joint_condition(f, first, second, common);
    let weights = joint_weights(f, second, common);
    let operands = [condition, second.if_true.into(), second.if_false.into()];
    let joined = set_terminator(f, source, Opcode::CondBr, &operands, &[block]);
    set_weights(f, joined, weights);
    true
}

/// Whether one edge from `source` to `common` can stand for the direct one and for the path through
/// `block`.
fn can_join_edges(f: &Editor, source: BlockId, block: BlockId, common: BlockId) -> bool {
    let would_close_two_loops =
        closes_loop_with_properties(f, source) && closes_loop_with_properties(f, block);
    source != block
        && f.block(block).address.is_none()
        && f.predecessor_count(common) <= MAX_EDGES
        && !would_close_two_loops
        && can_bypass(f, source, block, common)
}

/// Permits to run all that stands before the second branch before the first.
fn plan_bonus_code(
    f: &Editor,
    first: Branch,
    second: Branch,
    bonus_cost: u32,
) -> Option<SmallVec<[Hoist; 4]>> {
    let max_count = MAX_EXTRA_JOINED.saturating_add(bonus_cost as usize);
    let mut permits = SmallVec::new();
    let mut cost = 0;
    let block = f.block_of(second.inst);
    for inst in f.insts(block).take_while(|&inst| inst != second.inst) {
        let time = Cost::of(f, inst).time;
        // A cheap condition takes the place of the branch that goes.
        cost += if second.condition == inst.into() {
            time.saturating_sub(Cost::CHEAP.time)
        } else {
            time
        };
        if cost > bonus_cost || permits.len() == max_count {
            return None;
        }
        permits.push(can_speculate(f, inst, first.inst)?);
    }
    Some(permits)
}

/// Builds the condition for going to the second branch's true side. It is a select, because the
/// second condition may be poison on the paths that did not get to it.
fn joint_condition(f: &mut Editor, first: Branch, second: Branch, common: BlockId) -> Value {
    let common_is_true_side = common == second.if_true;
    let first_condition = if (common == first.if_true) == common_is_true_side {
        first.condition
    } else {
        negate_condition(f, first)
    };
    let mut builder = f.before(first.inst);
    if common_is_true_side {
        builder.select(first_condition, Value::TRUE, second.condition)
    } else {
        builder.select(first_condition, second.condition, Value::FALSE)
    }
}

/// The opposite of the condition of a branch that is about to go.
fn negate_condition(f: &mut Editor, branch: Branch) -> Value {
    match f.as_inst(branch.condition) {
        Some(comparison) if f.opcode(comparison).is_compare() && f.use_count(comparison) == 1 => {
            invert_comparison(f, comparison);
            branch.condition
        }
        _ => f.before(branch.inst).not(branch.condition),
    }
}

/// The first branch only makes `common` more likely. So the weights of the second one are still a
/// fair guess if they favour that side.
fn joint_weights(f: &Editor, second: Branch, common: BlockId) -> Option<BranchWeights> {
    let weights = BranchWeights::of(f, second.inst)?;
    let [if_true, if_false] = weights.counts[..] else {
        return None;
    };
    let favours_common = if common == second.if_true {
        if_true > if_false
    } else {
        if_false > if_true
    };
    favours_common.then_some(BranchWeights {
        are_expected: false,
        ..weights
    })
}
