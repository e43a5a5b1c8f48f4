//! Holds `constraint-elimination` to brute force.
//!
//! Each seeded function has a few narrow parameters, some arithmetic, branches that leave it, and
//! often a loop. It shows many comparisons to `@probe`. Whichever of them the pass decides must
//! have that value on every input. The arithmetic here shares no code with planish.

use std::fmt::Write;

use fastrand::Rng;
use planish::{Module, Pipeline, ReadOptions};

const FUNCTIONS: u64 = 1500;
const MAX_TRIPS: usize = 20;

/// The bits of a value, or `None` for poison.
type Bits = Option<i64>;

fn signed(bits: i64, width: u32) -> i64 {
    bits << (64 - width) >> (64 - width)
}

fn wrapped(number: i64, width: u32) -> i64 {
    number & ((1 << width) - 1)
}

#[derive(Clone, Copy)]
enum Operand {
    Value(usize),
    Constant(i64),
}

#[derive(Clone, Copy)]
struct Comparison {
    predicate: &'static str,
    same_sign: bool,
    width: u32,
    lhs: Operand,
    rhs: Operand,
}

/// Each step gives one value, though that of a branch or a probe is not used.
#[derive(Clone, Copy)]
enum Step {
    Parameter,
    /// `name` is as in the IR, with its flags. A cast has no use for `rhs`.
    Compute {
        name: &'static str,
        from_width: u32,
        lhs: Operand,
        rhs: Operand,
    },
    Select(Comparison, Operand, Operand),
    /// The function returns unless it holds.
    Require(Comparison),
    Probe(Comparison),
    Phi {
        start: Operand,
        next: Operand,
    },
}

const OPERATIONS: &[&str] = &[
    "add",
    "add",
    "add nuw",
    "add nuw",
    "add nsw",
    "add nuw nsw",
    "sub",
    "sub",
    "sub nuw",
    "sub nsw",
    "mul",
    "mul nuw",
    "mul nsw",
    "shl",
    "shl nuw",
    "shl nsw",
    "and",
    "or",
    "or disjoint",
    "xor",
    "lshr",
    "lshr exact",
    "ashr",
    "udiv",
    "urem",
    "@umin",
    "@umax",
    "@smin",
    "@smax",
    "@usub.sat",
];
const EXTENSIONS: &[&str] = &["zext", "zext nneg", "sext"];
const TRUNCATIONS: &[&str] = &["trunc", "trunc nuw", "trunc nsw"];
const PREDICATES: &[&str] = &[
    "ult", "ult", "ule", "ugt", "uge", "slt", "slt", "sle", "sgt", "sge", "eq", "ne",
];

/// Division by zero counts as poison, which asks more of the pass than it must give.
fn compute(name: &str, from_width: u32, width: u32, lhs: i64, rhs: i64) -> Bits {
    let (left, right) = (signed(lhs, from_width), signed(rhs, from_width));
    let (operation, flags) = name.split_once(' ').unwrap_or((name, ""));
    let (as_unsigned, as_signed) = match operation {
        "shl" | "lshr" | "ashr" if rhs >= width.into() => return None,
        "add" => (lhs + rhs, left + right),
        "sub" => (lhs - rhs, left - right),
        "mul" => (lhs * rhs, left * right),
        "shl" => (lhs << rhs, left << rhs),
        "trunc" => (lhs, left),
        "zext" => (lhs, 0),
        "sext" => (left, 0),
        "and" => (lhs & rhs, 0),
        "or" => (lhs | rhs, 0),
        "xor" => (lhs ^ rhs, 0),
        "lshr" => (lhs >> rhs, 0),
        "ashr" => (left >> rhs, 0),
        "udiv" => (lhs.checked_div(rhs)?, 0),
        "urem" => (lhs.checked_rem(rhs)?, 0),
        "@umin" => (lhs.min(rhs), 0),
        "@umax" => (lhs.max(rhs), 0),
        "@smin" => (left.min(right), 0),
        "@smax" => (left.max(right), 0),
        "@usub.sat" => ((lhs - rhs).max(0), 0),
        _ => panic!("no operation is named {name}"),
    };
    let bits = wrapped(as_unsigned, width);
    let holds = |flag| match flag {
        "nuw" => bits == as_unsigned,
        "nsw" => signed(bits, width) == as_signed,
        "nneg" => left >= 0,
        "disjoint" => lhs & rhs == 0,
        "exact" => bits << rhs == lhs,
        _ => true,
    };
    flags.split(' ').all(holds).then_some(bits)
}

