//! Gives loads the values that were stored, in a slot that must stay whole because other code reads
//! it. The stores stay too.
//!
//! ```text
//! store i32 %x, ptr %slot                     store i32 %x, ptr %slot
//! call void @inspect(ptr readonly %slot)      call void @inspect(ptr readonly %slot)
//! %y = load i32, ptr %slot
//! ret i32 %y                                  ret i32 %x
//! ```

use planish_ir::{Code, Editor, InstId, Intrinsic, Type};
use planish_transform::Promoter;

use super::aggregates;
use super::partition::{Overlap, overlaps};
use super::slices::{Kind, Preparation, Slice, SlotUses};

fn has_loads(slices: &[Slice]) -> bool {
    slices
        .iter()
        .any(|slice| matches!(slice.kind, Kind::Load(_)))
}

/// Splits the accesses of structs and arrays, so that their members can be forwarded.
pub(super) fn split_aggregates(f: &mut Editor, uses: &SlotUses) {
    if !has_loads(&uses.slices) {
        return;
    }
    for &preparation in &uses.preparations {
        if let Preparation::SplitAggregate(access) = preparation {
            aggregates::split(f, access);
        }
    }
}

/// Tells the promoter of the bytes that are only written by stores of the type that they are loaded
/// as.
pub(super) fn plan(
    f: &Editor,
    slot: InstId,
    uses: &mut SlotUses,
    promoter: &mut Promoter,
    fuel: &mut usize,
) {
    // The stores behind such a GEP have no slices.
    let hides_accesses = |preparation| matches!(preparation, &Preparation::UnfoldGep(_));
    if uses.preparations.iter().any(hides_accesses) {
        return;
    }
    uses.slices.retain(|slice| slice.kind != Kind::CopyOut);
    // After a new start, a load must not get what an earlier lifetime has left, which may be
    // poison.
    uses.lifetime_markers
        .retain(|&marker| f.intrinsic(marker) == Some(Intrinsic::LifetimeStart));
    let starts = &uses.lifetime_markers;

    for overlap in overlaps(&uses.slices) {
        if has_loads(overlap.slices)
            && let Some(ty) = common_type(f, &overlap)
            && let Some(fuel_left) = fuel.checked_sub(starts.len())
        {
            *fuel = fuel_left;
            let accesses = overlap.slices.iter().map(|slice| slice.site.user);
            let accesses = accesses.chain(starts.iter().copied());
            promoter.plan_forwarding(f, ty, f.notes(slot).name, accesses);
        }
    }
}

/// The type as which all the slices load or store all the bytes.
fn common_type(f: &Editor, overlap: &Overlap) -> Option<Type> {
    let ty = overlap.slices[0].ty()?;
    let is_whole = |slice: &Slice| slice.ty() == Some(ty) && slice.bytes() == overlap.bytes;
    let fits = f.module.store_size(ty) == overlap.slices[0].size();
    (fits && overlap.slices.iter().all(is_whole)).then_some(ty)
}
