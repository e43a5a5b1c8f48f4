//! `malloc` and its family, and the C++ operators that stand for them.

use planish_ir::{Align, MemoryEffects, MemoryRegion, ModRef};

use super::{Builtin, Call};
use crate::lane::Lane;
use crate::memory::{Cell, Kind, Life, ObjectId};
use crate::stop::{Flow, undefined};

const MALLOC_ALIGN: u64 = 16;
/// What every allocation does to the state of the heap.
const BOOKKEEPING: MemoryEffects =
    MemoryEffects::only(MemoryRegion::Inaccessible, ModRef::ReadWrite);

pub(super) static FUNCTIONS: &[Builtin] = &[
    ("malloc", "pi", malloc),
    ("_Znwm", "pi", malloc),
    ("_Znam", "pi", malloc),
    ("aligned_alloc", "pii", aligned_alloc),
    ("calloc", "pii", calloc),
    ("realloc", "ppi", realloc),
    ("strdup", "pp", strdup),
    ("free", "vp", free),
    ("_ZdlPv", "vp", free),
    ("_ZdaPv", "vp", free),
    ("_ZdlPvm", "vpi", free),
    ("_ZdaPvm", "vpi", free),
];

fn allocate(call: &mut Call, size: u64, align: u64) -> Flow<Lane> {
    let Some(align) = Align::new(align.max(MALLOC_ALIGN)) else {
        return Ok(Lane::ZERO);
    };
    call.machine
        .hold_external_effects(BOOKKEEPING & call.memory)?;
    call.machine.note_progress();
    let bits = call.machine.address_bits(call.result);
    call.machine.memory.allocate(Kind::Heap, size, align, bits)
}

fn aligned_alloc(call: &mut Call) -> Flow<Lane> {
    allocate(call, call.count(1)?, call.count(0)?)
}

fn malloc(call: &mut Call) -> Flow<Lane> {
    allocate(call, call.count(0)?, MALLOC_ALIGN)
}

fn calloc(call: &mut Call) -> Flow<Lane> {
    let size = call.count(0)?.saturating_mul(call.count(1)?);
    let block = allocate(call, size, MALLOC_ALIGN)?;
    call.machine
        .cells_mut(&block, size, Align::ONE)?
        .fill(Cell::new(0));
    Ok(block)
}

fn strdup(call: &mut Call) -> Flow<Lane> {
    let text = call.text(0)?;
    let copy = allocate(call, text.len() as u64 + 1, MALLOC_ALIGN)?;
    call.write_text(&copy, &text).map(|()| copy)
}

/// The block that the first argument starts; none for null.
fn block(call: &Call) -> Flow<Option<ObjectId>> {
    let (pointer, memory) = (call.pointer(0), &call.machine.memory);
    let id = memory.resolve(&pointer);
    match (pointer.defined("a pointer that is freed")?, &memory[id]) {
        (0, _) => Ok(None),
        (address, block)
            if (block.kind, block.life, block.address.into())
                == (Kind::Heap, Life::Alive, address) =>
        {
            Ok(Some(id))
        }
        // What the checker hands in may well come from the heap.
        (_, block)
            if block.life == Life::Alive
                && crate::check::is_start_of_input(block, pointer.bits) =>
        {
            Ok(Some(id))
        }
        _ => undefined("a pointer that is freed is not the start of a live heap block"),
    }
}

fn release(call: &mut Call, block: ObjectId) -> Flow<()> {
    if call.machine.is_monitored() {
        call.machine.observe_free(&call.args[0].first(), block)?;
        call.machine.note_progress();
    }
    call.machine.memory.free(block);
    Ok(())
}

fn free(call: &mut Call) -> Flow<Lane> {
    if let Some(block) = block(call)? {
        release(call, block)?;
    }
    Ok(Lane::ZERO)
}

fn realloc(call: &mut Call) -> Flow<Lane> {
    let (size, old) = (call.count(1)?, block(call)?);
    let new = allocate(call, size, MALLOC_ALIGN)?;
    if let Some(old) = old {
        let block = &call.machine.memory[old];
        let old_size = block.address + block.size - call.pointer(0).bits as u64;
        call.machine
            .copy(&new, &call.pointer(0), size.min(old_size), false)?;
        release(call, old)?;
    }
    Ok(new)
}
