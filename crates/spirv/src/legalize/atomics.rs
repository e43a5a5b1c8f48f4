//! Atomics that SPIR-V lacks: those on pointers go through integers, and the rest become loops.

use planish_builder::Builder;
use planish_ir::{Code, InstId, Opcode, RmwOp};

use super::{Rewrite, Rewritten, is_odd};
use crate::grammar::float_atomic;
use crate::legality::ODD_ATOMIC;
use crate::target::Target;

pub(super) fn plan<'m>(f: &impl Code<'m>, inst: InstId, target: &Target) -> Option<Rewrite> {
    let (op, ty) = (f.op(inst), f.ty(f.operand(inst, 1)));
    if is_odd(f.module(), ty) {
        return Some(|_, _| Err(ODD_ATOMIC.into()));
    }
    if ty.is_pointer() {
        return Some(on_integers);
    }
    let is_native = op.opcode == Opcode::CmpXchg
        || match op.access().rmw {
            RmwOp::Nand => false,
            rmw @ (RmwOp::FAdd | RmwOp::FMax | RmwOp::FMin) => {
                float_atomic(rmw == RmwOp::FAdd, ty).is_some_and(|it| target.has(it))
            }
            RmwOp::Xchg | RmwOp::Add | RmwOp::Sub | RmwOp::And | RmwOp::Or | RmwOp::Xor => true,
            RmwOp::Max | RmwOp::Min | RmwOp::UMax | RmwOp::UMin => true,
            _ => false,
        };
    (!is_native).then_some(|b, inst| Ok(planish_expand::exchange_loop(b, inst)))
}

pub(super) fn on_integers(b: &mut Builder, inst: InstId) -> Rewritten {
    Ok(planish_expand::on_integers(b, inst))
}
