//! Where arguments and results are passed, and which registers a call keeps.
//!
//! A front end has already applied the System V rules for structs. What is left is how LLVM passes
//! each type of the IR, which other compilers' code relies on.

use std::iter::repeat_n;

use planish_ir::{Attr, Attrs, CallingConv, Module, Type};
use smallvec::SmallVec;

use super::features::Features;
use super::registers::*;
use super::shapes::{Shape, VectorShape, leaves};
use crate::machine::{Reg, RegSet};

pub(crate) const VECTOR_ARGUMENTS: u32 = 8;
/// The bytes of the area in which `va_arg` finds the registers: first six general ones.
pub(crate) const SAVED_GENERAL_BYTES: u32 = 48;
pub(crate) const SAVED_BYTES: u32 = SAVED_GENERAL_BYTES + 16 * VECTOR_ARGUMENTS;

pub(crate) struct Convention {
    pub(crate) arguments: &'static [Reg],
    /// What a callee keeps, but for the registers of its result.
    pub(crate) preserved: RegSet,
    /// In how many vector registers it returns a `float` or a `double`.
    float_results: u32,
}

pub(crate) static SYSTEM_V: Convention = Convention {
    arguments: &[RDI, RSI, RDX, RCX, R8, R9],
    preserved: RegSet::of(&[RBX, RBP, R12, R13, R14, R15]),
    float_results: 2,
};

static FAST: Convention = Convention {
    float_results: 3,
    ..SYSTEM_V
};

static COLD: Convention = Convention {
    preserved: ALL.without(RegSet::of(&[RAX])),
    ..SYSTEM_V
};

static PRESERVE_MOST: Convention = Convention {
    preserved: GENERAL.without(RegSet::of(&[R11])),
    ..SYSTEM_V
};

static PRESERVE_ALL: Convention = Convention {
    preserved: ALL.without(RegSet::of(&[R11])),
    ..SYSTEM_V
};

static PRESERVE_NONE: Convention = Convention {
    arguments: &[R12, R13, R14, R15, RDI, RSI, RDX, RCX, R8, R9, R11, RAX],
    preserved: RegSet::of(&[RBP]),
    ..SYSTEM_V
};

impl Convention {
    #[inline]
    pub(crate) fn of(convention: CallingConv) -> Result<&'static Convention, String> {
        match convention {
            CallingConv::C => return Ok(&SYSTEM_V),
            CallingConv::FAST => return Ok(&FAST),
            _ => {}
        }
        match CallingConv::NAMES.name(convention.0.into()) {
            // The conventions of 32-bit code mean nothing here.
            Some("x86_64_sysvcc" | "x86_stdcallcc" | "x86_fastcallcc" | "x86_thiscallcc") => {
                Ok(&SYSTEM_V)
            }
            Some("coldcc") => Ok(&COLD),
            Some("preserve_mostcc") => Ok(&PRESERVE_MOST),
            Some("preserve_allcc") => Ok(&PRESERVE_ALL),
            Some("preserve_nonecc") => Ok(&PRESERVE_NONE),
            Some(name) => Err(format!("the calling convention {name} is not supported")),
            None => Err(format!(
                "the calling convention cc{} is not supported",
                convention.0
            )),
        }
    }

    /// What a call may change. A linker's stub may use r10 and r11, and no caller here counts on
    /// vector registers.
    #[inline]
    pub(crate) fn clobbers(&self) -> RegSet {
        (ALL - (self.preserved & GENERAL)) | RegSet::of(&[RAX, R10, R11])
    }
}

/// Where one part of a value is passed.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Place {
    Register(Reg),
    /// So many bytes above the stack pointer of the call.
    Stack(i32),
    /// A result on the x87's stack. Both parts of an `x86_fp80` have this place.
    X87,
}

pub(crate) type Places = SmallVec<[Place; 4]>;

/// LLVM passes each lane on its own if a mask has more lanes than a register has bytes. So it does
/// with an odd number of lanes, unless the next power of two of them just fills a register.
pub(crate) fn is_passed_by_lanes(shape: VectorShape) -> bool {
    if shape.lanes.is_power_of_two() {
        shape.is_mask() && shape.part_count() > 1
    } else {
        let is_short = shape.bytes() < 8 && !shape.element.is_float();
        !shape.is_plain() || is_short || shape.part_count() > 1
    }
}

/// The scalars and vectors in which a value is passed.
#[inline]
pub(crate) fn passed_shapes(module: &Module, ty: Type, features: Features) -> SmallVec<[Shape; 2]> {
    let mut shapes = SmallVec::new();
    for leaf in leaves(module, ty, features) {
        match leaf.shape {
            Shape::Vector(vector) if is_passed_by_lanes(vector) => {
                shapes.extend(repeat_n(
                    Shape::of(module, vector.element, features),
                    vector.lanes as usize,
                ));
            }
            shape => shapes.push(shape),
        }
    }
    shapes
}

/// Gives the arguments of a call their places, from the first to the last.
pub(crate) struct Assigner {
    convention: &'static Convention,
    is_variadic: bool,
    pub(crate) general_count: usize,
    pub(crate) vector_count: u32,
    pub(crate) stack_bytes: u32,
    pub(crate) stack_align: u32,
}

impl Assigner {
    pub(crate) fn new(convention: &'static Convention, is_variadic: bool) -> Assigner {
        Assigner {
            convention,
            is_variadic,
            general_count: 0,
            vector_count: 0,
            stack_bytes: 0,
            stack_align: 16,
        }
    }

