//! Types. A named struct keeps its identity; only its members change.

use planish_ir::{Attr, FloatKind, GlobalId, Module, TargetType, Type, TypeData, VectorType};
use planish_pointee::{Shape, Typed};

use super::Retyper;
use crate::{Expressed, needs, refuse};

impl Retyper<'_> {
    /// A pointer as the release has it.
    pub(super) fn pointer(&self, pointee: Type, space: u32) -> Type {
        if self.target.pointees.is_some() {
            *self
                .memory
                .pointers
                .borrow_mut()
                .entry((pointee, space))
                .or_insert_with(|| self.module.typed_pointer(pointee, space))
        } else {
            Type::pointer(space)
        }
    }

    /// The type of every `swifterror` value, which may not be cast.
    pub(super) fn error_slot(&self, old: Type) -> Type {
        self.pointer(Type::PTR, old.address_space().unwrap_or(0))
    }

    /// What a type becomes where nothing is known of a pointer's pointee.
    pub(super) fn ty(&mut self, ty: Type) -> Expressed<Type> {
        let release = self.target.release;
        match ty {
            Type::X86_AMX => needs(release, 12, "the type 'x86_amx'")?,
            _ if ty == Type::float(FloatKind::BFloat) => needs(release, 11, "the type 'bfloat'")?,
            _ => {}
        }
        if let Some(&known) = ty.index().map_or(Some(&ty), |_| self.memory.types.get(&ty)) {
            return Ok(known);
        }
        let new = self.compound(ty)?;
        self.memory.types.insert(ty, new);
        Ok(new)
    }

    fn compound(&mut self, ty: Type) -> Expressed<Type> {
        let (module, release) = (self.module, self.target.release);
        Ok(match module.type_data(ty).expect("an interned type") {
            TypeData::Named(_) => {
                self.memory.structs.push(ty);
                ty
            }
            &TypeData::Vector(vector) => {
                needs(
                    release,
                    if vector.scalable { 11 } else { 0 },
                    "a scalable vector",
                )?;
                module.any_vector_type(VectorType {
                    element: self.ty(vector.element)?,
                    ..vector
                })
            }
            &TypeData::Array { length, .. } => module.array_type(self.member(ty, 0)?, length),
            TypeData::Struct(body) => module.struct_type(&self.members(ty)?, body.packed),
            TypeData::Function(signature) => {
                let parts: Vec<Type> = module
                    .subtypes(ty)
                    .map(|part| self.ty(part))
                    .collect::<Expressed<_>>()?;
                module.function_type(parts[0], &parts[1..], signature.variadic)
            }
            TypeData::Target(target)
                if !release.predates(introduction(module.text(target.name))) =>
            {
                ty
            }
            TypeData::Target(target) => match opencl_handle(module, target) {
                Some((name, space)) => self.pointer(
                    module.named_struct(module.symbol(format!("opencl.{name}_t"))),
                    space,
                ),
                None => {
                    return refuse(format_args!(
                        "the type '{}'",
                        planish_text::Printer::type_text(module, ty)
                    ));
                }
            },
        })
    }

    /// The new type of a member of an aggregate as it was.
    pub(super) fn member(&mut self, ty: Type, index: u64) -> Expressed<Type> {
        match self.target.pointees {
            Some(pointees) => self.typed(pointees.member(self.module, ty, index)),
            None => self.ty(self.module.member_type(ty, index).expect("a member")),
        }
    }

    pub(super) fn members(&mut self, ty: Type) -> Expressed<Vec<Type>> {
        (0..self.module.subtypes(ty).count() as u64)
            .map(|index| self.member(ty, index))
            .collect()
    }

    /// The type of a member of an aggregate that has been converted.
    pub(super) fn new_member(&mut self, ty: Type, index: u64) -> Expressed<Type> {
        match self.module.as_named_struct(ty) {
            Some(_) => self.member(ty, index),
            None => Ok(self.module.member_type(ty, index).expect("a member")),
        }
    }

    pub(super) fn typed(&mut self, typed: Typed) -> Expressed<Type> {
        let new = match typed.shape() {
            Shape::Plain(ty) => return self.ty(ty),
            _ if let Some(&known) = self.memory.deduced.get(&typed) => return Ok(known),
            Shape::Function(id) => self.value_type(id)?,
            Shape::Pointer { space, pointee } => self
                .typed(pointee)
                .map(|pointee| self.pointer(pointee, space))?,
        };
        self.memory.deduced.insert(typed, new);
        Ok(new)
    }

    /// What a global holds; for a function, its type.
    pub(super) fn value_type(&mut self, id: GlobalId) -> Expressed<Type> {
        let (module, global) = (self.module, self.module.global(id));
        let Some(pointees) = self.target.pointees else {
            return self.ty(global.value_type);
        };
        if let Some(function) = global.as_function() {
            let signature = module.signature(global.value_type);
            let params = (0..signature.params.len()).map(|index| {
                match module
                    .param(function.attributes.params, index)
                    .has(Attr::SwiftError)
                {
                    true => Ok(self.error_slot(signature.params[index])),
                    false => self.typed(pointees.parameter(module, id, index)),
                }
            });
            let params: Vec<Type> = params.collect::<Expressed<_>>()?;
            return Ok(module.function_type(
                self.typed(pointees.result(module, id))?,
                &params,
                signature.variadic,
            ));
        }
        if let (b"llvm.global_ctors" | b"llvm.global_dtors", Some((_, length))) =
            (module.global_name(id), module.as_array(global.value_type))
        {
            let function = self.pointer(
                module.function_type(Type::VOID, &[], false),
                module.layout().program_space,
            );
            return Ok(module.array_type(
                module.struct_type(&[Type::I32, function, Type::PTR], false),
                length,
            ));
        }
        match pointees
            .of_constant(module, id.into())
            .pointee()
            .filter(|_| global.value_type.is_pointer())
        {
            Some(held) if held.address_space() == global.value_type.address_space() => {
                self.typed(held)
            }
            _ => self.ty(global.value_type),
        }
    }
}

