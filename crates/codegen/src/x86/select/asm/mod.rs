//! Inline assembly.
//!
//! A statement gets its registers here and is assembled at once. To the allocator it is then one
//! instruction with operands in particular registers, like a call. A statement without instructions
//! leaves the registers to the allocator, so that it costs no moves.
//!
//! Every statement is taken to read and write memory and the flags.

mod places;

use planish_ir::{Align, InlineAsm, InstId, Type, Value};

use self::places::{Operand, Place, RegisterPool, Registers};
use super::Selector;
use super::calls::Pins;
use super::emitting::{emit, pin};
use super::values::Parts;
use crate::machine::{Address, Anchor, Class, Kind, Reg, RegSet, Traits};
use crate::x86::asm::constraints::{Constraints, registers_of};
use crate::x86::asm::inline::Statement;
use crate::x86::asm::names::RegisterPart;
use crate::x86::asm::template::{self, Argument};
use crate::x86::asm::{Dialect, assemble};
use crate::x86::registers::{RBP, RSP};
use crate::x86::table::Mnemonic;

/// GCC allows 30, with each `+` counted twice. Rust allows one for each register.
const MAX_OPERANDS: usize = 256;
const X87_REGISTERS: usize = 8;

/// An operand, and where the statement finds or leaves it.
struct Bound {
    operand: Operand,
    registers: Registers,
    /// For one in memory. Its registers are virtual.
    address: Address,
    argument: Argument,
    /// For an output, what it holds afterwards.
    parts: Parts,
}

impl Bound {
    fn new(operand: Operand) -> Bound {
        Bound {
            operand,
            registers: Registers::new(),
            address: Address::ZERO,
            argument: Argument::Hidden,
            parts: Parts::new(),
        }
    }
}

