//! Says which instructions the selector takes, and how the others are rewritten.
//!
//! | File | Rewrites |
//! |---|---|
//! | `floats` | Arithmetic and conversions that have no instruction, mostly to calls |
//! | `strict` | Arithmetic whose rounding and exceptions the program watches |
//! | `vectors` | Casts and reductions that are better done in steps than lane by lane |
//! | `sums` | Sums of bytes |
//! | `memory` | Atomics, large aggregates and `va_arg` |

mod floats;
mod memory;
mod strict;
mod sums;
mod vectors;

use planish_builder::Builder;
use planish_ir::{
    CallSite, CallingConv, Code, Constant, Family, FloatKind, FunctionRef, HashSet, InstId,
    Intrinsic, Module, Opcode, Type, Value,
};
use planish_legalize::vectors::{scalarize, shuffle};
use planish_legalize::{
    BackEnd, Limits, Rewrite, Rewritten, UNKNOWN_INTRINSIC, expand_intrinsic, integers, transfers,
};

pub(crate) use self::memory::has_compare_exchange;
use super::Context;
use super::features::Features;
use super::select::{intrinsic_name, is_selected_by_name, is_selected_intrinsic, rules};
use super::shapes::Shape;
use crate::linking::library_function;
use crate::prepare::division;
use crate::symbolic::Symbolic;

/// The most scalars and vectors that an aggregate may have, to be held in registers.
const MAX_LEAVES: u64 = 1 << 12;

pub(crate) struct Legality {
    features: Features,
    is_optimizing: bool,
    /// The `atomicrmw`s whose results are used, once that has been asked.
    used_updates: Option<HashSet<InstId>>,
}

/// Whether nearly every operation on a type is one instruction.
#[inline]
fn is_plain(ty: Type) -> bool {
    matches!(ty, Type::PTR | Type::VOID | Type::DOUBLE | Type::FLOAT)
        || matches!(ty.int_width(), Some(..=64))
}

impl Legality {
    pub(crate) fn new(context: &Context) -> Legality {
        Legality {
            features: context.features,
            is_optimizing: context.is_optimizing,
            used_updates: None,
        }
    }

    pub(crate) fn accepts_all(&mut self, f: FunctionRef) -> bool {
        let is_computed = |&operand: &Value| Legality::is_computed(f.module, operand);
        f.all_insts()
            .all(|inst| self.plan(&f, inst).is_none() && !f.operands(inst).iter().any(is_computed))
    }

    /// Refuses a function whose parameters cannot be held in registers.
    pub(crate) fn check_parameters(f: FunctionRef) -> Result<(), String> {
        f.params()
            .try_for_each(|param| check_type(f.module, f.op(param).ty))
    }

