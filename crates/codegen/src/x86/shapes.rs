//! How a value of each type is held in registers. Those are its *parts*.
//!
//! | Type | Parts |
//! |---|---|
//! | An integer or a pointer | A general register for each 64 bits, the lowest first. Bits above its own are arbitrary |
//! | `half` to `fp128` | The low end of a vector register |
//! | `x86_fp80` | Its bits, as an integer |
//! | A vector | As many of the widest vector registers as it needs. Lanes above its own are arbitrary |
//! | A vector of `i1` | A vector of wider lanes, whose bits are all set or all clear |
//! | An aggregate, a vector of one lane, or one of lanes beyond 64 bits | The parts of its members |

use planish_ir::{FloatKind, Module, Type};
use smallvec::SmallVec;

use super::features::Features;
use crate::machine::Kind;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Shape {
    /// Of at most 64 bits.
    Int(u32),
    WideInt(u32),
    /// Of so many bytes.
    Float(u8),
    X87,
    Vector(VectorShape),
    Members,
    /// `void`, or a type that has no values at run time.
    Nothing,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct VectorShape {
    pub(crate) lanes: u32,
    /// The bytes of a lane in a register. An odd integer has a wider one than its own.
    pub(crate) lane_bytes: u8,
    pub(crate) element: Type,
    /// The bytes of the widest register.
    widest: u8,
}

impl VectorShape {
    #[inline]
    pub(crate) fn is_mask(self) -> bool {
        self.element == Type::I1
    }

    #[inline]
    pub(crate) fn with_lane_bytes(self, lane_bytes: u8) -> VectorShape {
        VectorShape { lane_bytes, ..self }
    }

    #[inline]
    pub(crate) fn bytes(self) -> u32 {
        self.lanes * u32::from(self.lane_bytes)
    }

    #[inline]
    pub(crate) fn part_bytes(self) -> u8 {
        if self.bytes() > 16 { self.widest } else { 16 }
    }

    #[inline]
    pub(crate) fn part_count(self) -> usize {
        self.bytes().div_ceil(self.part_bytes().into()) as usize
    }

    /// How many pieces of 16 bytes it has.
    #[inline]
    pub(crate) fn chunk_count(self) -> usize {
        self.bytes().div_ceil(16) as usize
    }

    /// Whether its bytes are the same in registers and in memory.
    #[inline]
    pub(crate) fn is_plain(self) -> bool {
        let own = self.element.int_width();
        own.is_none_or(|bits| bits == 8 * u32::from(self.lane_bytes))
    }
}

impl Shape {
    #[inline]
    pub(crate) fn of(module: &Module, ty: Type, features: Features) -> Shape {
        match ty.int_width() {
            Some(bits @ ..=64) => Shape::Int(bits),
            Some(bits) => Shape::WideInt(bits),
            None if ty == Type::PTR => Shape::Int(64),
            None => Shape::of_other(module, ty, features),
        }
    }

    fn of_other(module: &Module, ty: Type, features: Features) -> Shape {
        match ty.float_kind() {
            Some(FloatKind::X86Fp80) => return Shape::X87,
            Some(kind) => return Shape::Float((kind.bits() / 8) as u8),
            None if ty.is_pointer() => return Shape::Int(module.bit_size(ty) as u32),
            None if ty.is_aggregate() => return Shape::Members,
            None => {}
        }
        let Some(vector) = module.as_vector(ty) else {
            return Shape::Nothing;
        };
        let lane_bytes = match module.bit_size(vector.element) as u32 {
            // One `half` is passed as a whole vector.
            16 if vector.element.is_float() => 2,
            _ if vector.lanes == 1 => return Shape::Members,
            65.. => return Shape::Members,
            bits @ (8 | 16 | 32 | 64) => bits / 8,
            // As the calling convention has it, odd lanes fill 16 bytes if they can.
            bits => {
                (16 / vector.lanes.next_power_of_two()).max(bits.div_ceil(8).next_power_of_two())
            }
        };
        Shape::Vector(VectorShape {
            lanes: vector.lanes,
            lane_bytes: lane_bytes as u8,
            element: vector.element,
            widest: features.vector_bytes(),
        })
    }

    /// Not for [`Shape::Members`].
    #[inline]
    pub(crate) fn part_count(self) -> usize {
        match self {
            Shape::Int(_) | Shape::Float(_) => 1,
            Shape::WideInt(bits) => bits.div_ceil(64) as usize,
            Shape::X87 => 2,
            Shape::Vector(vector) => vector.part_count(),
            Shape::Members | Shape::Nothing => 0,
        }
    }

    /// That of each of its parts.
    #[inline]
    pub(crate) fn kind(self) -> Kind {
        match self {
            Shape::Float(bytes) => Kind::vector(bytes),
            Shape::Vector(vector) => Kind::vector(vector.part_bytes()),
            _ => Kind::General,
        }
    }
}

/// A member of a value that has no members itself.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Leaf {
    pub(crate) shape: Shape,
    /// Where it is in memory, from the start of the value.
    pub(crate) offset: i32,
}

pub(crate) type Leaves = SmallVec<[Leaf; 2]>;

/// In the order of their parts. The legaliser has refused types that have too many.
#[inline]
pub(crate) fn leaves(module: &Module, ty: Type, features: Features) -> Leaves {
    let mut leaves = Leaves::new();
    add_leaves(module, ty, features, 0, &mut leaves);
    leaves
}

fn add_leaves(module: &Module, ty: Type, features: Features, offset: i32, leaves: &mut Leaves) {
    match Shape::of(module, ty, features) {
        Shape::Nothing => {}
        Shape::Members => {
            for index in 0..module.member_count(ty).unwrap_or(0) {
                let member = module.member_type(ty, index).expect("a member");
                let offset = offset + module.member_offset(ty, index) as i32;
                add_leaves(module, member, features, offset, leaves);
            }
        }
        shape => leaves.push(Leaf { shape, offset }),
    }
}

pub(crate) fn part_count(module: &Module, ty: Type, features: Features) -> usize {
    match Shape::of(module, ty, features) {
        Shape::Members => parts_before(module, ty, module.member_count(ty).unwrap_or(0), features),
        shape => shape.part_count(),
    }
}

/// How many parts the members before one have.
pub(crate) fn parts_before(module: &Module, ty: Type, index: u64, features: Features) -> usize {
    let count_of = |index| {
        let member = module.member_type(ty, index).expect("a member");
        part_count(module, member, features)
    };
    if ty.is_struct() || index == 0 {
        (0..index).map(count_of).sum()
    } else {
        index as usize * count_of(0)
    }
}
