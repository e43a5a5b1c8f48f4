//! Gives a copy, or an argument that is only read, the bytes from where they came from.
//!
//! ```text
//! memcpy(%b, %a, 16)              memcpy(%b, %a, 16)
//! memcpy(%c, %b, 16)              memcpy(%c, %a, 16)
//! ```

use planish_analysis::{Alias, Contents, Location, Size, Transfer, Walk, allocation};
use planish_builder::Build;
use planish_ir::{
    Align, Attr, Captures, Code, Editor, Flags, InstId, Intrinsic, Opcode, TailKind, Type, Value,
};
use planish_target::Library;
use planish_transform::repeated_byte_of;

use super::{MemCpyOpt, rewrite_as};

/// A `memcpy`, `memmove` or `memset` that wrote all of a location.
struct Origin {
    call: InstId,
    transfer: Transfer,
    /// How far into its destination the location starts.
    start: u64,
}

impl MemCpyOpt {
    /// Whether nothing has been written to a location since its object came to life.
    pub(super) fn is_uninitialized(
        &mut self,
        f: &Editor,
        location: &Location,
        inst: InstId,
    ) -> bool {
        let is_new = |&object: &InstId| {
            !f.opcode(object).is_terminator()
                && allocation(f, object).is_some_and(|new| new.contents == Contents::Uninitialized)
        };
        f.as_inst(location.object)
            .filter(is_new)
            .is_some_and(
                |object| match self.last_write(f, location, inst, Some(object)) {
                    Walk::Write(write) => {
                        f.intrinsic(write) == Some(Intrinsic::LifetimeStart)
                            && f.operand(write, 1) == location.object
                    }
                    walk => walk == Walk::Clear,
                },
            )
    }

    /// `length` is the size of the location, for when that is no constant.
    fn origin(
        &mut self,
        f: &Editor,
        location: &Location,
        length: Option<Value>,
        inst: InstId,
    ) -> Option<Origin> {
        let Walk::Write(call) = self.last_write(f, location, inst, None) else {
            return None;
        };
        let (transfer, written) = (Transfer::of(f, call)?, Location::of_argument(f, call, 0));
        let is_same = (written.base, written.offset, Some(transfer.length))
            == (location.base, location.offset, length);
        Some(Origin {
            call,
            transfer,
            start: if is_same {
                0
            } else {
                written.covers(location)?
            },
        })
    }

    /// The part of the source of an earlier copy that still holds the same bytes at `inst`.
    fn unchanged_source(
        &mut self,
        f: &Editor,
        origin: &Origin,
        size: Size,
        inst: InstId,
    ) -> Option<Location> {
        let mut source = Location::new(f, origin.transfer.source()?, size);
        source.offset = source.offset.checked_add_unsigned(origin.start)?;
        let is_intact = origin.transfer.intrinsic != Intrinsic::Memmove
            || self
                .aliases
                .alias(f, &source, &Location::of_argument(f, origin.call, 0))
                == Alias::No;
        (is_intact && self.last_write(f, &source, inst, Some(origin.call)) == Walk::Clear)
            .then_some(source)
    }

