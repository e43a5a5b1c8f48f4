//! Calls of the C library, which passes know more about than the declarations say.

use super::builder::{Builder, Object, Value};
use super::promises::Conduct;
use super::types::Type;
use super::{arithmetic, memory};

/// Each name with its text, which has room for eight bytes.
const STRINGS: [(&str, &str); 4] = [
    ("@empty", r"\00abcdefg"),
    ("@word", r"word\00\00\00\00"),
    ("@work", r"work\00ab\00"),
    ("@line", r"\FFline\0A\00\00"),
];

const FREE: &str = r#"void @free(ptr allocptr captures(none)) nounwind willreturn allockind("free") memory(argmem: readwrite, inaccessiblemem: readwrite) "alloc-family"="malloc""#;

/// What an allocator with this `allockind` and `allocsize` is declared with.
fn allocator_attributes(kind: &str, size: &str) -> String {
    format!(
        r#"nounwind willreturn allockind("{kind}") allocsize({size}) memory(inaccessiblemem: readwrite) "alloc-family"="malloc""#
    )
}

/// A new heap block.
pub(super) fn allocate(f: &mut Builder, bytes: u32) -> Value {
    let size = f.size_type();
    let (name, params, arguments, attributes) = match f.choices.below(6) {
        ..=3 => (
            "malloc",
            format!("{size}"),
            format!("{size} {bytes}"),
            allocator_attributes("alloc,uninitialized", "0"),
        ),
        4 => (
            "calloc",
            format!("{size}, {size}"),
            format!("{size} 1, {size} {bytes}"),
            allocator_attributes("alloc,zeroed", "0, 1"),
        ),
        _ => (
            "aligned_alloc",
            format!("{size} allocalign, {size}"),
            format!("{size} 4, {size} {bytes}"),
            allocator_attributes("alloc,uninitialized,aligned", "1"),
        ),
    };
    f.module
        .declare(format_args!("noalias ptr @{name}({params}) {attributes}"));
    f.hidden(Type::POINTER, format_args!("call ptr @{name}({arguments})"))
}

pub(super) fn free(f: &mut Builder, block: &Value) {
    f.module.declare(FREE);
    f.line(format_args!("call void @free({block})"));
}

/// Writes through a parameter, and frees it or null.
pub(super) fn free_parameter(f: &mut Builder) {
    let Some(block) = f
        .find(|value| value.text.starts_with("%a") && matches!(value.object, Object::Parameter(_)))
    else {
        return;
    };
    f.conduct |= Conduct::FREES;
    let (is_owned, size, value) = (f.condition(0), f.size_type(), f.existing(Type::int(8), 2));
    f.line(format_args!("store {value}, {block}, align 1"));
    let doomed = if f.choices.one_in(2) {
        f.hidden(
            Type::POINTER,
            format_args!("select {is_owned}, {block}, ptr null"),
        )
    } else {
        let mask = f.hidden(size, format_args!("sext {is_owned} to {size}"));
        f.hidden(
            Type::POINTER,
            arithmetic::call("ptr", "ptrmask", &[block, mask]),
        )
    };
    free(f, &doomed);
}

/// A string of at most seven bytes, with room for eight.
fn string(f: &mut Builder) -> Value {
    let constant = |f: &mut Builder| {
        let (name, text) = f.choices.pick(&STRINGS);
        f.module
            .declarations
            .insert(format!("{name} = private constant [8 x i8] c\"{text}\""));
        Value::new(Type::POINTER, name)
    };
    match f.choices.below(4) {
        0 | 1 => constant(f),
        2 => {
            let (condition, first, second) = (f.condition(0), constant(f), constant(f));
            f.hidden(
                Type::POINTER,
                format_args!("select {condition}, {first}, {second}"),
            )
        }
        _ => {
            let (buffer, end) = (memory::pointer(f, 8), f.choices.below(8));
            let last = f.hidden(
                Type::POINTER,
                format_args!("getelementptr inbounds i8, {buffer}, i32 {end}"),
            );
            f.line(format_args!("store i8 0, {last}, align 1"));
            buffer
        }
    }
}

/// At most eight.
fn length(f: &mut Builder) -> Value {
    let size = f.size_type();
    if f.choices.one_in(4) {
        arithmetic::below(f, size, 8)
    } else {
        Value::new(size, f.choices.below(9).to_string())
    }
}

