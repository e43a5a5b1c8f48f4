//! Parses the text of `-passes=` into a flat list of steps.

use std::fmt;
use std::str::FromStr;

use crate::registry::{self, Action, Options, PASSES, PassInfo};

/// A pass with its options.
#[derive(Clone)]
pub struct Step {
    pub pass: &'static PassInfo,
    pub options: Options,
}

#[derive(Clone, Default)]
pub struct Pipeline {
    pub steps: Vec<Step>,
}

/// What may be written around passes, and whether it holds only function passes. Each pass knows what
/// it runs on, so these only group.
const ADAPTORS: [(&str, bool); 5] =
    [("module", false), ("cgscc", false), ("function", true), ("loop", true), ("loop-mssa", true)];

/// The hint at the end of a message about a word that is none of `known`.
fn suggestion<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> String {
    let nearest =
        known.map(|name| (strsim::jaro_winkler(word, name), name)).max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.filter(|near| near.0 > 0.7).map_or(String::new(), |near| format!("; did you mean '{}'?", near.1))
}

impl FromStr for Step {
    type Err = String;

    /// Parses `name` or `name<option;option>`.
    fn from_str(text: &str) -> Result<Step, String> {
        let (name, options) = match text.split_once('<') {
            Some((name, rest)) => {
                (name, rest.strip_suffix('>').ok_or(format!("'{text}' has no closing '>'"))?)
            }
            None => (text, ""),
        };
        let Some(pass) = registry::find(name) else {
            return Err(format!(
                "unknown pass '{name}'{}",
                suggestion(name, PASSES.iter().map(|pass| pass.name))
            ));
        };
        for option in options.split_terminator(';') {
            let (key, value) = option.split_at(option.find('=').map_or(option.len(), |sign| sign + 1));
            if !pass.options.contains(&key) {
                let hint = suggestion(key, pass.options.iter().copied());
                return Err(format!("the pass '{name}' has no option '{option}'{hint}"));
            }
            if key.ends_with('=') && value.parse::<u64>().is_err() {
                return Err(format!("the option '{key}' of the pass '{name}' takes a number, not '{value}'"));
            }
        }
        Ok(Step { pass, options: Options(options.split_terminator(';').map(String::from).collect()) })
    }
}

impl FromStr for Pipeline {
    type Err = String;

    fn from_str(text: &str) -> Result<Pipeline, String> {
        let mut steps = Vec::new();
        // For each open parenthesis, whether only function passes may stand in it.
        let mut open = Vec::new();
        let mut after_group = false;
        for piece in text.split_inclusive([',', '(', ')']) {
            let word = piece.trim_end_matches([',', '(', ')']).trim();
            let in_function = open.last() == Some(&true);
            if after_group && !word.is_empty() {
                return Err(format!("a ',' is missing before '{word}'"));
            } else if piece.ends_with('(') {
                let name = word.split('<').next().unwrap_or(word);
                let Some(adaptor) = ADAPTORS.iter().find(|adaptor| adaptor.0 == name) else {
                    let hint = suggestion(name, ADAPTORS.iter().map(|adaptor| adaptor.0));
                    return Err(format!("'{word}' cannot hold passes{hint}"));
                };
                open.push(in_function || adaptor.1);
            } else if !word.is_empty() {
                let step: Step = word.parse()?;
                if in_function && matches!(step.pass.action, Action::Module(_)) {
                    return Err(format!(
                        "'{word}' works on the module, so it cannot stand in 'function(...)'"
                    ));
                }
                steps.push(step);
            }
            after_group = piece.ends_with(')');
            if after_group && open.pop().is_none() {
                return Err("the list of passes has a ')' without a '('".into());
            }
        }
        if open.is_empty() { Ok(Pipeline { steps }) } else { Err("the list of passes lacks a ')'".into()) }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.options.0.is_empty() {
            true => out.write_str(self.pass.name),
            false => write!(out, "{}<{}>", self.pass.name, self.options.0.join(";")),
        }
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.steps.iter().map(Step::to_string).collect::<Vec<_>>().join(","))
    }
}
