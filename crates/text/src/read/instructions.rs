//! The syntax of each instruction but calls. Types are checked only as far as the result's needs
//! it; the verifier does the rest.

use planish_ir::{
    Access, Align, Flags, Notes, Op, Opcode, Origin, SyncScope, TailKind, Type, Value, typing,
};

use super::cursor::Parsed;
use super::marks::Spelling;
use super::parser::{Parser, fail};
use super::types::Types;

impl Parser<'_, '_> {
    /// Pushes the operands, and gives the rest; `None` for what turned out to be a debug record.
    #[inline]
    pub(super) fn instruction(
        &mut self,
        notes: &mut Notes,
        personality: &mut Option<Value>,
    ) -> Parsed<Option<Op>> {
        let origin = self.origin();
        let Some(opcode) = self.keyword::<Opcode>() else {
            return self.prefixed_instruction(notes);
        };
        let op = match opcode {
            Opcode::Load => self.load(false)?,
            Opcode::Store => self.store(false)?,
            Opcode::Call | Opcode::Invoke | Opcode::CallBr => {
                return self.call(opcode, TailKind::None, notes);
            }
            Opcode::Br | Opcode::CondBr => self.branch()?,
            Opcode::Gep => {
                let flags = self.flags(opcode.allowed_flags());
                let (source, base) = self.pointee_and_pointer()?;
                let mut ty = self.operand_of(base)?;
                while self.more_operands() {
                    ty = typing::gep_type(self.module, ty, [self.operand()?]);
                }
                Op::gep(source, ty, flags)
            }
            Opcode::Alloca => self.alloca()?,
            Opcode::Phi => self.phi()?,
            _ if opcode.is_pure() => self.operation(opcode, origin)?,
            Opcode::Fence | Opcode::CmpXchg | Opcode::AtomicRmw => self.atomic(opcode, origin)?,
            Opcode::Ret => {
                let ty = self.type_or_void()?;
                if ty != Type::VOID {
                    self.operand_of(ty)?;
                }
                Op::new(opcode, Type::VOID)
            }
            Opcode::Switch | Opcode::IndirectBr => self.multiway_branch(opcode)?,
            Opcode::Unreachable => Op::new(opcode, Type::VOID),
            Opcode::VaArg => {
                self.operand()?;
                self.expect(b',')?;
                Op::new(opcode, self.ty()?)
            }
            Opcode::LandingPad => self.landing_pad(personality)?,
            _ => self.exception_instruction(opcode)?,
        };
        Ok(Some(op))
    }

    fn prefixed_instruction(&mut self, notes: &mut Notes) -> Parsed<Option<Op>> {
        if let Some(tail) = self.keyword() {
            self.expect_word("call")?;
            return self.call(Opcode::Call, tail, notes);
        }
        // Before LLVM 3.1, `volatile` came first.
        if self.eat_word("volatile") {
            self.mark_outdated();
            return if self.eat_word("load") {
                self.load(true)
            } else {
                self.expect_word("store").and_then(|()| self.store(true))
            }
            .map(Some);
        }
        self.expected(if self.peek() == b'}' || self.at_label() {
            "an instruction: the block has no terminator"
        } else {
            "an instruction"
        })
    }

    #[inline]
    pub(super) fn operand_of(&mut self, ty: Type) -> Parsed<Type> {
        let value = self.value(ty)?;
        self.body.push_operand(value);
        Ok(ty)
    }

    /// A type and a value.
    #[inline]
    pub(super) fn operand(&mut self) -> Parsed<Type> {
        let origin = self.origin();
        match self.ty()? {
            Type::LABEL => fail(origin, "a label is not a value"),
            ty => self.operand_of(ty),
        }
    }

    #[inline]
    pub(super) fn label_operand(&mut self) -> Parsed<()> {
        self.expect_word("label")?;
        self.operand_of(Type::LABEL).map(drop)
    }

    pub(super) fn label_list(&mut self) -> Parsed<()> {
        self.expect(b'[')?;
        self.list(b']', Self::label_operand)
    }

