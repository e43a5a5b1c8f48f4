//! Computes an address from one that exists, if an index of the first is a sum and the second has
//! one of its operands there.
//!
//! ```text
//! %row = getelementptr float, ptr %a, i64 %i
//! %k = add i64 %i, %j
//! %p = getelementptr float, ptr %a, i64 %k        %p = getelementptr float, ptr %row, i64 %j
//! ```

use planish_analysis::{Facts, indexed_type};
use planish_ir::{Editor, Flags, InstId, Op, Opcode, Value};
use planish_transform::{adopt, equivalents, obtain, restrict_flags};

/// What replaces the GEP, if anything does.
pub(super) fn regroup(f: &mut Editor, facts: &Facts, gep: InstId) -> Option<Value> {
    if !f.op(gep).ty.is_pointer() {
        return None;
    }
    (1..f.operands(gep).len()).find_map(|position| {
        let sum = IndexSum::of(f, facts, gep, position)?;
        let [lhs, rhs] = sum.operands;
        sum.rebase(f, facts, lhs, rhs)
            .or_else(|| sum.rebase(f, facts, rhs, lhs))
    })
}

/// An index that is a sum, perhaps under an extension, and that has no other use.
struct IndexSum {
    gep: InstId,
    position: usize,
    operands: [Value; 2],
    /// Without flags.
    extension: Option<Op>,
}

impl IndexSum {
    /// `None` unless the sum is also right at the index width of the pointer.
    fn of(f: &Editor, facts: &Facts, gep: InstId, position: usize) -> Option<IndexSum> {
        let index = f.operand(gep, position);
        let cast = f
            .defined_by(index, Opcode::SExt)
            .or(f.defined_by(index, Opcode::ZExt));
        let sum = f.defined_by(cast.map_or(index, |cast| f.operand(cast, 0)), Opcode::Add)?;
        if !f.has_one_use(index) || f.use_count(sum) != 1 {
            return None;
        }

        let extension = cast.map(|cast| f.op(cast).with_flags(Flags::NONE));
        let is_narrow = f.op(sum).ty.int_width()? < f.module.index_width(f.op(gep).ty);
        let needed = match extension {
            Some(extension) if extension.opcode == Opcode::ZExt => Flags::NUW,
            _ => Flags::NSW.when(is_narrow),
        };
        let (lhs, rhs) = (f.operand(sum, 0), f.operand(sum, 1));
        let no_wrap = f.op(sum).flags | facts.no_wrap(f, Opcode::Add, lhs, rhs, gep);
        no_wrap.contains(needed).then_some(IndexSum {
            gep,
            position,
            operands: [lhs, rhs],
            extension,
        })
    }

    /// The address as `rest` steps on from a GEP that has `part` for the sum, if there is one.
    fn rebase(&self, f: &mut Editor, facts: &Facts, part: Value, mut rest: Value) -> Option<Value> {
        let gep = self.gep;
        let element = indexed_type(f, gep, self.position)?;
        let extended_part = match self.extension {
            Some(extension) => Some(equivalents(f, extension, &[part], gep).next()?),
            None => None,
        };
        let mut operands = f.copy_operands(gep);
        operands[self.position] = extended_part.map_or(part, Value::from);
        let op = f.op(gep).with_flags(Flags::NONE);
        let base = adopt(f, facts, op, &operands, gep)?;

        if let (Some(extension), Some(extended_part)) = (self.extension, extended_part) {
            restrict_flags(f, extended_part, Flags::NONE);
            rest = obtain(f, facts, extension, &[rest], gep);
        }
        Some(obtain(
            f,
            facts,
            op.with_source_type(element),
            &[base, rest],
            gep,
        ))
    }
}
