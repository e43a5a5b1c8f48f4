//! Writes the initialisers of variables.

use planish_ir::{Align, Constant, Global, GlobalId, Module, Type, Value};

use super::assembly::Assembler;
use super::{Place, RelocationKind};
use crate::symbolic::{Symbolic, Target};

/// The small code model reaches no farther.
pub(super) const MAX_BYTES: u64 = 1 << 31;
/// The ABI aligns an array of at least so many bytes to as many.
const LARGE_OBJECT: u64 = 16;
const NOT_LINKABLE: &str = "its initialiser has an expression that a linker cannot compute";

pub(super) fn size_of(module: &Module, global: &Global) -> Result<u64, String> {
    if global.align.is_some_and(|align| align.bytes() >= MAX_BYTES) {
        return Err("its alignment is too large".into());
    }
    let size = module
        .fixed_alloc_size(global.value_type)
        .filter(|&size| size < MAX_BYTES);
    size.ok_or_else(|| "a variable must be smaller than 2 GB".into())
}

/// Variables in a named section are often read as an array, so they get no more than they ask for.
pub(super) fn align_of(module: &Module, global: &Global, size: u64) -> Align {
    let ty = global.value_type;
    match global.align {
        Some(stated) if global.section.is_some() => stated,
        Some(stated) => stated.max(module.abi_align(ty)),
        None if size > LARGE_OBJECT => module
            .preferred_align(ty)
            .max(Align::from_log2(LARGE_OBJECT.ilog2())),
        None => module.preferred_align(ty),
    }
}

impl Assembler<'_> {
    pub(super) fn write_initializer(&mut self, id: GlobalId, place: Place) -> Result<(), String> {
        let initializer = self
            .module
            .global(id)
            .as_variable()
            .and_then(|it| it.initializer);
        self.write_constant(initializer.expect("a definition"), place)
    }

    /// The place is zero so far.
    pub(super) fn write_constant(&mut self, constant: Value, place: Place) -> Result<(), String> {
        let module = self.module;
        if constant.is_undef_or_poison() || module.is_zero(constant) {
            return Ok(());
        }
        let ty = module.constant_type(constant);
        if let Some(Constant::Bytes(bytes)) = module.as_constant(constant) {
            self.image.write(place, bytes);
        } else if let Some(bits) = module
            .as_int(constant)
            .map(|it| it.unsigned())
            .or_else(|| module.as_float(constant))
        {
            self.image
                .write(place, &bits.to_le_bytes()[..module.store_size(ty) as usize]);
        } else if let Some(number) = module.as_big_uint(constant) {
            self.image.write(place, &number.to_bytes_le());
        } else if ty.is_vector() {
            self.write_vector(constant, ty, place)?;
        } else if ty.is_aggregate() {
            for index in 0..module.member_count(ty).unwrap_or(0) {
                let member = module.member(constant, index).ok_or(NOT_LINKABLE)?;
                self.write_constant(member, place.plus(module.member_offset(ty, index)))?;
            }
        } else {
            let symbolic = Symbolic::of(module, constant).ok_or(NOT_LINKABLE)?;
            self.write_symbolic(symbolic, module.bit_size(ty), place)?;
        }
        Ok(())
    }

    /// Lanes follow one another with no bit between them.
    fn write_vector(&mut self, constant: Value, ty: Type, place: Place) -> Result<(), String> {
        let module = self.module;
        let bits = module.bit_size(module.scalar_type(ty));
        for index in 0..module.member_count(ty).unwrap_or(0) {
            let lane = module.member(constant, index).ok_or(NOT_LINKABLE)?;
            if bits.is_multiple_of(8) {
                self.write_constant(lane, place.plus(index * bits / 8))?;
            } else if !lane.is_undef_or_poison() {
                let number = module.as_big_uint(lane).ok_or(NOT_LINKABLE)?;
                let bytes =
                    &mut self.image.section_mut(place.section).bytes[place.offset as usize..];
                for position in (0..bits)
                    .filter(|&bit| number.bit(bit))
                    .map(|bit| index * bits + bit)
                {
                    bytes[(position / 8) as usize] |= 1 << (position % 8);
                }
            }
        }
        Ok(())
    }

    fn write_symbolic(
        &mut self,
        symbolic: Symbolic,
        bits: u64,
        field: Place,
    ) -> Result<(), String> {
        if !matches!(bits, 8 | 16 | 32 | 64) {
            return Err(NOT_LINKABLE.into());
        }
        let size = (bits / 8) as u8;
        let mut addend = symbolic.offset;
        let mut kind = RelocationKind::Absolute(size);
        let mut plus = symbolic.plus;
        if let Some(minus) = symbolic.minus {
            let origin = self.place_of(minus).ok_or(NOT_LINKABLE)?;
            let block = plus
                .filter(|it| matches!(it, Target::Block { .. }))
                .and_then(|it| self.place_of(it));
            if origin.section == field.section && plus.is_some() {
                kind = RelocationKind::Relative(size);
                addend = addend.wrapping_add(field.offset as i64 - origin.offset as i64);
            } else if let Some(end) = block
                .or_else(|| self.fixed_place_of(plus?))
                .filter(|end| end.section == origin.section)
            {
                addend = addend.wrapping_add(end.offset as i64 - origin.offset as i64);
                plus = None;
            } else {
                return Err(NOT_LINKABLE.into());
            }
        }
        match plus {
            None => self
                .image
                .write(field, &addend.to_le_bytes()[..size.into()]),
            Some(Target::Global(id)) => {
                // The distance to a function of another library is that to a stub.
                let global = self.module.global(id);
                if kind == RelocationKind::Relative(4)
                    && global.as_function().is_some()
                    && !self.linking.is_near(global)
                {
                    kind = RelocationKind::Call;
                }
                self.refer(field, kind, id, addend);
            }
            Some(block) => {
                let place = self.place_of(block).ok_or(NOT_LINKABLE)?;
                self.image.refer_to_place(field, kind, place, addend);
            }
        }
        Ok(())
    }

    /// The place of a global that nothing replaces, and that the linker does not move.
    fn fixed_place_of(&self, target: Target) -> Option<Place> {
        let is_replaced = matches!(target, Target::Global(id) if self.module.is_interposable(id));
        let place = self.place_of(target).filter(|_| !is_replaced)?;
        (self.image.section(place.section).contents != super::Contents::Strings).then_some(place)
    }
}
