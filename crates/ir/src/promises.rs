//! The table of promises: every kind of metadata, attribute and flag that an instruction may lose.
//!
//! A promise lets the optimiser assume something. Dropping one is always sound, and keeping one
//! that has stopped being true is a miscompile. So no pass names them. A pass says what its edit
//! changes, as an [`About`], and the promises that are about any of that go:
//!
//! ```text
//! %v = load i32, ptr %p, !range !0, !noundef !1, !tbaa !2
//!
//! About::EXECUTION (it runs on more paths)   keeps !range, whose breach is only poison
//! About::TYPE      (it loads a float)        keeps !noundef and !tbaa
//! About::MEMORY    (it loads from a copy)    keeps !range and !noundef
//! ```
//!
//! Metadata of an unknown kind is taken to be about everything.

use smallvec::SmallVec;

use crate::{Attachments, Attr, AttrSet, Attrs, Flags, MdKind, Module, Op};

bitflags::bitflags! {
    /// What a promise depends on, and what an edit changes.
    #[derive(Clone, Copy, PartialEq, Eq, Debug)]
    pub struct About: u8 {
        /// The value of the result or of an operand.
        const VALUE = 1;
        /// The type of that value.
        const TYPE = 1 << 1;
        /// Exactly which bytes of an object are accessed.
        const EXTENT = 1 << 2;
        /// Which object is accessed.
        const MEMORY = 1 << 3;
        /// Where the instruction stands among other accesses, scope declarations and loops.
        const PLACE = 1 << 4;
        /// What the callee does.
        const CALLEE = 1 << 5;
        /// Which way a branch, a switch or a select goes.
        const OUTCOME = 1 << 6;
        /// That the instruction runs only where it did. All promises whose breach is undefined
        /// behaviour depend on this.
        const EXECUTION = 1 << 7;
    }
}

/// What happens if a promise is broken.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Breach {
    Poison,
    UndefinedBehaviour,
    /// Nothing: it is a hint, a permission, or a note about the source.
    Harmless,
}

/// What one instruction may promise when it does the work of two. If only one of them makes a
/// promise, the result makes none.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Meet {
    /// The promise stays if both make the very same one.
    Equal,
    /// The smaller number.
    Minimum,
    /// The smaller error bound.
    Accuracy,
    /// All that either allows: the bits of both.
    UnionOfBits,
    /// Only what both exclude: the bits that they share.
    CommonBits,
    UnionOfRanges,
    /// The nearest type that covers both.
    CommonType,
    /// All scopes of the domains that both name.
    UnionOfScopes,
    /// The entries that both lists have.
    CommonEntries,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Promise {
    /// Without [`About::EXECUTION`], which follows from the breach.
    pub about: About,
    pub breach: Breach,
    pub meet: Meet,
}

/// How a promise is written.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Carrier {
    Metadata(MdKind),
    Attribute(Attr),
    Flag(Flags),
}

const NOTHING: About = About::empty();
const VALUE: About = About::VALUE;
const TYPED_VALUE: About = About::VALUE.union(About::TYPE);
const MEMORY: About = About::MEMORY;
const EXACT_BYTES: About = About::MEMORY.union(About::EXTENT);
const OTHER_ACCESSES: About = About::MEMORY.union(About::PLACE);
const PLACE: About = About::PLACE;
const CALLEE: About = About::CALLEE;
/// What the callee does may depend on its arguments.
const CALL: About = About::CALLEE.union(About::VALUE).union(About::MEMORY);
const OUTCOME: About = About::OUTCOME;
const EVERYTHING: About = About::all().difference(About::EXECUTION);

const fn poison(about: About, meet: Meet) -> Promise {
    Promise {
        about,
        breach: Breach::Poison,
        meet,
    }
}

const fn undefined(about: About, meet: Meet) -> Promise {
    Promise {
        about,
        breach: Breach::UndefinedBehaviour,
        meet,
    }
}

const fn harmless(about: About, meet: Meet) -> Promise {
    Promise {
        about,
        breach: Breach::Harmless,
        meet,
    }
}

use Carrier::{Attribute, Flag, Metadata};
use Meet::*;

