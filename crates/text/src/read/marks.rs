//! What the parser notes about the text itself when that is to be rewritten in place.

use std::ops::Range;

use planish_ir::{Type, Value};

use super::parser::Parser;

/// A part of the text that is printed again as a whole if it must be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Statement {
    /// An instruction, a variable, the header of a function, and whatever else is not listed here.
    Plain,
    /// A debug record, or a call that has become one.
    Record,
    Node(u32),
    /// Metadata with a name.
    List(planish_ir::Symbol),
}

/// What stands in place of some old syntax.
#[derive(Clone, Copy)]
pub(crate) enum Spelling {
    Word(&'static str),
    Type(Type),
    /// `T, `
    Pointee(Type),
    /// `(T)`
    Argument(Type),
    /// `personality ptr @f `
    Personality(Value),
}

/// A span ends where the next token starts.
#[derive(Default)]
pub(crate) struct Marks {
    pub(crate) statements: Vec<(Range<usize>, Statement)>,
    pub(crate) respellings: Vec<(Range<usize>, Spelling)>,
    /// Places in the statements that no respelling can bring up to date.
    pub(crate) outdated: Vec<usize>,
}

/// Starts the name that a numbered value is given, so that it keeps its number whatever is added to
/// its function. No other name has this byte.
pub(crate) const NUMBER_MARK: u8 = 0;

impl Parser<'_, '_> {
    #[inline]
    pub(super) fn mark(&self, note: impl FnOnce(&mut Marks)) {
        if self.is_marking {
            self.mark_now(note);
        }
    }

    #[cold]
    #[inline(never)]
    fn mark_now(&self, note: impl FnOnce(&mut Marks)) {
        note(&mut self.names().marks);
    }

    /// The text from `start` to the cursor.
    #[inline]
    pub(super) fn mark_statement(&self, start: usize, statement: Statement) {
        self.mark(|marks| marks.statements.push((start..self.position, statement)));
    }

    /// The text from `start` to the cursor.
    #[inline]
    pub(super) fn respell(&self, start: usize, spelling: Spelling) {
        self.mark(|marks| marks.respellings.push((start..self.position, spelling)));
    }

    #[inline]
    pub(super) fn insert(&self, position: usize, spelling: Spelling) {
        self.mark(|marks| marks.respellings.push((position..position, spelling)));
    }

    /// The statement whose token has just been taken.
    pub(super) fn mark_outdated(&self) {
        self.mark(|marks| marks.outdated.push(self.position.saturating_sub(1)));
    }

    /// Takes a word that has since been replaced by `new`.
    #[inline]
    pub(super) fn eat_old_word(&mut self, old: &'static str, new: &'static str) -> bool {
        let (start, found) = (self.position, self.eat_word(old));
        if found {
            self.respell(start, Spelling::Word(new));
        }
        found
    }

    #[cold]
    pub(super) fn name_by_number(&mut self, value: Value, number: u32) {
        let name = self
            .body
            .add_name(&[&[NUMBER_MARK], number.to_string().as_bytes()].concat());
        match value.as_local() {
            Some(inst) => self.body.notes_mut(inst).name = name,
            None => self.body.block_mut(value.block()).name = name,
        }
    }
}
