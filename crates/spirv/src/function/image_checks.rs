//! Checks that the operands of an instruction suit its image.

use planish_ir::Type;
use spirv::{Dim, ImageOperands, Op};

use super::checks::{Checked, Operand, ensure};
use super::{Word, Writer};
use crate::Version;
use crate::builtins::{Handle, Image};
use crate::target::MIPMAP_WRITES;

impl Writer<'_> {
    /// The image of an operand that is one, sampled or not.
    fn image_of(&self, operand: Operand) -> Image {
        match Handle::of(self.module, operand.typed()) {
            Some(Handle::Image(image) | Handle::SampledImage(image)) => image,
            _ => unreachable!("the kinds of the operands are checked first"),
        }
    }

    pub(super) fn check_image(&self, op: Op, operands: &[Operand]) -> Checked {
        let (result, image) = (operands[0], self.image_of(operands[1]));
        let has_levels = !image.is_multisampled() && image.dim() != Some(Dim::DimBuffer);
        match op {
            Op::SampledImage | Op::Image => ensure(
                self.image_of(result) == image,
                "it must keep the kind of image",
            ),
            Op::ImageSampleExplicitLod => {
                ensure(has_levels, "such an image cannot be sampled")?;
                ensure(
                    result.lanes(self.module) == 4,
                    "the result must have four lanes",
                )?;
                self.check_texel(image, result, operands[2])?;
                self.check_details(op, image, result, &operands[3..])
            }
            Op::ImageRead => {
                self.check_texel(image, result, operands[2])?;
                self.check_details(op, image, result, &operands[3..])
            }
            Op::ImageWrite => {
                self.check_texel(image, operands[3], operands[2])?;
                self.check_details(op, image, operands[3], &operands[4..])
            }
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let count = image.dimensions() + u32::from(image.is_arrayed());
                ensure(
                    result.lanes(self.module) == count,
                    "the result must have a lane for each extent",
                )?;
                ensure(
                    has_levels || op == Op::ImageQuerySize,
                    "such an image has no levels of detail",
                )
            }
            Op::ImageQueryLevels => ensure(has_levels, "such an image has no levels of detail"),
            Op::ImageQuerySamples => ensure(
                image.is_multisampled() && image.dim() == Some(Dim::Dim2D),
                "the image has no samples",
            ),
            _ => Ok(()),
        }
    }

    fn check_texel(&self, image: Image, texel: Operand, coordinates: Operand) -> Checked {
        let module = self.module;
        let is_of_image =
            image.sampled_type == Type::VOID || image.sampled_type == texel.element(module);
        ensure(is_of_image, "the texel must have the image's type")?;
        ensure(
            module.bit_size(coordinates.element(module)) == 32,
            "coordinates must have 32 bits",
        )?;
        let needed = image.dimensions() + u32::from(image.is_arrayed());
        ensure(
            coordinates.lanes(module) >= needed,
            "it has too few coordinates",
        )
    }

    /// Checks the mask of image operands, and the operands that it announces.
    fn check_details(&self, op: Op, image: Image, texel: Operand, operands: &[Operand]) -> Checked {
        let (bits, details) = match *operands {
            [] => (0, operands),
            [Operand::Literal(bits), ref details @ ..] => (bits, details),
            _ => return Err("its image operands must start with a constant mask".into()),
        };
        let extensions = ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND;
        let mask = ImageOperands::from_bits_retain(bits);
        if mask.intersects(extensions) {
            ensure(
                self.context.target.version >= Version(4),
                "extending a texel needs SPIR-V 1.4",
            )?;
            ensure(!mask.contains(extensions), "a texel is extended in one way")?;
            ensure(
                texel.element(self.module).is_int(),
                "only a texel of integers can be extended",
            )?;
        }
        let module = self.module;
        let is_gradient = |it: Operand| {
            it.element(module) == Type::FLOAT && it.lanes(module) == image.dimensions()
        };
        let is_sampling = op == Op::ImageSampleExplicitLod;
        let fits = match (mask - extensions, details) {
            (ImageOperands::SAMPLE, [sample]) => {
                !is_sampling && image.is_multisampled() && sample.ty() == Type::I32
            }
            _ if image.is_multisampled() => false,
            (ImageOperands::NONE, []) => !is_sampling,
            (ImageOperands::LOD, [level]) if is_sampling => level.ty() == Type::FLOAT,
            (ImageOperands::LOD, [level]) if op == Op::ImageWrite => {
                // SPIR-V itself has no such operand; an extension of OpenCL adds it.
                self.context.target.grant(MIPMAP_WRITES)?;
                level.ty() == Type::I32
            }
            (ImageOperands::GRAD, &[across, down]) => {
                is_sampling && is_gradient(across) && is_gradient(down)
            }
            _ => false,
        };
        ensure(
            fits,
            "its level of detail, gradients or sample do not suit the image",
        )
    }

    /// A sampled image may be used only in its own block, so it is made again for a use in another.
    pub(super) fn in_this_block(&mut self, word: Word) -> Word {
        match self.sampled_images.get(&word) {
            Some(made) if made.label != self.label => {
                let SampledImage { ty, parts, .. } = *made;
                self.emit_as(Op::SampledImage, ty, &parts)
            }
            _ => word,
        }
    }

    /// Fails if a sampled image is used in a way that SPIR-V forbids.
    pub(super) fn check_sampled_images(&mut self, op: Op, operands: &[Word]) {
        let is_misused = |word: &Word| {
            let made = self.sampled_images.get(word);
            made.is_some_and(|made| {
                made.label != self.label || !matches!(op, Op::ImageSampleExplicitLod | Op::Image)
            })
        };
        if operands.iter().any(is_misused) {
            self.fail("a sampled image can only be read from; keep the image and the sampler");
        }
    }
}

/// An `OpSampledImage` that has been written.
#[derive(Clone, Copy)]
pub(super) struct SampledImage {
    pub(super) label: Word,
    pub(super) ty: Word,
    pub(super) parts: [Word; 2],
}
