//! What a function does with a pointer, and with all that is derived from it.

use planish_analysis::{argument_access, argument_captures};
use planish_ir::{
    Attr, Captured, Captures, Code, Editor, InstId, MemoryRegion, ModRef, Opcode, Use,
};
use smallvec::SmallVec;

/// How many uses of one pointer are looked at.
const USES: usize = 500;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Usage {
    pub(crate) captures: Captures,
    pub(crate) access: ModRef,
}

impl Usage {
    pub(crate) const NONE: Usage = Usage {
        captures: Captures::NONE,
        access: ModRef::None,
    };
    pub(crate) const ANY: Usage = Usage {
        captures: Captures::ALL,
        access: ModRef::ReadWrite,
    };

    pub(crate) fn add(&mut self, other: Usage) {
        self.captures = Captures::from_bits(self.captures.to_bits() | other.captures.to_bits());
        self.access = self.access | other.access;
    }

    fn accessing(access: ModRef) -> Usage {
        Usage {
            access,
            ..Usage::NONE
        }
    }

    fn learning(captured: Captured) -> Usage {
        Usage {
            captures: Captures {
                by_return: captured,
                otherwise: captured,
            },
            ..Usage::NONE
        }
    }

    /// What these uses of a pointer come to.
    pub(crate) fn of(f: &Editor, uses: impl Iterator<Item = Use>) -> Usage {
        let mut pending: SmallVec<[Use; 16]> = uses.collect();
        let (mut usage, mut merges, mut budget) =
            (Usage::NONE, SmallVec::<[InstId; 8]>::new(), USES);
        while let Some(one) = pending.pop().filter(|_| usage != Usage::ANY) {
            let (own, passes_on) = Usage::of_one(f, one);
            usage.add(own);
            if passes_on && !merges.contains(&one.user) {
                let Some(left) = budget.checked_sub(f.use_count(one.user)) else {
                    return Usage::ANY;
                };
                budget = left;
                merges.extend((f.opcode(one.user) != Opcode::Gep).then_some(one.user));
                pending.extend(f.uses(one.user));
            }
        }
        usage
    }

    /// Also gives whether the user's result may point into the same object.
    fn of_one(f: &Editor, Use { user, index }: Use) -> (Usage, bool) {
        let op = f.op(user);
        let usage = match op.opcode {
            Opcode::Gep | Opcode::AddrSpaceCast | Opcode::Phi | Opcode::Select
                if op.ty.is_pointer() =>
            {
                return (Usage::NONE, true);
            }
            // A target may need a compare-and-exchange to load a wide number at once.
            Opcode::Load
                if op.is_simple()
                    || op.is_unordered()
                        && (op.ty.is_pointer() || f.module.bit_size(op.ty) <= 32) =>
            {
                Usage::accessing(ModRef::Read)
            }
            Opcode::Store if op.is_unordered() && index == 1 => Usage::accessing(ModRef::Write),
            Opcode::AtomicRmw | Opcode::CmpXchg if !op.access().volatile && index == 0 => {
                Usage::accessing(ModRef::ReadWrite)
            }
            Opcode::ICmp => Usage::learning(Captured::ADDRESS),
            Opcode::Ret => Usage {
                captures: Captures {
                    by_return: Captured::all(),
                    ..Captures::NONE
                },
                ..Usage::NONE
            },
            Opcode::Call | Opcode::Invoke if (1..=f.args(user).len()).contains(&index) => {
                return Usage::of_argument(f, user, index - 1);
            }
            _ => Usage::ANY,
        };
        (usage, false)
    }

    fn of_argument(f: &Editor, call: InstId, index: usize) -> (Usage, bool) {
        let Captures {
            by_return,
            otherwise,
        } = argument_captures(f, call, index);
        let returns_it = by_return.intersects(Captured::PROVENANCE);
        if f.arg_has(call, index, Attr::ByVal) {
            (Usage::accessing(ModRef::Read), false)
        } else if f.effects(call).is_volatile()
            || otherwise.intersects(Captured::PROVENANCE)
            || returns_it && !f.op(call).ty.is_pointer()
        {
            (Usage::ANY, false)
        } else {
            let learnt = Usage::learning((by_return | otherwise) & Captured::ADDRESS);
            (
                Usage {
                    access: access_through(f, call, index),
                    ..learnt
                },
                returns_it,
            )
        }
    }
}

/// What a call does through one of its arguments.
pub(super) fn access_through(f: &Editor, call: InstId, index: usize) -> ModRef {
    match f.arg_has(call, index, Attr::ByVal) {
        true => ModRef::Read,
        false => f.call_memory(call).on(MemoryRegion::Argument) & argument_access(f, call, index),
    }
}
