//! Puts faster code before a loop, which does as many of its trips as it can. The loop itself
//! stays, and does the rest.
//!
//! ```text
//! preheader:  if the fast code cannot run, go to resume
//!             ... the fast code ...
//!             if its last trip was the loop's last, go to the exit
//! resume:     phis that say where the loop starts
//! header:     the loop
//! ```

use planish_analysis::Loop;
use planish_builder::{Build, Builder};
use planish_ir::{BlockId, Code, Editor, Name, Notes, Position, Value};
use smallvec::SmallVec;

use crate::{PhiValues, TripCopies, add_phi_of, initial_values};

/// The code before a [closed](crate::close_loop) loop, while it is being built.
pub struct LoopPrefix<'l> {
    lp: &'l Loop,
    /// The block that is being filled. It has no terminator yet.
    pub block: BlockId,
    resume: BlockId,
    notes: Notes,
    /// The blocks that go to `resume` before any trip is done.
    skipping: SmallVec<[BlockId; 2]>,
}

/// What the latch's branch would have seen on the last trip that the prefix has done.
pub struct LastTrip {
    pub condition: Value,
    /// What becomes of each of the [`latch_results`].
    pub results: PhiValues,
}

/// The block that the latch leaves the loop for.
fn latch_exit(lp: &Loop) -> Option<BlockId> {
    lp.exits
        .iter()
        .find(|edge| edge.from == lp.latch)
        .map(|edge| edge.to)
}

/// What the phis after the loop get when its latch leaves it.
pub fn latch_results(f: &Editor, lp: &Loop) -> PhiValues {
    let phis = latch_exit(lp).into_iter().flat_map(|exit| f.phis(exit));
    phis.map(|phi| {
        f.incoming(phi)
            .value_for(lp.latch)
            .expect("an entry for each edge")
    })
    .collect()
}

impl<'l> LoopPrefix<'l> {
    /// Goes on at the end of the preheader.
    pub fn open(f: &mut Editor, lp: &'l Loop) -> LoopPrefix<'l> {
        let name = f.derived_name(f.block(lp.header).name, format_args!(".resume"));
        let resume = f.split_edge(lp.preheader, lp.header, name);
        f.erase(f.terminator(lp.preheader));
        let notes = f.place_of(f.terminator(lp.latch));
        LoopPrefix {
            lp,
            block: lp.preheader,
            resume,
            notes,
            skipping: SmallVec::new(),
        }
    }

    pub fn builder<'e, 'm>(&self, f: &'e mut Editor<'m>) -> Builder<'e, 'm> {
        f.at(Position::End(self.block), self.notes)
    }

    /// An empty block, laid out last in the prefix.
    pub fn new_block(&self, f: &mut Editor, suffix: &str) -> BlockId {
        let name = f.derived_name(f.block(self.lp.header).name, format_args!(".{suffix}"));
        f.add_block(f.previous_block(self.resume), name)
    }

    /// Leaves all trips to the loop unless a condition holds.
    pub fn skip_unless(&mut self, f: &mut Editor, condition: Value) {
        if condition == Value::TRUE {
            return;
        }
        let next = self.new_block(f, "fast");
        self.builder(f).branch_if(condition, next, self.resume);
        self.skipping.push(self.block);
        self.block = next;
    }

    /// Runs a copy of the first trip, and goes on only if that comes to the back edge. The trip must
    /// have no effect, since it will be done again.
    pub fn try_first_trip(&mut self, f: &mut Editor) {
        let mut row = TripCopies::from(f, self.lp, self.block, initial_values(f, self.lp));
        row.add_trip(f);
        self.block = row.end_in_block(f);
    }

    /// Has the loop go on with these values in the phis of its header.
    pub fn finish(self, f: &mut Editor, next_values: &[Value], last_trip: Option<LastTrip>) {
        let lp = self.lp;
        match last_trip.zip(latch_exit(lp)) {
            Some((LastTrip { condition, results }, exit)) => {
                let stays_if = f.successors(lp.latch).next() == Some(lp.header);
                let (if_true, if_false) = if stays_if {
                    (self.resume, exit)
                } else {
                    (exit, self.resume)
                };
                self.builder(f).branch_if(condition, if_true, if_false);
                for (phi, result) in f.copy_phis(exit).into_iter().zip(results) {
                    f.add_incoming(phi, result, self.block);
                }
            }
            None => _ = self.builder(f).branch(self.resume),
        }
        for (phi, &next) in f.copy_phis(lp.header).into_iter().zip(next_values) {
            let initial = lp.initial_value(f, phi);
            let entries = self
                .skipping
                .iter()
                .map(|&from| (initial, from))
                .chain([(next, self.block)]);
            let start = add_phi_of(f, self.resume, f.op(phi).ty, Name::NONE, entries);
            let position = f
                .find_incoming(phi, self.resume)
                .expect("an entry for each edge");
            f.replace_operand(phi, 2 * position, start.into());
        }
    }
}
