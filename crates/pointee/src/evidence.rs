//! Walks a program once, and tells the solver what each definition and use says of a pointer.

use planish_ir::{
    Attrs, Code, Constant, EntityRef, FunctionRef, GlobalId, GlobalKind, HashMap, HashSet, InstId,
    Module, Opcode, Program, Type, Value, View,
};

use crate::solver::{Solver, Strength, Term, Unknown};
use crate::{Hints, Typed};

/// The unknown of everything that has one.
#[derive(Default)]
pub(crate) struct Places {
    /// For a global, what it holds or returns; then come its parameters and its instructions.
    first: Vec<Unknown>,
    pub(crate) builtin: Vec<bool>,
    /// By [`member_key`].
    pub(crate) members: HashMap<(Type, u32), Unknown>,
}

impl Places {
    #[inline]
    pub(crate) fn global(&self, id: GlobalId) -> Unknown {
        self.first[id.index()]
    }

    #[inline]
    pub(crate) fn local(&self, function: GlobalId, index: usize) -> Unknown {
        Unknown(self.global(function).0 + 1 + index as u32)
    }
}

/// All elements of an array have one type.
pub(crate) fn member_key(ty: Type, index: u64) -> (Type, u32) {
    (ty, if ty.is_struct() { index as u32 } else { 0 })
}

/// The innermost type that a path of indices steps into, and the last index.
#[inline]
pub(crate) fn last_step(module: &Module, mut ty: Type, path: &[Value]) -> Option<(Type, u64)> {
    let position = |ty: Type, index| {
        if ty.is_struct() {
            module.as_u64(module.unsplat(index))
        } else {
            Some(0)
        }
    };
    let (&last, before) = path.split_last()?;
    for &index in before {
        ty = module.member_type(ty, position(ty, index)?)?;
    }
    Some((ty, position(ty, last)?))
}

/// The type that an attribute such as `byval` or `elementtype` gives a pointer.
pub(crate) fn attribute_pointee(attrs: &Attrs) -> Option<Type> {
    attrs
        .pointee_type()
        .or_else(|| attrs.type_value(planish_ir::Attr::ElementType))
}

struct Gatherer<'p, H> {
    module: &'p Module,
    hints: &'p H,
    solver: Solver,
    places: Places,
    visited: HashSet<Value>,
}

pub(crate) fn gather(program: &Program, hints: &impl Hints) -> (Solver, Places) {
    let module = &program.module;
    let (solver, places, visited) = Default::default();
    let mut gatherer = Gatherer {
        module,
        hints,
        solver,
        places,
        visited,
    };
    gatherer.places.first = vec![gatherer.solver.open(1); module.global_count()];
    gatherer.places.builtin = vec![false; module.global_count()];
    for &id in module.globals() {
        gatherer.declare(id, program.function(id));
    }
    for &id in module.globals() {
        if let Some(function) = program.function(id) {
            function
                .all_insts()
                .for_each(|inst| gatherer.instruction(function, inst));
        } else if let Some(initializer) = module
            .global(id)
            .as_variable()
            .and_then(|it| it.initializer)
        {
            let held = gatherer
                .constant(initializer)
                .zip(module.constant_type(initializer).address_space());
            if let Some((pointee, space)) = held {
                let variable = gatherer.places.global(id);
                gatherer
                    .solver
                    .suggest(Strength::Passed, variable, Term::Pointer(space, pointee));
            }
        }
    }
    (gatherer.solver, gatherer.places)
}

