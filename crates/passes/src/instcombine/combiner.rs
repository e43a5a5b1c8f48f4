//! What every rewrite works with: the function, the facts, and short ways to match and to build.

use planish_analysis::{Aliases, Facts, IntFacts};
use planish_builder::{Build, Builder};
use planish_ir::{
    Code, Constant, Editor, Flags, InstId, Int, IntPredicate, Intrinsic, Module, Op, Opcode, Type,
    Value,
};

use super::calls::{Callees, Scopes};
use super::{Paths, Worklist};

/// What stands for the visited instruction from now on; the instruction itself if it, or anything
/// else, was edited in place or erased. `None` promises that nothing was edited.
pub(super) type Rewrite = Option<Value>;

pub(super) struct Combiner<'p, 'm> {
    pub(super) f: &'p mut Editor<'m>,
    pub(super) module: &'m Module,
    pub(super) facts: &'p Facts,
    pub(super) aliases: &'p Aliases,
    pub(super) worklist: &'p mut Worklist,
    pub(super) paths: &'p mut Paths,
    pub(super) callees: &'p mut Callees,
    /// Found when they are first wanted.
    pub(super) scopes: Option<Scopes>,
    /// The visited instruction. Facts are asked for here, and new instructions go before it.
    pub(super) at: InstId,
}

/// Matching.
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

    /// The constant in every lane that is not poison.
    #[inline]
    pub(super) fn common_lane(&self, value: Value) -> Option<Value> {
        match self.module.as_constant(value) {
            Some(Constant::Aggregate(lanes)) if self.ty(value).is_vector() => {
                let mut defined = lanes.iter().copied().filter(|lane| !lane.is_poison());
                defined
                    .next()
                    .filter(|&first| defined.all(|lane| lane == first))
            }
            _ => value.is_constant().then(|| self.module.unsplat(value)),
        }
    }

    /// The integer in every lane that is not poison.
    #[inline]
    pub(super) fn int(&self, value: Value) -> Option<Int> {
        match value.as_small_int() {
            Some(_) => self.module.as_int(value),
            None if value.is_constant() => self.module.as_int(self.common_lane(value)?),
            None => None,
        }
    }

    /// Whether the value is made of plain numbers, so that operations on it fold.
    #[inline]
    pub(super) fn is_literal(&self, value: Value) -> bool {
        let is_plain = |value: Value| match self.module.as_constant(value) {
            Some(constant) => {
                matches!(
                    constant,
                    Constant::Int(_) | Constant::WideInt(_) | Constant::Float(_)
                )
            }
            None => value.is_constant() && value.as_global().is_none(),
        };
        match self.module.as_constant(value) {
            Some(lanes @ (Constant::Aggregate(_) | Constant::Splat(_))) => {
                self.ty(value).is_vector() && lanes.operands().iter().all(|&lane| is_plain(lane))
            }
            _ => is_plain(value),
        }
    }

    /// The instructions before one in its block, nearest first.
    #[inline]
    pub(super) fn earlier(&self, inst: InstId) -> impl Iterator<Item = InstId> {
        std::iter::successors(self.f.previous_inst(inst), |&inst| {
            self.f.previous_inst(inst)
        })
    }

    /// The instructions after one in its block.
    #[inline]
    pub(super) fn later(&self, inst: InstId) -> impl Iterator<Item = InstId> {
        std::iter::successors(self.f.next_inst(inst), |&inst| self.f.next_inst(inst))
    }

    /// The index of the first of two operands that can be exchanged.
    pub(super) fn commuting_operands(&self, inst: InstId) -> Option<usize> {
        let op = self.f.op(inst);
        match op.opcode {
            Opcode::Call => {
                // A promise such as `range` stays in its place when the arguments move.
                let promises = |index: usize| self.f.arg_attrs(inst, index);
                (self.f.intrinsic(inst)?.is_commutative() && promises(0) == promises(1))
                    .then_some(1)
            }
            opcode => (opcode.is_commutative()
                || opcode.is_compare() && op == op.swapped_compare())
            .then_some(0),
        }
    }

    /// The instruction that `value` is, if it has just one use.
    #[inline]
    pub(super) fn single(&self, value: Value) -> Option<InstId> {
        self.f
            .as_inst(value)
            .filter(|&inst| self.f.use_count(inst) == 1)
    }

    /// The flags of the instruction that `value` is.
    #[inline]
    pub(super) fn flags(&self, value: Value) -> Flags {
        value
            .as_local()
            .map_or(Flags::NONE, |inst| self.f.op(inst).flags)
    }

    /// The first `N` operands of the instruction that `value` is, if it has this opcode.
    #[inline]
    pub(super) fn parts<const N: usize>(&self, value: Value, opcode: Opcode) -> Option<[Value; N]> {
        self.f
            .operands(self.f.defined_by(value, opcode)?)
            .first_chunk()
            .copied()
    }

    /// The operand of a cast or another unary operation.
    #[inline]
    pub(super) fn source(&self, value: Value, opcode: Opcode) -> Option<Value> {
        self.parts(value, opcode).map(|[source]| source)
    }

    /// The operands of a binary operation with an integer on the right.
    #[inline]
    pub(super) fn with_int(&self, value: Value, opcode: Opcode) -> Option<(Value, Int)> {
        let [lhs, rhs] = self.parts(value, opcode)?;
        Some((lhs, self.int(rhs)?))
    }

    #[inline]
    pub(super) fn as_not(&self, value: Value) -> Option<Value> {
        self.with_int(value, Opcode::Xor)
            .filter(|parts| parts.1.is_all_ones())
            .map(|parts| parts.0)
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
        self.f
            .as_intrinsic(value)
            .filter(|call| call.0 == intrinsic)?
            .1
            .first_chunk()
            .copied()
    }

    /// Whether each lane of the result depends on that lane of the operands alone, and nothing else
    /// happens.
    pub(super) fn is_lanewise(&self, inst: InstId) -> bool {
        let op = self.f.op(inst);
        match op.opcode {
            Opcode::Bitcast => {
                let shape = |ty: Type| self.module.as_vector(ty).map(|vector| vector.lanes);
                shape(op.ty) == shape(self.ty(self.f.operand(inst, 0)))
            }
            Opcode::Call => {
                self.f.intrinsic(inst).is_some_and(Intrinsic::is_lanewise)
                    && !op.ty.is_struct()
                    && planish_analysis::is_speculatable(self.f, inst)
            }
            Opcode::Gep => false,
            opcode => opcode.is_lanewise(),
        }
    }

    /// Whether arithmetic on integers of type `from` may be done in type `to` instead, without
    /// making it harder for the target.
    pub(super) fn is_fit_width(&self, from: Type, to: Type) -> bool {
        let widths = from.int_width().zip(to.int_width());
        widths.is_some_and(|(from, to)| planish_peephole::is_fit_width(self.module, from, to))
    }
}

