//! What intrinsics ask of their calls beyond their signatures.

use planish_ir::{
    Attr, Code, GlobalId, InstId, Intrinsic, IntrinsicSpec, Module, Opcode, Type, Value,
};

use super::Walk;
use crate::{Check, metadata};

/// A call of an intrinsic whose types fit its signature.
pub(super) struct IntrinsicCall<'a> {
    pub(super) module: &'a Module,
    pub(super) inst: InstId,
    /// Without its `llvm.`.
    pub(super) name: &'a [u8],
    pub(super) args: &'a [Value],
    pub(super) types: &'a [Type],
    pub(super) result: Type,
}

impl IntrinsicCall<'_> {
    /// An argument that is a constant integer; the greatest number for any other.
    pub(super) fn number(&self, index: usize) -> u64 {
        self.args
            .get(index)
            .and_then(|&arg| self.module.as_u64(arg))
            .unwrap_or(u64::MAX)
    }

    /// The least number of lanes and whether it is scalable; `None` for no vector.
    pub(super) fn shape(&self, ty: Type) -> Option<(u64, bool)> {
        self.module
            .as_vector(ty)
            .map(|vector| (vector.lanes.into(), vector.scalable))
    }

    /// The string that a metadata argument is.
    fn text(&self, index: usize) -> &[u8] {
        self.module
            .as_metadata(self.args[index])
            .and_then(|md| self.module.as_md_text(md))
            .unwrap_or_default()
    }
}

fn is_one_of(text: &[u8], prefix: &str, words: &str) -> bool {
    text.strip_prefix(prefix.as_bytes())
        .is_some_and(|rest| words.split(' ').any(|word| word.as_bytes() == rest))
}

const ROUNDING_MODES: &str = "tonearest downward upward towardzero tonearestaway";

