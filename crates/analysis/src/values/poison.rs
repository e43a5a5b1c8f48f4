//! Where poison and `undef` can come from, where they go, and what may run when it need not.

use planish_ir::{
    Attr, Code, Constant, Editor, Flags, InstId, Intrinsic, MdKind, Module, Opcode, Use, Value, View,
};

use super::Facts;
use super::context::{SEARCHED_USES, has_run};

/// How many instructions one question looks at.
const STEPS: u32 = 24;

/// The flags whose broken promise is poison.
pub const POISON_FLAGS: Flags = Flags::FAST.complement().union(Flags::NNAN).union(Flags::NINF);

/// The attachments whose broken promise is poison.
pub const POISON_METADATA: [MdKind; 3] = [MdKind::RANGE, MdKind::NONNULL, MdKind::ALIGN];

/// The attributes whose broken promise is poison.
pub const POISON_ATTRIBUTES: [Attr; 4] = [Attr::Range, Attr::NonNull, Attr::Align, Attr::NoFpClass];

/// The attributes that make it undefined behaviour for a value to be poison or `undef`.
pub(crate) const GUARANTEES: [Attr; 3] = [Attr::NoUndef, Attr::Dereferenceable, Attr::DereferenceableOrNull];

/// Whether `test` holds of an integer constant, or of every lane of a vector of them.
fn every_lane(module: &Module, value: Value, test: impl Fn(planish_ir::Int) -> bool) -> bool {
    match module.as_constant(value) {
        Some(Constant::Aggregate(lanes)) => lanes.iter().all(|&lane| module.as_int(lane).is_some_and(&test)),
        _ => module.as_splat_int(value).is_some_and(test),
    }
}

/// Whether the instruction may give poison or `undef` when no operand is either. Without
/// `with_flags`, the answer is for the instruction without its flags, attachments and attributes.
pub fn can_create_poison(f: &Editor, inst: InstId, with_flags: bool) -> bool {
    let (module, op) = (f.module, f.op(inst));
    if with_flags && op.flags.intersects(POISON_FLAGS) {
        return true;
    }
    let may_miss = |vector: Value, index: Value| {
        let lanes = module.as_vector(f.ty(vector)).map_or(0, |vector| vector.lanes);
        module.as_u64(index).is_none_or(|index| index >= lanes.into())
    };
    match f.view(inst) {
        View::Binary { opcode, rhs, .. } => {
            opcode.is_shift() && !every_lane(module, rhs, |amount| amount.shift_amount().is_some())
        }
        View::Cast { opcode, .. } => {
            matches!(opcode, Opcode::FpToSi | Opcode::FpToUi | Opcode::AddrSpaceCast)
        }
        View::ExtractElement { vector, index } | View::InsertElement { vector, index, .. } => {
            may_miss(vector, index)
        }
        View::Shuffle { mask, .. } => !every_lane(module, mask, |_| true),
        View::Call { args, .. } => {
            let is_total = match f.intrinsic(inst) {
                Some(Intrinsic::Abs | Intrinsic::Ctlz | Intrinsic::Cttz) => args[1] == Value::FALSE,
                Some(_) => f.call_has(inst, Attr::NoCreateUndefOrPoison),
                None => false,
            };
            !is_total || with_flags && has_poison_attributes(f, inst)
        }
        _ => op.opcode > Opcode::Phi,
    }
}

/// Whether the instruction is a call that its attributes or its metadata can make poison.
pub fn has_poison_attributes(f: &Editor, inst: InstId) -> bool {
    f.opcode(inst).is_call() && {
        let args = (0..f.args(inst).len()).flat_map(|index| f.arg_attrs(inst, index));
        f.value_attrs(inst.into()).into_iter().chain(args).any(|attrs| attrs.has_any(&POISON_ATTRIBUTES))
            || f.attachment(inst, MdKind::RANGE).is_some()
    }
}

/// Whether the user is poison whenever this operand is; in a vector, at least in the same lanes.
pub fn propagates_poison(f: &Editor, Use { user, index }: Use) -> bool {
    match f.opcode(user) {
        Opcode::Select => index == 0,
        Opcode::Bitcast => !f.op(user).ty.is_vector() && !f.ty(f.operand(user, 0)).is_vector(),
        Opcode::Call => {
            index > 0 && f.intrinsic(user).is_some_and(|intrinsic| intrinsic < Intrinsic::SMulFix)
        }
        opcode => opcode <= Opcode::Gep && opcode != Opcode::Freeze,
    }
}

