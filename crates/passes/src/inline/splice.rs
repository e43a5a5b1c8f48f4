//! Copies the planned blocks of a callee in place of a call.

use planish_analysis::declared_scopes;
use planish_builder::Build;
use planish_ir::{
    Attr, BlockId, Code, DebugRecord, Editor, EntityRef, HashMap, InstId, Intrinsic, MdKind, Name,
    Notes, Op, Opcode, Position, TailKind, Type, Value,
};
use planish_target::Library;
use smallvec::SmallVec;

use super::notes::NoteMap;
use super::plan::{Plan, is_static_alloca};
use super::unwind::{Unwind, may_unwind};
use crate::pass::Callee;

struct Splice<'a, 'm> {
    f: &'a mut Editor<'m>,
    callee: Callee<'a>,
    plan: &'a mut Plan,
    call: InstId,
    notes: NoteMap<'m>,
    unwind: Option<Unwind>,
    /// Whether calls may stay `tail`: not if they might now touch the caller's allocas.
    keeps_tail_calls: bool,
    /// The first and the last block that each block becomes.
    blocks: HashMap<BlockId, (BlockId, BlockId)>,
    position: Position,
    /// Debug records that wait for the next instruction.
    records: Vec<DebugRecord>,
    /// The first instruction of the inlined code.
    first: Option<InstId>,
    allocas: Vec<InstId>,
    phis: Vec<InstId>,
    returned: Vec<(Value, BlockId)>,
    revealed: Vec<InstId>,
}

/// Gives the new calls that may be worth inlining here, though they were not in the callee.
pub(super) fn splice<'a>(
    f: &'a mut Editor,
    call: InstId,
    callee: Callee<'a>,
    plan: &'a mut Plan,
) -> Vec<InstId> {
    let unwind = (f.opcode(call) == Opcode::Invoke).then(|| Unwind::new(f, call, plan.resumes));
    let (ids, records): (Vec<_>, _) = f
        .records_before(call)
        .map(|(id, record)| (id, record.clone()))
        .unzip();
    ids.into_iter().for_each(|id| f.set_record(id, None));
    let (blocks, allocas, phis, returned, revealed) = Default::default();
    let mut splice = Splice {
        notes: NoteMap::new(f, call, callee),
        keeps_tail_calls: f.op(call).tail() == TailKind::Tail,
        position: Position::Before(call),
        first: None,
        f,
        callee,
        plan,
        call,
        unwind,
        blocks,
        records,
        allocas,
        phis,
        returned,
        revealed,
    };
    splice.pass_arguments();
    splice.add_blocks();
    for index in 0..splice.plan.blocks.len() {
        splice.copy_block(splice.plan.blocks[index]);
    }
    splice.complete_phis();
    splice.settle_blocks();
    splice.bound_allocas();
    splice.remove_call();
    splice.revealed
}

impl Splice<'_, '_> {
    fn value(&self, value: Value) -> Value {
        match value.as_block() {
            Some(block) => self.blocks[&block].0.into(),
            None => self
                .plan
                .value(value)
                .unwrap_or_else(|| Value::poison(self.callee.ty(value))),
        }
    }

    fn add_alloca(&mut self, op: Op, count: Value, notes: Notes) -> Value {
        self.allocas.push(
            self.f
                .insert(self.f.start(self.f.entry()), op, &[count], notes),
        );
        self.allocas[self.allocas.len() - 1].into()
    }

    /// The callee gets its own copy of what is passed `byval`.
    fn pass_arguments(&mut self) {
        let (module, call) = (self.f.module, self.call);
        for param in self.callee.params() {
            let (mut arg, attrs) = (
                self.f.args(call)[param.index()],
                self.f.arg_attrs(call, param.index()),
            );
            if let Some(ty) = attrs.iter().find_map(|attrs| attrs.type_value(Attr::ByVal)) {
                let align = attrs
                    .iter()
                    .filter_map(|attrs| attrs.align())
                    .fold(module.preferred_align(ty), Ord::max);
                let (source, pointer) = (arg, self.f.ty(arg));
                arg = self.add_alloca(
                    Op::alloca(ty, align, module.layout().alloca_space),
                    module.int(Type::I32, 1),
                    Notes::default(),
                );
                let operands = [
                    arg,
                    source,
                    module.int(Type::I64, module.store_size(ty) as i64),
                    Value::FALSE,
                ];
                let intrinsic = Library::of(&*self.f).required_copy();
                let copy = self.f.before(call).intrinsic(
                    intrinsic,
                    &[pointer, pointer, Type::I64],
                    &operands,
                );
                self.first = self.first.or(copy.as_local());
                self.keeps_tail_calls = false;
            }
            self.plan.set_value(param, arg);
        }
    }

