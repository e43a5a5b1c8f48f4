//! The `target datalayout` string.

use crate::limits;

/// A power of two, in bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Default)]
pub struct Align(u8);

impl Align {
    pub const ONE: Align = Align(0);
    pub const MAX: Align = Align(32);

    #[inline]
    pub fn new(bytes: u64) -> Option<Align> {
        Some(Align(bytes.trailing_zeros() as u8))
            .filter(|&align| bytes.is_power_of_two() && align <= Align::MAX)
    }

    #[inline]
    pub fn from_log2(log2: u32) -> Align {
        Align(log2.min(32) as u8)
    }

    #[inline]
    pub fn log2(self) -> u8 {
        self.0
    }

    #[inline]
    pub fn bytes(self) -> u64 {
        1 << self.0
    }

    /// The alignment of an address this many bytes, up or down, from one with this alignment.
    #[inline]
    pub fn at_offset(self, offset: u64) -> Align {
        self.min(Align::from_log2(offset.trailing_zeros()))
    }

    #[inline]
    pub fn round_up(self, size: u64) -> u64 {
        size.saturating_add(self.bytes() - 1) & !(self.bytes() - 1)
    }
}

/// The alignment that a type must have, and the one that it likes best.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Alignments {
    pub abi: Align,
    pub preferred: Align,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct PointerLayout {
    pub address_space: u32,
    pub bits: u32,
    pub index_bits: u32,
    pub alignments: Alignments,
    /// Its bits may change at any time, as under a moving garbage collector. No cast to or from an
    /// integer may be added, and two such casts need not agree.
    pub is_unstable: bool,
    /// It has state outside its bits, such as a tag, which only loads and stores of its own type
    /// and copies of memory carry along.
    pub has_external_state: bool,
}

