//! Calls, invokes and `callbr`: arguments, attributes, operand bundles, tail calls and inline
//! assembly.

use planish_ir::{
    AsmRole, Attr, AttrUse, Attributes, CallSite, CallingConv, Code, InlineAsm, InstId, Intrinsic,
    IntrinsicSpec, Module, Opcode, TailKind, Type, Value, View, typing,
};

use super::Walk;
use crate::attributes::{self, Holder};
use crate::constants::Usage;
use crate::{Check, Context, functions};

/// The marks of a call site that has passed: whether each call of it needs [`Walk::unusual_call`].
const USUAL: u8 = 1;
const UNUSUAL: u8 = 2;

/// The attributes of arguments whose rules depend on the callee or on the argument.
const DEPENDENT: [Attr; 5] = [
    Attr::ImmArg,
    Attr::ElementType,
    Attr::InAlloca,
    Attr::SwiftError,
    Attr::Preallocated,
];

/// The attributes that decide how an argument is passed.
const ABI: [Attr; 10] = {
    use Attr::*;
    [
        InAlloca,
        InReg,
        SwiftError,
        Preallocated,
        ByRef,
        StructRet,
        ByVal,
        AlignStack,
        SwiftSelf,
        SwiftAsync,
    ]
};

/// The operand bundles that a call can have only once.
const SINGLE_BUNDLES: [&[u8]; 10] = [
    b"deopt",
    b"gc-transition",
    b"funclet",
    b"cfguardtarget",
    b"ptrauth",
    b"kcfi",
    b"preallocated",
    b"gc-live",
    b"clang.arc.attachedcall",
    b"convergencectrl",
];

/// A vector so large that its natural alignment is past the greatest one.
fn is_huge(module: &Module, ty: Type) -> bool {
    ty.is_vector() && module.store_size(ty) > planish_ir::Align::MAX.bytes()
}

fn site(context: &Context, site: &CallSite) -> Check<u8> {
    let (module, signature) = (context.module, context.module.signature(site.function_type));
    attributes::check(context, site.attributes, signature, Holder::Call)?;
    ensure!(
        functions::is_callable(site.convention),
        "a function with this calling convention cannot be called"
    );
    let sets = module.param_sets(site.attributes.params);
    let is_unusual = sets.len() > signature.params.len()
        && sets[signature.params.len()..].iter().any(|&set| {
            module
                .attrs(set)
                .iter()
                .any(|entry| entry.0 != Attr::NoUndef)
        })
        || sets
            .iter()
            .any(|&set| module.attrs(set).has_any(&DEPENDENT))
        || module
            .attrs(site.attributes.function)
            .has_any(&[Attr::Speculatable, Attr::Preallocated])
        || signature
            .params
            .iter()
            .chain([&signature.result])
            .any(|&ty| functions::is_for_intrinsics(ty) || is_huge(module, ty))
        || !site.bundles.is_empty();
    Ok(if is_unusual { UNUSUAL } else { USUAL })
}

