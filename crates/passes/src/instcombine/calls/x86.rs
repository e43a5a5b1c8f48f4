//! Intrinsics of x86 whose constant operands make them ordinary instructions, and the lanes that they read.
//!
//! The verifier does not know their signatures, so each rewrite checks the types that it relies on.

use planish_analysis::low_mask;
use planish_ir::{Code, InstId, Int, IntPredicate, Op, Opcode, Type, Value};

use crate::instcombine::{Combiner, Rewrite};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::instcombine) enum X86 {
    /// By one count for all lanes: an integer, or the low 64 bits of a vector.
    Shift(Opcode),
    ShiftLanes(Opcode),
    TernaryLogic,
    /// Picks lanes from anywhere in one vector, or in two.
    Permute,
    PermuteTwo,
    /// Pick lanes from the same 128 bits.
    PermuteWithin,
    ShuffleBytes,
    Blend,
    Pack {
        signed: bool,
    },
    MultiplyHigh {
        signed: bool,
        rounds: bool,
    },
    CarrylessMultiply,
    AddSubtract,
    BitField,
    LowBits,
    /// Gathers the sign of each lane.
    SignMask,
    /// Gathers the bits under a mask at the low end or, with `deposits`, scatters them from there.
    MaskedBits {
        deposits: bool,
    },
    /// Computes lane 0 from lane 0 of its vectors. Any other lanes are those of the first.
    LowLane,
}

impl X86 {
    /// `name` is what follows `llvm.x86.`.
    pub(super) fn named(name: &str) -> Option<X86> {
        let name = name.strip_prefix("avx512.mask.").filter(|name| name.ends_with(".round")).or_else(
            || match name.split_once('.') {
                Some(("mmx", _)) => None,
                Some(("pclmulqdq", _)) | None => Some(name),
                Some((_, rest)) => Some(rest),
            },
        )?;
        let (word, rest) = name.split_once('.').unwrap_or((name, ""));
        let is_scalar = matches!(rest, "ss" | "sd" | "ss.round" | "sd.round");
        Some(match word {
            "psll" | "pslli" => X86::Shift(Opcode::Shl),
            "psrl" | "psrli" => X86::Shift(Opcode::LShr),
            "psra" | "psrai" => X86::Shift(Opcode::AShr),
            "psllv" => X86::ShiftLanes(Opcode::Shl),
            "psrlv" => X86::ShiftLanes(Opcode::LShr),
            "psrav" => X86::ShiftLanes(Opcode::AShr),
            "pternlog" => X86::TernaryLogic,
            "permd" | "permps" | "permvar" => X86::Permute,
            "vpermi2var" => X86::PermuteTwo,
            "vpermilvar" => X86::PermuteWithin,
            "pshuf" if rest.starts_with('b') => X86::ShuffleBytes,
            "blendv" | "blendvps" | "blendvpd" | "pblendvb" => X86::Blend,
            "packssdw" | "packsswb" | "packusdw" | "packuswb" => {
                X86::Pack { signed: word.starts_with("packs") }
            }
            "pmulh" | "pmulhu" => X86::MultiplyHigh { signed: word == "pmulh", rounds: false },
            "pmul" if rest.starts_with("hr.sw") => X86::MultiplyHigh { signed: true, rounds: true },
            "pclmulqdq" => X86::CarrylessMultiply,
            "addsub" => X86::AddSubtract,
            "bextr" | "bextri" => X86::BitField,
            "movmsk" | "pmovmskb" => X86::SignMask,
            "bzhi" => X86::LowBits,
            "pext" | "pdep" => X86::MaskedBits { deposits: word == "pdep" },
            "add" | "sub" | "mul" | "div" | "min" | "max" | "cmp" | "rcp" | "rsqrt" | "round"
                if is_scalar =>
            {
                X86::LowLane
            }
            _ if is_scalar && (word.starts_with("comi") || word.starts_with("ucomi")) => X86::LowLane,
            _ if ["cvtss2si", "cvttss2si", "cvtsd2si", "cvttsd2si"]
                .contains(&word.trim_end_matches("64")) =>
            {
                X86::LowLane
            }
            _ => return None,
        })
    }
}

impl Combiner<'_, '_> {
    fn sign_mask(&mut self, vector: Value) -> Rewrite {
        let (lanes, ty) = (self.lanes(vector).filter(|&lanes| lanes <= 32)?, self.ty(vector));
        let lane = Some(self.module.scalar_type(ty)).filter(|lane| lane.is_int() || lane.is_float())?;
        let numbers = self.module.with_element(ty, Type::int(self.module.bit_size(lane) as u32));
        let bits = self.build().cast(Opcode::Bitcast, vector, numbers);
        let signs = self.icmp(IntPredicate::Slt, bits, self.module.zero(numbers));
        let mask = self.build().cast(Opcode::Bitcast, signs, Type::int(lanes));
        Some(self.build().resize(mask, Type::I32, false))
    }

