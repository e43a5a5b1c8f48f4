//! Checking that a module is well formed.

use planish_ir::{Fault, Origin, Program};
use planish_verify::{Invalid, Verifier};

use crate::{Error, Module};

/// The fault, which names its global if it has no place in a text or if that place is not wanted.
pub(crate) fn describe(program: &Program, invalid: Invalid, with_origin: bool) -> Fault {
    match invalid.global {
        _ if with_origin && invalid.fault.origin() != Origin::UNKNOWN => invalid.fault,
        Some(id) => {
            let name = program.module.display_name(id);
            Fault::new(
                Origin::UNKNOWN,
                format!("in '@{}': {}", name.escape_debug(), invalid.fault),
            )
        }
        None => Fault::new(Origin::UNKNOWN, invalid.fault.cause()),
    }
}

/// What is wrong, and on a line of its own the instruction that has it.
pub(crate) fn report(program: &Program, invalid: Invalid) -> String {
    let text = |(id, inst)| {
        planish_text::Printer::new(program, planish_ir::Threads::ONE).instruction_text(id, inst)
    };
    let line = invalid
        .global
        .zip(invalid.inst)
        .map(text)
        .map(|text| format!("\n  {}", text.trim()));
    format!(
        "{}{}",
        describe(program, invalid, false),
        line.unwrap_or_default()
    )
}

impl Module {
    /// Checks that the module is well formed. Unless [`crate::ReadOptions::verify`] is off, reading
    /// and optimising do that by themselves.
    pub fn verify(&self) -> Result<(), Error> {
        self.usable()?;
        Error::guard(&self.name, || {
            let outcome = Verifier::default().check(&self.program, self.threads);
            outcome.map_err(|invalid| Error::in_file(&self.name, report(&self.program, invalid)))
        })
    }

    /// Checks a module that a user has changed, for the code that relies on its being well formed.
    pub(crate) fn verify_edits(&self) -> Result<(), Error> {
        if self.is_edited {
            self.verify()
        } else {
            self.usable()
        }
    }

    /// Checks a module that was just read. If only its debug info is broken, that is dropped.
    pub(crate) fn verify_input(&mut self) -> Result<(), Fault> {
        let verifier = self.verifier.insert(Verifier::default());
        let mut outcome = verifier.check(&self.program, self.threads);
        if let Err(
            invalid @ Invalid {
                in_debug_info: true,
                ..
            },
        ) = &outcome
        {
            let cause = describe(&self.program, invalid.clone(), false);
            self.warnings
                .push(format!("ignoring invalid debug info: {cause}"));
            planish_upgrade::strip_debug_info(&mut self.program);
            outcome = verifier.check(&self.program, self.threads);
        }
        outcome.map_err(|invalid| describe(&self.program, invalid, true))
    }
}
