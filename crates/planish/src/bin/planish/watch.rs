//! The flags of `opt` that show what the passes do. All but the report write to standard error.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use planish::{Error, Excerpt, Graph, Module, Pipeline, Remark, Run, Watch};

use crate::diff::{Change, hunks};
use crate::files::tell;
use crate::progress::Progress;
use crate::{files, report};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Changes {
    /// The whole function
    #[value(alias = "quiet", alias = "verbose")]
    Text,
    /// The lines that differ; in colour on a terminal
    #[value(alias = "diff-quiet")]
    Diff,
    /// Like diff, always in colour
    #[value(alias = "cdiff-quiet")]
    Cdiff,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Seeing what happened")]
pub(crate) struct Watching {
    /// Print how long each pass took
    #[arg(long)]
    time_passes: bool,
    /// Print how many instructions each pass removed, and why others stayed
    #[arg(long)]
    stats: bool,
    /// Print what these passes are given
    #[arg(long, value_name = "PASSES", value_delimiter = ',', value_parser = pass_name)]
    print_before: Vec<String>,
    /// Print what these passes leave
    #[arg(long, value_name = "PASSES", value_delimiter = ',', value_parser = pass_name)]
    print_after: Vec<String>,
    /// Print what every pass is given
    #[arg(long)]
    print_before_all: bool,
    /// Print what every pass leaves
    #[arg(long)]
    print_after_all: bool,
    /// Print each function that a pass changes
    #[arg(long, value_name = "HOW", num_args = 0..=1, require_equals = true, default_missing_value = "text")]
    print_changed: Option<Changes>,
    /// Print and report these functions only
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    filter_print_funcs: Vec<String>,
    /// Number the runs of passes, and skip those after this one; -1 skips none
    #[arg(long, value_name = "NUMBER", allow_negative_numbers = true)]
    opt_bisect_limit: Option<i64>,
    /// Say which loops the passes that match have vectorised
    #[arg(long, value_name = "REGEX")]
    pass_remarks: Option<regex_lite::Regex>,
    /// Say why the passes that match left an alloca, a load or a loop
    #[arg(alias = "pass-remarks-analysis")]
    #[arg(long, value_name = "REGEX")]
    pass_remarks_missed: Option<regex_lite::Regex>,
    /// Write a page with every change, the control-flow graphs and the timings
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

fn pass_name(name: &str) -> Result<String, String> {
    name.parse::<Pipeline>()
        .map(|_| name.into())
        .map_err(|error| error.cause().into())
}

/// What all runs of one pass come to.
#[derive(Default)]
pub(crate) struct Total {
    pub(crate) runs: usize,
    pub(crate) time: Duration,
    pub(crate) removed: i64,
    reasons: BTreeMap<&'static str, usize>,
}

/// By pass, the slowest first.
fn by_time(totals: BTreeMap<String, Total>) -> Vec<(String, Total)> {
    let mut totals: Vec<_> = totals.into_iter().collect();
    totals.sort_by_key(|total| std::cmp::Reverse(total.1.time));
    totals
}

fn coloured_diff(excerpt: &Excerpt) -> String {
    let mut text = String::new();
    for hunk in hunks(&excerpt.before, &excerpt.after) {
        text += "@@\n";
        for (tag, line) in hunk.lines {
            let style = match tag {
                Change::Delete => AnsiColor::Red.on_default(),
                Change::Insert => AnsiColor::Green.on_default(),
                Change::Equal => Style::new(),
            };
            _ = writeln!(text, "{style}{}{}{style:#}", tag.sign(), line.trim_end());
        }
    }
    text
}

/// The offset of each line of the input, to say where a remark's instruction is.
struct Lines(String, Vec<usize>);

impl Lines {
    fn place(&self, remark: &Remark) -> String {
        match (&remark.source, remark.offset) {
            (Some((file, line, column)), _) => format!("{}:{line}:{column}", file.escape_debug()),
            (None, Some(offset)) => {
                let line = self.1.partition_point(|&start| start <= offset);
                format!("{}:{line}:{}", self.0, offset - self.1[line - 1] + 1)
            }
            (None, None) => self.0.clone(),
        }
    }
}

impl Watching {
    fn prints(&self) -> bool {
        let listed = !self.print_before.is_empty() || !self.print_after.is_empty();
        listed || self.print_before_all || self.print_after_all || self.print_changed.is_some()
    }

    pub(crate) fn places_remarks(&self) -> bool {
        self.pass_remarks.is_some() || self.pass_remarks_missed.is_some() || self.report.is_some()
    }

    fn shows(&self, function: &Option<String>) -> bool {
        self.filter_print_funcs.is_empty()
            || function
                .as_ref()
                .is_some_and(|name| self.filter_print_funcs.contains(name))
    }

    /// Runs the pipeline. `line_starts` are those of the input, if [`Watching::places_remarks`].
    pub(crate) fn optimize(
        &self,
        module: &mut Module,
        pipeline: &Pipeline,
        verify_each: bool,
        check_each: bool,
        line_starts: Vec<usize>,
    ) -> Result<(), Error> {
        let lines = Lines(module.name().into(), line_starts);
        let (mut totals, mut page) = (BTreeMap::<String, Total>::new(), report::Page::default());
        let mut on_run = |mut run: Run| {
            let total = totals.entry(run.pass.clone()).or_default();
            (total.runs, total.time) = (total.runs + 1, total.time + run.time);
            total.removed += run.instructions[0] as i64 - run.instructions[1] as i64;
            run.remarks
                .iter()
                .for_each(|remark| *total.reasons.entry(remark.reason).or_default() += 1);
            run.excerpts.retain(|excerpt| self.shows(&excerpt.function));
            run.remarks
                .retain(|_| self.places_remarks() && self.shows(&run.function));
            let remarks: Vec<_> = run
                .remarks
                .iter()
                .map(|remark| format!("{}: remark: {}", lines.place(remark), remark.reason))
                .collect();
            self.print(&run, &remarks);
            if self.report.is_some() {
                page.add(&run, &remarks);
            }
            Ok(())
        };
        let progress = Progress::on_terminal().filter(|_| !self.prints());
        let on_progress = |share| progress.iter().for_each(|progress| progress.set(share));
        let mut watch = Watch::default();
        (watch.verify_each, watch.check_each) = (verify_each, check_each.then(Default::default));
        watch.excerpts = self.prints() || self.report.is_some();
        watch.remarks = self.stats || self.places_remarks();
        watch.limit = self
            .opt_bisect_limit
            .and_then(|limit| limit.try_into().ok());
        let wanted =
            watch.excerpts || watch.remarks || self.time_passes || self.opt_bisect_limit.is_some();
        watch.on_run = (wanted || check_each).then_some(&mut on_run);
        watch.on_graphs = Some(&write_graphs);
        watch.on_progress = progress.is_some().then_some(&on_progress);
        module.optimize_watching(pipeline, watch)?;
        drop(progress);
        let totals = by_time(totals);
        self.print_totals(&totals);
        let Some(path) = &self.report else {
            return Ok(());
        };
        let mut graphs = module.try_graphs()?;
        graphs.retain(|graph| self.shows(&Some(graph.function.clone())));
        files::write(path, |sink| {
            sink.write_all(
                page.finish(module.name(), pipeline, &totals, &graphs)
                    .as_bytes(),
            )
        })
    }

    fn print(&self, run: &Run, remarks: &[String]) {
        let name = run.pass.split('<').next().unwrap_or_default();
        let unit = |function: &Option<String>| {
            function
                .as_deref()
                .unwrap_or("[module]")
                .escape_debug()
                .to_string()
        };
        if self.opt_bisect_limit.is_some() {
            let negation = if run.skipped { "NOT " } else { "" };
            tell!(
                "BISECT: {negation}running pass ({}) {} on {}\n",
                run.number,
                run.pass,
                unit(&run.function)
            );
        }
        for (remark, line) in run.remarks.iter().zip(remarks) {
            let wanted = if remark.applied {
                &self.pass_remarks
            } else {
                &self.pass_remarks_missed
            };
            if wanted
                .as_ref()
                .is_some_and(|pattern| pattern.is_match(name))
            {
                tell!("{line} [{name}]\n");
            }
        }
        for excerpt in &run.excerpts {
            let banner = |when| {
                format!(
                    "; *** IR Dump {when} {} on {} ***\n",
                    run.pass,
                    unit(&excerpt.function)
                )
            };
            if self.print_before_all || self.print_before.iter().any(|pass| pass == name) {
                tell!("{}{}", banner("Before"), excerpt.before);
            }
            let changes = self
                .print_changed
                .filter(|_| excerpt.before != excerpt.after);
            if self.print_after_all
                || self.print_after.iter().any(|pass| pass == name)
                || changes == Some(Changes::Text)
            {
                tell!("{}{}", banner("After"), excerpt.after);
            }
            match changes {
                Some(Changes::Diff) => tell!("{}{}", banner("After"), coloured_diff(excerpt)),
                Some(Changes::Cdiff) => {
                    _ = write!(
                        std::io::stderr(),
                        "{}{}",
                        banner("After"),
                        coloured_diff(excerpt)
                    )
                }
                _ => {}
            }
        }
    }

    fn print_totals(&self, totals: &[(String, Total)]) {
        if self.time_passes {
            let whole: Duration = totals.iter().map(|total| total.1.time).sum();
            tell!(
                "{:>10} {:>6} {:>8}  pass (times are summed over threads)\n",
                "ms",
                "share",
                "runs"
            );
            for (pass, Total { runs, time, .. }) in totals {
                let (milliseconds, share) = (
                    1e3 * time.as_secs_f64(),
                    100.0 * time.div_duration_f64(whole),
                );
                tell!("{milliseconds:10.3} {share:5.1}% {runs:8}  {pass}\n");
            }
        }
        let counts: BTreeMap<_, _> = totals
            .iter()
            .filter(|_| self.stats)
            .map(|total| (&total.0, &total.1))
            .collect();
        for (pass, total) in counts {
            tell!(
                "{:8} {pass} - instructions {}\n",
                total.removed.abs(),
                if total.removed < 0 {
                    "added"
                } else {
                    "removed"
                }
            );
            total
                .reasons
                .iter()
                .for_each(|(reason, count)| tell!("{count:8} {pass} - {reason}\n"));
        }
    }
}

/// Writes `.NAME.dot` into the current folder for each graph, as LLVM does.
fn write_graphs(graphs: Vec<Graph>) -> Result<(), Error> {
    let quoted = |text: &str| {
        text.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;")
            .replace('\n', "\\l")
    };
    let mut stems = std::collections::HashSet::new();
    for (number, graph) in graphs.iter().enumerate() {
        let mut dot = format!(
            "digraph {{\n  label=\"CFG for '{}'\"\n  node [shape=box, fontname=monospace]\n",
            quoted(&graph.function)
        );
        for (index, (text, successors)) in graph.blocks.iter().enumerate() {
            _ = writeln!(dot, "  {index} [label=\"{}\\l\"]", quoted(text));
            successors
                .iter()
                .for_each(|next| _ = writeln!(dot, "  {index} -> {next}"));
        }
        // A name may hold anything, and must not lead out of the folder or to another function's
        // file.
        let safe = |letter: char| {
            if letter.is_ascii_alphanumeric() || ".$-".contains(letter) {
                letter
            } else {
                '_'
            }
        };
        let mut stem: String = graph.function.chars().take(200).map(safe).collect();
        if !stems.insert(stem.to_lowercase()) {
            stem += &format!("+{number}");
        }
        let file = format!(".{stem}.dot");
        tell!("Writing '{file}'...\n");
        files::write(Path::new(&file), |sink| writeln!(sink, "{dot}}}"))?;
    }
    Ok(())
}
