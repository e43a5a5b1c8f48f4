//! Gives an access through a flat pointer the specific address space that the pointer came from.
//!
//! ```text
//! %flat = addrspacecast ptr addrspace(3) %tile to ptr
//! %p = getelementptr i8, ptr %flat, i64 8     %p = getelementptr i8, ptr addrspace(3) %tile, i64 8
//! %v = load float, ptr %p                     %v = load float, ptr addrspace(3) %p
//! ```
//!
//! The *twin* of a flat pointer is the same computation in the specific space. Linear. After Wu et
//! al., "gpucc: an open-source GPGPU compiler" (2016).
//!
//! | File | Job |
//! |---|---|
//! | `hints` | Turns what the target and `llvm.assume` promise into temporary casts |
//! | `origins` | Follows casts forwards, to find the space of each flat pointer (reads) |
//! | `sites` | Finds the uses that can take a twin (reads) |
//! | `rewrite` | Makes the twins that those need, and erases the flat originals |

mod hints;
mod origins;
mod rewrite;
mod sites;

use planish_ir::{Code, Editor, InstId, Opcode, Type, Value};
use planish_target::{Space, Target};

use crate::{FunctionPass, Options};
use origins::Origins;
use rewrite::Rewriter;
use sites::Sites;

#[derive(Default)]
pub(crate) struct InferSpaces {
    /// The flat address space, if it is not to be the target's.
    flat: Option<u32>,
    origins: Origins,
    sites: Sites,
    rewriter: Rewriter,
}

impl InferSpaces {
    pub(crate) fn new(options: &Options) -> InferSpaces {
        let flat = options.number("flat").and_then(|flat| flat.try_into().ok());
        InferSpaces {
            flat,
            ..InferSpaces::default()
        }
    }
}

impl FunctionPass for InferSpaces {
    fn run(&mut self, f: &mut Editor) {
        let target = Target::of(f.module);
        let Some(flat) = self.flat.or(target.number_of(Space::Flat)) else {
            return;
        };
        let spaces = Spaces { target, flat };
        let hints = hints::add(f, spaces);
        self.origins.find(f, spaces, &hints);
        self.sites.find(f, spaces, &self.origins);
        self.rewriter.run(f, spaces, &self.origins, &self.sites);
        hints::remove(f, hints);
    }
}

/// What all parts of the pass consult.
#[derive(Clone, Copy)]
struct Spaces {
    target: &'static Target,
    flat: u32,
}

/// A call such as `llvm.nvvm.isspacep.shared`, which asks whether a flat pointer leads into a
/// space.
#[derive(Clone, Copy)]
struct SpaceTest {
    pointer: Value,
    space: u32,
}

impl Spaces {
    fn is_flat(self, f: &Editor, value: Value) -> bool {
        value.as_block().is_none() && space_of(f, value) == Some(self.flat)
    }

    fn as_test(self, f: &Editor, call: InstId) -> Option<SpaceTest> {
        if f.opcode(call) != Opcode::Call || f.op(call).ty != Type::I1 {
            return None;
        }
        let (callee, _) = f.callee(call)?;
        let space = self.target.space_tested_by(f.module.global_name(callee))?;
        let &pointer = f.args(call).first()?;
        self.is_flat(f, pointer)
            .then_some(SpaceTest { pointer, space })
    }

    /// Whether a pointer in the space has the same bits as its flat form, after any arithmetic.
    fn keeps_bits(self, f: &Editor, space: u32) -> bool {
        self.target.keeps_bits(space) && index_width(f, space) == index_width(f, self.flat)
    }

    /// Whether an offset may wrap in the flat space where it does not in this one.
    fn has_wider_offsets(self, f: &Editor, space: u32) -> bool {
        index_width(f, space) > index_width(f, self.flat)
    }
}

/// The address space of a pointer, or of a vector of them.
fn space_of(f: &Editor, value: Value) -> Option<u32> {
    f.module.scalar_type(f.ty(value)).address_space()
}

fn index_width(f: &Editor, space: u32) -> u32 {
    f.module.layout().pointer(space).index_bits
}
