//! Turns a function's last call of itself into a jump to its start. If one associative operation
//! comes between the call and the return, a phi accumulates its other operands.
//!
//! ```text
//!                                             tailrecurse:
//!                                               %product = phi [1, %entry], [%next, %again]
//! again:                                      again:
//!   %r = tail call i32 @factorial(i32 %less)
//!   %next = mul i32 %r, %n                      %next = mul i32 %product, %n
//!   ret i32 %next                               br label %tailrecurse
//! done:                                       done:
//!   ret i32 1                                   %total = mul i32 %product, 1
//!                                               ret i32 %total
//! ```

use planish_analysis::{Analyses, has_lifetime_marker, is_anchored, is_static_alloca};
use planish_builder::Build;
use planish_ir::{
    About, Attr, BlockId, Code, Editor, EntityRef, InstId, Intrinsic, Name, Op, Opcode, Position,
    TailKind, Type, Value, View,
};
use planish_transform::{change_operand, divert, relocate};

/// `calls` are all calls of the function, and `stack` the objects in its frame. None escapes.
pub(super) fn eliminate(f: &mut Editor, calls: &[InstId], stack: &[InstId]) {
    let mut sites: Vec<Site> = calls.iter().filter_map(|&call| Site::of(f, call)).collect();
    // Every trip of the loop uses the same memory.
    let is_reusable =
        |&object: &InstId| f.opcode(object) == Opcode::Alloca && is_static_alloca(f, object);
    if sites.is_empty() || !stack.iter().all(is_reusable) || !can_loop(f, calls) {
        return;
    }
    // There is only one accumulator.
    let opcode = sites
        .iter()
        .find_map(|site| site.operation)
        .map(|first| f.opcode(first));
    sites.retain(|site| {
        site.operation
            .is_none_or(|operation| Some(f.opcode(operation)) == opcode)
    });

    drop_promises_about_one_call(f);
    let header = add_header(f, stack);
    let params = carry_parameters(f, header);
    let ty = f.op(sites[0].call).ty;
    let accumulator = opcode.map(|opcode| Accumulator::new(f, header, Op::new(opcode, ty)));
    for site in sites {
        site.replace_by_jump(f, header, &params, accumulator);
    }
    if let Some(accumulator) = accumulator {
        accumulator.apply_to_returns(f);
    }
}

/// Whether what holds for one call of the function also holds for many in one frame.
fn can_loop(f: &Editor, calls: &[InstId]) -> bool {
    let needs_real_call = |param: InstId| {
        let attrs = f.param_attrs(param.into()).expect("a parameter");
        f.op(param).ty == Type::TOKEN
            || attrs.has_any(&[Attr::SwiftError, Attr::NoAlias, Attr::Returned])
    };
    let signature = f.module.signature(f.module.global(f.id).value_type);
    if signature.variadic || f.params().any(needs_real_call) || f.module.is_interposable(f.id) {
        return false;
    }
    // Threads that recursed to different depths would meet at the loop's exit.
    if f.attrs().has(Attr::Convergent) || f.has_convergent_calls() {
        return false;
    }
    // The accumulator could not come between such a call and its `ret`.
    !calls.iter().any(|&call| is_anchored(f, call))
}

/// A call of the function itself after which it returns, at most through one operation.
struct Site {
    call: InstId,
    operation: Option<InstId>,
}

impl Site {
    fn of(f: &Editor, call: InstId) -> Option<Site> {
        let (callee, _) = f.callee(call)?;
        let op = f.op(call);
        if callee != f.id || op.tail() != TailKind::Tail || op.has_bundles() {
            return None;
        }
        // The integer operations that commute are also associative.
        let next = f.next_inst(call)?;
        let is_associative = f.opcode(next).is_commutative() && f.opcode(next).is_int_binary();
        let accumulates =
            is_associative && f.only_user(call) == Some(next) && f.use_count(next) == 1;
        let operation = accumulates.then_some(next);
        returns_right_after(f, operation.unwrap_or(call)).then_some(Site { call, operation })
    }

    fn replace_by_jump(
        self,
        f: &mut Editor,
        header: BlockId,
        params: &[InstId],
        accumulator: Option<Accumulator>,
    ) {
        let Site { call, operation } = self;
        let block = f.block_of(call);
        for (index, &phi) in params.iter().enumerate() {
            f.add_incoming(phi, f.args(call)[index], block);
        }
        if let Some(accumulator) = accumulator {
            let next = match operation {
                Some(operation) => accumulator.take_over(f, operation, call),
                None => accumulator.phi.into(),
            };
            f.add_incoming(accumulator.phi, next, block);
        }
        divert(f, block, header);
        for old in operation.into_iter().chain([call]) {
            if f.is_placed(old) {
                f.erase(old);
            }
        }
    }
}

