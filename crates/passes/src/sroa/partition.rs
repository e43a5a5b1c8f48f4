//! Decides where to cut a slot into pieces. It only reads.
//!
//! ```text
//! memset       |---------------|
//! store i64    |-------|
//! load i32         |---|
//! pieces       |---|---|-------|
//! ```
//!
//! Integer accesses, fills and copies can be cut anywhere, so a piece is written either whole or by
//! lanes. Poison in one byte thus never spreads to bytes that another store wrote.

use std::ops::Range;

use planish_analysis::strip_constant_offset;
use planish_ir::{Editor, InstId, Module, Opcode};

use super::pieces::{Contents, CopiedBytes, Storage, is_opaque};
use super::slices::{Kind, Slice};

/// Bytes that are only copied and filled are cut at the ends of each copy if there are at most this
/// many in a row. Longer runs would stay in memory anyway.
const MAX_CUT_COPIED_BYTES: u64 = 16;

pub(super) struct Piece {
    pub(super) bytes: Range<u64>,
    pub(super) contents: Contents,
    pub(super) storage: Storage,
    /// Its own alloca, once that has been made. An unused piece gets none.
    pub(super) slot: Option<InstId>,
}

/// Slices that overlap, directly or through each other, and the bytes that they cover.
pub(super) struct Overlap<'s> {
    pub(super) bytes: Range<u64>,
    pub(super) slices: &'s [Slice],
}

/// Groups slices that are sorted by their first byte.
pub(super) fn overlaps(mut slices: &[Slice]) -> impl Iterator<Item = Overlap<'_>> {
    std::iter::from_fn(move || {
        let mut bytes = slices.first()?.bytes();
        let mut count = 1;
        while let Some(next) = slices.get(count)
            && next.begin < bytes.end
        {
            bytes.end = bytes.end.max(next.end);
            count += 1;
        }
        let slices = slices.split_off(..count)?;
        Some(Overlap { bytes, slices })
    })
}

/// The plan for one slot. It keeps its memory from one slot to the next.
#[derive(Default)]
pub(super) struct Partition {
    /// In order. Bytes that nothing touches are in none.
    pub(super) pieces: Vec<Piece>,
    /// The slices that are no copies or fills.
    accesses: Vec<Slice>,
    cutter: Cutter,
}

impl Partition {
    /// Plans the pieces of a slot. Gives the number of accesses that they will have, unless that is
    /// more than `fuel`, which pays for them.
    pub(super) fn plan(
        &mut self,
        f: &Editor,
        slot: InstId,
        slices: &[Slice],
        copied_bytes: CopiedBytes,
        fuel: &mut usize,
    ) -> Option<usize> {
        self.cut(f, slices);
        let mut access_count = 0;
        for slice in slices {
            let may_wait = copied_bytes == CopiedBytes::MayWait && is_copy_between_slots(f, slice);
            let touched = self.touched_by(slice);
            *fuel = fuel.checked_sub(touched.len())?;
            access_count += touched.len();
            for piece in &mut self.pieces[touched] {
                piece.contents.add(f, slice, &piece.bytes);
                piece.contents.may_learn_type |= may_wait;
            }
        }
        self.pieces.retain(|piece| piece.contents.is_touched());
        let allocated = f.op(slot).source_type();
        for piece in &mut self.pieces {
            piece.storage = piece.contents.storage(f, allocated, &piece.bytes);
        }
        Some(access_count)
    }

    /// The positions of the pieces that a slice overlaps.
    pub(super) fn touched_by(&self, slice: &Slice) -> Range<usize> {
        let first = self
            .pieces
            .partition_point(|piece| piece.bytes.end <= slice.begin);
        let count = self.pieces[first..]
            .iter()
            .take_while(|piece| piece.bytes.start < slice.end)
            .count();
        first..first + count
    }

    /// Makes an empty piece between each two cuts.
    fn cut(&mut self, f: &Editor, slices: &[Slice]) {
        self.accesses.clear();
        self.accesses
            .extend(slices.iter().filter(|slice| !slice.is_transfer()));
        self.cutter.find_cuts(f, slices, &self.accesses);

        self.pieces.clear();
        for pair in self.cutter.cuts.windows(2) {
            let bytes = pair[0]..pair[1];
            let mut contents = Contents::new(bytes.end - bytes.start);
            contents.is_wide_integer = self
                .cutter
                .wide_integers
                .binary_search(&bytes.start)
                .is_ok();
            self.pieces.push(Piece {
                bytes,
                contents,
                storage: Storage::Unused,
                slot: None,
            });
        }
    }
}

fn is_copy_between_slots(f: &Editor, slice: &Slice) -> bool {
    slice.other_end(f).is_some_and(|other| {
        let (base, _, _) = strip_constant_offset(f, other);
        f.defined_by(base, Opcode::Alloca).is_some()
    })
}

/// Bytes that belong together.
struct Cluster {
    bytes: Range<u64>,
    /// Whether it is one float or pointer, which can be cut after all, by way of an integer.
    is_divisible: bool,
}

/// Clusters that do not overlap, in order.
#[derive(Default)]
struct Clusters(Vec<Cluster>);

impl Clusters {
    fn clear(&mut self) {
        self.0.clear();
    }

