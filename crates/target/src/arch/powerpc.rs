//! PowerPC.

use planish_ir::Triple;

use crate::Target;
use crate::features::{Baseline, Description, FeatureTable, Features, Passed, Role};

pub(crate) static TARGET: Target = Target {
    features: Some(&FEATURES),
    ..Target::PLAIN
};

fn baseline<'a>(triple: &Triple, named: Option<&'a str>) -> Option<Baseline<'a>> {
    let is_64_bit = triple.arch_name().contains("64");
    let is_aix = triple.has(&["aix"]);
    let default = if is_aix {
        "pwr7"
    } else if !is_64_bit {
        "ppc"
    } else if triple.arch_name().ends_with("le") {
        "ppc64le"
    } else {
        "ppc64"
    };
    let mut baseline = Baseline::with_generic_as(default, named);
    if is_64_bit {
        baseline.features.push("64bit");
    }
    if is_aix {
        baseline.features.push("aix");
    }
    Some(baseline)
}

static FEATURES: FeatureTable = FeatureTable::new(&Description {
    features: &[
        Features {
            role: Role::Mode,
            names: "
                64bit 64bitregs aix aix-shared-lib-tls-model-opt aix-small-local-dynamic-tls
                aix-small-local-exec-tls efpu2 hard-float pcrelative-memops secure-plt spe",
        },
        Features { role: Role::Registers(Passed::Floats), names: "fpu" },
        Features { role: Role::Registers(Passed::Vectors), names: "altivec float128 vsx" },
        Features {
            role: Role::Instructions,
            names: "
                64bit-support allow-unaligned-fp-access booke bpermd cmpb crypto direct-move e500 extdiv
                fcpsgn fpcvt fprnd fre fres frsqrte frsqrtes fsqrt htm icbt isa-future-instructions
                isa-v30-instructions isa-v31-instructions isa-v206-instructions isa-v207-instructions isel
                ldbrx lfiwax mfocrf mma modern-aix-as msync paired-vector-memops partword-atomics popcntd
                power8-altivec power8-vector power9-altivec power9-vector power10-vector ppc4xx ppc6xx
                prefix-instrs privileged quadword-atomics recipprec stfiwx",
        },
        Features { role: Role::Restriction, names: "longcall rop-protect" },
        Features {
            role: Role::Tuning,
            names: "
                crbits fast-MFLR fuse-add-logical fuse-addi-load fuse-addis-load fuse-arith-add
                fuse-back2back fuse-cmp fuse-logical fuse-logical-add fuse-sha3 fuse-store fuse-wideimm
                fuse-zeromove fusion invariant-function-descriptors ppc-postra-sched ppc-prera-sched
                predictable-select-expensive slow-popcntd two-const-nr vectors-use-two-units",
        },
    ],
    implications: "
        64bit: 64bit-support;  altivec: fpu;  booke: icbt;  crypto: power8-altivec;  direct-move: vsx;
        efpu2: spe;  fcpsgn: fpu;  float128: vsx;  fpcvt: fpu;  fprnd: fpu;  fpu: hard-float;  fre: fpu;
        fres: fpu;  frsqrte: fpu;  frsqrtes: fpu;  fsqrt: fpu;
        isa-future-instructions: isa-v31-instructions;  isa-v30-instructions: isa-v207-instructions;
        isa-v31-instructions: isa-v30-instructions;  lfiwax: fpu;
        mma: paired-vector-memops power8-vector power9-altivec;  msync: booke;
        paired-vector-memops: isa-v30-instructions;  pcrelative-memops: prefix-instrs;
        power8-altivec: altivec;  power8-vector: power8-altivec vsx;
        power9-altivec: isa-v30-instructions power8-altivec;  power9-vector: power8-vector power9-altivec;
        power10-vector: isa-v31-instructions power9-vector;  prefix-instrs: isa-v31-instructions;
        spe: hard-float;  stfiwx: fpu;  vsx: altivec;",
    processors: "
        generic ppc ppc32: +hard-float;
        601 602: +fpu;
        603 603e 603ev 604 604e 620 750 g3: +fres +frsqrte;
        7400 7450 g4 g4+: 603 +altivec;
        e500: +isel +msync +spe;
        e500mc: +booke +isel +stfiwx;
        440 450: 603 +isel +msync;
        e5500: e500mc +64bit-support +mfocrf;
        pwr3: 7400 +64bit-support +mfocrf +stfiwx;
        970 g5 ppc64 pwr4: pwr3 +fsqrt;
        pwr5: 970 +fre +frsqrtes;
        pwr5x: pwr5 +fprnd;
        pwr6 pwr6x: pwr5x +cmpb +fcpsgn +lfiwax +recipprec;
        a2: e5500 +cmpb +fcpsgn +fpcvt +fprnd +fre +fres +frsqrte +frsqrtes +fsqrt +isa-v206-instructions
            +ldbrx +lfiwax +recipprec;
        pwr7: pwr6 +allow-unaligned-fp-access +bpermd +extdiv +fpcvt +isa-v206-instructions +isel +ldbrx
            +popcntd +vsx;
        ppc64le pwr8: pwr7 +crypto +direct-move +htm +icbt +isa-v207-instructions +partword-atomics
            +power8-vector +quadword-atomics;
        pwr9: ppc64le +power9-vector;
        pwr10 pwr11: ppc64le -htm +mma +pcrelative-memops +power10-vector;
        future: pwr10 +isa-future-instructions;",
    exclusive: "",
    baseline,
});