    pub(super) fn simplify_source(&mut self, f: &mut Editor, copy: InstId) -> Option<()> {
        let Transfer {
            intrinsic,
            destination,
            length,
            ..
        } = Transfer::of(f, copy)?;
        let [to, from] = [0, 1].map(|argument| Location::of_argument(f, copy, argument));
        let overlap = self.aliases.alias(f, &to, &from);
        let is_undefined = self.is_uninitialized(f, &from, copy);
        if overlap == Alias::At(0)
            || from.size == Size::Exact(0)
            || is_undefined && self.is_uninitialized(f, &to, copy)
        {
            f.erase_with_operands(copy);
            return Some(());
        }
        let target = (destination, crate::merge::transfer_alignment(f, copy, 0));
        let is_inline = intrinsic == Intrinsic::MemcpyInline;
        // The destination may hold poison, which is worse than `undef`, so that has to be written
        // too.
        let constant = match is_undefined {
            true => Some(Value::undef(Type::I8)),
            false => planish_fold::constant_contents(f.module, from.object)
                .and_then(|all| repeated_byte_of(f, all)),
        };
        let origin = self.origin(f, &from, Some(length), copy);
        let library = Library::of(f);
        let may_become =
            |other: Intrinsic| other == intrinsic || library.may_use(other, Type::VOID);
        let fill = if is_inline {
            Intrinsic::MemsetInline
        } else {
            Intrinsic::Memset
        };
        if let Some(byte) = constant.or_else(|| origin.as_ref()?.transfer.byte())
            && may_become(fill)
        {
            rewrite_as(f, copy, fill, [target, (byte, Align::ONE)], length);
            return Some(());
        }
        if let Some(origin) = origin
            && let Some(source) = self.unchanged_source(f, &origin, from.size, copy)
        {
            let intrinsic = match self.aliases.alias(f, &source, &to) {
                Alias::At(0) => {
                    f.erase_with_operands(copy);
                    return Some(());
                }
                Alias::No if is_inline => intrinsic,
                Alias::No => Intrinsic::Memcpy,
                _ if is_inline => return None,
                _ => Intrinsic::Memmove,
            };
            if !may_become(intrinsic) {
                return None;
            }
            let pointer = f.before(copy).offset(
                origin.transfer.source()?,
                origin.start as i64,
                Flags::WITHIN_OBJECT,
            );
            let align = crate::merge::transfer_alignment(f, origin.call, 1).at_offset(origin.start);
            rewrite_as(f, copy, intrinsic, [target, (pointer, align)], length);
        } else if intrinsic == Intrinsic::Memmove
            && overlap == Alias::No
            && may_become(Intrinsic::Memcpy)
        {
            let source = (
                f.operand(copy, 2),
                crate::merge::transfer_alignment(f, copy, 1),
            );
            rewrite_as(f, copy, Intrinsic::Memcpy, [target, source], length);
        }
        Some(())
    }

    /// Passes the source of a copy in place of the copy, where the callee cannot tell them apart.
    pub(super) fn forward_arguments(&mut self, f: &mut Editor, call: InstId) {
        for index in 0..f.args(call).len() {
            if let Some(source) = self.original_of_argument(f, call, index) {
                f.replace_operand(call, index + 1, source);
                f.set_attachments(call, super::accesses::without_alias_tags(f, call));
            }
        }
    }

    fn original_of_argument(&mut self, f: &Editor, call: InstId, index: usize) -> Option<Value> {
        let argument = f.args(call)[index];
        let alloca = f
            .defined_by(argument, Opcode::Alloca)
            .filter(|_| f.op(call).tail() != TailKind::Tail)?;
        let attrs = f.arg_attrs(call, index);
        let is_copied = attrs.iter().any(|attrs| attrs.has(Attr::ByVal));
        let is_only_read = f.intrinsic(call).is_none()
            && f.arg_has(call, index, Attr::NoAlias)
            && f.arg_has(call, index, Attr::ReadOnly)
            && attrs.iter().any(|attrs| attrs.captures() == Captures::NONE);
        let size = Size::Exact(
            f.alloca_size(alloca)
                .filter(|_| is_copied || is_only_read)?,
        );
        let origin = self
            .origin(f, &Location::new(f, argument, size), None, call)
            .filter(|origin| origin.start == 0)?;
        let source = self.unchanged_source(f, &origin, size, call)?;
        let pointer = origin
            .transfer
            .source()
            .filter(|&pointer| f.ty(pointer) == f.ty(argument))?;
        let is_aligned =
            crate::merge::transfer_alignment(f, origin.call, 1) >= f.op(alloca).align();
        (is_aligned && (is_copied || !self.aliases.effect_on(f, call, &source).writes()))
            .then_some(pointer)
    }
}