fn character(f: &mut Builder) -> Value {
    if f.choices.one_in(3) {
        return f.operand(Type::int(32));
    }
    Value::new(
        Type::int(32),
        f.choices.pick(&["0", "111", "107", "255", "367", "-1"]),
    )
}

fn call_named(f: &mut Builder, result: Type, name: &str, arguments: &[Value]) -> Value {
    let types: Vec<_> = arguments
        .iter()
        .map(|argument| argument.ty.to_string())
        .collect();
    let arguments: Vec<_> = arguments.iter().map(Value::to_string).collect();
    f.module
        .declare(format_args!("{result} @{name}({})", types.join(", ")));
    f.hidden(
        result,
        format_args!("call {result} @{name}({})", arguments.join(", ")),
    )
}

/// Only the sign of the result is defined.
fn compare(f: &mut Builder) {
    let name = f.choices.pick(&["strcmp", "strncmp", "memcmp", "bcmp"]);
    let mut arguments = vec![string(f), string(f)];
    if name != "strcmp" {
        arguments.push(length(f));
    }
    let order = call_named(f, Type::int(32), name, &arguments);
    let predicate = if name == "bcmp" {
        "eq"
    } else {
        f.choices.pick(&["slt", "slt", "sge", "eq"])
    };
    f.define(Type::BOOL, format!("icmp {predicate} {order}, 0"));
}

fn search(f: &mut Builder) {
    let (name, text) = (
        f.choices.pick(&["strchr", "strrchr", "memchr", "strstr"]),
        string(f),
    );
    let arguments = match name {
        "memchr" => vec![text.clone(), character(f), length(f)],
        "strstr" => vec![text.clone(), string(f)],
        _ => vec![text.clone(), character(f)],
    };
    let found = call_named(f, Type::POINTER, name, &arguments);
    let other = f.choices.pick(&["null", "null", &text.text]);
    f.define(Type::BOOL, format!("icmp eq {found}, {other}"));
}

fn measure(f: &mut Builder) {
    let (name, size) = (
        f.choices
            .pick(&["strlen", "strlen", "strnlen", "strspn", "strcspn"]),
        f.size_type(),
    );
    let arguments = match name {
        "strlen" => vec![string(f)],
        "strnlen" => vec![string(f), length(f)],
        _ => vec![string(f), string(f)],
    };
    let count = call_named(f, size, name, &arguments);
    f.offer(Value { room: 9, ..count });
}

fn copy(f: &mut Builder) {
    let name = f.choices.pick(&[
        "strcpy", "stpcpy", "strncpy", "memcpy", "mempcpy", "memmove", "memset",
    ]);
    let target = memory::pointer(f, 8);
    let mut arguments = vec![
        target.clone(),
        if name == "memset" {
            character(f)
        } else {
            string(f)
        },
    ];
    if name.starts_with("mem") || name == "strncpy" {
        arguments.push(length(f));
    }
    let end = call_named(f, Type::POINTER, name, &arguments);
    f.define(Type::BOOL, format!("icmp eq {end}, {}", target.text));
}

fn maths(f: &mut Builder) {
    /// Each name, with its number of operands.
    const FUNCTIONS: &[(&str, usize)] = &[
        ("sqrt", 1),
        ("fabs", 1),
        ("floor", 1),
        ("rint", 1),
        ("exp2", 1),
        ("pow", 2),
        ("fmin", 2),
        ("fmax", 2),
        ("fmod", 2),
        ("copysign", 2),
    ];
    let result = match f.some_type(|ty| ty.is_float() && ty.lanes == 0 && ty.width() >= 32) {
        Some(ty) => {
            let (name, count) = f.choices.pick(FUNCTIONS);
            let arguments: Vec<_> = (0..count).map(|_| f.existing(ty, 3)).collect();
            call_named(
                f,
                ty,
                &format!("{name}{}", if ty.width() == 32 { "f" } else { "" }),
                &arguments,
            )
        }
        None => {
            let value = f.operand(Type::int(32));
            call_named(f, value.ty, "abs", &[value])
        }
    };
    f.offer(result);
}

pub(super) fn call(f: &mut Builder) {
    const KINDS: [fn(&mut Builder); 5] = [compare, search, measure, copy, maths];
    f.choices.pick(&KINDS)(f);
}
