//! `alloca`, and the stack protector.

use planish_ir::{Align, Attr, Code, InstId, Module, Opcode, Type};

use super::Selector;
use super::emitting::emit;
use crate::machine::{Address, Anchor, Reg, RegSet, SlotRole, Traits};
use crate::x86::abi::MAX_OBJECT_BYTES;
use crate::x86::frame::STACK_ALIGN;
use crate::x86::registers::{FS, R11};
use crate::x86::table::Mnemonic;

/// Where the C library keeps the stack protector's secret.
const SECRET: Address = Address {
    segment: FS,
    offset: 0x28,
    ..Address::ZERO
};
/// With `ssp`, an array of bytes is protected from this length on, unless the function says another.
const DEFAULT_BUFFER_SIZE: u64 = 8;

/// Whether a type has an array, and with `least_bytes` one of at least so many `i8`.
fn has_array(module: &Module, ty: Type, least_bytes: Option<u64>) -> bool {
    match (module.as_array(ty), least_bytes) {
        (Some((Type::I8, length)), Some(least)) => length >= least,
        (Some(_), None) => true,
        _ => {
            ty.is_aggregate()
                && module
                    .subtypes(ty)
                    .any(|it| has_array(module, it, least_bytes))
        }
    }
}

impl Selector<'_> {
    pub(super) fn select_alloca(&mut self, inst: InstId) {
        let op = self.f.op(inst);
        if op.is_inalloca() || op.is_swifterror() || self.module.is_scalable(op.source_type()) {
            return self.refuse("this kind of alloca is not supported");
        }
        // The frame is aligned to 16 bytes. What needs more gets room to be aligned in.
        let align = op.align().bytes();
        let slack = align.saturating_sub(STACK_ALIGN.into());
        let fixed = self
            .f
            .alloca_size(inst)
            .and_then(|size| size.checked_add(slack));
        let start = match fixed.filter(|&size| self.block == 0 && size <= MAX_OBJECT_BYTES) {
            Some(size) => self.add_fixed_slot(inst, size as u32),
            None => self.grow_stack(inst, slack),
        };
        if slack == 0 {
            return self.define_address(inst, start);
        }
        let aligned = self.round_up(start, op.align());
        self.define(inst, aligned);
    }

    /// For an address that is aligned as the frame is.
    fn round_up(&mut self, address: Address, align: Align) -> Reg {
        let last = self.add_offset(address, align.bytes() as i64 - i64::from(STACK_ALIGN));
        let last = self.address_in_register(last);
        emit!(self, And, 8, last, -(align.bytes() as i64))
    }

    pub(super) fn aligned_slot(&mut self, size: u32, align: Align) -> Address {
        let slack = (align.bytes() as u32).saturating_sub(STACK_ALIGN);
        let slot = self
            .function
            .add_slot(size + slack, Align::from_log2(STACK_ALIGN.ilog2()));
        let start = Address::at(Anchor::Slot(slot));
        if slack == 0 {
            start
        } else {
            Address::based_on(self.round_up(start, align))
        }
    }

    fn add_fixed_slot(&mut self, alloca: InstId, size: u32) -> Address {
        let op = self.f.op(alloca);
        let align = op.align().min(Align::from_log2(STACK_ALIGN.ilog2()));
        let id = self.function.add_slot(size.max(1), align);
        let slot = &mut self.function.slots[id.index()];
        slot.source = Some(alloca);
        let is_array = self.module.as_u64(self.f.operand(alloca, 0)) != Some(1);
        if self.boundary.guard.is_some()
            && (is_array || has_array(self.module, op.source_type(), None))
        {
            slot.role = SlotRole::Buffer;
        }
        Address::at(Anchor::Slot(id))
    }

    fn grow_stack(&mut self, alloca: InstId, slack: u64) -> Address {
        let element = self.module.alloc_size(self.f.op(alloca).source_type());
        let count = self.resize_wide(self.f.operand(alloca, 0), 64, false)[0];
        let bytes = self.times(8, [count.into(), (element as i64).into()]);
        let padded = emit!(
            self,
            Add,
            8,
            bytes,
            slack as i64 + i64::from(STACK_ALIGN) - 1
        );
        let bytes = emit!(self, And, 8, padded, -i64::from(STACK_ALIGN));
        let grow = Mnemonic::GrowStack
            .sized(8)
            .first(bytes)
            .with(Traits::WRITES_EARLY);
        let grow = self.constrained(grow, &[], &[], RegSet::only(R11));
        self.push(grow);
        self.selection.frame.note_moving_stack();
        Address::based_on(self.address_in_register(Address::at(Anchor::AboveOutgoing)))
    }

    fn needs_protector(&self) -> bool {
        let f = self.f;
        let attrs = f.attrs();
        if !attrs.has_any(&[Attr::Ssp, Attr::SspStrong]) {
            return attrs.has(Attr::SspReq);
        }
        let stated = attrs.string(self.module, "stack-protector-buffer-size");
        let least = stated.and_then(|text| str::from_utf8(text).ok()?.parse().ok());
        let is_at_risk = |alloca: InstId| {
            let is_array = self.module.as_u64(f.operand(alloca, 0)) != Some(1);
            let ty = f.op(alloca).source_type();
            if attrs.has(Attr::SspStrong) {
                let is_only_accessed =
                    super::uses::Uses::ADDRESS | super::uses::Uses::ADDRESS_ELSEWHERE;
                is_array || ty.is_aggregate() || !is_only_accessed.contains(self.uses_of(alloca))
            } else {
                is_array || has_array(self.module, ty, least.or(Some(DEFAULT_BUFFER_SIZE)))
            }
        };
        attrs.has(Attr::SspReq)
            || f.all_insts()
                .any(|inst| f.opcode(inst) == Opcode::Alloca && is_at_risk(inst))
    }

    /// Puts the secret between the buffers and the return address, if the function asks for that.
    pub(super) fn set_guard(&mut self) {
        if !self.needs_protector() {
            return;
        }
        let kind = self
            .module
            .module_flag("stack-protector-guard")
            .and_then(|it| self.module.as_md_text(it));
        let is_moved = ["reg", "offset", "symbol"].iter().any(|it| {
            self.module
                .module_flag(&format!("stack-protector-guard-{it}"))
                .is_some()
        });
        if is_moved || kind.is_some_and(|kind| kind != b"tls") {
            self.refuse("the stack protector's secret can only be at %fs:0x28");
        }
        let slot = self.function.add_slot(8, Align::from_log2(3));
        self.function.slots[slot.index()].role = SlotRole::Guard;
        self.boundary.guard = Some(slot);
        self.selection.frame.has_calls = true;
        let secret = self.load_general(SECRET, 8);
        self.store_general(Address::at(Anchor::Slot(slot)), secret.into(), 8);
    }

    pub(super) fn check_guard(&mut self) {
        let Some(slot) = self.boundary.guard else {
            return;
        };
        let secret = self.load_general(SECRET, 8);
        self.push(
            Mnemonic::Cmp
                .sized(8)
                .first(secret)
                .memory(Address::at(Anchor::Slot(slot))),
        );
        let failure = Anchor::Global(self.context.library_function("__stack_chk_fail"));
        self.push(Mnemonic::CheckGuard.sized(0).memory(Address::at(failure)));
    }
}
