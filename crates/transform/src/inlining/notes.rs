//! Source locations and metadata for one inlined copy.
//!
//! ```text
//! !DILocation(line: 3, scope: !callee)    !DILocation(line: 3, scope: !callee, inlinedAt: !call)
//! ```
//!
//! Nodes that stand for one piece of code are made anew: loop ids, assignment ids and alias scopes.

use planish_ir::{
    Attachments, Code, Editor, Field, GlobalId, HashMap, HashSet, InstId, Md, MdKind, Module, Node,
    NodeKind, Value,
};
use smallvec::SmallVec;

use crate::Scopes;

pub(super) struct NoteMap<'m> {
    module: &'m Module,
    /// The location of the call; null if the caller has no debug info.
    call_location: Md,
    /// Whether both functions have debug info. If not, all copies get the location of the call.
    pub(super) keeps_debug_info: bool,
    copies: HashMap<Md, Md>,
    scopes: Scopes,
    /// The callee's lists of scopes that accesses name, each once.
    used_lists: Vec<Md>,
    declared_scopes: HashSet<Md>,
}

impl<'m> NoteMap<'m> {
    pub(super) fn new(f: &Editor<'m>, call: InstId, callee: GlobalId) -> NoteMap<'m> {
        let module = f.module;
        let subprogram = |id| module.global(id).attachment(MdKind::DBG);
        let keeps_debug_info = subprogram(f.id()).is_some() && subprogram(callee).is_some();

        let mut call_location = Md::NULL;
        if let Some(scope) = subprogram(f.id()) {
            let line_zero = || module.debug_node(NodeKind::Location, &[(Field::Scope, scope)]);
            call_location = f.notes(call).location.non_null().unwrap_or_else(line_zero);
        }
        // Two calls at one place in the source must stay two frames for a debugger.
        if keeps_debug_info && let Some(node) = module.as_node(call_location) {
            call_location = module.copy_node(Node {
                distinct: true,
                ..node.clone()
            });
        }
        NoteMap {
            module,
            call_location,
            keeps_debug_info,
            copies: HashMap::default(),
            scopes: Scopes::default(),
            used_lists: Vec::new(),
            declared_scopes: HashSet::default(),
        }
    }

    /// The location with the call at the end of its chain of `inlinedAt`s.
    pub(super) fn location(&mut self, location: Md) -> Md {
        if !self.keeps_debug_info {
            return self.call_location;
        }
        if location.is_null() {
            return location;
        }
        if let Some(&copy) = self.copies.get(&location) {
            return copy;
        }

        let module = self.module;
        let mut uncopied = SmallVec::<[(Md, &Node); 8]>::new();
        let mut link = location;
        while let Some(node) = module.as_node(link)
            && !self.copies.contains_key(&link)
        {
            // Until it is copied, a link stands for the call. That ends a chain that is a cycle.
            self.copies.insert(link, self.call_location);
            uncopied.push((link, node));
            link = node.get(Field::InlinedAt);
        }
        let mut outer = self
            .copies
            .get(&link)
            .copied()
            .unwrap_or(self.call_location);
        for &(link, node) in uncopied.iter().rev() {
            let mut node = node.clone();
            node.set(Field::InlinedAt, outer);
            // The call's node is new, so no other node is like this one.
            outer = module.add_node(|_| node);
            self.copies.insert(link, outer);
        }
        outer
    }

    /// The copy of a `!DIAssignID`.
    pub(super) fn assignment_id(&mut self, id: Md) -> Md {
        let Some(node) = self.module.as_node(id) else {
            return id;
        };
        *self
            .copies
            .entry(id)
            .or_insert_with(|| self.module.copy_node(node.clone()))
    }

    fn loop_id(&mut self, id: Md) -> Md {
        if let Some(&copy) = self.copies.get(&id) {
            return copy;
        }
        let module = self.module;
        let mut properties = SmallVec::<[Md; 8]>::new();
        for &property in module.tuple_operands(id).iter().skip(1) {
            if module.node_kind(property) != Some(NodeKind::Location) {
                properties.push(property);
            } else if self.keeps_debug_info {
                properties.push(self.location(property));
            }
        }
        let copy = module.self_identified(properties);
        self.copies.insert(id, copy);
        copy
    }

    /// What the callee promises about aliasing holds for one call of it, so each copy has its own
    /// scopes and domains.
    fn scope_list(&mut self, list: Md) -> Md {
        *self.copies.entry(list).or_insert_with(|| {
            self.used_lists.push(list);
            self.scopes.add(self.module, list, true);
            self.scopes.list(self.module, list)
        })
    }

    /// The argument of the copy of a declaration of these scopes.
    pub(super) fn scope_argument(&mut self, list: Md) -> Value {
        self.scopes.add(self.module, list, true);
        self.declared_scopes
            .extend(self.module.tuple_operands(list));
        self.scopes.argument(self.module, list)
    }

    /// An argument for a declaration of each scope that the copy names and does not declare.
    pub(super) fn undeclared_scopes(&mut self) -> Vec<Value> {
        let module = self.module;
        let mut arguments = Vec::new();
        for &scope in self
            .used_lists
            .iter()
            .flat_map(|&list| module.tuple_operands(list))
        {
            if self.declared_scopes.insert(scope) {
                arguments.push(self.scopes.argument(module, module.tuple(&[scope])));
            }
        }
        arguments
    }

    pub(super) fn attachments(&mut self, attachments: Attachments) -> Attachments {
        let module = self.module;
        let is_made_anew = |&(kind, _): &(MdKind, Md)| {
            matches!(kind, MdKind::LOOP | MdKind::ASSIGN_ID) || kind.is_scope_list()
        };
        if !module.attachments(attachments).iter().any(is_made_anew) {
            return attachments;
        }
        module.map_attachments(attachments, |kind, md| match kind {
            MdKind::LOOP => Some(self.loop_id(md)),
            MdKind::ASSIGN_ID => self.keeps_debug_info.then(|| self.assignment_id(md)),
            _ if kind.is_scope_list() => Some(self.scope_list(md)),
            _ => Some(md),
        })
    }
}
