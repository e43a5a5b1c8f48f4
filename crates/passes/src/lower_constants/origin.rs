//! One step from a pointer towards the objects that it may point into.

use planish_analysis::{LibFunction, RequestedSize, gep_offset, library_function, object_size};
use planish_fold::constant_base;
use planish_ir::{
    Attr, BlockId, Code, Editor, GlobalKind, InstId, IntPredicate, Intrinsic, Opcode, Type, Value,
    View,
};

use super::SizeQuery;
use planish_analysis::constant_strings::string_up_to;

/// The most pointers that one query looks at.
pub(super) const MAX_POINTERS: usize = 128;

#[derive(Clone, Copy)]
pub(super) enum Origin {
    /// The start of an object of so many bytes.
    Object(u64),
    /// The start of an object whose size an instruction computes.
    Allocation(InstId, RequestedSize),
    /// Null, for which the query wants the answer "unknown".
    Null,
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
        let Some(inst) = pointer.as_local() else {
            return Origin::of_constant(f, query, pointer);
        };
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
                Some(Origin::Allocation(
                    inst,
                    RequestedSize {
                        size,
                        count: Some(f.operand(inst, 0)),
                    },
                ))
            }
            Opcode::Load => {
                let call = memalign_that_wrote(f, inst)?;
                Some(Origin::of_request(
                    f,
                    call,
                    RequestedSize {
                        size: f.args(call)[2],
                        count: None,
                    },
                ))
            }
            Opcode::Call | Opcode::Invoke => Origin::of_call(f, inst),
            _ => None,
        }
    }

    fn of_request(f: &Editor, call: InstId, request: RequestedSize) -> Origin {
        request
            .bytes(f)
            .map_or(Origin::Allocation(call, request), Origin::Object)
    }

    fn of_constant(f: &Editor, query: SizeQuery, pointer: Value) -> Option<Origin> {
        let module = f.module;
        if module.is_zero(pointer) {
            if f.null_is_valid(f.ty(pointer).address_space()?) {
                return None;
            }
            return Some(if query.null_is_unknown {
                Origin::Null
            } else {
                Origin::Object(0)
            });
        }
        if let Some(id) = pointer.as_global() {
            return match module.global(id).kind {
                GlobalKind::Alias(target) if !module.is_interposable(id) => {
                    Some(Origin::Offset(target, 0))
                }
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
            return Some(Origin::of_request(f, call, request));
        }
        if let Some(
            Intrinsic::ThreadLocalAddress
            | Intrinsic::LaunderInvariantGroup
            | Intrinsic::StripInvariantGroup,
        ) = f.intrinsic(call)
        {
            return Some(Origin::Offset(args[0], 0));
        }
        if let Some(function @ (LibFunction::Strdup | LibFunction::Strndup)) =
            library_function(f, call)
        {
            let limit = if function == LibFunction::Strndup {
                f.module.as_u64(args[1])?
            } else {
                u64::MAX
            };
            return Some(Origin::Object(
                string_up_to(f.module, args[0], limit)?.len() as u64 + 1,
            ));
        }
        let returned = (0..args.len()).find(|&index| f.arg_has(call, index, Attr::Returned))?;
        f.ty(args[returned])
            .is_pointer()
            .then_some(Origin::Offset(args[returned], 0))
    }
}

/// The successful call of `posix_memalign` whose block a load reads, if nothing was written in
/// between.
fn memalign_that_wrote(f: &Editor, load: InstId) -> Option<InstId> {
    const MAX_DISTANCE: usize = 32;
    if !f.op(load).is_simple() {
        return None;
    }
    let mut known_zeros = Vec::new();
    let mut inst = load;
    for _ in 0..MAX_DISTANCE {
        inst = match f.previous_inst(inst) {
            Some(previous) => previous,
            None => {
                let block = f.block_of(inst);
                let branch = f.terminator(f.only_predecessor(block)?);
                known_zeros.extend(zero_on_edge(f, branch, block));
                branch
            }
        };
        if f.effects(inst).writes() {
            let is_the_call = library_function(f, inst) == Some(LibFunction::PosixMemalign)
                && f.args(inst)[0] == f.operand(load, 0);
            return (is_the_call && known_zeros.contains(&inst.into())).then_some(inst);
        }
    }
    None
}

/// The value that a branch has found to be zero when it goes to `target`.
fn zero_on_edge(f: &Editor, branch: InstId, target: BlockId) -> Option<Value> {
    let View::CondBr {
        condition,
        if_true,
        if_false,
    } = f.view(branch)
    else {
        return None;
    };
    let View::ICmp {
        predicate,
        lhs,
        rhs,
    } = f.def(condition)
    else {
        return None;
    };
    let when_equal = match predicate {
        IntPredicate::Eq => if_true,
        IntPredicate::Ne => if_false,
        _ => return None,
    };
    (target == when_equal && if_true != if_false && f.module.is_zero(rhs)).then_some(lhs)
}
