//! Has a switch test an earlier value, where its cases can be stated in terms of that.
//!
//! ```text
//! %n = add i32 %x, 1
//! switch i32 %n, label %d [ i32 5, label %a ]     switch i32 %x, label %d [ i32 4, label %a ]
//! ```

use planish_analysis::Comparison;
use planish_ir::{Code, Flags, InstId, Int, Opcode, Value, View};
use planish_transform::restate_switch;

use super::dead_paths::Exit;
use super::{Combiner, Rewrite};

/// A switch is not moved to a value that is wider than this.
const MAX_WIDENED_BITS: u32 = 64;

/// Another value to test, and what it is in each case.
struct Restated {
    tested: Value,
    cases: Vec<Int>,
}

impl Restated {
    /// `None` if `undo` finds that a case comes from no value of `tested`.
    fn new(tested: Value, cases: &[Int], undo: impl Fn(Int) -> Option<Int>) -> Option<Restated> {
        let cases = cases.iter().copied().map(undo).collect::<Option<_>>()?;
        Some(Restated { tested, cases })
    }
}

impl Combiner<'_, '_> {
    pub(super) fn switch(&mut self, switch: InstId) -> Rewrite {
        let View::Switch {
            value,
            default,
            cases,
        } = self.f.view(switch)
        else {
            return None;
        };
        if self.is_literal(value) {
            let exit = if value.is_undef_or_poison() {
                Exit::Nowhere
            } else {
                Exit::OnlyTo(cases.block_for(value).unwrap_or(default))
            };
            self.restrict_exit(self.f.block_of(switch), exit);
            return None;
        }
        if let Some(number) = self.known(value).and_then(|known| known.constant()) {
            return self.replace_operand(0, self.module.int_value(number));
        }
        let numbers = cases.values().map(|case| self.module.as_int(case));
        let numbers: Vec<Int> = numbers.collect::<Option<_>>()?;
        let goes_to_default = |case: Value| cases.block_for(case).is_none_or(|to| to == default);
        let restated = match self.f.def(value) {
            View::Binary { .. } => self.cases_before_arithmetic(value, &numbers),
            View::Cast { .. } => self.cases_before_cast(value, &numbers),
            _ => self.cases_before_select(value, numbers, goes_to_default),
        }?;
        let as_value = |&case: &Int| self.module.int_value(case);
        let cases: Vec<Value> = restated.cases.iter().map(as_value).collect();
        restate_switch(self.f, switch, restated.tested, &cases);
        Some(switch.into())
    }

    /// Undoes an operation with a constant that gives each result for just one operand.
    fn cases_before_arithmetic(&self, value: Value, cases: &[Int]) -> Option<Restated> {
        let View::Binary { opcode, lhs, rhs } = self.f.def(value) else {
            return None;
        };
        if opcode == Opcode::Sub {
            let minuend = self.int(lhs)?;
            return Restated::new(rhs, cases, |case| Some(minuend - case));
        }
        let constant = self.int(rhs)?;
        let flags = self.flags(value);
        match opcode {
            Opcode::Add => Restated::new(lhs, cases, |case| Some(case - constant)),
            Opcode::Xor => Restated::new(lhs, cases, |case| Some(case ^ constant)),
            Opcode::Shl if flags.intersects(Flags::NO_WRAP) => {
                let amount = constant.shift_amount()?;
                Restated::new(lhs, cases, |case| {
                    if case.trailing_zeros() < amount {
                        None
                    } else if flags.contains(Flags::NUW) {
                        Some(case.lshr(amount))
                    } else {
                        Some(case.ashr(amount))
                    }
                })
            }
            _ => None,
        }
    }

    /// Undoes an extension, or a truncation that loses nothing.
    fn cases_before_cast(&self, value: Value, cases: &[Int]) -> Option<Restated> {
        let cast = value.as_local()?;
        let source = self.f.operand(cast, 0);
        let width = self.width(source);
        let extend = match self.f.opcode(cast) {
            Opcode::ZExt => Int::zext,
            Opcode::SExt => Int::sext,
            Opcode::Trunc
                if self.flags(value).contains(Flags::NUW) && width <= MAX_WIDENED_BITS =>
            {
                return Restated::new(source, cases, |case| Some(case.zext(width)));
            }
            _ => return None,
        };
        Restated::new(source, cases, |case| {
            let narrow = case.zext(width);
            (extend(narrow, case.width()) == case).then_some(narrow)
        })
    }

    /// Passes over a select that only turns values which go to the default into a constant that
    /// goes there too.
    ///
    /// ```text
    /// %small = icmp ult i32 %x, 10
    /// %n = select i1 %small, i32 %x, i32 10
    /// switch i32 %n, label %d [ i32 5, label %a ]     switch i32 %x, label %d [ i32 5, label %a ]
    /// ```
    fn cases_before_select(
        &self,
        value: Value,
        cases: Vec<Int>,
        goes_to_default: impl Fn(Value) -> bool,
    ) -> Option<Restated> {
        let [condition, if_true, if_false] = self.parts(value, Opcode::Select)?;
        let is_passed_if = !if_true.is_constant();
        let (passed, constant) = if is_passed_if {
            (if_true, if_false)
        } else {
            (if_false, if_true)
        };
        let (tested, passing) = Comparison::of(self.f, condition, is_passed_if)?.region(self.f)?;
        if tested != passed || !self.is_literal(constant) || !goes_to_default(constant) {
            return None;
        }
        let passes_all_cases = cases.iter().all(|&case| passing.contains(case));
        // To switch on `undef` is undefined behaviour, which the select may have prevented.
        (passes_all_cases && self.never_undef(tested)).then_some(Restated { tested, cases })
    }
}
