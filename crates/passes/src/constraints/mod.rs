//! `constraint-elimination`: decides comparisons, and so removes bounds checks and overflow checks,
//! by linear relations between values.
//!
//! ```text
//! if (n <= length)                            if (n <= length)
//!   for (i = 0; i < n; i++)                     for (i = 0; i < n; i++)
//!     if (i < length) a[i] = 0;                   if (true) a[i] = 0;
//! ```
//!
//! One walk down the dominator tree tells [`Relations`] the branches, the assumptions and the loops
//! on the way, and asks it about each comparison. Each question has a budget, so the time is
//! linear. All is decided before anything changes. Branches on constants are left to `simplifycfg`.

use planish_analysis::{
    Analyses, CheckedArithmetic, Comparison, Facts, Guard, Logic, Mark, Place, Relations,
    is_cycle_head, is_isolated,
};
use planish_builder::Build;
use planish_ir::{
    BlockId, Code, Editor, Flags, InstId, IntPredicate, Intrinsic, Opcode, Type, Use, Value, View,
};
use planish_transform::supersede;

use crate::FunctionPass;

#[derive(Default)]
pub(crate) struct ConstraintElimination {
    relations: Relations,
    /// The instructions that are asked about or that assume something, in the order of the walk.
    sites: Vec<InstId>,
    /// The blocks that dominate the current one and have added relations, innermost last.
    scopes: Vec<Scope>,
    findings: Vec<Finding>,
}

struct Scope {
    /// The position in preorder after the last block that it covers.
    end: u32,
    before: Mark,
}

enum Finding {
    /// A condition has this value wherever it is used.
    Decided { condition: InstId, truth: bool },
    /// A condition has this value at one of its uses.
    DecidedAt { at: Use, truth: bool },
    /// A minimum or a maximum is always this one of its arguments.
    Chooses { call: InstId, argument: usize },
    /// A saturating subtraction never saturates.
    Subtracts { call: InstId },
}

impl FunctionPass for ConstraintElimination {
    fn run(&mut self, f: &mut Editor) {
        self.sites.clear();
        for &block in f.dominator_tree().preorder() {
            self.sites
                .extend(f.insts(block).filter(|&inst| is_site(f, inst)));
        }
        if !self.sites.is_empty() {
            self.walk(f, &f.facts());
        }
        for finding in self.findings.drain(..) {
            finding.apply(f);
        }
    }
}

fn is_site(f: &Editor, inst: InstId) -> bool {
    use Intrinsic::*;
    match f.opcode(inst) {
        Opcode::ICmp | Opcode::ExtractValue => is_question(f, inst.into()),
        Opcode::CondBr => is_distant_question(f, f.operand(inst, 0), inst),
        Opcode::And | Opcode::Or | Opcode::Select => {
            f.op(inst).ty == Type::I1 && second_question(f, inst).is_some()
        }
        Opcode::Call => match f.intrinsic(inst) {
            Some(UMin | UMax | SMin | SMax | USubSat) => f.op(inst).ty.is_int(),
            intrinsic => intrinsic == Some(Assume),
        },
        _ => false,
    }
}

/// Whether relations might decide a value.
fn is_question(f: &Editor, value: Value) -> bool {
    f.ty(value) == Type::I1
        && match Comparison::of(f, value, true) {
            Some(comparison) => !is_isolated(f, comparison),
            None => CheckedArithmetic::of_flag(f, value).is_some(),
        }
}

/// Whether a condition comes from an earlier block, so that more may be known at its user.
fn is_distant_question(f: &Editor, condition: Value, user: InstId) -> bool {
    f.as_inst(condition)
        .is_some_and(|inst| f.block_of(inst) != f.block_of(user))
        && is_question(f, condition)
}

/// For `a && b` or `a || b`, the value of `a` for which `b` matters, and the use of `b`.
fn second_question(f: &Editor, logic: InstId) -> Option<(Guard, Use)> {
    let (condition, second, truth) = match Logic::of(f, logic.into()) {
        Logic::And(first, second) => (first, second, true),
        Logic::Or(first, second) => (first, second, false),
        Logic::Not(_) | Logic::Other => return None,
    };
    let index = if f.opcode(logic) == Opcode::Select && !truth {
        2
    } else {
        1
    };
    let at = Use { user: logic, index };
    is_question(f, second).then_some((Guard { condition, truth }, at))
}

