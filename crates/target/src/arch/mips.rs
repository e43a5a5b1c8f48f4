//! MIPS.

use planish_ir::Triple;

use crate::Target;
use crate::features::{Baseline, Description, FeatureTable, Features, Passed, Role};

pub(crate) static TARGET: Target = Target {
    features: Some(&FEATURES),
    ..Target::PLAIN
};

fn baseline<'a>(triple: &Triple, named: Option<&'a str>) -> Option<Baseline<'a>> {
    let default = if triple.arch_name().starts_with("mips64") {
        "mips64"
    } else {
        "mips32"
    };
    Some(Baseline::with_generic_as(default, named))
}

static FEATURES: FeatureTable = FeatureTable::new(&Description {
    features: &[
        Features {
            role: Role::Mode,
            names: "
                abs2008 fp64 fpxx gp64 micromips mips16 mips32r6 nan2008 noabicalls nooddspreg ptr64
                single-float soft-float sym32",
        },
        Features { role: Role::Registers(Passed::Vectors), names: "msa" },
        Features {
            role: Role::Instructions,
            names: "
                cnmips cnmipsp crc dsp dspr2 dspr3 eva ginv mips1 mips2 mips3 mips3_32 mips3_32r2 mips3d
                mips4 mips4_32 mips4_32r2 mips5 mips5_32r2 mips32 mips32r2 mips32r3 mips32r5 mips64 mips64r2
                mips64r3 mips64r5 mips64r6 mt vfpu virt",
        },
        Features {
            role: Role::Restriction,
            names: "long-calls nomadd4 strict-align use-indirect-jump-hazard xgot",
        },
        Features { role: Role::Tuning, names: "i6400 i6500 p5600 use-compact-branches use-tcc-in-div" },
    ],
    implications: "
        cnmips: mips64r2;  cnmipsp: cnmips;  dspr2: dsp;  dspr3: dspr2;  i6400: mips64r6 msa;
        i6500: mips64r6 msa;  mips2: mips1;  mips3: fp64 gp64 mips2 mips3_32 mips3_32r2;
        mips4: mips3 mips4_32 mips4_32r2;  mips5: mips4 mips5_32r2;  mips32: mips2 mips3_32 mips4_32;
        mips32r2: mips3_32r2 mips4_32r2 mips5_32r2 mips32;  mips32r3: mips32r2;  mips32r5: mips32r3;
        mips32r6: abs2008 fp64 mips32r5 nan2008;  mips64: mips5 mips32;  mips64r2: mips32r2 mips64;
        mips64r3: mips32r3 mips64r2;  mips64r5: mips32r5 mips64r3;  mips64r6: mips32r6 mips64r5;
        p5600: mips32r5;",
    processors: "
        mips1: +mips1;
        mips2: +mips2;
        generic mips32: +mips32;
        mips3: +mips3;
        mips32r2: +mips32r2;
        mips4: +mips4;
        mips32r3: +mips32r3;
        mips32r5 p5600: +mips32r5;
        mips5: +mips5;
        mips64: +mips64;
        mips32r6: +mips32r6;
        mips64r2: +mips64r2;
        octeon: +cnmips;
        mips64r3: +mips64r3;
        octeon+: +cnmipsp;
        mips64r5: +mips64r5;
        mips64r6: +mips64r6;
        i6400 i6500: mips64r6 +msa;",
    exclusive: "",
    baseline,
});