impl Walk<'_> {
    pub(super) fn intrinsic_call(&mut self, inst: InstId, types: &[Type]) -> Check {
        let (f, module) = (self.f, self.module);
        let Some((id, function)) = f.callee(inst) else {
            refuse!("an intrinsic must be called with its own type")
        };
        let name = &module.global_name(id)["llvm.".len()..];
        let call = IntrinsicCall {
            module,
            inst,
            name,
            args: f.args(inst),
            types,
            result: f.op(inst).ty,
        };
        if f.opcode(inst) == Opcode::Invoke {
            ensure!(
                planish_ir::is_invokable(&[b"llvm.", name].concat()),
                "this intrinsic cannot be invoked"
            );
        }
        for (&set, &arg) in module
            .param_sets(function.attributes.params)
            .iter()
            .zip(call.args)
        {
            if module.attrs(set).has(Attr::ImmArg) {
                let is_number = module.is_number(arg);
                ensure!(is_number, "an 'immarg' parameter takes a constant number");
                let bounds = module
                    .attrs(set)
                    .range()
                    .and_then(|(lower, upper)| module.as_int(lower).zip(module.as_int(upper)));
                if let Some(((lower, upper), number)) = bounds
                    .zip(module.as_int(arg))
                    .filter(|entry| entry.0.0.width() == entry.1.width())
                {
                    ensure!(
                        (number - lower).unsigned() < (upper - lower).unsigned(),
                        "an 'immarg' argument is outside the range of its parameter"
                    );
                }
            }
        }
        match function.intrinsic {
            Some(intrinsic) if intrinsic.is_lifetime_marker() => {
                ensure!(
                    call.args[0].is_poison()
                        || f.defined_by(call.args[0], Opcode::Alloca).is_some(),
                    "a lifetime marker takes an alloca"
                );
                Ok(())
            }
            Some(intrinsic) if intrinsic.is_copy() || intrinsic.is_fill() => Ok(()),
            Some(intrinsic) => arithmetic(intrinsic, &call)
                .and_then(|()| vectors(intrinsic, &call))
                .and_then(|()| self.in_context(intrinsic, &call)),
            None => self.unnamed_intrinsic(id, &call),
        }
    }

    /// An intrinsic that no pass knows by name, or a known one with the wrong type.
    fn unnamed_intrinsic(&mut self, id: GlobalId, call: &IntrinsicCall) -> Check {
        let (module, global) = (self.module, self.module.global(id));
        let is_listed = match self.scratch.listed_intrinsics.get(&id) {
            Some(&is_listed) => is_listed,
            None => {
                let spec = IntrinsicSpec::lookup(module.global_name(id));
                ensure!(
                    spec.is_none_or(|spec| spec.overloads(module, global.value_type).is_some()),
                    "'@{}' is declared with a type that this intrinsic cannot have",
                    module.display_name(id)
                );
                *self
                    .scratch
                    .listed_intrinsics
                    .entry(id)
                    .or_insert(spec.is_some())
            }
        };
        if is_listed {
            strings_and_predicates(call)
        } else {
            Ok(())
        }
        .and_then(|()| self.target_intrinsic(call))
    }

    /// The rules that look beyond the call.
    fn in_context(&mut self, intrinsic: Intrinsic, call: &IntrinsicCall) -> Check {
        use Intrinsic::*;
        let (f, module, name) = (self.f, self.module, intrinsic.name());
        match intrinsic {
            Assume if f.op(call.inst).has_bundles() => self.assumptions(call.inst)?,
            NoAliasScopeDecl => {
                let list = module.as_metadata(call.args[0]).unwrap_or_default();
                ensure!(
                    module.tuple_operands(list).len() == 1,
                    "'llvm.{name}' takes a list of one scope"
                );
                metadata::scope_list(module, list)?;
            }
            VaStart => ensure!(
                module.signature(module.global(f.id).value_type).variadic,
                "'llvm.{name}' needs a function with variable arguments"
            ),
            ThreadLocalAddress => ensure!(
                call.args[0]
                    .as_global()
                    .is_some_and(|id| module.global(id).thread_local.is_some()),
                "'llvm.{name}' takes a thread-local global"
            ),
            AtomicMemcpy | AtomicMemmove | AtomicMemset => {
                let pointers = if intrinsic == AtomicMemset { 1 } else { 2 };
                let is_aligned = |index| {
                    f.arg_attrs(call.inst, index)[0]
                        .align()
                        .is_some_and(|align| align.bytes() >= call.number(3))
                };
                ensure!(
                    call.number(3).is_power_of_two() && (0..pointers).all(is_aligned),
                    "the size of an element is a power of two, and each pointer has at least that 'align'"
                );
            }
            GcRoot | GcRead | GcWrite | Statepoint | GcResult | GcRelocate => {
                self.garbage_collection(intrinsic, call)?
            }
            Guard | Deoptimize => {
                ensure!(
                    self.bundle(call.inst, b"deopt").is_some(),
                    "'llvm.{name}' needs a \"deopt\" bundle"
                );
                let is_returned = f.next_inst(call.inst).is_some_and(|next| {
                    f.opcode(next) == Opcode::Ret
                        && (f.operands(next) == [call.inst.into()]
                            || f.operands(next).is_empty() && call.result == Type::VOID)
                });
                ensure!(
                    intrinsic == Guard || is_returned,
                    "the result of 'llvm.{name}' must be returned at once"
                );
            }
            LocalEscape => {
                let is_alloca = |&arg: &Value| module.is_zero(arg) || f.as_inst(arg).is_some();
                ensure!(
                    f.block_of(call.inst) == f.entry() && call.args.iter().all(is_alloca),
                    "'llvm.{name}' takes allocas, in the entry block"
                );
            }
            LocalRecover => ensure!(
                call.args[0].as_global().is_some_and(|id| module
                    .global(id)
                    .as_function()
                    .is_some_and(|parent| parent.defined)),
                "'llvm.{name}' takes a function that is defined"
            ),
            CallBrLandingPad => {
                let (block, branch) = (
                    f.block_of(call.inst),
                    f.defined_by(call.args[0], Opcode::CallBr),
                );
                self.scratch.edges.list(f.body);
                let is_landed = branch.map(|branch| f.block_of(branch)).is_some_and(|from| {
                    self.scratch
                        .edges
                        .predecessors(block)
                        .all(|other| other == from)
                        && f.successors(from).skip(1).any(|to| to == block)
                });
                ensure!(
                    is_landed && f.previous_inst(call.inst).is_none(),
                    "'llvm.{name}' comes first in an indirect target of its 'callbr', which nothing else leads to"
                );
            }
            VectorSpliceLeft | VectorSpliceRight => {
                let scale = f
                    .attrs()
                    .value(Attr::VscaleRange)
                    .filter(|_| module.is_scalable(call.result))
                    .map_or(1, |bits| bits >> 32);
                let lanes = call.shape(call.result).map_or(0, |shape| shape.0 * scale);
                ensure!(
                    call.number(2) < lanes + u64::from(intrinsic == VectorSpliceRight),
                    "'llvm.{name}' takes an offset within the vector"
                );
            }
            PreallocatedArg | PreallocatedTeardown | ConvergenceAnchor | ConvergenceEntry
            | ConvergenceLoop => self.features.tokens = true,
            _ => {}
        }
        Ok(())
    }

    fn assumptions(&self, call: InstId) -> Check {
        let f = self.f;
        for (tag, operands) in f.bundles(call) {
            let tag = self.module.text(tag);
            let types: smallvec::SmallVec<[Type; 3]> =
                operands.iter().map(|&operand| f.ty(operand)).collect();
            let fits = match (tag, Attr::from_name(tag), &types[..]) {
                (b"ignore", ..) => true,
                (b"separate_storage", _, types) => {
                    types.len() == 2 && types.iter().all(|ty| ty.is_pointer())
                }
                (_, Some(Attr::Align), [pointer, rest @ ..]) => {
                    pointer.is_pointer()
                        && matches!(rest.len(), 1 | 2)
                        && rest.iter().all(|ty| ty.is_int())
                }
                (_, Some(Attr::Dereferenceable), [pointer, bytes]) => {
                    pointer.is_pointer() && bytes.is_int()
                }
                (_, Some(kind), types) if kind.has_value() && !kind.has_type() => {
                    types.len() == 2 && self.module.as_int(operands[1]).is_some()
                }
                (_, Some(kind), types) => {
                    types.len() == usize::from(kind.usage().contains(planish_ir::AttrUse::PARAM))
                }
                _ => false,
            };
            ensure!(
                fits,
                "there is no assumption \"{}\" with such operands",
                tag.escape_ascii()
            );
        }
        Ok(())
    }

    fn garbage_collection(&self, intrinsic: Intrinsic, call: &IntrinsicCall) -> Check {
        let (f, module, name) = (self.f, self.module, intrinsic.name());
        ensure!(
            f.header().gc.is_some() || intrinsic == Intrinsic::GcRelocate,
            "'llvm.{name}' needs a function with 'gc'"
        );
        match intrinsic {
            Intrinsic::GcRoot => {
                let slot = f
                    .defined_by(call.args[0], Opcode::Alloca)
                    .map(|alloca| f.op(alloca).source_type());
                let is_described = |ty: Type| ty.is_pointer() || !module.is_zero(call.args[1]);
                ensure!(
                    slot.is_some_and(is_described) && call.args[1].is_constant(),
                    "'llvm.{name}' takes an alloca, and a constant that is null only for one of a pointer"
                );
            }
            Intrinsic::Statepoint => {
                let callee = f.arg_attrs(call.inst, 2)[0]
                    .type_value(Attr::ElementType)
                    .filter(|ty| ty.is_function());
                let Some(signature) = callee.map(|ty| module.signature(ty)) else {
                    refuse!("the callee of a statepoint needs its function type as 'elementtype'")
                };
                let (count, passed) = (call.number(3), &call.types[5..]);
                let counts_fit = passed.len() as u64 == count.saturating_add(2)
                    && (count == signature.params.len() as u64 || signature.variadic);
                ensure!(
                    counts_fit && passed.starts_with(&signature.params),
                    "a statepoint passes the arguments of its callee, and then two zeros"
                );
            }
            Intrinsic::GcRelocate => {
                ensure!(
                    module.scalar_type(call.result).is_pointer(),
                    "'llvm.{name}' gives pointers"
                )
            }
            _ => {}
        }
        Ok(())
    }
}

