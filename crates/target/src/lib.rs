//! What passes need to know about each target: its address spaces and its addressing modes.
//!
//! The widths of pointers and of their offsets are in the data layout, which a triple implies.

use planish_ir::{Arch, Attr, Code, InstId, Module, View};

use Field::{Signed, Unsigned};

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

/// A number in an instruction, of so many bits.
#[derive(Clone, Copy)]
enum Field {
    Signed(u32),
    Unsigned(u32),
}

impl Field {
    fn holds(self, number: i64) -> bool {
        match self {
            Signed(bits) => (-1 << (bits - 1)..1 << (bits - 1)).contains(&number),
            Unsigned(bits) => (0..1 << bits).contains(&number),
        }
    }
}

/// The constants that an instruction can add to a register for free.
#[derive(Clone, Copy)]
enum Offsets {
    Field(Field),
    /// Nine signed bits, or twelve unsigned bits that count in units of the access.
    AArch64,
    /// By the space and the generation of the processor.
    Amdgpu,
}

/// One row of the table.
pub struct Target {
    /// By number. Those past the end are [`Space::Other`].
    spaces: &'static [Space],
    offsets: Offsets,
    /// The factors by which an instruction can scale a second register, as a set of bits.
    scales: u16,
    windows: Windows,
}

/// How the other address spaces appear in the flat one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Windows {
    Unknown,
    /// Each space starts at some flat address.
    Nvidia,
    /// Global addresses are flat ones. Shared and private ones are their low half, but for null.
    Amd,
}

impl Target {
    /// The row for the module's triple. An unknown target has one plain space and no addressing modes.
    pub fn of(module: &Module) -> &'static Target {
        use Space::*;
        const AMD: &[Space] =
            &[Flat, Global, Region, Shared, Constant, Private, Constant, Global, Global, Global];
        const NVIDIA: &[Space] = &[Flat, Global, Other, Shared, Constant, Private, Other, Shared];
        const OPENCL: &[Space] = &[Private, Global, Constant, Shared, Flat, Global, Global];
        const UP_TO_EIGHT: u16 = 1 << 1 | 1 << 2 | 1 << 4 | 1 << 8;
        const PLAIN: Target = Target {
            spaces: &[],
            offsets: Offsets::Field(Unsigned(0)),
            scales: 0,
            windows: Windows::Unknown,
        };
        match module.triple.arch() {
            Arch::Nvptx => &Target {
                spaces: NVIDIA,
                offsets: Offsets::Field(Signed(32)),
                windows: Windows::Nvidia,
                ..PLAIN
            },
            Arch::Amdgcn => &Target { spaces: AMD, offsets: Offsets::Amdgpu, windows: Windows::Amd, ..PLAIN },
            Arch::Spirv => {
                &Target { spaces: OPENCL, offsets: Offsets::Field(Signed(17)), scales: 1 << 1, ..PLAIN }
            }
            Arch::X86 | Arch::X86_64 => {
                &Target { offsets: Offsets::Field(Signed(32)), scales: UP_TO_EIGHT, ..PLAIN }
            }
            Arch::AArch64 => &Target { offsets: Offsets::AArch64, scales: UP_TO_EIGHT, ..PLAIN },
            Arch::Arm => &Target { offsets: Offsets::Field(Signed(9)), scales: 1 << 1, ..PLAIN },
            Arch::RiscV => &Target { offsets: Offsets::Field(Signed(12)), ..PLAIN },
            Arch::Wasm => &Target { offsets: Offsets::Field(Unsigned(32)), ..PLAIN },
            Arch::R600 | Arch::Other => &PLAIN,
        }
    }

    #[inline]
    pub fn space(&self, number: u32) -> Space {
        self.spaces.get(number as usize).copied().unwrap_or(Space::Other)
    }

    /// The first address space of a kind.
    pub fn number_of(&self, space: Space) -> Option<u32> {
        self.spaces.iter().position(|&known| known == space).map(|number| number as u32)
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

    /// Whether an access can add a second register, times `scale`, to its address for free.
    pub fn folds_index(&self, scale: u64) -> bool {
        scale < 16 && self.scales >> scale & 1 != 0
    }

    /// Whether an access of `size` bytes in function `f` can add `offset` to its address for free.
    pub fn folds_offset<'m>(&self, f: &impl Code<'m>, address_space: u32, size: u64, offset: i64) -> bool {
        match self.offsets {
            Offsets::Field(field) => field.holds(offset),
            Offsets::Amdgpu => amdgpu_field(f, self.space(address_space)).holds(offset),
            Offsets::AArch64 => {
                let unit = if size.is_power_of_two() { size.min(16) as i64 } else { 0 };
                Signed(9).holds(offset) || (0..unit << 12).contains(&offset) && offset % unit == 0
            }
        }
    }
}

