//! What holds at one place: the branches that lead there, and the assumptions made on the way.

use planish_ir::{BlockId, Code, Editor, InstId, IntPredicate, Intrinsic, Opcode, Type, Value, View};

use super::implication::{LOGIC_DEPTH, find_in_parts, is_at_most};
use super::{Comparison, Facts, Known, Region, implies, low_mask};

/// How many dominating blocks are looked at.
const GUARD_STEPS: usize = 16;

/// The users of a value with more uses than this are not searched. Searching only some of them would
/// make answers depend on their order.
pub(super) const SEARCHED_USES: usize = 24;

/// How many answers about one place are remembered.
pub(super) const RECENT: usize = 8;

/// A value, a place, the editor's count of edits and the value's own facts; and its facts at that place.
pub(super) type Recent = ((Value, InstId, u64, Known), Known);

/// A branch or a switch, and the block that it is known to have gone to.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) terminator: InstId,
    pub(super) to: BlockId,
}

impl Edge {
    /// The condition of a branch, and the value that it had.
    #[inline]
    fn condition(self, f: &Editor) -> Option<(Value, bool)> {
        match *f.operands(self.terminator) {
            [condition, if_true, if_false]
                if f.opcode(self.terminator) == Opcode::CondBr && if_true != if_false =>
            {
                Some((condition, if_true == self.to.into()))
            }
            _ => None,
        }
    }
}

/// Shows `visit` the edges that every path to `at` takes after all of `values` are defined, nearest
/// first, until it has an answer.
#[inline]
pub(super) fn find_in_guards<Answer>(
    f: &Editor,
    values: &[Value],
    at: InstId,
    mut visit: impl FnMut(Edge) -> Option<Answer>,
) -> Option<Answer> {
    let mut block = f.block_of(at);
    let defines = |block: BlockId| {
        values.iter().filter_map(|value| value.as_local()).any(|inst| f.block_of(inst) == block)
    };
    if defines(block) {
        return None;
    }
    let dominators = f.dominators();
    for _ in 0..GUARD_STEPS {
        let parent = dominators.parent(block)?;
        if dominators.predecessors(block).len() == 1
            && let Some(answer) = visit(Edge { terminator: f.terminator(parent), to: block })
        {
            return Some(answer);
        }
        block = Some(parent).filter(|&parent| !defines(parent))?;
    }
    None
}

/// The users of a local value, unless there are many.
#[inline]
pub(super) fn few_users<'f>(f: &'f Editor, value: Value) -> impl Iterator<Item = InstId> + 'f {
    value
        .as_local()
        .filter(|&inst| f.use_count(inst) <= SEARCHED_USES)
        .into_iter()
        .flat_map(|inst| f.users(inst))
}

/// Whether `earlier` has run whenever `at` does.
pub(super) fn has_run(f: &Editor, earlier: InstId, at: InstId) -> bool {
    f.is_placed(at) && f.is_available(earlier.into(), at)
}

impl Facts {
    /// Shows `visit` the assumptions before `at` that use `value`, directly or through a few steps.
    fn each_assumption(
        &self,
        f: &Editor,
        value: Value,
        at: InstId,
        depth: u32,
        visit: &mut impl FnMut(InstId),
    ) {
        for user in few_users(f, value) {
            match f.opcode(user) {
                Opcode::Call if f.intrinsic(user) == Some(Intrinsic::Assume) && has_run(f, user, at) => {
                    visit(user)
                }
                Opcode::ICmp | Opcode::Trunc | Opcode::Xor | Opcode::And | Opcode::Or | Opcode::Add
                    if depth > 0 =>
                {
                    self.each_assumption(f, user.into(), at, depth - 1, visit)
                }
                _ => {}
            }
        }
    }

    /// Shows `ask` the conditions on `values` whose outcome is known at `at`, until it has an answer.
    fn find_in_conditions(
        &self,
        f: &Editor,
        values: &[Value],
        at: InstId,
        mut ask: impl FnMut(Value, bool) -> Option<bool>,
    ) -> Option<bool> {
        let mut answer = find_in_guards(f, values, at, |edge| {
            let (condition, truth) = edge.condition(f)?;
            ask(condition, truth)
        });
        if self.has_assumptions {
            self.each_assumption(f, values[0], at, 2, &mut |assume| {
                answer = answer.or_else(|| ask(f.operand(assume, 1), true));
            });
        }
        answer
    }

