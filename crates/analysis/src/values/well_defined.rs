//! Shows that a value is not poison or not `undef`, by how it is computed or by how it has been
//! used.
//!
//! ```text
//! %sum = add nsw i32 %x, 1
//! %q = udiv i32 %y, %sum                     ; from here on, %sum is not poison
//! ```

use planish_ir::{Attr, Code, Constant, Editor, InstId, Intrinsic, MdKind, Opcode, Use, Value};

use super::context::{MAX_SEARCHED_USES, has_run};
use super::poison::is_argument;
use super::{Facts, can_create_poison};

/// The attributes that make it undefined behaviour for a value to be poison or `undef`.
const GUARANTEES: [Attr; 3] = [
    Attr::NoUndef,
    Attr::Dereferenceable,
    Attr::DereferenceableOrNull,
];

/// How many instructions one question looks at.
const MAX_STEPS: u32 = 24;

/// A constant with more members than this is not searched.
const MAX_MEMBERS: usize = 96;

impl Facts {
    /// Whether no lane of the value is poison at `at`.
    pub fn never_poison(&self, f: &Editor, value: Value, at: InstId) -> bool {
        Search::at(f, Hazard::Poison, at).is_clean(value)
    }

    /// Whether all uses of the value see the same bits at `at`. It may be poison.
    pub fn never_undef(&self, f: &Editor, value: Value, at: InstId) -> bool {
        Search::at(f, Hazard::Undef, at).is_clean(value)
    }

    /// Whether the value is neither poison nor `undef` at `at`, so that freezing it changes
    /// nothing.
    pub fn is_well_defined(&self, f: &Editor, value: Value, at: InstId) -> bool {
        Search::at(f, Hazard::Either, at).is_clean(value)
    }
}

/// What a value must be free of to count as clean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hazard {
    Poison,
    Undef,
    Either,
}

impl Hazard {
    fn includes_poison(self) -> bool {
        self != Hazard::Undef
    }

    fn includes_undef(self) -> bool {
        self != Hazard::Poison
    }
}

/// A search through the operands of a value for a source of the hazard.
pub(super) struct Search<'f, 'm> {
    f: &'f Editor<'m>,
    hazard: Hazard,
    /// The place before which uses of a value count as evidence.
    at: Option<InstId>,
    steps_left: u32,
}

impl<'f, 'm> Search<'f, 'm> {
    fn at(f: &'f Editor<'m>, hazard: Hazard, at: InstId) -> Self {
        Search {
            f,
            hazard,
            at: Some(at),
            steps_left: MAX_STEPS,
        }
    }

    pub(super) fn anywhere(f: &'f Editor<'m>, hazard: Hazard, steps: u32) -> Self {
        Search {
            f,
            hazard,
            at: None,
            steps_left: steps,
        }
    }

    pub(super) fn is_clean(&mut self, value: Value) -> bool {
        let Some(inst) = value.as_local() else {
            return self.is_clean_constant(value);
        };
        if self.steps_left == 0 {
            return false;
        }
        self.steps_left -= 1;
        self.is_clean_by_definition(inst)
            || self.at.is_some_and(|at| self.is_clean_by_use(inst, at))
    }

    #[inline]
    fn is_clean_by_definition(&mut self, inst: InstId) -> bool {
        let f = self.f;
        let is_guaranteed = || {
            f.value_attrs(inst.into())
                .iter()
                .any(|attrs| attrs.has_any(&GUARANTEES))
        };
        match f.opcode(inst) {
            Opcode::Freeze | Opcode::Alloca => true,
            Opcode::Load => f.attachment(inst, MdKind::NOUNDEF).is_some(),
            Opcode::Param | Opcode::Call | Opcode::Invoke if is_guaranteed() => true,
            Opcode::Phi => self.is_clean_phi(inst),
            opcode if opcode.is_pure() || f.intrinsic(inst).is_some_and(Intrinsic::is_lanewise) => {
                let creates_hazard = self.hazard.includes_poison() && can_create_poison(f, inst);
                !creates_hazard
                    && f.operands(inst)
                        .iter()
                        .all(|&operand| self.is_clean(operand))
            }
            _ => false,
        }
    }