fn evaluate(operand: Operand, values: &[Bits]) -> Bits {
    match operand {
        Operand::Value(index) => values[index],
        Operand::Constant(bits) => Some(bits),
    }
}

fn spell(operand: Operand) -> String {
    match operand {
        Operand::Value(index) => format!("%v{index}"),
        Operand::Constant(bits) => bits.to_string(),
    }
}

impl Comparison {
    fn evaluate(self, values: &[Bits]) -> Option<bool> {
        let (lhs, rhs) = (evaluate(self.lhs, values)?, evaluate(self.rhs, values)?);
        let (left, right) = (signed(lhs, self.width), signed(rhs, self.width));
        if self.same_sign && (left < 0) != (right < 0) {
            return None;
        }
        let (order, relation) = match self.predicate.split_at(1) {
            ("s", relation) => (left.cmp(&right), relation),
            ("u", relation) => (lhs.cmp(&rhs), relation),
            _ => (lhs.cmp(&rhs), self.predicate),
        };
        Some(match relation {
            "lt" => order.is_lt(),
            "le" => order.is_le(),
            "gt" => order.is_gt(),
            "ge" => order.is_ge(),
            "eq" => order.is_eq(),
            _ => order.is_ne(),
        })
    }

    fn text(self) -> String {
        let flag = if self.same_sign { "samesign " } else { "" };
        let (lhs, rhs) = (spell(self.lhs), spell(self.rhs));
        format!("icmp {flag}{} i{} {lhs}, {rhs}", self.predicate, self.width)
    }
}

/// If there are phis, the last step leads back to them.
struct Function {
    random: Rng,
    narrow: u32,
    steps: Vec<Step>,
    /// Zero for a step without a value.
    widths: Vec<u32>,
    parameter_count: usize,
    header: Option<usize>,
}

impl Function {
    fn random(seed: u64) -> Function {
        let mut random = Rng::with_seed(seed);
        let (narrow, parameter_count) = if random.bool() { (3, 3) } else { (4, 2) };
        let mut function = Function {
            random,
            narrow,
            steps: vec![Step::Parameter; parameter_count],
            widths: vec![narrow; parameter_count],
            parameter_count,
            header: None,
        };
        function.add_steps(7);
        if function.random.bool() {
            function.add_loop();
        } else {
            function.add_probes(10);
        }
        function
    }