#[rustfmt::skip]
pub const PROMISES: &[(Carrier, Promise)] = &[
    (Metadata(MdKind::RANGE),                   poison(TYPED_VALUE, UnionOfRanges)),
    (Metadata(MdKind::NONNULL),                 poison(TYPED_VALUE, Equal)),
    (Metadata(MdKind::ALIGN),                   poison(TYPED_VALUE, Minimum)),
    (Metadata(MdKind::NOUNDEF),                 undefined(VALUE, Equal)),
    (Metadata(MdKind::DEREFERENCEABLE),         undefined(TYPED_VALUE, Minimum)),
    (Metadata(MdKind::DEREFERENCEABLE_OR_NULL), undefined(TYPED_VALUE, Minimum)),
    (Metadata(MdKind::NOFREE),                  undefined(TYPED_VALUE.union(PLACE), Equal)),
    (Metadata(MdKind::CAPTURES),                undefined(TYPED_VALUE.union(MEMORY), Equal)),
    (Metadata(MdKind::FPMATH),                  harmless(About::TYPE, Accuracy)),
    (Metadata(MdKind::TBAA),                    undefined(EXACT_BYTES, CommonType)),
    (Metadata(MdKind::TBAA_STRUCT),             undefined(EXACT_BYTES, Equal)),
    (Metadata(MdKind::INVARIANT_GROUP),         undefined(EXACT_BYTES, Equal)),
    (Metadata(MdKind::INVARIANT_LOAD),          undefined(MEMORY, Equal)),
    (Metadata(MdKind::NOALIAS_ADDRSPACE),       undefined(MEMORY, Equal)),
    (Metadata(MdKind::ALIAS_SCOPE),             undefined(OTHER_ACCESSES, UnionOfScopes)),
    (Metadata(MdKind::NOALIAS),                 undefined(OTHER_ACCESSES, CommonEntries)),
    (Metadata(MdKind::ACCESS_GROUP),            undefined(OTHER_ACCESSES, Equal)),
    (Metadata(MdKind::PARALLEL_LOOP_ACCESS),    undefined(OTHER_ACCESSES, Equal)),
    (Metadata(MdKind::MMRA),                    undefined(MEMORY, Equal)),
    (Metadata(MdKind::CALLEES),                 undefined(CALLEE, Equal)),
    (Metadata(MdKind::NONTEMPORAL),             harmless(MEMORY, Equal)),
    (Metadata(MdKind::PROF),                    harmless(OUTCOME.union(CALLEE), Equal)),
    (Metadata(MdKind::UNPREDICTABLE),           harmless(OUTCOME, Equal)),
    (Metadata(MdKind::MAKE_IMPLICIT),           harmless(OUTCOME, Equal)),
    (Metadata(MdKind::IRR_LOOP),                harmless(OUTCOME, Equal)),

    (Attribute(Attr::NonNull),                  poison(TYPED_VALUE, Equal)),
    (Attribute(Attr::Align),                    poison(TYPED_VALUE, Minimum)),
    (Attribute(Attr::Range),                    poison(TYPED_VALUE, Equal)),
    (Attribute(Attr::NoFpClass),                poison(TYPED_VALUE, CommonBits)),
    (Attribute(Attr::NoUndef),                  undefined(VALUE, Equal)),
    (Attribute(Attr::Dereferenceable),          undefined(TYPED_VALUE, Minimum)),
    (Attribute(Attr::DereferenceableOrNull),    undefined(TYPED_VALUE, Minimum)),
    (Attribute(Attr::Writable),                 undefined(CALL, Equal)),
    (Attribute(Attr::NoAlias),                  undefined(CALL, Equal)),
    (Attribute(Attr::Captures),                 undefined(CALL, UnionOfBits)),
    (Attribute(Attr::ReadNone),                 undefined(CALL, Equal)),
    (Attribute(Attr::ReadOnly),                 undefined(CALL, Equal)),
    (Attribute(Attr::WriteOnly),                undefined(CALL, Equal)),
    (Attribute(Attr::Initializes),              undefined(CALL, Equal)),
    (Attribute(Attr::DeadOnReturn),             undefined(CALL, Equal)),
    (Attribute(Attr::DeadOnUnwind),             undefined(CALL, Equal)),
    (Attribute(Attr::Returned),                 undefined(CALL, Equal)),
    (Attribute(Attr::AllocAlign),               undefined(CALLEE, Equal)),
    (Attribute(Attr::AllocPtr),                 undefined(CALLEE, Equal)),
    (Attribute(Attr::Memory),                   undefined(CALL, UnionOfBits)),
    (Attribute(Attr::NoUnwind),                 undefined(CALL, Equal)),
    (Attribute(Attr::NoReturn),                 undefined(CALL, Equal)),
    (Attribute(Attr::WillReturn),               undefined(CALL, Equal)),
    (Attribute(Attr::MustProgress),             undefined(CALL, Equal)),
    (Attribute(Attr::NoFree),                   undefined(CALL, Equal)),
    (Attribute(Attr::NoSync),                   undefined(CALL, Equal)),
    (Attribute(Attr::NoRecurse),                undefined(CALL, Equal)),
    (Attribute(Attr::NoCallback),               undefined(CALL, Equal)),
    (Attribute(Attr::Speculatable),             undefined(CALL, Equal)),
    (Attribute(Attr::NoCreateUndefOrPoison),    undefined(CALL, Equal)),
    (Attribute(Attr::NoDivergenceSource),       undefined(CALL, Equal)),
    (Attribute(Attr::Cold),                     harmless(CALLEE, Equal)),
    (Attribute(Attr::Hot),                      harmless(CALLEE, Equal)),
    (Attribute(Attr::InlineHint),               harmless(CALLEE, Equal)),

    (Flag(Flags::INBOUNDS),                     poison(VALUE, Equal)),
    (Flag(Flags::NUSW),                         poison(VALUE, Equal)),
    (Flag(Flags::NUW),                          poison(VALUE, Equal)),
    (Flag(Flags::NSW),                          poison(VALUE, Equal)),
    (Flag(Flags::EXACT),                        poison(VALUE, Equal)),
    (Flag(Flags::DISJOINT),                     poison(VALUE, Equal)),
    (Flag(Flags::NNEG),                         poison(VALUE, Equal)),
    (Flag(Flags::SAMESIGN),                     poison(VALUE, Equal)),
    (Flag(Flags::NNAN),                         poison(VALUE, Equal)),
    (Flag(Flags::NINF),                         poison(VALUE, Equal)),
    (Flag(Flags::NSZ),                          harmless(NOTHING, Equal)),
    (Flag(Flags::REASSOC),                      harmless(NOTHING, Equal)),
    (Flag(Flags::ARCP),                         harmless(NOTHING, Equal)),
    (Flag(Flags::CONTRACT),                     harmless(NOTHING, Equal)),
    (Flag(Flags::AFN),                          harmless(NOTHING, Equal)),
];