    /// `known`, the facts of a local value, with what the way to `at` adds.
    #[inline]
    pub(super) fn in_context(&self, f: &Editor, value: Value, mut known: Known, at: InstId) -> Known {
        // A value with one use is not both tested and used.
        if f.has_one_use(value) {
            return known;
        }
        // The rules for one instruction ask about its operands again and again.
        let (question, slot) =
            ((value, at, f.edits(), known), &self.recent[value.to_bits() as usize % RECENT]);
        if let Some((_, answer)) = slot.get().filter(|recent| recent.0 == question) {
            return answer;
        }
        find_in_guards(f, &[value], at, |edge| {
            self.narrow_by_edge(f, value, &mut known, edge, true);
            None::<()>
        });
        if self.has_assumptions {
            self.each_assumption(f, value, at, 2, &mut |assume| {
                self.narrow(f, value, &mut known, (f.operand(assume, 1), true), true);
                narrow_by_bundles(f, value, &mut known, assume);
            });
        }
        slot.set(Some((question, known)));
        known
    }

    #[inline]
    pub(super) fn narrow_by_edge(&self, f: &Editor, value: Value, known: &mut Known, edge: Edge, deep: bool) {
        if let Some(outcome) = edge.condition(f) {
            self.narrow(f, value, known, outcome, deep);
        } else if f.opcode(edge.terminator) == Opcode::Switch
            && let View::Switch { value: tested, default, cases } = f.view(edge.terminator)
            && tested == value
            && default != edge.to
            && cases.len() <= 4 * SEARCHED_USES
        {
            let taken = cases.iter().filter(|&(_, target)| target == edge.to);
            let taken = taken.map(|(case, _)| self.of_constant(f, case, known.width));
            *known =
                taken.reduce(|all, case| all.union(&case)).map_or(*known, |taken| known.intersection(&taken));
        }
    }

    /// Adds what the outcome of a condition says about `value`. Unless `deep`, nothing is asked about
    /// the instructions that it is compared with.
    pub(super) fn narrow(
        &self,
        f: &Editor,
        value: Value,
        known: &mut Known,
        outcome: (Value, bool),
        deep: bool,
    ) {
        let width = known.width;
        find_in_parts(f, outcome.0, outcome.1, LOGIC_DEPTH, &mut |part, truth| {
            if let Some(comparison) = Comparison::of(f, part, truth).filter(|_| part != value) {
                let comparison = if comparison.rhs == value { comparison.swapped() } else { comparison };
                if comparison.lhs != value {
                    narrow_through_operation(f, value, known, comparison);
                    return None;
                }
                let asks = deep || comparison.rhs.is_constant();
                let other = if asks { self.defined(f, comparison.rhs, width) } else { Known::any(width) };
                *known = known.satisfying(comparison.predicate, &other);
                if comparison.same_sign {
                    let other_reading = comparison.predicate.with_sign(!comparison.predicate.is_signed());
                    *known = known.satisfying(other_reading, &other);
                }
            } else if part == value
                || f.defined_by(part, Opcode::Trunc).is_some_and(|bit| f.operand(bit, 0) == value)
            {
                *known = known.intersection(&Known::with_bits(width, (!truth).into(), truth.into()));
            }
            None::<()>
        });
    }

    /// The result of comparing two integers or pointers at `at`, if it is always the same.
    pub fn compare(
        &self,
        f: &Editor,
        predicate: IntPredicate,
        lhs: Value,
        rhs: Value,
        at: InstId,
    ) -> Option<bool> {
        let asked = Comparison::new(predicate, lhs, rhs);
        let by_sets = || self.known(f, lhs, at)?.compare(predicate, &self.known(f, rhs, at)?);
        let by_order = || {
            let signed = predicate.is_signed();
            let at_most = IntPredicate::Ule.with_sign(signed);
            [(predicate, lhs, rhs), (predicate.swapped(), rhs, lhs)].into_iter().find_map(
                |(predicate, low, high)| {
                    let decides = predicate == at_most || predicate == at_most.inverse();
                    (decides && is_at_most(f, signed, low, high)).then_some(predicate == at_most)
                },
            )
        };
        let by_conditions = || {
            // Nothing else tests a value that only this comparison uses.
            let is_alone = asked.lhs.as_local().is_some_and(|lhs| f.only_user(lhs) == Some(at));
            (!is_alone).then_some(())?;
            self.find_in_conditions(f, &[asked.lhs, asked.rhs], at, |condition, truth| {
                find_in_parts(f, condition, truth, LOGIC_DEPTH, &mut |part, truth| {
                    Comparison::of(f, part, truth)?.implies(f, asked)
                })
            })
        };
        let by_use = || {
            let is_null_test = predicate.is_equality() && f.module.is_zero(asked.rhs);
            (is_null_test && was_dereferenced(f, asked.lhs, at)).then_some(predicate == IntPredicate::Ne)
        };
        by_sets().or_else(by_order).or_else(by_conditions).or_else(by_use)
    }

