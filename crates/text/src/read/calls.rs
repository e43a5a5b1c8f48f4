//! `call`, `invoke` and `callbr`, and the calls of debug intrinsics that become records.

use planish_ir::{
    Attr, AttrSet, AttrUse, Attributes, Bundle, CallSite, Constant, DebugIntrinsic, Flags, Notes,
    Op, Opcode, Origin, RecordLocation, TailKind, Type, Value,
};
use smallvec::SmallVec;

use super::attributes::with_groups;
use super::cursor::{Id, Parsed};
use super::marks::{Spelling, Statement};
use super::parser::{Parser, fail};
use super::types::Types;

#[derive(Default)]
struct Arguments {
    types: Types,
    sets: SmallVec<[AttrSet; 8]>,
    /// The index and the pointee of each argument that was written as a typed pointer.
    pointees: SmallVec<[(usize, Type); 4]>,
}

impl<'a> Parser<'a, '_> {
    pub(super) fn call(
        &mut self,
        opcode: Opcode,
        tail: TailKind,
        notes: &mut Notes,
    ) -> Parsed<Option<Op>> {
        let module = self.module;
        let flags = if self.at_word("void") {
            Flags::NONE
        } else {
            self.flags(opcode.allowed_flags())
        };
        let convention = self.calling_convention()?;
        let result = self.value_attributes(AttrUse::RESULT, None)?;
        let pointer = Type::pointer(
            self.address_space()?
                .unwrap_or(module.layout().program_space),
        );
        let (type_start, written, written_pointee) =
            (self.position, self.type_or_void()?, self.pointee);
        let (origin, type_span) = (self.origin(), type_start..self.position);
        if self.rest().starts_with(b"@llvm.dbg.")
            && opcode == Opcode::Call
            && self.debug_intrinsic(notes)?
        {
            return Ok(None);
        }
        if tail == TailKind::MustTail || written_pointee.is_some_and(Type::is_function) {
            self.templates.spoil();
        }
        let callee = self.callee(pointer)?;
        self.body
            .push_operand(*callee.as_ref().unwrap_or(&Value::poison(pointer)));
        let mut arguments = self.arguments(tail)?;
        let function_type = match written_pointee
            .filter(|&pointee| self.is_old_callee_type(pointee, &callee, &arguments))
        {
            Some(pointee) => {
                self.mark(|marks| marks.respellings.push((type_span, Spelling::Type(pointee))));
                pointee
            }
            None if written.is_function() => written,
            None if matches!(written, Type::LABEL | Type::METADATA) => {
                return fail(origin, "a call cannot return a label or metadata");
            }
            None => module.function_type(written, &arguments.types, false),
        };
        let callee = match callee
            .map(|callee| (callee, callee.as_global().map(|id| (id, module.global(id)))))
        {
            Err(name) => self.declare_intrinsic(&name, function_type, origin)?,
            // Only another call has declared it, and with other overloads.
            Ok((_, Some((id, global))))
                if global.value_type != function_type && global.origin.offset().is_none() =>
            {
                self.declare_intrinsic(module.global_name(id), function_type, origin)?
            }
            Ok((callee, _)) => callee,
        };
        self.body.open_operands()[0] = callee;
        self.name_element_types(callee, &mut arguments);
        let (own, groups) = self.function_attributes()?;
        let function = self.definitions.map_or(own, |definitions| {
            with_groups(module, &definitions.groups, own, &groups)
        });
        let bundles = if self.peek() == b'[' {
            self.bundles()?
        } else {
            Box::default()
        };
        if opcode != Opcode::Call {
            self.expect_word("to")?;
            self.label_operand()?;
            if opcode == Opcode::Invoke {
                self.expect_word("unwind")
                    .and_then(|()| self.label_operand())
            } else {
                self.label_list()
            }?;
        }
        let attributes = Attributes {
            function,
            result,
            params: module.param_attrs(&arguments.sets),
        };
        Ok(Some(
            module
                .call_op(
                    opcode,
                    &CallSite {
                        function_type,
                        convention,
                        attributes,
                        bundles,
                    },
                )
                .with_flags(flags)
                .with_tail(tail),
        ))
    }

    /// The callee, or the name of an intrinsic that the file does not declare.
    #[inline]
    fn callee(&mut self, pointer: Type) -> Parsed<Result<Value, Vec<u8>>> {
        let origin = self.origin();
        if self.peek() != b'@' {
            return if self.eat_word("asm") {
                self.inline_asm(pointer)
            } else {
                self.value(pointer)
            }
            .map(Ok);
        }
        let id = self.id()?;
        match (self.global_named(&id, pointer, origin), id) {
            (Err(_), Id::Name(name))
                if name.starts_with(b"llvm.")
                    && self
                        .module
                        .find_global(&name)
                        .is_none_or(|id| self.module.global(id).pointer_type() == pointer) =>
            {
                Ok(Err(name.into()))
            }
            (callee, _) => callee.map(Ok),
        }
    }

    fn declare_intrinsic(&self, name: &[u8], ty: Type, origin: Origin) -> Parsed<Value> {
        match super::implicit::declare(self.module, name, ty) {
            Some(id) => Ok(id.into()),
            None => fail(
                origin,
                format!(
                    "'@{}' is no intrinsic, and is not declared",
                    name.escape_ascii()
                ),
            ),
        }
    }

    /// Before LLVM 3.7, `call T (A)* @f` gave the callee's type. Since then it gives the result's.
    #[inline]
    fn is_old_callee_type(
        &self,
        pointee: Type,
        callee: &Result<Value, Vec<u8>>,
        arguments: &Arguments,
    ) -> bool {
        pointee.is_function()
            && match callee
                .as_ref()
                .ok()
                .and_then(|callee| callee.as_global())
                .map(|id| self.module.global(id).value_type)
            {
                Some(declared) if declared == pointee => true,
                Some(declared)
                    if declared.is_function()
                        && *self.module.signature(declared).params == *arguments.types =>
                {
                    !self.module.signature(declared).result.is_pointer()
                }
                _ => {
                    let signature = self.module.signature(pointee);
                    let fits = arguments.types.starts_with(&signature.params)
                        && (signature.variadic || arguments.types.len() == signature.params.len());
                    fits && self.locals.named_pointees == 0
                }
            }
    }

    /// With typed pointers, indirect operands of assembly and some intrinsics needed no
    /// `elementtype`.
    #[inline]
    fn name_element_types(&self, callee: Value, arguments: &mut Arguments) {
        let module = self.module;
        let needed = if arguments.pointees.is_empty() {
            SmallVec::new()
        } else {
            module.element_typed_arguments(callee)
        };
        for &(index, pointee) in &arguments.pointees {
            if needed.binary_search(&index).is_ok()
                && !module.attrs(arguments.sets[index]).has(Attr::ElementType)
            {
                self.mark_outdated();
                arguments.sets[index] = module.change_attrs(arguments.sets[index], |attrs| {
                    attrs.set(Attr::ElementType, pointee.to_bits().into())
                });
            }
        }
    }

    #[inline]
    fn arguments(&mut self, tail: TailKind) -> Parsed<Arguments> {
        let (origin, mut arguments) = (self.origin(), Arguments::default());
        let mut lacks_ellipsis = tail == TailKind::MustTail && self.locals.is_variadic;
        self.expect(b'(')?;
        self.list(b')', |this| {
            // A `musttail` call passes on the caller's variable arguments.
            if lacks_ellipsis && this.ellipsis() {
                lacks_ellipsis = false;
                return if this.peek() == b')' {
                    Ok(())
                } else {
                    this.expected("')'")
                };
            }
            let ty = this.parameter_type()?;
            if let Some(pointee) = this.pointee {
                arguments.pointees.push((arguments.types.len(), pointee));
            }
            arguments.types.push(ty);
            arguments.sets.push(if ty == Type::METADATA {
                AttrSet::EMPTY
            } else {
                this.value_attributes(AttrUse::PARAM, this.pointee)?
            });
            this.argument_of(ty)
        })?;
        if lacks_ellipsis {
            return fail(
                origin,
                "the arguments of a 'musttail' call end in '...' if those of its caller do",
            );
        }
        Ok(arguments)
    }

    /// A local that is passed as metadata is an ordinary operand; the parameter's type tells.
    #[inline]
    pub(super) fn argument_of(&mut self, ty: Type) -> Parsed<()> {
        if ty != Type::METADATA {
            return if ty == Type::LABEL {
                self.fail("a label is not a value")
            } else {
                self.operand_of(ty).map(drop)
            };
        }
        let module = self.module;
        let wrap = |md| module.constant(Type::METADATA, Constant::Metadata(md));
        let start = self.cursor;
        let operand = match self.record_location()? {
            RecordLocation::One(local) if !local.is_constant() && start.peek() != b'!' => local,
            _ => {
                self.cursor = start;
                wrap(self.metadata()?)
            }
        };
        self.body.push_operand(operand);
        Ok(())
    }

    fn bundles(&mut self) -> Parsed<Box<[Bundle]>> {
        let (origin, mut bundles) = (self.origin(), Vec::new());
        self.advance(1);
        self.list(b']', |this| {
            let mut bundle = Bundle {
                tag: this.module.symbol(this.string()?),
                operands: 0,
            };
            this.expect(b'(')?;
            this.list(b')', |this| {
                bundle.operands += 1;
                this.ty().and_then(|ty| this.argument_of(ty))
            })?;
            bundles.push(bundle);
            Ok(())
        })?;
        if bundles.is_empty() {
            fail(origin, "a list of operand bundles cannot be empty")
        } else {
            Ok(bundles.into())
        }
    }

    /// Reads a call of `llvm.dbg.*` as the record that it is today, and says whether it was one.
    fn debug_intrinsic(&mut self, notes: &mut Notes) -> Parsed<bool> {
        let start = self.cursor;
        let Some(intrinsic) = DebugIntrinsic::from_name(self.name()?) else {
            self.cursor = start;
            return Ok(false);
        };
        self.expect(b'(')?;
        let has_offset = std::cell::Cell::new(false);
        let mut record = self.record_operands(intrinsic.record_kind(), |this| {
            // Before LLVM 6 an offset followed the value.
            if this.eat_word("i64") {
                has_offset.set(this.signed()? != 0);
                this.expect(b',')?;
            }
            this.expect_word("metadata")
        })?;
        self.expect(b')')?;
        self.function_attributes()?;
        self.attachments(notes)?;
        record.location = notes.location;
        let record = intrinsic.to_record(self.module, record, has_offset.get());
        self.mark_outdated();
        self.mark_statement(
            notes.origin.offset().unwrap_or(0),
            if record.is_some() {
                Statement::Record
            } else {
                Statement::Plain
            },
        );
        record
            .into_iter()
            .for_each(|record| self.body.push_record(record));
        Ok(true)
    }
}
