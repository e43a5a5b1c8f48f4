//! Parses the text of `-passes=`. An error is a message for the user.

use std::str::FromStr;
use std::sync::OnceLock;

use super::{Pipeline, Step};
use crate::Options;
use crate::levels::{self, LEVELS};
use crate::registry::{self, Action, PASSES, PassInfo};

/// How deep adaptors such as `function(...)` may nest.
const MAX_NESTING: usize = 100;
/// How similar a known name must be to a misspelt one to be suggested, from 0 to 1.
const MIN_SIMILARITY: f64 = 0.7;

const DELIMITERS: [char; 3] = [',', '(', ')'];

impl FromStr for Pipeline {
    type Err = String;

    fn from_str(text: &str) -> Result<Pipeline, String> {
        let mut parser = Parser::default();
        let mut follows_group = false;
        for piece in text.split_inclusive(DELIMITERS) {
            let word = piece.trim_end_matches(DELIMITERS).trim();
            if follows_group && !word.is_empty() {
                return Err(format!("a ',' is missing before '{word}'"));
            }
            if piece.ends_with('(') {
                parser.open_group(word)?;
            } else if !word.is_empty() {
                parser.add_steps(word)?;
            }
            follows_group = piece.ends_with(')');
            if follows_group {
                parser.close_group()?;
            }
        }
        if !parser.open_groups.is_empty() {
            return Err("the list of passes lacks a ')'".into());
        }
        Ok(Pipeline {
            steps: parser.steps,
        })
    }
}

/// What a pass works on.
#[derive(Clone, Copy, PartialEq)]
enum Unit {
    Function,
    CallGraph,
    Module,
}

impl Unit {
    fn of(step: &Step) -> Unit {
        let Step::Pass(pass, _) = step else {
            return Unit::Module;
        };
        match pass.action {
            Action::Function(_) | Action::Request => Unit::Function,
            Action::BottomUp(_) => Unit::CallGraph,
            Action::Module(_) => Unit::Module,
        }
    }

    /// Whether a group that works on this unit can hold a pass that works on `inner`.
    fn contains(self, inner: Unit) -> bool {
        self == inner || self == Unit::Module || inner == Unit::Function
    }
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

/// An adaptor whose `)` is still to come.
struct Group {
    name: &'static str,
    unit: Unit,
    /// Where its steps start in [`Parser::steps`].
    first_step: usize,
}

#[derive(Default)]
struct Parser {
    steps: Vec<Step>,
    /// From the outermost.
    open_groups: Vec<Group>,
}

impl Parser {
    fn open_group(&mut self, word: &str) -> Result<(), String> {
        // The options of an adaptor are about LLVM's pass manager, and mean nothing here.
        let name = word.split('<').next().unwrap_or(word);
        let Some(&(mut name, mut unit)) = ADAPTORS.iter().find(|&&(known, _)| known == name) else {
            let hint = suggestion(name, ADAPTORS.map(|(known, _)| known));
            return Err(format!("'{word}' cannot hold passes{hint}"));
        };
        if self.open_groups.len() == MAX_NESTING {
            return Err(format!(
                "the list of passes nests more than {MAX_NESTING} deep"
            ));
        }
        // A group cannot be wider than the one around it, nor start a second walk up the call
        // graph.
        if let Some(outer) = self.open_groups.last()
            && outer.unit != Unit::Module
            && unit.contains(outer.unit)
        {
            unit = outer.unit;
            if name != "gpu" {
                name = "function";
            }
        }
        let first_step = self.steps.len();
        self.open_groups.push(Group {
            name,
            unit,
            first_step,
        });
        Ok(())
    }

    fn close_group(&mut self) -> Result<(), String> {
        let Some(group) = self.open_groups.pop() else {
            return Err("the list of passes has a ')' without a '('".into());
        };
        let wrap = match group.name {
            "cgscc" => Step::BottomUp,
            "gpu" => Step::Gpu,
            // The other adaptors only group, since each pass knows what it works on.
            _ => return Ok(()),
        };
        let inner = self.steps.split_off(group.first_step);
        self.steps.push(wrap(inner));
        Ok(())
    }

    /// Adds one pass, or the passes of a level such as `default<O2>`.
    fn add_steps(&mut self, word: &str) -> Result<(), String> {
        let level = word
            .strip_prefix("default<")
            .and_then(|rest| rest.strip_suffix('>'));
        let steps = match level {
            Some(level) => steps_of_level(level)?,
            None => vec![word.parse()?],
        };
        if let Some(group) = self.open_groups.last()
            && let Some(step) = steps
                .iter()
                .find(|step| !group.unit.contains(Unit::of(step)))
        {
            let name = group.name;
            return Err(format!(
                "'{step}' works on more than one function, so it cannot stand in '{name}(...)'"
            ));
        }
        self.steps.extend(steps);
        Ok(())
    }
}

fn steps_of_level(level: &str) -> Result<Vec<Step>, String> {
    /// Parsing a level takes a twentieth of the time that optimising a small kernel does.
    static PARSED: [OnceLock<Pipeline>; LEVELS.len()] = [const { OnceLock::new() }; _];

    let Some(index) = LEVELS.iter().position(|&known| known == level) else {
        let known = LEVELS.join(", ");
        return Err(format!(
            "there is no level '{level}'; the levels are {known}"
        ));
    };
    let pipeline = PARSED[index].get_or_init(|| {
        let text = levels::pipeline(level).expect("a known level");
        text.parse().expect("the pipeline of a level is valid")
    });
    Ok(pipeline.steps.clone())
}

impl FromStr for Step {
    type Err = String;

    /// Parses `name` or `name<option;option>`.
    fn from_str(text: &str) -> Result<Step, String> {
        let (name, rest) = text.split_once('<').unwrap_or((text, ">"));
        let Some(list) = rest.strip_suffix('>') else {
            return Err(format!("'{text}' has no closing '>'"));
        };
        let Some(pass) = registry::find(name) else {
            let hint = suggestion(name, PASSES.iter().map(|pass| pass.name));
            return Err(format!("unknown pass '{name}'{hint}"));
        };
        let options: Vec<String> = list.split_terminator(';').map(String::from).collect();
        for option in &options {
            check_option(pass, option)?;
        }
        Ok(Step::Pass(pass, Options(options)))
    }
}

/// Checks `flag` or `key=value` against the pass's row in the registry.
fn check_option(pass: &PassInfo, option: &str) -> Result<(), String> {
    // As in the registry, a key includes its `=`.
    let key_length = option.find('=').map_or(option.len(), |sign| sign + 1);
    let (key, value) = option.split_at(key_length);
    let name = pass.name;

    let takes_text = |known: &&str| known.strip_suffix("NAME") == Some(key);
    if pass.options.iter().any(takes_text) {
        return Ok(());
    }
    if !pass.options.contains(&key) {
        let hint = suggestion(key, pass.options.iter().copied());
        return Err(format!("the pass '{name}' has no option '{option}'{hint}"));
    }
    if key.ends_with('=') && value.parse::<u64>().is_err() {
        return Err(format!(
            "the option '{key}' of the pass '{name}' takes a number, not '{value}'"
        ));
    }
    Ok(())
}

/// The hint at the end of a message about a word that is none of `known`.
fn suggestion<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let similarity = |name: &str| strsim::jaro_winkler(word, name);
    let nearest = known
        .into_iter()
        .max_by(|first, second| similarity(first).total_cmp(&similarity(second)));
    match nearest {
        Some(name) if similarity(name) > MIN_SIMILARITY => format!("; did you mean '{name}'?"),
        _ => String::new(),
    }
}
