//! Enums whose variants have a spelling, with a lookup table built at compile time.

/// A word of the input, with its first 16 bytes loaded so that comparing it takes one step.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub text: &'a [u8],
    head: u128,
}

impl<'a> Word<'a> {
    pub const fn new(text: &'a [u8]) -> Word<'a> {
        let (mut head, mut index) = (0, 0);
        while index < text.len() && index < 16 {
            head |= (text[index] as u128) << (8 * index);
            index += 1;
        }
        Word { text, head }
    }

    /// The first `length` bytes of `rest`. Quicker than `new` when more text follows the word.
    #[inline]
    pub fn prefix(rest: &'a [u8], length: usize) -> Word<'a> {
        const MASKS: [u128; 17] = {
            let (mut masks, mut length) = ([u128::MAX; 17], 0);
            while length < 16 {
                masks[length] = (1 << (8 * length)) - 1;
                length += 1;
            }
            masks
        };
        let text = &rest[..length];
        match rest.first_chunk() {
            Some(&chunk) => Word {
                text,
                head: u128::from_le_bytes(chunk) & MASKS[length.min(16)],
            },
            None => Word::new(text),
        }
    }

    /// The first 16 bytes, filled up with zeros.
    #[inline]
    pub fn head(self) -> u128 {
        self.head
    }

    #[inline]
    const fn slot(self, slots: usize) -> usize {
        let folded =
            self.head as u64 ^ ((self.head >> 64) as u64).rotate_left(29) ^ self.text.len() as u64;
        (folded.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as usize % slots
    }
}

/// An open-addressed table from spellings to their positions in a list.
pub struct Table<const WORDS: usize, const SLOTS: usize> {
    words: [Word<'static>; WORDS],
    slots: [u16; SLOTS],
}

impl<const WORDS: usize, const SLOTS: usize> Table<WORDS, SLOTS> {
    pub const fn new(spellings: [&'static str; WORDS]) -> Self {
        let mut table = Table {
            words: [Word::new(b""); WORDS],
            slots: [u16::MAX; SLOTS],
        };
        let mut index = 0;
        while index < WORDS {
            table.words[index] = Word::new(spellings[index].as_bytes());
            let mut slot = table.words[index].slot(SLOTS);
            while table.slots[slot] != u16::MAX {
                slot = (slot + 1) % SLOTS;
            }
            table.slots[slot] = index as u16;
            index += 1;
        }
        table
    }

    #[inline]
    pub fn find(&self, word: Word) -> Option<usize> {
        let mut slot = word.slot(SLOTS);
        loop {
            let index = self.slots[slot] as usize;
            let known = self.words.get(index)?;
            let length = word.text.len();
            if known.head == word.head
                && known.text.len() == length
                && (length <= 16 || known.text == word.text)
            {
                return Some(index);
            }
            slot = (slot + 1) % SLOTS;
        }
    }
}

/// An enum made by [`keywords!`].
pub trait Keyword: Copy {
    fn from_word(word: Word) -> Option<Self>;
}

/// Declares an enum with `ALL`, `name`, `from_name` and [`Keyword`]. Of two variants with one
/// spelling, lookup finds the first. The enum has no order, so that the place of a row means
/// nothing.
#[macro_export]
macro_rules! keywords {
    ($(#[$meta:meta])* $vis:vis enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal),* $(,)? }) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
        $(#[$meta])*
        $vis enum $name { $(#[doc = concat!("`", $text, "`.")] $(#[$doc])* $variant),* }

        #[allow(dead_code, reason = "few enums need every accessor")]
        impl $name {
            $vis const COUNT: usize = [$($text),*].len();
            $vis const ALL: [$name; $name::COUNT] = [$($name::$variant),*];

            #[inline]
            $vis fn name(self) -> &'static str {
                static NAMES: [&str; $name::COUNT] = [$($text),*];
                NAMES[self as usize]
            }

            $vis fn from_name(name: impl AsRef<[u8]>) -> Option<$name> {
                $crate::keyword::Keyword::from_word($crate::keyword::Word::new(name.as_ref()))
            }
        }

        impl $crate::keyword::Keyword for $name {
            #[inline]
            fn from_word(word: $crate::keyword::Word) -> Option<$name> {
                static TABLE: $crate::keyword::Table<{ $name::COUNT }, { (8 * $name::COUNT).next_power_of_two() }> =
                    $crate::keyword::Table::new([$($text),*]);
                static VARIANTS: [$name; $name::COUNT] = $name::ALL;
                TABLE.find(word).map(|index| VARIANTS[index])
            }
        }
    };
}

/// Numbers that have names, for sets that also allow unnamed numbers.
pub struct Names(pub &'static [(u32, &'static str)]);

impl Names {
    pub fn name(&self, number: u64) -> Option<&'static str> {
        self.0
            .iter()
            .find(|entry| u64::from(entry.0) == number)
            .map(|entry| entry.1)
    }

    pub fn number(&self, name: &[u8]) -> Option<u32> {
        self.0
            .iter()
            .find(|entry| entry.1.as_bytes() == name)
            .map(|entry| entry.0)
    }
}