    /// Adds bytes that start no earlier than any before them.
    fn add(&mut self, new: Cluster) {
        match self.0.last_mut() {
            Some(last) if new.bytes.start < last.bytes.end => {
                last.is_divisible &= new.is_divisible && new.bytes == last.bytes;
                last.bytes.end = last.bytes.end.max(new.bytes.end);
            }
            _ => self.0.push(new),
        }
    }

    fn allow_cut_at(&self, point: u64) -> bool {
        let count_before = self
            .0
            .partition_point(|cluster| cluster.bytes.start < point);
        let nearest = self.0[..count_before].last();
        nearest.is_none_or(|cluster| cluster.bytes.end <= point || cluster.is_divisible)
    }
}

/// Chooses the cuts among the places where slices begin and end.
#[derive(Default)]
struct Cutter {
    /// In order.
    cuts: Vec<u64>,
    /// Where the pieces start whose narrow loads take their bits from one integer. In order.
    wide_integers: Vec<u64>,
    /// Where slices begin and end, in order.
    boundaries: Vec<u64>,
    /// The bytes of pinned slices and merges.
    pinned: Clusters,
    /// Those, and the bytes of the other accesses that should not be cut.
    unsplittable: Clusters,
}

/// The boundaries that lie strictly inside these bytes.
fn boundaries_within<'b>(boundaries: &'b [u64], bytes: &Range<u64>) -> &'b [u64] {
    let first = boundaries.partition_point(|&point| point <= bytes.start);
    let end = boundaries.partition_point(|&point| point < bytes.end);
    &boundaries[first..end]
}

impl Cutter {
    /// `accesses` are those of `slices` that are no copies or fills.
    fn find_cuts(&mut self, f: &Editor, slices: &[Slice], accesses: &[Slice]) {
        self.cuts.clear();
        self.wide_integers.clear();
        self.boundaries.clear();
        self.boundaries
            .extend(slices.iter().flat_map(|slice| [slice.begin, slice.end]));
        self.boundaries.sort_unstable();
        self.boundaries.dedup();

        let mut accessed = overlaps(accesses).peekable();
        for touched in overlaps(slices) {
            let is_written_by_transfer = touched
                .slices
                .iter()
                .any(|slice| matches!(slice.kind, Kind::CopyIn | Kind::Fill));
            let mut start = touched.bytes.start;
            while let Some(overlap) = accessed.next_if(|next| next.bytes.start < touched.bytes.end)
            {
                self.cut_copied(start..overlap.bytes.start);
                self.cuts.push(overlap.bytes.start);
                start = overlap.bytes.end;
                if boundaries_within(&self.boundaries, &overlap.bytes).is_empty() {
                    continue;
                }
                if !is_written_by_transfer && suits_wide_integer(f.module, &overlap) {
                    self.wide_integers.push(overlap.bytes.start);
                } else {
                    self.cut_accessed(f, &overlap);
                }
            }
            self.cut_copied(start..touched.bytes.end);
            self.cuts.push(touched.bytes.end);
        }
        self.cuts.dedup();
    }

    /// Cuts before and inside bytes that are only copied and filled.
    fn cut_copied(&mut self, bytes: Range<u64>) {
        if bytes.is_empty() {
            return;
        }
        self.cuts.push(bytes.start);
        if bytes.end - bytes.start <= MAX_CUT_COPIED_BYTES {
            self.cuts
                .extend(boundaries_within(&self.boundaries, &bytes));
        }
    }

    /// Cuts at each boundary inside overlapping accesses, if all that it goes through can be cut.
    fn cut_accessed(&mut self, f: &Editor, overlap: &Overlap) {
        self.pinned.clear();
        for slice in overlap.slices.iter().filter(|slice| slice.ty().is_none()) {
            self.pinned.add(Cluster {
                bytes: slice.bytes(),
                is_divisible: false,
            });
        }

        self.unsplittable.clear();
        for slice in overlap.slices {
            let simple_type = slice.ty().filter(|_| f.op(slice.site.user).is_simple());
            let is_integer = simple_type
                .is_some_and(|ty| ty.is_int() && f.module.bit_size(ty).is_multiple_of(8));
            // One that ends inside pinned bytes could not be cut off from them.
            let is_clear_of_pins =
                self.pinned.allow_cut_at(slice.begin) && self.pinned.allow_cut_at(slice.end);
            if is_integer && is_clear_of_pins {
                continue;
            }
            let is_divisible = simple_type
                .is_some_and(|ty| (ty.is_float() || ty.is_pointer()) && !is_opaque(f.module, ty));
            self.unsplittable.add(Cluster {
                bytes: slice.bytes(),
                is_divisible,
            });
        }

        for &point in boundaries_within(&self.boundaries, &overlap.bytes) {
            if self.unsplittable.allow_cut_at(point) {
                self.cuts.push(point);
            }
        }
    }
}

/// Whether a scalar is stored only whole, and loaded both whole and in parts. It then stays in one
/// piece, since cutting it would have each whole load put it together again.
fn suits_wide_integer(module: &Module, overlap: &Overlap) -> bool {
    let mut has_whole_load = false;
    for slice in overlap.slices {
        let is_plain_scalar = slice.ty().is_some_and(|ty| {
            ty.is_scalar() && !is_opaque(module, ty) && module.store_size(ty) == slice.size()
        });
        let is_load = matches!(slice.kind, Kind::Load(_));
        let is_whole = slice.bytes() == overlap.bytes;
        if !is_plain_scalar || !(is_load || is_whole) {
            return false;
        }
        has_whole_load |= is_load && is_whole;
    }
    has_whole_load
}
