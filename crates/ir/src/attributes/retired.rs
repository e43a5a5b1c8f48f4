//! The attributes that `memory` and `captures` have replaced, from old to new and back.

use smallvec::SmallVec;

use super::{Attr, Attrs, Captures, MemoryEffects, MemoryRegion, ModRef};
use crate::Release;

keywords! {
    /// All but `nocapture` stood on functions.
    pub enum RetiredAttr {
        ArgMemOnly = "argmemonly", InaccessibleMemOnly = "inaccessiblememonly",
        InaccessibleOrArgMemOnly = "inaccessiblemem_or_argmemonly", ReadNone = "readnone",
        ReadOnly = "readonly", WriteOnly = "writeonly", NoCapture = "nocapture",
    }
}

impl RetiredAttr {
    /// The most that a function with the attribute does to memory.
    fn allows(self) -> MemoryEffects {
        let anything = |region| MemoryEffects::only(region, ModRef::ReadWrite);
        let hidden = anything(MemoryRegion::Inaccessible)
            | anything(MemoryRegion::Target0)
            | anything(MemoryRegion::Target1);
        match self {
            RetiredAttr::ArgMemOnly => anything(MemoryRegion::Argument),
            RetiredAttr::InaccessibleMemOnly => hidden,
            RetiredAttr::InaccessibleOrArgMemOnly => anything(MemoryRegion::Argument) | hidden,
            RetiredAttr::ReadNone => MemoryEffects::NONE,
            RetiredAttr::ReadOnly => MemoryEffects::everywhere(ModRef::Read),
            RetiredAttr::WriteOnly => MemoryEffects::everywhere(ModRef::Write),
            RetiredAttr::NoCapture => MemoryEffects::UNKNOWN,
        }
    }

    /// Adds what the attribute promises.
    pub fn apply(self, attrs: &mut Attrs) {
        let mut allowed = self.allows();
        if self < RetiredAttr::ReadNone {
            // LLVM takes an old function to leave a target's own state alone.
            allowed =
                allowed.with(MemoryRegion::Target0, ModRef::None).with(MemoryRegion::Target1, ModRef::None);
        }
        match self {
            RetiredAttr::NoCapture => attrs.set(Attr::Captures, Captures::NONE.to_bits()),
            _ => attrs.set_memory(attrs.memory() & allowed),
        }
    }

    /// What `release` says in place of an attribute, which may promise less; `None` if it has the attribute.
    #[inline]
    pub fn respell(release: Release, kind: Attr, value: u64) -> Option<SmallVec<[RetiredAttr; 2]>> {
        use RetiredAttr::*;
        let effects = MemoryEffects(value as u16);
        let tightest =
            |choices: [RetiredAttr; 3]| choices.into_iter().find(|old| old.allows() & effects == effects);
        match kind {
            Attr::Captures if release.predates(21) => {
                Some((value == 0).then_some(NoCapture).into_iter().collect())
            }
            Attr::Memory if release.predates(16) => {
                let place = tightest([ArgMemOnly, InaccessibleMemOnly, InaccessibleOrArgMemOnly]);
                let place = place.filter(|_| effects != MemoryEffects::NONE);
                Some(place.into_iter().chain(tightest([ReadNone, ReadOnly, WriteOnly])).collect())
            }
            _ => None,
        }
    }
}
