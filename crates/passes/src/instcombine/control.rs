//! Terminators, and the code that never runs.
//!
//! No edge is added or removed. Instead, a block that cannot be reached is emptied, and a phi gets
//! poison for an edge that is never taken.

use planish_analysis::{Comparison, Logic};
use planish_ir::{
    Align, Attr, BlockId, Code, Editor, EntityRef, Flags, FpClass, InstId, Int, Intrinsic, MdKind,
    Op, Opcode, TailKind, Type, Value, View,
};
use smallvec::SmallVec;

use super::{Combiner, Rewrite};

/// Where control can go from a block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Anywhere,
    OnlyTo(BlockId),
    /// It never gets to the terminator.
    Nowhere,
}

/// The edges that can still be taken.
#[derive(Default)]
pub(super) struct Paths {
    exits: Vec<Exit>,
    /// For each block, how many edges that enter it from outside its loops are left, once one is
    /// lost.
    entries: Vec<Option<u32>>,
    has_dead_edges: bool,
}

impl Paths {
    pub(super) fn start(&mut self, f: &Editor) {
        self.exits.clear();
        self.exits.resize(f.block_count(), Exit::Anywhere);
        self.entries.clear();
        self.has_dead_edges = false;
    }

    #[inline]
    pub(super) fn is_dead_edge(&self, from: BlockId, to: BlockId) -> bool {
        self.has_dead_edges && !self.exits[from.index()].allows(to)
    }
}

impl Exit {
    fn allows(self, to: BlockId) -> bool {
        self == Exit::Anywhere || self == Exit::OnlyTo(to)
    }
}

/// Dead code.
impl Combiner<'_, '_> {
    pub(super) fn clear_unreachable_blocks(&mut self) {
        let dominators = self.f.dominators();
        if dominators.order().len() == self.f.block_count() {
            return;
        }
        let unreachable: Vec<_> = self
            .f
            .blocks()
            .filter(|&block| !dominators.is_reachable(block))
            .collect();
        for block in unreachable {
            self.paths.exits[block.index()] = Exit::Nowhere;
            self.paths.has_dead_edges = true;
            self.clear_after(block, None);
        }
    }

    /// Erases what follows `kept` in its block, but for what the structure of the function needs.
    fn clear_after(&mut self, block: BlockId, kept: Option<InstId>) {
        let terminator = self.f.terminator(block);
        let earlier = self
            .f
            .insts_backwards(block)
            .take_while(|&inst| Some(inst) != kept);
        for inst in earlier.collect::<SmallVec<[_; 16]>>() {
            let op = self.f.op(inst);
            if inst != terminator
                && !op.opcode.is_pad()
                && op.ty != Type::TOKEN
                && !self.is_pinned(inst)
            {
                self.f.erase(inst);
            } else if op.ty != Type::TOKEN && self.f.use_count(inst) != 0 && !self.is_pinned(inst) {
                self.f.replace_uses(inst, Value::poison(op.ty));
            }
        }
        if matches!(
            self.f.opcode(terminator),
            Opcode::CondBr | Opcode::Switch | Opcode::Ret | Opcode::Resume
        ) && let Some(&operand) = self.f.operands(terminator).first()
            && self
                .f
                .as_inst(operand)
                .is_some_and(|inst| !self.is_pinned(inst))
        {
            self.f
                .replace_operand(terminator, 0, Value::poison(self.ty(operand)));
        }
    }

    /// Whether the rules of the language tie the instruction to others.
    fn is_pinned(&self, inst: InstId) -> bool {
        let op = self.f.op(inst);
        op.opcode == Opcode::Alloca && op.is_swifterror()
            || op.opcode == Opcode::Call && op.tail() == TailKind::MustTail
            || self.f.intrinsic(inst) == Some(Intrinsic::Deoptimize)
    }

    /// Notes that control leaves a block only as `exit` says, and empties what that cuts off.
    fn restrict(&mut self, block: BlockId, exit: Exit) {
        let dominators = self.f.dominators();
        self.paths.has_dead_edges = true;
        self.paths.entries.resize(self.f.block_count(), None);
        let mut pending = vec![(block, exit)];
        while let Some((from, exit)) = pending.pop() {
            let old = self.paths.exits[from.index()];
            if old == Exit::Nowhere || old == exit {
                continue;
            }
            self.paths.exits[from.index()] = exit;
            let lost = self
                .f
                .successors(from)
                .filter(|&to| old.allows(to) && !exit.allows(to));
            for to in lost.collect::<SmallVec<[_; 4]>>() {
                self.f.phis(to).for_each(|phi| self.worklist.push(phi));
                if dominators.dominates(to, from) {
                    continue;
                }
                let count = || {
                    dominators
                        .predecessors(to)
                        .iter()
                        .filter(|&&from| !dominators.dominates(to, from))
                        .count()
                };
                let left = self.paths.entries[to.index()].get_or_insert_with(|| count() as u32);
                *left -= 1;
                if *left == 0 {
                    self.clear_after(to, None);
                    pending.push((to, Exit::Nowhere));
                }
            }
        }
    }

