//! The bytes that an instruction or an argument stands for.

use planish_ir::{Attachments, Code, Editor, Flags, InstId, Intrinsic, Opcode, Type, Value};

use super::objects::Source;
use super::{LibFunction, library_function, object_size, underlying_object};
use crate::strip_constant_offset;

/// Which bytes are meant, counting from a pointer.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Size {
    Exact(u64),
    AtMost(u64),
    /// Any from the pointer on.
    After,
    /// Any of the same object.
    Anywhere,
}

impl Size {
    /// What a load or a store of the type touches.
    #[inline]
    pub fn of(f: &Editor, ty: Type) -> Size {
        f.module
            .fixed_store_size(ty)
            .map_or(Size::After, Size::Exact)
    }

    #[inline]
    pub fn exact(self) -> Option<u64> {
        if let Size::Exact(bytes) = self {
            Some(bytes)
        } else {
            None
        }
    }

    #[inline]
    pub fn limit(self) -> Option<u64> {
        if let Size::Exact(bytes) | Size::AtMost(bytes) = self {
            Some(bytes)
        } else {
            None
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Location {
    /// The address is `offset` bytes after `base`.
    pub base: Value,
    pub offset: i64,
    pub size: Size,
    /// The [`underlying_object`].
    pub object: Value,
    /// Of these, `!alias.scope` and `!noalias` count, and `!tbaa` after [`Location::typed`].
    pub tags: Attachments,
    pub(super) is_typed: bool,
    pub(super) source: Source,
    /// Whether `base` is sure to be in the same object as the address.
    pub(super) is_inbounds: bool,
}

impl Location {
    #[inline]
    pub fn new(f: &Editor, pointer: Value, size: Size) -> Location {
        let (base, offset, flags) = strip_constant_offset(f, pointer);
        let object = underlying_object(f, base);
        let (source, is_inbounds) = (Source::of(f, object), flags.contains(Flags::INBOUNDS));
        Location {
            base,
            offset,
            size,
            object,
            tags: Attachments::NONE,
            is_typed: false,
            source,
            is_inbounds,
        }
    }

    /// What a load, a store, an atomic instruction or `va_arg` touches through its pointer.
    #[inline]
    pub fn of(f: &Editor, inst: InstId) -> Option<Location> {
        let (op, operands) = (f.op(inst), f.operands(inst));
        let (pointer, size) = match op.opcode {
            Opcode::Load => (operands[0], Size::of(f, op.ty)),
            Opcode::Store => (operands[1], Size::of(f, f.ty(operands[0]))),
            Opcode::CmpXchg | Opcode::AtomicRmw => (operands[0], Size::of(f, f.ty(operands[1]))),
            Opcode::VaArg => (operands[0], Size::After),
            _ => return None,
        };
        Some(Location {
            tags: f.notes(inst).attachments,
            ..Location::new(f, pointer, size)
        })
    }

    /// What a call may touch through the pointer that is its argument number `index`.
    pub fn of_argument(f: &Editor, call: InstId, index: usize) -> Location {
        let size = match f.intrinsic(call) {
            Some(intrinsic) => size_for_intrinsic(f, call, intrinsic),
            None => size_for_library(f, call),
        };
        Location {
            tags: f.notes(call).attachments,
            ..Location::new(f, f.args(call)[index], size)
        }
    }

    /// The same bytes, counted from another pointer in place of the base.
    pub fn moved_to(&self, f: &Editor, base: Value) -> Location {
        let moved = Location::new(f, base, self.size);
        let is_inbounds = moved.is_inbounds && self.is_inbounds;
        let offset = f
            .module
            .wrap_offset(f.ty(base), moved.offset.wrapping_add(self.offset));
        Location {
            offset,
            tags: self.tags,
            is_typed: self.is_typed,
            is_inbounds,
            ..moved
        }
    }

    /// Lets `!tbaa` count. That is right only for the question whether a read sees an *earlier*
    /// write. A store may change the type of its memory, so tags neither let two stores swap, nor a
    /// store pass a read.
    #[inline]
    pub fn typed(self) -> Location {
        Location {
            is_typed: true,
            ..self
        }
    }

    #[inline]
    pub fn untyped(self) -> Location {
        Location {
            is_typed: false,
            ..self
        }
    }

    /// Whether the address is sure to be in [`Location::object`], and not merely computed from it.
    pub fn is_within_object(&self) -> bool {
        self.base == self.object && (self.offset == 0 || self.is_inbounds)
    }

    /// The offset from the base of the first byte after it, if there is a limit.
    #[inline]
    pub fn end(&self) -> Option<i64> {
        self.offset.checked_add_unsigned(self.size.limit()?)
    }

    /// Any byte of the same object.
    pub fn widened(self) -> Location {
        Location {
            base: self.object,
            offset: 0,
            size: Size::Anywhere,
            ..self
        }
    }

    /// How many bytes into this location `inner` starts, if all of it is sure to be inside.
    #[inline]
    pub fn covers(&self, inner: &Location) -> Option<u64> {
        let start = u64::try_from(inner.offset.checked_sub(self.offset)?).ok()?;
        let end = start.checked_add(inner.size.limit()?)?;
        (self.base == inner.base && end <= self.size.exact()?).then_some(start)
    }
}

fn size_for_intrinsic(f: &Editor, call: InstId, intrinsic: Intrinsic) -> Size {
    use Intrinsic::*;
    let args = f.args(call);
    let exactly = |bytes: Option<u64>| bytes.map_or(Size::After, Size::Exact);
    let at_most = |ty| {
        f.module
            .fixed_store_size(ty)
            .map_or(Size::After, Size::AtMost)
    };
    match intrinsic {
        Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => {
            exactly(f.module.as_u64(args[2]))
        }
        AtomicMemcpy | AtomicMemmove | AtomicMemset => exactly(f.module.as_u64(args[2])),
        MemsetPattern => {
            let pattern = f.ty(args[1]);
            let stride = f.module.fixed_alloc_size(pattern);
            let has_gaps = stride != f.module.fixed_store_size(pattern);
            match stride.and_then(|stride| stride.checked_mul(f.module.as_u64(args[2])?)) {
                Some(bytes) if has_gaps => Size::AtMost(bytes),
                bytes => exactly(bytes),
            }
        }
        LifetimeStart | LifetimeEnd => exactly(object_size(f, args[0])),
        MaskedLoad => at_most(f.op(call).ty),
        MaskedStore => at_most(f.ty(args[0])),
        _ => Size::Anywhere,
    }
}

fn size_for_library(f: &Editor, call: InstId) -> Size {
    use LibFunction::*;
    match library_function(f, call) {
        Some(Memcmp | Bcmp | Memchr | MemsetChecked | MemcpyChecked | Strncpy) => f
            .module
            .as_u64(f.args(call)[2])
            .map_or(Size::After, Size::AtMost),
        Some(Strcpy | Strcat | Strncat) => Size::After,
        _ => Size::Anywhere,
    }
}
