//! Computes a value by an instruction that exists already, if the users of its operands have one.

use planish_analysis::{Facts, propagates_poison};
use planish_builder::Build;
use planish_ir::{Code, Editor, InstId, Int, Op, Opcode, Value};

use crate::restrict_flags;

/// How many users of one operand are looked at. The newest come first.
const MAX_USERS: usize = 48;
/// How many uses of a value, and how many steps from it, are searched for one that shows it is not
/// poison.
const MAX_EVIDENCE_USES: usize = 4;
const MAX_EVIDENCE_DEPTH: u32 = 2;

/// The instructions other than `at` that apply `op`, with any flags, to `operands` on every path to
/// `at`.
pub fn equivalents<'f>(
    f: &'f Editor,
    op: Op,
    operands: &'f [Value],
    at: InstId,
) -> impl Iterator<Item = InstId> + 'f {
    let locals = operands.iter().filter_map(|operand| operand.as_local());
    let rarest = locals.min_by_key(|&operand| f.use_count(operand));
    let users = rarest
        .into_iter()
        .flat_map(move |operand| f.users(operand).take(MAX_USERS));
    users.filter(move |&user| {
        let own = f.operands(user);
        let has_operands =
            || own == operands || (op.opcode.is_commutative() && own.iter().rev().eq(operands));
        user != at
            && f.op(user).with_flags(op.flags) == op
            && has_operands()
            && f.dominator_tree().is_reachable(f.block_of(user))
            && f.is_available(user.into(), at)
    })
}

/// An equivalent of `op` that can stand in for it at `at`. It loses the flags that could make it
/// poison there.
pub fn adopt(
    f: &mut Editor,
    facts: &Facts,
    op: Op,
    operands: &[Value],
    at: InstId,
) -> Option<Value> {
    let found = equivalents(f, op, operands, at).next()?;
    if !op.flags.contains(f.op(found).flags) && !is_known_not_poison(f, facts, found, at) {
        restrict_flags(f, found, op.flags);
    }
    Some(found.into())
}

/// The result of a pure operation at `at`, from a new instruction only if none has it.
pub fn obtain(f: &mut Editor, facts: &Facts, op: Op, operands: &[Value], at: InstId) -> Value {
    adopt(f, facts, op, operands, at).unwrap_or_else(|| f.before(at).emit(op, operands))
}

/// `value` times a constant, as a shift if it can be.
pub fn obtain_multiple(
    f: &mut Editor,
    facts: &Facts,
    value: Value,
    factor: Int,
    at: InstId,
) -> Value {
    if factor.is_one() {
        return value;
    }
    let (opcode, operand) = if factor.is_power_of_two() {
        (Opcode::Shl, factor.with(factor.trailing_zeros().into()))
    } else {
        (Opcode::Mul, factor)
    };
    obtain(
        f,
        facts,
        Op::new(opcode, f.ty(value)),
        &[value, f.module.int_value(operand)],
        at,
    )
}

/// Whether `inst` is not poison at `at`: it, or an address made from it, has been used by then.
pub fn is_known_not_poison(f: &Editor, facts: &Facts, inst: InstId, at: InstId) -> bool {
    has_evidence(f, facts, inst, at, MAX_EVIDENCE_DEPTH)
}

fn has_evidence(f: &Editor, facts: &Facts, inst: InstId, at: InstId, depth: u32) -> bool {
    if facts.never_poison(f, inst.into(), at) {
        return true;
    }
    let mut infected = f
        .uses(inst)
        .take(MAX_EVIDENCE_USES)
        .filter(|&one| propagates_poison(f, one));
    depth > 0
        && infected.any(|one| {
            f.is_available(one.user.into(), at) && has_evidence(f, facts, one.user, at, depth - 1)
        })
}
