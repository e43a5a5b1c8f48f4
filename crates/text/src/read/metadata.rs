//! Metadata nodes and attachments. Debug-info nodes are read by their schema.

use planish_ir::keyword::Word;
use planish_ir::metadata::dwarf::{self, Vocabulary};
use planish_ir::metadata::expression::Expression;
use planish_ir::metadata::schema::{FieldSpec, FieldType, Presence, positions};
use planish_ir::{Field, Md, MdKind, Node, NodeKind, Origin, Type};
use smallvec::SmallVec;

use super::cursor::Parsed;
use super::marks::Spelling;
use super::outline::MdDefinition;
use super::parser::{Parser, fail};
use crate::spelling::{NAME, run_length};

type Operands = SmallVec<[Md; 32]>;

/// Inline nodes that wait for others get the keys from here up. Those below are the file's numbers.
pub(super) const FIRST_INLINE_KEY: u32 = Md::PENDING_LIMIT / 2;

impl Parser<'_, '_> {
    /// `!N`, if that is what comes.
    #[inline]
    pub(super) fn metadata_number(&mut self) -> Parsed<Option<u32>> {
        let Some((number, end)) = self.peek_digits(1).filter(|_| self.peek() == b'!') else {
            return Ok(None);
        };
        if number >= FIRST_INLINE_KEY.into() {
            return self.fail(format!("metadata numbers must be below {FIRST_INLINE_KEY}"));
        }
        self.advance(end);
        Ok(Some(number as u32))
    }

    /// A node, by number or inline.
    #[inline]
    pub(super) fn node(&mut self) -> Parsed<Md> {
        let origin = self.origin();
        match (self.metadata_number()?, self.definitions) {
            (Some(key), Some(definitions)) => {
                definitions.metadata.resolve(Md::pending(key), origin)
            }
            (Some(key), None) => Ok(Md::pending(key)),
            (None, _) => self.inline_node(),
        }
    }

    fn inline_node(&mut self) -> Parsed<Md> {
        if self.rest().starts_with(b"!DIExpression()") {
            self.advance("!DIExpression()".len());
            return Ok(*self
                .empty_expression
                .get_or_insert_with(|| self.module.node(NodeKind::Expression, &[])));
        }
        match self.nested(|this| this.node_definition(false))? {
            MdDefinition::Complete(md) => Ok(md),
            open => {
                let key = {
                    let count = &mut self.names().inline_nodes;
                    *count += 1;
                    FIRST_INLINE_KEY + *count
                };
                self.outline.metadata.push((key, Origin::UNKNOWN, open));
                Ok(Md::pending(key))
            }
        }
    }

    /// Anything that a node can hold.
    #[inline]
    pub(super) fn metadata(&mut self) -> Parsed<Md> {
        if self.peek() != b'!' {
            if self.eat_word("null") {
                return Ok(Md::NULL);
            }
            // Before LLVM 3.6, nodes and strings had a type too.
            if !self.eat_old_word("metadata", "") {
                return self.value_as_metadata();
            }
        }
        if self.rest().starts_with(b"!\"") {
            self.position += 1;
            return Ok(self.module.md_string(self.string()?));
        }
        self.node()
    }

    fn value_as_metadata(&mut self) -> Parsed<Md> {
        let ty = self.ty()?;
        // Before LLVM 3.6, a node could name a local value, and lost it when that was optimised
        // away.
        if self.peek() == b'%'
            && self
                .definitions
                .is_some_and(|definitions| definitions.typed_metadata)
        {
            self.local(ty)?;
            self.mark_outdated();
            return Ok(Md::NULL);
        }
        Ok(self.module.md_constant(self.constant(ty)?))
    }

