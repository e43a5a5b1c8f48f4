//! The same expression for each of several neighbouring elements, as a vectoriser would like it, with
//! small differences between the lanes, and arrays that may overlap.

use super::arithmetic;
use super::builder::{Builder, Value};
use super::control::fork;
use super::memory::{access_notes, pointer};
use super::pointers::{aligned_after, gep_flags, within};
use super::promises::AccessKind;
use super::types::Type;

/// One operation of the expression. Its operands are earlier ones, by number.
#[derive(Clone)]
enum Step {
    /// The element of each lane, extended if it is narrower.
    Load {
        array: Value,
        elements: Vec<u32>,
    },
    /// The same value in all lanes.
    Shared(Value),
    Constants,
    /// The value that a loop carries.
    State,
    /// The lanes take turns with the opcodes.
    Binary {
        opcodes: [&'static str; 2],
        operands: [usize; 2],
    },
    /// The sum and the difference of two neighbouring lanes.
    Butterfly(usize),
    /// An operation with a constant, or a negation, which some lanes may leave out.
    Adjusted(usize),
    Intrinsic {
        name: &'static str,
        operands: [usize; 3],
    },
    Select {
        order: &'static str,
        operands: [usize; 3],
    },
}

struct Group {
    lanes: u32,
    /// The type in memory, and the one that is computed in.
    element: Type,
    ty: Type,
    extension: &'static str,
    steps: Vec<Step>,
    state: Vec<Value>,
    /// By step and lane, once they are written.
    values: Vec<Vec<Option<Value>>>,
}

pub(super) fn statement(f: &mut Builder) {
    let element = f.choices.pick(&[
        Type::int(32),
        Type::float(32),
        Type::int(8),
        Type::int(16),
        Type::float(64),
        Type::int(64),
    ]);
    let is_widened = element.is_int() && element.width() < 32 && !f.choices.one_in(3);
    let mut group = Group {
        lanes: f
            .choices
            .pick(&[4, 4, 2, 8, 6, 16])
            .min(32 / element.bytes()),
        element,
        ty: if is_widened { Type::int(32) } else { element },
        extension: f.choices.pick(&["zext", "sext"]),
        steps: Vec::new(),
        state: Vec::new(),
        values: Vec::new(),
    };
    if f.choices.one_in(4) {
        group.write_loop(f);
    } else {
        group.choose_steps(f);
        group.write_uses(f);
    }
}

impl Group {
    /// A pointer with room for the lanes, and one element more.
    fn array(&self, f: &mut Builder) -> Value {
        let room = (self.lanes + 1) * self.element.bytes();
        let base = pointer(f, room);
        within(f, base, room)
    }

    fn load_step(&self, f: &mut Builder) -> Step {
        let order = f.choices.below(12);
        let element = |lane: u32| match order {
            11 => self.lanes - 1 - lane,
            10 => lane / 2,
            9 => lane ^ 1,
            8 => lane + 1,
            _ => lane,
        };
        Step::Load {
            elements: (0..self.lanes).map(element).collect(),
            array: self.array(f),
        }
    }

    fn choose_steps(&mut self, f: &mut Builder) {
        self.steps = vec![self.load_step(f)];
        if !self.state.is_empty() {
            self.steps.push(Step::State);
        }
        for _ in 0..1 + f.choices.below(4) {
            let last = self.steps.len() - 1;
            let leaf = match f.choices.below(6) {
                5 => Some(Step::Constants),
                4 => Some(Step::Shared(f.existing(self.ty, 4))),
                2 | 3 => Some(self.load_step(f)),
                _ => None,
            };
            let any = f.choices.below(last as u32 + 1) as usize;
            let second = if leaf.is_some() { last + 1 } else { any };
            self.steps.extend(leaf);
            let step = self.operation(f, [last, second, any]);
            self.steps.push(step);
        }
        self.values = vec![vec![None; self.lanes as usize]; self.steps.len()];
    }

    fn operation(&self, f: &mut Builder, operands: [usize; 3]) -> Step {
        let is_float = self.ty.is_float();
        match f.choices.below(10) {
            9 => Step::Butterfly(operands[0]),
            8 => Step::Select {
                order: f.choices.pick(if is_float {
                    &["olt", "uge"]
                } else {
                    &["slt", "ugt"]
                }),
                operands,
            },
            7 if is_float => Step::Intrinsic {
                name: f.choices.pick(&["fma", "maximum"]),
                operands,
            },
            7 => Step::Intrinsic {
                name: f.choices.pick(&["smin", "umax", "abs", "fshl", "uadd.sat"]),
                operands,
            },
            5 | 6 => Step::Adjusted(operands[0]),
            _ => {
                let opcodes = if is_float {
                    f.choices
                        .pick(&[["fadd"; 2], ["fmul"; 2], ["fsub", "fadd"], ["fdiv"; 2]])
                } else {
                    f.choices.pick(&[
                        ["add"; 2],
                        ["mul"; 2],
                        ["sub"; 2],
                        ["xor"; 2],
                        ["add", "sub"],
                        ["and", "or"],
                    ])
                };
                Step::Binary {
                    opcodes,
                    operands: [operands[0], operands[1]],
                }
            }
        }
    }

