//! Loads and stores, which touch just the bytes of their type.

use planish_ir::{Align, Code, InstId, Type, Value};

use super::Selector;
use super::emitting::{Operand, emit};
use super::values::Parts;
use crate::machine::{Address, Inst, Reg, Traits};
use crate::x86::shapes::{Shape, VectorShape, leaves};
use crate::x86::table::Mnemonic;

impl Selector<'_> {
    #[inline]
    pub(super) fn select_load(&mut self, inst: InstId) {
        let op = self.f.op(inst);
        if op.access().is_atomic() && !self.is_native_atomic(op, op.ty) {
            return self.load_by_library(inst);
        }
        let address = self.access_address(self.f.operand(inst, 0));
        let start = self.function.insts.len();
        match self.shape(op.ty) {
            Shape::Int(bits) => {
                let result = self.load_general(address, bits.div_ceil(8));
                self.define(inst, result);
            }
            _ => {
                let parts = self.load_value(address, op.ty, op.align());
                self.define_parts(inst, &parts);
            }
        }
        if !op.is_simple() {
            for load in &mut self.function.insts[start..] {
                load.traits = (load.traits - Traits::PLAIN_LOAD) | Traits::EFFECT;
            }
        }
    }

    pub(super) fn load_value(&mut self, address: Address, ty: Type, align: Align) -> Parts {
        let mut parts = Parts::new();
        for leaf in leaves(self.module, ty, self.features) {
            let address = address.plus(leaf.offset);
            let align = align.at_offset(leaf.offset as u64);
            match leaf.shape {
                Shape::Float(bytes) => parts.push(self.load_bytes(address, bytes.into(), align)),
                Shape::Vector(shape) if shape.is_plain() => {
                    parts.extend(self.load_vector(address, shape, align))
                }
                Shape::Vector(shape) => parts.extend(self.load_packed(address, shape)),
                shape => {
                    for (offset, bytes) in pieces(integer_bits(shape).div_ceil(8), 8) {
                        parts.push(self.load_general(address.plus(offset), bytes));
                    }
                }
            }
        }
        parts
    }

    /// With the lanes as its registers have them.
    pub(super) fn load_vector(
        &mut self,
        address: Address,
        shape: VectorShape,
        align: Align,
    ) -> Parts {
        let load = |(offset, bytes)| {
            self.load_bytes(address.plus(offset), bytes, align.at_offset(offset as u64))
        };
        pieces(shape.bytes(), shape.part_bytes().into())
            .map(load)
            .collect()
    }

    /// Some of the bytes that a register has just been loaded with, from memory again. That is
    /// quicker than a shuffle, and the next instruction may absorb it.
    pub(super) fn load_again(&mut self, register: Reg, offset: u8, bytes: u8) -> Option<Reg> {
        const MAX_DISTANCE: usize = 24;
        if !self.is_optimizing() || self.function.value(register).block as usize != self.block {
            return None;
        }
        let recent = self.function.insts.iter().rev().take(MAX_DISTANCE);
        let load = recent
            .take_while(|inst| !inst.has(Traits::EFFECT))
            .find(|inst| inst.result == register)?;
        if !load.has(Traits::PLAIN_LOAD) || offset + bytes > load.memory_size {
            return None;
        }
        let align = Align::from_log2(load.immediate as u32).at_offset(offset.into());
        Some(self.load_bytes(load.address().plus(offset.into()), bytes.into(), align))
    }

    /// From 1 to 8 bytes, extended with zeros.
    #[inline]
    pub(super) fn load_general(&mut self, address: Address, bytes: u32) -> Reg {
        let mut load = match bytes {
            1 => Mnemonic::MovzxByte.sized(4),
            2 => Mnemonic::MovzxWord.sized(4),
            4 | 8 => Mnemonic::Mov.sized(bytes as u8),
            _ => return self.load_in_two(address, bytes),
        };
        load.memory_size = bytes as u8;
        self.compute(load.memory(address).with(Traits::PLAIN_LOAD))
    }

    fn load_in_two(&mut self, address: Address, bytes: u32) -> Reg {
        let low_bytes = 1 << bytes.ilog2();
        let low = self.load_general(address, low_bytes);
        let high = self.load_general(address.plus(low_bytes as i32), bytes - low_bytes);
        let high = emit!(self, ShlImm, 8, high, i64::from(8 * low_bytes));
        emit!(self, Or, 8, low, high)
    }

    /// The instruction that loads 4, 8, 16 or 32 bytes into a vector register.
    pub(super) fn vector_load(&self, bytes: u8) -> Inst {
        let mnemonic = match bytes {
            4 => Mnemonic::MovssLoad,
            8 => Mnemonic::MovsdLoad,
            _ => Mnemonic::Movups,
        };
        let mut load = mnemonic.sized(bytes);
        load.memory_size = bytes;
        load
    }

    /// From 1 to 32 bytes, into a vector register.
    pub(super) fn load_bytes(&mut self, address: Address, bytes: u32, align: Align) -> Reg {
        match bytes {
            4 | 8 | 16 | 32 => {
                let mut load = self.vector_load(bytes as u8).memory(address);
                load.immediate = align.log2().into();
                self.compute(load.with(Traits::PLAIN_LOAD))
            }
            ..8 => {
                let word = self.load_general(address, bytes);
                emit!(self, Movq, 8, word)
            }
            _ => {
                let low_bytes = 1 << bytes.ilog2();
                let low = self.load_bytes(address, low_bytes, align);
                let high = self.load_bytes(
                    address.plus(low_bytes as i32),
                    bytes - low_bytes,
                    Align::ONE,
                );
                if low_bytes == 8 {
                    emit!(self, Movlhps, 16, low, high)
                } else {
                    self.join_halves(low, high)
                }
            }
        }
    }

    #[inline]
    pub(super) fn select_store(&mut self, inst: InstId) {
        let op = self.f.op(inst);
        let value = self.f.operand(inst, 0);
        if op.access().is_atomic() && self.select_atomic_store(inst) {
            return;
        }
        if value.is_undef_or_poison() && op.is_simple() {
            return;
        }
        let address = self.access_address(self.f.operand(inst, 1));
        self.store_operand(address, value);
    }

    #[inline]
    pub(super) fn store_operand(&mut self, address: Address, value: Value) {
        match self.shape_of(value) {
            Shape::Int(bits @ (8 | 16 | 32 | 64)) => {
                let operand = self.operand(value);
                self.store_general(address, operand, bits / 8);
            }
            Shape::Float(bytes @ ..=8) if let Some(bits) = self.module.as_float(value) => {
                self.store_general(address, Operand::Number(bits as i64), bytes.into());
            }
            _ => {
                let parts = self.parts(value);
                self.store_value(address, self.f.ty(value), &parts);
            }
        }
    }

    pub(super) fn store_value(&mut self, address: Address, ty: Type, mut parts: &[Reg]) {
        for leaf in leaves(self.module, ty, self.features) {
            let address = address.plus(leaf.offset);
            let own = parts
                .split_off(..leaf.shape.part_count())
                .expect("the parts of a leaf");
            match leaf.shape {
                Shape::Float(bytes) => self.store_bytes(address, own[0], bytes.into()),
                Shape::Vector(shape) if shape.is_plain() => self.store_vector(address, shape, own),
                Shape::Vector(shape) => self.store_packed(address, shape, own),
                shape => self.store_integer(address, integer_bits(shape), own),
            }
        }
    }

    pub(super) fn store_vector(&mut self, address: Address, shape: VectorShape, parts: &[Reg]) {
        for ((offset, bytes), &part) in pieces(shape.bytes(), shape.part_bytes().into()).zip(parts)
        {
            self.store_bytes(address.plus(offset), part, bytes);
        }
    }

    /// The rest of the last byte is zero.
    pub(super) fn store_integer(&mut self, address: Address, bits: u32, words: &[Reg]) {
        for ((offset, bytes), &word) in pieces(bits.div_ceil(8), 8).zip(words) {
            let own_bits = bits - 8 * offset as u32;
            let word = if own_bits < 8 * bytes {
                self.zero_extend(word, own_bits, bytes.max(4) as u8)
            } else {
                word
            };
            self.store_general(address.plus(offset), word.into(), bytes);
        }
    }

    /// From 1 to 8 bytes.
    #[inline]
    pub(super) fn store_general(&mut self, address: Address, value: Operand, bytes: u32) {
        if !bytes.is_power_of_two() {
            return self.store_in_two(address, value, bytes);
        }
        let size = bytes as u8;
        let store = match self.as_immediate(value, size) {
            Some(immediate) => Mnemonic::MovStoreImm.sized(size).immediate(immediate),
            None => Mnemonic::MovStore
                .sized(size)
                .first(self.in_register(value)),
        };
        self.push(store.memory(address));
    }

    fn store_in_two(&mut self, address: Address, value: Operand, bytes: u32) {
        let low_bytes = 1 << bytes.ilog2();
        self.store_general(address, value, low_bytes);
        let high = emit!(self, ShrImm, 8, value, i64::from(8 * low_bytes));
        self.store_general(
            address.plus(low_bytes as i32),
            high.into(),
            bytes - low_bytes,
        );
    }

    /// The first 1 to 32 bytes of a vector register.
    pub(super) fn store_bytes(&mut self, address: Address, register: Reg, bytes: u32) {
        let mnemonic = match bytes {
            4 => Mnemonic::MovssStore,
            8 => Mnemonic::MovsdStore,
            16 | 32 => Mnemonic::MovupsStore,
            ..8 => {
                let word = emit!(self, MovqOut, 8, register);
                return self.store_general(address, word.into(), bytes);
            }
            _ => {
                let low_bytes = 1 << bytes.ilog2();
                self.store_bytes(address, register, low_bytes);
                let high = if low_bytes == 8 {
                    emit!(self, Pshufd, 16, register, 0xee)
                } else {
                    self.upper_half(register)
                };
                return self.store_bytes(address.plus(low_bytes as i32), high, bytes - low_bytes);
            }
        };
        self.push(mnemonic.sized(bytes as u8).first(register).memory(address));
    }
}

/// The offsets and the sizes of the pieces of so many bytes. All but the last have the full size.
fn pieces(bytes: u32, size: u32) -> impl Iterator<Item = (i32, u32)> {
    (0..bytes)
        .step_by(size as usize)
        .map(move |offset| (offset as i32, size.min(bytes - offset)))
}

/// For what is held in general registers.
fn integer_bits(shape: Shape) -> u32 {
    match shape {
        Shape::Int(bits) | Shape::WideInt(bits) => bits,
        _ => 80,
    }
}