    /// Deals with a visited instruction that is undefined behaviour. As no block is split, a store
    /// to poison stays in its place to say so.
    pub(super) fn undefined_behaviour(&mut self) -> Rewrite {
        let (inst, block) = (self.at, self.f.block_of(self.at));
        let operands = [Value::TRUE, Value::poison(Type::PTR)];
        if self.is_pinned(inst)
            || self.f.opcode(inst).is_terminator()
            || self.f.op(inst).ty == Type::TOKEN
        {
            return None;
        } else if self.f.opcode(inst) != Opcode::Store {
            self.build().insert(Op::store(Align::ONE), &operands);
            return self.erase();
        }
        let edits = self.f.edits();
        self.clear_after(block, Some(inst));
        self.restrict(block, Exit::Nowhere);
        // Only an irreducible loop may have kept the block alive, and then it is empty now.
        if !self.f.is_placed(inst) {
            return Some(inst.into());
        }
        self.erase_lead_up(inst);
        (self.f.edits() != edits).then_some(inst.into())
    }

    /// Erases the instructions that can only lead to `end`, which is never reached.
    fn erase_lead_up(&mut self, end: InstId) -> Rewrite {
        let edits = self.f.edits();
        while let Some(previous) = self.f.previous_inst(end)
            && self.f.effects(previous).falls_through()
            && !self.f.opcode(previous).is_pad()
            && self.f.op(previous).ty != Type::TOKEN
            && !self.is_pinned(previous)
        {
            self.f.erase(previous);
        }
        (self.f.edits() != edits).then_some(end.into())
    }
}

/// Terminators.
impl Combiner<'_, '_> {
    pub(super) fn control(&mut self, inst: InstId) -> Rewrite {
        match self.f.view(inst) {
            View::CondBr {
                condition,
                if_true,
                if_false,
            } => self.branch(inst, condition, [if_true, if_false]),
            View::Switch { value, .. } => self.switch(inst, value),
            View::Br(_) => self.merge_stores(inst),
            View::Ret(Some(value)) => self.returned(value),
            _ if self.f.opcode(inst) == Opcode::Unreachable => self.erase_lead_up(inst),
            _ => None,
        }
    }

    fn returned(&mut self, value: Value) -> Rewrite {
        let attrs = self.module.attrs(self.f.header().attributes.result);
        if attrs.is_empty()
            || self
                .f
                .previous_inst(self.at)
                .is_some_and(|call| self.is_pinned(call))
        {
            return None;
        }
        let is_object = attrs.has(Attr::Dereferenceable)
            && !self.f.null_is_valid(self.ty(value).address_space()?);
        let simpler = match attrs.value(Attr::NoFpClass) {
            Some(excluded) => {
                self.without_classes(value, FpClass::from_bits_truncate(excluded as u32))
            }
            None => (attrs.has(Attr::NonNull) || is_object).then(|| self.without_null(value))?,
        };
        self.replace_operand(0, simpler?)
    }

    fn branch(&mut self, branch: InstId, condition: Value, targets: [BlockId; 2]) -> Rewrite {
        let block = self.f.block_of(branch);
        if condition.is_constant() {
            match condition {
                Value::TRUE | Value::FALSE => self.restrict(
                    block,
                    Exit::OnlyTo(targets[usize::from(condition == Value::FALSE)]),
                ),
                _ if condition.is_undef_or_poison() => self.restrict(block, Exit::Nowhere),
                _ => {}
            }
            return None;
        }
        if targets[0] == targets[1] {
            return self.replace_operand(0, Value::FALSE);
        }
        match Logic::of(self.f, condition) {
            Logic::Not(inner) => {
                self.swap_outcomes(branch);
                return self.replace_operand(0, inner);
            }
            // `a && !b` is the opposite of `!a || b`, in which `!a` may be free.
            Logic::And(..) | Logic::Or(..) if self.inversion_gain(condition) == Some(true) => {
                let opposite = self.inverted(condition);
                self.swap_outcomes(branch);
                return self.replace_operand(0, opposite);
            }
            Logic::Other
                if condition
                    .as_local()
                    .is_some_and(|tested| self.f.opcode(tested).is_compare()) => {}
            _ => {
                if let Some(truth) = self.facts.truth(self.f, condition, branch) {
                    return self.replace_operand(0, Value::bool(truth));
                }
            }
        }
        self.spread_outcome(condition, block, targets)
    }

    /// Gives the uses of a condition that only one side of its branch leads to the value that it
    /// has there.
    fn spread_outcome(
        &mut self,
        condition: Value,
        block: BlockId,
        targets: [BlockId; 2],
    ) -> Rewrite {
        let tested = condition
            .as_local()
            .filter(|&tested| (2..=64).contains(&self.f.use_count(tested)))?;
        let (dominators, edits) = (self.f.dominators(), self.f.edits());
        for (target, outcome) in targets.into_iter().zip([Value::TRUE, Value::FALSE]) {
            let is_only_way = dominators.predecessors(target).len() == 1;
            self.f.replace_uses_if(tested, outcome, |f, one| {
                let is_on_edge =
                    f.opcode(one.user) == Opcode::Phi && f.block_of(one.user) == target;
                let from = f.block_of_use(one);
                is_only_way && dominators.dominates(target, from) || is_on_edge && from == block
            });
        }
        (self.f.edits() != edits).then_some(self.at.into())
    }

