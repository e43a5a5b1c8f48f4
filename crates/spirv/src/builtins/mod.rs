//! Knows OpenCL's builtin functions by name, and tells pointee deduction what they take.
//!
//! Only declarations are builtins. One whose types do not fit its name is an ordinary import.

mod groups;
mod handles;
mod hints;
mod mangling;
mod signatures;
mod spirv_names;
mod table;

use planish_ir::{Code, EntityRef, FunctionRef, GlobalId, InstId, Module, Opcode, Type, Value};
use spirv::{BuiltIn, FPRoundingMode, GroupOperation, MemorySemantics, Op, Scope};

pub(crate) use handles::{Handle, Image};
pub(crate) use hints::{argument_text, atomic_type, is_atomic};
pub(crate) use mangling::Parameter;
pub(crate) use spirv_names::variable_name;

use crate::grammar::Library;

/// What a call of a builtin becomes.
#[derive(Clone, Copy)]
pub(crate) enum Builtin {
    /// An instruction of `OpenCL.std`, and the rounding mode that the name gives it.
    Library(Library, Option<FPRoundingMode>),
    /// One instruction, whose operands are the arguments after this prefix.
    Instruction(Op, Prefix),
    /// A builtin variable or, given an index, one of its lanes.
    Variable(BuiltIn),
    Convert {
        to_unsigned: bool,
        modifiers: Modifiers,
    },
    /// `any` or `all`, which test the top bits.
    TopBits(Op),
    /// `dot` and `dot_acc_sat` of integers.
    IntegerDot,
    /// An operation on an atomic object, in the style of OpenCL 1.2 or of C11.
    Atomic {
        op: Op,
        is_c11: bool,
    },
    AtomicInit,
    Barrier(Scope),
    /// A fence with this order, or with the order and the scope of its arguments.
    Fence(Option<MemorySemantics>),
    GetFence,
    /// `to_global` and its like. The result type says where to.
    Downcast,
    AsyncCopy,
    ReadImage(Extension),
    WriteImage(Extension),
    QueryImage(ImageQuery),
    Sampler,
    NdRange(u32),
    /// An instruction that takes a block, which is this argument, and its captures, which are the
    /// next.
    OnBlock(Op, usize),
    SpecConstant,
}

/// What comes before the arguments of an instruction, and what decorates it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Prefix {
    pub(crate) scope: Option<Scope>,
    pub(crate) operation: Option<GroupOperation>,
    pub(crate) modifiers: Modifiers,
    pub(crate) extension: Extension,
}

/// The suffixes of a conversion.
#[derive(Clone, Copy, Default)]
pub(crate) struct Modifiers {
    pub(crate) saturates: bool,
    pub(crate) rounding: Option<FPRoundingMode>,
}

/// How the integers of a texel are extended.
#[derive(Clone, Copy, Default)]
pub(crate) enum Extension {
    #[default]
    None,
    Sign,
    Zero,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ImageQuery {
    /// Width, height or depth.
    Extent(u32),
    Extents,
    Layers,
    /// An instruction, and the first of OpenCL's constants for its results.
    Enumerant(Op, u32),
}

/// A declaration that is a builtin.
pub(crate) struct Known<'m> {
    pub(crate) builtin: Builtin,
    arity: usize,
    parameters: mangling::Parameters<'m>,
}

impl<'m> Known<'m> {
    /// A parameter as the mangled name has it.
    pub(crate) fn parameter(&self, index: usize) -> Parameter<'m> {
        self.parameters
            .get(index)
            .copied()
            .unwrap_or(Parameter::VOID)
    }
}

/// The builtins that one module declares.
pub(crate) struct Builtins<'m> {
    module: &'m Module,
    known: Vec<Option<Box<Known<'m>>>>,
}

impl<'m> Builtins<'m> {
    pub(crate) fn new(module: &'m Module) -> Builtins<'m> {
        let mut known = Vec::new();
        known.resize_with(module.global_count(), || None);
        for &id in module.globals() {
            known[id.index()] = recognize(module, id).map(Box::new);
        }
        Builtins { module, known }
    }

    #[inline]
    fn get(&self, id: GlobalId) -> Option<&Known<'m>> {
        self.known[id.index()].as_deref()
    }

    /// The builtin that is called. The types of the call count, even if the declaration has others.
    #[inline]
    pub(crate) fn called(&self, f: FunctionRef, call: InstId) -> Option<&Known<'m>> {
        self.get(f.operand(call, 0).as_global()?)
            .filter(|known| f.args(call).len() >= known.arity)
    }
}

/// What a declaration says beside its name.
struct Declaration<'d> {
    module: &'d Module,
    params: &'d [Type],
    result: Type,
    mangled: &'d [Parameter<'d>],
}

impl Declaration<'_> {
    /// Chooses by the type of an operand, and by the sign of the first parameter.
    fn choose<T>(&self, ty: Type, [signed, unsigned, float]: [T; 3]) -> T {
        match self.mangled.first() {
            _ if self.module.scalar_type(ty).is_float() => float,
            Some(first) if first.unsigned => unsigned,
            _ => signed,
        }
    }

    fn first(&self) -> Type {
        self.params.first().copied().unwrap_or(Type::VOID)
    }
}

