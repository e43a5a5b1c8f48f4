//! Promises that hold only under a condition. A pass that moves them away from it must drop them.

use super::builder::{Builder, MERGED_ROOM, Value};
use super::types::Type;
use super::{memory, promises};

/// A phi of what `arm` gives if the condition holds, and of another value if not.
fn guarded(f: &mut Builder, condition: &Value, ty: Type, arm: impl FnOnce(&mut Builder) -> Value) {
    let (then, join, otherwise) = (f.label(&[], 0), f.label(&[ty], 0), f.existing(ty, 2));
    let targets = format!("{}, {}", f.edge(then, &[]), f.edge(join, &[&otherwise]));
    f.line(format_args!("br {condition}, {targets}"));
    f.enter(then);
    let value = arm(f);
    f.jump(join, &[&value]);
    f.enter(join);
}

/// Stores a pointer or null, and where it is the pointer, loads it again and reads through it.
pub(super) fn followed_pointer(f: &mut Builder) {
    let (condition, target, ty) = (
        f.condition(0),
        memory::pointer(f, MERGED_ROOM),
        f.integer_type(),
    );
    let holder = if f.choices.one_in(2) {
        f.alloca("ptr", 8)
    } else {
        memory::pointer(f, 8)
    };
    let invalid = f.choices.pick(&["null", "null", "inttoptr (i32 1 to ptr)"]);
    let chosen = f.hidden(
        Type::POINTER,
        format_args!("select {condition}, {target}, ptr {invalid}"),
    );
    f.line(format_args!("store {chosen}, {holder}, align 1"));
    let mut metadata = format!(", {}", f.choices.pick(promises::LOADED_POINTER_METADATA));
    if f.choices.one_in(2) {
        metadata += &format!(", !align !{{i64 {}}}", target.align);
    }
    let ty = if ty.bytes() <= MERGED_ROOM {
        ty
    } else {
        Type::int(8)
    };
    guarded(f, &condition, ty, |f| {
        let pointer = f.hidden(
            Type::POINTER,
            format_args!("load ptr, {holder}, align 1{metadata}"),
        );
        f.hidden(ty, format_args!("load {ty}, {pointer}, align 1"))
    });
}

/// Promises something of a number where it has been found to be small.
pub(super) fn bounded_value(f: &mut Builder) {
    let Some(ty) = f.some_type(|ty| ty.is_scalar_int() && (8..=64).contains(&ty.width())) else {
        return;
    };
    let (value, limit) = (f.operand(ty), f.choices.pick(&[4, 16, 100]));
    let place = memory::pointer(f, ty.bytes());
    f.line(format_args!("store {value}, {place}, align 1"));
    let is_small = f.hidden(Type::BOOL, format_args!("icmp ult {value}, {limit}"));
    let (range, defined) = (
        format!("range({ty} 0, {limit})"),
        f.choices.maybe(2, "noundef"),
    );
    let larger = format!("@llvm.umax.{}", ty.mangled());
    let [promising, plain] = match f.choices.below(4) {
        0 => {
            let load = format!("load {ty}, {place}, align 1");
            let defined = if defined.is_empty() {
                ""
            } else {
                ", !noundef !0"
            };
            [
                format!("{load}, !range !{{{ty} 0, {ty} {limit}}}{defined}"),
                load,
            ]
        }
        1 => [
            format!("call {defined} {range} {ty} {larger}({value}, {ty} 1)"),
            format!("call {ty} {larger}({value}, {ty} 1)"),
        ],
        2 => [
            format!(
                "call {ty} {larger}({ty} {defined} {range} {}, {ty} 1)",
                value.text
            ),
            format!("call {ty} {larger}({value}, {ty} 1)"),
        ],
        _ => [
            format!("add nuw nsw {value}, 20"),
            format!("add {value}, 20"),
        ],
    };
    // The same without the promise invites a pass to merge the two.
    let twin_comes_first = f.choices.one_in(3);
    if twin_comes_first {
        f.define(ty, plain.clone());
    }
    guarded(f, &is_small, ty, |f| f.hidden(ty, promising));
    if !twin_comes_first && f.choices.one_in(2) {
        f.define(ty, plain);
    }
}

/// An assumption, or an expectation.
pub(super) fn hint(f: &mut Builder) {
    let (condition, pointer) = (f.condition(0), memory::pointer(f, 1));
    let bundle = match f.choices.below(8) {
        0 => return f.effect(format!("call void @llvm.assume({condition})")),
        1 => format!(r#""align"({pointer}, i64 {})"#, pointer.align),
        2 => format!(r#""dereferenceable"({pointer}, i64 {})"#, pointer.room),
        3 => format!(r#""nonnull"({pointer})"#),
        _ => {
            return drop(f.define(
                Type::BOOL,
                format!("call i1 @llvm.expect.i1({condition}, i1 true)"),
            ));
        }
    };
    f.effect(format!("call void @llvm.assume(i1 true) [ {bundle} ]"));
}
