//! Stands for the loader on systems that have none.

use std::convert::Infallible;

use planish_codegen::image::Image;

use crate::Options;

const REFUSAL: &str = "the JIT is not supported on this system: it needs x86-64 Linux with glibc";

pub fn check_host() -> Result<(), String> {
    Err(REFUSAL.into())
}

/// There is none.
pub struct Loaded(Infallible);

impl Loaded {
    /// # Safety
    /// It does nothing here.
    pub unsafe fn new(_image: &Image, _options: &Options) -> Result<Loaded, String> {
        Err(REFUSAL.into())
    }

    pub fn address(&self, _name: &[u8]) -> Option<usize> {
        match self.0 {}
    }
}
