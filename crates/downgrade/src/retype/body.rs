//! Works out the type that each instruction has and each operand needs, and casts where they
//! differ.
//!
//! A value is cast right after its definition, once for each type that its uses need.

use planish_ir::{
    Code, Editor, EntityRef, FunctionRef, HashMap, InstId, Op, Opcode, Position, Type, Value,
};
use smallvec::SmallVec;

use super::Retyper;
use crate::{Expressed, refuse};

/// What becomes of one instruction.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Plan {
    pub(super) op: Op,
    /// The type that each operand must have; `None` if any will do.
    pub(super) wanted: SmallVec<[Option<Type>; 4]>,
    /// What is called in place of the callee, already converted.
    pub(super) callee: Option<Value>,
}

impl Retyper<'_> {
    pub(super) fn body(&mut self, f: &mut Editor) -> Expressed<()> {
        let old = FunctionRef {
            module: self.module,
            id: f.id,
            body: f,
        };
        let insts: Vec<InstId> = old.params().chain(old.all_insts()).collect();
        let plans: Vec<Plan> = insts
            .iter()
            .map(|&inst| self.plan(old, inst))
            .collect::<Expressed<_>>()?;
        insts
            .iter()
            .zip(&plans)
            .for_each(|(&inst, plan)| f.replace_op(inst, plan.op));
        let mut casts = HashMap::default();
        for (&inst, plan) in insts.iter().zip(&plans) {
            for (position, &wanted) in plan.wanted.iter().enumerate() {
                let value = f.operand(inst, position);
                let new = match (value.as_local(), wanted) {
                    _ if let (0, Some(callee)) = (position, plan.callee) => callee,
                    (Some(local), Some(ty)) if plans[local.index()].op.ty != ty => {
                        match casts.get(&(local, ty)) {
                            Some(&cast) => cast,
                            None => *casts.entry((local, ty)).or_insert(cast(f, local, ty)?),
                        }
                    }
                    _ if !value.is_constant() => continue,
                    (_, Some(ty)) => self.constant_as(value, ty)?,
                    (_, None) => self.constant(value)?.0,
                };
                f.replace_operand(inst, position, new);
            }
        }
        let records: Vec<_> = insts
            .iter()
            .flat_map(|&inst| f.records_before(inst))
            .map(|(id, record)| (id, record.clone()))
            .collect();
        for (id, mut record) in records {
            for value in record.values_mut().filter(|value| value.is_constant()) {
                let converted = Some(*value)
                    .filter(|&value| !self.module.names_removed_global(value))
                    .and_then(|value| self.constant(value).ok());
                *value = converted.map_or(Value::undef(Type::I1), |converted| converted.0);
            }
            f.set_record(id, Some(record));
        }
        Ok(())
    }

    /// The type that a value is deduced to have.
    pub(super) fn deduced(&mut self, f: FunctionRef, value: Value) -> Expressed<Type> {
        match self.target.pointees {
            Some(pointees) => self.typed(pointees.of(f, value)),
            None => self.ty(f.ty(value)),
        }
    }

    /// The type that an operand is deduced to need.
    pub(super) fn expected(
        &mut self,
        f: FunctionRef,
        inst: InstId,
        position: usize,
    ) -> Expressed<Type> {
        match self.target.pointees {
            Some(pointees) => self.typed(pointees.expected(f, inst, position)),
            None => self.ty(f.ty(f.operand(inst, position))),
        }
    }

    fn plan(&mut self, f: FunctionRef, inst: InstId) -> Expressed<Plan> {
        let (op, operands) = (f.op(inst), f.operands(inst));
        let mut plan = Plan {
            op: op.with_type(self.deduced(f, inst.into())?),
            wanted: SmallVec::new(),
            callee: None,
        };
        for (position, operand) in operands.iter().enumerate() {
            let is_free = operand.as_block().is_some() || op.opcode.is_call() && position == 0;
            plan.wanted.push(if is_free {
                None
            } else {
                Some(self.expected(f, inst, position)?)
            });
        }
        match op.opcode {
            _ if self.target.pointees.is_none() => {}
            Opcode::Param | Opcode::Alloca if f.is_swifterror(inst.into()) => {
                plan.op.ty = self.error_slot(op.ty)
            }
            Opcode::Load if f.is_swifterror(operands[0]) => plan.op.ty = self.ty(op.ty)?,
            Opcode::Store if f.is_swifterror(operands[1]) => {
                plan.wanted[0] = Some(self.ty(f.ty(operands[0]))?)
            }
            _ => {}
        }
        let pointer_to = |this: &Self, ty: Type, address: Value| {
            Some(this.pointer(ty, f.ty(address).address_space()?))
        };
        match op.opcode {
            Opcode::Load | Opcode::AtomicRmw => {
                plan.wanted[0] = pointer_to(self, plan.op.ty, operands[0])
            }
            Opcode::Store => {
                plan.wanted[1] =
                    plan.wanted[0].and_then(|stored| pointer_to(self, stored, operands[1]))
            }
            Opcode::Alloca => {
                let held = self.source(op.source_type(), plan.op.ty)?;
                plan.op = op
                    .with_source_type(held)
                    .with_type(pointer_to(self, held, inst.into()).unwrap_or(op.ty));
            }
            Opcode::Gep => {
                let source = self.source(op.source_type(), plan.wanted[0].unwrap_or(op.ty))?;
                let base;
                (plan.op, base) = self.gep(
                    plan.op.with_source_type(source),
                    f.ty(operands[0]),
                    &operands[1..],
                )?;
                plan.wanted[0] = Some(base);
            }
            Opcode::PtrToInt | Opcode::VaArg | Opcode::IndirectBr
                if f.ty(operands[0]).is_pointer() =>
            {
                plan.wanted[0] = None
            }
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => self.call(f, inst, &mut plan)?,
            _ => {}
        }
        Ok(plan)
    }

    /// What an alloca holds or a GEP indexes. If that is a pointer, `address` tells its pointee.
    fn source(&mut self, source: Type, address: Type) -> Expressed<Type> {
        let space = |ty| self.module.as_typed_pointer(ty).map(|pointer| pointer.1);
        let held = self
            .module
            .as_typed_pointer(address)
            .map(|pointer| pointer.0);
        held.filter(|&held| source.is_pointer() && space(held) == source.address_space())
            .map_or_else(|| self.ty(source), Ok)
    }
}

fn cast(f: &mut Editor, value: InstId, ty: Type) -> Expressed<Value> {
    let block = f.block_of(value);
    let position = match f.opcode(value) {
        Opcode::Invoke => f
            .successors(block)
            .next()
            .and_then(|normal| f.insertion_point(normal)),
        Opcode::Phi | Opcode::Param => f.insertion_point(block),
        _ => f.next_inst(value),
    };
    let Some(position) = position else {
        return refuse("a pointer that needs a cast in the block of a 'catchswitch'");
    };
    Ok(f.insert(
        Position::Before(position),
        Op::new(Opcode::Bitcast, ty),
        &[value.into()],
        f.place_of(value),
    )
    .into())
}
