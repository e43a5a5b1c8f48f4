//! The same key for all ways of writing one computation. Flags and attributes are left out.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use planish_analysis::Logic;
use planish_ir::{
    BlockId, Code, Editor, Flags, HashMap, IntPredicate, Intrinsic, Op, Opcode, Type, Value,
};

const WORDS: usize = 6;
/// The first word of a key that continues another. No opcode has it.
const CONTINUATION: u32 = u32::MAX;

/// Unused words are zero, which no value is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Key([u32; WORDS]);

impl Hash for Key {
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let pair = |first: usize| u64::from(self.0[first]) << 32 | u64::from(self.0[first + 1]);
        hasher.write_u128(u128::from(pair(0)) << 64 | u128::from(pair(2)));
        hasher.write_u64(pair(4));
    }
}

/// Numbers the beginnings of the keys that do not fit in a [`Key`].
#[derive(Default)]
pub(super) struct Keys(HashMap<Key, u32>);

impl Keys {
    pub(super) fn clear(&mut self) {
        self.0.clear();
        self.0.shrink_to(64);
    }

    /// The key whose first `used` words are those of `key`, followed by `values`.
    fn extend(
        &mut self,
        mut key: Key,
        mut used: usize,
        values: impl Iterator<Item = Value>,
    ) -> Key {
        for value in values {
            if used == WORDS {
                let next = self.0.len() as u32;
                (key, used) = (
                    Key([CONTINUATION, *self.0.entry(key).or_insert(next), 0, 0, 0, 0]),
                    2,
                );
            }
            key.0[used] = value.to_bits();
            used += 1;
        }
        key
    }

    /// `incoming` is sorted by block.
    pub(super) fn of_phi(&mut self, block: BlockId, incoming: &[(Value, BlockId)]) -> Key {
        self.extend(
            Key([Opcode::Phi as u32, block.as_u32(), 0, 0, 0, 0]),
            2,
            incoming.iter().map(|edge| edge.0),
        )
    }

    #[inline]
    pub(super) fn of(&mut self, f: &Editor, op: Op, operands: &[Value]) -> Key {
        let op = op.with_flags(Flags::NONE);
        match (op.opcode, operands) {
            (Opcode::Gep, &[base, ref indices @ ..])
                if let Some(offset) = byte_offset(f, op, indices) =>
            {
                pair(op.with_source_type(Type::I8), base, offset)
            }
            (Opcode::ICmp | Opcode::FCmp, &[lhs, rhs]) => {
                let (op, [lhs, rhs]) = ordered_compare(op, [lhs, rhs]);
                pair(op, lhs, rhs)
            }
            (Opcode::Select, &[condition, if_true, if_false]) => {
                of_select(f, condition, [if_true, if_false])
            }
            (Opcode::ExtractValue, _)
                if let Some((opcode, lhs, rhs)) = checked_arithmetic(f, operands) =>
            {
                pair(Op::new(opcode, op.ty), lhs, rhs)
            }
            (Opcode::Call, &[callee, ref args @ ..]) => {
                let intrinsic = callee
                    .as_global()
                    .and_then(|id| f.module.global(id).as_function()?.intrinsic);
                let commutes = intrinsic.is_some_and(Intrinsic::is_commutative);
                if commutes && has_uneven_promises(f, op) {
                    let (callee, args) = (callee.to_bits(), args.iter().copied());
                    return self.extend(
                        Key([Opcode::Call as u32, callee, callee, 0, 0, 0]),
                        3,
                        args,
                    );
                }
                let swaps = commutes && args[0].to_bits() > args[1].to_bits();
                let args = (0..args.len())
                    .map(|index| args[if swaps && index < 2 { 1 - index } else { index }]);
                self.extend(
                    Key([Opcode::Call as u32, callee.to_bits(), 0, 0, 0, 0]),
                    2,
                    args,
                )
            }
            (_, &[lhs, rhs]) => pair(op, lhs, rhs),
            _ => {
                let [head, ty, extra] = op.to_bits();
                self.extend(Key([head, ty, extra, 0, 0, 0]), 3, operands.iter().copied())
            }
        }
    }
}

