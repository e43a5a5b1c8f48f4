//! Paths that end in undefined behaviour, and exceptions that nothing is done about.

use planish_ir::{
    Attr, BlockId, Code, Editor, EntityRef, InstId, Intrinsic, MdKind, Notes, Opcode, TailKind, Use, Value,
};
use smallvec::SmallVec;

use super::WIDE;
use super::cases::Cases;
use crate::cfg::{end_block_at, fold_branch, set_terminator};

/// How far into a block a use of a phi is looked for.
const REACH: usize = 12;

/// Whether it is undefined behaviour for this operand to be `value`.
fn is_undefined_with(f: &Editor, Use { user, index }: Use, value: Value) -> bool {
    let is_undefined = value.is_undef_or_poison();
    if !is_undefined && !f.module.is_zero(value) {
        return false;
    }
    let op = f.op(user);
    let is_bad_pointer =
        is_undefined || f.ty(value).address_space().is_some_and(|space| !f.null_is_valid(space));
    let breaks = |has: &dyn Fn(Attr) -> bool| {
        has(Attr::NoUndef) && (is_undefined || is_bad_pointer && has(Attr::NonNull))
    };
    match op.opcode {
        Opcode::Load | Opcode::Store => {
            index == usize::from(op.opcode == Opcode::Store) && is_bad_pointer && !op.access().volatile
        }
        Opcode::Call | Opcode::Invoke if index == 0 => is_bad_pointer,
        Opcode::Call if f.intrinsic(user) == Some(Intrinsic::Assume) => index == 1,
        Opcode::Call | Opcode::Invoke => {
            index <= f.args(user).len() && breaks(&|kind| f.arg_has(user, index - 1, kind))
        }
        // Only null itself can be reached from null within bounds.
        Opcode::Gep
            if index == 0
                && (is_undefined || is_bad_pointer && op.flags.contains(planish_ir::Flags::INBOUNDS)) =>
        {
            let next =
                f.next_inst(user).filter(|&next| matches!(f.opcode(next), Opcode::Load | Opcode::Store));
            next.is_some_and(|next| {
                let index = f.operands(next).len() - 1;
                f.operand(next, index) == user.into()
                    && is_undefined_with(f, Use { user: next, index }, value)
            })
        }
        Opcode::Ret => breaks(&|kind| f.module.attrs(f.header().attributes.result).has(kind)),
        opcode => opcode.is_division() && index == 1,
    }
}

/// Ends each block, or each that has changed, where it is sure not to go on.
pub(super) fn end_at_undefined_behaviour(f: &mut Editor, changes_only: bool) {
    for inst in (0..f.inst_count()).map(InstId::new) {
        let opcode = f.opcode(inst);
        if !matches!(opcode, Opcode::Store | Opcode::Call)
            || !f.is_placed(inst)
            || changes_only && f.block(f.block_of(inst)).is_settled
        {
            continue;
        }
        let positions = if f.opcode(inst) == Opcode::Store {
            1..2
        } else {
            0..1 + usize::from(f.intrinsic(inst) == Some(Intrinsic::Assume))
        };
        if { positions }.any(|index| is_undefined_with(f, Use { user: inst, index }, f.operand(inst, index)))
        {
            end_block_at(f, inst);
        } else if opcode == Opcode::Call
            && f.call_has(inst, Attr::NoReturn)
            && f.op(inst).tail() != TailKind::MustTail
        {
            let next = f.next_inst(inst).filter(|&next| f.opcode(next) != Opcode::Unreachable);
            next.filter(|_| f.intrinsic(inst) != Some(Intrinsic::Deoptimize))
                .into_iter()
                .for_each(|next| end_block_at(f, next));
        }
    }
}

/// Makes an invoke a call that goes on to the normal block.
fn demote_invoke(f: &mut Editor, invoke: InstId) {
    let (module, block, operands) = (f.module, f.block_of(invoke), f.copy_operands(invoke));
    let (arguments, targets) = operands.split_at(operands.len() - 2);
    let notes = Notes {
        attachments: module.with_attachment(f.notes(invoke).attachments, MdKind::PROF, None),
        ..*f.notes(invoke)
    };
    let op = module.call_op(Opcode::Call, f.call_site(invoke));
    let call = f.insert(planish_ir::Position::Before(invoke), op, arguments, notes);
    f.replace_uses(invoke, call.into());
    set_terminator(f, block, Opcode::Br, &targets[..1], None);
    f.erase_if_dead(call.into());
}

