//! Sorts the loads and stores of a loop by how their addresses move from one trip to the next.

use planish_analysis::{Assumptions, Guess, Loop, Recurrence, VectorCosts, dereferenceable_bytes};
use planish_ir::{Attr, Code, Editor, InstId, Int, Opcode, Type, Value, View};
use planish_transform::Address;
use smallvec::SmallVec;

use super::{Refusal, because};

/// The most fields that a record may have, if its fields are to be loaded or stored together.
const MAX_FACTOR: i64 = 8;
const MAX_GUESSES: usize = 4;

pub(super) struct MemoryOp {
    pub(super) inst: InstId,
    /// What it loads or stores.
    pub(super) ty: Type,
    pub(super) size: i64,
    pub(super) is_store: bool,
    /// Whether some trips pass it by.
    pub(super) is_conditional: bool,
    /// Whether some trips pass it by, but access the same bytes anyway.
    pub(super) is_repeated: bool,
    pub(super) address: Option<Recurrence>,
    pub(super) pattern: Pattern,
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
    /// A GEP of which only this operand varies. Each lane is accessed on its own.
    Indexed {
        gep: InstId,
        operand: usize,
    },
}

/// Accesses to the fields of one array of records, which become one wide access and shuffles.
pub(super) struct Group {
    /// How many fields a record has.
    pub(super) factor: usize,
    /// The first is an access to the first field.
    pub(super) members: SmallVec<[usize; 4]>,
    /// Whether the wide load goes on past the last field that the last trip reads.
    pub(super) reads_past_end: bool,
}

pub(super) struct Memory {
    /// In the order of the loop.
    pub(super) ops: Vec<MemoryOp>,
    pub(super) groups: Vec<Group>,
}

fn accessed_type(f: &Editor, access: InstId) -> Type {
    match f.view(access) {
        View::Store { value, .. } => f.ty(value),
        _ => f.op(access).ty,
    }
}

/// The values of symbolic strides that would make accesses consecutive. Arrays that are passed with
/// a stride mostly have that one.
pub(super) fn guess_strides(
    f: &Editor,
    lp: &Loop,
    accesses: &[InstId],
    assumptions: &Assumptions,
) -> SmallVec<[Guess; 2]> {
    let mut guesses = SmallVec::<[Guess; 2]>::new();
    let address_of = |&access: &InstId| {
        Some((
            access,
            Recurrence::assuming(f, lp, Address::of_access(f, access).pointer, assumptions)?,
        ))
    };
    let addresses: Vec<(InstId, Recurrence)> = accesses.iter().filter_map(address_of).collect();
    for &(access, ref address) in &addresses {
        let [term] = address.stride.terms[..] else {
            continue;
        };
        let size = i128::from(f.module.store_size(accessed_type(f, access)));
        let factor = term.factor.signed();
        let Some(width) = f.ty(term.value).int_width().filter(|&width| width >= 8) else {
            continue;
        };
        let is_new = guesses.iter().all(|guess| guess.symbol != term.value);
        // Neighbours in memory show that a trip takes a whole row.
        let has_neighbour = || {
            addresses.iter().any(|(_, other)| {
                address
                    .distance_to(other)
                    .is_some_and(|distance| distance != 0)
            })
        };
        let could_be_consecutive =
            address.stride.constant.is_zero() && factor > 0 && size % factor == 0;
        if could_be_consecutive && is_new && !is_compared(f, term.value) && !has_neighbour() {
            guesses.push(Guess {
                symbol: term.value,
                number: Int::from_signed(width, size / factor),
            });
        }
    }
    guesses.truncate(MAX_GUESSES);
    guesses
}

/// A stride that is also compared with another variable is more likely the length of a row.
fn is_compared(f: &Editor, symbol: Value) -> bool {
    const MAX_USERS: usize = 16;
    let is_bound = |inst: InstId| {
        f.users(inst)
            .take(MAX_USERS)
            .any(|user| f.opcode(user) == Opcode::ICmp && !f.operand(user, 1).is_constant())
    };
    let Some(mut source) = symbol.as_local() else {
        return true;
    };
    if f.opcode(source).is_cast() {
        source = f.operand(source, 0).as_local().unwrap_or(source);
    }
    is_bound(source)
        || f.users(source)
            .take(MAX_USERS)
            .any(|user| f.opcode(user).is_cast() && is_bound(user))
}

