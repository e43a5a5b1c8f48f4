//! Where a function meets its caller: parameters, variable arguments and returns.

use planish_ir::{Align, Attr, Code, EntityRef, InstId, Value};

use super::Selector;
use super::calls::Pins;
use super::emitting::{ZeroBits, pin};
use super::values::Parts;
use crate::machine::{Address, Anchor, Kind, Reg, RegSet, SlotId};
use crate::x86::abi::{
    Assigner, Passing, Place, Places, SAVED_BYTES, SAVED_GENERAL_BYTES, VECTOR_ARGUMENTS,
    passed_shapes, result_places,
};
use crate::x86::registers::{R10, RAX, xmm};
use crate::x86::shapes::Shape;
use crate::x86::table::Mnemonic;

#[derive(Default)]
pub(super) struct Boundary {
    pub(super) starts_list: bool,
    /// A `musttail` call passes the variable arguments on.
    pub(super) forwards_arguments: bool,
    /// The registers that may hold those.
    pub(super) forwarded: Pins,
    list: Option<VariableArguments>,
    /// Where the caller wants a result that registers cannot hold.
    pub(super) result_pointer: Option<Reg>,
    /// The parameter that is `sret`.
    pub(super) result_parameter: Option<Value>,
    pub(super) guard: Option<SlotId>,
    pub(super) x87_slot: Option<SlotId>,
}

/// What `va_start` writes.
#[derive(Clone, Copy)]
struct VariableArguments {
    general_offset: u32,
    vector_offset: u32,
    on_stack: Address,
    saved: Address,
}

