//! Raises the alignment of loads and stores to what their addresses are known to have.
//!
//! ```text
//! %p = alloca [2 x i64], align 16
//! store i64 0, ptr %p, align 1                store i64 0, ptr %p, align 16
//! ```
//!
//! Linear in the size of the function.

use planish_analysis::Facts;
use planish_ir::{Code, Editor, View};

use crate::FunctionPass;

#[derive(Default)]
pub(crate) struct InferAlignment(std::rc::Rc<Facts>);

impl FunctionPass for InferAlignment {
    fn run(&mut self, f: &mut Editor) {
        self.0 = planish_analysis::Analyses::facts(f);
        let raised = |inst| {
            let (View::Load { address } | View::Store { address, .. }) = f.view(inst) else {
                return None;
            };
            let (op, align) = (f.op(inst), self.0.alignment(f, address, inst));
            (align > op.align()).then(|| (inst, op.with_align(align)))
        };
        f.all_insts()
            .filter_map(raised)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|(inst, op)| f.replace_op(inst, op));
    }
}
