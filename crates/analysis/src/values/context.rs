//! What holds at one place: the branches that lead there, and the assumptions made on the way.
//!
//! ```text
//! %less = icmp ult i32 %x, %y
//! br i1 %less, label %then, label %else
//! then:
//!   %same = icmp eq i32 %x, %y               ; false
//! ```

use std::cell::RefCell;

use planish_ir::{
    BlockId, Code, Editor, InstId, IntPredicate, Intrinsic, Opcode, Type, Value, View,
};

use super::implication::is_at_most;
use super::narrowing::{Condition, Lookup, Narrowed};
use super::{Comparison, Facts, Inferred, IntFacts, implies, promises};

/// How many dominating blocks are looked at.
const MAX_DOMINATORS: usize = 16;

/// The users of a value with more uses than this are not searched. Searching only some of them
/// would make answers depend on their order.
pub(super) const MAX_SEARCHED_USES: usize = 24;

/// How many instructions may lie between a value and an assumption about it.
const MAX_ASSUMPTION_DEPTH: u32 = 2;

const RECENT_ANSWERS: usize = 8;

/// A branch or a switch, and the block that it is known to have gone to.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) terminator: InstId,
    pub(super) to: BlockId,
}

impl Edge {
    /// The condition of a branch, with the value that it had.
    #[inline]
    pub(super) fn condition(self, f: &Editor) -> Option<Condition> {
        let &[value, if_true, if_false] = f.operands(self.terminator) else {
            return None;
        };
        if f.opcode(self.terminator) != Opcode::CondBr || if_true == if_false {
            return None;
        }
        Some(Condition {
            value,
            truth: if_true == self.to.into(),
        })
    }
}

/// The edges that every path to a place takes after some values are all defined, nearest first.
struct DominatingEdges<'f, 'm> {
    f: &'f Editor<'m>,
    values: &'f [Value],
    block: BlockId,
    blocks_left: usize,
}

impl<'f, 'm> DominatingEdges<'f, 'm> {
    #[inline]
    fn new(f: &'f Editor<'m>, values: &'f [Value], at: InstId) -> Self {
        DominatingEdges {
            f,
            values,
            block: f.block_of(at),
            blocks_left: MAX_DOMINATORS,
        }
    }

    /// No branch above this block can test the values.
    #[inline]
    fn block_defines_a_value(&self) -> bool {
        self.values.iter().any(|value| {
            value
                .as_local()
                .is_some_and(|inst| self.f.block_of(inst) == self.block)
        })
    }
}

impl Iterator for DominatingEdges<'_, '_> {
    type Item = Edge;

    #[inline(always)]
    fn next(&mut self) -> Option<Edge> {
        while self.blocks_left > 0 && !self.block_defines_a_value() {
            let dominators = self.f.dominator_tree();
            let block = self.block;
            self.block = dominators.parent(block)?;
            self.blocks_left -= 1;
            if dominators.predecessors(block).len() == 1 {
                return Some(Edge {
                    terminator: self.f.terminator(self.block),
                    to: block,
                });
            }
        }
        None
    }
}

/// The last few answers about a value at a place. The rules for one instruction ask about its
/// operands again and again.
#[derive(Default)]
pub(super) struct RecentAnswers(RefCell<[Option<(Question, Inferred)>; RECENT_ANSWERS]>);

/// All that such an answer depends on.
#[derive(Clone, Copy, PartialEq)]
struct Question {
    value: Value,
    at: InstId,
    edits: u64,
    own_facts: IntFacts,
}

impl RecentAnswers {
    pub(super) fn clear(&self) {
        self.0.take();
    }

    #[inline]
    fn find(&self, question: &Question) -> Option<Inferred> {
        match &self.0.borrow()[question.slot()] {
            Some((asked, answer)) if asked == question => Some(*answer),
            _ => None,
        }
    }

