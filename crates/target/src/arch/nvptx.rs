//! NVIDIA's GPUs. A module is compiled for one processor, whatever its functions say.

use crate::Target;
use crate::addressing::{Field, Offsets};
use crate::spaces::{Space, Windows};
use crate::wide_accesses::{WideAccesses, aligned};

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
    wide_accesses: &[WideAccesses {
        spaces: &[
            Space::Flat,
            Space::Global,
            Space::Shared,
            Space::Constant,
            Space::Private,
        ],
        sizes: &[aligned(2, 2), aligned(4, 4), aligned(8, 8), aligned(16, 16)],
    }],
    ..Target::PLAIN
};
