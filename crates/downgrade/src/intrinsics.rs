//! Calls of intrinsics that a release lacks, or has under another name or with other arguments.
//!
//! Those of targets are left as they are, but for the few in [`crate::nvvm`].

use planish_builder::Builder;
use planish_ir::Intrinsic::{self, *};
use planish_ir::{
    Attributes, BlockId, Bundle, CallSite, CallingConv, Code, Editor, Function, Global, GlobalKind,
    HashSet, InstId, Module, Opcode, Release, Type, Value,
};

use crate::declarations::call_old;
use crate::{Expressed, nvvm, refuse};

/// Each version with the intrinsics that it brought or changed, by how their names start after
/// `llvm.`. The longest start that fits counts. One that ends in `.v` stands for the overloads on
/// vectors.
#[rustfmt::skip]
const CHANGES: &[(u8, &str)] = &[
    (8, "sadd.sat uadd.sat ssub.sat usub.sat smul.fix minimum maximum is.constant sponentry objc \
         experimental.widenable.condition experimental.constrained"),
    (9, "objectsize lround llround lrint llrint umul.fix smul.fix.sat preserve set.loop loop test.set.loop hwasan \
         sadd.with.overflow.v uadd.with.overflow.v ssub.with.overflow.v usub.with.overflow.v \
         smul.with.overflow.v umul.with.overflow.v"),
    (10, "ptrmask sdiv.fix udiv.fix umul.fix.sat prefetch frameaddress addressofreturnaddress"),
    (11, "expect.with.probability memcpy.inline roundeven vscale get.active.lane.mask call.preallocated \
          read_volatile_register sdiv.fix.sat udiv.fix.sat matrix experimental.constrained"),
    (12, "abs smax smin umax umin sshl.sat ushl.sat fptosi.sat fptoui.sat vector.reduce ubsantrap pseudoprobe \
          experimental.noalias.scope.decl start.loop"),
    (13, "powi arithmetic.fence set.rounding seh swift.async test.start.loop experimental.gc.get"),
    (14, "ptrauth asan instrprof.cover matrix.column"),
    (15, "is.fpclass fptrunc.round memset.inline public.type.test vector.extract vector.insert"),
    (16, "threadlocal.address get.rounding annotation ptr.annotation var.annotation"),
    (17, "ldexp frexp callbr.landingpad experimental.convergence experimental.get.vector.length get.fpenv \
          set.fpenv reset.fpenv instrprof.timestamp type.checked.load.relative vector.reduce.fmaximum \
          vector.reduce.fminimum experimental.constrained.ldexp"),
    (18, "exp10 stacksave stackrestore get.fpmode set.fpmode reset.fpmode experimental.cttz.elts \
          preserve.static.offset ptrmask.v lrint.v llrint.v"),
    (19, "scmp ucmp tan asin acos atan sinh cosh tanh va_start va_end va_copy eh.typeid.for allow \
          readsteadycounter vector.reverse vector.interleave2 vector.deinterleave2 instrprof.mcdc \
          instrprof.callsite experimental.vector experimental.patchpoint memcpy.inline vp experimental.vp \
          experimental.constrained.tan experimental.constrained.asin experimental.constrained.acos \
          experimental.constrained.atan experimental.constrained.sinh experimental.constrained.cosh \
          experimental.constrained.tanh"),
    (20, "atan2 fake.use minimumnum maximumnum sincos stepvector lround.v llround.v experimental.memset.pattern \
          experimental.vector.match experimental.vector.extract.last.active experimental.constrained.atan2"),
    (21, "modf sincospi thread.pointer vector nvvm.barrier.cta nvvm.fabs"),
    (22, "lifetime masked.load masked.store masked.gather masked.scatter clmul vector.splice vector.partial \
          alloc.token.id allow.sanitize coro protected.field.ptr reloc.none stackaddress vp.load.ff \
          nvvm.barrier.cta.red nvvm.ex2.approx.f32 nvvm.ex2.approx.f64 nvvm.ex2.approx.ftz.f32 \
          nvvm.ex2.approx.v2f16"),
];

