//! `memcpy`, `memmove` and `memset`: short ones as loads and stores, and the rest as calls.

use planish_ir::{Align, Code, InstId, Intrinsic, Type, Value};
use smallvec::SmallVec;

use super::Selector;
use super::emitting::{Operand, emit, pin};
use crate::machine::{Address, Reg, RegSet, Traits};
use crate::x86::registers::{RCX, RDI, RSI};
use crate::x86::table::Mnemonic;

/// The most stores that take the place of a call.
const MAX_COPY_STORES: u64 = 8;
const MAX_FILL_STORES: u64 = 16;
/// A move has all its bytes in registers at once.
const MAX_MOVE_STORES: u64 = 4;

/// Whether a copy or a fill is selected here, and needs no loop.
pub(crate) fn is_plain_transfer<'m>(f: &impl Code<'m>, call: InstId, intrinsic: Intrinsic) -> bool {
    let args = f.args(call);
    let is_plain = |&arg: &Value| !f.ty(arg).is_pointer() || f.ty(arg) == Type::PTR;
    let is_short = f
        .module()
        .as_u64(args[2])
        .is_some_and(|bytes| bytes <= 8 * MAX_FILL_STORES);
    args.iter().all(is_plain)
        && f.ty(args[2]).int_width() <= Some(64)
        && (intrinsic != Intrinsic::MemsetInline || is_short)
}

/// The offsets and sizes of accesses that cover so many bytes. The last may overlap the one before.
fn cover(bytes: u32, widest: u32) -> impl Iterator<Item = (i32, u32)> {
    let size = 1 << bytes.clamp(1, widest).ilog2();
    (0..bytes).step_by(size as usize).map(move |offset| {
        let own = (bytes - offset).next_power_of_two().min(size);
        (offset.min(bytes - own) as i32, own)
    })
}

impl Selector<'_> {
    fn widest_access(&self) -> u32 {
        if self.f.may_add_float_code() { 16 } else { 8 }
    }

    /// The length, if so many stores cover it.
    fn short_length(&self, length: Value, stores: u64) -> Option<u32> {
        let bytes = self.module.as_u64(length)?;
        (bytes <= stores * u64::from(self.widest_access())).then_some(bytes as u32)
    }

    pub(super) fn select_copy(&mut self, call: InstId, intrinsic: Intrinsic) {
        let f = self.f;
        let &[to, from, length, volatile] = f.args(call) else {
            unreachable!("four arguments")
        };
        let may_overlap = intrinsic == Intrinsic::Memmove;
        let stores = if may_overlap {
            MAX_MOVE_STORES
        } else {
            MAX_COPY_STORES
        };
        if let Some(bytes) = self.short_length(length, stores) {
            let [to, from] = [to, from].map(|pointer| self.address(pointer));
            let start = self.function.insts.len();
            self.copy_short(to, from, bytes, may_overlap);
            for access in self.function.insts[start..]
                .iter_mut()
                .filter(|_| volatile == Value::TRUE)
            {
                access.traits |= Traits::EFFECT;
            }
            return;
        }
        let operands = [
            self.reg(to),
            self.reg(from),
            self.extended(length, 8, false),
        ];
        match intrinsic {
            Intrinsic::Memmove => _ = self.call_library("memmove", &operands),
            Intrinsic::Memcpy => _ = self.call_library("memcpy", &operands),
            _ => {
                const REGISTERS: [Reg; 3] = [RDI, RSI, RCX];
                let inputs = [0, 1, 2].map(|index| pin(operands[index], REGISTERS[index]));
                let copy = self.constrained(
                    Mnemonic::MovsbRepeated.sized(1),
                    &inputs,
                    &[],
                    RegSet::of(&REGISTERS),
                );
                self.push(copy);
            }
        }
    }

    /// Copies between two places that do not overlap.
    pub(super) fn copy(&mut self, to: Address, from: Address, bytes: u32) {
        if u64::from(bytes) <= MAX_FILL_STORES * u64::from(self.widest_access()) {
            return self.copy_short(to, from, bytes, false);
        }
        let operands = [
            self.address_in_register(to),
            self.address_in_register(from),
            self.number_in_register(bytes.into()),
        ];
        self.call_library("memcpy", &operands);
    }

    fn copy_short(&mut self, to: Address, from: Address, bytes: u32, may_overlap: bool) {
        let accesses: SmallVec<[(i32, u32); 16]> = cover(bytes, self.widest_access()).collect();
        let batch = if may_overlap {
            MAX_MOVE_STORES as usize
        } else {
            2
        };
        for batch in accesses.chunks(batch) {
            let load = |&(offset, size): &(i32, u32)| match size {
                16 => self.load_bytes(from.plus(offset), size, Align::ONE),
                _ => self.load_general(from.plus(offset), size),
            };
            let loaded: SmallVec<[Reg; 4]> = batch.iter().map(load).collect();
            for (&(offset, size), register) in batch.iter().zip(loaded) {
                match size {
                    16 => self.store_bytes(to.plus(offset), register, size),
                    _ => self.store_general(to.plus(offset), register.into(), size),
                }
            }
        }
    }

    pub(super) fn select_fill(&mut self, call: InstId) {
        let f = self.f;
        let &[to, byte, length, _] = f.args(call) else {
            unreachable!("four arguments")
        };
        let Some(bytes) = self.short_length(length, MAX_FILL_STORES) else {
            let operands = [
                self.reg(to),
                self.extended(byte, 4, false),
                self.extended(length, 8, false),
            ];
            self.call_library("memset", &operands);
            return;
        };
        const ONES: i64 = 0x0101_0101_0101_0101;
        let to = self.address(to);
        let word = match self.number(byte) {
            Some(byte) => Operand::Number((byte & 0xff).wrapping_mul(ONES)),
            None => {
                let byte = self.extended(byte, 8, false);
                emit!(self, Imul, 8, byte, ONES).into()
            }
        };
        let mut vector = None;
        for (offset, size) in cover(bytes, self.widest_access()) {
            if size < 16 {
                self.store_general(to.plus(offset), word, size);
                continue;
            }
            let register = *vector.get_or_insert_with(|| match word {
                Operand::Number(word) => self.repeated_bytes(16, &word.to_le_bytes()),
                Operand::Register(word) => {
                    let low = emit!(self, Movq, 16, word);
                    emit!(self, Pshufd, 16, low, 0x44)
                }
            });
            self.store_bytes(to.plus(offset), register, size);
        }
    }
}
