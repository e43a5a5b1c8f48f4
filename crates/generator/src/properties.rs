//! What must hold of every valid module.

use std::fmt;

use planish::{CheckOptions, CheckReport, Module, Pipeline, ReadOptions, Watch};

use crate::generate::KERNEL;
use crate::{Choices, Setting, compiled, generate, generate_kernel, shrink};

/// How many instructions a function may run on one input. Generated loops take a few rounds.
const STEPS: u64 = 1500;
/// The same for a kernel, whose loops take enough for a few vectors.
const KERNEL_STEPS: u64 = 20_000;

/// What is tried on kernels, after `sroa`. Each pass is also shown what others have made of them.
const LOOP_PIPELINES: [&str; 10] = [
    "loop-vectorize",
    "instcombine,simplifycfg,loop-rotate,licm,loop-vectorize",
    "early-cse,licm,indvars,instcombine,loop-vectorize",
    "loop-rotate,gvn,simplifycfg,loop-vectorize",
    "loop-unroll",
    "loop-rotate,licm,simple-loop-unswitch<nontrivial>,indvars",
    "indvars,loop-idiom,loop-deletion",
    "early-cse,loop-load-elim",
    "default<O2>",
    "default<O3>",
];

const LEVELS: [&str; 6] = [
    "default<O0>",
    "default<O1>",
    "default<O2>",
    "default<O3>",
    "default<Os>",
    "default<Oz>",
];

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Property {
    /// Printing, reading and printing again gives the same text.
    Text,
    /// So does a trip through bitcode.
    Bitcode,
    /// This pipeline leaves a valid module that refines its input, and the code that comes
    /// out is the same with and without debug info.
    Passes(String),
    /// This pipeline gives the same text whether or not it is verified, checked and reported on.
    Watched(String),
    /// Compiled in each of these ways, a [program](crate::generate_program) computes what the
    /// interpreter says.
    Compiled(Vec<Setting>),
}

pub(crate) fn read(bytes: &[u8]) -> Result<Module, String> {
    let mut options = ReadOptions::default();
    options.threads = 1;
    Module::read(bytes, &options).map_err(|error| error.to_string())
}

fn expect_same(first: &str, second: &str, what: &str) -> Result<(), String> {
    match first
        .lines()
        .chain([""])
        .zip(second.lines().chain([""]))
        .find(|(a, b)| a != b)
    {
        Some((a, b)) => Err(format!("{what} changes the text:\n{a}\n{b}")),
        None => Ok(()),
    }
}

pub(crate) fn without_debug_info(text: &str) -> String {
    let strip = |line: &str| match line.split_once(" !dbg !") {
        Some((head, tail)) => {
            format!(
                "{}{}\n",
                head.trim_end_matches(','),
                tail.trim_start_matches(|digit: char| digit.is_ascii_digit())
            )
        }
        None => format!("{line}\n"),
    };
    text.lines()
        .filter(|line| !line.trim_start().starts_with("#dbg_"))
        .map(strip)
        .collect()
}

/// The instructions without their metadata, whose numbers depend on the other metadata.
fn code(text: &str) -> String {
    let instructions = text
        .lines()
        .filter(|line| line.starts_with("  ") && !line.contains("#dbg_"));
    let without_attachments = instructions.map(|line| line.split(", !").next().unwrap_or(line));
    without_attachments
        .flat_map(|line| [line.split("metadata !").next().unwrap_or(line), "\n"])
        .collect()
}

pub(crate) fn optimized(text: &str, passes: &str) -> Result<Module, String> {
    let mut module = read(text.as_bytes())?;
    passes
        .parse()
        .and_then(|pipeline| module.optimize(&pipeline))
        .map_err(|error| error.to_string())?;
    Ok(module)
}

/// `text` is that of the first module.
fn check(text: &str, before: &Module, after: &Module, trials: u32) -> Result<CheckReport, String> {
    let mut options = CheckOptions::default();
    options.trials = trials;
    options.steps = if text.contains(KERNEL) {
        KERNEL_STEPS
    } else {
        STEPS
    };
    options.skip_local = true;
    before
        .check(after, &options)
        .map_err(|error| error.to_string())
}

