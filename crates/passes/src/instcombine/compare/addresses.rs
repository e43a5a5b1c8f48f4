//! Comparisons and differences of pointers, as those of their offsets from a common base.

use planish_analysis::{is_identified_object, object_size, strip_constant_offset};
use planish_ir::{Code, Flags, InstId, Int, IntPredicate, Opcode, Type, Value};
use smallvec::SmallVec;

use crate::instcombine::integer::Sum;
use crate::instcombine::{Combiner, Rewrite};

/// How many GEPs are followed from each pointer.
const CHAIN: usize = 6;

/// The GEPs on the way from one base to each of two pointers.
struct Offsets {
    geps: [SmallVec<[InstId; CHAIN]>; 2],
    flags: Flags,
}

impl Combiner<'_, '_> {
    fn offsets_from_common_base(&self, pointers: [Value; 2]) -> Option<Offsets> {
        let [left, right] = pointers.map(|pointer| {
            let bases =
                std::iter::successors(Some(pointer), |&pointer| self.source(pointer, Opcode::Gep));
            bases
                .take(CHAIN + 1)
                .collect::<SmallVec<[Value; CHAIN + 1]>>()
        });
        let (first, second) = left.iter().enumerate().find_map(|(first, base)| {
            Some((first, right.iter().position(|other| other == base)?))
        })?;
        let geps = [&left[..first], &right[..second]].map(|chain| {
            chain
                .iter()
                .filter_map(|gep| gep.as_local())
                .collect::<SmallVec<[_; CHAIN]>>()
        });
        let flags = geps
            .iter()
            .flatten()
            .fold(Opcode::Gep.allowed_flags(), |flags, &gep| {
                flags & self.f.op(gep).flags
            });
        let is_plain = self.ty(pointers[0]).is_pointer()
            && self.module.index_width(self.ty(pointers[0])) <= Int::MAX_WIDTH;
        is_plain.then_some(Offsets { geps, flags })
    }

    /// Adds the offsets of one side, and counts the GEPs that go away if `dies` says that the
    /// pointer does.
    fn add_side(&self, sum: &mut Sum, geps: &[InstId], sign: i128, mut dies: bool) -> Option<()> {
        geps.iter().try_for_each(|&gep| {
            dies &= self.f.use_count(gep) == 1;
            sum.replaced += u32::from(dies);
            self.add_offset(sum, gep, sign)
        })
    }

    /// The pointer that `number` is the address of, or the low bits of that.
    #[inline]
    fn addressed(&self, number: Value) -> Option<Value> {
        match self.module.as_expression(number) {
            Some(cast) => (cast.op.opcode == Opcode::PtrToInt).then(|| cast.operands[0]),
            None => self.source(
                self.source(number, Opcode::Trunc).unwrap_or(number),
                Opcode::PtrToInt,
            ),
        }
    }

    /// `ptrtoint p - ptrtoint q`.
    pub(in crate::instcombine) fn address_difference(&mut self, inst: InstId) -> Rewrite {
        let numbers: [Value; 2] = self.parts(inst.into(), Opcode::Sub)?;
        let pointers = [self.addressed(numbers[0])?, self.addressed(numbers[1])?];
        let (offsets, width) = (
            self.offsets_from_common_base(pointers)?,
            self.module.index_width(self.ty(pointers[0])),
        );
        let is_cut = numbers.iter().any(|&number| {
            self.source(number, Opcode::Trunc)
                .is_some_and(|wide| self.width(wide) > width)
        });
        if self.width(inst.into()) > width
            || is_cut
            || !self.module.is_just_bits(self.ty(pointers[0]))
        {
            return None;
        }
        let mut sum = Sum::new(width);
        for (side, sign) in [(0, 1), (1, -1)] {
            let dies = self.f.has_one_use(numbers[side]);
            sum.replaced += u32::from(dies);
            self.add_side(&mut sum, &offsets.geps[side], sign, dies)?;
        }
        if sum.cost() > sum.replaced + 1 {
            return None;
        }
        let is_one_index = sum.form.terms.len() == 1
            && sum.form.constant.is_zero()
            && offsets.geps[1].is_empty()
            && offsets.geps[0].len() == 1;
        let difference = match sum.form.terms.first() {
            Some(&planish_analysis::Term {
                value: index,
                factor: stride,
                ..
            }) if is_one_index && self.f.operands(offsets.geps[0][0]).len() == 2 => {
                let flags = Flags::NSW.when(offsets.flags.contains(Flags::NUSW))
                    | offsets.flags & Flags::NUW;
                self.binary_with(Opcode::Mul, flags, index, self.constant(index, stride))
            }
            _ => self.build_sum(sum, Type::int(width)),
        };
        let ty = self.f.op(inst).ty;
        Some(self.build().resize(difference, ty, true))
    }

