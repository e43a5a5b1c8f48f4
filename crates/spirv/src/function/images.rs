//! Reads, writes and queries of images, and samplers.

use planish_ir::{Code, Opcode, Type, Value};
use planish_pointee::Typed;
use spirv::{Capability, Dim, ImageOperands, Op};

use super::Word::Literal;
use super::calls::Operands;
use super::{Key, NO_VALUE, Word, Writer};
use crate::Version;
use crate::builtins::{Extension, Handle, Image, ImageQuery};

/// The bits of every sampler that OpenCL has. Those that repeat need normalised coordinates.
const SAMPLERS: [u32; 16] = [0, 1, 2, 3, 4, 5, 7, 9, 32, 33, 34, 35, 36, 37, 39, 41];

impl Writer<'_> {
    /// The first argument.
    fn image(&mut self) -> Option<(Image, Word)> {
        match Handle::of(self.module, self.argument_type(0)) {
            Some(Handle::Image(image)) => Some((image, self.argument(0))),
            _ => {
                self.fail("its first argument must be an image");
                None
            }
        }
    }

    /// The sampler with these bits, which may be in a constant variable.
    pub(super) fn sampler(&mut self, bits: Value, typed: Typed) -> Word {
        if !matches!(
            Handle::of(self.module, typed),
            Some(Handle::Plain(Op::TypeSampler))
        ) {
            return self.fail("its result must be a sampler");
        }
        let load = self.f.defined_by(bits, Opcode::Load);
        let loaded = load.and_then(|load| {
            planish_fold::fold_load(self.module, self.f.operand(load, 0), Type::I32)
        });
        if let Some(bits) = self.module.as_u64(loaded.unwrap_or(bits)) {
            return self.shared(Key::Sampler(bits as u32));
        }
        if self.f.ty(bits) != Type::I32 {
            return self.fail("the bits of a sampler must be an i32");
        }
        let (bits, samplers) = (
            self.value(bits),
            SAMPLERS.map(|bits| self.shared(Key::Sampler(bits))),
        );
        let selector = self.word_by(
            Op::BitwiseAnd,
            bits,
            SAMPLERS.iter().fold(0, |all, bits| all | bits),
        );
        self.choose(typed, &samplers, |writer, labels| {
            let cases = SAMPLERS
                .iter()
                .zip(labels)
                .skip(1)
                .flat_map(|(&bits, &label)| [Literal(bits), label]);
            writer.statement(
                Op::Switch,
                &[selector, labels[0]]
                    .into_iter()
                    .chain(cases)
                    .collect::<Vec<_>>(),
            );
        })
    }

    /// Adds to the mask at `position`, or adds the mask. Before SPIR-V 1.4 the image's format
    /// decides alone.
    pub(super) fn extend_texel(
        &mut self,
        extension: Extension,
        operands: &mut Operands,
        position: usize,
    ) {
        let bits = match extension {
            _ if self.context.target.version < Version(4) => return,
            Extension::None => return,
            Extension::Sign => ImageOperands::SIGN_EXTEND,
            Extension::Zero => ImageOperands::ZERO_EXTEND,
        };
        match operands.get_mut(position) {
            Some(Literal(mask))
                if *mask & (ImageOperands::SIGN_EXTEND | ImageOperands::ZERO_EXTEND).bits()
                    == 0 =>
            {
                *mask |= bits.bits()
            }
            Some(_) => {}
            None => operands.push(Literal(bits.bits())),
        }
    }

    /// The arguments after the coordinates: a sample, a level of detail or two gradients.
    fn add_details(&mut self, image: Image, details: &[Value], operands: &mut Operands) {
        let mask = match details {
            [] => return,
            _ if image.is_multisampled() => ImageOperands::SAMPLE,
            &[level] if self.module.is_zero(level) => return,
            [_] => ImageOperands::LOD,
            _ => ImageOperands::GRAD,
        };
        if mask != ImageOperands::SAMPLE {
            self.require(Capability::ImageMipmap);
        }
        operands.push(Literal(mask.bits()));
        operands.extend(details.iter().map(|&detail| self.value(detail)));
    }

    pub(super) fn read_image(
        &mut self,
        extension: Extension,
        has_sampler: bool,
        args: &[Value],
    ) -> Word {
        let Some((image, handle)) = self.image() else {
            return NO_VALUE;
        };
        if !has_sampler || args.len() < 3 {
            let mut operands = Operands::from_slice(&[handle, self.value(args[1])]);
            self.add_details(image, &args[2..], &mut operands);
            self.extend_texel(extension, &mut operands, 2);
            return self.result(Op::ImageRead, &operands);
        }
        let sampler = if self.f.ty(args[1]).is_int() {
            self.sampler(
                args[1],
                Typed::new(Handle::type_named(self.module, "sampler").expect("a handle")),
            )
        } else {
            self.argument(1)
        };
        let sampled = self.emit(
            Op::SampledImage,
            image.sampled(self.module),
            &[handle, sampler],
        );
        let mut operands = Operands::from_slice(&[sampled, self.value(args[2])]);
        self.add_details(image, &args[3..], &mut operands);
        if operands.len() == 2 {
            operands.extend([Literal(ImageOperands::LOD.bits()), self.zero(Type::FLOAT)]);
        }
        self.extend_texel(extension, &mut operands, 2);
        // Sampling gives four lanes, even from a depth image.
        let ty = self.result_type();
        let texel = self.emit(
            Op::ImageSampleExplicitLod,
            self.module.vector_type(self.module.scalar_type(ty), 4),
            &operands,
        );
        if ty.is_vector() {
            texel
        } else {
            self.result(Op::CompositeExtract, &[texel, Literal(0)])
        }
    }

    pub(super) fn write_image(&mut self, extension: Extension, args: &[Value]) -> Word {
        let Some((image, handle)) = self.image() else {
            return NO_VALUE;
        };
        let last = args.len() - 1;
        let mut operands =
            Operands::from_slice(&[handle, self.value(args[1]), self.value(args[last])]);
        self.add_details(image, &args[2..last], &mut operands);
        self.extend_texel(extension, &mut operands, 3);
        self.statement(Op::ImageWrite, &operands)
    }

    pub(super) fn query_image(&mut self, query: ImageQuery) -> Word {
        let Some((image, handle)) = self.image() else {
            return NO_VALUE;
        };
        let (module, ty) = (self.module, self.result_type());
        if let ImageQuery::Enumerant(op, first) = query {
            let number = self.result(op, &[handle]);
            return if first == 0 {
                number
            } else {
                self.word_by(Op::IAdd, number, first)
            };
        }
        let dimensions = image.dimensions();
        let (count, lane) = (
            dimensions + u32::from(image.is_arrayed()),
            module.scalar_type(ty),
        );
        let all = if count == 1 {
            lane
        } else {
            module.vector_type(lane, count)
        };
        let extents = if image.is_multisampled() || image.dim() == Some(Dim::DimBuffer) {
            self.emit(Op::ImageQuerySize, all, &[handle])
        } else {
            let level = self.word(0);
            self.emit(Op::ImageQuerySizeLod, all, &[handle, level])
        };
        match (query, module.fixed_lanes(ty)) {
            (ImageQuery::Extent(0), None) if count == 1 => extents,
            (ImageQuery::Extent(index), None) if index < dimensions => {
                self.result(Op::CompositeExtract, &[extents, Literal(index)])
            }
            (ImageQuery::Layers, None) if image.is_arrayed() => {
                self.result(Op::CompositeExtract, &[extents, Literal(dimensions)])
            }
            (ImageQuery::Extents, Some(lanes)) if count > 1 => {
                let mut operands = Operands::from_slice(&[extents, self.zero(all)]);
                operands.extend(
                    (0..lanes).map(|index| Literal(if index < dimensions { index } else { count })),
                );
                self.result(Op::VectorShuffle, &operands)
            }
            _ => self.fail("the image has no such extent"),
        }
    }
}
