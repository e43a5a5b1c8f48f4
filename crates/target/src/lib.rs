//! What differs from one target to the next.
//!
//! - A [`Target`] is an architecture: its address spaces, its addressing modes, and its table of
//!   processors and features.
//! - A [`Subtarget`] is what one function may use of it, by its `"target-cpu"` and
//!   `"target-features"`.
//! - A [`VectorUnit`] is the vector registers of a subtarget, and what each operation costs.
//! - A [`Library`] is the C library as one function sees it.
//!
//! The widths of pointers and of their offsets are in the data layout, which a triple implies.

mod addressing;
mod arch;
mod features;
mod library;
mod spaces;
mod subtarget;
mod vectors;
mod wide_accesses;

use planish_ir::{Arch, Module, Triple};

use addressing::{Field, Offsets};
pub use features::{Feature, FeatureTable, Passed, Role};
pub use library::{LibFunction, Library, MathFunction, Precision};
pub use spaces::Space;
use spaces::Windows;
pub use subtarget::{Differences, Subtarget, Subtargets};
pub use vectors::{Lane, VectorOp, VectorUnit};

/// An architecture. Each has a file in `arch/`.
pub struct Target {
    /// By number. Those past the end are [`Space::Other`].
    spaces: &'static [Space],
    windows: Windows,
    offsets: Offsets,
    /// The factors by which an instruction can scale a second register.
    scales: &'static [u64],
    /// `None` if the functions of a module cannot differ in their features.
    features: Option<&'static FeatureTable>,
    /// The bits of C's `int`.
    int_width: u32,
    vector_tiers: &'static [vectors::Tier],
    wide_accesses: &'static [wide_accesses::WideAccesses],
    /// How many instructions a small loop may be unrolled to.
    unrolled_size: u32,
    /// How many bytes of code the processor fetches at a time, if small loops should fit in that.
    fetch_bytes: u32,
}

impl Target {
    /// An unknown target has one plain space, no addressing modes, and no feature that planish
    /// knows.
    const PLAIN: Target = Target {
        spaces: &[],
        windows: Windows::Unknown,
        offsets: Offsets::Field(Field::Unsigned(0)),
        scales: &[],
        features: Some(&features::UNKNOWN),
        int_width: 32,
        vector_tiers: &[],
        wide_accesses: &[],
        unrolled_size: 0,
        fetch_bytes: 0,
    };

    #[inline]
    pub fn of(module: &Module) -> &'static Target {
        Target::of_triple(&module.triple)
    }

    #[inline]
    pub fn of_triple(triple: &Triple) -> &'static Target {
        static PLAIN: Target = Target::PLAIN;
        match triple.arch() {
            Arch::X86 | Arch::X86_64 => &arch::x86::TARGET,
            Arch::AArch64 => &arch::aarch64::TARGET,
            Arch::Arm => &arch::arm::TARGET,
            Arch::RiscV => &arch::riscv::TARGET,
            Arch::PowerPc => &arch::powerpc::TARGET,
            Arch::SystemZ => &arch::systemz::TARGET,
            Arch::LoongArch => &arch::loongarch::TARGET,
            Arch::Mips => &arch::mips::TARGET,
            Arch::Avr => &arch::avr::TARGET,
            Arch::Msp430 => &arch::msp430::TARGET,
            Arch::Wasm => &arch::wasm::TARGET,
            Arch::Nvptx => &arch::nvptx::TARGET,
            Arch::Amdgcn => &arch::amdgpu::TARGET,
            Arch::Spirv => &arch::spirv::TARGET,
            Arch::Bpf | Arch::Dxil | Arch::R600 | Arch::Other => &PLAIN,
        }
    }

    /// The processors and features, unless the functions of a module cannot differ in them.
    pub fn features(&self) -> Option<&'static FeatureTable> {
        self.features
    }
}
