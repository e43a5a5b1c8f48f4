//! Replaces calls by the code that they call.
//!
//! ```text
//! define internal i32 @twice(i32 %x) { %r = shl i32 %x, 1 ... }
//! %y = call i32 @twice(i32 %a)            %r = shl i32 %a, 1
//! ```
//!
//! Callees come first, so what is copied is already optimised. Only the blocks that the call's
//! constant arguments can reach are counted and copied. A caller grows by a bounded amount.
//!
//! This pass decides, and [`Inliner`] does the copying. A call is *mandatory* if it or its callee
//! is `alwaysinline`.
//!
//! | File | Job |
//! |---|---|
//! | `threshold`, `plan` | What a callee may cost at a call, and what it does cost |
//! | `compatible`, `streaming` | Whether its code fits the caller's features and modes |
//! | `attributes` | Which attributes must agree, and which the caller takes over |

mod attributes;
mod compatible;
mod plan;
mod streaming;
mod threshold;

use planish_analysis::{
    InlineDestination, can_inline_call, exception_type, makes_convergence_token,
};
use planish_ir::{Attr, Attrs, Code, Editor, GlobalId, InstId, Opcode, Type, Value};
use planish_transform::{CopiedCall, Inliner};

use crate::pass::{BottomUpPass, Callee, CalleeBody, Options, Task};
use compatible::Compatibility;
use plan::{Limits, Plan};
use threshold::{DEFAULT_THRESHOLD, MAX_THRESHOLD, is_rare, threshold_at};

/// Is added to the threshold for the only call of a local function, whose body then goes.
const ONLY_CALL_BONUS: i64 = 15_000;
/// Code is copied and optimised again in each function that it moves into. Along a chain of calls
/// that is quadratic, so code that has moved this often gets no bonus, and waits if it must be
/// inlined.
const MAX_NESTING: u32 = 32;
/// How many instructions may be copied into one function, and how many for mandatory calls.
const MAX_GROWTH: usize = 50_000;
const MAX_MANDATORY_GROWTH: usize = 2_000_000;
/// How far calls that came with inlined code are inlined in turn.
const MAX_DEPTH: usize = 8;
/// Bytes of stack that a callee may bring. A recursive caller needs them at each level.
const MAX_STACK_BYTES: u64 = 1 << 16;
const MAX_RECURSIVE_STACK_BYTES: u64 = 1024;

#[derive(Default)]
pub(crate) struct Inline {
    /// `None` if only mandatory calls are inlined.
    threshold: Option<i64>,
    plan: Plan,
    compatibility: Compatibility,
    inliner: Inliner,
}

impl Inline {
    pub(crate) fn new(options: &Options) -> Inline {
        let given = options.number("threshold");
        let threshold = given.map_or(DEFAULT_THRESHOLD, |given| given.min(MAX_THRESHOLD) as i64);
        Inline {
            threshold: Some(threshold),
            ..Inline::default()
        }
    }

    pub(crate) fn mandatory_only() -> Inline {
        Inline::default()
    }
}

/// A call that may be inlined.
#[derive(Clone, Copy)]
struct Site {
    call: InstId,
    /// The inlining that brought the call here, as an index into [`Caller::history`].
    origin: Option<usize>,
}

/// A callee that was inlined at a site with this origin.
struct Inlining {
    callee: GlobalId,
    origin: Option<usize>,
}

/// What is known of the function that calls are being inlined into.
struct Caller {
    original_size: usize,
    has_convergence_tokens: bool,
    /// What its landing pads give, if it has any.
    exception_type: Option<Type>,
    history: Vec<Inlining>,
}

impl Caller {
    /// Whether inlining `callee` here would unroll a recursion, or go too deep.
    fn is_too_deep(&self, site: Site, callee: GlobalId) -> bool {
        let chain = std::iter::successors(site.origin, |&index| self.history[index].origin);
        chain
            .enumerate()
            .any(|(depth, index)| depth == MAX_DEPTH || self.history[index].callee == callee)
    }

    /// Takes over the callee's type of exceptions, unless it has another one already.
    fn adopt_exception_type(&mut self, callee: Callee) -> bool {
        match exception_type(&callee) {
            Some(ty) => *self.exception_type.get_or_insert(ty) == ty,
            None => true,
        }
    }
}

impl BottomUpPass for Inline {
    fn run<'m>(&mut self, f: &mut Editor<'m>, task: &mut Task<'m>) {
        // The last call is popped first, so that splitting a block moves each instruction once.
        let insts = f.blocks().flat_map(|block| f.insts(block));
        let calls = insts.filter(|&inst| f.opcode(inst).is_call());
        let mut pending: Vec<Site> = calls.map(|call| Site { call, origin: None }).collect();
        let mut caller = Caller {
            original_size: f.inst_count(),
            has_convergence_tokens: pending
                .iter()
                .any(|site| makes_convergence_token(f, site.call)),
            exception_type: exception_type(f),
            history: Vec::new(),
        };

