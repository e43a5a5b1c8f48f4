//! Gives nodes their entries, each inside the entry of its scope.
//!
//! A function that is inlined somewhere, or has no code, has an *abstract* entry, with its blocks and
//! variables. The entries of its code refer to those. Any other function has only the entries of its
//! code.

use planish_ir::metadata::dwarf::SUBPROGRAM_DEFINITION;
use planish_ir::{Field, Md, Node, NodeKind, limits};
use smallvec::SmallVec;

use super::Writer;
use super::tree::EntryId;
use crate::debug::{Detail, FunctionInfo};

#[derive(Clone, Copy, Default)]
pub(super) struct NodeState {
    pub(super) entry: Option<EntryId>,
    /// For a function.
    pub(super) has_code: bool,
    pub(super) is_inlined: bool,
    /// For a lexical block. Only such a one has entries.
    pub(super) has_variables: bool,
    /// It is a function, or its entry is inside that of one.
    is_local: bool,
}

/// Whether nodes of a kind can have an entry.
pub(super) fn is_describable(kind: NodeKind) -> bool {
    use NodeKind::*;
    !matches!(
        kind,
        Tuple
            | Expression
            | AssignId
            | Location
            | GlobalVariableExpression
            | Generic
            | File
            | CompileUnit
            | LexicalBlockFile
            | Macro
            | MacroFile
            | ObjCProperty
    )
}

fn is_open_to_all_units(node: &Node) -> bool {
    matches!(node.kind, NodeKind::Namespace | NodeKind::Module)
}

impl Writer<'_> {
    pub(super) fn state(&mut self, node: Md) -> &mut NodeState {
        &mut self.states[node.node_index().expect("a node")]
    }

    /// This must see all functions before any node gets an entry.
    pub(super) fn note_roles(&mut self, info: &FunctionInfo) {
        let module = self.module;
        let own = self.state(info.scopes[0].node);
        own.is_inlined |= own.has_code;
        own.has_code = true;
        for variable in &info.variables {
            self.state(info.scopes[variable.scope].node).has_variables = true;
        }
        for scope in &info.scopes[1..] {
            if module.node_kind(scope.node) != Some(NodeKind::Subprogram)
                || std::mem::replace(&mut self.state(scope.node).is_inlined, true)
                || !self.is_fully_described(scope.node)
            {
                continue;
            }
            for &retained in module.tuple_operands(module.field(scope.node, Field::RetainedNodes)) {
                let mut block = module.field(retained, Field::Scope);
                while module.node_kind(block) == Some(NodeKind::LexicalBlockFile) {
                    block = module.field(block, Field::Scope);
                }
                self.state(block).has_variables = true;
            }
        }
    }

    /// Whether the unit of a function's definition asks for more than lines.
    pub(super) fn is_fully_described(&self, subprogram: Md) -> bool {
        let unit = self.module.field(subprogram, Field::Unit);
        unit.is_null() || Detail::of_unit(self.module, unit) == Detail::Full
    }

    pub(super) fn is_definition(&self, node: &Node) -> bool {
        self.number(node, Field::SpFlags) & SUBPROGRAM_DEFINITION != 0
    }

    fn known_entry(&self, md: Md, node: &Node, unit: usize) -> Option<EntryId> {
        if is_open_to_all_units(node) {
            self.namespaces.get(&(unit, md)).copied()
        } else {
            self.states[md.node_index()?].entry
        }
    }

    /// The entry of a node, if it can have one. A new one is in `unit`, unless its scope is in
    /// another.
    #[inline]
    pub(super) fn entry_of(&mut self, md: Md, unit: usize) -> Option<EntryId> {
        match self.states[md.node_index()?].entry {
            Some(known) => Some(known),
            None => self.add_with_scopes(md, unit),
        }
    }

    fn add_with_scopes(&mut self, innermost: Md, mut unit: usize) -> Option<EntryId> {
        let module = self.module;
        let mut missing = SmallVec::<[(Md, usize); 8]>::new();
        let mut parent = None;
        let mut md = innermost;
        // A longer chain may be a cycle.
        while missing.len() < limits::NESTING as usize
            && let Some(node) = module.as_node(md).filter(|node| is_describable(node.kind))
        {
            parent = self.known_entry(md, node, unit);
            if parent.is_some() {
                break;
            }
            if let Some(&own) = self.unit_numbers.get(&node.get(Field::Unit)) {
                unit = own;
            }
            missing.push((md, unit));
            md = self.enclosing(md, node);
        }
        let mut is_local = parent.is_some() && self.state(md).is_local;
        for (md, unit) in missing.into_iter().rev() {
            let node = module.as_node(md).expect("a node");
            // The code of a function must be in its own unit, and not in another function's code.
            let is_function = self.is_definition(node);
            let outer =
                parent.filter(|&it| !is_function || (!is_local && self.tree.unit(it) == unit));
            is_local |= is_function;
            self.state(md).is_local = is_local;
            let known = self.known_entry(md, node, unit);
            parent = Some(known.unwrap_or_else(|| self.add_entry(md, outer, unit)));
        }
        parent
    }

    fn add_entry(&mut self, md: Md, parent: Option<EntryId>, unit: usize) -> EntryId {
        let entry = self.tree.add(parent.unwrap_or(self.units[unit].root));
        if self.module.as_node(md).is_some_and(is_open_to_all_units) {
            self.namespaces.insert((unit, md), entry);
        } else {
            self.state(md).entry = Some(entry);
        }
        self.pending.push_back((entry, md));
        entry
    }

    /// The node whose entry has that of this one. Anything else stands for the unit.
    fn enclosing(&mut self, md: Md, node: &Node) -> Md {
        let module = self.module;
        let stands_alone =
            || !node.get(Field::Declaration).is_null() || !self.is_fully_described(md);
        if node.kind == NodeKind::Subprogram && stands_alone() {
            return Md::NULL;
        }
        let mut scope = node.get(Field::Scope);
        // What is not part of the code belongs to the function as a whole.
        let is_in_code = matches!(
            node.kind,
            NodeKind::LocalVariable | NodeKind::Label | NodeKind::LexicalBlock
        );
        while matches!(
            module.node_kind(scope),
            Some(NodeKind::LexicalBlock | NodeKind::LexicalBlockFile)
        ) && !(is_in_code && self.state(scope).has_variables)
        {
            scope = module.field(scope, Field::Scope);
        }
        scope
    }

    /// A new entry for a node that others may list too, as the last child of `parent`.
    pub(super) fn add_part(&mut self, parent: EntryId, md: Md) -> Option<EntryId> {
        self.module
            .node_kind(md)
            .filter(|&kind| is_describable(kind))?;
        let entry = self.tree.add_last_child(parent);
        self.pending.push_back((entry, md));
        Some(entry)
    }

    pub(super) fn add_parts(&mut self, parent: EntryId, list: Md) {
        for &part in self.module.tuple_operands(list) {
            self.add_part(parent, part);
        }
    }

    /// Gives a node its entry. If that is a child of `parent`, it has the next turn.
    pub(super) fn add_in_order(&mut self, parent: EntryId, md: Md) {
        if let Some(entry) = self.entry_of(md, self.tree.unit(parent))
            && self.tree.parent(entry) == Some(parent)
        {
            self.tree.attach(entry);
        }
    }
}