fn arithmetic(intrinsic: Intrinsic, call: &IntrinsicCall) -> Check {
    use Intrinsic::*;
    let (module, result) = (call.module, call.result);
    let width = || module.scalar_width(result).map_or(0, u64::from);
    let same_shape = |index: usize| call.shape(call.types[index]) == call.shape(result);
    let (fits, rule) = match intrinsic {
        BSwap => (width() % 16 == 0, "works on an even number of bytes"),
        SCmp | UCmp => (
            width() >= 2 && same_shape(0),
            "gives at least two bits for each lane",
        ),
        SMulFix | SMulFixSat | SDivFix | SDivFixSat => {
            (call.number(2) < width(), "takes a scale below the width")
        }
        UMulFix | UMulFixSat | UDivFix | UDivFixSat => {
            (call.number(2) <= width(), "takes a scale up to the width")
        }
        LRound | LLRound | LRint | LLRint | FpToSiSat | FpToUiSat => {
            (same_shape(0), "keeps the number of lanes")
        }
        IsFpClass => (call.number(1) < 1024, "takes a mask of ten bits"),
        FpTruncRound => (
            is_one_of(call.text(1), "round.", ROUNDING_MODES),
            "takes a rounding mode that is not dynamic",
        ),
        PtrMask => {
            let pointer = module.scalar_type(result);
            let fits = pointer.is_pointer()
                && module.scalar_width(call.types[1]) == Some(module.index_width(pointer));
            (
                fits && same_shape(1),
                "takes pointers, and as many masks of the width of their index",
            )
        }
        DynamicAreaOffset => (
            result == Type::int(module.layout().pointer(module.layout().alloca_space).bits),
            "gives an integer as wide as an address on the stack",
        ),
        Prefetch => (
            call.number(1) < 2 && call.number(2) < 4 && call.number(3) < 2,
            "takes 0 or 1, then 0 to 3, then 0 or 1",
        ),
        MemsetPattern => (
            module.is_sized(call.types[1]),
            "takes a pattern with a size",
        ),
        _ => return Ok(()),
    };
    ensure!(fits, "'llvm.{}' {rule}", intrinsic.name());
    Ok(())
}

