//! Links the command statically and at a fixed address, where the system has what that takes.
//!
//! Loading libraries and relocating tables would otherwise take longer than compiling a kernel.
//! `-C target-feature=+crt-static` cannot do this, since Cargo would apply it to the bindings too.
//! `PLANISH_DYNAMIC=1` links in the usual way.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// The libraries that `rustc` asks for as shared objects, and the linker script that stands in for
/// each.
const STAND_INS: [(&str, &str); 3] = [
    ("libgcc_s.so", "INPUT(-l:libgcc_eh.a)"),
    ("libm.so", "INPUT(-l:libm.a)"),
    ("libc.so", "GROUP(-l:libc.a -l:libgcc.a -l:libgcc_eh.a)"),
];

fn setting(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn has_library(name: &str) -> bool {
    let linker = env::var("RUSTC_LINKER").unwrap_or("cc".into());
    let found = Command::new(linker)
        .arg(format!("-print-file-name={name}"))
        .output();
    found.is_ok_and(|found| found.stdout.starts_with(b"/"))
}

fn main() {
    println!("cargo::rerun-if-env-changed=PLANISH_DYNAMIC");
    let flags = setting("CARGO_ENCODED_RUSTFLAGS");
    let is_wanted = !setting("CARGO_FEATURE_CLI").is_empty()
        && setting("PLANISH_DYNAMIC").is_empty()
        && setting("TARGET").ends_with("-linux-gnu")
        && !["sanitizer", "crt-static", "prefer-dynamic"]
            .iter()
            .any(|flag| flags.contains(flag));
    // Before glibc 2.34, threads are a library of their own, which does not survive static linking.
    if !is_wanted
        || !["libc.a", "libm.a", "libgcc_eh.a"]
            .into_iter()
            .all(has_library)
        || has_library("libpthread.so")
    {
        return;
    }
    let folder = setting("OUT_DIR");
    for (name, script) in STAND_INS {
        fs::write(Path::new(&folder).join(name), script).expect("Cargo's folder takes files");
    }
    for argument in [
        &format!("-L{folder}"),
        "-static",
        "-no-pie",
        "-Wl,-z,keep-text-section-prefix",
    ] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
}
