//! Whether the accesses of several trips of a loop may run together.
//!
//! A vectoriser runs one access for some trips in a row, then the next access for the same trips,
//! and so on. That is wrong if it makes two accesses to the same bytes swap, and one is a store:
//!
//! ```text
//! a[i + 1] = a[i] + 1         never more than one trip at a time
//! a[i + 4] = a[i] + 1         up to four
//! a[i] = a[i + 1] + 1         any number
//! a[i] = b[i] + 1             any number, after a check of a - b at run time
//! ```
//!
//! Every pair is compared, so the caller limits the number of accesses.

use std::ops::RangeInclusive;

use planish_ir::{Code, Editor, InstId, Md, MdKind, Opcode};
use smallvec::SmallVec;

use super::{Loop, LoopAccesses, Recurrence};
use crate::{Affine, Alias, Location};

/// Offsets and strides beyond this are not compared, so that their sums cannot wrap.
const MAX_OFFSET: u64 = 1 << 24;

/// A simple load or store.
#[derive(Clone, Debug)]
pub struct Access {
    pub inst: InstId,
    pub size: u64,
    pub address: Option<Recurrence>,
    /// Rises along the loop as it is.
    pub old_position: u32,
    /// Rises along the loop as it will be. Accesses that are done as one have the same.
    pub new_position: u32,
}

/// What it takes to run the trips of a loop together.
#[derive(Default)]
pub struct Dependences {
    /// How many may run together, if there is a limit.
    pub max_trips: Option<u64>,
    pub checks: Vec<OverlapCheck>,
    /// For each load of what a store has written shortly before, how many trips before.
    pub forwarded: SmallVec<[u64; 2]>,
}

/// Two accesses that may overlap in a way that no check can rule out.
#[derive(Clone, Copy, Debug)]
pub struct Conflict {
    pub first: InstId,
    pub second: InstId,
}

/// The bytes that some accesses touch, which are a constant distance apart.
#[derive(Clone, Debug)]
pub struct Stream {
    /// The address of the first of them on the first trip.
    pub start: Affine,
    pub stride: i64,
    /// The offsets from there of the bytes that one trip touches.
    pub bytes: RangeInclusive<i64>,
}

/// A test, before the loop, that two streams stay out of each other's way.
#[derive(Clone, Debug)]
pub struct OverlapCheck {
    pub first: Stream,
    pub second: Stream,
    /// The indices of the two streams, to find the check again.
    streams: [usize; 2],
    hazards: SmallVec<[Hazard; 4]>,
}

/// Two accesses with the same stride, of which `leader` will run first.
#[derive(Clone, Copy, Debug)]
struct Hazard {
    leader_size: i64,
    follower_size: i64,
    /// The follower's address less the leader's, if their streams start at the same address.
    offset: i64,
    /// Whether the leader used to run second, so that even those of one trip swap.
    is_swapped: bool,
    is_leader_in_first: bool,
}

impl Hazard {
    /// The distances from the leader to the follower at which the leader touches, `ahead` trips
    /// later, what the follower does.
    fn distances(&self, stride: i64, ahead: i64) -> RangeInclusive<i64> {
        ahead * stride - self.follower_size + 1..=ahead * stride + self.leader_size - 1
    }

    fn least_lead(&self) -> i64 {
        if self.is_swapped { 0 } else { 1 }
    }

    /// The fewest trips by which the leader must be ahead to overlap the follower.
    fn first_overlap(&self, stride: i64) -> Option<i64> {
        let near = if stride == 0 { 0 } else { self.offset / stride };
        let span = self.leader_size.max(self.follower_size) / stride.abs().max(1) + 1;
        let mut leads = (near - span).max(self.least_lead())..=(near + span).max(self.least_lead());
        leads.find(|&ahead| self.distances(stride, ahead).contains(&self.offset))
    }
}

