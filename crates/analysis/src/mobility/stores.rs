//! When a store may run on paths where it did not, by writing back what the memory holds.

use planish_ir::{Code, Editor, InstId, MdKind, Opcode, Type, Use, Value, View};

use super::nothing_writes_since;
use crate::{PointerUse, Role, has_poison_metadata, only_way_to};

/// How far above its new place an access is looked for that makes a speculated store harmless.
const MAX_STORE_EVIDENCE_DISTANCE: usize = 9;
/// How many uses a slot may have, to be checked for such a store.
const MAX_SLOT_USES: usize = 36;

/// A permit to move a store up to right before another instruction, if it writes `old_value` on the
/// paths where it did not run.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct StoreSpeculation {
    pub store: InstId,
    pub before: InstId,
    pub old_value: Value,
}

/// Whether a store may run right before `before`, which dominates it, though it may not have been
/// about to. An access just above must show what the memory holds, and that no other thread minds
/// if that is written again. The address must be defined by then.
///
/// ```text
/// store i32 %old, ptr %p                      store i32 %old, ptr %p
/// br i1 %c, label %then, label %join          %v = select i1 %c, i32 %new, i32 %old
/// then: store i32 %new, ptr %p                store i32 %v, ptr %p
/// ```
pub fn can_speculate_store(f: &Editor, store: InstId, before: InstId) -> Option<StoreSpeculation> {
    let View::Store { value, .. } = f.view(store) else {
        return None;
    };
    if !f.op(store).is_simple() || !nothing_writes_since(f, before, store) {
        return None;
    }
    for earlier in only_way_to(f, before).take(MAX_STORE_EVIDENCE_DISTANCE) {
        if let Some(old_value) = value_to_store_back(f, earlier, store) {
            return (f.ty(old_value) == f.ty(value)).then_some(StoreSpeculation {
                store,
                before,
                old_value,
            });
        }
        if f.effects(earlier).writes() {
            break;
        }
    }
    None
}

/// The value that `store` could write right after `earlier` without any effect.
fn value_to_store_back(f: &Editor, earlier: InstId, store: InstId) -> Option<Value> {
    let target = f.operand(store, 1);
    let op = f.op(earlier);
    match f.view(earlier) {
        View::Store { value, address } if address == target && op == f.op(store) => Some(value),
        View::Load { address } if address == target => {
            let slot = f.defined_by(address, Opcode::Alloca)?;
            // A broken promise would give poison for a value that is none.
            let gives_contents = !has_poison_metadata(f, earlier)
                || f.attachment(earlier, MdKind::NOUNDEF).is_some();
            let is_evidence = op.is_simple() && op.align() >= f.op(store).align();
            (is_evidence && gives_contents && is_plain_variable(f, slot, op.ty))
                .then_some(earlier.into())
        }
        _ => None,
    }
}

/// Whether nothing is done with a slot but to load and store it as `ty`. With another type, one
/// poison byte would spread to all that are stored back. With lifetime markers, the slot could be
/// dead, which allows a load but no store.
fn is_plain_variable(f: &Editor, slot: InstId, ty: Type) -> bool {
    let is_access = |site: Use| match PointerUse::of(f, site).role {
        Role::Loaded => f.op(site.user).ty == ty,
        Role::StoredTo => f.ty(f.operand(site.user, 0)) == ty,
        _ => false,
    };
    f.use_count(slot) <= MAX_SLOT_USES && f.uses(slot).all(is_access)
}
