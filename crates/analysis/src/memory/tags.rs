//! What `!tbaa`, `!alias.scope` and `!noalias` say about two accesses, and which tag covers two
//! others.

use planish_ir::{Attachments, Md, MdKind, Module};
use smallvec::SmallVec;

/// How far a path of types is followed. Malformed ones may be cycles.
const MAX_PATH: usize = 64;
/// Lists of more scopes than this prove nothing, because comparing them is quadratic.
const MAX_SCOPES: usize = 256;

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
        let &[base, scalar, offset, ref rest @ ..] = module.tuple_operands(tag) else {
            return None;
        };
        module.tuple_operands(scalar).first()?.as_string()?;
        let is_constant = rest
            .first()
            .and_then(|&mark| module.as_md_u64(mark))
            .is_some_and(|mark| mark != 0);
        Some(TypeTag {
            base,
            scalar,
            offset: module.as_md_u64(offset)?,
            is_constant,
        })
    }

    /// The base type, the field in it, the field in that, and on through the scalar's parents to
    /// the root.
    fn path(self, module: &Module) -> impl Iterator<Item = (Md, u64)> {
        let inward = |&(ty, offset): &(Md, u64)| match *module.tuple_operands(ty) {
            [_, parent] => parent.node_index().map(|_| (parent, offset)),
            [_, ref fields @ ..] => {
                // The fields are in the order of their offsets.
                let fields: &[[Md; 2]] = fields.as_chunks().0;
                let after =
                    fields.partition_point(|&[_, start]| module.as_md_u64(start) <= Some(offset));
                let &[field, start] = fields[..after].last()?;
                Some((field, offset.checked_sub(module.as_md_u64(start)?)?))
            }
            [] => None,
        };
        std::iter::successors(Some((self.base, self.offset)), inward).take(MAX_PATH)
    }

    fn ancestors(self, module: &Module) -> impl Iterator<Item = Md> {
        TypeTag {
            base: self.scalar,
            offset: 0,
            ..self
        }
        .path(module)
        .map(|(ty, _)| ty)
    }

    fn common_ancestor(self, module: &Module, other: TypeTag) -> Option<Md> {
        let own: SmallVec<[Md; 8]> = self.ancestors(module).collect();
        other.ancestors(module).find(|ty| own.contains(ty))
    }

    /// Whether this access may be to `inner`, or to a part of what holds it; `None` if its path
    /// does not lead through the base type of `inner`.
    fn overlaps(self, module: &Module, inner: TypeTag, common: Md) -> Option<bool> {
        if self.base == self.scalar && self.scalar == common {
            return Some(true);
        }
        let mut steps = 0;
        for (ty, offset) in self.path(module) {
            if ty == inner.base {
                return Some(
                    offset == inner.offset || ty == self.scalar || inner.base == inner.scalar,
                );
            }
            steps += 1;
        }
        (steps == MAX_PATH).then_some(true)
    }
}

fn types_differ(module: &Module, first: Md, second: Md) -> bool {
    let Some((first, second)) = TypeTag::read(module, first).zip(TypeTag::read(module, second))
    else {
        return false;
    };
    let Some(common) = first.common_ancestor(module, second) else {
        return false;
    };
    first
        .overlaps(module, second, common)
        .or_else(|| second.overlaps(module, first, common))
        != Some(true)
}

fn domain(module: &Module, scope: Md) -> Option<Md> {
    module
        .tuple_operands(scope)
        .get(1)
        .copied()
        .filter(|domain| domain.node_index().is_some())
}

