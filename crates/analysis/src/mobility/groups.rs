//! Whether adjacent loads, or adjacent stores, of one block may be done as one access.
//!
//! Loads go up to the first of them, or else down to the last. Stores go down. No access passes one
//! that it depends on, or an instruction that may not return.

use planish_ir::{Align, Code, Editor, InstId, Opcode};
use smallvec::SmallVec;

use crate::{Aliases, Analyses, Location, Places, accessed_type, is_groupable_access};

/// How many instructions may lie between the first and the last, for each member.
const MAX_DISTANCE: usize = 256;
/// How many other accesses and calls a group may pass.
const MAX_PASSED: usize = 128;

/// A permit to do some accesses as one, right next to one of them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AccessGroup {
    /// From the lowest address up.
    pub members: SmallVec<[InstId; 8]>,
    /// The member that the others move to.
    pub anchor: InstId,
    /// The member that runs first.
    pub first: InstId,
    /// What the members together show of the lowest address.
    pub align: Align,
}

struct Checker<'a, 'm> {
    f: &'a Editor<'m>,
    places: &'a Places,
    aliases: &'a Aliases,
}

impl Checker<'_, '_> {
    /// Whether a member and another instruction of its block must keep their order.
    fn conflict(&self, member: InstId, other: InstId) -> bool {
        let f = self.f;
        if is_groupable_access(f, other) {
            let (own, theirs) = (self.places.of(f, member), self.places.of(f, other));
            if own.family == theirs.family {
                let size = |access| f.module.store_size(accessed_type(f, access)) as i64;
                return own.offset < theirs.offset + size(other)
                    && theirs.offset < own.offset + size(member);
            }
        }
        let later = if f.comes_before(member, other) {
            other
        } else {
            member
        };
        let mut location = Location::of(f, member).expect("a load or a store");
        // Type tags only say that a load does not see an earlier write.
        if f.opcode(later) == Opcode::Load && f.op(later).is_simple() {
            location = location.typed();
        }
        let effect = self.aliases.effect_on(f, other, &location);
        if f.opcode(member) == Opcode::Store {
            effect.reads() || effect.writes()
        } else {
            effect.writes() && !self.aliases.is_constant_memory(f, &location)
        }
    }

    /// Whether each member may pass those of the obstacles that lie between it and the anchor.
    fn can_reach(&self, members: &[InstId], obstacles: &[InstId], anchor: InstId) -> bool {
        let f = self.f;
        obstacles.iter().all(|&obstacle| {
            let passes =
                |member| f.comes_before(member, obstacle) != f.comes_before(anchor, obstacle);
            !members
                .iter()
                .any(|&member| passes(member) && self.conflict(member, obstacle))
        })
    }
}

/// The members are part of one of the [`Places::runs`], in its order.
pub fn can_group(f: &Editor, places: &Places, members: &[InstId]) -> Option<AccessGroup> {
    let first = *members.iter().min_by_key(|&&member| f.rank(member))?;
    let last = *members.iter().max_by_key(|&&member| f.rank(member))?;
    let are_stores = f.opcode(first) == Opcode::Store;

    let mut obstacles = SmallVec::<[InstId; 16]>::new();
    let from_first = std::iter::successors(Some(first), |&inst| f.next_inst(inst));
    for (distance, inst) in from_first.take_while(|&inst| inst != last).enumerate() {
        let effects = f.effects(inst);
        let is_too_far = distance > MAX_DISTANCE * members.len() || obstacles.len() > MAX_PASSED;
        if !effects.falls_through() || is_too_far {
            return None;
        }
        if (effects.writes() || are_stores && effects.reads()) && !members.contains(&inst) {
            obstacles.push(inst);
        }
    }

    let aliases = f.aliases();
    let checker = Checker {
        f,
        places,
        aliases: &aliases,
    };
    let anchors = if are_stores {
        &[last][..]
    } else {
        &[first, last]
    };
    let anchor = *anchors
        .iter()
        .find(|&&anchor| checker.can_reach(members, &obstacles, anchor))?;
    let start = places.of(f, members[0]).offset;
    let align_of_start = |&member: &InstId| {
        let offset = places.of(f, member).offset - start;
        f.op(member).align().at_offset(offset as u64)
    };
    Some(AccessGroup {
        members: members.into(),
        anchor,
        first,
        align: members.iter().map(align_of_start).max()?,
    })
}

/// Whether two permits that were given for the same code may both be used. A load that goes up and
/// a store that goes down can cross, though neither passes the other's old place.
pub fn can_group_both(
    f: &Editor,
    places: &Places,
    loads: &AccessGroup,
    stores: &AccessGroup,
) -> bool {
    let may_cross = f.block_of(loads.anchor) == f.block_of(stores.anchor)
        && f.comes_before(stores.first, loads.anchor)
        && f.comes_before(loads.anchor, stores.anchor);
    if !may_cross {
        return true;
    }
    let aliases = f.aliases();
    let checker = Checker {
        f,
        places,
        aliases: &aliases,
    };
    !stores.members.iter().any(|&store| {
        let depends = |&load: &InstId| f.comes_before(store, load) && checker.conflict(load, store);
        loads.members.iter().any(depends)
    })
}
