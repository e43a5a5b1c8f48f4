//! Phis that choose nothing, repeat another, or choose between copies of one operation.

use crate::merge::{Merge, can_merge, merge_into};
use planish_analysis::is_speculatable;
use planish_ir::{BlockId, Code, Flags, InstId, Intrinsic, Md, Op, Opcode, Type, Value, View};
use smallvec::SmallVec;

use super::{Combiner, Rewrite};

/// The most instructions in a cycle that is taken as a whole.
const CYCLE: usize = 24;

/// The most neighbours that a phi is compared with, and entries whose order may differ.
const NEIGHBOURS: usize = 24;

/// The most instructions between a load and the phi that it is moved past.
const PASSED_INSTS: usize = 16;

type Entries = SmallVec<[(Value, BlockId); 4]>;

impl Combiner<'_, '_> {
    pub(super) fn phi(&mut self, phi: InstId) -> Rewrite {
        self.forget_dead_edges(phi)
            .or_else(|| self.only_incoming(phi))
            .or_else(|| self.unused_cycle(phi))
            .or_else(|| self.known_constant(phi))
            .or_else(|| self.twin(phi))
            .or_else(|| self.pull_operation(phi))
            .or_else(|| self.two_valued_phi(phi))
            .or_else(|| self.narrow_phi(phi))
            .or_else(|| self.repeated_condition(phi))
            .or_else(|| self.dependent_counter(phi))
            .or_else(|| self.only_tested_for_zero(phi))
    }

    fn forget_dead_edges(&mut self, phi: InstId) -> Rewrite {
        let (block, edits) = (self.f.block_of(phi), self.f.edits());
        for index in 0..self.f.incoming(phi).len() {
            if self
                .paths
                .is_dead_edge(self.f.incoming(phi).get(index).1, block)
            {
                self.f
                    .replace_operand(phi, 2 * index, Value::poison(self.f.op(phi).ty));
            }
        }
        (self.f.edits() != edits).then_some(phi.into())
    }

    /// The one value that reaches the phi, directly or through other phis.
    fn only_incoming(&self, phi: InstId) -> Option<Value> {
        let (ty, block) = (self.f.op(phi).ty, self.f.block_of(phi));
        let mut direct = self
            .f
            .incoming(phi)
            .values()
            .filter(|&value| value != phi.into());
        let first = direct.next().unwrap_or(Value::poison(ty));
        if direct.all(|value| value == first)
            && (self.f.predecessor_count(block) == 1 || self.is_defined_above(first, block))
        {
            return Some(first);
        }
        let mut web = SmallVec::<[InstId; CYCLE]>::from_slice(&[phi]);
        let (mut only, mut has_undef, mut next) = (None, false, 0);
        while let Some(&member) = web.get(next) {
            for value in self.f.incoming(member).values() {
                match self.f.defined_by(value, Opcode::Phi) {
                    _ if value.is_undef_or_poison() || only == Some(value) => {
                        has_undef |= value.is_undef()
                    }
                    Some(other) if web.contains(&other) => {}
                    Some(other) if !self.is_defined_above(value, block) => {
                        let is_small =
                            web.len() < CYCLE && self.f.incoming(other).len() <= NEIGHBOURS;
                        is_small.then(|| web.push(other))?;
                    }
                    _ if only.replace(value).is_some() => return None,
                    _ => {}
                }
            }
            next += 1;
        }
        match only {
            None => Some(if has_undef {
                Value::undef(ty)
            } else {
                Value::poison(ty)
            }),
            Some(only) => {
                let is_fixed = web
                    .iter()
                    .all(|&member| self.is_defined_above(only, self.f.block_of(member)));
                (is_fixed && (!has_undef || self.never_poison(only))).then_some(only)
            }
        }
    }

