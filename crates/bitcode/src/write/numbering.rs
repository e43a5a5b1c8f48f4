//! Gives a number to everything that the module as a whole must list.

use std::hash::Hash;

use planish_ir::{
    Attributes, Constant, EntityRef, GlobalId, GlobalKind, HashMap, Md, MdKind, Module, Opcode,
    Program, Release, Seen, Symbol, SyncScope, Threads, Type, Value,
};

use super::constants::{Pool, Speller};
use super::metadata::MetadataNumbers;
use super::survey::{Reference, Survey};
use super::types::TypeNumbers;

/// Things in the order in which they were first added.
pub(super) struct Listing<T> {
    pub(super) items: Vec<T>,
    positions: HashMap<T, u64>,
}

impl<T> Default for Listing<T> {
    fn default() -> Listing<T> {
        Listing {
            items: Vec::new(),
            positions: HashMap::default(),
        }
    }
}

impl<T: Copy + Eq + Hash> Listing<T> {
    /// Says whether the item is new.
    pub(super) fn add(&mut self, item: T) -> bool {
        let next = self.items.len() as u64;
        let is_new = *self.positions.entry(item).or_insert(next) == next;
        self.items.extend(is_new.then_some(item));
        is_new
    }

    #[inline]
    pub(super) fn position(&self, item: T) -> u64 {
        self.positions[&item]
    }

    /// Counted from one, with zero for none.
    pub(super) fn number(&self, item: Option<T>) -> u64 {
        item.map_or(0, |item| self.position(item) + 1)
    }
}

/// How the calls of one site are written.
#[derive(Clone, Copy, Default)]
pub(super) struct Site {
    pub(super) attributes: u32,
    pub(super) function_type: u32,
}

pub(super) struct Numbering<'p> {
    pub(super) module: &'p Module,
    pub(super) release: Release,
    pub(super) speller: Speller<'p>,
    pub(super) types: TypeNumbers,
    /// Variables, functions, aliases and ifuncs. These are the first values.
    pub(super) globals: Vec<GlobalId>,
    /// By id.
    pub(super) global_numbers: Vec<u32>,
    /// The constants of globals and of metadata. These are the next values.
    pub(super) constants: Pool,
    pub(super) metadata: MetadataNumbers,
    /// The first is the empty list.
    pub(super) attribute_lists: Listing<Attributes>,
    /// By [`planish_ir::CallSiteId::index`].
    pub(super) sites: Vec<Site>,
    pub(super) kinds: Listing<MdKind>,
    pub(super) bundle_tags: Listing<Symbol>,
    pub(super) sync_scopes: Listing<Symbol>,
    typed_constants: Seen,
}

/// The list that holds the attributes of a variable.
pub(super) fn attributes_of(kind: &GlobalKind) -> Attributes {
    match kind {
        GlobalKind::Function(function) => function.attributes,
        GlobalKind::Variable(variable) => Attributes {
            function: variable.attributes,
            ..Attributes::default()
        },
        _ => Attributes::default(),
    }
}

