//! Moves the constant part of an address to the last step, where the target adds it for free.
//!
//! ```text
//! %next = add nsw i64 %i, 1                       %base = getelementptr float, ptr %p, i64 %i
//! %q = getelementptr float, ptr %p, i64 %next     %q = getelementptr i8, ptr %base, i64 4
//! ```
//!
//! Addresses that differ by a constant then share one base, which is reused if it exists. All
//! arithmetic wraps at the index width of the pointer's own address space. Each address takes
//! bounded time.
//!
//! | File | Job |
//! |---|---|
//! | `index` | Takes one index apart into a constant and a remainder (reads) |
//! | `plan` | Adds up the constants of a GEP, and works out the flags of its halves (reads) |
//! | `rebuild` | Computes the remainders and the new address |

mod index;
mod plan;
mod rebuild;

use planish_analysis::{Analyses, Facts, in_dominator_order};
use planish_ir::{Code, Editor, Flags, InstId, Int, Op, Opcode, Value, View};
use planish_target::Target;
use planish_transform::{adopt, obtain, supersede};

use crate::{FunctionPass, Options};
use index::Remainders;
use plan::{ConstantStep, Plan};
use rebuild::{Rebuilder, find_exact};

/// Offsets that are wider than this are left alone.
const MAX_INDEX_WIDTH: u32 = 64;
/// How many uses of an address are searched for a load or a store.
const MAX_SEARCHED_USES: usize = 4;

/// What becomes of the variable part of an address.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// It stays one GEP of the same type.
    Typed,
    /// It becomes one step in bytes for each index.
    Lowered,
}

pub(crate) struct SeparateOffsets {
    form: Form,
    remainders: Remainders,
    worklist: Vec<InstId>,
}

impl FunctionPass for SeparateOffsets {
    fn run(&mut self, f: &mut Editor) {
        let facts = f.facts();
        let edits_at_start = f.edits();
        let is_wanted =
            |&inst: &InstId| matches!(f.opcode(inst), Opcode::Gep | Opcode::Add | Opcode::Sub);
        self.worklist.clear();
        self.worklist
            .extend(in_dominator_order(f).filter(is_wanted));

        for position in 0..self.worklist.len() {
            let inst = self.worklist[position];
            if !f.is_placed(inst) {
                continue;
            }
            let replacement = if f.opcode(inst) == Opcode::Gep {
                self.rewrite_gep(f, &facts, inst, edits_at_start)
            } else {
                reunite_extensions(f, &facts, inst)
            };
            if let Some(value) = replacement {
                supersede(f, inst, value);
            }
        }
    }
}

impl SeparateOffsets {
    pub(crate) fn new(options: &Options) -> SeparateOffsets {
        SeparateOffsets {
            form: if options.has("lower-gep") {
                Form::Lowered
            } else {
                Form::Typed
            },
            remainders: Remainders::default(),
            worklist: Vec::new(),
        }
    }

    /// What replaces the GEP, if anything does.
    fn rewrite_gep(
        &mut self,
        f: &mut Editor,
        facts: &Facts,
        gep: InstId,
        edits_at_start: u64,
    ) -> Option<Value> {
        let op = f.op(gep);
        if !op.ty.is_pointer() || f.module.index_width(op.ty) > MAX_INDEX_WIDTH {
            return None;
        }
        let step_before = ConstantStep::of(f, f.operand(gep, 0));
        let is_constant = plan::has_constant_indices(f, gep);
        if is_constant && step_before.is_none() {
            return None;
        }

        let plan = Plan::of(f, facts, gep, self.form, &mut self.remainders)?;
        let joined = step_before.map(|step| plan.joined_with(f, facts, gep, step));
        let chosen = match joined {
            Some(joined) if self.is_free(f, gep, joined.offset) => Some(joined),
            _ if is_constant => return None,
            _ if !plan.offset.is_zero() && self.is_free(f, gep, plan.offset) => {
                Some(plan.alone(f, facts, gep))
            }
            _ => None,
        };

        let had_changed = f.edits() != edits_at_start;
        let mut rebuilder = Rebuilder::new(f, facts, gep, &self.remainders);
        if let Some(plan) = chosen {
            let base = if is_constant {
                plan.base
            } else {
                rebuilder.variable_part(&plan, self.form)
            };
            return Some(rebuilder.add_offset(base, &plan));
        }
        // The GEP has nothing to split off, but may be the base that an earlier one was given.
        rebuilder.widen_indices();
        if !had_changed {
            return None;
        }
        let operands = f.copy_operands(gep);
        adopt(f, facts, op, &operands, gep)
    }

    /// Whether an access through the GEP can add this offset to a register at no cost.
    fn is_free(&self, f: &Editor, gep: InstId, offset: Int) -> bool {
        if self.form == Form::Lowered {
            return true;
        }
        let op = f.op(gep);
        let mut uses = f.uses(gep).take(MAX_SEARCHED_USES);
        let accessed = uses.find_map(|one| match f.view(one.user) {
            View::Load { .. } => Some(f.op(one.user).ty),
            View::Store { value, .. } if one.index == 1 => Some(f.ty(value)),
            _ => None,
        });
        let size = f.module.store_size(accessed.unwrap_or(op.source_type()));
        let space = op.ty.address_space().expect("a pointer");
        Target::of(f.module).folds_offset(f, space, size, offset.signed() as i64)
    }
}

/// Undoes the spreading of an extension, if the narrow sum is at hand and has not wrapped.
///
/// ```text
/// %narrow = add nsw i32 %a, %b
/// %sum = add i64 (sext %a), (sext %b)             %sum = sext i32 %narrow to i64
/// ```
fn reunite_extensions(f: &mut Editor, facts: &Facts, sum: InstId) -> Option<Value> {
    let unextended = |index| {
        let extension = f.defined_by(f.operand(sum, index), Opcode::SExt)?;
        Some(f.operand(extension, 0))
    };
    let (lhs, rhs) = (unextended(0)?, unextended(1)?);
    if f.ty(lhs) != f.ty(rhs) {
        return None;
    }
    let op = f.op(sum);
    let narrow_op = Op::new(op.opcode, f.ty(lhs)).with_flags(Flags::NSW);
    let narrow = find_exact(f, facts, narrow_op, [lhs, rhs], sum)?;
    Some(obtain(
        f,
        facts,
        Op::new(Opcode::SExt, op.ty),
        &[narrow],
        sum,
    ))
}
