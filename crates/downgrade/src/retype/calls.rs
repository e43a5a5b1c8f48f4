//! The type that a call is made with, and the declaration that an intrinsic needs for it.

use planish_ir::{
    Attr, CallSite, Code, Constant, FunctionRef, GlobalId, InstId, Op, Opcode, Type, TypeData,
    Value,
};

use super::body::Plan;
use super::{Retyper, is_redeclared};
use crate::declarations::{declare, intrinsic_name};
use crate::{Expressed, refuse};

/// What an intrinsic takes a pointer to, where that is not `i8`.
#[derive(Clone, Copy)]
enum Pointee {
    /// Its result, or else its first argument.
    Data,
    /// A lane of that.
    Lane,
    /// Its second argument.
    Second,
    BytePointer,
    EmptyStruct,
}

/// Which pointers of an intrinsic a row is about.
#[derive(Clone, Copy)]
enum Place {
    Result,
    Argument(usize),
    Arguments,
}

/// Each row: how names start after `llvm.`, some pointers, their pointee, and whether the name
/// shows it.
#[rustfmt::skip]
const POINTEES: &[(&str, Place, Pointee, bool)] = &[
    ("masked.load masked.store nvvm.ldu.global nvvm.ldg.global", Place::Arguments, Pointee::Data, true),
    ("masked.gather masked.expandload matrix.column.major.load", Place::Argument(0), Pointee::Lane, true),
    ("masked.scatter masked.compressstore matrix.column.major.store", Place::Argument(1), Pointee::Lane, true),
    ("aarch64.sve.ld aarch64.sve.st", Place::Arguments, Pointee::Lane, false),
    ("nvvm.atomic amdgcn.ds.ordered", Place::Argument(0), Pointee::Second, true),
    ("invariant.start", Place::Result, Pointee::EmptyStruct, false),
    ("invariant.end", Place::Argument(0), Pointee::EmptyStruct, false),
    ("gcroot objc.storeStrong objc.storeWeak objc.initWeak", Place::Argument(0), Pointee::BytePointer, false),
    ("objc.loadWeak objc.destroyWeak objc.copyWeak objc.moveWeak", Place::Arguments, Pointee::BytePointer, false),
    ("gcread stackprotector", Place::Argument(1), Pointee::BytePointer, false),
    ("gcwrite", Place::Argument(2), Pointee::BytePointer, false),
];

