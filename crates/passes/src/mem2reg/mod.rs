//! `mem2reg`: keeps the stack slots that are only loaded and stored whole in SSA values.
//!
//! ```text
//! %slot = alloca i32
//! store i32 %x, ptr %slot
//! %y = load i32, ptr %slot
//! ret i32 %y                      ret i32 %x
//! ```
//!
//! The [`Promoter`] does the work. Its cost follows the number of accesses to the slots.

use planish_ir::{Editor, InstId};
use planish_transform::{Promoter, list_entry_allocas};

use crate::FunctionPass;

/// A promoted slot may have held the address of another. Each round removes one such level.
const MAX_ROUNDS: usize = 16;

#[derive(Default)]
pub(crate) struct Mem2Reg {
    promoter: Promoter,
    slots: Vec<InstId>,
}

impl FunctionPass for Mem2Reg {
    fn run(&mut self, f: &mut Editor) {
        list_entry_allocas(f, &mut self.slots);
        if self.slots.is_empty() {
            return;
        }
        self.promoter.start(f);
        for _ in 0..MAX_ROUNDS {
            let count_before = self.slots.len();
            self.promoter.promote(f, &mut self.slots);
            if self.slots.len() == count_before {
                break;
            }
        }
    }
}
