//! Intrinsics of x86 whose constant operands make them ordinary instructions, and the lanes that
//! they read.
//!
//! The verifier does not know their signatures, so each rewrite checks the types that it relies on.

mod arithmetic;
mod bits;
mod shuffles;

use planish_analysis::low_mask;
use planish_ir::{Code, InstId, Opcode, Type, Value};

use crate::instcombine::{Combiner, Rewrite};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::instcombine) enum X86 {
    /// By one count for all lanes: an integer, or the low 64 bits of a vector.
    Shift(Opcode),
    /// By a count for each lane.
    ShiftLanes(Opcode),
    /// Any function of three bits, by its truth table.
    TernaryLogic,
    /// Picks lanes from anywhere in one vector.
    Permute,
    /// Picks lanes from anywhere in two vectors.
    PermuteTwo,
    /// Picks lanes from the same 128 bits.
    PermuteWithin,
    /// Picks bytes from the same 128 bits, or zero.
    ShuffleBytes,
    Blend,
    /// Saturates the lanes of two vectors to half their width.
    Pack {
        signed: bool,
    },
    MultiplyHigh {
        signed: bool,
        rounds: bool,
    },
    CarrylessMultiply,
    /// Subtracts in the even lanes, and adds in the odd ones.
    AddSubtract,
    /// `bextr`.
    BitField,
    /// `bzhi`.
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
        let name = without_extension(name)?;
        let (word, rest) = name.split_once('.').unwrap_or((name, ""));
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
            "packssdw" | "packsswb" | "packusdw" | "packuswb" => X86::Pack {
                signed: word.starts_with("packs"),
            },
            "pmulh" | "pmulhu" => X86::MultiplyHigh {
                signed: word == "pmulh",
                rounds: false,
            },
            "pmul" if rest.starts_with("hr.sw") => X86::MultiplyHigh {
                signed: true,
                rounds: true,
            },
            "pclmulqdq" => X86::CarrylessMultiply,
            "addsub" => X86::AddSubtract,
            "bextr" | "bextri" => X86::BitField,
            "movmsk" | "pmovmskb" => X86::SignMask,
            "bzhi" => X86::LowBits,
            "pext" | "pdep" => X86::MaskedBits {
                deposits: word == "pdep",
            },
            _ if works_on_low_lane(word, rest) => X86::LowLane,
            _ => return None,
        })
    }
}

/// Whether an intrinsic named `word.rest` works on one float in lane 0.
fn works_on_low_lane(word: &str, rest: &str) -> bool {
    const ARITHMETIC: [&str; 10] = [
        "add", "sub", "mul", "div", "min", "max", "cmp", "rcp", "rsqrt", "round",
    ];
    const CONVERSIONS: [&str; 4] = ["cvtss2si", "cvttss2si", "cvtsd2si", "cvttsd2si"];
    let has_scalar_suffix = matches!(rest, "ss" | "sd" | "ss.round" | "sd.round");
    let is_comparison = word.starts_with("comi") || word.starts_with("ucomi");
    (has_scalar_suffix && (is_comparison || ARITHMETIC.contains(&word)))
        || CONVERSIONS.contains(&word.trim_end_matches("64"))
}

/// The name without the extension that it starts with: `psll.w` for `sse2.psll.w`. `None` for MMX.
fn without_extension(name: &str) -> Option<&str> {
    if let Some(rest) = name.strip_prefix("avx512.mask.")
        && rest.ends_with(".round")
    {
        return Some(rest);
    }
    match name.split_once('.') {
        Some(("mmx", _)) => None,
        Some(("pclmulqdq", _)) | None => Some(name),
        Some((_, rest)) => Some(rest),
    }
}

/// Many operations work on each part of so many bits apart.
const PART_BITS: u32 = 128;

impl Combiner<'_, '_> {
    pub(super) fn x86_call(&mut self, call: InstId, operation: X86) -> Rewrite {
        let args = self.f.args(call).to_vec();
        let has_lanes = self
            .lanes(call.into())
            .is_some_and(|lanes| lanes > 1 && lanes.is_power_of_two());
        let result = if has_lanes {
            self.x86_on_vectors(operation, &args)
        } else {
            self.x86_on_scalars(operation, &args)
        };
        result.or_else(|| self.drop_unused_lanes(call))
    }

    fn has_result_type(&self, value: Value) -> bool {
        self.ty(value) == self.f.op(self.at).ty
    }

