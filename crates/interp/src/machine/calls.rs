//! Calls and returns.

use planish_ir::{Align, Attr, Code, GlobalId, MdKind};
use smallvec::SmallVec;

use super::compile::{Action, Argument, Edge, Operand, Step};
use super::execute::{Next, Scope};
use super::long_jumps::{is_long_jump, is_set_jump};
use super::monitor::Exit;
use super::{External, Frame, Machine, Role, World};
use crate::lane::{Datum, Lane, Lanes};
use crate::memory::Kind;
use crate::stop::{Flow, Stop, stop, undefined, unsupported};

/// The most calls in progress.
const MOST_FRAMES: usize = 1 << 18;
/// Some promises are checked in every frame, so the first run of a check goes less deep. The second
/// is taken not to end if it goes four times as deep.
const MOST_CHECKED_FRAMES: usize = 256;
/// In all frames together.
const MOST_REGISTERS: usize = 1 << 24;

pub(super) fn call_parts(step: &Step) -> (&[Argument], &[Edge]) {
    match &step.action {
        Action::Call { args, edges, .. } => (args, edges),
        _ => (&[], &[]),
    }
}

impl<'p> Machine<'p> {
    /// Runs a defined function to its end. `args` are the lanes of all its parameters.
    pub(crate) fn run(
        &mut self,
        function: GlobalId,
        args: &[Lane],
        world: &mut dyn World<'p>,
    ) -> Flow<Lanes> {
        self.frames.clear();
        self.jump_targets.clear();
        self.moving = args.to_vec();
        self.enter(function, self.slots.len(), Lane::ZERO)?;
        loop {
            let depth = self.frames.len() - 1;
            let frame = &self.frames[depth];
            let (code, base, mut position) = (frame.code.clone(), frame.registers, frame.position);
            match self.run_frame(Scope { code: &code, base }, &mut position, world) {
                Ok(Next::Done(result)) => return Ok(result),
                Ok(_) => {}
                Err(stop) => {
                    if let Some(frame) = self.frames.get_mut(depth) {
                        frame.position = position;
                    }
                    match *stop {
                        Stop::Unwind => self.unwind()?,
                        Stop::LongJump { target, value } => self.return_again(target, value)?,
                        _ => return Err(stop),
                    }
                }
            }
        }
    }

    /// Pushes a frame whose arguments are in `moving`, and whose objects start at `slots`.
    fn enter(&mut self, function: GlobalId, slots: usize, variadic: Lane) -> Flow<()> {
        let code = self.compiled(function)?;
        let base = self
            .frames
            .last()
            .map_or(0, |frame| frame.registers + frame.code.register_count);
        let end = base + code.register_count;
        if self.frames.len() >= MOST_FRAMES || end > MOST_REGISTERS {
            return stop(Stop::OutOfMemory);
        }
        match self.role {
            Role::Before if self.frames.len() >= MOST_CHECKED_FRAMES => {
                return stop(Stop::OutOfSteps);
            }
            Role::After if self.frames.len() >= 4 * MOST_CHECKED_FRAMES => {
                return stop(Stop::OutOfSteps);
            }
            _ => {}
        }
        let subnormals = code.subnormals.within(self.subnormal_modes());
        let changes_mode = !self.frames.is_empty() && subnormals != self.subnormal_modes();
        if changes_mode
            && self.role == Role::Before
            && code.function.attrs().has(Attr::AlwaysInline)
        {
            return undefined(
                "a function that is always inlined has another subnormal mode than its caller",
            );
        }
        let mut args = std::mem::take(&mut self.moving);
        for param in &code.params {
            if let Some(promises) = &param.promises {
                self.keep(
                    promises,
                    param.ty,
                    &mut args[param.registers.clone()],
                    "a parameter",
                )?;
            }
        }
        if self.registers.len() < end {
            self.registers.resize(end, Lane::POISON);
        }
        let first_object = self.memory.next_id();
        self.frames.push(Frame {
            code,
            position: 0,
            registers: base,
            slots,
            variadic,
            first_object,
            subnormals,
        });
        if self.is_monitored() {
            self.observe_entry(&mut args)?;
        }
        self.registers[base..][..args.len()].copy_from_slice(&args);
        self.moving = args;
        Ok(())
    }