/// Flat pointers.
impl Target {
    /// Whether a cast between this space and the flat one changes no bit.
    pub fn keeps_bits(&self, number: u32) -> bool {
        self.windows == Windows::Amd && (matches!(number, 1 | 4) || number as usize >= self.spaces.len())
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
        self.windows == Windows::Nvidia && matches!(self.space(number), Space::Global | Space::Shared)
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
            (Windows::Nvidia, b"nvvm.isspacep.shared") | (Windows::Amd, b"amdgcn.is.shared") => Some(3),
            (Windows::Nvidia, b"nvvm.isspacep.const") => Some(4),
            (Windows::Nvidia, b"nvvm.isspacep.local") | (Windows::Amd, b"amdgcn.is.private") => Some(5),
            (Windows::Nvidia, b"nvvm.isspacep.shared.cluster") => Some(7),
            _ => None,
        }
    }

    /// The space that a flat pointer is in by the target's conventions. What the host writes, be it an
    /// argument of a kernel or a part of constant memory, can only point to global memory.
    pub fn promised_space<'m>(&self, f: &impl Code<'m>, pointer: InstId) -> Option<u32> {
        let is_kernel = f.header().convention.is_kernel();
        let is_own = f
            .param_attrs(pointer.into())
            .map(|attrs| attrs.has_any(&[Attr::ByVal, Attr::ByRef, Attr::SwiftError]));
        let space = match (self.windows, f.view(pointer)) {
            (Windows::Nvidia, View::Alloca { .. }) if !f.op(pointer).is_swifterror() => Space::Private,
            (Windows::Nvidia, _) if !is_kernel && f.param_attrs(pointer.into())?.has(Attr::ByVal) => {
                Space::Private
            }
            (Windows::Nvidia, _) if is_kernel && !is_own? && !f.module().triple.has(&["nvcl"]) => {
                Space::Global
            }
            (Windows::Amd, View::Load { address }) if f.ty(address).address_space() == Some(4) => {
                Space::Global
            }
            (Windows::Amd, _) if is_kernel && !is_own? => Space::Global,
            _ => return None,
        };
        self.number_of(space)
    }
}

/// A function that names no processor is taken to be for generation 9, the oldest in common use.
fn amdgpu_field<'m>(f: &impl Code<'m>, space: Space) -> Field {
    let processor = f.attrs().string(f.module(), "target-cpu").unwrap_or(b"gfx900");
    let generation = match processor {
        [b'g', b'f', b'x', b'1', digit @ b'0'..=b'9', ..] => 10 + (digit - b'0'),
        [b'g', b'f', b'x', digit @ b'6'..=b'9', ..] => digit - b'0',
        _ => 8,
    };
    match (space, generation) {
        (Space::Shared | Space::Region, _) => Unsigned(16),
        (_, 12..) => Signed(24),
        (Space::Private, _) => Unsigned(12),
        (Space::Constant, 6 | 7) => Unsigned(10),
        (Space::Constant, 8) => Unsigned(20),
        (Space::Constant, _) => Signed(21),
        (Space::Global, 6 | 7) => Unsigned(12),
        (Space::Global, 10) => Signed(12),
        (Space::Global, 9..) => Signed(13),
        (_, 10) => Unsigned(11),
        (_, 9..) => Unsigned(12),
        _ => Unsigned(0),
    }
}
