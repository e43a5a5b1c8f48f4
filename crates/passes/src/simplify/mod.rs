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

use planish_analysis::Facts;
use planish_ir::{Code, Editor, InstId, Opcode, Value, View};

use crate::FunctionPass;

#[derive(Default)]
pub(crate) struct Simplify {
    facts: std::rc::Rc<Facts>,
    pending: Vec<InstId>,
    is_pending: planish_ir::EntitySet<InstId>,
}

impl FunctionPass for Simplify {
    fn run(&mut self, f: &mut Editor) {
        self.facts = planish_analysis::Analyses::facts(f);
        let tree = f.dominators();
        for &block in tree.order().iter().rev() {
            f.insts_backwards(block)
                .for_each(|inst| self.schedule(inst));
        }
        while let Some(inst) = self.pending.pop() {
            self.is_pending.remove(inst);
            if f.is_dead(inst) {
                f.erase_with_operands(inst);
            } else if f.is_placed(inst)
                && let Some(value) = simplified(f, &self.facts, inst)
            {
                f.users(inst)
                    .filter(|&user| tree.is_reachable(f.block_of(user)))
                    .for_each(|user| self.schedule(user));
                f.replace_uses(inst, value);
                f.erase_if_dead(inst.into());
            }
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
    match f.view(inst) {
        View::Phi(_) => only_incoming(f, inst),
        View::Load { address } if f.op(inst).is_simple() && address.is_constant() => {
            planish_fold::fold_load(f.module, address, f.op(inst).ty)
        }
        _ => planish_peephole::simplify(f, facts, f.op(inst), f.operands(inst), inst),
    }
}

/// The one value that a phi takes, apart from itself and poison, if that is defined above it.
fn only_incoming(f: &Editor, phi: InstId) -> Option<Value> {
    let mut values = f
        .incoming(phi)
        .values()
        .filter(|&value| value != phi.into() && !value.is_poison());
    let first = values.next().unwrap_or(Value::poison(f.op(phi).ty));
    let is_neighbour = || {
        f.defined_by(first, Opcode::Phi)
            .is_some_and(|other| f.block_of(other) == f.block_of(phi))
    };
    (values.all(|value| value == first) && !is_neighbour() && f.is_available(first, phi))
        .then_some(first)
}