/// Whether the personality also catches faults of the hardware, in calls that do not unwind.
fn catches_faults(f: &Editor) -> bool {
    let personality = f.header().personality.and_then(Value::as_global).map(|id| f.module.global_name(id));
    personality.is_some_and(|name| name == b"__C_specific_handler" || name.starts_with(b"_except_handler"))
        || f.module.module_flag("eh-asynch").is_some()
}

pub(super) fn simplify_invoke(f: &mut Editor, block: BlockId) -> bool {
    let invoke = f.terminator(block);
    if is_undefined_with(f, Use { user: invoke, index: 0 }, f.operand(invoke, 0)) {
        end_block_at(f, invoke);
        return true;
    }
    let normal = f.successors(block).next().expect("a normal successor");
    if f.call_has(invoke, Attr::NoUnwind) && !catches_faults(f) {
        demote_invoke(f, invoke);
    } else if f.call_has(invoke, Attr::NoReturn) && !super::switches::is_unreachable(f, normal) {
        let end = f.split_edge(block, normal, Default::default());
        set_terminator(f, end, Opcode::Unreachable, &[], None);
    } else {
        return false;
    }
    true
}

/// Removes the edges from `from` to `to`, which no run takes, and says whether that was possible.
fn cut_edge(f: &mut Editor, from: BlockId, to: BlockId) -> bool {
    let terminator = f.terminator(from);
    let other = f.successors(from).find(|&successor| successor != to);
    match (f.opcode(terminator), other) {
        (Opcode::Br | Opcode::CondBr | Opcode::Switch | Opcode::IndirectBr, None) => {
            _ = set_terminator(f, from, Opcode::Unreachable, &[], None)
        }
        (Opcode::CondBr, Some(other)) => fold_branch(f, from, other),
        (Opcode::Switch, _) if f.operands(terminator).len() <= 2 * WIDE => {
            let Some(mut cases) =
                Cases::of(f, from).filter(|cases| cases.cases.iter().any(|case| case.block == to))
            else {
                return false;
            };
            cases.cases.retain(|case| case.block != to);
            cases.write(f, from, None);
        }
        (Opcode::Invoke, _) if f.operands(terminator).last() == Some(&to.into()) => {
            f.set_op(
                terminator,
                f.module.change_call_site(f.op(terminator), |site| {
                    site.attributes.function =
                        f.module.change_attrs(site.attributes.function, |attrs| attrs.add(Attr::NoUnwind));
                }),
            );
            demote_invoke(f, terminator);
        }
        _ => return false,
    }
    true
}

/// Cuts an edge on which a phi gets a value that its block is sure to misuse.
pub(super) fn cut_undefined_edge(f: &mut Editor, block: BlockId) -> bool {
    let is_suspect = |value: Value| value.is_undef_or_poison() || f.module.is_zero(value);
    let misuse = |phi: InstId| {
        let suspects = || f.incoming(phi).iter().filter(|entry| is_suspect(entry.0));
        suspects().next()?;
        let mut falls_through = true;
        let rest = std::iter::successors(f.first_non_phi(block), |&inst| f.next_inst(inst)).take(REACH);
        let rest =
            rest.take_while(|&inst| std::mem::replace(&mut falls_through, f.effects(inst).falls_through()));
        let mut uses = rest
            .flat_map(|user| (0..f.operands(user).len().min(REACH)).map(move |index| Use { user, index }));
        uses.find_map(|one| {
            suspects()
                .take_while(|_| f.operand(one.user, one.index) == phi.into())
                .find(|entry| is_undefined_with(f, one, entry.0))
        })
    };
    let doomed =
        f.phis(block).take(REACH).take_while(|_| f.predecessor_count(block) <= WIDE).find_map(misuse);
    doomed.is_some_and(|(_, source)| cut_edge(f, source, block))
}

/// Removes what is sure to run into `unreachable`, and then the edges into an empty block.
pub(super) fn retreat(f: &mut Editor, block: BlockId) -> bool {
    let (edits, end) = (f.edits(), f.terminator(block));
    let is_futile = |f: &Editor, inst| {
        f.effects(inst).falls_through()
            && !f.opcode(inst).is_pad()
            && f.op(inst).ty != planish_ir::Type::TOKEN
    };
    while let Some(last) = f.previous_inst(end).filter(|&last| is_futile(f, last)) {
        f.erase_with_operands(last);
    }
    // A pad that catches is seen by the personality's search before anything unwinds.
    let is_bare_cleanup = |pad| f.opcode(pad) == Opcode::LandingPad && f.operands(pad).is_empty();
    if f.previous_inst(end).is_none_or(is_bare_cleanup) {
        for source in f.predecessors(block).collect::<SmallVec<[_; 4]>>() {
            if f.successors(source).take(2 * WIDE).any(|successor| successor == block) {
                cut_edge(f, source, block);
            }
        }
    }
    f.edits() != edits
}

