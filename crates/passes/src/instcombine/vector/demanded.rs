//! Bypasses what makes only lanes that nothing reads.
//!
//! ```text
//! %w = insertelement <2 x i8> %v, i8 %x, i64 1
//! %s = add <2 x i8> %w, %u                        %s = add <2 x i8> %v, %u
//! %t = shufflevector %s, poison, <0, 0>
//! ```
//!
//! A set of lanes is a `u64`, with lane 0 in the lowest bit.

use planish_analysis::low_mask;
use planish_ir::{Breach, Code, InstId, Opcode, Use, Value, View};

use super::Mask;
use super::lanes::LaneSource;
use crate::instcombine::calls::Callee;
use crate::instcombine::{Combiner, Rewrite};

/// How many instructions deep the demand is followed.
const MAX_DEPTH: u32 = 10;
/// The most uses of a vector whose demands are added up.
const MAX_USES: usize = 8;
/// No instruction that is understood here has a vector among its later operands.
const MAX_OPERANDS: usize = 4;

fn contains(lanes: u64, lane: u32) -> bool {
    lanes >> lane & 1 != 0
}

fn members(lanes: u64) -> impl Iterator<Item = u64> {
    (0..u64::BITS)
        .filter(move |&lane| contains(lanes, lane))
        .map(u64::from)
}

/// The lanes of a bitcast's operand that overlap these lanes of its result.
fn lanes_before_bitcast(demanded: u64, result_count: u32, count: u32) -> Option<u64> {
    if !result_count.is_multiple_of(count) && !count.is_multiple_of(result_count) {
        return None;
    }
    let results_per_lane = (result_count / count).max(1);
    let mut read = 0;
    for lane in 0..count {
        let overlapping = low_mask(results_per_lane) << (lane * result_count / count);
        if demanded & overlapping != 0 {
            read |= 1 << lane;
        }
    }
    Some(read)
}

/// Which lanes are read.
impl Combiner<'_, '_> {
    /// The lanes of an operand that are needed for the `demanded` lanes of its user, if that is
    /// known.
    fn lanes_read(&self, Use { user, index }: Use, demanded: u64) -> Option<u64> {
        let count = self.lanes(self.f.operand(user, index))?;
        let only_lane = |lane: Value| {
            let lane = self.module.as_u64(lane)?;
            (lane < count.into()).then(|| 1 << lane)
        };
        let read = match self.f.view(user) {
            View::ExtractElement { index: lane, .. } => only_lane(lane)?,
            View::InsertElement { index: lane, .. } => demanded & !only_lane(lane).unwrap_or(0),
            View::Shuffle { .. } if index < 2 => {
                self.lanes_shuffled_in(user, index as u32, count, demanded)?
            }
            View::Cast {
                opcode: Opcode::Bitcast,
                ..
            } => lanes_before_bitcast(demanded, self.lanes(user.into())?, count)?,
            View::Call { callee, .. } if self.f.intrinsic(user).is_none() => {
                let Callee::X86(operation) = Callee::named(self.module, callee.as_global()?) else {
                    return None;
                };
                if self.forbids_poison_lanes(user, index - 1) {
                    return None;
                }
                self.x86_lanes_read(user, operation, index - 1, count, demanded)?
            }
            // A poison lane in a divisor is undefined behaviour.
            _ if self.works_by_lane(user) && !self.f.opcode(user).is_division() => demanded,
            _ => return None,
        };
        Some(read & low_mask(count))
    }

    /// The lanes that a shuffle takes from its operand number `side`, which has `count`.
    fn lanes_shuffled_in(
        &self,
        shuffle: InstId,
        side: u32,
        count: u32,
        demanded: u64,
    ) -> Option<u64> {
        let mask = self.as_shuffle(shuffle.into())?.mask;
        let mut read = 0;
        for (position, lane) in (0..).zip(mask) {
            if let Some(lane) = lane
                && contains(demanded, position)
                && lane / count == side
            {
                read |= 1 << (lane % count);
            }
        }
        Some(read)
    }

    /// Whether poison in any lane of an argument or of the result is undefined behaviour.
    fn forbids_poison_lanes(&self, call: InstId, argument: usize) -> bool {
        let of_argument = self.f.arg_attrs(call, argument);
        let of_result = self.f.value_attrs(call.into());
        of_argument
            .iter()
            .chain(&of_result)
            .any(|attrs| attrs.promises_about_value(Breach::UndefinedBehaviour))
    }

    /// The lanes that all users of a vector read, given those that `known_use` does.
    fn lanes_read_by_all(&self, vector: InstId, known_use: Use, mut read: u64) -> Option<u64> {
        if self.f.use_count(vector) > MAX_USES {
            return None;
        }
        for other in self.f.uses(vector) {
            if other != known_use {
                read |= self.lanes_read(other, u64::MAX)?;
            }
        }
        Some(read)
    }
}