/// Whether, in some domain, all of `scopes` are among `excluded`.
fn scopes_exclude(module: &Module, scopes: Md, excluded: Md) -> bool {
    let (scopes, excluded) = (
        module.tuple_operands(scopes),
        module.tuple_operands(excluded),
    );
    if scopes.len().max(excluded.len()) > MAX_SCOPES {
        return false;
    }
    let (inside, outside): (SmallVec<[Md; 8]>, SmallVec<[Md; 8]>) = scopes
        .iter()
        .copied()
        .partition(|scope| excluded.contains(scope));
    let mut domains = inside.iter().filter_map(|&scope| domain(module, scope));
    domains.any(|own| {
        outside
            .iter()
            .all(|&scope| domain(module, scope) != Some(own))
    })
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

/// The answers for recent pairs of attachments. They hold for the whole module.
#[derive(Default)]
pub(super) struct SeparationCache {
    /// Empty until it is needed, which on a small module may be never.
    entries: Vec<CacheEntry>,
}

#[derive(Clone, Copy)]
struct CacheEntry {
    pair: [Attachments; 2],
    separation: Separation,
}

impl SeparationCache {
    const MAX_ENTRIES: usize = 2048;

    #[inline]
    pub(super) fn get(
        &mut self,
        module: &Module,
        first: Attachments,
        second: Attachments,
    ) -> Separation {
        if self.entries.is_empty() {
            let count = module
                .attachments_count()
                .pow(2)
                .min(Self::MAX_ENTRIES)
                .next_power_of_two();
            let empty = CacheEntry {
                pair: [Attachments::NONE; 2],
                separation: Separation::None,
            };
            self.entries.resize(count, empty);
        }
        let slot = (first.index() * 613 + second.index()) & (self.entries.len() - 1);
        let entry = &mut self.entries[slot];
        if entry.pair != [first, second] {
            *entry = CacheEntry {
                pair: [first, second],
                separation: separation(module, first, second),
            };
        }
        entry.separation
    }
}

fn separation(module: &Module, first: Attachments, second: Attachments) -> Separation {
    let pair = |one, own_kind, other, other_kind| {
        module
            .attachment(one, own_kind)
            .zip(module.attachment(other, other_kind))
    };
    let excludes = |one, other| {
        let lists = pair(one, MdKind::ALIAS_SCOPE, other, MdKind::NOALIAS);
        lists.is_some_and(|(scopes, excluded)| scopes_exclude(module, scopes, excluded))
    };
    if excludes(first, second) || excludes(second, first) {
        return Separation::ByScopes;
    }
    match pair(first, MdKind::TBAA, second, MdKind::TBAA) {
        Some((own, other)) if types_differ(module, own, other) => Separation::ByTypes,
        _ => Separation::None,
    }
}

/// Whether two accesses have the same `!tbaa`, or none. A store of what memory holds already is
/// needless only then: otherwise it gives the memory a new type.
pub fn have_same_type_tag(module: &Module, first: Attachments, second: Attachments) -> bool {
    module.attachment(first, MdKind::TBAA) == module.attachment(second, MdKind::TBAA)
}

/// Whether a write with these attachments gives its memory a type.
pub fn has_type_tag(module: &Module, tags: Attachments) -> bool {
    module.attachment(tags, MdKind::TBAA).is_some()
}

/// Whether an access with these attachments promises to have the same value as all others through
/// the very same pointer that promise so.
#[inline]
pub fn is_in_invariant_group(module: &Module, tags: Attachments) -> bool {
    module.attachment(tags, MdKind::INVARIANT_GROUP).is_some()
}

/// Whether a load with these attachments has `!invariant.load`.
#[inline]
pub fn is_invariant_load(module: &Module, tags: Attachments) -> bool {
    module.attachment(tags, MdKind::INVARIANT_LOAD).is_some()
}

/// Whether an access with these attachments promises that its memory never changes.
pub fn is_constant(module: &Module, tags: Attachments) -> bool {
    module
        .attachments(tags)
        .iter()
        .any(|&(kind, md)| match kind {
            MdKind::INVARIANT_LOAD => true,
            MdKind::TBAA => {
                module.tuple_operands(md).len() > 3
                    && TypeTag::read(module, md).is_some_and(|tag| tag.is_constant)
            }
            _ => false,
        })
}

/// A `!tbaa` tag that overlaps whatever either of two does.
pub fn common_type(module: &Module, first: Md, second: Md) -> Option<Md> {
    let common =
        TypeTag::read(module, first)?.common_ancestor(module, TypeTag::read(module, second)?)?;
    let zero = module.md_constant(module.zero(planish_ir::Type::I64));
    (module.tuple_operands(common).len() >= 2).then(|| module.tuple(&[common, common, zero]))
}

/// The `!alias.scope` list for an access that stands for two: all scopes of the domains that both
/// have.
pub fn common_scopes(module: &Module, first: Md, second: Md) -> Option<Md> {
    let lists = [first, second].map(|list| module.tuple_operands(list));
    if lists.iter().any(|list| list.len() > MAX_SCOPES) {
        return None;
    }
    let is_shared = |scope| {
        lists.iter().all(|list| {
            list.iter()
                .any(|&other| domain(module, other) == domain(module, scope))
        })
    };
    let all = lists[0]
        .iter()
        .chain(lists[1].iter().filter(|scope| !lists[0].contains(scope)));
    let scopes: SmallVec<[Md; 8]> = all.copied().filter(|&scope| is_shared(scope)).collect();
    (!scopes.is_empty()).then(|| module.tuple(&scopes))
}

/// The entries that two lists both have.
pub fn common_entries(module: &Module, first: Md, second: Md) -> Option<Md> {
    let second = Some(module.tuple_operands(second)).filter(|list| list.len() <= MAX_SCOPES)?;
    let shared = module
        .tuple_operands(first)
        .iter()
        .copied()
        .filter(|entry| second.contains(entry));
    let shared: SmallVec<[Md; 8]> = shared.collect();
    (!shared.is_empty()).then(|| module.tuple(&shared))
}
