//! Follows the pointers that are based on a parameter through memory, and hides their addresses if
//! `captures` says so.

use std::ops::Range;

use planish_ir::Captured;

use super::{Param, ParamId, Params, StoredPointer};
use crate::lane::Lane;
use crate::machine::Machine;
use crate::memory::ObjectId;

impl Machine<'_> {
    /// Notes that a pointer of `size` bytes has been stored.
    #[inline]
    pub(crate) fn note_stored_pointer(
        &mut self,
        object: ObjectId,
        offset: usize,
        size: usize,
        pointer: &Lane,
    ) {
        if let Some(based_on) = pointer.based_on {
            self.monitor
                .params
                .stored
                .insert((object, offset), StoredPointer { based_on, size });
        }
    }

    /// What the pointer that is stored from this offset on is based on.
    pub(crate) fn stored_basis(&self, object: ObjectId, offset: usize) -> Option<ParamId> {
        self.monitor
            .params
            .stored
            .get(&(object, offset))
            .map(|pointer| pointer.based_on)
    }

    pub(crate) fn forget_stored_pointers(&mut self, object: ObjectId, span: Range<usize>) {
        let params = &mut self.monitor.params;
        let offsets: Vec<_> = params
            .stored_in(object, span)
            .map(|(offset, _)| offset)
            .collect();
        for offset in offsets {
            params.stored.remove(&(object, offset));
        }
    }

    /// Forgets the pointers in objects that have lost their bytes.
    pub(crate) fn forget_overwritten_pointers(&mut self) {
        self.monitor
            .params
            .stored
            .retain(|&(holder, _), _| !self.memory[holder].cells.is_empty());
    }

    /// The pointers in some bytes that are about to be copied, by their offset from the start.
    pub(crate) fn pointers_to_copy(
        &mut self,
        object: ObjectId,
        span: Range<usize>,
    ) -> Vec<(Range<usize>, Lane)> {
        let params = &mut self.monitor.params;
        let mut whole = Vec::new();
        for (offset, pointer) in params.stored_in(object, span.clone()).collect::<Vec<_>>() {
            if offset >= span.start && offset + pointer.size <= span.end {
                let start = offset - span.start;
                whole.push((
                    start..start + pointer.size,
                    Lane {
                        based_on: Some(pointer.based_on),
                        ..Lane::ZERO
                    },
                ));
            } else {
                params.expose(Some(pointer.based_on));
            }
        }
        whole
    }

    /// Notes that the pointers in these bytes are read as numbers.
    pub(crate) fn expose_stored_pointers(&mut self, object: ObjectId, span: Range<usize>) {
        let params = &mut self.monitor.params;
        for (_, pointer) in params.stored_in(object, span).collect::<Vec<_>>() {
            params.expose(Some(pointer.based_on));
        }
    }

    pub(crate) fn expose_params(&mut self, pointer: &Lane) {
        self.monitor.params.expose(pointer.based_on);
    }

    /// What an unknown function may capture of a pointer.
    pub(crate) fn capturable(&self, pointer: &Lane) -> Captured {
        let params = self.monitor.params.chain(pointer.based_on);
        params.fold(Captured::all(), |captured, (_, param)| {
            captured & param.captures.otherwise
        })
    }

    /// The address of a pointer, as a comparison with `other` sees it.
    ///
    /// If `captures` says that the address is not looked at, nothing may depend on it. So the first
    /// run leaves it undefined, and the second moves it.
    pub(crate) fn compared_address(&self, pointer: Lane, other: &Lane) -> Lane {
        let params = &self.monitor.params;
        let is_null_test = other.is_defined() && other.bits == 0;
        if is_null_test && pointer.bits != 0 {
            return pointer;
        }
        let needed = if is_null_test {
            Captured::ADDRESS_IS_NULL
        } else {
            Captured::ADDRESS
        };
        // Two pointers that are based on one parameter can be compared without its address.
        let is_shared = |id| params.chain(other.based_on).any(|(own, _)| own == id);
        match params.hiding(&pointer, needed).find(|&id| !is_shared(id)) {
            None => pointer,
            Some(_) if self.is_strict() => pointer.loosened(u128::MAX),
            Some(id) => moved(pointer, id.disguise()),
        }
    }

    /// Like [`Machine::compared_address`], for a cast to a number.
    ///
    /// The second run moves all addresses in one object alike. It may then test whether two arrays
    /// overlap, to choose between versions of a loop that do the same.
    pub(crate) fn cast_address(&mut self, pointer: Lane) -> Lane {
        let (object, is_strict) = (self.memory.resolve(&pointer), self.is_strict());
        let params = &mut self.monitor.params;
        let hiding = params.hiding(&pointer, Captured::ADDRESS).next();
        if is_strict {
            return hiding.map_or(pointer, |_| pointer.loosened(u128::MAX));
        }
        let is_in_object = |param: &&mut Param| param.object == object;
        let mut in_object = params.live.iter_mut().filter(is_in_object);
        if let Some(shift) = in_object.find_map(|param| param.cast_shift) {
            return moved(pointer, shift);
        }
        let Some(id) = hiding else {
            for param in params.live.iter_mut().filter(is_in_object) {
                param.cast_shift = Some(0);
            }
            return pointer;
        };
        params.live[id.index()].cast_shift = Some(id.disguise());
        moved(pointer, id.disguise())
    }
}

impl Params {
    /// The parameters that a pointer is based on, and that promise not to capture this of it.
    fn hiding(&self, pointer: &Lane, needed: Captured) -> impl Iterator<Item = ParamId> {
        self.chain(pointer.based_on)
            .filter(move |(_, param)| !param.captures.otherwise.contains(needed))
            .map(|(id, _)| id)
    }
}

impl ParamId {
    /// What [`crate::machine::Role::After`] adds to an address that may not be looked at. It keeps
    /// alignments.
    fn disguise(self) -> u128 {
        4096 * u128::from(self.0.get())
    }
}

fn moved(pointer: Lane, shift: u128) -> Lane {
    Lane {
        bits: pointer.bits + shift,
        ..pointer
    }
}
