//! Surveys the bodies on all threads, numbers what they share, and encodes them on all threads.
//!
//! A block starts and ends at a multiple of 32 bits, so the bodies are simply put one after
//! another. The symbol table and the indices for lazy loading are left out: linkers rebuild what
//! they need.

mod attributes;
mod body;
mod constants;
mod globals;
mod instructions;
mod metadata;
mod numbering;
mod stream;
mod survey;
mod types;

use std::io::{self, Write};

use planish_ir::{Program, Release, Threads, Triple};

use crate::format::codes::{block, minor, module as code};
use crate::format::{MAGIC, WRAPPER_MAGIC};
use body::{BodyWriter, Scratch};
use numbering::Numbering;
use stream::Stream;

/// Writes the module as bitcode of `release`. For an older one it must have been downgraded.
pub fn write(
    program: &Program,
    release: Release,
    threads: Threads,
    sink: impl Write,
) -> io::Result<()> {
    let (module, numbering) = (&program.module, Numbering::new(program, release, threads));
    if numbering.has_zero_in_attribute() {
        return Err(io::Error::other(
            "bitcode cannot hold a zero byte in an attribute",
        ));
    }
    let bodies = program.map_functions(threads, Scratch::default, |scratch, f| {
        BodyWriter::write(&numbering, f, scratch).ok_or(f.id)
    });
    let bodies: Vec<Vec<u8>> = bodies.into_iter().collect::<Result<_, _>>().map_err(|id| {
        let name = module.display_name(id);
        io::Error::other(format!(
            "bitcode cannot hold the metadata that '@{name}' passes to a pad or as a variable argument"
        ))
    })?;
    let (mut stream, mut strings) = (Stream::default(), Vec::new());
    let (body_bytes, mut gap) = (bodies.iter().map(Vec::len).sum(), 0);
    stream.raw(&MAGIC);
    stream.block(block::IDENTIFICATION, |stream| {
        stream.text(
            minor::PRODUCER,
            &[],
            [crate::format::PRODUCER, env!("CARGO_PKG_VERSION")]
                .concat()
                .as_bytes(),
        );
        stream.record(minor::EPOCH, &[0]);
    });
    stream.block(block::MODULE, |stream| {
        stream.record(code::VERSION, &[2]);
        stream.block_info();
        numbering.types.write(module, stream);
        numbering.write_attributes(stream);
        strings = numbering.write_globals(stream);
        numbering.write_constants(&numbering.constants, stream, &mut Vec::new());
        numbering.write_metadata(stream, threads);
        for (id, names) in [
            (block::BUNDLE_TAGS, &numbering.bundle_tags),
            (block::SYNC_SCOPES, &numbering.sync_scopes),
        ] {
            stream.block(id, |stream| {
                names
                    .items
                    .iter()
                    .for_each(|&name| stream.text(minor::TEXT, &[], module.text(name)))
            });
        }
        gap = stream.leave_out(body_bytes);
    });
    stream.block(block::STRINGS, |stream| {
        stream.blob(minor::TEXT, &[], &strings)
    });
    let (before, after) = stream.written().split_at(gap);
    let parts = [before]
        .into_iter()
        .chain(bodies.iter().map(Vec::as_slice))
        .chain([after]);
    write_wrapped(
        &module.triple,
        parts,
        stream.written().len() + body_bytes,
        sink,
    )
}

/// Writes `length` bytes of bitcode, in a wrapper if the target's tools expect one.
fn write_wrapped<'a>(
    triple: &Triple,
    mut parts: impl Iterator<Item = &'a [u8]>,
    length: usize,
    sink: impl Write,
) -> io::Result<()> {
    let mut sink = io::BufWriter::with_capacity(64 << 10, sink);
    if triple.is_apple() {
        let header = [
            u32::from_le_bytes(WRAPPER_MAGIC),
            0,
            20,
            length as u32,
            mach_cpu(triple),
        ];
        sink.write_all(header.map(u32::to_le_bytes).as_flattened())?;
    }
    parts.try_for_each(|part| sink.write_all(part))?;
    if triple.is_apple() {
        sink.write_all(&[0; 16][..(20 + length).wrapping_neg() % 16])?;
    }
    sink.flush()
}

/// How the wrapper that Apple's tools expect names the processor.
fn mach_cpu(triple: &Triple) -> u32 {
    const WIDE: u32 = 1 << 24;
    match triple.arch_name() {
        "x86_64" | "x86_64h" => WIDE | 7,
        "i386" | "i486" | "i586" | "i686" => 7,
        "powerpc" => 18,
        "powerpc64" => WIDE | 18,
        name if name.starts_with("armv") || name.starts_with("thumb") => 12,
        _ => u32::MAX,
    }
}
