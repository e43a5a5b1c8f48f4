//! Where poison and `undef` can come from, and where they go.

use planish_ir::{
    Attr, Breach, Code, Constant, Editor, Flags, InstId, Int, Intrinsic, Module, Opcode, Use,
    Value, View,
};

use super::well_defined::{Hazard, Search};

/// The limits of [`implies_poison`]: how deep it takes the source apart, how deep and through how
/// many operands it follows the result, and how many instructions it looks at to show a part free
/// of poison.
const MAX_SOURCE_DEPTH: u32 = 2;
const MAX_RESULT_DEPTH: u32 = 3;
const MAX_OPERANDS: usize = 4;
const MAX_SEARCH_STEPS: u32 = 4;

/// Whether `test` holds of an integer constant, or of every lane of a vector of them.
pub(crate) fn every_lane(module: &Module, value: Value, test: impl Fn(Int) -> bool) -> bool {
    match module.as_constant(value) {
        Some(Constant::Aggregate(lanes)) => lanes
            .iter()
            .all(|&lane| module.as_int(lane).is_some_and(&test)),
        _ => module.as_splat_int(value).is_some_and(test),
    }
}

/// Whether the instruction may give poison or `undef` when no operand is either.
pub fn can_create_poison(f: &Editor, inst: InstId) -> bool {
    f.op(inst).flags.intersects(Flags::POISON)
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
            matches!(
                opcode,
                Opcode::FpToSi | Opcode::FpToUi | Opcode::AddrSpaceCast
            )
        }
        View::ExtractElement { vector, index } | View::InsertElement { vector, index, .. } => {
            let lanes = module
                .as_vector(f.ty(vector))
                .map_or(0, |vector| vector.lanes);
            module
                .as_u64(index)
                .is_none_or(|index| index >= lanes.into())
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
    sets.any(|attrs| attrs.promises_about_value(Breach::Poison)) || has_poison_metadata(f, inst)
}

/// Whether the instruction has an attachment whose breach makes it poison.
pub fn has_poison_metadata(f: &Editor, inst: InstId) -> bool {
    let mut promises = f
        .module
        .attachments(f.notes(inst).attachments)
        .iter()
        .filter_map(|(kind, _)| kind.promise());
    promises.any(|promise| promise.breach == Breach::Poison)
}

/// Whether the user is poison whenever this operand is; in a vector, at least in the same lanes.
pub fn propagates_poison(f: &Editor, Use { user, index }: Use) -> bool {
    match f.opcode(user) {
        Opcode::Select => index == 0,
        // Between vectors, the poison may end in other lanes.
        Opcode::Bitcast => !f.op(user).ty.is_vector() && !f.ty(f.operand(user, 0)).is_vector(),
        Opcode::Call => {
            f.intrinsic(user).is_some_and(Intrinsic::propagates_poison)
                && is_argument(f, user, index)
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
    let Some(inst) = f.as_inst(source) else {
        return false;
    };
    depth > 0
        && f.opcode(inst).is_lanewise()
        && !can_create_poison(f, inst)
        && f.operands(inst)
            .iter()
            .all(|&operand| implies_poison_within(f, operand, result, depth - 1))
}

/// Whether `result` is computed from `source` by instructions that pass poison on.
fn poison_flows(f: &Editor, source: Value, result: Value, depth: u32) -> bool {
    if source == result {
        return true;
    }
    let Some(user) = result.as_local().filter(|_| depth > 0) else {
        return false;
    };
    f.operands(user)
        .iter()
        .enumerate()
        .take(MAX_OPERANDS)
        .any(|(index, &operand)| {
            propagates_poison(f, Use { user, index }) && poison_flows(f, source, operand, depth - 1)
        })
}
