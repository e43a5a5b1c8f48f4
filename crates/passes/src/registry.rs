//! Every pass, by name. A row here gives a pass its flag, its help and its property tests.

use planish_ir::{Program, Threads};

use crate::gvn::{Gvn, Level};
use crate::{BottomUpPass, FunctionPass, Options};

pub type ModulePass = fn(&mut Program, &Options, Threads);

#[derive(Clone, Copy)]
pub enum Action {
    Function(fn(&Options) -> Box<dyn FunctionPass>),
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
    const fn new(
        name: &'static str,
        options: &'static [&'static str],
        summary: &'static str,
        action: Action,
    ) -> Self {
        PassInfo {
            name,
            options,
            summary,
            action,
            reaches_fixpoint: false,
        }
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
    options: &'static [&'static str],
    summary: &'static str,
    make: fn(&Options) -> Box<dyn FunctionPass>,
) -> PassInfo {
    PassInfo::new(name, options, summary, Action::Function(make))
}

const fn module(
    name: &'static str,
    options: &'static [&'static str],
    summary: &'static str,
    run: ModulePass,
) -> PassInfo {
    PassInfo::new(name, options, summary, Action::Module(run))
}

const fn bottom_up(
    name: &'static str,
    options: &'static [&'static str],
    summary: &'static str,
    make: fn(&Options) -> Box<dyn BottomUpPass>,
) -> PassInfo {
    PassInfo::new(name, options, summary, Action::BottomUp(make))
}

const fn request(name: &'static str, summary: &'static str) -> PassInfo {
    PassInfo::new(name, &[], summary, Action::Request)
}

