//! Builds a value where it is wanted, and not in a temporary that is then copied there.
//!
//! ```text
//! store i64 1, ptr %temporary
//! call void @make(ptr %temporary)                 store i64 1, ptr %result
//! memcpy(%result, %temporary, 32)                 call void @make(ptr %result)
//! ```
//!
//! All accesses of the temporary lie on the one way to the copy. The destination is then written
//! early, so nothing on that way may touch it, and nothing that leaves the way may look at it.

use planish_analysis::{Analyses, Location, Transfer, dereferenceable_bytes};
use planish_builder::Build;
use planish_ir::{
    Align, Attr, Code, Editor, Flags, InstId, Intrinsic, ModRef, Opcode, Position, Type, Value,
};
use smallvec::SmallVec;

use super::MemCpyOpt;
use super::accesses::{Accesses, fixed_alloca, is_start};

/// How many instructions may lie between the first access of a temporary and its copy.
const REACH: usize = 100;

/// The way from the first access of a temporary to its copy.
struct Way {
    first: InstId,
    /// Where the life of the destination starts, if that is on the way.
    start: Option<InstId>,
    /// Whether the copy is sure to run once `first` has.
    is_sure: bool,
}

impl Way {
    /// Whether the first access runs before `inst` on every path.
    fn precedes(&self, f: &Editor, inst: InstId) -> bool {
        let (home, block) = (f.block_of(self.first), f.block_of(inst));
        if home == block {
            f.comes_before(self.first, inst)
        } else {
            f.dominator_tree().dominates(home, block)
        }
    }
}

impl MemCpyOpt {
    pub(super) fn write_in_place(&mut self, f: &mut Editor, copy: InstId) -> Option<()> {
        let transfer = Transfer::of(f, copy)?;
        let (source, size) = (transfer.source()?, f.module.as_u64(transfer.length)?);
        let (temporary, accesses) = Accesses::of_alloca(f, source, size, copy)?;
        let [to, from] = [0, 1].map(|argument| super::end_of(f, copy, argument));
        if to.object == source || f.ty(to.base) != f.ty(source) || accesses.insts.is_empty() {
            return None;
        }
        let way = self.way_to(f, copy, &accesses, &to)?;
        let can_move = |&gep: &InstId| {
            way.precedes(f, gep) || f.operands(gep)[1..].iter().all(|index| index.is_constant())
        };
        let is_filled = |first| {
            Transfer::of(f, first)
                .is_some_and(|own| (own.destination, own.length) == (source, transfer.length))
        };
        let align = f.op(temporary).align();
        let fits = f.is_available(to.base, way.first)
            && accesses.geps.iter().all(can_move)
            && has_room(f, copy, &to, align, way.is_sure)
            && (way.is_sure || !f.calls_setjmp())
            && (accesses.observers.is_empty() || self.is_unobserved(f, &to, copy, &way));
        if !fits {
            return None;
        }
        let is_overwritten =
            is_filled(way.first) && !self.aliases.effect_on(f, way.first, &from).reads();
        if !is_overwritten && !self.is_uninitialized(f, &from, way.first) {
            return None;
        }
        // The temporary starts out `undef`, but the destination may hold poison, which is worse.
        let is_clean = is_overwritten
            || accesses.write_every_byte(f, source, size)
            || way.start.is_some()
            || self.is_uninitialized(f, &to, way.first);
        if !is_clean {
            let is_loaded = accesses
                .insts
                .iter()
                .any(|&access| f.opcode(access) == Opcode::Load);
            self.builds_left = self.builds_left.checked_sub(1).filter(|_| !is_loaded)?;
            self.has_memory = false;
        }
        let address = redirect(f, copy, (temporary, &accesses), &to, &way);
        if !is_clean {
            let operands = [
                address,
                Value::undef(Type::I8),
                transfer.length,
                Value::FALSE,
            ];
            let overloads = [f.ty(address), f.ty(transfer.length)];
            f.before(way.first)
                .intrinsic(Intrinsic::Memset, &overloads, &operands);
        }
        Some(())
    }

