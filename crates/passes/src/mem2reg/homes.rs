//! Which source variables live in which stack slots, so that debug records can follow them out.
//!
//! When a slot is split, each part gets the fragments that lie in it. When one is promoted, each
//! value that it would have held gets a `#dbg_value`. Nothing here decides anything about the code.

use std::ops::Range;

use planish_analysis::strip_constant_offset;
use planish_ir::metadata::dwarf::op;
use planish_ir::metadata::expression::{Expression, Fragment};
use planish_ir::{
    Code, DebugRecord, Editor, Field, HashMap, InstId, Md, MdKind, Module, NodeKind, Opcode,
    RecordId, RecordKind, RecordLocation, Type, Value,
};
use smallvec::SmallVec;

/// Further variables of one slot lose their location, as each has a record at each store.
const MOST_HOMES: usize = 64;

/// A variable, or a fragment of one, in a slot.
#[derive(Clone, Copy)]
struct Home {
    variable: Md,
    location: Md,
    /// What a record says that names the byte at `start`.
    expression: Md,
    start: u64,
    /// Whether the slot holds a pointer that leads to the variable.
    is_indirect: bool,
}

#[derive(Default)]
struct Slot {
    homes: SmallVec<[Home; 1]>,
    /// The records that name the slot's address.
    records: SmallVec<[RecordId; 1]>,
}

#[derive(Default)]
pub(crate) struct Homes {
    slots: HashMap<InstId, Slot>,
    /// The slots that splitting made.
    parts: Vec<InstId>,
}

impl Home {
    /// `None` for an expression that cannot be moved to another slot.
    fn new(module: &Module, record: &DebugRecord, offset: i64) -> Option<Home> {
        let whole = Expression::read(module, record.expression);
        let address = record
            .assignment
            .as_ref()
            .map(|it| Expression::read(module, it.address_expression));
        let (added, rest) = match address.as_ref().unwrap_or(&whole).computation() {
            [op::PLUS_UCONST, added, rest @ ..] => (*added, rest),
            rest => (0, rest),
        };
        let is_indirect = rest.first() == Some(&op::DEREF);
        let expression = match rest == whole.computation() {
            true => record.expression,
            false => Expression::with_fragment(rest, whole.fragment()).intern(module),
        };
        let start = added
            .checked_add_signed(offset)
            .filter(|_| is_indirect || rest.is_empty())?;
        Some(Home {
            variable: record.variable,
            location: record.location,
            expression,
            start,
            is_indirect,
        })
    }

    /// What of it lies in these bytes, as a home in a slot of just those.
    fn within(self, module: &Module, bytes: Range<u64>) -> Option<Home> {
        let start = self.start.saturating_sub(bytes.start);
        if self.is_indirect {
            let end = self.start.saturating_add(module.store_size(Type::PTR));
            return (bytes.start <= self.start && end <= bytes.end)
                .then_some(Home { start, ..self });
        }
        let whole = || {
            module
                .variable_bits(self.variable)
                .map(|size| Fragment { offset: 0, size })
        };
        let Some(old) = Expression::read(module, self.expression)
            .fragment()
            .or_else(whole)
        else {
            return (bytes.start == self.start).then_some(Home { start, ..self });
        };
        let skipped = bytes.start.saturating_sub(self.start).saturating_mul(8);
        let end = bytes
            .end
            .saturating_sub(self.start)
            .saturating_mul(8)
            .min(old.size);
        let size = end.checked_sub(skipped).filter(|&size| size > 0)?;
        if size == old.size {
            return Some(Home { start, ..self });
        }
        let fragment = Fragment {
            offset: old.offset.checked_add(skipped)?,
            size,
        };
        Some(Home {
            start,
            expression: Expression::with_fragment(&[], Some(fragment)).intern(module),
            ..self
        })
    }

    /// The home as the template of a `#dbg_value` for values of type `ty`.
    fn for_values(self, module: &Module, ty: Type) -> Option<Home> {
        let mut home = self.within(module, 0..module.fixed_alloc_size(ty).unwrap_or(u64::MAX))?;
        if home.is_indirect {
            let old = Expression::read(module, home.expression);
            let steps: SmallVec<[u64; 8]> = old.computation()[1..]
                .iter()
                .copied()
                .chain([op::DEREF])
                .collect();
            home.expression = Expression::with_fragment(&steps, old.fragment()).intern(module);
        }
        // The line of the declaration says nothing about an assignment; only its scope matters.
        let kept = [Field::Scope, Field::InlinedAt]
            .map(|field| (field, module.field(self.location, field)));
        home.location = module.debug_node(NodeKind::Location, &kept);
        (home.start == 0).then_some(home)
    }

