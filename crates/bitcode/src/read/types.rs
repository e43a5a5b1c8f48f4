//! The type table. A typed pointer becomes `ptr`, and the table remembers what it pointed to.

use planish_ir::{Module, Origin, StructBody, TargetType, Type, VectorType, limits, typing};
use smallvec::SmallVec;

use super::stream::{
    Block, Decoded, Fields, OrInvalid, address_space, invalid, require, text, valid_name,
};
use crate::format::codes::ty;
use crate::format::words::PLAIN_TYPES;

/// The type of a value as the file has it, pointees included. Old records leave out what that
/// tells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Written(u32);

impl Written {
    pub(super) const UNKNOWN: Written = Written(u32::MAX);
    /// Marks a pointer, or a vector of pointers, to the entry of the table in the bits below.
    const POINTER: u32 = 1 << 30;
    /// Marks the result of a `cmpxchg` on that entry.
    const PAIR: u32 = 1 << 31;

    #[inline]
    pub(super) fn pointer(self) -> Written {
        if self.0 < Written::POINTER {
            Written(self.0 | Written::POINTER)
        } else {
            Written::UNKNOWN
        }
    }

    pub(super) fn pair(self) -> Written {
        if self.0 < Written::POINTER {
            Written(self.0 | Written::PAIR)
        } else {
            Written::UNKNOWN
        }
    }
}

/// A type, and how the file has it.
#[derive(Clone, Copy)]
pub(super) struct Typed {
    pub(super) ty: Type,
    pub(super) written: Written,
}

impl Typed {
    /// A type that holds no pointer whose pointee could matter.
    #[inline]
    pub(super) fn plain(ty: Type) -> Typed {
        Typed {
            ty,
            written: Written::UNKNOWN,
        }
    }
}

#[derive(Default)]
pub(super) struct TypeTable {
    types: Vec<Type>,
    /// The ids of what each type is made of; for a typed pointer, of its pointee.
    members: Vec<SmallVec<[u32; 4]>>,
    pub(super) has_typed_pointers: bool,
}

impl TypeTable {
    #[inline(always)]
    pub(super) fn get(&self, id: u64) -> Decoded<Typed> {
        let ty = *self
            .types
            .get(id as usize)
            .or_invalid("a type is not in the table")?;
        Ok(Typed {
            ty,
            written: Written(id as u32),
        })
    }

    /// A type that a value can have.
    #[inline(always)]
    pub(super) fn of_value(&self, id: u64) -> Decoded<Typed> {
        let typed = self.get(id)?;
        require(
            typing::is_member_type(typed.ty) || typed.ty == Type::TOKEN,
            "no value can have this type",
        )?;
        Ok(typed)
    }

    /// A field, an element, or for a function its result and then each parameter.
    pub(super) fn member(&self, whole: Written, index: u64) -> Written {
        let Some(members) = self.members.get(whole.0 as usize) else {
            return match whole.0 & (Written::PAIR | Written::POINTER) {
                Written::POINTER => whole,
                Written::PAIR if index == 0 => Written(whole.0 & !Written::PAIR),
                _ => Written::UNKNOWN,
            };
        };
        let position = if self.types[whole.0 as usize].is_struct() {
            index as usize
        } else {
            0
        };
        members
            .get(position)
            .map_or(Written::UNKNOWN, |&id| Written(id))
    }

    /// The type of a parameter of a function type.
    pub(super) fn parameter(&self, function: Written, index: usize) -> Written {
        let id = self
            .members
            .get(function.0 as usize)
            .and_then(|members| members.get(index + 1));
        id.map_or(Written::UNKNOWN, |&id| Written(id))
    }

    /// What a typed pointer, or each of a vector of them, points to.
    pub(super) fn pointee(&self, mut pointer: Written) -> Decoded<Typed> {
        if self
            .types
            .get(pointer.0 as usize)
            .is_some_and(|ty| ty.is_vector())
        {
            pointer = self.member(pointer, 0);
        }
        let id = match self.types.get(pointer.0 as usize) {
            Some(ty) if ty.is_pointer() => self.member(pointer, 0).0,
            _ => pointer.0 ^ Written::POINTER,
        };
        self.get(id.into())
            .or_else(|_| invalid("a record relies on the pointee of something that has none"))
    }

    /// Structs with an identity are made first, since only they may be used before their record.
    pub(super) fn read(module: &Module, mut block: Block) -> Decoded<TypeTable> {
        let (mut table, mut record, mut name) = (TypeTable::default(), Vec::new(), Vec::new());
        let mut records = Vec::new();
        while let Some(code) = block.next_record(&mut record)? {
            let ty = match code {
                ty::COUNT => continue,
                ty::NAME => {
                    name = text(&record);
                    continue;
                }
                ty::NAMED_STRUCT | ty::OPAQUE if name.is_empty() => module.unnamed_struct(),
                ty::NAMED_STRUCT | ty::OPAQUE => {
                    module.named_struct(module.symbol(valid_name(std::mem::take(&mut name))?))
                }
                _ => Type::VOID,
            };
            table.types.push(ty);
            records.push((
                code,
                SmallVec::<[u64; 4]>::from_slice(&record),
                std::mem::take(&mut name),
            ));
            require(
                records.len() < limits::TYPES as usize / 4,
                "the module has too many types",
            )?;
        }
        for (code, operands, name) in &records {
            table.define(module, *code, Fields(operands), name)?;
        }
        typing::check_nesting(module, table.types.iter().copied())?;
        table.check_parts(module)?;
        Ok(table)
    }

