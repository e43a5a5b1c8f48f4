//! The entries of functions, variables, namespaces and imports, apart from any code.

use gimli::constants::{self as dw, DwAt, DwTag};
use planish_ir::metadata::dwarf::{SUBPROGRAM_LOCAL, op};
use planish_ir::metadata::expression::Expression;
use planish_ir::{Field, GlobalId, Md, MdKind, Node};

use super::Writer;
use super::attributes::flag;
use super::sections::{Chunk, Target};
use super::tree::EntryId;
use crate::debug::expression::{Pieces, overlap, push_number, steps_of, write_steps};

/// The bits of `spFlags` that are attributes as they stand.
const PLAIN_FUNCTION_FLAGS: [(u64, DwAt); 5] = [
    (1 << 5, dw::DW_AT_pure),
    (1 << 6, dw::DW_AT_elemental),
    (1 << 7, dw::DW_AT_recursive),
    (1 << 8, dw::DW_AT_main_subprogram),
    (1 << 9, dw::DW_AT_deleted),
];
/// These have DWARF's numbers.
const VIRTUALITY: u64 = 3;
const NO_VIRTUAL_INDEX: u64 = u32::MAX as u64;

/// Where a global variable of the source is, or a fragment of it.
pub(super) struct Storage {
    /// None if the expression gives its value.
    global: Option<GlobalId>,
    expression: Expression,
}

impl<'m> Writer<'m> {
    /// A namespace, a module or a common block.
    pub(super) fn describe_container(&mut self, entry: EntryId, tag: DwTag, node: &Node) {
        self.tree.open(entry, tag);
        self.name(node);
        self.declared_at(node);
        self.tree.flag(
            dw::DW_AT_export_symbols,
            !node.get(Field::ExportSymbols).is_null(),
        );
        self.tree
            .flag(dw::DW_AT_declaration, !node.get(Field::IsDecl).is_null());
        self.tree.close();
    }

    pub(super) fn describe_import(&mut self, entry: EntryId, node: &Node) {
        self.tree.open(entry, self.tag_of(node));
        self.declared_at(node);
        self.name(node);
        self.refer(dw::DW_AT_import, node.get(Field::Entity));
        self.tree.close();
        self.add_parts(entry, node.get(Field::Elements));
    }

    /// A local variable or a label. The entry is left open.
    pub(super) fn open_local(&mut self, entry: EntryId, node: &Node) {
        self.tree.open(entry, local_tag(node));
        self.name(node);
        self.declared_at(node);
        self.refer(dw::DW_AT_type, node.get(Field::Type));
        self.alignment(node);
        let is_artificial = self.number(node, Field::Flags) & flag::ARTIFICIAL != 0;
        self.tree.flag(
            dw::DW_AT_artificial,
            is_artificial || !node.get(Field::IsArtificial).is_null(),
        );
    }

    /// A declaration, or an abstract entry.
    pub(super) fn describe_subprogram(&mut self, entry: EntryId, md: Md) {
        let module = self.module;
        let node = module.as_node(md).expect("a node");
        let state = *self.state(md);
        // Then the entry is that of its code.
        if state.has_code && !state.is_inlined && state.entry == Some(entry) {
            return;
        }
        self.tree.open(entry, dw::DW_TAG_subprogram);
        self.function_attributes(entry, md);
        if !self.is_definition(node) {
            self.tree.flag(dw::DW_AT_declaration, true);
            return self.close_with_parameters(entry, self.signature_types(node));
        }
        self.tree
            .unsigned(dw::DW_AT_inline, dw::DW_INL_inlined.0.into());
        self.tree.close();
        if state.is_inlined && self.is_fully_described(md) {
            for &retained in module.tuple_operands(node.get(Field::RetainedNodes)) {
                self.add_in_order(entry, retained);
            }
        }
    }

