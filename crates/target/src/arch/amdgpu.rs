//! AMD's GPUs.

use planish_ir::{Code, Triple};

use crate::Target;
use crate::addressing::{Field, Offsets};
use crate::features::{Baseline, Description, FeatureTable, Features, Role};
use crate::spaces::{Space, Windows};
use crate::wide_accesses::{WideAccesses, aligned};

pub(crate) static TARGET: Target = Target {
    spaces: &[
        Space::Flat,
        Space::Global,
        Space::Region,
        Space::Shared,
        Space::Constant,
        Space::Private,
        Space::Constant,
        Space::Global,
        Space::Global,
        Space::Global,
    ],
    windows: Windows::Amd,
    offsets: Offsets::Amdgpu,
    features: Some(&FEATURES),
    wide_accesses: &[
        WideAccesses {
            spaces: &[Space::Flat, Space::Global, Space::Constant],
            sizes: &[
                aligned(2, 2),
                aligned(4, 4),
                aligned(8, 4),
                aligned(12, 4),
                aligned(16, 4),
            ],
        },
        // One instruction moves two halves, each of which must be aligned.
        WideAccesses {
            spaces: &[Space::Shared, Space::Region],
            sizes: &[aligned(2, 2), aligned(4, 4), aligned(8, 4), aligned(16, 8)],
        },
        WideAccesses {
            spaces: &[Space::Private],
            sizes: &[aligned(2, 2), aligned(4, 4)],
        },
    ],
    ..Target::PLAIN
};

/// Device libraries name no processor, and list the features that each function needs.
fn baseline<'a>(triple: &Triple, named: Option<&'a str>) -> Option<Baseline<'a>> {
    let default = if triple.has(&["amdhsa"]) {
        "generic-hsa"
    } else {
        "generic"
    };
    Some(Baseline::new(named.unwrap_or(default), &[]))
}

/// The offsets that an access can add for free.
///
/// A function that names no processor is taken to be for generation 9, the oldest in common use.
pub(crate) fn offset_field<'m>(f: &impl Code<'m>, space: Space) -> Field {
    use Field::{Signed, Unsigned};
    let processor = f
        .attrs()
        .string(f.module(), "target-cpu")
        .unwrap_or(b"gfx900");
    let generation = match processor {
        [b'g', b'f', b'x', b'1', digit @ b'0'..=b'9', ..] => 10 + (digit - b'0'),
        [b'g', b'f', b'x', digit @ b'6'..=b'9', ..] => digit - b'0',
        _ => 8,
    };
    match (space, generation) {
        (Space::Shared | Space::Region, _) => Unsigned(16),
        (_, 12..) => Signed(24),
        (Space::Private, _) => Unsigned(12),
        (Space::Constant, 6 | 7) => Unsigned(10),
        (Space::Constant, 8) => Unsigned(20),
        (Space::Constant, _) => Signed(21),
        (Space::Global, 6 | 7) => Unsigned(12),
        (Space::Global, 10) => Signed(12),
        (Space::Global, 9..) => Signed(13),
        (_, 10) => Unsigned(11),
        (_, 9..) => Unsigned(12),
        _ => Unsigned(0),
    }
}

