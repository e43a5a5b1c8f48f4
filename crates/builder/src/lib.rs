//! Inserts instructions, or gives the constant instead where all operands are constants.

use planish_ir::{
    Align, BlockId, CallSite, Code, Editor, Flags, FloatPredicate, GlobalId, InstId, IntPredicate,
    Intrinsic, Module, Name, Notes, Op, Opcode, Position, Type, Value, typing,
};
use smallvec::SmallVec;

/// Inserts at one position. New instructions get the same source location, and no name.
pub struct Builder<'e, 'm> {
    pub f: &'e mut Editor<'m>,
    pub module: &'m Module,
    pub position: Position,
    pub notes: Notes,
}

/// Gets a [`Builder`] from an editor.
pub trait Build<'m> {
    /// Builds before `inst`, at its place in the source.
    fn before(&mut self, inst: InstId) -> Builder<'_, 'm>;

    /// Builds at `position`, with these notes.
    fn at(&mut self, position: Position, notes: Notes) -> Builder<'_, 'm>;
}

impl<'m> Build<'m> for Editor<'m> {
    #[inline]
    fn before(&mut self, inst: InstId) -> Builder<'_, 'm> {
        self.at(Position::Before(inst), self.place_of(inst))
    }

    #[inline]
    fn at(&mut self, position: Position, notes: Notes) -> Builder<'_, 'm> {
        Builder {
            module: self.module,
            f: self,
            position,
            notes: Notes {
                name: Name::NONE,
                ..notes
            },
        }
    }
}

impl Builder<'_, '_> {
    /// Inserts the instruction as it is.
    #[inline]
    pub fn insert(&mut self, op: Op, operands: &[Value]) -> InstId {
        self.f.insert(self.position, op, operands, self.notes)
    }

    /// The result of an operation: a constant if it folds.
    #[inline]
    pub fn emit(&mut self, op: Op, operands: &[Value]) -> Value {
        let constant = op.opcode.is_pure() && operands.iter().all(|operand| operand.is_constant());
        constant
            .then(|| planish_fold::fold_in(&*self.f, op, operands))
            .flatten()
            .unwrap_or_else(|| self.insert(op, operands).into())
    }

    /// `value` as a constant of the type of `like`.
    #[inline]
    pub fn int_like(&self, like: Value, value: i64) -> Value {
        self.module.int(self.f.ty(like), value)
    }

    #[inline]
    pub fn binary(&mut self, opcode: Opcode, lhs: Value, rhs: Value) -> Value {
        self.binary_with(opcode, Flags::NONE, lhs, rhs)
    }

    pub fn binary_with(&mut self, opcode: Opcode, flags: Flags, lhs: Value, rhs: Value) -> Value {
        self.emit(
            Op::new(opcode, self.f.ty(lhs)).with_flags(flags),
            &[lhs, rhs],
        )
    }

    /// An operation with a small constant on the right. One that changes nothing is left out.
    pub fn binary_by(&mut self, opcode: Opcode, lhs: Value, rhs: i64) -> Value {
        let neutral = match opcode {
            Opcode::Mul | Opcode::UDiv | Opcode::SDiv => Some(1),
            Opcode::And => Some(-1),
            Opcode::URem | Opcode::SRem => None,
            _ => Some(0),
        };
        if neutral == Some(rhs) {
            lhs
        } else {
            self.binary(opcode, lhs, self.int_like(lhs, rhs))
        }
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.binary_by(Opcode::Xor, value, -1)
    }

    pub fn icmp(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Value {
        self.emit(
            Op::icmp(
                predicate,
                self.module.with_element(self.f.ty(lhs), Type::I1),
            ),
            &[lhs, rhs],
        )
    }

    pub fn fcmp(&mut self, predicate: FloatPredicate, lhs: Value, rhs: Value) -> Value {
        self.emit(
            Op::fcmp(
                predicate,
                self.module.with_element(self.f.ty(lhs), Type::I1),
            ),
            &[lhs, rhs],
        )
    }

    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(
            Op::new(Opcode::Select, self.f.ty(if_true)),
            &[condition, if_true, if_false],
        )
    }

    pub fn freeze(&mut self, value: Value) -> Value {
        self.emit(Op::new(Opcode::Freeze, self.f.ty(value)), &[value])
    }

    /// A cast, unless `value` has the type already.
    pub fn cast(&mut self, opcode: Opcode, value: Value, ty: Type) -> Value {
        if self.f.ty(value) == ty {
            value
        } else {
            self.emit(Op::new(opcode, ty), &[value])
        }
    }

    /// Truncates or extends an integer.
    pub fn resize(&mut self, value: Value, ty: Type, signed: bool) -> Value {
        let narrows = self.module.scalar_width(ty) < self.module.scalar_width(self.f.ty(value));
        self.cast(
            if narrows {
                Opcode::Trunc
            } else if signed {
                Opcode::SExt
            } else {
                Opcode::ZExt
            },
            value,
            ty,
        )
    }

    /// The same bits as another type of the same size, through integers where pointers are
    /// involved.
    pub fn reinterpret(&mut self, mut value: Value, ty: Type) -> Value {
        let (module, from) = (self.module, self.f.ty(value));
        let as_integers = |ty: Type| {
            let scalar = module.scalar_type(ty);
            if scalar.is_pointer() {
                module.with_element(ty, Type::int(module.bit_size(scalar) as u32))
            } else {
                ty
            }
        };
        if from != ty && module.scalar_type(from) != module.scalar_type(ty) {
            value = self.cast(Opcode::PtrToInt, value, as_integers(from));
            value = self.cast(Opcode::Bitcast, value, as_integers(ty));
            return self.cast(Opcode::IntToPtr, value, ty);
        }
        self.cast(Opcode::Bitcast, value, ty)
    }

