//! What `instructions.txt` says of each instruction.

use super::features::Features;
use super::registers::{RCX, XMM0};
use crate::machine::{Inst, Reg, Traits};

/// Which operands an instruction has, and where they are encoded. The second operand is the one
/// that can be in memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Form {
    /// The emitter writes it as other instructions.
    Pseudo,
    /// No operands.
    Bare,
    /// One register of the x87, whose position is added to the last byte.
    Stacked,
    /// `result = op second`
    Unary,
    /// The same, but the rest of the result's register stays, which makes it wait for that.
    Merging,
    /// `result = op second`, with the result in VEX's field.
    Derive,
    /// `result = op first`, in place unless there is VEX.
    Update,
    /// `result = op first`, with the register in the opcode.
    Short,
    /// `result = op first`, where the result can be memory instead.
    Extract,
    /// `result = first op second`, in place unless there is VEX.
    Binary,
    /// The same, or with an immediate for `second`. Without a result: `second op= first`, or a
    /// comparison.
    Arithmetic,
    /// `result = first op second`, in place, with the two fields exchanged.
    Funnel,
    /// `op second`
    Single,
    /// `op first, second`: a store or a test.
    Pair,
    /// `result = third ? second : first`
    Blend,
    /// `result = first * second + third`
    Fused,
}

/// How the size is encoded. See `instructions.txt`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Family {
    Pseudo,
    General,
    Bits,
    Fixed,
    Float,
    Packed,
    Sse,
    Vex,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Immediate {
    None,
    Byte,
    /// Of the size of the operands, up to 32 bits.
    Sized,
}

/// How much an instruction reads if its second operand is in memory.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Memory {
    Bytes(u8),
    /// Its size, divided by this.
    Share(u8),
}

pub(crate) struct Spec {
    pub(crate) mnemonic: Mnemonic,
    pub(crate) name: &'static str,
    pub(crate) form: Form,
    pub(crate) family: Family,
    /// Zero for none.
    pub(crate) prefix: u8,
    /// 0 to 3 for none, `0f`, `0f 38` and `0f 3a`.
    pub(crate) map: u8,
    pub(crate) opcode: u8,
    /// What the register field holds if no operand is there. For a bare one, a last byte or zero.
    pub(crate) extension: u8,
    pub(crate) is_wide: bool,
    pub(crate) immediate: Immediate,
    pub(crate) memory: Memory,
    pub(crate) traits: Traits,
    pub(crate) has_byte_form: bool,
    pub(crate) has_condition: bool,
    pub(crate) reads_byte: bool,
    pub(crate) gives_general: bool,
    /// The register that its last operand must be in, or none.
    pub(crate) pinned: Reg,
    pub(crate) feature: Features,
}

include!(concat!(env!("OUT_DIR"), "/x86_table.rs"));

impl Spec {
    #[inline]
    pub(crate) fn of(inst: &Inst) -> &'static Spec {
        &SPECS[usize::from(inst.opcode)]
    }

    #[inline]
    pub(crate) fn is_vector(&self) -> bool {
        matches!(
            self.family,
            Family::Float | Family::Packed | Family::Sse | Family::Vex
        )
    }

    #[inline]
    pub(crate) fn uses_vex(&self, features: Features) -> bool {
        match self.family {
            Family::Bits | Family::Vex => true,
            Family::Float | Family::Packed => features.contains(Features::AVX),
            Family::Pseudo | Family::General | Family::Fixed | Family::Sse => false,
        }
    }
}

impl Mnemonic {
    #[inline]
    pub(crate) fn of(inst: &Inst) -> Mnemonic {
        Spec::of(inst).mnemonic
    }

    #[inline]
    pub(crate) fn spec(self) -> &'static Spec {
        &SPECS[self as usize]
    }

    /// The instruction without operands, and with no more than its encoding needs.
    #[inline]
    pub(crate) fn sized(self, size: u8) -> Inst {
        Inst::new(self as u16, size, self.spec().traits)
    }

    /// The instruction without operands, with all that the register allocator must know.
    #[inline]
    pub(crate) fn for_features(self, size: u8, features: Features) -> Inst {
        let spec = self.spec();
        let mut inst = self.sized(size);
        let is_legacy = !spec.uses_vex(features);
        inst.memory_size = match spec.memory {
            Memory::Bytes(bytes) => bytes,
            Memory::Share(divisor) if spec.is_vector() => size.max(16) / divisor,
            Memory::Share(divisor) => size / divisor,
        };
        if is_legacy && inst.memory_size == 16 {
            inst.traits |= Traits::ALIGNED_MEMORY;
        }
        inst.traits |= match spec.form {
            Form::Arithmetic if self == Mnemonic::Add && size >= 4 => {
                Traits::TIED | Traits::HAS_UNTIED_FORM
            }
            Form::Binary | Form::Update if is_legacy => Traits::TIED,
            Form::Arithmetic | Form::Funnel | Form::Short => Traits::TIED,
            Form::Fused => Traits::TIED_TO_ANY,
            Form::Pseudo if self == Mnemonic::MoveIf => Traits::TIED,
            _ => Traits::empty(),
        };
        inst
    }
}
