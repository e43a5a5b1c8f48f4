//! Regroups a sum, a product, a minimum, a maximum or an address so that it uses a part that exists
//! already.
//!
//! ```text
//! %ac = add i32 %a, %c
//! %ab = add i32 %a, %b
//! %abc = add i32 %ab, %c                      %abc = add i32 %ac, %b
//! ```
//!
//! Parts are compared as sets of up to [`TERMS`] terms, however they are grouped. A part that is
//! reused loses the flags that could make it poison. Linear. After Wu et al., "gpucc: an
//! open-source GPGPU compiler" (2016).

use planish_analysis::Facts;
use planish_builder::Build;
use planish_ir::{Code, Editor, Flags, InstId, Intrinsic, MdKind, Opcode, Value, View};
use smallvec::SmallVec;

use crate::FunctionPass;
use crate::reuse::{
    adopt, equivalents, indexed_type, is_trusted, list_reachable, obtain, supersede,
};
use planish_analysis::{Scope, ScopedTable};

const TERMS: usize = 6;

/// An associative and commutative operation on integers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Plain(Opcode),
    Extreme(Intrinsic),
}

/// An operation and its terms, in an order that means nothing.
type Key = (Operation, [u32; TERMS]);

#[derive(Default)]
pub(crate) struct NaryReassociate {
    facts: std::rc::Rc<Facts>,
    table: ScopedTable<Key, InstId>,
    pending: Vec<InstId>,
}

fn parts(f: &Editor, value: Value) -> Option<(Operation, [Value; 2])> {
    use Intrinsic::{SMax, SMin, UMax, UMin};
    match (f.def(value), f.as_intrinsic(value)) {
        (
            View::Binary {
                opcode: opcode @ (Opcode::Add | Opcode::Mul),
                lhs,
                rhs,
            },
            _,
        ) => Some((Operation::Plain(opcode), [lhs, rhs])),
        (_, Some((id @ (SMax | SMin | UMax | UMin), &[lhs, rhs]))) => {
            // A `range` on the call, on an argument or as metadata could make the result poison.
            let call = value.as_local()?;
            let is_plain = f.value_attrs(value)[0].is_empty()
                && (0..2).all(|index| f.arg_attrs(call, index)[0].is_empty())
                && f.attachment(call, MdKind::RANGE).is_none();
            is_plain.then_some((Operation::Extreme(id), [lhs, rhs]))
        }
        _ => None,
    }
}

/// The terms of two operands, and the instructions that were opened to find them.
fn flatten(
    f: &Editor,
    operation: Operation,
    operands: [Value; 2],
) -> (Key, SmallVec<[InstId; TERMS]>) {
    let (mut terms, mut opened) = (
        SmallVec::<[Value; TERMS]>::from_slice(&operands),
        SmallVec::new(),
    );
    while let Some((position, inner)) = terms.iter().enumerate().find_map(|(position, &term)| {
        Some((
            position,
            parts(f, term).filter(|parts| parts.0 == operation)?.1,
        ))
    }) {
        if terms.len() == TERMS {
            (terms, opened) = (SmallVec::from_slice(&operands), SmallVec::new());
            break;
        }
        opened.extend(std::mem::replace(&mut terms[position], inner[0]).as_local());
        terms.push(inner[1]);
    }
    let mut key =
        std::array::from_fn(|position| terms.get(position).map_or(0, |term| term.to_bits()));
    key.sort_unstable();
    ((operation, key), opened)
}

impl FunctionPass for NaryReassociate {
    fn run(&mut self, f: &mut Editor) {
        self.facts = planish_analysis::Analyses::facts(f);
        list_reachable(
            f,
            &[Opcode::Add, Opcode::Mul, Opcode::Call, Opcode::Gep],
            &mut self.pending,
        );
        self.table.clear(self.pending.len());
        while let Some(inst) = self.pending.pop() {
            if !f.is_placed(inst) {
                continue;
            }
            let scope = f.dominator_tree().subtree(f.block_of(inst));
            let regrouped = match f.opcode(inst) {
                Opcode::Gep => (1..f.operands(inst).len())
                    .find_map(|position| self.regroup_index(f, inst, position)),
                _ => self.regroup(f, inst, &scope),
            };
            regrouped
                .into_iter()
                .for_each(|value| supersede(f, inst, value));
            let value = regrouped.unwrap_or(inst.into());
            if let (Some((operation, operands)), Some(inst)) = (parts(f, value), value.as_local()) {
                self.table.insert(
                    self.table.slot(flatten(f, operation, operands).0),
                    &scope,
                    inst,
                );
            }
        }
    }
}