    fn is_clean_phi(&mut self, phi: InstId) -> bool {
        let f = self.f;
        if self.hazard.includes_poison() && f.op(phi).flags.intersects(planish_ir::Flags::POISON) {
            return false;
        }
        // A use on the way to `at` may be of the entry's value in another round of the loop.
        let at = self.at.take();
        let is_clean = f
            .incoming(phi)
            .values()
            .all(|entry| entry == phi.into() || self.is_clean(entry));
        self.at = at;
        is_clean
    }

    /// Whether the program could not have come to `at` if the value were not clean.
    fn is_clean_by_use(&self, inst: InstId, at: InstId) -> bool {
        let is_checked = |one: Use| self.forbids_hazard(one) && self.runs_before(one.user, at);
        // A comparison passes poison on. It can hide `undef`.
        let is_checked_comparison = |user: InstId| {
            self.f.opcode(user) == Opcode::ICmp && self.few_uses(user).any(is_checked)
        };
        self.few_uses(inst).any(|one| {
            is_checked(one) || (self.hazard == Hazard::Poison && is_checked_comparison(one.user))
        })
    }

    /// The uses of an instruction, unless there are many.
    fn few_uses(&self, inst: InstId) -> impl Iterator<Item = Use> {
        let count = self.f.use_count(inst);
        self.f
            .uses(inst)
            .take(if count <= MAX_SEARCHED_USES { count } else { 0 })
    }

    /// Whether it is undefined behaviour to run the user when this operand has the hazard.
    fn forbids_hazard(&self, Use { user, index }: Use) -> bool {
        let f = self.f;
        match f.opcode(user) {
            Opcode::CondBr | Opcode::Switch | Opcode::Load => true,
            Opcode::Store => index == 1,
            Opcode::Call => {
                index == 0
                    || (is_argument(f, user, index) && f.arg_has(user, index - 1, Attr::NoUndef))
            }
            // A divisor may have undefined bits, as long as another is set.
            opcode => opcode.is_division() && index == 1 && !self.hazard.includes_undef(),
        }
    }

    fn runs_before(&self, user: InstId, at: InstId) -> bool {
        let f = self.f;
        if !f.opcode(user).is_terminator() {
            return has_run(f, user, at);
        }
        f.block_of(user) != f.block_of(at)
            && f.dominator_tree()
                .dominates(f.block_of(user), f.block_of(at))
    }

    fn is_clean_constant(&self, constant: Value) -> bool {
        let module = self.f.module;
        match module.as_constant(constant) {
            Some(Constant::Expr(_)) => {
                planish_fold::is_non_null(module, constant) && self.is_within_its_global(constant)
            }
            Some(whole @ (Constant::Aggregate(_) | Constant::Splat(_))) => {
                let is_clean = |&part: &Value| {
                    !module.constant_type(part).is_aggregate() && self.is_clean_constant(part)
                };
                whole.operands().len() <= MAX_MEMBERS && whole.operands().iter().all(is_clean)
            }
            _ if constant.is_undef() => !self.hazard.includes_undef(),
            _ if constant.is_poison() => !self.hazard.includes_poison(),
            _ => true,
        }
    }

    /// Whether a constant is a GEP with one index that stays within a global, and so keeps all its
    /// promises.
    fn is_within_its_global(&self, pointer: Value) -> bool {
        let module = self.f.module;
        let Some(gep) = module
            .as_expression(pointer)
            .filter(|expr| expr.op.opcode == Opcode::Gep)
        else {
            return false;
        };
        let &[base, index] = &gep.operands[..] else {
            return false;
        };
        let size = base
            .as_global()
            .and_then(|id| module.fixed_alloc_size(module.global(id).value_type));
        let count = module
            .as_i64(index)
            .and_then(|count| u64::try_from(count).ok());
        match (size, count, module.fixed_alloc_size(gep.op.source_type())) {
            (Some(size), Some(count), Some(stride)) => count
                .checked_mul(stride)
                .is_some_and(|offset| offset <= size),
            _ => false,
        }
    }
}