/// Whether the module is valid, and each exported function is defined on some of `trials` inputs.
pub fn is_exercised(text: &str, trials: u32) -> bool {
    let report = read(text.as_bytes()).and_then(|module| check(text, &module, &module, trials));
    report.is_ok_and(|report| report.not_exercised.is_empty())
}

fn test_passes(text: &str, passes: &str, trials: u32) -> Result<(), String> {
    let (before, after) = (read(text.as_bytes())?, optimized(text, passes)?);
    let result = after.to_text();
    if result != before.to_text()
        && let Some(finding) = check(text, &before, &after, trials)?.differing.first()
    {
        return Err(format!("@{} differs: {}", finding.function, finding.text));
    }
    if !text.contains(" !dbg !") {
        return Ok(());
    }
    expect_same(
        &code(&optimized(&without_debug_info(text), passes)?.to_text()),
        &code(&result),
        "debug info",
    )
}

fn test_watching(text: &str, passes: &str) -> Result<(), String> {
    let plain = optimized(text, passes)?.to_text();
    let mut check_options = CheckOptions::default();
    (check_options.trials, check_options.steps) = (1, STEPS);
    let mut ignore_run = |_| Ok(());
    let mut watch = Watch::default();
    watch.on_run = Some(&mut ignore_run);
    watch.verify_each = true;
    watch.check_each = Some(check_options);
    watch.excerpts = true;
    watch.remarks = true;
    watch.limit = Some(usize::MAX);
    let mut module = read(text.as_bytes())?;
    let pipeline = passes
        .parse::<Pipeline>()
        .map_err(|error| error.to_string())?;
    module
        .optimize_watching(&pipeline, watch)
        .map_err(|error| error.to_string())?;
    expect_same(&plain, &module.to_text(), "watching the passes")
}

fn pass_names() -> impl Iterator<Item = &'static str> {
    planish::passes()
        .map(|pass| pass.name)
        .filter(|&name| name != "dot-cfg")
}

impl Property {
    /// The round trips, every pass in the registry alone, and every `-O` level, the highest also
    /// watched.
    pub fn all() -> Vec<Property> {
        let pipelines = pass_names()
            .chain(LEVELS)
            .map(|passes| Property::Passes(passes.into()));
        let others = [
            Property::Text,
            Property::Bitcode,
            Property::Watched("default<O3>".into()),
        ];
        others.into_iter().chain(pipelines).collect()
    }

    /// The pipelines that matter for a [kernel](generate_kernel).
    pub fn for_kernels() -> Vec<Property> {
        let after_sroa = |passes| Property::Passes(format!("sroa,{passes}"));
        LOOP_PIPELINES.into_iter().map(after_sroa).collect()
    }

    /// A few passes in a random order, each with some of its options; or sometimes another
    /// property.
    pub fn random(choices: &mut Choices) -> Property {
        match choices.below(32) {
            31 => return Property::Text,
            30 => return Property::Bitcode,
            29 => return Property::Watched(choices.pick(&LEVELS).into()),
            23.. => return Property::Passes(choices.pick(&LEVELS).into()),
            _ => {}
        }
        // Without an exported function, nothing would be left to compare.
        let names: Vec<_> = pass_names().filter(|&name| name != "internalize").collect();
        let mut steps = Vec::from_iter(choices.one_in(2).then(|| "sroa".to_owned()));
        for _ in 0..3 + choices.below(10) {
            let name = choices.pick(&names);
            let options = planish::passes()
                .find(|pass| pass.name == name)
                .map_or(&[][..], |pass| pass.options);
            let is_switch = |option: &&str| !option.contains('=') && *option != "verify-fixpoint";
            let options: Vec<_> = options
                .iter()
                .copied()
                .filter(is_switch)
                .filter(|_| choices.one_in(3))
                .collect();
            steps.push(if options.is_empty() {
                name.into()
            } else {
                format!("{name}<{}>", options.join(";"))
            });
        }
        Property::Passes(steps.join(","))
    }

