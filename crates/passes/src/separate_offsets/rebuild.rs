//! Computes what is left of an index, from instructions that exist already where it can.

use planish_analysis::Facts;
use planish_ir::{Code, Editor, Flags, InstId, Op, Opcode, Type, Value};

use super::index::{Rest, Widening};
use crate::reuse::{equivalents, is_trusted, obtain};

/// A value that has not been widened yet.
type Part = (Value, Widening);

pub(super) struct Rebuilder<'a, 'm> {
    pub(super) f: &'a mut Editor<'m>,
    pub(super) facts: &'a Facts,
    pub(super) at: InstId,
    pub(super) rests: &'a [Rest],
    pub(super) width: u32,
}

impl Rebuilder<'_, '_> {
    pub(super) fn obtain(&mut self, op: Op, operands: &[Value]) -> Value {
        obtain(self.f, self.facts, op, operands, self.at)
    }

    pub(super) fn index(&mut self, rest: usize) -> Value {
        let part = self.part(rest);
        self.widened(part)
    }

    fn width_of(&self, value: Value) -> u32 {
        self.f.ty(value).int_width().expect("an integer")
    }

    pub(super) fn widened(&mut self, part: Option<Part>) -> Value {
        let Some((mut value, widening)) = part else {
            return self.f.module.zero(Type::int(self.width));
        };
        if self.width_of(value) < widening.signed_to {
            value = self.extended(value, Opcode::SExt, widening.signed_to);
        }
        match self.width_of(value).cmp(&self.width) {
            std::cmp::Ordering::Less => self.extended(value, Opcode::ZExt, self.width),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => {
                self.obtain(Op::new(Opcode::Trunc, Type::int(self.width)), &[value])
            }
        }
    }

    /// Both extensions of a value that is not negative are spelt `zext nneg`, so that they meet.
    fn extended(&mut self, value: Value, opcode: Opcode, width: u32) -> Value {
        let plain = Op::new(opcode, Type::int(width));
        let is_either = equivalents(self.f, plain, &[value], self.at)
            .next()
            .is_none()
            && self.facts.is_non_negative(self.f, value, self.at);
        let op = if is_either {
            Op::new(Opcode::ZExt, plain.ty).with_flags(Flags::NNEG)
        } else {
            plain
        };
        self.obtain(op, &[value])
    }

    /// `None` for zero.
    fn part(&mut self, rest: usize) -> Option<Part> {
        match self.rests[rest] {
            Rest::Zero => None,
            Rest::Whole(value, widening) => Some((value, widening)),
            Rest::Flipped(value, bits, widening) => {
                let operands = [value, self.f.module.int_value(bits)];
                Some((
                    self.obtain(Op::new(Opcode::Xor, self.f.ty(value)), &operands),
                    widening,
                ))
            }
            Rest::Binary {
                opcode,
                lhs,
                rhs,
                is_unsigned,
            } => match (self.part(lhs), self.part(rhs)) {
                (only, None) => only,
                (None, only) if opcode == Opcode::Add => only,
                (None, _) if opcode != Opcode::Sub => None,
                (Some(lhs), Some(rhs)) if let Some(narrow) = self.narrow(opcode, lhs, rhs) => {
                    Some((narrow, lhs.1))
                }
                (lhs, rhs) => {
                    let operands = [self.widened(lhs), self.widened(rhs)];
                    let op = Op::new(opcode, Type::int(self.width))
                        .with_flags(Flags::NUW.when(is_unsigned));
                    Some((self.obtain(op, &operands), Widening::signed(self.width)))
                }
            },
        }
    }

    /// The operation before the widening, if it is known not to wrap there.
    fn narrow(&mut self, opcode: Opcode, lhs: Part, rhs: Part) -> Option<Value> {
        let (ty, operands) = (self.f.ty(lhs.0), [lhs.0, rhs.0]);
        let own = self.width_of(lhs.0);
        (lhs.1 == rhs.1 && ty == self.f.ty(rhs.0) && own != self.width).then_some(())?;
        let op = Op::new(opcode, ty).with_flags(lhs.1.needs(own));
        unwrapped(self.f, self.facts, op, operands, self.at).or_else(|| {
            let is_exact = self
                .facts
                .no_wrap(self.f, opcode, lhs.0, rhs.0, self.at)
                .contains(op.flags);
            is_exact.then(|| self.obtain(op, &operands))
        })
    }
}

/// An instruction that has done `op` before `at`, and whose flags show that it did not wrap.
pub(super) fn unwrapped(
    f: &Editor,
    facts: &Facts,
    op: Op,
    operands: [Value; 2],
    at: InstId,
) -> Option<Value> {
    equivalents(f, op, &operands, at)
        .find(|&found| f.op(found).flags.contains(op.flags) && is_trusted(f, facts, found, at))
        .map(Value::from)
}
