//! Turns phis that only ever hold two numbers, and are only tested, into phis of `i1`.
//!
//! ```text
//! %done = phi i32 [ 0, %a ], [ 7, %b ]        %done = phi i1 [ false, %a ], [ true, %b ]
//! %test = icmp eq i32 %done, 7
//! br i1 %test, ...                            br i1 %done, ...
//! ```
//!
//! Front ends make these for booleans in memory, for drop flags, and to pick the way out of a
//! scope.

use planish_ir::{Code, InstId, Int, Op, Opcode, Type, Value, View};
use smallvec::SmallVec;

use super::{Combiner, Rewrite};

/// The most phis that are taken together, and the most entries and uses of each.
const PHIS: usize = 48;

#[derive(Default)]
struct Web {
    phis: SmallVec<[InstId; 8]>,
    tests: SmallVec<[InstId; 8]>,
    /// The numbers that the phis take, and that will be false and true.
    numbers: SmallVec<[Int; 2]>,
}

impl Web {
    fn add_phi(&mut self, phi: InstId) -> Option<()> {
        (self.phis.contains(&phi))
            .then_some(())
            .or_else(|| (self.phis.len() < PHIS).then(|| self.phis.push(phi)))
    }

    fn add_number(&mut self, number: Int) -> Option<()> {
        (self.numbers.contains(&number))
            .then_some(())
            .or_else(|| (self.numbers.len() < 2).then(|| self.numbers.push(number)))
    }
}

impl Combiner<'_, '_> {
    fn extended_bit(&self, value: Value) -> Option<Value> {
        self.source(value, Opcode::ZExt)
            .filter(|&bit| self.ty(bit) == Type::I1)
    }

    fn two_valued_web(&self, root: InstId, width: u32) -> Option<Web> {
        let (mut web, mut next) = (
            Web {
                phis: SmallVec::from_slice(&[root]),
                ..Web::default()
            },
            0,
        );
        while let Some(&phi) = web.phis.get(next) {
            (self.f.use_count(phi) <= PHIS && self.f.incoming(phi).len() <= 4 * PHIS)
                .then_some(())?;
            for value in self
                .f
                .incoming(phi)
                .values()
                .filter(|value| !value.is_undef_or_poison())
            {
                match (
                    self.module.as_int(value),
                    self.f.defined_by(value, Opcode::Phi),
                ) {
                    (Some(number), _) => web.add_number(number)?,
                    (_, Some(other)) => web.add_phi(other)?,
                    _ => {
                        self.extended_bit(value)?;
                        [0, 1]
                            .into_iter()
                            .try_for_each(|bit| web.add_number(Int::new(width, bit)))?;
                    }
                }
            }
            for user in self.f.users(phi) {
                match self.f.view(user) {
                    View::Phi(_) => web.add_phi(user)?,
                    View::ICmp { rhs, .. } => {
                        self.module.as_int(rhs).map(|_| web.tests.push(user))?
                    }
                    View::Cast {
                        opcode: Opcode::Trunc,
                        ..
                    } if self.f.op(user).ty == Type::I1 => web.tests.push(user),
                    View::Switch { cases, .. } if cases.len() <= 2 => web.tests.push(user),
                    _ => return None,
                }
            }
            next += 1;
        }
        web.numbers.sort_unstable_by_key(|number| number.unsigned());
        let is_possible = |case: Value| {
            self.module
                .as_int(case)
                .is_some_and(|case| web.numbers.contains(&case))
        };
        let keeps_cases = |&test: &InstId| match self.f.view(test) {
            View::Switch { cases, .. } => cases.values().all(is_possible),
            _ => true,
        };
        (web.numbers.len() == 2 && web.tests.iter().all(keeps_cases)).then_some(web)
    }

    pub(super) fn two_valued_phi(&mut self, root: InstId) -> Rewrite {
        let width = self
            .f
            .op(root)
            .ty
            .int_width()
            .filter(|width| (2..=Int::MAX_WIDTH).contains(width))?;
        let web = self.two_valued_web(root, width)?;
        let new_phi = |&phi: &InstId| {
            let bit = self.moved_to(phi, |this| this.add_phi(this.f.block_of(phi), Type::I1, []));
            self.f.pass_name(phi, bit);
            bit
        };
        let bits: SmallVec<[Value; 8]> = web.phis.iter().map(new_phi).collect();
        let narrow = |this: &Self, value: Value| match web
            .phis
            .iter()
            .position(|&phi| value == phi.into())
        {
            Some(index) => bits[index],
            None if value.is_poison() => Value::poison(Type::I1),
            None if value.is_undef() => Value::undef(Type::I1),
            None => this.extended_bit(value).unwrap_or(Value::bool(
                this.module.as_int(value) == Some(web.numbers[1]),
            )),
        };
        for (&phi, bit) in web
            .phis
            .iter()
            .zip(bits.iter().filter_map(|bit| bit.as_local()))
        {
            let entries = self
                .f
                .incoming(phi)
                .iter()
                .flat_map(|(value, from)| [narrow(self, value), from.into()]);
            let operands: SmallVec<[Value; 8]> = entries.collect();
            self.f.replace_operands(bit, &operands);
        }
        for &test in &web.tests {
            let bit = narrow(self, self.f.operand(test, 0));
            if self.f.opcode(test) == Opcode::Switch {
                for index in (0..self.f.operands(test).len()).step_by(2) {
                    self.f
                        .replace_operand(test, index, narrow(self, self.f.operand(test, index)));
                }
                continue;
            }
            let outcome = |number: Int| match self.f.view(test) {
                View::ICmp { predicate, rhs, .. } => self
                    .int(rhs)
                    .is_some_and(|rhs| predicate.holds(number, rhs)),
                _ => number.trailing_zeros() == 0,
            };
            let [if_false, if_true] = [0, 1].map(|index| Value::bool(outcome(web.numbers[index])));
            let result = match if_false == Value::TRUE && if_true == Value::FALSE {
                true => self.moved_to(test, |this| {
                    this.build()
                        .emit(Op::new(Opcode::Xor, Type::I1), &[bit, Value::TRUE])
                }),
                false if if_false == if_true => if_true,
                false => bit,
            };
            self.f.replace(test, result);
        }
        web.phis.iter().for_each(|&phi| self.f.erase(phi));
        Some(root.into())
    }
}
