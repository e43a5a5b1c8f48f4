//! Follows the address of a stack slot, and notes which bytes each use touches. It only reads.
//!
//! ```text
//! %slot = alloca [16 x i8]
//! call void @llvm.memset(ptr %slot, i8 0, i64 16)         0..16  Fill
//! %p = getelementptr i8, ptr %slot, i64 4
//! %x = load float, ptr %p                                 4..8   Load(float)
//! ```
//!
//! Unlike [`planish_analysis::walk_pointer_uses`], this carries an offset along, and passes a phi
//! or a select only once all its operands have turned out to be the same address.

use std::hash::Hash;
use std::ops::Range;

use planish_analysis::{End, PassedOn, PointerUse, Role, argument_captures, gep_offset};
use planish_ir::{
    Attr, Captured, Captures, Code, Editor, HashMap, InstId, Intrinsic, Opcode, Type, Use, Value,
    View,
};

use super::aggregates::is_splittable;
use super::merges::{Behind, MergeUses, choice_among_indices};
use super::pieces::MAX_INTEGER_BYTES;

/// How large a hash table stays from one slot to the next.
const RETAINED_CAPACITY: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Kind {
    Load(Type),
    Store(Type),
    /// A `memset`.
    Fill,
    /// A `memcpy` or a `memmove` to the slot.
    CopyIn,
    /// One from the slot.
    CopyOut,
    /// An access that must stay as it is, such as a volatile one.
    Pinned,
    /// A phi or a select of pointers, behind which there are only loads and stores.
    Merge,
}

/// One use of the slot's address. Its bytes are not empty, and lie in the slot.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slice {
    pub(super) begin: u64,
    pub(super) end: u64,
    pub(super) kind: Kind,
    pub(super) site: Use,
}

/// Which pointer of a copy or a fill an operand is.
pub(super) fn end_at(site: Use) -> End {
    // The callee comes before the arguments.
    if site.index - 1 == End::Destination.argument() {
        End::Destination
    } else {
        End::Source
    }
}

impl Slice {
    pub(super) fn bytes(&self) -> Range<u64> {
        self.begin..self.end
    }

    pub(super) fn size(&self) -> u64 {
        self.end - self.begin
    }

    /// The type that is loaded or stored.
    pub(super) fn ty(&self) -> Option<Type> {
        match self.kind {
            Kind::Load(ty) | Kind::Store(ty) => Some(ty),
            _ => None,
        }
    }

    /// Whether it is a copy or a fill, which can be cut anywhere.
    pub(super) fn is_transfer(&self) -> bool {
        matches!(self.kind, Kind::Fill | Kind::CopyIn | Kind::CopyOut)
    }

    /// The pointer at the other end of a copy.
    pub(super) fn other_end(&self, f: &Editor) -> Option<Value> {
        let end = match self.kind {
            Kind::CopyIn => End::Source,
            Kind::CopyOut => End::Destination,
            _ => return None,
        };
        Some(f.args(self.site.user)[end.argument()])
    }
}

/// A change that must be made before the slot can be split.
#[derive(Clone, Copy)]
pub(super) enum Preparation {
    /// Split a load or a store of a struct or an array.
    SplitAggregate(InstId),
    /// Move a GEP above the phi or select that this operand of it is.
    UnfoldGep(Use),
    /// Put poison in an operand of a phi or a select through which nothing is accessed.
    Disconnect(Use),
}

/// Where in the slot a pointer points.
#[derive(Clone, Copy)]
enum Offset {
    Known(i64),
    /// This GEP has made it unknown.
    Unknown(InstId),
}

impl Offset {
    /// For a use that is allowed only at a known offset.
    fn known(self) -> Result<i64, InstId> {
        match self {
            Offset::Known(offset) => Ok(offset),
            Offset::Unknown(gep) => Err(gep),
        }
    }
}

/// How far the operands of a phi or a select have been found to be one and the same address.
struct Agreement {
    /// `None` if two of them differ.
    offset: Option<i64>,
    unseen_operands: usize,
}

impl Agreement {
    fn is_complete(&self) -> bool {
        self.unseen_operands == 0 && self.offset.is_some()
    }
}

/// `Err` names the instruction that keeps the slot from being analysed.
type Outcome = Result<(), InstId>;

