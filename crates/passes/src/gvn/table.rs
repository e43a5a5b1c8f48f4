//! A hash table whose entries hold in the blocks that their own block dominates.
//!
//! Blocks are visited in the preorder of the dominator tree, so nothing has to be removed on leaving one:
//! an entry links to the one that was visible when it was made. Entries can be undone, newest first.

use std::hash::{BuildHasher, Hasher};

use planish_ir::{BlockId, Dominators};

const NONE: u32 = u32::MAX;
/// How many entries of one key a search looks at.
const CANDIDATES: usize = 32;

struct Entry<Item> {
    hash: u32,
    key: std::ops::Range<u32>,
    block: BlockId,
    /// The previous entry of the same key.
    older: u32,
    /// The newest entry of the same key that dominates this one.
    outer: u32,
    item: Item,
}

/// Where a key is or would be. It is good until the table changes.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    hash: u32,
    index: u32,
}

pub(super) struct Table<Item> {
    /// The newest entry of each key, by open addressing.
    slots: Vec<u32>,
    entries: Vec<Entry<Item>>,
    words: Vec<u32>,
    hasher: foldhash::fast::RandomState,
}

impl<Item> Default for Table<Item> {
    fn default() -> Self {
        Table { slots: Vec::new(), entries: Vec::new(), words: Vec::new(), hasher: Default::default() }
    }
}

impl<Item: Copy> Table<Item> {
    pub(super) fn clear(&mut self, expected: usize) {
        self.entries.clear();
        self.words.clear();
        self.slots.clear();
        self.slots.resize((2 * expected + 2).next_power_of_two(), NONE);
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(super) fn slot(&self, key: &[u32]) -> Slot {
        let mut hasher = self.hasher.build_hasher();
        key.iter().for_each(|&word| hasher.write_u32(word));
        self.probe(hasher.finish() as u32, key)
    }

    #[inline]
    fn key(&self, entry: &Entry<Item>) -> &[u32] {
        &self.words[entry.key.start as usize..entry.key.end as usize]
    }

    #[inline]
    fn probe(&self, hash: u32, key: &[u32]) -> Slot {
        let mask = self.slots.len() as u32 - 1;
        let mut index = hash & mask;
        while let Some(entry) = self.entries.get(self.slots[index as usize] as usize)
            && (entry.hash != hash || !self.key(entry).iter().eq(key))
        {
            index = (index + 1) & mask;
        }
        Slot { hash, index }
    }

    #[inline]
    fn chain(
        &self,
        slot: Slot,
        next: impl Fn(&Entry<Item>) -> u32,
    ) -> impl Iterator<Item = (u32, &Entry<Item>)> {
        let mut index = self.slots[slot.index as usize];
        std::iter::from_fn(move || {
            let entry = self.entries.get(index as usize)?;
            Some((std::mem::replace(&mut index, next(entry)), entry))
        })
    }

    /// The entries that hold in the block being visited, newest first.
    #[inline]
    pub(super) fn visible<'t>(
        &'t self,
        slot: Slot,
        tree: &'t Dominators,
        block: BlockId,
    ) -> impl Iterator<Item = Item> {
        let entries = self.chain(slot, |entry| entry.outer).take(CANDIDATES);
        entries.skip_while(move |entry| !tree.dominates(entry.1.block, block)).map(|entry| entry.1.item)
    }

    /// The newest entry that holds at the end of any block.
    pub(super) fn at_end(&self, slot: Slot, tree: &Dominators, block: BlockId) -> Option<Item> {
        let mut entries = self.chain(slot, |entry| entry.older).take(CANDIDATES);
        entries.find(|entry| tree.dominates(entry.1.block, block)).map(|entry| entry.1.item)
    }

    /// Whether the key has an entry anywhere.
    #[inline]
    pub(super) fn is_taken(&self, slot: Slot) -> bool {
        self.slots[slot.index as usize] != NONE
    }

    /// Whether the key has more than one entry.
    pub(super) fn has_several(&self, slot: Slot) -> bool {
        self.chain(slot, |entry| entry.older).nth(1).is_some()
    }

    /// Adds an entry for the block being visited.
    #[inline]
    pub(super) fn insert(
        &mut self,
        (slot, key): (Slot, &[u32]),
        tree: &Dominators,
        block: BlockId,
        item: Item,
    ) {
        let outer = self.chain(slot, |entry| entry.outer).find(|entry| tree.dominates(entry.1.block, block));
        let outer = outer.map_or(NONE, |entry| entry.0);
        let older = std::mem::replace(&mut self.slots[slot.index as usize], self.entries.len() as u32);
        let start = self.words.len() as u32;
        self.words.extend_from_slice(key);
        self.entries.push(Entry {
            hash: slot.hash,
            key: start..self.words.len() as u32,
            block,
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
        let size = 2 * self.slots.len();
        self.slots.clear();
        self.slots.resize(size, NONE);
        for (index, entry) in self.entries.iter().enumerate() {
            let slot = self.probe(entry.hash, self.key(entry));
            self.slots[slot.index as usize] = index as u32;
        }
    }

    /// Undoes all but the first `length` entries.
    pub(super) fn truncate(&mut self, length: usize) {
        while let Some(entry) = self.entries[length..].last() {
            let slot = self.probe(entry.hash, self.key(entry));
            self.slots[slot.index as usize] = entry.older;
            self.words.truncate(entry.key.start as usize);
            self.entries.pop();
        }
    }
}
