//! Gives each function the attributes that its body shows to hold.
//!
//! ```text
//! define i32 @get(ptr %p) {               define i32 @get(ptr readonly captures(none) %p)
//!   %v = load i32, ptr %p ...                 nounwind willreturn norecurse memory(argmem: read)
//! ```
//!
//! Callees come first. A definition that the linker may replace gets nothing: the other one may
//! have been optimised less. Linear in the size of the function.
//!
//! | File | Infers |
//! |---|---|
//! | `memory` | `memory(...)` |
//! | `control` | `nounwind`, `willreturn`, `norecurse` and `noreturn` |
//! | `parameters` | `captures(...)`, `readnone`, `readonly` and `writeonly` |
//! | `library` | The same for declarations of the C library, as the pass `inferattrs` |

mod control;
pub(crate) mod library;
mod memory;
mod parameters;

use planish_analysis::Usage;
use planish_ir::{
    Attr, Attributes, Code, Editor, EntityRef, Function, InstId, MemoryEffects, MemoryRegion,
};

use crate::pass::{BottomUpPass, Task};

pub(crate) struct FunctionAttrs;

impl BottomUpPass for FunctionAttrs {
    fn run<'m>(&mut self, f: &mut Editor<'m>, task: &mut Task<'m>) {
        // The body of a naked function or of a coroutine does not show all that it does.
        let is_off_limits =
            f.attrs()
                .has_any(&[Attr::OptNone, Attr::Naked, Attr::PresplitCoroutine]);
        if is_off_limits || !f.module.is_exact_definition(f.id) {
            return;
        }
        let header = Function {
            attributes: infer(f),
            ..f.header().clone()
        };
        task.revise_header(f, header);
    }
}

fn infer(f: &Editor) -> Attributes {
    let module = f.module;
    let old = f.header().attributes;
    let memory = memory::effects_of(f) & f.attrs().memory();
    let function = module.change_attrs(old.function, |attrs| {
        if memory != MemoryEffects::UNKNOWN {
            attrs.set_memory(memory);
        }
        control::infer(f, memory, attrs);
    });

    let of_param = |param: InstId| {
        let set = module.param_set(old.params, param.index());
        if !f.op(param).ty.is_pointer() {
            return set;
        }
        let usage = Usage::of(f, f.uses(param));
        module.change_attrs(set, |attrs| {
            parameters::state_usage(attrs, usage, memory.on(MemoryRegion::Argument))
        })
    };
    let params: Vec<_> = f.params().map(of_param).collect();
    Attributes {
        function,
        params: module.param_attrs(&params),
        ..old
    }
}

/// Whether an instruction calls the function that it is in, and does nothing else.
fn is_self_call(f: &Editor, inst: InstId) -> bool {
    f.callee(inst).is_some_and(|(id, _)| id == f.id) && !f.op(inst).has_bundles()
}
