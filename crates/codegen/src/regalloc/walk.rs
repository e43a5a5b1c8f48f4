//! Gives the operands and results of each instruction of a block their registers.

use smallvec::SmallVec;

use super::{Allocator, Edit, Location, NEVER};
use crate::machine::{
    Address, Anchor, Constraints, FIRST, Inst, Pin, Reg, RegSet, SECOND, THIRD, Traits,
};

/// An instruction that needs particular registers.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    pub(super) position: u32,
    pub(super) registers: RegSet,
}

/// The last use of a value that does not live beyond the block.
#[derive(Clone, Copy)]
pub(super) struct LastUse {
    pub(super) value: Reg,
    pub(super) position: u32,
}

/// What is still to come in the block. The next of each is the last in its list.
#[derive(Default)]
pub(super) struct Lookahead {
    /// For each operand, the position of the next use of its value after that one.
    next_uses: Vec<u32>,
    live_out: Vec<Reg>,
    pub(super) calls: Vec<u32>,
    /// Of instructions other than calls.
    pub(super) demands: Vec<Demand>,
    /// Of all blocks so far.
    pub(super) last_uses: Vec<LastUse>,
}

impl Allocator<'_> {
    pub(super) fn allocate_block(&mut self, block: usize) {
        let insts = self.function.blocks[block].insts;
        self.block = block;
        self.position = insts.start();
        self.look_ahead();
        self.enter_block();
        for position in insts.range() {
            self.position = position;
            let mut inst = self.function.insts[position];
            match self.function.constraints_of(&inst) {
                Some(constraints) => self.allocate_constrained(&mut inst, constraints),
                None => self.allocate_free(&mut inst),
            }
            self.function.insts[position] = inst;
        }
        self.leave_block();
    }

    /// Walks the block backwards, and leaves each value that is used with its first use.
    fn look_ahead(&mut self) {
        let function = &*self.function;
        let memory = &mut *self.memory;
        let insts = function.blocks[self.block].insts;
        memory
            .liveness
            .collect_live_out(function, &memory.values, self.block);
        for live in &memory.liveness.set.entries {
            let state = &mut memory.values[live.value.index()];
            state.next_use = insts.end() as u32 + live.distance;
            state.last_use = NEVER;
            state.call_heat = live.call_heat;
            memory.lookahead.live_out.push(live.value);
        }
        let lookahead = &mut memory.lookahead;
        for position in insts.range().rev() {
            let inst = &function.insts[position];
            let position = position as u32;
            let mut note_use = |value: Reg| {
                let state = &mut memory.values[value.index()];
                lookahead.next_uses.push(state.next_use);
                if state.next_use == NEVER {
                    state.last_use = position;
                    state.call_heat = 0;
                    lookahead.last_uses.push(LastUse { value, position });
                }
                state.next_use = position;
            };
            let mut registers = RegSet::EMPTY;
            for pin in function.pinned_inputs(inst).iter().rev() {
                note_use(pin.value);
                registers.insert(pin.register);
            }
            for value in inst.uses.into_iter().rev().filter(|it| it.is_virtual()) {
                note_use(value);
            }
            if inst.has(Traits::CALL) {
                lookahead.calls.push(position);
            } else if let Some(constraints) = function.constraints_of(inst) {
                lookahead.demands.push(Demand {
                    position,
                    registers: registers | constraints.clobbers,
                });
            }
        }
    }

    fn leave_block(&mut self) {
        let holdings = self.record_holdings();
        for edge in self.function.blocks[self.block].edges.range() {
            if !self.function.edges[edge].unwinds {
                self.memory.at_edge[edge] = holdings;
            }
        }
        self.memory.result.occupied_at_exit.push(self.occupied);
        for register in self.occupied {
            self.vacate(register);
        }
        while let Some(value) = self.memory.lookahead.live_out.pop() {
            self.state_mut(value).next_use = NEVER;
        }
    }

    /// Moves a value on to its next use. Each operand must be passed once, in order.
    #[inline]
    fn pass_use(&mut self, value: Reg) {
        let next_use = self.memory.lookahead.next_uses.pop();
        self.state_mut(value).next_use = next_use.expect("an entry for each operand");
    }

    #[inline]
    fn release_if_dead(&mut self, value: Reg) {
        let register = self.state(value).register;
        if self.is_dead(value) && register.is_some() {
            self.vacate(register);
        }
    }

    /// For an instruction that takes any registers.
    #[inline]
    fn allocate_free(&mut self, inst: &mut Inst) {
        let values = inst.uses;
        let mut locked = RegSet::EMPTY;
        let mut all_in_registers = true;
        for value in values.into_iter().filter(|value| value.is_virtual()) {
            self.pass_use(value);
            let register = self.state(value).register;
            locked.insert(register);
            all_in_registers &= register.is_some();
        }
        if !all_in_registers {
            self.read_from_home(inst, locked);
            for value in inst.uses {
                if value.is_virtual() && self.state(value).register.is_none() {
                    locked.insert(self.reload(value, locked));
                }
            }
        }
        let operands = inst.uses;
        for operand in &mut inst.uses {
            if operand.is_virtual() {
                *operand = self.state(*operand).register;
            }
        }
        for value in operands.into_iter().filter(|value| value.is_virtual()) {
            self.release_if_dead(value);
        }
        if inst.result.is_virtual() {
            self.allocate_result(inst, RegSet::EMPTY);
            self.store_if_homed();
        }
    }

    /// Lets the instruction read an operand from memory, where a register would not pay.
    fn read_from_home(&mut self, inst: &mut Inst, locked: RegSet) {
        let is_away = |value: Reg| value.is_virtual() && self.state(value).register.is_none();
        let mut changed = *inst;
        if changed.can_swap() && !is_away(changed.uses[SECOND]) {
            changed.swap_operands();
        }
        let value = changed.uses[SECOND];
        let is_used_twice = value == changed.uses[FIRST] || value == changed.uses[THIRD];
        if !is_away(value) || is_used_twice || self.is_worth_register(value, locked) {
            return;
        }
        let address = match self.function.recipe(value) {
            Some(recipe) if changed.can_absorb(recipe) => recipe.address(),
            None if changed.can_read(self.function.kind(value).bytes(), 4) => {
                Address::at(Anchor::Slot(self.slot(value)))
            }
            _ => return,
        };
        *inst = changed.memory(address);
    }

    fn reload(&mut self, value: Reg, locked: RegSet) -> Reg {
        let register = self.take_register(value, self.registers_for(value) - locked);
        let step = self.move_to(value, Location::Register(register));
        self.add_edit(step);
        self.occupy(register, value, false);
        register
    }

    /// The operands are physical by now, and those that die here have been released.
    #[inline]
    fn allocate_result(&mut self, inst: &mut Inst, forbidden: RegSet) {
        let value = inst.result;
        let mut allowed = self.registers_for(value) - forbidden;
        let mut reusable = RegSet::EMPTY;
        if inst.has(Traits::TIED | Traits::TIED_TO_ANY | Traits::WRITES_EARLY) {
            let operands = inst
                .uses
                .into_iter()
                .fold(RegSet::EMPTY, |set, operand| set | RegSet::only(operand));
            reusable = overwritable(inst);
            if !inst.has(Traits::HAS_UNTIED_FORM) {
                allowed -= operands - reusable;
            }
        }
        let dying = (reusable & allowed) - self.occupied;
        let register = match self.reuse(value, dying, inst.has(Traits::HAS_UNTIED_FORM)) {
            Some(register) => register,
            None => self.take_register(value, allowed),
        };
        inst.result = register;
        self.define(value, register);
    }

    #[inline]
    fn define(&mut self, value: Reg, register: Reg) {
        self.memory.result.written.insert(register);
        self.suggest_to_phi(value, register);
        let defined_before = self.position as u32 + 1;
        let state = self.state_mut(value);
        state.first_register = register;
        state.defined_before = defined_before;
        if state.is_homed {
            self.memory.homed_results.push(Pin { value, register });
        }
        if !self.is_dead(value) {
            let is_dirty = !self.state(value).is_homed;
            self.occupy(register, value, is_dirty);
        }
    }

    /// Stores the homed results of the instruction, right after it.
    #[inline]
    fn store_if_homed(&mut self) {
        while let Some(Pin { value, register }) = self.memory.homed_results.pop() {
            let step = self.store_of(value, register);
            self.memory.result.edits.push(Edit {
                before: self.position + 1,
                step,
                spills: Reg::NONE,
            });
        }
    }

    /// For a call, or another instruction that uses particular registers. One parallel move puts
    /// the operands in place, and rescues what the instruction would destroy.
    fn allocate_constrained(&mut self, inst: &mut Inst, constraints: Constraints) {
        let lookahead = &mut self.memory.lookahead;
        if inst.has(Traits::CALL) {
            lookahead.calls.pop();
        } else {
            lookahead.demands.pop();
        }
        let mut operands = SmallVec::<[Reg; 12]>::new();
        self.function
            .for_each_use(inst, |value| operands.push(value));
        for &value in &operands {
            self.pass_use(value);
        }

        let mut pinned = RegSet::EMPTY;
        let mut overwritten = constraints.clobbers;
        for pin in constraints.inputs.range() {
            let pin = self.function.pins[pin];
            pinned.insert(pin.register);
            overwritten |= self.copy_for_inst(pin.value, pin.register);
        }
        let mut taken = pinned;
        if inst.has(Traits::WRITES_EARLY) {
            taken |= constraints.clobbers;
        }
        let in_place = inst.uses.map(|value| self.register_outside(value, taken));
        taken |= in_place
            .iter()
            .fold(taken, |set, &it| set | RegSet::only(it));
        for (operand, register) in inst.uses.iter_mut().zip(in_place) {
            if !operand.is_virtual() {
                continue;
            }
            let value = std::mem::replace(operand, register);
            if register.is_none() {
                *operand = self.scratch_register(value, taken, constraints.clobbers);
                taken.insert(*operand);
                overwritten |= self.copy_for_inst(value, *operand);
            }
        }

        let busy = self.occupied | taken;
        for &value in &operands {
            self.release_if_dead(value);
        }
        let refuges = self.rescue(overwritten, taken, inst.has(Traits::CALL));
        self.add_parallel_edits(busy | refuges);
        self.memory.result.written |= overwritten;

        if inst.has(Traits::INVOKE) {
            let unwinding = self.function.blocks[self.block].edges.end() - 1;
            self.memory.at_edge[unwinding] = self.record_holdings();
        }
        if inst.result.is_virtual() {
            self.allocate_result(inst, pinned | constraints.clobbers);
        }
        for pin in constraints.outputs.range() {
            let pin = self.function.pins[pin];
            self.define(pin.value, pin.register);
        }
        self.store_if_homed();
    }

    /// The register of an operand, unless it has none or one of these.
    fn register_outside(&self, operand: Reg, excluded: RegSet) -> Reg {
        if operand.is_virtual() && !excluded.contains(self.state(operand).register) {
            self.state(operand).register
        } else {
            Reg::NONE
        }
    }

    /// Has the parallel move put a value in a register. Gives that, unless the value was there.
    fn copy_for_inst(&mut self, value: Reg, register: Reg) -> RegSet {
        if self.state(value).register == register {
            return RegSet::EMPTY;
        }
        let step = self.move_to(value, Location::Register(register));
        self.memory.parallel.add(step);
        RegSet::only(register)
    }

    /// Empties the registers that will be overwritten. The values that are needed soonest move to
    /// other registers, which it gives, and the rest go to the stack.
    fn rescue(&mut self, overwritten: RegSet, taken: RegSet, is_call: bool) -> RegSet {
        let mut endangered: SmallVec<[Reg; 16]> = (self.occupied & overwritten)
            .map(|register| self.holders[register.number()])
            .collect();
        endangered.sort_by_key(|&value| self.state(value).next_use);
        let mut refuges = RegSet::EMPTY;
        for value in endangered {
            let register = self.state(value).register;
            let free = self.registers_for(value) - self.occupied - overwritten - taken;
            let Some(refuge) = self.choose_refuge(value, free, is_call) else {
                self.evict(register);
                continue;
            };
            let step = self.move_to(value, Location::Register(refuge));
            self.memory.parallel.add(step);
            let is_dirty = self.dirty.contains(register);
            self.vacate(register);
            self.occupy(refuge, value, is_dirty);
            refuges.insert(refuge);
        }
        refuges
    }

    /// Takes a value out of its register before the current instruction.
    pub(super) fn evict(&mut self, register: Reg) {
        let value = self.holders[register.number()];
        if self.dirty.contains(register) {
            let step = self.store_of(value, register);
            self.state_mut(value).store_frequency += self.frequency();
            self.memory.result.edits.push(Edit {
                before: self.position,
                step,
                spills: value,
            });
        }
        self.vacate(register);
    }
}

/// The registers of the operands that an instruction can overwrite with its result.
#[inline]
fn overwritable(inst: &Inst) -> RegSet {
    let first = RegSet::only(inst.uses[FIRST]);
    let second = if inst.has(Traits::MEMORY) {
        RegSet::EMPTY
    } else {
        RegSet::only(inst.uses[SECOND])
    };
    if inst.has(Traits::WRITES_EARLY) {
        RegSet::EMPTY
    } else if inst.has(Traits::TIED_TO_ANY) {
        first | second | RegSet::only(inst.uses[THIRD])
    } else if inst.has(Traits::SWAPPABLE) {
        first | second
    } else {
        first
    }
}
