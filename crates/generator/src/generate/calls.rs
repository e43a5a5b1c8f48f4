//! Calls and returns.

use super::builder::{Builder, Object, Value};
use super::promises::{self, Conduct, External};
use super::signature::Reach;
use super::types::Type;
use super::{control, exceptions, library, memory};

/// Makes a value matter, by passing it on or by storing it in a place that `number` picks.
pub(super) fn observe(f: &mut Builder, value: &Value, number: u32) {
    if f.signature.reach != Reach::All {
        memory::store_value(f, value);
    } else if f.choices.one_in(3) {
        let name = format!("void @use.{}", value.ty.mangled());
        let attributes =
            "nounwind willreturn nocallback nofree nosync memory(inaccessiblemem: write)";
        f.module
            .declare(format_args!("{name}({}) {attributes}", value.ty));
        f.line(format_args!("call {name}({value})"));
    } else {
        f.line(format_args!(
            "store {value}, ptr getelementptr (i8, ptr @results, i64 {}), align 1",
            number % 15 * 16
        ));
    }
}

/// `metadata` is the attachments, each after a comma.
fn call_or_invoke(f: &mut Builder, ty: Type, marker: &str, call: &str, metadata: &str) {
    if f.choices.one_in(5) {
        exceptions::invoke(f, ty, call, metadata);
    } else {
        f.define(ty, format!("{marker}call {call}{metadata}"));
    }
}

/// Calls a function that is only declared. Its attributes are on the declaration or on each call.
pub(super) fn unknown(f: &mut Builder) {
    let external = f.choices.pick(promises::EXTERNALS);
    let Some(ty) = f.some_type(Type::is_number) else {
        return;
    };
    let (value, pointer) = (f.existing(ty, 3), memory::pointer(f, 4));
    let is_said_at_calls = f.choices.one_in(5) && !external.function.contains("speculatable");
    let bare = External {
        number: "",
        pointer: "",
        function: "",
        ..external
    };
    let (declared, at_call, suffix) = if is_said_at_calls {
        (bare, external, ".bare")
    } else {
        (external, bare, "")
    };
    let name = format!("{ty} @{}.{}{suffix}", external.name, ty.mangled());
    f.module.declare(format_args!(
        "{name}({ty} {}, ptr {}) {}",
        declared.number, declared.pointer, declared.function
    ));
    f.conduct |= external.conduct();
    let result_attributes = if f.makes_promise() {
        f.choices.pick(&promises::number_attributes(ty))
    } else {
        String::new()
    };
    let pointer_attributes = if f.makes_promise() {
        f.choices
            .pick(&["nonnull", "noundef", "dereferenceable(4)"])
    } else {
        ""
    };
    let call = format!(
        "{result_attributes} {name}({ty} {} {}, ptr {} {pointer_attributes} {}) {}",
        at_call.number, value.text, at_call.pointer, pointer.text, at_call.function
    );
    let marker = if pointer.object == Object::Global {
        f.choices.maybe(6, "tail ")
    } else {
        ""
    };
    let metadata = promises::scope_metadata(f, &[&pointer]);
    call_or_invoke(f, ty, marker, &call, &metadata);
}

/// Gets a pointer from an unknown function.
pub(super) fn unknown_pointer(f: &mut Builder) {
    let row = f.choices.below(promises::POINTER_RESULTS.len() as u32) as usize;
    f.module.declare(format_args!(
        "{} ptr @obtain.{row}() nounwind",
        promises::POINTER_RESULTS[row]
    ));
    f.conduct |= Conduct::UNKNOWN - Conduct::UNWINDS;
    let pointer = f.hidden(Type::POINTER, format_args!("call ptr @obtain.{row}()"));
    f.offer(Value {
        room: 32,
        ..pointer
    });
}

/// Calls one of two unknown functions through a pointer.
pub(super) fn indirect(f: &mut Builder) {
    let ty = f.integer_type();
    let [first, second] = ["left", "right"].map(|name| format!("@{name}.{}", ty.mangled()));
    f.module.declare(format_args!("{ty} {first}({ty})"));
    f.module.declare(format_args!("{ty} {second}({ty})"));
    f.conduct |= Conduct::UNKNOWN;
    let (condition, value) = (f.condition(0), f.existing(ty, 3));
    let callee = f.hidden(
        Type::POINTER,
        format_args!("select {condition}, ptr {first}, ptr {second}"),
    );
    let metadata = if f.makes_promise() {
        format!(", !callees !{{ptr {first}, ptr {second}}}")
    } else {
        String::new()
    };
    call_or_invoke(
        f,
        ty,
        "",
        &format!("{ty} {}({value})", callee.text),
        &metadata,
    );
}

/// Calls a function that comes earlier in the module.
pub(super) fn defined(f: &mut Builder) {
    let Some(callee) = f.choices.recent(&f.module.functions) else {
        return;
    };
    let arguments = callee.arguments(f);
    let call = callee.call(f, &arguments);
    call_or_invoke(f, callee.result, "", &call, "");
}

pub(super) fn give_back(f: &mut Builder) {
    let value = if f.signature.returns_first_parameter() {
        Value::new(f.signature.result, "%a0")
    } else {
        f.operand(f.signature.result)
    };
    f.line(format_args!("ret {value}"));
}

/// Ends the function, after calls of each earlier one, and perhaps of itself.
pub(super) fn finish(f: &mut Builder) {
    let signature = f.signature;
    if signature.reach == Reach::All {
        for callee in f.module.functions.clone() {
            let arguments = callee.arguments(f);
            let call = callee.call(f, &arguments);
            let result = f.define(callee.result, format!("call {call}"));
            observe(f, &result, callee.number);
        }
    }
    if f.choices.one_in(6) && !signature.returns_first_parameter() {
        for _ in 0..f.choices.pick(&[1, 1, 2]) {
            recurse(f);
        }
    } else if signature.reach == Reach::All && f.choices.one_in(24) {
        library::free_parameter(f);
    }
    give_back(f);
}

/// Perhaps calls the function itself on a smaller first argument, and then returns.
fn recurse(f: &mut Builder) {
    let signature = f.signature;
    let (ty, [deeper, done]) = (
        signature.params[0].ty,
        [0, 0].map(|phis| f.label(&[], phis)),
    );
    let mask = f.choices.pick(&[3, 3, 1, 2]);
    let depth = f.hidden(ty, format_args!("and {ty} %a0, {}", ty.number(mask)));
    let goes_on = f.hidden(
        Type::BOOL,
        format_args!("icmp ne {depth}, {}", ty.number(0)),
    );
    control::fork(f, &goes_on, [deeper, done], &[]);
    f.enter(deeper);
    let mut arguments = signature.arguments(f);
    arguments[0] = f.hidden(ty, format_args!("sub {ty} %a0, {}", ty.number(1)));
    let other = f.existing(signature.result, 3);
    let call = signature.call(f, &arguments);
    f.conduct |= Conduct::RECURSES;
    let mut result = f.hidden(signature.result, format_args!("call {call}"));
    if result.ty.is_int() && f.choices.one_in(2) {
        let opcode = f.choices.pick(&[
            "add",
            "add nsw",
            "mul",
            "mul nuw",
            "xor",
            "sub",
            "or disjoint",
        ]);
        result = f.hidden(result.ty, format_args!("{opcode} {result}, {}", other.text));
    } else if f.choices.one_in(6) {
        result = other;
    }
    f.line(format_args!("ret {result}"));
    f.enter(done);
}
