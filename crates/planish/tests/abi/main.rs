//! Calls functions of random signatures from planish's code to clang's, and the other way round.
//!
//! The callee checks each argument, and the caller checks the result. One set of signatures is in C,
//! and one has the types of the IR that only other front ends pass.

mod c;
mod ir;

use std::path::Path;
use std::process::Command;

use planish::{Module, NativeOptions};

/// The two sides of a program. It returns the number of the first function that fails, or zero.
struct Sources {
    extension: &'static str,
    callers: String,
    callees: String,
}

const FUNCTIONS: usize = 60;

fn clang(folder: &Path, arguments: &[&str]) {
    let output = Command::new("clang-22")
        .arg("-w")
        .args(arguments)
        .current_dir(folder)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

fn can_run(processor: &str) -> bool {
    if Command::new("clang-22").arg("--version").output().is_err() {
        assert!(
            std::env::var_os("PLANISH_REQUIRE_TOOLS").is_none(),
            "clang-22 is not installed"
        );
        return false;
    }
    let flags = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    flags.contains(if processor == "x86-64" {
        " sse2"
    } else {
        " avx2"
    })
}

fn check(sources: &Sources, processor: &str) {
    if !can_run(processor) {
        return;
    }
    // It stays if the test fails.
    let folder = &tempfile::tempdir().unwrap().keep();
    let march = format!("-march={processor}");
    for (side, text) in [("callers", &sources.callers), ("callees", &sources.callees)] {
        let source = format!("{side}.{}", sources.extension);
        std::fs::write(folder.join(&source), text).unwrap();
        clang(
            folder,
            &[
                &march,
                "-O1",
                "-Xclang",
                "-disable-llvm-passes",
                "-c",
                "-emit-llvm",
                &source,
                "-o",
                "side.bc",
            ],
        );
        clang(
            folder,
            &[
                &march,
                "-O0",
                "-c",
                "side.bc",
                "-o",
                &format!("{side}-clang.o"),
            ],
        );
        for level in [0, 2] {
            let bitcode = std::fs::read(folder.join("side.bc")).unwrap();
            let mut module = Module::read(&bitcode, &Default::default()).unwrap();
            module.set_processor(processor, "").unwrap();
            if level > 0 {
                module.optimize(&"sroa".parse().unwrap()).unwrap();
            }
            let mut options = NativeOptions::default();
            options.level = level;
            options.verify_allocation = true;
            std::fs::write(
                folder.join(format!("{side}-{level}.o")),
                module.into_object(&options).unwrap(),
            )
            .unwrap();
        }
    }
    for [callers, callees] in [
        ["0", "clang"],
        ["2", "clang"],
        ["clang", "0"],
        ["clang", "2"],
    ] {
        clang(
            folder,
            &[
                &format!("callers-{callers}.o"),
                &format!("callees-{callees}.o"),
                "-o",
                "program",
            ],
        );
        let status = Command::new(folder.join("program")).status().unwrap();
        let failed = format!(" f{}(", status.code().unwrap_or(0));
        let signature = sources
            .callees
            .lines()
            .find(|line| line.replace('@', "").contains(&failed));
        assert!(
            status.success(),
            "in {folder:?}, callers by {callers}, callees by {callees}: {status}, at {signature:?}"
        );
    }
    std::fs::remove_dir_all(folder).unwrap();
}

/// `PLANISH_ABI_SEED` chooses other signatures.
fn random(stream: u64) -> fastrand::Rng {
    let seed = std::env::var("PLANISH_ABI_SEED").map_or(0, |seed| seed.parse().unwrap());
    fastrand::Rng::with_seed(4 * seed + stream)
}

#[test]
fn c_signatures() {
    check(&c::generate(&mut random(0)), "x86-64");
}

#[test]
fn c_signatures_with_avx() {
    check(&c::generate(&mut random(1)), "x86-64-v3");
}

#[test]
fn ir_signatures() {
    check(&ir::generate(&mut random(2)), "x86-64");
}

#[test]
fn ir_signatures_with_avx() {
    check(&ir::generate(&mut random(3)), "x86-64-v3");
}
