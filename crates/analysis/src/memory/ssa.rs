//! Memory as one variable in SSA form (Novillo, "Memory SSA", 2007), with walks of bounded length.
//!
//! Every write makes a new state, and so does every block whose predecessors end in different ones.
//! The parent of a state is the one before it: for a join, that at the end of the immediate
//! dominator. So the states at all points that dominate an instruction are ancestors of its own.
//!
//! Building takes one pass. The form stays right while instructions are erased, and while ones that
//! do not write are added; the new ones have no state of their own.

use std::cell::Cell;
use std::rc::Rc;

use planish_ir::{BlockId, Code, Dominators, Editor, EntityRef, InstId, Intrinsic, MdKind, Opcode};

use super::{Aliases, Location};

/// The contents of memory at some point.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
pub struct MemoryState(u32);

impl MemoryState {
    /// Memory as the caller left it.
    pub const ENTRY: MemoryState = MemoryState(0);
}

#[derive(Clone, Copy)]
enum Cause {
    Entry,
    Write(InstId),
    Join(BlockId),
}

struct Node {
    cause: Cause,
    parent: MemoryState,
    depth: u32,
    /// The last search of a join's paths that came here.
    visit: Cell<u32>,
}

/// How a walk towards the entry ended.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Walk {
    /// It got to the state that it was to stop at, or to the entry.
    Clear,
    /// This write is in the way, and is the last one on every path.
    Write(InstId),
    /// A write is in the way on some path, or the walk got too long.
    Blocked,
}

#[derive(Clone, Copy, Default)]
struct BlockStates {
    at_start: MemoryState,
    at_end: MemoryState,
}

/// From [`crate::Analyses::memory_ssa`].
#[derive(Default)]
pub struct MemorySsa {
    nodes: Vec<Node>,
    before: Vec<MemoryState>,
    blocks: Vec<BlockStates>,
    tree: Option<Rc<Dominators>>,
    /// The block of each declaration of alias scopes.
    scope_declarations: Vec<BlockId>,
    visit: Cell<u32>,
}

/// Whether an instruction makes a new state. Intrinsics that write only so that they stay in place
/// do not.
#[inline]
pub fn changes_memory(f: &Editor, inst: InstId) -> bool {
    use Intrinsic::*;
    match f.opcode(inst) {
        opcode if opcode.has_no_effects() => false,
        Opcode::Call => match f.intrinsic(inst) {
            Some(
                Assume
                | NoAliasScopeDecl
                | SideEffect
                | PseudoProbe
                | FakeUse
                | LaunderInvariantGroup,
            ) => false,
            Some(AllowRuntimeCheck | AllowUbsanCheck | Guard | InvariantStart) => false,
            _ => f.call_memory(inst).overall().writes(),
        },
        _ => f.effects(inst).writes(),
    }
}

impl MemorySsa {
    /// How many states one walk may pass.
    pub const MAX_STEPS: u32 = 128;

    pub(crate) fn build(&mut self, f: &Editor) {
        let tree = f.dominators();
        self.nodes.clear();
        self.nodes.push(Node {
            cause: Cause::Entry,
            parent: MemoryState::ENTRY,
            depth: 0,
            visit: Cell::new(0),
        });
        self.before.clear();
        self.before.resize(f.inst_count(), MemoryState::ENTRY);
        self.blocks.clear();
        self.blocks.resize(f.block_count(), BlockStates::default());
        self.scope_declarations.clear();
        self.visit.set(0);
        for &block in tree.order() {
            let mut state = tree
                .parent(block)
                .map_or(MemoryState::ENTRY, |parent| self.at_end(parent));
            let differs = |&source: &BlockId| {
                tree.position(source) >= tree.position(block) || self.at_end(source) != state
            };
            if tree.predecessors(block).iter().any(differs) {
                state = self.add(Cause::Join(block), state);
            }
            self.blocks[block.index()].at_start = state;
            for inst in f.insts(block) {
                self.before[inst.index()] = state;
                if changes_memory(f, inst) {
                    state = self.add(Cause::Write(inst), state);
                } else if f.intrinsic(inst) == Some(Intrinsic::NoAliasScopeDecl) {
                    self.scope_declarations.push(block);
                }
            }
            self.blocks[block.index()].at_end = state;
        }
        self.tree = Some(tree);
    }

    fn add(&mut self, cause: Cause, parent: MemoryState) -> MemoryState {
        self.nodes.push(Node {
            cause,
            parent,
            depth: self.depth(parent) + 1,
            visit: Cell::new(0),
        });
        MemoryState(self.nodes.len() as u32 - 1)
    }

    /// The state in which an instruction runs, if it was there when the form was built.
    #[inline]
    pub fn before(&self, inst: InstId) -> MemoryState {
        self.before[inst.index()]
    }

    /// The state that an instruction, which is no terminator, leaves.
    #[inline]
    pub fn after(&self, f: &Editor, inst: InstId) -> MemoryState {
        let mut followers = std::iter::successors(f.next_inst(inst), |&inst| f.next_inst(inst));
        let known = followers.find_map(|next| self.before.get(next.index()).copied());
        known.unwrap_or_else(|| self.at_end(f.block_of(inst)))
    }

    #[inline]
    pub fn at_start(&self, block: BlockId) -> MemoryState {
        self.blocks[block.index()].at_start
    }

    #[inline]
    pub fn at_end(&self, block: BlockId) -> MemoryState {
        self.blocks[block.index()].at_end
    }

    /// The number of ancestors. Of two states that dominate one point, the later is the deeper.
    #[inline]
    pub fn depth(&self, state: MemoryState) -> u32 {
        self.nodes[state.0 as usize].depth
    }

