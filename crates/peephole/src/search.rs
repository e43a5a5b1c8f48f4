//! Walks the decision tree, and finds the first rule that matches, whose guard holds and that is
//! affordable.

use planish_analysis::Facts;
use planish_fold::meets_flushed_subnormal;
use planish_ir::{Code, Editor, Flags, InstId, Int, Module, Type, Value};
use planish_rules::Operator;
use planish_rules::table::{Step, Term, Test};

use crate::node::Node;
use crate::plan::Plan;
use crate::registers::{Registers, number_width};
use crate::{tables, views};

/// How deep, and how often, the results of rules may search in their turn.
const DEPTH: u32 = 4;
const FUEL: u32 = 32;

/// The work on one instruction.
pub(crate) struct Search<'a, 'm> {
    pub(crate) f: &'a Editor<'m>,
    pub(crate) module: &'m Module,
    pub(crate) facts: &'a Facts,
    /// Where the facts are to hold.
    pub(crate) at: InstId,
    pub(crate) plan: Plan,
    depth: u32,
    fuel: u32,
}

/// What is wanted of a search.
#[derive(Clone, Copy)]
pub(crate) struct Goal<'a> {
    /// Only rules below this number count.
    pub(crate) rules: u16,
    /// The operands that lose a use if the operation goes.
    pub(crate) released: &'a [Value],
    /// Whether the operation is an instruction, so that one more may be made in its place.
    pub(crate) exists: bool,
}

/// A pattern that has matched.
pub(crate) struct Match<'a> {
    pub(crate) registers: &'a Registers,
    bindings: &'static [u8],
    /// More than one if a constant differs from lane to lane.
    pub(crate) lanes: u8,
}

impl Match<'_> {
    #[inline]
    pub(crate) fn variable(&self, variable: u16) -> &crate::registers::Register {
        &self.registers[self.bindings[usize::from(variable)]]
    }
}

impl Goal<'_> {
    pub(crate) const EXISTING_VALUE: Goal<'static> = Goal {
        rules: tables::SIMPLIFYING_RULES,
        released: &[],
        exists: false,
    };
}

impl<'a, 'm> Search<'a, 'm> {
    #[inline]
    pub(crate) fn new(f: &'a Editor<'m>, facts: &'a Facts, at: InstId) -> Self {
        Search {
            f,
            module: f.module,
            facts,
            at,
            plan: Plan::default(),
            depth: 0,
            fuel: FUEL,
        }
    }

    /// A value that refines `node`. It may be one of the plan.
    #[inline]
    pub(crate) fn find(&mut self, node: &Node, goal: Goal) -> Option<Value> {
        if let Some(constant) = node.fold(self.f) {
            return Some(constant);
        }
        // Rules take a constant at its value, but such a comparison may read it as zero.
        let is_flushed =
            node.operator == Operator::FCmp && meets_flushed_subnormal(self.f, node.values());
        if self.depth == DEPTH || self.fuel == 0 || is_flushed {
            return None;
        }
        (self.depth, self.fuel) = (self.depth + 1, self.fuel - 1);
        let found = self.walk(node, goal);
        self.depth -= 1;
        found
    }

    /// After a success it goes on, but only to rules that come earlier.
    fn walk(&mut self, root: &Node, mut goal: Goal) -> Option<Value> {
        let steps = tables::steps(root.operator);
        let mut registers = Registers::EMPTY;
        registers.start(root);
        let (mut index, mut best) = (0, None);
        while let Some(step) = steps.get(index).map(Step::decode) {
            let advance = match step.test {
                _ if step.first_rule >= goal.rules => None,
                Test::Switch => self.switch(step, &steps[index + 1..], &mut registers),
                Test::View
                    if step.register == 0 && self.lacks_subject(step, &steps[index + 1], root) =>
                {
                    None
                }
                Test::Apply => {
                    if let Some(found) = self.apply(step, root, &registers, goal) {
                        (best, goal.rules) = (Some(found), step.first_rule);
                    }
                    None
                }
                _ => self.passes(step, root, &mut registers).then_some(1),
            };
            index += advance.unwrap_or(step.skip.into());
        }
        best
    }

    /// Whether a view of a comparison has no constant, or all rules under it want its subject to be
    /// an operation that it is not. Most comparisons are of loads, phis and parameters, and this
    /// saves working out their views.
    #[inline]
    fn lacks_subject(&self, view: Step, next: &[u8; Step::SIZE], root: &Node) -> bool {
        let next = Step::decode(next);
        let wants_operation = next.test == Test::Switch
            && next.register == view.argument as u8
            && next.skip + 1 == view.skip;
        root.operator == Operator::ICmp
            && (!root.operands[1].is_constant()
                || wants_operation && Node::defining(self.f, root.operands[0]).is_none())
    }