fn vectors(intrinsic: Intrinsic, call: &IntrinsicCall) -> Check {
    use Intrinsic::*;
    let (module, result) = (call.module, call.result);
    let element = |ty| module.scalar_type(ty);
    let holds = |ty, rows: usize, columns: usize| {
        !element(ty).is_pointer()
            && module.fixed_lanes(ty).map(u64::from)
                == call.number(rows).checked_mul(call.number(columns))
    };
    let has_stride = |stride: usize, rows: usize| call.number(stride) >= call.number(rows);
    let is_part = |part, whole, index: u64| {
        let (small, large) = (
            call.shape(part).unwrap_or_default(),
            call.shape(whole).unwrap_or_default(),
        );
        element(part) == element(whole)
            && index.is_multiple_of(small.0)
            && (small.1 != large.1 || index.saturating_add(small.0) <= large.0)
    };
    let (fits, rule) = match intrinsic {
        _ if intrinsic.family() == planish_ir::Family::IntReduction => {
            (result.is_int(), "works on integers")
        }
        _ if intrinsic.family() == planish_ir::Family::FloatReduction => {
            (result.is_float(), "works on floats")
        }
        VectorInsert => (
            is_part(call.types[1], result, call.number(2)),
            "takes a part that fits, at a multiple of its length",
        ),
        VectorExtract => (
            is_part(result, call.types[0], call.number(1)),
            "gives a part that fits, from a multiple of its length",
        ),
        StepVector => (
            module.scalar_width(result) >= Some(8),
            "gives integers of at least 8 bits",
        ),
        ActiveLaneMask => (element(result) == Type::I1, "gives a vector of 'i1'"),
        GetVectorLength => (
            (1..1 << 31).contains(&call.number(1)),
            "takes a positive factor",
        ),
        MaskedGather => (
            call.shape(call.types[0]) == call.shape(result),
            "takes a pointer for each lane",
        ),
        MaskedScatter => (
            call.shape(call.types[0]) == call.shape(call.types[1]),
            "takes a pointer for each lane",
        ),
        MatrixMultiply => {
            let alike = call.types[..2]
                .iter()
                .all(|&ty| element(ty) == element(result));
            (
                alike
                    && holds(call.types[0], 2, 3)
                    && holds(call.types[1], 3, 4)
                    && holds(result, 2, 4),
                "takes vectors of the stated shapes, with one type of element",
            )
        }
        MatrixTranspose => (holds(result, 1, 2), "takes a vector of the stated shape"),
        MatrixLoad => (
            holds(result, 3, 4) && has_stride(1, 3),
            "gives a vector of the stated shape, whose columns do not overlap",
        ),
        MatrixStore => (
            holds(call.types[0], 4, 5) && has_stride(2, 4),
            "takes a vector of the stated shape, whose columns do not overlap",
        ),
        _ => return Ok(()),
    };
    ensure!(fits, "'llvm.{}' {rule}", intrinsic.name());
    Ok(())
}

