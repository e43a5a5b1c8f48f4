//! Builds a loop in the middle of a block.

use planish_builder::Builder;
use planish_ir::{Code, IntPredicate, Name, Opcode, Position, Value};

/// If `enter` holds, runs `body` until it gives false, and gives the last state.
///
/// `body` makes the next state from the current one, in straight-line code. The builder must stand
/// before an instruction, and stays there.
pub fn repeat<const N: usize>(
    b: &mut Builder,
    enter: Value,
    initial: [Value; N],
    body: impl FnOnce(&mut Builder, [Value; N]) -> (Value, [Value; N]),
) -> [Value; N] {
    let Position::Before(anchor) = b.position else {
        unreachable!("rewrites build before an instruction")
    };
    let before = b.f.block_of(anchor);
    let after = b.f.split_block(anchor, Name::NONE);
    let inside = b.f.add_block(before, Name::NONE);
    b.f.erase(b.f.terminator(before));
    b.position = Position::End(before);
    match enter {
        Value::TRUE => b.branch(inside),
        _ => b.branch_if(enter, inside, after),
    };
    let phis = initial.map(|value| b.f.add_phi(inside, b.f.ty(value), Name::NONE));
    b.position = Position::End(inside);
    let (again, next) = body(b, phis.map(Value::from));
    b.branch_if(again, inside, after);
    b.position = Position::Before(anchor);
    std::array::from_fn(|index| {
        let incoming = [initial[index], before.into(), next[index], inside.into()];
        b.f.replace_operands(phis[index], &incoming);
        if enter == Value::TRUE {
            return next[index];
        }
        let merged = b.f.add_phi(after, b.f.ty(next[index]), Name::NONE);
        b.f.replace_operands(merged, &incoming);
        merged.into()
    })
}

/// Runs `body` for each index below `count`.
pub fn count_up(b: &mut Builder, count: Value, body: impl FnOnce(&mut Builder, Value)) {
    let zero = b.int_like(count, 0);
    let enter = b.icmp(IntPredicate::Ne, count, zero);
    repeat(b, enter, [zero], |b, [index]| {
        body(b, index);
        let next = b.binary_by(Opcode::Add, index, 1);
        (b.icmp(IntPredicate::Ne, next, count), [next])
    });
}