/// What the uses of one slot do. It keeps its memory from one slot to the next.
#[derive(Default)]
pub(super) struct SlotUses {
    pub(super) size: u64,
    /// By rising `begin`.
    pub(super) slices: Vec<Slice>,
    pub(super) preparations: Vec<Preparation>,
    /// The instructions that compute addresses in the slot, each after the one that it uses.
    pub(super) pointers: Vec<InstId>,
    /// Users that do nothing, or are undefined behaviour.
    pub(super) dead: Vec<InstId>,
    pub(super) lifetime_markers: Vec<InstId>,
    pub(super) assumptions: Vec<Use>,
    /// An instruction through which any of the slot may be read. The slot then cannot be split.
    pub(super) reader: Option<InstId>,
    /// The number of uses that were looked at.
    pub(super) work: usize,

    /// The pointers whose uses are still to be visited.
    pending: Vec<(InstId, Offset)>,
    /// The operands of phis and selects, with their offsets.
    merge_operands: Vec<(Use, i64)>,
    agreements: HashMap<InstId, Agreement>,
    /// For each copy, the slice of the end that was seen first, if that is in bounds.
    copies: HashMap<InstId, Option<usize>>,
    merge_uses: MergeUses,
}

/// Empties a table in time that does not depend on how large it once was.
pub(super) fn reset<Key: Eq + Hash, Item>(table: &mut HashMap<Key, Item>) {
    if !table.is_empty() {
        table.clear();
        table.shrink_to(RETAINED_CAPACITY);
    }
}

impl SlotUses {
    pub(super) fn collect(&mut self, f: &Editor, slot: InstId) -> Outcome {
        self.clear();
        self.size = f.alloca_size(slot).ok_or(slot)?;
        self.pending.push((slot, Offset::Known(0)));
        while let Some((pointer, offset)) = self.pending.pop() {
            for site in f.uses(pointer).filter(|site| site.user != pointer) {
                self.work += 1;
                self.visit(f, site, offset)?;
            }
        }
        self.add_merges(f)?;
        self.slices.retain(|slice| slice.size() > 0);
        self.slices
            .sort_unstable_by_key(|slice| (slice.begin, slice.site.user));
        Ok(())
    }

    fn clear(&mut self) {
        self.slices.clear();
        self.preparations.clear();
        self.pointers.clear();
        self.dead.clear();
        self.lifetime_markers.clear();
        self.assumptions.clear();
        self.reader = None;
        self.work = 0;
        self.pending.clear();
        self.merge_operands.clear();
        reset(&mut self.agreements);
        reset(&mut self.copies);
        self.merge_uses.clear();
    }

    fn follow(&mut self, pointer: InstId, offset: Offset) {
        self.pointers.push(pointer);
        self.pending.push((pointer, offset));
    }

    /// A GEP with an unknown offset is blamed before its user, since it may become constant.
    fn add_reader(&mut self, user: InstId, offset: Offset) {
        self.reader.get_or_insert(match offset {
            Offset::Known(_) => user,
            Offset::Unknown(gep) => gep,
        });
    }

    fn add_slice(&mut self, site: Use, bytes: Range<u64>, kind: Kind) {
        self.slices.push(Slice {
            begin: bytes.start,
            end: bytes.end,
            kind,
            site,
        });
    }

    /// The part of `length` bytes at `offset` that is in the slot, unless they start outside.
    fn bytes_in_slot(&self, offset: i64, length: u64) -> Option<Range<u64>> {
        let begin = u64::try_from(offset).ok()?;
        let end = begin.saturating_add(length).min(self.size);
        (begin < end).then_some(begin..end)
    }

    fn visit(&mut self, f: &Editor, site: Use, offset: Offset) -> Outcome {
        let user = site.user;
        let op = f.op(user);
        let is_unused =
            |opcode: Opcode| (opcode.is_pure() || opcode == Opcode::Phi) && f.use_count(user) == 0;
        match op.opcode {
            Opcode::Load => match offset {
                Offset::Known(offset) => self.visit_access(f, site, offset, op.ty)?,
                Offset::Unknown(_) => self.add_reader(user, offset),
            },
            Opcode::Store if site.index == 1 => {
                self.visit_access(f, site, offset.known()?, f.ty(f.operand(user, 0)))?;
            }
            Opcode::Call | Opcode::Invoke => self.visit_call(f, site, offset)?,
            opcode if is_unused(opcode) => self.dead.push(user),
            Opcode::Gep if op.ty.is_pointer() => self.visit_gep(f, user, offset),
            Opcode::Bitcast if op.ty.is_pointer() => self.follow(user, offset),
            Opcode::AddrSpaceCast if op.ty.is_pointer() => match offset {
                // Outside the slot, an offset may wrap differently in the other address space.
                Offset::Known(offset) if offset as u64 > self.size => return Err(user),
                _ => self.follow(user, offset),
            },
            Opcode::Phi | Opcode::Select => self.visit_merge(f, site, offset.known()?),
            Opcode::ICmp => {
                self.reader.get_or_insert(user);
            }
            _ => return Err(user),
        }
        Ok(())
    }

