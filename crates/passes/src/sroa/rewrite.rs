//! Makes a slot for each piece, and points every access at those.
//!
//! Afterwards the slot of a register is only loaded and stored whole, so it can be promoted.

use std::ops::Range;

use planish_analysis::strip_constant_offset;
use planish_builder::{Build, Builder};
use planish_ir::{
    Align, Code, Editor, Flags, HashSet, InstId, Intrinsic, Md, MdKind, Module, Notes, Op, Opcode,
    Position, Type, Use, Value,
};
use planish_target::Library;

use super::bits;
use super::merges::keeps_address;
use super::partition::{Partition, Piece};
use super::pieces::{Fate, integer_of};
use super::slices::{Kind, Slice, Survey};
use crate::mem2reg::drop_assumption;

/// Notes for an access to these bytes of what `access` touches.
pub(super) fn notes_for_part(f: &Editor, access: InstId, bytes: Range<u64>) -> Notes {
    let module = f.module;
    let kept = [
        MdKind::ALIAS_SCOPE,
        MdKind::NOALIAS,
        MdKind::ACCESS_GROUP,
        MdKind::PARALLEL_LOOP_ACCESS,
    ];
    let mut attachments = module.map_attachments(f.notes(access).attachments, |kind, md| {
        kept.contains(&kind).then_some(md)
    });
    if let Some(tag) = f
        .attachment(access, MdKind::TBAA_STRUCT)
        .and_then(|fields| field_tag(module, fields, bytes))
    {
        attachments = module.with_attachment(attachments, MdKind::TBAA, Some(tag));
    }
    Notes {
        attachments,
        ..f.place_of(access)
    }
}

/// The tag that a `!tbaa.struct` list gives to exactly these bytes.
fn field_tag(module: &Module, fields: Md, bytes: Range<u64>) -> Option<Md> {
    let fields: &[[Md; 3]] = module.tuple_operands(fields).as_chunks().0;
    let index = fields
        .binary_search_by_key(&Some(bytes.start), |field| module.as_md_u64(field[0]))
        .ok()?;
    let [_, size, tag] = fields[index];
    (module.as_md_u64(size) == Some(bytes.end - bytes.start) && module.as_node(tag).is_some())
        .then_some(tag)
}

/// The bytes that a slice and a piece share.
struct Part<'p> {
    piece: &'p Piece,
    /// The piece's slot, unless it is unused.
    slot: Option<InstId>,
    in_piece: u64,
    in_slice: u64,
    size: u64,
}

impl Part<'_> {
    fn bytes_of_slice(&self) -> Range<u64> {
        self.in_slice..self.in_slice + self.size
    }

    fn align(&self, f: &Editor, slot: InstId) -> Align {
        f.op(slot).align().at_offset(self.in_piece)
    }

    fn address(&self, build: &mut Builder, slot: InstId, pointer: Type) -> Value {
        let address = build.offset(slot.into(), self.in_piece as i64, Flags::WITHIN_OBJECT);
        build.cast(Opcode::AddrSpaceCast, address, pointer)
    }

    fn read(&self, build: &mut Builder, ty: Type) -> Value {
        let Some(slot) = self.slot else {
            return Value::undef(ty);
        };
        if let Fate::Register(whole) = self.piece.fate {
            let value = build.load(whole, slot.into(), build.f.op(slot).align());
            return bits::extract(build, value.into(), self.in_piece, ty);
        }
        let address = self.address(build, slot, build.f.op(slot).ty);
        build.load(ty, address, self.align(build.f, slot)).into()
    }

    fn write(&self, build: &mut Builder, mut value: Value) {
        let Some(slot) = self.slot else { return };
        let (op, mut address) = (build.f.op(slot), slot.into());
        let mut align = op.align();
        match self.piece.fate {
            Fate::Register(whole) if self.size == build.module.store_size(whole) => {
                value = bits::convert(build, value, whole);
            }
            Fate::Register(whole) => {
                let old = build.load(whole, address, align);
                value = bits::insert(build, old.into(), self.in_piece, value);
            }
            _ => (address, align) = (self.address(build, slot, op.ty), self.align(build.f, slot)),
        }
        build.store(value, address, align);
    }
}

