//! A dense table of what other checks ask about each node, and the walk over all nodes.
//!
//! Nodes are checked in the order in which they are stored, which needs no search. The module keeps
//! nodes that nothing refers to, so a search is made after all if any node is bad.

use planish_ir::metadata::dwarf::op;
use planish_ir::metadata::expression::Expression;
use planish_ir::{Field, Md, Module, NodeKind, Program, Threads};

use super::debug_nodes::NodeChecker;
use crate::Invalid;

const NODES_PER_BATCH: usize = 1 << 13;

#[derive(Clone, Copy)]
pub(crate) struct Summary {
    /// `None` for what is no node.
    pub(crate) kind: Option<NodeKind>,
    /// An expression with a fragment or an entry value.
    pub(crate) is_elaborate: bool,
    /// The position of a variable that is a parameter, from 1.
    pub(crate) argument: u16,
    /// The subprogram that a location, a local scope, a variable or a label is in.
    pub(crate) subprogram: Md,
    /// The subprogram that a location is in once everything is inlined.
    pub(crate) host: Md,
}

const NO_NODE: Summary = Summary {
    kind: None,
    is_elaborate: false,
    argument: 0,
    subprogram: Md::NULL,
    host: Md::NULL,
};

#[derive(Default)]
pub(crate) struct Nodes {
    summaries: Vec<Summary>,
    /// How many were there when the module last passed.
    accepted: usize,
}

/// The summary with the next scope and the place of inlining, where the ends of those chains will
/// be.
fn first_summary(module: &Module, md: Md) -> Summary {
    let Some(node) = module.as_node(md) else {
        return NO_NODE;
    };
    let mut summary = Summary {
        kind: Some(node.kind),
        ..NO_NODE
    };
    match node.kind {
        NodeKind::Location => {
            (summary.subprogram, summary.host) =
                (node.get(Field::Scope), node.get(Field::InlinedAt))
        }
        NodeKind::Subprogram => summary.subprogram = md,
        NodeKind::LexicalBlock
        | NodeKind::LexicalBlockFile
        | NodeKind::LocalVariable
        | NodeKind::Label => {
            summary.subprogram = node.get(Field::Scope);
            summary.argument = module.number(node.get(Field::Arg)) as u16;
        }
        NodeKind::Expression => {
            let expression = Expression::read(module, md);
            summary.is_elaborate = expression
                .operations()
                .any(|operation| matches!(operation[0], op::FRAGMENT | op::ENTRY_VALUE));
        }
        _ => {}
    }
    summary
}

impl Nodes {
    #[inline]
    pub(crate) fn summary(&self, md: Md) -> Summary {
        md.node_index()
            .map_or(NO_NODE, |index| self.summaries[index])
    }

    #[inline]
    pub(crate) fn is(&self, md: Md, kind: NodeKind) -> bool {
        self.summary(md).kind == Some(kind)
    }

    pub(crate) fn describe_new(&mut self, module: &Module) {
        let first = self.summaries.len();
        self.summaries.extend(
            (first..module.node_count()).map(|index| first_summary(module, module.node_at(index))),
        );
        let mut chain = Vec::new();
        for index in first..self.summaries.len() {
            self.shorten(index, |summary| &mut summary.subprogram, &mut chain);
        }
        for summary in &mut self.summaries[first..] {
            if summary.kind == Some(NodeKind::Location) && summary.host.is_null() {
                summary.host = summary.subprogram;
            }
        }
        for index in first..self.summaries.len() {
            self.shorten(index, |summary| &mut summary.host, &mut chain);
        }
    }

    /// Points a node, and all on its way, at the subprogram that its links lead to; at null if
    /// there is none.
    #[inline]
    fn shorten(
        &mut self,
        mut index: usize,
        link: impl Fn(&mut Summary) -> &mut Md,
        chain: &mut Vec<usize>,
    ) {
        let end = loop {
            let next = *link(&mut self.summaries[index]);
            match next.node_index() {
                Some(_) if self.is(next, NodeKind::Subprogram) => break next,
                Some(further) => {
                    // Cleared, so that a cycle ends here the second time.
                    *link(&mut self.summaries[index]) = Md::NULL;
                    chain.push(std::mem::replace(&mut index, further));
                }
                None => break Md::NULL,
            }
        };
        chain
            .drain(..)
            .for_each(|index| *link(&mut self.summaries[index]) = end);
    }

    pub(crate) fn accept_all(&mut self) {
        self.accepted = self.summaries.len();
    }

    /// The faults of the nodes that are new and in use.
    pub(crate) fn check_new(&self, program: &Program, threads: Threads) -> Vec<Invalid> {
        let (module, new) = (&program.module, self.accepted..self.summaries.len());

        let check_batch = |checker: &mut NodeChecker, start: usize| -> Vec<_> {
            let batch = (start..new.end.min(start + NODES_PER_BATCH))
                .filter(|&index| self.summaries[index].kind != Some(NodeKind::Tuple));
            batch
                .filter_map(|index| Some((index, checker.check(module.node_at(index)).err()?)))
                .collect()
        };
        let checker = || NodeChecker::new(module, self);
        let threads = threads.for_work(new.len(), 2 * NODES_PER_BATCH);
        let faults: Vec<_> = threads
            .map(new.clone().step_by(NODES_PER_BATCH), checker, check_batch)
            .concat();
        if faults.is_empty() {
            return Vec::new();
        }
        let used = used_nodes(program);
        let origin = |index| {
            module
                .as_node(module.node_at(index))
                .map(|node| node.origin)
                .unwrap_or_default()
        };
        let mut faults: Vec<_> = faults
            .into_iter()
            .filter(|entry| used[entry.0])
            .map(|(index, fault)| Invalid::at(origin(index), fault).of_debug_info())
            .collect();
        // Without origins, the order of nodes would decide, and that depends on thread timing.
        faults.sort_by(|first, second| first.fault.cause().cmp(second.fault.cause()));
        faults
    }
}

/// Whether anything in the program leads to each node.
fn used_nodes(program: &Program) -> Vec<bool> {
    let module = &program.module;
    let mut pending: Vec<Md> = module
        .all_named_metadata()
        .iter()
        .flat_map(|entry| &entry.1)
        .copied()
        .collect();
    pending.extend(
        module
            .globals()
            .iter()
            .flat_map(|&id| &module.global(id).metadata)
            .map(|entry| entry.1),
    );
    for f in program.functions() {
        pending.extend(
            f.all_operands()
                .iter()
                .filter_map(|&operand| module.as_metadata(operand)),
        );
        for inst in f.all_insts() {
            pending.push(f.notes(inst).location);
            pending.extend(
                module
                    .attachments(f.notes(inst).attachments)
                    .iter()
                    .map(|entry| entry.1),
            );
            for (_, record) in f.records_before(inst) {
                pending.extend([record.variable, record.expression, record.location]);
                pending.extend(
                    record
                        .assignment
                        .iter()
                        .flat_map(|assignment| [assignment.id, assignment.address_expression]),
                );
            }
        }
    }
    let mut used = vec![false; module.node_count()];
    while let Some(md) = pending.pop() {
        if let Some((index, node)) = md.node_index().zip(module.as_node(md))
            && !std::mem::replace(&mut used[index], true)
        {
            pending.extend_from_slice(&node.operands);
        }
    }
    used
}
