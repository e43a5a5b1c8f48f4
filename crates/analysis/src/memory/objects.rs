//! The object that a pointer points into.

use planish_ir::{Attr, Code, Editor, GlobalKind, InstId, Intrinsic, Opcode, Value};
use smallvec::SmallVec;

use super::allocation;

/// How many steps a pointer is traced back.
const MAX_STEPS: usize = 10;
/// How many phis, selects and objects one pointer is traced to.
const MAX_CHOICES: usize = 10;

/// The argument whose object a call's result is sure to point into.
pub(super) fn returned_pointer(f: &Editor, call: InstId) -> Option<Value> {
    use Intrinsic::*;
    if let Some(LaunderInvariantGroup | StripInvariantGroup | PtrMask | ThreadLocalAddress) =
        f.intrinsic(call)
    {
        return Some(f.operand(call, 1));
    }
    let position = f.call_attributes(call).iter().find_map(|attributes| {
        let sets = f.module.param_sets(attributes.params);
        sets.iter()
            .position(|&set| f.module.attrs(set).has(Attr::Returned))
    })?;
    f.args(call).get(position).copied()
}

/// The pointer that this one is computed from, if there is just one.
#[inline]
fn source(f: &Editor, pointer: Value) -> Option<Value> {
    if let Some(inst) = pointer.as_local() {
        return match f.opcode(inst) {
            Opcode::Gep | Opcode::AddrSpaceCast | Opcode::Bitcast => {
                Some(f.operand(inst, 0)).filter(|&source| f.ty(source).is_pointer())
            }
            Opcode::Call | Opcode::Invoke => returned_pointer(f, inst),
            _ => None,
        };
    }
    if let Some(id) = pointer.as_global() {
        return match f.module.global(id).kind {
            GlobalKind::Alias(target) if !f.module.is_interposable(id) => Some(target),
            _ => None,
        };
    }
    let expression = f.module.as_expression(pointer)?;
    matches!(expression.op.opcode, Opcode::Gep | Opcode::AddrSpaceCast)
        .then(|| expression.operands[0])
}

/// The pointer without offsets and casts. After a very long chain of them, it is one of the links.
#[inline]
pub fn underlying_object(f: &Editor, mut pointer: Value) -> Value {
    for _ in 0..MAX_STEPS {
        let Some(source) = source(f, pointer) else {
            break;
        };
        pointer = source;
    }
    pointer
}

/// What `object` may be, if it is a choice by phis and selects among a few.
pub fn possible_objects(f: &Editor, object: Value) -> SmallVec<[Value; MAX_CHOICES]> {
    let mut seen = SmallVec::<[Value; MAX_CHOICES]>::from_slice(&[object]);
    let mut objects = SmallVec::new();
    let mut next = 0;
    while let Some(&value) = seen.get(next) {
        next += 1;
        let choices = match value
            .as_local()
            .map(|inst| (f.opcode(inst), f.operands(inst)))
        {
            Some((Opcode::Phi, operands)) if operands.len() <= 2 * MAX_CHOICES => operands,
            Some((Opcode::Select, operands)) => &operands[1..],
            _ => {
                objects.push(value);
                continue;
            }
        };
        for &choice in choices.iter().filter(|choice| choice.as_block().is_none()) {
            let choice = underlying_object(f, choice);
            if !seen.contains(&choice) {
                if seen.len() == MAX_CHOICES {
                    return SmallVec::from_slice(&[object]);
                }
                seen.push(choice);
            }
        }
    }
    objects
}

/// Where an underlying object comes from, which decides what else it can be.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Source {
    /// An alloca, a `noalias` result, or a `noalias` or `byval` parameter.
    Local,
    /// A variable or a function.
    Global,
    /// Any other parameter.
    Parameter,
    /// An integer constant, or null where that is an address.
    Absolute,
    /// Null where that is no address, undef or poison.
    Nothing,
    /// Loaded, returned by a call or made from an integer: a local object only if that has escaped.
    Foreign,
    /// A phi or a select.
    Choice,
    Unknown,
}

impl Source {
    pub(super) fn of(f: &Editor, object: Value) -> Source {
        let Some(inst) = object.as_local() else {
            return Source::of_constant(f, object);
        };
        let has_any = |kinds: &[Attr]| {
            f.value_attrs(object)
                .iter()
                .any(|attrs| attrs.has_any(kinds))
        };
        match f.opcode(inst) {
            Opcode::Alloca => Source::Local,
            // While a coroutine is suspended its caller runs, with its own pointers.
            Opcode::Param if f.attrs().has(Attr::PresplitCoroutine) => Source::Parameter,
            Opcode::Param if has_any(&[Attr::NoAlias, Attr::ByVal]) => Source::Local,
            Opcode::Param => Source::Parameter,
            Opcode::Load | Opcode::IntToPtr | Opcode::ExtractValue | Opcode::ExtractElement => {
                Source::Foreign
            }
            Opcode::Phi | Opcode::Select => Source::Choice,
            Opcode::Call | Opcode::Invoke if returned_pointer(f, inst).is_some() => Source::Unknown,
            Opcode::Call | Opcode::Invoke if has_any(&[Attr::NoAlias]) => Source::Local,
            Opcode::Call | Opcode::Invoke => Source::Foreign,
            _ => Source::Unknown,
        }
    }

    fn of_constant(f: &Editor, object: Value) -> Source {
        let is_bad_null = || {
            f.module.is_zero(object)
                && f.ty(object)
                    .address_space()
                    .is_some_and(|space| !f.null_is_valid(space))
        };
        match object.as_global().map(|id| &f.module.global(id).kind) {
            Some(GlobalKind::Variable(_) | GlobalKind::Function(_)) => Source::Global,
            None if object.is_undef_or_poison() || is_bad_null() => Source::Nothing,
            _ => Source::Absolute,
        }
    }
}

/// Whether an underlying object is sure to differ from every other one for which this holds.
pub fn is_identified_object(f: &Editor, object: Value) -> bool {
    matches!(Source::of(f, object), Source::Local | Source::Global)
}

/// Whether an underlying object can be reached only through this function's pointers, until it
/// escapes.
pub fn is_local_object(f: &Editor, object: Value) -> bool {
    Source::of(f, object) == Source::Local
}

/// Whether an alloca is part of the frame from the start of the function to its end.
pub fn is_static_alloca<'m>(f: &impl Code<'m>, alloca: InstId) -> bool {
    f.block_of(alloca) == f.entry()
        && f.operand(alloca, 0).is_constant()
        && !f.op(alloca).is_inalloca()
}

/// Whether an alloca has a marker of this kind. Without a start marker it is alive from the first.
pub fn has_lifetime_marker(f: &Editor, alloca: InstId, marker: Intrinsic) -> bool {
    f.users(alloca)
        .any(|user| f.intrinsic(user) == Some(marker))
}

/// The size in bytes of an underlying object, if it is known exactly.
pub fn object_size(f: &Editor, object: Value) -> Option<u64> {
    if let Some(id) = object.as_global() {
        f.module.definitive_initializer(id)?;
        return f.module.fixed_alloc_size(f.module.global(id).value_type);
    }
    match f.param_attrs(object) {
        Some(attrs) => f.module.fixed_alloc_size(attrs.type_value(Attr::ByVal)?),
        None => allocation(f, object.as_local()?)?.size,
    }
}