impl Walk<'_> {
    /// Whether operand `index` is a callee, or the function of a `clang.arc.attachedcall` bundle.
    #[inline]
    pub(super) fn may_name_intrinsic(&self, user: InstId, index: usize) -> bool {
        let is_attached =
            |bundle: &planish_ir::Bundle| self.module.text(bundle.tag) == b"clang.arc.attachedcall";
        self.f.opcode(user).is_call()
            && (index == 0 || self.f.call_site(user).bundles.iter().any(is_attached))
    }

    /// A local that is passed as metadata is only named, and need not be available.
    pub(super) fn is_passed_as_metadata(&self, user: InstId, index: usize) -> bool {
        let params = || {
            &self
                .module
                .signature(self.f.call_site(user).function_type)
                .params
        };
        self.f.opcode(user).is_call()
            && params().get(index.wrapping_sub(1)) == Some(&Type::METADATA)
    }

    /// The number of arguments, once the other operands are seen to be in their places.
    #[inline]
    fn argument_count(&self, call: InstId, site: &CallSite) -> Check<usize> {
        let (op, operands) = (self.f.op(call), self.f.operands(call));
        let blocks = || {
            operands
                .iter()
                .rev()
                .take_while(|operand| operand.as_block().is_some())
                .count()
        };
        let blocks = match op.opcode {
            Opcode::Call => Some(0),
            Opcode::Invoke => Some(blocks()).filter(|&blocks| blocks == 2),
            _ => Some(blocks()).filter(|&blocks| blocks > 0),
        };
        let bundled: usize = site
            .bundles
            .iter()
            .map(|bundle| bundle.operands as usize)
            .sum();
        match blocks.and_then(|blocks| operands.len().checked_sub(1 + blocks + bundled)) {
            Some(count) => Ok(count),
            None => refuse!("'{}' cannot have these operands", op.opcode.name()),
        }
    }

    pub(super) fn call(&mut self, call: InstId, types: &[Type]) -> Check {
        let (f, module, op) = (self.f, self.module, self.f.op(call));
        let (own_site, operands) = (module.call_site(op), f.operands(call));
        let signature = module.signature(own_site.function_type);
        let marks = self
            .context
            .known
            .call_sites
            .once(op.call_site().index(), || site(self.context, own_site))?;
        let count = self.argument_count(call, own_site)?;
        ensure!(
            types[0].is_pointer() && op.ty == signature.result,
            "a call takes a pointer, and gives the result of its function type"
        );
        ensure!(
            count == signature.params.len() || signature.variadic && count > signature.params.len(),
            "the call has {count} arguments, but its function type has {}",
            signature.params.len()
        );
        for (index, (&found, &expected)) in types[1..].iter().zip(&signature.params).enumerate() {
            ensure!(
                found == expected
                    || expected == Type::METADATA && !operands[1 + index].is_constant(),
                "argument {} does not have the type of its parameter",
                index + 1
            );
        }
        let is_value = |&ty: &Type| typing::is_member_type(ty) || functions::is_for_intrinsics(ty);
        ensure!(
            types[1 + signature.params.len()..1 + count]
                .iter()
                .all(is_value),
            "a variable argument must be a value"
        );
        let is_builtin = operands[0].is_constant()
            && self.context.constants.describe(operands[0]).1 == Usage::OnlyCalled;
        let asm = is_builtin
            .then(|| module.as_inline_asm(operands[0]))
            .flatten();
        self.features.exceptions |= op.opcode == Opcode::Invoke;
        ensure!(
            op.opcode != Opcode::CallBr || is_builtin,
            "'callbr' is only for inline assembly and intrinsics"
        );
        match asm {
            Some(asm) => self.inline_asm(call, asm)?,
            None if is_builtin => self.intrinsic_call(call, &types[1..1 + count])?,
            None => {}
        }
        if marks == UNUSUAL {
            self.unusual_call(call, &types[1..1 + count], is_builtin)?;
        }
        if op.tail() == TailKind::MustTail {
            ensure!(asm.is_none(), "inline assembly cannot be a 'musttail' call");
            self.must_tail(call, is_builtin)?;
        }
        Ok(())
    }

    /// `is_builtin`: the callee is an intrinsic or inline assembly.
    fn unusual_call(&mut self, call: InstId, types: &[Type], is_builtin: bool) -> Check {
        let (f, module) = (self.f, self.module);
        let ([own, declared], signature) = (
            f.call_attributes(call),
            module.signature(f.call_site(call).function_type),
        );
        let is_intrinsic = is_builtin && f.callee(call).is_some();
        for &ty in signature.params.iter().chain([&signature.result]) {
            ensure!(
                is_builtin || !functions::is_for_intrinsics(ty),
                "only an intrinsic can take or return 'metadata', 'token' or 'x86_amx'"
            );
            ensure!(
                is_intrinsic || !is_huge(module, ty),
                "this vector is too large to be passed or returned"
            );
        }
        let attrs = module.attrs(own.function);
        ensure!(
            !attrs.has(Attr::Speculatable)
                || module.attrs(declared.function).has(Attr::Speculatable),
            "a call can be 'speculatable' only if its callee is"
        );
        ensure!(
            !attrs.has(Attr::Preallocated) || f.intrinsic(call) == Some(Intrinsic::PreallocatedArg),
            "only 'llvm.call.preallocated.arg' can be called as 'preallocated'"
        );
        ensure!(
            module.param_sets(own.params).len() <= types.len(),
            "there are attributes after the last argument"
        );
        for (index, (&ty, &arg)) in types.iter().zip(f.args(call)).enumerate() {
            let attrs = module.param(own.params, index);
            if index >= signature.params.len() {
                attributes::value(module, attrs, ty, AttrUse::PARAM)?;
                ensure!(
                    !attrs.has(Attr::StructRet) || is_intrinsic,
                    "a variable argument cannot be 'sret'"
                );
                ensure!(
                    !attrs.has(Attr::InAlloca) || index + 1 == types.len(),
                    "'inalloca' belongs on the last argument"
                );
                ensure!(
                    !attrs.has(Attr::Returned)
                        || attributes::is_returnable(module, ty, signature.result),
                    "a 'returned' argument needs the type of the result"
                );
            }
            ensure!(
                !attrs.has(Attr::ElementType) || is_builtin,
                "'elementtype' is only for intrinsics and inline assembly"
            );
            if attrs.has(Attr::ImmArg) && !module.param(declared.params, index).has(Attr::ImmArg) {
                // LLVM gives the intrinsics that are in no table here attributes that their
                // declarations lack.
                let is_unlisted = |(id, _)| IntrinsicSpec::lookup(module.global_name(id)).is_none();
                ensure!(
                    is_intrinsic && f.callee(call).is_some_and(is_unlisted),
                    "an argument can be 'immarg' only if its parameter is"
                );
                ensure!(
                    module.is_number(arg),
                    "an 'immarg' parameter takes a constant number"
                );
            }
            let alloca = f.defined_by(arg, Opcode::Alloca).map(|alloca| f.op(alloca));
            ensure!(
                !attrs.has(Attr::InAlloca) || alloca.is_none_or(|op| op.is_inalloca()),
                "an 'inalloca' argument needs an 'inalloca' alloca"
            );
            ensure!(
                !attrs.has(Attr::SwiftError) || self.f.is_swifterror(arg),
                "a 'swifterror' argument is such an alloca or parameter"
            );
            if attrs.has(Attr::Preallocated) {
                ensure!(
                    self.bundle(call, b"preallocated").is_some()
                        != (f.op(call).tail() == TailKind::MustTail),
                    "a 'preallocated' argument needs either such a bundle or a 'musttail' call"
                );
            }
        }
        self.bundles(call)
    }

    /// The operands of the bundle with this tag.
    pub(super) fn bundle(&self, call: InstId, tag: &[u8]) -> Option<&[Value]> {
        let has_bundles = self.f.opcode(call).is_call() && self.f.op(call).has_bundles();
        has_bundles
            .then(|| {
                self.f
                    .bundles(call)
                    .find(|bundle| self.module.text(bundle.0) == tag)
            })?
            .map(|bundle| bundle.1)
    }

    fn bundles(&mut self, call: InstId) -> Check {
        let (f, module) = (self.f, self.module);
        let mut seen = [false; SINGLE_BUNDLES.len()];
        let is_i32 = |value| module.as_int(value).is_some_and(|int| int.width() == 32);
        for (tag, operands) in f.bundles(call) {
            let tag = module.text(tag);
            ensure!(
                operands.iter().all(|operand| operand.as_block().is_none()),
                "a label is not a value"
            );
            let Some(position) = SINGLE_BUNDLES.iter().position(|&single| single == tag) else {
                continue;
            };
            ensure!(
                !std::mem::replace(&mut seen[position], true),
                "a call can have only one \"{}\" bundle",
                tag.escape_ascii()
            );
            let fits = match (tag, operands) {
                (b"deopt" | b"gc-transition" | b"gc-live", _) | (b"cfguardtarget", [_]) => true,
                (b"funclet", &[pad]) => f.as_inst(pad).is_some_and(|pad| {
                    matches!(f.opcode(pad), Opcode::CatchPad | Opcode::CleanupPad)
                }),
                (b"ptrauth", &[key, discriminator]) => {
                    is_i32(key) && f.ty(discriminator) == Type::I64 && f.callee(call).is_none()
                }
                (b"kcfi", &[hash]) => is_i32(hash),
                (b"preallocated" | b"convergencectrl", [_]) => {
                    self.features.tokens = true;
                    true
                }
                (b"clang.arc.attachedcall", &[function]) => {
                    let never_returns =
                        f.op(call).ty == Type::VOID && f.call_has(call, Attr::NoReturn);
                    function.as_global().is_some() && (f.op(call).ty.is_pointer() || never_returns)
                }
                _ => false,
            };
            ensure!(
                fits,
                "the \"{}\" bundle cannot have these operands here",
                tag.escape_ascii()
            );
        }
        Ok(())
    }

    fn inline_asm(&self, call: InstId, asm: &InlineAsm) -> Check {
        let (f, module) = (self.f, self.module);
        let signature = module.signature(f.call_site(call).function_type);
        let count = |role| {
            asm.all_constraints(module)
                .filter(|entry| entry.role == role && (role != AsmRole::Output || !entry.indirect))
                .count()
        };
        ensure!(
            constraints_are_well_formed(module, asm),
            "the constraints of this inline assembly are malformed or out of order"
        );
        let returns_outputs = match count(AsmRole::Output) {
            0 => signature.result == Type::VOID,
            1 => signature.result != Type::VOID && !signature.result.is_struct(),
            outputs => {
                signature.result.is_struct()
                    && module.member_count(signature.result) == Some(outputs as u64)
            }
        };
        let takes_inputs = !signature.variadic
            && asm.argument_constraints(module).count() == signature.params.len();
        ensure!(
            returns_outputs && takes_inputs,
            "the type of this inline assembly does not fit its constraints"
        );
        for (index, (constraint, ty)) in asm
            .argument_constraints(module)
            .zip(&signature.params)
            .enumerate()
        {
            let has_type = f.arg_has(call, index, Attr::ElementType);
            ensure!(
                constraint.indirect == has_type && (ty.is_pointer() || !has_type),
                "an operand of inline assembly has 'elementtype' exactly if it is indirect"
            );
        }
        let is_branch = f.opcode(call) == Opcode::CallBr;
        let targets = if is_branch {
            f.successors(f.block_of(call)).count() - 1
        } else {
            0
        };
        ensure!(
            count(AsmRole::Label) == targets,
            "inline assembly has one label constraint for each indirect target of its 'callbr'"
        );
        ensure!(
            !is_branch || !asm.can_unwind,
            "the assembly of a 'callbr' cannot unwind"
        );
        Ok(())
    }

    fn must_tail(&self, call: InstId, is_intrinsic: bool) -> Check {
        let (f, module, site) = (self.f, self.module, self.f.call_site(call));
        let [caller, callee] =
            [module.global(f.id).value_type, site.function_type].map(|ty| module.signature(ty));
        ensure!(
            caller.variadic == callee.variadic
                && caller.result == callee.result
                && f.header().convention == site.convention,
            "a 'musttail' call needs its caller's result type, calling convention and '...'"
        );
        let cast = f
            .next_inst(call)
            .filter(|&next| f.opcode(next) == Opcode::Bitcast && f.operands(next) == [call.into()]);
        let result = cast.unwrap_or(call);
        let returned = f
            .next_inst(result)
            .filter(|&next| f.opcode(next) == Opcode::Ret)
            .map(|ret| f.view(ret));
        let is_returned = matches!(returned, Some(View::Ret(value)) if value.is_none_or(|value| value == result.into() || value.is_undef_or_poison()));
        ensure!(
            is_returned,
            "a 'musttail' call must be followed by a return of its result"
        );
        let sides = [f.header().attributes, site.attributes];
        if matches!(site.convention, CallingConv::TAIL | CallingConv::SWIFT_TAIL) {
            let mut sets = sides.iter().flat_map(|side| module.param_sets(side.params));
            ensure!(
                !caller.variadic && !sets.any(|&set| module.attrs(set).has_any(&ABI[..5])),
                "with this calling convention, a 'musttail' call allows no '...', 'inalloca', 'inreg', 'swifterror', 'preallocated' or 'byref'"
            );
            return Ok(());
        }
        ensure!(
            is_intrinsic || caller.params == callee.params,
            "a 'musttail' call needs its caller's parameter types"
        );
        let passing = |side: Attributes, index| {
            let attrs = module.param(side.params, index);
            let in_memory = attrs.has_any(&[Attr::ByVal, Attr::ByRef]);
            (
                ABI.map(|kind| (attrs.has(kind), attrs.value(kind))),
                attrs.align().filter(|_| in_memory),
            )
        };
        ensure!(
            (0..caller.params.len())
                .all(|index| passing(sides[0], index) == passing(sides[1], index)),
            "a 'musttail' call must pass its arguments as its caller takes them"
        );
        Ok(())
    }
}

/// Outputs come first, then inputs and labels, then clobbers; each names a register, a class or an
/// output.
fn constraints_are_well_formed(module: &Module, asm: &InlineAsm) -> bool {
    let text = module.text(asm.constraints);
    let is_complete = |entry: &[u8]| {
        let code = &entry[entry
            .iter()
            .take_while(|mark| b"=~!*&%".contains(mark))
            .count()..];
        let closes = code.iter().rposition(|&byte| byte == b'{')
            <= code.iter().rposition(|&byte| byte == b'}');
        !code.is_empty() && closes && (entry[0] != b'~' || code[0] == b'{')
    };
    let stage = |role| match role {
        AsmRole::Output => 0,
        AsmRole::Input | AsmRole::Label => 1,
        AsmRole::Clobber => 2,
    };
    text.is_empty()
        || text.split(|&byte| byte == b',').all(is_complete)
            && asm
                .all_constraints(module)
                .is_sorted_by_key(|entry| stage(entry.role))
}
