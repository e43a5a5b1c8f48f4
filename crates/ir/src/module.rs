//! The part of a program that all functions share, and the program as a whole.

use std::borrow::Cow;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::intern::Interner;
use crate::metadata::MetadataStore;
use crate::store::Store;
use crate::types::TypeEntry;
use crate::{
    AttributeStore, Body, Constant, DataLayout, Editor, EntityRef, FunctionRef, Global, GlobalId,
    GlobalKind, Intrinsic, Linkage, Reserved, SecondaryMap, SyncScope, Threads, Triple, Type,
    Value,
};

/// An interned string of bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Symbol(NonZeroU32);

impl Symbol {
    /// A dense number below [`Module::symbol_count`].
    #[inline]
    pub fn index(self) -> u32 {
        self.0.get() - 1
    }

    #[inline]
    pub(crate) fn from_index(index: u32) -> Symbol {
        Symbol(NonZeroU32::MIN.saturating_add(index))
    }
}

struct SymbolEntry {
    text: Box<[u8]>,
    /// One more than the id of the global with this name, or zero.
    global: AtomicU32,
}

/// Everything but the bodies of functions. What takes `&self` may be called from many threads.
pub struct Module {
    pub source_filename: Vec<u8>,
    pub triple: Triple,
    /// Module-level assembly: whole lines.
    pub inline_asm: Vec<u8>,
    layout: DataLayout,
    symbols: Interner<SymbolEntry>,
    sync_scopes: Interner<Symbol>,
    pub(crate) types: Interner<TypeEntry>,
    pub(crate) constants: Interner<(Type, Constant)>,
    pub(crate) attributes: AttributeStore,
    pub(crate) metadata: MetadataStore,
    globals: Store<Global>,
    /// The globals that are part of the module, in its order.
    listed: Vec<GlobalId>,
    /// Declarations made through `&self`, which are not listed yet, each with the global whose name
    /// it took.
    requested: Mutex<Vec<(GlobalId, Option<GlobalId>)>>,
}

impl Default for Module {
    fn default() -> Module {
        let module = Module {
            source_filename: Vec::new(),
            triple: Triple::default(),
            inline_asm: Vec::new(),
            layout: DataLayout::default(),
            symbols: Interner::default(),
            sync_scopes: Interner::default(),
            types: Interner::default(),
            constants: Interner::default(),
            attributes: AttributeStore::default(),
            metadata: MetadataStore::default(),
            globals: Store::default(),
            listed: Vec::new(),
            requested: Mutex::default(),
        };
        module.sync_scope(b"");
        module
    }
}

/// Strings and the data layout.
impl Module {
    #[inline]
    pub fn symbol(&self, text: impl AsRef<[u8]>) -> Symbol {
        let text = text.as_ref();
        let make = || SymbolEntry {
            text: text.into(),
            global: AtomicU32::new(0),
        };
        Symbol::from_index(
            self.symbols
                .intern(text, |entry| *entry.text == *text, make),
        )
    }

    /// The symbol, if the text was ever interned.
    #[inline]
    pub fn find_symbol(&self, text: impl AsRef<[u8]>) -> Option<Symbol> {
        let text = text.as_ref();
        self.symbols
            .find(text, |entry| *entry.text == *text)
            .map(Symbol::from_index)
    }

    #[inline]
    pub fn text(&self, symbol: Symbol) -> &[u8] {
        &self.symbols.get(symbol.index()).text
    }

    /// The length of all symbols together.
    pub fn symbol_bytes(&self) -> usize {
        (0..self.symbols.count() as u32)
            .map(|index| self.symbols.get(index).text.len())
            .sum()
    }

    pub fn symbol_count(&self) -> usize {
        self.symbols.count()
    }

    /// The scope of this name; the empty name is the whole system. `None` past half a million
    /// scopes.
    pub fn sync_scope(&self, name: &[u8]) -> Option<SyncScope> {
        Some(SyncScope(self.sync_scopes.intern_value(&self.symbol(name))))
            .filter(|scope| scope.0 < SyncScope::LIMIT)
    }

    pub fn sync_scope_name(&self, scope: SyncScope) -> &[u8] {
        self.text(*self.sync_scopes.get(scope.0))
    }

    #[inline]
    pub fn layout(&self) -> &DataLayout {
        &self.layout
    }

    /// Gives a module without a data layout that of its triple.
    pub fn infer_layout(&mut self) {
        if let Some(text) = self
            .triple
            .data_layout()
            .filter(|_| self.layout.text().is_empty())
        {
            self.set_layout(DataLayout::parse(&text).expect("a target's own layout"));
        }
    }