    fn visit_gep(&mut self, f: &Editor, gep: InstId, base_offset: Offset) {
        let Offset::Known(start) = base_offset else {
            self.follow(gep, base_offset);
            return;
        };
        let step = gep_offset(f, gep);
        if let Some(sum) = step.and_then(|step| start.checked_add(step)) {
            self.follow(gep, Offset::Known(f.module.wrap_offset(f.op(gep).ty, sum)));
        } else if let Some(index) = choice_among_indices(f, gep) {
            self.preparations.push(Preparation::UnfoldGep(index));
        } else {
            self.follow(gep, Offset::Unknown(gep));
        }
    }

    /// A load or a store of type `ty`.
    fn visit_access(&mut self, f: &Editor, site: Use, offset: i64, ty: Type) -> Outcome {
        let access = site.user;
        let op = f.op(access);
        let length = f.module.fixed_store_size(ty).ok_or(access)?;
        let is_volatile = op.access().volatile;
        let Some(bytes) = self.bytes_in_slot(offset, length) else {
            if is_volatile {
                return Err(access);
            }
            self.dead.push(access);
            return Ok(());
        };

        let mut kind = match op.opcode {
            Opcode::Load => Kind::Load(ty),
            _ => Kind::Store(ty),
        };
        if ty.is_aggregate() && op.is_simple() && is_splittable(f.module, ty) {
            self.preparations.push(Preparation::SplitAggregate(access));
        } else if bytes.end - bytes.start < length {
            // Programs do read an integer past a small slot, and use only what was in it.
            let is_whole_bytes = ty.int_width().is_some_and(|width| width % 8 == 0);
            if !op.is_simple() || !is_whole_bytes {
                return Err(access);
            }
        } else if is_volatile || ty.is_aggregate() || length > MAX_INTEGER_BYTES {
            kind = Kind::Pinned;
        }
        self.add_slice(site, bytes, kind);
        Ok(())
    }

    fn visit_call(&mut self, f: &Editor, site: Use, offset: Offset) -> Outcome {
        let call = site.user;
        let is_transfer =
            |id: Intrinsic| (id.is_copy() || id.is_fill()) && !f.op(call).has_bundles();
        match f.intrinsic(call) {
            Some(id) if id.is_lifetime_marker() => self.lifetime_markers.push(call),
            Some(Intrinsic::Assume) => self.assumptions.push(site),
            Some(Intrinsic::LaunderInvariantGroup | Intrinsic::StripInvariantGroup) => {
                self.follow(call, offset);
            }
            Some(id) if is_transfer(id) => match (end_at(site), offset) {
                (End::Source, Offset::Unknown(_)) => self.add_reader(call, offset),
                (End::Source, Offset::Known(offset)) => {
                    self.visit_transfer(f, site, offset, Kind::CopyOut)?;
                }
                (End::Destination, _) => {
                    let kind = if id.is_fill() {
                        Kind::Fill
                    } else {
                        Kind::CopyIn
                    };
                    self.visit_transfer(f, site, offset.known()?, kind)?;
                }
            },
            _ if is_only_read_by_call(f, site) => self.add_reader(call, offset),
            _ => return Err(call),
        }
        Ok(())
    }

