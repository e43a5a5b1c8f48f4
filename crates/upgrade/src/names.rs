//! Names for the values that an upgrade adds to a body.

use planish_ir::{Editor, Name};

/// The first value of each base has that name. Later ones add a number from one counter, as in
/// LLVM.
#[derive(Default)]
pub(crate) struct Names {
    bases: Vec<&'static str>,
    counter: u32,
}

impl Names {
    pub(crate) fn next(&mut self, f: &mut Editor, base: &'static str) -> Name {
        if !self.bases.contains(&base) {
            self.bases.push(base);
            return f.new_name(base.as_bytes());
        }
        self.counter += 1;
        f.new_name(format!("{base}{}", self.counter).as_bytes())
    }
}
