//! Finds what a module refers to, and numbers it in the order in which LLVM does.
//!
//! Each thread lists what it meets first in its functions; the lists are then numbered in order.

use planish_ir::{
    AttrSet, Attributes, Code, FunctionRef, GlobalId, GlobalKind, HashMap, HashSet, Md, MdView,
    Module, NodeKind, Opcode, Program, Seen, Threads, Type, Value, ValueKind,
};

pub(super) enum Reference {
    Type(Type),
    Constant(Value),
    Metadata(Md),
    /// Of a call.
    Attributes(Attributes),
}

/// What one thread has met so far. It takes functions in order, so all of that is listed earlier.
#[derive(Default)]
pub(super) struct Collector {
    types: Seen,
    constants: Seen,
    nodes: Seen,
    attachments: Seen,
    call_sites: Seen,
    found: Vec<Reference>,
}

impl Collector {
    #[inline]
    fn ty(&mut self, ty: Type) {
        if ty.index().is_some_and(|index| self.types.is_new(index)) {
            self.found.push(Reference::Type(ty));
        }
    }

    #[inline]
    fn value(&mut self, value: Value) {
        match value.kind() {
            ValueKind::Zero(ty) | ValueKind::Undef(ty) | ValueKind::Poison(ty) => self.ty(ty),
            ValueKind::Constant(id) if self.constants.is_new(id.index()) => {
                self.found.push(Reference::Constant(value))
            }
            _ => {}
        }
    }

    #[inline]
    fn metadata(&mut self, md: Md) {
        if md
            .node_index()
            .is_some_and(|index| self.nodes.is_new(index))
        {
            self.found.push(Reference::Metadata(md));
        }
    }

    pub(super) fn function(&mut self, f: FunctionRef) -> Vec<Reference> {
        for inst in f.all_insts() {
            for (_, record) in f.records_before(inst) {
                record.values().for_each(|value| self.value(value));
                let id = record
                    .assignment
                    .as_ref()
                    .map_or(Md::NULL, |assignment| assignment.id);
                [record.variable, id, record.location]
                    .into_iter()
                    .for_each(|md| self.metadata(md));
            }
            let (op, notes) = (f.op(inst), f.notes(inst));
            self.ty(op.ty);
            f.operands(inst)
                .iter()
                .for_each(|&operand| self.value(operand));
            if matches!(op.opcode, Opcode::Gep | Opcode::Alloca) {
                self.ty(op.source_type());
            } else if op.opcode.is_call() && self.call_sites.is_new(op.call_site().index()) {
                self.ty(f.call_site(inst).function_type);
                self.found
                    .push(Reference::Attributes(f.call_site(inst).attributes));
            }
            self.metadata(notes.location);
            if self.attachments.is_new(notes.attachments.index()) {
                f.module
                    .attachments(notes.attachments)
                    .iter()
                    .for_each(|attachment| self.metadata(attachment.1));
            }
        }
        std::mem::take(&mut self.found)
    }
}

#[derive(Default)]
pub(super) struct Numbering {
    /// The structs that have an identity.
    pub(super) structs: Vec<Type>,
    pub(super) struct_numbers: HashMap<Type, u32>,
    pub(super) global_numbers: HashMap<GlobalId, u32>,
    pub(super) groups: Vec<AttrSet>,
    /// By [`AttrSet::index`].
    pub(super) group_numbers: Vec<u32>,
    pub(super) nodes: Vec<Md>,
    /// By [`Md::node_index`].
    pub(super) node_numbers: Vec<u32>,
    types: Seen,
    constants: Seen,
    typed_sets: HashSet<AttrSet>,
    pending_nodes: Vec<Md>,
}

pub(super) const UNNUMBERED: u32 = u32::MAX;

impl Numbering {
    pub(super) fn new(program: &Program, threads: Threads) -> Numbering {
        let module = &program.module;
        let mut numbering = Numbering {
            group_numbers: vec![UNNUMBERED; module.attr_set_count()],
            node_numbers: vec![UNNUMBERED; module.node_count()],
            ..Numbering::default()
        };
        let lists = module.globals_by_kind();
        for &id in lists.iter().flatten() {
            let global = module.global(id);
            if global.name().is_none() {
                numbering
                    .global_numbers
                    .insert(id, numbering.global_numbers.len() as u32);
            }
            match &global.kind {
                GlobalKind::Function(function) => numbering.group(function.attributes.function),
                kind => {
                    numbering.header(module, id);
                    if let GlobalKind::Variable(variable) = kind {
                        numbering.group(variable.attributes);
                    }
                }
            }
        }
        module
            .all_named_metadata()
            .iter()
            .flat_map(|named| &named.1)
            .for_each(|&node| numbering.metadata(module, node));
        let mut bodies = program
            .map_functions(threads, Collector::default, Collector::function)
            .into_iter();
        for &id in &lists[3] {
            numbering.header(module, id);
            let references = program.bodies[id].as_ref().and_then(|_| bodies.next());
            references
                .into_iter()
                .flatten()
                .for_each(|reference| numbering.reference(module, reference));
        }
        numbering
    }

