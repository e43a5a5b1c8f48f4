//! What `!tbaa`, `!alias.scope` and `!noalias` say about two accesses, and which tag covers two others.

use planish_ir::{Attachments, Md, MdKind, Module};
use smallvec::SmallVec;

/// How far a path of types is followed. Malformed ones may be cycles.
const LONGEST_PATH: usize = 64;
/// Lists of more scopes than this prove nothing, because comparing them is quadratic.
const MOST_SCOPES: usize = 256;

/// An access to a scalar, at an offset in a type.
#[derive(Clone, Copy)]
struct TypeTag {
    base: Md,
    scalar: Md,
    offset: u64,
    is_constant: bool,
}

impl TypeTag {
    /// `None` for the sized format, whose type nodes do not start with a name.
    fn read(module: &Module, tag: Md) -> Option<TypeTag> {
        let &[base, scalar, offset, ref rest @ ..] = module.tuple_operands(tag) else { return None };
        module.tuple_operands(scalar).first()?.as_string()?;
        let is_constant = rest.first().and_then(|&mark| module.as_md_u64(mark)).is_some_and(|mark| mark != 0);
        Some(TypeTag { base, scalar, offset: module.as_md_u64(offset)?, is_constant })
    }

    /// The base type, the field in it, the field in that, and on through the scalar's parents to the root.
    fn path(self, module: &Module) -> impl Iterator<Item = (Md, u64)> {
        let inward = |&(ty, offset): &(Md, u64)| match *module.tuple_operands(ty) {
            [_, parent] => parent.node_index().map(|_| (parent, offset)),
            [_, ref fields @ ..] => {
                // The fields are in the order of their offsets.
                let fields: &[[Md; 2]] = fields.as_chunks().0;
                let after = fields.partition_point(|&[_, start]| module.as_md_u64(start) <= Some(offset));
                let &[field, start] = fields[..after].last()?;
                Some((field, offset.checked_sub(module.as_md_u64(start)?)?))
            }
            [] => None,
        };
        std::iter::successors(Some((self.base, self.offset)), inward).take(LONGEST_PATH)
    }

    fn ancestors(self, module: &Module) -> impl Iterator<Item = Md> {
        TypeTag { base: self.scalar, offset: 0, ..self }.path(module).map(|step| step.0)
    }

    fn common_ancestor(self, module: &Module, other: TypeTag) -> Option<Md> {
        let own: SmallVec<[Md; 8]> = self.ancestors(module).collect();
        other.ancestors(module).find(|ty| own.contains(ty))
    }

    /// Whether this access may be to `inner`, or to a part of what holds it; `None` if its path does
    /// not lead through the base type of `inner`.
    fn overlaps(self, module: &Module, inner: TypeTag, common: Md) -> Option<bool> {
        if self.base == self.scalar && self.scalar == common {
            return Some(true);
        }
        let mut steps = 0;
        let found = self.path(module).inspect(|_| steps += 1).find(|step| step.0 == inner.base);
        match found {
            Some((ty, offset)) => {
                Some(offset == inner.offset || ty == self.scalar || inner.base == inner.scalar)
            }
            None => (steps == LONGEST_PATH).then_some(true),
        }
    }
}

fn types_differ(module: &Module, first: Md, second: Md) -> bool {
    let Some((first, second)) = TypeTag::read(module, first).zip(TypeTag::read(module, second)) else {
        return false;
    };
    let Some(common) = first.common_ancestor(module, second) else { return false };
    first.overlaps(module, second, common).or_else(|| second.overlaps(module, first, common)) != Some(true)
}

fn domain(module: &Module, scope: Md) -> Option<Md> {
    module.tuple_operands(scope).get(1).copied().filter(|domain| domain.node_index().is_some())
}