    /// The value of an `i1` at `at`, if branches or assumptions on the way decide it.
    pub fn truth(&self, f: &Editor, condition: Value, at: InstId) -> Option<bool> {
        let subject = match f.def(condition) {
            _ if condition.is_constant() => return f.module.as_int(condition).map(|bit| bit.is_one()),
            _ if f.ty(condition) != Type::I1 => return None,
            View::ICmp { predicate, lhs, rhs } => return self.compare(f, predicate, lhs, rhs, at),
            View::FCmp { lhs, .. } => lhs,
            _ => condition,
        };
        self.find_in_conditions(f, &[subject], at, |given, truth| implies(f, given, truth, condition))
    }
}

/// Whether a load or a store through `pointer` shows that it is not null at `at`.
pub(super) fn was_dereferenced(f: &Editor, pointer: Value, at: InstId) -> bool {
    f.ty(pointer).address_space().is_some_and(|space| !f.null_is_valid(space))
        && few_users(f, pointer).any(|user| match f.view(user) {
            View::Load { address } | View::Store { address, .. } => {
                address == pointer && !f.op(user).access().volatile && has_run(f, user, at)
            }
            _ => false,
        })
}

/// Adds what a comparison of `value op constant` with a constant says about `value`.
#[inline]
fn narrow_through_operation(f: &Editor, value: Value, known: &mut Known, comparison: Comparison) {
    let Some(inst) = comparison.lhs.as_local().filter(|&inst| f.operands(inst).first() == Some(&value))
    else {
        return;
    };
    let (View::Binary { opcode, rhs, .. }, width) = (f.view(inst), known.width) else { return };
    let bits = |constant: Value| f.module.as_splat_int(constant)?.to_u64();
    let Some((operand, result)) = bits(rhs).zip(bits(comparison.rhs)) else { return };
    let amount = operand.min(63) as u32;
    let learnt = match (opcode, comparison.predicate) {
        (Opcode::Add, _) if let Some((_, Region::Between { start, end })) = comparison.region(f) => {
            Known::wrapping_between(width, start.unsigned() as u64, (end - end.with(1)).unsigned() as u64)
        }
        (Opcode::And, IntPredicate::Eq) => Known::with_bits(width, operand & !result, result),
        (Opcode::And, IntPredicate::Ne) if result == 0 && operand.is_power_of_two() => {
            Known::with_bits(width, 0, operand)
        }
        (Opcode::And, IntPredicate::Ne) if result == 0 => Known::unsigned_between(width, 1, u64::MAX),
        (Opcode::Or, IntPredicate::Eq) => Known::with_bits(width, !result, result & !operand),
        (Opcode::LShr | Opcode::AShr, IntPredicate::Eq) => {
            Known::with_bits(width, !result << amount, result << amount)
        }
        (Opcode::Shl, IntPredicate::Eq) => {
            Known::with_bits(width, (!result & low_mask(width)) >> amount, result >> amount)
        }
        _ => return,
    };
    *known = known.intersection(&learnt);
}

fn narrow_by_bundles(f: &Editor, value: Value, known: &mut Known, assume: InstId) {
    for (tag, operands) in f.bundles(assume) {
        match (f.module.text(tag), operands) {
            (b"nonnull", &[pointer]) if pointer == value => {
                *known = known.intersection(&Known::unsigned_between(known.width, 1, u64::MAX));
            }
            (b"align", &[pointer, bytes]) if pointer == value => {
                let bytes = f.module.as_u64(bytes).filter(|bytes| bytes.is_power_of_two()).unwrap_or(1);
                *known = known.intersection(&Known::with_bits(known.width, bytes - 1, 0));
            }
            _ => {}
        }
    }
}
