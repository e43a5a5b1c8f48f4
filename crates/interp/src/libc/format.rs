//! The format strings of `printf`.

use planish_fold::float::Float;
use planish_ir::{Int, Type};

use super::Call;
use crate::lane::{Datum, Lane};
use crate::stop::{Flow, Stop, stop, undefined, unsupported};

/// The widest field and the longest precision of a number.
const LONGEST_FIELD: usize = 60_000;

/// Where the values come from.
pub(super) enum Arguments<'a> {
    Listed(&'a [Datum]),
    /// In memory, as for `vprintf`.
    Cursor(Lane),
}

/// What stands between `%` and the conversion.
#[derive(Default)]
struct Directive<'a> {
    flags: &'a [u8],
    left: bool,
    width: usize,
    precision: Option<usize>,
    length: &'a [u8],
}

fn take<'a>(text: &mut &'a [u8], wanted: &[u8]) -> &'a [u8] {
    text.split_off(..text.iter().take_while(|byte| wanted.contains(byte)).count())
        .unwrap_or_default()
}

impl Call<'_, '_> {
    pub(super) fn format(&mut self, format: usize, mut arguments: Arguments) -> Flow<Vec<u8>> {
        let (format, mut output) = (self.text(format)?, Vec::new());
        let mut rest = &format[..];
        while let Some(&byte) = rest.split_off_first() {
            if byte != b'%' {
                output.push(byte);
                continue;
            }
            let directive = self.directive(&mut rest, &mut arguments)?;
            let Some(&conversion) = rest.split_off_first() else {
                return undefined("a format string ends after '%'");
            };
            let field = self.convert(conversion, &directive, &mut arguments)?;
            self.machine.spend(field.len() as u64)?;
            output.extend(field);
        }
        Ok(output)
    }

    /// The next argument. One that is listed may have any type of the same kind and at least the
    /// size.
    fn next(&mut self, arguments: &mut Arguments, ty: Type) -> Flow<Datum> {
        let value = match arguments {
            Arguments::Cursor(cursor) => Datum {
                ty,
                lanes: self.machine.take_argument(cursor, ty)?,
            },
            Arguments::Listed(rest) => match rest.split_off_first() {
                Some(value) if value.ty.is_scalar() && value.ty.is_float() == ty.is_float() => {
                    value.clone()
                }
                _ => return undefined("the arguments do not match the format string"),
            },
        };
        value
            .first()
            .defined("a value that is printed")
            .map(|_| value)
    }

    fn amount(&mut self, text: &mut &[u8], arguments: &mut Arguments) -> Flow<i64> {
        Ok(match take(text, b"*") {
            [] => take(text, b"0123456789").iter().fold(0i64, |sum, digit| {
                sum.saturating_mul(10).saturating_add((digit - b'0').into())
            }),
            _ => (self.next(arguments, Type::I32)?.first().bits as i32).into(),
        })
    }

    fn directive<'a>(
        &mut self,
        text: &mut &'a [u8],
        arguments: &mut Arguments,
    ) -> Flow<Directive<'a>> {
        let flags = take(text, b"-+ #0");
        let width = self.amount(text, arguments)?;
        let precision = if take(text, b".").is_empty() {
            None
        } else {
            self.amount(text, arguments)?.try_into().ok()
        };
        let (left, width) = (
            width < 0 || flags.contains(&b'-'),
            width.unsigned_abs() as usize,
        );
        Ok(Directive {
            flags,
            left,
            width,
            precision,
            length: take(text, b"hlLjzt"),
        })
    }

    fn convert(
        &mut self,
        conversion: u8,
        directive: &Directive,
        arguments: &mut Arguments,
    ) -> Flow<Vec<u8>> {
        let module = self.machine.module;
        let digits = directive.precision.filter(|_| conversion != b's');
        if directive.width.max(digits.unwrap_or(0)) > LONGEST_FIELD {
            return stop(Stop::OutOfMemory);
        }
        Ok(match conversion {
            b'%' => b"%".into(),
            b'c' => directive.pad(
                "",
                &[self.next(arguments, Type::I32)?.first().bits as u8],
                false,
            ),
            b's' => {
                let (text, limit) = (
                    self.next(arguments, Type::PTR)?.first(),
                    directive.precision.unwrap_or(usize::MAX),
                );
                directive.pad(
                    "",
                    &self.scan(&text, limit as u64, |byte| byte == 0)?,
                    false,
                )
            }
            b'p' => match self.next(arguments, Type::PTR)?.first().bits {
                0 => directive.pad("", b"(nil)", false),
                address => directive.pad("0x", format!("{address:x}").as_bytes(), true),
            },
            b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => {
                let width = match directive.length {
                    b"hh" => 8,
                    b"h" => 16,
                    b"" => 32,
                    b"l" if module.triple.is_windows() => 32,
                    b"l" | b"z" | b"t" => module.bit_size(Type::PTR).min(64) as u32,
                    _ => 64,
                };
                directive.integer(
                    conversion,
                    Int::new(
                        width,
                        self.next(arguments, Type::int(width.max(32)))?.first().bits,
                    ),
                )
            }
            b'f' | b'F' | b'e' | b'E' | b'g' | b'G' => {
                if !directive.length.iter().all(|&letter| letter == b'l') {
                    return unsupported("printing a long double");
                }
                let value = self.next(arguments, Type::DOUBLE)?;
                let Some(kind) = value.ty.float_kind() else {
                    return undefined("a float is expected");
                };
                directive.float(
                    conversion,
                    Float {
                        kind,
                        bits: value.first().bits,
                    }
                    .to_f64(),
                )
            }
            _ => return unsupported(format!("the conversion '%{}'", conversion.escape_ascii())),
        })
    }
}

