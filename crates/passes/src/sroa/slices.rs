//! Follows the address of a stack slot, and notes which bytes each use touches. It only reads.

use std::ops::Range;

use planish_analysis::gep_offset;
use planish_ir::{
    Attr, Captured, Code, Editor, HashMap, InstId, Intrinsic, Opcode, Type, Use, Value, View,
    limits,
};

use super::aggregates::is_splittable;
use super::merges::{Reach, Reaches, choice_among_indices};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Kind {
    Load(Type),
    Store(Type),
    /// A `memset`.
    Fill,
    /// A `memcpy` or `memmove` to the slot, and one from it.
    CopyIn,
    CopyOut,
    /// An access that must stay as it is, such as a volatile one.
    Pinned,
    /// A phi or select of pointers, behind which there are only loads and stores.
    Merge,
}

/// One use of the slot's address. Its bytes are not empty, and lie in the slot.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slice {
    pub(super) begin: u64,
    pub(super) end: u64,
    pub(super) kind: Kind,
    pub(super) pointer: Use,
}

impl Slice {
    pub(super) fn bytes(&self) -> Range<u64> {
        self.begin..self.end
    }

    /// The type that is loaded or stored.
    pub(super) fn ty(&self) -> Option<Type> {
        match self.kind {
            Kind::Load(ty) | Kind::Store(ty) => Some(ty),
            _ => None,
        }
    }

    pub(super) fn is_bulk(&self) -> bool {
        matches!(self.kind, Kind::Fill | Kind::CopyIn | Kind::CopyOut)
    }

    /// The pointer at the other end of a copy.
    pub(super) fn other_end(&self, f: &Editor) -> Option<Value> {
        matches!(self.kind, Kind::CopyIn | Kind::CopyOut)
            .then(|| f.operand(self.pointer.user, 3 - self.pointer.index))
    }
}

/// A change after which the slices are simpler.
#[derive(Clone, Copy)]
pub(super) enum Repair {
    /// Split a load or store of an aggregate.
    Split(InstId),
    /// Move a GEP above the phi or select that this operand of it is.
    Unfold(Use),
    /// Put poison in an operand of a phi or select through which nothing is accessed.
    Disconnect(Use),
}

/// How far the operands of a phi or select have been found to be one and the same address.
struct Agreement {
    offset: Option<i64>,
    missing: usize,
}

/// What the uses of one slot do.
#[derive(Default)]
pub(super) struct Survey {
    pub(super) size: u64,
    /// By rising `begin`.
    pub(super) slices: Vec<Slice>,
    pub(super) repairs: Vec<Repair>,
    /// The instructions that compute addresses in the slot.
    pub(super) pointers: Vec<InstId>,
    /// Uses that do nothing, or are undefined behaviour.
    pub(super) dead: Vec<InstId>,
    pub(super) lifetime_markers: Vec<InstId>,
    pub(super) assumptions: Vec<Use>,
    /// An instruction that may read any of the slot, which therefore cannot be split.
    pub(super) reader: Option<InstId>,
    /// The number of uses that were looked at.
    pub(super) work: usize,
    /// Pointers to follow. A GEP stands for an offset that is not known.
    pending: Vec<(InstId, Result<i64, InstId>)>,
    merges: Vec<(Use, i64)>,
    agreements: HashMap<InstId, Agreement>,
    /// The slice of each copy, to notice one that has both ends in the slot.
    copies: HashMap<InstId, Option<usize>>,
    reaches: Reaches,
}

/// `Err` names the instruction that the address escapes through.
type Outcome = Result<(), InstId>;

/// Empties a table in time that does not depend on how large it once was.
pub(super) fn reset<Key: Eq + std::hash::Hash, Item>(table: &mut HashMap<Key, Item>) {
    if !table.is_empty() {
        table.clear();
        table.shrink_to(16);
    }
}

impl Survey {
    pub(super) fn run(&mut self, f: &Editor, alloca: InstId, size: u64) -> Outcome {
        self.clear();
        self.size = size;
        self.pending.push((alloca, Ok(0)));
        while let Some((pointer, offset)) = self.pending.pop() {
            for one in f.uses(pointer).filter(|one| one.user != pointer) {
                self.work += 1;
                self.visit(f, one, offset)?;
            }
        }
        self.add_merges(f)?;
        self.slices.retain(|slice| slice.begin < slice.end);
        self.slices
            .sort_unstable_by_key(|slice| (slice.begin, slice.pointer.user));
        Ok(())
    }

    fn clear(&mut self) {
        self.slices.clear();
        self.repairs.clear();
        self.pointers.clear();
        self.dead.clear();
        self.lifetime_markers.clear();
        self.assumptions.clear();
        self.pending.clear();
        self.merges.clear();
        reset(&mut self.agreements);
        reset(&mut self.copies);
        self.reaches.clear();
        (self.reader, self.work) = (None, 0);
    }

