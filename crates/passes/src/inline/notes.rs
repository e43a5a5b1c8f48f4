//! Debug locations and attachments for one inlined copy.

use planish_ir::{Attachments, Editor, Field, HashMap, InstId, Md, MdKind, Module, Node, NodeKind};

use crate::pass::Callee;

use planish_transform::Scopes;

pub(super) struct NoteMap<'m> {
    module: &'m Module,
    /// The location of the call; null if the caller has no debug info.
    site: Md,
    /// Whether the callee's own debug info is carried over.
    pub(super) nests: bool,
    copies: HashMap<Md, Md>,
    pub(super) scopes: Scopes,
}

impl<'m> NoteMap<'m> {
    pub(super) fn new(f: &Editor<'m>, call: InstId, callee: Callee) -> NoteMap<'m> {
        let module = f.module;
        let subprogram = |id| module.global(id).attachment(MdKind::DBG);
        let line_zero = |scope| module.debug_node(NodeKind::Location, &[(Field::Scope, scope)]);
        let site = subprogram(f.id).map(|scope| {
            f.notes(call)
                .location
                .non_null()
                .unwrap_or_else(|| line_zero(scope))
        });
        let (mut site, nests) = (
            site.unwrap_or_default(),
            site.is_some() && subprogram(callee.id).is_some(),
        );
        // Two calls at one place in the source must stay two frames for a debugger.
        if let Some(node) = module.as_node(site).filter(|_| nests) {
            site = module.copy_node(Node {
                distinct: true,
                ..node.clone()
            });
        }
        NoteMap {
            module,
            site,
            nests,
            copies: HashMap::default(),
            scopes: Scopes::default(),
        }
    }

    /// The location with the call at the end of its chain of `inlinedAt`s.
    pub(super) fn location(&mut self, location: Md) -> Md {
        if !self.nests {
            return self.site;
        }
        if let Some(&copy) = self.copies.get(&location) {
            return copy;
        }
        let (module, mut chain, mut link) =
            (self.module, smallvec::SmallVec::<[_; 8]>::new(), location);
        while let Some(node) = module
            .as_node(link)
            .filter(|_| !self.copies.contains_key(&link))
        {
            // Until it is copied, a link stands for the call. That ends a chain that is a cycle.
            self.copies.insert(link, self.site);
            chain.push((link, node));
            link = node.get(Field::InlinedAt);
        }
        let mut outer = self.copies.get(&link).copied().unwrap_or(self.site);
        for &(link, node) in chain.iter().rev() {
            let mut node = node.clone();
            node.set(Field::InlinedAt, outer);
            // The call's node is new, so no other node is like this one.
            outer = module.add_node(|_| node);
            self.copies.insert(link, outer);
        }
        if location.is_null() { Md::NULL } else { outer }
    }

    /// The copy of a `!DIAssignID`.
    pub(super) fn assignment(&mut self, id: Md) -> Md {
        let module = self.module;
        *self.copies.entry(id).or_insert_with(|| {
            module
                .as_node(id)
                .map_or(id, |node| module.copy_node(node.clone()))
        })
    }

    fn loop_id(&mut self, id: Md) -> Md {
        if let Some(&copy) = self.copies.get(&id) {
            return copy;
        }
        let module = self.module;
        let property = |&md: &Md| match module.node_kind(md) {
            Some(NodeKind::Location) => self.nests.then(|| self.location(md)),
            _ => Some(md),
        };
        let copy = module.self_identified(
            module
                .tuple_operands(id)
                .iter()
                .skip(1)
                .filter_map(property),
        );
        self.copies.insert(id, copy);
        copy
    }

    pub(super) fn attachments(&mut self, attachments: Attachments) -> Attachments {
        let module = self.module;
        module.map_attachments(attachments, |kind, md| match kind {
            MdKind::LOOP => Some(self.loop_id(md)),
            MdKind::ASSIGN_ID => self.nests.then(|| self.assignment(md)),
            _ if kind.is_scope_list() => {
                self.scopes.add(module, md, true);
                Some(self.scopes.list(module, md))
            }
            _ => Some(md),
        })
    }
}
