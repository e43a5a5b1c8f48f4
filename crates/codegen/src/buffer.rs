//! Collects the bytes of a function, and gives each branch its shortest form.
//!
//! Branches and padding take no room at first. When the function is complete, every branch is taken
//! to be short, and those that do not reach are made long until all do.

use std::marker::PhantomData;

/// After so many rounds, all branches become long.
const MAX_ROUNDS: usize = 8;
/// Processors fetch and cache instructions in lines of so many bytes.
pub(crate) const LINE: u32 = 64;
const LOOP_ALIGN: u32 = 16;

/// How a target writes what the buffer sizes.
pub(crate) trait Branches {
    /// The farthest that a short branch reaches from its end, in either direction.
    const SHORT_REACH: i64;

    fn size(condition: Option<u8>, is_long: bool) -> u32;

    /// `distance` counts from the end of the branch.
    fn write(condition: Option<u8>, is_long: bool, distance: i32, bytes: &mut Vec<u8>);

    /// Instructions that do nothing.
    fn pad(count: u32, bytes: &mut Vec<u8>);
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct Label(pub(crate) usize);

/// A place in the code, whose offset is known once the buffer is finished.
#[derive(Clone, Copy, Default, Debug)]
pub(crate) struct Mark {
    bytes: u32,
    /// How many gaps come before it.
    gaps: u32,
}

#[derive(Clone, Copy)]
enum Filling {
    Branch {
        target: Label,
        condition: Option<u8>,
        is_long: bool,
    },
    /// Padding before a loop that ends at the label.
    LoopStart { end: Label },
    /// Padding up to a multiple of so many bytes.
    Align(u32),
}

#[derive(Clone, Copy)]
struct Gap {
    /// How many other bytes come before it.
    bytes: u32,
    filling: Filling,
    /// The size of this gap and of all before it.
    total: u32,
}

/// Four bytes that hold the distance from one place to a label.
#[derive(Clone, Copy)]
struct Distance {
    field: Mark,
    from: Mark,
    to: Label,
}

pub(crate) struct Buffer<Target> {
    pub(crate) bytes: Vec<u8>,
    gaps: Vec<Gap>,
    labels: Vec<Mark>,
    distances: Vec<Distance>,
    /// Whether anything has been placed by its position in a line.
    pub(crate) needs_line_alignment: bool,
    target: PhantomData<Target>,
}

impl<Target> Default for Buffer<Target> {
    fn default() -> Self {
        Buffer {
            bytes: Vec::new(),
            gaps: Vec::new(),
            labels: Vec::new(),
            distances: Vec::new(),
            needs_line_alignment: false,
            target: PhantomData,
        }
    }
}

impl<Target: Branches> Buffer<Target> {
    /// Starts a function that has so many labels to begin with.
    pub(crate) fn reset(&mut self, labels: usize) {
        self.bytes.clear();
        self.gaps.clear();
        self.labels.clear();
        self.labels.resize(labels, Mark::default());
        self.distances.clear();
        self.needs_line_alignment = false;
    }

    #[inline]
    pub(crate) fn mark(&self) -> Mark {
        Mark {
            bytes: self.bytes.len() as u32,
            gaps: self.gaps.len() as u32,
        }
    }

    /// A mark so many bytes back, within the last instruction.
    #[inline]
    pub(crate) fn mark_before(&self, bytes: u32) -> Mark {
        let mut mark = self.mark();
        mark.bytes -= bytes;
        mark
    }

    pub(crate) fn new_label(&mut self) -> Label {
        self.labels.push(Mark::default());
        Label(self.labels.len() - 1)
    }

    #[inline]
    pub(crate) fn bind(&mut self, label: Label) {
        self.labels[label.0] = self.mark();
    }

    #[inline]
    fn add_gap(&mut self, filling: Filling) {
        self.gaps.push(Gap {
            bytes: self.bytes.len() as u32,
            filling,
            total: 0,
        });
    }

    #[inline]
    pub(crate) fn branch(&mut self, condition: Option<u8>, target: Label) {
        self.add_gap(Filling::Branch {
            target,
            condition,
            is_long: false,
        });
    }

    pub(crate) fn align_loop(&mut self, end: Label) {
        self.add_gap(Filling::LoopStart { end });
    }

