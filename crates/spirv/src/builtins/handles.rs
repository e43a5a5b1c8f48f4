//! OpenCL's opaque types: images, samplers, events, queues and pipes.
//!
//! Since LLVM 17 they are `target("spirv.*")` types. Before, they were pointers. Deduction finds
//! those too: such a pointer points to a marker that wraps the target type.

use planish_ir::{Module, TargetType, Type};
use planish_pointee::{Shape, Typed};
use spirv::{AccessQualifier, Dim, Op};

/// The operands of `OpTypeImage`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Image {
    pub(crate) sampled_type: Type,
    /// Dimensions, depth, arrayed, multisampled, sampled, format, access.
    pub(crate) operands: [u32; 7],
}

#[derive(Clone, Copy)]
pub(crate) enum Handle {
    Image(Image),
    SampledImage(Image),
    Pipe(u32),
    /// A type without operands.
    Plain(Op),
}

const MARKER: &str = "planish.handle";

fn target_type(module: &Module, name: &str, types: &[Type], ints: &[u32]) -> Type {
    module.target_type(&TargetType {
        name: module.symbol(name),
        types: types.into(),
        ints: ints.into(),
    })
}

impl Image {
    pub(crate) fn dim(self) -> Option<Dim> {
        Dim::from_u32(self.operands[0])
    }

    /// How many coordinates a texel has within its layer.
    pub(crate) fn dimensions(self) -> u32 {
        match self.dim() {
            Some(Dim::Dim2D) => 2,
            Some(Dim::Dim3D) => 3,
            _ => 1,
        }
    }

    pub(crate) fn is_arrayed(self) -> bool {
        self.operands[2] == 1
    }

    pub(crate) fn is_multisampled(self) -> bool {
        self.operands[3] == 1
    }

    /// Whether its type says that it is never sampled.
    pub(crate) fn is_storage(self) -> bool {
        self.operands[4] == 2
    }

    pub(crate) fn access(self) -> Option<AccessQualifier> {
        AccessQualifier::from_u32(self.operands[6])
    }

    /// The type of this image together with a sampler.
    pub(crate) fn sampled(self, module: &Module) -> Type {
        target_type(
            module,
            "spirv.SampledImage",
            &[self.sampled_type],
            &self.operands,
        )
    }

    /// Reads `image2d_array_depth_ro` and the like.
    fn named(name: &str) -> Option<Image> {
        let has = |word| name.split('_').any(|part| part == word);
        let dim = match name.split('_').next()? {
            "image1d" if has("buffer") => Dim::DimBuffer,
            "image1d" => Dim::Dim1D,
            "image2d" => Dim::Dim2D,
            "image3d" => Dim::Dim3D,
            _ => return None,
        };
        let [depth, arrayed, multisampled] =
            ["depth", "array", "msaa"].map(|word| u32::from(has(word)));
        let access = u32::from(has("wo")) + 2 * u32::from(has("rw"));
        Some(Image {
            sampled_type: Type::VOID,
            operands: [dim as u32, depth, arrayed, multisampled, 0, 0, access],
        })
    }
}

impl Handle {
    /// The handle that a type is, in either form.
    pub(crate) fn of(module: &Module, typed: Typed) -> Option<Handle> {
        let Shape::Plain(ty) = typed.pointee().unwrap_or(typed).shape() else {
            return None;
        };
        let mut target = module.as_target_type(ty)?;
        if typed.pointee().is_some() {
            target = module.as_target_type(
                *target
                    .types
                    .first()
                    .filter(|_| module.text(target.name) == MARKER.as_bytes())?,
            )?;
        }
        let image = || {
            let operands =
                std::array::from_fn(|index| target.ints.get(index).copied().unwrap_or(0));
            Some(Image {
                sampled_type: *target.types.first()?,
                operands,
            })
        };
        Some(match module.text(target.name).strip_prefix(b"spirv.")? {
            b"Image" | b"SignedImage" => Handle::Image(image()?),
            b"SampledImage" => Handle::SampledImage(image()?),
            b"Pipe" => Handle::Pipe(*target.ints.first().filter(|&&access| access <= 2)?),
            b"Sampler" => Handle::Plain(Op::TypeSampler),
            b"Event" => Handle::Plain(Op::TypeEvent),
            b"DeviceEvent" => Handle::Plain(Op::TypeDeviceEvent),
            b"Queue" => Handle::Plain(Op::TypeQueue),
            b"ReserveId" => Handle::Plain(Op::TypeReserveId),
            b"PipeStorage" => Handle::Plain(Op::TypePipeStorage),
            _ => return None,
        })
    }

    /// The target type of OpenCL's type of this name, which has no `ocl_` and no `_t`.
    pub(crate) fn type_named(module: &Module, name: &str) -> Option<Type> {
        let plain = |name| Some(target_type(module, name, &[], &[]));
        match name {
            "sampler" => plain("spirv.Sampler"),
            "event" => plain("spirv.Event"),
            "clkevent" | "clk_event" => plain("spirv.DeviceEvent"),
            "queue" => plain("spirv.Queue"),
            "reserveid" => plain("spirv.ReserveId"),
            _ => Image::named(name)
                .map(|image| target_type(module, "spirv.Image", &[Type::VOID], &image.operands)),
        }
    }

    /// What a pointer points to when it is itself a handle of this target type.
    pub(super) fn marker(module: &Module, handle: Type) -> Typed {
        Typed::new(target_type(module, MARKER, &[handle], &[]))
    }
}
