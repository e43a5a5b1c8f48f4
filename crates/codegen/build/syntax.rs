//! Parses a selection rule. `src/x86/rules/README.md` describes the language.

use crate::lines::Line;

#[derive(Clone)]
pub(crate) enum Pattern {
    /// Any value, of one of these types if there are any.
    Variable {
        name: String,
        types: Vec<String>,
    },
    /// An integer, or a vector whose lanes are all one integer.
    Constant(String),
    Number(i64),
    Operation(Operation),
}

#[derive(Clone)]
pub(crate) struct Operation {
    pub(crate) name: String,
    pub(crate) types: Vec<String>,
    pub(crate) operands: Vec<Pattern>,
}

pub(crate) enum Term {
    Name(String),
    /// The words of an arithmetic expression.
    Arithmetic(Vec<String>),
    Application(Application),
}

pub(crate) struct Application {
    pub(crate) name: String,
    pub(crate) size: Option<String>,
    pub(crate) arguments: Vec<Term>,
}

pub(crate) struct Statement {
    pub(crate) binds: Option<String>,
    pub(crate) term: Term,
}

pub(crate) struct Rule {
    pub(crate) place: String,
    pub(crate) is_macro: bool,
    pub(crate) root: Operation,
    /// The words of its condition.
    pub(crate) guard: Vec<String>,
    /// The last gives the result.
    pub(crate) statements: Vec<Statement>,
}

const OPERATORS: [&str; 9] = ["=>", "==", "!=", "<=", ">=", "<<", ">>", "&&", "||"];

fn split_words(text: &str) -> Vec<&str> {
    let is_in_name = |it: char| it.is_ascii_alphanumeric() || it == '_' || it == '.';
    let mut words = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = if is_in_name(first) {
            rest.find(|it| !is_in_name(it)).unwrap_or(rest.len())
        } else if OPERATORS.iter().any(|operator| rest.starts_with(operator)) {
            2
        } else {
            first.len_utf8()
        };
        words.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    words
}

struct Parser<'t> {
    words: &'t [&'t str],
}

pub(crate) fn parse(line: &Line) -> Result<Rule, String> {
    let words = split_words(&line.text);
    let mut parser = Parser { words: &words };
    let is_macro = parser.accept("define");
    let Pattern::Operation(root) = parser.pattern()? else {
        return Err("a rule starts with an operation".into());
    };
    let guard = if parser.accept("if") {
        parser.words_until("=>")?
    } else {
        parser.expect("=>")?;
        Vec::new()
    };
    let mut statements = vec![parser.statement()?];
    while parser.accept(";") {
        statements.push(parser.statement()?);
    }
    if let Some(word) = parser.words.first() {
        return Err(format!("'{word}' is unexpected"));
    }
    Ok(Rule {
        place: line.place.clone(),
        is_macro,
        root,
        guard,
        statements,
    })
}

impl Parser<'_> {
    fn next(&mut self) -> Result<String, String> {
        let word = self.words.split_off_first().ok_or("the rule ends early")?;
        Ok(word.to_string())
    }

    fn accept(&mut self, word: &str) -> bool {
        let is_there = self.words.first() == Some(&word);
        if is_there {
            self.words = &self.words[1..];
        }
        is_there
    }

    fn expect(&mut self, word: &str) -> Result<(), String> {
        match self.next()? {
            found if found == word => Ok(()),
            found => Err(format!("'{word}' is expected, and not '{found}'")),
        }
    }

    fn words_until(&mut self, end: &str) -> Result<Vec<String>, String> {
        let mut words = Vec::new();
        while !self.accept(end) {
            words.push(self.next()?);
        }
        Ok(words)
    }

    /// What follows an opening parenthesis.
    fn list<Item>(
        &mut self,
        item: fn(&mut Self) -> Result<Item, String>,
    ) -> Result<Vec<Item>, String> {
        let mut items = Vec::new();
        while !self.accept(")") {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn pattern(&mut self) -> Result<Pattern, String> {
        if self.accept("#") {
            return Ok(Pattern::Constant(self.next()?));
        }
        let sign = if self.accept("-") { -1 } else { 1 };
        let name = self.next()?;
        if let Ok(number) = name.parse::<i64>() {
            return Ok(Pattern::Number(sign * number));
        }
        let mut types = Vec::new();
        while self.accept(if types.is_empty() { ":" } else { "|" }) {
            types.push(self.next()?);
        }
        if !self.accept("(") {
            return Ok(Pattern::Variable { name, types });
        }
        Ok(Pattern::Operation(Operation {
            name,
            types,
            operands: self.list(Self::pattern)?,
        }))
    }

    fn statement(&mut self) -> Result<Statement, String> {
        let mut binds = None;
        if self.words.get(1) == Some(&"=") {
            binds = Some(self.next()?);
            self.expect("=")?;
        }
        let term = self.term()?;
        Ok(Statement { binds, term })
    }

    fn term(&mut self) -> Result<Term, String> {
        if self.accept("[") {
            return Ok(Term::Arithmetic(self.words_until("]")?));
        }
        if self.accept("-") {
            return Ok(Term::Arithmetic(vec!["-".into(), self.next()?]));
        }
        let word = self.next()?;
        if word.starts_with(|it: char| it.is_ascii_digit()) {
            return Ok(Term::Arithmetic(vec![word]));
        }
        if !self.accept("(") {
            return Ok(Term::Name(word));
        }
        let mut pieces = word.splitn(2, '.').map(String::from);
        Ok(Term::Application(Application {
            name: pieces.next().unwrap_or_default(),
            size: pieces.next(),
            arguments: self.list(Self::term)?,
        }))
    }
}