static FEATURES: FeatureTable = FeatureTable::new(&Description {
    features: &[
        Features { role: Role::Mode, names: "enable-flat-scratch" },
        Features {
            role: Role::Instructions,
            names: "
                16-bit-insts 45-bit-num-records-buffer-resource 64-bit-literals 1024-addressable-vgprs a16
                add-min-max-insts add-no-carry-insts add-sub-u64-insts addressablelocalmemorysize32768
                addressablelocalmemorysize65536 addressablelocalmemorysize163840
                addressablelocalmemorysize327680 agent-scope-fine-grained-remote-memory-atomics
                allocate1_5xvgprs aperture-regs architected-flat-scratch architected-sgprs ashr-pk-insts
                assembler-permissive-wavesize atomic-buffer-global-pk-add-f16-insts
                atomic-buffer-global-pk-add-f16-no-rtn-insts atomic-buffer-pk-add-bf16-inst
                atomic-csub-no-rtn-insts atomic-ds-pk-add-16-insts atomic-fadd-no-rtn-insts
                atomic-fadd-rtn-insts atomic-flat-pk-add-16-insts atomic-fmin-fmax-flat-f32
                atomic-fmin-fmax-flat-f64 atomic-fmin-fmax-global-f32 atomic-fmin-fmax-global-f64
                atomic-global-pk-add-bf16-inst back-off-barrier bf8-cvt-scale-insts bf16-cvt-insts
                bf16-pk-insts bf16-trans-insts bitop3-insts block-vgpr-csr bvh-dual-bvh-8-insts ci-insts
                clusters cube-insts cumode cvt-norm-insts cvt-pk-f16-f32-inst cvt-pknorm-vop2-insts
                cvt-pknorm-vop3-insts d16-write-vgpr32 default-component-broadcast default-component-zero
                dl-insts dot1-insts dot2-insts dot3-insts dot4-insts dot5-insts dot6-insts dot7-insts
                dot8-insts dot9-insts dot10-insts dot11-insts dot12-insts dot13-insts dpp dpp8 dpp-64bit
                dpp-src1-sgpr ds-src2-insts emulated-system-scope-atomics extended-image-insts
                f16bf16-to-fp6bf6-cvt-scale-insts f32-to-f16bf16-cvt-sr-insts flat-address-space
                flat-atomic-fadd-f32-inst flat-buffer-global-fadd-f64-inst flat-global-insts flat-gvs-mode
                flat-inst-offsets flat-scratch-insts fma-mix-bf16-insts fma-mix-insts fmacf64-inst fmaf
                fp4-cvt-scale-insts fp6bf6-cvt-scale-insts fp8-conversion-insts fp8-cvt-scale-insts
                fp8-insts fp8e5m3-insts fp64 g16 gcn3-encoding gds get-wave-id-inst gfx7-gfx8-gfx9-insts
                gfx8-insts gfx9 gfx9-insts gfx10 gfx10-3-insts gfx10-insts gfx10_a-encoding gfx10_b-encoding
                gfx11 gfx11-insts gfx12 gfx12-insts gfx90a-insts gfx940-insts gfx950-insts gfx1250-insts
                globally-addressable-scratch gws ieee-minimum-maximum-insts image-insts int-clamp-insts
                inv-2pi-inline-imm kernarg-preload lds-barrier-arrive-atomic lerp-inst lshl-add-u64-inst
                mad-mac-f32-insts mad-mix-insts mad-u32-inst mai-insts max-private-element-size-4
                max-private-element-size-8 max-private-element-size-16 mcast-load-insts
                memory-atomic-fadd-f32-denormal-support mimg-r128 min3-max3-pkf16 minimum3-maximum3-f16
                minimum3-maximum3-f32 minimum3-maximum3-pkf16 movrel no-sdst-cmpx nsa-encoding
                packed-fp32-ops packed-tid partial-nsa-encoding permlane16-swap permlane32-swap
                pk-add-min-max-insts pk-fmac-f16-inst point-sample-accel prng-inst pseudo-scalar-trans
                qsad-insts r128-a16 real-true16 relaxed-buffer-oob-mode required-export-priority
                requires-cov6 restricted-soffset s-memrealtime s-memtime-inst s-wakeup-barrier-inst
                sad-insts safe-cu-prefetch safe-smem-prefetch salu-float scalar-atomics scalar-dwordx3-loads
                scalar-flat-scratch-insts scalar-stores sdwa sdwa-mav sdwa-omod sdwa-out-mods-vopc
                sdwa-scalar sdwa-sdst sea-islands setprio-inc-wg-inst setreg-vgpr-msb-fixup
                shader-cycles-hi-lo-registers shader-cycles-register southern-islands sramecc-support
                tanh-insts tensor-cvt-lut-insts transpose-load-f4f6-insts trig-reduced-range true16
                unaligned-buffer-access unaligned-ds-access unaligned-scratch-access unpacked-d16-vmem
                vgpr-align2 vgpr-index-mode vmem-pref-insts vmem-to-lds-load-insts vmem-write-vgpr-in-order
                volcanic-islands vop3-literal vop3p vopd vscnt wait-xcnt waits-before-system-scope-stores
                wavefrontsize16 wavefrontsize32 wavefrontsize64 xf32-insts xnack-support",
        },
        Features { role: Role::Restriction, names: "precise-memory tgsplit" },
        Features {
            role: Role::Tuning,
            names: "
                DumpCode auto-waitcnt-before-barrier cvt-fp8-vop1-bug dumpcode enable-ds128
                enable-prt-strict-null fast-denormal-f32 fast-fmaf flat-for-global flat-segment-offset-bug
                full-rate-64-ops half-rate-64-ops image-gather4-d16-bug image-store-d16-bug
                inst-fwd-prefetch-bug lds-branch-vmem-war-hazard lds-misaligned-bug ldsbankcount16
                ldsbankcount32 load-store-opt mad-intra-fwd-bug max-hard-clause-length-32
                max-hard-clause-length-63 mfma-inline-literal-bug msaa-load-dst-sel-bug
                negative-scratch-offset-bug negative-unaligned-scratch-offset-bug no-data-dep-hazard
                nsa-clause-bug nsa-to-vmem-bug offset-3f-bug priv-enabled-trap2-nop-bug promote-alloca
                sgpr-init-bug si-scheduler smem-to-vector-write-hazard sramecc trap-handler
                unaligned-access-mode unsafe-ds-offset-folding user-sgpr-init16-bug valu-trans-use-hazard
                vcmpx-exec-war-hazard vcmpx-permlane-hazard vmem-to-scalar-write-hazard xnack",
        },
    ],
    implications: "
        atomic-buffer-global-pk-add-f16-insts: flat-global-insts;
        atomic-buffer-global-pk-add-f16-no-rtn-insts: flat-global-insts;
        atomic-fadd-no-rtn-insts: flat-global-insts;  atomic-fadd-rtn-insts: flat-global-insts;
        atomic-fmin-fmax-flat-f32: flat-address-space;  atomic-fmin-fmax-flat-f64: flat-address-space;
        atomic-global-pk-add-bf16-inst: flat-global-insts;  cvt-fp8-vop1-bug: fp8-conversion-insts;
        flat-atomic-fadd-f32-inst: flat-address-space;  flat-global-insts: flat-address-space;
        flat-gvs-mode: flat-address-space;  flat-scratch-insts: flat-address-space;
        gfx9: 16-bit-insts a16 add-no-carry-insts aperture-regs ci-insts cube-insts cvt-norm-insts
            cvt-pknorm-vop2-insts cvt-pknorm-vop3-insts default-component-zero dpp fast-denormal-f32
            fast-fmaf flat-global-insts flat-inst-offsets flat-scratch-insts fp64 gcn3-encoding
            gfx7-gfx8-gfx9-insts gfx8-insts gfx9-insts gws int-clamp-insts inv-2pi-inline-imm lerp-inst
            negative-scratch-offset-bug qsad-insts r128-a16 s-memrealtime s-memtime-inst sad-insts
            scalar-atomics scalar-flat-scratch-insts scalar-stores sdwa sdwa-omod sdwa-scalar sdwa-sdst
            unaligned-buffer-access unaligned-ds-access unaligned-scratch-access vgpr-index-mode
            vmem-to-lds-load-insts vmem-write-vgpr-in-order vop3p wavefrontsize64 xnack-support;
        gfx10: 16-bit-insts a16 add-no-carry-insts addressablelocalmemorysize65536 aperture-regs
            atomic-fmin-fmax-flat-f32 atomic-fmin-fmax-flat-f64 atomic-fmin-fmax-global-f32
            atomic-fmin-fmax-global-f64 ci-insts cube-insts cvt-norm-insts cvt-pknorm-vop2-insts
            cvt-pknorm-vop3-insts default-component-zero dpp dpp8 extended-image-insts fast-denormal-f32
            fast-fmaf flat-global-insts flat-inst-offsets flat-scratch-insts fma-mix-insts fp64 g16 gds
            gfx8-insts gfx9-insts gfx10-insts gws image-insts int-clamp-insts inv-2pi-inline-imm lerp-inst
            max-hard-clause-length-63 mimg-r128 movrel no-data-dep-hazard no-sdst-cmpx pk-fmac-f16-inst
            qsad-insts s-memrealtime s-memtime-inst sad-insts sdwa sdwa-omod sdwa-scalar sdwa-sdst
            unaligned-buffer-access unaligned-ds-access unaligned-scratch-access vmem-to-lds-load-insts
            vmem-write-vgpr-in-order vop3-literal vop3p vscnt;
        gfx11: 16-bit-insts a16 add-no-carry-insts addressablelocalmemorysize65536 aperture-regs
            atomic-fmin-fmax-flat-f32 atomic-fmin-fmax-global-f32 ci-insts cube-insts cvt-norm-insts
            cvt-pknorm-vop2-insts cvt-pknorm-vop3-insts default-component-zero dpp dpp8 extended-image-insts
            fast-denormal-f32 fast-fmaf flat-global-insts flat-inst-offsets flat-scratch-insts fma-mix-insts
            fp64 g16 gds gfx8-insts gfx9-insts gfx10-3-insts gfx10-insts gfx10_a-encoding gfx10_b-encoding
            gfx11-insts gws int-clamp-insts inv-2pi-inline-imm lerp-inst max-hard-clause-length-32 mimg-r128
            movrel no-data-dep-hazard no-sdst-cmpx pk-fmac-f16-inst qsad-insts sad-insts true16
            unaligned-buffer-access unaligned-ds-access unaligned-scratch-access vmem-write-vgpr-in-order
            vop3-literal vop3p vopd vscnt;
        gfx12: 16-bit-insts a16 add-no-carry-insts agent-scope-fine-grained-remote-memory-atomics
            aperture-regs atomic-fmin-fmax-flat-f32 atomic-fmin-fmax-global-f32 ci-insts
            default-component-broadcast dpp dpp8 fast-denormal-f32 fast-fmaf flat-global-insts
            flat-inst-offsets flat-scratch-insts fma-mix-insts fp64 g16 gfx8-insts gfx9-insts gfx10-3-insts
            gfx10-insts gfx10_a-encoding gfx10_b-encoding gfx11-insts gfx12-insts ieee-minimum-maximum-insts
            int-clamp-insts inv-2pi-inline-imm max-hard-clause-length-32 mimg-r128 minimum3-maximum3-f16
            minimum3-maximum3-f32 movrel no-data-dep-hazard no-sdst-cmpx pk-fmac-f16-inst true16
            unaligned-buffer-access unaligned-ds-access unaligned-scratch-access vop3-literal vop3p vopd
            vscnt;
        gfx950-insts: ashr-pk-insts bf8-cvt-scale-insts cvt-pk-f16-f32-inst
            f16bf16-to-fp6bf6-cvt-scale-insts f32-to-f16bf16-cvt-sr-insts fp4-cvt-scale-insts
            fp6bf6-cvt-scale-insts fp8-cvt-scale-insts minimum3-maximum3-f32 minimum3-maximum3-pkf16
            permlane16-swap permlane32-swap;
        sea-islands: addressablelocalmemorysize65536 atomic-fmin-fmax-flat-f32 atomic-fmin-fmax-flat-f64
            atomic-fmin-fmax-global-f32 atomic-fmin-fmax-global-f64 ci-insts cube-insts
            cvt-pknorm-vop2-insts default-component-zero ds-src2-insts extended-image-insts fp64 gds
            gfx7-gfx8-gfx9-insts gws image-insts lerp-inst mad-mac-f32-insts mimg-r128 movrel qsad-insts
            s-memtime-inst sad-insts trig-reduced-range unaligned-buffer-access vmem-write-vgpr-in-order
            wavefrontsize64;
        southern-islands: addressablelocalmemorysize32768 atomic-fmin-fmax-global-f32
            atomic-fmin-fmax-global-f64 cube-insts cvt-pknorm-vop2-insts default-component-zero
            ds-src2-insts extended-image-insts fp64 gds gws image-insts ldsbankcount32 lerp-inst
            mad-mac-f32-insts mimg-r128 movrel s-memtime-inst sad-insts trig-reduced-range
            vmem-write-vgpr-in-order wavefrontsize64;
        volcanic-islands: 16-bit-insts addressablelocalmemorysize65536 ci-insts cube-insts
            cvt-pknorm-vop2-insts default-component-zero dpp ds-src2-insts extended-image-insts
            fast-denormal-f32 flat-address-space fp64 gcn3-encoding gds gfx7-gfx8-gfx9-insts gfx8-insts gws
            image-insts int-clamp-insts inv-2pi-inline-imm lerp-inst mad-mac-f32-insts mimg-r128 movrel
            qsad-insts s-memrealtime s-memtime-inst sad-insts scalar-stores sdwa sdwa-mav sdwa-out-mods-vopc
            trig-reduced-range unaligned-buffer-access vgpr-index-mode vmem-write-vgpr-in-order
            wavefrontsize64;",
    processors: "
        generic:;
        generic-hsa: +flat-address-space;
        gfx600 gfx601 gfx602 hainan oland pitcairn tahiti verde: +southern-islands;
        bonaire gfx700 gfx701 gfx702 gfx703 gfx704 gfx705 hawaii kabini kaveri mullins: +sea-islands;
        fiji gfx802 gfx803 gfx805 iceland polaris10 polaris11 tonga tongapro: +unpacked-d16-vmem
            +volcanic-islands;
        gfx810 stoney: +volcanic-islands +xnack-support;
        carrizo gfx801: fiji +xnack-support;
        gfx9-generic: +addressablelocalmemorysize65536 +ds-src2-insts +extended-image-insts +gds +gfx9
            +image-insts +mad-mac-f32-insts +requires-cov6;
        gfx90c gfx900 gfx902 gfx909: gfx9-generic -requires-cov6 +mad-mix-insts;
        gfx904: gfx9-generic -requires-cov6 +fma-mix-insts;
        gfx906: gfx904 +dl-insts +dot1-insts +dot2-insts +dot7-insts +dot10-insts +sramecc-support;
        gfx1010: +back-off-barrier +dl-insts +ds-src2-insts +get-wave-id-inst +gfx10 +mad-mac-f32-insts
            +nsa-encoding +scalar-atomics +scalar-flat-scratch-insts +scalar-stores +wavefrontsize32
            +xnack-support;
        gfx10-1-generic: gfx1010 +requires-cov6;
        gfx908: gfx906 +atomic-buffer-global-pk-add-f16-no-rtn-insts +atomic-fadd-no-rtn-insts +dot3-insts
            +dot4-insts +dot5-insts +dot6-insts +mai-insts +pk-fmac-f16-inst;
        gfx1013: gfx1010 +gfx10_a-encoding;
        gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036: +back-off-barrier +dl-insts +dot1-insts
            +dot2-insts +dot5-insts +dot6-insts +dot7-insts +dot10-insts +gfx10 +gfx10-3-insts
            +gfx10_a-encoding +gfx10_b-encoding +nsa-encoding +shader-cycles-register +wavefrontsize32;
        gfx10-3-generic: gfx1030 +requires-cov6;
        gfx1011 gfx1012: gfx1010 +dot1-insts +dot2-insts +dot5-insts +dot6-insts +dot7-insts +dot10-insts;
        gfx1102 gfx1103: +architected-flat-scratch +atomic-fadd-no-rtn-insts +atomic-fadd-rtn-insts
            +back-off-barrier +d16-write-vgpr32 +dl-insts +dot5-insts +dot7-insts +dot8-insts +dot9-insts
            +dot10-insts +dot12-insts +flat-atomic-fadd-f32-inst +gfx11 +image-insts
            +memory-atomic-fadd-f32-denormal-support +nsa-encoding +packed-tid +partial-nsa-encoding
            +real-true16 +shader-cycles-register +wavefrontsize32;
        gfx1100 gfx1101: gfx1102 +allocate1_5xvgprs;
        gfx11-generic: gfx1102 +required-export-priority +requires-cov6;
        gfx1153: gfx1102 +dpp-src1-sgpr +required-export-priority +salu-float;
        gfx90a: +addressablelocalmemorysize65536 +atomic-buffer-global-pk-add-f16-insts
            +atomic-fadd-no-rtn-insts +atomic-fadd-rtn-insts +atomic-fmin-fmax-flat-f64
            +atomic-fmin-fmax-global-f64 +back-off-barrier +dl-insts +dot1-insts +dot2-insts +dot3-insts
            +dot4-insts +dot5-insts +dot6-insts +dot7-insts +dot10-insts +dpp-64bit
            +flat-buffer-global-fadd-f64-inst +fma-mix-insts +fmacf64-inst +gfx9 +gfx90a-insts +image-insts
            +kernarg-preload +mad-mac-f32-insts +mai-insts +packed-fp32-ops +packed-tid +pk-fmac-f16-inst
            +sramecc-support +vgpr-align2;
        gfx1150 gfx1152: gfx1153 +point-sample-accel;
        gfx1151: gfx1150 +allocate1_5xvgprs;
        gfx9-4-generic: gfx90a -image-insts -mad-mac-f32-insts
            +agent-scope-fine-grained-remote-memory-atomics +architected-flat-scratch
            +atomic-ds-pk-add-16-insts +atomic-flat-pk-add-16-insts +atomic-global-pk-add-bf16-inst
            +flat-atomic-fadd-f32-inst +gfx940-insts +lshl-add-u64-inst
            +memory-atomic-fadd-f32-denormal-support +requires-cov6;
        gfx942: gfx9-4-generic -requires-cov6 +fp8-conversion-insts +fp8-insts +xf32-insts;
        gfx1200 gfx1201: +addressablelocalmemorysize65536 +allocate1_5xvgprs +architected-flat-scratch
            +architected-sgprs +atomic-buffer-global-pk-add-f16-insts +atomic-buffer-pk-add-bf16-inst
            +atomic-ds-pk-add-16-insts +atomic-fadd-no-rtn-insts +atomic-fadd-rtn-insts
            +atomic-flat-pk-add-16-insts +atomic-global-pk-add-bf16-inst +back-off-barrier
            +bvh-dual-bvh-8-insts +cube-insts +cvt-norm-insts +cvt-pknorm-vop2-insts +cvt-pknorm-vop3-insts
            +d16-write-vgpr32 +dl-insts +dot7-insts +dot8-insts +dot9-insts +dot10-insts +dot11-insts
            +dot12-insts +dpp-src1-sgpr +extended-image-insts +flat-atomic-fadd-f32-inst
            +fp8-conversion-insts +gfx12 +image-insts +lerp-inst +memory-atomic-fadd-f32-denormal-support
            +nsa-encoding +packed-tid +partial-nsa-encoding +pseudo-scalar-trans +qsad-insts
            +restricted-soffset +sad-insts +salu-float +scalar-dwordx3-loads +shader-cycles-hi-lo-registers
            +waits-before-system-scope-stores +wavefrontsize32;
        gfx12-generic: gfx1200 +requires-cov6;
        gfx950: gfx9-4-generic -addressablelocalmemorysize65536 -requires-cov6
            +addressablelocalmemorysize163840 +atomic-buffer-pk-add-bf16-inst +bf16-cvt-insts +bitop3-insts
            +dot12-insts +dot13-insts +fp8-conversion-insts +fp8-insts +gfx950-insts +prng-inst;
        gfx1250: +45-bit-num-records-buffer-resource +64-bit-literals +1024-addressable-vgprs
            +add-min-max-insts +add-sub-u64-insts +addressablelocalmemorysize327680
            +architected-flat-scratch +architected-sgprs +ashr-pk-insts
            +atomic-buffer-global-pk-add-f16-insts +atomic-buffer-pk-add-bf16-inst
            +atomic-ds-pk-add-16-insts +atomic-fadd-no-rtn-insts +atomic-fadd-rtn-insts
            +atomic-flat-pk-add-16-insts +atomic-fmin-fmax-flat-f64 +atomic-fmin-fmax-global-f64
            +atomic-global-pk-add-bf16-inst +bf16-cvt-insts +bf16-pk-insts +bf16-trans-insts +bitop3-insts
            +clusters +cube-insts +cumode +cvt-norm-insts +cvt-pk-f16-f32-inst +cvt-pknorm-vop2-insts
            +cvt-pknorm-vop3-insts +d16-write-vgpr32 +dl-insts +dot7-insts +dot8-insts +dpp-src1-sgpr
            +emulated-system-scope-atomics +flat-atomic-fadd-f32-inst +flat-buffer-global-fadd-f64-inst
            +flat-gvs-mode +fma-mix-bf16-insts +fmacf64-inst +fp8-conversion-insts +fp8e5m3-insts +gfx12
            +gfx1250-insts +globally-addressable-scratch +kernarg-preload +lds-barrier-arrive-atomic
            +lerp-inst +lshl-add-u64-inst +mad-u32-inst +mcast-load-insts
            +memory-atomic-fadd-f32-denormal-support +min3-max3-pkf16 +minimum3-maximum3-pkf16
            +packed-fp32-ops +packed-tid +permlane16-swap +pk-add-min-max-insts +prng-inst
            +pseudo-scalar-trans +qsad-insts +restricted-soffset +s-wakeup-barrier-inst +sad-insts
            +salu-float +scalar-dwordx3-loads +setprio-inc-wg-inst +setreg-vgpr-msb-fixup
            +shader-cycles-hi-lo-registers +sramecc-support +tanh-insts +tensor-cvt-lut-insts
            +transpose-load-f4f6-insts +vgpr-align2 +vmem-pref-insts +wait-xcnt +wavefrontsize32
            +xnack-support;
        gfx1251: gfx1250 -setreg-vgpr-msb-fixup +dpp-64bit;",
    exclusive: "wavefrontsize16 wavefrontsize32 wavefrontsize64",
    baseline,
});
