//! Sizes, alignments and field offsets of types under the module's data layout.
//!
//! Sizes of scalable types are those at `vscale` 1. Sizes saturate instead of wrapping.

use crate::{
    Align, Alignments, Module, PointerLayout, StructBody, TargetType, Type, TypeData, Value,
    VectorType,
};

/// The cached layout of an interned type.
pub(crate) struct Extent {
    bits: u64,
    alignments: Alignments,
    scalable: bool,
    offsets: Box<[u64]>,
}

impl Module {
    #[inline]
    fn extent(&self, ty: Type) -> Option<&Extent> {
        let entry = self.types.get(ty.index()? as u32);
        entry
            .extent
            .get_or_init(|| self.compute_extent(ty, &entry.data))
            .as_ref()
    }

    fn compute_extent(&self, ty: Type, data: &TypeData) -> Option<Extent> {
        let like = |model: Type, bits| {
            let (alignments, scalable) = (self.alignments(model), self.is_scalable(model));
            self.is_sized(model).then(|| Extent {
                bits,
                alignments,
                scalable,
                offsets: Box::default(),
            })
        };
        match data {
            &TypeData::Vector(VectorType {
                element,
                lanes,
                scalable,
            }) => {
                let bits = self.bit_size(element) * u64::from(lanes);
                Some(Extent {
                    bits,
                    alignments: self.layout().vector_alignments(bits),
                    scalable,
                    offsets: Box::default(),
                })
            }
            &TypeData::Array { element, length } => like(
                element,
                self.alloc_size(element)
                    .saturating_mul(length)
                    .saturating_mul(8),
            ),
            TypeData::Struct(_) | TypeData::Named(_) => self.struct_extent(self.as_struct(ty)?),
            TypeData::Function(_) => None,
            TypeData::Target(target) => {
                let model = self.target_type_model(target)?;
                like(model, self.bit_size(model))
            }
        }
    }

    fn struct_extent(&self, body: &StructBody) -> Option<Extent> {
        let scalable = body.fields.iter().any(|&field| self.is_scalable(field));
        let uniform = || body.fields.iter().all(|&field| field == body.fields[0]);
        if !body.fields.iter().all(|&field| self.is_sized(field)) || (scalable && !uniform()) {
            return None;
        }
        let (mut size, mut align) = (0, Align::ONE);
        let place = |&field: &Type| {
            let field_align = if body.packed {
                Align::ONE
            } else {
                self.abi_align(field)
            };
            let offset = field_align.round_up(size);
            size = offset.saturating_add(self.alloc_size(field));
            align = align.max(field_align);
            offset
        };
        let offsets = body.fields.iter().map(place).collect();
        let least = self.layout().aggregate;
        let abi = if body.packed {
            Align::ONE
        } else {
            align.max(least.abi)
        };
        let alignments = Alignments {
            abi,
            preferred: align.max(least.preferred),
        };
        Some(Extent {
            bits: align.round_up(size).saturating_mul(8),
            alignments,
            scalable,
            offsets,
        })
    }

    /// The ordinary type that a target type is laid out like.
    fn target_type_model(&self, target: &TargetType) -> Option<Type> {
        let scalable = |element, lanes| {
            self.any_vector_type(VectorType {
                element,
                lanes,
                scalable: true,
            })
        };
        match self.text(target.name) {
            b"spirv.IntegralConstant" | b"spirv.Literal" => None,
            b"spirv.Padding" => Some(self.array_type(Type::I8, (*target.ints.first()?).into())),
            b"spirv.Type" => match *target.ints {
                [_, size @ 1..=u32::MAX, align @ 1..=1024] => {
                    Some(self.array_type(Type::int(8 * align), (size / align).into()))
                }
                _ => Some(Type::I32),
            },
            name if name.starts_with(b"spirv.") || name.starts_with(b"dx.") => Some(Type::PTR),
            b"aarch64.svcount" => Some(scalable(Type::I1, 16)),
            b"amdgcn.named.barrier" => Some(self.vector_type(Type::I32, 4)),
            b"llvm.test.vectorelement" => Some(Type::I32),
            b"riscv.vector.tuple" => {
                let lanes = self.as_vector(*target.types.first()?)?.lanes.max(8);
                Some(scalable(
                    Type::I8,
                    lanes.checked_mul(*target.ints.first()?)?,
                ))
            }
            _ => None,
        }
    }