    /// Whether all the values have the visited call's type, and that is made of integers of up to
    /// 64 bits.
    fn are_integers_like_result(&self, values: &[Value]) -> bool {
        values
            .iter()
            .all(|&value| self.has_result_type(value) && (1..=64).contains(&self.width(value)))
    }

    fn x86_on_scalars(&mut self, operation: X86, args: &[Value]) -> Rewrite {
        let ty = self.f.op(self.at).ty;
        match (operation, args) {
            (X86::BitField | X86::LowBits | X86::MaskedBits { .. }, &[value, control])
                if ty.is_int() && self.are_integers_like_result(args) =>
            {
                self.bit_manipulation(operation, value, control)
            }
            (X86::SignMask, &[vector]) if ty == Type::I32 => self.sign_mask(vector),
            _ => None,
        }
    }

    fn x86_on_vectors(&mut self, operation: X86, args: &[Value]) -> Rewrite {
        match (operation, args) {
            (X86::Shift(opcode), &[value, count]) if self.are_integers_like_result(&[value]) => {
                self.shift_all_lanes(opcode, value, count)
            }
            (X86::ShiftLanes(opcode), &[value, counts]) if self.are_integers_like_result(args) => {
                self.shift_each_lane(opcode, value, counts)
            }
            (X86::TernaryLogic, &[first, second, third, table])
                if self.are_integers_like_result(&args[..3]) =>
            {
                let table = self.module.as_u64(table)?.try_into().ok()?;
                self.ternary_logic(table, [third, second, first])
            }
            (X86::Permute | X86::PermuteWithin | X86::ShuffleBytes, &[value, selectors])
                if self.has_result_type(value) =>
            {
                let zeros = self.module.zero(self.ty(value));
                self.permute_lanes(operation, [value, zeros], selectors)
            }
            (X86::PermuteTwo, &[first, selectors, second])
                if self.has_result_type(first) && self.has_result_type(second) =>
            {
                self.permute_lanes(operation, [first, second], selectors)
            }
            (X86::Blend, &[first, second, mask])
                if args.iter().all(|&arg| self.has_result_type(arg)) =>
            {
                self.blend(first, second, mask)
            }
            (X86::Pack { signed }, &[first, second]) if self.ty(first) == self.ty(second) => {
                self.pack(signed, first, second)
            }
            (X86::MultiplyHigh { signed, rounds }, &[lhs, rhs])
                if self.are_integers_like_result(args) && self.width(lhs) == 16 =>
            {
                self.multiply_high(signed, rounds, lhs, rhs)
            }
            _ => None,
        }
    }

    /// The lanes of argument `index`, which has `count`, that are read for these lanes of the
    /// result.
    pub(in crate::instcombine) fn x86_lanes_read(
        &self,
        call: InstId,
        operation: X86,
        index: usize,
        count: u32,
        demanded: u64,
    ) -> Option<u64> {
        const EVEN_LANES: u64 = 0x5555_5555_5555_5555;
        let args = self.f.args(call);
        let result_lanes = self.lanes(call.into());
        match operation {
            X86::LowLane if index == 0 && result_lanes.is_some() => Some(demanded),
            X86::LowLane => Some(demanded & 1),
            // The count is in the low half.
            X86::Shift(_) if index == 1 => {
                let is_one_part = self.module.bit_size(self.ty(args[1])) == PART_BITS.into();
                is_one_part.then(|| low_mask(count.div_ceil(2)))
            }
            X86::Pack { .. } if result_lanes == Some(2 * count) && index < 2 => {
                let lanes_per_part = PART_BITS / self.width(args[index]).max(8);
                let mut read = 0;
                for lane in 0..count {
                    let part = 2 * (lane / lanes_per_part) + index as u32;
                    let packed_lane = part * lanes_per_part + lane % lanes_per_part;
                    read |= (demanded.unbounded_shr(packed_lane) & 1) << lane;
                }
                Some(read)
            }
            _ if result_lanes != Some(count) => None,
            X86::CarrylessMultiply if index < 2 => {
                // One bit of the last argument chooses the lane of each pair.
                let lane_in_pair = self.module.as_u64(*args.get(2)?)? >> (4 * index) & 1;
                Some(((demanded | demanded >> 1) & EVEN_LANES) << lane_in_pair)
            }
            X86::Permute | X86::PermuteTwo | X86::PermuteWithin | X86::ShuffleBytes
                if index == 1 =>
            {
                Some(demanded)
            }
            X86::Shift(_)
            | X86::ShiftLanes(_)
            | X86::MultiplyHigh { .. }
            | X86::AddSubtract
            | X86::Blend => Some(demanded),
            _ => None,
        }
    }
}
