//! A hash table whose entries hold in the blocks that their own block dominates.
//!
//! Blocks are visited in the preorder of the dominator tree, so nothing has to be removed on
//! leaving one: an entry links to the one that was visible when it was made. Entries can be undone,
//! newest first.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

const NONE: u32 = u32::MAX;
/// How many entries of one key a search looks at.
const CANDIDATES: usize = 32;

/// The positions in preorder of a block and of those that it dominates.
pub(crate) type Scope = Range<u32>;

struct Entry<Key, Item> {
    key: Key,
    scope: Scope,
    /// The previous entry of the same key.
    older: u32,
    /// The newest entry of the same key that dominates this one.
    outer: u32,
    item: Item,
}

/// Where a key is or would be. It is good until the table changes.
#[derive(Clone, Copy)]
pub(crate) struct Slot<Key> {
    key: Key,
    index: usize,
}

pub(crate) struct Table<Key, Item> {
    /// The newest entry of each key, by open addressing.
    slots: Vec<u32>,
    entries: Vec<Entry<Key, Item>>,
    hasher: foldhash::fast::RandomState,
}

impl<Key, Item> Default for Table<Key, Item> {
    fn default() -> Self {
        Table {
            slots: Vec::new(),
            entries: Vec::new(),
            hasher: Default::default(),
        }
    }
}

impl<Key: Copy + Eq + Hash, Item: Copy> Table<Key, Item> {
    pub(crate) fn clear(&mut self, expected: usize) {
        self.entries.clear();
        self.slots.clear();
        self.slots
            .resize((2 * expected + 16).next_power_of_two(), NONE);
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(crate) fn slot(&self, key: Key) -> Slot<Key> {
        let mask = self.slots.len() - 1;
        let mut index = self.hasher.hash_one(key) as usize & mask;
        while self
            .entries
            .get(self.slots[index] as usize)
            .is_some_and(|entry| entry.key != key)
        {
            index = (index + 1) & mask;
        }
        Slot { key, index }
    }

    /// The newest entry that holds in the block being visited, which is at `position`.
    #[inline]
    fn innermost(&self, slot: Slot<Key>, position: u32, most_steps: usize) -> u32 {
        let mut index = self.slots[slot.index];
        for _ in 0..most_steps {
            match self.entries.get(index as usize) {
                Some(entry) if entry.scope.end <= position => index = entry.outer,
                _ => return index,
            }
        }
        NONE
    }

    /// The entries that hold in the block being visited, newest first.
    #[inline]
    pub(crate) fn visible(
        &self,
        slot: Slot<Key>,
        scope: &Scope,
    ) -> impl Iterator<Item = Item> + use<'_, Key, Item> {
        let first = self
            .entries
            .get(self.innermost(slot, scope.start, CANDIDATES) as usize);
        std::iter::successors(first, |entry| self.entries.get(entry.outer as usize))
            .take(CANDIDATES)
            .map(|entry| entry.item)
    }

    fn all(&self, slot: Slot<Key>) -> impl Iterator<Item = &Entry<Key, Item>> {
        let newest = self.entries.get(self.slots[slot.index] as usize);
        std::iter::successors(newest, |entry| self.entries.get(entry.older as usize))
    }

    /// The newest entry that holds at the end of any block.
    pub(crate) fn at_end(&self, slot: Slot<Key>, scope: &Scope) -> Option<Item> {
        self.all(slot)
            .take(CANDIDATES)
            .find(|entry| entry.scope.contains(&scope.start))
            .map(|entry| entry.item)
    }

    /// Whether the key has more entries than this, wherever they hold.
    #[inline]
    pub(crate) fn has_more_than(&self, slot: Slot<Key>, count: usize) -> bool {
        self.all(slot).nth(count).is_some()
    }

    /// Adds an entry for the block being visited.
    #[inline]
    pub(crate) fn insert(&mut self, slot: Slot<Key>, scope: &Scope, item: Item) {
        let outer = self.innermost(slot, scope.start, usize::MAX);
        let older = std::mem::replace(&mut self.slots[slot.index], self.entries.len() as u32);
        self.entries.push(Entry {
            key: slot.key,
            scope: scope.clone(),
            older,
            outer,
            item,
        });
        if 2 * self.entries.len() >= self.slots.len() {
            self.grow();
        }
    }

    /// Entries go in again in their order, so that undoing them still leaves no gaps.
    #[cold]
    fn grow(&mut self) {
        self.slots = vec![NONE; 2 * self.slots.len()];
        for (index, entry) in self.entries.iter().enumerate() {
            let slot = self.slot(entry.key);
            self.slots[slot.index] = index as u32;
        }
    }

    /// Undoes all but the first `length` entries.
    pub(crate) fn truncate(&mut self, length: usize) {
        while let Some(entry) = self.entries[length..].last() {
            let slot = self.slot(entry.key);
            self.slots[slot.index] = entry.older;
            self.entries.pop();
        }
    }
}