    pub fn set_layout(&mut self, layout: DataLayout) {
        self.layout = layout;
        for index in 0..self.types.count() {
            self.types.get_mut(index as u32).extent.take();
        }
    }
}

/// Globals.
impl Module {
    /// The variables, functions, aliases and ifuncs, in the order in which they were defined.
    pub fn globals(&self) -> &[GlobalId] {
        &self.listed
    }

    /// Variables, aliases, ifuncs and functions, as they are printed.
    pub fn globals_by_kind(&self) -> [Vec<GlobalId>; 4] {
        let mut lists: [Vec<_>; 4] = Default::default();
        for &id in self.globals() {
            match self.global(id).kind {
                GlobalKind::Variable(_) => lists[0].push(id),
                GlobalKind::Alias(_) => lists[1].push(id),
                GlobalKind::IFunc(_) => lists[2].push(id),
                GlobalKind::Function(_) => lists[3].push(id),
                GlobalKind::Absent => {}
            }
        }
        lists
    }

    /// One more than the highest id of a global, listed or not.
    pub fn global_count(&self) -> usize {
        self.globals.count()
    }

    #[inline]
    pub fn global(&self, id: GlobalId) -> &Global {
        self.globals.get(id.index())
    }

    pub fn global_mut(&mut self, id: GlobalId) -> &mut Global {
        self.globals.get_mut(id.index())
    }

    /// The name without its `@`; empty if the global has none.
    #[inline]
    pub fn global_name(&self, id: GlobalId) -> &[u8] {
        self.global(id).name.map_or(&[], |name| self.text(name))
    }

