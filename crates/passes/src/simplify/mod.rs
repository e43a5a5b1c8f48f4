//! `instsimplify`: replaces instructions by constants and by values that exist already.
//!
//! ```text
//! %sum = add i32 %a, %b
//! %back = sub i32 %sum, %b
//! ret i32 %back                   ret i32 %a
//! ```
//!
//! It makes no instruction and changes no edge. The rules are those of
//! `planish_peephole::simplify`. An instruction is looked at once, and again for each operand that
//! is replaced.

use planish_analysis::{Analyses, Facts};
use planish_ir::{Code, Editor, EntitySet, InstId, Opcode, Value, View};

use crate::FunctionPass;

#[derive(Default)]
pub(crate) struct Simplify {
    /// A stack, with the instruction to look at next on top.
    pending: Vec<InstId>,
    is_pending: EntitySet<InstId>,
}

impl FunctionPass for Simplify {
    fn run(&mut self, f: &mut Editor) {
        let facts = f.facts();
        let dominators = f.dominators();
        for &block in dominators.order().iter().rev() {
            for inst in f.insts_backwards(block) {
                self.schedule(inst);
            }
        }
        while let Some(inst) = self.pending.pop() {
            self.is_pending.remove(inst);
            if !f.is_placed(inst) {
                continue;
            }
            if f.is_dead(inst) {
                f.erase_with_operands(inst);
                continue;
            }
            let Some(simpler) = simplified(f, &facts, inst) else {
                continue;
            };
            for user in f.users(inst) {
                // Unreachable code may be defined in terms of itself, which rules do not expect.
                if dominators.is_reachable(f.block_of(user)) {
                    self.schedule(user);
                }
            }
            f.replace_uses(inst, simpler);
            f.erase_if_dead(inst.into());
        }
    }
}

impl Simplify {
    fn schedule(&mut self, inst: InstId) {
        if self.is_pending.insert(inst) {
            self.pending.push(inst);
        }
    }
}

fn simplified(f: &Editor, facts: &Facts, inst: InstId) -> Option<Value> {
    let op = f.op(inst);
    match f.view(inst) {
        View::Phi(_) => only_incoming(f, inst),
        View::Load { address } if op.is_simple() && address.is_constant() => {
            planish_fold::fold_load(f.module, address, op.ty)
        }
        _ => planish_peephole::simplify(f, facts, op, f.operands(inst), inst),
    }
}

/// The one value that a phi takes, apart from itself and poison, if that is defined above it.
///
/// ```text
/// %v = phi i32 [ %x, %a ], [ poison, %b ], [ %v, %c ]          %x
/// ```
fn only_incoming(f: &Editor, phi: InstId) -> Option<Value> {
    let is_other = |&value: &Value| value != phi.into() && !value.is_poison();
    let mut values = f.incoming(phi).values().filter(is_other);
    let Some(only) = values.next() else {
        return Some(Value::poison(f.op(phi).ty));
    };
    if values.any(|value| value != only) {
        return None;
    }
    // On an edge, another phi of the same block still has its value from the trip before.
    let is_neighbour = f
        .defined_by(only, Opcode::Phi)
        .is_some_and(|other| f.block_of(other) == f.block_of(phi));
    (!is_neighbour && f.is_available(only, phi)).then_some(only)
}
