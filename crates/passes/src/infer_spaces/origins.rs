//! Finds the one address space that each flat pointer comes from, if there is one. It only reads.
//!
//! Pointers start out as [`Origin::Any`], so that a cycle of phis takes the space of what enters
//! it.

use planish_analysis::{Facts, gep_offset};
use planish_ir::{
    Code, Editor, EntityRef, EntitySet, Flags, InstId, Intrinsic, Opcode, Value, View,
};

use super::{Spaces, space_of};

/// No memory lies within this many bytes of the end of its address space.
const SHORT_STEP: i64 = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// Null or undefined, which every space has.
    Any {
        is_null: bool,
    },
    Space {
        number: u32,
        /// Whether casting the specific pointer gives the flat one, even where nothing is accessed
        /// through it.
        is_exact: bool,
        may_be_null: bool,
    },
    Mixed,
}

impl Origin {
    const UNSEEN: Origin = Origin::Any { is_null: false };

    fn of_cast(number: u32) -> Origin {
        Origin::Space {
            number,
            is_exact: true,
            may_be_null: false,
        }
    }

    pub(super) fn space(self) -> Option<u32> {
        if let Origin::Space { number, .. } = self {
            Some(number)
        } else {
            None
        }
    }

    pub(super) fn is_exact(self) -> bool {
        matches!(self, Origin::Space { is_exact: true, .. })
    }

    pub(super) fn join(self, other: Origin) -> Origin {
        match (self, other) {
            (Origin::Any { is_null }, Origin::Any { is_null: other }) => Origin::Any {
                is_null: is_null || other,
            },
            (
                Origin::Any { is_null },
                Origin::Space {
                    number,
                    is_exact,
                    may_be_null,
                },
            )
            | (
                Origin::Space {
                    number,
                    is_exact,
                    may_be_null,
                },
                Origin::Any { is_null },
            ) => Origin::Space {
                number,
                is_exact,
                may_be_null: may_be_null || is_null,
            },
            (
                Origin::Space {
                    number,
                    is_exact,
                    may_be_null,
                },
                Origin::Space {
                    may_be_null: other_null,
                    ..
                },
            ) if other.space() == Some(number) => Origin::Space {
                number,
                is_exact: is_exact && other.is_exact(),
                may_be_null: may_be_null || other_null,
            },
            _ => Origin::Mixed,
        }
    }

    /// After a GEP. One that may leave its object may also leave the space's window in the flat
    /// one.
    fn stepped(self, spaces: Spaces, flags: Flags) -> Origin {
        match self {
            Origin::Space {
                number,
                may_be_null,
                ..
            } if !flags.contains(Flags::INBOUNDS) && !spaces.target.keeps_bits(number) => {
                Origin::Space {
                    number,
                    is_exact: false,
                    may_be_null,
                }
            }
            _ => self,
        }
    }
}

/// The positions of the operands that a flat pointer is made from, if it can be made in another
/// space.
pub(super) fn sources(f: &Editor, inst: InstId) -> std::iter::StepBy<std::ops::Range<usize>> {
    match f.opcode(inst) {
        Opcode::Gep | Opcode::Bitcast => (0..1).step_by(1),
        Opcode::Select => (1..3).step_by(1),
        Opcode::Phi => (0..f.operands(inst).len()).step_by(2),
        Opcode::Call if f.intrinsic(inst) == Some(Intrinsic::PtrMask) => (1..2).step_by(1),
        _ => (0..0).step_by(1),
    }
}

#[derive(Default)]
pub(super) struct Origins {
    /// The reachable instructions that give flat pointers, definitions before uses.
    pub(super) pointers: Vec<InstId>,
    origins: Vec<Origin>,
    pending: Vec<InstId>,
    queued: EntitySet<InstId>,
}

impl Origins {
    pub(super) fn of(&self, f: &Editor, spaces: Spaces, pointer: Value) -> Origin {
        if let Some(inst) = pointer.as_local() {
            return self
                .origins
                .get(inst.index())
                .copied()
                .unwrap_or(Origin::Mixed);
        }
        match f
            .module
            .as_expression(pointer)
            .map(|expression| (expression.op, expression.operands[0]))
        {
            Some((op, source))
                if op.opcode == Opcode::AddrSpaceCast && source.is_undef_or_poison() =>
            {
                Origin::UNSEEN
            }
            Some((op, source)) if op.opcode == Opcode::AddrSpaceCast => {
                space_of(f, source).map_or(Origin::Mixed, Origin::of_cast)
            }
            Some((op, base)) if op.opcode == Opcode::Gep => match self.of(f, spaces, base) {
                Origin::Any { .. } => Origin::Mixed,
                origin => origin.stepped(spaces, op.flags),
            },
            _ if pointer.is_undef_or_poison() => Origin::UNSEEN,
            _ if f.module.is_zero(pointer) => Origin::Any { is_null: true },
            _ => Origin::Mixed,
        }
    }

