//! Operands and constants.

use num_bigint::BigInt;
use planish_fold::float::Float;
use planish_ir::{
    ConstExpr, Constant, Flags, FloatKind, InlineAsm, Op, Opcode, Origin, Type, Value, keywords,
    limits, typing,
};
use smallvec::SmallVec;

use super::cursor::{Id, Parsed};
use super::marks::Spelling;
use super::outline::BlockUse;
use super::parser::{Parser, fail};
use crate::spelling::{self, FlagWord, WORD, run_length};

type Values = SmallVec<[Value; 8]>;

keywords! {
    enum ConstantWord {
        True = "true", False = "false", Null = "null", Undef = "undef", Poison = "poison", Zero = "zeroinitializer",
        None = "none", Bytes = "c", Splat = "splat", Asm = "asm", BlockAddress = "blockaddress",
        DsoLocalEquivalent = "dso_local_equivalent", NoCfi = "no_cfi", PtrAuth = "ptrauth",
    }
}

impl Parser<'_, '_> {
    /// A value of a type that has been read.
    #[inline]
    pub(super) fn value(&mut self, ty: Type) -> Parsed<Value> {
        if self.peek() == b'%' {
            self.local(ty)
        } else {
            self.constant(ty)
        }
    }

    #[inline]
    pub(super) fn typed_value(&mut self) -> Parsed<(Type, Value)> {
        let ty = self.ty()?;
        Ok((ty, self.value(ty)?))
    }

    pub(super) fn typed_constant(&mut self) -> Parsed<Value> {
        let ty = self.ty()?;
        self.constant(ty)
    }

    /// A type, which must be `expected`, and a constant.
    fn constant_of(&mut self, expected: Type) -> Parsed<Value> {
        let origin = self.origin();
        let ty = self.ty()?;
        if ty == expected {
            self.constant(ty)
        } else {
            self.mismatch(origin, "this constant", ty, expected)
        }
    }

    #[inline]
    pub(super) fn constant(&mut self, ty: Type) -> Parsed<Value> {
        let negative = self.peek() == b'-';
        if ty.is_int()
            && let Some((magnitude @ ..0x8000_0000_0000_0000, end)) =
                self.peek_digits(negative.into())
            && !matches!(self.peek_at(end), b'.' | b'x')
        {
            self.advance(end);
            return Ok(self.module.int(
                ty,
                if negative {
                    -(magnitude as i64)
                } else {
                    magnitude as i64
                },
            ));
        }
        if self.peek() == b'@' {
            self.global(ty)
        } else {
            self.nested(|this| this.other_constant(ty))
        }
    }

    fn other_constant(&mut self, ty: Type) -> Parsed<Value> {
        let origin = self.origin();
        if matches!(ty, Type::LABEL | Type::METADATA) || ty.is_function() {
            return self.fail(format!(
                "there are no constants of type '{}'",
                self.show(ty)
            ));
        }
        let value = match self.rest() {
            [b'0'..=b'9' | b'-' | b'+', ..] | [b'u' | b's', b'0', b'x', ..] => {
                return self.number(ty);
            }
            [b'[' | b'{' | b'<', ..] => return self.aggregate(ty),
            [b'%', ..] => return self.fail("a constant cannot refer to a local value"),
            _ => match self.keyword() {
                Some(word) => self.worded_constant(word, ty, origin)?,
                None => self.expression()?,
            },
        };
        let found = self.module.constant_type(value);
        if found == ty {
            Ok(value)
        } else {
            self.mismatch(origin, "this constant", found, ty)
        }
    }

    fn worded_constant(&mut self, word: ConstantWord, ty: Type, origin: Origin) -> Parsed<Value> {
        let module = self.module;
        Ok(match word {
            ConstantWord::True => Value::TRUE,
            ConstantWord::False => Value::FALSE,
            ConstantWord::Undef => Value::undef(ty),
            ConstantWord::Poison => Value::poison(ty),
            ConstantWord::Null => module.zero(if ty.is_pointer() { ty } else { Type::PTR }),
            ConstantWord::None => module.zero(Type::TOKEN),
            ConstantWord::Zero if ty == Type::X86_AMX => {
                return fail(origin, "'x86_amx' has no zero");
            }
            ConstantWord::Zero => module.zero(ty),
            ConstantWord::Bytes => module.bytes(&self.string()?),
            ConstantWord::Splat if !ty.is_vector() => {
                return fail(origin, "'splat' needs a vector type");
            }
            ConstantWord::Splat => module.splat(
                ty,
                self.parenthesized(|this| this.constant_of(module.scalar_type(ty)))?,
            ),
            ConstantWord::Asm => return fail(origin, "inline assembly can only be called"),
            ConstantWord::BlockAddress => self.parenthesized(|this| this.block_address(ty))?,
            ConstantWord::DsoLocalEquivalent => {
                module.constant(ty, Constant::DsoLocalEquivalent(self.global(ty)?))
            }
            ConstantWord::NoCfi => module.constant(ty, Constant::NoCfi(self.global(ty)?)),
            ConstantWord::PtrAuth => {
                let mut parts = self.operand_list()?;
                if !(2..=5).contains(&parts.len()) {
                    return fail(origin, "'ptrauth' takes two to five operands");
                }
                parts.extend(
                    [Type::I64, Type::PTR, Type::PTR][parts.len() - 2..]
                        .iter()
                        .map(|&ty| module.zero(ty)),
                );
                module.constant(
                    module.constant_type(parts[0]),
                    Constant::PtrAuth(std::array::from_fn(|index| parts[index])),
                )
            }
        })
    }

