//! The ways in which an instruction is a linear function of a constant. It only reads.

use planish_ir::{Code, Editor, Flags, InstId, Int, Op, Opcode, Type, Value, View};
use smallvec::SmallVec;

use crate::reuse::indexed_type;

/// The most operands of a GEP that is looked at.
const OPERANDS: usize = 4;

/// All of a candidate but its constant. Two of one family differ by a multiple of the stride.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Family {
    op: Op,
    /// The operands that are not part of the product.
    fixed: [Option<Value>; OPERANDS],
    pub(super) stride: Value,
}

/// `base + count * stride`, `(base + count) * stride`, or a GEP with the index `count * stride`.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub(super) inst: InstId,
    pub(super) family: Family,
    /// For a GEP, at the width of its offsets.
    pub(super) count: Int,
    /// The instruction that has the constant, unless that is implied.
    pub(super) inner: Option<InstId>,
    /// For a GEP, the type that the index counts in.
    pub(super) element: Option<Type>,
}

/// A value as `count * stride`, by an instruction with these flags.
fn product(f: &Editor, value: Value, flags: Flags) -> Option<(Value, Int, Option<InstId>)> {
    let inst = value
        .as_local()
        .filter(|&inst| f.op(inst).flags.contains(flags))?;
    let View::Binary { opcode, lhs, rhs } = f.view(inst) else {
        return None;
    };
    let by = f.module.as_int(rhs)?;
    let count = match opcode {
        Opcode::Mul => by,
        Opcode::Shl => {
            Some(by.with(1).shift_left(by.shift_amount()?)).filter(|count| !count.is_negative())?
        }
        _ => return None,
    };
    Some((lhs, count, Some(inst)))
}

/// A value as `base + count`.
fn sum(f: &Editor, value: Value) -> Option<(Value, Int, Option<InstId>)> {
    let View::Binary { opcode, lhs, rhs } = f.def(value) else {
        return None;
    };
    let (inst, by) = (value.as_local()?, f.module.as_int(rhs)?);
    match opcode {
        Opcode::Add => Some((lhs, by, Some(inst))),
        Opcode::Or if f.op(inst).flags.contains(Flags::DISJOINT) => Some((lhs, by, Some(inst))),
        Opcode::Sub => Some((lhs, -by, Some(inst))),
        _ => None,
    }
}

pub(super) fn candidates(f: &Editor, inst: InstId) -> SmallVec<[Candidate; 2]> {
    let op = f.op(inst).with_flags(Flags::NONE);
    let mut found: SmallVec<[Candidate; 2]> = match (f.view(inst), op.ty.int_width()) {
        (View::Binary { lhs, rhs, .. }, Some(width @ 2..=Int::MAX_WIDTH)) => {
            let candidate =
                |(other, varying): (Value, Value)| {
                    let (base, stride, count, inner) =
                        if op.opcode == Opcode::Add {
                            let (stride, count, inner) = product(f, varying, Flags::NONE)
                                .unwrap_or((varying, Int::one(width), None));
                            (other, stride, count, inner)
                        } else {
                            let (base, count, inner) =
                                sum(f, varying).unwrap_or((varying, Int::zero(width), None));
                            (base, other, count, inner)
                        };
                    let family = Family {
                        op,
                        fixed: [Some(base), None, None, None],
                        stride,
                    };
                    Candidate {
                        inst,
                        family,
                        count,
                        inner,
                        element: None,
                    }
                };
            [(lhs, rhs), (rhs, lhs)].map(candidate).into()
        }
        (View::Gep { indices, .. }, _) if op.ty.is_pointer() && indices.len() < OPERANDS => (1
            ..=indices.len())
            .filter_map(|position| indexed(f, inst, position))
            .collect(),
        _ => SmallVec::new(),
    };
    found.retain(|candidate| !candidate.family.stride.is_constant());
    found
}

fn indexed(f: &Editor, gep: InstId, position: usize) -> Option<Candidate> {
    let (op, index) = (f.op(gep).with_flags(Flags::NONE), f.operand(gep, position));
    let width = Some(f.module.index_width(op.ty)).filter(|&width| width <= 64)?;
    let index = f
        .defined_by(index, Opcode::SExt)
        .map_or(index, |extension| f.operand(extension, 0));
    let own = f
        .ty(index)
        .int_width()
        .filter(|own| (2..=width).contains(own))?;
    let (stride, count, inner) =
        product(f, index, Flags::NSW.when(own < width)).unwrap_or((index, Int::one(own), None));
    let fixed = std::array::from_fn(|operand| {
        f.operands(gep)
            .get(operand)
            .copied()
            .filter(|_| operand != position)
    });
    let family = Family { op, fixed, stride };
    Some(Candidate {
        inst: gep,
        family,
        count: count.sext(width),
        inner,
        element: Some(indexed_type(f, gep, position)?),
    })
}
