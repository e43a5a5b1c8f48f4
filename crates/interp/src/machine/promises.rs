//! What attributes and metadata promise of a value. A broken promise makes it poison, or is
//! undefined behaviour.

use planish_fold::float::Float;
use planish_ir::{
    Align, Attr, Attrs, Code, FpClass, FunctionRef, InstId, Int, MdKind, Module, Type, Value,
};
use smallvec::SmallVec;

use super::{Machine, Role};
use crate::lane::Lane;
use crate::memory::Life;
use crate::stop::{Flow, undefined};

/// Pairs of a lower bound and an excluded upper one, which may wrap. A value lies in one of them.
type Ranges = SmallVec<[(Int, Int); 1]>;

#[derive(Clone, Default, PartialEq, Debug)]
pub(crate) struct Promises {
    pub(crate) defined: bool,
    pub(crate) non_null: bool,
    pub(crate) align: Align,
    /// How many bytes can be read at a pointer that is not null.
    pub(crate) readable: u64,
    /// Whether the pointer is sure to be one of those.
    pub(crate) dereferenceable: bool,
    pub(crate) ranges: Vec<Ranges>,
    never: u32,
}

impl Promises {
    pub(crate) fn of_attributes<'a>(
        module: &Module,
        sets: impl IntoIterator<Item = &'a Attrs>,
    ) -> Promises {
        let mut promises = Promises::default();
        for attrs in sets {
            promises.defined |= attrs.has(Attr::NoUndef);
            promises.non_null |= attrs.has(Attr::NonNull);
            let implied = attrs
                .type_value(Attr::StructRet)
                .map(|ty| module.abi_align(ty));
            promises.align = promises
                .align
                .max(attrs.align().or(implied).unwrap_or_default());
            promises.add_readable(attrs.value(Attr::Dereferenceable), true);
            promises.add_readable(attrs.value(Attr::DereferenceableOrNull), false);
            promises.add_readable(attrs.pointee_type().map(|ty| module.store_size(ty)), true);
            promises.never |= attrs.value(Attr::NoFpClass).unwrap_or(0) as u32;
            promises.add_ranges(module, attrs.range().into_iter());
        }
        promises
    }

    /// The promises about the result of an instruction.
    pub(crate) fn of_result(f: FunctionRef, inst: InstId) -> Promises {
        let module = f.module;
        let mut promises = Promises::of_attributes(module, f.value_attrs(inst.into()));
        for &(kind, node) in module.attachments(f.notes(inst).attachments) {
            let operands = module.tuple_operands(node);
            let number = operands
                .first()
                .and_then(|&operand| module.as_md_u64(operand));
            match kind {
                MdKind::NOUNDEF => promises.defined = true,
                MdKind::NONNULL => promises.non_null = true,
                MdKind::ALIGN => promises.align = number.and_then(Align::new).unwrap_or_default(),
                MdKind::DEREFERENCEABLE => promises.add_readable(number, true),
                MdKind::DEREFERENCEABLE_OR_NULL => promises.add_readable(number, false),
                MdKind::RANGE => {
                    let bounds = |pair: &[_]| {
                        module
                            .as_md_constant(pair[0])
                            .zip(module.as_md_constant(pair[1]))
                    };
                    promises.add_ranges(module, operands.chunks_exact(2).filter_map(bounds));
                }
                _ => {}
            }
        }
        promises
    }

    pub(crate) fn add_readable(&mut self, bytes: Option<u64>, surely: bool) {
        if let Some(bytes @ 1..) = bytes {
            self.readable = self.readable.max(bytes);
            self.dereferenceable |= surely;
            self.defined = true;
        }
    }

    fn add_ranges(&mut self, module: &Module, bounds: impl Iterator<Item = (Value, Value)>) {
        let ranges: Ranges = bounds
            .filter_map(|(lower, upper)| module.as_int(lower).zip(module.as_int(upper)))
            .collect();
        self.ranges
            .extend(Some(ranges).filter(|ranges| !ranges.is_empty()));
    }

    /// `None` if nothing is promised.
    pub(crate) fn boxed(self) -> Option<Box<Promises>> {
        (self != Promises::default()).then(|| Box::new(self))
    }

    /// Whether anything but `noundef` is promised.
    #[inline]
    pub(super) fn limits_values(&self) -> bool {
        self.non_null
            || self.align != Align::ONE
            || self.readable > 0
            || !self.ranges.is_empty()
            || self.never != 0
    }

    /// Whether a defined scalar of type `ty` stays what it is.
    pub(crate) fn allows(&self, ty: Type, bits: u128) -> bool {
        let within = |&(lower, upper): &(Int, Int)| {
            (lower.with(bits) - lower).unsigned() < (upper - lower).unsigned()
        };
        let class = ty
            .float_kind()
            .filter(|_| self.never != 0)
            .map(|kind| Float { kind, bits }.class());
        (bits != 0 || !self.non_null)
            && bits.trailing_zeros() >= self.align.log2().into()
            && self.ranges.iter().all(|ranges| ranges.iter().any(within))
            && class.is_none_or(|class| !FpClass::from_bits_truncate(self.never).contains(class))
    }
}

impl Machine<'_> {
    /// Holds a value to its promises. `role` says what it is, for a message.
    #[inline]
    pub(crate) fn keep(
        &mut self,
        promises: &Promises,
        ty: Type,
        lanes: &mut [Lane],
        role: &str,
    ) -> Flow<()> {
        if promises.limits_values() {
            self.limit(promises, ty, lanes)?;
        }
        match lanes
            .iter()
            .find(|lane| promises.defined && !lane.is_defined())
        {
            Some(lane) => lane
                .defined(&format!("{role}, which must be defined,"))
                .map(drop),
            None => Ok(()),
        }
    }

    fn limit(&mut self, promises: &Promises, ty: Type, lanes: &mut [Lane]) -> Flow<()> {
        let shape = self.shapes.get(ty)?;
        for (part, lane) in shape
            .parts
            .iter()
            .zip(lanes)
            .filter(|(_, lane)| !lane.poison)
        {
            let chosen = if promises.defined {
                *lane
            } else {
                self.choose(*lane)
            };
            let object = &self.memory[self.memory.resolve(&chosen)];
            let aligned_by_luck = self.role == Role::Before
                && object.kind.is_local()
                && promises.align > object.align;
            let is_open = self.role == Role::Before && chosen.undef != 0;
            if is_open
                || aligned_by_luck
                || chosen.undef == 0 && !promises.allows(part.ty, chosen.bits)
            {
                *lane = Lane::POISON;
            } else if promises.readable > 0
                && (promises.dereferenceable || chosen.bits != 0)
                && (object.life == Life::Freed
                    || object.span(chosen.bits, promises.readable).is_none())
            {
                return undefined(format!(
                    "a pointer is not dereferenceable for {} bytes",
                    promises.readable
                ));
            }
        }
        Ok(())
    }
}
