//! Prints parts of a module again and again while passes change it.
//!
//! Metadata and attribute groups keep their numbers throughout, so that two printings differ only
//! where the code does. Printing a function takes time in proportion to that function.

use planish_ir::{FunctionRef, Program, Threads};

use super::numbering::{Collector, Numbering};
use super::{Printer, body, text};

pub struct Excerpts {
    numbering: Numbering,
    collector: Collector,
}

impl Excerpts {
    pub fn new(program: &Program, threads: Threads) -> Excerpts {
        Excerpts {
            numbering: Numbering::new(program, threads),
            collector: Collector::default(),
        }
    }

    fn print(&mut self, program: &Program, print: impl FnOnce(&Printer, &mut Vec<u8>)) -> String {
        let printer = Printer::unspelled(
            &program.module,
            Some(program),
            std::mem::take(&mut self.numbering),
        );
        let text = text(|out| print(&printer, out));
        self.numbering = printer.numbering;
        text
    }

    /// The definition of a function with this body, which need not be the one that the program has.
    pub fn function(&mut self, program: &Program, f: FunctionRef) -> String {
        self.numbering
            .add(f.module, f.id, self.collector.function(f));
        let mut text = self.print(program, |printer, out| {
            printer.function(out, f.id, Some(f), &mut body::Scratch::default())
        });
        text.remove(0);
        text
    }

    /// The globals that have no body.
    pub fn globals(&mut self, program: &Program) -> String {
        let mut ids = program.module.globals_by_kind().concat();
        ids.retain(|&id| program.bodies[id].is_none());
        ids.iter()
            .for_each(|&id| self.numbering.add(&program.module, id, Vec::new()));
        self.print(program, |printer, out| {
            ids.iter()
                .for_each(|&id| printer.global(out, id, &mut body::Scratch::default()))
        })
    }
}
