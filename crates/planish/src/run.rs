//! Interpreting a module.

use std::io::Write;

use crate::{Error, Module};

/// What to run, and within which limits.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOptions {
    /// The function to start at.
    pub entry: String,
    /// The arguments of the program. `main` gets them in `argv`, after the module's name. Another
    /// entry function gets one for each parameter: a decimal number, or for a pointer a string.
    pub arguments: Vec<Vec<u8>>,
    /// How many instructions the program may run.
    pub steps: u64,
    /// How many bytes the program may have in use. The interpreter takes eight times as many.
    pub memory: u64,
}

impl Default for RunOptions {
    fn default() -> RunOptions {
        RunOptions {
            entry: "main".into(),
            arguments: Vec::new(),
            steps: 10_000_000_000,
            memory: 256 << 20,
        }
    }
}

impl Module {
    /// Interprets the module, and gives its exit status. It can do nothing but write to the two
    /// streams.
    ///
    /// ```
    /// let source = "define i32 @main() {\n  %a = mul i32 6, 7\n  ret i32 %a\n}";
    /// let module = planish::Module::read(source.as_bytes(), &Default::default())?;
    /// assert_eq!(module.run(&Default::default(), std::io::stdout(), std::io::stderr())?, 42);
    /// # Ok::<(), planish::Error>(())
    /// ```
    ///
    /// # Errors
    /// At undefined behaviour, at a limit, at `abort`, and at a function that is neither defined
    /// nor built in. The error names the instruction.
    pub fn run(
        &self,
        options: &RunOptions,
        mut output: impl Write,
        mut errors: impl Write,
    ) -> Result<i32, Error> {
        self.verify_edits()?;
        let arguments = &[&[self.name.clone().into_bytes()], &options.arguments[..]].concat();
        let settings = planish_interp::RunOptions {
            entry: &options.entry,
            arguments,
            steps: options.steps,
            memory: options.memory,
        };
        let status = Error::guard(&self.name, || {
            Ok(planish_interp::run(
                &self.program,
                &settings,
                &mut output,
                &mut errors,
            ))
        })?;
        let flushed = output.flush().map_err(|cause| {
            Error::new(format!("the program's output cannot be written: {cause}"))
        });
        status
            .map_err(|fault| Error::in_file(&self.name, fault))
            .and_then(|status| flushed.map(|()| status))
    }
}
