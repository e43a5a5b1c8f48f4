//! Replaces calls by the code that they call.
//!
//! ```text
//! define internal i32 @twice(i32 %x) { %r = shl i32 %x, 1 ... }
//! %y = call i32 @twice(i32 %a)            %r = shl i32 %a, 1
//! ```
//!
//! Callees come first, so what is copied is already optimised. Only the blocks that the call's
//! constant arguments can reach are counted and copied. A caller grows by a bounded amount.

mod attributes;
mod compatible;
mod notes;
mod plan;
mod splice;
mod streaming;
mod strict;
mod unwind;

use planish_ir::{
    Attr, Code, Editor, EntityRef, GlobalId, InstId, Intrinsic, MdKind, Opcode, Type,
};

use crate::pass::{Callee, CalleeBody, Task};
use crate::{BottomUpPass, Options};
use compatible::Compatibility;
use plan::{Limits, Plan};

/// In the units of [`plan`]: about 45 instructions.
const THRESHOLD: i64 = 225;
const HINTED_THRESHOLD: i64 = 325;
const OPT_SIZE_THRESHOLD: i64 = 50;
const MIN_SIZE_THRESHOLD: i64 = 5;
const COLD_THRESHOLD: i64 = 45;
/// For the only call of a local function, whose body then goes.
const LAST_CALL_BONUS: i64 = 15_000;
/// Code is copied and optimised again in each function that it moves into. Along a chain of calls
/// that is quadratic, so code that has moved this often gets no bonus, and waits if it must be
/// inlined.
const MAX_NESTING: u32 = 32;
/// How many instructions may be copied into one function, and how many if the calls demand it.
const MAX_GROWTH: usize = 50_000;
const MAX_MANDATORY_GROWTH: usize = 2_000_000;
/// How far calls that came with inlined code are inlined in turn.
const MAX_DEPTH: usize = 8;
/// Bytes of stack that a callee may bring. In a recursive function they are multiplied by the
/// depth.
const MAX_STACK: u64 = 1 << 16;
const MAX_RECURSIVE_STACK: u64 = 1024;

pub(crate) struct Inline {
    /// `None` if only mandatory calls are inlined.
    threshold: Option<i64>,
    plan: Plan,
    compatibility: Compatibility,
}

/// A call that may be inlined.
#[derive(Clone, Copy)]
struct Site {
    call: InstId,
    /// The inlining that brought the call here, as an index into [`Caller::inlinings`].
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
    /// What its landing pads give, if it has any.
    exception_type: Option<Type>,
    inlinings: Vec<Inlining>,
}

impl Caller {
    /// Whether inlining `callee` here would unroll a recursion, or go too deep.
    fn is_too_deep(&self, site: Site, callee: GlobalId) -> bool {
        let chain = std::iter::successors(site.origin, |&index| self.inlinings[index].origin);
        chain
            .enumerate()
            .any(|(depth, index)| depth == MAX_DEPTH || self.inlinings[index].callee == callee)
    }
}

impl Inline {
    pub(crate) fn new(options: &Options) -> Inline {
        let threshold = options
            .number("threshold")
            .map_or(THRESHOLD, |given| given.min(1 << 30) as i64);
        Inline {
            threshold: Some(threshold),
            plan: Plan::default(),
            compatibility: Compatibility::default(),
        }
    }

    pub(crate) fn mandatory_only() -> Inline {
        Inline {
            threshold: None,
            plan: Plan::default(),
            compatibility: Compatibility::default(),
        }
    }
}

impl BottomUpPass for Inline {
    fn run<'m>(&mut self, f: &mut Editor<'m>, task: &mut Task<'m>) {
        // The last call comes first, so that splitting a block moves each instruction once.
        let calls = f
            .blocks()
            .flat_map(|block| f.insts(block))
            .filter(|&inst| f.opcode(inst).is_call());
        let mut pending: Vec<Site> = calls.map(|call| Site { call, origin: None }).collect();
        self.plan.caller_has_tokens = pending.iter().any(|site| {
            matches!(
                f.intrinsic(site.call),
                Some(Intrinsic::ConvergenceAnchor | Intrinsic::ConvergenceEntry)
            )
        });
        let mut caller = Caller {
            original_size: f.inst_count(),
            exception_type: f
                .header()
                .personality
                .and_then(|_| compatible::exception_type(f)),
            inlinings: Vec::new(),
        };
        while let Some(site) = pending.pop() {
            let Some(body) = f.callee(site.call).and_then(|(id, _)| task.callee(id)) else {
                continue;
            };
            let callee = body.code();
            if !self.decide(f, task, &mut caller, site, &body) {
                continue;
            }
            let first_copy = f.inst_count();
            let revealed = splice::splice(f, site.call, callee, &mut self.plan);
            if f.attrs().has(Attr::StrictFp) && !callee.attrs().has(Attr::StrictFp) {
                strict::constrain_from(f, first_copy);
            }
            let header = attributes::inherit(f.module, f.header(), callee.header());
            task.revise_header(f, header);
            task.note_inlined(&body);
            let origin = Some(caller.inlinings.len());
            caller.inlinings.push(Inlining {
                callee: callee.id,
                origin: site.origin,
            });
            pending.extend(revealed.into_iter().map(|call| Site { call, origin }));
        }
        let copies = (caller.original_size..f.inst_count()).map(InstId::new);
        let is_latch = |&inst: &InstId| {
            f.opcode(inst).is_terminator() && f.attachment(inst, MdKind::LOOP).is_some()
        };
        let latches: Vec<InstId> = copies.filter(is_latch).collect();
        f.adopt_loops(&latches);
    }
}