/// Whether it is undefined behaviour to run the user when this operand is poison.
fn forbids_poison(f: &Editor, Use { user, index }: Use) -> bool {
    match f.opcode(user) {
        Opcode::CondBr | Opcode::Switch | Opcode::Load => true,
        Opcode::Store => index == 1,
        Opcode::Call => {
            index == 0 || index <= f.args(user).len() && f.arg_has(user, index - 1, Attr::NoUndef)
        }
        opcode => opcode.is_division() && index == 1,
    }
}

/// Whether `result` is poison wherever `source` is.
pub fn implies_poison(f: &Editor, source: Value, result: Value) -> bool {
    fn flows(f: &Editor, source: Value, result: Value, depth: u32) -> bool {
        let through = |user: InstId| {
            let mut operands = f.operands(user).iter().enumerate().take(4);
            operands.any(|(index, &operand)| {
                propagates_poison(f, Use { user, index }) && flows(f, source, operand, depth - 1)
            })
        };
        source == result || depth > 0 && result.as_local().is_some_and(through)
    }
    fn within(f: &Editor, source: Value, result: Value, depth: u32) -> bool {
        let lanewise = |inst: InstId| f.opcode(inst) <= Opcode::Gep && f.opcode(inst) != Opcode::Bitcast;
        let by_operands = |inst: InstId| {
            lanewise(inst)
                && !can_create_poison(f, inst, true)
                && f.operands(inst).iter().all(|&operand| within(f, operand, result, depth - 1))
        };
        flows(f, source, result, 3)
            || Search { f, at: None, undef: false, poison: true, steps: 4 }.is_clean(source)
            || depth > 0 && f.as_inst(source).is_some_and(by_operands)
    }
    within(f, source, result, 2)
}

/// Whether the instruction may run, with any operands, where the program would not have run it.
/// A load never counts: that takes knowledge of the memory.
pub fn is_speculatable(f: &Editor, inst: InstId) -> bool {
    let is_unstable = |ty| f.module.pointer_layout(ty).is_some_and(|pointer| pointer.is_unstable);
    match f.view(inst) {
        View::Cast { opcode: Opcode::PtrToInt | Opcode::PtrToAddr, value } => !is_unstable(f.ty(value)),
        View::Cast { opcode: Opcode::IntToPtr, .. } => !is_unstable(f.op(inst).ty),
        View::Binary { opcode, lhs, rhs } if opcode.is_division() => {
            let may_overflow = matches!(opcode, Opcode::SDiv | Opcode::SRem)
                && !every_lane(f.module, lhs, |dividend| !dividend.is_signed_min());
            every_lane(f.module, rhs, |divisor| !(divisor.is_zero() || may_overflow && divisor.is_all_ones()))
        }
        View::Call { args, .. } => {
            let mut sets =
                (0..args.len()).flat_map(|index| f.arg_attrs(inst, index)).chain(f.value_attrs(inst.into()));
            f.opcode(inst) == Opcode::Call
                && f.callee(inst).is_some_and(|(_, callee)| {
                    f.module.attrs(callee.attributes.function).has(Attr::Speculatable)
                })
                && !f.op(inst).has_bundles()
                && f.effects(inst).is_empty()
                && !f.call_has(inst, Attr::StrictFp)
                && !(f.intrinsic(inst) == Some(Intrinsic::PtrMask) && is_unstable(f.op(inst).ty))
                && !sets.any(|attrs| attrs.has_any(&GUARANTEES))
        }
        _ => f.opcode(inst).is_pure(),
    }
}

/// A search for a source of `undef`, of poison, or of either.
struct Search<'f, 'm> {
    f: &'f Editor<'m>,
    at: Option<InstId>,
    undef: bool,
    poison: bool,
    steps: u32,
}