    #[inline]
    fn operation(&mut self, opcode: Opcode, origin: Origin) -> Parsed<Op> {
        let flags = self.flags(opcode.allowed_flags());
        let op = self.predicate(opcode)?.with_flags(flags);
        let first = self.operand()?;
        if opcode.is_cast() {
            self.expect_word("to")?;
            let op = op.with_type(self.ty()?);
            let Some(number) = self.old_cast_between_spaces(op, first) else {
                return Ok(op);
            };
            let bits = self.helper_instruction(Op::new(Opcode::PtrToInt, number), origin);
            self.body.push_operand(bits);
            return Ok(Op::new(Opcode::IntToPtr, op.ty));
        }
        if opcode.is_binary() || opcode.is_compare() {
            self.expect(b',')?;
            self.operand_of(first)?;
            return Ok(op.with_type(if opcode.is_binary() {
                first
            } else {
                self.module.with_element(first, Type::I1)
            }));
        }
        let mut types = Types::from_slice(&[first]);
        while self.more_operands() {
            if matches!(
                (opcode, types.len()),
                (Opcode::ExtractValue, _) | (Opcode::InsertValue, 2..)
            ) {
                let index = self.module.int(Type::I32, self.u32()?.into());
                self.body.push_operand(index);
                types.push(Type::I32);
            } else {
                types.push(self.operand()?);
            }
        }
        let ty = typing::check_operation(self.module, op, &types, self.body.open_operands());
        let ty = ty.or_else(|cause| fail(origin, cause))?;
        // In a mask, `undef` is an older spelling of `poison`.
        if let (Opcode::ShuffleVector, [_, _, mask]) = (opcode, self.body.open_operands())
            && (mask.is_undef()
                || self
                    .module
                    .as_constant(*mask)
                    .is_some_and(|lanes| lanes.operands().iter().any(|lane| lane.is_undef())))
        {
            *mask = self
                .module
                .mask_lanes(*mask)
                .map_or(*mask, |lanes| self.module.shuffle_mask(&lanes));
        }
        Ok(op.with_type(ty))
    }

    fn phi(&mut self) -> Parsed<Op> {
        let flags = self.flags(Flags::FAST);
        let origin = self.origin();
        let ty = self.ty()?;
        if !typing::is_member_type(ty) {
            return fail(
                origin,
                format!("a phi cannot have type '{}'", self.show(ty)),
            );
        }
        let mut more = self.peek() == b'[';
        while more {
            self.expect(b'[')?;
            self.operand_of(ty)?;
            self.expect(b',')?;
            self.operand_of(Type::LABEL)?;
            self.expect(b']')?;
            more = self.more_operands();
        }
        Ok(Op::new(Opcode::Phi, ty).with_flags(flags))
    }

    #[inline]
    fn branch(&mut self) -> Parsed<Op> {
        if self.at_word("label") {
            return self
                .label_operand()
                .map(|()| Op::new(Opcode::Br, Type::VOID));
        }
        self.operand()?;
        for _ in 0..2 {
            self.expect(b',')?;
            self.label_operand()?;
        }
        Ok(Op::new(Opcode::CondBr, Type::VOID))
    }

    fn multiway_branch(&mut self, opcode: Opcode) -> Parsed<Op> {
        self.operand()?;
        self.expect(b',')?;
        if opcode == Opcode::IndirectBr {
            self.label_list()?;
        } else {
            self.label_operand()?;
            self.expect(b'[')?;
            while !self.eat(b']') {
                self.operand()?;
                self.expect(b',')?;
                self.label_operand()?;
            }
        }
        Ok(Op::new(opcode, Type::VOID))
    }

    /// Sizes are only asked for once the types are known not to contain themselves.
    fn default_alignment(
        &self,
        ty: Type,
        choose: impl Fn(&planish_ir::Module, Type) -> Align,
    ) -> Align {
        if self.definitions.is_some() {
            choose(self.module, ty)
        } else {
            Align::ONE
        }
    }

