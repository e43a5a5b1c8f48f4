//! 32-bit Arm, with its two instruction sets.

use planish_ir::Triple;

use crate::Target;
use crate::addressing::{Field, Offsets};
use crate::features::{Baseline, Description, FeatureTable, Features, Passed, Role};

pub(crate) static TARGET: Target = Target {
    offsets: Offsets::Field(Field::Signed(9)),
    scales: &[1],
    features: Some(&FEATURES),
    ..Target::PLAIN
};

/// The triple chooses the instruction set. Unless a processor is named, it also chooses the
/// architecture.
fn baseline<'a>(triple: &Triple, named: Option<&'a str>) -> Option<Baseline<'a>> {
    let mut baseline = Baseline::new(named.unwrap_or("generic"), &[]);
    let name = triple.arch_name();
    let version = name
        .trim_start_matches("arm")
        .trim_start_matches("thumb")
        .replace("eb", "");
    if baseline.processor == "generic" && !version.is_empty() {
        baseline.features.push(architecture(&version)?);
    }
    if name.starts_with("thumb") {
        baseline.features.extend(["thumb-mode", "v4t"]);
    }
    if triple.is_windows() {
        baseline.features.push("noarm");
    }
    Some(baseline)
}

/// The feature for a version as a triple spells it: `armv7e-m` for `v7em`, and `armv8-a` for `v8`.
fn architecture(version: &str) -> Option<&'static str> {
    FEATURES.feature_names().find(|feature| {
        let Some(spelling) = feature.strip_prefix("arm") else {
            return false;
        };
        spelling.replace('-', "") == version || spelling.strip_suffix("-a") == Some(version)
    })
}

