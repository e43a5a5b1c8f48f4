//! What the instructions of a loop do to memory, and which of them run whenever the loop is
//! entered. This is what [mobility](crate::can_hoist_from_loop) needs to know of a loop.

use std::cell::Cell;
use std::rc::Rc;

use planish_ir::{Attachments, Code, Editor, Effects, EntityRef, HashSet, InstId, Md, Opcode};

use super::Loop;
use crate::{Aliases, Location, changes_memory, declared_scopes};

/// How many pairs of accesses may be compared, for each instruction of the loop.
const COMPARISONS_PER_INST: usize = 32;
const MIN_COMPARISONS: usize = 4096;

pub struct LoopAccesses {
    pub aliases: Rc<Aliases>,
    /// All that reads or writes memory, in the order of the loop's blocks.
    pub accesses: Vec<InstId>,
    /// Those of them that may change it.
    pub writers: Vec<InstId>,
    /// Whether something may leave the loop by none of its exits: by unwinding, or by `longjmp`.
    pub may_throw: bool,
    /// Whether it suspends a coroutine, whose frame may then be gone at an exit.
    pub suspends: bool,
    /// The scopes that the loop declares. They are new on each trip, and so say nothing about other
    /// trips.
    repeated_scopes: HashSet<Md>,
    /// The blocks of the loop itself whose start is reached whenever it is entered, in order of
    /// their ids.
    sure_blocks: Vec<planish_ir::BlockId>,
    /// The first instruction that may keep a trip from going on, if it is in one of those blocks.
    last_sure: Option<InstId>,
    comparisons_left: Cell<usize>,
}

impl LoopAccesses {
    pub fn new(f: &Editor, lp: &Loop, aliases: Rc<Aliases>) -> LoopAccesses {
        let mut summary = LoopAccesses {
            aliases,
            accesses: Vec::new(),
            writers: Vec::new(),
            may_throw: false,
            suspends: false,
            repeated_scopes: HashSet::default(),
            sure_blocks: Vec::new(),
            last_sure: None,
            comparisons_left: Cell::new(0),
        };
        let before_all_exits = lp
            .exits
            .iter()
            .fold(lp.latch, |common, edge| lp.tree().common(common, edge.from));
        // Whether nothing so far can stop a trip short, or keep it from going on.
        let mut goes_on = true;
        let mut size = 0;
        for &block in &lp.blocks {
            goes_on &= !lp.has_inner_cycle_at(block);
            let is_sure = goes_on && lp.tree().dominates(block, before_all_exits);
            if is_sure {
                summary.sure_blocks.push(block);
            }
            for inst in f.insts(block) {
                size += 1;
                let effects = f.effects(inst);
                summary.note(f, inst, effects);
                if goes_on && !effects.falls_through() {
                    goes_on = false;
                    summary.last_sure = Some(inst).filter(|_| is_sure);
                }
            }
        }
        summary
            .sure_blocks
            .sort_unstable_by_key(|block| block.index());
        summary
            .comparisons_left
            .set((COMPARISONS_PER_INST * size).max(MIN_COMPARISONS));
        summary
    }

    #[inline]
    fn note(&mut self, f: &Editor, inst: InstId, effects: Effects) {
        if effects.is_empty() {
            return;
        }
        if effects.touches_memory() {
            self.accesses.push(inst);
        }
        if effects.writes() && changes_memory(f, inst) {
            self.writers.push(inst);
        }
        self.may_throw |= f.may_leave_function(inst);
        self.suspends |= effects.contains(Effects::SUSPENDS);
        if f.opcode(inst) == Opcode::Call
            && let Some(list) = declared_scopes(f, inst)
        {
            self.repeated_scopes.extend(f.module.tuple_operands(list));
        }
    }

    /// Whether an instruction of the loop runs whenever the loop is entered.
    pub fn is_sure_to_run(&self, f: &Editor, inst: InstId) -> bool {
        let block = f.block_of(inst);
        let is_cut_off = |stop: InstId| f.block_of(stop) == block && f.comes_before(stop, inst);
        self.sure_blocks.binary_search(&block).is_ok() && !self.last_sure.is_some_and(is_cut_off)
    }

    /// Takes this many comparisons of accesses from the loop's budget, if there are enough.
    pub fn spend(&self, comparisons: usize) -> bool {
        let Some(left) = self.comparisons_left.get().checked_sub(comparisons) else {
            return false;
        };
        self.comparisons_left.set(left);
        true
    }

    /// What a load or a store touches, as it has to be compared with the accesses of any trip.
    pub fn location(&self, f: &Editor, access: InstId) -> Option<Location> {
        let mut location = Location::of(f, access)?;
        location.tags = self.lasting_tags(f, location.tags);
        Some(location)
    }

    /// Like [`LoopAccesses::location`], with only the tags that all `members` have.
    pub fn shared_location(
        &self,
        f: &Editor,
        access: InstId,
        members: &[InstId],
    ) -> Option<Location> {
        let mut location = self.location(f, access)?;
        location.tags = f.module.map_attachments(location.tags, |kind, md| {
            members
                .iter()
                .all(|&member| f.attachment(member, kind) == Some(md))
                .then_some(md)
        });
        Some(location)
    }

    /// The attachments without the lists that name a scope of one trip.
    fn lasting_tags(&self, f: &Editor, tags: Attachments) -> Attachments {
        if self.repeated_scopes.is_empty() {
            return tags;
        }
        f.module.map_attachments(tags, |kind, list| {
            let is_repeated = || {
                f.module
                    .tuple_operands(list)
                    .iter()
                    .any(|scope| self.repeated_scopes.contains(scope))
            };
            (!kind.is_scope_list() || !is_repeated()).then_some(list)
        })
    }

    /// Whether nothing in the loop writes what a load or a call reads.
    pub fn leaves_alone(&self, f: &Editor, reader: InstId) -> bool {
        let mut writers = self
            .writers
            .iter()
            .copied()
            .filter(|&writer| f.is_placed(writer));
        let Some(location) = self.location(f, reader).map(Location::typed) else {
            return self.repeated_scopes.is_empty()
                && writers.all(|writer| {
                    self.spend(1) && !self.aliases.may_write_what_is_read(f, writer, reader)
                });
        };
        self.aliases.is_constant_memory(f, &location)
            || writers.all(|writer| {
                self.spend(1) && !self.aliases.effect_on(f, writer, &location).writes()
            })
    }
}
