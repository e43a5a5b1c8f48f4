//! Walks a callee with the arguments of one call: which blocks run, which values are constant, and
//! what the rest costs. The walk stops once the cost is over the limit, so a large callee is cheap
//! to refuse.

use planish_ir::{
    Attr, BlockId, Code, Editor, Effects, EntityRef, InstId, Intrinsic, Opcode, SecondaryMap,
    TailKind, Value, View,
};

use crate::pass::Callee;

use super::unwind::{can_become_invoke, may_unwind};

const INSTRUCTION: i64 = 5;
/// For the registers that a call clobbers.
const CALL: i64 = 25;

#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// Half as much again is allowed for a callee without branches.
    pub(super) cost: i64,
    pub(super) bonus: i64,
    /// Bytes of allocas. With no limit, they may also be dynamic.
    pub(super) stack: u64,
}

impl Limits {
    pub(super) const NONE: Limits = Limits {
        cost: i64::MAX / 4,
        bonus: 0,
        stack: u64::MAX,
    };
}

#[derive(Clone, Copy, Default)]
struct Fact {
    /// The walk that wrote this; older facts do not count.
    walk: u32,
    /// A constant during the walk; then whatever stands for the value in the caller.
    value: Option<Value>,
    /// The value points at a fixed place in this entry of [`Plan::slots`].
    slot: Option<u16>,
}

/// An alloca that may be promoted after inlining, which makes its accesses free.
#[derive(Default)]
struct Slot {
    saved: i64,
    escapes: bool,
}

#[derive(Default)]
pub(super) struct Plan {
    /// The blocks that can run, each after its dominators.
    pub(super) blocks: Vec<BlockId>,
    pub(super) has_dynamic_allocas: bool,
    pub(super) resumes: bool,
    /// Whether tokens control the convergent calls of the caller.
    pub(super) caller_has_tokens: bool,
    /// Whether the call is an invoke, whose handler the calls of the callee have to get.
    is_invoked: bool,
    walk: u32,
    facts: SecondaryMap<InstId, Fact>,
    reached: SecondaryMap<BlockId, u32>,
    slots: Vec<Slot>,
    cost: i64,
    stack: u64,
}

pub(super) fn is_static_alloca(callee: Callee, inst: InstId) -> bool {
    callee.opcode(inst) == Opcode::Alloca
        && callee.block_of(inst) == callee.entry()
        && callee.operand(inst, 0).is_constant()
}

impl Plan {
    fn fact(&self, value: Value) -> Fact {
        match value.as_local() {
            Some(inst) => Some(self.facts[inst])
                .filter(|fact| fact.walk == self.walk)
                .unwrap_or_default(),
            None => Fact {
                value: Some(value),
                ..Fact::default()
            },
        }
    }

    /// What a value of the callee is known to be.
    pub(super) fn value(&self, value: Value) -> Option<Value> {
        self.fact(value).value
    }

    pub(super) fn set_value(&mut self, inst: InstId, value: Value) {
        self.facts[inst] = Fact {
            walk: self.walk,
            value: Some(value),
            slot: None,
        };
    }

    fn set_slot(&mut self, inst: InstId, slot: Option<u16>) {
        self.facts[inst] = Fact {
            walk: self.walk,
            value: None,
            slot,
        };
    }

    fn add_slot(&mut self, inst: InstId) {
        self.set_slot(inst, self.slots.len().try_into().ok());
        self.slots.push(Slot::default());
    }

    /// The one block that a branch on a constant goes to.
    pub(super) fn only_target(&self, callee: Callee, terminator: InstId) -> Option<BlockId> {
        match callee.view(terminator) {
            View::Br(target) => Some(target),
            _ => planish_analysis::only_target(&callee, terminator, |value| self.value(value)),
        }
    }

    /// Plans the inlining of one call, and says whether it is possible within the limits.
    pub(super) fn make(
        &mut self,
        f: &Editor,
        call: InstId,
        callee: Callee,
        limits: Limits,
    ) -> bool {
        self.start(f, call, callee);
        let (mut next, mut limit) = (0, limits.cost * 3 / 2 + limits.bonus);
        while let Some(&block) = self.blocks.get(next) {
            next += 1;
            for inst in callee.insts(block) {
                if !self.visit(callee, inst) || self.cost > limit {
                    return false;
                }
            }
            let only = self.only_target(callee, callee.terminator(block));
            for successor in callee
                .successors(block)
                .filter(|&successor| only.is_none_or(|only| only == successor))
            {
                if callee.block(successor).address.is_some() {
                    return false;
                }
                if only.is_none() {
                    limit = limits.cost + limits.bonus;
                }
                if std::mem::replace(&mut self.reached[successor], self.walk) != self.walk {
                    self.blocks.push(successor);
                }
            }
        }
        self.cost < limit.max(1)
            && if self.has_dynamic_allocas {
                u64::MAX
            } else {
                self.stack
            } <= limits.stack
    }

