//! `mem*`, `str*` and the like, in the C locale.

use planish_ir::Align;

use super::{Builtin, Call};
use crate::lane::Lane;
use crate::machine::Role;
use crate::memory::Cell;
use crate::stop::{Flow, undefined};

const ALL: u64 = u64::MAX;

pub(super) static FUNCTIONS: &[Builtin] = &[
    ("memcpy", "pppi", |call| copy(call, false)),
    ("memmove", "pppi", |call| copy(call, true)),
    ("mempcpy", "pppi", |call| {
        Ok(copy(call, false)?.advanced(call.count(2)?))
    }),
    ("memset", "ppii", memset),
    ("memcmp", "ippi", |call| {
        compare(call, call.count(2)?, false)
    }),
    ("bcmp", "ippi", |call| compare(call, call.count(2)?, false)),
    ("memchr", "ppii", |call| find(call, call.count(2)?, false)),
    ("strlen", "ip", |call| {
        call.text(0).and_then(|text| call.number(text.len()))
    }),
    ("strnlen", "ipi", |call| {
        bounded(call, 0, 1).and_then(|text| call.number(text.len()))
    }),
    ("strcmp", "ipp", |call| compare(call, ALL, true)),
    ("strncmp", "ippi", |call| {
        compare(call, call.count(2)?, true)
    }),
    ("strchr", "ppi", |call| find(call, ALL, true)),
    ("strrchr", "ppi", find_last),
    ("strstr", "ppp", find_text),
    ("strspn", "ipp", |call| {
        span(call, true).and_then(|length| call.number(length))
    }),
    ("strcspn", "ipp", |call| {
        span(call, false).and_then(|length| call.number(length))
    }),
    ("strcpy", "ppp", |call| {
        copy_text(call).map(|_| call.pointer(0))
    }),
    ("stpcpy", "ppp", copy_text),
    ("strncpy", "pppi", copy_padded),
    ("strcat", "ppp", |call| {
        call.text(1).and_then(|text| append(call, &text))
    }),
    ("strncat", "pppi", |call| {
        bounded(call, 1, 2).and_then(|text| append(call, &text))
    }),
    ("atoi", "ip", parse_decimal),
    ("atol", "ip", parse_decimal),
    ("abs", "ii", absolute),
    ("labs", "ii", absolute),
    ("llabs", "ii", absolute),
];

fn copy(call: &mut Call, may_overlap: bool) -> Flow<Lane> {
    call.machine.copy(
        &call.pointer(0),
        &call.pointer(1),
        call.count(2)?,
        may_overlap,
    )?;
    Ok(call.pointer(0))
}

fn memset(call: &mut Call) -> Flow<Lane> {
    let (target, byte, size) = (
        call.pointer(0),
        Cell::of(call.args[1].first()),
        call.count(2)?,
    );
    call.machine
        .cells_mut(&target, size, Align::ONE)?
        .fill(byte);
    Ok(target)
}

fn bounded(call: &mut Call, text: usize, limit: usize) -> Flow<Vec<u8>> {
    call.scan(&call.pointer(text), call.count(limit)?, |byte| byte == 0)
}

fn compare(call: &mut Call, limit: u64, ends_at_zero: bool) -> Flow<Lane> {
    if !ends_at_zero {
        (0..2).try_for_each(|index| {
            call.machine
                .read_cells(&call.pointer(index), limit, Align::ONE)
                .map(drop)
        })?;
    }
    for offset in 0..limit {
        let (a, b) = (
            call.byte(&call.pointer(0), offset)?,
            call.byte(&call.pointer(1), offset)?,
        );
        if a != b && call.machine.role == Role::Before {
            // Only the sign is fixed, and no set of bits says "not zero".
            return Ok(call
                .number(-i32::from(a < b))?
                .loosened(call.number(-1)?.bits >> 1));
        }
        if a != b || ends_at_zero && a == 0 {
            return call.number(i32::from(a) - i32::from(b));
        }
    }
    call.number(0)
}