    /// How far ahead the steps for the register's operator are.
    #[inline]
    fn switch(
        &self,
        step: Step,
        rest: &[[u8; Step::SIZE]],
        registers: &mut Registers,
    ) -> Option<usize> {
        let node = Node::defining(self.f, registers[step.register].value())?;
        let [base, count] = step.argument.to_le_bytes();
        let case = rest[..count.into()]
            .iter()
            .position(|case| Step::register_of(case) == node.operator as u8)?;
        registers.open(&node, base);
        Some(1 + case + usize::from(Step::decode(&rest[case]).skip))
    }

    #[inline]
    fn passes(&self, step: Step, root: &Node, registers: &mut Registers) -> bool {
        let (module, argument) = (self.module, step.argument);
        let register = &mut registers[step.register];
        let lane_type = |value: Value| module.scalar_type(self.f.ty(value));
        match step.test {
            Test::View => {
                let node = if step.register == 0 {
                    Some(*root)
                } else {
                    Node::defining(self.f, register.value())
                };
                let [base, view] = argument.to_le_bytes();
                node.and_then(|node| {
                    views::open(
                        self.f,
                        Operator::ALL[usize::from(view)],
                        &node,
                        registers,
                        base,
                    )
                })
                .is_some()
            }
            Test::Predicate => argument >> register.number().unsigned() & 1 != 0,
            Test::Same => register.value() == registers[argument as u8].value(),
            Test::Literal => match register.value().as_small_int() {
                Some(small) => {
                    small == i32::from(argument as i16)
                        || (argument == 1 && register.value() == Value::TRUE)
                }
                None if register.read_constant(module) => {
                    let (number, lane) = (register.number(), lane_type(register.value()));
                    let wanted = Int::from_signed(number.width(), (argument as i16).into());
                    register.lanes == 0 && number == wanted && !lane.is_float()
                }
                None => {
                    module.as_i64(module.unsplat(register.value()))
                        == Some((argument as i16).into())
                }
            },
            Test::Extreme => {
                let is_extreme =
                    |number: Int| if argument == 0 { number } else { !number }.is_signed_min();
                register.read_constant(module)
                    && register.lanes == 0
                    && is_extreme(register.number())
            }
            Test::Constant => register.read_constant(module),
            Test::Undef => register.value().is_undef(),
            Test::Poison => register.value().is_poison(),
            Test::Flags => register.flags.contains(Flags::from_bits_retain(argument)),
            Test::Int => lane_type(register.value())
                .int_width()
                .is_some_and(|width| argument == 0 || width == argument.into()),
            Test::Comparable => Some(lane_type(register.value()))
                .is_some_and(|lane| lane.is_int() || lane.is_pointer()),
            Test::Float => lane_type(register.value()).is_float(),
            Test::SameType => {
                lane_type(register.value()) == lane_type(registers[argument as u8].value())
            }
            Test::SingleUse => self.f.has_one_use(register.value()),
            Test::Switch | Test::Case | Test::Apply | Test::Skip => false,
        }
    }

    fn apply(
        &mut self,
        step: Step,
        root: &Node,
        registers: &Registers,
        goal: Goal,
    ) -> Option<Value> {
        let (action, bindings) = tables::action(step);
        let lanes = bindings
            .iter()
            .map(|&register| registers[register].lanes)
            .fold(1, u8::max);
        let found = Match {
            registers,
            bindings,
            lanes,
        };
        if action.guard != Term::NONE
            && !(0..lanes).all(|lane| self.holds(&found, action.guard, lane))
        {
            return None;
        }
        let planned = self.plan.len();
        let allowed = if goal.exists {
            1 + i32::from(action.growth)
        } else {
            0
        };
        let result = self
            .build(&found, action.result, root.ty)
            .filter(|&result| {
                self.plan.improves(root, result)
                    && self
                        .plan
                        .costs_at_most(self.f, result, goal.released, allowed)
            });
        if result.is_none() {
            self.plan.truncate(planned);
        }
        result
    }

    /// The type of a term's lanes.
    #[inline]
    pub(crate) fn lane_type(&self, found: &Match, term: Term) -> Type {
        match term.ty.checked_sub(Term::FIXED) {
            Some(width) => Type::int(width.into()),
            None => self
                .module
                .scalar_type(self.f.ty(found.variable(term.ty.into()).value())),
        }
    }

    #[inline]
    pub(crate) fn width(&self, found: &Match, term: Term) -> Option<u32> {
        match term.ty.checked_sub(Term::FIXED) {
            Some(width) => Some(width.into()),
            None => number_width(self.module, self.lane_type(found, term)),
        }
    }
}
