//! MSP430 microcontrollers.

use planish_ir::Triple;

use crate::Target;
use crate::features::{Baseline, Description, FeatureTable, Features, Role};

pub(crate) static TARGET: Target = Target {
    int_width: 16,
    features: Some(&FEATURES),
    ..Target::PLAIN
};

fn baseline<'a>(_: &Triple, named: Option<&'a str>) -> Option<Baseline<'a>> {
    Some(Baseline::new(named.unwrap_or("msp430"), &[]))
}

static FEATURES: FeatureTable = FeatureTable::new(&Description {
    features: &[Features {
        role: Role::Instructions,
        names: "ext hwmult16 hwmult32 hwmultf5",
    }],
    implications: "",
    processors: "
        generic msp430:;
        msp430x: +ext;",
    exclusive: "",
    baseline,
});
