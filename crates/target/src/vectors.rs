//! The vector unit of a subtarget, and what its operations cost.
//!
//! A cost is the number of simple instructions that the operation takes for one register. An
//! architecture lists its units in tiers, each of which improves on those before it.

use crate::{Subtarget, Target};

/// The types of lane that vector units have.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Lane {
    I8,
    I16,
    I32,
    I64,
    F32,
    F64,
}

impl Lane {
    pub fn bits(self) -> u32 {
        match self {
            Lane::I8 => 8,
            Lane::I16 => 16,
            Lane::I32 | Lane::F32 => 32,
            Lane::I64 | Lane::F64 => 64,
        }
    }

    pub fn integer(bits: u32) -> Option<Lane> {
        [Lane::I8, Lane::I16, Lane::I32, Lane::I64]
            .into_iter()
            .find(|lane| lane.bits() == bits)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Lane::F32 | Lane::F64)
    }
}

planish_ir::keywords! {
    /// The classes of operation that differ in cost.
    pub enum VectorOp {
        /// Addition, subtraction, logic, and the sign of a float.
        Simple = "simple",
        Multiply = "multiply",
        /// Of two signed numbers of half the width, for a sum that takes neighbouring lanes together.
        MultiplyPairs = "multiply in pairs",
        Divide = "divide",
        DivideByConstant = "divide by a constant",
        /// Left, or right with zeros, and all lanes by the same amount.
        Shift = "shift",
        ArithmeticShift = "arithmetic shift",
        ShiftByLane = "shift by lane",
        Equal = "equal",
        Order = "order",
        UnsignedOrder = "unsigned order",
        Select = "select",
        /// Of floats, with the rules of IEEE 754 for NaN.
        MinMax = "minimum or maximum",
        UnsignedMinMax = "unsigned minimum or maximum",
        Abs = "absolute value",
        Saturating = "saturating",
        CountBits = "count bits",
        /// The same, of an integer that is in no vector.
        CountScalarBits = "count the bits of a scalar",
        ByteSwap = "byte swap",
        FusedMultiplyAdd = "fused multiply and add",
        Round = "round",
        Sqrt = "square root",
        /// To this lane from one of half its width.
        Extend = "extend",
        /// To this lane from the low lanes of a register, whatever their width.
        ExtendDirectly = "extend directly",
        /// From this lane to one of half its width.
        Truncate = "truncate",
        /// Between a signed integer and a float of this lane's width.
        Convert = "convert",
        ConvertUnsigned = "convert unsigned",
        /// Any order of the lanes of one register.
        Permute = "permute",
        /// One step of taking every second, fourth or eighth lane.
        InterleaveEven = "interleave by a power of two",
        InterleaveOdd = "interleave by another factor",
        /// One lane to or from a scalar.
        MoveLane = "move a lane",
        MaskedLoad = "masked load",
        MaskedStore = "masked store",
    }
}

/// By [`Lane`]. Zero means that the tier changes nothing.
pub(crate) type Costs = [u8; 6];

pub(crate) struct Tier {
    pub(crate) feature: &'static str,
    /// The widths of a register for integers and for floats; zero if they do not change.
    pub(crate) int_bits: u32,
    pub(crate) float_bits: u32,
    pub(crate) registers: u32,
    pub(crate) costs: &'static [(VectorOp, Costs)],
}

impl Tier {
    pub(crate) const SAME_REGISTERS: Tier = Tier {
        feature: "",
        int_bits: 0,
        float_bits: 0,
        registers: 0,
        costs: &[],
    };
}

/// Tunings that ask for narrower vectors than the processor has.
const WIDTH_PREFERENCES: [(&str, u32); 2] = [("prefer-256-bit", 256), ("prefer-128-bit", 128)];

#[derive(Clone)]
pub struct VectorUnit {
    int_bits: u32,
    float_bits: u32,
    pub registers: u32,
    costs: [Costs; VectorOp::COUNT],
}

impl VectorUnit {
    /// `None` if the subtarget has no vectors that planish knows. `preferred_bits` overrides what
    /// the processor is tuned for.
    pub fn of(
        target: &Target,
        subtarget: &Subtarget,
        preferred_bits: Option<u32>,
    ) -> Option<VectorUnit> {
        let table = target.features()?;
        let has = |name: &str| {
            table
                .find(name)
                .is_some_and(|feature| subtarget.has(feature))
        };
        let mut unit = VectorUnit {
            int_bits: 0,
            float_bits: 0,
            registers: 0,
            costs: [[0; 6]; VectorOp::COUNT],
        };
        for tier in target.vector_tiers.iter().filter(|tier| has(tier.feature)) {
            unit.add(tier);
        }
        if unit.registers == 0 || has("soft-float") {
            return None;
        }
        if has("32bit-mode") {
            unit.registers = 8;
        }
        let tuned = WIDTH_PREFERENCES
            .iter()
            .rfind(|(name, _)| has(name))
            .map(|&(_, bits)| bits);
        if let Some(bits) = preferred_bits.or(tuned) {
            let bits = 1 << bits.max(128).ilog2();
            unit.int_bits = unit.int_bits.min(bits);
            unit.float_bits = unit.float_bits.min(bits);
        }
        Some(unit)
    }

    fn add(&mut self, tier: &Tier) {
        self.int_bits = self.int_bits.max(tier.int_bits);
        self.float_bits = self.float_bits.max(tier.float_bits);
        self.registers = self.registers.max(tier.registers);
        for &(op, costs) in tier.costs {
            for (known, cost) in self.costs[op as usize].iter_mut().zip(costs) {
                if cost != 0 {
                    *known = cost;
                }
            }
        }
    }

    /// How many of these lanes a register holds.
    pub fn lanes_per_register(&self, lane: Lane) -> u32 {
        (if lane.is_float() {
            self.float_bits
        } else {
            self.int_bits
        }) / lane.bits()
    }

    pub fn registers_for(&self, lane: Lane, lanes: u32) -> u32 {
        lanes.div_ceil(self.lanes_per_register(lane))
    }

    /// `None` if the operation has to be done lane by lane.
    pub fn cost(&self, op: VectorOp, lane: Lane, lanes: u32) -> Option<u32> {
        let each = u32::from(self.costs[op as usize][lane as usize]);
        (each != 0).then(|| each * self.registers_for(lane, lanes))
    }
}

impl Target {
    pub fn has_vectors(&self) -> bool {
        !self.vector_tiers.is_empty()
    }

    /// The alignment that keeps a loop of this many instructions in one fetch block, if there is
    /// one and it matters.
    pub fn loop_alignment(&self, size: u32) -> Option<u32> {
        const BYTES_PER_INSTRUCTION: u32 = 4;
        /// Back ends align loops to half of this by themselves.
        const LEAST: u32 = 32;
        let bytes = size.checked_mul(BYTES_PER_INSTRUCTION)?.max(LEAST);
        (bytes <= self.fetch_bytes).then(|| bytes.next_power_of_two())
    }

    /// How many copies of a loop's body of this size are worth running at a time.
    pub fn unroll_factor(&self, size: u32) -> usize {
        const MAX_FACTOR: u32 = 4;
        1 << (self.unrolled_size / size.max(1))
            .clamp(1, MAX_FACTOR)
            .ilog2()
    }
}
