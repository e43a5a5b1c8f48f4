//! Damaged input is refused or read; it is never an internal error, and never makes a bad module.

use std::collections::HashSet;
use std::io::{self, Write};

use planish::{Error, Module, ReadOptions};

const SAMPLE: &[u8] = include_bytes!("files/bitcode/inputs/everything.ll");
const OLD_SAMPLE: &[u8] = include_bytes!("files/bitcode/inputs/llvm-8.bc");

fn read(bytes: &[u8]) -> Result<Module, Error> {
    let mut options = ReadOptions::default();
    options.threads = 1;
    Module::read(bytes, &options)
}

fn bitcode() -> Vec<u8> {
    read(SAMPLE).unwrap().to_bitcode().unwrap()
}

/// Why the input is refused, if it is.
fn refusal(bytes: &[u8], damage: std::fmt::Arguments) -> Option<Error> {
    let outcome = read(bytes).map(|module| {
        read(module.to_text().as_bytes())
            .unwrap_or_else(|error| panic!("{damage}: what is written is refused: {error}"))
    });
    outcome
        .err()
        .inspect(|error| assert!(!error.is_internal(), "{damage}: {error}"))
}

#[test]
fn every_truncation_of_text() {
    let refused = (0..SAMPLE.len())
        .filter(|&end| refusal(&SAMPLE[..end], format_args!("cut at {end}")).is_some());
    assert!(refused.count() > SAMPLE.len() * 9 / 10);
}

#[test]
fn every_truncation_of_bitcode() {
    let whole = bitcode();
    for end in 1..whole.len() {
        assert!(
            refusal(&whole[..end], format_args!("cut at {end}")).is_some(),
            "cut at {end}, and read"
        );
    }
}

#[test]
fn one_flipped_bit_in_each_byte_of_bitcode() {
    for mut bytes in [bitcode(), OLD_SAMPLE.to_vec()] {
        for place in 4..bytes.len() {
            bytes[place] ^= 1 << (place % 8);
            refusal(&bytes, format_args!("byte {place} of {}", bytes.len()));
            bytes[place] ^= 1 << (place % 8);
        }
    }
}

/// A file whose module holds the numbers in `fields`, each with its width in bits.
fn module_of_bits(fields: &[(u64, u32)]) -> Vec<u8> {
    let bits: Vec<u8> = fields
        .iter()
        .flat_map(|&(value, width)| (0..width).map(move |bit| (value >> bit & 1) as u8))
        .collect();
    let mut block: Vec<u8> = bits
        .chunks(8)
        .map(|byte| byte.iter().rev().fold(0, |sum, bit| sum << 1 | bit))
        .collect();
    block.resize(block.len().next_multiple_of(4) + 4, 0);
    // It enters block 8, whose abbreviation ids have three bits.
    [
        b"BC\xc0\xde",
        &(1u32 | 8 << 2 | 3 << 10).to_le_bytes(),
        &(block.len() as u32 / 4).to_le_bytes(),
        &block[..],
    ]
    .concat()
}

#[test]
fn counts_are_checked_before_they_are_believed() {
    // 2^45 - 1, in chunks of six bits.
    let huge = ((1 << 53) - 1, 54);
    let record = module_of_bits(&[(3, 3), (2, 6), huge]);
    // Each defines an abbreviation for code 2, and uses it.
    let array = module_of_bits(&[(2, 3), (3, 5), (5, 9), (6, 4), (8, 4), (4, 3), huge]);
    let blob = module_of_bits(&[(2, 3), (2, 5), (5, 9), (10, 4), (4, 3), huge]);
    for bytes in [record, array, blob] {
        assert_eq!(
            read(&bytes).unwrap_err().cause(),
            "invalid bitcode: a record is longer than its block"
        );
    }
    let abbreviation = module_of_bits(&[(2, 3), ((1 << 49) - 1, 50)]);
    assert_eq!(
        read(&abbreviation).unwrap_err().cause(),
        "invalid bitcode: an abbreviation is malformed"
    );
}

/// The bitcode of `text`, in which the last `old` has become `new`. It may start at any bit of a
/// byte.
fn with_other_name(text: &str, old: &[u8; 4], new: &[u8; 4]) -> Vec<u8> {
    let mut bytes = read(text.as_bytes()).unwrap().to_bitcode().unwrap();
    let (old, new) = (u32::from_le_bytes(*old), u32::from_le_bytes(*new));
    let word =
        |bytes: &[u8], bit: usize| u64::from_le_bytes(*bytes[bit / 8..].first_chunk().unwrap());
    let bit = (0..8 * (bytes.len() - 7))
        .rfind(|&bit| (word(&bytes, bit) >> (bit % 8)) as u32 == old)
        .unwrap();
    let changed = word(&bytes, bit) ^ u64::from(old ^ new) << (bit % 8);
    bytes[bit / 8..][..8].copy_from_slice(&changed.to_le_bytes());
    bytes
}