    #[inline]
    pub(super) fn pop_frame(&mut self, exit: Exit, result: &mut [Lane]) -> Flow<()> {
        self.pop_slots(0);
        if self.is_monitored() {
            self.observe_exit(exit, result)?;
        }
        self.frames.pop();
        while self
            .jump_targets
            .pop_if(|target| target.depth == self.frames.len())
            .is_some()
        {}
        Ok(())
    }

    pub(super) fn leave(&mut self, scope: Scope<'_, 'p>, step: &Step) -> Flow<Next> {
        let value = scope
            .code
            .operands(step)
            .first()
            .map(|&operand| self.datum(scope, operand));
        let (ty, mut lanes) =
            value.map_or((step.op.ty, Lanes::new()), |value| (value.ty, value.lanes));
        if let Some(promises) = &scope.code.result {
            self.keep(promises, ty, &mut lanes, "a returned value")?;
        }
        if !scope.code.may_return {
            return undefined("a noreturn function returns");
        }
        self.pop_frame(Exit::Return, &mut lanes)?;
        let Some(frame) = self.frames.last() else {
            return Ok(Next::Done(lanes));
        };
        let (code, base, position) = (frame.code.clone(), frame.registers, frame.position);
        if code.steps[position].op.ty != ty {
            lanes.clear();
        }
        let next = self.finish_call(Scope { code: &code, base }, position, &mut lanes)?;
        self.set_position(next);
        Ok(Next::Frame)
    }

    /// Takes the result of a call, and gives the step after it.
    pub(super) fn finish_call(
        &mut self,
        scope: Scope<'_, 'p>,
        position: usize,
        result: &mut [Lane],
    ) -> Flow<usize> {
        let step = &scope.code.steps[position];
        if self.is_monitored() && scope.code.function.call_has(step.inst, Attr::NoReturn) {
            return undefined("a noreturn call returns");
        }
        if !step.op.flags.is_empty()
            && !matches!(
                step.action,
                Action::Call {
                    intrinsic: Some(_),
                    ..
                }
            )
        {
            self.apply_fast_math(step.op.flags, step.op.ty, result)?;
        }
        self.set_result(scope, step, result)?;
        Ok(call_parts(step)
            .1
            .first()
            .map_or(position + 1, |edge| self.follow(scope, edge)))
    }

    /// A call that needs no checks, but that some arguments are defined.
    #[inline]
    pub(super) fn call_directly(
        &mut self,
        scope: Scope<'_, 'p>,
        position: usize,
        callee: GlobalId,
    ) -> Flow<Next> {
        let step = &scope.code.steps[position];
        self.moving.clear();
        for (&operand, argument) in scope.code.operands(step)[1..]
            .iter()
            .zip(call_parts(step).0)
        {
            let start = self.moving.len();
            self.pick_up(scope, operand);
            for lane in self.moving[start..]
                .iter()
                .filter(|_| argument.promises.is_some())
            {
                lane.defined("an argument, which must be defined,")?;
            }
        }
        self.set_position(position);
        self.enter(callee, self.slots.len(), Lane::ZERO)
            .map(|()| Next::Frame)
    }