    /// The name, for a message.
    pub fn display_name(&self, id: GlobalId) -> Cow<'_, str> {
        match self.global_name(id) {
            [] => "(unnamed)".into(),
            name => String::from_utf8_lossy(name),
        }
    }

    /// Calls `work`, and names the function if it panics.
    #[inline]
    pub fn blaming<Out>(&self, id: GlobalId, work: impl FnOnce() -> Out) -> Out {
        crate::Crash::during(
            || format!("the function '@{}'", self.display_name(id).escape_debug()),
            work,
        )
    }

    #[inline]
    fn owner(&self, name: Symbol) -> Option<GlobalId> {
        self.symbols
            .get(name.index())
            .global
            .load(Ordering::Acquire)
            .checked_sub(1)
            .map(GlobalId::from_u32)
    }

    fn set_owner(&self, name: Symbol, owner: Option<GlobalId>) {
        self.symbols
            .get(name.index())
            .global
            .store(owner.map_or(0, |id| id.as_u32() + 1), Ordering::Release);
    }

    /// The global of this name, which may be only reserved.
    #[inline]
    pub fn find_global(&self, name: impl AsRef<[u8]>) -> Option<GlobalId> {
        self.owner(self.find_symbol(name)?)
    }

    /// An id for a global that will be defined later. A name that is taken gives its owner.
    pub fn reserve_global(&self, name: Option<Symbol>, address_space: u32) -> GlobalId {
        let placeholder = || Global {
            name,
            ..Global::new(GlobalKind::Absent, Type::VOID, address_space)
        };
        let Some(name) = name else {
            return GlobalId::new(self.globals.push(placeholder()));
        };
        self.owner(name).unwrap_or_else(|| {
            // Of two threads that race for a name, one leaves a placeholder that nothing refers to.
            let id = self.globals.push(placeholder()) as u32;
            let slot = &self.symbols.get(name.index()).global;
            let taken = slot
                .compare_exchange(0, id + 1, Ordering::AcqRel, Ordering::Acquire)
                .err();
            GlobalId::from_u32(taken.map_or(id, |owner| owner - 1))
        })
    }

    /// Fills in a reserved global, and puts it last in the module's order.
    pub fn define(&mut self, id: GlobalId, global: Global) {
        self.redefine(id, global);
        self.listed.push(id);
    }

    /// Replaces all of a global but its name and its place in the module's order.
    pub fn redefine(&mut self, id: GlobalId, global: Global) {
        let name = self.global(id).name;
        *self.global_mut(id) = Global { name, ..global };
        self.recognize_intrinsic(id);
    }

    /// What an array such as `@llvm.global_ctors` holds.
    pub fn entries(&self, id: GlobalId) -> Option<Vec<Value>> {
        let array = self.global(id).as_variable()?.initializer?;
        let count = self.as_array(self.constant_type(array))?.1;
        let is_spelled_out = self.as_constant(array).is_some();
        if is_spelled_out {
            (0..count).map(|index| self.member(array, index)).collect()
        } else {
            self.members(array)
        }
    }

    /// Makes a variable an array of these constants, which are of type `entry`.
    pub fn set_entries(&mut self, id: GlobalId, entry: Type, entries: &[Value]) {
        let ty = self.array_type(entry, entries.len() as u64);
        let (array, global) = (self.aggregate(ty, entries), self.global_mut(id));
        if let Some(variable) = global.as_variable_mut() {
            variable.initializer = Some(array);
            global.value_type = ty;
        }
    }

    fn recognize_intrinsic(&mut self, id: GlobalId) {
        let ty = self.global(id).value_type;
        let named = Intrinsic::from_function_name(self.global_name(id));
        let intrinsic =
            named.filter(|intrinsic| ty.is_function() && intrinsic.overloads(self, ty).is_some());
        let reserved = Reserved::of_name(self.global_name(id));
        if let Some(function) = self.global_mut(id).as_function_mut() {
            function.intrinsic = intrinsic;
            function.reserved = reserved;
        }
    }

    /// Whether the program may end up with another definition of the global, which does something
    /// else. If so, this one says nothing about what a use of its name gets.
    #[inline]
    pub fn is_interposable(&self, id: GlobalId) -> bool {
        let global = self.global(id);
        let binds_locally = global.dso_local || global.is_implicitly_dso_local();
        global.linkage.is_overridable() || (!binds_locally && self.has_semantic_interposition())
    }

    /// Whether the program is sure to use this very definition. Another module's copy of the same
    /// source may have been optimised differently, so what is inferred from the code holds only for
    /// an exact one.
    pub fn is_exact_definition(&self, id: GlobalId) -> bool {
        !self.global(id).linkage.may_be_replaced() && !self.is_interposable(id)
    }

    /// The initialiser, if it is sure to be what the variable holds when the program starts.
    pub fn definitive_initializer(&self, id: GlobalId) -> Option<Value> {
        let global = self.global(id);
        let variable = global.as_variable()?;
        let may_differ = variable.externally_initialized
            || global.linkage == Linkage::Appending
            || self.is_interposable(id);
        variable.initializer.filter(|_| !may_differ)
    }

    /// Adds a global. If `name` is taken, it gets a suffix; if it is empty, the global has none.
    pub fn add_global(&mut self, name: impl AsRef<[u8]>, global: Global) -> GlobalId {
        let id = self.reserve_global(self.free_name(name.as_ref()), global.address_space);
        self.define(id, global);
        id
    }

    fn free_name(&self, name: &[u8]) -> Option<Symbol> {
        // Counting from the number of globals finds a free suffix at once, however many share the
        // name.
        let suffixed = (self.listed.len()..)
            .map(|suffix| [name, b".", suffix.to_string().as_bytes()].concat());
        let mut candidates = std::iter::once(name.to_vec()).chain(suffixed);
        let free = candidates.find(|candidate| self.find_global(candidate).is_none())?;
        (!name.is_empty()).then(|| self.symbol(free))
    }

    /// Renames a global, with a suffix if `name` is taken. An empty name makes it unnamed.
    pub fn rename_global(&mut self, id: GlobalId, name: impl AsRef<[u8]>) {
        if let Some(old) = self.global_mut(id).name.take() {
            self.set_owner(old, None);
        }
        if let Some(name) = self.free_name(name.as_ref()) {
            self.set_owner(name, Some(id));
            self.global_mut(id).name = Some(name);
        }
        self.recognize_intrinsic(id);
    }

    /// The global of this name, declared by `make` if there is none. It is listed by the next
    /// [`Module::list_requested`].
    pub fn request_declaration(&self, name: &[u8], make: impl FnOnce() -> Global) -> GlobalId {
        self.request_fitting(name, |_| true, make)
    }

    /// The same, but a global of this name that does not fit loses the name.
    pub(crate) fn request_fitting(
        &self,
        name: &[u8],
        fits: impl Fn(&Global) -> bool,
        make: impl FnOnce() -> Global,
    ) -> GlobalId {
        let name = self.symbol(name);
        let fitting = || self.owner(name).filter(|&id| fits(self.global(id)));
        fitting().unwrap_or_else(|| {
            let mut requested = self
                .requested
                .lock()
                .unwrap_or_else(PoisonError::into_inner);
            fitting().unwrap_or_else(|| {
                let mut global = Global {
                    name: Some(name),
                    ..make()
                };
                if let Some(function) = global.as_function_mut() {
                    function.reserved = Reserved::of_name(self.text(name));
                }
                let id = GlobalId::new(self.globals.push(global));
                requested.push((id, self.owner(name)));
                self.set_owner(name, Some(id));
                id
            })
        })
    }

    /// Lists the requested declarations by name, which does not depend on the thread that asked
    /// first.
    pub fn list_requested(&mut self) {
        let mut requested = std::mem::take(
            self.requested
                .get_mut()
                .unwrap_or_else(PoisonError::into_inner),
        );
        requested.sort_by_key(|&(id, _)| self.global_name(id));
        for (id, displaced) in requested {
            self.listed.push(id);
            if let Some(displaced) = displaced {
                self.global_mut(displaced).name = None;
                self.rename_global(displaced, [self.global_name(id), b".renamed"].concat());
            }
        }
        self.settle();
    }

    /// Takes back the declarations that were requested and are not listed yet. Nothing may use
    /// them.
    pub fn discard_requested(&mut self) {
        let requested = std::mem::take(
            self.requested
                .get_mut()
                .unwrap_or_else(PoisonError::into_inner),
        );
        for (id, displaced) in requested.into_iter().rev() {
            let global = self.global_mut(id);
            global.kind = GlobalKind::Absent;
            if let Some(name) = global.name.take() {
                self.set_owner(name, displaced);
            }
        }
    }

    /// Makes all that has been added so far quicker to look up. Worth calling before a stage on
    /// many threads.
    pub fn settle(&mut self) {
        self.symbols.settle();
        self.types.settle();
        self.constants.settle();
        self.attributes.settle();
        self.metadata.settle();
        self.globals.settle();
    }

    /// Puts the globals in another order. The sort is stable.
    pub fn sort_globals_by_key<Key: Ord>(&mut self, key: impl Fn(GlobalId) -> Key) {
        self.listed.sort_by_key(|&id| key(id));
    }
}

