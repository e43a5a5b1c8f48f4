//! Rewrites old text as LLVM 22's, and changes nothing that need not change.
//!
//! ```text
//!   %v = load i32* %p   ; the count            %v = load i32, ptr %p   ; the count
//! ```
//!
//! The parser marks each statement, and the old syntax in it. Each statement is also printed before
//! and after the module is upgraded. Where the two agree, its marks alone are applied. Where they
//! differ in one stretch that can be found in the text, that stretch is replaced too. Otherwise it
//! is printed anew.

mod names;
mod printed;
mod splice;
mod tokens;

use std::ops::Range;

use planish_ir::{Fault, HashMap, HashSet, Md, NodeKind, Program, Read, ReadOptions};

use crate::Printer;
use crate::numbers::Numbers;
use crate::read::marks::{Spelling, Statement};
use names::LocalNames;
use printed::{Printed, Statements};
use splice::{Edit, Output};

/// A text that has been read, and how it printed then.
pub struct Draft<'a> {
    source: &'a [u8],
    numbers: Numbers,
    statements: Statements,
    /// For each statement.
    is_outdated: Vec<bool>,
    /// In order, and apart from each other.
    edits: Vec<Edit>,
    before: Printed,
    names: LocalNames,
    /// The nodes that were defined, but that the module did not refer to.
    idle_nodes: Vec<Md>,
    /// The numbers of nodes and of groups from these on are not in the text.
    first_new: [u32; 2],
}

/// Of nested respellings the outermost counts, and of equal ones the last.
fn edits(source: &[u8], printer: &Printer, mut marks: Vec<(Range<usize>, Spelling)>) -> Vec<Edit> {
    marks.reverse();
    marks.sort_by_key(|(span, _)| (span.start, !span.is_empty(), std::cmp::Reverse(span.end)));
    marks.dedup_by(|later, earlier| later.0.start < earlier.0.end || later.0 == earlier.0);
    let edit = |(span, spelling): (Range<usize>, Spelling)| {
        let code = tokens::without_trailing_trivia(source, span.clone());
        let spaces_before = source[..span.start]
            .iter()
            .rev()
            .take_while(|byte| matches!(byte, b' ' | b'\t'))
            .count();
        let spaces_after = source[code.end..]
            .iter()
            .take_while(|byte| matches!(byte, b' ' | b'\t'))
            .count();
        match spelling {
            Spelling::Word("") if code.end + spaces_after == span.end => Edit {
                span,
                text: String::new(),
            },
            Spelling::Word("") => Edit {
                span: span.start - spaces_before..code.end,
                text: String::new(),
            },
            Spelling::Word(word) => Edit {
                span: code,
                text: word.into(),
            },
            Spelling::Type(ty) => {
                // `i8 *%p` and `i8*nocapture` need no space, but `ptr` does.
                let needs_space = source
                    .get(code.end)
                    .is_some_and(|byte| byte.is_ascii_alphanumeric() || b"%@\"".contains(byte));
                Edit {
                    span: code,
                    text: printer.type_spelling(ty) + if needs_space { " " } else { "" },
                }
            }
            Spelling::Pointee(ty) => Edit {
                span,
                text: printer.type_spelling(ty) + ", ",
            },
            Spelling::Argument(ty) => Edit {
                span: span.start - spaces_before..span.start - spaces_before,
                text: format!("({})", printer.type_spelling(ty)),
            },
            Spelling::Personality(value) => Edit {
                span,
                text: format!(
                    "{}personality {} ",
                    if spaces_before == 0 { " " } else { "" },
                    printer.constant_text(value)
                ),
            },
        }
    };
    marks.into_iter().map(edit).collect()
}

