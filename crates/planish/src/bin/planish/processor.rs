//! `-mcpu` and `-mattr`.

use planish::{Error, Module};

#[derive(clap::Args)]
pub(crate) struct Processor {
    /// The processor for functions that name none, such as 'x86-64-v3' or 'native'
    #[arg(long, value_name = "NAME")]
    mcpu: Option<String>,
    /// Features to add to each function or take from it, such as '+avx2,-fma'
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    mattr: Vec<String>,
}

impl Processor {
    pub(crate) fn apply_to(&self, module: &mut Module) -> Result<(), Error> {
        if self.mcpu.is_none() && self.mattr.is_empty() {
            return Ok(());
        }
        module.set_processor(
            self.mcpu.as_deref().unwrap_or_default(),
            &self.mattr.join(","),
        )
    }
}
