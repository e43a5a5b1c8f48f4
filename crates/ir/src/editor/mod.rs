//! Changes a body, and keeps a list of the uses of each value and block while it does.
//!
//! Opening and closing are linear in the size of the body; every edit takes constant time for each
//! operand that it touches. Erased instructions keep their ids until the editor closes.
//!
//! The raw edits, `set_operand`, `set_op`, `rewrite` and `move_to`, drop every
//! [promise](crate::PROMISES) that they could break. Those named `replace` are for a value or an
//! operation that is equal to the old one, and keep all.

mod blocks;
mod compact;
mod debug;
mod loops;
mod uses;

use std::any::Any;
use std::cell::{Cell, OnceCell};
use std::ops::Deref;
use std::rc::Rc;

use crate::body::{Inst, NONE};
use crate::{
    About, Attachments, BlockId, Body, Code, Dominators, EntityRef, Flags, Function, GlobalId,
    Headers, InstId, Md, MdKind, Module, Name, Notes, Op, Value,
};
pub use uses::Use;
use uses::UseLists;

/// Where an instruction goes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Position {
    Before(InstId),
    End(BlockId),
}

/// What a pass has to tell the user about one instruction.
#[derive(Clone, Copy)]
pub struct Remark {
    pub notes: Notes,
    pub text: &'static str,
    /// Whether it is about a change that was made, and not one that was missed.
    pub is_applied: bool,
}

/// The distance between the ranks of neighbours, before anything is put between them.
const RANK_STEP: u64 = 1 << 32;

/// The tables of an editor, kept from one function to the next so that they are allocated once.
#[derive(Default)]
pub struct EditorMemory {
    uses: UseLists,
    /// Rises along each block.
    ranks: Vec<u64>,
    /// What replaced each instruction. Kept only for debug records.
    replacements: Vec<Option<Value>>,
    touched: Vec<InstId>,
    changed: Vec<InstId>,
    renumbered: Vec<u32>,
    generation: u64,
    attached: OnceCell<Box<dyn Any>>,
}

pub struct Editor<'m> {
    pub module: &'m Module,
    pub id: GlobalId,
    body: Body,
    header: &'m Function,
    headers: Option<&'m dyn Headers>,
    memory: EditorMemory,
    dominators: OnceCell<Rc<Dominators>>,
    back_edges: loops::BackEdges,
    /// Where [`Editor::find_incoming`] starts.
    last_incoming: Cell<usize>,
    edits: u64,
    logging: bool,
    /// Names stored from here on may clash with others.
    first_new_name: usize,
    /// `None` unless remarks are wanted.
    remarks: Option<Vec<Remark>>,
}

impl Deref for Editor<'_> {
    type Target = Body;

    #[inline]
    fn deref(&self) -> &Body {
        &self.body
    }
}

impl<'m> Code<'m> for Editor<'m> {
    #[inline]
    fn module(&self) -> &'m Module {
        self.module
    }

    #[inline]
    fn id(&self) -> GlobalId {
        self.id
    }

    #[inline]
    fn revised_header(&self, id: GlobalId) -> Option<&'m Function> {
        self.headers?.revised(id)
    }

    #[inline]
    fn header(&self) -> &'m Function {
        self.header
    }
}

