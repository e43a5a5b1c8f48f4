//! The source location of an instruction that stands for several.

use smallvec::SmallVec;

use crate::{Field, Md, Module, NodeKind};

/// How far chains of scopes and of inlined calls are followed. Malformed ones may be cycles.
const MAX_DEPTH: usize = 64;

impl Module {
    /// A location that claims no more than two have in common: their line if it is the same, and
    /// otherwise line 0 in the innermost scope that holds both. Null if either is.
    pub fn merge_locations(&self, first: Md, second: Md) -> Md {
        if first == second || first.is_null() {
            return first;
        }
        if second.is_null() {
            return second;
        }
        // Each frame is the location in one function of the chain of inlined calls.
        let second_frames: SmallVec<[Md; 8]> = self.chain(second, Field::InlinedAt).collect();
        for own in self.chain(first, Field::InlinedAt) {
            let inlined_at = self.field(own, Field::InlinedAt);
            let other = second_frames
                .iter()
                .find(|&&other| self.field(other, Field::InlinedAt) == inlined_at);
            if let Some(merged) = other.and_then(|&other| self.merge_in_one_frame(own, other)) {
                return merged;
            }
        }
        self.without_line(first)
    }

    /// Line 0 in the scope of a location: code that belongs to no one statement.
    pub fn without_line(&self, location: Md) -> Md {
        if location.is_null() {
            return location;
        }
        let kept =
            [Field::Scope, Field::InlinedAt].map(|field| (field, self.field(location, field)));
        self.debug_node(NodeKind::Location, &kept)
    }

    fn merge_in_one_frame(&self, first: Md, second: Md) -> Option<Md> {
        let second_scopes: SmallVec<[Md; 8]> = self.local_scopes(second).collect();
        let scope = self
            .local_scopes(first)
            .find(|scope| second_scopes.contains(scope))?;
        let mut fields = SmallVec::<[(Field, Md); 4]>::new();
        fields.push((Field::Scope, scope));
        fields.push((Field::InlinedAt, self.field(first, Field::InlinedAt)));
        let file = |location| self.field(self.field(location, Field::Scope), Field::File);
        if file(first) == file(second) && file(first) == self.field(scope, Field::File) {
            for field in [Field::Line, Field::Column] {
                if self.field(first, field) != self.field(second, field) {
                    break;
                }
                fields.push((field, self.field(first, field)));
            }
        }
        Some(self.debug_node(NodeKind::Location, &fields))
    }

    /// The lexical blocks around a location, innermost first, and then its function.
    fn local_scopes(&self, location: Md) -> impl Iterator<Item = Md> {
        let outer = |&scope: &Md| {
            let is_block = self.node_kind(scope) != Some(NodeKind::Subprogram);
            self.field(scope, Field::Scope)
                .non_null()
                .filter(|_| is_block)
        };
        std::iter::successors(self.field(location, Field::Scope).non_null(), outer).take(MAX_DEPTH)
    }

    fn chain(&self, start: Md, link: Field) -> impl Iterator<Item = Md> {
        std::iter::successors(Some(start), move |&node| self.field(node, link).non_null())
            .take(MAX_DEPTH)
    }
}