    /// Numbers what a global refers to now, where that is new.
    pub(super) fn add(&mut self, module: &Module, id: GlobalId, in_body: Vec<Reference>) {
        self.group_numbers
            .resize(module.attr_set_count(), UNNUMBERED);
        self.node_numbers.resize(module.node_count(), UNNUMBERED);
        if let Some(function) = module.global(id).as_function() {
            self.group(function.attributes.function);
        }
        self.header(module, id);
        in_body
            .into_iter()
            .for_each(|reference| self.reference(module, reference));
    }

    fn header(&mut self, module: &Module, id: GlobalId) {
        let global = module.global(id);
        self.ty(module, global.value_type);
        if let Some(function) = global.as_function() {
            self.attribute_types(module, function.attributes);
        }
        global
            .operands()
            .for_each(|operand| self.constant(module, operand));
        super::globals::sorted_attachments(global)
            .iter()
            .for_each(|attachment| self.metadata(module, attachment.1));
    }

    fn reference(&mut self, module: &Module, reference: Reference) {
        match reference {
            Reference::Type(ty) => self.ty(module, ty),
            Reference::Constant(value) => match module.as_metadata(value) {
                Some(md) => self.metadata(module, md),
                None => self.constant(module, value),
            },
            Reference::Metadata(md) => self.metadata(module, md),
            Reference::Attributes(attributes) => {
                self.group(attributes.function);
                self.attribute_types(module, attributes);
            }
        }
    }

    fn group(&mut self, set: AttrSet) {
        if set != AttrSet::EMPTY && self.group_numbers[set.index()] == UNNUMBERED {
            self.group_numbers[set.index()] = self.groups.len() as u32;
            self.groups.push(set);
        }
    }

    fn attribute_types(&mut self, module: &Module, attributes: Attributes) {
        for &set in [attributes.function]
            .iter()
            .chain(module.param_sets(attributes.params))
        {
            if self.typed_sets.insert(set) {
                let typed = module
                    .attrs(set)
                    .iter()
                    .filter(|attribute| attribute.0.has_type());
                typed.for_each(|attribute| self.ty(module, Type::from_bits(attribute.1 as u32)));
            }
        }
    }

    fn ty(&mut self, module: &Module, root: Type) {
        let mut is_new = |ty: &Type| ty.index().is_some_and(|index| self.types.is_new(index));
        let mut pending =
            smallvec::SmallVec::<[Type; 16]>::from_iter(Some(root).filter(&mut is_new));
        while let Some(ty) = pending.pop() {
            if let Some(named) = module.as_named_struct(ty) {
                self.structs.push(ty);
                if named.name.is_none() {
                    self.struct_numbers
                        .insert(ty, self.struct_numbers.len() as u32);
                }
            }
            pending.extend(module.subtypes(ty).rev().filter(&mut is_new));
        }
    }

    fn constant(&mut self, module: &Module, value: Value) {
        if value.as_global().is_some()
            || value.as_small_int().is_some()
            || value
                .as_interned()
                .is_some_and(|id| !self.constants.is_new(id.index()))
        {
            return;
        }
        self.ty(module, module.constant_type(value));
        if let Some(gep) = module
            .as_expression(value)
            .filter(|expr| expr.op.opcode == Opcode::Gep)
        {
            self.ty(module, gep.op.source_type());
        }
        module
            .as_constant(value)
            .into_iter()
            .flat_map(|constant| constant.operands())
            .for_each(|&operand| self.constant(module, operand));
    }

    /// Numbers a node, and then what it refers to, depth first.
    fn metadata(&mut self, module: &Module, root: Md) {
        self.pending_nodes.push(root);
        while let Some(md) = self.pending_nodes.pop() {
            if md
                .node_index()
                .is_some_and(|index| self.node_numbers[index] != UNNUMBERED)
            {
                continue;
            }
            match module.md(md) {
                MdView::Node(node) if node.kind != NodeKind::Expression => {
                    self.node_numbers[md.node_index().unwrap_or_default()] =
                        self.nodes.len() as u32;
                    self.nodes.push(md);
                    let fields = node.kind.references().iter().map(|&field| node.get(field));
                    let operands =
                        fields.chain(node.operands[node.kind.fields().len()..].iter().copied());
                    self.pending_nodes
                        .extend(operands.rev().filter(|operand| !operand.is_null()));
                }
                MdView::Constant(value) => self.constant(module, value),
                _ => {}
            }
        }
    }
}
