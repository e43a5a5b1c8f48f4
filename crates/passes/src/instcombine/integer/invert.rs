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
use planish_ir::{Code, Flags, InstId, Int, Intrinsic, Op, Opcode, Value, View};
use smallvec::{SmallVec, smallvec};

use crate::instcombine::{Combiner, Rewrite};

const DEPTH: u32 = 5;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Opposite {
    Not,
    Negation,
}

/// How to get the opposite of a value.
enum Recipe {
    /// It exists; `true` if the instruction in between goes away or is bypassed.
    Found(Value, bool),
    /// An operation in which the operands marked `true` are replaced by their opposites.
    Make(Op, SmallVec<[(Value, bool); 4]>),
    /// An intrinsic of the opposites of these.
    Call(Intrinsic, [Value; 2]),
}

impl Combiner<'_, '_> {
    /// The ways to try, in order.
    fn recipes(&self, kind: Opposite, value: Value) -> SmallVec<[Recipe; 2]> {
        let ty = self.ty(value);
        if self.is_literal(value) {
            let minuend = self
                .module
                .int(ty, if kind == Opposite::Not { -1 } else { 0 });
            let folded =
                planish_fold::fold(self.module, Op::new(Opcode::Sub, ty), &[minuend, value]);
            return folded
                .map(|folded| Recipe::Found(folded, false))
                .into_iter()
                .collect();
        }
        let undone = match kind {
            Opposite::Not => self.as_not(value),
            Opposite::Negation => self
                .parts(value, Opcode::Sub)
                .filter(|&[zero, _]| self.module.is_zero(zero))
                .map(|parts| parts[1]),
        };
        if let Some(source) = undone {
            return smallvec![Recipe::Found(source, true)];
        }
        let Some(inst) = self.single(value) else {
            return SmallVec::new();
        };
        let make = |opcode: Opcode, operands: &[(Value, bool)]| {
            Recipe::Make(Op::new(opcode, ty), operands.into())
        };
        match (self.f.view(inst), kind) {
            (
                View::Select {
                    condition,
                    if_true,
                    if_false,
                },
                _,
            ) => match Logic::of(self.f, value) {
                Logic::And(..) | Logic::Or(..)
                    if kind == Opposite::Not && self.width(value) == 1 =>
                {
                    smallvec![make(
                        Opcode::Select,
                        &[(condition, true), (if_false, true), (if_true, true)]
                    )]
                }
                _ => {
                    smallvec![make(
                        Opcode::Select,
                        &[(condition, false), (if_true, true), (if_false, true)]
                    )]
                }
            },
            (
                View::Cast {
                    opcode: Opcode::Trunc,
                    value: source,
                },
                _,
            ) => {
                smallvec![make(Opcode::Trunc, &[(source, true)])]
            }
            (
                View::Binary {
                    opcode: Opcode::Add,
                    lhs,
                    rhs,
                },
                _,
            ) => [(rhs, lhs), (lhs, rhs)]
                .into_iter()
                .map(|(first, second)| make(Opcode::Sub, &[(first, true), (second, false)]))
                .collect(),
            (view, Opposite::Not) => self.not_recipes(inst, view),
            (view, Opposite::Negation) => self.negation_recipes(inst, view),
        }
    }