impl ConstraintElimination {
    fn walk(&mut self, f: &Editor, facts: &Facts) {
        let tree = f.dominator_tree();
        let mut next_site = 0;
        let mut position = 0;
        while let Some(&site) = self.sites.get(next_site) {
            let block = tree.preorder()[position as usize];
            let subtree = tree.subtree(block);
            if !subtree.contains(&tree.subtree(f.block_of(site)).start) {
                position = subtree.end;
                continue;
            }
            while let Some(scope) = self.scopes.pop_if(|scope| scope.end <= position) {
                self.relations.forget_since(scope.before);
            }
            self.scopes.push(Scope {
                end: subtree.end,
                before: self.relations.mark(),
            });
            self.enter(f, facts, block);
            while let Some(&at) = self.sites.get(next_site)
                && f.block_of(at) == block
            {
                self.visit(Place { f, facts, at });
                next_site += 1;
            }
            position += 1;
        }
        self.scopes.clear();
        self.relations.forget_since(Mark::default());
    }

    /// Adds what the way into a block shows.
    fn enter(&mut self, f: &Editor, facts: &Facts, block: BlockId) {
        let tree = f.dominator_tree();
        let Some(parent) = tree.parent(block) else {
            return;
        };
        let at = f.first_inst(block).expect("a terminator");
        let place = Place { f, facts, at };
        if let Some(guard) = Guard::of_edge(f, parent, block)
            && tree.is_only_entry(parent, block)
        {
            self.relations.assume(place, guard);
        }
        if is_cycle_head(tree, block) {
            self.relations.enter_loop(place, block);
        }
    }

    fn visit(&mut self, place: Place) {
        let Place { f, at, .. } = place;
        let finding = match f.view(at) {
            View::ICmp { .. } | View::ExtractValue { .. } => {
                let truth = self.relations.truth(place, at.into());
                truth.map(|truth| Finding::Decided {
                    condition: at,
                    truth,
                })
            }
            View::CondBr { .. } => self.decide_use(place, Use { user: at, index: 0 }),
            View::Call { args, .. } if f.intrinsic(at) == Some(Intrinsic::Assume) => {
                let guard = Guard {
                    condition: args[0],
                    truth: true,
                };
                return self.relations.assume(place, guard);
            }
            View::Call { .. } => self.decide_choice(place),
            _ => self.decide_second_operand(place),
        };
        self.findings.extend(finding);
    }

    fn decide_use(&mut self, place: Place, at: Use) -> Option<Finding> {
        let condition = place.f.operand(at.user, at.index);
        let truth = self.relations.truth(place, condition)?;
        Some(Finding::DecidedAt { at, truth })
    }

    /// In `i < n && i < length`, the second comparison matters only where the first holds.
    fn decide_second_operand(&mut self, place: Place) -> Option<Finding> {
        let Place { f, facts, at } = place;
        let (first, second) = second_question(f, at)?;
        let mark = self.relations.mark();
        self.relations.assume(place, first);
        let finding = self.decide_use(place, second);
        self.relations.forget_since(mark);
        // No branch has tested the first, and one of `undef` may hold although it cannot.
        finding.filter(|_| facts.never_undef(f, first.condition, at))
    }

    fn decide_choice(&mut self, place: Place) -> Option<Finding> {
        let Place { f, facts, at: call } = place;
        let intrinsic = f.intrinsic(call)?;
        let chooses_first = match intrinsic {
            Intrinsic::UMin => IntPredicate::Ule,
            Intrinsic::SMin => IntPredicate::Sle,
            Intrinsic::UMax | Intrinsic::USubSat => IntPredicate::Uge,
            _ => IntPredicate::Sge,
        };
        let args = f.args(call);
        let holds = |first: usize| {
            let comparison = Comparison::new(chooses_first, args[first], args[1 - first]);
            self.relations.holds(place, comparison)
        };
        if intrinsic == Intrinsic::USubSat {
            // Each use of `undef` may be another number, and so the difference might wrap.
            let is_exact = holds(0) && args.iter().all(|&arg| facts.never_undef(f, arg, call));
            return is_exact.then_some(Finding::Subtracts { call });
        }
        let argument = (0..2).find(|&argument| holds(argument))?;
        Some(Finding::Chooses { call, argument })
    }
}

impl Finding {
    /// An earlier finding may have left the instruction dead, and erased it.
    fn apply(self, f: &mut Editor) {
        match self {
            Finding::Decided { condition, truth } if f.is_placed(condition) => {
                supersede(f, condition, Value::bool(truth));
            }
            Finding::DecidedAt { at, truth } if f.is_placed(at.user) => {
                let condition = f.operand(at.user, at.index);
                f.replace_operand(at.user, at.index, Value::bool(truth));
                f.erase_if_dead(condition);
            }
            Finding::Chooses { call, argument } if f.is_placed(call) => {
                f.replace_uses(call, f.args(call)[argument]);
                f.erase_with_operands(call);
            }
            Finding::Subtracts { call } if f.is_placed(call) => {
                let (lhs, rhs) = (f.args(call)[0], f.args(call)[1]);
                let difference = f
                    .before(call)
                    .binary_with(Opcode::Sub, Flags::NUW, lhs, rhs);
                supersede(f, call, difference);
            }
            _ => {}
        }
    }
}
