//! The contents of memory that a function is handed. They follow from a seed, so two machines make
//! the same bytes, each when it first needs them.

use std::rc::Rc;

use fastrand::Rng;
use planish_ir::{Align, Global, HashSet, Module, Type};

use super::dictionary::Dictionary;
use crate::globals::Image;
use crate::lane::Lane;
use crate::memory::{Cell, Kind, Memory, Object, ObjectId};

/// The size of an object that is handed in, and how far into it pointers start.
pub(super) const OBJECT_BYTES: u64 = 512;
pub(super) const LEAD_BYTES: u64 = 128;
const OBJECTS: usize = 8;

/// Whether this is an address that the checker hands in as the start of an object.
pub(crate) fn is_start_of_input(object: &Object, address: u128) -> bool {
    matches!(object.kind, Kind::Input | Kind::Private)
        && address == (object.address + LEAD_BYTES).into()
}

/// The start of each object that inputs point to: for addresses of under 32 bits, and for the rest.
#[derive(Clone)]
pub(super) struct Pool([[Lane; OBJECTS]; 2]);

impl Pool {
    pub(super) fn allocate(memory: &mut Memory) -> Pool {
        let mut object = |bits| {
            let start = memory
                .allocate(Kind::Input, OBJECT_BYTES, Align::from_log2(7), bits)
                .unwrap_or_default();
            memory.expose(start.object);
            start
        };
        let wide = std::array::from_fn(|_| object(32));
        Pool([std::array::from_fn(|_| object(16)), wide])
    }

    /// A pointer into an object, with room on both sides; null if pointers are too narrow for any.
    pub(super) fn pointer(&self, number: usize, bits: u32) -> Lane {
        if bits < 16 {
            Lane::ZERO
        } else {
            self.0[usize::from(bits >= 32)][number % OBJECTS].advanced(LEAD_BYTES)
        }
    }
}

/// What the second module may have found out about its variables, by looking at all their uses.
#[derive(Clone)]
pub(super) struct Steady {
    /// Those that unknown functions do not write.
    unwritten: HashSet<ObjectId>,
    /// Those that they do not read either.
    pub(super) hidden: HashSet<ObjectId>,
}

impl Steady {
    /// A variable is hidden if it is gone, or is local and `hides_locals`.
    pub(super) fn of(after: &Module, [first, second]: &[Image; 2], hides_locals: bool) -> Steady {
        let is_hidden = |id: &ObjectId| match second.memory[*id].kind {
            Kind::Variable(variable) => {
                variable.is_none_or(|id| hides_locals && after.global(id).linkage.is_local())
            }
            _ => false,
        };
        let hidden: HashSet<_> = first.objects.values().copied().filter(is_hidden).collect();
        let is_unwritten = |id: &ObjectId| !second.memory[*id].writable || hidden.contains(id);
        Steady {
            unwritten: first
                .objects
                .values()
                .copied()
                .filter(is_unwritten)
                .collect(),
            hidden,
        }
    }
}

/// What memory is mostly filled with. Code that follows pointers or indexes needs one kind
/// throughout.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Pointers,
    SmallNumbers,
    Bytes,
    Mixed,
}

/// Which of the things that they may do unknown functions do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Temper {
    /// They access memory, and return unless they are invoked.
    Usual,
    /// They leave memory alone, which suits any promise about aliasing.
    Quiet,
    /// They also unwind, jump or never return.
    Unruly,
}

#[derive(Clone)]
pub(crate) struct Arbitrary {
    pub(super) seed: u64,
    /// How often unknown functions have overwritten all shared memory.
    pub(super) epoch: u64,
    pub(super) pool: Rc<Pool>,
    pub(super) dictionary: Rc<Dictionary>,
    pub(super) steady: Rc<Steady>,
    pointer_bits: u32,
    address_bits: u32,
    big_endian: bool,
}

