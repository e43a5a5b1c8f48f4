//! The result of deduction: the type that each value has, and the type that each operand must have.

use planish_ir::{
    Code, Constant, EntityRef, FunctionRef, GlobalId, HashMap, InstId, Module, Opcode, Type, Value,
    ValueKind, View,
};

use crate::evidence::{Places, attribute_pointee, last_step, member_key};
use crate::solver::{Solver, Unknown};
use crate::{Shape, Typed};

/// The deduced types of one program. It is stale once the program changes.
pub struct Pointees {
    places: Places,
    /// For each unknown, a position in `distinct`.
    resolved: Vec<u32>,
    distinct: Vec<Typed>,
    members: HashMap<(Type, u32), Typed>,
}

fn holds_pointer(module: &Module, ty: Type, known: &mut HashMap<Type, bool>) -> bool {
    if ty.index().is_none() {
        return ty.is_pointer();
    }
    known.get(&ty).copied().unwrap_or_else(|| {
        let holds = module
            .subtypes(ty)
            .any(|part| holds_pointer(module, part, known));
        known.insert(ty, holds);
        holds
    })
}

impl Pointees {
    pub(crate) fn new(module: &Module, solver: &mut Solver, mut places: Places) -> Pointees {
        let (mut distinct, mut positions) = (vec![Typed::BYTE], HashMap::default());
        let count = solver.count() as u32;
        let position = |unknown| match solver.resolve(Unknown(unknown), Typed::VALUE_LEVELS - 1) {
            Typed::BYTE => 0,
            pointee => *positions.entry(pointee).or_insert_with(|| {
                distinct.push(pointee);
                distinct.len() as u32 - 1
            }),
        };
        let resolved = (0..count).map(position).collect();
        let mut known = HashMap::default();
        let member = |(key, unknown)| {
            let pointee = solver.resolve(unknown, Typed::VALUE_LEVELS - 2);
            let may_cycle = matches!(pointee.base().shape(), Shape::Plain(ty)
                if module.as_named_struct(ty).is_none() && holds_pointer(module, ty, &mut known));
            (key, if may_cycle { Typed::BYTE } else { pointee })
        };
        let members = places.members.drain().map(member).collect();
        Pointees {
            places,
            resolved,
            distinct,
            members,
        }
    }

    #[inline]
    fn typed(&self, ty: Type, unknown: impl FnOnce() -> Unknown) -> Typed {
        match ty.address_space() {
            Some(space) => {
                self.distinct[self.resolved[unknown().0 as usize] as usize].pointer(space)
            }
            None => Typed::new(ty),
        }
    }

    /// The type of a member of a struct, an array or a vector.
    ///
    /// A member points only to a named struct or to a type without pointers in it, so types are
    /// recursive through named structs alone. The lanes of a vector point to bytes.
    ///
    /// # Panics
    /// If there is no such member.
    pub fn member(&self, module: &Module, ty: Type, index: u64) -> Typed {
        let member = module.member_type(ty, index).expect("a member");
        let pointee = |space| Some(self.members.get(&member_key(ty, index))?.pointer(space));
        member
            .address_space()
            .and_then(pointee)
            .unwrap_or(Typed::new(member))
    }

    /// The type of a parameter of a function.
    pub fn parameter(&self, module: &Module, function: GlobalId, index: usize) -> Typed {
        let ty = module.signature(module.global(function).value_type).params[index];
        self.typed(ty, || self.places.local(function, index))
    }

    /// The type that a function returns.
    pub fn result(&self, module: &Module, function: GlobalId) -> Typed {
        self.typed(
            module.signature(module.global(function).value_type).result,
            || self.places.global(function),
        )
    }

    /// The type of any value. An instruction that is written with the [`Pointees::expected`]
    /// operands has this type by the rules of typed pointers, but for a GEP on vectors, which needs
    /// a cast.
    #[inline]
    pub fn of(&self, f: FunctionRef, value: Value) -> Typed {
        let Some(inst) = value.as_local() else {
            return self.of_constant(f.module, value);
        };
        let op = f.op(inst);
        let Some(space) = op.ty.address_space() else {
            return Typed::new(op.ty);
        };
        let fixed = match f.view(inst) {
            View::Gep {
                source,
                indices: [_, path @ ..],
                ..
            } => self
                .reached(f.module, source, path)
                .map(|member| member.pointer(space)),
            View::ExtractValue { aggregate, indices } => {
                self.reached(f.module, f.ty(aggregate), indices)
            }
            View::ExtractElement { .. } => Some(Typed::new(op.ty)),
            View::Call { .. } => self
                .callee(f, inst)
                .map(|callee| self.result(f.module, callee)),
            _ => None,
        };
        fixed.unwrap_or_else(|| self.typed(op.ty, || self.places.local(f.id, inst.index())))
    }

