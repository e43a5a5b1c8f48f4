//! IBM Z.

use planish_ir::Triple;

use crate::Target;
use crate::features::{Baseline, Description, FeatureTable, Features, Passed, Role};

pub(crate) static TARGET: Target = Target {
    features: Some(&FEATURES),
    ..Target::PLAIN
};

fn baseline<'a>(_: &Triple, named: Option<&'a str>) -> Option<Baseline<'a>> {
    Some(Baseline::new(named.unwrap_or("generic"), &[]))
}

static FEATURES: FeatureTable = FeatureTable::new(&Description {
    features: &[
        Features { role: Role::Mode, names: "backchain soft-float" },
        Features { role: Role::Registers(Passed::Vectors), names: "vector" },
        Features {
            role: Role::Instructions,
            names: "
                bear-enhancement concurrent-functions deflate-conversion dfp-packed-conversion
                dfp-zoned-conversion distinct-ops enhanced-dat-2 enhanced-sort execution-hint
                fast-serialization fp-extension guarded-storage high-word insert-reference-bits-multiple
                interlocked-access1 load-and-trap load-and-zero-rightmost-byte load-store-on-cond
                load-store-on-cond-2 message-security-assist-extension3 message-security-assist-extension4
                message-security-assist-extension5 message-security-assist-extension7
                message-security-assist-extension8 message-security-assist-extension9
                message-security-assist-extension12 miscellaneous-extensions miscellaneous-extensions-2
                miscellaneous-extensions-3 miscellaneous-extensions-4 nnp-assist population-count
                processor-activity-instrumentation processor-assist reset-dat-protection
                reset-reference-bits-multiple test-pending-external-interruption transactional-execution
                vector-enhancements-1 vector-enhancements-2 vector-enhancements-3 vector-packed-decimal
                vector-packed-decimal-enhancement vector-packed-decimal-enhancement-2
                vector-packed-decimal-enhancement-3",
        },
        Features { role: Role::Restriction, names: "unaligned-symbols" },
    ],
    implications: "",
    processors: "
        arch8 generic z10:;
        arch9 z196: +distinct-ops +fast-serialization +fp-extension +high-word +interlocked-access1
            +load-store-on-cond +message-security-assist-extension3 +message-security-assist-extension4
            +population-count +reset-reference-bits-multiple;
        arch10 zEC12: arch9 +dfp-zoned-conversion +enhanced-dat-2 +execution-hint +load-and-trap
            +miscellaneous-extensions +processor-assist +transactional-execution;
        arch11 z13: arch10 +dfp-packed-conversion +load-and-zero-rightmost-byte +load-store-on-cond-2
            +message-security-assist-extension5 +vector;
        arch12 z14: arch11 +guarded-storage +insert-reference-bits-multiple
            +message-security-assist-extension7 +message-security-assist-extension8
            +miscellaneous-extensions-2 +test-pending-external-interruption +vector-enhancements-1
            +vector-packed-decimal;
        arch13 z15: arch12 +deflate-conversion +enhanced-sort +message-security-assist-extension9
            +miscellaneous-extensions-3 +vector-enhancements-2 +vector-packed-decimal-enhancement;
        arch14 z16: arch13 +bear-enhancement +nnp-assist +processor-activity-instrumentation
            +reset-dat-protection +vector-packed-decimal-enhancement-2;
        arch15 z17: arch14 +concurrent-functions +message-security-assist-extension12
            +miscellaneous-extensions-4 +vector-enhancements-3 +vector-packed-decimal-enhancement-3;",
    exclusive: "",
    baseline,
});
