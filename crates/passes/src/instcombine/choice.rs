//! Applies an operation to each value that a select or a phi chooses from, where most of them then
//! fold.
//!
//! ```text
//! %x = select i1 %c, i32 1, i32 2
//! %y = add i32 %x, 10                  %y = select i1 %c, i32 11, i32 12
//! ```

use planish_analysis::{Comparison, Hoist, can_speculate, is_speculatable};
use planish_ir::{BlockId, Code, InstId, IntPredicate, Op, Opcode, Type, Value, View};
use planish_transform::hoist_copy;
use smallvec::SmallVec;

use super::{Combiner, Rewrite};

type Operands = SmallVec<[Value; 4]>;

/// How many operands of an instruction are searched for a select or a phi.
const MAX_OPERANDS: usize = 4;

/// The most entries of a phi that an operation is copied for.
const MAX_PHI_ENTRIES: usize = 128;

/// The most entries of two phis that are checked for choosing between the same two values.
const MAX_SYMMETRIC_ENTRIES: usize = 8;

/// An operation on one side of a condition.
struct Case {
    operands: Operands,
    /// What the operation simplifies to there.
    simplified: Option<Value>,
}

impl Combiner<'_, '_> {
    #[inline]
    pub(super) fn push_into_choice(&mut self, inst: InstId) -> Rewrite {
        for index in 0..self.f.operands(inst).len().min(MAX_OPERANDS) {
            let Some(choice) = self.f.operand(inst, index).as_local() else {
                continue;
            };
            let pushed = match self.f.opcode(choice) {
                Opcode::Phi => self.push_into_phi(inst, choice),
                Opcode::Select => self.push_into_select(inst, choice),
                _ => continue,
            };
            if let Some(result) = pushed.or_else(|| self.symmetric_choice(inst)) {
                return Some(result);
            }
        }
        None
    }

    /// Whether the instruction and nothing else uses a value.
    fn is_only_user(&self, inst: InstId, used: InstId) -> bool {
        self.f.use_count(used) <= MAX_OPERANDS && self.f.users(used).all(|user| user == inst)
    }

    /// A commutative operation on two choices that always pick one each of the same two values
    /// needs neither.
    ///
    /// ```text
    /// %x = select i1 %c, i32 %a, i32 %b
    /// %y = select i1 %c, i32 %b, i32 %a
    /// %r = add i32 %x, %y                          %r = add i32 %a, %b
    /// ```
    pub(super) fn symmetric_choice(&mut self, inst: InstId) -> Rewrite {
        let start = self.commuting_operands(inst)?;
        let first = self.f.operand(inst, start);
        let second = self.f.operand(inst, start + 1);
        let pair = self
            .pair_of_selects(first, second)
            .or_else(|| self.pair_of_phis(first, second))?;
        let mut operands = self.f.copy_operands(inst);
        operands[start..start + 2].copy_from_slice(&pair);
        self.recompute(self.f.op(inst), &operands)
    }

    fn pair_of_selects(&self, first: Value, second: Value) -> Option<[Value; 2]> {
        let [condition, if_true, if_false] = self.parts(first, Opcode::Select)?;
        let is_mirrored = self.parts(second, Opcode::Select)? == [condition, if_false, if_true];
        is_mirrored.then_some([if_true, if_false])
    }

    fn pair_of_phis(&self, first: Value, second: Value) -> Option<[Value; 2]> {
        let first = self.f.defined_by(first, Opcode::Phi)?;
        let second = self.f.defined_by(second, Opcode::Phi)?;
        let block = self.f.block_of(first);
        if self.f.block_of(second) != block || self.f.incoming(first).len() > MAX_SYMMETRIC_ENTRIES
        {
            return None;
        }
        let others = self.f.incoming(second);
        let entries = self.f.incoming(first).iter();
        let mut pairs = entries.map(|(value, from)| Some([value, others.value_for(from)?]));
        let [a, b] = pairs.next()??;
        let is_same_pair = pairs.all(|pair| pair == Some([a, b]) || pair == Some([b, a]));
        (is_same_pair && self.is_defined_above(a, block) && self.is_defined_above(b, block))
            .then_some([a, b])
    }
}