    /// Poison, if nothing uses the phi but a few instructions without effects that lead back to it.
    fn unused_cycle(&mut self, phi: InstId) -> Rewrite {
        let mut cycle = SmallVec::<[InstId; CYCLE]>::from_slice(&[phi]);
        let mut next = 0;
        while let Some(&member) = cycle.get(next) {
            let is_inert =
                |user: InstId| self.f.opcode(user).is_pure() || self.f.opcode(user) == Opcode::Phi;
            (self.f.use_count(member) <= CYCLE && self.f.users(member).all(is_inert))
                .then_some(())?;
            for user in self.f.users(member) {
                if !cycle.contains(&user) {
                    (cycle.len() < CYCLE).then(|| cycle.push(user))?;
                }
            }
            next += 1;
        }
        // To divide by poison is undefined behaviour, even if the quotient is not used.
        let may_trap = |&member: &InstId| {
            self.f.opcode(member).is_division() && !is_speculatable(self.f, member)
        };
        for division in cycle
            .into_iter()
            .filter(may_trap)
            .collect::<SmallVec<[InstId; 2]>>()
        {
            self.f
                .replace(division, Value::poison(self.f.op(division).ty));
        }
        Some(Value::poison(self.f.op(phi).ty))
    }

    /// A phi of the same block that chooses the same values.
    fn twin(&mut self, phi: InstId) -> Rewrite {
        let (op, incoming) = (self.f.op(phi), self.f.incoming(phi));
        let is_twin = |other: &InstId| {
            let theirs = self.f.incoming(*other);
            let same = |index: usize, (value, from): (Value, BlockId)| {
                let theirs = match theirs.get(index) {
                    (value, source) if source == from => Some(value),
                    _ => (theirs.len() <= NEIGHBOURS)
                        .then(|| theirs.value_for(from))
                        .flatten(),
                };
                theirs == Some(value) || value == phi.into() && theirs == Some((*other).into())
            };
            *other != phi
                && self.f.op(*other) == op
                && incoming
                    .iter()
                    .enumerate()
                    .all(|(index, entry)| same(index, entry))
        };
        let twin = self
            .f
            .phis(self.f.block_of(phi))
            .take(NEIGHBOURS)
            .find(is_twin)?;
        Some(twin.into())
    }

    /// `phi [op a, x], [op b, x]` becomes `op (phi [a], [b]), x`.
    fn pull_operation(&mut self, phi: InstId) -> Rewrite {
        let (block, incoming) = (self.f.block_of(phi), self.f.incoming(phi));
        let only_here = |value: Value| {
            self.f.as_inst(value).filter(|&inst| {
                self.f.use_count(inst) <= 4 && self.f.users(inst).all(|user| user == phi)
            })
        };
        let model = only_here(incoming.get(0).0).filter(|&model| self.is_pullable(model))?;
        let (op, count) = (self.f.op(model), self.f.operands(model).len());
        let copies: SmallVec<[InstId; 4]> =
            incoming.values().map(only_here).collect::<Option<_>>()?;
        let is_alike = |&copy: &InstId| {
            let other = self.f.op(copy).with_flags(op.flags);
            let same_op = match op.opcode {
                Opcode::Load => other.opcode == op.opcode && other.with_align(op.align()) == op,
                _ => other == op,
            };
            same_op
                && self.f.operands(copy).len() == count
                && can_merge(self.f, model, copy)
                && (0..count).all(|index| {
                    self.ty(self.f.operand(copy, index)) == self.ty(self.f.operand(model, index))
                })
        };
        copies.iter().all(is_alike).then_some(())?;
        let differs = |&index: &usize| {
            let operand = self.f.operand(model, index);
            copies
                .iter()
                .any(|&copy| self.f.operand(copy, index) != operand)
                || !self.is_defined_above(operand, block)
        };
        let varying: SmallVec<[usize; 4]> = (0..count).filter(differs).collect();
        let most_phis = if op.opcode == Opcode::InsertValue {
            2
        } else {
            1
        };
        let position = self.f.insertion_point(block)?;
        if varying.len() > most_phis
            || !varying
                .iter()
                .all(|&index| copies.iter().all(|&copy| self.may_vary(copy, index)))
            || op.opcode == Opcode::Load
                && !copies
                    .iter()
                    .zip(incoming.blocks())
                    .all(|(&load, from)| self.is_last_read(load, from))
        {
            return None;
        }
        let mut operands = self.f.copy_operands(model);
        for index in varying {
            let entries: Entries = copies
                .iter()
                .zip(self.f.incoming(phi).blocks())
                .map(|(&copy, from)| (self.f.operand(copy, index), from))
                .collect();
            operands[index] = self.add_phi(block, self.ty(operands[index]), entries);
        }
        let pulled = self.moved_to(position, |this| this.build().insert(op, &operands));
        let mut notes = *self.f.notes(model);
        if copies
            .iter()
            .any(|&copy| self.f.notes(copy).location != notes.location)
        {
            notes.location = if op.opcode == Opcode::Call {
                notes.location
            } else {
                Md::NULL
            };
        }
        *self.f.notes_mut(pulled) = planish_ir::Notes {
            name: planish_ir::Name::NONE,
            ..notes
        };
        copies
            .iter()
            .for_each(|&copy| merge_into(self.f, pulled, copy, Merge::Moved));
        Some(pulled.into())
    }

