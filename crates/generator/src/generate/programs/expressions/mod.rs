//! Writes a program of a few small expressions, for the rules and the expansions of the back end.
//!
//! An expression is made from its root: for the type that is wanted, an operation that gives it is
//! chosen, and then its operands. The leaves are constants, earlier values, and loads from tables
//! that have a row for each trial. Each result goes to a variable of its own.

mod arithmetic;
mod conversions;
mod numbers;
mod transport;
mod vectors;

use std::fmt::{Display, Write};

use super::{TRIALS, byte_array};
use crate::Choices;
use numbers::{Number, Type};

/// Bytes after each result, which nothing may write.
const GUARD_BYTES: u32 = 24;

/// Writes instructions that give a value of a type, unless it has none for that type. The number is
/// how many operations may still lead to each operand.
type Operation = fn(&mut Writer, Type, u32) -> Option<String>;

/// Each with how common it is.
const OPERATIONS: &[(u32, Operation)] = &[
    (24, arithmetic::formula),
    (2, arithmetic::wide_formula),
    (30, arithmetic::comparison),
    (4, arithmetic::selection),
    (2, arithmetic::with_overflow),
    (1, arithmetic::three_way_comparison),
    (1, arithmetic::exponent),
    (8, conversions::resizing),
    (5, conversions::between_integer_and_float),
    (3, conversions::bitcast),
    (8, vectors::shuffle),
    (2, vectors::insertion),
    (3, vectors::extraction),
    (4, vectors::reduction),
    (1, vectors::permutation),
    (1, vectors::masked_load),
    (2, transport::through_call),
    (2, transport::through_branches),
    (1, transport::through_loop),
    (1, transport::through_atomic),
];

struct Writer<'a, 'c> {
    choices: &'a mut Choices<'c>,
    /// The values that dominate the current point.
    scope: Vec<(Type, String)>,
    /// The label of the current block.
    block: String,
    names: u32,
    /// Lines for outside the function, and for inside it.
    globals: String,
    code: String,
}

pub(super) fn program(choices: &mut Choices) -> String {
    let mut writer = Writer {
        choices,
        scope: Vec::new(),
        block: "entry".into(),
        names: 0,
        globals: String::new(),
        code: String::new(),
    };
    // Results that wait for each other compete for registers.
    let mut waiting = Vec::new();
    for _ in 0..writer.choices.pick(&[1, 2, 3, 4]) {
        let mut ty = Type::random(writer.choices);
        if writer.choices.one_in(10) {
            ty = ty.with_width(1);
        }
        let depth = writer.choices.pick(&[1, 1, 2, 2, 3]);
        let value = writer.value(ty, depth);
        if writer.choices.one_in(3) {
            waiting.push((ty, value));
        } else {
            writer.keep(ty, &value);
        }
    }
    for (ty, value) in waiting {
        writer.keep(ty, &value);
    }
    let Writer { globals, code, .. } = writer;
    format!(
        "target triple = \"x86_64-unknown-linux-gnu\"\n\
         define void @trial(i64 %number) {{\nentry:\n{code}  ret void\n}}\n{globals}"
    )
}

impl Writer<'_, '_> {
    fn fresh_name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn line(&mut self, text: impl Display) {
        _ = writeln!(self.code, "  {text}");
    }

    fn start_block(&mut self, label: &str) {
        _ = writeln!(self.code, "{label}:");
        self.block = label.into();
    }

    /// Writes an instruction, and gives the name of its result.
    fn define(&mut self, text: impl Display) -> String {
        let name = self.fresh_name("%v");
        self.line(format_args!("{name} = {text}"));
        name
    }

    /// The result of at most `depth` operations in a row.
    fn value(&mut self, ty: Type, depth: u32) -> String {
        if depth == 0 {
            return self.leaf(ty);
        }
        let total = OPERATIONS.iter().map(|(weight, _)| weight).sum();
        loop {
            let mut position = self.choices.below(total);
            let is_chosen = |(weight, _): &&(u32, Operation)| match position.checked_sub(*weight) {
                Some(later) => {
                    position = later;
                    false
                }
                None => true,
            };
            let (_, operation) = OPERATIONS.iter().find(is_chosen).expect("a row");
            if let Some(value) = operation(self, ty, depth - 1) {
                self.scope.push((ty, value.clone()));
                return value;
            }
        }
    }

