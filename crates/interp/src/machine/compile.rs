//! Turns a body into steps whose operands are registers.
//!
//! The common instructions on scalars get an [`Action`] of their own. Each of those falls back on
//! the general code when an operand is poison or undefined, so they only ever add speed.

use std::ops::Range;
use std::rc::Rc;

use planish_ir::{
    Align, Attr, BlockId, Code, EntityRef, FunctionRef, GepStep, GlobalId, HashMap, InstId,
    Intrinsic, MdKind, Op, Opcode, Type, Value, View,
};

use super::monitor::MetadataUse;
use super::promises::Promises;
use super::{Machine, Role, variables};
use crate::lane::{LANE_BITS, Lane};
use crate::operations::SubnormalModes;
use crate::stop::{Flow, Stop, stop, unsupported};

/// The most registers in one frame.
const MOST_REGISTERS: usize = 1 << 22;

/// Where the first lane of an operand is: in the frame, or among the function's constants.
#[derive(Clone, Copy, Default)]
pub(super) struct Place(u32);

impl Place {
    const CONSTANT: u32 = 1 << 31;

    /// The first lane, for the frame that starts at `base`.
    #[inline(always)]
    pub(super) fn first<'a>(
        self,
        registers: &'a [Lane],
        base: usize,
        constants: &'a [Lane],
    ) -> &'a Lane {
        let index = (self.0 & !Place::CONSTANT) as usize;
        if self.0 & Place::CONSTANT == 0 {
            &registers[base + index]
        } else {
            &constants[index]
        }
    }

    #[inline]
    pub(super) fn lanes<'a>(self, frame: &'a [Lane], constants: &'a [Lane]) -> &'a [Lane] {
        let lanes = if self.0 & Place::CONSTANT == 0 {
            frame
        } else {
            constants
        };
        &lanes[(self.0 & !Place::CONSTANT) as usize..]
    }
}

#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub(super) place: Place,
    pub(super) lanes: u32,
    pub(super) ty: Type,
}

/// A branch target, and the copies that its phis stand for.
pub(super) struct Edge {
    pub(super) block: BlockId,
    pub(super) step: usize,
    pub(super) moves: Box<[(u32, Operand)]>,
}

pub(super) struct Argument {
    pub(super) promises: Option<Box<Promises>>,
    /// The size and alignment of a `byval` copy.
    pub(super) copied: Option<(u64, Align)>,
}

pub(super) enum Action {
    Binary {
        lhs: Place,
        rhs: Place,
        width: u32,
    },
    Compare {
        lhs: Place,
        rhs: Place,
        width: u32,
    },
    Resize {
        value: Place,
        from: u32,
        to: u32,
    },
    /// Each term is an index, its width and its stride.
    Gep {
        base: Place,
        terms: Box<[(Place, u32, u64)]>,
        index_width: u32,
    },
    Load {
        address: Place,
        bytes: u8,
    },
    Store {
        value: Place,
        address: Place,
        bytes: u8,
    },
    Alloca {
        size: u64,
        dormant: bool,
    },
    Lifetime {
        slot: Place,
        starts: bool,
    },
    /// What stands for loads, stores, and the start or end of a slot that is kept in a register.
    ReadVariable(u32),
    WriteVariable {
        value: Place,
        register: u32,
    },
    ResetVariable {
        width: Option<u32>,
        register: u32,
    },
    /// Any other instruction that neither calls nor branches.
    General,
    /// The edges of an `invoke` are the normal one, then the one that unwinds.
    Call {
        intrinsic: Option<Intrinsic>,
        /// The callee, if it is defined, has the call's type, and is promised at most `noundef`.
        direct: Option<GlobalId>,
        args: Box<[Argument]>,
        edges: Box<[Edge]>,
    },
    Jump(Box<Edge>),
    Branch {
        condition: Place,
        edges: Box<[Edge; 2]>,
    },
    /// A `switch` or an `indirectbr`, with an edge for each block operand.
    Dispatch {
        edges: Box<[Edge]>,
    },
    Return,
    /// An instruction that could not be compiled.
    Fail(Box<Stop>),
}