    fn is_pullable(&self, inst: InstId) -> bool {
        let op = self.f.op(inst);
        match op.opcode {
            Opcode::Load => op.is_simple(),
            Opcode::ZExt | Opcode::SExt | Opcode::Trunc => {
                !op.ty.is_int() || self.is_fit_width(op.ty, self.ty(self.f.operand(inst, 0)))
            }
            Opcode::Freeze
            | Opcode::Select
            | Opcode::ExtractElement
            | Opcode::InsertElement
            | Opcode::ShuffleVector => false,
            Opcode::Call => self.f.intrinsic(inst) == Some(Intrinsic::FAbs),
            opcode => opcode.is_pure(),
        }
    }

    /// Whether an operand may become a phi. Constants are cheaper where they are, and an address
    /// within an alloca must stay plain to see.
    fn may_vary(&self, inst: InstId, index: usize) -> bool {
        let operand = self.f.operand(inst, index);
        let is_plain_address = || {
            let base = planish_analysis::strip_constant_offset(self.f, operand).0;
            self.f.defined_by(base, Opcode::Alloca).is_some() || self.f.is_swifterror(base)
        };
        match self.f.opcode(inst) {
            Opcode::Load | Opcode::Gep if index == 0 => !is_plain_address(),
            Opcode::InsertValue => index < 2,
            _ => !operand.is_constant(),
        }
    }

    /// Whether a load is in the block `from`, and nothing writes between it and the end.
    fn is_last_read(&self, load: InstId, from: BlockId) -> bool {
        let mut later = self.f.insts_backwards(from).take(PASSED_INSTS);
        later.find(|&inst| inst == load || self.f.effects(inst).writes()) == Some(load)
    }

    /// A phi of several zero-extensions and of constants becomes the extension of a narrower phi.
    fn narrow_phi(&mut self, phi: InstId) -> Rewrite {
        let (ty, block, incoming) = (
            self.f.op(phi).ty,
            self.f.block_of(phi),
            self.f.incoming(phi),
        );
        let source = |value: Value| {
            self.source(value, Opcode::ZExt)
                .filter(|_| self.f.has_one_use(value))
        };
        let narrow_ty = self.ty(source(
            incoming.values().find(|value| !value.is_constant())?,
        )?);
        let width = narrow_ty
            .int_width()
            .filter(|_| self.is_fit_width(ty, narrow_ty))?;
        let narrow = |(value, from): (Value, BlockId)| match self.module.as_int(value) {
            Some(int) => (int.width() - int.leading_zeros() <= width)
                .then(|| (self.module.int_value(int.zext(width)), from)),
            None => source(value)
                .filter(|&source| self.ty(source) == narrow_ty)
                .map(|source| (source, from)),
        };
        let entries: Entries = incoming.iter().map(narrow).collect::<Option<_>>()?;
        let position = self.f.insertion_point(block)?;
        (entries
            .iter()
            .filter(|entry| !entry.0.is_constant())
            .count()
            > 1)
        .then(|| {
            let narrow = self.add_phi(block, narrow_ty, entries);
            self.moved_to(position, |this| {
                this.emit(Op::new(Opcode::ZExt, ty), &[narrow])
            })
        })
    }

