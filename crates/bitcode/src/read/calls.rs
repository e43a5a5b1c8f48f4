//! The records of `call`, `invoke` and `callbr`, and the calls of debug intrinsics that become
//! records.

use planish_ir::{
    AsmRole, Assignment, Attr, Attributes, Bundle, CallSite, CallingConv, Constant, DebugIntrinsic,
    DebugRecord, InlineAsm, Md, Op, Opcode, RecordKind, RecordLocation, Signature, TailKind, Type,
    Value,
};
use smallvec::SmallVec;

use super::attributes::modernize;
use super::body::{Became, BodyReader, Made};
use super::scope::{Item, Operand};
use super::stream::{Decoded, Fields, OrInvalid, invalid, require};
use super::types::{Typed, Written};
use crate::format::codes::{call, inst, mark};
use crate::format::words::decode_flags;

/// What a record says before the arguments.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Heading {
    opcode: Opcode,
    convention: CallingConv,
    function_type: Type,
    attributes: u64,
}

/// The operations of recent calls without bundles, so that few need interning.
pub(super) struct CallCache(Box<[Option<(Heading, Op)>; 512]>);

impl Default for CallCache {
    fn default() -> CallCache {
        CallCache(Box::new([None; 512]))
    }
}

impl CallCache {
    #[inline]
    fn slot(&mut self, heading: Heading) -> &mut Option<(Heading, Op)> {
        let key = (heading.attributes as usize)
            .wrapping_mul(37)
            .wrapping_add(heading.function_type.to_bits() as usize);
        &mut self.0[key % 512]
    }
}

fn tail_kind(bits: u64) -> TailKind {
    let kinds = [
        (call::NO_TAIL, TailKind::NoTail),
        (call::MUST_TAIL, TailKind::MustTail),
        (call::TAIL, TailKind::Tail),
    ];
    kinds
        .into_iter()
        .find(|kind| bits & kind.0 != 0)
        .map_or(TailKind::None, |kind| kind.1)
}