    fn shape<'m>(&self, f: &impl Code<'m>, value: Value) -> Shape {
        Shape::of(f.module(), f.ty(value), self.features)
    }

    fn plan_any<'m>(&mut self, f: &impl Code<'m>, inst: InstId) -> Option<Rewrite> {
        use Opcode::*;
        let opcode = f.opcode(inst);
        if let Some(rewrite) = memory::plan_aggregate_copy(f, inst) {
            return Some(rewrite);
        }
        if check_types(f, inst).is_err() {
            return Some(|b, inst| Err(check_types(b.f, inst).expect_err("a type is refused")));
        }
        match opcode {
            Call => self.plan_call(f, inst),
            Load | Store | CmpXchg | AtomicRmw => self.plan_access(f, inst),
            VaArg => Some(memory::next_argument),
            Gep if f.op(inst).ty.is_vector() => Some(scalarize),
            Switch if matches!(self.shape(f, f.operand(inst, 0)), Shape::WideInt(_)) => {
                Some(integers::switch)
            }
            ExtractElement | InsertElement => self.plan_lane(f, inst),
            ShuffleVector => {
                let has_members = [f.operand(inst, 0), inst.into()]
                    .iter()
                    .any(|&it| self.shape(f, it) == Shape::Members);
                has_members.then_some(shuffle)
            }
            Bitcast => self.plan_bitcast(f, inst),
            Select if !f.ty(f.operand(inst, 0)).is_vector() => None,
            _ if !opcode.is_lanewise() || matches!(opcode, Gep | Freeze | Phi) => None,
            _ if f.op(inst).ty.is_vector() => self.plan_lanewise(f, inst),
            FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp => self.plan_conversion(f, inst),
            FCmp | FNeg | FAdd | FSub | FMul | FDiv | FRem => self.plan_float(f, inst),
            _ if opcode.is_division() => self.plan_division(f, inst),
            _ => None,
        }
    }

    fn plan_lane<'m>(&self, f: &impl Code<'m>, inst: InstId) -> Option<Rewrite> {
        let module = f.module();
        let &[vector, .., index] = f.operands(inst) else {
            unreachable!("a vector and an index")
        };
        let lanes = module.fixed_lanes(f.ty(vector)).map(u64::from);
        if Legality::is_computed(module, index) || !index.is_constant() {
            return (self.shape(f, vector) == Shape::Members).then_some(vectors::select_any_lane);
        }
        let is_lane = module
            .as_u64(index)
            .is_some_and(|index| Some(index) < lanes);
        (!is_lane).then_some(|b, inst| Ok(Value::poison(b.f.op(inst).ty)))
    }

    fn plan_division<'m>(&self, f: &impl Code<'m>, inst: InstId) -> Option<Rewrite> {
        match f.op(inst).ty.int_width() {
            Some(..=64) => (self.is_optimizing && division::is_by_constant(f, inst))
                .then_some(division::by_constant),
            _ if division::is_by_power_of_two(f, inst) => Some(division::by_constant),
            Some(..=128) => Some(divide_by_library),
            _ => Some(integers::divide),
        }
    }

    fn plan_call<'m>(&self, f: &impl Code<'m>, call: InstId) -> Option<Rewrite> {
        use Intrinsic::*;
        let Some(intrinsic) = f.intrinsic(call) else {
            let name = intrinsic_name(f, f.operand(call, 0))?;
            if let Some(rewrite) = strict::plan(name) {
                return Some(rewrite);
            }
            return (!is_selected_by_name(name, self.features))
                .then_some(|_, _| Err(UNKNOWN_INTRINSIC.into()));
        };
        if is_selected_intrinsic(f, call, intrinsic, self.features)
            || rules::covers(f, call, self.features)
        {
            return None;
        }
        let is_on_vectors = f
            .args(call)
            .first()
            .is_some_and(|&first| f.ty(first).is_vector());
        Some(match intrinsic {
            FShl | FShr if is_on_vectors && rules::covers_count(f, call, self.features) => {
                return None;
            }
            Memcpy | MemcpyInline | Memmove | AtomicMemcpy | AtomicMemmove => transfers::move_bytes,
            Memset | MemsetInline | AtomicMemset => transfers::fill,
            MemsetPattern => transfers::fill_with_pattern,
            ReduceFAdd | ReduceFMul if vectors::may_reduce_by_halves(f, call) => {
                vectors::reduce_by_halves
            }
            ReduceAdd if sums::distances(f, call).is_some() => sums::add_distances,
            LoadRelative => memory::load_relative,
            _ if intrinsic.family() == Family::Masked => planish_legalize::memory::masked,
            _ if is_on_vectors => vectors::plan_intrinsic(f, call, intrinsic, self.features),
            _ => floats::plan_intrinsic(f, call, intrinsic).unwrap_or(expand_intrinsic),
        })
    }
}

impl BackEnd for Legality {
    const LIMITS: Limits = Limits {
        integer_bits: 1 << 14,
        vector_lanes: 1 << 12,
    };