    pub(super) fn address_comparison(
        &mut self,
        predicate: IntPredicate,
        lhs: Value,
        rhs: Value,
    ) -> Rewrite {
        if predicate.is_equality() && self.are_apart(lhs, rhs) {
            return Some(self.boolean(predicate == IntPredicate::Ne));
        }
        if let Some(base) = self
            .source(lhs, Opcode::Gep)
            .filter(|&base| self.ty(base) == self.ty(lhs))
            && predicate.is_equality()
            && self.module.is_zero(rhs)
            && self.flags(lhs).contains(Flags::INBOUNDS)
            && !self
                .f
                .null_is_valid(self.module.scalar_type(self.ty(lhs)).address_space()?)
        {
            self.drop_value_promises(self.at);
            return self.replace_operand(0, base);
        }
        self.compare_numbers(predicate, lhs, rhs)
            .or_else(|| self.compare_offsets(predicate, [lhs, rhs]))
            .or_else(|| self.compare_bases(predicate, lhs, rhs))
    }

    /// Whether the pointers are inside two objects that exist at the same time.
    fn are_apart(&self, lhs: Value, rhs: Value) -> bool {
        let inside = |pointer: Value| {
            let (object, offset, _) = strip_constant_offset(self.f, pointer);
            let is_stable = object
                .as_local()
                .is_some_and(|inst| !self.f.opcode(inst).is_call())
                || object.as_global().is_some();
            let size = (is_stable && is_identified_object(self.f, object))
                .then(|| object_size(self.f, object))??;
            ((offset as u64) < size).then_some(object)
        };
        let Some((first, second)) = inside(lhs).and_then(|first| Some((first, inside(rhs)?)))
        else {
            return false;
        };
        // Allocas may share a slot if markers limit their lives, or if they are made anew as the
        // code runs.
        let is_reused = |object: Value| {
            self.f
                .defined_by(object, Opcode::Alloca)
                .is_some_and(|alloca| {
                    let is_marker = |user: InstId| {
                        self.f
                            .intrinsic(user)
                            .is_some_and(|intrinsic| intrinsic.is_lifetime_marker())
                    };
                    self.f.block_of(alloca) != self.f.entry()
                        || self.f.use_count(alloca) > 64
                        || self.f.users(alloca).any(is_marker)
                })
        };
        first != second
            && !(first.is_constant() && second.is_constant())
            && !(is_reused(first) && is_reused(second))
    }

