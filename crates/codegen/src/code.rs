//! The machine code of one function, with all that the linker, the unwinder and a debugger need.

use planish_ir::{Align, GlobalId, HashMap};

use crate::debug::FunctionInfo;
use crate::machine::PoolConstant;
use crate::symbolic::Target;

/// How a field is computed from the address of its target (`S`), an addend (`A`), and its own
/// address (`P`).
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum RelocationKind {
    /// `S + A`, in so many bytes.
    Absolute(u8),
    /// `S + A`, in 32 bits that the processor extends with their sign.
    AbsoluteSigned32,
    /// `S + A - P`, in so many bytes.
    Relative(u8),
    /// Like `Relative(4)`, but it may lead to a stub that jumps on.
    Call,
    /// The distance to an entry that holds `S`.
    TableEntry(Relaxation),
    /// The distance from the thread pointer to the variable.
    ThreadOffset,
    /// The distance to an entry that holds that.
    ThreadOffsetEntry,
    /// The distance to the argument with which `__tls_get_addr` finds the variable.
    ThreadLookup,
    /// The variable's offset among those of its executable or library, in 64 bits. For debuggers.
    ThreadBlockOffset,
}

/// The form of an instruction that reads a table entry. The linker may change it to one that does
/// not.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Relaxation {
    Plain,
    /// The instruction has a prefix for 64-bit operands.
    Prefixed,
}

/// What a function's code refers to.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Referent {
    Global(GlobalId),
    /// An entry of [`FunctionCode::constants`].
    Constant(u32),
    /// A block of another function.
    Block(Target),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct CodeRelocation {
    pub(crate) offset: u32,
    pub(crate) kind: RelocationKind,
    pub(crate) referent: Referent,
    pub(crate) addend: i32,
}

/// A change in how to find the caller's frame and registers. Registers have DWARF's numbers.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum FrameRule {
    /// The frame's address, which the stack pointer had before the call, is a register plus an
    /// offset.
    FrameAddress { register: u8, offset: u32 },
    /// A register is saved so many bytes below the frame's address.
    Saved { register: u8, below: u32 },
    /// A register has its caller's value.
    Unchanged { register: u8 },
}

/// Something that holds from an offset in the code on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct At<What> {
    pub(crate) offset: u32,
    pub(crate) what: What,
}

/// What a landing pad wants. Types are known by their [`Exceptions::types`] numbers.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Clause {
    Catch(u32),
    /// Any exception that is of none of these types.
    Filter(Vec<u32>),
    Cleanup,
}

/// A call that unwinds to a landing pad.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Invoke {
    pub(crate) start: u32,
    pub(crate) end: u32,
    pub(crate) landing_pad: u32,
    /// In [`Exceptions::clauses`].
    pub(crate) clauses: usize,
}

#[derive(Default)]
pub(crate) struct Exceptions {
    /// In the order of the code.
    pub(crate) invokes: Vec<Invoke>,
    pub(crate) clauses: Vec<Vec<Clause>>,
    /// Numbered from one. `None` catches all.
    pub(crate) types: Vec<Option<GlobalId>>,
}

/// Offsets count from the start of `bytes`, and each list is in their order.
pub(crate) struct FunctionCode {
    pub(crate) id: GlobalId,
    pub(crate) bytes: Vec<u8>,
    /// Where the instructions end and the jump tables start.
    pub(crate) instructions_end: u32,
    pub(crate) align: Align,
    pub(crate) relocations: Vec<CodeRelocation>,
    pub(crate) constants: Vec<PoolConstant>,
    pub(crate) frame_rules: Vec<At<FrameRule>>,
    pub(crate) exceptions: Exceptions,
    /// The offset of each block that has a [`planish_ir::Block::address`], by that.
    pub(crate) block_addresses: HashMap<u32, u32>,
    pub(crate) debug_info: Option<Box<FunctionInfo>>,
}
