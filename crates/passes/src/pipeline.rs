//! Parses the text of `-passes=` into a list of steps.

use std::fmt;
use std::str::FromStr;
use std::sync::OnceLock;

use crate::registry::{self, Action, PASSES, PassInfo};
use crate::{Options, levels};

#[derive(Clone)]
pub enum Step {
    Pass(&'static PassInfo, Options),
    /// `cgscc(...)`: each function goes through all of these steps before its callers do.
    BottomUp(Vec<Step>),
    /// `gpu(...)`: these steps run only for a GPU's triple.
    Gpu(Vec<Step>),
    /// A function pass of the caller's: its name, and its number for [`crate::RunOptions::custom`].
    Custom(String, usize),
}

#[derive(Clone, Default)]
pub struct Pipeline {
    pub steps: Vec<Step>,
}

impl Pipeline {
    /// Every built-in pass that the pipeline names, in order.
    pub fn passes(&self) -> impl Iterator<Item = &'static PassInfo> {
        let mut pending: Vec<_> = self.steps.iter().rev().collect();
        std::iter::from_fn(move || {
            loop {
                match pending.pop()? {
                    Step::Pass(pass, _) => return Some(*pass),
                    Step::BottomUp(inner) | Step::Gpu(inner) => pending.extend(inner.iter().rev()),
                    Step::Custom(..) => {}
                }
            }
        })
    }
}

/// What a pass works on, from the narrowest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Unit {
    Function,
    CallGraph,
    Module,
}

/// What may be written around passes, and the widest unit of the passes in it.
const ADAPTORS: [(&str, Unit); 6] = [
    ("module", Unit::Module),
    ("gpu", Unit::Module),
    ("cgscc", Unit::CallGraph),
    ("function", Unit::Function),
    ("loop", Unit::Function),
    ("loop-mssa", Unit::Function),
];

/// How deep adaptors may nest.
const NESTING: usize = 100;

/// The hint at the end of a message about a word that is none of `known`.
fn suggestion<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> String {
    let nearest = known
        .map(|name| (strsim::jaro_winkler(word, name), name))
        .max_by(|a, b| a.0.total_cmp(&b.0));
    nearest
        .filter(|near| near.0 > 0.7)
        .map_or(String::new(), |near| {
            format!("; did you mean '{}'?", near.1)
        })
}

impl FromStr for Step {
    type Err = String;

    /// Parses `name` or `name<option;option>`.
    fn from_str(text: &str) -> Result<Step, String> {
        let (name, options) = match text.split_once('<') {
            Some((name, rest)) => (
                name,
                rest.strip_suffix('>')
                    .ok_or(format!("'{text}' has no closing '>'"))?,
            ),
            None => (text, ""),
        };
        let Some(pass) = registry::find(name) else {
            return Err(format!(
                "unknown pass '{name}'{}",
                suggestion(name, PASSES.iter().map(|pass| pass.name))
            ));
        };
        for option in options.split_terminator(';') {
            let (key, value) =
                option.split_at(option.find('=').map_or(option.len(), |sign| sign + 1));
            let takes_text = pass
                .options
                .iter()
                .any(|known| known.strip_suffix("NAME") == Some(key));
            if !takes_text && !pass.options.contains(&key) {
                let hint = suggestion(key, pass.options.iter().copied());
                return Err(format!("the pass '{name}' has no option '{option}'{hint}"));
            }
            if !takes_text && key.ends_with('=') && value.parse::<u64>().is_err() {
                return Err(format!(
                    "the option '{key}' of the pass '{name}' takes a number, not '{value}'"
                ));
            }
        }
        Ok(Step::Pass(
            pass,
            Options(options.split_terminator(';').map(String::from).collect()),
        ))
    }
}

/// Parsing a level takes a twentieth of the time that optimising a small kernel does.
static PARSED_LEVELS: [OnceLock<Result<Vec<Step>, String>>; levels::LEVELS.len()] =
    [const { OnceLock::new() }; _];

