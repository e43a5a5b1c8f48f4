//! Operations whose operands have the type of their result, and comparisons.

use super::Writer;
use super::numbers::{Element, Number, Type, ones};
use crate::Choices;
use crate::generate::arithmetic::{FLOAT_ORDERS, ORDERS};

/// A formula is an operation with its operands in brackets, an integer, or one of these letters. A
/// letter that occurs twice is the same value.
///
/// | Letter | Stands for |
/// |---|---|
/// | `a`, `b`, `c` | Any value |
/// | `d` | A divisor that is neither zero nor minus one |
/// | `h`, `i` | A value of half the width, for `zext` and `sext` |
/// | `k` | A constant |
/// | `s` | A number that is less than the width |
/// | `t` | `true` or `false` |
/// | `w` | Half the width |
///
/// `cmp` is a comparison of any order. `|` separates operations, of which one is taken.
const INTEGER_FORMULAS: &[&str] = &[
    "add|sub|mul|and|or|xor(a,b)",
    "add|sub|mul|and|or|xor(a,b)",
    "add|sub|mul|mul|and|or|xor(a,k)",
    "sub(k,a)",
    "udiv|sdiv|urem|srem(a,d)",
    "udiv|sdiv|urem|srem(a,d)",
    "add(udiv(a,d),urem(a,d))",
    "shl|lshr|ashr(a,s)",
    "shl|lshr|ashr(a,s)",
    "shl|lshr|ashr(shl|lshr|and|or(a,s),s)",
    "smin|smax|umin|umax(a,b)",
    "smin|smax|umin|umax(smin|smax|umin|umax(a,k),0)",
    "sadd.sat|uadd.sat|ssub.sat|usub.sat(a,b)",
    "sadd.sat|uadd.sat|ssub.sat|usub.sat(a,k)",
    "sshl.sat|ushl.sat(a,s)",
    "fshl|fshr(a,b,c)",
    "fshl|fshr(a,b,k)",
    "fshl|fshr(a,a,b)",
    "fshl|fshr(a,a,k)",
    "abs|ctlz|cttz(a,t)",
    "abs|ctlz|cttz(a,t)",
    "ctpop|bitreverse|bswap(a)",
    "ctpop|bitreverse|bswap|freeze(a)",
    "clmul(a,b)",
    "add(add(a,shl(b,s)),k)",
    "add|sub|or(a,shl|mul(b,1))",
    "and|or|xor(a,add|xor(a,-1))",
    "and|or(a,sub(0,a))",
    "and|or(a,xor(b,-1))",
    "and|or|xor(a,shl(1,s))",
    "and(a,xor|add(shl(1,s),-1))",
    "and(a,xor(shl(-1,s),-1))",
    "and(lshr(a,s),k)",
    "mul|add|smin|umax(zext|sext(h),zext|sext(i))",
    "mul(and|lshr|ashr(a,s),zext|sext(h))",
    "mul(zext|sext(h),k)",
    "select(cmp(a,b),a,b)",
    "select(cmp(a,k),b,k)",
    "select(cmp(and|sub|add|or|xor(a,b),0),a,c)",
    "select(cmp(and(a,shl(1,s)),0),b,c)",
    "select(cmp(a,0),sub(0,a),a)",
    "select(cmp(a,b),0,c)",
    "select(cmp(a,b),-1,c)",
    "select(cmp(a,b),c,0)",
];

/// These are computed in twice the width of the result.
const WIDE_FORMULAS: &[&str] = &[
    "lshr|ashr(mul(zext(h),zext(i)),w)",
    "lshr|ashr(mul(sext(h),sext(i)),w)",
    "lshr(mul(zext|sext(h),k),w)",
    "lshr(mul(zext(h),k),s)",
    "lshr(add(add(zext(h),1),zext(i)),1)",
    "lshr(add(add(zext(h),zext(i)),1),1)",
    "lshr|ashr(add|sub(zext|sext(h),zext|sext(i)),w)",
    "lshr|ashr(a,s)",
    "smin|umin(smax(a,0),k)",
];

const FLOAT_FORMULAS: &[&str] = &[
    "fadd|fsub|fmul|fdiv(a,b)",
    "fadd|fsub|fmul|fdiv|frem(a,b)",
    "fadd|fsub|fmul|fdiv(a,k)",
    "fneg|fabs|sqrt|canonicalize|freeze(a)",
    "floor|ceil|trunc|rint|nearbyint|round|roundeven(a)",
    "floor|ceil|trunc|rint|nearbyint|round|roundeven(a)",
    "copysign|minnum|maxnum(a,b)",
    "minimum|maximum|minimumnum|maximumnum(a,b)",
    "copysign|minnum|maxnum|minimum|maximum(a,k)",
    "fma|fmuladd(a,b,c)",
    "fma|fmuladd(fneg(a),b,c)",
    "fma|fmuladd(a,b,fneg(c))",
    "select(cmp(a,b),a,b)",
    "select(cmp(a,b),b,a)",
    "select(cmp(a,b),c,k)",
];

