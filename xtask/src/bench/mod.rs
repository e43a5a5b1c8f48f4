//! Times each job through each interface on each input, beside LLVM 22, and prints Markdown.

mod chart;
mod dist;
mod figures;
mod inputs;
mod jobs;
mod run_time;
mod tables;
mod tools;

use std::path::PathBuf;
use std::process::Command;

use clap::ValueEnum;
use clap::builder::PossibleValuesParser;

use crate::Result;
pub(crate) use dist::Dist;
use inputs::{INPUTS, Input};
pub(crate) use jobs::CORE;
use jobs::{JOBS, Job, Product};
pub(crate) use tools::measure;
use tools::{Cost, Interface, Tools, file_bytes, printed};

/// Time planish beside LLVM 22. Needs LLVM's tools and clang as NAME-22, cc, and python3 with venv
#[derive(clap::Args)]
pub(crate) struct Bench {
    /// The jobs to run, and the sections 'run-time', 'scaling' and 'libraries'; all if none is named
    #[arg(value_parser = PossibleValuesParser::new(JOBS.iter().map(|job| job.name).chain(["run-time", "scaling", "libraries"])))]
    parts: Vec<String>,
    /// Only these inputs. Without it, 'huge' is only for 'text' and 'core', and 'passes' has only
    /// 'cmark'
    #[arg(long = "input", value_name = "NAMES", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(INPUTS.iter().map(|input| input.name)))]
    inputs: Vec<String>,
    /// Only these interfaces
    #[arg(long = "interface", value_name = "NAMES", value_delimiter = ',')]
    interfaces: Vec<Interface>,
    /// Run each thing again until it has taken this long; the best run counts
    #[arg(long, default_value_t = 0.25)]
    seconds: f64,
    /// The cargo profile that planish is built with
    #[arg(long, default_value = "release")]
    profile: String,
    /// Time this build of the command, such as target/dist/planish
    #[arg(long, value_name = "FILE")]
    command: Option<PathBuf>,
    /// Write a chart of the CPU times to this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Build planish and the inputs, and time nothing
    #[arg(long)]
    build_only: bool,
}

/// llvmlite is LLVM again, so it is spared the inputs that take LLVM long.
const LLVMLITE_BYTES: f64 = 6e6;

/// One job on one input.
struct Row<'a> {
    job: Job<'a>,
    input: &'static str,
    files: Vec<PathBuf>,
    bytes: f64,
    /// By [`Interface`].
    costs: [Option<Cost>; 6],
    /// The size of planish's result over that of LLVM's.
    size: Option<f64>,
}

impl<'a> Row<'a> {
    fn new(job: Job<'a>, input: &Input, tools: &Tools) -> Result<Row<'a>> {
        let files = job
            .form
            .files(&input.text(&tools.folder)?, &tools.planish())?;
        Ok(Row {
            job,
            input: input.name,
            bytes: file_bytes(&files)?,
            files,
            costs: [None; 6],
            size: None,
        })
    }

    fn label(&self) -> String {
        match self.job.name {
            "passes" => {
                format!(
                    "{} on {}",
                    self.job.passes.split('<').next().unwrap_or_default(),
                    self.input
                )
            }
            _ => self.input.into(),
        }
    }

    fn cost(&self, interface: Interface) -> Option<Cost> {
        self.costs[interface as usize]
    }

    /// How many times less of something planish's command takes than LLVM's.
    fn gain(&self, of: fn(Cost) -> f64) -> Option<f64> {
        Some(of(self.cost(Interface::Llvm)?) / of(self.cost(Interface::Command)?))
    }

    fn has(&self, interface: Interface) -> bool {
        if self.job.product.is_object() {
            return matches!(interface, Interface::Llvm | Interface::Command);
        }
        let has_job = self.job.name != "passes"
            && matches!(self.job.product, Product::Text | Product::Bitcode);
        interface != Interface::Llvmlite || has_job && self.bytes < LLVMLITE_BYTES
    }

    /// Gives the interfaces that failed, with why.
    fn measure(
        &mut self,
        interfaces: &[Interface],
        tools: &Tools,
    ) -> Result<Vec<(Interface, String)>> {
        eprintln!("{}: {}", self.job.name, self.label());
        let (mut failures, mut expected) = (Vec::new(), None);
        for &interface in interfaces {
            match self
                .has(interface)
                .then(|| tools.measure(interface, &self.job, &self.files))
            {
                Some(Ok((_, Some(size))))
                    if interface != Interface::Llvmlite
                        && *expected.get_or_insert(size) != size =>
                {
                    failures.push((
                        interface,
                        "the result is not that of the other libraries".into(),
                    ));
                }
                Some(Ok((cost, _))) => self.costs[interface as usize] = Some(cost),
                Some(Err(cause)) => failures.push((interface, cause.to_string())),
                None => {}
            }
        }
        let product = self.job.product;
        let only_converts = product != Product::Spirv
            && !product.is_object()
            && self.job.passes.is_empty()
            && self.files.len() == 1;
        if self.gain(|cost| cost.cpu).is_some() && !only_converts {
            self.size = Some(
                tools.result_size(Interface::Command, product)?
                    / tools.result_size(Interface::Llvm, product)?,
            );
        }
        Ok(failures)
    }
}

impl Bench {
    fn wants(&self, part: &str) -> bool {
        self.parts.is_empty() || self.parts.iter().any(|name| name == part)
    }