/// Whether `release` lacks the intrinsic of this name, as it is today.
pub(crate) fn is_newer(module: &Module, release: Release, name: &str) -> bool {
    let ends_word =
        |start: &str, rest: &str| rest.is_empty() || rest.starts_with('.') || start.ends_with(".v");
    let fits = |start: &&str| {
        name.strip_prefix(start)
            .is_some_and(|rest| ends_word(start, rest))
    };
    let starts = CHANGES.iter().flat_map(|&(since, starts)| {
        starts
            .split(' ')
            .filter(fits)
            .map(move |start| (start.len(), since))
    });
    starts
        .max()
        .is_some_and(|(_, since)| release.predates(since))
        || nvvm::is_refused(module, release, name)
}

/// Stands for the result of a call that has none.
const NOTHING: Value = Value::FALSE;

/// What takes the place of a call of a newer intrinsic. `name` is without `llvm.`.
pub(crate) fn replace(
    b: &mut Builder,
    release: Release,
    call: InstId,
    name: &str,
) -> Expressed<Value> {
    let replacement = match (b.f.intrinsic(call), name.strip_prefix("nvvm.")) {
        _ if b.f.opcode(call) != Opcode::Call => None,
        (Some(_), _) if nvvm::is_refused(b.module, release, name) => {
            Some(nvvm::replace_refused(b, call, name))
        }
        (Some(intrinsic), _) => {
            let mut old = Call {
                b,
                release,
                call,
                name,
            };
            old.older_form(intrinsic)
                .or_else(|| old.equivalent(intrinsic))
        }
        (None, Some(name)) => nvvm::respell(b, call, name),
        (None, None) => {
            let mut old = Call {
                b,
                release,
                call,
                name,
            };
            match name {
                "get.rounding" => Some(old.renamed("flt.rounds")),
                "thread.pointer.p0" | "addressofreturnaddress.p0" => {
                    Some(old.renamed(&name[..name.len() - ".p0".len()]))
                }
                _ => None,
            }
        }
    };
    replacement.map_or_else(|| refuse(format_args!("the intrinsic 'llvm.{name}'")), Ok)
}

struct Call<'a, 'e, 'm> {
    b: &'a mut Builder<'e, 'm>,
    release: Release,
    call: InstId,
    name: &'a str,
}