impl Selector<'_> {
    pub(super) fn select_asm(&mut self, call: InstId, asm: &InlineAsm) -> Result<(), String> {
        let code = str::from_utf8(self.module.text(asm.code));
        let code = code.map_err(|_| "the assembly is not UTF-8")?;
        let constraints = String::from_utf8_lossy(self.module.text(asm.constraints));
        let constraints = Constraints::parse(&constraints)?;
        if asm.can_unwind {
            return Err("assembly that unwinds is not supported".into());
        }
        if constraints.operands.len() > MAX_OPERANDS {
            return Err(format!("assembly may have at most {MAX_OPERANDS} operands"));
        }
        let operands = self.place_operands(call, &constraints)?;
        let needs_no_register = |operand: &Operand| match operand.place {
            Place::Named(_) | Place::Stacked(_) | Place::Flags(_) => false,
            Place::Tied(output) => operands[output].place != Place::Memory,
            _ => true,
        };
        let is_transparent = code.trim().is_empty()
            && constraints.clobbers.is_empty()
            && operands.iter().all(needs_no_register);
        let mut bound: Vec<Bound> = operands.into_iter().map(Bound::new).collect();
        if is_transparent {
            self.pass_through(&mut bound);
        } else {
            self.run_statement(&mut bound, code, asm, &constraints)?;
        }
        self.deliver_outputs(call, bound);
        Ok(())
    }

    /// For an empty statement. Its inputs are computed, and each output is the input tied to it.
    fn pass_through(&mut self, bound: &mut [Bound]) {
        let barrier = |kind: Kind| Mnemonic::Barrier.sized(kind.bytes());
        self.push(barrier(Kind::General));
        for position in 0..bound.len() {
            let operand = bound[position].operand;
            match (operand.place, operand.class()) {
                (Place::Memory, _) if operand.is_output && operand.pointer.is_none() => {
                    bound[position].parts = self.parts(Value::poison(operand.ty));
                }
                (_, Some(_)) if operand.is_output => {}
                (Place::Registers(_) | Place::Memory, _) if let Some(value) = operand.value => {
                    for part in self.parts(value) {
                        self.push(barrier(self.function.kind(part)).first(part));
                    }
                }
                (Place::Tied(output), _) => {
                    let ty = bound[output].operand.ty;
                    let parts = self.input_parts(&operand);
                    for part in self.in_class(parts, self.shape(ty).kind().class()) {
                        let kind = self.shape(ty).kind();
                        let result = self.new_value(kind);
                        self.push(barrier(kind).to(result).first(part).with(Traits::TIED));
                        bound[output].parts.push(result);
                    }
                }
                _ => {}
            }
        }
        for output in bound {
            let operand = output.operand;
            if operand.is_output && operand.class().is_some() && output.parts.is_empty() {
                output.parts = self.parts(Value::poison(operand.ty));
            }
        }
    }

    fn run_statement(
        &mut self,
        bound: &mut [Bound],
        code: &str,
        asm: &InlineAsm,
        constraints: &Constraints,
    ) -> Result<(), String> {
        let inputs = self.bind_operands(bound, constraints.clobbers)?;
        let pushed = self.push_x87_inputs(bound)?;
        let dialect = if asm.intel_dialect {
            Dialect::Intel
        } else {
            Dialect::Att
        };
        let arguments: Vec<Argument> = bound.iter().map(|it| it.argument).collect();
        let expansion = template::expand(code, &arguments, dialect)?;
        let listing = assemble(self.module, &expansion.text, dialect, &expansion.anchors)?;
        let uses_stack =
            listing.uses_stack || asm.align_stack || constraints.clobbers.contains(RSP);
        let statement = Statement::of(self.module, listing)?;

        let mut inst = Mnemonic::Asm.sized(8);
        inst.immediate = self.selection.statements.len() as i32;
        self.selection.statements.push(statement);
        let reads_frame = expansion.anchors.iter().any(|it| it.is_on_stack());
        if uses_stack || reads_frame {
            inst = inst.first(RSP);
        }
        // What it pushes must not overwrite the frame, nor move what its operands are based on.
        self.selection.frame.has_calls |= uses_stack;
        self.selection.frame.needs_pointer |= uses_stack && reads_frame;

        let outputs = self.output_pins(bound);
        let clobbers = constraints.clobbers - RegSet::only(RSP);
        if clobbers.contains(RBP) || inputs.iter().chain(&outputs).any(|it| it.register == RBP) {
            self.selection.takes_frame_pointer = Some(self.source);
        }
        let inst = self.constrained(inst, &inputs, &outputs, clobbers);
        self.push(inst);
        self.read_outputs(bound);
        self.pop_x87_operands(bound, pushed, &constraints.stacked_clobbers)
    }

    /// Gives each operand its registers or its address. Gives the inputs that are in registers.
    fn bind_operands(&mut self, bound: &mut [Bound], clobbers: RegSet) -> Result<Pins, String> {
        let operands: Vec<Operand> = bound.iter().map(|it| it.operand).collect();
        let mut pool = RegisterPool::new(&operands, clobbers)?;
        self.choose_registers(bound, &mut pool)?;
        let mut inputs = Pins::new();
        for (position, operand) in operands.iter().enumerate() {
            let owner = match operand.place {
                Place::Tied(output) => output,
                _ => position,
            };
            bound[position].argument = match (operands[owner].place, operands[owner].class()) {
                (_, Some(class)) => {
                    let registers = bound[owner].registers.clone();
                    if !operand.is_output {
                        let parts = self.widened_input(operand);
                        let parts = self.in_class(parts, class).into_iter();
                        inputs.extend(parts.zip(&registers).map(|(part, &it)| pin(part, it)));
                    }
                    Argument::Register(self.part_for(operand.ty, registers[0], class))
                }
                (Place::Memory, _) if owner != position => {
                    let parts = self.input_parts(operand);
                    self.store_value(bound[owner].address, operand.ty, &parts);
                    bound[owner].argument
                }
                (Place::Memory | Place::Address, _) => {
                    let address = self.memory_of(operand);
                    bound[position].address = address;
                    Argument::Memory(pin_address(address, &mut pool, &mut inputs)?)
                }
                (Place::Stacked(Some(depth)), _) => Argument::Stacked(depth),
                (Place::Number(number), _) => Argument::Number(number),
                (Place::Symbol(id, offset), _) => Argument::Symbol(id, offset),
                _ => Argument::Hidden,
            };
        }
        Ok(inputs)
    }

    /// The operands that have the fewest to choose from come first.
    fn choose_registers(&self, bound: &mut [Bound], pool: &mut RegisterPool) -> Result<(), String> {
        let mut order: Vec<&mut Bound> = bound.iter_mut().collect();
        order.sort_by_key(|it| match it.operand.place {
            Place::Registers(allowed) => RegSet::len(allowed),
            _ => 0,
        });
        for Bound {
            operand, registers, ..
        } in order
        {
            match (operand.place, operand.class()) {
                (Place::Named(register), _) => registers.push(register),
                (Place::Registers(allowed), Some(class)) => {
                    for _ in 0..self.register_count(operand.ty, class).expect("it fits") {
                        registers.push(pool.for_operand(operand, allowed)?);
                    }
                    // Of rax and rdx, the first has the low half.
                    registers.sort_by_key(|register| register.number());
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// The part of a register that the text names for a value.
    fn part_for(&self, ty: Type, register: Reg, class: Class) -> RegisterPart {
        let bytes = self.module.store_size(ty).next_power_of_two();
        let size = match class {
            Class::General => bytes.min(8),
            Class::Vector => bytes.clamp(16, self.features.vector_bytes().into()),
        };
        RegisterPart::low(register, size as u8)
    }

    fn input_parts(&mut self, operand: &Operand) -> Parts {
        match operand.value {
            Some(value) => self.parts(value),
            None => {
                let address = self.memory_of(operand);
                self.load_value(address, operand.ty, Align::ONE)
            }
        }
    }

    /// Statements often name more of a register than their operand fills.
    fn widened_input(&mut self, operand: &Operand) -> Parts {
        match (operand.value, operand.ty.int_width()) {
            (Some(value), Some(..64)) => Parts::from_elem(self.extended(value, 8, false), 1),
            _ => self.input_parts(operand),
        }
    }

    /// Parts that are in another class have at most 8 bytes.
    fn in_class(&mut self, mut parts: Parts, class: Class) -> Parts {
        for part in &mut parts {
            *part = match (self.function.kind(*part).class(), class) {
                (Class::General, Class::Vector) => emit!(self, Movq, 16, *part),
                (Class::Vector, Class::General) => emit!(self, MovqOut, 8, *part),
                _ => *part,
            };
        }
        parts
    }

    /// An operand that has no address is copied to the stack.
    fn memory_of(&mut self, operand: &Operand) -> Address {
        let own = operand.value.filter(|_| operand.place == Place::Address);
        if let Some(pointer) = operand.pointer.or(own) {
            return self.access_address(pointer);
        }
        let size = self.module.alloc_size(operand.ty) as u32;
        let align = Align::from_log2(size.ilog2().min(4));
        let slot = Address::at(Anchor::Slot(self.function.add_slot(size, align)));
        if let Some(value) = operand.value {
            self.store_operand(slot, value);
        }
        slot
    }

    fn output_pins(&mut self, bound: &mut [Bound]) -> Pins {
        let mut pins = Pins::new();
        for output in bound.iter_mut().filter(|it| it.operand.is_output) {
            let own = self.shape(output.operand.ty).kind();
            let kind = match output.operand.class() {
                Some(Class::General) => Kind::General,
                Some(Class::Vector) if own == Kind::General => Kind::Float,
                _ => own,
            };
            for &register in &output.registers {
                let value = self.new_value(kind);
                output.parts.push(value);
                pins.push(pin(value, register));
            }
        }
        pins
    }

    /// The flags are read first, while they last.
    fn read_outputs(&mut self, bound: &mut [Bound]) {
        for output in &mut *bound {
            if let Place::Flags(condition) = output.operand.place {
                output.parts.push(self.boolean(condition));
            }
        }
        for output in bound.iter_mut().filter(|it| it.operand.is_output) {
            let Operand { ty, pointer, .. } = output.operand;
            output.parts = if output.operand.place == Place::Memory && pointer.is_none() {
                self.load_value(output.address, ty, Align::ONE)
            } else {
                let parts = std::mem::take(&mut output.parts);
                self.in_class(parts, self.shape(ty).kind().class())
            };
        }
    }

    /// Gives how many there are. Those that may be anywhere go below the others.
    fn push_x87_inputs(&mut self, bound: &mut [Bound]) -> Result<usize, String> {
        let mut inputs = stacked_operands(bound, false)?;
        for input in &mut *bound {
            if input.operand.place == Place::Stacked(None) {
                input.argument = Argument::Stacked(inputs.len() as u8);
                inputs.push(input.operand);
            }
        }
        if inputs.len() > X87_REGISTERS {
            return Err("the assembly needs more registers than there are".into());
        }
        for input in inputs.iter().rev() {
            let parts = self.input_parts(input);
            self.push_x87(self.shape(input.ty), &parts);
        }
        Ok(inputs.len())
    }

    /// The statement has popped the inputs that it clobbers or replaces, and has pushed its outputs
    /// onto the rest.
    fn pop_x87_operands(
        &mut self,
        bound: &mut [Bound],
        pushed: usize,
        clobbers: &[u8],
    ) -> Result<(), String> {
        let output_count = stacked_operands(bound, true)?.len();
        for depth in 0..output_count as u8 {
            let is_there = |it: &&mut Bound| it.operand.place == Place::Stacked(Some(depth));
            let output = bound.iter_mut().find(is_there).expect("an output");
            output.parts = self.pop_x87(self.shape(output.operand.ty));
        }
        let is_anywhere = |it: &&Bound| it.operand.place == Place::Stacked(None);
        let fixed = pushed - bound.iter().filter(is_anywhere).count();
        let is_popped = |&depth: &usize| depth < output_count || clobbers.contains(&(depth as u8));
        for _ in (0..fixed).filter(is_popped).count()..pushed {
            emit!(self, FstpTop, 0);
        }
        Ok(())
    }

    /// Stores the outputs whose addresses the call has, and makes the others its result.
    fn deliver_outputs(&mut self, call: InstId, bound: Vec<Bound>) {
        let mut results = Parts::new();
        for output in bound.into_iter().filter(|it| it.operand.is_output) {
            match output.operand.pointer {
                None => results.extend(output.parts),
                Some(_) if output.operand.place == Place::Memory => {}
                Some(pointer) => {
                    let address = self.access_address(pointer);
                    self.store_value(address, output.operand.ty, &output.parts);
                }
            }
        }
        self.define_parts(call, &results);
    }
}

/// The address with physical registers, which become inputs.
fn pin_address(
    mut address: Address,
    pool: &mut RegisterPool,
    inputs: &mut Pins,
) -> Result<Address, String> {
    for register in [&mut address.base, &mut address.index] {
        if !register.is_virtual() {
            continue;
        }
        let physical = pool.for_input(registers_of(Class::General))?;
        inputs.push(pin(*register, physical));
        *register = physical;
    }
    Ok(address)
}

/// The outputs or the inputs that have a position on the x87's stack, from the top down.
fn stacked_operands(bound: &[Bound], are_outputs: bool) -> Result<Vec<Operand>, String> {
    let mut stacked: Vec<(u8, Operand)> = Vec::new();
    for it in bound
        .iter()
        .filter(|it| it.operand.is_output == are_outputs)
    {
        if let Argument::Stacked(depth) = it.argument {
            stacked.push((depth, it.operand));
        }
    }
    stacked.sort_by_key(|&(depth, _)| depth);
    if !stacked
        .iter()
        .map(|&(depth, _)| depth)
        .eq((0..).take(stacked.len()))
    {
        return Err("the operands on the x87's stack must fill it from the top".into());
    }
    Ok(stacked.into_iter().map(|(_, operand)| operand).collect())
}
