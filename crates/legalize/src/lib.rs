//! Rewrites a function until a back end has an instruction for all of it. Every step is from
//! ordinary IR to ordinary IR.
//!
//! ```text
//! %q = udiv <2 x i8> %a, %b           %q0 = udiv i8 %a0, %b0
//!                                     %q1 = udiv i8 %a1, %b1
//! ```
//!
//! A [`BackEnd`] says which [`Rewrite`] each instruction needs. The rewrites that do not depend on
//! the target are in the modules of this crate. What a rewrite builds is planned in its turn.

mod constants;
pub mod conversions;
pub mod integers;
pub mod markers;
pub mod memory;
mod refusal;
pub mod transfers;
pub mod vectors;

use planish_builder::{Build, Builder};
use planish_ir::{Code, Editor, EntityRef, Fault, InstId, Module, Type, Value};
pub use refusal::{refuse, refuse_global};

/// What takes the place of an instruction, or why nothing can. An instruction without a result
/// gives [`NOTHING`].
pub type Rewritten = Result<Value, String>;

pub const NOTHING: Value = Value::FALSE;

/// No rewrites lead to each other so many times, unless they go round in a circle.
const MAX_DEPTH: u8 = 64;

/// Builds the replacement of an instruction before it.
pub type Rewrite = fn(&mut Builder, InstId) -> Rewritten;

/// What a back end has.
pub trait BackEnd {
    const LIMITS: Limits;

    /// `None` if the back end takes the instruction as it is.
    fn plan<'m>(&mut self, f: &impl Code<'m>, inst: InstId) -> Option<Rewrite>;

    /// Whether a constant operand must be computed by instructions where it is used.
    fn is_computed(module: &Module, constant: Value) -> bool;
}

/// The largest types that are rewritten. Expansions grow with the size of the type, and some with
/// its square.
#[derive(Clone, Copy)]
pub struct Limits {
    pub integer_bits: u32,
    pub vector_lanes: u32,
}

impl Limits {
    /// Rewrites may pass through integers that are twice as wide as those of the input.
    pub fn check(self, module: &Module, ty: Type) -> Result<(), String> {
        if module.scalar_width(ty) > Some(2 * self.integer_bits) {
            return Err(format!(
                "integers may have at most {} bits",
                self.integer_bits
            ));
        }
        if module.is_scalable(ty) || module.fixed_lanes(ty) > Some(self.vector_lanes) {
            return Err(format!(
                "vectors must have a fixed length of at most {}",
                self.vector_lanes
            ));
        }
        Ok(())
    }

    fn check_types_of(self, f: &Editor, inst: InstId) -> Result<(), String> {
        for &operand in f.operands(inst) {
            if operand.as_block().is_none() {
                self.check(f.module, f.ty(operand))?;
            }
        }
        self.check(f.module, f.op(inst).ty)
    }
}

/// Rewrites until the back end takes every instruction. Unreachable blocks go.
pub fn legalize<Target: BackEnd>(f: &mut Editor, back_end: &mut Target) -> Result<(), Fault> {
    planish_transform::remove_unreachable(f);
    // Later instructions go first, so that splitting a block moves few.
    let mut pending: Vec<InstId> = f.all_insts().collect();
    f.set_logging(true);
    // By instruction: how many rewrites in a row have led to it.
    let mut depths = vec![0; f.inst_count()];
    while let Some(inst) = pending.pop() {
        if !f.is_placed(inst) {
            continue;
        }
        let mut depth = depths[inst.index()];
        match back_end.plan(f, inst) {
            Some(rewrite) => {
                depth += 1;
                assert!(
                    depth < MAX_DEPTH,
                    "the rewrites of an instruction never end"
                );
                apply(f, inst, rewrite, Target::LIMITS).map_err(|cause| refuse(f, inst, &cause))?
            }
            None => constants::expand_operands(f, inst, Target::is_computed),
        }
        depths.resize(f.inst_count(), depth);
        pending.extend(f.take_touched());
    }
    f.set_logging(false);
    erase_unused_results(f);
    Ok(())
}

fn apply(f: &mut Editor, inst: InstId, rewrite: Rewrite, limits: Limits) -> Result<(), String> {
    limits.check_types_of(f, inst)?;
    let value = rewrite(&mut f.before(inst), inst)?;
    if f.op(inst).ty != Type::VOID {
        f.pass_name(inst, value);
        f.replace_uses(inst, value);
    }
    f.erase(inst);
    Ok(())
}

fn erase_unused_results(f: &mut Editor) {
    let pure: Vec<InstId> = f
        .all_insts()
        .filter(|&inst| f.opcode(inst).is_pure())
        .collect();
    for inst in pure {
        f.erase_if_dead(inst.into());
    }
}

/// The expansion of an intrinsic that suits every target.
pub fn expand_intrinsic(b: &mut Builder, call: InstId) -> Rewritten {
    planish_expand::intrinsic(b, call).ok_or_else(|| UNKNOWN_INTRINSIC.into())
}

pub const UNKNOWN_INTRINSIC: &str = "the target has no equivalent of this intrinsic";