/// Selects.
impl Combiner<'_, '_> {
    fn push_into_select(&mut self, inst: InstId, select: InstId) -> Rewrite {
        let op = self.f.op(inst);
        let [condition, if_true, if_false] = self.parts(select.into(), Opcode::Select)?;
        // These do not pass on the poison of the condition, as the new select would.
        if matches!(op.opcode, Opcode::Select | Opcode::Freeze) {
            return None;
        }
        let is_logic =
            self.width(if_true) == 1 && (if_true.is_constant() || if_false.is_constant());
        let keeps_lanes = !self.ty(condition).is_vector() || self.is_lanewise(inst);
        if is_logic || !keeps_lanes {
            return None;
        }
        let cases = [true, false].map(|truth| self.case_where(inst, condition, truth));
        let is_worth_it = match (cases[0].simplified, cases[1].simplified) {
            (Some(_), Some(_)) => op.opcode != Opcode::Gep || self.is_only_user(inst, select),
            (Some(folded), None) | (None, Some(folded)) => {
                folded.is_constant() && self.may_compute_in_one_arm(inst, select)
            }
            (None, None) => false,
        };
        if !is_worth_it {
            return None;
        }
        let [if_true, if_false] = cases.map(|case| match case.simplified {
            Some(value) => value,
            None => self.build().emit(op, &case.operands),
        });
        Some(self.select_like(select, if_true, if_false))
    }

    /// Whether it pays, and is harmless, to apply `inst` to one arm of a select if the other folds.
    fn may_compute_in_one_arm(&self, inst: InstId, select: InstId) -> bool {
        if !self.is_only_user(inst, select) || !is_speculatable(self.f, inst) {
            return false;
        }
        let op = self.f.op(inst);
        if op.opcode == Opcode::Trunc && !self.is_fit_width(self.ty(select.into()), op.ty) {
            return false;
        }
        if self.is_float_min_or_max(select) {
            return false;
        }
        let is_select_or_constant =
            |&operand: &Value| operand == select.into() || operand.is_constant();
        op.opcode == Opcode::ICmp || self.f.operands(inst).iter().all(is_select_or_constant)
    }

    /// Whether a select picks one of the two floats that its condition compares. Targets match that
    /// shape.
    fn is_float_min_or_max(&self, select: InstId) -> bool {
        let arms = &self.f.operands(select)[1..];
        self.parts(self.f.operand(select, 0), Opcode::FCmp)
            .is_some_and(|[lhs, rhs]| arms.contains(&lhs) && arms.contains(&rhs))
    }

    /// What becomes of `inst` where `condition` is `truth`.
    fn case_where(&self, inst: InstId, condition: Value, truth: bool) -> Case {
        let op = self.f.op(inst);
        let chosen = |&operand: &Value| self.chosen(operand, condition, truth).unwrap_or(operand);
        let mut operands: Operands = self.f.operands(inst).iter().map(chosen).collect();
        let mut simplified = self.simplify(op, &operands);
        if simplified.is_none()
            && let Some(given) = Comparison::of(self.f, condition, truth)
        {
            let fixes_operand = given.predicate == IntPredicate::Eq
                && self.module.as_int(given.rhs).is_some()
                && operands.contains(&given.lhs);
            if op.opcode == Opcode::ICmp {
                let asked = Comparison::new(op.int_predicate(), operands[0], operands[1]);
                if self.ty(condition) == op.ty {
                    let outcome = given.implies(self.f, asked);
                    simplified = outcome.map(|outcome| self.boolean(outcome));
                }
            } else if fixes_operand {
                for operand in operands.iter_mut().filter(|operand| **operand == given.lhs) {
                    *operand = given.rhs;
                }
                simplified = self.simplify(op, &operands);
            }
        }
        Case {
            operands,
            simplified,
        }
    }

    /// What a value is where `condition` is `truth`, if it is chosen by that.
    fn chosen(&self, value: Value, condition: Value, truth: bool) -> Option<Value> {
        let outcome_of = |tested: Value| {
            if tested == condition {
                return Some(truth);
            }
            let is_opposite =
                self.as_not(tested) == Some(condition) || self.as_not(condition) == Some(tested);
            is_opposite.then_some(!truth)
        };
        let inst = value.as_local()?;
        let op = self.f.op(inst);
        match op.opcode {
            Opcode::Select if let Some(outcome) = outcome_of(self.f.operand(inst, 0)) => {
                Some(self.f.operand(inst, if outcome { 1 } else { 2 }))
            }
            Opcode::ZExt | Opcode::SExt => {
                let outcome = outcome_of(self.f.operand(inst, 0))?;
                Some(self.extended_boolean(op, outcome))
            }
            _ => Some(self.module.splat(op.ty, Value::bool(outcome_of(value)?))),
        }
    }

