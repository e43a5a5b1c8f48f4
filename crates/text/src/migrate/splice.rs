//! Copies a text from start to end, with parts of it replaced.

use std::ops::Range;

use super::tokens::{self, Token};

pub(super) struct Edit {
    pub(super) span: Range<usize>,
    pub(super) text: String,
}

pub(super) struct Output<'a> {
    source: &'a [u8],
    /// How much of the source has been dealt with.
    position: usize,
    text: Vec<u8>,
    newline: &'static str,
    /// What came from the printer.
    printed: Vec<String>,
}

fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// The tokens of a text, and where they are.
fn words(text: &[u8]) -> (Vec<&[u8]>, Vec<Range<usize>>) {
    tokens::code(text)
        .map(|span| (&text[span.clone()], span))
        .unzip()
}

/// `text` with the one stretch replaced in which `old` and `new` differ, and what was put there.
/// `None` unless that stretch is in `text` exactly once, with no comment in it.
fn patched(text: &[u8], old: &str, new: &str) -> Option<(Vec<u8>, String)> {
    /// The search is quadratic, and a long stretch leaves little to keep.
    const LONGEST: usize = 64;
    let [(ours, our_spans), (old_words, _), (new_words, new_spans)] =
        [text, old.as_bytes(), new.as_bytes()].map(words);
    let start = old_words
        .iter()
        .zip(&new_words)
        .take_while(|(old, new)| old == new)
        .count();
    let same_at_end = old_words[start..]
        .iter()
        .rev()
        .zip(new_words[start..].iter().rev())
        .take_while(|(old, new)| old == new)
        .count();
    let stretch = Some(&old_words[start..old_words.len() - same_at_end])
        .filter(|stretch| (1..LONGEST).contains(&stretch.len()))?;
    let only_place = |words: &[&[u8]]| {
        let mut places = words
            .windows(stretch.len())
            .enumerate()
            .filter(|window| window.1 == stretch);
        places
            .next()
            .filter(|_| places.next().is_none())
            .map(|place| place.0)
    };
    let first = only_place(&old_words).and(only_place(&ours))?;
    let replacement = &new_spans[start..new_spans.len() - same_at_end];
    let from = if replacement.is_empty() {
        our_spans.get(first.checked_sub(1)?)?.end
    } else {
        our_spans[first].start
    };
    let span = from..our_spans[first + stretch.len() - 1].end;
    let replacement = replacement
        .first()
        .zip(replacement.last())
        .map_or("", |(first, last)| &new[first.start..last.end]);
    let is_plain = tokens::tokens(&text[span.clone()]).all(|token| token.0 != Token::Comment)
        && !replacement.contains('\n');
    is_plain.then(|| {
        (
            [
                &text[..span.start],
                replacement.as_bytes(),
                &text[span.end..],
            ]
            .concat(),
            replacement.into(),
        )
    })
}

impl<'a> Output<'a> {
    pub(super) fn new(source: &'a [u8]) -> Output<'a> {
        let is_crlf =
            memchr::memchr(b'\n', source).is_some_and(|end| source[..end].ends_with(b"\r"));
        Output {
            source,
            position: 0,
            text: Vec::new(),
            newline: if is_crlf { "\r\n" } else { "\n" },
            printed: Vec::new(),
        }
    }

    pub(super) fn printed(&self) -> &[String] {
        &self.printed
    }

    /// Copies what is before the span, and steps over it.
    fn skip(&mut self, span: Range<usize>) {
        self.text
            .extend_from_slice(&self.source[self.position..span.start.max(self.position)]);
        self.position = self.position.max(span.end);
    }

    pub(super) fn edit(&mut self, edit: &Edit) {
        self.skip(edit.span.clone());
        self.text.extend_from_slice(edit.text.as_bytes());
    }

    /// Applies the edits to a statement, and then what turns `old` into `new`. Says whether that
    /// worked; if not, the statement is still to be dealt with.
    pub(super) fn patch(
        &mut self,
        span: Range<usize>,
        edits: &[Edit],
        old: &str,
        new: &str,
    ) -> bool {
        self.skip(span.start..span.start);
        let (position, length) = (self.position, self.text.len());
        edits.iter().for_each(|edit| self.edit(edit));
        self.skip(span.end..span.end);
        let Some((text, replacement)) = patched(&self.text.split_off(length), old, new) else {
            self.position = position;
            return false;
        };
        self.text.extend(text);
        self.printed.push(replacement);
        true
    }

    /// Puts lines in the place of a statement, at its indentation and after the comments that were
    /// in it.
    pub(super) fn replace(&mut self, span: Range<usize>, lines: &[String]) {
        let (source, statement) = (self.source, &self.source[span.clone()]);
        let indent = &source[span.start
            - source[..span.start]
                .iter()
                .rev()
                .take_while(|byte| is_blank(byte))
                .count()..span.start];
        let comments = tokens::tokens(statement)
            .filter(|token| token.0 == Token::Comment)
            .map(|token| &statement[token.1]);
        let all: Vec<&[u8]> = comments
            .chain(
                lines
                    .iter()
                    .flat_map(|text| text.lines())
                    .map(str::as_bytes),
            )
            .collect();
        let rest = &source[span.end..];
        let rest = &rest[rest.iter().take_while(|byte| is_blank(byte)).count()..];
        let line_start = span.start - indent.len();
        let line_end = rest
            .strip_prefix(b"\r\n")
            .or(rest.strip_prefix(b"\n"))
            .filter(|_| line_start == 0 || source[line_start - 1] == b'\n');
        match all.is_empty() {
            true if let Some(next) = line_end => self.skip(line_start..source.len() - next.len()),
            true => self.skip(span.start..source.len() - rest.len()),
            false => self.skip(span),
        }
        for (index, line) in all.iter().enumerate() {
            if index > 0 {
                self.text.extend(
                    self.newline
                        .bytes()
                        .chain(indent.iter().copied().filter(|_| !line.ends_with(b":"))),
                );
            }
            self.text.extend_from_slice(line);
        }
        if lines.is_empty() && !all.is_empty() && line_end.is_none() {
            self.text.extend(self.newline.bytes());
        }
        self.printed.extend_from_slice(lines);
    }

    pub(super) fn finish(mut self, additions: &[String]) -> Vec<u8> {
        self.skip(self.source.len()..self.source.len());
        if !additions.is_empty() {
            let gap = (!self.text.ends_with(b"\n"))
                .then_some("")
                .into_iter()
                .chain([""]);
            for line in gap.chain(additions.iter().flat_map(|text| text.lines())) {
                self.text.extend(line.bytes().chain(self.newline.bytes()));
            }
        }
        self.text
    }
}
