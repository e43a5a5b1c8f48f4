//! What every rewrite works with: the function, the facts about its values, and short ways to match
//! instructions, to build new ones and to change the visited one.

use planish_analysis::{Aliases, Facts, IntFacts, UsedScopes, common_int, is_speculatable};
use planish_builder::{Build, Builder};
use planish_ir::{
    About, Code, Constant, Editor, Flags, InstId, Int, IntPredicate, Intrinsic, Module, Op, Opcode,
    Type, Value,
};
use planish_transform as transform;

use super::calls::Callees;
use super::{Paths, Worklist};

/// The result of an attempt to rewrite the visited instruction.
///
/// - `None`: nothing was edited.
/// - The visited instruction itself: it, or something else, was edited in place or erased.
/// - Any other value: that value takes its uses.
pub(super) type Rewrite = Option<Value>;

/// The state of one sweep over one function.
pub(super) struct Combiner<'p, 'm> {
    pub(super) f: &'p mut Editor<'m>,
    pub(super) module: &'m Module,
    pub(super) facts: &'p Facts,
    pub(super) aliases: &'p Aliases,
    pub(super) worklist: &'p mut Worklist,
    pub(super) paths: &'p mut Paths,
    pub(super) callees: &'p mut Callees,
    /// Found when they are first wanted.
    pub(super) scopes: Option<UsedScopes>,
    /// The visited instruction. Facts are asked for here, and new instructions go before it.
    pub(super) at: InstId,
}

/// What is known of a value at the visited instruction.
impl Combiner<'_, '_> {
    #[inline]
    pub(super) fn ty(&self, value: Value) -> Type {
        self.f.ty(value)
    }

    /// The width of an integer or of its lanes; zero for other types.
    #[inline]
    pub(super) fn width(&self, value: Value) -> u32 {
        self.module.scalar_width(self.ty(value)).unwrap_or(0)
    }

    /// The known bits and the range of an integer of up to 64 bits.
    #[inline]
    pub(super) fn known(&self, value: Value) -> Option<IntFacts> {
        self.facts.known(self.f, value, self.at)
    }

    pub(super) fn is_non_negative(&self, value: Value) -> bool {
        self.facts.is_non_negative(self.f, value, self.at)
    }

    pub(super) fn is_non_zero(&self, value: Value) -> bool {
        self.facts.is_non_zero(self.f, value, self.at)
    }

    pub(super) fn never_poison(&self, value: Value) -> bool {
        self.facts.never_poison(self.f, value, self.at)
    }

    pub(super) fn never_undef(&self, value: Value) -> bool {
        self.facts.never_undef(self.f, value, self.at)
    }

    /// Whether arithmetic on integers of type `from` may be done in type `to` instead, without
    /// making it harder for the target.
    pub(super) fn is_fit_width(&self, from: Type, to: Type) -> bool {
        match (from.int_width(), to.int_width()) {
            (Some(from), Some(to)) => planish_peephole::is_fit_width(self.module, from, to),
            _ => false,
        }
    }
}

/// Matching constants.
impl Combiner<'_, '_> {
    /// The constant in every lane that is not poison.
    #[inline]
    pub(super) fn common_lane(&self, value: Value) -> Option<Value> {
        if !value.is_constant() {
            return None;
        }
        match self.module.as_constant(value) {
            Some(Constant::Aggregate(lanes)) if self.ty(value).is_vector() => {
                let mut defined = lanes.iter().copied().filter(|lane| !lane.is_poison());
                let first = defined.next()?;
                defined.all(|lane| lane == first).then_some(first)
            }
            _ => Some(self.module.unsplat(value)),
        }
    }

    /// The integer in every lane that is not poison.
    #[inline]
    pub(super) fn int(&self, value: Value) -> Option<Int> {
        if value.as_small_int().is_some() {
            return self.module.as_int(value);
        }
        common_int(self.module, value)
    }

    /// Whether the value is made of plain numbers, so that operations on it fold. An address or a
    /// constant expression is not.
    #[inline]
    pub(super) fn is_literal(&self, value: Value) -> bool {
        let is_number = |value: Value| match self.module.as_constant(value) {
            Some(Constant::Int(_) | Constant::WideInt(_) | Constant::Float(_)) => true,
            Some(_) => false,
            None => value.is_constant() && value.as_global().is_none(),
        };
        match self.module.as_constant(value) {
            Some(lanes @ (Constant::Aggregate(_) | Constant::Splat(_))) => {
                self.ty(value).is_vector() && lanes.operands().iter().copied().all(is_number)
            }
            _ => is_number(value),
        }
    }
}

