//! Deletes writes that nothing can read, and those that change nothing.
//!
//! ```text
//! store i32 1, ptr %p
//! store i32 2, ptr %p             store i32 2, ptr %p
//! ```
//!
//! From each write, [`liveness`] follows every path until its bytes are read, written over or gone.
//! A `memset` or `memcpy` of which only a part is read is shortened. [`repeated`] looks the other
//! way.
//!
//! Volatile and ordering accesses stay. Each search has a budget, so the cost is linear.

mod events;
mod liveness;
mod repeated;

use planish_analysis::{Aliases, MemorySsa, Transfer};
use planish_builder::Build;
use planish_ir::{Code, Editor, Flags, InstId};

use crate::FunctionPass;
use events::Events;
use liveness::Liveness;

/// A shortened write keeps this alignment and a multiple of this length, if it had them.
const CHUNK: u64 = 16;

#[derive(Default)]
pub(crate) struct Dse {
    aliases: std::rc::Rc<Aliases>,
    events: Events,
    liveness: Liveness,
    /// Built for the first store in a function that asks for it.
    memory: std::rc::Rc<MemorySsa>,
    has_memory: bool,
}

impl FunctionPass for Dse {
    fn run(&mut self, f: &mut Editor) {
        self.aliases = planish_analysis::Analyses::aliases(f);
        self.events.list(f);
        self.liveness.start();
        self.has_memory = false;
        // Going backwards, a copy is gone before the writes to its source are looked at.
        for index in (0..self.events.len()).rev() {
            let Some((write, location)) = self.events.removable_write(f, index) else {
                continue;
            };
            let needed =
                self.liveness
                    .needed_bytes(f, &self.aliases, &self.events, index, &location);
            if needed.is_empty() || self.is_repeated(f, index) {
                f.erase_with_operands(write);
            } else if let Some(size) = location.size.exact().filter(|&size| needed != (0..size)) {
                shorten(f, write, size, needed);
                self.events.update(f, index);
            }
        }
    }
}

/// Cuts a `memset` or a copy down to about the bytes that are needed.
fn shorten(f: &mut Editor, call: InstId, size: u64, needed: std::ops::Range<u64>) {
    let Some(transfer) = Transfer::of(f, call) else {
        return;
    };
    let step = crate::merge::transfer_alignment(f, call, 0)
        .bytes()
        .min(CHUNK);
    let start = needed.start / step * step;
    let end = needed
        .end
        .checked_next_multiple_of(step)
        .map_or(size, |end| end.min(size));
    if end - start == size {
        return;
    }
    let pointers = [Some(transfer.destination), transfer.source()];
    for (index, pointer) in pointers.into_iter().flatten().enumerate() {
        let moved = f
            .before(call)
            .offset(pointer, start as i64, Flags::WITHIN_OBJECT);
        crate::merge::set_transfer_pointer(
            f,
            call,
            index,
            moved,
            crate::merge::transfer_alignment(f, call, index).at_offset(start),
        );
    }
    f.replace_operand(
        call,
        3,
        f.module.int(f.ty(transfer.length), (end - start) as i64),
    );
    f.set_attachment(call, planish_ir::MdKind::TBAA_STRUCT, None);
}
