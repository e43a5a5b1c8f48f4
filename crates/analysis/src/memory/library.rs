//! The functions of the C and C++ libraries that passes know by name, and allocators in general.

use planish_ir::{AllocKind, Attr, Code, Editor, GlobalId, InstId, Module, Opcode, Type, Value, keywords};

macro_rules! library {
    ($($variant:ident $name:literal $prototype:literal,)*) => {
        keywords! {
            /// A library function that behaves as its standard says.
            pub enum LibFunction { $($variant = $name),* }
        }

        /// The result, then the parameters: `v`oid, `p`ointer, `i`nt, `l`ong or si`z`e; `.` for any more.
        static PROTOTYPES: [&str; LibFunction::COUNT] = [$($prototype),*];
    };
}

library! {
    Malloc "malloc" "pz",
    Calloc "calloc" "pzz",
    Realloc "realloc" "ppz",
    Free "free" "vp",
    New "_Znwm" "pz",
    NewArray "_Znam" "pz",
    New32 "_Znwj" "pz",
    NewArray32 "_Znaj" "pz",
    Delete "_ZdlPv" "vp",
    DeleteArray "_ZdaPv" "vp",
    DeleteSized "_ZdlPvm" "vpz",
    DeleteArraySized "_ZdaPvm" "vpz",
    Memset "memset" "ppiz",
    Memcpy "memcpy" "pppz",
    Memcmp "memcmp" "ippz",
    Bcmp "bcmp" "ippz",
    Memchr "memchr" "ppiz",
    MemsetChecked "__memset_chk" "ppizz",
    MemcpyChecked "__memcpy_chk" "pppzz",
    Strcpy "strcpy" "ppp",
    Strncpy "strncpy" "pppz",
    Strcat "strcat" "ppp",
    Strncat "strncat" "pppz",
    Memmove "memmove" "pppz",
    Mempcpy "mempcpy" "pppz",
    Memrchr "memrchr" "ppiz",
    MemmoveChecked "__memmove_chk" "pppzz",
    Stpcpy "stpcpy" "ppp",
    Strlen "strlen" "zp",
    Strnlen "strnlen" "zpz",
    Wcslen "wcslen" "zp",
    Strcmp "strcmp" "ipp",
    Strncmp "strncmp" "ippz",
    Strchr "strchr" "ppi",
    Strrchr "strrchr" "ppi",
    Strstr "strstr" "ppp",
    Strpbrk "strpbrk" "ppp",
    Strspn "strspn" "zpp",
    Strcspn "strcspn" "zpp",
    Atoi "atoi" "ip",
    Atol "atol" "lp",
    Atoll "atoll" "lp",
    Strtol "strtol" "lppi",
    Strtoll "strtoll" "lppi",
    Strtoul "strtoul" "lppi",
    Strtoull "strtoull" "lppi",
    Abs "abs" "ii",
    Labs "labs" "ll",
    Llabs "llabs" "ll",
    Ffs "ffs" "ii",
    Ffsl "ffsl" "il",
    Ffsll "ffsll" "il",
    IsDigit "isdigit" "ii",
    IsAscii "isascii" "ii",
    ToAscii "toascii" "ii",
    Puts "puts" "ip",
    Printf "printf" "ip.",
    Sprintf "sprintf" "ipp.",
    Fwrite "fwrite" "zpzzp",
}

/// The library function that an instruction calls, unless attributes or the target rule that out.
pub fn library_function(f: &Editor, call: InstId) -> Option<LibFunction> {
    declared_library_function(f.module, f.callee(call)?.0).filter(|_| may_be_library_call(f, call))
}

