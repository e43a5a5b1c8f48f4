//! From bytes to a module: decode, read, upgrade, verify.

use std::borrow::Cow;

use planish_ir::{DataLayout, Fault, Read, Threads, Triple};
use planish_upgrade::Source;

use crate::{Error, Module};

/// How to read a module.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReadOptions {
    /// The name of the input, for errors and for `source_filename`.
    pub name: String,
    /// Takes the place of the module's target triple.
    pub triple: Option<String>,
    /// Takes the place of the module's data layout.
    pub data_layout: Option<String>,
    /// How many threads read the module and later work on it; zero means one for each core.
    pub threads: usize,
    /// Whether to check that the module is well formed. Passes may fail on one that is not.
    pub verify: bool,
}

impl Default for ReadOptions {
    fn default() -> ReadOptions {
        ReadOptions {
            name: String::new(),
            triple: None,
            data_layout: None,
            threads: 0,
            verify: true,
        }
    }
}

impl ReadOptions {
    pub(crate) fn settings(&self) -> Result<planish_ir::ReadOptions, Error> {
        let layout = self
            .data_layout
            .as_deref()
            .map(DataLayout::parse)
            .transpose()
            .map_err(Error::new)?;
        let triple = self.triple.as_deref().map(Triple::new);
        Ok(planish_ir::ReadOptions {
            name: self.name.clone().into(),
            triple,
            layout,
            threads: Threads::new(self.threads),
        })
    }
}

/// The text without its byte order mark, in UTF-8 if it was in UTF-16. No other byte changes.
#[doc(hidden)]
pub fn decode(bytes: &[u8]) -> Cow<'_, [u8]> {
    let from_utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = rest.as_chunks();
        let units = pairs
            .iter()
            .copied()
            .map(unit)
            .chain(odd.iter().map(|_| char::REPLACEMENT_CHARACTER as u16));
        String::from_utf16_lossy(&units.collect::<Vec<_>>())
            .into_bytes()
            .into()
    };
    match bytes {
        [0xef, 0xbb, 0xbf, rest @ ..] => rest.into(),
        [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        _ => bytes.into(),
    }
}

/// Reads text with the default [`ReadOptions`].
impl std::str::FromStr for Module {
    type Err = Error;

    fn from_str(text: &str) -> Result<Module, Error> {
        Module::read(text.as_bytes(), &ReadOptions::default())
    }
}

impl Module {
    /// Reads text or bitcode from any LLVM since 3.0.
    pub fn read(bytes: &[u8], options: &ReadOptions) -> Result<Module, Error> {
        Error::guard(&options.name, || Module::read_unguarded(bytes, options))
    }

    fn read_unguarded(bytes: &[u8], options: &ReadOptions) -> Result<Module, Error> {
        let source = decode(bytes);
        let is_bitcode = planish_bitcode::is_bitcode(&source);
        let (read, settings) = (
            if is_bitcode {
                planish_bitcode::read
            } else {
                planish_text::read
            },
            options.settings()?,
        );
        let module =
            read(&source, &settings).and_then(|read| Module::upgraded(read, is_bitcode, options));
        module.map_err(|fault| Error::at(&options.name, &source, &fault))
    }

    /// Upgrades and verifies what a reader gave.
    pub(crate) fn upgraded(
        read: Read,
        is_bitcode: bool,
        options: &ReadOptions,
    ) -> Result<Module, Fault> {
        let (kind, mut program, threads) = (
            Source::of(&read, is_bitcode),
            read.program,
            Threads::new(options.threads),
        );
        let warnings = planish_upgrade::upgrade(&mut program, kind, threads)?;
        let mut module = Module {
            program,
            name: options.name.clone(),
            threads,
            warnings,
            verifier: None,
            is_edited: false,
            assumes_default_layout: false,
            damage: None,
        };
        if options.verify {
            module.verify_input()?;
        }
        Ok(module)
    }
}
