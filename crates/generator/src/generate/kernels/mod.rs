//! Writes a module whose one function has loops that are worth vectorising or unrolling.
//!
//! The loops make some dozens of trips over arrays that may overlap. As in a front end's output,
//! each variable is a stack slot, so `sroa` has to run before a loop pass can see anything.

mod arrays;
mod counting;
mod cycles;
mod idioms;
mod statements;
mod values;

use std::fmt::{Display, Write};

use super::builder::Value;
use super::types::{Constants, Type};
use super::{DEBUG_INFO, METADATA, Target, X86_64};
use crate::Choices;
use arrays::Array;
use counting::Trip;
use statements::{STATEMENTS, Statement};

/// The name of the function.
pub(crate) const KERNEL: &str = "@kernel";

const I386: Target = Target {
    layout: "e-p:32:32-f64:32:64-n8:16:32-S128",
    triple: "i686-unknown-linux-gnu",
    index_bits: 32,
};
const AARCH64: Target = Target {
    layout: "e-i64:64-i128:128-n32:64-S128",
    triple: "aarch64-unknown-linux-gnu",
    index_bits: 64,
};
const BIG_AARCH64: Target = Target {
    layout: "E-i64:64-i128:128-n32:64-S128",
    triple: "aarch64_be-unknown-linux-gnu",
    index_bits: 64,
};

/// Each with the processor that the function is for.
const TARGETS: [(Target, &str); 8] = [
    (X86_64, "x86-64"),
    (X86_64, "x86-64"),
    (X86_64, "x86-64-v3"),
    (X86_64, "x86-64-v3"),
    (X86_64, "x86-64-v4"),
    (AARCH64, "generic"),
    (BIG_AARCH64, "generic"),
    (I386, "haswell"),
];

/// The numbers that the function takes. The first decides how many trips its loops make.
const NUMBERS: [(Type, &str); 5] = [
    (Type::int(32), "%n"),
    (Type::int(32), "%k"),
    (Type::int(64), "%w"),
    (Type::float(32), "%x"),
    (Type::BOOL, "%c"),
];

const LANE_TYPES: [Type; 8] = [
    Type::int(32),
    Type::int(8),
    Type::int(16),
    Type::int(64),
    Type::float(32),
    Type::float(64),
    Type::int(32),
    Type::int(8),
];

/// The function's subprogram, variable and location.
const DEBUG_NODES: &str = r#"!20 = distinct !DISubprogram(name: "f", file: !11, spFlags: DISPFlagDefinition, unit: !10)
!21 = !DILocalVariable(name: "x", scope: !20)
!22 = !DILocation(line: 1, scope: !20)
"#;

struct Kernel<'a, 'c> {
    choices: &'a mut Choices<'c>,
    constants: Constants,
    /// The type of offsets.
    index: Type,
    /// The types that arrays and variables mostly have.
    types: Vec<Type>,
    /// Each as often as it is common.
    statements: Vec<Statement>,
    /// A flag that may make a result poison is set once in this many times.
    flag_odds: u32,
    has_debug_info: bool,
    has_type_tags: bool,
    /// The values that dominate the current point.
    scope: Vec<Value>,
    /// The stack slots whose last values the function stores, each with the type that it holds.
    results: Vec<Value>,
    /// Those of the loop that is being written.
    arrays: Vec<Array>,
    trip: Trip,
    /// How many branches are open.
    depth: u32,
    names: u32,
    /// Lines for outside the function, for its entry block, and for the rest of it.
    globals: String,
    entry: String,
    code: String,
}

/// The text of a valid module.
pub fn generate_kernel(choices: &mut Choices) -> String {
    let (target, processor) = choices.pick(&TARGETS);
    let mut kernel = Kernel::new(choices, target);
    for _ in 0..kernel.choices.pick(&[1, 1, 1, 2]) {
        match kernel.choices.below(12) {
            0 => counting::nest(&mut kernel),
            1 => idioms::any(&mut kernel),
            _ => counting::innermost_loop(&mut kernel),
        }
    }
    kernel.finish(target, processor)
}

impl<'a, 'c> Kernel<'a, 'c> {
    fn new(choices: &'a mut Choices<'c>, target: Target) -> Self {
        let types = (0..choices.pick(&[1, 1, 2, 3]))
            .map(|_| choices.pick(&LANE_TYPES))
            .collect();
        let mut statements = vec![STATEMENTS[0]];
        for &statement in STATEMENTS {
            let count = statement.weight * choices.pick(&[1, 0, 0, 4]);
            statements.extend((0..count).map(|_| statement));
        }
        let mut constants = Constants::default();
        constants.are_open = choices.one_in(10);
        Kernel {
            constants,
            index: Type::int(target.index_bits),
            types,
            statements,
            flag_odds: choices.pick(&[64, 64, 8]),
            has_debug_info: choices.one_in(6),
            has_type_tags: choices.one_in(6),
            choices,
            scope: NUMBERS
                .iter()
                .map(|&(ty, name)| Value::new(ty, name))
                .collect(),
            results: Vec::new(),
            arrays: Vec::new(),
            trip: Trip::default(),
            depth: 0,
            names: 0,
            globals: arrays::GLOBALS.into(),
            entry: String::new(),
            code: String::new(),
        }
    }

