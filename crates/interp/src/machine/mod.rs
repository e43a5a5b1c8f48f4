//! The state of one execution.
//!
//! A function is compiled to [`compile::Step`]s when it is first called. Frames are on a stack of
//! the machine's own, so the depth of calls is bounded by a limit and not by the host's stack.

mod access;
mod calls;
mod compile;
mod constants;
mod exceptions;
mod execute;
mod long_jumps;
mod monitor;
pub(crate) mod promises;
mod variables;

use std::rc::Rc;

use fastrand::Rng;
use planish_ir::{
    Align, Code, EntityRef, FunctionRef, GlobalId, InstId, Module, SecondaryMap, Type,
};

pub(crate) use exceptions::Exception;
pub(crate) use monitor::{Access, ParamId};

use crate::check::Arbitrary;
use crate::globals::Image;
use crate::lane::{Datum, Lane, Lanes};
use crate::memory::{Memory, ObjectId};
use crate::operations::SubnormalModes;
use crate::shape::Shapes;
use crate::stop::{Flow, Stop, stop};
use crate::version::Version;
use compile::Compiled;
use long_jumps::JumpTarget;
use monitor::Monitor;

/// How the machine treats what the language leaves open: undefined bits, `freeze`, the addresses of
/// stack slots, the payloads of NaNs and the results of fast-math operations.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Role {
    /// Runs a program: undefined bits are followed, and the rest is as on a real machine.
    Program,
    /// Covers every allowed execution at once: whatever is open is undefined bits, and whatever may
    /// be poison is poison.
    Before,
    /// Makes one allowed execution, by seeded choices.
    After,
}

/// A call that the machine cannot make itself.
pub(crate) struct External<'a, 'p> {
    pub(crate) caller: FunctionRef<'p>,
    pub(crate) inst: InstId,
    /// The function's name, or the text of inline assembly; empty if `pointer` leads to no
    /// function.
    pub(crate) name: &'p [u8],
    pub(crate) pointer: Lane,
    pub(crate) args: &'a [Datum],
    pub(crate) result: Type,
}

/// Everything outside the module.
pub(crate) trait World<'p> {
    fn call(&mut self, machine: &mut Machine<'p>, call: &External<'_, 'p>) -> Flow<Lanes>;
}

/// A volatile load or store of memory that is not local.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct VolatileAccess {
    pub(crate) address: u128,
    pub(crate) write: bool,
}

struct Frame<'p> {
    code: Rc<Compiled<'p>>,
    /// The step that runs, or that waits for a call.
    position: usize,
    /// Where the frame starts in `registers` and in `slots`.
    registers: usize,
    slots: usize,
    /// The arguments past the parameters, in memory.
    variadic: Lane,
    /// In a check, the objects from this one on were made during the call.
    first_object: ObjectId,
    subnormals: SubnormalModes,
}

impl Frame<'_> {
    /// The call that the frame waits for.
    fn inst(&self) -> InstId {
        self.code.steps[self.position].inst
    }
}

pub(crate) struct Machine<'p> {
    pub(crate) program: Version<'p>,
    pub(crate) module: &'p Module,
    pub(crate) role: Role,
    pub(crate) memory: Memory,
    pub(crate) shapes: Shapes<'p>,
    pub(crate) steps_left: u64,
    pub(crate) least_slot_align: Align,
    /// Whether [`Role::Before`] leaves the addresses of globals open too.
    pub(crate) has_open_globals: bool,
    /// Makes the choices of [`Role::After`].
    pub(crate) choices: Rng,
    /// Where memory that the module does not initialise gets its bytes, in a check.
    pub(crate) arbitrary: Option<Arbitrary>,
    /// What a dynamic mode stands for in the outermost function.
    pub(crate) initial_subnormals: SubnormalModes,
    /// The one that was thrown last.
    pub(crate) exception: Exception,
    pub(crate) volatile: Vec<VolatileAccess>,
    /// The objects of all frames, oldest first.
    pub(crate) slots: Vec<ObjectId>,
    objects: SecondaryMap<GlobalId, ObjectId>,
    compiled: SecondaryMap<GlobalId, Option<Rc<Compiled<'p>>>>,
    frames: Vec<Frame<'p>>,
    /// The instruction that the newest frame runs.
    current: InstId,
    monitor: Monitor,
    jump_targets: Vec<JumpTarget>,
    registers: Vec<Lane>,
    /// Holds values between being read and being written, for phis and arguments.
    moving: Vec<Lane>,
}

