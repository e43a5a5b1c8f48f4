//! Reading and writing memory.

use std::ops::Range;

use planish_ir::{Align, Type};

use super::{Access, Machine, Role};
use crate::lane::{Lane, Lanes};
use crate::memory::{Cell, Kind, Life, ObjectId};
use crate::stop::{Flow, undefined, unsupported};

/// How many bytes of bulk work count as one step.
const BYTES_PER_STEP: u64 = 64;

impl Machine<'_> {
    /// A new object that lasts until the current function returns.
    pub(crate) fn allocate_slot(&mut self, size: u64, align: Align, pointer: Type) -> Flow<Lane> {
        let align = align.max(self.least_slot_align);
        let slot = self
            .memory
            .allocate(Kind::Stack, size, align, self.address_bits(pointer))?;
        self.slots.push(slot.object);
        Ok(slot)
    }

    /// Gives an object its bytes, unless it has them.
    #[inline]
    pub(crate) fn touch(&mut self, id: ObjectId) -> Flow<()> {
        let object = &self.memory[id];
        if object.cells.is_empty() && object.size > 0 {
            self.initialize(id)
        } else {
            Ok(())
        }
    }

    fn initialize(&mut self, id: ObjectId) -> Flow<()> {
        self.spend(self.memory[id].size / BYTES_PER_STEP)?;
        self.memory.make_cells(id)?;
        if self.memory[id].kind.is_local() {
            return Ok(());
        }
        let mut cells = std::mem::take(&mut self.memory[id].cells);
        let outcome = self.initial_cells(id, &mut cells);
        self.memory[id].cells = cells;
        outcome
    }

    /// Fills `cells`, which are undefined, with what an object holds before the module writes it.
    pub(crate) fn initial_cells(&mut self, id: ObjectId, cells: &mut [Cell]) -> Flow<()> {
        let global = match self.memory[id].kind {
            Kind::Variable(Some(variable)) => Some((variable, self.module.global(variable))),
            _ => None,
        };
        let initializer = global.and_then(|(_, global)| global.as_variable()?.initializer);
        match (&self.arbitrary, initializer) {
            (Some(arbitrary), _)
                if global
                    .is_none_or(|(_, global)| arbitrary.replaces(id, &self.memory[id], global)) =>
            {
                arbitrary.fill(id, &self.memory[id], cells);
                Ok(())
            }
            (_, Some(initializer)) => self.write_constant(initializer, cells),
            (_, None) => {
                let name = global
                    .map(|(variable, _)| self.module.display_name(variable))
                    .unwrap_or_default();
                let shape = self.shapes.get(Type::PTR)?;
                match crate::libc::stream_number(&name)
                    .filter(|_| cells.len() as u64 == shape.bytes)
                {
                    Some(number) => shape.encode(&[Lane::new(number)], cells),
                    None => return unsupported(format!("the external variable @{name}")),
                }
                Ok(())
            }
        }
    }

    /// The object and the bytes of an access, which is checked.
    #[inline]
    pub(crate) fn access(
        &mut self,
        pointer: &Lane,
        size: u64,
        align: Align,
        write: bool,
    ) -> Flow<(ObjectId, Range<usize>)> {
        let (id, span) = self.memory.locate(pointer, size, align, write)?;
        self.touch(id)?;
        let object = &self.memory[id];
        if self.role == Role::Before && align > object.align && object.kind.is_local() {
            return undefined("an access is more aligned than its object");
        }
        if write && self.is_monitored() {
            self.observe_write(&Access {
                pointer: *pointer,
                object: id,
                span: span.clone(),
                writes: true,
            })?;
        }
        self.memory[id].dirty |= write;
        Ok((id, span))
    }

    /// Whether a read gives the bytes that are there, and not poison.
    #[inline]
    fn is_readable(&mut self, pointer: &Lane, object: ObjectId, span: Range<usize>) -> Flow<bool> {
        let is_alive = self.memory[object].life == Life::Alive;
        if is_alive && self.is_monitored() {
            return self.observe_read(&Access {
                pointer: *pointer,
                object,
                span,
                writes: false,
            });
        }
        Ok(is_alive)
    }

    /// The object and the bytes of an access that has been made.
    pub(crate) fn accessed_bytes(&self, pointer: &Lane, size: u64) -> (ObjectId, Range<usize>) {
        let id = self.memory.resolve(pointer);
        (
            id,
            self.memory[id].span(pointer.bits, size).unwrap_or_default(),
        )
    }

    pub(crate) fn read_cells(
        &mut self,
        pointer: &Lane,
        size: u64,
        align: Align,
    ) -> Flow<Vec<Cell>> {
        if size == 0 {
            return Ok(Vec::new());
        }
        let (id, span) = self.access(pointer, size, align, false)?;
        self.spend(size / BYTES_PER_STEP)?;
        Ok(if self.is_readable(pointer, id, span.clone())? {
            self.memory[id].cells[span].to_vec()
        } else {
            vec![Cell::POISON; span.len()]
        })
    }

    pub(crate) fn cells_mut(
        &mut self,
        pointer: &Lane,
        size: u64,
        align: Align,
    ) -> Flow<&mut [Cell]> {
        if size == 0 {
            return Ok(&mut []);
        }
        let (id, span) = self.access(pointer, size, align, true)?;
        self.spend(size / BYTES_PER_STEP)?;
        Ok(&mut self.memory[id].cells[span])
    }

    /// Copies bytes with their provenance. Unless `may_overlap`, the two ranges are equal or apart.
    pub(crate) fn copy(
        &mut self,
        to: &Lane,
        from: &Lane,
        size: u64,
        may_overlap: bool,
    ) -> Flow<()> {
        let cells = self.read_cells(from, size, Align::ONE)?;
        let (source, source_span) = self.accessed_bytes(from, size);
        let pointers = self.pointers_to_copy(source, source_span);
        self.cells_mut(to, size, Align::ONE)?
            .copy_from_slice(&cells);
        let (target, target_span) = self.accessed_bytes(to, size);
        for (span, pointer) in pointers {
            self.note_stored_pointer(target, target_span.start + span.start, span.len(), &pointer);
        }
        if !may_overlap && (1..u128::from(size)).contains(&to.bits.abs_diff(from.bits)) {
            return undefined("the source and the destination of a copy overlap");
        }
        Ok(())
    }

    pub(crate) fn load(&mut self, pointer: &Lane, ty: Type, align: Align) -> Flow<Lanes> {
        let shape = self.shapes.get(ty)?;
        let mut cells = self.read_cells(pointer, shape.bytes, align)?;
        if cells.iter().all(|cell| cell.object == ObjectId::NONE) {
            return Ok(shape.decode(&cells));
        }
        // A number that is read from the bytes of a pointer is as if cast from it.
        let mut pointers = shape.decode(&cells);
        let (holder, span) = self.accessed_bytes(pointer, shape.bytes);
        for (part, lane) in shape.parts.iter().zip(&mut pointers) {
            let bytes = shape.bytes_of(part);
            let bytes = span.start + bytes.start..span.start + bytes.end;
            if part.ty.is_pointer() && !lane.poison {
                lane.based_on = self.stored_basis(holder, bytes.start);
            } else {
                self.expose_stored_pointers(holder, bytes);
            }
        }
        if shape.parts.iter().all(|part| part.ty.is_pointer())
            && pointers.iter().all(|lane| lane.object != ObjectId::ANY)
        {
            return Ok(pointers);
        }
        for cell in &mut cells {
            if self.expose(cell.object) {
                (cell.bits, cell.undef) = (0, 0xff);
            }
        }
        let pick = |((part, number), pointer): ((&crate::shape::Part, Lane), Lane)| {
            if part.ty.is_pointer() {
                pointer
            } else {
                number
            }
        };
        Ok(shape
            .parts
            .iter()
            .zip(shape.decode(&cells))
            .zip(pointers)
            .map(pick)
            .collect())
    }

    pub(crate) fn store(
        &mut self,
        pointer: &Lane,
        ty: Type,
        lanes: &[Lane],
        align: Align,
    ) -> Flow<()> {
        let shape = self.shapes.get(ty)?;
        shape.encode(lanes, self.cells_mut(pointer, shape.bytes, align)?);
        for (part, lane) in shape
            .parts
            .iter()
            .zip(lanes)
            .filter(|(_, lane)| lane.based_on.is_some())
        {
            let (holder, span) = self.accessed_bytes(pointer, shape.bytes);
            let bytes = shape.bytes_of(part);
            self.note_stored_pointer(holder, span.start + bytes.start, bytes.len(), lane);
        }
        Ok(())
    }

    /// Notes that the program has seen an object's address, and says whether that is left open.
    pub(crate) fn expose(&mut self, id: ObjectId) -> bool {
        self.memory.expose(id);
        self.role == Role::Before && (self.memory[id].kind.has_open_address() || self.may_move(id))
    }

    /// Whether another execution may have the object at another address.
    pub(crate) fn may_move(&self, id: ObjectId) -> bool {
        self.memory[id].kind.is_local() || (self.has_open_globals && id.is_known())
    }

    /// [`Machine::access`], with a short cut for a live object that has its bytes.
    #[inline(always)]
    fn word_access(
        &mut self,
        pointer: &Lane,
        size: u8,
        align: Align,
        write: bool,
    ) -> Flow<(ObjectId, Range<usize>)> {
        let (object, address) = (&mut self.memory[pointer.object], pointer.bits as u64);
        let start = address.wrapping_sub(object.address) as usize;
        let is_plain = self.role == Role::Program
            && pointer.is_defined()
            && pointer.bits >> 64 == 0
            && address & (align.bytes() - 1) == 0
            && start < object.cells.len().saturating_sub(usize::from(size) - 1)
            && (!write || object.writable && object.life == Life::Alive);
        if is_plain {
            return Ok((pointer.object, start..start + usize::from(size)));
        }
        self.access(pointer, size.into(), align, write)
    }

    /// The common load: a little-endian scalar of 1 to 8 whole bytes. `None` if it needs
    /// [`Machine::load`].
    #[inline]
    pub(super) fn load_word(
        &mut self,
        pointer: &Lane,
        size: u8,
        align: Align,
        is_pointer: bool,
    ) -> Flow<Option<Lane>> {
        let (id, span) = self.word_access(pointer, size, align, false)?;
        let is_readable = self.is_readable(pointer, id, span.clone())?;
        let cells = &self.memory[id].cells[span.clone()];
        let provenance = if is_pointer {
            cells[0].object
        } else {
            ObjectId::NONE
        };
        let (mut bits, mut plain) = (0, is_readable);
        for cell in cells.iter().rev() {
            bits = bits << 8 | u64::from(cell.bits);
            plain &= cell.is_defined() & (cell.object == provenance);
        }
        let mut lane = Lane::pointer(
            if is_pointer {
                provenance.or_any()
            } else {
                provenance
            },
            bits,
        );
        if is_pointer && self.is_monitored() {
            lane.based_on = self.stored_basis(id, span.start);
        }
        Ok(plain.then_some(lane))
    }

    /// The common store: a defined little-endian scalar of 1 to 8 whole bytes.
    #[inline]
    pub(super) fn store_word(
        &mut self,
        pointer: &Lane,
        value: &Lane,
        size: u8,
        align: Align,
    ) -> Flow<()> {
        let (id, span) = self.word_access(pointer, size, align, true)?;
        self.note_stored_pointer(id, span.start, span.len(), value);
        let (cells, mut bits) = (&mut self.memory[id].cells[span], value.bits as u64);
        for cell in cells.iter_mut() {
            *cell = Cell {
                object: value.object,
                ..Cell::new(bits as u8)
            };
            bits >>= 8;
        }
        if value.object.is_known() {
            cells[0].pointer_bytes = size;
        }
        Ok(())
    }
}