/// The rewriting of one slot.
pub(super) struct Rewriter<'a, 'm> {
    pub(super) f: &'a mut Editor<'m>,
    pub(super) alloca: InstId,
    pub(super) survey: &'a Survey,
    pub(super) partition: &'a Partition,
    /// Receives the slot of each piece.
    pub(super) slots: &'a mut Vec<Option<InstId>>,
    /// The phis and selects that were given a new address, and its alignment. Empty at first.
    pub(super) merges: Vec<(Align, InstId)>,
}

impl<'a> Rewriter<'a, '_> {
    /// Erases the old slot, and all that used it.
    pub(super) fn run(mut self) {
        self.make_slots();
        for slice in &self.survey.slices {
            match slice.kind {
                _ if self.retarget(slice) => {}
                Kind::Load(ty) => self.split_load(slice, ty),
                Kind::Store(ty) => self.split_store(slice, ty),
                _ => self.split_bulk(slice),
            }
        }
        lower_alignments(self.f, &mut self.merges);
        self.copy_lifetime_markers();
        self.survey
            .assumptions
            .iter()
            .for_each(|&assumption| drop_assumption(self.f, assumption));
        let Survey {
            dead,
            lifetime_markers,
            pointers,
            ..
        } = self.survey;
        for &inst in dead
            .iter()
            .chain(lifetime_markers)
            .chain(pointers.iter().rev())
            .chain([&self.alloca])
        {
            if self.f.is_placed(inst) {
                self.f.erase(inst);
            }
        }
    }

    fn make_slots(&mut self) {
        let (f, old) = (&mut *self.f, self.alloca);
        self.slots.clear();
        for piece in &self.partition.pieces {
            let (Fate::Register(ty) | Fate::Memory(ty) | Fate::Undecided(ty)) = piece.fate else {
                self.slots.push(None);
                continue;
            };
            let align = f
                .op(old)
                .align()
                .at_offset(piece.bytes.start)
                .max(f.module.abi_align(ty));
            let op = Op::alloca(ty, align, f.op(old).ty.address_space().unwrap_or(0));
            let name = f.derived_name(
                f.notes(old).name,
                format_args!(".sroa.{}", piece.bytes.start),
            );
            let notes = Notes {
                name,
                ..f.place_of(old)
            };
            self.slots.push(Some(f.insert(
                Position::Before(old),
                op,
                &[f.module.int(Type::I32, 1)],
                notes,
            )));
        }
    }

    fn part(&self, slice: &Slice, index: usize) -> Part<'a> {
        let piece = &self.partition.pieces[index];
        let begin = slice.begin.max(piece.bytes.start);
        let size = slice.end.min(piece.bytes.end) - begin;
        Part {
            piece,
            slot: self.slots[index],
            in_piece: begin - piece.bytes.start,
            in_slice: begin - slice.begin,
            size,
        }
    }

    /// Gives an access its new address, if that is all that it needs.
    fn retarget(&mut self, slice: &Slice) -> bool {
        let part = self.part(slice, self.partition.touched_by(slice).start);
        let (f, Use { user, index }) = (&mut *self.f, slice.pointer);
        let length = slice
            .ty()
            .map_or(slice.end - slice.begin, |ty| f.module.store_size(ty));
        let Some(slot) = part.slot.filter(|_| part.size == length) else {
            return false;
        };
        if let Fate::Register(ty) = part.piece.fate {
            let is_whole = slice.ty() == Some(ty);
            if is_whole {
                f.replace_operand(user, index, slot.into());
            }
            return is_whole;
        }
        let (align, op) = (part.align(f, slot), f.op(user));
        let pointer = if slice.ty().is_some() {
            f.op(slot).ty
        } else {
            f.ty(f.operand(user, index))
        };
        let position = if op.opcode == Opcode::Phi {
            self.alloca
        } else {
            user
        };
        let address = part.address(&mut f.before(position), slot, pointer);
        f.replace_operand(user, index, address);
        match op.opcode {
            Opcode::Phi | Opcode::Select => self.merges.push((align, user)),
            Opcode::Call => crate::merge::set_transfer_pointer(f, user, index - 1, address, align),
            _ => {
                f.replace_op(user, op.with_align(align));
                // Pointers that were in different groups may be the same pointer now.
                f.set_attachment(user, MdKind::INVARIANT_GROUP, None);
            }
        }
        true
    }

    fn split_load(&mut self, slice: &Slice, ty: Type) {
        let (load, whole) = (slice.pointer.user, self.f.module.store_size(ty));
        let mut value = None;
        for index in self.partition.touched_by(slice) {
            let part = self.part(slice, index);
            let build = &mut self.f.before(load);
            if part.size == whole {
                value = Some(part.read(build, ty));
            } else {
                let bytes = part.read(build, integer_of(part.size));
                value = Some(bits::join(build, value, whole, part.in_slice, bytes));
            }
        }
        let value = bits::convert(
            &mut self.f.before(load),
            value.expect("a slice has bytes"),
            ty,
        );
        self.f.pass_name(load, value);
        self.f.replace(load, value);
    }

    fn split_store(&mut self, slice: &Slice, ty: Type) {
        let (store, whole) = (slice.pointer.user, self.f.module.store_size(ty));
        let mut value = self.f.operand(store, 0);
        for index in self.partition.touched_by(slice) {
            let part = self.part(slice, index);
            let build = &mut self.f.before(store);
            if part.size == whole {
                part.write(build, value);
            } else {
                value = bits::convert(build, value, integer_of(whole));
                let bytes = bits::extract(build, value, part.in_slice, integer_of(part.size));
                part.write(build, bytes);
            }
        }
        self.f.erase(store);
    }

    fn split_bulk(&mut self, slice: &Slice) {
        let call = slice.pointer.user;
        for index in self.partition.touched_by(slice) {
            let part = self.part(slice, index);
            match (part.piece.fate, slice.kind) {
                (Fate::Unused, Kind::CopyOut) => fill_with_undef(self.f, slice, &part),
                (Fate::Unused, _) => {}
                (Fate::Register(whole), _) => {
                    let ty = bits::part_type(self.f.module, whole, part.size);
                    move_through_register(self.f, slice, &part, ty);
                }
                _ => shorten(self.f, slice, &part),
            }
        }
        let other = slice.other_end(self.f);
        self.f.erase(call);
        // Its offsets went into those of the parts.
        if let Some(gep) = other.and_then(|other| self.f.defined_by(other, Opcode::Gep))
            && self.f.is_dead(gep)
        {
            self.f.erase(gep);
        }
    }

    /// A register needs only the starts, at which it forgets its value.
    fn copy_lifetime_markers(&mut self) {
        for &marker in &self.survey.lifetime_markers {
            let is_start = self.f.intrinsic(marker) == Some(Intrinsic::LifetimeStart);
            let callee = self.f.operand(marker, 0);
            let op = self.f.module.change_call_site(self.f.op(marker), |site| {
                site.attributes.params = Default::default()
            });
            for (piece, slot) in self.partition.pieces.iter().zip(self.slots.iter()) {
                if let Some(slot) =
                    slot.filter(|_| is_start || !matches!(piece.fate, Fate::Register(_)))
                {
                    self.f.before(marker).insert(op, &[callee, slot.into()]);
                }
            }
        }
    }
}

