//! `loop-load-elim`: keeps what one trip stores in a value, if the next trip loads it.
//!
//! ```text
//! for (i = 1; i < n; i++)                     last = a[0];
//!   a[i] = a[i - 1] + b[i];                   for (i = 1; i < n; i++)
//!                                               a[i] = last = last + b[i];
//! ```
//!
//! The load would have to wait for the store, which takes longer than most arithmetic.

use planish_analysis::{
    Alias, Analyses, Assumptions, Loop, LoopAccesses, Recurrence, is_safe_to_load,
};
use planish_ir::{Code, Editor, InstId, Name, Opcode, Value, View};
use planish_transform::{Address, Expander, add_phi_of, loops_with_preheaders, supersede};

/// Loops with more accesses are left as they are, since each load is compared with all.
const MAX_ACCESSES: usize = 24;

/// A simple load or store that every trip does, at an address with a constant stride.
struct Strided {
    inst: InstId,
    value: Value,
    address: Recurrence,
    stride: i64,
    size: i64,
}

pub(crate) fn run(f: &mut Editor) {
    for lp in loops_with_preheaders(f)
        .iter()
        .filter(|lp| !lp.has_inner_cycle())
    {
        let summary = LoopAccesses::new(f, lp, f.aliases());
        let has_only_stores = summary
            .writers
            .iter()
            .all(|&writer| f.opcode(writer) == Opcode::Store && f.op(writer).is_simple());
        if !summary.writers.is_empty() && has_only_stores && summary.accesses.len() <= MAX_ACCESSES
        {
            carry_in_loop(f, lp, &summary);
        }
    }
}

fn carry_in_loop(f: &mut Editor, lp: &Loop, summary: &LoopAccesses) {
    let accesses: Vec<Strided> = summary
        .accesses
        .iter()
        .filter_map(|&inst| Strided::of(f, lp, inst))
        .collect();
    let stores = || {
        accesses
            .iter()
            .filter(|access| f.opcode(access.inst) == Opcode::Store)
    };
    let mut pairs = Vec::new();
    for load in accesses
        .iter()
        .filter(|access| f.opcode(access.inst) == Opcode::Load)
    {
        let feeds_next_trip = |store: &&Strided| {
            f.ty(store.value) == f.ty(load.value)
                && load.address.distance_to(&store.address) == Some(load.stride)
        };
        if let Some(store) = stores().rfind(feeds_next_trip)
            && can_load_before_loop(f, lp, summary, load)
            && summary
                .writers
                .iter()
                .all(|&writer| !overwrites(f, summary, &accesses, writer, load, store))
        {
            pairs.push((load, store.inst));
        }
    }
    let assumptions = Assumptions::default();
    let mut expander = Expander::new(f, lp, &assumptions);
    // All addresses are computed first, since each load that goes may take parts of others with it.
    let addresses: Vec<Value> = pairs
        .iter()
        .map(|(load, _)| expander.first_value(f, &load.address))
        .collect();
    for ((load, store), address) in pairs.into_iter().zip(addresses) {
        let op = f.op(load.inst);
        let first = expander.builder(f).load(op.ty, address, op.align());
        let entries = [
            (first.into(), lp.preheader),
            (f.operand(store, 0), lp.latch),
        ];
        let phi = add_phi_of(f, lp.header, op.ty, Name::NONE, entries);
        supersede(f, load.inst, phi.into());
    }
}

impl Strided {
    fn of(f: &Editor, lp: &Loop, inst: InstId) -> Option<Strided> {
        let value = match f.view(inst) {
            View::Load { .. } => inst.into(),
            View::Store { value, .. } => value,
            _ => return None,
        };
        if !f.op(inst).is_simple() || !lp.always_passes(f.block_of(inst)) {
            return None;
        }
        let address = Recurrence::of(f, lp, Address::of_access(f, inst).pointer)?;
        let stride = address.constant_stride()?;
        let size = i64::try_from(f.module.fixed_store_size(f.ty(value))?).ok()?;
        (stride.checked_abs()? >= size && size > 0).then_some(Strided {
            inst,
            value,
            address,
            stride,
            size,
        })
    }
}

fn can_load_before_loop(f: &Editor, lp: &Loop, summary: &LoopAccesses, load: &Strided) -> bool {
    let op = f.op(load.inst);
    let is_known_object = || match (load.address.root, load.address.start.as_constant()) {
        (Some(root), Some(offset)) => {
            offset.is_zero()
                && is_safe_to_load(f, root, op.ty, op.align(), f.terminator(lp.preheader))
        }
        _ => false,
    };
    summary.is_sure_to_run(f, load.inst) || is_known_object()
}

/// Whether `writer` may change the bytes between the store and the next trip's load, or before the
/// load of the first trip.
fn overwrites(
    f: &Editor,
    summary: &LoopAccesses,
    accesses: &[Strided],
    writer: InstId,
    load: &Strided,
    store: &Strided,
) -> bool {
    let position = |inst| summary.accesses.iter().position(|&access| access == inst);
    let is_before_load = position(writer) < position(load.inst);
    let is_after_store = position(writer) > position(store.inst);
    if !is_before_load && !is_after_store {
        return false;
    }
    let whole_object = |access| {
        summary
            .location(f, access)
            .expect("a load or a store")
            .widened()
    };
    if summary
        .aliases
        .alias(f, &whole_object(load.inst).typed(), &whole_object(writer))
        == Alias::No
    {
        return false;
    }
    let Some(written) = accesses.iter().find(|access| access.inst == writer) else {
        return true;
    };
    let overlaps = |other: &Strided| {
        other
            .address
            .distance_to(&written.address)
            .is_none_or(|distance| -written.size < distance && distance < other.size)
    };
    (is_before_load && overlaps(load)) || (is_after_store && overlaps(store))
}
