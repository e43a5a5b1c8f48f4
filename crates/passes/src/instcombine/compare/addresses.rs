//! Comparisons and differences of pointers, as those of their offsets from a common base.
//!
//! ```text
//! %p = getelementptr inbounds i32, ptr %base, i64 %i
//! %q = getelementptr inbounds i32, ptr %base, i64 %j
//! %c = icmp ult ptr %p, %q                              %c = icmp slt i64 %i, %j
//! ```

use planish_analysis::{Comparison, is_identified_object, object_size, strip_constant_offset};
use planish_ir::{Code, Flags, InstId, Int, IntPredicate, Intrinsic, Opcode, Type, Value};
use smallvec::SmallVec;

use crate::instcombine::integer::Sum;
use crate::instcombine::{Combiner, Rewrite};

/// How many GEPs are followed from each pointer.
const MAX_CHAIN: usize = 6;

/// The most uses of an alloca that are searched for a lifetime marker.
const MAX_ALLOCA_USES: usize = 64;

/// The GEPs that lead to a pointer, last first.
type Chain = SmallVec<[InstId; MAX_CHAIN]>;

/// The ways from one base to two pointers.
struct Offsets {
    left: Chain,
    right: Chain,
    /// The flags that all the GEPs have.
    flags: Flags,
    /// The width of an offset.
    width: u32,
}

/// How offsets must be read for their order to be that of the addresses.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Unsigned,
    Signed,
}

impl Offsets {
    fn geps(&self) -> impl Iterator<Item = InstId> {
        self.left.iter().chain(&self.right).copied()
    }

    fn is_one_step_each(&self) -> bool {
        self.left.len() <= 1 && self.right.len() <= 1
    }

    /// `None` if an address may wrap.
    fn order(&self) -> Option<Order> {
        if self.flags.contains(Flags::NUW) {
            return Some(Order::Unsigned);
        }
        // Several offsets are sure to have a sum that fits only within one object.
        let needed = if self.is_one_step_each() {
            Flags::NUSW
        } else {
            Flags::INBOUNDS
        };
        self.flags.contains(needed).then_some(Order::Signed)
    }
}

/// Divides two offsets by the stride that all their terms have, if that divides the constants too.
/// Neither offset may wrap in this order.
fn cancel_stride(sides: &mut [Sum; 2], order: Order) {
    let mut terms = sides.iter().flat_map(|sum| &sum.form.terms);
    let Some(stride) = terms.next().map(|term| term.factor) else {
        return;
    };
    let is_multiple = |sum: &Sum| {
        let constant = sum.form.constant;
        constant.signed() % stride.signed() == 0
            && (order == Order::Signed || !constant.is_negative())
    };
    if stride.is_negative()
        || terms.any(|term| term.factor != stride)
        || !sides.iter().all(is_multiple)
    {
        return;
    }
    for sum in sides {
        let count = sum.form.constant.signed() / stride.signed();
        sum.form.constant = Int::from_signed(stride.width(), count);
        for term in &mut sum.form.terms {
            term.factor = Int::one(stride.width());
        }
    }
}

/// Offsets from a common base.
impl Combiner<'_, '_> {
    fn offsets_from_common_base(&self, left: Value, right: Value) -> Option<Offsets> {
        let ty = self.ty(left);
        if !ty.is_pointer() || self.module.index_width(ty) > Int::MAX_WIDTH {
            return None;
        }
        let bases = |pointer: Value| -> SmallVec<[Value; MAX_CHAIN + 1]> {
            std::iter::successors(Some(pointer), |&pointer| self.source(pointer, Opcode::Gep))
                .take(MAX_CHAIN + 1)
                .collect()
        };
        let left = bases(left);
        let right = bases(right);
        let common = *left.iter().find(|base| right.contains(base))?;
        let chain = |bases: &[Value]| -> Chain {
            let above_common = bases.iter().take_while(|&&base| base != common);
            above_common.filter_map(|gep| gep.as_local()).collect()
        };
        let left = chain(&left);
        let right = chain(&right);
        let mut flags = Opcode::Gep.allowed_flags();
        for &gep in left.iter().chain(&right) {
            flags &= self.f.op(gep).flags;
        }
        Some(Offsets {
            left,
            right,
            flags,
            width: self.module.index_width(ty),
        })
    }

    /// Adds `sign` times the offsets of a chain.
    fn add_chain(&self, sum: &mut Sum, chain: &[InstId], sign: i128) -> Option<()> {
        for &gep in chain {
            self.add_offset(sum, gep, sign)?;
        }
        Some(())
    }

    /// How many GEPs of a chain go away with the one use of its pointer.
    fn dying_geps(&self, chain: &[InstId]) -> u32 {
        let has_one_use = |&&gep: &&InstId| self.f.use_count(gep) == 1;
        chain.iter().take_while(has_one_use).count() as u32
    }

    fn has_one_index(&self, gep: InstId) -> bool {
        self.f.operands(gep).len() == 2
    }

