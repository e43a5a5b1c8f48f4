//! Making instructions. Each is checked against its operands, and none is folded.

use planish_ir::{self as inner, CallSite, Code, Notes, Op, Position, typing};

use super::{Block, Editor, Flags, FloatPredicate, IntPredicate, Opcode, Signature, Type, Value};
use crate::Error;

const VOID: inner::Type = inner::Type::VOID;

impl Editor<'_> {
    fn insert(&mut self, op: Op, operands: &[inner::Value]) -> Result<Value, Error> {
        let notes = match self.position {
            Position::Before(next) => {
                self.require(
                    !op.opcode.is_terminator(),
                    "a terminator must be last in its block",
                )?;
                self.require(
                    self.inner().opcode(next) != Opcode::Phi,
                    "only a phi can come before a phi",
                )?;
                self.inner().place_of(next)
            }
            Position::End(_) => {
                self.require(
                    self.terminator(self.current_block()).is_none(),
                    "the block has ended already",
                )?;
                Notes::default()
            }
        };
        let position = self.position;
        let inst = self.edit().insert(position, op, operands, notes);
        Ok(self.value(inst))
    }

    fn ids(&self, values: &[Value]) -> Vec<inner::Value> {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    fn ty(&self, value: Value) -> inner::Type {
        self.inner().ty(self.operand(value))
    }

    /// An operation without effects, whose type follows from its operands and from constants after
    /// them.
    fn operation(
        &mut self,
        op: Op,
        values: &[Value],
        constants: &[inner::Value],
    ) -> Result<Value, Error> {
        let operands = [&self.ids(values), constants].concat();
        let types: Vec<_> = operands
            .iter()
            .map(|&operand| self.inner().ty(operand))
            .collect();
        let ty = typing::check_operation(self.module, op, &types, &operands);
        let ty = ty.map_err(|cause| self.error(format!("'{}': {cause}", op.opcode.name())))?;
        self.insert(op.with_type(ty), &operands)
    }

    fn path(&self, path: &[u32]) -> Vec<inner::Value> {
        path.iter()
            .map(|&step| self.module.int(inner::Type::I32, step.into()))
            .collect()
    }
}

