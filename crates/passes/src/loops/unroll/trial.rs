//! Runs a loop on what is known of its values, to find how many trips it makes at most, and how
//! much of each would be left.

use planish_analysis::{
    Cost, Edge, Loop, fold_assuming, only_target, strip_constant_offset, underlying_object,
};
use planish_ir::{
    BlockId, Code, Editor, Flags, HashMap, HashSet, InstId, IntPredicate, Opcode, Value, View,
};
use smallvec::SmallVec;

/// What one trip is found to do.
#[derive(Clone, Default)]
pub(super) struct Trip {
    pub(super) constants: Vec<(InstId, Value)>,
    pub(super) branches: Vec<DecidedBranch>,
}

#[derive(Clone, Copy)]
pub(super) struct DecidedBranch {
    pub(super) block: BlockId,
    /// The position among the block's successors of the one that it takes.
    pub(super) successor: usize,
}

/// An exit test that is known to hold a number of times and then to fail, although the values that
/// it compares are not known.
#[derive(Clone, Copy)]
pub(super) struct KnownCount {
    pub(super) block: BlockId,
    pub(super) count: u64,
    /// Whether it may also fail at once.
    pub(super) may_be_zero: bool,
}

pub(super) struct Limits {
    pub(super) max_trips: usize,
    /// For what is left of all trips.
    pub(super) max_size: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Known {
    Constant(Value),
    Address(Offset),
}

/// So many bytes after an invariant pointer.
#[derive(Clone, Copy, PartialEq)]
struct Offset {
    base: Value,
    bytes: i64,
    is_in_same_object: bool,
}

struct Trial<'a, 'm> {
    f: &'a Editor<'m>,
    lp: &'a Loop,
    known_count: Option<KnownCount>,
    known: HashMap<InstId, Known>,
    /// Those that this trip may take.
    edges: HashSet<Edge>,
    size: u32,
}

/// All trips of the loop, if it ends within the limits.
pub(super) fn run(
    f: &Editor,
    lp: &Loop,
    known_count: Option<KnownCount>,
    limits: Limits,
) -> Option<Vec<Trip>> {
    let may_be_decided = |exit: &Edge| {
        let end = f.terminator(exit.from);
        matches!(
            f.opcode(end),
            Opcode::CondBr | Opcode::Switch | Opcode::IndirectBr
        ) && may_know_at_first(f, lp, f.operand(end, 0))
    };
    if known_count.is_none() && !lp.exits.iter().any(may_be_decided) {
        return None;
    }
    let mut trial = Trial {
        f,
        lp,
        known_count,
        known: HashMap::default(),
        edges: HashSet::default(),
        size: 0,
    };
    let mut trips = Vec::new();
    while trips.len() < limits.max_trips && trial.size <= limits.max_size {
        let entering = |phi| {
            if trips.is_empty() {
                lp.initial_value(f, phi)
            } else {
                lp.next_value(f, phi)
            }
        };
        trial.known = f
            .phis(lp.header)
            .filter_map(|phi| Some((phi, trial.get(entering(phi))?)))
            .collect();
        let trip = trial.run_trip(trips.len() as u64);
        let is_exit =
            |branch: &DecidedBranch| !f.successors(branch.block).all(|next| lp.contains(next));
        let may_come_to_an_end = known_count.is_some() || trip.branches.iter().any(is_exit);
        trips.push(trip);
        if !trial.edges.contains(&Edge {
            from: lp.latch,
            to: lp.header,
        }) {
            return (trial.size <= limits.max_size || trips.len() == 1).then_some(trips);
        }
        if !may_come_to_an_end {
            break;
        }
    }
    None
}

/// Whether a trial may find what a value is on the first trip. Most loops end by a loaded value or
/// by a bound that is not constant, and this saves running them.
fn may_know_at_first(f: &Editor, lp: &Loop, value: Value) -> bool {
    const MAX_STEPS: usize = 16;
    let mut pending = SmallVec::<[Value; MAX_STEPS]>::from_slice(&[value]);
    for _ in 0..MAX_STEPS {
        let Some(value) = pending.pop() else {
            break;
        };
        if let Some(phi) = lp.header_phi(f, value) {
            pending.push(lp.initial_value(f, phi));
            continue;
        }
        let Some(inst) = value.as_local() else {
            continue;
        };
        if lp.is_invariant(f, value) {
            if !f.ty(value).is_pointer() {
                return false;
            }
            continue;
        }
        match f.view(inst) {
            // Which of its inputs count depends on the branches.
            View::Phi(_) => {}
            View::Load { address } if is_never_constant(f, address) => return false,
            View::Call { .. } if f.intrinsic(inst).is_none() => return false,
            _ => pending.extend_from_slice(f.operands(inst)),
        }
    }
    true
}

fn is_never_constant(f: &Editor, address: Value) -> bool {
    let object = underlying_object(f, address).as_local();
    object.is_some_and(|origin| matches!(f.opcode(origin), Opcode::Param | Opcode::Alloca))
}

impl Trial<'_, '_> {
    fn get(&self, value: Value) -> Option<Known> {
        if value.is_constant() {
            // Two uses of `undef` may differ.
            return (!value.is_undef()).then_some(Known::Constant(value));
        }
        if self.lp.is_invariant(self.f, value) && self.f.ty(value).is_pointer() {
            let (base, bytes, flags) = strip_constant_offset(self.f, value);
            let is_in_same_object = base == value || flags.contains(Flags::INBOUNDS);
            return Some(Known::Address(Offset {
                base,
                bytes,
                is_in_same_object,
            }));
        }
        self.known.get(&value.as_local()?).copied()
    }

