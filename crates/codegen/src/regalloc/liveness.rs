//! Which values are live where each block starts, and how far away their next uses are.
//!
//! A distance counts instructions. Calls, unlikely edges and the exits of loops count as many. The
//! argument of a phi is as far from a use as the phi is.

use super::{ValueState, refill};
use crate::machine::{Edge, FIRST, Function, Reg, Span, Traits, ValueData};

pub(super) const CALL_DISTANCE: u32 = 64;
const UNLIKELY_DISTANCE: u32 = 256;
const COLD_DISTANCE: u32 = 4096;
pub(super) const LOOP_EXIT_DISTANCE: u32 = 1 << 16;
const MAX_DISTANCE: u32 = 1 << 28;

/// After so many rounds, only new values make for another, and shorter distances do not.
const MAX_ROUNDS_FOR_DISTANCES: u32 = 3;
/// How many entries may be written for each instruction, and in any case.
const BUDGET_PER_INST: usize = 60;
const BASE_BUDGET: usize = 200_000;
/// When the budget is first spent, values go to the stack that are used so many blocks after their
/// definition.
const LONG_LIFE_BLOCKS: usize = 32;

/// The logarithm of a frequency. Zero is for what never happens.
#[inline]
pub(super) fn heat(frequency: f32) -> u8 {
    (frequency.to_bits() >> 23) as u8
}

#[derive(Clone, Copy)]
pub(super) struct Live {
    pub(super) value: Reg,
    pub(super) distance: u32,
    /// The heat of the hottest call that the value lives across from here on.
    pub(super) call_heat: u8,
    /// In [`Liveness::exposed`], how often the block uses it.
    pub(super) use_count: u16,
}

#[derive(Clone, Copy, Default)]
struct Summary {
    exposed: Span,
    live_in: Span,
    length: u32,
    /// Its own heat if it has a call, or else zero.
    call_heat: u8,
    is_stale: bool,
}

/// A list that has each value once.
#[derive(Default)]
pub(super) struct LiveSet {
    pub(super) entries: Vec<Live>,
    /// Right only where that entry agrees.
    positions: Vec<u32>,
}

impl LiveSet {
    #[inline]
    fn find(&mut self, value: Reg) -> Option<&mut Live> {
        let entry = self
            .entries
            .get_mut(self.positions[value.index()] as usize)?;
        (entry.value == value).then_some(entry)
    }

    #[inline]
    pub(super) fn contains(&mut self, value: Reg) -> bool {
        self.find(value).is_some()
    }

    /// Says whether the value is new.
    #[inline]
    pub(super) fn insert(&mut self, value: Reg) -> bool {
        let is_new = !self.contains(value);
        self.merge(Live {
            value,
            distance: 0,
            call_heat: 0,
            use_count: 0,
        });
        is_new
    }

    #[inline]
    fn merge(&mut self, live: Live) {
        if let Some(known) = self.find(live.value) {
            known.distance = known.distance.min(live.distance);
            known.call_heat = known.call_heat.max(live.call_heat);
            known.use_count = known.use_count.saturating_add(live.use_count);
        } else {
            self.positions[live.value.index()] = self.entries.len() as u32;
            self.entries.push(live);
        }
    }
}

#[derive(Default)]
pub(super) struct Liveness {
    summaries: Vec<Summary>,
    exposed: Vec<Live>,
    live: Vec<Live>,
    /// Every value that two blocks share is homed.
    pub(super) is_local: bool,
    /// What [`Liveness::collect_live_out`] found last.
    pub(super) set: LiveSet,
}

impl Liveness {
    /// With the block's phis that are used. Homed values are in no list.
    #[inline]
    pub(super) fn live_in(&self, block: usize) -> &[Live] {
        &self.live[self.summaries[block].live_in]
    }

    /// The values that a block's instructions use and do not define.
    #[inline]
    pub(super) fn exposed(&self, block: usize) -> &[Live] {
        &self.exposed[self.summaries[block].exposed]
    }

    #[inline]
    pub(super) fn has_call(&self, block: usize) -> bool {
        self.summaries[block].call_heat != 0
    }

