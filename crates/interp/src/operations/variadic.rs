//! Variable arguments.
//!
//! Front ends expand `va_arg` into code that reads the target's `va_list`. Here every argument is
//! put in memory, and the list says that all argument registers are used up, so that code reads it
//! there.

use planish_ir::{Align, Arch, Type};

use crate::lane::{Datum, Lane, Lanes};
use crate::machine::Machine;
use crate::memory::Cell;
use crate::stop::Flow;

/// The form of a `va_list`.
struct ListLayout {
    bytes: u64,
    /// Where the pointer to the next argument in memory is.
    cursor: u64,
    /// The `i32` fields that count registers, by offset, and what they are once none is left.
    counters: &'static [(u64, u128)],
}

impl Machine<'_> {
    fn word(&self) -> u64 {
        self.module.store_size(Type::PTR)
    }

    fn list_layout(&self) -> ListLayout {
        let triple = &self.module.triple;
        match triple.arch() {
            Arch::X86_64 if !triple.is_windows() => ListLayout {
                bytes: 8 + 2 * self.word(),
                cursor: 8,
                counters: &[(0, 48), (4, 176)],
            },
            Arch::AArch64 if !triple.is_windows() && !triple.is_apple() => ListLayout {
                bytes: 32,
                cursor: 0,
                counters: &[(24, 0), (28, 0)],
            },
            _ => ListLayout {
                bytes: self.word(),
                cursor: 0,
                counters: &[],
            },
        }
    }

    /// Where an argument starts, at `offset` or after it, and where the next may.
    fn place_argument(&self, offset: u64, size: u64, align: Align) -> (u64, u64) {
        let word = self.word().max(1);
        let is_packed = self.module.triple.arch() == Arch::X86;
        let start = if is_packed {
            offset
        } else {
            align.round_up(offset)
        };
        (start, start.saturating_add(size.next_multiple_of(word)))
    }

    /// Puts arguments in a new stack object. `copied` gives the extent of those that are `byval`.
    pub(crate) fn spread_arguments(
        &mut self,
        args: &[Datum],
        copied: impl Fn(usize) -> Option<(u64, Align)>,
    ) -> Flow<Lane> {
        if args.is_empty() {
            return Ok(Lane::ZERO);
        }
        let mut cells = Vec::new();
        for (index, arg) in args.iter().enumerate() {
            let shape = self.shapes.get(arg.ty)?;
            let (size, align) =
                copied(index).unwrap_or((shape.bytes, self.module.abi_align(arg.ty)));
            let (start, end) = self.place_argument(cells.len() as u64, size, align);
            cells.resize(end as usize, Cell::UNDEF);
            let place = &mut cells[start as usize..][..size as usize];
            match copied(index) {
                Some(_) => {
                    place.copy_from_slice(&self.read_cells(&arg.first(), size, Align::ONE)?)
                }
                None => shape.encode(&arg.lanes, place),
            }
        }
        let area = self.allocate_slot(cells.len() as u64, Align::from_log2(6), Type::PTR)?;
        self.cells_mut(&area, cells.len() as u64, Align::ONE)?
            .copy_from_slice(&cells);
        Ok(area)
    }

    pub(super) fn start_list(&mut self, list: &Lane) -> Flow<()> {
        let layout = self.list_layout();
        self.cells_mut(list, layout.bytes, Align::ONE)?
            .fill(Cell::new(0));
        for &(offset, count) in layout.counters {
            self.store(
                &list.advanced(offset),
                Type::I32,
                &[Lane::new(count)],
                Align::ONE,
            )?;
        }
        self.store(
            &list.advanced(layout.cursor),
            Type::PTR,
            &[self.variadic_area()],
            Align::ONE,
        )
    }

    pub(super) fn copy_list(&mut self, to: &Lane, from: &Lane) -> Flow<()> {
        self.copy(to, from, self.list_layout().bytes, true)
    }

    /// The `va_arg` instruction.
    pub(super) fn next_variadic(&mut self, list: &Lane, ty: Type) -> Flow<Lanes> {
        let place = list.advanced(self.list_layout().cursor);
        let mut cursor = self.load(&place, Type::PTR, Align::ONE)?[0];
        let lanes = self.take_argument(&mut cursor, ty)?;
        self.store(&place, Type::PTR, &[cursor], Align::ONE)
            .map(|()| lanes)
    }

    /// The pointer to the next argument of a `va_list` that was passed to a C function.
    pub(crate) fn list_cursor(&mut self, list: &Lane) -> Flow<Lane> {
        let layout = self.list_layout();
        Ok(if layout.counters.is_empty() {
            *list
        } else {
            self.load(&list.advanced(layout.cursor), Type::PTR, Align::ONE)?[0]
        })
    }

    /// Reads the argument at a cursor, and moves the cursor past it.
    pub(crate) fn take_argument(&mut self, cursor: &mut Lane, ty: Type) -> Flow<Lanes> {
        let size = self.shapes.get(ty)?.bytes;
        let (start, end) = self.place_argument(cursor.bits as u64, size, self.module.abi_align(ty));
        let lanes = self.load(
            &Lane {
                bits: start.into(),
                ..*cursor
            },
            ty,
            Align::ONE,
        )?;
        cursor.bits = end.into();
        Ok(lanes)
    }
}
