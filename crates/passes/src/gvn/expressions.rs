//! Numbers the instructions whose result depends on their operands alone, and calls that only read.

use planish_analysis::{Walk, can_merge};
use planish_ir::{Attr, Code, Editor, Flags, InstId, Intrinsic, Op, Opcode, TailKind, Type, Value, View};
use smallvec::SmallVec;

use super::Level;
use super::sweep::Sweep;

pub(super) type Key = SmallVec<[u32; 12]>;

/// The same words for all ways of writing one computation. Flags and attributes are left out.
#[inline]
pub(super) fn key_of(f: &Editor, op: Op, operands: &[Value]) -> Key {
    let mut key = Key::new();
    let mut op = op.with_flags(Flags::NONE);
    let mut commutes = op.opcode.is_commutative().then_some(0);
    match op.opcode {
        Opcode::ICmp | Opcode::FCmp if operands[0].to_bits() > operands[1].to_bits() => {
            (op, commutes) = (op.swapped_compare(), Some(0));
        }
        Opcode::Gep if op.ty.is_pointer() && op.source_type() != Type::I8 => {
            // With a step back, `inbounds` would say more than it does of the sum.
            if operands[1..].iter().all(|index| index.as_small_int().is_some_and(|index| index >= 0))
                && let Some(offset) = f.module.constant_offset(op.source_type(), &operands[1..])
                && let width @ ..=64 = f.module.index_width(op.ty)
            {
                let offset = f.module.int(Type::int(width), offset);
                return key_of(f, op.with_source_type(Type::I8), &[operands[0], offset]);
            }
        }
        Opcode::ExtractValue => {
            if let Some((opcode, arguments)) = checked_arithmetic(f, operands) {
                return key_of(f, Op::new(opcode, op.ty), arguments);
            }
        }
        Opcode::Call => {
            let callee = operands[0].as_global().and_then(|id| f.module.global(id).as_function()?.intrinsic);
            (op, commutes) =
                (Op::new(Opcode::Call, op.ty), callee.filter(|id| id.is_commutative()).map(|_| 1));
        }
        _ => {}
    }
    key.extend_from_slice(&op.to_bits());
    let start = key.len();
    key.extend(operands.iter().map(|operand| operand.to_bits()));
    if let Some(first) = commutes.map(|first| start + first).filter(|&first| key[first] > key[first + 1]) {
        key.swap(first, first + 1);
    }
    key
}

/// The plain operation whose result an `extractvalue` takes from one that also tells of overflow.
fn checked_arithmetic<'f>(f: &'f Editor, operands: &[Value]) -> Option<(Opcode, &'f [Value])> {
    let (intrinsic, arguments) = f.as_intrinsic(operands[0]).filter(|_| f.module.is_zero(operands[1]))?;
    let opcode = match intrinsic {
        Intrinsic::SAddOverflow | Intrinsic::UAddOverflow => Opcode::Add,
        Intrinsic::SSubOverflow | Intrinsic::USubOverflow => Opcode::Sub,
        Intrinsic::SMulOverflow | Intrinsic::UMulOverflow => Opcode::Mul,
        _ => return None,
    };
    Some((opcode, arguments))
}

impl Sweep<'_, '_> {
    /// A constant or an existing value that refines the operation.
    pub(super) fn simplify(&mut self, op: Op, operands: &[Value], at: InstId) -> Option<Value> {
        super::simplify::simplify(self.f, &self.gvn.facts, op, operands, at)
    }

    pub(super) fn visit_expression(&mut self, inst: InstId, operands: &[Value]) {
        let op = self.f.op(inst);
        let key = key_of(self.f, op, operands);
        let slot = self.gvn.leaders.slot(&key);
        let is_mergeable =
            |leader: &Value| leader.as_local().is_some_and(|leader| can_merge(self.f, leader, inst));
        let leader = self
            .gvn
            .leaders
            .visible(slot, &self.tree, self.block)
            .map(|leader| self.number(leader))
            .find(is_mergeable);
        let known = leader
            .map(|leader| self.address_of(leader))
            .filter(|known| known.is_constant() && !op.ty.is_pointer());
        // What did not simplify above can do so here only by a condition that holds in between.
        let is_new = leader.is_none() || op.opcode == Opcode::ICmp;
        if let Some(value) = known.or_else(|| is_new.then(|| self.simplify(op, operands, inst))?) {
            return self.replace(inst, value);
        }
        if let Some(leader) = leader {
            self.weaken(leader, inst);
            return self.replace(inst, leader);
        }
        if op.opcode.is_compare()
            && let Some(truth) = self.link_opposite(inst, operands)
        {
            return self.replace(inst, truth);
        }
        let was_computed = self.gvn.leaders.is_taken(slot);
        let may_add_phi = self.gvn.level >= Level::Congruence && !self.is_trial;
        if may_add_phi && let Some(value) = self.through_phis(inst, operands, was_computed) {
            return self.replace(inst, value);
        }
        self.gvn.leaders.insert((slot, &key), &self.tree, self.block, inst.into());
    }