    fn follow(&mut self, pointer: InstId, offset: Result<i64, InstId>) {
        self.pointers.push(pointer);
        self.pending.push((pointer, offset));
    }

    fn visit(
        &mut self,
        f: &Editor,
        one @ Use { user, index }: Use,
        offset: Result<i64, InstId>,
    ) -> Outcome {
        let op = f.op(user);
        match op.opcode {
            Opcode::Load if let Err(gep) = offset => _ = self.reader.get_or_insert(gep),
            Opcode::Load => self.add_access(f, one, offset?, Kind::Load(op.ty))?,
            Opcode::Store if index == 1 => {
                self.add_access(f, one, offset?, Kind::Store(f.ty(f.operand(user, 0))))?
            }
            Opcode::Call | Opcode::Invoke => self.visit_call(f, one, offset)?,
            opcode if (opcode.is_pure() || opcode == Opcode::Phi) && f.use_count(user) == 0 => {
                self.dead.push(user)
            }
            Opcode::Gep if op.ty.is_pointer() => match (gep_offset(f, user), offset) {
                (Some(step), _) => self.follow(
                    user,
                    offset.and_then(|offset| {
                        offset
                            .checked_add(step)
                            .map(|sum| f.module.wrap_offset(op.ty, sum))
                            .ok_or(user)
                    }),
                ),
                (None, Ok(_)) if let Some(choice) = choice_among_indices(f, user) => {
                    self.repairs.push(Repair::Unfold(choice));
                }
                _ => self.follow(user, offset.and(Err(user))),
            },
            // Outside the slot, an offset may wrap differently in the other address space.
            Opcode::AddrSpaceCast if offset.is_ok_and(|offset| offset as u64 > self.size) => {
                return Err(user);
            }
            Opcode::Bitcast | Opcode::AddrSpaceCast if op.ty.is_pointer() => {
                self.follow(user, offset)
            }
            Opcode::Phi | Opcode::Select => self.visit_merge(f, one, offset?),
            Opcode::ICmp => _ = self.reader.get_or_insert(user),
            _ => return Err(user),
        }
        Ok(())
    }

    /// The part of `length` bytes at `offset` that is in the slot, unless it starts outside.
    fn clamp(&self, offset: i64, length: u64) -> Option<Range<u64>> {
        let begin = u64::try_from(offset)
            .ok()
            .filter(|&begin| begin < self.size && length > 0)?;
        Some(begin..begin.saturating_add(length).min(self.size))
    }

    fn add_slice(&mut self, pointer: Use, bytes: Range<u64>, kind: Kind) {
        self.slices.push(Slice {
            begin: bytes.start,
            end: bytes.end,
            kind,
            pointer,
        });
    }

    fn add_access(&mut self, f: &Editor, one: Use, offset: i64, mut kind: Kind) -> Outcome {
        let (Kind::Load(ty) | Kind::Store(ty)) = kind else {
            return Err(one.user);
        };
        let (op, length) = (
            f.op(one.user),
            f.module.fixed_store_size(ty).ok_or(one.user)?,
        );
        let is_volatile = op.access().volatile;
        let Some(bytes) = self.clamp(offset, length) else {
            self.dead.push(one.user);
            return if is_volatile { Err(one.user) } else { Ok(()) };
        };
        if ty.is_aggregate() && op.is_simple() && is_splittable(f.module, ty) {
            self.repairs.push(Repair::Split(one.user));
        } else if bytes.end - bytes.start < length {
            // Programs do read past a small slot, and use only what was in it.
            let is_plain = op.is_simple() && ty.int_width().is_some_and(|width| width % 8 == 0);
            is_plain.then_some(()).ok_or(one.user)?;
        } else if is_volatile || ty.is_aggregate() || length > u64::from(limits::INTEGER_BITS / 8) {
            kind = Kind::Pinned;
        }
        self.add_slice(one, bytes, kind);
        Ok(())
    }

