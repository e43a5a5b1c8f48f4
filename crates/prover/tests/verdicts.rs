//! The prover refuses rules that are wrong in each way that it knows, and accepts their right
//! neighbours.

use planish_prover::{Solver, Verdict};
use planish_rules::Source;

/// A wrong rule, and a right one like it.
#[rustfmt::skip]
const PAIRS: &[(&str, &str, &str)] = &[
    ("value", "x - y => y - x", "x - y => -(y - x)"),
    ("odd width", "x u% W => x & W - 1", "x u% W => x & W - 1 if ctpop(like(W, x)) == 1"),
    ("larger width", "x * C => x << 1 if C & 31 == 2", "x * C => x << 1 if C == 2"),
    ("new flag", "x + x => x <<.nsw 1 if width(x) u> 1", "x +.nsw x => x <<.nsw 1 if width(x) u> 1"),
    ("kept flag", "(x +.F C) +.G D => x +.F.G (C + D)", "(x +.F C) +.G D => x +.F.G.nuw (C + D)"),
    ("missing flag", "x + 1 s> x => 0 == 0", "x +.nsw 1 s> x => 0 == 0 if width(x) u> 1"),
    ("poison", "c ? x : 0 => c & x", "c ? x : 0 => c & x if notpoison(x)"),
    ("poison in the other order", "a && (a & b) => a & b", "a & (a & b) => a & b"),
    ("flags of a reused value", "x == 0 ? y : t@(x + y) => t", "x == 0 ? y : x + y => x + y"),
    ("undefined behaviour", "c ? 1 : 0 => 1 u/ zext(c)", "c ? 1 : 0 => zext(c)"),
    ("division of poison", "-x => x s/ -1 if sleast(x) != MIN", "x s/ -1 => -x"),
    ("undef", "x * 2 => x + x", "x * 2 => x + x if notundef(x)"),
    ("undef, with as many uses", "(x << 1) + (x << 1) => x * 3 + x", "(x << 1) + (x << 1) => x * 2 + x * 2"),
    ("undef as an operand", "x & undef(undef) => undef", "x & undef(0) => 0"),
    ("provenance", "x == y ? x : y => y", "x == y ? x : y => like(y, W)"),
    ("fact", "x s>> y => x u>> y if nonzero(x)", "x s>> y => x u>> y if zeros(x) s< 0"),
    ("signed zero", "fadd(x, 0.0) => x", "fadd.nsz(x, 0.0) => x"),
    ("NaN", "fsub(x, x) => 0.0", "fsub.nnan(x, x) => 0.0"),
    ("bits of a NaN", "fneg(x) => fsub(-0.0, x)", "fsub(-0.0, x) => fneg(x)"),
    ("ties", "round(x) => roundeven(x)", "floor(x) => fneg(ceil(fneg(x)))"),
    ("opaque product", "(c ? x : y) * z => c ? x * z : x * z", "(c ? x : y) * z => c ? x * z : y * z"),
    ("rounding", "fsub(fadd(x, y), y) => x", "fsub.reassoc.nsz(fadd.reassoc(x, y), y) => x"),
    ("algebra", "fsub.reassoc.nsz(fadd.reassoc(x, y), y) => y", "fsub.reassoc.nsz(fadd.reassoc(x, y), x) => y"),
    ("zero in algebra", "fsub.reassoc(fadd.reassoc(x, y), y) => x", "fsub.reassoc.nsz(fadd.reassoc(x, y), y) => x"),
    ("infinite operand", "fmul.reassoc.ninf(fdiv.reassoc(1.0, x), y) => fdiv.ninf(y, x)", "fmul.reassoc.nnan(fdiv.reassoc(1.0, x), y) => fdiv.nnan(y, x)"),
    ("overflow", "fadd.reassoc.nsz.ninf(fadd.reassoc.ninf(x, y), z) => fadd(x, fadd.ninf(y, z))", "fadd.reassoc.nsz.ninf(fadd.reassoc.ninf(x, y), z) => fadd(x, fadd(y, z))"),
    ("new NaN", "fdiv.arcp.nnan(x, fdiv.arcp.nnan(y, z)) => fmul.nnan(x, fdiv(z, y))", "fdiv.arcp.nnan(x, fdiv.arcp(1.0, y)) => fmul.nnan(x, y)"),
    ("contraction", "fadd.contract.nsz.ninf(fmul.contract(x, y), z) => fma.ninf(x, y, z)", "fadd.contract.nsz(fmul.contract(x, y), z) => fma(x, y, z)"),
    ("licence", "fmul.reassoc.F(fmul.reassoc(x, y), z) => fmul.F.relaxed(x, fmul(y, z))", "fmul.reassoc.F(fmul.reassoc.G(x, y), z) => fmul.F.G.relaxed(x, fmul(y, z))"),
];

fn verdict(solver: &mut Solver, rule: &str) -> Verdict {
    verdict_within(solver, rule, 50_000_000)
}

fn verdict_within(solver: &mut Solver, rule: &str, effort: u32) -> Verdict {
    let rules = planish_rules::read(&[Source {
        name: "test".to_owned(),
        text: rule.to_owned(),
    }])
    .unwrap();
    planish_prover::prove(solver, &rules[0], 8, effort).unwrap()
}

fn solver() -> Option<Solver> {
    Solver::start()
        .inspect_err(|_| eprintln!("skipped: z3 is not installed"))
        .ok()
}

#[test]
fn wrong_rules_are_refused() {
    let Some(mut solver) = solver() else { return };
    for (kind, wrong, right) in PAIRS {
        assert!(
            matches!(verdict(&mut solver, wrong), Verdict::Refuted(_)),
            "{kind}: {wrong}"
        );
        assert_eq!(
            verdict(&mut solver, right),
            Verdict::Proved(8),
            "{kind}: {right}"
        );
    }
}

#[test]
fn algebra_needs_its_flag_on_every_operation() {
    let text = "fsub.reassoc.nsz(fadd(x, y), y) => x".to_owned();
    let rules = planish_rules::read(&[Source {
        name: "test".to_owned(),
        text,
    }])
    .unwrap();
    assert!(
        planish_prover::fingerprint(&rules[0])
            .unwrap_err()
            .contains("every operation")
    );
}

#[test]
fn a_guard_that_never_holds_proves_nothing() {
    let Some(mut solver) = solver() else { return };
    assert_eq!(
        verdict(&mut solver, "x + C => x if C u< 0"),
        Verdict::NeverApplies
    );
}

#[test]
fn running_out_of_effort_proves_nothing() {
    let Some(mut solver) = solver() else { return };
    assert_eq!(
        verdict_within(&mut solver, "x * y + x * z => x * (y + z)", 1),
        Verdict::TooHard
    );
}
