//! Recognises shifts and masks that add up to a byte swap or a bit reversal.
//!
//! ```text
//! %high = shl i16 %x, 8
//! %low = lshr i16 %x, 8
//! %r = or i16 %high, %low          %r = call i16 @llvm.bswap.i16(i16 %x)
//! ```
//!
//! Each bit of a value is traced back to a bit of one source, or to a constant zero.

use planish_ir::{Code, InstId, Int, Intrinsic, Opcode, Type, Value, View};

use crate::instcombine::{Combiner, Rewrite};

/// The most values that are traced for one root.
const MAX_NODES: usize = 160;

const MAX_WIDTH: usize = 64;

/// A permutation of fewer bits is not worth an intrinsic.
const MIN_WIDTH: usize = 4;

/// Stands for a bit that is always clear. It is greater than the index of any bit.
const ZERO: u8 = u8::MAX;

/// For each bit of a value, which bit of the source it is, or [`ZERO`].
type Origins = [u8; MAX_WIDTH];

#[derive(Default)]
struct Trace {
    source: Option<Value>,
    /// The values that have been traced, the source among them.
    traced: Vec<(Value, Origins)>,
    steps: usize,
}

fn origins_of(width: usize, origin: impl Fn(usize) -> u8) -> Origins {
    let mut origins = [ZERO; MAX_WIDTH];
    for (index, slot) in origins[..width].iter_mut().enumerate() {
        *slot = origin(index);
    }
    origins
}

/// The `or` of two values. `None` if a bit of that would have two origins.
fn united(left: &Origins, right: &Origins) -> Option<Origins> {
    let conflicts = |(&own, &other): (&u8, &u8)| own != other && own != ZERO && other != ZERO;
    if left.iter().zip(right).any(conflicts) {
        return None;
    }
    Some(origins_of(MAX_WIDTH, |index| left[index].min(right[index])))
}

/// Where a byte swap or a bit reversal takes a bit from.
fn mirrored(intrinsic: Intrinsic, index: usize, width: usize) -> usize {
    let reversed = width - 1 - index;
    if intrinsic == Intrinsic::BSwap {
        // Within its byte, a bit keeps its place.
        reversed ^ 7
    } else {
        reversed
    }
}

/// The intrinsic that gives these bits, apart from those that are cleared.
fn matching_intrinsic(origins: &[u8]) -> Option<Intrinsic> {
    let width = origins.len();
    let matches = |intrinsic: Intrinsic| {
        origins.iter().enumerate().all(|(index, &origin)| {
            origin == ZERO || usize::from(origin) == mirrored(intrinsic, index, width)
        })
    };
    if width.is_multiple_of(16) && matches(Intrinsic::BSwap) {
        return Some(Intrinsic::BSwap);
    }
    matches(Intrinsic::BitReverse).then_some(Intrinsic::BitReverse)
}

impl Combiner<'_, '_> {
    /// `None` if the value has bits of two sources, or is too large.
    fn trace_bits(&self, trace: &mut Trace, value: Value) -> Option<Origins> {
        if let Some(&(_, origins)) = trace.traced.iter().find(|&&(known, _)| known == value) {
            return Some(origins);
        }
        trace.steps += 1;
        let width = self.width(value) as usize;
        if width > MAX_WIDTH || trace.steps > MAX_NODES {
            return None;
        }
        let origins = match self.f.def(value) {
            View::Binary { opcode, lhs, rhs } => match opcode {
                Opcode::Or => united(&self.trace_bits(trace, lhs)?, &self.trace_bits(trace, rhs)?)?,
                Opcode::And if let Some(mask) = self.int(rhs) => {
                    let masked = self.trace_bits(trace, lhs)?;
                    let is_kept = |index: usize| (mask.unsigned() >> index) & 1 != 0;
                    origins_of(
                        width,
                        |index| if is_kept(index) { masked[index] } else { ZERO },
                    )
                }
                Opcode::Shl | Opcode::LShr if let Some(amount) = self.shift_amount(rhs) => {
                    let shifted = self.trace_bits(trace, lhs)?;
                    let amount = amount as usize;
                    let mut origins = [ZERO; MAX_WIDTH];
                    if opcode == Opcode::Shl {
                        origins[amount..width].copy_from_slice(&shifted[..width - amount]);
                    } else {
                        origins[..width - amount].copy_from_slice(&shifted[amount..width]);
                    }
                    origins
                }
                _ => self.trace_source(trace, value)?,
            },
            View::Cast {
                opcode: Opcode::ZExt | Opcode::Trunc,
                value: source,
            } if self.width(source) as usize <= MAX_WIDTH => {
                let resized = self.trace_bits(trace, source)?;
                origins_of(width, |index| resized[index])
            }
            _ => self.trace_intrinsic(trace, value)?,
        };
        trace.traced.push((value, origins));
        Some(origins)
    }

