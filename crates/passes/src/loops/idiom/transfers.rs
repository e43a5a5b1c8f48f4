//! Turns a store that fills or copies an array, an element a trip, into one call
//! before the loop.
//!
//! ```text
//! for (i = 0; i != n; i++) a[i] = 0;          memset(a, 0, 4 * n);
//! for (i = 0; i != n; i++) a[i] = a[i + 1];   memmove(a, a + 1, 4 * n);
//! ```
//!
//! The emptied loop is left to `loop-deletion`.

use planish_analysis::{
    Analyses, Assumptions, Loop, LoopAccesses, Recurrence, TripCount, offset_type,
};
use planish_ir::{Code, Editor, InstId, Intrinsic, ModRef, Opcode, Value, View};
use planish_target::{LibFunction, Library};
use planish_transform::{Address, Expander, Filling, add_transfer, repeated_byte_of};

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
    /// Elements of the same array that the loop reads before it overwrites them.
    SameArray(Sweep),
}

/// The loop must have one exit, at its latch.
pub(super) fn replace_stores(f: &mut Editor, lp: &Loop) {
    if !lp.insts(f).all(|inst| f.effects(inst).falls_through()) {
        return;
    }
    let summary = LoopAccesses::new(f, lp, f.aliases());
    if summary.writers.is_empty() || summary.accesses.len() > MAX_ACCESSES {
        return;
    }
    for &store in &summary.writers {
        let View::Store { value, .. } = f.view(store) else {
            continue;
        };
        if let Some(destination) = Sweep::of(f, lp, store, value)
            && let Some(source) = source_of(f, lp, value, &destination)
            && library_can_do(f, store, &source)
            && is_independent(f, &summary, store, &source)
            && let Some(count) = lp.back_edge_count(f)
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
        let runs_on_every_trip = lp.always_passes(f.block_of(access));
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

fn source_of(f: &Editor, lp: &Loop, value: Value, destination: &Sweep) -> Option<Source> {
    if let Some(byte) = repeated_byte_of(f, value).filter(|&byte| lp.is_invariant(f, byte)) {
        return Some(Source::Byte(byte));
    }
    let load = f.defined_by(value, Opcode::Load)?;
    let array = Sweep::of(f, lp, load, value)?;
    if array.stride != destination.stride || !f.module.is_just_bits(f.ty(value)) {
        return None;
    }
    let lead = destination.address.distance_to(&array.address);
    let reads_ahead = lead.is_some_and(|lead| lead.signum() == array.stride.signum());
    if reads_ahead && f.has_one_use(value) {
        Some(Source::SameArray(array))
    } else {
        Some(Source::Array(array))
    }
}

fn library_can_do(f: &Editor, store: InstId, source: &Source) -> bool {
    let pointer_type = |access| f.ty(Address::of_access(f, access).pointer);
    let (function, read) = match source {
        Source::Byte(_) => (LibFunction::Memset, store),
        Source::Array(array) => (LibFunction::Memcpy, array.access),
        Source::SameArray(array) => (LibFunction::Memmove, array.access),
    };
    Library::of(f).may_transfer(function, &[pointer_type(store), pointer_type(read)])
}

/// Whether nothing else in the loop touches the array that is stored to, or changes the one that is
/// read.
fn is_independent(f: &Editor, summary: &LoopAccesses, store: InstId, source: &Source) -> bool {
    let effect_on = |access: InstId, besides: &[InstId]| {
        let location = summary
            .location(f, access)
            .expect("a load or a store")
            .widened();
        let others = summary
            .accesses
            .iter()
            .filter(|&&other| !besides.contains(&other) && f.is_placed(other));
        others.fold(ModRef::None, |effect, &other| {
            effect | summary.aliases.effect_on(f, other, &location)
        })
    };
    let is_untouched = |besides: &[InstId]| effect_on(store, besides) == ModRef::None;
    match *source {
        Source::Byte(_) => is_untouched(&[store]),
        Source::Array(Sweep { access: load, .. }) => {
            is_untouched(&[store]) && !effect_on(load, &[load]).writes()
        }
        Source::SameArray(Sweep { access: load, .. }) => {
            is_untouched(&[store, load]) && !effect_on(load, &[store, load]).writes()
        }
    }
}

fn replace(f: &mut Editor, lp: &Loop, count: &TripCount, destination: &Sweep, source: &Source) {
    let assumptions = Assumptions::default();
    let mut expander = Expander::new(f, lp, &assumptions);
    let last_trip = expander.count(f, count);
    let to = destination.start(f, &mut expander, last_trip);
    let mut copy_of = |array: &Sweep| Filling::CopyOf(array.start(f, &mut expander, last_trip));
    let (intrinsic, filling) = match source {
        Source::Byte(byte) => (Intrinsic::Memset, Filling::Byte(*byte)),
        Source::Array(array) => (Intrinsic::Memcpy, copy_of(array)),
        Source::SameArray(array) => (Intrinsic::Memmove, copy_of(array)),
    };
    let length_type = offset_type(f, to.pointer);
    let builder = &mut expander.builder(f);
    let trips = builder.resize(last_trip, length_type, false);
    let trips = builder.binary_by(Opcode::Add, trips, 1);
    let length = builder.binary_by(Opcode::Mul, trips, destination.stride.abs());
    add_transfer(builder, intrinsic, to, filling, length);
    f.erase_with_operands(destination.access);
}
