//! `loop-idiom`: turns a store that fills or copies an array, an element a trip, into one call
//! before the loop.
//!
//! ```text
//! for (i = 0; i != n; i++) a[i] = 0;          memset(a, 0, 4 * n);
//! ```
//!
//! The emptied loop is left to `loop-deletion`.

use planish_analysis::{
    Analyses, Assumptions, End, Loop, LoopAccesses, Recurrence, TripCount, offset_type,
};
use planish_ir::{Code, Editor, InstId, Intrinsic, ModRef, Opcode, Value, View};
use planish_target::{LibFunction, Library};
use planish_transform::{
    Address, Expander, repeated_byte_of, set_transfer_address, simplified_loops,
};

/// Loops with more accesses are left as they are, since each store is compared with all.
const MAX_ACCESSES: usize = 32;

/// A load or a store that goes through an array without gaps.
struct Sweep {
    access: InstId,
    address: Recurrence,
    stride: i64,
}

/// Where a store gets its bytes.
#[allow(clippy::large_enum_variant, reason = "only one lives at a time")]
enum Source {
    Byte(Value),
    Array(Sweep),
}

pub(crate) fn run(f: &mut Editor) {
    for lp in simplified_loops(f).iter() {
        let has_one_exit_at_latch = matches!(lp.exits[..], [exit] if exit.from == lp.latch);
        if has_one_exit_at_latch
            && !lp.has_inner_cycle()
            && lp.insts(f).all(|inst| f.effects(inst).falls_through())
        {
            replace_stores(f, lp);
        }
    }
}

fn replace_stores(f: &mut Editor, lp: &Loop) {
    let summary = LoopAccesses::new(f, lp, f.aliases());
    if summary.writers.is_empty() || summary.accesses.len() > MAX_ACCESSES {
        return;
    }
    let Some(count) = lp.back_edge_count(f) else {
        return;
    };
    for &store in &summary.writers {
        let View::Store { value, .. } = f.view(store) else {
            continue;
        };
        if let Some(destination) = Sweep::of(f, lp, store, value)
            && let Some(source) = source_of(f, lp, value, destination.stride)
            && library_can_do(f, store, &source)
            && is_independent(f, &summary, store, &source)
        {
            replace(f, lp, &count, &destination, &source);
        }
    }
}

impl Sweep {
    /// `value` is what the access loads or stores.
    fn of(f: &Editor, lp: &Loop, access: InstId, value: Value) -> Option<Sweep> {
        let ty = f.ty(value);
        let size = f.module.fixed_store_size(ty)?;
        let runs_on_every_trip = lp.tree().dominates(f.block_of(access), lp.latch);
        if size == 0
            || f.module.bit_size(ty) != 8 * size
            || !runs_on_every_trip
            || !f.op(access).is_simple()
        {
            return None;
        }
        let address = Recurrence::of(f, lp, Address::of_access(f, access).pointer)?;
        let stride = address.constant_stride()?;
        (stride.unsigned_abs() == size).then_some(Sweep {
            access,
            address,
            stride,
        })
    }

    /// The lowest address. An array that is walked downwards starts at that of the last trip.
    fn start(&self, f: &mut Editor, expander: &mut Expander, last_trip: Value) -> Address {
        let addresses = expander.progression(f, &self.address);
        let pointer = if self.stride < 0 {
            addresses.on_trip(&mut expander.builder(f), last_trip)
        } else {
            addresses.first
        };
        Address {
            pointer,
            align: f.op(self.access).align(),
        }
    }
}

fn source_of(f: &Editor, lp: &Loop, value: Value, stride: i64) -> Option<Source> {
    if let Some(byte) = repeated_byte_of(f, value).filter(|&byte| lp.is_invariant(f, byte)) {
        return Some(Source::Byte(byte));
    }
    let load = f.defined_by(value, Opcode::Load)?;
    let array = Sweep::of(f, lp, load, value)?;
    (array.stride == stride && f.module.is_just_bits(f.ty(value))).then_some(Source::Array(array))
}

fn library_can_do(f: &Editor, store: InstId, source: &Source) -> bool {
    let pointer_type = |access| f.ty(Address::of_access(f, access).pointer);
    match source {
        Source::Byte(_) => Library::of(f).may_transfer(LibFunction::Memset, &[pointer_type(store)]),
        Source::Array(array) => Library::of(f).may_transfer(
            LibFunction::Memcpy,
            &[pointer_type(store), pointer_type(array.access)],
        ),
    }
}

/// Whether nothing else in the loop touches the array that is stored to, or changes the one that is
/// read.
fn is_independent(f: &Editor, summary: &LoopAccesses, store: InstId, source: &Source) -> bool {
    let effect_of_others = |access: InstId| {
        let location = summary
            .location(f, access)
            .expect("a load or a store")
            .widened();
        let others = summary
            .accesses
            .iter()
            .filter(|&&other| other != access && f.is_placed(other));
        others.fold(ModRef::None, |effect, &other| {
            effect | summary.aliases.effect_on(f, other, &location)
        })
    };
    let is_source_written =
        matches!(source, Source::Array(array) if effect_of_others(array.access).writes());
    !is_source_written && effect_of_others(store) == ModRef::None
}

fn replace(f: &mut Editor, lp: &Loop, count: &TripCount, destination: &Sweep, source: &Source) {
    let assumptions = Assumptions::default();
    let mut expander = Expander::new(f, lp, &assumptions);
    let last_trip = expander.count(f, count);
    let to = destination.start(f, &mut expander, last_trip);
    let from = match source {
        Source::Array(array) => Some(array.start(f, &mut expander, last_trip)),
        Source::Byte(_) => None,
    };

    let length_type = offset_type(f, to.pointer);
    let builder = &mut expander.builder(f);
    let trips = builder.resize(last_trip, length_type, false);
    let trips = builder.binary_by(Opcode::Add, trips, 1);
    let length = builder.binary_by(Opcode::Mul, trips, destination.stride.abs());
    let to_type = builder.f.ty(to.pointer);
    let call = match (source, from) {
        (&Source::Byte(byte), _) => builder.intrinsic(
            Intrinsic::Memset,
            &[to_type, length_type],
            &[to.pointer, byte, length, Value::FALSE],
        ),
        (_, from) => {
            let from = from.expect("an array").pointer;
            let types = [to_type, builder.f.ty(from), length_type];
            builder.intrinsic(
                Intrinsic::Memcpy,
                &types,
                &[to.pointer, from, length, Value::FALSE],
            )
        }
    };
    let call = call.as_local().expect("a call");
    set_transfer_address(f, call, End::Destination, to);
    if let Some(from) = from {
        set_transfer_address(f, call, End::Source, from);
    }
    f.erase_with_operands(destination.access);
}