#[inline]
fn pair(op: Op, lhs: Value, rhs: Value) -> Key {
    let ([head, ty, extra], lhs, rhs) = (op.to_bits(), lhs.to_bits(), rhs.to_bits());
    let swaps = op.opcode.is_commutative() && lhs > rhs;
    Key(if swaps {
        [head, ty, extra, rhs, lhs, 0]
    } else {
        [head, ty, extra, lhs, rhs, 0]
    })
}

/// Whether a call says other things of its first argument than of its second. Attributes are merged
/// by position, so it must not meet a call that has the two exchanged.
fn has_uneven_promises(f: &Editor, call: Op) -> bool {
    let params = f.module.call_site(call).attributes.params;
    f.module.param_set(params, 0) != f.module.param_set(params, 1)
}

/// The index of the same GEP over `i8`. With a step back, `inbounds` would say more than it does of
/// the sum.
#[inline]
fn byte_offset(f: &Editor, gep: Op, indices: &[Value]) -> Option<Value> {
    let goes_up = |index: &Value| index.as_small_int().is_some_and(|index| index >= 0);
    if gep.source_type() == Type::I8 || !gep.ty.is_pointer() || !indices.iter().all(goes_up) {
        return None;
    }
    let width = Some(f.module.index_width(gep.ty)).filter(|&width| width <= 64)?;
    Some(f.module.int(
        Type::int(width),
        f.module.constant_offset(gep.source_type(), indices)?,
    ))
}

#[inline]
fn ordered_compare(compare: Op, [lhs, rhs]: [Value; 2]) -> (Op, [Value; 2]) {
    let swapped = compare.swapped_compare();
    let swaps = (lhs.to_bits(), compare.to_bits()[0]) > (rhs.to_bits(), swapped.to_bits()[0]);
    if swaps {
        (swapped, [rhs, lhs])
    } else {
        (compare, [lhs, rhs])
    }
}

/// A select is the same with its condition negated and its arms exchanged. A minimum or a maximum
/// of integers is the same whichever arm it takes on a tie.
fn of_select(f: &Editor, mut condition: Value, mut arms: [Value; 2]) -> Key {
    if let Logic::Not(inner) = Logic::of(f, condition) {
        (condition, arms) = (inner, [arms[1], arms[0]]);
    }
    let plain = condition
        .as_local()
        .filter(|&inst| f.opcode(inst).is_compare() && f.op(inst).flags.is_empty());
    let Some(inst) = plain else {
        return Key([
            Opcode::Select as u32,
            arms[0].to_bits(),
            arms[1].to_bits(),
            condition.to_bits(),
            0,
            0,
        ]);
    };
    let (mut compare, sides) =
        ordered_compare(f.op(inst), [f.operand(inst, 0), f.operand(inst, 1)]);
    let is_extreme = (sides == arms || sides == [arms[1], arms[0]])
        && f.module.scalar_type(f.ty(sides[0])).is_int()
        && !compare.int_predicate().is_equality();
    if is_extreme {
        let predicate = compare.int_predicate();
        let order = if predicate.accepts(Ordering::Less) {
            IntPredicate::Ult
        } else {
            IntPredicate::Uge
        };
        compare = Op::icmp(order.with_sign(predicate.is_signed()), compare.ty);
    }
    if compare.inverse_compare().to_bits() < compare.to_bits() {
        (compare, arms) = (compare.inverse_compare(), [arms[1], arms[0]]);
    }
    let [first, second, lhs, rhs] = [arms[0], arms[1], sides[0], sides[1]].map(Value::to_bits);
    Key([
        Opcode::Select as u32,
        first,
        second,
        lhs,
        rhs,
        compare.to_bits()[0],
    ])
}

/// The plain operation whose result an `extractvalue` takes from one that also tells of overflow.
fn checked_arithmetic(f: &Editor, operands: &[Value]) -> Option<(Opcode, Value, Value)> {
    let (intrinsic, arguments) = f
        .as_intrinsic(operands[0])
        .filter(|_| f.module.is_zero(operands[1]))?;
    let opcode = match intrinsic {
        Intrinsic::SAddOverflow | Intrinsic::UAddOverflow => Opcode::Add,
        Intrinsic::SSubOverflow | Intrinsic::USubOverflow => Opcode::Sub,
        Intrinsic::SMulOverflow | Intrinsic::UMulOverflow => Opcode::Mul,
        _ => return None,
    };
    Some((opcode, arguments[0], arguments[1]))
}
