//! Terms of SMT-LIB, as text.

use std::collections::HashMap;
use std::fmt::Write;

/// `s!(bvadd a b)` is the text `(bvadd a b)`.
macro_rules! s {
    ($head:ident $($operand:expr),+) => { s!((stringify!($head)) $($operand),+) };
    (($head:expr) $($operand:expr),+) => {
        [format!("({}", $head), $(format!(" {}", $operand),)+ ")".to_owned()].concat()
    };
}

/// The type of one lane.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Type {
    Int(u32),
    /// The bits of the exponent, and the precision. A float is kept as its bits.
    Float(u32, u32),
    /// A float under `reassoc`, `arcp` or `contract`, where only its value matters.
    Real,
}

impl Type {
    pub(crate) fn width(self) -> u32 {
        match self {
            Type::Int(width) => width,
            Type::Float(exponent, precision) => exponent + precision,
            Type::Real => 0,
        }
    }

    pub(crate) fn sort(self) -> String {
        if self == Type::Real {
            "Real".to_owned()
        } else {
            format!("(_ BitVec {})", self.width())
        }
    }
}

pub(crate) fn number(width: u32, value: i128) -> String {
    format!(
        "(_ bv{} {width})",
        value as u128 & (u128::MAX >> (128 - width))
    )
}

pub(crate) fn signed_min(width: u32) -> String {
    number(width, 1 << (width - 1))
}

pub(crate) fn signed_max(width: u32) -> String {
    number(width, (1 << (width - 1)) - 1)
}

pub(crate) fn equal(first: &str, second: &str) -> String {
    s!(("=") first, second)
}

pub(crate) fn extract(bits: &str, high: u32, low: u32) -> String {
    s!((format!("(_ extract {high} {low})")) bits)
}

pub(crate) fn bit(bits: &str, index: u32) -> String {
    is_true(&extract(bits, index, index))
}

/// Truncates or extends.
pub(crate) fn resize(bits: &str, from: u32, to: u32, signed: bool) -> String {
    match to.checked_sub(from) {
        Some(more) => {
            s!((format!("(_ {}_extend {more})", if signed { "sign" } else { "zero" })) bits)
        }
        None => extract(bits, to - 1, 0),
    }
}

/// A formula from an `i1`.
pub(crate) fn is_true(bit: &str) -> String {
    equal(bit, "#b1")
}

/// An `i1` from a formula.
pub(crate) fn to_bit(formula: &str) -> String {
    s!(ite formula, "#b1", "#b0")
}

pub(crate) fn not(formula: &str) -> String {
    match formula {
        "true" => "false".to_owned(),
        "false" => "true".to_owned(),
        _ => s!(not formula),
    }
}

fn connect<Text: AsRef<str>>(
    connective: &str,
    neutral: &str,
    formulas: impl IntoIterator<Item = Text>,
) -> String {
    let formulas: Vec<Text> = formulas.into_iter().collect();
    let formulas: Vec<&str> = formulas
        .iter()
        .map(AsRef::as_ref)
        .filter(|&formula| formula != neutral)
        .collect();
    match formulas[..] {
        [] => neutral.to_owned(),
        [only] => only.to_owned(),
        _ if formulas.contains(&&*not(neutral)) => not(neutral),
        _ => s!((connective) formulas.join(" ")),
    }
}

pub(crate) fn all<Text: AsRef<str>>(formulas: impl IntoIterator<Item = Text>) -> String {
    connect("and", "true", formulas)
}

pub(crate) fn any<Text: AsRef<str>>(formulas: impl IntoIterator<Item = Text>) -> String {
    connect("or", "false", formulas)
}

pub(crate) fn implies(premise: &str, conclusion: &str) -> String {
    any([&not(premise), conclusion])
}

/// Declarations and definitions. Asking twice for the same one gives the same name.
#[derive(Default)]
pub(crate) struct Script {
    pub(crate) text: String,
    /// Whether costly operations are left unknown: see [`Script::costly`].
    is_opaque: bool,
    /// The function, the operands and the result of each that was.
    applications: Vec<(String, Vec<String>, String)>,
    /// The unknowns that a counterexample shows.
    pub(crate) shown: Vec<String>,
    names: HashMap<String, String>,
}

impl Script {
    pub(crate) fn new(is_opaque: bool) -> Script {
        Script {
            is_opaque,
            ..Script::default()
        }
    }

    /// Whether anything was left unknown.
    pub(crate) fn is_approximate(&self) -> bool {
        !self.applications.is_empty()
    }

    /// `term`, which is `function` applied to `operands`. In an opaque script, all that is known of
    /// it is that equal operands give equal results. What is proved so holds of the real function
    /// too.
    pub(crate) fn costly(
        &mut self,
        function: &str,
        operands: &[&str],
        sort: &str,
        term: String,
    ) -> String {
        if !self.is_opaque || operands.iter().any(|operand| operand.starts_with("(_ bv")) {
            return term;
        }
        let result = self.unknown(&term, sort);
        if self.applications.iter().all(|earlier| earlier.2 != result) {
            for (_, others, other) in self
                .applications
                .iter()
                .filter(|earlier| earlier.0 == function)
            {
                let same = all(operands
                    .iter()
                    .zip(others)
                    .map(|(ours, theirs)| equal(ours, theirs)));
                _ = writeln!(
                    self.text,
                    "(assert {})",
                    implies(&same, &equal(&result, other))
                );
            }
            let operands = operands.iter().map(|&operand| operand.to_owned()).collect();
            self.applications
                .push((function.to_owned(), operands, result.clone()));
        }
        result
    }

    /// An unknown that a counterexample shows by this name.
    pub(crate) fn input(&mut self, name: &str, sort: &str) -> String {
        let symbol = format!("|{name}|");
        if self.names.insert(symbol.clone(), String::new()).is_none() {
            _ = writeln!(self.text, "(declare-const {symbol} {sort})");
            self.shown.push(symbol.clone());
        }
        symbol
    }

    /// An unknown that is the same for the same `purpose`.
    pub(crate) fn unknown(&mut self, purpose: &str, sort: &str) -> String {
        self.name(format!("?{purpose}{sort}"), |name| {
            format!("(declare-const {name} {sort})")
        })
    }

    /// A short name for a term.
    pub(crate) fn define(&mut self, term: String, sort: &str) -> String {
        if term.len() < 24 {
            return term;
        }
        self.name(term.clone(), |name| {
            format!("(define-fun {name} () {sort} {term})")
        })
    }

    fn name(&mut self, key: String, command: impl FnOnce(&str) -> String) -> String {
        let count = self.names.len();
        let introduce = || {
            let name = format!("|t{count}|");
            _ = writeln!(self.text, "{}", command(&name));
            name
        };
        self.names.entry(key).or_insert_with(introduce).clone()
    }
}
