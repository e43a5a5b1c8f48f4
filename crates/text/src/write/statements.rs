//! Prints single statements with the numbers of the text that they were read from.

use planish_ir::{
    AttrSet, FunctionRef, GlobalId, InstId, Md, NodeKind, Program, Symbol, Threads, Type,
};

use super::body::{BodyPrinter, Scratch};
use super::{Printer, text};
use crate::numbers::Numbers;

pub(crate) enum Line {
    Label,
    Record,
    Inst(InstId),
}

/// One statement without the space around it, and with `%"\005"` as `%5` again.
fn statement(print: impl FnOnce(&mut Vec<u8>)) -> String {
    let printed = text(print);
    let mut parts = printed.trim().split("%\"\\00");
    let first = parts.next().unwrap_or_default().to_string();
    parts.fold(first, |whole, part| {
        whole + "%" + &part.replacen('"', "", 1)
    })
}

impl<'p> Printer<'p> {
    /// What has no number yet is given a new one.
    pub(crate) fn with_numbers(program: &'p Program, numbers: &mut Numbers) -> Printer<'p> {
        let (module, mut printer) = (&program.module, Printer::new(program, Threads::ONE));
        let numbering = &mut printer.numbering;
        let all_nodes = (0..module.node_count()).map(|index| module.node_at(index));
        for md in numbering
            .nodes
            .iter()
            .copied()
            .chain(all_nodes)
            .filter(|&md| module.node_kind(md) != Some(NodeKind::Expression))
        {
            numbering.node_numbers[md.node_index().expect("a node")] = numbers.nodes.of(md);
        }
        for &set in &numbering.groups {
            numbering.group_numbers[set.index()] = numbers.groups.of(set);
        }
        numbering.struct_numbers.clone_from(&numbers.types.numbers);
        numbering
            .global_numbers
            .clone_from(&numbers.globals.numbers);
        printer
    }

    /// The nodes that the module refers to, apart from expressions.
    pub(crate) fn used_nodes(&self) -> &[Md] {
        &self.numbering.nodes
    }

    pub(crate) fn type_spelling(&self, ty: Type) -> String {
        statement(|out| self.ty(out, ty))
    }

    pub(crate) fn node_statement(&self, md: Md) -> String {
        statement(|out| self.node_definition(out, md))
    }

    pub(crate) fn group_statement(&self, set: AttrSet) -> String {
        statement(|out| self.group_definition(out, set))
    }

    pub(crate) fn list_statement(&self, list: &(Symbol, Vec<Md>)) -> String {
        statement(|out| self.list_definition(out, list))
    }

    /// A global, without the comment that lists the attributes of a function.
    pub(crate) fn global_statement(&self, id: GlobalId) -> String {
        let printed = statement(|out| self.global(out, id, &mut Scratch::default()));
        printed
            .split_once('\n')
            .filter(|_| printed.starts_with(';'))
            .map_or(&printed[..], |parts| parts.1)
            .into()
    }

    pub(crate) fn body_statements(&self, f: FunctionRef<'p>) -> Vec<(Line, String)> {
        let (mut scratch, mut lines) = (Scratch::default(), Vec::new());
        let body = BodyPrinter::new(self, f, &mut scratch);
        for block in f.blocks() {
            lines.push((
                Line::Label,
                format!("{}:", &statement(|out| body.value(out, block.into()))[1..]),
            ));
            for inst in f.insts(block) {
                lines.extend(
                    f.records_before(inst).map(|(_, record)| {
                        (Line::Record, statement(|out| body.record(out, record)))
                    }),
                );
                lines.push((
                    Line::Inst(inst),
                    statement(|out| body.instruction(out, inst)),
                ));
            }
        }
        lines
    }
}
