//! The one error type, and where in a text it points.

use std::{fmt, io};

use planish_ir::{Crash, Fault, Origin};

/// Why something could not be done.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    cause: String,
    file: Option<String>,
    origin: Origin,
    position: Option<Position>,
    is_internal: bool,
}

/// A place in a text.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Position {
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1, in characters.
    pub column: usize,
    /// The text before and after the place, on its line. Long lines are cut.
    excerpt: [String; 2],
}

/// How many characters of a line are shown on each side of an error.
const EXCERPT_CHARS: usize = 100;

impl Position {
    fn find(source: &[u8], offset: usize) -> Option<Position> {
        let (before, after) = source.split_at_checked(offset)?;
        let start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
        let end = memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len());
        let [left, right] = [&before[start..], &after[..end]].map(String::from_utf8_lossy);
        let column = left.chars().count() + 1;
        let shown = |character: char| {
            if character.is_control() {
                ' '
            } else {
                character
            }
        };
        let excerpt = [
            left.chars()
                .skip(column.saturating_sub(EXCERPT_CHARS))
                .map(shown)
                .collect(),
            right.chars().take(EXCERPT_CHARS).map(shown).collect(),
        ];
        Some(Position {
            line: memchr::memchr_iter(b'\n', before).count() + 1,
            column,
            excerpt,
        })
    }
}

impl Error {
    /// An error that is about no file.
    pub fn new(cause: impl Into<String>) -> Error {
        Error(Box::new(Details {
            cause: cause.into(),
            file: None,
            origin: Origin::UNKNOWN,
            position: None,
            is_internal: false,
        }))
    }

    /// An error about a file as a whole.
    pub fn in_file(file: impl fmt::Display, cause: impl fmt::Display) -> Error {
        let file = Some(file.to_string()).filter(|file| !file.is_empty());
        Error(Box::new(Details {
            cause: cause.to_string(),
            file,
            origin: Origin::UNKNOWN,
            position: None,
            is_internal: false,
        }))
    }

    pub(crate) fn at(file: &str, source: &[u8], fault: &Fault) -> Error {
        let mut error = Error::in_file(file, fault.cause());
        error.0.position = fault
            .origin()
            .offset()
            .and_then(|offset| Position::find(source, offset));
        error
    }

    /// Calls `work`, and turns a panic in it into an error about `file`.
    pub(crate) fn guard<Out>(
        file: &str,
        work: impl FnOnce() -> Result<Out, Error>,
    ) -> Result<Out, Error> {
        Crash::catch(work).unwrap_or_else(|Crash { message, context }| {
            let context: String = context.iter().map(|place| format!(" in {place}")).collect();
            let mut error = Error::in_file(file, format!("internal error{context}: {message}"));
            error.0.is_internal = true;
            Err(error)
        })
    }

    /// Like [`Error::guard`], for a writer. [`Error::from_io`] finds the internal error again.
    pub(crate) fn guard_writing(
        file: &str,
        work: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        Error::guard(file, || {
            Crash::during(|| "the writer".into(), || Ok(work()))
        })
        .map_err(io::Error::other)?
    }

    /// The error of a writer such as [`crate::Module::write_text`], about `file` unless it is
    /// planish's own.
    pub fn from_io(file: impl fmt::Display, cause: io::Error) -> Error {
        cause
            .downcast()
            .unwrap_or_else(|cause| Error::in_file(file, cause))
    }

    /// Whether this is a fault of planish's, not of the input. The same call on the same input
    /// repeats it.
    pub fn is_internal(&self) -> bool {
        self.0.is_internal
    }

    /// An error about a place in a text that is no longer at hand.
    pub(crate) fn unlocated(file: &str, fault: &Fault) -> Error {
        let mut error = Error::in_file(file, fault.cause());
        error.0.origin = fault.origin();
        error
    }

    /// Finds the [`Error::position`] of an error from [`crate::Module::into_spirv`], given the
    /// bytes that the module was read from.
    pub fn locate(mut self, source: &[u8]) -> Error {
        if let Some(offset) = self.0.origin.offset() {
            self.0.position = Position::find(&crate::read::decode(source), offset);
        }
        self
    }

    /// What went wrong, without the place.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// The name of the input that the error is about.
    pub fn file(&self) -> Option<&str> {
        self.0.file.as_deref()
    }

    /// Where the error is, if that is in text that was just read.
    pub fn position(&self) -> Option<&Position> {
        self.0.position.as_ref()
    }
}

/// `file:line:column: error: cause`, then the line and a caret.
impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Details {
            cause,
            file,
            position,
            ..
        } = &*self.0;
        match (file, position) {
            (
                _,
                Some(Position {
                    line,
                    column,
                    excerpt: [before, after],
                }),
            ) => {
                let (file, indent) = (file.as_deref().unwrap_or("<input>"), before.chars().count());
                write!(
                    out,
                    "{file}:{line}:{column}: error: {cause}\n{before}{after}\n{:indent$}^",
                    ""
                )
            }
            (Some(file), None) => write!(out, "{file}: error: {cause}"),
            (None, None) => write!(out, "error: {cause}"),
        }
    }
}

impl std::error::Error for Error {}