    /// Of the result, and then of the parameters.
    pub(super) fn signature_types(&self, subprogram: &Node) -> &'m [Md] {
        let signature = subprogram.get(Field::Type);
        self.module
            .tuple_operands(self.module.field(signature, Field::Types))
    }

    /// What a function is, whether or not the open entry has its code.
    pub(super) fn function_attributes(&mut self, entry: EntryId, md: Md) {
        let module = self.module;
        let node = module.as_node(md).expect("a node");
        if !self.is_fully_described(md) {
            self.text(dw::DW_AT_linkage_name, node.get(Field::LinkageName));
            self.name(node);
            return self.declared_at(node);
        }
        self.add_parts(entry, node.get(Field::TemplateParams));
        if let Some(declaration) = module.as_node(node.get(Field::Declaration)) {
            return self.differences(node, declaration);
        }
        self.text(dw::DW_AT_linkage_name, node.get(Field::LinkageName));
        self.name(node);
        self.declared_at(node);
        if let Some(signature) = module.as_node(node.get(Field::Type)) {
            self.result_and_convention(signature);
        }
        let flags = self.number(node, Field::Flags);
        self.tree
            .flag(dw::DW_AT_prototyped, flags & flag::PROTOTYPED != 0);
        self.flags(flags & !flag::DECLARATION);
        let own_flags = self.number(node, Field::SpFlags);
        self.tree
            .flag(dw::DW_AT_external, own_flags & SUBPROGRAM_LOCAL == 0);
        for (flag, name) in PLAIN_FUNCTION_FLAGS {
            self.tree.flag(name, own_flags & flag != 0);
        }
        if own_flags & VIRTUALITY != 0 {
            self.tree
                .unsigned(dw::DW_AT_virtuality, own_flags & VIRTUALITY);
            self.refer(dw::DW_AT_containing_type, node.get(Field::ContainingType));
            let index = self.number(node, Field::VirtualIndex);
            if index != NO_VIRTUAL_INDEX {
                let mut code = Vec::new();
                push_number(index, &mut code);
                self.tree.expression(dw::DW_AT_vtable_elem_location, &code);
            }
        }
        self.text(dw::DW_AT_trampoline, node.get(Field::TargetFuncName));
    }

    /// What a definition does not take from its declaration.
    fn differences(&mut self, definition: &Node, declaration: &Node) {
        let differs = |field| definition.get(field) != declaration.get(field);
        self.refer(dw::DW_AT_specification, definition.get(Field::Declaration));
        if differs(Field::LinkageName) {
            self.text(dw::DW_AT_linkage_name, definition.get(Field::LinkageName));
        }
        if differs(Field::File) || differs(Field::Line) {
            self.declared_at(definition);
        }
        // A declaration may say `auto`.
        if let Some(&result) = self.signature_types(definition).first()
            && self.signature_types(declaration).first() != Some(&result)
        {
            self.refer(dw::DW_AT_type, result);
        }
    }

    /// The globals name their variables. The units list those, and the constants too.
    pub(super) fn find_storage(&mut self) {
        let module = self.module;
        let mut add = |global: Option<GlobalId>, pair| {
            let expression = Expression::read(module, module.field(pair, Field::Expr));
            let is_constant = matches!(
                expression.computation(),
                [op::CONSTU | op::CONSTS, _, op::STACK_VALUE]
            );
            if is_constant || global.is_some() {
                let global = global.filter(|_| !is_constant);
                let list = self
                    .storage
                    .entry(module.field(pair, Field::Var))
                    .or_default();
                list.push(Storage { global, expression });
            }
        };
        for &id in module.globals() {
            let global = module.global(id);
            if global.as_variable().is_some() && (self.is_defined)(id) {
                for &(_, pair) in global
                    .metadata
                    .iter()
                    .filter(|(kind, _)| *kind == MdKind::DBG)
                {
                    add(Some(id), pair);
                }
            }
        }
        for unit in &self.units {
            for &pair in module.tuple_operands(module.field(unit.node, Field::Globals)) {
                add(None, pair);
            }
        }
    }

    pub(super) fn describe_global(&mut self, entry: EntryId, md: Md) {
        let module = self.module;
        let node = module.as_node(md).expect("a node");
        let (ty, member) = (node.get(Field::Type), node.get(Field::Declaration));
        self.tree.open(entry, dw::DW_TAG_variable);
        if member.is_null() {
            self.name(node);
            self.declared_at(node);
            self.tree
                .flag(dw::DW_AT_external, node.get(Field::IsLocal).is_null());
        }
        self.refer(dw::DW_AT_specification, member);
        if ty != module.field(member, Field::BaseType) {
            self.refer(dw::DW_AT_type, ty);
        }
        self.tree.flag(
            dw::DW_AT_declaration,
            node.get(Field::IsDefinition).is_null(),
        );
        self.alignment(node);
        self.text(dw::DW_AT_linkage_name, node.get(Field::LinkageName));
        if let Some(mut parts) = self.storage.remove(&md) {
            parts.sort_by_key(|part| part.expression.fragment().map(|it| it.offset));
            parts.dedup_by(|a, b| overlap(a.expression.fragment(), b.expression.fragment()));
            self.global_location(md, &parts);
        }
        self.tree.close();
        self.add_parts(entry, node.get(Field::TemplateParams));
    }

    fn global_location(&mut self, variable: Md, parts: &[Storage]) {
        if let [op::CONSTU | op::CONSTS, number, op::STACK_VALUE] = parts[0].expression.0[..] {
            return if self.is_signed(self.module.field(variable, Field::Type)) {
                self.tree.signed(dw::DW_AT_const_value, number as i64)
            } else {
                self.tree.unsigned(dw::DW_AT_const_value, number)
            };
        }
        let mut code = Chunk::default();
        let mut pieces = Pieces::default();
        for part in parts {
            pieces.start(part.expression.fragment(), &mut code.bytes);
            match part.global {
                Some(id) if self.module.global(id).thread_local.is_some() => {
                    code.push(dw::DW_OP_const8u.0);
                    code.link(Target::ThreadLocal(id));
                    code.push(dw::DW_OP_form_tls_address.0);
                }
                Some(id) => {
                    code.push(dw::DW_OP_addr.0);
                    code.link(Target::Global(id));
                }
                None => {}
            }
            if write_steps(&steps_of(&part.expression), false, &mut code.bytes).is_none() {
                return;
            }
            pieces.end(part.expression.fragment(), &mut code.bytes);
        }
        pieces.finish(self.module.variable_bits(variable), &mut code.bytes);
        self.tree.linked_expression(dw::DW_AT_location, &code);
    }
}

pub(super) fn local_tag(node: &Node) -> DwTag {
    match node.kind {
        planish_ir::NodeKind::Label => dw::DW_TAG_label,
        _ if node.get(Field::Arg).is_null() => dw::DW_TAG_variable,
        _ => dw::DW_TAG_formal_parameter,
    }
}
