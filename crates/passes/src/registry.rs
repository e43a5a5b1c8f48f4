//! Every pass, by name. A row here gives a pass its flag, its help and its property tests.

use planish_ir::{Editor, Program, Threads};

/// A pass that changes one body at a time. Each thread makes its own, so it may keep scratch memory,
/// but nothing that it keeps may affect the next function's result.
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

#[derive(Clone, Copy)]
pub enum Action {
    Function(fn(&Options) -> Box<dyn FunctionPass>),
    Module(fn(&mut Program, &Options, Threads)),
    /// Asks the caller to verify the module.
    Verify,
}

pub struct PassInfo {
    pub name: &'static str,
    /// What may stand in `<...>`. One that ends in `=` takes a number.
    pub options: &'static [&'static str],
    pub summary: &'static str,
    pub action: Action,
}

/// The `<options>` that a pass was given, all of which its row allows.
#[derive(Clone, Default, Debug)]
pub struct Options(pub(crate) Vec<String>);

impl Options {
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|option| option == name)
    }

    /// The value of the last `name=value`.
    pub fn number(&self, name: &str) -> Option<u64> {
        self.0.iter().rev().find_map(|option| option.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
    }
}

const fn function(
    name: &'static str,
    options: &'static [&'static str],
    summary: &'static str,
    make: fn(&Options) -> Box<dyn FunctionPass>,
) -> PassInfo {
    PassInfo { name, options, summary, action: Action::Function(make) }
}

/// One line each, by name.
#[rustfmt::skip]
pub static PASSES: &[PassInfo] = &[
    function("dce", &[], "Deletes unused instructions that have no effect", |_| Box::new(crate::dce::run)),
    PassInfo { name: "verify", options: &[], summary: "Checks that the module is well formed", action: Action::Verify },
];

pub fn find(name: &str) -> Option<&'static PassInfo> {
    PASSES.iter().find(|pass| pass.name == name)
}
