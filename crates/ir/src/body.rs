//! The blocks and instructions of one function.
//!
//! Outside an [`crate::Editor`] a body is *compact*: ids follow the layout and none is unused.

use std::ops::Range;

use smallvec::SmallVec;

use crate::{Attachments, BlockId, EntityRef, InstId, Md, Op, Opcode, Origin, Type, Value};

/// The end of a linked list, or no block.
pub(crate) const NONE: u32 = u32::MAX;

#[inline]
pub(crate) fn linked<Id: EntityRef>(index: u32) -> Option<Id> {
    (index != NONE).then(|| Id::new(index as usize))
}

/// What passes look at all the time: half a cache line.
#[derive(Clone, Copy)]
pub(crate) struct Inst {
    pub(crate) op: Op,
    pub(crate) first_operand: u32,
    pub(crate) operand_count: u32,
    pub(crate) block: u32,
    pub(crate) previous: u32,
    pub(crate) next: u32,
}

const _: () = assert!(size_of::<Inst>() == 32);

impl Inst {
    #[inline]
    pub(crate) fn slots(&self) -> Range<usize> {
        self.first_operand as usize..self.first_operand as usize + self.operand_count as usize
    }
}

/// The name of a value or a block, stored in its body. The default is no name.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Name(pub(crate) u32);

impl Name {
    pub const NONE: Name = Name(0);
}

/// What an instruction carries that does not decide its result.
#[derive(Clone, Copy, Debug, Default)]
pub struct Notes {
    pub name: Name,
    /// The `!dbg` location.
    pub location: Md,
    pub attachments: Attachments,
    pub origin: Origin,
}

#[derive(Clone, Copy)]
pub struct Block {
    pub name: Name,
    /// Set if a `blockaddress` constant names the block, by this slot.
    pub address: Option<u32>,
    pub(crate) first: u32,
    pub(crate) last: u32,
    pub(crate) previous: u32,
    pub(crate) next: u32,
    /// Debug records that wait for an instruction to come after them, as in `Body::record_tails`.
    pub(crate) waiting_records: u32,
    pub(crate) removed: bool,
    /// Neither its instructions nor the edges into it have changed since
    /// [`crate::Editor::settle_block`].
    pub is_settled: bool,
}

keywords! {
    pub enum RecordKind {
        Declare = "dbg_declare", Value = "dbg_value", Assign = "dbg_assign",
        DeclareValue = "dbg_declare_value", Label = "dbg_label",
    }
}

/// Where a debug record finds its variable.
#[derive(Clone, PartialEq, Debug)]
pub enum RecordLocation {
    /// `!{}`: nowhere.
    Empty,
    One(Value),
    /// A `!DIArgList`.
    List(Box<[Value]>),
}

impl RecordLocation {
    pub fn values(&self) -> &[Value] {
        match self {
            RecordLocation::Empty => &[],
            RecordLocation::One(value) => std::slice::from_ref(value),
            RecordLocation::List(values) => values,
        }
    }

    pub fn values_mut(&mut self) -> &mut [Value] {
        match self {
            RecordLocation::Empty => &mut [],
            RecordLocation::One(value) => std::slice::from_mut(value),
            RecordLocation::List(values) => values,
        }
    }
}

/// The last three operands of `#dbg_assign`.
#[derive(Clone, PartialEq, Debug)]
pub struct Assignment {
    pub id: Md,
    pub address: RecordLocation,
    pub address_expression: Md,
}

/// A `#dbg_...` line. The values in it are not uses, so debug info never changes the code.
#[derive(Clone, PartialEq, Debug)]
pub struct DebugRecord {
    pub kind: RecordKind,
    pub value: RecordLocation,
    /// The variable, or the label.
    pub variable: Md,
    /// Null for a label.
    pub expression: Md,
    pub assignment: Option<Box<Assignment>>,
    pub location: Md,
}

impl DebugRecord {
    /// The values of the location, then the address of an assignment.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        let address = self
            .assignment
            .iter()
            .flat_map(|assignment| assignment.address.values());
        self.value.values().iter().chain(address).copied()
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let address = self
            .assignment
            .iter_mut()
            .flat_map(|assignment| assignment.address.values_mut());
        self.value.values_mut().iter_mut().chain(address)
    }
}