    /// Gives the offset of a `byval` argument.
    pub(crate) fn by_value(&mut self, bytes: u32, align: u32) -> Result<i32, String> {
        // There LLVM passes the pointer, and nothing makes the copy.
        if std::ptr::eq(self.convention, &PRESERVE_NONE) {
            return Err("'byval' is not supported with preserve_nonecc".into());
        }
        Ok(self.stack(bytes.max(1), align))
    }

    /// Gives the offset of so many bytes.
    fn stack(&mut self, bytes: u32, align: u32) -> i32 {
        let offset = self.stack_bytes.next_multiple_of(align.max(8));
        self.stack_bytes = offset + bytes.next_multiple_of(8);
        self.stack_align = self.stack_align.max(align);
        offset as i32
    }

    #[inline]
    pub(crate) fn general(&mut self) -> Place {
        match self.convention.arguments.get(self.general_count) {
            Some(&register) => {
                self.general_count += 1;
                Place::Register(register)
            }
            None => Place::Stack(self.stack(8, 8)),
        }
    }

    fn vector(&mut self, bytes: u8) -> Place {
        // `va_arg` finds only 16 bytes of each register.
        if self.vector_count == VECTOR_ARGUMENTS || (bytes > 16 && self.is_variadic) {
            return Place::Stack(self.stack(bytes.into(), bytes.into()));
        }
        self.vector_count += 1;
        Place::Register(xmm(self.vector_count - 1))
    }

    /// Adds the places of a shape's parts. `whole` is the type of the argument that it belongs to.
    pub(crate) fn add(&mut self, shape: Shape, whole: Type, places: &mut Places) {
        let free = self.convention.arguments.len() - self.general_count;
        match shape {
            Shape::Float(bytes) => places.push(self.vector(bytes)),
            Shape::Vector(vector) => {
                places.extend((0..vector.part_count()).map(|_| self.vector(vector.part_bytes())));
            }
            // An `i128` is not split between a register and the stack.
            shape if shape == Shape::X87 || (whole == Type::int(128) && free < 2) => {
                let offset = self.stack(16, 16);
                places.extend([Place::Stack(offset), Place::Stack(offset + 8)]);
            }
            shape => places.extend((0..shape.part_count()).map(|_| self.general())),
        }
    }
}

/// The places of the parts of a result. `None` if the caller passes a pointer to it instead.
#[inline]
pub(crate) fn result_places(
    module: &Module,
    convention: &Convention,
    ty: Type,
    features: Features,
) -> Option<Places> {
    let mut places = Places::new();
    let mut general = [RAX, RDX, RCX].into_iter();
    let mut vector_count = 0;
    let mut x87_count = 0;
    for shape in passed_shapes(module, ty, features) {
        let (vector_limit, may_use_x87) = match shape {
            Shape::Float(2) => (3, false),
            Shape::Float(16) => (2, false),
            Shape::Float(_) => (convention.float_results, true),
            Shape::Vector(_) => (4, false),
            _ => (0, shape == Shape::X87),
        };
        if may_use_x87 && vector_count >= vector_limit {
            x87_count += 1;
            places.extend((0..shape.part_count()).map(|_| Place::X87));
            continue;
        }
        for _ in 0..shape.part_count() {
            if vector_limit == 0 {
                places.push(Place::Register(general.next()?));
            } else if vector_count < vector_limit {
                places.push(Place::Register(xmm(vector_count)));
                vector_count += 1;
            } else {
                return None;
            }
        }
    }
    (x87_count <= 2).then_some(places)
}

/// How an argument is passed, as far as its attributes say.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Passing {
    Plain,
    /// It is extended to 32 bits.
    ZeroExtended,
    SignExtended,
    /// What it points to is copied to the stack.
    ByValue {
        bytes: u32,
        align: u32,
    },
    /// The static chain of a nested function, in r10.
    Chain,
}

/// The most bytes that one argument, or one `alloca` of a fixed size, may have.
pub(crate) const MAX_OBJECT_BYTES: u64 = 1 << 30;

impl Passing {
    /// `sets` are the attributes at the call and at the callee.
    #[inline]
    pub(crate) fn of(module: &Module, sets: [&Attrs; 2]) -> Result<Passing, String> {
        const UNSUPPORTED: [Attr; 5] = [
            Attr::InAlloca,
            Attr::Preallocated,
            Attr::SwiftSelf,
            Attr::SwiftError,
            Attr::SwiftAsync,
        ];
        for attrs in sets.into_iter().filter(|attrs| !attrs.is_empty()) {
            if attrs.has(Attr::ZeroExt) {
                return Ok(Passing::ZeroExtended);
            } else if attrs.has(Attr::SignExt) {
                return Ok(Passing::SignExtended);
            } else if attrs.has(Attr::Nest) {
                return Ok(Passing::Chain);
            } else if let Some(ty) = attrs.type_value(Attr::ByVal) {
                let bytes = module
                    .fixed_alloc_size(ty)
                    .filter(|&bytes| bytes <= MAX_OBJECT_BYTES / 64);
                let stated = attrs.value(Attr::AlignStack).or(attrs.value(Attr::Align));
                return Ok(Passing::ByValue {
                    bytes: bytes.ok_or("its byval argument is too large")? as u32,
                    align: stated.unwrap_or(module.abi_align(ty).bytes()).min(1 << 12) as u32,
                });
            } else if attrs.has_any(&UNSUPPORTED) {
                let kind = UNSUPPORTED.into_iter().find(|&kind| attrs.has(kind));
                return Err(format!(
                    "'{}' is not supported",
                    kind.expect("one of them").name()
                ));
            }
        }
        Ok(Passing::Plain)
    }
}
