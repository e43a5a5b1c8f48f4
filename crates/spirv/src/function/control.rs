//! The frame of a function: its header, its variables, its blocks, their phis and terminators.

use planish_ir::{
    Attr, BlockId, Code, Dominators, EntityRef, Field, InstId, Md, Opcode, Type, Value, View,
};
use planish_pointee::Typed;
use smallvec::SmallVec;
use spirv::{FunctionControl, Op, StorageClass};

use super::Word::Literal;
use super::{Key, NO_VALUE, Word, Writer};
use crate::grammar::{alignment, header};

/// SPIR-V's limit on the cases of a switch.
const SWITCH_CASES: usize = 16_383;

/// What a phi takes from one predecessor. It is computed there, since it may need a cast.
struct Edge {
    phi: InstId,
    value: Value,
    /// The value, and the last label that was written for the predecessor.
    words: [Word; 2],
    /// Where the words go in the code.
    position: usize,
}

/// The edges of all phis, by phi; and their positions in that list, by predecessor in the order of
/// writing.
#[derive(Default)]
struct Edges {
    all: Vec<Edge>,
    written: usize,
    by_source: Vec<(u32, usize)>,
    computed: usize,
}

fn label(block: BlockId) -> Word {
    Word::Local(block.as_u32())
}

impl Writer<'_> {
    pub(super) fn function(&mut self) {
        let f = self.f;
        let dominators = (f.block_count() > 1).then(|| Dominators::new(&f));
        let entry = [f.entry()];
        let order = dominators.as_ref().map_or(&entry[..], Dominators::order);
        let mut edges = dominators
            .as_ref()
            .map(|dominators| self.edges(dominators))
            .unwrap_or_default();
        self.header();
        for (position, &block) in order.iter().enumerate() {
            self.begin(label(block));
            self.name(label(block), f.name_text(f.block(block).name));
            if position == 0 {
                self.variables(order);
            }
            let mut line = None;
            for inst in f.insts(block) {
                self.inst = inst;
                match f.opcode(inst) {
                    Opcode::Alloca => {}
                    Opcode::Phi => self.define(|writer| writer.phi(&mut edges)),
                    opcode => {
                        self.mark_line(f.notes(inst).location, &mut line);
                        if opcode.is_terminator() {
                            self.leave(position as u32, &mut edges);
                        }
                        self.define(Writer::instruction);
                    }
                }
            }
        }
        self.statement(Op::FunctionEnd, &[]);
        edges
            .all
            .iter()
            .for_each(|edge| self.out.code[edge.position..][..2].copy_from_slice(&edge.words));
    }

    pub(super) fn begin(&mut self, label: Word) {
        self.statement(Op::Label, &[label]);
        self.label = label;
    }

    /// One of some images or samplers, which `OpSelect` cannot take. `branch` goes to the label of
    /// one.
    pub(super) fn choose(
        &mut self,
        typed: Typed,
        choices: &[Word],
        branch: impl FnOnce(&mut Self, &[Word]),
    ) -> Word {
        let (merge, labels) = (
            self.fresh_label(),
            choices
                .iter()
                .map(|_| self.fresh_label())
                .collect::<Vec<_>>(),
        );
        branch(self, &labels);
        for &label in &labels {
            self.begin(label);
            self.statement(Op::Branch, &[merge]);
        }
        self.begin(merge);
        let incoming: Vec<_> = choices
            .iter()
            .zip(labels)
            .flat_map(|(&choice, label)| [choice, label])
            .collect();
        self.emit_typed(Op::Phi, typed, &incoming)
    }

    /// Makes what `write` gives the value of the current instruction, with its name if it is new.
    #[inline]
    fn define(&mut self, write: impl FnOnce(&mut Self) -> Word) {
        let (first_new, f) = (self.out.local_count, self.f);
        let word = write(self);
        self.scratch.values[self.inst.index()] = word;
        if matches!(word, Word::Local(id) if id >= first_new) {
            self.name(word, f.inst_name(self.inst));
        }
    }

    fn header(&mut self) {
        let (f, module) = (self.f, self.module);
        let control = match () {
            _ if f.attrs().has(Attr::NoInline) => FunctionControl::DONT_INLINE,
            _ if f.attrs().has(Attr::AlwaysInline) => FunctionControl::INLINE,
            _ => FunctionControl::NONE,
        };
        let id = self.shared(Key::Function(f.id));
        let result = self.type_id(self.context.pointees.result(module, f.id));
        let signature = self.type_id(Typed::function(f.id));
        self.statement(
            Op::Function,
            &[result, id, Literal(control.bits()), signature],
        );
        let decorations = crate::module::parameter_decorations(self.context, f.id);
        for (param, decorations) in f.params().zip(decorations) {
            self.inst = param;
            self.define(|writer| writer.result(Op::FunctionParameter, &[]));
            match decorations {
                Ok(decorations) => {
                    for (decoration, operand) in decorations {
                        self.decorate(
                            self.scratch.values[param.index()],
                            decoration,
                            operand.as_slice(),
                        );
                    }
                }
                Err(cause) => _ = self.fail(&cause),
            }
        }
    }

    /// All variables come first in a function. Legalisation has seen that one will do for an alloca
    /// in a loop.
    fn variables(&mut self, order: &[BlockId]) {
        let (f, mut allocas) = (self.f, Vec::new());
        for &block in order {
            for alloca in f
                .insts(block)
                .filter(|&inst| f.opcode(inst) == Opcode::Alloca)
            {
                self.inst = alloca;
                let Some(count) = self.module.as_u64(f.operand(alloca, 0)) else {
                    self.fail("SPIR-V has no allocas of variable size");
                    return;
                };
                let pointee = self.type_of(alloca.into()).pointee().expect("a pointer");
                let held = if count == 1 {
                    pointee
                } else {
                    Typed::new(self.module.array_type(f.op(alloca).source_type(), count))
                };
                let ty = self.shared(Key::Private(held));
                self.define(|writer| {
                    writer.emit_as(Op::Variable, ty, &[Literal(StorageClass::Function as u32)])
                });
                self.decorate(
                    self.scratch.values[alloca.index()],
                    spirv::Decoration::Alignment,
                    &[alignment(f.op(alloca).align())],
                );
                if count != 1 || self.storage_class(alloca.into()) != Some(StorageClass::Function) {
                    allocas.push((alloca, held));
                }
            }
        }
        for (alloca, held) in allocas {
            self.inst = alloca;
            let (mut word, wanted) = (
                self.scratch.values[alloca.index()],
                self.type_of(alloca.into()),
            );
            let own = held.pointer(wanted.address_space().expect("a pointer"));
            match self.storage_class(alloca.into()) {
                Some(StorageClass::Function) => {}
                Some(StorageClass::Generic) => {
                    word = self.emit_typed(Op::PtrCastToGeneric, own, &[word])
                }
                _ => _ = self.fail("an alloca must be in the private address space"),
            }
            self.scratch.values[alloca.index()] = self.cast_pointer(word, own, wanted);
        }
    }

    fn edges(&self, dominators: &Dominators) -> Edges {
        let (f, mut edges) = (self.f, Edges::default());
        let mut last_phi = vec![None; f.block_count()];
        for phi in dominators
            .order()
            .iter()
            .flat_map(|&block| f.body.phis(block))
        {
            // SPIR-V names each predecessor once, however many edges it has.
            for (value, from) in f.incoming(phi).iter() {
                if dominators.is_reachable(from) && last_phi[from.index()].replace(phi) != Some(phi)
                {
                    edges
                        .by_source
                        .push((dominators.position(from), edges.all.len()));
                    edges.all.push(Edge {
                        phi,
                        value,
                        words: [NO_VALUE; 2],
                        position: 0,
                    });
                }
            }
        }
        edges.by_source.sort_unstable();
        edges
    }

    fn phi(&mut self, edges: &mut Edges) -> Word {
        let mut operands = SmallVec::<[Word; 8]>::new();
        while let Some(edge) = edges
            .all
            .get_mut(edges.written)
            .filter(|edge| edge.phi == self.inst)
        {
            // After the opcode, the type and the result.
            edge.position = self.out.code.len() + 3 + operands.len();
            operands.extend([NO_VALUE; 2]);
            edges.written += 1;
        }
        self.result(Op::Phi, &operands)
    }

    fn leave(&mut self, position: u32, edges: &mut Edges) {
        while let Some(&(_, index)) = edges
            .by_source
            .get(edges.computed)
            .filter(|entry| entry.0 == position)
        {
            let edge = &mut edges.all[index];
            edge.words = [
                self.value_as(edge.value, self.type_of(edge.phi.into())),
                self.label,
            ];
            if !self.sampled_images.is_empty() {
                self.check_sampled_images(Op::Phi, &edge.words);
            }
            edges.computed += 1;
        }
    }

    #[inline]
    fn mark_line(&mut self, location: Md, last: &mut Option<[Word; 3]>) {
        if location.is_null() {
            return;
        }
        let module = self.module;
        let number = |field| Literal(module.number(module.field(location, field)) as u32);
        let file = module.field(module.field(location, Field::Scope), Field::File);
        if !file.is_null() && number(Field::Line) != Literal(0) {
            let line = [
                self.shared(Key::File(file)),
                number(Field::Line),
                number(Field::Column),
            ];
            if last.replace(line) != Some(line) {
                self.out.code.push(Literal(header(Op::Line, line.len())));
                self.out.code.extend(line);
            }
        }
    }

    pub(super) fn terminator(&mut self, view: View) -> Word {
        match view {
            View::Ret(None) => self.statement(Op::Return, &[]),
            View::Ret(Some(_)) => {
                let value = self.operand(0);
                self.statement(Op::ReturnValue, &[value])
            }
            View::Br(target) => self.statement(Op::Branch, &[label(target)]),
            View::CondBr {
                if_true, if_false, ..
            } if if_true == if_false => self.statement(Op::Branch, &[label(if_true)]),
            View::CondBr {
                condition,
                if_true,
                if_false,
            } => {
                let condition = self.value(condition);
                self.statement(
                    Op::BranchConditional,
                    &[condition, label(if_true), label(if_false)],
                )
            }
            View::Switch { cases, .. } if cases.len() > SWITCH_CASES => {
                self.fail(&format!("it has more than {SWITCH_CASES} cases"))
            }
            View::Switch {
                value,
                default,
                cases,
            } => {
                let mut operands = vec![self.value(value), label(default)];
                for (case, block) in cases.iter() {
                    let number = self.module.as_u64(case).expect("a machine integer");
                    let upper =
                        (self.f.ty(value) == Type::I64).then_some(Literal((number >> 32) as u32));
                    operands.extend(
                        [Literal(number as u32)]
                            .into_iter()
                            .chain(upper)
                            .chain([label(block)]),
                    );
                }
                self.statement(Op::Switch, &operands)
            }
            _ if self.f.opcode(self.inst) == Opcode::Unreachable => {
                self.statement(Op::Unreachable, &[])
            }
            _ => self.fail("SPIR-V has no exceptions and no indirect branches"),
        }
    }
}
