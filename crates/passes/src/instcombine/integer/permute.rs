//! Recognises shifts and masks that add up to a byte swap or a bit reversal.
//!
//! Each bit of a value is traced back to a bit of one source, or to a constant zero.

use planish_ir::{Code, InstId, Int, Intrinsic, Opcode, Type, Value, View};

use crate::instcombine::{Combiner, Rewrite};

/// The most instructions that are traced for one root.
const NODES: usize = 160;

const ZERO: u8 = u8::MAX;

/// For each bit, which bit of the source it is.
type Bits = [u8; 64];

#[derive(Default)]
struct Trace {
    source: Option<Value>,
    seen: Vec<(Value, Bits)>,
    steps: usize,
}

impl Combiner<'_, '_> {
    fn trace(&self, trace: &mut Trace, value: Value) -> Option<Bits> {
        if let Some(known) = trace.seen.iter().find(|entry| entry.0 == value) {
            return Some(known.1);
        }
        trace.steps += 1;
        let width = Some(self.width(value) as usize)
            .filter(|&width| width <= 64 && trace.steps <= NODES)?;
        let pick = |bit: &dyn Fn(usize) -> u8| {
            std::array::from_fn(|index| if index < width { bit(index) } else { ZERO })
        };
        let amount = |amount: Value| {
            self.int(amount)
                .and_then(Int::shift_amount)
                .map(|amount| amount as usize)
        };
        let bits = match (self.f.def(value), self.f.as_intrinsic(value)) {
            (
                View::Binary {
                    opcode: Opcode::Or,
                    lhs,
                    rhs,
                },
                _,
            ) => {
                let (left, right) = (self.trace(trace, lhs)?, self.trace(trace, rhs)?);
                let agree = left
                    .iter()
                    .zip(right)
                    .all(|(&left, right)| left == right || left.max(right) == ZERO);
                agree.then(|| pick(&|index| left[index].min(right[index])))?
            }
            (
                View::Binary {
                    opcode: Opcode::And,
                    lhs,
                    rhs,
                },
                _,
            ) if let Some(mask) = self.int(rhs) => {
                let source = self.trace(trace, lhs)?;
                pick(&|index| {
                    if mask.unsigned() >> index & 1 == 0 {
                        ZERO
                    } else {
                        source[index]
                    }
                })
            }
            (
                View::Binary {
                    opcode: opcode @ (Opcode::Shl | Opcode::LShr),
                    lhs,
                    rhs,
                },
                _,
            ) if let Some(amount) = amount(rhs) => {
                let source = self.trace(trace, lhs)?;
                let from = |index: usize| {
                    if opcode == Opcode::Shl {
                        index.wrapping_sub(amount)
                    } else {
                        index + amount
                    }
                };
                pick(&|index| source.get(from(index)).copied().unwrap_or(ZERO))
            }
            (
                View::Cast {
                    opcode: Opcode::ZExt | Opcode::Trunc,
                    value: source,
                },
                _,
            ) if self.width(source) <= 64 => {
                let source = self.trace(trace, source)?;
                pick(&|index| source[index])
            }
            (_, Some((intrinsic @ (Intrinsic::BSwap | Intrinsic::BitReverse), &[source]))) => {
                let source = self.trace(trace, source)?;
                pick(&|index| source[mirrored(intrinsic, index, width)])
            }
            (_, Some((Intrinsic::FShl, &[high, low, by]))) if let Some(amount) = amount(by) => {
                let (high, low) = (self.trace(trace, high)?, self.trace(trace, low)?);
                pick(&|index| {
                    if index < amount {
                        low[width - amount + index]
                    } else {
                        high[index - amount]
                    }
                })
            }
            _ => {
                (*trace.source.get_or_insert(value) == value).then(|| pick(&|index| index as u8))?
            }
        };
        trace.seen.push((value, bits));
        Some(bits)
    }

    pub(in crate::instcombine) fn permutation(&mut self, root: InstId) -> Rewrite {
        // Part of a longer chain is left for the end of the chain, which also keeps the work
        // linear.
        let is_inner = self
            .f
            .only_user(root)
            .is_some_and(|user| self.f.opcode(user) == Opcode::Or);
        if is_inner
            || !self.f.operands(root)[..]
                .iter()
                .any(|&operand| self.f.has_one_use(operand))
            || self.f.operand(root, 1).is_constant()
        {
            return None;
        }
        let mut trace = Trace::default();
        let bits = self.trace(&mut trace, root.into())?;
        let (source, ty) = (trace.source?, self.f.op(root).ty);
        let width = bits.iter().rposition(|&bit| bit != ZERO)? + 1;
        let intrinsic =
            [Intrinsic::BSwap, Intrinsic::BitReverse]
                .into_iter()
                .find(|&intrinsic| {
                    (intrinsic == Intrinsic::BitReverse || width % 16 == 0)
                        && (0..width).all(|index| {
                            bits[index] == ZERO
                                || usize::from(bits[index]) == mirrored(intrinsic, index, width)
                        })
                })?;
        let mask = (0..width)
            .filter(|&index| bits[index] != ZERO)
            .map(|index| 1 << index)
            .sum();
        let (mask, narrow) = (
            Int::new(width as u32, mask),
            self.module.with_element(ty, Type::int(width as u32)),
        );
        let cost = 1
            + usize::from(!mask.is_all_ones())
            + usize::from(narrow != ty)
            + usize::from(narrow != self.ty(source));
        if cost + 1 >= trace.seen.len() || width < 4 {
            return None;
        }
        let source = self.build().resize(source, narrow, false);
        let swapped = self.build().apply(intrinsic, &[source]);
        let masked = self.binary_by(Opcode::And, swapped, mask);
        Some(self.build().resize(masked, ty, false))
    }
}

/// Where a byte swap or a bit reversal takes a bit from.
fn mirrored(intrinsic: Intrinsic, index: usize, width: usize) -> usize {
    if intrinsic == Intrinsic::BSwap {
        (width - 1 - index) ^ 7
    } else {
        width - 1 - index
    }
}