    /// Most instructions are told at a glance.
    #[inline]
    fn plan<'m>(&mut self, f: &impl Code<'m>, inst: InstId) -> Option<Rewrite> {
        use Opcode::*;
        let op = f.op(inst);
        let is_first_plain = || is_plain(f.ty(f.operand(inst, 0)));
        let is_accepted = is_plain(op.ty)
            && match op.opcode {
                Br | CondBr | Unreachable | Phi | Alloca | Gep | Select | Add | Sub | Mul | And
                | Or | Xor | Shl | LShr | AShr => true,
                FAdd | FSub | FMul | FDiv => true,
                Load => !op.access().is_atomic(),
                Store => !op.access().is_atomic() && is_first_plain(),
                ICmp | FCmp | ZExt | SExt | Trunc | PtrToInt | IntToPtr => is_first_plain(),
                _ => false,
            };
        if is_accepted {
            None
        } else {
            self.plan_any(f, inst)
        }
    }

    /// A scalar can be a symbol and an offset. A vector can be only numbers.
    #[inline]
    fn is_computed(module: &Module, value: Value) -> bool {
        let Some(constant) = module.as_constant(value) else {
            return false;
        };
        match constant {
            Constant::Expr(expression) => {
                let is_word = module.bit_size(expression.op.ty) == 64;
                !is_word || Symbolic::of(module, value).is_none_or(|it| it.minus.is_some())
            }
            Constant::Aggregate(_) | Constant::Splat(_) => {
                let is_vector = module.constant_type(value).is_vector();
                let is_symbolic = |member: Value| {
                    !module.is_number(member)
                        && !member.is_undef_or_poison()
                        && !module.is_zero(member)
                };
                let is_computed = |&member: &Value| {
                    if is_vector {
                        is_symbolic(member)
                    } else {
                        Legality::is_computed(module, member)
                    }
                };
                constant.operands().iter().any(is_computed)
            }
            _ => false,
        }
    }
}

fn check_types<'m>(f: &impl Code<'m>, inst: InstId) -> Result<(), String> {
    for &operand in f
        .operands(inst)
        .iter()
        .filter(|operand| operand.as_block().is_none())
    {
        check_type(f.module(), f.ty(operand))?;
    }
    check_type(f.module(), f.op(inst).ty)
}

#[inline]
fn check_type(module: &Module, ty: Type) -> Result<(), String> {
    if is_plain(ty) {
        return Ok(());
    }
    if ty.is_aggregate() {
        if planish_legalize::memory::leaf_count(module, ty, MAX_LEAVES) > MAX_LEAVES {
            return Err(format!(
                "a value may have at most {MAX_LEAVES} scalars and vectors"
            ));
        }
        return module
            .subtypes(ty)
            .try_for_each(|member| check_type(module, member));
    }
    if ty.is_target()
        || ty == Type::X86_AMX
        || module.scalar_type(ty).float_kind() == Some(FloatKind::PpcFp128)
    {
        return Err("the target has no such type".into());
    }
    Legality::LIMITS.check(module, ty)
}

/// Calls a function of the C library or of the compiler's.
fn call_library(b: &mut Builder, name: &str, result: Type, args: &[Value]) -> Value {
    let module = b.module;
    let params: Vec<Type> = args.iter().map(|&arg| b.f.ty(arg)).collect();
    let site = CallSite::new(module.function_type(result, &params, false), CallingConv::C);
    let operands = [&[library_function(module, name).into()], args].concat();
    b.insert(module.call_op(Opcode::Call, &site), &operands)
        .into()
}

fn divide_by_library(b: &mut Builder, inst: InstId) -> Rewritten {
    let op = b.f.op(inst);
    let (name, is_signed) = match op.opcode {
        Opcode::UDiv => ("__udivti3", false),
        Opcode::URem => ("__umodti3", false),
        Opcode::SDiv => ("__divti3", true),
        _ => ("__modti3", true),
    };
    let operands =
        [0, 1].map(|index| b.resize(b.f.operand(inst, index), Type::int(128), is_signed));
    let result = call_library(b, name, Type::int(128), &operands);
    Ok(b.resize(result, op.ty, false))
}
