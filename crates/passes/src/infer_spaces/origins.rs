//! Finds the one address space that each flat pointer comes from, if there is one. Only reads.
//!
//! This is an optimistic data-flow analysis. Pointers start out as [`Origin::UNDEFINED`], so that a
//! cycle of phis takes the space of what enters it.

use std::iter::StepBy;
use std::ops::Range;

use planish_analysis::{Analyses, gep_offset, underlying_object};
use planish_ir::{
    Code, Editor, EntityRef, EntitySet, Flags, InstId, Intrinsic, Opcode, Use, Value,
};

use super::hints::Hint;
use super::{Spaces, index_width, space_of};

/// No memory lies within this many bytes of the end of a space whose offsets have at least
/// [`MIN_ROOMY_WIDTH`] bits.
const MAX_SHORT_STEP: i64 = 1 << 16;
const MIN_ROOMY_WIDTH: u32 = 32;
/// How many uses of a pointer are searched for an access.
const MAX_SEARCHED_USES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// Null or undefined, which every space has.
    Any {
        may_be_null: bool,
    },
    In(Specific),
    /// More than one space, or an unknown one.
    Mixed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Specific {
    pub(super) space: u32,
    /// Whether casting the twin gives the flat pointer. If not, the two agree only where they can
    /// be accessed.
    pub(super) is_exact: bool,
    /// Whether the flat pointer may be null, which lies in no space.
    pub(super) may_be_null: bool,
}

impl Origin {
    const UNDEFINED: Origin = Origin::Any { may_be_null: false };
    const NULL: Origin = Origin::Any { may_be_null: true };

    /// For a pointer that is sure to lie in the space.
    fn within(space: u32) -> Origin {
        Origin::In(Specific {
            space,
            is_exact: true,
            may_be_null: false,
        })
    }

    pub(super) fn specific(self) -> Option<Specific> {
        match self {
            Origin::In(specific) => Some(specific),
            _ => None,
        }
    }

    pub(super) fn is_exact(self) -> bool {
        self.specific().is_some_and(|specific| specific.is_exact)
    }

    /// The origin of a pointer that is one of two.
    pub(super) fn join(self, other: Origin) -> Origin {
        use Origin::{Any, In, Mixed};
        match (self, other) {
            (
                Any { may_be_null: first },
                Any {
                    may_be_null: second,
                },
            ) => Any {
                may_be_null: first || second,
            },
            (Any { may_be_null }, In(specific)) | (In(specific), Any { may_be_null }) => {
                In(Specific {
                    may_be_null: may_be_null || specific.may_be_null,
                    ..specific
                })
            }
            (In(first), In(second)) if first.space == second.space => In(Specific {
                space: first.space,
                is_exact: first.is_exact && second.is_exact,
                may_be_null: first.may_be_null || second.may_be_null,
            }),
            _ => Mixed,
        }
    }
}

/// The positions of the operands that a flat pointer is made from, if it can have a twin that is
/// made from theirs.
pub(super) fn source_positions(f: &Editor, inst: InstId) -> StepBy<Range<usize>> {
    let (range, step) = match f.opcode(inst) {
        Opcode::Gep | Opcode::Bitcast => (0..1, 1),
        Opcode::Select => (1..3, 1),
        Opcode::Phi => (0..f.operands(inst).len(), 2),
        Opcode::Call if f.intrinsic(inst) == Some(Intrinsic::PtrMask) => (1..2, 1),
        _ => (0..0, 1),
    };
    range.step_by(step)
}

pub(super) fn has_sources(f: &Editor, inst: InstId) -> bool {
    source_positions(f, inst).next().is_some()
}

#[derive(Default)]
pub(super) struct Origins {
    /// The reachable instructions that give flat pointers, definitions before uses.
    pub(super) pointers: Vec<InstId>,
    /// By instruction.
    origins: Vec<Origin>,
    /// The pointers whose users have not seen their latest origin.
    worklist: Vec<InstId>,
    is_listed: EntitySet<InstId>,
}