    /// Entries share their members, but text and messages spell each out, so a type can double with
    /// each.
    fn check_parts(&self, module: &Module) -> Decoded<()> {
        let mut parts = vec![1; module.type_count()];
        for &ty in self
            .types
            .iter()
            .filter(|&&ty| module.as_named_struct(ty).is_none())
        {
            let Some(index) = ty.index() else { continue };
            let members = module
                .subtypes(ty)
                .map(|member| member.index().map_or(1, |index| parts[index]));
            let count = members.fold(1, u64::saturating_add);
            if count > limits::TYPE_PARTS {
                return invalid(format!("a type has more than {} parts", limits::TYPE_PARTS));
            }
            parts[index] = count;
        }
        Ok(())
    }

    /// Fills in the first entry that has no members yet.
    fn define(
        &mut self,
        module: &Module,
        code: u32,
        mut fields: Fields,
        name: &[u8],
    ) -> Decoded<()> {
        let (id, mut members) = (self.members.len(), SmallVec::new());
        let mut resolve = |ids: &[u64], fits: fn(Type) -> bool| -> Decoded<SmallVec<[Type; 8]>> {
            let member = |&member: &u64| {
                let ty = self.get(member)?.ty;
                members.push(member as u32);
                require(
                    fits(ty) && (member < id as u64 || ty.is_struct()),
                    "a type cannot be made of this one",
                )
                .map(|()| ty)
            };
            ids.iter().map(member).collect()
        };
        let ty = match code {
            ty::INTEGER => integer_type(fields.take()?)?,
            ty::POINTER => Type::pointer(address_space(fields.take()?)?),
            ty::TYPED_POINTER => {
                members.push(self.get(fields.take()?)?.written.0);
                self.has_typed_pointers = true;
                Type::pointer(address_space(fields.or_zero())?)
            }
            ty::X86_MMX => module.vector_type(Type::I64, 1),
            ty::ARRAY => {
                let length = fields.take()?;
                module.array_type(
                    resolve(fields.several(1)?, |ty| {
                        typing::is_member_type(ty) && ty != Type::X86_AMX
                    })?[0],
                    length,
                )
            }
            ty::VECTOR => {
                let lanes = u32::try_from(fields.take()?)
                    .ok()
                    .filter(|&lanes| lanes > 0);
                let element =
                    resolve(fields.several(1)?, |ty| ty.is_scalar() || ty.is_target())?[0];
                let lanes = lanes.or_invalid("a vector has no possible number of lanes")?;
                module.any_vector_type(VectorType {
                    element,
                    lanes,
                    scalable: fields.or_zero() != 0,
                })
            }
            ty::STRUCT => {
                let packed = fields.take()? != 0;
                module.struct_type(&resolve(fields.0, typing::is_member_type)?, packed)
            }
            ty::OPAQUE => self.types[id],
            ty::NAMED_STRUCT => {
                let packed = fields.take()? != 0;
                let body = StructBody {
                    fields: resolve(fields.0, typing::is_member_type)?[..].into(),
                    packed,
                };
                require(
                    module.set_struct_body(self.types[id], body, Origin::UNKNOWN),
                    "two structs have one name",
                )?;
                self.types[id]
            }
            ty::FUNCTION | ty::OLD_FUNCTION => {
                let variadic = fields.several(if code == ty::FUNCTION { 1 } else { 2 })?[0] != 0;
                let result = resolve(fields.several(1)?, |ty| {
                    !matches!(ty, Type::LABEL | Type::METADATA) && !ty.is_function()
                })?;
                let params = resolve(fields.0, |ty| {
                    !matches!(ty, Type::LABEL | Type::VOID) && !ty.is_function()
                })?;
                module.function_type(result[0], &params, variadic)
            }
            ty::TARGET => {
                let count = fields.take()?;
                let types = resolve(fields.several(count)?, |_| true)?[..].into();
                let ints = fields.0.iter().map(|&int| int as u32).collect();
                module.target_type(&TargetType {
                    name: module.symbol(name),
                    types,
                    ints,
                })
            }
            _ => PLAIN_TYPES
                .meaning(code.into())
                .or_invalid("the type table has a record of an unknown kind")?,
        };
        self.types[id] = ty;
        self.members.push(members);
        Ok(())
    }
}

pub(super) fn integer_type(width: u64) -> Decoded<Type> {
    require(
        (1..=limits::INTEGER_BITS.into()).contains(&width),
        "an integer type has no possible width",
    )?;
    Ok(Type::int(width as u32))
}
