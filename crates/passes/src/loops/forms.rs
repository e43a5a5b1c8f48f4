//! `loop-simplify` and `lcssa`. No pass needs them to run first: they are for pipelines that want
//! these forms in their output.

use planish_ir::Editor;
use planish_transform::ssa::Ssa;
use planish_transform::{close_loop, simplified_loops};

use crate::FunctionPass;

pub(crate) fn simplify(f: &mut Editor) {
    simplified_loops(f);
}

#[derive(Default)]
pub(crate) struct Lcssa {
    ssa: Ssa,
}

impl FunctionPass for Lcssa {
    fn run(&mut self, f: &mut Editor) {
        for lp in simplified_loops(f).iter() {
            close_loop(f, lp, &mut self.ssa);
        }
    }
}
