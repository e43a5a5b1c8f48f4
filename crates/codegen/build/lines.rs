//! Reads a file of lines, which have comments, continuations and alternatives in braces.

use std::error::Error;
use std::path::Path;

pub(crate) struct Line {
    /// The file and the number.
    pub(crate) place: String,
    pub(crate) text: String,
}

impl Line {
    pub(crate) fn blame(&self, cause: &str) -> String {
        format!("{}: {cause}", self.place)
    }
}

/// A comment is a line that starts with `#`. A line that starts with a space continues the one
/// before.
pub(crate) fn read(file: &Path) -> Result<Vec<Line>, Box<dyn Error>> {
    let mut joined: Vec<Line> = Vec::new();
    for (index, text) in std::fs::read_to_string(file)?.lines().enumerate() {
        if text.trim().is_empty() || text.starts_with('#') {
            continue;
        }
        match joined.last_mut() {
            Some(last) if text.starts_with(' ') => last.text.push_str(text),
            _ => joined.push(Line {
                place: format!("{}:{}", file.display(), index + 1),
                text: text.into(),
            }),
        }
    }
    let mut lines = Vec::new();
    for line in joined {
        for text in expand(&line.text).map_err(|cause| line.blame(cause))? {
            let place = line.place.clone();
            lines.push(Line { place, text });
        }
    }
    Ok(lines)
}

/// `a{1,2}{x,y}` gives `a1x` and `a2y`.
fn expand(text: &str) -> Result<Vec<String>, &'static str> {
    let mut pieces = text.split('{');
    let mut results = vec![pieces.next().unwrap_or_default().to_string()];
    for piece in pieces {
        let (inside, after) = piece.split_once('}').ok_or("a brace is not closed")?;
        let alternatives: Vec<&str> = inside.split(',').map(str::trim).collect();
        if results.len() == 1 {
            results = vec![results[0].clone(); alternatives.len()];
        }
        if results.len() != alternatives.len() {
            return Err("the braces have different numbers of alternatives");
        }
        for (result, alternative) in results.iter_mut().zip(alternatives) {
            result.push_str(alternative);
            result.push_str(after);
        }
    }
    Ok(results)
}

/// `mov_imm` gives `MovImm`.
pub(crate) fn camel_case(name: &str) -> String {
    let capitalize = |word: &str| word[..1].to_uppercase() + &word[1..];
    name.split('_').map(capitalize).collect()
}

/// `sse4.1` gives `Features::SSE4_1`.
pub(crate) fn feature_constant(name: &str) -> String {
    format!("Features::{}", name.to_uppercase().replace('.', "_"))
}

/// Code for the union of some flags, which a constant may have.
pub(crate) fn union_of(ty: &str, flags: impl IntoIterator<Item = String>) -> String {
    let unions: Vec<String> = flags
        .into_iter()
        .map(|it| format!(".union({it})"))
        .collect();
    format!("{ty}::empty(){}", unions.concat())
}
