//! Where a block's branch goes when the block is entered from one predecessor.

use planish_analysis::{Comparison, Facts, Logic, implies};
use planish_ir::{BlockId, Code, Editor, Opcode, Value, View};
use smallvec::SmallVec;

/// How many blocks above an edge are asked for their conditions.
const GUARDS: usize = 4;
/// How deep a condition is evaluated.
const DEPTH: u32 = 3;

/// The branch conditions that hold on the edge, and on the way to it while there is only one.
fn conditions<'f>(
    f: &'f Editor,
    source: BlockId,
    block: BlockId,
) -> impl Iterator<Item = (Value, bool)> + 'f {
    // Round a cycle, values would have changed since.
    let above = move |&(from, _): &(BlockId, BlockId)| {
        f.only_predecessor(from)
            .filter(|&above| above != block && from != block)
            .map(|above| (above, from))
    };
    std::iter::successors(Some((source, block)), above)
        .take(GUARDS)
        .filter_map(|(from, to)| match f.view(f.terminator(from)) {
            View::CondBr {
                condition,
                if_true,
                if_false,
            } if if_true != if_false => Some((condition, if_true == to)),
            _ => None,
        })
}

/// The branch conditions that hold in a block with one predecessor.
pub(crate) fn guards<'f>(
    f: &'f Editor,
    block: BlockId,
) -> impl Iterator<Item = (Value, bool)> + 'f {
    f.only_predecessor(block)
        .filter(|&source| source != block)
        .into_iter()
        .flat_map(move |source| conditions(f, source, block))
}

struct Entry<'a, 'm> {
    f: &'a Editor<'m>,
    facts: Option<&'a Facts>,
    source: BlockId,
    block: BlockId,
}

impl Entry<'_, '_> {
    /// A constant, or a value from above the block, that `value` is on this entry. With
    /// `is_shared`, more than the branch depends on it.
    fn evaluate(&self, value: Value, depth: u32, is_shared: bool) -> Option<Value> {
        let f = self.f;
        let Some(inst) = f
            .as_inst(value)
            .filter(|&inst| f.block_of(inst) == self.block)
        else {
            return Some(self.sharpened(value));
        };
        if f.opcode(inst) == Opcode::Phi {
            // A value of the block itself would be that of an earlier visit.
            let incoming = f.incoming(inst).value_for(self.source)?;
            return f
                .as_inst(incoming)
                .is_none_or(|inst| f.block_of(inst) != self.block)
                .then(|| self.sharpened(incoming));
        }
        if depth == 0 || !f.opcode(inst).is_pure() || f.operands(inst).len() > 3 {
            return None;
        }
        let is_shared = is_shared || f.use_count(inst) > 1;
        if is_shared && f.opcode(inst) == Opcode::Freeze {
            // The operand may be poison where conditions decide it, and all uses must see one
            // choice.
            let phi = f
                .defined_by(f.operand(inst, 0), Opcode::Phi)
                .filter(|&phi| f.block_of(phi) == self.block);
            return f
                .incoming(phi?)
                .value_for(self.source)
                .filter(|&given| f.module.as_int(given).is_some());
        }
        let operands: SmallVec<[Option<Value>; 3]> = f
            .operands(inst)
            .iter()
            .map(|&operand| self.evaluate(operand, depth - 1, is_shared))
            .collect();
        match (Logic::of(f, value), f.view(inst), &operands[..]) {
            (Logic::And(..), _, &[first, second, ..])
                if [first, second].contains(&Some(Value::FALSE)) =>
            {
                Some(Value::FALSE)
            }
            (Logic::Or(..), _, &[first, .., last])
                if [first, last].contains(&Some(Value::TRUE)) =>
            {
                Some(Value::TRUE)
            }
            (_, View::ICmp { predicate, .. }, &[Some(lhs), Some(rhs)])
                if !(lhs.is_constant() && rhs.is_constant()) && f.op(inst).ty.is_int() =>
            {
                let asked = Comparison::new(predicate, lhs, rhs);
                let by_branch = conditions(f, self.source, self.block)
                    .find_map(|(given, truth)| Comparison::of(f, given, truth)?.implies(f, asked));
                by_branch
                    .or_else(|| {
                        self.facts?
                            .compare(f, predicate, lhs, rhs, f.terminator(self.source))
                    })
                    .map(Value::bool)
            }
            _ => {
                let constants: SmallVec<[Value; 3]> = operands
                    .iter()
                    .map(|operand| operand.filter(|value| value.is_constant()))
                    .collect::<Option<_>>()?;
                planish_fold::fold_in(f, f.op(inst), &constants)
            }
        }
    }

    /// The constant that the way into the block shows a value to be; otherwise the value.
    fn sharpened(&self, value: Value) -> Value {
        let (f, edge) = (self.f, self.f.terminator(self.source));
        let known = match f.view(edge) {
            _ if value.is_constant() => None,
            View::Switch {
                value: chosen,
                default,
                cases,
            } if chosen == value && default != self.block => {
                let mut leading = cases.iter().filter(|case| case.1 == self.block);
                leading
                    .next()
                    .filter(|_| leading.next().is_none())
                    .map(|case| case.0)
            }
            _ if f.ty(value) == planish_ir::Type::I1 => conditions(f, self.source, self.block)
                .find_map(|(given, truth)| implies(f, given, truth, value))
                .map(Value::bool),
            _ => None,
        };
        known.unwrap_or(value)
    }
}

/// `facts`, which need dominators, make more outcomes known.
pub(super) fn outcome(
    f: &Editor,
    facts: Option<&Facts>,
    source: BlockId,
    block: BlockId,
) -> Option<BlockId> {
    let terminator = f.terminator(block);
    let known = Entry {
        f,
        facts,
        source,
        block,
    }
    .evaluate(f.operand(terminator, 0), DEPTH, false)?;
    crate::cfg::only_target(f, terminator, |_| Some(known))
}