/// A debug record of one body.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct RecordId(pub(crate) u32);

#[derive(Clone)]
pub(crate) struct RecordSlot {
    /// `None` once it is removed.
    pub(crate) record: Option<DebugRecord>,
    pub(crate) next: u32,
}

#[derive(Clone, Default)]
pub struct Body {
    pub(crate) insts: Vec<Inst>,
    pub(crate) notes: Vec<Notes>,
    pub(crate) operands: Vec<Value>,
    /// The entry block is the first, and stays so.
    pub(crate) blocks: Vec<Block>,
    pub(crate) param_count: u32,
    /// Each name is its length in four bytes, then its text. A [`Name`] is where the text starts.
    pub(crate) names: Vec<u8>,
    pub(crate) records: Vec<RecordSlot>,
    /// The last record before each instruction; it links to the first. Shorter than `insts` if the
    /// rest have none.
    pub(crate) record_tails: Vec<u32>,
    /// See [`Body::is_settled`]. Shorter than `insts` if the rest are not.
    pub(crate) settled: Vec<bool>,
}

/// Reading.
impl Body {
    /// One more than the highest id of an instruction or a parameter.
    #[inline]
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// One more than the highest id of a block.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    pub fn params(&self) -> impl ExactSizeIterator<Item = InstId> + DoubleEndedIterator + use<> {
        (0..self.param_count).map(InstId::from_u32)
    }

    /// Which parameter the value is.
    #[inline]
    pub fn param_index(&self, value: Value) -> Option<usize> {
        value
            .as_local()
            .map(InstId::index)
            .filter(|&index| index < self.param_count as usize)
    }

    #[inline]
    pub fn op(&self, inst: InstId) -> Op {
        self.insts[inst.index()].op
    }

    #[inline]
    pub fn opcode(&self, inst: InstId) -> Opcode {
        self.insts[inst.index()].op.opcode
    }

    #[inline]
    pub fn operands(&self, inst: InstId) -> &[Value] {
        &self.operands[self.insts[inst.index()].slots()]
    }

    #[inline]
    pub fn operand(&self, inst: InstId, index: usize) -> Value {
        debug_assert!(index < self.operands(inst).len());
        self.operands[self.insts[inst.index()].first_operand as usize + index]
    }

    /// A copy of the operands, to hold while the body changes.
    #[inline]
    pub fn copy_operands(&self, inst: InstId) -> SmallVec<[Value; 8]> {
        SmallVec::from_slice(self.operands(inst))
    }

    /// The instruction that `value` is, if it has this opcode.
    #[inline]
    pub fn defined_by(&self, value: Value, opcode: Opcode) -> Option<InstId> {
        value.as_local().filter(|&inst| self.opcode(inst) == opcode)
    }

    /// The instruction that `value` is, unless it is a parameter or a constant.
    #[inline]
    pub fn as_inst(&self, value: Value) -> Option<InstId> {
        value
            .as_local()
            .filter(|inst| inst.as_u32() >= self.param_count)
    }

    #[inline]
    pub fn notes(&self, inst: InstId) -> &Notes {
        &self.notes[inst.index()]
    }

    #[inline]
    pub fn has_settled(&self) -> bool {
        !self.settled.is_empty()
    }

    /// Whether the instruction has neither changed nor lost a use since [`crate::Editor::settle`].
    /// Passes take that as a hint that it is as simple as it gets.
    #[inline]
    pub fn is_settled(&self, inst: InstId) -> bool {
        self.settled.get(inst.index()) == Some(&true)
    }

    /// Whether any value or block may have a name.
    pub fn has_names(&self) -> bool {
        !self.names.is_empty()
    }

    /// Empty for no name.
    #[inline]
    pub fn name_text(&self, name: Name) -> &[u8] {
        let (before, text) = self.names.split_at(name.0 as usize);
        before
            .last_chunk()
            .map_or(&[], |&length| &text[..u32::from_le_bytes(length) as usize])
    }

    #[inline]
    pub fn inst_name(&self, inst: InstId) -> &[u8] {
        self.name_text(self.notes(inst).name)
    }

    #[inline]
    pub fn block(&self, block: BlockId) -> &Block {
        &self.blocks[block.index()]
    }

    #[inline]
    pub fn entry(&self) -> BlockId {
        BlockId::new(0)
    }

    /// Whether the instruction is in a block: not erased, and no parameter.
    #[inline]
    pub fn is_placed(&self, inst: InstId) -> bool {
        self.insts[inst.index()].block != NONE
    }

    #[inline]
    pub fn is_removed(&self, block: BlockId) -> bool {
        self.block(block).removed
    }

    /// The block of an instruction; the entry block for a parameter.
    #[inline]
    pub fn block_of(&self, inst: InstId) -> BlockId {
        linked(self.insts[inst.index()].block).unwrap_or(self.entry())
    }

    #[inline]
    pub fn next_inst(&self, inst: InstId) -> Option<InstId> {
        linked(self.insts[inst.index()].next)
    }

    #[inline]
    pub fn previous_inst(&self, inst: InstId) -> Option<InstId> {
        linked(self.insts[inst.index()].previous)
    }

    #[inline]
    pub fn first_inst(&self, block: BlockId) -> Option<InstId> {
        linked(self.block(block).first)
    }

    #[inline]
    pub fn last_inst(&self, block: BlockId) -> Option<InstId> {
        linked(self.block(block).last)
    }

    /// # Panics
    /// If the block is empty.
    #[inline]
    pub fn terminator(&self, block: BlockId) -> InstId {
        self.last_inst(block).expect("a block ends in a terminator")
    }

    #[inline]
    pub fn next_block(&self, block: BlockId) -> Option<BlockId> {
        linked(self.block(block).next)
    }

    pub fn last_block(&self) -> BlockId {
        BlockId::from_u32(self.blocks[0].previous)
    }

    /// The blocks in layout order.
    #[inline]
    pub fn blocks(&self) -> impl Iterator<Item = BlockId> + '_ {
        std::iter::successors(self.blocks.first().map(|_| self.entry()), |&block| {
            self.next_block(block)
        })
    }

    #[inline]
    pub fn insts(&self, block: BlockId) -> impl Iterator<Item = InstId> + '_ {
        std::iter::successors(self.first_inst(block), |&inst| self.next_inst(inst))
    }

    #[inline]
    pub fn insts_backwards(&self, block: BlockId) -> impl Iterator<Item = InstId> + '_ {
        std::iter::successors(self.last_inst(block), |&inst| self.previous_inst(inst))
    }

    /// Every placed instruction by rising id, which in a compact body is the layout order.
    #[inline]
    pub fn all_insts(&self) -> impl DoubleEndedIterator<Item = InstId> + '_ {
        (self.param_count..self.insts.len() as u32)
            .map(InstId::from_u32)
            .filter(|&inst| self.is_placed(inst))
    }

    #[inline]
    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = InstId> + '_ {
        self.insts(block)
            .take_while(|&inst| self.opcode(inst) == Opcode::Phi)
    }

    pub fn first_non_phi(&self, block: BlockId) -> Option<InstId> {
        self.insts(block)
            .find(|&inst| self.opcode(inst) != Opcode::Phi)
    }

    /// The first instruction that ordinary code may be put before; none in a `catchswitch` block.
    pub fn insertion_point(&self, block: BlockId) -> Option<InstId> {
        let first = self.first_non_phi(block)?;
        if self.opcode(first).is_pad() {
            self.next_inst(first)
        } else {
            Some(first)
        }
    }

    /// The targets of the terminator, once for each edge.
    #[inline]
    pub fn successors(&self, block: BlockId) -> impl DoubleEndedIterator<Item = BlockId> + '_ {
        let terminator = self
            .last_inst(block)
            .filter(|&last| self.opcode(last).is_terminator());
        terminator
            .map_or(&[][..], |last| self.operands(last))
            .iter()
            .filter_map(|operand| operand.as_block())
    }

    #[inline]
    pub fn has_records(&self) -> bool {
        !self.records.is_empty()
    }

    #[inline]
    pub(crate) fn record_tail(&self, inst: InstId) -> u32 {
        self.record_tails.get(inst.index()).copied().unwrap_or(NONE)
    }

    /// Every debug record, by rising id.
    pub fn all_records(&self) -> impl Iterator<Item = (RecordId, &DebugRecord)> {
        (0..)
            .zip(&self.records)
            .filter_map(|(index, slot)| Some((RecordId(index), slot.record.as_ref()?)))
    }

    /// The debug records just before an instruction.
    #[inline]
    pub fn records_before(&self, inst: InstId) -> impl Iterator<Item = (RecordId, &DebugRecord)> {
        let tail = self.record_tail(inst);
        let after = move |index: u32| self.records[index as usize].next;
        std::iter::successors((tail != NONE).then(|| after(tail)), move |&index| {
            (index != tail).then(|| after(index))
        })
        .filter_map(|index| {
            Some((
                RecordId(index),
                self.records[index as usize].record.as_ref()?,
            ))
        })
    }
}

