//! x86 and x86-64.

use planish_ir::{Arch, Triple};

use crate::Target;
use crate::addressing::{Field, Offsets};
use crate::features::{Baseline, Description, FeatureTable, Features, Passed, Role};

pub(crate) static TARGET: Target = Target {
    offsets: Offsets::Field(Field::Signed(32)),
    scales: &[1, 2, 4, 8],
    features: Some(&FEATURES),
    vector_tiers: super::vector_tiers::X86,
    unrolled_size: 32,
    fetch_bytes: 64,
    ..Target::PLAIN
};

fn baseline<'a>(triple: &Triple, named: Option<&'a str>) -> Option<Baseline<'a>> {
    let features: &[&str] = if triple.arch() == Arch::X86_64 {
        &["64bit-mode", "sse2"]
    } else {
        &["32bit-mode"]
    };
    Some(Baseline::new(named.unwrap_or("generic"), features))
}

static FEATURES: FeatureTable = FeatureTable::new(&Description {
    features: &[
        Features { role: Role::Mode, names: "16bit-mode 32bit-mode 64bit-mode soft-float x32" },
        Features { role: Role::Registers(Passed::Floats), names: "mmx sse sse2 x87" },
        Features { role: Role::Registers(Passed::WideVectors), names: "avx avx512bw avx512f" },
        Features {
            role: Role::Instructions,
            names: "
                adx aes amx-avx512 amx-bf16 amx-complex amx-fp8 amx-fp16 amx-int8 amx-movrs amx-tf32
                amx-tile avx2 avx10.1 avx10.1-512 avx10.2 avx10.2-512 avx512bf16 avx512bitalg avx512cd
                avx512dq avx512fp16 avx512ifma avx512vbmi avx512vbmi2 avx512vl avx512vnni avx512vp2intersect
                avx512vpopcntdq avxifma avxneconvert avxvnni avxvnniint8 avxvnniint16 bmi bmi2 ccmp cf
                cldemote clflushopt clwb clzero cmov cmpccxadd crc32 cx8 cx16 egpr enqcmd f16c fma fma4
                fsgsbase fxsr gfni hreset inline-asm-use-gpr32 invpcid kl lwp lzcnt movbe movdir64b movdiri
                movrs mwaitx ndd nf pclmul pconfig pku popcnt ppx prefetchi prfchw ptwrite push2pop2 raoint
                rdpid rdpru rdrnd rdseed rtm sahf serialize sgx sha sha512 shstk sm3 sm4 sse3 sse4.1 sse4.2
                sse4a sse-unaligned-mem ssse3 tbm tsxldtrk uintr usermsr vaes vpclmulqdq waitpkg wbnoinvd
                widekl xop xsave xsavec xsaveopt xsaves zu",
        },
        Features {
            role: Role::Restriction,
            names: "
                harden-sls-ijmp harden-sls-ret lvi-cfi lvi-load-hardening retpoline retpoline-external-thunk
                retpoline-indirect-branches retpoline-indirect-calls seses tagged-globals",
        },
        Features {
            role: Role::Tuning,
            names: "
                64bit allow-light-256-bit branch-hint branchfusion ermsb evex512 false-deps-getmant
                false-deps-lzcnt-tzcnt false-deps-mulc false-deps-mullq false-deps-perm false-deps-popcnt
                false-deps-range fast-7bytenop fast-11bytenop fast-15bytenop fast-bextr fast-dpwssd
                fast-gather fast-hops fast-imm16 fast-lzcnt fast-movbe fast-scalar-fsqrt
                fast-scalar-shift-masks fast-shld-rotate fast-variable-crosslane-shuffle
                fast-variable-perlane-shuffle fast-vector-fsqrt fast-vector-shift-masks
                faster-shift-than-shuffle fsrm idivl-to-divb idivq-to-divl lea-sp lea-uses-ag macrofusion
                no-bypass-delay no-bypass-delay-blend no-bypass-delay-mov no-bypass-delay-shuffle nopl
                pad-short-functions prefer-128-bit prefer-256-bit prefer-legacy-setcc prefer-mask-registers
                prefer-movmsk-over-vtest prefer-no-gather prefer-no-scatter sbb-dep-breaking slow-3ops-lea
                slow-incdec slow-lea slow-pmaddwd slow-pmulld slow-pmullq slow-shld slow-two-mem-ops
                slow-unaligned-mem-16 slow-unaligned-mem-32 tuning-fast-imm-vector-shift
                use-glm-div-sqrt-costs use-slm-arith-costs vzeroupper",
        },
    ],
    implications: "
        aes: sse2;  amx-avx512: amx-tile;  amx-bf16: amx-tile;  amx-complex: amx-tile;  amx-fp8: amx-tile;
        amx-fp16: amx-tile;  amx-int8: amx-tile;  amx-movrs: amx-tile;  amx-tf32: amx-tile;  avx: sse4.2;
        avx2: avx;
        avx10.1: avx512bf16 avx512bitalg avx512cd avx512dq avx512fp16 avx512ifma avx512vbmi avx512vbmi2
            avx512vl avx512vnni avx512vpopcntdq;
        avx10.1-512: avx10.1;  avx10.2: avx10.1;  avx10.2-512: avx10.2;  avx512bf16: avx512bw;
        avx512bitalg: avx512bw;  avx512bw: avx512f;  avx512cd: avx512f;  avx512dq: avx512f;
        avx512f: avx2 f16c fma;  avx512fp16: avx512bw;  avx512ifma: avx512f;  avx512vbmi: avx512bw;
        avx512vbmi2: avx512bw;  avx512vl: avx512f;  avx512vnni: avx512f;  avx512vp2intersect: avx512f;
        avx512vpopcntdq: avx512f;  avxifma: avx2;  avxneconvert: avx2;  avxvnni: avx2;  avxvnniint8: avx2;
        avxvnniint16: avx2;  cx16: cx8;  f16c: avx;  fma: avx;  fma4: avx sse4a;  gfni: sse2;  kl: sse2;
        pclmul: sse2;  retpoline: retpoline-indirect-branches retpoline-indirect-calls;
        retpoline-external-thunk: retpoline-indirect-calls;  seses: lvi-cfi;  sha: sse2;  sha512: avx2;
        sm3: avx;  sm4: avx2;  sse2: sse;  sse3: sse2;  sse4.1: ssse3;  sse4.2: sse4.1;  sse4a: sse3;
        ssse3: sse3;  vaes: aes avx2;  vpclmulqdq: avx pclmul;  widekl: kl;  xop: fma4;  xsavec: xsave;
        xsaveopt: xsave;  xsaves: xsave;",
    processors: "
        i386 i486: +x87;
        lakemont: +cx8;
        generic i586 pentium: i386 +cx8;
        winchip-c6: i386 +mmx;
        c3 winchip2: i386 +mmx +prfchw;
        i686 pentiumpro pentium_pro: generic +cmov;
        k6 pentium-mmx pentium_mmx: generic +mmx;
        geode k6-2 k6-3: c3 +cx8;
        athlon athlon-tbird: geode +cmov;
        pentium2 pentium_ii: k6 +cmov +fxsr;
        c3-2 pentium3 pentium3m pentium_iii pentium_iii_no_xmm_regs: pentium2 +sse;
        athlon-4 athlon-mp athlon-xp: c3-2 +prfchw;
        pentium4 pentium4m pentium-m x86-64 pentium_4 pentium_m: c3-2 +sse2;
        athlon64 athlon-fx k8 opteron: athlon-4 +sse2;
        prescott yonah pentium_4_sse3: c3-2 +sse3;
        nocona: prescott +cx16;
        athlon64-sse3 k8-sse3 opteron-sse3: nocona +prfchw;
        core2 core_2_duo_ssse3: nocona +sahf +ssse3;
        atom bonnell: core2 +movbe;
        penryn core_2_duo_sse4_1: core2 +sse4.1;
        amdfam10 barcelona: i686 +cx16 +fxsr +lzcnt +popcnt +prfchw +sahf +sse4a;
        btver1: amdfam10 +mmx +ssse3;
        corei7 nehalem x86-64-v2 core_i7_sse4_2: core2 +crc32 +popcnt +sse4.2;
        westmere core_aes_pclmulqdq: corei7 +pclmul;
        silvermont slm atom_sse4_2: westmere +movbe +prfchw +rdrnd;
        corei7-avx sandybridge core_2nd_gen_avx: westmere +avx +xsaveopt;
        core-avx-i ivybridge core_3rd_gen_avx: corei7-avx +f16c +fsgsbase +rdrnd;
        x86-64-v3: corei7 +avx2 +bmi +bmi2 +f16c +fma +lzcnt +movbe +xsave;
        bdver1: btver1 +aes +crc32 +lwp +pclmul +xop +xsave;
        btver2: btver1 +aes +bmi +crc32 +f16c +movbe +pclmul +xsaveopt;
        goldmont atom_sse4_2_movbe: silvermont +aes +clflushopt +fsgsbase +rdseed +sha +xsavec +xsaveopt
            +xsaves;
        bdver2: bdver1 +bmi +f16c +fma +tbm;
        core-avx2 haswell core_4th_gen_avx core_4th_gen_avx_tsx: x86-64-v3 +fsgsbase +invpcid +pclmul +rdrnd
            +xsaveopt;
        x86-64-v4: x86-64-v3 +avx512bw +avx512cd +avx512dq +avx512vl;
        goldmont-plus goldmont_plus: goldmont +ptwrite +rdpid;
        bdver3: bdver2 +fsgsbase +xsaveopt;
        broadwell core_5th_gen_avx core_5th_gen_avx_tsx: core-avx2 +adx +prfchw +rdseed;
        tremont: goldmont-plus +clwb +gfni;
        knl mic_avx512: broadwell -invpcid +aes +avx512cd;
        knm: knl +avx512vpopcntdq;
        bdver4: bdver3 +avx2 +bmi2 +movbe +mwaitx +rdrnd;
        skylake: broadwell +aes +clflushopt +xsavec +xsaves;
        znver1: goldmont +adx +avx2 +bmi +bmi2 +clzero +f16c +fma +lzcnt +mwaitx +sse4a;
        skx skylake-avx512 skylake_avx512: skylake +avx512bw +avx512cd +avx512dq +avx512vl +clwb +pku;
        znver2: znver1 +clwb +rdpid +rdpru +wbnoinvd;
        cascadelake: skx +avx512vnni;
        cannonlake: skylake +avx512cd +avx512dq +avx512ifma +avx512vbmi +avx512vl +pku +sha;
        cooperlake: cascadelake +avx512bf16;
        znver3: znver2 +invpcid +pku +vaes +vpclmulqdq;
        icelake-client rocketlake icelake_client: cannonlake +avx512bitalg +avx512vbmi2 +avx512vnni
            +avx512vpopcntdq +gfni +rdpid +vaes +vpclmulqdq;
        alderlake gracemont meteorlake raptorlake: skylake +avxvnni +clwb +gfni +hreset +movdir64b +movdiri
            +pconfig +pku +ptwrite +rdpid +serialize +sha +shstk +vaes +vpclmulqdq +waitpkg +widekl;
        icelake-server icelake_server: icelake-client +clwb +pconfig +wbnoinvd;
        tigerlake: icelake-client +avx512vp2intersect +clwb +movdir64b +movdiri +shstk;
        arrowlake: alderlake +avxifma +avxneconvert +avxvnniint8 +cmpccxadd +enqcmd +uintr;
        grandridge sierraforest: arrowlake +cldemote;
        znver4: icelake-client +avx512bf16 +clwb +clzero +mwaitx +rdpru +shstk +sse4a +wbnoinvd;
        pantherlake wildcatlake: arrowlake -kl +avxvnniint16 +sha512 +sm3 +sm4;
        arrowlake-s lunarlake arrowlake_s: pantherlake +widekl;
        clearwaterforest: pantherlake +cldemote +prefetchi +usermsr;
        znver5: znver4 +avx512vp2intersect +avxvnni +movdir64b +movdiri +prefetchi;
        emeraldrapids sapphirerapids: icelake-server +amx-bf16 +amx-int8 +avx512bf16 +avx512fp16 +avxvnni
            +cldemote +enqcmd +movdir64b +movdiri +ptwrite +serialize +shstk +tsxldtrk +uintr +waitpkg;
        graniterapids: emeraldrapids +amx-fp16 +prefetchi;
        graniterapids-d graniterapids_d: graniterapids +amx-complex;
        novalake: pantherlake +avx10.2 +ccmp +egpr +movrs +ndd +nf +ppx +prefetchi +push2pop2 +zu;
        diamondrapids: graniterapids-d +amx-avx512 +amx-fp8 +amx-movrs +amx-tf32 +avx10.2 +avxifma
            +avxneconvert +avxvnniint8 +avxvnniint16 +ccmp +cmpccxadd +egpr +movrs +ndd +nf +ppx +push2pop2
            +sha512 +sm3 +sm4 +zu;",
    exclusive: "",
    baseline,
});