pub(super) struct Step {
    pub(super) action: Action,
    pub(super) op: Op,
    pub(super) inst: InstId,
    /// The first register of the result.
    pub(super) result: u32,
    /// In [`Compiled::operands`].
    pub(super) operands: Range<u32>,
    pub(super) promises: Option<Box<Promises>>,
}

pub(super) struct Parameter {
    pub(super) ty: Type,
    /// The parameters have the first registers of the frame.
    pub(super) registers: Range<usize>,
    pub(super) promises: Option<Box<Promises>>,
}

pub(super) struct Compiled<'p> {
    pub(super) function: FunctionRef<'p>,
    pub(super) steps: Vec<Step>,
    pub(super) constants: Vec<Lane>,
    operands: Vec<Operand>,
    pub(super) register_count: usize,
    pub(super) params: Vec<Parameter>,
    pub(super) result: Option<Box<Promises>>,
    pub(super) may_return: bool,
    pub(super) metadata: MetadataUse,
    pub(super) subnormals: SubnormalModes,
}

impl Compiled<'_> {
    #[inline]
    pub(super) fn operands(&self, step: &Step) -> &[Operand] {
        &self.operands[step.operands.start as usize..step.operands.end as usize]
    }
}

struct Compiler<'a, 'p> {
    machine: &'a mut Machine<'p>,
    f: FunctionRef<'p>,
    /// The first register of each instruction, and one past the last.
    registers: Vec<u32>,
    /// The first step of each block.
    starts: Vec<usize>,
    /// The copies on each edge that has any.
    moves: HashMap<(BlockId, BlockId), Vec<(InstId, Value)>>,
    /// The allocas that have a `lifetime.start`.
    marked_slots: planish_ir::EntitySet<InstId>,
    /// The allocas whose register holds their contents.
    variables: planish_ir::EntitySet<InstId>,
    known_constants: HashMap<Value, Operand>,
    constants: Vec<Lane>,
    operands: Vec<Operand>,
}

impl<'p> Machine<'p> {
    #[inline]
    pub(super) fn compiled(&mut self, id: GlobalId) -> Flow<Rc<Compiled<'p>>> {
        if let Some(code) = &self.compiled[id] {
            return Ok(code.clone());
        }
        let Some(f) = self.program.function(id) else {
            return unsupported("running a declaration");
        };
        let code = Rc::new(Compiler::new(self, f)?.finish());
        self.compiled[id] = Some(code.clone());
        Ok(code)
    }
}

/// Phis are copies on edges, and need a step only to apply fast-math flags.
fn has_step(op: Op) -> bool {
    op.opcode != Opcode::Phi || !op.flags.is_empty()
}

impl<'a, 'p> Compiler<'a, 'p> {
    fn new(machine: &'a mut Machine<'p>, f: FunctionRef<'p>) -> Flow<Compiler<'a, 'p>> {
        let mut registers = vec![0];
        for index in 0..f.inst_count() {
            let end = registers[index] as usize
                + machine.shapes.get(f.op(InstId::new(index)).ty)?.parts.len();
            if end > MOST_REGISTERS {
                return stop(Stop::OutOfMemory);
            }
            registers.push(end as u32);
        }
        let (moves, marked_slots, known_constants, constants, operands) = Default::default();
        let starts = vec![0; f.block_count()];
        // A `longjmp` restores the registers, and must not restore variables.
        let returns_twice = |inst| f.opcode(inst).is_call() && f.call_has(inst, Attr::ReturnsTwice);
        let keeps_slots = machine.is_monitored() || f.all_insts().any(returns_twice);
        let variables = if keeps_slots {
            Default::default()
        } else {
            variables::find(f)
        };
        let mut compiler = Compiler {
            variables,
            machine,
            f,
            registers,
            starts,
            moves,
            marked_slots,
            known_constants,
            constants,
            operands,
        };
        compiler.survey();
        Ok(compiler)
    }

