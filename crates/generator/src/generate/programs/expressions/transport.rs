//! Ways to carry a value somewhere else: calls, phis and atomic accesses.

use std::fmt::Write;

use super::Writer;
use super::arithmetic::compare;
use super::numbers::Type;

/// The back end refuses the others.
fn can_be_returned(ty: Type) -> bool {
    ty.lanes <= 1 || ty.width() <= 64 || ty.width().is_multiple_of(8)
}

/// Passes a value among others to a function that gives it back, alone or in a struct.
pub(super) fn through_call(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    if !can_be_returned(ty) {
        return None;
    }
    let (callee, value) = (w.fresh_name("@pass"), w.operand(ty, depth));
    let (mut params, mut arguments) = (Vec::new(), Vec::new());
    // Enough of one type use up its registers.
    for _ in 0..w.choices.below(3) {
        let other = Type::random(w.choices);
        let filler = w.input(other);
        for _ in 0..w.choices.pick(&[1, 2, 5, 8]) {
            params.push(other.to_string());
            arguments.push(format!("{other} {filler}"));
        }
    }
    let is_narrow = !ty.is_float() && ty.lanes == 0 && ty.width() < 32;
    let extension = w.choices.pick(if is_narrow {
        &["", "zeroext", "signext"]
    } else {
        &[""]
    });
    params.push(format!("{ty} {extension} %value"));
    arguments.push(format!("{ty} {extension} {value}"));

    let convention = w.choices.pick(&["", "", "fastcc", "coldcc"]);
    let neighbour = Type::random(w.choices);
    let is_in_struct = w.choices.one_in(3) && can_be_returned(neighbour);
    let (result, body) = if is_in_struct {
        let both = format!("{{ {neighbour}, {ty} }}");
        let body = format!(
            "%both = insertvalue {both} zeroinitializer, {ty} %value, 1\n  ret {both} %both"
        );
        (both, body)
    } else {
        (format!("{extension} {ty}"), format!("ret {ty} %value"))
    };
    let (params, arguments) = (params.join(", "), arguments.join(", "));
    _ = writeln!(
        w.globals,
        "define {convention} {result} {callee}({params}) {{\n  {body}\n}}"
    );
    let returned = w.define(format_args!(
        "call {convention} {result} {callee}({arguments})"
    ));
    Some(if is_in_struct {
        w.define(format_args!("extractvalue {result} {returned}, 1"))
    } else {
        returned
    })
}

/// Ends the block with a branch or a switch on inputs.
fn fork(w: &mut Writer, [first, second]: &[String; 2]) {
    let ty = Type::random(w.choices).scalar();
    if ty.is_float() || ty.width() < 8 || w.choices.one_in(2) {
        let [a, b] = [(); 2].map(|()| w.input(ty));
        let test = compare(w, ty, &a, &b);
        return w.line(format_args!(
            "br i1 {test}, label %{first}, label %{second}"
        ));
    }
    let start = w.choices.pick(&[0, -3, 100]);
    let (step, count) = (w.choices.pick(&[1, 2, 9]), w.choices.pick(&[1, 3, 6, 12]));
    let offset = w.input_of(ty, |choices| [choices.below(step * count + 2).into(), 0, 0]);
    let tested = w.define(format_args!("add {ty} {offset}, {}", ty.number(start)));
    let mut cases = String::new();
    for index in 0..count {
        let number = ty.number(start + i128::from(index * step));
        _ = write!(
            cases,
            " {ty} {number}, label %{}",
            w.choices.pick(&[first, first, second])
        );
    }
    w.line(format_args!(
        "switch {ty} {tested}, label %{second} [{cases} ]"
    ));
}

pub(super) fn through_branches(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    let (arms, join) = ([(); 2].map(|()| w.fresh_name("arm")), w.fresh_name("join"));
    fork(w, &arms);
    let shared = w.scope.len();
    let [first, second] = arms.map(|arm| {
        w.start_block(&arm);
        let value = w.operand(ty, depth);
        w.line(format_args!("br label %{join}"));
        w.scope.truncate(shared);
        format!("[ {value}, %{} ]", w.block)
    });
    w.start_block(&join);
    Some(w.define(format_args!("phi {ty} {first}, {second}")))
}

