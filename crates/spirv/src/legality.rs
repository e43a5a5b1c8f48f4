//! Which types SPIR-V has, as values and in memory.
//!
//! Types that no rewrite can supply, such as `fp128`, count as legal. Writing them is the fault,
//! and memory that holds them is bytes.

use planish_ir::{Align, Module, Type, TypeData};
pub(crate) use planish_legalize::integers::container;
pub(crate) use planish_legalize::memory::ODD_ATOMIC;

use crate::grammar::INSTRUCTION_WORDS;

#[derive(Clone, Copy)]
pub(crate) struct Class {
    /// A value can have the type.
    pub(crate) legal: bool,
    /// Memory can have the type: it has no booleans, and OpenCL lays it out as the module does.
    pub(crate) storable: bool,
    pub(crate) holds_pointer: bool,
    /// A constant of the type may have more members than fit in an instruction.
    pub(crate) long: bool,
    /// The alignment that OpenCL gives it.
    align: Align,
}

/// The most members in one composite constant.
pub(crate) const COMPOSITE_MEMBERS: usize = INSTRUCTION_WORDS - 3;

/// An integer that SPIR-V can compute with.
#[inline]
pub(crate) fn is_machine_width(width: u32) -> bool {
    matches!(width, 8 | 16 | 32 | 64)
}

/// Remembers the class of each interned type.
#[derive(Default)]
pub(crate) struct Legality(Vec<Option<Class>>);

impl Legality {
    #[inline]
    pub(crate) fn is_legal(&mut self, module: &Module, ty: Type) -> bool {
        match ty.int_width() {
            Some(width) => width == 1 || is_machine_width(width),
            None => ty.index().is_none() || self.class(module, ty).legal,
        }
    }

    #[inline]
    pub(crate) fn is_storable(&mut self, module: &Module, ty: Type) -> bool {
        match ty.int_width() {
            Some(width) => is_machine_width(width),
            None if ty.is_float() => matches!(ty, Type::HALF | Type::FLOAT | Type::DOUBLE),
            None => ty.index().is_none() || self.class(module, ty).storable,
        }
    }

    #[inline]
    pub(crate) fn class(&mut self, module: &Module, ty: Type) -> Class {
        match ty.index().and_then(|index| *self.0.get(index)?) {
            Some(class) => class,
            None => self.classify(module, ty),
        }
    }

    fn classify(&mut self, module: &Module, ty: Type) -> Class {
        let align = Align::new(module.store_size(ty).next_power_of_two()).unwrap_or(Align::ONE);
        let plain = Class {
            legal: true,
            storable: true,
            holds_pointer: ty.is_pointer(),
            long: false,
            align,
        };
        let Some(index) = ty.index() else {
            return Class {
                legal: self.is_legal(module, ty),
                storable: self.is_storable(module, ty),
                ..plain
            };
        };
        let class = match module.type_data(ty) {
            Some(TypeData::Vector(vector)) if !vector.scalable => {
                let lane = self.class(module, vector.element);
                let legal =
                    lane.legal && !lane.holds_pointer && matches!(vector.lanes, 2 | 3 | 4 | 8 | 16);
                Class {
                    legal,
                    storable: legal && lane.storable,
                    align,
                    ..lane
                }
            }
            Some(&TypeData::Array { element, length }) => {
                let class = self.class(module, element);
                let spaced =
                    class.align.round_up(module.store_size(element)) == module.alloc_size(element);
                let long = class.long || length > COMPOSITE_MEMBERS as u64;
                Class {
                    legal: class.legal && length != 0,
                    storable: class.storable && length != 0 && spaced,
                    long,
                    ..class
                }
            }
            _ if module.as_struct(ty).is_some() => self.classify_struct(module, ty),
            _ => plain,
        };
        self.0.resize(self.0.len().max(index + 1), None);
        self.0[index] = Some(class);
        class
    }

    fn classify_struct(&mut self, module: &Module, ty: Type) -> Class {
        let body = module.as_struct(ty).expect("a struct");
        let mut class = Class {
            legal: true,
            storable: true,
            holds_pointer: false,
            long: false,
            align: Align::ONE,
        };
        let mut end = 0u64;
        for (index, &field) in body.fields.iter().enumerate() {
            let member = self.class(module, field);
            let align = if body.packed {
                Align::ONE
            } else {
                member.align
            };
            let offset = align.round_up(end);
            end = offset.saturating_add(member.align.round_up(module.store_size(field)));
            class.legal &= member.legal;
            class.storable &= member.storable
                && module
                    .field_offsets(ty)
                    .get(index)
                    .is_none_or(|&own| own == offset);
            class.holds_pointer |= member.holds_pointer;
            class.long |= member.long;
            class.align = class.align.max(align);
        }
        class.storable &=
            !module.is_sized(ty) || class.align.round_up(end) == module.alloc_size(ty);
        class
    }
}