/// Matching instructions.
impl Combiner<'_, '_> {
    /// The instructions before one in its block, nearest first.
    #[inline]
    pub(super) fn earlier(&self, inst: InstId) -> impl Iterator<Item = InstId> {
        let previous = |&inst: &InstId| self.f.previous_inst(inst);
        std::iter::successors(previous(&inst), previous)
    }

    /// The instructions after one in its block.
    #[inline]
    pub(super) fn later(&self, inst: InstId) -> impl Iterator<Item = InstId> {
        let next = |&inst: &InstId| self.f.next_inst(inst);
        std::iter::successors(next(&inst), next)
    }

    /// The instruction that `value` is, if it has just one use.
    #[inline]
    pub(super) fn single(&self, value: Value) -> Option<InstId> {
        let inst = self.f.as_inst(value)?;
        (self.f.use_count(inst) == 1).then_some(inst)
    }

    /// The flags of the instruction that `value` is.
    #[inline]
    pub(super) fn flags(&self, value: Value) -> Flags {
        match value.as_local() {
            Some(inst) => self.f.op(inst).flags,
            None => Flags::NONE,
        }
    }

    /// The first `N` operands of the instruction that `value` is, if it has this opcode.
    #[inline]
    pub(super) fn parts<const N: usize>(&self, value: Value, opcode: Opcode) -> Option<[Value; N]> {
        let inst = self.f.defined_by(value, opcode)?;
        self.f.operands(inst).first_chunk().copied()
    }

    /// The operand of a cast or another unary operation.
    #[inline]
    pub(super) fn source(&self, value: Value, opcode: Opcode) -> Option<Value> {
        let [source] = self.parts(value, opcode)?;
        Some(source)
    }

    /// The operands of a binary operation with an integer on the right.
    #[inline]
    pub(super) fn with_int(&self, value: Value, opcode: Opcode) -> Option<(Value, Int)> {
        let [lhs, rhs] = self.parts(value, opcode)?;
        Some((lhs, self.int(rhs)?))
    }

    /// The `%x` of `xor %x, -1`.
    #[inline]
    pub(super) fn as_not(&self, value: Value) -> Option<Value> {
        let (operand, mask) = self.with_int(value, Opcode::Xor)?;
        mask.is_all_ones().then_some(operand)
    }

    #[inline]
    pub(super) fn is_add_or_sub(&self, value: Value) -> bool {
        value
            .as_local()
            .is_some_and(|inst| matches!(self.f.opcode(inst), Opcode::Add | Opcode::Sub))
    }

    /// The first `N` arguments of a call of this intrinsic.
    #[inline]
    pub(super) fn arguments<const N: usize>(
        &self,
        value: Value,
        intrinsic: Intrinsic,
    ) -> Option<[Value; N]> {
        let (called, arguments) = self.f.as_intrinsic(value)?;
        if called != intrinsic {
            return None;
        }
        arguments.first_chunk().copied()
    }

    /// The index of the first of two operands that can be exchanged with no other change.
    pub(super) fn commuting_operands(&self, inst: InstId) -> Option<usize> {
        let op = self.f.op(inst);
        if op.opcode == Opcode::Call {
            // A promise such as `range` stays in its place when the arguments move.
            let commutes = self.f.intrinsic(inst)?.is_commutative()
                && self.f.arg_attrs(inst, 0) == self.f.arg_attrs(inst, 1);
            return commutes.then_some(1);
        }
        let is_symmetric_comparison = op.opcode.is_compare() && op == op.swapped_compare();
        (op.opcode.is_commutative() || is_symmetric_comparison).then_some(0)
    }

    /// Whether each lane of the result depends on that lane of the operands alone, and nothing else
    /// happens.
    pub(super) fn is_lanewise(&self, inst: InstId) -> bool {
        let op = self.f.op(inst);
        match op.opcode {
            Opcode::Bitcast => {
                let lanes = |ty: Type| self.module.as_vector(ty).map(|vector| vector.lanes);
                lanes(op.ty) == lanes(self.ty(self.f.operand(inst, 0)))
            }
            Opcode::Call => {
                self.f.intrinsic(inst).is_some_and(Intrinsic::is_lanewise)
                    && !op.ty.is_struct()
                    && is_speculatable(self.f, inst)
            }
            Opcode::Gep => false,
            opcode => opcode.is_lanewise(),
        }
    }
}

