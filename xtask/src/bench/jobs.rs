//! The jobs, and the command line and the form of input that each takes.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::inputs::{Input, Kind};
use crate::{Result, succeed};

/// What is made of an input's text before the job is timed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Text,
    Bitcode,
    /// The text of LLVM 14, with typed pointers.
    Old,
    /// Text after `sroa`, so that other passes find something to do.
    Promoted,
    /// Bitcode after LLVM's `-O2`.
    Optimized,
    /// Four modules of bitcode.
    Parts,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Product {
    Text,
    Bitcode,
    /// The bitcode of LLVM 14. LLVM 22 cannot write that, so it writes its own.
    Older,
    Spirv,
    Run,
    /// An object file from `llc -O0`.
    QuickObject,
    /// An object file from `llc -O2`.
    Object,
    /// An object file from the optimiser and the back end together.
    Whole,
}

#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub(super) name: &'a str,
    pub(super) summary: &'a str,
    pub(super) form: Form,
    pub(super) passes: &'a str,
    pub(super) product: Product,
}

/// LLVM's `instcombine` aborts on real programs unless it is told not to check for a fixed point.
const INSTCOMBINE: &str = "instcombine<no-verify-fixpoint>";
pub(crate) const CORE: &str =
    "sroa,instcombine<no-verify-fixpoint>,newgvn,separate-const-offset-from-gep,dce";

const fn job(
    name: &'static str,
    form: Form,
    passes: &'static str,
    product: Product,
    summary: &'static str,
) -> Job<'static> {
    Job {
        name,
        summary,
        form,
        passes,
        product,
    }
}

#[rustfmt::skip]
pub(super) const JOBS: &[Job] = &[
    job("text", Form::Text, "", Product::Text, "Read, verify and write text."),
    job("bitcode", Form::Bitcode, "", Product::Bitcode, "Read, verify and write bitcode."),
    job("upgrade", Form::Old, "", Product::Text, "From the text of LLVM 14 to today's."),
    job("downgrade", Form::Text, "", Product::Older, "From text to the bitcode of LLVM 14. LLVM 22 writes its own."),
    job("link", Form::Parts, "", Product::Bitcode, "Link four modules of bitcode."),
    job("passes", Form::Promoted, "", Product::Text, "Each pass alone, from text to text. All but `sroa` and `mem2reg` start after `sroa`."),
    job("core", Form::Text, CORE, Product::Text, "`sroa,instcombine,newgvn,separate-const-offset-from-gep,dce`, from text to text. llvmlite lacks the fourth."),
    job("core-bitcode", Form::Bitcode, CORE, Product::Bitcode, "The same passes, from bitcode to bitcode."),
    job("O2", Form::Text, "default<O2>", Product::Text, "`-O2`, from text to text."),
    job("llc-O0", Form::Bitcode, "", Product::QuickObject, "`llc -O0`, from bitcode to an object file."),
    job("llc-O2", Form::Optimized, "", Product::Object, "`llc -O2`, from bitcode that LLVM has optimised to an object file."),
    job("compile", Form::Bitcode, "", Product::Whole, "`planish compile -O2` beside `clang -O2 -c`, from bitcode to an object file."),
    job("spirv", Form::Text, "", Product::Spirv, "`llc -O0`, from text to a SPIR-V binary."),
    job("run", Form::Text, "", Product::Run, "Interpret a program, beside `lli -force-interpreter`."),
];

pub(super) fn named(name: &str) -> Job<'static> {
    *JOBS
        .iter()
        .find(|job| job.name == name)
        .expect("a job of the table")
}

impl Product {
    /// What the drivers call it.
    pub(super) fn word(self) -> &'static str {
        match self {
            Product::Text => "text",
            Product::Bitcode => "bitcode",
            Product::Older => "older",
            Product::Spirv => "spirv",
            Product::Run => "run",
            Product::QuickObject | Product::Object | Product::Whole => "object",
        }
    }

    /// Only the commands are timed on these.
    pub(super) fn is_object(self) -> bool {
        self.word() == "object"
    }
}

