//! Keeps a place in memory in a value while a loop runs: loaded before it, and stored after it.
//!
//! No store is added to a path that had none, unless no other thread can see the object. If the
//! stores have to stay, the loads still go.

use planish_analysis::{Analyses, Location, is_safe_to_load};
use planish_builder::Build;
use planish_ir::{
    Align, Attachments, BlockId, Code, Editor, InstId, MdKind, Name, Opcode, Type, Value, View,
};
use smallvec::SmallVec;

use super::{Licm, Loop};

/// The loads and stores of one type at one fixed address.
struct Place {
    address: Value,
    ty: Type,
    location: Location,
    /// In order.
    members: SmallVec<[InstId; 4]>,
    /// Whether anything else in the loop may read it.
    is_observed: bool,
    /// The other writes that only their type tags keep apart from it. One may give its memory a new
    /// type.
    retypers: SmallVec<[InstId; 4]>,
}

/// The address and the type of a simple load or store.
fn accessed(f: &Editor, inst: InstId) -> Option<(Value, Type)> {
    match f.view(inst) {
        View::Load { address } if f.op(inst).is_simple() => Some((address, f.op(inst).ty)),
        View::Store { address, value } if f.op(inst).is_simple() => Some((address, f.ty(value))),
        _ => None,
    }
}

impl Licm {
    pub(super) fn promote(&mut self, f: &mut Editor, lp: &Loop) {
        let mut tried = planish_ir::HashSet::default();
        for index in 0..self.writers.len() {
            let store = self.writers[index];
            let fixed = accessed(f, store)
                .filter(|access| f.is_placed(store) && lp.is_invariant(f, access.0));
            if let Some(place) = fixed
                .filter(|&access| tried.insert(access))
                .and_then(|access| self.place(f, store, access))
            {
                self.keep_in_value(f, lp, &place);
            }
        }
    }

    /// `None` if anything else may write there.
    fn place(&mut self, f: &Editor, store: InstId, (address, ty): (Value, Type)) -> Option<Place> {
        let mut location = self
            .location(f, store)
            .filter(|_| self.spend(self.accesses.len()))?;
        let stripped = |address| {
            let (base, offset, _) = planish_analysis::strip_constant_offset(f, address);
            (base, offset)
        };
        let is_member = |inst| {
            accessed(f, inst)
                .is_some_and(|other| other.1 == ty && stripped(other.0) == stripped(address))
        };
        let placed = self
            .accesses
            .iter()
            .copied()
            .filter(|&inst| f.is_placed(inst));
        let (members, others): (SmallVec<[_; 4]>, SmallVec<[_; 4]>) =
            placed.partition(|&inst| is_member(inst));
        // What is added stands for all members, so it may promise only what each of them does.
        location.tags = f.module.map_attachments(location.tags, |kind, md| {
            let is_tag = [MdKind::TBAA, MdKind::ALIAS_SCOPE, MdKind::NOALIAS].contains(&kind);
            (is_tag
                && members
                    .iter()
                    .all(|&member| f.attachment(member, kind) == Some(md)))
            .then_some(md)
        });
        let mut is_observed = false;
        let mut retypers = SmallVec::new();
        for other in others {
            let effect = self.aliases.effect_on(f, other, &location);
            is_observed |= effect.reads();
            if effect.writes() {
                return None;
            }
            if f.effects(other).writes()
                && self
                    .aliases
                    .effect_on(f, other, &location.untyped())
                    .writes()
            {
                retypers.push(other);
            }
        }
        Some(Place {
            address,
            ty,
            location,
            members,
            is_observed,
            retypers,
        })
    }

    /// The alignment with which the place can be stored to at the exits, if it can be.
    fn sunk_alignment(
        &mut self,
        f: &Editor,
        lp: &Loop,
        place: &Place,
        sure: Option<InstId>,
    ) -> Option<Align> {
        let (object, tree) = (place.location.object, lp.tree());
        let can_store_at = |&exit: &BlockId| {
            f.insertion_point(exit).is_some()
                && tree
                    .predecessors(exit)
                    .iter()
                    .all(|&from| lp.contains(from))
        };
        if place.is_observed
            || self.suspends
            || lp.exits.is_empty()
            || !self.spend(lp.exits.len() * place.members.len())
            || !lp.exit_blocks().iter().all(can_store_at)
        {
            return None;
        }
        let is_private = f.defined_by(object, Opcode::Alloca).is_some();
        let precedes_exits = |&store: &InstId| {
            f.opcode(store) == Opcode::Store
                && lp
                    .exits
                    .iter()
                    .all(|edge| tree.dominates(f.block_of(store), edge.0))
        };
        let witness = place.members.iter().copied().rfind(precedes_exits);
        // The store that sinks must have been the last write to its memory.
        let order = |inst| (tree.position(f.block_of(inst)), f.rank(inst));
        if !place
            .retypers
            .iter()
            .all(|&other| witness.is_some_and(|store| order(other) < order(store)))
        {
            return None;
        }
        let witness =
            witness.or_else(|| sure.filter(|_| is_private && !self.aliases.escapes(f, object)));
        let dies_with_frame =
            is_private && !f.calls_setjmp() && !self.aliases.outlives_body(f, object);
        witness
            .filter(|_| self.thrower.is_none() || dies_with_frame)
            .map(|access| f.op(access).align())
    }