    /// What a `zext` or a `sext` makes of a boolean.
    pub(super) fn extended_boolean(&self, extension: Op, truth: bool) -> Value {
        let number = match extension.opcode {
            _ if !truth => 0,
            Opcode::SExt => -1,
            _ => 1,
        };
        self.module.int(extension.ty, number)
    }
}

/// Phis.
impl Combiner<'_, '_> {
    /// The operation must simplify on all edges but one, which gets a copy of it.
    ///
    /// ```text
    ///                                              b: %z = add i32 %v, 10
    /// %x = phi i32 [ 1, %a ], [ %v, %b ]
    /// %y = add i32 %x, 10                          %y = phi i32 [ 11, %a ], [ %z, %b ]
    /// ```
    fn push_into_phi(&mut self, inst: InstId, phi: InstId) -> Rewrite {
        if !self.is_candidate_for_phi(inst, phi) {
            return None;
        }
        let op = self.f.op(inst);
        let block = self.f.block_of(phi);
        let mut entries = SmallVec::<[(Value, BlockId); 4]>::new();
        // The entry that needs a copy, and the operands for that.
        let mut unsimplified: Option<(usize, Operands)> = None;
        for index in 0..self.f.incoming(phi).len() {
            let (_, from) = self.f.incoming(phi).get(index);
            let on_edge = |&operand: &Value| self.on_edge(operand, from, block);
            let operands = self.f.operands(inst).iter().map(on_edge);
            let operands: Operands = operands.collect::<Option<_>>()?;
            let simplified = self.moved_to(self.f.terminator(from), |this| {
                this.simplify_on_edge(op, &operands, block)
            });
            if simplified.is_none() {
                if unsimplified.is_some() {
                    return None;
                }
                unsimplified = Some((index, operands));
            }
            entries.push((simplified.unwrap_or(inst.into()), from));
        }
        if let Some((index, operands)) = unsimplified {
            let (_, from) = entries[index];
            if operands.contains(&inst.into()) {
                return None;
            }
            let permit = self.can_copy_to_edge(inst, from, block)?;
            entries[index] = (hoist_copy(self.f, permit, &operands).into(), from);
        }
        Some(self.add_phi(block, op.ty, entries).into())
    }

    #[inline]
    fn is_candidate_for_phi(&self, inst: InstId, phi: InstId) -> bool {
        if self.f.incoming(phi).len() > MAX_PHI_ENTRIES || !self.is_only_user(inst, phi) {
            return false;
        }
        let op = self.f.op(inst);
        match op.opcode {
            Opcode::Select => self.f.operand(inst, 0) == phi.into(),
            Opcode::ZExt | Opcode::SExt | Opcode::Trunc if op.ty.is_int() => {
                self.is_fit_width(self.ty(phi.into()), op.ty)
            }
            _ => true,
        }
    }

    /// Simplifies at the visited terminator, for its edge into `block`.
    fn simplify_on_edge(&self, op: Op, operands: &[Value], block: BlockId) -> Option<Value> {
        match op.opcode {
            Opcode::ExtractValue => self.find_member(operands[0], &operands[1..]),
            Opcode::ExtractElement => self.find_lane(operands[0], self.module.as_u64(operands[1])?),
            Opcode::ICmp if op.ty == Type::I1 => self.simplify(op, operands).or_else(|| {
                let asked = Comparison::new(op.int_predicate(), operands[0], operands[1]);
                let given = self.comparison_on_edge(block)?;
                given.implies(self.f, asked).map(Value::bool)
            }),
            _ => self.simplify(op, operands),
        }
    }

    /// What holds when the visited branch goes to `block`.
    fn comparison_on_edge(&self, block: BlockId) -> Option<Comparison> {
        match self.f.view(self.at) {
            View::CondBr {
                condition,
                if_true,
                if_false,
            } if if_true != if_false => Comparison::of(self.f, condition, if_true == block),
            _ => None,
        }
    }

    /// A permit for a copy of `inst` to end the block `from`, if it is cheap there: that block
    /// leads nowhere else, and other paths skip it. On a back edge the copy would come around to be
    /// moved again.
    fn can_copy_to_edge(&self, inst: InstId, from: BlockId, block: BlockId) -> Option<Hoist> {
        let end = self.f.terminator(from);
        let dominators = self.f.dominator_tree();
        let is_forward = dominators.position(from) < dominators.position(block);
        if self.f.opcode(end) != Opcode::Br || !is_forward || self.f.predecessor_count(block) == 1 {
            return None;
        }
        can_speculate(self.f, inst, end)
    }
}
