//! A function's block: its constants and metadata, its instructions with their places and debug
//! records, and then names and attachments.

use planish_ir::{
    Attachments, Code, DebugIntrinsic, DebugRecord, EntityRef, Field, FunctionRef, InstId, Md,
    Name, Opcode, RecordKind, RecordLocation, Type, Value,
};
use smallvec::SmallVec;

use super::constants::Pool;
use super::metadata::record_constant;
use super::numbering::Numbering;
use super::stream::{FUNCTION, PLAIN, Stream};
use crate::format::codes::{block, call, inst, metadata, minor};
use crate::format::words::RECORD_KINDS;

const UNNUMBERED: u64 = u64::MAX;

/// What one thread keeps from one function to the next.
pub(super) struct Scratch {
    whole: Stream,
    /// The function's own metadata, which is found while `code` is written but comes before it.
    metadata: Stream,
    pub(super) code: Stream,
    attachments: Stream,
    pub(super) constants: Pool,
    /// The number of each parameter and instruction that has a value.
    values: Vec<u32>,
    /// The number that each has as metadata; empty until one does.
    wrapped: Vec<u64>,
    pub(super) record: Vec<u64>,
}

impl Default for Scratch {
    fn default() -> Scratch {
        let [whole, metadata, code, attachments] =
            [&PLAIN, &PLAIN, &FUNCTION, &PLAIN].map(Stream::inside);
        let (constants, values, wrapped, record) = Default::default();
        Scratch {
            whole,
            metadata,
            code,
            attachments,
            constants,
            values,
            wrapped,
            record,
        }
    }
}

pub(super) struct BodyWriter<'a> {
    pub(super) numbering: &'a Numbering<'a>,
    pub(super) f: FunctionRef<'a>,
    pub(super) scratch: &'a mut Scratch,
    /// The number of the next value.
    pub(super) next: u32,
    next_metadata: u64,
    /// How many records of instructions have been written.
    written: u64,
    location: Md,
    /// Whether there is metadata among operands that have no way to say so.
    has_stray_metadata: bool,
}

impl<'a> BodyWriter<'a> {
    /// The bytes of the block; `None` if bitcode cannot hold the function.
    pub(super) fn write(
        numbering: &'a Numbering,
        f: FunctionRef<'a>,
        scratch: &'a mut Scratch,
    ) -> Option<Vec<u8>> {
        [
            &mut scratch.whole,
            &mut scratch.metadata,
            &mut scratch.code,
            &mut scratch.attachments,
        ]
        .into_iter()
        .for_each(Stream::clear);
        scratch.wrapped.clear();
        let next_metadata = numbering.metadata.count();
        let mut writer = BodyWriter {
            numbering,
            f,
            scratch,
            next: 0,
            next_metadata,
            written: 0,
            location: Md::NULL,
            has_stray_metadata: false,
        };
        writer.number_values();
        writer.attach(None, &f.module.global(f.id).metadata);
        f.all_insts().for_each(|inst| writer.statement(inst));
        let is_sound = !writer.has_stray_metadata;
        let has_metadata = writer.next_metadata > next_metadata;
        let Scratch {
            whole,
            metadata,
            code,
            attachments,
            constants,
            values,
            record,
            ..
        } = writer.scratch;
        whole.block(block::FUNCTION, |stream| {
            stream.record(inst::BLOCK_COUNT, &[f.block_count() as u64]);
            numbering.write_constants(constants, stream, record);
            if has_metadata {
                stream.block(block::METADATA, |stream| stream.append(metadata));
            }
            stream.append(code);
            write_names(stream, f, values);
            if !attachments.written().is_empty() {
                stream.block(block::ATTACHMENTS, |stream| stream.append(attachments));
            }
        });
        is_sound.then(|| whole.written().to_vec())
    }

    /// Parameters come first, then constants, then instructions.
    fn number_values(&mut self) {
        let (
            f,
            speller,
            Scratch {
                constants, values, ..
            },
        ) = (self.f, &self.numbering.speller, &mut *self.scratch);
        let first = self.numbering.constants.end();
        values.clear();
        values.extend(f.params().map(|param| first + param.as_u32()));
        constants.restart(first + values.len() as u32);
        let mut count = 0;
        for inst in f.all_insts() {
            let (op, mut operands) = (f.op(inst), f.operands(inst));
            match op.opcode {
                Opcode::ExtractValue => operands = &operands[..1],
                Opcode::InsertValue => operands = &operands[..2],
                Opcode::Call | Opcode::Invoke | Opcode::CallBr
                    if f.module.as_inline_asm(operands[0]).is_some() =>
                {
                    constants.add_assembly(operands[0], f.call_site(inst).function_type)
                }
                _ => {}
            }
            operands
                .iter()
                .filter(|operand| operand.is_constant())
                .for_each(|&operand| constants.add(speller, operand));
            values.push(count);
            count += u32::from(op.ty != Type::VOID);
        }
        self.next = constants.end();
        values[f.params().len()..]
            .iter_mut()
            .for_each(|number| *number += self.next);
    }

