//! The entities at the top level of a file. Bodies are skipped, and their places noted.

use planish_ir::{
    Attr, AttrSet, AttrUse, Attributes, CodeModel, ComdatKind, DllStorage, Function, Global,
    GlobalKind, Linkage, Origin, Sanitizer, Symbol, TlsModel, Type, Value, Variable, Visibility,
    typing,
};
use smallvec::SmallVec;

use super::attributes::Groups;
use super::cursor::{Id, Parsed};
use super::marks::Statement;
use super::outline::{BodySpan, GlobalDefinition};
use super::parser::{Parser, fail};
use super::types::Types;

impl<'a> Parser<'a, '_> {
    /// Whether the next entity is of the kinds that the rest of the file depends on.
    pub(super) fn at_prologue(&self) -> bool {
        self.peek() == b'%'
            || self.at_word("target")
            || self.at_word("source_filename")
            || self.at_word("module")
    }

    /// With `guess_ends`, a body is taken to end at the first `}` that starts a line.
    pub(super) fn entity(&mut self, guess_ends: bool) -> Parsed<()> {
        let start = self.position;
        if self.peek() == b'!' {
            return self
                .metadata_entity()
                .map(|statement| self.mark_statement(start, statement));
        }
        let has_body = self.at_word("define");
        self.other_entity(guess_ends)?;
        self.mark(|marks| {
            let body = self
                .outline
                .globals
                .last()
                .and_then(|function| function.body.as_ref())
                .filter(|_| has_body);
            marks.statements.push((
                start..body.map_or(self.position, |body| body.start),
                Statement::Plain,
            ));
        });
        Ok(())
    }

    fn other_entity(&mut self, guess_ends: bool) -> Parsed<()> {
        let origin = self.origin();
        match self.peek() {
            b'%' => return self.type_definition(),
            b'$' => return self.comdat_definition(),
            b'^' => return self.summary_entry(),
            b'@' => {
                let id = self.id()?;
                self.expect(b'=')?;
                return self.variable_or_alias(Some(id), origin);
            }
            _ => {}
        }
        let word = self.peek_word().text;
        let start = self.cursor;
        self.advance(word.len());
        match word {
            b"define" => self.function(true, guess_ends),
            b"declare" => self.function(false, guess_ends),
            b"attributes" => self.attribute_group(),
            b"source_filename" => self
                .assigned_string()
                .map(|name| self.outline.source_filename = Some(name)),
            b"target" if self.eat_word("triple") => self
                .assigned_string()
                .map(|triple| self.outline.triple = Some(triple)),
            b"target" if self.eat_word("datalayout") => self
                .assigned_string()
                .map(|layout| self.outline.layout = Some((layout, origin))),
            b"target" => self.expected("'triple' or 'datalayout'"),
            b"module" => {
                self.expect_word("asm")?;
                let line = self.cursor.string()?;
                self.outline.inline_asm.extend_from_slice(&line);
                self.outline
                    .inline_asm
                    .extend((!line.ends_with(b"\n")).then_some(b'\n'));
                Ok(())
            }
            b"deplibs" => {
                self.mark_outdated();
                self.expect(b'=')?;
                self.expect(b'[')?;
                self.list(b']', |this| this.string().map(drop))
            }
            b"uselistorder" => self.use_list_order(),
            b"uselistorder_bb" => self.block_use_list_order(),
            // Before LLVM 3.7 a variable needed no name.
            _ if matches!(
                word,
                b"global"
                    | b"constant"
                    | b"externally_initialized"
                    | b"thread_local"
                    | b"dllexport"
                    | b"hidden"
                    | b"protected"
                    | b"addrspace"
                    | b"unnamed_addr"
            ) || Linkage::from_name(word).is_some() =>
            {
                self.mark_outdated();
                self.cursor = start;
                self.variable_or_alias(None, origin)
            }
            _ => start.expected("a definition or a declaration"),
        }
    }

    fn assigned_string(&mut self) -> Parsed<Vec<u8>> {
        self.expect(b'=')?;
        Ok(self.string()?.into())
    }

    fn symbol(&mut self) -> Parsed<Option<Symbol>> {
        Ok(Some(self.string()?)
            .filter(|text| !text.is_empty())
            .map(|text| self.module.symbol(text)))
    }

    /// An entry of a ThinLTO summary, which `opt` drops too.
    fn summary_entry(&mut self) -> Parsed<()> {
        self.id()?;
        self.expect(b'=')?;
        let kinds = [
            "module",
            "gv",
            "typeid",
            "typeidCompatibleVTable",
            "flags",
            "blockcount",
        ];
        if !kinds.into_iter().any(|kind| self.eat_word(kind)) {
            return self.expected("a kind of summary entry");
        }
        self.expect(b':')?;
        if self.peek() != b'(' {
            return self.unsigned().map(drop);
        }
        if !self.skip_brackets(b'(', b')') {
            return self.expected("')'");
        }
        self.advance(0);
        Ok(())
    }

    fn comdat_definition(&mut self) -> Parsed<()> {
        let origin = self.origin();
        let name = self.module.symbol(self.name()?);
        self.expect(b'=')?;
        self.expect_word("comdat")?;
        let kind = if self.eat_old_word("noduplicates", "nodeduplicate") {
            ComdatKind::NoDeduplicate
        } else {
            self.expect_keyword("a kind of comdat, such as 'any'")?
        };
        self.outline.comdats.push((name, kind, origin));
        Ok(())
    }

    fn attribute_group(&mut self) -> Parsed<()> {
        let origin = self.origin();
        self.expect(b'#')?;
        let number = self.u32()?;
        self.expect(b'=')?;
        self.expect(b'{')?;
        let (attrs, groups) = self.function_attributes()?;
        if !self.eat(b'}') {
            return self.expected("an attribute or '}'");
        }
        if attrs == AttrSet::EMPTY || !groups.is_empty() {
            return fail(
                origin,
                "a group holds one or more attributes, and no other group",
            );
        }
        self.outline.groups.push((number, attrs));
        Ok(())
    }

    fn metadata_entity(&mut self) -> Parsed<Statement> {
        let origin = self.origin();
        if let Some(key) = self.metadata_number()? {
            self.expect(b'=')?;
            self.outline.typed_metadata |= self.eat_old_word("metadata", "");
            let distinct = self.eat_word("distinct");
            let definition = self.node_definition(distinct)?;
            self.outline.metadata.push((key, origin, definition));
            return Ok(Statement::Node(key));
        }
        let (name, mut nodes) = (self.module.symbol(self.metadata_name()?), Vec::new());
        b"=!{"
            .iter()
            .try_for_each(|&punctuation| self.expect(punctuation))?;
        self.list(b'}', |this| this.node().map(|node| nodes.push(node)))?;
        self.outline.named_metadata.push((name, nodes, origin));
        Ok(Statement::List(name))
    }

    /// The linkage, if one is written, and the words that follow it.
    fn linkage(&mut self, global: &mut Global) -> Option<Linkage> {
        let was_private = self.rest().starts_with(b"linker_private");
        let is_retired = was_private || self.at_word("linkonce_odr_auto_hide");
        let linkage = self.take_word(|word| match word.text {
            b"linker_private" | b"linker_private_weak" | b"linker_private_weak_def_auto" => {
                Some(Linkage::Private)
            }
            b"linkonce_odr_auto_hide" => Some(Linkage::LinkOnceOdr),
            _ => planish_ir::keyword::Keyword::from_word(word),
        });
        if is_retired {
            self.mark_outdated();
        }
        global.linkage = linkage.unwrap_or(global.linkage);
        global.dso_local |= self.eat_word("dso_local");
        self.eat_word("dso_preemptable");
        global.visibility = self
            .keyword::<Visibility>()
            .filter(|_| !was_private)
            .unwrap_or(global.visibility);
        global.dll_storage = self.keyword().or(global.dll_storage);
        linkage
    }

    fn definition(&self, id: Option<Id<'a>>, global: Global) -> GlobalDefinition<'a> {
        let id = id.filter(|id| *id != Id::Name(Default::default()));
        GlobalDefinition {
            id,
            reserved: None,
            global,
            groups: Groups::new(),
            comdat: None,
            body: None,
        }
    }

    fn finish_definition(&mut self, mut definition: GlobalDefinition<'a>) -> Parsed<()> {
        if let Some(id) = &definition.id {
            definition.reserved = self.find_global(id, definition.global.address_space);
        }
        self.outline.globals.push(definition);
        Ok(())
    }

    /// `comdat`, `comdat($name)` or, before LLVM 3.6, `comdat $name`.
    fn comdat_use(&mut self, definition: &mut GlobalDefinition) -> Parsed<()> {
        let origin = self.origin();
        let mut ahead = self.cursor;
        let name = match (self.peek(), &definition.id) {
            (b'(', _) => self.parenthesized(|this| {
                if this.peek() == b'$' {
                    this.name()
                } else {
                    this.expected("a comdat")
                }
            })?,
            (b'$', _) if ahead.name().is_ok() && ahead.peek() != b'=' => {
                self.name().inspect(|_| self.mark_outdated())?
            }
            (_, Some(Id::Name(name))) => name.clone(),
            _ => return self.fail("a global without a name must name its comdat"),
        };
        definition.comdat = Some((self.module.symbol(name), origin));
        Ok(())
    }

    fn variable_or_alias(&mut self, id: Option<Id<'a>>, origin: Origin) -> Parsed<()> {
        let mut global = Global::new(GlobalKind::Absent, Type::VOID, 0);
        global.origin = origin;
        let linkage = self.linkage(&mut global);
        if self.eat_word("thread_local") {
            let model = |this: &mut Self| {
                this.expect_keyword("'localdynamic', 'initialexec' or 'localexec'")
            };
            global.thread_local = Some(if self.peek() == b'(' {
                self.parenthesized(model)?
            } else {
                TlsModel::General
            });
        }
        global.unnamed_addr = self.keyword();
        let address_space = self.address_space()?;
        global.unnamed_addr = self
            .keyword()
            .inspect(|_| self.mark_outdated())
            .or(global.unnamed_addr);
        if self.eat_word("alias") {
            global.kind = GlobalKind::Alias(self.alias_target(&mut global, address_space)?);
        } else if self.eat_word("ifunc") {
            global.kind = GlobalKind::IFunc(self.alias_target(&mut global, address_space)?);
        } else {
            global.address_space = address_space.unwrap_or(0);
            // `dllimport` was once a linkage.
            let external = linkage
                .map_or(global.dll_storage == Some(DllStorage::Import), |linkage| {
                    matches!(linkage, Linkage::External | Linkage::ExternWeak)
                });
            if external && linkage.is_none() {
                self.mark_outdated();
            }
            global.kind = GlobalKind::Variable(self.variable(&mut global, external)?);
        }
        let mut definition = self.definition(id, global);
        while self.eat(b',') {
            self.global_property(&mut definition)?;
        }
        if let Some(variable) = definition.global.as_variable_mut() {
            (variable.attributes, definition.groups) = self.function_attributes()?;
        }
        self.finish_definition(definition)
    }

    fn variable(&mut self, global: &mut Global, external: bool) -> Parsed<Variable> {
        let externally_initialized = self.eat_word("externally_initialized");
        let constant = self.eat_word("constant");
        if !constant && !self.eat_word("global") {
            return self.expected("'global' or 'constant'");
        }
        let origin = self.origin();
        global.value_type = self.ty()?;
        if !typing::is_member_type(global.value_type) || global.value_type == Type::X86_AMX {
            return fail(
                origin,
                format!(
                    "a variable cannot have type '{}'",
                    self.show(global.value_type)
                ),
            );
        }
        let initializer = if external {
            None
        } else {
            Some(self.constant(global.value_type)?)
        };
        Ok(Variable {
            initializer,
            constant,
            externally_initialized,
            ..Variable::default()
        })
    }

    /// Before LLVM 3.6 the linkage came after `alias`, and before 3.8 the type was the pointee.
    fn alias_target(&mut self, global: &mut Global, address_space: Option<u32>) -> Parsed<Value> {
        self.linkage(global);
        let at_expression = |this: &Self| {
            ["bitcast", "getelementptr", "addrspacecast", "inttoptr"]
                .iter()
                .any(|word| this.at_word(word))
        };
        let mut ty = None;
        if !at_expression(self) {
            ty = Some(self.ty()?);
        }
        let mut value_type = ty.and(self.pointee);
        if self.eat(b',') {
            value_type = ty.take();
        } else {
            self.mark_outdated();
        }
        let target = match ty {
            Some(ty) => self.constant(ty)?,
            None if at_expression(self) => self.expression()?,
            None => self.typed_constant()?,
        };
        global.value_type = value_type.or(self.pointee).unwrap_or(Type::I8);
        let Some(space) = self.module.constant_type(target).address_space() else {
            return fail(global.origin, "an alias or an ifunc stands for a pointer");
        };
        global.address_space = address_space.unwrap_or(space);
        Ok(target)
    }

    fn global_property(&mut self, definition: &mut GlobalDefinition) -> Parsed<()> {
        let global = &mut definition.global;
        if self.eat_word("partition") {
            global.partition = self.symbol()?;
        } else if self.peek() == b'!' && !matches!(global.kind, GlobalKind::Alias(_)) {
            global.metadata.push(self.attachment()?);
        } else if let GlobalKind::Variable(variable) = &mut global.kind {
            if self.eat_word("align") {
                global.align = self.optional_alignment()?;
            } else if self.eat_word("comdat") {
                self.comdat_use(definition)?;
            } else if self.eat_word("section") {
                global.section = self.symbol()?;
            } else if self.eat_word("code_model") {
                let origin = self.origin();
                variable.code_model = Some(
                    CodeModel::from_name(self.string()?)
                        .map_or_else(|| fail(origin, "unknown code model"), Ok)?,
                );
            } else {
                variable.sanitizers
                    [self.expect_keyword::<Sanitizer>("a property of a variable")? as usize] = true;
            }
        } else {
            return self.expected("'partition'");
        }
        Ok(())
    }

    fn function(&mut self, defined: bool, guess_ends: bool) -> Parsed<()> {
        let mut global = Global::new(GlobalKind::Absent, Type::VOID, 0);
        let mut function = Function::default();
        while !defined && self.peek() == b'!' {
            global.metadata.push(self.attachment()?);
        }
        self.linkage(&mut global);
        function.convention = self.calling_convention()?;
        function.attributes.result = self.value_attributes(AttrUse::RESULT, None)?;
        let result_origin = self.origin();
        let result = self.type_or_void()?;
        if matches!(result, Type::LABEL | Type::METADATA) || result.is_function() {
            return fail(
                result_origin,
                format!("a function cannot return '{}'", self.show(result)),
            );
        }
        global.origin = self.origin();
        let id = if self.peek() == b'@' {
            self.id()?
        } else {
            return self.expected("the name of the function");
        };
        let param_names;
        (global.value_type, param_names) = self.parameters(result, &mut function.attributes)?;
        let mut definition = self.definition(Some(id), global);
        self.function_properties(&mut definition, &mut function)?;
        definition.global.kind = GlobalKind::Function(function);
        if defined {
            while self.peek() == b'!' {
                definition.global.metadata.push(self.attachment()?);
            }
            if self.peek() != b'{' {
                return self.expected("'{' to start the body");
            }
            let start = self.position;
            let closed = if guess_ends {
                // Going on after a search in vain would search the rest again for each function.
                let Some(length) = super::BODY_END.find(self.rest()) else {
                    return self.fail("a wrong guess");
                };
                self.position += length + 2;
                true
            } else {
                self.skip_brackets(b'{', b'}')
            };
            definition.body = Some(BodySpan {
                start,
                end: self.position,
                param_names,
            });
            if !closed {
                self.finish_definition(definition)?;
                return self.expected("'}' to end the body");
            }
            self.advance(0);
        }
        self.finish_definition(definition)
    }

    /// The function's type, and where the name of each parameter is.
    fn parameters(
        &mut self,
        result: Type,
        attributes: &mut Attributes,
    ) -> Parsed<(Type, SmallVec<[Origin; 4]>)> {
        let (mut types, mut sets, mut names, mut variadic) = (
            Types::new(),
            SmallVec::<[_; 8]>::new(),
            SmallVec::new(),
            false,
        );
        self.expect(b'(')?;
        self.list(b')', |this| {
            if variadic {
                return this.fail("'...' must be the last parameter");
            }
            variadic = this.ellipsis();
            if !variadic {
                types.push(this.parameter_type()?);
                sets.push(this.value_attributes(AttrUse::PARAM, this.pointee)?);
                let origin = this.origin();
                names.push(if this.peek() == b'%' {
                    this.id().map(|_| origin)?
                } else {
                    Origin::UNKNOWN
                });
            }
            Ok(())
        })?;
        attributes.params = self.module.param_attrs(&sets);
        Ok((self.module.function_type(result, &types, variadic), names))
    }

    fn function_properties(
        &mut self,
        definition: &mut GlobalDefinition,
        function: &mut Function,
    ) -> Parsed<()> {
        definition.global.unnamed_addr = self.keyword();
        definition.global.address_space = self
            .address_space()?
            .unwrap_or(self.module.layout().program_space);
        let origin = self.origin();
        (function.attributes.function, definition.groups) = self.function_attributes()?;
        if self
            .module
            .attrs(function.attributes.function)
            .has(Attr::Builtin)
        {
            return fail(origin, "'builtin' belongs on a call, not on a function");
        }
        loop {
            let word = self.peek_word().text;
            let mut after = self.cursor;
            after.advance(word.len());
            let before = std::mem::replace(&mut self.cursor, after);
            match word {
                b"section" => definition.global.section = self.symbol()?,
                b"partition" => definition.global.partition = self.symbol()?,
                b"comdat" => self.comdat_use(definition)?,
                b"align" => definition.global.align = self.optional_alignment()?,
                b"gc" => function.gc = self.symbol()?,
                b"prefix" => function.prefix = Some(self.typed_constant()?),
                b"prologue" => function.prologue = Some(self.typed_constant()?),
                b"personality" => function.personality = Some(self.typed_constant()?),
                _ => {
                    self.cursor = before;
                    return Ok(());
                }
            }
        }
    }
}