    /// The pointer of a `ptrtoint`, which may be a constant expression.
    #[inline]
    fn pointer_of_number(&self, number: Value) -> Option<Value> {
        match self.module.as_expression(number) {
            Some(cast) if cast.op.opcode == Opcode::PtrToInt => Some(cast.operands[0]),
            _ => self.source(number, Opcode::PtrToInt),
        }
    }

    /// The pointer that `number` is the address of, or the low bits of that. The address must be no
    /// wider than an offset.
    #[inline]
    fn pointer_of_low_bits(&self, number: Value) -> Option<Value> {
        let address = self.source(number, Opcode::Trunc).unwrap_or(number);
        let pointer = self.pointer_of_number(address)?;
        let ty = self.ty(pointer);
        let is_plain = ty.is_pointer() && self.module.is_just_bits(ty);
        (is_plain && self.width(address) <= self.module.index_width(ty)).then_some(pointer)
    }

    /// The distance between two addresses with a common base.
    ///
    /// ```text
    /// %p = getelementptr inbounds i32, ptr %base, i64 %i
    /// %a = ptrtoint ptr %p to i64
    /// %b = ptrtoint ptr %base to i64
    /// %d = sub i64 %a, %b                                   %d = mul nsw i64 %i, 4
    /// ```
    pub(in crate::instcombine) fn address_difference(&mut self, inst: InstId) -> Rewrite {
        let [lhs, rhs] = self.parts(inst.into(), Opcode::Sub)?;
        let left = self.pointer_of_low_bits(lhs)?;
        let right = self.pointer_of_low_bits(rhs)?;
        let offsets = self.offsets_from_common_base(left, right)?;
        let mut sum = Sum::new(offsets.width);
        // The subtraction itself goes in any case.
        sum.replaced = 1;
        for (number, chain, sign) in [(lhs, &offsets.left, 1), (rhs, &offsets.right, -1)] {
            self.add_chain(&mut sum, chain, sign)?;
            if self.f.has_one_use(number) {
                sum.replaced += 1 + self.dying_geps(chain);
            }
        }
        if sum.cost() > sum.replaced {
            return None;
        }
        let difference = match (&offsets.left[..], &offsets.right[..], &sum.form.terms[..]) {
            // The GEP has promised that this very product does not wrap.
            (&[gep], [], &[term]) if self.has_one_index(gep) => {
                let signed = Flags::NSW.when(offsets.flags.contains(Flags::NUSW));
                let flags = signed | (offsets.flags & Flags::NUW);
                let stride = self.constant(term.value, term.factor);
                self.binary_with(Opcode::Mul, flags, term.value, stride)
            }
            _ => self.build_sum(sum, Type::int(offsets.width)),
        };
        let ty = self.f.op(inst).ty;
        Some(self.build().resize(difference, ty, true))
    }

    fn compare_offsets(&mut self, comparison: Comparison) -> Rewrite {
        let Comparison {
            predicate,
            lhs,
            rhs,
            ..
        } = comparison;
        let is_gep = |pointer: Value| self.f.defined_by(pointer, Opcode::Gep).is_some();
        if predicate.is_signed() || !(is_gep(lhs) || is_gep(rhs)) {
            return None;
        }
        let offsets = self.offsets_from_common_base(lhs, rhs)?;
        let order = offsets.order();
        if order.is_none() && !predicate.is_equality() {
            return None;
        }
        let mut sides = [Sum::new(offsets.width), Sum::new(offsets.width)];
        self.add_chain(&mut sides[0], &offsets.left, 1)?;
        self.add_chain(&mut sides[1], &offsets.right, 1)?;
        if let Some(order) = order
            && offsets.is_one_step_each()
            && offsets.geps().all(|gep| self.has_one_index(gep))
        {
            cancel_stride(&mut sides, order);
        }
        let [left, right] = sides;
        let replaced = self.dying_geps(&offsets.left) + self.dying_geps(&offsets.right);
        if left.cost() + right.cost() > replaced {
            return None;
        }
        let left = self.build_sum(left, Type::int(offsets.width));
        let right = self.build_sum(right, Type::int(offsets.width));
        let is_signed = order == Some(Order::Signed);
        Some(self.icmp(predicate.with_sign(is_signed), left, right))
    }
}

/// Other comparisons of pointers.
impl Combiner<'_, '_> {
    pub(super) fn address_comparison(&mut self, comparison: Comparison) -> Rewrite {
        if comparison.predicate.is_equality() {
            if self.are_in_distinct_objects(comparison.lhs, comparison.rhs) {
                return Some(self.boolean(comparison.predicate == IntPredicate::Ne));
            }
            if let Some(base) = self.base_tested_for_null(comparison) {
                return self.change_operand(0, base);
            }
        }
        self.compare_as_numbers(comparison)
            .or_else(|| self.compare_offsets(comparison))
            .or_else(|| self.compare_bases(comparison))
    }

