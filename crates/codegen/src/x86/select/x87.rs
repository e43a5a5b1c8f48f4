//! `x86_fp80`. It is held as an integer, and goes through memory to the x87's stack and back.

use planish_ir::{Align, InstId, Opcode, Type, Value};

use super::Selector;
use super::emitting::emit;
use super::values::Parts;
use crate::machine::{Address, Anchor, Reg};
use crate::x86::features::Features;
use crate::x86::shapes::Shape;
use crate::x86::table::Mnemonic;

/// The bits of the control word that make conversions round towards zero.
const TRUNCATE: i64 = 0xc00;

impl Selector<'_> {
    fn x87_slot(&mut self) -> Address {
        let function = &mut *self.function;
        let slot = self
            .boundary
            .x87_slot
            .get_or_insert_with(|| function.add_slot(16, Align::from_log2(4)));
        Address::at(Anchor::Slot(*slot))
    }

    fn x87_access(&mut self, mnemonic: Mnemonic, address: Address) {
        self.push(mnemonic.sized(0).memory(address));
    }

    /// Pushes a float of any of the three sizes.
    pub(super) fn push_x87(&mut self, shape: Shape, parts: &[Reg]) {
        let slot = self.x87_slot();
        let Shape::Float(bytes) = shape else {
            self.store_integer(slot, 80, parts);
            return self.x87_access(Mnemonic::FldExtended, slot);
        };
        self.store_bytes(slot, parts[0], bytes.into());
        self.x87_access(
            if bytes == 4 {
                Mnemonic::FldSingle
            } else {
                Mnemonic::FldDouble
            },
            slot,
        );
    }

    pub(super) fn pop_x87(&mut self, shape: Shape) -> Parts {
        let slot = self.x87_slot();
        let Shape::Float(bytes) = shape else {
            self.x87_access(Mnemonic::FstpExtended, slot);
            return Parts::from_slice(&[
                self.load_general(slot, 8),
                self.load_general(slot.plus(8), 2),
            ]);
        };
        self.x87_access(
            if bytes == 4 {
                Mnemonic::FstpSingle
            } else {
                Mnemonic::FstpDouble
            },
            slot,
        );
        Parts::from_elem(self.load_bytes(slot, bytes.into(), Align::ONE), 1)
    }

    fn push_x87_value(&mut self, value: Value) {
        let parts = self.parts(value);
        self.push_x87(self.shape_of(value), &parts);
    }

    /// Applies an instruction to operands on the stack, of which the last is on top.
    pub(super) fn compute_on_x87(&mut self, inst: InstId, mnemonic: Mnemonic, operands: &[Value]) {
        for &operand in operands {
            self.push_x87_value(operand);
        }
        self.push(mnemonic.sized(0));
        let parts = self.pop_x87(Shape::X87);
        self.define_parts(inst, &parts);
    }

    pub(super) fn select_x87_binary(&mut self, inst: InstId) {
        let mnemonic = match self.f.opcode(inst) {
            Opcode::FAdd => Mnemonic::Faddp,
            Opcode::FSub => Mnemonic::Fsubp,
            Opcode::FMul => Mnemonic::Fmulp,
            Opcode::FDiv => Mnemonic::Fdivp,
            _ => unreachable!("the others have become calls and bit operations"),
        };
        self.compute_on_x87(inst, mnemonic, self.f.body.operands(inst));
    }

    /// Sets the flags as for other floats.
    pub(super) fn compare_x87(&mut self, lhs: Value, rhs: Value) {
        self.push_x87_value(rhs);
        self.push_x87_value(lhs);
        emit!(self, Fucomip, 0);
        emit!(self, FstpTop, 0);
    }

    /// To or from a float, a double, or an integer that fits a signed one of 64 bits.
    pub(super) fn select_x87_conversion(&mut self, inst: InstId) {
        let op = self.f.op(inst);
        let value = self.f.operand(inst, 0);
        let slot = self.x87_slot();
        if matches!(op.opcode, Opcode::SiToFp | Opcode::UiToFp) {
            let word = self.extended(value, 8, op.opcode == Opcode::SiToFp);
            self.store_general(slot, word.into(), 8);
            self.x87_access(Mnemonic::Fild, slot);
        } else {
            self.push_x87_value(value);
        }
        let parts = if op.ty.is_float() {
            self.pop_x87(self.shape(op.ty))
        } else {
            self.pop_truncated(slot);
            self.load_value(slot, Type::I64, Align::ONE)
        };
        self.define_parts(inst, &parts);
    }

    fn pop_truncated(&mut self, slot: Address) {
        if self.has(Features::SSE3) {
            return self.x87_access(Mnemonic::Fisttp, slot);
        }
        let [saved, changed] = [12, 14].map(|offset| slot.plus(offset));
        self.x87_access(Mnemonic::Fnstcw, saved);
        let control = self.load_general(saved, 2);
        let control = emit!(self, Or, 4, control, TRUNCATE);
        self.store_general(changed, control.into(), 2);
        self.x87_access(Mnemonic::Fldcw, changed);
        self.x87_access(Mnemonic::Fistp, slot);
        self.x87_access(Mnemonic::Fldcw, saved);
    }
}
