//! Shuffles of 32 bytes that cross the middle of the register.
//!
//! Most instructions work in each half on its own. So the halves that are needed are brought
//! together before those, or the halves of their results are afterwards.

use smallvec::SmallVec;

use super::Selector;
use super::emitting::emit;
use super::shuffles::Pick;
use crate::machine::Reg;
use crate::x86::features::Features;

type Picks = SmallVec<[Option<Pick>; 16]>;

/// The lower or the upper 16 bytes of a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Half {
    pub(super) register: Reg,
    pub(super) is_upper: bool,
}

impl Pick {
    fn half(self) -> Half {
        Half {
            register: self.register,
            is_upper: self.byte >= 16,
        }
    }
}

impl Selector<'_> {
    /// A register of these two halves.
    pub(super) fn pair_halves(&mut self, [low, high]: [Half; 2]) -> Reg {
        match (low.is_upper, high.is_upper) {
            (false, true) if low.register == high.register => low.register,
            (false, true) => emit!(self, Blendps, 32, low.register, high.register, 0xf0),
            (false, false) => self.join_halves(low.register, high.register),
            (true, is_upper) => emit!(
                self,
                Vperm2f128,
                32,
                low.register,
                high.register,
                if is_upper { 0x31 } else { 0x21 }
            ),
        }
    }

    /// Without AVX2, only whole words move in 32 bytes at once.
    fn can_move_in_halves(&self, picks: &[Option<Pick>]) -> bool {
        let is_word = |word: &[Option<Pick>]| {
            (0..)
                .zip(word)
                .all(|(offset, pick)| pick.is_none_or(|it| it.byte % 4 == offset))
        };
        self.has(Features::AVX2) || picks.chunks(4).all(is_word)
    }

    /// For a result whose halves each pick in the same way from halves of their own.
    pub(super) fn shuffle_paired_halves(&mut self, picks: &[Option<Pick>]) -> Option<Reg> {
        let (low, high) = picks.split_at(16);
        let is_alike = |(low, high): (&Option<Pick>, &Option<Pick>)| {
            low.map(|it| it.byte % 16) == high.map(|it| it.byte % 16)
        };
        if !low.iter().zip(high).all(is_alike) || !self.can_move_in_halves(picks) {
            return None;
        }
        let paired = low.iter().zip(high).map(|(&low, &high)| {
            let (low, high) = low.zip(high)?;
            let register = self.pair_halves([low.half(), high.half()]);
            Some(Pick {
                register,
                byte: low.byte % 16,
            })
        });
        let paired: Picks = paired.collect();
        Some(self.shuffle_in_halves(paired, 32))
    }

    /// For a result each half of which picks only from lower halves, or only from upper ones. The
    /// other halves of what that computes often serve the next part of the same vector.
    pub(super) fn shuffle_then_pair(&mut self, picks: &[Option<Pick>]) -> Option<Reg> {
        let side_of = |picks: &[Option<Pick>]| {
            let mut sides = picks.iter().flatten().map(|pick| pick.half().is_upper);
            let first = sides.next()?;
            sides.all(|side| side == first).then_some(first)
        };
        let sides = [side_of(&picks[..16])?, side_of(&picks[16..])?];
        if !self.can_move_in_halves(picks) {
            return None;
        }
        let halves = [0, 1].map(|half| {
            let within = |pick: &Option<Pick>| {
                pick.map(|it| Pick {
                    byte: it.byte % 16,
                    ..it
                })
            };
            let own: Picks = picks[16 * half..][..16].iter().map(within).collect();
            Half {
                register: self.shuffle_in_halves(own, 32),
                is_upper: sides[half],
            }
        });
        Some(self.pair_halves(halves))
    }
}
