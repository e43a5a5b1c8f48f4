//! Makes arguments, and the results of unknown functions.

use fastrand::Rng;
use planish_ir::{Align, Attr, Code, FunctionRef, InstId, Module, Type, low_bits};

use super::arbitrary::{Arbitrary, LEAD_BYTES, OBJECT_BYTES};
use crate::lane::{Datum, Lane, Lanes};
use crate::machine::Machine;
use crate::machine::promises::Promises;
use crate::memory::{Kind, ObjectId};
use crate::shape::{Part, Shape};
use crate::stop::Flow;

/// How often a value is drawn again because it breaks a promise.
const ATTEMPTS: usize = 12;

/// Draws the values of one trial.
pub(super) struct Source<'a> {
    module: &'a Module,
    arbitrary: &'a Arbitrary,
    random: Rng,
    /// Whether to keep to small numbers and separate objects, which most code is defined on.
    pub(super) is_tame: bool,
    earlier: Vec<(Part, Lane)>,
    next_object: usize,
}

impl<'a> Source<'a> {
    pub(super) fn new(module: &'a Module, arbitrary: &'a Arbitrary, mut random: Rng) -> Source<'a> {
        let (is_tame, next_object) = ((arbitrary.seed / 4).is_multiple_of(4), random.usize(..64));
        Source {
            module,
            arbitrary,
            random,
            is_tame,
            earlier: Vec::new(),
            next_object,
        }
    }

    pub(super) fn value(&mut self, shape: &Shape, promises: &Promises) -> Lanes {
        let mut lanes = Lanes::new();
        for &part in &shape.parts {
            let mut lane = self.lane(part, promises);
            for _ in 0..ATTEMPTS {
                if !promises.allows(part.ty, lane.bits) {
                    lane = self.lane(part, promises);
                }
            }
            self.earlier.push((part, lane));
            lanes.push(lane);
        }
        let is_one_number =
            |part: &Part| part.ty.int_width().is_some_and(|width| width > part.width);
        if !promises.defined && !self.is_tame && !lanes.is_empty() && self.random.u8(..14) == 0 {
            match shape.parts.iter().any(is_one_number) {
                true => lanes.fill(Lane::POISON),
                false => lanes[self.random.usize(..shape.parts.len())] = Lane::POISON,
            }
        }
        lanes
    }

    fn lane(&mut self, part: Part, promises: &Promises) -> Lane {
        let (random, dictionary) = (&mut self.random, &self.arbitrary.dictionary);
        let like = random
            .choice(&self.earlier)
            .filter(|earlier| (earlier.0.ty, earlier.0.width) == (part.ty, part.width));
        let like = like
            .map(|earlier| earlier.1)
            .filter(|_| !self.is_tame && random.u8(..3) == 0);
        if part.ty.is_pointer() {
            return self.pointer(part, like, promises);
        }
        let range = promises
            .ranges
            .first()
            .and_then(|ranges| random.choice(ranges));
        let bits = match (part.ty.float_kind(), like, range) {
            (_, _, Some(&(lower, upper))) if random.bool() => lower.unsigned().wrapping_add(
                dictionary.integer(random, part.width) % (upper - lower).unsigned().max(1),
            ),
            (Some(_), Some(like), _) => like.bits,
            (Some(kind), ..) => dictionary.float(random, kind),
            (_, Some(like), _) => [
                like.bits,
                like.bits,
                like.bits.wrapping_add(1),
                !like.bits,
                like.bits.wrapping_neg(),
            ][random.usize(..5)],
            _ if self.is_tame => random.u128(..8),
            _ => dictionary.integer(random, part.width),
        };
        Lane::new(bits & low_bits(part.width))
    }

    fn pointer(&mut self, part: Part, like: Option<Lane>, promises: &Promises) -> Lane {
        let bits = self.module.index_width(part.ty);
        self.next_object += 1;
        let fresh = self.arbitrary.pool.pointer(self.next_object, bits);
        match (like.filter(|like| like.bits != 0), self.random.u8(..16)) {
            _ if self.is_tame || fresh.bits == 0 => fresh,
            // The same address as another pointer, but of another object.
            (Some(like), 0..=1) if promises.readable == 0 => Lane {
                object: fresh.object,
                ..like
            },
            // The same address, and other bits besides.
            (Some(like), 7..=8) if part.width > bits && promises.readable == 0 => Lane {
                bits: like.bits ^ 1 << bits,
                ..like
            },
            (Some(like), 2..=6) => like.advanced(1 << self.random.u32(..5)),
            (Some(like), _) => like,
            (None, 0..=1) if !promises.dereferenceable => Lane::ZERO,
            // No more bytes than are promised can be accessed.
            (None, 2) => fresh.advanced(
                (OBJECT_BYTES - LEAD_BYTES)
                    .saturating_sub(promises.align.round_up(promises.readable)),
            ),
            (None, 3..=4) => fresh.advanced(1 << self.random.u32(..5)),
            (None, _) => fresh,
        }
    }
}

