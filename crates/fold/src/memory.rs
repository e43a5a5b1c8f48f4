//! Constants as bits and bytes: bitcasts, and loads from initialisers.

use num_bigint::{BigInt, BigUint};
use planish_ir::{Constant, FloatKind, Module, Op, Opcode, Type, Value, limits};

use crate::scalar::Scalar;
use crate::{constant_base, from_scalar, to_scalar};

/// The longest load that is put together from bytes.
const LONGEST_LOAD: u64 = 256;

/// The lanes of a number or a vector of numbers as one integer, and the bits of it that are poison.
fn to_bits(module: &Module, value: Value) -> Option<(BigUint, BigUint)> {
    let ty = module.constant_type(value);
    let mut lanes = if ty.is_vector() {
        module.members(value)?
    } else {
        vec![value]
    };
    if !module.layout().big_endian {
        lanes.reverse();
    }
    let width = module.bit_size(module.scalar_type(ty));
    lanes.into_iter().try_fold(
        Default::default(),
        |(bits, poison): (BigUint, BigUint), lane| {
            let is_blank = lane.is_undef_or_poison() || module.is_zero(lane);
            let own = if is_blank {
                BigUint::ZERO
            } else {
                to_scalar(module, lane)?.to_bits(false).into_parts().1
            };
            let own_poison = (BigUint::from(1u8) << if lane.is_poison() { width } else { 0 }) - 1u8;
            Some((bits << width | own, poison << width | own_poison))
        },
    )
}

fn from_bits(module: &Module, ty: Type, bits: &BigUint, poison: &BigUint) -> Option<Value> {
    let (element, count) = (
        module.scalar_type(ty),
        if ty.is_vector() {
            module.fixed_lanes(ty)?
        } else {
            1
        },
    );
    let width = module.bit_size(element);
    let mask = (BigUint::from(1u8) << width) - 1u8;
    let lane = |index: u32| {
        let shift = width
            * u64::from(if module.layout().big_endian {
                count - 1 - index
            } else {
                index
            });
        let own = BigInt::from((bits >> shift) & &mask);
        if (poison >> shift) & &mask != BigUint::ZERO {
            Some(Value::poison(element))
        } else if element.is_pointer() {
            let address = module.big_int(Type::int(width as u32), &own);
            let castable = own == BigInt::ZERO || module.is_just_bits(element);
            castable.then(|| {
                crate::written_expression(module, Op::new(Opcode::IntToPtr, element), &[address])
            })
        } else {
            element
                .is_scalar()
                .then(|| from_scalar(module, &Scalar::from_bits(element, own)))
        }
    };
    let lanes: Vec<_> = (0..count).map(lane).collect::<Option<_>>()?;
    Some(if ty.is_vector() {
        module.aggregate(ty, &lanes)
    } else {
        lanes[0]
    })
}

/// The constant of type `ty` that looks the same at every offset and in every type, if `value` is
/// one.
fn uniform(module: &Module, value: Value, ty: Type) -> Option<Value> {
    match () {
        _ if value.is_poison() => Some(Value::poison(ty)),
        _ if value.is_undef() => Some(Value::undef(ty)),
        _ => (module.is_zero(value) && ty != Type::X86_AMX && !ty.is_target())
            .then(|| module.zero(ty)),
    }
}

/// Whether constants of the type are cheap to take apart, and their bits lie in memory as numbers
/// do.
fn has_plain_bits(module: &Module, ty: Type) -> bool {
    module.scalar_type(ty).float_kind() != Some(FloatKind::PpcFp128)
        && module.bit_size(ty) <= limits::FOLDED_BITS.into()
}

pub(crate) fn bitcast(module: &Module, value: Value, ty: Type) -> Option<Value> {
    let from = module.constant_type(value);
    if from == ty {
        return Some(value);
    }
    uniform(module, value, ty).or_else(|| {
        let (bits, poison) = (has_plain_bits(module, from) && has_plain_bits(module, ty))
            .then(|| to_bits(module, value))??;
        from_bits(module, ty, &bits, &poison)
    })
}

/// Copies the bytes of a constant from `offset` on into `out`. Padding and undefined bytes are left
/// as they are. `None` if a byte is part of an address.
pub fn read_bytes(module: &Module, value: Value, offset: u64, out: &mut [u8]) -> Option<()> {
    let ty = module.constant_type(value);
    let mut copy = |bytes: &[u8]| {
        let rest = bytes.get(offset as usize..).unwrap_or_default();
        out.iter_mut().zip(rest).for_each(|(to, from)| *to = *from);
        Some(())
    };
    match module.as_constant(value) {
        _ if value.is_undef_or_poison() || module.is_zero(value) => Some(()),
        Some(Constant::Bytes(bytes)) => copy(bytes),
        Some(Constant::Aggregate(members)) if ty.is_aggregate() => {
            let first = module.member_at(ty, offset).unwrap_or(members.len() as u64);
            for (index, &member) in (first..).zip(&members[first as usize..]) {
                let start = module.member_offset(ty, index);
                let Some(out) = out
                    .get_mut(start.saturating_sub(offset) as usize..)
                    .filter(|out| !out.is_empty())
                else {
                    break;
                };
                let skipped = offset.saturating_sub(start);
                if skipped < module.store_size(module.constant_type(member)) {
                    read_bytes(module, member, skipped, out)?;
                }
            }
            Some(())
        }
        _ => {
            let mut bytes = has_plain_bits(module, ty)
                .then(|| to_bits(module, value))??
                .0
                .to_bytes_le();
            bytes.resize(module.store_size(ty) as usize, 0);
            if module.layout().big_endian {
                bytes.reverse();
            }
            copy(&bytes)
        }
    }
}