impl Origins {
    /// The origin of a flat pointer.
    pub(super) fn of(&self, f: &Editor, spaces: Spaces, pointer: Value) -> Origin {
        match pointer.as_local() {
            Some(inst) => self
                .origins
                .get(inst.index())
                .copied()
                .unwrap_or(Origin::Mixed),
            None => of_constant(f, spaces, pointer),
        }
    }

    pub(super) fn find(&mut self, f: &Editor, spaces: Spaces, hints: &[Hint]) {
        let blocks = f.dominator_tree().order().iter();
        let insts = blocks.flat_map(|&block| f.insts(block));
        self.pointers.clear();
        self.pointers
            .extend(insts.filter(|&inst| spaces.is_flat(f, inst.into())));
        self.origins.clear();
        self.origins.resize(f.inst_count(), Origin::Mixed);
        for &pointer in &self.pointers {
            self.origins[pointer.index()] = Origin::UNDEFINED;
        }

        // What is promised to lie in a space is not null.
        let mut is_hint = EntitySet::new();
        for hint in hints {
            is_hint.insert(hint.to_flat);
        }
        for position in 0..self.pointers.len() {
            let pointer = self.pointers[position];
            let mut origin = self.evaluate(f, spaces, pointer);
            if is_hint.contains(pointer)
                && let Origin::In(Specific { space, .. }) = origin
            {
                origin = Origin::within(space);
            }
            self.update(pointer, origin);
        }
        self.propagate(f, spaces);

        // An instruction that has met no space cannot have a twin.
        for position in 0..self.pointers.len() {
            let pointer = self.pointers[position];
            if matches!(self.origins[pointer.index()], Origin::Any { .. }) {
                self.update(pointer, Origin::Mixed);
            }
        }
        self.propagate(f, spaces);
    }

    /// The origin of an instruction, by what is known of its operands so far.
    fn evaluate(&self, f: &Editor, spaces: Spaces, inst: InstId) -> Origin {
        if f.opcode(inst) == Opcode::AddrSpaceCast {
            return of_cast(f, spaces, f.operand(inst, 0));
        }
        let of_source = |position| {
            transfer(
                f,
                spaces,
                inst,
                self.of(f, spaces, f.operand(inst, position)),
            )
        };
        source_positions(f, inst)
            .map(of_source)
            .reduce(Origin::join)
            .unwrap_or(Origin::Mixed)
    }

    fn update(&mut self, pointer: InstId, origin: Origin) {
        let old = self.origins[pointer.index()];
        let new = old.join(origin);
        self.origins[pointer.index()] = new;
        if new != old && self.is_listed.insert(pointer) {
            self.worklist.push(pointer);
        }
    }

    fn propagate(&mut self, f: &Editor, spaces: Spaces) {
        while let Some(pointer) = self.worklist.pop() {
            self.is_listed.remove(pointer);
            for user in f.users(pointer).filter(|&user| has_sources(f, user)) {
                let origin = transfer(f, spaces, user, self.origins[pointer.index()]);
                self.update(user, origin);
            }
        }
    }
}

fn of_constant(f: &Editor, spaces: Spaces, pointer: Value) -> Origin {
    if pointer.is_undef_or_poison() {
        return Origin::UNDEFINED;
    }
    if f.module.is_zero(pointer) {
        return Origin::NULL;
    }
    let Some(expression) = f.module.as_expression(pointer) else {
        return Origin::Mixed;
    };
    let source = expression.operands[0];
    match expression.op.opcode {
        Opcode::AddrSpaceCast if source.is_undef_or_poison() => Origin::UNDEFINED,
        Opcode::AddrSpaceCast => of_cast(f, spaces, source),
        Opcode::Gep if let Origin::In(base) = of_constant(f, spaces, source) => {
            after_gep(f, spaces, base, expression.op.flags)
        }
        _ => Origin::Mixed,
    }
}