    #[inline(never)]
    pub(super) fn call(
        &mut self,
        scope: Scope<'_, 'p>,
        position: usize,
        world: &mut dyn World<'p>,
    ) -> Flow<Next> {
        let (f, step) = (scope.code.function, &scope.code.steps[position]);
        let (operands, slots) = (scope.code.operands(step), self.slots.len());
        let pointer = self.datum(scope, operands[0]).first();
        pointer.defined("the function that is called")?;
        let object = &self.memory[self.memory.resolve(&pointer)];
        let callee = match object.kind {
            Kind::Function(callee) if pointer.bits == object.address.into() => callee,
            _ => None,
        };
        if self.is_monitored()
            && let Some(listed) = f.attachment(step.inst, MdKind::CALLEES)
        {
            let mut listed = self.module.tuple_operands(listed).iter();
            if !listed.any(|&function| {
                self.module
                    .as_md_constant(function)
                    .and_then(|value| value.as_global())
                    == callee
            }) {
                return undefined("a call goes to a function that its '!callees' does not list");
            }
        }
        let mut args: SmallVec<[Datum; 4]> = SmallVec::new();
        for (index, &operand) in operands[1..].iter().enumerate() {
            args.push(self.argument(scope, operand, call_parts(step).0.get(index))?);
        }
        let (args, bundles) = args.split_at(call_parts(step).0.len());
        if let Some(callee) = callee.filter(|&callee| self.program.function(callee).is_some()) {
            let fixed = self.check_signature(scope, step, callee, args)?;
            let variadic = self.spread_arguments(&args[fixed..], |index| {
                call_parts(step).0[fixed + index].copied
            })?;
            self.moving.clear();
            self.moving.extend(
                args[..fixed]
                    .iter()
                    .flat_map(|arg| arg.lanes.iter().copied()),
            );
            self.set_position(position);
            return self.enter(callee, slots, variadic).map(|()| Next::Frame);
        }
        let name = callee.map_or(&[][..], |callee| self.module.global_name(callee));
        let built_in = match step.action {
            Action::Call {
                intrinsic: Some(intrinsic),
                ..
            } => self.intrinsic(f, step.inst, intrinsic, args, bundles)?,
            _ if is_set_jump(name, args) => {
                self.set_jump(scope, position, args[0].first())?;
                Some(self.shapes.get(step.op.ty)?.filled(Lane::ZERO))
            }
            _ if is_long_jump(name, args) => return self.long_jump(args),
            _ => None,
        };
        let mut result = match built_in {
            Some(result) => result,
            None => {
                let assembly = self
                    .module
                    .as_inline_asm(f.operand(step.inst, 0))
                    .map(|asm| self.module.text(asm.code));
                if assembly.is_none() && !self.memory.resolve(&pointer).is_known() {
                    return undefined("a call through a pointer that is not to a function");
                }
                let name = assembly.unwrap_or(name);
                let result = world.call(
                    self,
                    &External {
                        caller: f,
                        inst: step.inst,
                        name,
                        pointer,
                        args,
                        result: step.op.ty,
                    },
                );
                self.pop_slots(slots);
                let mut result = result?;
                // `nnan` and `ninf` speak of the arguments too.
                for arg in args.iter().filter(|_| !step.op.flags.is_empty()) {
                    let mut lanes = arg.lanes.clone();
                    self.apply_fast_math(step.op.flags, arg.ty, &mut lanes)?;
                    if lanes
                        .iter()
                        .zip(&arg.lanes)
                        .any(|(new, old)| new.poison && !old.poison)
                    {
                        result.fill(Lane::POISON);
                    }
                }
                result
            }
        };
        self.finish_call(scope, position, &mut result)
            .map(Next::Step)
    }

    #[inline]
    fn argument(
        &mut self,
        scope: Scope,
        operand: Operand,
        argument: Option<&Argument>,
    ) -> Flow<Datum> {
        let mut value = self.datum(scope, operand);
        if let Some(promises) = argument.and_then(|argument| argument.promises.as_ref()) {
            self.keep(promises, value.ty, &mut value.lanes, "an argument")?;
        }
        if let Some((size, align)) = argument.and_then(|argument| argument.copied) {
            // Code counts on what calling conventions give, but an inliner need not keep that.
            let align = if self.role == Role::Before {
                align
            } else {
                align.max(Align::from_log2(4))
            };
            let copy = self.allocate_slot(size, align, value.ty)?;
            self.copy(&copy, &value.first(), size, false)?;
            value.lanes[0] = copy;
        }
        Ok(value)
    }

    /// How many of the arguments are parameters. As in C without prototypes, a call may pass more
    /// than there are, and ignore the result.
    fn check_signature(
        &self,
        scope: Scope,
        step: &Step,
        callee: GlobalId,
        args: &[Datum],
    ) -> Flow<usize> {
        let is_allocator = |index| {
            scope
                .code
                .function
                .arg_has(step.inst, index, Attr::AllocAlign)
        };
        if self.role == Role::Before && (0..args.len()).any(is_allocator) {
            return unsupported("calls of allocators");
        }
        let (site, global) = (
            scope.code.function.call_site(step.inst),
            self.module.global(callee),
        );
        let signature = self.module.signature(global.value_type);
        if global
            .as_function()
            .is_some_and(|function| function.convention != site.convention)
        {
            return undefined("a call has another calling convention than its callee");
        }
        let fits = || {
            (step.op.ty == signature.result || step.op.ty == planish_ir::Type::VOID)
                && args
                    .iter()
                    .map(|arg| arg.ty)
                    .take(signature.params.len())
                    .eq(signature.params.iter().copied())
        };
        match () {
            _ if site.function_type == global.value_type || fits() => Ok(signature.params.len()),
            _ if self.role == Role::Program => undefined("a call has another type than its callee"),
            _ => unsupported("a call with another type than its callee"),
        }
    }
}