    fn pick(&mut self, names: &[&'static str]) -> &'static str {
        names[self.random.usize(..names.len())]
    }

    fn push(&mut self, step: Step, width: u32) -> Operand {
        self.steps.push(step);
        self.widths.push(width);
        Operand::Value(self.steps.len() - 1)
    }

    fn some_width(&mut self) -> u32 {
        let widths = self.widths.iter().copied().filter(|&width| width > 0);
        let widths: Vec<u32> = widths.collect();
        widths[self.random.usize(..widths.len())]
    }

    fn value(&mut self, width: u32) -> Operand {
        let fitting = (0..self.widths.len()).filter(|&index| self.widths[index] == width);
        let fitting: Vec<usize> = fitting.collect();
        Operand::Value(fitting[self.random.usize(..fitting.len())])
    }

    fn operand(&mut self, width: u32, odds_of_constant: u32) -> Operand {
        if self.random.u32(..odds_of_constant) > 0 {
            return self.value(width);
        }
        let number = if self.random.u32(..4) > 0 {
            self.random.i64(-1..3)
        } else {
            self.random.i64(..)
        };
        Operand::Constant(wrapped(number, width))
    }

    fn comparison(&mut self) -> Comparison {
        let width = self.some_width();
        Comparison {
            predicate: self.pick(PREDICATES),
            same_sign: self.random.u32(..10) == 0,
            width,
            lhs: self.value(width),
            rhs: self.operand(width, 5),
        }
    }

    fn add_steps(&mut self, most: usize) {
        for _ in 0..self.random.usize(1..=most) {
            let from_width = self.some_width();
            let (lhs, rhs) = (self.value(from_width), self.operand(from_width, 2));
            let computing = |name| Step::Compute {
                name,
                from_width,
                lhs,
                rhs,
            };
            let (step, width) = match self.random.u32(..16) {
                0..=5 => (Step::Require(self.comparison()), 0),
                6 => (Step::Select(self.comparison(), lhs, rhs), from_width),
                7 | 8 if from_width > self.narrow && self.random.bool() => {
                    (computing(self.pick(TRUNCATIONS)), self.narrow)
                }
                7 | 8 => (computing(self.pick(EXTENSIONS)), from_width + 1),
                _ => (computing(self.pick(OPERATIONS)), from_width),
            };
            self.push(step, width);
        }
    }

    fn add_probes(&mut self, count: usize) {
        for _ in 0..count {
            let comparison = self.comparison();
            self.push(Step::Probe(comparison), 0);
        }
    }

    fn add_loop(&mut self) {
        let width = self.some_width();
        let (start, end) = (self.operand(width, 2), self.value(width));
        let mut test = Comparison {
            lhs: start,
            rhs: end,
            width,
            ..self.comparison()
        };
        self.push(Step::Require(test), 0);
        let header = self.steps.len();
        self.header = Some(header);
        let counter = self.push(Step::Phi { start, next: start }, width);
        self.add_steps(3);
        self.add_probes(10);
        let increment = Step::Compute {
            name: self.pick(&OPERATIONS[..10]),
            from_width: width,
            lhs: counter,
            rhs: self.operand(width, 1),
        };
        let next = match self.random.u32(..4) {
            0 => self.value(width),
            _ => self.push(increment, width),
        };
        self.steps[header] = Step::Phi { start, next };
        test.lhs = if self.random.u32(..4) == 0 {
            counter
        } else {
            next
        };
        if self.random.bool() {
            test.predicate = "ne";
        }
        self.push(Step::Require(test), 0);
    }

    fn text(&self) -> String {
        let parameters =
            (0..self.parameter_count).map(|index| format!("i{} %v{index}", self.narrow));
        let mut text = format!(
            "declare void @probe(i32, i1)\ndefine void @f({}) {{\nb0:\n",
            parameters.collect::<Vec<_>>().join(", ")
        );
        let mut block = 0;
        for (index, &step) in self.steps.iter().enumerate() {
            let ty = format!("i{}", self.widths[index]);
            let code = match step {
                Step::Parameter => continue,
                Step::Compute {
                    name,
                    from_width,
                    lhs,
                    rhs,
                } => {
                    let (lhs, rhs) = (spell(lhs), spell(rhs));
                    match name.strip_prefix('@') {
                        Some(name) => {
                            format!(
                                "%v{index} = call {ty} @llvm.{name}.{ty}({ty} {lhs}, {ty} {rhs})"
                            )
                        }
                        None if from_width == self.widths[index] => {
                            format!("%v{index} = {name} {ty} {lhs}, {rhs}")
                        }
                        None => format!("%v{index} = {name} i{from_width} {lhs} to {ty}"),
                    }
                }
                Step::Select(test, if_true, if_false) => format!(
                    "%c{index} = {}\n%v{index} = select i1 %c{index}, {ty} {}, {ty} {}",
                    test.text(),
                    spell(if_true),
                    spell(if_false)
                ),
                Step::Require(test) => {
                    block = index;
                    let test = test.text();
                    format!(
                        "%c{index} = {test}\nbr i1 %c{index}, label %b{index}, label %end\nb{index}:"
                    )
                }
                Step::Probe(test) => {
                    let test = test.text();
                    format!("%c{index} = {test}\ncall void @probe(i32 {index}, i1 %c{index})")
                }
                Step::Phi { start, next } => format!(
                    "br label %loop\nloop:\n%v{index} = phi {ty} [ {}, %b{block} ], [ {}, %b{} ]",
                    spell(start),
                    spell(next),
                    self.steps.len() - 1
                ),
            };
            writeln!(text, "{code}").unwrap();
        }
        let last = if self.header.is_some() { "loop" } else { "end" };
        text + &format!("br label %{last}\nend:\nret void\n}}\n")
    }

    /// Shows `observe` each probe that is not poison. A branch on poison ends the run.
    fn run(&self, input: i64, mut observe: impl FnMut(usize, bool)) {
        let mut values: Vec<Bits> = vec![None; self.steps.len()];
        let mut first = 0;
        for trip in 0..MAX_TRIPS {
            for index in first..self.steps.len() {
                let value = |operand| evaluate(operand, &values);
                values[index] = match self.steps[index] {
                    Step::Parameter => {
                        Some(wrapped(input >> (index as u32 * self.narrow), self.narrow))
                    }
                    Step::Compute {
                        name,
                        from_width,
                        lhs,
                        rhs,
                    } => {
                        let is_cast = from_width != self.widths[index];
                        let rhs = if is_cast { Some(0) } else { value(rhs) };
                        let operands = value(lhs).zip(rhs);
                        operands.and_then(|(lhs, rhs)| {
                            compute(name, from_width, self.widths[index], lhs, rhs)
                        })
                    }
                    Step::Select(test, if_true, if_false) => test
                        .evaluate(&values)
                        .and_then(|truth| value(if truth { if_true } else { if_false })),
                    Step::Require(test) if test.evaluate(&values) == Some(true) => None,
                    Step::Require(_) => return,
                    Step::Probe(test) => {
                        if let Some(truth) = test.evaluate(&values) {
                            observe(index, truth);
                        }
                        None
                    }
                    Step::Phi { start, next } => value(if trip == 0 { start } else { next }),
                };
            }
            let Some(header) = self.header else { return };
            first = header;
        }
    }
}

/// For each step, the constant that the pass gives to its probe.
fn decisions(function: &Function) -> Vec<Option<bool>> {
    let mut options = ReadOptions::default();
    options.threads = 1;
    let text = function.text();
    let mut module = Module::read(text.as_bytes(), &options).expect(&text);
    let pipeline = "constraint-elimination".parse::<Pipeline>().unwrap();
    module.optimize(&pipeline).unwrap();
    let text = module.to_text();
    let decision = |index| {
        let is_given = |truth: &bool| text.contains(&format!("@probe(i32 {index}, i1 {truth})"));
        [false, true].into_iter().find(is_given)
    };
    (0..function.steps.len()).map(decision).collect()
}

#[test]
fn decisions_hold_on_every_input() {
    let count =
        std::env::var("PLANISH_FUNCTIONS").map_or(FUNCTIONS, |count| count.parse().unwrap());
    let (mut constant_probes, mut decided_probes) = (0, 0);
    for seed in 0..count {
        let function = Function::random(seed);
        let decisions = decisions(&function);
        let mut outcomes = vec![std::collections::BTreeSet::new(); decisions.len()];
        for input in 0..1 << (function.narrow * function.parameter_count as u32) {
            function.run(input, |index, truth| {
                assert!(
                    decisions[index] != Some(!truth),
                    "seed {seed}: probe {index} is {truth} on input {input:#b}\n{}",
                    function.text()
                );
                outcomes[index].insert(truth);
            });
        }
        for (outcomes, decision) in outcomes.iter().zip(decisions) {
            if outcomes.len() == 1 {
                constant_probes += 1;
                decided_probes += u32::from(decision.is_some());
            }
        }
    }
    println!("{decided_probes} of {constant_probes} constant comparisons are decided");
    assert!(2 * decided_probes > constant_probes);
}
