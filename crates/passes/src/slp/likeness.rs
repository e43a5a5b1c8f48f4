//! Guesses at which scalars suit neighbouring lanes. A wrong guess costs speed, never a result.

use planish_analysis::{Family, LaneOperation, Places, accessed_type, is_groupable_access};
use planish_ir::{Code, Editor, EntityRef, InstId, Opcode, Value, View};
use smallvec::SmallVec;

/// How many levels of operands [`affinity`] compares.
pub(super) const LOOK_AHEAD: u32 = 3;
/// How many values are searched for the loads that a term is computed from.
const MAX_SEARCHED: usize = 12;
const MAX_LEAVES: usize = 2;

// The scores of two values in neighbouring lanes.
const ADJACENT: u32 = 8;
const SAME_VALUE: u32 = 6;
const SAME_SOURCE: u32 = 4;
const CONSTANTS: u32 = 4;
const SAME_OPERATION: u32 = 2;
const RELATED: u32 = 1;

/// The opcode, with a subtraction taken for the addition that it may alternate with.
pub(super) fn family_of(opcode: Opcode) -> Opcode {
    match opcode {
        Opcode::Sub => Opcode::Add,
        Opcode::FSub => Opcode::FAdd,
        other => other,
    }
}

pub(super) fn opcode_of(f: &Editor, value: Value) -> Option<Opcode> {
    f.as_inst(value).map(|inst| f.opcode(inst))
}

/// The vector and the lane that a value is extracted from.
pub(super) fn as_extracted(f: &Editor, value: Value) -> Option<(Value, u32)> {
    let View::ExtractElement { vector, index } = f.def(value) else {
        return None;
    };
    let lanes = f
        .module
        .fixed_lanes(f.ty(vector))
        .filter(|&lanes| lanes as usize <= super::MAX_LANES)?;
    let lane = f.module.as_u64(index).filter(|&lane| lane < lanes.into())?;
    Some((vector, lane as u32))
}

pub(super) fn as_load(f: &Editor, value: Value) -> Option<InstId> {
    f.defined_by(value, Opcode::Load)
        .filter(|&load| is_groupable_access(f, load))
}

/// Whether a vector of these values may cost less than inserting each.
pub(super) fn look_alike(f: &Editor, values: &[Value]) -> bool {
    let can_join = |inst| {
        matches!(
            f.opcode(inst),
            Opcode::Load | Opcode::Phi | Opcode::ExtractElement
        ) || LaneOperation::of(f, inst).is_some()
    };
    let kind = |value| {
        f.as_inst(value)
            .filter(|&inst| can_join(inst))
            .map(|inst| family_of(f.opcode(inst)))
    };
    let has_partner = |&(index, &value): &(usize, &Value)| {
        let mut others = values[..index].iter().chain(&values[index + 1..]);
        let own = kind(value);
        value.is_constant()
            || others.any(|&other| other == value || own.is_some() && kind(other) == own)
    };
    let single = values
        .iter()
        .enumerate()
        .filter(|lane| !has_partner(lane))
        .count();
    let is_constant = |value: &Value| value.is_constant();
    let mixes_constants = values.iter().any(is_constant) && !values.iter().all(is_constant);
    4 * single <= values.len() && !(mixes_constants && values.len() == 2)
        || values.len() == 2
            && values
                .iter()
                .any(|&value| opcode_of(f, value) == Some(Opcode::FNeg))
}

/// Whether the values are cut from one integer. Back ends store that whole.
pub(super) fn are_parts_of_one_number(f: &Editor, values: &[Value]) -> bool {
    let whole = |part| match f.def(part) {
        View::Cast {
            opcode: Opcode::Trunc,
            value,
        } => match f.def(value) {
            View::Binary {
                opcode: Opcode::LShr,
                lhs,
                rhs,
            } if rhs.is_constant() => Some(lhs),
            _ => Some(value),
        },
        _ => None,
    };
    let first = whole(values[0]);
    first.is_some() && values[0] != values[1] && whole(values[1]) == first
}

/// A number that is the same for values whose top two levels of operations are.
pub(super) fn shape(f: &Editor, value: Value) -> u64 {
    let own = |value| {
        let Some(inst) = f.as_inst(value) else {
            return 0;
        };
        let detail = match f.opcode(inst) {
            Opcode::FCmp => f.op(inst).float_predicate() as u64,
            Opcode::ICmp => f.op(inst).int_predicate() as u64,
            _ => f.intrinsic(inst).map_or(0, |id| id as u64),
        };
        1 + family_of(f.opcode(inst)) as u64 + (detail << 8)
    };
    let condition = f
        .defined_by(value, Opcode::Select)
        .map(|select| own(f.operand(select, 0)));
    own(value) << 32 | condition.unwrap_or(0)
}

