//! Decides whether and how to unroll a loop.

use planish_analysis::{
    Analyses, Assumptions, Comparison, Cost, CountedExit, Exactness, Exits, Loop, Recurrence,
    TripCount, can_duplicate,
};
use planish_ir::{Attr, Code, Editor, HashMap, InstId, Intrinsic, Opcode, Value, View, low_bits};
use planish_target::Target;

use super::trial::{self, KnownCount, Limits, Trip};
use crate::Options;

/// How many instructions may be left of a loop that asks to be unrolled.
const MAX_FORCED_SIZE: u32 = 1 << 14;
/// How many instructions may be copied for each that is left, when constants are folded.
const MAX_COPIED_PER_LEFT: usize = 8;
/// The factor for `#pragma unroll` on a loop whose trips cannot be counted in advance.
const DEFAULT_FACTOR: usize = 8;
const MAX_PEELED_SIZE: u32 = 40;
/// The least that a load, a product or an operation on floats takes.
const SLOW_CYCLES: u32 = 3;

pub(super) enum Plan {
    /// One copy for each trip, and no loop.
    Full(Vec<Trip>),
    /// A loop of this many copies that test only what cannot be counted, and then the old loop.
    WithRemainder { factor: usize },
    /// A loop of this many copies, each with all its exits.
    WithExits { factor: usize },
    /// A copy of the first trip, and then the old loop.
    Peel,
}

/// What the pass's options allow for loops that ask for nothing.
pub(super) struct Policy {
    /// How many instructions may be left of a loop that is unrolled in full.
    max_full_size: u32,
    /// By a factor, if the number of trips is a constant.
    partial: bool,
    /// By a factor, if it is not.
    runtime: bool,
    peeling: bool,
}

/// What a loop's own properties ask for.
#[derive(Clone, Copy, PartialEq)]
enum Request {
    Nothing,
    Never,
    Full,
    /// In full if possible, and otherwise by a factor.
    Enable,
    Factor(usize),
}

impl Request {
    fn of(f: &Editor, lp: &Loop) -> Request {
        if lp.id(f).is_none() {
            return Request::Nothing;
        }
        let has = |name| lp.property(f, name).is_some();
        match lp.number_property(f, "llvm.loop.unroll.count") {
            _ if has("llvm.loop.unroll.disable") => Request::Never,
            Some(0 | 1) => Request::Never,
            Some(factor) => Request::Factor(usize::try_from(factor).unwrap_or(usize::MAX)),
            None if has("llvm.loop.unroll.full") => Request::Full,
            None if has("llvm.loop.unroll.enable") => Request::Enable,
            None if has("llvm.loop.disable_nonforced") => Request::Never,
            None => Request::Nothing,
        }
    }
}

impl Policy {
    pub(super) fn new(options: &Options) -> Policy {
        let max_full_size = if options.has("only-when-forced") {
            0
        } else if options.has("O3") {
            300
        } else {
            150
        };
        Policy {
            max_full_size,
            partial: !options.has("no-partial"),
            runtime: !options.has("no-runtime"),
            peeling: !options.has("no-peeling"),
        }
    }

    /// `room` is how many instructions may still be copied.
    pub(super) fn plan(&self, f: &Editor, lp: &Loop, room: &mut usize) -> Option<Plan> {
        let request = Request::of(f, lp);
        let is_wanted_anyway = self.max_full_size > 0 && lp.is_innermost();
        if request == Request::Never || (request == Request::Nothing && !is_wanted_anyway) {
            return None;
        }
        let length = lp.insts(f).count();
        let max_copies = *room / length;
        let plan = self
            .plan_full(f, lp, request, length, max_copies)
            .or_else(|| self.plan_part(f, lp, request))?;
        let copies = match &plan {
            Plan::Full(trips) => trips.len(),
            Plan::WithRemainder { factor } | Plan::WithExits { factor } => *factor,
            Plan::Peel => 1,
        };
        if copies > max_copies || !lp.can_repeat(f) {
            return None;
        }
        *room -= length * copies;
        Some(plan)
    }

