//! Turns the store of a loaded aggregate into a copy, and a run of stores of one byte into a fill.
//!
//! ```text
//! store i64 0, ptr %p
//! store i64 0, ptr %p.8
//! store i64 0, ptr %p.16          memset(%p, 0, 24)
//! ```

use planish_analysis::{Alias, Location, Walk, repeated_byte_of, strip_constant_offset};
use planish_ir::{Align, Code, Editor, InstId, Intrinsic, Opcode, Type, Value};
use smallvec::SmallVec;

use super::{MemCpyOpt, rewrite_as};

/// How many instructions a run may span.
const REACH: usize = 64;
/// The fewest stores, and the fewest bytes, for which a fill is better.
const FEWEST_STORES: usize = 3;
const FEWEST_BYTES: u64 = 16;

/// A store of a run.
#[derive(Clone, Copy)]
struct Piece {
    store: InstId,
    start: i64,
    end: i64,
}

/// Code generators may make a call of the C library from an intrinsic, so that must be there.
pub(crate) fn has_library(f: &Editor) -> bool {
    [b"memset", b"memcpy"]
        .iter()
        .all(|name| planish_analysis::is_library_available(f, *name) && f.module.global_name(f.id) != *name)
}

fn length(f: &Editor, pointer: Value, bytes: u64) -> Value {
    f.module.int(Type::int(f.module.index_width(f.ty(pointer))), bytes as i64)
}

impl MemCpyOpt {
    pub(super) fn visit_store(&mut self, f: &mut Editor, store: InstId) {
        let value = f.operand(store, 0);
        if f.ty(value).is_aggregate() && !value.is_constant() {
            self.store_as_copy(f, store);
        } else if value.is_constant() {
            self.run_as_fill(f, store);
        }
    }

    fn store_as_copy(&mut self, f: &mut Editor, store: InstId) -> Option<()> {
        let load = f.defined_by(f.operand(store, 0), Opcode::Load).filter(|&load| f.use_count(load) == 1)?;
        let (from, to) = (Location::of(f, load)?, Location::of(f, store)?);
        let size = from
            .size
            .exact()
            .filter(|_| f.op(load).is_simple() && f.op(store).is_simple() && has_library(f))?;
        if self.last_write(f, &from, store, Some(load)) != Walk::Clear {
            return None;
        }
        let is_apart = self.aliases.alias(f, &to, &from) == Alias::No;
        let ends = [(f.operand(store, 1), f.op(store).align()), (f.operand(load, 0), f.op(load).align())];
        let intrinsic = if is_apart { Intrinsic::Memcpy } else { Intrinsic::Memmove };
        rewrite_as(f, store, intrinsic, ends, length(f, ends[0].0, size));
        f.erase(load);
        Some(())
    }

    /// The last store of a run takes the place of all.
    fn run_as_fill(&mut self, f: &mut Editor, last: InstId) -> Option<()> {
        let byte = repeated_byte_of(f, f.operand(last, 0))?;
        let base = strip_constant_offset(f, f.operand(last, 1)).0;
        let piece = |store: InstId| {
            let is_plain = f.opcode(store) == Opcode::Store
                && f.op(store).is_simple()
                && f.attachment(store, planish_ir::MdKind::NONTEMPORAL).is_none();
            let (own, start, _) = strip_constant_offset(f, *f.operands(store).get(1).filter(|_| is_plain)?);
            let end = start.checked_add_unsigned(f.module.store_size(f.ty(f.operand(store, 0))))?;
            (own == base && repeated_byte_of(f, f.operand(store, 0)) == Some(byte)).then_some(Piece {
                store,
                start,
                end,
            })
        };
        let is_event = |&inst: &InstId| !f.effects(inst).is_empty();
        let mut later = std::iter::successors(f.next_inst(last), |&inst| f.next_inst(inst)).take(REACH);
        if later.find(is_event).and_then(piece).is_some() {
            return None;
        }
        let earlier = std::iter::successors(Some(last), |&inst| f.previous_inst(inst)).take(REACH);
        let mut pieces: SmallVec<[Piece; 16]> = earlier.filter(is_event).map_while(piece).collect();
        if pieces.len() < FEWEST_STORES || !has_library(f) {
            return None;
        }
        pieces.sort_by_key(|piece| piece.start);
        let mut reach = pieces[0].end;
        let is_joined = |_: &Piece, next: &Piece| {
            let touches = next.start <= reach;
            reach = reach.max(next.end);
            touches
        };
        pieces.chunk_by(is_joined).for_each(|run| fill(f, run, byte));
        Some(())
    }
}

fn fill(f: &mut Editor, run: &[Piece], byte: Value) {
    let size = run.iter().map(|piece| piece.end.abs_diff(run[0].start)).max().unwrap_or(0);
    let last = run.iter().map(|piece| piece.store).max_by_key(|&store| f.rank(store));
    let Some(last) = last.filter(|_| run.len() >= FEWEST_STORES && size >= FEWEST_BYTES) else { return };
    let (address, unused) = ((f.operand(run[0].store, 1), f.op(run[0].store).align()), f.operand(last, 1));
    rewrite_as(f, last, Intrinsic::Memset, [address, (byte, Align::ONE)], length(f, address.0, size));
    f.erase_if_dead(unused);
    run.iter().filter(|piece| piece.store != last).for_each(|piece| f.erase_with_operands(piece.store));
}
