//! From where on the rest of the program may hold a pointer to a local object.
//!
//! Only provenance counts: code that merely learns an address cannot touch the object with it.

use std::rc::Rc;

use planish_ir::{
    BlockId, Captured, Captures, Code, Dominators, Editor, InstId, ModRef, Opcode, Reserved, SecondaryMap,
    Use,
};
use smallvec::SmallVec;

use super::argument_captures;
use super::objects::returned_pointer;
use super::reach::{Blocks, Reach};
use crate::Analyses;

/// How many uses of one object are looked at.
const USES: usize = 400;

/// The first point, in reverse post-order, that can run after an object has escaped.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Escape {
    /// Except by being returned, if `returned`.
    Never {
        returned: bool,
    },
    At(InstId),
    /// The start of the block at this position.
    From(u32),
}

/// What one use does with a pointer.
enum Fate {
    Stays,
    /// The user's result points into the same object.
    PassesOn,
    Returned,
    /// Other code may read through it from then on.
    Shown,
    Escapes,
}

fn fate(f: &Editor, Use { user, index }: Use) -> Fate {
    let op = f.op(user);
    match op.opcode {
        Opcode::Gep | Opcode::Bitcast | Opcode::AddrSpaceCast | Opcode::Phi | Opcode::Select
            if op.ty.is_pointer() =>
        {
            Fate::PassesOn
        }
        Opcode::ICmp | Opcode::PtrToAddr | Opcode::VaArg => Fate::Stays,
        Opcode::Load | Opcode::CmpXchg | Opcode::AtomicRmw if index == 0 && !op.access().volatile => {
            Fate::Stays
        }
        Opcode::Store if index == 1 && !op.access().volatile => Fate::Stays,
        Opcode::Ret => Fate::Returned,
        Opcode::Call | Opcode::Invoke | Opcode::CallBr => argument_fate(f, user, index),
        _ => Fate::Escapes,
    }
}

fn argument_fate(f: &Editor, call: InstId, operand: usize) -> Fate {
    let Some(index) = operand.checked_sub(1) else { return Fate::Stays };
    let intrinsic = f.intrinsic(call);
    if index >= f.args(call).len() {
        return if intrinsic == Some(planish_ir::Intrinsic::Assume) { Fate::Stays } else { Fate::Escapes };
    }
    let effects = f.effects(call);
    // A coroutine's markers hand its promise and its frame to the code that splitting adds.
    let is_marker = f.callee(call).is_some_and(|(_, callee)| callee.reserved == Reserved::CoroutineMarker);
    if effects.is_volatile() || is_marker {
        return Fate::Escapes;
    }
    let Captures { by_return, otherwise } = argument_captures(f, call, index);
    let keeps = |captured: Captured| captured.intersects(Captured::PROVENANCE);
    let is_result = || returned_pointer(f, call) == Some(f.operand(call, operand));
    // Without writing or unwinding, a callee has only its result to put the pointer in.
    let is_harmless = || !effects.is_observable();
    let by_result = keeps(by_return) && f.op(call).ty != planish_ir::Type::VOID;
    if f.arg_has(call, index, planish_ir::Attr::ByVal) {
        Fate::Stays
    } else if intrinsic.is_some() && is_result() {
        Fate::PassesOn
    } else if keeps(otherwise) && !is_harmless() {
        let by_any_way = otherwise | by_return;
        if by_any_way.contains(Captured::PROVENANCE) || is_result() { Fate::Escapes } else { Fate::Shown }
    } else if f.op(call).ty.is_pointer() && is_result() {
        Fate::PassesOn
    } else if by_result {
        Fate::Escapes
    } else {
        Fate::Stays
    }
}

/// How an object escapes for reading, and for writing: first where, and to which blocks.
type Exposure = [(Escape, Blocks); 2];

#[derive(Default)]
pub(super) struct Escapes {
    /// The index of each object's entry, if the entry there agrees.
    indices: SecondaryMap<InstId, u32>,
    known: Vec<(InstId, Exposure)>,
    tree: Option<Rc<Dominators>>,
    reach: Reach,
    /// If so, any instruction may run again after any other.
    calls_setjmp: bool,
}

impl Escapes {
    pub(super) fn clear(&mut self) {
        self.known.clear();
    }

