//! Makes the counting of a loop cheaper.

use planish_analysis::Loop;
use planish_builder::Build;
use planish_ir::{Code, Editor, InstId, Name, Opcode, Position, Value, View};
use planish_transform::add_phi_of;

/// A phi of the header, and the instruction that adds a constant to it for the next trip.
pub(super) struct Counter {
    pub(super) phi: InstId,
    pub(super) next: InstId,
    pub(super) step: i64,
}

impl Counter {
    pub(super) fn of(f: &Editor, lp: &Loop, phi: InstId) -> Option<Counter> {
        let next = f.defined_by(lp.next_value(f, phi), Opcode::Add)?;
        let is_word = matches!(f.op(phi).ty.int_width(), Some(..=64));
        let step = f.module.as_i64(f.operand(next, 1))?;
        (is_word && f.operand(next, 0) == phi.into()).then_some(Counter { phi, next, step })
    }
}

/// A counter that is only compared with its end counts to zero instead. That frees the register of
/// the end, and the sum sets the flags.
///
/// ```text
/// %i = phi [ 0, %entry ], [ %next, %loop ]        %i = phi [ %n, %entry ], [ %next, %loop ]
/// %next = add %i, 1                               %next = add %i, -1
/// %done = icmp eq %next, %n                       %done = icmp eq %next, 0
/// ```
pub(super) fn count_down(f: &mut Editor, lp: &Loop) {
    for phi in f.copy_phis(lp.header) {
        let Some(Counter { next, step, .. }) = Counter::of(f, lp, phi) else {
            continue;
        };
        if f.use_count(phi) != 1 || f.use_count(next) > 2 {
            continue;
        }
        let Some(test) = f.users(next).find(|&user| user != phi) else {
            erase_counter(f, phi, next);
            continue;
        };
        let View::ICmp {
            predicate,
            lhs,
            rhs,
        } = f.view(test)
        else {
            continue;
        };
        let end = if lhs == next.into() { rhs } else { lhs };
        let is_inside = lp.contains(f.block_of(test));
        if !predicate.is_equality()
            || !is_inside
            || !lp.is_invariant(f, end)
            || f.module.is_zero(end)
        {
            continue;
        }
        let ty = f.op(phi).ty;
        let start = lp.initial_value(f, phi);
        let distance = f
            .before(f.terminator(lp.preheader))
            .binary(Opcode::Sub, end, start);
        let left = add_phi_of(f, lp.header, ty, Name::NONE, [(distance, lp.preheader)]);
        let still_left = f
            .before(next)
            .binary_by(Opcode::Add, left.into(), step.wrapping_neg());
        f.add_incoming(left, still_left, lp.latch);
        f.replace_operands(test, &[still_left, f.module.zero(ty)]);
        erase_counter(f, phi, next);
    }
}

fn erase_counter(f: &mut Editor, phi: InstId, next: InstId) {
    f.replace(phi, Value::poison(f.op(phi).ty));
    f.erase(next);
}

/// Steps each counter and each pointer as late as can be. The old value is dead by then, so the two
/// share a register.
pub(super) fn sink_increments(f: &mut Editor, lp: &Loop) {
    let branch = f.terminator(lp.latch);
    let test = match f.view(branch) {
        View::Br(_) => None,
        View::CondBr { condition, .. } => f
            .defined_by(condition, Opcode::ICmp)
            .filter(|_| f.has_one_use(condition)),
        _ => return,
    };
    let test = test.filter(|&test| f.block_of(test) == lp.latch);
    if let Some(test) = test {
        f.move_to(test, Position::Before(branch));
    }
    let mut last = test.unwrap_or(branch);
    for phi in f.copy_phis(lp.header) {
        let Some(next) = f.as_inst(lp.next_value(f, phi)) else {
            continue;
        };
        let is_step = matches!(f.opcode(next), Opcode::Add | Opcode::Gep)
            && f.operand(next, 0) == phi.into()
            && f.operands(next)[1..]
                .iter()
                .all(|&step| lp.is_invariant(f, step));
        // A use in another block is dominated by the whole of this one.
        let can_wait = |user: InstId| {
            Some(user) == test || f.opcode(user) == Opcode::Phi || f.block_of(user) != lp.latch
        };
        let can_sink = if f.block_of(next) == lp.latch {
            f.users(next).all(can_wait)
        } else {
            f.users(next).all(|user| user == phi || Some(user) == test)
        };
        if !is_step || !can_sink || next == last {
            continue;
        }
        // The one that is tested goes last, so that its flags serve the branch.
        if test.is_some_and(|test| f.operands(test).contains(&next.into())) {
            f.move_to(next, Position::Before(test.unwrap_or(branch)));
            if Some(last) == test {
                last = next;
            }
        } else {
            f.move_to(next, Position::Before(last));
        }
    }
}
