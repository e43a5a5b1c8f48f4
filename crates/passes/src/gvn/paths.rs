//! Replaces a load by a phi if its value is available on every path to it, or on all but one.
//!
//! ```text
//! then:  store i32 %x, ptr %p             then:  store i32 %x, ptr %p
//! else:  call void @g()                   else:  call void @g()
//!                                                %v.pre = load i32, ptr %p
//! join:  %v = load i32, ptr %p            join:  %v = phi i32 [ %x, %then ], [ %v.pre, %else ]
//! ```
//!
//! This is partial redundancy elimination for loads. No path gets more loads than it had.
//! [`super::search`] finds the values; this file decides, and adds the missing load.

use std::iter::successors;

use planish_analysis::{
    Analyses, EdgeLoad, Location, MemorySsa, can_load_on_edge, can_merge, changes_memory,
};
use planish_builder::Build;
use planish_ir::{BlockId, Code, Editor, EntityRef, Flags, InstId, Opcode, Position, View};
use planish_transform::{EdgeQueue, load_for_edge, merge};
use smallvec::SmallVec;

use super::available::Available;
use super::search::{Context, Edge, Reached, Search, SearchTables};
use super::sweep::Tables;
use super::{Gvn, Level};

/// The most blocks that may lead to a join whose paths are searched.
const MAX_PREDECESSORS: usize = 100;
/// How many blocks may lie between a join and its load, and how many instructions between a branch
/// and a load that it leads to.
const MAX_DISTANCE: usize = 100;

/// How a load is to be replaced.
enum Plan {
    /// The only way to the load has its value.
    Reuse(Available),
    /// By a phi of the values that the search has found.
    Phi {
        join: BlockId,
        missing: Option<MissingLoad>,
    },
}

/// The one edge into a join on which the value has to be loaded.
struct MissingLoad {
    permit: EdgeLoad,
    /// What the load's location is on that edge.
    location: Location,
}

struct LoadMover<'a> {
    level: Level,
    context: Context<'a>,
    search_tables: &'a mut SearchTables,
    queue: EdgeQueue,
}

impl Gvn {
    /// Looks at the loads that the last sweep has left, and says whether any was replaced. `memory`
    /// is from before that sweep.
    pub(super) fn move_loads(&mut self, f: &mut Editor, memory: &MemorySsa) -> bool {
        if self.tables.remaining_loads.is_empty() || f.block_count() == 1 {
            return false;
        }
        let edits_before = f.edits();
        let facts = f.facts();
        let aliases = f.aliases();
        let mut mover = LoadMover {
            level: self.level,
            context: Context {
                facts: &facts,
                aliases: &aliases,
                memory,
            },
            search_tables: &mut self.search_tables,
            queue: EdgeQueue::default(),
        };
        for &load in &self.tables.remaining_loads {
            if f.is_placed(load)
                && let Some(location) = Location::of(f, load)
                && is_worth_searching(f, &self.tables, load, &location)
                && let Some(plan) = mover.plan(f, load, &location.typed())
            {
                mover.apply(f, load, plan);
            }
        }
        mover.queue.commit(f);
        f.edits() != edits_before
    }
}

/// A search can help a load only if another access is near its address, or if it can meet one by
/// going round a loop or by translating the address.
fn is_worth_searching(f: &Editor, tables: &Tables, load: InstId, location: &Location) -> bool {
    let may_translate = matches!(f.def(location.base), View::Phi(_) | View::Gep { .. });
    let tree = f.dominator_tree();
    let block = f.block_of(load);
    let last_source = tree.predecessors(block).last();
    let is_in_loop_header = last_source.is_some_and(|&source| tree.dominates(block, source));
    let contents = &tables.contents;
    may_translate
        || is_in_loop_header
        || tables.has_long_write(location.object)
        // One entry is the load's own.
        || contents.entries.has_more_than(contents.slot(location), 1)
}

