//! Makes arguments, and the results of unknown functions: boundary values, the constants of the
//! functions and their neighbours, and random bits.

use fastrand::Rng;
use planish_fold::float::Float;
use planish_ir::{Align, Attr, Code, FloatKind, FunctionRef, InstId, Module, Type, Value, low_bits};

use super::arbitrary::{Arbitrary, LEAD_BYTES, OBJECT_BYTES};
use crate::lane::{Datum, Lane, Lanes};
use crate::machine::Machine;
use crate::machine::promises::Promises;
use crate::memory::{Kind, ObjectId};
use crate::shape::{Part, Shape};
use crate::stop::Flow;

/// How often a value is drawn again because it breaks a promise.
const ATTEMPTS: usize = 12;

/// The constants that the two functions mention.
#[derive(Default)]
pub(super) struct Dictionary {
    integers: Vec<i128>,
    floats: Vec<f64>,
}

impl Dictionary {
    pub(super) fn of(pair: [FunctionRef; 2]) -> Dictionary {
        let mut dictionary = Dictionary::default();
        for f in pair {
            f.all_operands().iter().for_each(|&operand| dictionary.add(f.module, operand));
        }
        dictionary.integers.sort_unstable();
        dictionary.integers.dedup();
        dictionary
    }

    fn add(&mut self, module: &Module, value: Value) {
        let members = module.as_constant(value).map_or(&[][..], |constant| constant.operands());
        for &value in members.iter().take(16).chain([&value]) {
            self.integers.extend(module.as_int(value).map(|int| int.signed()));
            self.floats.extend(planish_fold::to_float(module, value).map(Float::to_f64));
        }
    }

    pub(super) fn integer(&self, random: &mut Rng, width: u32) -> u128 {
        let mention = |random: &mut Rng| random.choice(&self.integers).map_or(0, |&number| number as u128);
        let near =
            |random: &mut Rng, number: u128| number.wrapping_add_signed([0, 0, 1, -1][random.usize(..4)]);
        let number = match random.u8(..16) {
            0 => 0,
            1 => u128::MAX,
            2 | 3 => near(random, 1 << (width - 1)),
            4 | 5 => random.i128(-4..9) as u128,
            6 => random.u32(..=width).into(),
            7..=9 => mention(random).wrapping_add(near(random, 0)),
            10 => match (mention(random), mention(random), random.u8(..4)) {
                (a, b, 0) => near(random, a.wrapping_sub(b)),
                (a, b, 1) => near(random, a.wrapping_mul(b)),
                (a, b, 2) => near(random, a.wrapping_shl(b as u32 % width)),
                (a, ..) => near(random, a.wrapping_neg()),
            },
            11 => near(random, 0).wrapping_add(1 << random.u32(..width)),
            12 => (random.i128(..) >> (127 - random.u32(..width))) as u128,
            13 => random.u128(..) << random.u32(..width),
            _ => random.u128(..),
        };
        number & low_bits(width)
    }

    fn float(&self, random: &mut Rng, kind: FloatKind) -> u128 {
        const SPECIAL: [f64; 8] = [0.0, 0.0, 1.0, 0.5, 2.0, 1.5, f64::INFINITY, f64::NAN];
        let is_plain = kind != FloatKind::X86Fp80 && kind != FloatKind::PpcFp128;
        let nearest = |value: f64| Float::nearest(kind, value);
        let value = match random.u8(..12) {
            0..=3 => nearest(SPECIAL[random.usize(..SPECIAL.len())]),
            4 | 5 => nearest(random.choice(&self.floats).copied().unwrap_or(3.0)),
            6 => nearest(random.u32(..64).into()),
            7 if is_plain => Float { kind, bits: random.u128(..3) + 1 },
            8 if is_plain => Float { kind, bits: nearest(f64::INFINITY).bits - 1 },
            9 if is_plain => Float { kind, bits: random.u128(..) & low_bits(kind.bits()) },
            _ => nearest(random.f64() * f64::from(1 << random.u32(..20)) / 16.0),
        };
        if random.u8(..3) == 0 { value.negated() } else { value }.bits
    }
}

/// Draws the values of one trial.
pub(super) struct Source<'a> {
    arbitrary: &'a Arbitrary,
    random: Rng,
    /// Whether to keep to small numbers and separate objects, which most code is defined on.
    pub(super) is_tame: bool,
    earlier: Vec<(Part, Lane)>,
    next_object: usize,
}

