//! Whether a callee's code means the same inside its caller.
//!
//! [`can_inline`] looks at the call and at the callee's header. [`Compatibility`] compares the
//! attributes of the two functions, and where they differ, looks for code to which the difference
//! matters.

use planish_ir::{
    Attr, AttrSet, BlockId, Code, Editor, HashMap, InstId, Intrinsic, Linkage, Module, Opcode,
    TailKind, Type,
};
use planish_target::{Passed, Subtargets};

use super::attributes;
use super::streaming::StreamingState;
use crate::pass::Callee;

/// The type of the landing pads and resumes of a function, which must all have the same.
pub(super) fn exception_type<'m>(f: &impl Code<'m>) -> Option<Type> {
    f.all_insts().find_map(|inst| match f.opcode(inst) {
        Opcode::LandingPad => Some(f.op(inst).ty),
        Opcode::Resume => Some(f.ty(f.operand(inst, 0))),
        _ => None,
    })
}

/// What can be told without reading the callee's body.
pub(super) fn can_inline(f: &Editor, call: InstId, callee: Callee, mandatory: bool) -> bool {
    if !is_plain_call(f, call) || !can_leave_its_frame(f, call, callee) {
        return false;
    }
    // Plain float operations can be made strict, but a whole caller is not rewritten for one
    // callee.
    if callee.attrs().has(Attr::StrictFp) && !f.attrs().has(Attr::StrictFp) {
        return false;
    }
    let module = f.module;
    mandatory
        || !module.is_interposable(callee.id)
            && attributes::keywords_agree(f.attrs(), callee.attrs())
}

fn is_plain_call(f: &Editor, call: InstId) -> bool {
    let op = f.op(call);
    if op.has_bundles() || op.tail() == TailKind::MustTail {
        return false;
    }
    match op.opcode {
        Opcode::Call => true,
        Opcode::Invoke => {
            let pad = f
                .successors(f.block_of(call))
                .last()
                .and_then(|block| f.first_non_phi(block));
            pad.is_some_and(|pad| f.opcode(pad) == Opcode::LandingPad)
        }
        _ => false,
    }
}

/// Whether nothing about the callee or its arguments needs a frame of its own.
fn can_leave_its_frame(f: &Editor, call: InstId, callee: Callee) -> bool {
    let header = callee.header();
    let is_tied_to_frame = |index: usize| {
        let is_off_the_stack =
            f.ty(f.args(call)[index]).address_space() != Some(f.module.layout().alloca_space);
        f.arg_attrs(call, index).iter().any(|attrs| {
            attrs.has_any(&[Attr::InAlloca, Attr::Preallocated, Attr::SwiftError])
                || attrs.has(Attr::ByVal) && is_off_the_stack
        })
    };
    let has_other_collector = header.gc.is_some() && header.gc != f.header().gc;
    let has_special_frame = header.prologue.is_some()
        || callee
            .attrs()
            .has_any(&[Attr::Naked, Attr::PresplitCoroutine, Attr::ReturnsTwice]);
    f.call_site(call).convention == header.convention
        && !has_other_collector
        && !has_special_frame
        && !(0..f.args(call).len()).any(is_tied_to_frame)
}

/// What the string attributes of a caller and a callee allow.
#[derive(Clone, Copy, Default)]
struct Terms {
    /// The callee must stay a call.
    is_forbidden: bool,
    /// It stays a call unless the program demands inlining, and so vouches for it.
    needs_demand: bool,
    /// Its code must mean the same in every mode of the processor.
    needs_portable_code: bool,
    /// Its calls must not pass these values.
    must_not_pass: Option<Passed>,
}

/// Compares the attributes of functions. Each pair of sets is compared once.
#[derive(Default)]
pub(super) struct Compatibility {
    subtargets: Subtargets,
    terms: HashMap<[AttrSet; 2], Terms>,
}

impl Compatibility {
    /// Whether these blocks of the callee may become part of `f`.
    pub(super) fn allows(
        &mut self,
        f: &Editor,
        callee: Callee,
        blocks: &[BlockId],
        mandatory: bool,
    ) -> bool {
        let terms = self.terms(
            f.module,
            f.header().attributes.function,
            callee.header().attributes.function,
        );
        if mandatory {
            // There may be no other definition to call, as with `gnu_inline` in a C header.
            if f.module.global(callee.id).linkage == Linkage::AvailableExternally {
                return true;
            }
        } else if terms.needs_demand {
            return false;
        }
        let insts = || blocks.iter().flat_map(|&block| callee.insts(block));
        if terms.is_forbidden
            || terms.needs_portable_code && !insts().all(|inst| is_portable(callee, inst))
        {
            return false;
        }
        match terms.must_not_pass {
            Some(class) => !insts().any(|inst| passes(callee, inst, class)),
            None => true,
        }
    }