/// Deciding.
impl LoadMover<'_> {
    fn plan(&mut self, f: &Editor, load: InstId, location: &Location) -> Option<Plan> {
        let queue = &self.queue;
        let mut search = Search::new(f, self.context, queue, self.search_tables, load, location);
        let join = match search.up_to_join(location)? {
            Reached::Value(available) => return Some(Plan::Reuse(available)),
            Reached::Join(join) => join,
        };
        // A block that has several edges to the join comes once for each.
        let sources = f.dominator_tree().predecessors(join).chunk_by(BlockId::eq);
        if sources.clone().nth(MAX_PREDECESSORS).is_some() {
            return None;
        }
        let mut missing = None;
        for same_source in sources {
            let edge = Edge {
                source: same_source[0],
                target: join,
            };
            let location = search.along_edge(location, edge)?;
            if search.is_available_at_end(edge.source, location) {
                continue;
            }
            if self.level != Level::Paths || missing.is_some() || !is_worth_loading(f, load, edge) {
                return None;
            }
            let at = queue.common_end(f, edge.source);
            let permit = can_load_on_edge(f, load, &location, at, join)?;
            missing = Some(MissingLoad { permit, location });
        }
        if missing.is_some() && !search.has_found_a_value() {
            return None;
        }
        Some(Plan::Phi { join, missing })
    }

    /// A load of the same location that the other way out of the edge's source starts with. One
    /// load before the branch then serves both ways.
    fn twin_on_other_edge(
        &self,
        f: &Editor,
        added: InstId,
        location: &Location,
        edge: Edge,
    ) -> Option<InstId> {
        let View::CondBr {
            if_true, if_false, ..
        } = f.view(f.terminator(edge.source))
        else {
            return None;
        };
        let other = if if_true == edge.target {
            if_false
        } else {
            if_true
        };
        if f.predecessor_count(other) != 1 {
            return None;
        }
        let mut writes = SmallVec::<[InstId; 8]>::new();
        for inst in f.insts(other).take(MAX_DISTANCE) {
            if !f.effects(inst).falls_through() || self.queue.contains(inst) {
                return None;
            }
            if changes_memory(f, inst) {
                writes.push(inst);
            }
            if f.opcode(inst) == Opcode::Load
                && can_merge(f, added, inst)
                && let Some(own) = Location::of(f, inst)
                && (own.base, own.offset) == (location.base, location.offset)
            {
                let aliases = self.context.aliases;
                let may_change_it =
                    |&write: &InstId| aliases.effect_on(f, write, &own.typed()).writes();
                return (!writes.iter().any(may_change_it)).then_some(inst);
            }
        }
        None
    }
}

/// Whether a load on an edge into a join would make no path longer, and harm no loop.
fn is_worth_loading(f: &Editor, load: InstId, edge: Edge) -> bool {
    let jump_target = |&block: &BlockId| match f.view(f.terminator(block)) {
        View::Br(target) => Some(target),
        _ => None,
    };
    // A block on a back edge would break the shape of the loop.
    let splits_back_edge = jump_target(&edge.source).is_none()
        && f.dominator_tree().dominates(edge.target, edge.source);
    // No branch may leave the way from the join to the load.
    let mut way = successors(Some(edge.target), jump_target).take(MAX_DISTANCE);
    !splits_back_edge && way.any(|block| block == f.block_of(load))
}

/// Editing.
impl LoadMover<'_> {
    fn apply(&mut self, f: &mut Editor, load: InstId, plan: Plan) {
        match plan {
            Plan::Reuse(available) => {
                let value = available.build(f, load, load);
                f.replace(load, value);
            }
            Plan::Phi {
                join,
                missing: None,
            } => self.replace_by_phi(f, load, join, None),
            Plan::Phi {
                join,
                missing: Some(missing),
            } => self.add_missing_load(f, join, &missing),
        }
    }

    fn replace_by_phi(
        &mut self,
        f: &mut Editor,
        load: InstId,
        join: BlockId,
        added: Option<InstId>,
    ) {
        let phi = self.search_tables.build_phis(f, load, join, added);
        f.pass_name(load, phi.into());
        f.replace(load, phi.into());
    }

    fn add_missing_load(&mut self, f: &mut Editor, join: BlockId, missing: &MissingLoad) {
        let MissingLoad { permit, location } = missing;
        let EdgeLoad { load, source, .. } = *permit;
        let first_new = InstId::new(f.inst_count());
        let end = f.terminator(source);
        let mut address = f.operand(load, 0);
        let is_after_join = |inst| f.dominator_tree().dominates(join, f.block_of(inst));
        if f.as_inst(address).is_some_and(is_after_join) {
            let notes = f.place_of(load);
            let mut builder = f.at(Position::Before(end), notes);
            address = builder.offset(location.base, location.offset, Flags::NONE);
        }
        let added = load_for_edge(f, *permit, address);

        let mut twin = None;
        if f.successors(source).any(|successor| successor != join) {
            let edge = Edge {
                source,
                target: join,
            };
            twin = self.twin_on_other_edge(f, added, location, edge);
            if twin.is_none() {
                self.queue.push(f, first_new, join);
            }
        }
        // The search may have found the twin as the value on another path, so it goes last.
        self.replace_by_phi(f, load, join, Some(added));
        if let Some(twin) = twin {
            replace_twin(f, twin, added, location);
        }
    }
}

/// Lets a load that was added before a branch also serve the branch's other way.
fn replace_twin(f: &mut Editor, twin: InstId, added: InstId, location: &Location) {
    let old_address = f.operand(added, 0);
    if old_address != f.operand(twin, 0) {
        // On the twin's way, the flags of another address could make it poison.
        let address = f
            .before(added)
            .offset(location.base, location.offset, Flags::NONE);
        f.replace_operand(added, 0, address);
        f.erase_if_dead(old_address);
    }
    merge(f, added, twin);
    f.replace(twin, added.into());
}
