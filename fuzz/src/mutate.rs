//! Changes IR text by words and lines. Changing bytes alone seldom leaves a module that passes can
//! see.

use fastrand::Rng;

const NUMBERS: &str = "0 1 -1 2 3 7 8 31 32 63 64 65 127 128 255 256 4096 65536 2147483647 -2147483648 \
    4000000000 4294967295 4294967296 9223372036854775807 -9223372036854775808 18446744073709551615";

const TYPES: [&str; 24] = [
    "i1",
    "i2",
    "i7",
    "i8",
    "i16",
    "i32",
    "i33",
    "i64",
    "i65",
    "i128",
    "i129",
    "i4096",
    "i8388608",
    "half",
    "bfloat",
    "x86_fp80",
    "ppc_fp128",
    "ptr addrspace(1)",
    "<1 x i8>",
    "<3 x i1>",
    "<2 x ptr>",
    "<vscale x 2 x i32>",
    "{}",
    "[4000000000 x i8]",
];

const CONSTANTS: [&str; 4] = ["undef", "poison", "zeroinitializer", "null"];

fn is_in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || "%@!#._-$".contains(character)
}

/// Words of one class can often stand for each other.
fn class(word: &str) -> char {
    match word.chars().next() {
        Some('-' | '0'..='9') => '0',
        Some('i') if word[1..].parse::<u32>().is_ok() => 'T',
        _ if ["ptr", "half", "float", "double"].contains(&word) => 'T',
        Some(sigil @ ('%' | '@' | '!' | '#')) => sigil,
        _ => 'a',
    }
}

fn change_word(text: &str, random: &mut Rng) -> Option<String> {
    let words: Vec<&str> =
        text.split(|character| !is_in_word(character)).filter(|word| !word.is_empty()).collect();
    let old = *random.choice(&words)?;
    let alike: Vec<&str> = words.iter().copied().filter(|word| class(word) == class(old)).collect();
    let new = match (class(old), random.u8(..4)) {
        ('0', 1..) => random.choice(NUMBERS.split(' ').collect::<Vec<_>>())?,
        ('T', 1..) => random.choice(TYPES)?,
        ('%' | '@' | '0', 0) => random.choice(CONSTANTS)?,
        ('a', 0) => "",
        _ => random.choice(alike)?,
    };
    // A type mostly has to change everywhere at once.
    let everywhere = random.u8(..8) < if class(old) == 'T' { 6 } else { 1 };
    let (mut changed, mut end) = (String::new(), 0);
    for word in words.into_iter().filter(|&word| word == old && (everywhere || std::ptr::eq(word, old))) {
        let start = word.as_ptr().addr() - text.as_ptr().addr();
        changed.extend([&text[end..start], new]);
        end = start + word.len();
    }
    Some(changed + &text[end..])
}

fn change_line(text: &str, random: &mut Rng) -> Option<String> {
    let mut lines: Vec<&str> = text.lines().collect();
    let (from, to) = (random.choice(0..lines.len())?, random.choice(0..lines.len())?);
    match random.u8(..3) {
        0 => _ = lines.remove(from),
        1 => lines.swap(from, to.clamp(from.saturating_sub(3), from + 3)),
        _ => lines.insert(to, lines[from]),
    }
    Some(lines.join("\n"))
}

/// `None` asks for libFuzzer's own mutation.
pub fn mutate(bytes: &[u8], seed: u32) -> Option<String> {
    let (text, mut random) = (str::from_utf8(bytes).ok()?, Rng::with_seed(seed.into()));
    match random.u8(..8) {
        0 => None,
        1 => change_line(text, &mut random),
        _ => change_word(text, &mut random),
    }
}
