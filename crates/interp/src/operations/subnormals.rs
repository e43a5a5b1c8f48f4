//! `"denormal-fp-math"`: how the current function reads and writes subnormal numbers.
//!
//! A subnormal operand must be read as zero if the mode says so. A subnormal result may be flushed,
//! and need not be.

use planish_fold::float::Float;
use planish_ir::{Code, FloatKind, FunctionRef, Type};

use crate::lane::Lane;

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum Flushing {
    #[default]
    Never,
    KeepingSign,
    ToPositiveZero,
    /// As the caller has set it.
    Dynamic,
}

impl Flushing {
    fn parse(word: &[u8]) -> Flushing {
        match word {
            b"preserve-sign" => Flushing::KeepingSign,
            b"positive-zero" => Flushing::ToPositiveZero,
            b"dynamic" => Flushing::Dynamic,
            _ => Flushing::Never,
        }
    }

    /// What becomes of a lane of this type. Its sign may be undefined.
    pub(super) fn apply(self, ty: Type, lane: Lane) -> Lane {
        let Some(kind) = ty.float_kind().filter(|_| is_subnormal(ty, lane)) else {
            return lane;
        };
        let sign = Float { kind, bits: 0 }.negated().bits;
        match self {
            Flushing::KeepingSign => Lane {
                bits: lane.bits & sign,
                undef: lane.undef & sign,
                ..lane
            },
            Flushing::ToPositiveZero => Lane::ZERO,
            Flushing::Never | Flushing::Dynamic => lane,
        }
    }
}

/// Whether the lane is sure to be a subnormal float.
pub(super) fn is_subnormal(ty: Type, lane: Lane) -> bool {
    let Some(kind) = ty.float_kind().filter(|_| !lane.poison) else {
        return false;
    };
    [lane.bits, lane.bits | lane.undef]
        .iter()
        .all(|&bits| Float { kind, bits }.is_subnormal())
}

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct SubnormalMode {
    pub(super) output: Flushing,
    pub(super) input: Flushing,
}

impl SubnormalMode {
    fn parse(text: &[u8]) -> SubnormalMode {
        let mut parts = text.split(|&byte| byte == b',').map(Flushing::parse);
        let output = parts.next().unwrap_or_default();
        SubnormalMode {
            output,
            input: parts.next().unwrap_or(output),
        }
    }

    fn within(self, caller: SubnormalMode) -> SubnormalMode {
        let inherited = |own, outer| if own == Flushing::Dynamic { outer } else { own };
        SubnormalMode {
            output: inherited(self.output, caller.output),
            input: inherited(self.input, caller.input),
        }
    }
}

/// The modes of a function.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct SubnormalModes {
    single: SubnormalMode,
    others: SubnormalMode,
}

impl SubnormalModes {
    pub(crate) fn of(f: FunctionRef) -> SubnormalModes {
        let mode = |key| f.attrs().string(f.module, key).map(SubnormalMode::parse);
        let others = mode("denormal-fp-math").unwrap_or_default();
        SubnormalModes {
            single: mode("denormal-fp-math-f32").unwrap_or(others),
            others,
        }
    }

    pub(crate) fn uniform(flushing: Flushing) -> SubnormalModes {
        let mode = SubnormalMode {
            output: flushing,
            input: flushing,
        };
        SubnormalModes {
            single: mode,
            others: mode,
        }
    }

    /// These modes, with those of the caller in place of the dynamic ones.
    pub(crate) fn within(self, caller: SubnormalModes) -> SubnormalModes {
        SubnormalModes {
            single: self.single.within(caller.single),
            others: self.others.within(caller.others),
        }
    }

    pub(super) fn for_type(self, ty: Type) -> SubnormalMode {
        if ty.float_kind() == Some(FloatKind::Float) {
            self.single
        } else {
            self.others
        }
    }
}
