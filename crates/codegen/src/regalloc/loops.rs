//! Decides which values have registers where a loop starts.
//!
//! A value that has one there, and loses it on the way round, is loaded again on every such trip.
//! So values are taken in the order of how often the loop uses them, and each gets a register if it
//! is used more often than it would lose it.

use super::Allocator;
use super::entries::Candidate;
use crate::machine::{Class, Reg, RegSet, Span, Traits};

/// Beyond so many live values, it makes no difference how many there are.
const MAX_PRESSURE: usize = 255;
/// A constant can be made again, or read from memory, more cheaply than a value is spilled.
const CONSTANT_DISCOUNT: f32 = 0.4;

/// The most values of each class that are live at once in a block.
#[derive(Clone, Copy, Default)]
pub(super) struct Pressure {
    anywhere: [usize; 2],
    /// `None` if it has no call.
    across_calls: Option<[usize; 2]>,
    /// The registers that its instructions, other than calls, must have.
    demanded: RegSet,
}

/// How many values a loop has live, and how often, as pairs of the two.
#[derive(Default)]
struct Crowding(Vec<(usize, f32)>);

impl Crowding {
    fn add(&mut self, count: usize, frequency: f32) {
        let count = count.min(MAX_PRESSURE);
        match self.0.iter_mut().find(|(known, _)| *known == count) {
            Some((_, sum)) => *sum += frequency,
            None => self.0.push((count, frequency)),
        }
    }

    /// How often more than `count` values are live.
    fn frequency_above(&self, count: usize) -> f32 {
        let crowded = self.0.iter().filter(|(live, _)| *live > count);
        crowded.map(|(_, frequency)| frequency).sum()
    }
}

/// A value that is to get a register.
struct Choice {
    candidate: Candidate,
    wanted: RegSet,
}

