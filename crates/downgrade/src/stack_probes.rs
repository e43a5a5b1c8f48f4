//! Before LLVM 11, a code generator cannot probe the stack by itself. So the function does.
//!
//! ```text
//! %buffer = alloca [8192 x i8]        %buffer = alloca [8192 x i8]
//!                                     ; a loop with a volatile load of one byte in each 4096, from the top
//! ```
//!
//! Without that, a large frame could reach past the guard page of its stack, into other memory.

use planish_builder::{Build, Builder};
use planish_ir::{Access, Align, Code, Editor, Flags, InstId, Intrinsic, Op, Opcode, Type};

/// The least size of a guard page, as a power of two.
const PAGE_BITS: i64 = 12;

/// Smaller slots are left alone, since a probe would keep them out of registers.
const SMALLEST_SLOT: u64 = 256;

pub(crate) fn insert(f: &mut Editor) {
    if f.attrs().string(f.module, "probe-stack") != Some(b"inline-asm") {
        return;
    }
    let is_large = |&inst: &InstId| {
        f.opcode(inst) == Opcode::Alloca
            && !f.module.is_scalable(f.op(inst).source_type())
            && f.alloca_size(inst).is_none_or(|size| size >= SMALLEST_SLOT)
    };
    let slots: Vec<InstId> = f.all_insts().filter(is_large).collect();
    let frame_size = slots
        .iter()
        .try_fold(0u64, |sum, &slot| sum.checked_add(f.alloca_size(slot)?));
    let runs_once = slots.iter().all(|&slot| f.block_of(slot) == f.entry());
    if runs_once && frame_size.is_some_and(|size| size < 1 << PAGE_BITS) {
        return;
    }
    // A probe ends the entry block, and slots of a fixed size must stay in it.
    let is_fixed =
        |&inst: &InstId| f.opcode(inst) == Opcode::Alloca && f.operand(inst, 0).is_constant();
    let fixed: Vec<InstId> = f.insts(f.entry()).filter(is_fixed).collect();
    for &slot in fixed.iter().rev() {
        f.move_to(slot, f.start(f.entry()));
    }
    for slot in slots.into_iter().rev() {
        let is_in_frame = f.block_of(slot) == f.entry() && f.operand(slot, 0).is_constant();
        let last = if is_in_frame {
            fixed[fixed.len() - 1]
        } else {
            slot
        };
        probe(&mut f.at(f.after(last), f.place_of(slot)), slot);
    }
}

fn probe(b: &mut Builder, slot: InstId) {
    let (module, op) = (b.module, b.f.op(slot));
    let count = b.resize(
        b.f.operand(slot, 0),
        Type::int(module.index_width(op.ty)),
        false,
    );
    let size = b.binary_by(
        Opcode::Mul,
        count,
        module.alloc_size(op.source_type()) as i64,
    );
    let rounded = b.binary_by(Opcode::Add, size, (1 << PAGE_BITS) - 1);
    let pages = b.binary_by(Opcode::LShr, rounded, PAGE_BITS);
    planish_expand::count_up(b, pages, |b, page| {
        let passed = b.binary_by(Opcode::Add, page, 1);
        let depth = b.binary_by(Opcode::Shl, passed, PAGE_BITS);
        let offset = b.apply(Intrinsic::USubSat, &[size, depth]);
        let address = b.gep(Type::I8, Flags::NONE, slot.into(), &[offset]);
        b.insert(
            Op::load(Type::I8, Align::ONE).with_access(Access::volatile(true)),
            &[address],
        );
    });
}
