//! Values. One of any type is a flat list of lanes: one for each scalar in it, and for an integer
//! past 128 bits one for each 128, the lowest first.

use num_bigint::{BigInt, Sign};
use planish_fold::float::Float;
use planish_fold::scalar::Scalar;
use planish_ir::{Int, Type, low_bits};
use smallvec::{SmallVec, smallvec};

use crate::machine::ParamId;
use crate::memory::ObjectId;
use crate::stop::{Flow, undefined};

pub(crate) const LANE_BITS: u32 = 128;

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub(crate) struct Lane {
    /// Clear above the width of the type, and wherever `undef` is set.
    pub(crate) bits: u128,
    /// The bits that may have either value.
    pub(crate) undef: u128,
    /// What a pointer may access.
    pub(crate) object: ObjectId,
    pub(crate) poison: bool,
    /// In a check, the parameter whose attributes limit what is done with a pointer.
    pub(crate) based_on: Option<ParamId>,
}

pub(crate) type Lanes = SmallVec<[Lane; 1]>;

impl Lane {
    pub(crate) const ZERO: Lane = Lane::new(0);
    pub(crate) const POISON: Lane = Lane {
        poison: true,
        ..Lane::ZERO
    };

    #[inline]
    pub(crate) const fn new(bits: u128) -> Lane {
        Lane {
            bits,
            undef: 0,
            object: ObjectId::NONE,
            poison: false,
            based_on: None,
        }
    }

    /// `value`, wrapped to an integer type.
    pub(crate) fn int(ty: Type, value: i128) -> Lane {
        Lane::new(value as u128 & low_bits(ty.int_width().unwrap_or(0).min(LANE_BITS)))
    }

    #[inline]
    pub(crate) fn pointer(object: ObjectId, address: u64) -> Lane {
        Lane {
            object,
            ..Lane::new(address.into())
        }
    }

    /// Copies field by field. Copying the padding too makes the processor wait for earlier,
    /// narrower stores.
    #[inline(always)]
    pub(crate) fn assign(
        &mut self,
        Lane {
            bits,
            undef,
            object,
            poison,
            based_on,
        }: Lane,
    ) {
        (self.bits, self.undef, self.object) = (bits, undef, object);
        (self.poison, self.based_on) = (poison, based_on);
    }

    pub(crate) fn undef(width: u32) -> Lane {
        Lane::ZERO.loosened(low_bits(width.min(LANE_BITS)))
    }

    /// The lane with these bits undefined too.
    #[inline]
    pub(crate) fn loosened(self, mask: u128) -> Lane {
        Lane {
            bits: self.bits & !mask,
            undef: self.undef | mask,
            ..self
        }
    }

    /// The lane with its undefined bits taken from `choice`.
    #[inline]
    pub(crate) fn settled(self, choice: u128) -> Lane {
        Lane {
            bits: self.bits | choice & self.undef,
            undef: 0,
            ..self
        }
    }

    /// A lane that stands for both.
    pub(crate) fn merged(self, other: Lane) -> Lane {
        match () {
            _ if self.poison || other.poison => Lane::POISON,
            _ if self.object != other.object || self.based_on != other.based_on => Lane {
                object: ObjectId::ANY,
                ..Lane::undef(LANE_BITS)
            },
            _ => self.loosened(other.undef | (self.bits ^ other.bits)),
        }
    }

    #[inline]
    pub(crate) fn is_defined(&self) -> bool {
        self.undef == 0 && !self.poison
    }

    /// The bits of a lane that must be neither poison nor undefined, since it is `role`.
    #[inline]
    pub(crate) fn defined(&self, role: &str) -> Flow<u128> {
        if self.is_defined() {
            return Ok(self.bits);
        }
        undefined(format!(
            "{role} is {}",
            if self.poison {
                "poison"
            } else {
                "undef or not initialised"
            }
        ))
    }

    /// The pointer this many bytes further on.
    #[inline]
    pub(crate) fn advanced(self, bytes: u64) -> Lane {
        Lane {
            bits: self.bits.wrapping_add(bytes.into()),
            ..self
        }
    }
}

/// A value with its type.
#[derive(Clone, PartialEq, Debug)]
pub(crate) struct Datum {
    pub(crate) ty: Type,
    pub(crate) lanes: Lanes,
}

impl Datum {
    /// The first lane, or poison if the type has none.
    pub(crate) fn first(&self) -> Lane {
        self.lanes.first().copied().unwrap_or(Lane::POISON)
    }

    /// A defined integer, as a count or an index. One that is too large saturates.
    pub(crate) fn count(&self, role: &str) -> Flow<u64> {
        let low = self.first().defined(role)?;
        let is_huge = self.lanes[1..].iter().any(|lane| *lane != Lane::ZERO);
        Ok(u64::try_from(low)
            .ok()
            .filter(|_| !is_huge)
            .unwrap_or(u64::MAX))
    }
}

/// The width of an integer or a float.
pub(crate) fn number_width(ty: Type) -> u32 {
    ty.int_width()
        .or(ty.float_kind().map(|kind| kind.bits()))
        .unwrap_or(0)
}

/// The width of each lane of a scalar of `width` bits.
pub(crate) fn lane_widths(width: u32) -> impl Iterator<Item = u32> {
    (0..width)
        .step_by(LANE_BITS as usize)
        .map(move |start| (width - start).min(LANE_BITS))
}

/// The number of type `ty` that has the bits of `lanes`.
pub(crate) fn to_scalar(ty: Type, lanes: &[Lane]) -> Scalar {
    match (ty.float_kind(), lanes) {
        (Some(kind), [lane]) => Scalar::Float(Float {
            kind,
            bits: lane.bits,
        }),
        (None, [lane]) => Scalar::Int(Int::new(number_width(ty), lane.bits)),
        _ => {
            let bytes: Vec<u8> = lanes
                .iter()
                .flat_map(|lane| lane.bits.to_le_bytes())
                .collect();
            Scalar::from_bits(ty, BigInt::from_bytes_le(Sign::Plus, &bytes))
        }
    }
}

pub(crate) fn from_scalar(scalar: &Scalar) -> Lanes {
    match scalar {
        Scalar::Int(int) => smallvec![Lane::new(int.unsigned())],
        Scalar::Float(float) => smallvec![Lane::new(float.bits)],
        Scalar::Wide(wide) => {
            let unsigned = wide.unsigned();
            let mut digits = unsigned.iter_u64_digits();
            let mut digit = || u128::from(digits.next().unwrap_or(0));
            lane_widths(planish_fold::int::Bits::width(wide))
                .map(|_| Lane::new(digit() | digit() << 64))
                .collect()
        }
    }
}
