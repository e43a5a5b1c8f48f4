//! Generated modules through generated pipelines, whose results the interpreter checks.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| planish_generator::fuzz(bytes));