    fn alloca(&mut self) -> Parsed<Op> {
        let [inalloca, swifterror] = ["inalloca", "swifterror"].map(|word| self.eat_word(word));
        let allocated = self.ty()?;
        let (mut align, mut address_space, mut counted) = (None, 0, false);
        while self.more_operands() {
            if self.eat_word("align") {
                align = self.optional_alignment()?;
            } else if let Some(space) = self.address_space()? {
                address_space = space;
            } else if !std::mem::replace(&mut counted, true) {
                self.operand()?;
            } else {
                return self.expected("'align' or 'addrspace'");
            }
        }
        if !counted {
            self.body.push_operand(self.module.int(Type::I32, 1));
        }
        let align = align.unwrap_or_else(|| {
            self.default_alignment(allocated, planish_ir::Module::preferred_align)
        });
        Ok(Op::alloca(allocated, align, address_space).with_alloca_marks(inalloca, swifterror))
    }

    /// `, align N`, if it is there.
    #[inline]
    fn trailing_alignment(&mut self) -> Parsed<Option<Align>> {
        if self.rest().starts_with(b", align ") {
            self.advance(", align".len());
        } else if !self.more_operands() {
            return Ok(None);
        } else {
            self.expect_word("align")?;
        }
        self.optional_alignment()
    }

    fn ordering(&mut self, access: &mut Access) -> Parsed<()> {
        let origin = self.origin();
        let name = match () {
            _ if self.eat_word("syncscope") => self.parenthesized(|this| this.string())?,
            // Its spelling before LLVM 5.
            _ if self.eat_old_word("singlethread", "syncscope(\"singlethread\")") => {
                b"singlethread".into()
            }
            _ => Default::default(),
        };
        access.scope = if name.is_empty() {
            SyncScope::SYSTEM
        } else {
            self.module
                .sync_scope(&name)
                .map_or_else(|| fail(origin, "too many scopes"), Ok)?
        };
        self.expect_keyword("an ordering, such as 'monotonic'")
            .map(|ordering| access.ordering = ordering)
    }

    /// Whether a load or a store is atomic, and how it starts out.
    #[inline]
    fn access_prefix(&mut self, volatile: bool) -> (bool, Access) {
        (
            self.eat_word("atomic"),
            Access::volatile(volatile | self.eat_word("volatile")),
        )
    }

    #[inline]
    fn access_suffix(
        &mut self,
        (atomic, mut access): (bool, Access),
        accessed: Type,
    ) -> Parsed<(Align, Access)> {
        if atomic {
            self.ordering(&mut access)?;
        }
        match self.trailing_alignment()? {
            Some(align) => Ok((align, access)),
            None if atomic => self.expected("the alignment that an atomic access must state"),
            None => Ok((
                self.default_alignment(accessed, planish_ir::Module::abi_align),
                access,
            )),
        }
    }

    #[inline]
    fn load(&mut self, volatile: bool) -> Parsed<Op> {
        let prefix = self.access_prefix(volatile);
        let (ty, pointer) = self.pointee_and_pointer()?;
        self.operand_of(pointer)?;
        let (align, access) = self.access_suffix(prefix, ty)?;
        Ok(Op::memory(Opcode::Load, ty, align, access))
    }

    #[inline]
    fn store(&mut self, volatile: bool) -> Parsed<Op> {
        let prefix = self.access_prefix(volatile);
        let ty = self.operand()?;
        self.expect(b',')?;
        self.operand()?;
        let (align, access) = self.access_suffix(prefix, ty)?;
        Ok(Op::memory(Opcode::Store, Type::VOID, align, access))
    }

