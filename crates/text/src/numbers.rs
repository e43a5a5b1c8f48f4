//! The numbers that a text gave its nodes, groups of attributes, types and globals, to print parts
//! of it again.

use std::hash::Hash;

use planish_ir::{AttrSet, GlobalId, HashMap, Md, Type};

pub(crate) struct Numbers {
    pub(crate) nodes: Numbered<Md>,
    pub(crate) groups: Numbered<AttrSet>,
    pub(crate) types: Numbered<Type>,
    pub(crate) globals: Numbered<GlobalId>,
}

pub(crate) struct Numbered<Item> {
    /// Of several numbers for one item, the lowest.
    pub(crate) numbers: HashMap<Item, u32>,
    pub(crate) items: HashMap<u32, Item>,
    /// Above every number that is taken.
    pub(crate) next: u32,
}

impl<Item: Copy + Eq + Hash> Numbered<Item> {
    pub(crate) fn new(numbered: impl Iterator<Item = (u32, Item)>) -> Self {
        let mut all = Numbered {
            numbers: HashMap::default(),
            items: numbered.collect(),
            next: 0,
        };
        for (&number, &item) in &all.items {
            all.numbers
                .entry(item)
                .and_modify(|known| *known = number.min(*known))
                .or_insert(number);
            all.next = all.next.max(number.saturating_add(1));
        }
        all
    }

    /// The item's number, which is a new one if it had none.
    pub(crate) fn of(&mut self, item: Item) -> u32 {
        *self.numbers.entry(item).or_insert_with(|| {
            self.items.insert(self.next, item);
            self.next = self.next.saturating_add(1);
            self.next - 1
        })
    }
}
