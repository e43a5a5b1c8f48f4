//! Decides where to cut a slot, and what each piece becomes. It only reads.
//!
//! Integer accesses, fills and copies can be cut anywhere, so a piece is written either whole or by
//! lanes. Poison in one byte thus never spreads to bytes that another store wrote.

use std::ops::Range;

use planish_analysis::strip_constant_offset;
use planish_ir::{Editor, InstId, Module, Opcode, Type};

use super::pieces::{Contents, Fate, is_opaque};
use super::slices::{Kind, Slice};

/// Bytes that are only copied are cut at the ends of each copy if there are at most this many in a
/// row.
const SHORT_RUN: u64 = 16;

pub(super) struct Piece {
    pub(super) bytes: Range<u64>,
    pub(super) contents: Contents,
    pub(super) fate: Fate,
}

/// Bytes that belong together.
struct Cluster {
    bytes: Range<u64>,
    /// Whether it is one float or pointer, which can be cut after all by way of an integer.
    is_divisible: bool,
}

#[derive(Default)]
pub(super) struct Partition {
    /// In order. Bytes that nothing touches are in none.
    pub(super) pieces: Vec<Piece>,
    /// The ends of all slices.
    ends: Vec<u64>,
    cuts: Vec<u64>,
    /// Slices that are no fills or copies.
    exact: Vec<Slice>,
    pinned: Vec<Cluster>,
    rigid: Vec<Cluster>,
    /// The runs of accesses whose narrow loads take their bits from a wide integer.
    widened: Vec<u64>,
}

/// Adds bytes that start no earlier than any before them.
fn extend(clusters: &mut Vec<Cluster>, bytes: Range<u64>, is_divisible: bool) {
    match clusters
        .last_mut()
        .filter(|last| bytes.start < last.bytes.end)
    {
        Some(last) => {
            last.is_divisible &= is_divisible && last.bytes == bytes;
            last.bytes.end = last.bytes.end.max(bytes.end);
        }
        None => clusters.push(Cluster {
            bytes,
            is_divisible,
        }),
    }
}

/// Whether a cut here would go through a cluster that must not be cut.
fn is_inside(clusters: &[Cluster], point: u64) -> bool {
    let before = clusters.partition_point(|cluster| cluster.bytes.start < point);
    clusters[..before]
        .last()
        .is_some_and(|cluster| point < cluster.bytes.end && !cluster.is_divisible)
}

/// The runs of sorted slices that overlap, each with its bytes.
pub(super) fn overlapping(mut slices: &[Slice]) -> impl Iterator<Item = (Range<u64>, &[Slice])> {
    std::iter::from_fn(move || {
        let mut bytes = slices.first()?.bytes();
        let count = slices.iter().take_while(|slice| {
            let overlaps = slice.begin < bytes.end;
            bytes.end = if overlaps {
                bytes.end.max(slice.end)
            } else {
                bytes.end
            };
            overlaps
        });
        let run = slices.split_off(..count.count())?;
        Some((bytes, run))
    })
}

fn is_plain_integer(module: &Module, ty: Type) -> bool {
    ty.is_int() && module.bit_size(ty).is_multiple_of(8)
}

impl Partition {
    /// Plans the pieces and gives the number of their accesses, unless that is more than `fuel`.
    /// With `is_patient`, bytes that are only copied to and from other slots wait for those to show
    /// their type.
    pub(super) fn plan(
        &mut self,
        f: &Editor,
        alloca: InstId,
        slices: &[Slice],
        is_patient: bool,
        fuel: &mut usize,
    ) -> Option<usize> {
        let fuel_before = *fuel;
        self.find_cuts(f, slices);
        self.pieces.clear();
        for pair in self.cuts.windows(2) {
            let contents = Contents::new(
                pair[1] - pair[0],
                self.widened.binary_search(&pair[0]).is_ok(),
            );
            self.pieces.push(Piece {
                bytes: pair[0]..pair[1],
                contents,
                fate: Fate::Unused,
            });
        }
        for slice in slices {
            let other = slice
                .other_end(f)
                .map(|other| strip_constant_offset(f, other).0);
            let may_learn = is_patient
                && other.is_some_and(|other| f.defined_by(other, Opcode::Alloca).is_some());
            let touched = self.touched_by(slice);
            *fuel = fuel.checked_sub(touched.len())?;
            for piece in &mut self.pieces[touched] {
                piece.contents.add(f, slice, &piece.bytes, may_learn);
            }
        }
        self.pieces.retain(|piece| piece.contents.is_touched());
        for piece in &mut self.pieces {
            piece.fate = piece
                .contents
                .fate(f, f.op(alloca).source_type(), &piece.bytes);
        }
        Some(fuel_before - *fuel)
    }

