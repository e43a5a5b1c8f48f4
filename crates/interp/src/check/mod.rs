//! Tests that each function of one module refines the function of the same name in another.
//!
//! A trial runs the first version as [`Role::Before`], which covers all its allowed executions,
//! while [`record`] plays the unknown functions. If that run is defined, the second version runs as
//! [`Role::After`], which is one of its allowed executions, while [`replay`] answers the same. So a
//! difference is real; but finding none proves nothing.

mod arbitrary;
mod compare;
mod convergence;
mod describe;
mod dictionary;
mod endings;
mod handed;
mod inputs;
mod record;
mod replay;
mod unknown;

use std::rc::Rc;

use planish_ir::{Align, Attr, Code, FunctionRef, GlobalId, HashMap, Threads};

pub(crate) use arbitrary::{Arbitrary, is_start_of_input};

use crate::globals::{self, Image};
use crate::machine::{Machine, Role};
use crate::memory::Memory;
use crate::operations::{Flushing, SubnormalModes};
use crate::stop::Stop;
use crate::version::Version;
use arbitrary::{Pool, Steady};
use convergence::Meetings;
use dictionary::Dictionary;
use record::Recorder;

/// How many bytes one trial may have in use.
const TRIAL_BYTES: u64 = 4 << 20;
/// The trials of one function together take at most this many times the steps of one.
const STEPS_OF_ALL_TRIALS: u64 = 10;
/// The second version is taken not to end after this many times the steps that the first may take.
const PATIENCE: u64 = 50;

#[derive(Clone, Copy, Debug)]
pub struct CheckOptions {
    /// How many inputs each function is tried on.
    pub trials: u32,
    pub seed: u64,
    /// How many steps the first version may take on one input.
    pub steps: u64,
    /// Whether local functions and variables are seen only through the functions that use them.
    pub skip_local: bool,
    pub threads: Threads,
}

impl Default for CheckOptions {
    fn default() -> CheckOptions {
        CheckOptions {
            trials: 128,
            seed: 0,
            steps: 20_000,
            skip_local: false,
            threads: Threads::ALL,
        }
    }
}

/// What was found out about one function.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Verdict {
    /// The versions were compared on some inputs, and the second refined the first on each.
    Agrees,
    /// No input led to a comparison, for this reason.
    NotExercised(String),
    /// A counterexample: the input, and what goes wrong.
    Differs(String),
}

/// The verdict on each function that `before` defines and `wanted` picks, in the module's order.
pub fn check(
    before: Version,
    after: Version,
    options: &CheckOptions,
    wanted: impl Fn(GlobalId) -> bool,
) -> Vec<(GlobalId, Verdict)> {
    let mut memory = Memory::new(TRIAL_BYTES, false);
    memory.prefers_low_addresses =
        (0..16).any(|space| before.module.layout().pointer(space).index_bits < 32);
    let pool = Pool::allocate(&mut memory);
    let images = globals::place([before.module, after.module], memory);
    let steady = Steady::of(after.module, &images, options.skip_local);
    let counterparts: HashMap<_, _> = globals::keyed(after.module).collect();
    let pair = |(key, id)| {
        let second = counterparts.get(&key).and_then(|&id| after.function(id));
        let global = second.map_or(before.module.global(id), |f| after.module.global(f.id));
        let is_skipped = options.skip_local && global.linkage.is_local();
        Some((
            before.function(id).filter(|_| wanted(id) && !is_skipped)?,
            second,
        ))
    };
    let pairs: Vec<_> = globals::keyed(before.module).filter_map(pair).collect();
    let checker = || {
        Checker::new(
            [before, after],
            images.clone(),
            pool.clone(),
            steady.clone(),
            *options,
        )
    };
    options.threads.for_work(pairs.len(), 4).map(
        pairs.into_iter(),
        checker,
        |checker, (first, second)| {
            let missing = || Verdict::NotExercised("the second module does not define it".into());
            (
                first.id,
                second.map_or_else(missing, |second| checker.verdict([first, second])),
            )
        },
    )
}

/// The least `vscale` that a function allows, and a greater one if it allows that too.
pub(crate) fn vscales(f: FunctionRef) -> [u32; 2] {
    let (least, greatest) = f
        .attrs()
        .value(Attr::VscaleRange)
        .map_or((1, 0), |bits| ((bits >> 32) as u32, bits as u32));
    [
        least.max(1),
        if least == greatest {
            least
        } else {
            least.saturating_mul(2)
        }
        .max(1),
    ]
}

/// How one trial ends.
enum Trial {
    Agrees,
    /// The first version allows any result, so agreeing says nothing.
    Vacuous,
    Skipped(Stop),
    Differs(String),
}

struct Checker<'p> {
    machines: [Machine<'p>; 2],
    pool: Rc<Pool>,
    steady: Rc<Steady>,
    meetings: Meetings,
    options: CheckOptions,
}