fn find(call: &mut Call, limit: u64, ends_at_zero: bool) -> Flow<Lane> {
    let (start, wanted) = (call.pointer(0), call.count(1)? as u8);
    let length = call
        .scan(&start, limit, |byte| {
            byte == wanted || ends_at_zero && byte == 0
        })?
        .len() as u64;
    Ok(if length < limit && call.byte(&start, length)? == wanted {
        start.advanced(length)
    } else {
        Lane::ZERO
    })
}

fn found(call: &Call, position: Option<usize>) -> Flow<Lane> {
    Ok(position.map_or(Lane::ZERO, |position| {
        call.pointer(0).advanced(position as u64)
    }))
}

fn find_last(call: &mut Call) -> Flow<Lane> {
    let (text, wanted) = ([call.text(0)?, vec![0]].concat(), call.count(1)? as u8);
    found(call, text.iter().rposition(|&byte| byte == wanted))
}

fn find_text(call: &mut Call) -> Flow<Lane> {
    let (text, wanted) = (call.text(0)?, call.text(1)?);
    found(call, memchr::memmem::find(&text, &wanted))
}

fn span(call: &mut Call, of_members: bool) -> Flow<usize> {
    let set = call.text(1)?;
    Ok(call
        .scan(&call.pointer(0), ALL, |byte| {
            byte == 0 || set.contains(&byte) != of_members
        })?
        .len())
}

/// Gives the end of the copy.
fn copy_text(call: &mut Call) -> Flow<Lane> {
    let length = call.text(1)?.len() as u64;
    call.machine
        .copy(&call.pointer(0), &call.pointer(1), length + 1, false)?;
    Ok(call.pointer(0).advanced(length))
}

fn copy_padded(call: &mut Call) -> Flow<Lane> {
    let (target, size, length) = (
        call.pointer(0),
        call.count(2)?,
        bounded(call, 1, 2)?.len() as u64,
    );
    let (source, read) = (call.pointer(1), size.min(length + 1));
    if target.bits.abs_diff(source.bits)
        < if target.bits < source.bits {
            size
        } else {
            read
        }
        .into()
    {
        return undefined("the source and the destination of a copy overlap");
    }
    call.machine.copy(&target, &source, length, false)?;
    call.machine
        .cells_mut(&target.advanced(length), size - length, Align::ONE)?
        .fill(Cell::new(0));
    Ok(target)
}

fn append(call: &mut Call, text: &[u8]) -> Flow<Lane> {
    let end = call.pointer(0).advanced(call.text(0)?.len() as u64);
    call.write_text(&end, text).map(|()| call.pointer(0))
}

/// A number as the result, which C leaves undefined if it does not fit.
fn exactly(call: &Call, value: Option<i128>) -> Flow<Lane> {
    match planish_ir::Int::zero(call.result.int_width().unwrap_or(64)).fit_signed(value) {
        Some(int) => Ok(Lane::new(int.unsigned())),
        None => undefined("the result of a C function does not fit its type"),
    }
}

fn parse_decimal(call: &mut Call) -> Flow<Lane> {
    let text = call.text(0)?;
    let text = &text[text
        .iter()
        .take_while(|byte| matches!(byte, b' ' | 9..=13))
        .count()..];
    let (sign, digits) = match text {
        [b'-', rest @ ..] => (-1, rest),
        [b'+', rest @ ..] | rest => (1, rest),
    };
    let mut digits = digits
        .iter()
        .map_while(|&digit| char::from(digit).to_digit(10));
    exactly(
        call,
        digits.try_fold(0i128, |sum, digit| {
            sum.checked_mul(10)?.checked_add(sign * i128::from(digit))
        }),
    )
}

fn absolute(call: &mut Call) -> Flow<Lane> {
    exactly(call, Some(call.signed(0)?.abs()))
}
