//! Paths that end in undefined behaviour.

use planish_ir::{
    Attr, BlockId, Code, Editor, EntityRef, InstId, Intrinsic, Opcode, TailKind, Use, Value,
};
use smallvec::SmallVec;

use super::WIDE;
use super::cases::Cases;
use super::exceptions::{catches_faults, demote_invoke};
use crate::cfg::{end_block_at, fold_branch, is_dead_end, set_terminator};

/// How far into a block a use of a phi is looked for.
const REACH: usize = 12;

/// Whether it is undefined behaviour for this operand to be `value`.
fn is_undefined_with(f: &Editor, Use { user, index }: Use, value: Value) -> bool {
    let is_undefined = value.is_undef_or_poison();
    if !is_undefined && !f.module.is_zero(value) {
        return false;
    }
    let op = f.op(user);
    let is_bad_pointer = is_undefined
        || f.ty(value)
            .address_space()
            .is_some_and(|space| !f.null_is_valid(space));
    let breaks = |has: &dyn Fn(Attr) -> bool| {
        has(Attr::NoUndef) && (is_undefined || is_bad_pointer && has(Attr::NonNull))
    };
    match op.opcode {
        Opcode::Load | Opcode::Store => {
            let is_address = index == usize::from(op.opcode == Opcode::Store);
            is_address && is_bad_pointer && !op.access().volatile && !f.is_empty_access(user)
        }
        Opcode::Call | Opcode::Invoke if index == 0 => is_bad_pointer,
        Opcode::Call if f.intrinsic(user) == Some(Intrinsic::Assume) => index == 1,
        Opcode::Call | Opcode::Invoke => {
            index <= f.args(user).len() && breaks(&|kind| f.arg_has(user, index - 1, kind))
        }
        // Only null itself can be reached from null within bounds.
        Opcode::Gep
            if index == 0
                && (is_undefined
                    || is_bad_pointer && op.flags.contains(planish_ir::Flags::INBOUNDS)) =>
        {
            let next = f
                .next_inst(user)
                .filter(|&next| matches!(f.opcode(next), Opcode::Load | Opcode::Store));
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
        if { positions }
            .any(|index| is_undefined_with(f, Use { user: inst, index }, f.operand(inst, index)))
        {
            end_block_at(f, inst);
        } else if opcode == Opcode::Call
            && f.call_has(inst, Attr::NoReturn)
            && f.op(inst).tail() != TailKind::MustTail
        {
            let next = f
                .next_inst(inst)
                .filter(|&next| f.opcode(next) != Opcode::Unreachable);
            next.filter(|_| f.intrinsic(inst) != Some(Intrinsic::Deoptimize))
                .into_iter()
                .for_each(|next| end_block_at(f, next));
        }
    }
}

pub(super) fn simplify_invoke(f: &mut Editor, block: BlockId) -> bool {
    let invoke = f.terminator(block);
    if is_undefined_with(
        f,
        Use {
            user: invoke,
            index: 0,
        },
        f.operand(invoke, 0),
    ) {
        end_block_at(f, invoke);
        return true;
    }
    let normal = f.successors(block).next().expect("a normal successor");
    if f.call_has(invoke, Attr::NoUnwind) && !catches_faults(f) {
        demote_invoke(f, invoke);
    } else if f.call_has(invoke, Attr::NoReturn) && !is_dead_end(f, normal) {
        let end = f.split_edge(block, normal, Default::default());
        set_terminator(f, end, Opcode::Unreachable, &[], None);
    } else {
        return false;
    }
    true
}

/// Whether whatever unwinds to a pad enters it. Other exceptions pass by a pad that only catches
/// some types.
fn takes_every_exception(f: &Editor, block: BlockId) -> bool {
    let Some(pad) = f.first_non_phi(block) else {
        return false;
    };
    let catches_all = |&clause: &Value| f.ty(clause).is_pointer() && f.module.is_zero(clause);
    match f.opcode(pad) {
        Opcode::LandingPad => f.op(pad).is_cleanup() || f.operands(pad).iter().any(catches_all),
        opcode => opcode == Opcode::CleanupPad,
    }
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
        (Opcode::Invoke, _)
            if f.operands(terminator).last() == Some(&to.into())
                && takes_every_exception(f, to) =>
        {
            f.replace_op(
                terminator,
                f.module.change_call_site(f.op(terminator), |site| {
                    site.attributes.function = f
                        .module
                        .change_attrs(site.attributes.function, |attrs| attrs.add(Attr::NoUnwind));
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
        let rest =
            std::iter::successors(f.first_non_phi(block), |&inst| f.next_inst(inst)).take(REACH);
        let rest = rest.take_while(|&inst| {
            std::mem::replace(&mut falls_through, f.effects(inst).falls_through())
        });
        let mut uses = rest.flat_map(|user| {
            (0..f.operands(user).len().min(REACH)).map(move |index| Use { user, index })
        });
        uses.find_map(|one| {
            suspects()
                .take_while(|_| f.operand(one.user, one.index) == phi.into())
                .find(|entry| is_undefined_with(f, one, entry.0))
        })
    };
    let doomed = f
        .phis(block)
        .take(REACH)
        .take_while(|_| f.predecessor_count(block) <= WIDE)
        .find_map(misuse);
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
            if f.successors(source)
                .take(2 * WIDE)
                .any(|successor| successor == block)
            {
                cut_edge(f, source, block);
            }
        }
    }
    f.edits() != edits
}
