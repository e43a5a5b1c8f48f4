//! Straight-line strength reduction: computes one of a series of multiples from the one before it.
//!
//! ```text
//! %first = mul i32 %b, %s
//! %next = add i32 %b, 1
//! %second = mul i32 %next, %s                 %second = add i32 %first, %s
//! ```
//!
//! The *basis* of a candidate is the nearest dominating one of the same [`Family`]. It loses the
//! flags that could make it poison where the candidate was not. Linear. After Wu et al., "gpucc: an
//! open-source GPGPU compiler" (2016).

mod candidates;

use planish_analysis::{Analyses, Facts, Scope, ScopedTable, in_dominator_order};
use planish_builder::Build;
use planish_ir::{
    Code, Editor, Flags, HashMap, InstId, Notes, Op, Opcode, Position, Type, Use, Value,
};
use planish_target::Target;
use planish_transform::{
    is_known_not_poison, obtain, obtain_multiple, recompute, restrict_flags, supersede,
};

use crate::FunctionPass;
use candidates::{Candidate, Family, candidates};

/// How many dominating members of a family are tried as the basis.
const MAX_BASES: usize = 4;

#[derive(Default)]
pub(crate) struct StrengthReduction {
    table: ScopedTable<Family, Candidate>,
    reductions: Vec<Reduction>,
}

/// A candidate that is to be computed from its basis.
struct Reduction {
    candidate: Candidate,
    basis: Candidate,
}

impl FunctionPass for StrengthReduction {
    fn run(&mut self, f: &mut Editor) {
        let facts = f.facts();
        self.find_reductions(f, &facts);
        // From the last, so that each basis and each stride is still in place.
        let mut frozen_strides = HashMap::default();
        while let Some(reduction) = self.reductions.pop() {
            if !f.is_placed(reduction.candidate.inst) || !f.is_placed(reduction.basis.inst) {
                continue;
            }
            let stride = reduction.candidate.family.stride;
            let frozen = frozen_strides
                .entry(stride)
                .or_insert_with(|| freeze_if_undef(f, &facts, stride));
            if let Some(stride) = *frozen {
                reduction.apply(f, &facts, stride);
            }
        }
    }
}

impl StrengthReduction {
    fn find_reductions(&mut self, f: &Editor, facts: &Facts) {
        let is_wanted =
            |&inst: &InstId| matches!(f.opcode(inst), Opcode::Add | Opcode::Mul | Opcode::Gep);
        self.table.clear(f.all_insts().filter(is_wanted).count());
        for inst in in_dominator_order(f).filter(is_wanted) {
            let scope = f.dominator_tree().subtree(f.block_of(inst));
            let found = candidates(f, inst);
            let reduction = found
                .iter()
                .find_map(|&candidate| self.reduction_of(f, facts, candidate, &scope));
            self.reductions.extend(reduction);
            for candidate in found {
                self.table
                    .insert(self.table.slot(candidate.family), &scope, candidate);
            }
        }
    }

    fn reduction_of(
        &self,
        f: &Editor,
        facts: &Facts,
        candidate: Candidate,
        scope: &Scope,
    ) -> Option<Reduction> {
        if !is_costly(f, &candidate) {
            return None;
        }
        let bases = self.table.visible(self.table.slot(candidate.family), scope);
        let mut reductions = bases
            .take(MAX_BASES)
            .map(|basis| Reduction { candidate, basis });
        reductions.find(|reduction| reduction.is_gain(f) && reduction.is_exact(f, facts))
    }
}

/// Whether the candidate takes more than one step, and the target has no addressing mode for it.
fn is_costly(f: &Editor, candidate: &Candidate) -> bool {
    let Some(inner) = candidate.inner else {
        return false;
    };
    // A multiplication is worth replacing even if its inner sum has to stay.
    if f.use_count(inner) != 1 && f.opcode(candidate.inst) != Opcode::Mul {
        return false;
    }
    let scale = candidate.element.and_then(|element| {
        let size = f.module.fixed_alloc_size(element)?;
        size.checked_mul(candidate.count.to_u64()?)
    });
    !scale.is_some_and(|scale| Target::of(f.module).folds_index(scale))
}

