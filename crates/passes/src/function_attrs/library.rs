//! Gives the declarations of C library functions the attributes that their standard implies.
//!
//! ```text
//! declare i64 @strlen(ptr)        declare i64 @strlen(ptr captures(none))
//!                                     nounwind willreturn nofree memory(argmem: read)
//! ```
//!
//! A module in which any function asks for no builtins is left alone, as is one for a GPU.

use planish_analysis::{LibFunction, declared_library_function};
use planish_ir::{
    Attr, Attributes, Captured, Captures, Code, MemoryEffects, MemoryRegion, ModRef, Module, Program, Threads,
};

use crate::Options;

pub(crate) fn run(program: &mut Program, _: &Options, _: Threads) {
    let module = &program.module;
    let sets: planish_ir::HashSet<_> = program.functions().map(|f| f.header().attributes.function).collect();
    let mut keys = sets.iter().flat_map(|&set| module.attrs(set).strings());
    if module.triple.is_gpu() || keys.any(|entry| module.text(entry.0).starts_with(b"no-builtin")) {
        return;
    }
    let improve = |&id| {
        let declared = module.global(id).as_function().filter(|function| !function.defined)?;
        let function = declared_library_function(module, id)?;
        let is_barred = module.attrs(declared.attributes.function).has_any(&[Attr::NoBuiltin, Attr::OptNone]);
        let behaviour = behaviour(function).filter(|_| !is_barred)?;
        Some((id, behaviour.added_to(module, declared.attributes)))
    };
    for (id, attributes) in module.globals().iter().filter_map(improve).collect::<Vec<_>>() {
        program.module.global_mut(id).as_function_mut().expect("a function").attributes = attributes;
    }
}

/// What a function that always returns may do.
struct Behaviour {
    memory: MemoryEffects,
    /// For each parameter: `r`ead, `w`ritten or `b`oth through; in capitals if the result may point into it.
    /// With `-`, nothing is said.
    params: &'static str,
    frees: bool,
    allocates: bool,
}

fn behaviour(function: LibFunction) -> Option<Behaviour> {
    use LibFunction::*;
    let arguments = |access| MemoryEffects::only(MemoryRegion::Argument, access);
    let heap = MemoryEffects::only(MemoryRegion::Inaccessible, ModRef::ReadWrite)
        .with(MemoryRegion::Errno, ModRef::Write);
    let (reads, writes) = (arguments(ModRef::Read), arguments(ModRef::ReadWrite));
    let (memory, params) = match function {
        Malloc | Calloc => (heap, ""),
        Realloc => (heap | writes, "-"),
        Free => (heap | writes, "b"),
        Strlen | Strnlen | Wcslen => (reads, "r"),
        Memcmp | Bcmp | Strcmp | Strncmp | Strspn | Strcspn => (reads, "rr"),
        Memchr | Memrchr | Strchr | Strrchr => (reads, "R"),
        Strstr | Strpbrk => (reads, "Rr"),
        Memset => (arguments(ModRef::Write), "W"),
        Memcpy | Memmove | Mempcpy | Strcpy | Stpcpy | Strncpy => (writes, "Wr"),
        Strcat | Strncat => (writes, "Br"),
        _ => return None,
    };
    let (frees, allocates) =
        (matches!(function, Realloc | Free), matches!(function, Malloc | Calloc | Realloc));
    Some(Behaviour { memory, params, frees, allocates })
}

impl Behaviour {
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
            attributes.result = module.change_attrs(attributes.result, |attrs| attrs.add(Attr::NoAlias));
        }
        for (index, letter) in self.params.bytes().enumerate().filter(|param| param.1 != b'-') {
            let by_return = if letter.is_ascii_uppercase() { Captured::all() } else { Captured::empty() };
            let captures = Captures { by_return, ..Captures::NONE };
            attributes.params = module.change_param(attributes.params, index, |attrs| {
                attrs.set(Attr::Captures, attrs.captures().to_bits() & captures.to_bits());
                match letter.to_ascii_lowercase() {
                    _ if attrs.has_any(&[
                        Attr::ReadNone,
                        Attr::ReadOnly,
                        Attr::WriteOnly,
                        Attr::Writable,
                    ]) => {}
                    b'r' => attrs.add(Attr::ReadOnly),
                    b'w' => attrs.add(Attr::WriteOnly),
                    _ => {}
                }
            });
        }
        attributes
    }
}
