//! A formula compiler: it turns a formula in `x` into machine code, and prints a table of its values.
//!
//! ```sh
//! cargo run --example formula -- 'sqrt(x * x + 1) - step(x - 2)'
//! ```
//!
//! `step` is a Rust function of this program. Any other name is one of the C library, such as `sin`.

#![allow(unsafe_code, reason = "compiled code is called through a pointer")]

use planish::ir::{Editor, Opcode, Signature, Type, Value};
use planish::{Error, Jit, JitOptions, Module};

/// The operators, from those that bind least.
const OPERATORS: [[(char, Opcode); 2]; 2] = [
    [('+', Opcode::FAdd), ('-', Opcode::FSub)],
    [('*', Opcode::FMul), ('/', Opcode::FDiv)],
];

extern "C" fn step(x: f64) -> f64 {
    if x < 0.0 { 0.0 } else { 1.0 }
}

fn of_one_number() -> Signature {
    Signature::new(Type::DOUBLE, [Type::DOUBLE])
}

/// Builds instructions as it reads.
struct Parser<'a, 'm> {
    f: &'a mut Editor<'m>,
    rest: &'a str,
}

impl Parser<'_, '_> {
    fn accept(&mut self, sign: char) -> bool {
        let Some(after) = self.rest.trim_start().strip_prefix(sign) else {
            return false;
        };
        self.rest = after;
        true
    }

    fn expected(&self, what: &str) -> Error {
        Error::new(format!("expected {what} at '{}'", self.rest.trim_start()))
    }

    /// Operands between the operators of `level` and those that bind more.
    fn expression(&mut self, level: usize) -> Result<Value, Error> {
        let Some(operators) = OPERATORS.get(level) else {
            return self.operand();
        };
        let mut value = self.expression(level + 1)?;
        while let Some(&(_, opcode)) = operators.iter().find(|(sign, _)| self.accept(*sign)) {
            let next = self.expression(level + 1)?;
            value = self.f.binary(opcode, value, next)?;
        }
        Ok(value)
    }

    fn operand(&mut self) -> Result<Value, Error> {
        if self.accept('-') {
            let value = self.operand()?;
            return self.f.fneg(value);
        }
        let text = self.rest.trim_start();
        let end = text.find(|it: char| !it.is_alphanumeric() && it != '.');
        let (word, after) = text.split_at(end.unwrap_or(text.len()));
        self.rest = after;
        if let Ok(number) = word.parse::<f64>() {
            return self.f.constant(&Type::DOUBLE, number);
        }
        match word {
            "x" => Ok(self.f.params()[0]),
            "" => self.in_brackets(),
            name => {
                let argument = self.in_brackets()?;
                let callee = self.f.declare(name, &of_one_number())?;
                self.f.call(callee, &[argument])
            }
        }
    }

    fn in_brackets(&mut self) -> Result<Value, Error> {
        if !self.accept('(') {
            return Err(self.expected("'('"));
        }
        let value = self.expression(0)?;
        if !self.accept(')') {
            return Err(self.expected("')'"));
        }
        Ok(value)
    }
}

fn compile(text: &str) -> Result<Jit, Error> {
    let mut module = Module::new("formula", "x86_64-unknown-linux-gnu");
    module.define("formula", &of_one_number(), |f| {
        let mut parser = Parser { f, rest: text };
        let value = parser.expression(0)?;
        if !parser.rest.trim().is_empty() {
            return Err(parser.expected("an operator"));
        }
        f.ret(Some(value))
    })?;
    module.optimize(&"default<O2>".parse()?)?;
    let mut options = JitOptions::default();
    options
        .symbols
        .insert("step".into(), step as *const () as usize);
    // SAFETY: the module has no constructors, and declares `step` with its type.
    unsafe { module.into_jit(&options) }
}

fn evaluate(text: &str, inputs: &[f64]) -> Result<Vec<f64>, Error> {
    let jit = compile(text)?;
    // SAFETY: that is its type. The formula must call only functions of that type too.
    let formula = unsafe { jit.function::<extern "C" fn(f64) -> f64>("formula") }?;
    Ok(inputs.iter().map(|&x| formula(x)).collect())
}

fn main() {
    let text = std::env::args().nth(1);
    let inputs = [0.0, 1.0, 2.0, 3.0, 4.0];
    match evaluate(text.as_deref().unwrap_or("sqrt(x * x + 1)"), &inputs) {
        Ok(values) => {
            for (x, value) in inputs.iter().zip(values) {
                println!("{x}\t{value}");
            }
        }
        Err(error) => {
            eprintln!("{error}");
            std::process::exit(1);
        }
    }
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn a_formula_calls_rust_and_the_c_library() {
    let values = evaluate(
        "sqrt(x * x + 16) - 2 * step(x - 1) / -cos(0 * x)",
        &[0.0, 3.0],
    );
    assert_eq!(values.unwrap(), [4.0, 7.0]);
    let error = evaluate("nonesuch(x)", &[]).unwrap_err();
    assert!(error.cause().contains("'nonesuch'"), "{error}");
}

#[test]
fn a_bad_formula_is_an_error() {
    let error = compile("2 * (x + 1").unwrap_err();
    assert!(error.cause().contains("expected ')'"), "{error}");
}
