//! Replaces a load by a phi if its value is known on every path to it, or on all but one.
//!
//! ```text
//! then:  store i32 %x, ptr %p             then:  store i32 %x, ptr %p
//! else:  call void @g()                   else:  call void @g()
//!                                                %v.pre = load i32, ptr %p
//! join:  %v = load i32, ptr %p            join:  %v = phi i32 [ %x, %then ], [ %v.pre, %else ]
//! ```
//!
//! No path gets more loads than it had. [`super::search`] finds the values; this file builds the
//! phis.

use crate::merge::{Merge, drop_guarantees, merge_into};
use planish_analysis::{Location, changes_memory, is_safe_to_load};
use planish_builder::Build;
use planish_ir::{
    BlockId, Code, Editor, EntityRef, Flags, InstId, MdKind, Notes, Opcode, Position, Value,
};
use smallvec::SmallVec;

use super::loads::granule;
use super::search::{Found, Search};
use super::{Gvn, Level};

/// The most edges into a join that a load is moved along.
const EDGES: usize = 100;
/// How many instructions may come between a join and a load that is sure to run after it.
const REACH: usize = 100;

/// Instructions that belong on an edge, and wait at the end of its source until all loads are done.
struct Waiting {
    edge: (BlockId, BlockId),
    insts: std::ops::Range<usize>,
}

impl Gvn {
    /// Says whether any load was replaced.
    pub(super) fn move_loads(&mut self, f: &mut Editor) -> bool {
        if self.remaining_loads.is_empty() || f.block_count() == 1 {
            return false;
        }
        let edits = f.edits();
        self.aliases = planish_analysis::Analyses::aliases(f);
        self.facts = planish_analysis::Analyses::facts(f);
        let mut search = std::mem::take(&mut self.search);
        search.start();
        let mut waiting = Vec::new();
        for index in 0..self.remaining_loads.len() {
            let load = self.remaining_loads[index];
            if f.is_placed(load) {
                self.move_load(f, &mut search, load, &mut waiting);
            }
        }
        self.search = search;
        place_on_edges(f, waiting);
        f.edits() != edits
    }

    fn move_load(
        &mut self,
        f: &mut Editor,
        search: &mut Search,
        load: InstId,
        waiting: &mut Vec<Waiting>,
    ) -> Option<()> {
        let location = Location::of(f, load)
            .filter(|location| self.may_be_known(f, load, location))?
            .typed();
        let (join, location) = match search.up_to_join(self, f, load, location)? {
            Found::Known(known) => {
                let value = known.build(f, load, Position::Before(load));
                f.replace(load, value);
                return Some(());
            }
            Found::Join(join, location) => (join, location),
        };
        let mut sources =
            SmallVec::<[BlockId; 8]>::from_slice(f.dominator_tree().predecessors(join));
        sources.dedup();
        let mut missing = None;
        for &source in Some(&sources).filter(|sources| sources.len() <= EDGES)? {
            let there = search.along_edge(self, f, &location, (source, join));
            if !there.is_some_and(|there| search.is_known_at_end(self, f, source, there)) {
                let may_add = self.level == Level::Paths && missing.is_none();
                let there = there.filter(|there| {
                    may_add && can_load_on_edge(f, load, there, (source, join), waiting)
                })?;
                missing = Some((source, there));
            }
        }
        if missing.is_some() && !search.has_a_value() {
            return None;
        }
        let first_new = f.inst_count();
        let added =
            missing.map(|(source, there)| (source, load_at_end(f, load, &there, (source, join))));
        let new = first_new..f.inst_count();
        let value = search.build_phis(f, load, join, added);
        f.pass_name(load, value);
        f.replace(load, value);
        if let Some(((source, there), (_, copy))) = missing.zip(added)
            && f.successors(source).any(|successor| successor != join)
        {
            // A load that waits for its edge does not run on every path through its block.
            let is_older = |twin: &InstId| {
                waiting
                    .first()
                    .is_none_or(|first| twin.index() < first.insts.start)
            };
            if let Some(twin) = self
                .load_on_other_edge(f, copy, &there, (source, join))
                .filter(is_older)
            {
                let own = f.operand(copy, 0);
                if own != f.operand(twin, 0) {
                    // On the twin's way, the flags of another address could make it poison.
                    let address = f.before(copy).offset(there.base, there.offset, Flags::NONE);
                    f.replace_operand(copy, 0, address);
                    f.erase_if_dead(own);
                }
                merge_into(f, copy, twin, Merge::Moved);
                f.replace(twin, copy.into());
            } else {
                search.set_waiting(new.clone());
                waiting.push(Waiting {
                    edge: (source, join),
                    insts: new,
                });
            }
        }
        Some(())
    }