/// Rewriting.
impl Combiner<'_, '_> {
    /// Simplifies one vector that feeds the visited instruction, all of whose result is read.
    pub(in crate::instcombine) fn drop_unused_lanes(&mut self, inst: InstId) -> Rewrite {
        let all = if self.f.op(inst).ty.is_scalar() {
            1
        } else {
            low_mask(self.lanes(inst.into())?)
        };
        self.simplify_for_lanes(inst, all, 0).then_some(inst.into())
    }

    /// Makes one change among the operands of `user`, or further up, that leaves its `demanded`
    /// lanes as they are. Says whether there was one.
    fn simplify_for_lanes(&mut self, user: InstId, demanded: u64, depth: u32) -> bool {
        for index in 0..self.f.operands(user).len().min(MAX_OPERANDS) {
            let site = Use { user, index };
            let operand = self.f.operand(user, index);
            let Some(read) = self.lanes_read(site, demanded) else {
                continue;
            };
            // If all lanes are read, the operand's own visit has done this.
            if operand.is_poison() || Some(read) == self.lanes(operand).map(low_mask) {
                continue;
            }
            if let Some(simpler) = self.vector_with_same_lanes(operand, read, user) {
                self.change_unread_lanes(site, simpler);
                return true;
            }
            if depth < MAX_DEPTH
                && let Some(source) = self.f.as_inst(operand)
                && let Some(read) = self.lanes_read_by_all(source, site, read)
                && (self.poison_unread_mask_lanes(source, read)
                    || self.simplify_for_lanes(source, read, depth + 1))
            {
                return true;
            }
        }
        false
    }

    /// Flags stay: they make poison lane by lane, and so only in lanes that are not read.
    fn change_unread_lanes(&mut self, Use { user, index }: Use, vector: Value) {
        self.moved_to(user, |this| {
            this.change_operand_keeping_flags(index, vector)
        });
    }

    /// A simpler vector that agrees with `vector` in the lanes that `user` reads.
    fn vector_with_same_lanes(&self, vector: Value, read: u64, user: InstId) -> Option<Value> {
        if read == 0 {
            return Some(Value::poison(self.ty(vector)));
        }
        if vector.is_constant() {
            // Arithmetic keeps its constants whole, since rules match those with one value in all
            // lanes.
            if self.f.opcode(user) != Opcode::InsertElement {
                return None;
            }
            return self.constant_with_only_lanes(vector, read);
        }
        match self.f.def(vector) {
            View::Binary { opcode, lhs, rhs } if opcode.is_int_binary() && rhs.is_constant() => {
                let op = self.f.op(vector.as_local()?);
                let is_neutral = |lane| {
                    self.module.member(rhs, lane).is_some_and(|scalar| {
                        self.simplify(op, &[lhs, self.module.splat(op.ty, scalar)]) == Some(lhs)
                    })
                };
                members(read).all(is_neutral).then_some(lhs)
            }
            View::Select {
                condition,
                if_true,
                if_false,
            } if condition.is_constant() => {
                let is_always = |truth| {
                    members(read).all(|lane| self.module.member(condition, lane) == Some(truth))
                };
                if is_always(Value::TRUE) {
                    Some(if_true)
                } else {
                    is_always(Value::FALSE).then_some(if_false)
                }
            }
            _ => self.operand_with_lanes_in_place(vector, read),
        }
    }

    fn constant_with_only_lanes(&self, constant: Value, read: u64) -> Option<Value> {
        if self.module.is_zero(constant) {
            return None;
        }
        let mut lanes = self.module.members(constant)?;
        for (position, lane) in (0..).zip(&mut lanes) {
            if !contains(read, position) {
                *lane = Value::poison(self.ty(*lane));
            }
        }
        let sparser = self.module.aggregate(self.ty(constant), &lanes);
        (sparser != constant).then_some(sparser)
    }

    /// The operand of an insertion or a shuffle that all these lanes come from without moving.
    fn operand_with_lanes_in_place(&self, vector: Value, read: u64) -> Option<Value> {
        let mut common = None;
        for lane in members(read) {
            match self.lane_source(vector, lane)? {
                source if source.value().is_poison() => {}
                LaneSource::Lane(source, from) if from == lane => {
                    if *common.get_or_insert(source) != source {
                        return None;
                    }
                }
                _ => return None,
            }
        }
        common.filter(|&source| self.ty(source) == self.ty(vector))
    }

    /// If `inst` is a shuffle, makes the lanes that are not read poison. Says whether any was not.
    fn poison_unread_mask_lanes(&mut self, inst: InstId, read: u64) -> bool {
        let Some(shuffle) = self.as_shuffle(inst.into()) else {
            return false;
        };
        // A splat is the cheapest shuffle as it is.
        if shuffle.mask.iter().all(|&lane| lane == shuffle.mask[0]) {
            return false;
        }
        let sparser: Mask = (0..)
            .zip(&shuffle.mask)
            .map(|(position, &lane)| if contains(read, position) { lane } else { None })
            .collect();
        if sparser == shuffle.mask {
            return false;
        }
        let mask_operand = Use {
            user: inst,
            index: 2,
        };
        self.change_unread_lanes(mask_operand, self.module.shuffle_mask(&sparser));
        true
    }
}
