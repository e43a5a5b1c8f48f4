//! Bypasses what only makes lanes that nothing reads.

use planish_analysis::low_mask;
use planish_ir::{Attr, Code, InstId, Opcode, Value, View};

use super::Mask;
use crate::instcombine::calls::Callee;
use crate::instcombine::{Combiner, Rewrite};

const DEPTH: u32 = 10;

/// The most uses of a vector whose demands are added up.
const USES: usize = 8;

impl Combiner<'_, '_> {
    /// Starts at the visited instruction, all of whose lanes are read.
    pub(in crate::instcombine) fn drop_unused_lanes(&mut self, inst: InstId) -> Rewrite {
        let all = low_mask(
            self.lanes(inst.into())
                .or(self.f.op(inst).ty.is_scalar().then_some(1))?,
        );
        self.narrow_lanes(inst, all, 0).then_some(inst.into())
    }

    /// The lanes of an operand that are read, given those of the instruction; `None` if it is not
    /// known.
    fn lanes_read(&self, inst: InstId, index: usize, demanded: u64) -> Option<u64> {
        let count = self.lanes(self.f.operand(inst, index))?;
        let bit = |lane: Value| {
            self.module
                .as_u64(lane)
                .filter(|&lane| lane < count.into())
                .map(|lane| 1 << lane)
        };
        match self.f.view(inst) {
            View::ExtractElement { index, .. } => bit(index),
            View::InsertElement { index, .. } => Some(demanded & !bit(index).unwrap_or(0)),
            View::Shuffle { .. } if index < 2 => {
                let mask = self.as_shuffle(inst.into())?.1;
                let read = (0..).zip(mask).filter_map(|(position, lane): (u32, _)| {
                    lane.filter(|_| demanded >> position & 1 != 0)
                });
                Some(
                    read.filter(|lane| lane / count == index as u32)
                        .fold(0, |lanes, lane| lanes | 1 << (lane % count)),
                )
            }
            View::Cast {
                opcode: Opcode::Bitcast,
                ..
            } => {
                let own = self
                    .lanes(inst.into())
                    .filter(|&own| own % count == 0 || count % own == 0)?;
                let overlap = |lane: u32| low_mask((own / count).max(1)) << (lane * own / count);
                Some(
                    (0..count)
                        .filter(|&lane| demanded & overlap(lane) != 0)
                        .map(|lane| 1 << lane)
                        .sum(),
                )
            }
            View::Call { callee, .. } if self.f.intrinsic(inst).is_none() => {
                match Callee::named(self.module, callee.as_global()?) {
                    Callee::X86(operation)
                        if !self.f.arg_has(inst, index - 1, Attr::NoUndef)
                            && self
                                .f
                                .value_attrs(inst.into())
                                .iter()
                                .all(|attrs| attrs.is_empty()) =>
                    {
                        self.x86_lanes_read(inst, operation, index - 1, count, demanded)
                    }
                    _ => None,
                }
            }
            // A poison lane in a divisor is undefined behaviour.
            _ => {
                (self.works_by_lane(inst) && !self.f.opcode(inst).is_division()).then_some(demanded)
            }
        }
    }

    fn narrow_lanes(&mut self, inst: InstId, demanded: u64, depth: u32) -> bool {
        for index in 0..self.f.operands(inst).len().min(4) {
            let operand = self.f.operand(inst, index);
            let read = self
                .lanes_read(inst, index, demanded)
                .filter(|&read| Some(read) != self.lanes(operand).map(low_mask));
            let Some(read) = read.filter(|_| !operand.is_poison()) else {
                continue;
            };
            if let Some(simpler) = self.bypass_lanes(operand, read, self.f.opcode(inst)) {
                self.f.replace_operand(inst, index, simpler);
                return true;
            }
            let Some(source) = self
                .f
                .as_inst(operand)
                .filter(|&source| depth < DEPTH && self.f.use_count(source) <= USES)
            else {
                continue;
            };
            let mut uses = self
                .f
                .uses(source)
                .filter(|one| (one.user, one.index) != (inst, index));
            let all_read = uses.try_fold(read, |read, one| {
                Some(read | self.lanes_read(one.user, one.index, u64::MAX)?)
            });
            drop(uses);
            if all_read.is_some_and(|read| {
                self.poison_unread_lanes(source, read) || self.narrow_lanes(source, read, depth + 1)
            }) {
                return true;
            }
        }
        false
    }

    /// Another vector that agrees with `vector` in the lanes that are read.
    fn bypass_lanes(&self, vector: Value, read: u64, user: Opcode) -> Option<Value> {
        let positions = || (0..64).filter(move |lane| read >> lane & 1 != 0);
        if read == 0 {
            return Some(Value::poison(self.ty(vector)));
        } else if vector.is_constant() {
            // Arithmetic keeps its constants whole, since rules match those with one value in all
            // lanes.
            let lanes = self
                .module
                .members(vector)
                .filter(|_| user == Opcode::InsertElement && !self.module.is_zero(vector))?;
            let kept = (0..).zip(lanes).map(|(lane, value): (u32, _)| {
                if read >> lane & 1 != 0 {
                    value
                } else {
                    Value::poison(self.ty(value))
                }
            });
            return Some(
                self.module
                    .aggregate(self.ty(vector), &kept.collect::<Vec<_>>()),
            )
            .filter(|&kept| kept != vector);
        }
        let sources = match self.f.def(vector) {
            View::Binary { opcode, lhs, rhs } if opcode.is_int_binary() && rhs.is_constant() => {
                let op = self.f.op(vector.as_local()?);
                let is_neutral = |lane: u64| {
                    let constant = self
                        .module
                        .member(rhs, lane)
                        .map(|scalar| self.module.splat(op.ty, scalar));
                    constant
                        .is_some_and(|constant| self.simplify(op, &[lhs, constant]) == Some(lhs))
                };
                return positions().all(is_neutral).then_some(lhs);
            }
            View::Select {
                condition,
                if_true,
                if_false,
            } if condition.is_constant() => {
                let is_always = |truth: Value| {
                    positions().all(|lane| self.module.member(condition, lane) == Some(truth))
                };
                return [(Value::TRUE, if_true), (Value::FALSE, if_false)]
                    .into_iter()
                    .find(|arm| is_always(arm.0))
                    .map(|arm| arm.1);
            }
            _ => positions().map(|lane| (lane, self.lane_source(vector, lane))),
        };
        let mut sources =
            sources.filter(|(_, source)| !source.is_some_and(|source| source.0.is_poison()));
        let source = sources
            .clone()
            .next()?
            .1
            .filter(|source| self.ty(source.0) == self.ty(vector))?
            .0;
        sources
            .all(|(lane, other)| other == Some((source, Some(lane))))
            .then_some(source)
    }

    fn poison_unread_lanes(&mut self, shuffle: InstId, read: u64) -> bool {
        let Some((_, mask)) = self.as_shuffle(shuffle.into()) else {
            return false;
        };
        let kept: Mask = (0..)
            .zip(&mask)
            .map(|(position, lane): (u32, _)| lane.filter(|_| read >> position & 1 != 0))
            .collect();
        // A splat is the cheapest shuffle as it is.
        let changes = kept != mask && mask.iter().any(|&lane| lane != mask[0]);
        if changes {
            self.f
                .replace_operand(shuffle, 2, self.module.shuffle_mask(&kept));
        }
        changes
    }
}
