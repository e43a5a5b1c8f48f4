//! Paths that end in undefined behaviour, or in a call that does not return.

use planish_analysis::{is_anchored, is_dead_end};
use planish_ir::{
    Attr, BlockId, Code, Editor, EntityRef, Flags, InstId, Intrinsic, Name, Opcode, Type, Use,
    Value,
};
use planish_transform::{
    Cases, add_call_attribute, demote_invoke, end_block_at, end_in_unreachable, fold_branch,
};
use smallvec::SmallVec;

use super::MAX_EDGES;
use super::exceptions::{catches_hardware_faults, takes_every_exception};

/// How many phis of a block are checked for a misuse, in how many instructions, and in how many
/// operands of each.
const MAX_MISUSE_SEARCH: usize = 12;

/// The values that some operands must not have.
fn is_undefined_or_zero(f: &Editor, value: Value) -> bool {
    value.is_undef_or_poison() || f.module.is_zero(value)
}

/// Whether it is undefined behaviour to run an instruction with `value` for this operand.
fn is_misuse(f: &Editor, Use { user, index }: Use, value: Value) -> bool {
    if !is_undefined_or_zero(f, value) {
        return false;
    }
    let op = f.op(user);
    let is_undefined = value.is_undef_or_poison();
    let is_invalid_null = |space| !f.null_is_valid(space);
    let is_bad_pointer = is_undefined || f.ty(value).address_space().is_some_and(is_invalid_null);
    let breaks_attributes = |has: &dyn Fn(Attr) -> bool| {
        has(Attr::NoUndef) && (is_undefined || (is_bad_pointer && has(Attr::NonNull)))
    };
    match (op.opcode, index) {
        (Opcode::Load, 0) | (Opcode::Store, 1) => {
            is_bad_pointer && !op.access().volatile && !f.is_empty_access(user)
        }
        (Opcode::Gep, 0) => {
            // Within bounds, only null itself can be reached from null.
            let stays_bad = is_undefined || op.flags.contains(Flags::INBOUNDS);
            stays_bad && access_right_after(f, user).is_some_and(|site| is_misuse(f, site, value))
        }
        (Opcode::Call | Opcode::Invoke, 0) => is_bad_pointer,
        (Opcode::Call, _) if f.intrinsic(user) == Some(Intrinsic::Assume) => index == 1,
        (Opcode::Call | Opcode::Invoke, _) => {
            let argument = index - 1;
            argument < f.args(user).len()
                && breaks_attributes(&|kind| f.arg_has(user, argument, kind))
        }
        (Opcode::Ret, _) => {
            let result = f.module.attrs(f.header().attributes.result);
            breaks_attributes(&|kind| result.has(kind))
        }
        (opcode, _) => opcode.is_division() && index == 1,
    }
}

/// The use of a pointer as the address of the very next instruction.
fn access_right_after(f: &Editor, pointer: InstId) -> Option<Use> {
    let user = f.next_inst(pointer)?;
    let index = match f.opcode(user) {
        Opcode::Load => 0,
        Opcode::Store => 1,
        _ => return None,
    };
    (f.operand(user, index) == pointer.into()).then_some(Use { user, index })
}

fn misuses_operand(f: &Editor, user: InstId, index: usize) -> bool {
    is_misuse(f, Use { user, index }, f.operand(user, index))
}

/// Ends the blocks that `is_due` picks where they are sure not to go on.
///
/// ```text
/// call void @exit(i32 1) noreturn             call void @exit(i32 1) noreturn
/// br label %next                              unreachable
/// ```
pub(super) fn end_blocks_early(f: &mut Editor, is_due: impl Fn(&Editor, BlockId) -> bool) {
    for inst in (0..f.inst_count()).map(InstId::new) {
        if matches!(f.opcode(inst), Opcode::Store | Opcode::Call)
            && f.is_placed(inst)
            && is_due(f, f.block_of(inst))
            && let Some(first) = first_unreachable(f, inst)
        {
            end_block_at(f, first);
        }
    }
}

/// The instruction that a store or a call shows never to run: itself or the next one.
fn first_unreachable(f: &Editor, inst: InstId) -> Option<InstId> {
    if f.opcode(inst) == Opcode::Store {
        return misuses_operand(f, inst, 1).then_some(inst);
    }
    let assumes_false = f.intrinsic(inst) == Some(Intrinsic::Assume) && misuses_operand(f, inst, 1);
    if assumes_false || misuses_operand(f, inst, 0) {
        return Some(inst);
    }
    // An anchored call may need the `ret` that follows it.
    if !f.call_has(inst, Attr::NoReturn) || is_anchored(f, inst) {
        return None;
    }
    f.next_inst(inst)
        .filter(|&next| f.opcode(next) != Opcode::Unreachable)
}

