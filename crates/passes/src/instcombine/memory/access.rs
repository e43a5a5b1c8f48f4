//! Loads and stores, each seen with the few instructions before it.

use crate::merge::{Merge, merge_into, weaken_load};
use planish_analysis::{Location, Size, strip_constant_offset, underlying_object};
use planish_fold::{constant_contents, fold_load};
use planish_ir::{
    AtomicOrdering, Attachments, Code, Flags, InstId, MdKind, Opcode, Position, Type, Value, View,
};
use planish_transform::{can_extract, can_repeat_byte, extract, keeps_lanes, repeated_byte};
use smallvec::SmallVec;

use crate::instcombine::{Combiner, Rewrite};

/// How many earlier instructions that touch memory are searched, and how many of any kind.
const ACCESSES: usize = 8;
const INSTS: usize = 48;

/// An earlier instruction that shows what memory holds.
#[derive(Clone, Copy)]
pub(super) struct Contents {
    /// A load, a store or a `memset`.
    pub(super) inst: InstId,
    /// What was loaded or stored, or the byte that was set.
    pub(super) value: Value,
    /// How far into that the wanted bytes start.
    pub(super) offset: u64,
}

impl Combiner<'_, '_> {
    /// The instructions before the visited one in its block that may touch memory or not go on,
    /// last first.
    fn earlier_accesses(&self) -> impl Iterator<Item = InstId> {
        self.earlier(self.at)
            .take(INSTS)
            .filter(|&inst| !self.f.opcode(inst).has_no_effects())
            .take(ACCESSES)
    }

    /// A canonical address as a base and a number of bytes.
    #[inline]
    fn split_address(&self, address: Value) -> (Value, i64) {
        match address.as_local() {
            Some(gep) if self.f.opcode(gep) == Opcode::Gep => match *self.f.operands(gep) {
                [base, index]
                    if self.f.op(gep).source_type() == Type::I8
                        && let Some(offset) = index.as_small_int() =>
                {
                    (base, offset.into())
                }
                _ => (address, 0),
            },
            None if address.as_interned().is_some() => {
                let (base, offset, _) = strip_constant_offset(self.f, address);
                (base, offset)
            }
            _ => (address, 0),
        }
    }

    /// How many bytes `inner`, which is split, is after `outer`.
    #[inline]
    fn distance(&self, outer: Value, inner: (Value, i64)) -> Option<u64> {
        let (base, offset) = self.split_address(outer);
        let are_twins = || {
            let geps = self
                .f
                .defined_by(base, Opcode::Gep)
                .zip(self.f.defined_by(inner.0, Opcode::Gep));
            geps.is_some_and(|(first, second)| {
                self.f.operands(first) == self.f.operands(second)
                    && self.f.op(first).source_type() == self.f.op(second).source_type()
            })
        };
        (base == inner.0 || are_twins()).then(|| inner.1.checked_sub(offset)?.try_into().ok())?
    }

    /// The nearest access that covers a value of type `ty` at `address`, if nothing since may have
    /// written there.
    pub(super) fn contents_at(
        &mut self,
        address: Value,
        ty: Type,
        tags: Attachments,
    ) -> Option<Contents> {
        let wanted = self.split_address(address);
        let mut writers = SmallVec::<[InstId; ACCESSES]>::new();
        let found = self.earlier_accesses().find_map(|inst| {
            let covers = |value: Value, start: Value| {
                let offset = self
                    .distance(start, wanted)
                    .filter(|_| self.f.op(inst).is_unordered())?;
                let fits = offset == 0 && self.ty(value) == ty
                    || offset.checked_add(self.module.fixed_store_size(ty)?)?
                        <= self.module.fixed_store_size(self.ty(value))?;
                fits.then_some(Contents {
                    inst,
                    value,
                    offset,
                })
            };
            let found = match self.f.view(inst) {
                View::Load { address } => covers(inst.into(), address),
                View::Store { value, address } => covers(value, address),
                View::Call {
                    args: &[start, byte, length, Value::FALSE],
                    ..
                } if self
                    .f
                    .intrinsic(inst)
                    .is_some_and(|intrinsic| intrinsic.is_fill()) =>
                {
                    let end = self
                        .distance(start, wanted)
                        .and_then(|offset| offset.checked_add(self.module.fixed_store_size(ty)?));
                    end.filter(|&end| Some(end) <= self.module.as_u64(length))
                        .map(|_| Contents {
                            inst,
                            value: byte,
                            offset: 0,
                        })
                }
                _ => None,
            };
            if found.is_none()
                && (self.f.opcode(inst) != Opcode::Load || !self.f.op(inst).is_unordered())
            {
                writers.push(inst);
            }
            found
        })?;
        let mut location = Location::new(self.f, address, Size::of(self.f, ty)).typed();
        location.tags = tags;
        let is_intact = writers
            .into_iter()
            .all(|writer| !self.aliases.effect_on(self.f, writer, &location).writes());
        if !is_intact && self.f.defined_by(wanted.0, Opcode::Alloca).is_some() {
            self.worklist.blocked.push(self.at);
        }
        is_intact.then_some(found)
    }