    /// Writes what a step needs for one lane, unless that is there.
    fn value(&mut self, f: &mut Builder, step: usize, lane: u32) -> Value {
        if let Some(known) = &self.values[step][lane as usize] {
            return known.clone();
        }
        let value = self.write_step(f, step, lane);
        self.values[step][lane as usize] = Some(value.clone());
        // Other code may use it too.
        if value.text.starts_with('%') && f.choices.one_in(40) {
            f.offer(value)
        } else {
            value
        }
    }

    fn write_step(&mut self, f: &mut Builder, step: usize, lane: u32) -> Value {
        let ty = self.ty;
        match self.steps[step].clone() {
            Step::Load { array, elements } => self.load(f, &array, elements[lane as usize]),
            Step::Shared(value) => value,
            Step::Constants => f.constant(ty),
            Step::State => self.state[lane as usize].clone(),
            Step::Binary { opcodes, operands } => {
                let operands = operands.map(|operand| self.value(f, operand, lane));
                binary(f, opcodes[lane as usize % 2], operands)
            }
            Step::Butterfly(operand) => {
                let operands = [lane & !1, lane | 1].map(|lane| self.value(f, operand, lane));
                let opcodes = if ty.is_float() {
                    ["fadd", "fsub"]
                } else {
                    ["add", "sub"]
                };
                binary(f, opcodes[lane as usize % 2], operands)
            }
            Step::Adjusted(operand) => {
                let value = self.value(f, operand, lane);
                adjusted(f, value, step)
            }
            Step::Intrinsic { name, operands } => {
                let count = match name {
                    "fma" | "fshl" => 3,
                    "abs" => 1,
                    _ => 2,
                };
                let mut args: Vec<Value> = operands[..count]
                    .iter()
                    .map(|&operand| self.value(f, operand, lane))
                    .collect();
                if name == "abs" {
                    args.push(Value::new(Type::BOOL, step.is_multiple_of(2).to_string()));
                }
                f.hidden(ty, arithmetic::call(ty, name, &args))
            }
            Step::Select { order, operands } => {
                let [first, second, third] = operands.map(|operand| self.value(f, operand, lane));
                let opcode = if ty.is_float() { "fcmp" } else { "icmp" };
                let test = f.hidden(
                    Type::BOOL,
                    format_args!("{opcode} {order} {first}, {}", second.text),
                );
                f.hidden(ty, format_args!("select {test}, {first}, {third}"))
            }
        }
    }

    fn address(&self, f: &mut Builder, array: &Value, index: u32) -> Value {
        let offset = index * self.element.bytes();
        let flags = gep_flags(f);
        Value {
            room: array.room - offset,
            align: aligned_after(array.align, offset),
            object: array.object,
            ..f.hidden(
                Type::POINTER,
                format_args!(
                    "getelementptr {flags}{}, {array}, i32 {index}",
                    self.element
                ),
            )
        }
    }

    fn load(&self, f: &mut Builder, array: &Value, index: u32) -> Value {
        let address = self.address(f, array, index);
        let notes = access_notes(f, AccessKind::Load, self.element, &address);
        let loaded = f.hidden(
            self.element,
            format_args!("load {}, {address}{notes}", self.element),
        );
        if self.element == self.ty {
            return loaded;
        }
        f.hidden(
            self.ty,
            format_args!("{} {loaded} to {}", self.extension, self.ty),
        )
    }

    fn store(&self, f: &mut Builder, array: &Value, index: u32, mut value: Value) {
        if self.element != self.ty {
            value = f.hidden(
                self.element,
                format_args!("trunc {value} to {}", self.element),
            );
        }
        let address = self.address(f, array, index);
        let notes = access_notes(f, AccessKind::Store, self.element, &address);
        f.line(format_args!("store {value}, {address}{notes}"));
    }

    /// The whole expression for one lane, sometimes after some other statement.
    fn result(&mut self, f: &mut Builder, lane: u32) -> Value {
        if f.choices.one_in(6 * self.lanes) {
            f.choices.pick(&[
                super::memory::store,
                super::memory::load,
                arithmetic::binary,
            ])(f);
        }
        self.value(f, self.steps.len() - 1, lane)
    }