const OPCODES: [&str; 18] = [
    "add", "sub", "mul", "and", "or", "xor", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr",
    "fadd", "fsub", "fmul", "fdiv", "frem",
];

/// Writes the instructions of one formula.
struct Formula {
    ty: Type,
    depth: u32,
    rest: &'static str,
    letters: Vec<(&'static str, String)>,
}

pub(super) fn formula(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    let formulas = if ty.is_float() {
        FLOAT_FORMULAS
    } else {
        INTEGER_FORMULAS
    };
    let text = w.choices.pick(formulas);
    // One bit has no half, and no signed divisor that is safe.
    if ty.width() == 1 && (text.contains("ext") || text.contains("div")) {
        return None;
    }
    Some(Formula::new(ty, depth, text).write(w))
}

pub(super) fn wide_formula(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    if ty.is_float() || ty.width() > 128 {
        return None;
    }
    let wide = ty.with_width(2 * ty.width());
    let value = Formula::new(wide, depth, w.choices.pick(WIDE_FORMULAS)).write(w);
    Some(w.define(format_args!("trunc {wide} {value} to {ty}")))
}

impl Formula {
    fn new(ty: Type, depth: u32, text: &'static str) -> Formula {
        Formula {
            ty,
            depth,
            rest: text,
            letters: Vec::new(),
        }
    }

    fn write(&mut self, w: &mut Writer) -> String {
        let end = self.rest.find(['(', ',', ')']).unwrap_or(self.rest.len());
        let word;
        (word, self.rest) = self.rest.split_at(end);
        if !self.rest.starts_with('(') {
            return self.letter(w, word);
        }
        let mut operands = Vec::new();
        while !self.rest.starts_with(')') {
            self.rest = &self.rest[1..];
            operands.push(self.write(w));
        }
        self.rest = &self.rest[1..];
        let names: Vec<_> = word.split('|').collect();
        let name = w.choices.pick(&names);
        self.operation(w, name, &operands)
    }

    fn half(&self) -> Type {
        self.ty.with_width(self.ty.width() / 2)
    }

    fn letter(&mut self, w: &mut Writer, letter: &'static str) -> String {
        if let Some((_, known)) = self.letters.iter().find(|(own, _)| *own == letter) {
            return known.clone();
        }
        let ty = self.ty;
        let value = match letter {
            "a" | "b" | "c" => w.operand(ty, self.depth),
            "h" | "i" => w.operand(self.half(), self.depth),
            "d" => restricted(w, ty, |choices| divisor(choices, ty)),
            "k" => w.constant(ty, |choices| ty.element.random_number(choices)),
            "s" => restricted(w, ty, |choices| [choices.below(ty.width()).into(), 0, 0]),
            "t" => w.choices.one_in(3).to_string(),
            "w" => ty.number(self.half().width().into()),
            number => ty.number(number.parse().expect("a number")),
        };
        self.letters.push((letter, value.clone()));
        value
    }