impl<'p> Machine<'p> {
    pub(crate) fn new(program: Version<'p>, image: Image, role: Role) -> Machine<'p> {
        Machine {
            program,
            module: program.module,
            role,
            memory: image.memory,
            shapes: Shapes::new(program.module, 1),
            steps_left: 0,
            least_slot_align: Align::ONE,
            has_open_globals: false,
            choices: Rng::with_seed(0),
            arbitrary: None,
            initial_subnormals: SubnormalModes::default(),
            exception: Exception::FOREIGN,
            volatile: Vec::new(),
            slots: Vec::new(),
            objects: image.objects,
            compiled: SecondaryMap::new(),
            frames: Vec::new(),
            current: InstId::new(0),
            monitor: Monitor::default(),
            jump_targets: Vec::new(),
            registers: Vec::new(),
            moving: Vec::new(),
        }
    }

    pub(crate) fn set_vscale(&mut self, vscale: u32) {
        if vscale != self.shapes.vscale {
            self.shapes = Shapes::new(self.module, vscale);
            self.compiled.clear();
        }
    }

    /// Forgets everything that a run did.
    pub(crate) fn reset(&mut self, steps: u64) {
        self.memory.reset();
        self.monitor.reset();
        self.volatile.clear();
        self.slots.clear();
        self.frames.clear();
        self.steps_left = steps;
    }

    /// The instruction at which execution stopped.
    pub(crate) fn position(&self) -> Option<(GlobalId, InstId)> {
        let frame = self.frames.last()?;
        Some((
            frame.code.function.id,
            frame.code.steps.get(frame.position)?.inst,
        ))
    }

    /// Why execution stopped, and at which instruction.
    pub(crate) fn explain(&self, stop: &Stop) -> String {
        let Some((function, inst)) = self.position() else {
            return stop.to_string();
        };
        let text = planish_text::Printer::new(self.program.latest, planish_ir::Threads::ONE)
            .instruction_text(function, inst);
        format!(
            "{stop}\n  in @{}: {text}",
            self.module.display_name(function)
        )
    }

    /// Counts work that is more than one step against the limit.
    #[inline]
    pub(crate) fn spend(&mut self, steps: u64) -> Flow<()> {
        match self.steps_left.checked_sub(steps) {
            Some(left) => self.steps_left = left,
            None => return stop(Stop::OutOfSteps),
        }
        Ok(())
    }

    /// The lane with a value for its undefined bits, if this machine chooses them.
    pub(crate) fn choose(&mut self, lane: Lane) -> Lane {
        if self.role != Role::After || lane.undef == 0 {
            return lane;
        }
        let highest = 1 << (127 - lane.undef.leading_zeros());
        let choice = match self.choices.u8(..8) {
            0 => 0,
            1 => u128::MAX,
            2 => highest,
            3 => !highest,
            4 => self.choices.u128(..4),
            _ => self.choices.u128(..),
        };
        lane.settled(choice)
    }

    pub(crate) fn outermost_function(&self) -> Option<GlobalId> {
        self.frames.first().map(|frame| frame.code.function.id)
    }

    /// How the current function treats subnormal numbers.
    #[inline]
    pub(crate) fn subnormal_modes(&self) -> SubnormalModes {
        self.frames
            .last()
            .map_or(self.initial_subnormals, |frame| frame.subnormals)
    }

    /// The function and the running instruction of each frame, newest first.
    pub(crate) fn active_calls(&self) -> Vec<(FunctionRef<'p>, InstId)> {
        let mut calls: Vec<_> = self
            .frames
            .iter()
            .rev()
            .map(|frame| (frame.code.function, frame.inst()))
            .collect();
        if let Some(newest) = calls.first_mut() {
            newest.1 = self.current;
        }
        calls
    }

    /// Whether null may be the address of something, for a pointer of this type in the current
    /// function.
    pub(crate) fn null_is_valid(&self, pointer: Type) -> bool {
        let space = self
            .module
            .scalar_type(pointer)
            .address_space()
            .unwrap_or(0);
        self.frames
            .last()
            .is_none_or(|frame| frame.code.function.null_is_valid(space))
    }

    /// Where the current function's variable arguments are.
    pub(crate) fn variadic_area(&self) -> Lane {
        self.frames
            .last()
            .map_or(Lane::ZERO, |frame| frame.variadic)
    }

    /// Whether the object is a stack slot of the current function.
    pub(crate) fn is_own_slot(&self, id: ObjectId) -> bool {
        self.frames
            .last()
            .is_some_and(|frame| self.slots[frame.slots..].contains(&id))
    }

    /// Frees the stack objects past the first `count`, but none of a caller's.
    #[inline]
    pub(crate) fn pop_slots(&mut self, count: usize) {
        let floor = self
            .frames
            .last()
            .map_or(0, |frame| frame.slots)
            .max(count)
            .min(self.slots.len());
        while self.slots.len() > floor
            && let Some(slot) = self.slots.pop()
        {
            self.memory.free(slot);
        }
    }

    pub(crate) fn pointer_bits(&self, ty: Type) -> u32 {
        self.module
            .layout()
            .pointer(ty.address_space().unwrap_or(0))
            .bits
    }

    /// How many of the bits of a pointer are its address.
    pub(crate) fn address_bits(&self, ty: Type) -> u32 {
        self.module
            .layout()
            .pointer(ty.address_space().unwrap_or(0))
            .index_bits
    }

    /// Makes the newest frame go on at this step.
    #[inline]
    fn set_position(&mut self, position: usize) {
        if let Some(frame) = self.frames.last_mut() {
            frame.position = position;
        }
    }
}

impl External<'_, '_> {
    pub(crate) fn is_assembly(&self) -> bool {
        self.caller
            .module
            .as_inline_asm(self.caller.operand(self.inst, 0))
            .is_some()
    }
}
