//! Whether values and memory of the second run refine those of the first.
//!
//! Poison allows anything, and an undefined bit either value. Pointers must have the same
//! provenance. Local objects have other addresses in the two runs, so they are paired when they are
//! first compared.

use planish_ir::HashMap;

use super::describe;
use super::record::Snapshot;
use super::unknown;
use crate::lane::Lane;
use crate::machine::Machine;
use crate::memory::{Cell, Kind, Life, ObjectId};
use crate::stop::{Flow, Stop, stop};

pub(super) struct Comparison<'a, 'p> {
    /// The first machine, after its run.
    pub(super) before: &'a Machine<'p>,
    /// For a local object of the first run: that of the second, and what its addresses are higher
    /// by.
    pairs: HashMap<ObjectId, (ObjectId, u128)>,
}

impl<'a, 'p> Comparison<'a, 'p> {
    pub(super) fn new(before: &'a Machine<'p>) -> Comparison<'a, 'p> {
        Comparison {
            before,
            pairs: HashMap::default(),
        }
    }

    /// What stands in the second run for a pointer of the first; `None` for an object without a
    /// pair.
    pub(super) fn translate(&self, lane: Lane) -> Option<Lane> {
        if !self.before.memory[lane.object].kind.is_local() {
            return Some(lane);
        }
        self.pairs.get(&lane.object).map(|&(object, shift)| Lane {
            object,
            bits: lane.bits.wrapping_add(shift),
            ..lane
        })
    }

    /// The start of an object of the first run, as a pointer of the second.
    pub(super) fn counterpart(&self, id: ObjectId) -> Option<Lane> {
        self.translate(Lane::pointer(id, self.before.memory[id].address))
    }

    pub(super) fn refines(&mut self, after: &Machine, old: Lane, new: Lane) -> bool {
        if old.poison || new.poison || new.undef & !old.undef != 0 {
            return old.poison;
        }
        // The address of a block has no fixed value, and one that no branch uses may become any
        // number.
        if old.object == ObjectId::BLOCKS {
            return true;
        }
        if !self.before.memory[old.object].kind.is_local() {
            let keeps_provenance = !old.object.is_known()
                || old.undef != 0
                || [old.object, ObjectId::ANY].contains(&new.object);
            return keeps_provenance && new.bits & !old.undef == old.bits;
        }
        let found = (after.memory.resolve(&new), new.bits.wrapping_sub(old.bits));
        // A temporary may be replaced by what it is copied from or to.
        let is_suitable = found.0.is_known()
            && (self.before.memory[old.object].kind == Kind::Stack
                || after.memory[found.0].kind.is_local()
                || !after.memory[found.0].writable);
        old.undef != 0 || is_suitable && *self.pairs.entry(old.object).or_insert(found) == found
    }

    /// The pointer in some cells.
    fn pointer(&self, cells: &[Cell]) -> Lane {
        let byte = |bits: u128, cell: &Cell| bits << 8 | u128::from(cell.bits);
        let bits = match self.before.module.layout().big_endian {
            true => cells.iter().fold(0, byte),
            false => cells.iter().rev().fold(0, byte),
        };
        Lane {
            object: cells[0].object.or_any(),
            poison: !cells.iter().all(|cell| cell.is_defined()),
            ..Lane::new(bits)
        }
    }

    /// The offset of the first byte that is not refined.
    fn first_difference(&mut self, after: &Machine, old: &[Cell], new: &[Cell]) -> Option<usize> {
        let is_shared = |cell: &Cell| !self.before.memory[cell.object].kind.is_local();
        let same = old
            .iter()
            .zip(new)
            .take_while(|(a, b)| a == b && is_shared(a))
            .count();
        (same..old.len().min(new.len())).find(|&offset| {
            let (a, b) = (old[offset], new[offset]);
            if a.object.is_known() && self.before.memory[a.object].kind.is_local() {
                let whole = offset..offset + usize::from(a.pointer_bytes);
                let is_whole = |cells: &&[Cell]| {
                    !cells.is_empty() && cells.iter().all(|cell| cell.object == a.object)
                };
                let pair = old.get(whole.clone()).filter(is_whole).zip(new.get(whole));
                return pair.is_some_and(|(old, new)| {
                    !self.refines(after, self.pointer(old), self.pointer(new))
                });
            }
            let changed = b.poison | (b.undef | (a.bits ^ b.bits)) & !a.undef;
            let is_swapped = a.object.is_known()
                && b.object.is_known()
                && a.object != b.object
                && a.is_defined();
            a.poison == 0 && a.object != ObjectId::BLOCKS && (changed != 0 || is_swapped)
        })
    }

    /// `when` says at which point of the run the memory is seen.
    pub(super) fn memory(
        &mut self,
        after: &mut Machine,
        seen: &Snapshot,
        when: &dyn Fn() -> String,
    ) -> Flow<()> {
        for (id, cells) in &seen.objects {
            self.object(after, *id, cells, when)?;
        }
        for id in unknown::written_shared(after) {
            let is_listed = seen.objects.iter().any(|object| object.0 == id);
            if seen.has_shared && !is_listed && self.before.memory[id].kind != Kind::Variable(None)
            {
                let cells = unknown::unwritten_cells(after, id)?;
                self.object(after, id, &cells, when)?;
            }
        }
        Ok(())
    }

    fn object(
        &mut self,
        after: &mut Machine,
        id: ObjectId,
        old: &[Cell],
        when: &dyn Fn() -> String,
    ) -> Flow<()> {
        let Some(start) = self
            .counterpart(id)
            .filter(|_| !unknown::is_hidden(after, id))
        else {
            return Ok(());
        };
        let name = || describe::object(self.before, id);
        if after.memory[start.object].life != Life::Alive {
            return stop(Stop::Differs(format!(
                "{}, {} is no longer alive",
                when(),
                name()
            )));
        }
        after.touch(start.object)?;
        let object = &after.memory[start.object];
        // Bytes that one version has dropped from an end of the object are left out.
        let shift = (start.bits as u64).wrapping_sub(object.address) as i64;
        let (skipped, new) = (
            shift.min(0).unsigned_abs() as usize,
            object
                .cells
                .get(shift.max(0) as usize..)
                .unwrap_or_default(),
        );
        let old = old.get(skipped..).unwrap_or_default();
        let Some(offset) = self.first_difference(after, old, new) else {
            return Ok(());
        };
        let (name, place) = (describe::object(self.before, id), offset + skipped);
        let [old, new] = [old, new].map(|cells| describe::bytes(&cells[offset..]));
        stop(Stop::Differs(format!(
            "{}, byte {place} of {name} starts {new} instead of {old}",
            when()
        )))
    }
}