impl OverlapCheck {
    /// For streams with one stride, the values of `second.start - first.start` that are not safe
    /// when this many trips run together. Other streams must not overlap at all.
    pub fn unsafe_distances(&self, trips: u64) -> Option<RangeInclusive<i64>> {
        let stride = self.first.stride;
        if stride != self.second.stride || stride == 0 {
            return None;
        }
        let mut least = i64::MAX;
        let mut most = i64::MIN;
        for hazard in &self.hazards {
            for ahead in [hazard.least_lead(), trips as i64 - 1] {
                let (start, end) = hazard.distances(stride, ahead).into_inner();
                for distance in [start - hazard.offset, end - hazard.offset] {
                    let distance = if hazard.is_leader_in_first {
                        distance
                    } else {
                        -distance
                    };
                    least = least.min(distance);
                    most = most.max(distance);
                }
            }
        }
        Some(least..=most)
    }
}

/// Where an access is in its stream.
#[derive(Clone, Copy)]
struct Member {
    stream: usize,
    offset: i64,
}

/// What is known of all accesses, before they are compared in pairs.
struct Survey<'a, 'm> {
    f: &'a Editor<'m>,
    lp: &'a Loop,
    summary: &'a LoopAccesses,
    parallel_groups: &'m [Md],
}

/// One access, with what the survey has found.
struct Placed<'a> {
    access: &'a Access,
    is_store: bool,
    object: Location,
    member: Option<Member>,
}

impl Survey<'_, '_> {
    /// Whether some trip has done the follower and then the leader.
    fn is_swapped(&self, leader: &Access, follower: &Access) -> bool {
        leader.old_position > follower.old_position
            && self
                .lp
                .leads_to(self.f.block_of(follower.inst), self.f.block_of(leader.inst))
    }

    /// Whether an access is a load from one address that only some trips do. It may be done once,
    /// before the loop. A parallel loop allows the only trip that does it to store there first.
    fn is_occasional_fixed_load(&self, one: &Placed) -> bool {
        let address = one.access.address.as_ref();
        !one.is_store
            && address.and_then(Recurrence::constant_stride) == Some(0)
            && !self.lp.always_passes(self.f.block_of(one.access.inst))
    }

    /// Whether the leader may pass the follower, wherever their addresses are in their objects.
    fn are_independent(&self, leader: &Placed, follower: &Placed) -> bool {
        let is_parallel =
            |one: &Placed| is_in_groups(self.f, one.access.inst, self.parallel_groups);
        if is_parallel(leader)
            && is_parallel(follower)
            && !self.is_swapped(leader.access, follower.access)
            && !self.is_occasional_fixed_load(follower)
        {
            return true;
        }
        // Type tags only say that a load does not see an earlier store.
        let moved_up = if leader.is_store {
            leader.object
        } else {
            leader.object.typed()
        };
        self.summary
            .aliases
            .alias(self.f, &moved_up, &follower.object)
            == Alias::No
    }
}

impl Dependences {
    pub fn of(
        f: &Editor,
        lp: &Loop,
        summary: &LoopAccesses,
        accesses: &[Access],
    ) -> Result<Dependences, Conflict> {
        let survey = Survey {
            f,
            lp,
            summary,
            parallel_groups: lp.parallel_groups(f),
        };
        let (streams, members) = find_streams(accesses);
        let place = |(access, member)| {
            let &Access { inst, .. } = access;
            let object = summary
                .location(f, inst)
                .expect("a load or a store")
                .widened();
            Placed {
                access,
                is_store: f.opcode(inst) == Opcode::Store,
                object,
                member,
            }
        };
        let placed: Vec<Placed> = accesses.iter().zip(members).map(place).collect();

        let mut dependences = Dependences::default();
        for leader in &placed {
            for follower in &placed {
                if leader.access.new_position < follower.access.new_position
                    && (leader.is_store || follower.is_store)
                    && !survey.are_independent(leader, follower)
                {
                    dependences.add_pair(&survey, &streams, leader, follower)?;
                }
            }
        }
        Ok(dependences)
    }

