//! Types. A typed pointer becomes `ptr`; what it pointed to is kept until the next type is read.

use planish_ir::keyword::Keyword;
use planish_ir::{FloatKind, StructBody, TargetType, Type, VectorType, limits, typing};
use smallvec::SmallVec;

use super::cursor::{Id, Parsed};
use super::marks::Spelling;
use super::parser::{NamedType, Parser, fail};

pub(super) type Types = SmallVec<[Type; 8]>;

impl<'a> Parser<'a, '_> {
    /// Any type but `void`.
    #[inline]
    pub(super) fn ty(&mut self) -> Parsed<Type> {
        let origin = self.origin();
        let ty = self.type_or_void()?;
        if ty == Type::VOID {
            fail(origin, "only the result of a function can be 'void'")
        } else {
            Ok(ty)
        }
    }

    #[inline]
    pub(super) fn type_or_void(&mut self) -> Parsed<Type> {
        self.pointee = None;
        let start = self.position;
        let ty = if self.eat_word("ptr") {
            let ty = Type::pointer(self.address_space()?.unwrap_or(0));
            if self.peek() == b'*' {
                return self.fail("'ptr' is a pointer already, so it takes no '*'");
            }
            ty
        } else if self.peek() == b'i'
            && let Some((width, end)) = self
                .peek_digits(1)
                .filter(|found| found.0.wrapping_sub(1) < limits::INTEGER_BITS.into())
        {
            self.advance(end);
            Type::int(width as u32)
        } else if self.eat_word("float") {
            Type::FLOAT
        } else if self.peek() == b'<' || self.rest().starts_with(b"target(") {
            self.spelled_type()?
        } else {
            self.other_type()?
        };
        match self.peek() {
            b'*' | b'(' => self.type_suffixes(ty, start),
            b'a' if self.at_word("addrspace") => self.type_suffixes(ty, start),
            _ => Ok(ty),
        }
    }

    /// `addrspace(N)`, if it is there.
    #[inline]
    pub(super) fn address_space(&mut self) -> Parsed<Option<u32>> {
        if self.eat_word("addrspace") {
            self.address_space_number().map(Some)
        } else {
            Ok(None)
        }
    }

    fn address_space_number(&mut self) -> Parsed<u32> {
        self.parenthesized(|this| {
            if this.peek() != b'"' {
                return Ok(this.unsigned_to(limits::ADDRESS_SPACE.into())? as u32);
            }
            let origin = this.origin();
            let name = this.string()?;
            this.module.layout().named_space(&name).map_or_else(
                || fail(origin, "the data layout has no address space of this name"),
                Ok,
            )
        })
    }

    /// The type that starts at `first`, of which `ty` has been read.
    fn type_suffixes(&mut self, mut ty: Type, first: usize) -> Parsed<Type> {
        loop {
            let start = self.cursor;
            let address_space = self.address_space()?;
            if self.eat(b'*') {
                if matches!(ty, Type::VOID | Type::LABEL | Type::METADATA | Type::TOKEN) {
                    return start.fail(format!("there are no pointers to '{}'", self.show(ty)));
                }
                self.outline.typed_pointers = true;
                self.pointee = Some(std::mem::replace(
                    &mut ty,
                    Type::pointer(address_space.unwrap_or(0)),
                ));
                self.respell(first, Spelling::Type(ty));
            } else if address_space.is_some() {
                return self.expected("'*' after the address space of a typed pointer");
            } else if self.eat(b'(') {
                if matches!(ty, Type::LABEL | Type::METADATA) || ty.is_function() {
                    return start.fail(format!("a function cannot return '{}'", self.show(ty)));
                }
                ty = self.nested(|this| this.function_type(ty))?;
                self.pointee = None;
            } else {
                return Ok(ty);
            }
        }
    }

    /// Takes `...` if it is there.
    pub(super) fn ellipsis(&mut self) -> bool {
        let found = self.rest().starts_with(b"...");
        if found {
            self.advance(3);
        }
        found
    }

    pub(super) fn parameter_type(&mut self) -> Parsed<Type> {
        let origin = self.origin();
        let ty = self.ty()?;
        if ty.is_function() || ty == Type::LABEL {
            fail(
                origin,
                format!("a parameter cannot have type '{}'", self.show(ty)),
            )
        } else {
            Ok(ty)
        }
    }

    fn function_type(&mut self, result: Type) -> Parsed<Type> {
        let (mut params, mut variadic) = (Types::new(), false);
        self.list(b')', |this| {
            if variadic {
                return this.fail("'...' must be the last parameter");
            }
            variadic = this.ellipsis();
            if !variadic {
                params.push(this.parameter_type()?);
            }
            Ok(())
        })?;
        Ok(self.module.function_type(result, &params, variadic))
    }

    /// Kernels spell the same few vector and target types all over, so each text is parsed once.
    fn spelled_type(&mut self) -> Parsed<Type> {
        let (mut end, rest) = (self.cursor, self.rest());
        let length = match rest[0] {
            b'<' => rest.iter().take(16).position(|&byte| byte == b'>'),
            _ => memchr::memchr(b')', &rest[..rest.len().min(128)]),
        };
        let Some(text) = length.map(|length| &rest[..=length]) else {
            return self.other_type();
        };
        end.advance(text.len());
        if let Some(&ty) = self.spelled_types.get(text) {
            self.cursor = end;
            return Ok(ty);
        }
        let ty = self.other_type()?;
        // Names, typed pointers and `x86_mmx` do more than give a type.
        if self.position == end.position && !text.iter().any(|byte| b"%*_".contains(byte)) {
            self.spelled_types.insert(text, ty);
        }
        Ok(ty)
    }

    fn other_type(&mut self) -> Parsed<Type> {
        let module = self.module;
        let ty = match self.peek() {
            b'%' => return self.named_type(),
            b'[' => self.nested(Self::array_type)?,
            b'{' | b'<' => match self.struct_body()? {
                Some(body) => module.struct_type(&body.0, body.1),
                None => return self.nested(Self::vector_type),
            },
            _ if self.eat_word("void") => Type::VOID,
            _ if self.eat_old_word("x86_mmx", "<1 x i64>") => module.vector_type(Type::I64, 1),
            _ if self.eat_word("label") => Type::LABEL,
            _ if self.eat_word("target") => self.nested(Self::target_type)?,
            b'i' if self.peek_at(1).is_ascii_digit() => {
                return self.fail(format!(
                    "an integer type has 1 to {} bits",
                    limits::INTEGER_BITS
                ));
            }
            _ => {
                let simple = self.take_word(|word| match word.text {
                    b"metadata" => Some(Type::METADATA),
                    b"token" => Some(Type::TOKEN),
                    b"x86_amx" => Some(Type::X86_AMX),
                    _ => FloatKind::from_word(word).map(Type::float),
                });
                simple.map_or_else(|| self.expected("a type"), Ok)?
            }
        };
        self.pointee = None;
        Ok(ty)
    }

    fn member_type(&mut self) -> Parsed<Type> {
        let origin = self.origin();
        let ty = self.ty()?;
        if typing::is_member_type(ty) {
            Ok(ty)
        } else {
            fail(
                origin,
                format!("'{}' cannot be part of another type", self.show(ty)),
            )
        }
    }

    fn array_type(&mut self) -> Parsed<Type> {
        self.advance(1);
        let length = self.unsigned()?;
        self.expect_word("x")?;
        let origin = self.origin();
        let element = self.member_type()?;
        if element == Type::X86_AMX {
            return fail(origin, "an array cannot hold 'x86_amx'");
        }
        self.expect(b']')?;
        Ok(self.module.array_type(element, length))
    }

    fn vector_type(&mut self) -> Parsed<Type> {
        let start = self.origin();
        self.advance(1);
        let scalable = self.eat_word("vscale");
        if scalable {
            self.expect_word("x")?;
        }
        let lanes = self.u32()?;
        self.expect_word("x")?;
        let element = self.ty()?;
        self.expect(b'>')?;
        let target = self.module.as_target_type(element);
        if !element.is_scalar()
            && target
                .is_none_or(|target| self.module.text(target.name) != b"llvm.test.vectorelement")
        {
            return fail(start, "a vector holds integers, floats or pointers");
        }
        if lanes == 0 {
            return fail(start, "a vector has at least one lane");
        }
        Ok(self.module.any_vector_type(VectorType {
            element,
            lanes,
            scalable,
        }))
    }

    /// Takes `{` or `<{`, and says which.
    pub(super) fn open_struct(&mut self) -> Option<bool> {
        let start = self.cursor;
        let packed = self.eat(b'<');
        if !self.eat(b'{') {
            self.cursor = start;
            return None;
        }
        Some(packed)
    }

    /// The fields, and whether they are packed, if a struct starts here.
    fn struct_body(&mut self) -> Parsed<Option<(Types, bool)>> {
        let Some(packed) = self.open_struct() else {
            return Ok(None);
        };
        let mut fields = Types::new();
        self.nested(|this| {
            this.list(b'}', |this| {
                this.member_type().map(|field| fields.push(field))
            })
        })?;
        if packed {
            self.expect(b'>')?;
        }
        Ok(Some((fields, packed)))
    }

    fn target_type(&mut self) -> Parsed<Type> {
        let origin = self.origin();
        self.expect(b'(')?;
        let name = self.string()?;
        let (mut types, mut ints) = (Vec::new(), Vec::new());
        while self.eat(b',') {
            if ints.is_empty() && !self.peek().is_ascii_digit() {
                types.push(self.type_or_void()?);
            } else {
                ints.push(self.u32()?);
            }
        }
        self.expect(b')')?;
        let counts = match &*name {
            b"aarch64.svcount" => (0, 0),
            b"riscv.vector.tuple" => (1, 1),
            b"amdgcn.named.barrier" => (0, 1),
            _ => (types.len(), ints.len()),
        };
        if counts != (types.len(), ints.len()) {
            return fail(
                origin,
                format!(
                    "this target type takes {} types and {} integers",
                    counts.0, counts.1
                ),
            );
        }
        Ok(self.module.target_type(&TargetType {
            name: self.module.symbol(name),
            types: types.into(),
            ints: ints.into(),
        }))
    }

    fn named_type(&mut self) -> Parsed<Type> {
        let origin = self.origin();
        let id = self.id()?;
        let named = match self.type_cache.get(&id) {
            Some(&named) => named,
            None => {
                let named = self.mention_type(id.clone(), origin);
                if named.undefined.is_some() && self.definitions.is_some() {
                    return fail(origin, format!("use of undefined type '%{id}'"));
                }
                *self.type_cache.entry(id).or_insert(named)
            }
        };
        self.pointee = named.pointee;
        Ok(named.ty)
    }

    /// What the name means so far: an opaque struct if it is new.
    fn mention_type(&self, id: Id<'a>, origin: planish_ir::Origin) -> NamedType {
        *self.names().types.entry(id).or_insert_with_key(|id| {
            let ty = match id {
                Id::Name(name) => self.module.named_struct(self.module.symbol(name)),
                Id::Number(_) => self.module.unnamed_struct(),
            };
            NamedType {
                ty,
                pointee: None,
                undefined: Some(origin),
            }
        })
    }

    /// `%name = type ...`
    pub(super) fn type_definition(&mut self) -> Parsed<()> {
        let origin = self.origin();
        let id = self.id()?;
        self.expect(b'=')?;
        self.expect_word("type")?;
        let start = self.cursor;
        let opaque = self.eat_word("opaque");
        let body = if opaque { None } else { self.struct_body()? };
        let is_alias = !opaque && (body.is_none() || self.peek() == b'*');
        let alias = if is_alias {
            self.cursor = start;
            Some(NamedType {
                ty: self.ty()?,
                pointee: self.pointee,
                undefined: None,
            })
        } else {
            None
        };
        let known = self.names().types.get(&id).copied();
        if known.is_some_and(|known| known.undefined.is_none()) {
            return fail(origin, format!("type '%{id}' is defined twice"));
        }
        if known.is_some() && is_alias {
            return fail(
                origin,
                "only a struct type can be used before its definition",
            );
        }
        let named = alias.unwrap_or_else(|| NamedType {
            undefined: None,
            ..self.mention_type(id.clone(), origin)
        });
        if let Some((fields, packed)) = body.filter(|_| !is_alias) {
            self.module.set_struct_body(
                named.ty,
                StructBody {
                    fields: fields[..].into(),
                    packed,
                },
                origin,
            );
        }
        self.names().types.insert(id, named);
        self.outline.types.push(named.ty);
        Ok(())
    }
}
