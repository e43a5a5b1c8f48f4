//! The ways in which an instruction is a linear function of a constant. Only reads.
//!
//! | Instruction | Form |
//! |---|---|
//! | `add` | `base + count * stride` |
//! | `mul` | `(base + count) * stride` |
//! | `getelementptr` | One index is `count * stride`, perhaps sign-extended |

use planish_analysis::{LinearStep, indexed_type};
use planish_ir::{Code, Editor, Flags, InstId, Int, Op, Opcode, Type, Value, View};
use smallvec::SmallVec;

/// A GEP with more operands than this is not looked at.
const MAX_OPERANDS: usize = 4;
/// Nor is one with wider offsets than this.
const MAX_INDEX_WIDTH: u32 = 64;

/// All of a candidate but its count. Two of one family differ by a multiple of the stride.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Family {
    /// Without flags.
    op: Op,
    /// The base, or all operands of a GEP but the one index.
    fixed: [Option<Value>; MAX_OPERANDS],
    pub(super) stride: Value,
}

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub(super) inst: InstId,
    pub(super) family: Family,
    /// For a GEP, it has the index width of the pointer's address space.
    pub(super) count: Int,
    /// The instruction that has the count as its operand, unless the count is implied.
    pub(super) inner: Option<InstId>,
    /// For a GEP, the type that the index counts in.
    pub(super) element: Option<Type>,
}

impl Candidate {
    /// Whether the product is sign-extended, and so must not wrap at its own width.
    pub(super) fn is_extended(&self, f: &Editor) -> bool {
        f.ty(self.family.stride).int_width() != Some(self.count.width())
    }
}

/// A value as a variable combined with a constant.
struct Decomposed {
    variable: Value,
    count: Int,
    inner: Option<InstId>,
}

impl Decomposed {
    /// `value` as `variable * count`. An instruction is taken apart only if it has these flags.
    fn product(f: &Editor, value: Value, width: u32, flags: Flags) -> Decomposed {
        let inner = value.as_local();
        let one = Int::one(width);
        match inner.and_then(|inst| LinearStep::of(f, inst)) {
            Some((LinearStep::Product(variable, count), own)) if own.contains(flags) => {
                Decomposed {
                    variable,
                    count,
                    inner,
                }
            }
            // A shift into the sign bit would give a negative count.
            Some((LinearStep::Shifted(variable, amount), own))
                if own.contains(flags) && amount + 1 < width =>
            {
                Decomposed {
                    variable,
                    count: one.shift_left(amount),
                    inner,
                }
            }
            _ => Decomposed {
                variable: value,
                count: one,
                inner: None,
            },
        }
    }

    /// `value` as `variable + count`.
    fn sum(f: &Editor, value: Value, width: u32) -> Decomposed {
        let inner = value.as_local();
        match inner.and_then(|inst| LinearStep::of(f, inst)) {
            Some((LinearStep::Sum(variable, rhs), _)) if let Some(count) = f.module.as_int(rhs) => {
                Decomposed {
                    variable,
                    count,
                    inner,
                }
            }
            Some((LinearStep::Difference(variable, rhs), _))
                if let Some(count) = f.module.as_int(rhs) =>
            {
                Decomposed {
                    variable,
                    count: -count,
                    inner,
                }
            }
            _ => Decomposed {
                variable: value,
                count: Int::zero(width),
                inner: None,
            },
        }
    }
}

/// The candidates of an `add`, a `mul` or a GEP.
pub(super) fn candidates(f: &Editor, inst: InstId) -> SmallVec<[Candidate; 2]> {
    let ty = f.op(inst).ty;
    let mut found = SmallVec::new();
    match f.view(inst) {
        View::Binary { lhs, rhs, .. } if let Some(width @ 2..=Int::MAX_WIDTH) = ty.int_width() => {
            found.push(of_arithmetic(f, inst, width, lhs, rhs));
            found.push(of_arithmetic(f, inst, width, rhs, lhs));
        }
        View::Gep { indices, .. } if ty.is_pointer() && indices.len() < MAX_OPERANDS => {
            found.extend((1..=indices.len()).filter_map(|position| of_index(f, inst, position)));
        }
        _ => {}
    }
    found.retain(|candidate: &mut Candidate| !candidate.family.stride.is_constant());
    found
}

/// The candidate of an `add` or a `mul` whose count is in the operand `varying`.
fn of_arithmetic(f: &Editor, inst: InstId, width: u32, other: Value, varying: Value) -> Candidate {
    let op = f.op(inst).with_flags(Flags::NONE);
    let (base, stride, parts) = if op.opcode == Opcode::Add {
        let product = Decomposed::product(f, varying, width, Flags::NONE);
        (other, product.variable, product)
    } else {
        let sum = Decomposed::sum(f, varying, width);
        (sum.variable, other, sum)
    };
    let fixed = [Some(base), None, None, None];
    Candidate {
        inst,
        family: Family { op, fixed, stride },
        count: parts.count,
        inner: parts.inner,
        element: None,
    }
}

/// The candidate of a GEP whose count is in the operand at `position`.
fn of_index(f: &Editor, gep: InstId, position: usize) -> Option<Candidate> {
    let op = f.op(gep).with_flags(Flags::NONE);
    let mut index = f.operand(gep, position);
    if let Some(extension) = f.defined_by(index, Opcode::SExt) {
        index = f.operand(extension, 0);
    }
    let width = f.module.index_width(op.ty);
    let own_width = f.ty(index).int_width()?;
    if width > MAX_INDEX_WIDTH || !(2..=width).contains(&own_width) {
        return None;
    }
    let product = Decomposed::product(f, index, own_width, Flags::NSW.when(own_width < width));
    let mut fixed = std::array::from_fn(|operand| f.operands(gep).get(operand).copied());
    fixed[position] = None;
    Some(Candidate {
        inst: gep,
        family: Family {
            op,
            fixed,
            stride: product.variable,
        },
        count: product.count.sext(width),
        inner: product.inner,
        element: Some(indexed_type(f, gep, position)?),
    })
}
