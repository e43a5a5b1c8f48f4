//! Says why each slot that is left is still in memory.

use planish_ir::{Code, Editor, InstId, Opcode};

use super::slices::{Kind, Slice, SlotUses};

pub(super) fn explain(f: &mut Editor, uses: &mut SlotUses) {
    let is_alloca = |&inst: &InstId| f.opcode(inst) == Opcode::Alloca;
    let slots: Vec<InstId> = f.all_insts().filter(is_alloca).collect();
    for slot in slots {
        f.remark(slot, reason(f, uses, slot));
    }
}

fn reason(f: &Editor, uses: &mut SlotUses, slot: InstId) -> &'static str {
    if f.alloca_size(slot).is_none() {
        return "the alloca stays: its size is known only at run time";
    }
    if f.block_of(slot) != f.entry() {
        return "the alloca stays: it is made outside the entry block";
    }
    match uses.collect(f, slot).err().or(uses.reader) {
        Some(blocker) => reason_in_blocker(f, blocker),
        None => reason_in_slices(&uses.slices),
    }
}

fn reason_in_blocker(f: &Editor, blocker: InstId) -> &'static str {
    match f.opcode(blocker) {
        Opcode::Gep if f.op(blocker).ty.is_pointer() => {
            "the alloca stays: it is accessed at an offset that is not constant"
        }
        Opcode::Call | Opcode::Invoke | Opcode::CallBr => {
            "the alloca stays: its address is passed to a call"
        }
        Opcode::Store if f.ty(f.operand(blocker, 0)).is_pointer() => {
            "the alloca stays: its address is stored in memory"
        }
        Opcode::Load | Opcode::Store => "the alloca stays: an access may not fit in it",
        Opcode::AtomicRmw | Opcode::CmpXchg => "the alloca stays: an atomic operation uses it",
        Opcode::ICmp => "the alloca stays: its address is compared",
        Opcode::PtrToInt | Opcode::PtrToAddr => "the alloca stays: its address becomes an integer",
        _ => "the alloca stays: its address escapes",
    }
}

fn reason_in_slices(slices: &[Slice]) -> &'static str {
    let has = |kind| slices.iter().any(|slice| slice.kind == kind);
    if has(Kind::Pinned) {
        "the alloca stays: an access is volatile, of unknown length, or cannot be split"
    } else if has(Kind::Merge) {
        "the alloca stays: it is accessed through a phi or select that cannot be removed"
    } else if slices.iter().all(Slice::is_transfer) {
        "the alloca stays: it is only copied, and too large for a register"
    } else {
        "the alloca stays: its accesses have no type in common, or the function is too large"
    }
}