impl Call<'_, '_, '_> {
    fn renamed(&mut self, name: &str) -> Value {
        let args = self.b.f.args(self.call).to_vec();
        self.with(name, &args, Some)
    }

    /// `source` says which of the call's arguments each new one is.
    fn with(
        &mut self,
        name: &str,
        args: &[Value],
        source: impl Fn(usize) -> Option<usize>,
    ) -> Value {
        call_old(
            self.b,
            self.call,
            &format!("llvm.{name}"),
            self.b.f.op(self.call).ty,
            args,
            source,
        )
    }

    /// The name without the overloads from the last `count` on.
    fn without_overloads(&self, count: usize) -> &str {
        self.name
            .rsplitn(count + 1, '.')
            .last()
            .unwrap_or(self.name)
    }

    /// The same intrinsic as the release has it.
    fn older_form(&mut self, intrinsic: Intrinsic) -> Option<Value> {
        let (module, release, name, args) = (
            self.b.module,
            self.release,
            self.name,
            self.b.f.args(self.call).to_vec(),
        );
        let shorter = self.without_overloads(1).to_owned();
        Some(match intrinsic {
            LifetimeStart | LifetimeEnd => {
                let size = self
                    .b
                    .f
                    .defined_by(args[0], Opcode::Alloca)
                    .and_then(|slot| self.b.f.alloca_size(slot));
                self.with(
                    name,
                    &[
                        module.int(Type::I64, size.map_or(-1, |size| size as i64)),
                        args[0],
                    ],
                    |index| index.checked_sub(1),
                )
            }
            MaskedLoad | MaskedGather | MaskedStore | MaskedScatter => {
                let address = usize::from(matches!(intrinsic, MaskedStore | MaskedScatter));
                let align = self.b.f.arg_attrs(self.call, address)[0]
                    .align()
                    .unwrap_or_default();
                let args = [
                    &args[..=address],
                    &[module.int(Type::I32, align.bytes() as i64)],
                    &args[address + 1..],
                ]
                .concat();
                self.with(name, &args, |_| None)
            }
            VaStart | VaEnd | VaCopy | StackSave | StackRestore | EhTypeIdFor | Prefetch
            | FrameAddress
                if name.ends_with(".p0") =>
            {
                self.renamed(&shorter)
            }
            PowI if name.ends_with(".i32") => self.renamed(&shorter),
            ObjectSize => self.with(name, &args[..3], Some),
            Annotation | PtrAnnotation | VarAnnotation if name.ends_with(".p0") => {
                let name = self
                    .without_overloads(if intrinsic == VarAnnotation { 2 } else { 1 })
                    .to_owned();
                self.with(
                    &name,
                    &args[..args.len().min(if release.predates(12) { 4 } else { 5 })],
                    Some,
                )
            }
            MemcpyInline if !release.predates(11) && args[2].is_constant() => self.renamed(name),
            MemcpyInline | MemsetInline => self.renamed(&name.replacen(".inline", "", 1)),
            UbsanTrap => self.with("trap", &[], Some),
            VectorInsert | VectorExtract if !release.predates(13) => {
                self.renamed(&format!("experimental.{name}"))
            }
            VectorReverse | StepVector if !release.predates(13) => {
                self.renamed(&format!("experimental.{name}"))
            }
            VectorInterleave2 | VectorDeinterleave2 if !release.predates(17) => {
                self.renamed(&format!("experimental.{name}"))
            }
            VectorSpliceLeft | VectorSpliceRight
                if module.is_scalable(self.b.f.ty(args[0])) && !release.predates(13) =>
            {
                let offset = module
                    .as_i64(args[2])
                    .filter(|&offset| offset != 0 || intrinsic == VectorSpliceLeft)?;
                let offset = module.int(
                    Type::I32,
                    if intrinsic == VectorSpliceLeft {
                        offset
                    } else {
                        -offset
                    },
                );
                let prefix = if release.predates(19) {
                    "experimental."
                } else {
                    ""
                };
                self.with(
                    &format!("{prefix}vector.splice.{}", name.rsplit('.').next()?),
                    &[args[0], args[1], offset],
                    Some,
                )
            }
            _ => return None,
        })
    }

    /// Something else that does the same, or that the intrinsic is allowed to do.
    fn equivalent(&mut self, intrinsic: Intrinsic) -> Option<Value> {
        let (module, ty, args) = (
            self.b.module,
            self.b.f.op(self.call).ty,
            self.b.f.args(self.call).to_vec(),
        );
        let is_in_libm = matches!(
            intrinsic,
            Tan | ASin | ACos | ATan | ATan2 | SinH | CosH | TanH
        ) || matches!(intrinsic, Exp10 | Ldexp | Frexp);
        match intrinsic {
            NoAliasScopeDecl | PseudoProbe | FakeUse | Prefetch | VarAnnotation => Some(NOTHING),
            ExpectWithProbability => Some(self.b.apply(Expect, &args[..2])),
            ThreadLocalAddress | Annotation | PtrAnnotation => Some(args[0]),
            IsConstant => Some(Value::FALSE),
            AllowRuntimeCheck | AllowUbsanCheck => Some(Value::TRUE),
            // The two differ only where the rounding mode is not the default.
            RoundEven => Some(self.b.apply(NearbyInt, &args)),
            SinCos => {
                let [sine, cosine] = [Sin, Cos].map(|part| self.b.apply(part, &args));
                Some(planish_expand::pair(self.b, ty, sine, cosine))
            }
            _ if is_in_libm && ty.is_vector() => planish_expand::has_few_lanes(module, ty)
                .then(|| planish_expand::scalarize(self.b, self.call)),
            _ if is_in_libm => self.library_call(intrinsic, &args),
            _ => planish_expand::intrinsic(self.b, self.call),
        }
    }

    /// The function of the C library that a code generator would call. A GPU has none.
    fn library_call(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Option<Value> {
        let (module, b) = (self.b.module, &mut *self.b);
        let (ty, pair) = (b.f.ty(args[0]), b.f.op(self.call).ty);
        let suffix = [(Type::FLOAT, "f"), (Type::DOUBLE, "")]
            .into_iter()
            .find(|entry| entry.0 == ty && !module.triple.is_gpu())?
            .1;
        let name = format!("{}{suffix}", intrinsic.name());
        let funclet = enclosing_funclet(b.f, b.f.block_of(self.call));
        if intrinsic != Frexp {
            let params = &[ty, Type::I32][..args.len()];
            let fits = args
                .iter()
                .map(|&argument| b.f.ty(argument))
                .eq(params.iter().copied());
            let callee = fits.then(|| library_function(module, &name, params))??;
            return Some(call_within(b, funclet, callee, args));
        }
        let callee = (module.member_type(pair, 1) == Some(Type::I32))
            .then(|| library_function(module, &name, &[ty, Type::PTR]))??;
        let slot = crate::instructions::new_slot(b.f, Type::I32);
        let fraction = call_within(b, funclet, callee, &[args[0], slot]);
        let exponent = b.load(Type::I32, slot, module.abi_align(Type::I32)).into();
        Some(planish_expand::pair(b, pair, fraction, exponent))
    }
}