    /// Whether values of the type can be in memory.
    #[inline]
    pub fn is_sized(&self, ty: Type) -> bool {
        ty.is_scalar() || ty == Type::X86_AMX || self.extent(ty).is_some()
    }

    /// Whether the size of the type depends on `vscale`.
    #[inline]
    pub fn is_scalable(&self, ty: Type) -> bool {
        self.extent(ty).is_some_and(|extent| extent.scalable)
    }

    /// The number of bits in a value; zero for a type without a size.
    #[inline]
    pub fn bit_size(&self, ty: Type) -> u64 {
        if let Some(width) = ty.int_width() {
            width.into()
        } else if let Some(space) = ty.address_space() {
            self.layout().pointer(space).bits.into()
        } else if let Some(kind) = ty.float_kind() {
            kind.bits().into()
        } else if ty == Type::X86_AMX {
            8192
        } else {
            self.extent(ty).map_or(0, |extent| extent.bits)
        }
    }

    /// The number of bytes that a store of the type writes.
    #[inline]
    pub fn store_size(&self, ty: Type) -> u64 {
        self.bit_size(ty).div_ceil(8)
    }

    /// The store size, unless it is only known at run time.
    #[inline]
    pub fn fixed_store_size(&self, ty: Type) -> Option<u64> {
        (!self.is_scalable(ty)).then(|| self.store_size(ty))
    }

    /// The distance in bytes between elements of an array of the type.
    #[inline]
    pub fn alloc_size(&self, ty: Type) -> u64 {
        self.abi_align(ty).round_up(self.store_size(ty))
    }

    /// The allocation size, unless the type has none or it is only known at run time.
    #[inline]
    pub fn fixed_alloc_size(&self, ty: Type) -> Option<u64> {
        (self.is_sized(ty) && !self.is_scalable(ty)).then(|| self.alloc_size(ty))
    }

    #[inline]
    fn alignments(&self, ty: Type) -> Alignments {
        let same = |align| Alignments {
            abi: align,
            preferred: align,
        };
        if let Some(width) = ty.int_width() {
            self.layout().int_alignments(width)
        } else if let Some(space) = ty.address_space() {
            self.layout().pointer(space).alignments
        } else if let Some(kind) = ty.float_kind() {
            self.layout().float_alignments(kind.bits())
        } else if ty == Type::X86_AMX {
            same(Align::from_log2(6))
        } else {
            self.extent(ty)
                .map_or(same(Align::ONE), |extent| extent.alignments)
        }
    }

    #[inline]
    pub fn abi_align(&self, ty: Type) -> Align {
        self.alignments(ty).abi
    }

    pub fn preferred_align(&self, ty: Type) -> Align {
        self.alignments(ty).preferred
    }

    /// Where each field of a struct starts; empty for other types.
    #[inline]
    pub fn field_offsets(&self, ty: Type) -> &[u64] {
        self.extent(ty).map_or(&[], |extent| &extent.offsets)
    }

    /// Where a member of a struct, an array or a vector of whole bytes starts.
    #[inline]
    pub fn member_offset(&self, ty: Type, index: u64) -> u64 {
        match self.member_type(ty, index) {
            Some(_) if ty.is_struct() => self
                .field_offsets(ty)
                .get(index as usize)
                .copied()
                .unwrap_or(0),
            Some(element) if ty.is_vector() => self.store_size(element).wrapping_mul(index),
            Some(element) => self.alloc_size(element).wrapping_mul(index),
            None => 0,
        }
    }

    /// The member of a struct, an array or a vector of whole bytes that starts at or last before
    /// `offset`.
    pub fn member_at(&self, ty: Type, offset: u64) -> Option<u64> {
        let index = if ty.is_struct() {
            self.field_offsets(ty)
                .partition_point(|&start| start <= offset)
                .checked_sub(1)? as u64
        } else if ty.is_vector() && !self.bit_size(self.scalar_type(ty)).is_multiple_of(8) {
            return None;
        } else {
            offset.checked_div(self.member_offset(ty, 1))?
        };
        (index < self.member_count(ty)?).then_some(index)
    }

