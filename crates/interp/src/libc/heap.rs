//! `malloc` and its family, and the C++ operators that stand for them.

use planish_ir::Align;

use super::{Builtin, Call};
use crate::lane::Lane;
use crate::machine::Role;
use crate::memory::{Cell, Kind, Life, ObjectId};
use crate::stop::{Flow, undefined, unsupported};

const MALLOC_ALIGN: u64 = 16;

pub(super) static FUNCTIONS: &[Builtin] = &[
    ("malloc", "pi", malloc),
    ("_Znwm", "pi", malloc),
    ("_Znam", "pi", malloc),
    ("aligned_alloc", "pii", |call| allocate(call, call.count(1)?, call.count(0)?)),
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
        return unsupported("an alignment that is no power of two");
    };
    let bits = call.machine.pointer_bits(call.result);
    call.machine.memory.allocate(Kind::Heap, size, align, bits)
}

fn malloc(call: &mut Call) -> Flow<Lane> {
    allocate(call, call.count(0)?, MALLOC_ALIGN)
}

fn calloc(call: &mut Call) -> Flow<Lane> {
    let size = call.count(0)?.saturating_mul(call.count(1)?);
    let block = allocate(call, size, MALLOC_ALIGN)?;
    call.machine.cells_mut(&block, size, Align::ONE)?.fill(Cell::new(0));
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
            if (block.kind, block.life, block.address.into()) == (Kind::Heap, Life::Alive, address) =>
        {
            Ok(Some(id))
        }
        // What the checker hands in may well come from the heap.
        (_, block)
            if call.machine.role != Role::Program && matches!(block.kind, Kind::Input | Kind::Private) =>
        {
            unsupported("freeing an input")
        }
        _ => undefined("a pointer that is freed is not the start of a live heap block"),
    }
}

fn free(call: &mut Call) -> Flow<Lane> {
    block(call)?.into_iter().for_each(|id| call.machine.memory.free(id));
    Ok(Lane::ZERO)
}

fn realloc(call: &mut Call) -> Flow<Lane> {
    let (size, old) = (call.count(1)?, block(call)?);
    let new = allocate(call, size, MALLOC_ALIGN)?;
    if let Some(old) = old {
        call.machine.copy(&new, &call.pointer(0), size.min(call.machine.memory[old].size), false)?;
        call.machine.memory.free(old);
    }
    Ok(new)
}