/// A module and the bodies of its functions. They are apart so that threads can share the one and
/// each own some of the others.
#[derive(Default)]
pub struct Program {
    pub module: Module,
    pub bodies: SecondaryMap<GlobalId, Option<Box<Body>>>,
}

/// Instructions that are worth a thread, and that a thread takes at a time.
const INSTS_PER_THREAD: usize = 1500;
const INSTS_PER_BATCH: usize = 400;

impl Program {
    /// Makes a function a definition or, with `None`, a declaration.
    pub fn set_body(&mut self, id: GlobalId, body: Option<Body>) {
        self.module
            .global_mut(id)
            .as_function_mut()
            .expect("a function")
            .defined = body.is_some();
        self.bodies[id] = body.map(Box::new);
    }

    /// Makes any global an external declaration.
    pub fn make_declaration(&mut self, id: GlobalId) {
        let global = self.module.global_mut(id);
        (global.linkage, global.comdat) = (Linkage::External, None);
        match &mut global.kind {
            GlobalKind::Variable(variable) => variable.initializer = None,
            GlobalKind::Function(function) => {
                (function.personality, function.prefix, function.prologue) = (None, None, None);
                global.metadata.clear();
                self.set_body(id, None);
            }
            kind if global.value_type.is_function() => {
                *kind = GlobalKind::Function(Default::default())
            }
            kind => *kind = GlobalKind::Variable(Default::default()),
        }
    }

