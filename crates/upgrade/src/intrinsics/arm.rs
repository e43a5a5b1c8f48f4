//! The common retired intrinsics of Arm and AArch64. The others stay plain declarations.

use planish_ir::Type;

use super::rule::Action::{Rearrange, Rename};
use super::rule::Argument::{Int, Old};
use super::rule::{Rule, rule};

#[rustfmt::skip]
pub(super) static RULES: &[Rule] = &[
    rule("", "arm.thread.pointer aarch64.thread.pointer", "P0", Rename("thread.pointer")),
    rule("", "arm.rbit aarch64.rbit aarch64.neon.rbit", "I0 I0", Rename("bitreverse")),
    rule("arm.neon.", "vclz", "I0 I0", Rearrange { name: "ctlz", arguments: &[Old(0), Int(Type::I1, 0)] }),
    rule("arm.neon.", "vcnt", "I0 I0", Rename("ctpop")),
    rule("arm.neon.", "vqadds", "I0 I0 I0", Rename("sadd.sat")),
    rule("arm.neon.", "vqaddu", "I0 I0 I0", Rename("uadd.sat")),
    rule("arm.neon.", "vqsubs", "I0 I0 I0", Rename("ssub.sat")),
    rule("arm.neon.", "vqsubu", "I0 I0 I0", Rename("usub.sat")),
    rule("arm.neon.", "vrinta", "F0 F0", Rename("round")),
    rule("arm.neon.", "vrintm", "F0 F0", Rename("floor")),
    rule("arm.neon.", "vrintp", "F0 F0", Rename("ceil")),
    rule("arm.neon.", "vrintx", "F0 F0", Rename("rint")),
    rule("arm.neon.", "vrintz", "F0 F0", Rename("trunc")),
    rule("aarch64.neon.", "addp", "F0 F0 F0", Rename("aarch64.neon.f*")),
    rule("", "arm.neon.vrintn aarch64.neon.frintn", "F0 F0", Rename("roundeven")),
];