    /// `!{...}` or `!DIKind(...)`.
    pub(super) fn node_definition(&mut self, distinct: bool) -> Parsed<MdDefinition> {
        let origin = self.origin();
        let mut operands = Operands::new();
        if self.peek() != b'!' {
            return self.expected("a metadata node");
        }
        self.advance(1);
        let kind = if self.peek() == b'{' {
            NodeKind::Tuple
        } else if self.eat_word("MDLocation") {
            self.old_location(&mut operands, origin)?;
            return Ok(self.definition_of(NodeKind::Tuple, distinct, origin, &operands));
        } else {
            self.expect_keyword("'{' or a kind of debug-info node")?
        };
        match kind {
            NodeKind::Tuple => self.tuple_operands(&mut operands)?,
            NodeKind::Expression => self.expression_operands(&mut operands)?,
            _ => self.fields(kind, &mut operands, origin)?,
        }
        let is_definition = || {
            kind.position(Field::SpFlags).is_some_and(|flags| {
                self.module.number(operands[flags]) & dwarf::SUBPROGRAM_DEFINITION != 0
            })
        };
        if !distinct
            && !self.outline.obsolete_debug_info
            && (matches!(kind, NodeKind::CompileUnit | NodeKind::AssignId) || is_definition())
        {
            return fail(origin, format!("this !{} must be 'distinct'", kind.name()));
        }
        Ok(self.definition_of(kind, distinct, origin, &operands))
    }

    #[inline]
    fn definition_of(
        &self,
        kind: NodeKind,
        distinct: bool,
        origin: Origin,
        operands: &[Md],
    ) -> MdDefinition {
        if distinct
            || operands
                .iter()
                .any(|operand| operand.as_pending().is_some())
        {
            MdDefinition::Open(Node {
                kind,
                distinct,
                origin,
                operands: operands.into(),
            })
        } else {
            MdDefinition::Complete(self.module.node_from(kind, operands, origin))
        }
    }

    /// Only LLVM 3.6 had `!MDLocation`. Its scopes are tuples, so it becomes the tuple that it was
    /// before.
    #[cold]
    fn old_location(&mut self, operands: &mut Operands, origin: Origin) -> Parsed<()> {
        self.fields(NodeKind::Location, operands, origin)?;
        self.mark_outdated();
        operands.truncate(4);
        for operand in &mut operands[..2] {
            *operand = self.module.md_constant(
                self.module
                    .int(Type::I32, self.module.number(*operand) as i64),
            );
        }
        Ok(())
    }

    fn tuple_operands(&mut self, operands: &mut Operands) -> Parsed<()> {
        self.expect(b'{')?;
        self.list(b'}', |this| {
            this.metadata().map(|operand| operands.push(operand))
        })
    }

    fn expression_operands(&mut self, operands: &mut Operands) -> Parsed<()> {
        self.expect(b'(')?;
        self.list(b')', |this| {
            let named = this.take_word(|word| {
                dwarf::OPERATORS
                    .number(word.text)
                    .or_else(|| dwarf::ENCODINGS.number(word.text))
            });
            let number = named.map_or_else(|| this.unsigned(), |number| Ok(number.into()))?;
            this.outline.obsolete_debug_info |=
                named.is_some_and(|number| u64::from(number) == dwarf::op::BIT_PIECE);
            operands.push(this.module.md_number(number));
            Ok(())
        })
    }