/// The library function whose name and type a function has.
pub fn declared_library_function(module: &Module, id: GlobalId) -> Option<LibFunction> {
    let function = LibFunction::from_name(module.global_name(id))?;
    let signature = module.signature(module.global(id).value_type);
    let fits = |(letter, ty): (u8, Type)| match letter {
        b'v' => ty == Type::VOID,
        b'p' => ty.is_pointer(),
        b'i' => ty == Type::I32,
        b'l' => ty == Type::I32 || ty == Type::I64,
        _ => ty == Type::int(module.index_width(Type::PTR)),
    };
    let prototype = PROTOTYPES[function as usize].trim_end_matches('.');
    let types = std::iter::once(signature.result).chain(signature.params.iter().copied());
    let is_declared_so = prototype.len() == signature.params.len() + 1
        && signature.variadic == PROTOTYPES[function as usize].ends_with('.')
        && prototype.bytes().zip(types).all(fits);
    is_declared_so.then_some(function)
}

/// Whether the name of what a call calls may be taken to mean the library's function.
pub fn may_be_library_call(f: &Editor, call: InstId) -> bool {
    f.callee(call).is_some_and(|(id, _)| {
        (!f.call_has(call, Attr::NoBuiltin) || f.call_has(call, Attr::Builtin))
            && !f.module.global(id).linkage.is_local()
            && is_library_available(f, f.module.global_name(id))
    })
}

/// Whether a name means the library's function inside `f`.
pub fn is_library_available(f: &Editor, name: &[u8]) -> bool {
    let forbids = |key: &[u8]| key == b"no-builtins" || key.strip_prefix(b"no-builtin-") == Some(name);
    !f.module.triple.is_gpu() && !f.attrs().strings().iter().any(|entry| forbids(f.module.text(entry.0)))
}

/// What memory holds right after it is allocated.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Contents {
    Uninitialized,
    Zeroed,
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    /// In bytes.
    pub size: Option<u64>,
    pub contents: Contents,
}

fn call_value(f: &Editor, call: InstId, kind: Attr) -> Option<u64> {
    f.call_attributes(call).iter().find_map(|attributes| f.module.attrs(attributes.function).value(kind))
}

fn alloc_kind(f: &Editor, call: InstId) -> AllocKind {
    AllocKind::from_bits_retain(call_value(f, call, Attr::AllocKind).unwrap_or(0))
}

/// The new object that an alloca or a call of an allocator gives. `realloc` does not count.
pub fn allocation(f: &Editor, inst: InstId) -> Option<Allocation> {
    use LibFunction::*;
    if f.opcode(inst) == Opcode::Alloca {
        return Some(Allocation { size: f.alloca_size(inst), contents: Contents::Uninitialized });
    }
    if !f.opcode(inst).is_call() || !f.op(inst).ty.is_pointer() {
        return None;
    }
    let argument = |index: u32| f.module.as_u64(*f.args(inst).get(index as usize)?);
    let product = |size: u32, count: u32| {
        argument(size)?.checked_mul(if count == u32::MAX { 1 } else { argument(count)? })
    };
    let kind = alloc_kind(f, inst);
    if kind.contains(AllocKind::ALLOC) {
        let size =
            call_value(f, inst, Attr::AllocSize).and_then(|both| product((both >> 32) as u32, both as u32));
        let contents = match () {
            _ if kind.contains(AllocKind::UNINITIALIZED) => Contents::Uninitialized,
            _ if kind.contains(AllocKind::ZEROED) => Contents::Zeroed,
            _ => Contents::Unknown,
        };
        return Some(Allocation { size, contents });
    }
    let (size, contents) = match library_function(f, inst)? {
        Malloc | New | NewArray | New32 | NewArray32 => (argument(0), Contents::Uninitialized),
        Calloc => (product(0, 1), Contents::Zeroed),
        _ => return None,
    };
    Some(Allocation { size, contents })
}

/// The pointer whose object a call frees.
pub fn freed_pointer(f: &Editor, call: InstId) -> Option<Value> {
    use LibFunction::*;
    let args = f.opcode(call).is_call().then(|| f.args(call))?;
    if alloc_kind(f, call).contains(AllocKind::FREE)
        && let Some(index) = (0..args.len()).find(|&index| f.arg_has(call, index, Attr::AllocPtr))
    {
        return Some(args[index]);
    }
    matches!(library_function(f, call)?, Free | Delete | DeleteArray | DeleteSized | DeleteArraySized)
        .then(|| args[0])
}