    fn plan_full(
        &self,
        f: &Editor,
        lp: &Loop,
        request: Request,
        length: usize,
        max_copies: usize,
    ) -> Option<Plan> {
        let max_size = if request != Request::Nothing {
            MAX_FORCED_SIZE
        } else if wants_small_code(f) {
            length as u32
        } else if f.module.triple.is_gpu() {
            // Arrays that stay in memory cost a GPU far more than code does.
            2 * self.max_full_size
        } else {
            self.max_full_size
        };
        let mut max_trips = max_copies.min(MAX_COPIED_PER_LEFT * max_size as usize / length);
        if let Request::Factor(factor) = request {
            max_trips = max_trips.min(factor);
        }
        let known_count = known_count(f, lp);
        if lp.exits.len() == 1 && known_count.is_some_and(|known| known.count >= max_trips as u64) {
            return None;
        }
        trial::run(
            f,
            lp,
            known_count,
            Limits {
                max_trips,
                max_size,
            },
        )
        .map(Plan::Full)
    }

    fn plan_part(&self, f: &Editor, lp: &Loop, request: Request) -> Option<Plan> {
        if !self.partial && !self.runtime && !self.peeling {
            return None;
        }
        let size = lp.size(f).max(1);
        let largest_forced = (MAX_FORCED_SIZE / size) as usize;
        let factor = match request {
            Request::Factor(factor) if factor <= largest_forced => factor,
            Request::Enable if DEFAULT_FACTOR <= largest_forced => DEFAULT_FACTOR,
            Request::Nothing if !wants_small_code(f) => return self.plan_unasked(f, lp, size),
            _ => return None,
        };
        if !self.partial && !self.runtime {
            return None;
        }
        if can_leave_remainder(f, lp, &Exits::of(f, lp, &Assumptions::default()), factor) {
            return Some(Plan::WithRemainder { factor });
        }
        (request != Request::Enable).then_some(Plan::WithExits { factor })
    }

    fn plan_unasked(&self, f: &Editor, lp: &Loop, size: u32) -> Option<Plan> {
        if self.peeling && size <= MAX_PEELED_SIZE && first_trip_is_special(f, lp) {
            return Some(Plan::Peel);
        }
        let factor = Target::of(f.module).unroll_factor(size);
        if factor < 2
            || lp.has_calls(f)
            || lp.property(f, "llvm.loop.unroll.runtime.disable").is_some()
            || waits_for_last_trip(f, lp)
        {
            return None;
        }
        let exits = Exits::of(f, lp, &Assumptions::default());
        let is_constant = exits
            .counted
            .iter()
            .all(|exit| exit.count.constant().is_some());
        let is_allowed = if is_constant {
            self.partial
        } else {
            self.runtime
        };
        let end = f.terminator(lp.preheader);
        let may_run_long = || {
            exits.most_trips(lp, |count| count.upper_bound(f, &f.facts(), end)) >= 4 * factor as u64
        };
        let is_worthwhile = is_allowed
            && !exits.has_others
            && exits.unknown.is_empty()
            && (is_constant || exits.counted.iter().all(|exit| is_cheap_to_count(f, exit)))
            && can_leave_remainder(f, lp, &exits, factor)
            && may_run_long();
        is_worthwhile.then_some(Plan::WithRemainder { factor })
    }
}

/// Whether the number of trips is simple to work out. If the first test may fail already, that takes
/// a select, and on top of it a division or casts of pointers. Such loops mostly copy a few chunks,
/// which does not repay that.
///
/// ```text
/// do { memcpy(to, from, 16); to += 16; from += 16; } while (to < end);
/// ```
fn is_cheap_to_count(f: &Editor, exit: &CountedExit) -> bool {
    let comparison = Comparison::of(f, exit.test.condition, true);
    let compares_pointers = comparison.is_some_and(|test| f.ty(test.lhs).is_pointer());
    exit.count.precondition.is_none() || (exit.count.step == 1 && !compares_pointers)
}

/// Whether each trip waits so long for a result of the one before that the test and the branch run
/// in the meantime. Unrolling then gains nothing.
///
/// ```text
/// for (i = 0; i < n; i++) hash = hash * 31 + text[i];
/// ```
fn waits_for_last_trip(f: &Editor, lp: &Loop) -> bool {
    // What is stored to one place on every trip is mostly loaded by the next.
    let is_updated_in_place = |inst| match f.view(inst) {
        View::Store { address, .. } => lp.is_invariant(f, address),
        _ => false,
    };
    lp.insts(f).any(is_updated_in_place)
        || f.phis(lp.header)
            .any(|phi| cycles_to_next_value(f, lp, phi) >= SLOW_CYCLES)
}