    fn fields(&mut self, kind: NodeKind, operands: &mut Operands, origin: Origin) -> Parsed<()> {
        let specs = kind.fields();
        self.module.default_fields(kind, operands);
        let mut given = 0u32;
        // Before LLVM 8, these were fields of their own, and a definition was the default.
        let mut subprogram_flags = dwarf::SUBPROGRAM_DEFINITION;
        self.expect(b'(')?;
        self.list(b')', |this| {
            let start = this.cursor;
            let field = match this.expect_keyword("the name of a field")? {
                Field::Variables => {
                    this.respell(start.position, Spelling::Word(Field::RetainedNodes.name()));
                    Field::RetainedNodes
                }
                field => field,
            };
            this.expect(b':')?;
            match kind.position(field) {
                Some(position) if given >> position & 1 != 0 => {
                    start.fail(format!("'{}' is given twice", field.name()))
                }
                Some(position) => {
                    given |= 1 << position;
                    if (kind, field) == (NodeKind::GlobalVariable, Field::Name)
                        && this.rest().starts_with(b"\"\"")
                    {
                        return this.fail("the 'name' of a !DIGlobalVariable cannot be empty");
                    }
                    this.field_value(&specs[position])
                        .map(|value| operands[position] = value)
                }
                None if (kind, field) == (NodeKind::Generic, Field::Operands) => {
                    this.tuple_operands(operands)
                }
                None if this.retired_field(kind, field, operands, &mut subprogram_flags)? => Ok(()),
                None => start.fail(format!("!{} has no field '{}'", kind.name(), field.name())),
            }
        })?;
        let is_given = |field| {
            kind.position(field)
                .is_some_and(|position| given >> position & 1 != 0)
        };
        if let Some(position) = kind
            .position(Field::SpFlags)
            .filter(|_| !is_given(Field::SpFlags))
        {
            operands[position] = self.module.md_number(subprogram_flags);
        }
        if kind == NodeKind::CompileUnit
            && is_given(Field::Language) == is_given(Field::SourceLanguageName)
        {
            return fail(
                origin,
                "!DICompileUnit needs one of 'language' and 'sourceLanguageName'",
            );
        }
        if is_given(Field::ChecksumKind) != is_given(Field::Checksum) {
            return fail(origin, "'checksumkind' and 'checksum' go together");
        }
        match positions(kind.field_sets().written & !given)
            .map(|position| &specs[position])
            .next()
        {
            Some(spec) if !self.outline.obsolete_debug_info => fail(
                origin,
                format!("!{} needs the field '{}'", kind.name(), spec.field.name()),
            ),
            _ => Ok(()),
        }
    }

    /// Reads a field that nodes of this kind once had, and says whether they did.
    fn retired_field(
        &mut self,
        kind: NodeKind,
        field: Field,
        operands: &mut Operands,
        flags: &mut u64,
    ) -> Parsed<bool> {
        let mut set = |bit: u64, on: bool| *flags = *flags & !bit | if on { bit } else { 0 };
        match (kind, field) {
            (NodeKind::Subprogram, Field::IsLocal) => set(dwarf::SUBPROGRAM_LOCAL, self.boolean()?),
            (NodeKind::Subprogram, Field::IsDefinition) => {
                set(dwarf::SUBPROGRAM_DEFINITION, self.boolean()?)
            }
            (NodeKind::Subprogram, Field::IsOptimized) => {
                set(dwarf::SUBPROGRAM_OPTIMIZED, self.boolean()?)
            }
            (NodeKind::Subprogram, Field::Virtuality) => {
                set(self.named_number(&dwarf::VIRTUALITIES)?, true)
            }
            (NodeKind::CompileUnit, Field::GnuPubnames) => {
                let position = kind
                    .position(Field::NameTableKind)
                    .expect("a field of compile units");
                operands[position] = self.module.md_number(self.boolean()?.into());
            }
            (NodeKind::Namespace, Field::File) => _ = self.metadata()?,
            (NodeKind::Namespace, Field::Line) => _ = self.unsigned()?,
            (NodeKind::Module, Field::Isysroot | Field::Sysroot) => _ = self.string()?,
            // These tied the graph together in ways that have since been turned around.
            (NodeKind::Subprogram, Field::Function)
            | (NodeKind::CompileUnit, Field::Subprograms)
            | (NodeKind::GlobalVariable, Field::Variable | Field::Expr) => {
                self.metadata()?;
                self.outline.obsolete_debug_info = true;
            }
            (NodeKind::LocalVariable, Field::Tag)
                if self.eat_word("DW_TAG_auto_variable")
                    || self.eat_word("DW_TAG_arg_variable") =>
            {
                self.outline.obsolete_debug_info = true;
            }
            _ => return Ok(false),
        }
        // LLVM 22 still reads the flags of a subprogram.
        if kind != NodeKind::Subprogram {
            self.mark_outdated();
        }
        Ok(true)
    }

