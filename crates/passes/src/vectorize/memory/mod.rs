//! Sorts the loads and stores of a loop by how their addresses move from one trip to the next.

mod joint;
mod strides;

use planish_analysis::{Assumptions, Loop, Recurrence, VectorCosts};
use planish_ir::{BlockId, Code, Editor, InstId, Op, Opcode, Type, Value, View};
use planish_transform::Address;
use smallvec::SmallVec;

use super::{Refusal, because};
pub(super) use joint::{Group, Overwrites};
pub(super) use strides::guess_strides;

pub(super) struct MemoryOp {
    pub(super) inst: InstId,
    /// What it loads or stores.
    pub(super) ty: Type,
    pub(super) size: i64,
    /// How many of those a register holds.
    pub(super) lanes_per_register: u32,
    pub(super) is_store: bool,
    /// Whether some trips pass it by.
    pub(super) is_conditional: bool,
    /// Whether it is a load that some trips pass by, but whose bytes they access anyway.
    pub(super) is_harmless: bool,
    pub(super) address: Option<Recurrence>,
    pub(super) pattern: Pattern,
    /// The set of stores that it is merged with.
    pub(super) overwrites: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) enum Pattern {
    /// One address on all trips.
    Uniform,
    Consecutive,
    Reversed,
    /// This field of the records of a group.
    Field {
        group: usize,
        field: usize,
    },
    /// Any other fixed step. Each lane is accessed on its own.
    Strided,
    /// Consecutive, but each lane is loaded on its own, since it only goes into an address.
    Indices,
    /// Each lane is accessed on its own.
    Indexed(Indexing),
}

/// A GEP of which only one operand varies.
#[derive(Clone, Copy, PartialEq, Debug)]
pub(super) struct Indexing {
    pub(super) gep: InstId,
    pub(super) operand: usize,
    /// That operand, before any extension.
    pub(super) index: Value,
    pub(super) extension: Option<Op>,
}

pub(super) struct Memory {
    /// In the order of the loop.
    pub(super) ops: Vec<MemoryOp>,
    pub(super) groups: Vec<Group>,
    pub(super) overwrites: Vec<Overwrites>,
}

fn accessed_type(f: &Editor, access: InstId) -> Type {
    match f.view(access) {
        View::Store { value, .. } => f.ty(value),
        _ => f.op(access).ty,
    }
}

impl Memory {
    pub(super) fn new(
        f: &Editor,
        lp: &Loop,
        accesses: &[InstId],
        assumptions: &Assumptions,
        costs: &VectorCosts,
    ) -> Result<Memory, Refusal> {
        let ops = accesses
            .iter()
            .map(|&inst| MemoryOp::new(f, lp, inst, assumptions, costs));
        let mut memory = Memory {
            ops: ops.collect::<Result<_, _>>()?,
            groups: Vec::new(),
            overwrites: Vec::new(),
        };
        for index in 0..memory.ops.len() {
            memory.ops[index].is_harmless = memory.is_accessed_anyway(f, lp, &memory.ops[index]);
            if memory.only_gives_indices(f, &memory.ops[index]) {
                memory.ops[index].pattern = Pattern::Indices;
            }
        }
        Ok(memory)
    }

    /// A load of what every trip accesses anyway needs no mask.
    fn is_accessed_anyway(&self, f: &Editor, lp: &Loop, load: &MemoryOp) -> bool {
        if load.is_store || !load.is_conditional {
            return false;
        }
        let covers =
            |other: &&MemoryOp| other.size >= load.size && other.distance_to(load) == Some(0);
        let blocks: SmallVec<[BlockId; 4]> = self
            .ops
            .iter()
            .filter(covers)
            .map(|other| f.block_of(other.inst))
            .collect();
        lp.always_passes_one_of(&blocks)
    }

    fn only_gives_indices(&self, f: &Editor, load: &MemoryOp) -> bool {
        let is_indexed_by_it = |other: &MemoryOp| matches!(other.pattern, Pattern::Indexed(indexing) if indexing.index == load.inst.into());
        load.pattern == Pattern::Consecutive
            && !load.is_conditional
            && f.use_count(load.inst) == 1
            && self.ops.iter().any(is_indexed_by_it)
    }

    pub(super) fn has_stores(&self) -> bool {
        self.ops.iter().any(|op| op.is_store)
    }

    /// Whether a trip stores neighbouring fields of a record, but not as a group.
    pub(super) fn stores_part_of_record(&self) -> bool {
        let scattered = self
            .ops
            .iter()
            .filter(|op| op.is_store && op.pattern == Pattern::Strided);
        scattered.clone().any(|first| {
            scattered
                .clone()
                .any(|second| first.distance_to(second) == Some(first.size))
        })
    }

    pub(super) fn position_of(&self, inst: InstId) -> usize {
        self.ops
            .iter()
            .position(|op| op.inst == inst)
            .expect("an access of the loop")
    }
}

impl MemoryOp {
    fn new(
        f: &Editor,
        lp: &Loop,
        inst: InstId,
        assumptions: &Assumptions,
        costs: &VectorCosts,
    ) -> Result<MemoryOp, Refusal> {
        let ty = accessed_type(f, inst);
        let lane = costs
            .lane(ty)
            .ok_or(because!("it accesses a type that vectors do not have"))?;
        let size = i64::from(lane.bits() / 8);
        let pointer = Address::of_access(f, inst).pointer;
        let address = Recurrence::assuming(f, lp, pointer, assumptions);
        let pattern = match address.as_ref().map(Recurrence::constant_stride) {
            Some(Some(0)) => Pattern::Uniform,
            Some(Some(stride)) if stride == size => Pattern::Consecutive,
            Some(Some(stride)) if stride == -size => Pattern::Reversed,
            Some(_) => Pattern::Strided,
            None => Indexing::of(f, lp, pointer)
                .map(Pattern::Indexed)
                .ok_or(because!(
                    "an address does not follow from the number of the trip"
                ))?,
        };
        Ok(MemoryOp {
            inst,
            ty,
            size,
            lanes_per_register: costs.unit.lanes_per_register(lane),
            is_store: f.opcode(inst) == Opcode::Store,
            is_conditional: !lp.always_passes(f.block_of(inst)),
            is_harmless: false,
            address,
            pattern,
            overwrites: None,
        })
    }

    fn distance_to(&self, other: &MemoryOp) -> Option<i64> {
        self.address.as_ref()?.distance_to(other.address.as_ref()?)
    }

    /// Whether it would be wrong to do it on the trips that pass it by.
    pub(super) fn needs_mask(&self) -> bool {
        self.is_conditional && !self.is_harmless
    }

    pub(super) fn can_be_masked(&self) -> bool {
        matches!(self.pattern, Pattern::Consecutive | Pattern::Reversed)
    }
}

impl Indexing {
    fn of(f: &Editor, lp: &Loop, pointer: Value) -> Option<Indexing> {
        let gep = f.defined_by(pointer, Opcode::Gep)?;
        let operands = f.operands(gep);
        let mut varying =
            (0..operands.len()).filter(|&operand| !lp.is_invariant(f, operands[operand]));
        let operand = varying.next().filter(|_| varying.next().is_none())?;
        let whole = operands[operand];
        let (index, extension) = match f.def(whole) {
            View::Cast {
                opcode: Opcode::SExt | Opcode::ZExt,
                value,
            } if f.ty(value) != Type::I1 => (value, whole.as_local().map(|cast| f.op(cast))),
            _ => (whole, None),
        };
        (f.ty(index) != Type::I1).then_some(Indexing {
            gep,
            operand,
            index,
            extension,
        })
    }
}
