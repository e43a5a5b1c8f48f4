//! Runs a loop on what is known of its values, to find how many trips it makes at most, and how
//! much of each would be left.

use planish_analysis::strip_constant_offset;
use planish_ir::{BlockId, Code, Editor, Flags, HashMap, HashSet, InstId, Opcode, Value, View};
use smallvec::SmallVec;

use super::Loop;
use crate::cfg::only_target;
use crate::cloning::is_free;

/// What one trip is found to do.
#[derive(Clone, Default)]
pub(super) struct Trip {
    pub(super) constants: Vec<(InstId, Value)>,
    /// Blocks, and which of its successors each takes.
    pub(super) branches: Vec<(BlockId, usize)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Known {
    Constant(Value),
    /// So many bytes after an invariant pointer, and whether that is sure to be in the same object.
    Address(Value, i64, bool),
}

struct Trial<'a, 'm> {
    f: &'a Editor<'m>,
    lp: &'a Loop,
    known: HashMap<InstId, Known>,
    /// Those that this trip may take.
    edges: HashSet<(BlockId, BlockId)>,
    cost: usize,
}

/// The trips, if there are at most `most` and no more than `budget` instructions are left of them.
pub(super) fn run(f: &Editor, lp: &Loop, budget: usize, most: usize) -> Option<Vec<Trip>> {
    let mut trial = Trial {
        f,
        lp,
        known: HashMap::default(),
        edges: HashSet::default(),
        cost: 0,
    };
    let mut trips = Vec::new();
    while trips.len() < most && trial.cost <= budget {
        let entry = usize::from(!trips.is_empty());
        let carried = f
            .phis(lp.header)
            .filter_map(|phi| Some((phi, trial.get(lp.entries(f, phi)[entry])?)));
        trial.known = carried.collect();
        let trip = trial.trip();
        let tests_exit = trip
            .branches
            .iter()
            .any(|branch| !f.successors(branch.0).all(|next| lp.contains(next)));
        trips.push(trip);
        if !trial.edges.contains(&(lp.latch, lp.header)) {
            return (trial.cost <= budget || trips.len() == 1).then_some(trips);
        } else if !tests_exit {
            break;
        }
    }
    None
}

impl Trial<'_, '_> {
    fn get(&self, value: Value) -> Option<Known> {
        if value.is_constant() {
            // Two uses of `undef` may differ.
            return (!value.is_undef()).then_some(Known::Constant(value));
        } else if self.lp.is_invariant(self.f, value) && self.f.ty(value).is_pointer() {
            let (base, offset, flags) = strip_constant_offset(self.f, value);
            return Some(Known::Address(
                base,
                offset,
                base == value || flags.contains(Flags::INBOUNDS),
            ));
        }
        self.known.get(&value.as_local()?).copied()
    }

    fn constant(&self, value: Value) -> Option<Value> {
        if let Known::Constant(constant) = self.get(value)? {
            Some(constant)
        } else {
            None
        }
    }

    fn trip(&mut self) -> Trip {
        let (f, lp, mut trip) = (self.f, self.lp, Trip::default());
        self.edges.clear();
        for &block in &lp.blocks {
            let is_entered = |&from: &BlockId| self.edges.contains(&(from, block));
            // What is reached only round an inner cycle is not known yet, so all of that counts as
            // reached.
            if block != lp.header
                && !lp.has_inner_cycle_at(block)
                && !lp.tree().predecessors(block).iter().any(is_entered)
            {
                continue;
            }
            let end = f.terminator(block);
            for inst in f.insts(block).take_while(|&inst| inst != end) {
                match self
                    .known
                    .get(&inst)
                    .copied()
                    .or_else(|| self.evaluate(inst))
                {
                    Some(known) => {
                        self.known.insert(inst, known);
                        trip.constants
                            .extend(self.constant(inst.into()).map(|constant| (inst, constant)));
                    }
                    None => self.cost += self.cost_of(inst),
                }
            }
            let only = only_target(f, end, |value| self.constant(value));
            let side = only.and_then(|only| f.successors(block).position(|next| next == only));
            trip.branches.extend(side.map(|side| (block, side)));
            self.cost += usize::from(only.is_none() && f.opcode(end) != Opcode::Br);
            self.edges.extend(
                f.successors(block)
                    .filter(|&next| only.is_none_or(|only| only == next))
                    .map(|next| (block, next)),
            );
        }
        trip
    }

    fn evaluate(&self, inst: InstId) -> Option<Known> {
        let (f, op, block) = (self.f, self.f.op(inst), self.f.block_of(inst));
        match f.view(inst) {
            View::Phi(_) if block == self.lp.header || self.lp.has_inner_cycle_at(block) => None,
            View::Phi(incoming) => {
                let mut taken = incoming
                    .iter()
                    .filter(|entry| self.edges.contains(&(entry.1, block)))
                    .map(|entry| self.get(entry.0));
                taken
                    .next()?
                    .filter(|&first| taken.all(|other| other == Some(first)))
            }
            View::Gep {
                source,
                base,
                indices,
            } if let Some(Known::Address(base, offset, is_inside)) = self.get(base) => {
                let indices: SmallVec<[Value; 4]> = indices
                    .iter()
                    .map(|&index| self.constant(index))
                    .collect::<Option<_>>()?;
                let offset = offset.checked_add(f.module.constant_offset(source, &indices)?)?;
                op.ty.is_pointer().then_some(Known::Address(
                    base,
                    offset,
                    is_inside && op.flags.contains(Flags::INBOUNDS),
                ))
            }
            View::ICmp {
                predicate,
                lhs,
                rhs,
            } if let (
                Some(Known::Address(base, left, first)),
                Some(Known::Address(other, right, second)),
            ) = (self.get(lhs), self.get(rhs)) =>
            {
                let is_small = |offset: i64| {
                    offset.unsigned_abs() >> (f.module.index_width(f.ty(lhs)).min(64) - 1) == 0
                };
                let is_ordered =
                    predicate.is_equality() || predicate.is_unsigned() && first && second;
                (base == other && is_ordered && is_small(left) && is_small(right))
                    .then(|| Known::Constant(Value::bool(predicate.accepts(left.cmp(&right)))))
            }
            _ => planish_analysis::fold_assuming(f, inst, |operand| self.constant(operand))
                .map(Known::Constant),
        }
    }

    /// An access to a fixed part of an alloca is likely to go.
    fn cost_of(&self, inst: InstId) -> usize {
        let f = self.f;
        match f.view(inst) {
            View::Load { address } | View::Store { address, .. } => usize::from(
                !matches!(self.get(address), Some(Known::Address(base, ..)) if f.defined_by(base, Opcode::Alloca).is_some()),
            ),
            View::Call { args, .. } if f.intrinsic(inst).is_none() => 1 + args.len(),
            _ => usize::from(!is_free(f, inst)),
        }
    }
}
