//! Where poison and `undef` can come from, where they go, and what may run when it need not.

use planish_ir::{
    Attr, Code, Constant, Editor, Flags, InstId, Int, Intrinsic, MdKind, Module, Opcode, Type, Use, Value,
    View,
};

use super::well_defined::{Hazard, Search};

/// The flags whose broken promise is poison.
pub const POISON_FLAGS: Flags = Flags::FAST.complement().union(Flags::NNAN).union(Flags::NINF);

/// The attachments whose broken promise is poison.
pub const POISON_METADATA: [MdKind; 3] = [MdKind::RANGE, MdKind::NONNULL, MdKind::ALIGN];

/// The attributes whose broken promise is poison.
pub const POISON_ATTRIBUTES: [Attr; 4] = [Attr::Range, Attr::NonNull, Attr::Align, Attr::NoFpClass];

/// The attributes that make it undefined behaviour for a value to be poison or `undef`.
pub(crate) const GUARANTEES: [Attr; 3] = [Attr::NoUndef, Attr::Dereferenceable, Attr::DereferenceableOrNull];

/// The limits of [`implies_poison`]: how deep it takes the source apart, how deep and through how many
/// operands it follows the result, and how many instructions it looks at to show a part free of poison.
const MAX_SOURCE_DEPTH: u32 = 2;
const MAX_RESULT_DEPTH: u32 = 3;
const MAX_OPERANDS: usize = 4;
const MAX_SEARCH_STEPS: u32 = 4;

/// Whether `test` holds of an integer constant, or of every lane of a vector of them.
fn every_lane(module: &Module, value: Value, test: impl Fn(Int) -> bool) -> bool {
    match module.as_constant(value) {
        Some(Constant::Aggregate(lanes)) => lanes.iter().all(|&lane| module.as_int(lane).is_some_and(&test)),
        _ => module.as_splat_int(value).is_some_and(test),
    }
}

/// Whether the instruction may give poison or `undef` when no operand is either.
pub fn can_create_poison(f: &Editor, inst: InstId) -> bool {
    f.op(inst).flags.intersects(POISON_FLAGS)
        || can_create_poison_without_promises(f, inst)
        || has_poison_attributes(f, inst)
}

/// The same, for the instruction without its flags, attachments and attributes.
pub fn can_create_poison_without_promises(f: &Editor, inst: InstId) -> bool {
    let module = f.module;
    match f.view(inst) {
        View::Binary { opcode, rhs, .. } => {
            opcode.is_shift() && !every_lane(module, rhs, |amount| amount.shift_amount().is_some())
        }
        View::Cast { opcode, .. } => {
            matches!(opcode, Opcode::FpToSi | Opcode::FpToUi | Opcode::AddrSpaceCast)
        }
        View::ExtractElement { vector, index } | View::InsertElement { vector, index, .. } => {
            let lanes = module.as_vector(f.ty(vector)).map_or(0, |vector| vector.lanes);
            module.as_u64(index).is_none_or(|index| index >= lanes.into())
        }
        View::Shuffle { mask, .. } => !every_lane(module, mask, |_| true),
        View::Call { args, .. } => match f.intrinsic(inst) {
            Some(Intrinsic::Abs | Intrinsic::Ctlz | Intrinsic::Cttz) => args[1] != Value::FALSE,
            Some(_) => !f.call_has(inst, Attr::NoCreateUndefOrPoison),
            None => true,
        },
        View::Phi(_) => false,
        _ => !f.opcode(inst).is_pure(),
    }
}

/// Whether the instruction is a call that its attributes or its metadata can make poison.
pub fn has_poison_attributes(f: &Editor, inst: InstId) -> bool {
    if !f.opcode(inst).is_call() {
        return false;
    }
    let of_args = (0..f.args(inst).len()).flat_map(|index| f.arg_attrs(inst, index));
    let mut sets = f.value_attrs(inst.into()).into_iter().chain(of_args);
    sets.any(|attrs| attrs.has_any(&POISON_ATTRIBUTES)) || f.attachment(inst, MdKind::RANGE).is_some()
}

