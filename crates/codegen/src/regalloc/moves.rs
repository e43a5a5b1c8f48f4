//! Puts moves that are meant to happen at once in an order, in linear time.
//!
//! A place is written once no move is left that reads it. What then remains are cycles, and each is
//! broken by a copy to a spare register, or else to a spare slot.

use super::{Allocator, Location, Move};
use crate::machine::{Class, Kind, Reg, RegSet, SlotId};

#[derive(Clone, Copy, Default)]
struct Place {
    /// How many moves are left that read it.
    readers: u32,
    /// The move that writes it, until that is ready.
    writer: Option<u32>,
}

#[derive(Default)]
pub(super) struct ParallelMove {
    moves: Vec<Move>,
    /// The registers, and then the slots.
    places: Vec<Place>,
    ready: Vec<u32>,
    /// One to break a cycle, and one for a register that is borrowed.
    spare_slots: [Option<SlotId>; 2],
}

impl ParallelMove {
    pub(super) fn forget_function(&mut self) {
        self.spare_slots = [None; 2];
    }

    #[inline]
    pub(super) fn add(&mut self, step: Move) {
        if step.from != step.to {
            self.moves.push(step);
        }
    }

    #[inline]
    fn place(&mut self, location: Location) -> Option<&mut Place> {
        let index = match location {
            Location::Register(register) => register.number(),
            Location::Slot(slot) => Reg::PHYSICAL_COUNT + slot.index(),
            Location::Recipe(_) => return None,
        };
        if self.places.len() <= index {
            self.places.resize(index + 1, Place::default());
        }
        Some(&mut self.places[index])
    }

    fn count_readers(&mut self) {
        for index in 0..self.moves.len() {
            if let Some(place) = self.place(self.moves[index].from) {
                place.readers += 1;
            }
        }
        for index in (0..self.moves.len() as u32).rev() {
            let place = self.place(self.moves[index as usize].to);
            match place.expect("a register or a slot") {
                Place { readers: 0, .. } => self.ready.push(index),
                place => place.writer = Some(index),
            }
        }
    }

    /// Notes that a move has read a place.
    fn release(&mut self, location: Location) {
        if let Some(place) = self.place(location) {
            place.readers -= 1;
            if place.readers == 0
                && let Some(writer) = place.writer.take()
            {
                self.ready.push(writer);
            }
        }
    }
}

impl Allocator<'_> {
    /// Adds the parallel move before the current instruction.
    pub(super) fn add_parallel_edits(&mut self, busy: RegSet) {
        self.order_parallel_move(busy, Allocator::add_edit);
    }

    /// Gives `emit` the moves that have been added. `busy` has every register that holds something
    /// before or after them.
    pub(super) fn order_parallel_move(&mut self, busy: RegSet, emit: fn(&mut Self, Move)) {
        let mut left = self.memory.parallel.moves.len();
        if left == 0 {
            return;
        }
        let mut spare = !busy & (!self.file.preserved | self.memory.result.written);
        let mut in_cycle = Reg::NONE;
        let mut unexamined = 0..left;
        self.memory.parallel.count_readers();
        while left > 0 {
            if let Some(index) = self.memory.parallel.ready.pop() {
                let step = self.memory.parallel.moves[index as usize];
                self.emit_move(step, spare, emit);
                self.memory.parallel.release(step.from);
                left -= 1;
                continue;
            }
            let parallel = &mut self.memory.parallel;
            let is_blocked = |&index: &usize| {
                let place = parallel.place(parallel.moves[index].to);
                place.is_some_and(|place| place.writer.is_some())
            };
            let index = unexamined.find(is_blocked).expect("a move of a cycle");
            let step = self.memory.parallel.moves[index];
            spare.insert(in_cycle);
            in_cycle = self.spare_register(step.kind.class(), spare);
            spare.remove(in_cycle);
            let to = match in_cycle {
                Reg::NONE => self.spare_slot(0),
                register => Location::Register(register),
            };
            self.emit_move(Move { to, ..step }, spare, emit);
            let parallel = &mut self.memory.parallel;
            parallel.moves[index].from = to;
            parallel.place(to).expect("a register or a slot").readers = 1;
            parallel.release(step.from);
        }
        self.memory.parallel.moves.clear();
    }

    fn spare_register(&mut self, class: Class, spare: RegSet) -> Reg {
        let own = spare & self.file.of_class(class);
        let register = own.preferring(!self.file.preserved).first();
        let register = register.unwrap_or(Reg::NONE);
        self.memory.result.written.insert(register);
        register
    }

    fn spare_slot(&mut self, which: usize) -> Location {
        let known = self.memory.parallel.spare_slots[which];
        let slot = known.unwrap_or_else(|| self.new_slot(Kind::Vector32));
        self.memory.parallel.spare_slots[which] = Some(slot);
        Location::Slot(slot)
    }

    /// A move that has no register at either end goes through one.
    fn emit_move(&mut self, step: Move, spare: RegSet, emit: fn(&mut Self, Move)) {
        let is_register = |location| matches!(location, Location::Register(_));
        if is_register(step.from) || is_register(step.to) {
            return emit(self, step);
        }
        let class = step.kind.class();
        let mut register = self.spare_register(class, spare);
        let mut saving = None;
        if register.is_none() {
            let borrowable = self.file.of_class(class) - self.file.exception;
            register = borrowable.first().expect("a register");
            self.memory.result.written.insert(register);
            let save = Move {
                from: Location::Register(register),
                to: self.spare_slot(1),
                kind: self.file.widest[class as usize],
            };
            emit(self, save);
            saving = Some(save);
        }
        let through = Location::Register(register);
        emit(
            self,
            Move {
                to: through,
                ..step
            },
        );
        emit(
            self,
            Move {
                from: through,
                ..step
            },
        );
        if let Some(Move { from, to, kind }) = saving {
            emit(
                self,
                Move {
                    from: to,
                    to: from,
                    kind,
                },
            );
        }
    }
}
