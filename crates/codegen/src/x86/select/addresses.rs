//! Pointers as addresses: a base, a scaled index and an offset, which one instruction adds for free.

use planish_ir::{Code, Flags, GepStep, GlobalId, InstId, Opcode, TlsModel, Value, View};

use super::Selector;
use super::emitting::{emit, pin};
use super::uses::Uses;
use super::values::Computation;
use crate::machine::{Address, Anchor, Kind, Reg, Traits};
use crate::symbolic::{Symbolic, Target};
use crate::x86::abi::SYSTEM_V;
use crate::x86::registers::{FS, GS, RAX};
use crate::x86::table::Mnemonic;

/// Offsets stay below these, so that the size of a value or of a frame can still be added. The ABI
/// promises no more room around a symbol.
const MAX_OFFSET: i64 = 1 << 29;
const MAX_SYMBOL_OFFSET: i64 = 1 << 23;

fn is_symbolic(anchor: Anchor) -> bool {
    anchor != Anchor::None && !anchor.is_on_stack()
}

impl Selector<'_> {
    /// The address of a load or a store.
    #[inline]
    pub(super) fn access_address(&mut self, pointer: Value) -> Address {
        match self.f.ty(pointer).address_space() {
            Some(256) => Address {
                segment: GS,
                ..self.address(pointer)
            },
            Some(257) => Address {
                segment: FS,
                ..self.address(pointer)
            },
            Some(space @ (270 | 271)) => Address::based_on(self.extended(pointer, 8, space == 270)),
            _ => self.address(pointer),
        }
    }

    #[inline]
    pub(super) fn address(&mut self, pointer: Value) -> Address {
        let Some(inst) = pointer.as_local() else {
            return self.constant_address(pointer);
        };
        let local = *self.local(inst);
        if let Some(position) = local.address {
            let address = self.memory.addresses[position as usize];
            // Once a pointer has stepped on, the one before it should be dead.
            let has_stepped = local.uses.contains(Uses::PHI);
            let is_near = address.index.is_none() || self.is_in_this_block(inst);
            if local.first.is_none() || (is_near && !has_stepped) {
                return address;
            }
        }
        Address::based_on(local.first)
    }

    pub(super) fn address_in_register(&mut self, address: Address) -> Reg {
        if address.base.is_physical() {
            return self.compute(Mnemonic::Lea.sized(8).memory(address));
        }
        if address == Address::based_on(address.base) && address.base.is_some() {
            return address.base;
        }
        if address.anchor == Anchor::None && address.index.is_none() {
            let offset = i64::from(address.offset);
            return match address.base {
                Reg::NONE => self.number_in_register(offset),
                base => emit!(self, Add, 8, base, offset),
            };
        }
        if !address.has_registers() && address.anchor != Anchor::AboveOutgoing {
            return self.constant_address_in_register(address);
        }
        if address.anchor == Anchor::None
            && address.base.is_some()
            && address.shift == 0
            && address.offset == 0
        {
            return emit!(self, Add, 8, address.base, address.index);
        }
        self.compute(Mnemonic::Lea.sized(8).memory(address))
    }

    /// Makes an instruction this address, and computes it if any user needs that.
    pub(super) fn define_address(&mut self, inst: InstId, address: Address) {
        let position = self.memory.addresses.len() as u32;
        self.memory.addresses.push(address);
        self.local(inst).address = Some(position);
        let mut absorbing = Uses::ADDRESS;
        if address.index.is_none() {
            absorbing |= Uses::ADDRESS_ELSEWHERE;
        }
        if address.has_registers() && !absorbing.contains(self.uses_of(inst)) {
            let register = self.address_in_register(address);
            self.define(inst, register);
        }
    }

    pub(super) fn select_gep(&mut self, inst: InstId) {
        let f = self.f;
        let View::Gep {
            source,
            base,
            indices,
        } = f.view(inst)
        else {
            unreachable!("a GEP")
        };
        let mut address = self.address(base);
        let mut offset = 0i64;
        for (index, step) in self.module.gep_steps(source, indices) {
            let bytes = match (step, self.number(index)) {
                (GepStep::Field(bytes), _) => bytes as i64,
                (GepStep::Stride(stride), Some(number)) => number.wrapping_mul(stride as i64),
                (GepStep::Stride(0), None) => 0,
                (GepStep::Stride(stride), None) => {
                    self.add_index(&mut address, index, stride as i64)
                }
                (GepStep::Scalable, _) => return self.refuse("vectors must have a fixed length"),
            };
            offset = offset.wrapping_add(bytes);
        }
        let address = self.add_offset(address, offset);
        self.define_address(inst, address);
    }

    /// Adds an index, but for a constant part of it, which it gives in bytes.
    fn add_index(&mut self, address: &mut Address, mut index: Value, mut stride: i64) -> i64 {
        let mut offset = 0i64;
        if let Some((inner, number)) = self.absorb_constant(index, Opcode::Add) {
            offset = number.wrapping_mul(stride);
            index = inner;
        }
        if let Some((inner, shift @ 1..=3)) = self.absorb_constant(index, Opcode::Shl)
            && matches!(stride.wrapping_shl(shift as u32), 2 | 4 | 8)
        {
            stride <<= shift;
            index = inner;
        }
        let mut register = match self.bits_of(index) {
            ..=64 => self.extended(index, 8, true),
            _ => self.parts(index)[0],
        };
        let shift = stride.trailing_zeros().min(3);
        let mut factor = stride >> shift;
        let shift = if matches!(factor, 1 | 3 | 5 | 9) {
            shift
        } else {
            0
        };
        if shift == 0 {
            factor = stride;
        }
        if factor != 1 {
            register = self.one_once(Computation::Product(register, factor), |selector| {
                selector.times(8, [register.into(), factor.into()])
            });
        }
        *address = self.add_register(*address, register, shift as u8);
        offset
    }

    /// For a 64-bit index that is only an index: its other operand, and its constant one.
    fn absorb_constant(&self, index: Value, opcode: Opcode) -> Option<(Value, i64)> {
        let inst = self.f.as_inst(index).filter(|_| self.is_optimizing())?;
        let op = self.f.op(inst);
        let own = if op.flags.contains(Flags::DISJOINT) {
            Opcode::Add
        } else {
            op.opcode
        };
        let is_absorbable = self.uses_of(inst) == Uses::INDEX || self.has_one_use(inst);
        if own != opcode || op.ty.int_width() != Some(64) || !is_absorbable {
            return None;
        }
        Some((
            self.f.operand(inst, 0),
            self.number(self.f.operand(inst, 1))?,
        ))
    }

    fn add_register(&mut self, mut address: Address, register: Reg, shift: u8) -> Address {
        let has_base = address.base.is_some() || address.anchor.is_on_stack();
        let is_absolute =
            matches!(address.anchor, Anchor::Global(_)) && self.context.has_fixed_addresses();
        let is_relative = is_symbolic(address.anchor) && !address.has_registers() && !is_absolute;
        if is_relative || (address.index.is_some() && (has_base || shift != 0)) {
            let base = self.address_in_register(Address {
                offset: 0,
                ..address
            });
            address = Address::based_on(base).plus(address.offset);
        }
        if address.base.is_none() && !address.anchor.is_on_stack() && shift == 0 {
            Address {
                base: register,
                ..address
            }
        } else {
            Address {
                index: register,
                shift,
                ..address
            }
        }
    }

    pub(super) fn add_offset(&mut self, address: Address, bytes: i64) -> Address {
        if bytes == 0 {
            return address;
        }
        let limit = match address.anchor {
            Anchor::Block(_) => 0,
            anchor if is_symbolic(anchor) => MAX_SYMBOL_OFFSET,
            _ => MAX_OFFSET,
        };
        let total = bytes.wrapping_add(address.offset.into());
        if (-limit..limit).contains(&total) {
            return Address {
                offset: total as i32,
                ..address
            };
        }
        let register = self.number_in_register(total);
        self.add_register(
            Address {
                offset: 0,
                ..address
            },
            register,
            0,
        )
    }

    pub(super) fn constant_address(&mut self, pointer: Value) -> Address {
        if let Some(id) = pointer.as_global() {
            return self.global_address(id);
        }
        let Some(Symbolic { plus, offset, .. }) = Symbolic::of(self.module, pointer) else {
            self.refuse("the target has no such constant");
            return Address::ZERO;
        };
        let start = match plus {
            None => Address::ZERO,
            Some(Target::Global(id)) => self.global_address(id),
            Some(Target::Block { function, slot }) if function == self.f.id => {
                Address::at(Anchor::Block(slot))
            }
            Some(target) => {
                let index = self.function.foreign_blocks.len() as u32;
                self.function.foreign_blocks.push(target);
                Address::at(Anchor::ForeignBlock(index))
            }
        };
        self.add_offset(start, offset)
    }

    pub(super) fn global_address(&mut self, id: GlobalId) -> Address {
        match self.context.thread_model(id) {
            None if self.context.is_near(id) => Address::at(Anchor::Global(id)),
            None => Address::based_on(self.table_entry(Anchor::TableEntry(id))),
            Some(model) => self.thread_local_address(id, model),
        }
    }

    /// This is no constant, since a coroutine can go on in another thread.
    fn thread_local_address(&mut self, id: GlobalId, model: TlsModel) -> Address {
        let thread_pointer = Address {
            segment: FS,
            ..Address::ZERO
        };
        match model {
            TlsModel::LocalExec => Address {
                base: self.load_general(thread_pointer, 8),
                ..Address::at(Anchor::ThreadOffset(id))
            },
            TlsModel::InitialExec => Address {
                index: self.table_entry(Anchor::ThreadOffsetEntry(id)),
                ..Address::based_on(self.load_general(thread_pointer, 8))
            },
            TlsModel::General | TlsModel::LocalDynamic => {
                let result = self.new_value(Kind::General);
                let lookup = Mnemonic::ThreadLookup
                    .sized(8)
                    .memory(Address::at(Anchor::Global(id)));
                let lookup =
                    self.constrained(lookup, &[], &[pin(result, RAX)], SYSTEM_V.clobbers());
                self.selection.frame.has_calls = true;
                self.push(lookup.with(Traits::CALL));
                Address::based_on(result)
            }
        }
    }
}
