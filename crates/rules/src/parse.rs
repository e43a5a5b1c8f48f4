//! Parses one rule or one definition, and puts definitions in where they are used.

use std::collections::HashMap;

use crate::tokens::{COMPARISON, COMPARISONS, INFIX, Token, tokenize};
use crate::{Expr, Operator, flag};

/// `def name(parameters) = body`.
pub(crate) struct Definition {
    parameters: Vec<String>,
    body: Expr,
}

pub(crate) type Definitions = HashMap<String, Definition>;

/// A rule as it is written.
pub(crate) struct Parsed {
    pub(crate) pattern: Expr,
    pub(crate) result: Expr,
    pub(crate) guard: Option<Expr>,
    pub(crate) growth: i8,
}

struct Parser<'a> {
    tokens: Vec<Token<'a>>,
    next: usize,
    definitions: &'a Definitions,
}

/// Parses what follows `def`.
pub(crate) fn definition(
    text: &str,
    definitions: &Definitions,
) -> Result<(String, Definition), String> {
    let mut parser = Parser {
        tokens: tokenize(text)?,
        next: 0,
        definitions,
    };
    let name = parser.word()?.to_owned();
    if definitions.contains_key(&name) || Operator::from_name(&name).is_some() {
        return Err(format!("`{name}` has a meaning already"));
    }
    let parameters = parser
        .arguments()?
        .into_iter()
        .map(|parameter| parameter.name)
        .collect();
    parser.expect(Token::Symbol("="))?;
    let body = parser.expression()?;
    parser.expect(Token::End)?;
    Ok((name, Definition { parameters, body }))
}

pub(crate) fn rule(text: &str, definitions: &Definitions) -> Result<Parsed, String> {
    let mut parser = Parser {
        tokens: tokenize(text)?,
        next: 0,
        definitions,
    };
    let pattern = parser.expression()?;
    let growth = match parser.take() {
        Token::Symbol("=>>") => -1,
        Token::Symbol("=>") => 0,
        Token::Symbol("=>+") => 1,
        other => return Err(format!("expected `=>`, found {other:?}")),
    };
    let mut result = parser.expression()?;
    let mut guard = if parser.eat(Token::Word("if")) {
        Some(parser.expression()?)
    } else {
        None
    };
    let (mut names, mut values) = (Vec::new(), Vec::new());
    while parser.eat(if names.is_empty() {
        Token::Word("where")
    } else {
        Token::Symbol(",")
    }) {
        let name = parser.word()?.to_owned();
        parser.expect(Token::Symbol("="))?;
        let mut value = parser.expression()?;
        substitute(&mut value, &names, &values);
        names.push(name);
        values.push(value);
    }
    parser.expect(Token::End)?;
    guard
        .iter_mut()
        .chain([&mut result])
        .for_each(|expr| substitute(expr, &names, &values));
    Ok(Parsed {
        pattern,
        result,
        guard,
        growth,
    })
}

