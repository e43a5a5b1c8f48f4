//! Copies the live blocks of a callee to the place of a call.
//!
//! The call stays until the end, and marks where the caller's code goes on. A callee of one block
//! is copied right before it. Otherwise the call's block is split there, the upper half gets the
//! callee's entry block, and each `ret` becomes a jump to the lower half.

use planish_analysis::{declared_scopes, has_cycle, is_static_alloca, is_unwinding_call};
use planish_builder::Build;
use planish_ir::{
    Attr, BlockId, Code, Constant, DebugRecord, Dominators, Editor, EntityRef, InstId, Intrinsic,
    Md, MdKind, Name, Notes, Opcode, Position, SecondaryMap, TailKind, Type, Value,
};
use smallvec::SmallVec;

use super::frame::Frame;
use super::noalias::NoAliasParameters;
use super::notes::NoteMap;
use super::unwind::UnwindTarget;
use super::{CopiedCall, Specialization};
use crate::add_phi_of;

/// The blocks that one block of the callee becomes. A call that becomes an invoke splits it.
#[derive(Clone, Copy)]
struct BlockCopy {
    first: BlockId,
    last: BlockId,
}

/// Memory that is kept from one call to the next.
#[derive(Default)]
pub(super) struct Tables {
    pub(super) calls: Vec<CopiedCall>,
    /// The declarations that were added for scopes that the callees had without one.
    pub(super) added_declarations: Vec<InstId>,
    noalias: NoAliasParameters,
    /// Only the entries of live blocks are about this call.
    blocks: SecondaryMap<BlockId, Option<BlockCopy>>,
    /// The callee's phis, whose copies get their entries last.
    phis: Vec<InstId>,
    /// Debug records that wait for the next instruction.
    records: Vec<DebugRecord>,
    /// Each value that is returned, and from where.
    results: Vec<(Value, BlockId)>,
}

pub(super) struct Splice<'a, 'm, Callee> {
    f: &'a mut Editor<'m>,
    call: InstId,
    callee: &'a Callee,
    specialization: &'a mut Specialization,
    tables: &'a mut Tables,
    notes: NoteMap<'m>,
    frame: Frame,
    /// `None` unless the call is an invoke.
    unwind: Option<UnwindTarget>,
    /// Whether calls may stay `tail`: not if they might now touch the caller's allocas.
    keeps_tail_calls: bool,
    /// Where the next copy goes. It stays right before the call if no block is split.
    position: Position,
    /// The instruction that the inlined code starts with.
    first: Option<InstId>,
}

impl<'a, 'm, 'c, Callee: Code<'c>> Splice<'a, 'm, Callee> {
    pub(super) fn new(
        f: &'a mut Editor<'m>,
        call: InstId,
        callee: &'a Callee,
        specialization: &'a mut Specialization,
        tables: &'a mut Tables,
    ) -> Self {
        tables.calls.clear();
        tables.phis.clear();
        tables.results.clear();
        let resumes = |&block: &BlockId| callee.opcode(callee.terminator(block)) == Opcode::Resume;
        let unwind = if f.opcode(call) != Opcode::Invoke {
            None
        } else if specialization.live_blocks().iter().any(resumes) {
            Some(UnwindTarget::with_handler(f, call))
        } else {
            Some(UnwindTarget::of(f, call))
        };
        Splice {
            notes: NoteMap::new(f, call, callee.id()),
            frame: Frame::default(),
            keeps_tail_calls: f.op(call).tail() == TailKind::Tail,
            position: Position::Before(call),
            first: None,
            f,
            call,
            callee,
            specialization,
            tables,
            unwind,
        }
    }

    pub(super) fn run(mut self) {
        let callee = self.callee;
        self.take_records_of_call();
        self.pass_arguments();
        let first_copy = self.f.inst_count();
        let returns_at_once = callee.opcode(callee.terminator(callee.entry())) == Opcode::Ret;
        if returns_at_once && self.unwind.is_none() {
            self.copy_instructions(callee.entry());
        } else {
            self.add_blocks();
            for index in 0..self.specialization.live_blocks().len() {
                self.copy_block(self.specialization.live_blocks()[index]);
            }
            self.complete_phis();
            self.settle_blocks();
        }
        let new_scopes = self.tables.noalias.add_scopes(self.f, first_copy);
        let first = self.first.unwrap_or(self.call);
        self.frame.limit_lifetime(self.f, first, self.call);
        self.declare_scopes(first, &new_scopes);
        self.remove_call();
    }

