//! Computes the address that a plan describes, from instructions that exist already where it can.

use std::cmp::Ordering;

use planish_analysis::{Facts, Widening};
use planish_ir::{Code, Editor, Flags, GepStep, InstId, Op, Opcode, Type, Value};
use planish_transform::{equivalents, is_known_not_poison, obtain, obtain_multiple};

use super::Form;
use super::index::{Remainder, RemainderId, Remainders};
use super::plan::Plan;

/// A part of an index that has not been brought to the index width yet.
#[derive(Clone, Copy)]
struct Part {
    value: Value,
    widening: Widening,
}

/// Builds right before one GEP.
pub(super) struct Rebuilder<'a, 'm> {
    f: &'a mut Editor<'m>,
    facts: &'a Facts,
    gep: InstId,
    remainders: &'a Remainders,
    /// The index width.
    width: u32,
}

impl<'a, 'm> Rebuilder<'a, 'm> {
    pub(super) fn new(
        f: &'a mut Editor<'m>,
        facts: &'a Facts,
        gep: InstId,
        remainders: &'a Remainders,
    ) -> Self {
        let width = f.module.index_width(f.op(gep).ty);
        Rebuilder {
            f,
            facts,
            gep,
            remainders,
            width,
        }
    }

    fn obtain(&mut self, op: Op, operands: &[Value]) -> Value {
        obtain(self.f, self.facts, op, operands, self.gep)
    }

    /// The address without its constant offset.
    pub(super) fn variable_part(&mut self, plan: &Plan, form: Form) -> Value {
        let module = self.f.module;
        let op = self.f.op(self.gep).with_flags(plan.flags);
        let mut operands = self.f.copy_operands(self.gep);
        operands[0] = plan.base;
        for (operand, variable) in operands[1..].iter_mut().zip(&plan.indices) {
            if let Some(variable) = variable {
                let part = self.part(variable.remainder);
                *operand = self.widen_or_zero(part);
            }
        }
        let indices = &operands[1..];
        if form == Form::Typed {
            let moves = indices.iter().any(|&index| !module.is_zero(index));
            return if moves {
                self.obtain(op, &operands)
            } else {
                plan.base
            };
        }

        let mut address = plan.base;
        for (&index, variable) in indices.iter().zip(&plan.indices) {
            if let Some(variable) = variable
                && !module.is_zero(index)
            {
                let bytes = obtain_multiple(self.f, self.facts, index, variable.stride, self.gep);
                address = self.obtain(op.with_source_type(Type::I8), &[address, bytes]);
            }
        }
        address
    }

    pub(super) fn add_offset(&mut self, base: Value, plan: &Plan) -> Value {
        if plan.offset.is_zero() {
            return base;
        }
        let op = Op::gep(Type::I8, self.f.ty(base), plan.flags);
        self.obtain(op, &[base, self.f.module.int_value(plan.offset)])
    }

    /// Spells out the extension that the GEP applies to each index, so that others can share it.
    ///
    /// ```text
    /// getelementptr float, ptr %p, i32 %i     getelementptr float, ptr %p, i64 (sext i32 %i)
    /// ```
    pub(super) fn widen_indices(&mut self) {
        let module = self.f.module;
        let operands = self.f.copy_operands(self.gep);
        let steps = module.gep_steps(self.f.op(self.gep).source_type(), &operands[1..]);
        for (position, (index, step)) in (1..).zip(steps) {
            if matches!(step, GepStep::Stride(_)) && self.width_of(index) != self.width {
                let wide = self.widen(Part {
                    value: index,
                    widening: Widening::signed(self.width),
                });
                self.f.replace_operand(self.gep, position, wide);
            }
        }
    }

    /// Computes a remainder, and leaves the last widening open. `None` stands for zero.
    fn part(&mut self, remainder: RemainderId) -> Option<Part> {
        match self.remainders[remainder] {
            Remainder::Zero => None,
            Remainder::Whole(value, widening) => Some(Part { value, widening }),
            Remainder::Flipped(value, bits, widening) => {
                let operands = [value, self.f.module.int_value(bits)];
                let value = self.obtain(Op::new(Opcode::Xor, self.f.ty(value)), &operands);
                Some(Part { value, widening })
            }
            Remainder::Binary {
                opcode,
                lhs,
                rhs,
                is_unsigned,
            } => {
                let lhs = self.part(lhs);
                let rhs = self.part(rhs);
                self.combine(opcode, Flags::NUW.when(is_unsigned), lhs, rhs)
            }
        }
    }