/// One line each, by name.
#[rustfmt::skip]
pub static PASSES: &[PassInfo] = &[
    function("adce", &[], "Deletes what no effect depends on, cycles of phis too", |_| Box::<crate::adce::Adce>::default()).reaching_fixpoint(),
    bottom_up("always-inline", &[], "Inlines the calls that are marked 'alwaysinline'", |_| Box::new(crate::inline::Inline::mandatory_only())),
    function("correlated-propagation", &[], "Uses the ranges that values have on each path", |_| Box::<crate::correlated::Correlated>::default()),
    function("dce", &[], "Deletes unused instructions that have no effect", |_| Box::new(crate::dce::run)).reaching_fixpoint(),
    request("dot-cfg", "Writes each function's control-flow graph to '.NAME.dot'"),
    function("dse", &[], "Deletes writes that nothing reads, or that change nothing", |_| Box::<crate::dse::Dse>::default()),
    function("early-cse", &["memssa"], "Reuses values, loads and calls that dominating code has; leaves branches alone", |_| Box::new(Gvn::new(Level::Dominators))),
    module("elim-avail-extern", &[], "Turns 'available_externally' definitions into declarations", crate::linkage::drop_available),
    bottom_up("function-attrs", &[], "Infers what functions do to memory and to their arguments", |_| Box::new(crate::function_attrs::FunctionAttrs)),
    module("globaldce", &[], "Deletes globals that nothing can reach", crate::globaldce::run),
    module("globalopt", &[], "Makes unwritten variables constant, and deletes unread ones", crate::globalopt::run),
    function("gvn", &[], "Does what newgvn does, and reuses loads that are available on all or some paths", |_| Box::new(Gvn::new(Level::Paths))),
    function("indvars", &[], "Decides comparisons of counters, and computes their final values", |_| Box::<crate::loops::IndVars>::default()),
    function("infer-address-spaces", &["flat="], "Gives accesses through flat pointers the address space that those came from", |options| Box::new(crate::infer_spaces::InferSpaces::new(options))),
    function("infer-alignment", &[], "Raises the alignment of accesses to what their addresses have", |_| Box::<crate::infer_alignment::InferAlignment>::default()),
    module("inferattrs", &[], "Gives declarations of C library functions their attributes", crate::function_attrs::library::run),
    bottom_up("inline", &["threshold="], "Inlines the calls whose cost is under a threshold", |options| Box::new(crate::inline::Inline::new(options))),
    function("instcombine", &["no-verify-fixpoint", "verify-fixpoint", "max-iterations=", "changes-only"], "Rewrites instructions into fewer or more canonical ones", |options| Box::new(crate::instcombine::InstCombine::new(options))).reaching_fixpoint(),
    function("instsimplify", &[], "Replaces instructions by constants and by values that exist already", |_| Box::<crate::simplify::Simplify>::default()),
    module("internalize", &["preserve-gv=NAME"], "Gives definitions internal linkage", crate::linkage::internalize),
    module("ipsccp", &["changes-only"], "Carries constants into arguments and out of results", crate::sccp::across_functions),
    function("jump-threading", &[], "Skips a branch on the paths that decide it", |_| Box::<crate::jump_threading::JumpThreading>::default()),
    function("lcssa", &[], "Lets values leave loops only through phis at the exits", |_| Box::<crate::loops::Lcssa>::default()),
    function("licm", &["allowspeculation"], "Moves invariant code out of loops, and keeps their memory in values", |_| Box::<crate::loops::Licm>::default()),
    function("loop-deletion", &[], "Deletes finite loops that have no effect and no result", |_| Box::new(crate::loops::delete)),
    function("loop-idiom", &[], "Turns loops that fill or copy memory into memset and memcpy", |_| Box::<crate::loops::Idioms>::default()),
    function("loop-rotate", &["header-duplication", "no-header-duplication"], "Moves the test of a loop to its bottom", |options| Box::new(crate::loops::Rotate::new(options))),
    function("loop-simplify", &[], "Gives each loop a preheader, one latch and exits of its own", |_| Box::new(crate::loops::simplify)),
    function("loop-unroll", crate::loops::UNROLL_OPTIONS, "Unrolls short loops in full, and others as '#pragma unroll' asks", |options| Box::new(crate::loops::Unroll::new(options))),
    function("lower-constant-intrinsics", &[], "Gives 'llvm.is.constant' and 'llvm.objectsize' their last answers", |_| Box::<crate::lower_constants::LowerConstants>::default()),
    function("lower-expect", &[], "Turns 'llvm.expect' into branch weights", |_| Box::new(crate::lower_expect::run)),
    function("mem2reg", &[], "Keeps scalar stack slots in SSA values", |_| Box::<crate::mem2reg::Promoter>::default()),
    function("memcpyopt", &[], "Removes and simplifies copies of memory", |_| Box::<crate::memcpyopt::MemCpyOpt>::default()),
    function("nary-reassociate", &[], "Regroups sums, products and addresses around parts that exist already", |_| Box::<crate::nary_reassociate::NaryReassociate>::default()),
    function("newgvn", &[], "Reuses values, loads and calls that are known already, and removes dead branches", |_| Box::new(Gvn::new(Level::Congruence))),
    function("reassociate", &[], "Reorders chains of one operation, constants last", |_| Box::<crate::reassociate::Reassociate>::default()),
    function("sccp", &[], "Finds constants, ranges and dead paths together", |_| Box::<crate::sccp::Sccp>::default()),
    function("separate-const-offset-from-gep", &["lower-gep"], "Moves the constant part of each address to its last step", |options| Box::new(crate::separate_offsets::SeparateOffsets::new(options))),
    function("simple-loop-unswitch", &["trivial", "no-nontrivial"], "Makes an invariant exit test before its loop", |_| Box::new(crate::loops::unswitch)),
    function("simplifycfg", crate::simplifycfg::OPTIONS, "Merges blocks, and folds branches and switches", |options| Box::new(crate::simplifycfg::SimplifyCfg::new(options))).reaching_fixpoint(),
    function("slsr", &[], "Computes each of a series of multiples from the one before it", |_| Box::<crate::slsr::StrengthReduction>::default()),
    function("sroa", &["preserve-cfg", "modify-cfg"], "Splits stack slots, and keeps the pieces in SSA values", |options| Box::new(crate::sroa::Sroa::new(options))).reaching_fixpoint(),
    function("tailcallelim", &[], "Marks tail calls, and turns tail recursion into a loop", |_| Box::new(crate::tail_calls::run)),
    request("verify", "Checks that the module is well formed"),
];

pub fn find(name: &str) -> Option<&'static PassInfo> {
    PASSES.iter().find(|pass| pass.name == name)
}
