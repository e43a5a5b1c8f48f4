//! Removes an alloca that is filled only to be copied somewhere else.

use planish_analysis::{Location, Transfer, Walk, is_dereferenceable};
use planish_ir::{
    Attachments, Attr, Captures, Code, Editor, Effects, InstId, Intrinsic, MdKind, ModRef, Opcode, Use, Value,
};
use smallvec::SmallVec;

use super::MemCpyOpt;

/// How many uses an alloca may have, and how many instructions may lie between a call and its copy.
const REACH: usize = 64;

/// The instructions that touch an alloca whose address nothing keeps or compares.
#[derive(Default)]
struct Accesses {
    insts: SmallVec<[InstId; 16]>,
    markers: SmallVec<[InstId; 4]>,
}

impl Accesses {
    /// Those of a fixed alloca of `size` bytes in the entry block, apart from `copy`.
    fn of(f: &Editor, pointer: Value, size: u64, copy: InstId) -> Option<(InstId, Accesses)> {
        let alloca = f.defined_by(pointer, Opcode::Alloca).filter(|&alloca| {
            let op = f.op(alloca);
            f.block_of(alloca) == f.entry()
                && f.alloca_size(alloca) == Some(size)
                && !op.is_inalloca()
                && !op.is_swifterror()
        })?;
        let (mut accesses, mut budget) = (Accesses::default(), REACH);
        let mut pending = SmallVec::<[InstId; 8]>::from_slice(&[alloca]);
        while let Some(pointer) = pending.pop() {
            budget = budget.checked_sub(f.use_count(pointer))?;
            for Use { user, index } in f.uses(pointer).filter(|one| one.user != copy) {
                let is_kept = |argument: usize| {
                    argument >= f.args(user).len()
                        || f.arg_attrs(user, argument).iter().all(|attrs| attrs.captures() != Captures::NONE)
                };
                match f.opcode(user) {
                    Opcode::Gep if f.op(user).ty.is_pointer() => pending.push(user),
                    Opcode::Load | Opcode::Store
                        if f.op(user).is_simple() && index + 1 == f.operands(user).len() =>
                    {
                        accesses.insts.push(user);
                    }
                    Opcode::Call if f.intrinsic(user).is_some_and(Intrinsic::is_lifetime_marker) => {
                        accesses.markers.push(user)
                    }
                    Opcode::Call | Opcode::Invoke if !is_kept(index.checked_sub(1)?) => {
                        accesses.insts.push(user)
                    }
                    _ => return None,
                }
            }
        }
        Some((alloca, accesses))
    }
}

/// The attachments of an access whose memory is no longer what they were written for.
pub(super) fn without_alias_tags(f: &Editor, inst: InstId) -> Attachments {
    const TAGS: [MdKind; 6] = [
        MdKind::TBAA,
        MdKind::TBAA_STRUCT,
        MdKind::ALIAS_SCOPE,
        MdKind::NOALIAS,
        MdKind::INVARIANT_GROUP,
        MdKind::INVARIANT_LOAD,
    ];
    f.module.map_attachments(f.notes(inst).attachments, |kind, md| (!TAGS.contains(&kind)).then_some(md))
}

impl MemCpyOpt {
    /// Lets the one call that fills a temporary write to where `copy` would put it.
    pub(super) fn write_in_place(&mut self, f: &mut Editor, copy: InstId) -> bool {
        let Some((call, temporary, destination)) = self.call_to_redirect(f, copy) else { return false };
        f.replace_uses_if(temporary, destination, |_, one| one.user == call);
        f.set_attachments(call, without_alias_tags(f, call));
        f.erase(copy);
        true
    }

