//! Phis that choose nothing, that nothing needs, or whose value is at hand in another way.

use planish_analysis::is_speculatable;
use planish_builder::Build;
use planish_ir::{BlockId, Code, InstId, Op, Opcode, Position, Type, Value, View};
use smallvec::SmallVec;

use crate::instcombine::{Combiner, Rewrite};

/// The most instructions in a cycle that is taken as a whole, and the most entries or uses of each.
const MAX_CYCLE: usize = 24;

/// How many phis of its block a phi is compared with.
const MAX_NEIGHBOURS: usize = 24;

/// The most entries of a phi that is searched for the entry of a block.
const MAX_SEARCHED_ENTRIES: usize = 24;

/// The most entries of a phi, and cases of a switch, that are matched against each other.
const MAX_CASES: usize = 96;

type Cycle = SmallVec<[InstId; MAX_CYCLE]>;

/// The values that enter a set of phis which name each other.
struct Web {
    phis: Cycle,
    /// The one value, apart from `undef` and poison.
    input: Option<Value>,
    has_undef: bool,
}

/// Phis that choose nothing.
impl Combiner<'_, '_> {
    /// The one value that reaches the phi, directly or through other phis.
    ///
    /// ```text
    /// %a = phi i32 [ %x, %entry ], [ %b, %latch ]          %x
    /// %b = phi i32 [ %a, %left ], [ %x, %right ]
    /// ```
    pub(super) fn only_incoming(&self, phi: InstId) -> Option<Value> {
        let ty = self.f.op(phi).ty;
        let block = self.f.block_of(phi);
        let values = self.f.incoming(phi).values();
        let mut others = values.filter(|&value| value != phi.into());
        let first = others.next().unwrap_or(Value::poison(ty));
        if others.all(|value| value == first)
            && (self.f.predecessor_count(block) == 1 || self.is_defined_above(first, block))
        {
            return Some(first);
        }
        let web = self.web_with_one_input(phi)?;
        let Some(input) = web.input else {
            return Some(if web.has_undef {
                Value::undef(ty)
            } else {
                Value::poison(ty)
            });
        };
        let is_above = |&member: &InstId| self.is_defined_above(input, self.f.block_of(member));
        if !web.phis.iter().all(is_above) {
            return None;
        }
        // Poison may not stand for `undef`.
        (!web.has_undef || self.never_poison(input)).then_some(input)
    }

    /// The phis that feed `root` and are not defined above it. `None` if two values enter them.
    fn web_with_one_input(&self, root: InstId) -> Option<Web> {
        let block = self.f.block_of(root);
        let mut web = Web {
            phis: Cycle::from_slice(&[root]),
            input: None,
            has_undef: false,
        };
        let mut next = 0;
        while let Some(&member) = web.phis.get(next) {
            next += 1;
            for value in self.f.incoming(member).values() {
                web.has_undef |= value.is_undef();
                if value.is_undef_or_poison() || web.input == Some(value) {
                    continue;
                }
                match self.f.defined_by(value, Opcode::Phi) {
                    Some(other) if web.phis.contains(&other) => {}
                    Some(other) if !self.is_defined_above(value, block) => {
                        if web.phis.len() == MAX_CYCLE || self.f.incoming(other).len() > MAX_CYCLE {
                            return None;
                        }
                        web.phis.push(other);
                    }
                    _ if web.input.is_some() => return None,
                    _ => web.input = Some(value),
                }
            }
        }
        Some(web)
    }

    /// Poison, if nothing uses the phi but a few instructions without effects that lead back to it.
    ///
    /// ```text
    /// %i = phi i32 [ 0, %entry ], [ %next, %loop ]
    /// %next = add i32 %i, 1                                ; both go
    /// ```
    pub(super) fn unused_cycle(&mut self, phi: InstId) -> Rewrite {
        let mut cycle = Cycle::from_slice(&[phi]);
        let mut next = 0;
        while let Some(&member) = cycle.get(next) {
            next += 1;
            let has_no_effect = |user: InstId| {
                let opcode = self.f.opcode(user);
                opcode.is_pure() || opcode == Opcode::Phi
            };
            if self.f.use_count(member) > MAX_CYCLE || !self.f.users(member).all(has_no_effect) {
                return None;
            }
            for user in self.f.users(member) {
                if cycle.contains(&user) {
                    continue;
                }
                if cycle.len() == MAX_CYCLE {
                    return None;
                }
                cycle.push(user);
            }
        }
        // To divide by poison is undefined behaviour, even if the quotient is not used.
        cycle.retain(|&mut member| {
            self.f.opcode(member).is_division() && !is_speculatable(self.f, member)
        });
        for division in cycle {
            let poison = Value::poison(self.f.op(division).ty);
            self.f.replace(division, poison);
        }
        Some(Value::poison(self.f.op(phi).ty))
    }
}

/// Phis whose value is at hand.
impl Combiner<'_, '_> {
    /// Another phi of the same block that chooses the same values.
    pub(super) fn duplicate_phi(&self, phi: InstId) -> Option<Value> {
        let mut neighbours = self.f.phis(self.f.block_of(phi)).take(MAX_NEIGHBOURS);
        let duplicate = neighbours.find(|&other| other != phi && self.choose_alike(phi, other))?;
        Some(duplicate.into())
    }

    #[inline]
    fn choose_alike(&self, phi: InstId, other: InstId) -> bool {
        if self.f.op(other) != self.f.op(phi) {
            return false;
        }
        let theirs = self.f.incoming(other);
        for (index, (value, from)) in self.f.incoming(phi).iter().enumerate() {
            // The phis of a block mostly list their edges in the same order.
            let their_value = match theirs.get(index) {
                (their_value, source) if source == from => Some(their_value),
                _ if theirs.len() <= MAX_SEARCHED_ENTRIES => theirs.value_for(from),
                _ => None,
            };
            let both_keep_their_value = value == phi.into() && their_value == Some(other.into());
            if their_value != Some(value) && !both_keep_their_value {
                return false;
            }
        }
        true
    }