/// The opaque struct that clang made a handle of OpenCL point to, between `opencl.` and `_t`, and
/// the address space of that pointer.
fn opencl_handle(module: &Module, target: &TargetType) -> Option<(String, u32)> {
    const PRIVATE: u32 = 0;
    const GLOBAL: u32 = 1;
    const CONSTANT: u32 = 2;
    let access = |number: u32| ["ro", "wo", "rw"].get(number as usize).copied();
    Some(match (module.text(target.name), &target.ints[..]) {
        (b"spirv.Image", &[dimensions, depth, arrayed, multisampled, _, _, rights]) => {
            let shape = ["1d", "2d", "3d", "", "", "1d_buffer"]
                .get(dimensions as usize)
                .filter(|shape| !shape.is_empty())?;
            let [arrayed, multisampled, depth] = [
                (arrayed, "_array"),
                (multisampled, "_msaa"),
                (depth, "_depth"),
            ]
            .map(|(is_set, word)| if is_set == 1 { word } else { "" });
            (
                format!(
                    "image{shape}{arrayed}{multisampled}{depth}_{}",
                    access(rights)?
                ),
                GLOBAL,
            )
        }
        (b"spirv.Pipe", &[rights]) => (format!("pipe_{}", access(rights)?), GLOBAL),
        (b"spirv.Sampler", []) => ("sampler".into(), CONSTANT),
        (b"spirv.Event", []) => ("event".into(), PRIVATE),
        (b"spirv.DeviceEvent", []) => ("clk_event".into(), PRIVATE),
        (b"spirv.Queue", []) => ("queue".into(), PRIVATE),
        (b"spirv.ReserveId", []) => ("reserve_id".into(), PRIVATE),
        _ => return None,
    })
}

/// The version that first knew the size of a target's type.
fn introduction(name: &[u8]) -> u8 {
    let later = [
        ("aarch64.", 17),
        ("riscv.", 20),
        ("amdgcn.", 20),
        ("dx.", 20),
    ];
    later
        .into_iter()
        .find(|entry| name.starts_with(entry.0.as_bytes()))
        .map_or(16, |entry| entry.1)
}