/// The constrained and the predicated operations, whose signatures have been checked.
fn strings_and_predicates(call: &IntrinsicCall) -> Check {
    const FLOAT_PREDICATES: &str = "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une";
    let strings = || {
        (0..call.args.len())
            .filter(|&index| call.types[index] == Type::METADATA)
            .map(|index| call.text(index))
    };
    let starts = |prefix: &str| call.name.starts_with(prefix.as_bytes());
    if starts("experimental.constrained.") {
        let (mut strings, is_compare) = (strings().rev(), starts("experimental.constrained.fcmp"));
        ensure!(
            strings.next().is_some_and(|text| is_one_of(
                text,
                "fpexcept.",
                "ignore maytrap strict"
            )),
            "the last argument must say what happens on an exception"
        );
        let fits = |text| {
            if is_compare {
                is_one_of(text, "", FLOAT_PREDICATES)
            } else {
                text == b"round.dynamic" || is_one_of(text, "round.", ROUNDING_MODES)
            }
        };
        ensure!(strings.all(fits), "this is no rounding mode or predicate");
    } else if starts("vp.") {
        let predicates = if starts("vp.icmp") {
            "eq ne ugt uge ult ule sgt sge slt sle"
        } else {
            FLOAT_PREDICATES
        };
        ensure!(
            strings().all(|text| is_one_of(text, "", predicates)),
            "this is no predicate of such a comparison"
        );
        let mut shapes = call
            .types
            .iter()
            .chain([&call.result])
            .filter_map(|&ty| call.shape(ty));
        ensure!(
            shapes
                .next()
                .is_none_or(|first| shapes.all(|shape| shape == first)),
            "the vectors of a predicated operation have one length"
        );
        ensure!(
            !starts("vp.is.fpclass") || call.number(1) < 1024,
            "'llvm.vp.is.fpclass' takes a mask of ten bits"
        );
    }
    Ok(())
}
