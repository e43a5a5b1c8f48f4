//! Every pass, by name. A row here gives a pass its flag, its help and its property tests.

use planish_ir::{Program, Threads};

use crate::gvn::{Gvn, Level};
use crate::{BottomUpPass, FunctionPass, Options};
use crate::{
    adce, correlated, dce, dse, function_attrs, globaldce, globalopt, infer_alignment,
    infer_spaces, inline, instcombine, jump_threading, linkage, loops, lower_constants,
    lower_expect, mem2reg, memcpyopt, nary_reassociate, reassociate, sccp, separate_offsets,
    simplify, simplifycfg, slsr, sroa, tail_calls,
};

pub type ModulePass = fn(&mut Program, &Options, Threads);

/// What a pass works on, and how to start it.
#[derive(Clone, Copy)]
pub enum Action {
    /// Makes one thread's instance of a pass that changes one function at a time.
    Function(fn(&Options) -> Box<dyn FunctionPass>),
    /// The same, for a pass that gets each function after its callees.
    BottomUp(fn(&Options) -> Box<dyn BottomUpPass>),
    Module(ModulePass),
    /// Changes nothing: the [`crate::Watcher`] is asked to do what the name says.
    Request,
}

pub struct PassInfo {
    pub name: &'static str,
    /// What may stand in `<...>`. One that ends in `=` takes a number, and in `=NAME` any text.
    pub options: &'static [&'static str],
    pub summary: &'static str,
    pub action: Action,
    /// Whether it goes on until it finds nothing more, so that a second run right after it can be
    /// skipped.
    pub reaches_fixpoint: bool,
}

impl PassInfo {
    const fn new(name: &'static str, summary: &'static str, action: Action) -> PassInfo {
        PassInfo {
            name,
            options: &[],
            summary,
            action,
            reaches_fixpoint: false,
        }
    }

    const fn with_options(self, options: &'static [&'static str]) -> PassInfo {
        PassInfo { options, ..self }
    }

    const fn reaching_fixpoint(self) -> PassInfo {
        PassInfo {
            reaches_fixpoint: true,
            ..self
        }
    }
}

const fn function(
    name: &'static str,
    summary: &'static str,
    make: fn(&Options) -> Box<dyn FunctionPass>,
) -> PassInfo {
    PassInfo::new(name, summary, Action::Function(make))
}

const fn bottom_up(
    name: &'static str,
    summary: &'static str,
    make: fn(&Options) -> Box<dyn BottomUpPass>,
) -> PassInfo {
    PassInfo::new(name, summary, Action::BottomUp(make))
}

const fn module(name: &'static str, summary: &'static str, run: ModulePass) -> PassInfo {
    PassInfo::new(name, summary, Action::Module(run))
}

const fn request(name: &'static str, summary: &'static str) -> PassInfo {
    PassInfo::new(name, summary, Action::Request)
}

