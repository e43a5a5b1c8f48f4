//! Finds the stack slots that a program only loads and stores whole. Each is kept in its `alloca`'s
//! own register, which saves unoptimised code most of its allocations and bounds checks.

use planish_ir::{Code, EntitySet, FunctionRef, InstId, Intrinsic, Opcode};

use crate::lane::{LANE_BITS, Lane};
use crate::memory::ObjectId;

/// What such a slot holds outside its lifetime. No instruction gives this lane.
pub(super) const DORMANT: Lane = Lane {
    bits: 1,
    object: ObjectId::ANY,
    ..Lane::POISON
};

pub(super) fn find(f: FunctionRef) -> EntitySet<InstId> {
    let is_scalar = |&inst: &InstId| {
        let ty = (f.opcode(inst) == Opcode::Alloca).then(|| f.op(inst).source_type());
        ty.is_some_and(|ty| ty.is_scalar() && f.module.bit_size(ty) <= LANE_BITS.into())
            && f.module.as_u64(f.operand(inst, 0)) == Some(1)
    };
    let mut slots = EntitySet::new();
    slots.extend(f.insts(f.entry()).filter(is_scalar));
    for user in f.all_insts() {
        for (index, operand) in f.operands(user).iter().enumerate() {
            let Some(slot) = operand.as_local().filter(|&slot| slots.contains(slot)) else {
                continue;
            };
            let (op, whole) = (f.op(user), f.op(slot));
            let is_whole = |ty| ty == whole.source_type() && op.align() <= whole.align();
            let is_kept = match (op.opcode, index) {
                (Opcode::Load, _) => is_whole(op.ty),
                (Opcode::Store, 1) => is_whole(f.ty(f.operand(user, 0))),
                _ => f.intrinsic(user).is_some_and(Intrinsic::is_lifetime_marker),
            };
            if !is_kept {
                slots.remove(slot);
            }
        }
    }
    slots
}
