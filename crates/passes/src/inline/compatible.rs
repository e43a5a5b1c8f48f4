//! Whether a callee's code means the same with the processor features and modes of its caller.
//!
//! [`Compatibility`] compares the attributes of the two functions. Where they differ, it looks for
//! code to which the difference matters. For example, a callee without AVX passes `<8 x float>` in
//! two registers, and the same call in a function with AVX would pass it in one.

use planish_ir::{
    AttrSet, BlockId, Code, Editor, HashMap, InstId, Intrinsic, Linkage, Module, Opcode, Type,
};
use planish_target::{Passed, Subtargets};

use super::attributes;
use super::streaming::StreamingState;
use crate::pass::Callee;

/// An aggregate with more members than this is taken to have one of every class.
const MAX_MEMBERS: usize = 64;
/// The widest vector that every processor with vectors passes in one register.
const NARROW_VECTOR_BITS: u64 = 128;

/// What the string attributes of a caller and a callee rule out.
#[derive(Clone, Copy, Default)]
struct Restrictions {
    /// The callee must stay a call.
    is_forbidden: bool,
    /// It stays a call unless the program demands inlining, and so vouches for it.
    must_be_mandatory: bool,
    /// Its code must mean the same in every mode of the processor.
    must_be_portable: bool,
    /// Its calls must not pass these values.
    must_not_pass: Option<Passed>,
}

impl Restrictions {
    fn between(
        module: &Module,
        subtargets: &mut Subtargets,
        caller_set: AttrSet,
        callee_set: AttrSet,
    ) -> Restrictions {
        let (caller, callee) = (module.attrs(caller_set), module.attrs(callee_set));
        let features = subtargets.differences(module, caller_set, callee_set);
        let outer = StreamingState::of(module, caller);
        let inner = StreamingState::of(module, callee);
        let changes_float_abi = attributes::uses_soft_float(module, caller)
            != attributes::uses_soft_float(module, callee);
        Restrictions {
            is_forbidden: attributes::forbid_inlining(module, callee)
                || inner.needs_more_than(outer),
            must_be_mandatory: features.lacks_features
                || features.changes_mode
                || !attributes::strings_agree(module, caller, callee),
            must_be_portable: features.changes_mode || !inner.is_kept_in(outer),
            must_not_pass: if changes_float_abi {
                Some(Passed::Floats)
            } else {
                features.changes_passing_of
            },
        }
    }

    fn are_met_by(self, callee: Callee, blocks: &[BlockId]) -> bool {
        let insts = || blocks.iter().flat_map(|&block| callee.insts(block));
        if self.is_forbidden {
            return false;
        }
        if self.must_be_portable && !insts().all(|inst| is_portable(callee, inst)) {
            return false;
        }
        match self.must_not_pass {
            Some(class) => !insts().any(|inst| passes(callee, inst, class)),
            None => true,
        }
    }
}

/// Compares the attributes of functions. Each pair of sets is compared once.
#[derive(Default)]
pub(super) struct Compatibility {
    subtargets: Subtargets,
    /// By the function attributes of the caller and of the callee.
    known: HashMap<[AttrSet; 2], Restrictions>,
}

impl Compatibility {
    /// Whether these blocks of the callee may become part of `f`, if the program does not ask for
    /// it.
    pub(super) fn allows_optional(
        &mut self,
        f: &Editor,
        callee: Callee,
        blocks: &[BlockId],
    ) -> bool {
        let restrictions = self.restrictions(f, callee);
        !restrictions.must_be_mandatory && restrictions.are_met_by(callee, blocks)
    }

    /// The same, if the program does.
    pub(super) fn allows_mandatory(
        &mut self,
        f: &Editor,
        callee: Callee,
        blocks: &[BlockId],
    ) -> bool {
        // There may be no other definition to call, as with `gnu_inline` in a C header.
        f.module.global(callee.id).linkage == Linkage::AvailableExternally
            || self.restrictions(f, callee).are_met_by(callee, blocks)
    }