    fn not_recipes(&self, inst: InstId, view: View) -> SmallVec<[Recipe; 2]> {
        let op = self.f.op(inst);
        let make = |opcode: Opcode, operands: &[(Value, bool)]| {
            Recipe::Make(Op::new(opcode, op.ty), operands.into())
        };
        smallvec![match view {
            View::ICmp { lhs, rhs, .. } | View::FCmp { lhs, rhs, .. } => {
                Recipe::Make(op.inverse_compare(), smallvec![(lhs, false), (rhs, false)])
            }
            View::Binary {
                opcode: Opcode::Xor,
                lhs,
                rhs,
            } => {
                return [true, false]
                    .into_iter()
                    .map(|right| make(Opcode::Xor, &[(lhs, !right), (rhs, right)]))
                    .collect();
            }
            View::Binary {
                opcode: Opcode::Sub,
                lhs,
                rhs,
            } => make(Opcode::Add, &[(lhs, true), (rhs, false)]),
            View::Binary {
                opcode: Opcode::AShr,
                lhs,
                rhs,
            } => make(Opcode::AShr, &[(lhs, true), (rhs, false)]),
            View::Binary {
                opcode: Opcode::And,
                lhs,
                rhs,
            } => make(Opcode::Or, &[(lhs, true), (rhs, true)]),
            View::Binary {
                opcode: Opcode::Or,
                lhs,
                rhs,
            } => make(Opcode::And, &[(lhs, true), (rhs, true)]),
            View::Cast {
                opcode: Opcode::SExt,
                value,
            } => make(Opcode::SExt, &[(value, true)]),
            View::Call {
                args: &[lhs, rhs], ..
            } => {
                let mirrored = match self.f.intrinsic(inst) {
                    Some(Intrinsic::SMin) => Intrinsic::SMax,
                    Some(Intrinsic::SMax) => Intrinsic::SMin,
                    Some(Intrinsic::UMin) => Intrinsic::UMax,
                    Some(Intrinsic::UMax) => Intrinsic::UMin,
                    _ => return SmallVec::new(),
                };
                Recipe::Call(mirrored, [lhs, rhs])
            }
            _ => return SmallVec::new(),
        }]
    }

    fn negation_recipes(&self, inst: InstId, view: View) -> SmallVec<[Recipe; 2]> {
        let (ty, width) = (self.f.op(inst).ty, self.width(inst.into()));
        let make = |opcode: Opcode, operands: &[(Value, bool)]| {
            Recipe::Make(Op::new(opcode, ty), operands.into())
        };
        smallvec![match view {
            View::Binary {
                opcode: Opcode::Sub,
                lhs,
                rhs,
            } => make(Opcode::Sub, &[(rhs, false), (lhs, false)]),
            View::Binary {
                opcode: Opcode::Mul,
                lhs,
                rhs,
            } => {
                return [true, false]
                    .into_iter()
                    .map(|right| make(Opcode::Mul, &[(lhs, !right), (rhs, right)]))
                    .collect();
            }
            View::Binary {
                opcode: Opcode::Shl,
                lhs,
                rhs,
            } => make(Opcode::Shl, &[(lhs, true), (rhs, false)]),
            View::Binary {
                opcode: Opcode::Xor,
                lhs,
                ..
            } if self.as_not(inst.into()).is_some() => {
                make(
                    Opcode::Add,
                    &[(lhs, false), (self.module.int(ty, 1), false)],
                )
            }
            View::Binary {
                opcode: opcode @ (Opcode::AShr | Opcode::LShr),
                lhs,
                rhs,
            } if self.int(rhs).and_then(Int::shift_amount) == Some(width - 1) => {
                make(
                    if opcode == Opcode::AShr {
                        Opcode::LShr
                    } else {
                        Opcode::AShr
                    },
                    &[(lhs, false), (rhs, false)],
                )
            }
            View::Binary {
                opcode: Opcode::SDiv,
                lhs,
                rhs,
            } if self
                .module
                .as_splat_int(rhs)
                .is_some_and(|divisor| !divisor.is_signed_min() && !divisor.is_one()) =>
            {
                Recipe::Make(self.f.op(inst), smallvec![(lhs, false), (rhs, true)])
            }
            View::Cast {
                opcode: opcode @ (Opcode::ZExt | Opcode::SExt),
                value,
            } if self.width(value) == 1 => {
                make(
                    if opcode == Opcode::ZExt {
                        Opcode::SExt
                    } else {
                        Opcode::ZExt
                    },
                    &[(value, false)],
                )
            }
            _ => return SmallVec::new(),
        }]
    }

    /// The recipe that works, and whether it gets rid of a `not` or a negation.
    fn plan(&self, kind: Opposite, value: Value, depth: u32) -> Option<(Recipe, bool)> {
        self.recipes(kind, value).into_iter().find_map(|recipe| {
            let all = |parts: &mut dyn Iterator<Item = Value>| {
                let mut plans = parts.map(|part| self.plan(kind, part, depth.checked_sub(1)?));
                plans.try_fold(false, |gains, plan| Some(gains | plan?.1))
            };
            let gains = match &recipe {
                Recipe::Found(_, gains) => *gains,
                Recipe::Make(_, operands) => {
                    all(&mut operands.iter().filter(|part| part.1).map(|part| part.0))?
                }
                Recipe::Call(_, args) => all(&mut args.iter().copied())?,
            };
            Some((recipe, gains))
        })
    }