    /// Also decides which values are homed, and gives the others hints.
    pub(super) fn compute(
        &mut self,
        function: &Function,
        values: &mut [ValueState],
        is_global: bool,
    ) {
        self.set.positions.resize(values.len(), 0);
        for (state, data) in values.iter_mut().zip(&function.values) {
            state.is_homed = data.block == ValueData::NO_BLOCK;
        }
        self.is_local = false;
        if is_global {
            give_hints(function, values);
            if self.solve(function, values) {
                return;
            }
            home_long_lived(function, values, LONG_LIFE_BLOCKS);
            if self.solve(function, values) {
                return;
            }
        }
        self.is_local = true;
        home_long_lived(function, values, 1);
        let phis = function.blocks.iter().flat_map(|block| block.phis.range());
        let arguments = function.arguments.iter().filter(|it| it.is_virtual());
        for index in phis.chain(arguments.map(|argument| argument.index())) {
            values[index].is_homed = true;
        }
        self.reset(function);
    }

    fn reset(&mut self, function: &Function) {
        refill(
            &mut self.summaries,
            function.blocks.len(),
            Summary::default(),
        );
        self.exposed.clear();
        self.live.clear();
    }

    /// Gives up, with false, when the budget is spent.
    fn solve(&mut self, function: &Function, values: &[ValueState]) -> bool {
        self.reset(function);
        for block in 0..function.blocks.len() {
            self.summarize(function, values, block);
        }
        let mut budget = BASE_BUDGET + BUDGET_PER_INST * function.insts.len();
        for round in 0.. {
            let mut needs_another = false;
            for block in (0..function.blocks.len()).rev() {
                if !std::mem::take(&mut self.summaries[block].is_stale) {
                    continue;
                }
                let has_changed = self.update(function, values, block, round);
                let edges = function.edges_into(block);
                let work = self.live_in(block).len() * edges.len().max(1);
                let Some(rest) = budget.checked_sub(work) else {
                    return false;
                };
                budget = rest;
                for &edge in edges.iter().filter(|_| has_changed) {
                    let from = function.edges[edge].from;
                    self.summaries[from].is_stale = true;
                    needs_another |= from >= block;
                }
            }
            if !needs_another {
                break;
            }
            budget = budget.saturating_sub(function.blocks.len());
        }
        true
    }

    fn summarize(&mut self, function: &Function, values: &[ValueState], block: usize) {
        let own_heat = heat(function.blocks[block].frequency).max(1);
        let mut distance = 0;
        let mut call_heat = 0;
        self.set.entries.clear();
        for inst in &function.insts[function.blocks[block].insts] {
            function.for_each_use(inst, |value| {
                if !is_defined_in(function, block, value) && !values[value.index()].is_homed {
                    self.set.merge(Live {
                        value,
                        distance,
                        call_heat,
                        use_count: 1,
                    });
                }
            });
            distance += 1;
            if inst.has(Traits::CALL) {
                distance = (distance + CALL_DISTANCE).min(MAX_DISTANCE);
                call_heat = own_heat;
            }
        }
        let start = self.exposed.len();
        self.exposed.extend_from_slice(&self.set.entries);
        self.summaries[block] = Summary {
            exposed: Span::new(start..self.exposed.len()),
            live_in: Span::default(),
            length: distance,
            call_heat,
            is_stale: true,
        };
    }

    /// Leaves in `set` the values that are live where the block ends.
    pub(super) fn collect_live_out(
        &mut self,
        function: &Function,
        values: &[ValueState],
        block: usize,
    ) {
        self.set.entries.clear();
        if self.is_local {
            return;
        }
        for edge in &function.edges[function.blocks[block].edges] {
            let penalty = penalty(function, edge);
            for &live in &self.live[self.summaries[edge.to].live_in] {
                let mut value = live.value;
                if function.value(value).block as usize == edge.to {
                    value = function.before_edge(edge, value);
                    // A constant is made on the edge, unless that goes round the constant's loop.
                    let goes_round = value == live.value && edge.from >= edge.to;
                    if value.is_none() || (function.is_constant(value) && !goes_round) {
                        continue;
                    }
                }
                if !values[value.index()].is_homed {
                    let distance = (live.distance + penalty).min(MAX_DISTANCE);
                    self.set.merge(Live {
                        value,
                        distance,
                        ..live
                    });
                }
            }
        }
        self.add_arguments_of_homed_phis(function, values, block);
    }

