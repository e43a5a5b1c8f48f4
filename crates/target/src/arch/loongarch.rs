//! LoongArch.

use planish_ir::Triple;

use crate::Target;
use crate::features::{Baseline, Description, FeatureTable, Features, Passed, Role};

pub(crate) static TARGET: Target = Target {
    features: Some(&FEATURES),
    ..Target::PLAIN
};

fn baseline<'a>(triple: &Triple, named: Option<&'a str>) -> Option<Baseline<'a>> {
    let default = if triple.arch_name() == "loongarch64" {
        "generic-la64"
    } else {
        "generic-la32"
    };
    Some(Baseline::with_generic_as(default, named))
}

static FEATURES: FeatureTable = FeatureTable::new(&Description {
    features: &[
        Features {
            role: Role::Mode,
            names: "32bit 64bit",
        },
        Features {
            role: Role::Registers(Passed::Floats),
            names: "d f",
        },
        Features {
            role: Role::Registers(Passed::Vectors),
            names: "lsx",
        },
        Features {
            role: Role::Registers(Passed::WideVectors),
            names: "lasx",
        },
        Features {
            role: Role::Instructions,
            names: "32s div32 frecipe lam-bh lamcas lbt ld-seq-sa lvz scq ual",
        },
        Features {
            role: Role::Restriction,
            names: "la-global-with-abs la-global-with-pcrel la-local-with-abs",
        },
        Features {
            role: Role::Tuning,
            names: "prefer-w-inst relax",
        },
    ],
    implications: "64bit: 32s;  d: f;  lasx: lsx;  lsx: d;",
    processors: "
        generic:;
        generic-la32 loongarch32: +32bit;
        loongarch64: +64bit +d +ual;
        generic-la64: loongarch64 +lsx;
        la464: loongarch64 +lasx +lbt +lvz;
        la664: la464 +div32 +frecipe +lam-bh +lamcas +ld-seq-sa +scq;",
    exclusive: "",
    baseline,
});
