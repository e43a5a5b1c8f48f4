//! Gives a copy, or an argument that is only read, the bytes from where they came from.
//!
//! ```text
//! memcpy(%b, %a, 16)              memcpy(%b, %a, 16)
//! memcpy(%c, %b, 16)              memcpy(%c, %a, 16)
//! ```

use planish_analysis::{Alias, End, Location, Size, Transfer};
use planish_builder::Build;
use planish_ir::{
    Attr, Captures, Code, Editor, Flags, InstId, Intrinsic, Opcode, TailKind, Type, Value,
};
use planish_target::Library;
use planish_transform::{
    Address, Filling, redirect_argument, repeated_byte_of, rewrite_as_transfer,
};

use super::Optimizer;

/// A `memcpy`, `memmove` or `memset` that wrote all of a location.
#[derive(Clone, Copy)]
struct Origin {
    call: InstId,
    transfer: Transfer,
    /// How far into its destination the location starts.
    offset: u64,
}

/// What can be done with a copy.
enum Rewrite {
    /// It changes nothing.
    Erase,
    /// All that it reads is this byte, so it becomes this kind of fill.
    Fill(Intrinsic, Value),
    /// It becomes this kind of copy, and reads from the source of an earlier one.
    Forward(Intrinsic, Origin),
    /// It is a `memmove` whose ends do not overlap.
    Memcpy,
}

/// Copies.
impl Optimizer {
    pub(super) fn simplify_source(&self, f: &mut Editor, copy: InstId, transfer: Transfer) {
        let Some(rewrite) = self.choose_rewrite(f, copy, transfer) else {
            return;
        };
        let (intrinsic, filling) = match rewrite {
            Rewrite::Erase => {
                f.erase_with_operands(copy);
                return;
            }
            Rewrite::Fill(intrinsic, byte) => (intrinsic, Filling::Byte(byte)),
            Rewrite::Forward(intrinsic, origin) => {
                let whole = Address::of_transfer(f, origin.call, End::Source);
                let offset = origin.offset;
                let part = Address {
                    pointer: f.before(copy).offset(
                        whole.pointer,
                        offset as i64,
                        Flags::WITHIN_OBJECT,
                    ),
                    align: whole.align.at_offset(offset),
                };
                (intrinsic, Filling::CopyOf(part))
            }
            Rewrite::Memcpy => {
                let source = Address::of_transfer(f, copy, End::Source);
                (Intrinsic::Memcpy, Filling::CopyOf(source))
            }
        };
        let destination = Address::of_transfer(f, copy, End::Destination);
        rewrite_as_transfer(f, copy, intrinsic, destination, filling, transfer.length);
    }

    fn choose_rewrite(&self, f: &Editor, copy: InstId, transfer: Transfer) -> Option<Rewrite> {
        let destination = Location::of_argument(f, copy, End::Destination.argument());
        let source = Location::of_argument(f, copy, End::Source.argument());
        let overlap = self.aliases.alias(f, &destination, &source);
        if overlap == Alias::At(0) || source.size == Size::Exact(0) {
            return Some(Rewrite::Erase);
        }
        let is_uninitialized = |location| {
            self.history
                .is_uninitialized(f, &self.aliases, location, copy)
        };
        let reads_undef = is_uninitialized(&source);
        if reads_undef && is_uninitialized(&destination) {
            return Some(Rewrite::Erase);
        }

        let own = transfer.intrinsic;
        let is_inline = own == Intrinsic::MemcpyInline;
        let may_become = |other| other == own || Library::of(f).may_use(other, Type::VOID);
        let origin = self.origin(f, &source, Some(transfer.length), copy);
        let byte = if reads_undef {
            // The destination may hold poison, which is worse, so even `undef` has to be written.
            Some(Value::undef(Type::I8))
        } else {
            only_byte_of_constant(f, source.object).or_else(|| origin?.transfer.byte())
        };
        let fill = if is_inline {
            Intrinsic::MemsetInline
        } else {
            Intrinsic::Memset
        };
        if let Some(byte) = byte
            && may_become(fill)
        {
            return Some(Rewrite::Fill(fill, byte));
        }

        if let Some(origin) = origin
            && let Some(original) = self.unchanged_source(f, origin, source.size, copy)
        {
            let intrinsic = match self.aliases.alias(f, &original, &destination) {
                Alias::At(0) => return Some(Rewrite::Erase),
                Alias::No if is_inline => Intrinsic::MemcpyInline,
                Alias::No => Intrinsic::Memcpy,
                // There is no `memmove` that calls no function.
                _ if is_inline => return None,
                _ => Intrinsic::Memmove,
            };
            return may_become(intrinsic).then_some(Rewrite::Forward(intrinsic, origin));
        }
        let needs_no_memmove = own == Intrinsic::Memmove && overlap == Alias::No;
        (needs_no_memmove && may_become(Intrinsic::Memcpy)).then_some(Rewrite::Memcpy)
    }