impl PointerLayout {
    /// Whether it has bits besides the address, which comparisons of pointers do not see.
    pub fn has_non_address_bits(&self) -> bool {
        self.bits != self.index_bits
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct DataLayout {
    text: String,
    pub big_endian: bool,
    pub stack_align: Option<Align>,
    pub program_space: u32,
    pub global_space: u32,
    pub alloca_space: u32,
    pub native_widths: Vec<u32>,
    pub aggregate: Alignments,
    /// The first is that of address space 0.
    pointers: Vec<PointerLayout>,
    space_names: Vec<(String, u32)>,
    /// By rising width.
    ints: Vec<(u32, Alignments)>,
    floats: Vec<(u32, Alignments)>,
    vectors: Vec<(u32, Alignments)>,
}

impl Default for DataLayout {
    fn default() -> DataLayout {
        let pair = |abi, preferred| Alignments {
            abi: Align(abi),
            preferred: Align(preferred),
        };
        let natural = |bits: u32| (bits, pair(bits.ilog2() as u8 - 3, bits.ilog2() as u8 - 3));
        let pointer = PointerLayout {
            address_space: 0,
            bits: 64,
            index_bits: 64,
            alignments: pair(3, 3),
            is_unstable: false,
            has_external_state: false,
        };
        DataLayout {
            text: String::new(),
            big_endian: false,
            stack_align: None,
            program_space: 0,
            global_space: 0,
            alloca_space: 0,
            native_widths: Vec::new(),
            aggregate: pair(0, 3),
            pointers: vec![pointer],
            space_names: Vec::new(),
            ints: vec![natural(8), natural(16), natural(32), (64, pair(2, 3))],
            floats: [16, 32, 64, 128].map(natural).into(),
            vectors: [64, 128].map(natural).into(),
        }
    }
}

fn number(text: &str) -> Option<u32> {
    text.parse()
        .ok()
        .filter(|&number| number <= limits::ADDRESS_SPACE)
}

fn width(text: &str) -> Option<u32> {
    number(text).filter(|&bits| bits > 0)
}

fn alignment(text: &str) -> Option<Align> {
    let bits = text.parse::<u16>().ok().filter(|bits| bits % 8 == 0)?;
    Align::new(u64::from(bits / 8))
}

fn alignments(abi: &str, preferred: Option<&&str>) -> Option<Alignments> {
    let abi = alignment(abi)?;
    let preferred = preferred.map_or(Some(abi), |text| alignment(text))?;
    (preferred >= abi).then_some(Alignments { abi, preferred })
}

impl DataLayout {
    pub fn parse(text: &str) -> Result<DataLayout, String> {
        let mut layout = DataLayout {
            text: text.into(),
            ..DataLayout::default()
        };
        // `ni:` refers to pointers, which may be described after it.
        let (last, first): (Vec<_>, Vec<_>) = text
            .split('-')
            .filter(|_| !text.is_empty())
            .partition(|part| part.starts_with("ni:"));
        for part in first.into_iter().chain(last) {
            layout
                .apply(part)
                .ok_or_else(|| format!("malformed part '{part}' in the data layout"))?;
        }
        Ok(layout)
    }

    fn apply(&mut self, part: &str) -> Option<()> {
        let (letter, rest) = part.split_at_checked(1)?;
        let fields: Vec<&str> = rest.split(':').collect();
        match (letter, &fields[..]) {
            ("e" | "E", [""]) => self.big_endian = letter == "E",
            ("S", ["0"]) => self.stack_align = None,
            ("S", [bits]) => self.stack_align = Some(alignment(bits)?),
            ("P", [space]) => self.program_space = number(space)?,
            ("G", [space]) => self.global_space = number(space)?,
            ("A", [space]) => self.alloca_space = number(space)?,
            ("F", [spec]) => _ = alignment(spec.strip_prefix(['i', 'n'])?)?,
            ("m", ["", "e" | "l" | "m" | "o" | "x" | "w" | "a"]) | ("s", _) => {}
            ("n", ["i", spaces @ ..]) if !spaces.is_empty() => {
                for space in spaces {
                    let address_space = width(space)?;
                    self.set_pointer(PointerLayout {
                        address_space,
                        is_unstable: true,
                        ..*self.pointer(address_space)
                    });
                }
            }
            ("n", widths) => {
                self.native_widths = widths
                    .iter()
                    .map(|text| width(text))
                    .collect::<Option<_>>()?
            }
            ("a", ["" | "0", abi, rest @ ..]) if rest.len() <= 1 => {
                self.aggregate = alignments(if *abi == "0" { "8" } else { abi }, rest.first())?;
            }
            ("i" | "f" | "v", [bits, abi, rest @ ..]) if rest.len() <= 1 => {
                let entry = (width(bits)?, alignments(abi, rest.first())?);
                let table = match letter {
                    "i" if entry.0 == 8 && entry.1.abi != Align::ONE => return None,
                    "i" => &mut self.ints,
                    "f" => &mut self.floats,
                    _ => &mut self.vectors,
                };
                match table.binary_search_by_key(&entry.0, |known| known.0) {
                    Ok(index) => table[index] = entry,
                    Err(index) => table.insert(index, entry),
                }
            }
            ("p", [head, bits, abi, rest @ ..]) if rest.len() <= 2 => {
                self.apply_pointer(head, bits, abi, rest)?
            }
            _ => return None,
        }
        Some(())
    }

    fn apply_pointer(&mut self, head: &str, bits: &str, abi: &str, rest: &[&str]) -> Option<()> {
        let (flagged, name) = head
            .split_once('(')
            .map_or((head, None), |(head, name)| (head, Some(name)));
        let space = flagged.trim_start_matches(['u', 'e']);
        let address_space = if space.is_empty() { 0 } else { number(space)? };
        if let Some(name) = name {
            self.space_names
                .push((name.strip_suffix(')')?.into(), address_space));
        }
        let bits = width(bits)?;
        let index_bits = rest
            .get(1)
            .map_or(Some(bits), |text| width(text))
            .filter(|&index| index <= bits)?;
        let flags = &flagged[..flagged.len() - space.len()];
        let alignments = alignments(abi, rest.first())?;
        self.set_pointer(PointerLayout {
            address_space,
            bits,
            index_bits,
            alignments,
            is_unstable: flags.contains('u'),
            has_external_state: flags.contains('e'),
        });
        Some(())
    }

    fn set_pointer(&mut self, pointer: PointerLayout) {
        match self
            .pointers
            .binary_search_by_key(&pointer.address_space, |known| known.address_space)
        {
            Ok(index) => self.pointers[index] = pointer,
            Err(index) => self.pointers.insert(index, pointer),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    #[inline]
    pub fn pointer(&self, address_space: u32) -> &PointerLayout {
        let search = || {
            self.pointers
                .binary_search_by_key(&address_space, |known| known.address_space)
        };
        &self.pointers[if address_space == 0 {
            0
        } else {
            search().unwrap_or(0)
        }]
    }

    /// The size in bytes of the smallest pointer with external state, if there is any. Bytes of
    /// unknown type that could hold one must be copied as memory, and not as integers.
    pub fn smallest_pointer_with_state(&self) -> Option<u64> {
        let with_state = self
            .pointers
            .iter()
            .filter(|pointer| pointer.has_external_state);
        with_state
            .map(|pointer| u64::from(pointer.bits).div_ceil(8))
            .min()
    }

    /// The address space that `addrspace("name")` means.
    pub fn named_space(&self, name: &[u8]) -> Option<u32> {
        match name {
            b"A" => Some(self.alloca_space),
            b"G" => Some(self.global_space),
            b"P" => Some(self.program_space),
            _ => self
                .space_names
                .iter()
                .find(|entry| entry.0.as_bytes() == name)
                .map(|entry| entry.1),
        }
    }

    #[inline]
    pub fn is_native_width(&self, width: u32) -> bool {
        self.native_widths.contains(&width)
    }

    #[inline]
    pub(crate) fn int_alignments(&self, bits: u32) -> Alignments {
        self.ints
            .iter()
            .find(|entry| entry.0 >= bits)
            .unwrap_or(&self.ints[self.ints.len() - 1])
            .1
    }

    pub(crate) fn float_alignments(&self, bits: u32) -> Alignments {
        exact_or_natural(&self.floats, bits.into())
    }

    pub(crate) fn vector_alignments(&self, bits: u64) -> Alignments {
        exact_or_natural(&self.vectors, bits)
    }
}

fn exact_or_natural(table: &[(u32, Alignments)], bits: u64) -> Alignments {
    let natural = Align::from_log2(bits.div_ceil(8).next_power_of_two().ilog2());
    let listed = table.iter().find(|entry| u64::from(entry.0) == bits);
    listed.map_or(
        Alignments {
            abi: natural,
            preferred: natural,
        },
        |entry| entry.1,
    )
}
