//! Signatures, calls and returns.

use std::fmt;

use super::builder::{Builder, Value};
use super::types::Type;
use super::{Module, control, memory};
use crate::Choices;

/// How many bytes a function may access through a parameter.
const PARAMETER_ROOM: u32 = 32;

#[derive(Clone)]
pub(super) struct Signature {
    pub(super) number: u32,
    linkage: &'static str,
    result: Type,
    result_attributes: &'static str,
    /// Each type with its attributes. The first is an integer.
    params: Vec<(Type, &'static str)>,
    attributes: &'static str,
}

impl Signature {
    pub(super) fn random(choices: &mut Choices, module: &Module, number: u32, is_last: bool) -> Signature {
        let pointer_attributes = [
            "",
            "",
            "",
            "noundef ",
            "nonnull ",
            "noalias ",
            "dereferenceable(32) ",
            "dereferenceable_or_null(32) ",
            "byval([32 x i8]) ",
        ];
        let mut params = vec![(module.types[0], choices.maybe(3, "noundef "))];
        for _ in 0..choices.below(5) {
            params.push(match if choices.one_in(3) { Type::POINTER } else { choices.pick(&module.types) } {
                // Nothing keeps a caller in the module from passing one object twice.
                Type::POINTER => match choices.pick(&pointer_attributes) {
                    "noalias " if !is_last => (Type::POINTER, ""),
                    attributes => (Type::POINTER, attributes),
                },
                ty if ty == Type::int(8) && choices.one_in(6) => (ty, "range(i8 0, 100) "),
                ty => (ty, choices.maybe(4, "noundef ")),
            });
        }
        let result =
            Some(choices.pick(&module.types)).filter(|&ty| ty != Type::POINTER).unwrap_or(Type::BOOL);
        Signature {
            number,
            linkage: if is_last {
                ""
            } else {
                choices.pick(&["internal ", "internal ", "", "linkonce_odr "])
            },
            result,
            result_attributes: choices.maybe(8, "noundef "),
            params,
            attributes: choices.pick(&[
                "",
                "",
                "",
                " mustprogress",
                " noinline",
                " alwaysinline",
                " optsize",
            ]),
        }
    }

    pub(super) fn params(&self) -> impl Iterator<Item = Value> {
        self.params.iter().enumerate().map(|(index, &(ty, _))| Value {
            room: if ty == Type::POINTER { PARAMETER_ROOM } else { 0 },
            ..Value::new(ty, format!("%a{index}"))
        })
    }

    /// The result, the name and these values as the parameters.
    fn applied(&self, values: impl Iterator<Item = Value>, is_call: bool) -> String {
        let with_attributes = |(value, &(ty, attributes)): (Value, &(Type, &str))| {
            format!(
                "{ty} {}{}",
                if is_call && !attributes.starts_with("byval") { "" } else { attributes },
                value.text
            )
        };
        let list: Vec<_> = values.zip(&self.params).map(with_attributes).collect();
        format!("{} @f{}({})", self.result, self.number, list.join(", "))
    }