/// Building. Each new instruction is simplified at once, if it can be.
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
        let at = std::mem::replace(&mut self.at, inst);
        let out = work(self);
        self.at = at;
        out
    }

    /// An existing value or a constant that the operation may be replaced by.
    #[inline]
    pub(super) fn simplify(&self, op: Op, operands: &[Value]) -> Option<Value> {
        planish_peephole::simplify(self.f, self.facts, op, operands, self.at)
    }

    pub(super) fn emit(&mut self, op: Op, operands: &[Value]) -> Value {
        self.simplify(op, operands)
            .unwrap_or_else(|| self.build().emit(op, operands))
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

    /// `int` in every lane of the type of `like`.
    pub(super) fn constant(&self, like: Value, int: Int) -> Value {
        self.module.int_like(self.ty(like), int)
    }

    pub(super) fn binary_by(&mut self, opcode: Opcode, lhs: Value, rhs: Int) -> Value {
        self.binary(opcode, lhs, self.constant(lhs, rhs))
    }

    pub(super) fn not(&mut self, value: Value) -> Value {
        self.binary(Opcode::Xor, value, self.module.int(self.ty(value), -1))
    }

    pub(super) fn icmp(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Value {
        self.emit(
            Op::icmp(predicate, self.module.with_element(self.ty(lhs), Type::I1)),
            &[lhs, rhs],
        )
    }

    /// `truth` in every lane of the visited instruction's type.
    pub(super) fn boolean(&self, truth: bool) -> Value {
        self.module.splat(self.f.op(self.at).ty, Value::bool(truth))
    }

    /// Changes the visited instruction's operation and operands.
    pub(super) fn turn_into(&mut self, op: Op, operands: &[Value]) -> Rewrite {
        self.f.replace_with(self.at, op, operands);
        Some(self.at.into())
    }

    /// Changes one operand of the visited instruction, unless it is that already.
    pub(super) fn set_operand(&mut self, index: usize, value: Value) -> Rewrite {
        (self.f.operand(self.at, index) != value).then(|| {
            self.f.replace_operand(self.at, index, value);
            self.at.into()
        })
    }

    /// Changes the visited instruction's operation, unless it is that already.
    pub(super) fn set_op(&mut self, op: Op) -> Rewrite {
        (self.f.op(self.at) != op).then(|| {
            self.f.replace_op(self.at, op);
            self.at.into()
        })
    }

    pub(super) fn add_flags(&mut self, flags: Flags) -> Rewrite {
        let op = self.f.op(self.at);
        self.set_op(op.with_flags(op.flags | flags))
    }

    /// Erases the visited instruction.
    pub(super) fn erase(&mut self) -> Rewrite {
        self.f.erase(self.at);
        Some(self.at.into())
    }

    /// Removes all that makes an instruction poison, or its operands undefined behaviour, for
    /// breaking a promise.
    pub(super) fn drop_promises(&mut self, inst: InstId) {
        let op = self.f.op(inst);
        let mut bare = op.with_flags(op.flags - planish_ir::Flags::POISON);
        if self.f.intrinsic(inst).is_some() {
            bare = self.module.change_call_site(bare, |site| {
                (site.attributes.result, site.attributes.params) = Default::default();
            });
            self.f.set_attachment(inst, planish_ir::MdKind::RANGE, None);
        }
        self.f.replace_op(inst, bare);
    }
}