/// Building, in layout order. Readers use this; everything else is simpler with an editor.
impl Body {
    pub fn clear(&mut self) {
        self.insts.clear();
        self.notes.clear();
        self.operands.clear();
        self.blocks.clear();
        self.param_count = 0;
        self.names.clear();
        self.records.clear();
        self.record_tails.clear();
        self.settled.clear();
    }

    /// A body with unnamed parameters of these types, and an empty entry block.
    pub fn with_params(types: &[Type]) -> Body {
        let mut body = Body::default();
        for &ty in types {
            body.push_param(ty, Name::NONE);
        }
        body.push_block(Name::NONE);
        body
    }

    #[inline]
    pub fn add_name(&mut self, text: &[u8]) -> Name {
        if text.is_empty() {
            return Name::NONE;
        }
        self.names
            .extend_from_slice(&(text.len() as u32).to_le_bytes());
        self.names.extend_from_slice(text);
        Name((self.names.len() - text.len()) as u32)
    }

    /// Parameters come before any block.
    pub fn push_param(&mut self, ty: Type, name: Name) -> InstId {
        let op = Op::new(Opcode::Param, ty);
        self.insts.push(Inst {
            op,
            first_operand: 0,
            operand_count: 0,
            block: NONE,
            previous: NONE,
            next: NONE,
        });
        self.notes.push(Notes {
            name,
            ..Notes::default()
        });
        self.param_count += 1;
        InstId::new(self.insts.len() - 1)
    }

