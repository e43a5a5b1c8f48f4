//! Applies an operation to each value that a select or a phi chooses from, where most of them then
//! fold.
//!
//! ```text
//! %x = select i1 %c, i32 1, i32 2
//! %y = add i32 %x, 10                  %y = select i1 %c, i32 11, i32 12
//! ```

use planish_analysis::{Comparison, is_speculatable};
use planish_ir::{
    BlockId, Code, InstId, IntPredicate, MdKind, Op, Opcode, Position, Type, Value, View,
};
use smallvec::SmallVec;

use super::{Combiner, Rewrite};

type Operands = SmallVec<[Value; 4]>;

/// The most entries of a phi that an operation is copied for.
const PHI_ENTRIES: usize = 128;

impl Combiner<'_, '_> {
    #[inline]
    pub(super) fn push_into_choice(&mut self, inst: InstId) -> Rewrite {
        for index in 0..self.f.operands(inst).len().min(4) {
            let Some(choice) = self.f.operand(inst, index).as_local() else {
                continue;
            };
            let rewrite = match self.f.opcode(choice) {
                Opcode::Phi => self
                    .push_into_phi(inst, choice)
                    .or_else(|| self.symmetric_choice(inst)),
                Opcode::Select => self
                    .push_into_select(inst, choice)
                    .or_else(|| self.symmetric_choice(inst)),
                _ => None,
            };
            if rewrite.is_some() {
                return rewrite;
            }
        }
        None
    }

    /// A commutative operation on two choices that always pick one each of the same two values
    /// needs neither.
    pub(super) fn symmetric_choice(&mut self, inst: InstId) -> Rewrite {
        let start = self.commuting_operands(inst)?;
        let [first, second] = [start, start + 1].map(|index| self.f.operand(inst, index));
        let pair = match (self.f.def(first), self.f.def(second)) {
            (
                View::Select {
                    condition,
                    if_true,
                    if_false,
                },
                View::Select { .. },
            ) => (self.parts(second, Opcode::Select) == Some([condition, if_false, if_true]))
                .then_some([if_true, if_false])?,
            (View::Phi(ours), View::Phi(theirs)) if ours.len() <= 8 => {
                let block = self.f.block_of(first.as_local()?);
                let on = |from: BlockId| Some([ours.value_for(from)?, theirs.value_for(from)?]);
                let pair = on(ours.get(0).1).filter(|pair| {
                    self.f.block_of(second.as_local().unwrap_or(inst)) == block
                        && pair
                            .iter()
                            .all(|&value| self.is_defined_above(value, block))
                })?;
                ours.blocks()
                    .all(|from| on(from) == Some(pair) || on(from) == Some([pair[1], pair[0]]))
                    .then_some(pair)?
            }
            _ => return None,
        };
        self.f.replace_operand(inst, start, pair[0]);
        self.f.replace_operand(inst, start + 1, pair[1]);
        Some(inst.into())
    }

    /// What a value is where `condition` is `truth`, if it is chosen by that.
    fn chosen(&self, value: Value, condition: Value, truth: bool) -> Option<Value> {
        let agrees = |tested: Value| match () {
            _ if tested == condition => Some(truth),
            _ => (self.as_not(tested) == Some(condition) || self.as_not(condition) == Some(tested))
                .then_some(!truth),
        };
        let inst = value.as_local()?;
        let ty = self.f.op(inst).ty;
        match self.f.opcode(inst) {
            Opcode::Select if let Some(truth) = agrees(self.f.operand(inst, 0)) => {
                Some(self.f.operand(inst, if truth { 1 } else { 2 }))
            }
            opcode @ (Opcode::ZExt | Opcode::SExt)
                if let Some(truth) = agrees(self.f.operand(inst, 0)) =>
            {
                Some(self.module.int(
                    ty,
                    i64::from(truth) * if opcode == Opcode::ZExt { 1 } else { -1 },
                ))
            }
            _ => agrees(value).map(|truth| self.module.splat(ty, Value::bool(truth))),
        }
    }