    fn terms(&mut self, module: &Module, caller_set: AttrSet, callee_set: AttrSet) -> Terms {
        let (caller, callee) = (module.attrs(caller_set), module.attrs(callee_set));
        if caller.strings() == callee.strings() {
            return Terms {
                is_forbidden: attributes::forbid_inlining(module, callee),
                ..Terms::default()
            };
        }
        *self
            .terms
            .entry([caller_set, callee_set])
            .or_insert_with(|| {
                let features = self.subtargets.differences(module, caller_set, callee_set);
                let (outer, inner) = (
                    StreamingState::of(module, caller),
                    StreamingState::of(module, callee),
                );
                let changes_float_abi = attributes::uses_soft_float(module, caller)
                    != attributes::uses_soft_float(module, callee);
                Terms {
                    is_forbidden: attributes::forbid_inlining(module, callee)
                        || inner.needs_more_than(outer),
                    needs_demand: features.lacks_features
                        || features.changes_mode
                        || !attributes::strings_agree(module, caller, callee),
                    needs_portable_code: features.changes_mode || !inner.is_kept_in(outer),
                    must_not_pass: if changes_float_abi {
                        Some(Passed::Floats)
                    } else {
                        features.changes_passing_of
                    },
                }
            })
    }
}

/// Whether an instruction means the same in every instruction set, and with every length of
/// vectors.
fn is_portable(callee: Callee, inst: InstId) -> bool {
    let (module, op) = (callee.module, callee.op(inst));
    let mut types = callee
        .operands(inst)
        .iter()
        .filter(|operand| operand.as_block().is_none())
        .map(|&operand| callee.ty(operand));
    let steps_by_vector_length =
        matches!(op.opcode, Opcode::Gep | Opcode::Alloca) && module.is_scalable(op.source_type());
    if steps_by_vector_length || module.is_scalable(op.ty) || types.any(|ty| module.is_scalable(ty))
    {
        return false;
    }
    if !op.opcode.is_call() {
        return true;
    }
    if let Some(intrinsic) = callee.intrinsic(inst) {
        return intrinsic != Intrinsic::VScale;
    }
    let target = callee.operand(inst, 0);
    let name = target
        .as_global()
        .map_or(&[][..], |id| module.global_name(id));
    // The routines of Arm's ABI that start with `__arm_` read and change the state of the matrix
    // unit.
    module.as_inline_asm(target).is_none()
        && !name.starts_with(b"llvm.")
        && !name.starts_with(b"__arm_")
}

/// Whether an instruction is a call that passes or returns a value of the class.
fn passes(callee: Callee, inst: InstId, class: Passed) -> bool {
    if !callee.opcode(inst).is_call() {
        return false;
    }
    let module = callee.module;
    let target = callee.operand(inst, 0);
    let name = target
        .as_global()
        .map_or(&[][..], |id| module.global_name(id));
    let wraps_call = name.starts_with(b"llvm.experimental.gc.")
        || name.starts_with(b"llvm.experimental.patchpoint");
    let follows_convention =
        module.as_inline_asm(target).is_none() && (wraps_call || !name.starts_with(b"llvm."));
    let mut types = callee
        .args(inst)
        .iter()
        .map(|&arg| callee.ty(arg))
        .chain([callee.op(inst).ty]);
    follows_convention && types.any(|ty| contains(module, ty, class))
}

/// Whether a type is of the class, or has such a member. A very large aggregate is taken to have
/// one.
fn contains(module: &Module, ty: Type, class: Passed) -> bool {
    const MAX_MEMBERS: usize = 64;
    const NARROW_VECTOR_BITS: u64 = 128;
    let mut pending = vec![ty];
    for _ in 0..MAX_MEMBERS {
        let Some(ty) = pending.pop() else {
            return false;
        };
        let is_of_class = match class {
            Passed::Floats => ty.is_vector() || ty.is_float(),
            Passed::Vectors => ty.is_vector() || ty.is_float() && module.bit_size(ty) == 128,
            Passed::WideVectors => {
                ty.is_vector()
                    && (module.bit_size(ty) > NARROW_VECTOR_BITS
                        || module.scalar_type(ty) == Type::I1)
            }
        };
        if is_of_class {
            return true;
        }
        if ty.is_aggregate() {
            pending.extend(module.subtypes(ty).take(MAX_MEMBERS));
        }
    }
    true
}