        while let Some(site) = pending.pop() {
            let Some(body) = f.callee(site.call).and_then(|(id, _)| task.callee(id)) else {
                continue;
            };
            let callee = body.code();
            if !self.decide(f, task, &caller, site, &body) || !caller.adopt_exception_type(callee) {
                continue;
            }
            let copied_calls =
                self.inliner
                    .inline(f, site.call, &callee, &mut self.plan.specialization);
            let header = attributes::inherit(f.module, f.header(), callee.header());
            task.revise_header(f, header);
            task.note_inlined(&body);

            let origin = Some(caller.history.len());
            caller.history.push(Inlining {
                callee: callee.id,
                origin: site.origin,
            });
            for &copied in copied_calls {
                if deserves_second_look(f, callee, copied) {
                    pending.push(Site {
                        call: copied.copy,
                        origin,
                    });
                }
            }
        }
        self.inliner.finish(f);
    }
}

impl Inline {
    /// Says whether to inline a call, and if so leaves its plan in `self.plan`.
    fn decide(
        &mut self,
        f: &Editor,
        task: &Task,
        caller: &Caller,
        site: Site,
        body: &CalleeBody,
    ) -> bool {
        let callee = body.code();
        let is_mandatory = is_mandatory(f, site.call);

        // A long chain of mandatory calls is left in pieces, which the function at its top puts
        // together.
        let is_piece_of_chain = is_mandatory
            && body.nesting >= MAX_NESTING
            && is_chain_link(f, task, callee.id, callee.attrs());
        let must_wait = if is_piece_of_chain {
            is_chain_link(f, task, f.id, f.attrs())
        } else {
            caller.is_too_deep(site, callee.id)
        };
        let growth = f.inst_count() - caller.original_size + callee.inst_count();
        let max_growth = if is_mandatory {
            MAX_MANDATORY_GROWTH
        } else {
            MAX_GROWTH
        };
        if must_wait || growth > max_growth {
            return false;
        }

        let mut limits = None;
        if !is_mandatory {
            let Some(threshold) = self.threshold.filter(|_| is_optional(f, site.call, callee))
            else {
                return false;
            };
            limits = Some(limits_at(f, task, site, body, threshold));
        }
        let destination = InlineDestination {
            is_invoke: f.opcode(site.call) == Opcode::Invoke,
            has_convergence_tokens: caller.has_convergence_tokens,
        };
        if !can_inline_call(f, site.call, &callee)
            || !self.plan.make(f, site.call, callee, destination, limits)
        {
            return false;
        }
        let blocks = self.plan.specialization.live_blocks();
        if is_mandatory {
            self.compatibility.allows_mandatory(f, callee, blocks)
        } else {
            self.compatibility.allows_optional(f, callee, blocks)
        }
    }
}

fn is_mandatory<'m>(f: &impl Code<'m>, call: InstId) -> bool {
    let at_site = f.module().attrs(f.call_site(call).attributes.function);
    f.call_has(call, Attr::AlwaysInline) && !at_site.has(Attr::NoInline)
}

/// Whether the program leaves it to the optimiser to inline a call or not.
fn is_optional(f: &Editor, call: InstId, callee: Callee) -> bool {
    !f.call_has(call, Attr::NoInline)
        && !f.attrs().has(Attr::OptNone)
        && !f.module.is_interposable(callee.id)
        && attributes::keywords_agree(f.attrs(), callee.attrs())
}

/// Whether a function is only a link of a chain: it will be inlined at its only call, and then
/// deleted.
fn is_chain_link(f: &Editor, task: &Task, id: GlobalId, attrs: &Attrs) -> bool {
    attrs.has(Attr::AlwaysInline)
        && f.module.global(id).linkage.is_discardable()
        && task.only_caller_of(id).is_some_and(|caller| caller != id)
}

fn limits_at(f: &Editor, task: &Task, site: Site, body: &CalleeBody, threshold: i64) -> Limits {
    let callee = body.code();
    let is_only_call = site.origin.is_none()
        && f.module.global(callee.id).linkage.is_local()
        && task.only_caller_of(callee.id) == Some(f.id);
    // A slow path would make a small caller too large to be inlined at its own calls.
    let is_slow_path = || task.has_several_calls() && is_rare(f, site.call);
    let earns_bonus = is_only_call && body.nesting < MAX_NESTING && !is_slow_path();
    Limits {
        threshold: threshold_at(f, site.call, callee, threshold),
        bonus: if earns_bonus { ONLY_CALL_BONUS } else { 0 },
        stack_bytes: if task.is_recursive() {
            MAX_RECURSIVE_STACK_BYTES
        } else {
            MAX_STACK_BYTES
        },
    }
}

/// A call that the callee has kept is worth another look if more is known of its operands now. The
/// callee may also have left a mandatory call for its caller to inline.
fn deserves_second_look(
    f: &Editor,
    callee: Callee,
    CopiedCall { original, copy }: CopiedCall,
) -> bool {
    let is_better_known = |(old, &new): (&Value, &Value)| {
        !old.is_constant() && (new.is_constant() || f.defined_by(new, Opcode::Alloca).is_some())
    };
    let mut operands = callee.operands(original).iter().zip(f.operands(copy));
    operands.any(is_better_known) || is_mandatory(&callee, original)
}
