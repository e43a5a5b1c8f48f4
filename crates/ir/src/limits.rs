//! Every limit on input. `docs/limits.md` lists the same ones for users.

/// The largest input, in bytes. Positions are 32 bits wide.
pub const FILE_BYTES: usize = (1 << 32) - 2;

/// How deep types, constants and inline metadata may nest. Code may recurse this far.
pub const NESTING: u32 = 1000;

/// The widest integer type, in bits. It is the language's own limit.
pub const INTEGER_BITS: u32 = 1 << 23;

/// The most bits in the magnitude of an integer constant. Converting between bases is not linear.
pub const CONSTANT_BITS: u64 = 1 << 17;

/// The widest integer whose arithmetic is folded. Wider operations are left as they are.
pub const FOLDED_BITS: u32 = 1 << 14;

/// The most parts that the operands of a constant expression may have, if folding is to make it.
pub const EXPRESSION_PARTS: u64 = 64;

/// The most elements that a constant written in a few words (`zeroinitializer`, `splat`) is
/// expanded to.
pub const EXPANDED_ELEMENTS: u64 = 1 << 12;

/// The highest address space. It is the language's own limit.
pub const ADDRESS_SPACE: u32 = (1 << 24) - 1;

/// The most distinct vector, array, struct and function types in one module.
pub const TYPES: u32 = 1 << 24;

/// The most operands in one abbreviation of bitcode. A record of a few bits can have this many.
pub const ABBREVIATION_OPERANDS: u64 = 256;

/// The most parts that a constant of bitcode has when those that it shares are counted each time.
pub const CONSTANT_PARTS: u32 = 1 << 28;

/// The most parts that a type of bitcode has when written out. A struct with an identity is one
/// part.
pub const TYPE_PARTS: u64 = 1 << 24;

/// Text spells a constant, a type or a name out at each use. It may have this many bytes whatever
/// the module, and beyond that [`TEXT_GROWTH`] for each byte that the module takes when all of
/// these are shared.
pub const TEXT_BYTES: usize = 1 << 27;
pub const TEXT_GROWTH: usize = 256;

/// The most bytes of an aggregate that a load is folded to. Each use of the load gets a copy of it.
pub const FOLDED_LOAD_BYTES: u64 = 1 << 10;

/// The widest integer that is sure to be compiled to SPIR-V. Multiplying takes quadratic space.
pub const SPIRV_INTEGER_BITS: u32 = 1 << 10;

/// The longest vector that is compiled to SPIR-V.
pub const SPIRV_VECTOR_LANES: u32 = 1 << 10;

/// The most lanes of a splat that is spelled out for a release that has no word for one.
pub const SPELLED_LANES: u32 = 1 << 20;
