//! Calls, invokes and tail calls.

use planish_ir::{
    Align, Attr, CallingConv, Code, InstId, Intrinsic, Opcode, TailKind, Type, Value, View,
};
use smallvec::SmallVec;

use super::Selector;
use super::emitting::pin;
use super::values::Parts;
use crate::machine::{Address, Anchor, Exit, Inst, Kind, Pin, Reg, RegSet, Traits};
use crate::x86::abi::{
    Assigner, Convention, Passing, Place, Places, SYSTEM_V, passed_shapes, result_places,
};
use crate::x86::registers::{R10, R11, RAX, RSP};
use crate::x86::shapes::Shape;
use crate::x86::table::Mnemonic;

pub(super) type Pins = SmallVec<[Pin; 8]>;

/// What a call writes to the stack.
enum StackArgument {
    Part { register: Reg, kind: Kind },
    Copy { from: Address, bytes: u32 },
}

/// The arguments of a call, in their places.
struct Arguments {
    assigner: Assigner,
    pins: Pins,
    /// With their offsets.
    on_stack: Vec<(i32, StackArgument)>,
}

impl Arguments {
    fn add(&mut self, register: Reg, kind: Kind, place: Place) {
        match place {
            Place::Register(physical) => self.pins.push(pin(register, physical)),
            Place::Stack(offset) => self
                .on_stack
                .push((offset, StackArgument::Part { register, kind })),
            Place::X87 => unreachable!("only results are there"),
        }
    }
}