/// Computing.
impl Editor<'_> {
    /// Arithmetic, a shift or a bitwise operation: from [`Opcode::Add`] to [`Opcode::FRem`].
    pub fn binary(&mut self, opcode: Opcode, lhs: Value, rhs: Value) -> Result<Value, Error> {
        self.require(opcode.is_binary(), "the opcode is no binary operation")?;
        self.operation(Op::new(opcode, VOID), &[lhs, rhs], &[])
    }

    /// A conversion: from [`Opcode::Trunc`] to [`Opcode::AddrSpaceCast`].
    pub fn cast(&mut self, opcode: Opcode, value: Value, to: &Type) -> Result<Value, Error> {
        self.require(opcode.is_cast(), "the opcode is no cast")?;
        self.operation(
            Op::new(opcode, self.located(to.lower(self.module))?),
            &[value],
            &[],
        )
    }

    /// `fneg`.
    pub fn fneg(&mut self, value: Value) -> Result<Value, Error> {
        self.operation(Op::new(Opcode::FNeg, VOID), &[value], &[])
    }

    /// `freeze`.
    pub fn freeze(&mut self, value: Value) -> Result<Value, Error> {
        self.operation(Op::new(Opcode::Freeze, VOID), &[value], &[])
    }

    /// Compares integers or pointers.
    pub fn icmp(
        &mut self,
        predicate: IntPredicate,
        lhs: Value,
        rhs: Value,
    ) -> Result<Value, Error> {
        self.operation(Op::icmp(predicate, VOID), &[lhs, rhs], &[])
    }

    /// Compares floating-point numbers.
    pub fn fcmp(
        &mut self,
        predicate: FloatPredicate,
        lhs: Value,
        rhs: Value,
    ) -> Result<Value, Error> {
        self.operation(Op::fcmp(predicate, VOID), &[lhs, rhs], &[])
    }

    /// `select`.
    pub fn select(
        &mut self,
        condition: Value,
        if_true: Value,
        if_false: Value,
    ) -> Result<Value, Error> {
        self.operation(
            Op::new(Opcode::Select, VOID),
            &[condition, if_true, if_false],
            &[],
        )
    }

    /// `extractelement`.
    pub fn extract_element(&mut self, vector: Value, lane: Value) -> Result<Value, Error> {
        self.operation(Op::new(Opcode::ExtractElement, VOID), &[vector, lane], &[])
    }

    /// `insertelement`.
    pub fn insert_element(
        &mut self,
        vector: Value,
        element: Value,
        lane: Value,
    ) -> Result<Value, Error> {
        self.operation(
            Op::new(Opcode::InsertElement, VOID),
            &[vector, element, lane],
            &[],
        )
    }

    /// `shufflevector`. The lanes of `second` are numbered after those of `first`; `None` is
    /// poison.
    pub fn shuffle(
        &mut self,
        first: Value,
        second: Value,
        lanes: &[Option<u32>],
    ) -> Result<Value, Error> {
        self.require(!lanes.is_empty(), "a vector needs at least one lane")?;
        self.operation(
            Op::new(Opcode::ShuffleVector, VOID),
            &[first, second],
            &[self.module.shuffle_mask(lanes)],
        )
    }

    /// `extractvalue`.
    pub fn extract_value(&mut self, aggregate: Value, path: &[u32]) -> Result<Value, Error> {
        self.operation(
            Op::new(Opcode::ExtractValue, VOID),
            &[aggregate],
            &self.path(path),
        )
    }

    /// `insertvalue`.
    pub fn insert_value(
        &mut self,
        aggregate: Value,
        member: Value,
        path: &[u32],
    ) -> Result<Value, Error> {
        self.operation(
            Op::new(Opcode::InsertValue, VOID),
            &[aggregate, member],
            &self.path(path),
        )
    }

    /// A phi after the other phis of the current block. [`Editor::add_incoming`] gives it its
    /// values.
    pub fn phi(&mut self, ty: &Type) -> Result<Value, Error> {
        let (ty, block) = (
            self.located(ty.lower(self.module))?,
            self.block_id(self.current_block()),
        );
        let position = self
            .inner()
            .first_non_phi(block)
            .map_or(Position::End(block), Position::Before);
        let phi = self
            .edit()
            .insert(position, Op::new(Opcode::Phi, ty), &[], Notes::default());
        Ok(self.value(phi))
    }
}

/// Memory. Accesses get the alignment of their types: see [`Editor::set_alignment`].
impl Editor<'_> {
    /// A stack slot. It goes to the start of the function, where passes look for it.
    pub fn alloca(&mut self, ty: &Type) -> Result<Value, Error> {
        let (module, ty) = (self.module, self.located(ty.lower_sized(self.module))?);
        let op = Op::alloca(ty, module.preferred_align(ty), module.layout().alloca_space);
        let (start, notes) = (self.inner().start(self.inner().entry()), Notes::default());
        let slot = self
            .edit()
            .insert(start, op, &[module.int(inner::Type::I32, 1)], notes);
        Ok(self.value(slot))
    }

    /// `getelementptr`: the address of a part of an array of `source` at `base`.
    pub fn gep(&mut self, source: &Type, base: Value, indices: &[Value]) -> Result<Value, Error> {
        let op = Op::gep(
            self.located(source.lower_sized(self.module))?,
            VOID,
            Flags::NONE,
        );
        self.operation(op, &[&[base], indices].concat(), &[])
    }

    /// `load`.
    pub fn load(&mut self, ty: &Type, address: Value) -> Result<Value, Error> {
        self.require(
            self.ty(address).is_pointer(),
            "the address of a load must be a pointer",
        )?;
        let ty = self.located(ty.lower_sized(self.module))?;
        self.insert(
            Op::load(ty, self.module.abi_align(ty)),
            &self.ids(&[address]),
        )
    }

    /// `store`.
    pub fn store(&mut self, value: Value, address: Value) -> Result<Value, Error> {
        self.require(
            self.ty(address).is_pointer(),
            "the address of a store must be a pointer",
        )?;
        self.require(
            self.module.is_sized(self.ty(value)),
            "only a value with a size can be stored",
        )?;
        self.insert(
            Op::store(self.module.abi_align(self.ty(value))),
            &self.ids(&[value, address]),
        )
    }
}

