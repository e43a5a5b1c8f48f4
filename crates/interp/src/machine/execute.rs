//! The loop that runs steps.

use planish_fold::{Failure, Outcome, int, scalar};
use planish_ir::{Int, Opcode};
use smallvec::SmallVec;

use super::compile::{Action, Compiled, Edge, Operand, Place, Step};
use super::variables::DORMANT;
use super::{Machine, World};
use crate::lane::{Datum, Lane, Lanes};
use crate::memory::Life;
use crate::stop::{Flow, undefined};

/// The function that runs, and where its registers start.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a, 'p> {
    pub(super) code: &'a Compiled<'p>,
    pub(super) base: usize,
}

/// Where execution goes after a step.
pub(super) enum Next {
    Step(usize),
    /// A frame was pushed or popped.
    Frame,
    /// The outermost function has returned this.
    Done(Lanes),
}

/// The lane that an integer operation gives, unless the general code has more to say.
#[inline(always)]
fn integer(outcome: Outcome<Int>) -> Option<Lane> {
    match outcome {
        Ok(result) => Some(Lane::new(result.unsigned())),
        Err(Failure::Poison) => Some(Lane::POISON),
        Err(_) => None,
    }
}

impl<'p> Machine<'p> {
    /// Runs the newest frame until it calls, returns or stops.
    pub(super) fn run_frame(
        &mut self,
        scope: Scope<'_, 'p>,
        position: &mut usize,
        world: &mut dyn World<'p>,
    ) -> Flow<Next> {
        loop {
            self.spend(1)?;
            let step = &scope.code.steps[*position];
            self.current = step.inst;
            let result = match step.action {
                Action::Jump(ref edge) => {
                    *position = self.branch(scope, edge, *position)?;
                    continue;
                }
                Action::Branch {
                    condition,
                    ref edges,
                } => {
                    let truth = self
                        .lane(scope, condition)
                        .defined("the condition of a branch")?;
                    *position = self.branch(scope, &edges[usize::from(truth == 0)], *position)?;
                    continue;
                }
                Action::Dispatch { ref edges } => {
                    *position =
                        self.branch(scope, &edges[self.dispatch(scope, step, edges)?], *position)?;
                    continue;
                }
                Action::Call {
                    direct: Some(callee),
                    ..
                } => {
                    return self.call_directly(scope, *position, callee);
                }
                Action::ReadVariable(register) => {
                    let (held, mut lane) =
                        (&self.registers[scope.base + register as usize], Lane::ZERO);
                    lane.assign(*if held.poison { &Lane::POISON } else { held });
                    match step.promises {
                        Some(_) => self.set_result(scope, step, &mut [lane])?,
                        None => self.registers[scope.base + step.result as usize].assign(lane),
                    }
                    true
                }
                Action::WriteVariable { value, register } => {
                    self.write_variable(scope.base + register as usize, self.lane(scope, value))?;
                    true
                }
                Action::ResetVariable { width, register } => {
                    self.registers[scope.base + register as usize] =
                        width.map_or(DORMANT, Lane::undef);
                    true
                }
                Action::Call { .. } => match self.call(scope, *position, world)? {
                    Next::Step(next) => {
                        *position = next;
                        continue;
                    }
                    next => return Ok(next),
                },
                Action::Return => return self.leave(scope, step),
                Action::Fail(ref stop) => return Err(stop.clone()),
                _ => self.quick_step(scope, step)?,
            };
            if !result {
                self.general_step(scope, step)?;
            }
            *position += 1;
        }
    }

    #[inline(always)]
    fn write_variable(&mut self, register: usize, value: Lane) -> Flow<()> {
        let slot = &mut self.registers[register];
        if slot.poison && *slot == DORMANT {
            return undefined("a write of a stack slot outside its lifetime");
        }
        slot.assign(value);
        Ok(())
    }

    #[inline(always)]
    fn lane(&self, scope: Scope, place: Place) -> Lane {
        let mut lane = Lane::ZERO;
        lane.assign(*place.first(&self.registers, scope.base, &scope.code.constants));
        lane
    }

    #[inline(always)]
    fn number(&self, scope: Scope, place: Place, width: u32) -> Option<Int> {
        let lane = place.first(&self.registers, scope.base, &scope.code.constants);
        if lane.is_defined() {
            Some(Int::new(width, lane.bits))
        } else {
            None
        }
    }

