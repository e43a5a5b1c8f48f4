//! `shufflevector`.
//!
//! A shuffle is taken as a choice of bytes, whatever its lanes are. Each 16 bytes of the result come
//! from a few chunks, two at a time. For a pair, the patterns that one instruction does are tried
//! first, and the last resort works on any processor.

use planish_ir::{Code, InstId, Value, View};
use smallvec::SmallVec;

use super::Selector;
use super::emitting::emit;
use super::lanes::Half;
use super::values::{Computation, Parts};
use crate::machine::Reg;
use crate::x86::features::Features;
use crate::x86::shapes::VectorShape;
use crate::x86::table::Mnemonic;

/// A byte of a register.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Pick {
    pub(super) register: Reg,
    pub(super) byte: u8,
}

/// Which units of two registers a result has. Those of the second are numbered after those of the
/// first. `None` where any will do.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Selection(SmallVec<[Option<u8>; 32]>);

impl Selection {
    fn from_fn(count: u8, unit: impl FnMut(u8) -> Option<u8>) -> Selection {
        Selection((0..count).map(unit).collect())
    }

    /// The bytes of the first, but so many at an offset from the start of the second.
    pub(super) fn inserting(offset: u8, bytes: u8) -> Selection {
        let is_new = |byte| (offset..offset + bytes).contains(&byte);
        Selection::from_fn(16, |byte| {
            Some(if is_new(byte) {
                16 + byte - offset
            } else {
                byte
            })
        })
    }

    fn count(&self) -> u8 {
        self.0.len() as u8
    }

    fn defined(&self) -> impl Iterator<Item = (u8, u8)> {
        (0..)
            .zip(&self.0)
            .filter_map(|(position, unit)| Some((position, (*unit)?)))
    }

    fn is(&self, pattern: impl Fn(u8) -> u8) -> bool {
        self.defined()
            .all(|(position, unit)| unit == pattern(position))
    }

    fn map(&self, change: impl Fn(u8, u8) -> Option<u8>) -> Selection {
        Selection::from_fn(self.count(), |position| {
            change(position, self.0[usize::from(position)]?)
        })
    }

    /// The same in units that are so many times as large, if it keeps those together.
    fn grouped(&self, factor: u8) -> Option<Selection> {
        let mut groups = Selection::from_fn(self.count() / factor, |_| None);
        for (position, unit) in self.defined() {
            let group = groups.0[usize::from(position / factor)].get_or_insert(unit / factor);
            if unit != *group * factor + position % factor {
                return None;
            }
        }
        Some(groups)
    }

    /// The same in units that are so many times as small.
    fn split(&self, factor: u8) -> Selection {
        Selection::from_fn(self.count() * factor, |it| {
            Some(self.0[usize::from(it / factor)]? * factor + it % factor)
        })
    }

    /// The same with the two registers exchanged.
    fn exchanged(&self) -> Selection {
        self.map(|_, unit| Some(unit ^ self.count()))
    }

    /// What comes from one of the registers, as a selection from that alone.
    fn only(&self, source: u8) -> Selection {
        self.map(|_, unit| (unit / self.count() == source).then_some(unit % self.count()))
    }

    /// A bit for each unit that comes from the second register.
    fn second_bits(&self) -> i64 {
        self.defined().fold(0, |bits, (position, unit)| {
            bits | i64::from(unit / self.count()) << position
        })
    }

    /// The immediate that has two bits for each of four units. Those that are free stay in place.
    fn order(&self, first: usize) -> i64 {
        (0..4).fold(0, |bits, it| {
            bits | i64::from(self.0[first + it].unwrap_or(it as u8) % 4) << (2 * it)
        })
    }

    /// For 32 bytes: the selection of 16 that it makes in each half, if that is the same.
    fn in_each_half(&self) -> Option<Selection> {
        let mut half = Selection::from_fn(16, |_| None);
        for (position, byte) in self.defined() {
            let own = byte % 16 + byte / 32 * 16;
            if byte % 32 / 16 != position / 16
                || *half.0[usize::from(position % 16)].get_or_insert(own) != own
            {
                return None;
            }
        }
        Some(half)
    }
}

