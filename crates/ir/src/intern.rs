//! An append-only set that many threads fill at once.
//!
//! Looking up writes nothing, so hot entries stay in every core's cache. Only a miss takes a lock.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::store::Store;

const SHARDS: usize = 8;
const FIRST_SLOTS: usize = 32;

/// A slot is zero, or holds 32 bits of hash above an id plus one.
type Slots = Box<[AtomicU64]>;

/// Each generation doubles the one before. Old ones stay, since a reader may still be in one.
#[derive(Default)]
struct Shard {
    newest: AtomicUsize,
    generations: [OnceLock<Slots>; 24],
    filled: Mutex<usize>,
}

impl Shard {
    #[inline]
    fn find(&self, hash: u32, mut matches: impl FnMut(u32) -> bool) -> Option<u32> {
        let slots = self.generations[self.newest.load(Ordering::Acquire)].get()?;
        let mut position = hash as usize;
        loop {
            let slot = slots[position & (slots.len() - 1)].load(Ordering::Acquire);
            if slot == 0 {
                return None;
            }
            if (slot >> 32) as u32 == hash && matches(slot as u32 - 1) {
                return Some(slot as u32 - 1);
            }
            position += 1;
        }
    }

    /// The caller holds the lock; `filled` counts the new entry.
    fn add(&self, hash: u32, id: u32, filled: usize) {
        let empty = |length| (0..length).map(|_| AtomicU64::new(0)).collect::<Slots>();
        let generation = self.newest.load(Ordering::Relaxed);
        let slots = self.generations[generation].get_or_init(|| empty(FIRST_SLOTS));
        place(slots, u64::from(hash) << 32 | u64::from(id + 1));
        if 8 * filled > 5 * slots.len() {
            let larger = self.generations[generation + 1].get_or_init(|| empty(2 * slots.len()));
            for slot in slots
                .iter()
                .map(|slot| slot.load(Ordering::Relaxed))
                .filter(|&slot| slot != 0)
            {
                place(larger, slot);
            }
            self.newest.store(generation + 1, Ordering::Release);
        }
    }
}

fn place(slots: &[AtomicU64], slot: u64) {
    let mut position = (slot >> 32) as usize & (slots.len() - 1);
    while slots[position].load(Ordering::Relaxed) != 0 {
        position = (position + 1) & (slots.len() - 1);
    }
    slots[position].store(slot, Ordering::Release);
}

pub(crate) struct Interner<T> {
    items: Store<T>,
    shards: Box<[Shard; SHARDS]>,
    hasher: foldhash::fast::RandomState,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Interner {
            items: Store::default(),
            shards: Box::default(),
            hasher: Default::default(),
        }
    }
}

impl<T> Interner<T> {
    #[inline]
    fn locate(&self, key: impl Hash) -> (&Shard, u32) {
        let hash = self.hasher.hash_one(key);
        (&self.shards[(hash >> 61) as usize % SHARDS], hash as u32)
    }

    #[inline]
    pub(crate) fn find(&self, key: impl Hash, matches: impl Fn(&T) -> bool) -> Option<u32> {
        let (shard, hash) = self.locate(key);
        shard.find(hash, |id| matches(self.get(id)))
    }

    /// The id of the item that `matches`, which is made if there is none. Equal items need equal
    /// keys.
    #[inline]
    pub(crate) fn intern(
        &self,
        key: impl Hash,
        matches: impl Fn(&T) -> bool,
        make: impl FnOnce() -> T,
    ) -> u32 {
        let (shard, hash) = self.locate(key);
        shard
            .find(hash, |id| matches(self.get(id)))
            .unwrap_or_else(|| self.add(shard, hash, make(), &matches))
    }

    #[inline(never)]
    fn add(&self, shard: &Shard, hash: u32, item: T, matches: &dyn Fn(&T) -> bool) -> u32 {
        let mut filled = shard.filled.lock().unwrap_or_else(PoisonError::into_inner);
        shard
            .find(hash, |id| matches(self.get(id)))
            .unwrap_or_else(|| {
                let id = self.items.push(item) as u32;
                *filled += 1;
                shard.add(hash, id, *filled);
                id
            })
    }

    /// Adds an item that has an identity: no lookup finds it. `make` is given its id.
    pub(crate) fn add_distinct(&self, make: impl FnOnce(u32) -> T) -> u32 {
        self.items.push_with(|id| make(id as u32)) as u32
    }

    #[inline]
    pub(crate) fn get(&self, id: u32) -> &T {
        self.items.get(id as usize)
    }

    /// The change must not touch what `intern` compares.
    pub(crate) fn get_mut(&mut self, id: u32) -> &mut T {
        self.items.get_mut(id as usize)
    }

    pub(crate) fn settle(&mut self) {
        self.items.settle();
    }

    /// One more than the highest id, once no thread is adding.
    pub(crate) fn count(&self) -> usize {
        self.items.count()
    }
}

impl<T: Hash + Eq + Clone> Interner<T> {
    #[inline]
    pub(crate) fn intern_value(&self, item: &T) -> u32 {
        self.intern(item, |known| known == item, || item.clone())
    }
}

impl<T: Hash + Eq + Clone> Interner<Box<[T]>> {
    #[inline]
    pub(crate) fn intern_slice(&self, items: &[T]) -> u32 {
        self.intern(items, |known| **known == *items, || items.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn racing_threads_agree_on_ids() {
        let mut interner = Interner::<u32>::default();
        (0..100).for_each(|item| _ = interner.intern_value(&item));
        interner.settle();
        let fill = || {
            (0..20_000)
                .map(|item| interner.intern_value(&item))
                .collect::<Vec<_>>()
        };
        let (first, second) = std::thread::scope(|scope| {
            let other = scope.spawn(fill);
            (fill(), other.join().unwrap())
        });
        assert_eq!(first, second);
        assert_eq!(interner.count(), 20_000);
        assert!(
            first
                .iter()
                .zip(0..)
                .all(|(&id, item)| *interner.get(id) == item)
        );
    }
}
