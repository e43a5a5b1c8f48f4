//! Says why each slot that is left is still in memory.

use planish_ir::{Code, Editor, InstId, Opcode};

use super::slices::{Kind, Survey};

pub(super) fn explain(f: &mut Editor, survey: &mut Survey) {
    let allocas: Vec<_> = f
        .all_insts()
        .filter(|&inst| f.opcode(inst) == Opcode::Alloca)
        .collect();
    for alloca in allocas {
        f.remark(alloca, reason(f, survey, alloca));
    }
}

fn reason(f: &Editor, survey: &mut Survey, alloca: InstId) -> &'static str {
    let Some(size) = f.alloca_size(alloca) else {
        return "the alloca stays: its size is known only at run time";
    };
    if f.block_of(alloca) != f.entry() {
        return "the alloca stays: it is made outside the entry block";
    }
    if let Some(blocker) = survey.run(f, alloca, size).err().or(survey.reader) {
        return match f.opcode(blocker) {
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
            Opcode::PtrToInt | Opcode::PtrToAddr => {
                "the alloca stays: its address becomes an integer"
            }
            _ => "the alloca stays: its address escapes",
        };
    }
    let has = |kind| survey.slices.iter().any(|slice| slice.kind == kind);
    match () {
        _ if has(Kind::Pinned) => {
            "the alloca stays: an access is volatile, of unknown length, or cannot be split"
        }
        _ if has(Kind::Merge) => {
            "the alloca stays: it is accessed through a phi or select that cannot be removed"
        }
        _ if survey.slices.iter().all(|slice| slice.is_bulk()) => {
            "the alloca stays: it is only copied, and too large for a register"
        }
        _ => "the alloca stays: its accesses have no type in common, or the function is too large",
    }
}
