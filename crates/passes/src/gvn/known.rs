//! How a load can be had without running it: from a write, from another load, or from how its
//! object began.

use crate::merge::weaken_load;
use planish_analysis::{Alias, Contents, Location, Transfer, allocation};
use planish_builder::Build;
use planish_ir::{Code, Editor, InstId, Intrinsic, Module, Op, Opcode, Position, Type, Value};
use planish_transform::{can_extract, can_repeat_byte, extract, keeps_lanes, repeated_byte};

use super::Gvn;

/// How to get the result of a load without it.
#[derive(Clone, Copy)]
pub(super) enum Known {
    /// It is this many bytes into a value that was stored.
    Stored(Value, u64),
    /// It is this many bytes into the result of another load.
    Loaded(Value, u64),
    /// Each of its bytes is this one.
    Repeated(Value),
}

impl Known {
    /// What a load of type `ty` gives at an offset into `value`.
    pub(super) fn within(
        f: &Editor,
        value: Value,
        is_loaded: bool,
        offset: u64,
        ty: Type,
    ) -> Option<Known> {
        let (module, from) = (f.module, f.ty(value));
        if from == ty && offset == 0 {
            return Some(if is_loaded {
                Known::Loaded(value, 0)
            } else {
                Known::Stored(value, 0)
            });
        }
        if value.is_constant() {
            // A store of what memory is known to hold is deleted, so no undefined byte may pass for
            // zero.
            let is_whole = value.is_undef_or_poison() || sets_every_bit(module, value);
            // Nor may the spare bits of a byte be overlooked.
            let has_spare_bits = !module.bit_size(ty).is_multiple_of(8) && !module.is_zero(value);
            let folded = (is_whole && !has_spare_bits)
                .then(|| planish_fold::load_from(module, value, offset as i64, ty))
                .flatten();
            let fits = module.is_scalable(from) || !module.is_scalable(ty);
            if let Some(folded) =
                folded.filter(|_| fits && module.store_size(ty) + offset <= module.store_size(from))
            {
                return Some(Known::Stored(folded, 0));
            }
        }
        // Loading a pointer as a number loses its provenance.
        let makes_pointer =
            module.scalar_type(ty).is_pointer() && !module.scalar_type(from).is_pointer();
        let is_possible = can_extract(module, from, offset, ty) && !(is_loaded && makes_pointer);
        is_possible.then_some(if is_loaded {
            Known::Loaded(value, offset)
        } else {
            Known::Stored(value, offset)
        })
    }

    /// The result itself, if it takes no new instruction.
    pub(super) fn as_value(self, f: &Editor, ty: Type) -> Option<Value> {
        match self {
            Known::Stored(value, 0) | Known::Loaded(value, 0) => {
                (f.ty(value) == ty).then_some(value)
            }
            _ => None,
        }
    }

    /// Builds the result of `load` at a position.
    pub(super) fn build(self, f: &mut Editor, load: InstId, at: Position) -> Value {
        let (ty, notes) = (f.op(load).ty, f.place_of(load));
        match self {
            Known::Repeated(byte) => repeated_byte(&mut f.at(at, notes), byte, ty),
            Known::Stored(value, offset) => extract(&mut f.at(at, notes), value, offset, ty),
            Known::Loaded(value, offset) => {
                if let Some(earlier) = f.defined_by(value, Opcode::Load) {
                    weaken_load(f, earlier, load);
                }
                extract(&mut f.at(at, notes), value, offset, ty)
            }
        }
    }

    fn repeated(f: &Editor, byte: Value, ty: Type) -> Option<Known> {
        match f.module.is_zero(byte) {
            true => zero(f, ty),
            false => can_repeat_byte(f.module, ty).then_some(Known::Repeated(byte)),
        }
    }
}

/// Whether a constant has neither padding nor undefined parts. A long one is taken to have them.
fn sets_every_bit(module: &Module, value: Value) -> bool {
    const LONGEST: u64 = 256;
    let ty = module.constant_type(value);
    let is_whole = !value.is_undef_or_poison() && module.bit_size(ty).is_multiple_of(8);
    if ty.is_aggregate() {
        let size = |&member: &Value| module.store_size(module.constant_type(member));
        let members = (module.store_size(ty) <= LONGEST)
            .then(|| module.members(value))
            .flatten();
        members.is_some_and(|members| {
            members.iter().map(size).sum::<u64>() == module.store_size(ty)
                && members
                    .iter()
                    .all(|&member| size(&member) == 0 || sets_every_bit(module, member))
        })
    } else {
        let lanes = module
            .as_constant(value)
            .map_or(&[][..], |constant| constant.operands());
        is_whole && !lanes.iter().any(|lane| lane.is_undef_or_poison())
    }
}