    pub fn gep(&mut self, source: Type, flags: Flags, base: Value, indices: &[Value]) -> Value {
        let ty = typing::gep_type(
            self.module,
            self.f.ty(base),
            indices.iter().map(|&index| self.f.ty(index)),
        );
        let operands: SmallVec<[Value; 4]> = std::iter::once(base)
            .chain(indices.iter().copied())
            .collect();
        self.emit(Op::gep(source, ty, flags), &operands)
    }

    /// The address this many bytes on.
    pub fn offset(&mut self, base: Value, bytes: i64, flags: Flags) -> Value {
        let index = self
            .module
            .int(Type::int(self.module.index_width(self.f.ty(base))), bytes);
        if bytes == 0 {
            base
        } else {
            self.gep(Type::I8, flags, base, &[index])
        }
    }

    pub fn load(&mut self, ty: Type, address: Value, align: Align) -> InstId {
        self.insert(Op::load(ty, align), &[address])
    }

    pub fn store(&mut self, value: Value, address: Value, align: Align) -> InstId {
        self.insert(Op::store(align), &[value, address])
    }

    pub fn extract_element(&mut self, vector: Value, lane: u32) -> Value {
        let op = Op::new(
            Opcode::ExtractElement,
            self.module.scalar_type(self.f.ty(vector)),
        );
        self.emit(op, &[vector, self.module.int(Type::I64, lane.into())])
    }

    pub fn insert_element(&mut self, vector: Value, element: Value, lane: u32) -> Value {
        self.emit(
            Op::new(Opcode::InsertElement, self.f.ty(vector)),
            &[vector, element, self.module.int(Type::I64, lane.into())],
        )
    }

    /// `second` defaults to poison.
    pub fn shuffle(&mut self, first: Value, second: Option<Value>, lanes: &[Option<u32>]) -> Value {
        let source = self.f.ty(first);
        let ty = self
            .module
            .vector_type(self.module.scalar_type(source), lanes.len() as u32);
        self.emit(
            Op::new(Opcode::ShuffleVector, ty),
            &[
                first,
                second.unwrap_or(Value::poison(source)),
                self.module.shuffle_mask(lanes),
            ],
        )
    }

    /// `lane` in every lane of `ty`; `lane` itself if `ty` is no vector.
    pub fn splat(&mut self, ty: Type, lane: Value) -> Value {
        if lane.is_constant() || !ty.is_vector() {
            return self.module.splat(ty, lane);
        }
        let first = self.insert_element(Value::poison(ty), lane, 0);
        let mask = self.module.zero(self.module.with_element(ty, Type::I32));
        self.emit(
            Op::new(Opcode::ShuffleVector, ty),
            &[first, Value::poison(ty), mask],
        )
    }

    fn with_path(&self, values: &[Value], path: &[u32]) -> SmallVec<[Value; 6]> {
        values
            .iter()
            .copied()
            .chain(
                path.iter()
                    .map(|&step| self.module.int(Type::I32, step.into())),
            )
            .collect()
    }

    pub fn extract_value(&mut self, aggregate: Value, path: &[u32]) -> Value {
        let operands = self.with_path(&[aggregate], path);
        let ty = typing::member_type(self.module, self.f.ty(aggregate), &operands[1..])
            .expect("a member of the aggregate");
        self.emit(Op::new(Opcode::ExtractValue, ty), &operands)
    }

    pub fn insert_value(&mut self, aggregate: Value, member: Value, path: &[u32]) -> Value {
        self.emit(
            Op::new(Opcode::InsertValue, self.f.ty(aggregate)),
            &self.with_path(&[aggregate, member], path),
        )
    }

    /// A call of a function with its own type and convention, and no attributes.
    pub fn call(&mut self, callee: GlobalId, args: &[Value]) -> InstId {
        let global = self.module.global(callee);
        let convention = global
            .as_function()
            .map(|function| function.convention)
            .unwrap_or_default();
        let operands: SmallVec<[Value; 6]> = std::iter::once(callee.into())
            .chain(args.iter().copied())
            .collect();
        self.insert(
            self.module
                .call_op(Opcode::Call, &CallSite::new(global.value_type, convention)),
            &operands,
        )
    }

    /// The result of an intrinsic: a constant if it folds.
    pub fn intrinsic(&mut self, intrinsic: Intrinsic, overloads: &[Type], args: &[Value]) -> Value {
        let (module, spec) = (self.module, intrinsic.spec());
        let fold = || {
            let ty = module
                .signature(spec.function_type(module, overloads)?)
                .result;
            planish_fold::fold_call_in(&*self.f, intrinsic, Flags::NONE, ty, args)
        };
        let folded = args
            .iter()
            .all(|arg| arg.is_constant())
            .then(fold)
            .flatten();
        folded.unwrap_or_else(|| self.call(spec.declare(module, overloads), args).into())
    }

    /// An intrinsic that is overloaded on the type of its first argument alone.
    pub fn apply(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Value {
        self.intrinsic(intrinsic, &[self.f.ty(args[0])], args)
    }

    pub fn branch(&mut self, to: BlockId) -> InstId {
        self.insert(Op::new(Opcode::Br, Type::VOID), &[to.into()])
    }

    pub fn branch_if(&mut self, condition: Value, if_true: BlockId, if_false: BlockId) -> InstId {
        self.insert(
            Op::new(Opcode::CondBr, Type::VOID),
            &[condition, if_true.into(), if_false.into()],
        )
    }
}