impl Memory {
    pub(super) fn new(
        f: &Editor,
        lp: &Loop,
        accesses: &[InstId],
        assumptions: &Assumptions,
        costs: &VectorCosts,
    ) -> Result<Memory, Refusal> {
        let mut ops = Vec::with_capacity(accesses.len());
        for &inst in accesses {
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
                None => indexed(f, lp, pointer).ok_or(because!(
                    "an address does not follow from the number of the trip"
                ))?,
            };
            let is_store = f.opcode(inst) == Opcode::Store;
            let is_conditional = !lp.tree().dominates(f.block_of(inst), lp.latch);
            ops.push(MemoryOp {
                inst,
                ty,
                size,
                is_store,
                is_conditional,
                is_repeated: false,
                address,
                pattern,
            });
        }
        let mut memory = Memory {
            ops,
            groups: Vec::new(),
        };
        memory.repeat_known_loads();
        Ok(memory)
    }

    /// A load of what every trip accesses anyway needs no mask.
    fn repeat_known_loads(&mut self) {
        for index in 0..self.ops.len() {
            let load = &self.ops[index];
            let covers = |other: &MemoryOp| {
                !other.is_conditional
                    && other.size >= load.size
                    && other.distance_to(load) == Some(0)
            };
            if load.is_conditional && !load.is_store && self.ops.iter().any(covers) {
                self.ops[index].is_conditional = false;
                self.ops[index].is_repeated = true;
            }
        }
    }

    /// Says whether any group was found.
    pub(super) fn form_groups(&mut self) -> bool {
        let mut tried = vec![false; self.ops.len()];
        while let Some(first) = self.lowest_candidate(&tried) {
            tried[first] = true;
            let leader = &self.ops[first];
            let factor = leader.record_factor().expect("a candidate");
            let field_of = |other: &MemoryOp| {
                let distance = leader
                    .distance_to(other)
                    .filter(|_| leader.is_like(other))?;
                let field = usize::try_from(distance / leader.size).ok()?;
                (distance >= 0 && distance % leader.size == 0 && field < factor).then_some(field)
            };
            let mut members: SmallVec<[(usize, usize); 4]> = SmallVec::from_slice(&[(0, first)]);
            members.extend(
                (0..self.ops.len())
                    .filter(|&index| !tried[index])
                    .filter_map(|index| Some((field_of(&self.ops[index])?, index))),
            );
            let has_field = |wanted: usize| members.iter().any(|&(field, _)| field == wanted);
            if leader.is_store && (members.len() != factor || !(0..factor).all(has_field)) {
                continue;
            }
            let group = self.groups.len();
            let reads_past_end = !has_field(factor - 1);
            for &(field, index) in &members {
                tried[index] = true;
                self.ops[index].pattern = Pattern::Field { group, field };
            }
            self.groups.push(Group {
                factor,
                members: members.iter().map(|&(_, index)| index).collect(),
                reads_past_end,
            });
        }
        !self.groups.is_empty()
    }

    /// An access that may start a group, and has none like it at a lower address.
    fn lowest_candidate(&self, tried: &[bool]) -> Option<usize> {
        let candidates = (0..self.ops.len())
            .filter(|&index| !tried[index] && self.ops[index].record_factor().is_some());
        let first = &self.ops[candidates.clone().next()?];
        candidates
            .filter_map(|index| {
                Some((
                    first
                        .distance_to(&self.ops[index])
                        .filter(|_| first.is_like(&self.ops[index]))?,
                    index,
                ))
            })
            .min()
            .map(|(_, index)| index)
    }

    pub(super) fn dissolve_groups(&mut self) {
        for group in self.groups.drain(..) {
            for member in group.members {
                self.ops[member].pattern = Pattern::Strided;
            }
        }
    }
}

fn indexed(f: &Editor, lp: &Loop, pointer: Value) -> Option<Pattern> {
    let gep = f.defined_by(pointer, Opcode::Gep)?;
    let operands = f.operands(gep);
    let mut varying = (0..operands.len()).filter(|&operand| !lp.is_invariant(f, operands[operand]));
    let operand = varying.next().filter(|_| varying.next().is_none())?;
    Some(Pattern::Indexed { gep, operand })
}

impl MemoryOp {
    fn distance_to(&self, other: &MemoryOp) -> Option<i64> {
        self.address.as_ref()?.distance_to(other.address.as_ref()?)
    }

    fn is_like(&self, other: &MemoryOp) -> bool {
        self.ty == other.ty && self.is_store == other.is_store && other.record_factor().is_some()
    }

    /// How many fields of its size it steps over on each trip, if it can be part of a group.
    fn record_factor(&self) -> Option<usize> {
        let stride = self.address.as_ref()?.constant_stride()?;
        let is_record = stride % self.size == 0 && (2..=MAX_FACTOR).contains(&(stride / self.size));
        (is_record && self.pattern == Pattern::Strided && !self.is_conditional)
            .then_some((stride / self.size) as usize)
    }

    /// For how many trips a load stays in an object of known size, whether or not the loop does it.
    pub(super) fn trips_within_object(&self, f: &Editor) -> Option<u64> {
        // A sanitizer would report the added loads, though they do no harm.
        if f.attrs().has_any(&[
            Attr::SanitizeAddress,
            Attr::SanitizeHwAddress,
            Attr::SanitizeThread,
            Attr::SanitizeMemtag,
        ]) {
            return None;
        }
        let address = self.address.as_ref()?;
        let (bytes, _) = dereferenceable_bytes(f, address.root?);
        let start = address.start.as_constant()?.to_i64()?;
        let room_above = i64::try_from(bytes)
            .ok()?
            .checked_sub(start.checked_add(self.size)?)?;
        if start < 0 || room_above < 0 {
            return None;
        }
        let steps = match address.constant_stride()? {
            0 => return Some(u64::MAX),
            stride if stride > 0 => room_above as u64 / stride.unsigned_abs(),
            stride => start as u64 / stride.unsigned_abs(),
        };
        Some(steps + 1)
    }
}