    /// The operands of `inst` on each side of a condition, and what it then simplifies to.
    fn by_cases(&self, inst: InstId, condition: Value) -> [(Operands, Option<Value>); 2] {
        let op = self.f.op(inst);
        [true, false].map(|truth| {
            let operands = self.f.operands(inst).iter();
            let mut operands: Operands = operands
                .map(|&operand| self.chosen(operand, condition, truth).unwrap_or(operand))
                .collect();
            let mut simple = self.simplify(op, &operands);
            if simple.is_none()
                && let Some(given) = Comparison::of(self.f, condition, truth)
            {
                if op.opcode == Opcode::ICmp {
                    let asked = Comparison::new(op.int_predicate(), operands[0], operands[1]);
                    let is_same_shape = self.ty(condition) == op.ty;
                    simple = given
                        .implies(self.f, asked)
                        .filter(|_| is_same_shape)
                        .map(|truth| self.boolean(truth));
                } else if given.predicate == IntPredicate::Eq
                    && self.module.as_int(given.rhs).is_some()
                    && operands.contains(&given.lhs)
                {
                    operands
                        .iter_mut()
                        .filter(|operand| **operand == given.lhs)
                        .for_each(|operand| *operand = given.rhs);
                    simple = self.simplify(op, &operands);
                }
            }
            (operands, simple)
        })
    }

    fn push_into_select(&mut self, inst: InstId, select: InstId) -> Rewrite {
        let (op, condition) = (self.f.op(inst), self.f.operand(select, 0));
        let is_logic = self.width(select.into()) == 1
            && self.f.operands(select)[1..]
                .iter()
                .any(|arm| arm.is_constant());
        let keeps_lanes = !self.ty(condition).is_vector() || self.is_lanewise(inst);
        if is_logic || !keeps_lanes || matches!(op.opcode, Opcode::Select | Opcode::Freeze) {
            return None;
        }
        let cases = self.by_cases(inst, condition);
        let dies = self
            .f
            .users(select)
            .take(4)
            .filter(|&user| user == inst)
            .count()
            == self.f.use_count(select);
        let is_worth_it = match [cases[0].1, cases[1].1] {
            [Some(_), Some(_)] => dies || op.opcode != Opcode::Gep,
            [Some(simple), None] | [None, Some(simple)] => {
                let is_cheap =
                    op.opcode != Opcode::Trunc || self.is_fit_width(self.ty(select.into()), op.ty);
                dies && simple.is_constant()
                    && is_cheap
                    && is_speculatable(self.f, inst)
                    && !self.is_float_extreme(select)
                    && (op.opcode == Opcode::ICmp
                        || self
                            .f
                            .operands(inst)
                            .iter()
                            .all(|&operand| operand == select.into() || operand.is_constant()))
            }
            [None, None] => false,
        };
        if !is_worth_it {
            return None;
        }
        let [if_true, if_false] = cases
            .map(|(operands, simple)| simple.unwrap_or_else(|| self.build().emit(op, &operands)));
        Some(self.select_like(select, if_true, if_false))
    }

    /// Whether a select picks one of the two floats that its condition compares. Targets match that
    /// shape.
    fn is_float_extreme(&self, select: InstId) -> bool {
        let arms = &self.f.operands(select)[1..];
        self.parts(self.f.operand(select, 0), Opcode::FCmp)
            .is_some_and(|[lhs, rhs]| arms.contains(&lhs) && arms.contains(&rhs))
    }

    /// A select with the condition and the branch weights of another.
    pub(super) fn select_like(&mut self, model: InstId, if_true: Value, if_false: Value) -> Value {
        let (op, operands) = (
            Op::new(Opcode::Select, self.ty(if_true)),
            [self.f.operand(model, 0), if_true, if_false],
        );
        self.simplify(op, &operands).unwrap_or_else(|| {
            let select = self.build().insert(op, &operands);
            for kind in [MdKind::PROF, MdKind::UNPREDICTABLE] {
                if let Some(md) = self.f.attachment(model, kind) {
                    self.f.set_attachment(select, kind, Some(md));
                }
            }
            select.into()
        })
    }

    /// What `value` is on the edge from `from` into `block`, unless it is computed later than that.
    pub(super) fn on_edge(&self, value: Value, from: BlockId, block: BlockId) -> Option<Value> {
        match self.f.as_inst(value) {
            Some(phi) if self.f.opcode(phi) == Opcode::Phi && self.f.block_of(phi) == block => {
                self.f.incoming(phi).value_for(from)
            }
            _ => Some(value).filter(|_| self.is_defined_above(value, block)),
        }
    }