impl Arbitrary {
    pub(super) fn new(
        seed: u64,
        pool: &Rc<Pool>,
        dictionary: &Rc<Dictionary>,
        steady: &Rc<Steady>,
        module: &Module,
    ) -> Arbitrary {
        let (pointer_bits, big_endian) = (
            module.bit_size(Type::PTR) as u32,
            module.layout().big_endian,
        );
        let (pool, dictionary, steady) = (pool.clone(), dictionary.clone(), steady.clone());
        let address_bits = module.index_width(Type::PTR);
        Arbitrary {
            seed,
            epoch: 0,
            pool,
            dictionary,
            steady,
            pointer_bits,
            address_bits,
            big_endian,
        }
    }

    /// Random numbers that depend on the trial and on `key` alone.
    pub(super) fn random(&self, key: impl std::hash::Hash) -> Rng {
        Rng::with_seed(super::unknown::digest((self.seed, key)))
    }

    /// Whether unknown functions may write the object.
    pub(super) fn may_change(&self, id: ObjectId, object: &Object) -> bool {
        object.writable && !self.steady.unwritten.contains(&id)
    }

    /// Whether an unknown function has overwritten the object along with all shared memory.
    pub(crate) fn has_overwritten(&self, id: ObjectId, object: &Object) -> bool {
        self.epoch > 0 && object.kind.is_shared() && self.may_change(id, object)
    }

    /// How the unknown functions of this trial behave.
    pub(super) fn temper(&self) -> Temper {
        match self.seed % 5 {
            1 | 3 => Temper::Unruly,
            4 => Temper::Quiet,
            _ => Temper::Usual,
        }
    }

    /// Whether a variable holds something else than its initialiser.
    pub(crate) fn replaces(&self, id: ObjectId, object: &Object, variable: &Global) -> bool {
        let was_written =
            self.epoch > 0 || !variable.linkage.is_local() && !self.seed.is_multiple_of(3);
        variable.is_declaration() || was_written && self.may_change(id, object)
    }

    /// What an object holds before the module writes it.
    pub(crate) fn fill(&self, id: ObjectId, object: &Object, cells: &mut [Cell]) {
        let epoch = if object.kind.is_shared() && self.may_change(id, object) {
            self.epoch
        } else {
            0
        };
        self.scribble(self.random((id, epoch)), cells);
    }

    pub(super) fn scribble(&self, mut random: Rng, cells: &mut [Cell]) {
        const STYLES: [Style; 4] = [
            Style::Pointers,
            Style::SmallNumbers,
            Style::Bytes,
            Style::Mixed,
        ];
        let size = (self.pointer_bits as usize / 8).clamp(4, 8);
        for cells in cells.chunks_mut(size) {
            let word = match STYLES[self.seed as usize % 4] {
                Style::Mixed => self.word(STYLES[random.usize(..4)], &mut random),
                style => self.word(style, &mut random),
            };
            let bytes = (word.bits as u64).to_le_bytes();
            for (index, cell) in cells.iter_mut().enumerate() {
                *cell = Cell {
                    object: word.object,
                    ..Cell::new(
                        bytes[if self.big_endian {
                            size - 1 - index
                        } else {
                            index
                        }],
                    )
                };
            }
        }
    }

    fn word(&self, style: Style, random: &mut Rng) -> Lane {
        match style {
            Style::Pointers if random.u8(..8) == 0 => Lane::ZERO,
            Style::Pointers => self.pool.pointer(random.usize(..), self.address_bits),
            Style::SmallNumbers => {
                Lane::new((random.u64(..) & if random.bool() { 0x7 } else { 0x3_0000_0003 }).into())
            }
            Style::Bytes => Lane::new(random.u64(..).into()),
            Style::Mixed if random.bool() => Lane::new(self.dictionary.integer(random, 64)),
            Style::Mixed => Lane::new(
                self.dictionary.integer(random, 32) << 32 | self.dictionary.integer(random, 32),
            ),
        }
    }
}
