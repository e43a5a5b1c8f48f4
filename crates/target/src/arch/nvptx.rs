//! NVIDIA's GPUs. A module is compiled for one processor, whatever its functions say.

use crate::Target;
use crate::addressing::{Field, Offsets};
use crate::spaces::{Space, Windows};

pub(crate) static TARGET: Target = Target {
    spaces: &[
        Space::Flat,
        Space::Global,
        Space::Other,
        Space::Shared,
        Space::Constant,
        Space::Private,
        Space::Other,
        Space::Shared,
    ],
    windows: Windows::Nvidia,
    offsets: Offsets::Field(Field::Signed(32)),
    features: None,
    ..Target::PLAIN
};
