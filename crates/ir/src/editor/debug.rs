//! Debug records while a body is edited.
//!
//! Passes need not look after them. When the editor closes, a record that names an erased
//! instruction is given its replacement, or a DWARF expression on its operand, or poison.

use smallvec::SmallVec;

use super::Editor;
use crate::body::NONE;
use crate::metadata::dwarf::{self, op};
use crate::metadata::expression::Expression;
use crate::{
    Code, DebugRecord, EntityRef, InstId, Md, Opcode, RecordId, RecordKind, RecordLocation, Value,
    View,
};

/// How many erased instructions one record is traced through.
const SALVAGE_STEPS: usize = 8;

type Steps = SmallVec<[u64; 6]>;

impl Editor<'_> {
    /// Puts a record right before an instruction, after those that are there.
    pub fn add_record(&mut self, before: InstId, record: DebugRecord) -> RecordId {
        let single = self.body.new_record(record);
        let tail = self.body.join_records(self.record_tail(before), single);
        self.body.set_record_tail(before, tail);
        self.edits += 1;
        RecordId(single)
    }

    /// Puts a record before an instruction, and before the records that are there.
    pub fn add_first_record(&mut self, before: InstId, record: DebugRecord) {
        let single = self.body.new_record(record);
        let tail = self.body.join_records(single, self.record_tail(before));
        self.body.set_record_tail(before, tail);
        self.edits += 1;
    }

    /// `None` once it is removed.
    pub fn record(&self, id: RecordId) -> Option<&DebugRecord> {
        self.body.records[id.0 as usize].record.as_ref()
    }

    /// Replaces or, with `None`, removes a record.
    pub fn set_record(&mut self, id: RecordId, record: Option<DebugRecord>) {
        self.body.records[id.0 as usize].record = record;
        self.edits += 1;
    }

    /// Puts a record right after another one, which is before `anchor`.
    pub fn add_record_after(
        &mut self,
        previous: RecordId,
        anchor: InstId,
        record: DebugRecord,
    ) -> RecordId {
        let single = self.body.new_record(record);
        self.body.join_records(previous.0, single);
        if self.record_tail(anchor) == previous.0 {
            self.body.set_record_tail(anchor, single);
        }
        self.edits += 1;
        RecordId(single)
    }

    /// Has each debug record name what `map` gives for its values. One that names an erased
    /// instruction is first written in terms of that instruction's operand.
    pub fn map_record_values(&mut self, map: impl Fn(Value) -> Value) {
        for index in 0..self.body.records.len() {
            let Some(mut record) = self.body.records[index].record.take() else {
                continue;
            };
            self.salvage(&mut record);
            for value in record.values_mut() {
                *value = map(*value);
            }
            self.body.records[index].record = Some(record);
        }
    }

    /// Hands the records before `inst` on to whatever follows it.
    pub(super) fn leave_records(&mut self, inst: InstId) {
        let (own, block) = (self.record_tail(inst), self.block_of(inst).index());
        self.body.set_record_tail(inst, NONE);
        match self.next_inst(inst) {
            Some(next) => {
                let tail = self.body.join_records(own, self.record_tail(next));
                self.body.set_record_tail(next, tail);
            }
            None => {
                self.body.blocks[block].waiting_records = self
                    .body
                    .join_records(own, self.body.blocks[block].waiting_records)
            }
        }
    }

    fn replacement(&self, value: Value) -> Option<Value> {
        *self.memory.replacements.get(self.erased(value)?.index())?
    }

    fn erased(&self, value: Value) -> Option<InstId> {
        self.as_inst(value).filter(|&inst| !self.is_placed(inst))
    }

    /// What has taken the place of a value in a debug record, through any number of replacements.
    pub fn current_value(&mut self, value: Value) -> Value {
        let chain = std::iter::successors(Some(value), |&value| self.replacement(value));
        let end = chain.take(self.inst_count() + 1).last().unwrap_or(value);
        let mut step = value;
        while let (Some(inst), Some(next)) = (
            step.as_local().filter(|_| step != end),
            self.replacement(step),
        ) {
            self.memory.replacements[inst.index()] = Some(end);
            step = next;
        }
        end
    }

    /// Rewrites a record so that it names no erased instruction.
    pub(super) fn salvage(&mut self, record: &mut DebugRecord) {
        let as_value = record.kind != RecordKind::Declare;
        self.salvage_location(&mut record.value, &mut record.expression, as_value);
        if let Some(assignment) = &mut record.assignment {
            self.salvage_location(
                &mut assignment.address,
                &mut assignment.address_expression,
                false,
            );
        }
    }

    fn salvage_location(
        &mut self,
        location: &mut RecordLocation,
        expression: &mut Md,
        as_value: bool,
    ) {
        for (argument, value) in location.values_mut().iter_mut().enumerate() {
            *value = self.current_value(*value);
            if self.erased(*value).is_none() {
                continue;
            }
            let (mut source, mut program) = (*value, Expression::read(self.module, *expression));
            for _ in 0..SALVAGE_STEPS {
                let Some((operand, steps)) =
                    self.erased(source).and_then(|inst| self.as_steps(inst))
                else {
                    break;
                };
                (source, program) = (
                    self.current_value(operand),
                    program.applied_to(argument as u64, &steps, as_value),
                );
            }
            if self.erased(source).is_some() || source.is_undef_or_poison() || !program.is_valid() {
                *value = Value::poison(self.ty(*value));
            } else {
                (*value, *expression) = (source, program.intern(self.module));
            }
        }
    }

    /// An operand of the instruction, and the DWARF that gets the result from it.
    fn as_steps(&self, inst: InstId) -> Option<(Value, Steps)> {
        let (module, ty) = (self.module, self.op(inst).ty);
        if !ty.is_scalar() {
            return None;
        }
        match self.view(inst) {
            View::Cast {
                opcode: Opcode::Bitcast,
                value,
            } => Some((value, Steps::new())),
            View::Cast {
                opcode:
                    opcode @ (Opcode::Trunc
                    | Opcode::ZExt
                    | Opcode::SExt
                    | Opcode::PtrToInt
                    | Opcode::IntToPtr),
                value,
            } => {
                let (from, to) = (module.bit_size(self.ty(value)), module.bit_size(ty));
                let encoding = if opcode == Opcode::SExt {
                    dwarf::ENCODING_SIGNED
                } else {
                    dwarf::ENCODING_UNSIGNED
                };
                let steps = [op::CONVERT, from, encoding, op::CONVERT, to, encoding];
                Some((
                    value,
                    if from == to {
                        Steps::new()
                    } else {
                        steps.into()
                    },
                ))
            }
            View::Gep {
                source,
                base,
                indices,
            } => Some((
                base,
                Expression::offset_steps(module.constant_offset(source, indices)?),
            )),
            View::Binary { opcode, lhs, rhs } => {
                let constant = module
                    .as_int(rhs)
                    .filter(|constant| constant.width() <= 64)?
                    .signed() as i64;
                let operator = match opcode {
                    Opcode::Add => return Some((lhs, Expression::offset_steps(constant))),
                    Opcode::Sub => {
                        return Some((lhs, Expression::offset_steps(constant.checked_neg()?)));
                    }
                    Opcode::Mul => op::MUL,
                    Opcode::SDiv => op::DIV,
                    Opcode::And => op::AND,
                    Opcode::Or => op::OR,
                    Opcode::Xor => op::XOR,
                    Opcode::Shl => op::SHL,
                    Opcode::LShr => op::SHR,
                    Opcode::AShr => op::SHRA,
                    _ => return None,
                };
                Some((
                    lhs,
                    Steps::from_slice(&[op::CONSTU, constant as u64, operator]),
                ))
            }
            _ => None,
        }
    }
}
