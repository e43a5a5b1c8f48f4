//! Pushes a `not` or a negation into a tree that can take it without growing.
//!
//! ```text
//! %less = icmp slt i32 %x, %y
//! %not = xor i1 %less, true          %not = icmp sge i32 %x, %y
//! ```
//!
//! Recipes say how for one instruction. They are followed twice: to see whether they work, then to
//! build.

use planish_analysis::Logic;
use planish_ir::{Code, InstId, Intrinsic, Op, Opcode, Type, Use, Value, View};
use smallvec::{SmallVec, smallvec};

use crate::instcombine::{Combiner, Rewrite};
use Operand::{Flipped, Same};

/// How many instructions deep an opposite is pushed.
const MAX_DEPTH: u32 = 5;

/// The most uses of a comparison that is inverted for all of them.
const MAX_USES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Opposite {
    /// `-1 - x`.
    Not,
    /// `0 - x`.
    Negation,
}

#[derive(Clone, Copy)]
enum Operand {
    Same(Value),
    /// The opposite of this value.
    Flipped(Value),
}

/// How to get the opposite of a value.
enum Recipe {
    Constant(Value),
    /// The value is itself the opposite of this one.
    Undo(Value),
    Operation(Op, SmallVec<[Operand; 3]>),
    Call(Intrinsic, [Operand; 2]),
}

/// The ways to try, in order.
type Recipes = SmallVec<[Recipe; 2]>;

/// A recipe that works all the way down.
struct Plan {
    recipe: Recipe,
    /// Whether it gets rid of a `not` or a negation.
    undoes: bool,
}

impl Recipe {
    fn of(opcode: Opcode, ty: Type, operands: &[Operand]) -> Recipe {
        Recipe::Operation(Op::new(opcode, ty), operands.into())
    }

    fn operands(&self) -> &[Operand] {
        match self {
            Recipe::Constant(_) | Recipe::Undo(_) => &[],
            Recipe::Operation(_, operands) => operands,
            Recipe::Call(_, arguments) => arguments,
        }
    }
}

/// The recipes for an operation that gives the opposite if either operand does.
fn flip_either(opcode: Opcode, ty: Type, lhs: Value, rhs: Value) -> Recipes {
    smallvec![
        Recipe::of(opcode, ty, &[Same(lhs), Flipped(rhs)]),
        Recipe::of(opcode, ty, &[Flipped(lhs), Same(rhs)]),
    ]
}

/// Recipes.
impl Combiner<'_, '_> {
    fn recipes(&self, kind: Opposite, value: Value) -> Recipes {
        let ty = self.ty(value);
        if self.is_literal(value) {
            let minuend = match kind {
                Opposite::Not => self.module.int(ty, -1),
                Opposite::Negation => self.module.zero(ty),
            };
            let folded =
                planish_fold::fold(self.module, Op::new(Opcode::Sub, ty), &[minuend, value]);
            return folded.map(Recipe::Constant).into_iter().collect();
        }
        let undone = match kind {
            Opposite::Not => self.as_not(value),
            Opposite::Negation => self.as_negation(value),
        };
        if let Some(source) = undone {
            return smallvec![Recipe::Undo(source)];
        }
        let Some(inst) = self.single(value) else {
            return Recipes::new();
        };
        let operand = |index: usize| self.f.operand(inst, index);
        let recipe = match (self.f.opcode(inst), kind) {
            (Opcode::Select, _) => Some(self.select_recipe(kind, inst)),
            (Opcode::Trunc, _) => Some(Recipe::of(Opcode::Trunc, ty, &[Flipped(operand(0))])),
            (Opcode::Add, _) => {
                return smallvec![
                    Recipe::of(Opcode::Sub, ty, &[Flipped(operand(1)), Same(operand(0))]),
                    Recipe::of(Opcode::Sub, ty, &[Flipped(operand(0)), Same(operand(1))]),
                ];
            }
            (opcode @ Opcode::Xor, Opposite::Not) | (opcode @ Opcode::Mul, Opposite::Negation) => {
                return flip_either(opcode, ty, operand(0), operand(1));
            }
            (_, Opposite::Not) => self.not_recipe(inst),
            (_, Opposite::Negation) => self.negation_recipe(inst),
        };
        recipe.into_iter().collect()
    }

    /// The `%x` of `sub 0, %x`.
    fn as_negation(&self, value: Value) -> Option<Value> {
        let [minuend, subtrahend] = self.parts(value, Opcode::Sub)?;
        self.module.is_zero(minuend).then_some(subtrahend)
    }

