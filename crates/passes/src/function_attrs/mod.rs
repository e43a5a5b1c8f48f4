//! Gives each function the attributes that its body shows to hold.
//!
//! ```text
//! define i32 @get(ptr %p) {               define i32 @get(ptr readonly captures(none) %p)
//!   %v = load i32, ptr %p ...                 nounwind willreturn norecurse memory(argmem: read)
//! ```
//!
//! Callees come first. A definition that the linker may replace gets nothing: the other one may
//! have been optimised less. Linear in the size of the function.

pub(crate) mod library;
pub(crate) mod usage;

use planish_analysis::{is_identified_object, underlying_object};
use planish_ir::{
    Attr, Attributes, Attrs, Code, Editor, Effects, EntityRef, Function, InstId, MemoryEffects,
    MemoryRegion, ModRef, Opcode, TailKind, Value,
};

use crate::BottomUpPass;
use crate::pass::Task;
use usage::{Usage, access_through};

pub(crate) struct FunctionAttrs;

impl BottomUpPass for FunctionAttrs {
    fn run<'m>(&mut self, f: &mut Editor<'m>, task: &mut Task<'m>) {
        let is_closed = f
            .attrs()
            .has_any(&[Attr::OptNone, Attr::Naked, Attr::PresplitCoroutine]);
        if !is_closed && f.module.is_exact_definition(f.id) {
            let header = Function {
                attributes: infer(f),
                ..f.header().clone()
            };
            task.revise_header(f, header);
        }
    }
}

fn infer(f: &Editor) -> Attributes {
    let (module, mut attributes) = (f.module, f.header().attributes);
    let memory = memory_effects(f) & f.attrs().memory();
    attributes.function = module.change_attrs(attributes.function, |attrs| {
        if memory != MemoryEffects::UNKNOWN {
            attrs.set_memory(memory);
        }
        infer_control(f, memory, attrs);
    });
    let mut sets: Vec<_> = f
        .params()
        .map(|param| module.param_set(attributes.params, param.index()))
        .collect();
    for param in f.params().filter(|&param| f.op(param).ty.is_pointer()) {
        let usage = Usage::of(f, f.uses(param));
        let change = |attrs: &mut Attrs| restrict(attrs, usage, memory.on(MemoryRegion::Argument));
        sets[param.index()] = module.change_attrs(sets[param.index()], change);
    }
    attributes.params = module.param_attrs(&sets);
    attributes
}

fn restrict(attrs: &mut Attrs, usage: Usage, through_any_argument: ModRef) {
    const PROMISES: [(Attr, ModRef); 3] = [
        (Attr::ReadNone, ModRef::None),
        (Attr::ReadOnly, ModRef::Read),
        (Attr::WriteOnly, ModRef::Write),
    ];
    let access = PROMISES
        .iter()
        .filter(|promise| attrs.has(promise.0))
        .fold(usage.access, |access, promise| access & promise.1);
    if !(access & through_any_argument).writes() {
        attrs.remove(Attr::Writable);
    }
    if attrs.has_any(&[Attr::InAlloca, Attr::Preallocated]) {
        return;
    }
    let captures = usage.captures.to_bits() & attrs.captures().to_bits();
    if captures != planish_ir::Captures::ALL.to_bits() {
        attrs.set(Attr::Captures, captures);
    }
    PROMISES.into_iter().for_each(|(kind, promised)| {
        if promised == access {
            attrs.add(kind)
        } else {
            attrs.remove(kind)
        }
    });
}

/// What the function's callers see of an access through `pointer`.
fn access_to(f: &Editor, pointer: Value, access: ModRef) -> MemoryEffects {
    let object = underlying_object(f, pointer);
    let [argument, other, errno] = [
        MemoryRegion::Argument,
        MemoryRegion::Other,
        MemoryRegion::Errno,
    ]
    .map(|region| MemoryEffects::only(region, access));
    let is_constant = object
        .as_global()
        .and_then(|id| f.module.global(id).as_variable())
        .is_some_and(|variable| variable.constant);
    if is_constant || f.defined_by(object, Opcode::Alloca).is_some() {
        MemoryEffects::NONE
    } else if f.param_index(object).is_some() {
        argument
    } else if is_identified_object(f, object) {
        other | errno
    } else {
        argument | other | errno
    }
}

fn calls_itself(f: &Editor, inst: InstId) -> bool {
    f.callee(inst).is_some_and(|callee| callee.0 == f.id) && !f.op(inst).has_bundles()
}

