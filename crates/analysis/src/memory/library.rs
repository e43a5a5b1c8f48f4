//! The functions of the C and C++ libraries that passes know by name, and allocators in general.

use planish_ir::{AllocKind, Attr, Code, Editor, InstId, Opcode, Type, Value, keywords};

macro_rules! library {
    ($($variant:ident $name:literal $prototype:literal,)*) => {
        keywords! {
            /// A library function that behaves as its standard says.
            pub enum LibFunction { $($variant = $name),* }
        }

        /// The result, then the parameters: `v`oid, `p`ointer, `i`nt, si`z`e, `f`loat or `d`ouble.
        static PROTOTYPES: [&str; LibFunction::COUNT] = [$($prototype),*];
    };
}

library! {
    Malloc "malloc" "pz",
    Calloc "calloc" "pzz",
    Free "free" "vp",
    New "_Znwm" "pz",
    NewArray "_Znam" "pz",
    New32 "_Znwj" "pz",
    NewArray32 "_Znaj" "pz",
    Delete "_ZdlPv" "vp",
    DeleteArray "_ZdaPv" "vp",
    DeleteSized "_ZdlPvm" "vpz",
    DeleteArraySized "_ZdaPvm" "vpz",
    Memcmp "memcmp" "ippz",
    Bcmp "bcmp" "ippz",
    Memchr "memchr" "ppiz",
    MemsetChecked "__memset_chk" "ppizz",
    MemcpyChecked "__memcpy_chk" "pppzz",
    Strcpy "strcpy" "ppp",
    Strncpy "strncpy" "pppz",
    Strcat "strcat" "ppp",
    Strncat "strncat" "pppz",
}

/// The library function that an instruction calls, unless attributes or the target rule that out.
pub fn library_function(f: &Editor, call: InstId) -> Option<LibFunction> {
    let (module, (id, _)) = (f.module, f.callee(call)?);
    let function = LibFunction::from_name(module.global_name(id))?;
    let signature = module.signature(module.global(id).value_type);
    let fits = |(letter, ty): (u8, Type)| match letter {
        b'v' => ty == Type::VOID,
        b'p' => ty.is_pointer(),
        b'i' => ty == Type::I32,
        b'f' => ty == Type::FLOAT,
        b'd' => ty == Type::DOUBLE,
        _ => ty == Type::int(module.index_width(Type::PTR)),
    };
    let prototype = PROTOTYPES[function as usize];
    let types = std::iter::once(signature.result).chain(signature.params.iter().copied());
    let is_declared_so = prototype.len() == signature.params.len() + 1
        && !signature.variadic
        && prototype.bytes().zip(types).all(fits);
    let is_forbidden = (f.call_has(call, Attr::NoBuiltin) && !f.call_has(call, Attr::Builtin))
        || module.global(id).linkage.is_local()
        || !function.is_available(f);
    (is_declared_so && !is_forbidden).then_some(function)
}

impl LibFunction {
    /// Whether this name means the library's function inside `f`.
    pub fn is_available(self, f: &Editor) -> bool {
        let forbids = |key: &[u8]| {
            key == b"no-builtins" || key.strip_prefix(b"no-builtin-") == Some(self.name().as_bytes())
        };
        !f.module.triple.is_gpu() && !f.attrs().strings().iter().any(|entry| forbids(f.module.text(entry.0)))
    }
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
    if alloc_kind(f, call).contains(AllocKind::FREE) {
        return (0..args.len())
            .find(|&index| f.arg_has(call, index, Attr::AllocPtr))
            .map(|index| args[index]);
    }
    matches!(library_function(f, call)?, Free | Delete | DeleteArray | DeleteSized | DeleteArraySized)
        .then(|| args[0])
}
