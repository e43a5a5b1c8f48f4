//! Walks a callee with the arguments of one call: which blocks run, which values are constant, and
//! what the rest costs.
//!
//! ```text
//! call void @log(i1 false)
//!
//! define void @log(i1 %verbose) {
//!   br i1 %verbose, label %print, label %done     ; free, and %print is never looked at
//! ```
//!
//! The walk stops once the cost is over the limit, so a large callee is cheap to refuse.

use planish_analysis::{
    Cost, InlineDestination, can_inline_block, can_inline_instruction, fold_assuming,
    is_static_alloca, strip_constant_offset,
};
use planish_ir::{
    Attr, BlockId, Code, Editor, EntityRef, InstId, Intrinsic, Opcode, SecondaryMap, Value,
};
use planish_transform::Specialization;

use crate::pass::Callee;

/// What one machine instruction costs. The scale is that of LLVM's thresholds.
const INSTRUCTION_COST: i64 = 5;
/// What a call costs besides, for the registers that it clobbers.
const CALL_PENALTY: i64 = 25;
/// What an invoke in the callee costs on top of that, for its entry in the table of handlers.
const INVOKE_PENALTY: i64 = 10;

/// What a callee may bring to a call that does not demand inlining.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// Half as much again is allowed for a callee without branches.
    pub(super) threshold: i64,
    pub(super) bonus: i64,
    /// Of allocas, which must all be static.
    pub(super) stack_bytes: u64,
}

/// An alloca that may be promoted after inlining, which makes its accesses free.
#[derive(Default)]
struct Slot {
    /// The cost of its accesses so far. That is due after all if it escapes.
    saved: i64,
    escapes: bool,
}

/// The outcome of the last walk, and the memory for the next.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) specialization: Specialization,
    slots: Vec<Slot>,
    /// For a pointer to a fixed place in a slot, the index of that slot.
    slot_of: SecondaryMap<InstId, Option<u32>>,
    /// The keys of `slot_of`.
    slot_pointers: Vec<InstId>,
    cost: i64,
    stack_bytes: u64,
    has_branches: bool,
    /// Whether the code is better off in a frame of its own: it has a dynamic alloca, or asks about
    /// its frame.
    wants_own_frame: bool,
}

impl Plan {
    /// Plans the inlining of one call, and says whether it is possible within the limits, if there
    /// are any.
    pub(super) fn make(
        &mut self,
        f: &Editor,
        call: InstId,
        callee: Callee,
        destination: InlineDestination,
        limits: Option<Limits>,
    ) -> bool {
        self.start(f, call, callee);
        let mut next = 0;
        while let Some(&block) = self.specialization.live_blocks().get(next) {
            next += 1;
            let max_cost = limits.map_or(i64::MAX, |limits| self.max_cost(limits));
            for inst in callee.insts(block) {
                if !self.visit(callee, inst, destination) || self.cost > max_cost {
                    return false;
                }
            }
            if !self.reach_successors(callee, block) {
                return false;
            }
        }
        let Some(limits) = limits else {
            return true;
        };
        // Code that costs nothing is inlined whatever the threshold.
        let is_cheap = self.cost <= 0 || self.cost < self.max_cost(limits);
        is_cheap && !self.wants_own_frame && self.stack_bytes <= limits.stack_bytes
    }

    fn max_cost(&self, limits: Limits) -> i64 {
        let straight_code_bonus = if self.has_branches {
            0
        } else {
            limits.threshold / 2
        };
        limits.threshold + straight_code_bonus + limits.bonus
    }

    fn start(&mut self, f: &Editor, call: InstId, callee: Callee) {
        self.specialization.start(callee.entry());
        self.slots.clear();
        for pointer in self.slot_pointers.drain(..) {
            self.slot_of[pointer] = None;
        }
        self.stack_bytes = 0;
        self.has_branches = false;
        self.wants_own_frame = false;
        // The call itself goes.
        self.cost = -(CALL_PENALTY + INSTRUCTION_COST * i64::from(Cost::of(f, call).size));

        for (param, &arg) in callee.params().zip(f.args(call)) {
            let (base, _, _) = strip_constant_offset(f, arg);
            if f.arg_has(call, param.index(), Attr::ByVal)
                || f.defined_by(base, Opcode::Alloca).is_some()
            {
                self.add_slot(param);
            } else if arg.is_constant() {
                self.specialization.set_value(param, arg);
            }
        }
    }

