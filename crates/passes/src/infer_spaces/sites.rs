//! Finds the uses of flat pointers that gain from knowing the space. Only reads.

use planish_analysis::strip_constant_offset;
use planish_ir::{Code, Editor, InstId, IntPredicate, Intrinsic, Opcode, Use, Value, View};

use super::origins::{Origin, Origins, is_short_step};
use super::{SpaceTest, Spaces, space_of};

/// An operand that is to become its twin in this space.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub(super) operand: Use,
    pub(super) space: u32,
}

/// A [`SpaceTest`] whose result is known.
#[derive(Clone, Copy)]
pub(super) struct Answer {
    pub(super) test: InstId,
    pub(super) passes: bool,
}

/// In each list, an instruction comes after those that dominate it.
#[derive(Default)]
pub(super) struct Sites {
    /// Of accesses and comparisons. Those of one instruction are together.
    pub(super) operands: Vec<Site>,
    /// Of casts back to the space that the pointer came from. The twin replaces the whole cast.
    pub(super) casts: Vec<Site>,
    pub(super) answers: Vec<Answer>,
}

impl Sites {
    pub(super) fn find(&mut self, f: &Editor, spaces: Spaces, origins: &Origins) {
        self.operands.clear();
        self.casts.clear();
        self.answers.clear();
        let origin_of = |value: Value| {
            if spaces.is_flat(f, value) {
                origins.of(f, spaces, value)
            } else {
                Origin::Mixed
            }
        };
        let blocks = f.dominator_tree().order().iter();
        for user in blocks.flat_map(|&block| f.insts(block)) {
            let site = |index, space| Site {
                operand: Use { user, index },
                space,
            };
            match f.view(user) {
                View::ICmp {
                    predicate,
                    lhs,
                    rhs,
                } => {
                    let both = origin_of(lhs).join(origin_of(rhs));
                    if let Some(space) = space_to_compare_in(spaces, predicate, both) {
                        self.operands.extend([site(0, space), site(1, space)]);
                    }
                }
                View::Cast {
                    opcode: Opcode::AddrSpaceCast,
                    value,
                } => {
                    if let Origin::In(origin) = origin_of(value)
                        && space_of(f, user.into()) == Some(origin.space)
                    {
                        self.casts.push(site(0, origin.space));
                    }
                }
                View::Call { .. } if let Some(test) = spaces.as_test(f, user) => {
                    if let Some(passes) = outcome(f, spaces, origins, test) {
                        self.answers.push(Answer { test: user, passes });
                    }
                }
                View::Load { .. }
                | View::Store { .. }
                | View::CmpXchg { .. }
                | View::AtomicRmw { .. }
                | View::Call { .. } => {
                    for (index, &operand) in f.operands(user).iter().enumerate() {
                        if let Origin::In(origin) = origin_of(operand)
                            && can_access(f, spaces, site(index, origin.space))
                        {
                            self.operands.push(site(index, origin.space));
                        }
                    }
                }
                _ => {}
            }
        }
    }
}

/// The space in which two pointers of this joint origin compare as their flat forms do.
fn space_to_compare_in(spaces: Spaces, predicate: IntPredicate, both: Origin) -> Option<u32> {
    let origin = both.specific()?;
    let keeps_result = predicate.is_equality()
        || spaces
            .target
            .keeps_order(origin.space, predicate.is_signed());
    (origin.is_exact && keeps_result).then_some(origin.space)
}

fn outcome(f: &Editor, spaces: Spaces, origins: &Origins, test: SpaceTest) -> Option<bool> {
    let origin = origins.of(f, spaces, test.pointer).specific()?;
    // A GEP that may go far out of its object may also go from one space's window to another's.
    let (base, offset, _) = strip_constant_offset(f, test.pointer);
    let is_near_exact =
        is_short_step(f, spaces, origin.space, offset) && origins.of(f, spaces, base).is_exact();
    if !origin.is_exact && !is_near_exact {
        return None;
    }
    if spaces.target.lies_in(origin.space, test.space) && !origin.may_be_null {
        Some(true)
    } else if spaces.target.are_distinct(origin.space, test.space) {
        Some(false)
    } else {
        None
    }
}

/// Whether an operand is an address that the instruction may also take in the site's space.
fn can_access(f: &Editor, spaces: Spaces, site: Site) -> bool {
    use Intrinsic::{
        IsConstant, MaskedGather, MaskedLoad, MaskedScatter, MaskedStore, ObjectSize, Prefetch,
    };
    let Use { user, index } = site.operand;
    let op = f.op(user);
    // No instruction writes to constant memory, even where that code never runs.
    let is_writable = !spaces.target.is_constant(site.space);
    let keeps_meaning = || !op.access().volatile || spaces.target.has_volatile(site.space);
    match (op.opcode, index) {
        (Opcode::Load, 0) => return keeps_meaning(),
        (Opcode::Store, 1) | (Opcode::AtomicRmw | Opcode::CmpXchg, 0) => {
            return is_writable && keeps_meaning();
        }
        _ => {}
    }
    let (Some(intrinsic), Some(argument)) = (f.intrinsic(user), index.checked_sub(1)) else {
        return false;
    };
    match intrinsic {
        _ if op.has_bundles() => false,
        _ if intrinsic.is_copy() || intrinsic.is_fill() => {
            let is_source = argument == 1;
            !f.effects(user).is_volatile() && (is_source || is_writable)
        }
        MaskedLoad | MaskedGather | Prefetch | ObjectSize | IsConstant => argument == 0,
        MaskedStore | MaskedScatter => argument == 1 && is_writable,
        _ => false,
    }
}
