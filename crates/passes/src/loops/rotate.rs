//! `loop-rotate`: moves a loop's test from its top to its bottom, and copies it before the loop.
//!
//! ```text
//! while (c) { body }                          if (c) { do { body } while (c); }
//! ```
//!
//! The body then runs whenever the loop is entered, so that its loads can be hoisted.

use planish_analysis::is_speculatable;
use planish_ir::{BlockId, Code, Editor, InstId, Opcode, View};

use super::form::is_plain_jump;
use super::{Loop, loops_of};
use crate::cfg::{absorb_successor, lift};
use crate::cloning::{Copies, can_duplicate, confine_scopes, is_free};
use crate::{FunctionPass, Options};
use planish_transform::ssa::Ssa;

/// How many instructions of a header may be copied.
const COPIED: usize = 16;

pub(crate) struct Rotate {
    copied: usize,
    ssa: Ssa,
}

impl Rotate {
    pub(crate) fn new(options: &Options) -> Rotate {
        Rotate {
            copied: if options.has("no-header-duplication") {
                1
            } else {
                COPIED
            },
            ssa: Ssa::default(),
        }
    }

    fn is_worthwhile(&self, f: &Editor, lp: &Loop) -> bool {
        let View::CondBr {
            if_true, if_false, ..
        } = f.view(f.terminator(lp.header))
        else {
            return false;
        };
        let code = || f.insts(lp.header);
        lp.contains(if_true) != lp.contains(if_false)
            && f.block(lp.header).address.is_none()
            && code().filter(|&inst| !is_free(f, inst)).count() <= self.copied + 1
            && code().all(|inst| can_duplicate(f, inst) && !f.opcode(inst).is_pad())
    }
}

impl FunctionPass for Rotate {
    fn run(&mut self, f: &mut Editor) {
        let mut loops = loops_of(f);
        loops.retain(|lp| {
            is_plain_jump(f, lp.latch) && !empty_latch(f, lp) && self.is_worthwhile(f, lp)
        });
        confine_scopes(f, loops.iter().map(|lp| lp.header));
        // The old header becomes the latch, and the block after it the header.
        for lp in &loops {
            let id = f.back_edge_id(lp.latch, lp.header);
            let body = f
                .successors(lp.header)
                .find(|&next| lp.contains(next))
                .expect("a way into the loop");
            f.set_back_edge_id(lp.latch, lp.header, None);
            f.set_back_edge_id(lp.header, body, id);
        }
        let mut copies = Copies::default();
        let guards: Vec<BlockId> = loops
            .iter()
            .map(|lp| copies.copy_block(f, lp.header, &[lp.preheader], None))
            .collect();
        copies.repair(f, &mut self.ssa);
        for (lp, guard) in loops.iter().zip(guards) {
            // An inner loop's latch or preheader may have taken these blocks in.
            for block in [lp.header, guard] {
                f.only_predecessor(block)
                    .into_iter()
                    .for_each(|from| _ = absorb_successor(f, from));
            }
        }
    }
}

/// Moves a lone increment up into a test right before it. That is then as good as the latch.
fn empty_latch(f: &mut Editor, lp: &Loop) -> bool {
    let is_test = |&from: &BlockId| {
        lp.owns(from)
            && f.opcode(f.terminator(from)) == Opcode::CondBr
            && !f.successors(from).all(|next| lp.contains(next))
    };
    let Some(test) = f.only_predecessor(lp.latch).filter(is_test) else {
        return false;
    };
    let is_cheap = |inst: InstId| {
        matches!(f.opcode(inst), Opcode::Add | Opcode::Sub | Opcode::Gep)
            && is_speculatable(f, inst)
    };
    match f.insts(lp.latch).take(3).collect::<Vec<_>>()[..] {
        [_] => true,
        [step, _] if is_cheap(step) => {
            lift(f, step, f.terminator(test));
            true
        }
        _ => false,
    }
}