/// In alphabetical order.
pub static PASSES: &[PassInfo] = &[
    function(
        "adce",
        "Deletes what no effect depends on, branches and cycles of phis too",
        |_| Box::<adce::Adce>::default(),
    )
    .reaching_fixpoint(),
    bottom_up(
        "always-inline",
        "Inlines the calls that are marked 'alwaysinline'",
        |_| Box::new(inline::Inline::mandatory_only()),
    ),
    function(
        "constraint-elimination",
        "Decides comparisons by linear relations between values",
        |_| Box::<crate::constraints::ConstraintElimination>::default(),
    ),
    function(
        "correlated-propagation",
        "Uses the ranges that values have on each path",
        |_| Box::new(correlated::run),
    ),
    function(
        "dce",
        "Deletes unused instructions that have no effect",
        |_| Box::new(dce::run),
    )
    .reaching_fixpoint(),
    request(
        "dot-cfg",
        "Writes each function's control-flow graph to '.NAME.dot'",
    ),
    function(
        "dse",
        "Deletes writes that nothing reads, or that change nothing",
        |_| Box::<dse::Dse>::default(),
    ),
    function(
        "early-cse",
        "Reuses values, loads and calls that dominating code has; leaves branches alone",
        |_| Box::new(Gvn::new(Level::Dominators)),
    )
    .with_options(&["memssa"]),
    module(
        "elim-avail-extern",
        "Turns 'available_externally' definitions into declarations",
        linkage::drop_available,
    ),
    bottom_up(
        "function-attrs",
        "Infers what functions do to memory and to their arguments",
        |_| Box::new(function_attrs::FunctionAttrs),
    ),
    module(
        "globaldce",
        "Deletes globals that nothing can reach",
        globaldce::run,
    ),
    module(
        "globalopt",
        "Makes unwritten variables constant, and deletes unread ones",
        globalopt::run,
    ),
    function(
        "gvn",
        "Does what newgvn does, and reuses loads that are available on all or some paths",
        |_| Box::new(Gvn::new(Level::Paths)),
    ),
    function(
        "indvars",
        "Widens counters, decides their comparisons, and computes their final values",
        |_| Box::new(loops::simplify_counters),
    ),
    function(
        "infer-address-spaces",
        "Gives accesses through flat pointers the address space that those came from",
        |options| Box::new(infer_spaces::InferSpaces::new(options)),
    )
    .with_options(&["flat="]),
    function(
        "infer-alignment",
        "Raises the alignment of accesses to what their addresses have",
        |_| Box::new(infer_alignment::run),
    ),
    module(
        "inferattrs",
        "Gives declarations of C library functions their attributes",
        function_attrs::library::run,
    ),
    bottom_up(
        "inline",
        "Inlines the calls whose cost is under a threshold",
        |options| Box::new(inline::Inline::new(options)),
    )
    .with_options(&["threshold="]),
    function(
        "instcombine",
        "Rewrites instructions into fewer or more canonical ones",
        |options| Box::new(instcombine::InstCombine::new(options)),
    )
    .with_options(&[
        "no-verify-fixpoint",
        "verify-fixpoint",
        "max-iterations=",
        "changes-only",
    ])
    .reaching_fixpoint(),
    function(
        "instsimplify",
        "Replaces instructions by constants and by values that exist already",
        |_| Box::<simplify::Simplify>::default(),
    ),
    module(
        "internalize",
        "Gives definitions internal linkage",
        linkage::internalize,
    )
    .with_options(&["preserve-gv=NAME"]),
    module(
        "ipsccp",
        "Carries constants into arguments and out of results",
        sccp::interprocedural::run,
    )
    .with_options(&["changes-only"]),
    function(
        "jump-threading",
        "Skips a branch on the paths that decide it",
        |_| Box::<jump_threading::JumpThreading>::default(),
    ),
    function(
        "lcssa",
        "Lets values leave loops only through phis at the exits",
        |_| Box::<loops::Lcssa>::default(),
    ),
    function(
        "licm",
        "Moves invariant code out of loops, and keeps their memory in values",
        |_| Box::<loops::Licm>::default(),
    )
    .with_options(&["allowspeculation"]),
    function(
        "load-combine",
        "Reads a number at once, where it is put together from its bytes",
        |_| Box::new(crate::load_combine::run),
    ),
    function(
        "load-store-vectorizer",
        "Joins adjacent loads, and adjacent stores, into wide ones",
        |_| Box::<crate::load_store_vectorize::LoadStoreVectorize>::default(),
    ),
    function(
        "loop-align",
        "Asks the back end to align small loops",
        |_| Box::new(loops::align),
    ),
    function(
        "loop-deletion",
        "Deletes finite loops that have no effect and no result",
        |_| Box::new(loops::delete),
    ),
    function(
        "loop-idiom",
        "Turns loops into memset, memcpy, strlen, counts of bits and CRC tables",
        |_| Box::new(loops::recognise_idioms),
    ),
    function(
        "loop-load-elim",
        "Keeps what one trip stores and the next loads in a value",
        |_| Box::new(loops::carry_stores),
    ),
    function(
        "loop-rotate",
        "Moves the test of a loop to its bottom",
        |options| Box::new(loops::Rotate::new(options)),
    )
    .with_options(&["header-duplication", "no-header-duplication"]),
    function(
        "loop-simplify",
        "Gives each loop a preheader, one latch and exits of its own",
        |_| Box::new(loops::simplify),
    ),
    function(
        "loop-unroll",
        "Unrolls short loops in full, and small ones by a factor",
        |options| Box::new(loops::Unroll::new(options)),
    )
    .with_options(loops::UNROLL_OPTIONS),
    function(
        "loop-vectorize",
        "Runs several trips of a loop at a time, in the lanes of vectors",
        |options| Box::new(crate::vectorize::Vectorize::new(options)),
    )
    .with_options(crate::vectorize::OPTIONS),
    function(
        "lower-constant-intrinsics",
        "Gives 'llvm.is.constant' and 'llvm.objectsize' their last answers",
        |_| Box::<lower_constants::LowerConstants>::default(),
    ),
    function(
        "lower-expect",
        "Turns 'llvm.expect' into branch weights",
        |_| Box::new(lower_expect::run),
    ),
    function("mem2reg", "Keeps scalar stack slots in SSA values", |_| {
        Box::<mem2reg::Mem2Reg>::default()
    }),
    function(
        "memcpyopt",
        "Removes and simplifies copies of memory",
        |_| Box::<memcpyopt::MemCpyOpt>::default(),
    ),
    function(
        "mldst-motion",
        "Does the loads and the stores that all arms of a branch have once, outside them",
        |_| Box::new(crate::mldst_motion::run),
    ),
    function(
        "nary-reassociate",
        "Regroups sums, products and addresses around parts that exist already",
        |_| Box::<nary_reassociate::NaryReassociate>::default(),
    ),
    function(
        "newgvn",
        "Reuses values, loads and calls that are known already, and removes dead branches",
        |_| Box::new(Gvn::new(Level::Congruence)),
    ),
    function(
        "reassociate",
        "Reorders chains of one operation, constants last",
        |_| Box::<reassociate::Reassociate>::default(),
    ),
    function(
        "sccp",
        "Finds constants, ranges and dead paths together",
        |_| Box::<sccp::Sccp>::default(),
    ),
    function(
        "separate-const-offset-from-gep",
        "Moves the constant part of each address to its last step",
        |options| Box::new(separate_offsets::SeparateOffsets::new(options)),
    )
    .with_options(&["lower-gep"]),
    function(
        "simple-loop-unswitch",
        "Makes an invariant test before its loop",
        |options| Box::new(loops::Unswitch::new(options)),
    )
    .with_options(loops::UNSWITCH_OPTIONS),
    function(
        "simplifycfg",
        "Merges blocks, and folds branches and switches",
        |options| Box::new(simplifycfg::SimplifyCfg::new(options)),
    )
    .with_options(simplifycfg::OPTIONS)
    .reaching_fixpoint(),
    function(
        "slp-vectorizer",
        "Does like operations of straight-line code at once, in the lanes of vectors",
        |options| Box::new(crate::slp::Slp::new(options)),
    )
    .with_options(crate::slp::OPTIONS),
    function(
        "slsr",
        "Computes each of a series of multiples from the one before it",
        |_| Box::<slsr::StrengthReduction>::default(),
    ),
    function(
        "sroa",
        "Splits stack slots, and keeps the pieces in SSA values",
        |options| Box::new(sroa::Sroa::new(options)),
    )
    .with_options(&["preserve-cfg", "modify-cfg"])
    .reaching_fixpoint(),
    function(
        "tailcallelim",
        "Marks tail calls, and turns tail recursion into a loop",
        |_| Box::new(tail_calls::run),
    ),
    function(
        "vector-combine",
        "Removes the shuffles around operations that treat all lanes alike",
        |_| Box::new(crate::vector_combine::run),
    ),
    request("verify", "Checks that the module is well formed"),
];

pub fn find(name: &str) -> Option<&'static PassInfo> {
    PASSES.iter().find(|pass| pass.name == name)
}