    /// A phi that is always `start op counter`, for a counter that starts where that changes
    /// nothing.
    fn dependent_counter(&mut self, phi: InstId) -> Rewrite {
        let (block, incoming) = (
            self.f.block_of(phi),
            Some(self.f.incoming(phi)).filter(|incoming| incoming.len() == 2)?,
        );
        let (op, operands) = [(0, 1), (1, 0)].into_iter().find_map(|(first, second)| {
            let ((start, entry), (next, latch)) = (incoming.get(first), incoming.get(second));
            let step = self.f.as_inst(next).filter(|&step| {
                self.f.opcode(step).is_int_binary() || self.f.opcode(step) == Opcode::Gep
            })?;
            let count = match *self.f.operands(step) {
                [base, count] if base == start => count,
                [count, base] if base == start && self.f.opcode(step).is_commutative() => count,
                _ => return None,
            };
            let is_counter = |&other: &InstId| {
                other != phi && self.f.incoming(other).value_for(latch) == Some(count)
            };
            let counter = self.f.phis(block).take(NEIGHBOURS).find(is_counter)?;
            let (op, origin) = (self.f.op(step), self.f.incoming(counter).value_for(entry)?);
            let is_neutral = if op.opcode == Opcode::Gep {
                self.module.is_zero(origin)
            } else {
                self.neutral(op.opcode, op.ty) == Some(origin)
            };
            (is_neutral && self.is_defined_above(start, block))
                .then_some((op, [start, counter.into()]))
        })?;
        let position = self.f.insertion_point(block)?;
        Some(self.moved_to(position, |this| this.emit(op, &operands)))
    }

    /// Where only zero matters, any other value may as well be one.
    fn only_tested_for_zero(&mut self, phi: InstId) -> Rewrite {
        let test = self.f.only_user(phi).filter(|&test| {
            self.f.opcode(test) == Opcode::ICmp && self.f.op(test).int_predicate().is_equality()
        })?;
        let (ty, incoming) = (self.f.op(phi).ty, self.f.incoming(phi));
        (ty.is_int()
            && self.module.is_zero(self.f.operand(test, 1))
            && incoming.len() <= NEIGHBOURS)
            .then_some(())?;
        let is_non_zero = |&(value, from): &(Value, BlockId)| {
            self.f.has_one_use(value)
                && self
                    .facts
                    .is_non_zero(self.f, value, self.f.terminator(from))
        };
        let index = incoming.iter().position(|entry| is_non_zero(&entry))?;
        self.f.set_flags(test, Flags::NONE);
        self.replace_operand(2 * index, self.module.int(ty, 1))
    }

    /// The condition of the branch or the switch above, if each constant of the phi is the value
    /// that leads to its edge.
    fn repeated_condition(&mut self, phi: InstId) -> Rewrite {
        let (ty, block, incoming) = (
            self.f.op(phi).ty,
            self.f.block_of(phi),
            self.f.incoming(phi),
        );
        if !ty.is_int()
            || incoming.len() > 4 * NEIGHBOURS
            || !incoming
                .values()
                .any(|value| self.module.as_int(value).is_some())
        {
            return None;
        }
        let dominators = self.f.dominators();
        let above = dominators.parent(block)?;
        let terminator = self.f.terminator(above);
        let tested = *self
            .f
            .operands(terminator)
            .first()
            .filter(|&&tested| self.ty(tested) == ty)?;
        let target_of = |case: Value| match self.f.view(terminator) {
            View::CondBr {
                if_true, if_false, ..
            } => Some(if case == Value::TRUE {
                if_true
            } else {
                if_false
            }),
            View::Switch { cases, .. } if cases.len() <= 4 * NEIGHBOURS => cases.block_for(case),
            _ => None,
        };
        let is_led_to = |case: Value, from: BlockId| {
            target_of(case).is_some_and(|target| match from == above {
                true => {
                    target == block
                        && self
                            .f
                            .successors(above)
                            .filter(|&other| other == block)
                            .count()
                            == 1
                }
                false => {
                    target != block
                        && dominators.predecessors(target).len() == 1
                        && dominators.dominates(target, from)
                }
            })
        };
        let mirrors = |inverted: bool| {
            incoming
                .iter()
                .all(|(value, from)| match self.module.as_int(value) {
                    Some(int) => is_led_to(
                        self.module.int_value(if inverted { !int } else { int }),
                        from,
                    ),
                    None => value.is_poison() || value == tested && !inverted,
                })
        };
        if mirrors(false) {
            return Some(tested);
        }
        let position = self
            .f
            .insertion_point(block)
            .filter(|_| ty == Type::I1 && mirrors(true))?;
        Some(self.moved_to(position, |this| this.not(tested)))
    }
}
