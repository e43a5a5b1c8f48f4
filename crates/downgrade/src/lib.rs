//! Rewrites a module into the language of an older release of LLVM, for the writers to spell.
//!
//! A promise that the release lacks is dropped, an operation is expanded, and anything else is an
//! error that names it. What differs only in spelling is left to the writers. The result is no
//! longer a module of LLVM 22: it can be written, and nothing else.
//!
//! About linear in the size of the module.

mod attributes;
mod debug_info;
mod declarations;
mod globals;
mod instructions;
mod intrinsics;
mod layout;
mod nvvm;
mod retype;
mod stack_probes;

use std::fmt::Display;

use planish_ir::{Fault, GlobalId, Module, Program, Release, Threads};

/// What a release cannot express, as the subject of a sentence.
struct Inexpressible(String);

type Expressed<T> = Result<T, Inexpressible>;

#[cold]
fn refuse<T>(what: impl Display) -> Expressed<T> {
    Err(Inexpressible(what.to_string()))
}

/// Refuses something that came with version `since`, if `release` is older.
fn needs(release: Release, since: u8, what: impl Display) -> Expressed<()> {
    if release.predates(since) {
        refuse(what)
    } else {
        Ok(())
    }
}

impl Inexpressible {
    fn within(self, module: &Module, id: GlobalId) -> Inexpressible {
        Inexpressible(format!(
            "in '@{}': {}",
            module.display_name(id).escape_debug(),
            self.0
        ))
    }
}

pub fn downgrade(program: &mut Program, release: Release, threads: Threads) -> Result<(), Fault> {
    if release == Release::CURRENT {
        return Ok(());
    }
    let mut steps = || {
        let layout = layout::OldLayout::new(&mut program.module, release)?;
        nvvm::annotate(&mut program.module, release);
        globals::downgrade(&mut program.module, release, &layout)?;
        instructions::downgrade(program, release, &layout, threads)?;
        debug_info::downgrade(&mut program.module, release);
        retype::retype(program, release, &layout, threads)?;
        declarations::declare_debug_intrinsics(program, release);
        program.module.set_layout(layout.layout);
        Ok(())
    };
    steps().map_err(|Inexpressible(what)| {
        Fault::new(
            Default::default(),
            format!("{what} cannot be expressed in {release}"),
        )
    })
}
