//! What an address points to, and what the few accesses before the visited instruction show that
//! memory holds. Anything further away is left to `gvn`.

use planish_analysis::{Location, Size, Transfer, strip_constant_offset, underlying_object};
use planish_ir::{Attachments, Code, Flags, InstId, Opcode, Type, Value, View};
use smallvec::SmallVec;

use crate::instcombine::Combiner;

/// How many earlier instructions that touch memory are searched.
const MAX_ACCESSES: usize = 8;
/// How many instructions of any kind are passed on the way.
const MAX_DISTANCE: usize = 48;

/// An address as a base and a number of bytes.
#[derive(Clone, Copy)]
pub(super) struct SplitAddress {
    base: Value,
    offset: i64,
}

/// What an earlier access shows about some bytes.
#[derive(Clone, Copy)]
pub(super) enum Contents {
    /// A load has read them or a store has written them, `offset` bytes into `value`.
    Value {
        access: InstId,
        value: Value,
        offset: u64,
    },
    /// A `memset` has given each of them this value.
    RepeatedByte(Value),
}

impl Combiner<'_, '_> {
    /// Whether touching memory through the address is undefined behaviour: it is `undef`, poison,
    /// or null or in bounds of that.
    #[inline]
    pub(in crate::instcombine) fn is_invalid_address(&self, address: Value) -> bool {
        let base = match self.source(address, Opcode::Gep) {
            Some(base) if self.flags(address).contains(Flags::INBOUNDS) => base,
            _ => address,
        };
        if !base.is_constant() || base.as_global().is_some() {
            return false;
        }
        address.is_undef_or_poison() || (self.module.is_zero(base) && self.is_null_invalid(base))
    }

    /// Whether nothing can lie at null in the address space of a pointer.
    pub(super) fn is_null_invalid(&self, pointer: Value) -> bool {
        let space = self.ty(pointer).address_space();
        space.is_some_and(|space| !self.f.null_is_valid(space))
    }

    /// Whether the address is in a constant global, to which a program may only write what is there
    /// already.
    pub(super) fn is_in_constant_global(&self, address: Value) -> bool {
        let base = self.source(address, Opcode::Gep).unwrap_or(address);
        if !base.is_constant() {
            return false;
        }
        let Some(id) = underlying_object(self.f, base).as_global() else {
            return false;
        };
        let variable = self.module.global(id).as_variable();
        variable.is_some_and(|variable| variable.constant)
    }

    /// The instructions before the visited one in its block that may have an effect, nearest first.
    pub(super) fn earlier_accesses(&self) -> impl Iterator<Item = InstId> {
        self.earlier(self.at)
            .take(MAX_DISTANCE)
            .filter(|&inst| !self.f.opcode(inst).has_no_effects())
            .take(MAX_ACCESSES)
    }

    /// Splits an address that has had its visit, and so has at most one constant offset.
    #[inline]
    pub(super) fn split_address(&self, address: Value) -> SplitAddress {
        if let Some(gep) = self.f.defined_by(address, Opcode::Gep)
            && let &[base, index] = self.f.operands(gep)
            && self.f.op(gep).source_type() == Type::I8
            && let Some(offset) = index.as_small_int()
        {
            let offset = offset.into();
            return SplitAddress { base, offset };
        }
        if address.as_interned().is_some() {
            let (base, offset, _) = strip_constant_offset(self.f, address);
            return SplitAddress { base, offset };
        }
        SplitAddress {
            base: address,
            offset: 0,
        }
    }

    /// How many bytes `address` is after `start`, if that is known and not negative.
    #[inline]
    pub(super) fn bytes_after(&self, start: Value, address: SplitAddress) -> Option<u64> {
        let start = self.split_address(start);
        if start.base != address.base && !self.are_equal_geps(start.base, address.base) {
            return None;
        }
        u64::try_from(address.offset.checked_sub(start.offset)?).ok()
    }

    #[inline]
    fn are_equal_geps(&self, first: Value, second: Value) -> bool {
        let gep = |value| self.f.defined_by(value, Opcode::Gep);
        let (Some(first), Some(second)) = (gep(first), gep(second)) else {
            return false;
        };
        self.f.operands(first) == self.f.operands(second)
            && self.f.op(first).source_type() == self.f.op(second).source_type()
    }

    /// What a load of type `ty` with these alias tags would find at `address`, by the nearest
    /// access that covers it. `None` if anything since may have written there.
    pub(super) fn contents_at(
        &mut self,
        address: Value,
        ty: Type,
        tags: Attachments,
    ) -> Option<Contents> {
        let wanted = self.split_address(address);
        // Alias analysis is costly, so it is asked only once an access has been found.
        let mut possible_writers = SmallVec::<[InstId; MAX_ACCESSES]>::new();
        let mut found = None;
        for inst in self.earlier_accesses() {
            found = self.contents_shown_by(inst, wanted, ty);
            if found.is_some() {
                break;
            }
            let only_reads = self.f.opcode(inst) == Opcode::Load && self.f.op(inst).is_unordered();
            if !only_reads {
                possible_writers.push(inst);
            }
        }
        let contents = found?;

        let mut location = Location::new(self.f, address, Size::of(self.f, ty)).typed();
        location.tags = tags;
        let may_write = |&inst: &InstId| self.aliases.effect_on(self.f, inst, &location).writes();
        if !possible_writers.iter().any(may_write) {
            return Some(contents);
        }
        // Later edits may show that the alloca does not escape.
        if self.f.defined_by(wanted.base, Opcode::Alloca).is_some() {
            self.worklist.blocked.push(self.at);
        }
        None
    }

    /// What one instruction shows about a value of type `ty` at an address, if it covers all of it.
    #[inline]
    fn contents_shown_by(
        &self,
        access: InstId,
        wanted: SplitAddress,
        ty: Type,
    ) -> Option<Contents> {
        let end_at = |offset: u64| offset.checked_add(self.module.fixed_store_size(ty)?);
        let (value, start) = match self.f.view(access) {
            View::Load { address } => (access.into(), address),
            View::Store { value, address } => (value, address),
            _ => {
                let fill = Transfer::of(self.f, access)?;
                let byte = fill.byte()?;
                let end = end_at(self.bytes_after(fill.destination, wanted)?)?;
                let is_covered = end <= self.module.as_u64(fill.length)?;
                return is_covered.then_some(Contents::RepeatedByte(byte));
            }
        };
        let offset = self.bytes_after(start, wanted)?;
        // This test also works for scalable types.
        let is_whole = offset == 0 && self.ty(value) == ty;
        let is_covered =
            is_whole || end_at(offset)? <= self.module.fixed_store_size(self.ty(value))?;
        (is_covered && self.f.op(access).is_unordered()).then_some(Contents::Value {
            access,
            value,
            offset,
        })
    }
}
