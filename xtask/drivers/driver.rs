//! Times one job through the Rust library, on one thread and from memory to memory.
//!
//!     driver SECONDS PASSES text|bitcode|older|spirv|run INPUT...
//!
//! It links the inputs, runs the passes and makes the result, again and again until the time is up.
//! Then it prints the CPU seconds of the best run and the size of the result. The drivers beside it
//! do the same.

use std::error::Error;

use cpu_time::ProcessTime;
use planish::{Module, ReadOptions};

fn job(passes: &str, product: &str, sources: &[Vec<u8>]) -> Result<usize, Box<dyn Error>> {
    let mut options = ReadOptions::default();
    options.threads = 1;
    let mut module = Module::read(&sources[0], &options)?;
    for source in &sources[1..] {
        module.link(Module::read(source, &options)?, &Default::default())?;
    }
    module.optimize(&passes.parse()?)?;
    Ok(match product {
        "text" => module.to_text().len(),
        "bitcode" => module.to_bitcode()?.len(),
        "older" => module.downgrade(14)?.to_bitcode()?.len(),
        "spirv" => module.into_spirv(&Default::default())?.to_bytes().len(),
        _ => module.run(&Default::default(), std::io::sink(), std::io::sink())? as usize,
    })
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let [_, seconds, passes, product, inputs @ ..] = &arguments[..] else {
        return Err("too few arguments".into());
    };
    let sources = inputs
        .iter()
        .map(std::fs::read)
        .collect::<Result<Vec<_>, _>>()?;
    let (mut left, mut best): (f64, f64) = (seconds.parse()?, f64::INFINITY);
    loop {
        let start = ProcessTime::now();
        let size = job(passes, product, &sources)?;
        let time = start.elapsed().as_secs_f64();
        (left, best) = (left - time, best.min(time));
        if left <= 0.0 {
            println!("{best} {size}");
            return Ok(());
        }
    }
}