    fn restrictions(&mut self, f: &Editor, callee: Callee) -> Restrictions {
        let module = f.module;
        if f.attrs().strings() == callee.attrs().strings() {
            return Restrictions {
                is_forbidden: attributes::forbid_inlining(module, callee.attrs()),
                ..Restrictions::default()
            };
        }
        let caller_set = f.header().attributes.function;
        let callee_set = callee.header().attributes.function;
        let compare =
            || Restrictions::between(module, &mut self.subtargets, caller_set, callee_set);
        *self
            .known
            .entry([caller_set, callee_set])
            .or_insert_with(compare)
    }
}

/// The name of what a call calls; empty for a pointer or inline assembly.
fn target_name(f: Callee<'_>, call: InstId) -> &[u8] {
    match f.operand(call, 0).as_global() {
        Some(id) => f.module.global_name(id),
        None => &[],
    }
}

fn is_inline_asm(f: Callee, call: InstId) -> bool {
    f.module.as_inline_asm(f.operand(call, 0)).is_some()
}

/// Whether an instruction means the same in every instruction set, and with every length of
/// vectors.
fn is_portable(callee: Callee, inst: InstId) -> bool {
    if has_scalable_type(callee, inst) {
        return false;
    }
    if !callee.opcode(inst).is_call() {
        return true;
    }
    if let Some(intrinsic) = callee.intrinsic(inst) {
        return intrinsic != Intrinsic::VScale;
    }
    // The routines of Arm's ABI that start with `__arm_` read and change the state of the matrix
    // unit.
    let name = target_name(callee, inst);
    !is_inline_asm(callee, inst) && !name.starts_with(b"llvm.") && !name.starts_with(b"__arm_")
}

fn has_scalable_type(callee: Callee, inst: InstId) -> bool {
    let module = callee.module;
    let op = callee.op(inst);
    let has_source_type = matches!(op.opcode, Opcode::Gep | Opcode::Alloca);
    if module.is_scalable(op.ty) || (has_source_type && module.is_scalable(op.source_type())) {
        return true;
    }
    let mut values = callee
        .operands(inst)
        .iter()
        .filter(|operand| operand.as_block().is_none());
    values.any(|&value| module.is_scalable(callee.ty(value)))
}

/// Whether an instruction is a call that passes or returns a value of the class.
fn passes(callee: Callee, inst: InstId, class: Passed) -> bool {
    if !callee.opcode(inst).is_call() || is_inline_asm(callee, inst) {
        return false;
    }
    // An intrinsic has no calling convention, unless it stands for a real call.
    let name = target_name(callee, inst);
    let wraps_call = name.starts_with(b"llvm.experimental.gc.")
        || name.starts_with(b"llvm.experimental.patchpoint");
    if name.starts_with(b"llvm.") && !wraps_call {
        return false;
    }
    let argument_types = callee.args(inst).iter().map(|&arg| callee.ty(arg));
    argument_types
        .chain([callee.op(inst).ty])
        .any(|ty| contains_class(callee.module, ty, class))
}

/// Whether a type is of the class, or has such a member.
fn contains_class(module: &Module, ty: Type, class: Passed) -> bool {
    let mut pending = vec![ty];
    for _ in 0..MAX_MEMBERS {
        let Some(ty) = pending.pop() else {
            return false;
        };
        if is_of_class(module, ty, class) {
            return true;
        }
        if ty.is_aggregate() {
            pending.extend(module.subtypes(ty).take(MAX_MEMBERS));
        }
    }
    true
}

fn is_of_class(module: &Module, ty: Type, class: Passed) -> bool {
    match class {
        Passed::Floats => ty.is_vector() || ty.is_float(),
        // The widest floats travel in vector registers.
        Passed::Vectors => ty.is_vector() || (ty.is_float() && module.bit_size(ty) == 128),
        Passed::WideVectors => {
            let is_mask = module.scalar_type(ty) == Type::I1;
            ty.is_vector() && (is_mask || module.bit_size(ty) > NARROW_VECTOR_BITS)
        }
    }
}
