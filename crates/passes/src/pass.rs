//! What a pass is: the traits that the runner calls, and the options that a pipeline gives it.

use planish_ir::Editor;

pub(crate) use crate::bottom_up::{Callee, CalleeBody, Task};

/// A pass that changes one body at a time. Each thread makes its own, so it may keep scratch
/// memory, but nothing that it keeps may affect the next function's result.
///
/// The editor may hold instructions that an earlier pass erased, and unreachable blocks.
pub trait FunctionPass {
    fn run(&mut self, f: &mut Editor);
}

impl<Pass: FnMut(&mut Editor)> FunctionPass for Pass {
    fn run(&mut self, f: &mut Editor) {
        self(f);
    }
}

/// A function pass that gets each function after its callees. Through the [`Task`], it may read
/// their bodies and change the attributes of its own function. It also runs on `optnone` functions.
pub trait BottomUpPass {
    fn run<'m>(&mut self, f: &mut Editor<'m>, task: &mut Task<'m>);
}

/// The `<options>` that a pass was given, all of which its row in the registry allows.
#[derive(Clone, Default, PartialEq, Debug)]
pub struct Options(pub(crate) Vec<String>);

impl Options {
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|option| option == name)
    }

    /// The value of the last `name=value`.
    pub fn number(&self, name: &str) -> Option<u64> {
        self.values(name).last()?.parse().ok()
    }

    /// The value of each `name=value`.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter_map(move |option| option.strip_prefix(name)?.strip_prefix('='))
    }
}