/// How well `right` suits the lane after `left` (after Porpodas, Rocha and Góes, "Look-ahead SLP",
/// 2018).
pub(super) fn affinity(f: &Editor, places: &Places, left: Value, right: Value, depth: u32) -> u32 {
    if left.is_constant() && right.is_constant() {
        return CONSTANTS;
    }
    if left == right {
        return SAME_VALUE;
    }
    let (Some(first), Some(second)) = (f.as_inst(left), f.as_inst(right)) else {
        return 0;
    };
    if f.block_of(first) != f.block_of(second) {
        return 0;
    }
    if let (Some(first), Some(second)) = (as_load(f, left), as_load(f, right)) {
        let (low, high) = (places.of(f, first), places.of(f, second));
        let size = f.module.store_size(accessed_type(f, first)) as i64;
        return match high.offset - low.offset {
            _ if low.family != high.family => RELATED,
            distance if distance == size => ADJACENT,
            _ => SAME_SOURCE,
        };
    }
    if let (Some((vector, low)), Some((other, high))) =
        (as_extracted(f, left), as_extracted(f, right))
    {
        return match vector == other {
            true if low + 1 == high => ADJACENT,
            true => SAME_SOURCE,
            false => RELATED,
        };
    }
    if family_of(f.opcode(first)) != family_of(f.opcode(second)) {
        // A negation may be left out of some lanes.
        let without_sign = |value| {
            if let View::FNeg(inner) = f.def(value) {
                inner
            } else {
                value
            }
        };
        let has_sign = without_sign(left) != left || without_sign(right) != right;
        return if has_sign && depth > 0 {
            affinity(
                f,
                places,
                without_sign(left),
                without_sign(right),
                depth - 1,
            )
        } else {
            0
        };
    }
    let own = if f.opcode(first) == f.opcode(second) {
        SAME_OPERATION
    } else {
        RELATED
    };
    if depth == 0 {
        own
    } else {
        own + operand_affinity(f, places, first, second, depth - 1) / 2
    }
}

fn operand_affinity(f: &Editor, places: &Places, first: InstId, second: InstId, depth: u32) -> u32 {
    let (Some((_, left)), Some((operation, right))) =
        (LaneOperation::of(f, first), LaneOperation::of(f, second))
    else {
        return 0;
    };
    let score = |left, right| affinity(f, places, left, right, depth);
    let straight = left
        .iter()
        .zip(right)
        .map(|(&left, &right)| score(left, right))
        .sum();
    match (left, right) {
        (&[a, b], &[c, d]) if operation.is_commutative() => {
            (score(a, d) + score(b, c)).max(straight)
        }
        _ => straight,
    }
}

/// The array or the vector that a leaf is read from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum LeafSource {
    Memory(Family),
    Vector(usize),
}

/// Orders values whose order is free by the addresses that they load from, and else as they run.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SortKey {
    sources: SmallVec<[LeafSource; MAX_LEAVES]>,
    offsets: SmallVec<[i64; MAX_LEAVES]>,
    rank: u64,
}

impl SortKey {
    pub(super) fn of(f: &Editor, places: &Places, value: Value) -> SortKey {
        let locate = |leaf: InstId| match as_extracted(f, leaf.into()) {
            Some((vector, lane)) => (
                LeafSource::Vector(vector.as_local().map_or(0, InstId::index)),
                lane.into(),
            ),
            None => {
                let place = places.of(f, leaf);
                (LeafSource::Memory(place.family), place.offset)
            }
        };
        let mut leaves: SmallVec<[(LeafSource, i64); MAX_LEAVES]> =
            SortKey::leaves(f, value).into_iter().map(locate).collect();
        leaves.sort_unstable();
        let (sources, offsets) = leaves.into_iter().unzip();
        SortKey {
            sources,
            offsets,
            rank: f.as_inst(value).map_or(0, |inst| f.rank(inst)),
        }
    }

    /// The nearest loads and extractions that a value is computed from.
    pub(super) fn leaves(f: &Editor, value: Value) -> SmallVec<[InstId; MAX_LEAVES]> {
        let mut leaves = SmallVec::new();
        let mut found = SmallVec::<[InstId; 16]>::from_iter(f.as_inst(value));
        for index in 0..MAX_SEARCHED {
            let Some(&inst) = found.get(index).filter(|_| leaves.len() < MAX_LEAVES) else {
                break;
            };
            if as_load(f, inst.into()).is_some() || as_extracted(f, inst.into()).is_some() {
                leaves.push(inst);
            } else if let Some((_, operands)) = LaneOperation::of(f, inst) {
                for operand in operands.iter().filter_map(|&operand| f.as_inst(operand)) {
                    if !found.contains(&operand) {
                        found.push(operand);
                    }
                }
            }
        }
        leaves
    }

    pub(super) fn has_leaves(&self) -> bool {
        !self.sources.is_empty()
    }

    pub(super) fn has_sources_of(&self, other: &SortKey) -> bool {
        self.sources == other.sources
    }
}
