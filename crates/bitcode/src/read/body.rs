//! A function's block: its values, the places and names of its instructions, and debug records.
//!
//! An operand is mostly written as its distance back from the next value. One that points ahead is
//! pending until the body ends, and is followed by its type unless the instruction implies that.

use std::hash::BuildHasher;

use planish_ir::{
    Assignment, Attachments, BlockId, Body, Bundle, DebugRecord, GlobalId, HashSet, InstId, Md,
    MdKind, Module, Name, NodeKind, Notes, Op, RecordKind, RecordLocation, Type, Value,
};
use smallvec::SmallVec;

use super::calls::CallCache;
use super::scope::{Findings, Loader, Operand, Scope, Tables};
use super::stream::{Decoded, Entry, Fields, OrInvalid, Span, invalid, require, valid_name};
use super::types::{Typed, Written};
use crate::format::codes::{block, inst, metadata, minor};
use crate::format::words::RECORD_KINDS;

pub(super) struct ReadBody {
    pub(super) body: Box<Body>,
    pub(super) attachments: Vec<(MdKind, Md)>,
    /// The one that a landing pad named, as before LLVM 3.7.
    pub(super) personality: Option<Value>,
    pub(super) findings: Option<Box<Findings>>,
}

/// What the record of an instruction became.
#[derive(Clone, Copy)]
pub(super) enum Became {
    Instruction(InstId),
    DebugRecord,
    Nothing,
}

/// The numbers of a kind and of a node, and what an instruction has that has only this attachment.
type Attached = ([u64; 2], Attachments);

pub(super) struct BodyReader<'a> {
    pub(super) module: &'a Module,
    pub(super) tables: &'a Tables<'a>,
    /// The module's values and metadata, which `scope` starts with.
    shared: &'a Scope,
    pub(super) scope: Scope,
    pub(super) body: Body,
    block_count: u64,
    /// Whether the last block has no terminator yet.
    in_block: bool,
    pub(super) instructions: Vec<Became>,
    location: Md,
    pub(super) personality: Option<Value>,
    /// The bundles of the next call, and their operands.
    pub(super) bundles: (Vec<Bundle>, Vec<Value>),
    pub(super) calls: CallCache,
    name: Vec<u8>,
    /// The hashes of the names in this function.
    taken_names: HashSet<u64>,
    /// Recent records of one attachment with a node of the module, so that few need interning.
    attached: Box<[Option<Attached>; 256]>,
}