/// The length of the longest chain from a phi of the header to what it gets for the next trip.
fn cycles_to_next_value(f: &Editor, lp: &Loop, phi: InstId) -> u32 {
    let mut ready_at = HashMap::<Value, u32>::default();
    ready_at.insert(phi.into(), 0);
    for inst in lp.insts(f) {
        let operands = f.operands(inst).iter();
        if let Some(&start) = operands.filter_map(|operand| ready_at.get(operand)).max()
            && lp.header_phi(f, inst.into()).is_none()
        {
            ready_at.insert(inst.into(), start + latency(f, inst));
        }
    }
    ready_at.get(&lp.next_value(f, phi)).copied().unwrap_or(0)
}

fn latency(f: &Editor, inst: InstId) -> u32 {
    let opcode = f.opcode(inst);
    if matches!(opcode, Opcode::Load | Opcode::Mul)
        || opcode.is_float_binary()
        || f.intrinsic(inst) == Some(Intrinsic::FMulAdd)
    {
        SLOW_CYCLES
    } else {
        Cost::of(f, inst).size
    }
}

fn wants_small_code(f: &Editor) -> bool {
    f.attrs().has_any(&[Attr::OptSize, Attr::MinSize])
}

/// The exit test with the least constant count.
fn known_count(f: &Editor, lp: &Loop) -> Option<KnownCount> {
    /// Most loops with more exits end by none that is counted.
    const MAX_EXITS: usize = 4;
    let of_exit = |block| {
        let count: TripCount = lp
            .count_at(f, block)
            .filter(|count| count.exactness == Exactness::Exact)?;
        let constant = count.constant();
        Some(KnownCount {
            block,
            count: constant.or(count.constant_or_zero())?,
            may_be_zero: constant.is_none(),
        })
    };
    let blocks = lp
        .exits
        .iter()
        .take(MAX_EXITS)
        .map(|edge| edge.from)
        .filter(|&block| lp.owns(block));
    blocks.filter_map(of_exit).min_by_key(|known| known.count)
}

/// Threads that run a convergent call together must all do so in the same copy. So such a loop can
/// have a remainder only if that never runs.
fn can_leave_remainder(f: &Editor, lp: &Loop, exits: &Exits, factor: usize) -> bool {
    let has_counted_branch = exits
        .counted
        .iter()
        .any(|exit| exits.is_predictable(exit.test.block));
    has_counted_branch
        && (lp.insts(f).all(|inst| can_duplicate(f, inst))
            || leaves_no_remainder(lp, exits, factor))
}

/// Whether the loop is known to make a multiple of `factor` trips.
pub(super) fn leaves_no_remainder(lp: &Loop, exits: &Exits, factor: usize) -> bool {
    let [CountedExit { test, count }] = &exits.counted[..] else {
        return false;
    };
    let is_only_test =
        lp.exits.len() == 1 && exits.invariant.is_empty() && exits.unknown.is_empty();
    let last_copy = factor as u64 - 1;
    // A count that is as large as its type would wrap once the last trip is added.
    let fits = |back_edges: u64| u128::from(back_edges) < low_bits(count.width());
    is_only_test
        && test.block == lp.latch
        && count.exactness == Exactness::Exact
        && count
            .constant()
            .is_some_and(|count| fits(count) && count % factor as u64 == last_copy)
}

/// Whether the loop gets simpler once its first trip is done: a phi no longer changes, or a test
/// for the first trip always fails.
fn first_trip_is_special(f: &Editor, lp: &Loop) -> bool {
    if lp.property(f, "llvm.loop.peeled.count").is_some() || f.has_convergent_calls() {
        return false;
    }
    f.phis(lp.header).any(|phi| {
        lp.is_invariant(f, lp.next_value(f, phi)) || is_tested_for_first_trip(f, lp, phi)
    })
}

fn is_tested_for_first_trip(f: &Editor, lp: &Loop, phi: InstId) -> bool {
    const MAX_USERS: usize = 16;
    let initial = lp.initial_value(f, phi);
    let is_test = |user: InstId| {
        let comparison = Comparison::of(f, user.into(), true);
        lp.contains(f.block_of(user))
            && comparison.is_some_and(|test| test.predicate.is_equality() && test.rhs == initial)
    };
    let never_returns_to_it = || {
        let stride =
            Recurrence::of(f, lp, phi.into()).and_then(|recurrence| recurrence.constant_stride());
        stride.is_some_and(|stride| stride > 0 && lp.never_wraps(f, phi.into(), stride, false))
    };
    initial.is_constant()
        && f.users(phi)
            .take(MAX_USERS)
            .any(|user| f.opcode(user) == Opcode::ICmp && is_test(user))
        && never_returns_to_it()
}