    pub(super) fn x86_call(&mut self, call: InstId, operation: X86) -> Rewrite {
        let (ty, args) = (self.f.op(call).ty, &self.f.args(call).to_vec()[..]);
        let is_alike = |value: Value| self.ty(value) == ty;
        let is_whole = |value: Value| is_alike(value) && self.width(value) != 0 && self.width(value) <= 64;
        let has_lanes = self.lanes(call.into()).is_some_and(|lanes| lanes > 1 && lanes.is_power_of_two());
        let by_operation = match (operation, args) {
            (X86::BitField | X86::LowBits | X86::MaskedBits { .. }, &[value, control])
                if ty.is_int() && is_whole(value) && is_whole(control) =>
            {
                self.bit_manipulation(operation, value, control)
            }
            (X86::SignMask, &[vector]) if ty == Type::I32 => self.sign_mask(vector),
            _ if !has_lanes => None,
            (X86::Shift(opcode), &[value, count]) if is_whole(value) => self.shift_all(opcode, value, count),
            (X86::ShiftLanes(opcode), &[value, counts]) if is_whole(value) && is_whole(counts) => {
                self.shift_lanes(opcode, value, counts)
            }
            (X86::TernaryLogic, &[a, b, c, table]) if [a, b, c].into_iter().all(is_whole) => self
                .module
                .as_u64(table)
                .and_then(|table| self.ternary_logic(table.try_into().ok()?, [c, b, a])),
            (X86::Permute | X86::PermuteWithin | X86::ShuffleBytes, &[value, selectors])
                if is_alike(value) =>
            {
                self.permute(operation, [value, self.module.zero(ty)], selectors)
            }
            (X86::PermuteTwo, &[first, selectors, second]) if is_alike(first) && is_alike(second) => {
                self.permute(operation, [first, second], selectors)
            }
            (X86::Blend, &[first, second, mask]) if args.iter().copied().all(is_alike) => {
                self.blend(first, second, mask)
            }
            (X86::Pack { signed }, &[first, second]) if self.ty(first) == self.ty(second) => {
                self.pack(signed, first, second)
            }
            (X86::MultiplyHigh { signed, rounds }, &[lhs, rhs])
                if is_whole(lhs) && is_whole(rhs) && self.width(lhs) == 16 =>
            {
                self.multiply_high(signed, rounds, [lhs, rhs])
            }
            _ => None,
        };
        by_operation.or_else(|| self.drop_unused_lanes(call))
    }

    /// The lanes of argument `index`, which has `count`, that are read for these lanes of the result.
    pub(in crate::instcombine) fn x86_lanes_read(
        &self,
        call: InstId,
        operation: X86,
        index: usize,
        count: u32,
        demanded: u64,
    ) -> Option<u64> {
        let own = self.lanes(call.into());
        match operation {
            X86::LowLane if index == 0 && own.is_some() => Some(demanded),
            X86::LowLane => Some(demanded & 1),
            X86::Shift(_) if index == 1 => Some(low_mask(count / 2))
                .filter(|_| self.module.bit_size(self.ty(self.f.args(call)[1])) == 128),
            X86::Pack { .. } => {
                let per_part = Some(128 / self.width(self.f.args(call)[index]).max(8))
                    .filter(|_| own == Some(2 * count) && index < 2)?;
                let position =
                    |lane: u32| lane / per_part * 2 * per_part + index as u32 * per_part + lane % per_part;
                Some(
                    (0..count)
                        .filter(|&lane| demanded.unbounded_shr(position(lane)) & 1 != 0)
                        .map(|lane| 1 << lane)
                        .sum(),
                )
            }
            _ if own != Some(count) => None,
            X86::CarrylessMultiply if index < 2 => {
                let high = self.module.as_u64(*self.f.args(call).get(2)?)? >> (4 * index) & 1;
                Some(((demanded | demanded >> 1) & 0x5555_5555_5555_5555) << high)
            }
            X86::Permute | X86::PermuteTwo | X86::PermuteWithin | X86::ShuffleBytes => {
                (index == 1).then_some(demanded)
            }
            X86::Shift(_) | X86::ShiftLanes(_) | X86::MultiplyHigh { .. } | X86::AddSubtract | X86::Blend => {
                Some(demanded)
            }
            _ => None,
        }
    }

