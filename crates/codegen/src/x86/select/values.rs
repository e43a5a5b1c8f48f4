//! The registers of the values of the IR.

use planish_ir::{Code, EntityRef, InstId, Type, Value};
use smallvec::SmallVec;

use super::Selector;
use super::uses::Uses;
use crate::machine::{Reg, Span};
use crate::x86::shapes::{Shape, VectorShape, part_count, parts_before};

pub(super) type Parts = SmallVec<[Reg; 4]>;

/// What is known of an instruction or a parameter.
#[derive(Clone, Copy)]
pub(super) struct Local {
    /// Its first part. None if its users compute it for themselves.
    pub(super) first: Reg,
    /// In the list of parts, if it has more than one.
    parts: Span,
    /// For a pointer, its entry in the list of addresses.
    pub(super) address: Option<u32>,
    pub(super) use_count: u8,
    pub(super) uses: Uses,
    /// For a vector of `i1`, the bytes of its lanes. Zero for those of its type.
    pub(super) mask_bytes: u8,
}

impl Local {
    pub(super) const UNSEEN: Local = Local {
        first: Reg::NONE,
        parts: Span::EMPTY,
        address: None,
        use_count: 0,
        uses: Uses::empty(),
        mask_bytes: 0,
    };
}

/// Work that is not an instruction of the IR, and that a block may need again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Computation {
    Product(Reg, i64),
    SignExtension(Reg, u32),
    UpperHalf(Reg),
    ShiftCount(Reg),
    /// A vector with lanes of so many bytes.
    Mask(Value, u8),
    ZeroExtension(Value, u8),
    /// All that a vector has at each multiple of a stride, then all after those, and so on.
    Deinterleaved(Value, u32),
    /// The quotient and the remainder.
    Division {
        operands: [Value; 2],
        is_signed: bool,
    },
}

/// How many computations are remembered.
const MAX_RECENT: usize = 8;

#[derive(Default)]
pub(super) struct Recent(Vec<(Computation, Parts)>);

impl Recent {
    pub(super) fn forget(&mut self) {
        self.0.clear();
    }
}