/// Removes the edges that an invoke cannot take.
///
/// ```text
/// invoke void @f() nounwind                   call void @f() nounwind
///   to label %next unwind label %pad          br label %next
/// ```
pub(super) fn simplify_invoke(f: &mut Editor, block: BlockId) -> bool {
    let invoke = f.terminator(block);
    if misuses_operand(f, invoke, 0) {
        end_block_at(f, invoke);
        return true;
    }
    if f.call_has(invoke, Attr::NoUnwind) && !catches_hardware_faults(f) {
        demote_invoke(f, invoke);
        return true;
    }
    let normal = f.successors(block).next().expect("a normal successor");
    if f.call_has(invoke, Attr::NoReturn) && !is_dead_end(f, normal) {
        let dead_end = f.split_edge(block, normal, Name::NONE);
        end_in_unreachable(f, dead_end);
        return true;
    }
    false
}

/// Cuts an edge on which a phi gets a value that its block is sure to misuse.
///
/// ```text
/// a:    br i1 %c, label %join, label %other   a: br label %other
/// join: %p = phi [null, %a], [%q, %b]
///       store i32 0, ptr %p
/// ```
pub(super) fn cut_edge_into_misuse(f: &mut Editor, block: BlockId) -> bool {
    if f.predecessor_count(block) > MAX_EDGES {
        return false;
    }
    let source = f
        .phis(block)
        .take(MAX_MISUSE_SEARCH)
        .find_map(|phi| source_of_misused_value(f, phi));
    source.is_some_and(|source| cut_edges(f, source, block))
}

fn source_of_misused_value(f: &Editor, phi: InstId) -> Option<BlockId> {
    let incoming = f.incoming(phi);
    if !incoming
        .values()
        .any(|value| is_undefined_or_zero(f, value))
    {
        return None;
    }
    let first = f.first_non_phi(f.block_of(phi));
    for user in std::iter::successors(first, |&inst| f.next_inst(inst)).take(MAX_MISUSE_SEARCH) {
        for (index, &operand) in f.operands(user).iter().enumerate().take(MAX_MISUSE_SEARCH) {
            let is_misused =
                |&(value, _): &(Value, BlockId)| is_misuse(f, Use { user, index }, value);
            if operand == phi.into()
                && let Some((_, source)) = incoming.iter().find(is_misused)
            {
                return Some(source);
            }
        }
        if !f.effects(user).falls_through() {
            break;
        }
    }
    None
}

/// Removes what is sure to run into `unreachable`, and then the edges into the empty block.
///
/// ```text
/// br i1 %c, label %dead, label %other         br label %other
/// dead: store i32 0, ptr %p
///       unreachable
/// ```
pub(super) fn spread_unreachable(f: &mut Editor, block: BlockId) -> bool {
    let edits_before = f.edits();
    let end = f.terminator(block);
    // Edges lead to a pad, and a token has no poison to stand for it.
    while let Some(last) = f.previous_inst(end)
        && f.effects(last).falls_through()
        && !f.opcode(last).is_pad()
        && f.op(last).ty != Type::TOKEN
    {
        f.erase_with_operands(last);
    }

    // A pad that catches is seen by the personality's search, before anything unwinds.
    let is_bare_cleanup = |pad| f.opcode(pad) == Opcode::LandingPad && f.operands(pad).is_empty();
    if f.previous_inst(end).is_none_or(is_bare_cleanup) {
        let sources: SmallVec<[BlockId; 4]> = f.predecessors(block).collect();
        for source in sources {
            // A source with several edges comes several times.
            let still_leads_here = f
                .successors(source)
                .take(2 * MAX_EDGES)
                .any(|next| next == block);
            if still_leads_here {
                cut_edges(f, source, block);
            }
        }
    }
    f.edits() != edits_before
}

/// Removes edges from `from` to `to`, which no run takes, and says whether it could remove any.
fn cut_edges(f: &mut Editor, from: BlockId, to: BlockId) -> bool {
    let terminator = f.terminator(from);
    let other = f.successors(from).find(|&next| next != to);
    match (f.opcode(terminator), other) {
        (Opcode::Br | Opcode::CondBr | Opcode::Switch | Opcode::IndirectBr, None) => {
            end_in_unreachable(f, from);
            true
        }
        (Opcode::CondBr, Some(other)) => {
            fold_branch(f, from, other);
            true
        }
        (Opcode::Switch, _) => cut_cases(f, from, to),
        (Opcode::Invoke, _) => cut_unwind_edge(f, terminator, to),
        _ => false,
    }
}

fn cut_cases(f: &mut Editor, from: BlockId, to: BlockId) -> bool {
    if f.operands(f.terminator(from)).len() > 2 * MAX_EDGES {
        return false;
    }
    let mut cases = Cases::of(f, from).expect("a switch");
    let count_before = cases.cases.len();
    cases.cases.retain(|case| case.target != to);
    if cases.cases.len() == count_before {
        return false;
    }
    cases.write(f, from, &[]);
    true
}

fn cut_unwind_edge(f: &mut Editor, invoke: InstId, to: BlockId) -> bool {
    let unwinds_there = f.successors(f.block_of(invoke)).next_back() == Some(to);
    if !unwinds_there || !takes_every_exception(f, to) {
        return false;
    }
    add_call_attribute(f, invoke, Attr::NoUnwind);
    demote_invoke(f, invoke);
    true
}