impl Search<'_, '_> {
    fn is_clean(&mut self, value: Value) -> bool {
        let f = self.f;
        let Some(inst) = value.as_local() else { return self.is_clean_constant(value) };
        let Some(steps) = self.steps.checked_sub(1) else { return false };
        self.steps = steps;
        let is_promised = || f.value_attrs(value).iter().any(|attrs| attrs.has_any(&GUARANTEES));
        let by_definition = match f.opcode(inst) {
            Opcode::Freeze | Opcode::Alloca => true,
            Opcode::Load => f.attachment(inst, MdKind::NOUNDEF).is_some(),
            Opcode::Param | Opcode::Call | Opcode::Invoke if is_promised() => true,
            Opcode::Phi => {
                // What was checked on the way to `at` may be another round of the loop.
                let at = self.at.take();
                let is_clean =
                    f.incoming(inst).values().all(|incoming| incoming == value || self.is_clean(incoming));
                self.at = at;
                is_clean && !(self.poison && f.op(inst).flags.intersects(POISON_FLAGS))
            }
            opcode if opcode.is_pure() || f.intrinsic(inst).is_some_and(Intrinsic::is_lanewise) => {
                !(self.poison && can_create_poison(f, inst, true))
                    && f.operands(inst).iter().all(|&operand| self.is_clean(operand))
            }
            _ => false,
        };
        by_definition || self.at.is_some_and(|at| self.was_checked(inst, at))
    }

    /// Whether the program could not have come to `at` if the value were not clean.
    fn was_checked(&self, inst: InstId, at: InstId) -> bool {
        let f = self.f;
        let stops = |one: Use| {
            forbids_poison(f, one)
                && !(self.undef && f.opcode(one.user).is_division())
                && match f.opcode(one.user).is_terminator() {
                    true => {
                        f.block_of(one.user) != f.block_of(at)
                            && f.dominators().dominates(f.block_of(one.user), f.block_of(at))
                    }
                    false => has_run(f, one.user, at),
                }
        };
        let few_uses = |inst: InstId| {
            f.uses(inst).take(if f.use_count(inst) <= SEARCHED_USES { SEARCHED_USES } else { 0 })
        };
        let is_tested =
            |one: Use| !self.undef && f.opcode(one.user) == Opcode::ICmp && few_uses(one.user).any(stops);
        few_uses(inst).any(|one| stops(one) || is_tested(one))
    }

    fn is_clean_constant(&self, constant: Value) -> bool {
        match self.f.module.as_constant(constant) {
            Some(Constant::Expr(_)) => {
                planish_fold::is_non_null(self.f.module, constant) && self.is_in_its_global(constant)
            }
            Some(Constant::Aggregate(members)) if members.len() > 4 * SEARCHED_USES => false,
            Some(parts @ (Constant::Aggregate(_) | Constant::Splat(_))) => {
                parts.operands().iter().all(|&part| {
                    !self.f.module.constant_type(part).is_aggregate() && self.is_clean_constant(part)
                })
            }
            _ => !(self.undef && constant.is_undef() || self.poison && constant.is_poison()),
        }
    }

    fn is_in_its_global(&self, pointer: Value) -> bool {
        let module = self.f.module;
        let Some(gep) = module.as_expression(pointer) else { return false };
        let size =
            gep.operands[0].as_global().and_then(|id| module.fixed_alloc_size(module.global(id).value_type));
        let offset = module
            .constant_offset(gep.op.source_type(), &gep.operands[1..])
            .filter(|_| gep.operands.len() == 2);
        size.zip(offset).is_some_and(|(size, offset)| offset as u64 <= size)
    }
}

impl Facts {
    /// Whether no lane of the value is poison at `at`.
    pub fn never_poison(&self, f: &Editor, value: Value, at: InstId) -> bool {
        Search { f, at: Some(at), undef: false, poison: true, steps: STEPS }.is_clean(value)
    }

    /// Whether all uses of the value see the same bits at `at`. It may be poison.
    pub fn never_undef(&self, f: &Editor, value: Value, at: InstId) -> bool {
        Search { f, at: Some(at), undef: true, poison: false, steps: STEPS }.is_clean(value)
    }

    /// Whether the value is neither poison nor `undef` at `at`, so that freezing it changes nothing.
    pub fn is_well_defined(&self, f: &Editor, value: Value, at: InstId) -> bool {
        Search { f, at: Some(at), undef: true, poison: true, steps: STEPS }.is_clean(value)
    }
}