impl<'m> Editor<'m> {
    /// Opens an editor on the body of function `id`, calls `work`, and makes the body compact
    /// again.
    pub fn edit<Out>(
        module: &'m Module,
        id: GlobalId,
        body: &mut Body,
        memory: &mut EditorMemory,
        work: impl FnOnce(&mut Editor<'m>) -> Out,
    ) -> Out {
        let mut editor = Editor::open(module, id, std::mem::take(body), std::mem::take(memory));
        let out = work(&mut editor);
        *body = if editor.edits == 0 {
            editor.body
        } else {
            editor.compacted()
        };
        *memory = editor.memory;
        out
    }

    /// An editor that owns its body.
    pub fn open(module: &'m Module, id: GlobalId, body: Body, memory: EditorMemory) -> Editor<'m> {
        let mut editor = Editor {
            module,
            id,
            body,
            header: module
                .global(id)
                .as_function()
                .expect("a body belongs to a function"),
            headers: None,
            memory,
            dominators: OnceCell::new(),
            back_edges: Default::default(),
            last_incoming: Cell::new(0),
            edits: 0,
            logging: false,
            first_new_name: 0,
            remarks: None,
        };
        editor.index();
        editor
    }

    /// Drops the body, and gives the memory for the next editor.
    pub fn discard(self) -> EditorMemory {
        self.memory
    }

    /// Reads the headers of functions from `headers` from now on. Call it again when this
    /// function's changes.
    pub fn set_headers(&mut self, headers: &'m dyn Headers) {
        self.headers = Some(headers);
        self.header = headers.revised(self.id).unwrap_or(self.header);
    }

    fn index(&mut self) {
        self.memory.generation += 1;
        self.memory.uses.build(&self.body);
        self.memory.ranks.clear();
        self.memory
            .ranks
            .extend((1..=self.body.inst_count() as u64).map(|rank| rank * RANK_STEP));
        self.memory.replacements.clear();
        self.memory.touched.clear();
        self.memory.changed.clear();
        self.first_new_name = self.body.names.len();
    }

    /// Renumbers everything in layout order and drops what was erased. All ids become stale.
    pub fn compact(&mut self) {
        self.body = self.compacted();
        self.index();
        self.dominators.take();
        if std::mem::take(&mut self.back_edges).is_tracking() {
            self.track_loops();
        }
    }

    /// The body as it would be if the editor closed now.
    pub fn snapshot(&self) -> Body {
        let memory = EditorMemory {
            replacements: self.memory.replacements.clone(),
            ..EditorMemory::default()
        };
        Editor {
            body: self.body.clone(),
            memory,
            dominators: self.dominators.clone(),
            back_edges: self.back_edges.clone(),
            last_incoming: Cell::new(0),
            remarks: None,
            ..*self
        }
        .compacted()
    }

    /// Changes whenever ids come to mean something else: when the editor opens, and when it
    /// compacts.
    #[inline]
    pub fn generation(&self) -> u64 {
        self.memory.generation
    }

    /// What a crate above this one keeps with the [`EditorMemory`]: the cache of analyses.
    ///
    /// # Panics
    /// If another type was asked for before.
    #[inline]
    pub fn attached<State: Any + Default>(&self) -> &State {
        let state = self
            .memory
            .attached
            .get_or_init(|| Box::new(State::default()));
        state.downcast_ref().expect("one type of attached state")
    }

    /// Whether it is worth finding out what to say in [`Editor::remark`].
    #[inline]
    pub fn wants_remarks(&self) -> bool {
        self.remarks.is_some()
    }

    /// Tells the user why an instruction stays, in a clause such as "the load is volatile".
    #[inline]
    pub fn remark(&mut self, inst: InstId, text: &'static str) {
        self.add_remark(inst, text, false);
    }

    /// Tells the user of a change that a pass has made at an instruction.
    #[inline]
    pub fn announce(&mut self, inst: InstId, text: &'static str) {
        self.add_remark(inst, text, true);
    }

    #[inline]
    fn add_remark(&mut self, inst: InstId, text: &'static str, is_applied: bool) {
        if let Some(remarks) = &mut self.remarks {
            remarks.push(Remark {
                notes: *self.body.notes(inst),
                text,
                is_applied,
            });
        }
    }

    /// Calls `work`, and gives the remarks that it made.
    pub fn with_remarks(&mut self, work: impl FnOnce(&mut Self)) -> Vec<Remark> {
        self.remarks = Some(Vec::new());
        work(self);
        self.remarks.take().unwrap_or_default()
    }

    /// Rises with every change, so a pass can tell whether it made any.
    #[inline]
    pub fn edits(&self) -> u64 {
        self.edits
    }

    /// The dominator tree, computed again only after the edges have changed.
    pub fn dominators(&self) -> Rc<Dominators> {
        self.dominator_tree().clone()
    }

    /// Like [`Editor::dominators`], for while the body does not change.
    #[inline]
    pub fn dominator_tree(&self) -> &Rc<Dominators> {
        self.dominators
            .get_or_init(|| Rc::new(Dominators::new(&self.body)))
    }

    /// Keeps the dominator tree and the properties of loops through `change`, which must leave the
    /// same edges as it found.
    pub fn keeping_edges(&mut self, change: impl FnOnce(&mut Self)) {
        let dominators = std::mem::take(&mut self.dominators);
        let back_edges = std::mem::take(&mut self.back_edges);
        change(self);
        self.dominators = dominators;
        self.back_edges = back_edges;
    }

    /// Has the dominator tree computed again. Its order of blocks depends on that of the edges.
    pub fn forget_dominators(&mut self) {
        self.dominators.take();
    }

    /// Whether `first` comes before `second`, which is in the same block.
    #[inline]
    pub fn comes_before(&self, first: InstId, second: InstId) -> bool {
        self.rank(first) < self.rank(second)
    }

    /// A number that rises along each block. Inserting an instruction may change those of others.
    #[inline]
    pub fn rank(&self, inst: InstId) -> u64 {
        self.memory.ranks[inst.index()]
    }

    /// Whether `value` is defined on every path to `user`, which is no phi.
    pub fn is_available(&self, value: Value, user: InstId) -> bool {
        let Some(definition) = self.as_inst(value) else {
            return true;
        };
        let (above, below) = (self.block_of(definition), self.block_of(user));
        if self.opcode(definition).is_terminator() {
            let normal = self.successors(above).next();
            normal.is_some_and(|normal| self.dominators().edge_dominates((above, normal), below))
        } else if above == below {
            self.comes_before(definition, user)
        } else {
            self.dominators().dominates(above, below)
        }
    }

    /// Starts or stops noting the instructions that are made, changed or lose a use.
    pub fn set_logging(&mut self, logging: bool) {
        self.logging = logging;
        self.memory.touched.clear();
        self.memory.changed.clear();
    }

    /// The noted instructions, oldest first. Some may be erased, or there twice.
    #[inline]
    pub fn take_touched(&mut self) -> std::vec::Drain<'_, InstId> {
        self.memory.touched.drain(..)
    }

    /// One of the noted instructions that were made, changed or moved, and did not just lose a use.
    #[inline]
    pub fn pop_changed(&mut self) -> Option<InstId> {
        self.memory.changed.pop()
    }

    /// Makes [`Body::is_settled`] hold. That is no edit.
    #[inline]
    pub fn settle(&mut self, inst: InstId) {
        if self.body.settled.len() <= inst.index() {
            self.body.settled.resize(inst.index() + 1, false);
        }
        self.body.settled[inst.index()] = true;
    }

    /// Makes [`crate::Block::is_settled`] hold. That is no edit.
    #[inline]
    pub fn settle_block(&mut self, block: BlockId) {
        self.body.blocks[block.index()].is_settled = true;
    }

    pub fn settle_all(&mut self) {
        self.body.settled.clear();
        self.body.settled.resize(self.body.inst_count(), true);
    }

    /// Counts an instruction as changed. Edits do this themselves, but for most of its notes.
    #[inline]
    pub fn touch(&mut self, inst: InstId) {
        self.note_use_lost(inst);
        let block = self.block_of(inst);
        self.body.blocks[block.index()].is_settled = false;
        if self.logging {
            self.memory.changed.push(inst);
        }
    }

    #[inline]
    fn note_use_lost(&mut self, inst: InstId) {
        self.edits += 1;
        if let Some(is_settled) = self.body.settled.get_mut(inst.index()) {
            *is_settled = false;
        }
        if self.logging {
            self.memory.touched.push(inst);
        }
    }
}

/// Adding, moving and erasing instructions.
impl Editor<'_> {
    /// The position right after an instruction that is no terminator.
    #[inline]
    pub fn after(&self, inst: InstId) -> Position {
        self.next_inst(inst)
            .map_or(Position::End(self.block_of(inst)), Position::Before)
    }