impl<'a> Job<'a> {
    pub(super) fn suits(&self, input: &Input) -> bool {
        match self.product {
            product if product.is_object() => input.kind == Kind::Program,
            Product::Run => input.kind == Kind::Runnable,
            Product::Spirv => matches!(input.kind, Kind::Kernels | Kind::Both),
            _ => matches!(input.kind, Kind::Program | Kind::Both),
        }
    }

    /// Whether the job is run on an input that nobody has asked for by name.
    pub(super) fn takes_by_default(&self, input: &Input) -> bool {
        match self.name {
            "passes" => input.name == "cmark",
            "text" | "core" => true,
            _ => input.name != "huge",
        }
    }

    /// This job with one pass, unless that changes nothing.
    pub(super) fn with_pass(self, pass: &'a str) -> Option<Job<'a>> {
        match pass {
            "verify" | "dot-cfg" => None,
            "sroa" | "mem2reg" => Some(Job {
                form: Form::Text,
                passes: pass,
                ..self
            }),
            "instcombine" => Some(Job {
                passes: INSTCOMBINE,
                ..self
            }),
            _ => Some(Job {
                passes: pass,
                ..self
            }),
        }
    }

    /// The command from files to a file: that of this planish, or with `None` that of LLVM 22.
    pub(super) fn command(
        &self,
        planish: Option<&Path>,
        inputs: &[PathBuf],
        output: &Path,
    ) -> Command {
        let (subcommand, tool, flags) = match self.product {
            _ if self.form == Form::Parts => ("link", "llvm-link-22", ""),
            Product::Text => ("opt", "opt-22", "-S"),
            Product::Older if planish.is_some() => ("opt", "opt-22", "--llvm-version=14"),
            Product::Bitcode | Product::Older => ("opt", "opt-22", ""),
            Product::Spirv => ("llc", "llc-22", "-O0 -filetype=obj"),
            Product::QuickObject => ("llc", "llc-22", "-O0 -relocation-model=pic -filetype=obj"),
            Product::Object => ("llc", "llc-22", "-O2 -relocation-model=pic -filetype=obj"),
            Product::Whole if planish.is_some() => ("compile", "clang-22", "-O2"),
            Product::Whole => ("compile", "clang-22", "-O2 -fPIC -w -c"),
            Product::Run => ("run", "lli-22", "-force-interpreter"),
        };
        let mut command = Command::new(planish.unwrap_or(tool.as_ref()));
        command
            .args(planish.map(|_| subcommand))
            .args(flags.split_whitespace());
        command
            .args((!self.passes.is_empty()).then(|| format!("-passes={}", self.passes)))
            .args(inputs);
        if self.product != Product::Run {
            command.arg("-o").arg(output);
        }
        command
    }
}

impl Form {
    /// The files of this form, which are made if they are not beside the text yet.
    pub(super) fn files(self, text: &Path, planish: &Path) -> Result<Vec<PathBuf>> {
        let (extension, program, flags): (_, &Path, _) = match self {
            Form::Text => return Ok(vec![text.into()]),
            Form::Bitcode => ("bc", "opt-22".as_ref(), ""),
            Form::Old => ("14.ll", planish, "opt -S --llvm-version=14"),
            Form::Promoted => ("sroa.ll", "opt-22".as_ref(), "-S -passes=sroa"),
            Form::Optimized => ("O2.bc", "opt-22".as_ref(), "-O2"),
            Form::Parts => ("part", "llvm-split-22".as_ref(), "-j4"),
        };
        let output = text.with_extension(extension);
        let files = match self {
            Form::Parts => (0..4)
                .map(|part| text.with_extension(format!("part{part}")))
                .collect(),
            _ => vec![output.clone()],
        };
        if !files.iter().all(|file| file.exists()) {
            succeed(
                Command::new(program)
                    .args(flags.split_whitespace())
                    .arg(text)
                    .arg("-o")
                    .arg(output),
            )?;
        }
        Ok(files)
    }
}