    fn visit_transfer(&mut self, f: &Editor, site: Use, offset: i64, kind: Kind) -> Outcome {
        let call = site.user;
        let &[_, _, length, volatile] = f.args(call) else {
            return Err(call);
        };
        let length = f.module.as_u64(length);
        let is_volatile = volatile != Value::FALSE;
        let bytes = self.bytes_in_slot(offset, length.unwrap_or(u64::MAX));
        if is_volatile && bytes.is_none() {
            return Err(call);
        }

        let mut is_pinned = is_volatile || length.is_none();
        if kind != Kind::Fill {
            let own_slice = bytes.is_some().then_some(self.slices.len());
            if let Some(other_slice) = self.copies.insert(call, own_slice) {
                self.visit_copy_within_slot(f, site, bytes, other_slice);
                return Ok(());
            }
            // Such a pointer has more state than its bytes, which only a whole copy keeps.
            let pointer_size = f.module.layout().smallest_pointer_with_state();
            is_pinned |= pointer_size.is_some() && length >= pointer_size;
        }
        match bytes {
            Some(bytes) if is_pinned => self.add_slice(site, bytes, Kind::Pinned),
            Some(bytes) => self.add_slice(site, bytes, kind),
            None => self.dead.push(call),
        }
        Ok(())
    }

    /// The second end of a copy that has both in the slot. Both are pinned, unless the copy is out
    /// of bounds or copies bytes onto themselves.
    fn visit_copy_within_slot(
        &mut self,
        f: &Editor,
        site: Use,
        bytes: Option<Range<u64>>,
        other_slice: Option<usize>,
    ) {
        let Some(other) = other_slice.map(|index| &mut self.slices[index]) else {
            // The other end has marked it dead.
            return;
        };
        match bytes {
            Some(bytes) if bytes.start != other.begin || f.effects(site.user).is_volatile() => {
                other.kind = Kind::Pinned;
                self.add_slice(site, bytes, Kind::Pinned);
            }
            _ => {
                // Empty slices are dropped at the end.
                other.end = other.begin;
                self.dead.push(site.user);
            }
        }
    }

    /// A phi or a select whose operands are all the same address is one more name for it.
    fn visit_merge(&mut self, f: &Editor, site: Use, offset: i64) {
        let merge = site.user;
        if let View::Select { condition, .. } = f.view(merge)
            && let Some(truth) = condition.as_small_int()
        {
            let chosen = if truth != 0 { 1 } else { 2 };
            if site.index == chosen {
                self.follow(merge, Offset::Known(offset));
            } else {
                self.preparations.push(Preparation::Disconnect(site));
            }
            return;
        }

        let agreement = self.agreements.entry(merge).or_insert_with(|| Agreement {
            offset: Some(offset),
            unseen_operands: count_choices(f, merge),
        });
        agreement.unseen_operands -= 1;
        if agreement.offset != Some(offset) {
            agreement.offset = None;
        }
        if agreement.is_complete() {
            self.follow(merge, Offset::Known(offset));
        }
        self.merge_operands.push((site, offset));
    }

    /// Adds a slice for each operand of a phi or a select that may also give another address.
    fn add_merges(&mut self, f: &Editor) -> Outcome {
        while let Some((site, offset)) = self.merge_operands.pop() {
            if self.agreements[&site.user].is_complete() {
                continue;
            }
            match self.merge_uses.behind(f, site.user, &mut self.work)? {
                Behind::Gep(gep) => {
                    let base = Use {
                        user: gep,
                        index: 0,
                    };
                    self.preparations.push(Preparation::UnfoldGep(base));
                }
                Behind::Accesses(length) => match self.bytes_in_slot(offset, length) {
                    Some(bytes) => self.add_slice(site, bytes, Kind::Merge),
                    None => self.preparations.push(Preparation::Disconnect(site)),
                },
            }
        }
        Ok(())
    }
}

/// How many operands a phi or a select chooses among, apart from itself.
fn count_choices(f: &Editor, merge: InstId) -> usize {
    match f.view(merge) {
        View::Phi(incoming) => {
            let values = incoming.values();
            values.filter(|&value| value != merge.into()).count()
        }
        _ => 2,
    }
}

/// Whether a call does not write through an argument, and leaves no copy that could be written
/// through.
fn is_only_read_by_call(f: &Editor, site: Use) -> bool {
    // Most callees may keep the pointer, and that is quicker to see than what else they do.
    if let Some(argument) = site.index.checked_sub(1)
        && argument_captures(f, site.user, argument) == Captures::ALL
        && !f.arg_has(site.user, argument, Attr::ByVal)
    {
        return false;
    }
    let usage = PointerUse::of(f, site);
    matches!(usage.role, Role::Argument(_))
        && !usage.access.writes()
        && !usage.captured.contains(Captured::PROVENANCE)
        && usage.passed_on == PassedOn::No
}