    /// Building adds uses, which could spoil the rest of a plan; then the plain opposite does.
    fn opposite(&mut self, kind: Opposite, value: Value, depth: u32) -> Value {
        match self.plan(kind, value, depth).map(|plan| plan.0) {
            Some(Recipe::Found(opposite, _)) => opposite,
            Some(Recipe::Make(op, parts)) => {
                let operands: SmallVec<[Value; 4]> = parts
                    .into_iter()
                    .map(|(part, flips)| {
                        if flips {
                            self.opposite(kind, part, depth - 1)
                        } else {
                            part
                        }
                    })
                    .collect();
                match value.as_local().filter(|&select| {
                    op.opcode == Opcode::Select && self.f.operand(select, 0) == operands[0]
                }) {
                    Some(select) => self.select_like(select, operands[1], operands[2]),
                    None => self.emit(op, &operands),
                }
            }
            Some(Recipe::Call(intrinsic, args)) => {
                let args = args.map(|arg| self.opposite(kind, arg, depth - 1));
                self.build().apply(intrinsic, &args)
            }
            None if kind == Opposite::Not => self.not(value),
            None => self.binary(Opcode::Sub, self.module.zero(self.ty(value)), value),
        }
    }

    /// `None` if the opposite of `value` needs an instruction more; else whether it needs fewer.
    pub(in crate::instcombine) fn inversion_gain(&self, value: Value) -> Option<bool> {
        self.plan(Opposite::Not, value, DEPTH).map(|plan| plan.1)
    }

    pub(in crate::instcombine) fn inverted(&mut self, value: Value) -> Value {
        self.opposite(Opposite::Not, value, DEPTH)
    }

    pub(super) fn absorb_not(&mut self, inst: InstId) -> Rewrite {
        let source = self.as_not(inst.into())?;
        if self.inversion_gain(source).is_some() {
            return Some(self.inverted(source));
        }
        let compare = source
            .as_local()
            .filter(|&compare| self.f.opcode(compare).is_compare())?;
        self.invert_in_place(compare)
    }

    /// Inverts a comparison if all its users can make up for that at no cost.
    pub(in crate::instcombine) fn invert_in_place(&mut self, compare: InstId) -> Rewrite {
        let adapts = |one: planish_ir::Use| match self.f.opcode(one.user) {
            Opcode::CondBr => true,
            Opcode::Select => {
                one.index == 0
                    && (self.width(one.user.into()) != 1
                        || matches!(Logic::of(self.f, one.user.into()), Logic::Other))
            }
            _ => self.as_not(one.user.into()).is_some(),
        };
        if self.f.use_count(compare) > 16 || !self.f.uses(compare).all(adapts) {
            return None;
        }
        // A new instruction, so that debug records do not see the opposite value.
        let (op, operands) = (self.f.op(compare), self.f.copy_operands(compare));
        let opposite = self.moved_to(compare, |this| {
            this.build().insert(op.inverse_compare(), &operands)
        });
        self.f.pass_name(compare, opposite.into());
        for user in self.f.users(compare).collect::<SmallVec<[_; 4]>>() {
            if self.f.opcode(user) == Opcode::Xor {
                self.f.replace(user, opposite.into());
            } else {
                self.f.replace_operand(user, 0, opposite.into());
                self.swap_outcomes(user);
            }
        }
        Some(self.at.into())
    }

    /// `a - b` becomes `a + (-b)` where `b` takes the negation.
    pub(super) fn absorb_negation(&mut self, inst: InstId) -> Rewrite {
        let [minuend, subtrahend] = self
            .parts(inst.into(), Opcode::Sub)
            .filter(|parts| !parts[1].is_constant())?;
        let (_, gains) = self.plan(Opposite::Negation, subtrahend, DEPTH)?;
        // Flags tell later passes more than the form does.
        if !gains && !self.module.is_zero(minuend) && self.f.op(inst).flags != Flags::NONE {
            return None;
        }
        let negated = self.opposite(Opposite::Negation, subtrahend, DEPTH);
        Some(self.binary(Opcode::Add, negated, minuend))
    }
}
