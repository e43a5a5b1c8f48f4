//! WebAssembly.

use planish_ir::Triple;

use crate::Target;
use crate::addressing::{Field, Offsets};
use crate::features::{Baseline, Description, FeatureTable, Features, Passed, Role};

pub(crate) static TARGET: Target = Target {
    offsets: Offsets::Field(Field::Unsigned(32)),
    features: Some(&FEATURES),
    vector_tiers: super::vector_tiers::WASM,
    ..Target::PLAIN
};

fn baseline<'a>(_: &Triple, named: Option<&'a str>) -> Option<Baseline<'a>> {
    Some(Baseline::new(named.unwrap_or("generic"), &[]))
}

static FEATURES: FeatureTable = FeatureTable::new(&Description {
    features: &[
        Features { role: Role::Registers(Passed::Floats), names: "multivalue" },
        Features { role: Role::Registers(Passed::Vectors), names: "simd128" },
        Features {
            role: Role::Instructions,
            names: "
                atomics bulk-memory bulk-memory-opt call-indirect-overlong exception-handling extended-const
                fp16 gc multimemory mutable-globals nontrapping-fptoint reference-types relaxed-simd
                sign-ext tail-call wide-arithmetic",
        },
    ],
    implications: "",
    processors: "
        mvp:;
        lime1: +bulk-memory-opt +call-indirect-overlong +extended-const +multivalue +mutable-globals
            +nontrapping-fptoint +sign-ext;
        generic: lime1 -extended-const +bulk-memory +reference-types;
        bleeding-edge: generic +atomics +exception-handling +extended-const +fp16 +gc +multimemory
            +relaxed-simd +simd128 +tail-call;",
    exclusive: "",
    baseline,
});