    fn call_to_redirect(&mut self, f: &Editor, copy: InstId) -> Option<(InstId, InstId, Value)> {
        let transfer = Transfer::of(f, copy)?;
        let (source, destination, size) =
            (transfer.source()?, transfer.destination, f.module.as_u64(transfer.length)?);
        let (temporary, accesses) = Accesses::of(f, source, size, copy)?;
        let &[call] = &accesses.insts[..] else { return None };
        let [to, from] = [0, 1].map(|argument| Location::of_argument(f, copy, argument));
        let to = Location::new(f, destination, to.size);
        let is_writable = f.defined_by(to.object, Opcode::Alloca).is_some()
            || f.param_attrs(to.object).is_some_and(|attrs| {
                attrs.has(Attr::NoAlias) && attrs.has_any(&[Attr::Writable, Attr::StructRet])
            });
        let fits = is_writable
            && to.object != source
            && f.opcode(call) == Opcode::Call
            && f.args(call).contains(&source)
            && f.block_of(call) == f.block_of(copy)
            && f.ty(destination) == f.ty(source)
            && f.is_available(destination, call)
            && is_dereferenceable(f, destination, size, f.op(temporary).align());
        if !fits
            || self.last_write(f, &from, copy, None) != Walk::Write(call)
            || !self.is_uninitialized(f, &from, call)
        {
            return None;
        }
        let mut between = std::iter::successors(Some(call), |&inst| f.next_inst(inst)).take(REACH);
        let obstacle = between.find(|&inst| {
            inst == copy
                || self.aliases.effect_on(f, inst, &to) != ModRef::None
                || (f.effects(inst).contains(Effects::UNWINDS)
                    && self.aliases.is_visible_on_unwind(f, to.object, inst))
        });
        (obstacle == Some(copy)).then_some((call, temporary, destination))
    }

    /// Makes one alloca of two, if the first is last used, and the second first used, by `copy`.
    pub(super) fn merge_allocas(&mut self, f: &mut Editor, copy: InstId) -> bool {
        let Some([(from, early), (to, late)]) = self.allocas_to_merge(f, copy) else { return false };
        f.erase(copy);
        early.markers.iter().chain(&late.markers).for_each(|&marker| f.erase(marker));
        for &access in early.insts.iter().chain(&late.insts) {
            f.set_attachments(access, without_alias_tags(f, access));
        }
        let (kept, gone) = if f.comes_before(from, to) { (from, to) } else { (to, from) };
        f.set_op(kept, f.op(kept).with_align(f.op(from).align().max(f.op(to).align())));
        f.replace(gone, kept.into());
        self.aliases.start();
        true
    }

    fn allocas_to_merge(&mut self, f: &Editor, copy: InstId) -> Option<[(InstId, Accesses); 2]> {
        let transfer = Transfer::of(f, copy)?;
        let (source, size) = (transfer.source()?, f.module.as_u64(transfer.length)?);
        f.defined_by(source, Opcode::Alloca)
            .filter(|_| source != transfer.destination && f.ty(source) == f.ty(transfer.destination))?;
        let (to, from) =
            (Accesses::of(f, transfer.destination, size, copy)?, Accesses::of(f, source, size, copy)?);
        let tree = f.dominator_tree();
        let point = |inst| (tree.position(f.block_of(inst)), f.rank(inst));
        let is_source_done = match self.aliases.may_repeat(f, f.block_of(copy)) {
            false => from.1.insts.iter().all(|&access| point(access) < point(copy)),
            true => ends_right_after(f, &from.1, copy),
        };
        (is_source_done && to.1.insts.iter().all(|&access| f.is_available(copy.into(), access)))
            .then_some([from, to])
    }
}

/// Whether an alloca's life ends right after `copy`, and starts again only on the way back to it.
fn ends_right_after(f: &Editor, accesses: &Accesses, copy: InstId) -> bool {
    let is_start = |marker: InstId| f.intrinsic(marker) == Some(Intrinsic::LifetimeStart);
    let followers = std::iter::successors(f.next_inst(copy), |&inst| f.next_inst(inst)).take(REACH);
    let mut touching =
        followers.filter(|inst| accesses.insts.contains(inst) || accesses.markers.contains(inst));
    touching.next().is_some_and(|end| accesses.markers.contains(&end) && !is_start(end))
        && accesses.markers.iter().all(|&marker| !is_start(marker) || f.is_available(marker.into(), copy))
}
