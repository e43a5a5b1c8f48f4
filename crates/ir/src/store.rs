//! An append-only list that many threads fill at once, and that is a plain array between such
//! times.

pub(crate) struct Store<T> {
    settled: Vec<T>,
    /// What came since. Finding an item here takes three times as long. It is large, and modules
    /// are moved.
    fresh: Box<boxcar::Vec<T>>,
}

impl<T> Default for Store<T> {
    fn default() -> Self {
        Store {
            settled: Vec::new(),
            fresh: Box::default(),
        }
    }
}

impl<T> Store<T> {
    /// Adds the item that `make` gives for its index, and gives that index.
    pub(crate) fn push_with(&self, make: impl FnOnce(usize) -> T) -> usize {
        self.settled.len()
            + self
                .fresh
                .push_with(|index| make(self.settled.len() + index))
    }

    pub(crate) fn push(&self, item: T) -> usize {
        self.push_with(|_| item)
    }

    #[inline]
    pub(crate) fn get(&self, index: usize) -> &T {
        self.settled
            .get(index)
            .unwrap_or_else(|| self.get_fresh(index))
    }

    #[inline(never)]
    fn get_fresh(&self, index: usize) -> &T {
        &self.fresh[index - self.settled.len()]
    }

    pub(crate) fn get_mut(&mut self, index: usize) -> &mut T {
        match index.checked_sub(self.settled.len()) {
            Some(index) => self.fresh.get_mut(index).expect("an index of this store"),
            None => &mut self.settled[index],
        }
    }

    /// The number of items, once no thread is adding.
    pub(crate) fn count(&self) -> usize {
        self.settled.len() + self.fresh.count()
    }

    pub(crate) fn settle(&mut self) {
        if !self.fresh.is_empty() {
            self.settled.reserve(self.fresh.count());
            self.settled.extend(std::mem::take(&mut *self.fresh));
        }
    }
}
