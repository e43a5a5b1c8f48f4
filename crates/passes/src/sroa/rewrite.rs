//! Makes a slot for each piece, and points every access at those.
//!
//! ```text
//! %s = alloca i64                             %s.0 = alloca i32
//! store i64 %x, ptr %s                        %s.4 = alloca i32
//!                                             store i32 (the low half of %x), ptr %s.0
//! %p = getelementptr i8, ptr %s, i64 4        store i32 (the high half of %x), ptr %s.4
//! %y = load i32, ptr %p                       %y = load i32, ptr %s.4
//! ```
//!
//! Afterwards the slot of a register is only loaded and stored whole, so it can be promoted.

use std::ops::Range;

use planish_analysis::{End, Transfer, strip_constant_offset};
use planish_builder::{Build, Builder};
use planish_ir::{
    Align, Code, Editor, Flags, HashSet, InstId, Intrinsic, Notes, Op, Opcode, Position, Type, Use,
    Value,
};
use planish_target::Library;
use planish_transform::{
    Address, drop_assumption, notes_for_part, rebase_access, set_alignment, set_transfer_address,
};

use super::bits;
use super::merges::keeps_address;
use super::partition::{Partition, Piece};
use super::pieces::{Storage, integer_of};
use super::slices::{Kind, Slice, SlotUses, end_at};

/// Gives each piece its slot, and erases the old one with all that used it.
pub(super) fn replace_slot(
    f: &mut Editor,
    old: InstId,
    uses: &SlotUses,
    partition: &mut Partition,
) {
    for piece in &mut partition.pieces {
        piece.slot = make_slot(f, old, piece);
    }

    let mut merges = Vec::new();
    for slice in &uses.slices {
        let pieces = &partition.pieces[partition.touched_by(slice)];
        if slice.kind == Kind::Merge {
            merges.push(rebase_merge(f, old, slice, &pieces[0]));
        } else if !rebase(f, slice, &pieces[0]) {
            match slice.kind {
                Kind::Load(ty) => split_load(f, slice, pieces, ty),
                Kind::Store(ty) => split_store(f, slice, pieces, ty),
                _ => split_transfer(f, slice, pieces),
            }
        }
    }
    lower_alignments_behind(f, merges);

    for &marker in &uses.lifetime_markers {
        copy_lifetime_marker(f, marker, &partition.pieces);
    }
    for &assumption in &uses.assumptions {
        drop_assumption(f, assumption);
    }
    let users = uses.dead.iter().chain(&uses.lifetime_markers);
    for &inst in users.chain(uses.pointers.iter().rev()) {
        if f.is_placed(inst) {
            f.erase(inst);
        }
    }
    f.erase(old);
}

fn make_slot(f: &mut Editor, old: InstId, piece: &Piece) -> Option<InstId> {
    let ty = match piece.storage {
        Storage::Register(ty) | Storage::Memory(ty) | Storage::Undecided(ty) => ty,
        Storage::Unused => return None,
    };
    let start = piece.bytes.start;
    let old_op = f.op(old);
    let align = old_op.align().at_offset(start).max(f.module.abi_align(ty));
    let op = Op::alloca(ty, align, old_op.ty.address_space().unwrap_or(0));
    let notes = Notes {
        name: f.derived_name(f.notes(old).name, format_args!(".sroa.{start}")),
        ..f.place_of(old)
    };
    let count = f.module.int(Type::I32, 1);
    Some(f.insert(Position::Before(old), op, &[count], notes))
}

/// The bytes that a slice and a piece share.
struct Part {
    storage: Storage,
    /// The piece's slot, unless it is unused.
    slot: Option<InstId>,
    offset_in_piece: u64,
    offset_in_slice: u64,
    size: u64,
}

impl Part {
    fn of(slice: &Slice, piece: &Piece) -> Part {
        let begin = slice.begin.max(piece.bytes.start);
        Part {
            storage: piece.storage,
            slot: piece.slot,
            offset_in_piece: begin - piece.bytes.start,
            offset_in_slice: begin - slice.begin,
            size: slice.end.min(piece.bytes.end) - begin,
        }
    }