    fn constant(&self, value: Value) -> Option<Value> {
        match self.get(value)? {
            Known::Constant(constant) => Some(constant),
            Known::Address(_) => None,
        }
    }

    fn offset(&self, value: Value) -> Option<Offset> {
        match self.get(value)? {
            Known::Address(offset) => Some(offset),
            Known::Constant(_) => None,
        }
    }

    /// What is reached only round an inner cycle is not known yet, so all of that counts as
    /// reached.
    fn is_reached(&self, block: BlockId) -> bool {
        let is_taken = |&from: &BlockId| self.edges.contains(&Edge { from, to: block });
        block == self.lp.header
            || self.lp.has_inner_cycle_at(block)
            || self.lp.tree().predecessors(block).iter().any(is_taken)
    }

    fn run_trip(&mut self, number: u64) -> Trip {
        let f = self.f;
        let mut trip = Trip::default();
        self.edges.clear();
        for &block in &self.lp.blocks {
            if !self.is_reached(block) {
                continue;
            }
            let end = f.terminator(block);
            for inst in f.insts(block).take_while(|&inst| inst != end) {
                let Some(known) = self
                    .known
                    .get(&inst)
                    .copied()
                    .or_else(|| self.evaluate(inst))
                else {
                    self.size += self.size_of(inst);
                    continue;
                };
                self.known.insert(inst, known);
                if let Known::Constant(constant) = known {
                    trip.constants.push((inst, constant));
                }
            }
            let target = only_target(f, end, |value| self.constant(value))
                .or_else(|| self.counted_target(block, number));
            if let Some(to) = target {
                let successor = f
                    .successors(block)
                    .position(|next| next == to)
                    .expect("a successor");
                trip.branches.push(DecidedBranch { block, successor });
                self.edges.insert(Edge { from: block, to });
            } else {
                self.size += self.size_of(end);
                self.edges
                    .extend(f.successors(block).map(|to| Edge { from: block, to }));
            }
        }
        trip
    }

    fn counted_target(&self, block: BlockId, trip: u64) -> Option<BlockId> {
        let known = self.known_count.filter(|known| known.block == block)?;
        let stays = trip < known.count;
        if stays && trip == 0 && known.may_be_zero {
            return None;
        }
        self.f
            .successors(block)
            .find(|&next| self.lp.contains(next) == stays)
    }

    fn evaluate(&self, inst: InstId) -> Option<Known> {
        let f = self.f;
        match f.view(inst) {
            View::Phi(_) => self.evaluate_phi(inst),
            View::Gep {
                source,
                base,
                indices,
            } if let Some(offset) = self.offset(base) => {
                let op = f.op(inst);
                let indices: SmallVec<[Value; 4]> = indices
                    .iter()
                    .map(|&index| self.constant(index))
                    .collect::<Option<_>>()?;
                let bytes = offset
                    .bytes
                    .checked_add(f.module.constant_offset(source, &indices)?)?;
                let is_in_same_object =
                    offset.is_in_same_object && op.flags.contains(Flags::INBOUNDS);
                op.ty.is_pointer().then_some(Known::Address(Offset {
                    bytes,
                    is_in_same_object,
                    ..offset
                }))
            }
            View::ICmp {
                predicate,
                lhs,
                rhs,
            } if let Some((left, right)) = self.offset(lhs).zip(self.offset(rhs)) => self
                .compare(predicate, left, right)
                .map(|truth| Known::Constant(Value::bool(truth))),
            _ => fold_assuming(f, inst, |operand| self.constant(operand)).map(Known::Constant),
        }
    }

    fn evaluate_phi(&self, phi: InstId) -> Option<Known> {
        let to = self.f.block_of(phi);
        if to == self.lp.header || self.lp.has_inner_cycle_at(to) {
            return None;
        }
        let entries = self
            .f
            .incoming(phi)
            .iter()
            .filter(|&(_, from)| self.edges.contains(&Edge { from, to }));
        let mut taken = entries.map(|(value, _)| self.get(value));
        let first = taken.next()??;
        taken.all(|other| other == Some(first)).then_some(first)
    }

    fn compare(&self, predicate: IntPredicate, left: Offset, right: Offset) -> Option<bool> {
        let width = self.f.module.index_width(self.f.ty(left.base)).min(64);
        let is_small = |offset: Offset| offset.bytes.unsigned_abs() >> (width - 1) == 0;
        let are_ordered =
            predicate.is_unsigned() && left.is_in_same_object && right.is_in_same_object;
        let is_known = left.base == right.base
            && (predicate.is_equality() || are_ordered)
            && is_small(left)
            && is_small(right);
        is_known.then(|| predicate.accepts(left.bytes.cmp(&right.bytes)))
    }

    fn size_of(&self, inst: InstId) -> u32 {
        let f = self.f;
        // An access to a fixed part of an alloca is likely to go.
        if let View::Load { address } | View::Store { address, .. } = f.view(inst)
            && self
                .offset(address)
                .is_some_and(|offset| f.defined_by(offset.base, Opcode::Alloca).is_some())
        {
            return 0;
        }
        Cost::assuming(f, inst, |value| self.constant(value).is_some()).of_copy()
    }
}