    /// Goes from a state up to its ancestor `stop`, until a write `is_in_the_way`. With a write
    /// that may belong to an earlier trip round a loop, that is also told the join that the walk is
    /// at.
    pub fn walk(
        &self,
        f: &Editor,
        mut state: MemoryState,
        stop: MemoryState,
        mut is_in_the_way: impl FnMut(InstId, Option<BlockId>) -> bool,
    ) -> Walk {
        let mut budget = MemorySsa::MAX_STEPS;
        while state != stop {
            let Node { cause, parent, .. } = self.nodes[state.0 as usize];
            match cause {
                Cause::Entry => break,
                _ if budget == 0 => return Walk::Blocked,
                Cause::Write(inst) if f.is_placed(inst) && is_in_the_way(inst, None) => {
                    return Walk::Write(inst);
                }
                Cause::Write(_) => budget -= 1,
                Cause::Join(block) => {
                    let is_in_the_way = |inst, looped: bool| {
                        f.is_placed(inst) && is_in_the_way(inst, looped.then_some(block))
                    };
                    if !self.paths_are_clear(state, &mut budget, is_in_the_way) {
                        return Walk::Blocked;
                    }
                }
            }
            state = parent;
        }
        Walk::Clear
    }

    /// Searches all paths from a join back to its parent.
    fn paths_are_clear(
        &self,
        join: MemoryState,
        budget: &mut u32,
        mut is_in_the_way: impl FnMut(InstId, bool) -> bool,
    ) -> bool {
        let Some(tree) = &self.tree else { return false };
        // A state is searched at most twice: before a back edge has been crossed, and after.
        self.visit.set(self.visit.get() + 2);
        let parent = self.nodes[join.0 as usize].parent;
        self.nodes[parent.0 as usize]
            .visit
            .set(self.visit.get() + 1);
        let mut pending = smallvec::SmallVec::<[_; 32]>::from_slice(&[(join, false)]);
        while let Some((state, looped)) = pending.pop() {
            let node = &self.nodes[state.0 as usize];
            let visit = if looped {
                self.visit.get() + 1
            } else {
                self.visit.get()
            };
            if node.visit.get() >= visit {
                continue;
            }
            node.visit.set(visit);
            let sources = if let Cause::Join(block) = node.cause {
                tree.predecessors(block)
            } else {
                &[]
            };
            let Some(left) = budget.checked_sub(1 + sources.len() as u32 / 4) else {
                return false;
            };
            *budget = left;
            match node.cause {
                Cause::Write(inst) if !is_in_the_way(inst, looped) => {
                    pending.push((node.parent, looped))
                }
                Cause::Join(block) => {
                    for &source in sources {
                        let is_back_edge = tree.position(source) >= tree.position(block);
                        pending.push((self.at_end(source), looped || is_back_edge));
                    }
                }
                _ => return false,
            }
        }
        true
    }

    /// The location as it has to be compared with accesses of earlier trips round a loop through
    /// `join`.
    fn across_trips(
        &self,
        f: &Editor,
        aliases: &Aliases,
        location: &Location,
        join: BlockId,
    ) -> Location {
        let is_fixed = f.as_inst(location.base).is_none_or(|base| {
            let block = f.block_of(base);
            block != join
                && self
                    .tree
                    .as_ref()
                    .is_some_and(|tree| tree.dominates(block, join))
        });
        self.without_repeated_scopes(
            f,
            aliases,
            if is_fixed {
                *location
            } else {
                location.widened()
            },
        )
    }

    /// A scope that is declared in a loop is a new one on each trip, so it says nothing about
    /// earlier ones.
    pub fn without_repeated_scopes(
        &self,
        f: &Editor,
        aliases: &Aliases,
        mut location: Location,
    ) -> Location {
        let declarations = &self.scope_declarations;
        if declarations.len() > MemorySsa::MAX_STEPS as usize
            || declarations
                .iter()
                .any(|&block| aliases.may_repeat(f, block))
        {
            let keep = |kind: MdKind, md| (!kind.is_scope_list()).then_some(md);
            location.tags = f.module.map_attachments(location.tags, keep);
        }
        location
    }

    /// Whether nothing writes what a call reads, since an equal call that dominates it.
    pub fn reads_the_same(
        &self,
        f: &Editor,
        aliases: &Aliases,
        earlier: InstId,
        call: InstId,
    ) -> bool {
        let attachments = f.module.attachments(f.notes(call).attachments);
        let has_scopes = attachments.iter().any(|(kind, _)| kind.is_scope_list());
        let is_in_the_way = |write, loop_join: Option<BlockId>| {
            // Scopes may say nothing about the writes of an earlier trip.
            (has_scopes && loop_join.is_some()) || aliases.may_write_what_is_read(f, write, call)
        };
        self.walk(f, self.before(call), self.before(earlier), is_in_the_way) == Walk::Clear
    }

    /// A [`MemorySsa::walk`] that stops at what may write to a location, unless that is to be
    /// `ignored`.
    pub fn clobber(
        &self,
        f: &Editor,
        aliases: &Aliases,
        location: &Location,
        state: MemoryState,
        stop: MemoryState,
        ignored: impl Fn(InstId) -> bool,
    ) -> Walk {
        let mut current_join = None;
        let mut on_earlier_trips = *location;
        self.walk(f, state, stop, |inst, join| {
            if ignored(inst) {
                return false;
            }
            let Some(join) = join else {
                return aliases.effect_on(f, inst, location).writes();
            };
            if current_join.replace(join) != Some(join) {
                on_earlier_trips = self.across_trips(f, aliases, location, join);
            }
            aliases.effect_on(f, inst, &on_earlier_trips).writes()
        })
    }
}
