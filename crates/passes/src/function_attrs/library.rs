//! Gives the declarations of C library functions the attributes that their standard implies.
//!
//! ```text
//! declare i64 @strlen(ptr)        declare i64 @strlen(ptr readonly captures(none))
//!                                     nounwind willreturn nofree memory(argmem: read)
//! ```
//!
//! A module in which any function asks for no builtins is left alone, as is one for a GPU.

use planish_analysis::Usage;
use planish_ir::{
    Attr, AttrSet, Attributes, Captured, Captures, Code, GlobalId, HashSet, MemoryEffects,
    MemoryRegion, ModRef, Module, Program, Threads,
};
use planish_target::LibFunction;

use super::parameters::state_usage;
use crate::Options;

pub(crate) fn run(program: &mut Program, _: &Options, _: Threads) {
    if any_function_hides_builtins(program) {
        return;
    }
    let module = &mut program.module;
    let improve = |&id: &GlobalId| Some((id, improved_attributes(module, id)?));
    let improved: Vec<(GlobalId, Attributes)> =
        module.globals().iter().filter_map(improve).collect();
    for (id, attributes) in improved {
        let function = module.global_mut(id).as_function_mut().expect("a function");
        function.attributes = attributes;
    }
}

/// A declaration serves all functions, so one that doubts it is enough.
fn any_function_hides_builtins(program: &Program) -> bool {
    let module = &program.module;
    let sets: HashSet<AttrSet> = program
        .functions()
        .map(|f| f.header().attributes.function)
        .collect();
    let mut strings = sets.iter().flat_map(|&set| module.attrs(set).strings());
    strings.any(|&(key, _)| module.text(key).starts_with(b"no-builtin"))
}

fn improved_attributes(module: &Module, id: GlobalId) -> Option<Attributes> {
    let function = module.global(id).as_function()?;
    let attrs = module.attrs(function.attributes.function);
    if function.defined || attrs.has_any(&[Attr::NoBuiltin, Attr::OptNone]) {
        return None;
    }
    let behaviour = Behaviour::of(LibFunction::declared_as(module, id)?)?;
    Some(behaviour.added_to(module, function.attributes))
}

/// A pointer of which the function keeps nothing.
const fn borrowed(access: ModRef) -> Usage {
    Usage {
        captures: Captures::NONE,
        access,
    }
}

/// The same, but the result may point into the same object.
const fn returned(access: ModRef) -> Usage {
    let captures = Captures {
        by_return: Captured::all(),
        ..Captures::NONE
    };
    Usage { captures, access }
}

const READ: Usage = borrowed(ModRef::Read);
const FREED: Usage = borrowed(ModRef::ReadWrite);
const SEARCHED: Usage = returned(ModRef::Read);
const FILLED: Usage = returned(ModRef::Write);
const APPENDED_TO: Usage = returned(ModRef::ReadWrite);

/// What a function that always returns may do.
struct Behaviour {
    memory: MemoryEffects,
    /// For the first parameters. Nothing is said about the others.
    params: &'static [Usage],
    frees: bool,
    allocates: bool,
}

impl Behaviour {
    fn of(function: LibFunction) -> Option<Behaviour> {
        use LibFunction::*;
        let on_arguments = |access| MemoryEffects::only(MemoryRegion::Argument, access);
        let reads = on_arguments(ModRef::Read);
        let updates = on_arguments(ModRef::ReadWrite);
        let heap = MemoryEffects::only(MemoryRegion::Inaccessible, ModRef::ReadWrite)
            .with(MemoryRegion::Errno, ModRef::Write);
        let (memory, params): (_, &[Usage]) = match function {
            Malloc | Calloc | AlignedAlloc => (heap, &[]),
            Realloc => (heap | updates, &[]),
            Free => (heap | updates, &[FREED]),
            Strlen | Strnlen | Wcslen => (reads, &[READ]),
            Memcmp | Bcmp | Strcmp | Strncmp | Strspn | Strcspn => (reads, &[READ, READ]),
            Memchr | Memrchr | Strchr | Strrchr => (reads, &[SEARCHED]),
            Strstr | Strpbrk => (reads, &[SEARCHED, READ]),
            Memset => (on_arguments(ModRef::Write), &[FILLED]),
            Memcpy | Memmove | Mempcpy | Strcpy | Stpcpy | Strncpy => (updates, &[FILLED, READ]),
            Strcat | Strncat => (updates, &[APPENDED_TO, READ]),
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
        let memory = module.attrs(attributes.function).memory() & self.memory;
        attributes.function = module.change_attrs(attributes.function, |attrs| {
            attrs.set_memory(memory);
            attrs.add(Attr::NoUnwind);
            if !attrs.has(Attr::NoReturn) {
                attrs.add(Attr::WillReturn);
            }
            if !self.frees {
                attrs.add(Attr::NoFree);
            }
        });
        if self.allocates {
            attributes.result =
                module.change_attrs(attributes.result, |attrs| attrs.add(Attr::NoAlias));
        }
        for (index, &usage) in self.params.iter().enumerate() {
            attributes.params = module.change_param(attributes.params, index, |attrs| {
                state_usage(attrs, usage, memory.on(MemoryRegion::Argument));
            });
        }
        attributes
    }
}