impl Selector<'_> {
    pub(super) fn select_call(&mut self, call: InstId) {
        let f = self.f;
        let callee = f.operand(call, 0);
        if let Some(intrinsic) = f.intrinsic(call) {
            return self.select_intrinsic(call, intrinsic);
        }
        if let Some(name) = intrinsic_name(&f, callee) {
            return self.select_by_name(call, name);
        }
        if let Err(cause) = self.call(call, Traits::empty()) {
            self.refuse(&cause);
        }
    }

    pub(super) fn select_invoke(&mut self, invoke: InstId) {
        let edges = self.function.blocks[self.block].edges;
        self.pass_arguments(edges.start() + 1..edges.end());
        match intrinsic_name(&self.f, self.f.operand(invoke, 0)) {
            None => {
                if let Err(cause) = self.call(invoke, Traits::INVOKE) {
                    return self.refuse(&cause);
                }
            }
            Some(b"llvm.donothing") => self.invoke_nothing(),
            Some(_) => return self.refuse("this intrinsic cannot be invoked"),
        }
        self.pass_arguments(edges.start()..edges.start() + 1);
        self.end_block(Exit::Jump);
    }

    /// Starts the edge of an exception that never comes.
    fn invoke_nothing(&mut self) {
        let nothing = self.constrained(Mnemonic::Barrier.sized(0), &[], &[], SYSTEM_V.clobbers());
        self.push(nothing.with(Traits::INVOKE));
    }

    /// Calls a function of the C library or of the compiler's, with words, and gives a word.
    pub(super) fn call_library(&mut self, name: &str, arguments: &[Reg]) -> Reg {
        let inputs = arguments.iter().zip(SYSTEM_V.arguments);
        let inputs: Pins = inputs
            .map(|(&value, &register)| pin(value, register))
            .collect();
        let callee = Anchor::Global(self.context.library_function(name));
        let result = self.new_value(Kind::General);
        let call = Mnemonic::Call.sized(8).memory(Address::at(callee));
        self.push_call(call, &inputs, &[pin(result, RAX)], SYSTEM_V.clobbers());
        result
    }

    fn push_call(&mut self, call: Inst, inputs: &[Pin], outputs: &[Pin], clobbers: RegSet) {
        let call = self.constrained(call, inputs, outputs, clobbers);
        self.selection.frame.has_calls = true;
        self.push(call.with(Traits::CALL));
    }

    fn call(&mut self, call: InstId, traits: Traits) -> Result<(), String> {
        let f = self.f;
        let op = f.op(call);
        let site = f.call_site(call);
        if let Some(bundle) = site.bundles.first() {
            let tag = String::from_utf8_lossy(self.module.text(bundle.tag));
            return Err(format!("the operand bundle \"{tag}\" is not supported"));
        }
        if let Some(asm) = self.module.as_inline_asm(f.operand(call, 0)) {
            if traits.contains(Traits::INVOKE) {
                self.invoke_nothing();
            }
            return self.select_asm(call, asm);
        }
        self.selection.calls_setjmp |= f.call_has(call, Attr::ReturnsTwice);
        let convention = Convention::of(site.convention)?;
        let is_variadic = self.module.signature(site.function_type).variadic;
        let must_be_tail = op.opcode == Opcode::Call && op.tail() == TailKind::MustTail;
        let mut arguments = Arguments {
            assigner: Assigner::new(convention, is_variadic),
            pins: Pins::new(),
            on_stack: Vec::new(),
        };
        self.check_passing(op.ty, site.convention)?;
        let results = result_places(self.module, convention, op.ty, self.features);
        let mut result_slot = Address::ZERO;
        if results.is_none() {
            self.check_result_in_memory(op.ty)?;
            result_slot = self.aligned_slot(
                self.module.alloc_size(op.ty) as u32,
                self.module.preferred_align(op.ty),
            );
            let pointer = match self.boundary.result_pointer {
                Some(own) if must_be_tail => own,
                _ => self.address_in_register(result_slot),
            };
            let place = arguments.assigner.general();
            arguments.add(pointer, Kind::General, place);
        }
        for (index, &value) in f.args(call).iter().enumerate() {
            self.check_passing(f.ty(value), site.convention)?;
            let passing = Passing::of(self.module, f.arg_attrs(call, index))?;
            self.add_argument(&mut arguments, value, passing)?;
        }
        if is_variadic && must_be_tail {
            arguments.pins.extend_from_slice(&self.boundary.forwarded);
        } else if is_variadic {
            let count = self.number_in_register(arguments.assigner.vector_count.into());
            arguments.pins.push(pin(count, RAX));
        }

        let is_self_contained = results.is_some()
            && arguments.assigner.stack_bytes == 0
            && results == result_places(self.module, self.context.convention, op.ty, self.features);
        if must_be_tail || (is_self_contained && self.can_jump_to(call, convention)) {
            return self.tail_call(call, convention, arguments);
        }
        self.selection.frame.note_arguments(&arguments.assigner);
        self.store_arguments(Address::based_on(RSP), arguments.on_stack);
        let target = self.call_target(call).with(traits);
        // An unwinder restores only what the usual convention keeps.
        let clobbers = convention.clobbers()
            | if traits.is_empty() {
                RegSet::EMPTY
            } else {
                SYSTEM_V.clobbers()
            };
        let outputs = self.result_pins(op.ty, results.as_deref().unwrap_or(&[]));
        self.push_call(target, &arguments.pins, &outputs, clobbers);
        let parts = match results {
            Some(places) => self.receive_results(op.ty, &places, &outputs),
            None => self.load_value(result_slot, op.ty, Align::ONE),
        };
        self.define_parts(call, &parts);
        Ok(())
    }

    /// Refuses the vectors that other compilers' code would expect elsewhere.
    pub(super) fn check_passing(&self, ty: Type, convention: CallingConv) -> Result<(), String> {
        if ty.is_vector()
            && convention == CallingConv::C
            && self.has(crate::x86::features::Features::AVX512F)
            && self.module.bit_size(ty) >= 512
        {
            return Err("passing vectors in 512-bit registers is not supported".into());
        }
        Ok(())
    }

    fn add_argument(
        &mut self,
        arguments: &mut Arguments,
        value: Value,
        passing: Passing,
    ) -> Result<(), String> {
        let ty = self.f.ty(value);
        match (passing, self.shape(ty)) {
            (Passing::ByValue { bytes, align }, _) => {
                let offset = arguments.assigner.by_value(bytes, align)?;
                let from = self.address(value);
                arguments
                    .on_stack
                    .push((offset, StackArgument::Copy { from, bytes }));
            }
            (Passing::Chain, _) => arguments.pins.push(pin(self.reg(value), R10)),
            (Passing::Plain, Shape::Int(_)) if value.is_undef_or_poison() => {
                _ = arguments.assigner.general()
            }
            (_, Shape::Int(_)) => {
                let register = self.passed_integer(value, passing);
                let place = arguments.assigner.general();
                arguments.add(register, Kind::General, place);
            }
            _ => {
                let parts = self.parts(value);
                let mut parts = self.parts_to_pass(ty, &parts).into_iter();
                for shape in passed_shapes(self.module, ty, self.features) {
                    let mut places = Places::new();
                    arguments.assigner.add(shape, ty, &mut places);
                    for (place, register) in places.into_iter().zip(&mut parts) {
                        arguments.add(register, shape.kind(), place);
                    }
                }
            }
        }
        Ok(())
    }

    /// An integer of at most 64 bits, extended as its attributes ask.
    pub(super) fn passed_integer(&mut self, value: Value, passing: Passing) -> Reg {
        let size = super::operation_size(self.bits_of(value));
        match passing {
            Passing::ZeroExtended => self.extended(value, size, false),
            Passing::SignExtended => self.extended(value, size, true),
            _ => self.reg(value),
        }
    }

    fn store_arguments(&mut self, area: Address, arguments: Vec<(i32, StackArgument)>) {
        for (offset, argument) in arguments {
            let to = area.plus(offset);
            match argument {
                StackArgument::Part {
                    register,
                    kind: Kind::General,
                } => self.store_general(to, register.into(), 8),
                StackArgument::Part { register, kind } => {
                    self.store_bytes(to, register, kind.bytes().into())
                }
                StackArgument::Copy { from, bytes } => self.copy(to, from, bytes),
            }
        }
    }

    fn call_target(&mut self, call: InstId) -> Inst {
        let callee = self.f.operand(call, 0);
        let indirect = self.inst(Mnemonic::CallIndirect, 8);
        match callee
            .as_global()
            .filter(|&id| self.context.thread_model(id).is_none())
        {
            Some(id) if self.context.binds_eagerly(id) => {
                indirect.memory(Address::at(Anchor::TableEntry(id)))
            }
            Some(id) => Mnemonic::Call
                .sized(8)
                .memory(Address::at(Anchor::Global(id))),
            None => indirect.second(self.reg(callee)),
        }
    }

    fn result_pins(&mut self, ty: Type, places: &[Place]) -> Pins {
        let mut pins = Pins::new();
        let mut places = places.iter();
        for shape in passed_shapes(self.module, ty, self.features) {
            for place in places.by_ref().take(shape.part_count()) {
                if let Place::Register(register) = *place {
                    pins.push(pin(self.new_value(shape.kind()), register));
                }
            }
        }
        pins
    }

    fn receive_results(&mut self, ty: Type, places: &[Place], outputs: &[Pin]) -> Parts {
        let mut outputs = outputs.iter().map(|output| output.value);
        let mut passed = Parts::new();
        for shape in passed_shapes(self.module, ty, self.features) {
            if places[passed.len()] == Place::X87 {
                passed.extend(self.pop_x87(shape));
            } else {
                passed.extend(outputs.by_ref().take(shape.part_count()));
            }
        }
        self.parts_from_passed(ty, &passed)
    }

    /// Whether a call whose arguments and results are all in registers can be a jump.
    fn can_jump_to(&self, call: InstId, convention: &Convention) -> bool {
        let f = self.f;
        let op = f.op(call);
        if !self.is_optimizing() || op.opcode != Opcode::Call || op.tail() != TailKind::Tail {
            return false;
        }
        let is_marker = |&inst: &InstId| {
            matches!(
                f.intrinsic(inst),
                Some(Intrinsic::LifetimeEnd | Intrinsic::Assume)
            )
        };
        let mut later = std::iter::successors(f.next_inst(call), |&inst| f.next_inst(inst));
        let Some(View::Ret(returned)) =
            later.find(|inst| !is_marker(inst)).map(|inst| f.view(inst))
        else {
            return false;
        };
        let own = self.module.attrs(f.header().attributes.result);
        let extends_too = |kind| {
            !own.has(kind)
                || f.value_attrs(call.into())
                    .iter()
                    .any(|attrs| attrs.has(kind))
        };
        let gives_result = match returned {
            Some(value) => {
                value == call.into() && extends_too(Attr::ZeroExt) && extends_too(Attr::SignExt)
            }
            None => {
                op.ty == Type::VOID || matches!(self.shape(op.ty), Shape::Int(_) | Shape::Float(_))
            }
        };
        // The callee then gives the same pointer back.
        let passes_pointer_on = match self.boundary.result_parameter {
            Some(own) => f.args(call).first() == Some(&own) && f.arg_has(call, 0, Attr::StructRet),
            None => true,
        };
        let is_allowed = f.attrs().string(self.module, "disable-tail-calls") != Some(b"true")
            && !self.selection.calls_setjmp;
        gives_result && passes_pointer_on && is_allowed && self.keeps_promises_of_caller(convention)
    }

    /// The callee must keep what this function does, and the epilogue must not undo the arguments.
    fn keeps_promises_of_caller(&self, callee: &Convention) -> bool {
        let own = self.context.convention.preserved;
        (own - callee.preserved).is_empty() && !own.meets(RegSet::of(callee.arguments))
    }

    fn tail_call(
        &mut self,
        call: InstId,
        convention: &Convention,
        mut arguments: Arguments,
    ) -> Result<(), String> {
        if !self.keeps_promises_of_caller(convention) {
            return Err("musttail is not supported with this calling convention".into());
        }
        // The arguments take the places of this function's own, which may be their sources.
        let incoming = Address::at(Anchor::Incoming);
        arguments.on_stack.retain_mut(|(offset, argument)| {
            let StackArgument::Copy { from, bytes } = argument else {
                return true;
            };
            if *from == incoming.plus(*offset) {
                return false;
            }
            let copy = Address::at(Anchor::Slot(
                self.function.add_slot(*bytes, Align::from_log2(4)),
            ));
            self.copy(copy, std::mem::replace(from, copy), *bytes);
            true
        });
        self.store_arguments(incoming, arguments.on_stack);
        let target = self.call_target(call);
        let mut jump = Mnemonic::TailCall.sized(8);
        if target.has(Traits::MEMORY) {
            jump = jump.memory(target.address());
        } else {
            let is_free =
                |&register: &Reg| arguments.pins.iter().all(|pin| pin.register != register);
            let register = [R11, R10]
                .into_iter()
                .find(is_free)
                .ok_or("no register is left for the callee")?;
            arguments
                .pins
                .push(pin(target.uses[crate::machine::SECOND], register));
            jump = jump.second(register);
        }
        self.check_guard();
        let jump = self.constrained(jump, &arguments.pins, &[], RegSet::EMPTY);
        self.push(jump);
        self.has_left = true;
        Ok(())
    }
}

/// The name of a callee, if it is one that LLVM reserves.
pub(crate) fn intrinsic_name<'m>(f: &impl Code<'m>, callee: Value) -> Option<&'m [u8]> {
    let name = f.module().global_name(callee.as_global()?);
    name.starts_with(b"llvm.").then_some(name)
}