impl BodyReader<'_> {
    pub(super) fn call(&mut self, code: u32, fields: &mut Fields) -> Decoded<Option<Made>> {
        let (module, types) = (self.module, &self.tables.types);
        let (attributes, bits) = (fields.take()?, fields.take()?);
        let (mut flags, mut targets) = (0, SmallVec::<[u64; 2]>::new());
        let (opcode, convention, has_type) = match code {
            inst::INVOKE => {
                targets.extend_from_slice(fields.several(2)?);
                (Opcode::Invoke, bits, bits & mark::INVOKE_HAS_TYPE != 0)
            }
            inst::CALL_BR => {
                targets.push(fields.take()?);
                targets.extend_from_slice(fields.take().and_then(|count| fields.several(count))?);
                (Opcode::CallBr, bits >> 1, bits & call::HAS_TYPE != 0)
            }
            _ => {
                flags = if bits & call::HAS_FLAGS != 0 {
                    fields.take()?
                } else {
                    0
                };
                (Opcode::Call, bits >> 1, bits & call::HAS_TYPE != 0)
            }
        };
        let function = if has_type {
            Some(types.get(fields.take()?)?)
        } else {
            None
        };
        let callee = self.any(fields)?;
        let function = function.map_or_else(|| types.pointee(callee.written), Ok)?;
        require(
            function.ty.is_function() && callee.ty.is_pointer(),
            "a call is of something that is no function",
        )?;
        let signature = module.signature(function.ty);
        if opcode == Opcode::Call
            && signature.params.first() == Some(&Type::METADATA)
            && self.debug_intrinsic(callee.value, signature, *fields)?
        {
            return Ok(None);
        }
        self.body.push_operand(callee.value);
        let convention = CallingConv(convention as u16 & CallingConv::MAX);
        let heading = Heading {
            opcode,
            convention,
            function_type: function.ty,
            attributes,
        };
        let op = match *self.calls.slot(heading) {
            Some((known, op)) if known == heading && self.bundles.0.is_empty() => self
                .arguments(function, signature, fields, |_| {})
                .map(|()| op)?,
            _ => self.new_site(heading, function, targets.len(), fields)?,
        };
        targets
            .into_iter()
            .try_for_each(|target| self.push_block(target))?;
        let written = if types.has_typed_pointers {
            types.member(function.written, 0)
        } else {
            Written::UNKNOWN
        };
        let tail = if opcode == Opcode::Call {
            tail_kind(bits)
        } else {
            TailKind::None
        };
        Ok(Some((
            op.with_flags(decode_flags(opcode, flags)).with_tail(tail),
            written,
        )))
    }

    /// Pushes the arguments, and shows each to `each`.
    #[inline(always)]
    fn arguments(
        &mut self,
        function: Typed,
        signature: &Signature,
        fields: &mut Fields,
        mut each: impl FnMut(Operand),
    ) -> Decoded<()> {
        for (index, &ty) in signature.params.iter().enumerate() {
            each(match ty {
                Type::METADATA => {
                    let value = self.metadata_operand(fields.take()?)?;
                    self.body.push_operand(value);
                    Operand::new(value, Typed::plain(ty))
                }
                _ if self.tables.types.has_typed_pointers => self.push_implied(
                    fields,
                    Typed {
                        ty,
                        written: self.tables.types.parameter(function.written, index),
                    },
                )?,
                _ => self.push_implied(fields, Typed::plain(ty))?,
            });
        }
        while !fields.is_empty() {
            require(signature.variadic, "a call has too many arguments")?;
            each(self.push_any(fields)?);
        }
        Ok(())
    }

    /// Pushes the arguments and the operands of the bundles, and interns the rest of the call.
    fn new_site(
        &mut self,
        heading: Heading,
        function: Typed,
        target_count: usize,
        fields: &mut Fields,
    ) -> Decoded<Op> {
        let (module, tables, mut arguments) =
            (self.module, self.tables, SmallVec::<[Operand; 8]>::new());
        let signature = module.signature(function.ty);
        self.arguments(function, signature, fields, |argument| {
            arguments.push(argument)
        })?;
        let attributes = tables
            .attributes
            .list(module, heading.attributes, arguments.len())?;
        let bundles = std::mem::take(&mut self.bundles.0).into();
        let mut site = CallSite {
            function_type: function.ty,
            convention: heading.convention,
            attributes,
            bundles,
        };
        if heading.opcode == Opcode::CallBr {
            self.drop_label_arguments(&mut site, target_count - 1)?;
        }
        if tables.types.has_typed_pointers {
            site.attributes = self.modern_attributes(attributes, signature.result, &arguments)?;
        }
        self.bundles
            .1
            .drain(..)
            .for_each(|operand| self.body.push_operand(operand));
        let op = module.call_op(heading.opcode, &site);
        let has_only_fixed_attributes =
            module.param_sets(attributes.params).len() <= signature.params.len();
        if site.bundles.is_empty()
            && has_only_fixed_attributes
            && heading.opcode != Opcode::CallBr
            && !tables.types.has_typed_pointers
        {
            *self.calls.slot(heading) = Some((heading, op));
        }
        Ok(op)
    }

    fn modern_attributes(
        &mut self,
        attributes: Attributes,
        result: Type,
        arguments: &[Operand],
    ) -> Decoded<Attributes> {
        let (module, types, callee) = (
            self.module,
            &self.tables.types,
            self.body.open_operands()[0],
        );
        let params = arguments
            .iter()
            .map(|argument| (argument.ty, argument.written));
        let mut attributes = modernize(module, types, attributes, result, params)?;
        for index in module.element_typed_arguments(callee) {
            if let Some(argument) = arguments.get(index).filter(|_| {
                !module
                    .param(attributes.params, index)
                    .has(Attr::ElementType)
            }) {
                let pointee = types.pointee(argument.written)?.ty.to_bits();
                attributes.params = module.change_param(attributes.params, index, |attrs| {
                    attrs.set(Attr::ElementType, pointee.into())
                });
            }
        }
        Ok(attributes)
    }

    /// Before LLVM 15, assembly was also passed the address of each label that it could jump to.
    fn drop_label_arguments(&mut self, site: &mut CallSite, labels: usize) -> Decoded<()> {
        let (module, callee) = (self.module, self.body.open_operands()[0]);
        let is_old = |asm: &&InlineAsm| {
            labels > 0
                && asm
                    .all_constraints(module)
                    .all(|entry| entry.role != AsmRole::Label)
        };
        let Some(asm) = module.as_inline_asm(callee).filter(is_old) else {
            return Ok(());
        };
        let signature = module.signature(site.function_type);
        let kept = signature
            .params
            .len()
            .checked_sub(labels)
            .filter(|_| !signature.variadic)
            .or_invalid("a callbr lacks its labels")?;
        let mut argument_count = 0;
        let entries = module
            .text(asm.constraints)
            .split(|&byte| byte == b',')
            .zip(asm.all_constraints(module));
        let entries = entries.map(|(text, entry)| {
            argument_count += usize::from(entry.takes_argument());
            [
                if entry.takes_argument() && argument_count > kept {
                    &b"!"[..]
                } else {
                    b""
                },
                text,
            ]
            .concat()
        });
        let asm = InlineAsm {
            constraints: module.symbol(entries.collect::<Vec<_>>().join(&b',')),
            ..*asm
        };
        site.function_type =
            module.function_type(signature.result, &signature.params[..kept], false);
        self.body.open_operands()[0] = module.constant(
            module.constant_type(callee),
            Constant::InlineAsm(Box::new(asm)),
        );
        self.body.pop_operands(labels);
        Ok(())
    }

    /// A local that is passed as metadata is an ordinary operand; the parameter's type tells.
    fn metadata_operand(&self, distance: u64) -> Decoded<Value> {
        match self.scope.item(self.absolute(distance).into())? {
            Item::Md(md) => Ok(self.module.constant(Type::METADATA, Constant::Metadata(md))),
            Item::Local(value) => Ok(value),
            Item::ArgList(_) => invalid("a list of debug values is passed to a function"),
        }
    }

    pub(super) fn bundle(&mut self, mut fields: Fields) -> Decoded<()> {
        let mut bundle = Bundle {
            tag: fields.among(
                &self.tables.bundle_tags,
                "the tag of a bundle is not defined",
            )?,
            operands: 0,
        };
        while let Some(&first) = fields.0.first() {
            let operand = match first {
                mark::METADATA_IN_BUNDLE => self.metadata_operand(fields.several(2)?[1])?,
                _ => self.any(&mut fields)?.value,
            };
            self.bundles.1.push(operand);
            bundle.operands += 1;
        }
        self.bundles.0.push(bundle);
        Ok(())
    }

    /// Reads a call of `llvm.dbg.*` as the record that it is today, and says whether it was one.
    fn debug_intrinsic(
        &mut self,
        callee: Value,
        signature: &Signature,
        mut fields: Fields,
    ) -> Decoded<bool> {
        let (module, scope) = (self.module, &self.scope);
        let Some(intrinsic) = callee
            .as_global()
            .and_then(|id| DebugIntrinsic::from_name(module.global_name(id)))
        else {
            return Ok(false);
        };
        let (mut items, mut has_offset) = (SmallVec::<[u64; 6]>::new(), false);
        for &ty in &signature.params {
            match self.absolute(fields.take()?).into() {
                id if ty == Type::METADATA => items.push(id),
                id => {
                    has_offset |= !scope
                        .operand(id)
                        .is_ok_and(|offset| module.is_zero(offset.value))
                }
            }
        }
        let (kind, mut items) = (intrinsic.record_kind(), Fields(&items));
        let value = if kind == RecordKind::Label {
            RecordLocation::Empty
        } else {
            scope.location(module, items.take()?)?
        };
        let variable = scope.node(items.take()?)?;
        // Before LLVM 3.6, there was no expression.
        let expression = items.optional().map_or(Ok(Md::NULL), |id| scope.node(id))?;
        let mut record = DebugRecord {
            kind,
            value,
            variable,
            expression,
            assignment: None,
            location: Md::NULL,
        };
        if kind == RecordKind::Assign {
            let (id, address) = (
                scope.node(items.take()?)?,
                scope.location(module, items.take()?)?,
            );
            record.assignment = Some(Box::new(Assignment {
                id,
                address,
                address_expression: scope.node(items.take()?)?,
            }));
        }
        let record = intrinsic.to_record(module, record, has_offset);
        self.instructions.push(if record.is_some() {
            Became::DebugRecord
        } else {
            Became::Nothing
        });
        record
            .into_iter()
            .for_each(|record| self.body.push_record(record));
        Ok(true)
    }
}
