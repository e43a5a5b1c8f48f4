//! Pads that do nothing about their exception, and pads that do the same as another.

use planish_ir::{BlockId, Code, Editor, InstId, Intrinsic, Opcode, Value};
use planish_transform::{demote_invoke, redirect_edges};
use smallvec::SmallVec;

use super::MAX_EDGES;

/// Among how many predecessors of its successor a landing pad's duplicate is looked for.
const MAX_COMPARED_PADS: usize = 12;

/// Whether the personality also catches faults of the hardware, in calls that do not unwind.
pub(super) fn catches_hardware_faults(f: &Editor) -> bool {
    let personality = f.header().personality.and_then(Value::as_global);
    let is_structured_handling = personality.is_some_and(|id| {
        let name = f.module.global_name(id);
        name == b"__C_specific_handler" || name.starts_with(b"_except_handler")
    });
    is_structured_handling || f.module.module_flag("eh-asynch").is_some()
}

/// Whether whatever unwinds to a block enters it. Other exceptions pass by a pad that only catches
/// some types.
pub(super) fn takes_every_exception(f: &Editor, block: BlockId) -> bool {
    let Some(pad) = f.first_non_phi(block) else {
        return false;
    };
    let catches_all = |&clause: &Value| f.ty(clause).is_pointer() && f.module.is_zero(clause);
    match f.opcode(pad) {
        Opcode::LandingPad => f.op(pad).is_cleanup() || f.operands(pad).iter().any(catches_all),
        Opcode::CleanupPad => true,
        _ => false,
    }
}

/// Whether the block does nothing from `first` to its terminator but to end lifetimes.
fn does_nothing_from(f: &Editor, first: Option<InstId>) -> bool {
    let mut rest = std::iter::successors(first, |&inst| f.next_inst(inst));
    rest.all(|inst| {
        f.opcode(inst).is_terminator() || f.intrinsic(inst) == Some(Intrinsic::LifetimeEnd)
    })
}

/// Whether a block is a landing pad that gives `exception`, catches nothing and does nothing.
fn is_empty_landing_pad(f: &Editor, block: BlockId, exception: Value) -> bool {
    f.defined_by(exception, Opcode::LandingPad)
        .is_some_and(|pad| {
            f.block_of(pad) == block
                && f.operands(pad).is_empty()
                && does_nothing_from(f, f.next_inst(pad))
        })
}

/// Makes calls of the invokes whose pads only pass the exception on to the `resume` of `block`.
///
/// ```text
/// invoke void @f()                            call void @f()
///   to label %next unwind label %pad          br label %next
/// pad: %e = landingpad { ptr, i32 } cleanup
///      resume { ptr, i32 } %e
/// ```
pub(super) fn remove_empty_landing_pads(f: &mut Editor, block: BlockId) -> bool {
    let exception = f.operand(f.terminator(block), 0);
    let mut pads = SmallVec::<[BlockId; 4]>::new();
    if is_empty_landing_pad(f, block, exception) {
        pads.push(block);
    } else if let Some(phi) = f.defined_by(exception, Opcode::Phi)
        && f.block_of(phi) == block
        && does_nothing_from(f, f.first_non_phi(block))
    {
        for (exception, source) in f.incoming(phi).iter() {
            let only_jumps_here = f.opcode(f.terminator(source)) == Opcode::Br;
            if only_jumps_here && is_empty_landing_pad(f, source, exception) {
                pads.push(source);
            }
        }
    }

    let sources: Vec<BlockId> = pads.iter().flat_map(|&pad| f.predecessors(pad)).collect();
    for &source in &sources {
        demote_invoke(f, f.terminator(source));
    }
    !sources.is_empty()
}

/// Lets what unwinds to a `cleanuppad` that does nothing unwind to where that does.
///
/// ```text
/// invoke void @f()                            invoke void @f()
///   to label %next unwind label %pad            to label %next unwind label %outer
/// pad: %p = cleanuppad within none []
///      cleanupret from %p unwind label %outer
/// ```
pub(super) fn remove_empty_cleanup_pad(f: &mut Editor, block: BlockId) -> bool {
    let pad = f.first_inst(block).expect("a terminator");
    let is_empty = f.opcode(pad) == Opcode::CleanupPad
        && f.only_user(pad) == Some(f.terminator(block))
        && does_nothing_from(f, f.next_inst(pad));
    let outer = f.successors(block).next();
    if !is_empty || outer.is_some_and(|outer| f.phis(outer).next().is_some()) {
        return false;
    }

    let edits_before = f.edits();
    let sources: Vec<BlockId> = f.predecessors(block).collect();
    for source in sources {
        let terminator = f.terminator(source);
        if let Some(outer) = outer {
            redirect_edges(f, source, block, outer, block);
        } else if f.opcode(terminator) == Opcode::Invoke {
            demote_invoke(f, terminator);
        }
    }
    f.edits() != edits_before
}

/// Sends the invokes of a landing pad that only jumps on to another one that does the same.
///
/// ```text
/// a:    %x = landingpad { ptr, i32 } cleanup
///       br label %join
/// b:    %y = landingpad { ptr, i32 } cleanup  ; what unwound to %a unwinds to %b
///       br label %join
/// join: %e = phi [%x, %a], [%y, %b]
/// ```
pub(super) fn share_landing_pad(f: &mut Editor, block: BlockId) -> bool {
    let Some(pad) = bare_landing_pad(f, block) else {
        return false;
    };
    let join = f.operand(f.terminator(block), 0).block();
    if f.predecessor_count(block) == 0 || f.predecessor_count(join) > MAX_EDGES {
        return false;
    }
    let duplicate = f
        .predecessors(join)
        .take(MAX_COMPARED_PADS)
        .filter(|&other| other != block)
        .filter_map(|other| bare_landing_pad(f, other))
        .find(|&other| are_interchangeable(f, pad, other, join));
    let Some(duplicate) = duplicate else {
        return false;
    };
    let sources: Vec<BlockId> = f.predecessors(block).collect();
    for source in sources {
        redirect_edges(f, source, block, f.block_of(duplicate), block);
    }
    true
}

/// The landing pad of a block that has nothing else but a jump. Only the phis right after the jump
/// may use it: round a cycle, other users would see the wrong exception.
fn bare_landing_pad(f: &Editor, block: BlockId) -> Option<InstId> {
    let pad = f.first_inst(block)?;
    let is_bare = f.opcode(pad) == Opcode::LandingPad
        && f.opcode(f.next_inst(pad)?) == Opcode::Br
        && f.uses(pad).all(|site| f.block_of_use(site) == block);
    is_bare.then_some(pad)
}

/// Whether it makes no difference through which of two bare landing pads `join` is reached.
fn are_interchangeable(f: &Editor, first: InstId, second: InstId, join: BlockId) -> bool {
    let first_block = f.block_of(first);
    let second_block = f.block_of(second);
    let agrees = |phi| {
        let own = f.incoming(phi).value_for(first_block);
        let other = f.incoming(phi).value_for(second_block);
        if own == Some(first.into()) {
            other == Some(second.into())
        } else {
            other == own
        }
    };
    f.op(first) == f.op(second)
        && f.operands(first) == f.operands(second)
        // If the jumps close a loop, one may promise more about it than the other.
        && f.back_edge_id(first_block, join) == f.back_edge_id(second_block, join)
        && f.phis(join).all(agrees)
}
