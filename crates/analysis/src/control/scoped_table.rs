//! A hash table whose entries hold in the blocks that their own block dominates.
//!
//! The user visits blocks in the preorder of the dominator tree. Nothing has to be removed on
//! leaving a block, because each entry links to the one that was visible when it was made. Entries
//! can be undone, newest first.

use std::hash::{BuildHasher, Hash};
use std::iter::successors;
use std::ops::Range;

/// The index of no entry.
const NONE: u32 = u32::MAX;
/// How many entries of one key a search looks at.
const MAX_CANDIDATES: usize = 32;

/// The positions in preorder of a block and of those that it dominates, as
/// [`Dominators::subtree`](planish_ir::Dominators::subtree) gives them.
pub type Scope = Range<u32>;

struct Entry<Key, Item> {
    key: Key,
    scope: Scope,
    /// The previous entry of the same key.
    older: u32,
    /// The newest entry of the same key that dominates this one.
    outer: u32,
    item: Item,
}

/// Where a key is or would be, so that a search and an insertion hash it only once. It is good
/// until the table changes.
#[derive(Clone, Copy)]
pub struct TableSlot<Key> {
    key: Key,
    index: usize,
}

/// Call [`clear`](Self::clear) before the first use.
pub struct ScopedTable<Key, Item> {
    /// The newest entry of each key, by open addressing.
    slots: Vec<u32>,
    entries: Vec<Entry<Key, Item>>,
    hasher: foldhash::fast::RandomState,
}

impl<Key, Item> Default for ScopedTable<Key, Item> {
    fn default() -> Self {
        ScopedTable {
            slots: Vec::new(),
            entries: Vec::new(),
            hasher: Default::default(),
        }
    }
}

impl<Key: Copy + Eq + Hash, Item: Copy> ScopedTable<Key, Item> {
    /// Empties the table, and makes room for about this many entries.
    pub fn clear(&mut self, expected_entries: usize) {
        let slot_count = (2 * expected_entries + 16).next_power_of_two();
        self.entries.clear();
        self.slots.clear();
        self.slots.resize(slot_count, NONE);
    }

    pub fn entry_count(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn slot(&self, key: Key) -> TableSlot<Key> {
        let mask = self.slots.len() - 1;
        let mut index = self.hasher.hash_one(key) as usize & mask;
        while let Some(entry) = self.entry(self.slots[index])
            && entry.key != key
        {
            index = (index + 1) & mask;
        }
        TableSlot { key, index }
    }

    /// The entries that hold in the block being visited, newest first.
    #[inline]
    pub fn visible(
        &self,
        slot: TableSlot<Key>,
        scope: &Scope,
    ) -> impl Iterator<Item = Item> + use<'_, Key, Item> {
        let innermost = self.entry(self.innermost(slot, scope, MAX_CANDIDATES));
        successors(innermost, |entry| self.entry(entry.outer))
            .take(MAX_CANDIDATES)
            .map(|entry| entry.item)
    }

    /// The newest entry that holds at the end of a block, which need not be the one being visited.
    pub fn at_end(&self, slot: TableSlot<Key>, scope: &Scope) -> Option<Item> {
        self.entries_of(slot)
            .take(MAX_CANDIDATES)
            .find(|entry| entry.scope.contains(&scope.start))
            .map(|entry| entry.item)
    }

    /// Whether the key has more entries than this, wherever they hold.
    #[inline]
    pub fn has_more_than(&self, slot: TableSlot<Key>, count: usize) -> bool {
        self.entries_of(slot).nth(count).is_some()
    }

    /// Adds an entry for the block being visited.
    #[inline]
    pub fn insert(&mut self, slot: TableSlot<Key>, scope: &Scope, item: Item) {
        let entry = Entry {
            key: slot.key,
            scope: scope.clone(),
            older: self.slots[slot.index],
            outer: self.innermost(slot, scope, usize::MAX),
            item,
        };
        self.slots[slot.index] = self.entries.len() as u32;
        self.entries.push(entry);
        if 2 * self.entries.len() >= self.slots.len() {
            self.grow();
        }
    }

    /// Undoes all but the first `entry_count` entries.
    pub fn truncate(&mut self, entry_count: usize) {
        while let Some(entry) = self.entries[entry_count..].last() {
            let slot = self.slot(entry.key);
            self.slots[slot.index] = entry.older;
            self.entries.pop();
        }
    }

    #[inline]
    fn entry(&self, index: u32) -> Option<&Entry<Key, Item>> {
        self.entries.get(index as usize)
    }

    /// All entries of a key, newest first.
    fn entries_of(&self, slot: TableSlot<Key>) -> impl Iterator<Item = &Entry<Key, Item>> {
        let newest = self.entry(self.slots[slot.index]);
        successors(newest, |entry| self.entry(entry.older))
    }

    /// The newest entry that holds in the block being visited.
    #[inline]
    fn innermost(&self, slot: TableSlot<Key>, scope: &Scope, max_steps: usize) -> u32 {
        let mut index = self.slots[slot.index];
        for _ in 0..max_steps {
            match self.entry(index) {
                Some(entry) if entry.scope.end <= scope.start => index = entry.outer,
                _ => return index,
            }
        }
        NONE
    }

    /// Doubles the slots. Entries go in again in their order, so that undoing them still leaves no
    /// gap in a run of slots.
    #[cold]
    fn grow(&mut self) {
        self.slots = vec![NONE; 2 * self.slots.len()];
        for (index, entry) in self.entries.iter().enumerate() {
            let slot = self.slot(entry.key);
            self.slots[slot.index] = index as u32;
        }
    }
}
