//! Sends the exceptions of code that is inlined at an `invoke` to that invoke's landing pad.

use planish_ir::{
    BlockId, Code, Editor, Effects, InstId, Intrinsic, Name, Notes, Op, Opcode, Value,
};
use smallvec::SmallVec;

pub(super) struct Unwind {
    pub(super) block: BlockId,
    pad: InstId,
    /// Each phi of the pad's block, with its value for the invoke.
    phis: SmallVec<[(InstId, Value); 4]>,
    /// Where a `resume` goes on, and there one phi for each of `phis` and then for the pad.
    handler: Option<(BlockId, SmallVec<[InstId; 4]>)>,
}

impl Unwind {
    /// With `resumes`, splits the pad from the code after it.
    pub(super) fn new(f: &mut Editor, invoke: InstId, resumes: bool) -> Unwind {
        let block = f.operands(invoke).last().expect("an unwind block").block();
        let (phis, pad) = (
            f.copy_phis(block),
            f.first_non_phi(block).expect("a landing pad"),
        );
        let handler = resumes.then(|| {
            let name = f.derived_name(f.block(block).name, format_args!(".body"));
            let handler = f.split_block(f.next_inst(pad).expect("a terminator"), name);
            let merge = |old: InstId| {
                let merged = f.add_phi(handler, f.op(old).ty, Name::NONE);
                f.replace_uses_if(old, merged.into(), |_, _| true);
                f.add_incoming(merged, old.into(), block);
                merged
            };
            (
                handler,
                phis.iter().copied().chain([pad]).map(merge).collect(),
            )
        });
        let for_invoke = |phi| {
            let position = f
                .find_incoming(phi, f.block_of(invoke))
                .expect("an entry for each edge");
            (phi, f.incoming(phi).get(position).0)
        };
        Unwind {
            block,
            pad,
            phis: phis.into_iter().map(for_invoke).collect(),
            handler,
        }
    }

    /// Tells the phis of a new edge to the pad.
    pub(super) fn add_edge(&self, f: &mut Editor, from: BlockId) {
        self.phis
            .iter()
            .for_each(|&(phi, value)| f.add_incoming(phi, value, from));
    }

    /// Makes an inlined landing pad catch what the outer one does too.
    pub(super) fn widen(&self, f: &mut Editor, inner: InstId) {
        f.push_operands(inner, &f.copy_operands(self.pad));
        f.replace_op(
            inner,
            Op::landing_pad(
                f.op(inner).ty,
                f.op(inner).is_cleanup() || f.op(self.pad).is_cleanup(),
            ),
        );
    }

    /// Ends a block with what stands for a `resume`.
    pub(super) fn resume(
        &self,
        f: &mut Editor,
        from: BlockId,
        exception: Value,
        notes: Notes,
    ) -> InstId {
        let (handler, merged) = self.handler.as_ref().expect("the plan saw the resume");
        let values = self.phis.iter().map(|entry| entry.1).chain([exception]);
        merged
            .iter()
            .zip(values)
            .for_each(|(&phi, value)| f.add_incoming(phi, value, from));
        f.add_branch(from, *handler, notes)
    }
}

/// Whether a call must become an invoke.
pub(super) fn may_unwind<'m>(callee: &impl Code<'m>, inst: InstId) -> bool {
    callee.opcode(inst) == Opcode::Call && callee.effects(inst).contains(Effects::UNWINDS)
}

/// Whether an invoke can do what a call does. Most intrinsics cannot be invoked, and the landing
/// pad of a statepoint would have to relocate its pointers.
pub(super) fn can_become_invoke<'m>(callee: &impl Code<'m>, call: InstId) -> bool {
    let name = callee
        .operand(call, 0)
        .as_global()
        .map(|id| callee.module().global_name(id));
    name.is_none_or(planish_ir::is_invokable)
        && callee.intrinsic(call) != Some(Intrinsic::Statepoint)
}