    fn operation(&self, w: &mut Writer, name: &str, operands: &[String]) -> String {
        let ty = self.ty;
        let text = match (name, operands) {
            ("cmp", [a, b]) => return compare(w, ty, a, b),
            ("bswap", [a]) if !ty.width().is_multiple_of(16) => format!("xor {ty} {a}, {a}"),
            ("zext" | "sext", [a]) => format!("{name} {} {a} to {ty}", self.half()),
            ("fneg" | "freeze", [a]) => format!("{name} {ty} {a}"),
            ("select", [test, a, b]) => {
                format!("select {} {test}, {ty} {a}, {ty} {b}", ty.with_width(1))
            }
            ("abs" | "ctlz" | "cttz", [a, flag]) => {
                format!("call {ty} @llvm.{name}({ty} {a}, i1 {flag})")
            }
            (_, [a, b]) if OPCODES.contains(&name) => format!("{name} {ty} {a}, {b}"),
            _ => {
                let typed: Vec<_> = operands.iter().map(|it| format!("{ty} {it}")).collect();
                let flag = w.choices.maybe(6, if ty.is_float() { "nnan " } else { "" });
                format!("call {flag}{ty} @llvm.{name}({})", typed.join(", "))
            }
        };
        w.define(text)
    }
}

fn divisor(choices: &mut Choices, ty: Type) -> Number {
    let number = ty.element.random_number(choices);
    if number == [0; 3] || number == ones(ty.width()) {
        [1, 0, 0]
    } else {
        number
    }
}

/// A constant, an input, or one input in all lanes.
fn restricted(w: &mut Writer, ty: Type, lane: impl FnMut(&mut Choices) -> Number) -> String {
    match w.choices.below(5) {
        0 | 1 => w.constant(ty, lane),
        2 if ty.lanes > 0 => {
            let scalar = w.input_of(ty.scalar(), lane);
            super::vectors::splat(w, ty, &scalar)
        }
        _ => w.input_of(ty, lane),
    }
}

/// In any order, on operands of type `ty`.
pub(super) fn compare(w: &mut Writer, ty: Type, a: &str, b: &str) -> String {
    let (opcode, order) = if ty.is_float() {
        ("fcmp", w.choices.pick(&FLOAT_ORDERS))
    } else {
        ("icmp", w.choices.pick(&ORDERS))
    };
    w.define(format_args!("{opcode} {order} {ty} {a}, {b}"))
}

/// Two operands, of which the second is often a constant, and often the first in some lanes.
fn related_pair(w: &mut Writer, ty: Type, depth: u32) -> [String; 2] {
    let first = w.operand(ty, depth);
    let second = match w.choices.below(6) {
        0 | 1 => w.constant(ty, |choices| ty.element.random_number(choices)),
        2 => {
            let (mask, other) = (w.input(ty.with_width(1)), w.leaf(ty));
            let truths = ty.with_width(1);
            w.define(format_args!(
                "select {truths} {mask}, {ty} {first}, {ty} {other}"
            ))
        }
        _ => w.operand(ty, depth),
    };
    [first, second]
}

pub(super) fn comparison(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    if ty.element != Element::Int(1) {
        return None;
    }
    let compared = ty.of(Element::random(w.choices));
    if compared.is_float() && w.choices.one_in(4) {
        let (value, classes) = (w.operand(compared, depth), w.choices.below(1024));
        let call = format!("call {ty} @llvm.is.fpclass({compared} {value}, i32 {classes})");
        return Some(w.define(call));
    }
    let [a, b] = related_pair(w, compared, depth);
    Some(compare(w, compared, &a, &b))
}

pub(super) fn three_way_comparison(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    if ty.is_float() || ty.width() == 1 {
        return None;
    }
    let compared = ty.of(Element::random_int(w.choices));
    let [a, b] = related_pair(w, compared, depth);
    let name = w.choices.pick(&["scmp", "ucmp"]);
    Some(w.define(format_args!(
        "call {ty} @llvm.{name}({compared} {a}, {compared} {b})"
    )))
}

pub(super) fn selection(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    let truths = w.choices.pick(&[ty, ty, ty.scalar()]).with_width(1);
    let [a, b] = [(); 2].map(|()| w.operand(ty, depth));
    let test = w.operand(truths, depth + 1);
    Some(w.define(format_args!("select {truths} {test}, {ty} {a}, {ty} {b}")))
}

pub(super) fn with_overflow(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    if ty.is_float() {
        return None;
    }
    let name = w
        .choices
        .pick(&["sadd", "uadd", "ssub", "usub", "smul", "umul"]);
    let [a, b] = related_pair(w, ty, depth);
    let truths = ty.with_width(1);
    let both = format!("{{ {ty}, {truths} }}");
    let pair = w.define(format_args!(
        "call {both} @llvm.{name}.with.overflow({ty} {a}, {ty} {b})"
    ));
    let [value, overflows] =
        [0, 1].map(|it| w.define(format_args!("extractvalue {both} {pair}, {it}")));
    if w.choices.one_in(2) {
        w.keep(truths, &overflows);
        return Some(value);
    }
    let other = w.leaf(ty);
    Some(w.define(format_args!(
        "select {truths} {overflows}, {ty} {other}, {ty} {value}"
    )))
}

/// `llvm.ldexp` and `llvm.frexp`.
pub(super) fn exponent(w: &mut Writer, ty: Type, depth: u32) -> Option<String> {
    if !ty.is_float() {
        return None;
    }
    let value = w.operand(ty, depth);
    let exponents = ty.with_width(w.choices.pick(&[32, 32, 16, 64]));
    if w.choices.one_in(2) {
        let exponent = w.leaf(exponents);
        let call = format!("call {ty} @llvm.ldexp({ty} {value}, {exponents} {exponent})");
        return Some(w.define(call));
    }
    let both = format!("{{ {ty}, {exponents} }}");
    let pair = w.define(format_args!("call {both} @llvm.frexp({ty} {value})"));
    let exponent = w.define(format_args!("extractvalue {both} {pair}, 1"));
    w.keep(exponents, &exponent);
    Some(w.define(format_args!("extractvalue {both} {pair}, 0")))
}
