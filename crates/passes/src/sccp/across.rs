//! `ipsccp`: an argument that is one constant at every call, and a result that is one at every
//! `ret`, are carried over. Functions that gain a constant are then solved again, for a few rounds.

use planish_ir::{
    Attr, Code, Editor, EntityRef, FunctionRef, GlobalId, MemoryEffects, MemoryRegion, Module,
    Opcode, Program, SecondaryMap, TailKind, Threads, Value,
};

use super::Sccp;
use crate::Options;

const ROUNDS: usize = 4;

/// What all calls of a function agree on.
#[derive(Clone, Default)]
enum Arguments {
    #[default]
    Uncalled,
    Agreed(Vec<Option<Value>>),
    /// Some calls cannot be seen.
    Unknown,
}

#[derive(Default)]
struct Summary {
    arguments: SecondaryMap<GlobalId, Arguments>,
    results: SecondaryMap<GlobalId, Option<Value>>,
}

/// Whether a constant means the same in every function and on every thread.
fn travels(f: FunctionRef, value: Value) -> bool {
    let base = || planish_fold::constant_base(f.module, value).0;
    value.is_constant()
        && f.ty(value).is_scalar()
        && !value.is_undef_or_poison()
        && f.module.as_expression(base()).is_none()
        && base()
            .as_global()
            .is_none_or(|id| f.module.global(id).thread_local.is_none())
}

fn constant_result(f: FunctionRef) -> Option<Value> {
    let exits = f
        .blocks()
        .map(|block| f.terminator(block))
        .filter(|&exit| f.opcode(exit) == Opcode::Ret);
    let mut results = exits.map(|exit| f.operands(exit).first().copied());
    let first = results
        .next()?
        .filter(|&first| travels(f, first) && results.all(|other| other == Some(first)));
    first.filter(|_| {
        f.module.is_exact_definition(f.id)
            && !f.attrs().has_any(&[Attr::Naked, Attr::PresplitCoroutine])
    })
}

impl Summary {
    fn of(program: &Program, threads: Threads) -> Summary {
        let (module, mut summary) = (&program.module, Summary::default());
        for (id, result, calls) in program.map_functions(
            threads,
            || (),
            |(), f| (f.id, constant_result(f), local_references(f)),
        ) {
            summary.results[id] = result;
            for (callee, given) in calls {
                match (&mut summary.arguments[callee], given) {
                    (Arguments::Agreed(agreed), Some(given)) => {
                        agreed
                            .iter_mut()
                            .zip(given)
                            .filter(|pair| *pair.0 != pair.1)
                            .for_each(|pair| *pair.0 = None);
                    }
                    (known @ Arguments::Uncalled, Some(given)) => *known = Arguments::Agreed(given),
                    (known, _) => *known = Arguments::Unknown,
                }
            }
        }
        planish_analysis::named_by_constants(module)
            .for_each(|id| summary.arguments[id] = Arguments::Unknown);
        summary
    }

    /// The values of a function that are now known to be constants.
    fn gains<'m>(&self, f: &impl Code<'m>) -> Vec<(Value, Value)> {
        let copied = [
            Attr::ByVal,
            Attr::InAlloca,
            Attr::Preallocated,
            Attr::SwiftError,
        ];
        let agreed = if let Arguments::Agreed(agreed) = &self.arguments[f.id()] {
            &agreed[..]
        } else {
            &[]
        };
        let params = f.params().filter(|&param| {
            f.param_attrs(param.into())
                .is_some_and(|attrs| !attrs.has_any(&copied))
        });
        let params =
            params.filter_map(|param| Some((param.into(), (*agreed.get(param.index())?)?)));
        let results = f
            .all_insts()
            .filter_map(|call| Some((call, self.results[f.callee(call)?.0]?)));
        let results = results.filter(|&(call, _)| {
            f.op(call).tail() != TailKind::MustTail && !f.op(call).has_bundles()
        });
        let mut gains: Vec<_> = params
            .chain(results.map(|(call, result)| (call.into(), result)))
            .collect();
        if !gains.is_empty() {
            let used: planish_ir::HashSet<_> =
                f.all_insts().flat_map(|inst| f.operands(inst)).collect();
            gains.retain(|gain| used.contains(&gain.0));
        }
        gains
    }
}

/// Each local function that a body names: with the constant arguments if it is called, and
/// otherwise `None`.
fn local_references(f: FunctionRef) -> Vec<(GlobalId, Option<Vec<Option<Value>>>)> {
    let is_local = |&id: &GlobalId| {
        f.module.global(id).linkage.is_local() && f.module.global(id).as_function().is_some()
    };
    let mut references = Vec::new();
    for inst in f.all_insts() {
        for (index, id) in f
            .operands(inst)
            .iter()
            .enumerate()
            .filter_map(|(index, operand)| Some((index, operand.as_global().filter(is_local)?)))
        {
            // A call's own `memory` would be untrue of a callee that names the pointer itself.
            let is_pinned = |arg| {
                f.ty(arg).is_pointer()
                    && f.module
                        .attrs(f.call_site(inst).attributes.function)
                        .has(Attr::Memory)
            };
            let constant = |&arg: &Value| (travels(f, arg) && !is_pinned(arg)).then_some(arg);
            let arguments = || f.args(inst).iter().map(constant).collect();
            references.push((id, (index == 0 && f.callee(inst).is_some()).then(arguments)));
        }
    }
    references
}

/// What a function did through an argument, it now does through a constant.
fn widen_memory(module: &mut Module, id: GlobalId) {
    let attributes = module
        .global(id)
        .as_function()
        .expect("a function")
        .attributes
        .function;
    let attributes = module.change_attrs(attributes, |attrs| {
        let memory = attrs.memory();
        let like_arguments =
            |region| MemoryEffects::only(region, memory.on(MemoryRegion::Argument));
        let wider =
            memory | like_arguments(MemoryRegion::Other) | like_arguments(MemoryRegion::Errno);
        if wider != memory {
            attrs.set_memory(wider);
        }
    });
    module
        .global_mut(id)
        .as_function_mut()
        .expect("a function")
        .attributes
        .function = attributes;
}

pub(crate) fn run(program: &mut Program, options: &Options, threads: Threads) {
    let solves_all = !options.has("changes-only");
    for round in 0..ROUNDS {
        let summary = Summary::of(program, threads);
        let is_open = |f: FunctionRef| !f.attrs().has_any(&[Attr::OptNone, Attr::Naked]);
        let due = program.map_functions(
            threads,
            || (),
            |(), f| {
                (is_open(f) && (round == 0 && solves_all || !summary.gains(&f).is_empty()))
                    .then_some(f.id)
            },
        );
        let due: Vec<_> = due.into_iter().flatten().collect();
        if due.is_empty() {
            break;
        }
        let gained = program.edit_listed(threads, &due, Sccp::default, |solver, f: &mut Editor| {
            f.track_loops();
            let mut gains_pointer = false;
            for (value, constant) in summary.gains(f) {
                gains_pointer |= f.param_index(value).is_some() && f.ty(value).is_pointer();
                f.replace_uses(value.as_local().expect("a parameter or a call"), constant);
            }
            solver.propagate_constants(f);
            gains_pointer.then_some(f.id)
        });
        gained
            .into_iter()
            .flatten()
            .for_each(|id| widen_memory(&mut program.module, id));
    }
}
