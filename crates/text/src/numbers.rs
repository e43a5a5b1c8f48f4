//! The numbers that a text gave its nodes, groups of attributes and types, to print parts of it again.

use planish_ir::{AttrSet, HashMap, Md, Type};

#[derive(Default)]
pub struct Numbers {
    pub(crate) nodes: Numbered<Md>,
    pub(crate) groups: Numbered<AttrSet>,
    pub(crate) types: HashMap<Type, u32>,
}

pub(crate) struct Numbered<Item> {
    known: HashMap<Item, u32>,
    /// Above every number that is taken.
    next: u32,
}

impl<Item> Default for Numbered<Item> {
    fn default() -> Self {
        Numbered { known: HashMap::default(), next: 0 }
    }
}

impl<Item: Eq + std::hash::Hash> Numbered<Item> {
    /// Of several numbers for one item, the lowest counts.
    pub(crate) fn new(numbered: impl Iterator<Item = (u32, Item)>) -> Self {
        let mut all = Numbered::default();
        for (number, item) in numbered {
            all.known.entry(item).and_modify(|known| *known = number.min(*known)).or_insert(number);
            all.next = all.next.max(number.saturating_add(1));
        }
        all
    }

    /// The item's number, which is a new one if it had none.
    pub(crate) fn of(&mut self, item: Item) -> u32 {
        *self.known.entry(item).or_insert_with(|| {
            self.next = self.next.saturating_add(1);
            self.next - 1
        })
    }
}