fn zero(f: &Editor, ty: Type) -> Option<Known> {
    (!ty.is_target() && ty != Type::X86_AMX).then(|| Known::Stored(f.module.zero(ty), 0))
}

/// What a load from an object gives before anything is written to it.
pub(super) fn initial_contents(f: &Editor, object: InstId, ty: Type) -> Option<Known> {
    match allocation(f, object)?.contents {
        Contents::Uninitialized => Some(Known::Stored(Value::undef(ty), 0)),
        Contents::Zeroed => zero(f, ty),
        Contents::Unknown => None,
    }
}

/// What a load gives from a constant global at this address.
#[inline]
pub(super) fn constant_contents(
    f: &Editor,
    location: &Location,
    base: Value,
    ty: Type,
) -> Option<Known> {
    let module = f.module;
    let at_offset = || {
        let (mut global, mut offset, _) = planish_fold::constant_base(module, base);
        if let Some(cast) = module
            .as_expression(global)
            .filter(|cast| cast.op.opcode == Opcode::AddrSpaceCast)
        {
            let inner = planish_fold::constant_base(module, cast.operands[0]);
            (global, offset) = (inner.0, offset.checked_add(inner.1)?);
        }
        let contents = planish_fold::constant_contents(module, global)?;
        planish_fold::load_from(module, contents, offset.checked_add(location.offset)?, ty)
    };
    match base.is_constant().then(at_offset).flatten() {
        Some(value) => Some(Known::Stored(value, 0)),
        None if module.is_zero(planish_fold::constant_contents(module, location.object)?) => {
            zero(f, ty)
        }
        None => None,
    }
}

/// What a write that overlaps a load says about it.
pub(super) enum Written {
    Known(Known),
    /// It copied the bytes from here.
    CopiedFrom(Location),
    Unknown,
}

impl Gvn {
    pub(super) fn written_by(
        &mut self,
        f: &Editor,
        write: InstId,
        location: &Location,
        access: Op,
    ) -> Written {
        let (ty, intrinsic) = (access.ty, f.intrinsic(write));
        let written = match intrinsic {
            Some(Intrinsic::LifetimeStart) if f.operand(write, 1) == location.object => {
                return Written::Known(Known::Stored(Value::undef(ty), 0));
            }
            Some(_) if Transfer::of(f, write).is_some() && access.is_simple() => {
                Location::of_argument(f, write, 0)
            }
            _ => match Location::of(f, write).filter(|_| f.opcode(write) == Opcode::Store) {
                Some(written)
                    if f.op(write).access().is_atomic() >= access.access().is_atomic() =>
                {
                    written
                }
                _ => return Written::Unknown,
            },
        };
        let Alias::At(start @ 0..) = self.aliases.alias(f, &written, location) else {
            return Written::Unknown;
        };
        let start = start as u64;
        let is_inside = location
            .size
            .exact()
            .zip(written.size.exact())
            .is_some_and(|(size, whole)| start.saturating_add(size) <= whole);
        let known = match intrinsic {
            None => Known::within(f, f.operand(write, 0), false, start, ty),
            Some(_) if !is_inside => None,
            Some(intrinsic) if intrinsic.is_fill() => Known::repeated(f, f.operand(write, 2), ty),
            Some(_) => {
                let mut source = Location::new(f, f.operand(write, 2), location.size);
                source.offset = source.offset.wrapping_add(start as i64);
                match constant_contents(f, &source, source.base, ty) {
                    None => return Written::CopiedFrom(source),
                    known => known,
                }
            }
        };
        known.map_or(Written::Unknown, Written::Known)
    }

    /// Whether bytes outside the wanted ones could make the result of the earlier load poison.
    pub(super) fn may_spread_poison(&self, f: &Editor, known: Known, load: InstId) -> bool {
        let Known::Loaded(value, offset) = known else {
            return false;
        };
        !keeps_lanes(f.module, f.ty(value), offset, f.op(load).ty)
            && !self.facts.never_poison(f, value, load)
    }
}