/// Metadata that tells tools where an instruction came from. Like its name, it stays through every
/// edit.
const SOURCE_NOTES: &[MdKind] = &[
    MdKind::ANNOTATION,
    MdKind::ASSIGN_ID,
    MdKind::NOSANITIZE,
    MdKind::PCSECTIONS,
    MdKind::PRESERVE_ACCESS_INDEX,
    MdKind::CORO_OUTSIDE_FRAME,
    MdKind::CALLEE_TYPE,
    MdKind::ALLOC_TOKEN,
    MdKind::MEMPROF,
    MdKind::CALLSITE,
    // The editor keeps the properties of a loop apart, and writes this anew when it closes.
    MdKind::LOOP,
];

const UNKNOWN_METADATA: Promise = undefined(EVERYTHING, Equal);

/// The table again, indexed for look-ups.
struct Index {
    metadata: [Option<Promise>; MdKind::FIXED_COUNT as usize],
    attributes: [Option<Promise>; Attr::COUNT],
    poison_flags: Flags,
}

const INDEX: Index = {
    let mut index = Index {
        metadata: [Some(UNKNOWN_METADATA); MdKind::FIXED_COUNT as usize],
        attributes: [None; Attr::COUNT],
        poison_flags: Flags::NONE,
    };
    let mut row = 0;
    while row < SOURCE_NOTES.len() {
        index.metadata[SOURCE_NOTES[row].rank() as usize] = None;
        row += 1;
    }
    row = 0;
    while row < PROMISES.len() {
        let (carrier, promise) = PROMISES[row];
        match (carrier, promise.breach) {
            (Metadata(kind), _) => index.metadata[kind.rank() as usize] = Some(promise),
            (Attribute(kind), _) => index.attributes[kind as usize] = Some(promise),
            (Flag(flag), Breach::Poison) => index.poison_flags = index.poison_flags.union(flag),
            (Flag(_), _) => {}
        }
        row += 1;
    }
    index
};

