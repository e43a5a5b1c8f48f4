//! Statements that branch.

use super::builder::{Builder, Label, Value};
use super::promises::Conduct;
use super::signature::Reach;
use super::types::Type;
use super::{arithmetic, builder, calls, memory};

/// A conditional branch. The first phis of the first target get the `given` values.
pub(super) fn fork(f: &mut Builder, condition: &Value, targets: [Label; 2], given: &[&Value]) {
    fork_with(f, condition, targets, given, "");
}

/// Like [`fork`], with attachments that each come after a comma.
pub(super) fn fork_with(
    f: &mut Builder,
    condition: &Value,
    [then, otherwise]: [Label; 2],
    given: &[&Value],
    metadata: &str,
) {
    let (then, otherwise) = (f.edge(then, given), f.edge(otherwise, &[]));
    let weights = if f.choices.one_in(10) {
        f.choices
            .pick(&[", !prof !8", ", !prof !8", ", !unpredictable !0"])
    } else {
        ""
    };
    f.line(format_args!(
        "br {condition}, {then}, {otherwise}{weights}{metadata}"
    ));
}

/// Fills the `arms`, each of which ends at `join` or falls into the next, and goes on at `join`.
fn fill_arms(f: &mut Builder, arms: &[Label], join: Label) {
    f.exits.push(join);
    for (index, &arm) in arms.iter().enumerate() {
        f.enter(arm);
        f.body();
        let next = arms.get(index + 1).copied().filter(|_| f.choices.one_in(6));
        f.jump(next.unwrap_or(join), &[]);
    }
    f.exits.pop();
    f.enter(join);
}

/// A diamond or a triangle.
pub(super) fn branch(f: &mut Builder) {
    let (condition, [first, second, join]) =
        (f.condition(0), [0, 0, 3].map(|phis| f.label(&[], phis)));
    let targets = f.choices.pick(&[
        [first, second],
        [first, second],
        [first, join],
        [join, first],
    ]);
    fork(f, &condition, targets, &[]);
    fill_arms(
        f,
        &targets
            .into_iter()
            .filter(|&arm| arm != join)
            .collect::<Vec<_>>(),
        join,
    );
}

/// A diamond whose arms start or end with like instructions, for passes that merge those.
pub(super) fn twin_arms(f: &mut Builder) {
    let (condition, [first, second, join]) =
        (f.condition(0), [0, 0, 2].map(|phis| f.label(&[], phis)));
    fork(f, &condition, [first, second], &[]);
    f.enter(first);
    let mut kinds: Vec<fn(&mut Builder)> = vec![
        memory::load,
        memory::store,
        arithmetic::binary,
        memory::bulk,
    ];
    if f.signature.reach == Reach::All {
        kinds.extend([calls::unknown as fn(&mut Builder); 3]);
    }
    f.choices.pick(&kinds)(f);
    f.jump(join, &[]);
    f.enter(second);
    builder::repeat_latest(f);
    f.jump(join, &[]);
    f.enter(join);
}

pub(super) fn switch(f: &mut Builder) {
    let ty = f.integer_type();
    let value = if ty.width() > 3 && f.choices.one_in(3) {
        arithmetic::below(f, ty, 4)
    } else {
        f.operand(ty)
    };
    let mut targets: Vec<_> = (0..=f.choices.below(5)).map(|_| f.label(&[], 0)).collect();
    let (join, mut used, mut numbers) = (f.label(&[ty], 2), Vec::new(), Vec::new());
    targets.push(join);
    let (first, stride) = (
        f.choices.pick(&[0, 0, 1, -2, 126]),
        f.choices.pick(&[1, 1, 1, 2, 4]),
    );
    for index in 0..f.choices.below(7) {
        let number = match f.choices.one_in(6) {
            true => ty.number(f.module.constants.integer(f.choices, ty.width())),
            false => ty.number(first + stride * i128::from(index)),
        };
        numbers.extend((!numbers.contains(&number)).then_some(number));
    }
    let mut target = |f: &mut Builder| {
        let target = f.choices.pick(&targets);
        used.push(target);
        f.edge(target, &[])
    };
    let cases: String = numbers
        .iter()
        .map(|number| format!(" {ty} {number}, {}", target(f)))
        .collect();
    let default = target(f);
    f.line(format_args!("switch {value}, {default} [{cases} ]"));
    targets.retain(|target| *target != join && used.contains(target));
    fill_arms(f, &targets, join);
}

/// A few blocks that branch to each other at random, which is mostly irreducible, until fuel runs
/// out.
pub(super) fn web(f: &mut Builder) {
    let ty = Type::int(8);
    let (condition, exit) = (f.condition(0), f.label(&[], 2));
    let blocks: Vec<_> = (0..2 + f.choices.below(3))
        .map(|_| f.label(&[ty], 2))
        .collect();
    blocks.iter().for_each(|&block| f.confine(block));
    let branch = |f: &mut Builder, condition: &Value, targets: [Label; 2], fuel: &Value| {
        let [then, otherwise] = targets.map(|target| f.edge(target, &[fuel]));
        f.line(format_args!("br {condition}, {then}, {otherwise}"));
    };
    branch(f, &condition, [blocks[0], blocks[1]], &Value::new(ty, "5"));
    f.exits.push(exit);
    for (index, &block) in blocks.iter().enumerate() {
        let fuel = f.enter(block).remove(0);
        f.body();
        let (left, onward) = (
            f.hidden(ty, format_args!("add {fuel}, -1")),
            f.label(&[], 0),
        );
        let has_fuel = f.hidden(Type::BOOL, format_args!("icmp sgt {left}, 0"));
        fork(f, &has_fuel, [onward, exit], &[]);
        f.enter(onward);
        let (condition, other) = (f.condition(0), f.choices.pick(&blocks));
        branch(
            f,
            &condition,
            [blocks[(index + 1) % blocks.len()], other],
            &left,
        );
    }
    f.exits.pop();
    f.enter(exit);
}

/// A branch out of the statements that are open, or out of the function.
pub(super) fn leave(f: &mut Builder) {
    let (condition, [away, onward]) = (f.condition(0), [0, 0].map(|phis| f.label(&[], phis)));
    let exit = f.choices.recent(&f.exits).filter(|_| !f.choices.one_in(4));
    let target = exit.unwrap_or(away);
    let targets = f.choices.pick(&[[target, onward], [onward, target]]);
    fork(f, &condition, targets, &[]);
    if exit.is_none() {
        f.enter(away);
        f.body();
        if f.choices.one_in(6) {
            f.line("unreachable")
        } else {
            give_up(f)
        }
    }
    f.enter(onward);
}

/// Ends the block with a return, or with a call that does not return.
pub(super) fn give_up(f: &mut Builder) {
    if f.signature.reach != Reach::All || !f.choices.one_in(4) {
        return calls::give_back(f);
    }
    f.module.declare("void @fail() cold noreturn");
    f.conduct |= Conduct::UNKNOWN;
    f.line("call void @fail()");
    f.line("unreachable");
}
