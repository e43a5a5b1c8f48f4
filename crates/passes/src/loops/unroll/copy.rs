//! Carries out a plan. The only file of the pass that changes the function.

use planish_analysis::{Assumptions, Exits, Loop};
use planish_ir::{BlockId, Code, Editor, InstId, IntPredicate, LoopId, Name, Opcode, Type, Value};
use planish_transform::{
    Copier, Expander, LastTrip, LastTripIs, LoopCopy, LoopPrefix, TripCopies, fold_branch,
    latch_results, set_loop_properties, unroll_with_exits,
};

use super::plan::{Plan, leaves_no_remainder};
use super::trial::Trip;

pub(super) fn carry_out(f: &mut Editor, lp: &Loop, plan: &Plan) {
    match *plan {
        Plan::Full(ref trips) => unroll_in_full(f, lp, trips),
        Plan::WithRemainder { factor } => unroll_with_remainder(f, lp, factor),
        Plan::WithExits { factor } => unroll_with_exits(f, lp, factor, Some(unrolled_id(f, lp))),
        Plan::Peel => peel(f, lp),
    }
}

/// A new id like the loop's, with a request not to unroll in place of the one that has been met.
fn unrolled_id(f: &Editor, lp: &Loop) -> LoopId {
    let disable = f
        .module
        .tuple(&[f.module.md_string("llvm.loop.unroll.disable")]);
    LoopId::edited(lp.id(f), f.module, "llvm.loop.unroll.", &[disable])
}

/// Leaves the loop itself unreachable.
fn unroll_in_full(f: &mut Editor, lp: &Loop, trips: &[Trip]) {
    let mut row = TripCopies::before(f, lp);
    let mut constants = Vec::<(InstId, Value)>::new();
    let mut branches = Vec::<(BlockId, usize)>::new();
    for trip in trips {
        let copier = row.add_trip(f);
        // The phis of the header have no copies.
        let copied = trip
            .constants
            .iter()
            .filter(|&&(inst, _)| lp.header_phi(f, inst.into()).is_none());
        constants.extend(
            copied.filter_map(|&(inst, value)| Some((copier.get(inst.into()).as_local()?, value))),
        );
        branches.extend(
            trip.branches
                .iter()
                .map(|branch| (copier.block(branch.block), branch.successor)),
        );
    }
    row.end_unreachable(f);
    for (inst, constant) in constants {
        f.replace(inst, constant);
    }
    for (block, successor) in branches {
        let target = f
            .successors(block)
            .nth(successor)
            .expect("the successors of the original");
        fold_branch(f, block, target);
    }
}

/// ```text
/// for (i = 0; i < n; i++)                     for (i = 0; i != (n & -2); i += 2)
///   s += a[i];                                  s += a[i], s += a[i + 1];
///                                             for (; i < n; i++)
///                                               s += a[i];
/// ```
fn unroll_with_remainder(f: &mut Editor, lp: &Loop, factor: usize) {
    // Closing other loops may have replaced the values that the plan's counts named.
    let assumptions = Assumptions::default();
    let exits = Exits::of(f, lp, &assumptions);
    if exits.counted.is_empty() {
        return;
    }
    let ends_at_latch = exits.is_predictable(lp.latch);
    let last_trip = if ends_at_latch {
        LastTripIs::Included
    } else {
        LastTripIs::LeftOut
    };
    let safe_trips = Expander::new(f, lp, &assumptions).safe_trips(f, &exits, &[], last_trip);
    let results = latch_results(f, lp);

    let mut prefix = LoopPrefix::open(f, lp);
    let builder = &mut prefix.builder(f);
    let rounds = builder.binary_by(Opcode::UDiv, safe_trips, factor as i64);
    let has_rounds = builder.icmp(IntPredicate::Ne, rounds, builder.int_like(rounds, 0));
    prefix.skip_unless(f, has_rounds);

    let entry = prefix.block;
    let mut copy = LoopCopy::start(f, lp, entry);
    prefix.builder(f).branch(copy.header);
    let copiers: Vec<Copier> = (0..factor).map(|_| copy.trips.add_trip(f)).collect();
    let latch = copy.trips.end_in_block(f);
    let after = prefix.new_block(f, "unrolled");
    prefix.block = latch;
    count_down(f, &prefix, &copy, entry, rounds, after);
    copy.close_from(f, latch, Some(unrolled_id(f, lp)));

    let last = &copiers[factor - 1];
    let last_trip = lp
        .exit_test(f, lp.latch)
        .filter(|_| ends_at_latch)
        .map(|test| LastTrip {
            condition: if leaves_no_remainder(lp, &exits, factor) {
                Value::bool(!test.stays_if)
            } else {
                last.get(test.condition)
            },
            results: results.iter().map(|&result| last.get(result)).collect(),
        });
    prefix.block = after;
    prefix.finish(f, &copy.trips.values, last_trip);
    set_loop_properties(f, lp.latch, lp.header, Some(unrolled_id(f, lp)));
    for copier in &copiers {
        drop_counted_tests(f, lp, &exits, copier);
    }
}

fn drop_counted_tests(f: &mut Editor, lp: &Loop, exits: &Exits, trip: &Copier) {
    for edge in lp
        .exits
        .iter()
        .filter(|edge| exits.is_predictable(edge.from))
    {
        let block = trip.block(edge.from);
        let stays_to = f
            .successors(block)
            .find(|&next| next != edge.to)
            .expect("a way on");
        fold_branch(f, block, stays_to);
    }
}

/// Ends the prefix's block with a branch that repeats the new loop until it has run `rounds` times.
fn count_down(
    f: &mut Editor,
    prefix: &LoopPrefix,
    copy: &LoopCopy,
    entry: BlockId,
    rounds: Value,
    after: BlockId,
) {
    let left = f.add_phi(copy.header, f.ty(rounds), Name::NONE);
    let builder = &mut prefix.builder(f);
    let next = builder.binary_by(Opcode::Add, left.into(), -1);
    let is_done = builder.icmp(IntPredicate::Eq, next, builder.int_like(next, 0));
    builder.branch_if(is_done, after, copy.header);
    f.add_incoming(left, rounds, entry);
    f.add_incoming(left, next, prefix.block);
}

/// ```text
/// for (i = 0; ; ) {                           use(a[0], a[n - 1]);
///   use(a[i], a[i ? i - 1 : n - 1]);          for (i = 1; i != n; i++)
///   if (++i == n) break;                        use(a[i], a[i - 1]);
/// }
/// ```
fn peel(f: &mut Editor, lp: &Loop) {
    let mut row = TripCopies::before(f, lp);
    row.add_trip(f);
    row.end_in_loop(f);
    let module = f.module;
    let once = module.md_constant(module.int(Type::I32, 1));
    let mark = module.tuple(&[module.md_string("llvm.loop.peeled.count"), once]);
    let id = LoopId::edited(lp.id(f), module, "llvm.loop.peeled", &[mark]);
    set_loop_properties(f, lp.latch, lp.header, Some(id));
}
