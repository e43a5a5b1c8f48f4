//! Debug info as LLVM 3.7 to 16 linked it up, which only bitcode still holds in a usable form.

use std::borrow::Cow;

use planish_ir::metadata::dwarf::op;
use planish_ir::metadata::expression::Expression;
use planish_ir::{
    Body, Field, HashMap, HashSet, Md, MdKind, Module, Node, NodeKind, Origin, RecordKind,
    RecordLocation, Value,
};

use super::scope::Item;
use crate::format::nodes::EXPRESSION_VERSION;

#[derive(Clone, Default)]
pub(super) struct OldDebugInfo {
    /// Each node with what it referred to: a unit its subprograms, a subprogram its function, and a
    /// variable its global or its value.
    pub(super) reversed: Vec<[Md; 2]>,
    /// Whether `llvm.dbg.declare` of a parameter started its expression with a dereference.
    pub(super) declares_through_deref: bool,
}

/// The fields in which a type could be named by its identifier.
const TYPE_FIELDS: [Field; 7] = [
    Field::Scope,
    Field::BaseType,
    Field::Type,
    Field::ContainingType,
    Field::VtableHolder,
    Field::Entity,
    Field::ExtraData,
];

/// The operators of an expression, as they are spelled today.
pub(super) fn modern_expression(version: u64, operators: &[u64]) -> Cow<'_, [u64]> {
    if version >= EXPRESSION_VERSION {
        return operators.into();
    }
    let mut old = operators.to_vec();
    let piece = old.len().checked_sub(3).filter(|&start| {
        old[start]
            == if version == 0 {
                op::BIT_PIECE
            } else {
                op::FRAGMENT
            }
    });
    piece
        .into_iter()
        .for_each(|start| old[start] = op::FRAGMENT);
    if version < 2 && old.first() == Some(&op::DEREF) {
        let end = piece.unwrap_or(old.len());
        old[..end].rotate_left(1);
    }
    let (mut modern, mut rest) = (Vec::new(), &old[..]);
    loop {
        let length = match *rest {
            [] => return modern.into(),
            [op::PLUS | op::MINUS | op::CONSTU, _, ..] => 2,
            [op::FRAGMENT, _, _, ..] => 3,
            _ => 1,
        };
        match rest[..length] {
            [op::PLUS, amount] => modern.extend([op::PLUS_UCONST, amount]),
            [op::MINUS, amount] => modern.extend([op::CONSTU, amount, op::MINUS]),
            ref operation => modern.extend(operation),
        }
        rest = &rest[length..];
    }
}

impl OldDebugInfo {
    pub(super) fn references(&mut self) -> impl Iterator<Item = &mut Md> {
        self.reversed.iter_mut().flatten()
    }

    /// Replaces each identifier that stands for a type by that type. `nodes` are all of one block.
    pub(super) fn resolve_type_names(&self, items: &[Item], mut nodes: Vec<(Md, &mut Node)>) {
        let current = |md: Md| match md.as_pending().and_then(|id| items.get(id as usize)) {
            Some(&Item::Md(item)) => item,
            _ => md,
        };
        let mut types = HashMap::default();
        for (md, node) in nodes
            .iter()
            .filter(|entry| !entry.1.get(Field::Identifier).is_null())
        {
            let known = types
                .entry(current(node.get(Field::Identifier)))
                .or_insert(*md);
            // A definition wins over a declaration, which has no members.
            *known = if node.get(Field::Elements).is_null() {
                *known
            } else {
                *md
            };
        }
        let lists: HashSet<Md> = nodes
            .iter()
            .map(|entry| current(entry.1.get(Field::Types)))
            .collect();
        let resolve = |operand: &mut Md| {
            *operand = types.get(&current(*operand)).copied().unwrap_or(*operand)
        };
        for (md, node) in &mut nodes {
            if node.kind == NodeKind::Tuple && lists.contains(md) {
                node.operands.iter_mut().for_each(resolve);
            }
            for position in TYPE_FIELDS
                .map(|field| node.kind.position(field))
                .into_iter()
                .flatten()
            {
                resolve(&mut node.operands[position]);
            }
        }
    }

