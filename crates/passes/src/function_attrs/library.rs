//! Gives the declarations of C library functions the attributes that their standard implies.
//!
//! ```text
//! declare i64 @strlen(ptr)        declare i64 @strlen(ptr captures(none))
//!                                     nounwind willreturn nofree memory(argmem: read)
//! ```
//!
//! A module in which any function asks for no builtins is left alone, as is one for a GPU.

use planish_ir::{
    Attr, Attributes, Attrs, Captured, Captures, Code, GlobalId, HashSet, MemoryEffects,
    MemoryRegion, ModRef, Module, Program, Threads,
};
use planish_target::LibFunction;

use crate::Options;

pub(crate) fn run(program: &mut Program, _: &Options, _: Threads) {
    if any_function_hides_builtins(program) {
        return;
    }
    let module = &program.module;
    let improved: Vec<(GlobalId, Attributes)> = module
        .globals()
        .iter()
        .filter_map(|&id| Some((id, improved_attributes(module, id)?)))
        .collect();
    for (id, attributes) in improved {
        program
            .module
            .global_mut(id)
            .as_function_mut()
            .expect("a function")
            .attributes = attributes;
    }
}

/// A declaration serves all functions, so one that doubts it is enough.
fn any_function_hides_builtins(program: &Program) -> bool {
    let module = &program.module;
    let sets: HashSet<_> = program
        .functions()
        .map(|f| f.header().attributes.function)
        .collect();
    let mut strings = sets.iter().flat_map(|&set| module.attrs(set).strings());
    strings.any(|&(key, _)| module.text(key).starts_with(b"no-builtin"))
}

fn improved_attributes(module: &Module, id: GlobalId) -> Option<Attributes> {
    let declared = module
        .global(id)
        .as_function()
        .filter(|function| !function.defined)?;
    let behaviour = Behaviour::of(LibFunction::declared_as(module, id)?)?;
    if module
        .attrs(declared.attributes.function)
        .has_any(&[Attr::NoBuiltin, Attr::OptNone])
    {
        return None;
    }
    Some(behaviour.added_to(module, declared.attributes))
}

/// What a function does with a pointer that it is given. It keeps no copy of it.
#[derive(Clone, Copy)]
struct Parameter {
    access: ModRef,
    /// Whether the result may point into the same object.
    is_returned: bool,
}

const READ: Parameter = Parameter {
    access: ModRef::Read,
    is_returned: false,
};
const SEARCHED: Parameter = Parameter {
    access: ModRef::Read,
    is_returned: true,
};
const FILLED: Parameter = Parameter {
    access: ModRef::Write,
    is_returned: true,
};
const APPENDED_TO: Parameter = Parameter {
    access: ModRef::ReadWrite,
    is_returned: true,
};
const FREED: Parameter = Parameter {
    access: ModRef::ReadWrite,
    is_returned: false,
};

/// What a function that always returns may do.
struct Behaviour {
    memory: MemoryEffects,
    /// The first parameters. Nothing is said about the others.
    params: &'static [Parameter],
    frees: bool,
    allocates: bool,
}

impl Behaviour {
    fn of(function: LibFunction) -> Option<Behaviour> {
        use LibFunction::*;
        let arguments = |access| MemoryEffects::only(MemoryRegion::Argument, access);
        let (reads, writes) = (arguments(ModRef::Read), arguments(ModRef::ReadWrite));
        let heap = MemoryEffects::only(MemoryRegion::Inaccessible, ModRef::ReadWrite)
            .with(MemoryRegion::Errno, ModRef::Write);
        let (memory, params): (_, &[Parameter]) = match function {
            Malloc | Calloc | AlignedAlloc => (heap, &[]),
            Realloc => (heap | writes, &[]),
            Free => (heap | writes, &[FREED]),
            Strlen | Strnlen | Wcslen => (reads, &[READ]),
            Memcmp | Bcmp | Strcmp | Strncmp | Strspn | Strcspn => (reads, &[READ, READ]),
            Memchr | Memrchr | Strchr | Strrchr => (reads, &[SEARCHED]),
            Strstr | Strpbrk => (reads, &[SEARCHED, READ]),
            Memset => (arguments(ModRef::Write), &[FILLED]),
            Memcpy | Memmove | Mempcpy | Strcpy | Stpcpy | Strncpy => (writes, &[FILLED, READ]),
            Strcat | Strncat => (writes, &[APPENDED_TO, READ]),
            _ => return None,
        };
        Some(Behaviour {
            memory,
            params,
            frees: matches!(function, Realloc | Free),
            allocates: matches!(function, Malloc | Calloc | AlignedAlloc | Realloc),
        })
    }

    fn added_to(&self, module: &Module, mut attributes: Attributes) -> Attributes {
        attributes.function = module.change_attrs(attributes.function, |attrs| {
            attrs.set_memory(attrs.memory() & self.memory);
            if !attrs.has(Attr::NoReturn) {
                attrs.add(Attr::WillReturn);
            }
            attrs.add(Attr::NoUnwind);
            if !self.frees {
                attrs.add(Attr::NoFree);
            }
        });
        if self.allocates {
            attributes.result =
                module.change_attrs(attributes.result, |attrs| attrs.add(Attr::NoAlias));
        }
        for (index, parameter) in self.params.iter().enumerate() {
            attributes.params =
                module.change_param(attributes.params, index, |attrs| parameter.add_to(attrs));
        }
        attributes
    }
}

impl Parameter {
    fn add_to(self, attrs: &mut Attrs) {
        let by_return = if self.is_returned {
            Captured::all()
        } else {
            Captured::empty()
        };
        let captures = Captures {
            by_return,
            ..Captures::NONE
        };
        attrs.set(
            Attr::Captures,
            attrs.captures().to_bits() & captures.to_bits(),
        );
        // These cannot be combined with one another.
        if attrs.has_any(&[
            Attr::ReadNone,
            Attr::ReadOnly,
            Attr::WriteOnly,
            Attr::Writable,
        ]) {
            return;
        }
        match self.access {
            ModRef::Read => attrs.add(Attr::ReadOnly),
            ModRef::Write => attrs.add(Attr::WriteOnly),
            _ => {}
        }
    }
}
