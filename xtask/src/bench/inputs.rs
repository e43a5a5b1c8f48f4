//! Makes the benchmark's inputs: the front-end output of real programs, fetched as crates.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, succeed};

enum Source {
    /// One file of the crate, with more flags for clang.
    C(&'static str, &'static [&'static str]),
    /// The crate itself, with more flags for rustc.
    Rust(&'static [&'static str]),
}

/// The name of each input, and the crate and version that it comes from.
const PROGRAMS: &[(&str, &str, &str, Source)] = &[
    ("sqlite", "libsqlite3-sys", "0.30.1", Source::C("sqlite3/sqlite3.c", &[])),
    ("sqlite-debug", "libsqlite3-sys", "0.30.1", Source::C("sqlite3/sqlite3.c", &["-g"])),
    ("lz4hc", "lz4-sys", "1.11.1", Source::C("liblz4/lib/lz4hc.c", &[])),
    ("bzip2", "bzip2-sys", "0.1.13", Source::C("bzip2-1.0.8/compress.c", &[])),
    ("regex-syntax", "regex-syntax", "0.8.5", Source::Rust(&[])),
    ("pulldown-cmark", "pulldown-cmark", "0.12.2", Source::Rust(&[])),
    ("pulldown-cmark-debug", "pulldown-cmark", "0.12.2", Source::Rust(&["-g"])),
];

fn cargo(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(folder).env_remove("CARGO_TARGET_DIR").arg("--quiet");
    command
}

/// A package that depends on every crate, with their sources under `vendor`.
fn fetch(folder: &Path) -> Result {
    let mut lines: Vec<_> =
        PROGRAMS.iter().map(|(_, name, version, _)| format!("{name} = \"={version}\"\n")).collect();
    lines.dedup();
    let package = "[workspace]\n[package]\nname = \"inputs\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n";
    fs::create_dir_all(folder)?;
    fs::write(folder.join("Cargo.toml"), format!("{package}[dependencies]\n{}", lines.concat()))?;
    fs::write(folder.join("lib.rs"), "")?;
    succeed(cargo(folder).args(["vendor", "--respect-source-config"]))
}

/// The paths of the modules, which are made if they are not in `folder` yet.
pub(super) fn programs(folder: &Path) -> Result<Vec<PathBuf>> {
    let path = |name: &str| folder.join(format!("{name}.ll"));
    let missing: Vec<_> = PROGRAMS.iter().filter(|program| !path(program.0).exists()).collect();
    let package = folder.join("package");
    if !missing.is_empty() {
        fetch(&package)?;
    }
    for (name, krate, _, source) in missing {
        eprintln!("building {name}");
        match source {
            Source::C(file, flags) => succeed(
                Command::new("clang-22")
                    .args("-O2 -Xclang -disable-llvm-passes -w -S -emit-llvm".split(' '))
                    .args(*flags)
                    .arg(package.join("vendor").join(krate).join(file))
                    .arg("-o")
                    .arg(path(name)),
            ),
            Source::Rust(flags) => succeed(
                cargo(&package)
                    .args([
                        "rustc",
                        "--release",
                        "--lib",
                        "-p",
                        krate,
                        "--",
                        "-Cno-prepopulate-passes",
                        "-Ccodegen-units=1",
                    ])
                    .args(*flags)
                    .arg(format!("--emit=llvm-ir={}", path(name).display())),
            ),
        }?;
    }
    Ok(PROGRAMS.iter().map(|program| path(program.0)).collect())
}
