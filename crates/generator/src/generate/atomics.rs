//! Atomic accesses and fences.

use super::builder::Builder;
use super::promises::{self, Access, AccessKind, Conduct};
use super::types::Type;

#[rustfmt::skip]
const OPERATIONS: [&str; 15] = [
    "add", "sub", "xchg", "and", "nand", "or", "xor", "max", "min", "umax", "umin",
    "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat",
];

pub(super) fn statement(f: &mut Builder) {
    let ty = Type::int(f.choices.pick(&[32, 8]));
    let Some(address) =
        f.find(|value| value.ty == Type::POINTER && value.room.min(value.align) >= 4)
    else {
        return;
    };
    f.conduct |= Conduct::SYNCHRONISES;
    let (value, volatile) = (f.existing(ty, 2), f.volatile(8));
    let scope = f.choices.maybe(6, r#"syncscope("singlethread") "#);
    let notes = |f: &mut Builder, kind| {
        format!(
            ", align 4{}",
            promises::access_metadata(
                f,
                &Access {
                    kind,
                    ty,
                    address: &address
                }
            )
        )
    };
    let order = f
        .choices
        .pick(&["monotonic", "seq_cst", "acquire", "release", "acq_rel"]);
    match f.choices.below(5) {
        0 => {
            let order =
                f.choices
                    .pick(&["unordered", "unordered", "monotonic", "acquire", "seq_cst"]);
            let notes = notes(f, AccessKind::Load);
            f.define(
                ty,
                format!("load atomic {volatile}{ty}, {address} {scope}{order}{notes}"),
            );
        }
        1 => {
            let order = f
                .choices
                .pick(&["unordered", "monotonic", "release", "seq_cst"]);
            let notes = notes(f, AccessKind::Store);
            f.effect(format!(
                "store atomic {volatile}{value}, {address} {scope}{order}{notes}"
            ));
        }
        2 => f.effect(format!(
            "fence {scope}{}",
            if order == "monotonic" {
                "seq_cst"
            } else {
                order
            }
        )),
        3 => {
            let (expected, pair, weak) = (
                f.existing(ty, 2),
                f.fresh(ty).text,
                f.choices.maybe(4, "weak "),
            );
            let notes = notes(f, AccessKind::Atomic);
            f.line(format_args!(
                "{pair} = cmpxchg {weak}{volatile}{address}, {expected}, {value} {scope}{order} monotonic{notes}"
            ));
            f.define(ty, format!("extractvalue {{ {ty}, i1 }} {pair}, 0"));
            f.define(Type::BOOL, format!("extractvalue {{ {ty}, i1 }} {pair}, 1"));
        }
        _ => {
            let (operation, notes) = (f.choices.pick(&OPERATIONS), notes(f, AccessKind::Atomic));
            f.define(
                ty,
                format!("atomicrmw {volatile}{operation} {address}, {value} {scope}{order}{notes}"),
            );
        }
    }
}