/// Calls and terminators.
impl Editor<'_> {
    /// Calls a function that [`Editor::global`] or [`Editor::declare`] gave.
    pub fn call(&mut self, callee: Value, args: &[Value]) -> Result<Value, Error> {
        let global = self
            .operand(callee)
            .as_global()
            .map(|id| self.module.global(id));
        let site = global.and_then(|global| {
            Some(CallSite::new(
                global.value_type,
                global.as_function()?.convention,
            ))
        });
        self.call_at(
            &site.ok_or_else(|| self.error("the callee is no function; use call_indirect"))?,
            callee,
            args,
        )
    }

    /// Calls through a pointer.
    pub fn call_indirect(
        &mut self,
        signature: &Signature,
        callee: Value,
        args: &[Value],
    ) -> Result<Value, Error> {
        self.require(self.ty(callee).is_pointer(), "the callee must be a pointer")?;
        let (ty, convention) = self.located(signature.lower(self.module))?;
        self.call_at(&CallSite::new(ty, convention), callee, args)
    }

    fn call_at(&mut self, site: &CallSite, callee: Value, args: &[Value]) -> Result<Value, Error> {
        let signature = self.module.signature(site.function_type);
        let types: Vec<_> = args.iter().map(|&arg| self.ty(arg)).collect();
        let rest = types.strip_prefix(&signature.params[..]);
        let fits =
            rest.is_some_and(|rest| rest.is_empty() || signature.variadic && !rest.contains(&VOID));
        self.require(
            fits,
            "the arguments of the call do not fit the callee's parameters",
        )?;
        self.insert(
            self.module.call_op(Opcode::Call, site),
            &self.ids(&[&[callee], args].concat()),
        )
    }

    fn end(&mut self, opcode: Opcode, operands: &[inner::Value]) -> Result<(), Error> {
        self.insert(Op::new(opcode, VOID), operands).map(drop)
    }

    fn label(&self, block: Block) -> inner::Value {
        self.block_id(block).into()
    }

    /// Ends the block with a jump.
    pub fn branch(&mut self, to: Block) -> Result<(), Error> {
        self.end(Opcode::Br, &[self.label(to)])
    }

    /// Ends the block with a choice between two others.
    pub fn branch_if(
        &mut self,
        condition: Value,
        if_true: Block,
        if_false: Block,
    ) -> Result<(), Error> {
        self.require(
            self.ty(condition) == inner::Type::I1,
            "the condition of a branch must be 'i1'",
        )?;
        self.end(
            Opcode::CondBr,
            &[
                self.operand(condition),
                self.label(if_true),
                self.label(if_false),
            ],
        )
    }

    /// Ends the block with a choice by the value of an integer.
    pub fn switch(
        &mut self,
        value: Value,
        default: Block,
        cases: &[(i128, Block)],
    ) -> Result<(), Error> {
        self.require(self.ty(value).is_int(), "a switch takes an integer")?;
        let (ty, mut operands) = (
            self.type_of(value),
            vec![self.operand(value), self.label(default)],
        );
        for &(case, block) in cases {
            operands.extend([self.operand(self.constant(&ty, case)?), self.label(block)]);
        }
        self.end(Opcode::Switch, &operands)
    }

    /// Ends the block by returning.
    pub fn ret(&mut self, value: Option<Value>) -> Result<(), Error> {
        let result = self
            .module
            .signature(self.module.global(self.inner().id).value_type)
            .result;
        let fits = value.map(|value| self.ty(value)) == Some(result).filter(|&ty| ty != VOID);
        self.require(
            fits,
            "what is returned does not have the function's result type",
        )?;
        self.end(Opcode::Ret, &self.ids(value.as_slice()))
    }

    /// Ends a block whose end is never reached.
    pub fn unreachable(&mut self) -> Result<(), Error> {
        self.end(Opcode::Unreachable, &[])
    }
}
