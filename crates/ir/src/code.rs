//! Questions about a body that need its module too.

use std::ops::Deref;

use crate::{
    Attr, Attributes, Attrs, Body, CallSite, Function, GlobalId, InstId, Intrinsic, Md, MdKind,
    Module, Opcode, Pairs, Symbol, Type, Value, View,
};

/// A defined function, to read.
#[derive(Clone, Copy)]
pub struct FunctionRef<'m> {
    pub module: &'m Module,
    pub id: GlobalId,
    pub body: &'m Body,
}

impl Deref for FunctionRef<'_> {
    type Target = Body;

    #[inline]
    fn deref(&self) -> &Body {
        self.body
    }
}

impl<'m> Code<'m> for FunctionRef<'m> {
    #[inline]
    fn module(&self) -> &'m Module {
        self.module
    }

    #[inline]
    fn id(&self) -> GlobalId {
        self.id
    }
}

/// The headers of functions, where they are newer than those in the module. Many threads read a
/// module while it is optimised, so what a pass infers cannot be put there until all are done.
pub trait Headers {
    fn revised(&self, id: GlobalId) -> Option<&Function>;
}

/// A body with its module: a [`FunctionRef`] or an [`crate::Editor`].
pub trait Code<'m>: Deref<Target = Body> {
    fn module(&self) -> &'m Module;

    fn id(&self) -> GlobalId;

    /// See [`Headers`].
    #[inline]
    fn revised_header(&self, _id: GlobalId) -> Option<&'m Function> {
        None
    }

    #[inline]
    fn header(&self) -> &'m Function {
        let stored = || {
            self.module()
                .global(self.id())
                .as_function()
                .expect("a body belongs to a function")
        };
        self.revised_header(self.id()).unwrap_or_else(stored)
    }

    /// The function attributes of this function.
    #[inline]
    fn attrs(&self) -> &'m Attrs {
        self.module().attrs(self.header().attributes.function)
    }

    /// The attributes of `value`, if it is a parameter.
    #[inline]
    fn param_attrs(&self, value: Value) -> Option<&'m Attrs> {
        self.param_index(value)
            .map(|index| self.module().param(self.header().attributes.params, index))
    }

    /// Whether a pointer is a `swifterror` slot, which only loads, stores and calls may use.
    fn is_swifterror(&self, pointer: Value) -> bool {
        self.defined_by(pointer, Opcode::Alloca)
            .is_some_and(|alloca| self.op(alloca).is_swifterror())
            || self
                .param_attrs(pointer)
                .is_some_and(|attrs| attrs.has(Attr::SwiftError))
    }

    #[inline(always)]
    fn ty(&self, value: Value) -> Type {
        match value.as_local() {
            Some(inst) => self.op(inst).ty,
            None => value
                .small_int_type()
                .unwrap_or_else(|| self.module().constant_type(value)),
        }
    }

    #[inline(always)]
    fn view(&self, inst: InstId) -> View<'_> {
        let (op, operands) = (self.op(inst), self.operands(inst));
        match (op.opcode, operands) {
            (opcode, &[lhs, rhs]) if opcode.is_binary() => View::Binary { opcode, lhs, rhs },
            (opcode, &[value]) if opcode.is_cast() => View::Cast { opcode, value },
            (Opcode::FNeg, &[value]) => View::FNeg(value),
            (Opcode::Freeze, &[value]) => View::Freeze(value),
            (Opcode::ICmp, &[lhs, rhs]) => View::ICmp {
                predicate: op.int_predicate(),
                lhs,
                rhs,
            },
            (Opcode::FCmp, &[lhs, rhs]) => View::FCmp {
                predicate: op.float_predicate(),
                lhs,
                rhs,
            },
            (Opcode::Select, &[condition, if_true, if_false]) => View::Select {
                condition,
                if_true,
                if_false,
            },
            (Opcode::Gep, &[base, ref indices @ ..]) => View::Gep {
                source: op.source_type(),
                base,
                indices,
            },
            (Opcode::ExtractElement, &[vector, index]) => View::ExtractElement { vector, index },
            (Opcode::InsertElement, &[vector, element, index]) => View::InsertElement {
                vector,
                element,
                index,
            },
            (Opcode::ShuffleVector, &[first, second, mask]) => View::Shuffle {
                first,
                second,
                mask,
            },
            (Opcode::ExtractValue, &[aggregate, ref indices @ ..]) => {
                View::ExtractValue { aggregate, indices }
            }
            (Opcode::InsertValue, &[aggregate, member, ref indices @ ..]) => View::InsertValue {
                aggregate,
                member,
                indices,
            },
            (Opcode::Phi, _) => View::Phi(Pairs::new(operands)),
            (Opcode::Alloca, &[count]) => View::Alloca {
                allocated: op.source_type(),
                count,
            },
            (Opcode::Load, &[address]) => View::Load { address },
            (Opcode::Store, &[value, address]) => View::Store { value, address },
            (Opcode::CmpXchg, &[address, expected, new]) => View::CmpXchg {
                address,
                expected,
                new,
            },
            (Opcode::AtomicRmw, &[address, value]) => View::AtomicRmw { address, value },
            (Opcode::Call | Opcode::Invoke | Opcode::CallBr, &[callee, ..]) => View::Call {
                callee,
                args: self.args(inst),
            },
            (Opcode::Ret, _) => View::Ret(operands.first().copied()),
            (Opcode::Br, &[target]) => View::Br(target.block()),
            (Opcode::CondBr, &[condition, if_true, if_false]) => View::CondBr {
                condition,
                if_true: if_true.block(),
                if_false: if_false.block(),
            },
            (Opcode::Switch, &[value, default, ref cases @ ..]) => View::Switch {
                value,
                default: default.block(),
                cases: Pairs::new(cases),
            },
            _ => View::Other,
        }
    }

    /// The view of whatever defines `value`.
    #[inline(always)]
    fn def(&self, value: Value) -> View<'_> {
        match value.as_local() {
            Some(inst) => self.view(inst),
            None => View::Other,
        }
    }

    #[inline]
    fn incoming(&self, phi: InstId) -> Pairs<'_> {
        Pairs::new(self.operands(phi))
    }

    #[inline]
    fn attachment(&self, inst: InstId, kind: MdKind) -> Option<Md> {
        self.module().attachment(self.notes(inst).attachments, kind)
    }

    /// Whether an instruction is a load or a store of a type without bytes. That touches no memory,
    /// and so says nothing about its address.
    fn is_empty_access(&self, inst: InstId) -> bool {
        let ty = match self.view(inst) {
            View::Load { .. } => self.op(inst).ty,
            View::Store { value, .. } => self.ty(value),
            _ => return false,
        };
        !ty.is_scalar() && self.module().store_size(ty) == 0
    }

    /// The size in bytes of an alloca, if it is known.
    fn alloca_size(&self, alloca: InstId) -> Option<u64> {
        let module = self.module();
        module
            .fixed_alloc_size(self.op(alloca).source_type())?
            .checked_mul(module.as_u64(self.operand(alloca, 0))?)
    }

    #[inline]
    fn call_site(&self, call: InstId) -> &'m CallSite {
        self.module().call_site(self.op(call))
    }

    /// The arguments of a call, an invoke or a callbr. Argument `n` is operand `n + 1`.
    #[inline]
    fn args(&self, call: InstId) -> &[Value] {
        let (op, operands) = (self.op(call), self.operands(call));
        let blocks = match op.opcode {
            Opcode::Call => 0,
            Opcode::Invoke => 2,
            _ => operands
                .iter()
                .rev()
                .take_while(|operand| operand.as_block().is_some())
                .count(),
        };
        let bundles = if op.has_bundles() {
            &self.call_site(call).bundles[..]
        } else {
            &[]
        };
        &operands[1..operands.len()
            - blocks
            - bundles
                .iter()
                .map(|bundle| bundle.operands as usize)
                .sum::<usize>()]
    }

    /// The tag and the operands of each operand bundle.
    fn bundles<'a>(&'a self, call: InstId) -> impl Iterator<Item = (Symbol, &'a [Value])>
    where
        'm: 'a,
    {
        let mut rest = &self.operands(call)[1 + self.args(call).len()..];
        let bundles = self.call_site(call).bundles.iter();
        bundles.filter_map(move |bundle| {
            Some((bundle.tag, rest.split_off(..bundle.operands as usize)?))
        })
    }

    /// The function that an instruction calls directly, and with that function's own type.
    #[inline]
    fn callee(&self, inst: InstId) -> Option<(GlobalId, &'m Function)> {
        let id = self
            .opcode(inst)
            .is_call()
            .then(|| self.operand(inst, 0))?
            .as_global()?;
        let global = self.module().global(id);
        let function = global
            .as_function()
            .filter(|_| global.value_type == self.call_site(inst).function_type)?;
        let revised = if function.defined {
            self.revised_header(id)
        } else {
            None
        };
        Some((id, revised.unwrap_or(function)))
    }

    /// The intrinsic that an instruction calls. The verifier has seen to it that the types agree.
    #[inline]
    fn intrinsic(&self, inst: InstId) -> Option<Intrinsic> {
        let id = (self.opcode(inst) == Opcode::Call)
            .then(|| self.operand(inst, 0))?
            .as_global()?;
        self.module().global(id).as_function()?.intrinsic
    }

    /// The intrinsic whose result `value` is, and its arguments.
    #[inline]
    fn as_intrinsic(&self, value: Value) -> Option<(Intrinsic, &[Value])> {
        let call = value.as_local()?;
        Some((self.intrinsic(call)?, self.args(call)))
    }

    /// The attributes of a call, and those of its callee or none.
    #[inline]
    fn call_attributes(&self, call: InstId) -> [Attributes; 2] {
        [
            self.call_site(call).attributes,
            self.callee(call)
                .map(|callee| callee.1.attributes)
                .unwrap_or_default(),
        ]
    }

    /// Whether the call or its callee has a function attribute.
    #[inline]
    fn call_has(&self, call: InstId, kind: Attr) -> bool {
        self.call_attributes(call)
            .iter()
            .any(|attributes| self.module().attrs(attributes.function).has(kind))
    }

    /// The attributes of an argument, at the call and at the callee.
    #[inline]
    fn arg_attrs(&self, call: InstId, index: usize) -> [&'m Attrs; 2] {
        self.call_attributes(call)
            .map(|attributes| self.module().param(attributes.params, index))
    }

    #[inline]
    fn arg_has(&self, call: InstId, index: usize, kind: Attr) -> bool {
        self.arg_attrs(call, index)
            .iter()
            .any(|attrs| attrs.has(kind))
    }

    /// The attributes that describe a value: those of a parameter, or of a call's result at the
    /// call and at the callee. The rest are empty.
    #[inline]
    fn value_attrs(&self, value: Value) -> [&'m Attrs; 2] {
        let module = self.module();
        let sets = match value.as_local() {
            Some(call) if self.opcode(call).is_call() => self
                .call_attributes(call)
                .map(|attributes| attributes.result),
            _ => {
                let set = self
                    .param_index(value)
                    .map(|index| module.param_set(self.header().attributes.params, index));
                [set.unwrap_or_default(), Default::default()]
            }
        };
        sets.map(|set| module.attrs(set))
    }

    /// Whether work on integers and bytes may be turned into work on floats or vectors. Code that
    /// runs before their registers are saved forbids it.
    #[inline]
    fn may_add_float_code(&self) -> bool {
        !self.attrs().has(Attr::NoImplicitFloat)
    }

    /// Whether null may be the address of something in this address space.
    fn null_is_valid(&self, address_space: u32) -> bool {
        address_space != 0 || self.attrs().has(Attr::NullPointerIsValid)
    }

    /// What an instruction does besides giving its result.
    #[inline]
    fn effects(&self, inst: InstId) -> crate::Effects {
        crate::effects::of(self, inst)
    }

    /// What a call does, by its attributes, its callee's, its callee's name and its bundles.
    fn call_summary(&self, call: InstId) -> crate::CallSummary {
        crate::effects::summarize_call(self, call)
    }

    /// Whether control may leave the function at an instruction other than by a `ret`: by
    /// unwinding, or by `longjmp`.
    #[inline]
    fn may_leave_function(&self, inst: InstId) -> bool {
        let effects = self.effects(inst);
        effects.contains(crate::Effects::UNWINDS)
            || (self.opcode(inst).is_call() && !effects.falls_through())
    }

    /// What a call may do to memory.
    fn call_memory(&self, call: InstId) -> crate::MemoryEffects {
        self.call_summary(call).memory
    }

    /// Whether the instruction may be deleted if its result is not used.
    #[inline]
    fn is_removable(&self, inst: InstId) -> bool {
        self.opcode(inst).has_no_effects() || crate::effects::is_removable(self, inst)
    }
}
