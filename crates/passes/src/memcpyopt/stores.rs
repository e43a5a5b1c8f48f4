//! Turns the store of a loaded aggregate into a copy, and a run of stores of one byte into a fill.
//!
//! ```text
//! store i64 0, ptr %p
//! store i64 0, ptr %p.8
//! store i64 0, ptr %p.16          memset(%p, 0, 24)
//! ```

use planish_analysis::{Alias, Location, Transfer, Walk, strip_constant_offset};
use planish_ir::{Align, Code, Editor, InstId, Intrinsic, Opcode, Type, Value};
use planish_target::{LibFunction, Library};
use planish_transform::repeated_byte_of;
use smallvec::SmallVec;

use super::{MemCpyOpt, rewrite_as};

/// How many instructions a run may span.
const REACH: usize = 64;
/// A fill is better than this many stores, and than fewer that write this many bytes.
const FEWEST_STORES: usize = 4;
const FEWEST_BYTES: u64 = 16;

/// A store or a fill of a run.
#[derive(Clone, Copy)]
struct Piece {
    write: InstId,
    address: Value,
    align: Align,
    /// The base of the address and the byte, which all pieces of a run share.
    kind: (Value, Value),
    start: i64,
    end: i64,
}

fn length(f: &Editor, pointer: Value, bytes: u64) -> Value {
    f.module
        .int(Type::int(f.module.index_width(f.ty(pointer))), bytes as i64)
}

impl MemCpyOpt {
    pub(super) fn visit_store(&mut self, f: &mut Editor, store: InstId) {
        let value = f.operand(store, 0);
        if f.ty(value).is_aggregate() && !value.is_constant() {
            self.store_as_copy(f, store);
        } else if value.is_constant() {
            self.visit_fill(f, store);
        }
    }

    /// Looks at a store of a constant, or a `memset`.
    pub(super) fn visit_fill(&mut self, f: &mut Editor, write: InstId) {
        let undefined = match Transfer::of(f, write).map(Transfer::byte) {
            Some(byte) => byte
                .is_some_and(Value::is_undef)
                .then(|| Location::of_argument(f, write, 0)),
            None if f.operand(write, 0).is_undef() && f.op(write).is_simple() => {
                Location::of(f, write)
            }
            None => None,
        };
        if undefined.is_some_and(|location| self.is_uninitialized(f, &location, write)) {
            return f.erase_with_operands(write);
        }
        while f.is_placed(write) && join_run(f, write) {}
    }

    fn store_as_copy(&mut self, f: &mut Editor, store: InstId) -> Option<()> {
        let load = f
            .defined_by(f.operand(store, 0), Opcode::Load)
            .filter(|&load| f.use_count(load) == 1)?;
        let (from, to) = (Location::of(f, load)?, Location::of(f, store)?);
        let size = from
            .size
            .exact()
            .filter(|_| f.op(load).is_simple() && f.op(store).is_simple())?;
        if self.last_write(f, &from, store, Some(load)) != Walk::Clear {
            return None;
        }
        let is_apart = self.aliases.alias(f, &to, &from) == Alias::No;
        let ends = [
            (f.operand(store, 1), f.op(store).align()),
            (f.operand(load, 0), f.op(load).align()),
        ];
        let (intrinsic, function) = if is_apart {
            (Intrinsic::Memcpy, LibFunction::Memcpy)
        } else {
            (Intrinsic::Memmove, LibFunction::Memmove)
        };
        if !Library::of(f).may_transfer(function, &ends.map(|(pointer, _)| f.ty(pointer))) {
            return None;
        }
        rewrite_as(f, store, intrinsic, ends, length(f, ends[0].0, size));
        f.erase(load);
        Some(())
    }
}

impl Piece {
    /// A plain store or `memset` that puts one byte in a fixed range.
    fn of(f: &Editor, write: InstId) -> Option<Piece> {
        let (address, align, byte, size) = match *f.operands(write) {
            [value, address] if f.opcode(write) == Opcode::Store && f.op(write).is_simple() => (
                address,
                f.op(write).align(),
                repeated_byte_of(f, value)?,
                f.module.store_size(f.ty(value)),
            ),
            _ => {
                let fill =
                    Transfer::of(f, write).filter(|fill| fill.intrinsic == Intrinsic::Memset)?;
                (
                    fill.destination,
                    crate::merge::transfer_alignment(f, write, 0),
                    fill.byte()?,
                    f.module.as_u64(fill.length)?,
                )
            }
        };
        let (base, start, _) = strip_constant_offset(f, address);
        let is_plain = f
            .attachment(write, planish_ir::MdKind::NONTEMPORAL)
            .is_none();
        is_plain.then_some(Piece {
            write,
            address,
            align,
            kind: (base, byte),
            start,
            end: start.checked_add_unsigned(size)?,
        })
    }
}

/// Joins the pieces of the run that `last` ends, and says whether there were any to join.
fn join_run(f: &mut Editor, last: InstId) -> bool {
    let Some(Piece { kind, .. }) = Piece::of(f, last) else {
        return false;
    };
    let piece = |write| Piece::of(f, write).filter(|piece| piece.kind == kind);
    let is_event = |&inst: &InstId| !f.effects(inst).is_empty();
    let mut later = std::iter::successors(f.next_inst(last), |&inst| f.next_inst(inst)).take(REACH);
    if later.find(is_event).and_then(piece).is_some() {
        return false;
    }
    let earlier = std::iter::successors(Some(last), |&inst| f.previous_inst(inst)).take(REACH);
    let mut pieces: SmallVec<[Piece; 16]> = earlier.filter(is_event).map_while(piece).collect();
    if pieces.len() < 2
        || !Library::of(f).may_transfer(LibFunction::Memset, &[f.ty(pieces[0].address)])
    {
        return false;
    }
    pieces.sort_by_key(|piece| piece.start);
    let (mut reach, edits) = (pieces[0].end, f.edits());
    let is_joined = |_: &Piece, next: &Piece| {
        let touches = next.start <= reach;
        reach = reach.max(next.end);
        touches
    };
    pieces.chunk_by(is_joined).for_each(|run| fill(f, run));
    f.edits() != edits
}

/// The last of some pieces that touch takes the place of all.
fn fill(f: &mut Editor, run: &[Piece]) {
    let Piece {
        address,
        align,
        kind: (_, byte),
        start,
        ..
    } = run[0];
    let size = run
        .iter()
        .map(|piece| piece.end.abs_diff(start))
        .max()
        .unwrap_or(0);
    let has_fill = run
        .iter()
        .any(|piece| f.opcode(piece.write) == Opcode::Call);
    let is_better =
        run.len() > 1 && (run.len() >= FEWEST_STORES || size >= FEWEST_BYTES || has_fill);
    let Some(last) = run
        .iter()
        .max_by_key(|piece| f.rank(piece.write))
        .filter(|_| is_better)
    else {
        return;
    };
    rewrite_as(
        f,
        last.write,
        Intrinsic::Memset,
        [(address, align), (byte, Align::ONE)],
        length(f, address, size),
    );
    f.erase_if_dead(last.address);
    for piece in run.iter().filter(|piece| piece.write != last.write) {
        crate::merge::merge_location(f, last.write, piece.write);
        f.erase_with_operands(piece.write);
    }
}