    /// A phi that is always `start op counter`, for a counter that starts where that changes
    /// nothing.
    ///
    /// ```text
    /// %i = phi i64 [ 0, %entry ], [ %i1, %loop ]
    /// %p = phi ptr [ %base, %entry ], [ %p1, %loop ]     %p = getelementptr i8, ptr %base, i64 %i
    /// %p1 = getelementptr i8, ptr %base, i64 %i1
    /// ```
    pub(super) fn dependent_counter(&mut self, phi: InstId) -> Rewrite {
        if self.f.incoming(phi).len() != 2 {
            return None;
        }
        let (op, operands) = self
            .as_function_of_counter(phi, 0, 1)
            .or_else(|| self.as_function_of_counter(phi, 1, 0))?;
        self.compute_after_phis(phi, op, &operands)
    }

    /// The operation and the operands for [`Combiner::dependent_counter`], if the phi has its first
    /// and its further values at these entries.
    fn as_function_of_counter(
        &self,
        phi: InstId,
        start_index: usize,
        next_index: usize,
    ) -> Option<(Op, [Value; 2])> {
        let block = self.f.block_of(phi);
        let (start, entry) = self.f.incoming(phi).get(start_index);
        let (next, latch) = self.f.incoming(phi).get(next_index);
        let step = self.f.as_inst(next)?;
        let op = self.f.op(step);
        if !op.opcode.is_int_binary() && op.opcode != Opcode::Gep {
            return None;
        }
        let next_count = match *self.f.operands(step) {
            [base, count] if base == start => count,
            [count, base] if base == start && op.opcode.is_commutative() => count,
            _ => return None,
        };
        let is_counter = |&other: &InstId| {
            other != phi && self.f.incoming(other).value_for(latch) == Some(next_count)
        };
        let counter = self.f.phis(block).take(MAX_NEIGHBOURS).find(is_counter)?;
        let first_count = self.f.incoming(counter).value_for(entry)?;
        let starts_neutral = if op.opcode == Opcode::Gep {
            self.module.is_zero(first_count)
        } else {
            self.neutral(op.opcode, op.ty) == Some(first_count)
        };
        (starts_neutral && self.is_defined_above(start, block))
            .then_some((op, [start, counter.into()]))
    }

    /// An instruction that stands in for a phi, as early in its block as it can be.
    fn compute_after_phis(&mut self, phi: InstId, op: Op, operands: &[Value]) -> Option<Value> {
        let first = self.f.insertion_point(self.f.block_of(phi))?;
        if let Some(simpler) = self.moved_to(first, |this| this.simplify(op, operands)) {
            return Some(simpler);
        }
        let notes = self.f.place_of(phi);
        Some(self.f.at(Position::Before(first), notes).emit(op, operands))
    }

    /// The condition of the branch or the switch above, or its opposite, if each constant of the
    /// phi is the value that leads to its edge.
    ///
    /// ```text
    /// br i1 %c, label %then, label %else
    /// ...
    /// %v = phi i1 [ true, %then ], [ false, %else ]        %c
    /// ```
    pub(super) fn repeated_condition(&mut self, phi: InstId) -> Rewrite {
        let ty = self.f.op(phi).ty;
        let incoming = self.f.incoming(phi);
        let is_number = |value: Value| self.module.as_int(value).is_some();
        if !ty.is_int() || incoming.len() > MAX_CASES || !incoming.values().any(is_number) {
            return None;
        }
        let block = self.f.block_of(phi);
        let above = self.f.dominator_tree().parent(block)?;
        let &tested = self.f.operands(self.f.terminator(above)).first()?;
        if self.ty(tested) != ty {
            return None;
        }
        let repeats = |(value, from): (Value, BlockId)| {
            value.is_poison()
                || value == tested
                || is_number(value) && self.only_case_leads_to(value, above, from, block)
        };
        if incoming.iter().all(repeats) {
            return Some(tested);
        }
        let inverts = |(value, from): (Value, BlockId)| match value {
            Value::TRUE => self.only_case_leads_to(Value::FALSE, above, from, block),
            Value::FALSE => self.only_case_leads_to(Value::TRUE, above, from, block),
            _ => value.is_poison(),
        };
        if ty != Type::I1 || !incoming.iter().all(inverts) {
            return None;
        }
        self.compute_after_phis(phi, Op::new(Opcode::Xor, ty), &[tested, Value::TRUE])
    }

    /// Whether the edge from `from` into `block` is taken only after the terminator of `above` has
    /// tested a value equal to `case`.
    fn only_case_leads_to(
        &self,
        case: Value,
        above: BlockId,
        from: BlockId,
        block: BlockId,
    ) -> bool {
        let target = match self.f.view(self.f.terminator(above)) {
            View::CondBr { if_true, .. } if case == Value::TRUE => Some(if_true),
            View::CondBr { if_false, .. } => Some(if_false),
            View::Switch { cases, .. } if cases.len() <= MAX_CASES => cases.block_for(case),
            _ => None,
        };
        let Some(target) = target else {
            return false;
        };
        if from == above {
            let edges = self.f.successors(above).filter(|&next| next == block);
            return target == block && edges.count() == 1;
        }
        let dominators = self.f.dominator_tree();
        target != block
            && dominators.predecessors(target).len() == 1
            && dominators.dominates(target, from)
    }
}