    /// Like [`Writer::value`], and often a leaf.
    fn operand(&mut self, ty: Type, depth: u32) -> String {
        let depth = if self.choices.one_in(3) { 0 } else { depth };
        self.value(ty, depth)
    }

    fn leaf(&mut self, ty: Type) -> String {
        let earlier = self.scope.iter().rev().find(|(own, _)| *own == ty);
        match (self.choices.below(12), earlier) {
            (11, Some((_, name))) => name.clone(),
            (10, _) => self.constant(ty, |choices| ty.element.random_number(choices)),
            _ => self.input(ty),
        }
    }

    /// Its lanes are often all the same.
    fn constant(&mut self, ty: Type, mut lane: impl FnMut(&mut Choices) -> Number) -> String {
        let count = self.choices.pick(&[1, ty.count()]);
        let lanes: Vec<_> = (0..count).map(|_| lane(self.choices)).collect();
        ty.constant(&lanes)
    }

    /// A value that is never poison, and that the compiler does not know.
    fn input(&mut self, ty: Type) -> String {
        let value = self.input_of(ty, |choices| ty.element.random_number(choices));
        self.scope.push((ty, value.clone()));
        value
    }

    fn input_of(&mut self, ty: Type, lane: impl FnMut(&mut Choices) -> Number) -> String {
        let (row, align) = self.table(ty, lane);
        self.define(format_args!("load {ty}, ptr {row}, align {align}"))
    }

    /// The address of this trial's row in a new table, and its alignment.
    fn table(&mut self, ty: Type, mut lane: impl FnMut(&mut Choices) -> Number) -> (String, u32) {
        let (stride, align) = if self.choices.one_in(3) {
            (ty.bytes() + 1, 1)
        } else {
            let size = ty.bytes().next_power_of_two();
            (size, size.min(64))
        };
        let mut bytes = vec![0; (stride * TRIALS) as usize];
        for row in bytes.chunks_mut(stride as usize) {
            ty.write(row, || lane(self.choices));
        }
        let name = self.fresh_name("@table");
        _ = writeln!(
            self.globals,
            "{name} = constant {}, align 64",
            byte_array(&bytes)
        );
        let row = format!("getelementptr [{stride} x i8], ptr {name}, i64 %number");
        (self.define(row), align)
    }

    /// The name of a new exported variable that is aligned to 64 bytes.
    fn variable(&mut self, ty: Type) -> String {
        let name = self.fresh_name("@result");
        let size = ty.bytes() + GUARD_BYTES;
        let filling = "U".repeat(size as usize);
        _ = writeln!(
            self.globals,
            "{name} = global [{size} x i8] c\"{filling}\", align 64"
        );
        name
    }

    /// Stores a result.
    fn keep(&mut self, ty: Type, value: &str) {
        let variable = self.variable(ty);
        if self.choices.one_in(8) && vectors::masked_store(self, ty, value, &variable) {
            return;
        }
        let (offset, align) = self.choices.pick(&[(0, 64), (0, 64), (1, 1)]);
        let address =
            format!("ptr getelementptr (i8, ptr {variable}, i64 {offset}), align {align}");
        self.line(format_args!("store {ty} {value}, {address}"));
        if !ty.is_float() && self.choices.one_in(10) {
            // One instruction may do all three.
            let other = self.leaf(ty);
            let opcode = self.choices.pick(&["add", "sub", "and", "or", "xor"]);
            let old = self.define(format_args!("load {ty}, {address}"));
            let new = self.define(format_args!("{opcode} {ty} {old}, {other}"));
            self.line(format_args!("store {ty} {new}, {address}"));
        }
    }
}
