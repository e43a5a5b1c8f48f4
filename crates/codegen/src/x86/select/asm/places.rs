//! Decides what kind of place each operand of an inline statement has, and which registers.

use planish_ir::{Attr, Code, GlobalId, InstId, Type, Value};
use smallvec::SmallVec;

use crate::machine::{Class, Reg, RegSet};
use crate::symbolic::{Symbolic, Target};
use crate::x86::abi::SYSTEM_V;
use crate::x86::asm::constraints::{Choice, Constraint, Constraints};
use crate::x86::registers::{Condition, VECTOR};
use crate::x86::select::Selector;
use crate::x86::shapes::Shape;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// As many of these as its type needs.
    Registers(RegSet),
    Named(Reg),
    /// So far below the top of the x87's stack, or anywhere on it.
    Stacked(Option<u8>),
    Memory,
    /// The value is the address of what the text names.
    Address,
    Number(i64),
    Symbol(GlobalId, i64),
    /// That of this output.
    Tied(usize),
    Flags(Condition),
}

#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub(super) is_output: bool,
    /// No input but one that is tied to it may share its registers.
    is_exclusive: bool,
    pub(super) ty: Type,
    /// For an input that the call has itself.
    pub(super) value: Option<Value>,
    /// For an operand whose address the call has.
    pub(super) pointer: Option<Value>,
    pub(super) place: Place,
}

impl Operand {
    pub(super) fn class(&self) -> Option<Class> {
        let registers = match self.place {
            Place::Registers(registers) => registers,
            Place::Named(register) => RegSet::only(register),
            _ => return None,
        };
        Some(class_of(registers))
    }
}

fn class_of(registers: RegSet) -> Class {
    if registers.meets(VECTOR) {
        Class::Vector
    } else {
        Class::General
    }
}

impl Selector<'_> {
    /// Takes the first alternative that suits all operands.
    pub(super) fn place_operands(
        &self,
        call: InstId,
        constraints: &Constraints,
    ) -> Result<Vec<Operand>, String> {
        let mut operands = self.unplaced_operands(call, constraints);
        let mut result = Ok(());
        for alternative in 0..constraints.alternative_count() {
            result = self.try_alternative(&mut operands, &constraints.operands, alternative);
            if result.is_ok() {
                break;
            }
        }
        result.map(|()| operands)
    }

    fn unplaced_operands(&self, call: InstId, constraints: &Constraints) -> Vec<Operand> {
        let f = self.f;
        let result = f.op(call).ty;
        let mut members = 0..;
        let mut args = f.args(call).iter().copied().enumerate();
        let operand_of = |constraint: &Constraint| {
            let mut operand = Operand {
                is_output: constraint.is_output,
                is_exclusive: false,
                ty: result,
                value: None,
                pointer: None,
                place: Place::Memory,
            };
            if constraint.is_output && !constraint.is_indirect {
                if result.is_struct() {
                    let member = members
                        .next()
                        .and_then(|it| self.module.member_type(result, it));
                    operand.ty = member.expect("a member for each output");
                }
                return operand;
            }
            let (index, arg) = args.next().expect("an argument for each constraint");
            let mut sets = f.arg_attrs(call, index).into_iter();
            let pointee = sets.find_map(|attrs| attrs.type_value(Attr::ElementType));
            operand.ty = pointee.unwrap_or(f.ty(arg));
            match pointee {
                Some(_) => operand.pointer = Some(arg),
                None => operand.value = Some(arg),
            }
            operand
        };
        constraints.operands.iter().map(operand_of).collect()
    }

    fn try_alternative(
        &self,
        operands: &mut [Operand],
        constraints: &[Constraint],
        alternative: usize,
    ) -> Result<(), String> {
        for (position, constraint) in constraints.iter().enumerate() {
            let is_tied_to =
                |other: &Constraint| other.choices(alternative).contains(&Choice::Tied(position));
            let has_tied_input = constraints.iter().any(is_tied_to);
            let operand = operands[position];
            let places = constraint.choices(alternative).iter();
            let places =
                places.filter_map(|it| self.place_for(&operand, it, &operands[..position]));
            let best = places.min_by_key(|&place| self.cost(&operand, place, has_tied_input));
            operands[position].is_exclusive = constraint.is_early || has_tied_input;
            operands[position].place = best.ok_or_else(|| {
                format!("operand {position} of the assembly does not fit its constraint")
            })?;
        }
        Ok(())
    }

    /// `None` if the choice does not suit the operand.
    fn place_for(&self, operand: &Operand, choice: &Choice, earlier: &[Operand]) -> Option<Place> {
        let ty = operand.ty;
        let is_for_x87 = matches!(self.shape(ty), Shape::X87 | Shape::Float(4 | 8));
        match *choice {
            Choice::AnyOf(registers) => {
                self.register_count(ty, class_of(registers))?;
                Some(Place::Registers(registers))
            }
            Choice::Named(part) => {
                let count = self.register_count(ty, class_of(RegSet::only(part.register)));
                (count == Some(1)).then_some(Place::Named(part.register))
            }
            Choice::Stacked(None) if operand.is_output => None,
            Choice::Stacked(position) => is_for_x87.then_some(Place::Stacked(position)),
            Choice::Memory => {
                let can_be_copied = || self.register_count(ty, self.shape(ty).kind().class());
                (operand.pointer.is_some() || can_be_copied().is_some()).then_some(Place::Memory)
            }
            Choice::Address => {
                (operand.value.is_some() && ty.is_pointer()).then_some(Place::Address)
            }
            Choice::Number(ref range) => {
                let [signed, unsigned] = self.readings_of_number(operand.value?)?;
                let number = if *range.start() < 0 { signed } else { unsigned };
                range.contains(&number).then_some(Place::Number(number))
            }
            Choice::Symbol => {
                let constant = operand.value.filter(|it| it.is_constant())?;
                match Symbolic::of(self.module, constant)? {
                    Symbolic {
                        plus: Some(Target::Global(id)),
                        minus: None,
                        offset,
                    } => Some(Place::Symbol(id, offset)),
                    _ => None,
                }
            }
            Choice::Tied(position) => {
                let output = earlier.get(position).filter(|it| it.is_output)?;
                let is_taken = earlier.iter().any(|it| it.place == Place::Tied(position));
                let fits = match (output.place, output.class()) {
                    (_, Some(class)) => {
                        self.register_count(ty, class) == self.register_count(output.ty, class)
                    }
                    (Place::Stacked(_), _) => is_for_x87,
                    (place, _) => place == Place::Memory && ty == output.ty,
                };
                (fits && !is_taken && !operand.is_output).then_some(Place::Tied(position))
            }
            Choice::Flags(condition) => {
                let is_integer = matches!(self.shape(ty), Shape::Int(_));
                (operand.is_output && is_integer).then_some(Place::Flags(condition))
            }
        }
    }

    /// A constant integer as a signed and as an unsigned number. `true` is 1 in both.
    fn readings_of_number(&self, value: Value) -> Option<[i64; 2]> {
        let ty = self.f.ty(value);
        let Shape::Int(bits) = self.shape(ty) else {
            return None;
        };
        let symbolic = Symbolic::of(self.module, Some(value).filter(|it| it.is_constant())?)?;
        let signed = symbolic.offset;
        let unsigned = signed & (u64::MAX >> (64 - bits)) as i64;
        let is_number = symbolic.plus.is_none() && symbolic.minus.is_none();
        is_number.then_some([if bits == 1 { unsigned } else { signed }, unsigned])
    }

    /// How many registers of a class hold a value. `None` if they cannot.
    pub(super) fn register_count(&self, ty: Type, class: Class) -> Option<usize> {
        let shape = self.shape(ty);
        match shape {
            Shape::Members | Shape::Nothing => None,
            Shape::Vector(vector) if !vector.is_plain() => None,
            _ if shape.kind().class() == class => Some(shape.part_count()),
            _ => (self.module.store_size(ty) <= 8).then_some(1),
        }
    }

    /// The place with the lowest is taken.
    fn cost(&self, operand: &Operand, place: Place, has_tied_input: bool) -> u8 {
        match place {
            // Few instructions take more than 32 bits, or the address of a symbol.
            Place::Number(number) if i32::try_from(number).is_ok() => 0,
            Place::Number(_) | Place::Symbol(..) => 3,
            Place::Memory if operand.pointer.is_some() && !has_tied_input => 0,
            Place::Memory => 4,
            Place::Registers(set) if class_of(set) != self.shape(operand.ty).kind().class() => 2,
            _ => 1,
        }
    }
}

