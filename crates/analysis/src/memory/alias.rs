//! Whether two locations can overlap, and whether an instruction can touch one.
//!
//! An answer is about one value of each instruction that the two addresses share. To compare accesses of
//! different trips round a loop, use [`Location::widened`]. Every query takes bounded time.

use planish_ir::{
    AtomicOrdering, Attachments, Attr, BlockId, Code, Editor, GlobalKind, InstId, ModRef, Opcode, Value,
};
use planish_target::Target;

use super::escape::Escapes;
use super::objects::{Source, possible_objects};
use super::tags::Separation;
use super::{Location, Size, object_size, offsets, tags};
use crate::Analyses;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Alias {
    No,
    May,
    /// The second location starts this many bytes after the first, and they may overlap.
    At(i64),
}

const REMEMBERED_TAG_PAIRS: usize = 2048;
/// The most inputs of a phi that are compared one by one.
const CHOICES: usize = 4;

/// Alias analysis for the functions of one module.
///
/// It remembers where objects escape. That stays right while instructions are erased or replaced by
/// equal values; after making a new use that lets a pointer escape, call [`Aliases::start`] again.
#[derive(Default)]
pub struct Aliases {
    pub(super) escapes: Escapes,
    /// Empty until it is needed: a pipeline makes many analyses, and on a small module uses few.
    disjoint_tags: Vec<(Attachments, Attachments, Separation)>,
}

impl Aliases {
    /// Forgets the last function.
    pub fn start(&mut self) {
        self.escapes.clear();
    }

    #[inline]
    pub fn alias(&mut self, f: &Editor, first: &Location, second: &Location) -> Alias {
        match self.compare(f, first, second) {
            Alias::May if self.misses_by_any_choice(f, first, second) => Alias::No,
            Alias::May if self.misses_by_any_choice(f, second, first) => Alias::No,
            alias => alias,
        }
    }

    /// Whether `chosen` is based on a select, or a phi outside a loop's header, none of whose inputs leads
    /// to `other`.
    #[inline]
    fn misses_by_any_choice(&mut self, f: &Editor, chosen: &Location, other: &Location) -> bool {
        let Some(choice) = chosen.base.as_local().filter(|_| chosen.source == Source::Choice) else {
            return false;
        };
        let inputs = match (f.opcode(choice), f.operands(choice)) {
            (Opcode::Select, operands) => &operands[1..],
            (Opcode::Phi, operands) if operands.len() <= 2 * CHOICES => {
                let (tree, join) = (f.dominator_tree(), f.block_of(choice));
                // Above the join, `other` is made of the same values as when the input was.
                let is_above = |base| f.block_of(base) != join && tree.dominates(f.block_of(base), join);
                let is_forward = |&last| tree.position(last) < tree.position(join);
                if !tree.predecessors(join).last().is_some_and(is_forward)
                    || !f.as_inst(other.base).is_none_or(is_above)
                {
                    return false;
                }
                operands
            }
            _ => return false,
        };
        let mut inputs = inputs.iter().filter(|input| input.as_block().is_none());
        inputs.all(|&input| self.compare(f, &chosen.moved_to(f, input), other) == Alias::No)
    }

    fn compare(&mut self, f: &Editor, first: &Location, second: &Location) -> Alias {
        if first.size.limit() == Some(0) || second.size.limit() == Some(0) {
            return Alias::No;
        }
        if first.base == second.base {
            return offsets::compare_offsets(f, first, second);
        }
        let by_address = match first.object == second.object {
            true => offsets::compare(f, first, second),
            false => Alias::May,
        };
        let is_apart = by_address == Alias::May
            && (self.tags_are_disjoint(f, first.tags, second.tags, first.is_typed || second.is_typed)
                || (first.object != second.object && self.objects_differ(f, first, second)));
        if is_apart { Alias::No } else { by_address }
    }