impl<'p> Numbering<'p> {
    pub(super) fn new(program: &'p Program, release: Release, threads: Threads) -> Numbering<'p> {
        let module = &program.module;
        let [variables, aliases, ifuncs, functions] = module.globals_by_kind();
        let globals = [variables, functions, aliases, ifuncs].concat();
        let mut global_numbers = vec![0; module.global_count()];
        (0..)
            .zip(&globals)
            .for_each(|(number, id)| global_numbers[id.index()] = number);
        let mut bodies = program
            .map_functions(threads, || Survey::new(release), Survey::function)
            .into_iter();
        let mut numbering = Numbering {
            module,
            release,
            speller: Speller::new(program, release),
            types: TypeNumbers::new(release),
            constants: Pool::starting_at(globals.len() as u32),
            globals: globals.clone(),
            global_numbers,
            metadata: MetadataNumbers::default(),
            attribute_lists: Listing::default(),
            sites: vec![Site::default(); module.call_site_count()],
            kinds: Listing::default(),
            bundle_tags: Listing::default(),
            sync_scopes: Listing::default(),
            typed_constants: Seen::default(),
        };
        numbering.attribute_lists.add(Attributes::default());
        ["singlethread", ""]
            .into_iter()
            .for_each(|name| _ = numbering.sync_scopes.add(module.symbol(name)));
        for id in globals {
            numbering.global(id);
            let references = program.bodies[id].as_ref().and_then(|_| bodies.next());
            references
                .into_iter()
                .flatten()
                .for_each(|reference| numbering.reference(reference));
        }
        module
            .all_named_metadata()
            .iter()
            .flat_map(|named| &named.1)
            .for_each(|&node| numbering.metadata.add(module, node));
        for index in 0..numbering.metadata.constants.items.len() {
            numbering.global_constant(numbering.metadata.constants.items[index]);
        }
        numbering.types.add_structs(module);
        numbering
    }

    fn global(&mut self, id: GlobalId) {
        let global = self.module.global(id);
        self.types.add(self.module, global.value_type);
        self.types.add(self.module, global.pointer_type());
        self.attributes(attributes_of(&global.kind));
        global
            .operands()
            .for_each(|operand| self.global_constant(operand));
        self.attachments(&global.metadata);
    }

    fn global_constant(&mut self, value: Value) {
        self.constant_types(value);
        self.constants.add(&self.speller, value);
    }

    fn constant_types(&mut self, value: Value) {
        if value
            .as_interned()
            .is_some_and(|id| !self.typed_constants.is_new(id.index()))
        {
            return;
        }
        let (module, spelled) = (self.module, self.speller.spell(value));
        self.types.add(module, module.constant_type(value));
        match module.as_constant(spelled) {
            Some(&Constant::Metadata(md)) => self.metadata.add(module, md),
            Some(Constant::Expr(expr)) if expr.op.opcode == Opcode::Gep => {
                self.types.add(module, expr.op.source_type())
            }
            _ => {}
        }
        for &part in self.speller.parts(spelled) {
            self.constant_types(part);
        }
    }

    fn attributes(&mut self, attributes: Attributes) -> u32 {
        let module = self.module;
        if self.attribute_lists.add(attributes) {
            let sets = [attributes.function, attributes.result]
                .into_iter()
                .chain(module.param_sets(attributes.params).iter().copied());
            for (_, bits) in sets
                .flat_map(|set| module.attrs(set).iter())
                .filter(|attribute| attribute.0.has_type())
            {
                self.types.add(module, Type::from_bits(bits as u32));
            }
        }
        self.attribute_lists.position(attributes) as u32
    }

    fn attachments(&mut self, attachments: &[(MdKind, Md)]) {
        for &(kind, md) in attachments {
            self.kinds.add(kind);
            self.metadata.add(self.module, md);
        }
    }

    fn reference(&mut self, reference: Reference) {
        let module = self.module;
        match reference {
            Reference::Type(ty) => self.types.add(module, ty),
            Reference::Constant(value) => self.constant_types(value),
            Reference::Metadata(md) => self.metadata.add(module, md),
            Reference::Attachments(attachments) => {
                self.attachments(module.attachments(attachments))
            }
            Reference::Scope(scope) => {
                _ = self
                    .sync_scopes
                    .add(module.symbol(module.sync_scope_name(scope)))
            }
            Reference::Call(op) => {
                let site = module.call_site(op);
                self.types.add(module, site.function_type);
                site.bundles
                    .iter()
                    .for_each(|bundle| _ = self.bundle_tags.add(bundle.tag));
                let (attributes, function_type) = (
                    self.attributes(site.attributes),
                    self.types.id(site.function_type) as u32,
                );
                self.sites[op.call_site().index()] = Site {
                    attributes,
                    function_type,
                };
            }
        }
    }

    pub(super) fn sync_scope(&self, scope: SyncScope) -> u64 {
        self.sync_scopes
            .position(self.module.symbol(self.module.sync_scope_name(scope)))
    }

    /// The number of a global, or of a constant in `pool`.
    #[inline]
    pub(super) fn constant(&self, pool: &Pool, value: Value) -> Option<u32> {
        match value.as_global() {
            Some(id) => Some(self.global_numbers[id.index()]),
            None => pool.id(value),
        }
    }

    /// The number of a constant that a global or metadata refers to.
    pub(super) fn global_value(&self, value: Value) -> u64 {
        self.constant(&self.constants, value)
            .expect("a constant that was numbered")
            .into()
    }

    /// Each kind of attachment with its node.
    pub(super) fn push_attachments(&self, record: &mut Vec<u64>, attachments: &[(MdKind, Md)]) {
        for &(kind, md) in attachments {
            record.extend([self.kinds.position(kind), self.metadata.id(self.module, md)]);
        }
    }
}