    /// The copy or the fill that a location has all its bytes from when `inst` runs. `length` is
    /// the size of the location, for when that is no constant.
    fn origin(
        &self,
        f: &Editor,
        location: &Location,
        length: Option<Value>,
        inst: InstId,
    ) -> Option<Origin> {
        let call = self.history.last_write(f, &self.aliases, location, inst)?;
        let transfer = Transfer::of(f, call)?;
        let written = Location::of_argument(f, call, End::Destination.argument());
        let has_same_start = (written.base, written.offset) == (location.base, location.offset);
        let offset = if has_same_start && length == Some(transfer.length) {
            0
        } else {
            written.covers(location)?
        };
        Some(Origin {
            call,
            transfer,
            offset,
        })
    }

    /// The part of the source of an earlier copy that is wanted, if it still holds the same bytes
    /// at `inst`.
    fn unchanged_source(
        &self,
        f: &Editor,
        origin: Origin,
        size: Size,
        inst: InstId,
    ) -> Option<Location> {
        let mut source = Location::new(f, origin.transfer.source()?, size);
        let offset = source.offset.checked_add_unsigned(origin.offset)?;
        source.offset = f.module.wrap_offset(f.ty(source.base), offset);
        // A `memmove` may have written over its own source.
        if origin.transfer.intrinsic == Intrinsic::Memmove {
            let written = Location::of_argument(f, origin.call, End::Destination.argument());
            if self.aliases.alias(f, &source, &written) != Alias::No {
                return None;
            }
        }
        let is_unchanged = self
            .history
            .is_unchanged(f, &self.aliases, &source, origin.call, inst);
        is_unchanged.then_some(source)
    }
}

/// The one value that all bytes of a constant global have.
fn only_byte_of_constant(f: &Editor, object: Value) -> Option<Value> {
    repeated_byte_of(f, planish_fold::constant_contents(f.module, object)?)
}

/// Arguments.
impl Optimizer {
    /// Passes the source of a copy in place of the copy, where the callee cannot tell them apart.
    ///
    /// ```text
    /// memcpy(%tmp, %a, 16)                    memcpy(%tmp, %a, 16)
    /// call void @f(ptr byval(%T) %tmp)        call void @f(ptr byval(%T) %a)
    /// ```
    pub(super) fn forward_arguments(&self, f: &mut Editor, call: InstId) {
        // A tail call must not be given an alloca, and the source may be one.
        if f.op(call).tail() == TailKind::Tail {
            return;
        }
        for index in 0..f.args(call).len() {
            if let Some(original) = self.original_of_argument(f, call, index) {
                redirect_argument(f, call, index, original);
            }
        }
    }

    fn original_of_argument(&self, f: &Editor, call: InstId, index: usize) -> Option<Value> {
        let argument = f.args(call)[index];
        let alloca = f.defined_by(argument, Opcode::Alloca)?;
        let is_byval = f.arg_has(call, index, Attr::ByVal);
        if !is_byval && !is_only_looked_at(f, call, index) {
            return None;
        }
        let size = Size::Exact(f.alloca_size(alloca)?);
        let origin = self.origin(f, &Location::new(f, argument, size), None, call)?;
        let source = self.unchanged_source(f, origin, size, call)?;
        let original = Address::of_transfer(f, origin.call, End::Source);
        let can_stand_in = origin.offset == 0
            && f.ty(original.pointer) == f.ty(argument)
            && original.align >= f.op(alloca).align();
        // For `byval`, the callee gets its copy before it can write anything.
        let stays_unchanged = || is_byval || !self.aliases.effect_on(f, call, &source).writes();
        (can_stand_in && stays_unchanged()).then_some(original.pointer)
    }
}

/// Whether the memory of an argument stays as it is during a call, and the callee learns nothing of
/// its address.
fn is_only_looked_at(f: &Editor, call: InstId, index: usize) -> bool {
    let attrs = f.arg_attrs(call, index);
    f.intrinsic(call).is_none()
        && f.arg_has(call, index, Attr::NoAlias)
        && f.arg_has(call, index, Attr::ReadOnly)
        && attrs.iter().any(|attrs| attrs.captures() == Captures::NONE)
}
