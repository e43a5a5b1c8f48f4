//! The `llvm.matrix` intrinsics. A matrix is a vector that has one column after the other.

use planish_builder::Builder;
use planish_ir::{Access, Align, Code, Flags, InstId, Intrinsic, Op, Opcode, Type, Value};

use crate::{build, lane, lane_count};

/// For a store, the result is the last of the new ones.
pub(crate) fn intrinsic(b: &mut Builder, call: InstId, intrinsic: Intrinsic) -> Option<Value> {
    let (module, ty, args) = (b.module, b.f.op(call).ty, b.f.args(call).to_vec());
    let number = |index: usize| module.as_u64(args[index]).map(|number| number as u32);
    match intrinsic {
        Intrinsic::MatrixTranspose => {
            let (rows, columns) = (number(1)?, number(2)?);
            Some(build(b, ty, |b, index| {
                lane(b, args[0], index % columns * rows + index / columns)
            }))
        }
        Intrinsic::MatrixMultiply => {
            Some(multiply(b, ty, [args[0], args[1]], number(2)?, number(3)?))
        }
        Intrinsic::MatrixLoad => {
            let place = Place::new(b, call, 0, module.scalar_type(ty))?;
            Some(build(b, ty, |b, index| {
                let address = place.address(b, index);
                b.insert(
                    Op::load(place.element, place.align).with_access(place.access),
                    &[address],
                )
                .into()
            }))
        }
        _ => {
            let place = Place::new(b, call, 1, module.scalar_type(b.f.ty(args[0])))?;
            (0..lane_count(b, args[0])).fold(None, |_, index| {
                let operands = [lane(b, args[0], index), place.address(b, index)];
                Some(
                    b.insert(Op::store(place.align).with_access(place.access), &operands)
                        .into(),
                )
            })
        }
    }
}

/// The left factor has `rows` rows and `inner` columns.
fn multiply(b: &mut Builder, ty: Type, [lhs, rhs]: [Value; 2], rows: u32, inner: u32) -> Value {
    let is_float = b.module.scalar_type(ty).is_float();
    let (times, plus) = if is_float {
        (Opcode::FMul, Opcode::FAdd)
    } else {
        (Opcode::Mul, Opcode::Add)
    };
    build(b, ty, |b, index| {
        let term = |b: &mut Builder, step| {
            let (left, right) = (
                lane(b, lhs, step * rows + index % rows),
                lane(b, rhs, index / rows * inner + step),
            );
            b.binary(times, left, right)
        };
        let first = term(b, 0);
        (1..inner).fold(first, |sum, step| {
            let product = term(b, step);
            b.binary(plus, sum, product)
        })
    })
}

/// A matrix in memory.
struct Place {
    start: Value,
    /// The elements from one column to the next.
    stride: Value,
    rows: u32,
    element: Type,
    align: Align,
    access: Access,
}

impl Place {
    /// From the arguments that start at `first`: the address, the stride, whether it is volatile,
    /// the rows.
    fn new(b: &mut Builder, call: InstId, first: usize, element: Type) -> Option<Place> {
        let (module, &[start, stride, volatile, rows]) =
            (b.module, b.f.args(call)[first..].first_chunk()?);
        let align = b.f.arg_attrs(call, first)[0]
            .align()
            .unwrap_or(module.abi_align(element));
        Some(Place {
            start,
            stride: b.resize(stride, Type::int(module.index_width(b.f.ty(start))), false),
            rows: module.as_u64(rows)? as u32,
            element,
            align: align.at_offset(module.alloc_size(element)),
            access: Access::volatile(volatile == Value::TRUE),
        })
    }

    fn address(&self, b: &mut Builder, index: u32) -> Value {
        let column = b.binary_by(Opcode::Mul, self.stride, (index / self.rows).into());
        let position = b.binary_by(Opcode::Add, column, (index % self.rows).into());
        b.gep(self.element, Flags::NONE, self.start, &[position])
    }
}