impl Allocator<'_> {
    pub(super) fn enter_loop(&mut self) {
        let blocks = self.function.blocks[self.block].innermost_loop;
        let entries = self.collect_votes();
        self.weigh_candidates(blocks);
        let mut candidates = std::mem::take(&mut self.memory.candidates);
        candidates.sort_by(|first, second| second.weight.total_cmp(&first.weight));
        for class in Class::ALL {
            let is_own = |it: &&Candidate| self.function.kind(it.value).class() == class;
            let own: Vec<Candidate> = candidates.iter().filter(is_own).copied().collect();
            if !own.is_empty() {
                let choices = self.choose_for_loop(&own, class, blocks, entries);
                self.assign_for_loop(choices);
            }
        }
        self.memory.candidates = candidates;
        let is_phi = |register: &Reg| {
            let value = self.holders[register.number()];
            self.function.is_phi_of(self.block, value)
        };
        let registers = self.occupied.filter(is_phi).map(RegSet::only);
        self.memory.phi_registers[self.block] = registers.fold(RegSet::EMPTY, RegSet::union);
    }

    /// Makes a candidate of every live value, and counts its uses.
    fn weigh_candidates(&mut self, blocks: Span) {
        for position in 0..self.memory.liveness.live_in(self.block).len() {
            let value = self.memory.liveness.live_in(self.block)[position].value;
            self.candidate(value);
        }
        for block in blocks.range() {
            let frequency = self.function.blocks[block].frequency;
            for position in 0..self.memory.liveness.exposed(block).len() {
                let live = self.memory.liveness.exposed(block)[position];
                if let Some(candidate) = self.find_candidate(live.value) {
                    candidate.weight += frequency * f32::from(live.use_count);
                }
            }
        }
        for candidate in &mut self.memory.candidates {
            if self.function.is_constant(candidate.value) {
                candidate.weight *= CONSTANT_DISCOUNT;
            } else if self.function.is_phi_of(self.block, candidate.value) {
                // In memory, it would be stored as well as loaded.
                candidate.weight *= 2.0;
            }
        }
    }

    /// `candidates` are of one class, and the heaviest is first.
    fn choose_for_loop(
        &mut self,
        candidates: &[Candidate],
        class: Class,
        blocks: Span,
        entries: f32,
    ) -> Vec<Choice> {
        let trips = self.frequency();
        let mut anywhere = Crowding::default();
        let mut across_calls = Crowding::default();
        let mut demanded = RegSet::EMPTY;
        for block in blocks.range() {
            let frequency = self.function.blocks[block].frequency;
            let pressure = self.pressure(block);
            anywhere.add(pressure.anywhere[class as usize], frequency);
            if let Some(counts) = pressure.across_calls {
                across_calls.add(counts[class as usize], frequency);
            }
            if frequency * 8.0 >= trips {
                demanded |= pressure.demanded;
            }
        }
        let registers = self.file.of_class(class);
        let survivors = registers & self.file.survive_calls;
        let calls = across_calls.frequency_above(0).min(trips);
        let crosses = |it: &Candidate| calls * 16.0 >= trips && self.crosses_call(it.value);
        let crossing_count = candidates.iter().filter(|it| crosses(it)).count();

        let mut choices = Vec::new();
        let mut kept_across = 0;
        for candidate in candidates {
            // The others are taken to be in memory.
            let absent = candidates.len() - choices.len() - 1;
            let mut losses = anywhere.frequency_above(registers.len() + absent);
            let mut wanted = registers - demanded;
            let gets_survivor = crosses(candidate)
                && kept_across < survivors.len()
                && !self.function.is_constant(candidate.value);
            if gets_survivor {
                let absent = crossing_count - kept_across - 1;
                losses += across_calls.frequency_above(survivors.len() + absent);
                wanted = survivors;
            } else if crosses(candidate) {
                losses += calls;
            }
            let is_loaded = candidate.register.is_none()
                && !self.function.is_phi_of(self.block, candidate.value);
            let gain = candidate.weight
                + if is_loaded {
                    -entries / 4.0
                } else {
                    entries / 4.0
                };
            if gain > losses.min(trips) * 1.1 && choices.len() < registers.len() {
                kept_across += usize::from(gets_survivor);
                let candidate = *candidate;
                choices.push(Choice { candidate, wanted });
            }
        }
        choices
    }

    /// Values stay in the registers that they come in, where those will do.
    fn assign_for_loop(&mut self, mut choices: Vec<Choice>) {
        let usable = self.usable_at_entry();
        let survivors = self.file.survive_calls;
        // Those that need a register that survives calls are served first.
        choices.sort_by_key(|choice| choice.wanted.meets(!survivors));
        let mut spare_survivors = (survivors & self.file.of_class(Class::General)).len()
            - choices.partition_point(|choice| !choice.wanted.meets(!survivors));
        choices.retain(|Choice { candidate, wanted }| {
            let register = candidate.register;
            if !((*wanted & usable) - self.occupied).contains(register) {
                return true;
            }
            if survivors.contains(register) && wanted.meets(!survivors) {
                if spare_survivors == 0 {
                    return true;
                }
                spare_survivors -= 1;
            }
            self.admit(candidate, register);
            false
        });
        for Choice { candidate, wanted } in choices {
            let free = (self.registers_for(candidate.value) & usable) - self.occupied;
            if let Some(register) = self.choose_free(candidate.value, free.preferring(wanted)) {
                self.admit(&candidate, register);
            }
        }
    }

    fn pressure(&mut self, block: usize) -> Pressure {
        if let Some(known) = self.memory.pressures[block] {
            return known;
        }
        let function = &*self.function;
        let liveness = &mut self.memory.liveness;
        liveness.collect_live_out(function, &self.memory.values, block);
        let class_of = |value: Reg| function.kind(value).class() as usize;
        let mut live = [0usize; 2];
        for entry in &liveness.set.entries {
            live[class_of(entry.value)] += 1;
        }
        let most =
            |first: [usize; 2], second: [usize; 2]| [0, 1].map(|it| first[it].max(second[it]));
        let mut pressure = Pressure::default();
        for inst in function.insts[function.blocks[block].insts].iter().rev() {
            pressure.anywhere = most(pressure.anywhere, live);
            let outputs = function.pinned_outputs(inst).iter().map(|pin| pin.value);
            for result in outputs.chain([inst.result]) {
                if result.is_virtual() && liveness.set.contains(result) {
                    live[class_of(result)] -= 1;
                }
            }
            if inst.has(Traits::CALL) {
                pressure.across_calls = Some(most(pressure.across_calls.unwrap_or(live), live));
            } else if let Some(constraints) = function.constraints_of(inst) {
                pressure.demanded |= constraints.clobbers;
                for pin in function.pinned_inputs(inst) {
                    pressure.demanded.insert(pin.register);
                }
            }
            function.for_each_use(inst, |value| {
                if !self.memory.values[value.index()].is_homed && liveness.set.insert(value) {
                    live[class_of(value)] += 1;
                }
            });
        }
        pressure.anywhere = most(pressure.anywhere, live);
        self.memory.pressures[block] = Some(pressure);
        pressure
    }
}