/// The registers that bytes come from, and the selection from the first two.
fn sources_of(picks: &[Option<Pick>]) -> (Parts, Selection) {
    let mut sources = Parts::new();
    let count = picks.len() as u8;
    let selection = Selection::from_fn(count, |position| {
        let pick = picks[usize::from(position)]?;
        if !sources.contains(&pick.register) {
            sources.push(pick.register);
        }
        let source = sources.iter().take(2).position(|&it| it == pick.register)?;
        Some(source as u8 * count + pick.byte)
    });
    (sources, selection)
}

impl Selector<'_> {
    pub(super) fn select_shuffle(&mut self, inst: InstId) {
        let f = self.f;
        let View::Shuffle {
            first,
            second,
            mask,
        } = f.view(inst)
        else {
            unreachable!("a shuffle")
        };
        let from = self.held_shape(if first.is_constant() { second } else { first });
        let to = self
            .held_shape(inst.into())
            .with_lane_bytes(from.lane_bytes);
        let sources = [first, second]
            .map(|it| (!it.is_undef_or_poison()).then(|| self.vector_parts(it, from)));
        let lanes = self.module.mask_lanes(mask).expect("a constant mask");
        if let Some(result) = self.deinterleave(first, from, &lanes) {
            return self.define_vector(inst, to, &[result]);
        }
        // The register that has a byte of the result, and the byte's place in it.
        let pick = |byte: usize| {
            let lane = (*lanes.get(byte / usize::from(from.lane_bytes))?)?;
            let offset = (lane % from.lanes) as usize * usize::from(from.lane_bytes)
                + byte % usize::from(from.lane_bytes);
            let parts = sources[(lane / from.lanes) as usize].as_ref()?;
            Some(Pick {
                register: parts[offset / usize::from(from.part_bytes())],
                byte: (offset % usize::from(from.part_bytes())) as u8,
            })
        };
        let size = usize::from(to.part_bytes());
        let mut parts = Parts::new();
        for part in 0..to.part_count() {
            let mut picks: SmallVec<[Option<Pick>; 32]> =
                (part * size..(part + 1) * size).map(pick).collect();
            self.free_zeros(&mut picks);
            parts.push(self.shuffle_part(&picks, to));
        }
        self.define_vector(inst, to, &parts);
    }

    /// For one register of small lanes that are a stride apart, where there is no `pshufb`.
    /// Interleaving the two halves of all lanes doubles each position, modulo their number less one.
    /// So doing that once for each halving of a register sorts them by their remainders.
    fn deinterleave(
        &mut self,
        source: Value,
        from: VectorShape,
        lanes: &[Option<u32>],
    ) -> Option<Reg> {
        let per_register = u32::from(16 / from.lane_bytes);
        let stride = from.lanes / per_register;
        let first = lanes[0].filter(|&first| first < stride)?;
        let is_strided = (0..)
            .zip(lanes)
            .all(|(index, &lane)| lane == Some(first + index * stride));
        let fills_registers =
            lanes.len() == per_register as usize && from.lanes == stride * per_register;
        if self.has(Features::SSSE3)
            || from.lane_bytes > 2
            || !(3..=8).contains(&stride)
            || !fills_registers
            || !is_strided
        {
            return None;
        }
        let sorted = self.once(Computation::Deinterleaved(source, stride), |selector| {
            let mut registers = selector.vector_parts(source, from);
            for _ in 0..per_register.ilog2() {
                let interleave = |half: usize| {
                    let halves = [half, half + stride as usize];
                    let are_high = halves.iter().all(|half| half % 2 == 1);
                    let sources = halves.map(|half| match registers[half / 2] {
                        register if half % 2 == 1 && !are_high => {
                            emit!(selector, Pshufd, 16, register, 0xee)
                        }
                        register => register,
                    });
                    selector.unpack(are_high, from.lane_bytes, 16, sources)
                };
                registers = (0..stride as usize).map(interleave).collect();
            }
            registers
        });
        Some(sorted[first as usize])
    }

    /// Any byte of a zero will do, so the one in the same place is taken.
    fn free_zeros(&self, picks: &mut [Option<Pick>]) {
        for (position, pick) in picks.iter_mut().enumerate() {
            if let Some(pick) = pick
                .as_mut()
                .filter(|pick| self.is_zero_vector(pick.register))
            {
                pick.byte = position as u8;
            }
        }
    }

    fn shuffle_part(&mut self, picks: &[Option<Pick>], shape: VectorShape) -> Reg {
        if shape.part_bytes() == 16 || picks[16..].iter().all(Option::is_none) {
            return self.shuffle_chunk(&picks[..16]);
        }
        let (sources, selection) = sources_of(picks);
        let pair = (sources.len() <= 2).then(|| [sources[0], sources[sources.len() - 1]]);
        let quickest = pair
            .and_then(|pair| self.shuffle_at_once(pair, &selection))
            .or_else(|| self.shuffle_paired_halves(picks))
            .or_else(|| self.shuffle_then_pair(picks))
            .or_else(|| self.permute_and_blend(pair?, &selection));
        quickest.unwrap_or_else(|| {
            let low = self.shuffle_chunk(&picks[..16]);
            let high = self.shuffle_chunk(&picks[16..]);
            self.join_halves(low, high)
        })
    }

    fn shuffle_chunk(&mut self, picks: &[Option<Pick>]) -> Reg {
        let mut picks: SmallVec<[Option<Pick>; 16]> = SmallVec::from_slice(picks);
        for pick in picks.iter_mut().flatten().filter(|pick| pick.byte >= 16) {
            pick.register = self.upper_half(pick.register);
            pick.byte -= 16;
        }
        self.shuffle_in_halves(picks, 16)
    }

    /// Sixteen picks, in each half of registers of this size. The first two sources are merged,
    /// until one is left.
    pub(super) fn shuffle_in_halves(
        &mut self,
        mut picks: SmallVec<[Option<Pick>; 16]>,
        size: u8,
    ) -> Reg {
        loop {
            let (sources, selection) = sources_of(&picks);
            let merged = match sources[..] {
                [] => return self.zero_vector(),
                [only] => return self.permute(only, &selection, size),
                [_, _, _, ..] if self.has(Features::SSSE3) && selection.grouped(4).is_none() => {
                    return self.look_up_in_each(&sources, &picks, size);
                }
                [first, second, ..] => self.shuffle_pair([first, second], selection.clone(), size),
            };
            for (byte, _) in selection.defined() {
                picks[usize::from(byte)] = Some(Pick {
                    register: merged,
                    byte,
                });
            }
        }
    }

    fn look_up_in_each(&mut self, sources: &[Reg], picks: &[Option<Pick>], size: u8) -> Reg {
        let mut result = None;
        for &source in sources {
            let own =
                |position: u8| picks[usize::from(position)].filter(|pick| pick.register == source);
            let piece = self.look_up_bytes(
                source,
                &Selection::from_fn(16, |position| Some(own(position)?.byte)),
                size,
            );
            result = Some(result.map_or(piece, |others| emit!(self, Por, size, others, piece)));
        }
        result.expect("there are sources")
    }

    /// For 32 bytes, where one instruction does it, or nothing crosses the middle.
    fn shuffle_at_once(&mut self, [first, second]: [Reg; 2], bytes: &Selection) -> Option<Reg> {
        if let Some(half) = bytes.in_each_half() {
            return Some(self.shuffle_pair([first, second], half, 32));
        }
        if let Some(halves) = bytes.grouped(16) {
            return Some(self.pair_halves([0, 1].map(|position| {
                let half = halves.0[position].unwrap_or(0);
                Half {
                    register: if half < 2 { first } else { second },
                    is_upper: half % 2 == 1,
                }
            })));
        }
        if first != second || !self.has(Features::AVX2) {
            return None;
        }
        self.permute_across_halves(first, bytes)
    }

    fn permute_and_blend(&mut self, [first, second]: [Reg; 2], bytes: &Selection) -> Option<Reg> {
        let words = bytes.grouped(4).filter(|_| self.has(Features::AVX2))?;
        let first = self.shuffle_at_once([first; 2], &bytes.only(0))?;
        let second = self.shuffle_at_once([second; 2], &bytes.only(1))?;
        Some(emit!(
            self,
            Vpblendd,
            32,
            first,
            second,
            words.second_bits()
        ))
    }

    fn permute_across_halves(&mut self, source: Reg, bytes: &Selection) -> Option<Reg> {
        if let Some(result) = self.broadcast(source, bytes, 32) {
            return Some(result);
        }
        if let Some(quarters) = bytes.grouped(8) {
            return Some(emit!(self, Vpermq, 32, source, quarters.order(0)));
        }
        if let Some(words) = bytes.grouped(4) {
            let indices: Vec<[u8; 4]> = words
                .0
                .iter()
                .map(|word| [word.unwrap_or(0), 0, 0, 0])
                .collect();
            let indices = self.bytes_in_register(indices.as_flattened());
            return Some(emit!(self, Vpermd, 32, indices, source));
        }
        let stays_in_halves = bytes
            .defined()
            .all(|(position, byte)| position / 16 == byte / 16);
        stays_in_halves.then(|| self.look_up_bytes(source, bytes, 32))
    }

    fn broadcast(&mut self, source: Reg, bytes: &Selection, size: u8) -> Option<Reg> {
        use Mnemonic::*;
        let forms = [
            (8, Vpbroadcastq),
            (4, Vpbroadcastd),
            (2, Vpbroadcastw),
            (1, Vpbroadcastb),
        ];
        let (_, mnemonic) = forms
            .into_iter()
            .find(|&(unit, _)| bytes.is(|byte| byte % unit))?;
        Some(self.apply(mnemonic, size, &[source.into()]))
    }

    /// What is free becomes zero.
    fn look_up_bytes(&mut self, source: Reg, bytes: &Selection, size: u8) -> Reg {
        let indices: SmallVec<[u8; 32]> = bytes
            .0
            .iter()
            .map(|byte| byte.map_or(0x80, |byte| byte % 16))
            .collect();
        let indices = self.repeated_bytes(size, &indices);
        emit!(self, Pshufb, size, source, indices)
    }

    /// Interleaves the units of the low or the high 8 bytes of two registers.
    pub(super) fn unpack(
        &mut self,
        is_high: bool,
        unit: u8,
        size: u8,
        [first, second]: [Reg; 2],
    ) -> Reg {
        use Mnemonic::*;
        let [low, high] = match unit {
            1 => [Punpcklbw, Punpckhbw],
            2 => [Punpcklwd, Punpckhwd],
            4 => [Unpcklps, Unpckhps],
            _ => [Unpcklpd, Unpckhpd],
        };
        self.apply(
            if is_high { high } else { low },
            size,
            &[first.into(), second.into()],
        )
    }

    /// `modulus` is 16 if both sources are one register, and otherwise 32.
    fn match_unpack_or_pack(
        &mut self,
        sources: [Reg; 2],
        bytes: &Selection,
        modulus: u8,
        size: u8,
    ) -> Option<Reg> {
        for unit in [8, 4, 2, 1] {
            for start in [0, 8] {
                let pattern = |byte: u8| {
                    start + byte / (2 * unit) * unit + byte % unit + byte / unit % 2 * 16
                };
                if bytes.is(|byte| pattern(byte) % modulus) {
                    return Some(self.unpack(start != 0, unit, size, sources));
                }
            }
        }
        // With one source, a lookup is shorter.
        if modulus == 16 && self.has(Features::SSSE3) {
            return None;
        }
        for (unit, skip) in [(2, 0), (2, 2), (1, 0), (1, 1)] {
            if bytes.is(|byte| (byte / unit * 2 * unit + byte % unit + skip) % modulus) {
                let first = self.alternate_units(sources[0], unit, skip != 0, size);
                let second = if modulus == 16 {
                    first
                } else {
                    self.alternate_units(sources[1], unit, skip != 0, size)
                };
                let mnemonic = if unit == 2 {
                    Mnemonic::Packssdw
                } else {
                    Mnemonic::Packuswb
                };
                return Some(self.apply(mnemonic, size, &[first.into(), second.into()]));
            }
        }
        None
    }

    /// Every second unit, extended so that packing keeps it.
    fn alternate_units(&mut self, source: Reg, unit: u8, is_odd: bool, size: u8) -> Reg {
        match (unit, is_odd) {
            (1, true) => emit!(self, PsrlwImm, size, source, 8),
            (1, false) => {
                let mask = self.repeated_bytes(size, &[0xff, 0]);
                emit!(self, Pand, size, source, mask)
            }
            (_, true) => emit!(self, PsradImm, size, source, 16),
            (_, false) => {
                let raised = emit!(self, PslldImm, size, source, 16);
                emit!(self, PsradImm, size, raised, 16)
            }
        }
    }

    /// A selection of 16 bytes from one register, in each half of it.
    fn permute(&mut self, source: Reg, bytes: &Selection, size: u8) -> Reg {
        if bytes.is(|byte| byte) || self.is_zero_vector(source) {
            return source;
        }
        if size == 16
            && self.has(Features::AVX2)
            && let Some(result) = self.broadcast(source, bytes, size)
        {
            return result;
        }
        if let Some(words) = bytes.grouped(4) {
            let mnemonic = if self.has(Features::AVX) {
                Mnemonic::VpermilpsImm
            } else {
                Mnemonic::Pshufd
            };
            return self.apply(mnemonic, size, &[source.into(), words.order(0).into()]);
        }
        let (position, byte) = bytes.defined().next().expect("it is not the identity");
        if bytes.is(|it| it.wrapping_add(byte).wrapping_sub(position)) {
            let mnemonic = if byte > position {
                Mnemonic::Psrldq
            } else {
                Mnemonic::Pslldq
            };
            return self.apply(
                mnemonic,
                size,
                &[source.into(), i64::from(byte.abs_diff(position)).into()],
            );
        }
        if let Some(result) = self.match_unpack_or_pack([source; 2], bytes, 16, size) {
            return result;
        }
        match bytes.grouped(2) {
            _ if self.has(Features::SSSE3) => self.look_up_bytes(source, bytes, size),
            Some(pairs) => self.permute_pairs(source, &pairs),
            None => self.permute_bytes(source, bytes),
        }
    }

    /// Eight 16-bit units, with SSE2.
    fn permute_pairs(&mut self, source: Reg, pairs: &Selection) -> Reg {
        // If each half of the result needs at most two words, they are brought there first.
        let mut words = Selection::from_fn(4, |_| None);
        let mut within_halves = pairs.clone();
        let is_in_halves = pairs
            .defined()
            .all(|(position, pair)| position / 4 == pair / 4);
        for (position, pair) in pairs.defined().filter(|_| !is_in_halves) {
            let half = usize::from(position / 4 * 2);
            let Some(place) =
                (half..half + 2).find(|&it| words.0[it].is_none_or(|word| word == pair / 2))
            else {
                return self.insert_pairs(source, pairs);
            };
            words.0[place] = Some(pair / 2);
            within_halves.0[usize::from(position)] = Some(2 * place as u8 + pair % 2);
        }
        let mut result = self.permute(source, &words.split(4), 16);
        for (first, mnemonic) in [(0, Mnemonic::Pshuflw), (4, Mnemonic::Pshufhw)] {
            let order = within_halves.order(first);
            if order != 0xe4 {
                result = self.apply(mnemonic, 16, &[result.into(), order.into()]);
            }
        }
        result
    }

    fn insert_pairs(&mut self, source: Reg, pairs: &Selection) -> Reg {
        let mut result = source;
        for (position, pair) in pairs.defined().filter(|(position, pair)| position != pair) {
            let moved = emit!(self, Pextrw, 16, source, i64::from(pair));
            result = emit!(self, Pinsrw, 16, result, moved, i64::from(position));
        }
        result
    }

    /// Any bytes, with SSE2: they are made 16-bit units, moved, and packed again.
    fn permute_bytes(&mut self, source: Reg, bytes: &Selection) -> Reg {
        let (_, first) = bytes.defined().next().expect("it is not the identity");
        if bytes.is(|_| first) {
            let doubled = self.unpack(first >= 8, 1, 16, [source; 2]);
            return self.permute(
                doubled,
                &Selection::from_fn(8, |_| Some(first % 8)).split(2),
                16,
            );
        }
        let zero = self.zero_vector();
        let widened = [false, true].map(|is_high| self.unpack(is_high, 1, 16, [source, zero]));
        let [low, high] = [0, 8].map(|start| {
            let pairs = Selection::from_fn(8, |it| bytes.0[usize::from(start + it)]);
            self.shuffle_pair(widened, pairs.split(2), 16)
        });
        emit!(self, Packuswb, 16, low, high)
    }

    /// A selection of 16 bytes from two registers, in each half of them.
    pub(super) fn shuffle_pair(
        &mut self,
        [first, second]: [Reg; 2],
        bytes: Selection,
        size: u8,
    ) -> Reg {
        let alone = [0, 1].map(|source| bytes.only(source));
        if alone[1].defined().next().is_none() {
            return self.permute(first, &alone[0], size);
        }
        if alone[0].defined().next().is_none() {
            return self.permute(second, &alone[1], size);
        }
        for (sources, bytes) in [
            ([first, second], bytes.clone()),
            ([second, first], bytes.exchanged()),
        ] {
            if let Some(result) = self.match_pair(sources, &bytes, size) {
                return result;
            }
        }
        let stays_in_place = bytes
            .defined()
            .all(|(position, byte)| position == byte % 16);
        if let Some(words) = bytes
            .grouped(4)
            .filter(|_| !(stays_in_place && self.has(Features::SSE4_1)))
        {
            return self.shuffle_words([first, second], &words, size);
        }
        if !stays_in_place && self.has(Features::SSSE3) {
            let mut pieces = Parts::new();
            for (source, bytes) in [first, second].into_iter().zip(&alone) {
                if !self.is_zero_vector(source) {
                    pieces.push(self.look_up_bytes(source, bytes, size));
                }
            }
            return pieces
                .into_iter()
                .reduce(|low, high| emit!(self, Por, size, low, high))
                .unwrap_or(first);
        }
        let placed = [
            self.permute(first, &alone[0], size),
            self.permute(second, &alone[1], size),
        ];
        self.blend(
            placed,
            &bytes.map(|position, byte| Some(position + byte / 16 * 16)),
            size,
        )
    }

    /// What one instruction does with the sources in this order, or nearly.
    fn match_pair(
        &mut self,
        [first, second]: [Reg; 2],
        bytes: &Selection,
        size: u8,
    ) -> Option<Reg> {
        let (position, byte) = bytes.defined().next()?;
        if let Some(shift @ 1..16) = byte.checked_sub(position)
            && bytes.is(|it| it + shift)
            && self.has(Features::SSSE3)
        {
            return Some(emit!(self, Palignr, size, second, first, i64::from(shift)));
        }
        if size == 16 && bytes.is(|it| if it < 4 { 16 + it } else { it }) {
            return Some(emit!(self, Movss, 16, first, second));
        }
        self.match_unpack_or_pack([first, second], bytes, 32, size)
    }

    /// `shufps` takes its two low words from one register, and its two high ones from another.
    fn shuffle_words(&mut self, sources: [Reg; 2], words: &Selection, size: u8) -> Reg {
        let mut last = words.clone();
        let [low, high] = [0, 2].map(|start| match [words.0[start], words.0[start + 1]] {
            [Some(even), Some(odd)] if even / 4 != odd / 4 => {
                last.0[start] = Some(0);
                last.0[start + 1] = Some(2);
                let [even_source, odd_source] =
                    [even, odd].map(|word| sources[usize::from(word / 4)]);
                emit!(
                    self,
                    Shufps,
                    size,
                    even_source,
                    odd_source,
                    i64::from((even % 4) | ((odd % 4) << 4))
                )
            }
            [even, odd] => sources[usize::from(even.or(odd).unwrap_or(0) / 4)],
        });
        emit!(self, Shufps, size, low, high, last.order(0))
    }

    /// Each byte comes from its own place in one of the two.
    fn blend(&mut self, [first, second]: [Reg; 2], bytes: &Selection, size: u8) -> Reg {
        if self.has(Features::SSE4_1) {
            if let Some(words) = bytes.grouped(4) {
                return emit!(
                    self,
                    Blendps,
                    size,
                    first,
                    second,
                    words.second_bits() * 0x11
                );
            }
            if let Some(pairs) = bytes.grouped(2) {
                return emit!(self, Pblendw, size, first, second, pairs.second_bits());
            }
        }
        let mut pieces = Parts::new();
        for (source, register) in (0..).zip([first, second]) {
            if !self.is_zero_vector(register) {
                let is_own = |byte: &Option<u8>| {
                    if byte.is_some_and(|it| it / 16 == source) {
                        0xff
                    } else {
                        0
                    }
                };
                let mask: SmallVec<[u8; 16]> = bytes.0.iter().map(is_own).collect();
                let mask = self.repeated_bytes(size, &mask);
                pieces.push(emit!(self, Pand, size, register, mask));
            }
        }
        pieces
            .into_iter()
            .reduce(|low, high| emit!(self, Por, size, low, high))
            .unwrap_or(first)
    }
}
