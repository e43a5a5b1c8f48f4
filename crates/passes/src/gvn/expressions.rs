//! Numbers the instructions whose result depends on their operands alone, and calls that only read.

use crate::merge::can_merge;
use planish_analysis::Walk;
use planish_ir::{
    Attr, Code, Editor, Effects, InstId, Intrinsic, MdKind, Opcode, TailKind, Type, Value,
};

use super::Level;
use super::simplify::simplify;
use super::sweep::Sweep;

impl Sweep<'_, '_> {
    pub(super) fn visit_expression(&mut self, inst: InstId, operands: &[Value]) {
        let op = self.f.op(inst);
        let slot = self
            .gvn
            .leaders
            .slot(self.gvn.keys.of(self.f, op, operands));
        let leader = self
            .gvn
            .leaders
            .visible(slot, &self.scope)
            .find(|&leader| can_merge(self.f, leader, inst));
        if let Some(known) = leader.map(|leader| self.address_of(leader.into()))
            && known.is_constant()
            && !op.ty.is_pointer()
        {
            return self.replace(inst, known);
        }
        // What did not simplify above can do so here only by a condition that holds in between.
        if (leader.is_none() || op.opcode == Opcode::ICmp)
            && self.may_simplify(inst, operands)
            && let Some(value) = simplify(self.f, &self.gvn.facts, op, operands, inst)
        {
            return self.replace(inst, value);
        }
        if let Some(leader) = leader {
            return self.follow(inst, leader);
        }
        if op.opcode.is_compare()
            && let Some(truth) = self.link_opposite(inst, operands)
        {
            return self.replace(inst, truth);
        }
        // An address costs nothing where it is used, but a register on the way there.
        if self.gvn.level >= Level::Congruence
            && !self.is_trial
            && op.opcode != Opcode::Gep
            && let Some(value) =
                self.through_phis(inst, operands, self.gvn.leaders.has_more_than(slot, 0))
        {
            return self.replace(inst, value);
        }
        self.gvn.leaders.insert(slot, &self.scope, inst);
    }

    /// Looks for the opposite comparison above, and gives the result of this one if the other's is
    /// known.
    fn link_opposite(&mut self, compare: InstId, operands: &[Value]) -> Option<Value> {
        let key = self
            .gvn
            .keys
            .of(self.f, self.f.op(compare).inverse_compare(), operands);
        let opposite = self
            .gvn
            .leaders
            .visible(self.gvn.leaders.slot(key), &self.scope)
            .next()?;
        if let known @ (Value::TRUE | Value::FALSE) = self.address_of(opposite.into()) {
            return Some(Value::bool(known == Value::FALSE));
        }
        if !self.is_trial {
            self.state(compare).opposite = Some(opposite.into());
            self.state(opposite).opposite = Some(compare.into());
        }
        None
    }

    pub(super) fn visit_call(&mut self, call: InstId) {
        match self.f.intrinsic(call) {
            Some(Intrinsic::Assume | Intrinsic::Guard) => {
                return self.learn(self.operand(call, 1), true);
            }
            Some(id) if id.is_copy() || id.is_fill() => {
                return self.note_long_write(self.operand(call, 1));
            }
            Some(Intrinsic::InvariantStart) => {
                return self.note_invariant(call, self.operand(call, 2), self.operand(call, 1));
            }
            _ => {}
        }
        if self.gvn.memory.after(self.f, call) != self.gvn.memory.before(call) {
            if is_quiet_arithmetic(self.f, call) {
                self.visit_expression(call, &self.operands(call));
            }
            return;
        }
        let access = self.f.call_memory(call).overall();
        if access.writes() || !is_repeatable(self.f, call) {
            return;
        }
        let operands = self.operands(call);
        if !access.reads() {
            return self.visit_expression(call, &operands);
        }
        let slot = self
            .gvn
            .leaders
            .slot(self.gvn.keys.of(self.f, self.f.op(call), &operands));
        let leader = self.gvn.leaders.visible(slot, &self.scope).next();
        match leader
            .filter(|&leader| can_merge(self.f, leader, call) && self.reads_the_same(leader, call))
        {
            Some(leader) => self.follow(call, leader),
            None => self.gvn.leaders.insert(slot, &self.scope, call),
        }
    }

    /// Whether nothing between two equal calls writes what they read.
    fn reads_the_same(&mut self, earlier: InstId, call: InstId) -> bool {
        let (f, memory, aliases) = (&*self.f, &self.gvn.memory, &self.gvn.aliases);
        let has_scopes = f
            .attachment(call, MdKind::NOALIAS)
            .or(f.attachment(call, MdKind::ALIAS_SCOPE))
            .is_some();
        let walk = memory.walk(
            f,
            memory.before(call),
            memory.before(earlier),
            |writer, join| {
                (has_scopes && join.is_some()) || aliases.may_write_what_is_read(f, writer, call)
            },
        );
        walk == Walk::Clear
    }
}

/// Whether a call that writes nothing gives the same again, as long as memory is the same.
fn is_repeatable(f: &Editor, call: InstId) -> bool {
    let op = f.op(call);
    op.ty != Type::TOKEN
        && op.tail() != TailKind::MustTail
        && !f
            .effects(call)
            .intersects(Effects::CONVERGENT | Effects::NO_MERGE)
        && !f
            .value_attrs(call.into())
            .iter()
            .any(|attrs| attrs.has(Attr::NoAlias))
}

/// Whether a call is a constrained float operation whose rounding is stated, and whose exceptions
/// need not all be raised.
fn is_quiet_arithmetic(f: &Editor, call: InstId) -> bool {
    let text = |&argument: &Value| f.module.as_md_text(f.module.as_metadata(argument)?);
    matches!(
        f.args(call).last().and_then(text),
        Some(b"fpexcept.ignore" | b"fpexcept.maytrap")
    ) && f.callee(call).is_some_and(|callee| {
        f.module
            .global_name(callee.0)
            .starts_with(b"llvm.experimental.constrained.")
    }) && f
        .args(call)
        .iter()
        .filter_map(text)
        .all(|word| word != b"round.dynamic")
}
