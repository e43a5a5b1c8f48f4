//! How older releases said what attributes say today, from old to new and back.

use smallvec::SmallVec;

use super::{Attr, Attrs, Captures, MemoryEffects, MemoryRegion, ModRef};
use crate::{Module, Release, Value};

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
        if matches!(
            self,
            RetiredAttr::ArgMemOnly
                | RetiredAttr::InaccessibleMemOnly
                | RetiredAttr::InaccessibleOrArgMemOnly
        ) {
            // LLVM takes an old function to leave a target's own state alone.
            allowed = allowed
                .with(MemoryRegion::Target0, ModRef::None)
                .with(MemoryRegion::Target1, ModRef::None);
        }
        match self {
            RetiredAttr::NoCapture => attrs.set(Attr::Captures, Captures::NONE.to_bits()),
            _ => attrs.set_memory(attrs.memory() & allowed),
        }
    }

    /// What `release` says in place of an attribute, which may promise less; `None` if it has the
    /// attribute.
    #[inline]
    pub fn respell(release: Release, kind: Attr, value: u64) -> Option<SmallVec<[RetiredAttr; 2]>> {
        use RetiredAttr::*;
        let effects = MemoryEffects(value as u16);
        let tightest = |choices: [RetiredAttr; 3]| {
            choices
                .into_iter()
                .find(|old| old.allows() & effects == effects)
        };
        match kind {
            Attr::Captures if release.predates(21) => {
                Some((value == 0).then_some(NoCapture).into_iter().collect())
            }
            Attr::Memory if release.predates(16) => {
                let place = tightest([ArgMemOnly, InaccessibleMemOnly, InaccessibleOrArgMemOnly]);
                let place = place.filter(|_| effects != MemoryEffects::NONE);
                Some(
                    place
                        .into_iter()
                        .chain(tightest([ReadNone, ReadOnly, WriteOnly]))
                        .collect(),
                )
            }
            _ => None,
        }
    }
}

impl Attr {
    /// Whether `release` writes the attribute with its value. A type was once that of the pointee.
    #[inline]
    pub fn has_value_in(self, release: Release) -> bool {
        match self {
            Attr::ByVal => !release.predates(9),
            Attr::StructRet => !release.predates(12),
            Attr::InAlloca => !release.predates(13),
            Attr::UwTable => !release.predates(15),
            _ => self.has_value(),
        }
    }
}

/// Intrinsics, without `llvm.` and their overloads, each with its argument that has an
/// `elementtype`.
#[rustfmt::skip]
const ELEMENT_TYPED: [(&str, usize); 11] = [
    ("experimental.gc.statepoint.", 2), ("preserve.array.access.index.", 0), ("preserve.struct.access.index.", 0),
    ("aarch64.ldaxr.", 0), ("aarch64.ldxr.", 0), ("aarch64.stlxr.", 1), ("aarch64.stxr.", 1),
    ("arm.ldaex.", 0), ("arm.ldrex.", 0), ("arm.stlex.", 1), ("arm.strex.", 1),
];

impl Module {
    /// The arguments of a call that need an `elementtype`, which a typed pointer made plain without
    /// one.
    pub fn element_typed_arguments(&self, callee: Value) -> SmallVec<[usize; 4]> {
        if let Some(asm) = self.as_inline_asm(callee) {
            return asm
                .argument_constraints(self)
                .enumerate()
                .filter(|entry| entry.1.indirect)
                .map(|entry| entry.0)
                .collect();
        }
        let Some(name) = callee
            .as_global()
            .and_then(|id| self.global_name(id).strip_prefix(b"llvm."))
        else {
            return SmallVec::new();
        };
        ELEMENT_TYPED
            .iter()
            .filter(|entry| name.starts_with(entry.0.as_bytes()))
            .map(|entry| entry.1)
            .collect()
    }
}
