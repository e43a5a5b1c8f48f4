//! Turns the store of a loaded aggregate into a copy, and a run of stores of one byte into a fill.
//!
//! ```text
//! store i64 0, ptr %p
//! store i64 0, ptr %p.8
//! store i64 0, ptr %p.16          memset(%p, 0, 24)
//! ```

use std::iter::successors;

use planish_analysis::{Alias, End, Location, Transfer, strip_constant_offset};
use planish_ir::{Code, Editor, InstId, Intrinsic, MdKind, Opcode, Type, Value, View};
use planish_target::{LibFunction, Library};
use planish_transform::{Address, Filling, merge_location, repeated_byte_of, rewrite_as_transfer};
use smallvec::SmallVec;

use super::Optimizer;

/// How many instructions a run may span.
const MAX_RUN_LENGTH: usize = 64;
/// A fill is better than this many stores, and than fewer that write this many bytes.
const MIN_STORES: usize = 4;
const MIN_BYTES: u64 = 16;

impl Optimizer {
    pub(super) fn visit_store(&self, f: &mut Editor, store: InstId) {
        let value = f.operand(store, 0);
        if value.is_constant() {
            self.visit_fill(f, store);
        } else if f.ty(value).is_aggregate()
            && let Some(load) = f.defined_by(value, Opcode::Load)
            && let Some(intrinsic) = self.copy_for(f, load, store)
        {
            replace_by_copy(f, load, store, intrinsic);
        }
    }

    /// Looks at a store of a constant, or a `memset`.
    pub(super) fn visit_fill(&self, f: &mut Editor, write: InstId) {
        if let Some(location) = filled_with_undef(f, write)
            && self
                .history
                .is_uninitialized(f, &self.aliases, &location, write)
        {
            f.erase_with_operands(write);
            return;
        }
        // A run is cut off at a length, so more of it may be in reach once some has been joined.
        while f.is_placed(write) {
            if !join_run(f, write) {
                break;
            }
        }
    }

    /// The kind of copy that can do the work of a load and of the store that alone uses it.
    fn copy_for(&self, f: &Editor, load: InstId, store: InstId) -> Option<Intrinsic> {
        let op = f.op(load);
        let are_simple = op.is_simple() && f.op(store).is_simple();
        if f.use_count(load) != 1 || !are_simple || f.module.is_scalable(op.ty) {
            return None;
        }
        let source = Location::of(f, load)?;
        let destination = Location::of(f, store)?;
        if !self
            .history
            .is_unchanged(f, &self.aliases, &source, load, store)
        {
            return None;
        }
        let (intrinsic, function) = match self.aliases.alias(f, &destination, &source) {
            Alias::No => (Intrinsic::Memcpy, LibFunction::Memcpy),
            Alias::May | Alias::At(_) => (Intrinsic::Memmove, LibFunction::Memmove),
        };
        let pointer_types = [store, load].map(|access| f.ty(Address::of_access(f, access).pointer));
        Library::of(f)
            .may_transfer(function, &pointer_types)
            .then_some(intrinsic)
    }
}

/// Turns a store into a copy from the address of its load, which goes.
///
/// ```text
/// %v = load %T, ptr %a
/// store %T %v, ptr %b             memcpy(%b, %a, 32)
/// ```
fn replace_by_copy(f: &mut Editor, load: InstId, store: InstId, intrinsic: Intrinsic) {
    let destination = Address::of_access(f, store);
    let filling = Filling::CopyOf(Address::of_access(f, load));
    let length = length_for(f, destination, f.module.store_size(f.op(load).ty));
    rewrite_as_transfer(f, store, intrinsic, destination, filling, length);
    f.erase(load);
}

/// A number of bytes, as wide as the offsets from an address.
fn length_for(f: &Editor, address: Address, bytes: u64) -> Value {
    let width = f.module.index_width(f.ty(address.pointer));
    f.module.int(Type::int(width), bytes as i64)
}

/// What a plain store or a fill writes, if it writes `undef`.
fn filled_with_undef(f: &Editor, write: InstId) -> Option<Location> {
    if let View::Store { value, .. } = f.view(write) {
        if value.is_undef() && f.op(write).is_simple() {
            return Location::of(f, write);
        }
        return None;
    }
    let byte = Transfer::of(f, write)?.byte()?;
    byte.is_undef()
        .then(|| Location::of_argument(f, write, End::Destination.argument()))
}

/// A plain store or a `memset` that puts one byte in a fixed range.
#[derive(Clone, Copy)]
struct Piece {
    write: InstId,
    address: Address,
    byte: Value,
    /// The range counts from this pointer.
    base: Value,
    start: i64,
    end: i64,
}

