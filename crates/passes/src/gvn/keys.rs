//! Gives the same key to all ways of writing one computation.
//!
//! ```text
//! add nsw i32 %a, %b                      add i32 %b, %a
//! icmp slt i32 %a, %b                     icmp sgt i32 %b, %a
//! getelementptr i32, ptr %p, i64 2        getelementptr i8, ptr %p, i64 8
//! ```
//!
//! Flags and attributes are left out. A leader loses those that its followers do not have.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use planish_analysis::Logic;
use planish_ir::{
    BlockId, Code, Editor, Flags, HashMap, IntPredicate, Intrinsic, Op, Opcode, Type, Value,
};

const KEY_WORDS: usize = 6;
/// The first word of a key that continues another. No opcode has it.
const CONTINUATION: u32 = u32::MAX;

/// The operation, then its operands. Unused words are zero, which no value is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Key {
    words: [u32; KEY_WORDS],
}

impl Key {
    #[inline]
    fn new<const USED: usize>(used: [u32; USED]) -> Key {
        let mut words = [0; KEY_WORDS];
        words[..USED].copy_from_slice(&used);
        Key { words }
    }
}

impl Hash for Key {
    /// Two wide writes are much quicker than six narrow ones.
    #[inline]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let two_words =
            |first: usize| (u64::from(self.words[first]) << 32) | u64::from(self.words[first + 1]);
        hasher.write_u128((u128::from(two_words(0)) << 64) | u128::from(two_words(2)));
        hasher.write_u64(two_words(4));
    }
}

/// Makes keys. Of one that is too long, the beginning is replaced by a number.
#[derive(Default)]
pub(super) struct Keys {
    beginnings: HashMap<Key, u32>,
}

impl Keys {
    pub(super) fn clear(&mut self) {
        self.beginnings.clear();
        // Clearing takes time in proportion to the capacity, and most functions are small.
        self.beginnings.shrink_to(64);
    }

    #[inline]
    pub(super) fn of(&mut self, f: &Editor, op: Op, operands: &[Value]) -> Key {
        let op = op.with_flags(Flags::NONE);
        match (op.opcode, operands) {
            (Opcode::Gep, &[base, ref indices @ ..])
                if let Some(offset) = byte_offset(f, op, indices) =>
            {
                of_binary(op.with_source_type(Type::I8), base, offset)
            }
            (Opcode::ICmp | Opcode::FCmp, &[lhs, rhs]) => {
                let compare = Compare { op, lhs, rhs }.ordered();
                of_binary(compare.op, compare.lhs, compare.rhs)
            }
            (Opcode::Select, &[condition, if_true, if_false]) => {
                of_select(f, condition, [if_true, if_false])
            }
            (Opcode::ExtractValue, &[aggregate, index])
                if let Some(key) = of_checked_arithmetic(f, op.ty, aggregate, index) =>
            {
                key
            }
            (Opcode::Call, &[callee, ref args @ ..]) => self.of_call(f, op, callee, args),
            (_, &[lhs, rhs]) => of_binary(op, lhs, rhs),
            _ => self.of_list(op.to_bits(), operands.iter().copied()),
        }
    }

    /// The inputs must be sorted by the blocks that they come from.
    pub(super) fn of_phi(&mut self, block: BlockId, inputs: impl Iterator<Item = Value>) -> Key {
        self.of_list([Opcode::Phi as u32, block.as_u32()], inputs)
    }

    fn of_call(&mut self, f: &Editor, call: Op, callee: Value, args: &[Value]) -> Key {
        let opcode = Opcode::Call as u32;
        let intrinsic = callee
            .as_global()
            .and_then(|id| f.module.global(id).as_function()?.intrinsic);
        let callee = callee.to_bits();
        if !intrinsic.is_some_and(Intrinsic::is_commutative) {
            return self.of_list([opcode, callee], args.iter().copied());
        }
        // Attributes are merged by position. So a call that says other things of its first
        // argument than of its second gets a key of its own kind, with the callee twice.
        let params = f.module.call_site(call).attributes.params;
        if f.module.param_set(params, 0) != f.module.param_set(params, 1) {
            return self.of_list([opcode, callee, callee], args.iter().copied());
        }
        let (first, second) = (args[0].to_bits(), args[1].to_bits());
        let head = [opcode, callee, first.min(second), first.max(second)];
        self.of_list(head, args[2..].iter().copied())
    }

    /// The key of some words followed by any number of values.
    fn of_list<const HEAD: usize>(
        &mut self,
        head: [u32; HEAD],
        values: impl Iterator<Item = Value>,
    ) -> Key {
        let mut key = Key::new(head);
        let mut used = HEAD;
        for value in values {
            if used == KEY_WORDS {
                let unused_number = self.beginnings.len() as u32;
                let beginning = *self.beginnings.entry(key).or_insert(unused_number);
                key = Key::new([CONTINUATION, beginning]);
                used = 2;
            }
            key.words[used] = value.to_bits();
            used += 1;
        }
        key
    }
}