    fn add_arguments_of_homed_phis(
        &mut self,
        function: &Function,
        values: &[ValueState],
        block: usize,
    ) {
        for edge in &function.edges[function.blocks[block].edges] {
            let phis = &values[function.blocks[edge.to].phis.range()];
            for (phi, &value) in phis.iter().zip(&function.arguments[edge.arguments]) {
                if phi.is_homed && value.is_virtual() && !values[value.index()].is_homed {
                    self.set.insert(value);
                }
            }
        }
    }

    /// Computes what is live where the block starts, and says whether its predecessors must hear.
    fn update(
        &mut self,
        function: &Function,
        values: &[ValueState],
        block: usize,
        round: u32,
    ) -> bool {
        self.collect_live_out(function, values, block);
        let summary = self.summaries[block];
        for live in &mut self.set.entries {
            live.distance += summary.length;
            live.call_heat = live.call_heat.max(summary.call_heat);
        }
        for &live in &self.exposed[summary.exposed] {
            self.set.merge(live);
        }
        let found = &mut self.set.entries;
        found.retain(|live| !is_defined_in(function, block, live.value));

        let known = &mut self.live[summary.live_in];
        if known.len() != found.len() {
            let start = self.live.len();
            self.live.extend_from_slice(found);
            self.summaries[block].live_in = Span::new(start..self.live.len());
            return true;
        }
        let differs = |(old, new): (&Live, &Live)| {
            old.distance != new.distance || old.call_heat != new.call_heat
        };
        let has_changed = known.iter().zip(found.iter()).any(differs);
        known.copy_from_slice(found);
        has_changed && round < MAX_ROUNDS_FOR_DISTANCES
    }
}

/// Whether an instruction of the block defines the value.
#[inline]
fn is_defined_in(function: &Function, block: usize, value: Reg) -> bool {
    let data = function.value(value);
    data.block as usize == block && data.recipe.is_none() && !function.is_phi_of(block, value)
}

#[inline]
fn penalty(function: &Function, edge: &Edge) -> u32 {
    let from = &function.blocks[edge.from];
    let probability = edge.frequency / from.frequency;
    if !from.innermost_loop.is_empty() && !from.innermost_loop.range().contains(&edge.to) {
        LOOP_EXIT_DISTANCE
    } else if probability < 0.002 {
        COLD_DISTANCE
    } else if probability < 0.1 {
        UNLIKELY_DISTANCE
    } else {
        ((1.0 - probability) * 12.0) as u32
    }
}

/// Homes each value that is used at least so many blocks away from its definition.
fn home_long_lived(function: &Function, values: &mut [ValueState], blocks: usize) {
    for (position, block) in function.blocks.iter().enumerate() {
        let mut visit = |value: Reg| {
            let defined_in = function.value(value).block as usize;
            values[value.index()].is_homed |= position.abs_diff(defined_in) >= blocks;
        };
        for inst in &function.insts[block.insts] {
            function.for_each_use(inst, &mut visit);
        }
        for edge in &function.edges[block.edges] {
            let arguments = function.arguments[edge.arguments].iter().copied();
            for argument in arguments.filter(|argument| argument.is_virtual()) {
                visit(argument);
            }
        }
    }
}

/// A value would like the register of a phi that it goes to. Failing that, it would like the one in
/// which its first user wants it, or that of a result that overwrites it.
fn give_hints(function: &Function, values: &mut [ValueState]) {
    let mut suggest = |value: Reg, hint: Reg| {
        if value.is_virtual() && value != hint && values[value.index()].hint.is_none() {
            values[value.index()].hint = hint;
        }
    };
    for edge in &function.edges {
        let is_cold = edge.frequency * 16.0 < function.blocks[edge.from].frequency;
        let phis = function.blocks[edge.to].phis.range().filter(|_| !is_cold);
        for (phi, &argument) in phis.zip(&function.arguments[edge.arguments]) {
            suggest(argument, Reg::virtual_at(phi));
        }
    }
    for inst in &function.insts {
        for pin in function.pinned_inputs(inst) {
            suggest(pin.value, pin.register);
        }
        if inst.has(Traits::TIED) && !inst.has(Traits::HAS_UNTIED_FORM) {
            suggest(inst.uses[FIRST], inst.result);
        }
    }
}