impl Selector<'_> {
    pub(super) fn is_variadic(&self) -> bool {
        self.module
            .signature(self.module.global(self.f.id).value_type)
            .variadic
    }

    pub(super) fn receive_parameters(&mut self) {
        // The instruction that defines the registers comes first, but is known last.
        self.push(Mnemonic::Entry.sized(0));
        let mut assigner = Assigner::new(self.context.convention, self.is_variadic());
        let mut pins = Pins::new();
        let result = self
            .module
            .signature(self.module.global(self.f.id).value_type)
            .result;
        match result_places(self.module, self.context.convention, result, self.features) {
            Some(places) => {
                for place in places {
                    if let Place::Register(register) = place {
                        self.selection.frame.results.insert(register);
                    }
                }
            }
            None => {
                let place = assigner.general();
                self.boundary.result_pointer = Some(self.receive(place, Kind::General, &mut pins));
                self.selection.frame.results.insert(RAX);
            }
        }
        for param in self.f.params() {
            self.source = param;
            if let Err(cause) = self.receive_parameter(param, &mut assigner, &mut pins) {
                return self.refuse(&cause);
            }
        }
        if self.boundary.starts_list || self.boundary.forwards_arguments {
            self.receive_variable_arguments(&assigner, &mut pins);
        }
        let entry = self.constrained(self.function.insts[0], &[], &pins, RegSet::EMPTY);
        self.function.insts[0] = entry;
        self.set_guard();
    }

    fn receive(&mut self, place: Place, kind: Kind, pins: &mut Pins) -> Reg {
        let address = match place {
            Place::Register(register) => {
                let value = self.new_value(kind);
                pins.push(pin(value, register));
                return value;
            }
            Place::Stack(offset) => Address::at(Anchor::Incoming).plus(offset),
            Place::X87 => unreachable!("only results are there"),
        };
        match kind {
            Kind::General => self.load_general(address, 8),
            _ => self.load_bytes(address, kind.bytes().into(), Align::ONE),
        }
    }

    fn receive_parameter(
        &mut self,
        param: InstId,
        assigner: &mut Assigner,
        pins: &mut Pins,
    ) -> Result<(), String> {
        let f = self.f;
        let ty = f.op(param).ty;
        let attrs = self
            .module
            .param(f.header().attributes.params, param.index());
        self.check_passing(ty, f.header().convention)?;
        if attrs.has(Attr::StructRet) {
            self.boundary.result_parameter = Some(param.into());
            self.selection.frame.results.insert(RAX);
        }
        match (Passing::of(self.module, [attrs; 2])?, self.shape(ty)) {
            (Passing::ByValue { bytes, align }, _) => {
                let offset = assigner.by_value(bytes, align)?;
                self.define_address(param, Address::at(Anchor::Incoming).plus(offset));
            }
            (passing, Shape::Int(bits)) => {
                let place = if passing == Passing::Chain {
                    Place::Register(R10)
                } else {
                    assigner.general()
                };
                let register = match place {
                    Place::Stack(offset) => {
                        let bytes = bits.div_ceil(8).next_power_of_two();
                        self.load_general(Address::at(Anchor::Incoming).plus(offset), bytes)
                    }
                    _ => self.receive(place, Kind::General, pins),
                };
                if passing == Passing::ZeroExtended
                    && bits < 32
                    && matches!(place, Place::Register(_))
                {
                    self.memory.zero_bits[register.index()] = ZeroBits {
                        start: bits as u8,
                        end: 32,
                    };
                }
                self.define(param, register);
            }
            _ => {
                let mut passed = Parts::new();
                for shape in passed_shapes(self.module, ty, self.features) {
                    let mut places = Places::new();
                    assigner.add(shape, ty, &mut places);
                    passed.extend(
                        places
                            .into_iter()
                            .map(|place| self.receive(place, shape.kind(), pins)),
                    );
                }
                let parts = self.parts_from_passed(ty, &passed);
                self.define_parts(param, &parts);
            }
        }
        Ok(())
    }

    /// Takes the registers that the parameters have left.
    fn receive_variable_arguments(&mut self, assigner: &Assigner, pins: &mut Pins) {
        let named = pins.len();
        let general = &self.context.convention.arguments[assigner.general_count..];
        for &register in general {
            self.receive(Place::Register(register), Kind::General, pins);
        }
        let vectors = if self.f.may_add_float_code() {
            assigner.vector_count..VECTOR_ARGUMENTS
        } else {
            0..0
        };
        for number in vectors {
            self.receive(Place::Register(xmm(number)), Kind::Vector16, pins);
        }
        if self.boundary.starts_list {
            let slot = self.function.add_slot(SAVED_BYTES, Align::from_log2(4));
            let list = VariableArguments {
                general_offset: 8 * assigner.general_count as u32,
                vector_offset: SAVED_GENERAL_BYTES + 16 * assigner.vector_count,
                on_stack: Address::at(Anchor::Incoming).plus(assigner.stack_bytes as i32),
                saved: Address::at(Anchor::Slot(slot)),
            };
            let (general, vectors) = pins[named..].split_at(general.len());
            for (offset, pin) in (list.general_offset..SAVED_GENERAL_BYTES)
                .step_by(8)
                .zip(general)
            {
                self.store_general(list.saved.plus(offset as i32), pin.value.into(), 8);
            }
            for (offset, pin) in (list.vector_offset..).step_by(16).zip(vectors) {
                self.store_bytes(list.saved.plus(offset as i32), pin.value, 16);
            }
            self.boundary.list = Some(list);
        }
        if self.boundary.forwards_arguments {
            self.receive(Place::Register(RAX), Kind::General, pins);
            self.boundary.forwarded = Pins::from_slice(&pins[named..]);
        }
    }

    pub(super) fn select_va_start(&mut self, pointer: Value) {
        let Some(list) = self.boundary.list else {
            return self.refuse("the function has no variable arguments");
        };
        let address = self.access_address(pointer);
        let offsets = i64::from(list.vector_offset) << 32 | i64::from(list.general_offset);
        self.store_general(address, offsets.into(), 8);
        for (offset, area) in [(8, list.on_stack), (16, list.saved)] {
            let area = self.address_in_register(area);
            self.store_general(address.plus(offset), area.into(), 8);
        }
    }

    pub(super) fn select_return(&mut self, inst: InstId) {
        let f = self.f;
        let mut pins = Pins::new();
        self.check_guard();
        if let Some(pointer) = self.boundary.result_pointer {
            if let Err(cause) = self.check_result_in_memory(f.ty(f.operand(inst, 0))) {
                return self.refuse(&cause);
            }
            self.store_operand(Address::based_on(pointer), f.operand(inst, 0));
            pins.push(pin(pointer, RAX));
        } else if let Some(&value) = f.operands(inst).first() {
            self.pass_result(value, &mut pins);
        } else if let Some(pointer) = self.boundary.result_parameter {
            pins.push(pin(self.reg(pointer), RAX));
        }
        let ret = self.constrained(Mnemonic::Ret.sized(0), &pins, &[], RegSet::EMPTY);
        self.push(ret);
    }

    fn pass_result(&mut self, value: Value, pins: &mut Pins) {
        let ty = self.f.ty(value);
        if let Err(cause) = self.check_passing(ty, self.f.header().convention) {
            return self.refuse(&cause);
        }
        if let Shape::Int(_) = self.shape(ty) {
            let attrs = self.module.attrs(self.f.header().attributes.result);
            let passing = Passing::of(self.module, [attrs; 2]).unwrap_or(Passing::Plain);
            return pins.push(pin(self.passed_integer(value, passing), RAX));
        }
        let places = result_places(self.module, self.context.convention, ty, self.features)
            .expect("it fits in registers");
        let parts = self.parts(value);
        let parts = self.parts_to_pass(ty, &parts);
        // The first of those on the x87's stack must end up on top.
        let mut end = parts.len();
        for shape in passed_shapes(self.module, ty, self.features)
            .into_iter()
            .rev()
        {
            let own = end - shape.part_count()..end;
            end = own.start;
            if places[own.start] == Place::X87 {
                self.push_x87(shape, &parts[own]);
                continue;
            }
            for position in own {
                if let Place::Register(register) = places[position] {
                    pins.push(pin(parts[position], register));
                }
            }
        }
    }
}