/// Whether the user is poison whenever this operand is; in a vector, at least in the same lanes.
pub fn propagates_poison(f: &Editor, Use { user, index }: Use) -> bool {
    match f.opcode(user) {
        Opcode::Select => index == 0,
        // Between vectors, the poison may end in other lanes.
        Opcode::Bitcast => !f.op(user).ty.is_vector() && !f.ty(f.operand(user, 0)).is_vector(),
        Opcode::Call => {
            f.intrinsic(user).is_some_and(Intrinsic::propagates_poison) && is_argument(f, user, index)
        }
        opcode => opcode.propagates_poison(),
    }
}

/// Whether an operand of a call is an argument, and not the callee or part of a bundle.
pub(super) fn is_argument(f: &Editor, call: InstId, operand: usize) -> bool {
    (1..=f.args(call).len()).contains(&operand)
}

/// Whether `result` is poison wherever `source` is.
pub fn implies_poison(f: &Editor, source: Value, result: Value) -> bool {
    implies_poison_within(f, source, result, MAX_SOURCE_DEPTH)
}

fn implies_poison_within(f: &Editor, source: Value, result: Value, depth: u32) -> bool {
    if poison_flows(f, source, result, MAX_RESULT_DEPTH)
        || Search::anywhere(f, Hazard::Poison, MAX_SEARCH_STEPS).is_clean(source)
    {
        return true;
    }
    // Otherwise the source must be poison only through operands that poison the result too.
    let Some(inst) = f.as_inst(source) else { return false };
    depth > 0
        && f.opcode(inst).is_lanewise()
        && !can_create_poison(f, inst)
        && f.operands(inst).iter().all(|&operand| implies_poison_within(f, operand, result, depth - 1))
}

/// Whether `result` is computed from `source` by instructions that pass poison on.
fn poison_flows(f: &Editor, source: Value, result: Value, depth: u32) -> bool {
    if source == result {
        return true;
    }
    let Some(user) = result.as_local().filter(|_| depth > 0) else { return false };
    f.operands(user).iter().enumerate().take(MAX_OPERANDS).any(|(index, &operand)| {
        propagates_poison(f, Use { user, index }) && poison_flows(f, source, operand, depth - 1)
    })
}

/// Whether the instruction may run, with any operands, where the program would not have run it.
/// A load never counts: that takes knowledge of the memory.
pub fn is_speculatable(f: &Editor, inst: InstId) -> bool {
    match f.view(inst) {
        View::Binary { opcode, lhs, rhs } if opcode.is_division() => {
            is_safe_division(f.module, opcode, lhs, rhs)
        }
        View::Cast { opcode: Opcode::PtrToInt | Opcode::PtrToAddr, value } => !is_unstable(f, f.ty(value)),
        View::Cast { opcode: Opcode::IntToPtr, .. } => !is_unstable(f, f.op(inst).ty),
        View::Call { .. } => is_speculatable_call(f, inst),
        _ => f.opcode(inst).is_pure(),
    }
}

/// Whether the type is that of pointers whose bits may change while the program runs.
fn is_unstable(f: &Editor, ty: Type) -> bool {
    f.module.pointer_layout(ty).is_some_and(|pointer| pointer.is_unstable)
}

fn is_safe_division(module: &Module, opcode: Opcode, dividend: Value, divisor: Value) -> bool {
    let is_signed = matches!(opcode, Opcode::SDiv | Opcode::SRem);
    let minus_one_may_overflow = is_signed && !every_lane(module, dividend, |lane| !lane.is_signed_min());
    every_lane(module, divisor, |lane| !(lane.is_zero() || (minus_one_may_overflow && lane.is_all_ones())))
}

fn is_speculatable_call(f: &Editor, call: InstId) -> bool {
    // The attribute counts only on the callee.
    let callee_allows_it = f
        .callee(call)
        .is_some_and(|(_, callee)| f.module.attrs(callee.attributes.function).has(Attr::Speculatable));
    if f.opcode(call) != Opcode::Call || !callee_allows_it || f.op(call).has_bundles() {
        return false;
    }
    if !f.effects(call).is_empty() || f.call_has(call, Attr::StrictFp) {
        return false;
    }
    if f.intrinsic(call) == Some(Intrinsic::PtrMask) && is_unstable(f, f.op(call).ty) {
        return false;
    }
    // Where the call was not to run, its arguments and its result may be poison.
    let of_args = (0..f.args(call).len()).flat_map(|index| f.arg_attrs(call, index));
    !of_args.chain(f.value_attrs(call.into())).any(|attrs| attrs.has_any(&GUARANTEES))
}