    fn finish(mut self, target: Target, processor: &str) -> String {
        self.start_block("end");
        for (place, variable) in std::mem::take(&mut self.results).iter().enumerate() {
            let last = self.read(variable);
            let address = format!("getelementptr (i8, ptr @results, i32 {})", place % 32 * 8);
            self.line(format_args!("store {last}, ptr {address}, align 1"));
        }
        self.line("ret void");

        let pointers = arrays::parameters(self.choices);
        let subnormals = if self.choices.one_in(16) {
            self.choices.pick(super::promises::SUBNORMAL_MODES)
        } else {
            ""
        };
        let progress = self.choices.maybe(2, "mustprogress");
        let (attachment, debug_info) = if self.has_debug_info {
            ("!dbg !20", [DEBUG_INFO, DEBUG_NODES].concat())
        } else {
            ("", String::new())
        };
        let Target { layout, triple, .. } = target;
        let Kernel {
            globals,
            entry,
            code,
            ..
        } = self;
        format!(
            "target datalayout = \"{layout}\"\ntarget triple = \"{triple}\"\n\
             define void {KERNEL}(i32 noundef %n, i32 noundef %k, i64 %w, float %x, i1 %c, {pointers}) \
             {progress} {subnormals} \"target-cpu\"=\"{processor}\" {attachment} {{\n\
             entry:\n{entry}{code}}}\n{globals}{METADATA}{debug_info}"
        )
    }

    fn fresh_name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// The number of a new metadata node. Those of the debug info come before it.
    fn fresh_node(&mut self) -> String {
        self.names += 1;
        format!("!{}", super::FIRST_NODE + self.names as usize)
    }

    /// Adds a node that starts with itself, and gives its name.
    fn distinct_node(&mut self, operands: &[String]) -> String {
        let name = self.fresh_node();
        let operands = [std::slice::from_ref(&name), operands].concat().join(", ");
        self.globals += &format!("{name} = distinct !{{{operands}}}\n");
        name
    }

    fn line(&mut self, text: impl Display) {
        let location = if self.has_debug_info {
            ", !dbg !22"
        } else {
            ""
        };
        _ = writeln!(self.code, "  {text}{location}");
    }

    /// Writes an instruction whose result only the caller uses.
    fn hidden(&mut self, ty: Type, text: impl Display) -> Value {
        let value = Value::new(ty, self.fresh_name("%v"));
        self.line(format_args!("{} = {text}", value.text));
        if self.has_debug_info {
            _ = writeln!(
                self.code,
                "    #dbg_value({value}, !21, !DIExpression(), !22)"
            );
        }
        value
    }

    /// Writes an instruction whose result any later one may use.
    fn define(&mut self, ty: Type, text: impl Display) -> Value {
        let value = self.hidden(ty, text);
        self.scope.push(value.clone());
        value
    }

    /// Starts a block that the code so far falls into.
    fn start_block(&mut self, label: &str) {
        self.jump(label);
        self.label(label);
    }

    fn label(&mut self, label: &str) {
        _ = writeln!(self.code, "{label}:");
    }

    fn jump(&mut self, label: &str) {
        self.line(format_args!("br label %{label}"));
    }

    /// Goes on in a new block if the condition has this truth, and otherwise to `label`.
    fn leave_unless(&mut self, condition: &Value, truth: bool, label: &str) {
        let next = self.fresh_name("next");
        let (if_true, if_false) = if truth {
            (&*next, label)
        } else {
            (label, &*next)
        };
        self.line(format_args!(
            "br {condition}, label %{if_true}, label %{if_false}"
        ));
        self.label(&next);
    }

    /// A stack slot for this type.
    fn variable(&mut self, ty: Type) -> Value {
        let variable = Value::new(ty, self.fresh_name("%s"));
        _ = writeln!(self.entry, "  {} = alloca {ty}", variable.text);
        variable
    }

    /// A variable that has a value from the start, and whose last value can be seen.
    fn result_variable(&mut self, ty: Type) -> Value {
        let variable = self.variable(ty);
        let parameter = NUMBERS.iter().find(|&&(own, _)| own == ty);
        let first = match parameter.filter(|_| self.choices.one_in(2)) {
            Some(&(_, name)) => Value::new(ty, name),
            None => self.constant(ty),
        };
        _ = writeln!(self.entry, "  store {first}, ptr {}", variable.text);
        self.results.push(variable.clone());
        variable
    }

    fn read(&mut self, variable: &Value) -> Value {
        self.hidden(
            variable.ty,
            format_args!("load {}, ptr {}", variable.ty, variable.text),
        )
    }

    fn assign(&mut self, variable: &Value, value: &Value) {
        self.line(format_args!("store {value}, ptr {}", variable.text));
    }

    fn constant(&mut self, ty: Type) -> Value {
        let text = if ty == Type::POINTER {
            "@results".into()
        } else {
            self.constants.of(self.choices, ty)
        };
        Value::new(ty, text)
    }

    /// Some of `words`, each with a space after it.
    fn flags(&mut self, words: &[&str]) -> String {
        self.choices.some_of(self.flag_odds, words)
    }

    fn lane_type(&mut self) -> Type {
        self.choices.pick(&self.types)
    }
}