    fn select_recipe(&self, kind: Opposite, select: InstId) -> Recipe {
        let [condition, if_true, if_false] = [0, 1, 2].map(|index| self.f.operand(select, index));
        let is_junction = kind == Opposite::Not
            && matches!(
                Logic::of(self.f, select.into()),
                Logic::And(..) | Logic::Or(..)
            );
        let operands = if is_junction {
            // De Morgan's law, which keeps the constant in the usual arm.
            [Flipped(condition), Flipped(if_false), Flipped(if_true)]
        } else {
            [Same(condition), Flipped(if_true), Flipped(if_false)]
        };
        Recipe::of(Opcode::Select, self.f.op(select).ty, &operands)
    }

    fn not_recipe(&self, inst: InstId) -> Option<Recipe> {
        let op = self.f.op(inst);
        let make = |opcode: Opcode, operands: &[Operand]| Some(Recipe::of(opcode, op.ty, operands));
        match self.f.view(inst) {
            View::ICmp { lhs, rhs, .. } | View::FCmp { lhs, rhs, .. } => {
                let operands = smallvec![Same(lhs), Same(rhs)];
                Some(Recipe::Operation(op.inverse_compare(), operands))
            }
            View::Binary { opcode, lhs, rhs } => match opcode {
                Opcode::Sub => make(Opcode::Add, &[Flipped(lhs), Same(rhs)]),
                Opcode::AShr => make(Opcode::AShr, &[Flipped(lhs), Same(rhs)]),
                Opcode::And => make(Opcode::Or, &[Flipped(lhs), Flipped(rhs)]),
                Opcode::Or => make(Opcode::And, &[Flipped(lhs), Flipped(rhs)]),
                _ => None,
            },
            View::Cast { value, .. } if op.opcode == Opcode::SExt => {
                make(Opcode::SExt, &[Flipped(value)])
            }
            View::Call {
                args: &[lhs, rhs], ..
            } => {
                let mirrored = match self.f.intrinsic(inst)? {
                    Intrinsic::SMin => Intrinsic::SMax,
                    Intrinsic::SMax => Intrinsic::SMin,
                    Intrinsic::UMin => Intrinsic::UMax,
                    Intrinsic::UMax => Intrinsic::UMin,
                    _ => return None,
                };
                Some(Recipe::Call(mirrored, [Flipped(lhs), Flipped(rhs)]))
            }
            _ => None,
        }
    }

    fn negation_recipe(&self, inst: InstId) -> Option<Recipe> {
        let op = self.f.op(inst);
        let make = |opcode: Opcode, operands: &[Operand]| Some(Recipe::of(opcode, op.ty, operands));
        let takes_sign = |amount| self.shift_amount(amount) == Some(self.width(amount) - 1);
        match self.f.view(inst) {
            View::Binary { opcode, lhs, rhs } => match opcode {
                Opcode::Sub => make(Opcode::Sub, &[Same(rhs), Same(lhs)]),
                Opcode::Shl => make(Opcode::Shl, &[Flipped(lhs), Same(rhs)]),
                Opcode::Xor if self.as_not(inst.into()).is_some() => {
                    make(Opcode::Add, &[Same(lhs), Same(self.module.int(op.ty, 1))])
                }
                // One gives 0 or -1, and the other 0 or 1.
                Opcode::AShr if takes_sign(rhs) => make(Opcode::LShr, &[Same(lhs), Same(rhs)]),
                Opcode::LShr if takes_sign(rhs) => make(Opcode::AShr, &[Same(lhs), Same(rhs)]),
                Opcode::SDiv => {
                    // The least number has no negation, and to divide by -1 can overflow.
                    let divisor = self.module.as_splat_int(rhs)?;
                    if divisor.is_signed_min() || divisor.is_one() {
                        return None;
                    }
                    Some(Recipe::Operation(op, smallvec![Same(lhs), Flipped(rhs)]))
                }
                _ => None,
            },
            View::Cast { opcode, value } if self.width(value) == 1 => match opcode {
                Opcode::ZExt => make(Opcode::SExt, &[Same(value)]),
                Opcode::SExt => make(Opcode::ZExt, &[Same(value)]),
                _ => None,
            },
            _ => None,
        }
    }
}

/// Following the recipes.
impl Combiner<'_, '_> {
    /// The first recipe for which all operands have one too, within `depth` more levels.
    fn plan_opposite(&self, kind: Opposite, value: Value, depth: u32) -> Option<Plan> {
        let mut recipes = self.recipes(kind, value).into_iter();
        recipes.find_map(|recipe| self.plan_recipe(kind, recipe, depth))
    }

    fn plan_recipe(&self, kind: Opposite, recipe: Recipe, depth: u32) -> Option<Plan> {
        let mut undoes = matches!(recipe, Recipe::Undo(_));
        for &operand in recipe.operands() {
            if let Flipped(value) = operand {
                undoes |= self
                    .plan_opposite(kind, value, depth.checked_sub(1)?)?
                    .undoes;
            }
        }
        Some(Plan { recipe, undoes })
    }