    /// Whether touching memory through the address is undefined behaviour.
    #[inline]
    pub(in crate::instcombine) fn is_invalid_address(&self, address: Value) -> bool {
        let base = self
            .source(address, Opcode::Gep)
            .filter(|_| self.flags(address).contains(Flags::INBOUNDS))
            .unwrap_or(address);
        base.is_constant()
            && base.as_global().is_none()
            && (address.is_undef_or_poison()
                || self.module.is_zero(base)
                    && self
                        .ty(base)
                        .address_space()
                        .is_some_and(|space| !self.f.null_is_valid(space)))
    }

    /// Gives an access the arm of a select that is not null.
    fn skip_null(&mut self, index: usize, address: Value) -> Rewrite {
        let other = self.without_null(address).filter(|_| {
            !self
                .f
                .null_is_valid(self.ty(address).address_space().unwrap_or(0))
        })?;
        self.replace_operand(index, other)
    }

    pub(in crate::instcombine) fn load(&mut self, load: InstId) -> Rewrite {
        let (op, address) = (self.f.op(load), self.f.operand(load, 0));
        if !op.is_unordered() {
            return None;
        } else if self.f.is_empty_access(load) {
            return None;
        } else if self.is_invalid_address(address) {
            return self.undefined_behaviour();
        }
        self.load_of_constant(address, op.ty)
            .or_else(|| self.forward(load, address))
            .or_else(|| self.skip_null(0, address))
            .or_else(|| self.load_as_cast(load))
    }

    fn load_of_constant(&mut self, address: Value, ty: Type) -> Rewrite {
        let Some(inst) = address.as_local() else {
            return fold_load(self.module, address, ty);
        };
        match self.f.view(inst) {
            View::Select {
                if_true, if_false, ..
            } if if_true.is_constant() && if_false.is_constant() => {
                let (first, second) = (
                    fold_load(self.module, if_true, ty)?,
                    fold_load(self.module, if_false, ty)?,
                );
                Some(self.select_like(inst, first, second))
            }
            View::Gep { base, .. } if base.is_constant() => {
                let contents = constant_contents(self.module, underlying_object(self.f, base))?;
                (self.module.is_zero(contents) && (ty.is_scalar() || ty.is_vector()))
                    .then(|| self.module.zero(ty))
            }
            _ => None,
        }
    }

    fn forward(&mut self, load: InstId, address: Value) -> Rewrite {
        let op = self.f.op(load);
        let Contents {
            inst,
            value,
            offset,
        } = self.contents_at(address, op.ty, self.f.notes(load).attachments)?;
        if self.f.opcode(inst) == Opcode::Call {
            let is_free =
                op.is_simple() && self.is_literal(value) && can_repeat_byte(self.module, op.ty);
            return is_free.then(|| repeated_byte(&mut self.build(), value, op.ty));
        }
        let from = self.ty(value);
        let [old_lane, new_lane] = [from, op.ty].map(|ty| self.module.scalar_type(ty));
        let is_cheap = value.is_constant()
            || offset == 0
                && self.module.bit_size(from) == self.module.bit_size(op.ty)
                && old_lane.is_pointer() == new_lane.is_pointer();
        if !op.is_simple() && self.f.op(inst).is_simple()
            || from != op.ty && !(is_cheap && can_extract(self.module, from, offset, op.ty))
        {
            return None;
        }
        if self.f.opcode(inst) == Opcode::Load {
            (keeps_lanes(self.module, from, offset, op.ty) || self.never_poison(value))
                .then_some(())?;
            weaken_load(self.f, inst, load);
        }
        Some(if from == op.ty {
            value
        } else {
            extract(&mut self.build(), value, offset, op.ty)
        })
    }

