//! Fresh alias scopes for a copy of some code. What two copies promise holds within each, not
//! between them.

use planish_analysis::declared_scopes;
use planish_ir::{
    Attachments, BlockId, Code, Constant, Editor, HashMap, InstId, Md, MdKind, Module, Type, Value,
};

/// Maps scopes to their copies. Use one for each copy of the code.
#[derive(Default)]
pub struct Scopes {
    copies: HashMap<Md, Md>,
}

impl Scopes {
    /// Gives each scope in a list a copy. With `own_domain`, its domain is copied too.
    pub fn add(&mut self, module: &Module, list: Md, own_domain: bool) {
        for &scope in module.tuple_operands(list) {
            let &[_, mut domain, ref name @ ..] = module.tuple_operands(scope) else {
                continue;
            };
            if self.copies.contains_key(&scope) {
                continue;
            }
            if own_domain {
                let domain_name = module.tuple_operands(domain).iter().skip(1).copied();
                domain = *self
                    .copies
                    .entry(domain)
                    .or_insert_with(|| module.self_identified(domain_name));
            }
            let copy = module.self_identified(std::iter::once(domain).chain(name.iter().copied()));
            self.copies.insert(scope, copy);
        }
    }

    /// The list with the copies of those scopes that have one.
    pub fn list(&self, module: &Module, list: Md) -> Md {
        let copy = |scope: &Md| *self.copies.get(scope).unwrap_or(scope);
        let scopes: Vec<Md> = module.tuple_operands(list).iter().map(copy).collect();
        module.tuple(&scopes)
    }

    /// The argument of `llvm.experimental.noalias.scope.decl`, for the copy.
    pub fn argument(&self, module: &Module, list: Md) -> Value {
        module.constant(Type::METADATA, Constant::Metadata(self.list(module, list)))
    }

    /// The attachments of an instruction, for the copy.
    pub fn attachments(&self, module: &Module, attachments: Attachments) -> Attachments {
        if self.copies.is_empty() {
            return attachments;
        }
        module.map_attachments(attachments, |kind, md| {
            Some(if kind.is_scope_list() {
                self.list(module, md)
            } else {
                md
            })
        })
    }
}

/// Takes the scopes that each of these sets of blocks declares from the accesses outside it. That
/// is needed when a declaration is to go or be copied, or to come after accesses that it stood
/// before.
pub fn confine_scopes<'a>(f: &mut Editor, regions: impl Iterator<Item = &'a [BlockId]>) {
    let module = f.module;
    let mut homes = HashMap::<Md, usize>::default();
    let mut region_of = HashMap::<BlockId, usize>::default();
    for (region, blocks) in regions.enumerate() {
        for &block in blocks {
            region_of.insert(block, region);
            for list in f.insts(block).filter_map(|inst| declared_scopes(f, inst)) {
                homes.extend(
                    module
                        .tuple_operands(list)
                        .iter()
                        .map(|&scope| (scope, region)),
                );
            }
        }
    }
    if homes.is_empty() {
        return;
    }
    let insts: Vec<InstId> = f.all_insts().collect();
    for inst in insts {
        let block = f.block_of(inst);
        let holds = |scope: &Md| {
            homes
                .get(scope)
                .is_none_or(|home| region_of.get(&block) == Some(home))
        };
        for kind in [MdKind::ALIAS_SCOPE, MdKind::NOALIAS] {
            let scopes = f
                .attachment(inst, kind)
                .map_or(&[][..], |list| module.tuple_operands(list));
            if scopes.iter().all(holds) {
                continue;
            }
            // To be apart from fewer scopes is a weaker promise, but to be in fewer is a stronger
            // one.
            let rest: Vec<Md> = scopes.iter().copied().filter(holds).collect();
            let is_kept = kind == MdKind::NOALIAS && !rest.is_empty();
            f.set_attachment(inst, kind, is_kept.then(|| module.tuple(&rest)));
        }
    }
}