/// One pass, or the passes of a level.
fn steps_named(word: &str) -> Result<Vec<Step>, String> {
    let Some(level) = word
        .strip_prefix("default<")
        .and_then(|rest| rest.strip_suffix('>'))
    else {
        return Ok(vec![word.parse()?]);
    };
    let unknown = || {
        format!(
            "there is no level '{level}'; the levels are {}",
            levels::LEVELS.join(", ")
        )
    };
    let index = levels::LEVELS
        .iter()
        .position(|&known| known == level)
        .ok_or_else(unknown)?;
    let parse = || {
        Ok(levels::pipeline(level)
            .ok_or_else(unknown)?
            .parse::<Pipeline>()?
            .steps)
    };
    PARSED_LEVELS[index].get_or_init(parse).clone()
}

/// An adaptor whose `)` is still to come.
struct Group {
    name: &'static str,
    unit: Unit,
    first_step: usize,
}

impl Group {
    fn open(word: &str, outer: Option<&Group>, first_step: usize) -> Result<Group, String> {
        let name = word.split('<').next().unwrap_or(word);
        let Some(&(name, unit)) = ADAPTORS.iter().find(|adaptor| adaptor.0 == name) else {
            let hint = suggestion(name, ADAPTORS.iter().map(|adaptor| adaptor.0));
            return Err(format!("'{word}' cannot hold passes{hint}"));
        };
        match outer.filter(|outer| outer.unit < Unit::Module && outer.unit <= unit) {
            Some(outer) if name == "gpu" => Ok(Group {
                name,
                unit: outer.unit,
                first_step,
            }),
            Some(outer) => Ok(Group {
                first_step,
                unit: outer.unit,
                name: "function",
            }),
            None => Ok(Group {
                name,
                unit,
                first_step,
            }),
        }
    }

    fn admit(&self, step: &Step) -> Result<(), String> {
        let unit = match step {
            Step::Pass(
                PassInfo {
                    action: Action::Function(_) | Action::Request,
                    ..
                },
                _,
            ) => Unit::Function,
            Step::Pass(
                PassInfo {
                    action: Action::BottomUp(_),
                    ..
                },
                _,
            ) => Unit::CallGraph,
            _ => Unit::Module,
        };
        if unit <= self.unit {
            Ok(())
        } else {
            Err(format!(
                "'{step}' works on more than one function, so it cannot stand in '{}(...)'",
                self.name
            ))
        }
    }

    /// Most adaptors only group, since each pass knows what it works on.
    fn close(self, steps: &mut Vec<Step>) {
        let wrap = match self.name {
            "cgscc" => Step::BottomUp,
            "gpu" => Step::Gpu,
            _ => return,
        };
        let inner = steps.split_off(self.first_step);
        steps.push(wrap(inner));
    }
}

impl FromStr for Pipeline {
    type Err = String;

    fn from_str(text: &str) -> Result<Pipeline, String> {
        let (mut steps, mut open, mut after_group) = (Vec::new(), Vec::new(), false);
        for piece in text.split_inclusive([',', '(', ')']) {
            let word = piece.trim_end_matches([',', '(', ')']).trim();
            if after_group && !word.is_empty() {
                return Err(format!("a ',' is missing before '{word}'"));
            } else if piece.ends_with('(') {
                open.push(Group::open(word, open.last(), steps.len())?);
            } else if !word.is_empty() {
                for step in steps_named(word)? {
                    open.last().map_or(Ok(()), |group| group.admit(&step))?;
                    steps.push(step);
                }
            }
            after_group = piece.ends_with(')');
            if after_group {
                open.pop()
                    .ok_or("the list of passes has a ')' without a '('")?
                    .close(&mut steps);
            } else if open.len() > NESTING {
                return Err(format!("the list of passes nests more than {NESTING} deep"));
            }
        }
        if open.is_empty() {
            Ok(Pipeline { steps })
        } else {
            Err("the list of passes lacks a ')'".into())
        }
    }
}

fn listed(steps: &[Step]) -> String {
    steps
        .iter()
        .map(Step::to_string)
        .collect::<Vec<_>>()
        .join(",")
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Step::Pass(pass, options) if options.0.is_empty() => out.write_str(pass.name),
            Step::Pass(pass, options) => write!(out, "{}<{}>", pass.name, options.0.join(";")),
            Step::Custom(name, _) => out.write_str(name),
            Step::BottomUp(steps) => write!(out, "cgscc({})", listed(steps)),
            Step::Gpu(steps) => write!(out, "gpu({})", listed(steps)),
        }
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&listed(&self.steps))
    }
}