#[inline]
fn of_binary(op: Op, lhs: Value, rhs: Value) -> Key {
    let [head, ty, extra] = op.to_bits();
    let (lhs, rhs) = (lhs.to_bits(), rhs.to_bits());
    if op.opcode.is_commutative() && lhs > rhs {
        Key::new([head, ty, extra, rhs, lhs])
    } else {
        Key::new([head, ty, extra, lhs, rhs])
    }
}

/// The index of the same GEP over `i8`. There is none if a step goes back or wraps, because
/// `inbounds` would then say more than it does of the sum.
#[inline]
fn byte_offset(f: &Editor, gep: Op, indices: &[Value]) -> Option<Value> {
    let goes_forward = |index: &Value| index.as_small_int().is_some_and(|index| index >= 0);
    if gep.source_type() == Type::I8 || !gep.ty.is_pointer() || !indices.iter().all(goes_forward) {
        return None;
    }
    let width = f.module.index_width(gep.ty);
    let offset = f.module.constant_offset(gep.source_type(), indices)?;
    if width > 64 || offset >> (width - 1) != 0 {
        return None;
    }
    Some(f.module.int(Type::int(width), offset))
}

#[derive(Clone, Copy)]
struct Compare {
    op: Op,
    lhs: Value,
    rhs: Value,
}

/// The word of a comparison that holds its opcode and its predicate.
#[inline]
fn predicate_word(compare: Op) -> u32 {
    let [head, ..] = compare.to_bits();
    head
}

impl Compare {
    /// The same comparison, with its operands in an arbitrary but fixed order.
    #[inline]
    fn ordered(self) -> Compare {
        let swapped = Compare {
            op: self.op.swapped_compare(),
            lhs: self.rhs,
            rhs: self.lhs,
        };
        let rank = |compare: Compare| (compare.lhs.to_bits(), predicate_word(compare.op));
        if rank(swapped) < rank(self) {
            swapped
        } else {
            self
        }
    }

    /// Whether a select of these arms on this comparison is a minimum or a maximum of integers.
    fn picks_extreme(self, f: &Editor, arms: [Value; 2]) -> bool {
        (arms == [self.lhs, self.rhs] || arms == [self.rhs, self.lhs])
            && f.module.scalar_type(f.ty(self.lhs)).is_int()
            && !self.op.int_predicate().is_equality()
    }
}

/// A select is the same with its condition negated and its arms exchanged. A minimum or a maximum
/// of integers is the same whichever arm it takes on a tie.
fn of_select(f: &Editor, mut condition: Value, mut arms: [Value; 2]) -> Key {
    let opcode = Opcode::Select as u32;
    if let Logic::Not(negated) = Logic::of(f, condition) {
        condition = negated;
        arms.reverse();
    }
    // With flags, the condition may be poison where another spelling of it is not.
    let is_plain_compare = |&inst: &_| f.opcode(inst).is_compare() && f.op(inst).flags.is_empty();
    let Some(inst) = condition.as_local().filter(is_plain_compare) else {
        let [if_true, if_false] = arms.map(Value::to_bits);
        return Key::new([opcode, if_true, if_false, condition.to_bits()]);
    };
    let as_written = Compare {
        op: f.op(inst),
        lhs: f.operand(inst, 0),
        rhs: f.operand(inst, 1),
    };
    let mut compare = as_written.ordered();
    if compare.picks_extreme(f, arms) {
        let predicate = compare.op.int_predicate();
        let order = if predicate.accepts(Ordering::Less) {
            IntPredicate::Ult
        } else {
            IntPredicate::Uge
        };
        compare.op = Op::icmp(order.with_sign(predicate.is_signed()), compare.op.ty);
    }
    let inverse = compare.op.inverse_compare();
    if predicate_word(inverse) < predicate_word(compare.op) {
        compare.op = inverse;
        arms.reverse();
    }
    let [if_true, if_false] = arms.map(Value::to_bits);
    let (lhs, rhs) = (compare.lhs.to_bits(), compare.rhs.to_bits());
    Key::new([
        opcode,
        if_true,
        if_false,
        lhs,
        rhs,
        predicate_word(compare.op),
    ])
}

/// The first member of what an overflow intrinsic gives has the key of the plain operation.
fn of_checked_arithmetic(f: &Editor, ty: Type, aggregate: Value, index: Value) -> Option<Key> {
    let call = aggregate.as_local()?;
    let opcode = match f.intrinsic(call)? {
        Intrinsic::SAddOverflow | Intrinsic::UAddOverflow => Opcode::Add,
        Intrinsic::SSubOverflow | Intrinsic::USubOverflow => Opcode::Sub,
        Intrinsic::SMulOverflow | Intrinsic::UMulOverflow => Opcode::Mul,
        _ => return None,
    };
    // An attribute of an argument may make the call poison, and its user cannot lose that.
    let has_promises = f.call_site(call).attributes.params != Default::default();
    if !f.module.is_zero(index) || has_promises {
        return None;
    }
    let args = f.args(call);
    Some(of_binary(Op::new(opcode, ty), args[0], args[1]))
}
