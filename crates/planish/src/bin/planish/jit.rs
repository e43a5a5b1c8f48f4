//! `planish run --jit`: compiles a program into this process, and calls its entry function.

#![allow(unsafe_code, reason = "the user asks for the program to be run")]

use std::convert::Infallible;
use std::ffi::{OsString, c_char, c_int};
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use planish::ir::{Linkage, Type};
use planish::{Error, JitOptions, Module};

/// What C passes to `main`. A function may take fewer.
const PARAMETERS_OF_MAIN: [Type; 3] = [Type::I32, Type::PTR, Type::PTR];

type Strings = *const *const c_char;
type Main = unsafe extern "C-unwind" fn(c_int, Strings, Strings) -> u8;

#[derive(clap::Args)]
#[command(next_help_heading = "With --jit")]
pub(crate) struct JitFlags {
    /// 0 compiles quickest; 1, 2 and 3 give better code. None runs passes on the IR [default: 2]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = clap::value_parser!(u8).range(..=3))]
    level: Option<u8>,
    /// Look for the module's symbols in this shared library too
    #[arg(long, visible_alias = "dlopen", value_name = "FILE")]
    load: Vec<PathBuf>,
    /// List the functions in /tmp/perf-PID.map, so that perf can name them
    #[arg(long)]
    perf_map: bool,
}

impl JitFlags {
    /// One that is given and that the interpreter cannot honour.
    pub(crate) fn needing_machine_code(&self) -> Option<&'static str> {
        if !self.load.is_empty() {
            return Some("--load");
        }
        self.perf_map.then_some("--perf-map")
    }

    /// Ends the process as the program does, unless that cannot be started.
    pub(crate) fn run(
        self,
        mut module: Module,
        entry: &str,
        words: Vec<OsString>,
    ) -> Result<Infallible, Error> {
        let mut options = JitOptions::default();
        options.level = self.level.unwrap_or(options.level);
        options.libraries = self.load;
        options.perf_map = self.perf_map;
        #[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
        #[cfg(target_feature = "crt-static")]
        crate::linked_symbols::offer(&mut options);

        let status_mask = prepare_entry(&mut module, entry, !words.is_empty())?;
        let argc = 1 + words.len() as c_int;
        let argv = c_strings([module.name().into()].into_iter().chain(words));
        let assignments = std::env::vars_os().map(|(name, value)| [name, value].join("=".as_ref()));
        let envp = c_strings(assignments);
        // SAFETY: the entry function takes these arguments, or the first few.
        let status = unsafe {
            let jit = ManuallyDrop::new(module.into_jit(&options)?);
            jit.function::<Main>(entry)?(argc, argv, envp)
        };
        // This runs the destructors. The code stays, since other threads may be in it.
        std::process::exit((status & status_mask).into())
    }
}

/// Exports the entry function, and gives the bits of its result that are the exit status.
fn prepare_entry(module: &mut Module, entry: &str, has_arguments: bool) -> Result<u8, Error> {
    let refuse = |cause: String| Error::in_file(module.name(), cause);
    let function = module
        .function(entry)
        .filter(|function| !function.is_declaration())
        .ok_or_else(|| refuse(format!("the module does not define @{entry}")))?;
    let (signature, linkage) = (function.signature(), function.linkage());
    // The interpreter gives any other function one argument for each parameter.
    let takes_argv = entry == "main" || signature.params.len() > 1;
    let is_bare = signature.params.is_empty() && !has_arguments;
    if !PARAMETERS_OF_MAIN.starts_with(&signature.params) || !(takes_argv || is_bare) {
        return Err(refuse(format!(
            "the JIT passes @{entry} only 'argc', 'argv' and 'envp': use -force-interpreter"
        )));
    }
    let status_mask = match signature.result {
        Type::Int(bits @ ..=128) => u8::MAX >> 8u32.saturating_sub(bits),
        Type::Void | Type::FLOAT | Type::DOUBLE | Type::PTR => 0,
        _ => {
            let cause = format!("the JIT cannot take the result of @{entry} as an exit status");
            return Err(refuse(cause));
        }
    };
    if linkage != Linkage::External {
        module.set_linkage(entry, Linkage::External)?;
    }
    Ok(status_mask)
}

/// An array that ends in null. It lasts as long as the process, and the program may write to it.
fn c_strings(texts: impl Iterator<Item = OsString>) -> Strings {
    let mut pointers = Vec::new();
    for text in texts {
        let mut bytes = text.into_encoded_bytes();
        bytes.push(0);
        pointers.push(bytes.leak().as_mut_ptr().cast_const().cast());
    }
    pointers.push(std::ptr::null());
    pointers.leak().as_mut_ptr()
}