fn recognize(module: &Module, id: GlobalId) -> Option<Known<'_>> {
    let global = module.global(id);
    let function = global
        .as_function()
        .filter(|function| !function.defined && function.intrinsic.is_none())?;
    let symbol = std::str::from_utf8(module.global_name(id)).ok()?;
    let signature = module.signature(global.value_type);
    let demangled = mangling::demangle(symbol);
    let (is_mangled, (name, parameters)) = (
        demangled.is_some(),
        demangled.unwrap_or((symbol, Default::default())),
    );
    // A result in memory is no argument.
    let returned = module
        .param(function.attributes.params, 0)
        .type_value(planish_ir::Attr::StructRet);
    let params = &signature.params[usize::from(returned.is_some())..];
    let declaration = Declaration {
        module,
        params,
        result: returned.unwrap_or(signature.result),
        mangled: &parameters,
    };
    let (builtin, arity) = if let Some(name) = name.strip_prefix("llvm.spv.") {
        spirv_names::intrinsic(name)?
    } else {
        // A linker or `legalize` tells declarations of one builtin apart by what follows a dot.
        match name.split('.').next()? {
            name if name.starts_with("__spirv_") => {
                spirv_names::function(&name["__spirv_".len()..], &declaration)?
            }
            name if is_mangled => {
                table::mangled(name, &declaration).filter(|&(builtin, arity)| {
                    params.len() >= arity && declaration.fits(builtin, arity)
                })?
            }
            name => table::unmangled(name)?,
        }
    };
    (params.len() >= arity).then_some(Known {
        builtin,
        arity,
        parameters,
    })
}

/// Whether a callee is a builtin whose result would change if its arguments got other types.
pub(crate) fn computes_with_arguments(module: &Module, callee: Value) -> bool {
    use Builtin::{Instruction, SpecConstant};
    callee
        .as_global()
        .and_then(|id| recognize(module, id))
        .is_some_and(|known| {
            !matches!(
                known.builtin,
                Builtin::Library(Library::printf, _)
                    | Instruction(Op::CompositeConstruct, _)
                    | SpecConstant
            )
        })
}

/// Whether a callee is a builtin that gives a definite result for all definite arguments.
pub(crate) fn gives_definite_result(module: &Module, callee: Value) -> bool {
    let Some(id) = callee.as_global() else {
        return false;
    };
    let Some(known) = recognize(module, id) else {
        return false;
    };
    let signature = module.signature(module.global(id).value_type);
    match known.builtin {
        Builtin::Library(..) => !signature.params.iter().any(|ty| ty.is_pointer()),
        Builtin::Convert { modifiers, .. } => {
            let is_float = |ty| module.scalar_type(ty).is_float();
            modifiers.saturates || is_float(signature.result) || !is_float(signature.params[0])
        }
        Builtin::Instruction(op, _) => {
            op == Op::Dot || (Op::Any..=Op::FUnordGreaterThanEqual).contains(&op)
        }
        Builtin::Variable(_)
        | Builtin::TopBits(_)
        | Builtin::IntegerDot
        | Builtin::SpecConstant => true,
        Builtin::ReadImage(_) | Builtin::QueryImage(_) => true,
        _ => false,
    }
}

/// Whether a callee is a builtin that may access or return its pointer arguments, but does not keep
/// them.
pub(crate) fn keeps_no_address(module: &Module, callee: Value) -> bool {
    let Some(id) = callee.as_global() else {
        return false;
    };
    let Some(known) = recognize(module, id) else {
        return false;
    };
    match known.builtin {
        Builtin::Instruction(op, _) => {
            !matches!(op, Op::Store | Op::ConvertPtrToU | Op::Bitcast) && !is_composite(op)
        }
        Builtin::AtomicInit => {
            !module.signature(module.global(id).value_type).params[1].is_pointer()
        }
        _ => true,
    }
}

pub(crate) fn is_composite(op: Op) -> bool {
    (Op::VectorShuffle..=Op::CompositeInsert).contains(&op)
}

/// Whether a function is a builtin whose second parameter is a sampler in the form of an integer.
pub(crate) fn takes_integer_sampler(module: &Module, id: GlobalId) -> bool {
    module.global(id).as_function().is_some()
        && module.signature(module.global(id).value_type).params.get(1) == Some(&Type::I32)
        && recognize(module, id).is_some_and(|known| known.parameter(1).name == "ocl_sampler")
}

/// The function whose address a constant is, through any casts.
pub(crate) fn function_behind(module: &Module, mut value: Value) -> Option<GlobalId> {
    while let Some(expr) = module
        .as_expression(value)
        .filter(|it| matches!(it.op.opcode, Opcode::AddrSpaceCast | Opcode::Bitcast))
    {
        value = expr.operands[0];
    }
    value
        .as_global()
        .filter(|&id| module.global(id).as_function().is_some())
}

/// A builtin, and the fewest parameters that it is declared with.
type Entry = Option<(Builtin, usize)>;

fn instruction(op: Op, arity: usize) -> Entry {
    Some((Builtin::Instruction(op, Prefix::default()), arity))
}

fn in_scope(scope: Scope, op: Op, arity: usize) -> Entry {
    Some((
        Builtin::Instruction(
            op,
            Prefix {
                scope: Some(scope),
                ..Prefix::default()
            },
        ),
        arity,
    ))
}

impl Modifiers {
    /// A name without its `_sat` and `_rte` or such, and what those say.
    fn strip(mut name: &str) -> (&str, Modifiers) {
        let mut modifiers = Modifiers::default();
        while let Some((rest, suffix)) = name.rsplit_once('_') {
            match suffix {
                "sat" => modifiers.saturates = true,
                "rte" => modifiers.rounding = Some(FPRoundingMode::RTE),
                "rtz" => modifiers.rounding = Some(FPRoundingMode::RTZ),
                "rtp" => modifiers.rounding = Some(FPRoundingMode::RTP),
                "rtn" => modifiers.rounding = Some(FPRoundingMode::RTN),
                _ => break,
            }
            name = rest;
        }
        (name, modifiers)
    }
}
