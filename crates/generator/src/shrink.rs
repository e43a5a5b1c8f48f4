//! Makes a module smaller for as long as it still shows something.
//!
//! Whole functions, lines and words are cut from the text, and the reader says which cuts leave it
//! valid. Instructions that have uses, and edges, are taken out of the IR.

use planish_ir::{Code, Editor, Op, Opcode, Position, Program, Release, Threads, Type, Value};

use crate::properties::{read, without_debug_info};

struct Shrinker<Test> {
    text: String,
    still_fails: Test,
}

/// The smallest valid module found on which `still_fails` holds. It is not called on any other.
pub fn shrink(text: &str, still_fails: impl FnMut(&str) -> bool) -> String {
    let mut shrinker = Shrinker {
        text: text.into(),
        still_fails,
    };
    if !read(text.as_bytes()).is_ok_and(|module| shrinker.accept(module.to_text())) {
        return shrinker.text;
    }
    shrinker.accept(without_debug_info(&shrinker.text));
    loop {
        let before = weight(&shrinker.text);
        shrinker.cut_functions();
        shrinker.edit_instructions();
        shrinker.cut_pieces("\n");
        if weight(&shrinker.text) >= before {
            shrinker.cut_pieces(" ");
        }
        if weight(&shrinker.text) >= before {
            return shrinker.text;
        }
    }
}

impl<Test: FnMut(&str) -> bool> Shrinker<Test> {
    fn accept(&mut self, text: String) -> bool {
        let is_kept = read(text.as_bytes()).is_ok() && (self.still_fails)(&text);
        if is_kept {
            self.text = text;
        }
        is_kept
    }

    fn cut_functions(&mut self) {
        let starts: Vec<_> = self
            .text
            .match_indices("define ")
            .map(|found| found.0)
            .collect();
        for start in starts.into_iter().rev() {
            let (head, rest) = self.text.split_at(start);
            self.accept([head, rest.split_once("\n}\n").map_or("", |parts| parts.1)].concat());
        }
    }

    /// Tries the text without each piece that ends in `separator`, from the last.
    fn cut_pieces(&mut self, separator: &str) {
        let mut end = self.text.len();
        while end > 0 {
            let start = self.text[..end - 1]
                .rfind(separator)
                .map_or(0, |found| found + separator.len());
            self.accept([&self.text[..start], &self.text[end..]].concat());
            end = start;
        }
    }

    /// Tries each edit of each instruction, from the last.
    fn edit_instructions(&mut self) {
        let Some(original) = parse(&self.text) else {
            return;
        };
        for (function, f) in original.functions().enumerate() {
            for position in (0..f.all_insts().count()).rev() {
                for variant in 0.. {
                    let Some(text) = edited(&self.text, function, position, variant) else {
                        break;
                    };
                    if weight(&text) < weight(&self.text) && self.accept(text) {
                        break;
                    }
                }
            }
        }
    }
}

/// What is made smaller: the number of lines first, then of branches, then of characters.
fn weight(text: &str) -> [usize; 3] {
    [
        text.lines().filter(|line| !line.is_empty()).count(),
        text.matches("label %").count(),
        text.len(),
    ]
}

pub(crate) fn parse(text: &str) -> Option<Program> {
    let options = planish_text::ReadOptions {
        threads: Threads::ONE,
        ..Default::default()
    };
    Some(planish_text::read(text.as_bytes(), &options).ok()?.program)
}

/// The module after one edit, unless the instruction has no such variant.
fn edited(text: &str, function: usize, position: usize, variant: usize) -> Option<String> {
    let mut program = parse(text)?;
    let id = program.functions().nth(function)?.id;
    program
        .edit_listed(
            Threads::ONE,
            &[id],
            || (),
            |(), f| edit(f, position, variant),
        )
        .pop()??;
    let mut bytes = Vec::new();
    planish_text::write(&program, "", Release::CURRENT, Threads::ONE, &mut bytes).ok()?;
    let text = String::from_utf8(bytes).ok()?;
    let lines = text.lines().map(|line| {
        line.split_once("  ; preds")
            .map_or(line, |parts| parts.0)
            .trim_end()
    });
    let is_needed = |line: &&str| !line.starts_with(';') && !line.starts_with("source_filename");
    Some(
        lines
            .filter(is_needed)
            .flat_map(|line| [line, "\n"])
            .collect(),
    )
}

fn edit(f: &mut Editor, position: usize, variant: usize) -> Option<()> {
    let inst = f.all_insts().nth(position)?;
    let (op, block) = (f.op(inst), f.block_of(inst));
    if op.opcode == Opcode::Br {
        let next = f.successors(block).next().filter(|_| variant == 0)?;
        if next == block || f.only_predecessor(next).is_none() {
            let (result, notes) = (
                f.module.signature(f.module.global(f.id).value_type).result,
                f.place_of(inst),
            );
            let operands = Vec::from_iter((result != Type::VOID).then(|| f.module.zero(result)));
            f.remove_incoming(next, block);
            f.erase(inst);
            f.insert(
                Position::End(block),
                Op::new(Opcode::Ret, Type::VOID),
                &operands,
                notes,
            );
            remove_unreachable(f);
            return Some(());
        }
        for phi in f.copy_phis(next) {
            f.replace(phi, f.operand(phi, 0));
        }
        f.erase(inst);
        f.move_tail(f.first_inst(next)?, block);
        f.remove_block(next);
    } else if op.opcode.is_terminator() {
        let (mut targets, notes): (Vec<_>, _) = (f.successors(block).collect(), f.place_of(inst));
        let kept = (variant < targets.len()).then(|| targets.remove(variant))?;
        targets
            .into_iter()
            .for_each(|target| f.remove_incoming(target, block));
        f.erase(inst);
        f.add_branch(block, kept, notes);
        remove_unreachable(f);
    } else if op.ty == Type::VOID {
        (variant == 0).then(|| f.erase_with_operands(inst))?;
    } else {
        let operands = f.operands(inst).to_vec();
        let others = f.params().map(Value::from).chain(operands.iter().copied());
        let is_like = |&value: &Value| {
            value.as_block().is_none() && value != inst.into() && f.ty(value) == op.ty
        };
        let value = [f.module.zero(op.ty)]
            .into_iter()
            .chain(others.filter(is_like))
            .nth(variant)?;
        f.replace(inst, value);
        operands
            .into_iter()
            .for_each(|operand| f.erase_if_dead(operand));
    }
    Some(())
}

fn remove_unreachable(f: &mut Editor) {
    let (dominators, blocks) = (f.dominators(), f.blocks().collect::<Vec<_>>());
    for &block in blocks
        .iter()
        .filter(|&&block| dominators.is_reachable(block))
    {
        f.retain_incoming(block, |source| dominators.is_reachable(source));
    }
    blocks
        .into_iter()
        .filter(|&block| !dominators.is_reachable(block))
        .for_each(|block| f.remove_block(block));
}