impl Piece {
    fn of(f: &Editor, write: InstId) -> Option<Piece> {
        if let View::Store { value, .. } = f.view(write) {
            if !f.op(write).is_simple() {
                return None;
            }
            let byte = repeated_byte_of(f, value)?;
            let size = f.module.store_size(f.ty(value));
            return Piece::new(f, write, Address::of_access(f, write), byte, size);
        }
        let fill = Transfer::of(f, write).filter(|fill| fill.intrinsic == Intrinsic::Memset)?;
        let address = Address::of_transfer(f, write, End::Destination);
        Piece::new(
            f,
            write,
            address,
            fill.byte()?,
            f.module.as_u64(fill.length)?,
        )
    }

    fn new(f: &Editor, write: InstId, address: Address, byte: Value, size: u64) -> Option<Piece> {
        // A `memset` would go through the cache.
        if f.attachment(write, MdKind::NONTEMPORAL).is_some() {
            return None;
        }
        let (base, start, _) = strip_constant_offset(f, address.pointer);
        Some(Piece {
            write,
            address,
            byte,
            base,
            start,
            end: start.checked_add_unsigned(size)?,
        })
    }
}

/// Joins the pieces of the run that `last` ends, and says whether there were any to join. A run has
/// one base and one byte, and nothing else in it touches memory.
fn join_run(f: &mut Editor, last: InstId) -> bool {
    let Some(Piece {
        base,
        byte,
        address,
        ..
    }) = Piece::of(f, last)
    else {
        return false;
    };
    let piece_of_run =
        |write| Piece::of(f, write).filter(|piece| piece.base == base && piece.byte == byte);
    let has_effects = |&inst: &InstId| !f.effects(inst).is_empty();
    let mut later = successors(f.next_inst(last), |&inst| f.next_inst(inst)).take(MAX_RUN_LENGTH);
    let goes_on = later.find(has_effects).and_then(piece_of_run).is_some();
    if goes_on {
        return false;
    }
    let mut pieces: SmallVec<[Piece; 16]> = successors(Some(last), |&inst| f.previous_inst(inst))
        .take(MAX_RUN_LENGTH)
        .filter(has_effects)
        .map_while(piece_of_run)
        .collect();
    if pieces.len() < 2
        || !Library::of(f).may_transfer(LibFunction::Memset, &[f.ty(address.pointer)])
    {
        return false;
    }

    pieces.sort_by_key(|piece| piece.start);
    let mut has_joined = false;
    let mut rest = &pieces[..];
    while !rest.is_empty() {
        let span = Span::at_start_of(rest);
        rest = &rest[span.pieces.len()..];
        if span.is_worth_a_fill(f) {
            span.replace_by_fill(f);
            has_joined = true;
        }
    }
    has_joined
}

/// Pieces that leave no gap between them, sorted by their starts.
struct Span<'a> {
    pieces: &'a [Piece],
    size: u64,
}

impl<'a> Span<'a> {
    fn at_start_of(sorted: &'a [Piece]) -> Span<'a> {
        let start = sorted[0].start;
        let mut end = start;
        let mut count = 0;
        while let Some(piece) = sorted.get(count)
            && piece.start <= end
        {
            end = end.max(piece.end);
            count += 1;
        }
        Span {
            pieces: &sorted[..count],
            size: end.abs_diff(start),
        }
    }

    fn is_worth_a_fill(&self, f: &Editor) -> bool {
        let has_fill = self
            .pieces
            .iter()
            .any(|piece| f.opcode(piece.write) == Opcode::Call);
        let is_large = self.pieces.len() >= MIN_STORES || self.size >= MIN_BYTES;
        self.pieces.len() > 1 && (has_fill || is_large)
    }

    /// The piece that runs last takes the place of all, since every address is defined by then.
    fn replace_by_fill(&self, f: &mut Editor) {
        let Piece { address, byte, .. } = self.pieces[0];
        let last = self.pieces.iter().max_by_key(|piece| f.rank(piece.write));
        let last = last.expect("a span has pieces");
        let length = length_for(f, address, self.size);
        rewrite_as_transfer(
            f,
            last.write,
            Intrinsic::Memset,
            address,
            Filling::Byte(byte),
            length,
        );
        f.erase_if_dead(last.address.pointer);
        for piece in self.pieces.iter().filter(|piece| piece.write != last.write) {
            merge_location(f, last.write, piece.write);
            f.erase_with_operands(piece.write);
        }
    }
}