    /// Exchanges the targets of a branch or the arms of a select, with their weights.
    pub(super) fn swap_outcomes(&mut self, inst: InstId) {
        self.f.keeping_edges(|f| f.swap_operands(inst, 1, 2));
        self.worklist.is_order_stale |= self.f.opcode(inst).is_terminator();
        let weights = self
            .f
            .attachment(inst, MdKind::PROF)
            .map_or(&[][..], |md| self.module.tuple_operands(md));
        if let [head @ .., first, second] = weights
            && head.iter().all(|md| md.as_string().is_some())
            && first.as_string().is_none()
        {
            let swapped = self.module.tuple(&[head, &[*second, *first]].concat());
            self.f.set_attachment(inst, MdKind::PROF, Some(swapped));
        }
    }

    fn switch(&mut self, switch: InstId, value: Value) -> Rewrite {
        let View::Switch { default, cases, .. } = self.f.view(switch) else {
            return None;
        };
        let block = self.f.block_of(switch);
        if value.is_undef_or_poison() {
            self.restrict(block, Exit::Nowhere);
            return None;
        } else if self.is_literal(value) {
            self.restrict(
                block,
                Exit::OnlyTo(cases.block_for(value).unwrap_or(default)),
            );
            return None;
        }
        let numbers: Vec<Int> = cases
            .values()
            .map(|case| self.module.as_int(case))
            .collect::<Option<_>>()?;
        if let Some(number) = self.known(value).and_then(|known| known.constant()) {
            return self.replace_operand(0, self.module.int_value(number));
        }
        let (source, numbers) = self.cases_of_operand(value, &numbers).or_else(|| {
            let [condition, if_true, if_false] = self.parts(value, Opcode::Select)?;
            // A constant arm that goes to the default is no different from the values that it
            // replaces.
            let (constant, other, truth) = if if_true.is_constant() {
                (if_true, if_false, false)
            } else {
                (if_false, if_true, true)
            };
            let (tested, region) = Comparison::of(self.f, condition, truth)?.region(self.f)?;
            let fits = tested == other
                && self.is_literal(constant)
                && cases
                    .block_for(constant)
                    .is_none_or(|target| target == default)
                && numbers.iter().all(|&number| region.contains(number))
                && self.never_undef(other);
            fits.then(|| (other, numbers.clone()))
        })?;
        for (index, number) in numbers.into_iter().enumerate() {
            self.f
                .replace_operand(switch, 2 + 2 * index, self.module.int_value(number));
        }
        self.replace_operand(0, source)
    }

    /// The operand of a one-to-one operation, and what it is in each case.
    fn cases_of_operand(&self, value: Value, cases: &[Int]) -> Option<(Value, Vec<Int>)> {
        let undo = |source: Value, undo: &dyn Fn(Int) -> Option<Int>| {
            Some((
                source,
                cases
                    .iter()
                    .map(|&case| undo(case))
                    .collect::<Option<_>>()?,
            ))
        };
        let flags = self.flags(value);
        match self.f.def(value) {
            View::Binary {
                opcode: Opcode::Sub,
                lhs,
                rhs,
            } => undo(rhs, &|case| Some(self.int(lhs)? - case)).filter(|_| lhs.is_constant()),
            View::Binary { opcode, lhs, rhs } => {
                let constant = self.int(rhs)?;
                match opcode {
                    Opcode::Add => undo(lhs, &|case| Some(case - constant)),
                    Opcode::Xor => undo(lhs, &|case| Some(case ^ constant)),
                    Opcode::Shl if flags.intersects(Flags::NO_WRAP) => undo(lhs, &|case| {
                        let amount = constant
                            .shift_amount()
                            .filter(|&amount| case.trailing_zeros() >= amount)?;
                        Some(if flags.contains(Flags::NUW) {
                            case.lshr(amount)
                        } else {
                            case.ashr(amount)
                        })
                    }),
                    _ => None,
                }
            }
            View::Cast {
                opcode: opcode @ (Opcode::ZExt | Opcode::SExt),
                value: source,
            } => undo(source, &|case| {
                let narrow = case.zext(self.width(source));
                let extend = if opcode == Opcode::ZExt {
                    Int::zext
                } else {
                    Int::sext
                };
                (extend(narrow, case.width()) == case).then_some(narrow)
            }),
            View::Cast {
                opcode: Opcode::Trunc,
                value: source,
            } if flags.contains(Flags::NUW) && self.width(source) <= 64 => {
                undo(source, &|case| Some(case.zext(self.width(source))))
            }
            _ => None,
        }
    }
}
