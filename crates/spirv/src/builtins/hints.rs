//! What builtins and the metadata of kernels say about pointers.

use planish_ir::{Code, FunctionRef, GlobalId, InstId, Module, Type};
use planish_pointee::{Hints, Typed};
use spirv::Op;

use super::{Builtin, Builtins, Handle};
use crate::grammar::Library;

/// The scalar type that has this name in OpenCL C.
pub(super) fn scalar_named(name: &str) -> Option<Type> {
    Some(match name.strip_prefix('u').unwrap_or(name) {
        "char" => Type::I8,
        "short" => Type::I16,
        "int" => Type::I32,
        "long" => Type::I64,
        "half" => Type::HALF,
        "float" => Type::FLOAT,
        "double" => Type::DOUBLE,
        _ => return None,
    })
}

/// What the metadata of a kernel says of one of its parameters.
pub(crate) fn argument_text<'m>(
    module: &'m Module,
    kernel: GlobalId,
    kind: &str,
    index: usize,
) -> Option<&'m str> {
    let list = crate::module::attachment(module, kernel, kind)?;
    std::str::from_utf8(module.as_md_text(*module.tuple_operands(list).get(index)?)?).ok()
}

impl Builtins<'_> {
    fn with_lanes(&self, scalar: Type, lanes: u32) -> Option<Typed> {
        match lanes {
            _ if scalar == Type::VOID || scalar == Type::I1 => None,
            1 => Some(Typed::new(scalar)),
            2 | 3 | 4 | 8 | 16 => Some(Typed::new(self.module.vector_type(scalar, lanes))),
            _ => None,
        }
    }

    fn marker_named(&self, name: &str) -> Option<Typed> {
        Some(Handle::marker(
            self.module,
            Handle::type_named(self.module, name)?,
        ))
    }

    fn library_argument(
        &self,
        op: Library,
        result: Type,
        first: Type,
        index: usize,
    ) -> Option<Type> {
        Some(match op {
            Library::printf => Some(Type::I8).filter(|_| index == 0)?,
            Library::prefetch => return None,
            Library::vloadn => self.module.scalar_type(result),
            Library::vstoren => self.module.scalar_type(first),
            _ if (Library::vload_half..=Library::vstorea_halfn_r).contains(&op) => Type::HALF,
            Library::frexp | Library::lgamma_r | Library::remquo => {
                self.module.with_element(result, Type::I32)
            }
            _ => result,
        })
    }
}

/// The type of the object of an atomic instruction, from the call that it comes from.
pub(crate) fn atomic_type(
    f: FunctionRef,
    call: InstId,
    op: Op,
    value: Option<&planish_ir::Value>,
) -> Type {
    match (op, value) {
        (Op::AtomicFlagTestAndSet | Op::AtomicFlagClear, _) => Type::I32,
        (Op::AtomicStore | Op::AtomicCompareExchange, Some(&value)) => f.ty(value),
        _ => f.op(call).ty,
    }
}

pub(crate) fn is_atomic(op: Op) -> bool {
    (Op::AtomicLoad..=Op::AtomicXor).contains(&op)
        || matches!(
            op,
            Op::AtomicFlagTestAndSet
                | Op::AtomicFlagClear
                | Op::AtomicFAddEXT
                | Op::AtomicFMinEXT
                | Op::AtomicFMaxEXT
        )
}

impl Hints for Builtins<'_> {
    /// Reads `float*`, `uint4*`, `int __attribute__((ext_vector_type(2)))*` and `image2d_t`.
    fn parameter(&self, function: GlobalId, index: usize) -> Option<Typed> {
        let text = |kind| argument_text(self.module, function, kind, index);
        let name = text("kernel_arg_base_type").or_else(|| text("kernel_arg_type"))?;
        if let Some(handle) = name.strip_suffix("_t") {
            return self.marker_named(&match text("kernel_arg_access_qual") {
                Some("write_only") => format!("{handle}_wo"),
                Some("read_write") => format!("{handle}_rw"),
                _ => handle.into(),
            });
        }
        let name = name
            .strip_suffix('*')?
            .trim_end_matches(')')
            .replace(" __attribute__((ext_vector_type(", "");
        let (scalar, lanes) = name.split_at(
            name.find(|it: char| it.is_ascii_digit())
                .unwrap_or(name.len()),
        );
        self.with_lanes(
            scalar_named(scalar)?,
            if lanes.is_empty() {
                1
            } else {
                lanes.parse().ok()?
            },
        )
    }

    fn result(&self, function: GlobalId) -> Option<Typed> {
        let known = self.get(function)?;
        self.module
            .signature(self.module.global(function).value_type)
            .result
            .address_space()?;
        self.marker_named(match known.builtin {
            Builtin::Sampler => "sampler",
            Builtin::AsyncCopy | Builtin::Instruction(Op::GroupAsyncCopy, _) => "event",
            Builtin::Instruction(Op::CreateUserEvent, _) => "clkevent",
            Builtin::Instruction(Op::GetDefaultQueue, _) => "queue",
            Builtin::Instruction(Op::SampledImage, _) => {
                let image =
                    Handle::type_named(self.module, known.parameter(0).name.strip_prefix("ocl_")?)?;
                let Handle::Image(image) = Handle::of(self.module, Typed::new(image))? else {
                    return None;
                };
                return Some(Handle::marker(self.module, image.sampled(self.module)));
            }
            _ => return None,
        })
    }

    fn is_builtin(&self, function: GlobalId) -> bool {
        self.get(function).is_some() || self.module.global_name(function).starts_with(b"llvm.")
    }

    fn builtin_argument(&self, f: FunctionRef, call: InstId, index: usize) -> Option<Typed> {
        let (known, args, result) = (self.called(f, call)?, f.args(call), f.op(call).ty);
        if let Some(ty) = f
            .arg_attrs(call, index)
            .iter()
            .find_map(|attrs| attrs.pointee_type())
        {
            return Some(Typed::new(ty));
        }
        let parameter = known.parameter(index);
        let pointee = match known.builtin {
            Builtin::Library(op, _) => self.library_argument(op, result, f.ty(args[0]), index)?,
            Builtin::AtomicInit => f.ty(args[1]),
            Builtin::Atomic { op, .. } => atomic_type(
                f,
                call,
                op,
                args.get(if op == Op::AtomicStore { 1 } else { 2 }),
            ),
            Builtin::Instruction(op, _) if is_atomic(op) => atomic_type(f, call, op, args.last()),
            Builtin::Instruction(Op::Load, _) => result,
            Builtin::Instruction(Op::Store, _) if index == 0 => f.ty(args[1]),
            Builtin::Instruction(Op::GroupWaitEvents, _) => {
                Handle::type_named(self.module, "event")?
            }
            Builtin::Instruction(Op::EnqueueMarker, _) if index >= 2 => {
                Handle::type_named(self.module, "clkevent")?
            }
            Builtin::OnBlock(Op::EnqueueKernel, 6) if matches!(index, 4 | 5) => {
                Handle::type_named(self.module, "clkevent")?
            }
            Builtin::AsyncCopy if index < 2 => {
                return self.with_lanes(known.parameter(0).scalar, known.parameter(0).lanes);
            }
            Builtin::Instruction(Op::SampledImage, _) if index == 1 => {
                return self.marker_named("sampler");
            }
            Builtin::AsyncCopy => return self.marker_named("event"),
            _ => return self.marker_named(parameter.name.strip_prefix("ocl_")?),
        };
        (pointee != Type::VOID).then(|| Typed::new(pointee))
    }
}