/// The arguments of one trial.
pub(super) struct Inputs {
    pub(super) args: Vec<Datum>,
    /// The objects that one argument alone points to, and that the caller sees afterwards.
    pub(super) private: Vec<ObjectId>,
    /// Those of them that it does not see after an exception.
    pub(super) lost_on_unwind: Vec<ObjectId>,
    /// Those that it never sees.
    pub(super) lost: Vec<ObjectId>,
}

impl Inputs {
    pub(super) fn lanes(&self) -> Vec<Lane> {
        self.args
            .iter()
            .flat_map(|arg| arg.lanes.iter().copied())
            .collect()
    }
}

/// The widths of the lanes of the result and of each parameter. Types of two modules do not
/// compare.
pub(super) fn signature_widths(machine: &mut Machine, f: FunctionRef) -> Flow<Vec<Vec<u32>>> {
    let widths = |ty: Type| {
        Ok(machine
            .shapes
            .get(ty)?
            .parts
            .iter()
            .map(|part| part.width)
            .collect())
    };
    f.module
        .subtypes(f.module.global(f.id).value_type)
        .map(widths)
        .collect()
}

/// Makes the same arguments, and the same objects, for both machines.
pub(super) fn make(
    machines: &mut [Machine; 2],
    f: FunctionRef,
    arbitrary: &Arbitrary,
) -> Flow<Inputs> {
    let mut source = Source::new(f.module, arbitrary, arbitrary.random("arguments"));
    let mut inputs = Inputs {
        args: Vec::new(),
        private: Vec::new(),
        lost_on_unwind: Vec::new(),
        lost: Vec::new(),
    };
    for param in f.params() {
        let (ty, promises) = (f.op(param).ty, Promises::of_result(f, param));
        let lanes = match own_object(machines, f, param, &promises)? {
            Some(pointer) => {
                let is_lost =
                    f.value_attrs(param.into())[0].has_any(&[Attr::ByVal, Attr::DeadOnReturn]);
                if is_lost {
                    &mut inputs.lost
                } else {
                    &mut inputs.private
                }
                .push(pointer.object);
                if f.value_attrs(param.into())[0].has_any(&[Attr::DeadOnUnwind, Attr::StructRet]) {
                    inputs.lost_on_unwind.push(pointer.object);
                }
                Lanes::from_elem(pointer, 1)
            }
            None => source.value(&*machines[0].shapes.get(ty)?, &promises),
        };
        inputs.args.push(Datum { ty, lanes });
    }
    Ok(inputs)
}

/// A pointer into an object of its own, for a parameter that no object of the pool suits.
fn own_object(
    machines: &mut [Machine; 2],
    f: FunctionRef,
    param: InstId,
    promises: &Promises,
) -> Flow<Option<Lane>> {
    let (ty, attrs) = (f.op(param).ty, f.value_attrs(param.into())[0]);
    let is_alone = attrs.has_any(&[
        Attr::NoAlias,
        Attr::ByVal,
        Attr::DeadOnReturn,
        Attr::InAlloca,
        Attr::SwiftError,
    ]);
    let fits =
        promises.readable <= OBJECT_BYTES - LEAD_BYTES && promises.align.bytes() <= LEAD_BYTES;
    if !ty.is_pointer() || fits && !is_alone {
        return Ok(None);
    }
    let (align, lead, size) = match attrs.type_value(Attr::ByVal) {
        Some(copied) => (
            promises.align.max(f.module.preferred_align(copied)),
            0,
            f.module.alloc_size(copied),
        ),
        None => {
            let align = promises.align.max(Align::from_log2(7));
            (
                align,
                align.bytes(),
                promises
                    .readable
                    .saturating_add(OBJECT_BYTES + align.bytes()),
            )
        }
    };
    let mut pointer = Lane::ZERO;
    for machine in machines {
        pointer = machine
            .memory
            .allocate(Kind::Private, size, align, machine.address_bits(ty))?;
        machine.memory[pointer.object].writable = !attrs.has_any(&[Attr::ReadOnly, Attr::ReadNone]);
    }
    Ok(Some(pointer.advanced(lead)))
}
