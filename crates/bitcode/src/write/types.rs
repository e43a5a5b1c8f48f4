//! The type table, in which each type follows its members.
//!
//! Typed pointers can make a struct refer to itself. With them, structs that have an identity come
//! last, since only they may be used before their record.

use planish_ir::{HashMap, Module, Release, Type, TypeData};

use super::stream::Stream;
use crate::format::codes::{block, ty};
use crate::format::words::PLAIN_TYPES;

/// A dense number for all but rare integer and pointer types.
#[inline(always)]
pub(super) fn type_slot(ty: Type) -> Option<usize> {
    let (class, payload) = (
        ty.to_bits() as usize >> 24,
        ty.to_bits() as usize & 0xff_ffff,
    );
    ty.index()
        .map(|index| 3 * 256 + index)
        .or((payload < 256).then_some(256 * class + payload))
}

const UNSEEN: u32 = u32::MAX;

pub(super) struct TypeNumbers {
    release: Release,
    order: Vec<Type>,
    /// By [`type_slot`].
    dense: Vec<u32>,
    sparse: HashMap<Type, u32>,
    /// The structs that get their numbers last.
    structs: Vec<Type>,
}

impl TypeNumbers {
    pub(super) fn new(release: Release) -> TypeNumbers {
        TypeNumbers {
            release,
            order: Vec::new(),
            dense: Vec::new(),
            sparse: HashMap::default(),
            structs: Vec::new(),
        }
    }

    #[inline(always)]
    pub(super) fn id(&self, ty: Type) -> u64 {
        type_slot(ty)
            .map_or_else(|| self.sparse[&ty], |slot| self.dense[slot])
            .into()
    }

    fn entry(&mut self, ty: Type) -> &mut u32 {
        let Some(slot) = type_slot(ty) else {
            return self.sparse.entry(ty).or_insert(UNSEEN);
        };
        self.dense.resize(self.dense.len().max(slot + 1), UNSEEN);
        &mut self.dense[slot]
    }

    fn number(&mut self, ty: Type) {
        *self.entry(ty) = self.order.len() as u32;
        self.order.push(ty);
    }

    pub(super) fn add(&mut self, module: &Module, ty: Type) {
        if *self.entry(ty) != UNSEEN {
            return;
        }
        if self.release.has_typed_pointers() && module.as_named_struct(ty).is_some() {
            *self.entry(ty) = 0;
            return self.structs.push(ty);
        }
        let byte = (ty.is_pointer() && self.release.has_typed_pointers()).then_some(Type::I8);
        module
            .subtypes(ty)
            .chain(byte)
            .for_each(|member| self.add(module, member));
        self.number(ty);
    }

    /// Numbers the structs that were put off, once all other uses of types are known.
    pub(super) fn add_structs(&mut self, module: &Module) {
        let mut next = 0;
        while let Some(&ty) = self.structs.get(next) {
            module
                .subtypes(ty)
                .for_each(|member| self.add(module, member));
            self.number(ty);
            next += 1;
        }
    }

    pub(super) fn write(&self, module: &Module, stream: &mut Stream) {
        stream.block(block::TYPES, |stream| {
            stream.record(ty::COUNT, &[self.order.len() as u64]);
            let mut record = Vec::new();
            for &ty in &self.order {
                record.clear();
                let code = self.record(module, ty, &mut record, stream);
                stream.record(code, &record);
            }
        });
    }

    /// Fills in the operands and gives the code. A name is written at once, since it goes first.
    fn record(&self, module: &Module, ty: Type, record: &mut Vec<u64>, stream: &mut Stream) -> u32 {
        let members = module.subtypes(ty).map(|member| self.id(member));
        let mut put = |code, first: u64, rest: &mut dyn Iterator<Item = u64>| {
            record.extend([first].into_iter().chain(rest));
            code
        };
        if let Some((pointee, space)) = module
            .as_typed_pointer(ty)
            .filter(|_| self.release.has_typed_pointers())
        {
            return put(
                ty::TYPED_POINTER,
                self.id(pointee),
                &mut [space.into()].into_iter(),
            );
        }
        match module.type_data(ty) {
            None if let Some(width) = ty.int_width() => {
                put(ty::INTEGER, width.into(), &mut { members })
            }
            None if let Some(space) = ty.address_space() => {
                put(ty::POINTER, space.into(), &mut { members })
            }
            None => PLAIN_TYPES.code(ty).expect("a type without operands"),
            Some(TypeData::Vector(vector)) => put(
                ty::VECTOR,
                vector.lanes.into(),
                &mut members.chain(vector.scalable.then_some(1)),
            ),
            Some(&TypeData::Array { length, .. }) => put(ty::ARRAY, length, &mut { members }),
            Some(TypeData::Struct(body)) => put(ty::STRUCT, body.packed.into(), &mut { members }),
            Some(TypeData::Function(signature)) => {
                put(ty::FUNCTION, signature.variadic.into(), &mut { members })
            }
            Some(TypeData::Named(named)) => {
                named
                    .name
                    .into_iter()
                    .for_each(|name| stream.text(ty::NAME, &[], module.text(name)));
                match module.as_struct(ty) {
                    Some(body) => put(ty::NAMED_STRUCT, body.packed.into(), &mut { members }),
                    None => put(ty::OPAQUE, 0, &mut { members }),
                }
            }
            Some(TypeData::Target(target)) => {
                stream.text(ty::NAME, &[], module.text(target.name));
                put(
                    ty::TARGET,
                    target.types.len() as u64,
                    &mut members.chain(target.ints.iter().map(|&int| int.into())),
                )
            }
        }
    }
}
