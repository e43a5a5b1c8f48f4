//! Decides what the entry function of a program is called with.

use planish_fold::float::Float;
use planish_ir::{FloatKind, FunctionRef, Type, low_bits};

/// What the entry function is given.
pub(crate) enum Arguments<'a> {
    /// As many of `argc`, `argv` and `envp` as it has parameters.
    OfMain,
    /// One for each parameter.
    Each(Vec<Argument<'a>>),
}

pub(crate) enum Argument<'a> {
    Bits(u128),
    Text(&'a [u8]),
}

/// `words` are the program's arguments without its name.
pub(crate) fn of<'a>(entry: FunctionRef, words: &'a [Vec<u8>]) -> Result<Arguments<'a>, String> {
    let module = entry.module;
    let (name, params) = (
        module.display_name(entry.id),
        &module.signature(module.global(entry.id).value_type).params,
    );
    if name == "main" {
        return Ok(Arguments::OfMain);
    }
    let each = || {
        if words.len() != params.len() {
            return Err(format!(
                "@{name} has {} parameters, and {} arguments are given",
                params.len(),
                words.len()
            ));
        }
        let argument = |(index, (&ty, word)): (usize, (&Type, &'a Vec<u8>))| {
            let cause = || {
                format!(
                    "'{}' cannot be passed as parameter {} of @{name}",
                    word.escape_ascii(),
                    index + 1
                )
            };
            parse(ty, word).ok_or_else(cause)
        };
        params.iter().zip(words).enumerate().map(argument).collect()
    };
    let is_like_main = matches!(
        params[..],
        [Type::I32, Type::PTR] | [Type::I32, Type::PTR, Type::PTR]
    );
    match (each(), is_like_main) {
        (Ok(_), true) => Err(format!(
            "the arguments may be meant for the parameters of @{name}, or for its 'argv'"
        )),
        (Err(_), true) => Ok(Arguments::OfMain),
        (each, false) => each.map(Arguments::Each),
    }
}

fn parse(ty: Type, word: &[u8]) -> Option<Argument<'_>> {
    if ty == Type::PTR {
        return Some(Argument::Text(word));
    }
    let text = std::str::from_utf8(word).ok()?;
    let bits = match ty.float_kind() {
        Some(FloatKind::Float) => Float::from_f32(text.parse().ok()?).bits,
        Some(FloatKind::Double) => Float::from_f64(text.parse().ok()?).bits,
        _ => integer(ty.int_width().filter(|&width| width <= u128::BITS)?, text)?,
    };
    Some(Argument::Bits(bits))
}

/// The bits of a decimal number that fits the width as a signed or as an unsigned one.
fn integer(width: u32, text: &str) -> Option<u128> {
    let mask = low_bits(width);
    match text.strip_prefix('-') {
        Some(digits) => {
            let magnitude = digits
                .parse::<u128>()
                .ok()
                .filter(|&magnitude| magnitude <= mask / 2 + 1)?;
            Some(magnitude.wrapping_neg() & mask)
        }
        None => text.parse().ok().filter(|&number| number <= mask),
    }
}
