//! Defines types.

use planish_ir::{GlobalId, Type, TypeData};
use planish_pointee::{Shape, Typed};
use spirv::{AccessQualifier, Capability, Decoration, Dim, Op, StorageClass};

use super::{Assembler, Defined, Section};
use crate::builtins::{Handle, Image};
use crate::grammar;
use crate::legality::is_machine_width;

/// SPIR-V's limits.
const PARAMETERS: usize = 255;
const STRUCT_MEMBERS: usize = 16_383;
const STRUCT_NESTING: u32 = 255;

impl Assembler<'_> {
    /// The type of a value. Computing with halves needs more than pointing to them.
    pub(super) fn value_type(&mut self, typed: Typed) -> Defined {
        if matches!(typed.shape(), Shape::Plain(ty) if self.module.scalar_type(ty) == Type::HALF) {
            self.require(Capability::Float16)?;
        }
        self.ty(typed)
    }

    pub(super) fn ty(&mut self, typed: Typed) -> Defined {
        if let Some(&id) = self.types.get(&typed) {
            return Ok(id);
        }
        let id = match (Handle::of(self.module, typed), typed.shape()) {
            (Some(handle), _) => self.handle_type(handle)?,
            (_, Shape::Plain(ty)) => self.plain_type(ty)?,
            (_, Shape::Function(function)) => self.signature(function)?,
            (_, Shape::Pointer { space, pointee }) => {
                let class = self.context.target.storage_class(space);
                self.pointer_type(
                    class.ok_or_else(|| format!("OpenCL has no address space {space}"))?,
                    pointee,
                )?
            }
        };
        // A struct that points to this type has defined it meanwhile.
        let id = *self.types.entry(typed).or_insert(id);
        self.keep_promises()?;
        Ok(id)
    }

    /// A pointer in an aggregate may lead back to it, or on to any number of others. So it is only
    /// promised if it points to a struct with pointers that is not defined yet.
    pub(super) fn pointer_type(&mut self, class: StorageClass, pointee: Typed) -> Defined {
        if class == StorageClass::Generic {
            self.require(Capability::GenericPointer)?;
        }
        let pointee = match pointee.shape() {
            Shape::Function(_) => Typed::BYTE,
            Shape::Plain(ty) if ty.is_function() => Typed::BYTE,
            Shape::Plain(ty) if !self.legality.is_storable(self.module, ty) => {
                let size = self.module.alloc_size(ty);
                if size <= 1 {
                    Typed::BYTE
                } else {
                    Typed::new(self.module.array_type(Type::I8, size))
                }
            }
            _ => pointee,
        };
        let may_lead_on = matches!(pointee.shape(), Shape::Plain(ty) if ty.is_struct() && self.legality.class(self.module, ty).holds_pointer);
        if self.nesting > 0 && may_lead_on && !self.types.contains_key(&pointee) {
            let id = self.fresh_id();
            self.write(
                Section::Definitions,
                Op::TypeForwardPointer,
                &[&[id, class as u32]],
            )?;
            self.promised.push((id, class, pointee));
            return Ok(id);
        }
        let pointee = self.ty(pointee)?;
        self.intern(Op::TypePointer, None, &[class as u32, pointee])
    }

    fn keep_promises(&mut self) -> Result<(), String> {
        while let Some((id, class, pointee)) = self.promised.pop_if(|_| self.nesting == 0) {
            self.nesting += 1;
            let pointee = self.ty(pointee)?;
            self.nesting -= 1;
            self.write(
                Section::Definitions,
                Op::TypePointer,
                &[&[id, class as u32, pointee]],
            )?;
            self.interned
                .entry(vec![Op::TypePointer as u32, class as u32, pointee])
                .or_insert(id);
        }
        Ok(())
    }

    fn signature(&mut self, function: GlobalId) -> Defined {
        let (module, pointees) = (self.module, &self.context.pointees);
        let count = module
            .signature(module.global(function).value_type)
            .params
            .len();
        if count > PARAMETERS {
            return Err(format!(
                "a function may have at most {PARAMETERS} parameters"
            ));
        }
        let params = (0..count).map(|index| pointees.parameter(module, function, index));
        let types = [pointees.result(module, function)]
            .into_iter()
            .chain(params)
            .map(|typed| self.value_type(typed));
        let types = types.collect::<Result<Vec<_>, _>>()?;
        self.intern(Op::TypeFunction, None, &types)
    }

    fn plain_type(&mut self, ty: Type) -> Defined {
        let (op, capability) = match ty {
            Type::VOID => return self.intern(Op::TypeVoid, None, &[]),
            Type::I1 => return self.intern(Op::TypeBool, None, &[]),
            Type::I8 => (Op::TypeInt, Capability::Int8),
            Type::I16 => (Op::TypeInt, Capability::Int16),
            Type::I32 => (Op::TypeInt, Capability::Kernel),
            Type::I64 => (Op::TypeInt, Capability::Int64),
            Type::HALF => (Op::TypeFloat, Capability::Float16Buffer),
            Type::FLOAT => (Op::TypeFloat, Capability::Kernel),
            Type::DOUBLE => (Op::TypeFloat, Capability::Float64),
            _ => return self.composite_type(ty),
        };
        self.require(capability)?;
        // Integers of kernels have no sign.
        let operands = [self.module.bit_size(ty) as u32, 0];
        self.intern(op, None, &operands[..if op == Op::TypeInt { 2 } else { 1 }])
    }

    fn composite_type(&mut self, ty: Type) -> Defined {
        let module = self.module;
        match module.type_data(ty) {
            Some(TypeData::Vector(vector)) if !vector.scalable => {
                if vector.lanes > 4 {
                    self.require(Capability::Vector16)?;
                }
                let element = self.ty(Typed::new(vector.element))?;
                self.intern(Op::TypeVector, None, &[element, vector.lanes])
            }
            Some(&TypeData::Array { length, .. }) => {
                let length = module.int(
                    if length <= i32::MAX as u64 {
                        Type::I32
                    } else {
                        Type::I64
                    },
                    length as i64,
                );
                let operands = [self.member_types(ty, 1)?[0], self.number(length)?];
                self.intern(Op::TypeArray, None, &operands)
            }
            Some(TypeData::Struct(_) | TypeData::Named(_)) => self.struct_type(ty),
            Some(TypeData::Target(target)) => Err(format!(
                "OpenCL has no type '{}' like this",
                String::from_utf8_lossy(module.text(target.name))
            )),
            _ => Err(format!(
                "SPIR-V has no {}",
                ty.float_kind()
                    .map_or("scalable vectors, tokens or labels", |kind| kind.name())
            )),
        }
    }

    fn member_types(&mut self, ty: Type, count: usize) -> Result<Vec<u32>, String> {
        if count > STRUCT_MEMBERS || self.nesting > STRUCT_NESTING {
            return Err(format!(
                "a struct may have {STRUCT_MEMBERS} members, and nest {STRUCT_NESTING} deep"
            ));
        }
        self.nesting += 1;
        let members = (0..count as u64)
            .map(|index| self.ty(self.context.pointees.member(self.module, ty, index)))
            .collect();
        self.nesting -= 1;
        members
    }

    fn struct_type(&mut self, ty: Type) -> Defined {
        let module = self.module;
        let name = module
            .as_named_struct(ty)
            .and_then(|named| named.name)
            .map_or(&[][..], |name| module.text(name));
        let Some(body) = module.as_struct(ty) else {
            return self.define(Op::TypeOpaque, None, &grammar::name_words(name));
        };
        let members = self.member_types(ty, body.fields.len())?;
        let id = self.define(Op::TypeStruct, None, &members)?;
        self.name(id, name);
        if body.packed {
            self.decorate(id, Decoration::CPacked, &[])?;
        }
        Ok(id)
    }

    fn handle_type(&mut self, handle: Handle) -> Defined {
        match handle {
            Handle::Image(image) => self.image_type(image),
            Handle::SampledImage(image) => {
                if image.is_storage() || image.dim() == Some(Dim::DimBuffer) {
                    return Err("OpenCL cannot sample an image of this kind".into());
                }
                let image = self.image_type(image)?;
                self.intern(Op::TypeSampledImage, None, &[image])
            }
            Handle::Pipe(access) => self.intern(Op::TypePipe, None, &[access]),
            Handle::Plain(op) => self.intern(op, None, &[]),
        }
    }

    fn image_type(&mut self, image: Image) -> Defined {
        let [_, depth, arrayed, multisampled, sampled, format, _] = image.operands;
        let is_plain =
            depth <= 2 && arrayed <= 1 && multisampled <= 1 && sampled <= 2 && format == 0;
        let is_plain = is_plain && !(image.is_storage() && image.is_multisampled());
        let texel = image.sampled_type;
        if texel != Type::VOID
            && !texel.is_float()
            && !texel.int_width().is_some_and(is_machine_width)
        {
            return Err("the texels of an image must be void or numbers".into());
        }
        match image.dim().zip(image.access()).filter(|_| is_plain) {
            Some((Dim::Dim1D, _)) if image.is_storage() => self.require(Capability::Image1D)?,
            Some((Dim::DimBuffer, _)) if image.is_storage() => {
                self.require(Capability::ImageBuffer)?
            }
            Some((Dim::Dim1D, _)) => self.require(Capability::Sampled1D)?,
            Some((Dim::DimBuffer, _)) => self.require(Capability::SampledBuffer)?,
            Some((Dim::Dim2D | Dim::Dim3D, _)) => {}
            _ => return Err("OpenCL has no image of this kind".into()),
        }
        if image.access() == Some(AccessQualifier::ReadWrite) {
            self.require(Capability::ImageReadWrite)?;
        }
        let sampled_type = self.ty(Typed::new(image.sampled_type))?;
        self.intern(
            Op::TypeImage,
            None,
            &[&[sampled_type], &image.operands[..]].concat(),
        )
    }
}