pub(super) type Registers = SmallVec<[Reg; 2]>;

/// Hands out the registers of a statement. Inputs and outputs share one only if they must.
pub(super) struct RegisterPool {
    clobbers: RegSet,
    of_inputs: RegSet,
    of_outputs: RegSet,
}

impl RegisterPool {
    pub(super) fn new(operands: &[Operand], clobbers: RegSet) -> Result<RegisterPool, String> {
        let mut pool = RegisterPool {
            clobbers,
            of_inputs: RegSet::EMPTY,
            of_outputs: RegSet::EMPTY,
        };
        for operand in operands {
            let register = match operand.place {
                Place::Named(register) => register,
                Place::Tied(output) if let Place::Named(register) = operands[output].place => {
                    register
                }
                _ => continue,
            };
            let taken = if operand.is_output {
                &mut pool.of_outputs
            } else {
                &mut pool.of_inputs
            };
            if taken.contains(register) {
                return Err("two operands of the assembly need the same register".into());
            }
            taken.insert(register);
        }
        for operand in operands.iter().filter(|it| it.is_exclusive) {
            if let Place::Named(register) = operand.place {
                pool.of_inputs.insert(register);
            }
        }
        Ok(pool)
    }

    pub(super) fn for_input(&mut self, allowed: RegSet) -> Result<Reg, String> {
        let register = self.choose(allowed - self.of_inputs)?;
        self.of_inputs.insert(register);
        Ok(register)
    }

    pub(super) fn for_operand(
        &mut self,
        operand: &Operand,
        allowed: RegSet,
    ) -> Result<Reg, String> {
        let register = match operand.is_output {
            false => return self.for_input(allowed),
            true if operand.is_exclusive => self.for_input(allowed - self.of_outputs)?,
            true => self.choose(allowed - self.of_outputs)?,
        };
        self.of_outputs.insert(register);
        Ok(register)
    }

    fn choose(&self, allowed: RegSet) -> Result<Reg, String> {
        let unused = !(self.of_inputs | self.of_outputs);
        let best = (allowed - self.clobbers)
            .preferring(unused)
            .preferring(!SYSTEM_V.preserved);
        RegSet::first(best).ok_or_else(|| "the assembly needs more registers than there are".into())
    }
}
