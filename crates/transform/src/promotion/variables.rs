//! Which source variables live in which stack slots, so that debug records can follow them out.
//!
//! ```text
//! %slot = alloca i32
//! #dbg_declare(ptr %slot, !var, ...)
//! store i32 %x, ptr %slot                     #dbg_value(i32 %x, !var, ...)
//! ```
//!
//! When a slot is split, each piece gets the fragments that lie in it. When one is promoted, each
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

/// Further variables of one slot lose their location, since each needs a record at each store.
const MAX_VARIABLES_PER_SLOT: usize = 64;
/// How large the table of slots stays from one function to the next. Clearing it takes time in its
/// capacity.
const RETAINED_CAPACITY: usize = 64;

/// A variable, or a fragment of one, and where it is in a slot.
#[derive(Clone, Copy)]
struct Placement {
    variable: Md,
    location: Md,
    /// The expression for a record that names the byte at `start`.
    expression: Md,
    start: u64,
    /// Whether the slot holds a pointer that leads to the variable.
    is_indirect: bool,
}

impl Placement {
    /// What a record declares whose address is `offset` bytes into a slot. `None` for an expression
    /// that cannot be moved to another slot.
    fn of(module: &Module, record: &DebugRecord, offset: i64) -> Option<Placement> {
        let expression = Expression::read(module, record.expression);
        let of_assignment = record
            .assignment
            .as_ref()
            .map(|assignment| Expression::read(module, assignment.address_expression));
        let address_steps = of_assignment.as_ref().unwrap_or(&expression).computation();
        let (added, rest) = match address_steps {
            [op::PLUS_UCONST, added, rest @ ..] => (*added, rest),
            rest => (0, rest),
        };
        let is_indirect = rest.first() == Some(&op::DEREF);
        if !is_indirect && !rest.is_empty() {
            return None;
        }
        let without_offset = if rest == expression.computation() {
            record.expression
        } else {
            Expression::with_fragment(rest, expression.fragment()).intern(module)
        };
        Some(Placement {
            variable: record.variable,
            location: record.location,
            expression: without_offset,
            start: added.checked_add_signed(offset)?,
            is_indirect,
        })
    }

    /// Which bits of the variable this is, if its size is known.
    fn fragment(self, module: &Module) -> Option<Fragment> {
        if let Some(fragment) = Expression::read(module, self.expression).fragment() {
            return Some(fragment);
        }
        let size = module.variable_bits(self.variable)?;
        Some(Fragment { offset: 0, size })
    }

    /// The part that lies in these bytes, as it would be placed in a slot of just those.
    fn within(self, module: &Module, bytes: Range<u64>) -> Option<Placement> {
        let moved = Placement {
            start: self.start.saturating_sub(bytes.start),
            ..self
        };
        if self.is_indirect {
            let end = self.start.saturating_add(module.store_size(Type::PTR));
            let has_whole_pointer = bytes.start <= self.start && end <= bytes.end;
            return has_whole_pointer.then_some(moved);
        }
        let Some(whole) = self.fragment(module) else {
            return (bytes.start == self.start).then_some(moved);
        };

        let bits_before = |byte: u64| byte.saturating_sub(self.start).saturating_mul(8);
        let bits = bits_before(bytes.start)..bits_before(bytes.end).min(whole.size);
        if bits.is_empty() {
            return None;
        }
        if bits == (0..whole.size) {
            return Some(moved);
        }
        let fragment = Fragment {
            offset: whole.offset.checked_add(bits.start)?,
            size: bits.end - bits.start,
        };
        Some(Placement {
            expression: Expression::with_fragment(&[], Some(fragment)).intern(module),
            ..moved
        })
    }

    /// What a `#dbg_value` says of a value of type `ty` that the slot would have held.
    fn in_value(self, module: &Module, ty: Type) -> Option<Placement> {
        let size = module.fixed_alloc_size(ty).unwrap_or(u64::MAX);
        let mut placement = self.within(module, 0..size)?;
        if placement.start != 0 {
            return None;
        }
        if placement.is_indirect {
            // The value is the pointer, so the first `deref` goes. A `#dbg_value` gives the
            // variable and not its address, so one is added at the end.
            let old = Expression::read(module, placement.expression);
            let mut steps = SmallVec::<[u64; 8]>::from_slice(&old.computation()[1..]);
            steps.push(op::DEREF);
            placement.expression = Expression::with_fragment(&steps, old.fragment()).intern(module);
        }
        // The line of the declaration says nothing about an assignment. Only its scope matters.
        let scope = [Field::Scope, Field::InlinedAt]
            .map(|field| (field, module.field(self.location, field)));
        placement.location = module.debug_node(NodeKind::Location, &scope);
        Some(placement)
    }

    fn record(self, kind: RecordKind, value: Value) -> DebugRecord {
        DebugRecord {
            kind,
            value: RecordLocation::One(value),
            variable: self.variable,
            expression: self.expression,
            assignment: None,
            location: self.location,
        }
    }
}

#[derive(Default)]
struct Slot {
    placements: SmallVec<[Placement; 1]>,
    /// The records that name the slot's address.
    records: SmallVec<[RecordId; 1]>,
}

