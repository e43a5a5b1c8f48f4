//! Imports metadata, and joins the named lists.
//!
//! A uniqued node is stored after its operands, so one pass in that order imports them all. The
//! others get their identities first, and their operands last.

use planish_ir::metadata::dwarf;
use planish_ir::{Field, HashMap, HashSet, Md, MdView, Module, Node, NodeKind, Origin};

use crate::flags;
use crate::import::Importer;

/// The debug info that defines each C++ type, by its mangled name. The language allows one
/// definition of each, so it is kept once. Null where one module had several.
#[derive(Default)]
pub(crate) struct Composites(HashMap<Md, Md>);

impl Composites {
    /// Takes note of the nodes from `first` on.
    pub(crate) fn add(&mut self, module: &Module, first: usize) {
        let mut found = HashMap::default();
        for md in (first..module.node_count()).map(|index| module.node_at(index)) {
            if let Some(name) = identifier(module, md).filter(|_| {
                module.number(module.field(md, Field::Flags)) & dwarf::FORWARD_DECLARATION == 0
            }) {
                found
                    .entry(name)
                    .and_modify(|known| *known = Md::NULL)
                    .or_insert(md);
            }
        }
        found
            .into_iter()
            .for_each(|(name, md)| _ = self.0.entry(name).or_insert(md));
    }
}

/// A type inside a function belongs to one module's copy of that function, so it is not shared.
fn identifier(module: &Module, md: Md) -> Option<Md> {
    let node = module
        .as_node(md)
        .filter(|node| node.kind == NodeKind::CompositeType)?;
    let is_local = matches!(
        module.node_kind(node.get(Field::Scope)),
        Some(NodeKind::Subprogram | NodeKind::LexicalBlock | NodeKind::LexicalBlockFile)
    );
    node.get(Field::Identifier).non_null().filter(|_| !is_local)
}

impl Importer<'_> {
    /// A node must have been imported already.
    #[inline]
    pub(crate) fn metadata(&mut self, module: &Module, md: Md) -> Md {
        if let Some(index) = md.node_index() {
            return self.nodes[index];
        }
        match self.source.md(md) {
            MdView::String(text) => Md::string(self.symbol(module, text)),
            MdView::Constant(value) => module.md_constant(self.value(module, value)),
            MdView::Number(number) => module.md_present_number(number),
            _ => md,
        }
    }

    /// What a named list holds.
    pub(crate) fn list(&self, nodes: &[Md]) -> Vec<Md> {
        nodes
            .iter()
            .filter_map(|md| Some(self.nodes[md.node_index()?]))
            .collect()
    }

    pub(crate) fn all_nodes(&mut self, module: &mut Module, composites: &Composites) {
        let source = self.source;
        let nodes = || {
            (0..source.node_count())
                .filter_map(|index| Some((index, source.as_node(source.node_at(index))?)))
        };
        let mut unfilled = Vec::new();
        for (index, node) in nodes() {
            let name =
                identifier(source, source.node_at(index)).map(|name| self.metadata(module, name));
            let md = match name.and_then(|name| composites.0.get(&name)?.non_null()) {
                Some(known) => known,
                None if node.distinct
                    || node
                        .operands
                        .iter()
                        .any(|operand| operand.node_index() >= Some(index)) =>
                {
                    unfilled.push((index, node));
                    module.add_node(|_| Node {
                        operands: Box::default(),
                        origin: Origin::UNKNOWN,
                        ..*node
                    })
                }
                None => Md::NULL,
            };
            self.nodes.push(md);
        }
        let mut operands = Vec::new();
        for (index, node) in nodes() {
            if self.nodes[index].is_null() {
                operands.clear();
                operands.extend(
                    node.operands
                        .iter()
                        .map(|&operand| self.metadata(module, operand)),
                );
                self.nodes[index] = module.node(node.kind, &operands);
            }
        }
        for (index, node) in unfilled {
            let operands = node
                .operands
                .iter()
                .map(|&operand| self.metadata(module, operand))
                .collect();
            module.node_mut(self.nodes[index]).operands = operands;
        }
    }
}

/// Adds to each named list the nodes that it lacks. The module flags have been merged by their own
/// rules.
pub(crate) fn merge_named(module: &mut Module, importer: &Importer, flags: Vec<Md>) {
    let lists = module.all_named_metadata().iter().enumerate();
    let mut positions: HashMap<_, _> = lists.map(|(position, list)| (list.0, position)).collect();
    for (name, nodes) in importer.source.all_named_metadata() {
        let (is_flags, name) = (
            importer.source.text(*name) == flags::LIST.as_bytes(),
            importer.symbol(module, *name),
        );
        let lists = module.all_named_metadata_mut();
        let position = *positions.entry(name).or_insert_with(|| {
            lists.push((name, Vec::new()));
            lists.len() - 1
        });
        let list = &mut lists[position].1;
        if is_flags {
            list.clone_from(&flags);
        } else {
            let known: HashSet<_> = list.iter().copied().collect();
            list.extend(
                importer
                    .list(nodes)
                    .into_iter()
                    .filter(|node| !known.contains(node)),
            );
        }
    }
}
