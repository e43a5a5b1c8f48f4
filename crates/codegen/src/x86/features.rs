//! The extensions of x86-64 that decide which instructions are selected.

use planish_ir::Triple;
use planish_target::{Subtarget, Target};

bitflags::bitflags! {
    /// A name is that of LLVM's feature, in capitals and with `_` for `.`.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub(crate) struct Features: u32 {
        const SSE2 = 1;
        const SSE3 = 1 << 1;
        const SSSE3 = 1 << 2;
        const SSE4_1 = 1 << 3;
        const SSE4_2 = 1 << 4;
        const AVX = 1 << 5;
        const AVX2 = 1 << 6;
        const AVX512F = 1 << 7;
        const FMA = 1 << 8;
        const F16C = 1 << 9;
        const BMI = 1 << 10;
        const BMI2 = 1 << 11;
        const LZCNT = 1 << 12;
        const POPCNT = 1 << 13;
        const CX16 = 1 << 14;
        const CRC32 = 1 << 15;
        const AES = 1 << 16;
        const PCLMUL = 1 << 17;
        const SHA = 1 << 18;
    }
}

/// These ask for hardening, or for another way to pass floats.
const UNSUPPORTED: [&str; 8] = [
    "harden-sls-ijmp",
    "harden-sls-ret",
    "lvi-cfi",
    "lvi-load-hardening",
    "retpoline-indirect-branches",
    "retpoline-indirect-calls",
    "seses",
    "soft-float",
];

impl Features {
    pub(crate) fn of(triple: &Triple, subtarget: &Subtarget) -> Result<Features, String> {
        let table = Target::of_triple(triple).features().expect("those of x86");
        let has = |name: &str| subtarget.has(table.find(name).expect("a feature of x86"));
        if let Some(name) = UNSUPPORTED.into_iter().find(|name| has(name)) {
            return Err(format!("the feature '{name}' is not supported"));
        }
        let all = Features::all().iter_names();
        let own = all.filter(|(name, _)| has(&name.to_lowercase().replace('_', ".")));
        Ok(own.map(|(_, feature)| feature).collect())
    }

    /// The bytes of the widest vector register.
    #[inline]
    pub(crate) fn vector_bytes(self) -> u8 {
        if self.contains(Features::AVX) { 32 } else { 16 }
    }
}