    /// The attachments of an access that still hold if it reads or writes the same bytes as another
    /// type.
    fn untyped_attachments(&self, inst: InstId) -> Attachments {
        let is_about_value = |kind: MdKind| {
            // So may be a kind that the language does not define.
            kind.rank() == MdKind::FIXED_COUNT
                || matches!(
                    kind,
                    MdKind::RANGE
                        | MdKind::NONNULL
                        | MdKind::ALIGN
                        | MdKind::DEREFERENCEABLE
                        | MdKind::DEREFERENCEABLE_OR_NULL
                        | MdKind::FPMATH
                )
        };
        self.module
            .map_attachments(self.f.notes(inst).attachments, |kind, md| {
                (!is_about_value(kind)).then_some(md)
            })
    }

    /// Whether an access of one type may be made one of the other, where a bitcast leads between
    /// them.
    fn may_retype(&self, access: InstId, types: [Type; 2]) -> bool {
        let is_whole_bytes = |ty: Type| {
            ty != Type::X86_AMX
                && self
                    .module
                    .bit_size(self.module.scalar_type(ty))
                    .is_multiple_of(8)
        };
        types
            .iter()
            .all(|&ty| is_whole_bytes(ty) && (self.f.op(access).is_simple() || ty.is_scalar()))
    }

    fn load_as_cast(&mut self, load: InstId) -> Rewrite {
        let cast = self
            .f
            .only_user(load)
            .filter(|&cast| self.f.opcode(cast) == Opcode::Bitcast)?;
        let (op, ty, address) = (self.f.op(load), self.f.op(cast).ty, self.f.operand(load, 0));
        (ty != op.ty && self.may_retype(load, [ty, op.ty])).then_some(())?;
        let retyped = self.build().insert(op.with_type(ty), &[address]);
        self.f
            .set_attachments(retyped, self.untyped_attachments(load));
        self.f.pass_name(cast, retyped.into());
        self.f.replace(cast, retyped.into());
        self.erase()
    }

    pub(in crate::instcombine) fn store(&mut self, store: InstId) -> Rewrite {
        let View::Store { value, address } = self.f.view(store) else {
            return None;
        };
        if !self.f.op(store).is_unordered() {
            return None;
        } else if self.f.is_empty_access(store) {
            return self.erase();
        } else if self.is_invalid_address(address) {
            return self.undefined_behaviour();
        } else if value.is_poison()
            || self.is_in_constant(address)
            || self.stores_what_is_there(store, value, address)
        {
            return self.erase();
        }
        if let Some(source) = self
            .source(value, Opcode::Bitcast)
            .filter(|&source| self.may_retype(store, [self.ty(source), self.ty(value)]))
        {
            planish_transform::retype_store(self.f, store, source);
            return Some(store.into());
        }
        self.erase_overwritten(store, value, address)
            .or_else(|| self.skip_null(1, address))
    }

    /// Whether the address is in a constant global, which a program may only write to without
    /// changing it.
    pub(super) fn is_in_constant(&self, address: Value) -> bool {
        let base = self.source(address, Opcode::Gep).unwrap_or(address);
        let global = base
            .is_constant()
            .then(|| underlying_object(self.f, base).as_global())
            .flatten();
        global
            .and_then(|id| self.module.global(id).as_variable())
            .is_some_and(|variable| variable.constant)
    }

