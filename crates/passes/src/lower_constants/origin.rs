//! One step from a pointer towards the objects that it may point into.

use planish_analysis::{LibFunction, RequestedSize, gep_offset, library_function, object_size};
use planish_fold::constant_base;
use planish_ir::{Attr, Code, Editor, GlobalKind, InstId, Intrinsic, Opcode, Type, Value};

use super::SizeQuery;
use crate::constant_strings::string;

/// The most pointers that one query looks at.
pub(super) const MAX_POINTERS: usize = 128;

#[derive(Clone, Copy)]
pub(super) enum Origin {
    /// The start of an object of so many bytes.
    Object(u64),
    /// The start of an object whose size an instruction computes.
    Allocation(InstId, RequestedSize),
    /// So many bytes after another pointer.
    Offset(Value, i64),
    /// A GEP with an index that is not constant.
    Gep(InstId),
    Select(InstId),
    Phi(InstId),
}

impl Origin {
    pub(super) fn of(f: &Editor, query: SizeQuery, pointer: Value) -> Option<Origin> {
        if let Some(size) = object_size(f, pointer) {
            return Some(Origin::Object(size));
        }
        let Some(inst) = pointer.as_local() else { return Origin::of_constant(f, query, pointer) };
        let module = f.module;
        match f.opcode(inst) {
            Opcode::Bitcast | Opcode::AddrSpaceCast if f.ty(f.operand(inst, 0)).is_pointer() => {
                Some(Origin::Offset(f.operand(inst, 0), 0))
            }
            Opcode::Gep => Some(match gep_offset(f, inst) {
                Some(offset) => Origin::Offset(f.operand(inst, 0), offset),
                None => Origin::Gep(inst),
            }),
            Opcode::Select => Some(Origin::Select(inst)),
            Opcode::Phi => Some(Origin::Phi(inst)),
            Opcode::Alloca => {
                let element = module.fixed_alloc_size(f.op(inst).source_type())?;
                let size = module.int(Type::I64, element as i64);
                Some(Origin::Allocation(inst, RequestedSize { size, count: Some(f.operand(inst, 0)) }))
            }
            Opcode::Call | Opcode::Invoke => Origin::of_call(f, inst),
            _ => None,
        }
    }

    fn of_constant(f: &Editor, query: SizeQuery, pointer: Value) -> Option<Origin> {
        let module = f.module;
        if module.is_zero(pointer) {
            let is_nothing = !query.null_is_unknown && !f.null_is_valid(f.ty(pointer).address_space()?);
            return is_nothing.then_some(Origin::Object(0));
        }
        if let Some(id) = pointer.as_global() {
            return match module.global(id).kind {
                GlobalKind::Alias(target) if !module.is_interposable(id) => Some(Origin::Offset(target, 0)),
                _ => None,
            };
        }
        let expression = module.as_expression(pointer)?;
        if expression.op.opcode == Opcode::AddrSpaceCast {
            return Some(Origin::Offset(expression.operands[0], 0));
        }
        let (base, offset, _) = constant_base(module, pointer);
        (base != pointer).then_some(Origin::Offset(base, offset))
    }

    fn of_call(f: &Editor, call: InstId) -> Option<Origin> {
        let args = f.args(call);
        if let Some(request) = RequestedSize::of(f, call) {
            return Some(request.bytes(f).map_or(Origin::Allocation(call, request), Origin::Object));
        }
        if let Some(
            Intrinsic::ThreadLocalAddress | Intrinsic::LaunderInvariantGroup | Intrinsic::StripInvariantGroup,
        ) = f.intrinsic(call)
        {
            return Some(Origin::Offset(args[0], 0));
        }
        if library_function(f, call) == Some(LibFunction::Strdup) {
            return Some(Origin::Object(string(f.module, args[0])?.len() as u64 + 1));
        }
        let returned = (0..args.len()).find(|&index| f.arg_has(call, index, Attr::Returned))?;
        f.ty(args[returned]).is_pointer().then_some(Origin::Offset(args[returned], 0))
    }
}