    /// An address within an object is null only if its base is.
    fn base_tested_for_null(&self, comparison: Comparison) -> Option<Value> {
        let Comparison { lhs, rhs, .. } = comparison;
        let base = self.source(lhs, Opcode::Gep)?;
        if !self.module.is_zero(rhs) || !self.flags(lhs).contains(Flags::INBOUNDS) {
            return None;
        }
        let ty = self.ty(lhs);
        let space = self.module.scalar_type(ty).address_space()?;
        (self.ty(base) == ty && !self.f.null_is_valid(space)).then_some(base)
    }

    /// Whether the pointers are inside two objects that exist at the same time.
    fn are_in_distinct_objects(&self, lhs: Value, rhs: Value) -> bool {
        let Some(first) = self.enclosing_object(lhs) else {
            return false;
        };
        let Some(second) = self.enclosing_object(rhs) else {
            return false;
        };
        // Two globals may be merged or be aliases, which constant folding knows about.
        let are_globals = first.is_constant() && second.is_constant();
        let may_share_slot = self.may_share_stack_slot(first) && self.may_share_stack_slot(second);
        first != second && !are_globals && !may_share_slot
    }

    /// The object that has a byte at this address. A heap block does not count, since it may have
    /// been freed.
    fn enclosing_object(&self, pointer: Value) -> Option<Value> {
        let (object, offset, _) = strip_constant_offset(self.f, pointer);
        let is_lasting = match object.as_local() {
            Some(inst) => !self.f.opcode(inst).is_call(),
            None => object.as_global().is_some(),
        };
        if !is_lasting || !is_identified_object(self.f, object) {
            return None;
        }
        let offset = u64::try_from(offset).ok()?;
        (offset < object_size(self.f, object)?).then_some(object)
    }

    /// Allocas may share a slot if markers limit their lives, or if they are made anew as the code
    /// runs.
    fn may_share_stack_slot(&self, object: Value) -> bool {
        let Some(alloca) = self.f.defined_by(object, Opcode::Alloca) else {
            return false;
        };
        let is_marker = |user| {
            self.f
                .intrinsic(user)
                .is_some_and(Intrinsic::is_lifetime_marker)
        };
        self.f.block_of(alloca) != self.f.entry()
            || self.f.op(alloca).is_inalloca()
            || self.f.use_count(alloca) > MAX_ALLOCA_USES
            || self.f.users(alloca).any(is_marker)
    }

    /// Whether casts between these types of integer and of pointer keep all bits, and the order.
    fn is_whole_address(&self, number: Type, pointer: Type) -> bool {
        self.module.bit_size(number) == self.module.bit_size(pointer)
            && self.module.is_just_address(pointer)
    }

    /// Pointers made from integers of their own width compare as those do.
    fn compare_as_numbers(&mut self, comparison: Comparison) -> Rewrite {
        let left = self.source(comparison.lhs, Opcode::IntToPtr)?;
        let ty = self.ty(left);
        let right = if self.module.is_zero(comparison.rhs) {
            self.module.zero(ty)
        } else {
            self.source(comparison.rhs, Opcode::IntToPtr)?
        };
        if self.ty(right) != ty || !self.is_whole_address(ty, self.ty(comparison.lhs)) {
            return None;
        }
        Some(self.icmp(comparison.predicate, left, right))
    }

    /// The addresses of pointers compare as those do.
    #[inline]
    pub(super) fn compare_as_pointers(&mut self, comparison: Comparison) -> Rewrite {
        let left = self.source(comparison.lhs, Opcode::PtrToInt)?;
        let ty = self.ty(left);
        let right = if self.module.is_zero(comparison.rhs) {
            self.module.zero(ty)
        } else {
            self.pointer_of_number(comparison.rhs)?
        };
        if self.ty(right) != ty || !self.is_whole_address(self.ty(comparison.lhs), ty) {
            return None;
        }
        Some(self.icmp(comparison.predicate, left, right))
    }

    /// The same offset from two bases.
    ///
    /// ```text
    /// %p = getelementptr i32, ptr %a, i64 %i
    /// %q = getelementptr i32, ptr %b, i64 %i
    /// %c = icmp eq ptr %p, %q                               %c = icmp eq ptr %a, %b
    /// ```
    fn compare_bases(&mut self, comparison: Comparison) -> Rewrite {
        let predicate = comparison.predicate;
        let first = self.f.defined_by(comparison.lhs, Opcode::Gep)?;
        let second = self.f.defined_by(comparison.rhs, Opcode::Gep)?;
        let own = self.f.op(first);
        let other = self.f.op(second);
        let (&left, left_indices) = self.f.operands(first).split_first()?;
        let (&right, right_indices) = self.f.operands(second).split_first()?;
        if own.source_type() != other.source_type() || left_indices != right_indices {
            return None;
        }
        let neither_wraps = (own.flags & other.flags).intersects(Flags::NUSW | Flags::NUW);
        let keeps_outcome = predicate.is_equality() || (predicate.is_unsigned() && neither_wraps);
        // A vector of pointers may have a single one as its base.
        let keeps_type = self.ty(left) == own.ty && self.ty(right) == own.ty;
        (keeps_outcome && keeps_type).then(|| self.icmp(predicate, left, right))
    }
}
