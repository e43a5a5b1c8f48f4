//! Turns the result of a rule into a value: one that exists, a constant, or one of the plan.
//!
//! A rule knows only the types of lanes. The *shape*, scalar or vector, comes from the instruction.

use planish_fold::float::Float;
use planish_ir::{Code, FpClass, Int, Type, Value};
use planish_rules::Operator;
use planish_rules::table::Term;
use planish_target::Library;

use crate::node::{Node, Spelling, has_hidden_promises, int_predicate, predicate_number, spelling};
use crate::numbers::conversion;
use crate::search::{Goal, Match, Search};
use crate::{tables, views};

/// What an operation of a result comes to.
enum Built {
    Value(Value),
    Node(Node),
}

impl Search<'_, '_> {
    pub(crate) fn build(&mut self, found: &Match, index: u16, shape: Type) -> Option<Value> {
        Some(match self.describe(found, index, shape)? {
            Built::Value(value) => value,
            Built::Node(node) => self.add(found, node),
        })
    }

    /// Plans the node, unless it is a constant or the pattern has it.
    fn add(&mut self, found: &Match, node: Node) -> Value {
        let serves = |other: Node| other.computes_as(&node) && node.flags.contains(other.flags);
        let is_plain = |value: Value| {
            value.as_local().is_some_and(|inst| {
                self.f.notes(inst).attachments == Default::default()
                    && !has_hidden_promises(self.f, inst)
            })
        };
        let existing = || {
            found
                .registers
                .values()
                .find(|&value| Node::defining(self.f, value).is_some_and(serves) && is_plain(value))
        };
        node.fold(self.f)
            .or_else(existing)
            .unwrap_or_else(|| self.plan.add(node))
    }

    fn describe(&mut self, found: &Match, index: u16, shape: Type) -> Option<Built> {
        let (term, module) = (tables::term(index), self.module);
        let [first, second, third, _] = term.operands;
        let ty = module.with_element(shape, self.lane_type(found, term));
        let value = match term.operator {
            _ if term.is_constant => self.constant(found, index, ty)?,
            Operator::Variable => found
                .variable(first)
                .value
                .filter(|&value| self.f.ty(value) == ty)?,
            Operator::Undef => Value::undef(ty),
            Operator::Poison => Value::poison(ty),
            Operator::Simple | Operator::Free | Operator::Maybe => {
                self.search(found, term, shape)?
            }
            Operator::Given => {
                let (value, (old, new)) = (
                    self.subject(found, first)?,
                    self.subjects(found, second, third)?,
                );
                self.given(value, old, new)
                    .filter(|_| self.f.ty(value) == ty)?
            }
            Operator::Select if tables::term(first).is_constant => {
                let chosen = if self.uniform(found, first)?.is_one() {
                    second
                } else {
                    third
                };
                return self.describe(found, chosen, shape);
            }
            Operator::Class => return self.class_test(found, term, ty),
            operator if operator.derives_operands() => return self.range_test(found, term, ty),
            _ => return self.operation_node(found, term, ty),
        };
        Some(Built::Value(value))
    }

    /// A constant term as a value of type `ty`.
    pub(crate) fn constant(&mut self, found: &Match, index: u16, ty: Type) -> Option<Value> {
        let (term, module) = (tables::term(index), self.module);
        if term.operator == Operator::Integer
            && module
                .scalar_width(ty)
                .is_some_and(|width| width > Int::MAX_WIDTH)
        {
            return Some(module.int(ty, term.number()));
        }
        let lane_type = module.scalar_type(ty);
        let lane = |number: Int| match () {
            _ if lane_type.is_int() => Some(module.int_value(number)),
            _ if lane_type.is_float() => Some(module.float(lane_type, number.unsigned())),
            _ => number.is_zero().then(|| module.zero(lane_type)),
        };
        if let Some(number) = self.uniform(found, index) {
            return Some(module.splat(ty, lane(number)?));
        }
        (module.fixed_lanes(ty) == Some(found.lanes.into())).then_some(())?;
        let lanes: Option<Vec<_>> = (0..found.lanes)
            .map(|position| lane(self.number(found, index, position)?))
            .collect();
        Some(module.aggregate(ty, &lanes?))
    }

    /// `simple(...)`, `free(...)` or `maybe(...)`.
    fn search(&mut self, found: &Match, term: Term, shape: Type) -> Option<Value> {
        let node = match self.describe(found, term.operands[0], shape)? {
            Built::Value(value) => return Some(value),
            Built::Node(node) => node,
        };
        let goal = match term.operator {
            Operator::Free => Goal {
                rules: tables::ALL_RULES,
                released: node.values(),
                exists: false,
            },
            _ => Goal::EXISTING_VALUE,
        };
        let has_operands = node
            .operands
            .iter()
            .all(|operand| operand.as_pending().is_none());
        let better = has_operands.then(|| self.find(&node, goal)).flatten();
        better.or_else(|| (term.operator == Operator::Maybe).then(|| self.add(found, node)))
    }