    fn bytes_of_slice(&self) -> Range<u64> {
        self.offset_in_slice..self.offset_in_slice + self.size
    }

    /// The address of the bytes, in the address space of the slot.
    fn address(&self, builder: &mut Builder) -> Address {
        let slot = self.slot.expect("a piece that is in use");
        let offset = self.offset_in_piece;
        Address {
            pointer: builder.offset(slot.into(), offset as i64, Flags::WITHIN_OBJECT),
            align: builder.f.op(slot).align().at_offset(offset),
        }
    }

    /// The address of the bytes, with the type of the operand that it is to replace.
    fn address_for(&self, builder: &mut Builder, site: Use) -> Address {
        let ty = builder.f.ty(builder.f.operand(site.user, site.index));
        let mut address = self.address(builder);
        address.pointer = builder.cast(Opcode::AddrSpaceCast, address.pointer, ty);
        address
    }

    fn read(&self, builder: &mut Builder, ty: Type) -> Value {
        match (self.slot, self.storage) {
            (None, _) => Value::undef(ty),
            (Some(slot), Storage::Register(register_type)) => {
                let whole = builder.load(register_type, slot.into(), builder.f.op(slot).align());
                bits::extract(builder, whole.into(), self.offset_in_piece, ty)
            }
            (Some(_), _) => {
                let Address { pointer, align } = self.address(builder);
                builder.load(ty, pointer, align).into()
            }
        }
    }

    fn write(&self, builder: &mut Builder, value: Value) {
        match (self.slot, self.storage) {
            (None, _) => {}
            (Some(slot), Storage::Register(register_type)) => {
                let align = builder.f.op(slot).align();
                let whole = if self.size == builder.module.store_size(register_type) {
                    bits::convert(builder, value, register_type)
                } else {
                    let old = builder.load(register_type, slot.into(), align);
                    bits::insert(builder, old.into(), self.offset_in_piece, value)
                };
                builder.store(whole, slot.into(), align);
            }
            (Some(_), _) => {
                let Address { pointer, align } = self.address(builder);
                builder.store(value, pointer, align);
            }
        }
    }
}

/// Gives an access its new address, if that is all that it needs, and says whether it was. `piece`
/// is the first that it touches.
fn rebase(f: &mut Editor, slice: &Slice, piece: &Piece) -> bool {
    let part = Part::of(slice, piece);
    // The slice of an access that runs past the end of the slot is shorter than its type.
    let size = slice
        .ty()
        .map_or(slice.size(), |ty| f.module.store_size(ty));
    let suits_storage = match piece.storage {
        Storage::Register(ty) => slice.ty() == Some(ty),
        Storage::Memory(_) | Storage::Undecided(_) => true,
        Storage::Unused => false,
    };
    if part.size != size || !suits_storage {
        return false;
    }

    let user = slice.site.user;
    let builder = &mut f.before(user);
    // A volatile access must stay in its address space, and a call has its signature.
    let address = match slice.ty() {
        Some(_) => part.address(builder),
        None => part.address_for(builder, slice.site),
    };
    if f.opcode(user) == Opcode::Call {
        set_transfer_address(f, user, end_at(slice.site), address);
    } else {
        rebase_access(f, user, address);
    }
    true
}

/// A phi or a select, and the alignment of a new address that it may give.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RebasedMerge {
    align: Align,
    merge: InstId,
}

fn rebase_merge(f: &mut Editor, old_slot: InstId, slice: &Slice, piece: &Piece) -> RebasedMerge {
    let Use { user: merge, index } = slice.site;
    // The operand of a phi must be defined in its predecessor.
    let position = match f.opcode(merge) {
        Opcode::Phi => old_slot,
        _ => merge,
    };
    let address = Part::of(slice, piece).address_for(&mut f.before(position), slice.site);
    f.replace_operand(merge, index, address.pointer);
    RebasedMerge {
        align: address.align,
        merge,
    }
}

