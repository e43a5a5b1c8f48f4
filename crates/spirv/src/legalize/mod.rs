//! Rewrites a program until SPIR-V can say all of it. Every step is ordinary IR to ordinary IR.
//!
//! ```text
//! %s = add i3 %a, %b    =>    %w = add i8 (zext %a), (zext %b)    =>    %w = add i8 %a, %b
//!                             %s = trunc i8 %w to i3                    %s = and i8 %w, 7
//! ```
//!
//! First each instruction that SPIR-V lacks becomes simpler ones, until values of illegal types are
//! only moved, extended or, if wider than 64 bits, computed with. Then `retype` gives those values
//! legal types, and `freezes` makes what is frozen definite. A function that needs none of it is
//! only read.

mod atomics;
mod builtin_variables;
mod constants;
mod floats;
mod freezes;
mod globals;
mod integers;
mod intrinsics;
mod limbs;
mod memory;
mod retype;
mod samplers;
mod slots;
mod traps;
mod vectors;

use planish_builder::{Build, Builder};
use planish_ir::{
    Code, Editor, EditorMemory, Fault, FunctionRef, InstId, Module, Opcode, Program, Threads, Type,
    Value, limits,
};

pub(crate) use intrinsics::{UNKNOWN_INTRINSIC, library_equivalent};

use crate::legality::{Legality, is_machine_width};
use crate::target::Target;
use crate::{Version, refuse};

/// What takes the place of an instruction, or why nothing can. One without a result gives
/// [`NOTHING`].
type Rewritten = Result<Value, String>;

const NOTHING: Value = Value::FALSE;

/// Builds the replacement of an instruction before it.
type Rewrite = fn(&mut Builder, InstId) -> Rewritten;

pub(crate) fn run(program: &mut Program, target: &Target, threads: Threads) -> Result<(), Fault> {
    globals::run(program)?;
    samplers::run(program)?;
    slots::check(program, &program.select_functions(slots::has_late_slot))?;
    traps::run(program, threads);
    let has_builtin_variables = builtin_variables::any(&program.module);
    let planner = || Planner {
        target,
        has_builtin_variables,
        legality: Legality::default(),
    };
    let illegal = program.map_functions(threads, planner, |planner, f| {
        (!planner.is_legal(f)).then_some(f.id)
    });
    let outcomes = program.map_listed_bodies(
        threads,
        &illegal.into_iter().flatten().collect::<Vec<_>>(),
        || (planner(), EditorMemory::default()),
        |(planner, memory), program, id, body| {
            Editor::edit(&program.module, id, body, memory, |f| {
                planner.legalize(f)?;
                if freezes::make_definite(f) {
                    planner.legalize(f)
                } else {
                    Ok(())
                }
            })
        },
    );
    outcomes.into_iter().collect::<Result<(), _>>()?;
    retype::signatures(&mut program.module);
    Ok(())
}

struct Planner<'t> {
    target: &'t Target<'t>,
    has_builtin_variables: bool,
    legality: Legality,
}

/// An integer, or a vector of them, on which SPIR-V has no arithmetic.
fn is_odd(module: &Module, ty: Type) -> bool {
    module
        .scalar_width(ty)
        .is_some_and(|width| !is_machine_width(width))
}

