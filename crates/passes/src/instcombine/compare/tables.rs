//! Turns a test of an element of a constant array into a test of its index.
//!
//! ```text
//! %p = getelementptr inbounds i8, ptr @classes, i64 %c
//! %class = load i8, ptr %p
//! %bit = and i8 %class, 4                 %moved = add i64 %c, -48
//! %digit = icmp ne i8 %bit, 0             %digit = icmp ult i64 %moved, 10
//! ```

use planish_analysis::Region;
use planish_ir::{Flags, InstId, Int, IntPredicate, Opcode, Value};
use smallvec::SmallVec;

use crate::instcombine::integer::Sum;
use crate::instcombine::{Combiner, Rewrite};

/// The longest array whose elements are all compared.
const ENTRIES: u64 = 256;

/// The elements that a load can read.
struct Table {
    contents: Value,
    index: Value,
    offset: i64,
    stride: i64,
    count: u64,
}

impl Combiner<'_, '_> {
    fn as_table(&self, load: InstId) -> Option<Table> {
        let gep = self.f.defined_by(self.f.operand(load, 0), Opcode::Gep)?;
        let base = Some(self.f.operand(gep, 0)).filter(|base| base.is_constant())?;
        (self.f.op(load).is_simple() && self.f.op(gep).flags.contains(Flags::INBOUNDS))
            .then_some(())?;
        let (base, start, _) = planish_fold::constant_base(self.module, base);
        let contents = planish_fold::constant_contents(self.module, base)?;
        let width = self.module.index_width(self.f.op(gep).ty);
        let mut address = (16..=64).contains(&width).then(|| Sum::new(width))?;
        self.add_offset(&mut address, gep, 1)?;
        let &[
            planish_analysis::Term {
                value: index,
                factor: stride,
                ..
            },
        ] = &address.form.terms[..]
        else {
            return None;
        };
        let (offset, stride) = (
            start.checked_add(address.form.constant.to_i64()?)?,
            stride.to_i64()?,
        );
        // No negative index reaches the array.
        let size = self
            .module
            .fixed_alloc_size(self.ty(contents))
            .filter(|_| (0..stride).contains(&offset))?;
        let count = size.checked_sub(offset as u64 + self.module.store_size(self.f.op(load).ty))?
            / stride as u64
            + 1;
        (count <= ENTRIES).then_some(Table {
            contents,
            index,
            offset,
            stride,
            count,
        })
    }

    pub(super) fn table_lookup(&mut self, tested: Value, passing: Region) -> Rewrite {
        let (element, mask) = self
            .with_int(tested, Opcode::And)
            .map_or((tested, None), |(element, mask)| (element, Some(mask)));
        let table = self.as_table(self.f.defined_by(element, Opcode::Load)?)?;
        self.worklist
            .spend(table.count as usize / 16)
            .then_some(())?;
        let passes = |position: u64| {
            let offset = table.offset + position as i64 * table.stride;
            let entry = self.module.as_int(planish_fold::load_from(
                self.module,
                table.contents,
                offset,
                self.ty(element),
            )?)?;
            Some(passing.contains(mask.map_or(entry, |mask| entry & mask)))
        };
        let (first, mut changes) = (passes(0)?, SmallVec::<[Int; 2]>::new());
        for position in 1..table.count {
            if (passes(position)? != first) != (changes.len() == 1) {
                (changes.len() < 2)
                    .then(|| changes.push(Int::new(self.width(table.index), position.into())))?;
            }
        }
        let differing = match changes[..] {
            [start, end]
                if self.f.has_one_use(element) && self.f.has_one_use(tested)
                    || (end - start).is_one() =>
            {
                Region::Between { start, end }
            }
            [start] if start.unsigned() + 1 == table.count.into() => {
                Region::of(IntPredicate::Eq, start)
            }
            [start] => Region::of(IntPredicate::Uge, start),
            [] => Region::Empty,
            _ => return None,
        };
        Some(self.in_region(
            table.index,
            if first {
                differing.complement()
            } else {
                differing
            },
        ))
    }
}