impl<'a> Source<'a> {
    pub(super) fn new(arbitrary: &'a Arbitrary, mut random: Rng) -> Source<'a> {
        let (is_tame, next_object) = ((arbitrary.seed / 4).is_multiple_of(4), random.usize(..64));
        Source { arbitrary, random, is_tame, earlier: Vec::new(), next_object }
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
        let is_one_number = |part: &Part| part.ty.int_width().is_some_and(|width| width > part.width);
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
        let like = like.map(|earlier| earlier.1).filter(|_| !self.is_tame && random.u8(..3) == 0);
        if part.ty.is_pointer() {
            return self.pointer(part.width, like, promises);
        }
        let range = promises.ranges.first().and_then(|ranges| random.choice(ranges));
        let bits = match (part.ty.float_kind(), like, range) {
            (_, _, Some(&(lower, upper))) if random.bool() => lower
                .unsigned()
                .wrapping_add(dictionary.integer(random, part.width) % (upper - lower).unsigned().max(1)),
            (Some(_), Some(like), _) => like.bits,
            (Some(kind), ..) => dictionary.float(random, kind),
            (_, Some(like), _) => {
                [like.bits, like.bits, like.bits.wrapping_add(1), !like.bits, like.bits.wrapping_neg()]
                    [random.usize(..5)]
            }
            _ if self.is_tame => random.u128(..8),
            _ => dictionary.integer(random, part.width),
        };
        Lane::new(bits & low_bits(part.width))
    }

    fn pointer(&mut self, bits: u32, like: Option<Lane>, promises: &Promises) -> Lane {
        self.next_object += 1;
        let fresh = self.arbitrary.pool.pointer(self.next_object, bits);
        match (like.filter(|like| like.bits != 0), self.random.u8(..16)) {
            _ if self.is_tame || fresh.bits == 0 => fresh,
            // The same address as another pointer, but of another object.
            (Some(like), 0..=1) if promises.readable == 0 => Lane { object: fresh.object, ..like },
            (Some(like), 2..=6) => like.advanced(1 << self.random.u32(..5)),
            (Some(like), _) => like,
            (None, 0..=1) if !promises.dereferenceable => Lane::ZERO,
            // No more bytes than are promised can be accessed.
            (None, 2) => fresh.advanced(
                (OBJECT_BYTES - LEAD_BYTES).saturating_sub(promises.align.round_up(promises.readable)),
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
    /// Those that it does not.
    pub(super) lost: Vec<ObjectId>,
}

impl Inputs {
    pub(super) fn lanes(&self) -> Vec<Lane> {
        self.args.iter().flat_map(|arg| arg.lanes.iter().copied()).collect()
    }
}

/// The widths of the lanes of the result and of each parameter. Types of two modules do not compare.
pub(super) fn signature_widths(machine: &mut Machine, f: FunctionRef) -> Flow<Vec<Vec<u32>>> {
    let widths = |ty: Type| Ok(machine.shapes.get(ty)?.parts.iter().map(|part| part.width).collect());
    f.module.subtypes(f.module.global(f.id).value_type).map(widths).collect()
}

/// Makes the same arguments, and the same objects, for both machines.
pub(super) fn make(machines: &mut [Machine; 2], f: FunctionRef, arbitrary: &Arbitrary) -> Flow<Inputs> {
    let mut source = Source::new(arbitrary, arbitrary.random("arguments"));
    let mut inputs = Inputs { args: Vec::new(), private: Vec::new(), lost: Vec::new() };
    for param in f.params() {
        let (ty, promises) = (f.op(param).ty, Promises::of_result(f, param));
        let lanes = match own_object(machines, f, param, &promises)? {
            Some(pointer) => {
                let is_lost = f.value_attrs(param.into())[0].has_any(&[Attr::ByVal, Attr::DeadOnReturn]);
                if is_lost { &mut inputs.lost } else { &mut inputs.private }.push(pointer.object);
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
    let is_alone =
        attrs.has_any(&[Attr::NoAlias, Attr::ByVal, Attr::DeadOnReturn, Attr::InAlloca, Attr::SwiftError]);
    let fits = promises.readable <= OBJECT_BYTES - LEAD_BYTES && promises.align.bytes() <= LEAD_BYTES;
    if !ty.is_pointer() || fits && !is_alone {
        return Ok(None);
    }
    let (align, lead, size) = match attrs.type_value(Attr::ByVal) {
        Some(copied) => {
            (promises.align.max(f.module.preferred_align(copied)), 0, f.module.alloc_size(copied))
        }
        None => {
            let align = promises.align.max(Align::from_log2(7));
            (align, align.bytes(), promises.readable.saturating_add(OBJECT_BYTES + align.bytes()))
        }
    };
    let mut pointer = Lane::ZERO;
    for machine in machines {
        pointer = machine.memory.allocate(Kind::Private, size, align, machine.pointer_bits(ty))?;
        machine.memory[pointer.object].writable = !attrs.has_any(&[Attr::ReadOnly, Attr::ReadNone]);
    }
    Ok(Some(pointer.advanced(lead)))
}
