//! Terminators, the phis that they feed, and landing pads.

use planish_ir::{Code, GlobalId, InstId, Opcode, Type, Value, View};

use super::emitting::{ZeroBits, emit, pin};
use super::uses::Uses;
use super::values::Parts;
use super::{Selector, operation_size};
use crate::code::Clause;
use crate::flow::is_dead_end;
use crate::machine::{Exit, Kind, Reg, RegSet, Span, Traits};
use crate::switches::{Bounds, Case, Switch};
use crate::x86::registers::{R10, R11, RAX, RDX};
use crate::x86::shapes::{Shape, VectorShape, leaves};
use crate::x86::table::Mnemonic;

/// How many instructions are looked through, to guess the lanes that a mask will have.
const MAX_MASK_DEPTH: u32 = 4;

impl Selector<'_> {
    /// Gives each phi its registers, and each edge the list of its values.
    pub(super) fn create_phis(&mut self) {
        let f = self.f;
        self.memory
            .first_incoming
            .resize(self.function.edges.len(), 0);
        for block in 0..self.function.blocks.len() {
            let source = self.function.blocks[block].source;
            let count = f.phis(source).count();
            if count == 0 {
                continue;
            }
            self.block = block;
            self.flow.look_into(self.function, block);
            for &edge in self.function.edges_into(block) {
                let start = self.memory.incoming.len();
                self.memory.first_incoming[edge] = start;
                self.memory.incoming.resize(start + count, Value::FALSE);
            }
            let start = self.function.values.len();
            for (position, phi) in f.phis(source).enumerate() {
                self.create_phi(phi);
                for (value, from) in f.incoming(phi).iter() {
                    if let Some(edge) = self.flow.edge_of(from) {
                        self.memory.incoming[self.memory.first_incoming[edge] + position] = value;
                    }
                }
            }
            self.function.blocks[block].phis = Span::new(start..self.function.values.len());
        }
    }

    fn create_phi(&mut self, phi: InstId) {
        let ty = self.f.op(phi).ty;
        match self.shape(ty) {
            Shape::Int(bits) => {
                let register = self.new_value(Kind::General);
                // Most of what comes in is extended anyway, so the edges are asked to see to that.
                if self.uses_of(phi).contains(Uses::EXTENDED) {
                    self.memory.zero_bits[register.index()] = ZeroBits::above(bits);
                }
                self.define(phi, register);
            }
            Shape::Vector(shape) => {
                let shape = self
                    .guess_mask_shape(phi.into(), 0)
                    .filter(|_| shape.is_mask())
                    .map_or(shape, |it| shape.with_lane_bytes(it.lane_bytes));
                let kind = Shape::Vector(shape).kind();
                let parts: Parts = (0..shape.part_count())
                    .map(|_| self.new_value(kind))
                    .collect();
                self.define_vector(phi, shape, &parts);
            }
            _ => {
                let parts = self.new_parts(ty);
                self.define_parts(phi, &parts);
            }
        }
    }

    pub(super) fn new_parts(&mut self, ty: Type) -> Parts {
        let mut parts = Parts::new();
        for leaf in leaves(self.module, ty, self.features) {
            parts.extend((0..leaf.shape.part_count()).map(|_| self.new_value(leaf.shape.kind())));
        }
        parts
    }

    /// The shape of the vectors whose comparison a mask comes from.
    fn guess_mask_shape(&self, mask: Value, depth: u32) -> Option<VectorShape> {
        let inst = self.f.as_inst(mask).filter(|_| depth < MAX_MASK_DEPTH)?;
        let operands = self.f.operands(inst);
        match self.f.opcode(inst) {
            Opcode::ICmp | Opcode::FCmp => match self.shape_of(operands[0]) {
                Shape::Vector(shape) => Some(shape),
                _ => None,
            },
            Opcode::Phi
            | Opcode::And
            | Opcode::Or
            | Opcode::Xor
            | Opcode::Select
            | Opcode::Freeze => operands
                .iter()
                .take(4)
                .find_map(|&operand| self.guess_mask_shape(operand, depth + 1)),
            _ => None,
        }
    }

    /// Finds the arguments of the edges. This may change the flags.
    pub(super) fn pass_arguments(&mut self, edges: std::ops::Range<usize>) {
        let f = self.f;
        for edge in edges {
            let target = self.function.blocks[self.function.edges[edge].to];
            if target.phis.is_empty() {
                continue;
            }
            let start = self.function.arguments.len();
            let mut phi_registers = target.phis.range().map(Reg::virtual_at);
            for (position, phi) in f.phis(target.source).enumerate() {
                let value = self.memory.incoming[self.memory.first_incoming[edge] + position];
                for (part, register) in self
                    .argument_parts(phi, value)
                    .into_iter()
                    .zip(&mut phi_registers)
                {
                    let argument = self.fit_to_phi(part, self.function.kind(register));
                    self.function.arguments.push(argument);
                }
            }
            self.function.edges[edge].arguments = Span::new(start..self.function.arguments.len());
        }
    }

    fn argument_parts(&mut self, phi: InstId, value: Value) -> Parts {
        let is_undefined = value.is_undef_or_poison();
        let only = match self.shape_of(value) {
            Shape::Int(bits) if self.uses_of(phi).contains(Uses::EXTENDED) && bits < 64 => {
                self.extended(value, 8, false)
            }
            Shape::Int(_) | Shape::Float(_) if is_undefined => Reg::NONE,
            Shape::Vector(_) => return self.vector_parts(value, self.held_shape(phi.into())),
            _ => return self.parts(value),
        };
        Parts::from_elem(only, 1)
    }

    /// An argument is stored to the slot of its phi with its own size. A value can be the low end
    /// of a wider register, for which that has no room, and a short zero can stand for a long one.
    fn fit_to_phi(&mut self, register: Reg, kind: Kind) -> Reg {
        if register.is_none() || self.function.kind(register) == kind {
            register
        } else if self.is_zero_vector(register) {
            self.bytes_in_register(&[0; 32][..kind.bytes().into()])
        } else if self.function.kind(register).bytes() > kind.bytes() {
            emit!(self, Movaps, kind.bytes(), register)
        } else {
            register
        }
    }

    pub(super) fn end_block(&mut self, exit: Exit) {
        self.function.blocks[self.block].exit = exit;
        self.push(Mnemonic::End.sized(0));
    }

    pub(super) fn select_terminator(&mut self, inst: InstId) {
        let edges = self.function.blocks[self.block].edges;
        self.pass_arguments(edges.range());
        let operands = self.f.body.operands(inst);
        let mut end = Mnemonic::End.sized(8);
        let exit = match self.f.opcode(inst) {
            Opcode::Resume => {
                let exception = self.parts(operands[0]);
                self.call_library("_Unwind_Resume", &exception[..exception.len().min(1)]);
                Exit::Leave
            }
            _ if edges.is_empty() => Exit::Leave,
            Opcode::IndirectBr => {
                end = end.second(self.reg(operands[0]));
                Exit::Indirect
            }
            _ if edges.len() == 1 => Exit::Jump,
            Opcode::Switch => return self.select_switch(inst),
            _ => {
                end.condition = self.condition(operands[0]).0;
                end.traits |= Traits::READS_FLAGS;
                Exit::Branch
            }
        };
        self.function.blocks[self.block].exit = exit;
        self.push(end);
    }

    fn select_switch(&mut self, inst: InstId) {
        let f = self.f;
        let View::Switch {
            value,
            default,
            cases,
        } = f.view(inst)
        else {
            unreachable!("a switch")
        };
        self.flow.look_from(self.function, self.block);
        let edge_to = |block| self.flow.edge_of(block).expect("a successor");
        // Narrow values are extended with zeros, which most have been already.
        let bits = self.bits_of(value);
        let is_signed = bits == 32 || bits == 64;
        let possible = match bits {
            32 | 64 => Bounds {
                low: i64::MIN >> (64 - bits),
                high: i64::MAX >> (64 - bits),
            },
            _ => Bounds {
                low: 0,
                high: i64::MAX >> (63 - bits),
            },
        };
        let edges = self.function.blocks[self.block].edges;
        let mut counts = vec![0.0; edges.len()];
        for (_, block) in cases.iter() {
            counts[edge_to(block) - edges.start()] += 1.0;
        }
        let default = (!is_dead_end(f, default)).then(|| edge_to(default));
        let case = |(number, block)| {
            let number = self.module.as_int(number).expect("a constant");
            let low = if is_signed {
                number.signed() as i64
            } else {
                number.unsigned() as i64
            };
            let edge = edge_to(block);
            Case {
                values: Bounds { low, high: low },
                edge,
                frequency: self.function.edges[edge].frequency / counts[edge - edges.start()],
            }
        };
        let cases = cases
            .iter()
            .map(case)
            .filter(|case| Some(case.edge) != default)
            .collect();
        let may_use_tables = f.attrs().string(self.module, "no-jump-tables") != Some(b"true");
        let switch = Switch::plan(cases, default, possible, may_use_tables);

        let size = operation_size(bits);
        let register = self.extended(value, size, false);
        let mut end = Mnemonic::End
            .sized(size)
            .first(register)
            .with(Traits::WRITES_FLAGS);
        if switch.needs_scratch() {
            end = self.constrained(
                end.with(Traits::WRITES_EARLY),
                &[],
                &[],
                RegSet::of(&[R10, R11]),
            );
        }
        self.function.blocks[self.block].exit = Exit::Switch(self.function.switches.len() as u32);
        self.function.switches.push(switch);
        self.push(end);
    }

    /// The unwinder leaves the exception in rax, and the number of its type in rdx.
    pub(super) fn select_landing_pad(&mut self, inst: InstId) {
        let f = self.f;
        let parts = self.new_parts(f.op(inst).ty);
        if parts.len() > 2
            || parts
                .iter()
                .any(|&part| self.function.kind(part) != Kind::General)
        {
            return self.refuse("a landing pad gives a pointer and an integer");
        }
        let outputs: Vec<_> = parts
            .iter()
            .zip([RAX, RDX])
            .map(|(&value, register)| pin(value, register))
            .collect();
        let entry = self.constrained(Mnemonic::Entry.sized(0), &[], &outputs, RegSet::EMPTY);
        self.push(entry);
        self.define_parts(inst, &parts);

        let mut clauses = Vec::new();
        for &operand in f.operands(inst) {
            clauses.push(
                match self
                    .module
                    .members(operand)
                    .filter(|_| f.ty(operand).is_array())
                {
                    Some(types) => {
                        Clause::Filter(types.into_iter().map(|it| self.type_number(it)).collect())
                    }
                    None => Clause::Catch(self.type_number(operand)),
                },
            );
        }
        if f.op(inst).is_cleanup() {
            clauses.push(Clause::Cleanup);
        }
        let all = &mut self.selection.exceptions.clauses;
        self.selection.clauses_of_pad.insert(self.block, all.len());
        all.push(clauses);
    }

    /// The number by which the function's landing pads know a type.
    pub(super) fn type_number(&mut self, type_info: Value) -> u32 {
        let global: Option<GlobalId> = type_info.as_global();
        if global.is_none() && !self.module.is_zero(type_info) {
            self.refuse("the type of an exception must be a global or null");
        }
        let types = &mut self.selection.exceptions.types;
        *self
            .selection
            .type_numbers
            .entry(global)
            .or_insert_with(|| {
                types.push(global);
                types.len() as u32
            })
    }
}