    #[inline]
    fn remember(&self, question: Question, answer: Inferred) {
        self.0.borrow_mut()[question.slot()] = Some((question, answer));
    }
}

impl Question {
    #[inline]
    fn slot(&self) -> usize {
        self.value.to_bits() as usize % RECENT_ANSWERS
    }
}

/// The users of a local value, unless there are many.
#[inline]
fn few_users<'f>(f: &'f Editor, value: Value) -> impl Iterator<Item = InstId> + 'f {
    let searched = value
        .as_local()
        .filter(|&inst| f.use_count(inst) <= MAX_SEARCHED_USES);
    searched.into_iter().flat_map(|inst| f.users(inst))
}

/// Whether `earlier` has run whenever `at` does.
pub(super) fn has_run(f: &Editor, earlier: InstId, at: InstId) -> bool {
    f.is_placed(at) && f.is_available(earlier.into(), at)
}

/// Shows `visit` the assumptions before `at` that use `value`, directly or through `depth`
/// instructions.
fn for_each_assumption(
    f: &Editor,
    value: Value,
    at: InstId,
    depth: u32,
    visit: &mut impl FnMut(InstId),
) {
    for user in few_users(f, value) {
        match f.opcode(user) {
            Opcode::Call
                if f.intrinsic(user) == Some(Intrinsic::Assume) && has_run(f, user, at) =>
            {
                visit(user)
            }
            Opcode::ICmp | Opcode::Trunc | Opcode::Xor | Opcode::And | Opcode::Or | Opcode::Add
                if depth > 0 =>
            {
                for_each_assumption(f, user.into(), at, depth - 1, visit);
            }
            _ => {}
        }
    }
}

fn assumed_condition(f: &Editor, assume: InstId) -> Condition {
    Condition {
        value: f.args(assume)[0],
        truth: true,
    }
}

/// Whether a load or a store through `pointer` shows that it is not null at `at`.
pub(super) fn was_dereferenced(f: &Editor, pointer: Value, at: InstId) -> bool {
    if f.ty(pointer)
        .address_space()
        .is_none_or(|space| f.null_is_valid(space))
    {
        return false;
    }
    few_users(f, pointer).any(|user| {
        let accessed_type = match f.view(user) {
            View::Load { address } if address == pointer => f.op(user).ty,
            View::Store { address, value } if address == pointer => f.ty(value),
            _ => return false,
        };
        // An access of no bytes touches nothing, and a volatile one may be meant for address zero.
        !f.op(user).access().volatile
            && has_run(f, user, at)
            && f.module.fixed_store_size(accessed_type) != Some(0)
    })
}

impl Facts {
    /// The own facts of a local value, with what the way to `at` adds.
    #[inline(never)]
    pub(super) fn narrow_by_context(
        &self,
        f: &Editor,
        value: Value,
        own_facts: IntFacts,
        at: InstId,
    ) -> Inferred {
        let question = Question {
            value,
            at,
            edits: f.edits(),
            own_facts,
        };
        if let Some(answer) = self.recent.find(&question) {
            return answer;
        }
        let mut facts = own_facts;
        let answer = self
            .narrow_by_branches_and_assumptions(f, value, &mut facts, at)
            .map(|()| facts);
        self.recent.remember(question, answer);
        answer
    }

    #[inline]
    fn narrow_by_branches_and_assumptions(
        &self,
        f: &Editor,
        value: Value,
        facts: &mut IntFacts,
        at: InstId,
    ) -> Narrowed {
        for edge in DominatingEdges::new(f, &[value], at) {
            self.narrow_by_edge(f, value, facts, edge, Lookup::AnyValue)?;
        }
        let mut narrowed = Ok(());
        if self.has_assumptions.get() {
            for_each_assumption(f, value, at, MAX_ASSUMPTION_DEPTH, &mut |assume| {
                narrowed =
                    narrowed.and_then(|()| self.narrow_by_assumption(f, value, facts, assume));
            });
        }
        narrowed
    }

