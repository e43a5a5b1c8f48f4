//! The two ways in which fewer instructions can be slower.
//!
//! A processor runs independent scalars side by side anyway, so one long chain of vector operations
//! may take longer than they do. And a load cannot take its bytes from several stores that are still
//! on their way to memory, so it waits for them.

use planish_analysis::{
    AccessGroup, accessed_pointer, accessed_type, is_groupable_access, only_way_to,
    strip_constant_offset,
};
use planish_ir::{InstId, Opcode};

use super::cost::Estimator;
use super::graph::Kind;
use super::scalars::Fate;
use super::steps::{Action, Step};

/// How many simple scalar instructions start in one cycle.
const ISSUE_WIDTH: u32 = 4;
/// A chain that no loop carries overlaps with the code around it by this many cycles.
const OVERLAP: u32 = 24;
/// How many instructions of a loop are searched for stores.
const MAX_SEARCHED: usize = 256;

/// When a value is ready, in cycles, with vectors and as it was.
#[derive(Clone, Copy, Default)]
struct Time {
    vector: u32,
    scalar: u32,
}

impl Time {
    fn later(self, other: Time) -> Time {
        Time {
            vector: self.vector.max(other.vector),
            scalar: self.scalar.max(other.scalar),
        }
    }

    fn plus(self, other: Time) -> Time {
        Time {
            vector: self.vector + other.vector,
            scalar: self.scalar + other.scalar,
        }
    }
}

impl Estimator<'_, '_> {
    /// Whether a chain of steps takes longer than all the scalars did.
    pub(super) fn has_slow_chain(&self, steps: &[Step]) -> bool {
        let mut from_start: Vec<Time> = Vec::with_capacity(steps.len());
        // `None` for what depends on no phi.
        let mut from_phi: Vec<Option<Time>> = Vec::with_capacity(steps.len());
        for step in steps {
            let own = self.latency(steps, step);
            let ready = step
                .operands
                .iter()
                .map(|operand| from_start[operand.0])
                .reduce(Time::later);
            from_start.push(ready.unwrap_or_default().plus(own));
            let carried = step
                .operands
                .iter()
                .filter_map(|operand| from_phi[operand.0])
                .reduce(Time::later);
            from_phi.push(match step.action {
                Action::Phi => Some(Time::default()),
                _ => carried.map(|time| time.plus(own)),
            });
        }
        let is_slow = |time: Time, outermost_depth: u32, slack: u32| {
            let before = time
                .scalar
                .max(self.scalar_work(outermost_depth) / ISSUE_WIDTH);
            time.vector > before + before / 4 + slack
        };
        let is_slow_cycle = |(step, time): (&Step, &Option<Time>)| match (&step.action, time) {
            (
                &Action::Incoming {
                    from,
                    is_back_edge: true,
                },
                &Some(time),
            ) => is_slow(time, self.context.forest.depth(from), 0),
            _ => false,
        };
        is_slow(
            from_start.into_iter().fold(Time::default(), Time::later),
            0,
            OVERLAP,
        ) || steps.iter().zip(&from_phi).any(is_slow_cycle)
    }

    fn latency(&self, steps: &[Step], step: &Step) -> Time {
        match step.action {
            Action::Compute(operation) => {
                let operands = self.operands_of(steps, step);
                let with_lanes = |lanes| self.context.costs.latency(operation, &operands, lanes);
                Time {
                    vector: with_lanes(step.lanes),
                    scalar: with_lanes(1),
                }
            }
            Action::Shuffle(_) | Action::Insert { .. } => Time {
                vector: self.of_step(steps, step).min(2),
                scalar: 0,
            },
            _ => Time::default(),
        }
    }

    /// What the scalars that go cost, in loops of at least this depth.
    fn scalar_work(&self, depth: u32) -> u32 {
        let is_deep = |inst| self.context.forest.depth(self.f.block_of(inst)) >= depth;
        let gone = self
            .scalars
            .all
            .iter()
            .filter(|scalar| scalar.fate != Fate::Kept && is_deep(scalar.inst));
        gone.map(|scalar| self.of_scalar(scalar.inst)).sum()
    }

    /// Whether a vector load would wait for stores to parts of it: ones shortly before it, or ones
    /// of the previous trip.
    pub(super) fn waits_for_stores(&self, loads: &AccessGroup) -> bool {
        let f = self.f;
        if only_way_to(f, loads.anchor).any(|inst| self.partial_overlap(loads, inst).is_some()) {
            return true;
        }
        let forest = &self.context.forest;
        let Some(index) = forest.innermost(f.block_of(loads.anchor)) else {
            return false;
        };
        let is_outside = |value| {
            f.as_inst(value)
                .is_none_or(|inst| !forest.contains(index, f.block_of(inst)))
        };
        let pointer = accessed_pointer(f, loads.members[0]);
        let base = strip_constant_offset(f, pointer).0;
        let stays = is_outside(base);
        let insts = forest
            .blocks(index)
            .iter()
            .flat_map(|&block| f.insts(block));
        insts
            .take(MAX_SEARCHED)
            .filter_map(|inst| self.partial_overlap(loads, inst))
            .any(|reaches_past| stays || reaches_past)
    }

    /// If the instruction is a store that, once the plan is applied, writes only some bytes of the
    /// loads: whether it also writes above them, where the next trip may load.
    fn partial_overlap(&self, loads: &AccessGroup, store: InstId) -> Option<bool> {
        let (f, places) = (self.f, self.context.places);
        if f.opcode(store) != Opcode::Store || !is_groupable_access(f, store) {
            return None;
        }
        let home = self
            .scalars
            .home_of(store)
            .map(|home| &self.graph.nodes[home.node].kind);
        let stores = match home {
            Some(Kind::Store(group)) => &group.members[..],
            _ => &[store],
        };
        let bytes = |members: &[InstId]| {
            let start = places.of(f, members[0]).offset;
            start
                ..start
                    + f.module.store_size(accessed_type(f, members[0])) as i64
                        * members.len() as i64
        };
        let (read, written) = (bytes(&loads.members), bytes(stores));
        let overlaps = places.of(f, store).family == places.of(f, loads.anchor).family
            && read.start < written.end
            && written.start < read.end;
        let covers = written.start <= read.start && read.end <= written.end;
        (overlaps && !covers).then_some(written.end > read.end)
    }
}
