//! What an instruction is likely to cost once it is machine code.
//!
//! The inliner, the unroller and the passes that copy or speculate code all count in these units,
//! so that their thresholds can be compared.

use planish_ir::{Code, InstId, Intrinsic, Opcode, Value, View};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Cost {
    /// In machine instructions.
    pub size: u32,
    /// In units of one addition.
    pub time: u32,
}

impl Cost {
    pub const FREE: Cost = Cost { size: 0, time: 0 };
    pub const CHEAP: Cost = Cost { size: 1, time: 1 };
    /// A division, or what a maths library computes.
    pub const SLOW: Cost = Cost { size: 1, time: 4 };

    /// How much a copy of the instruction adds to a function. What is free on its own still keeps a
    /// value alive, and may need a phi.
    pub fn of_copy(self) -> u32 {
        self.size.max(self.time.min(1))
    }

    #[inline]
    pub fn of<'m>(f: &impl Code<'m>, inst: InstId) -> Cost {
        Cost::assuming(f, inst, Value::is_constant)
    }

    /// The cost if the values that `is_constant` picks are constants, as they may be after
    /// inlining.
    #[inline]
    pub fn assuming<'m>(
        f: &impl Code<'m>,
        inst: InstId,
        is_constant: impl Fn(Value) -> bool,
    ) -> Cost {
        use Opcode::*;
        match f.opcode(inst) {
            Phi | Alloca | Br | Ret | Unreachable | ExtractValue | Freeze => Cost::FREE,
            Trunc | Bitcast | PtrToInt | PtrToAddr | IntToPtr => Cost::FREE,
            // Loads and most arithmetic clear the upper bits anyway.
            ZExt => Cost { size: 0, time: 1 },
            // An address has room for a constant and one scaled index.
            Gep => match f.operands(inst)[1..]
                .iter()
                .filter(|&&index| !is_constant(index))
                .count()
            {
                0 => Cost::FREE,
                1 => Cost { size: 0, time: 1 },
                _ => Cost::CHEAP,
            },
            UDiv | SDiv | URem | SRem | FDiv | FRem => Cost::SLOW,
            CondBr | Switch if is_constant(f.operand(inst, 0)) => Cost::FREE,
            Switch => of_switch(f, inst),
            Call | Invoke | CallBr => of_call(f, inst),
            _ => Cost::CHEAP,
        }
    }
}

/// A comparison and a branch for each case, or a table with its bounds check.
fn of_switch<'m>(f: &impl Code<'m>, switch: InstId) -> Cost {
    let View::Switch { cases, .. } = f.view(switch) else {
        return Cost::CHEAP;
    };
    let cases = cases.len() as u32;
    Cost {
        size: (2 * cases).min(cases + 4),
        time: (2 * cases).min(4),
    }
}

fn of_call<'m>(f: &impl Code<'m>, call: InstId) -> Cost {
    use Intrinsic::*;
    match f.intrinsic(call) {
        Some(LifetimeStart | LifetimeEnd | Assume | NoAliasScopeDecl) => Cost::FREE,
        Some(Expect | ExpectWithProbability | ObjectSize | IsConstant) => Cost::FREE,
        Some(intrinsic) if intrinsic.is_library_maths() => Cost::SLOW,
        Some(Sqrt) => Cost::SLOW,
        Some(_) => Cost::CHEAP,
        // Each argument is moved to its place.
        None => Cost {
            size: 1 + f.args(call).len() as u32,
            time: 2,
        },
    }
}
