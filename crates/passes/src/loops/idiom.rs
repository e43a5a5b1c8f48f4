//! `loop-idiom`: turns a store that fills or copies an array, an element a trip, into one call
//! before the loop.
//!
//! ```text
//! for (i = 0; i != n; i++) a[i] = 0;          memset(a, 0, 4 * n);
//! ```
//!
//! The emptied loop is left to `loop-deletion`.

use planish_analysis::{Aliases, Location};
use planish_builder::Build;
use planish_ir::{Code, Editor, InstId, Intrinsic, ModRef, Opcode, Value, View};
use planish_target::{LibFunction, Library};
use planish_transform::repeated_byte_of;
use smallvec::SmallVec;

use super::induction::{Count, integer_type};
use super::{Loop, loops_of};
use crate::FunctionPass;
use crate::cloning::RepeatedScopes;

/// Loops with more accesses are left as they are, since each store is compared with all.
const MAX_ACCESSES: usize = 32;

#[derive(Default)]
pub(crate) struct Idioms {
    aliases: std::rc::Rc<Aliases>,
}

/// Where a store gets its bytes.
#[derive(Clone, Copy)]
enum Source {
    Byte(Value),
    Load(InstId),
}

impl FunctionPass for Idioms {
    fn run(&mut self, f: &mut Editor) {
        let loops = loops_of(f);
        if loops.is_empty() {
            return;
        }
        self.aliases = planish_analysis::Analyses::aliases(f);
        for lp in loops.iter() {
            self.visit_loop(f, lp);
        }
    }
}

impl Idioms {
    fn visit_loop(&mut self, f: &mut Editor, lp: &Loop) {
        if lp.blocks.iter().any(|&block| lp.has_inner_cycle_at(block)) {
            return;
        }
        let Some(count) = lp.count(f) else { return };
        let (exiting_block, _) = lp.exits[0];
        if exiting_block != lp.latch || !lp.insts(f).all(|inst| f.effects(inst).falls_through()) {
            return;
        }
        let is_access = |&inst: &InstId| f.effects(inst).reads() || f.effects(inst).writes();
        let accesses: SmallVec<[InstId; 8]> = lp.insts(f).filter(is_access).collect();
        if accesses.len() > MAX_ACCESSES {
            return;
        }
        for &store in &accesses {
            if let Some(source) = source_of_array(f, lp, store)
                && library_can_do(f, store, source)
                && self.is_independent(f, store, source, &accesses)
            {
                replace(f, lp, &count, store, source);
            }
        }
    }

    /// Whether nothing else in the loop touches the array that is stored to, or changes the one
    /// that is read.
    fn is_independent(
        &mut self,
        f: &Editor,
        store: InstId,
        source: Source,
        accesses: &[InstId],
    ) -> bool {
        if let Source::Load(load) = source
            && self.effect_of_others(f, load, accesses).writes()
        {
            return false;
        }
        self.effect_of_others(f, store, accesses) == ModRef::None
    }

    /// What the other accesses may do, in any trip, to the object of this one.
    fn effect_of_others(&mut self, f: &Editor, access: InstId, accesses: &[InstId]) -> ModRef {
        let mut location = Location::of(f, access)
            .expect("a load or a store")
            .widened();
        location.tags = RepeatedScopes::among(f, accesses.iter().copied())
            .dropped_from(f.module, location.tags);
        let mut effect = ModRef::None;
        for &other in accesses {
            if other != access && f.is_placed(other) {
                effect = effect | self.aliases.effect_on(f, other, &location);
            }
        }
        effect
    }
}

/// The source of a store that writes the next element of an array in every trip, and leaves no
/// gaps.
fn source_of_array(f: &Editor, lp: &Loop, store: InstId) -> Option<Source> {
    let View::Store { value, address } = f.view(store) else {
        return None;
    };
    let ty = f.ty(value);
    let size = f.module.fixed_store_size(ty)?;
    let stride = lp.motion(f, address)?.stride;
    let is_dense = size != 0 && stride.unsigned_abs() == size && f.module.bit_size(ty) == 8 * size;
    let runs_in_every_trip = lp.tree().dominates(f.block_of(store), lp.latch);
    if !is_dense || !runs_in_every_trip || !f.op(store).is_simple() {
        return None;
    }
    if let Some(byte) = repeated_byte_of(f, value).filter(|&byte| lp.is_invariant(f, byte)) {
        return Some(Source::Byte(byte));
    }
    let load = f.defined_by(value, Opcode::Load)?;
    let keeps_pace = lp.motion(f, f.operand(load, 0))?.stride == stride;
    (keeps_pace && f.op(load).is_simple() && f.module.is_just_bits(ty))
        .then_some(Source::Load(load))
}

fn library_can_do(f: &Editor, store: InstId, source: Source) -> bool {
    let destination = f.ty(f.operand(store, 1));
    match source {
        Source::Byte(_) => Library::of(f).may_transfer(LibFunction::Memset, &[destination]),
        Source::Load(load) => Library::of(f).may_transfer(
            LibFunction::Memcpy,
            &[destination, f.ty(f.operand(load, 0))],
        ),
    }
}

fn replace(f: &mut Editor, lp: &Loop, count: &Count, store: InstId, source: Source) {
    let address = f.operand(store, 1);
    let (pointer, length_type) = (f.ty(address), integer_type(f, address));
    let stride = lp.motion(f, address).expect("a moving address").stride;
    let mut builder = f.before(f.terminator(lp.preheader));
    let repeats = lp.repeats(&mut builder, count);
    // An array that is walked downwards starts at the address of the last trip.
    let trips_to_start = (stride < 0).then_some(repeats);
    let trips = builder.resize(repeats, length_type, false);
    let trips = builder.binary_by(Opcode::Add, trips, 1);
    let length = builder.binary_by(Opcode::Mul, trips, stride.abs());
    let to = lp.value_after(&mut builder, address, trips_to_start);
    let call = match source {
        Source::Byte(byte) => builder.intrinsic(
            Intrinsic::Memset,
            &[pointer, length_type],
            &[to, byte, length, Value::FALSE],
        ),
        Source::Load(load) => {
            let loaded_address = builder.f.operand(load, 0);
            let from = lp.value_after(&mut builder, loaded_address, trips_to_start);
            builder.intrinsic(
                Intrinsic::Memcpy,
                &[pointer, pointer, length_type],
                &[to, from, length, Value::FALSE],
            )
        }
    };
    let call = call.as_local().expect("a call");
    crate::merge::set_transfer_pointer(f, call, 0, to, f.op(store).align());
    if let Source::Load(load) = source {
        crate::merge::set_transfer_pointer(f, call, 1, f.args(call)[1], f.op(load).align());
    }
    f.erase_with_operands(store);
}