    /// The dominator tree that the answers are about. They are dropped when it changes.
    fn tree<'f>(&mut self, f: &'f Editor) -> &'f Dominators {
        let tree = f.dominator_tree();
        if !self.tree.as_ref().is_some_and(|known| Rc::ptr_eq(known, tree)) {
            self.known.clear();
            self.reach.build(tree);
            self.calls_setjmp = f.calls_setjmp();
            self.tree = Some(tree.clone());
        }
        tree
    }

    /// Whether a block may run more than once.
    pub(super) fn may_repeat(&mut self, f: &Editor, block: BlockId) -> bool {
        let tree = self.tree(f);
        self.calls_setjmp
            || !tree.is_reachable(block)
            || self.reach.cycle_start(tree.position(block)).is_some()
    }

    pub(super) fn may_follow(&mut self, f: &Editor, first: InstId, second: InstId) -> bool {
        let tree = self.tree(f);
        let [from, to] = [first, second].map(|inst| tree.position(f.block_of(inst)));
        if from.max(to) == u32::MAX {
            return false;
        }
        if self.calls_setjmp {
            return true;
        }
        let is_later = self
            .reach
            .cycle_start(from)
            .map_or((to, f.rank(second)) > (from, f.rank(first)), |start| to >= start);
        is_later && self.reach.onward(from) & self.reach.only(to) != 0
    }

    fn exposure(&mut self, f: &Editor, tree: &Dominators, object: InstId) -> Exposure {
        if let Some(known) = self.known.get(self.indices[object] as usize).filter(|known| known.0 == object) {
            return known.1;
        }
        let exposure = self.search(f, tree, object);
        self.indices[object] = self.known.len() as u32;
        self.known.push((object, exposure));
        exposure
    }

    fn search(&self, f: &Editor, tree: &Dominators, object: InstId) -> Exposure {
        let (mut firsts, mut returned) = ([(None, 0); 2], false);
        let mut pending = SmallVec::<[InstId; 16]>::from_slice(&[object]);
        let mut choices = SmallVec::<[InstId; 16]>::new();
        let mut budget = USES;
        while let Some(pointer) = pending.pop() {
            let Some(left) = budget.checked_sub(f.use_count(pointer)) else {
                return [(Escape::From(0), Blocks::MAX); 2];
            };
            budget = left;
            for one in f.uses(pointer) {
                let position = tree.position(f.block_of(one.user));
                match fate(f, one) {
                    _ if position == u32::MAX => {}
                    Fate::Stays => {}
                    Fate::Returned => returned = true,
                    Fate::PassesOn if f.opcode(one.user) == Opcode::Gep => pending.push(one.user),
                    Fate::PassesOn if choices.contains(&one.user) => {}
                    Fate::PassesOn => {
                        choices.push(one.user);
                        pending.push(one.user);
                    }
                    fate @ (Fate::Shown | Fate::Escapes) => {
                        let point = match self.reach.cycle_start(position) {
                            Some(start) => ((start, 0), Escape::From(start)),
                            None => ((position, f.rank(one.user)), Escape::At(one.user)),
                        };
                        for (first, blocks) in &mut firsts[..if matches!(fate, Fate::Shown) { 1 } else { 2 }]
                        {
                            *first = first.filter(|known: &(_, _)| known.0 <= point.0).or(Some(point));
                            *blocks |= self.reach.onward(position);
                        }
                    }
                }
            }
        }
        firsts.map(|(first, blocks)| (first.map_or(Escape::Never { returned }, |first| first.1), blocks))
    }

    /// Whether the object escapes anywhere; returning it counts if `by_return`.
    pub(super) fn ever(&mut self, f: &Editor, object: InstId, by_return: bool) -> bool {
        let tree = self.tree(f);
        !matches!(self.exposure(f, tree, object)[0].0, Escape::Never { returned } if !(returned && by_return))
    }

    /// What other code may be able to do to the object by the time that `inst` is done.
    pub(super) fn by(&mut self, f: &Editor, object: InstId, inst: InstId) -> ModRef {
        let tree = self.tree(f);
        let point = |inst| (tree.position(f.block_of(inst)), f.rank(inst));
        let here =
            f.is_placed(inst).then(|| point(inst)).filter(|here| here.0 != u32::MAX && !self.calls_setjmp);
        let [reads, writes] = self.exposure(f, tree, object).map(|(escape, blocks)| match (escape, here) {
            (Escape::Never { .. }, _) => false,
            (_, Some(here)) if blocks & self.reach.only(here.0) == 0 => false,
            (Escape::At(first), Some(here)) if f.is_placed(first) => here >= point(first),
            (Escape::From(start), Some(here)) => here.0 >= start,
            _ => true,
        });
        ModRef::ALL[usize::from(reads) | usize::from(writes) << 1]
    }
}
