//! Seeded random programs give the same results as machine code and in the interpreter.

#![cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"))]

use planish_generator::{
    Choices, ProgramKind, Property, Setting, generate_program, telling_trials,
};

const TRIALS: u32 = 8;

fn holds(kind: ProgramKind, count: u64) {
    let settings = Setting::all();
    assert!(settings.len() >= 2);
    let property = Property::Compiled(settings);
    let mut telling = 0;
    for seed in 0..count {
        let program = generate_program(&mut Choices::from_seed(seed), kind);
        if let Err(failure) = property.test_and_shrink(&program, TRIALS) {
            panic!("; seed {seed}\n{failure}");
        }
        telling += telling_trials(&program, 2).min(1) as u64;
    }
    assert!(3 * telling >= count, "only {telling} programs are defined");
}

#[test]
fn expressions() {
    holds(ProgramKind::Expressions, 100);
}

#[test]
fn functions() {
    holds(ProgramKind::Functions, 24);
}

#[test]
fn kernels() {
    holds(ProgramKind::Kernel, 6);
}

/// The interpreter reads a subnormal number as zero, as the attribute says. The processor does not.
#[test]
fn a_difference_and_a_crash_are_found() {
    let test = |body: &str| {
        let text = format!(
            "target triple = \"x86_64-unknown-linux-gnu\"
             @result = global float 0.0
             @tiny = constant float 0x36A0000000000000
             define void @trial(i64 %number) \"denormal-fp-math\"=\"ieee,preserve-sign\" {{
               %tiny = load float, ptr @tiny
               %is_zero = fcmp oeq float %tiny, 0.0
               br i1 %is_zero, label %interpreted, label %compiled
             compiled:
               {body}
               ret void
             interpreted:
               ret void
             }}"
        );
        Property::Compiled(Setting::all())
            .test(&text, 1)
            .unwrap_err()
    };
    assert!(test("store float 1.0, ptr @result").contains("of @result differs"));
    assert!(test("call void @llvm.trap()").contains("signal"));
}