    fn arguments(&self, f: &mut Builder) -> Vec<Value> {
        let argument = |&(ty, _): &(Type, _)| {
            if ty == Type::POINTER { memory::pointer(f, PARAMETER_ROOM) } else { f.existing(ty, 2) }
        };
        self.params.iter().map(argument).collect()
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Signature { linkage, result_attributes, attributes, .. } = self;
        write!(out, "{linkage}{result_attributes}{}{attributes}", self.applied(self.params(), false))
    }
}

/// Makes a value matter, by passing it on or by storing it in a place that `number` picks.
pub(super) fn observe(f: &mut Builder, value: &Value, number: u32) {
    if f.choices.one_in(3) {
        let name = format!("void @use.{}", value.ty.mangled());
        f.module
            .declarations
            .insert(format!("{name}({}) nounwind willreturn memory(inaccessiblemem: write)", value.ty));
        f.line(format_args!("call {name}({value})"));
    } else {
        f.line(format_args!(
            "store {value}, ptr getelementptr (i8, ptr @results, i64 {}), align 1",
            number % 15 * 16
        ));
    }
}

/// Writes a call, or an `invoke` whose landing pad does some work and may go on.
fn call_or_invoke(f: &mut Builder, ty: Type, call: String) {
    if !f.choices.one_in(6) {
        return drop(f.define(ty, format!("call {call}")));
    }
    f.module.declarations.insert("i32 @personality(...)".into());
    f.has_landing_pad = true;
    let [normal, pad, join] = [0, 1, 2].map(|phis| f.label(&[], phis));
    let (result, exception) = (f.fresh(ty), f.fresh(ty).text);
    let targets = format!("to {} unwind {}", f.edge(normal, &[]), f.edge(pad, &[]));
    f.line(format_args!("{} = invoke {call} {targets}", result.text));
    f.enter(pad);
    f.line(format_args!("{exception} = landingpad {{ ptr, i32 }} cleanup"));
    f.body();
    if f.choices.one_in(2) {
        f.line(format_args!("resume {{ ptr, i32 }} {exception}"));
    } else {
        f.jump(join, &[]);
    }
    f.enter(normal);
    f.offer(result);
    f.jump(join, &[]);
    f.enter(join);
}

/// Calls a function that is only declared.
pub(super) fn unknown(f: &mut Builder) {
    let (name, pointer_attributes, attributes) = f.choices.pick(&[
        ("anything", "", ""),
        ("borrow", " captures(none)", ""),
        ("inspect", " readonly captures(none)", "nounwind"),
        ("pure", " readnone captures(none)", "nounwind willreturn memory(none)"),
        ("look", "", "nounwind willreturn memory(read)"),
        ("wait", "", "memory(read)"),
        ("update", " captures(none)", "nounwind willreturn memory(argmem: readwrite)"),
        ("poll", " readnone", "memory(inaccessiblemem: readwrite)"),
    ]);
    let Some(ty) = f.some_type(Type::is_number) else { return };
    let (name, value, pointer) =
        (format!("{ty} @{name}.{}", ty.mangled()), f.existing(ty, 3), memory::pointer(f, 1));
    f.module.declarations.insert(format!("{name}({ty}, ptr{pointer_attributes}) {attributes}"));
    call_or_invoke(f, ty, format!("{name}({value}, {pointer})"));
}

/// Calls a function that comes earlier in the module.
pub(super) fn defined(f: &mut Builder) {
    let Some(callee) = f.choices.recent(&f.module.functions) else { return };
    let arguments = callee.arguments(f);
    call_or_invoke(f, callee.result, callee.applied(arguments.into_iter(), true));
}

pub(super) fn hint(f: &mut Builder) {
    let condition = f.condition(0);
    if f.choices.one_in(4) {
        f.effect(format!("call void @llvm.assume({condition})"));
    } else {
        f.define(Type::BOOL, format!("call i1 @llvm.expect.i1({condition}, i1 true)"));
    }
}

pub(super) fn give_back(f: &mut Builder) {
    let value = f.operand(f.signature.result);
    f.line(format_args!("ret {value}"));
}

/// Ends the function, after calls of each earlier one, and perhaps of itself on a smaller first argument.
pub(super) fn finish(f: &mut Builder) {
    let signature = f.signature;
    for callee in f.module.functions.clone() {
        let arguments = callee.arguments(f);
        let result = f.define(callee.result, format!("call {}", callee.applied(arguments.into_iter(), true)));
        observe(f, &result, callee.number);
    }
    if f.choices.one_in(6) && signature.params.iter().all(|param| param.1 != "noalias ") {
        let (ty, [deeper, done]) = (signature.params[0].0, [0, 0].map(|phis| f.label(&[], phis)));
        let depth = f.hidden(ty, format_args!("and {ty} %a0, {}", ty.number(3)));
        let goes_on = f.hidden(Type::BOOL, format_args!("icmp ne {depth}, {}", ty.number(0)));
        control::fork(f, &goes_on, [deeper, done], &[]);
        f.enter(deeper);
        let mut arguments = signature.arguments(f);
        arguments[0] = f.hidden(ty, format_args!("sub {ty} %a0, {}", ty.number(1)));
        let other = f.existing(signature.result, 3);
        let call = signature.applied(arguments.into_iter(), true);
        let mut result = f.hidden(signature.result, format_args!("call {call}"));
        if result.ty.is_int() && f.choices.one_in(2) {
            let opcode = f.choices.pick(&["add", "add nsw", "mul", "mul nuw", "xor", "sub", "or disjoint"]);
            result = f.hidden(result.ty, format_args!("{opcode} {result}, {}", other.text));
        }
        f.line(format_args!("ret {result}"));
        f.enter(done);
    }
    give_back(f);
}
