//! Linking modules.

use planish_link::{Linker, Options};

use crate::{Error, Module};

/// How to link. The default takes all that LLVM's `llvm-link` takes.
#[derive(Clone, Copy, Default, Debug)]
#[non_exhaustive]
pub struct LinkOptions {
    /// Take only the definitions that this module declares, and what those need.
    pub only_needed: bool,
    /// Make the definitions that are taken internal, so that passes can drop those that get
    /// inlined.
    pub internalize: bool,
    /// Let the definitions that are taken replace this module's, whatever their linkage.
    pub overriding: bool,
}

impl Module {
    /// Links `other` into this module, which stays as it was if the two clash. What is doubtful,
    /// such as another target, is added to [`Module::warnings`].
    ///
    /// ```
    /// # use planish::{LinkOptions, Module, ReadOptions};
    /// let read = |text: &str| Module::read(text.as_bytes(), &ReadOptions::default());
    /// let mut module = read("@address = global ptr @number\n@number = external global i32")?;
    /// module.link(read("@number = global i32 7")?, &LinkOptions::default())?;
    /// assert!(module.to_text().contains("@number = global i32 7"));
    /// # Ok::<(), planish::Error>(())
    /// ```
    pub fn link(&mut self, other: Module, options: &LinkOptions) -> Result<(), Error> {
        self.link_all([Ok((other, *options))])
    }

    /// Links each module in turn. For many modules this is faster than [`Module::link`], and they
    /// can be read one at a time. An error after the first of them leaves this module
    /// [unusable](Module::usable).
    pub fn link_all(
        &mut self,
        others: impl IntoIterator<Item = Result<(Module, LinkOptions), Error>>,
    ) -> Result<(), Error> {
        self.verify_edits()?;
        let mut has_changed = false;
        let outcome = Error::guard(&self.name.clone(), || {
            self.link_unguarded(others, &mut has_changed)
        });
        match &outcome {
            Ok(()) => self.is_edited = false,
            Err(error) if has_changed || error.is_internal() => self.mark_damaged("linking", error),
            Err(_) => {}
        }
        outcome
    }

    fn link_unguarded(
        &mut self,
        others: impl IntoIterator<Item = Result<(Module, LinkOptions), Error>>,
        has_changed: &mut bool,
    ) -> Result<(), Error> {
        let (mut linker, mut verifies) = (Linker::new(&mut self.program), self.verifier.is_some());
        for entry in others {
            let (
                other,
                LinkOptions {
                    only_needed,
                    internalize,
                    overriding,
                },
            ) = entry?;
            other.verify_edits()?;
            let Module {
                program,
                name,
                verifier,
                ..
            } = other;
            verifies |= verifier.is_some();
            let link = || {
                linker
                    .link(
                        program,
                        Options {
                            only_needed,
                            overriding,
                        },
                    )
                    .map_err(|cause| Error::in_file(&name, cause))
            };
            let linked = Error::guard(&name, link);
            *has_changed = linker.has_changed();
            let linked = linked?;
            if internalize {
                planish_passes::internalize_where(&mut linker.program().module, |id| {
                    linked.definitions.contains(&id)
                });
            }
            self.warnings.extend(
                linked
                    .warnings
                    .iter()
                    .map(|warning| format!("linking '{name}': {warning}")),
            );
        }
        if !verifies {
            return Ok(());
        }
        let outcome = self
            .verifier
            .insert(Default::default())
            .check(&self.program, self.threads);
        let report = |invalid| {
            format!(
                "the linked module is not well formed: {}",
                crate::verify::report(&self.program, invalid)
            )
        };
        outcome.map_err(|invalid| Error::in_file(&self.name, report(invalid)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ill_formed_result_is_not_written() -> Result<(), Error> {
        let text = "define i8 @f() {\n  %a = add i8 %a, 1\n  ret i8 %a\n}";
        let other = Module::read(
            text.as_bytes(),
            &crate::ReadOptions {
                verify: false,
                ..Default::default()
            },
        )?;
        let (mut module, options) = (Module::new("empty", ""), LinkOptions::default());
        assert!(
            module
                .link(other, &options)
                .is_err_and(|error| error.cause().contains("not well formed"))
        );
        assert!(module.to_bitcode().is_err());
        Ok(())
    }
}