    fn visit_call(
        &mut self,
        f: &Editor,
        one @ Use { user, index }: Use,
        offset: Result<i64, InstId>,
    ) -> Outcome {
        match f.intrinsic(user) {
            Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd) => {
                self.lifetime_markers.push(user)
            }
            Some(Intrinsic::Assume) => self.assumptions.push(one),
            Some(Intrinsic::LaunderInvariantGroup | Intrinsic::StripInvariantGroup) => {
                self.follow(user, offset)
            }
            Some(id) if (id.is_copy() || id.is_fill()) && !f.op(user).has_bundles() => match offset
            {
                Err(gep) if index == 2 => _ = self.reader.get_or_insert(gep),
                _ if id.is_fill() => self.add_bulk(f, one, offset?, Kind::Fill)?,
                _ => self.add_bulk(
                    f,
                    one,
                    offset?,
                    if index == 1 {
                        Kind::CopyIn
                    } else {
                        Kind::CopyOut
                    },
                )?,
            },
            _ if only_reads(f, one) => _ = self.reader.get_or_insert(offset.err().unwrap_or(user)),
            _ => return Err(user),
        }
        Ok(())
    }

    fn add_bulk(&mut self, f: &Editor, one: Use, offset: i64, mut kind: Kind) -> Outcome {
        let &[_, _, length, volatile] = f.args(one.user) else {
            return Err(one.user);
        };
        let (length, is_volatile) = (f.module.as_u64(length), volatile != Value::FALSE);
        let bytes = self.clamp(offset, length.unwrap_or(u64::MAX));
        if bytes.is_none() && is_volatile {
            return Err(one.user);
        }
        let own = bytes.as_ref().map(|_| self.slices.len());
        let twin = if kind == Kind::Fill {
            None
        } else {
            self.copies.insert(one.user, own)
        };
        let is_void = |twin: Option<usize>| match (twin, &bytes) {
            (Some(twin), Some(bytes)) => self.slices[twin].begin == bytes.start && !is_volatile,
            _ => true,
        };
        let is_dead = twin.is_some_and(is_void);
        if let Some(twin) = twin.flatten().map(|twin| &mut self.slices[twin]) {
            (twin.kind, twin.end) = (Kind::Pinned, if is_dead { twin.begin } else { twin.end });
        }
        let may_carry_state = kind != Kind::Fill
            && f.module
                .layout()
                .smallest_pointer_with_state()
                .is_some_and(|size| length >= Some(size));
        if twin.is_some() || is_volatile || length.is_none() || may_carry_state {
            kind = Kind::Pinned;
        }
        match bytes.filter(|_| !is_dead) {
            Some(bytes) => self.add_slice(one, bytes, kind),
            None => self.dead.push(one.user),
        }
        Ok(())
    }

    /// A phi or select whose operands are all the same address is one more name for it.
    fn visit_merge(&mut self, f: &Editor, one @ Use { user, index }: Use, offset: i64) {
        let choices = match f.view(user) {
            View::Select { condition, .. } if let Some(truth) = condition.as_small_int() => {
                return match (truth != 0) == (index == 1) {
                    true => self.follow(user, Ok(offset)),
                    false => self.repairs.push(Repair::Disconnect(one)),
                };
            }
            View::Phi(incoming) => Some(incoming),
            _ => None,
        };
        let agreement = self.agreements.entry(user).or_insert_with(|| Agreement {
            offset: Some(offset),
            missing: choices.map_or(2, |incoming| {
                incoming.values().filter(|&it| it != user.into()).count()
            }),
        });
        agreement.missing -= 1;
        agreement.offset = agreement.offset.filter(|&agreed| agreed == offset);
        if agreement.missing == 0 && agreement.offset.is_some() {
            self.follow(user, Ok(offset));
        }
        self.merges.push((one, offset));
    }

    fn add_merges(&mut self, f: &Editor) -> Outcome {
        while let Some((one, offset)) = self.merges.pop() {
            if matches!(
                self.agreements[&one.user],
                Agreement {
                    offset: Some(_),
                    missing: 0
                }
            ) {
                continue;
            }
            match self.reaches.of(f, one.user, &mut self.work)? {
                Reach::Gep(gep) => self.repairs.push(Repair::Unfold(Use {
                    user: gep,
                    index: 0,
                })),
                Reach::Bytes(length) => match self.clamp(offset, length) {
                    Some(bytes) => self.add_slice(one, bytes, Kind::Merge),
                    None => self.repairs.push(Repair::Disconnect(one)),
                },
            }
        }
        Ok(())
    }
}

/// Whether a call does not write through an argument, and keeps no copy that could be written
/// through.
fn only_reads(f: &Editor, Use { user: call, index }: Use) -> bool {
    let Some(position) = index
        .checked_sub(1)
        .filter(|&position| position < f.args(call).len())
    else {
        return false;
    };
    let attrs = f.arg_attrs(call, position);
    let has = |kinds: &[Attr]| attrs.iter().any(|attrs| attrs.has_any(kinds));
    let lends = attrs.iter().all(|attrs| {
        let captures = attrs.captures();
        (captures.by_return | captures.otherwise).contains(Captured::PROVENANCE)
    });
    has(&[Attr::ByVal])
        || !lends
            && (has(&[Attr::ReadOnly, Attr::ReadNone]) || !f.call_memory(call).overall().writes())
}
