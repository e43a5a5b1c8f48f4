//! Branches whose arms each compute one address for themselves, and access it.

use super::builder::{Builder, Value};
use super::promises::{self, Access, AccessKind};
use super::types::Type;
use super::{arithmetic, memory, pointers};

/// How many elements the array has. An index is below half of that.
const ELEMENTS: u32 = 4;

/// What all arms have in common.
struct Element {
    ty: Type,
    array: Value,
    index: Value,
}

impl Element {
    /// Each arm has flags of its own, and now and then another address.
    fn address(&self, f: &mut Builder) -> Value {
        let Element { ty, array, index } = self;
        let step = if f.choices.one_in(8) { 2 } else { 1 };
        let flags = f.flags(&["nuw", "nsw"]);
        let index = f.hidden(index.ty, format_args!("add {flags}{index}, {step}"));
        let flags = pointers::gep_flags(f);
        let text = format!("getelementptr {flags}{ty}, {array}, {index}");
        Value {
            object: array.object,
            ..f.hidden(Type::POINTER, text)
        }
    }

    fn notes(&self, f: &mut Builder, kind: AccessKind, address: &Value) -> String {
        let ty = self.ty;
        promises::access_metadata(f, &Access { kind, ty, address })
    }

    fn write_arm(&self, f: &mut Builder) {
        let ty = self.ty;
        other_code(f);
        if !f.choices.one_in(4) {
            let address = self.address(f);
            let notes = self.notes(f, AccessKind::Load, &address);
            f.define(ty, format!("load {ty}, {address}, align 1{notes}"));
        }
        other_code(f);
        if !f.choices.one_in(8) {
            let (value, address) = (f.existing(ty, 3), self.address(f));
            let notes = self.notes(f, AccessKind::Store, &address);
            f.line(format_args!("store {value}, {address}, align 1{notes}"));
        }
        other_code(f);
    }
}

/// What an access may or may not be able to pass.
fn other_code(f: &mut Builder) {
    match f.choices.below(10) {
        0 => memory::load(f),
        1 => memory::store(f),
        2 => arithmetic::binary(f),
        3 => f.statements(1),
        _ => {}
    }
}

/// Two to four arms, after a switch or a chain of branches.
pub(super) fn with_common_accesses(f: &mut Builder) {
    let ty = Type::int(f.choices.pick(&[32, 8, 16]));
    let element = Element {
        ty,
        array: memory::pointer(f, ELEMENTS * ty.bytes()),
        index: arithmetic::below(f, Type::int(8), ELEMENTS / 2),
    };
    let (join, arm_count) = (f.label(&[], 1), f.choices.pick(&[2, 2, 3, 4]));
    let arms: Vec<_> = (0..arm_count).map(|_| f.label(&[], 0)).collect();
    if f.choices.one_in(3) {
        let chosen = arithmetic::below(f, Type::int(8), 4);
        let mut cases = String::new();
        for (number, &arm) in arms.iter().enumerate().skip(1) {
            cases += &format!(" i8 {number}, {}", f.edge(arm, &[]));
        }
        let default = f.edge(arms[0], &[]);
        f.line(format_args!("switch {chosen}, {default} [{cases} ]"));
    } else {
        for (number, &arm) in arms[..arm_count - 1].iter().enumerate() {
            let is_last = number + 2 == arm_count;
            let rest = if is_last {
                arms[number + 1]
            } else {
                f.label(&[], 0)
            };
            let condition = f.condition(0);
            super::control::fork(f, &condition, [arm, rest], &[]);
            if !is_last {
                f.enter(rest);
            }
        }
    }
    for arm in arms {
        f.enter(arm);
        element.write_arm(f);
        f.jump(join, &[]);
    }
    f.enter(join);
}
