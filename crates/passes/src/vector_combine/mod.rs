//! `vector-combine`: the clean-up after the vectorisers that `instcombine` cannot do, because it
//! takes a look at a whole tree of operations.
//!
//! | File | Job |
//! |---|---|
//! | `straighten` | Computes a shuffle's result in its own order of lanes |
//! | `bitmask` | Turns a sum of one bit for each lane into the bits of the mask |
//!
//! Each shuffle and each reduction takes bounded time.

mod bitmask;
mod straighten;

use planish_ir::{Code, Editor, EntityRef, InstId, Opcode};

pub(crate) fn run(f: &mut Editor) {
    // From the last shuffle of a tree back.
    for inst in (0..f.inst_count()).rev().map(InstId::new) {
        match f.opcode(inst) {
            Opcode::ShuffleVector if f.is_placed(inst) => straighten::run(f, inst),
            Opcode::Call
                if f.op(inst).ty.is_int() && f.is_placed(inst) && f.intrinsic(inst).is_some() =>
            {
                bitmask::run(f, inst)
            }
            _ => {}
        }
    }
}
