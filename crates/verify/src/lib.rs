//! Checks that a module is well formed, so that passes and writers need not.
//!
//! What is interned (nodes, sets of attributes, call sites, lists of attachments) is checked once,
//! and a [`Verifier`] remembers that from one run to the next. Bodies are checked in parallel, each
//! in one walk; dominators and predecessors are computed only for those that need them.
//!
//! Only success is ever remembered, so the fault that is reported does not depend on thread timing.

/// Gives up with this cause. A caller adds the place.
macro_rules! refuse {
    ($($cause:tt)+) => {
        return Err($crate::fault(format_args!($($cause)+)))
    };
}

/// Gives up with this cause unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($cause:tt)+) => {
        if !$condition {
            refuse!($($cause)+);
        }
    };
}

mod attributes;
mod body;
mod constants;
mod functions;
mod globals;
mod metadata;

use std::sync::atomic::{AtomicU8, Ordering};

use planish_ir::{Fault, GlobalId, InstId, Module, Origin, Program, Threads};

pub use metadata::tbaa::TbaaTypes;

type Check<T = ()> = Result<T, Fault>;

#[cold]
fn fault(cause: std::fmt::Arguments) -> Fault {
    Fault::new(Origin::UNKNOWN, cause.to_string())
}

/// Why a module is not well formed.
#[derive(Clone, Debug)]
pub struct Invalid {
    pub fault: Fault,
    /// The global that the fault is in, if it is in one.
    pub global: Option<GlobalId>,
    pub inst: Option<InstId>,
    /// Nothing but debug info is wrong, so the module may be well formed without that.
    pub in_debug_info: bool,
}

impl Invalid {
    #[cold]
    fn at(origin: Origin, fault: Fault) -> Invalid {
        let fault = Fault::new(fault.origin().or(origin), fault.cause());
        Invalid {
            fault,
            global: None,
            inst: None,
            in_debug_info: false,
        }
    }

    #[cold]
    fn in_global(module: &Module, id: GlobalId, fault: Fault) -> Invalid {
        Invalid {
            global: Some(id),
            ..Invalid::at(module.global(id).origin, fault)
        }
    }

    fn of_debug_info(self) -> Invalid {
        Invalid {
            in_debug_info: true,
            ..self
        }
    }
}

/// A byte for each interned thing of one kind: zero until it has passed its checks.
#[derive(Default)]
struct Passed(Vec<AtomicU8>);

impl Passed {
    fn grow(&mut self, count: usize) {
        self.0.resize_with(count, AtomicU8::default);
    }

    /// What `check` gave the first time that it passed, which must not be zero.
    #[inline]
    fn once(&self, index: usize, check: impl FnOnce() -> Check<u8>) -> Check<u8> {
        match self.0[index].load(Ordering::Relaxed) {
            0 => check().inspect(|&marks| self.0[index].store(marks, Ordering::Relaxed)),
            marks => Ok(marks),
        }
    }
}

/// What is known to be well formed in one module.
///
/// It stays true while things are only added to the module. After a node is changed in place, start
/// anew.
#[derive(Default)]
pub struct Verifier {
    function_attributes: Passed,
    call_sites: Passed,
    attachments: Passed,
    nodes: metadata::Nodes,
}

/// What all checks may look at.
struct Context<'a> {
    module: &'a Module,
    known: &'a Verifier,
    constants: constants::Constants,
}

impl Verifier {
    /// Gives the earliest fault, and one in debug info only if there is no other.
    pub fn check(&mut self, program: &Program, threads: Threads) -> Result<(), Invalid> {
        let module = &program.module;
        self.function_attributes.grow(module.attr_set_count());
        self.call_sites.grow(module.call_site_count());
        self.attachments.grow(module.attachments_count());
        self.nodes.describe_new(module);
        let context = Context {
            module,
            known: self,
            constants: constants::Constants::new(module),
        };
        let mut faults = globals::check_all(&context);
        faults.extend(metadata::check_named(&context));
        faults.extend(self.nodes.check_new(program, threads));
        faults.extend(
            program
                .map_functions(threads, body::Scratch::default, |scratch, f| {
                    body::check(&context, scratch, f)
                })
                .into_iter()
                .flatten()
                .map(|invalid| *invalid),
        );
        match faults
            .into_iter()
            .min_by_key(|invalid| (invalid.in_debug_info, invalid.fault.origin()))
        {
            Some(invalid) => Err(invalid),
            None => {
                self.nodes.accept_all();
                Ok(())
            }
        }
    }
}