    /// Straight code goes right before the call. Otherwise the call starts the block that returns
    /// go to.
    fn add_blocks(&mut self) {
        let (callee, own) = (self.callee, self.f.block_of(self.call));
        let is_straight = callee.opcode(callee.terminator(callee.entry())) == Opcode::Ret
            && self.unwind.is_none();
        if is_straight {
            return;
        }
        let name = self
            .f
            .derived_name(self.f.block(own).name, format_args!(".exit"));
        self.f.split_block(self.call, name);
        self.f.erase(self.f.terminator(own));
        let (mut blocks, mut previous) = (self.plan.blocks.clone(), own);
        blocks.sort_unstable();
        self.blocks.insert(callee.entry(), (own, own));
        for &block in &blocks[1..] {
            let name = self.f.new_name(callee.name_text(callee.block(block).name));
            previous = self.f.add_block(previous, name);
            self.blocks.insert(block, (previous, previous));
        }
    }

    fn copy_block(&mut self, block: BlockId) {
        let callee = self.callee;
        if let Some(&(copy, _)) = self.blocks.get(&block) {
            self.position = Position::End(copy);
        }
        for inst in callee.insts(block) {
            if self.notes.nests {
                callee
                    .records_before(inst)
                    .for_each(|(_, record)| self.copy_record(record.clone()));
            }
            if self.plan.value(inst.into()).is_none() {
                self.copy(inst);
            }
        }
        if let (Some(ends), Position::End(last)) = (self.blocks.get_mut(&block), self.position) {
            ends.1 = last;
        }
    }

    fn copy_record(&mut self, mut record: DebugRecord) {
        record
            .values_mut()
            .for_each(|value| *value = self.value(*value));
        record.location = self.notes.location(record.location);
        if let Some(assignment) = &mut record.assignment {
            assignment.id = self.notes.assignment(assignment.id);
        }
        self.records.push(record);
    }

    fn copy(&mut self, inst: InstId) {
        let (callee, op, old) = (self.callee, self.callee.op(inst), self.callee.notes(inst));
        let notes = Notes {
            name: self.f.new_name(callee.inst_name(inst)),
            location: self.notes.location(old.location),
            attachments: self.notes.attachments(old.attachments),
            origin: old.origin,
        };
        if is_static_alloca(callee, inst) {
            let alloca = self.add_alloca(
                op,
                callee.operand(inst, 0),
                Notes {
                    location: Default::default(),
                    ..notes
                },
            );
            return self.plan.set_value(inst, alloca);
        }
        let copy = match op.opcode {
            Opcode::Phi => {
                self.phis.push(inst);
                self.f.insert(self.position, op, &[], notes)
            }
            Opcode::Call | Opcode::Invoke => self.copy_call(inst, notes),
            _ if op.opcode.is_terminator() => self.copy_terminator(inst, notes),
            _ => self
                .f
                .insert(self.position, op, &self.operands(inst), notes),
        };
        if let Some(unwind) = self
            .unwind
            .as_ref()
            .filter(|_| op.opcode == Opcode::LandingPad)
        {
            unwind.widen(self.f, copy);
        }
        let is_kept = |&old: &Value| {
            old.as_local().is_none_or(|used| {
                callee.opcode(used) != Opcode::Param && !self.value(old).is_constant()
            })
        };
        if callee.is_settled(inst)
            && !matches!(op.opcode, Opcode::Phi | Opcode::Ret)
            && callee.operands(inst).iter().all(is_kept)
        {
            self.f.settle(copy);
        }
        self.records
            .drain(..)
            .for_each(|record| _ = self.f.add_record(copy, record));
        self.first = self.first.or(Some(copy));
        self.plan.set_value(inst, copy.into());
    }

    fn operands(&self, inst: InstId) -> SmallVec<[Value; 8]> {
        self.callee
            .operands(inst)
            .iter()
            .map(|&operand| self.value(operand))
            .collect()
    }

    fn copy_call(&mut self, inst: InstId, notes: Notes) -> InstId {
        let (callee, module) = (self.callee, self.f.module);
        let (mut op, mut operands) = (callee.op(inst), self.operands(inst));
        if op.tail() == TailKind::Tail && !self.keeps_tail_calls {
            op = op.with_tail(TailKind::None);
        }
        if let Some(list) = declared_scopes(&callee, inst) {
            self.notes.scopes.add(module, list, true);
            operands[1] = self.notes.scopes.argument(module, list);
        }
        let copy = match (&self.unwind, self.position) {
            (Some(unwind), Position::End(block)) if may_unwind(&callee, inst) => {
                let next = self.f.add_block(block, Name::NONE);
                operands.extend([next, unwind.block].map(Value::from));
                unwind.add_edge(self.f, block);
                self.position = Position::End(next);
                self.f.insert(
                    Position::End(block),
                    module.call_op(Opcode::Invoke, callee.call_site(inst)),
                    &operands,
                    notes,
                )
            }
            _ => self.f.insert(self.position, op, &operands, notes),
        };
        let is_sharper = |(old, &new): (&Value, &Value)| {
            !old.is_constant()
                && (new.is_constant() || self.f.defined_by(new, Opcode::Alloca).is_some())
        };
        // The callee may have left a mandatory call for its caller to inline.
        if callee.operands(inst).iter().zip(&operands).any(is_sharper)
            || super::is_mandatory(&callee, inst)
        {
            self.revealed.push(copy);
        }
        copy
    }

