//! Calls that allocate and free memory, known by their attributes or by their names in the library.

use planish_ir::{AllocKind, Attr, Code, Editor, InstId, Opcode, Value};
pub use planish_target::LibFunction;
use planish_target::Library;

/// The library function that an instruction calls, unless attributes or the target rule that out.
#[inline]
pub fn library_function(f: &Editor, call: InstId) -> Option<LibFunction> {
    Library::function_called(f, call)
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
    f.call_attributes(call)
        .iter()
        .find_map(|attributes| f.module.attrs(attributes.function).value(kind))
}

fn alloc_kind(f: &Editor, call: InstId) -> AllocKind {
    AllocKind::from_bits_retain(call_value(f, call, Attr::AllocKind).unwrap_or(0))
}

/// The arguments whose product is the size of the block that a call returns.
#[derive(Clone, Copy)]
pub struct RequestedSize {
    pub size: Value,
    pub count: Option<Value>,
}

impl RequestedSize {
    /// By `allocsize`, or by the name of the allocator.
    pub fn of(f: &Editor, call: InstId) -> Option<RequestedSize> {
        use LibFunction::*;
        let (size, count) = match call_value(f, call, Attr::AllocSize) {
            Some(both) => (
                (both >> 32) as u32,
                Some(both as u32).filter(|&count| count != u32::MAX),
            ),
            None => match library_function(f, call)? {
                Malloc | Valloc | New | NewArray | New32 | NewArray32 => (0, None),
                Realloc | AlignedAlloc | Memalign => (1, None),
                Reallocarray => (1, Some(2)),
                Calloc => (0, Some(1)),
                _ => return None,
            },
        };
        let argument = |index: u32| f.args(call).get(index as usize).copied();
        let count = match count {
            Some(index) => Some(argument(index)?),
            None => None,
        };
        Some(RequestedSize {
            size: argument(size)?,
            count,
        })
    }

    /// The number of bytes, if it is a constant.
    pub fn bytes(self, f: &Editor) -> Option<u64> {
        let size = f.module.as_u64(self.size)?;
        match self.count {
            Some(count) => size.checked_mul(f.module.as_u64(count)?),
            None => Some(size),
        }
    }
}

/// The new object that an alloca or a call of an allocator gives. `realloc` does not count.
pub fn allocation(f: &Editor, inst: InstId) -> Option<Allocation> {
    if f.opcode(inst) == Opcode::Alloca {
        return Some(Allocation {
            size: f.alloca_size(inst),
            contents: Contents::Uninitialized,
        });
    }
    if !f.opcode(inst).is_call() || !f.op(inst).ty.is_pointer() {
        return None;
    }
    let contents = initial_contents(f, inst)?;
    Some(Allocation {
        size: RequestedSize::of(f, inst).and_then(|request| request.bytes(f)),
        contents,
    })
}

fn initial_contents(f: &Editor, call: InstId) -> Option<Contents> {
    use LibFunction::*;
    let kind = alloc_kind(f, call);
    if !kind.contains(AllocKind::ALLOC) {
        return match library_function(f, call)? {
            Malloc | AlignedAlloc | New | NewArray | New32 | NewArray32 => {
                Some(Contents::Uninitialized)
            }
            Calloc => Some(Contents::Zeroed),
            _ => None,
        };
    }
    Some(if kind.contains(AllocKind::UNINITIALIZED) {
        Contents::Uninitialized
    } else if kind.contains(AllocKind::ZEROED) {
        Contents::Zeroed
    } else {
        Contents::Unknown
    })
}

/// Whether an allocator with unlimited memory would grant the request.
///
/// A call that is left out may be taken to have succeeded only then. Otherwise the program may be
/// testing that the allocator refuses an invalid alignment, or a size that no object can have.
pub fn is_valid_request(f: &Editor, call: InstId) -> bool {
    has_valid_alignment(f, call) && has_possible_size(f, call)
}

fn has_valid_alignment(f: &Editor, call: InstId) -> bool {
    let args = f.args(call);
    let power_of_two = |arg: Value| {
        f.module
            .as_u64(arg)
            .filter(|alignment| alignment.is_power_of_two())
    };
    if library_function(f, call) == Some(LibFunction::AlignedAlloc) {
        // Some libraries also refuse a size that is no multiple of the alignment.
        let both = power_of_two(args[0]).zip(f.module.as_u64(args[1]));
        return both.is_some_and(|(alignment, size)| size.is_multiple_of(alignment));
    }
    match (0..args.len()).find(|&index| f.arg_has(call, index, Attr::AllocAlign)) {
        Some(index) => power_of_two(args[index]).is_some(),
        None => !alloc_kind(f, call).contains(AllocKind::ALIGNED),
    }
}

fn has_possible_size(f: &Editor, call: InstId) -> bool {
    let Some(request) = RequestedSize::of(f, call) else {
        return true;
    };
    if let Some(bytes) = request.bytes(f) {
        // Offsets into an object are signed.
        return bytes.unbounded_shr(f.module.index_width(f.op(call).ty) - 1) == 0;
    }
    // A product may overflow, unless one factor is 0 or 1.
    let is_trivial = |factor: Value| f.module.as_u64(factor).is_some_and(|factor| factor <= 1);
    request
        .count
        .is_none_or(|count| is_trivial(count) || is_trivial(request.size))
}

/// A name that a call which allocates and one which frees share if they belong together.
pub fn allocator_family<'m>(f: &Editor<'m>, call: InstId) -> Option<&'m [u8]> {
    use LibFunction::*;
    let module = f.module;
    for attributes in f.call_attributes(call) {
        let stated = module
            .attrs(attributes.function)
            .string(module, "alloc-family");
        if stated.is_some() {
            return stated;
        }
    }
    Some(match library_function(f, call)? {
        New | New32 | Delete | DeleteSized => b"_Znwm",
        NewArray | NewArray32 | DeleteArray | DeleteArraySized => b"_Znam",
        _ => b"malloc",
    })
}

/// The pointer whose object a call frees.
pub fn freed_pointer(f: &Editor, call: InstId) -> Option<Value> {
    use LibFunction::*;
    if !f.opcode(call).is_call() {
        return None;
    }
    let args = f.args(call);
    if alloc_kind(f, call).contains(AllocKind::FREE)
        && let Some(index) = (0..args.len()).find(|&index| f.arg_has(call, index, Attr::AllocPtr))
    {
        return Some(args[index]);
    }
    match library_function(f, call)? {
        Free | Delete | DeleteArray | DeleteSized | DeleteArraySized => Some(args[0]),
        _ => None,
    }
}
