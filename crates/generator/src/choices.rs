//! The source of all that is random about a test.

/// A string of bytes that decisions are read from. Past its end, each decision is the plainest one.
pub struct Choices<'a>(Box<dyn Iterator<Item = u8> + 'a>);

impl<'a> Choices<'a> {
    pub fn from_seed(seed: u64) -> Choices<'a> {
        let mut random = fastrand::Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        Choices(Box::new(std::iter::repeat_with(move || random.u8(..))))
    }

    pub fn from_bytes(bytes: &'a [u8]) -> Choices<'a> {
        Choices(Box::new(bytes.iter().copied()))
    }

    pub(crate) fn bits(&mut self, count: u32) -> u128 {
        (0..count.div_ceil(8)).fold(0, |bits, _| {
            bits << 8 | u128::from(self.0.next().unwrap_or(0))
        })
    }

    pub(crate) fn below(&mut self, limit: u32) -> u32 {
        self.bits(if limit > 64 { 16 } else { 8 }) as u32 % limit
    }

    pub(crate) fn one_in(&mut self, odds: u32) -> bool {
        self.below(odds) == odds - 1
    }

    pub(crate) fn pick<Item: Clone>(&mut self, items: &[Item]) -> Item {
        items[self.below(items.len() as u32) as usize].clone()
    }

    /// One of the items, if there are any, and most often one of the last.
    pub(crate) fn recent<Item: Clone>(&mut self, items: &[Item]) -> Option<Item> {
        let window = self.pick(&[1, 2, 4, usize::MAX]);
        (!items.is_empty()).then(|| self.pick(&items[items.len().saturating_sub(window)..]))
    }

    /// Each word once in `odds` times, with a space after it.
    pub(crate) fn some_of(&mut self, odds: u32, words: &[&str]) -> String {
        let chosen = words.iter().filter(|_| self.one_in(odds));
        chosen.map(|word| format!("{word} ")).collect()
    }

    /// `word` once in `odds` times, and otherwise nothing.
    pub(crate) fn maybe<'w>(&mut self, odds: u32, word: &'w str) -> &'w str {
        if self.one_in(odds) { word } else { "" }
    }
}
