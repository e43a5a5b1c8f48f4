//! The blocks and the phis of one vector loop.

use planish_ir::{BlockId, Code, Editor, Flags, IntPredicate, Name, Opcode, Value};
use planish_transform::{LoopPrefix, add_phi_of, set_loop_properties};

use super::body::{Body, Parts};
use super::finish::finish;
use super::{Progress, Setup, vectorized_id};
use crate::vectorize::cost::Stage;

/// Adds a loop that goes on from `before` for as long as it has whole vectors of trips.
pub(super) fn emit(
    f: &mut Editor,
    prefix: &mut LoopPrefix,
    setup: &Setup,
    stage: Stage,
    before: &Progress,
) -> Progress {
    let guard = prefix.block;
    let end = prefix
        .builder(f)
        .binary_by(Opcode::And, setup.limit, -(stage.trips() as i64));
    let is_sure_to_run = setup.plan.stages.len() == 1;
    let preheader = prefix.new_block(f, "vector.start");
    let after = emit_loop(f, prefix, setup, stage, before, preheader, end);
    let last = prefix.block;

    prefix.block = guard;
    if is_sure_to_run {
        prefix.builder(f).branch(preheader);
        prefix.block = last;
        return after;
    }
    let join = prefix.new_block(f, "vector.join");
    let builder = &mut prefix.builder(f);
    let has_trips = builder.icmp(IntPredicate::Ne, end, before.trips);
    builder.branch_if(has_trips, preheader, join);
    prefix.block = last;
    prefix.builder(f).branch(join);
    prefix.block = join;
    let mut merge = |skipped: Value, done: Value| merged(f, join, [(skipped, guard), (done, last)]);
    let trips = merge(before.trips, after.trips);
    Progress {
        trips,
        slots: before
            .slots
            .iter()
            .zip(&after.slots)
            .map(|(&skipped, &done)| merge(skipped, done))
            .collect(),
    }
}

fn merged(f: &mut Editor, block: BlockId, entries: [(Value, BlockId); 2]) -> Value {
    let (first, _) = entries[0];
    add_phi_of(f, block, f.ty(first), Name::NONE, entries).into()
}

fn emit_loop(
    f: &mut Editor,
    prefix: &mut LoopPrefix,
    setup: &Setup,
    stage: Stage,
    before: &Progress,
    preheader: BlockId,
    end: Value,
) -> Progress {
    let header = prefix.new_block(f, "vector");
    prefix.block = preheader;
    let jump = prefix.builder(f).branch(header);
    let trips = add_phi_of(
        f,
        header,
        f.ty(end),
        Name::NONE,
        [(before.trips, preheader)],
    );
    let mut body = Body::new(setup, stage, before, jump, header, trips.into());

    prefix.block = header;
    let bail = body
        .emit_until_bail(f, header)
        .map(|leaves| (leaves, prefix.new_block(f, "vector.rest")));
    let latch = bail.map_or(header, |(_, rest)| rest);
    body.emit_rest(f, latch);
    let exit = prefix.new_block(f, "vector.end");
    if let Some((leaves, _)) = bail {
        prefix.builder(f).branch_if(leaves, exit, latch);
    }

    prefix.block = latch;
    let builder = &mut prefix.builder(f);
    let step = builder.int_like(end, stage.trips() as i64);
    let next = builder.binary_with(Opcode::Add, Flags::NUW, trips.into(), step);
    let is_done = builder.icmp(IntPredicate::Eq, next, end);
    builder.branch_if(is_done, exit, header);
    f.add_incoming(trips, next, latch);
    let carried = body.close(f, latch);
    set_loop_properties(f, latch, header, Some(vectorized_id(f, None)));

    prefix.block = exit;
    let mut at_exit = |at_bail: Value, at_end: Value| {
        if bail.is_some() {
            merged(f, exit, [(at_bail, header), (at_end, latch)])
        } else {
            at_end
        }
    };
    let trips = at_exit(trips.into(), end);
    let vectors: Vec<Parts> = carried
        .iter()
        .map(|(current, next)| {
            current
                .iter()
                .zip(next)
                .map(|(&current, &next)| at_exit(current, next))
                .collect()
        })
        .collect();
    let slots = finish(
        &mut prefix.builder(f),
        setup,
        stage,
        &before.slots,
        &vectors,
    );
    Progress { trips, slots }
}
