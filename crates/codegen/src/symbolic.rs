//! Constants that only the linker can compute.

use planish_ir::{ConstExpr, Constant, GlobalId, Module, Opcode, Value};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Target {
    Global(GlobalId),
    /// The block of a function that has this [`planish_ir::Block::address`].
    Block {
        function: GlobalId,
        slot: u32,
    },
}

/// `plus - minus + offset`, cut to the width of the constant's type.
#[derive(Clone, Copy, Default, Debug)]
pub(crate) struct Symbolic {
    pub(crate) plus: Option<Target>,
    pub(crate) minus: Option<Target>,
    pub(crate) offset: i64,
}

impl Symbolic {
    /// For an integer or a pointer of at most 64 bits. `None` if it has no such form.
    pub(crate) fn of(module: &Module, constant: Value) -> Option<Symbolic> {
        let at = |target| Symbolic {
            plus: Some(target),
            ..Symbolic::default()
        };
        if let Some(id) = constant.as_global() {
            return Some(at(Target::Global(id)));
        }
        let ty = module.constant_type(constant);
        if !(ty.is_int() || ty.is_pointer()) || module.bit_size(ty) > 64 {
            return None;
        }
        if constant.is_undef_or_poison() || module.is_zero(constant) {
            return Some(Symbolic::default());
        }
        if let Some(offset) = module.as_i64(constant) {
            return Some(Symbolic {
                offset,
                ..Symbolic::default()
            });
        }
        match module.as_constant(constant)? {
            &Constant::BlockAddress { function, slot } => {
                Some(at(Target::Block { function, slot }))
            }
            &Constant::DsoLocalEquivalent(inner) | &Constant::NoCfi(inner) => {
                Symbolic::of(module, inner)
            }
            Constant::Expr(expression) => Symbolic::of_expression(module, expression),
            _ => None,
        }
    }

    fn of_expression(module: &Module, expression: &ConstExpr) -> Option<Symbolic> {
        let ConstExpr { op, operands, .. } = expression;
        let first = Symbolic::of(module, operands[0])?;
        match op.opcode {
            Opcode::Gep => {
                let offset = module.constant_offset(op.source_type(), &operands[1..])?;
                first.add(Symbolic {
                    offset,
                    ..Symbolic::default()
                })
            }
            Opcode::Add => first.add(Symbolic::of(module, operands[1])?),
            Opcode::Sub => first.add(Symbolic::of(module, operands[1])?.negated()),
            opcode if opcode.is_cast() => {
                let bits = module.bit_size(module.constant_type(operands[0]));
                if module.bit_size(op.ty) <= bits {
                    return Some(first);
                }
                let is_number = first.plus.is_none() && first.minus.is_none();
                let offset = first.offset & ((1 << bits) - 1);
                (is_number && opcode != Opcode::AddrSpaceCast)
                    .then_some(Symbolic { offset, ..first })
            }
            _ => None,
        }
    }

    fn negated(self) -> Symbolic {
        Symbolic {
            plus: self.minus,
            minus: self.plus,
            offset: self.offset.wrapping_neg(),
        }
    }

    fn add(self, other: Symbolic) -> Option<Symbolic> {
        let has_two =
            |first: Option<Target>, second: Option<Target>| first.is_some() && second.is_some();
        if has_two(self.plus, other.plus) || has_two(self.minus, other.minus) {
            return None;
        }
        Some(Symbolic {
            plus: self.plus.or(other.plus),
            minus: self.minus.or(other.minus),
            offset: self.offset.wrapping_add(other.offset),
        })
    }
}
