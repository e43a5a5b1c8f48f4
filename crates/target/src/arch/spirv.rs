//! SPIR and SPIR-V, which have no processors.

use crate::Target;
use crate::addressing::{Field, Offsets};
use crate::spaces::Space;

pub(crate) static TARGET: Target = Target {
    spaces: &[
        Space::Private,
        Space::Global,
        Space::Constant,
        Space::Shared,
        Space::Flat,
        Space::Global,
        Space::Global,
    ],
    offsets: Offsets::Field(Field::Signed(17)),
    scales: &[1],
    features: None,
    ..Target::PLAIN
};
