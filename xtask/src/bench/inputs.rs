//! The benchmark's inputs: front-end output, made when first needed from crates and from
//! `xtask/programs`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Result, root, succeed};

/// Which jobs an input suits.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Program,
    Kernels,
    /// A program and a kernel at once.
    Both,
    Runnable,
}

enum Source {
    /// A file of the checkout, for clang.
    Own(&'static str),
    /// A crate, its version, and a file of it for clang.
    C(&'static str, &'static str, &'static str),
    /// A crate and its version.
    Rust(&'static str, &'static str),
    /// This many copies of `kernels.cl`.
    Kernels(usize),
    /// A single function of this many statements.
    Function(usize),
    /// Copies of `sqlite`, linked until they have this many bytes.
    Copies(u64),
}

pub(super) struct Input {
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    source: Source,
    /// More flags for the front end.
    flags: &'static str,
}

const fn input(name: &'static str, kind: Kind, source: Source, flags: &'static str) -> Input {
    Input {
        name,
        kind,
        source,
        flags,
    }
}

const SQLITE: Source = Source::C("libsqlite3-sys", "0.30.1", "sqlite3/sqlite3.c");
const CMARK: Source = Source::Rust("pulldown-cmark", "0.12.2");

#[rustfmt::skip]
pub(super) const INPUTS: &[Input] = &[
    input("saxpy", Kind::Both, Source::Own("examples/saxpy.cl"), ""),
    input("saxpy-debug", Kind::Both, Source::Own("examples/saxpy.cl"), "-g"),
    input("lz4hc", Kind::Program, Source::C("lz4-sys", "1.11.1", "liblz4/lib/lz4hc.c"), ""),
    input("containers", Kind::Program, Source::Own("xtask/programs/containers.cpp"), "-std=c++20"),
    input("loops", Kind::Program, Source::Own("xtask/programs/loops.c"), "-fno-math-errno"),
    input("loops-avx2", Kind::Program, Source::Own("xtask/programs/loops.c"), "-fno-math-errno -march=x86-64-v3"),
    input("cmark", Kind::Program, CMARK, ""),
    input("cmark-debug", Kind::Program, CMARK, "-g"),
    input("one-function", Kind::Program, Source::Function(10_000), ""),
    input("sqlite", Kind::Program, SQLITE, ""),
    input("sqlite-debug", Kind::Program, SQLITE, "-g"),
    input("huge", Kind::Program, Source::Copies(205_000_000), ""),
    input("kernels", Kind::Kernels, Source::Kernels(5), ""),
    input("kernels-debug", Kind::Kernels, Source::Kernels(5), "-g"),
    input("many-kernels", Kind::Kernels, Source::Kernels(80), ""),
    input("few-primes", Kind::Runnable, Source::Own("xtask/programs/primes.c"), "-O0 -DLIMIT=100"),
    input("primes", Kind::Runnable, Source::Own("xtask/programs/primes.c"), "-O0 -DLIMIT=30000"),
    input("primes-debug", Kind::Runnable, Source::Own("xtask/programs/primes.c"), "-O0 -DLIMIT=30000 -g"),
];

pub(super) fn named(name: &str) -> &'static Input {
    INPUTS
        .iter()
        .find(|input| input.name == name)
        .expect("an input of the table")
}

fn cargo(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command
        .current_dir(folder)
        .env_remove("CARGO_TARGET_DIR")
        .arg("--quiet");
    command
}

/// A package that depends on a crate, with the sources under `vendor`.
fn fetch(folder: &Path, name: &str, version: &str) -> Result<PathBuf> {
    let (package, header) = (
        folder.join(name),
        "[workspace]\n[package]\nname = \"input\"\nedition = \"2024\"",
    );
    fs::create_dir_all(package.join("src"))?;
    fs::write(
        package.join("Cargo.toml"),
        format!("{header}\n[dependencies]\n{name} = \"={version}\"\n"),
    )?;
    fs::write(package.join("src/lib.rs"), "")?;
    succeed(cargo(&package).args(["vendor", "--respect-source-config"])).map(|()| package)
}

/// C in the manner of generated code: many variables, branches and accesses, and no calls.
fn one_function(statements: usize) -> String {
    let statement = |number: usize| {
        let [a, b, c] = [7, 13, 29].map(|step| (number * step + number / step) % 64);
        match number % 4 {
            0 => format!(
                "if (v{a} > v{b} + {number}) v{c} += in[{a}]; else out[{b}] = v{c} ^ v{a};\n"
            ),
            1 => format!("v{a} = v{b} * {} + (v{c} >> 3);\n", 2 * number + 1),
            2 => format!("out[v{a} & 255] = v{b} < v{c} ? in[{number}] : v{a};\n"),
            _ => format!("v{b} ^= in[(v{c} + {a}) & 255];\n"),
        }
    };
    let variables: String = (0..64)
        .map(|number| format!("unsigned v{number} = in[{number}];\n"))
        .collect();
    let body: String = (0..statements).map(statement).collect();
    format!("void generated(const unsigned *in, unsigned *out) {{\n{variables}{body}}}\n")
}

/// Every name that SQLite exports starts alike. It is read line by line, since the peak memory of
/// this process would be counted as that of each command that it starts.
fn link_copies(folder: &Path, bytes: u64, output: &Path) -> Result {
    let original = named("sqlite").text(folder)?;
    let count = bytes.div_ceil(fs::metadata(&original)?.len());
    let copies: Vec<_> = (0..count)
        .map(|number| folder.join(format!("copy-{number}.ll")))
        .collect();
    for (number, path) in copies.iter().enumerate() {
        let (mut copy, prefix) = (
            BufWriter::new(File::create(path)?),
            format!("@copy{number}_sqlite3"),
        );
        for line in BufReader::new(File::open(&original)?).lines() {
            writeln!(copy, "{}", line?.replace("@sqlite3", &prefix))?;
        }
        copy.flush()?;
    }
    succeed(
        Command::new("llvm-link-22")
            .args(&copies)
            .args(["-S", "-o"])
            .arg(output),
    )?;
    Ok(copies.iter().try_for_each(fs::remove_file)?)
}

impl Input {
    /// The path of the module, which is made if it is not in `folder` yet.
    pub(super) fn text(&self, folder: &Path) -> Result<PathBuf> {
        let path = folder.join(format!("{}.ll", self.name));
        if path.exists() {
            return Ok(path);
        }
        eprintln!("making {}", self.name);
        let generated = |extension, source: String| {
            fs::write(path.with_extension(extension), source)?;
            self.clang(&path.with_extension(extension), &path)
        };
        match self.source {
            Source::Own(file) => self.clang(&root().join(file), &path),
            Source::C(name, version, file) => self.clang(
                &fetch(folder, name, version)?
                    .join("vendor")
                    .join(name)
                    .join(file),
                &path,
            ),
            Source::Rust(name, version) => succeed(
                cargo(&fetch(folder, name, version)?)
                    .args(["rustc", "--release", "--lib", "-p", name, "--"])
                    .args(
                        "-Cno-prepopulate-passes -Ccodegen-units=1"
                            .split(' ')
                            .chain(self.flags.split_whitespace()),
                    )
                    .arg(format!("--emit=llvm-ir={}", path.display())),
            ),
            Source::Kernels(count) => {
                let kernels = include_str!("../../programs/kernels.cl");
                generated(
                    "cl",
                    (0..count)
                        .map(|copy| format!("#define COPY {copy}\n{kernels}#undef COPY\n"))
                        .collect(),
                )
            }
            Source::Function(statements) => generated("c", one_function(statements)),
            Source::Copies(bytes) => link_copies(folder, bytes, &path),
        }?;
        Ok(path)
    }

    fn clang(&self, source: &Path, output: &Path) -> Result {
        let target = matches!(self.kind, Kind::Kernels | Kind::Both)
            .then_some("--target=spirv64-unknown-unknown");
        let flags = "-O2 -Xclang -disable-llvm-passes -w -S -emit-llvm"
            .split(' ')
            .chain(target);
        succeed(
            Command::new("clang-22")
                .args(flags)
                .args(self.flags.split_whitespace())
                .arg(source)
                .arg("-o")
                .arg(output),
        )
    }
}
