//! `ipsccp`: carries constants into the parameters of local functions, and out of results.
//!
//! ```text
//! define internal i32 @twice(i32 %x) {
//!   %y = shl i32 %x, 1
//!   ret i32 %y                                ret i32 6
//! }
//! %r = call i32 @twice(i32 3)                 ; the only call
//! ret i32 %r                                  ret i32 6
//! ```
//!
//! A round sums up all calls and results, and then solves the functions that gain a constant. Each
//! round is linear in the size of the module.

use planish_analysis::named_by_constants;
use planish_ir::{
    About, Attr, Code, Editor, FunctionRef, GlobalId, HashSet, InstId, MemoryEffects, MemoryRegion,
    Module, Opcode, Program, SecondaryMap, TailKind, Threads, Value,
};

use super::Sccp;
use crate::Options;

/// A constant gets through at most this many calls and returns.
const MAX_ROUNDS: usize = 4;

pub(crate) fn run(program: &mut Program, options: &Options, threads: Threads) {
    let changes_only = options.has("changes-only");
    for round in 0..MAX_ROUNDS {
        let summary = Summary::of(program, threads);
        let solves_all = round == 0 && !changes_only;
        let is_due = |f: FunctionRef| {
            let may_change = !f.attrs().has_any(&[Attr::OptNone, Attr::Naked]);
            may_change && (solves_all || !summary.new_constants(&f).is_empty())
        };
        let due = program.map_functions(threads, || (), |(), f| is_due(f).then_some(f.id));
        let due: Vec<GlobalId> = due.into_iter().flatten().collect();
        if due.is_empty() {
            break;
        }

        let solved = program.edit_listed(threads, &due, Sccp::default, |sccp, f| {
            solve(sccp, f, &summary)
        });
        for function in solved {
            if !function.replaced_pointers.is_empty() {
                widen_memory_effects(&mut program.module, function.id);
                drop_parameter_promises(&mut program.module, &function);
            }
        }
    }
}

struct Solved {
    id: GlobalId,
    /// The positions of the pointer parameters whose place a constant has taken.
    replaced_pointers: Vec<usize>,
}

fn solve(sccp: &mut Sccp, f: &mut Editor, summary: &Summary) -> Solved {
    f.track_loops();
    let mut replaced_pointers = Vec::new();
    for NewConstant { inst, constant } in summary.new_constants(f) {
        if f.op(inst).ty.is_pointer() {
            replaced_pointers.extend(f.param_index(inst.into()));
        }
        f.replace_uses(inst, constant);
    }
    sccp.propagate_constants(f);
    Solved {
        id: f.id,
        replaced_pointers,
    }
}

/// What a function did through an argument, it may now do through a constant.
///
/// ```text
/// memory(argmem: read)                        memory(read, inaccessiblemem: none)
/// ```
fn widen_memory_effects(module: &mut Module, id: GlobalId) {
    let function = module.global(id).as_function().expect("a function");
    let widened = module.change_attrs(function.attributes.function, |attrs| {
        let old = attrs.memory();
        let access = old.on(MemoryRegion::Argument);
        let new = old
            | MemoryEffects::only(MemoryRegion::Other, access)
            | MemoryEffects::only(MemoryRegion::Errno, access);
        if new != old {
            attrs.set_memory(new);
        }
    });
    let function = module.global_mut(id).as_function_mut().expect("a function");
    function.attributes.function = widened;
}

/// A function no longer does through a parameter what it now does through a constant. So it does
/// not initialise the parameter's memory, for one.
fn drop_parameter_promises(module: &mut Module, solved: &Solved) {
    let function = module.global(solved.id).as_function().expect("a function");
    let mut params = function.attributes.params;
    for &index in &solved.replaced_pointers {
        let kept = module.surviving_attrs(module.param_set(params, index), About::MEMORY);
        params = module.change_param(params, index, |attrs| *attrs = module.attrs(kept).clone());
    }
    let function = module.global_mut(solved.id).as_function_mut();
    function.expect("a function").attributes.params = params;
}

/// What some references to a local function say about its parameters.
#[derive(Clone, Default)]
enum Arguments {
    #[default]
    NoCalls,
    /// For each position, the constant that all calls pass.
    Known(Vec<Option<Value>>),
    /// The function's address is taken, so there may be calls that cannot be seen.
    Unknown,
}

impl Arguments {
    fn merge(&mut self, other: Arguments) {
        match (&mut *self, other) {
            (_, Arguments::NoCalls) => {}
            (Arguments::NoCalls, other) => *self = other,
            (Arguments::Known(own), Arguments::Known(others)) => {
                for (own, other) in own.iter_mut().zip(others) {
                    if *own != other {
                        *own = None;
                    }
                }
            }
            _ => *self = Arguments::Unknown,
        }
    }
}

/// A parameter or a call, and the constant that it is.
struct NewConstant {
    inst: InstId,
    constant: Value,
}

/// The constants that go into and come out of each function.
#[derive(Default)]
struct Summary {
    arguments: SecondaryMap<GlobalId, Arguments>,
    results: SecondaryMap<GlobalId, Option<Value>>,
}

