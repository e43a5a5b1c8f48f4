//! The pipelines that `-O0` to `-Oz` stand for.
//!
//! Most functions of a C++ or Rust module are inlined and deleted, and their code is seen again at
//! every level of inlining. So the walk up the call graph only cleans up, enough to judge sizes by,
//! and the costly passes run once, on what is left. In that part no function waits for another.

/// What `default<...>` takes.
pub(crate) const LEVELS: [&str; 6] = ["O0", "O1", "O2", "O3", "Os", "Oz"];

const CLEAN: &str = "lower-expect, sroa, gpu(infer-address-spaces, sroa), simplifycfg<changes-only>, \
    instcombine<changes-only>, jump-threading";

const ACROSS: &str = "elim-avail-extern, ipsccp<changes-only>, globalopt";

const MEMORY: &str = "gvn, memcpyopt, dse";

const TIDY: &str =
    "sroa, instcombine<changes-only>, correlated-propagation, constraint-elimination, adce";

/// Before the vectoriser has seen a loop, it is unrolled in full or not at all.
const IN_FULL: &str = "no-partial;no-runtime;no-peeling";

/// A loop of which one trip fills a vector is best left to the straight-line vectoriser.
const VECTORIZE: &str =
    "load-combine, slp-vectorizer<whole-loops>, loop-vectorize, slp-vectorizer, vector-combine";

/// What would get in the way of the other passes.
const FINISH: &str = "lower-constant-intrinsics, gpu(separate-const-offset-from-gep, early-cse, licm), \
    simplifycfg<changes-only;hoist-common-insts;sink-common-insts;switch-to-lookup;no-keep-loops>, infer-alignment, loop-align, globaldce";

/// The text of the pipeline for one of the [`LEVELS`].
pub(crate) fn pipeline(level: &str) -> Option<String> {
    let (threshold, unroll, memory) = match level {
        "O0" => return Some("always-inline".into()),
        "O1" => (225, "only-when-forced", "early-cse, memcpyopt"),
        "O2" => (225, "O2", MEMORY),
        "O3" => (250, "O3", MEMORY),
        "Os" => (50, "only-when-forced", MEMORY),
        "Oz" => (5, "only-when-forced", MEMORY),
        _ => return None,
    };
    let unswitch = match level {
        "O2" => "nontrivial;without-calls",
        "O3" => "nontrivial",
        _ => "trivial",
    };
    let loops = format!(
        "tailcallelim, loop-rotate, licm, simple-loop-unswitch<{unswitch}>, indvars, loop-idiom, loop-deletion"
    );
    let optimise = format!(
        "{loops}, loop-unroll<{unroll};{IN_FULL}>, simplifycfg<changes-only>, sroa, {memory}, {TIDY}"
    );
    let inline = format!(
        "inline<threshold={threshold}>, {CLEAN}, loop-unroll<{unroll};{IN_FULL}>, simplifycfg<changes-only>, sroa"
    );
    // A second look at the calls finds those that memory had hidden.
    let walk = if level == "O3" {
        format!("{inline}, {optimise}, {inline}")
    } else {
        inline
    };
    let vectorize = match level {
        "O1" => "loop-vectorize<vectorize-forced-only>",
        "Oz" => "loop-vectorize",
        _ => VECTORIZE,
    };
    let speed_up = format!(
        "mldst-motion, simplifycfg<changes-only;hoist-common-insts;sink-common-insts>, loop-load-elim, {vectorize}, \
        loop-unroll<{unroll}>, instcombine<changes-only>"
    );
    Some(format!(
        "inferattrs, cgscc({walk}, function-attrs), {ACROSS}, {optimise}, {speed_up}, {FINISH}"
    ))
}