    /// An alias scope without a declaration holds for one call of the callee. In a loop of the
    /// caller, it would be taken to hold from one trip to the next.
    fn declare_scopes(&mut self, first: InstId, new_scopes: &[Md]) {
        for argument in self.notes.undeclared_scopes() {
            let declaration = self.declare_scope(first, argument);
            self.tables.added_declarations.push(declaration);
        }
        let module = self.f.module;
        for &scope in new_scopes {
            let list = Constant::Metadata(module.tuple(&[scope]));
            self.declare_scope(first, module.constant(Type::METADATA, list));
        }
    }

    fn declare_scope(&mut self, before: InstId, argument: Value) -> InstId {
        let spec = Intrinsic::NoAliasScopeDecl.spec();
        let intrinsic = spec.declare(self.f.module, &[]);
        self.f.before(before).call(intrinsic, &[argument])
    }

    /// The debug records before the call must come before the inlined code.
    fn take_records_of_call(&mut self) {
        let mut ids = SmallVec::<[_; 4]>::new();
        for (id, record) in self.f.records_before(self.call) {
            ids.push(id);
            self.tables.records.push(record.clone());
        }
        for id in ids {
            self.f.set_record(id, None);
        }
    }

    fn pass_arguments(&mut self) {
        let mut positions = 0..self.f.args(self.call).len();
        let has_noalias = positions.any(|index| self.f.arg_has(self.call, index, Attr::NoAlias));
        self.tables.noalias.has_loop =
            has_noalias && copies_cycle(self.callee, self.specialization);
        for param in self.callee.params() {
            let argument = match self.frame.copy_argument(self.f, self.call, param.index()) {
                Some(copy) => {
                    self.first.get_or_insert(copy.memcpy);
                    self.keeps_tail_calls = false;
                    copy.alloca.into()
                }
                None => self.tables.noalias.pass(self.f, self.call, param.index()),
            };
            self.specialization.set_value(param, argument);
        }
    }

    /// Splits the call's block, and lays out an empty block for each live one, in the callee's
    /// order.
    fn add_blocks(&mut self) {
        let callee = self.callee;
        let upper = self.f.block_of(self.call);
        let name = self
            .f
            .derived_name(self.f.block(upper).name, format_args!(".exit"));
        self.f.split_block(self.call, name);
        self.f.erase(self.f.terminator(upper));

        let mut blocks = SmallVec::<[BlockId; 16]>::from_slice(self.specialization.live_blocks());
        blocks.sort_unstable();
        let mut copy = upper;
        for block in blocks {
            if block != callee.entry() {
                let name = self.f.new_name(callee.name_text(callee.block(block).name));
                copy = self.f.add_block(copy, name);
            }
            self.tables.blocks[block] = Some(BlockCopy {
                first: copy,
                last: copy,
            });
        }
    }

    fn block_copy(&self, block: BlockId) -> BlockCopy {
        self.tables.blocks[block].expect("a live block")
    }

    /// The block that copies are going to.
    fn current_block(&self) -> BlockId {
        match self.position {
            Position::End(block) => block,
            Position::Before(call) => self.f.block_of(call),
        }
    }

    /// What stands for a value of the callee. Only a debug record can name one that has no copy.
    fn value(&self, value: Value) -> Value {
        if let Some(block) = value.as_block() {
            return self.block_copy(block).first.into();
        }
        self.specialization
            .value(value)
            .unwrap_or_else(|| Value::poison(self.callee.ty(value)))
    }

    fn operands(&self, inst: InstId) -> SmallVec<[Value; 8]> {
        let mut operands = SmallVec::from_slice(self.callee.operands(inst));
        for operand in &mut operands {
            *operand = self.value(*operand);
        }
        operands
    }

    fn copy_block(&mut self, block: BlockId) {
        let first = self.block_copy(block).first;
        self.position = Position::End(first);
        self.copy_instructions(block);
        let last = self.current_block();
        self.tables.blocks[block] = Some(BlockCopy { first, last });
    }