    #[inline]
    pub fn push_block(&mut self, name: Name) -> BlockId {
        let last = self.blocks.first().map_or(0, |entry| entry.previous);
        self.add_block_after(name, last)
    }

    /// The entry block's `previous` is the last block.
    #[inline]
    pub(crate) fn add_block_after(&mut self, name: Name, previous: u32) -> BlockId {
        let id = self.blocks.len() as u32;
        let (first, last, next, waiting_records) = (NONE, NONE, NONE, NONE);
        self.blocks.push(Block {
            name,
            address: None,
            first,
            last,
            previous,
            next,
            waiting_records,
            removed: false,
            is_settled: false,
        });
        if id != 0 {
            self.link_block(id, previous);
        }
        BlockId::from_u32(id)
    }

    #[inline]
    pub(crate) fn link_block(&mut self, id: u32, previous: u32) {
        let next = std::mem::replace(&mut self.blocks[previous as usize].next, id);
        self.blocks[if next == NONE { 0 } else { next as usize }].previous = id;
        let block = &mut self.blocks[id as usize];
        (block.previous, block.next) = (previous, next);
    }

    /// Adds an operand to the instruction that [`Body::push_inst`] will complete.
    #[inline]
    pub fn push_operand(&mut self, operand: Value) {
        self.operands.push(operand);
    }

    /// Takes back the last `count` of the [`Body::open_operands`].
    pub fn pop_operands(&mut self, count: usize) {
        self.operands.truncate(self.operands.len() - count);
    }

    /// The operands pushed since the last instruction.
    #[inline]
    pub fn open_operands(&mut self) -> &mut [Value] {
        let start = self.insts.last().map_or(0, |last| last.slots().end);
        &mut self.operands[start..]
    }

