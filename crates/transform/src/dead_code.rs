//! Erases instructions that have no effect and no use.

use planish_ir::{Editor, EntityRef, InstId};

/// Erases all of them, and those that this leaves dead. Cycles of phis stay. Linear in the size of
/// the function.
pub fn erase_dead_code(f: &mut Editor) {
    sweep(f, |_, _| true);
}

/// Like [`erase_dead_code`], but passes over the instructions that are still settled.
pub fn erase_new_dead_code(f: &mut Editor) {
    sweep(f, |f, inst| !f.is_settled(inst));
}

fn sweep(f: &mut Editor, is_candidate: impl Fn(&Editor, InstId) -> bool) {
    for inst in (0..f.inst_count()).rev().map(InstId::new) {
        if is_candidate(f, inst) && f.is_dead(inst) {
            f.erase_with_operands(inst);
        }
    }
}

/// Gives the name and the uses of `inst` to `value`, and erases what that leaves dead.
pub fn supersede(f: &mut Editor, inst: InstId, value: planish_ir::Value) {
    f.pass_name(inst, value);
    f.replace_uses(inst, value);
    f.erase_with_operands(inst);
}
