//! `lower-constant-intrinsics`: gives `llvm.is.constant` and `llvm.objectsize` their final answers,
//! and removes the paths that those rule out.
//!
//! ```text
//! %known = call i1 @llvm.is.constant.i32(i32 %x)
//! br i1 %known, label %folded, label %general     br label %general
//! ```
//!
//! Programs rely on that removal: the dead path may hold inline assembly that needs a constant, or
//! call a function that is defined nowhere. Only what follows from the answers is folded.
//!
//! Linear in the size of the function: the search for each object has a budget.

use planish_analysis::{Analyses, SizeQuery, fold_assuming, only_target};
use planish_ir::{BlockId, Code, Editor, InstId, Intrinsic, Opcode, Value};
use planish_transform::{exact_object_size, fold_branch, remove_unreachable};

use crate::FunctionPass;

/// How often branches are folded. Each round can decide the phis that lost entries in the last.
const MAX_ROUNDS: usize = 32;
/// A phi with more entries is looked at once a round, and not for each input that is decided.
const MAX_PHI_ENTRIES: usize = 64;

#[derive(Default)]
pub(crate) struct LowerConstants {
    /// Instructions that have a new operand.
    pending: Vec<InstId>,
    /// Blocks whose terminator has a new operand.
    branches: Vec<BlockId>,
}

impl FunctionPass for LowerConstants {
    fn run(&mut self, f: &mut Editor) {
        let is_query = |&inst: &InstId| {
            matches!(
                f.intrinsic(inst),
                Some(Intrinsic::IsConstant | Intrinsic::ObjectSize)
            )
        };
        let mut queries: Vec<InstId> = f.all_insts().filter(is_query).collect();
        // Sizes go first: whether one is constant is known only once it has its answer.
        queries.sort_by_key(|&call| f.intrinsic(call) == Some(Intrinsic::IsConstant));
        for call in queries {
            // It may have gone with the last instruction that used it.
            if f.is_placed(call) {
                let answer = final_answer(f, call);
                self.replace(f, call, answer);
                self.fold_pending(f);
            }
        }
        for _ in 0..MAX_ROUNDS {
            if !self.fold_branches(f) {
                break;
            }
            self.fold_pending(f);
        }
        self.branches.clear();
    }
}

fn final_answer(f: &mut Editor, call: InstId) -> Value {
    if f.intrinsic(call) == Some(Intrinsic::IsConstant) {
        return Value::bool(f.module.is_number(f.args(call)[0]));
    }
    exact_object_size(f, call).unwrap_or_else(|| SizeQuery::of(f, call).constant_bound(f))
}

impl LowerConstants {
    fn replace(&mut self, f: &mut Editor, inst: InstId, value: Value) {
        let is_large_phi =
            |user| f.opcode(user) == Opcode::Phi && f.incoming(user).len() > MAX_PHI_ENTRIES;
        self.pending
            .extend(f.users(inst).filter(|&user| !is_large_phi(user)));
        f.replace_uses(inst, value);
        f.erase_if_dead(inst.into());
    }

    /// Folds values, and changes no edge.
    fn fold_pending(&mut self, f: &mut Editor) {
        while let Some(inst) = self.pending.pop() {
            if !f.is_placed(inst) {
                continue;
            }
            if f.opcode(inst).is_terminator() {
                self.branches.push(f.block_of(inst));
            } else if f.use_count(inst) != 0
                && let Some(value) = simplified(f, inst)
            {
                self.replace(f, inst, value);
            }
        }
    }

    /// Folds the branches that are decided, and says whether there were any.
    fn fold_branches(&mut self, f: &mut Editor) -> bool {
        let mut has_folded = false;
        for block in self.branches.drain(..) {
            if let Some(target) = only_target(f, f.terminator(block), as_constant) {
                fold_branch(f, block, target);
                has_folded = true;
            }
        }
        if has_folded {
            remove_unreachable(f);
            self.pending
                .extend(f.blocks().flat_map(|block| f.phis(block)));
            // From the top down, the uses in a chain of phis move only once.
            self.pending.reverse();
        }
        has_folded
    }
}

fn as_constant(value: Value) -> Option<Value> {
    value.is_constant().then_some(value)
}

/// A constant or an existing value that can stand for an instruction.
fn simplified(f: &Editor, inst: InstId) -> Option<Value> {
    if f.opcode(inst) == Opcode::Phi {
        let mut inputs = f.incoming(inst).values();
        let first = inputs.next()?;
        return inputs.all(|input| input == first).then_some(first);
    }
    if f.opcode(inst).is_pure() {
        return planish_peephole::simplify(f, &f.facts(), f.op(inst), f.operands(inst), inst);
    }
    fold_assuming(f, inst, as_constant)
}
