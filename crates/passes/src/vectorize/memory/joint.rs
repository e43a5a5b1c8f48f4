//! Finds the accesses that are done as one.
//!
//! ```text
//! x = a[2 * i]; y = a[2 * i + 1];                 one wide load, and two shuffles
//! if (c) a[i] = x; else a[i] = y;                 a[i] = c ? x : y;
//! ```

use planish_analysis::{Exits, Loop};
use planish_ir::{BlockId, Editor};
use smallvec::SmallVec;

use super::{Memory, MemoryOp, Pattern};
use crate::vectorize::graph::MAX_FIELDS;

/// Accesses to the fields of one array of records.
pub(in crate::vectorize) struct Group {
    /// How many fields a record has.
    pub(in crate::vectorize) fields: usize,
    /// In the order of their fields. The first is an access to the first field.
    pub(in crate::vectorize) members: SmallVec<[usize; 4]>,
    /// Whether the wide load goes on past the last field that the last trip reads.
    pub(in crate::vectorize) reads_past_end: bool,
}

/// Stores to the same element, of which the last that a trip does counts.
pub(in crate::vectorize) struct Overwrites {
    /// In the order of the loop.
    pub(in crate::vectorize) members: SmallVec<[usize; 4]>,
    /// Whether every trip does one of them.
    pub(in crate::vectorize) is_on_every_trip: bool,
}

/// An access to one field.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Member {
    field: usize,
    access: usize,
}

impl Memory {
    /// Says whether there are any.
    pub(in crate::vectorize) fn join_accesses(
        &mut self,
        f: &Editor,
        lp: &Loop,
        exits: &Exits,
    ) -> bool {
        let mut is_tried = vec![false; self.ops.len()];
        while let Some(leader) = self.lowest_candidate(&is_tried) {
            self.form_group(leader, exits, &mut is_tried);
        }
        for first in 0..self.ops.len() {
            self.merge_stores(f, lp, first);
        }
        !self.groups.is_empty() || !self.overwrites.is_empty()
    }

    pub(in crate::vectorize) fn separate_accesses(&mut self) {
        for member in self.groups.drain(..).flat_map(|group| group.members) {
            self.ops[member].pattern = Pattern::Strided;
        }
        for member in self.overwrites.drain(..).flat_map(|stores| stores.members) {
            self.ops[member].overwrites = None;
        }
    }

    /// An access that may start a group, and has none like it at a lower address.
    fn lowest_candidate(&self, is_tried: &[bool]) -> Option<usize> {
        let is_candidate =
            |&access: &usize| !is_tried[access] && self.ops[access].record_fields().is_some();
        let candidates = (0..self.ops.len()).filter(is_candidate);
        let first = &self.ops[candidates.clone().next()?];
        let with_distance =
            |access: usize| Some((first.distance_to_like(&self.ops[access])?, access));
        let (_, lowest) = candidates.filter_map(with_distance).min()?;
        Some(lowest)
    }

    fn form_group(&mut self, leader: usize, exits: &Exits, is_tried: &mut [bool]) {
        let first = &self.ops[leader];
        let fields = first.record_fields().expect("a candidate");
        let as_member = |access: usize| {
            let distance = first.distance_to_like(&self.ops[access])?;
            let field = usize::try_from(distance).ok()? / first.size as usize;
            (distance % first.size == 0 && field < fields).then_some(Member { field, access })
        };
        let untried = (0..self.ops.len()).filter(|&access| !is_tried[access]);
        let mut members: SmallVec<[Member; 4]> = untried.filter_map(as_member).collect();
        members.sort_unstable();
        is_tried[leader] = true;

        let has_each_field_once = members.iter().map(|member| member.field).eq(0..fields);
        let reads_past_end = members.iter().all(|member| member.field != fields - 1);
        // Only the next trip shows that the rest of a record exists.
        let may_lack_next_trip = reads_past_end && !exits.unknown.is_empty();
        if (first.is_store && !has_each_field_once) || may_lack_next_trip {
            return;
        }
        let group = self.groups.len();
        for &Member { field, access } in &members {
            is_tried[access] = true;
            self.ops[access].pattern = Pattern::Field { group, field };
        }
        let members = members.iter().map(|member| member.access).collect();
        self.groups.push(Group {
            fields,
            members,
            reads_past_end,
        });
    }

    /// Merges a store with the later ones to the same element.
    fn merge_stores(&mut self, f: &Editor, lp: &Loop, first: usize) {
        let store = &self.ops[first];
        if !store.is_store || !store.can_be_masked() || store.overwrites.is_some() {
            return;
        }
        let is_same = |&access: &usize| {
            let other = &self.ops[access];
            other.is_store && other.ty == store.ty && store.distance_to(other) == Some(0)
        };
        let members: SmallVec<[usize; 4]> = (first..self.ops.len()).filter(is_same).collect();
        if members.len() < 2
            || members
                .iter()
                .all(|&member| !self.ops[member].is_conditional)
        {
            return;
        }
        let blocks: SmallVec<[BlockId; 4]> = members
            .iter()
            .map(|&member| f.block_of(self.ops[member].inst))
            .collect();
        for &member in &members {
            self.ops[member].overwrites = Some(self.overwrites.len());
        }
        self.overwrites.push(Overwrites {
            members,
            is_on_every_trip: lp.always_passes_one_of(&blocks),
        });
    }
}

impl MemoryOp {
    /// How many fields of its size it steps over on each trip, if it can be part of a group.
    fn record_fields(&self) -> Option<usize> {
        let stride = self.address.as_ref()?.constant_stride()?;
        let fields = usize::try_from(stride / self.size).ok()?;
        let is_record = stride % self.size == 0 && (2..=MAX_FIELDS).contains(&fields);
        (is_record && self.pattern == Pattern::Strided && !self.needs_mask()).then_some(fields)
    }

    /// The distance to an access that could be in the same group.
    fn distance_to_like(&self, other: &MemoryOp) -> Option<i64> {
        let is_like = self.ty == other.ty
            && self.is_store == other.is_store
            && other.record_fields().is_some();
        self.distance_to(other).filter(|_| is_like)
    }
}