impl Retyper<'_> {
    pub(super) fn call(&mut self, f: FunctionRef, call: InstId, plan: &mut Plan) -> Expressed<()> {
        // Of an ordinary callee, only the address space matters.
        let callee = f.operand(call, 0);
        let is_special = callee.as_interned().is_some()
            || callee
                .as_global()
                .is_some_and(|id| intrinsic_name(self.module, id).is_some());
        let key = Plan {
            callee: Some(if is_special {
                callee
            } else {
                Value::poison(f.ty(callee))
            }),
            ..plan.clone()
        };
        if let Some(known) = self.memory.calls.get(&key) {
            plan.clone_from(known);
            return Ok(());
        }
        self.new_call(f, call, plan)
            .map(|()| _ = self.memory.calls.insert(key, plan.clone()))
    }

    fn new_call(&mut self, f: FunctionRef, call: InstId, plan: &mut Plan) -> Expressed<()> {
        let (module, site, callee, args) = (
            self.module,
            f.call_site(call),
            f.operand(call, 0),
            f.args(call),
        );
        let signature = module.signature(site.function_type);
        let intrinsic = callee
            .as_global()
            .filter(|&id| self.target.pointees.is_some() && is_redeclared(module, id));
        // The pointee that the last overload in the name of an intrinsic has.
        let mut overload = Type::I8;
        if let Some(id) = intrinsic {
            overload = self.intrinsic_types(f, call, id, plan)?;
        }
        for (index, &argument) in args.iter().enumerate() {
            let attrs = module.param(site.attributes.params, index);
            if attrs.has(Attr::SwiftError) {
                plan.wanted[1 + index] = Some(self.error_slot(f.ty(argument)));
            }
            let pointee = attrs.pointee_type().or(attrs.type_value(Attr::ElementType));
            if let Some((pointee, space)) = pointee.zip(f.ty(argument).address_space()) {
                let pointee = self.ty(pointee)?;
                plan.wanted[1 + index] = Some(self.pointer(pointee, space));
                overload = if attrs.has(Attr::ElementType) {
                    pointee
                } else {
                    overload
                };
            }
        }
        let mut params = signature.params.to_vec();
        for (param, wanted) in params.iter_mut().zip(&mut plan.wanted[1..]) {
            *wanted = wanted.filter(|_| *param != Type::METADATA);
            *param = wanted.unwrap_or(Type::METADATA);
        }
        let function_type = module.function_type(plan.op.ty, &params, signature.variadic);
        let pointer = self.pointer(function_type, f.ty(callee).address_space().unwrap_or(0));
        plan.wanted[0] = Some(pointer);
        plan.callee =
            match (intrinsic, module.as_inline_asm(callee)) {
                (Some(id), _) => Some(
                    declare(
                        module,
                        &self.typed_name(id, overload),
                        function_type,
                        Default::default(),
                    )
                    .into(),
                ),
                (_, Some(asm)) => Some(self.constant(callee).map(|_| {
                    module.constant(pointer, Constant::InlineAsm(Box::new(asm.clone())))
                })?),
                _ => None,
            };
        let new = CallSite {
            function_type,
            attributes: self.attributes(site.attributes)?,
            ..site.clone()
        };
        let Op { opcode, flags, .. } = plan.op;
        plan.op = module.call_op(opcode, &new).with_flags(flags);
        if opcode == Opcode::Call {
            plan.op = plan.op.with_tail(f.op(call).tail());
        }
        Ok(())
    }

    /// Makes the pointers of an intrinsic point to bytes, or to what [`POINTEES`] says. Gives the
    /// pointee that its name must show.
    fn intrinsic_types(
        &mut self,
        f: FunctionRef,
        call: InstId,
        id: GlobalId,
        plan: &mut Plan,
    ) -> Expressed<Type> {
        let (module, result, args) = (self.module, f.op(call).ty, f.args(call));
        let name = intrinsic_name(module, id).unwrap_or_default();
        plan.op.ty = self.ty(result)?;
        if module.subtypes(plan.op.ty).any(|member| member.is_target()) {
            return refuse(format_args!("the result of 'llvm.{name}'"));
        }
        let fixed = &args[..module.signature(module.global(id).value_type).params.len()];
        for (wanted, &argument) in plan.wanted[1..].iter_mut().zip(fixed) {
            *wanted = Some(self.ty(f.ty(argument))?);
        }
        let row = POINTEES
            .iter()
            .find(|row| row.0.split(' ').any(|start| name.starts_with(start)));
        let Some(&(_, place, pointee, is_in_name)) = row else {
            return Ok(Type::I8);
        };
        let argument = |index: usize| args.get(index).map_or(Type::I8, |&argument| f.ty(argument));
        let data = self.ty(if result == Type::VOID {
            argument(0)
        } else {
            result
        })?;
        let pointee = match pointee {
            Pointee::Data => data,
            Pointee::Lane => module.scalar_type(data),
            Pointee::Second => self.ty(argument(1))?,
            Pointee::BytePointer => Type::PTR,
            Pointee::EmptyStruct => module.struct_type(&[], false),
        };
        let typed = |old: Type| {
            let space = module.scalar_type(old).address_space()?;
            Some(module.with_element(old, self.pointer(pointee, space)))
        };
        for (index, wanted) in plan.wanted[1..=args.len()].iter_mut().enumerate() {
            let is_meant = match place {
                Place::Argument(meant) => index == meant,
                Place::Arguments => argument(index).is_pointer(),
                Place::Result => false,
            };
            *wanted = typed(argument(index)).filter(|_| is_meant).or(*wanted);
        }
        if let Place::Result = place {
            plan.op.ty = typed(result).unwrap_or(plan.op.ty);
        }
        Ok(if is_in_name { pointee } else { Type::I8 })
    }

    /// The name of an intrinsic with a pointee after each pointer: `last` after the last, and `i8`
    /// after others.
    fn typed_name(&self, id: GlobalId, last: Type) -> Vec<u8> {
        let is_pointer = |word: &[u8]| {
            let digits = word
                .iter()
                .rev()
                .take_while(|byte| byte.is_ascii_digit())
                .count();
            let before = word[..word.len() - digits]
                .strip_suffix(b"p")
                .filter(|_| digits > 0);
            before.is_some_and(|before| {
                before.last().is_none_or(u8::is_ascii_digit)
                    && matches!(before, [] | [b'v' | b'n', ..])
            })
        };
        let mut words: Vec<Vec<u8>> = self
            .module
            .global_name(id)
            .split(|&byte| byte == b'.')
            .map(<[u8]>::to_vec)
            .collect();
        for (from_end, word) in words
            .iter_mut()
            .rev()
            .filter(|word| is_pointer(word))
            .enumerate()
        {
            self.mangle(if from_end == 0 { last } else { Type::I8 }, word);
        }
        words.join(&b'.')
    }

    fn mangle(&self, ty: Type, out: &mut Vec<u8>) {
        let module = self.module;
        let mut around = |head: String, tail: &str| {
            out.extend(head.bytes());
            module
                .as_typed_pointer(ty)
                .map(|pointer| pointer.0)
                .into_iter()
                .for_each(|pointee| self.mangle(pointee, out));
            module
                .subtypes(ty)
                .filter(|_| !ty.is_target())
                .for_each(|part| self.mangle(part, out));
            out.extend(tail.bytes());
        };
        match (module.as_typed_pointer(ty), module.type_data(ty)) {
            (Some((_, space)), _) => around(format!("p{space}"), ""),
            (_, Some(TypeData::Vector(vector))) => around(
                format!(
                    "{}v{}",
                    if vector.scalable { "nx" } else { "" },
                    vector.lanes
                ),
                "",
            ),
            (_, Some(TypeData::Function(signature))) => around(
                "f_".into(),
                if signature.variadic { "varargf" } else { "f" },
            ),
            _ => _ = planish_ir::mangle(module, ty, out),
        }
    }
}
