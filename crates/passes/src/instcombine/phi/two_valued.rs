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

use planish_builder::Build;
use planish_ir::{Code, InstId, Int, Opcode, Type, Value, View};
use planish_transform::restate_switch;
use smallvec::SmallVec;

use crate::instcombine::{Combiner, Rewrite};

/// The most phis that are taken together, and the most uses and entries of each.
const MAX_PHIS: usize = 48;
const MAX_USES: usize = 48;
const MAX_ENTRIES: usize = 192;

/// The most entries of a phi that are checked for not being zero.
const MAX_TESTED_ENTRIES: usize = 24;

/// Phis that name each other, with all else that uses them.
#[derive(Default)]
struct Web {
    phis: SmallVec<[InstId; 8]>,
    /// Comparisons with a constant, truncations to `i1`, and switches.
    tests: SmallVec<[InstId; 8]>,
    /// The numbers that the phis take. The smaller will be false, and the larger true.
    numbers: SmallVec<[Int; 2]>,
}

impl Web {
    /// `None` if there are too many.
    fn add_phi(&mut self, phi: InstId) -> Option<()> {
        if !self.phis.contains(&phi) {
            if self.phis.len() == MAX_PHIS {
                return None;
            }
            self.phis.push(phi);
        }
        Some(())
    }

    /// `None` if it is a third.
    fn add_number(&mut self, number: Int) -> Option<()> {
        if !self.numbers.contains(&number) {
            if self.numbers.len() == 2 {
                return None;
            }
            self.numbers.push(number);
        }
        Some(())
    }
}

/// Finding the web.
impl Combiner<'_, '_> {
    fn two_valued_web(&self, root: InstId) -> Option<Web> {
        let mut web = Web::default();
        web.phis.push(root);
        let mut next = 0;
        while let Some(&phi) = web.phis.get(next) {
            next += 1;
            if self.f.use_count(phi) > MAX_USES || self.f.incoming(phi).len() > MAX_ENTRIES {
                return None;
            }
            for value in self.f.incoming(phi).values() {
                self.add_input_to_web(&mut web, value)?;
            }
            for user in self.f.users(phi) {
                self.add_user_to_web(&mut web, user)?;
            }
        }
        web.numbers.sort_unstable_by_key(|number| number.unsigned());
        // A case that cannot occur would have no `i1` of its own, and its edge must stay.
        let can_occur = |case: Value| {
            let case = self.module.as_int(case);
            case.is_some_and(|case| web.numbers.contains(&case))
        };
        let keeps_its_cases = |&test: &InstId| match self.f.view(test) {
            View::Switch { cases, .. } => cases.values().all(can_occur),
            _ => true,
        };
        (web.numbers.len() == 2 && web.tests.iter().all(keeps_its_cases)).then_some(web)
    }

    fn add_input_to_web(&self, web: &mut Web, value: Value) -> Option<()> {
        if value.is_undef_or_poison() {
            return Some(());
        }
        if let Some(number) = self.module.as_int(value) {
            return web.add_number(number);
        }
        if let Some(phi) = self.f.defined_by(value, Opcode::Phi) {
            return web.add_phi(phi);
        }
        self.as_extended_bit(value)?;
        web.add_number(Int::zero(self.width(value)))?;
        web.add_number(Int::one(self.width(value)))
    }

    fn add_user_to_web(&self, web: &mut Web, user: InstId) -> Option<()> {
        let is_test = match self.f.view(user) {
            View::Phi(_) => return web.add_phi(user),
            View::ICmp { rhs, .. } => self.module.as_int(rhs).is_some(),
            View::Cast { opcode, .. } => opcode == Opcode::Trunc && self.f.op(user).ty == Type::I1,
            View::Switch { cases, .. } => cases.len() <= 2,
            _ => false,
        };
        if !is_test {
            return None;
        }
        web.tests.push(user);
        Some(())
    }

    /// The `%bit` of `zext i1 %bit`.
    fn as_extended_bit(&self, value: Value) -> Option<Value> {
        let bit = self.source(value, Opcode::ZExt)?;
        (self.ty(bit) == Type::I1).then_some(bit)
    }
}

