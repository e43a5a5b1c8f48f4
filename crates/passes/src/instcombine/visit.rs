//! Which rewrites are tried for an instruction, and in what order. The first that applies ends the
//! visit; the worklist then brings the instruction, or what replaced it, back for another.

use planish_ir::{EntityRef, InstId, Opcode, Type, Value};
use planish_transform::commute;

use super::{Combiner, Rewrite};

impl Combiner<'_, '_> {
    pub(super) fn visit(&mut self, inst: InstId) {
        self.at = inst;
        if self.f.is_dead(inst) {
            self.f.erase(inst);
            return;
        }
        self.fold_constant_operands(inst);
        let first_new = self.f.inst_count();
        let opcode = self.f.opcode(inst);
        if !opcode.has_no_effects() && opcode != Opcode::Load && !opcode.is_terminator() {
            self.worklist.note_access(self.f, inst);
        }
        let Some(result) = self.rewrite(inst) else {
            // A load counts only if it stays: one that goes at its own visit has hindered nothing.
            if opcode == Opcode::Load {
                self.worklist.note_access(self.f, inst);
            }
            return;
        };
        if result != inst.into() {
            let is_new = |made: InstId| made.index() >= first_new;
            if result.as_local().is_some_and(is_new) {
                self.f.pass_name(inst, result);
            }
            self.f.replace(inst, result);
        } else if self.f.op(inst).ty.is_vector() {
            // What changed may be far up a chain of lanes, so that the instruction itself is not
            // touched.
            self.worklist.push(inst);
        }
    }

    /// Folds the constant expressions among the operands, as far as the data layout allows.
    #[inline]
    fn fold_constant_operands(&mut self, inst: InstId) {
        let is_compound = |operand: &Value| operand.as_interned().is_some();
        if !self.f.operands(inst).iter().any(is_compound) {
            return;
        }
        for index in 0..self.f.operands(inst).len() {
            let folded = planish_fold::refold(self.module, self.f.operand(inst, index));
            self.f.replace_operand(inst, index, folded);
        }
    }

    fn rewrite(&mut self, inst: InstId) -> Rewrite {
        let opcode = self.f.opcode(inst);
        let rewrite = match opcode {
            Opcode::Gep => self.gep(inst),
            Opcode::Load => self.load(inst),
            Opcode::Store => self.store(inst),
            Opcode::Alloca => self.alloca(inst),
            Opcode::Call | Opcode::Invoke => self.call(inst),
            Opcode::Phi => self.phi(inst),
            Opcode::Fence => self.fence(inst),
            Opcode::InsertValue => self.insert_value(inst),
            Opcode::ExtractValue => self.extract_value(inst).or_else(|| self.apply_rules(inst)),
            Opcode::ExtractElement | Opcode::InsertElement | Opcode::ShuffleVector => {
                self.vector(inst)
            }
            _ if opcode.is_pure() => self.computation(inst),
            _ => self.terminator(inst),
        };
        rewrite.or_else(|| self.sink(inst))
    }

    /// Tries the proved rules of `planish_peephole`.
    pub(super) fn apply_rules(&mut self, inst: InstId) -> Rewrite {
        planish_peephole::rewrite(self.f, self.facts, inst).then_some(inst.into())
    }

    /// Arithmetic, a cast, a comparison, a select or a lanewise intrinsic.
    pub(super) fn computation(&mut self, inst: InstId) -> Rewrite {
        let rewrite = self
            .order_operands(inst)
            .or_else(|| self.invert_inequality(inst))
            .or_else(|| self.apply_rules(inst))
            .or_else(|| self.known_constant(inst))
            .or_else(|| self.computation_by_opcode(inst))
            .or_else(|| self.push_into_choice(inst));
        if rewrite.is_none() && self.f.op(inst).ty.is_vector() {
            return self.lanewise(inst);
        }
        rewrite
    }

    #[inline]
    fn computation_by_opcode(&mut self, inst: InstId) -> Rewrite {
        match self.f.opcode(inst) {
            Opcode::ICmp => self.integer_comparison(inst),
            Opcode::FCmp => self.float_comparison(inst),
            Opcode::Select => self.select(inst),
            Opcode::Freeze => self.freeze(inst),
            Opcode::Trunc | Opcode::ZExt | Opcode::SExt => self.resize(inst),
            opcode if opcode.is_cast() => self.other_cast(inst),
            opcode if opcode.is_int_binary() => self.integer_operation(inst),
            opcode if opcode.is_float_binary() => self.on_whole_numbers(inst),
            _ => None,
        }
    }

    /// The one number that the facts leave for an integer. Asking in order also fills their cache.
    ///
    /// ```text
    /// %even = shl i32 %x, 1
    /// %bit = and i32 %even, 1          0
    /// ```
    pub(super) fn known_constant(&mut self, inst: InstId) -> Rewrite {
        let op = self.f.op(inst);
        // The rules have just tried to decide a comparison from the same facts.
        let is_comparison = op.ty == Type::I1 && op.opcode.is_compare();
        if is_comparison || !self.module.scalar_type(op.ty).is_int() {
            return None;
        }
        let number = self.known(inst.into())?.constant()?;
        Some(self.module.int_like(op.ty, number))
    }

    /// Puts the simpler operand of a commutative operation or a comparison on the right.
    ///
    /// ```text
    /// %c = icmp ult i32 7, %x          %c = icmp ugt i32 %x, 7
    /// ```
    fn order_operands(&mut self, inst: InstId) -> Rewrite {
        let opcode = self.f.opcode(inst);
        let &[lhs, rhs] = self.f.operands(inst) else {
            return None;
        };
        let can_commute = opcode.is_commutative() || opcode.is_compare();
        if !can_commute || self.complexity(lhs) >= self.complexity(rhs) {
            return None;
        }
        commute(self.f, inst);
        Some(inst.into())
    }

    /// From least to most: `undef`, other constants, operations on one value, and all else.
    fn complexity(&self, value: Value) -> u8 {
        let Some(inst) = value.as_local() else {
            return if value.is_undef_or_poison() { 0 } else { 1 };
        };
        let is_unary = match self.f.opcode(inst) {
            Opcode::Xor => self.as_not(value).is_some(),
            Opcode::Sub => self.module.is_zero(self.f.operand(inst, 0)),
            opcode => opcode.is_cast() || opcode == Opcode::FNeg,
        };
        if is_unary { 2 } else { 3 }
    }
}
