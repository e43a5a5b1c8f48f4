//! The properties of a loop, as `!llvm.loop` lists them.

use crate::{Md, Module, Node, NodeKind};

/// The properties that are only requests, by how their names start after `llvm.loop.`. Any other is
/// a promise: it holds for the loop that it was written for, and not for a loop that also does
/// other trips.
const HINTS: &[&str] = &[
    "unroll",
    "peeled",
    "disable_nonforced",
    "isvectorized",
    "interleave.",
    "vectorize.width",
    "vectorize.predicate",
    "vectorize.scalable",
    "distribute.",
    "licm_versioning.",
    "pipeline.",
    "align",
    "estimated_trip_count",
];

/// The node that `!llvm.loop` names: itself, then source locations and properties.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct LoopId(pub Md);

impl Module {
    /// A distinct tuple that starts with itself, as loop ids, alias scopes and their domains do.
    pub fn self_identified(&self, rest: impl IntoIterator<Item = Md>) -> Md {
        let rest: Vec<Md> = rest.into_iter().collect();
        self.add_node(|itself| Node {
            kind: NodeKind::Tuple,
            distinct: true,
            origin: Default::default(),
            operands: std::iter::once(itself).chain(rest).collect(),
        })
    }
}

/// `None` for a source location.
fn name_of(module: &Module, entry: Md) -> Option<&[u8]> {
    module.as_md_text(*module.tuple_operands(entry).first()?)
}

fn is_promise(module: &Module, entry: Md) -> bool {
    let Some(name) = name_of(module, entry) else {
        return false;
    };
    let is_hint = |name: &[u8]| HINTS.iter().any(|hint| name.starts_with(hint.as_bytes()));
    !name.strip_prefix(b"llvm.loop.").is_some_and(is_hint)
}

impl LoopId {
    fn entries(self, module: &Module) -> &[Md] {
        module.tuple_operands(self.0).get(1..).unwrap_or_default()
    }

    /// The arguments of the property with this name.
    pub fn property<'m>(self, module: &'m Module, name: &str) -> Option<&'m [Md]> {
        let entries = self.entries(module);
        let entry = entries
            .iter()
            .find(|&&entry| name_of(module, entry) == Some(name.as_bytes()))?;
        Some(&module.tuple_operands(*entry)[1..])
    }

    /// A new id without the properties whose names start with `removed`, and with those `added`.
    pub fn edited(id: Option<LoopId>, module: &Module, removed: &str, added: &[Md]) -> LoopId {
        let is_kept = |&entry: &Md| {
            !name_of(module, entry).is_some_and(|name| name.starts_with(removed.as_bytes()))
        };
        let old = id.map_or(&[][..], |id| id.entries(module));
        LoopId(
            module.self_identified(
                old.iter()
                    .copied()
                    .filter(is_kept)
                    .chain(added.iter().copied()),
            ),
        )
    }

    /// A new id with the same properties, for a copy of the loop.
    pub fn renewed(self, module: &Module) -> LoopId {
        LoopId(module.self_identified(self.entries(module).iter().copied()))
    }

    /// The id for a back edge that stands for two. It has the hints of the first that has an id,
    /// and the promises that both make.
    pub fn meet(module: &Module, first: Option<LoopId>, second: Option<LoopId>) -> Option<LoopId> {
        let (own, other) = match (first, second) {
            _ if first == second => return first,
            (Some(first), second) => (first, second),
            (None, second) => (second?, None),
        };
        let others = other.map_or(&[][..], |id| id.entries(module));
        let holds = |entry: &Md| !is_promise(module, *entry) || others.contains(entry);
        let entries = own.entries(module);
        if entries.iter().all(holds) {
            return Some(own);
        }
        Some(LoopId(
            module.self_identified(entries.iter().copied().filter(holds)),
        ))
    }
}
