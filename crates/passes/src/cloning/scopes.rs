//! Fresh alias scopes for a copy of some code. What two copies promise holds within each, not
//! between them.

use planish_analysis::declared_scopes;
use planish_ir::{
    Attachments, BlockId, Code, Constant, Editor, HashMap, HashSet, InstId, Md, MdKind, Module,
    Type, Value,
};

/// Maps scopes to their copies. Use one for each copy of the code.
#[derive(Default)]
pub(crate) struct Scopes {
    copies: HashMap<Md, Md>,
}

impl Scopes {
    /// Gives each scope in a list a copy. With `own_domain`, its domain is copied too.
    pub(crate) fn add(&mut self, module: &Module, list: Md, own_domain: bool) {
        for &scope in module.tuple_operands(list) {
            let [_, domain, name @ ..] = module.tuple_operands(scope) else {
                continue;
            };
            if !self.copies.contains_key(&scope) {
                let fresh = || {
                    module.self_identified(module.tuple_operands(*domain).iter().skip(1).copied())
                };
                let domain = if own_domain {
                    *self.copies.entry(*domain).or_insert_with(fresh)
                } else {
                    *domain
                };
                self.copies.insert(
                    scope,
                    module.self_identified(std::iter::once(domain).chain(name.iter().copied())),
                );
            }
        }
    }

    /// The list with the copies of those scopes that have one.
    pub(crate) fn list(&self, module: &Module, list: Md) -> Md {
        let copy = |scope: &Md| *self.copies.get(scope).unwrap_or(scope);
        module.tuple(
            &module
                .tuple_operands(list)
                .iter()
                .map(copy)
                .collect::<Vec<_>>(),
        )
    }

    /// The argument of `llvm.experimental.noalias.scope.decl`, for the copy.
    pub(crate) fn argument(&self, module: &Module, list: Md) -> Value {
        module.constant(Type::METADATA, Constant::Metadata(self.list(module, list)))
    }

    /// The attachments of an instruction, for the copy.
    pub(crate) fn attachments(&self, module: &Module, attachments: Attachments) -> Attachments {
        let map = |kind, md| {
            Some(if is_scope_list(kind) {
                self.list(module, md)
            } else {
                md
            })
        };
        if self.copies.is_empty() {
            attachments
        } else {
            module.map_attachments(attachments, map)
        }
    }
}

/// Takes the scopes that these blocks declare from the accesses in all others. That is needed when
/// a declaration is to go, or to come after accesses that it stood before.
pub(crate) fn confine_scopes(f: &mut Editor, blocks: impl Iterator<Item = BlockId>) {
    let (module, mut homes) = (f.module, HashMap::default());
    for block in blocks {
        let lists = f.insts(block).filter_map(|inst| declared_scopes(f, inst));
        homes.extend(
            lists
                .flat_map(|list| module.tuple_operands(list))
                .map(|&scope| (scope, block)),
        );
    }
    if homes.is_empty() {
        return;
    }
    for inst in f.all_insts().collect::<Vec<_>>() {
        let block = f.block_of(inst);
        let holds = |scope: &Md| homes.get(scope).is_none_or(|&home| home == block);
        for kind in [MdKind::ALIAS_SCOPE, MdKind::NOALIAS] {
            let scopes = f
                .attachment(inst, kind)
                .map_or(&[][..], |list| module.tuple_operands(list));
            if !scopes.iter().all(holds) {
                // To be in fewer scopes would be a stronger promise.
                let rest: Vec<_> = scopes.iter().copied().filter(holds).collect();
                let rest =
                    (kind == MdKind::NOALIAS && !rest.is_empty()).then(|| module.tuple(&rest));
                f.set_attachment(inst, kind, rest);
            }
        }
    }
}

/// The scopes that a loop declares. They are new on each trip, and so say nothing about other
/// trips.
#[derive(Default)]
pub(crate) struct RepeatedScopes(HashSet<Md>);

impl RepeatedScopes {
    pub(crate) fn among(f: &Editor, insts: impl Iterator<Item = InstId>) -> RepeatedScopes {
        let lists = insts.filter_map(|inst| declared_scopes(f, inst));
        RepeatedScopes(
            lists
                .flat_map(|list| f.module.tuple_operands(list))
                .copied()
                .collect(),
        )
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The attachments without the lists that name such a scope.
    pub(crate) fn dropped_from(&self, module: &Module, attachments: Attachments) -> Attachments {
        let is_repeated = |list| {
            module
                .tuple_operands(list)
                .iter()
                .any(|scope| self.0.contains(scope))
        };
        let keep = |kind, md| (!is_scope_list(kind) || !is_repeated(md)).then_some(md);
        if self.is_empty() {
            attachments
        } else {
            module.map_attachments(attachments, keep)
        }
    }
}

pub(crate) fn is_scope_list(kind: MdKind) -> bool {
    kind == MdKind::ALIAS_SCOPE || kind == MdKind::NOALIAS
}