/// The address and the alignment of a part at the other end of a copy.
fn other_end(build: &mut Builder, slice: &Slice, part: &Part) -> (Value, Align) {
    let (call, position) = (slice.pointer.user, 2 - slice.pointer.index);
    let pointer = build.f.operand(call, position + 1);
    let align = crate::merge::transfer_alignment(build.f, call, position).at_offset(part.in_slice);
    let (base, offset) = match strip_constant_offset(build.f, pointer) {
        (base, offset, flags) if part.in_slice != 0 && flags.contains(Flags::INBOUNDS) => {
            (base, offset)
        }
        _ => (pointer, 0),
    };
    (
        build.offset(
            base,
            offset.wrapping_add_unsigned(part.in_slice),
            Flags::WITHIN_OBJECT,
        ),
        align,
    )
}

fn move_through_register(f: &mut Editor, slice: &Slice, part: &Part, ty: Type) {
    let call = slice.pointer.user;
    if slice.kind == Kind::Fill {
        let (byte, build) = (f.operand(call, 2), &mut f.before(call));
        let value = bits::repeat(build, byte, ty);
        return part.write(build, value);
    }
    let notes = notes_for_part(f, call, part.bytes_of_slice());
    let build = &mut f.before(call);
    let (address, align) = other_end(build, slice, part);
    if slice.kind == Kind::CopyIn {
        let value = build
            .f
            .insert(build.position, Op::load(ty, align), &[address], notes);
        part.write(build, value.into());
    } else {
        let value = part.read(build, ty);
        build
            .f
            .insert(build.position, Op::store(align), &[value, address], notes);
    }
}

