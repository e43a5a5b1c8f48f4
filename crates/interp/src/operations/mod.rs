//! What instructions and intrinsics do to values of any type.
//!
//! [`planish_fold`] computes on defined numbers. This adds poison, undefined bits, pointers and
//! memory.

mod arithmetic;
mod atomics;
mod floats;
mod intrinsics;
mod pointers;
mod subnormals;
mod variadic;
mod vectors;

use planish_ir::{FunctionRef, InstId, MemoryEffects, MemoryRegion, ModRef, Op, Opcode, Type};

use crate::lane::{Datum, Lane, Lanes};
use crate::machine::{Machine, Role, VolatileAccess};
use crate::memory::{Cell, Life};
use crate::stop::{Flow, undefined, unsupported};
pub(crate) use arithmetic::Operation;
pub(crate) use subnormals::{Flushing, SubnormalModes};

/// One element of a vector, or all of a scalar.
#[derive(Clone, Copy)]
pub(crate) struct Element<'a> {
    pub(crate) ty: Type,
    pub(crate) lanes: &'a [Lane],
}

impl<'p> Machine<'p> {
    /// Any instruction that neither calls nor branches.
    pub(crate) fn perform(
        &mut self,
        f: FunctionRef<'p>,
        inst: InstId,
        operands: &[Datum],
    ) -> Flow<Lanes> {
        let op = f.op(inst);
        let accesses = matches!(
            op.opcode,
            Opcode::Load | Opcode::Store | Opcode::CmpXchg | Opcode::AtomicRmw
        );
        if self.is_monitored() && (accesses && !op.is_simple() || op.opcode == Opcode::Fence) {
            self.observe_ordering(op)?;
        }
        match (op.opcode, operands) {
            (Opcode::Load, [address]) => {
                let lanes = self.load(&address.first(), op.ty, op.align())?;
                self.watch(op, &address.first(), op.ty).map(|()| lanes)
            }
            (Opcode::Store, [value, address]) => {
                self.store(&address.first(), value.ty, &value.lanes, op.align())?;
                self.watch(op, &address.first(), value.ty)
                    .map(|()| Lanes::new())
            }
            (Opcode::CmpXchg, [address, expected, new]) => {
                let lanes = self.compare_exchange(op, &address.first(), expected, new)?;
                self.watch(op, &address.first(), new.ty).map(|()| lanes)
            }
            (Opcode::AtomicRmw, [address, value]) => {
                let lanes = self.read_modify_write(op, &address.first(), value)?;
                self.watch(op, &address.first(), value.ty).map(|()| lanes)
            }
            (Opcode::Fence, _) => Ok(Lanes::new()),
            (Opcode::Phi, [value]) => {
                let mut lanes = value.lanes.clone();
                self.apply_fast_math(op.flags, op.ty, &mut lanes)
                    .map(|()| lanes)
            }
            (Opcode::VaArg, [list]) => self.next_variadic(&list.first(), op.ty),
            (Opcode::LandingPad, _) => self.land(f, inst),
            (Opcode::Resume, [value]) => self.resume(value),
            (Opcode::Unreachable, _) => undefined("'unreachable' is reached"),
            _ => self.evaluate(op, operands),
        }
    }

    /// Tells the checker of an access that was made.
    fn watch(&mut self, op: Op, address: &Lane, ty: Type) -> Flow<()> {
        let size = self.shapes.get(ty)?.bytes;
        if !self.is_monitored() || size == 0 {
            return Ok(());
        }
        let (id, span) = self.accessed_bytes(address, size);
        if op.access().volatile && self.memory[id].kind.is_local() {
            self.memory[id].is_volatile = true;
        } else if op.access().volatile {
            self.hold_external_effects(MemoryEffects::only(
                MemoryRegion::Inaccessible,
                ModRef::ReadWrite,
            ))?;
            self.volatile.push(VolatileAccess {
                address: address.bits,
                write: op.opcode != Opcode::Load,
            });
        }
        self.hold_to_invariant_group(id, span)
    }

