//! Follows all paths from a write, to find which of its bytes can be read afterwards.

use std::ops::Range;

use planish_analysis::{Aliases, Transfer};
use planish_ir::{BlockId, Editor, EntityRef, Value};

use super::events::{Events, Write};
use super::tracked::{Parts, TrackedWrite, Trip};

/// How many events and edges are looked at for one write.
const MAX_STEPS: usize = 300;

/// Which bytes of a write may be read.
#[derive(PartialEq, Eq)]
pub(super) enum Needed {
    Nothing,
    /// None outside this range. Only said of a copy or a fill.
    Only(Range<u64>),
    All,
}

/// A block that the search gets to.
#[derive(Clone, Copy)]
struct Path {
    block: BlockId,
    /// The parts of the write that are still in memory, and have not been read yet.
    live: Parts,
    trip: Trip,
}

/// The parts with which a search has entered a block.
#[derive(Clone, Copy, Default)]
struct Visit {
    search: u32,
    on_same_trip: Parts,
    on_later_trip: Parts,
    with_new_address: Parts,
}

impl Visit {
    fn parts_on(&mut self, trip: Trip) -> &mut Parts {
        match trip {
            Trip::Same => &mut self.on_same_trip,
            Trip::Later => &mut self.on_later_trip,
            Trip::LaterWithNewAddress => &mut self.with_new_address,
        }
    }
}

/// The tables of the search. They keep their memory from one write to the next.
#[derive(Default)]
pub(super) struct Liveness {
    /// The last visit of each block.
    visits: Vec<Visit>,
    /// The number of the running search.
    search: u32,
    pending: Vec<Path>,
}

impl Liveness {
    pub(super) fn reset(&mut self) {
        self.visits.clear();
        self.search = 0;
    }

    pub(super) fn needed_bytes(
        &mut self,
        f: &Editor,
        aliases: &Aliases,
        events: &Events,
        write: &Write,
    ) -> Needed {
        let mut tracked = TrackedWrite::new(f, aliases, write);
        if tracked.all_parts() == 0 {
            return Needed::Nothing;
        }
        let is_complete = self.follow_paths(f, events, write, &mut tracked);
        // A write that is only followed by an endless loop stays, for whoever is watching.
        if !is_complete || !tracked.dies_somewhere {
            return Needed::All;
        }
        if tracked.read == 0 {
            return Needed::Nothing;
        }
        tracked.bytes_read().map_or(Needed::All, Needed::Only)
    }

    /// Says whether it got to the end of all paths. It gives up once the write has to stay as it
    /// is.
    fn follow_paths(
        &mut self,
        f: &Editor,
        events: &Events,
        write: &Write,
        tracked: &mut TrackedWrite,
    ) -> bool {
        let all = tracked.all_parts();
        let can_shorten = Transfer::of(f, write.inst).is_some();
        let must_stay = |read: Parts| read == all || (read != 0 && !can_shorten);
        self.search += 1;
        self.pending.clear();
        let mut path = Path {
            block: f.block_of(write.inst),
            live: all,
            trip: Trip::Same,
        };
        let mut positions = write.index + 1..events.of_block(path.block).end;
        let mut steps = 0;
        loop {
            for position in positions {
                let event = &events[position];
                if !f.is_placed(event.inst) {
                    continue;
                }
                steps += 1;
                path.live = tracked.live_after(event, path.live);
                if steps > MAX_STEPS || must_stay(tracked.read) {
                    return false;
                }
                if path.live == 0 {
                    break;
                }
            }
            if path.live != 0 {
                let terminator = f.terminator(path.block);
                steps += f.operands(terminator).len() + 1;
                tracked.reach_terminator(terminator, path.live);
                if steps > MAX_STEPS || must_stay(tracked.read) {
                    return false;
                }
                self.queue_successors(f, path, write.location.base);
            }
            let Some(next) = self.pending.pop() else {
                return true;
            };
            path = next;
            tracked.set_trip(path.trip);
            positions = events.of_block(path.block);
        }
    }

    /// Queues each successor for the live parts that have not been there yet.
    fn queue_successors(&mut self, f: &Editor, path: Path, base: Value) {
        self.visits.resize(f.block_count(), Visit::default());
        for block in f.successors(path.block) {
            let visit = &mut self.visits[block.index()];
            if visit.search != self.search {
                *visit = Visit {
                    search: self.search,
                    ..Visit::default()
                };
            }
            let trip = trip_after_edge(f, path, block, base);
            let seen = visit.parts_on(trip);
            let live = path.live & !*seen;
            if live != 0 {
                *seen |= live;
                self.pending.push(Path { block, live, trip });
            }
        }
    }
}

/// The trip that a path is on once it has gone to `target`, for a write whose address has this
/// base.
fn trip_after_edge(f: &Editor, path: Path, target: BlockId, base: Value) -> Trip {
    let tree = f.dominator_tree();
    let leads_back = tree.position(target) <= tree.position(path.block);
    if !leads_back || path.trip == Trip::LaterWithNewAddress {
        return path.trip;
    }
    let is_above_cycle = |home: BlockId| home != target && tree.dominates(home, target);
    if f.as_inst(base)
        .is_none_or(|base| is_above_cycle(f.block_of(base)))
    {
        Trip::Later
    } else {
        Trip::LaterWithNewAddress
    }
}