/// The source variables in each slot of one function.
#[derive(Default)]
pub struct SlotVariables {
    slots: HashMap<InstId, Slot>,
    /// The slots that splitting has made. No record names them yet.
    pieces: Vec<InstId>,
}

/// The address that a `#dbg_declare` or a `#dbg_assign` names.
fn address_in(record: &DebugRecord) -> Option<Value> {
    let location = match &record.assignment {
        Some(assignment) => &assignment.address,
        None if record.kind == RecordKind::Declare => &record.value,
        None => return None,
    };
    match *location {
        RecordLocation::One(address) => Some(address),
        _ => None,
    }
}

/// The `#dbg_value` for a `#dbg_assign` of a known value.
fn assigned_value(record: &DebugRecord) -> Option<DebugRecord> {
    let values = record.value.values();
    if record.assignment.is_none() || values.iter().any(|value| value.is_undef_or_poison()) {
        return None;
    }
    Some(DebugRecord {
        kind: RecordKind::Value,
        assignment: None,
        ..record.clone()
    })
}

impl SlotVariables {
    /// Finds the records of a function that name slots.
    pub(super) fn index(&mut self, f: &Editor) {
        if !self.slots.is_empty() {
            self.slots.clear();
            self.slots.shrink_to(RETAINED_CAPACITY);
        }
        self.pieces.clear();
        for (id, record) in f.all_records() {
            let Some(address) = address_in(record) else {
                continue;
            };
            let (base, offset, _) = strip_constant_offset(f, address);
            let Some(alloca) = f.defined_by(base, Opcode::Alloca) else {
                continue;
            };
            let slot = self.slots.entry(alloca).or_default();
            slot.records.push(id);
            // Of the `#dbg_assign`s of a variable, that of the alloca stands for its declaration.
            let is_declaration = match &record.assignment {
                Some(assignment) => f.attachment(alloca, MdKind::ASSIGN_ID) == Some(assignment.id),
                None => true,
            };
            if is_declaration
                && slot.placements.len() < MAX_VARIABLES_PER_SLOT
                && let Some(placement) = Placement::of(f.module, record, offset)
            {
                slot.placements.push(placement);
            }
        }
    }

    #[inline]
    pub(super) fn has_any_in(&self, slot: InstId) -> bool {
        !self.slots.is_empty() && self.slots.contains_key(&slot)
    }

    fn placements_in(&self, slot: InstId) -> &[Placement] {
        self.slots.get(&slot).map_or(&[], |slot| &slot.placements)
    }

    /// Gives a new slot the variables in these bytes of an old one.
    pub fn add_piece(&mut self, module: &Module, whole: InstId, bytes: Range<u64>, piece: InstId) {
        if !self.has_any_in(whole) {
            return;
        }
        let placements = self.placements_in(whole).iter();
        let slot = Slot {
            placements: placements
                .filter_map(|placement| placement.within(module, bytes.clone()))
                .collect(),
            records: SmallVec::new(),
        };
        self.slots.insert(piece, slot);
        self.pieces.push(piece);
    }

    /// Removes the records that name a slot's address. An assignment of a known value keeps that
    /// value.
    pub fn remove_address(&mut self, f: &mut Editor, slot: InstId) {
        let Some(slot) = self.slots.get_mut(&slot) else {
            return;
        };
        for id in slot.records.drain(..) {
            f.set_record(id, f.record(id).and_then(assigned_value));
        }
    }

    /// Declares the variables of the pieces that are still in memory.
    pub fn declare_pieces(&mut self, f: &mut Editor) {
        for piece in self.pieces.drain(..) {
            if !f.is_placed(piece) {
                continue;
            }
            let next = f.next_inst(piece).expect("an alloca is no terminator");
            for mut placement in self.slots[&piece].placements.iter().copied() {
                let steps = Expression::offset_steps(placement.start as i64);
                let expression = Expression::read(f.module, placement.expression);
                placement.expression = expression.applied_to(0, &steps, false).intern(f.module);
                f.add_record(next, placement.record(RecordKind::Declare, piece.into()));
            }
        }
    }

    /// Has the variables of a slot be described by values of type `ty` from now on.
    pub(super) fn prepare_promotion(&mut self, f: &mut Editor, slot: InstId, ty: Type) {
        self.remove_address(f, slot);
        if let Some(slot) = self.slots.get_mut(&slot) {
            let placements = slot.placements.iter();
            slot.placements = placements
                .filter_map(|placement| placement.in_value(f.module, ty))
                .collect();
        }
    }

    /// Gives the variables of a promoted slot the value of a store to it.
    pub(super) fn describe_store(&self, f: &mut Editor, slot: InstId, store: InstId) {
        let value = f.operand(store, 0);
        for placement in self.placements_in(slot) {
            f.add_record(store, placement.record(RecordKind::Value, value));
        }
    }

    /// Gives the variables of a promoted slot the value of a new phi, before any other record of
    /// its block.
    pub(super) fn describe_phi(&self, f: &mut Editor, slot: InstId, phi: InstId) {
        let Some(first) = f.insertion_point(f.block_of(phi)) else {
            return;
        };
        for placement in self.placements_in(slot) {
            f.add_first_record(first, placement.record(RecordKind::Value, phi.into()));
        }
    }
}
