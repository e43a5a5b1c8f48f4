//! Copying code: what may be copied, and fresh alias scopes for the copy. What two copies promise holds
//! within each, not between them.

use planish_ir::{
    Attachments, Attr, Code, Constant, Editor, HashMap, InstId, Intrinsic, Md, MdKind, Module, Node,
    NodeKind, Opcode, Type, Value,
};

/// Maps scopes to their copies. Use one for each copy of the code.
#[derive(Default)]
pub(crate) struct Scopes {
    copies: HashMap<Md, Md>,
}

/// A distinct tuple that starts with itself, as scopes, domains and loop ids do.
pub(crate) fn self_identified(module: &Module, rest: impl Iterator<Item = Md>) -> Md {
    let rest: Vec<_> = rest.collect();
    module.add_node(|itself| Node {
        kind: NodeKind::Tuple,
        distinct: true,
        origin: Default::default(),
        operands: std::iter::once(itself).chain(rest).collect(),
    })
}

impl Scopes {
    /// Gives each scope in a list a copy. With `own_domain`, its domain is copied too.
    pub(crate) fn add(&mut self, module: &Module, list: Md, own_domain: bool) {
        for &scope in module.tuple_operands(list) {
            let [_, domain, name @ ..] = module.tuple_operands(scope) else { continue };
            if !self.copies.contains_key(&scope) {
                let fresh =
                    || self_identified(module, module.tuple_operands(*domain).iter().skip(1).copied());
                let domain =
                    if own_domain { *self.copies.entry(*domain).or_insert_with(fresh) } else { *domain };
                self.copies.insert(
                    scope,
                    self_identified(module, std::iter::once(domain).chain(name.iter().copied())),
                );
            }
        }
    }

    /// The list with the copies of those scopes that have one.
    pub(crate) fn list(&self, module: &Module, list: Md) -> Md {
        let copy = |scope: &Md| *self.copies.get(scope).unwrap_or(scope);
        module.tuple(&module.tuple_operands(list).iter().map(copy).collect::<Vec<_>>())
    }

    /// The argument of `llvm.experimental.noalias.scope.decl`, for the copy.
    pub(crate) fn argument(&self, module: &Module, list: Md) -> Value {
        module.constant(Type::METADATA, Constant::Metadata(self.list(module, list)))
    }

    /// The attachments of an instruction, for the copy.
    pub(crate) fn attachments(&self, module: &Module, attachments: Attachments) -> Attachments {
        let map = |kind, md| Some(if is_scope_list(kind) { self.list(module, md) } else { md });
        if self.copies.is_empty() { attachments } else { module.map_attachments(attachments, map) }
    }
}

/// The list of scopes that an instruction declares.
pub(crate) fn declared_scopes<'m>(f: &impl Code<'m>, inst: InstId) -> Option<Md> {
    f.module().as_metadata(
        f.intrinsic(inst).filter(|&id| id == Intrinsic::NoAliasScopeDecl).map(|_| f.operand(inst, 1))?,
    )
}

/// Whether an instruction may stand in two places, of which each path takes one.
pub(crate) fn can_duplicate(f: &Editor, inst: InstId) -> bool {
    let op = f.op(inst);
    let is_unique = || f.call_has(inst, Attr::NoDuplicate) || f.call_has(inst, Attr::Convergent);
    // Lifetime markers must name an alloca itself, not a phi of copies.
    op.ty != Type::TOKEN
        && !matches!(op.opcode, Opcode::Alloca | Opcode::CallBr | Opcode::IndirectBr)
        && !(op.opcode.is_call() && is_unique())
}

pub(crate) fn is_scope_list(kind: MdKind) -> bool {
    kind == MdKind::ALIAS_SCOPE || kind == MdKind::NOALIAS
}