/// The origin of the flat form of a specific pointer.
fn of_cast(f: &Editor, spaces: Spaces, source: Value) -> Origin {
    let space = space_of(f, source).expect("a pointer");
    let is_in_object = || {
        let object = underlying_object(f, source);
        object.as_global().is_some() || f.defined_by(object, Opcode::Alloca).is_some()
    };
    // These spaces have a null of their own, all ones, which the cast turns into the flat null.
    let may_be_null = spaces.target.keeps_low_bits(space) && !is_in_object();
    Origin::In(Specific {
        space,
        is_exact: true,
        may_be_null,
    })
}

/// The origin of what an instruction makes of one of its sources.
fn transfer(f: &Editor, spaces: Spaces, inst: InstId, source: Origin) -> Origin {
    let Origin::In(specific) = source else {
        return source;
    };
    match f.opcode(inst) {
        Opcode::Gep if stays_near_memory(f, spaces, inst, specific.space) => {
            Origin::within(specific.space)
        }
        Opcode::Gep => after_gep(f, spaces, specific, f.op(inst).flags),
        Opcode::Call => after_mask(f, spaces, specific, inst),
        _ => source,
    }
}

/// Each space wraps offsets at its own index width.
fn after_gep(f: &Editor, spaces: Spaces, base: Specific, flags: Flags) -> Origin {
    if flags.contains(Flags::INBOUNDS) || spaces.keeps_bits(f, base.space) {
        Origin::In(base)
    } else if spaces.has_wider_offsets(f, base.space) {
        // An offset that wraps round into the object in the flat space would not in the twin.
        Origin::Mixed
    } else {
        // A pointer that leaves its object may also leave the space's window in the flat one.
        Origin::In(Specific {
            is_exact: false,
            ..base
        })
    }
}

/// `llvm.ptrmask` must leave alone the bits that say which window the flat pointer is in.
fn after_mask(f: &Editor, spaces: Spaces, source: Specific, call: InstId) -> Origin {
    if spaces.keeps_bits(f, source.space) {
        return Origin::In(source);
    }
    if !spaces.target.keeps_low_bits(source.space) || spaces.has_wider_offsets(f, source.space) {
        return Origin::Mixed;
    }
    let Some(mask) = f.facts().known(f, f.args(call)[1], call) else {
        return Origin::Mixed;
    };
    let may_clear = !mask.known_one();
    if !may_clear.lshr(index_width(f, source.space)).is_zero() {
        return Origin::Mixed;
    }
    // A mask leaves the flat null as it is, but not the space's own.
    Origin::In(Specific {
        is_exact: source.is_exact && !source.may_be_null,
        ..source
    })
}

/// Whether a step of this many bytes from any memory of a space ends in that space.
pub(super) fn is_short_step(f: &Editor, spaces: Spaces, space: u32, offset: i64) -> bool {
    let narrowest = index_width(f, space).min(index_width(f, spaces.flat));
    (0..MAX_SHORT_STEP).contains(&offset) && narrowest >= MIN_ROOMY_WIDTH
}

/// Whether a GEP is a short step from a variable, or from a pointer that has been accessed.
fn stays_near_memory(f: &Editor, spaces: Spaces, gep: InstId, space: u32) -> bool {
    if !gep_offset(f, gep).is_some_and(|offset| is_short_step(f, spaces, space, offset)) {
        return false;
    }
    let Some(base) = f.operand(gep, 0).as_local() else {
        return false;
    };
    let is_variable =
        f.opcode(base) == Opcode::AddrSpaceCast && f.operand(base, 0).as_global().is_some();
    let is_earlier_access = |Use { user, index }| {
        let is_address = matches!(
            (f.opcode(user), index),
            (Opcode::Load, 0) | (Opcode::Store, 1)
        );
        is_address && !f.is_empty_access(user) && f.is_available(user.into(), gep)
    };
    is_variable || f.uses(base).take(MAX_SEARCHED_USES).any(is_earlier_access)
}