    /// Runs a step on defined scalars, and says whether that was possible.
    #[inline(always)]
    fn quick_step(&mut self, scope: Scope<'_, 'p>, step: &Step) -> Flow<bool> {
        let op = step.op;
        let result = match step.action {
            Action::Binary { lhs, rhs, width } => {
                match (
                    self.number(scope, lhs, width),
                    self.number(scope, rhs, width),
                ) {
                    (Some(a), Some(b)) => integer(int::binary(op.opcode, op.flags, &a, &b)),
                    _ => None,
                }
            }
            Action::Compare { lhs, rhs, width } => {
                match (
                    self.number(scope, lhs, width),
                    self.number(scope, rhs, width),
                ) {
                    (Some(a), Some(b)) => integer(
                        int::compare(op.int_predicate(), op.flags, &a, &b)
                            .map(|truth| Int::new(1, truth.into())),
                    ),
                    _ => None,
                }
            }
            Action::Resize { value, from, to } => match self.number(scope, value, from) {
                Some(value) => integer(scalar::resize(op.opcode, op.flags, value, to)),
                None => None,
            },
            Action::Gep {
                base,
                ref terms,
                index_width,
            } => {
                let base = self.lane(scope, base);
                let defined = base.is_defined()
                    && terms
                        .iter()
                        .all(|term| self.lane(scope, term.0).is_defined());
                let terms = terms.iter().map(|&(index, width, stride)| {
                    (Int::new(width, self.lane(scope, index).bits), stride)
                });
                defined.then(|| self.offset_pointer(base, terms, op, index_width))
            }
            Action::Load { address, bytes } => self.load_word(
                &self.lane(scope, address),
                bytes,
                op.align(),
                op.ty.is_pointer(),
            )?,
            Action::Store {
                value,
                address,
                bytes,
            } => {
                let value = self.lane(scope, value);
                if value.is_defined() {
                    self.store_word(&self.lane(scope, address), &value, bytes, op.align())?;
                }
                return Ok(value.is_defined());
            }
            Action::Alloca { size, dormant } => {
                let count = self
                    .datum(scope, scope.code.operands(step)[0])
                    .count("the size of an alloca")?;
                let slot = self.allocate_slot(size.saturating_mul(count), op.align(), op.ty)?;
                self.memory[slot.object].life = if dormant { Life::Dormant } else { Life::Alive };
                Some(slot)
            }
            Action::Lifetime { slot, starts } => {
                self.mark_lifetime(&self.lane(scope, slot), starts);
                return Ok(true);
            }
            _ => None,
        };
        if let Some(lane) = result {
            self.registers[scope.base + step.result as usize].assign(lane);
        }
        Ok(result.is_some())
    }

    #[inline(never)]
    fn general_step(&mut self, scope: Scope<'_, 'p>, step: &Step) -> Flow<()> {
        let operands: SmallVec<[Datum; 3]> = scope
            .code
            .operands(step)
            .iter()
            .map(|&operand| self.datum(scope, operand))
            .collect();
        self.spend(
            operands
                .iter()
                .map(|operand| operand.lanes.len() as u64)
                .sum::<u64>()
                / 8,
        )?;
        let mut lanes = self.perform(scope.code.function, step.inst, &operands)?;
        self.set_result(scope, step, &mut lanes)
    }

    pub(super) fn set_result(&mut self, scope: Scope, step: &Step, lanes: &mut [Lane]) -> Flow<()> {
        if let Some(promises) = &step.promises {
            self.keep(promises, step.op.ty, lanes, "a result")?;
        }
        self.registers[scope.base + step.result as usize..][..lanes.len()].copy_from_slice(lanes);
        Ok(())
    }

    #[inline]
    pub(super) fn datum(&self, scope: Scope, operand: Operand) -> Datum {
        let lanes = operand
            .place
            .lanes(&self.registers[scope.base..], &scope.code.constants);
        Datum {
            ty: operand.ty,
            lanes: Lanes::from_slice(&lanes[..operand.lanes as usize]),
        }
    }

    /// Appends an operand to `moving`.
    #[inline]
    pub(super) fn pick_up(&mut self, scope: Scope, operand: Operand) {
        let lanes = operand
            .place
            .lanes(&self.registers[scope.base..], &scope.code.constants);
        self.moving
            .extend(lanes[..operand.lanes as usize].iter().copied());
    }

    /// Follows an edge out of the step at `position`.
    #[inline]
    fn branch(&mut self, scope: Scope, edge: &Edge, position: usize) -> Flow<usize> {
        let next = self.follow(scope, edge);
        if self.is_monitored() {
            self.observe_edge(scope, edge, position)?;
        }
        Ok(next)
    }

    /// Sets the phis behind an edge, all at once, and gives the step that it leads to.
    #[inline]
    pub(super) fn follow(&mut self, scope: Scope, edge: &Edge) -> usize {
        if !edge.moves.is_empty() {
            self.moving.clear();
            edge.moves
                .iter()
                .for_each(|&(_, value)| self.pick_up(scope, value));
            let registers = edge
                .moves
                .iter()
                .flat_map(|&(phi, value)| phi..phi + value.lanes);
            for (register, &lane) in registers.zip(&self.moving) {
                self.registers[scope.base + register as usize] = lane;
            }
        }
        edge.step
    }

    /// Which edge a `switch` or an `indirectbr` takes.
    fn dispatch(&self, scope: Scope, step: &Step, edges: &[Edge]) -> Flow<usize> {
        let (f, operands) = (scope.code.function, scope.code.operands(step));
        let lanes = |operand: &Operand| {
            &operand
                .place
                .lanes(&self.registers[scope.base..], &scope.code.constants)
                [..operand.lanes as usize]
        };
        let value = lanes(&operands[0]);
        value
            .iter()
            .try_for_each(|lane| lane.defined("the value that chooses a branch").map(drop))?;
        if step.op.opcode == Opcode::Switch {
            return Ok(operands[1..]
                .iter()
                .position(|case| lanes(case) == value)
                .map_or(0, |case| case + 1));
        }
        let address = |edge: &Edge| {
            f.block(edge.block)
                .address
                .map(|slot| self.block_address(f.id, slot).bits)
        };
        match edges
            .iter()
            .position(|edge| address(edge) == Some(value[0].bits))
        {
            Some(index) => Ok(index),
            None => undefined("an indirect branch goes to a block that it does not list"),
        }
    }
}