    /// The position before everything in the block, where a phi can go.
    pub fn start(&self, block: BlockId) -> Position {
        self.first_inst(block)
            .map_or(Position::End(block), Position::Before)
    }

    /// The first position at which `value` can be used, if one dominates all its uses.
    pub fn after_definition(&self, value: Value) -> Option<Position> {
        let block = match self.as_inst(value) {
            None => self.entry(),
            Some(phi) if self.opcode(phi) == crate::Opcode::Phi => self.block_of(phi),
            Some(inst) if !self.opcode(inst).is_terminator() => return Some(self.after(inst)),
            Some(invoke) => self
                .successors(self.block_of(invoke))
                .next()
                .filter(|&normal| self.predecessor_count(normal) == 1)?,
        };
        self.insertion_point(block).map(Position::Before)
    }

    /// Notes for an instruction that stands in for `inst`: its place in the source, and nothing
    /// else.
    #[inline]
    pub fn place_of(&self, inst: InstId) -> Notes {
        let Notes {
            location, origin, ..
        } = *self.notes(inst);
        Notes {
            location,
            origin,
            ..Notes::default()
        }
    }

    pub fn insert(&mut self, at: Position, op: Op, operands: &[Value], notes: Notes) -> InstId {
        let inst = InstId::new(self.body.insts.len());
        let first_operand = self.body.operands.len() as u32;
        self.body.insts.push(Inst {
            op,
            first_operand,
            operand_count: 0,
            block: NONE,
            previous: NONE,
            next: NONE,
        });
        self.body.notes.push(notes);
        self.memory.ranks.push(0);
        self.memory.uses.add_inst();
        self.push_operands(inst, operands);
        self.place(inst, at);
        inst
    }

