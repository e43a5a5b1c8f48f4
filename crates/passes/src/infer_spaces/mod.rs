//! Gives an access through a flat pointer the specific address space that the pointer came from.
//!
//! ```text
//! %flat = addrspacecast ptr addrspace(3) %tile to ptr
//! %p = getelementptr float, ptr %flat, i64 %i         %p = getelementptr float, ptr addrspace(3) %tile, i64 %i
//! %v = load float, ptr %p                             %v = load float, ptr addrspace(3) %p
//! ```
//!
//! [`hints`] turns what the target and `llvm.assume` promise into casts, [`origins`] follows casts
//! forwards, and [`rewrite`] repeats in the specific space just the instructions that an access
//! needs. Linear. After Wu et al., "gpucc: an open-source GPGPU compiler" (2016).

mod hints;
mod origins;
mod rewrite;

use planish_analysis::Facts;
use planish_ir::{Code, Editor, InstId, Opcode, Type, Value};
use planish_target::{Space, Target};

use crate::{FunctionPass, Options};
use origins::Origins;
use rewrite::Rewriter;

#[derive(Default)]
pub(crate) struct InferSpaces {
    /// The flat address space, if it is not to be the target's.
    flat: Option<u32>,
    facts: std::rc::Rc<Facts>,
    origins: Origins,
    rewriter: Rewriter,
}

/// What all parts of the pass consult.
#[derive(Clone, Copy)]
struct Spaces {
    target: &'static Target,
    flat: u32,
}

impl Spaces {
    fn is_flat(self, f: &Editor, value: Value) -> bool {
        value.as_block().is_none() && space_of(f, value) == Some(self.flat)
    }

    /// The address space that a call such as `llvm.nvvm.isspacep.shared` asks about, and the
    /// pointer.
    fn question(self, f: &Editor, call: InstId) -> Option<(u32, Value)> {
        let space = self
            .target
            .space_tested_by(f.module.global_name(f.callee(call)?.0))?;
        let is_plain = f.opcode(call) == Opcode::Call && f.op(call).ty == Type::I1;
        f.args(call)
            .first()
            .filter(|&&pointer| is_plain && self.is_flat(f, pointer))
            .map(|&pointer| (space, pointer))
    }
}

/// The address space of a pointer, or of a vector of them.
fn space_of(f: &Editor, value: Value) -> Option<u32> {
    f.module.scalar_type(f.ty(value)).address_space()
}

impl InferSpaces {
    pub(crate) fn new(options: &Options) -> InferSpaces {
        InferSpaces {
            flat: options.number("flat").and_then(|flat| flat.try_into().ok()),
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
        self.facts = planish_analysis::Analyses::facts(f);
        let hints = hints::add(f, spaces);
        self.origins.find(f, &self.facts, spaces);
        self.rewriter.run(f, &self.origins, spaces);
        hints::remove(f, hints);
    }
}