impl Planner<'_> {
    fn is_legal(&mut self, f: FunctionRef) -> bool {
        let module = f.module;
        let mut constants = f
            .all_operands()
            .iter()
            .filter(|operand| operand.is_constant());
        constants.all(|&it| {
            !constants::is_computed(module, it)
                && self.legality.is_legal(module, module.constant_type(it))
        }) && f
            .params()
            .all(|param| self.legality.is_legal(module, f.op(param).ty))
            && f.all_insts().all(|inst| {
                let op = f.op(inst);
                op.opcode != Opcode::Freeze
                    && self.legality.is_legal(module, op.ty)
                    && self.plan(&f, inst).is_none()
            })
    }

    fn legalize(&mut self, f: &mut Editor) -> Result<(), Fault> {
        self.rewrite_all(f)?;
        retype::body(f, &mut self.legality)
    }

    /// Later instructions go first, so that splitting a block moves few.
    fn rewrite_all(&mut self, f: &mut Editor) -> Result<(), Fault> {
        remove_unreachable(f);
        let mut pending: Vec<_> = f.all_insts().collect();
        f.set_logging(true);
        while let Some(inst) = pending.pop() {
            if !f.is_placed(inst) {
                continue;
            }
            match self.plan(f, inst) {
                Some(rewrite) => {
                    let value =
                        check_size(f, inst).and_then(|()| rewrite(&mut f.before(inst), inst));
                    let value = value.map_err(|cause| refuse(f, inst, &cause))?;
                    if f.op(inst).ty != Type::VOID {
                        f.pass_name(inst, value);
                        f.replace_uses(inst, value);
                    }
                    f.erase(inst);
                }
                None => constants::expand_operands(f, inst),
            }
            pending.extend(f.take_touched());
        }
        f.set_logging(false);
        let pure: Vec<_> = f
            .all_insts()
            .filter(|&inst| f.opcode(inst).is_pure())
            .collect();
        pure.into_iter()
            .for_each(|inst| f.erase_if_dead(inst.into()));
        Ok(())
    }

    #[inline]
    fn plan<'m>(&mut self, f: &impl Code<'m>, inst: InstId) -> Option<Rewrite> {
        let (module, op) = (f.module(), f.op(inst));
        let first = || f.ty(f.operand(inst, 0));
        let choose = |needed: bool, rewrite: Rewrite| needed.then_some(rewrite);
        match op.opcode {
            Opcode::Load if self.has_builtin_variables && builtin_variables::is_read(f, inst) => {
                Some(builtin_variables::read)
            }
            Opcode::Load | Opcode::Store => {
                let ty = if op.opcode == Opcode::Load {
                    op.ty
                } else {
                    first()
                };
                choose(!self.legality.is_storable(module, ty), memory::split_access).or(choose(
                    ty.is_pointer() && op.access().is_atomic(),
                    atomics::on_integers,
                ))
            }
            Opcode::CmpXchg | Opcode::AtomicRmw => atomics::plan(f, inst, self.target),
            Opcode::Call => intrinsics::plan(f, inst, &mut self.legality),
            Opcode::Switch => choose(is_odd(module, first()), integers::switch),
            Opcode::Gep if !op.ty.is_vector() => {
                let odd_index = f.operands(inst)[1..]
                    .iter()
                    .any(|&index| is_odd(module, f.ty(index)));
                choose(
                    odd_index || !self.legality.is_storable(module, op.source_type()),
                    memory::gep_in_bytes,
                )
            }
            Opcode::Select if op.ty.is_aggregate() => {
                choose(self.target.version < Version(4), memory::select_members)
            }
            Opcode::Freeze | Opcode::ExtractValue | Opcode::InsertValue => None,
            opcode if opcode.is_binary() && self.legality.is_storable(module, op.ty) => None,
            Opcode::ICmp | Opcode::FCmp if self.legality.is_storable(module, first()) => None,
            opcode if opcode.is_pure() => {
                let types = [op.ty, first()];
                let reshaped = types
                    .iter()
                    .any(|&ty| ty.is_vector() && !self.legality.is_legal(module, ty));
                let odd = types.iter().any(|&ty| is_odd(module, ty));
                match opcode {
                    Opcode::Bitcast => choose(
                        reshaped || (odd && types.iter().any(|ty| ty.is_vector())),
                        vectors::regroup,
                    ),
                    Opcode::ShuffleVector => choose(reshaped, vectors::shuffle),
                    Opcode::ExtractElement | Opcode::InsertElement => {
                        vectors::plan_lane_access(f, inst, reshaped)
                    }
                    _ if reshaped => Some(scalarize),
                    _ => odd.then(|| integers::plan(f, inst))?,
                }
            }
            _ => None,
        }
    }
}

/// Expansions grow with the size of the type, and some with its square.
fn check_size(f: &Editor, inst: InstId) -> Result<(), String> {
    let is_block = |operand: &&Value| operand.as_block().is_some();
    let operands = f
        .operands(inst)
        .iter()
        .filter(|operand| !is_block(operand))
        .map(|&operand| f.ty(operand));
    operands
        .chain([f.op(inst).ty])
        .try_for_each(|ty| check_type(f.module, ty))
}

/// Rewrites may pass through integers that are twice as wide as those of the input.
fn check_type(module: &Module, ty: Type) -> Result<(), String> {
    if module
        .scalar_width(ty)
        .is_some_and(|width| width > 2 * limits::SPIRV_INTEGER_BITS)
    {
        return Err(format!(
            "integers may have at most {} bits",
            limits::SPIRV_INTEGER_BITS
        ));
    }
    if module.is_scalable(ty)
        || module
            .fixed_lanes(ty)
            .is_some_and(|lanes| lanes > limits::SPIRV_VECTOR_LANES)
    {
        return Err(format!(
            "vectors must have a fixed length of at most {}",
            limits::SPIRV_VECTOR_LANES
        ));
    }
    Ok(())
}

fn remove_unreachable(f: &mut Editor) {
    let dominators = f.dominators();
    let (live, dead): (Vec<_>, Vec<_>) = f
        .blocks()
        .partition(|&block| dominators.is_reachable(block));
    if !dead.is_empty() {
        live.into_iter()
            .for_each(|block| f.retain_incoming(block, |source| dominators.is_reachable(source)));
        // No edge may lead to a block when it goes.
        dead.iter().for_each(|&block| f.erase(f.terminator(block)));
        dead.into_iter().for_each(|block| f.remove_block(block));
    }
}

fn scalarize(b: &mut Builder, inst: InstId) -> Rewritten {
    Ok(planish_expand::scalarize(b, inst))
}

/// Calls one of the functions that `builtins` knows, by its name without `__spirv_`.
fn call_builtin(b: &mut Builder, name: &str, result: Type, args: &[Value]) -> Value {
    let module = b.module;
    let params: Vec<_> = args.iter().map(|&arg| b.f.ty(arg)).collect();
    let mut symbol = format!("__spirv_{name}");
    for &ty in params.iter().chain([&result]) {
        symbol += &format!(
            ".{}x{}",
            module.fixed_lanes(ty).unwrap_or(1),
            module.scalar_type(ty).to_bits()
        );
    }
    let kind = planish_ir::GlobalKind::Function(Default::default());
    let declare = || planish_ir::Global::new(kind, module.function_type(result, &params, false), 0);
    b.call(module.request_declaration(symbol.as_bytes(), declare), args)
        .into()
}