    /// The width of the offsets of a pointer, or of the lanes of a vector of pointers.
    #[inline]
    pub fn index_width(&self, pointer: Type) -> u32 {
        self.layout()
            .pointer(self.scalar_type(pointer).address_space().unwrap_or(0))
            .index_bits
    }

    /// An offset from a pointer of this type, wrapped to the width of its offsets and taken as
    /// signed.
    #[inline]
    pub fn wrap_offset(&self, pointer: Type, offset: i64) -> i64 {
        let spare_bits = 64u32.saturating_sub(self.index_width(pointer));
        offset << spare_bits >> spare_bits
    }

    /// The layout of a pointer, or of the lanes of a vector of pointers.
    #[inline]
    pub fn pointer_layout(&self, ty: Type) -> Option<&PointerLayout> {
        Some(self.layout().pointer(self.scalar_type(ty).address_space()?))
    }

    /// Whether a value of the type survives being taken as an integer of its size, and made from
    /// that again. Only unstable pointers and those with external state do not.
    #[inline]
    pub fn is_just_bits(&self, ty: Type) -> bool {
        self.pointer_layout(ty)
            .is_none_or(|pointer| !pointer.is_unstable && !pointer.has_external_state)
    }

    /// Whether a pointer is nothing but its address, so that it compares and subtracts as its
    /// `ptrtoint` does.
    #[inline]
    pub fn is_just_address(&self, ty: Type) -> bool {
        self.is_just_bits(ty)
            && self
                .pointer_layout(ty)
                .is_none_or(|pointer| !pointer.has_non_address_bits())
    }
}

/// What one index of a GEP adds to the address.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum GepStep {
    /// The offset of a struct's field.
    Field(u64),
    /// The index, sign-extended or truncated to the index width, times this many bytes.
    Stride(u64),
    /// An amount that depends on `vscale`.
    Scalable,
}

impl Module {
    /// Each index of a valid GEP, with what it adds.
    #[inline]
    pub fn gep_steps<'a>(
        &'a self,
        source: Type,
        indices: &'a [Value],
    ) -> impl Iterator<Item = (Value, GepStep)> + 'a {
        let mut outer: Option<Type> = None;
        indices.iter().map(move |&index| {
            let field = if outer.is_some_and(Type::is_struct) {
                self.as_u64(self.unsplat(index))
            } else {
                None
            };
            let inner = outer.map_or(source, |outer| {
                self.member_type(outer, field.unwrap_or(0))
                    .expect("a valid GEP")
            });
            let step = match (outer.replace(inner), field) {
                _ if self.is_scalable(inner) => GepStep::Scalable,
                (Some(outer), Some(field)) => GepStep::Field(self.member_offset(outer, field)),
                (Some(outer), None) if outer.is_vector() => GepStep::Stride(self.store_size(inner)),
                _ => GepStep::Stride(self.alloc_size(inner)),
            };
            (index, step)
        })
    }

    /// What a GEP with constant indices adds, modulo 2 to the 64. The caller wraps it to the index
    /// width.
    #[inline]
    pub fn constant_offset(&self, source: Type, indices: &[Value]) -> Option<i64> {
        if let (Type::I8, &[index]) = (source, indices) {
            return self.as_i64(self.unsplat(index));
        }
        if !indices.iter().all(|index| index.is_constant()) {
            return None;
        }
        self.gep_steps(source, indices)
            .try_fold(0i64, |sum, (index, step)| {
                Some(
                    sum.wrapping_add(match step {
                        GepStep::Field(offset) => offset as i64,
                        GepStep::Stride(stride) => self
                            .as_i64(self.unsplat(index))?
                            .wrapping_mul(stride as i64),
                        GepStep::Scalable => self.is_zero(index).then_some(0)?,
                    }),
                )
            })
    }
}
