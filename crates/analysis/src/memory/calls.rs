//! What a call may do to a location, by its attributes and its arguments.

use planish_ir::{
    Attr, Attrs, Captures, Code, Editor, Effects, InstId, Intrinsic, MemoryEffects, MemoryRegion,
    ModRef, Opcode, TailKind,
};

use super::objects::Source;
use super::{Alias, Aliases, Location, Size, is_static_alloca};

/// The most bytes that `errno` has on any target.
const ERRNO_SIZE: u64 = 8;

/// What the attributes of one argument let the callee do through it.
#[inline]
pub fn argument_access(f: &Editor, call: InstId, index: usize) -> ModRef {
    let [site, callee] = f.arg_attrs(call, index);
    allowed_access(site) & allowed_access(callee)
}

#[inline]
fn allowed_access(attrs: &Attrs) -> ModRef {
    if attrs.has(Attr::ReadNone) {
        ModRef::None
    } else if attrs.has(Attr::ReadOnly) {
        ModRef::Read
    } else if attrs.has(Attr::WriteOnly) {
        ModRef::Write
    } else {
        ModRef::ReadWrite
    }
}

/// What the attributes of one argument let the callee keep of it.
#[inline]
pub fn argument_captures(f: &Editor, call: InstId, index: usize) -> Captures {
    let [site, callee] = f.arg_attrs(call, index).map(|attrs| attrs.captures());
    Captures {
        by_return: site.by_return & callee.by_return,
        otherwise: site.otherwise & callee.otherwise,
    }
}

impl Aliases {
    #[inline]
    pub(super) fn call_effect_on(&self, f: &Editor, call: InstId, location: &Location) -> ModRef {
        self.effect_of_call(f, call, None, location)
    }

    /// What a call may do to a location in other ways than through one of its arguments.
    pub fn effect_apart_from(
        &self,
        f: &Editor,
        call: InstId,
        argument: usize,
        location: &Location,
    ) -> ModRef {
        self.effect_of_call(f, call, Some(argument), location)
    }

    fn effect_of_call(
        &self,
        f: &Editor,
        call: InstId,
        skipped: Option<usize>,
        location: &Location,
    ) -> ModRef {
        let alloca = f.defined_by(location.object, Opcode::Alloca);
        let limit = match f.intrinsic(call) {
            Some(Intrinsic::Assume) => return ModRef::None,
            Some(Intrinsic::Guard | Intrinsic::Deoptimize | Intrinsic::InvariantStart) => {
                ModRef::Read
            }
            // It frees the allocas that were made since the stack was saved, though they are no
            // operands.
            Some(Intrinsic::StackRestore)
                if alloca.is_some_and(|alloca| !is_static_alloca(f, alloca)) =>
            {
                return ModRef::Write;
            }
            _ => ModRef::ReadWrite,
        };
        let summary = f.call_summary(call);
        // What runs before the second return, or while a coroutine is suspended, is not the call's
        // doing.
        if summary.effects.contains(Effects::RETURNS_TWICE) {
            return ModRef::ReadWrite;
        }
        if summary.effects.contains(Effects::SUSPENDS) {
            let is_private = alloca.is_some() && !self.escapes(f, location.object);
            return if is_private {
                ModRef::None
            } else {
                ModRef::ReadWrite
            };
        }
        if self.tags_are_disjoint(
            f,
            f.notes(call).attachments,
            location.tags,
            location.is_typed,
        ) {
            return ModRef::None;
        }
        if location.object == call.into() {
            return ModRef::ReadWrite;
        }

        // A tail call touches no alloca of its caller, but for the copies that `byval` asks for.
        let is_tail_call = matches!(f.op(call).tail(), TailKind::Tail | TailKind::MustTail);
        let memory = if alloca.is_some() && is_tail_call {
            MemoryEffects::NONE
        } else {
            summary.memory
        };
        let mut effect = self.effect_without_arguments(f, call, memory, location);
        let argument_count = f.args(call).len();
        for (index, &operand) in f.operands(call)[1..].iter().enumerate() {
            if effect == ModRef::ReadWrite {
                break;
            }
            if Some(index) == skipped || !f.module.scalar_type(f.ty(operand)).is_pointer() {
                continue;
            }
            let access = if index >= argument_count {
                memory.on(MemoryRegion::Argument)
            } else if f.arg_has(call, index, Attr::ByVal) {
                ModRef::Read
            } else {
                memory.on(MemoryRegion::Argument) & argument_access(f, call, index)
            };
            if effect | access != effect && self.operand_may_alias(f, call, index, location) {
                effect = effect | access;
            }
        }
        limit & effect
    }

