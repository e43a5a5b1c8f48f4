//! Makes one alloca of two, where a copy moves a value from the one to the other.
//!
//! ```text
//! call void @make(ptr %old)                       call void @make(ptr %old)
//! memcpy(%new, %old, 32)
//! call void @use(ptr %new)                        call void @use(ptr %old)
//! ```
//!
//! The new one is first used by the copy. After it, the old one is not used, or both are only read.

use planish_analysis::{Analyses, Transfer};
use planish_ir::{Code, Editor, InstId, Opcode};

use super::MemCpyOpt;
use super::accesses::{Accesses, is_start};

/// How many instructions may lie between a copy and the end of its source's life.
const REACH: usize = 64;

impl MemCpyOpt {
    pub(super) fn merge_allocas(&mut self, f: &mut Editor, copy: InstId) -> Option<()> {
        let [(from, early), (to, late)] = self.allocas_to_merge(f, copy)?;
        f.erase(copy);
        early
            .markers
            .iter()
            .chain(&late.markers)
            .for_each(|&marker| f.erase(marker));
        early.drop_alias_tags(f);
        late.drop_alias_tags(f);
        let (kept, gone) = if f.comes_before(from, to) {
            (from, to)
        } else {
            (to, from)
        };
        f.replace_op(
            kept,
            f.op(kept)
                .with_align(f.op(from).align().max(f.op(to).align())),
        );
        f.replace(gone, kept.into());
        Some(())
    }

    fn allocas_to_merge(&mut self, f: &Editor, copy: InstId) -> Option<[(InstId, Accesses); 2]> {
        let transfer = Transfer::of(f, copy)?;
        let (source, size) = (transfer.source()?, f.module.as_u64(transfer.length)?);
        f.defined_by(source, Opcode::Alloca).filter(|_| {
            source != transfer.destination && f.ty(source) == f.ty(transfer.destination)
        })?;
        let to = Accesses::of_alloca(f, transfer.destination, size, copy)?;
        let from = Accesses::of_alloca(f, source, size, copy)?;
        // With both addresses, the program could see that they have become one.
        if !(from.1.observers.is_empty() || to.1.observers.is_empty())
            || !to
                .1
                .insts
                .iter()
                .all(|&access| f.is_available(copy.into(), access))
            || f.calls_setjmp()
        {
            return None;
        }
        // In a loop, the copy itself reads the source again.
        let is_done = from
            .1
            .insts
            .iter()
            .chain([&copy])
            .all(|&access| !self.aliases.may_follow(f, copy, access));
        (is_done
            || ends_right_after(f, &from.1, copy)
            || self.are_only_read(f, [&to.1, &from.1], copy))
        .then_some([from, to])
    }

    /// Whether nothing writes to the destination or the source of a copy once it has run.
    fn are_only_read(&mut self, f: &Editor, both: [&Accesses; 2], copy: InstId) -> bool {
        both.iter().enumerate().all(|(argument, accesses)| {
            let location = super::end_of(f, copy, argument);
            accesses.insts.iter().all(|&access| {
                !self.aliases.may_follow(f, copy, access)
                    || !self.aliases.effect_on(f, access, &location).writes()
            })
        })
    }
}

/// Whether an alloca's life ends right after `copy`, and starts again only on the way back to it.
fn ends_right_after(f: &Editor, accesses: &Accesses, copy: InstId) -> bool {
    let followers = std::iter::successors(f.next_inst(copy), |&inst| f.next_inst(inst)).take(REACH);
    let mut touching =
        followers.filter(|inst| accesses.insts.contains(inst) || accesses.markers.contains(inst));
    touching
        .next()
        .is_some_and(|end| accesses.markers.contains(&end) && !is_start(f, end))
        && accesses
            .markers
            .iter()
            .all(|&marker| !is_start(f, marker) || f.is_available(marker.into(), copy))
}
