//! The reader of text, and all that comes after it.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

fuzz_target!(|bytes: &[u8]| planish_fuzz::exercise_module(bytes));

fuzz_mutator!(|bytes: &mut [u8], size: usize, limit: usize, seed: u32| {
    match planish_fuzz::mutate(&bytes[..size], seed).filter(|text| text.len() <= limit) {
        Some(text) => {
            bytes[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => fuzzer_mutate(bytes, size, limit),
    }
});
