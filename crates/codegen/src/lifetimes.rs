//! Lets `alloca`s share a stack slot where their lifetimes do not overlap.
//!
//! ```text
//! lifetime.start(%a) ... lifetime.end(%a)
//! lifetime.start(%b) ... lifetime.end(%b)         %a and %b have one address
//! ```
//!
//! An object is alive wherever a path from one of its starts leads without passing one of its ends.
//! The time is that of visiting those blocks for each object, up to a budget.

use std::cmp::Reverse;
use std::ops::Range;

use planish_ir::{Code, FunctionRef, HashMap, InstId, Intrinsic};

use crate::machine::{Function, SlotId};

/// How many blocks and stretches may be looked at for each instruction.
const BUDGET_PER_INST: usize = 40;

/// The stretches of positions in which a slot is needed, in order.
pub(crate) type Life = Vec<Range<u32>>;

/// Two lives as one, unless they overlap.
pub(crate) fn join(first: &Life, second: &Life) -> Option<Life> {
    let mut both: Life = first.iter().chain(second).cloned().collect();
    // This sort merges two runs in linear time.
    both.sort_by_key(|stretch| stretch.start);
    if both.windows(2).any(|pair| pair[0].end > pair[1].start) {
        return None;
    }
    both.dedup_by(|next, stretch| {
        let is_adjacent = stretch.end == next.start;
        if is_adjacent {
            stretch.end = next.end;
        }
        is_adjacent
    });
    Some(both)
}

#[derive(Clone, Copy)]
struct Marker {
    block: usize,
    position: u32,
    is_start: bool,
}

/// Positions number the markers, and the starts of the blocks.
struct Markers {
    /// By slot, in the order of their positions.
    of_slot: Vec<Vec<Marker>>,
    /// One more than there are blocks.
    block_starts: Vec<u32>,
}

impl Markers {
    fn of(f: FunctionRef, function: &Function) -> Markers {
        let slots = function.slots.iter().enumerate();
        let slot_of: HashMap<InstId, usize> = slots
            .filter_map(|(index, slot)| Some((slot.source?, index)))
            .collect();
        let mut markers = Markers {
            of_slot: vec![Vec::new(); function.slots.len()],
            block_starts: Vec::new(),
        };
        let mut position = 0;
        for (block, data) in function.blocks.iter().enumerate() {
            markers.block_starts.push(position);
            position += 1;
            for inst in f.insts(data.source) {
                let is_start = match f.intrinsic(inst) {
                    Some(Intrinsic::LifetimeStart) => true,
                    Some(Intrinsic::LifetimeEnd) => false,
                    _ => continue,
                };
                if let Some(&slot) = f.args(inst)[0].as_local().and_then(|it| slot_of.get(&it)) {
                    markers.of_slot[slot].push(Marker {
                        block,
                        position,
                        is_start,
                    });
                    position += 1;
                }
            }
        }
        markers.block_starts.push(position);
        markers
    }

    /// `reached` has the last slot for which each block was entered.
    fn life_of(&self, slot: usize, function: &Function, reached: &mut [usize]) -> Life {
        let markers = &self.of_slot[slot];
        let starts = markers.iter().filter(|marker| marker.is_start);
        let mut pending: Vec<(usize, u32)> =
            starts.map(|start| (start.block, start.position)).collect();
        let mut life = Life::new();
        while let Some((block, from)) = pending.pop() {
            // If the next marker is a start, that has a stretch of its own.
            let next = markers.get(markers.partition_point(|marker| marker.position <= from));
            if let Some(marker) = next.filter(|marker| marker.block == block) {
                life.push(from..marker.position);
                continue;
            }
            life.push(from..self.block_starts[block + 1]);
            for edge in &function.edges[function.blocks[block].edges] {
                if std::mem::replace(&mut reached[edge.to], slot) != slot {
                    pending.push((edge.to, self.block_starts[edge.to]));
                }
            }
        }
        life
    }
}

/// The largest objects are placed first, and each smaller one takes the first that it fits.
pub(crate) fn share_slots(f: FunctionRef, function: &mut Function) {
    let is_alloca = |&slot: &usize| function.slots[slot].source.is_some();
    let mut order: Vec<usize> = (0..function.slots.len()).filter(is_alloca).collect();
    if order.len() < 2 {
        return;
    }
    order.sort_by_key(|&slot| Reverse(function.slots[slot].size));
    let markers = Markers::of(f, function);
    let mut reached = vec![usize::MAX; function.blocks.len()];
    let mut budget = BUDGET_PER_INST * function.insts.len();
    let mut owners: Vec<(usize, Life)> = Vec::new();
    'slots: for slot in order {
        let life = markers.life_of(slot, function, &mut reached);
        // An object without a start is alive all the time.
        if life.is_empty() {
            continue;
        }
        let own = function.slots[slot];
        budget = budget.saturating_sub(life.len());
        for (owner, shared) in &mut owners {
            budget = budget.saturating_sub(life.len() + shared.len());
            if budget == 0 {
                return;
            }
            if function.slots[*owner].role == own.role
                && let Some(both) = join(shared, &life)
            {
                *shared = both;
                function.slots[slot].owner = SlotId(*owner as u32);
                function.slots[*owner].align = function.slots[*owner].align.max(own.align);
                continue 'slots;
            }
        }
        owners.push((slot, life));
    }
}
