//! Keeps the instructions that an effect or a branch depends on, and deletes the rest.
//!
//! ```text
//! loop: %count = phi [0, %entry], [%next, %loop]
//!       %next = add i32 %count, 1             (both go)
//! ```
//!
//! Edges stay as they are. Linear in the size of the function.

use planish_ir::{Code, Editor, EntityRef, EntitySet, InstId};

use crate::FunctionPass;

#[derive(Default)]
pub(crate) struct Adce {
    live: EntitySet<InstId>,
    pending: Vec<InstId>,
}

impl FunctionPass for Adce {
    fn run(&mut self, f: &mut Editor) {
        self.live.clear();
        self.pending.extend(
            f.all_insts()
                .filter(|&inst| !f.is_removable(inst) && self.live.insert(inst)),
        );
        while let Some(inst) = self.pending.pop() {
            self.pending.extend(
                f.operands(inst)
                    .iter()
                    .filter_map(|operand| operand.as_local())
                    .filter(|&used| self.live.insert(used)),
            );
        }
        for inst in (0..f.inst_count()).rev().map(InstId::new) {
            if f.is_placed(inst) && !self.live.contains(inst) {
                f.erase(inst);
            }
        }
    }
}
