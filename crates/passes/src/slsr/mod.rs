//! Straight-line strength reduction: computes one of a series of multiples from the one before it.
//!
//! ```text
//! %first = mul i32 %b, %s
//! %next = add i32 %b, 1
//! %second = mul i32 %next, %s                 %second = add i32 %first, %s
//! ```
//!
//! The basis is the nearest dominating instruction of the same [`candidates::Family`]. It loses the
//! flags that could make it poison where the original was not. Linear. After Wu et al., "gpucc: an
//! open-source GPGPU compiler" (2016).

mod candidates;

use planish_analysis::Facts;
use planish_ir::{Code, Editor, Flags, HashMap, InstId, Notes, Op, Opcode, Type, Value};
use planish_target::Target;

use crate::FunctionPass;
use crate::reuse::{is_trusted, list_reachable, obtain, scaled, supersede};
use candidates::{Candidate, Family, candidates};
use planish_analysis::ScopedTable;

#[derive(Default)]
pub(crate) struct StrengthReduction {
    facts: std::rc::Rc<Facts>,
    table: ScopedTable<Family, Candidate>,
    pending: Vec<InstId>,
    /// Each candidate that is to be rewritten, and its basis.
    pairs: Vec<[Candidate; 2]>,
}

impl FunctionPass for StrengthReduction {
    fn run(&mut self, f: &mut Editor) {
        self.facts = planish_analysis::Analyses::facts(f);
        list_reachable(
            f,
            &[Opcode::Add, Opcode::Mul, Opcode::Gep],
            &mut self.pending,
        );
        self.table.clear(self.pending.len());
        while let Some(inst) = self.pending.pop() {
            let (scope, found) = (
                f.dominator_tree().subtree(f.block_of(inst)),
                candidates(f, inst),
            );
            let pair = found
                .iter()
                .filter(|candidate| is_costly(f, candidate))
                .find_map(|&candidate| {
                    let mut bases = self
                        .table
                        .visible(self.table.slot(candidate.family), &scope)
                        .take(4);
                    Some([
                        candidate,
                        bases.find(|basis| self.suits(f, &candidate, basis))?,
                    ])
                });
            self.pairs.extend(pair);
            for candidate in found {
                self.table
                    .insert(self.table.slot(candidate.family), &scope, candidate);
            }
        }
        // From the last, so that each basis and stride is still in place.
        let mut strides = HashMap::default();
        while let Some([candidate, basis]) = self.pairs.pop() {
            if f.is_placed(candidate.inst) && f.is_placed(basis.inst) {
                let stride = candidate.family.stride;
                let stride = *strides
                    .entry(stride)
                    .or_insert_with(|| settled(f, &self.facts, stride));
                stride
                    .into_iter()
                    .for_each(|stride| self.rewrite(f, candidate, basis, stride));
            }
        }
    }
}

/// Whether the candidate takes more than one step, and the target has no addressing mode for it.
fn is_costly(f: &Editor, candidate: &Candidate) -> bool {
    let scale = candidate.element.and_then(|element| {
        f.module
            .fixed_alloc_size(element)?
            .checked_mul(candidate.count.to_u64()?)
    });
    candidate
        .inner
        .is_some_and(|inner| f.use_count(inner) == 1 || f.opcode(candidate.inst) == Opcode::Mul)
        && !scale.is_some_and(|scale| Target::of(f.module).folds_index(scale))
}

fn is_extended(f: &Editor, candidate: &Candidate) -> bool {
    f.ty(candidate.family.stride).int_width() != Some(candidate.count.width())
}

/// The stride, frozen for all its users if they might each see another value in it.
fn settled(f: &mut Editor, facts: &Facts, stride: Value) -> Option<Value> {
    let (definition, position) = (stride.as_local()?, f.after_definition(stride)?);
    let frozen = f.insert(
        position,
        Op::new(Opcode::Freeze, f.ty(stride)),
        &[stride],
        Notes::default(),
    );
    if facts.never_undef(f, stride, frozen) {
        f.erase(frozen);
        return Some(stride);
    }
    // A phi takes the result of an invoke before the freeze can.
    let is_later =
        |f: &Editor, user| f.opcode(user) != Opcode::Phi || !f.opcode(definition).is_terminator();
    f.replace_uses_if(definition, frozen.into(), |f, one| {
        one.user != frozen && is_later(f, one.user)
    });
    Some(frozen.into())
}

impl StrengthReduction {
    /// Under an extension, the basis must not have wrapped either.
    fn suits(&self, f: &Editor, candidate: &Candidate, basis: &Candidate) -> bool {
        let (far, near) = (candidate.count.signed(), basis.count.signed());
        let is_shorter = near.signum() == far.signum() && near.unsigned_abs() <= far.unsigned_abs();
        let is_gain = candidate.inner.is_some_and(|inner| f.use_count(inner) == 1)
            || (candidate.count - basis.count).abs().is_one();
        is_gain
            && (!is_extended(f, candidate)
                || is_shorter
                || basis
                    .inner
                    .is_none_or(|inner| is_trusted(f, &self.facts, inner, candidate.inst)))
    }

    fn rewrite(&self, f: &mut Editor, candidate: Candidate, basis: Candidate, stride: Value) {
        let (at, facts) = (candidate.inst, &self.facts);
        let is_extended = is_extended(f, &candidate);
        if !is_trusted(f, facts, basis.inst, at) {
            f.set_flags(basis.inst, Flags::NONE);
            if let Some(inner) = basis.inner {
                // An `or` is a sum only by its flag.
                let opcode = if f.opcode(inner) == Opcode::Or {
                    Opcode::Add
                } else {
                    f.opcode(inner)
                };
                // Under an extension, `suits` has shown that the product keeps its `nsw`.
                let kept = f.op(inner).flags & Flags::NSW.when(is_extended);
                f.replace_op(inner, Op::new(opcode, f.op(inner).ty).with_flags(kept));
            }
        }
        let (steps, ty) = (
            candidate.count - basis.count,
            Type::int(candidate.count.width()),
        );
        if steps.is_zero() {
            return supersede(f, at, basis.inst.into());
        }
        let stride = if is_extended {
            obtain(f, facts, Op::new(Opcode::SExt, ty), &[stride], at)
        } else {
            stride
        };
        let (op, steps) = match candidate.element {
            Some(element) => (Op::gep(element, f.op(at).ty, Flags::NONE), steps),
            None => (
                Op::new(
                    if steps.is_negative() {
                        Opcode::Sub
                    } else {
                        Opcode::Add
                    },
                    ty,
                ),
                steps.abs(),
            ),
        };
        let bump = scaled(f, facts, stride, steps, at);
        let value = obtain(f, facts, op, &[basis.inst.into(), bump], at);
        supersede(f, at, value);
    }
}