    fn boolean(&mut self) -> Parsed<bool> {
        if self.eat_word("true") {
            Ok(true)
        } else if self.eat_word("false") {
            Ok(false)
        } else {
            self.expected("'true' or 'false'")
        }
    }

    fn named_number(&mut self, vocabulary: &Vocabulary) -> Parsed<u64> {
        if self.peek().is_ascii_digit() {
            return self.unsigned_to(vocabulary.max.into());
        }
        let example = || {
            format!(
                "a known name, such as '{}{}'",
                vocabulary.prefix, vocabulary.names.0[1].1
            )
        };
        self.take_word(|word| vocabulary.number(word.text))
            .map_or_else(|| self.expected(&example()), |number| Ok(number.into()))
    }

    #[inline]
    fn field_value(&mut self, spec: &FieldSpec) -> Parsed<Md> {
        let module = self.module;
        let at_number = self.peek().is_ascii_digit() || self.peek() == b'-';
        Ok(match spec.ty {
            FieldType::Unsigned(max) => module.md_number(self.unsigned_to(max)?),
            FieldType::Size if at_number => module.md_number(self.unsigned()?),
            FieldType::Bound if at_number => {
                module.md_constant(module.int(Type::I64, self.signed()?))
            }
            FieldType::ExpressionBound if at_number => {
                Expression([dwarf::op::CONSTS, self.signed()? as u64][..].into()).intern(module)
            }
            _ if (spec.presence == Presence::NON_NULL || spec.field == Field::Count)
                && self.at_word("null") =>
            {
                return self.fail(format!("'{}' cannot be null", spec.field.name()));
            }
            FieldType::Size => {
                let size = self.metadata()?;
                module
                    .as_md_u64(size)
                    .map_or(size, |bits| module.md_number(bits))
            }
            FieldType::Reference | FieldType::Bound | FieldType::ExpressionBound => {
                self.metadata()?
            }
            FieldType::Str if self.rest().starts_with(b"\"\"") => {
                self.string().map(|_| Md::NULL)?
            }
            FieldType::Str | FieldType::Text => module.md_string(self.string()?),
            FieldType::Bool => module.md_number(self.boolean()?.into()),
            FieldType::Signed => module.md_number(self.signed()? as u64),
            FieldType::Optional => module.md_present_number(self.u32()?.into()),
            FieldType::Named(vocabulary) => module.md_number(self.named_number(vocabulary)?),
            FieldType::EnumKind => module.md_present_number(self.named_number(&dwarf::ENUM_KINDS)?),
            FieldType::Bits(vocabulary) => {
                let mut bits = self.named_number(vocabulary)?;
                while self.eat(b'|') {
                    bits |= self.named_number(vocabulary)?;
                }
                module.md_number(bits)
            }
            FieldType::BigInt => {
                let value = self.big_integer()?;
                module.md_constant(
                    module.big_int(Type::int((value.bits() as u32 + 1).max(64)), &value),
                )
            }
        })
    }

    /// `!kind !node`
    #[inline]
    pub(super) fn attachment(&mut self) -> Parsed<(MdKind, Md)> {
        let rest = self.rest().strip_prefix(b"!").unwrap_or_default();
        let length = run_length::<NAME>(rest);
        let kind = if length == 0 || rest[0].is_ascii_digit() || rest.get(length) == Some(&b'\\') {
            self.module.md_kind_named(self.metadata_name()?)
        } else {
            self.advance(1 + length);
            self.module.md_kind(Word::prefix(rest, length))
        };
        Ok((kind, self.node()?))
    }
}