    pub(super) fn block_address(&mut self, ty: Type) -> Parsed<Value> {
        let function = self.global(ty)?.as_global().expect("a global");
        self.expect(b',')?;
        let origin = self.origin();
        let label = if self.peek() == b'%' {
            self.id()?
        } else {
            return self.expected("a label");
        };
        // No name has a zero byte, so the two kinds of label cannot clash.
        let slot = match &label {
            Id::Name(name) => self.module.symbol(name),
            Id::Number(number) => self.module.symbol(format!("\0{number}")),
        };
        self.templates.spoil();
        self.outline.used_blocks.push(BlockUse {
            function,
            label,
            slot: slot.index(),
            origin,
        });
        Ok(self.module.constant(
            ty,
            Constant::BlockAddress {
                function,
                slot: slot.index(),
            },
        ))
    }

    /// What follows `asm`.
    pub(super) fn inline_asm(&mut self, ty: Type) -> Parsed<Value> {
        let [side_effects, align_stack, intel_dialect, can_unwind] =
            ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|word| self.eat_word(word));
        let code = self.module.symbol(self.string()?);
        self.expect(b',')?;
        let constraints = self.module.symbol(self.string()?);
        let asm = InlineAsm {
            code,
            constraints,
            side_effects,
            align_stack,
            intel_dialect,
            can_unwind,
        };
        Ok(self.module.constant(ty, Constant::InlineAsm(Box::new(asm))))
    }

    /// An integer literal of any size.
    pub(super) fn big_integer(&mut self) -> Parsed<BigInt> {
        let sign = usize::from(self.peek() == b'-');
        let text = &self.rest()[..sign + run_length::<WORD>(&self.rest()[sign..])];
        let too_large = || {
            self.fail(format!(
                "an integer constant has at most {} bits",
                limits::CONSTANT_BITS
            ))
        };
        if text.len() as u64 > limits::CONSTANT_BITS / 3 {
            return too_large();
        }
        let value = match text {
            _ if text.contains(&b'_') || self.peek_at(text.len()) == b'.' => None,
            [b'u', b'0', b'x', digits @ ..] => BigInt::parse_bytes(digits, 16),
            // The highest bit that is set is the sign.
            [b's', b'0', b'x', digits @ ..] => BigInt::parse_bytes(digits, 16)
                .map(|bits| &bits - (BigInt::from(bits.bits().min(1)) << bits.bits())),
            _ => BigInt::parse_bytes(text, 10),
        };
        let Some(value) = value else {
            return self.expected("an integer");
        };
        if value.bits() > limits::CONSTANT_BITS {
            return too_large();
        }
        self.advance(text.len());
        Ok(value)
    }

    fn number(&mut self, ty: Type) -> Parsed<Value> {
        if ty.is_int() {
            return Ok(self.module.big_int(ty, &self.big_integer()?));
        }
        let Some(kind) = ty.float_kind() else {
            return self.fail(format!("a number cannot have type '{}'", self.show(ty)));
        };
        let is_part =
            |&&byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-');
        let text = str::from_utf8(&self.rest()[..self.rest().iter().take_while(is_part).count()])
            .unwrap_or_default();
        let Some(written) = float_literal(text) else {
            return self.expected("a floating-point number");
        };
        let converted = if written.kind == FloatKind::Double {
            spelling::convert_exactly(written, kind)
        } else {
            Some(written)
        };
        let Some(value) = converted.filter(|value| value.kind == kind) else {
            return self.fail(format!("'{}' cannot hold this number exactly", kind.name()));
        };
        self.advance(text.len());
        Ok(self.module.float(ty, value.bits))
    }

    fn aggregate(&mut self, ty: Type) -> Parsed<Value> {
        let (origin, module) = (self.origin(), self.module);
        let packed = self.open_struct();
        let (close, fits) = match packed {
            Some(packed) => (
                b'}',
                module
                    .as_struct(ty)
                    .is_some_and(|body| body.packed == packed),
            ),
            None if self.eat(b'[') => (b']', ty.is_array()),
            None => (b'>', self.eat(b'<') && module.fixed_lanes(ty).is_some()),
        };
        let Some(count) = module.member_count(ty).filter(|_| fits) else {
            return fail(
                origin,
                format!(
                    "this constant does not have the shape of '{}'",
                    self.show(ty)
                ),
            );
        };
        let mut members = Values::new();
        self.list(close, |this| {
            match module
                .member_type(ty, members.len() as u64)
                .filter(|_| (members.len() as u64) < count)
            {
                Some(expected) => this
                    .constant_of(expected)
                    .map(|member| members.push(member)),
                None => this.fail(format!("'{}' has only {count} members", this.show(ty))),
            }
        })?;
        if packed == Some(true) {
            self.expect(b'>')?;
        }
        if members.len() as u64 != count {
            return fail(
                origin,
                format!(
                    "'{}' has {count} members, not {}",
                    self.show(ty),
                    members.len()
                ),
            );
        }
        Ok(if members.is_empty() && ty.is_array() {
            Value::poison(ty)
        } else {
            module.aggregate(ty, &members)
        })
    }

    fn operand_list(&mut self) -> Parsed<Values> {
        let mut operands = Values::new();
        self.expect(b'(')?;
        self.list(b')', |this| {
            this.typed_constant().map(|operand| operands.push(operand))
        })?;
        Ok(operands)
    }

    /// The flags at the cursor that are among `allowed`.
    #[inline]
    pub(super) fn flags(&mut self, allowed: Flags) -> Flags {
        let mut flags = Flags::NONE;
        while !allowed.is_empty()
            && let Some(word) = self.take_word(|word| {
                planish_ir::keyword::Keyword::from_word(word)
                    .filter(|word: &FlagWord| allowed.contains(word.flags()))
            })
        {
            flags |= word.flags();
        }
        flags
    }

    /// Any constant expression that LLVM has ever had. The upgrade step removes the retired ones.
    pub(super) fn expression(&mut self) -> Parsed<Value> {
        let (origin, module) = (self.origin(), self.module);
        let Some(opcode) = self.take_word(|word| {
            planish_ir::keyword::Keyword::from_word(word)
                .filter(|&opcode: &Opcode| opcode.is_pure() && opcode != Opcode::Freeze)
        }) else {
            return self.expected("a value");
        };
        if !planish_fold::is_expression_opcode(opcode) {
            self.mark_outdated();
        }
        let flags = self.flags(opcode.allowed_flags() - Flags::FAST);
        let mut op = self.predicate(opcode)?.with_flags(flags);
        let mut operands = Values::new();
        match opcode {
            Opcode::Gep => return self.gep_expression(flags, origin),
            _ if opcode.is_cast() => {
                op.ty = self.parenthesized(|this| {
                    operands.push(this.typed_constant()?);
                    this.expect_word("to")?;
                    this.ty()
                })?;
                if let Some(number) =
                    self.old_cast_between_spaces(op, module.constant_type(operands[0]))
                {
                    operands[0] = planish_fold::written_expression(
                        module,
                        Op::new(Opcode::PtrToInt, number),
                        &operands,
                    );
                    op.opcode = Opcode::IntToPtr;
                }
            }
            Opcode::ExtractValue | Opcode::InsertValue => {
                self.expect(b'(')?;
                self.list(b')', |this| {
                    operands.push(if this.peek().is_ascii_digit() {
                        module.int(Type::I32, this.u32()?.into())
                    } else {
                        this.typed_constant()?
                    });
                    Ok(())
                })?;
            }
            _ => operands = self.operand_list()?,
        }
        let types: SmallVec<[Type; 4]> = operands
            .iter()
            .map(|&operand| module.constant_type(operand))
            .collect();
        op.ty = typing::check_operation(module, op, &types, &operands)
            .or_else(|cause| fail(origin, cause))?;
        Ok(planish_fold::written_expression(module, op, &operands))
    }

    /// Before LLVM 3.4, `bitcast` could change the address space, and kept the bits. Gives the
    /// integer type for such a cast to go through, if the one whose result type was just read is
    /// one.
    #[inline]
    pub(super) fn old_cast_between_spaces(&self, op: Op, from: Type) -> Option<Type> {
        self.pointee.filter(|_| op.opcode == Opcode::Bitcast)?;
        let [old, new] = [from, op.ty].map(|ty| self.module.scalar_type(ty).address_space());
        (old? != new?).then(|| {
            self.mark_outdated();
            self.module.with_element(from, Type::I64)
        })
    }

    /// An operation without a type yet, with its predicate if it has one.
    #[inline]
    pub(super) fn predicate(&mut self, opcode: Opcode) -> Parsed<Op> {
        Ok(match opcode {
            Opcode::ICmp => Op::icmp(
                self.expect_keyword("an integer predicate, such as 'eq'")?,
                Type::VOID,
            ),
            Opcode::FCmp => Op::fcmp(
                self.expect_keyword("a floating-point predicate, such as 'oeq'")?,
                Type::VOID,
            ),
            _ => Op::new(opcode, Type::VOID),
        })
    }

    /// The type that a load gives or a GEP indexes, and the type of the pointer. Before LLVM 3.7
    /// only the second was written.
    #[inline]
    pub(super) fn pointee_and_pointer(&mut self) -> Parsed<(Type, Type)> {
        let (start, first) = (self.position, self.ty()?);
        if self.eat(b',') {
            self.locals.named_pointees += 1;
            return Ok((first, self.ty()?));
        }
        let Some(pointee) = self.pointee else {
            return self.expected("',' and then the pointer");
        };
        self.insert(start, Spelling::Pointee(pointee));
        Ok((pointee, first))
    }

    fn gep_expression(&mut self, flags: Flags, origin: Origin) -> Parsed<Value> {
        let module = self.module;
        let mut in_range = None;
        if self.eat_word("inrange") {
            in_range = Some(self.pair()?);
        }
        self.expect(b'(')?;
        let (source, base) = self.pointee_and_pointer()?;
        let mut operands = Values::from_slice(&[self.constant(base)?]);
        while self.eat(b',') {
            // Before LLVM 19 an index could be marked. Dropping the mark is sound.
            self.eat_old_word("inrange", "");
            operands.push(self.typed_constant()?);
        }
        self.expect(b')')?;
        let types: SmallVec<[Type; 4]> = operands
            .iter()
            .map(|&operand| module.constant_type(operand))
            .collect();
        let mut op = Op::gep(source, base, flags);
        op.ty = typing::check_operation(module, op, &types, &operands)
            .or_else(|cause| fail(origin, cause))?;
        match in_range {
            Some((start, end)) if end <= start => {
                fail(origin, "'inrange' must end after it starts")
            }
            Some(_) => Ok(module.constant(
                op.ty,
                Constant::Expr(Box::new(ConstExpr {
                    op,
                    operands: operands[..].into(),
                    in_range,
                })),
            )),
            None => Ok(planish_fold::written_expression(module, op, &operands)),
        }
    }

    /// `(a, b)`
    pub(super) fn pair(&mut self) -> Parsed<(i64, i64)> {
        self.parenthesized(|this| {
            let first = this.signed()?;
            this.expect(b',')?;
            Ok((first, this.signed()?))
        })
    }
}