/// The `catchpad` or `cleanuppad` whose funclet holds a block.
fn enclosing_funclet(f: &Editor, block: BlockId) -> Option<Value> {
    f.module.global(f.id).as_function()?.personality?;
    let (mut pending, mut seen) = (vec![block], HashSet::default());
    while let Some(block) = pending.pop() {
        let first = f.first_non_phi(block)?;
        match f.opcode(first) {
            Opcode::CatchPad | Opcode::CleanupPad => return Some(first.into()),
            Opcode::LandingPad => return None,
            _ => {}
        }
        for predecessor in f.predecessors(block) {
            let exit = f.terminator(predecessor);
            if f.opcode(exit) == Opcode::CatchRet {
                let switch = f.operand(f.operand(exit, 0).as_local()?, 0).as_local()?;
                return Some(f.operand(switch, 0)).filter(|parent| !parent.is_constant());
            }
            pending.extend(seen.insert(predecessor).then_some(predecessor));
        }
    }
    None
}

/// In a funclet, a code generator takes a call that does not name it for unreachable.
fn call_within(
    b: &mut Builder,
    funclet: Option<Value>,
    callee: planish_ir::GlobalId,
    args: &[Value],
) -> Value {
    let Some(pad) = funclet else {
        return b.call(callee, args).into();
    };
    let module = b.module;
    let bundles = [Bundle {
        tag: module.symbol("funclet"),
        operands: 1,
    }]
    .into();
    let site = CallSite {
        bundles,
        ..CallSite::new(module.global(callee).value_type, CallingConv::C)
    };
    b.insert(
        module.call_op(Opcode::Call, &site),
        &[&[callee.into()], args, &[pad]].concat(),
    )
    .into()
}

/// `None` if the module uses the name for something else. The first parameter has the type of the
/// result.
fn library_function(module: &Module, name: &str, params: &[Type]) -> Option<planish_ir::GlobalId> {
    let ty = module.function_type(params[0], params, false);
    let function = Function {
        attributes: Attributes::default(),
        ..Function::default()
    };
    let id = module.request_declaration(name.as_bytes(), || {
        Global::new(
            GlobalKind::Function(function),
            ty,
            module.layout().program_space,
        )
    });
    (module.global(id).value_type == ty && module.global(id).is_declaration()).then_some(id)
}