    fn add_pair(
        &mut self,
        survey: &Survey,
        streams: &[Stream],
        leader: &Placed,
        follower: &Placed,
    ) -> Result<(), Conflict> {
        let conflict = Conflict {
            first: leader.access.inst,
            second: follower.access.inst,
        };
        let (own, other) = leader.member.zip(follower.member).ok_or(conflict)?;
        let hazard = Hazard {
            leader_size: leader.access.size as i64,
            follower_size: follower.access.size as i64,
            offset: other.offset - own.offset,
            is_swapped: survey.is_swapped(leader.access, follower.access),
            is_leader_in_first: own.stream < other.stream,
        };
        if own.stream == other.stream {
            self.add_known(hazard, streams[own.stream].stride, leader, follower);
            let allows_two = self.max_trips.is_none_or(|trips| trips >= 2);
            return if allows_two { Ok(()) } else { Err(conflict) };
        }
        if !can_check(survey.f, conflict.first, conflict.second) {
            return Err(conflict);
        }
        let pair = [own.stream.min(other.stream), own.stream.max(other.stream)];
        self.add_check(streams, pair, hazard);
        Ok(())
    }

    /// For two accesses of one stream.
    fn add_known(&mut self, hazard: Hazard, stride: i64, leader: &Placed, follower: &Placed) {
        if let Some(ahead) = hazard.first_overlap(stride) {
            self.max_trips = Some(self.max_trips.unwrap_or(u64::MAX).min(ahead as u64));
            if !leader.is_store {
                self.forwarded.push(ahead as u64);
            }
        } else if !follower.is_store
            && let Some(behind) = hazard.first_overlap(-stride)
        {
            self.forwarded.push(behind as u64);
        }
    }

    fn add_check(&mut self, streams: &[Stream], pair: [usize; 2], hazard: Hazard) {
        if let Some(check) = self.checks.iter_mut().find(|check| check.streams == pair) {
            check.hazards.push(hazard);
            return;
        }
        let [first, second] = pair.map(|index| streams[index].clone());
        self.checks.push(OverlapCheck {
            first,
            second,
            streams: pair,
            hazards: SmallVec::from_slice(&[hazard]),
        });
    }
}

/// Groups the accesses that have a constant stride.
fn find_streams(accesses: &[Access]) -> (Vec<Stream>, Vec<Option<Member>>) {
    let mut streams = Vec::<Stream>::new();
    let mut firsts = Vec::<&Recurrence>::new();
    let is_small = |number: &i64| number.unsigned_abs() <= MAX_OFFSET;
    let mut members = Vec::with_capacity(accesses.len());
    for access in accesses {
        let strided = access
            .address
            .as_ref()
            .and_then(|address| Some((address, address.constant_stride().filter(is_small)?)));
        // With narrower offsets, distances within the limit could wrap.
        let Some((address, stride)) = strided.filter(|(address, _)| address.start.width() >= 32)
        else {
            members.push(None);
            continue;
        };
        let known = firsts.iter().enumerate().find_map(|(stream, first)| {
            Some(Member {
                stream,
                offset: first.distance_to(address).filter(is_small)?,
            })
        });
        let member = known.unwrap_or_else(|| {
            firsts.push(address);
            streams.push(Stream {
                start: address.first_number(),
                stride,
                bytes: 0..=0,
            });
            Member {
                stream: streams.len() - 1,
                offset: 0,
            }
        });
        let bytes = &mut streams[member.stream].bytes;
        let last = member.offset + access.size as i64 - 1;
        *bytes = member.offset.min(*bytes.start())..=last.max(*bytes.end());
        members.push(Some(member));
    }
    (streams, members)
}

/// Whether the addresses of two accesses can be compared as numbers.
fn can_check(f: &Editor, first: InstId, second: InstId) -> bool {
    let pointer_type = |access: InstId| f.ty(*f.operands(access).last().expect("an address"));
    pointer_type(first) == pointer_type(second) && f.module.is_just_address(pointer_type(first))
}

/// Whether an access is in one of the groups that a loop declares free of dependences between
/// trips.
fn is_in_groups(f: &Editor, access: InstId, groups: &[Md]) -> bool {
    let Some(own) = f.attachment(access, MdKind::ACCESS_GROUP) else {
        return false;
    };
    groups.contains(&own)
        || f.module
            .tuple_operands(own)
            .iter()
            .any(|group| groups.contains(group))
}
