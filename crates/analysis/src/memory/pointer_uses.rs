//! The one walk over what a function does with a pointer, and with all that is derived from it.

use std::ops::ControlFlow;

use planish_ir::{
    Attr, Captured, Captures, Code, Editor, HashSet, InstId, Intrinsic, MemoryRegion, ModRef,
    Opcode, Reserved, Type, Use,
};
use smallvec::SmallVec;

use super::objects::returned_pointer;
use super::{argument_access, argument_captures};

/// The part that a pointer plays in its user.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    /// The base of a GEP, the operand of a cast, or an input of a phi or a select.
    Derived,
    /// The address of a load that is not volatile.
    Loaded,
    /// The address of a store that is not volatile.
    StoredTo,
    /// The address of another access that is not volatile.
    Updated,
    LifetimeMarker,
    /// An operand of a bundle of `llvm.assume`.
    Assumed,
    /// This argument of a call that is not volatile.
    Argument(usize),
    Compared,
    Returned,
    Other,
}

/// Whether a user's result points into the same object.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum PassedOn {
    No,
    /// [`super::underlying_object`] and alias analysis see through the user.
    Visibly,
    /// It is a call that may return the pointer, without saying so.
    Perhaps,
}

/// What one use does with a pointer.
#[derive(Clone, Copy, Debug)]
pub struct PointerUse {
    pub site: Use,
    pub role: Role,
    /// What the user itself does through it.
    pub access: ModRef,
    /// What other code may know of it afterwards, apart from the user's result and from being
    /// returned.
    pub captured: Captured,
    pub passed_on: PassedOn,
}

impl PointerUse {
    #[inline]
    pub fn of(f: &Editor, site: Use) -> PointerUse {
        let harmless = |role, access| PointerUse {
            site,
            role,
            access,
            captured: Captured::empty(),
            passed_on: PassedOn::No,
        };
        let op = f.op(site.user);
        match op.opcode {
            Opcode::Gep
            | Opcode::Bitcast
            | Opcode::AddrSpaceCast
            | Opcode::Phi
            | Opcode::Select
                if op.ty.is_pointer() =>
            {
                PointerUse {
                    passed_on: PassedOn::Visibly,
                    ..harmless(Role::Derived, ModRef::None)
                }
            }
            Opcode::Load if op.is_simple() => harmless(Role::Loaded, ModRef::Read),
            Opcode::Load if !op.access().volatile => {
                // A target may need a compare-and-exchange to load a wide number at once.
                let is_narrow = op.ty.is_pointer() || f.module.bit_size(op.ty) <= 32;
                harmless(
                    Role::Loaded,
                    if op.is_unordered() && is_narrow {
                        ModRef::Read
                    } else {
                        ModRef::ReadWrite
                    },
                )
            }
            Opcode::Store if site.index == 1 && !op.access().volatile => harmless(
                Role::StoredTo,
                if op.is_unordered() {
                    ModRef::Write
                } else {
                    ModRef::ReadWrite
                },
            ),
            Opcode::CmpXchg | Opcode::AtomicRmw if site.index == 0 && !op.access().volatile => {
                harmless(Role::Updated, ModRef::ReadWrite)
            }
            Opcode::VaArg => harmless(Role::Updated, ModRef::ReadWrite),
            Opcode::ICmp => PointerUse {
                captured: Captured::ADDRESS,
                ..harmless(Role::Compared, ModRef::None)
            },
            Opcode::PtrToAddr => PointerUse {
                captured: Captured::ADDRESS,
                ..harmless(Role::Other, ModRef::None)
            },
            Opcode::Ret => harmless(Role::Returned, ModRef::None),
            Opcode::Call | Opcode::Invoke | Opcode::CallBr if site.index > 0 => {
                PointerUse::in_call(f, site)
            }
            _ => PointerUse::unknown(site),
        }
    }

    fn unknown(site: Use) -> PointerUse {
        let (access, captured) = (ModRef::ReadWrite, Captured::all());
        PointerUse {
            site,
            role: Role::Other,
            access,
            captured,
            passed_on: PassedOn::No,
        }
    }