    fn build_opposite(&mut self, kind: Opposite, value: Value, depth: u32) -> Value {
        // Building adds uses, which could spoil the rest of a plan. Then the plain opposite does.
        let Some(Plan { recipe, .. }) = self.plan_opposite(kind, value, depth) else {
            return match kind {
                Opposite::Not => self.not(value),
                Opposite::Negation => {
                    self.binary(Opcode::Sub, self.module.zero(self.ty(value)), value)
                }
            };
        };
        let mut operands = SmallVec::<[Value; 3]>::new();
        for &operand in recipe.operands() {
            operands.push(match operand {
                Same(value) => value,
                Flipped(value) => self.build_opposite(kind, value, depth - 1),
            });
        }
        match recipe {
            Recipe::Constant(opposite) | Recipe::Undo(opposite) => opposite,
            Recipe::Call(intrinsic, _) => self.build().apply(intrinsic, &operands),
            Recipe::Operation(op, _) => match self.f.defined_by(value, Opcode::Select) {
                Some(select) if self.f.operand(select, 0) == operands[0] => {
                    self.select_like(select, operands[1], operands[2])
                }
                _ => self.emit(op, &operands),
            },
        }
    }

    /// Whether the opposite of `value` takes fewer instructions than it does.
    pub(in crate::instcombine) fn inversion_removes_not(&self, value: Value) -> bool {
        self.plan_opposite(Opposite::Not, value, MAX_DEPTH)
            .is_some_and(|plan| plan.undoes)
    }

    pub(in crate::instcombine) fn inverted(&mut self, value: Value) -> Value {
        self.build_opposite(Opposite::Not, value, MAX_DEPTH)
    }

    /// A `not` whose operand can be inverted for free.
    pub(super) fn absorb_not(&mut self, inst: InstId) -> Rewrite {
        let source = self.as_not(inst.into())?;
        if self
            .plan_opposite(Opposite::Not, source, MAX_DEPTH)
            .is_some()
        {
            return Some(self.inverted(source));
        }
        let comparison = source.as_local()?;
        if !self.f.opcode(comparison).is_compare() {
            return None;
        }
        self.invert_for_all_users(comparison)
    }

    /// Inverts a comparison if all its users can make up for that at no cost.
    ///
    /// ```text
    /// %c = icmp ne i32 %x, 0                   %c = icmp eq i32 %x, 0
    /// br i1 %c, label %a, label %b             br i1 %c, label %b, label %a
    /// ```
    pub(in crate::instcombine) fn invert_for_all_users(&mut self, comparison: InstId) -> Rewrite {
        let adapts = |one: Use| self.can_take_opposite(one);
        if self.f.use_count(comparison) > MAX_USES || !self.f.uses(comparison).all(adapts) {
            return None;
        }
        // A new instruction, so that debug records do not see the opposite value.
        let op = self.f.op(comparison).inverse_compare();
        let operands = self.f.copy_operands(comparison);
        let opposite = self.moved_to(comparison, |this| this.build().insert(op, &operands));
        self.f.pass_name(comparison, opposite.into());
        let users: SmallVec<[InstId; 4]> = self.f.users(comparison).collect();
        for user in users {
            if self.f.opcode(user) == Opcode::Xor {
                self.f.replace(user, opposite.into());
            } else {
                self.invert_condition(user, opposite.into());
            }
        }
        Some(self.at.into())
    }

    fn can_take_opposite(&self, Use { user, index }: Use) -> bool {
        match self.f.opcode(user) {
            Opcode::CondBr => true,
            // A select that stands for `and` or `or` keeps its constant in the usual arm.
            Opcode::Select => index == 0 && matches!(Logic::of(self.f, user.into()), Logic::Other),
            _ => self.as_not(user.into()).is_some(),
        }
    }

    /// Adds the negation of a subtrahend that has one for free.
    ///
    /// ```text
    /// %b = zext i1 %c to i32           %b = sext i1 %c to i32
    /// %r = sub i32 %a, %b              %r = add i32 %b, %a
    /// ```
    pub(super) fn absorb_negation(&mut self, inst: InstId) -> Rewrite {
        let [minuend, subtrahend] = self.parts(inst.into(), Opcode::Sub)?;
        if subtrahend.is_constant() {
            return None;
        }
        let plan = self.plan_opposite(Opposite::Negation, subtrahend, MAX_DEPTH)?;
        // Flags tell later passes more than the form does.
        let saves_instruction = plan.undoes || self.module.is_zero(minuend);
        if !saves_instruction && !self.f.op(inst).flags.is_empty() {
            return None;
        }
        let negated = self.build_opposite(Opposite::Negation, subtrahend, MAX_DEPTH);
        Some(self.binary(Opcode::Add, negated, minuend))
    }
}
