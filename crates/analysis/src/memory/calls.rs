//! What a call may do to a location, by its attributes and its arguments.

use planish_ir::{
    Attr, Captures, Code, Editor, Effects, InstId, Intrinsic, MemoryRegion, ModRef, Opcode, TailKind, Value,
};

use super::objects::Source;
use super::{Alias, Aliases, Location, Size};

/// The most bytes that `errno` has on any target.
const ERRNO_SIZE: u64 = 8;

/// What the attributes of one argument let the callee do through it.
pub fn argument_access(f: &Editor, call: InstId, index: usize) -> ModRef {
    f.arg_attrs(call, index).iter().fold(ModRef::ReadWrite, |access, attrs| {
        access
            & match () {
                _ if attrs.has(Attr::ReadNone) => ModRef::None,
                _ if attrs.has(Attr::ReadOnly) => ModRef::Read,
                _ if attrs.has(Attr::WriteOnly) => ModRef::Write,
                _ => ModRef::ReadWrite,
            }
    })
}

/// What the attributes of one argument let the callee keep of it.
#[inline]
pub fn argument_captures(f: &Editor, call: InstId, index: usize) -> Captures {
    let [site, callee] = f.arg_attrs(call, index).map(|attrs| attrs.captures());
    Captures { by_return: site.by_return & callee.by_return, otherwise: site.otherwise & callee.otherwise }
}

impl Aliases {
    #[inline]
    pub(super) fn call_effect_on(&mut self, f: &Editor, call: InstId, location: &Location) -> ModRef {
        self.effect_apart_from(f, call, usize::MAX, location)
    }

    /// What a call may do to a location in other ways than through one of its arguments.
    pub fn effect_apart_from(
        &mut self,
        f: &Editor,
        call: InstId,
        argument: usize,
        location: &Location,
    ) -> ModRef {
        let alloca = f.defined_by(location.object, Opcode::Alloca);
        let limit = match f.intrinsic(call) {
            Some(Intrinsic::Assume) => return ModRef::None,
            Some(Intrinsic::Guard | Intrinsic::Deoptimize | Intrinsic::InvariantStart) => ModRef::Read,
            // It frees the allocas that were made since the stack was saved, though they are no operands.
            Some(Intrinsic::StackRestore) if alloca.is_some_and(|alloca| !is_static(f, alloca)) => {
                return ModRef::Write;
            }
            _ => ModRef::ReadWrite,
        };
        let summary = f.call_summary(call);
        // What runs before the second return, or while a coroutine is suspended, is not the call's doing.
        if summary.effects.contains(Effects::RETURNS_TWICE) {
            return ModRef::ReadWrite;
        }
        if summary.effects.contains(Effects::SUSPENDS) {
            let is_private = alloca.is_some() && !self.escapes(f, location.object);
            return if is_private { ModRef::None } else { ModRef::ReadWrite };
        }
        if self.tags_are_disjoint(f, f.notes(call).attachments, location.tags, location.is_typed) {
            return ModRef::None;
        }
        let effects = summary.memory;
        let misses_stack =
            alloca.is_some() && matches!(f.op(call).tail(), TailKind::Tail | TailKind::MustTail);
        let may_be_errno =
            location.source != Source::Local && location.size.exact().is_none_or(|size| size <= ERRNO_SIZE);
        let mut effect = effects.on(MemoryRegion::Other)
            | if may_be_errno { effects.on(MemoryRegion::Errno) } else { ModRef::None };
        if location.object == call.into() {
            return ModRef::ReadWrite;
        }
        if effect != ModRef::None && location.source == Source::Local {
            let by_escape = |object| self.escapes.by(f, object, call);
            effect =
                effect & location.object.as_local().filter(|_| !misses_stack).map_or(ModRef::None, by_escape);
        }
        let through_arguments = if misses_stack { ModRef::None } else { effects.on(MemoryRegion::Argument) };
        limit & self.add_argument_effects(f, (call, argument), location, through_arguments, effect)
    }

    fn add_argument_effects(
        &mut self,
        f: &Editor,
        (call, skipped): (InstId, usize),
        location: &Location,
        allowed: ModRef,
        mut effect: ModRef,
    ) -> ModRef {
        let count = f.args(call).len();
        for (index, &operand) in f.operands(call)[1..].iter().enumerate() {
            if effect == ModRef::ReadWrite {
                break;
            }
            let ty = f.ty(operand);
            if index == skipped || !f.module.scalar_type(ty).is_pointer() {
                continue;
            }
            // The copy for `byval` is made by the caller, whatever the callee does.
            let access = match index < count {
                true if f.arg_has(call, index, Attr::ByVal) => ModRef::Read,
                true => allowed & argument_access(f, call, index),
                false => allowed,
            };
            if effect | access != effect && self.argument_may_alias(f, (call, index), operand, location) {
                effect = effect | access;
            }
        }
        effect
    }

    fn argument_may_alias(
        &mut self,
        f: &Editor,
        (call, index): (InstId, usize),
        pointer: Value,
        location: &Location,
    ) -> bool {
        if !f.ty(pointer).is_pointer() {
            return !self.is_private(f, location, call);
        }
        let touched = match index < f.args(call).len() {
            true => Location::of_argument(f, call, index),
            false => Location::new(f, pointer, Size::Anywhere),
        };
        self.alias(f, &touched, location) != Alias::No
    }

    /// Whether `writer` may change anything that the later call `reader` reads.
    pub fn may_write_what_is_read(&mut self, f: &Editor, writer: InstId, reader: InstId) -> bool {
        if f.effects(writer).intersects(Effects::RETURNS_TWICE | Effects::SUSPENDS) {
            return true;
        }
        if self.tags_are_disjoint(f, f.notes(writer).attachments, f.notes(reader).attachments, true) {
            return false;
        }
        if !f.opcode(writer).is_call() {
            let written = Location::of(f, writer)
                .filter(|_| f.opcode(writer) == Opcode::Store && f.op(writer).is_unordered());
            return written.is_none_or(|written| self.call_effect_on(f, reader, &written).reads());
        }
        let (writes, reads) = (f.call_memory(writer), f.call_memory(reader));
        let pointers =
            |call| (0..f.args(call).len()).filter(move |&index| f.ty(f.args(call)[index]).is_pointer());
        let has_only_plain_arguments = |call| {
            !f.op(call).has_bundles()
                && f.args(call)
                    .iter()
                    .all(|&arg| !f.ty(arg).is_vector() || !f.module.scalar_type(f.ty(arg)).is_pointer())
        };
        let apart_from_arguments =
            |effects: planish_ir::MemoryEffects| effects.with(MemoryRegion::Argument, ModRef::None).overall();
        if !apart_from_arguments(reads).reads() && has_only_plain_arguments(reader) {
            pointers(reader).any(|index| {
                self.call_effect_on(f, writer, &Location::of_argument(f, reader, index)).writes()
            })
        } else if !apart_from_arguments(writes).writes() && has_only_plain_arguments(writer) {
            pointers(writer).any(|index| {
                argument_access(f, writer, index).writes()
                    && self.call_effect_on(f, reader, &Location::of_argument(f, writer, index)).reads()
            })
        } else {
            true
        }
    }
}

fn is_static(f: &Editor, alloca: InstId) -> bool {
    f.block_of(alloca) == f.entry() && f.operand(alloca, 0).is_constant() && !f.op(alloca).is_inalloca()
}