    /// A count past the width clears the lane, or fills it with its sign.
    fn shift_all(&mut self, opcode: Opcode, value: Value, count: Value) -> Rewrite {
        let (ty, width) = (self.ty(value), self.width(value));
        let count = match self.module.bit_size(self.ty(count)) {
            128 if self.is_literal(count) => {
                let halves =
                    self.cast_constant(Opcode::Bitcast, count, self.module.vector_type(Type::I64, 2))?;
                self.module.member(halves, 0)?
            }
            _ => Some(count).filter(|&count| self.ty(count) == Type::I32)?,
        };
        let known = self.known(count)?;
        if known.umin >= width.into() {
            return Some(if opcode == Opcode::AShr {
                self.build().binary_by(opcode, value, i64::from(width) - 1)
            } else {
                self.module.zero(ty)
            });
        }
        (count.is_constant() && known.umax < width.into())
            .then(|| self.build().binary_by(opcode, value, known.umax as i64))
    }

    fn cast_constant(&self, opcode: Opcode, constant: Value, ty: Type) -> Option<Value> {
        planish_fold::fold(self.module, Op::new(opcode, ty), &[constant])
    }

    fn shift_lanes(&mut self, opcode: Opcode, value: Value, counts: Value) -> Rewrite {
        let (ty, width) = (self.ty(value), u64::from(self.width(value)));
        if !self.is_literal(counts) {
            return (self.known(counts)?.umax < width).then(|| self.binary(opcode, value, counts));
        }
        let counts: Vec<_> =
            self.module.members(counts)?.into_iter().map(|count| self.module.as_u64(count)).collect();
        let are_all = |test: &dyn Fn(u64) -> bool| counts.iter().flatten().all(|&count| test(count));
        if opcode != Opcode::AShr && !are_all(&|count| count < width) {
            return are_all(&|count| count >= width).then(|| self.module.zero(ty));
        }
        let lane = |count: &Option<u64>| {
            self.module.int(self.module.scalar_type(ty), count.unwrap_or(0).min(width - 1) as i64)
        };
        Some(self.binary(
            opcode,
            value,
            self.module.aggregate(ty, &counts.iter().map(lane).collect::<Vec<_>>()),
        ))
    }

    fn permute(&mut self, operation: X86, sources: [Value; 2], selectors: Value) -> Rewrite {
        let count = self
            .lanes(sources[0])
            .filter(|&count| self.lanes(selectors) == Some(count) && self.width(selectors) != 0)?;
        let per_part =
            (128 / self.module.bit_size(self.module.scalar_type(self.ty(sources[0]))) as u32).clamp(1, count);
        // Which bits of a selector count, and the first lane that the lane at `position` can come from.
        let (bits, part) = match operation {
            X86::Permute => (count - 1, count),
            X86::PermuteTwo => (2 * count - 1, count),
            X86::PermuteWithin if per_part == 2 => (2, per_part),
            X86::PermuteWithin => (per_part - 1, per_part),
            _ => (0x80 | (per_part - 1), per_part),
        };
        if !self.is_literal(selectors) {
            // A promise such as `range` is about all the bits.
            let is_free = self.f.arg_attrs(self.at, 1).iter().all(|attrs| attrs.is_empty());
            return (is_free && self.demand(self.at, 2, bits.into(), 0)).then_some(self.at.into());
        }
        let lane = |(position, selector): (u32, Value)| match self
            .module
            .as_int(selector)
            .map(|selector| selector.unsigned() as u32 & bits)
        {
            None => position,
            Some(0x80..) if operation == X86::ShuffleBytes => count + position,
            Some(selector) => position / part * part + (selector >> bits.trailing_zeros()),
        };
        let mask: Vec<_> =
            (0..).zip(self.module.members(selectors)?).map(|entry| Some(lane(entry))).collect();
        Some(self.build().shuffle(sources[0], Some(sources[1]), &mask))
    }

    /// Takes the lanes of `second` where the mask has its sign bit set.
    fn blend(&mut self, first: Value, second: Value, mask: Value) -> Rewrite {
        if first == second {
            return Some(first);
        }
        let (ty, wide) = (self.ty(mask), self.source(mask, Opcode::Bitcast).unwrap_or(mask));
        let condition = match self.source(wide, Opcode::SExt) {
            Some(condition) => Some(condition).filter(|&condition| {
                self.width(condition) == 1 && self.lanes(condition) == self.lanes(mask)
            })?,
            None => {
                let numbers = self
                    .module
                    .with_element(ty, Type::int(self.module.bit_size(self.module.scalar_type(ty)) as u32));
                let bits = self.is_literal(mask).then(|| {
                    if ty == numbers {
                        Some(mask)
                    } else {
                        self.cast_constant(Opcode::Bitcast, mask, numbers)
                    }
                })??;
                self.icmp(IntPredicate::Slt, bits, self.module.zero(numbers))
            }
        };
        Some(self.build().select(condition, second, first))
    }