    /// Whether accesses with these attachments promise not to overlap. See [`Location::typed`].
    #[inline]
    pub(super) fn tags_are_disjoint(
        &mut self,
        f: &Editor,
        first: Attachments,
        second: Attachments,
        is_typed: bool,
    ) -> bool {
        if first == Attachments::NONE || second == Attachments::NONE {
            return false;
        }
        if self.disjoint_tags.is_empty() {
            let slots = f.module.attachments_count().pow(2).min(REMEMBERED_TAG_PAIRS).next_power_of_two();
            self.disjoint_tags.resize(slots, (Attachments::NONE, Attachments::NONE, Separation::None));
        }
        let mask = self.disjoint_tags.len() - 1;
        let slot = &mut self.disjoint_tags[(first.index() * 613 + second.index()) & mask];
        if (slot.0, slot.1) != (first, second) {
            *slot = (first, second, tags::separation(f.module, first, second));
        }
        slot.2 == Separation::ByScopes || (is_typed && slot.2 == Separation::ByTypes)
    }

    fn objects_differ(&mut self, f: &Editor, first: &Location, second: &Location) -> bool {
        let space = |location: &Location| f.ty(location.base).address_space().unwrap_or(0);
        let (first_space, second_space) = (space(first), space(second));
        if first_space != second_space && !Target::of(f.module).may_alias(first_space, second_space) {
            return true;
        }
        if first.source != Source::Choice && second.source != Source::Choice {
            return self.is_outside(f, first, second) || self.is_outside(f, second, first);
        }
        let choices = |location: &Location| {
            let location = *location;
            let objects = possible_objects(f, location.object).into_iter();
            objects.map(move |object| Location { object, source: Source::of(f, object), ..location })
        };
        let seconds = choices(second);
        choices(first).all(|first| {
            seconds.clone().all(|second| {
                first.object != second.object
                    && (self.is_outside(f, &first, &second) || self.is_outside(f, &second, &first))
            })
        })
    }

    /// Whether the object of `known` is such that `other`, with another underlying object, is not in it.
    fn is_outside(&mut self, f: &Editor, known: &Location, other: &Location) -> bool {
        use Source::*;
        match (known.source, other.source) {
            (Nothing, _) | (Local, Local | Global | Parameter | Absolute) | (Global, Global) => true,
            (Local | Global, _) => {
                let origin =
                    other.object.as_local().filter(|_| (known.source, other.source) == (Local, Foreign));
                origin.is_some_and(|origin| !self.escapes_by(f, known.object, origin))
                    || cannot_fit(f, known, other)
            }
            _ => false,
        }
    }

    /// Whether code outside the function may get to touch a [`super::is_local_object`], during the call
    /// or after it.
    pub fn escapes(&mut self, f: &Editor, object: Value) -> bool {
        object.as_local().is_none_or(|object| self.escapes.ever(f, object, true))
    }

    /// Whether code outside the function may be able to touch a [`super::is_local_object`] by the time
    /// that `inst` is done.
    pub fn escapes_by(&mut self, f: &Editor, object: Value, inst: InstId) -> bool {
        object.as_local().is_none_or(|object| self.escapes.by(f, object, inst) != ModRef::None)
    }

    /// Whether anything can read an underlying object once `call` has left the function by unwinding or by
    /// `longjmp`.
    pub fn is_visible_on_unwind(&mut self, f: &Editor, object: Value, call: InstId) -> bool {
        if f.calls_setjmp() {
            return true;
        }
        match f.param_attrs(object) {
            Some(attrs) => !attrs.has_any(&[Attr::ByVal, Attr::DeadOnUnwind, Attr::DeadOnReturn]),
            None if f.defined_by(object, Opcode::Alloca).is_some() => self.outlives_body(f, object),
            None => Source::of(f, object) != Source::Local || self.escapes_by(f, object, call),
        }
    }

    /// Whether an alloca can still be read after a `ret`. That of a coroutine is part of its frame, and the
    /// promise is read from there.
    pub fn outlives_body(&mut self, f: &Editor, alloca: Value) -> bool {
        f.attrs().has(Attr::PresplitCoroutine) && self.escapes(f, alloca)
    }

    /// Whether a block may run more than once in a call.
    pub fn may_repeat(&mut self, f: &Editor, block: BlockId) -> bool {
        self.escapes.may_repeat(f, block)
    }