fn substitute(expr: &mut Expr, names: &[String], values: &[Expr]) {
    expr.operands
        .iter_mut()
        .chain(&mut expr.like)
        .for_each(|part| substitute(part, names, values));
    if let Some(index) = names
        .iter()
        .position(|name| *name == expr.name && expr.is_variable())
    {
        let old = std::mem::replace(expr, values[index].clone());
        expr.like.extend(old.like);
        expr.single_use |= old.single_use;
    }
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Token<'a> {
        self.tokens.get(self.next).copied().unwrap_or(Token::End)
    }

    fn take(&mut self) -> Token<'a> {
        let token = self.peek();
        self.next += 1;
        token
    }

    fn eat(&mut self, token: Token) -> bool {
        let found = self.peek() == token;
        self.next += usize::from(found);
        found
    }

    fn expect(&mut self, token: Token) -> Result<(), String> {
        if self.eat(token) {
            Ok(())
        } else {
            Err(format!("expected {token:?}, found {:?}", self.peek()))
        }
    }

    fn word(&mut self) -> Result<&'a str, String> {
        match self.take() {
            Token::Word(word) => Ok(word),
            other => Err(format!("expected a name, found {other:?}")),
        }
    }

    /// An operation without operands so far, with the flags that come next.
    fn flagged(&mut self, operator: Operator) -> Result<Expr, String> {
        let mut expr = Expr::new(operator, Vec::new());
        while let Token::Flag(name) = self.peek() {
            self.next += 1;
            match flag::from_name(name) {
                Some(flag) => expr.flags |= flag,
                None if is_upper(name) => expr.flag_variables.push(name.to_owned()),
                None => return Err(format!("`{name}` is no flag")),
            }
        }
        Ok(expr)
    }

    fn expression(&mut self) -> Result<Expr, String> {
        let condition = self.infix(0)?;
        if !self.eat(Token::Symbol("?")) {
            return Ok(condition);
        }
        let select = self.flagged(Operator::Select)?;
        let if_true = self.expression()?;
        self.expect(Token::Symbol(":"))?;
        Ok(Expr {
            operands: vec![condition, if_true, self.expression()?],
            ..select
        })
    }

    /// Operators that bind more tightly than `floor`.
    fn infix(&mut self, floor: u8) -> Result<Expr, String> {
        let mut left = self.prefix()?;
        loop {
            let comparison = |predicate| (Operator::ICmp, COMPARISON, Some(predicate));
            let found = match self.peek() {
                Token::Predicate(name) => Some(comparison(Expr::named(Operator::Constant, name))),
                Token::Symbol(symbol) => match COMPARISONS.iter().find(|row| row.0 == symbol) {
                    Some(row) => Some(comparison(Expr::integer(row.1))),
                    None => INFIX
                        .iter()
                        .find(|row| row.0 == symbol)
                        .map(|row| (row.1, row.2, None)),
                },
                _ => None,
            };
            let Some((operator, strength, predicate)) = found.filter(|found| found.1 > floor)
            else {
                return Ok(left);
            };
            self.next += 1;
            let operation = self.flagged(operator)?;
            left = Expr {
                operands: predicate
                    .into_iter()
                    .chain([left, self.infix(strength)?])
                    .collect(),
                ..operation
            };
        }
    }

    fn prefix(&mut self) -> Result<Expr, String> {
        if self.eat(Token::Symbol("~")) || self.eat(Token::Symbol("!")) {
            return Ok(Expr::new(
                Operator::Xor,
                vec![self.prefix()?, Expr::integer(-1)],
            ));
        }
        if self.eat(Token::Symbol("-")) {
            let (negation, operand) = (self.flagged(Operator::Sub)?, self.prefix()?);
            return Ok(match operand.operator {
                Operator::Integer => Expr {
                    number: -operand.number,
                    ..operand
                },
                Operator::Real => Expr::real(-operand.as_real()),
                _ => Expr {
                    operands: vec![Expr::integer(0), operand],
                    ..negation
                },
            });
        }
        let mut expr = match self.take() {
            Token::Integer(number) => Expr::integer(number),
            Token::Real(number) => Expr::real(number),
            Token::Word(name) if self.eat(Token::Symbol("@")) => Expr {
                name: name.to_owned(),
                ..self.prefix()?
            },
            Token::Word(name) => self.application(name)?,
            Token::Symbol("(") => {
                let inner = self.expression()?;
                self.expect(Token::Symbol(")"))?;
                inner
            }
            other => return Err(format!("expected a value, found {other:?}")),
        };
        expr.single_use |= self.eat(Token::Symbol("'"));
        Ok(expr)
    }

    fn arguments(&mut self) -> Result<Vec<Expr>, String> {
        let mut arguments = Vec::new();
        while self.eat(Token::Symbol(if arguments.is_empty() { "(" } else { "," })) {
            arguments.push(self.expression()?);
        }
        if !arguments.is_empty() {
            self.expect(Token::Symbol(")"))?;
        }
        Ok(arguments)
    }

    /// A name, with its flags and arguments if it has any.
    fn application(&mut self, name: &str) -> Result<Expr, String> {
        let wrong_count = || format!("`{name}` is unknown, or has the wrong number of arguments");
        if let Some(operator) = Operator::from_name(name) {
            let mut expr = self.flagged(operator)?;
            expr.operands = self.arguments()?;
            let takes_type = operator.is_conversion() || operator == Operator::Undef;
            if takes_type && expr.operands.len() == operator.arity() + 1 {
                expr.like.extend(expr.operands.pop());
            }
            return (expr.operands.len() == operator.arity())
                .then_some(expr)
                .ok_or_else(wrong_count);
        }
        let mut arguments = self.arguments()?;
        match (self.definitions.get(name), arguments.len()) {
            (Some(definition), count) if count == definition.parameters.len() => {
                let mut body = definition.body.clone();
                substitute(&mut body, &definition.parameters, &arguments);
                Ok(body)
            }
            (None, 2) if name == "like" => {
                let mut expr = arguments.remove(0);
                expr.like.append(&mut arguments);
                Ok(expr)
            }
            (None, 0) if name == "INF" => Ok(Expr::real(f64::INFINITY)),
            (None, 0) if is_upper(name) => Ok(Expr::named(Operator::Constant, name)),
            (None, 0) => Ok(Expr::named(Operator::Variable, name)),
            _ => Err(wrong_count()),
        }
    }
}

fn is_upper(name: &str) -> bool {
    name.starts_with(|letter: char| letter.is_ascii_uppercase())
}