    /// Appends an instruction to the newest block, with the operands pushed since the last one.
    #[inline]
    pub fn push_inst(&mut self, op: Op, notes: Notes) -> InstId {
        let (id, block_index) = (self.insts.len() as u32, self.blocks.len() - 1);
        let first_operand = self.insts.last().map_or(0, |last| last.slots().end) as u32;
        let block = &mut self.blocks[block_index];
        let previous = std::mem::replace(&mut block.last, id);
        let records = std::mem::replace(&mut block.waiting_records, NONE);
        match self.insts.get_mut(previous as usize) {
            Some(previous) => previous.next = id,
            None => block.first = id,
        }
        let operand_count = self.operands.len() as u32 - first_operand;
        self.insts.push(Inst {
            op,
            first_operand,
            operand_count,
            block: block_index as u32,
            previous,
            next: NONE,
        });
        self.notes.push(notes);
        if records != NONE {
            self.set_record_tail(InstId::from_u32(id), records);
        }
        InstId::from_u32(id)
    }

    /// Puts a debug record before the next instruction of the newest block.
    pub fn push_record(&mut self, record: DebugRecord) {
        let (single, block) = (self.new_record(record), self.blocks.len() - 1);
        self.blocks[block].waiting_records =
            self.join_records(self.blocks[block].waiting_records, single);
    }

    /// Puts a debug record just before the newest instruction.
    pub fn push_record_before_last(&mut self, record: DebugRecord) {
        let (single, last) = (self.new_record(record), InstId::new(self.insts.len() - 1));
        let tail = self.join_records(self.record_tail(last), single);
        self.set_record_tail(last, tail);
    }

    /// A list of one record.
    pub(crate) fn new_record(&mut self, record: DebugRecord) -> u32 {
        let id = self.records.len() as u32;
        self.records.push(RecordSlot {
            record: Some(record),
            next: id,
        });
        id
    }

    /// One list after the other, each given by its tail.
    pub(crate) fn join_records(&mut self, first: u32, second: u32) -> u32 {
        if first == NONE || second == NONE {
            return first.min(second);
        }
        let second_head = self.records[second as usize].next;
        self.records[second as usize].next =
            std::mem::replace(&mut self.records[first as usize].next, second_head);
        second
    }

    pub(crate) fn set_record_tail(&mut self, inst: InstId, tail: u32) {
        if self.record_tails.len() <= inst.index() {
            self.record_tails.resize(inst.index() + 1, NONE);
        }
        self.record_tails[inst.index()] = tail;
    }

    /// Replaces every operand, and every value in a debug record.
    #[inline]
    pub fn map_values(&mut self, mut map: impl FnMut(Value) -> Value) {
        self.operands
            .iter_mut()
            .for_each(|operand| *operand = map(*operand));
        self.records_mut()
            .flat_map(DebugRecord::values_mut)
            .for_each(|value| *value = map(*value));
    }

    /// Replaces the [`Op`] of every instruction and parameter.
    pub fn map_ops(&mut self, mut map: impl FnMut(Op) -> Op) {
        self.insts
            .iter_mut()
            .for_each(|inst| inst.op = map(inst.op));
    }

    /// Whether the value is an operand, or was one of an instruction that has been erased.
    pub fn mentions(&self, value: Value) -> bool {
        // Without an early exit, a chunk is compared in vector registers.
        self.operands.chunks(64).any(|chunk| {
            chunk
                .iter()
                .fold(false, |found, &operand| found | (operand == value))
        })
    }

    /// Every operand of every instruction of a compact body.
    pub fn all_operands(&self) -> &[Value] {
        &self.operands
    }

    #[inline]
    pub fn notes_mut(&mut self, inst: InstId) -> &mut Notes {
        &mut self.notes[inst.index()]
    }

    pub fn block_mut(&mut self, block: BlockId) -> &mut Block {
        &mut self.blocks[block.index()]
    }

    pub fn records_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut DebugRecord> {
        self.records
            .iter_mut()
            .filter_map(|slot| slot.record.as_mut())
    }

    pub fn remove_records(&mut self) {
        (self.records, self.record_tails) = (Vec::new(), Vec::new());
    }
}