    /// Moves an instruction, and drops the promises that may not hold in another place. The debug
    /// records before it stay where they are.
    pub fn move_to(&mut self, inst: InstId, at: Position) {
        self.move_with(inst, at, About::EXECUTION | About::PLACE);
    }

    /// Like [`Editor::move_to`], for a caller that knows what the move changes.
    pub fn move_with(&mut self, inst: InstId, at: Position, change: About) {
        if at != Position::Before(inst) {
            self.drop_promises(inst, change);
            self.unplace(inst);
            self.place(inst, at);
            self.touch(inst);
        }
    }

    /// Removes an instruction. Any use that it still has becomes poison.
    pub fn erase(&mut self, inst: InstId) {
        debug_assert!(self.is_placed(inst));
        if self.use_count(inst) != 0 {
            self.redirect_uses(inst, Value::poison(self.op(inst).ty));
        }
        // The operands stay readable, so that debug records can be rewritten in terms of them.
        for slot in self.body.insts[inst.index()].slots() {
            self.release(inst, slot);
        }
        self.unplace(inst);
        self.edits += 1;
    }

    /// Gives all uses of `inst` to `value`, and erases it.
    #[inline]
    pub fn replace(&mut self, inst: InstId, value: Value) {
        self.replace_uses(inst, value);
        self.erase(inst);
    }

    /// Erases `value` if it is an unused instruction without effects, and so on with its operands.
    pub fn erase_if_dead(&mut self, value: Value) {
        let mut pending = smallvec::SmallVec::<[Value; 16]>::from_slice(&[value]);
        while let Some(value) = pending.pop() {
            if let Some(inst) = value.as_local().filter(|&inst| self.is_dead(inst)) {
                pending.extend_from_slice(self.operands(inst));
                self.erase(inst);
            }
        }
    }

    /// Erases an instruction, and then the operands that this leaves dead.
    pub fn erase_with_operands(&mut self, inst: InstId) {
        let operands = self.copy_operands(inst);
        self.erase(inst);
        operands
            .into_iter()
            .for_each(|operand| self.erase_if_dead(operand));
    }

    /// Whether the instruction is in a block, unused, and free of effects.
    #[inline]
    pub fn is_dead(&self, inst: InstId) -> bool {
        self.use_count(inst) == 0 && self.is_placed(inst) && self.is_removable(inst)
    }

    fn place(&mut self, inst: InstId, at: Position) {
        let (block, previous, next) = match at {
            Position::Before(next) => (
                self.block_of(next),
                self.body.insts[next.index()].previous,
                next.as_u32(),
            ),
            Position::End(block) => (block, self.block(block).last, NONE),
        };
        let body = &mut self.body;
        let links = &mut body.insts[inst.index()];
        (links.block, links.previous, links.next) = (block.as_u32(), previous, next);
        let ends = &mut body.blocks[block.index()];
        ends.is_settled = false;
        *body
            .insts
            .get_mut(previous as usize)
            .map_or(&mut ends.first, |previous| &mut previous.next) = inst.as_u32();
        *body
            .insts
            .get_mut(next as usize)
            .map_or(&mut ends.last, |next| &mut next.previous) = inst.as_u32();
        if next == NONE && ends.waiting_records != NONE {
            let waiting = std::mem::replace(&mut ends.waiting_records, NONE);
            let tail = body.join_records(waiting, body.record_tail(inst));
            body.set_record_tail(inst, tail);
        }
        self.assign_rank(inst);
        if self.opcode(inst).is_terminator() {
            self.dominators.take();
        }
    }

    /// Order maintenance after Dietz and Sleator (1987): where there is no gap, the shortest run of
    /// followers that is sparse enough is spread out. Amortised logarithmic.
    fn assign_rank(&mut self, inst: InstId) {
        let floor = self
            .previous_inst(inst)
            .map_or(0, |previous| self.rank(previous));
        let (mut count, mut follower) = (1, self.next_inst(inst));
        while let Some(next) =
            follower.filter(|&next| self.rank(next) - floor <= (count + 1) * (count + 1))
        {
            (count, follower) = (count + 1, self.next_inst(next));
        }
        let step = follower.map_or(RANK_STEP, |next| (self.rank(next) - floor) / (count + 1));
        let run = std::iter::successors(Some(inst), |&inst| self.body.next_inst(inst));
        for (position, inst) in (1..=count).zip(run) {
            self.memory.ranks[inst.index()] = floor + position * step;
        }
    }

