//! `loop-idiom`: gives the work of a loop to the C library, to an instruction or to a table.
//!
//! | File | Finds |
//! |---|---|
//! | `transfers` | `memset`, `memcpy` and `memmove` |
//! | `counts` | `strlen`, and counts of bits |
//! | `crc` | A cyclic redundancy check that goes bit by bit |

mod counts;
mod crc;
mod transfers;

use planish_ir::Editor;
use planish_transform::{fold_branch, remove_unreachable, simplified_loops};

pub(crate) fn run(f: &mut Editor) {
    let mut needless = Vec::new();
    for lp in simplified_loops(f).iter().filter(|lp| lp.is_innermost()) {
        if lp.has_inner_cycle() {
            continue;
        }
        crc::use_tables(f, lp);
        let [exit] = lp.exits[..] else { continue };
        if counts::compute_results(f, lp, exit) {
            needless.push(exit);
        } else if exit.from == lp.latch {
            transfers::replace_stores(f, lp);
        }
    }
    for exit in &needless {
        fold_branch(f, exit.from, exit.to);
    }
    if !needless.is_empty() {
        remove_unreachable(f);
    }
}
