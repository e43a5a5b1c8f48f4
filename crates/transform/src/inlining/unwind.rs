//! Sends the exceptions of code that is inlined at an `invoke` to that invoke's landing pad.
//!
//! ```text
//! call void @may_throw()                  invoke void @may_throw() ... unwind label %pad
//! landingpad cleanup                      landingpad cleanup catch ptr @caught_by_pad
//! resume { ptr, i32 } %exception          br label %pad.body
//! ```

use planish_analysis::landing_pad_of;
use planish_ir::{BlockId, Code, Editor, InstId, MdKind, Name, Notes, Op, Opcode, Position, Value};
use smallvec::SmallVec;

/// Where the invoke that is being inlined unwinds to.
pub(super) struct UnwindTarget {
    pub(super) block: BlockId,
    pad: InstId,
    /// Each phi of the block, with its value for the invoke.
    phis: SmallVec<[(InstId, Value); 4]>,
    handler: Option<Handler>,
}

/// The code after the pad, in a block of its own. A `resume` goes on there.
struct Handler {
    block: BlockId,
    /// One for each phi of the pad's block, and then one for the exception.
    phis: SmallVec<[InstId; 4]>,
}

impl UnwindTarget {
    pub(super) fn of(f: &Editor, invoke: InstId) -> UnwindTarget {
        let pad = landing_pad_of(f, invoke).expect("an invoke that can be inlined");
        let block = f.block_of(pad);
        let with_value = |phi| {
            let position = f
                .find_incoming(phi, f.block_of(invoke))
                .expect("an entry for each edge");
            let (value, _) = f.incoming(phi).get(position);
            (phi, value)
        };
        UnwindTarget {
            block,
            pad,
            phis: f.phis(block).map(with_value).collect(),
            handler: None,
        }
    }

    /// Splits the pad from the code after it, so that a `resume` can jump there. This changes the
    /// uses of the pad and of its phis, so it must come before anything is read from the invoke.
    pub(super) fn with_handler(f: &mut Editor, invoke: InstId) -> UnwindTarget {
        let pad = landing_pad_of(f, invoke).expect("an invoke that can be inlined");
        let pad_block = f.block_of(pad);
        let name = f.derived_name(f.block(pad_block).name, format_args!(".body"));
        let block = f.split_block(f.next_inst(pad).expect("a terminator"), name);
        let mut phis = SmallVec::new();
        for old in f.copy_phis(pad_block).into_iter().chain([pad]) {
            let merged = f.add_phi(block, f.op(old).ty, Name::NONE);
            f.replace_uses_if(old, merged.into(), |_, _| true);
            f.add_incoming(merged, old.into(), pad_block);
            phis.push(merged);
        }
        UnwindTarget {
            handler: Some(Handler { block, phis }),
            ..UnwindTarget::of(f, invoke)
        }
    }

    /// Ends `from` with an invoke that does what the call `op` would, and goes on to `next`.
    pub(super) fn add_invoke(
        &self,
        f: &mut Editor,
        from: BlockId,
        next: BlockId,
        op: Op,
        operands: &[Value],
        mut notes: Notes,
    ) -> InstId {
        let module = f.module;
        for &(phi, value) in &self.phis {
            f.add_incoming(phi, value, from);
        }
        // A call may have a type tag, but an invoke may not.
        notes.attachments = module.with_attachment(notes.attachments, MdKind::TBAA, None);
        let op = module.call_op(Opcode::Invoke, module.call_site(op));
        let mut operands = SmallVec::<[Value; 8]>::from_slice(operands);
        operands.extend([next, self.block].map(Value::from));
        f.insert(Position::End(from), op, &operands, notes)
    }

    /// Makes an inlined landing pad catch what the outer one does too.
    pub(super) fn add_clauses_to(&self, f: &mut Editor, inner: InstId) {
        f.push_operands(inner, &f.copy_operands(self.pad));
        let is_cleanup = f.op(inner).is_cleanup() || f.op(self.pad).is_cleanup();
        f.replace_op(inner, Op::landing_pad(f.op(inner).ty, is_cleanup));
    }

    /// Ends `from` with the jump that stands for a `resume`.
    pub(super) fn add_resume(
        &self,
        f: &mut Editor,
        from: BlockId,
        exception: Value,
        notes: Notes,
    ) -> InstId {
        let handler = self
            .handler
            .as_ref()
            .expect("a handler for code that resumes");
        let values = self.phis.iter().map(|&(_, value)| value).chain([exception]);
        for (&phi, value) in handler.phis.iter().zip(values) {
            f.add_incoming(phi, value, from);
        }
        f.add_branch(from, handler.block, notes)
    }
}
