//! Loops. Most count their rounds, and so end.

use super::arithmetic::{self, ORDERS};
use super::builder::{Builder, Value};
use super::control::{fork, fork_with};
use super::memory;
use super::promises::{self, Conduct};
use super::types::Type;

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
            false => Value {
                room: rounds + 1,
                ..number(rounds.into())
            },
        };
        match f.choices.below(8) {
            ..=3 => {
                let order = f.choices.pick(&["slt", "ult", "slt", "ne"]);
                Counter {
                    start: number(0),
                    step: 1,
                    order,
                    end: bound.text,
                    room: bound.room,
                }
            }
            4 => {
                let order = f.choices.pick(&["sgt", "ne", "sge"]);
                Counter {
                    room: bound.room,
                    start: bound,
                    step: -1,
                    order,
                    end: ty.number(0),
                }
            }
            kind => {
                let step = f.choices.pick(&[1, 1, -1, 2, 3, -2, 4]);
                let start = if kind == 5 {
                    f.operand(ty)
                } else {
                    f.constant(ty)
                };
                let distance =
                    ty.number(step * i128::from(rounds) + i128::from(f.choices.below(2)));
                let end = f.hidden(ty, format_args!("add {start}, {distance}")).text;
                let usual = f.choices.pick(if step > 0 {
                    &["slt", "ult", "sle", "ule"]
                } else {
                    &["sgt", "ugt", "sge", "uge"]
                });
                let order = if f.choices.one_in(6) {
                    f.choices.pick(&ORDERS)
                } else {
                    usual
                };
                Counter {
                    start,
                    step,
                    order,
                    end,
                    room: 0,
                }
            }
        }
    }

    fn goes_on(&self, f: &mut Builder, value: &Value) -> Value {
        f.hidden(
            Type::BOOL,
            format_args!("icmp {} {value}, {}", self.order, self.end),
        )
    }
}

/// A loop that tests its counter at the top, or at the bottom and perhaps once before it starts.
pub(super) fn counted(f: &mut Builder) {
    let ty = f.integer_type();
    let counter = Counter::random(f, ty);
    let (header, id) = (f.label(&[ty], 3), counted_loop_id(f));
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
    f.scope.push(Value {
        room: counter.room,
        ..index.clone()
    });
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
    let flags = f.choices.pick(&[
        "",
        "nsw ",
        "nsw ",
        if counter.step > 0 { "nuw " } else { "" },
    ]);
    let next = f.define(
        ty,
        format!("add {flags}{index}, {}", ty.number(counter.step)),
    );
    if tests_first {
        f.edge(header, &[&next]);
        f.line(format_args!("br {header}{id}"));
    } else {
        let tested = if f.choices.one_in(5) { &index } else { &next };
        let goes_on = counter.goes_on(f, tested);
        fork_with(f, &goes_on, [header, exit], &[&next], &id);
    }
    f.enter(exit);
}

/// The attachment of a loop with this property, after a comma.
fn loop_id(f: &mut Builder, property: &str) -> String {
    format!(", !llvm.loop {}", f.module.distinct_node(&[property]))
}

/// The attachment of a counted loop, if it gets one.
fn counted_loop_id(f: &mut Builder) -> String {
    if !f.makes_promise() {
        return String::new();
    }
    if !f.choices.one_in(6) {
        let property = f.choices.pick(promises::LOOP_PROPERTIES);
        return loop_id(f, property);
    }
    // Only loads of constants join the group, and those depend on nothing.
    let group = f.module.empty_distinct_node();
    f.access_group = Some(group.clone());
    loop_id(
        f,
        &format!(r#"!{{!"llvm.loop.parallel_accesses", {group}}}"#),
    )
}

/// A loop that does little, and that some inputs never leave. It may hold a loop that must make
/// progress.
pub(super) fn spinning(f: &mut Builder) {
    let (ty, must_progress) = (Type::int(8), promises::LOOP_PROPERTIES[0]);
    f.conduct |= Conduct::DIVERGES;
    // The counter soon comes round again, and misses some of the ends.
    let (end, step) = (f.operand(ty), f.choices.pick(&[64, 32, 64, -64, 0]));
    let mask = f.choices.pick(&[-64, -32, -63]);
    let end = f.hidden(ty, format_args!("and {end}, {mask}"));
    let (header, body, exit) = (f.label(&[ty], 0), f.label(&[], 0), f.label(&[], 1));
    let outer_id = if f.choices.one_in(4) {
        loop_id(f, must_progress)
    } else {
        String::new()
    };
    f.jump(header, &[&Value::new(ty, "0")]);
    let index = f.enter(header).remove(0);
    let next = f.hidden(ty, format_args!("add {index}, {step}"));
    let goes_on = f.hidden(Type::BOOL, format_args!("icmp ne {index}, {}", end.text));
    fork(f, &goes_on, [body, exit], &[]);
    f.enter(body);
    match f.choices.below(4) {
        0 => {
            let (inner_id, repeats) = (loop_id(f, must_progress), Value::new(Type::BOOL, "false"));
            let repeats = if f.choices.one_in(2) {
                repeats
            } else {
                f.hidden(Type::BOOL, format_args!("icmp eq {index}, 1"))
            };
            let targets = format!("{}, {}", f.edge(body, &[]), f.edge(header, &[&next]));
            f.line(format_args!("br {repeats}, {targets}{inner_id}"));
        }
        kind => {
            if kind == 1 {
                f.body();
            }
            f.edge(header, &[&next]);
            f.line(format_args!("br {header}{outer_id}"));
        }
    }
    f.enter(exit);
}