impl Directive<'_> {
    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn pad(&self, prefix: &str, body: &[u8], takes_zeros: bool) -> Vec<u8> {
        let missing = self.width.saturating_sub(prefix.len() + body.len());
        match () {
            _ if self.left => [prefix.as_bytes(), body, &vec![b' '; missing]].concat(),
            _ if takes_zeros && self.has(b'0') => {
                [prefix.as_bytes(), &vec![b'0'; missing], body].concat()
            }
            _ => [&vec![b' '; missing], prefix.as_bytes(), body].concat(),
        }
    }

    fn sign(&self, negative: bool) -> &'static str {
        let signs = [
            (negative, "-"),
            (self.has(b'+'), "+"),
            (self.has(b' '), " "),
        ];
        signs.iter().find(|sign| sign.0).map_or("", |sign| sign.1)
    }

    fn integer(&self, conversion: u8, value: Int) -> Vec<u8> {
        let (number, marked) = (value.unsigned(), self.has(b'#') && !value.is_zero());
        let (prefix, digits) = match conversion {
            b'u' => ("", number.to_string()),
            b'o' => ("", format!("{}{number:o}", if marked { "0" } else { "" })),
            b'x' => (if marked { "0x" } else { "" }, format!("{number:x}")),
            b'X' => (if marked { "0X" } else { "" }, format!("{number:X}")),
            _ => (
                self.sign(value.is_negative()),
                value.signed().unsigned_abs().to_string(),
            ),
        };
        let least = self.precision.unwrap_or(1);
        let digits = if least == 0 && value.is_zero() {
            String::new()
        } else {
            format!("{digits:0>least$}")
        };
        self.pad(prefix, digits.as_bytes(), self.precision.is_none())
    }

    fn float(&self, conversion: u8, value: f64) -> Vec<u8> {
        let (magnitude, precision) = (value.abs(), self.precision.unwrap_or(6));
        let scientific = |digits: usize| {
            let text = format!("{magnitude:.digits$e}");
            let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
            (mantissa.to_string(), exponent.parse::<i64>().ok())
        };
        let style = conversion.to_ascii_lowercase();
        let (mut digits, exponent) = match style {
            _ if !value.is_finite() => (if value.is_nan() { "nan" } else { "inf" }.into(), None),
            b'f' => (format!("{magnitude:.precision$}"), None),
            b'e' => scientific(precision),
            _ => match scientific(precision.max(1) - 1) {
                (_, Some(exponent)) if (-4..precision.max(1) as i64).contains(&exponent) => (
                    format!(
                        "{magnitude:.*}",
                        (precision.max(1) as i64 - 1 - exponent) as usize
                    ),
                    None,
                ),
                long => long,
            },
        };
        match (self.has(b'#') && value.is_finite(), digits.contains('.')) {
            (true, false) => digits.push('.'),
            (false, true) if style == b'g' => {
                digits = digits.trim_end_matches('0').trim_end_matches('.').into()
            }
            _ => {}
        }
        let mut text = digits
            + &exponent
                .map(|exponent| format!("e{exponent:+03}"))
                .unwrap_or_default();
        if conversion.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        self.pad(
            self.sign(value.is_sign_negative()),
            text.as_bytes(),
            value.is_finite(),
        )
    }
}