/// The constant of type `ty` that has these bytes in memory.
pub fn from_bytes(module: &Module, ty: Type, bytes: &[u8]) -> Option<Value> {
    if ty.is_aggregate() {
        // No count of bytes bounds the members of a type that has none.
        if module.fixed_store_size(ty) == Some(0) {
            return Some(module.zero(ty));
        }
        let member = |index| {
            from_bytes(
                module,
                module.member_type(ty, index)?,
                bytes.get(module.member_offset(ty, index) as usize..)?,
            )
        };
        let count = module
            .member_count(ty)
            .filter(|&count| count <= LONGEST_LOAD)?;
        return Some(module.aggregate(ty, &(0..count).map(member).collect::<Option<Vec<_>>>()?));
    }
    let bytes = bytes.get(
        ..module
            .fixed_store_size(ty)
            .filter(|_| has_plain_bits(module, ty))? as usize,
    )?;
    let bits = if module.layout().big_endian {
        BigUint::from_bytes_be(bytes)
    } else {
        BigUint::from_bytes_le(bytes)
    };
    from_bits(module, ty, &bits, &BigUint::ZERO)
}

/// What a load of type `ty` gives, `offset` bytes into memory that holds `contents`.
pub fn load_from(module: &Module, contents: Value, offset: i64, ty: Type) -> Option<Value> {
    let Some(size) = module.fixed_store_size(ty) else {
        return uniform(module, contents, ty);
    };
    let (mut value, mut offset) = (contents, u64::try_from(offset).ok()?);
    let holds = |value: Value, offset: u64| {
        offset
            .checked_add(size)
            .zip(module.fixed_store_size(module.constant_type(value)))
            .is_some_and(|(end, size)| end <= size)
    };
    if !holds(value, offset) {
        return None;
    }
    // Go down to the smallest member that holds all of the load: only so can an address be found.
    while module.constant_type(value) != ty
        && let outer = module.constant_type(value)
        && let Some(index) = module.member_at(outer, offset)
        && let Some(member) = module
            .member(value, index)
            .filter(|&member| holds(member, offset - module.member_offset(outer, index)))
    {
        (value, offset) = (member, offset - module.member_offset(outer, index));
    }
    let found = module.constant_type(value);
    if found == ty {
        let is_long = ty.is_aggregate() && size > planish_ir::limits::FOLDED_LOAD_BYTES;
        return (!is_long || module.as_constant(value).is_none()).then_some(value);
    }
    let as_address = found.is_pointer()
        && ty == Type::int(module.bit_size(found) as u32)
        && module.is_just_bits(found);
    if as_address {
        return crate::fold(module, Op::new(Opcode::PtrToInt, ty), &[value]);
    }
    uniform(module, value, ty).or_else(|| {
        let mut bytes = vec![0; Some(size).filter(|&size| size <= LONGEST_LOAD)? as usize];
        read_bytes(module, value, offset, &mut bytes)?;
        from_bytes(module, ty, &bytes)
    })
}

/// What a constant global holds for good, if `base` is one or an alias of one.
pub fn constant_contents(module: &Module, base: Value) -> Option<Value> {
    let mut id = base.as_global()?;
    if let planish_ir::GlobalKind::Alias(target) = module.global(id).kind
        && !module.is_interposable(id)
    {
        id = target.as_global()?;
    }
    module
        .global(id)
        .as_variable()
        .filter(|variable| variable.constant)?;
    module.definitive_initializer(id)
}

/// What a load through a constant pointer gives, if that points into a constant global.
pub fn fold_load(module: &Module, pointer: Value, ty: Type) -> Option<Value> {
    let (contents, offset) = constant_place(module, pointer)?;
    load_from(module, contents, offset, ty).or_else(|| uniform(module, contents, ty))
}

/// What a load gives that is `offset` bytes after a constant address, if all of it is within a
/// constant global. The load may go through any pointer with that address.
pub fn fold_load_at(module: &Module, address: Value, offset: i64, ty: Type) -> Option<Value> {
    module.fixed_store_size(ty)?;
    let (contents, start) = constant_place(module, address)?;
    load_from(module, contents, start.checked_add(offset)?, ty)
}

/// The contents of the constant global that a pointer is based on, and its offset from their start.
fn constant_place(module: &Module, pointer: Value) -> Option<(Value, i64)> {
    let (mut base, mut offset, _) = constant_base(module, pointer);
    if let Some(cast) = module
        .as_expression(base)
        .filter(|expr| expr.op.opcode == Opcode::AddrSpaceCast)
    {
        let (inner, inner_offset, _) = constant_base(module, cast.operands[0]);
        (base, offset) = (inner, offset.checked_add(inner_offset)?);
    }
    Some((constant_contents(module, base)?, offset))
}