    /// Whether `value` can be used by a phi of `block` on every edge, and means the same in the
    /// block.
    pub(super) fn is_defined_above(&self, value: Value, block: BlockId) -> bool {
        self.f.as_inst(value).is_none_or(|inst| {
            self.f.block_of(inst) != block && self.f.is_available(value, self.f.terminator(block))
        })
    }

    fn push_into_phi(&mut self, inst: InstId, phi: InstId) -> Rewrite {
        let (op, block, incoming) = (self.f.op(inst), self.f.block_of(phi), self.f.incoming(phi));
        let is_only_user =
            || self.f.use_count(phi) <= 2 && self.f.users(phi).all(|user| user == inst);
        if incoming.len() > PHI_ENTRIES || !is_only_user() {
            return None;
        }
        if op.opcode == Opcode::Select && self.f.operand(inst, 0) != phi.into()
            || matches!(op.opcode, Opcode::ZExt | Opcode::SExt | Opcode::Trunc)
                && op.ty.is_int()
                && !self.is_fit_width(self.ty(phi.into()), op.ty)
        {
            return None;
        }
        let mut entries = Vec::with_capacity(incoming.len());
        let mut copy: Option<(BlockId, Operands)> = None;
        for index in 0..incoming.len() {
            let from = self.f.incoming(phi).get(index).1;
            let operands = self
                .f
                .operands(inst)
                .iter()
                .map(|&operand| self.on_edge(operand, from, block));
            let operands: Operands = operands.collect::<Option<_>>()?;
            let simple = self.moved_to(self.f.terminator(from), |this| {
                this.simplify_on_edge(op, &operands, block)
            });
            if simple.is_none() && copy.replace((from, operands)).is_some() {
                return None;
            }
            entries.push((simple, from));
        }
        let copy = match copy {
            Some((from, operands)) if self.can_compute_in(inst, from, block, &operands) => {
                let notes = self.f.place_of(inst);
                Some(
                    self.f
                        .insert(
                            Position::Before(self.f.terminator(from)),
                            op,
                            &operands,
                            notes,
                        )
                        .into(),
                )
            }
            Some(_) => return None,
            None => None,
        };
        let entries = entries
            .into_iter()
            .filter_map(|(simple, from)| Some((simple.or(copy)?, from)));
        Some(self.add_phi(block, op.ty, entries))
    }

    /// Simplifies at the visited terminator, for its edge into `block`.
    fn simplify_on_edge(&self, op: Op, operands: &[Value], block: BlockId) -> Option<Value> {
        let by_branch = || {
            let View::CondBr {
                condition,
                if_true,
                if_false,
            } = self.f.view(self.at)
            else {
                return None;
            };
            let given = Comparison::of(self.f, condition, if_true == block)
                .filter(|_| if_true != if_false)?;
            given
                .implies(
                    self.f,
                    Comparison::new(op.int_predicate(), operands[0], operands[1]),
                )
                .map(Value::bool)
        };
        match op.opcode {
            Opcode::ExtractValue => self.find_member(operands[0], &operands[1..]),
            Opcode::ExtractElement => self.find_lane(operands[0], self.module.as_u64(operands[1])?),
            Opcode::ICmp if op.ty == Type::I1 => self.simplify(op, operands).or_else(by_branch),
            _ => self.simplify(op, operands),
        }
    }

    /// Whether a copy of `inst` may end the block `from`. Around a loop it would come back to be
    /// moved again.
    fn can_compute_in(
        &self,
        inst: InstId,
        from: BlockId,
        block: BlockId,
        operands: &[Value],
    ) -> bool {
        let dominators = self.f.dominators();
        self.f.opcode(self.f.terminator(from)) == Opcode::Br
            && dominators.position(from) < dominators.position(block)
            && self.f.predecessor_count(block) > 1
            && is_speculatable(self.f, inst)
            && !operands.contains(&inst.into())
    }

    /// A new phi, first in its block.
    pub(super) fn add_phi(
        &mut self,
        block: BlockId,
        ty: Type,
        entries: impl IntoIterator<Item = (Value, BlockId)>,
    ) -> Value {
        let operands: SmallVec<[Value; 8]> = entries
            .into_iter()
            .flat_map(|(value, from)| [value, from.into()])
            .collect();
        let op = Op::new(Opcode::Phi, ty);
        self.f
            .insert(self.f.start(block), op, &operands, self.f.place_of(self.at))
            .into()
    }
}
