//! One file for each architecture. [`crate::features::Description`] explains the notation of the
//! tables.

pub(crate) mod aarch64;
pub(crate) mod amdgpu;
pub(crate) mod arm;
pub(crate) mod avr;
pub(crate) mod loongarch;
pub(crate) mod mips;
pub(crate) mod msp430;
pub(crate) mod nvptx;
pub(crate) mod powerpc;
pub(crate) mod riscv;
pub(crate) mod spirv;
pub(crate) mod systemz;
mod vector_tiers;
pub(crate) mod wasm;
pub(crate) mod x86;
