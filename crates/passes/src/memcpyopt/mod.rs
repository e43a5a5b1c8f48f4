//! Removes and simplifies copies of memory.
//!
//! ```text
//! call void @make(ptr sret(%T) %temporary)
//! memcpy(%result, %temporary, 32)                 call void @make(ptr sret(%T) %result)
//! ```
//!
//! [`sources`] looks at what a copy reads, [`temporaries`] and [`moves`] remove the alloca that it
//! reads from, and [`stores`] turns stores into copies and fills. A copy that is left without a
//! reader is for `dse`.
//!
//! Memory SSA stays right while writes are rewritten in place or erased. Searches and rebuilding
//! have budgets, so the cost is linear.

mod accesses;
mod moves;
mod sources;
mod stores;
mod temporaries;

use planish_analysis::{Aliases, Location, MemorySsa, Transfer, Walk};
use planish_ir::{
    Align, Attachments, CallSite, CallingConv, Code, Editor, InstId, Intrinsic, Opcode, Type, Value,
};

use crate::FunctionPass;

/// Memory SSA is built again after a write is added: for so many instructions in all, or so many
/// times.
const REBUILT_INSTS: usize = 1 << 16;
const MIN_BUILDS: usize = 8;

#[derive(Default)]
pub(crate) struct MemCpyOpt {
    aliases: std::rc::Rc<Aliases>,
    /// Built for the first instruction in a function that asks for it.
    memory: std::rc::Rc<MemorySsa>,
    has_memory: bool,
    /// How often more memory SSA may be built for this function.
    builds_left: usize,
    insts: Vec<InstId>,
}

impl FunctionPass for MemCpyOpt {
    fn run(&mut self, f: &mut Editor) {
        self.aliases = planish_analysis::Analyses::aliases(f);
        self.has_memory = false;
        self.builds_left = (REBUILT_INSTS / f.inst_count()).max(MIN_BUILDS);
        let mut has_copies = false;
        let mut insts = std::mem::take(&mut self.insts);
        for &block in f.dominators().order() {
            insts.extend(
                f.insts(block)
                    .filter(|&inst| f.opcode(inst) == Opcode::Store || f.opcode(inst).is_call()),
            );
        }
        for inst in insts.drain(..) {
            if f.opcode(inst) == Opcode::Store && f.is_placed(inst) {
                self.visit_store(f, inst);
            }
            if f.opcode(inst) == Opcode::Store || !f.is_placed(inst) {
                continue;
            }
            match Transfer::of(f, inst).map(Transfer::source) {
                Some(Some(_)) => {
                    has_copies = true;
                    self.visit_copy(f, inst);
                }
                Some(None) => self.visit_fill(f, inst),
                None if has_copies => self.forward_arguments(f, inst),
                None => {}
            }
        }
        self.insts = insts;
    }
}

impl MemCpyOpt {
    fn visit_copy(&mut self, f: &mut Editor, copy: InstId) {
        if self
            .write_in_place(f, copy)
            .or_else(|| self.merge_allocas(f, copy))
            .is_none()
        {
            self.simplify_source(f, copy);
        }
    }

    fn memory(&mut self, f: &Editor) -> &MemorySsa {
        if !std::mem::replace(&mut self.has_memory, true) {
            self.memory = planish_analysis::Analyses::memory_ssa(f);
        }
        &self.memory
    }

    /// What may write to a location before `inst`, and after `since` or the entry.
    fn last_write(
        &mut self,
        f: &Editor,
        location: &Location,
        inst: InstId,
        since: Option<InstId>,
    ) -> Walk {
        let memory = self.memory(f);
        let stop = since.map_or(planish_analysis::MemoryState::ENTRY, |since| {
            memory.after(f, since)
        });
        let range = (memory.before(inst), stop);
        self.memory
            .clobber(f, &self.aliases, location, range.0, range.1, |_| false)
    }
}

/// The destination (0) or the source (1) of a copy, without the promises that hold for the copy
/// alone.
fn end_of(f: &Editor, copy: InstId, argument: usize) -> Location {
    let mut location = Location::of_argument(f, copy, argument);
    location.tags = Attachments::NONE;
    location
}

/// Turns a write into a `memcpy`, a `memmove` or a `memset`.
fn rewrite_as(
    f: &mut Editor,
    write: InstId,
    intrinsic: Intrinsic,
    [to, from]: [(Value, Align); 2],
    length: Value,
) {
    let module = f.module;
    let types: &[Type] = match intrinsic.is_copy() {
        true => &[f.ty(to.0), f.ty(from.0), f.ty(length)],
        false => &[f.ty(to.0), f.ty(length)],
    };
    let callee = intrinsic.spec().declare(module, types);
    let op = module.call_op(
        Opcode::Call,
        &CallSite::new(module.global(callee).value_type, CallingConv::C),
    );
    f.replace_with(
        write,
        op,
        &[callee.into(), to.0, from.0, length, Value::FALSE],
    );
    f.set_attachments(write, Attachments::NONE);
    crate::merge::set_transfer_pointer(f, write, 0, to.0, to.1);
    if intrinsic.is_copy() {
        crate::merge::set_transfer_pointer(f, write, 1, from.0, from.1);
    }
}
