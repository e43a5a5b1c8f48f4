//! `loop-idiom`: turns a store that fills or copies an array, an element a trip, into one call before
//! the loop.
//!
//! ```text
//! for (i = 0; i != n; i++) a[i] = 0;          memset(a, 0, 4 * n);
//! ```
//!
//! The emptied loop is left to `loop-deletion`.

use planish_analysis::{Aliases, Location, repeated_byte_of};
use planish_fold::{Build, Builder};
use planish_ir::{Attr, Code, Editor, InstId, Intrinsic, ModRef, Opcode, Value, View};
use smallvec::SmallVec;

use super::induction::{Count, integer_type};
use super::{Loop, loops_of};
use crate::FunctionPass;
use crate::cloning::RepeatedScopes;

/// Loops with more accesses are left as they are, since each store is compared with all.
const ACCESSES: usize = 32;

#[derive(Default)]
pub(crate) struct Idioms {
    aliases: Aliases,
}

enum Source {
    Byte(Value),
    Load(InstId),
}

impl FunctionPass for Idioms {
    fn run(&mut self, f: &mut Editor) {
        let loops = loops_of(f);
        if loops.is_empty() || !crate::memcpyopt::stores::has_library(f) {
            return;
        }
        self.aliases.start();
        for lp in loops.iter().filter(|lp| !lp.blocks.iter().any(|&block| lp.has_inner_cycle_at(block))) {
            let Some(count) = lp.count(f).filter(|_| lp.exits[0].0 == lp.latch) else { continue };
            let touches = |&inst: &InstId| f.effects(inst).reads() || f.effects(inst).writes();
            let accesses: SmallVec<[InstId; 8]> = lp.insts(f).filter(touches).collect();
            if accesses.len() > ACCESSES || !lp.insts(f).all(|inst| f.effects(inst).falls_through()) {
                continue;
            }
            for &store in &accesses {
                if let Some(source) = self.source(f, lp, store, &accesses) {
                    replace(f, lp, &count, store, source);
                }
            }
        }
    }
}

impl Idioms {
    /// Where a store that can be done all at once gets its bytes.
    fn source(&mut self, f: &Editor, lp: &Loop, store: InstId, accesses: &[InstId]) -> Option<Source> {
        let View::Store { value, address } = f.view(store) else { return None };
        let (size, stride) = (f.module.fixed_store_size(f.ty(value))?, lp.motion(f, address)?.stride);
        let is_dense =
            size != 0 && stride.unsigned_abs() == size && f.module.bit_size(f.ty(value)) == 8 * size;
        if !is_dense || !f.op(store).is_simple() || !lp.tree().dominates(f.block_of(store), lp.latch) {
            return None;
        }
        let scopes = RepeatedScopes::among(f, accesses.iter().copied());
        let mut effect_on = |access, others: &mut dyn Iterator<Item = &InstId>| {
            let mut location = Location::of(f, access).expect("an access").widened();
            location.tags = scopes.dropped_from(f.module, location.tags);
            let others = others.filter(|&&other| other != access && f.is_placed(other));
            others.fold(ModRef::None, |all, &other| all | self.aliases.effect_on(f, other, &location))
        };
        let source = match repeated_byte_of(f, value).filter(|&byte| lp.is_invariant(f, byte)) {
            Some(byte) => Source::Byte(byte),
            None => Source::Load(f.defined_by(value, Opcode::Load).filter(|&load| {
                f.op(load).is_simple()
                    && f.module.is_just_bits(f.ty(value))
                    && lp.motion(f, f.operand(load, 0)).is_some_and(|motion| motion.stride == stride)
                    && !effect_on(load, &mut accesses.iter()).writes()
            })?),
        };
        (effect_on(store, &mut accesses.iter()) == ModRef::None).then_some(source)
    }
}

fn replace(f: &mut Editor, lp: &Loop, count: &Count, store: InstId, source: Source) {
    let (address, end) = (f.operand(store, 1), f.terminator(lp.preheader));
    let (ty, stride) = (integer_type(f, address), lp.motion(f, address).expect("a moving address").stride);
    let mut builder = f.before(end);
    let repeats = lp.repeats(&mut builder, count);
    let lowest =
        |builder: &mut Builder, address| lp.value_after(builder, address, (stride < 0).then_some(repeats));
    let trips = builder.resize(repeats, ty, false);
    let trips = builder.binary_by(Opcode::Add, trips, 1);
    let (length, to) = (builder.binary_by(Opcode::Mul, trips, stride.abs()), lowest(&mut builder, address));
    let pointer = builder.f.ty(to);
    let (call, load) = match source {
        Source::Byte(byte) => {
            (builder.intrinsic(Intrinsic::Memset, &[pointer, ty], &[to, byte, length, Value::FALSE]), None)
        }
        Source::Load(load) => {
            let address = builder.f.operand(load, 0);
            let from = lowest(&mut builder, address);
            let overloads = [pointer, builder.f.ty(from), ty];
            (builder.intrinsic(Intrinsic::Memcpy, &overloads, &[to, from, length, Value::FALSE]), Some(load))
        }
    };
    let (module, call) = (f.module, call.as_local().expect("a call"));
    let aligned = module.change_call_site(f.op(call), |site| {
        for (index, access) in [store].into_iter().chain(load).enumerate() {
            let align = |attrs: &mut planish_ir::Attrs| attrs.set(Attr::Align, f.op(access).align().bytes());
            site.attributes.params = module.change_param(site.attributes.params, index, align);
        }
    });
    f.set_op(call, aligned);
    f.erase_with_operands(store);
}