/// Whether, in some domain, all of `scopes` are among `excluded`.
fn scopes_exclude(module: &Module, scopes: Md, excluded: Md) -> bool {
    let (scopes, excluded) = (module.tuple_operands(scopes), module.tuple_operands(excluded));
    if scopes.len().max(excluded.len()) > MOST_SCOPES {
        return false;
    }
    let (inside, outside): (SmallVec<[Md; 8]>, SmallVec<[Md; 8]>) =
        scopes.iter().copied().partition(|scope| excluded.contains(scope));
    let mut domains = inside.iter().filter_map(|&scope| domain(module, scope));
    domains.any(|own| outside.iter().all(|&scope| domain(module, scope) != Some(own)))
}

/// What the attachments of two accesses say.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Separation {
    None,
    /// A read does not see an earlier write.
    ByTypes,
    /// They do not overlap.
    ByScopes,
}

pub(super) fn separation(module: &Module, first: Attachments, second: Attachments) -> Separation {
    let proves = |first_kind, second_kind, rule: fn(&Module, Md, Md) -> bool| {
        let pair = module.attachment(first, first_kind).zip(module.attachment(second, second_kind));
        pair.is_some_and(|(first, second)| rule(module, first, second))
    };
    if proves(MdKind::ALIAS_SCOPE, MdKind::NOALIAS, scopes_exclude)
        || proves(MdKind::NOALIAS, MdKind::ALIAS_SCOPE, |module, a, b| scopes_exclude(module, b, a))
    {
        Separation::ByScopes
    } else if proves(MdKind::TBAA, MdKind::TBAA, types_differ) {
        Separation::ByTypes
    } else {
        Separation::None
    }
}

/// Whether two accesses have the same `!tbaa`, or none. A store of what memory holds already is needless
/// only then: otherwise it gives the memory a new type.
pub fn have_same_type_tag(module: &Module, first: Attachments, second: Attachments) -> bool {
    module.attachment(first, MdKind::TBAA) == module.attachment(second, MdKind::TBAA)
}

/// Whether an access with these attachments promises that its memory never changes.
pub(super) fn is_constant(module: &Module, tags: Attachments) -> bool {
    module.attachments(tags).iter().any(|&(kind, md)| match kind {
        MdKind::INVARIANT_LOAD => true,
        MdKind::TBAA => {
            module.tuple_operands(md).len() > 3
                && TypeTag::read(module, md).is_some_and(|tag| tag.is_constant)
        }
        _ => false,
    })
}

/// A `!tbaa` tag that overlaps whatever either of two does.
pub(crate) fn common_type(module: &Module, first: Md, second: Md) -> Option<Md> {
    let common = TypeTag::read(module, first)?.common_ancestor(module, TypeTag::read(module, second)?)?;
    let zero = module.md_constant(module.zero(planish_ir::Type::I64));
    (module.tuple_operands(common).len() >= 2).then(|| module.tuple(&[common, common, zero]))
}

/// The `!alias.scope` list for an access that stands for two: all scopes of the domains that both have.
pub(crate) fn common_scopes(module: &Module, first: Md, second: Md) -> Option<Md> {
    let lists = [first, second].map(|list| module.tuple_operands(list));
    if lists.iter().any(|list| list.len() > MOST_SCOPES) {
        return None;
    }
    let is_shared = |scope| {
        lists.iter().all(|list| list.iter().any(|&other| domain(module, other) == domain(module, scope)))
    };
    let all = lists[0].iter().chain(lists[1].iter().filter(|scope| !lists[0].contains(scope)));
    let scopes: SmallVec<[Md; 8]> = all.copied().filter(|&scope| is_shared(scope)).collect();
    (!scopes.is_empty()).then(|| module.tuple(&scopes))
}

/// The entries that two lists both have.
pub(crate) fn common_entries(module: &Module, first: Md, second: Md) -> Option<Md> {
    let second = Some(module.tuple_operands(second)).filter(|list| list.len() <= MOST_SCOPES)?;
    let shared = module.tuple_operands(first).iter().copied().filter(|entry| second.contains(entry));
    let shared: SmallVec<[Md; 8]> = shared.collect();
    (!shared.is_empty()).then(|| module.tuple(&shared))
}
