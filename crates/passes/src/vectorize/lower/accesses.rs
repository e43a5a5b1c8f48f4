//! Loads and stores.

use planish_analysis::{Readable, TripCount};
use planish_ir::{InstId, Opcode};
use smallvec::SmallVec;

use super::Lowering;
use super::masks::Mask;
use crate::vectorize::graph::{Accessed, Kind, Node, NodeId, Operands};
use crate::vectorize::memory::{Memory, MemoryOp, Pattern};
use crate::vectorize::{Refusal, because};

/// A load is masked rather than kept within an object that allows fewer trips than this.
const MIN_READABLE_TRIPS: u64 = 64;

/// What is known of the accesses that have been listed.
pub(super) struct Accesses {
    pub(super) positions: Vec<u32>,
    last_position: u32,
    pub(super) limits: Vec<TripCount>,
    pub(super) needs_trial_trip: bool,
    /// By group, once it is loaded.
    records: Vec<Option<NodeId>>,
    /// By access, once a store that is done together with others has its operands.
    waiting: Vec<Option<WaitingStore>>,
}

#[derive(Clone, Copy)]
struct WaitingStore {
    value: NodeId,
    mask: Mask,
}

impl Accesses {
    pub(super) fn new(memory: &Memory) -> Accesses {
        Accesses {
            positions: vec![0; memory.ops.len()],
            last_position: 0,
            limits: Vec::new(),
            needs_trial_trip: false,
            records: vec![None; memory.groups.len()],
            waiting: vec![None; memory.ops.len()],
        }
    }

    /// Notes that these accesses are done next, as one.
    pub(super) fn take_position(&mut self, accesses: &[usize]) {
        self.last_position += 1;
        for &access in accesses {
            self.positions[access] = self.last_position;
        }
    }

    /// `None` until all of them are waiting.
    fn all_waiting(&self, stores: &[usize]) -> Option<SmallVec<[WaitingStore; 4]>> {
        stores.iter().map(|&store| self.waiting[store]).collect()
    }
}

/// Loads.
impl Lowering<'_, '_> {
    pub(super) fn lower_load(&mut self, load: InstId) -> Result<NodeId, Refusal> {
        let access = self.memory.position_of(load);
        let op = &self.memory.ops[access];
        let is_speculated = (op.needs_mask() || self.is_before_exit) && self.keep_within_object(op);
        if self.is_before_exit && !is_speculated {
            return Err(because!(
                "it may end early, and the memory after that point may not exist"
            ));
        }
        if let Pattern::Field { group, field } = op.pattern {
            let records = self.load_records(group);
            return Ok(self.graph.push(Node::twin_of(
                load,
                Kind::shuffle([field]),
                op.ty,
                &[records],
            )));
        }
        let operand = if is_speculated {
            None
        } else {
            self.index_or_mask(op)?
        };
        let accessed = Accessed {
            access,
            is_sure: !op.is_conditional && !is_speculated,
        };
        // The checks have shown that no trip stores there.
        let is_invariant = op.pattern == Pattern::Uniform
            && (is_speculated || self.analysed.exits.unknown.is_empty());
        let kind = if is_invariant {
            Kind::InvariantLoad(accessed)
        } else {
            Kind::Load(accessed)
        };
        self.accesses.take_position(&[access]);
        Ok(self
            .graph
            .push(Node::twin_of(load, kind, op.ty, operand.as_slice())))
    }

    /// The members of a group are loaded with the first of them.
    fn load_records(&mut self, group: usize) -> NodeId {
        if let Some(records) = self.accesses.records[group] {
            return records;
        }
        let members = &self.memory.groups[group].members;
        self.accesses.take_position(members);
        let leader = &self.memory.ops[members[0]];
        let accessed = Accessed {
            access: members[0],
            is_sure: !leader.is_conditional,
        };
        let records = self.graph.push(Node {
            fields: self.memory.groups[group].fields as u32,
            origin: Some(leader.inst),
            ..Node::new(Kind::Load(accessed), leader.ty, &[])
        });
        self.accesses.records[group] = Some(records);
        records
    }