    /// To at most a line.
    pub(crate) fn align(&mut self, bytes: u32) {
        self.needs_line_alignment = true;
        self.add_gap(Filling::Align(bytes));
    }

    /// Has the four bytes at `field` filled in with a distance.
    pub(crate) fn set_distance(&mut self, field: Mark, from: Mark, to: Label) {
        self.distances.push(Distance { field, from, to });
    }

    #[inline]
    fn total_before(&self, gap: usize) -> u32 {
        gap.checked_sub(1).map_or(0, |last| self.gaps[last].total)
    }

    #[inline]
    pub(crate) fn offset(&self, mark: Mark) -> u32 {
        mark.bytes + self.total_before(mark.gaps as usize)
    }

    #[inline]
    pub(crate) fn offset_of(&self, label: Label) -> u32 {
        self.offset(self.labels[label.0])
    }

    /// Gives the code. From now on, marks and labels have their offsets.
    pub(crate) fn finish(&mut self) -> Vec<u8> {
        self.size_gaps(false);
        for round in 0.. {
            self.size_gaps(true);
            let reach = if round < MAX_ROUNDS {
                Target::SHORT_REACH
            } else {
                0
            };
            if !self.lengthen_branches(reach) {
                break;
            }
        }
        let mut code = Vec::with_capacity(self.offset(self.mark()) as usize);
        let mut copied = 0;
        for gap in &self.gaps {
            code.extend_from_slice(&self.bytes[copied..gap.bytes as usize]);
            copied = gap.bytes as usize;
            let end = gap.bytes + gap.total;
            match gap.filling {
                Filling::Branch {
                    target,
                    condition,
                    is_long,
                } => {
                    let distance = self.offset_of(target).wrapping_sub(end) as i32;
                    Target::write(condition, is_long, distance, &mut code);
                }
                Filling::LoopStart { .. } | Filling::Align(_) => {
                    Target::pad(end - code.len() as u32, &mut code)
                }
            }
        }
        code.extend_from_slice(&self.bytes[copied..]);
        for &Distance { field, from, to } in &self.distances {
            let distance = self.offset_of(to).wrapping_sub(self.offset(from));
            code[self.offset(field) as usize..][..4].copy_from_slice(&distance.to_le_bytes());
        }
        code
    }

    /// The sizes of loops are those of the round before, if there was one.
    fn size_gaps(&mut self, pads: bool) {
        let mut total = 0;
        for index in 0..self.gaps.len() {
            let gap = self.gaps[index];
            total += match gap.filling {
                Filling::Branch {
                    condition, is_long, ..
                } => Target::size(condition, is_long),
                Filling::LoopStart { end } if pads => {
                    let size = self.offset_of(end).saturating_sub(gap.bytes + gap.total);
                    self.needs_line_alignment |= size <= 2 * LINE;
                    loop_padding(gap.bytes + total, size)
                }
                Filling::LoopStart { .. } => 0,
                Filling::Align(bytes) => (gap.bytes + total).wrapping_neg() % bytes,
            };
            self.gaps[index].total = total;
        }
    }

    /// Says whether any branch has changed.
    fn lengthen_branches(&mut self, reach: i64) -> bool {
        let mut has_changed = false;
        for index in 0..self.gaps.len() {
            let gap = self.gaps[index];
            if let Filling::Branch { target, .. } = gap.filling {
                let end = gap.bytes + gap.total;
                let distance = i64::from(self.offset_of(target)) - i64::from(end);
                if let Filling::Branch { is_long, .. } = &mut self.gaps[index].filling
                    && distance.abs() > reach
                {
                    has_changed |= !std::mem::replace(is_long, true);
                }
            }
        }
        has_changed
    }
}

/// A short loop runs up to twice as fast if it touches no more lines than it must.
fn loop_padding(offset: u32, size: u32) -> u32 {
    let lines = |start: u32| (start % LINE + size).div_ceil(LINE);
    let aligned = offset.next_multiple_of(LOOP_ALIGN);
    if size > 2 * LINE {
        aligned - offset
    } else if lines(offset) == lines(0) {
        0
    } else {
        offset.next_multiple_of(LINE) - offset
    }
}