fn is_mandatory<'m>(f: &impl Code<'m>, call: InstId) -> bool {
    let at_site = f.module().attrs(f.call_site(call).attributes.function);
    f.call_has(call, Attr::AlwaysInline) && !at_site.has(Attr::NoInline)
}

/// Whether a function is only a link of a chain: it will be inlined at its only call, and then
/// deleted.
fn is_chain_link(f: &Editor, task: &Task, id: GlobalId, attrs: &planish_ir::Attrs) -> bool {
    attrs.has(Attr::AlwaysInline)
        && f.module.global(id).linkage.is_discardable()
        && task.only_caller_of(id).is_some_and(|caller| caller != id)
}

impl Inline {
    /// Says whether to inline a call, and if so leaves its plan in `self.plan`.
    fn decide(
        &mut self,
        f: &Editor,
        task: &Task,
        caller: &mut Caller,
        site: Site,
        body: &CalleeBody,
    ) -> bool {
        let callee = body.code();
        let mandatory = is_mandatory(f, site.call);
        // A long chain of mandatory calls is left in pieces, which the function at its top puts
        // together.
        let is_piece = mandatory
            && body.nesting >= MAX_NESTING
            && is_chain_link(f, task, callee.id, callee.attrs());
        if is_piece && is_chain_link(f, task, f.id, f.attrs()) {
            return false;
        }
        if !is_piece && caller.is_too_deep(site, callee.id) {
            return false;
        }
        let room = if mandatory {
            MAX_MANDATORY_GROWTH
        } else {
            MAX_GROWTH
        };
        if f.inst_count() - caller.original_size + callee.inst_count() > room {
            return false;
        }
        let limits = if mandatory {
            Some(Limits::NONE)
        } else {
            self.limits(f, task, site, body)
        };
        let Some(limits) =
            limits.filter(|_| compatible::can_inline(f, site.call, callee, mandatory))
        else {
            return false;
        };
        let personality = callee.header().personality;
        if conflict(f.header().personality, personality)
            || !self.plan.make(f, site.call, callee, limits)
        {
            return false;
        }
        if !self
            .compatibility
            .allows(f, callee, &self.plan.blocks, mandatory)
        {
            return false;
        }
        let exception_type = personality.and_then(|_| compatible::exception_type(&callee));
        if conflict(caller.exception_type, exception_type) {
            return false;
        }
        caller.exception_type = caller.exception_type.or(exception_type);
        true
    }

    /// What the callee may cost at a call that does not demand inlining; `None` if it must stay a
    /// call.
    fn limits(&self, f: &Editor, task: &Task, site: Site, body: &CalleeBody) -> Option<Limits> {
        let callee = body.code();
        if f.call_has(site.call, Attr::NoInline) || f.attrs().has(Attr::OptNone) {
            return None;
        }
        let is_last_call = site.origin.is_none()
            && f.module.global(callee.id).linkage.is_local()
            && task.only_caller_of(callee.id) == Some(f.id)
            && body.nesting < MAX_NESTING;
        Some(Limits {
            cost: threshold_at(f, site.call, callee, self.threshold?),
            bonus: if is_last_call { LAST_CALL_BONUS } else { 0 },
            stack: if task.is_recursive() {
                MAX_RECURSIVE_STACK
            } else {
                MAX_STACK
            },
        })
    }
}

/// Whether both are given, and differ.
fn conflict<Choice: PartialEq>(first: Option<Choice>, second: Option<Choice>) -> bool {
    first
        .zip(second)
        .is_some_and(|(first, second)| first != second)
}

fn threshold_at(f: &Editor, call: InstId, callee: Callee, base: i64) -> i64 {
    let block = f.block_of(call);
    let next_block = if f.opcode(call) == Opcode::Invoke {
        f.successors(block).next()
    } else {
        Some(block)
    };
    if next_block.is_some_and(|next| f.opcode(f.terminator(next)) == Opcode::Unreachable) {
        return 0;
    }
    let threshold = if f.attrs().has(Attr::MinSize) {
        base.min(MIN_SIZE_THRESHOLD)
    } else if f.attrs().has(Attr::OptSize) {
        base.min(OPT_SIZE_THRESHOLD)
    } else if base >= THRESHOLD && callee.attrs().has(Attr::InlineHint) {
        base.max(HINTED_THRESHOLD)
    } else {
        base
    };
    let is_in_landing_pad = f
        .first_non_phi(block)
        .is_some_and(|first| f.opcode(first).is_pad());
    if is_in_landing_pad || f.call_has(call, Attr::Cold) {
        threshold.min(COLD_THRESHOLD)
    } else {
        threshold
    }
}
