//! The state of one thread's parser, and the names that all threads share.

use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, MutexGuard, PoisonError};

use planish_ir::metadata::MdKeys;
use planish_ir::{
    AttrSet, Body, Fault, GlobalId, GlobalKind, HashMap, Md, Module, Origin, Type, Value, limits,
};

use super::cursor::{Cursor, Id, Parsed};
use super::locals::Locals;
use super::outline::Outline;
use super::templates::Templates;

/// What a `%name` means where a type is expected.
#[derive(Clone, Copy)]
pub(super) struct NamedType {
    pub(super) ty: Type,
    /// For an alias of a typed pointer.
    pub(super) pointee: Option<Type>,
    /// Where it was first used, until it is defined.
    pub(super) undefined: Option<Origin>,
}

/// The file's names that are not the module's.
#[derive(Default)]
pub(super) struct Names<'a> {
    pub(super) types: HashMap<Id<'a>, NamedType>,
    pub(super) numbered_globals: HashMap<u32, GlobalId>,
    /// How many inline nodes have been given a key.
    pub(super) inline_nodes: u32,
    pub(super) marks: super::marks::Marks,
}

/// What is known once the top level has been read.
#[derive(Default)]
pub(super) struct Definitions {
    pub(super) metadata: MdKeys,
    pub(super) groups: HashMap<u32, AttrSet>,
    /// Nodes are written with a type, as before LLVM 3.6.
    pub(super) typed_metadata: bool,
}

pub(super) struct Parser<'a, 'm> {
    pub(super) cursor: Cursor<'a>,
    pub(super) module: &'m Module,
    names: &'m Mutex<Names<'a>>,
    /// `None` while the top level is read: then anything may be used before it is defined.
    pub(super) definitions: Option<&'m Definitions>,
    /// This thread's copy of some of `names`.
    pub(super) type_cache: HashMap<Id<'a>, NamedType>,
    global_cache: HashMap<u32, GlobalId>,
    /// Text that starts with the attributes of a parameter, or else a result: those attributes, and
    /// their length.
    pub(super) attribute_runs: HashMap<(&'a [u8], bool), (AttrSet, usize)>,
    /// The commonest run.
    pub(super) only_noundef: Option<AttrSet>,
    pub(super) empty_expression: Option<Md>,
    /// The vector and target types whose text has been read.
    pub(super) spelled_types: HashMap<&'a [u8], Type>,
    /// What was found that the module must hear of.
    pub(super) outline: Outline<'a>,
    /// If the last type was written as a typed pointer, or a vector of them, what it pointed to.
    pub(super) pointee: Option<Type>,
    /// Whether [`Names::marks`] is wanted.
    pub(super) is_marking: bool,
    depth: u32,
    pub(super) locals: Locals<'a>,
    pub(super) body: Body,
    pub(super) templates: Templates,
}

impl<'a> Deref for Parser<'a, '_> {
    type Target = Cursor<'a>;

    #[inline(always)]
    fn deref(&self) -> &Cursor<'a> {
        &self.cursor
    }
}

impl DerefMut for Parser<'_, '_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.cursor
    }
}

#[cold]
pub(super) fn fail<T>(origin: Origin, cause: impl Into<String>) -> Parsed<T> {
    Err(Fault::new(origin, cause))
}

impl<'a, 'm> Parser<'a, 'm> {
    pub(super) fn new(
        source: &'a [u8],
        module: &'m Module,
        names: &'m Mutex<Names<'a>>,
        definitions: Option<&'m Definitions>,
    ) -> Self {
        Parser {
            cursor: Cursor {
                source,
                position: 0,
            },
            module,
            names,
            definitions,
            type_cache: HashMap::default(),
            global_cache: HashMap::default(),
            attribute_runs: HashMap::default(),
            only_noundef: None,
            empty_expression: None,
            spelled_types: HashMap::default(),
            outline: Outline::default(),
            pointee: None,
            is_marking: false,
            depth: 0,
            locals: Locals::default(),
            body: Body::default(),
            templates: Templates::new(0),
        }
    }

    pub(super) fn names(&self) -> MutexGuard<'m, Names<'a>> {
        self.names.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Parses something that can contain its own kind.
    #[inline]
    pub(super) fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == limits::NESTING {
            return self.fail(format!("this nests more than {} deep", limits::NESTING));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Items with commas between them, and then `close`.
    #[inline]
    pub(super) fn list(
        &mut self,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        if self.eat(close) {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.eat(b',') {
                return if self.eat(close) {
                    Ok(())
                } else {
                    self.expected(&format!("',' or '{}'", close as char))
                };
            }
        }
    }

    #[inline]
    pub(super) fn parenthesized<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> Parsed<T>,
    ) -> Parsed<T> {
        self.expect(b'(')?;
        let parsed = parse(self)?;
        self.expect(b')')?;
        Ok(parsed)
    }

    /// A type, for a message.
    #[cold]
    pub(super) fn show(&self, ty: Type) -> String {
        crate::Printer::type_text(self.module, ty)
    }

    #[cold]
    pub(super) fn mismatch<T>(
        &self,
        origin: Origin,
        what: &str,
        found: Type,
        expected: Type,
    ) -> Parsed<T> {
        fail(
            origin,
            format!(
                "{what} has type '{}', but '{}' is expected",
                self.show(found),
                self.show(expected)
            ),
        )
    }

    /// The global with this id, which is reserved if it is new and the top level is being read.
    #[inline]
    pub(super) fn find_global(&mut self, id: &Id, address_space: u32) -> Option<GlobalId> {
        let reserving = self.definitions.is_none();
        match *id {
            Id::Name(ref name) if reserving => Some(
                self.module
                    .reserve_global(Some(self.module.symbol(name)), address_space),
            ),
            Id::Name(ref name) => self.module.find_global(name),
            Id::Number(number) => self.global_cache.get(&number).copied().or_else(|| {
                let numbered = &mut self.names().numbered_globals;
                if reserving {
                    numbered
                        .entry(number)
                        .or_insert_with(|| self.module.reserve_global(None, address_space));
                }
                let global = *numbered.get(&number)?;
                self.global_cache.insert(number, global);
                Some(global)
            }),
        }
    }

    /// `@name`, used as a value of type `ty`.
    #[inline]
    pub(super) fn global(&mut self, ty: Type) -> Parsed<Value> {
        let origin = self.origin();
        let id = if self.peek() == b'@' {
            self.id()?
        } else {
            return self.expected("a global");
        };
        self.global_named(&id, ty, origin)
    }

    #[inline]
    pub(super) fn global_named(&mut self, id: &Id, ty: Type, origin: Origin) -> Parsed<Value> {
        let Some(found) = self.find_global(id, ty.address_space().unwrap_or(0)) else {
            return fail(origin, format!("use of undefined value '@{id}'"));
        };
        let global = self.module.global(found);
        if global.pointer_type() != ty {
            return self.mismatch(origin, &format!("'@{id}'"), global.pointer_type(), ty);
        }
        if matches!(global.kind, GlobalKind::Absent) {
            self.outline.used_globals.push((found, origin));
        }
        Ok(found.into())
    }
}