/// Repeats a fill or a copy for just one part, which stays in memory.
fn shorten(f: &mut Editor, slice: &Slice, part: &Part) {
    let (Use { user: call, index }, Some(slot)) = (slice.pointer, part.slot) else {
        return;
    };
    let notes = notes_for_part(f, call, part.bytes_of_slice());
    let mut operands = f.copy_operands(call);
    let (pointer, build) = (f.ty(operands[index]), &mut f.before(call));
    let address = part.address(build, slot, pointer);
    operands[3] = build.int_like(operands[3], part.size as i64);
    let other = (slice.kind != Kind::Fill).then(|| other_end(build, slice, part));
    let short = f.insert(Position::Before(call), f.op(call), &operands, notes);
    crate::merge::set_transfer_pointer(f, short, index - 1, address, part.align(f, slot));
    if let Some((address, align)) = other {
        crate::merge::set_transfer_pointer(f, short, 2 - index, address, align);
    }
}

/// What copying bytes that were never written does. Leaving the target alone would keep poison in
/// it.
fn fill_with_undef(f: &mut Editor, slice: &Slice, part: &Part) {
    let call = slice.pointer.user;
    let (length, build) = (f.operand(call, 3), &mut f.before(call));
    let (address, align) = other_end(build, slice, part);
    let fill = Library::of(&*build.f).fill_for_undefined_bytes(build.f.intrinsic(call));
    let fill = fill
        .spec()
        .declare(build.module, &[build.f.ty(address), build.f.ty(length)]);
    let length = build.int_like(length, part.size as i64);
    let fill = build.call(
        fill,
        &[address, Value::undef(Type::I8), length, Value::FALSE],
    );
    crate::merge::set_transfer_pointer(f, fill, 0, address, align);
}

/// Makes the loads and stores behind each phi or select promise no more than its alignment.
fn lower_alignments(f: &mut Editor, merges: &mut [(Align, InstId)]) {
    // With the weakest first, nothing needs a second visit.
    merges.sort_unstable();
    let (mut seen, mut pending) = (HashSet::default(), Vec::new());
    for &mut (align, merge) in merges {
        pending.extend(seen.insert(merge).then_some(merge));
        while let Some(inst) = pending.pop() {
            if keeps_address(f, inst) {
                pending.extend(f.users(inst).filter(|&user| seen.insert(user)));
            } else if matches!(f.opcode(inst), Opcode::Load | Opcode::Store) {
                f.replace_op(inst, f.op(inst).with_align(f.op(inst).align().min(align)));
            }
        }
    }
}
