//! Whether two locations can overlap.
//!
//! An answer is about one value of each instruction that the two addresses share. To compare
//! accesses of different trips round a loop, use [`Location::widened`]. Every query takes bounded
//! time.

use std::cell::RefCell;

use planish_ir::{Attachments, Code, Editor, InstId, Opcode, Value};
use planish_target::Target;

use super::escape::Escapes;
use super::objects::{Source, possible_objects};
use super::tags::{Separation, SeparationCache};
use super::{Location, Size, object_size, offsets};
use crate::is_cycle_head;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Alias {
    No,
    May,
    /// The second location starts this many bytes after the first, and they may overlap.
    At(i64),
}

/// The most inputs of a phi that are compared one by one.
const MAX_INPUTS: usize = 4;

/// Alias analysis, from [`crate::Analyses::aliases`].
///
/// It remembers where objects escape. That stays right while instructions are erased or replaced by
/// equal values, or moved by the verbs of `planish-transform`. After making a new use that lets a
/// pointer escape, ask for it again: that brings every handle up to date.
#[derive(Default)]
pub struct Aliases {
    pub(super) escapes: RefCell<Escapes>,
    separations: RefCell<SeparationCache>,
}

impl Aliases {
    pub(crate) fn forget_escapes(&self) {
        self.escapes.borrow_mut().clear();
    }

    #[inline]
    pub fn alias(&self, f: &Editor, first: &Location, second: &Location) -> Alias {
        match self.compare(f, first, second) {
            Alias::May if self.every_input_misses(f, first, second) => Alias::No,
            Alias::May if self.every_input_misses(f, second, first) => Alias::No,
            alias => alias,
        }
    }

    /// Whether `chosen` is based on a select or a phi, none of whose inputs leads to `other`.
    #[inline]
    fn every_input_misses(&self, f: &Editor, chosen: &Location, other: &Location) -> bool {
        if chosen.source != Source::Choice {
            return false;
        }
        let Some(choice) = chosen.base.as_local() else {
            return false;
        };
        let misses = |input: Value| self.compare(f, &chosen.moved_to(f, input), other) == Alias::No;
        match f.opcode(choice) {
            Opcode::Select => f.operands(choice)[1..].iter().copied().all(misses),
            Opcode::Phi => {
                can_compare_inputs(f, choice, other) && f.incoming(choice).values().all(misses)
            }
            _ => false,
        }
    }

    fn compare(&self, f: &Editor, first: &Location, second: &Location) -> Alias {
        if first.size.limit() == Some(0) || second.size.limit() == Some(0) {
            return Alias::No;
        }
        if first.base == second.base {
            return offsets::compare_with_same_base(f, first, second);
        }
        let is_same_object = first.object == second.object;
        if is_same_object {
            let by_address = offsets::compare_in_same_object(f, first, second);
            if by_address != Alias::May {
                return by_address;
            }
        }
        if self.tags_are_disjoint(
            f,
            first.tags,
            second.tags,
            first.is_typed || second.is_typed,
        ) {
            return Alias::No;
        }
        if !is_same_object && self.objects_differ(f, first, second) {
            return Alias::No;
        }
        Alias::May
    }

    /// Whether accesses with these attachments promise not to overlap. See [`Location::typed`].
    #[inline]
    pub(super) fn tags_are_disjoint(
        &self,
        f: &Editor,
        first: Attachments,
        second: Attachments,
        is_typed: bool,
    ) -> bool {
        if first == Attachments::NONE || second == Attachments::NONE {
            return false;
        }
        match self.separations.borrow_mut().get(f.module, first, second) {
            Separation::None => false,
            Separation::ByTypes => is_typed,
            Separation::ByScopes => true,
        }
    }

    fn objects_differ(&self, f: &Editor, first: &Location, second: &Location) -> bool {
        let first_space = f.ty(first.base).address_space().unwrap_or(0);
        let second_space = f.ty(second.base).address_space().unwrap_or(0);
        if first_space != second_space && !Target::of(f.module).may_alias(first_space, second_space)
        {
            return true;
        }
        let are_apart = |one: &Location, other: &Location| {
            self.is_outside(f, one, other) || self.is_outside(f, other, one)
        };
        if first.source != Source::Choice && second.source != Source::Choice {
            return are_apart(first, second);
        }
        let choices = |location: Location| {
            let objects = possible_objects(f, location.object).into_iter();
            objects.map(move |object| Location {
                object,
                source: Source::of(f, object),
                ..location
            })
        };
        let others = choices(*second);
        choices(*first).all(|one| {
            others
                .clone()
                .all(|other| one.object != other.object && are_apart(&one, &other))
        })
    }

    /// Whether the object of `known` is such that `other`, with another underlying object, is not
    /// in it.
    fn is_outside(&self, f: &Editor, known: &Location, other: &Location) -> bool {
        use Source::*;
        match (known.source, other.source) {
            (Nothing, _) | (Local, Local | Global | Parameter | Absolute) | (Global, Global) => {
                true
            }
            (Local, Foreign) => {
                let was_private = |origin| !self.escapes_by(f, known.object, origin);
                other.object.as_local().is_some_and(was_private) || cannot_fit(f, known, other)
            }
            (Local | Global, _) => cannot_fit(f, known, other),
            _ => false,
        }
    }
}

/// Whether `other` is made of the same values at a phi as it was when each input was chosen. It is
/// if it comes from above the phi's block, and that is no loop's header.
fn can_compare_inputs(f: &Editor, phi: InstId, other: &Location) -> bool {
    let tree = f.dominator_tree();
    let join = f.block_of(phi);
    let is_above = |base| f.block_of(base) != join && tree.dominates(f.block_of(base), join);
    f.incoming(phi).len() <= MAX_INPUTS
        && !tree.predecessors(join).is_empty()
        && !is_cycle_head(tree, join)
        && f.as_inst(other.base).is_none_or(is_above)
}

/// Whether `other` is too long for the object of `known`, or would lie too far into it to meet
/// `known`.
fn cannot_fit(f: &Editor, known: &Location, other: &Location) -> bool {
    if starts_after_end(f, known, other) {
        return true;
    }
    match other.size.exact() {
        Some(size) if size > 1 => {
            accessible_size(f, known.object).is_some_and(|whole| whole < size)
        }
        _ => false,
    }
}

/// If the base of `other` is in the object of `known`, it is at its start or later.
fn starts_after_end(f: &Editor, known: &Location, other: &Location) -> bool {
    let Some(end) = known.end() else { return false };
    let is_whole_object =
        || known.source == Source::Global || f.defined_by(known.object, Opcode::Alloca).is_some();
    other.is_inbounds
        && other.size != Size::Anywhere
        && end <= other.offset
        && known.base == known.object
        && is_whole_object()
}

/// The size of an object, rounded up to its alignment: code generators may load that much of it.
fn accessible_size(f: &Editor, object: Value) -> Option<u64> {
    let size = object_size(f, object)?;
    let align = match object.as_global() {
        Some(id) => f.module.global(id).align,
        None => f
            .defined_by(object, Opcode::Alloca)
            .map(|alloca| f.op(alloca).align()),
    };
    Some(align.map_or(size, |align| align.round_up(size)))
}