    fn trace_intrinsic(&self, trace: &mut Trace, value: Value) -> Option<Origins> {
        let width = self.width(value) as usize;
        match self.f.as_intrinsic(value) {
            Some((intrinsic @ (Intrinsic::BSwap | Intrinsic::BitReverse), &[source])) => {
                let source = self.trace_bits(trace, source)?;
                let origin = |index| source[mirrored(intrinsic, index, width)];
                Some(origins_of(width, origin))
            }
            Some((Intrinsic::FShl, &[high, low, by]))
                if let Some(amount) = self.shift_amount(by) =>
            {
                let high = self.trace_bits(trace, high)?;
                let low = self.trace_bits(trace, low)?;
                let amount = amount as usize;
                let mut origins = [ZERO; MAX_WIDTH];
                origins[..amount].copy_from_slice(&low[width - amount..width]);
                origins[amount..width].copy_from_slice(&high[..width - amount]);
                Some(origins)
            }
            _ => self.trace_source(trace, value),
        }
    }

    /// A value that cannot be taken apart is the source, unless there is one already.
    fn trace_source(&self, trace: &mut Trace, value: Value) -> Option<Origins> {
        if *trace.source.get_or_insert(value) != value {
            return None;
        }
        Some(origins_of(self.width(value) as usize, |index| index as u8))
    }

    /// Replaces an `or`, a funnel shift or a byte swap, and the tree below it.
    pub(in crate::instcombine) fn permutation(&mut self, root: InstId) -> Rewrite {
        if !self.may_end_permutation(root) {
            return None;
        }
        let mut trace = Trace::default();
        let origins = self.trace_bits(&mut trace, root.into())?;
        let source = trace.source?;
        // The permutation may be one of the low bits only.
        let width = origins.iter().rposition(|&origin| origin != ZERO)? + 1;
        if width < MIN_WIDTH {
            return None;
        }
        let intrinsic = matching_intrinsic(&origins[..width])?;
        let kept = (0..width).filter(|&index| origins[index] != ZERO);
        let mask = Int::new(width as u32, kept.map(|index| 1 << index).sum());
        let ty = self.f.op(root).ty;
        let narrow_ty = self.module.with_element(ty, Type::int(width as u32));

        let extra_steps = [
            narrow_ty != self.ty(source),
            !mask.is_all_ones(),
            narrow_ty != ty,
        ];
        let new_count = 1 + extra_steps.iter().filter(|&&is_needed| is_needed).count();
        let old_count = trace.traced.len() - 1;
        if new_count >= old_count {
            return None;
        }
        let narrow = self.build().resize(source, narrow_ty, false);
        let permuted = self.build().apply(intrinsic, &[narrow]);
        let masked = self.binary_by(Opcode::And, permuted, mask);
        Some(self.build().resize(masked, ty, false))
    }

    #[inline]
    fn may_end_permutation(&self, root: InstId) -> bool {
        // Part of a longer chain is left for the end of the chain, which also keeps the work
        // linear.
        let user = self.f.only_user(root);
        let is_inner = user.is_some_and(|user| self.f.opcode(user) == Opcode::Or);
        let operands = self.f.operands(root);
        let frees_operand = operands.iter().any(|&operand| self.f.has_one_use(operand));
        !is_inner && frees_operand && !operands[1].is_constant()
    }
}
