//! Turns the table of instructions and the selection rules of each target into Rust.

mod generate;
mod instructions;
mod lines;
mod syntax;

use std::error::Error;
use std::path::{Path, PathBuf};

fn main() {
    if let Err(fault) = build_target("x86") {
        println!("cargo::error={fault}");
    }
}

fn build_target(name: &str) -> Result<(), Box<dyn Error>> {
    let folder = Path::new("src").join(name);
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    let table_file = folder.join("instructions.txt");
    let rule_folder = folder.join("rules");
    println!("cargo::rerun-if-changed={}", table_file.display());
    println!("cargo::rerun-if-changed={}", rule_folder.display());

    let table = instructions::read(&lines::read(&table_file)?)?;
    let mut files = Vec::new();
    for entry in std::fs::read_dir(&rule_folder)? {
        files.push(entry?.path());
    }
    files.retain(|file| file.extension().is_some_and(|it| it == "rules"));
    files.sort();
    let mut rules = Vec::new();
    for file in files {
        for line in lines::read(&file)? {
            rules.push(syntax::parse(&line).map_err(|cause| line.blame(&cause))?);
        }
    }
    let table_code = instructions::generate(&table);
    std::fs::write(out.join(format!("{name}_table.rs")), table_code)?;
    let rule_code = generate::selectors(&rules, &table)?;
    std::fs::write(out.join(format!("{name}_rules.rs")), rule_code)?;
    Ok(())
}
