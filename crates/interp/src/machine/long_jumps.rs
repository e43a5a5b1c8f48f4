//! `setjmp` and `longjmp`.
//!
//! The machine keeps what a `jmp_buf` stands for, and finds it by the buffer's address.

use planish_ir::Align;

use super::execute::Scope;
use super::monitor::Exit;
use super::{Machine, Role};
use crate::lane::{Datum, Lane};
use crate::memory::{Cell, ObjectId};
use crate::stop::{Flow, Stop, stop, undefined};

const SET_JUMP: [&[u8]; 4] = [b"setjmp", b"_setjmp", b"sigsetjmp", b"__sigsetjmp"];
const LONG_JUMP: [&[u8]; 4] = [b"longjmp", b"_longjmp", b"siglongjmp", b"__longjmp_chk"];

/// The most registers that all jump targets together keep.
const MOST_SAVED_REGISTERS: usize = 1 << 22;

/// A call of `setjmp` in a frame that is still there.
pub(super) struct JumpTarget {
    buffer: Lane,
    pub(super) depth: usize,
    position: usize,
    slot_count: usize,
    registers: Vec<Lane>,
    /// The registers of this target and of all older ones.
    total_registers: usize,
    /// What the frame's stack slots held. Only [`Role::Before`] keeps that.
    slot_contents: Vec<(ObjectId, Vec<Cell>)>,
}

pub(super) fn is_set_jump(name: &[u8], args: &[Datum]) -> bool {
    SET_JUMP.contains(&name) && args.first().is_some_and(|buffer| buffer.ty.is_pointer())
}

pub(super) fn is_long_jump(name: &[u8], args: &[Datum]) -> bool {
    LONG_JUMP.contains(&name)
        && matches!(args, [buffer, value] if buffer.ty.is_pointer() && value.ty.is_int())
}

impl<'p> Machine<'p> {
    pub(super) fn set_jump(&mut self, scope: Scope, position: usize, buffer: Lane) -> Flow<()> {
        self.memory.locate(&buffer, 1, Align::ONE, true)?;
        self.spend(scope.code.register_count as u64 / 8)?;
        let depth = self.frames.len() - 1;
        let own = self
            .jump_targets
            .partition_point(|target| target.depth < depth);
        let same = self.jump_targets[own..]
            .iter()
            .position(|target| target.buffer.bits == buffer.bits);
        if let Some(index) = same {
            self.jump_targets.remove(own + index);
        }
        self.note_progress();
        let registers = self.registers[scope.base..][..scope.code.register_count].to_vec();
        let older_registers = self
            .jump_targets
            .last()
            .map_or(0, |target| target.total_registers);
        let total_registers = older_registers + registers.len();
        if total_registers > MOST_SAVED_REGISTERS {
            return stop(Stop::OutOfMemory);
        }
        let mut slot_contents = Vec::new();
        if self.role == Role::Before {
            for &slot in &self.slots[self.frames[depth].slots..] {
                slot_contents.push((slot, self.memory[slot].cells.clone()));
            }
        }
        let slot_count = self.slots.len();
        let target = JumpTarget {
            buffer,
            depth,
            position,
            slot_count,
            registers,
            total_registers,
            slot_contents,
        };
        self.jump_targets.push(target);
        Ok(())
    }

    pub(super) fn long_jump<Never>(&mut self, args: &[Datum]) -> Flow<Never> {
        let address = args[0].first().defined("the buffer of a longjmp")?;
        let value = args[1].first().defined("the value of a longjmp")?;
        match self
            .jump_targets
            .iter()
            .rposition(|target| target.buffer.bits == address)
        {
            Some(target) => stop(Stop::LongJump {
                target,
                value: value.max(1),
            }),
            None => undefined("a longjmp to a buffer that no call in progress has set"),
        }
    }

    /// The buffer of each jump target, oldest first.
    pub(crate) fn jump_buffers(&self) -> impl DoubleEndedIterator<Item = Lane> + ExactSizeIterator {
        self.jump_targets.iter().map(|target| target.buffer)
    }

    /// Makes the `setjmp` of a target return once more.
    pub(super) fn return_again(&mut self, target: usize, value: u128) -> Flow<()> {
        let Some(&JumpTarget {
            depth,
            position,
            slot_count,
            ..
        }) = self.jump_targets.get(target)
        else {
            return undefined("a longjmp to a buffer that no call in progress has set");
        };
        while self.frames.len() > depth + 1 {
            self.pop_frame(Exit::LongJump, &mut [])?;
        }
        self.pop_slots(slot_count);
        self.note_progress();
        let (code, base) = (
            self.frames[depth].code.clone(),
            self.frames[depth].registers,
        );
        let target = &self.jump_targets[target];
        self.registers[base..][..target.registers.len()].copy_from_slice(&target.registers);
        // C leaves the variables open that have changed since `setjmp`, unless they are volatile.
        for (slot, saved) in &target.slot_contents {
            let object = &mut self.memory[*slot];
            for (offset, cell) in object
                .cells
                .iter_mut()
                .enumerate()
                .filter(|_| !object.is_volatile)
            {
                let old = saved.get(offset).unwrap_or(&Cell::UNDEF);
                if cell != old {
                    *cell = Cell {
                        poison: cell.poison | old.poison,
                        ..Cell::UNDEF
                    };
                }
            }
        }
        let ty = code.steps[position].op.ty;
        let mut result = self.shapes.get(ty)?.filled(Lane::int(ty, value as i128));
        let next = self.finish_call(Scope { code: &code, base }, position, &mut result)?;
        self.set_position(next);
        Ok(())
    }
}