    /// An instruction, with its place and the debug records before it.
    #[inline(always)]
    fn statement(&mut self, inst: InstId) {
        let (f, notes) = (self.f, self.f.body.notes(inst));
        let as_calls = self.numbering.release.has_debug_intrinsics();
        if as_calls {
            f.records_before(inst)
                .for_each(|(_, record)| self.debug_call(record));
        }
        self.scratch.record.clear();
        let code = self.instruction(inst);
        self.scratch.code.record(code, &self.scratch.record);
        self.next += u32::from(f.op(inst).ty != Type::VOID);
        if notes.attachments != Attachments::NONE {
            self.attach(Some(self.written), f.module.attachments(notes.attachments));
        }
        self.written += 1;
        if !notes.location.is_null() {
            self.locate(notes.location);
        }
        if f.has_records() && !as_calls {
            f.records_before(inst)
                .for_each(|(_, record)| self.debug_record(record));
        }
    }

    /// The attachments of an instruction, or without its number those of the function.
    fn attach(&mut self, number: Option<u64>, attachments: &[(planish_ir::MdKind, Md)]) {
        let Scratch {
            record,
            attachments: stream,
            ..
        } = self.scratch;
        record.clear();
        record.extend(number);
        self.numbering.push_attachments(record, attachments);
        if !attachments.is_empty() {
            stream.record(metadata::ATTACHMENT, record);
        }
    }

    fn locate(&mut self, location: Md) {
        let (module, numbers) = (self.f.module, &self.numbering.metadata);
        if std::mem::replace(&mut self.location, location) == location {
            return self.scratch.code.record(inst::SAME_LOCATION, &[]);
        }
        let Some(node) = module.as_node(location) else {
            return;
        };
        let [line, column, implicit, group, rank] = [
            Field::Line,
            Field::Column,
            Field::IsImplicitCode,
            Field::AtomGroup,
            Field::AtomRank,
        ]
        .map(|field| module.number(node.get(field)));
        let [scope, inlined_at] = [Field::Scope, Field::InlinedAt]
            .map(|field| numbers.successor(module, node.get(field)));
        let length = if group | rank != 0 {
            7
        } else {
            4 + implicit as usize
        };
        self.scratch.code.record(
            inst::LOCATION,
            &[line, column, scope, inlined_at, implicit, group, rank][..length],
        );
    }

    fn node(&self, md: Md) -> u64 {
        self.numbering.metadata.id(self.f.module, md)
    }

    /// The number of the metadata that stands for a value.
    pub(super) fn wrap(&mut self, value: Value) -> u64 {
        let module = self.f.module;
        let Some(local) = value.as_local() else {
            return self.node(
                module
                    .as_metadata(value)
                    .unwrap_or_else(|| record_constant(module, value)),
            );
        };
        self.scratch.wrapped.resize(self.f.inst_count(), UNNUMBERED);
        if self.scratch.wrapped[local.index()] == UNNUMBERED {
            let record = [
                self.numbering.types.id(self.f.op(local).ty),
                self.scratch.values[local.index()].into(),
            ];
            self.scratch.wrapped[local.index()] = self.add_metadata(metadata::VALUE, &record);
        }
        self.scratch.wrapped[local.index()]
    }

    fn add_metadata(&mut self, code: u32, record: &[u64]) -> u64 {
        self.scratch.metadata.record(code, record);
        self.next_metadata += 1;
        self.next_metadata - 1
    }

    fn record_location(&mut self, location: &RecordLocation) -> u64 {
        match location {
            RecordLocation::Empty => self.node(self.f.module.tuple(&[])),
            &RecordLocation::One(value) => self.wrap(value),
            RecordLocation::List(values) => {
                let members: SmallVec<[u64; 4]> =
                    values.iter().map(|&value| self.wrap(value)).collect();
                self.add_metadata(metadata::ARG_LIST, &members)
            }
        }
    }

