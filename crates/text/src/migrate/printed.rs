//! The statements of a text, and what the module prints as at each of them.

use std::ops::Range;

use planish_ir::{
    EntityRef, FunctionRef, GlobalId, HashMap, HashSet, IntrinsicSpec, Md, NodeKind, Origin,
    Program,
};

use super::tokens;
use crate::Printer;
use crate::numbers::Numbers;
use crate::read::marks::Statement;
use crate::write::statements::Line;

pub(super) struct Statements {
    /// In order.
    pub(super) all: Vec<(Range<usize>, Statement)>,
}

impl Statements {
    /// A body may have been parsed twice.
    pub(super) fn new(mut all: Vec<(Range<usize>, Statement)>) -> Statements {
        all.sort_by_key(|statement| statement.0.start);
        all.dedup();
        Statements { all }
    }

    pub(super) fn trim(&mut self, source: &[u8]) {
        self.all
            .iter_mut()
            .for_each(|(span, _)| *span = tokens::without_trailing_trivia(source, span.clone()));
    }

    pub(super) fn at(&self, position: usize) -> Option<usize> {
        let index = self
            .all
            .partition_point(|statement| statement.0.start <= position)
            .checked_sub(1)?;
        self.all[index].0.contains(&position).then_some(index)
    }

    pub(super) fn of(&self, origin: Origin) -> Option<usize> {
        self.at(origin.offset()?)
    }
}

/// The language gives an intrinsic its attributes, so a declaration need not be rewritten to state
/// them.
pub(super) fn omit_implied_attributes(program: &mut Program) {
    for id in program.module.globals().to_vec() {
        if IntrinsicSpec::lookup(program.module.global_name(id)).is_some()
            && let Some(function) = program.module.global_mut(id).as_function_mut()
        {
            function.attributes = Default::default();
        }
    }
}

pub(super) struct Printed {
    /// For each statement.
    pub(super) lines: Vec<Vec<String>>,
    /// The globals and lists that the upgrade has added, and that take the place of no other.
    pub(super) unplaced: Vec<String>,
    global_count: usize,
    labels: HashSet<(GlobalId, String)>,
}

impl Printed {
    /// `is_kept` picks the nodes that stay. `before` is how the module printed when it was read.
    pub(super) fn new(
        printer: &Printer,
        program: &Program,
        statements: &Statements,
        numbers: &Numbers,
        is_kept: impl Fn(Md) -> bool,
        before: Option<&Printed>,
    ) -> Printed {
        let module = &program.module;
        let lists: HashMap<_, _> = module
            .all_named_metadata()
            .iter()
            .map(|list| (list.0, list))
            .collect();
        let definition = |&(_, statement): &(_, Statement)| match statement {
            Statement::List(name) => lists.get(&name).map(|list| printer.list_statement(list)),
            Statement::Node(number) => {
                numbers
                    .nodes
                    .items
                    .get(&number)
                    .filter(|&&md| is_kept(md))
                    .map(|&md| {
                        match module.node_kind(md) {
                            Some(NodeKind::Expression) => String::new(),
                            // Equal nodes are one node, with the lowest of their numbers.
                            _ => format!(
                                "!{number} {}",
                                printer
                                    .node_statement(md)
                                    .split_once(' ')
                                    .unwrap_or_default()
                                    .1
                            ),
                        }
                    })
            }
            Statement::Plain | Statement::Record => None,
        };
        let lines = statements
            .all
            .iter()
            .map(|statement| Vec::from_iter(definition(statement)))
            .collect();
        let mut printed = Printed {
            lines,
            unplaced: Vec::new(),
            global_count: module.global_count(),
            labels: HashSet::default(),
        };
        for &id in module.globals() {
            let text = printer.global_statement(id);
            let Some(index) = statements.of(module.global(id).origin) else {
                printed.unplaced.extend(
                    before
                        .is_some_and(|before| id.index() >= before.global_count)
                        .then_some(text),
                );
                continue;
            };
            printed.lines[index].push(
                text.split_once(" {\n")
                    .map_or(&text[..], |parts| parts.0)
                    .into(),
            );
            if let Some(f) = program.function(id) {
                printed.body(printer, f, statements, index, before);
            }
        }
        let stated: HashSet<_> = statements.all.iter().map(|statement| statement.1).collect();
        let new_lists = module
            .all_named_metadata()
            .iter()
            .filter(|list| !stated.contains(&Statement::List(list.0)));
        printed
            .unplaced
            .extend(new_lists.map(|list| printer.list_statement(list)));
        printed
    }

    /// What the upgrade has added goes with the statement that it came from, or else with the one
    /// before.
    fn body(
        &mut self,
        printer: &Printer,
        f: FunctionRef,
        statements: &Statements,
        header: usize,
        before: Option<&Printed>,
    ) {
        let mut records = (header..statements.all.len())
            .filter(|&index| statements.all[index].1 == Statement::Record);
        let (mut current, mut is_new_block) = (header, false);
        for (line, text) in printer.body_statements(f) {
            let index = match line {
                Line::Label => {
                    let key = (f.id, text.clone());
                    is_new_block = before.is_some_and(|before| !before.labels.contains(&key));
                    self.labels.insert(key);
                    Some(current).filter(|_| is_new_block)
                }
                Line::Record => records.next(),
                Line::Inst(inst) => {
                    current = statements
                        .of(f.notes(inst).origin)
                        .filter(|_| !is_new_block)
                        .unwrap_or(current);
                    Some(current)
                }
            };
            if let Some(index) = index {
                self.lines[index].push(text);
            }
        }
    }
}