    fn combine(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        lhs: Option<Part>,
        rhs: Option<Part>,
    ) -> Option<Part> {
        match (opcode, lhs, rhs) {
            // Only a sum or a difference can have zero on its right.
            (_, _, None) => return lhs,
            (Opcode::Add, None, _) => return rhs,
            (Opcode::Mul | Opcode::Shl, None, _) => return None,
            _ => {}
        }
        if let (Some(lhs), Some(rhs)) = (lhs, rhs)
            && let Some(value) = self.combine_before_widening(opcode, lhs, rhs)
        {
            return Some(Part { value, ..lhs });
        }
        let operands = [self.widen_or_zero(lhs), self.widen_or_zero(rhs)];
        let op = Op::new(opcode, Type::int(self.width)).with_flags(flags);
        Some(Part {
            value: self.obtain(op, &operands),
            widening: Widening::signed(self.width),
        })
    }

    /// The operation at the operands' own width, if it is known not to wrap there. That saves a
    /// cast.
    fn combine_before_widening(&mut self, opcode: Opcode, lhs: Part, rhs: Part) -> Option<Value> {
        let own_width = self.width_of(lhs.value);
        let are_alike = lhs.widening == rhs.widening && own_width == self.width_of(rhs.value);
        if !are_alike || own_width == self.width {
            return None;
        }
        let op = Op::new(opcode, Type::int(own_width)).with_flags(lhs.widening.needs(own_width));
        let operands = [lhs.value, rhs.value];
        if let Some(existing) = find_exact(self.f, self.facts, op, operands, self.gep) {
            return Some(existing);
        }
        let no_wrap = self
            .facts
            .no_wrap(self.f, opcode, lhs.value, rhs.value, self.gep);
        no_wrap
            .contains(op.flags)
            .then(|| self.obtain(op, &operands))
    }

    fn width_of(&self, value: Value) -> u32 {
        self.f.ty(value).int_width().expect("an integer")
    }

    fn widen_or_zero(&mut self, part: Option<Part>) -> Value {
        match part {
            Some(part) => self.widen(part),
            None => self.f.module.zero(Type::int(self.width)),
        }
    }

    fn widen(
        &mut self,
        Part {
            mut value,
            widening,
        }: Part,
    ) -> Value {
        if self.width_of(value) < widening.signed_to {
            value = self.extend(value, Opcode::SExt, widening.signed_to);
        }
        match self.width_of(value).cmp(&self.width) {
            Ordering::Less => self.extend(value, Opcode::ZExt, self.width),
            Ordering::Equal => value,
            Ordering::Greater => {
                self.obtain(Op::new(Opcode::Trunc, Type::int(self.width)), &[value])
            }
        }
    }

    /// A new extension of a value that is not negative is always a `zext nneg`, so that signed and
    /// unsigned indices can share it.
    fn extend(&mut self, value: Value, opcode: Opcode, width: u32) -> Value {
        let mut op = Op::new(opcode, Type::int(width));
        let exists = equivalents(self.f, op, &[value], self.gep).next().is_some();
        if !exists && self.facts.is_non_negative(self.f, value, self.gep) {
            op = Op::new(Opcode::ZExt, op.ty).with_flags(Flags::NNEG);
        }
        self.obtain(op, &[value])
    }
}

/// An instruction that has done `op` before `at`, and whose flags show that it did not wrap.
pub(super) fn find_exact(
    f: &Editor,
    facts: &Facts,
    op: Op,
    operands: [Value; 2],
    at: InstId,
) -> Option<Value> {
    let is_exact = |&found: &InstId| {
        f.op(found).flags.contains(op.flags) && is_known_not_poison(f, facts, found, at)
    };
    equivalents(f, op, &operands, at)
        .find(is_exact)
        .map(Value::from)
}
