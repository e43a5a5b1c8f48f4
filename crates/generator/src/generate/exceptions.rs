//! Statements that leave a call by another way than its return.

use super::builder::{Builder, Label, Value};
use super::promises::Conduct;
use super::types::Type;
use super::{control, memory};

/// The clauses of a landing pad.
#[derive(Clone, Copy)]
struct Clauses {
    text: &'static str,
    /// The type that the handler is for, unless it takes every exception.
    handled: Option<&'static str>,
}

const CLAUSES: &[Clauses] = &[
    Clauses {
        text: "cleanup",
        handled: None,
    },
    Clauses {
        text: "cleanup",
        handled: None,
    },
    Clauses {
        text: "catch ptr null",
        handled: None,
    },
    Clauses {
        text: "filter [0 x ptr] zeroinitializer",
        handled: None,
    },
    Clauses {
        text: "catch ptr @first.type",
        handled: Some("@first.type"),
    },
    Clauses {
        text: "catch ptr @second.type",
        handled: Some("@second.type"),
    },
    Clauses {
        text: "cleanup catch ptr @first.type",
        handled: Some("@first.type"),
    },
    Clauses {
        text: "catch ptr @second.type catch ptr @first.type",
        handled: Some("@first.type"),
    },
    Clauses {
        text: "catch ptr @first.type catch ptr null",
        handled: Some("@first.type"),
    },
];

/// An `invoke` whose landing pad does some work and may go on.
pub(super) fn invoke(f: &mut Builder, ty: Type, call: &str, metadata: &str) {
    f.module.declare("i32 @__gxx_personality_v0(...)");
    f.has_landing_pad = true;
    let [normal, pad, join] = [0, 1, 2].map(|phis| f.label(&[], phis));
    let result = f.fresh(ty);
    let targets = format!("to {} unwind {}", f.edge(normal, &[]), f.edge(pad, &[]));
    f.line(format_args!(
        "{} = invoke {call} {targets}{metadata}",
        result.text
    ));
    f.enter(pad);
    landing_pad(f, join);
    f.enter(normal);
    f.offer(result);
    f.jump(join, &[]);
    f.enter(join);
}

fn landing_pad(f: &mut Builder, join: Label) {
    let (clauses, name) = (f.choices.pick(CLAUSES), f.fresh(Type::BOOL).text);
    let exception = format!("{{ ptr, i32 }} {name}");
    f.line(format_args!(
        "{name} = landingpad {{ ptr, i32 }} {}",
        clauses.text
    ));
    if let Some(handled) = clauses.handled {
        for ty in ["@first.type", "@second.type"] {
            f.module
                .declarations
                .insert(format!("{ty} = external constant i8"));
        }
        if f.module.tests_selectors {
            let selector = f.hidden(Type::int(32), format_args!("extractvalue {exception}, 1"));
            let wanted = f.hidden(
                Type::int(32),
                format_args!("call i32 @llvm.eh.typeid.for.p0(ptr {handled})"),
            );
            let matches = f.hidden(
                Type::BOOL,
                format_args!("icmp eq {selector}, {}", wanted.text),
            );
            let [handler, onward] = [0, 0].map(|phis| f.label(&[], phis));
            control::fork(f, &matches, [handler, onward], &[]);
            f.enter(onward);
            f.line(format_args!("resume {exception}"));
            f.enter(handler);
        }
    }
    f.body();
    match f.choices.below(8) {
        ..=2 => f.line(format_args!("resume {exception}")),
        3 if clauses.handled.is_some() => f.line("unreachable"),
        _ => f.jump(join, &[]),
    }
}

/// A `setjmp`, with a `longjmp` to it or a call that may make one.
pub(super) fn long_jump(f: &mut Builder) {
    const BUFFERS: u32 = 16;
    f.module.declarations.insert(format!(
        "@buffers = global [{BUFFERS} x [64 x i64]] zeroinitializer"
    ));
    f.module.declare("i32 @_setjmp(ptr) nounwind returns_twice");
    f.conduct |= Conduct::UNKNOWN;
    let buffer = format!(
        "ptr getelementptr ([64 x i64], ptr @buffers, i32 {})",
        f.jump_buffers % BUFFERS
    );
    f.jump_buffers += 1;
    let cell = if f.choices.one_in(2) {
        memory::heap_block(f, 4)
    } else {
        memory::pointer(f, 4)
    };
    let write_cell = |f: &mut Builder| {
        let value = f.existing(Type::int(32), 2);
        f.line(format_args!("store {value}, {cell}, align 1"));
    };
    write_cell(f);
    let round = f.hidden(
        Type::int(32),
        format_args!("call i32 @_setjmp({buffer}) returns_twice"),
    );
    let is_first = f.hidden(Type::BOOL, format_args!("icmp eq {round}, 0"));
    let [first, again, join] = [0, 0, 1].map(|phis| f.label(&[], phis));
    control::fork(f, &is_first, [first, again], &[]);
    f.enter(first);
    write_cell(f);
    f.body();
    if f.choices.one_in(2) {
        f.module
            .declare("void @longjmp(ptr, i32) noreturn nounwind");
        f.line(format_args!("call void @longjmp({buffer}, i32 1)"));
        f.line("unreachable");
    } else {
        f.module.declare("void @may_jump()");
        f.line("call void @may_jump()");
        write_cell(f);
        f.jump(join, &[]);
    }
    f.enter(again);
    let held: Value = f.hidden(Type::int(32), format_args!("load i32, {cell}, align 1"));
    super::calls::observe(f, &held, f.jump_buffers);
    f.body();
    f.jump(join, &[]);
    f.enter(join);
}
