//! Turns a test of an element of a constant array into a test of its index.
//!
//! ```text
//! %p = getelementptr inbounds i8, ptr @classes, i64 %c
//! %class = load i8, ptr %p
//! %bit = and i8 %class, 4                 %moved = add i64 %c, -48
//! %digit = icmp ne i8 %bit, 0             %digit = icmp ult i64 %moved, 10
//! ```
//!
//! An index outside the array is undefined behaviour, so the new test may give anything for it.

use planish_analysis::Region;
use planish_ir::{Flags, InstId, Int, IntPredicate, Opcode, Value};
use smallvec::SmallVec;

use crate::instcombine::integer::Sum;
use crate::instcombine::{Combiner, Rewrite};

/// The longest array whose elements are all compared.
const MAX_ENTRIES: u64 = 256;

/// How many elements are compared for one unit of fuel.
const ENTRIES_PER_FUEL: u64 = 16;

/// The widths of an index that has room for every position, and that fits an `i64`.
const INDEX_WIDTHS: std::ops::RangeInclusive<u32> = 16..=64;

/// The elements that a load can read: those at `offset + index * stride` in `contents`, for an
/// index below `count`.
struct Table {
    contents: Value,
    index: Value,
    offset: u64,
    stride: u64,
    count: u64,
}

/// The outcomes of a test along a table.
struct Outcomes {
    first: bool,
    /// The positions whose outcome is not that of the one before.
    changes: SmallVec<[u64; 2]>,
}

impl Outcomes {
    /// `None` if the outcome changes more than twice, or one is not known.
    fn of(count: u64, passes: impl Fn(u64) -> Option<bool>) -> Option<Outcomes> {
        let first = passes(0)?;
        let mut changes = SmallVec::new();
        let mut previous = first;
        for position in 1..count {
            if passes(position)? == previous {
                continue;
            }
            if changes.len() == 2 {
                return None;
            }
            changes.push(position);
            previous = !previous;
        }
        Some(Outcomes { first, changes })
    }
}

impl Combiner<'_, '_> {
    fn as_table(&self, load: InstId) -> Option<Table> {
        let gep = self.f.defined_by(self.f.operand(load, 0), Opcode::Gep)?;
        let base = self.f.operand(gep, 0);
        let is_inbounds = self.f.op(gep).flags.contains(Flags::INBOUNDS);
        if !base.is_constant() || !is_inbounds || !self.f.op(load).is_simple() {
            return None;
        }
        let (global, start, _) = planish_fold::constant_base(self.module, base);
        let contents = planish_fold::constant_contents(self.module, global)?;
        let width = self.module.index_width(self.f.op(gep).ty);
        if !INDEX_WIDTHS.contains(&width) {
            return None;
        }
        let mut address = Sum::new(width);
        self.add_offset(&mut address, gep, 1)?;
        let [term] = address.form.terms[..] else {
            return None;
        };
        let offset = start.checked_add(address.form.constant.to_i64()?)?;
        let offset = u64::try_from(offset).ok()?;
        let stride = u64::try_from(term.factor.to_i64()?).ok()?;
        // Otherwise a negative index could reach the array.
        if offset >= stride {
            return None;
        }
        let size = self.module.fixed_alloc_size(self.ty(contents))?;
        let first_end = offset + self.module.store_size(self.f.op(load).ty);
        let count = size.checked_sub(first_end)? / stride + 1;
        (count <= MAX_ENTRIES).then_some(Table {
            contents,
            index: term.value,
            offset,
            stride,
            count,
        })
    }

    /// Rewrites the test of whether `tested`, an element or some bits of one, is in `passing`.
    pub(super) fn compare_table_index(&mut self, tested: Value, passing: Region) -> Rewrite {
        let (element, mask) = match self.with_int(tested, Opcode::And) {
            Some(masked) => masked,
            None => (tested, Int::all_ones(self.width(tested))),
        };
        let table = self.as_table(self.f.defined_by(element, Opcode::Load)?)?;
        if !self
            .worklist
            .spend((table.count / ENTRIES_PER_FUEL) as usize)
        {
            return None;
        }
        let ty = self.ty(element);
        let outcomes = Outcomes::of(table.count, |position| {
            let offset = table.offset + position * table.stride;
            let entry = planish_fold::load_from(self.module, table.contents, offset as i64, ty)?;
            Some(passing.contains(self.module.as_int(entry)? & mask))
        })?;
        let as_index = |position: u64| Int::new(self.width(table.index), position.into());
        let load_dies = self.f.has_one_use(element) && self.f.has_one_use(tested);
        let unlike_first = match outcomes.changes[..] {
            [] => Region::Empty,
            [last] if last + 1 == table.count => Region::of(IntPredicate::Eq, as_index(last)),
            [start] => Region::of(IntPredicate::Uge, as_index(start)),
            // A run in the middle needs an addition too.
            [start, end] if load_dies || start + 1 == end => Region::Between {
                start: as_index(start),
                end: as_index(end),
            },
            _ => return None,
        };
        let region = if outcomes.first {
            unlike_first.complement()
        } else {
            unlike_first
        };
        Some(self.test_region(table.index, region))
    }
}