    fn stores_what_is_there(&mut self, store: InstId, value: Value, address: Value) -> bool {
        self.f.defined_by(value, Opcode::Load).is_some_and(|load| {
            let [loaded, stored] = [load, store].map(|access| self.f.notes(access).attachments);
            self.distance(self.f.operand(load, 0), self.split_address(address)) == Some(0)
                && planish_analysis::have_same_type_tag(self.module, loaded, stored)
        }) && self
            .contents_at(address, self.ty(value), Attachments::NONE)
            .is_some_and(|contents| {
                contents.value == value
                    && contents.offset == 0
                    && self.f.opcode(contents.inst) == Opcode::Load
            })
            && self.f.op(store).is_simple()
    }

    /// Erases an earlier store that nothing can have seen.
    fn erase_overwritten(&mut self, store: InstId, value: Value, address: Value) -> Rewrite {
        let (wanted, size) = (
            self.split_address(address),
            self.module.fixed_store_size(self.ty(value))?,
        );
        let stores = self.earlier_accesses().take_while(|&inst| {
            self.f.opcode(inst) == Opcode::Store && self.f.op(inst).is_unordered()
        });
        let overwritten = stores.into_iter().find(|&earlier| {
            self.distance(self.f.operand(earlier, 1), wanted) == Some(0)
                && self
                    .module
                    .fixed_store_size(self.ty(self.f.operand(earlier, 0)))
                    .is_some_and(|old| old <= size)
                && (self.f.op(earlier).is_simple() || !self.f.op(store).is_simple())
        })?;
        self.f.erase(overwritten);
        Some(store.into())
    }

    /// Two blocks that end by storing to one address and joining leave the store to the block that
    /// joins them.
    pub(in crate::instcombine) fn merge_stores(&mut self, branch: InstId) -> Rewrite {
        let last_store = |branch: InstId| {
            self.f.previous_inst(branch).filter(|&store| {
                self.f.opcode(store) == Opcode::Store
                    && self.f.op(store).is_simple()
                    && self.f.opcode(branch) == Opcode::Br
            })
        };
        let (store, block, join) = (
            last_store(branch)?,
            self.f.block_of(branch),
            self.f.operand(branch, 0).block(),
        );
        let other_block = self
            .f
            .predecessors(join)
            .take(2)
            .find(|&other| other != block)
            .filter(|_| self.f.predecessor_count(join) == 2)?;
        let other = last_store(self.f.terminator(other_block))?;
        let ([value, address], [other_value, other_address]) = (
            self.parts(store.into(), Opcode::Store)?,
            self.parts(other.into(), Opcode::Store)?,
        );
        let position = self.f.insertion_point(join)?;
        let ty = self.ty(value);
        if address != other_address
            || ty != self.ty(other_value)
            || self.f.is_swifterror(address)
            || !self.is_defined_above(address, join)
            || [block, other_block].contains(&join)
            || ty.is_target()
        {
            return None;
        }
        let merged = self.add_phi(join, ty, [(value, block), (other_value, other_block)]);
        self.f.move_with(
            store,
            Position::Before(position),
            planish_ir::About::empty(),
        );
        self.f.replace_operand(store, 0, merged);
        merge_into(self.f, store, other, Merge::Moved);
        self.f.erase(other);
        self.worklist.push(self.f.terminator(other_block));
        self.worklist.push(branch);
        Some(branch.into())
    }

    /// A fence right next to one that is at least as strong does nothing.
    pub(in crate::instcombine) fn fence(&mut self, fence: InstId) -> Rewrite {
        let own = self.f.op(fence).access();
        let covers = |other: InstId| {
            // Metadata may narrow what a fence orders.
            let is_plain = self.f.notes(other).attachments == Attachments::NONE;
            let other = Some(self.f.op(other))
                .filter(|op| is_plain && op.opcode == Opcode::Fence)
                .map(|op| op.access());
            other.is_some_and(|other| {
                other.scope == own.scope
                    && (other.ordering == own.ordering
                        || other.ordering == AtomicOrdering::SeqCst
                        || (other.ordering == AtomicOrdering::AcqRel
                            && own.ordering != AtomicOrdering::SeqCst))
            })
        };
        let is_covered = self.f.next_inst(fence).is_some_and(covers)
            || self.f.previous_inst(fence).is_some_and(covers);
        (is_covered && self.f.notes(fence).attachments == Attachments::NONE)
            .then(|| self.erase())?
    }
}
