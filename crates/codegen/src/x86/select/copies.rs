//! Keeps the values that debug records name where a debugger can read them.
//!
//! ```text
//! %row = alloca i32, i64 %n              sub rsp, ...
//! #dbg_declare(ptr %row, !row, ...)      mov [rbp - 24], rsp
//! ```
//!
//! This is done only without optimisation, and only for values that are not addresses in the frame.

use planish_ir::{Align, Code, Dominators, EntityRef, HashMap, InstId, Opcode, Value};

use super::{Memory, Selector};
use crate::debug::Home;
use crate::linking::is_defined_elsewhere;
use crate::machine::{Address, Anchor, SlotId};
use crate::x86::frame::Frame;

const MAX_COPY_BYTES: u64 = 16;

#[derive(Default)]
pub(super) struct Copies {
    /// By the instruction that the record stands before, and the value. A parameter has one copy,
    /// which is found by the parameter.
    slots: HashMap<(InstId, Value), SlotId>,
    dominators: Option<Dominators>,
}

impl Memory {
    /// The address that a value is, if that is fixed in the frame.
    fn frame_address(&self, value: Value) -> Option<Address> {
        let position = self.locals[value.as_local()?.index()].address?;
        let address = self.addresses[position as usize];
        let is_in_frame = matches!(address.anchor, Anchor::Slot(_) | Anchor::Incoming);
        (is_in_frame && !address.has_registers()).then_some(address)
    }

    /// For a value in a debug record of the function that was selected last.
    pub(crate) fn home_of(&self, before: InstId, value: Value, frame: &Frame) -> Option<Home> {
        let offset_of = |slot| -i64::from(frame.distance_of(slot));
        if let Some(address) = self.frame_address(value) {
            let start = match address.anchor {
                Anchor::Slot(slot) => offset_of(slot),
                _ => 0,
            };
            return Some(Home::Address(start + i64::from(address.offset)));
        }
        let slots = &self.copies.as_ref()?.slots;
        let copy = |key| slots.get(&(key, value)).map(|&slot| offset_of(slot));
        let early = value.as_local().and_then(copy).map(Home::EarlyCopy);
        early.or_else(|| copy(before).map(Home::Copy))
    }
}

impl Selector<'_> {
    pub(super) fn copy_recorded_parameters(&mut self) {
        let body = self.f.body;
        let values = body
            .all_records()
            .flat_map(|(_, record)| record.value.values());
        let mut recorded: Vec<usize> = values
            .filter_map(|&value| body.param_index(value))
            .collect();
        recorded.sort_unstable();
        recorded.dedup();
        for param in recorded.into_iter().map(InstId::new) {
            if self.memory.frame_address(param.into()).is_none() {
                self.copy_value(param, param.into());
            }
        }
    }

    /// The copies count as part of the instruction before, so they are done when a debugger stops
    /// at this one.
    pub(super) fn copy_recorded_values(&mut self, before: InstId) {
        let body = self.f.body;
        for (_, record) in body.records_before(before) {
            if let &[value] = record.value.values()
                && self.memory.frame_address(value).is_none()
                && body.param_index(value).is_none()
                && !body.opcode(before).is_pad()
                && self.is_available(value)
            {
                self.copy_value(before, value);
            }
        }
    }

    fn copy_value(&mut self, before: InstId, value: Value) {
        let ty = self.f.ty(value);
        if !ty.is_scalar() {
            return;
        }
        let bytes = self.module.alloc_size(ty);
        if bytes > MAX_COPY_BYTES || (ty.is_int() && bytes != self.module.store_size(ty)) {
            return;
        }
        let slot = self
            .function
            .add_slot(bytes as u32, Align::from_log2(bytes.ilog2()));
        self.memory
            .copies
            .get_or_insert_default()
            .slots
            .insert((before, value), slot);
        self.store_operand(Address::at(Anchor::Slot(slot)), value);
    }

    /// A record is no use, so nothing promises that its value has been computed, or can be linked.
    fn is_available(&mut self, value: Value) -> bool {
        let f = self.f;
        let Some(inst) = value.as_local() else {
            let global = value.as_global().map(|id| self.module.global(id));
            return global.is_some_and(|it| {
                it.as_variable().is_some() && !is_defined_elsewhere(it) && it.thread_local.is_none()
            });
        };
        let local = self.local(inst);
        if local.first.is_none() && local.address.is_none() {
            return false;
        }
        let own = f.block_of(inst);
        let here = self.function.blocks[self.block].source;
        let is_invoke = f.opcode(inst) == Opcode::Invoke;
        if !is_invoke && (own == here || own == f.entry()) {
            return true;
        }
        let copies = self.memory.copies.get_or_insert_default();
        let dominators = copies.dominators.get_or_insert_with(|| Dominators::new(&f));
        match f.successors(own).next() {
            Some(normal) if is_invoke => dominators.edge_dominates((own, normal), here),
            _ => dominators.dominates(own, here),
        }
    }
}