    /// A load like `copy` that the other way out of the edge's source starts with. One load before
    /// the branch then serves both ways.
    fn load_on_other_edge(
        &mut self,
        f: &Editor,
        copy: InstId,
        location: &Location,
        (source, join): (BlockId, BlockId),
    ) -> Option<InstId> {
        let is_branch = f.opcode(f.terminator(source)) == Opcode::CondBr;
        let other = f
            .successors(source)
            .find(|&other| is_branch && other != join && f.predecessor_count(other) == 1)?;
        let mut passed = SmallVec::<[InstId; 8]>::new();
        for inst in f
            .insts(other)
            .take(REACH)
            .take_while(|&inst| f.effects(inst).falls_through())
        {
            let is_alike = f.op(inst).with_align(f.op(copy).align()) == f.op(copy);
            if let Some(own) = is_alike.then(|| Location::of(f, inst)).flatten()
                && (own.base, own.offset) == (location.base, location.offset)
            {
                return passed
                    .iter()
                    .all(|&write| !self.aliases.effect_on(f, write, &own.typed()).writes())
                    .then_some(inst);
            }
            passed.extend(Some(inst).filter(|&inst| changes_memory(f, inst)));
        }
        None
    }

    /// Rules out the loads that no search could help: nothing else is near their address.
    fn may_be_known(&self, f: &Editor, load: InstId, location: &Location) -> bool {
        let is_phi = |value: Value| f.defined_by(value, Opcode::Phi).is_some();
        let is_indexed = f.defined_by(location.base, Opcode::Gep).is_some();
        let (tree, block) = (f.dominator_tree(), f.block_of(load));
        let is_in_header = tree
            .predecessors(block)
            .last()
            .is_some_and(|&last| tree.dominates(block, last));
        let has_long_write = location
            .object
            .as_local()
            .and_then(|object| self.values.get(object.index()))
            .is_some_and(|state| state.has_long_write);
        is_phi(location.base)
            || is_indexed
            || is_in_header
            || has_long_write
            || self
                .contents
                .has_more_than(self.contents.slot(granule(location)), 1)
    }
}

/// Whether the load runs whenever `join` is entered.
fn is_sure_to_run(f: &Editor, load: InstId, join: BlockId) -> bool {
    let next = |&inst: &InstId| match f.opcode(inst) {
        Opcode::Br => f.first_inst(f.operand(inst, 0).block()),
        _ => f
            .next_inst(inst)
            .filter(|_| f.effects(inst).falls_through()),
    };
    std::iter::successors(f.first_inst(join), next)
        .take(REACH)
        .any(|inst| inst == load)
}

/// Whether no branch can leave the way from `join` to the load.
fn is_straight(f: &Editor, load: InstId, join: BlockId) -> bool {
    let next = |&block: &BlockId| {
        Some(f.terminator(block))
            .filter(|&end| f.opcode(end) == Opcode::Br)
            .map(|end| f.operand(end, 0).block())
    };
    std::iter::successors(Some(join), next)
        .take(REACH)
        .any(|block| block == f.block_of(load))
}

fn can_load_on_edge(
    f: &Editor,
    load: InstId,
    there: &Location,
    (source, join): (BlockId, BlockId),
    waiting: &[Waiting],
) -> bool {
    let (op, end) = (f.op(load), f.terminator(source));
    let has_room = match f.opcode(end) {
        Opcode::Br => true,
        // A block on a back edge would break the shape of the loop.
        Opcode::CondBr | Opcode::Switch => !f.dominator_tree().dominates(join, source),
        _ => false,
    };
    let is_harmless = || {
        // A load that waits for another edge does not show that the address is good on this one.
        let first_waiting = waiting.iter().find(|one| one.edge.0 == source);
        let at = first_waiting.map_or(end, |one| InstId::new(one.insts.start));
        there.offset == 0 && is_safe_to_load(f, there.base, op.ty, op.align(), at)
    };
    has_room && is_straight(f, load, join) && (is_sure_to_run(f, load, join) || is_harmless())
}

fn load_at_end(
    f: &mut Editor,
    load: InstId,
    there: &Location,
    (source, join): (BlockId, BlockId),
) -> InstId {
    let (op, notes, is_sure) = (f.op(load), *f.notes(load), is_sure_to_run(f, load, join));
    let keep = |kind, md| {
        (!matches!(
            kind,
            MdKind::INVARIANT_GROUP | MdKind::ALIAS_SCOPE | MdKind::NOALIAS | MdKind::ACCESS_GROUP
        ))
        .then_some(md)
    };
    let attachments = f.module.map_attachments(notes.attachments, keep);
    let name = f.derived_name(notes.name, format_args!(".pre"));
    let (own, at) = (f.operand(load, 0), Position::Before(f.terminator(source)));
    let is_same = f
        .as_inst(own)
        .is_none_or(|own| !f.dominator_tree().dominates(join, f.block_of(own)));
    let address = if is_same {
        own
    } else {
        f.at(at, f.place_of(load))
            .offset(there.base, there.offset, Flags::NONE)
    };
    let copy = f.insert(
        at,
        op,
        &[address],
        Notes {
            name,
            attachments,
            ..notes
        },
    );
    if !is_sure {
        drop_guarantees(f, copy);
    }
    copy
}

fn place_on_edges(f: &mut Editor, mut waiting: Vec<Waiting>) {
    waiting.sort_by_key(|one| one.edge);
    for same_edge in waiting.chunk_by(|first, second| first.edge == second.edge) {
        let (source, join) = same_edge[0].edge;
        let name = f.derived_name(f.block(source).name, format_args!(".edge"));
        let middle = f.split_edge(source, join, name);
        for inst in same_edge.iter().flat_map(|one| one.insts.clone()) {
            f.move_with(
                InstId::new(inst),
                Position::Before(f.terminator(middle)),
                planish_ir::About::empty(),
            );
        }
    }
}