    fn survey(&mut self) {
        let (f, mut count) = (self.f, 0);
        for block in f.blocks() {
            self.starts[block.index()] = count;
            for inst in f.insts(block) {
                count += usize::from(has_step(f.op(inst)));
                if let View::Phi(incoming) = f.view(inst) {
                    for (value, from) in incoming.iter() {
                        let moves = self.moves.entry((from, block)).or_default();
                        moves.extend(
                            moves
                                .last()
                                .is_none_or(|last| last.0 != inst)
                                .then_some((inst, value)),
                        );
                    }
                } else if f.intrinsic(inst) == Some(Intrinsic::LifetimeStart)
                    && let Some(slot) = f.operand(inst, 1).as_local()
                {
                    self.marked_slots.insert(slot);
                }
            }
        }
    }

    fn finish(mut self) -> Compiled<'p> {
        let (f, module) = (self.f, self.f.module);
        let insts = f
            .blocks()
            .flat_map(|block| f.body.insts(block))
            .filter(|&inst| has_step(f.op(inst)));
        let steps = insts.map(|inst| self.step(inst)).collect();
        let param = |param: InstId| {
            let registers =
                self.registers[param.index()] as usize..self.registers[param.index() + 1] as usize;
            Parameter {
                ty: f.op(param).ty,
                registers,
                promises: Promises::of_result(f, param).boxed(),
            }
        };
        Compiled {
            function: f,
            steps,
            register_count: self.registers[f.inst_count()] as usize,
            params: f.params().map(param).collect(),
            result: Promises::of_attributes(module, [module.attrs(f.header().attributes.result)])
                .boxed(),
            may_return: !f.attrs().has(Attr::NoReturn),
            metadata: MetadataUse::of(f),
            subnormals: SubnormalModes::of(f),
            constants: self.constants,
            operands: self.operands,
        }
    }

    fn step(&mut self, inst: InstId) -> Step {
        let (f, start) = (self.f, self.operands.len() as u32);
        let is_noted = f
            .module
            .attachments(f.notes(inst).attachments)
            .iter()
            .any(|note| note.0 != MdKind::TBAA);
        let may_promise = is_noted || f.opcode(inst).is_call();
        let promises = may_promise
            .then(|| Promises::of_result(f, inst).boxed())
            .flatten();
        let action = self
            .action(inst, promises.is_some())
            .unwrap_or_else(Action::Fail);
        let operands = start..self.operands.len() as u32;
        Step {
            action,
            op: f.op(inst),
            inst,
            result: self.registers[inst.index()],
            operands,
            promises,
        }
    }

    fn operand(&mut self, value: Value) -> Flow<Operand> {
        let ty = self.f.ty(value);
        if let Some(inst) = value.as_local() {
            let [start, end] = [0, 1].map(|next| self.registers[inst.index() + next]);
            return Ok(Operand {
                place: Place(start),
                lanes: end - start,
                ty,
            });
        }
        if let Some(&operand) = self.known_constants.get(&value) {
            return Ok(operand);
        }
        let lanes = self.machine.constant(value)?;
        if self.constants.len() + lanes.len() > MOST_REGISTERS {
            return stop(Stop::OutOfMemory);
        }
        let operand = Operand {
            place: Place(self.constants.len() as u32 | Place::CONSTANT),
            lanes: lanes.len() as u32,
            ty,
        };
        self.constants.extend(lanes);
        self.known_constants.insert(value, operand);
        Ok(operand)
    }

    fn edges(&mut self, inst: InstId) -> Flow<Box<[Edge]>> {
        let (f, from) = (self.f, self.f.block_of(inst));
        let edge = |block: BlockId| {
            let copies = self.moves.get(&(from, block)).cloned().unwrap_or_default();
            let copy = |(phi, value): (InstId, Value)| {
                Ok((self.registers[phi.index()], self.operand(value)?))
            };
            let moves = copies.into_iter().map(copy).collect::<Flow<_>>()?;
            Ok(Edge {
                block,
                step: self.starts[block.index()],
                moves,
            })
        };
        f.body
            .operands(inst)
            .iter()
            .filter_map(|operand| operand.as_block())
            .map(edge)
            .collect()
    }

    fn action(&mut self, inst: InstId, has_promises: bool) -> Flow<Action> {
        let (f, op, start) = (self.f, self.f.op(inst), self.operands.len());
        if let Some(action) = self.variable_action(inst)? {
            return Ok(action);
        }
        let own = [inst.into()];
        let values = if op.opcode == Opcode::Phi {
            &own
        } else {
            f.body.operands(inst)
        };
        for &value in values.iter().filter(|value| value.as_block().is_none()) {
            let operand = self.operand(value)?;
            self.operands.push(operand);
        }
        let first = self
            .operands
            .get(start)
            .map(|operand| operand.place)
            .unwrap_or_default();
        Ok(match op.opcode {
            Opcode::Ret => Action::Return,
            Opcode::Br | Opcode::CondBr => match Box::<[Edge; 2]>::try_from(self.edges(inst)?) {
                Ok(edges) => Action::Branch {
                    condition: first,
                    edges,
                },
                Err(edges) => Action::Jump(Box::new(edges.into_vec().remove(0))),
            },
            Opcode::Switch | Opcode::IndirectBr => Action::Dispatch {
                edges: self.edges(inst)?,
            },
            Opcode::Alloca => Action::Alloca {
                size: self.machine.shapes.alloc_size(op.source_type()),
                dormant: self.marked_slots.contains(inst),
            },
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => self.call(inst, start)?,
            _ if has_promises => Action::General,
            _ => self.scalar_action(inst, start).unwrap_or(Action::General),
        })
    }

    fn variable_action(&mut self, inst: InstId) -> Flow<Option<Action>> {
        let (f, opcode) = (self.f, self.f.opcode(inst));
        let last = if opcode == Opcode::Alloca {
            Some(inst)
        } else {
            f.operands(inst).last().and_then(|last| last.as_local())
        };
        let Some(slot) = last.filter(|&slot| self.variables.contains(slot)) else {
            return Ok(None);
        };
        let register = self.registers[slot.index()];
        let is_alive = match opcode {
            Opcode::Load => return Ok(Some(Action::ReadVariable(register))),
            Opcode::Store => {
                return Ok(Some(Action::WriteVariable {
                    value: self.operand(f.operand(inst, 0))?.place,
                    register,
                }));
            }
            Opcode::Alloca => !self.marked_slots.contains(slot),
            _ => f.intrinsic(inst) == Some(Intrinsic::LifetimeStart),
        };
        let width = is_alive.then(|| f.module.bit_size(f.op(slot).source_type()) as u32);
        Ok(Some(Action::ResetVariable { width, register }))
    }

    fn call(&mut self, inst: InstId, start: usize) -> Flow<Action> {
        let (f, intrinsic) = (self.f, self.f.intrinsic(inst));
        if intrinsic.is_some_and(Intrinsic::is_lifetime_marker) {
            let starts = intrinsic == Some(Intrinsic::LifetimeStart);
            return Ok(Action::Lifetime {
                slot: self.operands[start + 1].place,
                starts,
            });
        }
        let argument = |index: usize| {
            let sets = f.arg_attrs(inst, index);
            let align = sets.iter().find_map(|attrs| attrs.align());
            let copied = sets.iter().find_map(|attrs| attrs.type_value(Attr::ByVal));
            let copied = copied.map(|ty| {
                (
                    f.module.alloc_size(ty),
                    align.unwrap_or(f.module.abi_align(ty)),
                )
            });
            let promises = Promises::of_attributes(f.module, sets)
                .boxed()
                .filter(|_| copied.is_none());
            Argument { promises, copied }
        };
        let (args, site): (Box<[Argument]>, _) = (
            (0..f.args(inst).len()).map(argument).collect(),
            f.call_site(inst),
        );
        let is_plain = |arg: &Argument| {
            arg.copied.is_none()
                && arg
                    .promises
                    .as_ref()
                    .is_none_or(|promises| !promises.limits_values())
        };
        let fits = |callee: FunctionRef| {
            (
                f.module.global(callee.id).value_type,
                callee.header().convention,
            ) == (site.function_type, site.convention)
                && callee.params().len() == args.len()
                && !f.module.signature(site.function_type).variadic
        };
        let callee = f
            .operand(inst, 0)
            .as_global()
            .and_then(|id| self.machine.program.function(id));
        let is_direct = self.machine.role == Role::Program && args.iter().all(is_plain);
        let direct = callee
            .filter(|&callee| is_direct && fits(callee))
            .map(|callee| callee.id);
        Ok(Action::Call {
            intrinsic,
            direct,
            args,
            edges: self.edges(inst)?,
        })
    }

    fn scalar_action(&mut self, inst: InstId, start: usize) -> Option<Action> {
        let (f, op, module) = (self.f, self.f.op(inst), self.f.module);
        let width = |ty: Type| ty.int_width().filter(|&width| width <= LANE_BITS);
        let is_checked = self.machine.role != Role::Program;
        let word = |ty: Type| {
            let bits = module.bit_size(ty);
            let is_special =
                !op.is_simple() || f.attachment(inst, MdKind::INVARIANT_GROUP).is_some();
            let fits = ty.is_scalar()
                && bits <= 64
                && bits.is_multiple_of(8)
                && !module.layout().big_endian;
            (fits && !(is_checked && is_special)).then_some(bits as u8 / 8)
        };
        Some(match (op.opcode, &self.operands[start..]) {
            (opcode, [lhs, rhs]) if opcode.is_int_binary() => Action::Binary {
                lhs: lhs.place,
                rhs: rhs.place,
                width: width(op.ty)?,
            },
            (Opcode::ICmp, [lhs, rhs]) => {
                let pointer =
                    (lhs.ty.is_pointer() && !is_checked).then(|| self.machine.address_bits(lhs.ty));
                Action::Compare {
                    lhs: lhs.place,
                    rhs: rhs.place,
                    width: pointer.or(width(lhs.ty))?,
                }
            }
            (Opcode::Trunc | Opcode::ZExt | Opcode::SExt, [value]) => Action::Resize {
                value: value.place,
                from: width(value.ty)?,
                to: width(op.ty)?,
            },
            (Opcode::Load, [address]) => Action::Load {
                address: address.place,
                bytes: word(op.ty)?,
            },
            (Opcode::Store, [value, address]) => Action::Store {
                value: value.place,
                address: address.place,
                bytes: word(value.ty)?,
            },
            (Opcode::Gep, &[base, ..]) if op.ty.is_pointer() => {
                let term = |(index, step)| {
                    let (index, stride) = match step {
                        GepStep::Field(offset) => (module.int(Type::I32, 1), offset),
                        GepStep::Stride(stride) => (index, stride),
                        GepStep::Scalable => return None,
                    };
                    Some((self.operand(index).ok()?.place, width(f.ty(index))?, stride))
                };
                let steps = module.gep_steps(op.source_type(), &f.body.operands(inst)[1..]);
                let terms = steps
                    .filter(|step| !module.is_zero(step.0))
                    .map(term)
                    .collect::<Option<_>>()?;
                Action::Gep {
                    base: base.place,
                    terms,
                    index_width: module.index_width(op.ty),
                }
            }
            _ => return None,
        })
    }
}