    /// Drops the dereference that a parameter's declaration no longer starts with.
    pub(super) fn mend_declarations(&self, module: &Module, body: &mut Body) {
        let param_count = body.params().len() as u32;
        for record in body
            .records_mut()
            .filter(|record| record.kind == RecordKind::Declare)
        {
            if let RecordLocation::One(address) = record.value
                && address
                    .as_local()
                    .is_some_and(|local| local.as_u32() < param_count)
                && let [op::DEREF, rest @ ..] = &Expression::read(module, record.expression).0[..]
            {
                record.expression = Expression(rest.into()).intern(module);
            }
        }
    }

    /// Turns the reversed references around.
    pub(super) fn relink(&self, module: &mut Module) {
        let mut variables = HashMap::default();
        for &[node, target] in &self.reversed {
            let kind = module.node_kind(node);
            if kind == Some(NodeKind::CompileUnit) {
                module
                    .tuple_operands(target)
                    .to_vec()
                    .into_iter()
                    .for_each(|subprogram| set_field(module, subprogram, Field::Unit, node));
            } else if kind == Some(NodeKind::GlobalVariable) {
                variables.insert(node, target);
            }
            if let Some(global) = module
                .as_md_constant(target)
                .and_then(Value::as_global)
                .map(|id| module.global_mut(id))
                && (global.as_variable().is_some()
                    || global
                        .as_function()
                        .is_some_and(|function| function.defined))
            {
                global.metadata.push((MdKind::DBG, node));
            }
        }
        if variables.is_empty() {
            return;
        }
        // As in LLVM, the unit and the global share a description only if the variable had an
        // expression.
        let mut described = HashMap::default();
        let mut wrap = |module: &Module, md: Md| match variables.get(&md) {
            None => md,
            Some(&target) if target.node_index().is_none() => describe(module, md, target),
            Some(&target) => *described
                .entry(md)
                .or_insert_with(|| describe(module, md, target)),
        };
        for unit in module.named_metadata("llvm.dbg.cu").to_vec() {
            let globals = module
                .tuple_operands(module.field(unit, Field::Globals))
                .iter()
                .map(|&md| wrap(module, md));
            set_field(
                module,
                unit,
                Field::Globals,
                module.tuple(&globals.collect::<Vec<_>>()),
            );
        }
        for id in module.globals().to_vec() {
            module.global_mut(id).metadata = module
                .global(id)
                .metadata
                .iter()
                .map(|&(kind, md)| (kind, wrap(module, md)))
                .collect();
        }
    }
}

/// Sets a field of a distinct node, if it has one.
fn set_field(module: &mut Module, md: Md, field: Field, value: Md) {
    if module
        .as_node(md)
        .is_some_and(|node| node.distinct && node.kind.position(field).is_some())
    {
        module.node_mut(md).set(field, value);
    }
}

/// The `!DIGlobalVariableExpression` for a variable that referred to its global, its value or an
/// expression.
fn describe(module: &Module, variable: Md, target: Md) -> Md {
    let expression = match module.as_md_u64(target) {
        Some(value) => Expression([op::CONSTU, value, op::STACK_VALUE][..].into()).intern(module),
        None if module.node_kind(target) == Some(NodeKind::Expression) => target,
        None => Expression::default().intern(module),
    };
    let (kind, operands) = (
        NodeKind::GlobalVariableExpression,
        [variable, expression].into(),
    );
    module.add_node(|_| Node {
        kind,
        distinct: true,
        origin: Origin::UNKNOWN,
        operands,
    })
}

/// Moves what a unit imports into a function to that function's subprogram, where it is since LLVM
/// 17.
pub(super) fn move_local_imports(module: &mut Module) {
    for unit in module.named_metadata("llvm.dbg.cu").to_vec() {
        let owner = |import: Md| module.subprogram_of(module.field(import, Field::Scope));
        let imports = module
            .tuple_operands(module.field(unit, Field::Imports))
            .iter();
        let (global, local): (Vec<Md>, Vec<Md>) =
            imports.partition(|&&import| owner(import).is_null());
        if local.is_empty() {
            continue;
        }
        let (mut owners, mut retained) = (Vec::new(), HashMap::<Md, Vec<Md>>::default());
        for import in local {
            let first = || {
                owners.push(owner(import));
                module
                    .tuple_operands(module.field(owner(import), Field::RetainedNodes))
                    .to_vec()
            };
            retained
                .entry(owner(import))
                .or_insert_with(first)
                .push(import);
        }
        for subprogram in owners {
            set_field(
                module,
                subprogram,
                Field::RetainedNodes,
                module.tuple(&retained[&subprogram]),
            );
        }
        set_field(module, unit, Field::Imports, module.tuple(&global));
    }
}