    /// The positions of the pieces that a slice overlaps.
    pub(super) fn touched_by(&self, slice: &Slice) -> Range<usize> {
        let first = self
            .pieces
            .partition_point(|piece| piece.bytes.end <= slice.begin);
        first
            ..first
                + self.pieces[first..]
                    .iter()
                    .take_while(|piece| piece.bytes.start < slice.end)
                    .count()
    }

    fn find_cuts(&mut self, f: &Editor, slices: &[Slice]) {
        self.ends.clear();
        self.ends
            .extend(slices.iter().flat_map(|slice| [slice.begin, slice.end]));
        self.ends.sort_unstable();
        self.ends.dedup();
        self.exact.clear();
        self.exact
            .extend(slices.iter().filter(|slice| !slice.is_bulk()));
        self.cuts.clear();
        self.widened.clear();
        let (exact, ends) = (
            std::mem::take(&mut self.exact),
            std::mem::take(&mut self.ends),
        );
        let mut accessed = overlapping(&exact).peekable();
        let ends_within = |bytes: &Range<u64>| {
            &ends[ends.partition_point(|&end| end <= bytes.start)
                ..ends.partition_point(|&end| end < bytes.end)]
        };
        for (touched, run) in overlapping(slices) {
            let is_filled = run
                .iter()
                .any(|slice| matches!(slice.kind, Kind::CopyIn | Kind::Fill));
            let mut start = touched.start;
            while start < touched.end {
                self.cuts.push(start);
                if let Some((bytes, accesses)) = accessed.next_if(|next| next.0.start == start) {
                    self.cut_accessed(f, &bytes, accesses, ends_within(&bytes), is_filled);
                    start = bytes.end;
                } else {
                    let end = accessed
                        .peek()
                        .map_or(touched.end, |next| next.0.start.min(touched.end));
                    if end - start <= SHORT_RUN {
                        self.cuts.extend(ends_within(&(start..end)));
                    }
                    start = end;
                }
            }
            self.cuts.push(touched.end);
        }
        self.cuts.dedup();
        drop(accessed);
        (self.exact, self.ends) = (exact, ends);
    }

    /// Chooses among the `ends` that lie inside a run of overlapping accesses.
    fn cut_accessed(
        &mut self,
        f: &Editor,
        bytes: &Range<u64>,
        run: &[Slice],
        ends: &[u64],
        is_filled: bool,
    ) {
        if ends.is_empty() {
            return;
        }
        if !is_filled && is_widened(f.module, bytes, run) {
            return self.widened.push(bytes.start);
        }
        self.pinned.clear();
        self.rigid.clear();
        run.iter()
            .filter(|slice| slice.ty().is_none())
            .for_each(|slice| extend(&mut self.pinned, slice.bytes(), false));
        for slice in run {
            let ty = slice.ty().filter(|_| f.op(slice.pointer.user).is_simple());
            let is_integer = ty.is_some_and(|ty| is_plain_integer(f.module, ty));
            if !is_integer
                || is_inside(&self.pinned, slice.begin)
                || is_inside(&self.pinned, slice.end)
            {
                let is_divisible = ty.is_some_and(|ty| {
                    (ty.is_float() || ty.is_pointer()) && !is_opaque(f.module, ty)
                });
                extend(&mut self.rigid, slice.bytes(), is_divisible);
            }
        }
        self.cuts
            .extend(ends.iter().filter(|&&end| !is_inside(&self.rigid, end)));
    }
}

/// Whether a scalar is stored only whole, and loaded both whole and in parts. It then stays in one
/// piece, as cutting it would have each whole load put it together again.
fn is_widened(module: &Module, bytes: &Range<u64>, run: &[Slice]) -> bool {
    let is_whole = |slice: &Slice| slice.bytes() == *bytes;
    let fits = |slice: &Slice| match slice.kind {
        Kind::Load(ty) | Kind::Store(ty) if !ty.is_scalar() || is_opaque(module, ty) => false,
        Kind::Load(ty) | Kind::Store(ty) if module.store_size(ty) != slice.end - slice.begin => {
            false
        }
        Kind::Load(_) => true,
        Kind::Store(_) => is_whole(slice),
        _ => false,
    };
    run.iter().all(fits)
        && run
            .iter()
            .any(|slice| matches!(slice.kind, Kind::Load(_)) && is_whole(slice))
}
