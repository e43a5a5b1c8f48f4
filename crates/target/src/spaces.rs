//! Address spaces: which kind of memory each is, and how it appears through a flat pointer.

use planish_ir::{Attr, Code, InstId, View};

use crate::Target;

/// A kind of memory, which an address space stands for.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Space {
    /// A pointer that can lead into several other spaces, and so is slower to follow.
    Flat,
    Global,
    /// Global memory that nothing changes while a kernel runs.
    Constant,
    /// Memory of one work-group: `shared` in CUDA, `local` in OpenCL.
    Shared,
    /// Memory of one thread.
    Private,
    /// AMD's global data share, which no flat pointer reaches.
    Region,
    /// Nothing is known.
    Other,
}

/// How the other address spaces appear in the flat one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Windows {
    Unknown,
    /// Each space starts at some flat address.
    Nvidia,
    /// Global addresses are flat ones. Shared and private ones are their low half, but for null.
    Amd,
}

impl Target {
    #[inline]
    pub fn space(&self, number: u32) -> Space {
        self.spaces
            .get(number as usize)
            .copied()
            .unwrap_or(Space::Other)
    }

    /// The first address space of a kind.
    pub fn number_of(&self, space: Space) -> Option<u32> {
        self.spaces
            .iter()
            .position(|&known| known == space)
            .map(|number| number as u32)
    }

    /// Whether nothing writes to the address space while the code runs.
    #[inline]
    pub fn is_constant(&self, number: u32) -> bool {
        self.space(number) == Space::Constant
    }

    /// Whether pointers in two address spaces can lead to the same byte.
    #[inline]
    pub fn may_alias(&self, first: u32, second: u32) -> bool {
        use Space::*;
        match (self.space(first), self.space(second)) {
            (Flat, Region) | (Region, Flat) => false,
            (Other | Flat, _) | (_, Other | Flat) | (Global, Constant) | (Constant, Global) => true,
            (first, second) => first == second,
        }
    }
}

/// Flat pointers.
impl Target {
    /// Whether a cast between this space and the flat one changes no bit.
    pub fn keeps_bits(&self, number: u32) -> bool {
        self.windows == Windows::Amd
            && (matches!(number, 1 | 4) || number as usize >= self.spaces.len())
    }

    /// Whether the bits of a pointer in this space are the low bits of the flat one.
    pub fn keeps_low_bits(&self, number: u32) -> bool {
        self.windows == Windows::Amd && matches!(self.space(number), Space::Shared | Space::Private)
    }

    /// Whether pointers in this space are in the same order as their flat forms.
    pub fn keeps_order(&self, number: u32, is_signed: bool) -> bool {
        self.keeps_bits(number) || self.windows == Windows::Nvidia && !is_signed
    }

    /// Whether a volatile access means in this space what it does through a flat pointer.
    pub fn has_volatile(&self, number: u32) -> bool {
        self.windows == Windows::Nvidia
            && matches!(self.space(number), Space::Global | Space::Shared)
    }

    /// Whether all of one space is part of another, as a block's shared memory is of its cluster's.
    pub fn lies_in(&self, inner: u32, outer: u32) -> bool {
        inner == outer || self.windows == Windows::Nvidia && (inner, outer) == (3, 7)
    }

    /// Whether two spaces are known to be different kinds of memory.
    pub fn are_distinct(&self, first: u32, second: u32) -> bool {
        let kinds = [self.space(first), self.space(second)];
        kinds[0] != kinds[1] && !kinds.contains(&Space::Other)
    }

    /// The space that the intrinsic of this name tests a flat pointer for.
    pub fn space_tested_by(&self, name: &[u8]) -> Option<u32> {
        match (self.windows, name.strip_prefix(b"llvm.")?) {
            (Windows::Nvidia, b"nvvm.isspacep.global") => Some(1),
            (Windows::Nvidia, b"nvvm.isspacep.shared") | (Windows::Amd, b"amdgcn.is.shared") => {
                Some(3)
            }
            (Windows::Nvidia, b"nvvm.isspacep.const") => Some(4),
            (Windows::Nvidia, b"nvvm.isspacep.local") | (Windows::Amd, b"amdgcn.is.private") => {
                Some(5)
            }
            (Windows::Nvidia, b"nvvm.isspacep.shared.cluster") => Some(7),
            _ => None,
        }
    }

    /// The space that a flat pointer is in by the target's conventions. What the host writes, be it
    /// an argument of a kernel or a part of constant memory, can only point to global memory.
    pub fn promised_space<'m>(&self, f: &impl Code<'m>, pointer: InstId) -> Option<u32> {
        let space = match (self.windows, f.view(pointer)) {
            (Windows::Unknown, _) => return None,
            (Windows::Nvidia, View::Alloca { .. }) if !f.op(pointer).is_swifterror() => {
                Space::Private
            }
            (Windows::Amd, View::Load { address }) if f.ty(address).address_space() == Some(4) => {
                Space::Global
            }
            _ => self.space_of_parameter(f, pointer)?,
        };
        self.number_of(space)
    }

    fn space_of_parameter<'m>(&self, f: &impl Code<'m>, parameter: InstId) -> Option<Space> {
        let attrs = f.param_attrs(parameter.into())?;
        let is_nvidia = self.windows == Windows::Nvidia;
        if !f.header().convention.is_kernel() {
            return (is_nvidia && attrs.has(Attr::ByVal)).then_some(Space::Private);
        }
        let comes_from_host = !attrs.has_any(&[Attr::ByVal, Attr::ByRef, Attr::SwiftError]);
        // NVIDIA's OpenCL driver also passes pointers to shared memory.
        let may_be_shared = is_nvidia && f.module().triple.has(&["nvcl"]);
        (comes_from_host && !may_be_shared).then_some(Space::Global)
    }
}