    /// An instruction or a constant expression that does not touch memory.
    pub(crate) fn evaluate(&mut self, op: Op, operands: &[Datum]) -> Flow<Lanes> {
        let on_pointers = || self.module.scalar_type(operands[0].ty).is_pointer();
        match (op.opcode, operands) {
            (Opcode::Freeze, [value]) => self.freeze(value),
            (Opcode::Select, _) => self.select(op, operands),
            (Opcode::Bitcast, [value]) if on_pointers() => Ok(value.lanes.clone()),
            (Opcode::Bitcast, [value]) => {
                let shape = self.shapes.get(value.ty)?;
                let mut cells = vec![Cell::UNDEF; shape.bytes as usize];
                shape.encode(&value.lanes, &mut cells);
                Ok(self.shapes.get(op.ty)?.decode(&cells))
            }
            (Opcode::Gep, _) => self.each_element(op.ty, operands, |machine, _, operands| {
                machine.gep(op, operands)
            }),
            (Opcode::ICmp, _) if on_pointers() => {
                self.each_element(op.ty, operands, |machine, _, operands| {
                    machine.compare_pointers(op, operands)
                })
            }
            (
                Opcode::PtrToInt | Opcode::PtrToAddr | Opcode::IntToPtr | Opcode::AddrSpaceCast,
                _,
            ) => self.each_element(op.ty, operands, |machine, ty, operands| {
                machine.cast_pointer(op.opcode, ty, operands[0])
            }),
            (Opcode::ExtractElement, [vector, index]) => self.extract_element(vector, index),
            (Opcode::InsertElement, [vector, element, index]) => {
                self.insert_element(vector, element, index)
            }
            (Opcode::ShuffleVector, [first, second, mask]) => {
                Ok(self.shuffle([first, second], mask))
            }
            (Opcode::ExtractValue, [aggregate, path @ ..]) => {
                Ok(aggregate.lanes[self.shapes.member_lanes(aggregate.ty, &indices(path))?].into())
            }
            (Opcode::InsertValue, [aggregate, member, path @ ..]) => {
                let mut lanes = aggregate.lanes.clone();
                lanes[self.shapes.member_lanes(aggregate.ty, &indices(path))?]
                    .copy_from_slice(&member.lanes);
                Ok(lanes)
            }
            (opcode, _) if opcode.is_pure() => {
                self.lanewise(Operation::Instruction(op), op.ty, operands)
            }
            (opcode, _) => unsupported(format!("'{}'", opcode.name())),
        }
    }

    /// Element `index` of a vector; any other value as it is.
    pub(crate) fn element<'a>(&self, value: &'a Datum, index: usize) -> Element<'a> {
        if !value.ty.is_vector() {
            return Element {
                ty: value.ty,
                lanes: &value.lanes,
            };
        }
        let size = value.lanes.len() / self.shapes.elements(value.ty);
        Element {
            ty: self.module.scalar_type(value.ty),
            lanes: &value.lanes[index * size..][..size],
        }
    }

    /// Computes each element of a result of type `ty` from those of the operands.
    fn each_element(
        &mut self,
        ty: Type,
        operands: &[Datum],
        mut compute: impl FnMut(&mut Self, Type, &[Element]) -> Flow<Lanes>,
    ) -> Flow<Lanes> {
        let (mut lanes, element_type) = (Lanes::new(), self.module.scalar_type(ty));
        for index in 0..self.shapes.elements(ty) {
            let elements: smallvec::SmallVec<[_; 3]> = operands
                .iter()
                .map(|operand| self.element(operand, index))
                .collect();
            lanes.extend(compute(self, element_type, &elements)?);
        }
        Ok(lanes)
    }

    pub(crate) fn lanewise(
        &mut self,
        operation: Operation,
        ty: Type,
        operands: &[Datum],
    ) -> Flow<Lanes> {
        self.each_element(ty, operands, |machine, ty, operands| {
            machine.arithmetic(operation, ty, operands)
        })
    }

    fn freeze(&mut self, value: &Datum) -> Flow<Lanes> {
        let open = self.shapes.get(value.ty)?.undef();
        let frozen = |(&lane, open): (&Lane, Lane)| {
            let lane = if lane.poison { open } else { lane };
            if self.role == Role::Program {
                lane.settled(0)
            } else {
                self.choose(lane)
            }
        };
        Ok(value.lanes.iter().zip(open).map(frozen).collect())
    }

    fn select(&mut self, op: Op, operands: &[Datum]) -> Flow<Lanes> {
        let [condition, if_true, if_false] = [0, 1, 2].map(|index| &operands[index].lanes);
        let conditions: Lanes = condition.iter().map(|&lane| self.choose(lane)).collect();
        let share = if_true.len() / conditions.len();
        let pick = |index: usize| match conditions[index / share] {
            Lane { poison: true, .. } => Lane::POISON,
            Lane { undef: 1.., .. } => if_true[index].merged(if_false[index]),
            Lane { bits: 0, .. } => if_false[index],
            _ => if_true[index],
        };
        let mut lanes: Lanes = (0..if_true.len()).map(pick).collect();
        self.apply_fast_math(op.flags, op.ty, &mut lanes)
            .map(|()| lanes)
    }

    /// `llvm.lifetime.start` or `llvm.lifetime.end`.
    pub(crate) fn mark_lifetime(&mut self, slot: &Lane, starts: bool) {
        self.keep_for_progress(slot.object);
        let object = &mut self.memory[slot.object];
        if object.kind == crate::memory::Kind::Stack && object.life != Life::Freed {
            object.life = if starts { Life::Alive } else { Life::Dormant };
            object.cells.fill(Cell::UNDEF);
            object.types.clear();
            let size = object.cells.len();
            self.forget_stored_pointers(slot.object, 0..size);
        }
    }
}

fn indices(path: &[Datum]) -> Vec<u64> {
    path.iter()
        .map(|index| index.first().bits as u32 as u64)
        .collect()
}
