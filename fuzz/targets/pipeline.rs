//! The parser of pass lists, and the passes in the orders that it accepts.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| planish_fuzz::exercise_pipeline(&String::from_utf8_lossy(bytes)));