/// Makes the loads and stores behind each merge claim no more than its alignment.
fn lower_alignments_behind(f: &mut Editor, mut merges: Vec<RebasedMerge>) {
    // With the weakest first, nothing needs a second visit.
    merges.sort_unstable();
    let mut seen = HashSet::default();
    let mut pending = Vec::new();
    for RebasedMerge { align, merge } in merges {
        pending.push(merge);
        while let Some(inst) = pending.pop() {
            if !seen.insert(inst) {
                continue;
            }
            if keeps_address(f, inst) {
                pending.extend(f.users(inst));
            } else if matches!(f.opcode(inst), Opcode::Load | Opcode::Store) {
                set_alignment(f, inst, f.op(inst).align().min(align));
            }
        }
    }
}

/// Reads the bytes of a load from each piece, and puts them together as an integer if there are
/// several.
fn split_load(f: &mut Editor, slice: &Slice, pieces: &[Piece], ty: Type) {
    let load = slice.site.user;
    let size = f.module.store_size(ty);
    let builder = &mut f.before(load);
    let mut value = None;
    for piece in pieces {
        let part = Part::of(slice, piece);
        value = Some(if part.size == size {
            part.read(builder, ty)
        } else {
            let bytes = part.read(builder, integer_of(part.size));
            bits::assemble(builder, value, size, part.offset_in_slice, bytes)
        });
    }
    let value = bits::convert(builder, value.expect("a slice has bytes"), ty);
    f.pass_name(load, value);
    f.replace(load, value);
}

/// Writes to each piece the bytes of a store that lie in it.
fn split_store(f: &mut Editor, slice: &Slice, pieces: &[Piece], ty: Type) {
    let store = slice.site.user;
    let size = f.module.store_size(ty);
    let mut value = f.operand(store, 0);
    let builder = &mut f.before(store);
    for piece in pieces {
        let part = Part::of(slice, piece);
        if part.size == size {
            part.write(builder, value);
        } else {
            value = bits::convert(builder, value, integer_of(size));
            let bytes = bits::extract(builder, value, part.offset_in_slice, integer_of(part.size));
            part.write(builder, bytes);
        }
    }
    f.erase(store);
}

/// Replaces a copy or a fill by one access for each piece.
fn split_transfer(f: &mut Editor, slice: &Slice, pieces: &[Piece]) {
    for piece in pieces {
        let part = Part::of(slice, piece);
        match piece.storage {
            Storage::Register(register_type) => {
                let ty = bits::part_type(f.module, register_type, part.size);
                transfer_as_value(f, slice, &part, ty);
            }
            Storage::Memory(_) | Storage::Undecided(_) => transfer_in_memory(f, slice, &part),
            Storage::Unused if slice.kind == Kind::CopyOut => copy_out_undef(f, slice, &part),
            Storage::Unused => {}
        }
    }
    let other_end = slice.other_end(f);
    f.erase(slice.site.user);
    // Its offset may have gone into the addresses of the parts.
    if let Some(gep) = other_end.and_then(|pointer| f.defined_by(pointer, Opcode::Gep))
        && f.is_dead(gep)
    {
        f.erase(gep);
    }
}

/// Where the bytes of a part are at the other end of a copy.
fn address_at_other_end(builder: &mut Builder, slice: &Slice, part: &Part) -> Address {
    let whole = Address::of_transfer(builder.f, slice.site.user, end_at(slice.site).opposite());
    if part.offset_in_slice == 0 {
        return whole;
    }
    // One GEP does for two, if both stay in bounds.
    let (base, start) = match strip_constant_offset(builder.f, whole.pointer) {
        (base, start, flags) if flags.contains(Flags::INBOUNDS) => (base, start),
        _ => (whole.pointer, 0),
    };
    let offset = start.wrapping_add_unsigned(part.offset_in_slice);
    Address {
        pointer: builder.offset(base, offset, Flags::WITHIN_OBJECT),
        align: whole.align.at_offset(part.offset_in_slice),
    }
}

