//! The blocks and the phis of one vector loop.

use planish_ir::{BlockId, Code, Editor, Flags, IntPredicate, Intrinsic, Name, Opcode, Value};
use planish_transform::{LoopPrefix, add_phi_of, set_loop_properties};

use super::body::{Body, CarriedVectors, Parts};
use super::finish::finish;
use super::{Progress, Setup, Unrolling, vectorized_id};
use crate::vectorize::stages::Stage;

/// Adds a loop that goes on from `before` for as long as it has whole vectors of trips.
pub(super) fn emit(
    f: &mut Editor,
    prefix: &mut LoopPrefix,
    setup: &Setup,
    stage: Stage,
    before: &Progress,
) -> Progress {
    let end = prefix
        .builder(f)
        .binary_by(Opcode::And, setup.limit, -(stage.trips() as i64));
    // The least number of trips is that of a single stage.
    if setup.plan.stages.len() == 1 {
        return emit_batches(f, prefix, setup, stage, before, end);
    }
    let guard = prefix.block;
    let start = prefix.new_block(f, "vector.start");
    prefix.block = start;
    let after = emit_batches(f, prefix, setup, stage, before, end);
    let last = prefix.block;
    let join = prefix.new_block(f, "vector.join");
    prefix.builder(f).branch(join);

    prefix.block = guard;
    let builder = &mut prefix.builder(f);
    let has_trips = builder.icmp(IntPredicate::Ne, end, before.trips);
    builder.branch_if(has_trips, start, join);
    prefix.block = join;
    let joined = before.as_phis(f, join, guard);
    joined.add_incoming(f, &after, last);
    joined
}

impl Progress {
    /// Phis in `block` that get these values from `from`.
    fn as_phis(&self, f: &mut Editor, block: BlockId, from: BlockId) -> Progress {
        let mut phi_of =
            |value| add_phi_of(f, block, f.ty(value), Name::NONE, [(value, from)]).into();
        Progress {
            trips: phi_of(self.trips),
            slots: self.slots.iter().map(|&slot| phi_of(slot)).collect(),
        }
    }

    fn add_incoming(&self, f: &mut Editor, values: &Progress, from: BlockId) {
        let pairs = self
            .slots
            .iter()
            .zip(&values.slots)
            .chain([(&self.trips, &values.trips)]);
        for (phi, &value) in pairs {
            f.add_incoming(phi.as_local().expect("a phi"), value, from);
        }
    }
}

/// The vector loop, inside another if it has to stop after each batch.
fn emit_batches(
    f: &mut Editor,
    prefix: &mut LoopPrefix,
    setup: &Setup,
    stage: Stage,
    before: &Progress,
    end: Value,
) -> Progress {
    let width = f.ty(end).int_width().expect("an integer");
    let Some(batch) = stage
        .batch
        .filter(|&batch| batch <= u64::MAX >> (64 - width))
    else {
        return emit_loop(f, prefix, setup, stage, before, end);
    };
    let header = prefix.new_block(f, "vector.batch");
    prefix.builder(f).branch(header);
    let current = before.as_phis(f, header, prefix.block);

    prefix.block = header;
    let builder = &mut prefix.builder(f);
    let left = builder.binary(Opcode::Sub, end, current.trips);
    let length = builder.apply(
        Intrinsic::UMin,
        &[left, builder.int_like(left, batch as i64)],
    );
    let end_of_batch = builder.binary(Opcode::Add, current.trips, length);
    let after = emit_loop(f, prefix, setup, stage, &current, end_of_batch);

    let exit = prefix.new_block(f, "vector.batches.end");
    let builder = &mut prefix.builder(f);
    let is_done = builder.icmp(IntPredicate::Eq, end_of_batch, end);
    builder.branch_if(is_done, exit, header);
    current.add_incoming(f, &after, prefix.block);
    prefix.block = exit;
    Progress {
        trips: end,
        ..after
    }
}

fn emit_loop(
    f: &mut Editor,
    prefix: &mut LoopPrefix,
    setup: &Setup,
    stage: Stage,
    before: &Progress,
    end: Value,
) -> Progress {
    let header = prefix.new_block(f, "vector");
    let jump = prefix.builder(f).branch(header);
    let trips = add_phi_of(
        f,
        header,
        f.ty(end),
        Name::NONE,
        [(before.trips, prefix.block)],
    );
    let mut body = Body::new(setup, stage, before, jump, header, trips.into());

    let bail = body.emit_until_bail(f, header);
    let latch = if bail.is_some() {
        prefix.new_block(f, "vector.rest")
    } else {
        header
    };
    body.emit_rest(f, latch);
    let exit = prefix.new_block(f, "vector.end");
    if let Some(leaves) = bail {
        prefix.block = header;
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
    set_loop_properties(
        f,
        latch,
        header,
        Some(vectorized_id(f, None, Unrolling::Off)),
    );

    prefix.block = exit;
    let mut at_exit = |at_bail: Value, at_end: Value| match bail {
        Some(_) => add_phi_of(
            f,
            exit,
            f.ty(at_end),
            Name::NONE,
            [(at_bail, header), (at_end, latch)],
        )
        .into(),
        None => at_end,
    };
    let trips = at_exit(trips.into(), end);
    let mut vectors: Vec<Parts> = Vec::new();
    for CarriedVectors { at_top, at_bottom } in carried {
        vectors.push(
            at_top
                .into_iter()
                .zip(at_bottom)
                .map(|(top, bottom)| at_exit(top, bottom))
                .collect(),
        );
    }
    let slots = finish(
        &mut prefix.builder(f),
        setup,
        stage,
        &before.slots,
        &vectors,
    );
    Progress { trips, slots }
}