    /// A debug record, which is written after the instruction that it stands before.
    fn debug_record(&mut self, record: &DebugRecord) {
        let mut operands = SmallVec::<[u64; 7]>::from_slice(&[
            self.node(record.location),
            self.node(record.variable),
        ]);
        let mut code = RECORD_KINDS
            .code(record.kind)
            .expect("every kind of record has a number");
        match (record.kind, &record.value) {
            (RecordKind::Label, _) => {}
            (RecordKind::Value, &RecordLocation::One(value))
                if !value.is_constant() && self.id(value) < self.next =>
            {
                operands.extend([self.node(record.expression), self.distance(value)]);
                code = inst::SIMPLE_DEBUG_VALUE;
            }
            (_, value) => {
                operands.extend([self.node(record.expression), self.record_location(value)])
            }
        }
        if let Some(assignment) = &record.assignment {
            operands.extend([
                self.node(assignment.id),
                self.node(assignment.address_expression),
                self.record_location(&assignment.address),
            ]);
        }
        self.scratch.code.record(code, &operands);
    }

    /// A debug record as a call of the intrinsic, which the module must declare.
    fn debug_call(&mut self, record: &DebugRecord) {
        let module = self.f.module;
        let callee = module
            .find_global(DebugIntrinsic::for_record(record.kind).name())
            .expect("a declared intrinsic");
        let mut arguments = SmallVec::<[u64; 6]>::new();
        match record.kind {
            RecordKind::Label => arguments.push(self.node(record.variable)),
            _ => arguments.extend([
                self.record_location(&record.value),
                self.node(record.variable),
                self.node(record.expression),
            ]),
        }
        if let Some(assignment) = &record.assignment {
            arguments.extend([
                self.node(assignment.id),
                self.record_location(&assignment.address),
                self.node(assignment.address_expression),
            ]);
        }
        let heading = [
            0,
            call::HAS_TYPE,
            self.numbering.types.id(module.global(callee).value_type),
            self.distance(callee.into()),
        ];
        let operands: SmallVec<[u64; 10]> = heading
            .into_iter()
            .chain(arguments.into_iter().map(|id| self.back_to(id as u32)))
            .collect();
        self.scratch.code.record(inst::CALL, &operands);
        self.written += 1;
        self.locate(record.location);
    }
}

/// Operands. Each method whose name starts with `push` adds to the open record.
impl BodyWriter<'_> {
    #[inline(always)]
    pub(super) fn id(&mut self, value: Value) -> u32 {
        match value.as_local() {
            Some(local) => self.scratch.values[local.index()],
            None => self
                .numbering
                .constant(&self.scratch.constants, value)
                .unwrap_or_else(|| {
                    self.has_stray_metadata = true;
                    0
                }),
        }
    }

    /// How far back a number is from that of the next value.
    #[inline(always)]
    pub(super) fn back_to(&self, id: u32) -> u64 {
        self.next.wrapping_sub(id).into()
    }

    #[inline(always)]
    pub(super) fn distance(&mut self, value: Value) -> u64 {
        let id = self.id(value);
        self.back_to(id)
    }

    #[inline(always)]
    pub(super) fn push(&mut self, number: u64) {
        self.scratch.record.push(number);
    }

    #[inline(always)]
    pub(super) fn push_type(&mut self, ty: Type) {
        self.push(self.numbering.types.id(ty));
    }

    /// A value whose type the instruction implies.
    #[inline(always)]
    pub(super) fn push_implied(&mut self, value: Value) {
        let distance = self.distance(value);
        self.push(distance);
    }

    /// A value, and its type if it is defined later.
    #[inline(always)]
    pub(super) fn push_any(&mut self, value: Value) {
        let id = self.id(value);
        self.push(self.back_to(id));
        if id >= self.next {
            self.push_type(self.f.ty(value));
        }
    }

    #[inline(always)]
    pub(super) fn push_blocks(&mut self, blocks: &[Value]) {
        blocks
            .iter()
            .for_each(|block| self.push(block.block().index() as u64));
    }
}

fn write_names(stream: &mut Stream, f: FunctionRef, values: &[u32]) {
    if !f.has_names() {
        return;
    }
    stream.block(block::NAMES, |stream| {
        let mut name = |code, number: u32, name: Name| {
            if name != Name::NONE {
                stream.text(code, &[number.into()], f.name_text(name));
            }
        };
        for inst in f
            .params()
            .chain(f.all_insts())
            .filter(|&inst| f.op(inst).ty != Type::VOID)
        {
            name(minor::VALUE_NAME, values[inst.index()], f.notes(inst).name);
        }
        f.blocks()
            .for_each(|block| name(minor::BLOCK_NAME, block.as_u32(), f.block(block).name));
    });
}