/// Building, right before the visited instruction. All but [`Combiner::build`] simplify each new
/// instruction at once, if they can.
impl<'m> Combiner<'_, 'm> {
    #[inline]
    pub(super) fn build(&mut self) -> Builder<'_, 'm> {
        self.f.before(self.at)
    }

    /// Runs `work` as if `inst` were the visited instruction.
    pub(super) fn moved_to<Out>(
        &mut self,
        inst: InstId,
        work: impl FnOnce(&mut Self) -> Out,
    ) -> Out {
        let visited = std::mem::replace(&mut self.at, inst);
        let out = work(self);
        self.at = visited;
        out
    }

    /// An existing value or a constant that the operation may be replaced by.
    #[inline]
    pub(super) fn simplify(&self, op: Op, operands: &[Value]) -> Option<Value> {
        planish_peephole::simplify(self.f, self.facts, op, operands, self.at)
    }

    pub(super) fn emit(&mut self, op: Op, operands: &[Value]) -> Value {
        match self.simplify(op, operands) {
            Some(simpler) => simpler,
            None => self.build().emit(op, operands),
        }
    }

    pub(super) fn binary(&mut self, opcode: Opcode, lhs: Value, rhs: Value) -> Value {
        self.binary_with(opcode, Flags::NONE, lhs, rhs)
    }

    pub(super) fn binary_with(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        lhs: Value,
        rhs: Value,
    ) -> Value {
        self.emit(Op::new(opcode, self.ty(lhs)).with_flags(flags), &[lhs, rhs])
    }

    /// A binary operation with a constant on the right.
    pub(super) fn binary_by(&mut self, opcode: Opcode, lhs: Value, rhs: Int) -> Value {
        self.binary(opcode, lhs, self.constant(lhs, rhs))
    }

    pub(super) fn not(&mut self, value: Value) -> Value {
        self.binary(Opcode::Xor, value, self.module.int(self.ty(value), -1))
    }

    pub(super) fn icmp(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Value {
        let ty = self.module.with_element(self.ty(lhs), Type::I1);
        self.emit(Op::icmp(predicate, ty), &[lhs, rhs])
    }

    /// `int` in every lane of the type of `like`.
    pub(super) fn constant(&self, like: Value, int: Int) -> Value {
        self.module.int_like(self.ty(like), int)
    }

    /// `truth` in every lane of the visited instruction's type.
    pub(super) fn boolean(&self, truth: bool) -> Value {
        self.module.splat(self.f.op(self.at).ty, Value::bool(truth))
    }
}

/// Changing the visited instruction in place. Which method fits depends on what stays true.
impl Combiner<'_, '_> {
    /// Gives it an operand that is equal to the old one here, or refines it. All promises stay.
    pub(super) fn replace_operand(&mut self, index: usize, equal: Value) -> Rewrite {
        if self.f.operand(self.at, index) == equal {
            return None;
        }
        self.f.replace_operand(self.at, index, equal);
        Some(self.at.into())
    }

    /// Gives it an operand with another value. What it promised about values goes, flags included.
    pub(super) fn change_operand(&mut self, index: usize, other: Value) -> Rewrite {
        if self.f.operand(self.at, index) == other {
            return None;
        }
        transform::change_operand(self.f, self.at, index, other);
        Some(self.at.into())
    }

    /// Like [`Combiner::change_operand`], for a caller that has shown the flags to hold of the new
    /// operand too.
    ///
    /// ```text
    /// %n = fneg float %x
    /// %a = call nnan float @llvm.fabs(float %n)       %a = call nnan float @llvm.fabs(float %x)
    /// ```
    pub(super) fn change_operand_keeping_flags(&mut self, index: usize, other: Value) -> Rewrite {
        let flags = self.f.op(self.at).flags;
        let changed = self.change_operand(index, other)?;
        transform::add_flags(self.f, self.at, flags);
        Some(changed)
    }

    /// Has it compute its result in another way. It then promises what `op` says, and nothing else.
    pub(super) fn recompute(&mut self, op: Op, operands: &[Value]) -> Rewrite {
        transform::recompute(self.f, self.at, op, operands);
        Some(self.at.into())
    }

    /// Like [`Combiner::recompute`], from the same operands. `None` if it is that operation
    /// already.
    pub(super) fn recompute_as(&mut self, op: Op) -> Rewrite {
        if self.f.op(self.at) == op {
            return None;
        }
        let operands = self.f.copy_operands(self.at);
        self.recompute(op, &operands)
    }

    /// Adds flags that have been shown to hold. `None` if it has them all.
    pub(super) fn add_flags(&mut self, flags: Flags) -> Rewrite {
        transform::add_flags(self.f, self.at, flags).then_some(self.at.into())
    }

    pub(super) fn erase(&mut self) -> Rewrite {
        self.f.erase(self.at);
        Some(self.at.into())
    }

    /// Drops what any instruction promises of its result and its operands, since they are about to
    /// take other values.
    pub(super) fn drop_value_promises(&mut self, inst: InstId) {
        self.f.drop_promises(inst, About::VALUE);
    }
}