impl Promise {
    /// Whether the promise still holds after an edit that changes these things.
    #[inline]
    pub fn survives(self, change: About) -> bool {
        let is_speculated =
            change.contains(About::EXECUTION) && self.breach == Breach::UndefinedBehaviour;
        !is_speculated && !self.about.intersects(change)
    }
}

impl MdKind {
    /// `None` for a note about the source.
    #[inline]
    pub fn promise(self) -> Option<Promise> {
        static METADATA: [Option<Promise>; MdKind::FIXED_COUNT as usize] = INDEX.metadata;
        METADATA
            .get(self.rank() as usize)
            .copied()
            .unwrap_or(Some(UNKNOWN_METADATA))
    }
}

impl Attr {
    /// `None` for an attribute that must stay, because it is part of the ABI or restricts the
    /// optimiser.
    #[inline]
    pub fn promise(self) -> Option<Promise> {
        static ATTRIBUTES: [Option<Promise>; Attr::COUNT] = INDEX.attributes;
        ATTRIBUTES[self as usize]
    }
}

impl Attrs {
    /// What one of these attributes promises. The alignment of an argument that is passed in memory
    /// is part of the ABI, and so no promise.
    #[inline]
    pub fn promise_of(&self, kind: Attr) -> Option<Promise> {
        let in_memory = [Attr::ByVal, Attr::ByRef, Attr::InAlloca, Attr::Preallocated];
        if kind == Attr::Align && self.has_any(&in_memory) {
            return None;
        }
        kind.promise()
    }

    /// Whether one of these attributes is a promise about the value itself, with this breach.
    #[inline]
    pub fn promises_about_value(&self, breach: Breach) -> bool {
        let is_about_value = |promise: Promise| {
            promise.about.contains(About::VALUE) && !promise.about.contains(About::CALLEE)
        };
        self.iter()
            .filter_map(|(kind, _)| self.promise_of(kind))
            .any(|promise| promise.breach == breach && is_about_value(promise))
    }
}

impl Flags {
    /// The flags whose breach makes the result poison.
    pub const POISON: Flags = INDEX.poison_flags;
}

/// Dropping the promises that a change breaks.
impl Module {
    #[inline]
    pub fn surviving_attachments(&self, attachments: Attachments, change: About) -> Attachments {
        if attachments == Attachments::NONE {
            return attachments;
        }
        self.map_attachments(attachments, |kind, md| {
            kind.promise()
                .is_none_or(|promise| promise.survives(change))
                .then_some(md)
        })
    }

    pub fn surviving_attrs(&self, set: AttrSet, change: About) -> AttrSet {
        let old = self.attrs(set);
        let survives = |kind| {
            old.promise_of(kind)
                .is_none_or(|promise| promise.survives(change))
        };
        if old.iter().all(|(kind, _)| survives(kind)) {
            return set;
        }
        self.change_attrs(set, |attrs| attrs.retain(survives))
    }

    /// The operation with the flags and the call attributes that survive.
    pub fn surviving_op(&self, mut op: Op, change: About) -> Op {
        if change.contains(About::VALUE) {
            op.flags -= Flags::POISON;
        }
        if !op.opcode.is_call() || self.call_site(op).attributes == Default::default() {
            return op;
        }
        self.change_call_site(op, |site| {
            let attributes = &mut site.attributes;
            let params = self.param_sets(attributes.params).iter();
            let params: SmallVec<[AttrSet; 8]> = params
                .map(|&set| self.surviving_attrs(set, change))
                .collect();
            attributes.params = self.param_attrs(&params);
            attributes.result = self.surviving_attrs(attributes.result, change);
            attributes.function = self.surviving_attrs(attributes.function, change);
        })
    }
}