    fn in_call(f: &Editor, site: Use) -> PointerUse {
        let (call, index) = (site.user, site.index - 1);
        let kept_by_nobody = PointerUse {
            captured: Captured::empty(),
            ..PointerUse::unknown(site)
        };
        let intrinsic = f.intrinsic(call);
        if intrinsic.is_some_and(Intrinsic::is_lifetime_marker) {
            return PointerUse {
                role: Role::LifetimeMarker,
                ..kept_by_nobody
            };
        }
        if index >= f.args(call).len() {
            if intrinsic == Some(Intrinsic::Assume) {
                return PointerUse {
                    role: Role::Assumed,
                    access: ModRef::None,
                    ..kept_by_nobody
                };
            }
            return PointerUse::unknown(site);
        }
        let summary = f.call_summary(call);
        // A coroutine's markers hand its promise and its frame to the code that splitting adds.
        let is_marker = f
            .callee(call)
            .is_some_and(|(_, callee)| callee.reserved == Reserved::CoroutineMarker);
        if summary.effects.is_volatile() || is_marker {
            return PointerUse::unknown(site);
        }
        let role = Role::Argument(index);
        if f.arg_has(call, index, Attr::ByVal) {
            return PointerUse {
                role,
                access: ModRef::Read,
                ..kept_by_nobody
            };
        }
        let access = summary.memory.on(MemoryRegion::Argument) & argument_access(f, call, index);
        let is_result = returned_pointer(f, call) == Some(f.operand(call, site.index))
            && f.op(call).ty.is_pointer();
        if is_result && intrinsic.is_some() {
            // Masking may show something of the address, and so may the thread's own address.
            let captured = if intrinsic == Some(Intrinsic::PtrMask) {
                Captured::ADDRESS
            } else {
                Captured::empty()
            };
            return PointerUse {
                site,
                role,
                access,
                captured,
                passed_on: PassedOn::Visibly,
            };
        }

        let Captures {
            by_return,
            otherwise,
        } = argument_captures(f, call, index);
        let mut captured = otherwise;
        // Without writing or unwinding, a callee has only its result to put the pointer in.
        if !summary.effects.is_observable() {
            captured &= Captured::ADDRESS;
        }
        let result = f.op(call).ty;
        let mut passed_on = PassedOn::No;
        if is_result {
            passed_on = PassedOn::Visibly;
        } else if result.is_pointer() && by_return.intersects(Captured::PROVENANCE) {
            passed_on = PassedOn::Perhaps;
            captured |= by_return & Captured::ADDRESS;
        } else if result != Type::VOID {
            captured |= by_return;
        }
        PointerUse {
            site,
            role,
            access,
            captured,
            passed_on,
        }
    }

    /// Whether other code may access the object through what it has kept.
    #[inline]
    pub fn lends_provenance(&self) -> bool {
        self.captured.intersects(Captured::PROVENANCE)
    }

    /// Whether the object counts as escaped afterwards. It does if the result may hide the pointer,
    /// since alias analysis takes such a result for a foreign pointer.
    #[inline]
    pub fn lets_escape(&self) -> bool {
        self.lends_provenance() || self.passed_on == PassedOn::Perhaps
    }
}

/// Calls `visit` for each of these uses, and for each use of a pointer that one passes on, until it
/// breaks. A derived pointer's uses come after the use that derives it. Each use is paid from
/// `budget`. Says whether all were visited.
pub fn walk_pointer_uses(
    f: &Editor,
    uses: impl Iterator<Item = Use>,
    budget: &mut usize,
    mut visit: impl FnMut(PointerUse) -> ControlFlow<()>,
) -> bool {
    let mut walk = Walk {
        pending: SmallVec::new(),
        merges: SmallVec::new(),
        more_merges: HashSet::default(),
    };
    let mut step = |walk: &mut Walk, site: Use| {
        let Some(left) = budget.checked_sub(1) else {
            return false;
        };
        *budget = left;
        let one = PointerUse::of(f, site);
        if visit(one).is_break() {
            return false;
        }
        // A GEP or a cast is reached once, but a phi, a select or a call through each of its
        // operands.
        let is_reached_once =
            f.opcode(site.user) == Opcode::Gep && f.operand(site.user, 0) != site.user.into();
        if one.passed_on != PassedOn::No && (is_reached_once || walk.is_new_merge(site.user)) {
            walk.pending.push(site.user);
        }
        true
    };
    if !uses.into_iter().all(|site| step(&mut walk, site)) {
        return false;
    }
    while let Some(pointer) = walk.pending.pop() {
        if !f.uses(pointer).all(|site| step(&mut walk, site)) {
            return false;
        }
    }
    true
}

struct Walk {
    pending: SmallVec<[InstId; 16]>,
    /// The first few, which is nearly always all.
    merges: SmallVec<[InstId; 16]>,
    more_merges: HashSet<InstId>,
}

impl Walk {
    fn is_new_merge(&mut self, merge: InstId) -> bool {
        if self.merges.contains(&merge) {
            return false;
        }
        if self.merges.len() == self.merges.inline_size() {
            return self.more_merges.insert(merge);
        }
        self.merges.push(merge);
        true
    }
}

/// What all uses of a pointer come to, in the terms of a parameter's attributes.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Usage {
    pub captures: Captures,
    pub access: ModRef,
}

impl Usage {
    pub const NONE: Usage = Usage {
        captures: Captures::NONE,
        access: ModRef::None,
    };
    pub const ANY: Usage = Usage {
        captures: Captures::ALL,
        access: ModRef::ReadWrite,
    };
    /// How many uses of derived pointers are looked at.
    const MAX_USES: usize = 500;

    pub fn add(&mut self, other: Usage) {
        self.captures.by_return |= other.captures.by_return;
        self.captures.otherwise |= other.captures.otherwise;
        self.access = self.access | other.access;
    }

    /// All that is learnt of the pointer, in any way.
    pub fn captured(self) -> Captured {
        self.captures.by_return | self.captures.otherwise
    }

    pub fn of(f: &Editor, uses: impl Iterator<Item = Use> + Clone) -> Usage {
        let mut usage = Usage::NONE;
        let mut budget = Usage::MAX_USES + uses.clone().count();
        let is_complete = walk_pointer_uses(f, uses, &mut budget, |one| {
            if one.lends_provenance() {
                return ControlFlow::Break(());
            }
            let by_return = if one.role == Role::Returned {
                Captured::all()
            } else {
                one.captured
            };
            usage.add(Usage {
                captures: Captures {
                    by_return,
                    otherwise: one.captured,
                },
                access: one.access,
            });
            ControlFlow::Continue(())
        });
        if is_complete { usage } else { Usage::ANY }
    }
}
