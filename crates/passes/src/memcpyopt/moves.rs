//! Makes one alloca of two, where a copy moves a value from the one to the other.
//!
//! ```text
//! call void @make(ptr %old)                       call void @make(ptr %old)
//! memcpy(%new, %old, 32)
//! call void @use(ptr %new)                        call void @use(ptr %old)
//! ```
//!
//! The new one is first used by the copy. After it, the old one is not used, or both are only read.

use std::iter::successors;

use planish_analysis::{Analyses, End};
use planish_ir::{Code, Editor, InstId};
use planish_transform::{replace_alloca, set_alignment};

use super::accesses::{PrivateAlloca, starts_life_of};
use super::{AllocaCopy, Optimizer};

/// How many instructions may lie between a copy and the end of its source's life.
const MAX_DISTANCE: usize = 64;

impl Optimizer {
    /// The destination of a copy, if it can be the same alloca as the source.
    pub(super) fn alloca_to_merge_with(
        &self,
        f: &Editor,
        copy: &AllocaCopy,
    ) -> Option<PrivateAlloca> {
        let source = &copy.source;
        let source_pointer = source.alloca.into();
        if copy.destination == source_pointer || f.ty(copy.destination) != f.ty(source_pointer) {
            return None;
        }
        let destination = PrivateAlloca::of(f, copy.destination, copy.size, copy.call)?;
        // With both addresses, the program could see that they have become one.
        if source.is_observed && destination.is_observed {
            return None;
        }
        let follows_copy = |&access: &InstId| f.is_available(copy.call.into(), access);
        // After a `longjmp`, the source may be used again by a way that no edge shows.
        if !destination.accesses.iter().all(follows_copy) || f.calls_setjmp() {
            return None;
        }
        let can_share = self.is_last_use_of_source(f, copy)
            || source_dies_right_after(f, copy)
            || (self.is_only_read_afterwards(f, copy, &destination, End::Destination)
                && self.is_only_read_afterwards(f, copy, source, End::Source));
        can_share.then_some(destination)
    }

    fn is_last_use_of_source(&self, f: &Editor, copy: &AllocaCopy) -> bool {
        let may_follow = |&access: &InstId| self.aliases.may_follow(f, copy.call, access);
        // In a loop, the copy itself reads the source again.
        !may_follow(&copy.call) && !copy.source.accesses.iter().any(may_follow)
    }

    /// Whether nothing writes to the alloca at one end of a copy, once that has run.
    fn is_only_read_afterwards(
        &self,
        f: &Editor,
        copy: &AllocaCopy,
        alloca: &PrivateAlloca,
        end: End,
    ) -> bool {
        let location = copy.location(f, end);
        !alloca.accesses.iter().any(|&access| {
            self.aliases.may_follow(f, copy.call, access)
                && self.aliases.effect_on(f, access, &location).writes()
        })
    }
}

/// Whether the life of a copy's source ends before it is used again, and starts again only on the
/// way back to the copy.
fn source_dies_right_after(f: &Editor, copy: &AllocaCopy) -> bool {
    let accesses = &copy.source.accesses;
    let markers = &copy.source.lifetime_markers;
    let is_start = |marker| starts_life_of(f, marker).is_some();
    let next_use = successors(f.next_inst(copy.call), |&inst| f.next_inst(inst))
        .take(MAX_DISTANCE)
        .find(|inst| accesses.contains(inst) || markers.contains(inst));
    let ends_next = next_use.is_some_and(|inst| markers.contains(&inst) && !is_start(inst));
    let mut starts = markers.iter().copied().filter(|&marker| is_start(marker));
    ends_next && starts.all(|start| f.is_available(start.into(), copy.call))
}

/// Erases a copy, and leaves one alloca that lives throughout the function.
pub(super) fn merge_allocas(f: &mut Editor, copy: &AllocaCopy, destination: &PrivateAlloca) {
    let source = &copy.source;
    f.erase(copy.call);
    for &marker in source
        .lifetime_markers
        .iter()
        .chain(&destination.lifetime_markers)
    {
        f.erase(marker);
    }
    let (kept, gone) = if f.comes_before(source.alloca, destination.alloca) {
        (source.alloca, destination.alloca)
    } else {
        (destination.alloca, source.alloca)
    };
    set_alignment(f, kept, f.op(kept).align().max(f.op(gone).align()));
    let accesses = source.accesses.iter().chain(&destination.accesses);
    replace_alloca(f, gone, kept.into(), accesses.copied());
}
