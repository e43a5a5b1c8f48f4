//! Marks the calls that cannot touch the caller's stack as `tail`, and turns a function's last call
//! of itself into a jump to its start. An associative operation on the call's result is
//! accumulated.
//!
//! ```text
//! %r = call i32 @factorial(i32 %less)         %product = phi [1, %entry], [%next, %again]
//! %next = mul i32 %r, %n                      %next = mul i32 %product, %n
//! ret i32 %next                               br label %tailrecurse
//! ```
//!
//! Linear in the size of the function.

use planish_analysis::Analyses;
use planish_builder::Build;
use planish_ir::{
    Attr, BlockId, Captured, Code, Editor, Effects, Flags, InstId, Intrinsic, Name, Opcode,
    Position, TailKind, Type, Value, View,
};

use crate::function_attrs::usage::Usage;
use planish_transform::divert;

const ON_THE_STACK: [Attr; 3] = [Attr::ByVal, Attr::InAlloca, Attr::Preallocated];

pub(crate) fn run(f: &mut Editor) {
    let mut calls: Vec<_> = f
        .all_insts()
        .filter(|&inst| f.opcode(inst).is_call())
        .collect();
    let is_off = f.attrs().string(f.module, "disable-tail-calls") == Some(b"true")
        || f.attrs().has(Attr::PresplitCoroutine);
    // `va_start` lets the address of the arguments out.
    let needs_frame = |&call: &InstId| {
        f.effects(call).contains(Effects::RETURNS_TWICE)
            || f.intrinsic(call) == Some(Intrinsic::VaStart)
    };
    if calls.is_empty() || is_off || calls.iter().any(needs_frame) {
        return;
    }
    calls.retain(|&call| f.opcode(call) == Opcode::Call);
    let is_on_stack = |&value: &InstId| {
        f.opcode(value) == Opcode::Alloca
            || f.param_attrs(value.into())
                .is_some_and(|attrs| attrs.has_any(&ON_THE_STACK))
    };
    let stack: Vec<_> = f
        .params()
        .chain(f.all_insts())
        .filter(is_on_stack)
        .collect();
    // Even its address alone would show that the callee's frame has taken the place of this one.
    let escapes = |&object: &InstId| {
        let captures = Usage::of(f, f.uses(object)).captures;
        !Captured::ADDRESS_IS_NULL.contains(captures.otherwise | captures.by_return)
    };
    if stack.iter().any(escapes) {
        return;
    }
    // Nothing holds the address of the stack, so only an argument can lead there.
    let is_elsewhere = |f: &Editor, arg: Value| {
        let object = || planish_analysis::underlying_object(f, arg);
        let is_foreign = |inst: InstId| {
            matches!(f.opcode(inst), Opcode::Param | Opcode::Load)
                && stack.binary_search(&inst).is_err()
        };
        stack.is_empty() || !f.ty(arg).is_pointer() || object().as_local().is_none_or(is_foreign)
    };
    for &call in &calls {
        let is_plain = f.op(call).tail() == TailKind::None
            && !f.op(call).has_bundles()
            && f.intrinsic(call)
                .is_none_or(|id| id.is_copy() || id.is_fill());
        if is_plain && f.args(call).iter().all(|&arg| is_elsewhere(f, arg)) {
            f.replace_op(call, f.op(call).with_tail(TailKind::Tail));
        }
    }
    let is_static = |&object: &InstId| {
        f.opcode(object) == Opcode::Alloca
            && f.block_of(object) == f.entry()
            && f.operand(object, 0).is_constant()
    };
    if stack.iter().all(is_static) && can_loop(f) {
        let mut sites: Vec<_> = calls
            .into_iter()
            .filter_map(|call| Site::of(f, call))
            .collect();
        let operation = sites
            .iter()
            .find_map(|site| Some(f.opcode(site.operation?)));
        sites.retain(|site| {
            site.operation
                .is_none_or(|inst| Some(f.opcode(inst)) == operation)
        });
        if !sites.is_empty() {
            make_loop(f, &sites, &stack, operation);
        }
    }
}

/// Whether what the function's header promises of one call also holds for many in a row.
fn can_loop(f: &Editor) -> bool {
    let has_musttail = || {
        f.all_insts()
            .any(|inst| f.opcode(inst) == Opcode::Call && f.op(inst).tail() == TailKind::MustTail)
    };
    let ties = [Attr::SwiftError, Attr::NoAlias, Attr::Returned];
    let is_tied = |param: InstId| {
        f.param_attrs(param.into())
            .is_some_and(|attrs| attrs.has_any(&ties))
            || f.op(param).ty == Type::TOKEN
    };
    !f.module
        .signature(f.module.global(f.id).value_type)
        .variadic
        && !f.module.is_interposable(f.id)
        && !f.attrs().has(Attr::Convergent)
        && !f.has_convergent_calls()
        && !f.params().any(is_tied)
        && !has_musttail()
}