impl<H: Hints> Gatherer<'_, H> {
    fn declare(&mut self, id: GlobalId, body: Option<FunctionRef>) {
        let global = self.module.global(id);
        let GlobalKind::Function(function) = &global.kind else {
            let held = self.solver.term_of_type(global.value_type);
            self.places.first[id.index()] = self.solver.known(held);
            return;
        };
        let params = &self.module.signature(global.value_type).params;
        let result = self
            .solver
            .open(1 + body.map_or(params.len(), |body| body.inst_count()));
        self.places.first[id.index()] = result;
        self.places.builtin[id.index()] = self.hints.is_builtin(id);
        self.define(result, self.hints.result(id));
        for index in (0..params.len()).filter(|&index| params[index].is_pointer()) {
            let unknown = self.places.local(id, index);
            match attribute_pointee(self.module.param(function.attributes.params, index)) {
                Some(ty) => self.define(unknown, Some(Typed::new(ty))),
                None => self.define(unknown, self.hints.parameter(id, index)),
            }
        }
    }

    fn define(&mut self, unknown: Unknown, typed: Option<Typed>) {
        if let Some(typed) = typed {
            let term = self.solver.term_of_typed(typed);
            self.solver.define(unknown, term);
        }
    }

    /// What a member of an aggregate points to, if it is a pointer.
    fn member(&mut self, (ty, index): (Type, u64)) -> Option<Unknown> {
        self.module
            .member_type(ty, index)
            .filter(|member| member.is_pointer() && !ty.is_vector())?;
        Some(
            *self
                .places
                .members
                .entry(member_key(ty, index))
                .or_insert_with(|| self.solver.open(1)),
        )
    }

    /// What the result of a GEP points to.
    fn addressed(&mut self, source: Type, indices: &[Value]) -> Term {
        let Some(step) = last_step(self.module, source, indices.get(1..).unwrap_or_default())
        else {
            return self.solver.term_of_type(source);
        };
        let ty = self.module.member_type(step.0, step.1).unwrap_or(Type::I8);
        match ty.address_space().zip(self.member(step)) {
            Some((space, pointee)) => Term::Pointer(space, pointee),
            None => self.solver.term_of_type(ty),
        }
    }

    /// What a constant points to, if it says. The pointers in an aggregate become evidence.
    fn constant(&mut self, value: Value) -> Option<Unknown> {
        if let Some(id) = value.as_global() {
            return (!self.module.global(id).value_type.is_function())
                .then(|| self.places.global(id));
        }
        match self.module.as_constant(value)? {
            Constant::Expr(expr) if expr.op.ty.is_pointer() => match expr.op.opcode {
                Opcode::Gep => {
                    let term = self.addressed(expr.op.source_type(), &expr.operands[1..]);
                    Some(self.solver.known(term))
                }
                Opcode::AddrSpaceCast | Opcode::Bitcast => self.constant(expr.operands[0]),
                _ => None,
            },
            Constant::Aggregate(members) if self.visited.insert(value) => {
                let ty = self.module.constant_type(value);
                for (index, &member) in members.iter().enumerate() {
                    if let Some(pointee) = self.constant(member) {
                        let slot = self.member((ty, index as u64));
                        self.join(Strength::Incidental, slot, Some(pointee));
                    }
                }
                None
            }
            _ => None,
        }
    }

    #[inline]
    fn pointee(&mut self, f: FunctionRef, value: Value) -> Option<Unknown> {
        match value.as_local() {
            Some(inst) => f
                .op(inst)
                .ty
                .is_pointer()
                .then(|| self.places.local(f.id, inst.index())),
            None => self.constant(value),
        }
    }

    fn join(&mut self, strength: Strength, first: Option<Unknown>, second: Option<Unknown>) {
        if let Some((first, second)) = first.zip(second) {
            self.solver.suggest(strength, first, Term::Same(second));
        }
    }

    fn pass(&mut self, f: FunctionRef, value: Value, to: Option<Unknown>) {
        let from = self.pointee(f, value);
        self.join(Strength::Passed, to, from);
    }

    /// `value` is read from or written to `address`.
    #[inline]
    fn access(&mut self, f: FunctionRef, address: Value, value: Value) {
        let (ty, pointee) = (f.ty(value), self.pointee(f, value));
        let term = match ty.address_space().zip(pointee) {
            Some((space, pointee)) => Term::Pointer(space, pointee),
            None => self.solver.term_of_type(ty),
        };
        if let Some(address) = self.pointee(f, address) {
            self.solver.suggest(Strength::Accessed, address, term);
        }
    }

    #[inline]
    fn instruction(&mut self, f: FunctionRef, inst: InstId) {
        let result = self.pointee(f, inst.into());
        match f.view(inst) {
            View::Alloca { allocated, .. } => {
                let term = self.solver.term_of_type(allocated);
                self.solver
                    .define(self.places.local(f.id, inst.index()), term);
            }
            View::Gep {
                source,
                base,
                indices,
            } => {
                let term = self.addressed(source, indices);
                result.inspect(|&result| self.solver.define(result, term));
                if let Some(base) = self.pointee(f, base) {
                    let stepped = if source.is_pointer() {
                        term
                    } else {
                        Term::Plain(source)
                    };
                    self.solver.suggest(Strength::Indexed, base, stepped);
                }
            }
            View::Load { address } => self.access(f, address, inst.into()),
            View::Store { value, address }
            | View::CmpXchg {
                address,
                new: value,
                ..
            } => {
                self.access(f, address, value);
            }
            View::AtomicRmw { address, value } => {
                self.access(f, address, value);
                self.pass(f, value, result);
            }
            View::Cast { .. } | View::Freeze(_) | View::Select { .. } | View::Phi(_)
                if result.is_some() =>
            {
                f.operands(inst)
                    .iter()
                    .for_each(|&operand| self.pass(f, operand, result));
            }
            View::ICmp { lhs, rhs, .. } => {
                let (lhs, rhs) = (self.pointee(f, lhs), self.pointee(f, rhs));
                self.join(Strength::Incidental, lhs, rhs);
            }
            View::ExtractValue { aggregate, indices } if result.is_some() => {
                let member = last_step(self.module, f.ty(aggregate), indices)
                    .and_then(|step| self.member(step));
                self.join(Strength::Passed, result, member);
            }
            View::InsertValue {
                aggregate,
                member,
                indices,
            } => {
                let slot = last_step(self.module, f.ty(aggregate), indices)
                    .and_then(|step| self.member(step));
                self.pass(f, member, slot);
            }
            View::Ret(Some(value)) => self.pass(f, value, Some(self.places.global(f.id))),
            View::Call { args, .. } => self.call(f, inst, args, result),
            _ if f.opcode(inst) == Opcode::LandingPad => {
                if let Some(exception) = self.member((f.op(inst).ty, 0)) {
                    self.solver.define(exception, Term::Plain(Type::I8));
                }
            }
            _ => {}
        }
    }

    fn call(&mut self, f: FunctionRef, call: InstId, args: &[Value], result: Option<Unknown>) {
        let Some((callee, header)) = f.callee(call) else {
            return;
        };
        let strength = if header.defined {
            Strength::Passed
        } else {
            Strength::Incidental
        };
        let is_builtin = self.places.builtin[callee.index()];
        let fixed = self
            .module
            .signature(self.module.global(callee).value_type)
            .params
            .len();
        for (index, &arg) in args.iter().enumerate() {
            let Some(pointee) = self.pointee(f, arg) else {
                continue;
            };
            if !is_builtin && index < fixed {
                self.solver.suggest(
                    strength,
                    pointee,
                    Term::Same(self.places.local(callee, index)),
                );
            } else if is_builtin && let Some(wanted) = self.hints.builtin_argument(f, call, index) {
                let term = self.solver.term_of_typed(wanted);
                self.solver.suggest(Strength::Accessed, pointee, term);
            }
        }
        if !is_builtin {
            self.join(strength, result, Some(self.places.global(callee)));
        } else if let Some(result) = result {
            self.define(result, self.hints.result(callee));
        }
    }
}