    fn inputs(&self, job: Job) -> impl Iterator<Item = &'static Input> {
        INPUTS.iter().filter(move |input| match self.inputs[..] {
            _ if !job.suits(input) => false,
            [] => job.takes_by_default(input),
            _ => self.inputs.iter().any(|name| name == input.name),
        })
    }

    fn rows<'a>(&self, pass_list: &'a str, tools: &Tools) -> Result<Vec<Row<'a>>> {
        let mut rows = Vec::new();
        for &job in JOBS.iter().filter(|job| self.wants(job.name)) {
            let passes = pass_list
                .lines()
                .filter_map(|line| line.split(' ').next().filter(|name| !name.is_empty()));
            let variants = if job.name == "passes" {
                passes.filter_map(|pass| job.with_pass(pass)).collect()
            } else {
                vec![job]
            };
            for input in self.inputs(job) {
                for &variant in &variants {
                    rows.push(Row::new(variant, input, tools)?);
                }
            }
        }
        Ok(rows)
    }

    /// A job on the largest of its inputs that is not the huge one.
    fn largest(&self, job: Job<'static>, tools: &Tools) -> Result<Option<Row<'static>>> {
        let inputs = self
            .inputs(job)
            .filter(|input| input.name != "huge" && !input.name.ends_with("-debug"));
        let rows = inputs
            .map(|input| Row::new(job, input, tools))
            .collect::<Result<Vec<_>>>()?;
        Ok(rows.into_iter().max_by(|a, b| a.bytes.total_cmp(&b.bytes)))
    }

    pub(crate) fn run(self) -> Result {
        let all = self.interfaces.is_empty() || self.parts.iter().any(|part| part == "libraries");
        let interfaces = if all {
            Interface::value_variants()
        } else {
            &self.interfaces
        };
        let mut tools = Tools::build(&self.profile, interfaces, self.seconds)?;
        if let Some(command) = &self.command {
            tools.command = command.canonicalize()?;
        }
        let pass_list = printed(Command::new(tools.planish()).args(["opt", "--print-passes"]))?;
        let mut rows = self.rows(&pass_list, &tools)?;
        if self.build_only {
            return Ok(());
        }
        let (mut notes, mut has_failed) = (String::new(), false);
        for row in &mut rows {
            for (interface, cause) in row.measure(interfaces, &tools)? {
                eprintln!("  {cause}");
                notes += &format!(
                    "- {interface:?} fails at `{}` for {}.\n",
                    row.job.name,
                    row.label()
                );
                has_failed |= !matches!(interface, Interface::Llvm | Interface::Llvmlite);
            }
        }
        let jobs: Vec<_> = rows.chunk_by(|a, b| a.job.name == b.job.name).collect();
        tables::print(&jobs, &notes);
        if let Some(path) = &self.chart {
            std::fs::write(path, chart::svg(&jobs))?;
        }
        if self.wants("run-time") {
            let is_wanted = |input: &str| {
                self.inputs.is_empty() || self.inputs.iter().any(|name| name == input)
            };
            run_time::print(is_wanted, &tools)?;
        }
        figures::growth(&rows);
        if self.wants("scaling") {
            let parallel = JOBS
                .iter()
                .filter(|job| job.name != "passes" && job.product != Product::Run);
            let largest = parallel
                .map(|&job| self.largest(job, &tools))
                .collect::<Result<Vec<_>>>()?;
            figures::scaling(largest.into_iter().flatten(), &tools)?;
        }
        if self.wants("libraries") && all {
            figures::libraries(self.largest(jobs::named("core"), &tools)?, &tools)?;
        }
        if has_failed {
            Err("planish failed at some jobs".into())
        } else {
            Ok(())
        }
    }
}
