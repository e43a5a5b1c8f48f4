//! Proofs of rules take the answers of analyses, the views and the matcher on trust. These tests
//! compare them with plain evaluation, on every input of families of small expressions.

mod conditions;
mod evaluation;
mod floats;
mod operations;
mod rewrites;

use std::fmt::{Display, Write};

use planish_analysis::Facts;
use planish_ir::{Editor, EditorMemory, InstId, ReadOptions, Threads};

/// The text of a function `@f`, which grows by one instruction at a time.
struct Listing {
    text: String,
    /// The line of each instruction, in order.
    lines: Vec<String>,
}

impl Listing {
    fn new(parameters: &str, attributes: &str) -> Listing {
        Listing {
            text: format!("define void @f({parameters}) {attributes} {{\n"),
            lines: Vec::new(),
        }
    }

    /// Adds an instruction that has a result, and gives the name of that.
    fn value(&mut self, instruction: impl Display) -> String {
        let name = format!("%v{}", self.lines.len());
        self.statement(format_args!("{name} = {instruction}"));
        name
    }

    fn statement(&mut self, instruction: impl Display) {
        writeln!(self.text, "{instruction}").unwrap();
        self.lines.push(instruction.to_string());
    }

    fn label(&mut self, name: impl Display) {
        writeln!(self.text, "{name}:").unwrap();
    }

    /// Calls `test` on the function, with each of its instructions and the line that it came from.
    fn open(mut self, test: impl FnOnce(&mut Editor, &Facts, &[(InstId, String)])) {
        self.statement("ret void");
        self.text.push_str("}\ndeclare void @keep(...)\n");
        let read = planish_text::read(self.text.as_bytes(), &ReadOptions::default()).unwrap();
        let (source, mut program) = (planish_upgrade::Source::of(&read, false), read.program);
        planish_upgrade::upgrade(&mut program, source, Threads::ALL).unwrap();
        let id = program.module.find_global("f").unwrap();
        let body = program.function(id).unwrap().body.clone();
        let mut f = Editor::open(&program.module, id, body, EditorMemory::default());
        let insts: Vec<_> = f.all_insts().zip(self.lines).collect();
        let facts = planish_analysis::Analyses::facts(&f);
        test(&mut f, &facts, &insts);
    }
}

const PREDICATES: [&str; 10] = [
    "eq", "ne", "ugt", "uge", "ult", "ule", "sgt", "sge", "slt", "sle",
];

/// Each integer operation on two operands, alone and with each of its flags.
#[rustfmt::skip]
const BINARY_OPERATIONS: [&str; 34] = [
    "add", "add nuw", "add nsw", "sub", "sub nuw", "sub nsw", "mul", "mul nuw", "mul nsw",
    "shl", "shl nuw", "shl nsw", "lshr", "lshr exact", "ashr", "ashr exact",
    "udiv", "udiv exact", "sdiv", "sdiv exact", "urem", "srem", "and", "or", "or disjoint", "xor",
    "@umin", "@umax", "@smin", "@smax", "@uadd.sat", "@usub.sat", "@sadd.sat", "@ssub.sat",
];

/// An instruction, or for a name that starts with `@` a call of that intrinsic.
fn binary(operation: &str, ty: &str, lhs: impl Display, rhs: impl Display) -> String {
    match operation.strip_prefix('@') {
        Some(intrinsic) => format!("call {ty} @llvm.{intrinsic}.{ty}({ty} {lhs}, {ty} {rhs})"),
        None => format!("{operation} {ty} {lhs}, {rhs}"),
    }
}