    /// Stores the results, reduces them, or builds a vector of them.
    fn write_uses(&mut self, f: &mut Builder) {
        let mut lanes: Vec<u32> = (0..self.lanes).collect();
        if f.choices.one_in(4) {
            lanes.reverse();
        }
        if f.choices.one_in(2) {
            for &lane in &lanes {
                self.result(f, lane);
            }
        }
        match f.choices.below(8) {
            7 => self.build_vector(f, &lanes),
            6 if self.ty.is_int() => self.test_all(f, &lanes),
            4..=6 => self.reduce(f, &lanes),
            _ => {
                let array = self.array(f);
                for lane in lanes {
                    let value = self.result(f, lane);
                    self.store(f, &array, lane, value);
                }
            }
        }
    }

    fn build_vector(&mut self, f: &mut Builder, lanes: &[u32]) {
        let ty = self.ty.with_lanes(4);
        let mut vector = Value::new(ty, "zeroinitializer");
        for &lane in lanes.iter().filter(|&&lane| lane < ty.lanes) {
            let value = self.result(f, lane);
            vector = f.hidden(
                ty,
                format_args!("insertelement {vector}, {value}, i32 {lane}"),
            );
        }
        f.offer(vector);
    }

    fn reduce(&mut self, f: &mut Builder, lanes: &[u32]) {
        let opcode = if self.ty.is_float() {
            "fadd"
        } else {
            f.choices.pick(&["add", "add", "xor", "or", "mul"])
        };
        let mut total = f.existing(self.ty, 2);
        for &lane in lanes {
            let term = self.result(f, lane);
            total = binary(f, opcode, [total, term]);
        }
        f.offer(total);
    }

    /// A `select` passes over the poison of the lanes after one that decides.
    fn test_all(&mut self, f: &mut Builder, lanes: &[u32]) {
        let limit = f.existing(self.ty, 2);
        let mut all = Value::new(Type::BOOL, "true");
        for &lane in lanes {
            let term = self.result(f, lane);
            let test = f.hidden(Type::BOOL, format_args!("icmp sge {term}, {}", limit.text));
            all = f.hidden(Type::BOOL, format_args!("select {all}, {test}, i1 false"));
        }
        f.offer(all);
    }

    /// A state that is loaded, goes round a loop, and is used after it.
    fn write_loop(&mut self, f: &mut Builder) {
        let counter = Type::int(8);
        let array = self.array(f);
        let mut starts: Vec<Value> = (0..self.lanes)
            .map(|lane| self.load(f, &array, lane))
            .collect();
        starts.push(Value::new(counter, "0"));
        let types: Vec<Type> = starts.iter().map(|start| start.ty).collect();
        let (header, exit) = (f.label(&types, 0), f.label(&[], 0));
        f.jump(header, &starts.iter().collect::<Vec<_>>());
        self.state = f.enter_quietly(header);
        let round = self.state.pop().expect("the counter");

        self.choose_steps(f);
        let mut nexts: Vec<Value> = (0..self.lanes).map(|lane| self.result(f, lane)).collect();
        let next_round = f.hidden(counter, format_args!("add {round}, 1"));
        let goes_on = f.hidden(Type::BOOL, format_args!("icmp ult {next_round}, 3"));
        nexts.push(next_round);
        fork(
            f,
            &goes_on,
            [header, exit],
            &nexts.iter().collect::<Vec<_>>(),
        );
        f.enter(exit);
        self.write_uses(f);
    }
}

/// Sometimes with its operands the other way round.
fn binary(f: &mut Builder, opcode: &str, [mut lhs, mut rhs]: [Value; 2]) -> Value {
    if !matches!(opcode, "sub" | "fsub" | "fdiv") && f.choices.one_in(4) {
        std::mem::swap(&mut lhs, &mut rhs);
    }
    let flags = match opcode {
        "add" | "sub" | "mul" => f.flags(&["nuw", "nsw"]),
        _ if lhs.ty.is_float() => f.fast_math(),
        _ => String::new(),
    };
    f.hidden(lhs.ty, format_args!("{opcode} {flags}{lhs}, {}", rhs.text))
}

/// The number of the step picks the operation.
fn adjusted(f: &mut Builder, value: Value, step: usize) -> Value {
    let ty = value.ty;
    if f.choices.one_in(6) {
        return value;
    }
    if ty.is_float() {
        return f.hidden(ty, format_args!("fneg {value}"));
    }
    let opcode = match step % 4 {
        0 => "lshr",
        1 => "ashr",
        2 => f.choices.pick(&["mul", "shl"]),
        _ => "udiv",
    };
    let amount = if f.choices.one_in(8) {
        1 + f.choices.below(7)
    } else {
        3
    };
    f.hidden(ty, format_args!("{opcode} {value}, {amount}"))
}