    /// Whether `second` may run after `first` has.
    pub fn may_follow(&mut self, f: &Editor, first: InstId, second: InstId) -> bool {
        self.escapes.may_follow(f, first, second)
    }

    /// Whether nothing changes the location while the function runs.
    pub fn is_constant_memory(&self, f: &Editor, location: &Location) -> bool {
        let is_constant = |object: Value| match object.as_global() {
            Some(id) => {
                matches!(&f.module.global(id).kind, GlobalKind::Variable(variable) if variable.constant)
            }
            None => f.param_attrs(object).is_some_and(|attrs| {
                attrs.has(Attr::NoAlias)
                    && attrs.has_any(&[Attr::ReadOnly, Attr::ReadNone])
                    && !f.attrs().has(Attr::PresplitCoroutine)
            }),
        };
        tags::is_constant(f.module, location.tags)
            || f.ty(location.base)
                .address_space()
                .is_some_and(|space| space != 0 && Target::of(f.module).is_constant(space))
            || match location.source {
                Source::Global | Source::Local => is_constant(location.object),
                Source::Choice => possible_objects(f, location.object).into_iter().all(is_constant),
                _ => false,
            }
    }

    /// What an instruction may do to a location. Ordering against other threads counts as doing what they
    /// may do. Whether the location [`Aliases::is_constant_memory`] is for the caller to ask, once.
    pub fn effect_on(&mut self, f: &Editor, inst: InstId, location: &Location) -> ModRef {
        let op = f.op(inst);
        let own = match op.opcode {
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => return self.call_effect_on(f, inst, location),
            Opcode::CatchPad | Opcode::CatchRet => return ModRef::ReadWrite,
            Opcode::Load => ModRef::Read,
            Opcode::Store => ModRef::Write,
            Opcode::CmpXchg | Opcode::AtomicRmw | Opcode::VaArg | Opcode::Fence => ModRef::ReadWrite,
            _ => return ModRef::None,
        };
        let access = op.access();
        let by_others = match access.ordering.max(access.failure_ordering) {
            _ if op.is_simple() => ModRef::None,
            AtomicOrdering::NotAtomic | AtomicOrdering::Unordered | AtomicOrdering::Monotonic => ModRef::None,
            _ if self.is_private(f, location, inst) => ModRef::None,
            AtomicOrdering::Release if op.opcode == Opcode::Fence => ModRef::Read,
            _ => ModRef::ReadWrite,
        };
        match Location::of(f, inst) {
            Some(touched) if self.alias(f, &touched, location) != Alias::No => own | by_others,
            // The arguments that `va_arg` reads are behind the list that it is given.
            _ if op.opcode == Opcode::VaArg && location.source != Source::Local => ModRef::Read,
            _ => by_others,
        }
    }

    /// Whether the location is in an object that no other code can reach by the time `inst` is done.
    pub(super) fn is_private(&mut self, f: &Editor, location: &Location, inst: InstId) -> bool {
        location.source == Source::Local && !self.escapes_by(f, location.object, inst)
    }
}

/// Whether `other` is too long for the object of `known`, or would lie too far into it to meet `known`.
fn cannot_fit(f: &Editor, known: &Location, other: &Location) -> bool {
    let end = known.size.limit().and_then(|size| known.offset.checked_add_unsigned(size));
    let is_past = other.is_inbounds
        && other.size != Size::Anywhere
        && end.is_some_and(|end| end <= other.offset)
        && known.base == known.object
        && (known.source == Source::Global || f.defined_by(known.object, Opcode::Alloca).is_some());
    let size = other.size.exact().filter(|&size| size > 1);
    is_past || size.is_some_and(|size| accessible_size(f, known.object).is_some_and(|whole| whole < size))
}

/// The size of an object, rounded up to its alignment: code generators may load that much of it.
fn accessible_size(f: &Editor, object: Value) -> Option<u64> {
    let align = match object.as_global() {
        Some(id) => f.module.global(id).align,
        None => f.defined_by(object, Opcode::Alloca).map(|alloca| f.op(alloca).align()),
    };
    object_size(f, object).map(|size| align.map_or(size, |align| align.round_up(size)))
}