impl<'p> Checker<'p> {
    fn new(
        programs: [Version<'p>; 2],
        images: [Image; 2],
        pool: Pool,
        steady: Steady,
        options: CheckOptions,
    ) -> Checker<'p> {
        let steady = Rc::new(steady);
        let [first, second] = images;
        let machines = [
            Machine::new(programs[0], first, Role::Before),
            Machine::new(programs[1], second, Role::After),
        ];
        Checker {
            machines,
            pool: Rc::new(pool),
            steady,
            meetings: Meetings::default(),
            options,
        }
    }

    /// A `vscale` of one hides code that takes a scalable vector for a fixed one, so it comes last.
    fn verdict(&mut self, pair: [FunctionRef<'p>; 2]) -> Verdict {
        let [least, greater] = vscales(pair[0]);
        let is_scalable = |inst| {
            pair[0]
                .operands(inst)
                .iter()
                .chain(&[inst.into()])
                .any(|&value| pair[0].module.is_scalable(pair[0].ty(value)))
        };
        self.machines
            .iter_mut()
            .for_each(|machine| machine.least_slot_align = Align::ONE);
        match self.verdict_at(pair, greater) {
            // Much old code counts on its stack slots being better aligned than it asks for.
            Verdict::NotExercised(reason) if reason.contains("aligned") => {
                self.machines
                    .iter_mut()
                    .for_each(|machine| machine.least_slot_align = Align::from_log2(6));
                self.verdict_at(pair, greater)
            }
            Verdict::NotExercised(_) if pair[0].all_insts().any(is_scalable) => {
                self.verdict_at(pair, least)
            }
            verdict => verdict,
        }
    }

    fn verdict_at(&mut self, pair: [FunctionRef<'p>; 2], vscale: u32) -> Verdict {
        self.machines
            .iter_mut()
            .for_each(|machine| machine.set_vscale(vscale));
        let [first, second] =
            [0, 1].map(|side| inputs::signature_widths(&mut self.machines[side], pair[side]));
        match (first, second) {
            (Err(stop), _) | (_, Err(stop)) => return Verdict::NotExercised(stop.to_string()),
            (first, second) if first != second => {
                return Verdict::NotExercised("its type has changed".into());
            }
            _ => {}
        }
        let dictionary = Rc::new(Dictionary::of(
            self.machines.each_ref().map(|machine| machine.program),
            pair,
        ));
        self.meetings = Meetings::default();
        let (mut agreed, mut reason) = (0, "every result is allowed".to_string());
        let mut budget = self.options.steps.saturating_mul(STEPS_OF_ALL_TRIALS);
        for number in 0..self.options.trials {
            let seed = self
                .options
                .seed
                .wrapping_mul(0x9e37_79b9_7f4a_7c15)
                .wrapping_add(number.into());
            match self.trial(
                pair,
                Arbitrary::new(seed, &self.pool, &dictionary, &self.steady, pair[0].module),
            ) {
                Trial::Agrees => agreed += 1,
                Trial::Vacuous => {}
                Trial::Skipped(stop) if agreed == 0 => reason = stop.to_string(),
                Trial::Skipped(_) => {}
                Trial::Differs(counterexample) => return Verdict::Differs(counterexample),
            }
            budget = budget.saturating_sub(self.options.steps - self.machines[0].steps_left);
            if budget == 0 {
                break;
            }
        }
        if agreed > 0 {
            Verdict::Agrees
        } else {
            Verdict::NotExercised(reason)
        }
    }

    fn trial(&mut self, pair: [FunctionRef<'p>; 2], arbitrary: Arbitrary) -> Trial {
        let flushings = [
            Flushing::Never,
            Flushing::KeepingSign,
            Flushing::ToPositiveZero,
        ];
        let flushing = flushings[arbitrary.random("subnormals").usize(..flushings.len())];
        for (machine, steps) in self.machines.iter_mut().zip([1, PATIENCE]) {
            machine.reset(self.options.steps.saturating_mul(steps));
            machine.initial_subnormals = SubnormalModes::uniform(flushing);
            machine.choices.seed(arbitrary.seed);
            machine.arbitrary = Some(arbitrary.clone());
        }
        let inputs = match inputs::make(&mut self.machines, pair[0], &arbitrary) {
            Ok(inputs) => inputs,
            Err(stop) => return Trial::Skipped(*stop),
        };
        let [before, after] = &mut self.machines;
        let trace = match Recorder::record(before, pair[0].id, &inputs) {
            Ok(trace) => trace,
            Err(stop) => return Trial::Skipped(*stop),
        };
        if trace.is_endless {
            // Running out of steps is as good as looping for ever, so there is no point in waiting
            // long.
            after.steps_left = self.options.steps.saturating_mul(2);
        }
        match replay::replay(
            after,
            pair[1].id,
            &inputs,
            &trace,
            before,
            &mut self.meetings,
        )
        .map_err(|stop| *stop)
        {
            Ok(()) if trace.is_vacuous => Trial::Vacuous,
            Ok(()) => Trial::Agrees,
            Err(Stop::Differs(cause)) => Trial::Differs(describe::counterexample(
                before, pair[0], &inputs, &trace, &cause,
            )),
            Err(stop) => Trial::Skipped(stop),
        }
    }
}