/// The landing pad of a block that does nothing else that matters before its terminator.
fn idle_pad(f: &Editor, block: BlockId) -> Option<InstId> {
    let pad = f
        .first_non_phi(block)
        .filter(|&pad| f.opcode(pad) == Opcode::LandingPad && f.operands(pad).is_empty())?;
    is_idle_from(f, f.next_inst(pad)).then_some(pad)
}

fn is_idle_from(f: &Editor, first: Option<InstId>) -> bool {
    let mut rest = std::iter::successors(first, |&inst| f.next_inst(inst));
    rest.all(|inst| f.opcode(inst).is_terminator() || f.intrinsic(inst) == Some(Intrinsic::LifetimeEnd))
}

/// Makes calls of the invokes whose pads only pass the exception on.
pub(super) fn drop_empty_cleanups(f: &mut Editor, block: BlockId) -> bool {
    let exception = f.operand(f.terminator(block), 0);
    let mut pads = SmallVec::<[BlockId; 4]>::new();
    if idle_pad(f, block).is_some_and(|pad| exception == pad.into()) {
        pads.push(block);
    } else if let Some(phi) = f
        .defined_by(exception, Opcode::Phi)
        .filter(|&phi| f.block_of(phi) == block && is_idle_from(f, f.first_non_phi(block)))
    {
        let passes_on = |&(value, source): &(Value, BlockId)| {
            f.opcode(f.terminator(source)) == Opcode::Br
                && idle_pad(f, source).is_some_and(|pad| value == pad.into())
        };
        pads.extend(f.incoming(phi).iter().filter(passes_on).map(|entry| entry.1));
    }
    let invokes: Vec<_> =
        pads.into_iter().flat_map(|pad| f.predecessors(pad)).map(|source| f.terminator(source)).collect();
    invokes.iter().for_each(|&invoke| demote_invoke(f, invoke));
    !invokes.is_empty()
}

/// Lets the invokes of a `cleanuppad` that does nothing unwind to where that does.
pub(super) fn drop_empty_funclet(f: &mut Editor, block: BlockId) -> bool {
    let (end, next) = (f.terminator(block), f.successors(block).next());
    let is_idle = |&pad: &InstId| f.only_user(pad) == Some(end) && is_idle_from(f, f.next_inst(pad));
    let has_phis = next.is_some_and(|next| f.phis(next).next().is_some());
    if has_phis
        || f.first_inst(block).filter(|&pad| f.opcode(pad) == Opcode::CleanupPad).filter(is_idle).is_none()
    {
        return false;
    }
    let mut sources: Vec<_> = f.predecessors(block).collect();
    sources.retain(|&source| next.is_some() || f.opcode(f.terminator(source)) == Opcode::Invoke);
    for &source in &sources {
        match next {
            Some(next) => _ = f.retarget(source, block, next),
            None => demote_invoke(f, f.terminator(source)),
        }
    }
    !sources.is_empty()
}

/// Sends the invokes of a pad that only branches on to another one that does the same.
pub(super) fn share_landing_pad(f: &mut Editor, block: BlockId) -> bool {
    let bare_pad = |block| {
        f.first_inst(block)
            .filter(|&pad| f.opcode(pad) == Opcode::LandingPad && f.next_inst(pad) == f.last_inst(block))
    };
    let Some(pad) = bare_pad(block).filter(|_| f.predecessor_count(block) > 0) else { return false };
    let next = f.operand(f.terminator(block), 0).block();
    let is_twin = |&other: &BlockId| {
        let Some(twin) =
            bare_pad(other).filter(|_| other != block && f.opcode(f.terminator(other)) == Opcode::Br)
        else {
            return false;
        };
        let agrees = |phi| match [block, other].map(|source| f.incoming(phi).value_for(source)) {
            [own, others] if own == Some(pad.into()) => others == Some(twin.into()),
            [own, others] => own == others,
        };
        f.op(twin) == f.op(pad) && f.operands(twin) == f.operands(pad) && f.phis(next).all(agrees)
    };
    let Some(twin) =
        f.predecessors(next).take(if f.predecessor_count(next) > WIDE { 0 } else { REACH }).find(is_twin)
    else {
        return false;
    };
    f.predecessors(block)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|source| _ = f.retarget(source, block, twin));
    true
}
