//! Statements that branch. Loops count their rounds, so that nearly all of them end.

use super::arithmetic::{self, ORDERS};
use super::builder::{Builder, Label, Value};
use super::types::Type;
use super::{calls, memory};

/// A conditional branch. The first phis of the first target get the `given` values.
pub(super) fn fork(f: &mut Builder, condition: &Value, [then, otherwise]: [Label; 2], given: &[&Value]) {
    let (then, otherwise) = (f.edge(then, given), f.edge(otherwise, &[]));
    let weights = f.choices.maybe(12, ", !prof !8");
    f.line(format_args!("br {condition}, {then}, {otherwise}{weights}"));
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
    let (condition, [first, second, join]) = (f.condition(0), [0, 0, 3].map(|phis| f.label(&[], phis)));
    let targets = f.choices.pick(&[[first, second], [first, second], [first, join], [join, first]]);
    fork(f, &condition, targets, &[]);
    fill_arms(f, &targets.into_iter().filter(|&arm| arm != join).collect::<Vec<_>>(), join);
}

pub(super) fn switch(f: &mut Builder) {
    let ty = f.integer_type();
    let value =
        if ty.width() > 3 && f.choices.one_in(3) { arithmetic::below(f, ty, 4) } else { f.operand(ty) };
    let mut targets: Vec<_> = (0..=f.choices.below(5)).map(|_| f.label(&[], 0)).collect();
    let (join, mut used, mut numbers) = (f.label(&[ty], 2), Vec::new(), Vec::new());
    targets.push(join);
    let (first, stride) = (f.choices.pick(&[0, 0, 1, -2, 126]), f.choices.pick(&[1, 1, 1, 2, 4]));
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
    let cases: String = numbers.iter().map(|number| format!(" {ty} {number}, {}", target(f))).collect();
    let default = target(f);
    f.line(format_args!("switch {value}, {default} [{cases} ]"));
    targets.retain(|target| *target != join && used.contains(target));
    fill_arms(f, &targets, join);
}

/// How a loop counts: it goes on while the counter compares with `end` by `order`.
struct Counter {
    start: Value,
    step: i128,
    order: &'static str,
    end: String,
    /// What the counter stays below in the body, if that is known.
    room: u32,
}

impl Counter {
    fn random(f: &mut Builder, ty: Type) -> Counter {
        let (rounds, number) = (f.choices.below(6), |value| Value::new(ty, ty.number(value)));
        let bound = match ty.width() > 3 && f.choices.one_in(2) {
            true => arithmetic::below(f, ty, 4),
            false => Value { room: rounds + 1, ..number(rounds.into()) },
        };
        match f.choices.below(8) {
            ..=3 => {
                let order = f.choices.pick(&["slt", "ult", "slt", "ne"]);
                Counter { start: number(0), step: 1, order, end: bound.text, room: bound.room }
            }
            4 => {
                let order = f.choices.pick(&["sgt", "ne", "sge"]);
                Counter { room: bound.room, start: bound, step: -1, order, end: ty.number(0) }
            }
            kind => {
                let step = f.choices.pick(&[1, 1, -1, 2, 3, -2, 4]);
                let start = if kind == 5 { f.operand(ty) } else { f.constant(ty) };
                let distance = ty.number(step * i128::from(rounds) + i128::from(f.choices.below(2)));
                let end = f.hidden(ty, format_args!("add {start}, {distance}")).text;
                let usual = f.choices.pick(if step > 0 {
                    &["slt", "ult", "sle", "ule"]
                } else {
                    &["sgt", "ugt", "sge", "uge"]
                });
                let order = if f.choices.one_in(6) { f.choices.pick(&ORDERS) } else { usual };
                Counter { start, step, order, end, room: 0 }
            }
        }
    }

    fn goes_on(&self, f: &mut Builder, value: &Value) -> Value {
        f.hidden(Type::BOOL, format_args!("icmp {} {value}, {}", self.order, self.end))
    }
}

/// A loop that tests its counter at the top, or at the bottom and perhaps once before it starts.
pub(super) fn counted_loop(f: &mut Builder) {
    let ty = f.integer_type();
    let counter = Counter::random(f, ty);
    let header = f.label(&[ty], 3);
    let [body, latch, exit] = [0, 1, 2].map(|phis| f.label(&[], phis));
    let tests_first = f.choices.one_in(2);
    if !tests_first && !f.choices.one_in(3) {
        let enters = counter.goes_on(f, &counter.start);
        fork(f, &enters, [header, exit], &[&counter.start]);
    } else {
        f.jump(header, &[&counter.start]);
    }
    let index = f.enter(header).remove(0);
    if tests_first {
        let goes_on = counter.goes_on(f, &index);
        fork(f, &goes_on, [body, exit], &[]);
        f.enter(body);
    }
    f.scope.push(Value { room: counter.room, ..index.clone() });
    f.exits.extend([exit, latch]);
    if f.choices.one_in(3) {
        memory::element(f);
    } else {
        f.body();
    }
    f.body();
    f.exits.truncate(f.exits.len() - 2);
    f.jump(latch, &[]);
    f.enter(latch);
    let flags = f.choices.pick(&["", "nsw ", "nsw ", if counter.step > 0 { "nuw " } else { "" }]);
    let next = f.define(ty, format!("add {flags}{index}, {}", ty.number(counter.step)));
    if tests_first {
        f.jump(header, &[&next]);
    } else {
        let tested = if f.choices.one_in(5) { &index } else { &next };
        let goes_on = counter.goes_on(f, tested);
        fork(f, &goes_on, [header, exit], &[&next]);
    }
    f.enter(exit);
}

/// A few blocks that branch to each other at random, which is mostly irreducible, until fuel runs out.
pub(super) fn web(f: &mut Builder) {
    let ty = Type::int(8);
    let (condition, exit) = (f.condition(0), f.label(&[], 2));
    let blocks: Vec<_> = (0..2 + f.choices.below(3)).map(|_| f.label(&[ty], 2)).collect();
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
        let (left, onward) = (f.hidden(ty, format_args!("add {fuel}, -1")), f.label(&[], 0));
        let has_fuel = f.hidden(Type::BOOL, format_args!("icmp sgt {left}, 0"));
        fork(f, &has_fuel, [onward, exit], &[]);
        f.enter(onward);
        let (condition, other) = (f.condition(0), f.choices.pick(&blocks));
        branch(f, &condition, [blocks[(index + 1) % blocks.len()], other], &left);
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
        match f.choices.below(6) {
            ..=3 => calls::give_back(f),
            kind => {
                if kind == 4 {
                    f.module.declarations.insert("void @fail() noreturn".into());
                    f.line("call void @fail()");
                }
                f.line("unreachable");
            }
        }
    }
    f.enter(onward);
}
