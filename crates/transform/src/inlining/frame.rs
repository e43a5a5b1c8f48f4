//! Moves the stack frame of a callee into that of its caller.
//!
//! ```text
//! call void @f(ptr byval(i64) %p)         entry: %copy = alloca i64
//!                                         ...
//!                                         call void @llvm.lifetime.start(ptr %copy)
//!                                         call void @llvm.memcpy(ptr %copy, ptr %p, i64 8, ...)
//!                                         ; the code of @f
//!                                         call void @llvm.lifetime.end(ptr %copy)
//! ```

use planish_analysis::has_lifetime_marker;
use planish_builder::Build;
use planish_ir::{Attr, Code, Editor, InstId, Intrinsic, Notes, Op, Type, Value};
use planish_target::Library;
use smallvec::SmallVec;

/// The allocas of one inlined copy.
#[derive(Default)]
pub(super) struct Frame {
    static_allocas: SmallVec<[InstId; 8]>,
    pub(super) has_dynamic_allocas: bool,
}

/// The callee's own copy of an argument that is passed `byval`.
pub(super) struct ArgumentCopy {
    pub(super) alloca: InstId,
    pub(super) memcpy: InstId,
}

impl Frame {
    /// Puts an alloca in the caller's entry block, so that it runs once.
    pub(super) fn add_static_alloca(
        &mut self,
        f: &mut Editor,
        op: Op,
        count: Value,
        notes: Notes,
    ) -> InstId {
        let alloca = f.insert(f.start(f.entry()), op, &[count], notes);
        self.static_allocas.push(alloca);
        alloca
    }

    /// Copies an argument right before the call, if it is `byval`.
    pub(super) fn copy_argument(
        &mut self,
        f: &mut Editor,
        call: InstId,
        index: usize,
    ) -> Option<ArgumentCopy> {
        let module = f.module;
        let attrs = f.arg_attrs(call, index);
        let ty = attrs
            .iter()
            .find_map(|attrs| attrs.type_value(Attr::ByVal))?;
        let stated_aligns = attrs.iter().filter_map(|attrs| attrs.align());
        let align = stated_aligns.fold(module.preferred_align(ty), Ord::max);
        let op = Op::alloca(ty, align, module.layout().alloca_space);
        let alloca = self.add_static_alloca(f, op, module.int(Type::I32, 1), Notes::default());

        let source = f.args(call)[index];
        let size = module.int(Type::I64, module.store_size(ty) as i64);
        let intrinsic = Library::of(&*f).required_copy();
        let callee = intrinsic.spec().declare(module, &[op.ty, op.ty, Type::I64]);
        let memcpy = f
            .before(call)
            .call(callee, &[alloca.into(), source, size, Value::FALSE]);
        Some(ArgumentCopy { alloca, memcpy })
    }

    /// Has the frame live from right before `first` to right before `end`, so that the back end can
    /// use its memory again, and a loop does not overflow the stack.
    pub(super) fn limit_lifetime(&self, f: &mut Editor, first: InstId, end: InstId) {
        for &alloca in &self.static_allocas {
            if !has_lifetime_marker(f, alloca, Intrinsic::LifetimeStart) {
                f.before(first)
                    .apply(Intrinsic::LifetimeStart, &[alloca.into()]);
                f.before(end)
                    .apply(Intrinsic::LifetimeEnd, &[alloca.into()]);
            }
        }
        if self.has_dynamic_allocas {
            let pointer = Type::pointer(f.module.layout().alloca_space);
            let top = f
                .before(first)
                .intrinsic(Intrinsic::StackSave, &[pointer], &[]);
            f.before(end).apply(Intrinsic::StackRestore, &[top]);
        }
    }
}