    fn keep_in_value(&mut self, f: &mut Editor, lp: &Loop, place: &Place) {
        let (end, first) = (f.terminator(lp.preheader), place.members[0]);
        let sure = place
            .members
            .iter()
            .copied()
            .find(|&member| self.sure.contains(member));
        let least = place
            .members
            .iter()
            .fold(f.op(first).align(), |least, &member| {
                least.min(f.op(member).align())
            });
        let has_loads = place
            .members
            .iter()
            .any(|&member| f.opcode(member) == Opcode::Load);
        let sunk = self.sunk_alignment(f, lp, place, sure);
        let is_loadable = sure.is_some() || is_safe_to_load(f, place.address, place.ty, least, end);
        // The address may be poison where no access has used it.
        let address_holds = place
            .members
            .iter()
            .all(|&member| accessed(f, member).is_some_and(|own| own.0 == place.address))
            || place.address.is_constant()
            || is_safe_to_load(f, place.address, place.ty, least, end);
        if !address_holds
            || if has_loads {
                !is_loadable
            } else {
                sunk.is_none()
            }
        {
            return;
        }
        let add_load = |f: &mut Editor, before, tags: Attachments| {
            let load = f.before(before).load(place.ty, place.address, least);
            f.set_attachments(load, tags);
            load
        };
        let tags = place.location.tags;
        let initial = match is_loadable {
            true => add_load(
                f,
                end,
                if sure.is_some() {
                    tags
                } else {
                    Attachments::default()
                },
            )
            .into(),
            false => Value::poison(place.ty),
        };
        let mut members = place.members.clone();
        for (exit, align) in lp
            .exit_blocks()
            .into_iter()
            .filter_map(|exit| Some((exit, sunk?)))
        {
            let at = f.insertion_point(exit).expect("a place for a store");
            members.push(add_load(f, at, tags));
            let store = f
                .before(at)
                .store(members[members.len() - 1].into(), place.address, align);
            f.set_attachments(store, tags);
            let stores = place
                .members
                .iter()
                .filter(|&&member| f.opcode(member) == Opcode::Store);
            let locations = stores.map(|&member| f.notes(member).location);
            let location = locations.reduce(|joint, next| f.module.merge_locations(joint, next));
            f.set_location(store, location.unwrap_or_default());
        }
        self.forward(f, (lp.preheader, initial), &members, place.ty);
        for &member in &place.members {
            if sunk.is_some() && f.is_placed(member) {
                f.erase(member);
            }
        }
        f.erase_if_dead(initial);
    }

    /// Replaces each load by what was stored last.
    fn forward(&mut self, f: &mut Editor, initial: (BlockId, Value), members: &[InstId], ty: Type) {
        let stored = |inst: InstId| (f.opcode(inst) == Opcode::Store).then(|| f.operand(inst, 0));
        let blocks = || members.chunk_by(|&a, &b| f.block_of(a) == f.block_of(b));
        let last_stored = |same: &[InstId]| {
            Some((
                f.block_of(same[0]),
                same.iter().rev().find_map(|&inst| stored(inst))?,
            ))
        };
        let definitions: Vec<_> = blocks().filter_map(last_stored).chain([initial]).collect();
        let readers = blocks()
            .filter(|same| stored(same[0]).is_none())
            .map(|same| f.block_of(same[0]));
        let variable = self
            .ssa
            .add_variable(f, (ty, Name::NONE), &definitions, readers);
        for same in blocks() {
            let mut current = None;
            for &inst in same {
                current = stored(inst).or(current);
                if stored(inst).is_none() {
                    let value =
                        current.unwrap_or_else(|| self.ssa.at_top(f, variable, f.block_of(inst)));
                    self.ssa.replace(f, inst, value);
                }
            }
        }
        self.ssa.finish(f, |_, _, _| {});
    }
}
