//! One step from a pointer towards the objects that it may point into.

use planish_fold::constant_base;
use planish_ir::{
    BlockId, Code, Editor, GlobalKind, InstId, IntPredicate, Intrinsic, Opcode, Type, Value, View,
};

use super::SizeQuery;
use crate::constant_strings::string_up_to;
use crate::memory::objects::returned_pointer;
use crate::{LibFunction, RequestedSize, gep_offset, library_function, object_size, only_way_to};

/// Where a pointer comes from, in terms that keep its exact offset.
#[derive(Clone, Copy)]
pub enum PointerOrigin {
    /// The start of an object of a constant size.
    Object {
        size: u64,
    },
    /// The start of an object whose size is computed before `inst`, which allocates it.
    Allocation {
        inst: InstId,
        request: RequestedSize,
    },
    /// Null, for which the query wants the answer "unknown".
    Null,
    /// A constant number of bytes after another pointer.
    Offset {
        source: Value,
        bytes: i64,
    },
    /// A GEP with an index that is not constant.
    Gep(InstId),
    Select(InstId),
    Phi(InstId),
}

impl PointerOrigin {
    pub fn of(f: &Editor, query: SizeQuery, pointer: Value) -> Option<PointerOrigin> {
        if let Some(size) = object_size(f, pointer) {
            return Some(PointerOrigin::Object { size });
        }
        let Some(inst) = pointer.as_local() else {
            return PointerOrigin::of_constant(f, query, pointer);
        };
        match f.view(inst) {
            View::Cast {
                opcode: Opcode::Bitcast | Opcode::AddrSpaceCast,
                value,
            } => PointerOrigin::same_as(f, value),
            View::Gep { base: source, .. } => Some(match gep_offset(f, inst) {
                Some(bytes) => PointerOrigin::Offset { source, bytes },
                None => PointerOrigin::Gep(inst),
            }),
            View::Select { .. } => Some(PointerOrigin::Select(inst)),
            View::Phi(_) => Some(PointerOrigin::Phi(inst)),
            View::Alloca { allocated, count } => {
                let element_size = f.module.fixed_alloc_size(allocated)?;
                let request = RequestedSize {
                    size: f.module.int(Type::I64, element_size as i64),
                    count: Some(count),
                };
                Some(PointerOrigin::Allocation { inst, request })
            }
            View::Load { .. } => {
                let call = memalign_that_wrote(f, inst)?;
                let request = RequestedSize {
                    size: f.args(call)[2],
                    count: None,
                };
                Some(PointerOrigin::of_request(f, call, request))
            }
            View::Call { .. } if f.opcode(inst) != Opcode::CallBr => {
                PointerOrigin::of_call(f, inst)
            }
            _ => None,
        }
    }

    fn same_as(f: &Editor, source: Value) -> Option<PointerOrigin> {
        let is_pointer = f.ty(source).is_pointer();
        is_pointer.then_some(PointerOrigin::Offset { source, bytes: 0 })
    }

    fn of_request(f: &Editor, inst: InstId, request: RequestedSize) -> PointerOrigin {
        match request.bytes(f) {
            Some(size) => PointerOrigin::Object { size },
            None => PointerOrigin::Allocation { inst, request },
        }
    }

    fn of_constant(f: &Editor, query: SizeQuery, pointer: Value) -> Option<PointerOrigin> {
        let module = f.module;
        if module.is_zero(pointer) {
            if f.null_is_valid(f.ty(pointer).address_space()?) {
                return None;
            }
            return Some(if query.null_is_unknown {
                PointerOrigin::Null
            } else {
                PointerOrigin::Object { size: 0 }
            });
        }
        if let Some(id) = pointer.as_global() {
            return match module.global(id).kind {
                GlobalKind::Alias(target) if !module.is_interposable(id) => {
                    PointerOrigin::same_as(f, target)
                }
                _ => None,
            };
        }
        let expression = module.as_expression(pointer)?;
        if expression.op.opcode == Opcode::AddrSpaceCast {
            return PointerOrigin::same_as(f, expression.operands[0]);
        }
        let (source, bytes, _) = constant_base(module, pointer);
        (source != pointer).then_some(PointerOrigin::Offset { source, bytes })
    }

    fn of_call(f: &Editor, call: InstId) -> Option<PointerOrigin> {
        if let Some(request) = RequestedSize::of(f, call) {
            return Some(PointerOrigin::of_request(f, call, request));
        }
        let args = f.args(call);
        let max_length = match library_function(f, call) {
            Some(LibFunction::Strdup) => u64::MAX,
            Some(LibFunction::Strndup) => f.module.as_u64(args[1])?,
            // A mask keeps the object, but not the offset.
            _ if f.intrinsic(call) == Some(Intrinsic::PtrMask) => return None,
            _ => return PointerOrigin::same_as(f, returned_pointer(f, call)?),
        };
        let length = string_up_to(f.module, args[0], max_length)?.len() as u64;
        Some(PointerOrigin::Object { size: length + 1 })
    }
}

/// The successful call of `posix_memalign` whose block a load reads, if nothing was written in
/// between.
fn memalign_that_wrote(f: &Editor, load: InstId) -> Option<InstId> {
    if !f.op(load).is_simple() {
        return None;
    }
    let mut known_zeros = Vec::new();
    let mut later_block = f.block_of(load);
    for inst in only_way_to(f, load) {
        if f.opcode(inst).is_terminator() {
            known_zeros.extend(zero_on_edge(f, inst, later_block));
            later_block = f.block_of(inst);
        }
        if f.effects(inst).writes() {
            let is_the_call = library_function(f, inst) == Some(LibFunction::PosixMemalign)
                && f.args(inst)[0] == f.operand(load, 0);
            let has_succeeded = known_zeros.contains(&inst.into());
            return (is_the_call && has_succeeded).then_some(inst);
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