/// The stride, frozen for all its users if they might each see another value in it. `None` if there
/// is no place for the `freeze`.
fn freeze_if_undef(f: &mut Editor, facts: &Facts, stride: Value) -> Option<Value> {
    let definition = stride.as_local()?;
    let position @ Position::Before(next) = f.after_definition(stride)? else {
        return None;
    };
    if facts.never_undef(f, stride, next) {
        return Some(stride);
    }
    let frozen = f.at(position, Notes::default()).freeze(stride);
    f.replace_uses_if(definition, frozen, |f, Use { user, .. }| {
        // A phi takes the result of an invoke before the freeze can.
        let comes_first = f.opcode(user) == Opcode::Phi && f.opcode(definition).is_terminator();
        frozen != user.into() && !comes_first
    });
    Some(frozen)
}

impl Reduction {
    /// Whether an instruction goes, or the step from the basis needs no multiplication.
    fn is_gain(&self, f: &Editor) -> bool {
        let Reduction { candidate, basis } = self;
        let frees_inner = candidate.inner.is_some_and(|inner| f.use_count(inner) == 1);
        frees_inner || (candidate.count - basis.count).abs().is_one()
    }

    /// Under an extension, the product of the basis must not wrap where the candidate's does not.
    fn is_exact(&self, f: &Editor, facts: &Facts) -> bool {
        let Reduction { candidate, basis } = self;
        let Some(product) = basis.inner.filter(|_| candidate.is_extended(f)) else {
            return true;
        };
        let (near, far) = (basis.count.signed(), candidate.count.signed());
        let is_on_the_way =
            near.signum() == far.signum() && near.unsigned_abs() <= far.unsigned_abs();
        is_on_the_way || is_known_not_poison(f, facts, product, candidate.inst)
    }

    /// Replaces the candidate by the basis plus a multiple of `stride`.
    fn apply(&self, f: &mut Editor, facts: &Facts, mut stride: Value) {
        let Reduction { candidate, basis } = self;
        let at = candidate.inst;
        if !is_known_not_poison(f, facts, basis.inst, at) {
            self.weaken_basis(f);
        }
        let steps = candidate.count - basis.count;
        if steps.is_zero() {
            return supersede(f, at, basis.inst.into());
        }

        let ty = Type::int(steps.width());
        if f.ty(stride) != ty {
            stride = obtain(f, facts, Op::new(Opcode::SExt, ty), &[stride], at);
        }
        let (op, factor) = match candidate.element {
            Some(element) => (Op::gep(element, f.op(at).ty, Flags::NONE), steps),
            None if steps.is_negative() => (Op::new(Opcode::Sub, ty), -steps),
            None => (Op::new(Opcode::Add, ty), steps),
        };
        let difference = obtain_multiple(f, facts, stride, factor, at);
        let value = obtain(f, facts, op, &[basis.inst.into(), difference], at);
        supersede(f, at, value);
    }

    /// Drops the flags that could make the basis poison where the candidate is not.
    fn weaken_basis(&self, f: &mut Editor) {
        let basis = &self.basis;
        restrict_flags(f, basis.inst, Flags::NONE);
        let Some(inner) = basis.inner else {
            return;
        };
        if f.opcode(inner) == Opcode::Or {
            // It is a sum only by its flag.
            let operands = f.copy_operands(inner);
            recompute(f, inner, Op::new(Opcode::Add, f.op(inner).ty), &operands);
        } else {
            // Under an extension, `is_exact` has shown that the `nsw` does no harm.
            restrict_flags(f, inner, Flags::NSW.when(basis.is_extended(f)));
        }
    }
}
