//! Rules as the compiler and the prover see them, and the way there from text.

use std::collections::HashSet;
use std::path::Path;

use crate::parse::{self, Definitions, Parsed};
use crate::typing::{self, TypeTest};
use crate::{Operator, Role, Sort, alternatives, statements};

/// A pattern, a result, a guard, or a part of one.
#[derive(Clone, PartialEq, Debug)]
pub struct Expr {
    pub operator: Operator,
    pub operands: Vec<Expr>,
    /// The name of a variable, or the one that `name@` gives to a part of a pattern. May be empty.
    pub name: String,
    /// An integer literal, or the bits of a real one.
    pub number: i64,
    /// In a pattern, what the instruction must have. In a result, what it gets, or with
    /// `flag_variables` the most that it gets.
    pub flags: u16,
    pub flag_variables: Vec<String>,
    pub single_use: bool,
    /// Expressions of the same type. For `undef` in a pattern, the first is the value chosen for
    /// it.
    pub like: Vec<Expr>,
    /// The type, as an index into [`Rule::sorts`].
    pub ty: usize,
}

/// One rule, without alternatives.
#[derive(Clone, Debug)]
pub struct Rule {
    /// `file:line`, of the line where it starts.
    pub place: String,
    /// The name that is written before it, which its alternatives share.
    pub name: Option<String>,
    /// The rule on one line, with the alternatives chosen.
    pub text: String,
    /// Each constant in it is 0, 1, -1, `MIN`, `MAX`, a predicate, or a variable that it has just
    /// once.
    pub pattern: Expr,
    /// What the variables equal that stand for the other constants of the written pattern.
    pub equations: Vec<(Expr, Expr)>,
    pub guard: Option<Expr>,
    pub result: Expr,
    /// By how many instructions the function may grow.
    pub growth: i8,
    pub sorts: Vec<Sort>,
    /// For each type, a part of the pattern that has it. Empty if the sort says all.
    pub(crate) examples: Vec<String>,
    pub(crate) type_tests: Vec<TypeTest>,
}

/// A file of rules.
pub struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    /// The `.rules` files of a folder, by name.
    pub fn all_in(folder: &Path) -> std::io::Result<Vec<Source>> {
        let mut sources = Vec::new();
        for entry in folder.read_dir()? {
            let entry = entry?;
            if let Some(name) = entry
                .file_name()
                .to_str()
                .filter(|name| name.ends_with(".rules"))
            {
                sources.push(Source {
                    name: name.to_owned(),
                    text: std::fs::read_to_string(entry.path())?,
                });
            }
        }
        sources.sort_by(|first, second| first.name.cmp(&second.name));
        Ok(sources)
    }
}

/// The rules of the files, in order, or a line for each one that is faulty.
pub fn read(sources: &[Source]) -> Result<Vec<Rule>, String> {
    let mut rules: Vec<Rule> = Vec::new();
    let mut definitions = Definitions::new();
    let mut faults = Vec::new();
    for source in sources {
        for statement in statements::split(&source.text) {
            let place = format!("{}:{}", source.name, statement.line);
            if let Err(fault) =
                read_statement(&place, &statement.text, &mut definitions, &mut rules)
            {
                faults.push(format!("{place}: {fault}"));
            }
        }
    }
    if faults.is_empty() {
        Ok(rules)
    } else {
        Err(faults.join("\n"))
    }
}

/// Adds a definition, or the rules that one statement stands for.
fn read_statement(
    place: &str,
    text: &str,
    definitions: &mut Definitions,
    rules: &mut Vec<Rule>,
) -> Result<(), String> {
    if let Some(text) = text.strip_prefix("def ") {
        let (name, definition) = parse::definition(text, definitions)?;
        definitions.insert(name, definition);
        return Ok(());
    }
    let (name, text) = statements::take_name(text);
    if let Some(name) = name
        && let Some(earlier) = rules.iter().find(|rule| rule.name.as_deref() == Some(name))
    {
        return Err(format!(
            "`{name}` is the name of the rule at {} too",
            earlier.place
        ));
    }
    rules.extend(read_alternatives(place, name, text, definitions)?);
    Ok(())
}

fn read_alternatives(
    place: &str,
    name: Option<&str>,
    line: &str,
    definitions: &Definitions,
) -> Result<Vec<Rule>, String> {
    let read_one = |text: String| {
        let Parsed {
            mut pattern,
            result,
            guard,
            growth,
        } = parse::rule(&text, definitions)?;
        let mut equations = Vec::new();
        name_constants(&mut pattern, &mut HashSet::new(), &mut equations)?;
        if guard.as_ref().is_some_and(|guard| !guard.is_constant()) {
            return Err("a guard can ask about a value only through a fact".to_owned());
        }
        if let Some(view) = guard
            .iter()
            .chain([&result])
            .flat_map(Expr::parts)
            .find(|part| !part.can_be_made())
        {
            return Err(format!("`{}` can only be matched", view.operator.name()));
        }
        let (place, name) = (place.to_owned(), name.map(str::to_owned));
        let (sorts, examples, type_tests) = Default::default();
        let mut rule = Rule {
            place,
            name,
            text,
            pattern,
            equations,
            guard,
            result,
            growth,
            sorts,
            examples,
            type_tests,
        };
        typing::infer(&mut rule)?;
        Ok(rule)
    };
    alternatives::expand(line)?
        .into_iter()
        .map(read_one)
        .collect()
}