impl<'a> BodyReader<'a> {
    pub(super) fn new(module: &'a Module, tables: &'a Tables, shared: &'a Scope) -> BodyReader<'a> {
        let (values, items, arg_lists) = (
            shared.values.clone(),
            shared.items.clone(),
            shared.arg_lists.clone(),
        );
        BodyReader {
            module,
            tables,
            shared,
            scope: Scope {
                values,
                items,
                arg_lists,
                ..Scope::default()
            },
            body: Body::default(),
            block_count: 0,
            in_block: false,
            instructions: Vec::new(),
            location: Md::NULL,
            personality: None,
            bundles: Default::default(),
            calls: CallCache::default(),
            name: Vec::new(),
            taken_names: HashSet::default(),
            attached: Box::new([None; 256]),
        }
    }

    fn start(&mut self, id: GlobalId, function: Typed) {
        self.scope.values.truncate(self.shared.values.len());
        self.scope.items.truncate(self.shared.items.len());
        self.scope.arg_lists.truncate(self.shared.arg_lists.len());
        self.scope.promised.clear();
        self.scope.findings = Findings::default();
        self.body.clear();
        self.instructions.clear();
        // Clearing takes time in proportion to the capacity, which one huge body could have raised.
        self.taken_names.clear();
        self.taken_names.shrink_to(1024);
        (self.block_count, self.in_block, self.location) = (0, false, Md::NULL);
        self.bundles = Default::default();
        self.personality = self
            .module
            .global(id)
            .as_function()
            .and_then(|function| function.personality);
        for (index, &ty) in self.module.signature(function.ty).params.iter().enumerate() {
            let param = self.body.push_param(ty, Name::NONE);
            self.scope.define(
                param.into(),
                Typed {
                    ty,
                    written: self.tables.types.parameter(function.written, index),
                },
            );
        }
    }

    pub(super) fn read(&mut self, id: GlobalId, function: Typed, span: Span) -> Decoded<ReadBody> {
        self.start(id, function);
        let (mut block, mut record, mut attachments) =
            (self.tables.open(span), Vec::with_capacity(64), Vec::new());
        loop {
            match block.next(&mut record)? {
                Entry::Record(code) => self.record(code, Fields(&record))?,
                Entry::Block(span) => self.inner_block(span, &mut record, &mut attachments)?,
                Entry::End => break,
            }
        }
        let is_whole = !self.in_block
            && self.block_count != 0
            && self.body.block_count() as u64 == self.block_count;
        require(
            is_whole,
            "the body does not have the blocks that it declares",
        )?;
        self.keep_promises()?;
        if self.shared.findings.old.declares_through_deref
            || self.scope.findings.old.declares_through_deref
        {
            self.scope
                .findings
                .old
                .mend_declarations(self.module, &mut self.body);
        }
        let Findings {
            unfilled,
            addressed_blocks,
            old,
            ..
        } = &self.scope.findings;
        let has_findings = unfilled.len() + addressed_blocks.len() + old.reversed.len() > 0;
        let findings = has_findings.then(|| Box::new(std::mem::take(&mut self.scope.findings)));
        Ok(ReadBody {
            body: Box::new(self.body.clone()),
            attachments,
            personality: self.personality,
            findings,
        })
    }

    /// Replaces the values that were used before their definitions.
    fn keep_promises(&mut self) -> Decoded<()> {
        let values = &self.scope.values;
        let is_kept = |&(id, ty): &(u32, Type)| {
            values
                .get(id as usize)
                .is_some_and(|operand| operand.ty == ty)
        };
        require(
            self.scope.promised.iter().all(is_kept),
            "a value is not defined with the type that its use says",
        )?;
        if !self.scope.promised.is_empty() {
            self.body.map_values(|value| {
                value
                    .as_pending()
                    .map_or(value, |id| values[id as usize].value)
            });
        }
        Ok(())
    }

    fn inner_block(
        &mut self,
        span: Span,
        record: &mut Vec<u64>,
        attachments: &mut Vec<(MdKind, Md)>,
    ) -> Decoded<()> {
        let mut block = self.tables.open(span);
        let mut loader = Loader {
            module: self.module,
            tables: self.tables,
            scope: &mut self.scope,
        };
        match span.id {
            block::CONSTANTS => loader.constants(block)?,
            block::METADATA => loader.metadata(block)?,
            block::NAMES | block::ATTACHMENTS => {
                while let Some(code) = block.next_record(record)? {
                    match (span.id, code) {
                        (block::NAMES, minor::VALUE_NAME | minor::BLOCK_NAME) => {
                            self.name(code, Fields(record))?
                        }
                        (block::ATTACHMENTS, metadata::ATTACHMENT) => {
                            self.attach(Fields(record), attachments)?
                        }
                        _ => {}
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn name(&mut self, code: u32, mut fields: Fields) -> Decoded<()> {
        let id = fields.take()?;
        self.name.clear();
        self.name
            .extend(fields.0.iter().map(|&character| character as u8));
        // A name means nothing, so one that is taken is dropped.
        let hash = self.taken_names.hasher().hash_one(valid_name(&self.name)?);
        let name = if self.taken_names.insert(hash) {
            self.body.add_name(&self.name)
        } else {
            Name::NONE
        };
        if code == minor::BLOCK_NAME {
            require(
                id < self.body.block_count() as u64,
                "a block is not defined",
            )?;
            self.body.block_mut(BlockId::from_u32(id as u32)).name = name;
        } else {
            let local = self
                .scope
                .operand(id)?
                .value
                .as_local()
                .or_invalid("a constant has a name")?;
            self.body.notes_mut(local).name = name;
        }
        Ok(())
    }

    /// The attachments of an instruction, or without its number those of the function.
    fn attach(&mut self, mut fields: Fields, of_function: &mut Vec<(MdKind, Md)>) -> Decoded<()> {
        let target = if fields.0.len() % 2 == 1 {
            Some(fields.among(&self.instructions, "an attachment is on nothing")?)
        } else {
            None
        };
        let key = <[u64; 2]>::try_from(fields.0)
            .ok()
            .filter(|key| key[1] < self.shared.items.len() as u64);
        let slot = key.map_or(0, |key| key[1] as usize % self.attached.len());
        if let (Some(Became::Instruction(inst)), Some((known, attachments))) =
            (target, self.attached[slot])
            && key == Some(known)
        {
            self.body.notes_mut(inst).attachments = attachments;
            return Ok(());
        }
        let mut list = SmallVec::<[(MdKind, Md); 4]>::new();
        for &[kind, node] in fields.0.as_chunks().0 {
            // Before LLVM 3.6 a node could hold a local value; LLVM drops such attachments.
            if !matches!(self.scope.item(node)?, super::scope::Item::Local(_)) {
                list.push((self.tables.kind(kind)?, self.scope.node(node)?));
            }
        }
        match target {
            None => of_function.extend(list),
            Some(Became::Instruction(inst)) => {
                let notes = self.body.notes_mut(inst);
                list.retain(|&mut (kind, node)| {
                    notes.location = if kind == MdKind::DBG {
                        node
                    } else {
                        notes.location
                    };
                    kind != MdKind::DBG
                });
                notes.attachments = self.module.intern_attachments(&mut list);
                if let Some(key) = key.filter(|_| !list.is_empty()) {
                    self.attached[slot] = Some((key, notes.attachments));
                }
            }
            Some(_) => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn record(&mut self, code: u32, mut fields: Fields) -> Decoded<()> {
        match code {
            inst::LOCATION | inst::SAME_LOCATION => return self.locate(code, fields),
            inst::BLOCK_COUNT => {
                require(self.block_count == 0, "the blocks are declared twice")?;
                self.block_count = fields.take()?.min(Md::PENDING_LIMIT.into());
                return Ok(());
            }
            inst::BUNDLE => return self.bundle(fields),
            inst::BLOCK_ADDRESS_USERS => return Ok(()),
            _ if code > inst::BLOCK_ADDRESS_USERS => return self.debug_record(code, fields),
            _ => {}
        }
        if !self.in_block {
            self.body.push_block(Name::NONE);
            self.in_block = true;
        }
        // A call of a debug intrinsic is no instruction.
        let Some((op, written)) = self.instruction(code, &mut fields)? else {
            return Ok(());
        };
        let inst = self.body.push_inst(op, Notes::default());
        self.instructions.push(Became::Instruction(inst));
        if op.ty != Type::VOID {
            self.scope.define(inst.into(), Typed { ty: op.ty, written });
        }
        self.in_block = !op.opcode.is_terminator();
        Ok(())
    }

    /// Gives the last instruction its place in the source.
    fn locate(&mut self, code: u32, mut fields: Fields) -> Decoded<()> {
        let module = self.module;
        if code == inst::LOCATION {
            let (line, column) = (fields.take()? & 0xffff_ffff, fields.take()?);
            let mut node = || {
                fields
                    .take()?
                    .checked_sub(1)
                    .map_or(Ok(Md::NULL), |id| self.scope.node(id))
            };
            let (scope, inlined_at) = (node()?, node()?);
            let [line, column, implicit, group, rank] = [
                line,
                if column >> 16 == 0 { column } else { 0 },
                fields.or_zero() & 1,
                fields.or_zero(),
                fields.or_zero() & 0xff,
            ]
            .map(|number| module.md_number(number));
            let operands = [line, column, scope, inlined_at, implicit, group, rank];
            self.location = if scope.is_null() {
                Md::NULL
            } else {
                module.node(NodeKind::Location, &operands)
            };
        }
        match *self
            .instructions
            .last()
            .or_invalid("a location follows no instruction")?
        {
            Became::Instruction(inst) => self.body.notes_mut(inst).location = self.location,
            Became::DebugRecord => self
                .body
                .records_mut()
                .next_back()
                .into_iter()
                .for_each(|record| record.location = self.location),
            Became::Nothing => {}
        }
        Ok(())
    }

    /// A debug record, which is written after the instruction that it stands before.
    fn debug_record(&mut self, code: u32, mut fields: Fields) -> Decoded<()> {
        require(
            matches!(self.instructions.last(), Some(Became::Instruction(_))),
            "a debug record follows no instruction",
        )?;
        let is_simple = code == inst::SIMPLE_DEBUG_VALUE;
        let Some(kind) = RECORD_KINDS
            .meaning(code.into())
            .or(is_simple.then_some(RecordKind::Value))
        else {
            return invalid(format!("instructions of kind {code} are unknown"));
        };
        let (module, scope) = (self.module, &self.scope);
        let (location, variable) = (scope.node(fields.take()?)?, scope.node(fields.take()?)?);
        let mut record = DebugRecord {
            kind,
            value: RecordLocation::Empty,
            variable,
            expression: Md::NULL,
            assignment: None,
            location,
        };
        if kind != RecordKind::Label {
            record.expression = scope.node(fields.take()?)?;
            record.value = match fields.take()? {
                distance if is_simple => {
                    RecordLocation::One(scope.operand(self.absolute(distance).into())?.value)
                }
                item => scope.location(module, item)?,
            };
        }
        if kind == RecordKind::Assign {
            let (id, address_expression) =
                (scope.node(fields.take()?)?, scope.node(fields.take()?)?);
            let address = scope.location(module, fields.take()?)?;
            record.assignment = Some(Box::new(Assignment {
                id,
                address,
                address_expression,
            }));
        }
        self.body.push_record_before_last(record);
        Ok(())
    }
}

/// Operands. Each method whose name starts with `push` adds one to the open instruction.
impl BodyReader<'_> {
    #[inline(always)]
    pub(super) fn absolute(&self, operand: u64) -> u32 {
        if self.tables.version == 0 {
            operand as u32
        } else {
            (self.scope.values.len() as u32).wrapping_sub(operand as u32)
        }
    }

    /// A value, and its type if it is defined later.
    #[inline(always)]
    pub(super) fn any(&mut self, fields: &mut Fields) -> Decoded<Operand> {
        let id = self.absolute(fields.take()?);
        match self.scope.values.get(id as usize) {
            Some(&operand) => Ok(operand),
            None => self
                .scope
                .operand_of(id, self.tables.types.of_value(fields.take()?)?),
        }
    }

    #[inline(always)]
    pub(super) fn push_any(&mut self, fields: &mut Fields) -> Decoded<Operand> {
        let operand = self.any(fields)?;
        self.body.push_operand(operand.value);
        Ok(operand)
    }

    /// A value whose type the instruction implies.
    #[inline(always)]
    pub(super) fn push_implied(&mut self, fields: &mut Fields, typed: Typed) -> Decoded<Operand> {
        let id = self.absolute(fields.take()?);
        self.push_numbered(id, typed)
    }

    #[inline(always)]
    pub(super) fn push_numbered(&mut self, id: u32, typed: Typed) -> Decoded<Operand> {
        let operand = self.scope.operand_of(id, typed)?;
        self.body.push_operand(operand.value);
        Ok(operand)
    }

    #[inline(always)]
    pub(super) fn push_block(&mut self, number: u64) -> Decoded<()> {
        require(number < self.block_count, "a block is not defined")?;
        self.body
            .push_operand(BlockId::from_u32(number as u32).into());
        Ok(())
    }

    /// Completes an instruction that the record does not show by itself, as the first operand of
    /// the next.
    pub(super) fn push_step(&mut self, op: Op) {
        let step = self.body.push_inst(op, Notes::default());
        self.body.push_operand(step.into());
    }
}

/// An instruction without its operands, and the type of its result as the file has it.
pub(super) type Made = (Op, Written);
