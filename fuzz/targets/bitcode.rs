//! The reader of bitcode, and all that comes after it.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(|bytes: &[u8]| {
    if bytes.starts_with(b"BC") || bytes.starts_with(b"\xde\xc0") {
        planish_fuzz::exercise_module(bytes);
    }
});

// Blocks state their lengths, so most changes must leave the other bits where they are.
fuzz_mutator!(|bytes: &mut [u8], size: usize, limit: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    if size < 2 || random.u8(..8) == 0 {
        return fuzzer_mutate(bytes, size, limit);
    }
    let (place, flips) = (random.usize(..size - 1), random.u16(1..32) << random.u8(..8));
    bytes[place] ^= flips as u8;
    bytes[place + 1] ^= (flips >> 8) as u8;
    size
});