fn float_literal(text: &str) -> Option<Float> {
    let Some(hex) = text.strip_prefix("0x") else {
        return text
            .parse()
            .ok()
            .filter(|_| text.contains('.'))
            .map(Float::from_f64);
    };
    let parse = |digits: &str| {
        if digits.is_empty() {
            Some(0)
        } else {
            u128::from_str_radix(digits, 16).ok()
        }
    };
    let (kind, digits) = match hex.split_at_checked(1)? {
        ("H", digits) => (FloatKind::Half, digits),
        ("R", digits) => (FloatKind::BFloat, digits),
        ("K", digits) => (FloatKind::X86Fp80, digits),
        ("L", digits) => (FloatKind::Fp128, digits),
        ("M", digits) => (FloatKind::PpcFp128, digits),
        _ => (FloatKind::Double, hex),
    };
    let bits = match kind {
        // The low word is written first.
        FloatKind::Fp128 | FloatKind::PpcFp128 if digits.len() <= 32 => {
            let (low, high) = digits.split_at(if digits.len() < 16 { 0 } else { 16 });
            parse(high)? << 64 | parse(low)?
        }
        FloatKind::X86Fp80 if digits.len() <= 20 => {
            let (high, low) = digits.split_at(digits.len().min(4));
            parse(high)? << 64 | parse(low)?
        }
        _ => parse(digits).filter(|&bits| !kind.is_wide() && bits >> kind.bits() == 0)?,
    };
    Some(Float { kind, bits })
}
