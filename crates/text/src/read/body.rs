//! A function's body: its blocks, the names and attachments of instructions, and debug records.

use planish_ir::{
    Assignment, DebugRecord, Md, MdKind, Name, Notes, Op, Origin, RecordKind, RecordLocation, Type,
    Value,
};
use smallvec::SmallVec;

use super::cursor::{Id, Parsed};
use super::marks::Statement;
use super::outline::BodySpan;
use super::parser::{Parser, fail};
use crate::spelling::{NAME, run_length};

impl<'a> Parser<'a, '_> {
    /// Leaves the body in `self.body`. Gives the personality, if a landing pad named it as before
    /// LLVM 3.7.
    pub(super) fn function_body(
        &mut self,
        function_type: Type,
        span: &BodySpan,
    ) -> Parsed<Option<Value>> {
        self.body.clear();
        self.locals.reset(span.end - span.start);
        self.locals.is_variadic = self.module.signature(function_type).variadic;
        for (&ty, &origin) in self
            .module
            .signature(function_type)
            .params
            .iter()
            .zip(&span.param_names)
        {
            let id = origin
                .offset()
                .map(|position| (self.seek(position), self.id()).1)
                .transpose()?;
            let name = self.name_of(&id);
            let param = self.body.push_param(ty, name);
            self.define_local(id, param.into(), ty, origin)?;
        }
        self.seek(span.start + 1);
        if self.peek() == b'}' {
            return self.fail("a body needs at least one block");
        }
        let mut personality = None;
        while self.peek() != b'}' {
            if self.eat_trailing_word("uselistorder") {
                self.use_list_order()?;
            } else {
                self.block(&mut personality)?;
            }
        }
        if let Some(origin) = self.locals.first_undefined() {
            return fail(
                origin,
                format!("use of undefined value {}", self.name_at(origin)),
            );
        }
        if self.position + 1 != span.end || self.body.block_count() == 0 {
            return self.fail("the brackets in this body do not match");
        }
        let locals = &self.locals;
        self.body.map_values(|value| locals.resolve(value));
        Ok(personality)
    }

    #[inline]
    fn name_of(&mut self, id: &Option<Id>) -> Name {
        match id {
            Some(Id::Name(text)) => self.body.add_name(text),
            _ => Name::NONE,
        }
    }

    fn label(&mut self) -> Parsed<Option<Id<'a>>> {
        if self.peek() == b'"' {
            let name = self.quoted_name()?;
            self.expect(b':')?;
            return Ok(Some(Id::Name(name)));
        }
        let length = run_length::<NAME>(self.rest());
        if length == 0 || self.peek_at(length) != b':' {
            return Ok(None);
        }
        let id = match self.peek_digits(0) {
            Some((number @ ..0xffff_ffff, end)) if end == length => Id::Number(number as u32),
            _ => Id::Name(self.rest()[..length].into()),
        };
        self.advance(length + 1);
        Ok(Some(id))
    }

    fn block(&mut self, personality: &mut Option<Value>) -> Parsed<()> {
        let origin = self.origin();
        let label = self.label()?;
        let name = self.name_of(&label);
        let block = self.body.push_block(name);
        self.define_local(label, block.into(), Type::LABEL, origin)?;
        loop {
            let start = self.position;
            if self.peek() == b'#' {
                self.debug_record()?;
                self.mark_statement(start, Statement::Record);
                continue;
            }
            let mut notes = Notes {
                origin: self.origin(),
                ..Notes::default()
            };
            let mut id = None;
            if self.peek() == b'%' {
                id = Some(self.id()?);
                self.expect(b'=')?;
            }
            // A call of a debug intrinsic becomes a record, and is no instruction.
            let Some(op) = self.statement(&mut notes, personality)? else {
                continue;
            };
            self.mark_statement(start, Statement::Plain);
            notes.name = self.name_of(&id);
            let inst = self.body.push_inst(op, notes);
            if op.ty != Type::VOID {
                self.define_local(id, inst.into(), op.ty, notes.origin)?;
            } else if id.is_some() {
                return fail(notes.origin, "this instruction has no result to name");
            }
            if op.opcode.is_terminator() {
                return Ok(());
            }
        }
    }

    /// Takes a comma, unless attachments follow it.
    #[inline]
    pub(super) fn more_operands(&mut self) -> bool {
        if self.peek() != b',' {
            return false;
        }
        let mut ahead = self.cursor;
        ahead.advance(1);
        let more = ahead.peek() != b'!';
        if more {
            self.cursor = ahead;
        }
        more
    }

    #[inline]
    pub(super) fn attachments(&mut self, notes: &mut Notes) -> Parsed<()> {
        if self.peek() != b',' {
            return Ok(());
        }
        let mut list = SmallVec::<[(MdKind, Md); 4]>::new();
        while self.eat(b',') {
            let origin = self.origin();
            match self.attachment()? {
                (MdKind::DBG, location) => {
                    self.templates.note(origin, Type::VOID);
                    notes.location = location
                }
                attachment => match list.iter_mut().find(|known| known.0 == attachment.0) {
                    Some(known) => *known = attachment,
                    None => list.push(attachment),
                },
            }
        }
        notes.attachments = self.module.intern_attachments(&mut list);
        Ok(())
    }

    /// Adds an instruction that the text does not show by itself.
    pub(super) fn helper_instruction(&mut self, op: Op, origin: Origin) -> Value {
        self.templates.spoil();
        self.body
            .push_inst(
                op,
                Notes {
                    origin,
                    ..Notes::default()
                },
            )
            .into()
    }

    /// Where a debug record or a debug intrinsic says that its variable is.
    pub(super) fn record_location(&mut self) -> Parsed<RecordLocation> {
        if self.peek() != b'!' {
            return Ok(RecordLocation::One(self.typed_value()?.1));
        }
        let start = self.cursor;
        self.advance(1);
        if self.eat_word("DIArgList") {
            let mut values = Vec::new();
            self.expect(b'(')?;
            self.list(b')', |this| {
                this.typed_value().map(|operand| values.push(operand.1))
            })?;
            return Ok(RecordLocation::List(values.into()));
        }
        // Before LLVM 3.6, the value was wrapped in a node.
        if self.eat(b'{')
            && self.peek().is_ascii_lowercase() | matches!(self.peek(), b'%' | b'[' | b'{' | b'<')
            && !self.at_word("null")
            && !self.at_word("metadata")
        {
            let value = self.typed_value()?.1;
            if self.eat(b'}') {
                return Ok(RecordLocation::One(value));
            }
        }
        self.cursor = start;
        self.metadata().map(|_| RecordLocation::Empty)
    }

    fn debug_record(&mut self) -> Parsed<()> {
        self.position += 1;
        let kind = self.expect_keyword("a kind of debug record, such as 'dbg_value'")?;
        self.expect(b'(')?;
        let mut record = self.record_operands(kind, |_| Ok(()))?;
        self.expect(b',')?;
        record.location = self.node()?;
        self.expect(b')')?;
        self.body.push_record(record);
        if self.peek() == b'}' {
            self.expected("an instruction after the debug record")
        } else {
            Ok(())
        }
    }

    /// All of a record but its source location. `before_each` reads what precedes each operand.
    pub(super) fn record_operands(
        &mut self,
        kind: RecordKind,
        before_each: impl Fn(&mut Self) -> Parsed<()>,
    ) -> Parsed<DebugRecord> {
        let next = |this: &mut Self| this.expect(b',').and_then(|()| before_each(this));
        let next_node = |this: &mut Self| next(this).and_then(|()| this.node());
        let mut record = DebugRecord {
            kind,
            value: RecordLocation::Empty,
            variable: Md::NULL,
            expression: Md::NULL,
            assignment: None,
            location: Md::NULL,
        };
        before_each(self)?;
        if kind == RecordKind::Label {
            record.variable = self.node()?;
            return Ok(record);
        }
        record.value = self.record_location()?;
        record.variable = next_node(self)?;
        // Before LLVM 3.6, there was no expression.
        if self.peek() == b',' {
            record.expression = next_node(self)?;
        }
        if kind == RecordKind::Assign {
            let id = next_node(self)?;
            next(self)?;
            record.assignment = Some(Box::new(Assignment {
                id,
                address: self.record_location()?,
                address_expression: next_node(self)?,
            }));
        }
        Ok(record)
    }
}