    /// Saturates two constants to half their width, and interleaves them in runs of 128 bits.
    fn pack(&mut self, signed: bool, first: Value, second: Value) -> Rewrite {
        let (ty, half) = (self.f.op(self.at).ty, self.width(self.at.into()));
        let count = self.lanes(first).filter(|&count| {
            self.lanes(self.at.into()) == Some(2 * count)
                && matches!(half, 8 | 16)
                && self.width(first) == 2 * half
        })?;
        let per_part = Some(64 / half)
            .filter(|&per_part| count % per_part == 0 && self.is_literal(first) && self.is_literal(second))?;
        let (least, greatest) =
            if signed { (-1 << (half - 1), (1 << (half - 1)) - 1) } else { (0, (1 << half) - 1) };
        let lane = |position: u32| {
            let source = [first, second][(position / per_part % 2) as usize];
            let wide = self
                .module
                .member(source, (position / (2 * per_part) * per_part + position % per_part).into())?;
            let narrow = Type::int(half);
            Some(match self.module.as_i64(wide) {
                Some(number) => self.module.int(narrow, number.clamp(least, greatest)),
                None if wide.is_poison() => Value::poison(narrow),
                None => Value::undef(narrow),
            })
        };
        Some(self.module.aggregate(ty, &(0..2 * count).map(lane).collect::<Option<Vec<_>>>()?))
    }

    fn multiply_high(&mut self, signed: bool, rounds: bool, factors: [Value; 2]) -> Rewrite {
        let ty = self.ty(factors[0]);
        if factors.iter().any(|&factor| factor.is_undef_or_poison() || self.module.is_zero(factor)) {
            return Some(self.module.zero(ty));
        } else if let Some(one) =
            factors.iter().position(|&factor| !rounds && self.int(factor).is_some_and(Int::is_one))
        {
            return Some(if signed {
                self.build().binary_by(Opcode::AShr, factors[1 - one], 15)
            } else {
                self.module.zero(ty)
            });
        }
        factors.iter().all(|&factor| self.is_literal(factor)).then(|| {
            let wide = self.module.with_element(ty, Type::I32);
            let mut builder = self.build();
            let [lhs, rhs] = factors.map(|factor| builder.resize(factor, wide, signed));
            let product = builder.binary(Opcode::Mul, lhs, rhs);
            let rounded = builder.binary_by(Opcode::Add, product, if rounds { 1 << 14 } else { 0 });
            let high = builder.binary_by(Opcode::LShr, rounded, if rounds { 15 } else { 16 });
            builder.resize(high, ty, false)
        })
    }

    fn bit_manipulation(&mut self, operation: X86, value: Value, control: Value) -> Rewrite {
        if self.module.is_zero(value) {
            return Some(value);
        }
        let control = self.module.as_int(control)?;
        let (width, bits) = (control.width(), control.unsigned() as u64);
        let (low, second) = (bits as u8 as u32, (bits >> 8) as u8 as u32);
        let field = |this: &mut Self, start: u32, length: u32| {
            let moved = if start < width {
                this.build().binary_by(Opcode::LShr, value, start.into())
            } else {
                this.module.zero(this.ty(value))
            };
            this.binary_by(Opcode::And, moved, control.with(low_mask(length).into()))
        };
        let start = control.trailing_zeros();
        match operation {
            X86::LowBits => Some(field(self, 0, low)),
            X86::BitField => (value.is_constant() || low == 0 || low >= width || second == 0)
                .then(|| field(self, low, second)),
            X86::MaskedBits { deposits } if let Some(source) = self.module.as_u64(value) => {
                let positions = (0..width).filter(|position| bits >> position & 1 != 0).zip(0..);
                let moved = positions.map(|(spread, packed): (u32, u32)| {
                    if deposits { (source >> packed & 1) << spread } else { (source >> spread & 1) << packed }
                });
                Some(self.module.int_value(control.with(moved.sum::<u64>().into())))
            }
            _ => (control.is_zero() || start == 0 && control.is_low_mask())
                .then(|| self.binary_by(Opcode::And, value, control)),
        }
    }
}