    fn start(&mut self, f: &Editor, call: InstId, callee: Callee) {
        self.walk += 1;
        self.is_invoked = f.opcode(call) == Opcode::Invoke;
        self.blocks.clear();
        self.blocks.push(callee.entry());
        self.slots.clear();
        (self.has_dynamic_allocas, self.resumes, self.stack) = (false, false, 0);
        self.cost = -CALL - INSTRUCTION * (1 + f.args(call).len() as i64);
        for (param, &arg) in callee.params().zip(f.args(call)) {
            let base = planish_analysis::strip_constant_offset(f, arg).0;
            if f.arg_has(call, param.index(), Attr::ByVal)
                || f.defined_by(base, Opcode::Alloca).is_some()
            {
                self.add_slot(param);
            } else if arg.is_constant() {
                self.set_value(param, arg);
            }
        }
    }

    /// Counts one instruction, and says whether it can be inlined at all.
    fn visit(&mut self, callee: Callee, inst: InstId) -> bool {
        let (op, operands) = (callee.op(inst), callee.operands(inst));
        if let Some(constant) =
            planish_analysis::fold_assuming(&callee, inst, |value| self.value(value))
        {
            self.set_value(inst, constant);
            return true;
        }
        let is_known = |value: &Value| self.value(*value).is_some();
        // The operand that addresses memory without letting a slot escape.
        let (cost, address) = match op.opcode {
            Opcode::Gep if operands[1..].iter().all(is_known) => {
                self.set_slot(inst, self.fact(operands[0]).slot);
                return true;
            }
            Opcode::Gep => (
                i64::from(
                    operands[1..]
                        .iter()
                        .filter(|index| !is_known(index))
                        .count()
                        > 1,
                ),
                None,
            ),
            Opcode::Load if op.is_simple() => (1, Some(0)),
            Opcode::Store if op.is_simple() => (1, Some(1)),
            Opcode::Alloca => {
                self.has_dynamic_allocas |= !is_static_alloca(callee, inst);
                self.stack = self
                    .stack
                    .saturating_add(callee.alloca_size(inst).unwrap_or(0));
                self.add_slot(inst);
                return !op.is_inalloca() && !op.is_swifterror();
            }
            Opcode::Call | Opcode::Invoke => return self.visit_call(callee, inst),
            Opcode::CondBr | Opcode::Switch if is_known(&operands[0]) => (0, None),
            Opcode::Switch => (
                (operands.len() as i64 - 2).min(operands.len() as i64 / 2 + 3),
                None,
            ),
            Opcode::Phi
            | Opcode::Br
            | Opcode::Ret
            | Opcode::Unreachable
            | Opcode::ExtractValue
            | Opcode::Freeze => (0, None),
            Opcode::Trunc
            | Opcode::ZExt
            | Opcode::Bitcast
            | Opcode::PtrToInt
            | Opcode::IntToPtr => (0, None),
            Opcode::IndirectBr | Opcode::CallBr | Opcode::CatchSwitch | Opcode::CleanupPad => {
                return false;
            }
            _ => (1, None),
        };
        self.resumes |= op.opcode == Opcode::Resume;
        self.charge(operands, cost * INSTRUCTION, |index| Some(index) == address);
        true
    }

    fn visit_call(&mut self, callee: Callee, call: InstId) -> bool {
        use Intrinsic::*;
        let (operands, intrinsic) = (callee.operands(call), callee.intrinsic(call));
        match intrinsic {
            Some(VaStart | LocalEscape | BranchFunnel | Deoptimize | Guard) => return false,
            Some(ReturnAddress | FrameAddress) => return false,
            // Either all convergent calls of a function take tokens, or none does.
            Some(ConvergenceAnchor | ConvergenceEntry) => return false,
            _ if self.caller_has_tokens && callee.effects(call).is_convergent() => return false,
            Some(
                LifetimeStart | LifetimeEnd | Assume | NoAliasScopeDecl | Expect | ObjectSize
                | IsConstant,
            ) => {}
            Some(id) if (id.is_copy() || id.is_fill()) && self.value(operands[3]).is_some() => {
                self.charge(operands, INSTRUCTION, |_| true);
            }
            Some(_) => self.charge(operands, INSTRUCTION, |_| false),
            None => self.charge(operands, CALL + INSTRUCTION * operands.len() as i64, |_| {
                false
            }),
        }
        operands[0] != callee.id.into()
            && callee.op(call).tail() != TailKind::MustTail
            && !callee
                .effects(call)
                .intersects(Effects::RETURNS_TWICE | Effects::NO_DUPLICATE)
            && !(self.is_invoked && may_unwind(&callee, call) && !can_become_invoke(&callee, call))
    }

    /// Adds the cost of an instruction, unless it only accesses slots.
    fn charge(&mut self, operands: &[Value], mut cost: i64, is_address: impl Fn(usize) -> bool) {
        for (index, &operand) in operands.iter().enumerate() {
            let Some(slot) = self.fact(operand).slot else {
                continue;
            };
            let slot = &mut self.slots[usize::from(slot)];
            slot.escapes |= !is_address(index);
            match slot.escapes {
                true => self.cost += std::mem::take(&mut slot.saved),
                false => slot.saved += std::mem::take(&mut cost),
            }
        }
        self.cost += cost;
    }
}