/// Two values change places in each round, and one is computed anew.
pub(super) fn through_loop(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    let [first_start, second_start] = [(); 2].map(|()| w.leaf(ty));
    let rounds = w.input_of(Type::int(32), |choices| [choices.below(3).into(), 0, 0]);
    let [header, latch, exit] = ["loop", "latch", "exit"].map(|stem| w.fresh_name(stem));
    let [first, second, carried, left] = [(); 4].map(|()| w.fresh_name("%v"));
    let entry = w.block.clone();
    w.line(format_args!("br label %{header}"));
    w.start_block(&header);
    let count = w.define(format_args!(
        "phi i32 [ {rounds}, %{entry} ], [ {left}, %{latch} ]"
    ));
    w.line(format_args!(
        "{first} = phi {ty} [ {first_start}, %{entry} ], [ {second}, %{latch} ]"
    ));
    w.line(format_args!(
        "{second} = phi {ty} [ {second_start}, %{entry} ], [ {carried}, %{latch} ]"
    ));
    let other = w.operand(ty, depth);
    w.line(format_args!("br label %{latch}"));
    w.start_block(&latch);
    let opcode = if ty.is_float() { "fadd" } else { "xor" };
    w.line(format_args!("{carried} = {opcode} {ty} {first}, {other}"));
    w.line(format_args!("{left} = sub i32 {count}, 1"));
    let is_done = w.define(format_args!("icmp eq i32 {count}, 0"));
    w.line(format_args!(
        "br i1 {is_done}, label %{exit}, label %{header}"
    ));
    w.start_block(&exit);
    Some(w.choices.pick(&[first, second, carried]))
}

/// What an atomic access reads, while a variable keeps what it writes.
pub(super) fn through_atomic(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    const ON_INTEGERS: [&str; 15] = [
        "xchg",
        "add",
        "sub",
        "and",
        "nand",
        "or",
        "xor",
        "max",
        "min",
        "umax",
        "umin",
        "uinc_wrap",
        "udec_wrap",
        "usub_cond",
        "usub_sat",
    ];
    const ON_FLOATS: [&str; 7] = [
        "xchg", "fadd", "fsub", "fmax", "fmin", "fmaximum", "fminimum",
    ];
    if ty.lanes > 0 || ty.width() < 8 || !ty.width().is_power_of_two() {
        return None;
    }
    let (old, new, variable) = (w.input(ty), w.operand(ty, depth), w.variable(ty));
    let align = w.choices.pick(&[ty.bytes(), ty.bytes(), ty.bytes(), 1]);
    w.line(format_args!(
        "store atomic {ty} {old}, ptr {variable} seq_cst, align {align}"
    ));
    Some(match w.choices.below(6) {
        5 => w.define(format_args!(
            "load atomic {ty}, ptr {variable} acquire, align {align}"
        )),
        4 if !ty.is_float() => {
            let other = w.input(ty);
            let expected = w.choices.pick(&[old, other]);
            let pair = w.define(format_args!(
                "cmpxchg ptr {variable}, {ty} {expected}, {ty} {new} seq_cst monotonic, align {align}"
            ));
            let succeeded = w.define(format_args!("extractvalue {{ {ty}, i1 }} {pair}, 1"));
            w.keep(Type::int(1), &succeeded);
            w.define(format_args!("extractvalue {{ {ty}, i1 }} {pair}, 0"))
        }
        _ => {
            let name = w.choices.pick(if ty.is_float() {
                &ON_FLOATS
            } else {
                &ON_INTEGERS
            });
            let update =
                format!("atomicrmw {name} ptr {variable}, {ty} {new} acq_rel, align {align}");
            let read = w.define(update);
            w.choices.pick(&[read.clone(), read, new])
        }
    })
}
