//! What the passes on address arithmetic share: finding an instruction that computes something
//! already, among the users of its operands.

use planish_analysis::{Facts, propagates_poison};
use planish_builder::Build;
use planish_ir::{Code, Editor, InstId, Int, Op, Opcode, Type, Value};

/// How many users of one operand are looked at. The newest come first.
const USERS: usize = 48;

/// The instructions other than `at` that apply `op`, with any flags, to `operands` on every path to
/// `at`.
pub(crate) fn equivalents<'f>(
    f: &'f Editor,
    op: Op,
    operands: &'f [Value],
    at: InstId,
) -> impl Iterator<Item = InstId> + 'f {
    let rarest = operands
        .iter()
        .filter_map(|operand| operand.as_local())
        .min_by_key(|&inst| f.use_count(inst));
    rarest
        .into_iter()
        .flat_map(move |operand| f.users(operand).take(USERS))
        .filter(move |&user| {
            let own = f.operands(user);
            user != at
                && f.op(user).with_flags(op.flags) == op
                && (own == operands || op.opcode.is_commutative() && own.iter().rev().eq(operands))
                && f.dominator_tree().is_reachable(f.block_of(user))
                && f.is_available(user.into(), at)
        })
}

/// An equivalent of `op` that can stand in for it at `at`. It loses the flags that could make it
/// poison there.
pub(crate) fn adopt(
    f: &mut Editor,
    facts: &Facts,
    op: Op,
    operands: &[Value],
    at: InstId,
) -> Option<Value> {
    let found = equivalents(f, op, operands, at).next()?;
    let flags = f.op(found).flags;
    if !op.flags.contains(flags) && !is_trusted(f, facts, found, at) {
        f.set_flags(found, flags & op.flags);
    }
    Some(found.into())
}

/// The result of a pure operation at `at`, from a new instruction only if none has it.
pub(crate) fn obtain(
    f: &mut Editor,
    facts: &Facts,
    op: Op,
    operands: &[Value],
    at: InstId,
) -> Value {
    adopt(f, facts, op, operands, at).unwrap_or_else(|| f.before(at).emit(op, operands))
}

/// Lists the reachable instructions with these opcodes so that popping gives definitions before
/// uses.
pub(crate) fn list_reachable(f: &Editor, opcodes: &[Opcode], list: &mut Vec<InstId>) {
    list.clear();
    let insts = f
        .dominator_tree()
        .preorder()
        .iter()
        .rev()
        .flat_map(|&block| f.insts_backwards(block));
    list.extend(insts.filter(|&inst| opcodes.contains(&f.opcode(inst))));
}

/// Gives the name and the uses of `inst` to `value`, and erases what that leaves dead.
pub(crate) fn supersede(f: &mut Editor, inst: InstId, value: Value) {
    f.pass_name(inst, value);
    f.replace_uses(inst, value);
    f.erase_with_operands(inst);
}

/// `value` times a constant, as a shift if it can be.
pub(crate) fn scaled(
    f: &mut Editor,
    facts: &Facts,
    value: Value,
    factor: Int,
    at: InstId,
) -> Value {
    let (opcode, by) = match factor.is_power_of_two() {
        _ if factor.is_one() => return value,
        true => (Opcode::Shl, factor.with(factor.trailing_zeros().into())),
        false => (Opcode::Mul, factor),
    };
    obtain(
        f,
        facts,
        Op::new(opcode, f.ty(value)),
        &[value, f.module.int_value(by)],
        at,
    )
}

/// Whether `inst` is not poison at `at`: it, or an address made from it, has been used by then.
pub(crate) fn is_trusted(f: &Editor, facts: &Facts, inst: InstId, at: InstId) -> bool {
    fn within(f: &Editor, facts: &Facts, inst: InstId, at: InstId, depth: u32) -> bool {
        let mut heirs = f
            .uses(inst)
            .take(4)
            .filter(|&one| propagates_poison(f, one))
            .map(|one| one.user);
        facts.never_poison(f, inst.into(), at)
            || depth > 0
                && heirs.any(|heir| {
                    f.is_available(heir.into(), at) && within(f, facts, heir, at, depth - 1)
                })
    }
    within(f, facts, inst, at, 2)
}

/// The type whose size an operand of a GEP counts in, unless that operand picks a field or a lane.
pub(crate) fn indexed_type(f: &Editor, gep: InstId, position: usize) -> Option<Type> {
    let mut outer = f.op(gep).source_type();
    if position == 1 {
        return Some(outer);
    }
    for &index in &f.operands(gep)[2..position] {
        outer = f.module.member_type(
            outer,
            if outer.is_struct() {
                f.module.as_u64(index)?
            } else {
                0
            },
        )?;
    }
    Some(f.module.as_array(outer)?.0)
}
