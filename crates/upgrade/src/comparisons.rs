//! Spells a constant `icmp` with the expressions that LLVM still has, for places that hold no
//! instruction.
//!
//! `a < b` is the borrow of `a - b` at twice the width. Vectors of bits stand in for the extension
//! and the shift that are gone.

use planish_ir::{Int, IntPredicate, Module, Op, Opcode, Type, Value};

struct Speller<'m> {
    module: &'m Module,
    width: u32,
}

impl Speller<'_> {
    fn make(&self, opcode: Opcode, ty: Type, operands: &[Value]) -> Value {
        planish_fold::written_expression(self.module, Op::new(opcode, ty), operands)
    }

    /// The index of the lane that holds these bits, counted from the lowest, among `count` lanes.
    fn lane(&self, from_lowest: u32, count: u32) -> Value {
        let index = if self.module.layout().big_endian {
            count - 1 - from_lowest
        } else {
            from_lowest
        };
        self.module.int(Type::I32, index.into())
    }

    fn is_below(&self, lhs: Value, rhs: Value) -> Value {
        let (module, wide) = (self.module, Type::int(2 * self.width));
        let pair = module.vector_type(Type::int(self.width), 2);
        let [lhs, rhs] = [lhs, rhs].map(|value| {
            let halves = self.make(
                Opcode::InsertElement,
                pair,
                &[module.zero(pair), value, self.lane(0, 2)],
            );
            self.make(Opcode::Bitcast, wide, &[halves])
        });
        let difference = self.make(Opcode::Sub, wide, &[lhs, rhs]);
        let bits = self.make(
            Opcode::Bitcast,
            module.vector_type(Type::I1, 2 * self.width),
            &[difference],
        );
        self.make(
            Opcode::ExtractElement,
            Type::I1,
            &[bits, self.lane(self.width, 2 * self.width)],
        )
    }
}

/// `None` for operands wider than a machine word, and for vectors whose lanes are not written out.
pub(crate) fn spell(module: &Module, op: Op, lhs: Value, rhs: Value) -> Option<Value> {
    use IntPredicate::*;
    if op.ty.is_vector() {
        let lane = |(lhs, rhs)| {
            let op = op.with_type(Type::I1);
            planish_fold::fold(module, op, &[lhs, rhs])
                .filter(|&folded| module.is_number(folded))
                .or_else(|| spell(module, op, lhs, rhs))
        };
        let lanes: Vec<_> = module
            .members(lhs)?
            .into_iter()
            .zip(module.members(rhs)?)
            .map(lane)
            .collect::<Option<_>>()?;
        return Some(module.aggregate(op.ty, &lanes));
    }
    let (operand, predicate) = (module.constant_type(lhs), op.int_predicate());
    let width = Some(module.bit_size(operand))
        .filter(|&width| width <= 64 && module.is_just_address(operand))? as u32;
    let (speller, ty) = (Speller { module, width }, Type::int(width));
    let [lhs, rhs] = [lhs, rhs].map(|value| {
        let number = if operand.is_pointer() {
            speller.make(Opcode::PtrToInt, ty, &[value])
        } else {
            value
        };
        // With the sign bit flipped, signed numbers are ordered like unsigned ones.
        let sign = module.int_value(Int::new(width, 1 << (width - 1)));
        if predicate.is_signed() {
            speller.make(Opcode::Xor, ty, &[number, sign])
        } else {
            number
        }
    });
    let strict = match predicate.with_sign(false) {
        Eq | Ne => speller.is_below(module.zero(ty), speller.make(Opcode::Xor, ty, &[lhs, rhs])),
        Ult | Uge => speller.is_below(lhs, rhs),
        _ => speller.is_below(rhs, lhs),
    };
    let is_inverse = predicate.accepts(std::cmp::Ordering::Equal);
    Some(if is_inverse {
        speller.make(Opcode::Xor, Type::I1, &[strict, Value::TRUE])
    } else {
        strict
    })
}