    /// Goes up from the copy until all `accesses` are passed.
    fn way_to(
        &mut self,
        f: &Editor,
        copy: InstId,
        accesses: &Accesses,
        to: &Location,
    ) -> Option<Way> {
        let before = |&inst: &InstId| {
            f.previous_inst(inst)
                .or_else(|| f.last_inst(f.only_predecessor(f.block_of(inst))?))
        };
        let passed = std::iter::successors(before(&copy), before).take(REACH);
        let (mut left, mut way) = (
            accesses.insts.len(),
            Way {
                first: copy,
                start: None,
                is_sure: true,
            },
        );
        for inst in passed.filter(|&inst| !f.opcode(inst).has_no_effects()) {
            let (effects, forks) = (
                f.effects(inst),
                f.opcode(inst).is_terminator() && f.opcode(inst) != Opcode::Br,
            );
            if way.start.is_none() && is_start(f, inst) && f.operand(inst, 1) == to.object {
                way.start = Some(inst);
            } else if accesses.markers.contains(&inst)
                || self.aliases.effect_on(f, inst, to) != ModRef::None
                || (!effects.falls_through()
                    && self.aliases.is_visible_on_unwind(f, to.object, inst))
                || (forks && !way.start.is_some_and(|start| self.is_only_start(f, start)))
            {
                return None;
            }
            way.is_sure &= effects.falls_through() && !forks;
            left -= usize::from(accesses.insts.contains(&inst));
            if left == 0 {
                return Some(Way { first: inst, ..way });
            }
        }
        None
    }

    /// Whether an alloca is dead on every path that has not come to this start of its life.
    fn is_only_start(&mut self, f: &Editor, start: InstId) -> bool {
        let is_alone = |alloca| {
            f.use_count(alloca) <= REACH
                && f.users(alloca)
                    .all(|user| user == start || !is_start(f, user))
        };
        f.operand(start, 1).as_local().is_some_and(is_alone)
            && !self.aliases.may_repeat(f, f.block_of(start))
    }

    /// Whether nothing knows the destination's address yet, which would now equal the temporary's.
    fn is_unobserved(&mut self, f: &Editor, to: &Location, copy: InstId, way: &Way) -> bool {
        // The caller may know the address of a parameter.
        let object = f
            .as_inst(to.object)
            .filter(|_| planish_analysis::is_local_object(f, to.object));
        object
            .and_then(|object| Accesses::of(f, object, copy))
            .is_some_and(|accesses| {
                let is_later = |&observer: &InstId| {
                    !self.aliases.may_follow(f, observer, copy)
                        || (way.start.is_some() && f.is_available(copy.into(), observer))
                };
                accesses.observers.iter().all(is_later)
            })
    }
}

/// Whether the destination can be written early, and is aligned so or is an alloca that can be.
fn has_room(f: &Editor, copy: InstId, to: &Location, align: Align, is_sure: bool) -> bool {
    let (bytes, base_align) = dereferenceable_bytes(f, to.base);
    let is_alloca = fixed_alloca(f, to.base).is_some();
    let is_writable = is_alloca
        || f.param_attrs(to.base).is_some_and(|attrs| {
            attrs.has(Attr::NoAlias) && attrs.has_any(&[Attr::Writable, Attr::StructRet])
        });
    let end = u64::try_from(to.offset)
        .ok()
        .zip(to.size.exact())
        .and_then(|(start, size)| start.checked_add(size));
    let is_aligned =
        if is_alloca { align } else { base_align }.at_offset(to.offset as u64) >= align;
    (is_sure || (is_writable && end.is_some_and(|end| end <= bytes)))
        && (is_aligned || (is_sure && crate::merge::transfer_alignment(f, copy, 0) >= align))
}

/// Gives the accesses of the temporary to the destination of `copy`, which goes. Returns their new
/// base.
fn redirect(
    f: &mut Editor,
    copy: InstId,
    (temporary, accesses): (InstId, &Accesses),
    to: &Location,
    way: &Way,
) -> Value {
    let (at, align, destination) = (
        Position::Before(way.first),
        f.op(temporary).align(),
        f.operand(copy, 1),
    );
    let early: SmallVec<[InstId; 8]> = accesses
        .geps
        .iter()
        .copied()
        .filter(|&gep| !way.precedes(f, gep))
        .collect();
    if let Some(start) = way.start {
        // Memory SSA stays right for a new marker, and would not for one that has moved.
        f.insert(at, f.op(start), &f.copy_operands(start), f.place_of(start));
        f.erase(start);
    }
    if let Some(alloca) =
        fixed_alloca(f, to.base).filter(|_| align.at_offset(to.offset as u64) == align)
    {
        f.replace_op(
            alloca,
            f.op(alloca).with_align(f.op(alloca).align().max(align)),
        );
    }
    let address = match f.is_available(destination, way.first) {
        true => destination,
        false => f.before(way.first).offset(
            to.base,
            to.offset,
            if way.is_sure {
                Flags::NONE
            } else {
                Flags::WITHIN_OBJECT
            },
        ),
    };
    early
        .into_iter()
        .for_each(|gep| f.move_with(gep, at, planish_ir::About::empty()));
    accesses.markers.iter().for_each(|&marker| f.erase(marker));
    accesses.drop_alias_tags(f);
    f.replace(temporary, address);
    f.erase_with_operands(copy);
    address
}
