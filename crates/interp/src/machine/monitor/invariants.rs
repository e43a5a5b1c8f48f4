//! The promises that some memory does not change.

use std::ops::Range;

use planish_ir::{HashMap, MdKind};

use super::{Access, overlap, types};
use crate::machine::Machine;
use crate::memory::{Cell, ObjectId};
use crate::stop::{Flow, undefined};

#[derive(Default)]
pub(super) struct Invariants {
    /// The bytes that may not be written any more.
    frozen: HashMap<ObjectId, Vec<Range<usize>>>,
    /// What the first access of an invariant group found or left at each place.
    groups: HashMap<(ObjectId, usize), Vec<Cell>>,
}

impl Machine<'_> {
    pub(super) fn hold_to_invariants(&mut self, access: &Access) -> Flow<()> {
        if access.writes {
            let mut frozen = self
                .monitor
                .invariants
                .frozen
                .get(&access.object)
                .into_iter()
                .flatten();
            if frozen.any(|span| overlap(span, &access.span)) {
                return undefined("memory is written that is promised never to change");
            }
        }
        if !self
            .frames
            .last()
            .is_some_and(|frame| frame.code.metadata.has_invariants)
        {
            return Ok(());
        }
        let is_invariant = self.current_attachment(MdKind::INVARIANT_LOAD).is_some()
            || self
                .current_attachment(MdKind::TBAA)
                .is_some_and(|tag| types::is_constant_tag(self.module, tag));
        if is_invariant {
            if access.writes || self.has_changed(access.object, access.span.clone())? {
                return undefined("memory has been written that is promised never to change");
            }
            self.freeze_bytes(access.object, access.span.clone());
        }
        Ok(())
    }

    /// Whether some bytes are no longer what they were when the run began.
    fn has_changed(&mut self, id: ObjectId, span: Range<usize>) -> Flow<bool> {
        let object = &self.memory[id];
        if self
            .arbitrary
            .as_ref()
            .is_some_and(|arbitrary| arbitrary.has_overwritten(id, object))
        {
            return Ok(true);
        }
        if !object.dirty || object.kind.is_local() {
            return Ok(object.dirty && object.cells[span].iter().any(|cell| cell.is_defined()));
        }
        let mut initial = vec![Cell::UNDEF; object.size as usize];
        self.spend(initial.len() as u64 / 64)?;
        self.initial_cells(id, &mut initial)?;
        Ok(self.memory[id].cells[span.clone()] != initial[span])
    }

    /// Forbids writing some bytes for the rest of the run.
    pub(crate) fn freeze_bytes(&mut self, object: ObjectId, span: Range<usize>) {
        let frozen = self.monitor.invariants.frozen.entry(object).or_default();
        if !frozen.contains(&span) {
            frozen.push(span);
        }
    }

    /// Holds a load or a store that has been made to its `!invariant.group`.
    ///
    /// The promise is about one pointer value, which the machine cannot tell from another with the
    /// same address. So only the first run is held to it.
    pub(crate) fn hold_to_invariant_group(
        &mut self,
        object: ObjectId,
        span: Range<usize>,
    ) -> Flow<()> {
        if !self.is_strict() || self.current_attachment(MdKind::INVARIANT_GROUP).is_none() {
            return Ok(());
        }
        let cells = &self.memory[object].cells[span.clone()];
        let first = self
            .monitor
            .invariants
            .groups
            .entry((object, span.start))
            .or_insert_with(|| cells.to_vec());
        if first.iter().zip(cells).any(|(first, now)| first != now) {
            return undefined("two accesses of an invariant group have different values");
        }
        Ok(())
    }

    /// Whether an unknown function that writes memory would be likely to break a promise.
    pub(crate) fn expects_invariants(&self) -> bool {
        !self.monitor.invariants.frozen.is_empty()
            || self
                .frames
                .last()
                .is_some_and(|frame| frame.code.metadata.has_invariants)
    }

    /// Takes note that an unknown function overwrites all shared memory that may change.
    pub(crate) fn observe_shared_overwritten(&mut self) -> Flow<()> {
        self.forget_overwritten_pointers();
        let Some(arbitrary) = &self.arbitrary else {
            return Ok(());
        };
        if self
            .monitor
            .invariants
            .frozen
            .keys()
            .any(|&id| arbitrary.has_overwritten(id, &self.memory[id]))
        {
            return undefined("a call writes memory that is promised never to change");
        }
        Ok(())
    }
}