    /// Says what is wrong, if anything is. After passes, each function is run on `trials` inputs.
    pub fn test(&self, text: &str, trials: u32) -> Result<(), String> {
        match self {
            Property::Text => {
                let printed = read(text.as_bytes())?.to_text();
                expect_same(
                    &printed,
                    &read(printed.as_bytes())?.to_text(),
                    "reading what was printed",
                )
            }
            Property::Bitcode => {
                let module = read(text.as_bytes())?;
                let bitcode = module.to_bitcode().map_err(|error| error.to_string())?;
                expect_same(
                    &module.to_text(),
                    &read(&bitcode)?.to_text(),
                    "a trip through bitcode",
                )
            }
            Property::Passes(passes) => test_passes(text, passes, trials),
            Property::Watched(passes) => test_watching(text, passes),
            Property::Compiled(settings) => compiled::test(text, settings, trials),
        }
    }

    /// Like [`Property::test`], and makes the module and the pipeline as small as still fail.
    pub fn test_and_shrink(&self, text: &str, trials: u32) -> Result<(), Failure> {
        let Err(cause) = self.test(text, trials) else {
            return Ok(());
        };
        let (property, text) = match self {
            Property::Passes(passes) => isolate(passes, text, trials),
            Property::Compiled(settings) => {
                let mut each = settings.iter().map(|&it| Property::Compiled(vec![it]));
                let failing = each.find(|alone| alone.test(text, trials).is_err());
                (failing.unwrap_or(self.clone()), text.into())
            }
            _ => (self.clone(), text.into()),
        };
        let module = shrink(&text, |text| property.test(text, trials).is_err());
        Err(Failure {
            cause: property.test(&module, trials).err().unwrap_or(cause),
            property,
            module,
        })
    }
}

/// The one pass of a failing pipeline that fails on what the earlier ones leave, and that module.
/// If none fails alone, as few of the passes as fail together.
fn isolate(passes: &str, text: &str, trials: u32) -> (Property, String) {
    let listed = passes
        .parse::<Pipeline>()
        .map_or(String::new(), |pipeline| pipeline.to_string());
    let mut steps: Vec<_> = listed
        .split(',')
        .map(|step| {
            step.rsplit('(')
                .next()
                .unwrap_or(step)
                .trim_end_matches(')')
        })
        .collect();
    let mut current = text.to_owned();
    for &step in &steps {
        if test_passes(&current, step, trials).is_err() {
            return (Property::Passes(step.into()), current);
        }
        current = optimized(&current, step).map_or(current, |module| module.to_text());
    }
    let mut passes = passes.to_owned();
    for index in (0..steps.len()).rev() {
        let fewer = [&steps[..index], &steps[index + 1..]].concat().join(",");
        if test_passes(text, &fewer, trials).is_err() {
            steps.remove(index);
            passes = fewer;
        }
    }
    (Property::Passes(passes), text.into())
}

impl fmt::Display for Property {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Property::Text => out.write_str("text"),
            Property::Bitcode => out.write_str("bitcode"),
            Property::Passes(passes) => out.write_str(passes),
            Property::Watched(passes) => write!(out, "watched {passes}"),
            Property::Compiled(_) => out.write_str("compiled"),
        }
    }
}

/// A module on which a property does not hold.
#[derive(Debug)]
pub struct Failure {
    pub property: Property,
    pub cause: String,
    pub module: String,
}

/// The module, after comments that say what is wrong.
impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "; {}", self.property)?;
        self.cause
            .lines()
            .try_for_each(|line| writeln!(out, "; {line}"))?;
        out.write_str(&self.module)
    }
}

/// Tests the pipeline and the module that some bytes stand for, for a fuzzer that follows coverage.
///
/// # Panics
/// If a property does not hold.
pub fn fuzz(bytes: &[u8]) {
    let mut choices = Choices::from_bytes(bytes);
    let (property, module) = if choices.one_in(4) {
        (
            choices.pick(&Property::for_kernels()),
            generate_kernel(&mut choices),
        )
    } else {
        (Property::random(&mut choices), generate(&mut choices))
    };
    if let Err(cause) = property.test(&module, 16) {
        panic!(
            "{}",
            Failure {
                property,
                cause,
                module
            }
        );
    }
}
