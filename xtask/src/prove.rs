//! `cargo xtask prove`: proves every peephole rule with Z3.
//!
//! A rule must be proved at all widths, unless `partly-proved.txt` lists it with the widest at
//! which the solver finishes. Proofs are remembered under `target/`, so a second run looks only at
//! what has changed.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::sync::Mutex;

use planish_prover::{Solver, Verdict, WIDTHS};
use planish_rules::{Rule, Source};

use crate::{Result, root};

const RULES: &str = "crates/peephole/rules";
const LIST: &str = "crates/peephole/rules/partly-proved.txt";
const CACHE: &str = "target/proofs.txt";
const WIDEST: u32 = WIDTHS[WIDTHS.len() - 1];

/// What Z3 may spend on a rule at one width before a rule is listed. Otherwise it gets more, as
/// versions differ.
const EFFORT: u32 = 1_200_000;
const SLACK: u32 = 20;

const LIST_HEAD: &str = "\
# The rules that the solver does not finish at 64 bits, each after the widest width at which it is proved. Most
# multiply, divide or shift by a variable, or round floats. `cargo xtask prove --bless` writes this file.
";

/// Proves the peephole rules, or prints counterexamples. Needs `z3`.
#[derive(clap::Args)]
pub(crate) struct Prove {
    /// Only the rule with this name, or those whose `file:line` starts with this
    #[arg(default_value = "")]
    place: String,
    /// Finds the widest width at which each rule can be proved, and lists those that fall short
    #[arg(long, conflicts_with = "widest")]
    bless: bool,
    /// Stops at this width, for a quick look
    #[arg(long, default_value_t = WIDEST)]
    widest: u32,
    /// The number of solvers to run at once
    #[arg(long)]
    jobs: Option<usize>,
}

/// The widest width at which a rule was proved, and the widest that was asked for, by its
/// fingerprint.
struct Cache {
    proofs: HashMap<u64, (u32, u32)>,
    file: fs::File,
}

impl Prove {
    pub(crate) fn run(&self) -> Result {
        let all_rules = planish_rules::read(&Source::all_in(&root().join(RULES))?)?;
        let is_chosen = |rule: &&Rule| {
            rule.place.starts_with(&self.place) || rule.name.as_ref() == Some(&self.place)
        };
        let rules: Vec<&Rule> = all_rules.iter().filter(is_chosen).collect();
        let list = fs::read_to_string(root().join(LIST)).unwrap_or_default();
        let listed: HashMap<&str, u32> = list.lines().filter_map(listed_rule).collect();
        let goal = |rule: &Rule| {
            listed
                .get(&*rule.text)
                .copied()
                .filter(|_| !self.bless)
                .unwrap_or(WIDEST)
                .min(self.widest)
        };

        let (cache, pending) = (
            Mutex::new(Cache::open()?),
            Mutex::new(rules.iter().enumerate()),
        );
        let work = || {
            let mut solver = Solver::start().map_err(|cause| format!("z3: {cause}"))?;
            let mut widths = Vec::new();
            while let Some((index, rule)) =
                pending.lock().ok().and_then(|mut pending| pending.next())
            {
                let outcome = self.judge(&mut solver, &cache, rule, goal(rule));
                match outcome {
                    Ok(width) => widths.push((index, width)),
                    Err(fault) => eprintln!("{}: {}\n    {fault}", rule.place, rule.text),
                }
            }
            Ok::<_, String>(widths)
        };
        let jobs = self
            .jobs
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let mut widths = std::thread::scope(|scope| {
            let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
            workers
                .into_iter()
                .map(|worker| worker.join().expect("the prover does not panic"))
                .collect::<std::result::Result<Vec<_>, _>>()
        })?
        .concat();
        widths.sort_unstable();

        for width in WIDTHS.into_iter().filter(|&width| width <= self.widest) {
            let count = widths.iter().filter(|proof| proof.1 >= width).count();
            println!(
                "{count} of {} rules are proved up to width {width}",
                rules.len()
            );
        }
        if self.bless {
            let mut widest = listed.clone();
            widest.extend(
                widths
                    .iter()
                    .map(|&(index, width)| (&*rules[index].text, width)),
            );
            write_list(&all_rules, &widest)?;
        }
        match rules.len() - widths.len() {
            0 if rules.is_empty() => Err("no rule is at that place".into()),
            0 => Ok(()),
            count => Err(format!("{count} rules are not proved").into()),
        }
    }

    /// The widest width at which the rule is proved, if that is enough.
    fn judge(
        &self,
        solver: &mut Solver,
        cache: &Mutex<Cache>,
        rule: &Rule,
        goal: u32,
    ) -> Result<u32> {
        let fingerprint = planish_prover::fingerprint(rule)?;
        let cache = || cache.lock().map_err(|_| "another job has failed");
        let known = cache()?.proofs.get(&fingerprint).copied();
        if let Some((width, _)) =
            known.filter(|&(width, asked)| width >= goal || (self.bless && asked >= goal))
        {
            return Ok(width);
        }
        match planish_prover::prove(
            solver,
            rule,
            goal,
            if self.bless { EFFORT } else { EFFORT * SLACK },
        )? {
            Verdict::Proved(width) => {
                writeln!(cache()?.file, "{fingerprint} {width} {goal}")?;
                let is_enough = width >= goal || self.bless;
                is_enough.then_some(width).ok_or_else(|| {
                    format!("proved only up to width {width}: list it with --bless").into()
                })
            }
            Verdict::Refuted(values) => Err(format!("wrong for {values}").into()),
            Verdict::TooHard => Err("too hard for the solver at every width".into()),
            Verdict::NeverApplies if goal < WIDEST && goal == self.widest => Ok(goal),
            Verdict::NeverApplies => Err("never applies".into()),
        }
    }
}

/// Lists the rules whose widest proof, by their text, is below the widest width.
fn write_list(rules: &[Rule], widest: &HashMap<&str, u32>) -> Result {
    let mut list = LIST_HEAD.to_owned();
    for rule in rules {
        if let Some(width) = widest.get(&*rule.text).filter(|&&width| width < WIDEST) {
            list.push_str(&format!("{width:2}  {}\n", rule.text));
        }
    }
    Ok(fs::write(root().join(LIST), list)?)
}

fn listed_rule(row: &str) -> Option<(&str, u32)> {
    let (width, text) = row.trim_start().split_once("  ")?;
    Some((text, width.parse().ok()?))
}

impl Cache {
    fn open() -> Result<Cache> {
        let path = root().join(CACHE);
        fs::create_dir_all(root().join("target"))?;
        let file = fs::File::options().create(true).append(true).open(&path)?;
        let proof = |line: &str| {
            let mut words = line.split(' ');
            Some((
                words.next()?.parse().ok()?,
                (words.next()?.parse().ok()?, words.next()?.parse().ok()?),
            ))
        };
        Ok(Cache {
            proofs: fs::read_to_string(path)?
                .lines()
                .filter_map(proof)
                .collect(),
            file,
        })
    }
}
