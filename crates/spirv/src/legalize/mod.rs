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
mod floats;
mod freezes;
mod globals;
mod integers;
mod intrinsics;
mod limbs;
mod retype;
mod samplers;
mod slots;
mod traps;

use planish_builder::Builder;
use planish_ir::{
    Code, Constant, Editor, EditorMemory, Fault, FunctionRef, GlobalKind, InstId, Module, Opcode,
    Program, Threads, Type, Value, limits,
};
use planish_legalize::{BackEnd, Limits, Rewrite, Rewritten, memory, vectors};

pub(crate) use intrinsics::{UNKNOWN_INTRINSIC, library_equivalent};

use crate::Version;
use crate::builtins::function_behind;
use crate::legality::{Legality, is_machine_width};
use crate::target::Target;

const LIMITS: Limits = Limits {
    integer_bits: limits::SPIRV_INTEGER_BITS,
    vector_lanes: limits::SPIRV_VECTOR_LANES,
};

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
            !Self::is_computed(module, it)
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
        planish_legalize::legalize(f, self)?;
        retype::body(f, &mut self.legality)
    }
}

impl BackEnd for Planner<'_> {
    const LIMITS: Limits = LIMITS;

    #[inline]
    fn is_computed(module: &Module, value: Value) -> bool {
        if let Some(id) = value.as_global() {
            return matches!(module.global(id).kind, GlobalKind::Alias(_));
        }
        let is_address =
            |&member: &Value| member.as_global().is_some() || Self::is_computed(module, member);
        match module.as_constant(value) {
            // The builtins that take a kernel look for it in the expression.
            Some(Constant::Expr(_)) => function_behind(module, value).is_none(),
            Some(constant @ (Constant::Aggregate(_) | Constant::Splat(_))) => {
                constant.operands().iter().any(is_address)
            }
            _ => false,
        }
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
                choose(!self.legality.is_storable(module, ty), split_access).or(choose(
                    ty.is_pointer() && op.access().is_atomic(),
                    atomics::on_integers,
                ))
            }
            Opcode::CmpXchg | Opcode::AtomicRmw => atomics::plan(f, inst, self.target),
            Opcode::Call => intrinsics::plan(f, inst, &mut self.legality),
            Opcode::Switch => choose(is_odd(module, first()), planish_legalize::integers::switch),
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
                        plan_lane_access(f, inst, reshaped)
                    }
                    _ if reshaped => Some(vectors::scalarize),
                    _ => odd.then(|| integers::plan(f, inst))?,
                }
            }
            _ => None,
        }
    }
}

fn split_access(b: &mut Builder, inst: InstId) -> Rewritten {
    let ty = match b.f.opcode(inst) {
        Opcode::Load => b.f.op(inst).ty,
        _ => b.f.ty(b.f.operand(inst, 0)),
    };
    match ty.float_kind() {
        Some(kind) => Err(format!("SPIR-V has no {}", kind.name())),
        None => memory::split_access(b, inst),
    }
}

/// Leaves `extractelement` and `insertelement` an index of a machine width, which is constant and
/// in range if the vector will become an array.
fn plan_lane_access<'m>(f: &impl Code<'m>, inst: InstId, reshaped: bool) -> Option<Rewrite> {
    let module = f.module();
    let index = *f.operands(inst).last()?;
    let lanes = module.fixed_lanes(f.ty(f.operand(inst, 0)))?;
    let constant = module.as_int(index);
    if constant.is_some_and(|index| index.unsigned() >= lanes.into()) {
        Some(|b, inst| Ok(Value::poison(b.f.op(inst).ty)))
    } else if is_odd(module, f.ty(index)) || (reshaped && f.ty(index).int_width() < Some(32)) {
        Some(vectors::with_word_index)
    } else if reshaped && constant.is_none() {
        Some(vectors::select_lane)
    } else {
        None
    }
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
