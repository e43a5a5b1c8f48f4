//! `freeze`. A value keeps whatever bits its registers have. But the undefined lanes of a vector
//! can lie beyond the part of a register that is saved, as after `insertelement poison, double %x`.
//! Such a register is copied to one that is saved whole.

use planish_ir::{Code, InstId};

use super::Selector;
use super::emitting::emit;
use crate::machine::Reg;
use crate::x86::shapes::{Shape, VectorShape, leaves};

impl Selector<'_> {
    pub(super) fn select_freeze(&mut self, inst: InstId) {
        let f = self.f;
        let value = f.operand(inst, 0);
        match self.shape_of(value) {
            Shape::Vector(_) => {
                let shape = self.held_shape(value);
                let mut parts = self.vector_parts(value, shape);
                self.settle_lanes(shape, &mut parts);
                self.define_vector(inst, shape, &parts);
            }
            Shape::Members => {
                let mut parts = self.parts(value);
                let mut start = 0;
                for leaf in leaves(self.module, f.ty(value), self.features) {
                    let end = start + leaf.shape.part_count();
                    if let Shape::Vector(shape) = leaf.shape {
                        self.settle_lanes(shape, &mut parts[start..end]);
                    }
                    start = end;
                }
                self.define_parts(inst, &parts);
            }
            _ => self.define_as(inst, value),
        }
    }

    fn settle_lanes(&mut self, shape: VectorShape, parts: &mut [Reg]) {
        let size = shape.part_bytes();
        let used_bytes = shape.bytes().min(size.into());
        for part in parts {
            if u32::from(self.function.kind(*part).bytes()) < used_bytes {
                *part = emit!(self, Movaps, size, *part);
            }
        }
    }
}