    pub(super) fn find(&mut self, f: &Editor, facts: &Facts, spaces: Spaces) {
        self.origins.clear();
        self.origins.resize(f.inst_count(), Origin::Mixed);
        self.pointers.clear();
        let insts = f
            .dominator_tree()
            .order()
            .iter()
            .flat_map(|&block| f.insts(block));
        self.pointers
            .extend(insts.filter(|&inst| spaces.is_flat(f, inst.into())));
        self.pointers
            .iter()
            .for_each(|&inst| self.origins[inst.index()] = Origin::UNSEEN);
        for index in 0..self.pointers.len() {
            let inst = self.pointers[index];
            let own = match f.view(inst) {
                View::Cast {
                    opcode: Opcode::AddrSpaceCast,
                    value,
                } => space_of(f, value).map(Origin::of_cast),
                _ if sources(f, inst).len() == 0 => None,
                _ => {
                    let outside =
                        sources(f, inst).map(|source| self.of(f, spaces, f.operand(inst, source)));
                    Some(outside.fold(Origin::UNSEEN, |all, origin| {
                        all.join(through(f, facts, spaces, inst, origin))
                    }))
                }
            };
            self.lower(inst, own.unwrap_or(Origin::Mixed));
        }
        self.spread(f, facts, spaces);
        // An instruction that has met no space cannot be repeated in one.
        for index in 0..self.pointers.len() {
            if matches!(
                self.origins[self.pointers[index].index()],
                Origin::Any { .. }
            ) {
                self.lower(self.pointers[index], Origin::Mixed);
            }
        }
        self.spread(f, facts, spaces);
    }

    fn lower(&mut self, inst: InstId, origin: Origin) {
        let known = &mut self.origins[inst.index()];
        if std::mem::replace(known, known.join(origin)) != *known && self.queued.insert(inst) {
            self.pending.push(inst);
        }
    }

    fn spread(&mut self, f: &Editor, facts: &Facts, spaces: Spaces) {
        while let Some(inst) = self.pending.pop() {
            self.queued.remove(inst);
            for user in f.users(inst).filter(|&user| sources(f, user).len() != 0) {
                self.lower(
                    user,
                    through(f, facts, spaces, user, self.origins[inst.index()]),
                );
            }
        }
    }
}

/// The origin of what an instruction makes of one of its sources.
fn through(f: &Editor, facts: &Facts, spaces: Spaces, inst: InstId, source: Origin) -> Origin {
    match (f.opcode(inst), source.space()) {
        (Opcode::Gep, Some(number)) if is_short_step(f, inst) => Origin::of_cast(number),
        (Opcode::Gep, _) => source.stepped(spaces, f.op(inst).flags),
        (Opcode::Call, Some(number)) if !spaces.target.keeps_bits(number) => {
            let width = f.module.layout().pointer(number).index_bits;
            let keeps_window = facts
                .known(f, f.operand(inst, 2), inst)
                .is_some_and(|mask| {
                    (!mask.known_one()).lshr(width).is_zero()
                        && spaces.target.keeps_low_bits(number)
                });
            if keeps_window { source } else { Origin::Mixed }
        }
        _ => source,
    }
}

/// Whether a GEP goes a little way forwards from a variable, or from a pointer that has been
/// accessed.
fn is_short_step(f: &Editor, gep: InstId) -> bool {
    let base = f.operand(gep, 0);
    let is_accessed = |base: InstId| {
        f.uses(base).take(8).any(|one| {
            matches!(
                (f.opcode(one.user), one.index),
                (Opcode::Load, 0) | (Opcode::Store, 1)
            ) && f.is_available(one.user.into(), gep)
        })
    };
    let cast = f
        .defined_by(base, Opcode::AddrSpaceCast)
        .map(|cast| f.operand(cast, 0));
    gep_offset(f, gep).is_some_and(|offset| (0..SHORT_STEP).contains(&offset))
        && (cast.is_some_and(|source| source.as_global().is_some())
            || base.as_local().is_some_and(is_accessed))
}
