//! A set of dense indices that grows as needed.

#[derive(Default)]
pub struct Seen(Vec<bool>);

impl Seen {
    /// Adds an index, and says whether it was missing.
    #[inline]
    pub fn is_new(&mut self, index: usize) -> bool {
        if index >= self.0.len() {
            self.0.resize(2 * index + 64, false);
        }
        !std::mem::replace(&mut self.0[index], true)
    }
}