    fn operation_node(&mut self, found: &Match, term: Term, ty: Type) -> Option<Built> {
        use Operator::*;
        let (module, [first, second, third, _]) = (self.module, term.operands);
        let node = match term.operator {
            LogicalAnd | LogicalOr => {
                let (lhs, rhs) = (
                    self.build(found, first, ty)?,
                    self.build(found, second, ty)?,
                );
                let arms = if term.operator == LogicalAnd {
                    [rhs, module.zero(ty)]
                } else {
                    [module.int(ty, -1), rhs]
                };
                Node::new(Select, ty, &[lhs, arms[0], arms[1]])
            }
            Select => {
                let condition = self
                    .build(found, first, ty)
                    .or_else(|| ty.is_vector().then(|| self.build(found, first, Type::I1))?);
                Node::new(
                    Select,
                    ty,
                    &[
                        condition?,
                        self.build(found, second, ty)?,
                        self.build(found, third, ty)?,
                    ],
                )
            }
            ICmp | FCmp => {
                let number = self.uniform(found, first)?.unsigned() as u8;
                let predicate = match (term.operator, number) {
                    (ICmp, _) => int_predicate(number).map(predicate_number),
                    (_, 0 | 15) => Err(number != 0),
                    _ => Ok(number),
                };
                let Ok(predicate) = predicate else {
                    return Some(Built::Value(
                        module.int(ty, (predicate == Err(true)).into()),
                    ));
                };
                Node {
                    predicate,
                    ..Node::new(
                        term.operator,
                        ty,
                        &[
                            self.build(found, second, ty)?,
                            self.build(found, third, ty)?,
                        ],
                    )
                }
            }
            Abs | Ctlz | Cttz | IsFpClass => {
                let immediate = module.int_value(self.uniform(found, second)?);
                Node::new(
                    term.operator,
                    ty,
                    &[self.build(found, first, ty)?, immediate],
                )
            }
            BSwap if module.scalar_width(ty)? % 16 != 0 => return None,
            mut operator => {
                if operator.is_conversion() {
                    match conversion(
                        operator,
                        self.lane_type(found, tables::term(first)),
                        module.scalar_type(ty),
                    )? {
                        Some(instruction) => operator = instruction,
                        None => return self.describe(found, first, ty),
                    }
                }
                if let Spelling::Call(intrinsic) = spelling(operator)
                    && module.scalar_type(ty).is_float()
                    && !Library::of(self.f).may_use(intrinsic, ty)
                {
                    return None;
                }
                let mut node = Node::new(operator, ty, &[]);
                for (slot, &operand) in node
                    .operands
                    .iter_mut()
                    .zip(&term.operands[..operator.arity()])
                {
                    *slot = self.build(found, operand, ty)?;
                }
                node
            }
        };
        Some(Built::Node(
            node.with_flags(module, self.flags(found, term)).ordered(),
        ))
    }

    /// One comparison, after an addition if the range needs one.
    fn range_test(&mut self, found: &Match, term: Term, ty: Type) -> Option<Built> {
        let (module, [subject, least, most, negated]) = (self.module, term.operands);
        let negated = term.operator.arity() == 4 && self.uniform(found, negated)?.is_one();
        let region = views::region_of(
            term.operator,
            self.uniform(found, least)?,
            self.uniform(found, most)?,
            negated,
        );
        let Some((predicate, bound, offset)) = region.as_comparison() else {
            return Some(Built::Value(
                module.int(ty, (region == planish_analysis::Region::Full).into()),
            ));
        };
        let number_type = module.with_element(ty, Type::int(bound.width()));
        let mut value = self.build(found, subject, ty)?;
        if !offset.is_zero() {
            value = self.add(
                found,
                Node::new(
                    Operator::Add,
                    number_type,
                    &[value, module.int_like(number_type, offset)],
                ),
            );
        }
        let node = Node::new(
            Operator::ICmp,
            ty,
            &[value, module.int_like(number_type, bound)],
        );
        Some(Built::Node(Node {
            predicate: predicate_number(predicate),
            ..node
        }))
    }

    /// A comparison with zero or an infinity if there is one, or else `is.fpclass`.
    fn class_test(&mut self, found: &Match, term: Term, ty: Type) -> Option<Built> {
        let (module, [subject, mask, ..]) = (self.module, term.operands);
        let classes = FpClass::from_bits_truncate(self.uniform(found, mask)?.unsigned() as u32);
        if classes.is_empty() || classes.is_all() {
            return Some(Built::Value(module.int(ty, classes.is_all().into())));
        }
        let (value, lane) = (
            self.build(found, subject, ty)?,
            self.lane_type(found, tables::term(subject)),
        );
        let (kind, float_type) = (lane.float_kind()?, module.with_element(ty, lane));
        let candidates = [
            (0.0, false),
            (f64::INFINITY, false),
            (f64::NEG_INFINITY, false),
            (f64::INFINITY, true),
        ];
        for (real, magnitude) in candidates
            .into_iter()
            .filter(|_| views::is_safe_to_compare(self.f, classes))
        {
            let constant = Float::nearest(kind, real);
            let means_it = |&predicate: &u8| {
                views::classes_of_comparison(predicate, constant, magnitude) == Some(classes)
            };
            // Equality comes before order, as in `x == inf` for `x >= inf`.
            if let Some(predicate) = [1, 6, 7, 8, 9, 14, 2, 3, 4, 5, 10, 11, 12, 13]
                .into_iter()
                .find(means_it)
            {
                let compared = if magnitude {
                    self.add(found, Node::new(Operator::FAbs, float_type, &[value]))
                } else {
                    value
                };
                let node = Node::new(
                    Operator::FCmp,
                    ty,
                    &[compared, module.float(float_type, constant.bits)],
                );
                return Some(Built::Node(Node { predicate, ..node }));
            }
        }
        Some(Built::Node(Node::new(
            Operator::IsFpClass,
            ty,
            &[value, module.int(Type::I32, classes.bits().into())],
        )))
    }
}
