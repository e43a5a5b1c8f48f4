//! Replaces calls by the code that they call.
//!
//! ```text
//! define internal i32 @twice(i32 %x) { %r = shl i32 %x, 1 ... }
//! %y = call i32 @twice(i32 %a)            %r = shl i32 %a, 1
//! ```
//!
//! Callees come first, so what is copied is already optimised. Only the blocks that the call's constant
//! arguments can reach are counted and copied. A caller grows by a bounded amount.

mod compatible;
mod notes;
mod plan;
mod splice;
mod unwind;

use planish_ir::{
    Attr, Code, Editor, EditorMemory, FunctionRef, GlobalId, InstId, Intrinsic, Opcode, Program, Threads,
};

use crate::Options;
use crate::call_graph::{CallGraph, Wave};
use plan::{Limits, Plan};

/// In the units of [`plan`]: about 45 instructions.
const THRESHOLD: i64 = 225;
/// For the only call of a local function, whose body then goes.
const LAST_CALL_BONUS: i64 = 15_000;
/// Code is optimised again in each function that it moves into, so the bonus ends after so many moves.
const LAST_CALL_NESTING: u32 = 32;
/// How many instructions may be copied into one function, and how many if the calls demand it.
const GROWTH: usize = 50_000;
const MANDATORY_GROWTH: usize = 2_000_000;
/// How far calls that came with inlined code are inlined in turn.
const DEPTH: usize = 8;

pub(crate) fn run(program: &mut Program, wave: Wave, options: &Options, threads: Threads) {
    let threshold = options.number("threshold").map_or(THRESHOLD, |given| given.min(1 << 30) as i64);
    inline_wave(program, wave, Some(threshold), threads);
}

pub(crate) fn run_mandatory(program: &mut Program, wave: Wave, _: &Options, threads: Threads) {
    inline_wave(program, wave, None, threads);
}

fn inline_wave(
    program: &mut Program,
    Wave { functions, graph }: Wave,
    threshold: Option<i64>,
    threads: Threads,
) {
    let callers: Vec<_> = functions.iter().copied().filter(|&id| graph.names_any(id)).collect();
    let scratch = <(Plan, EditorMemory)>::default;
    let inlined =
        program.map_listed_bodies(threads, &callers, scratch, |(plan, memory), program, id, body| {
            let inliner = Inliner { program, graph, threshold, is_recursive: graph.names_itself(id) };
            Editor::edit(&program.module, id, body, memory, |f| inliner.inline_calls(f, plan))
        });
    for (caller, callees) in callers.into_iter().zip(inlined) {
        for callee in callees {
            compatible::inherit(&mut program.module, caller, callee);
            graph.mark_inlined(callee, caller);
        }
    }
}

struct Inliner<'a> {
    program: &'a Program,
    graph: &'a CallGraph,
    /// `None` if only mandatory calls are inlined.
    threshold: Option<i64>,
    is_recursive: bool,
}

impl Inliner<'_> {
    /// Gives the functions that were inlined.
    fn inline_calls(&self, f: &mut Editor, plan: &mut Plan) -> Vec<GlobalId> {
        // Each call with the inlining that brought it, as an index into `history`. The last call comes
        // first, so that splitting a block moves each instruction once.
        let mut pending: Vec<(InstId, Option<usize>)> =
            f.all_insts().filter(|&inst| f.opcode(inst).is_call()).map(|call| (call, None)).collect();
        plan.caller_has_tokens = pending.iter().any(|&(call, _)| {
            matches!(f.intrinsic(call), Some(Intrinsic::ConvergenceAnchor | Intrinsic::ConvergenceEntry))
        });
        let mut history: Vec<(GlobalId, Option<usize>)> = Vec::new();
        let (mut personality, original_size) = (f.header().personality, f.inst_count());
        let mut exception = personality.and_then(|_| compatible::exception_type(f));
        while let Some((call, origin)) = pending.pop() {
            let Some(callee) = f.callee(call).and_then(|callee| self.program.function(callee.0)) else {
                continue;
            };
            let mut chain = std::iter::successors(origin, |&index| history[index].1).enumerate();
            if chain.any(|(depth, index)| depth == DEPTH || history[index].0 == callee.id) {
                continue;
            }
            let Some(limits) = self.limits(f, call, callee, f.inst_count() - original_size, origin.is_none())
            else {
                continue;
            };
            let needed = callee.header().personality;
            if personality.or(needed) != needed.or(personality) || !plan.make(f, call, callee, limits) {
                continue;
            }
            let caught = needed.and_then(|_| compatible::exception_type(&callee));
            if exception.or(caught) == caught.or(exception) {
                (personality, exception) = (personality.or(needed), exception.or(caught));
                history.push((callee.id, origin));
                let revealed = splice::splice(f, call, callee, plan);
                pending.extend(revealed.into_iter().map(|call| (call, Some(history.len() - 1))));
            }
        }
        history.into_iter().map(|entry| entry.0).collect()
    }

    /// What the callee may cost at this call; `None` if it must stay a call.
    fn limits(
        &self,
        f: &Editor,
        call: InstId,
        callee: FunctionRef,
        growth: usize,
        is_original: bool,
    ) -> Option<Limits> {
        let site = f.module.attrs(f.call_site(call).attributes.function);
        let mandatory = f.call_has(call, Attr::AlwaysInline) && !site.has(Attr::NoInline);
        let wanted = mandatory
            || self.threshold.is_some() && !f.call_has(call, Attr::NoInline) && !f.attrs().has(Attr::OptNone);
        let room = if mandatory { MANDATORY_GROWTH } else { GROWTH };
        if !wanted
            || growth + callee.inst_count() > room
            || !compatible::can_inline(f, call, callee, mandatory)
        {
            return None;
        }
        let Some(mut cost) = self.threshold.filter(|_| !mandatory) else { return Some(Limits::NONE) };
        if f.attrs().has(Attr::MinSize) {
            cost = cost.min(5);
        } else if f.attrs().has(Attr::OptSize) {
            cost = cost.min(50);
        } else if cost >= THRESHOLD && callee.attrs().has(Attr::InlineHint) {
            cost = cost.max(325);
        }
        let normal = if f.opcode(call) == Opcode::Invoke {
            f.successors(f.block_of(call)).next()
        } else {
            Some(f.block_of(call))
        };
        if normal.is_some_and(|block| f.opcode(f.terminator(block)) == Opcode::Unreachable) {
            cost = 0;
        } else if f.call_has(call, Attr::Cold)
            || f.first_non_phi(f.block_of(call)).is_some_and(|first| f.opcode(first).is_pad())
        {
            cost = cost.min(45);
        }
        let is_last = is_original
            && f.module.global(callee.id).linkage.is_local()
            && self.graph.is_named_once(callee.id)
            && self.graph.nesting(callee.id) < LAST_CALL_NESTING;
        // Stack that is added to a recursive function is multiplied by the depth of the recursion.
        let stack = if self.is_recursive { 1024 } else { 1 << 16 };
        Some(Limits { cost, bonus: if is_last { LAST_CALL_BONUS } else { 0 }, stack })
    }
}