    pub fn function(&self, id: GlobalId) -> Option<FunctionRef<'_>> {
        Some(FunctionRef {
            module: &self.module,
            id,
            body: self.bodies[id].as_deref()?,
        })
    }

    /// The defined functions, in the module's order.
    pub fn functions(&self) -> impl Iterator<Item = FunctionRef<'_>> {
        self.module
            .globals()
            .iter()
            .filter_map(|&id| self.function(id))
    }

    /// Removes the globals that `doomed` picks. Nothing that stays may use them, but metadata may.
    pub fn remove_globals(&mut self, doomed: impl Fn(GlobalId) -> bool) {
        for id in self
            .module
            .listed
            .extract_if(.., |&mut id| doomed(id))
            .collect::<Vec<_>>()
        {
            self.module.rename_global(id, "");
            self.module.global_mut(id).kind = GlobalKind::Absent;
            self.bodies[id] = None;
        }
    }

    /// Calls `work` on every defined function, in parallel. The results are in the module's order.
    pub fn map_functions<'p, Scratch, Out: Send>(
        &'p self,
        threads: Threads,
        scratch: impl Fn() -> Scratch + Sync,
        work: impl Fn(&mut Scratch, FunctionRef<'p>) -> Out + Sync,
    ) -> Vec<Out> {
        let weight = |function: &FunctionRef| function.body.inst_count();
        let threads = threads.for_work(
            self.functions().map(|function| weight(&function)).sum(),
            8 * INSTS_PER_THREAD,
        );
        threads.map_batched(
            self.functions(),
            (weight, 8 * INSTS_PER_BATCH),
            scratch,
            |scratch, f| self.module.blaming(f.id, || work(scratch, f)),
        )
    }

    /// Calls `work` on the bodies of the defined functions `ids`, in parallel and large ones first.
    /// It sees the program without those bodies. The results are in the order of `ids`.
    pub fn map_listed_bodies<Scratch, Out: Send>(
        &mut self,
        threads: Threads,
        ids: &[GlobalId],
        scratch: impl Fn() -> Scratch + Sync,
        work: impl Fn(&mut Scratch, &Program, GlobalId, &mut Body) -> Out + Sync,
    ) -> Vec<Out> {
        let (mut jobs, threads) = self.take_bodies(ids, threads);
        let weight = |job: &&mut (usize, GlobalId, Box<Body>)| job.2.inst_count();
        let finished = threads.map_batched(
            jobs.iter_mut(),
            (weight, INSTS_PER_BATCH),
            scratch,
            |scratch, job| {
                (
                    job.0,
                    self.module
                        .blaming(job.1, || work(scratch, self, job.1, &mut job.2)),
                )
            },
        );
        for (_, id, body) in jobs {
            self.bodies[id] = Some(body);
        }
        self.module.list_requested();
        let mut results: Vec<_> = ids.iter().map(|_| None).collect();
        finished
            .into_iter()
            .for_each(|(position, out)| results[position] = Some(out));
        results.into_iter().flatten().collect()
    }

    /// The bodies with their positions in `ids`, large ones first, and how many threads they are
    /// worth.
    fn take_bodies(
        &mut self,
        ids: &[GlobalId],
        threads: Threads,
    ) -> (Vec<(usize, GlobalId, Box<Body>)>, Threads) {
        let take = |(position, &id): (usize, &GlobalId)| {
            (position, id, self.bodies[id].take().expect("a body"))
        };
        let mut jobs: Vec<_> = ids.iter().enumerate().map(take).collect();
        let threads = threads.for_work(
            jobs.iter().map(|job| job.2.inst_count()).sum(),
            INSTS_PER_THREAD,
        );
        if threads != Threads::ONE {
            jobs.sort_by_key(|job| std::cmp::Reverse(job.2.inst_count() / INSTS_PER_THREAD));
        }
        (jobs, threads)
    }

    /// Like [`Program::map_listed_bodies`], with an [`Editor`] opened on each body.
    pub fn edit_listed<Scratch, Out: Send>(
        &mut self,
        threads: Threads,
        ids: &[GlobalId],
        scratch: impl Fn() -> Scratch + Sync,
        work: impl Fn(&mut Scratch, &mut Editor) -> Out + Sync,
    ) -> Vec<Out> {
        let scratch = || (scratch(), crate::EditorMemory::default());
        self.map_listed_bodies(
            threads,
            ids,
            scratch,
            |(scratch, memory), program, id, body| {
                Editor::edit(&program.module, id, body, memory, |editor| {
                    work(scratch, editor)
                })
            },
        )
    }

    /// The defined functions that `wanted` picks, in the module's order.
    pub fn select_functions(&self, wanted: impl Fn(FunctionRef) -> bool) -> Vec<GlobalId> {
        self.functions()
            .filter(|&function| wanted(function))
            .map(|function| function.id)
            .collect()
    }

    /// [`Program::map_listed_bodies`] on the functions that `wanted` picks.
    pub fn map_bodies<Scratch, Out: Send>(
        &mut self,
        threads: Threads,
        wanted: impl Fn(FunctionRef) -> bool,
        scratch: impl Fn() -> Scratch + Sync,
        work: impl Fn(&mut Scratch, &Module, GlobalId, &mut Body) -> Out + Sync,
    ) -> Vec<Out> {
        let ids = self.select_functions(wanted);
        self.map_listed_bodies(threads, &ids, scratch, |scratch, program, id, body| {
            work(scratch, &program.module, id, body)
        })
    }

    /// [`Program::edit_listed`] on the functions that `wanted` picks.
    pub fn edit_functions<Scratch, Out: Send>(
        &mut self,
        threads: Threads,
        wanted: impl Fn(FunctionRef) -> bool,
        scratch: impl Fn() -> Scratch + Sync,
        work: impl Fn(&mut Scratch, &mut Editor) -> Out + Sync,
    ) -> Vec<Out> {
        self.edit_listed(threads, &self.select_functions(wanted), scratch, work)
    }
}