    fn copy_instructions(&mut self, block: BlockId) {
        let callee = self.callee;
        for inst in callee.insts(block) {
            if self.notes.keeps_debug_info {
                for (_, record) in callee.records_before(inst) {
                    self.copy_record(record.clone());
                }
            }
            let is_constant = self.specialization.value(inst.into()).is_some();
            if !is_constant {
                let copy = self.copy_instruction(inst);
                self.specialization.set_value(inst, copy.into());
            }
        }
    }

    fn copy_record(&mut self, mut record: DebugRecord) {
        for value in record.values_mut() {
            *value = self.value(*value);
        }
        record.location = self.notes.location(record.location);
        if let Some(assignment) = &mut record.assignment {
            assignment.id = self.notes.assignment_id(assignment.id);
        }
        self.tables.records.push(record);
    }

    fn copy_instruction(&mut self, inst: InstId) -> InstId {
        let callee = self.callee;
        let op = callee.op(inst);
        let old = callee.notes(inst);
        let mut notes = Notes {
            name: self.f.new_name(callee.inst_name(inst)),
            location: self.notes.location(old.location),
            attachments: self.notes.attachments(old.attachments),
            origin: old.origin,
        };
        if op.opcode == Opcode::Alloca && is_static_alloca(callee, inst) {
            // In the entry block, its line would send a debugger back and forth.
            notes.location = Md::NULL;
            return self
                .frame
                .add_static_alloca(self.f, op, callee.operand(inst, 0), notes);
        }

        let copy = match op.opcode {
            Opcode::Phi => self.f.insert(self.position, op, &[], notes),
            Opcode::Call | Opcode::Invoke => self.copy_call(inst, notes),
            opcode if opcode.is_terminator() => self.copy_terminator(inst, notes),
            _ => self
                .f
                .insert(self.position, op, &self.operands(inst), notes),
        };
        match (op.opcode, &self.unwind) {
            (Opcode::Phi, _) => self.tables.phis.push(inst),
            (Opcode::Alloca, _) => self.frame.has_dynamic_allocas = true,
            (Opcode::LandingPad, Some(unwind)) => unwind.add_clauses_to(self.f, copy),
            _ => {}
        }
        if self.stays_settled(inst) {
            self.f.settle(copy);
        }
        for record in self.tables.records.drain(..) {
            self.f.add_record(copy, record);
        }
        self.first.get_or_insert(copy);
        copy
    }

    fn copy_call(&mut self, original: InstId, notes: Notes) -> InstId {
        let callee = self.callee;
        let mut op = callee.op(original);
        if op.tail() == TailKind::Tail && !self.keeps_tail_calls {
            op = op.with_tail(TailKind::None);
        }
        let mut operands = self.operands(original);
        if let Some(list) = declared_scopes(callee, original) {
            operands[1] = self.notes.scope_argument(list);
        }
        let copy = match &self.unwind {
            Some(unwind) if is_unwinding_call(callee, original) => {
                let block = self.current_block();
                let next = self.f.add_block(block, Name::NONE);
                self.position = Position::End(next);
                unwind.add_invoke(self.f, block, next, op, &operands, notes)
            }
            _ => self.f.insert(self.position, op, &operands, notes),
        };
        self.tables.calls.push(CopiedCall { original, copy });
        copy
    }

    /// A `ret` needs no copy if no block was split. For that, this gives the call.
    fn copy_terminator(&mut self, inst: InstId, notes: Notes) -> InstId {
        let callee = self.callee;
        let op = callee.op(inst);
        let block = self.current_block();
        if let Some(target) = self.specialization.only_target(callee, inst) {
            // The edge that is left of a decided branch has no weights, and may close another loop
            // than the id was written for.
            let mut notes = self.without(notes, MdKind::PROF);
            if op.opcode != Opcode::Br {
                notes = self.without(notes, MdKind::LOOP);
            }
            return self
                .f
                .add_branch(block, self.block_copy(target).first, notes);
        }

        let operands = self.operands(inst);
        match (op.opcode, &self.unwind) {
            (Opcode::Ret, _) => {
                if let Some(&value) = operands.first() {
                    self.tables.results.push((value, block));
                }
                let exit = self.f.block_of(self.call);
                if block == exit {
                    return self.call;
                }
                self.f
                    .add_branch(block, exit, self.without(notes, MdKind::PROF))
            }
            (Opcode::Resume, Some(unwind)) => unwind.add_resume(
                self.f,
                block,
                operands[0],
                self.without(notes, MdKind::PROF),
            ),
            _ => self.f.insert(self.position, op, &operands, notes),
        }
    }

