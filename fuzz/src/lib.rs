//! What must hold of any input: it is refused, or all that planish does with it works.
//!
//! libFuzzer stops at a panic even if the library would have caught it, so an error that comes back
//! is a refusal.

mod mutate;

use std::io::sink;

use planish::{Error, Module, Pipeline, ReadOptions};

pub use mutate::mutate;

fn read(bytes: &[u8]) -> Result<Module, Error> {
    let mut options = ReadOptions::default();
    options.threads = 1;
    Module::read(bytes, &options)
}

#[track_caller]
fn expect<T>(outcome: Result<T, Error>) -> T {
    outcome.unwrap_or_else(|error| panic!("{error}"))
}

/// Both forms of the module can be read again.
fn round_trip(module: &Module) {
    expect(read(module.to_text().as_bytes()));
    if let Ok(bitcode) = module.to_bitcode() {
        expect(read(&bitcode));
    }
}

/// Reads a module, writes it, optimises it, and compiles it to SPIR-V or writes it for an older
/// LLVM.
pub fn exercise_module(bytes: &[u8]) {
    const CORE: &str = "sroa,instcombine,newgvn,separate-const-offset-from-gep,dce";
    let Ok(mut module) = read(bytes) else { return };
    round_trip(&module);
    // The length chooses, so that a find is an ordinary file.
    let passes = ["default<O2>", "default<O3>", CORE, ""][bytes.len() % 4];
    expect(module.optimize(&expect(passes.parse())));
    if module.triple().starts_with("spir") {
        _ = module.into_spirv(&Default::default());
    } else if let Ok(old) = module.downgrade(7 + (bytes.len() % 15) as u32) {
        _ = (old.write_text(sink()), old.write_bitcode(sink()));
    }
}

/// A pipeline that parses prints as one that means the same, and runs.
pub fn exercise_pipeline(text: &str) {
    let Ok(pipeline) = text.parse::<Pipeline>() else { return };
    let printed = pipeline.to_string();
    assert_eq!(expect(printed.parse::<Pipeline>()).to_string(), printed);
    let outcome = expect(read(include_bytes!("../../examples/saxpy.ll"))).optimize(&pipeline);
    if !printed.contains("dot-cfg") && !printed.contains("verify-fixpoint") {
        expect(outcome);
    }
}