/// A call of the function itself after which it returns, at most through one operation.
struct Site {
    call: InstId,
    operation: Option<InstId>,
}

impl Site {
    fn of(f: &Editor, call: InstId) -> Option<Site> {
        f.callee(call)
            .filter(|callee| callee.0 == f.id && f.op(call).tail() == TailKind::Tail)?;
        let (block, next) = (f.block_of(call), f.next_inst(call)?);
        let accumulates = f.opcode(next).is_commutative()
            && f.opcode(next).is_int_binary()
            && f.only_user(call) == Some(next)
            && f.use_count(next) == 1;
        let operation = accumulates.then_some(next);
        let last = operation.unwrap_or(call);
        let returned =
            returned_from(f, block).filter(|_| f.next_inst(last) == f.last_inst(block))?;
        returned
            .is_none_or(|value| value == last.into())
            .then_some(Site { call, operation })
    }
}

/// What a block returns, by itself or through a block that only returns.
fn returned_from(f: &Editor, block: BlockId) -> Option<Option<Value>> {
    match f.view(f.terminator(block)) {
        View::Ret(value) => Some(value),
        View::Br(exit) => {
            let View::Ret(value) = f.view(f.first_non_phi(exit)?) else {
                return None;
            };
            let phi = value
                .and_then(|value| f.defined_by(value, Opcode::Phi))
                .filter(|&phi| f.block_of(phi) == exit);
            Some(phi.map_or(value, |phi| {
                Some(f.incoming(phi).get(f.find_incoming(phi, block)?).0)
            }))
        }
        _ => None,
    }
}

fn make_loop(f: &mut Editor, sites: &[Site], allocas: &[InstId], operation: Option<Opcode>) {
    // Alias scopes held within one call, and need not hold from one trip to the next.
    for inst in f.all_insts().collect::<Vec<_>>() {
        if f.effects(inst).intersects(Effects::READS | Effects::WRITES) {
            f.drop_promises(inst, planish_ir::About::PLACE);
        }
    }
    let (entry, ty) = (f.entry(), f.op(sites[0].call).ty);
    let name = if f.block(entry).name == Name::NONE {
        Name::NONE
    } else {
        f.new_name(b"tailrecurse")
    };
    let head = f.split_block(f.first_inst(entry).expect("a terminator"), name);
    allocas.iter().for_each(|&alloca| {
        f.move_with(
            alloca,
            Position::Before(f.terminator(entry)),
            planish_ir::About::empty(),
        )
    });
    let carry = |f: &mut Editor, param: InstId| {
        let name = f.derived_name(f.notes(param).name, format_args!(".tr"));
        let phi = f.add_phi(head, f.op(param).ty, name);
        f.replace_uses_if(param, phi.into(), |_, _| true);
        f.add_incoming(phi, param.into(), entry);
        phi
    };
    let params: Vec<_> = f.params().map(|param| carry(f, param)).collect();
    let accumulator = operation.map(|opcode| {
        let phi = f.add_phi(head, ty, Name::NONE);
        f.add_incoming(
            phi,
            f.module.int(
                ty,
                if opcode == Opcode::And {
                    -1
                } else {
                    (opcode == Opcode::Mul).into()
                },
            ),
            entry,
        );
        (phi, opcode)
    });
    for &Site { call, operation } in sites {
        let block = f.block_of(call);
        params
            .iter()
            .zip(1..)
            .for_each(|(&phi, index)| f.add_incoming(phi, f.operand(call, index), block));
        if let Some((phi, _)) = accumulator {
            operation
                .into_iter()
                .for_each(|operation| f.set_flags(operation, Flags::NONE));
            f.add_incoming(phi, operation.unwrap_or(phi).into(), block);
            f.replace_uses(call, phi.into());
        }
        divert(f, block, head);
        if f.is_placed(call) {
            f.erase(call);
        }
    }
    if let Some((phi, opcode)) = accumulator {
        for exit in f
            .all_insts()
            .filter(|&inst| f.opcode(inst) == Opcode::Ret)
            .collect::<Vec<_>>()
        {
            let value = f.operand(exit, 0);
            let total = f.before(exit).binary(opcode, phi.into(), value);
            f.replace_operand(exit, 0, total);
        }
    }
}