    fn without(&self, notes: Notes, kind: MdKind) -> Notes {
        Notes {
            attachments: self.f.module.with_attachment(notes.attachments, kind, None),
            ..notes
        }
    }

    /// Gives the copy of each phi an entry for each edge that was copied.
    fn complete_phis(&mut self) {
        let callee = self.callee;
        for &phi in &self.tables.phis {
            let mut operands = SmallVec::<[Value; 8]>::new();
            for (value, source) in callee.incoming(phi).iter() {
                if !self.specialization.is_live(source) {
                    continue;
                }
                let from = Value::from(self.block_copy(source).last);
                let branch = callee.terminator(source);
                let has_edge = match self.specialization.only_target(callee, branch) {
                    None => true,
                    Some(target) if target != callee.block_of(phi) => false,
                    // A branch that was decided has one edge left, however many it had.
                    Some(_) => callee.opcode(branch) == Opcode::Br || !operands.contains(&from),
                };
                if has_edge {
                    operands.extend([self.value(value), from]);
                }
            }
            let copy = self.value(phi.into()).as_local().expect("a phi");
            self.f.push_operands(copy, &operands);
        }
    }

    fn has_become_constant(&self, operand: Value) -> bool {
        operand.as_local().is_some() && self.value(operand).is_constant()
    }

    /// An instruction that had nothing to simplify still has nothing, if it uses only copies.
    fn stays_settled(&self, inst: InstId) -> bool {
        let callee = self.callee;
        let is_new = |&operand: &Value| {
            callee.param_index(operand).is_some() || self.has_become_constant(operand)
        };
        callee.is_settled(inst)
            && !matches!(callee.opcode(inst), Opcode::Phi | Opcode::Ret)
            && !callee.operands(inst).iter().any(is_new)
    }

    /// A block that is copied as it was, between the same neighbours, is as simple as it was.
    fn settle_blocks(&mut self) {
        let callee = self.callee;
        let live_blocks = self.specialization.live_blocks();
        if live_blocks.len() != callee.block_count() || self.unwind.is_some() {
            return;
        }
        for &block in &live_blocks[1..] {
            let end = callee.terminator(block);
            let has_new_end = callee.opcode(end) == Opcode::Ret
                || callee
                    .operands(end)
                    .iter()
                    .any(|&operand| self.has_become_constant(operand));
            if callee.block(block).is_settled && !has_new_end {
                self.f.settle_block(self.block_copy(block).first);
            }
        }
    }

    fn remove_call(self) {
        let Splice {
            f,
            call,
            tables,
            unwind,
            ..
        } = self;
        let exit = f.block_of(call);
        let place = f.place_of(call);
        let normal_block = f
            .operands(call)
            .iter()
            .find_map(|operand| operand.as_block());
        match tables.results[..] {
            [] => f.erase(call),
            [(value, _)] => f.replace(call, value),
            ref results => {
                let phi = add_phi_of(
                    f,
                    exit,
                    f.op(call).ty,
                    f.notes(call).name,
                    results.iter().copied(),
                );
                f.replace(call, phi.into());
            }
        }
        if let (Some(unwind), Some(normal_block)) = (unwind, normal_block) {
            f.remove_incoming(unwind.block, exit);
            f.add_branch(exit, normal_block, place);
        }
        tables.noalias.remove_stand_ins(f);
    }
}

/// Whether the blocks that are copied have a cycle.
fn copies_cycle<'c>(callee: &impl Code<'c>, specialization: &Specialization) -> bool {
    // Each cycle has an edge that goes against the layout. So do many edges to cleanups.
    let leads_back = |&block: &BlockId| callee.successors(block).any(|next| next <= block);
    let live_successors = |block| {
        let successors = callee.successors(block);
        successors.filter(|&next| specialization.is_live(next))
    };
    specialization.live_blocks().iter().any(leads_back)
        && has_cycle(&Dominators::of_graph(callee.block_count(), live_successors))
}