static FEATURES: FeatureTable = FeatureTable::new(&Description {
    features: &[
        Features {
            role: Role::Mode,
            names: "
                aapcs-frame-chain aclass big-endian-instructions cdecp0 cdecp1 cdecp2 cdecp3 cdecp4 cdecp5
                cdecp6 cdecp7 execute-only mclass noarm rclass read-tp-tpidrprw read-tp-tpidruro
                read-tp-tpidrurw soft-float thumb-mode",
        },
        Features {
            role: Role::Registers(Passed::Floats),
            names: "fp64 fpregs fpregs16 fpregs64 fullfp16 vfp2sp",
        },
        Features { role: Role::Registers(Passed::Vectors), names: "mve neon" },
        Features {
            role: Role::Instructions,
            names: "
                8msecext acquire-release aes armv4 armv4t armv5t armv5te armv5tej armv6 armv6-m armv6j
                armv6k armv6kz armv6s-m armv6t2 armv7-a armv7-m armv7-r armv7e-m armv7k armv7s armv7ve
                armv8-a armv8-m.base armv8-m.main armv8-r armv8.1-a armv8.1-m.main armv8.2-a armv8.3-a
                armv8.4-a armv8.5-a armv8.6-a armv8.7-a armv8.8-a armv8.9-a armv9-a armv9.1-a armv9.2-a
                armv9.3-a armv9.4-a armv9.5-a armv9.6-a armv9.7-a atomics-32 bf16 cde clrbhb crc crypto d32
                db dfb dotprod dsp fp16 fp16fml fp-armv8 fp-armv8d16 fp-armv8d16sp fp-armv8sp hwdiv
                hwdiv-arm i8mm iwmmxt iwmmxt2 lob mp mve.fp pacbti perfmon ras sb sha2 thumb2 trustzone v4t
                v5t v5te v6 v6k v6m v6t2 v7 v7clrex v8 v8.1a v8.1m.main v8.2a v8.3a v8.4a v8.5a v8.6a v8.7a
                v8.8a v8.9a v8m v8m.main v9.1a v9.2a v9.3a v9.4a v9.5a v9.6a v9.7a v9a vfp2 vfp3 vfp3d16
                vfp3d16sp vfp3sp vfp4 vfp4d16 vfp4d16sp vfp4sp virtualization xscale",
        },
        Features {
            role: Role::Restriction,
            names: "
                fix-cmse-cve-2021-35465 fix-cortex-a57-aes-1742098 harden-sls-blr harden-sls-nocomdat
                harden-sls-retbr long-calls no-bti-at-return-twice no-movt no-neg-immediates reserve-r9
                strict-align",
        },
        Features {
            role: Role::Tuning,
            names: "
                32bit a5 a7 a8 a9 a12 a15 a17 a32 a35 a53 a55 a57 a72 a73 a75 a76 a77 a78c avoid-movs-shop
                avoid-muls avoid-partial-cpsr branch-align-64 cheap-predicable-cpsr cortex-a78 cortex-a78ae
                cortex-a510 cortex-a710 cortex-x1 cortex-x1c disable-postra-scheduler dont-widen-vmovs
                expand-fp-mlx exynos fpao fuse-aes fuse-literals krait kryo loop-align m3 m7 m55 m85
                muxed-units mve1beat mve2beat mve4beat neon-fpmovs neonfp neoverse-v1 no-branch-predictor
                nonpipelined-vfp prefer-ishst prefer-vmovsr prof-unpr r4 r5 r7 r52 r52plus ret-addr-stack
                slow-fp-brcc slow-load-D-subreg slow-odd-reg slow-vdup32 slow-vgetlni32 slowfpvfmx
                slowfpvmlx splat-vfp-neon swift use-mipipeliner use-misched vldn-align vmlx-forwarding
                vmlx-hazards wide-stride-vfp zcz",
        },
    ],
    implications: "
        aes: neon;  armv4t: v4t;  armv5t: v5t;  armv5te: v5te;  armv5tej: v5te;  armv6: dsp v6;
        armv6-m: db mclass noarm strict-align thumb-mode v6m;  armv6j: armv6;  armv6k: v6k;
        armv6kz: trustzone v6k;  armv6s-m: db mclass noarm strict-align thumb-mode v6m;  armv6t2: dsp v6t2;
        armv7-a: aclass db dsp perfmon v7 vfp3;  armv7-m: db hwdiv mclass noarm thumb-mode v7;
        armv7-r: db dsp hwdiv perfmon rclass v7;  armv7e-m: db dsp hwdiv mclass noarm thumb-mode v7;
        armv7k: armv7-a;  armv7s: armv7-a;
        armv7ve: aclass db dsp mp neon perfmon trustzone v7 virtualization;
        armv8-a: aclass crc crypto db dsp fp-armv8 mp trustzone v8 virtualization;
        armv8-m.base: 8msecext acquire-release db hwdiv mclass noarm strict-align thumb-mode v7clrex v8m;
        armv8-m.main: 8msecext acquire-release db hwdiv mclass noarm thumb-mode v8m.main;
        armv8-r: crc db dfb dsp fp-armv8d16sp mp rclass v8 virtualization;
        armv8.1-a: aclass crc crypto db dsp fp-armv8 mp trustzone v8.1a virtualization;
        armv8.1-m.main: 8msecext acquire-release db hwdiv lob mclass noarm ras thumb-mode v8.1m.main;
        armv8.2-a: aclass crc crypto db dsp fp-armv8 mp ras trustzone v8.2a virtualization;
        armv8.3-a: aclass crc crypto db dsp fp-armv8 mp ras trustzone v8.3a virtualization;
        armv8.4-a: aclass crc crypto db dsp fp-armv8 mp ras trustzone v8.4a virtualization;
        armv8.5-a: aclass crc crypto db dsp fp-armv8 mp ras trustzone v8.5a virtualization;
        armv8.6-a: aclass crc crypto db dsp fp-armv8 mp ras trustzone v8.6a virtualization;
        armv8.7-a: aclass crc crypto db dsp fp-armv8 mp ras trustzone v8.7a virtualization;
        armv8.8-a: aclass crc crypto db dsp fp-armv8 mp ras trustzone v8.8a virtualization;
        armv8.9-a: aclass crc crypto db dsp fp-armv8 mp ras trustzone v8.9a virtualization;
        armv9-a: aclass crc db dsp fp-armv8 mp ras trustzone v9a virtualization;
        armv9.1-a: aclass crc db dsp fp-armv8 mp ras trustzone v9.1a virtualization;
        armv9.2-a: aclass crc db dsp fp-armv8 mp ras trustzone v9.2a virtualization;
        armv9.3-a: aclass crc crypto db dsp fp-armv8 mp ras trustzone v9.3a virtualization;
        armv9.4-a: aclass crc db dsp fp-armv8 mp ras trustzone v9.4a virtualization;
        armv9.5-a: aclass crc db dsp fp-armv8 mp ras trustzone v9.5a virtualization;
        armv9.6-a: aclass crc db dsp fp-armv8 mp ras trustzone v9.6a virtualization;
        armv9.7-a: aclass crc db dsp fp-armv8 mp ras trustzone v9.7a virtualization;  bf16: neon;
        cde: v8m.main;  cdecp0: cde;  cdecp1: cde;  cdecp2: cde;  cdecp3: cde;  cdecp4: cde;  cdecp5: cde;
        cdecp6: cde;  cdecp7: cde;  crypto: aes sha2;  dotprod: neon;
        exynos: crc crypto dont-widen-vmovs expand-fp-mlx fuse-aes fuse-literals hwdiv hwdiv-arm prof-unpr
            ret-addr-stack slow-fp-brcc slow-vdup32 slow-vgetlni32 slowfpvfmx slowfpvmlx splat-vfp-neon
            wide-stride-vfp zcz;
        fp16fml: fullfp16;  fp64: fpregs64;  fp-armv8: fp-armv8d16 fp-armv8sp vfp4;
        fp-armv8d16: fp-armv8d16sp vfp4d16;  fp-armv8d16sp: vfp4d16sp;  fp-armv8sp: fp-armv8d16sp vfp4sp;
        fpregs16: fpregs;  fpregs64: fpregs;  fullfp16: fp-armv8d16sp fpregs16;  i8mm: neon;
        iwmmxt: armv5te;  iwmmxt2: armv5te;  mve: dsp fpregs16 fpregs64 v8.1m.main;  mve.fp: fullfp16 mve;
        neon: vfp3;  sha2: neon;  v5t: v4t;  v5te: v5t;  v6: v5te;  v6k: v6;  v6m: v6;
        v6t2: thumb2 v6k v8m;  v7: v6t2 v7clrex;  v8: acquire-release perfmon v7;  v8.1a: v8;
        v8.1m.main: v8m.main;  v8.2a: v8.1a;  v8.3a: v8.2a;  v8.4a: dotprod v8.3a;  v8.5a: sb v8.4a;
        v8.6a: bf16 i8mm v8.5a;  v8.7a: v8.6a;  v8.8a: v8.7a;  v8.9a: clrbhb v8.8a;  v8m: v6m;
        v8m.main: v7;  v9.1a: v8.6a v9a;  v9.2a: v8.7a v9.1a;  v9.3a: v8.8a v9.2a;  v9.4a: v8.9a v9.3a;
        v9.5a: v9.4a;  v9.6a: v9.5a;  v9.7a: v9.6a;  v9a: v8.5a;  vfp2: fp64 vfp2sp;  vfp2sp: fpregs;
        vfp3: vfp3d16 vfp3sp;  vfp3d16: vfp2 vfp3d16sp;  vfp3d16sp: vfp2sp;  vfp3sp: d32 vfp3d16sp;
        vfp4: vfp3 vfp4d16 vfp4sp;  vfp4d16: vfp3d16 vfp4d16sp;  vfp4d16sp: fp16 vfp3d16sp;
        vfp4sp: vfp3sp vfp4d16sp;  virtualization: hwdiv hwdiv-arm;  xscale: armv5te;",
    processors: "
        generic:;
        arm8 arm810 strongarm strongarm110 strongarm1100 strongarm1110: +armv4;
        arm7tdmi arm7tdmi-s arm9 arm9tdmi arm710t arm720t arm920 arm920t arm922t arm940t ep9312: +armv4t;
        arm10tdmi arm1020t: +armv5t;
        arm9e arm10e arm926ej-s arm946e-s arm966e-s arm968e-s arm1020e arm1022e iwmmxt xscale: +armv5te;
        arm1136j-s: +armv6;
        mpcorenovfp: +armv6k;
        arm1176jz-s: +armv6kz;
        arm1136jf-s: +armv6 +vfp2;
        arm1156t2-s: +armv6t2;
        cortex-m0 cortex-m0plus cortex-m1 sc000: +armv6-m;
        mpcore: +armv6k +vfp2;
        arm1176jzf-s: +armv6kz +vfp2;
        arm1156t2f-s: +armv6t2 +vfp2;
        cortex-m3 sc300: +armv7-m;
        cortex-m23: +armv8-m.base +no-movt;
        cortex-r4: +armv7-r;
        cortex-m4: +armv7e-m +vfp4d16sp;
        cortex-r4f: +armv7-r +vfp3d16;
        cortex-r5: cortex-r4f +hwdiv-arm;
        cortex-a8: +armv7-a +trustzone;
        cortex-r7 cortex-r8: cortex-r5 +fp16 +mp;
        cortex-m33 cortex-m35p star-mc1: +armv8-m.main +dsp +fix-cmse-cve-2021-35465 +fp-armv8d16sp;
        cortex-a9: cortex-a8 +fp16 +mp;
        cortex-m7: cortex-m4 +fp-armv8d16;
        cortex-a5: cortex-a9 +vfp4;
        krait: +armv7-a +hwdiv +hwdiv-arm +vfp4;
        swift: krait +mp;
        cortex-a7 cortex-a12 cortex-a15 cortex-a17: cortex-a5 +virtualization;
        cortex-m52 cortex-m85 star-mc3: +armv8.1-m.main +fp-armv8d16 +mve.fp +pacbti;
        cortex-m55: +armv8.1-m.main +fix-cmse-cve-2021-35465 +fp-armv8d16 +mve.fp;
        cortex-r52 cortex-r52plus: +armv8-r +fp-armv8 +neon;
        cortex-a32 cortex-a35 cortex-a53 cortex-a73 cyclone exynos-m3 kryo: +armv8-a;
        cortex-a57 cortex-a72: +armv8-a +fix-cortex-a57-aes-1742098;
        cortex-a55 cortex-a75 neoverse-n1: +armv8.2-a +dotprod;
        cortex-a76 cortex-a76ae cortex-a77 cortex-a78 cortex-a78ae cortex-a78c cortex-x1 cortex-x1c
            exynos-m4 exynos-m5: cortex-a55 +fullfp16;
        neoverse-v1: +armv8.4-a +bf16 +fullfp16 +i8mm;
        cortex-a510 cortex-a710 neoverse-n2: +armv9-a +bf16 +fp16fml +i8mm;",
    exclusive: "",
    baseline,
});
