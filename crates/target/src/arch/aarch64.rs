//! 64-bit Arm.

use planish_ir::Triple;

use crate::Target;
use crate::addressing::Offsets;
use crate::features::{Baseline, Description, FeatureTable, Features, Passed, Role};

pub(crate) static TARGET: Target = Target {
    offsets: Offsets::AArch64,
    scales: &[1, 2, 4, 8],
    features: Some(&FEATURES),
    vector_tiers: super::vector_tiers::AARCH64,
    ..Target::PLAIN
};

fn baseline<'a>(triple: &Triple, named: Option<&'a str>) -> Option<Baseline<'a>> {
    let default = if triple.arch_name() == "arm64e" {
        "apple-a12"
    } else {
        "generic"
    };
    Some(Baseline::new(named.unwrap_or(default), &[]))
}

static FEATURES: FeatureTable = FeatureTable::new(&Description {
    features: &[
        Features {
            role: Role::Mode,
            names: "
                call-saved-x8 call-saved-x9 call-saved-x10 call-saved-x11 call-saved-x12 call-saved-x13
                call-saved-x14 call-saved-x15 call-saved-x18 execute-only tpidr-el1 tpidr-el2 tpidr-el3
                tpidrro-el0",
        },
        Features { role: Role::Registers(Passed::Floats), names: "fp-armv8" },
        Features { role: Role::Registers(Passed::Vectors), names: "neon sve" },
        Features {
            role: Role::Instructions,
            names: "
                CONTEXTIDREL2 aes all altnzcv am amvs bf16 brbe bti btie ccdp ccidx ccpp chk clrbhb cmh
                cmpbr complxnum cpa crc crypto cssc d128 dit dotprod ecv el2vmsa el3 f8f16mm f8f32mm
                f16f32dot f16f32mm f16mm f32mm f64mm faminmax fgt flagm fp8 fp8dot2 fp8dot4 fp8fma fp16fml
                fpac fprcvt fptoint fullfp16 gcie gcs hbc hcx i8mm ite jsconv lor ls64 lscp lse lse2 lse128
                lsfe lsui lut mec mops mops-go mpam mpamv2 mte mtetc nmi nv occmo pan pan-rwv pauth pauth-lr
                pcdphint perfmon poe2 pops predres prfm-slc-target rand ras rasv2 rcpc rcpc3 rcpc-immo rdm
                rme sb sel2 sha2 sha3 sm4 sme sme2 sme2p1 sme2p2 sme2p3 sme-b16b16 sme-f8f16 sme-f8f32
                sme-f16f16 sme-f64f64 sme-fa64 sme-i16i64 sme-lutv2 sme-mop4 sme-tmop spe spe-eef specres2
                specrestrict ssbs ssve-aes ssve-bitperm ssve-fexpa ssve-fp8dot2 ssve-fp8dot4 ssve-fp8fma
                sve2 sve2-aes sve2-bitperm sve2-sha3 sve2-sm4 sve2p1 sve2p2 sve2p3 sve-aes sve-aes2
                sve-b16b16 sve-b16mm sve-bfscale sve-bitperm sve-f16f32mm sve-sha3 sve-sm4 tev the tlb-rmi
                tlbid tlbiw tracev8.4 uaops v8.1a v8.2a v8.3a v8.4a v8.5a v8.6a v8.7a v8.8a v8.9a v8a
                v8r v9.1a v9.2a v9.3a v9.4a v9.5a v9.6a v9.7a v9a vh wfxt xs",
        },
        Features {
            role: Role::Restriction,
            names: "
                fix-cortex-a53-835769 harden-sls-blr harden-sls-nocomdat harden-sls-retbr
                no-bti-at-return-twice no-neg-immediates reserve-lr-for-ra reserve-x1 reserve-x2 reserve-x3
                reserve-x4 reserve-x5 reserve-x6 reserve-x7 reserve-x9 reserve-x10 reserve-x11 reserve-x12
                reserve-x13 reserve-x14 reserve-x15 reserve-x18 reserve-x20 reserve-x21 reserve-x22
                reserve-x23 reserve-x24 reserve-x25 reserve-x26 reserve-x27 reserve-x28 strict-align
                tagged-globals",
        },
        Features {
            role: Role::Tuning,
            names: "
                a35 a53 a55 a57 a64fx a65 a72 a73 a75 a76 a77 a78 a78ae a78c a320 a510 a520 a520ae a710 a715
                a720 a720ae addr-lsl-slow-14 aggressive-fma aggressive-interleaving
                alternate-sextload-cvt-f32-pattern alu-lsl-fast ampere1 ampere1a ampere1b ampere1c apple-a7
                apple-a10 apple-a11 apple-a12 apple-a13 apple-a14 apple-a15 apple-a16 apple-a17 apple-m4
                apple-m5 arith-bcc-fusion arith-cbz-fusion ascend-store-address avoid-ldapur balance-fp-ops
                c1-nano c1-premium c1-pro c1-ultra carmel cmp-bcc-fusion cortex-a725 cortex-r82 cortex-r82ae
                cortex-x1 cortex-x2 cortex-x3 cortex-x4 cortex-x925 disable-fast-inc-vl
                disable-latency-sched-heuristic disable-ldp disable-maximize-scalable-bandwidth disable-stp
                disable-unpredicated-ld-st-lower enable-select-opt exynos-cheap-as-move exynosm3 exynosm4
                falkor fmv force-32bit-jump-tables fujitsu-monaka fuse-address fuse-addsub-2reg-const1
                fuse-adrp-add fuse-aes fuse-arith-logic fuse-crypto-eor fuse-csel fuse-cset fuse-literals
                kryo ldp-aligned-only max-interleave-factor-4 neoverse512tvb neoversee1 neoversen1
                neoversen2 neoversen3 neoversev1 neoversev2 neoversev3 neoversev3AE no-sve-fp-ld1r
                no-zcz-fpr64 olympus oryon-1 outline-atomics predictable-select-expensive saphira
                slow-misaligned-128store slow-paired-128 slow-strqro-store store-pair-suppress
                stp-aligned-only thunderx thunderx2t99 thunderx3t110 thunderxt81 thunderxt83 thunderxt88
                tsv110 use-experimental-zeroing-pseudos use-fixed-over-scalable-if-equal-cost
                use-postra-scheduler use-reciprocal-square-root use-wzr-to-vec-move zcm-fpr32 zcm-fpr64
                zcm-fpr128 zcm-gpr32 zcm-gpr64 zcz-fp-workaround zcz-fpr128 zcz-gpr32 zcz-gpr64",
        },
        // These only name the registers of the trace unit. `generic` has them, and yet its code
        // runs everywhere.
        Features { role: Role::Tuning, names: "ete trbe" },
    ],
    implications: "
        aes: neon;  altnzcv: flagm;  amvs: am;  bf16: neon;  ccdp: ccpp;  complxnum: neon;
        crypto: aes sha2;  d128: lse128;  dotprod: neon;  ete: trbe;  f8f16mm: fp8;  f8f32mm: fp8;
        f16f32dot: fullfp16 neon;  f16f32mm: fullfp16 neon;  f16mm: fullfp16 neon;  f32mm: sve;  f64mm: sve;
        faminmax: neon;  fp8: neon;  fp8dot2: fp8;  fp8dot4: fp8;  fp8fma: fp8;  fp16fml: fullfp16 neon;
        fprcvt: fp-armv8;  fptoint: fp-armv8;  fullfp16: fp-armv8;  gcs: chk;  i8mm: neon;  ite: ete;
        jsconv: fp-armv8;  lse128: lse;  lsfe: fp-armv8;  lut: neon;  mec: rme;  mops-go: mops mte;
        mtetc: mte;  neon: fp-armv8;
        oryon-1: aes enable-select-opt fp16fml fuse-address fuse-adrp-add fuse-aes fuse-crypto-eor
            max-interleave-factor-4 perfmon sha3 sm4 spe use-postra-scheduler v8.6a;
        pan-rwv: pan;  rasv2: ras;  rcpc3: rcpc-immo;  rcpc-immo: rcpc;  rdm: neon;  sha2: neon;
        sha3: sha2;  sm4: neon;  sme: bf16 fullfp16;  sme2: sme;  sme2p1: sme2;  sme2p2: sme2p1;
        sme2p3: sme2p2;  sme-b16b16: sme2 sve-b16b16;  sme-f8f16: fp8 sme2;  sme-f8f32: fp8 sme2;
        sme-f16f16: sme2;  sme-f64f64: sme;  sme-fa64: sme sve2;  sme-i16i64: sme;  sme-lutv2: sme2;
        sme-mop4: sme2;  sme-tmop: sme2;  specres2: predres;  ssve-aes: sme2 sve-aes;
        ssve-bitperm: sme2 sve-bitperm;  ssve-fexpa: sme2;  ssve-fp8dot2: fp8 sme2;  ssve-fp8dot4: fp8 sme2;
        ssve-fp8fma: fp8 sme2;  sve: fullfp16;  sve2: sve;  sve2-aes: sve2 sve-aes;
        sve2-bitperm: sve2 sve-bitperm;  sve2-sha3: sve2 sve-sha3;  sve2-sm4: sve2 sve-sm4;  sve2p1: sve2;
        sve2p2: sve2p1;  sve2p3: sve2p2;  sve-aes: aes;  sve-b16mm: sve;  sve-f16f32mm: sve;
        sve-sha3: sha3;  sve-sm4: sm4;
        thunderx3t110: aggressive-fma arith-bcc-fusion balance-fp-ops max-interleave-factor-4
            predictable-select-expensive store-pair-suppress strict-align use-postra-scheduler;
        v8.1a: crc lor lse pan rdm v8a vh;  v8.2a: ccpp pan-rwv ras uaops v8.1a;
        v8.3a: complxnum jsconv pauth rcpc v8.2a;
        v8.4a: am dit dotprod flagm lse2 mpam nv rcpc-immo sel2 tlb-rmi tracev8.4 v8.3a;
        v8.5a: altnzcv bti ccdp fptoint predres sb specrestrict v8.4a;  v8.6a: amvs bf16 ecv fgt i8mm v8.5a;
        v8.7a: hcx v8.6a wfxt xs;  v8.8a: hbc mops nmi v8.7a;
        v8.9a: chk clrbhb cssc prfm-slc-target rasv2 specres2 v8.8a;  v8a: el2vmsa el3;
        v8r: CONTEXTIDREL2 ccpp crc dit flagm lse pan-rwv pauth ras rcpc-immo sel2 specrestrict tlb-rmi
            tracev8.4 uaops;
        v9.1a: v8.6a v9a;  v9.2a: v8.7a v9.1a;  v9.3a: v8.8a v9.2a;  v9.4a: v8.9a v9.3a;  v9.5a: cpa v9.4a;
        v9.6a: cmpbr lsui occmo v9.5a;  v9.7a: f16f32dot fprcvt sve2p3 v9.6a;  v9a: v8.5a;
        vh: CONTEXTIDREL2;",
    processors: "
        generic: +ete +neon;
        apple-a7 apple-a8 apple-a9 cyclone: +aes +perfmon +sha2 +v8a;
        cortex-a34 cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73 exynos-m3 kryo thunderx
            thunderxt81 thunderxt83 thunderxt88: apple-a7 +crc;
        falkor: cortex-a34 +rdm;
        apple-a10: falkor +lor +pan +vh;
        thunderx2t99: +aes +sha2 +v8.1a;
        carmel: +aes +fullfp16 +sha2 +v8.2a;
        apple-a11: carmel +perfmon;
        exynos-m4 exynos-m5: apple-a11 +dotprod;
        a64fx: apple-a11 +complxnum +sve;
        cortex-a55 cortex-a75: exynos-m4 +rcpc;
        cortex-a65 cortex-a65ae cortex-a76 cortex-a76ae cortex-a77 neoverse-e1: cortex-a55 +ssbs;
        cortex-a78 cortex-a78ae cortex-x1 neoverse-n1: cortex-a65 +spe;
        apple-a12 apple-s4 apple-s5: apple-a11 +v8.3a;
        thunderx3t110: falkor +ccidx +strict-align +v8.3a;
        tsv110: exynos-m4 +complxnum +fp16fml +jsconv +spe;
        cortex-a78c: cortex-a78 +flagm +pauth;
        cortex-x1c: cortex-a78c +lse2 +rcpc-immo;
        cortex-r82 cortex-r82ae: +ccdp +complxnum +dotprod +fp16fml +fpac +jsconv +perfmon +predres +rdm +sb
            +ssbs +v8r;
        saphira: falkor +ccidx +spe +v8.4a;
        apple-a13 apple-s6 apple-s7 apple-s8: falkor +fp16fml +sha3 +v8.4a;
        apple-a14 apple-m1: apple-a13 +altnzcv +ccdp +fptoint +predres +sb +specrestrict +ssbs;
        neoverse-v1: apple-a13 +bf16 +ccdp +ccidx +i8mm +rand +sm4 +spe +ssbs +sve;
        neoverse-512tvb: neoverse-v1 +fpac;
        ampere1: cortex-a65 +ccidx +rand +sha3 +v8.6a;
        apple-a15 apple-m2: apple-a14 +fpac +v8.6a;
        apple-a16 apple-a17 apple-m3 apple-s9 apple-s10: apple-a15 +hcx;
        cortex-a510 cortex-a710 cortex-x2 neoverse-n2 cobalt-100: +bf16 +ccidx +ete +fp16fml +fpac +i8mm
            +mte +perfmon +ssbs +sve2 +sve-bitperm +v9a;
        oryon-1: saphira +fp16fml +rand +sha3 +sm4 +ssbs +v8.6a;
        ampere1a: ampere1 +mte +sm4;
        cortex-a715 cortex-x3: cortex-a510 +spe;
        neoverse-v2: cortex-a715 +rand;
        ampere1b: ampere1a +cssc +v8.7a;
        apple-m4 apple-a18: apple-a13 +fpac +sme2 +sme-f64f64 +sme-i16i64 +v8.7a;
        grace: cortex-a715 +sve-aes +sve-sha3 +sve-sm4;
        cortex-a320: cortex-a510 -fpac +v9.2a;
        cortex-a520 cortex-a520ae: cortex-a320 +fpac;
        cortex-a720 cortex-a720ae cortex-a725 cortex-x4 cortex-x925: cortex-a520 +spe +spe-eef;
        neoverse-n3: cortex-a720 +rand;
        apple-m5 apple-a19: apple-m4 +cssc +hbc +mte +sme2p1 +sme-b16b16 +sme-f16f16 +specres2;
        neoverse-v3 neoverse-v3ae: neoverse-n3 +brbe +ls64 +rme;
        gb10: grace +spe-eef +v9.2a;
        ampere1c: ampere1b +faminmax +fp8fma +fp16fml +lut +sve2 +sve-aes +sve-b16b16 +sve-sha3 +sve-sm4
            +v9.2a;
        c1-nano: cortex-a520 +chk +clrbhb +rcpc3 +sme2 +specres2 +v9.3a;
        c1-premium c1-pro c1-ultra: c1-nano +spe +spe-eef;
        olympus: gb10 +brbe +chk +faminmax +fp8dot2 +fp8dot4 +fp8fma +ls64 +lut +mec +rand;
        fujitsu-monaka: olympus -brbe -chk -mte -spe -spe-eef +clrbhb +specres2 +v9.3a;",
    exclusive: "",
    baseline,
});
