//! The inequalities that are known, by the values that they name. They go in the opposite order to
//! that in which they came.

use planish_ir::{InstId, SecondaryMap, Value};

use super::forms;
use crate::Affine;

/// An inequality with more terms is seldom of use, and slow to work with.
pub(super) const MAX_TERMS: usize = 5;

/// A state of the table that it can go back to.
#[derive(Clone, Copy, Default)]
pub struct Mark(usize);

/// That an inequality names a value.
struct Mention {
    inequality: u32,
    value: InstId,
    /// The previous mention of the same value.
    older: Option<u32>,
}

#[derive(Default)]
pub(super) struct Table {
    inequalities: Vec<Affine>,
    mentions: Vec<Mention>,
    newest_mention: SecondaryMap<InstId, Option<u32>>,
}

impl Table {
    pub(super) fn len(&self) -> usize {
        self.inequalities.len()
    }

    pub(super) fn get(&self, index: usize) -> &Affine {
        &self.inequalities[index]
    }

    pub(super) fn mark(&self) -> Mark {
        Mark(self.len())
    }

    pub(super) fn forget_since(&mut self, Mark(count): Mark) {
        while let Some(mention) = self
            .mentions
            .pop_if(|mention| mention.inequality as usize >= count)
        {
            self.newest_mention[mention.value] = mention.older;
        }
        self.inequalities.truncate(count);
    }

    /// Leaves out an inequality that the search could not use.
    pub(super) fn add(&mut self, mut inequality: Affine) {
        if !inequality.is_exact || !(1..=MAX_TERMS).contains(&inequality.terms.len()) {
            return;
        }
        forms::reduce(&mut inequality);
        let values = inequality.terms.iter().map(|term| term.value);
        for value in values.filter_map(Value::as_local) {
            let older = self.newest_mention[value].replace(self.mentions.len() as u32);
            self.mentions.push(Mention {
                inequality: self.inequalities.len() as u32,
                value,
                older,
            });
        }
        self.inequalities.push(inequality);
    }

    pub(super) fn names(&self, value: Value) -> bool {
        self.naming(value).next().is_some()
    }

    /// The indices of the inequalities that name a value, newest first.
    pub(super) fn naming(&self, value: Value) -> impl Iterator<Item = usize> + use<'_> {
        let mention = |index: u32| &self.mentions[index as usize];
        let newest = value.as_local().and_then(|inst| self.newest_mention[inst]);
        std::iter::successors(newest.map(mention), move |newer| newer.older.map(mention))
            .map(|mention| mention.inequality as usize)
    }
}