#[test]
fn names_in_bitcode_are_ones_that_text_can_have() {
    let source = "define void @function(i8 %left, i8 %rest) { ret void }";
    let twice = read(&with_other_name(source, b"rest", b"left")).unwrap();
    assert!(twice.to_text().contains("(i8 %left, i8 %0)"));
    for old in [b"func", b"rest"] {
        let error = read(&with_other_name(source, old, b"a\0bc")).unwrap_err();
        assert!(error.cause().ends_with("a name has a zero byte"), "{error}");
    }
}

#[test]
fn every_flipped_bit_in_attributes_and_debug_info() {
    let source = r#"declare void @f(ptr captures(address, ret: provenance) initializes((0, 4)), float nofpclass(nan))
        declare void @h(ptr readonly)
        declare ptr @g() allockind("alloc") uwtable
        declare void @llvm.unknown(ptr elementtype(i8)) willreturn
        !llvm.dbg.cu = !{!0}
        !llvm.module.flags = !{!2}
        !0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1)
        !1 = !DIFile(filename: "a.c", directory: "")
        !2 = !{i32 2, !"Debug Info Version", i32 3}"#;
    let mut bytes = read(source.as_bytes()).unwrap().to_bitcode().unwrap();
    let mut causes = HashSet::new();
    for bit in 32..8 * bytes.len() {
        bytes[bit / 8] ^= 1 << (bit % 8);
        causes.extend(
            refusal(&bytes, format_args!("bit {bit}"))
                .and_then(|error| Some(error.cause().rsplit(": ").next()?.to_owned())),
        );
        bytes[bit / 8] ^= 1 << (bit % 8);
    }
    // The name of the file has come to refer to a node, or ahead.
    assert!(causes.contains("a field of debug info needs a string"));
    assert!(causes.iter().any(|cause| cause.ends_with("' needs a type")));
}

#[test]
fn a_block_address_is_in_the_space_of_its_function() {
    let source = "@g = global ptr addrspace(1) blockaddress(@f, %b)
        define void @f() addrspace(1) { br label %b b: ret void }";
    let mut bytes = read(source.as_bytes()).unwrap().to_bitcode().unwrap();
    let refusals = (32..8 * bytes.len()).filter_map(|bit| {
        bytes[bit / 8] ^= 1 << (bit % 8);
        let error = refusal(&bytes, format_args!("bit {bit}"));
        bytes[bit / 8] ^= 1 << (bit % 8);
        error
    });
    assert_ne!(
        refusals
            .filter(|error| error.cause().ends_with("does not suit its type"))
            .count(),
        0
    );
}

struct Panicking;

impl Write for Panicking {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        panic!("on purpose")
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_panic_while_writing_is_an_internal_error() {
    let module = read(SAMPLE).unwrap();
    for outcome in [
        module.write_text(Panicking),
        module.write_bitcode(Panicking),
    ] {
        let error = Error::from_io("output", outcome.unwrap_err());
        assert!(error.is_internal());
        assert_eq!(error.cause(), "internal error in the writer: on purpose");
    }
}

#[test]
fn a_panic_while_editing_is_an_error_of_the_user() {
    let mut module = read(b"define void @f() { ret void }").unwrap();
    let error = module
        .edit("f", |_| -> Result<(), Error> { panic!("on purpose") })
        .unwrap_err();
    assert!(!error.is_internal());
    assert_eq!(error.cause(), "in '@f': a panic: on purpose");
    assert!(module.to_text().contains("define void @f()"));
}

#[test]
fn an_integer_in_bitcode_is_one_that_text_can_have() {
    // All words of a negative number are stored, so a change to any of them makes it long.
    let mut bytes = read(b"@g = global i200000 -2")
        .unwrap()
        .to_bitcode()
        .unwrap();
    let near_the_top = bytes.len() * 3 / 4;
    let refusals = (0..6).filter_map(|bit| {
        bytes[near_the_top] ^= 1 << bit;
        let cause =
            refusal(&bytes, format_args!("bit {bit}")).map(|error| error.cause().to_owned());
        bytes[near_the_top] ^= 1 << bit;
        cause
    });
    assert!(
        { refusals }.any(|cause| cause.ends_with("an integer constant has at most 131072 bits"))
    );
}
