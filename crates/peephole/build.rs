//! Compiles the files in `rules/` to the tables that `src/tables.rs` includes.

use std::error::Error;
use std::path::{Path, PathBuf};

use planish_rules::Source;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=rules");
    let sources = Source::all_in(Path::new("rules"))?;
    let tables =
        match planish_rules::read(&sources).and_then(|rules| planish_rules::compile(&rules)) {
            Ok(tables) => tables,
            Err(faults) => {
                faults
                    .lines()
                    .for_each(|fault| println!("cargo::error={fault}"));
                return Ok(());
            }
        };
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("steps"), tables.steps)?;
    std::fs::write(out.join("terms"), tables.terms)?;
    std::fs::write(out.join("actions"), tables.actions)?;
    std::fs::write(out.join("bindings"), tables.bindings)?;
    std::fs::write(out.join("roots"), format!("{:?}", tables.roots))?;
    Ok(std::fs::write(
        out.join("simplifying"),
        tables.simplifying.to_string(),
    )?)
}
