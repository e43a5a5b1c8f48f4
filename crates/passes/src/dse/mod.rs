//! Deletes writes that nothing can read, and those that change nothing.
//!
//! ```text
//! store i32 1, ptr %p
//! store i32 2, ptr %p             store i32 2, ptr %p
//! ```
//!
//! From each write, every path is followed until its bytes are read, written over or gone. A
//! `memset` or a `memcpy` of which only a part is read is shortened.
//!
//! Volatile and ordering accesses stay. Each search has a budget, so the cost is linear.
//!
//! | File | Job |
//! |---|---|
//! | `events` | Lists the instructions that matter, once for all searches |
//! | `liveness` | Follows the paths from a write |
//! | `tracked` | What one event on such a path does to the write's bytes |
//! | `repeated` | Looks the other way, for writes of what memory holds already |

mod events;
mod liveness;
mod repeated;
mod tracked;

use std::ops::Range;

use planish_analysis::{Analyses, End, Transfer};
use planish_ir::{Editor, InstId};
use planish_transform::shorten_transfer;

use crate::FunctionPass;
use events::Events;
use liveness::{Liveness, Needed};
use repeated::RepeatFinder;

/// A shortened write keeps its alignment up to this many bytes, and is cut only at multiples of
/// that. A few more bytes are cheaper than a ragged end.
const MAX_KEPT_ALIGNMENT: u64 = 16;

#[derive(Default)]
pub(crate) struct Dse {
    events: Events,
    liveness: Liveness,
}

impl FunctionPass for Dse {
    fn run(&mut self, f: &mut Editor) {
        let aliases = f.aliases();
        let repeats = RepeatFinder::new(&aliases);
        let Dse { events, liveness } = self;
        events.list(f);
        liveness.reset();
        // Going backwards, a dead copy is gone before the writes to its source are looked at.
        for index in (0..events.len()).rev() {
            let Some(write) = events.removable_write(f, index) else {
                continue;
            };
            let needed = liveness.needed_bytes(f, &aliases, events, &write);
            if needed == Needed::Nothing || repeats.changes_nothing(f, events, &write) {
                f.erase_with_operands(write.inst);
            } else if let Some(merger) = repeats.merger_with_earlier(f, events, &write) {
                merger.apply(f, events, write.inst);
            } else if let Needed::Only(bytes) = needed
                && let Some(size) = write.location.size.exact()
            {
                shorten(f, write.inst, size, bytes);
                events.update(f, index);
            }
        }
    }
}

/// Cuts a fill or a copy of `size` bytes down to about those that are needed.
///
/// ```text
/// memset(%p, 0, 64)               memset(%p + 16, 0, 48)
/// store i128 %x, ptr %p           store i128 %x, ptr %p
/// ```
fn shorten(f: &mut Editor, call: InstId, size: u64, needed: Range<u64>) {
    let alignment = Transfer::alignment(f, call, End::Destination);
    let step = alignment.bytes().min(MAX_KEPT_ALIGNMENT);
    let start = needed.start - needed.start % step;
    let end = needed
        .end
        .checked_next_multiple_of(step)
        .map_or(size, |end| end.min(size));
    if end - start < size {
        shorten_transfer(f, call, start..end);
    }
}