    /// What a call may do to a location through pointers that it finds for itself.
    fn effect_without_arguments(
        &self,
        f: &Editor,
        call: InstId,
        memory: MemoryEffects,
        location: &Location,
    ) -> ModRef {
        let effect = memory.on(MemoryRegion::Other);
        if location.source != Source::Local {
            let may_be_errno = location.size.exact().is_none_or(|size| size <= ERRNO_SIZE);
            return if may_be_errno {
                effect | memory.on(MemoryRegion::Errno)
            } else {
                effect
            };
        }
        if effect == ModRef::None {
            return effect;
        }
        effect & self.exposure_at(f, location.object, call)
    }

    /// `index` counts the arguments, and then the operands of bundles.
    fn operand_may_alias(
        &self,
        f: &Editor,
        call: InstId,
        index: usize,
        location: &Location,
    ) -> bool {
        let pointer = f.operand(call, index + 1);
        if f.ty(pointer).is_vector() {
            return !self.is_private(f, location, call);
        }
        let touched = if index < f.args(call).len() {
            Location::of_argument(f, call, index)
        } else {
            Location::new(f, pointer, Size::Anywhere)
        };
        self.alias(f, &touched, location) != Alias::No
    }

    /// Whether `writer` may change anything that the later call `reader` reads.
    pub fn may_write_what_is_read(&self, f: &Editor, writer: InstId, reader: InstId) -> bool {
        if f.effects(writer)
            .intersects(Effects::RETURNS_TWICE | Effects::SUSPENDS)
        {
            return true;
        }
        if self.tags_are_disjoint(
            f,
            f.notes(writer).attachments,
            f.notes(reader).attachments,
            true,
        ) {
            return false;
        }
        let is_read = |written: Location| self.call_effect_on(f, reader, &written).reads();
        if !f.opcode(writer).is_call() {
            let is_plain_store = f.opcode(writer) == Opcode::Store && f.op(writer).is_unordered();
            return !is_plain_store || Location::of(f, writer).is_none_or(is_read);
        }
        if !access_beyond_arguments(f, reader).reads() {
            let is_written = |read: Location| self.call_effect_on(f, writer, &read).writes();
            return pointer_arguments(f, reader)
                .any(|index| is_written(Location::of_argument(f, reader, index)));
        }
        if !access_beyond_arguments(f, writer).writes() {
            let mut written = pointer_arguments(f, writer)
                .filter(|&index| argument_access(f, writer, index).writes());
            return written.any(|index| is_read(Location::of_argument(f, writer, index)));
        }
        true
    }
}

fn pointer_arguments<'f>(f: &'f Editor, call: InstId) -> impl Iterator<Item = usize> + 'f {
    let args = f.args(call);
    (0..args.len()).filter(move |&index| f.ty(args[index]).is_pointer())
}

/// What a call may do other than through those of its arguments that are single pointers.
fn access_beyond_arguments(f: &Editor, call: InstId) -> ModRef {
    let is_pointer_vector = |&arg: &planish_ir::Value| {
        f.ty(arg).is_vector() && f.module.scalar_type(f.ty(arg)).is_pointer()
    };
    if f.op(call).has_bundles() || f.args(call).iter().any(is_pointer_vector) {
        return ModRef::ReadWrite;
    }
    f.call_memory(call)
        .with(MemoryRegion::Argument, ModRef::None)
        .overall()
}
