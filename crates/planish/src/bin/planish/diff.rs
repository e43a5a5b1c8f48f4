//! The lines in which two texts differ.

use std::fmt::Write;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput};

/// How many equal lines stand before and after a change.
const CONTEXT: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Change {
    Equal,
    Delete,
    Insert,
}

impl Change {
    pub(crate) fn sign(self) -> char {
        [' ', '-', '+'][self as usize]
    }
}

/// Changes that are near each other, and the lines around them.
pub(crate) struct Hunk<'a> {
    /// Where it is in the old text and in the new one, in lines from zero.
    places: [Range<u32>; 2],
    /// With their endings.
    pub(crate) lines: Vec<(Change, &'a str)>,
}

pub(crate) fn hunks<'a>(old: &'a str, new: &'a str) -> Vec<Hunk<'a>> {
    let input = InternedInput::new(old, new);
    let changes: Vec<_> = Diff::compute(Algorithm::Myers, &input).hunks().collect();
    let lines = |change: Change, range: Range<u32>| {
        let (tokens, texts) = (
            if change == Change::Insert {
                &input.after
            } else {
                &input.before
            },
            &input.interner,
        );
        range.map(move |line| (change, texts[tokens[line as usize]]))
    };
    let hunk = |near: &[imara_diff::Hunk]| {
        let (first, last) = (&near[0], &near[near.len() - 1]);
        let (above, below) = (
            CONTEXT.min(first.before.start),
            CONTEXT.min(input.before.len() as u32 - last.before.end),
        );
        let places = [
            first.before.start - above..last.before.end + below,
            first.after.start - above..last.after.end + below,
        ];
        let (mut listed, mut next) = (Vec::new(), places[0].start);
        for change in near {
            listed.extend(lines(Change::Equal, next..change.before.start));
            listed.extend(lines(Change::Delete, change.before.clone()));
            listed.extend(lines(Change::Insert, change.after.clone()));
            next = change.before.end;
        }
        listed.extend(lines(Change::Equal, next..places[0].end));
        Hunk {
            places,
            lines: listed,
        }
    };
    changes
        .chunk_by(|first, second| second.before.start - first.before.end <= 2 * CONTEXT)
        .map(hunk)
        .collect()
}

/// The changes to a file as `patch` takes them; nothing if there are none.
pub(crate) fn unified(name: &str, old: &str, new: &str) -> String {
    let mut text = if old == new {
        String::new()
    } else {
        format!("--- {name}\n+++ {name}\n")
    };
    for Hunk { places, lines } in hunks(old, new) {
        let [from, to] = places.map(|place| {
            format!(
                "{},{}",
                place.start + u32::from(!place.is_empty()),
                place.len()
            )
        });
        _ = writeln!(text, "@@ -{from} +{to} @@");
        for (change, line) in lines {
            let ending = if line.ends_with('\n') {
                ""
            } else {
                "\n\\ No newline at end of file\n"
            };
            _ = write!(text, "{}{line}{ending}", change.sign());
        }
    }
    text
}