    /// For a `ret` of straight code, gives the call that is being replaced.
    fn copy_terminator(&mut self, inst: InstId, notes: Notes) -> InstId {
        let callee = self.callee;
        let block = match self.position {
            Position::End(block) => block,
            Position::Before(call) => self.f.block_of(call),
        };
        let mut place = Notes {
            attachments: self
                .f
                .module
                .with_attachment(notes.attachments, MdKind::PROF, None),
            ..notes
        };
        if let Some(target) = self.target(inst) {
            // The edge that is left of a decided branch may close another loop than the id was
            // written for.
            if callee.opcode(inst) != Opcode::Br {
                place.attachments =
                    self.f
                        .module
                        .with_attachment(place.attachments, MdKind::LOOP, None);
            }
            return self.f.add_branch(block, self.blocks[&target].0, place);
        }
        let operands = self.operands(inst);
        match (callee.opcode(inst), &self.unwind) {
            (Opcode::Ret, _) => {
                self.returned
                    .extend(operands.first().map(|&value| (value, block)));
                if self.blocks.is_empty() {
                    self.call
                } else {
                    self.f.add_branch(block, self.f.block_of(self.call), place)
                }
            }
            (Opcode::Resume, Some(unwind)) => unwind.resume(self.f, block, operands[0], place),
            _ => self
                .f
                .insert(self.position, callee.op(inst), &operands, notes),
        }
    }

    fn target(&self, terminator: InstId) -> Option<BlockId> {
        self.plan.only_target(self.callee, terminator)
    }

    fn complete_phis(&mut self) {
        for phi in std::mem::take(&mut self.phis) {
            let (callee, mut operands) = (self.callee, SmallVec::<[Value; 8]>::new());
            for (value, source) in callee.incoming(phi).iter() {
                let Some(&(_, last)) = self.blocks.get(&source) else {
                    continue;
                };
                // A branch that was decided has one edge left, however many it had.
                let is_kept = self.target(callee.terminator(source)).is_none_or(|target| {
                    target == callee.block_of(phi)
                        && (callee.opcode(callee.terminator(source)) == Opcode::Br
                            || !operands.contains(&last.into()))
                });
                operands.extend(
                    is_kept
                        .then(|| [self.value(value), last.into()])
                        .into_iter()
                        .flatten(),
                );
            }
            self.f
                .push_operands(self.value(phi.into()).as_local().expect("a phi"), &operands);
        }
    }

    /// A block that is copied as it was, between the same neighbours, is as simple as it was.
    fn settle_blocks(&mut self) {
        let callee = self.callee;
        if self.plan.blocks.len() != callee.block_count() || self.unwind.is_some() {
            return;
        }
        for &block in &self.plan.blocks[1..] {
            let end = callee.terminator(block);
            let is_decided = callee
                .operands(end)
                .iter()
                .any(|&operand| operand.as_local().is_some() && self.value(operand).is_constant());
            if callee.block(block).is_settled && callee.opcode(end) != Opcode::Ret && !is_decided {
                self.f.settle_block(self.blocks[&block].0);
            }
        }
    }

    /// Keeps the callee's stack from outliving the call, so that the back end can reuse it.
    fn bound_allocas(&mut self) {
        let (first, call) = (self.first.unwrap_or(self.call), self.call);
        for &alloca in &self.allocas {
            if !self
                .f
                .users(alloca)
                .any(|user| self.f.intrinsic(user) == Some(Intrinsic::LifetimeStart))
            {
                self.f
                    .before(first)
                    .apply(Intrinsic::LifetimeStart, &[alloca.into()]);
                self.f
                    .before(call)
                    .apply(Intrinsic::LifetimeEnd, &[alloca.into()]);
            }
        }
        if self.plan.has_dynamic_allocas {
            let pointer = Type::pointer(self.f.module.layout().alloca_space);
            let top = self
                .f
                .before(first)
                .intrinsic(Intrinsic::StackSave, &[pointer], &[]);
            self.f.before(call).apply(Intrinsic::StackRestore, &[top]);
        }
    }

    fn remove_call(&mut self) {
        let (f, call) = (&mut *self.f, self.call);
        let (block, place) = (f.block_of(call), f.place_of(call));
        let normal = self
            .unwind
            .as_ref()
            .and_then(|_| f.successors(block).next());
        match self.returned[..] {
            [] => f.erase(call),
            [(value, _)] => f.replace(call, value),
            _ => {
                let phi = f.add_phi(block, f.op(call).ty, f.notes(call).name);
                self.returned
                    .iter()
                    .for_each(|&(value, from)| f.add_incoming(phi, value, from));
                f.replace(call, phi.into());
            }
        }
        if let Some((unwind, normal)) = self.unwind.as_ref().zip(normal) {
            f.remove_incoming(unwind.block, block);
            f.add_branch(block, normal, place);
        }
    }
}