    fn record(self, kind: RecordKind, value: Value) -> DebugRecord {
        let Home {
            variable,
            expression,
            location,
            ..
        } = self;
        DebugRecord {
            kind,
            value: RecordLocation::One(value),
            variable,
            expression,
            assignment: None,
            location,
        }
    }
}

impl Homes {
    /// Finds the records of a function that name slots.
    pub(crate) fn index(&mut self, f: &Editor) {
        if !self.slots.is_empty() {
            // Clearing takes time in the size of the largest function so far.
            self.slots.clear();
            self.slots.shrink_to(64);
        }
        self.parts.clear();
        for (id, record) in f.all_records() {
            let address = match &record.assignment {
                Some(assignment) => &assignment.address,
                None if record.kind == RecordKind::Declare => &record.value,
                None => continue,
            };
            let &RecordLocation::One(address) = address else {
                continue;
            };
            let (base, offset, _) = strip_constant_offset(f, address);
            let Some(alloca) = f.defined_by(base, Opcode::Alloca) else {
                continue;
            };
            let slot = self.slots.entry(alloca).or_default();
            slot.records.push(id);
            // Of the `#dbg_assign`s of a variable, that of the alloca stands for its declaration.
            let own_id = f.attachment(alloca, MdKind::ASSIGN_ID);
            let is_declaration = record
                .assignment
                .as_ref()
                .is_none_or(|assignment| Some(assignment.id) == own_id);
            if is_declaration && slot.homes.len() < MOST_HOMES {
                slot.homes.extend(Home::new(f.module, record, offset));
            }
        }
    }

    #[inline]
    pub(crate) fn describes(&self, alloca: InstId) -> bool {
        !self.slots.is_empty() && self.slots.contains_key(&alloca)
    }

    /// Gives a new slot the variables in these bytes of an old one.
    pub(crate) fn add_part(
        &mut self,
        module: &Module,
        whole: InstId,
        bytes: Range<u64>,
        part: InstId,
    ) {
        let Some(slot) = self.slots.get(&whole) else {
            return;
        };
        let homes = slot
            .homes
            .iter()
            .filter_map(|home| home.within(module, bytes.clone()))
            .collect();
        self.slots.insert(
            part,
            Slot {
                homes,
                records: SmallVec::new(),
            },
        );
        self.parts.push(part);
    }

    /// Removes the records that name a slot's address. An assignment of a known value keeps that.
    pub(crate) fn retire(&mut self, f: &mut Editor, alloca: InstId) {
        let Some(slot) = self.slots.get_mut(&alloca) else {
            return;
        };
        for id in slot.records.drain(..) {
            let assigned = f.record(id).filter(|record| {
                record.assignment.is_some()
                    && !record
                        .value
                        .values()
                        .iter()
                        .any(|it| it.is_undef_or_poison())
            });
            let as_value = |record: &DebugRecord| DebugRecord {
                kind: RecordKind::Value,
                assignment: None,
                ..record.clone()
            };
            f.set_record(id, assigned.map(as_value));
        }
    }

    /// Readies a slot for [`Homes::describe`].
    pub(super) fn promote(&mut self, f: &mut Editor, alloca: InstId, ty: Type) {
        self.retire(f, alloca);
        if let Some(slot) = self.slots.get_mut(&alloca) {
            slot.homes.retain(|home| {
                home.for_values(f.module, ty)
                    .map(|template| *home = template)
                    .is_some()
            });
        }
    }

    /// Says that a promoted slot has `value` from `position` on; with `first`, before the records
    /// there.
    pub(super) fn describe(
        &self,
        f: &mut Editor,
        alloca: InstId,
        value: Value,
        position: InstId,
        first: bool,
    ) {
        for home in self.slots.get(&alloca).iter().flat_map(|slot| &slot.homes) {
            match first {
                true => f.add_first_record(position, home.record(RecordKind::Value, value)),
                false => _ = f.add_record(position, home.record(RecordKind::Value, value)),
            }
        }
    }

    /// Declares the variables of the parts that are still in memory.
    pub(crate) fn declare_parts(&mut self, f: &mut Editor) {
        for part in self.parts.drain(..) {
            let Some(next) = f.next_inst(part).filter(|_| f.is_placed(part)) else {
                continue;
            };
            for &home in &self.slots[&part].homes {
                let steps = Expression::offset_steps(home.start as i64);
                let expression =
                    Expression::read(f.module, home.expression).applied_to(0, &steps, false);
                let home = Home {
                    expression: expression.intern(f.module),
                    ..home
                };
                f.add_record(next, home.record(RecordKind::Declare, part.into()));
            }
        }
    }
}