impl<'a> Draft<'a> {
    /// The module is to be upgraded, and then given to [`Draft::rewrite`].
    pub fn read(source: &'a [u8], options: &ReadOptions) -> Result<(Read, Draft<'a>), Fault> {
        let (mut read, mut numbers, marks) = crate::read::read_marked(source, options)?;
        // A group may be used though it is never defined.
        let mentioned = tokens::references(source).filter(|reference| reference.0 == b'#');
        numbers.groups.next = mentioned.fold(numbers.groups.next, |next, (_, number)| {
            next.max(number.saturating_add(1))
        });
        let first_new = [numbers.nodes.next, numbers.groups.next];
        let mut statements = Statements::new(marks.statements);
        let mut is_outdated = vec![false; statements.all.len()];
        marks
            .outdated
            .iter()
            .filter_map(|&position| statements.at(position))
            .for_each(|index| is_outdated[index] = true);
        statements.trim(source);
        let mut idle_nodes: Vec<_> = numbers
            .nodes
            .items
            .values()
            .copied()
            .filter(|_| !read.obsolete_debug_info)
            .collect();
        let names = LocalNames::note(&mut read.program, &statements);
        printed::omit_implied_attributes(&mut read.program);
        let printer = Printer::with_numbers(&read.program, &mut numbers);
        let used: HashSet<_> = printer.used_nodes().iter().collect();
        idle_nodes.retain(|md| !used.contains(md));
        let before = Printed::new(
            &printer,
            &read.program,
            &statements,
            &numbers,
            |_| true,
            None,
        );
        let edits = edits(source, &printer, marks.respellings);
        Ok((
            read,
            Draft {
                source,
                numbers,
                statements,
                is_outdated,
                edits,
                before,
                names,
                idle_nodes,
                first_new,
            },
        ))
    }

    /// The text for the upgraded module.
    pub fn rewrite(mut self, mut program: Program) -> Vec<u8> {
        self.names.restore(&mut program, &self.statements);
        printed::omit_implied_attributes(&mut program);
        let printer = Printer::with_numbers(&program, &mut self.numbers);
        let mut kept: HashSet<Md> = printer.used_nodes().iter().copied().collect();
        while let Some(md) = self.idle_nodes.pop() {
            let node = program.module.as_node(md).filter(|_| kept.insert(md));
            self.idle_nodes
                .extend(node.into_iter().flat_map(|node| &node.operands));
        }
        let after = Printed::new(
            &printer,
            &program,
            &self.statements,
            &self.numbers,
            |md| kept.contains(&md),
            Some(&self.before),
        );
        let (mut output, mut edits, mut lists) = (
            Output::new(self.source),
            &self.edits[..],
            HashSet::default(),
        );
        for (index, (span, kind)) in self.statements.all.iter().enumerate() {
            let between = edits.partition_point(|edit| edit.span.start < span.start);
            edits
                .split_off(..between)
                .into_iter()
                .flatten()
                .for_each(|edit| output.edit(edit));
            let within = edits
                .split_off(..edits.partition_point(|edit| edit.span.start < span.end))
                .unwrap_or_default();
            match (&self.before.lines[index][..], &after.lines[index][..]) {
                (old, new) if old == new && !self.is_outdated[index] => {
                    within.iter().for_each(|edit| output.edit(edit))
                }
                // A list may be spread over several statements, of which the first now has all of
                // it.
                (_, new) if let Statement::List(name) = kind => {
                    output.replace(span.clone(), if lists.insert(name) { new } else { &[] })
                }
                ([old], [new])
                    if !self.is_outdated[index] && output.patch(span.clone(), within, old, new) => {
                }
                (_, new) => output.replace(span.clone(), new),
            }
        }
        edits.iter().for_each(|edit| output.edit(edit));
        let mut additions = after.unplaced;
        additions.extend(self.new_definitions(&printer, &program, output.printed(), &additions));
        output.finish(&additions)
    }

    /// The groups and nodes that the printed texts refer to, and that the file lacks.
    fn new_definitions(
        &self,
        printer: &Printer,
        program: &Program,
        printed: &[String],
        added: &[String],
    ) -> Vec<String> {
        let mut pending: Vec<_> = printed
            .iter()
            .chain(added)
            .flat_map(|text| tokens::references(text.as_bytes()))
            .collect();
        let mut found = HashMap::default();
        while let Some((sigil, number)) = pending.pop() {
            let is_group = sigil == b'#';
            if number < self.first_new[usize::from(is_group)]
                || found.contains_key(&(!is_group, number))
            {
                continue;
            }
            let is_numbered =
                |md: &&Md| program.module.node_kind(**md) != Some(NodeKind::Expression);
            let text = match is_group {
                true => self
                    .numbers
                    .groups
                    .items
                    .get(&number)
                    .map(|&set| printer.group_statement(set)),
                false => self
                    .numbers
                    .nodes
                    .items
                    .get(&number)
                    .filter(is_numbered)
                    .map(|&md| printer.node_statement(md)),
            };
            pending.extend(
                text.iter()
                    .flat_map(|text| tokens::references(text.as_bytes())),
            );
            found.extend(text.map(|text| ((!is_group, number), text)));
        }
        let mut found: Vec<_> = found.into_iter().collect();
        found.sort();
        found.into_iter().map(|entry| entry.1).collect()
    }
}