fn memory_effects(f: &Editor) -> MemoryEffects {
    // What a call of the function itself touches, if the function touches its arguments.
    let (mut effects, mut recursive) = (MemoryEffects::NONE, MemoryEffects::NONE);
    for inst in f.all_insts() {
        let op = f.op(inst);
        let through_arguments = |access: &dyn Fn(usize) -> ModRef| {
            let pointers = f
                .args(inst)
                .iter()
                .enumerate()
                .filter(|arg| f.module.scalar_type(f.ty(*arg.1)).is_pointer());
            pointers.fold(MemoryEffects::NONE, |all, (index, &arg)| {
                all | access_to(f, arg, access(index))
            })
        };
        effects = effects
            | match op.opcode {
                Opcode::Load if op.is_unordered() => access_to(f, f.operand(inst, 0), ModRef::Read),
                Opcode::Store if op.is_unordered() => {
                    access_to(f, f.operand(inst, 1), ModRef::Write)
                }
                _ if calls_itself(f, inst) => {
                    recursive = recursive | through_arguments(&|_| ModRef::ReadWrite);
                    through_arguments(&|index| {
                        if f.arg_has(inst, index, Attr::ByVal) {
                            ModRef::Read
                        } else {
                            ModRef::None
                        }
                    })
                }
                _ if f.effects(inst).is_volatile() => MemoryEffects::UNKNOWN,
                // Other memory may be reached through an argument that has escaped.
                _ if op.opcode.is_call() => {
                    let own = f.call_memory(inst);
                    // A `musttail` call passes on the variable arguments too, which are no
                    // operands.
                    let forwards = op.opcode == Opcode::Call && op.tail() == TailKind::MustTail;
                    let forwarded = if forwards {
                        own.on(MemoryRegion::Argument)
                    } else {
                        ModRef::None
                    };
                    own.with(
                        MemoryRegion::Argument,
                        own.on(MemoryRegion::Other) | forwarded,
                    ) | through_arguments(&|index| access_through(f, inst, index))
                }
                _ if f.effects(inst).intersects(Effects::READS | Effects::WRITES) => {
                    MemoryEffects::UNKNOWN
                }
                _ => continue,
            };
        if effects == MemoryEffects::UNKNOWN {
            break;
        }
    }
    effects | (recursive & MemoryEffects::everywhere(effects.on(MemoryRegion::Argument)))
}

fn catches_everything(f: &Editor, invoke: InstId) -> bool {
    let pad = f
        .successors(f.block_of(invoke))
        .last()
        .and_then(|block| f.first_non_phi(block));
    let is_catch_all = |&clause: &Value| f.ty(clause).is_pointer() && f.module.is_zero(clause);
    pad.is_some_and(|pad| {
        f.opcode(pad) == Opcode::LandingPad && f.operands(pad).iter().any(is_catch_all)
    })
}

/// Whether a call may lead to another call of the function that it is in.
fn may_call_back(f: &Editor, call: InstId) -> bool {
    let Some((id, callee)) = f.callee(call) else {
        return true;
    };
    // At a call, `norecurse` is about the callee alone. `nocallback` has no effect on a definition.
    let stays_outside = !callee.defined && f.call_has(call, Attr::NoCallback);
    id == f.id
        || !(stays_outside
            || f.module
                .attrs(callee.attributes.function)
                .has(Attr::NoRecurse))
}

/// Adds `nounwind`, `willreturn`, `norecurse` and `noreturn` where they hold.
fn infer_control(f: &Editor, memory: MemoryEffects, attrs: &mut Attrs) {
    let (mut effects, mut recurses, mut returns) = (Effects::empty(), false, false);
    for inst in f.all_insts() {
        let (mut own, opcode) = (f.effects(inst), f.opcode(inst));
        if calls_itself(f, inst) || opcode == Opcode::Invoke && catches_everything(f, inst) {
            own.remove(Effects::UNWINDS);
        }
        effects |= own;
        returns |= opcode == Opcode::Ret;
        recurses |= opcode.is_call() && may_call_back(f, inst);
    }
    let has_loop = || {
        let tree = f.dominators();
        tree.order().iter().any(|&block| {
            f.successors(block)
                .any(|next| tree.position(next) <= tree.position(block))
        })
    };
    // `mustprogress` binds the function's own loops, and not those of its callees.
    let waits_for_callee =
        |inst| f.effects(inst).contains(Effects::MAY_NOT_RETURN) && !calls_itself(f, inst);
    let must_end = attrs.has(Attr::MustProgress)
        && !memory.overall().writes()
        && !f.all_insts().any(waits_for_callee);
    let holds = [
        (Attr::NoUnwind, !effects.contains(Effects::UNWINDS)),
        (
            Attr::WillReturn,
            must_end || !effects.contains(Effects::MAY_NOT_RETURN) && !has_loop(),
        ),
        (Attr::NoRecurse, !recurses),
        (Attr::NoReturn, !returns),
    ];
    holds
        .into_iter()
        .filter(|entry| entry.1)
        .for_each(|entry| attrs.add(entry.0));
}