    /// Pointers made from integers of their own width compare as those do.
    fn compare_numbers(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Rewrite {
        let left = self.source(lhs, Opcode::IntToPtr)?;
        let right = if self.module.is_zero(rhs) {
            self.module.zero(self.ty(left))
        } else {
            self.source(rhs, Opcode::IntToPtr)?
        };
        let is_whole = self.module.bit_size(self.ty(left)) == self.module.bit_size(self.ty(lhs))
            && self.ty(left) == self.ty(right);
        (is_whole && self.module.is_just_address(self.ty(lhs)))
            .then(|| self.icmp(predicate, left, right))
    }

    /// The addresses of pointers compare as those do.
    #[inline]
    pub(super) fn compare_as_pointers(
        &mut self,
        predicate: IntPredicate,
        lhs: Value,
        rhs: Value,
    ) -> Rewrite {
        let left = self.source(lhs, Opcode::PtrToInt)?;
        let ty = self.ty(left);
        let right = match self.module.as_expression(rhs) {
            Some(cast) if cast.op.opcode == Opcode::PtrToInt => cast.operands[0],
            _ if self.module.is_zero(rhs) => self.module.zero(ty),
            _ => self.source(rhs, Opcode::PtrToInt)?,
        };
        let is_whole =
            self.module.bit_size(ty) == self.module.bit_size(self.ty(lhs)) && ty == self.ty(right);
        (is_whole && self.module.is_just_address(ty)).then(|| self.icmp(predicate, left, right))
    }

    fn compare_offsets(&mut self, predicate: IntPredicate, pointers: [Value; 2]) -> Rewrite {
        self.f
            .defined_by(pointers[0], Opcode::Gep)
            .or(self.f.defined_by(pointers[1], Opcode::Gep))?;
        let (offsets, width) = (
            self.offsets_from_common_base(pointers)?,
            self.module.index_width(self.ty(pointers[0])),
        );
        let is_one_step = offsets.geps.iter().all(|geps| geps.len() <= 1);
        let is_unsigned = offsets.flags.contains(Flags::NUW);
        let is_signed = !is_unsigned
            && offsets.flags.contains(if is_one_step {
                Flags::NUSW
            } else {
                Flags::INBOUNDS
            });
        if predicate.is_signed() || predicate.is_unsigned() && !is_signed && !is_unsigned {
            return None;
        }
        let mut sides = [Sum::new(width), Sum::new(width)];
        sides
            .iter_mut()
            .zip(&offsets.geps)
            .try_for_each(|(sum, geps)| self.add_side(sum, geps, 1, true))?;
        // Where nothing wraps, a common factor drops out.
        let factors = sides
            .iter()
            .flat_map(|sum| sum.form.terms.iter().map(|term| term.factor));
        let stride = factors
            .clone()
            .min_by_key(|factor| factor.unsigned())
            .filter(|stride| !stride.is_negative());
        let is_simple = is_one_step
            && offsets
                .geps
                .iter()
                .flatten()
                .all(|&gep| self.f.operands(gep).len() == 2);
        if let Some(stride) = stride.filter(|_| is_simple && (is_signed || is_unsigned))
            && factors.clone().all(|factor| factor == stride)
            && sides.iter().all(|sum| {
                sum.form.constant.signed() % stride.signed() == 0
                    && (is_signed || !sum.form.constant.is_negative())
            })
        {
            for sum in &mut sides {
                sum.form.constant = sum.form.constant.sdiv(stride)?;
                sum.form
                    .terms
                    .iter_mut()
                    .for_each(|term| term.factor = stride.with(1));
            }
        }
        if sides[0].cost() + sides[1].cost() > sides[0].replaced + sides[1].replaced {
            return None;
        }
        let [lhs, rhs] = sides.map(|sum| self.build_sum(sum, Type::int(width)));
        Some(self.icmp(predicate.with_sign(is_signed), lhs, rhs))
    }

    /// The same offset from two bases.
    fn compare_bases(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Rewrite {
        let (first, second) = self
            .f
            .defined_by(lhs, Opcode::Gep)
            .zip(self.f.defined_by(rhs, Opcode::Gep))?;
        let (left, right) = (self.f.operands(first), self.f.operands(second));
        let keeps_order = (self.flags(lhs) & self.flags(rhs)).intersects(Flags::NUSW | Flags::NUW)
            && predicate.is_unsigned();
        let is_same = self.f.op(first).source_type() == self.f.op(second).source_type()
            && left[1..] == right[1..];
        let (left, right) = (left[0], right[0]);
        (is_same
            && (predicate.is_equality() || keeps_order)
            && self.ty(left) == self.ty(lhs)
            && self.ty(right) == self.ty(lhs))
        .then(|| self.icmp(predicate, left, right))
    }
}
