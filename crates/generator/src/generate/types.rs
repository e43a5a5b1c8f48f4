//! The types that modules are made of, and their constants.

use std::fmt;

use planish_ir::Int;

use crate::Choices;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Element {
    Int(u32),
    Float(u32),
    Pointer,
    /// A struct with padding, whose fields are [`FIELDS`].
    Record,
}

pub(super) const FIELDS: [Type; 3] = [Type::int(8), Type::int(32), Type::int(16)];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Type {
    pub(super) element: Element,
    /// Zero for a type that is no vector.
    pub(super) lanes: u32,
}

impl Type {
    pub(super) const BOOL: Type = Type::int(1);
    pub(super) const POINTER: Type = Type {
        element: Element::Pointer,
        lanes: 0,
    };
    pub(super) const RECORD: Type = Type {
        element: Element::Record,
        lanes: 0,
    };

    pub(super) const fn int(width: u32) -> Type {
        Type {
            element: Element::Int(width),
            lanes: 0,
        }
    }

    pub(super) const fn float(width: u32) -> Type {
        Type {
            element: Element::Float(width),
            lanes: 0,
        }
    }

    pub(super) fn random_int(choices: &mut Choices) -> Type {
        Type::int(choices.pick(&[
            32, 8, 32, 8, 64, 16, 32, 8, 64, 16, 1, 2, 3, 4, 7, 17, 24, 33, 128, 130,
        ]))
    }

    pub(super) fn random(choices: &mut Choices) -> Type {
        let float = Type::float(choices.pick(&[32, 64, 32, 16]));
        match choices.below(16) {
            ..=7 => Type::random_int(choices),
            8 | 9 => float,
            10 | 11 => Type::random_int(choices).with_lanes(choices.pick(&[2, 4, 2, 4, 3, 1])),
            12 => float.with_lanes(choices.pick(&[2, 4])),
            13 | 14 => Type::POINTER,
            _ => Type::RECORD,
        }
    }

    pub(super) fn with_lanes(self, lanes: u32) -> Type {
        Type { lanes, ..self }
    }

    pub(super) fn is_int(self) -> bool {
        matches!(self.element, Element::Int(_))
    }

    pub(super) fn is_scalar_int(self) -> bool {
        self.is_int() && self.lanes == 0
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self.element, Element::Float(_))
    }

    pub(super) fn is_number(self) -> bool {
        self.is_int() || self.is_float()
    }

    /// The bits of one element, in the layout where it has the most.
    pub(super) fn width(self) -> u32 {
        match self.element {
            Element::Int(width) | Element::Float(width) => width,
            Element::Pointer => 64,
            Element::Record => 96,
        }
    }

    pub(super) fn bits(self) -> u32 {
        self.width() * self.lanes.max(1)
    }

    pub(super) fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// What stands for the type in the name of an intrinsic.
    pub(super) fn mangled(self) -> String {
        let lanes = if self.lanes == 0 {
            String::new()
        } else {
            format!("v{}", self.lanes)
        };
        match self.element {
            Element::Int(width) => format!("{lanes}i{width}"),
            Element::Float(width) => format!("{lanes}f{width}"),
            Element::Pointer => "p0".into(),
            Element::Record => "record".into(),
        }
    }

    /// The number, wrapped, in each element of an integer type.
    pub(super) fn number(self, value: i128) -> String {
        let value = Int::from_signed(self.width().min(Int::MAX_WIDTH), value).signed();
        let scalar = if self.width() == 1 {
            (value != 0).to_string()
        } else {
            value.to_string()
        };
        if self.lanes == 0 {
            scalar
        } else {
            format!("splat ({} {scalar})", self.with_lanes(0))
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.element {
            _ if self.lanes > 0 => write!(out, "<{} x {}>", self.lanes, self.with_lanes(0)),
            Element::Int(width) => write!(out, "i{width}"),
            Element::Float(16) => out.write_str("half"),
            Element::Float(32) => out.write_str("float"),
            Element::Float(_) => out.write_str("double"),
            Element::Pointer => out.write_str("ptr"),
            Element::Record => write!(out, "{{ {}, {}, {} }}", FIELDS[0], FIELDS[1], FIELDS[2]),
        }
    }
}

/// The least subnormal number of a width, its negation, and the least normal number.
fn tiny_floats(width: u32) -> [&'static str; 3] {
    match width {
        16 => ["0xH0001", "0xH8001", "0xH0400"],
        32 => [
            "0x36A0000000000000",
            "0xB6A0000000000000",
            "0x3810000000000000",
        ],
        _ => [
            "0x0000000000000001",
            "0x8000000000000001",
            "0x0010000000000000",
        ],
    }
}

/// Draws constants: those at which rewrites start to apply, and relatives of the ones drawn before.
#[derive(Default)]
pub(super) struct Constants {
    /// Whether `undef` and `poison` are among them.
    pub(super) are_open: bool,
    pub(super) are_often_subnormal: bool,
    earlier: Vec<i128>,
}

impl Constants {
    pub(super) fn integer(&mut self, choices: &mut Choices, width: u32) -> i128 {
        let width = width.min(Int::MAX_WIDTH);
        let (earlier, bit) = (
            choices.recent(&self.earlier).unwrap_or(1),
            1i128 << choices.below(width),
        );
        let value = match choices.below(16) {
            0 | 1 => 0,
            2 | 3 => 1,
            4 => -1,
            5 | 6 => i128::from(choices.below(12)) - 3,
            7 => bit,
            8 => bit.wrapping_sub(1),
            9 => bit.wrapping_neg(),
            10 => (1i128 << (width - 1)).wrapping_sub(choices.below(2).into()),
            11 | 12 => earlier,
            13 => choices.pick(&[
                earlier.wrapping_add(1),
                earlier.wrapping_sub(1),
                !earlier,
                earlier.wrapping_neg(),
            ]),
            14 => choices.below(width).into(),
            _ => choices.bits(width) as i128,
        };
        self.earlier.push(value);
        value
    }

    pub(super) fn of(&mut self, choices: &mut Choices, ty: Type) -> String {
        const FLOATS: [&str; 12] = [
            "0.0",
            "1.0",
            "-0.0",
            "-1.0",
            "2.0",
            "0.5",
            "3.0",
            "-2.5",
            "256.0",
            "0x7FF0000000000000",
            "0xFFF0000000000000",
            "0x7FF8000000000000",
        ];
        if self.are_open && choices.one_in(12) {
            return choices.pick(&["undef", "poison"]).into();
        }
        let subnormal_odds = if self.are_often_subnormal { 3 } else { 24 };
        let is_splat = ty.lanes > 0 && !choices.one_in(3);
        let mut list = |types: &[Type]| {
            types
                .iter()
                .map(|&ty| format!("{ty} {}", self.of(choices, ty)))
                .collect::<Vec<_>>()
                .join(", ")
        };
        match ty.element {
            _ if is_splat => format!("splat ({})", list(&[ty.with_lanes(0)])),
            _ if ty.lanes > 0 => format!("<{}>", list(&vec![ty.with_lanes(0); ty.lanes as usize])),
            Element::Record => format!("{{ {} }}", list(&FIELDS)),
            Element::Int(width) => ty.number(self.integer(choices, width)),
            Element::Float(width) if choices.one_in(subnormal_odds) => {
                choices.pick(&tiny_floats(width)).into()
            }
            Element::Float(_) => choices.pick(&FLOATS).into(),
            Element::Pointer => "@bytes".into(),
        }
    }
}
