//! Every type of number and of vector, and the values at which operations on them go wrong.

use std::fmt;

use planish_ir::FloatKind::{self, BFloat, Double, Float, Fp128, Half, X86Fp80};
use planish_ir::low_bits;

use crate::Choices;

/// A vector has no more bits, or two lanes.
const MAX_VECTOR_BITS: u32 = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Element {
    Int(u32),
    Float(FloatKind),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Type {
    pub(super) element: Element,
    /// Zero for a type that is no vector.
    pub(super) lanes: u32,
}

/// The bits of one element, the lowest first. Those above its width are clear.
pub(super) type Number = [u128; 3];

impl Element {
    pub(super) fn random_int(choices: &mut Choices) -> Element {
        const ODD: [u32; 21] = [
            1, 1, 1, 2, 3, 4, 7, 9, 15, 17, 24, 31, 33, 48, 63, 65, 96, 127, 129, 256, 320,
        ];
        Element::Int(if choices.one_in(4) {
            choices.pick(&ODD)
        } else {
            choices.pick(&[32, 8, 16, 64, 32, 8, 16, 64, 128])
        })
    }

    pub(super) fn random_float(choices: &mut Choices) -> Element {
        let kinds = [Float, Double, Float, Double, Half, BFloat, X86Fp80, Fp128];
        Element::Float(choices.pick(&kinds))
    }

    pub(super) fn random(choices: &mut Choices) -> Element {
        if choices.one_in(3) {
            Element::random_float(choices)
        } else {
            Element::random_int(choices)
        }
    }

    pub(super) fn width(self) -> u32 {
        match self {
            Element::Int(width) => width,
            Element::Float(kind) => kind.bits(),
        }
    }

    pub(super) fn random_number(self, choices: &mut Choices) -> Number {
        match self {
            Element::Int(width) => random_integer(choices, width),
            Element::Float(kind) => [random_float(choices, kind), 0, 0],
        }
    }

    /// The constant, without its type.
    pub(super) fn text(self, number: Number) -> String {
        match (self, number) {
            (Element::Int(1), [bit, ..]) => (bit != 0).to_string(),
            (Element::Int(_), [low, 0, 0]) => low.to_string(),
            (Element::Int(_), [low, middle, high]) => format!("u0x{high:x}{middle:032x}{low:032x}"),
            (Element::Float(kind), [bits, ..]) => {
                format!("bitcast (i{} {bits} to {})", kind.bits(), kind.name())
            }
        }
    }
}

/// The number whose lowest `count` bits are set.
pub(super) fn ones(count: u32) -> Number {
    [0, 128, 256].map(|start| low_bits(count.saturating_sub(start).min(128)))
}

fn combined(first: Number, second: Number, combine: fn(u128, u128) -> u128) -> Number {
    [0, 1, 2].map(|index| combine(first[index], second[index]))
}

fn random_integer(choices: &mut Choices, width: u32) -> Number {
    let any = |choices: &mut Choices, bits: u32| {
        let chunk = |start| choices.bits(bits.saturating_sub(start).min(128));
        combined([0, 128, 256].map(chunk), ones(bits), |a, b| a & b)
    };
    let position = match choices.below(4) {
        0 => width - 1,
        1 => choices.pick(&[7, 8, 15, 16, 31, 32, 63, 64]).min(width),
        _ => choices.below(width),
    };
    let magnitude = match choices.below(8) {
        0 => [0; 3],
        1 => [choices.below(12).into(), 0, 0],
        2 => ones(position),
        3 => combined(ones(position + 1), ones(position), |a, b| a ^ b),
        4 | 5 => any(choices, position),
        _ => any(choices, width),
    };
    if choices.one_in(3) {
        combined(magnitude, ones(width), |a, b| !a & b)
    } else {
        combined(magnitude, ones(width), |a, b| a & b)
    }
}

fn random_float(choices: &mut Choices, kind: FloatKind) -> u128 {
    let fraction_bits = kind.significand_bits() - 1;
    let has_leading_bit = kind == X86Fp80;
    let exponent_start = fraction_bits + u32::from(has_leading_bit);
    let highest = low_bits(kind.bits() - 1 - exponent_start);
    let bias = highest / 2;
    // Integers end at these powers of two, and the other formats begin or end.
    let edge = choices.pick(&[7, 8, 15, 16, 23, 24, 31, 32, 52, 53, 63, 64, 127, 128]);
    let exponent = match choices.below(16) {
        0 | 1 => 0,
        2 => highest,
        3 => highest - 1,
        4 => choices.bits(16) % highest,
        5 => bias.saturating_sub(edge),
        6..=8 => (bias + edge - u128::from(choices.below(2))).min(highest - 1),
        _ => bias - 2 + u128::from(choices.below(9)),
    };
    let kept_bits = choices.below(fraction_bits + 1);
    let mut fraction = match choices.below(6) {
        0 | 1 => 0,
        2 => low_bits(fraction_bits),
        3 => choices.bits(fraction_bits),
        // Ties, and what is just past them.
        4 => choices.bits(kept_bits) << (fraction_bits - kept_bits) | u128::from(choices.below(2)),
        _ => choices.bits(3) << (fraction_bits - 3),
    } & low_bits(fraction_bits);
    if exponent == highest && fraction != 0 {
        // Any result is allowed for a NaN that signals.
        fraction |= 1 << (fraction_bits - 1);
    }
    let leading_bit = u128::from(has_leading_bit && exponent != 0) << fraction_bits;
    let sign = u128::from(choices.one_in(3)) << (kind.bits() - 1);
    sign | exponent << exponent_start | leading_bit | fraction
}

impl Type {
    pub(super) const fn int(width: u32) -> Type {
        Type {
            element: Element::Int(width),
            lanes: 0,
        }
    }

    pub(super) fn random(choices: &mut Choices) -> Type {
        let scalar = Type::int(1).of(Element::random(choices));
        if choices.one_in(3) {
            scalar
        } else {
            scalar.with_random_lanes(choices)
        }
    }

    /// Most often they fill half a register, one or two.
    pub(super) fn with_random_lanes(self, choices: &mut Choices) -> Type {
        let lanes = if choices.one_in(3) || self.width() < 8 {
            choices.pick(&[2, 4, 8, 1, 3, 5, 6, 7, 12, 16, 17, 32, 64])
        } else {
            choices.pick(&[128, 256, 128, 256, 64, 512]) / self.width()
        };
        self.with_lanes(lanes.clamp(1, (MAX_VECTOR_BITS / self.width()).max(2)))
    }

    pub(super) fn with_lanes(self, lanes: u32) -> Type {
        Type { lanes, ..self }
    }

    /// As many lanes of another type.
    pub(super) fn of(self, element: Element) -> Type {
        Type { element, ..self }
    }

    pub(super) fn with_width(self, width: u32) -> Type {
        self.of(Element::Int(width))
    }

    pub(super) fn scalar(self) -> Type {
        self.with_lanes(0)
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self.element, Element::Float(_))
    }

    pub(super) fn width(self) -> u32 {
        self.element.width()
    }

    pub(super) fn count(self) -> u32 {
        self.lanes.max(1)
    }

    pub(super) fn bits(self) -> u32 {
        self.width() * self.count()
    }

    pub(super) fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The constant whose lanes are these, or are all this one.
    pub(super) fn constant(self, lanes: &[Number]) -> String {
        let typed = |&lane: &Number| format!("{} {}", self.scalar(), self.element.text(lane));
        match lanes {
            [only] if self.lanes == 0 => self.element.text(*only),
            [only] => format!("splat ({})", typed(only)),
            _ => format!(
                "<{}>",
                lanes.iter().map(typed).collect::<Vec<_>>().join(", ")
            ),
        }
    }

    /// The number, wrapped, in each lane of an integer type.
    pub(super) fn number(self, value: i128) -> String {
        let upper = (value >> 127) as u128;
        let number = combined([value as u128, upper, upper], ones(self.width()), |a, b| {
            a & b
        });
        self.constant(&[number])
    }

    /// Writes a value as it is in memory, over zeros.
    pub(super) fn write(self, bytes: &mut [u8], mut lane: impl FnMut() -> Number) {
        let width = self.width() as usize;
        for start in (0..self.bits() as usize).step_by(width) {
            let own = lane().map(u128::to_le_bytes);
            let own = own.as_flattened();
            if width.is_multiple_of(8) {
                bytes[start / 8..][..width / 8].copy_from_slice(&own[..width / 8]);
                continue;
            }
            for bit in 0..width {
                bytes[(start + bit) / 8] |= (own[bit / 8] >> (bit % 8) & 1) << ((start + bit) % 8);
            }
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.element {
            _ if self.lanes > 0 => write!(out, "<{} x {}>", self.lanes, self.scalar()),
            Element::Int(width) => write!(out, "i{width}"),
            Element::Float(kind) => out.write_str(kind.name()),
        }
    }
}