impl Summary {
    fn of(program: &Program, threads: Threads) -> Summary {
        let functions = program.map_functions(
            threads,
            || (),
            |(), f| (f.id, constant_result(f), references_to_local_functions(f)),
        );
        let mut summary = Summary::default();
        for (id, result, references) in functions {
            summary.results[id] = result;
            for (callee, arguments) in references {
                summary.arguments[callee].merge(arguments);
            }
        }
        for id in named_by_constants(&program.module) {
            summary.arguments[id] = Arguments::Unknown;
        }
        summary
    }

    /// The parameters and calls of a function that are constants, and still have uses.
    fn new_constants<'m>(&self, f: &impl Code<'m>) -> Vec<NewConstant> {
        let mut found = Vec::new();
        if let Arguments::Known(arguments) = &self.arguments[f.id()] {
            for (inst, &argument) in f.params().zip(arguments) {
                if let Some(constant) = argument
                    && can_replace_parameter(f, inst)
                {
                    found.push(NewConstant { inst, constant });
                }
            }
        }
        for inst in f.all_insts() {
            if let Some((callee, _)) = f.callee(inst)
                && let Some(constant) = self.results[callee]
                && can_replace_result(f, inst)
            {
                found.push(NewConstant { inst, constant });
            }
        }
        if !found.is_empty() {
            let operands = f.all_insts().flat_map(|inst| f.operands(inst));
            let used: HashSet<InstId> = operands.filter_map(|value| value.as_local()).collect();
            found.retain(|new| used.contains(&new.inst));
        }
        found
    }
}

/// Some parameters point to a copy of the argument, or stand for a register.
fn can_replace_parameter<'m>(f: &impl Code<'m>, param: InstId) -> bool {
    const NOT_THE_ARGUMENT: [Attr; 4] = [
        Attr::ByVal,
        Attr::InAlloca,
        Attr::Preallocated,
        Attr::SwiftError,
    ];
    f.param_attrs(param.into())
        .is_some_and(|attrs| !attrs.has_any(&NOT_THE_ARGUMENT))
}

/// The `ret` after a `musttail` call must name the call, and a bundle may use its result.
fn can_replace_result<'m>(f: &impl Code<'m>, call: InstId) -> bool {
    let op = f.op(call);
    op.tail() != TailKind::MustTail && !op.has_bundles()
}

/// Whether a value is a number or an address that means the same in every function and on every
/// thread.
fn is_portable_constant(f: FunctionRef, value: Value) -> bool {
    if !value.is_constant() || value.is_undef_or_poison() || !f.ty(value).is_scalar() {
        return false;
    }
    let (base, _, _) = planish_fold::constant_base(f.module, value);
    match base.as_global() {
        Some(id) => f.module.global(id).thread_local.is_none(),
        None => f.module.as_expression(base).is_none(),
    }
}

/// The constant that every call of a function gives.
fn constant_result(f: FunctionRef) -> Option<Value> {
    let mut results = f
        .blocks()
        .map(|block| f.terminator(block))
        .filter(|&exit| f.opcode(exit) == Opcode::Ret)
        .map(|ret| f.operands(ret).first().copied());
    let first = results.next()??;
    if !is_portable_constant(f, first) || !results.all(|other| other == Some(first)) {
        return None;
    }
    // Assembly and coroutines also return in ways that the body does not show.
    let hides_returns = f.attrs().has_any(&[Attr::Naked, Attr::PresplitCoroutine]);
    (f.module.is_exact_definition(f.id) && !hides_returns).then_some(first)
}

/// Each place where a body names a local function, with what that says about its parameters.
fn references_to_local_functions(f: FunctionRef) -> Vec<(GlobalId, Arguments)> {
    let mut references = Vec::new();
    for inst in f.all_insts() {
        for (index, operand) in f.operands(inst).iter().enumerate() {
            let Some(id) = operand.as_global() else {
                continue;
            };
            let global = f.module.global(id);
            if !global.linkage.is_local() || global.as_function().is_none() {
                continue;
            }
            let is_called = index == 0 && f.callee(inst).is_some();
            let arguments = if is_called {
                Arguments::Known(constant_arguments(f, inst))
            } else {
                Arguments::Unknown
            };
            references.push((id, arguments));
        }
    }
    references
}

fn constant_arguments(f: FunctionRef, call: InstId) -> Vec<Option<Value>> {
    // A call's own `memory` or `initializes` would be untrue of a callee that names the pointer
    // itself.
    let at_call = f.call_site(call).attributes;
    let limits_memory = f.module.attrs(at_call.function).has(Attr::Memory);
    let as_constant = |(index, &arg): (usize, &Value)| {
        let own = f.module.attrs(f.module.param_set(at_call.params, index));
        let must_be_passed =
            f.ty(arg).is_pointer() && (limits_memory || own.has(Attr::Initializes));
        (is_portable_constant(f, arg) && !must_be_passed).then_some(arg)
    };
    f.args(call).iter().enumerate().map(as_constant).collect()
}
