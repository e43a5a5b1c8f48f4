//! `loop-align`: asks the back end to start each small innermost loop where its code does not
//! straddle two of the processor's fetch blocks. A loop that does may run at half the speed.
//!
//! ```text
//! br i1 %more, label %loop, label %exit, !llvm.loop !0
//! !0 = distinct !{!0, !{!"llvm.loop.align", i32 32}}
//! ```

use planish_analysis::{Analyses, Cost, has_cycle};
use planish_ir::{Attr, BlockId, Code, Editor, LoopId, Type};
use planish_target::Target;
use planish_transform::set_loop_properties;
use smallvec::SmallVec;

const PROPERTY: &str = "llvm.loop.align";

pub(crate) fn run(f: &mut Editor) {
    let target = Target::of(f.module);
    let is_cold = f
        .attrs()
        .has_any(&[Attr::OptSize, Attr::MinSize, Attr::Cold]);
    if target.loop_alignment(1).is_none() || is_cold || !has_cycle(f.dominator_tree()) {
        return;
    }
    let forest = f.loop_forest();
    for index in forest.loops().filter(|&index| forest.height(index) == 0) {
        let header = forest.header(index);
        let Some(bytes) = size_without_calls(f, forest.blocks(index))
            .and_then(|size| target.loop_alignment(size))
        else {
            continue;
        };
        let old = f.loop_id(header);
        if old.is_some_and(|id| !may_run_long(f, id, forest.blocks(index))) {
            continue;
        }
        let module = f.module;
        let bytes = module.md_constant(module.int(Type::I32, bytes.into()));
        let id = LoopId::edited(
            old,
            module,
            PROPERTY,
            &[module.tuple(&[module.md_string(PROPERTY), bytes])],
        );
        let sources = forest.tree().predecessors(header).iter().copied();
        let latches: SmallVec<[BlockId; 2]> = sources
            .filter(|&source| forest.contains(index, source))
            .collect();
        for latch in latches {
            set_loop_properties(f, latch, header, Some(id));
        }
    }
}

/// A loop that calls a function leaves its own code anyway.
fn size_without_calls(f: &Editor, blocks: &[BlockId]) -> Option<u32> {
    let size_of = |inst| {
        let is_call = f.opcode(inst).is_call() && f.intrinsic(inst).is_none();
        (!is_call).then(|| Cost::of(f, inst).size)
    };
    blocks
        .iter()
        .flat_map(|&block| f.insts(block))
        .map(size_of)
        .sum()
}

/// False for a loop that has its own alignment, or that only does what a vector loop has left.
fn may_run_long(f: &Editor, id: LoopId, blocks: &[BlockId]) -> bool {
    let has = |name| id.property(f.module, name).is_some();
    let has_vectors = || {
        blocks
            .iter()
            .flat_map(|&block| f.insts(block))
            .any(|inst| f.op(inst).ty.is_vector())
    };
    !has(PROPERTY) && (!has("llvm.loop.isvectorized") || has_vectors())
}
