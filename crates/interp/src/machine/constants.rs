//! The values of constants.

use planish_ir::{Constant, GlobalId, GlobalKind, Value, ValueKind, limits};
use smallvec::smallvec;

use super::Machine;
use crate::lane::{Datum, Lane, Lanes, from_scalar};
use crate::memory::{Cell, ObjectId};
use crate::stop::{Flow, Stop, stop, unsupported};

impl Machine<'_> {
    pub(crate) fn constant(&mut self, value: Value) -> Flow<Lanes> {
        // A constant has one value in every run, so nothing in it is chosen at random.
        let choices = std::mem::replace(&mut self.choices, fastrand::Rng::with_seed(0));
        let lanes = self.nested_constant(value, limits::NESTING);
        self.choices = choices;
        lanes
    }

    fn nested_constant(&mut self, value: Value, depth_left: u32) -> Flow<Lanes> {
        let (module, ty) = (self.module, self.module.constant_type(value));
        let Some(depth_left) = depth_left.checked_sub(1) else {
            return unsupported("so long a chain of aliases");
        };
        let shape = self.shapes.get(ty)?;
        if let Some(scalar) = planish_fold::to_scalar(module, value).filter(|_| ty.is_scalar()) {
            return Ok(from_scalar(&scalar));
        }
        Ok(match (value.kind(), module.as_constant(value)) {
            (ValueKind::Poison(_), _) => shape.filled(Lane::POISON),
            (ValueKind::Undef(_), _) => shape.undef(),
            (ValueKind::Global(id), _) => match (&module.global(id).kind, self.objects[id]) {
                (&GlobalKind::Alias(target), _) => self.nested_constant(target, depth_left)?,
                (GlobalKind::IFunc(_), _) => return unsupported("ifuncs"),
                (_, ObjectId::NONE) => return stop(Stop::OutOfMemory),
                (_, object) => smallvec![Lane::pointer(object, self.memory[object].address)],
            },
            (_, Some(Constant::Bytes(bytes))) => {
                bytes.iter().map(|&byte| Lane::new(byte.into())).collect()
            }
            (_, Some(Constant::Aggregate(members))) => {
                let mut lanes = Lanes::new();
                for &member in members {
                    lanes.extend(self.nested_constant(member, depth_left)?);
                }
                lanes
            }
            (_, Some(&Constant::Splat(lane))) => self
                .nested_constant(lane, depth_left)?
                .repeat(self.shapes.elements(ty))
                .into(),
            (_, Some(Constant::Expr(expr))) => {
                let operand = |&operand: &Value| {
                    Ok(Datum {
                        ty: module.constant_type(operand),
                        lanes: self.nested_constant(operand, depth_left)?,
                    })
                };
                let operands = expr
                    .operands
                    .iter()
                    .map(operand)
                    .collect::<Flow<Vec<_>>>()?;
                self.evaluate(expr.op, &operands)?
            }
            (_, Some(&(Constant::DsoLocalEquivalent(target) | Constant::NoCfi(target)))) => {
                self.nested_constant(target, depth_left)?
            }
            (_, Some(&Constant::BlockAddress { function, slot })) => {
                smallvec![self.block_address(function, slot)]
            }
            (_, Some(Constant::PtrAuth(_))) => return unsupported("signed pointers"),
            (_, Some(Constant::WideInt(_))) => {
                return unsupported(format!(
                    "constants of more than {} bits",
                    limits::FOLDED_BITS
                ));
            }
            _ => shape.filled(Lane::ZERO),
        })
    }

    /// Writes an initialiser over undefined cells. It may be too large to be one value.
    pub(super) fn write_constant(&mut self, value: Value, cells: &mut [Cell]) -> Flow<()> {
        let (module, ty) = (self.module, self.module.constant_type(value));
        let size = cells.len().min(module.store_size(ty) as usize);
        let cells = &mut cells[..size];
        match (value.kind(), module.as_constant(value)) {
            (ValueKind::Zero(_), _) => cells.fill(Cell::new(0)),
            (ValueKind::Poison(_), _) => cells.fill(Cell::POISON),
            (ValueKind::Undef(_), _) => {}
            (_, Some(Constant::Bytes(bytes))) => {
                cells
                    .iter_mut()
                    .zip(bytes)
                    .for_each(|(cell, &byte)| *cell = Cell::new(byte));
            }
            (_, Some(Constant::Aggregate(members))) if ty.is_aggregate() => {
                for (index, &member) in members.iter().enumerate() {
                    self.write_constant(
                        member,
                        &mut cells[module.member_offset(ty, index as u64) as usize..],
                    )?;
                }
            }
            _ => self.shapes.get(ty)?.encode(&self.constant(value)?, cells),
        }
        Ok(())
    }

    /// A number that is not null, and differs between the blocks of a function. A check does not
    /// compare it.
    pub(super) fn block_address(&self, function: GlobalId, slot: u32) -> Lane {
        let number = 0xffff_ffff - (self.objects[function].number() as u32 % 16) * 0x1000 - slot;
        let object = if self.is_monitored() {
            ObjectId::BLOCKS
        } else {
            ObjectId::NONE
        };
        Lane::pointer(object, number.into())
    }
}