    fn narrow_by_assumption(
        &self,
        f: &Editor,
        value: Value,
        facts: &mut IntFacts,
        assume: InstId,
    ) -> Narrowed {
        self.narrow_by_condition(
            f,
            value,
            facts,
            assumed_condition(f, assume),
            Lookup::AnyValue,
        )?;
        *facts = promises::by_bundles(f, assume, value, *facts)?;
        Ok(())
    }

    /// Shows `ask` the conditions on `values` that are known to hold at `at`, until it has an
    /// answer.
    fn find_in_conditions(
        &self,
        f: &Editor,
        values: &[Value],
        at: InstId,
        mut ask: impl FnMut(Condition) -> Option<bool>,
    ) -> Option<bool> {
        let mut answer =
            DominatingEdges::new(f, values, at).find_map(|edge| ask(edge.condition(f)?));
        if answer.is_none() && self.has_assumptions.get() {
            for_each_assumption(f, values[0], at, MAX_ASSUMPTION_DEPTH, &mut |assume| {
                answer = answer.or_else(|| ask(assumed_condition(f, assume)));
            });
        }
        answer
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
        if let Some(left) = self.known(f, lhs, at)
            && let Some(right) = self.known(f, rhs, at)
            && let Some(truth) = left.compare(predicate, &right)
        {
            return Some(truth);
        }
        let asked = Comparison::new(predicate, lhs, rhs);
        if let Some(truth) = compare_by_definitions(f, asked) {
            return Some(truth);
        }
        if let Some(truth) = self.compare_by_conditions(f, asked, at) {
            return Some(truth);
        }
        let is_null_test = predicate.is_equality() && f.module.is_zero(asked.rhs);
        if is_null_test && was_dereferenced(f, asked.lhs, at) {
            return Some(predicate == IntPredicate::Ne);
        }
        None
    }

    #[inline]
    fn compare_by_conditions(&self, f: &Editor, asked: Comparison, at: InstId) -> Option<bool> {
        // Nothing else tests a value that only this comparison uses.
        if asked
            .lhs
            .as_local()
            .is_some_and(|lhs| f.only_user(lhs) == Some(at))
        {
            return None;
        }
        self.find_in_conditions(f, &[asked.lhs, asked.rhs], at, |condition| {
            condition.find_in_parts(f, &mut |part| {
                Comparison::of(f, part.value, part.truth)?.implies(f, asked)
            })
        })
    }

    /// The value of an `i1` at `at`, if branches or assumptions on the way decide it.
    pub fn truth(&self, f: &Editor, condition: Value, at: InstId) -> Option<bool> {
        if condition.is_constant() {
            return f.module.as_int(condition).map(|bit| bit.is_one());
        }
        if f.ty(condition) != Type::I1 {
            return None;
        }
        let tested = match f.def(condition) {
            View::ICmp {
                predicate,
                lhs,
                rhs,
            } => return self.compare(f, predicate, lhs, rhs, at),
            View::FCmp { lhs, .. } => lhs,
            _ => condition,
        };
        self.find_in_conditions(f, &[tested], at, |given| {
            implies(f, given.value, given.truth, condition)
        })
    }
}

/// Decides an order between two values of which one is computed from the other, as in `x & y <= x`.
#[inline]
fn compare_by_definitions(f: &Editor, asked: Comparison) -> Option<bool> {
    use IntPredicate::*;
    let (low, high, truth) = match asked.predicate {
        Eq | Ne => return None,
        Ule | Sle => (asked.lhs, asked.rhs, true),
        Ugt | Sgt => (asked.lhs, asked.rhs, false),
        Uge | Sge => (asked.rhs, asked.lhs, true),
        Ult | Slt => (asked.rhs, asked.lhs, false),
    };
    is_at_most(f, asked.predicate.is_signed(), low, high).then_some(truth)
}