    /// Makes the blocks live that this one can go to, and says whether they can be inlined.
    fn reach_successors(&mut self, callee: Callee, block: BlockId) -> bool {
        if let Some(target) = self
            .specialization
            .only_target(&callee, callee.terminator(block))
        {
            self.specialization.reach(target);
            return can_inline_block(&callee, target);
        }
        for successor in callee.successors(block) {
            self.has_branches = true;
            self.specialization.reach(successor);
        }
        callee
            .successors(block)
            .all(|successor| can_inline_block(&callee, successor))
    }

    fn is_constant(&self, value: Value) -> bool {
        self.specialization.value(value).is_some()
    }

    /// Counts one instruction, and says whether it can be inlined at all.
    fn visit(&mut self, callee: Callee, inst: InstId, destination: InlineDestination) -> bool {
        if let Some(constant) =
            fold_assuming(&callee, inst, |value| self.specialization.value(value))
        {
            self.specialization.set_value(inst, constant);
            return true;
        }
        let op = callee.op(inst);
        let operands = callee.operands(inst);
        let size = Cost::assuming(&callee, inst, |value| self.is_constant(value)).size;
        let cost = INSTRUCTION_COST * i64::from(size);
        match op.opcode {
            Opcode::Gep if operands[1..].iter().all(|&index| self.is_constant(index)) => {
                if let Some(slot) = self.slot(operands[0]) {
                    self.point_into(inst, slot);
                }
            }
            Opcode::Load if op.is_simple() => self.charge_access(cost, operands),
            Opcode::Store if op.is_simple() => {
                self.escape(&operands[..1]);
                self.charge_access(cost, &operands[1..]);
            }
            Opcode::Alloca => {
                self.wants_own_frame |= !is_static_alloca(&callee, inst);
                let bytes = callee.alloca_size(inst).unwrap_or(0);
                self.stack_bytes = self.stack_bytes.saturating_add(bytes);
                self.add_slot(inst);
            }
            // Inlining a function that calls itself would only unroll it.
            Opcode::Call | Opcode::Invoke if operands[0] == callee.id.into() => return false,
            Opcode::Call => self.count_call(callee, inst, cost),
            Opcode::Invoke => self.count_call(callee, inst, cost + INVOKE_PENALTY),
            _ => self.charge(cost, operands),
        }
        can_inline_instruction(&callee, inst, destination)
    }

    fn count_call(&mut self, callee: Callee, call: InstId, cost: i64) {
        let args = callee.args(call);
        let Some(intrinsic) = callee.intrinsic(call) else {
            return self.charge(cost + CALL_PENALTY, &callee.operands(call)[1..]);
        };
        self.wants_own_frame |= matches!(
            intrinsic,
            Intrinsic::ReturnAddress | Intrinsic::FrameAddress
        );
        // The intrinsics that are free are markers, which do not keep a slot in memory.
        let is_marker = cost == 0;
        let is_fixed_transfer =
            (intrinsic.is_copy() || intrinsic.is_fill()) && self.is_constant(args[2]);
        if is_fixed_transfer {
            self.charge_access(cost, args);
        } else if !is_marker {
            self.charge(cost, args);
        }
    }
}

/// Guessing which allocas will be promoted.
impl Plan {
    fn slot(&self, pointer: Value) -> Option<u32> {
        self.slot_of[pointer.as_local()?]
    }

    fn add_slot(&mut self, pointer: InstId) {
        self.point_into(pointer, self.slots.len() as u32);
        self.slots.push(Slot::default());
    }

    fn point_into(&mut self, pointer: InstId, slot: u32) {
        self.slot_of[pointer] = Some(slot);
        self.slot_pointers.push(pointer);
    }

    /// Adds the cost of an instruction that keeps the slots among its operands in memory.
    fn charge(&mut self, cost: i64, operands: &[Value]) {
        self.cost += cost;
        self.escape(operands);
    }

    fn escape(&mut self, operands: &[Value]) {
        for &operand in operands {
            if let Some(index) = self.slot(operand) {
                let slot = &mut self.slots[index as usize];
                slot.escapes = true;
                self.cost += std::mem::take(&mut slot.saved);
            }
        }
    }

    /// Adds the cost of an access through these pointers, unless one leads to a promotable slot.
    fn charge_access(&mut self, cost: i64, pointers: &[Value]) {
        let mut slots = pointers.iter().filter_map(|&pointer| self.slot(pointer));
        match slots.find(|&index| !self.slots[index as usize].escapes) {
            Some(index) => self.slots[index as usize].saved += cost,
            None => self.cost += cost,
        }
    }
}
