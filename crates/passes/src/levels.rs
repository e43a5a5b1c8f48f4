//! The pipelines that `-O0` to `-Oz` stand for.
//!
//! Each function is simplified once, after its callees and before its callers. A pass is not run again
//! on a function that has not changed since, so the repeats below cost nothing in most functions.

/// What `default<...>` takes.
pub(crate) const LEVELS: [&str; 6] = ["O0", "O1", "O2", "O3", "Os", "Oz"];

/// Shows constants and calls to the passes that work across functions.
const PREPARE: &str = "inferattrs, lower-expect, simplifycfg, sroa, ipsccp, globalopt";

/// Cleans up after inlining.
const SCALARS: &str = "gpu(infer-address-spaces), sroa, gpu(infer-address-spaces), early-cse, instcombine, \
    simplifycfg, jump-threading, correlated-propagation, tailcallelim, simplifycfg";

const LOOPS: &str = "licm, loop-rotate, licm, simple-loop-unswitch, indvars, loop-idiom, loop-deletion";

const MEMORY: &str = "gvn, memcpyopt, dse, sroa";

const TIDY: &str = "instcombine, jump-threading, adce, simplifycfg<hoist-common-insts;sink-common-insts>";

/// What would get in the way of inlining, or waits for it.
const FINISH: &str = "elim-avail-extern, globalopt, lower-constant-intrinsics, \
    gpu(separate-const-offset-from-gep, early-cse, licm, instsimplify), \
    simplifycfg<switch-to-lookup;no-keep-loops>, infer-alignment, globaldce";

/// The text of the pipeline for one of the [`LEVELS`].
pub(crate) fn pipeline(level: &str) -> Option<String> {
    let inline = match level {
        "O0" => return Some("always-inline".into()),
        "O1" | "O2" => 225,
        "O3" => 250,
        "Os" => 50,
        "Oz" => 5,
        _ => return None,
    };
    let (unroll, memory) = match level {
        "O1" => ("only-when-forced", "memcpyopt"),
        "Os" | "Oz" => ("only-when-forced", MEMORY),
        _ => (level, MEMORY),
    };
    let simplify = format!(
        "{SCALARS}, {LOOPS}, loop-unroll<{unroll}>, simplifycfg, instcombine, sroa, {memory}, {TIDY}"
    );
    Some(format!("{PREPARE}, cgscc(inline<threshold={inline}>, {simplify}, function-attrs), {FINISH}"))
}