    fn unplace(&mut self, inst: InstId) {
        if self.record_tail(inst) != NONE {
            self.leave_records(inst);
        }
        let body = &mut self.body;
        let Inst {
            block,
            previous,
            next,
            op,
            ..
        } = body.insts[inst.index()];
        let ends = &mut body.blocks[block as usize];
        ends.is_settled = false;
        *body
            .insts
            .get_mut(previous as usize)
            .map_or(&mut ends.first, |previous| &mut previous.next) = next;
        *body
            .insts
            .get_mut(next as usize)
            .map_or(&mut ends.last, |next| &mut next.previous) = previous;
        body.insts[inst.index()].block = NONE;
        if op.opcode.is_terminator() {
            self.dominators.take();
        }
    }
}

/// Changing an instruction in place.
impl Editor<'_> {
    /// Drops the flags, attributes and metadata that a change of these things may break.
    #[inline]
    pub fn drop_promises(&mut self, inst: InstId, change: About) {
        if change.is_empty() {
            return;
        }
        self.replace_op(inst, self.module.surviving_op(self.op(inst), change));
        self.set_attachments(
            inst,
            self.module
                .surviving_attachments(self.notes(inst).attachments, change),
        );
    }

    /// Replaces what the instruction does. It then promises what `op` says, and nothing else. To or
    /// from a phi or a terminator, insert a new one instead.
    pub fn set_op(&mut self, inst: InstId, op: Op) {
        self.set_attachments(
            inst,
            self.module
                .surviving_attachments(self.notes(inst).attachments, About::all()),
        );
        self.replace_op(inst, op);
    }

    /// Like [`Editor::set_op`], for an operation of which the instruction's metadata still holds.
    #[inline]
    pub fn replace_op(&mut self, inst: InstId, op: Op) {
        if self.op(inst) != op {
            self.body.insts[inst.index()].op = op;
            self.touch(inst);
        }
    }

    #[inline]
    pub fn set_flags(&mut self, inst: InstId, flags: Flags) {
        self.replace_op(inst, self.op(inst).with_flags(flags));
    }

    #[inline]
    pub fn notes_mut(&mut self, inst: InstId) -> &mut Notes {
        self.edits += 1;
        &mut self.body.notes[inst.index()]
    }

    /// That is no edit, since debug info must not decide which passes run again.
    #[inline]
    pub fn set_location(&mut self, inst: InstId, location: Md) {
        self.body.notes[inst.index()].location = location;
    }

    #[inline]
    pub fn set_attachments(&mut self, inst: InstId, attachments: Attachments) {
        let old = self.notes(inst).attachments;
        if old == attachments {
            return;
        }
        self.notes_mut(inst).attachments = attachments;
        // Without its `!range`, say, an instruction has more values, and what is known of it no
        // longer holds.
        let limits_value = |&(kind, _): &(MdKind, Md)| {
            kind.promise()
                .is_some_and(|promise| promise.breach == crate::Breach::Poison)
        };
        if self.module.attachments(old).iter().any(limits_value) && self.is_placed(inst) {
            self.touch(inst);
        }
    }

    /// Sets or, with `None`, removes one attachment.
    pub fn set_attachment(&mut self, inst: InstId, kind: MdKind, md: Option<Md>) {
        self.set_attachments(
            inst,
            self.module
                .with_attachment(self.notes(inst).attachments, kind, md),
        );
    }

    /// A name for a value or a block. If it is taken, it gets a number when the editor closes.
    pub fn new_name(&mut self, text: &[u8]) -> Name {
        self.body.add_name(text)
    }

    /// `base` with a suffix; no name if `base` is none, so that nameless IR stays so.
    pub fn derived_name(&mut self, base: Name, suffix: std::fmt::Arguments) -> Name {
        /// Names derived from derived names would otherwise grow without bound.
        const LONGEST_BASE: usize = 200;
        if base == Name::NONE {
            return Name::NONE;
        }
        let text = self.name_text(base);
        let mut text =
            smallvec::SmallVec::<[u8; 64]>::from_slice(&text[..text.len().min(LONGEST_BASE)]);
        _ = std::io::Write::write_fmt(&mut text, suffix);
        self.body.add_name(&text)
    }

    /// Moves the name of `from` to `to`, if that is an instruction without one.
    #[inline]
    pub fn pass_name(&mut self, from: InstId, to: Value) {
        if let Some(to) = self
            .as_inst(to)
            .filter(|&to| self.notes(to).name == Name::NONE && self.op(to).ty != crate::Type::VOID)
        {
            self.body.notes[to.index()].name =
                std::mem::take(&mut self.body.notes[from.index()].name);
        }
    }
}
