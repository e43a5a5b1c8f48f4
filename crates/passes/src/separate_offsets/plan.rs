//! Plans one GEP as a variable part and a constant offset. Only reads.
//!
//! The halves keep no-wrap flags only if every part of the offset points forwards. Such steps stay
//! between the base and the result, in whatever order they are taken.

use planish_analysis::{Facts, gep_offset, joined_gep_flags, object_size, underlying_object};
use planish_ir::{Code, Editor, Flags, GepStep, InstId, Int, Opcode, Value};
use smallvec::SmallVec;

use super::Form;
use super::index::{LowerBound, RemainderId, Remainders, Splitter};

/// What is left of an index that counts in steps of `stride` bytes.
#[derive(Clone, Copy)]
pub(super) struct VariableIndex {
    pub(super) remainder: RemainderId,
    pub(super) stride: Int,
}

#[derive(Clone)]
pub(super) struct Plan {
    pub(super) base: Value,
    /// `None` for an index that stays as it is, or that has gone into the offset as a field.
    pub(super) indices: SmallVec<[Option<VariableIndex>; 4]>,
    pub(super) offset: Int,
    pub(super) flags: Flags,
}

/// A GEP that adds a known number of bytes.
#[derive(Clone, Copy)]
pub(super) struct ConstantStep {
    base: Value,
    bytes: i64,
    flags: Flags,
}

impl ConstantStep {
    pub(super) fn of(f: &Editor, pointer: Value) -> Option<ConstantStep> {
        let gep = f.defined_by(pointer, Opcode::Gep)?;
        Some(ConstantStep {
            base: f.operand(gep, 0),
            bytes: gep_offset(f, gep)?,
            flags: f.op(gep).flags,
        })
    }
}

/// Whether all indices are known numbers. A constant such as `ptrtoint @g` is none.
pub(super) fn has_constant_indices(f: &Editor, gep: InstId) -> bool {
    f.operands(gep)[1..]
        .iter()
        .all(|&index| index.is_constant() && f.module.as_int(index).is_some())
}

impl Plan {
    /// Splits each index. The flags are final only after [`Plan::alone`] or [`Plan::joined_with`].
    pub(super) fn of(
        f: &Editor,
        facts: &Facts,
        gep: InstId,
        form: Form,
        remainders: &mut Remainders,
    ) -> Option<Plan> {
        let op = f.op(gep);
        let width = f.module.index_width(op.ty);
        let mut plan = Plan {
            base: f.operand(gep, 0),
            indices: SmallVec::new(),
            offset: Int::zero(width),
            flags: op.flags,
        };
        // A GEP of the same type has to go through the same fields.
        let takes_fields = form == Form::Lowered || has_constant_indices(f, gep);
        let mut splitter = Splitter::new(f, facts, gep, remainders);

        for (index, step) in f.module.gep_steps(op.source_type(), &f.operands(gep)[1..]) {
            let mut variable = None;
            match step {
                GepStep::Scalable if takes_fields => return None,
                GepStep::Field(bytes) if takes_fields => {
                    plan.offset = plan.offset + Int::new(width, bytes.into())
                }
                GepStep::Stride(bytes @ 1..) => {
                    let split =
                        splitter.split_index(index, width, lower_bound(f, gep, index, bytes));
                    let stride = Int::new(width, bytes.into());
                    plan.offset = plan.offset + split.constant * stride;
                    if !split.is_unsigned {
                        plan.flags = Flags::NONE;
                    }
                    variable = Some(VariableIndex {
                        remainder: split.remainder,
                        stride,
                    });
                }
                _ => {}
            }
            // Wrapped to a narrow index width, a size may be negative, and so point backwards.
            if let GepStep::Field(bytes) | GepStep::Stride(bytes) = step
                && !is_positive_at(width, bytes)
            {
                plan.flags = Flags::NONE;
            }
            plan.indices.push(variable);
        }
        Some(plan)
    }

    /// The plan for the GEP by itself.
    pub(super) fn alone(self, f: &Editor, facts: &Facts, gep: InstId) -> Plan {
        Plan {
            flags: self.forward_flags(f, facts, gep),
            ..self
        }
    }

    /// The plan that also takes over the constant step that gives the GEP its base.
    ///
    /// ```text
    /// %b = getelementptr i8, ptr %p, i64 16       %v = getelementptr i32, ptr %p, i64 %i
    /// %q = getelementptr i32, ptr %b, i64 %i      %q = getelementptr i8, ptr %v, i64 16
    /// ```
    pub(super) fn joined_with(
        &self,
        f: &Editor,
        facts: &Facts,
        gep: InstId,
        step: ConstantStep,
    ) -> Plan {
        let goes_forwards = step.flags.contains(Flags::NUW)
            || (step.flags.contains(Flags::NUSW) && step.bytes >= 0);
        let flags = joined_gep_flags(self.forward_flags(f, facts, gep), step.flags | Flags::NUW);
        Plan {
            base: step.base,
            indices: self.indices.clone(),
            offset: self.offset + Int::from_signed(self.offset.width(), step.bytes.into()),
            flags: flags.when(goes_forwards),
        }
    }

    /// The flags and `nuw` if all steps go forwards, and otherwise none.
    fn forward_flags(&self, f: &Editor, facts: &Facts, gep: InstId) -> Flags {
        let has_no_negative_index = || {
            f.operands(gep)[1..]
                .iter()
                .all(|&index| facts.is_non_negative(f, index, gep))
        };
        let goes_forwards = self.flags.contains(Flags::NUW)
            || (self.flags.contains(Flags::NUSW) && has_no_negative_index());
        (self.flags | Flags::NUW).when(goes_forwards)
    }
}

/// Whether a size is below the sign bit of an offset of this width.
fn is_positive_at(width: u32, bytes: u64) -> bool {
    bytes >> (width - 1) == 0
}

/// How far below zero a sign-extended index can be without making the GEP poison.
fn lower_bound(f: &Editor, gep: InstId, index: Value, stride: u64) -> LowerBound {
    let op = f.op(gep);
    if index.is_constant() || !op.flags.contains(Flags::INBOUNDS) {
        return LowerBound::Unknown;
    }
    let own_width = f.ty(index).int_width().expect("a scalar index");
    let width = f.module.index_width(op.ty);
    let is_extended =
        own_width < width || (own_width == width && f.defined_by(index, Opcode::SExt).is_some());
    if !is_extended || !is_positive_at(width, stride) {
        return LowerBound::Unknown;
    }
    if op.flags.contains(Flags::NUW) {
        return LowerBound::NON_NEGATIVE;
    }
    // `inbounds` alone says nothing, since the base may point into the middle of an object of any
    // size.
    match object_size(f, underlying_object(f, f.operand(gep, 0))) {
        Some(size) => LowerBound::Minus(size / stride),
        None => LowerBound::Unknown,
    }
}
