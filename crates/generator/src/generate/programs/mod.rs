//! Writes programs for x86-64: modules that need nothing but the C library, so that they can be run
//! both by the interpreter and as machine code.
//!
//! A program has `void @trial(i64 %number)`, which picks its inputs by the number and leaves its
//! results in the exported variables.

mod expressions;
mod surroundings;

use super::builder::Value;
use super::types::Type;
use super::{KERNEL, Module, X86_64, generate_kernel};
use crate::Choices;
use crate::properties::{optimized, without_debug_info};

/// A program has inputs for so many trials.
pub(crate) const TRIALS: u32 = 16;

/// What a program is made of.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ProgramKind {
    /// A few operations in a row, on every type that the back end has.
    Expressions,
    /// The functions of [`generate`](crate::generate), sometimes optimised.
    Functions,
    /// A [kernel](generate_kernel), optimised.
    Kernel,
}

impl ProgramKind {
    pub fn random(choices: &mut Choices) -> ProgramKind {
        match choices.below(16) {
            15 => ProgramKind::Kernel,
            12.. => ProgramKind::Functions,
            _ => ProgramKind::Expressions,
        }
    }
}

/// The text of a program, for [`Property::Compiled`](crate::Property::Compiled).
pub fn generate_program(choices: &mut Choices, kind: ProgramKind) -> String {
    match kind {
        ProgramKind::Expressions => expressions::program(choices),
        ProgramKind::Functions if choices.one_in(3) => after_passes(functions(choices)),
        ProgramKind::Functions => functions(choices),
        ProgramKind::Kernel => {
            // The test chooses the processor, and the back end must split what is too wide for it.
            after_passes(kernel(choices)).replace("\"target-cpu\"", "\"optimised-for\"")
        }
    }
}

/// The other properties find a pass that fails.
fn after_passes(text: String) -> String {
    optimized(&text, "default<O2>").map_or(text, |module| module.to_text())
}

fn functions(choices: &mut Choices) -> String {
    let mut module = Module::for_target(choices, X86_64);
    // Machine code does as the processor's control register says, which nothing here sets.
    module.subnormal_mode = "";
    module.has_debug_info = false;
    let mut text = module
        .definitions(choices)
        .replace("= internal global", "= global");
    text += &trial_of_last_function(choices, &mut module);
    module.declarations = surroundings::define_unknown_functions(&module.declarations);
    (text + &module.ending())
        .replace("@buffers = global", "@buffers = internal global")
        .replace("@first.type", "@_ZTIi")
        .replace("@second.type", "@_ZTIc")
}

/// An exported variable of arbitrary bytes.
fn arbitrary_bytes(choices: &mut Choices, name: &str, size: u32) -> String {
    let bytes: Vec<u8> = (0..size).map(|_| choices.bits(8) as u8).collect();
    format!("{name} = global {}, align 16\n", byte_array(&bytes))
}

/// The type and the value.
fn byte_array(bytes: &[u8]) -> String {
    const DIGITS: &[u8] = b"0123456789ABCDEF";
    let mut text = format!("[{} x i8] c\"", bytes.len());
    for &byte in bytes {
        let digit = |nibble: u8| char::from(DIGITS[usize::from(nibble)]);
        text.extend(['\\', digit(byte >> 4), digit(byte & 15)]);
    }
    text + "\""
}

/// Loads a value from a new table, which has one for each trial.
fn tabled_input(choices: &mut Choices, module: &mut Module, ty: Type, name: &str) -> [String; 2] {
    let row = |_| format!("{ty} {}", module.constants.of(choices, ty));
    let rows: Vec<_> = (0..TRIALS).map(row).collect();
    let table = format!(
        "@{name}.table = constant [{TRIALS} x {ty}] [{}]\n",
        rows.join(", ")
    );
    let load = format!(
        "  %{name}.row = getelementptr {ty}, ptr @{name}.table, i64 %number\n  \
           %{name} = load {ty}, ptr %{name}.row\n"
    );
    [table, load]
}

fn trial_of_last_function(choices: &mut Choices, module: &mut Module) -> String {
    let callee = module.functions.last().expect("a function").clone();
    let (mut globals, mut loads, mut arguments) = (String::new(), String::new(), Vec::new());
    for (index, param) in callee.params.iter().enumerate() {
        let name = format!("argument{index}");
        let argument = if param.ty == Type::POINTER {
            globals += &arbitrary_bytes(choices, &format!("@{name}"), 64);
            Value::new(param.ty, format!("@{name}"))
        } else {
            let [table, load] = tabled_input(choices, module, param.ty, &name);
            globals += &table;
            loads += &load;
            Value::new(param.ty, format!("%{name}"))
        };
        arguments.push(format!(
            "{} {} {}",
            param.ty, param.attributes, argument.text
        ));
    }
    module.declare("i32 @__gxx_personality_v0(...)");
    let (result, number, arguments) = (callee.result, callee.number, arguments.join(", "));
    format!(
        "{globals}@result = global {result} zeroinitializer
@has_thrown = global i8 0
define void @trial(i64 %number) personality ptr @__gxx_personality_v0 {{
{loads}  call void @light_fuse(i64 %number)
  %result = invoke {result} @f{number}({arguments}) to label %returned unwind label %thrown
returned:
  store {result} %result, ptr @result
  ret void
thrown:
  %exception = landingpad {{ ptr, i32 }} catch ptr null
  store i8 1, ptr @has_thrown
  ret void
}}
"
    )
}

fn kernel(choices: &mut Choices) -> String {
    // With choices that have run out, the first is one.
    let text = loop {
        let text = generate_kernel(choices);
        if text.contains(X86_64.triple) && !text.contains("denormal-fp-math") {
            break text;
        }
    };
    let lines = without_debug_info(&text);
    let mut text = String::new();
    for line in lines.split_inclusive('\n') {
        match line.split_once(" = external global [") {
            Some(("@fields", _)) => {
                text += "@fields = global [4 x i64] zeroinitializer, align 16\n"
            }
            Some((name, ty)) => {
                let length = ty.split(' ').next().and_then(|it| it.parse::<u32>().ok());
                let element_bytes = if ty.contains("x i8]") { 1 } else { 8 };
                text += &arbitrary_bytes(choices, name, length.expect("an array") * element_bytes);
            }
            None if line.starts_with("!llvm.") => {}
            None => text += line,
        }
    }
    text += &arbitrary_bytes(choices, "@p", 1024);
    text += &arbitrary_bytes(choices, "@q", 1024);
    let mut module = Module::for_target(choices, X86_64);
    let [other_table, other] = tabled_input(choices, &mut module, Type::int(64), "w");
    let [float_table, float] = tabled_input(choices, &mut module, Type::float(32), "x");
    let stride = choices.pick(&[5, 3, 7]);
    format!(
        "{text}{other_table}{float_table}define void @trial(i64 %number) {{
{other}{float}  %small = trunc i64 %number to i32
  %n = mul i32 %small, {stride}
  %k = urem i32 %small, 5
  %c = trunc i64 %number to i1
  call void {KERNEL}(i32 %n, i32 %k, i64 %w, float %x, i1 %c, ptr getelementptr (i8, ptr @p, i64 384), \
    ptr getelementptr (i8, ptr @q, i64 384)) noinline
  ret void
}}
"
    )
}
