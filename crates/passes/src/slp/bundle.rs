//! Finds one vector operation for the scalars of some lanes, and the lanes of its operands.
//!
//! ```text
//! a * 3, b << 2       {a, b} * {3, 4}                   one operation, written in two ways
//! a >> 4, b           {a, b} >> {4, 0}                  padded with a neutral operand
//! a + c, b - d        blend({a, b} + {c, d}, {a, b} - {c, d})
//! -a, b               blend(-{a, b}, {a, b})
//! ```

use planish_analysis::LaneOperation;
use planish_ir::{BlockId, Code, Editor, Flags, InstId, Opcode, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::likeness::{LOOK_AHEAD, affinity, family_of, opcode_of};
use super::{Context, Lanes};

/// The most different operations among lanes that are matched.
const MAX_OPERATIONS: usize = 3;

/// A set of lanes, with the first in the lowest bit.
#[derive(Clone, Copy, Default)]
pub(super) struct LaneSet(u64);

impl LaneSet {
    pub(super) const ALL: LaneSet = LaneSet(u64::MAX);

    pub(super) fn contains(self, lane: usize) -> bool {
        self.0 >> lane & 1 != 0
    }

    fn insert(&mut self, lane: usize) {
        self.0 |= 1 << lane;
    }
}

/// What is done in the lanes of a vector.
#[derive(Clone, Copy)]
pub(super) enum Work {
    Uniform(LaneOperation),
    /// Both are computed in all lanes. Without a `second`, the other lanes are the first operand's.
    Blend {
        first: LaneOperation,
        first_lanes: LaneSet,
        second: Option<LaneOperation>,
    },
}

pub(super) struct Bundle {
    pub(super) work: Work,
    /// The lanes whose instructions the work does. The others only pass through it.
    pub(super) done: LaneSet,
    pub(super) operands: SmallVec<[Lanes; 3]>,
    /// The last of the scalars.
    pub(super) anchor: InstId,
}

/// The instruction of one lane.
#[derive(Clone)]
struct Scalar {
    operation: LaneOperation,
    operands: SmallVec<[Value; 3]>,
}

impl Scalar {
    fn of(f: &Editor, context: &Context, value: Value, block: BlockId) -> Option<Scalar> {
        let inst = f.as_inst(value).filter(|&inst| f.block_of(inst) == block)?;
        let (operation, operands) = LaneOperation::of(f, inst)?;
        let suits_lane = |ty| ty == Type::I1 || context.costs.lane(ty).is_some();
        // A scalar may stay beside its vector, and two freezes need not agree.
        let is_wanted = operation.opcode() != Opcode::Freeze
            && suits_lane(operation.result())
            && operands.iter().all(|&operand| suits_lane(f.ty(operand)));
        is_wanted.then(|| Scalar {
            operation,
            operands: operands.into(),
        })
    }

    fn is_like(&self, f: &Editor, other: &Scalar) -> bool {
        self.operation.with_flags(Flags::NONE) == other.operation.with_flags(Flags::NONE)
            && f.ty(self.operands[0]) == f.ty(other.operands[0])
    }

    /// The same result, computed with the operation of `model`.
    fn written_like(&self, f: &Editor, model: &Scalar) -> Option<Scalar> {
        if self.is_like(f, model) {
            return Some(self.clone());
        }
        let LaneOperation::Instruction(op) = self.operation else {
            return None;
        };
        let plain = |operands| Scalar {
            operation: model.operation.with_flags(Flags::NONE),
            operands,
        };
        let first = self.operands[0];
        match (op.opcode, model.operation.opcode()) {
            (Opcode::Shl, Opcode::Mul) => {
                let amount = f.module.as_int(self.operands[1])?;
                let factor = amount.with(1).shift_left(amount.shift_amount()?);
                Some(plain(smallvec![first, f.module.int_value(factor)]))
            }
            (Opcode::Or, Opcode::Add) if op.flags.contains(Flags::DISJOINT) => {
                Some(plain(self.operands.clone()))
            }
            (Opcode::ZExt, Opcode::Select) if f.ty(first) == Type::I1 => Some(plain(smallvec![
                first,
                f.module.int(op.ty, 1),
                f.module.zero(op.ty)
            ])),
            (opcode, _) if opcode.is_compare() => {
                let operation = LaneOperation::Instruction(op.swapped_compare());
                let swapped = Scalar {
                    operation,
                    operands: smallvec![self.operands[1], first],
                };
                swapped.is_like(f, model).then_some(swapped)
            }
            _ => None,
        }
    }

    /// The second operand with which the operation changes nothing. Floats have none, since even a
    /// product with one may change a NaN or a subnormal number.
    fn neutral_operand(&self, f: &Editor) -> Option<Value> {
        use Opcode::*;
        let ty = self.operation.result();
        match self.operation.opcode() {
            _ if ty == Type::I1 => None,
            Add | Sub | Or | Xor | Shl | LShr | AShr => Some(f.module.zero(ty)),
            Mul => Some(f.module.int(ty, 1)),
            And => Some(f.module.int(ty, -1)),
            _ => None,
        }
    }

    /// Whether other lanes may pass through the operation: it has only one operand that varies.
    fn can_pad(&self, f: &Editor) -> bool {
        match self.operation.opcode() {
            Opcode::FNeg => true,
            Opcode::FAdd | Opcode::FMul => self.operands[1].is_constant(),
            _ => self.neutral_operand(f).is_some() && self.operands[1].is_constant(),
        }
    }
}

struct Matcher<'a, 'm> {
    f: &'a Editor<'m>,
    context: &'a Context<'a, 'm>,
    lanes: &'a [Value],
    scalars: SmallVec<[Option<Scalar>; 8]>,
    anchor: InstId,
}

impl Bundle {
    pub(super) fn of(f: &Editor, context: &Context, lanes: &[Value]) -> Option<Bundle> {
        let insts = || lanes.iter().filter_map(|&lane| f.as_inst(lane));
        let block = f.block_of(insts().find(|&inst| LaneOperation::of(f, inst).is_some())?);
        let anchor = insts()
            .filter(|&inst| f.block_of(inst) == block)
            .max_by_key(|&inst| f.rank(inst))?;
        let is_in_time =
            |inst: InstId| f.block_of(inst) == block || f.is_available(inst.into(), anchor);
        if f.opcode(anchor).is_terminator() || !insts().all(is_in_time) {
            return None;
        }
        let scalars = lanes
            .iter()
            .map(|&lane| Scalar::of(f, context, lane, block))
            .collect();
        Matcher {
            f,
            context,
            lanes,
            scalars,
            anchor,
        }
        .best()
    }
}

impl Matcher<'_, '_> {
    fn best(&self) -> Option<Bundle> {
        let mut models = SmallVec::<[&Scalar; MAX_OPERATIONS]>::new();
        for scalar in self.scalars.iter().flatten() {
            if !models.iter().any(|model| model.is_like(self.f, scalar)) {
                models.push(scalar);
            }
        }
        if models.len() > MAX_OPERATIONS {
            return None;
        }
        // A product can stand for a shift, but not the other way round.
        models.sort_by_key(|model| model.operation.opcode() != Opcode::Mul);
        if let Some(bundle) = models.iter().find_map(|model| self.uniform(model)) {
            return Some(bundle);
        }
        let mut paddable = models.iter().filter(|model| model.can_pad(self.f));
        if let Some(model) = paddable
            .clone()
            .find(|model| self.others_suit_operand(model))
        {
            return Some(self.padded(model));
        }
        if let [first, second] = models[..]
            && let Some(bundle) = self.alternating(first, second)
        {
            return Some(bundle);
        }
        let covers_most =
            |model: &Scalar| 2 * self.like(model).flatten().count() > self.lanes.len();
        paddable
            .find(|model| covers_most(model))
            .map(|model| self.padded(model))
    }

    /// Each lane as the operation of `model`, if it can be written so.
    fn like(&self, model: &Scalar) -> impl Iterator<Item = Option<Scalar>> {
        self.scalars
            .iter()
            .map(move |scalar| scalar.as_ref()?.written_like(self.f, model))
    }

    fn uniform(&self, model: &Scalar) -> Option<Bundle> {
        let scalars: SmallVec<[Scalar; 8]> = self.like(model).collect::<Option<_>>()?;
        let work = Work::Uniform(common_operation(model, &scalars));
        Some(self.bundle(work, LaneSet::ALL, scalars))
    }

    /// Whether the lanes without the model's operation look like its operand.
    fn others_suit_operand(&self, model: &Scalar) -> bool {
        let kind = |value| opcode_of(self.f, value).map(family_of);
        let operand = model.operands[0];
        let suits =
            |lane: Value| lane == operand || kind(lane).is_some() && kind(lane) == kind(operand);
        self.like(model)
            .zip(self.lanes)
            .all(|(scalar, &lane)| scalar.is_some() || suits(lane))
    }

    fn padded(&self, model: &Scalar) -> Bundle {
        let neutral = model.neutral_operand(self.f);
        let mut done = LaneSet::default();
        let mut scalars = SmallVec::<[Scalar; 8]>::new();
        for (index, scalar) in self.like(model).enumerate() {
            if scalar.is_some() {
                done.insert(index);
            }
            scalars.push(scalar.unwrap_or_else(|| {
                let mut passing = model.clone();
                passing.operands[0] = self.lanes[index];
                if let Some(neutral) = neutral {
                    passing.operands[1] = neutral;
                }
                passing
            }));
        }
        let operation = common_operation(model, &scalars);
        let work = match neutral {
            Some(_) => Work::Uniform(operation),
            None => Work::Blend {
                first: operation,
                first_lanes: done,
                second: None,
            },
        };
        // The lanes that pass through must stay in the first operand.
        Bundle {
            work,
            done,
            operands: transposed(&scalars),
            anchor: self.anchor,
        }
    }

    fn alternating(&self, first: &Scalar, second: &Scalar) -> Option<Bundle> {
        let opcodes = [first, second].map(|model| model.operation.opcode());
        let are_related = family_of(opcodes[0]) == family_of(opcodes[1]) && opcodes[0].is_binary()
            || opcodes.iter().all(|opcode| opcode.is_shift())
            || opcodes.iter().all(|opcode| opcode.is_bitwise());
        if !are_related {
            return None;
        }
        let scalars: SmallVec<[Scalar; 8]> = self.scalars.iter().cloned().collect::<Option<_>>()?;
        let mut first_lanes = LaneSet::default();
        for (index, scalar) in scalars.iter().enumerate() {
            if scalar.is_like(self.f, first) {
                first_lanes.insert(index);
            }
        }
        let work = Work::Blend {
            first: common_operation(first, &scalars),
            first_lanes,
            second: Some(common_operation(second, &scalars)),
        };
        if let Some(operands) = as_butterflies(&scalars) {
            return Some(Bundle {
                work,
                done: LaneSet::ALL,
                operands,
                anchor: self.anchor,
            });
        }
        Some(self.bundle(work, LaneSet::ALL, scalars))
    }

    /// Commutes operands so that each lane suits the one before it, or the first that cannot commute.
    fn bundle(&self, work: Work, done: LaneSet, mut scalars: SmallVec<[Scalar; 8]>) -> Bundle {
        let score = |left, right| affinity(self.f, self.context.places, left, right, LOOK_AHEAD);
        let prefers_crossed = |left: &Scalar, right: &Scalar| {
            let (left, right) = (&left.operands, &right.operands);
            score(left[0], right[1]) + score(left[1], right[0])
                > score(left[0], right[0]) + score(left[1], right[1])
        };
        let fixed = scalars
            .iter()
            .position(|scalar| !scalar.operation.is_commutative())
            .unwrap_or(0);
        for index in (0..fixed).rev() {
            if prefers_crossed(&scalars[index], &scalars[index + 1]) {
                scalars[index].operands.swap(0, 1);
            }
        }
        for index in fixed + 1..scalars.len() {
            if scalars[index].operation.is_commutative()
                && prefers_crossed(&scalars[index - 1], &scalars[index])
            {
                scalars[index].operands.swap(0, 1);
            }
        }
        Bundle {
            work,
            done,
            operands: transposed(&scalars),
            anchor: self.anchor,
        }
    }
}

/// If each sum has a difference of the same two values beside it, operands of which one is the other
/// in another order.
///
/// ```text
/// a + b, a - b            {b, a} and {a, b}
/// ```
fn as_butterflies(scalars: &[Scalar]) -> Option<SmallVec<[Lanes; 3]>> {
    let has_difference = |left, right| {
        scalars
            .iter()
            .any(|other| !other.operation.is_commutative() && other.operands[..] == [left, right])
    };
    let mut crossed: SmallVec<[Scalar; 8]> = scalars.into();
    for sum in crossed
        .iter_mut()
        .filter(|scalar| scalar.operation.is_commutative())
    {
        if has_difference(sum.operands[0], sum.operands[1]) {
            sum.operands.swap(0, 1);
        }
        if !has_difference(sum.operands[1], sum.operands[0]) {
            return None;
        }
    }
    Some(transposed(&crossed))
}

/// The operation of `model`, with the flags that all lanes with its opcode have.
fn common_operation(model: &Scalar, scalars: &[Scalar]) -> LaneOperation {
    let alike = scalars
        .iter()
        .filter(|scalar| scalar.operation.opcode() == model.operation.opcode());
    let flags = alike.fold(model.operation.flags(), |flags, scalar| {
        flags & scalar.operation.flags()
    });
    model.operation.with_flags(flags)
}

/// The lanes of each operand.
fn transposed(scalars: &[Scalar]) -> SmallVec<[Lanes; 3]> {
    let lanes_of = |index| {
        scalars
            .iter()
            .map(|scalar: &Scalar| scalar.operands[index])
            .collect()
    };
    (0..scalars[0].operands.len()).map(lanes_of).collect()
}