/// Replaces each constant that no test of the tree can check by a new variable and an equation.
fn name_constants(
    pattern: &mut Expr,
    seen: &mut HashSet<String>,
    equations: &mut Vec<(Expr, Expr)>,
) -> Result<(), String> {
    let operator = pattern.operator;
    if !operator.is_instruction() && operator.spellings().is_empty() {
        return Err(format!("a pattern cannot match {operator:?} here"));
    }
    for (index, operand) in pattern.operands.iter_mut().enumerate() {
        let derived = operator.derives_operands() && index > 0;
        let is_predicate = operator.is_compare() && index == 0;
        let is_testable = match operand.operator {
            Operator::Constant => seen.insert(operand.name.clone()),
            Operator::Integer => !derived && (is_predicate || operand.number.abs() <= 1),
            Operator::Min | Operator::Max => !derived,
            _ if operand.is_constant() => false,
            _ if derived || is_predicate => {
                return Err(format!("`{}` needs a constant there", operator.name()));
            }
            _ if operand.operator.role() == Role::Leaf => true,
            _ => name_constants(operand, seen, equations).map(|()| true)?,
        };
        if !is_testable {
            let variable = Expr::named(Operator::Constant, &format!("K.{}", equations.len()));
            equations.push((variable.clone(), std::mem::replace(operand, variable)));
        }
    }
    Ok(())
}

impl Expr {
    pub fn new(operator: Operator, operands: Vec<Expr>) -> Expr {
        let (name, flag_variables, like) = Default::default();
        Expr {
            operator,
            operands,
            name,
            number: 0,
            flags: 0,
            flag_variables,
            single_use: false,
            like,
            ty: 0,
        }
    }

    pub(crate) fn named(operator: Operator, name: &str) -> Expr {
        Expr {
            name: name.to_owned(),
            ..Expr::new(operator, Vec::new())
        }
    }

    pub(crate) fn integer(number: i64) -> Expr {
        Expr {
            number,
            ..Expr::new(Operator::Integer, Vec::new())
        }
    }

    pub(crate) fn real(number: f64) -> Expr {
        Expr {
            number: number.to_bits() as i64,
            ..Expr::new(Operator::Real, Vec::new())
        }
    }

    pub fn as_real(&self) -> f64 {
        f64::from_bits(self.number as u64)
    }

    pub(crate) fn is_variable(&self) -> bool {
        matches!(self.operator, Operator::Variable | Operator::Constant)
    }

    /// Whether it is computed while the rule is applied.
    pub fn is_constant(&self) -> bool {
        match self.operator.role() {
            Role::Number => true,
            Role::Leaf | Role::Search => false,
            _ => self.operands.iter().all(Expr::is_constant),
        }
    }

    fn can_be_made(&self) -> bool {
        let is_only_matched = matches!(
            self.operator,
            Operator::Sum | Operator::BitsAre | Operator::BitsDiffer
        );
        !(is_only_matched || (self.operator.derives_operands() && self.is_constant()))
    }

    /// Whether a constant decides which arm of this `select` is meant.
    pub fn is_choice(&self) -> bool {
        self.operator == Operator::Select && self.operands[0].is_constant()
    }

    /// Whether, as a result, it never needs a new instruction.
    pub fn makes_nothing(&self) -> bool {
        match self.operator {
            _ if self.is_constant() || self.operator.role() == Role::Leaf => true,
            Operator::Simple => self.operands[0].operands.iter().all(Expr::makes_nothing),
            Operator::Given => true,
            _ => self.is_choice() && self.operands.iter().all(Expr::makes_nothing),
        }
    }

    /// The expression and all its parts, parents first.
    pub fn parts(&self) -> Vec<&Expr> {
        std::iter::once(self)
            .chain(self.operands.iter().flat_map(Expr::parts))
            .collect()
    }

    /// Every way to exchange the operands of those parts that `exchange` changes. The first is
    /// `self`.
    pub fn variants(&self, exchange: &impl Fn(&mut Expr) -> bool) -> Vec<Expr> {
        let mut variants = vec![self.clone()];
        for (index, operand) in self
            .operands
            .iter()
            .enumerate()
            .filter(|operand| !operand.1.operands.is_empty())
        {
            let earlier = variants.len();
            for choice in operand.variants(exchange).into_iter().skip(1) {
                variants.extend_from_within(..earlier);
                let start = variants.len() - earlier;
                variants[start..]
                    .iter_mut()
                    .for_each(|variant| variant.operands[index] = choice.clone());
            }
        }
        let exchanged: Vec<_> = variants
            .iter()
            .cloned()
            .filter_map(|mut variant| exchange(&mut variant).then_some(variant))
            .collect();
        variants.extend(exchanged);
        variants
    }
}
