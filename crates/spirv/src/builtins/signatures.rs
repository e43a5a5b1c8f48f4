//! Tells the builtins of OpenCL C from functions of C++ that only share their names.
//!
//! `max(float, float)` is a builtin. `max(float *, float *)` and `pow(double, int)` are some
//! library's.

use planish_ir::Type;
use spirv::Op;

use super::{Builtin, Declaration};
use crate::grammar::{Library, describe, takes_lanes};

impl Declaration<'_> {
    /// An integer or a vector of them, but no boolean.
    fn is_integer(&self, ty: Type) -> bool {
        self.module.scalar_width(ty).is_some_and(|width| width > 1)
    }

    fn is_number(&self, ty: Type) -> bool {
        self.is_integer(ty) || self.module.scalar_type(ty).is_float()
    }

    /// Whether the types are those of the builtin. There are at least `arity` parameters.
    pub(super) fn fits(&self, builtin: Builtin, arity: usize) -> bool {
        let (params, result) = (self.params, self.result);
        let all_integers = |types: &[Type]| types.iter().all(|&ty| self.is_integer(ty));
        match builtin {
            Builtin::Library(Library::printf, _) => true,
            Builtin::Library(op, _) => params.len() == arity && self.fits_library(op),
            Builtin::Instruction(op, _) => self.fits_instruction(op, arity),
            Builtin::Variable(_) | Builtin::IntegerDot => all_integers(params),
            Builtin::TopBits(_) => params.len() == 1 && self.module.scalar_type(params[0]).is_int(),
            Builtin::Barrier(_) | Builtin::Fence(_) => {
                result == Type::VOID && params.iter().all(|&ty| ty == Type::I32)
            }
            Builtin::Atomic { op, .. } => match op {
                Op::AtomicFlagTestAndSet | Op::AtomicFlagClear => true,
                Op::AtomicStore | Op::AtomicCompareExchange => self.is_number(params[arity - 1]),
                _ => self.is_number(result) && (arity == 1 || params[1] == result),
            },
            Builtin::ReadImage(_) | Builtin::QueryImage(_) => self.is_number(result),
            _ => true,
        }
    }

    fn fits_instruction(&self, op: Op, arity: usize) -> bool {
        let has_result = matches!(describe(op), Some(([b'T' | b'B', ..], _)));
        let is_alike =
            || self.params.len() == arity && self.params.iter().all(|&ty| ty == self.first());
        has_result == (self.result != Type::VOID)
            && match op {
                Op::Dot | Op::FMul => {
                    is_alike() && self.result == self.module.scalar_type(self.first())
                }
                Op::GroupBroadcast => self.params[1..].iter().all(|ty| ty.is_int()),
                // The relational functions.
                _ if (Op::IsNan..=Op::FUnordGreaterThanEqual).contains(&op) => is_alike(),
                _ => true,
            }
    }

    fn fits_library(&self, op: Library) -> bool {
        use Library::*;
        let (params, result) = (self.params, self.result);
        let scalar = |ty| self.module.scalar_type(ty);
        let (element, last) = (scalar(params[0]), params[params.len() - 1]);
        let is_place = |offset: Type, pointer: Type| offset.is_int() && pointer.is_pointer();
        let last_fits = match op {
            prefetch => return result == Type::VOID && is_place(params[1], params[0]),
            vloadn | vload_half | vload_halfn | vloada_halfn => {
                return is_place(params[0], params[1])
                    && self.is_number(result)
                    && result.is_vector() == takes_lanes(op);
            }
            _ if (vloadn..=vstorea_halfn_r).contains(&op) => {
                return result == Type::VOID
                    && self.is_number(element)
                    && is_place(params[1], params[2]);
            }
            fract | frexp | lgamma_r | modf | remquo | sincos => last.is_pointer(),
            ldexp | pown | rootn => scalar(last) == Type::I32,
            select | shuffle | shuffle2 => self.is_integer(last),
            _ => scalar(last) == element,
        };
        let result_fits = match op {
            ilogb | nan | s_upsample | u_upsample => self.is_number(result),
            _ => scalar(result) == element,
        };
        let others_fit = params[..params.len() - 1]
            .iter()
            .all(|&ty| scalar(ty) == element);
        self.is_number(element) && others_fit && last_fits && result_fits
    }
}
