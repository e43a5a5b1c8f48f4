//! Comparisons among a few related numbers or pointers, of which the earlier may decide the later.

use super::arithmetic::{self, ORDERS};
use super::builder::{Builder, Value};
use super::control::fork;
use super::types::Type;
use super::{calls, memory, pointers};

/// Values of one type, each made from those before it.
struct Family {
    members: Vec<Value>,
    /// The type of the members, or of the offsets between them.
    number: Type,
}

impl Family {
    fn random(f: &mut Builder) -> Family {
        let number = f.integer_type();
        let members = if f.choices.one_in(3) {
            vec![memory::pointer(f, 16), memory::pointer(f, 16)]
        } else {
            vec![f.operand(number), f.operand(number)]
        };
        Family { members, number }
    }

    fn grow(&mut self, f: &mut Builder) {
        let (first, ty) = (f.choices.pick(&self.members), self.number);
        let small = Value::new(ty, ty.number(f.choices.pick(&[1, 2, -1, 3])));
        let member = if first.ty == Type::POINTER {
            let index = if f.choices.one_in(2) && ty.width() > 3 {
                arithmetic::below(f, ty, 4)
            } else {
                small
            };
            let (flags, element) = (pointers::gep_flags(f), f.choices.pick(&["i8", "i16"]));
            let text = format!("getelementptr {flags}{element}, {first}, {index}");
            f.hidden(Type::POINTER, text)
        } else {
            let second = if f.choices.one_in(2) {
                small
            } else {
                f.choices.pick(&self.members)
            };
            combine(f, first, second)
        };
        self.members.push(member);
    }

    fn comparison(&self, f: &mut Builder) -> Value {
        let (lhs, rhs) = (f.choices.pick(&self.members), f.choices.pick(&self.members));
        let order = if f.choices.one_in(2) {
            f.choices.pick(&["ult", "ule"])
        } else {
            f.choices.pick(&ORDERS)
        };
        f.hidden(Type::BOOL, format_args!("icmp {order} {lhs}, {}", rhs.text))
    }

    fn condition(&mut self, f: &mut Builder) -> Value {
        let first = self.comparison(f);
        match f.choices.below(8) {
            0 | 1 => {
                let second = self.comparison(f);
                let text = f.choices.pick(&[
                    format!("select {first}, {second}, i1 false"),
                    format!("select {first}, i1 true, {second}"),
                    format!("and {first}, {}", second.text),
                ]);
                f.hidden(Type::BOOL, text)
            }
            2 if self.members[0].ty != Type::POINTER => self.checked_arithmetic(f),
            _ => first,
        }
    }

    /// Adds the result of an overflow intrinsic, and gives its flag.
    fn checked_arithmetic(&mut self, f: &mut Builder) -> Value {
        let ty = self.number;
        let name = f
            .choices
            .pick(&["uadd", "sadd", "usub", "ssub", "umul", "smul"]);
        let lhs = f.choices.pick(&self.members);
        let rhs = if f.choices.one_in(2) {
            f.constant(ty)
        } else {
            f.choices.pick(&self.members)
        };
        let (pair, callee) = (f.fresh(ty).text, format!("@llvm.{name}.with.overflow.{ty}"));
        f.line(format_args!(
            "{pair} = call {{ {ty}, i1 }} {callee}({lhs}, {rhs})"
        ));
        let member = |index| format!("extractvalue {{ {ty}, i1 }} {pair}, {index}");
        self.members.push(f.hidden(ty, member(0)));
        f.hidden(Type::BOOL, member(1))
    }
}

fn combine(f: &mut Builder, first: Value, second: Value) -> Value {
    let ty = first.ty;
    let text = if f.choices.one_in(3) {
        let name = f
            .choices
            .pick(&["umin", "umax", "smin", "smax", "usub.sat"]);
        format!("call {ty} @llvm.{name}.{ty}({first}, {second})")
    } else {
        let name = f.choices.pick(&[
            "add", "add", "sub", "add nuw", "add nsw", "sub nuw", "and", "lshr",
        ]);
        format!("{name} {first}, {}", second.text)
    };
    f.hidden(ty, text)
}

pub(super) fn chain(f: &mut Builder) {
    let mut family = Family::random(f);
    let join = f.label(&[], 0);
    for position in 0..2 + f.choices.below(3) {
        if !f.choices.one_in(3) {
            family.grow(f);
        }
        let (condition, onward) = (family.condition(f), f.label(&[], 0));
        let targets = f.choices.pick(&[[onward, join], [join, onward]]);
        fork(f, &condition, targets, &[]);
        f.enter(onward);
        let asked = family.condition(f);
        calls::observe(f, &asked, position);
    }
    if let Some(last) = family
        .members
        .last()
        .filter(|last| last.ty != Type::POINTER)
    {
        calls::observe(f, last, 5);
    }
    f.jump(join, &[]);
    f.enter(join);
}