    /// Limits the vector loops to the trips on which a load is harmless, and says whether that was
    /// possible.
    fn keep_within_object(&mut self, op: &MemoryOp) -> bool {
        let Some(address) = op
            .address
            .as_ref()
            .filter(|_| !matches!(op.pattern, Pattern::Field { .. }))
        else {
            return false;
        };
        let could_be_masked = !self.is_before_exit && op.can_be_masked();
        let is_too_few =
            |trips| could_be_masked && trips < MIN_READABLE_TRIPS.min(self.analysed.most_trips);
        // The first trip will be done twice, and has to do the load.
        let allows_trial = self.is_before_exit && !op.is_conditional && !self.memory.has_stores();
        match Readable::of(
            self.f,
            self.lp,
            self.analysed.exits,
            address,
            op.size as u64,
        ) {
            Some(Readable::Fixed(trips)) if !is_too_few(trips) => {
                self.max_trips = self.max_trips.min(trips)
            }
            Some(Readable::Assumed(count)) => self.accesses.limits.push(count),
            Some(Readable::AfterFirstTrip(count)) if allows_trial => {
                self.accesses.limits.push(count);
                self.accesses.needs_trial_trip = true;
            }
            _ => return false,
        }
        true
    }

    /// The last operand of an access, if it needs one.
    fn index_or_mask(&mut self, op: &MemoryOp) -> Result<Option<NodeId>, Refusal> {
        match op.pattern {
            _ if op.needs_mask() && op.can_be_masked() => self.block_mask(self.f.block_of(op.inst)),
            _ if op.needs_mask() => Err(because!(
                "a conditional access does not go through an array"
            )),
            Pattern::Indexed(indexing) => self.value(indexing.index).map(Some),
            _ => Ok(None),
        }
    }
}

/// Stores.
impl Lowering<'_, '_> {
    /// Lists each store after the loads that came before it, and then the other loads.
    pub(super) fn add_stores(&mut self) -> Result<(), Refusal> {
        let mut earlier_loads = Vec::new();
        for (access, op) in self.memory.ops.iter().enumerate() {
            let mut reductions = self.cycles.reductions.iter();
            if !op.is_store {
                earlier_loads.push(op.inst);
            } else if reductions.all(|reduction| reduction.store != Some(op.inst)) {
                let value = self.value(self.f.operand(op.inst, 0))?;
                let last_operand = self.index_or_mask(op)?;
                for load in earlier_loads.drain(..) {
                    self.value(load.into())?;
                }
                self.add_store(access, value, last_operand);
            }
        }
        for load in earlier_loads {
            self.value(load.into())?;
        }
        Ok(())
    }

    /// Stores that are done as one are listed with the last of them.
    fn add_store(&mut self, access: usize, value: NodeId, last_operand: Option<NodeId>) {
        let memory = self.memory;
        let op = &memory.ops[access];
        self.accesses.waiting[access] = Some(WaitingStore {
            value,
            mask: last_operand,
        });
        if let Pattern::Field { group, .. } = op.pattern {
            let members = &memory.groups[group].members;
            if let Some(stores) = self.accesses.all_waiting(members) {
                let fields: Operands = stores.iter().map(|store| store.value).collect();
                let records = self.graph.interleave(&fields);
                self.push_store(members, records, None);
            }
        } else if let Some(overwrites) = op.overwrites.map(|index| &memory.overwrites[index]) {
            if let Some(stores) = self.accesses.all_waiting(&overwrites.members) {
                let merged = stores
                    .into_iter()
                    .reduce(|earlier, later| self.overwritten(earlier, later));
                let WaitingStore { value, mask } = merged.expect("a store");
                self.push_store(
                    &overwrites.members,
                    value,
                    mask.filter(|_| !overwrites.is_on_every_trip),
                );
            }
        } else {
            self.push_store(&[access], value, last_operand);
        }
    }

    /// One store that has the effect of two to the same element.
    fn overwritten(&mut self, earlier: WaitingStore, later: WaitingStore) -> WaitingStore {
        let Some(mask) = later.mask else {
            return later;
        };
        WaitingStore {
            value: self.select(mask, later.value, earlier.value),
            mask: earlier
                .mask
                .map(|earlier| self.logic(Opcode::Or, &[earlier, mask])),
        }
    }

    /// The first of the members gives the address.
    fn push_store(&mut self, members: &[usize], value: NodeId, last_operand: Option<NodeId>) {
        self.accesses.take_position(members);
        let op = &self.memory.ops[members[0]];
        let accessed = Accessed {
            access: members[0],
            is_sure: !op.is_conditional,
        };
        let operands: Operands = std::iter::once(value).chain(last_operand).collect();
        self.graph.push(Node {
            fields: self.graph.node(value).fields,
            origin: Some(op.inst),
            ..Node::new(Kind::Store(accessed), op.ty, &operands)
        });
    }
}