/// Does the part of a copy or a fill that lies in a register, with a value of type `ty`.
///
/// ```text
/// call void @llvm.memcpy(ptr %s, ptr %from, i64 4)        %v = load float, ptr %from
///                                                         store float %v, ptr %s.0
/// ```
fn transfer_as_value(f: &mut Editor, slice: &Slice, part: &Part, ty: Type) {
    let call = slice.site.user;
    if slice.kind == Kind::Fill {
        let byte = f.args(call)[1];
        let builder = &mut f.before(call);
        let value = bits::repeat(builder, byte, ty);
        part.write(builder, value);
        return;
    }
    let notes = notes_for_part(f, call, part.bytes_of_slice());
    let Address { pointer, align } = address_at_other_end(&mut f.before(call), slice, part);
    let position = Position::Before(call);
    if slice.kind == Kind::CopyIn {
        let value = f.at(position, notes).load(ty, pointer, align);
        part.write(&mut f.before(call), value.into());
    } else {
        let value = part.read(&mut f.before(call), ty);
        f.at(position, notes).store(value, pointer, align);
    }
}

/// Repeats a copy or a fill for just one part, which stays in memory.
fn transfer_in_memory(f: &mut Editor, slice: &Slice, part: &Part) {
    let call = slice.site.user;
    let own_end = end_at(slice.site);
    let notes = notes_for_part(f, call, part.bytes_of_slice());
    let mut operands = f.copy_operands(call);
    let builder = &mut f.before(call);
    let own_address = part.address_for(builder, slice.site);
    let other_address =
        (slice.kind != Kind::Fill).then(|| address_at_other_end(builder, slice, part));
    let [_callee, _destination, _input, length, _volatile] = &mut operands[..] else {
        unreachable!("a copy or a fill without bundles");
    };
    *length = builder.int_like(*length, part.size as i64);

    let shorter = f.insert(Position::Before(call), f.op(call), &operands, notes);
    set_transfer_address(f, shorter, own_end, own_address);
    if let Some(address) = other_address {
        set_transfer_address(f, shorter, own_end.opposite(), address);
    }
}

/// Does what copying bytes that were never written does. Leaving the destination alone would keep
/// poison in it.
///
/// ```text
/// call @llvm.memcpy(ptr %to, ptr %s, i64 64)      call @llvm.memset(ptr %to, i8 undef, i64 64)
/// ```
fn copy_out_undef(f: &mut Editor, slice: &Slice, part: &Part) {
    let call = slice.site.user;
    let copy = Transfer::of(f, call).expect("a copy that is not volatile");
    let memset = Library::of(f).fill_for_undefined_bytes(Some(copy.intrinsic));
    let overloads = [f.ty(copy.destination), f.ty(copy.length)];
    let memset = memset.spec().declare(f.module, &overloads);

    let builder = &mut f.before(call);
    let address = address_at_other_end(builder, slice, part);
    let length = builder.int_like(copy.length, part.size as i64);
    let args = [
        address.pointer,
        Value::undef(Type::I8),
        length,
        Value::FALSE,
    ];
    let fill = builder.call(memset, &args);
    set_transfer_address(f, fill, End::Destination, address);
}

/// A register needs only the starts of its lifetime, at which it forgets its value.
fn copy_lifetime_marker(f: &mut Editor, marker: InstId, pieces: &[Piece]) {
    let is_start = f.intrinsic(marker) == Some(Intrinsic::LifetimeStart);
    let callee = f.operand(marker, 0);
    // What the marker says about the old slot, such as its size, is not true of a piece.
    let op = f.module.change_call_site(f.op(marker), |site| {
        site.attributes.params = Default::default();
    });
    for piece in pieces {
        let is_needed = is_start || !matches!(piece.storage, Storage::Register(_));
        if is_needed && let Some(slot) = piece.slot {
            f.before(marker).insert(op, &[callee, slot.into()]);
        }
    }
}