    fn atomic(&mut self, opcode: Opcode, origin: Origin) -> Parsed<Op> {
        let mut access = Access {
            weak: opcode == Opcode::CmpXchg && self.eat_word("weak"),
            ..Access::SIMPLE
        };
        if opcode == Opcode::Fence {
            return self
                .ordering(&mut access)
                .map(|()| Op::memory(opcode, Type::VOID, Align::ONE, access));
        }
        access.volatile = self.eat_word("volatile");
        if opcode == Opcode::AtomicRmw {
            access.rmw = self.expect_keyword("an operation, such as 'add'")?;
        }
        let mut ty = self.operand()?;
        let typed_pointer = self.pointee.is_some();
        for _ in 0..if opcode == Opcode::CmpXchg { 2 } else { 1 } {
            self.expect(b',')?;
            ty = self.operand()?;
        }
        if !typing::is_member_type(ty) {
            return fail(
                origin,
                "an atomic operation needs a value that can be in memory",
            );
        }
        self.ordering(&mut access)?;
        let failure = if opcode == Opcode::CmpXchg && !self.at_label() {
            self.keyword()
        } else {
            None
        };
        let natural = |module: &planish_ir::Module, ty| {
            Align::from_log2(module.store_size(ty).max(1).ilog2())
        };
        let align = self
            .trailing_alignment()?
            .unwrap_or_else(|| self.default_alignment(ty, natural));
        if opcode == Opcode::AtomicRmw {
            return Ok(Op::memory(opcode, ty, align, access));
        }
        access.failure_ordering = failure.unwrap_or(access.ordering.on_failure());
        let op = Op::memory(
            opcode,
            self.module.struct_type(&[ty, Type::I1], false),
            align,
            access,
        );
        match failure {
            Some(_) => Ok(op),
            // Before LLVM 3.5 there was one ordering, and the result was the old value alone.
            None if typed_pointer => {
                self.mark_outdated();
                let pair = self.helper_instruction(op, origin);
                [pair, self.module.int(Type::I32, 0)]
                    .into_iter()
                    .for_each(|operand| self.body.push_operand(operand));
                Ok(Op::new(Opcode::ExtractValue, ty))
            }
            None => fail(
                origin,
                "'cmpxchg' needs a second ordering, for when it fails",
            ),
        }
    }

    fn landing_pad(&mut self, personality: &mut Option<Value>) -> Parsed<Op> {
        let ty = self.ty()?;
        let start = self.position;
        if self.eat_trailing_word("personality") {
            *personality = Some(self.typed_constant()?);
            self.templates.spoil();
            self.respell(start, Spelling::Word(""));
        }
        let cleanup = self.eat_trailing_word("cleanup");
        loop {
            let (origin, filter) = (self.origin(), self.at_word("filter"));
            if !self.eat_trailing_word("catch") && !self.eat_trailing_word("filter") {
                return Ok(Op::landing_pad(ty, cleanup));
            }
            if self.operand()?.is_array() != filter {
                return fail(origin, "'filter' takes an array, and 'catch' anything else");
            }
        }
    }

    /// `unwind label %block` or `unwind to caller`. Says whether it was a block.
    fn unwind_target(&mut self) -> Parsed<bool> {
        self.expect_word("unwind")?;
        if self.eat_word("to") {
            self.expect_word("caller").map(|()| false)
        } else {
            self.label_operand().map(|()| true)
        }
    }

    fn exception_instruction(&mut self, opcode: Opcode) -> Parsed<Op> {
        if opcode == Opcode::Resume {
            return self.operand().map(|_| Op::new(opcode, Type::VOID));
        }
        self.expect_word(if opcode.is_pad() { "within" } else { "from" })?;
        self.operand_of(Type::TOKEN)?;
        match opcode {
            Opcode::CatchSwitch => self
                .label_list()
                .and_then(|()| self.unwind_target())
                .map(Op::catch_switch),
            Opcode::CatchRet => self
                .expect_word("to")
                .and_then(|()| self.label_operand())
                .map(|()| Op::new(opcode, Type::VOID)),
            Opcode::CleanupRet => self.unwind_target().map(|_| Op::new(opcode, Type::VOID)),
            _ => {
                self.expect(b'[')?;
                self.list(b']', |this| this.ty().and_then(|ty| this.argument_of(ty)))?;
                Ok(Op::new(opcode, Type::TOKEN))
            }
        }
    }
}