impl NaryReassociate {
    fn regroup(&self, f: &mut Editor, inst: InstId, scope: &Scope) -> Option<Value> {
        let (operation, [lhs, rhs]) = parts(f, inst.into())?;
        let (part, rest) = [(lhs, rhs), (rhs, lhs)]
            .into_iter()
            .find_map(|(inner, outer)| {
                let (_, [first, second]) =
                    parts(f, inner).filter(|parts| parts.0 == operation && f.has_one_use(inner))?;
                [(first, second), (second, first)]
                    .into_iter()
                    .find_map(|(joined, rest)| {
                        let mut known = self.table.visible(
                            self.table.slot(flatten(f, operation, [joined, outer]).0),
                            scope,
                        );
                        Some((
                            known.find(|&part| f.is_placed(part) && inner != part.into())?,
                            rest,
                        ))
                    })
            })?;
        if let Operation::Plain(_) = operation
            && !is_trusted(f, &self.facts, part, inst)
        {
            let opened = flatten(f, operation, [f.operand(part, 0), f.operand(part, 1)]).1;
            opened
                .into_iter()
                .chain([part])
                .for_each(|link| f.set_flags(link, Flags::NONE));
        }
        Some(match operation {
            Operation::Plain(opcode) => f.before(inst).binary(opcode, part.into(), rest),
            Operation::Extreme(id) => f.before(inst).apply(id, &[part.into(), rest]),
        })
    }

    /// `&a[i + j]` becomes `&(&a[i])[j]`, if `&a[i]` exists.
    fn regroup_index(&self, f: &mut Editor, gep: InstId, position: usize) -> Option<Value> {
        let (op, index) = (f.op(gep).with_flags(Flags::NONE), f.operand(gep, position));
        let extension = f
            .defined_by(index, Opcode::SExt)
            .or(f.defined_by(index, Opcode::ZExt));
        let sum = f.defined_by(
            extension.map_or(index, |extension| f.operand(extension, 0)),
            Opcode::Add,
        )?;
        let extension = extension.map(|extension| f.op(extension).with_flags(Flags::NONE));
        let needs = match extension {
            Some(extension) if extension.opcode == Opcode::ZExt => Flags::NUW,
            _ => Flags::NSW.when(f.op(sum).ty.int_width()? < f.module.index_width(op.ty)),
        };
        let [lhs, rhs] = [0, 1].map(|side| f.operand(sum, side));
        let flags = f.op(sum).flags | self.facts.no_wrap(f, Opcode::Add, lhs, rhs, gep);
        let element = indexed_type(f, gep, position).filter(|_| op.ty.is_pointer())?;
        (f.has_one_use(index) && f.use_count(sum) == 1 && flags.contains(needs)).then_some(())?;
        let mut operands = f.copy_operands(gep);
        let (wide, rest) = [(lhs, rhs), (rhs, lhs)]
            .into_iter()
            .find_map(|(part, rest)| {
                let wide = match extension {
                    Some(extension) => Some(equivalents(f, extension, &[part], gep).next()?),
                    None => None,
                };
                operands[position] = wide.map_or(part, Value::from);
                equivalents(f, op, &operands, gep)
                    .next()
                    .map(|_| (wide, rest))
            })?;
        let base = adopt(f, &self.facts, op, &operands, gep)?;
        wide.into_iter()
            .for_each(|wide| f.set_flags(wide, Flags::NONE));
        let rest = extension.map_or(rest, |extension| {
            obtain(f, &self.facts, extension, &[rest], gep)
        });
        Some(obtain(
            f,
            &self.facts,
            op.with_source_type(element),
            &[base, rest],
            gep,
        ))
    }
}