/// Whether the function returns the result of `last`, or nothing, right after it. That may be
/// through a block that only returns.
fn returns_right_after(f: &Editor, last: InstId) -> bool {
    let Some(next) = f.next_inst(last) else {
        return false;
    };
    let end = match f.view(next) {
        View::Br(exit) => f.first_non_phi(exit).expect("a terminator"),
        _ => next,
    };
    let mut returned = match f.view(end) {
        View::Ret(Some(value)) => value,
        View::Ret(None) => return true,
        _ => return false,
    };
    if end != next
        && let Some(phi) = f.defined_by(returned, Opcode::Phi)
        && f.block_of(phi) == f.block_of(end)
    {
        let position = f
            .find_incoming(phi, f.block_of(last))
            .expect("an entry for each edge");
        (returned, _) = f.incoming(phi).get(position);
    }
    returned == last.into()
}

/// What accesses promise about each other holds within one call, and need not hold from one trip to
/// the next.
fn drop_promises_about_one_call(f: &mut Editor) {
    let accesses: Vec<InstId> = f
        .all_insts()
        .filter(|&inst| f.effects(inst).touches_memory())
        .collect();
    for access in accesses {
        f.drop_promises(access, About::PLACE);
    }
}

/// Moves all but the allocas from the entry block to a new one, which can head a loop.
fn add_header(f: &mut Editor, allocas: &[InstId]) -> BlockId {
    let entry = f.entry();
    let name = if f.block(entry).name == Name::NONE {
        Name::NONE
    } else {
        f.new_name(b"tailrecurse")
    };
    let header = f.split_block(f.first_inst(entry).expect("a terminator"), name);
    for &alloca in allocas {
        relocate(f, alloca, Position::Before(f.terminator(entry)));
    }
    // An alloca without a start marker is alive at the start of each call, even if the trip before
    // has ended its life.
    for &alloca in allocas {
        if has_lifetime_marker(f, alloca, Intrinsic::LifetimeEnd)
            && !has_lifetime_marker(f, alloca, Intrinsic::LifetimeStart)
        {
            let first = f.first_inst(header).expect("a terminator");
            f.before(first)
                .apply(Intrinsic::LifetimeStart, &[alloca.into()]);
        }
    }
    header
}

/// Gives the uses of each parameter to a new phi in the header.
fn carry_parameters(f: &mut Editor, header: BlockId) -> Vec<InstId> {
    let mut phis = Vec::new();
    for param in f.params() {
        let name = f.derived_name(f.notes(param).name, format_args!(".tr"));
        let phi = f.add_phi(header, f.op(param).ty, name);
        f.replace_uses_if(param, phi.into(), |_, _| true);
        f.add_incoming(phi, param.into(), f.entry());
        phis.push(phi);
    }
    // A debugger would otherwise show the arguments of the first call on every trip.
    f.map_record_values(|value| match value.as_local() {
        Some(inst) => phis.get(inst.index()).map_or(value, |&phi| phi.into()),
        None => value,
    });
    phis
}

/// Combines all that the calls so far would have applied to the result on their way back.
#[derive(Clone, Copy)]
struct Accumulator {
    phi: InstId,
    /// It has no flags, since the operands now meet in another order.
    op: Op,
}

impl Accumulator {
    fn new(f: &mut Editor, header: BlockId, op: Op) -> Accumulator {
        let identity = match op.opcode {
            Opcode::And => -1,
            Opcode::Mul => 1,
            _ => 0,
        };
        let phi = f.add_phi(header, op.ty, Name::NONE);
        f.add_incoming(phi, f.module.int(op.ty, identity), f.entry());
        Accumulator { phi, op }
    }

    /// Does to the accumulator what `operation` does to the result of `call`.
    fn take_over(self, f: &mut Editor, operation: InstId, call: InstId) -> Value {
        let operands = [0, 1].map(|index| match f.operand(operation, index) {
            result if result == call.into() => self.phi.into(),
            other => other,
        });
        let next = f.before(operation).emit(self.op, &operands);
        f.pass_name(operation, next);
        next
    }

    fn apply_to_returns(self, f: &mut Editor) {
        let returns: Vec<InstId> = f
            .all_insts()
            .filter(|&inst| f.opcode(inst) == Opcode::Ret)
            .collect();
        for ret in returns {
            let operands = [self.phi.into(), f.operand(ret, 0)];
            let total = f.before(ret).emit(self.op, &operands);
            change_operand(f, ret, 0, total);
        }
    }
}