    /// The type of a constant. Null, `undef` and `poison` come out as pointers to bytes, but are
    /// best written with whatever type is expected.
    pub fn of_constant(&self, module: &Module, value: Value) -> Typed {
        let ty = module.constant_type(value);
        let Some(space) = ty.address_space() else {
            return Typed::new(ty);
        };
        let pointee = match (value.as_global(), module.as_constant(value)) {
            (Some(id), _) if module.global(id).as_function().is_some() => Some(Typed::function(id)),
            (Some(id), _) => return self.typed(ty, || self.places.global(id)),
            (_, Some(Constant::Expr(expr))) => match expr.op.opcode {
                Opcode::Gep => {
                    let (source, path) = (
                        expr.op.source_type(),
                        expr.operands.get(2..).unwrap_or_default(),
                    );
                    self.reached(module, source, path)
                        .or(Some(Typed::new(source)))
                }
                Opcode::AddrSpaceCast | Opcode::Bitcast => {
                    self.of_constant(module, expr.operands[0]).pointee()
                }
                _ => None,
            },
            (_, Some(&(Constant::DsoLocalEquivalent(inner) | Constant::NoCfi(inner)))) => {
                return self.of_constant(module, inner);
            }
            _ => None,
        };
        pointee.unwrap_or(Typed::BYTE).pointer(space)
    }

    #[inline]
    fn reached(&self, module: &Module, ty: Type, path: &[Value]) -> Option<Typed> {
        last_step(module, ty, path).map(|(ty, index)| self.member(module, ty, index))
    }

    /// The function whose signature a call follows: it is direct, and not to a builtin.
    fn callee(&self, f: FunctionRef, call: InstId) -> Option<GlobalId> {
        f.callee(call)
            .map(|callee| callee.0)
            .filter(|callee| !self.places.builtin[callee.index()])
    }

    /// The type that an operand of an instruction must be cast to; its own if any will do.
    ///
    /// The callee of an indirect call must also be cast, to the signature that the expected types
    /// of the arguments and the type of the result make up.
    #[inline]
    pub fn expected(&self, f: FunctionRef, inst: InstId, position: usize) -> Typed {
        let operand = f.operand(inst, position);
        let ty = f.ty(operand);
        let Some(space) = ty.address_space() else {
            return Typed::new(ty);
        };
        let result = || self.of(f, inst.into());
        let wanted = match (f.view(inst), position) {
            (View::Load { .. } | View::AtomicRmw { .. }, 0) => Some(result().pointer(space)),
            (View::Store { value, address }, 0) => Some(self.stored(f, value, address)),
            (View::Store { value, address }, _) => {
                Some(self.stored(f, value, address).pointer(space))
            }
            (View::CmpXchg { .. }, 0) => {
                Some(self.member(f.module, f.op(inst).ty, 0).pointer(space))
            }
            (View::CmpXchg { .. }, _) => Some(self.member(f.module, f.op(inst).ty, 0)),
            (View::Gep { source, .. }, _) if source.is_pointer() && f.op(inst).ty.is_pointer() => {
                Some(result())
            }
            (View::Gep { source, .. }, _) => Some(Typed::new(source).pointer(space)),
            (View::AtomicRmw { .. } | View::Phi(_) | View::Select { .. } | View::Freeze(_), _) => {
                Some(result())
            }
            (View::Cast { .. }, _) => result().pointee().map(|pointee| pointee.pointer(space)),
            (View::ICmp { lhs, rhs, .. }, _) => {
                Some(self.of(f, if takes_any_type(lhs) { rhs } else { lhs }))
            }
            (
                View::InsertValue {
                    aggregate, indices, ..
                },
                _,
            ) => self.reached(f.module, f.ty(aggregate), indices),
            (View::InsertElement { .. }, _) => Some(Typed::new(ty)),
            (View::Ret(_), _) => Some(self.result(f.module, f.id)),
            (View::Call { args, .. }, 1..) if position <= args.len() => {
                self.argument(f, inst, position - 1, space)
            }
            _ => None,
        };
        wanted.unwrap_or_else(|| self.of(f, operand))
    }

    /// Casting a stored pointer leaves the memory with one type; casting its address would not.
    fn stored(&self, f: FunctionRef, value: Value, address: Value) -> Typed {
        let ty = f.ty(value);
        let Some(space) = ty.address_space() else {
            return Typed::new(ty);
        };
        let held = self
            .of(f, address)
            .pointee()
            .filter(|held| held.address_space() == Some(space));
        held.unwrap_or_else(|| self.of(f, value))
    }

    fn argument(&self, f: FunctionRef, call: InstId, index: usize, space: u32) -> Option<Typed> {
        let site = f.call_site(call);
        match self.callee(f, call) {
            Some(callee) if index < f.module.signature(site.function_type).params.len() => {
                Some(self.parameter(f.module, callee, index))
            }
            _ => Some(
                Typed::new(attribute_pointee(
                    f.module.param(site.attributes.params, index),
                )?)
                .pointer(space),
            ),
        }
    }
}

/// Whether a constant can be written with any pointer type: null, `undef` and `poison` can.
#[inline]
pub fn takes_any_type(value: Value) -> bool {
    matches!(
        value.kind(),
        ValueKind::Zero(_) | ValueKind::Undef(_) | ValueKind::Poison(_)
    )
}
