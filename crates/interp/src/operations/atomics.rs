//! `cmpxchg` and `atomicrmw`, on one thread.

use planish_ir::{Flags, IntPredicate, Intrinsic, Op, Opcode, RmwOp, Type};

use super::Operation;
use crate::lane::{Datum, Lane, Lanes};
use crate::machine::Machine;
use crate::stop::Flow;

impl Machine<'_> {
    fn holds(&mut self, predicate: IntPredicate, lhs: &Datum, rhs: &Datum) -> Flow<Datum> {
        Ok(Datum {
            ty: Type::I1,
            lanes: self.evaluate(Op::icmp(predicate, Type::I1), &[lhs.clone(), rhs.clone()])?,
        })
    }

    pub(super) fn compare_exchange(
        &mut self,
        op: Op,
        address: &Lane,
        expected: &Datum,
        new: &Datum,
    ) -> Flow<Lanes> {
        let mut old = Datum {
            ty: new.ty,
            lanes: self.load(address, new.ty, op.align())?,
        };
        let matches = self.holds(IntPredicate::Eq, &old, expected)?.first();
        let stored = if matches.defined("the comparison of a cmpxchg")? == 0 {
            &old
        } else {
            new
        };
        self.store(address, new.ty, &stored.lanes, op.align())?;
        old.lanes.push(matches);
        Ok(old.lanes)
    }

    pub(super) fn read_modify_write(
        &mut self,
        op: Op,
        address: &Lane,
        value: &Datum,
    ) -> Flow<Lanes> {
        let old = Datum {
            ty: value.ty,
            lanes: self.load(address, value.ty, op.align())?,
        };
        let new = self.modify(op.access().rmw, &old, value)?;
        self.store(address, value.ty, &new.lanes, op.align())?;
        Ok(old.lanes)
    }

    fn modify(&mut self, rmw: RmwOp, old: &Datum, value: &Datum) -> Flow<Datum> {
        let ty = value.ty;
        let apply = |machine: &mut Self, operation, a: &Datum, b: &Datum| {
            Ok(Datum {
                ty,
                lanes: machine.lanewise(operation, ty, &[a.clone(), b.clone()])?,
            })
        };
        let choose = |machine: &mut Self, operands: [Datum; 3]| {
            Ok(Datum {
                ty,
                lanes: machine.evaluate(Op::new(Opcode::Select, ty), &operands)?,
            })
        };
        let number = |machine: &mut Self, number| {
            Ok(Datum {
                ty,
                lanes: machine.constant(machine.module.int(ty, number))?,
            })
        };
        let (plain, intrinsic) = (Operation::plain, |intrinsic| {
            Operation::Intrinsic(intrinsic, Flags::NONE)
        });
        let operation = match rmw {
            RmwOp::Xchg => return Ok(value.clone()),
            RmwOp::Nand => {
                let (both, ones) = (self.modify(RmwOp::And, old, value)?, number(self, -1)?);
                return apply(self, plain(Opcode::Xor), &both, &ones);
            }
            RmwOp::UIncWrap => {
                let (one, zero) = (number(self, 1)?, number(self, 0)?);
                let operands = [
                    self.holds(IntPredicate::Uge, old, value)?,
                    zero,
                    self.modify(RmwOp::Add, old, &one)?,
                ];
                return choose(self, operands);
            }
            // Zero less one is the greatest number, so both cases of wrapping give `value`.
            RmwOp::UDecWrap => {
                let less =
                    number(self, 1).and_then(|one: Datum| self.modify(RmwOp::Sub, old, &one))?;
                return self.modify(RmwOp::UMin, &less, value);
            }
            RmwOp::USubCond => {
                let operands = [
                    self.holds(IntPredicate::Uge, old, value)?,
                    self.modify(RmwOp::Sub, old, value)?,
                    old.clone(),
                ];
                return choose(self, operands);
            }
            RmwOp::Add => plain(Opcode::Add),
            RmwOp::Sub => plain(Opcode::Sub),
            RmwOp::And => plain(Opcode::And),
            RmwOp::Or => plain(Opcode::Or),
            RmwOp::Xor => plain(Opcode::Xor),
            RmwOp::FAdd => plain(Opcode::FAdd),
            RmwOp::FSub => plain(Opcode::FSub),
            RmwOp::Max => intrinsic(Intrinsic::SMax),
            RmwOp::Min => intrinsic(Intrinsic::SMin),
            RmwOp::UMax => intrinsic(Intrinsic::UMax),
            RmwOp::UMin => intrinsic(Intrinsic::UMin),
            RmwOp::FMax => intrinsic(Intrinsic::MaxNum),
            RmwOp::FMin => intrinsic(Intrinsic::MinNum),
            RmwOp::FMaximum => intrinsic(Intrinsic::Maximum),
            RmwOp::FMinimum => intrinsic(Intrinsic::Minimum),
            RmwOp::USubSat => intrinsic(Intrinsic::USubSat),
        };
        apply(self, operation, old, value)
    }
}