/// Rewriting it.
impl Combiner<'_, '_> {
    pub(super) fn two_valued_phi(&mut self, root: InstId) -> Rewrite {
        let width = self.f.op(root).ty.int_width()?;
        if !(2..=Int::MAX_WIDTH).contains(&width) {
            return None;
        }
        let web = self.two_valued_web(root)?;
        // The phis may name each other in a cycle, so all are made before any is filled.
        let mut bits = SmallVec::<[InstId; 8]>::new();
        for &phi in &web.phis {
            let block = self.f.block_of(phi);
            let bit = self.moved_to(phi, |this| this.add_phi(block, Type::I1, []));
            self.f.pass_name(phi, bit.into());
            bits.push(bit);
        }
        for (&phi, &bit) in web.phis.iter().zip(&bits) {
            for index in 0..self.f.incoming(phi).len() {
                let (value, from) = self.f.incoming(phi).get(index);
                let value = self.bit_for(&web, &bits, value);
                self.f.add_incoming(bit, value, from);
            }
        }
        for &test in &web.tests {
            let bit = self.bit_for(&web, &bits, self.f.operand(test, 0));
            if let View::Switch { cases, .. } = self.f.view(test) {
                let cases = cases.values().map(|case| self.bit_for(&web, &bits, case));
                let cases: SmallVec<[Value; 2]> = cases.collect();
                restate_switch(self.f, test, bit, &cases);
            } else {
                self.replace_test(&web, test, bit);
            }
        }
        for &phi in &web.phis {
            self.f.erase(phi);
        }
        Some(root.into())
    }

    /// The `i1` that stands for a phi or an input of the web. `bits` has the new phis, in the order
    /// of the old.
    fn bit_for(&self, web: &Web, bits: &[InstId], value: Value) -> Value {
        if let Some(index) = web.phis.iter().position(|&phi| value == phi.into()) {
            bits[index].into()
        } else if value.is_poison() {
            Value::poison(Type::I1)
        } else if value.is_undef() {
            Value::undef(Type::I1)
        } else if let Some(bit) = self.as_extended_bit(value) {
            bit
        } else {
            Value::bool(self.module.as_int(value) == Some(web.numbers[1]))
        }
    }

    /// Replaces a comparison or a truncation by the bit, its opposite or a constant.
    fn replace_test(&mut self, web: &Web, test: InstId, bit: Value) {
        let outcome = |number: Int| match self.f.view(test) {
            View::ICmp { predicate, rhs, .. } => self
                .int(rhs)
                .is_some_and(|rhs| predicate.holds(number, rhs)),
            _ => number.trailing_zeros() == 0,
        };
        let result = match (outcome(web.numbers[0]), outcome(web.numbers[1])) {
            (false, true) => bit,
            (true, false) => self.f.before(test).not(bit),
            (always, _) => Value::bool(always),
        };
        self.f.replace(test, result);
    }

    /// Where only zero matters, any other value may as well be one. That takes a phi a step towards
    /// having two values.
    ///
    /// ```text
    /// %odd = or i32 %x, 1
    /// %v = phi i32 [ %odd, %a ], [ 0, %b ]         %v = phi i32 [ 1, %a ], [ 0, %b ]
    /// %c = icmp eq i32 %v, 0
    /// ```
    pub(super) fn only_tested_for_zero(&mut self, phi: InstId) -> Rewrite {
        let test = self.f.only_user(phi)?;
        let View::ICmp { predicate, rhs, .. } = self.f.view(test) else {
            return None;
        };
        let ty = self.f.op(phi).ty;
        let incoming = self.f.incoming(phi);
        let is_zero_test = ty.is_int() && predicate.is_equality() && self.module.is_zero(rhs);
        if !is_zero_test || incoming.len() > MAX_TESTED_ENTRIES {
            return None;
        }
        let index = incoming.iter().position(|(value, from)| {
            let end = self.f.terminator(from);
            self.f.has_one_use(value) && self.facts.is_non_zero(self.f, value, end)
        })?;
        self.drop_value_promises(test);
        self.change_operand(2 * index, self.module.int(ty, 1))
    }
}