    /// Looks for the opposite comparison above, and gives the result of this one if that of the other is known.
    fn link_opposite(&mut self, compare: InstId, operands: &[Value]) -> Option<Value> {
        let slot = self.gvn.leaders.slot(&key_of(self.f, self.f.op(compare).inverse_compare(), operands));
        let opposite = self.gvn.leaders.visible(slot, &self.tree, self.block).next()?;
        if let known @ (Value::TRUE | Value::FALSE) = self.address_of(opposite) {
            return Some(Value::bool(known == Value::FALSE));
        }
        if !self.is_trial {
            self.state(compare).opposite = Some(opposite);
            self.state(opposite.as_local()?).opposite = Some(compare.into());
        }
        None
    }

    pub(super) fn visit_call(&mut self, call: InstId, operands: &[Value]) {
        match self.f.intrinsic(call) {
            Some(Intrinsic::Assume | Intrinsic::Guard) => return self.learn(operands[1], true),
            Some(intrinsic) if intrinsic.is_copy() || intrinsic.is_fill() => {
                return self.note_long_write(operands[1]);
            }
            _ => {}
        }
        let access = self.f.call_memory(call).overall();
        if access.writes() || !is_repeatable(self.f, call) {
            return;
        }
        if !access.reads() {
            return self.visit_expression(call, operands);
        }
        let key = key_of(self.f, self.f.op(call), operands);
        let slot = self.gvn.leaders.slot(&key);
        let leader = self.gvn.leaders.visible(slot, &self.tree, self.block).next().and_then(Value::as_local);
        match leader.filter(|&leader| can_merge(self.f, leader, call) && self.reads_the_same(leader, call)) {
            Some(leader) => {
                self.weaken(leader.into(), call);
                self.replace(call, leader.into());
            }
            None => self.gvn.leaders.insert((slot, &key), &self.tree, self.block, call.into()),
        }
    }

    /// Whether nothing between two equal calls writes what they read.
    fn reads_the_same(&mut self, earlier: InstId, call: InstId) -> bool {
        let (f, memory, aliases) = (&*self.f, &self.gvn.memory, &mut self.gvn.aliases);
        let has_scopes = f
            .attachment(call, planish_ir::MdKind::NOALIAS)
            .or(f.attachment(call, planish_ir::MdKind::ALIAS_SCOPE))
            .is_some();
        let walk = memory.walk(f, (memory.before(call), memory.before(earlier)), |writer, join| {
            (has_scopes && join.is_some()) || aliases.may_write_what_is_read(f, writer, call)
        });
        walk == Walk::Clear
    }
}

/// Whether a call that writes nothing gives the same again, as long as memory is the same.
fn is_repeatable(f: &Editor, call: InstId) -> bool {
    let View::Call { callee, .. } = f.view(call) else { return false };
    let op = f.op(call);
    // A coroutine may go on in another thread, which some functions without memory effects can tell.
    let may_change_thread =
        || f.attrs().has(Attr::PresplitCoroutine) && !f.intrinsic(call).is_some_and(Intrinsic::is_lanewise);
    let attrs = f.call_attributes(call).map(|attributes| f.module.attrs(attributes.function));
    op.ty != Type::TOKEN
        && op.tail() != TailKind::MustTail
        && !attrs.iter().any(|attrs| attrs.has_any(&[Attr::Convergent, Attr::NoMerge, Attr::ReturnsTwice]))
        && !f.value_attrs(call.into()).iter().any(|attrs| attrs.has(Attr::NoAlias))
        && !f.module.as_inline_asm(callee).is_some_and(|asm| asm.side_effects)
        && !may_change_thread()
}
