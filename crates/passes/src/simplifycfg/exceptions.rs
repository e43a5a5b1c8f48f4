//! Exceptions that nothing is done about, and landing pads that do the same.

use planish_ir::{
    BlockId, Code, Editor, InstId, Intrinsic, MdKind, Notes, Opcode, Position, Value,
};
use smallvec::SmallVec;

use super::WIDE;
use crate::cfg::set_terminator;

/// Among how many predecessors of its successor a landing pad's twin is looked for.
const TWINS: usize = 12;

/// Makes an invoke a call that goes on to the normal block.
pub(super) fn demote_invoke(f: &mut Editor, invoke: InstId) {
    let (module, block, operands) = (f.module, f.block_of(invoke), f.copy_operands(invoke));
    let (arguments, targets) = operands.split_at(operands.len() - 2);
    let notes = Notes {
        attachments: module.with_attachment(f.notes(invoke).attachments, MdKind::PROF, None),
        ..*f.notes(invoke)
    };
    let op = module.call_op(Opcode::Call, f.call_site(invoke));
    let call = f.insert(Position::Before(invoke), op, arguments, notes);
    f.replace_uses(invoke, call.into());
    set_terminator(f, block, Opcode::Br, &targets[..1], None);
    f.erase_if_dead(call.into());
}

/// Whether the personality also catches faults of the hardware, in calls that do not unwind.
pub(super) fn catches_faults(f: &Editor) -> bool {
    let personality = f
        .header()
        .personality
        .and_then(Value::as_global)
        .map(|id| f.module.global_name(id));
    personality
        .is_some_and(|name| name == b"__C_specific_handler" || name.starts_with(b"_except_handler"))
        || f.module.module_flag("eh-asynch").is_some()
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
    rest.all(|inst| {
        f.opcode(inst).is_terminator() || f.intrinsic(inst) == Some(Intrinsic::LifetimeEnd)
    })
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
        pads.extend(
            f.incoming(phi)
                .iter()
                .filter(passes_on)
                .map(|entry| entry.1),
        );
    }
    let invokes: Vec<_> = pads
        .into_iter()
        .flat_map(|pad| f.predecessors(pad))
        .map(|source| f.terminator(source))
        .collect();
    invokes.iter().for_each(|&invoke| demote_invoke(f, invoke));
    !invokes.is_empty()
}

/// Lets the invokes of a `cleanuppad` that does nothing unwind to where that does.
pub(super) fn drop_empty_funclet(f: &mut Editor, block: BlockId) -> bool {
    let (end, next) = (f.terminator(block), f.successors(block).next());
    let is_idle =
        |&pad: &InstId| f.only_user(pad) == Some(end) && is_idle_from(f, f.next_inst(pad));
    let has_phis = next.is_some_and(|next| f.phis(next).next().is_some());
    if has_phis
        || f.first_inst(block)
            .filter(|&pad| f.opcode(pad) == Opcode::CleanupPad)
            .filter(is_idle)
            .is_none()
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
    // Only the phis of the successor may use it: round a cycle, other uses would see the wrong
    // exception.
    let bare_pad = |block| {
        f.first_inst(block).filter(|&pad| {
            f.opcode(pad) == Opcode::LandingPad
                && f.next_inst(pad) == f.last_inst(block)
                && f.uses(pad).all(|one| f.block_of_use(one) == block)
        })
    };
    let Some(pad) = bare_pad(block).filter(|_| f.predecessor_count(block) > 0) else {
        return false;
    };
    let next = f.operand(f.terminator(block), 0).block();
    let is_twin = |&other: &BlockId| {
        let Some(twin) = bare_pad(other)
            .filter(|_| other != block && f.opcode(f.terminator(other)) == Opcode::Br)
        else {
            return false;
        };
        let agrees = |phi| match [block, other].map(|source| f.incoming(phi).value_for(source)) {
            [own, others] if own == Some(pad.into()) => others == Some(twin.into()),
            [own, others] => own == others,
        };
        f.op(twin) == f.op(pad) && f.operands(twin) == f.operands(pad) && f.phis(next).all(agrees)
    };
    let Some(twin) = f
        .predecessors(next)
        .take(if f.predecessor_count(next) > WIDE {
            0
        } else {
            TWINS
        })
        .find(is_twin)
    else {
        return false;
    };
    f.predecessors(block)
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|source| _ = f.retarget(source, block, twin));
    true
}