impl Selector<'_> {
    /// The result of `compute`, or of the last time that the block needed the same.
    pub(super) fn once(
        &mut self,
        key: Computation,
        compute: impl FnOnce(&mut Self) -> Parts,
    ) -> Parts {
        if let Some((_, parts)) = self.recent.0.iter().find(|(known, _)| *known == key) {
            return parts.clone();
        }
        let parts = compute(self);
        if self.recent.0.len() == MAX_RECENT {
            self.recent.0.remove(0);
        }
        self.recent.0.push((key, parts.clone()));
        parts
    }

    pub(super) fn one_once(
        &mut self,
        key: Computation,
        compute: impl FnOnce(&mut Self) -> Reg,
    ) -> Reg {
        self.once(key, |selector| Parts::from_elem(compute(selector), 1))[0]
    }

    #[inline]
    pub(super) fn local(&mut self, inst: InstId) -> &mut Local {
        &mut self.memory.locals[inst.index()]
    }

    #[inline]
    pub(super) fn define(&mut self, inst: InstId, register: Reg) {
        self.local(inst).first = register;
    }

    pub(super) fn define_parts(&mut self, inst: InstId, parts: &[Reg]) {
        self.define(inst, parts.first().copied().unwrap_or(Reg::NONE));
        if parts.len() > 1 {
            let start = self.memory.parts.len();
            self.memory.parts.extend_from_slice(parts);
            self.local(inst).parts = Span::new(start..start + parts.len());
        }
    }

    pub(super) fn define_vector(&mut self, inst: InstId, shape: VectorShape, parts: &[Reg]) {
        debug_assert_eq!(parts.len(), shape.part_count());
        self.define_parts(inst, parts);
        self.local(inst).mask_bytes = shape.lane_bytes;
    }

    /// For an instruction whose result is another value.
    pub(super) fn define_as(&mut self, inst: InstId, value: Value) {
        if let Some(other) = value.as_local()
            && let known = *self.local(other)
            && known.first.is_some()
        {
            let own = self.local(inst);
            own.first = known.first;
            own.parts = known.parts;
            own.mask_bytes = known.mask_bytes;
        } else {
            let parts = self.parts(value);
            self.define_parts(inst, &parts);
        }
    }

    /// The register of a value that has one part.
    #[inline]
    pub(super) fn reg(&mut self, value: Value) -> Reg {
        match value.as_local() {
            Some(inst) => match self.local(inst).first {
                Reg::NONE => self.compute_deferred(inst),
                register => register,
            },
            None => self.constant_parts(value)[0],
        }
    }

    fn compute_deferred(&mut self, inst: InstId) -> Reg {
        if self.f.op(inst).ty.is_pointer() {
            let address = self.address(inst.into());
            self.address_in_register(address)
        } else {
            let condition = self.condition(inst.into());
            self.boolean(condition)
        }
    }

    /// A mask has the lanes of its type.
    #[inline]
    pub(super) fn parts(&mut self, value: Value) -> Parts {
        match self.shape_of(value) {
            Shape::Int(_) | Shape::Float(_) => Parts::from_elem(self.reg(value), 1),
            Shape::Vector(shape) => self.vector_parts(value, shape),
            _ => match value.as_local() {
                Some(inst) => self.stored_parts(inst),
                None => self.constant_parts(value),
            },
        }
    }

    fn stored_parts(&self, inst: InstId) -> Parts {
        let local = &self.memory.locals[inst.index()];
        match local.first {
            Reg::NONE => Parts::new(),
            first if local.parts.is_empty() => Parts::from_elem(first, 1),
            _ => Parts::from_slice(&self.memory.parts[local.parts]),
        }
    }

    /// The shape of a vector as it is held, which for a mask depends on where it comes from.
    pub(super) fn held_shape(&self, value: Value) -> VectorShape {
        let Shape::Vector(shape) = self.shape_of(value) else {
            unreachable!("a vector that has registers")
        };
        match value
            .as_local()
            .map(|inst| self.memory.locals[inst.index()].mask_bytes)
        {
            Some(bytes @ 1..) => shape.with_lane_bytes(bytes),
            _ => shape,
        }
    }

    /// The parts of a vector. A mask is given the lanes of `wanted`.
    pub(super) fn vector_parts(&mut self, value: Value, wanted: VectorShape) -> Parts {
        let Some(inst) = value.as_local() else {
            return self.vector_constant(value, wanted);
        };
        let held = self.held_shape(value);
        if held.lane_bytes == wanted.lane_bytes {
            return self.stored_parts(inst);
        }
        self.once(Computation::Mask(value, wanted.lane_bytes), |selector| {
            let parts = selector.stored_parts(inst);
            selector.resize_mask(&parts, held, wanted.lane_bytes)
        })
    }

    /// The position of the first part of the member at the end of a path, and the member's type.
    pub(super) fn locate_member(&self, mut ty: Type, path: &[Value]) -> (usize, Type) {
        let mut position = 0;
        for &step in path {
            let index = self.module.as_u64(step).expect("a constant index");
            position += parts_before(self.module, ty, index, self.features);
            ty = self.module.member_type(ty, index).expect("a member");
        }
        (position, ty)
    }

    /// Also for a lane of a vector that is held as members.
    pub(super) fn select_extract_value(&mut self, inst: InstId) {
        let f = self.f;
        let (&whole, path) = f.operands(inst).split_first().expect("an aggregate");
        let (start, member) = self.locate_member(f.ty(whole), path);
        let range = start..start + part_count(self.module, member, self.features);
        let stored = whole.as_local().map(|whole| self.local(whole).parts);
        let parts = match stored.filter(|span| !span.is_empty()) {
            Some(span) => Parts::from_slice(&self.memory.parts[span][range]),
            None => Parts::from_slice(&self.parts(whole)[range]),
        };
        self.define_parts(inst, &parts);
    }

    pub(super) fn select_insert_value(&mut self, inst: InstId) {
        let f = self.f;
        let &[whole, member, ref path @ ..] = f.operands(inst) else {
            unreachable!("an aggregate and a member")
        };
        let (start, _) = self.locate_member(f.ty(whole), path);
        let mut parts = self.parts(whole);
        let member = self.parts(member);
        parts[start..start + member.len()].copy_from_slice(&member);
        self.define_parts(inst, &parts);
    }
}
